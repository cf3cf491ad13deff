//! Work that waits for the clock before it joins a queue. The machine's alarm is kept at the first of it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::queue::Kind;
use super::{Job, Queue, main_queue, source, workers};
use crate::library::concurrency::clock::{self, FOREVER, Instant};
use crate::library::concurrency::queued::Timed;
use crate::library::concurrency::work::{NativeWork, Work};
use crate::runtime::{Flow, Id};
use crate::vm::{Counterparts, Machine, Table};

/// When it is due, and a number that keeps equal times in order.
pub type Ticket = (Instant, u64);

pub enum Delayed {
    Job(Job),
    /// The next beat of the timer source with this number.
    Beat {
        source: u64,
        queue: Rc<Queue>,
        repeats: bool,
    },
}

#[derive(Default)]
pub struct Timetable {
    pub entries: BTreeMap<Ticket, Delayed>,
    tickets_given: u64,
}

impl Table for Timetable {
    fn fork(&self, counterparts: &mut Counterparts) -> Option<Self> {
        let mut fork = |delayed: &Delayed| match *delayed {
            Delayed::Job(ref job) => job.fork(counterparts).map(Delayed::Job),
            Delayed::Beat { source, ref queue, repeats } => {
                Some(Delayed::Beat { source, queue: queue.counterpart(counterparts)?, repeats })
            }
        };
        let entries = self.entries.iter().map(|(ticket, it)| Some((*ticket, fork(it)?))).collect::<Option<_>>()?;
        Some(Self { entries, ..*self })
    }
}

impl Delayed {
    fn queue(&self) -> &Rc<Queue> {
        match self {
            Self::Job(Job { queue, .. }) | Self::Beat { queue, .. } => queue,
        }
    }
}

pub fn add(m: &mut Machine<'_>, due: Instant, delayed: Delayed) -> Ticket {
    if delayed.queue().chain().all(|queue| queue.kind != Kind::Main) {
        workers::stand_by(m);
    }
    let mut timetable = m.state::<Timetable>();
    timetable.tickets_given += 1;
    let ticket = (due, timetable.tickets_given);
    timetable.entries.insert(ticket, delayed);
    drop(timetable);
    set_alarm(m);
    ticket
}

pub fn remove(m: &mut Machine<'_>, ticket: Ticket) {
    m.state::<Timetable>().entries.remove(&ticket);
    set_alarm(m);
}

pub fn set_alarm(m: &mut Machine<'_>) {
    let first = m.state::<Timetable>().entries.keys().next().map_or(FOREVER, |(due, _)| *due);
    m.set_alarm(first, release_due_jobs);
}

/// A time that has passed makes it a plain `dispatch_async`.
pub fn submit_at(m: &mut Machine<'_>, due: Instant, job: Job) -> Flow<()> {
    if due <= m.now() {
        return job.submit(m);
    }
    let wait = clock::seconds(due - m.now());
    crate::library::concurrency::tell(m, "dispatch", |m| {
        format!("{} will be queued on \"{}\" in {wait} s", job.work.describe(m), job.queue.label)
    });
    add(m, due, Delayed::Job(job));
    Ok(())
}

pub fn release_due_jobs(m: &mut Machine<'_>) {
    while let Some(delayed) = take_due(m) {
        match delayed {
            Delayed::Job(job) => drop(job.enqueue(m)),
            Delayed::Beat { source, .. } => source::beat(m, source),
        }
    }
    set_alarm(m);
}

fn take_due(m: &mut Machine<'_>) -> Option<Delayed> {
    let now = m.now();
    m.state::<Timetable>().entries.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
}

/// Queues the library's own code on the main queue, to run after this many seconds. `object` is retained until then.
pub async fn call_on_main_after(m: &mut Machine<'_>, seconds: f64, code: NativeWork, object: Id) -> Flow<()> {
    let (queue, work) = (main_queue(m)?, Work::native(m, code, object).await?);
    let job = Job::new(m, queue, work);
    submit_at(m, clock::after(m, seconds), job)
}

/// Shows `visit` each delayed call, soonest first, for as long as it gives true.
pub fn delayed_calls(m: &Machine<'_>, mut visit: impl FnMut(Timed<'_>) -> bool) {
    let Some(timetable) = m.peek_state::<Timetable>() else { return };
    for ((due, _), delayed) in &timetable.entries {
        let what = || match delayed {
            Delayed::Job(job) => format!("{}, from dispatch_after", job.work.describe(m)),
            Delayed::Beat { .. } => "a dispatch timer".into(),
        };
        let queue = delayed.queue();
        let timed = Timed {
            due: *due,
            repeats: matches!(delayed, Delayed::Beat { repeats: true, .. }),
            can_run: queue.chain().all(|queue| !queue.state.borrow().is_held_back()),
            what: &what,
            waits_for: &|| format!("the queue \"{}\"", queue.label),
        };
        if !visit(timed) {
            return;
        }
    }
}
