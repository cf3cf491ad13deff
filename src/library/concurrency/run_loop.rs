//! NSRunLoop. Each thread has its own, which does nothing until run.

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::clock::{self, FOREVER, Instant};
use super::parking::{self, Until};
use super::scheduler::{self, Activation, Kind, MAIN_THREAD, Outcome, Scheduler, ThreadNumber, Ticket, current_thread};
use super::work::{Work, uncatchable};
use super::{date, timer};
use crate::library::entry::{Hold, Module, class, declare, function, method, roots, string_constant};
use crate::library::foundation::cluster::allocate_behind;
use crate::library::foundation::string;
use crate::library::support::{Field, convenience, field, holds, instantiate, itself, release_all};
use crate::runtime::{Class, Flow, Id, NIL, Unwind};
use crate::vm::Machine;

pub const DEFAULT_MODE: &str = "kCFRunLoopDefaultMode";
const COMMON_MODES: &str = "kCFRunLoopCommonModes";
const TRACKING_MODE: &str = "UITrackingRunLoopMode";
/// Seconds. Core Foundation takes anything longer as for ever.
const LONGEST_RUN: f64 = 504_911_232.0;
const THREAD: Field<u64> = field!("NSRunLoop", "_thread");

/// A timer's next firing, or a call to perform.
pub struct Event {
    pub thread: ThreadNumber,
    pub modes: Vec<String>,
    pub work: Work,
    pub repeats: bool,
}

#[derive(Default)]
struct RunLoop {
    object: Id,
    /// Counts the sources and main-queue blocks handled. Timers do not count.
    sources_handled: u64,
    stops: u64,
    /// Retained, each with its mode. Nothing arrives at a port: it only keeps the run loop from being empty.
    ports: Vec<(Id, String)>,
}

/// What a run loop has done so far, to tell later whether a run should return.
#[derive(Clone)]
pub struct Run {
    thread: ThreadNumber,
    mode: Rc<str>,
    sources_handled: u64,
    stops: u64,
}

#[derive(Default)]
pub struct RunLoops {
    by_thread: BTreeMap<ThreadNumber, RunLoop>,
    pub events: BTreeMap<Ticket, Event>,
}

pub const MODULE: Module = Module {
    title: "Run loops",
    entries: &[
        declare("typedef NSString *NSRunLoopMode;", "Chooses which timers a run loop fires."),
        declare("typedef struct __CFRunLoop *CFRunLoopRef;", "A run loop."),
        declare(
            "typedef enum : int { kCFRunLoopRunFinished = 1, kCFRunLoopRunStopped, kCFRunLoopRunTimedOut, \
             kCFRunLoopRunHandledSource } CFRunLoopRunResult;",
            "Why a run loop returned.",
        ),
        string_constant("const CFStringRef kCFRunLoopDefaultMode", DEFAULT_MODE),
        string_constant("const CFStringRef kCFRunLoopCommonModes", COMMON_MODES),
        class(
            "@interface NSPort : NSObject",
            "Keeps a run loop from being empty. It carries no messages.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| {
                    allocate_behind(m, class, "NSPort", "NSMachPort")
                }),
                method!("+ (NSPort *)port", |m, class: Class| convenience(m, class, "init", ())),
            ],
        ),
        class("@interface NSMachPort : NSPort", "The class of every port that Foundation makes.", &[]),
        string_constant("NSString *const NSDefaultRunLoopMode", DEFAULT_MODE),
        string_constant("NSString *const NSRunLoopCommonModes", COMMON_MODES),
        string_constant("NSString *const UITrackingRunLoopMode", TRACKING_MODE),
        class(
            "@interface NSRunLoop : NSObject { NSUInteger _thread; }",
            "Fires timers, performs delayed calls and drains the main queue, each in a pool of its own. Running it \
             moves the virtual clock, and takes no real time. `wait` at the prompt runs the main one.",
            &[
                method!("+ (NSRunLoop *)currentRunLoop", current),
                method!("+ (NSRunLoop *)mainRunLoop", |m| of_thread(m, MAIN_THREAD)),
                method!("- (NSRunLoopMode)currentMode", |m, this: Id| {
                    let thread = THREAD.get(m, this)?;
                    let own_mode = |running: &Activation| running.mode.clone().filter(|_| running.thread == thread);
                    let mode = m.state::<Scheduler>().activations().filter_map(own_mode).last();
                    mode.map_or(Ok(NIL), |mode| m.string_literal(&mode))
                }),
                method!("- (CFRunLoopRef)getCFRunLoop", itself),
                method!("- (void)run", run_for_ever),
                method!("- (void)runUntilDate:(NSDate *)date", async |m, _this: Id, date: Id| match date::instant(
                    m, date
                )
                .await?
                {
                    FOREVER => run_for_ever(m).await,
                    deadline => run_until(m, deadline).await,
                }),
                method!("- (BOOL)runMode:(NSRunLoopMode)mode beforeDate:(NSDate *)date", run_once),
                method!(
                    "- (void)addTimer:(NSTimer *)timer forMode:(NSRunLoopMode)mode",
                    async |m, this: Id, timer: Id, mode: Id| {
                        let (thread, mode) = (THREAD.get(m, this)?, string::text(m, mode).await?);
                        timer::schedule(m, timer, thread, mode).await
                    }
                ),
                method!(
                    "- (void)addPort:(NSPort *)port forMode:(NSRunLoopMode)mode",
                    async |m, this: Id, port: Id, mode: Id| {
                        let (thread, mode) = (THREAD.get(m, this)?, string::text(m, mode).await?);
                        let port = m.retain(port).await?;
                        run_loop(m, thread).ports.push((port, mode));
                        Ok(())
                    }
                ),
                method!(
                    "- (void)removePort:(NSPort *)port forMode:(NSRunLoopMode)mode",
                    async |m, this: Id, port: Id, mode: Id| {
                        let (thread, unwanted) = (THREAD.get(m, this)?, (port, string::text(m, mode).await?));
                        let removed: Vec<_> =
                            run_loop(m, thread).ports.extract_if(.., |port| *port == unwanted).collect();
                        release_all(m, removed.into_iter().map(|(port, _)| port)).await
                    }
                ),
                method!("- (void)performBlock:(void (^)(void))block", async |m, this: Id, block: Id| {
                    let event = Event {
                        thread: THREAD.get(m, this)?,
                        modes: vec![DEFAULT_MODE.into()],
                        work: Work::block(m, block).await?,
                        repeats: false,
                    };
                    add_event(m, 0, Kind::Source, event)?;
                    Ok(())
                }),
            ],
        )
        .with_example(
            "[[NSRunLoop currentRunLoop] runUntilDate:[NSDate dateWithTimeIntervalSinceNow:60]];\n\
             po [NSDate date]",
        ),
        function!("CFRunLoopRef CFRunLoopGetCurrent(void)", "This thread's run loop.", current),
        function!("CFRunLoopRef CFRunLoopGetMain(void)", "The main thread's run loop.", |m| of_thread(m, MAIN_THREAD)),
        function!("void CFRunLoopRun(void)", "Runs this thread's run loop until it is stopped.", async |m| {
            let run = Run::new(m, DEFAULT_MODE);
            if run.until(m, FOREVER, Until::Stopped).await? == Outcome::Stuck { Err(idle_for_ever(m)) } else { Ok(()) }
        }),
        function!(
            "CFRunLoopRunResult CFRunLoopRunInMode(CFStringRef mode, CFTimeInterval seconds, Boolean \
             returnsAfterSource)",
            "Runs this thread's run loop, and says why it returned.",
            async |m, mode: Id, seconds: f64, returns_after_source: bool| {
                let (mode, deadline) = (string::text(m, mode).await?, clock::after(m, seconds));
                let deadline = if seconds > LONGEST_RUN { FOREVER } else { deadline };
                let until = if returns_after_source { Until::Source } else { Until::Stopped };
                run_in_mode(m, &mode, deadline, until).await
            },
        ),
        function!("void CFRunLoopStop(CFRunLoopRef loop)", "Makes a running run loop return.", |m, object: Id| {
            let thread = THREAD.get(m, object)?;
            run_loop(m, thread).stops += 1;
            Ok(())
        }),
        roots(held),
        roots(parking::roots),
        roots(super::queued::roots),
    ],
};

fn run_loop<'a>(m: &'a mut Machine<'_>, thread: ThreadNumber) -> RefMut<'a, RunLoop> {
    RefMut::map(m.state::<RunLoops>(), |loops| loops.by_thread.entry(thread).or_default())
}

fn of_thread(m: &mut Machine<'_>, thread: ThreadNumber) -> Flow<Id> {
    if run_loop(m, thread).object.is_nil() {
        let object = instantiate(m, "NSRunLoop")?;
        THREAD.set(m, object, thread)?;
        run_loop(m, thread).object = object;
    }
    Ok(run_loop(m, thread).object)
}

fn current(m: &mut Machine<'_>) -> Flow<Id> {
    let thread = current_thread(m);
    of_thread(m, thread)
}

pub fn is_common(mode: &str) -> bool {
    [DEFAULT_MODE, TRACKING_MODE].contains(&mode)
}

fn covers(own: &str, mode: &str) -> bool {
    own == mode || (own == COMMON_MODES && is_common(mode))
}

impl Event {
    pub fn common(thread: ThreadNumber, work: Work) -> Self {
        Self { thread, modes: vec![COMMON_MODES.into()], work, repeats: false }
    }

    pub fn runs_in(&self, mode: &str) -> bool {
        self.modes.iter().any(|own| covers(own, mode))
    }
}

pub fn add_event(m: &mut Machine<'_>, due: Instant, kind: Kind, event: Event) -> Flow<Ticket> {
    let due = due.max(clock::now(m));
    let ticket = m.state::<Scheduler>().ticket(due, kind);
    m.state::<RunLoops>().events.insert(ticket, event);
    m.rt.memory.afford_entries(m.state::<RunLoops>().events.len()).map(|()| ticket)
}

pub fn take_event(m: &mut Machine<'_>, ticket: Ticket) -> Option<Event> {
    m.state::<RunLoops>().events.remove(&ticket)
}

/// The first event whose thread is idle in a mode that it runs in.
pub fn next_event(m: &Machine<'_>) -> Option<Ticket> {
    let (scheduler, loops) = (m.peek_state::<Scheduler>()?, m.peek_state::<RunLoops>()?);
    let can_run = |event: &Event| scheduler.idle_mode(event.thread).is_some_and(|mode| event.runs_in(mode));
    loops.events.iter().find(|(_, event)| can_run(event)).map(|(ticket, _)| *ticket)
}

pub async fn handle_event(m: &mut Machine<'_>, ticket: Ticket) -> Flow<()> {
    let Some(Event { thread, work, .. }) = take_event(m, ticket) else { return Ok(()) };
    let is_own = thread == current_thread(m);
    let result =
        scheduler::within(m, Activation { thread, ..Activation::default() }, async |m| work.perform(m).await).await;
    if !is_own && parking::ends_here(m, &result, work.objects()) {
        return Ok(());
    }
    if ticket.kind == Kind::Source {
        count_source(m, thread);
    }
    if is_own { result } else { uncatchable(m, result).await }
}

pub fn count_source(m: &mut Machine<'_>, thread: ThreadNumber) {
    run_loop(m, thread).sources_handled += 1;
}

impl Run {
    /// Of the current thread's run loop, from now.
    fn new(m: &mut Machine<'_>, mode: &str) -> Self {
        let thread = current_thread(m);
        let RunLoop { sources_handled, stops, .. } = *run_loop(m, thread);
        Self { thread, mode: mode.into(), sources_handled, stops }
    }

    fn has_port_or(&self, m: &mut Machine<'_>, counts: fn(&Event) -> bool) -> bool {
        let is_own = |event: &Event| event.thread == self.thread && event.runs_in(&self.mode) && counts(event);
        run_loop(m, self.thread).ports.iter().any(|(_, own)| covers(own, &self.mode))
            || m.state::<RunLoops>().events.values().any(is_own)
    }

    /// A run loop with nothing to wait for returns at once. The main one always has the main queue.
    fn is_empty(&self, m: &mut Machine<'_>) -> bool {
        !((self.thread == MAIN_THREAD && is_common(&self.mode)) || self.has_port_or(m, |_| true))
    }

    /// Whether it has something that never runs out.
    pub fn is_kept_alive(&self, m: &mut Machine<'_>) -> bool {
        self.has_port_or(m, |event| event.repeats)
    }

    fn is_stopped(&self, m: &mut Machine<'_>) -> bool {
        run_loop(m, self.thread).stops > self.stops
    }

    pub fn is_over(&self, m: &mut Machine<'_>, until: Until) -> bool {
        (until != Until::Empty && self.is_stopped(m))
            || (until == Until::Source && run_loop(m, self.thread).sources_handled > self.sources_handled)
            || self.is_empty(m)
    }

    async fn until(&self, m: &mut Machine<'_>, deadline: Instant, until: Until) -> Flow<Outcome> {
        let idle = Activation { thread: self.thread, mode: Some(Rc::clone(&self.mode)), ..Activation::default() };
        let (run, deadline) = (self.clone(), deadline.max(clock::now(m)));
        scheduler::within(m, idle, async |m| {
            if deadline == FOREVER && self.thread != MAIN_THREAD {
                return parking::run_or_park(m, run, until).await;
            }
            scheduler::run_until(m, deadline, move |m| run.is_over(m, until)).await
        })
        .await
    }
}

pub async fn run_until(m: &mut Machine<'_>, deadline: Instant) -> Flow<()> {
    Run::new(m, DEFAULT_MODE).until(m, deadline, Until::Empty).await.map(drop)
}

/// Calls `wait` with the main thread idle in its run loop's default mode.
pub async fn idle_while<T>(m: &mut Machine<'_>, wait: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<T>) -> Flow<T> {
    let idle = Activation { thread: MAIN_THREAD, mode: Some(DEFAULT_MODE.into()), ..Activation::default() };
    scheduler::within(m, idle, wait).await
}

async fn run_once(m: &mut Machine<'_>, _this: Id, mode: Id, date: Id) -> Flow<bool> {
    let (mode, deadline) = (string::text(m, mode).await?, date::instant(m, date).await?);
    let is_empty = Run::new(m, &mode).is_empty(m);
    run_in_mode(m, &mode, deadline, Until::Source).await.map(|_| !is_empty)
}

/// Gives a `CFRunLoopRunResult`.
async fn run_in_mode(m: &mut Machine<'_>, mode: &str, deadline: Instant, until: Until) -> Flow<i32> {
    let (run, before) = (Run::new(m, mode), m.state::<Scheduler>().turns);
    Ok(match run.until(m, deadline, until).await? {
        Outcome::Stuck if before == m.state::<Scheduler>().turns => return Err(scheduler::stuck(m, "this run loop")),
        Outcome::Done if run.is_stopped(m) => 2,
        Outcome::Done if run.is_empty(m) => 1,
        Outcome::TimedOut => 3,
        // A run loop may wake for no reason. Doing so when stuck lets its caller see what a timer or a thread did.
        Outcome::Done | Outcome::Stuck => 4,
    })
}

pub async fn run_for_ever(m: &mut Machine<'_>) -> Flow<()> {
    let run = Run::new(m, DEFAULT_MODE);
    if run.until(m, FOREVER, Until::Empty).await? == Outcome::Stuck { Err(idle_for_ever(m)) } else { Ok(()) }
}

fn idle_for_ever(m: &mut Machine<'_>) -> Box<Unwind> {
    m.note("the main run loop has nothing left to do: on a Mac it would wait for ever, and here the program ends");
    Box::new(Unwind::Exit(0))
}

fn held(m: &Machine<'_>) -> Vec<Hold> {
    let Some(loops) = m.peek_state::<RunLoops>() else { return Vec::new() };
    let scheduled = loops.events.values().flat_map(|event| {
        let label = if event.thread == MAIN_THREAD { "the main run loop" } else { "a background thread's run loop" };
        event.work.objects().map(|object| (label, object))
    });
    let ports = loops.by_thread.values().flat_map(|run_loop| &run_loop.ports).map(|(port, _)| ("a run loop", *port));
    holds(scheduled.chain(ports).chain(loops.by_thread.values().map(|run_loop| ("its thread", run_loop.object))))
}
