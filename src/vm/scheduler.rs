//! Threads, and whose turn it is.
//!
//! One thread runs at a time. The others stand in one queue, each either ready or waiting for a condition. A turn goes
//! to a thread that can go on at that very moment, so a waiter always finds its condition true and no wake-up can be
//! lost. When none can go on, the virtual clock jumps to the nearest deadline.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::clock::{FOREVER, Instant};
use super::fork::Sequel;
use super::process::RunningState;
use super::request::Request;
use super::schedule::Schedule;
use super::thread::Thread;
use super::{BacktraceFrame, Machine, Reply};
use crate::runtime::{Fault, Flow, MAX_THREADS, ThreadId, Unwind, Word, WordValue};

/// How often the clock may jump during one wait with no deadline. Virtual time would let it go on for ever.
pub const MAX_JUMPS: u32 = if cfg!(test) { 2_000 } else { 100_000 };

/// Something that the scheduler asks about the process, and that only looks.
type Question<T> = Box<dyn Fn(&Machine<'_>) -> T>;

/// What a thread waits for.
pub struct Wait {
    /// Completes "the thread waits …", as in "in dispatch_group_wait".
    pub description: String,
    pub deadline: Instant,
    /// Only looks. The scheduler asks it whenever a turn is given out.
    pub is_over: Question<bool>,
    /// The thread that has what is waited for, which is how a deadlock's cycle is found.
    pub holder: Option<Question<Option<ThreadId>>>,
    pub patience: Patience,
    /// The thread has nothing to do: it is a spare worker, or asleep in its run loop.
    pub is_idle: bool,
    /// Lets a fork of the process have this thread too.
    pub sequel: Option<Sequel>,
}

/// Whom a wait lets go first once its deadline has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Patience {
    None,
    /// Every thread that can go on.
    Background,
    /// Those and background work too. With no deadline, the wait ends as [`WaitEnd::Stuck`] in place of a deadlock.
    Session,
}

impl Wait {
    pub fn until(description: impl Into<String>, is_over: impl Fn(&Machine<'_>) -> bool + 'static) -> Self {
        let (description, is_over) = (description.into(), Box::new(is_over));
        Self {
            description,
            deadline: FOREVER,
            is_over,
            holder: None,
            patience: Patience::None,
            is_idle: false,
            sequel: None,
        }
    }

    pub fn with_deadline(self, deadline: Instant) -> Self {
        Self { deadline, ..self }
    }

    pub fn held_by(self, holder: impl Fn(&Machine<'_>) -> Option<ThreadId> + 'static) -> Self {
        Self { holder: Some(Box::new(holder)), ..self }
    }

    /// How a session lets the app run.
    pub fn patiently(self) -> Self {
        Self { patience: Patience::Session, ..self }
    }

    pub fn idly(self) -> Self {
        Self { is_idle: true, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitEnd {
    Over,
    TimedOut,
    /// Nothing can ever run again. Only a patient wait ends so.
    Stuck,
}

impl WordValue for WaitEnd {
    fn from_word(word: Word) -> Self {
        [Self::Over, Self::TimedOut].get(word as usize).copied().unwrap_or(Self::Stuck)
    }

    fn to_word(self) -> Word {
        self as Word
    }
}

/// A thread that is not running.
pub(super) struct Parked {
    pub thread: Thread,
    pub state: RunningState,
    /// `None` if it is ready.
    pub wait: Option<Rc<Wait>>,
}

#[derive(Default)]
pub(super) struct Scheduler {
    /// A thread joins at the back when it starts, and whenever its turn ends.
    pub queue: VecDeque<Parked>,
    pub schedule: Schedule,
    threads_made: u32,
    alarm: Option<Alarm>,
    /// The threads that are parked with a wait.
    pub waiting: FxHashSet<ThreadId>,
    pub turns_given: u64,
    /// How far the clock has jumped in all. The rest of its time has gone in computing.
    time_jumped: u64,
    /// How often the clock has jumped since the main thread last ran.
    pub jumps_without_main: u32,
}

impl Scheduler {
    pub fn without_threads(&self) -> Self {
        Self { queue: VecDeque::new(), schedule: self.schedule.clone(), waiting: self.waiting.clone(), ..*self }
    }
}

/// Library code to run between two turns, once the clock reaches an instant. It belongs to no thread.
#[derive(Clone, Copy)]
struct Alarm {
    due: Instant,
    ring: fn(&mut Machine<'_>),
}

/// Why no thread gets the next turn.
pub(super) enum Standstill {
    Deadlock,
    /// The main thread waits with no deadline, while the clock goes on jumping for others.
    Endless,
    /// The clock would pass the end that `--for` gave it.
    TimeIsUp,
}

/// What a view may know of a thread that is not running.
pub struct ThreadSummary {
    pub id: ThreadId,
    pub wait: Option<Rc<Wait>>,
    pub backtrace: Vec<BacktraceFrame>,
}

impl Machine<'_> {
    #[inline]
    pub fn current_thread(&self) -> ThreadId {
        self.process.running.thread.get()
    }

    /// Whether a second thread has ever been started. Until then, nothing is spent on turns or on races.
    #[inline(always)]
    pub fn is_threaded(&self) -> bool {
        self.process.is_threaded.get()
    }

    /// Starts a thread, which joins the back of the queue. Whatever makes `body` fail ends the process.
    pub fn spawn(&mut self, body: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<()> + 'static) -> Flow<ThreadId> {
        let (stack, task) = (self.free_stack()?, self.new_task(body));
        self.process.is_threaded.set(true);
        let (strand, stack_pointer) = (self.fork_strand(), self.start_of_stack(stack));
        let mut scheduler = self.process.scheduler.borrow_mut();
        scheduler.threads_made += 1;
        let id = ThreadId(ThreadId::MAIN.0 + scheduler.threads_made);
        let state = RunningState::starting(id, stack, stack_pointer, self.site(), strand);
        scheduler.queue.push_back(Parked { thread: Thread::starting_with(task), state, wait: None });
        Ok(id)
    }

    /// The number of the lowest stack that no live thread has. The main thread's is 0.
    fn free_stack(&self) -> Flow<usize> {
        let mut is_taken = [false; MAX_THREADS];
        is_taken[self.process.running.stack.get()] = true;
        self.process.scheduler.borrow().queue.iter().for_each(|parked| is_taken[parked.state.stack] = true);
        let free = is_taken.iter().position(|is_taken| !is_taken);
        free.ok_or_else(|| Fault::Limit(format!("the limit of {MAX_THREADS} threads at a time is reached")).into())
    }

    /// Blocks the current thread. A wait that is over already costs no turn.
    pub fn wait(&mut self, wait: Wait) -> Reply<WaitEnd> {
        if (wait.is_over)(self) {
            Reply::ready(WaitEnd::Over)
        } else {
            self.request(Request::Park(Some(Rc::new(wait))))
        }
    }

    /// Ends the current thread's turn.
    pub fn yield_turn(&mut self) -> Reply<()> {
        if self.is_threaded() { self.request(Request::Park(None)) } else { Reply::ready(()) }
    }

    /// Under the default schedule, lets every other thread go first, for at most a time slice.
    pub fn give_way(&mut self) -> Reply<()> {
        if self.process.scheduler.borrow().schedule.candidates_wanted() > 1 {
            return self.yield_turn();
        }
        let start = self.now();
        let wait = Wait::until("for more urgent work", move |m| m.now() > start).with_deadline(start);
        self.wait(Wait { patience: Patience::Background, ..wait }).cast()
    }

    /// Sets the one alarm, in place of any earlier one. `ring` must not wait.
    pub fn set_alarm(&mut self, due: Instant, ring: fn(&mut Machine<'_>)) {
        self.process.scheduler.borrow_mut().alarm = (due != FOREVER).then_some(Alarm { due, ring });
    }

    /// A place between two steps of the runtime's or the library's, at which the schedule may switch threads.
    pub fn allow_switch(&mut self) -> Reply<()> {
        if self.is_threaded() && self.is_turn_over() { self.yield_turn() } else { Reply::ready(()) }
    }

    /// Counts one step that other threads could observe, and gives whether the schedule ends the turn there.
    pub(super) fn is_turn_over(&mut self) -> bool {
        if self.is_stopped() || self.process.debugger.halting.get().favoured == Some(self.current_thread()) {
            return false;
        }
        let scheduler = &mut *self.process.scheduler.borrow_mut();
        scheduler.schedule.step(self.current_thread(), &self.process.clock) && !scheduler.queue.is_empty()
    }

    pub fn is_alive(&self, thread: ThreadId) -> bool {
        let scheduler = self.process.scheduler.borrow();
        scheduler.queue.iter().any(|parked| parked.state.thread == thread) || thread == self.current_thread()
    }

    pub fn is_waiting(&self, thread: ThreadId) -> bool {
        self.process.scheduler.borrow().waiting.contains(&thread)
    }

    pub fn turns_given(&self) -> u64 {
        self.process.scheduler.borrow().turns_given
    }

    /// The clock's reading, less the time that every thread has slept through.
    pub fn busy_time(&self) -> u64 {
        self.now() - self.process.scheduler.borrow().time_jumped
    }

    /// Every thread but the running one, with what it waits for. One whose wait has ended has `None`.
    pub fn waits(&self) -> Vec<(ThreadId, Option<Rc<Wait>>)> {
        let is_pending = |wait: &Rc<Wait>| wait.deadline > self.now() && !(wait.is_over)(self);
        let scheduler = self.process.scheduler.borrow();
        scheduler.queue.iter().map(|parked| (parked.state.thread, parked.wait.clone().filter(is_pending))).collect()
    }

    /// Ends every other thread where it stands, with no cleanup, as the end of a process does.
    pub fn abandon_other_threads(&mut self) {
        let mut scheduler = self.process.scheduler.borrow_mut();
        let threads = std::mem::take(&mut scheduler.queue);
        scheduler.waiting.clear();
        drop(scheduler);
        drop(threads);
    }

    /// Every thread but the running one, in the order of their turns.
    pub fn parked_threads(&self) -> Vec<ThreadSummary> {
        let summary = |parked: &Parked| ThreadSummary {
            id: parked.state.thread,
            wait: parked.wait.clone(),
            backtrace: parked.thread.backtrace(),
        };
        self.process.scheduler.borrow().queue.iter().map(summary).collect()
    }

    /// The place in the queue of the thread to run next, and how its wait has ended.
    pub(super) fn next_turn(&mut self) -> Result<(usize, WaitEnd), Standstill> {
        loop {
            if self.process.clock.end.get().is_some_and(|end| self.now() > end) {
                return Err(Standstill::TimeIsUp);
            }
            self.ring_alarm();
            let able = self.threads_able_to_run();
            if !able.is_empty() {
                let scheduler = &mut *self.process.scheduler.borrow_mut();
                let threads: Vec<_> = able.iter().map(|(place, _)| scheduler.queue[*place].state.thread).collect();
                return Ok(able[scheduler.schedule.choose(&threads)]);
            }
            if let Some(turn) = self.pass_time()? {
                return Ok(turn);
            }
        }
    }

    fn ring_alarm(&mut self) {
        let now = self.now();
        let alarm = self.process.scheduler.borrow_mut().alarm.take_if(|alarm| alarm.due <= now);
        alarm.inspect(|alarm| (alarm.ring)(self));
    }

    /// Jumps to the nearest deadline, since no thread can go on. Gives the turn, if a patient wait gets it.
    fn pass_time(&self) -> Result<Option<(usize, WaitEnd)>, Standstill> {
        let (scheduler, now) = (&mut *self.process.scheduler.borrow_mut(), self.now());
        let waits = scheduler.queue.iter().enumerate().filter_map(|(place, it)| Some((place, it.wait.as_ref()?)));
        let deadlines = waits.clone().map(|(place, wait)| (wait.deadline.max(now), wait.patience, place));
        let alarm = scheduler.alarm.map(|alarm| (alarm.due, Patience::None, 0));
        let (deadline, patience, place) = deadlines.chain(alarm).min().ok_or(Standstill::Deadlock)?;
        let main = waits.clone().find(|(place, _)| scheduler.queue[*place].state.thread == ThreadId::MAIN);
        if deadline == FOREVER {
            let stuck = main.filter(|(_, wait)| wait.patience == Patience::Session);
            return stuck.map(|(place, _)| Some((place, WaitEnd::Stuck))).ok_or(Standstill::Deadlock);
        }
        if deadline > now && main.is_some_and(|(_, wait)| wait.deadline == FOREVER) {
            scheduler.jumps_without_main += 1;
        }
        match self.process.clock.end.get() {
            Some(end) if deadline > end => return Err(Standstill::TimeIsUp),
            None if scheduler.jumps_without_main > MAX_JUMPS => return Err(Standstill::Endless),
            _ => {}
        }
        scheduler.time_jumped += deadline - now;
        self.process.clock.advance_to(deadline);
        Ok((patience != Patience::None).then_some((place, WaitEnd::TimedOut)))
    }

    /// The default schedule takes the first of these, so under it the search stops there.
    fn threads_able_to_run(&self) -> Vec<(usize, WaitEnd)> {
        let (scheduler, now) = (self.process.scheduler.borrow(), self.now());
        let end_of = |parked: &Parked| match &parked.wait {
            Some(wait) if !(wait.is_over)(self) => {
                (wait.deadline <= now && wait.patience == Patience::None).then_some(WaitEnd::TimedOut)
            }
            _ => Some(WaitEnd::Over),
        };
        let able = scheduler.queue.iter().enumerate().filter_map(|(place, parked)| Some((place, end_of(parked)?)));
        let favoured = self.process.debugger.halting.get().favoured;
        let first = favoured.and_then(|it| able.clone().find(|(place, _)| scheduler.queue[*place].state.thread == it));
        first.map_or_else(|| able.take(scheduler.schedule.candidates_wanted()).collect(), |first| vec![first])
    }
}

pub fn endless_wait() -> Box<Unwind> {
    Fault::Limit(format!(
        "a wait with no deadline has gone past the limit of {MAX_JUMPS} timer firings: use `wait SECONDS`, \
         `runUntilDate:` or --for SECONDS"
    ))
    .into()
}
