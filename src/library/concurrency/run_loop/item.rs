//! Core Foundation's run loop sources and observers. Only version 0 sources exist, which the program signals itself.

use super::functions::{object_of, thread_of};
use super::{COMMON_MODES, DEFAULT_MODE, Member, RunLoop, RunLoops, run_loop};
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::foundation::string;
use crate::library::objc::blocks;
use crate::library::support::{Field, dealloc, field, in_pool, instantiate, is_kind_of, release_all, retain_all};
use crate::runtime::{Address, Fault, Flow, Id, Imp, NIL, ThreadId};
use crate::vm::Machine;

const ITEM: &str = "_CFRunLoopItem";
const SOURCE: &str = "_CFRunLoopSource";
const OBSERVER: &str = "_CFRunLoopObserver";
const ORDER: Field<i64> = field!(ITEM, "_order");
const IS_INVALID: Field<bool> = field!(ITEM, "_isInvalid");
const INFO: Field<Address> = field!(ITEM, "_info");
const RELEASE_INFO: Field<Imp> = field!(ITEM, "_releaseInfo");
const CALLOUT: Field<Imp> = field!(ITEM, "_callout");
const BLOCK: Field<Id> = field!(ITEM, "_block");
const IS_SIGNALLED: Field<bool> = field!(SOURCE, "_isSignalled");
const SCHEDULE: Field<Imp> = field!(SOURCE, "_schedule");
const CANCEL: Field<Imp> = field!(SOURCE, "_cancel");
const ACTIVITIES: Field<u64> = field!(OBSERVER, "_activities");
const REPEATS: Field<bool> = field!(OBSERVER, "_repeats");
const IS_FIRING: Field<bool> = field!(OBSERVER, "_isFiring");

/// Offsets in a `CFRunLoopSourceContext`.
const CONTEXT_SCHEDULE: u64 = 56;
const CONTEXT_CANCEL: u64 = 64;
const CONTEXT_PERFORM: u64 = 72;

#[derive(Clone, Copy)]
pub enum Activity {
    Entry = 1,
    BeforeTimers = 2,
    BeforeSources = 4,
    BeforeWaiting = 32,
    AfterWaiting = 64,
    Exit = 128,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Source,
    /// Nothing arrives at a port: it only keeps a mode from being empty.
    Port,
    Observer,
}

pub const MODULE: Module = Module {
    title: "Run loop sources and observers",
    entries: &[
        declare("typedef struct __CFRunLoopSource *CFRunLoopSourceRef;", "Performs once after it has been signalled."),
        declare("typedef struct __CFRunLoopObserver *CFRunLoopObserverRef;", "Is told of the steps of a run."),
        declare("typedef unsigned long CFOptionFlags;", ""),
        declare(
            "typedef enum : unsigned long { kCFRunLoopEntry = 1, kCFRunLoopBeforeTimers = 2, kCFRunLoopBeforeSources = 4, \
             kCFRunLoopBeforeWaiting = 32, kCFRunLoopAfterWaiting = 64, kCFRunLoopExit = 128, kCFRunLoopAllActivities = \
             0x0FFFFFFF } CFRunLoopActivity;",
            "The steps of a run.",
        ),
        declare(
            "typedef struct { CFIndex version; void *info; const void *(*retain)(const void *); void (*release)(const void *); \
             CFStringRef (*copyDescription)(const void *); Boolean (*equal)(const void *, const void *); unsigned long \
             (*hash)(const void *); void (*schedule)(void *, CFRunLoopRef, CFStringRef); void (*cancel)(void *, \
             CFRunLoopRef, CFStringRef); void (*perform)(void *); } CFRunLoopSourceContext;",
            "",
        ),
        declare(
            "typedef struct { CFIndex version; void *info; const void *(*retain)(const void *); void (*release)(const void *); \
             CFStringRef (*copyDescription)(const void *); } CFRunLoopObserverContext;",
            "",
        ),
        declare("typedef void (*CFRunLoopObserverCallBack)(CFRunLoopObserverRef, CFRunLoopActivity, void *);", ""),
        class(
            "@interface _CFRunLoopItem : NSObject { long _order; NSUInteger _isInvalid; void *_info; void *_releaseInfo; void \
             *_callout; id _block; }",
            "What sources and observers share.",
            &[method!("- (void)dealloc", async |m, this: Id| {
                release_info(m, this).await?;
                dealloc(m, ITEM, this, &[BLOCK]).await
            })],
        ),
        class(
            "@interface _CFRunLoopSource : _CFRunLoopItem { NSUInteger _isSignalled; void *_schedule; void *_cancel; }",
            "A `CFRunLoopSourceRef`.",
            &[],
        ),
        class(
            "@interface _CFRunLoopObserver : _CFRunLoopItem { NSUInteger _activities; NSUInteger _repeats; NSUInteger _isFiring; }",
            "A `CFRunLoopObserverRef`.",
            &[],
        ),
        function!(
            "CFRunLoopSourceRef CFRunLoopSourceCreate(CFAllocatorRef allocator, CFIndex order, CFRunLoopSourceContext *context)",
            "Makes a version 0 source.",
            async |m, _allocator: Address, order: i64, context: Address| new_source(m, order, context).await,
        ),
        function!(
            "void CFRunLoopSourceSignal(CFRunLoopSourceRef source)",
            "Has it perform in the next pass. It does not wake the run loop.",
            |m, source: Id| {
                check(m, source, Role::Source)?;
                m.release_at(source);
                IS_SIGNALLED.set(m, source, true)
            },
        ),
        function!("void CFRunLoopSourceInvalidate(CFRunLoopSourceRef source)", "", async |m, source: Id| {
            invalidate(m, source, Role::Source).await
        }),
        function!("Boolean CFRunLoopSourceIsValid(CFRunLoopSourceRef source)", "", |m, source: Id| {
            Ok(!IS_INVALID.get(m, source)?)
        }),
        function!(
            "void CFRunLoopAddSource(CFRunLoopRef loop, CFRunLoopSourceRef source, CFStringRef mode)",
            "A source keeps its mode from being empty.",
            async |m, run_loop: Id, source: Id, mode: Id| add(m, run_loop, source, mode, Role::Source).await,
        ),
        function!(
            "void CFRunLoopRemoveSource(CFRunLoopRef loop, CFRunLoopSourceRef source, CFStringRef mode)",
            "",
            async |m, run_loop: Id, source: Id, mode: Id| remove(m, run_loop, source, mode, Role::Source).await,
        ),
        function!(
            "Boolean CFRunLoopContainsSource(CFRunLoopRef loop, CFRunLoopSourceRef source, CFStringRef mode)",
            "",
            contains,
        ),
        function!(
            "CFRunLoopObserverRef CFRunLoopObserverCreate(CFAllocatorRef allocator, CFOptionFlags activities, Boolean repeats, \
             CFIndex order, CFRunLoopObserverCallBack callout, CFRunLoopObserverContext *context)",
            "Observers are told by ascending order, and then oldest first.",
            async |m,
                   _allocator: Address,
                   activities: u64,
                   repeats: bool,
                   order: i64,
                   callout: Imp,
                   context: Address| {
                let observer = new_observer(m, activities, repeats, order)?;
                CALLOUT.set(m, observer, callout)?;
                adopt_context(m, observer, context).await.map(|()| observer)
            },
        ),
        function!(
            "CFRunLoopObserverRef CFRunLoopObserverCreateWithHandler(CFAllocatorRef allocator, CFOptionFlags activities, Boolean \
             repeats, CFIndex order, void (^block)(CFRunLoopObserverRef, CFRunLoopActivity))",
            "",
            async |m, _allocator: Address, activities: u64, repeats: bool, order: i64, block: Id| {
                let (observer, block) = (new_observer(m, activities, repeats, order)?, blocks::copy(m, block).await?);
                BLOCK.set(m, observer, block).map(|()| observer)
            },
        ),
        function!("void CFRunLoopObserverInvalidate(CFRunLoopObserverRef observer)", "", async |m, observer: Id| {
            invalidate(m, observer, Role::Observer).await
        }),
        function!("Boolean CFRunLoopObserverIsValid(CFRunLoopObserverRef observer)", "", |m, observer: Id| {
            Ok(!IS_INVALID.get(m, observer)?)
        }),
        function!(
            "void CFRunLoopAddObserver(CFRunLoopRef loop, CFRunLoopObserverRef observer, CFStringRef mode)",
            "An observer does not keep its mode from being empty.",
            async |m, run_loop: Id, observer: Id, mode: Id| add(m, run_loop, observer, mode, Role::Observer).await,
        ),
        function!(
            "void CFRunLoopRemoveObserver(CFRunLoopRef loop, CFRunLoopObserverRef observer, CFStringRef mode)",
            "",
            async |m, run_loop: Id, observer: Id, mode: Id| remove(m, run_loop, observer, mode, Role::Observer).await,
        ),
        function!(
            "Boolean CFRunLoopContainsObserver(CFRunLoopRef loop, CFRunLoopObserverRef observer, CFStringRef mode)",
            "",
            contains,
        ),
    ],
};

impl RunLoop {
    fn members(&mut self, role: Role) -> &mut Vec<Member> {
        if role == Role::Observer { &mut self.observers } else { &mut self.sources }
    }

    /// The modes that adding an item to `mode` puts it in.
    fn modes_meant_by(&self, mode: &str) -> Vec<String> {
        if mode == COMMON_MODES { [&[DEFAULT_MODE.into()], &self.common_modes[..]].concat() } else { vec![mode.into()] }
    }
}

fn check(m: &mut Machine<'_>, object: Id, role: Role) -> Flow<()> {
    let (class, noun) = match role {
        Role::Source => (SOURCE, "source"),
        Role::Port => ("NSPort", "port"),
        Role::Observer => (OBSERVER, "observer"),
    };
    if !object.is_nil() && is_kind_of(m, object, class)? {
        return Ok(());
    }
    Err(Fault::Undefined(format!("{object:#x} is used as a run loop {noun}, but is not one (a crash on a Mac)")).into())
}

async fn new_source(m: &mut Machine<'_>, order: i64, context: Address) -> Flow<Id> {
    if m.rt.memory.load_word(context)? != 0 {
        return Err(Fault::Unmodelled("run loop sources other than version 0".into()).into());
    }
    let source = instantiate(m, SOURCE)?;
    ORDER.set(m, source, order)?;
    for (field, offset) in [(SCHEDULE, CONTEXT_SCHEDULE), (CANCEL, CONTEXT_CANCEL), (CALLOUT, CONTEXT_PERFORM)] {
        field.set(m, source, m.rt.memory.load_as(context + offset)?)?;
    }
    adopt_context(m, source, context).await.map(|()| source)
}

fn new_observer(m: &mut Machine<'_>, activities: u64, repeats: bool, order: i64) -> Flow<Id> {
    let observer = instantiate(m, OBSERVER)?;
    ACTIVITIES.set(m, observer, activities)?;
    REPEATS.set(m, observer, repeats)?;
    ORDER.set(m, observer, order).map(|()| observer)
}

/// Reads the start that every kind of context shares. Gives its info, retained, and the function that releases that.
pub async fn retain_info(m: &mut Machine<'_>, context: Address) -> Flow<(Address, Imp)> {
    if context.is_null() {
        return Ok(Default::default());
    }
    let memory = &m.rt.memory;
    let (info, retain, release) =
        (memory.load_as(context + 8)?, memory.load_as::<Imp>(context + 16)?, memory.load_as(context + 24)?);
    Ok((if retain.is_null() { info } else { m.call(retain, info).await? }, release))
}

async fn adopt_context(m: &mut Machine<'_>, item: Id, context: Address) -> Flow<()> {
    let (info, release) = retain_info(m, context).await?;
    INFO.set(m, item, info)?;
    RELEASE_INFO.set(m, item, release)
}

async fn release_info(m: &mut Machine<'_>, item: Id) -> Flow<()> {
    match RELEASE_INFO.replace(m, item, Imp::NULL)? {
        Imp::NULL => Ok(()),
        release => m.call_ignoring_result(release, INFO.get(m, item)?).await,
    }
}

pub async fn add(m: &mut Machine<'_>, run_loop_object: Id, object: Id, mode: Id, role: Role) -> Flow<()> {
    check(m, object, role)?;
    let (thread, mode, is_port) = (thread_of(m, run_loop_object)?, string::text(m, mode).await?, role == Role::Port);
    if !is_port && IS_INVALID.get(m, object)? {
        return Ok(());
    }
    let order = if is_port { 0 } else { ORDER.get(m, object)? };
    m.release_at(object);
    let is_new = {
        let mut own = run_loop(m, thread);
        let members = own.members(role);
        match members.iter_mut().find(|member| member.object == object) {
            Some(member) if member.modes.contains(&mode) => return Ok(()),
            Some(member) => {
                member.modes.push(mode.clone());
                false
            }
            None => {
                let place = members.partition_point(|member| member.order <= order);
                members.insert(place, Member { object, modes: vec![mode.clone()], order, is_port });
                true
            }
        }
    };
    m.retain(if is_new { object } else { NIL }).await?;
    if role == Role::Source { tell_source(m, object, SCHEDULE, thread, &mode).await } else { Ok(()) }
}

pub async fn remove(m: &mut Machine<'_>, run_loop_object: Id, object: Id, mode: Id, role: Role) -> Flow<()> {
    let (thread, mode) = (thread_of(m, run_loop_object)?, string::text(m, mode).await?);
    remove_from(m, thread, object, &mode, role).await
}

async fn remove_from(m: &mut Machine<'_>, thread: ThreadId, object: Id, mode: &str, role: Role) -> Flow<()> {
    let is_gone = {
        let mut own = run_loop(m, thread);
        let members = own.members(role);
        let is_named = |member: &Member| member.object == object && member.modes.iter().any(|own| own == mode);
        let Some(place) = members.iter().position(is_named) else { return Ok(()) };
        members[place].modes.retain(|own| own != mode);
        members[place].modes.is_empty().then(|| members.remove(place)).is_some()
    };
    if role == Role::Source {
        tell_source(m, object, CANCEL, thread, mode).await?;
    }
    m.release(if is_gone { object } else { NIL }).await
}

/// Calls a source's `schedule` or `cancel` function, once for each mode.
async fn tell_source(m: &mut Machine<'_>, source: Id, function: Field<Imp>, thread: ThreadId, mode: &str) -> Flow<()> {
    let function = function.get(m, source)?;
    let modes = if function.is_null() { Vec::new() } else { run_loop(m, thread).modes_meant_by(mode) };
    for mode in modes {
        let arguments = (INFO.get(m, source)?, object_of(m, thread)?, m.string_literal(&mode)?);
        m.call_ignoring_result(function, arguments).await?;
    }
    Ok(())
}

async fn contains(m: &mut Machine<'_>, run_loop_object: Id, object: Id, mode: Id) -> Flow<bool> {
    let (thread, mode) = (thread_of(m, run_loop_object)?, string::text(m, mode).await?);
    let own = run_loop(m, thread);
    Ok(own
        .sources
        .iter()
        .chain(&own.observers)
        .any(|member| member.object == object && own.covers(&member.modes, &mode)))
}

async fn invalidate(m: &mut Machine<'_>, object: Id, role: Role) -> Flow<()> {
    check(m, object, role)?;
    if IS_INVALID.replace(m, object, true)? {
        return Ok(());
    }
    let mut places = Vec::new();
    for (thread, run_loop) in &mut m.state::<RunLoops>().by_thread {
        let modes =
            run_loop.members(role).iter().filter(|member| member.object == object).flat_map(|member| &member.modes);
        places.extend(modes.map(|mode| (*thread, mode.clone())));
    }
    m.retain(object).await?;
    for (thread, mode) in places {
        remove_from(m, thread, object, &mode, role).await?;
    }
    release_info(m, object).await?;
    BLOCK.adopt(m, object, NIL).await?;
    m.release(object).await
}

/// The sources that a pass in this mode would perform, in order.
pub(super) fn signalled(m: &Machine<'_>, run_loop: &RunLoop, mode: &str) -> Vec<Id> {
    let sources = run_loop.sources.iter().filter(|member| !member.is_port && run_loop.covers(&member.modes, mode));
    sources.map(|member| member.object).filter(|source| IS_SIGNALLED.get(m, *source).unwrap_or(false)).collect()
}

pub fn forget_signals(m: &mut Machine<'_>) {
    let sources = super::peek_run_loop(m, ThreadId::MAIN).map(|main| signalled(m, &main, DEFAULT_MODE));
    sources.into_iter().flatten().for_each(|source| drop(IS_SIGNALLED.set(m, source, false)));
}

/// Gives whether it was still signalled.
pub async fn perform_source(m: &mut Machine<'_>, source: Id) -> Flow<bool> {
    if !IS_SIGNALLED.replace(m, source, false)? {
        return Ok(false);
    }
    m.acquire_at(source);
    m.retain(source).await?;
    let (perform, info) = (CALLOUT.get(m, source)?, INFO.get(m, source)?);
    if !perform.is_null() {
        in_pool(m, async |m| m.call_ignoring_result(perform, info).await).await?;
    }
    m.release(source).await.map(|()| true)
}

/// Tells those that observe the current thread's loop now, even if an earlier one removes them.
pub async fn notify_observers(m: &mut Machine<'_>, mode: &str, activity: Activity) -> Flow<()> {
    let observers: Vec<Id> = {
        let own = run_loop(m, m.current_thread());
        own.observers.iter().filter(|member| own.covers(&member.modes, mode)).map(|member| member.object).collect()
    };
    retain_all(m, &observers).await?;
    for &observer in &observers {
        let is_interested = ACTIVITIES.get(m, observer)? & activity as u64 != 0 && !IS_INVALID.get(m, observer)?;
        if is_interested && !IS_FIRING.replace(m, observer, true)? {
            let result = in_pool(m, async |m| notify(m, observer, activity as u64).await).await;
            IS_FIRING.set(m, observer, false)?;
            result?;
        }
    }
    release_all(m, observers).await
}

async fn notify(m: &mut Machine<'_>, observer: Id, activity: u64) -> Flow<()> {
    m.acquire_at(observer);
    let block = blocks::copy(m, BLOCK.get(m, observer)?).await?;
    match (block, CALLOUT.get(m, observer)?) {
        (NIL, Imp::NULL) => {}
        (NIL, callout) => m.call_ignoring_result(callout, (observer, activity, INFO.get(m, observer)?)).await?,
        _ => m.call_block(block, (observer, activity)).await?,
    }
    blocks::release(m, block).await?;
    if REPEATS.get(m, observer)? { Ok(()) } else { invalidate(m, observer, Role::Observer).await }
}
