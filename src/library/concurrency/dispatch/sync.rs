//! Jobs whose caller waits for them.
//!
//! The caller runs the job itself once its queues have let it in, unless they lead to the main thread.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Dispatch, Job, Queue, wait_in_time, workers};
use crate::library::concurrency::work::Work;
use crate::runtime::{Fault, Flow, ThreadId, Unwind};
use crate::vm::{Machine, Past, Wait};

/// Where a waiting thread and its job meet.
#[derive(Default)]
pub struct Caller {
    pub runs_the_job: Cell<bool>,
    /// The job, once it is the caller's to run.
    pub admitted_job: RefCell<Option<Job>>,
    /// Set once another thread has run it.
    pub end_of_job: RefCell<Option<Past>>,
}

#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub is_barrier: bool,
    /// As for `dispatch_async_and_wait`: a job that must wait its turn is left to the queue's worker.
    pub may_change_thread: bool,
}

/// `dispatch_sync`. The caller keeps the work's objects alive.
pub async fn sync(m: &mut Machine<'_>, queue: Rc<Queue>, work: Work) -> Flow<()> {
    sync_in_manner(m, queue, work, Manner::default()).await
}

pub async fn sync_in_manner(m: &mut Machine<'_>, queue: Rc<Queue>, work: Work, manner: Manner) -> Flow<()> {
    if let Some(owned) = queue.chain().find(|queue| is_owned(m, queue)) {
        return Err(already_owned(&owned));
    }
    let caller = Rc::new(Caller { runs_the_job: Cell::new(true), ..Caller::default() });
    let job = Job::new(m, Rc::clone(&queue), work);
    let job = Job { owns_work: false, is_barrier: manner.is_barrier, caller: Some(Rc::clone(&caller)), ..job };
    let sequence = job.enqueue(m);
    caller.runs_the_job.set(!manner.may_change_thread);
    let is_admitted = caller.admitted_job.borrow().is_some();
    let waited = if is_admitted { Ok(true) } else { wait_in_time(m, wait_for_turn(&queue, &caller)).await };
    let Some(job) = caller.admitted_job.take() else {
        match caller.end_of_job.take() {
            Some(past) => m.learn(&past),
            None => m.state::<Dispatch>().withdraw(&queue, sequence),
        }
        workers::hire(m);
        return waited.map(drop);
    };
    let result = if waited.is_ok() { job.run(m, false).await } else { waited.map(drop) };
    job.finish(m);
    result
}

fn wait_for_turn(queue: &Rc<Queue>, caller: &Rc<Caller>) -> Wait {
    let (queue, caller) = (Rc::clone(queue), Rc::clone(caller));
    let is_over = move |_: &Machine<'_>| caller.admitted_job.borrow().is_some() || caller.end_of_job.borrow().is_some();
    Wait::until(format!("in dispatch_sync for the queue \"{}\"", queue.label), is_over).held_by(move |m| {
        queue.chain().find_map(|queue| match is_bound_to_main_thread(m, &queue) {
            true => Some(ThreadId::MAIN),
            false => queue.state.borrow().occupants.first().copied(),
        })
    })
}

fn is_bound_to_main_thread(m: &Machine<'_>, queue: &Queue) -> bool {
    m.peek_state::<Dispatch>().is_some_and(|dispatch| dispatch.is_bound_to_main_thread(queue))
}

/// Whether the current thread has the queue to itself.
pub fn is_owned(m: &Machine<'_>, queue: &Queue) -> bool {
    let (state, thread) = (queue.state.borrow(), m.current_thread());
    (state.is_exclusive && state.occupants.contains(&thread))
        || (thread == ThreadId::MAIN && is_bound_to_main_thread(m, queue))
}

fn already_owned(queue: &Queue) -> Box<Unwind> {
    Fault::Fatal(format!(
        "deadlock: dispatch_sync waits for the queue \"{}\", which is waiting for this very call to return (BUG IN \
         CLIENT OF LIBDISPATCH: dispatch_sync called on queue already owned by current thread)",
        queue.label
    ))
    .into()
}
