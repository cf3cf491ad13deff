//! NSOperationQueue. It keeps its operations until they finish, and hands each to a dispatch queue once it is ready.
//!
//! An operation's readiness is asked for only when something that bears on it has changed.

use std::cell::RefMut;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dispatch::{self, Job};
use super::gathered::Gathered;
use super::operation::{self, CANCELLED, PRIORITY};
use super::work::Work;
use crate::library::entry::{Module, class, declare, method, roots};
use crate::library::foundation::array;
use crate::library::foundation::exception::{INVALID_ARGUMENT, raise};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, class_named, dealloc, field, holds, instantiate, release_all, retain_all};
use crate::runtime::{Flow, Id, NIL, ThreadId};
use crate::vm::{Machine, Wait};

const CLASS: &str = "NSOperationQueue";
const QUEUE: Field<Id> = field!(CLASS, "_queue");
const UNDERLYING_QUEUE: Field<Id> = field!(CLASS, "_underlyingQueue");
const NAME: Field<Id> = field!(CLASS, "_name");
const WIDTH: Field<i64> = field!(CLASS, "_maxConcurrentOperationCount");
const QUALITY_OF_SERVICE: Field<i64> = field!(CLASS, "_qualityOfService");
const SUSPENDED: Field<bool> = field!(CLASS, "_suspended");

/// Ready operations start by priority, and then oldest first.
type Rank = (Reverse<i64>, u64);

/// An unfinished operation. It and its queue are retained.
#[derive(Clone, Copy)]
struct Enqueued {
    queue: Id,
    rank: Rank,
    is_started: bool,
}

#[derive(Clone, Default)]
struct Backlog {
    /// The unfinished operations, oldest first.
    operations: BTreeMap<u64, Id>,
    ready: BTreeMap<Rank, Id>,
    running: u64,
    /// The newest barrier, while it is unfinished.
    barrier: Id,
    /// All that the finished operations have done.
    finished: Gathered,
}

#[derive(Clone, Default)]
struct Queues {
    main: Id,
    backlogs: BTreeMap<Id, Backlog>,
    enqueued: FxHashMap<Id, Enqueued>,
    /// The queue of the operation that each thread is starting.
    current: FxHashMap<ThreadId, Id>,
    /// The unfinished barriers.
    barriers: FxHashSet<Id>,
    operations_added: u64,
}

pub const MODULE: Module = Module {
    title: "Operation queues",
    entries: &[
        declare("enum { NSOperationQueueDefaultMaxConcurrentOperationCount = -1 };", ""),
        class(
            "@interface NSOperationQueue : NSObject { id _queue; id _underlyingQueue; NSString *_name; NSInteger \
             _maxConcurrentOperationCount; NSInteger _qualityOfService; NSUInteger _suspended; } @property \
             (getter=isSuspended) BOOL suspended;",
            "Starts its operations on worker threads, by priority and then oldest first, as their dependencies finish.",
            &[
                method!("+ (NSOperationQueue *)mainQueue", main_queue),
                method!("+ (NSOperationQueue *)currentQueue", current_queue),
                method!("- (instancetype)init", |m, this: Id| {
                    let queue = dispatch::private_queue(m, &format!("{CLASS} {this:#x}"))?;
                    init(m, this, queue.object(), -1)
                }),
                method!("- (void)addOperation:(NSOperation *)operation", add),
                method!("- (void)addOperationWithBlock:(void (^)(void))block", async |m, this: Id, block: Id| {
                    let operation = block_operation(m, block).await?;
                    add(m, this, operation).await?;
                    m.release(operation).await
                }),
                method!("- (void)addBarrierBlock:(void (^)(void))block", add_barrier),
                method!(
                    "- (void)addOperations:(NSArray<NSOperation *> *)operations waitUntilFinished:(BOOL)wait",
                    add_all
                ),
                method!("- (void)waitUntilAllOperationsAreFinished", async |m, this: Id| {
                    let is_empty = move |m: &Machine<'_>| operation_count(m, this) == 0;
                    dispatch::wait_in_time(m, Wait::until("for a queue's operations to finish", is_empty)).await?;
                    let finished = backlog(m, this).finished.all();
                    m.learn(&finished);
                    Ok(())
                }),
                method!("- (void)cancelAllOperations", async |m, this: Id| {
                    let operations = retain_all(m, &operations(m, this)).await?;
                    for &operation in &operations {
                        m.send_for::<()>(operation, "cancel", ()).await?;
                    }
                    release_all(m, operations).await
                }),
                method!("- (NSArray<NSOperation *> *)operations", async |m, this: Id| {
                    array::new(m, &operations(m, this)).await
                }),
                method!("- (NSUInteger)operationCount", |m, this: Id| {
                    let finished = backlog(m, this).finished.all();
                    m.learn(&finished);
                    Ok(operation_count(m, this) as u64)
                }),
                method!("- (NSInteger)maxConcurrentOperationCount", |m, this: Id| WIDTH.get(m, this)),
                method!("- (void)setMaxConcurrentOperationCount:(NSInteger)count", async |m, this: Id, count: i64| {
                    WIDTH.set(m, this, count)?;
                    start_ready(m, this).await
                }),
                method!("- (BOOL)isSuspended", |m, this: Id| SUSPENDED.get(m, this)),
                method!("- (void)setSuspended:(BOOL)suspended", async |m, this: Id, suspended: bool| {
                    m.release_at(this);
                    SUSPENDED.set(m, this, suspended)?;
                    start_ready(m, this).await
                }),
                method!("- (NSQualityOfService)qualityOfService", |m, this: Id| QUALITY_OF_SERVICE.get(m, this)),
                method!("- (void)setQualityOfService:(NSQualityOfService)quality", |m, this: Id, quality: i64| {
                    dispatch::queue_of(m, QUEUE.get(m, this)?)?.set_quality_of_service(quality.try_into().unwrap_or(0));
                    QUALITY_OF_SERVICE.set(m, this, quality)
                }),
                method!("- (dispatch_queue_t)underlyingQueue", |m, this: Id| UNDERLYING_QUEUE.get(m, this)),
                method!("- (void)setUnderlyingQueue:(dispatch_queue_t)queue", async |m, this: Id, queue: Id| {
                    UNDERLYING_QUEUE.set_retained(m, this, queue).await
                }),
                method!("- (NSString *)name", |m, this: Id| NAME.get(m, this)),
                method!("- (void)setName:(NSString *)name", async |m, this: Id, name: Id| {
                    NAME.set_copied(m, this, name).await
                }),
                method!("- (void)dealloc", async |m, this: Id| {
                    m.state::<Queues>().backlogs.remove(&this);
                    dealloc(m, CLASS, this, &[QUEUE, UNDERLYING_QUEUE, NAME]).await
                }),
            ],
        )
        .with_holds(|m, queue| holds(operations(m, queue).into_iter().map(|own| ("an unfinished operation", own))))
        .with_example("[NSOperationQueue.mainQueue addOperationWithBlock:^{ NSLog(@\"done\"); }];\nwait 0"),
        roots(|m| {
            let Some(queues) = m.peek_state::<Queues>() else { return Vec::new() };
            let busy =
                queues.backlogs.iter().flat_map(|(queue, backlog)| backlog.operations.keys().map(move |_| *queue));
            holds(
                busy.map(|queue| ("an unfinished operation", queue))
                    .chain([("+[NSOperationQueue mainQueue]", queues.main)]),
            )
        }),
    ],
};

fn backlog<'a>(m: &'a mut Machine<'_>, queue: Id) -> RefMut<'a, Backlog> {
    RefMut::map(m.state::<Queues>(), |queues| queues.backlogs.entry(queue).or_default())
}

fn operations(m: &Machine<'_>, queue: Id) -> Vec<Id> {
    let queues = m.peek_state::<Queues>();
    queues
        .iter()
        .flat_map(|queues| queues.backlogs.get(&queue))
        .flat_map(|own| own.operations.values().copied())
        .collect()
}

fn operation_count(m: &Machine<'_>, queue: Id) -> usize {
    m.peek_state::<Queues>().and_then(|queues| Some(queues.backlogs.get(&queue)?.operations.len())).unwrap_or(0)
}

fn enqueued(m: &mut Machine<'_>, operation: Id) -> Option<Enqueued> {
    m.state::<Queues>().enqueued.get(&operation).copied()
}

/// Adds to the summary of each operation queue's dispatch queue the operations that have not been handed to it yet.
pub fn add_to_summaries(m: &Machine<'_>, summaries: &mut [dispatch::QueueSummary]) {
    for (&queue, backlog) in m.peek_state::<Queues>().iter().flat_map(|queues| &queues.backlogs) {
        let Ok(own) = QUEUE.get(m, queue).and_then(|own| dispatch::queue_of(m, own)) else { continue };
        let Some(summary) = summaries.iter_mut().find(|summary| *summary.label == *own.label) else { continue };
        summary.waiting += backlog.operations.len().saturating_sub(backlog.running as usize);
        summary.kind = if summary.kind == "main" { summary.kind } else { "operation" };
        summary.held_back = SUSPENDED.get(m, queue).unwrap_or(false).then(|| "suspended".into());
    }
}

/// Forgets every unfinished operation. Gives what was retained for them.
pub fn drop_operations(m: &mut Machine<'_>) -> Vec<Id> {
    let queues = &mut *m.state::<Queues>();
    let emptied = Queues { main: queues.main, ..Queues::default() };
    let Queues { enqueued, .. } = std::mem::replace(queues, emptied);
    enqueued.into_iter().flat_map(|(operation, own)| [operation, own.queue]).collect()
}

fn init(m: &mut Machine<'_>, id: Id, queue: Id, width: i64) -> Flow<Id> {
    QUEUE.set(m, id, queue)?;
    QUALITY_OF_SERVICE.set(m, id, -1)?;
    WIDTH.set(m, id, width).map(|()| id)
}

async fn main_queue(m: &mut Machine<'_>) -> Flow<Id> {
    if m.state::<Queues>().main.is_nil() {
        let (id, queue) = (instantiate(m, CLASS)?, dispatch::main_queue(m)?.object());
        m.state::<Queues>().main = init(m, id, queue, 1)?;
        m.retain(queue).await?;
        UNDERLYING_QUEUE.set_retained(m, id, queue).await?;
    }
    Ok(m.state::<Queues>().main)
}

async fn current_queue(m: &mut Machine<'_>) -> Flow<Id> {
    let thread = m.current_thread();
    if thread == ThreadId::MAIN {
        return main_queue(m).await;
    }
    Ok(m.state::<Queues>().current.get(&thread).copied().unwrap_or(NIL))
}

/// The caller owns it.
async fn block_operation(m: &mut Machine<'_>, block: Id) -> Flow<Id> {
    let class = class_named(m, "NSBlockOperation")?;
    let operation = CoreMessage::New.send(m, class).await?;
    m.send_for::<()>(operation, "addExecutionBlock:", block).await.map(|()| operation)
}

async fn add(m: &mut Machine<'_>, queue: Id, operation: Id) -> Flow<()> {
    let refusal = match operation {
        NIL => return Ok(()),
        _ if m.send_for(operation, "isFinished", ()).await? => "is finished and cannot be enqueued",
        _ if enqueued(m, operation).is_some() => "is already enqueued on a queue",
        _ => {
            let barrier = backlog(m, queue).barrier;
            operation::add_dependency(m, operation, barrier).await?;
            retain_all(m, &[operation, queue]).await?;
            m.release_at(operation);
            let number = {
                let queues = &mut *m.state::<Queues>();
                queues.operations_added += 1;
                let rank = (Reverse(0), queues.operations_added);
                queues.enqueued.insert(operation, Enqueued { queue, rank, is_started: false });
                queues.operations_added
            };
            backlog(m, queue).operations.insert(number, operation);
            return review(m, operation).await;
        }
    };
    raise(m, INVALID_ARGUMENT, &format!("*** -[NSOperationQueue addOperation:]: operation {refusal}"))
}

/// They are all added before any starts, so priorities decide among them.
async fn add_all(m: &mut Machine<'_>, queue: Id, operations: Id, waits: bool) -> Flow<()> {
    let operations = array::elements(m, operations).await?;
    let was_suspended = SUSPENDED.replace(m, queue, true)?;
    let mut result = Ok(());
    for &operation in &operations {
        if result.is_ok() {
            result = add(m, queue, operation).await;
        }
    }
    SUSPENDED.set(m, queue, was_suspended)?;
    result?;
    start_ready(m, queue).await?;
    for operation in operations.into_iter().filter(|_| waits) {
        operation::wait_until_finished(m, operation).await?;
    }
    Ok(())
}

/// A barrier depends on every earlier operation, and every later one depends on it.
async fn add_barrier(m: &mut Machine<'_>, queue: Id, block: Id) -> Flow<()> {
    let barrier = block_operation(m, block).await?;
    m.state::<Queues>().barriers.insert(barrier);
    // The barrier before it stands for all that came before that, unless it is cancelled and so waits for nothing.
    let previous = backlog(m, queue).barrier;
    let first = match enqueued(m, previous) {
        Some(Enqueued { rank, .. }) if !CANCELLED.get(m, previous)? => rank.1,
        _ => 0,
    };
    let earlier: Vec<Id> = backlog(m, queue).operations.range(first..).map(|(_, operation)| *operation).collect();
    for earlier in retain_all(m, &earlier).await? {
        operation::add_dependency(m, barrier, earlier).await?;
        m.release(earlier).await?;
    }
    add(m, queue, barrier).await?;
    if enqueued(m, barrier).is_some() {
        backlog(m, queue).barrier = barrier;
    }
    m.release(barrier).await
}

/// Asks an operation that has not started whether it is ready now, and starts what its queue has room for.
pub async fn review(m: &mut Machine<'_>, operation: Id) -> Flow<()> {
    let Some(Enqueued { queue, is_started: false, .. }) = enqueued(m, operation) else { return Ok(()) };
    retain_all(m, &[operation, queue]).await?;
    let is_ready = m.send_for::<bool>(operation, "isReady", ()).await?;
    if let Some(own @ Enqueued { is_started: false, .. }) = enqueued(m, operation) {
        let rank = (Reverse(PRIORITY.get(m, operation)?), own.rank.1);
        m.state::<Queues>().enqueued.insert(operation, Enqueued { rank, ..own });
        backlog(m, queue).ready.remove(&own.rank);
        backlog(m, queue).ready.extend(is_ready.then_some((rank, operation)));
    }
    start_ready(m, queue).await?;
    release_all(m, [operation, queue]).await
}

async fn start_ready(m: &mut Machine<'_>, queue: Id) -> Flow<()> {
    // The default width, -1, reads as no limit.
    while !SUSPENDED.get(m, queue)? && WIDTH.get(m, queue)?.cast_unsigned() > backlog(m, queue).running {
        let Some((_, operation)) = backlog(m, queue).ready.pop_first() else { break };
        backlog(m, queue).running += 1;
        m.state::<Queues>().enqueued.entry(operation).and_modify(|own| own.is_started = true);
        let work = Work::native(m, |m, operation| m.task(async move |m| start(m, operation).await), operation).await?;
        let target = dispatch::queue_of(m, dispatch_queue(m, queue)?)?;
        Job::unordered(target, work).submit(m)?;
    }
    Ok(())
}

fn dispatch_queue(m: &Machine<'_>, queue: Id) -> Flow<Id> {
    match UNDERLYING_QUEUE.get(m, queue)? {
        NIL => QUEUE.get(m, queue),
        underlying => Ok(underlying),
    }
}

/// An operation comes after those that finished before it only if its queue runs one at a time, or if it is a barrier.
async fn start(m: &mut Machine<'_>, operation: Id) -> Flow<()> {
    let Some(Enqueued { queue, .. }) = enqueued(m, operation) else { return Ok(()) };
    operation::follow_dependencies(m, operation);
    m.acquire_at(queue);
    if WIDTH.get(m, queue)? == 1 || m.state::<Queues>().barriers.contains(&operation) {
        let finished = backlog(m, queue).finished.all();
        m.learn(&finished);
    }
    let thread = m.current_thread();
    m.retain(queue).await?;
    m.state::<Queues>().current.insert(thread, queue);
    let result = m.send_for::<()>(operation, "start", ()).await;
    m.state::<Queues>().current.remove(&thread);
    result?;
    m.release(queue).await
}

/// Lets go of an operation that has finished, and starts those that were waiting for it.
pub async fn retire(m: &mut Machine<'_>, operation: Id, dependents: Vec<Id>) -> Flow<()> {
    let (retired, past) = (enqueued(m, operation), m.publish());
    if let Some(Enqueued { queue, rank, .. }) = retired {
        m.state::<Queues>().enqueued.remove(&operation);
        if m.state::<Queues>().barriers.remove(&operation) {
            m.release_at(queue);
        }
        let backlog = &mut *backlog(m, queue);
        backlog.operations.remove(&rank.1);
        backlog.ready.remove(&rank);
        backlog.finished.add(past);
        backlog.barrier = if backlog.barrier == operation { NIL } else { backlog.barrier };
    }
    for dependent in dependents {
        review(m, dependent).await?;
    }
    let Some(Enqueued { queue, is_started, .. }) = retired else { return Ok(()) };
    backlog(m, queue).running -= u64::from(is_started);
    start_ready(m, queue).await?;
    release_all(m, [operation, queue]).await
}

/// Runs `work` on an operation queue and waits for it, as the notification center does.
pub async fn call_on(m: &mut Machine<'_>, queue: Id, work: Work) -> Flow<()> {
    if queue.is_nil() || current_queue(m).await? == queue {
        return work.call(m).await;
    }
    let operation = operation::for_borrowed_work(m, work).await?;
    add(m, queue, operation).await?;
    operation::wait_until_finished(m, operation).await?;
    m.release(operation).await
}
