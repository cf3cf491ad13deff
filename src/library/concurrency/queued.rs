//! What becomes of queued work when a text ends: it runs, it is named, or it is dropped.
//!
//! Running it always ends. Work that repeats never keeps it going, and work that queues more work is given a horizon.

use std::cell::Ref;

use super::clock::{self, FOREVER, Instant, SECOND};
use super::dispatch_source;
use super::run_loop::{self, RunLoops};
use super::scheduler::{self, Job, MAIN_THREAD, Scheduler};
use crate::library::entry::Hold;
use crate::library::support::holds;
use crate::runtime::{Flow, Id, Unwind};
use crate::vm::Machine;

/// How long work may go on queuing more work, past the last that was queued to begin with.
const HORIZON: u64 = 300 * SECOND;
/// How many pieces of work may run, beyond those that were queued to begin with.
const MAX_FURTHER_TURNS: u64 = 100_000;

/// How far the main run loop goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The work that is due now.
    Ready,
    /// All the work that does not repeat.
    Idle,
}

#[derive(Default)]
struct Queued {
    /// Set while the main run loop runs until it is idle.
    horizon: Option<Instant>,
    /// What the dropped work retains. A process that ends releases nothing.
    dropped: Vec<Id>,
    last_description: Option<String>,
}

/// One piece of work that the main run loop could get to.
#[derive(Clone, Copy)]
struct Pending {
    due: Instant,
    repeats: bool,
}

/// The tables that pending work is read from.
struct PendingWork<'a, 'm> {
    machine: &'a Machine<'m>,
    scheduler: Option<Ref<'a, Scheduler>>,
    loops: Option<Ref<'a, RunLoops>>,
}

fn pending<'a, 'm>(m: &'a Machine<'m>) -> PendingWork<'a, 'm> {
    PendingWork { machine: m, scheduler: m.peek_state(), loops: m.peek_state() }
}

impl PendingWork<'_, '_> {
    fn iter(&self) -> impl Iterator<Item = Pending> {
        self.scheduler.iter().flat_map(|scheduler| {
            let jobs = scheduler.waiting_jobs().filter(|(_, job)| !scheduler.is_suspended(job.queue));
            let jobs =
                jobs.map(|(due, job)| Pending { due, repeats: dispatch_source::repeats(self.machine, job.work) });
            let events = self.loops.iter().flat_map(|loops| &loops.events);
            let events = events.filter(|(_, event)| match event.thread {
                MAIN_THREAD => event.runs_in(run_loop::DEFAULT_MODE),
                thread => scheduler.idle_mode(thread).is_some_and(|mode| event.runs_in(mode)),
            });
            let events = events.map(|(ticket, event)| Pending { due: ticket.due, repeats: event.repeats });
            jobs.chain(events).filter(|work| work.due != FOREVER)
        })
    }
}

/// Whether [`run`] would run anything.
pub fn has_work(m: &Machine<'_>, reach: Reach) -> bool {
    pending(m).iter().any(|work| work.due <= clock::now(m) || (reach == Reach::Idle && !work.repeats))
}

/// Runs the main run loop as far as `reach`.
pub async fn run(m: &mut Machine<'_>, reach: Reach) -> Flow<()> {
    let now = clock::now(m);
    let last_due = pending(m).iter().filter(|work| !work.repeats).map(|work| work.due).fold(now, Instant::max);
    let horizon = if reach == Reach::Ready { now } else { last_due.saturating_add(HORIZON) };
    let has_more = move |m: &Machine<'_>| {
        pending(m).iter().any(|work| work.due <= if work.repeats { now } else { horizon.max(clock::now(m)) })
    };
    let turns = m.state::<Scheduler>().turns;
    let last_turn = turns + pending(m).iter().count() as u64 + MAX_FURTHER_TURNS;
    m.state::<Queued>().horizon = Some(last_due.saturating_add(HORIZON));
    let is_done = move |m: &mut Machine<'_>| m.state::<Scheduler>().turns > last_turn || !has_more(m);
    let result = run_loop::idle_while(m, async |m| scheduler::run_until(m, FOREVER, is_done).await).await;
    m.state::<Queued>().horizon = None;
    result.map(drop)
}

/// Parks a background thread that keeps going back to sleep, since it would otherwise hold the text open for ever.
pub(super) fn park_endless_sleeper(m: &mut Machine<'_>) -> Flow<()> {
    let now = clock::now(m);
    let is_past_horizon = m.state::<Queued>().horizon.is_some_and(|horizon| now > horizon);
    if !is_past_horizon || scheduler::current_thread(m) == MAIN_THREAD {
        return Ok(());
    }
    let seconds = clock::seconds(HORIZON);
    m.note(format!("this thread still loops after {seconds} s, so it is stopped here; on a Mac it would go on"));
    Err(Box::new(Unwind::Parked))
}

/// Names the work that is left and the `wait` that would run it, unless that was the last thing said.
pub fn describe_once(m: &mut Machine<'_>) -> Option<String> {
    let what = counted(m);
    if what.is_none() && m.peek_state::<Queued>().is_none() {
        return None;
    }
    let is_new = std::mem::replace(&mut m.state::<Queued>().last_description, what.clone()) != what;
    let last_due = pending(m).iter().map(|work| work.due).max()?;
    let seconds = (clock::seconds(last_due.saturating_sub(clock::now(m))) * 1000.0).ceil() / 1000.0;
    what.filter(|_| is_new).map(|what| format!("still to run, at `wait {seconds}`: {what}"))
}

/// `2 queued calls and 1 repeating timer`.
fn counted(m: &Machine<'_>) -> Option<String> {
    let phrase = |(repeats, noun): (bool, &str)| match pending(m).iter().filter(|work| work.repeats == repeats).count()
    {
        0 => None,
        1 => Some(format!("1 {noun}")),
        count => Some(format!("{count} {noun}s")),
    };
    let phrases: Vec<_> = [(false, "queued call"), (true, "repeating timer")].into_iter().filter_map(phrase).collect();
    (!phrases.is_empty()).then(|| phrases.join(" and "))
}

/// Forgets all queued work, as the end of a process does, and names what would have run.
pub fn drop_all(m: &mut Machine<'_>) -> Option<String> {
    let what = counted(m)?;
    let jobs = m.state::<Scheduler>().cancel(|_| true);
    let events = std::mem::take(&mut m.state::<RunLoops>().events);
    let objects = jobs.iter().flat_map(Job::objects).chain(events.values().flat_map(|event| event.work.objects()));
    m.state::<Queued>().dropped.extend(objects);
    Some(what)
}

pub(super) fn roots(m: &Machine<'_>) -> Vec<Hold> {
    let Some(queued) = m.peek_state::<Queued>() else { return Vec::new() };
    holds(queued.dropped.iter().map(|object| ("work that was dropped", *object)))
}
