//! The main queue, which only the main thread's run loop or `dispatch_main` serves.

use std::rc::Rc;

use super::{Dispatch, Job, Queue, client_bug, main_queue, workers};
use crate::library::concurrency::clock::Instant;
use crate::library::concurrency::queued;
use crate::runtime::{Flow, ThreadId};
use crate::vm::{Machine, Wait};

/// Whether the running thread could drain the main queue. Inside one of that queue's blocks it cannot.
pub fn can_serve_main_queue(m: &Machine<'_>) -> bool {
    let is_busy = |dispatch: &Dispatch| dispatch.main.as_ref().is_some_and(|main| main.state.borrow().admitted > 0);
    m.current_thread() == ThreadId::MAIN && !m.peek_state::<Dispatch>().is_some_and(|dispatch| is_busy(&dispatch))
}

/// When the main queue's oldest job came, if it has one.
pub fn main_queue_waiting_since(m: &Machine<'_>) -> Option<Instant> {
    m.peek_state::<Dispatch>()?.main.as_ref()?.state.borrow().waiting.front().map(|job| job.submitted_at)
}

/// Runs the jobs that the main queue has now. Those that they add need another drain.
pub async fn drain_main_queue(m: &mut Machine<'_>) -> Flow<()> {
    let (main, last) = (main_queue(m)?, m.state::<Dispatch>().jobs_submitted);
    while let Some(job) = next_job(m, &main, last) {
        let result = job.run(m, true).await;
        job.finish(m);
        result?;
    }
    Ok(())
}

fn next_job(m: &mut Machine<'_>, main: &Rc<Queue>, last: u64) -> Option<Job> {
    loop {
        main.state.borrow().waiting.front().filter(|job| job.sequence <= last)?;
        if let Some(job) = m.state::<Dispatch>().unless_held_back(main.admit_next()?) {
            return Some(job);
        }
    }
}

/// The main thread drains its queue once and ends, and workers take the queue over. A session gets its thread back.
pub async fn dispatch_main(m: &mut Machine<'_>) -> Flow<()> {
    if m.current_thread() != ThreadId::MAIN {
        return Err(client_bug("dispatch_main() must be called on the main thread"));
    }
    if !can_serve_main_queue(m) {
        return Err(client_bug("dispatch_main called from a block on the main queue"));
    }
    drain_main_queue(m).await?;
    let main = main_queue(m)?;
    workers::stand_by(m);
    main.state.borrow_mut().exclusive_past.join(&m.publish());
    m.state::<Dispatch>().is_main_thread_gone = true;
    m.state::<Dispatch>().advance(&main, false);
    workers::hire(m);
    let waited = m.wait(Wait::until("in dispatch_main", |_| false).patiently().idly()).await;
    m.state::<Dispatch>().is_main_thread_gone = false;
    waited?;
    Err(queued::idle_for_ever(m))
}
