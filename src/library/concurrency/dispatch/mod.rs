//! libdispatch. Its objects are Objective-C objects, as on a Mac.
//!
//! A job is let in by its queue and then by each of that queue's targets ([`queue`]), until it reaches the main thread's
//! run loop, a caller that waits for it ([`sync`]), or the pool of [`workers`]. Each of those runs it through [`job`].

mod apply;
mod block;
mod delayed;
mod fork;
mod group;
mod job;
mod main_queue;
mod objects;
mod once;
mod queue;
mod semaphore;
mod source;
mod submit;
mod summary;
mod sync;
mod workers;

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;

pub use apply::call_side_by_side;
pub use delayed::{call_on_main_after, delayed_calls, release_due_jobs};
pub use job::Job;
pub use main_queue::{can_serve_main_queue, drain_main_queue, main_queue_waiting_since};
pub use objects::{global_queue, main_queue, private_queue, queue_of};
pub use queue::Queue;
pub use summary::{QueueSummary, drop_jobs, queue_summaries, ready_job_count};
pub use sync::sync;
pub use workers::is_idle_worker;

use crate::library::entry::Module;
use crate::library::support::instantiate;
use crate::runtime::{Fault, Flow, Id, ThreadId, Unwind};
use crate::vm::{Machine, Wait, WaitEnd};

pub const QUEUES: Module = objects::MODULE;
pub const SUBMITTING: Module = submit::MODULE;
pub const ONCE: Module = once::MODULE;
pub const GROUPS: Module = group::MODULE;
pub const SEMAPHORES: Module = semaphore::MODULE;
pub const BLOCKS: Module = block::MODULE;
pub const SOURCES: Module = source::MODULE;

/// `KERN_OPERATION_TIMED_OUT`.
const TIMED_OUT: i64 = 49;

#[derive(Default)]
struct Dispatch {
    by_object: FxHashMap<Id, Rc<Queue>>,
    /// Every queue, oldest first. One that the program has released lasts for as long as it has jobs.
    all: Vec<Weak<Queue>>,
    /// The system's own objects, by name.
    globals: BTreeMap<String, Id>,
    main: Option<Rc<Queue>>,
    /// Set during `dispatch_main`, when workers serve the main queue.
    is_main_thread_gone: bool,
    /// The queue of the innermost job that each thread is running.
    current: FxHashMap<ThreadId, Rc<Queue>>,
    pool: workers::Pool,
    jobs_submitted: u64,
}

impl Dispatch {
    fn queues(&self) -> impl Iterator<Item = Rc<Queue>> {
        self.all.iter().filter_map(Weak::upgrade)
    }
}

/// A queue and its waiting jobs keep each other, and a long chain of targets must not be dropped by recursion.
impl Drop for Dispatch {
    fn drop(&mut self) {
        self.queues().collect::<Vec<_>>().iter().for_each(|queue| drop(queue.state.take()));
    }
}

/// How libdispatch stops a program that misuses it.
pub fn client_bug(text: &str) -> Box<Unwind> {
    Fault::Fatal(format!("BUG IN CLIENT OF LIBDISPATCH: {text}")).into()
}

/// objc4 gives `OS_object` and its subclasses a raw isa.
fn new_object(m: &mut Machine<'_>, class: &'static str) -> Flow<Id> {
    let object = instantiate(m, class)?;
    m.rt.memory.store_word(object, m.rt.class_of(object)?).map(|()| object)
}

fn not_a(kind: &str, object: Id) -> Box<Unwind> {
    Fault::Undefined(format!("{object:#x} is used as a dispatch {kind}, but is not a live one (a crash on a Mac)"))
        .into()
}

/// Gives whether the wait was over in time. With a deadline that has passed it only looks.
pub async fn wait_in_time(m: &mut Machine<'_>, wait: Wait) -> Flow<bool> {
    if wait.deadline <= m.now() {
        return Ok((wait.is_over)(m));
    }
    let mut end = m.wait(wait).await;
    if let Err(unwind) = &mut end
        && let Unwind::Fault(Fault::Deadlock(deadlock)) = &mut **unwind
        && let [main] = &mut deadlock.chain[..]
        && main.thread == ThreadId::MAIN
        && main_queue_waiting_since(m).is_some()
    {
        main.description += " (the main queue has work, but this is the main thread)";
    }
    Ok(end? == WaitEnd::Over)
}
