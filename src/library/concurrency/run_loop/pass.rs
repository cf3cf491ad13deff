//! Running a loop, in the order of Core Foundation's `__CFRunLoopRun`.
//!
//! A pass handles blocks and signalled sources, sleeps unless one of those sources ran, and then handles one thing: the
//! timers that are due, the main queue, or a bare wake-up.

use std::cell::RefMut;
use std::rc::Rc;

use super::item::{self, Activity};
use super::{Activation, Callout, DEFAULT_MODE, PerformEnd, RunLoop, RunLoops, peek_run_loop, run_loop, take_timer};
use crate::library::concurrency::clock::{FOREVER, Instant};
use crate::library::concurrency::queued::{self, Settling};
use crate::library::concurrency::{dispatch, tell, timer};
use crate::runtime::{Fault, Flow, ThreadId};
use crate::vm::{MAX_JUMPS, Machine, Wait, WaitEnd, endless_wait};

/// How many passes of a main loop with no time limit may print, once only repeating timers keep it going.
const MAX_PRINTING_PASSES: u32 = 1_000;

/// The first four are a `CFRunLoopRunResult`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Finished = 1,
    Stopped,
    TimedOut,
    HandledSource,
    /// The main loop sleeps with no time limit, and nothing can ever wake it.
    Stuck,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Timers,
    MainQueue,
    WakeUp,
}

pub struct Run {
    thread: ThreadId,
    mode: Rc<str>,
    deadline: Instant,
    returns_after_source: bool,
    /// Set where a session runs the main loop. It then decides when the run ends, in place of the deadline.
    session: Option<Settling>,
    /// How often the main loop has slept until some later time, with no time limit.
    endless_sleeps: u32,
    /// How many of its sleeps have come after some output, and the machine's count of writes at the last one.
    printing_passes: u32,
    writes: u64,
    pub callouts_made: u64,
}

/// Runs the main loop in its default mode, whatever stops it, until the session has had enough.
pub async fn run_for_session(m: &mut Machine<'_>, session: Settling) -> Flow<()> {
    let mut run = Run { session: Some(session), ..Run::new(m, DEFAULT_MODE, FOREVER, false) };
    while run.run(m).await? == Outcome::Stopped {}
    Ok(())
}

impl Run {
    /// Of the current thread's loop.
    pub fn new(m: &Machine<'_>, mode: &str, deadline: Instant, returns_after_source: bool) -> Self {
        let (thread, mode) = (m.current_thread(), mode.into());
        let (session, endless_sleeps, printing_passes, callouts_made) = Default::default();
        let writes = m.write_count();
        Self {
            thread,
            mode,
            deadline,
            returns_after_source,
            session,
            endless_sleeps,
            printing_passes,
            writes,
            callouts_made,
        }
    }

    fn own<'a>(&self, m: &'a mut Machine<'_>) -> RefMut<'a, RunLoop> {
        run_loop(m, self.thread)
    }

    fn change_activation(&self, m: &mut Machine<'_>, change: impl FnOnce(&mut Activation)) {
        self.own(m).activations.last_mut().map(change);
    }

    fn serves_main_queue(&self, m: &mut Machine<'_>) -> bool {
        dispatch::can_serve_main_queue(m) && self.own(m).is_common(&self.mode)
    }

    /// Observers keep no mode alive.
    pub fn is_empty(&self, m: &mut Machine<'_>) -> bool {
        let (serves_main_queue, own) = (self.serves_main_queue(m), self.own(m));
        !serves_main_queue
            && own.timers_in(&self.mode).next().is_none()
            && own.calls_in(&self.mode).next().is_none()
            && !own.sources.iter().any(|source| own.covers(&source.modes, &self.mode))
    }

    /// `CFRunLoopRunSpecific`.
    pub async fn run(&mut self, m: &mut Machine<'_>) -> Flow<Outcome> {
        if self.is_empty(m) {
            self.tell(m, "returns at once: it has no source, timer or block");
            return Ok(Outcome::Finished);
        }
        let (mode, deadline) = (Rc::clone(&self.mode), self.deadline);
        let activation = Activation { mode, deadline, stops: None, is_asleep: false, ignores_wake_ups: false };
        self.own(m).activations.push(activation);
        let outcome = self.enter_and_exit(m).await;
        self.own(m).activations.pop();
        outcome
    }

    async fn enter_and_exit(&mut self, m: &mut Machine<'_>) -> Flow<Outcome> {
        self.notify(m, Activity::Entry).await?;
        let outcome = if self.is_stopped(m) { Outcome::Stopped } else { self.make_passes(m).await? };
        if outcome != Outcome::Stuck {
            self.notify(m, Activity::Exit).await?;
        }
        Ok(outcome)
    }

    async fn make_passes(&mut self, m: &mut Machine<'_>) -> Flow<Outcome> {
        let only_polls = self.deadline <= m.now();
        let mut last_event = None;
        loop {
            m.check_interrupt()?;
            self.tell(m, "begins a pass");
            self.change_activation(m, |activation| activation.ignores_wake_ups = false);
            self.notify(m, Activity::BeforeTimers).await?;
            self.notify(m, Activity::BeforeSources).await?;
            self.call_blocks(m).await?;
            let has_run_source = self.perform_sources(m).await?;
            if has_run_source {
                self.call_blocks(m).await?;
            }
            let event = match self.await_event(m, last_event, only_polls || has_run_source).await? {
                Ok(event) => event,
                Err(outcome) => return Ok(outcome),
            };
            self.handle(m, event).await?;
            self.call_blocks(m).await?;
            if let Some(outcome) = self.outcome(m, has_run_source || event == Event::MainQueue) {
                return Ok(outcome);
            }
            last_event = Some(event);
        }
    }

    /// Gives an outcome in place of an event if the sleep has ended the run.
    async fn await_event(
        &mut self,
        m: &mut Machine<'_>,
        last: Option<Event>,
        polls: bool,
    ) -> Flow<Result<Event, Outcome>> {
        let has_just_served_main_queue = last == Some(Event::MainQueue);
        let skips_sleep = last.is_some() && !has_just_served_main_queue && self.main_queue_waiting_since(m).is_some();
        let sleeps = !polls && !skips_sleep;
        let mut outcome = None;
        if sleeps {
            self.notify(m, Activity::BeforeWaiting).await?;
            self.change_activation(m, |activation| activation.is_asleep = true);
            outcome = self.sleep(m).await?;
        }
        let event = if skips_sleep { Event::MainQueue } else { self.take_event(m, has_just_served_main_queue) };
        self.change_activation(m, |activation| (activation.is_asleep, activation.ignores_wake_ups) = (false, true));
        if sleeps && outcome != Some(Outcome::Stuck) {
            self.notify(m, Activity::AfterWaiting).await?;
        }
        Ok(outcome.map_or(Ok(event), Err))
    }

    fn main_queue_waiting_since(&self, m: &mut Machine<'_>) -> Option<Instant> {
        dispatch::release_due_jobs(m);
        dispatch::main_queue_waiting_since(m).filter(|_| self.serves_main_queue(m))
    }

    /// Messages arrive in the order of their times. On a tie the main queue's comes first, unless it has just been served.
    fn take_event(&self, m: &mut Machine<'_>, has_just_served_main_queue: bool) -> Event {
        let now = m.now();
        let timer = Some(self.own(m).next_timer(&self.mode)).filter(|due| *due <= now);
        match (timer, self.main_queue_waiting_since(m)) {
            (Some(due), Some(since)) if since <= due && !has_just_served_main_queue => Event::MainQueue,
            (Some(_), _) => Event::Timers,
            (None, Some(_)) => Event::MainQueue,
            (None, None) => {
                self.own(m).has_wake_up = false;
                Event::WakeUp
            }
        }
    }

    /// Sleeps until there is an event or the time is up. Another thread may move the next timer meanwhile.
    async fn sleep(&mut self, m: &mut Machine<'_>) -> Flow<Option<Outcome>> {
        self.count_output(m)?;
        let start = m.now();
        loop {
            let next_timer = self.own(m).next_timer(&self.mode);
            let alarm = next_timer.min(self.deadline);
            let is_woken = self.wake_up_test(m);
            if alarm <= m.now() || is_woken(m) {
                return self.count_sleep(m, start).map(|()| None);
            }
            let (thread, mode, budget) =
                (self.thread, Rc::clone(&self.mode), self.session.as_ref().map(Settling::budget));
            let wait = Wait::until(format!("in its run loop, in {mode}"), move |m| {
                let has_timer_moved = peek_run_loop(m, thread).is_some_and(|own| own.next_timer(&mode) != next_timer);
                has_timer_moved || is_woken(m) || budget.is_some_and(|budget| m.busy_time() > budget)
            });
            let stop = self.session.as_ref().map_or(FOREVER, Settling::stop);
            let is_patient = thread == ThreadId::MAIN && (alarm > stop || alarm == FOREVER);
            let wait = wait.with_deadline(alarm.min(stop)).idly();
            let end = m.wait(if is_patient { wait.patiently() } else { wait }).await?;
            if let Some(session) = &mut self.session {
                let has_settled = is_patient && end != WaitEnd::Over && !session.extend(m);
                if has_settled || session.is_spent(m) {
                    return Ok(Some(Outcome::TimedOut));
                }
            } else if end == WaitEnd::Stuck {
                return Ok(Some(Outcome::Stuck));
            }
        }
    }

    /// An app is woken for many reasons, so a session does not let a block wait for a wake-up that nobody has sent.
    fn wake_up_test(&self, m: &mut Machine<'_>) -> impl Fn(&Machine<'_>) -> bool + use<> {
        let (thread, serves_main_queue, is_for_session) =
            (self.thread, self.serves_main_queue(m), self.session.is_some());
        let is_woken =
            move |own: &RunLoop| own.has_wake_up || (is_for_session && own.calls_in(DEFAULT_MODE).next().is_some());
        move |m| {
            peek_run_loop(m, thread).is_some_and(|own| is_woken(&own))
                || (serves_main_queue && dispatch::main_queue_waiting_since(m).is_some())
        }
    }

    fn is_endless(&self, m: &Machine<'_>) -> bool {
        self.thread == ThreadId::MAIN
            && self.deadline == FOREVER
            && self.session.is_none()
            && m.seconds_left().is_none()
    }

    /// A leaked timer that logs is stopped long before it has buried all the output that came before it.
    fn count_output(&mut self, m: &Machine<'_>) -> Flow<()> {
        if std::mem::replace(&mut self.writes, m.write_count()) == self.writes || !self.is_endless(m) {
            return Ok(());
        }
        self.printing_passes += 1;
        if !self.printing_passes.is_multiple_of(MAX_PRINTING_PASSES) || !queued::is_only_repeating(m) {
            return Ok(());
        }
        Err(Fault::Limit(format!(
            "only repeating timers are left, and they have reached the limit of {MAX_PRINTING_PASSES} firings that \
             print: invalidate them, or say how long to run with --for SECONDS"
        ))
        .into())
    }

    fn count_sleep(&mut self, m: &Machine<'_>, start: Instant) -> Flow<()> {
        self.endless_sleeps += u32::from(self.is_endless(m) && m.now() > start);
        if self.endless_sleeps > MAX_JUMPS { Err(endless_wait()) } else { Ok(()) }
    }

    async fn handle(&mut self, m: &mut Machine<'_>, event: Event) -> Flow<()> {
        match event {
            Event::Timers => self.fire_timers(m).await,
            Event::MainQueue => {
                self.tell(m, "drains the main queue");
                dispatch::drain_main_queue(m).await
            }
            Event::WakeUp => Ok(()),
        }
    }

    /// Reading the clock makes it tick in the end, so that a loop which never gets to sleep still times out.
    fn outcome(&mut self, m: &mut Machine<'_>, has_handled_source: bool) -> Option<Outcome> {
        let is_out_of_time = match &mut self.session {
            Some(session) => session.count_pass(m),
            None => m.poll_clock() >= self.deadline,
        };
        let outcomes = [
            (has_handled_source && self.returns_after_source, Outcome::HandledSource),
            (is_out_of_time, Outcome::TimedOut),
            (self.is_stopped(m), Outcome::Stopped),
            (self.is_empty(m), Outcome::Finished),
        ];
        outcomes.into_iter().find_map(|(applies, outcome)| applies.then_some(outcome))
    }

    fn is_stopped(&self, m: &mut Machine<'_>) -> bool {
        let stops = self.own(m).activations.last().and_then(|activation| activation.stops.clone());
        stops.inspect(|past| m.learn(past)).is_some()
    }

    async fn notify(&self, m: &mut Machine<'_>, activity: Activity) -> Flow<()> {
        if self.own(m).observers.is_empty() {
            return Ok(());
        }
        let mode = Rc::clone(&self.mode);
        m.task(async move |m| item::notify_observers(m, &mode, activity).await).await
    }

    /// The blocks that are there now are taken off together, so a nested run sees only newer ones.
    async fn call_blocks(&mut self, m: &mut Machine<'_>) -> Flow<()> {
        let mut blocks = {
            let own = &mut *self.own(m);
            let (blocks, others): (Vec<_>, Vec<_>) =
                std::mem::take(&mut own.blocks).into_iter().partition(|block| own.covers(&block.modes, &self.mode));
            own.blocks = others.into();
            blocks.into_iter()
        };
        while let Some(block) = blocks.next() {
            if let Err(failure) = self.call_out(m, block, "calls").await {
                blocks.rev().for_each(|block| self.own(m).blocks.push_front(block));
                return Err(failure);
            }
        }
        Ok(())
    }

    /// All of a thread's performs are one source. Gives whether any source ran.
    async fn perform_sources(&mut self, m: &mut Machine<'_>) -> Flow<bool> {
        let (before, newest) = (self.callouts_made, m.state::<RunLoops>().callouts_made);
        while let Some(perform) = self.take_perform(m, newest) {
            self.call_out(m, perform, "performs").await?;
        }
        let mut has_run_source = self.callouts_made > before;
        let signalled = peek_run_loop(m, self.thread).map(|own| item::signalled(m, &own, &self.mode));
        for source in signalled.unwrap_or_default() {
            if has_run_source && self.returns_after_source {
                break;
            }
            if self.own(m).sources.iter().any(|member| member.object == source) {
                self.tell(m, "performs a signalled source");
                has_run_source |= m.task(async move |m| item::perform_source(m, source).await).await?;
            }
        }
        Ok(has_run_source)
    }

    fn take_perform(&self, m: &mut Machine<'_>, newest: u64) -> Option<Callout> {
        let own = &mut *self.own(m);
        let place = own.performs.iter().position(|perform| own.covers(&perform.modes, &self.mode))?;
        if own.performs[place].number <= newest { own.performs.remove(place) } else { None }
    }

    async fn fire_timers(&mut self, m: &mut Machine<'_>) -> Flow<()> {
        let now = m.now();
        let due: Vec<_> = self.own(m).timers_in(&self.mode).take_while(|(due, _)| *due <= now).collect();
        for ticket in due {
            if let Some(timer) = take_timer(m, self.thread, ticket) {
                self.call_out(m, timer, "fires").await?;
            }
        }
        Ok(())
    }

    async fn call_out(&mut self, m: &mut Machine<'_>, callout: Callout, verb: &str) -> Flow<()> {
        let work = callout.work;
        tell(m, "run loop", |m| {
            format!("{verb} {}", if verb == "fires" { timer::describe(m, work) } else { work.describe(m) })
        });
        self.callouts_made += 1;
        m.learn(&callout.past);
        let result = m.task(async move |m| work.perform(m).await).await;
        callout.outcome.map(|outcome| outcome.replace(Some(PerformEnd::Performed(m.publish()))));
        result
    }

    fn tell(&self, m: &mut Machine<'_>, what_it_does: &str) {
        tell(m, "run loop", |_| format!("in {}, {what_it_does}", self.mode));
    }
}
