//! NSRunLoop and CFRunLoop, which here are one object.

use super::item::{self, Role};
use super::pass::{Outcome, Run};
use super::{COMMON_MODES, Callout, DEFAULT_MODE, TRACKING_MODE, add_block, run_loop};
use crate::library::concurrency::clock::{self, FOREVER, Instant};
use crate::library::concurrency::work::Work;
use crate::library::concurrency::{date, queued, timer};
use crate::library::entry::{Module, class, declare, function, method, roots, string_constant};
use crate::library::foundation::cluster::allocate_behind;
use crate::library::foundation::{array, string};
use crate::library::support::{Field, convenience, field, instantiate, is_kind_of, itself};
use crate::runtime::{Class, Flow, Id, NIL, ThreadId};
use crate::vm::{Machine, Wait};

/// Seconds. Core Foundation takes anything longer as for ever.
const LONGEST_RUN: f64 = 504_911_232.0;
const THREAD: Field<u32> = field!("NSRunLoop", "_thread");

pub const MODULE: Module = Module {
    title: "Run loops",
    entries: &[
        declare("typedef NSString *NSRunLoopMode;", "Chooses which timers, sources and observers a run loop has."),
        declare("typedef CFStringRef CFRunLoopMode;", ""),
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
                method!("+ (NSRunLoop *)mainRunLoop", |m| object_of(m, ThreadId::MAIN)),
                method!("- (NSRunLoopMode)currentMode", current_mode),
                method!("- (CFRunLoopRef)getCFRunLoop", itself),
                method!("- (void)run", run_for_ever),
                method!("- (void)runUntilDate:(NSDate *)date", async |m, _this: Id, date: Id| {
                    let deadline = date::instant(m, date).await?;
                    run_until(m, deadline).await
                }),
                method!(
                    "- (BOOL)runMode:(NSRunLoopMode)mode beforeDate:(NSDate *)date",
                    async |m, _this: Id, mode: Id, date: Id| {
                        let (mode, deadline) = (string::text(m, mode).await?, date::instant(m, date).await?);
                        let mut run = Run::new(m, &mode, deadline, true);
                        let is_empty = run.is_empty(m);
                        run_once(m, &mut run).await.map(|_| !is_empty)
                    }
                ),
                method!("- (void)addTimer:(NSTimer *)timer forMode:(NSRunLoopMode)mode", timer::add_to_run_loop),
                method!(
                    "- (void)addPort:(NSPort *)port forMode:(NSRunLoopMode)mode",
                    async |m, this: Id, port: Id, mode: Id| item::add(m, this, port, mode, Role::Port).await
                ),
                method!(
                    "- (void)removePort:(NSPort *)port forMode:(NSRunLoopMode)mode",
                    async |m, this: Id, port: Id, mode: Id| item::remove(m, this, port, mode, Role::Port).await
                ),
                method!("- (void)performBlock:(void (^)(void))block", async |m, this: Id, block: Id| {
                    perform_block(m, this, vec![DEFAULT_MODE.into()], block).await
                }),
                method!(
                    "- (void)performInModes:(NSArray<NSRunLoopMode> *)modes block:(void (^)(void))block",
                    async |m, this: Id, modes: Id, block: Id| {
                        let modes = mode_names(m, modes).await?;
                        perform_block(m, this, modes, block).await
                    }
                ),
            ],
        )
        .with_example(
            "[[NSRunLoop currentRunLoop] runUntilDate:[NSDate dateWithTimeIntervalSinceNow:60]];\n\
             po [NSDate date]",
        ),
        function!("CFRunLoopRef CFRunLoopGetCurrent(void)", "This thread's run loop.", current),
        function!("CFRunLoopRef CFRunLoopGetMain(void)", "The main thread's run loop.", |m| {
            object_of(m, ThreadId::MAIN)
        }),
        function!("void CFRunLoopRun(void)", "Runs this thread's run loop until it is stopped or empty.", async |m| {
            let outcome = Run::new(m, DEFAULT_MODE, FOREVER, false).run(m).await?;
            if outcome == Outcome::Stuck { Err(queued::idle_for_ever(m)) } else { Ok(()) }
        }),
        function!(
            "CFRunLoopRunResult CFRunLoopRunInMode(CFStringRef mode, CFTimeInterval seconds, Boolean \
             returnsAfterSource)",
            "Runs this thread's run loop, and says why it returned.",
            async |m, mode: Id, seconds: f64, returns_after_source: bool| {
                let (mode, deadline) = (string::text(m, mode).await?, clock::after(m, seconds));
                let deadline = if seconds > LONGEST_RUN { FOREVER } else { deadline };
                let mut run = Run::new(m, &mode, deadline, returns_after_source);
                run_once(m, &mut run).await.map(|outcome| outcome as i32)
            },
        ),
        function!("void CFRunLoopStop(CFRunLoopRef loop)", "Ends the innermost run, if one is in progress.", stop),
        function!(
            "void CFRunLoopWakeUp(CFRunLoopRef loop)",
            "Has a sleeping run loop make a pass.",
            |m, object: Id| {
                let thread = thread_of(m, object)?;
                run_loop(m, thread).wake_up();
                Ok(())
            }
        ),
        function!("Boolean CFRunLoopIsWaiting(CFRunLoopRef loop)", "Whether it is asleep.", |m, object: Id| {
            let thread = thread_of(m, object)?;
            Ok(run_loop(m, thread).activations.last().is_some_and(|activation| activation.is_asleep))
        }),
        function!(
            "CFStringRef CFRunLoopCopyCurrentMode(CFRunLoopRef loop)",
            "NULL unless it is running.",
            current_mode
        ),
        function!(
            "void CFRunLoopAddCommonMode(CFRunLoopRef loop, CFStringRef mode)",
            "The mode gets all that is in the common modes.",
            async |m, object: Id, mode: Id| {
                let (thread, mode) = (thread_of(m, object)?, string::text(m, mode).await?);
                let mut own = run_loop(m, thread);
                if !own.is_common(&mode) {
                    own.common_modes.push(mode);
                }
                Ok(())
            },
        ),
        function!(
            "void CFRunLoopPerformBlock(CFRunLoopRef loop, CFTypeRef mode, void (^block)(void))",
            "Has the next pass call the block. It does not wake the run loop.",
            async |m, object: Id, mode: Id, block: Id| {
                let modes = match is_kind_of(m, mode, "NSArray")? {
                    true => mode_names(m, mode).await?,
                    false => vec![string::text(m, mode).await?],
                };
                perform_block(m, object, modes, block).await
            },
        ),
        roots(super::roots),
        roots(queued::roots),
    ],
};

pub fn object_of(m: &mut Machine<'_>, thread: ThreadId) -> Flow<Id> {
    if run_loop(m, thread).object.is_nil() {
        let object = instantiate(m, "NSRunLoop")?;
        THREAD.set(m, object, thread.0)?;
        run_loop(m, thread).object = object;
    }
    Ok(run_loop(m, thread).object)
}

pub fn thread_of(m: &Machine<'_>, object: Id) -> Flow<ThreadId> {
    THREAD.get(m, object).map(ThreadId)
}

fn current(m: &mut Machine<'_>) -> Flow<Id> {
    object_of(m, m.current_thread())
}

fn current_mode(m: &mut Machine<'_>, object: Id) -> Flow<Id> {
    let thread = thread_of(m, object)?;
    let mode = run_loop(m, thread).activations.last().map(|activation| activation.mode.clone());
    mode.map_or(Ok(NIL), |mode| m.string_literal(&mode))
}

pub async fn mode_names(m: &mut Machine<'_>, modes: Id) -> Flow<Vec<String>> {
    let mut names = Vec::new();
    for mode in array::elements(m, modes).await? {
        names.push(string::text(m, mode).await?);
    }
    Ok(names)
}

async fn perform_block(m: &mut Machine<'_>, object: Id, modes: Vec<String>, block: Id) -> Flow<()> {
    let (thread, work) = (thread_of(m, object)?, Work::block(m, block).await?);
    let block = Callout::new(m, work, modes);
    add_block(m, thread, block);
    Ok(())
}

fn stop(m: &mut Machine<'_>, object: Id) -> Flow<()> {
    let (thread, past) = (thread_of(m, object)?, m.publish());
    let mut own = run_loop(m, thread);
    if let Some(activation) = own.activations.last_mut() {
        activation.stops.get_or_insert_default().join(&past);
        own.wake_up();
    }
    Ok(())
}

/// An app's main loop is woken for reasons of the system's. So one that is stuck returns, if anything has run since it
/// began: its caller may be waiting for what a timer or another thread did.
async fn run_once(m: &mut Machine<'_>, run: &mut Run) -> Flow<Outcome> {
    let turns = m.turns_given();
    let outcome = run.run(m).await?;
    if outcome != Outcome::Stuck {
        return Ok(outcome);
    }
    if run.callouts_made == 0 && m.turns_given() <= turns + 1 {
        m.wait(Wait::until("in its run loop, which nothing will wake", |_| false)).await?;
    }
    Ok(Outcome::HandledSource)
}

/// Runs the loop again after each source and each stop, as Foundation does.
async fn run_until(m: &mut Machine<'_>, deadline: Instant) -> Flow<()> {
    let mut run = Run::new(m, DEFAULT_MODE, deadline, true);
    loop {
        match run.run(m).await? {
            Outcome::Stuck => return Err(queued::idle_for_ever(m)),
            Outcome::Finished => return Ok(()),
            _ if m.now() >= deadline => return Ok(()),
            _ => {}
        }
    }
}

pub async fn run_for_ever(m: &mut Machine<'_>) -> Flow<()> {
    run_until(m, FOREVER).await
}
