//! Happens-before: which earlier steps the running code is sure to come after.
//!
//! A strand is a stretch of code whose steps are in order: a thread's body, or one block on a worker. Giving each block
//! a strand keeps two blocks unordered even when one worker happens to run both. Until a second thread exists nothing
//! is recorded, since all that came before that is ordered before everything after it.

use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Machine;
use super::past::{Epoch, Past};
use crate::runtime::{Address, Id, Memory, ThreadId};

/// The table of meetings is first swept at this size.
const FIRST_SWEEP: usize = 1 << 13;
/// The ends of only this many threads, the newest, can be waited for.
const MAX_ENDED_THREADS: usize = 1 << 14;

/// The code that is running, as the order knows it.
#[derive(Clone)]
pub struct Strand {
    pub epoch: Epoch,
    past: Past,
    /// The queue that it runs on, for reports.
    pub queue: Option<Rc<str>>,
    uses_thread_storage: bool,
}

impl Default for Strand {
    fn default() -> Self {
        Self { epoch: Epoch { strand: 0, time: 1 }, past: Past::default(), queue: None, uses_thread_storage: false }
    }
}

impl Strand {
    /// Whether it is the main thread's, and no block's.
    pub fn is_sessions_own(&self) -> bool {
        self.epoch.strand == 0
    }

    /// Whether the strand's present step is sure to come after `earlier`.
    pub fn follows(&self, earlier: Epoch) -> bool {
        earlier.strand == self.epoch.strand || self.past.includes(earlier)
    }
}

/// What an edge at an address leads to. One object may have edges of every kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Meeting {
    /// The next taking of a lock, a semaphore or the like.
    Acquire,
    Dealloc,
    WeakLoad,
    AssociationGet,
}

/// All that has been released at one meeting.
///
/// A strand often releases at one place many times in a row. So the latest release is kept apart, where the same
/// strand's next one simply replaces it.
#[derive(Clone)]
struct Releases {
    earlier: Past,
    latest: (Past, Epoch),
}

impl Releases {
    fn all(&self) -> Past {
        let mut all = self.earlier.joined(&self.latest.0);
        all.add(self.latest.1);
        all
    }
}

#[derive(Clone, Default)]
pub(super) struct Order {
    strands_made: u32,
    released: FxHashMap<(Meeting, Address), Releases>,
    released_after_sweep: usize,
    ended_threads: BTreeMap<ThreadId, Past>,
    /// For each live thread, the last of its ended strands to have used the thread's own storage.
    storage_users: FxHashMap<ThreadId, Past>,
}

impl Order {
    /// Drops the meetings in freed memory whenever the table has doubled.
    fn sweep(&mut self, memory: &Memory) {
        if self.released.len() >= FIRST_SWEEP.max(2 * self.released_after_sweep) {
            self.released.retain(|(_, place), _| !memory.is_freed(*place));
            self.released_after_sweep = self.released.len();
        }
    }
}

impl Machine<'_> {
    /// All that the running code has done and learnt so far. Its later steps are not part of it.
    pub fn publish(&mut self) -> Past {
        if !self.is_threaded() {
            return Past::default();
        }
        let strand = &mut *self.process.running.strand.borrow_mut();
        strand.past.add(strand.epoch);
        strand.epoch.time = strand.epoch.time.saturating_add(1);
        strand.past.clone()
    }

    /// Puts the running code's next steps after `past`.
    pub fn learn(&mut self, past: &Past) {
        self.process.running.strand.borrow_mut().past.join(past);
    }

    /// Unlocking, signalling or leaving: orders all that the running code has done before later acquires at `place`.
    pub fn release_at(&mut self, place: impl Into<Address>) {
        self.release_to(Meeting::Acquire, place);
    }

    pub fn acquire_at(&mut self, place: impl Into<Address>) {
        self.acquire_from(Meeting::Acquire, place);
    }

    #[inline]
    pub(super) fn release_to(&mut self, meeting: Meeting, place: impl Into<Address>) {
        if self.is_threaded() {
            self.add_release((meeting, place.into()));
        }
    }

    #[inline]
    pub(super) fn acquire_from(&mut self, meeting: Meeting, place: impl Into<Address>) {
        if self.is_threaded() {
            self.learn_releases((meeting, place.into()));
        }
    }

    #[inline(never)]
    fn add_release(&mut self, key: (Meeting, Address)) {
        let (strand, order) = (&mut *self.process.running.strand.borrow_mut(), &mut *self.process.order.borrow_mut());
        let earlier = match order.released.remove(&key) {
            Some(releases) if releases.latest.1.strand == strand.epoch.strand => releases.earlier,
            releases => releases.map(|it| it.all()).unwrap_or_default(),
        };
        order.sweep(&self.rt.memory);
        order.released.insert(key, Releases { earlier, latest: (strand.past.clone(), strand.epoch) });
        strand.epoch.time = strand.epoch.time.saturating_add(1);
    }

    #[inline(never)]
    fn learn_releases(&mut self, key: (Meeting, Address)) {
        let (strand, order) = (&mut *self.process.running.strand.borrow_mut(), self.process.order.borrow());
        match order.released.get(&key) {
            Some(releases) if releases.latest.1.strand == strand.epoch.strand => strand.past.join(&releases.earlier),
            Some(releases) => strand.past.join(&releases.all()),
            None => {}
        }
    }

    /// A weak load takes the lock under which its object was stored, so it sees all that was done before that.
    #[inline]
    pub fn follow_weak_stores(&mut self, variable: Address) {
        if self.is_threaded() {
            self.acquire_from(Meeting::WeakLoad, self.rt.memory.peek_as::<Id>(variable).unwrap_or_default());
        }
    }

    /// Puts the running code after all that a thread did, once that thread has ended.
    pub fn acquire_end_of(&mut self, thread: ThreadId) {
        let past = self.process.order.borrow().ended_threads.get(&thread).cloned();
        past.inspect(|past| self.learn(past));
    }

    /// Orders the blocks that use one thread's own storage, which could never have been used by two at once.
    pub fn follow_own_thread(&mut self) {
        if !mem::replace(&mut self.process.running.strand.borrow_mut().uses_thread_storage, true) {
            let past = self.process.order.borrow().storage_users.get(&self.current_thread()).cloned();
            past.inspect(|past| self.learn(past));
        }
    }

    /// Tells reports which queue the running code is on. Gives the one that it was on.
    pub fn name_queue(&mut self, queue: Option<Rc<str>>) -> Option<Rc<str>> {
        mem::replace(&mut self.process.running.strand.borrow_mut().queue, queue)
    }

    pub fn queue_name(&self) -> Option<Rc<str>> {
        self.process.running.strand.borrow().queue.clone()
    }

    /// Begins a strand that comes after nothing but `past`. Gives the one to hand back to [`Self::end_strand`].
    pub fn begin_strand(&mut self, past: Past, queue: Option<Rc<str>>) -> Strand {
        let strand = self.new_strand(past, queue);
        self.process.running.strand.replace(strand)
    }

    /// Gives all that the ended strand did.
    pub fn end_strand(&mut self, outer: Strand) -> Past {
        let past = self.publish();
        if self.process.running.strand.replace(outer).uses_thread_storage {
            self.process.order.borrow_mut().storage_users.insert(self.current_thread(), past.clone());
        }
        past
    }

    pub(super) fn fork_strand(&mut self) -> Strand {
        let past = self.publish();
        self.new_strand(past, None)
    }

    pub(super) fn end_strand_of_thread(&mut self) {
        let past = self.publish();
        let order = &mut *self.process.order.borrow_mut();
        order.storage_users.remove(&self.current_thread());
        if order.ended_threads.len() == MAX_ENDED_THREADS {
            order.ended_threads.pop_first();
        }
        order.ended_threads.insert(self.current_thread(), past);
    }

    fn new_strand(&mut self, past: Past, queue: Option<Rc<str>>) -> Strand {
        let mut order = self.process.order.borrow_mut();
        order.strands_made = order.strands_made.wrapping_add(1);
        Strand { epoch: Epoch { strand: order.strands_made, time: 1 }, past, queue, uses_thread_storage: false }
    }
}
