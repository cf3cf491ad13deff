//! What becomes of queued work and of other threads when a text ends: they run, they are named, or they are dropped.
//!
//! Running them always ends. Work that repeats never keeps it going, work that queues more work is given a horizon, and
//! a thread that only computes is given a budget.

use super::clock::{self, FOREVER, Instant, SECOND};
use super::{dispatch, operation_queue, run_loop, thread};
use crate::library::entry::Hold;
use crate::library::support::holds;
use crate::runtime::{Fault, Flow, Id, ThreadId, Unwind};
use crate::vm::{Machine, Wait};

/// How long work may go on queuing more work, past the last that was queued to begin with.
const HORIZON: u64 = 300 * SECOND;
/// How often the main run loop may go round, or the clock be let on, beyond once for each call that was queued.
const MAX_FURTHER_ROUNDS: usize = if cfg!(test) { 5_000 } else { 100_000 };
/// How much virtual time threads may spend computing, once the time that was asked for is up.
const READY_BUDGET: u64 = if cfg!(test) { SECOND / 2 } else { 2 * SECOND };
const IDLE_BUDGET: u64 = if cfg!(test) { SECOND } else { 15 * SECOND };
/// The same, for the threads that are finishing their work as the process ends.
const FINISHING_BUDGET: u64 = SECOND / 20;
/// A note names at most this many waiting threads.
const MAX_NAMED_THREADS: usize = 3;

/// How far the main run loop goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The work that is due now.
    Ready,
    /// All the work that does not repeat.
    Idle,
}

#[derive(Clone, Default)]
struct Queued {
    /// What the dropped work retains. A process that ends releases nothing.
    dropped: Vec<Id>,
    last_description: Option<String>,
    has_reported_deadlock: bool,
}

/// A timer or a delayed call, as its keeper shows it.
pub(super) struct Timed<'a> {
    pub due: Instant,
    pub repeats: bool,
    /// False if its queue is suspended, or if its run loop is not being run in its mode.
    pub can_run: bool,
    pub what: &'a dyn Fn() -> String,
    pub waits_for: &'a dyn Fn() -> String,
}

pub struct TimerSummary {
    pub what: String,
    pub due: Instant,
    pub waits_for: String,
}

/// What another thread is doing, unless it has nothing to do.
enum Activity {
    Running,
    SleepingUntil(Instant),
    /// With the wait's description.
    Blocked(String),
}

/// How far a session lets the app run: all that is due up to a stop, which may then be moved on.
pub(super) struct Settling {
    stop: Instant,
    /// `None` if the stop is never moved on.
    horizon: Option<Instant>,
    rounds_left: usize,
    /// The machine's busy time at which to give up.
    budget: u64,
}

impl Settling {
    fn new(m: &Machine<'_>, stop: Instant, reach: Reach) -> Self {
        let left = Left::now(m);
        let (horizon, budget) = match reach {
            Reach::Ready => (None, READY_BUDGET),
            Reach::Idle => (Some(left.last_due_once.saturating_add(HORIZON)), IDLE_BUDGET),
        };
        let budget = (m.busy_time() + budget).saturating_add(stop - m.now());
        Self { stop, horizon, rounds_left: left.calls + MAX_FURTHER_ROUNDS, budget }
    }

    pub fn stop(&self) -> Instant {
        self.stop
    }

    pub fn budget(&self) -> u64 {
        self.budget
    }

    pub fn is_spent(&self, m: &Machine<'_>) -> bool {
        self.rounds_left == 0 || m.busy_time() > self.budget
    }

    /// Gives whether that pass was the last. Before the stop, passes that never sleep make the clock tick.
    pub fn count_pass(&mut self, m: &mut Machine<'_>) -> bool {
        if m.now() < self.stop {
            m.poll_clock();
        } else {
            self.rounds_left = self.rounds_left.saturating_sub(1);
        }
        self.is_spent(m)
    }

    /// Moves the stop on to the next thing that does not repeat, and gives whether there is one. A sleep that began
    /// before the horizon is seen to its end, however long it is.
    pub fn extend(&mut self, m: &Machine<'_>) -> bool {
        let Some(horizon) = self.horizon else { return false };
        let mut next = FOREVER;
        for_each_timed(m, |timed| {
            let counts = timed.can_run && !timed.repeats;
            next = if counts && timed.due <= horizon { next.min(timed.due) } else { next };
            !counts
        });
        for (_, activity) in activities(m).into_iter().filter(|_| m.now() <= horizon) {
            if let Activity::SleepingUntil(end) = activity {
                next = next.min(end);
            }
        }
        (self.stop, self.rounds_left) = (next, self.rounds_left.saturating_sub(1));
        next != FOREVER
    }
}

/// Goes through each list of timed work, soonest first, for as long as `visit` gives true.
fn for_each_timed(m: &Machine<'_>, mut visit: impl FnMut(Timed<'_>) -> bool) {
    dispatch::delayed_calls(m, &mut visit);
    run_loop::timers(m, visit);
}

/// Every timer and delayed call, soonest first.
pub fn timer_summaries(m: &Machine<'_>) -> Vec<TimerSummary> {
    let mut summaries = Vec::new();
    for_each_timed(m, |timed| {
        summaries.push(TimerSummary { what: (timed.what)(), due: timed.due, waits_for: (timed.waits_for)() });
        true
    });
    summaries.sort_by_key(|summary| summary.due);
    summaries
}

/// By thread.
fn activities(m: &Machine<'_>) -> Vec<(ThreadId, Activity)> {
    let mut waits = m.waits();
    waits.retain(|(thread, _)| !dispatch::is_idle_worker(m, *thread));
    waits.sort_by_key(|(thread, _)| *thread);
    let activities = waits.into_iter().filter_map(|(thread, wait)| {
        let Some(wait) = wait else { return Some((thread, Activity::Running)) };
        match if wait.is_idle { run_loop::time_limit(m, thread) } else { wait.deadline } {
            FOREVER => (!wait.is_idle).then(|| (thread, Activity::Blocked(wait.description.clone()))),
            end => Some((thread, Activity::SleepingUntil(end))),
        }
    });
    activities.collect()
}

/// The work that running the main loop could get to, and the threads that it could not help.
#[derive(Default)]
struct Left {
    calls: usize,
    repeating_timers: usize,
    running_threads: usize,
    sleeping_threads: usize,
    /// Each is like `thread 3 in dispatch_group_wait`.
    blocked_threads: Vec<String>,
    is_any_ready: bool,
    last_due: Instant,
    /// The same, for what does not repeat.
    last_due_once: Instant,
}

impl Left {
    fn now(m: &Machine<'_>) -> Self {
        let (now, calls) = (m.now(), dispatch::ready_job_count(m) + run_loop::ready_call_count(m));
        let mut left = Self { calls, is_any_ready: calls > 0, last_due: now, last_due_once: now, ..Self::default() };
        for_each_timed(m, |timed| {
            if timed.can_run && timed.due != FOREVER {
                *(if timed.repeats { &mut left.repeating_timers } else { &mut left.calls }) += 1;
                left.note_due(now, timed.due, timed.repeats);
            }
            true
        });
        for (thread, activity) in activities(m) {
            match activity {
                Activity::Running => (left.running_threads, left.is_any_ready) = (left.running_threads + 1, true),
                Activity::SleepingUntil(end) => {
                    left.sleeping_threads += 1;
                    left.note_due(now, end, false);
                }
                Activity::Blocked(description) => left.blocked_threads.push(format!("{thread} {description}")),
            }
        }
        left
    }

    fn note_due(&mut self, now: Instant, due: Instant, repeats: bool) {
        self.is_any_ready |= due <= now;
        self.last_due = self.last_due.max(due);
        self.last_due_once = if repeats { self.last_due_once } else { self.last_due_once.max(due) };
    }

    /// `2 queued calls and 1 repeating timer`.
    fn counted(&self, blocked_threads: usize) -> Option<String> {
        let counts = [
            (self.calls, "queued call"),
            (self.repeating_timers, "repeating timer"),
            (self.running_threads, "running thread"),
            (self.sleeping_threads, "sleeping thread"),
            (blocked_threads, "waiting thread"),
        ];
        let phrase = |(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let mut phrases: Vec<_> = counts.into_iter().filter(|(count, _)| *count > 0).map(phrase).collect();
        let last = phrases.pop()?;
        Some(if phrases.is_empty() { last } else { format!("{} and {last}", phrases.join(", ")) })
    }

    fn blocked(&self) -> Option<String> {
        let (named, others) = self.blocked_threads.split_at(self.blocked_threads.len().min(MAX_NAMED_THREADS));
        let more = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
        (!named.is_empty()).then(|| format!("still waiting: {}{more}", named.join(", ")))
    }
}

/// Whether [`run`] would run anything.
pub fn has_work(m: &Machine<'_>, reach: Reach) -> bool {
    let left = Left::now(m);
    left.is_any_ready || (reach == Reach::Idle && left.calls + left.sleeping_threads > 0)
}

/// Runs the main run loop, and every thread, as far as `reach`.
pub async fn run(m: &mut Machine<'_>, reach: Reach) -> Flow<()> {
    settle(m, Settling::new(m, m.now(), reach)).await
}

/// Runs the main run loop, and every thread, for this long on the virtual clock.
pub async fn wait(m: &mut Machine<'_>, seconds: f64) -> Flow<()> {
    settle(m, Settling::new(m, clock::after(m, seconds).min(FOREVER - 1), Reach::Ready)).await
}

/// What is typed after the app has run races with nothing that ran before.
async fn settle(m: &mut Machine<'_>, settling: Settling) -> Flow<()> {
    run_loop::run_for_session(m, settling).await?;
    m.forget_accesses();
    check_for_deadlock(m)
}

/// Fails, once, if other threads hold each other up for good.
pub fn check_for_deadlock(m: &mut Machine<'_>) -> Flow<()> {
    if !m.is_threaded() {
        return Ok(());
    }
    let deadlock = m.deadlock();
    let activities = activities(m);
    let is_blocked = |thread| activities.iter().any(|it| matches!(it, (own, Activity::Blocked(_)) if *own == thread));
    let is_certain = deadlock.is_cycle && deadlock.chain.iter().all(|waiter| is_blocked(waiter.thread));
    let was_reported = std::mem::replace(&mut m.state::<Queued>().has_reported_deadlock, is_certain);
    if is_certain && !was_reported { Err(Fault::Deadlock(Box::new(deadlock)).into()) } else { Ok(()) }
}

/// Ends a program whose main thread would wait for ever with nothing to do.
pub(super) fn idle_for_ever(m: &mut Machine<'_>) -> Box<Unwind> {
    if let Err(deadlock) = check_for_deadlock(m) {
        return deadlock;
    }
    m.note("the main run loop has nothing left to do: on a Mac it would wait for ever, and here the program ends");
    Left::now(m).blocked().into_iter().for_each(|blocked| m.note(blocked));
    Box::new(Unwind::Exit(0))
}

/// Names the work that is left and the `wait` that would run it, unless that was the last thing said.
pub fn describe_once(m: &mut Machine<'_>) -> Vec<String> {
    let left = Left::now(m);
    let (what, blocked) = (left.counted(0), left.blocked());
    let description = (what.is_some() || blocked.is_some()).then(|| format!("{what:?}{blocked:?}"));
    if description.is_none() && m.peek_state::<Queued>().is_none() {
        return Vec::new();
    }
    let is_new = std::mem::replace(&mut m.state::<Queued>().last_description, description.clone()) != description;
    let seconds = (clock::seconds(left.last_due - m.now()) * 1000.0).ceil() / 1000.0;
    let what = what.map(|what| format!("still to run, at `wait {seconds}`: {what}"));
    what.into_iter().chain(blocked).filter(|_| is_new).collect()
}

/// Names the work that is left, if there is any.
pub fn describe(m: &Machine<'_>) -> Option<String> {
    let left = Left::now(m);
    left.counted(left.blocked_threads.len())
}

/// Whether all that is left is threads in the middle of their work, as one is that has just woken the main thread.
pub fn is_only_finishing(m: &Machine<'_>) -> bool {
    let left = Left::now(m);
    left.running_threads > 0
        && left.calls + left.repeating_timers + left.sleeping_threads == 0
        && activities(m).iter().all(|(thread, _)| thread::has_begun(m, *thread))
}

/// Whether all that is left is repeating timers, which never end by themselves.
pub(super) fn is_only_repeating(m: &Machine<'_>) -> bool {
    let left = Left::now(m);
    left.repeating_timers > 0 && left.calls + left.running_threads + left.sleeping_threads == 0
}

/// Lets the other threads run until none of them can, or for a moment if they go on computing.
pub async fn let_finish(m: &mut Machine<'_>) -> Flow<()> {
    let start = m.now();
    let wait = Wait::until("for the other threads to finish", move |m| m.now() - start > FINISHING_BUDGET);
    m.wait(wait.with_deadline(start).patiently()).await.map(drop)
}

/// Forgets all queued work and every other thread, as the end of a process does.
pub fn drop_all(m: &mut Machine<'_>) {
    m.abandon_other_threads();
    thread::forget_other_threads(m);
    let objects = [dispatch::drop_jobs(m), run_loop::drop_callouts(m), operation_queue::drop_operations(m)].concat();
    m.state::<Queued>().dropped.extend(objects);
    m.forget_accesses();
}

pub(super) fn roots(m: &Machine<'_>) -> Vec<Hold> {
    let Some(queued) = m.peek_state::<Queued>() else { return Vec::new() };
    holds(queued.dropped.iter().map(|object| ("work that was dropped", *object)))
}
