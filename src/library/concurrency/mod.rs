//! Time: queues, run loops, timers, threads and locks, all on one deterministic thread with a virtual clock.
//!
//! Nothing runs behind the program's back. Scheduled work runs only while some code waits or floods a queue, or when
//! a text ends. The clock moves only when nothing can run. Each run is therefore one schedule that a Mac could have chosen, and always
//! the same one.

mod clock;
mod date;
mod dispatch;
mod dispatch_source;
mod display_link;
mod lock;
mod notification;
mod operation;
mod operation_queue;
mod parking;
mod perform;
pub mod queued;
mod run_loop;
mod scheduler;
mod synchronization;
mod thread;
mod timer;
mod work;

use super::entry::Module;
use crate::runtime::Flow;
use crate::vm::Machine;

pub const MODULES: &[&Module] = &[
    &date::MODULE,
    &dispatch::MODULE,
    &synchronization::MODULE,
    &dispatch_source::MODULE,
    &run_loop::MODULE,
    &perform::MODULE,
    &timer::MODULE,
    &display_link::MODULE,
    &thread::MODULE,
    &operation::MODULE,
    &operation_queue::MODULE,
    &lock::MODULE,
    &notification::MODULE,
];

pub use dispatch::call_on_main_after;
pub use run_loop::run_for_ever;

/// Runs the main run loop, and every queue, for this long on the virtual clock.
pub async fn wait(m: &mut Machine<'_>, seconds: f64) -> Flow<()> {
    let deadline = clock::after(m, seconds);
    run_loop::run_until(m, deadline).await
}
