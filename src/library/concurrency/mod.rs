//! Threads, queues, run loops, timers and locks, on the machine's scheduler and its virtual clock.
//!
//! Every call that synchronizes also tells the machine what it has put in order, which is how races are found.

mod atomics;
mod clock;
mod condition;
mod date;
mod dispatch;
mod display_link;
mod gathered;
mod lock;
mod lock_objects;
mod mutex;
mod notification;
mod ns_thread;
mod operation;
mod operation_queue;
mod perform;
mod pthread;
pub mod queued;
mod read_write_lock;
mod run_loop;
mod thread;
mod thread_storage;
mod time;
mod timer;
mod work;

use super::entry::Module;
use crate::runtime::Topic;
use crate::vm::Machine;

pub const MODULES: &[&Module] = &[
    &date::MODULE,
    &dispatch::QUEUES,
    &dispatch::SUBMITTING,
    &dispatch::ONCE,
    &dispatch::GROUPS,
    &dispatch::SEMAPHORES,
    &dispatch::BLOCKS,
    &dispatch::SOURCES,
    &run_loop::LOOPS,
    &run_loop::ITEMS,
    &perform::MODULE,
    &timer::MODULE,
    &display_link::MODULE,
    &operation::MODULE,
    &operation_queue::MODULE,
    &time::MODULE,
    &ns_thread::MODULE,
    &pthread::MODULE,
    &thread_storage::MODULE,
    &lock_objects::MODULE,
    &lock::MODULE,
    &mutex::MODULE,
    &atomics::MODULE,
    &read_write_lock::MODULE,
    &notification::MODULE,
];

pub use lock::{abandon_locks, held_locks, settle_locks};
pub use thread::thread_name;
pub use thread_storage::errno;

pub use dispatch::{QueueSummary, call_on_main_after};
pub use queued::{timer_summaries, wait};
pub use run_loop::run_for_ever;

/// The queues that the program has made, and those of the system's that have work, oldest first.
pub fn queue_summaries(m: &Machine<'_>) -> Vec<QueueSummary> {
    let mut summaries = dispatch::queue_summaries(m);
    operation_queue::add_to_summaries(m, &mut summaries);
    summaries
}

/// Tells a trace of one step. `text` is not called unless a trace is listening.
fn tell(m: &mut Machine<'_>, subject: &'static str, text: impl FnOnce(&Machine<'_>) -> String) {
    if m.rt.is_listening(Topic::Messages) {
        let text = text(m);
        m.rt.step(m, subject, || text);
    }
}
