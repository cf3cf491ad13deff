//! NSThread: the object that stands for a thread. One that the program did not make is made when first asked for.

use super::thread::{self, Threads, with_own_record, with_record};
use super::{clock, date, run_loop};
use crate::library::entry::{Module, class, method, roots, string_constant};
use crate::library::foundation::{describe, exception, string};
use crate::library::objc::blocks;
use crate::library::support::{Field, create_autoreleased, dealloc, field, instantiate};
use crate::runtime::{Address, Class, Flow, Id, NIL, Sel, ThreadId};
use crate::vm::Machine;

const CLASS: &str = "NSThread";
/// Zero until the thread is started.
const NUMBER: Field<u32> = field!(CLASS, "_number");
const STATUS: Field<u64> = field!(CLASS, "_status");
const CANCELLED: Field<bool> = field!(CLASS, "_cancelled");
const NAME: Field<Id> = field!(CLASS, "_name");
const DICTIONARY: Field<Id> = field!(CLASS, "_dictionary");
const TARGET: Field<Id> = field!(CLASS, "_target");
const SELECTOR: Field<Sel> = field!(CLASS, "_selector");
const ARGUMENT: Field<Id> = field!(CLASS, "_argument");
const BLOCK: Field<Id> = field!(CLASS, "_block");
/// These three hold the difference from the default, so that an instance needs no initializer.
const PRIORITY: Field<f64> = field!(CLASS, "_priority");
const STACK_SIZE: Field<u64> = field!(CLASS, "_stackSize");
const QUALITY: Field<i64> = field!(CLASS, "_quality");
const DEFAULT_PRIORITY: f64 = 0.5;
pub(super) const DEFAULT_STACK_SIZE: u64 = 512 << 10;
const DEFAULT_QUALITY: i64 = -1;

const EXECUTING: u64 = 1;
const FINISHED: u64 = 2;
const WILL_EXIT: &str = "NSThreadWillExitNotification";

/// Whether an NSThread has ever been started.
#[derive(Clone, Default)]
struct MultiThreaded(bool);

pub const MODULE: Module = Module {
    title: "Threads",
    entries: &[
        class(
            "@interface NSThread : NSObject { NSUInteger _number; NSUInteger _status; NSUInteger _cancelled; \
             NSString *_name; id _dictionary; id _target; SEL _selector; id _argument; id _block; double _priority; \
             NSUInteger _stackSize; NSInteger _quality; } @property (readonly, getter=isExecuting) BOOL executing; \
             @property (readonly, getter=isFinished) BOOL finished; @property (readonly, getter=isCancelled) BOOL \
             cancelled;",
            "A thread. Its priority, quality of service and stack size are kept, and have no effect on the schedule.",
            &[
                method!("+ (NSThread *)currentThread", current),
                method!("+ (NSThread *)mainThread", |m| object_of(m, ThreadId::MAIN)),
                method!("+ (NSArray<NSString *> *)callStackSymbols", exception::call_stack),
                method!("+ (NSArray<NSNumber *> *)callStackReturnAddresses", exception::call_stack_return_addresses),
                method!("+ (BOOL)isMainThread", |m| Ok(m.current_thread() == ThreadId::MAIN)),
                method!("+ (BOOL)isMultiThreaded", |m| Ok(m.state::<MultiThreaded>().0)),
                method!("+ (void)sleepForTimeInterval:(NSTimeInterval)seconds", |m, _class: Class, seconds: f64| {
                    thread::sleep_for(m, clock::duration(seconds))
                }),
                method!("+ (void)sleepUntilDate:(NSDate *)date", async |m, _class: Class, date: Id| {
                    let deadline = date::instant(m, date).await?;
                    thread::sleep_until(m, deadline).await
                }),
                method!("+ (void)exit", async |m| thread::exit(m, Address::NULL).await),
                method!("+ (double)threadPriority", |m| current(m).and_then(|thread| priority(m, thread))),
                method!("+ (BOOL)setThreadPriority:(double)priority", |m, _class: Class, priority: f64| {
                    current(m).and_then(|thread| set_priority(m, thread, priority)).map(|()| true)
                }),
                method!(
                    "+ (void)detachNewThreadSelector:(SEL)selector toTarget:(id)target withObject:(id)object",
                    async |m, _class: Class, selector: Sel, target: Id, object: Id| {
                        detach(m, target, selector, object).await
                    },
                ),
                method!(
                    "+ (void)detachNewThreadWithBlock:(void (^)(void))block",
                    async |m, _class: Class, block: Id| {
                        let thread = instantiate(m, CLASS)?;
                        init_with_block(m, thread, block).await?;
                        start(m, thread).await?;
                        m.release(thread).await
                    }
                ),
                method!("- (instancetype)initWithTarget:(id)target selector:(SEL)selector object:(id)object", init),
                method!("- (instancetype)initWithBlock:(void (^)(void))block", init_with_block),
                method!("- (void)start", start),
                method!("- (void)main", async |m, this: Id| {
                    match BLOCK.get(m, this)? {
                        NIL => {
                            m.send_selector(TARGET.get(m, this)?, SELECTOR.get(m, this)?, ARGUMENT.get(m, this)?).await
                        }
                        block => m.call_block::<()>(block, ()).await,
                    }
                }),
                method!("- (void)cancel", |m, this: Id| {
                    m.release_at(CANCELLED.address(m, this)?);
                    CANCELLED.set(m, this, true)
                }),
                method!("- (BOOL)isCancelled", |m, this: Id| {
                    m.acquire_at(CANCELLED.address(m, this)?);
                    CANCELLED.get(m, this)
                }),
                method!("- (BOOL)isExecuting", |m, this: Id| Ok(observe_status(m, this)? == EXECUTING)),
                method!("- (BOOL)isFinished", |m, this: Id| Ok(observe_status(m, this)? == FINISHED)),
                method!("- (BOOL)isMainThread", |m, this: Id| Ok(id_of(m, this)? == Some(ThreadId::MAIN))),
                method!("- (NSString *)name", |m, this: Id| NAME.get(m, this)),
                method!("- (void)setName:(NSString *)name", async |m, this: Id, name: Id| {
                    NAME.set_copied(m, this, name).await?;
                    record_name(m, this)
                }),
                method!("- (double)threadPriority", priority),
                method!("- (void)setThreadPriority:(double)priority", set_priority),
                method!("- (NSUInteger)stackSize", |m, this: Id| {
                    Ok(STACK_SIZE.get(m, this)?.wrapping_add(DEFAULT_STACK_SIZE))
                }),
                method!("- (void)setStackSize:(NSUInteger)size", |m, this: Id, size: u64| {
                    STACK_SIZE.set(m, this, size.wrapping_sub(DEFAULT_STACK_SIZE))
                }),
                method!("- (NSInteger)qualityOfService", |m, this: Id| {
                    Ok(QUALITY.get(m, this)?.wrapping_add(DEFAULT_QUALITY))
                }),
                method!("- (void)setQualityOfService:(NSInteger)quality", |m, this: Id, quality: i64| {
                    QUALITY.set(m, this, quality.wrapping_sub(DEFAULT_QUALITY))
                }),
                method!("- (NSMutableDictionary *)threadDictionary", async |m, this: Id| {
                    m.follow_own_thread();
                    DICTIONARY.get_or_new(m, this, "NSMutableDictionary").await
                }),
                method!("- (NSString *)description", description),
                method!("- (void)dealloc", async |m, this: Id| {
                    dealloc(m, CLASS, this, &[NAME, DICTIONARY, TARGET, ARGUMENT, BLOCK]).await
                }),
            ],
        )
        .with_example("[NSThread detachNewThreadWithBlock:^{ NSLog(@\"main: %d\", NSThread.isMainThread); }];\nwait 0"),
        class(
            "@interface NSObject (NSThreadPerformAdditions)",
            "Sends a message on a new thread.",
            &[method!(
                "- (void)performSelectorInBackground:(SEL)selector withObject:(id)object",
                async |m, this: Id, selector: Sel, object: Id| detach(m, this, selector, object).await
            )],
        ),
        string_constant("NSString *const NSThreadWillExitNotification", WILL_EXIT),
        roots(thread::thread_objects),
    ],
};

/// The thread that an NSThread stands for, once it has been started.
pub fn id_of(m: &Machine<'_>, thread: Id) -> Flow<Option<ThreadId>> {
    Ok(Some(ThreadId(NUMBER.get(m, thread)?)).filter(|id| *id != ThreadId::NONE))
}

/// Code that sees a thread finished comes after all that the thread did.
fn observe_status(m: &mut Machine<'_>, thread: Id) -> Flow<u64> {
    m.acquire_at(STATUS.address(m, thread)?);
    STATUS.get(m, thread)
}

fn current(m: &mut Machine<'_>) -> Flow<Id> {
    object_of(m, m.current_thread())
}

fn object_of(m: &mut Machine<'_>, id: ThreadId) -> Flow<Id> {
    if let Some(thread) = with_record(m, id, |record| record.object).filter(|thread| !thread.is_nil()) {
        return Ok(thread);
    }
    let thread = instantiate(m, CLASS)?;
    NUMBER.set(m, thread, id.0)?;
    STATUS.set(m, thread, EXECUTING)?;
    if id == ThreadId::MAIN {
        let name = m.string_literal("main")?;
        NAME.set(m, thread, name)?;
    }
    with_record(m, id, |record| record.object = thread);
    Ok(thread)
}

fn priority(m: &mut Machine<'_>, thread: Id) -> Flow<f64> {
    Ok(PRIORITY.get(m, thread)? + DEFAULT_PRIORITY)
}

fn set_priority(m: &mut Machine<'_>, thread: Id, priority: f64) -> Flow<()> {
    PRIORITY.set(m, thread, priority.clamp(0.0, 1.0) - DEFAULT_PRIORITY)
}

fn record_name(m: &mut Machine<'_>, thread: Id) -> Flow<()> {
    let (Some(id), name) = (id_of(m, thread)?, NAME.get(m, thread)?) else { return Ok(()) };
    let name = if name.is_nil() { None } else { string::peek(m, name) };
    with_record(m, id, |record| record.name = name);
    Ok(())
}

async fn init(m: &mut Machine<'_>, thread: Id, target: Id, selector: Sel, argument: Id) -> Flow<Id> {
    TARGET.set_retained(m, thread, target).await?;
    SELECTOR.set(m, thread, selector)?;
    ARGUMENT.set_retained(m, thread, argument).await.map(|()| thread)
}

async fn init_with_block(m: &mut Machine<'_>, thread: Id, block: Id) -> Flow<Id> {
    let block = blocks::copy(m, block).await?;
    BLOCK.adopt(m, thread, block).await.map(|()| thread)
}

async fn detach(m: &mut Machine<'_>, target: Id, selector: Sel, argument: Id) -> Flow<()> {
    let thread = create_autoreleased(m, CLASS).await?;
    init(m, thread, target, selector, argument).await?;
    start(m, thread).await
}

async fn start(m: &mut Machine<'_>, thread: Id) -> Flow<()> {
    if id_of(m, thread)?.is_some() {
        let reason = "*** -[NSThread start]: attempt to start the thread again";
        return exception::raise(m, exception::INVALID_ARGUMENT, reason);
    }
    let thread = m.retain(thread).await?;
    let id = thread::spawn(m, async move |m| {
        STATUS.set(m, thread, EXECUTING)?;
        if CANCELLED.get(m, thread)? { Ok(()) } else { m.send_for(thread, "main", ()).await }
    })?;
    NUMBER.set(m, thread, id.0)?;
    with_record(m, id, |record| (record.object, record.is_programs_own) = (thread, true));
    m.state::<MultiThreaded>().0 = true;
    run_loop::adopt_early_performs(m, thread, id);
    record_name(m, thread)
}

/// Posts the notification that the current thread will exit, if anything could be observing it.
pub(super) async fn announce_exit(m: &mut Machine<'_>) -> Flow<()> {
    let thread = with_own_record(m, |record| record.object);
    let Some(class) = m.rt.find_class("NSNotificationCenter").filter(|_| !thread.is_nil()) else { return Ok(()) };
    let (center, name) = (m.send(class, "defaultCenter", ()).await?, m.string_literal(WILL_EXIT)?);
    m.send_for(center, "postNotificationName:object:", (name, thread)).await
}

pub(super) fn mark_as_finished(m: &mut Machine<'_>, thread: Id) -> Flow<()> {
    if thread.is_nil() {
        return Ok(());
    }
    m.release_at(STATUS.address(m, thread)?);
    STATUS.set(m, thread, FINISHED)
}

/// Ends the current thread's hold on its NSThread, and the NSThread's on what it ran.
pub(super) async fn let_go_of_own(m: &mut Machine<'_>) -> Flow<()> {
    let thread = with_own_record(m, |record| record.object);
    if thread.is_nil() {
        return Ok(());
    }
    for field in [TARGET, ARGUMENT, BLOCK, DICTIONARY] {
        field.adopt(m, thread, NIL).await?;
    }
    mark_as_finished(m, thread)?;
    m.release(thread).await?;
    with_own_record(m, |record| record.object = NIL);
    Ok(())
}

/// A thread that has not been started shows the number that it would get now.
async fn description(m: &mut Machine<'_>, thread: Id) -> Flow<Id> {
    let next = m.state::<Threads>().newest.0 + 1;
    let (class, number) = (m.rt.class_name(m.rt.class_of(thread)?), id_of(m, thread)?.map_or(next, |id| id.0));
    let name = match NAME.get(m, thread)? {
        NIL => "(null)".into(),
        name => describe(m, name).await?,
    };
    string::new(m, &format!("<{class}: {thread:#x}>{{number = {number}, name = {name}}}")).await
}
