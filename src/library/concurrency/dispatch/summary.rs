//! The queues and their jobs as a whole: for views, and for the end of a text.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::delayed::{self, Delayed, Timetable};
use super::queue::Kind;
use super::{Dispatch, Job, Queue, source};
use crate::library::entry::Hold;
use crate::library::support::holds;
use crate::runtime::{Id, ThreadId};
use crate::vm::Machine;

pub struct QueueSummary {
    pub label: String,
    /// `serial`, `concurrent`, `global`, `main` or `operation`.
    pub kind: &'static str,
    pub running_on: Vec<ThreadId>,
    /// How many of its jobs have not started.
    pub waiting: usize,
    pub held_back: Option<String>,
}

impl Dispatch {
    /// Visits each job that is due and has not started.
    fn for_each_job(&self, mut visit: impl FnMut(&Job)) {
        self.queues().for_each(|queue| queue.state.borrow().waiting.iter().for_each(&mut visit));
        self.pool.jobs().for_each(visit);
    }
}

/// The queues that the program has made, and those of the system's that have work, oldest first.
pub fn queue_summaries(m: &Machine<'_>) -> Vec<QueueSummary> {
    let Some(dispatch) = m.peek_state::<Dispatch>() else { return Vec::new() };
    let mut waiting = FxHashMap::<*const Queue, usize>::default();
    dispatch.for_each_job(|job| *waiting.entry(Rc::as_ptr(&job.queue)).or_default() += 1);
    let summary = |queue: Rc<Queue>| {
        let mut running_on = queue.state.borrow().occupants.clone();
        running_on.extend(dispatch.current.iter().filter(|(_, own)| Rc::ptr_eq(own, &queue)).map(|(thread, _)| thread));
        running_on.sort();
        running_on.dedup();
        let waiting = waiting.get(&Rc::as_ptr(&queue)).copied().unwrap_or(0);
        let is_of_interest = queue.is_private() || waiting > 0 || !running_on.is_empty();
        let (label, held_back) = (queue.label.to_string(), why_held_back(&queue).map(String::from));
        is_of_interest.then(|| QueueSummary { label, kind: kind_name(queue.kind), running_on, waiting, held_back })
    };
    dispatch.queues().filter_map(summary).collect()
}

fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Serial => "serial",
        Kind::Concurrent => "concurrent",
        Kind::Global => "global",
        Kind::Main => "main",
    }
}

fn why_held_back(queue: &Queue) -> Option<&'static str> {
    let state = queue.state.borrow();
    let has_barrier = queue.kind == Kind::Concurrent && !state.waiting.is_empty();
    let reasons =
        [(state.is_inactive, "inactive"), (state.suspensions > 0, "suspended"), (has_barrier, "behind a barrier")];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

/// How many jobs are due and have not started. Those of suspended queues and of waiting callers are left out.
pub fn ready_job_count(m: &Machine<'_>) -> usize {
    let mut count = 0;
    let can_run =
        |job: &Job| job.caller.is_none() && job.queue.chain().all(|queue| !queue.state.borrow().is_held_back());
    m.peek_state::<Dispatch>().inspect(|dispatch| dispatch.for_each_job(|job| count += usize::from(can_run(job))));
    count
}

fn objects_of_jobs(m: &Machine<'_>) -> Vec<Id> {
    let mut objects = Vec::new();
    m.peek_state::<Dispatch>().inspect(|dispatch| dispatch.for_each_job(|job| objects.extend(job.objects())));
    for delayed in m.peek_state::<Timetable>().iter().flat_map(|timetable| timetable.entries.values()) {
        if let Delayed::Job(job) = delayed {
            objects.extend(job.objects());
        }
    }
    objects
}

/// Forgets every job and every worker, once the other threads are gone. Gives what the jobs retained.
pub fn drop_jobs(m: &mut Machine<'_>) -> Vec<Id> {
    let objects = objects_of_jobs(m);
    m.state::<Timetable>().entries.clear();
    delayed::set_alarm(m);
    source::forget_events(m);
    let dispatch = &mut *m.state::<Dispatch>();
    for queue in dispatch.queues() {
        let state = &mut *queue.state.borrow_mut();
        (state.admitted, state.is_exclusive) = (0, false);
        state.waiting.clear();
        state.occupants.clear();
    }
    dispatch.current.clear();
    dispatch.pool = super::workers::Pool::default();
    objects
}

pub fn roots(m: &Machine<'_>) -> Vec<Hold> {
    let dispatch = m.peek_state::<Dispatch>();
    let globals = dispatch.iter().flat_map(|dispatch| dispatch.globals.values()).map(|object| ("libdispatch", *object));
    holds(objects_of_jobs(m).into_iter().map(|object| ("work waiting on a queue", object)).chain(globals))
}
