//! Run loops. Each thread has its own, which does nothing until that thread runs it.
//!
//! This module keeps what a loop has been given, and [`pass`] runs it. Every item names its modes, and one that names
//! the common modes is in whichever modes are common at the time.

mod functions;
mod item;
mod pass;

use std::cell::{Ref, RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use functions::{mode_names, run_for_ever, thread_of};
pub use item::retain_info;
pub use pass::run_for_session;

use super::clock::{self, FOREVER, Instant};
use super::queued::Timed;
use super::work::Work;
use super::{tell, timer};
use crate::library::entry::{Hold, Module};
use crate::library::support::{holds, release_all};
use crate::runtime::{Flow, Id, ThreadId};
use crate::vm::{Machine, Past};

pub const LOOPS: Module = functions::MODULE;
pub const ITEMS: Module = item::MODULE;

pub const DEFAULT_MODE: &str = "kCFRunLoopDefaultMode";
pub const COMMON_MODES: &str = "kCFRunLoopCommonModes";
const TRACKING_MODE: &str = "UITrackingRunLoopMode";

/// When a timer is due, and its number.
pub type Ticket = (Instant, u64);

/// A timer's next firing, a block or a perform.
#[derive(Clone)]
pub struct Callout {
    pub modes: Vec<String>,
    pub work: Work,
    pub repeats: bool,
    /// For a perform that its sender waits for.
    pub outcome: Option<Rc<RefCell<Option<PerformEnd>>>>,
    past: Past,
    number: u64,
}

pub enum PerformEnd {
    Performed(Past),
    ThreadExited,
}

/// A source, a port or an observer, which the loop retains.
#[derive(Clone)]
struct Member {
    object: Id,
    modes: Vec<String>,
    order: i64,
    is_port: bool,
}

/// One call that runs the loop, and has not returned.
#[derive(Clone)]
struct Activation {
    mode: Rc<str>,
    deadline: Instant,
    /// Set once it has been stopped: what the stoppers had done.
    stops: Option<Past>,
    is_asleep: bool,
    /// Set while it handles what woke it, since it will look at everything again before it next sleeps.
    ignores_wake_ups: bool,
}

#[derive(Clone, Default)]
struct RunLoop {
    object: Id,
    /// Besides the default mode.
    common_modes: Vec<String>,
    /// The innermost is last.
    activations: Vec<Activation>,
    has_wake_up: bool,
    timers: BTreeMap<Ticket, Callout>,
    /// The tickets of the timers that are delayed performs, by their target.
    delayed_performs: FxHashMap<Id, BTreeSet<Ticket>>,
    blocks: VecDeque<Callout>,
    performs: VecDeque<Callout>,
    /// These two are by ascending order, and then oldest first.
    sources: Vec<Member>,
    observers: Vec<Member>,
}

#[derive(Clone, Default)]
struct RunLoops {
    by_thread: BTreeMap<ThreadId, RunLoop>,
    /// The performs for each NSThread that has not been started.
    early_performs: Vec<(Id, Callout)>,
    ended: FxHashSet<ThreadId>,
    callouts_made: u64,
}

impl Callout {
    /// It comes after all that the running code has done.
    pub fn new(m: &mut Machine<'_>, work: Work, modes: Vec<String>) -> Self {
        let past = m.publish();
        let mut loops = m.state::<RunLoops>();
        loops.callouts_made += 1;
        Self { modes, work, repeats: false, outcome: None, past, number: loops.callouts_made }
    }

    pub fn repeating_if(self, repeats: bool) -> Self {
        Self { repeats, ..self }
    }
}

impl RunLoop {
    fn is_common(&self, mode: &str) -> bool {
        mode == DEFAULT_MODE || self.common_modes.iter().any(|common| common == mode)
    }

    fn covers(&self, modes: &[String], mode: &str) -> bool {
        modes.iter().any(|own| own == mode || (own == COMMON_MODES && self.is_common(mode)))
    }

    fn timers_in(&self, mode: &str) -> impl Iterator<Item = Ticket> {
        self.timers.iter().filter(move |(_, timer)| self.covers(&timer.modes, mode)).map(|(ticket, _)| *ticket)
    }

    fn next_timer(&self, mode: &str) -> Instant {
        self.timers_in(mode).next().map_or(FOREVER, |(due, _)| due)
    }

    fn calls_in(&self, mode: &str) -> impl Iterator<Item = &Callout> {
        self.blocks.iter().chain(&self.performs).filter(move |callout| self.covers(&callout.modes, mode))
    }

    fn wake_up(&mut self) {
        self.has_wake_up |= self.activations.last().is_some_and(|activation| !activation.ignores_wake_ups);
    }

    fn callouts(&self) -> impl Iterator<Item = &Callout> {
        self.timers.values().chain(&self.blocks).chain(&self.performs)
    }

    /// The mode in which it will next handle anything. A session runs the main loop in the default mode.
    fn expected_mode(&self, thread: ThreadId) -> Option<&str> {
        self.activations
            .last()
            .map(|activation| &*activation.mode)
            .or((thread == ThreadId::MAIN).then_some(DEFAULT_MODE))
    }
}

fn run_loop<'a>(m: &'a mut Machine<'_>, thread: ThreadId) -> RefMut<'a, RunLoop> {
    let common_modes = || if thread == ThreadId::MAIN { vec![TRACKING_MODE.into()] } else { Vec::new() };
    let new = || RunLoop { common_modes: common_modes(), ..RunLoop::default() };
    RefMut::map(m.state::<RunLoops>(), |loops| loops.by_thread.entry(thread).or_insert_with(new))
}

fn peek_run_loop<'a>(m: &'a Machine<'_>, thread: ThreadId) -> Option<Ref<'a, RunLoop>> {
    Ref::filter_map(m.peek_state::<RunLoops>()?, |loops| loops.by_thread.get(&thread)).ok()
}

/// `the run loop of thread 3, which is not running`.
fn describe_wait_for(run_loop: &RunLoop, thread: ThreadId, callout: &Callout) -> String {
    let hindrance = match run_loop.expected_mode(thread) {
        None => ", which is not running".into(),
        Some(mode) if run_loop.covers(&callout.modes, mode) => String::new(),
        Some(_) => format!(", to be run in {}", callout.modes.join(" or ")),
    };
    format!("the run loop of {thread}{hindrance}")
}

fn tell_added(m: &mut Machine<'_>, thread: ThreadId, callout: &Callout, manner: impl FnOnce() -> String) {
    drop(run_loop(m, thread));
    tell(m, "run loop", |m| {
        let place = peek_run_loop(m, thread).map(|run_loop| describe_wait_for(&run_loop, thread, callout));
        format!("{} is added, {}, to {}", callout.work.describe(m), manner(), place.unwrap_or_default())
    });
}

pub fn add_timer(m: &mut Machine<'_>, thread: ThreadId, due: Instant, timer: Callout) -> Ticket {
    let (ticket, delay) = ((due, timer.number), clock::seconds(due.saturating_sub(m.now())));
    tell_added(m, thread, &timer, || format!("as a timer for {delay} s from now"));
    if let Work::Message { target, .. } = timer.work {
        run_loop(m, thread).delayed_performs.entry(target).or_default().insert(ticket);
    }
    run_loop(m, thread).timers.insert(ticket, timer);
    ticket
}

pub fn take_timer(m: &mut Machine<'_>, thread: ThreadId, ticket: Ticket) -> Option<Callout> {
    let mut loops = m.state::<RunLoops>();
    let own = loops.by_thread.get_mut(&thread)?;
    let timer = own.timers.remove(&ticket)?;
    if let Work::Message { target, .. } = timer.work
        && own.delayed_performs.get_mut(&target).is_some_and(|tickets| tickets.remove(&ticket) && tickets.is_empty())
    {
        own.delayed_performs.remove(&target);
    }
    Some(timer)
}

/// The current thread's delayed performs on this target, soonest first.
pub fn delayed_performs(m: &mut Machine<'_>, target: Id) -> Vec<(Ticket, Work)> {
    let own = run_loop(m, m.current_thread());
    let tickets = own.delayed_performs.get(&target).into_iter().flatten();
    tickets.filter_map(|ticket| Some((*ticket, own.timers.get(ticket)?.work))).collect()
}

/// Unlike a perform, a block does not wake the loop.
fn add_block(m: &mut Machine<'_>, thread: ThreadId, block: Callout) {
    tell_added(m, thread, &block, || "with no wake-up".into());
    run_loop(m, thread).blocks.push_back(block);
}

pub fn add_perform(m: &mut Machine<'_>, thread: ThreadId, perform: Callout) {
    tell_added(m, thread, &perform, || "as a source".into());
    run_loop(m, thread).performs.push_back(perform);
    run_loop(m, thread).wake_up();
}

pub fn add_early_perform(m: &mut Machine<'_>, ns_thread: Id, perform: Callout) {
    m.state::<RunLoops>().early_performs.push((ns_thread, perform));
}

/// Hands a thread that has just been started the performs that were waiting for it.
pub fn adopt_early_performs(m: &mut Machine<'_>, ns_thread: Id, thread: ThreadId) {
    let early: Vec<_> = m.state::<RunLoops>().early_performs.extract_if(.., |(own, _)| *own == ns_thread).collect();
    early.into_iter().for_each(|(_, perform)| run_loop(m, thread).performs.push_back(perform));
}

pub fn has_ended(m: &mut Machine<'_>, thread: ThreadId) -> bool {
    !m.is_alive(thread) || m.state::<RunLoops>().ended.contains(&thread)
}

/// The current thread is ending, so its loop lets go of everything.
pub async fn end_thread(m: &mut Machine<'_>) -> Flow<()> {
    let thread = m.current_thread();
    m.state::<RunLoops>().ended.insert(thread);
    let Some(run_loop) = m.state::<RunLoops>().by_thread.remove(&thread) else { return Ok(()) };
    for callout in run_loop.callouts() {
        callout.outcome.as_ref().map(|outcome| outcome.replace(Some(PerformEnd::ThreadExited)));
        m.learn(&callout.past);
        callout.work.discard(m).await?;
    }
    let members = run_loop.sources.iter().chain(&run_loop.observers).map(|member| member.object);
    release_all(m, members.chain([run_loop.object])).await
}

/// Shows `visit` each loop's timers, soonest first, for as long as it gives true.
pub fn timers(m: &Machine<'_>, mut visit: impl FnMut(Timed<'_>) -> bool) {
    for (&thread, run_loop) in m.peek_state::<RunLoops>().iter().flat_map(|loops| &loops.by_thread) {
        run_loop.timers.iter().all(|((due, _), callout)| {
            visit(Timed {
                due: *due,
                repeats: callout.repeats,
                can_run: run_loop.expected_mode(thread).is_some_and(|mode| run_loop.covers(&callout.modes, mode)),
                what: &|| timer::describe(m, callout.work),
                waits_for: &|| describe_wait_for(run_loop, thread, callout),
            })
        });
    }
}

/// When the run in which this thread is asleep will time out.
pub fn time_limit(m: &Machine<'_>, thread: ThreadId) -> Instant {
    peek_run_loop(m, thread).and_then(|run_loop| Some(run_loop.activations.last()?.deadline)).unwrap_or(FOREVER)
}

/// How many blocks, performs and signalled sources the main loop would handle in its default mode.
pub fn ready_call_count(m: &Machine<'_>) -> usize {
    let count =
        |main: Ref<'_, RunLoop>| main.calls_in(DEFAULT_MODE).count() + item::signalled(m, &main, DEFAULT_MODE).len();
    peek_run_loop(m, ThreadId::MAIN).map_or(0, count)
}

/// Forgets every timer, block and perform, once the other threads are gone. Gives what they retained.
pub fn drop_callouts(m: &mut Machine<'_>) -> Vec<Id> {
    let mut objects = Vec::new();
    for run_loop in m.state::<RunLoops>().by_thread.values_mut() {
        objects.extend(run_loop.callouts().flat_map(|callout| callout.work.objects()));
        (run_loop.timers, run_loop.blocks, run_loop.performs, run_loop.activations) = Default::default();
        run_loop.delayed_performs.clear();
    }
    item::forget_signals(m);
    objects
}

fn roots(m: &Machine<'_>) -> Vec<Hold> {
    let Some(loops) = m.peek_state::<RunLoops>() else { return Vec::new() };
    let held = loops.by_thread.iter().flat_map(|(thread, run_loop)| {
        let label = if *thread == ThreadId::MAIN { "the main run loop" } else { "a background thread's run loop" };
        let members = run_loop.sources.iter().chain(&run_loop.observers).map(|member| ("a run loop", member.object));
        let scheduled =
            run_loop.callouts().flat_map(|callout| callout.work.objects()).map(move |object| (label, object));
        scheduled.chain(members).chain([("its thread", run_loop.object)])
    });
    let early = loops.early_performs.iter().flat_map(|(_, perform)| perform.work.objects());
    holds(held.chain(early.map(|object| ("a thread that has not started", object))))
}
