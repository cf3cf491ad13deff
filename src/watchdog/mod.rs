//! Ends work that the user has interrupted, or that has taken too much of the host's memory, wherever that work is.
//!
//! A session runs each piece of work under a [`Watch`], and any long loop calls [`check`], which unwinds the host's
//! stack. So the parser, the compiler and the views need no error of their own for this. What was being changed is left
//! half done, and must be rebuilt. Where unwinding aborts, as in WebAssembly, only the machine's own polls end work.
//!
//! Memory is what the allocator has handed to this thread, so no table needs a count of its own. That is not the same on
//! every run, so work that overruns is always taken back, and never replayed. Unless the program has made
//! `alloc_metrics::MetricAlloc` its allocator, the count stays at zero.

mod litter;

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;

use parking_lot::Mutex;

pub use self::litter::{Bulky, discard, has_litter, sweep};
use crate::span::Span;

/// What an allocator adds to each block, for its header and its alignment.
const BLOCK_OVERHEAD: isize = 16;
/// Below this, the host is taken to have room.
pub const MODEST: u64 = 64 << 20;
/// The host is asked for room again after this much growth.
const ASKING_INTERVAL: u64 = 16 << 20;
/// The most that is taken between two checks, other than by a table that doubles.
const LONGEST_STRIDE: u64 = 384 << 20;
/// A loop over bytes or elements checks once in so many.
const TURNS_PER_CHECK: u64 = 4096;
const POLLING_INTERVAL: Duration = Duration::from_millis(10);

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
    static GROWTH: Cell<Growth> = const { Cell::new(Growth { spent: 0, largest_step: 0, next_asking: 0, claim: 0 }) };
}

/// The room that all the watched threads together may be about to need.
static CLAIMS: Mutex<u64> = Mutex::new(0);

#[derive(Clone)]
pub struct Watch {
    pub interrupt: Arc<AtomicBool>,
    /// How much of what the thread has [`spent`] is not this work's.
    pub baseline: u64,
    pub limit: u64,
    /// Up to this much [`spent`], nothing is short.
    pub allowance: u64,
}

/// What [`check`] unwinds with.
#[derive(Clone, Copy, Debug)]
pub struct Overrun {
    /// `None` for an interrupt.
    pub shortage: Option<Shortage>,
    /// The user's code that was running, if any was.
    pub site: Span,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Shortage {
    #[error("this would take objcrt's own memory past its limit of {} MiB, which grows with --max-heap", .0 >> 20)]
    Limit(u64),
    #[error(
        "the system's limit on memory leaves objcrt no room to grow past {} MiB, whatever --max-heap allows",
        .0 >> 20
    )]
    Refused(u64),
}

/// How this thread's memory has grown, as of the last check.
#[derive(Clone, Copy)]
struct Growth {
    spent: u64,
    largest_step: u64,
    next_asking: u64,
    /// Its part of [`CLAIMS`].
    claim: u64,
}

/// The bytes that this thread has allocated and not freed.
pub fn spent() -> u64 {
    let live = alloc_metrics::thread_metrics();
    live.allocated_bytes.saturating_add(live.allocations.saturating_mul(BLOCK_OVERHEAD)).max(0) as u64
}

/// Puts the outer watch back, however the work ends.
struct Outer(Option<Watch>);

impl Drop for Outer {
    fn drop(&mut self) {
        let growth = GROWTH.get();
        if self.0.is_none() && growth.claim > 0 {
            *CLAIMS.lock() -= growth.claim;
            GROWTH.set(Growth { claim: 0, ..growth });
        }
        WATCH.set(self.0.take());
    }
}

impl Watch {
    pub fn over<T>(self, work: impl FnOnce() -> T) -> Result<T, Overrun> {
        let _outer = Outer(WATCH.replace(Some(self)));
        catch(work)
    }
}

/// Stops the unwinding of a [`check`] inside `work`. A panic goes on.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Overrun> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .map_err(|payload| *payload.downcast().unwrap_or_else(|panic| panic::resume_unwind(panic)))
}

/// [`catch`], for work whose memory is all given back when it fails, so that what follows it can go on.
pub fn catch_shortage<T>(work: impl FnOnce() -> T) -> Result<T, Shortage> {
    catch(work).map_err(|overrun| overrun.shortage.unwrap_or_else(|| overrun.unwind()))
}

impl Overrun {
    pub fn unwind(self) -> ! {
        panic::resume_unwind(Box::new(self))
    }
}

fn is_interrupted() -> bool {
    // Litter that is freed as its thread ends may outlast the watch's cell.
    WATCH.try_with(|watch| watch.borrow().as_ref().is_some_and(|it| it.interrupt.load(Relaxed))).unwrap_or(false)
}

/// Unwinds to the watch, if the work must end. It does nothing under no watch.
pub fn check() {
    if cfg!(panic = "unwind") {
        let shortage = shortage();
        if (is_interrupted() || shortage.is_some()) && !std::thread::panicking() {
            Overrun { shortage, site: Span::default() }.unwind();
        }
    }
}

/// [`check`], for a loop whose turns are too short to check each.
#[inline]
pub fn check_at(turn: u64) {
    if turn % TURNS_PER_CHECK == TURNS_PER_CHECK - 1 {
        check();
    }
}

/// Why the watched work may take no more memory, if it may not.
pub fn shortage() -> Option<Shortage> {
    let (baseline, limit, allowance) =
        WATCH.with_borrow(|watch| watch.as_ref().map(|it| (it.baseline, it.limit, it.allowance)))?;
    let spent = spent();
    match spent.saturating_sub(baseline) {
        _ if spent <= allowance => None,
        own if own > limit => Some(Shortage::Limit(limit)),
        own if !has_room_to_grow(spent) => Some(Shortage::Refused(own)),
        _ => None,
    }
}

/// An allocation that fails aborts the process, so the host is asked ahead of time for what the next ones may take.
///
/// A table that has grown by some step will next need four times that, since it doubles while its old self is alive.
fn has_room_to_grow(spent: u64) -> bool {
    let mut growth = GROWTH.get();
    let step = spent.saturating_sub(growth.spent.max(MODEST));
    growth.largest_step = growth.largest_step.max(step).min(spent);
    growth.next_asking = growth.next_asking.min(spent + ASKING_INTERVAL);
    growth.spent = spent;
    let has_room = spent < growth.next_asking || {
        let (mut claims, claim) = (CLAIMS.lock(), (4 * growth.largest_step + LONGEST_STRIDE).min(2 * spent));
        let is_granted = can_allocate(*claims - growth.claim + claim);
        if is_granted {
            *claims = *claims - growth.claim + claim;
            growth.claim = claim;
        }
        // After a refusal too, since what is left must still be able to run small inputs.
        growth.next_asking = spent + ASKING_INTERVAL;
        is_granted
    };
    GROWTH.set(growth);
    has_room
}

/// The memory is never touched, so this costs only address space, for a moment.
fn can_allocate(bytes: u64) -> bool {
    let mut trial = Vec::<u8>::new();
    let is_granted = usize::try_from(bytes).is_ok_and(|bytes| trial.try_reserve_exact(bytes).is_ok());
    drop(std::hint::black_box(trial));
    is_granted
}

/// Does `work` that cannot call [`check`] on another thread, and checks meanwhile. If the watch ends the wait, that
/// thread is left to finish alone.
pub fn aside<T: Send + 'static>(work: impl Fn() -> T + Send + Sync + 'static) -> T {
    let (work, (sender, receiver)) = (Arc::new(work), mpsc::channel());
    let shared = Arc::clone(&work);
    if cfg!(panic = "unwind") && std::thread::Builder::new().spawn(move || drop(sender.send(shared()))).is_ok() {
        loop {
            match receiver.recv_timeout(POLLING_INTERVAL) {
                Ok(result) => return result,
                Err(mpsc::RecvTimeoutError::Timeout) => check(),
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
            }
        }
    }
    work()
}
