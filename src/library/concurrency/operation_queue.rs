//! NSOperationQueue. It keeps its operations until they finish, and hands each to a dispatch queue once it is ready.

use super::clock::FOREVER;
use super::scheduler::{self, Job, MAIN_THREAD, Scheduler};
use super::work::Work;
use super::{dispatch, operation};
use crate::library::entry::{Module, class, method, roots};
use crate::library::foundation::array;
use crate::library::foundation::exception::{INVALID_ARGUMENT, raise};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, class_named, dealloc, field, holds, instantiate, release_all};
use crate::runtime::{Flow, Id, NIL};
use crate::vm::Machine;

const CLASS: &str = "NSOperationQueue";
const QUEUE: Field<Id> = field!(CLASS, "_queue");
const NAME: Field<Id> = field!(CLASS, "_name");
const WIDTH: Field<i64> = field!(CLASS, "_maxConcurrentOperationCount");
const SUSPENDED: Field<bool> = field!(CLASS, "_suspended");

/// An unfinished operation. It and its queue are retained.
#[derive(Clone, Copy)]
struct Enqueued {
    operation: Id,
    queue: Id,
    is_started: bool,
}

#[derive(Default)]
struct Queues {
    main: Id,
    /// Oldest first.
    enqueued: Vec<Enqueued>,
}

pub const MODULE: Module = Module {
    title: "Operation queues",
    entries: &[
        class(
            "@interface NSOperationQueue : NSObject { id _queue; NSString *_name; NSInteger \
             _maxConcurrentOperationCount; NSUInteger _suspended; } @property (getter=isSuspended) BOOL suspended;",
            "Starts its operations, oldest first, as their dependencies finish. They run when other code waits.",
            &[
                method!("+ (NSOperationQueue *)mainQueue", main_queue),
                method!("+ (NSOperationQueue *)currentQueue", current_queue),
                method!("- (instancetype)init", async |m, this: Id| {
                    let queue = dispatch::private_queue(m, CLASS.as_bytes(), false)?;
                    init(m, this, queue, -1).await
                }),
                method!("- (void)addOperation:(NSOperation *)operation", add),
                method!("- (void)addOperationWithBlock:(void (^)(void))block", async |m, this: Id, block: Id| {
                    let class = class_named(m, "NSBlockOperation")?;
                    let operation = CoreMessage::New.send(m, class).await?;
                    m.send(operation, "addExecutionBlock:", block).await?;
                    add(m, this, operation).await?;
                    m.release(operation).await
                }),
                method!(
                    "- (void)addOperations:(NSArray<NSOperation *> *)operations waitUntilFinished:(BOOL)wait",
                    async |m, this: Id, operations: Id, wait: bool| {
                        let operations = array::elements(m, operations).await?;
                        for &operation in &operations {
                            add(m, this, operation).await?;
                        }
                        let awaited = move |own: &Enqueued| operations.contains(&own.operation);
                        if wait { wait_for(m, awaited).await } else { Ok(()) }
                    },
                ),
                method!("- (void)waitUntilAllOperationsAreFinished", async |m, this: Id| {
                    wait_for(m, move |own| own.queue == this).await
                }),
                method!("- (void)cancelAllOperations", async |m, this: Id| {
                    for operation in operations(m, this) {
                        m.send_for::<()>(operation, "cancel", ()).await?;
                    }
                    Ok(())
                }),
                method!("- (NSArray<NSOperation *> *)operations", async |m, this: Id| {
                    let operations = operations(m, this);
                    array::new(m, &operations).await
                }),
                method!("- (NSUInteger)operationCount", |m, this: Id| Ok(operations(m, this).len() as u64)),
                method!("- (NSInteger)maxConcurrentOperationCount", |m, this: Id| WIDTH.get(m, this)),
                method!("- (void)setMaxConcurrentOperationCount:(NSInteger)count", async |m, this: Id, count: i64| {
                    WIDTH.set(m, this, count)?;
                    start_ready(m).await
                }),
                method!("- (BOOL)isSuspended", |m, this: Id| SUSPENDED.get(m, this)),
                method!("- (void)setSuspended:(BOOL)suspended", async |m, this: Id, suspended: bool| {
                    SUSPENDED.set(m, this, suspended)?;
                    start_ready(m).await
                }),
                method!("- (NSString *)name", |m, this: Id| NAME.get(m, this)),
                method!("- (void)setName:(NSString *)name", async |m, this: Id, name: Id| {
                    NAME.set_copied(m, this, name).await
                }),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[QUEUE, NAME]).await),
            ],
        )
        .with_holds(|m, queue| {
            let own = all(m).filter(|own| own.queue == queue);
            holds(own.map(|own| ("an unfinished operation", own.operation)))
        })
        .with_example("[NSOperationQueue.mainQueue addOperationWithBlock:^{ NSLog(@\"done\"); }];\nwait 0"),
        roots(|m| {
            let main = m.peek_state::<Queues>().map(|queues| ("+[NSOperationQueue mainQueue]", queues.main));
            holds(all(m).map(|own| ("an unfinished operation", own.queue)).chain(main))
        }),
    ],
};

fn all(m: &Machine<'_>) -> impl Iterator<Item = Enqueued> {
    let queues = m.peek_state::<Queues>();
    (0..).map_while(move |index| queues.as_ref()?.enqueued.get(index).copied())
}

fn operations(m: &Machine<'_>, queue: Id) -> Vec<Id> {
    all(m).filter(|own| own.queue == queue).map(|own| own.operation).collect()
}

async fn init(m: &mut Machine<'_>, id: Id, queue: Id, width: i64) -> Flow<Id> {
    QUEUE.adopt(m, id, queue).await?;
    WIDTH.set(m, id, width).map(|()| id)
}

async fn main_queue(m: &mut Machine<'_>) -> Flow<Id> {
    if m.state::<Queues>().main.is_nil() {
        let (id, queue) = (instantiate(m, CLASS)?, dispatch::main_queue(m)?);
        let queue = m.retain(queue).await?;
        m.state::<Queues>().main = init(m, id, queue, 1).await?;
    }
    Ok(m.state::<Queues>().main)
}

async fn current_queue(m: &mut Machine<'_>) -> Flow<Id> {
    if scheduler::current_thread(m) == MAIN_THREAD {
        return main_queue(m).await;
    }
    let current = dispatch::current_queue(m)?;
    Ok(all(m).map(|own| own.queue).find(|&queue| QUEUE.get(m, queue).is_ok_and(|own| own == current)).unwrap_or(NIL))
}

async fn add(m: &mut Machine<'_>, queue: Id, operation: Id) -> Flow<()> {
    let refusal = match operation {
        NIL => return Ok(()),
        _ if all(m).any(|own| own.operation == operation) => "is already enqueued on a queue",
        _ if operation::is_finished(m, operation).await? => "is finished and cannot be enqueued",
        _ => {
            let (operation, queue) = (m.retain(operation).await?, m.retain(queue).await?);
            m.state::<Queues>().enqueued.push(Enqueued { operation, queue, is_started: false });
            return start_if_ready(m, operation).await.map(drop);
        }
    };
    raise(m, INVALID_ARGUMENT, &format!("*** -[NSOperationQueue addOperation:]: operation {refusal}"))
}

async fn wait_for(m: &mut Machine<'_>, is_awaited: impl Fn(&Enqueued) -> bool + 'static) -> Flow<()> {
    scheduler::block(m, "waiting for operations", FOREVER, move |m| !all(m).any(|own| is_awaited(&own))).await.map(drop)
}

pub async fn start_ready(m: &mut Machine<'_>) -> Flow<()> {
    let mut full = Vec::new();
    for own in all(m).filter(|own| !own.is_started).collect::<Vec<_>>() {
        m.check_interrupt()?;
        if !full.contains(&own.queue) && !start_if_ready(m, own.operation).await? {
            full.push(own.queue);
        }
    }
    Ok(())
}

/// Says whether the operation's queue had room.
async fn start_if_ready(m: &mut Machine<'_>, operation: Id) -> Flow<bool> {
    let Some(Enqueued { queue, is_started: false, .. }) = all(m).find(|own| own.operation == operation) else {
        return Ok(true);
    };
    // The default width, -1, reads as no limit.
    let running = all(m).filter(|own| own.queue == queue && own.is_started).count() as u64;
    if SUSPENDED.get(m, queue)? || running >= WIDTH.get(m, queue)?.cast_unsigned() {
        return Ok(false);
    }
    if m.send_for::<bool>(operation, "isReady", ()).await? {
        for own in &mut m.state::<Queues>().enqueued {
            own.is_started |= own.operation == operation;
        }
        let work = Work::message(m, operation, m.rt.selector("start")?, NIL).await?;
        Job::new(m, QUEUE.get(m, queue)?, work).await?.submit(m);
    }
    Ok(true)
}

/// Lets go of an operation that has finished, and starts those that were waiting for it.
pub async fn retire(m: &mut Machine<'_>, operation: Id) -> Flow<()> {
    let retired = m.state::<Queues>().enqueued.extract_if(.., |own| own.operation == operation).next();
    start_ready(m).await?;
    release_all(m, retired.into_iter().flat_map(|own| [own.operation, own.queue])).await
}

/// Calls `body` on an operation queue and waits for it, as the notification center does.
pub async fn call_on(m: &mut Machine<'_>, id: Id, body: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<()>) -> Flow<()> {
    if id.is_nil() || QUEUE.get(m, id)? == dispatch::current_queue(m)? {
        return body(m).await;
    }
    let queue = QUEUE.get(m, id)?;
    if queue == m.state::<Scheduler>().main_queue && scheduler::current_thread(m) == MAIN_THREAD {
        return body(m).await;
    }
    dispatch::sync(m, queue, false, body).await
}
