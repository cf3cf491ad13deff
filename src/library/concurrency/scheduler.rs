//! Decides what runs while code waits.
//!
//! Threads take turns on the one call stack: work starts on top of whoever is waiting, and must return before the
//! waiter can go on. A wait that only a buried thread could end is refused; one that nobody could end is a deadlock.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::clock::{self, FOREVER, Instant};
use super::work::{Work, uncatchable};
use super::{parking, run_loop};
use crate::library::entry::Hold;
use crate::library::support::holds;
use crate::runtime::{Address, Fault, Flow, Id, NIL, Unwind};
use crate::vm::Machine;

/// As NSThread's description numbers them.
pub type ThreadNumber = u64;
pub const MAIN_THREAD: ThreadNumber = 1;
/// How often the clock may jump during one wait with no deadline. Virtual time would let it spin for ever.
const MAX_JUMPS: u32 = 100_000;
/// The waiting jobs are counted against the heap's limit once in this many tickets.
const COUNT_EVERY: u64 = 4096;
/// A backlog of this length starts to run with nobody waiting.
const LONG_BACKLOG: usize = 10_000;

/// Work runs in order of when it was due, then of its kind, then of when it was asked for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    pub due: Instant,
    pub kind: Kind,
    serial: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Source,
    Job,
    Timer,
}

#[derive(Clone, Copy)]
pub struct Job {
    pub work: Work,
    /// Retained. Nil for a thread's body, which is on no queue.
    pub queue: Id,
    pub is_barrier: bool,
    /// A group to leave afterwards, retained, or nil.
    pub group: Id,
}

#[derive(Default)]
pub struct Queue {
    pub is_serial: bool,
    pub suspensions: u64,
    /// The queue whose turns this one takes, retained, or nil.
    pub target: Id,
}

/// One piece of work that has started and not returned.
#[derive(Clone, Default)]
pub struct Activation {
    pub thread: ThreadNumber,
    pub queue: Id,
    pub is_barrier: bool,
    /// Set while the thread is idle in its run loop.
    pub mode: Option<Rc<str>>,
}

/// A wait that is under way: its deadline, and what would end it sooner.
pub type Wait = (Instant, Rc<dyn Fn(&mut Machine<'_>) -> bool>);

struct Claim {
    thread: ThreadNumber,
    resource: Address,
    /// A semaphore is not: one thread often takes it for another to give back.
    is_lock: bool,
}

#[derive(Default)]
pub struct Scheduler {
    pub main_queue: Id,
    pub queues: FxHashMap<Id, Queue>,
    /// The jobs that are due, by queue. No list is empty.
    backlog: BTreeMap<Id, VecDeque<(Ticket, Job)>>,
    delayed: BTreeMap<Ticket, Job>,
    pub stack: Vec<Activation>,
    /// The activations of the threads that are parked, which never end.
    parked: Vec<Activation>,
    pub waits: Vec<Wait>,
    /// Locks and semaphores taken and not yet given back.
    claims: Vec<Claim>,
    /// Counts all the work that has been run.
    pub turns: u64,
    threads_made: u64,
    tickets_given: u64,
    has_noted_order: bool,
}

impl Scheduler {
    pub fn ticket(&mut self, due: Instant, kind: Kind) -> Ticket {
        self.tickets_given += 1;
        Ticket { due, kind, serial: self.tickets_given }
    }

    pub fn thread(&self) -> ThreadNumber {
        self.stack.last().map_or(MAIN_THREAD, |activation| activation.thread)
    }

    pub fn new_thread(&mut self) -> ThreadNumber {
        self.threads_made += 1;
        MAIN_THREAD + self.threads_made
    }

    /// The mode in which `thread` is idle in its run loop.
    pub fn idle_mode(&self, thread: ThreadNumber) -> Option<&Rc<str>> {
        match self.stack.iter().rfind(|activation| activation.thread == thread) {
            Some(innermost) => innermost.mode.as_ref(),
            None => self.parked.iter().filter(|parked| parked.thread == thread).find_map(|parked| parked.mode.as_ref()),
        }
    }

    pub fn activations(&self) -> impl Iterator<Item = &Activation> {
        self.parked.iter().chain(&self.stack)
    }

    /// `queue`, then its targets.
    pub fn chain(&self, queue: Id) -> impl Iterator<Item = Id> {
        let target = |queue: &Id| self.queues.get(queue).map(|queue| queue.target).filter(|target| !target.is_nil());
        std::iter::successors(Some(queue), target)
    }

    /// The running work that keeps new work off `queue`.
    pub fn occupants(&self, queue: Id, is_barrier: bool) -> impl Iterator<Item = &Activation> {
        self.activations().filter(move |running| {
            let is_serial = |link: Id| self.queues.get(&link).is_some_and(|queue| queue.is_serial);
            let shares = |link: Id| self.chain(running.queue).any(|other| other == link);
            let meets_barrier = running.queue == queue && (is_barrier || running.is_barrier);
            meets_barrier || self.chain(queue).any(|link| is_serial(link) && shares(link))
        })
    }

    pub fn is_on_main(&self, queue: Id) -> bool {
        !queue.is_nil() && self.chain(queue).any(|link| link == self.main_queue)
    }

    pub fn is_suspended(&self, queue: Id) -> bool {
        self.chain(queue).any(|link| self.queues.get(&link).is_some_and(|queue| queue.suspensions > 0))
    }

    /// The jobs that have not started, each with when it is due.
    pub fn waiting_jobs(&self) -> impl Iterator<Item = (Instant, &Job)> {
        let due = self.backlog.values().flatten().map(|(ticket, job)| (ticket.due, job));
        due.chain(self.delayed.iter().map(|(ticket, job)| (ticket.due, job)))
    }

    pub fn admits(&self, queue: Id, is_barrier: bool) -> bool {
        let has_thread = !self.is_on_main(queue) || self.idle_mode(MAIN_THREAD).is_some_and(|m| run_loop::is_common(m));
        has_thread && !self.is_suspended(queue) && self.occupants(queue, is_barrier).next().is_none()
    }

    /// Whether work submitted at `ticket` must still let some of the queue's backlog go first.
    pub fn is_behind(&self, queue: Id, ticket: Ticket, is_barrier: bool) -> bool {
        let waits_for_all = is_barrier || self.queues.get(&queue).is_some_and(|queue| queue.is_serial);
        let mut earlier = self.backlog.get(&queue).into_iter().flatten().take_while(|(other, _)| *other < ticket);
        earlier.any(|(_, job)| waits_for_all || job.is_barrier)
    }

    /// How many jobs have not started, on the occasions when they are to be counted against the heap's limit.
    fn periodic_job_count(&self) -> Option<usize> {
        let count = || self.delayed.len() + self.backlog.values().map(VecDeque::len).sum::<usize>();
        self.tickets_given.is_multiple_of(COUNT_EVERY).then(count)
    }

    fn next_job(&self) -> Option<(Ticket, Job)> {
        let heads = self.backlog.values().filter_map(|jobs| jobs.front().copied());
        heads.filter(|(_, job)| self.admits(job.queue, job.is_barrier)).min_by_key(|(ticket, _)| *ticket)
    }

    fn take_job(&mut self, queue: Id) {
        self.backlog.entry(queue).or_default().pop_front();
        if self.backlog.get(&queue).is_some_and(VecDeque::is_empty) {
            self.backlog.remove(&queue);
        }
    }

    fn admit_due_jobs(&mut self, now: Instant) {
        while let Some(entry) = self.delayed.first_entry().filter(|entry| entry.key().due <= now) {
            let (ticket, job) = entry.remove_entry();
            self.backlog.entry(job.queue).or_default().push_back((ticket, job));
        }
    }

    /// Takes back the jobs that `is_unwanted` picks. The caller discards them.
    pub fn cancel(&mut self, is_unwanted: impl Fn(&Job) -> bool) -> Vec<Job> {
        let mut taken: Vec<Job> = self.delayed.extract_if(.., |_, job| is_unwanted(job)).map(|(_, job)| job).collect();
        self.backlog.retain(|_, jobs| {
            taken.extend(jobs.iter().map(|(_, job)| *job).filter(&is_unwanted));
            jobs.retain(|(_, job)| !is_unwanted(job));
            !jobs.is_empty()
        });
        taken
    }
}

impl Job {
    pub async fn new(m: &mut Machine<'_>, queue: Id, work: Work) -> Flow<Self> {
        let count = m.state::<Scheduler>().periodic_job_count();
        if let Some(waiting) = count {
            m.rt.memory.afford_entries(waiting)?;
        }
        Ok(Self { work, queue: m.retain(queue).await?, is_barrier: false, group: NIL })
    }

    pub fn submit(self, m: &mut Machine<'_>) {
        self.submit_at(m, 0);
    }

    pub fn submit_at(self, m: &mut Machine<'_>, due: Instant) {
        let now = clock::now(m);
        let mut scheduler = m.state::<Scheduler>();
        let ticket = scheduler.ticket(due.max(now), Kind::Job);
        scheduler.delayed.insert(ticket, self);
        scheduler.admit_due_jobs(now);
    }

    pub fn objects(&self) -> impl Iterator<Item = Id> + use<> {
        self.work.objects().into_iter().chain([self.queue, self.group])
    }

    pub async fn discard(self, m: &mut Machine<'_>) -> Flow<()> {
        self.work.discard(m).await?;
        m.release(self.queue).await
    }

    async fn run(self, m: &mut Machine<'_>) -> Flow<()> {
        m.state::<Scheduler>().take_job(self.queue);
        let is_on_main = m.state::<Scheduler>().is_on_main(self.queue);
        let thread = if is_on_main { MAIN_THREAD } else { super::thread::idle_worker(m) };
        let activation = Activation { thread, queue: self.queue, is_barrier: self.is_barrier, mode: None };
        let result = within(m, activation, async |m| self.work.perform(m).await).await;
        if parking::ends_here(m, &result, self.objects()) {
            return Ok(());
        }
        uncatchable(m, result).await?;
        if is_on_main {
            run_loop::count_source(m, MAIN_THREAD);
        }
        if !self.group.is_nil() {
            super::synchronization::leave_group(m, self.group).await?;
            m.release(self.group).await?;
        }
        m.release(self.queue).await
    }
}

pub fn current_thread(m: &mut Machine<'_>) -> ThreadNumber {
    m.state::<Scheduler>().thread()
}

pub fn claim(m: &mut Machine<'_>, resource: Address, is_lock: bool) -> Flow<()> {
    let thread = current_thread(m);
    m.state::<Scheduler>().claims.push(Claim { thread, resource, is_lock });
    m.rt.memory.afford_entries(m.state::<Scheduler>().claims.len())
}

pub fn end_claim(m: &mut Machine<'_>, resource: Address) {
    let claims = &mut m.state::<Scheduler>().claims;
    if let Some(position) = claims.iter().rposition(|claim| claim.resource == resource) {
        claims.remove(position);
    }
}

pub async fn within<T>(
    m: &mut Machine<'_>,
    activation: Activation,
    body: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<T>,
) -> Flow<T> {
    m.state::<Scheduler>().turns += u64::from(activation.mode.is_none());
    m.state::<Scheduler>().stack.push(activation);
    let result = body(m).await;
    let mut scheduler = m.state::<Scheduler>();
    let activation = scheduler.stack.pop();
    scheduler.parked.extend(activation.filter(|_| parking::is_parking(&result)));
    result
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done,
    TimedOut,
    /// There is no deadline, and nothing more can run.
    Stuck,
}

/// Lets other work run, and the clock move, until `is_done` or the deadline.
pub async fn run_until(
    m: &mut Machine<'_>,
    deadline: Instant,
    is_done: impl Fn(&mut Machine<'_>) -> bool + 'static,
) -> Flow<Outcome> {
    if is_done(m) {
        return Ok(Outcome::Done);
    }
    let is_done = Rc::new(is_done);
    m.state::<Scheduler>().waits.push((deadline, is_done.clone()));
    let outcome = take_turns(m, deadline, &*is_done).await;
    m.state::<Scheduler>().waits.pop();
    outcome
}

async fn take_turns(
    m: &mut Machine<'_>,
    deadline: Instant,
    is_done: &dyn Fn(&mut Machine<'_>) -> bool,
) -> Flow<Outcome> {
    let mut jumps = 0;
    loop {
        m.check_interrupt()?;
        parking::review(m);
        if is_done(m) {
            return Ok(Outcome::Done);
        }
        let now = clock::poll(m);
        let (job, delayed) = {
            let mut scheduler = m.state::<Scheduler>();
            scheduler.admit_due_jobs(now);
            (scheduler.next_job(), scheduler.delayed.keys().next().copied())
        };
        let event = run_loop::next_event(m);
        let next = [job.map(|(ticket, _)| ticket), delayed, event].into_iter().flatten().min();
        match (next.filter(|next| next.due <= deadline && next.due != FOREVER), job) {
            (None, _) if deadline == FOREVER => return Ok(Outcome::Stuck),
            (None, _) => {
                clock::advance_to(m, deadline);
                return Ok(Outcome::TimedOut);
            }
            (Some(next), _) if next.due > now => {
                jumps += u32::from(deadline == FOREVER);
                if jumps > MAX_JUMPS {
                    return Err(endless());
                }
                clock::advance_to(m, next.due);
            }
            (Some(next), Some((ticket, job))) if next == ticket => m.task(async move |m| job.run(m).await).await?,
            (Some(next), _) => m.task(async move |m| run_loop::handle_event(m, next).await).await?,
        }
    }
}

fn endless() -> Box<Unwind> {
    Fault::Limit(format!(
        "a wait with no deadline has gone past the limit of {MAX_JUMPS} timer firings: use `wait SECONDS` or \
         `runUntilDate:`"
    ))
    .into()
}

/// Lets a long backlog run, so that a loop which submits work until some of it has run can end.
pub async fn relieve(m: &mut Machine<'_>, queue: Id) -> Flow<()> {
    if m.state::<Scheduler>().backlog.get(&queue).is_some_and(|jobs| jobs.len() == LONG_BACKLOG) {
        run_until(m, clock::now(m), |_| false).await?;
    }
    Ok(())
}

/// Blocks the current thread in `call`. Says whether `is_done` came true in time.
pub async fn block(
    m: &mut Machine<'_>,
    call: &str,
    deadline: Instant,
    is_done: impl Fn(&mut Machine<'_>) -> bool + 'static,
) -> Flow<bool> {
    match run_until(m, deadline, is_done).await? {
        Outcome::Stuck => Err(stuck(m, call)),
        outcome => Ok(outcome == Outcome::Done),
    }
}

pub async fn sleep_until(m: &mut Machine<'_>, deadline: Instant) -> Flow<()> {
    super::queued::park_endless_sleeper(m)?;
    let (thread, is_synchronized) = (current_thread(m), m.rt.has_monitors());
    let is_held = |claim: &Claim| claim.thread == thread && (claim.is_lock || thread != MAIN_THREAD);
    // Work started now might want what the sleeper holds, and the sleeper would be buried under it.
    if deadline != FOREVER && (is_synchronized || m.state::<Scheduler>().claims.iter().any(is_held)) {
        if thread == MAIN_THREAD && m.state::<Scheduler>().next_job().is_some() {
            note_order(m, "no other thread starts during this sleep, because the sleeper holds a lock");
        }
        clock::advance_to(m, deadline);
        return Ok(());
    }
    block(m, "this sleep", deadline, |_| false).await?;
    let lateness = clock::seconds(clock::now(m).saturating_sub(deadline));
    if lateness >= 0.01 {
        note_order(
            m,
            &format!("this sleep ends {lateness} s late, because work that starts during it must finish first"),
        );
    }
    Ok(())
}

/// Says, once, that this run's order is an unlikely one.
fn note_order(m: &mut Machine<'_>, why: &str) {
    if !std::mem::replace(&mut m.state::<Scheduler>().has_noted_order, true) {
        m.note(format!("{why}; on a Mac the threads would overlap, and their output may come in another order"));
    }
}

pub fn stuck(m: &mut Machine<'_>, call: &str) -> Box<Unwind> {
    let scheduler = m.state::<Scheduler>();
    let thread = scheduler.thread();
    let mut others = scheduler.stack.iter().map(|activation| activation.thread).chain([MAIN_THREAD]);
    if others.any(|other| other != thread) {
        let what =
            format!("threads that take turns: {call} could end only if a thread that is already waiting went on");
        return Fault::Unmodelled(what).into();
    }
    let is_main_needed = scheduler.backlog.keys().any(|queue| scheduler.is_on_main(*queue));
    let hint = if is_main_needed { " (the main queue has work, but this is the main thread)" } else { "" };
    deadlock(&format!("{call} waits for ever, as nothing that can run will end it{hint}"))
}

pub fn deadlock(why: &str) -> Box<Unwind> {
    Fault::Fatal(format!("deadlock: {why}")).into()
}

pub fn roots(m: &Machine<'_>) -> Vec<Hold> {
    let Some(scheduler) = m.peek_state::<Scheduler>() else { return Vec::new() };
    let jobs = scheduler.backlog.values().flatten().map(|(_, job)| job).chain(scheduler.delayed.values());
    holds(jobs.flat_map(Job::objects).map(|object| ("work waiting on a queue", object)))
}
