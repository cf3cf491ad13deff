//! NSThread, POSIX threads and sleeping. A thread's body is one job, which runs when other code waits.

use std::collections::BTreeMap;

use super::clock::{self, FOREVER, SECOND};
use super::date;
use super::scheduler::{self, Activation, Job, MAIN_THREAD, Scheduler, ThreadNumber, current_thread};
use super::work::Work;
use crate::library::entry::{Module, class, declare, function, method, roots};
use crate::library::foundation::{describe, exception, string};
use crate::library::objc::blocks;
use crate::library::support::{Field, create_autoreleased, dealloc, field, holds, instantiate};
use crate::runtime::{Address, Class, Flow, Id, Imp, NIL, Sel};
use crate::vm::Machine;

const CLASS: &str = "NSThread";
const NUMBER: Field<ThreadNumber> = field!(CLASS, "_number");
const STATUS: Field<u64> = field!(CLASS, "_status");
const CANCELLED: Field<bool> = field!(CLASS, "_cancelled");
const NAME: Field<Id> = field!(CLASS, "_name");
const DICTIONARY: Field<Id> = field!(CLASS, "_dictionary");
const TARGET: Field<Id> = field!(CLASS, "_target");
const SELECTOR: Field<Sel> = field!(CLASS, "_selector");
const ARGUMENT: Field<Id> = field!(CLASS, "_argument");
const BLOCK: Field<Id> = field!(CLASS, "_block");
/// A POSIX thread's function, and its argument until that becomes its result.
const FUNCTION: Field<Imp> = field!(CLASS, "_function");
const VALUE: Field<Address> = field!(CLASS, "_value");

const STARTED: u64 = 1;
const EXECUTING: u64 = 2;
const FINISHED: u64 = 3;
const ESRCH: i32 = 3;

#[derive(Default)]
struct Threads {
    /// Retained while the thread exists; a POSIX thread's until it is joined.
    objects: BTreeMap<ThreadNumber, Id>,
    /// The threads that serve queues.
    workers: Vec<ThreadNumber>,
}

pub const MODULE: Module = Module {
    title: "Threads",
    entries: &[
        class(
            "@interface NSThread : NSObject { NSUInteger _number; NSUInteger _status; NSUInteger _cancelled; \
             NSString *_name; id _dictionary; id _target; SEL _selector; id _argument; id _block; void *_function; \
             void *_value; } @property (readonly, getter=isExecuting) BOOL executing; @property (readonly, \
             getter=isFinished) BOOL finished; @property (readonly, getter=isCancelled) BOOL cancelled;",
            "A thread. Its body runs when other code waits, and never at the same time, so no race can show.",
            &[
                method!("+ (NSThread *)currentThread", |m| {
                    let thread = current_thread(m);
                    object(m, thread)
                }),
                method!("+ (NSThread *)mainThread", |m| object(m, MAIN_THREAD)),
                method!("+ (NSArray<NSString *> *)callStackSymbols", exception::call_stack),
                method!("+ (NSArray<NSNumber *> *)callStackReturnAddresses", exception::call_stack_return_addresses),
                method!("+ (BOOL)isMainThread", |m| Ok(current_thread(m) == MAIN_THREAD)),
                method!(
                    "+ (void)sleepForTimeInterval:(NSTimeInterval)seconds",
                    async |m, _class: Class, seconds: f64| sleep(m, clock::duration(seconds)).await
                ),
                method!("+ (void)sleepUntilDate:(NSDate *)date", async |m, _class: Class, date: Id| {
                    let deadline = date::instant(m, date).await?;
                    sleep(m, deadline.saturating_sub(clock::now(m))).await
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
                        let thread = create_autoreleased(m, CLASS).await?;
                        init_with_block(m, thread, block).await?;
                        start(m, thread).await
                    }
                ),
                method!(
                    "- (instancetype)initWithTarget:(id)target selector:(SEL)selector object:(id)object",
                    async |m, this: Id, target: Id, selector: Sel, object: Id| {
                        init(m, this, target, selector, object).await
                    }
                ),
                method!("- (instancetype)initWithBlock:(void (^)(void))block", async |m, this: Id, block: Id| {
                    init_with_block(m, this, block).await
                }),
                method!("- (void)start", start),
                method!("- (void)main", async |m, this: Id| {
                    match BLOCK.get(m, this)? {
                        NIL => {
                            m.send_selector(TARGET.get(m, this)?, SELECTOR.get(m, this)?, ARGUMENT.get(m, this)?).await
                        }
                        block => m.call_block::<()>(block, ()).await,
                    }
                }),
                method!("- (void)cancel", |m, this: Id| CANCELLED.set(m, this, true)),
                method!("- (BOOL)isCancelled", |m, this: Id| CANCELLED.get(m, this)),
                method!("- (BOOL)isExecuting", |m, this: Id| Ok(STATUS.get(m, this)? == EXECUTING)),
                method!("- (BOOL)isFinished", |m, this: Id| Ok(STATUS.get(m, this)? == FINISHED)),
                method!("- (BOOL)isMainThread", |m, this: Id| Ok(NUMBER.get(m, this)? == MAIN_THREAD)),
                method!("- (NSString *)name", |m, this: Id| NAME.get(m, this)),
                method!("- (void)setName:(NSString *)name", async |m, this: Id, name: Id| {
                    NAME.set_copied(m, this, name).await
                }),
                method!("- (NSMutableDictionary *)threadDictionary", async |m, this: Id| {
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
        function!(
            "unsigned int sleep(unsigned int seconds)",
            "Lets other threads run, and moves the virtual clock.",
            async |m, seconds: u32| sleep(m, u64::from(seconds) * SECOND).await.map(|()| 0_u32),
        ),
        function!(
            "int usleep(unsigned int microseconds)",
            "As `sleep`, in microseconds.",
            async |m, microseconds: u32| sleep(m, u64::from(microseconds) * 1000).await.map(|()| 0_i32)
        ),
        declare("typedef struct _opaque_pthread_t *pthread_t;", "A POSIX thread."),
        function!(
            "int pthread_create(pthread_t *thread, const void *attributes, void *(*body)(void *), void *argument)",
            "Makes a thread, which runs when other code waits.",
            async |m, handle: Address, _attributes: Address, body: Imp, argument: Address| {
                let thread = create_autoreleased(m, CLASS).await?;
                FUNCTION.set(m, thread, body)?;
                VALUE.set(m, thread, argument)?;
                start(m, thread).await?;
                m.rt.memory.store_word(handle, NUMBER.get(m, thread)?).map(|()| 0_i32)
            },
        ),
        function!(
            "int pthread_join(pthread_t thread, void **result)",
            "Waits for a thread to end.",
            async |m, thread: Address, result: Address| join(m, thread.0, result).await
        ),
        function!(
            "int pthread_detach(pthread_t thread)",
            "Says that a thread will not be joined.",
            |m, thread: Address| Ok(if m.state::<Threads>().objects.contains_key(&thread.0) { 0 } else { ESRCH })
        ),
        function!("pthread_t pthread_self(void)", "The current thread.", |m| Ok(Address(current_thread(m)))),
        function!(
            "int pthread_equal(pthread_t a, pthread_t b)",
            "Whether two threads are one.",
            |_, one: Address, other: Address| Ok(i32::from(one == other))
        ),
        function!("int pthread_main_np(void)", "Whether this is the main thread.", |m| {
            Ok(i32::from(current_thread(m) == MAIN_THREAD))
        }),
        roots(|m| {
            holds(m.peek_state::<Threads>().iter().flat_map(|all| all.objects.values()).map(|id| ("its thread", *id)))
        }),
    ],
};

/// A thread to run a queue's job on.
pub fn idle_worker(m: &mut Machine<'_>) -> ThreadNumber {
    let busy: Vec<_> = m.state::<Scheduler>().activations().map(|running| running.thread).collect();
    let idle = m.state::<Threads>().workers.iter().copied().find(|worker| !busy.contains(worker));
    idle.unwrap_or_else(|| {
        let worker = m.state::<Scheduler>().new_thread();
        m.state::<Threads>().workers.push(worker);
        worker
    })
}

pub fn number(m: &mut Machine<'_>, thread: Id) -> Flow<ThreadNumber> {
    if NUMBER.get(m, thread)? == 0 {
        let number = m.state::<Scheduler>().new_thread();
        NUMBER.set(m, thread, number)?;
    }
    NUMBER.get(m, thread)
}

fn object(m: &mut Machine<'_>, number: ThreadNumber) -> Flow<Id> {
    if let Some(&thread) = m.state::<Threads>().objects.get(&number) {
        return Ok(thread);
    }
    let thread = instantiate(m, CLASS)?;
    NUMBER.set(m, thread, number)?;
    STATUS.set(m, thread, EXECUTING)?;
    if number == MAIN_THREAD {
        let name = m.string_literal("main")?;
        NAME.set(m, thread, name)?;
    }
    m.state::<Threads>().objects.insert(number, thread);
    Ok(thread)
}

async fn sleep(m: &mut Machine<'_>, duration: u64) -> Flow<()> {
    scheduler::sleep_until(m, clock::now(m).saturating_add(duration)).await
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
    if STATUS.get(m, thread)? != 0 {
        return exception::raise(
            m,
            exception::INVALID_ARGUMENT,
            "*** -[NSThread start]: attempt to start the thread again",
        );
    }
    STATUS.set(m, thread, STARTED)?;
    let (number, thread) = (number(m, thread)?, m.retain(thread).await?);
    m.state::<Threads>().objects.insert(number, thread);
    let work = Work::native(m, |m, thread| m.task(async move |m| run(m, thread).await), thread).await?;
    Job::new(m, NIL, work).await?.submit(m);
    Ok(())
}

async fn run(m: &mut Machine<'_>, thread: Id) -> Flow<()> {
    let (number, function) = (NUMBER.get(m, thread)?, FUNCTION.get(m, thread)?);
    STATUS.set(m, thread, EXECUTING)?;
    scheduler::within(m, Activation { thread: number, ..Activation::default() }, async |m| match function {
        Imp::NULL if CANCELLED.get(m, thread)? => Ok(()),
        Imp::NULL => m.send_for(thread, "main", ()).await,
        _ => m.call(function, VALUE.get(m, thread)?).await.and_then(|result| VALUE.set(m, thread, result)),
    })
    .await?;
    STATUS.set(m, thread, FINISHED)?;
    for field in [TARGET, ARGUMENT, BLOCK] {
        field.adopt(m, thread, NIL).await?;
    }
    if function.is_null() { forget(m, number).await } else { Ok(()) }
}

async fn forget(m: &mut Machine<'_>, number: ThreadNumber) -> Flow<()> {
    let thread = m.state::<Threads>().objects.remove(&number).unwrap_or(NIL);
    m.release(thread).await
}

async fn join(m: &mut Machine<'_>, number: ThreadNumber, result: Address) -> Flow<i32> {
    let Some(&thread) = m.state::<Threads>().objects.get(&number) else { return Ok(ESRCH) };
    scheduler::block(m, "pthread_join", FOREVER, move |m| STATUS.get(m, thread).is_ok_and(|status| status == FINISHED))
        .await?;
    if !result.is_null() {
        m.rt.memory.store_word(result, VALUE.get(m, thread)?)?;
    }
    forget(m, number).await.map(|()| 0)
}

async fn description(m: &mut Machine<'_>, thread: Id) -> Flow<Id> {
    let (class, number) = (m.rt.class_name(m.rt.class_of(thread)?), number(m, thread)?);
    let name = match NAME.get(m, thread)? {
        NIL => "(null)".into(),
        name => describe(m, name).await?,
    };
    string::new(m, &format!("<{class}: {thread:#x}>{{number = {number}, name = {name}}}")).await
}
