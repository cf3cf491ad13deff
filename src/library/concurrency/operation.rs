//! NSOperation and its two concrete kinds.
//!
//! An operation has finished once it announces a change of `isFinished` to observers and then answers YES. So a
//! subclass that overrides `start` finishes as it does on a Mac. Whoever learns of the end comes after all of its work.

use std::cell::RefMut;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dispatch::{self, Job};
use super::operation_queue;
use super::work::Work;
use crate::library::entry::{Module, class, declare, method};
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::{array, cluster::complain, string};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, class_named, dealloc, field, holds, no, nothing, release_all, send_super};
use crate::runtime::{Class, Flow, Id, NIL, Sel};
use crate::vm::{Machine, Wait};

const CLASS: &str = "NSOperation";
pub const CANCELLED: Field<bool> = field!(CLASS, "_isCancelledFlag");
const EXECUTING: Field<bool> = field!(CLASS, "_isExecutingFlag");
const FINISHED: Field<bool> = field!(CLASS, "_isFinishedFlag");
/// Set once the end has been announced, by this class or a subclass.
const RETIRED: Field<bool> = field!(CLASS, "_isRetiredFlag");
pub const PRIORITY: Field<i64> = field!(CLASS, "_queuePriority");
const QUALITY_OF_SERVICE: Field<i64> = field!(CLASS, "_qualityOfService");
const COMPLETION: Field<Id> = field!(CLASS, "_completionBlock");
const NAME: Field<Id> = field!(CLASS, "_operationName");
const TARGET: Field<Id> = field!("NSInvocationOperation", "_target");
const SELECTOR: Field<Sel> = field!("NSInvocationOperation", "_selector");
const ARGUMENT: Field<Id> = field!("NSInvocationOperation", "_argument");

#[derive(Clone, Default)]
struct Lists {
    /// Retained, as the blocks are.
    dependencies: Vec<Id>,
    blocks: Vec<Id>,
    /// The dependencies again, to tell at once whether one is new.
    depends_on: FxHashSet<Id>,
    /// What it does in place of its blocks, for library code that waits for it.
    borrowed_work: Option<Work>,
    /// The operations that have depended on this one. Some may have died since.
    dependents: Vec<Id>,
}

#[derive(Clone, Default)]
struct Operations(FxHashMap<Id, Lists>);

pub const MODULE: Module = Module {
    title: "Operations",
    entries: &[
        declare(
            "typedef enum : long { NSOperationQueuePriorityVeryLow = -8, NSOperationQueuePriorityLow = -4, \
             NSOperationQueuePriorityNormal = 0, NSOperationQueuePriorityHigh = 4, NSOperationQueuePriorityVeryHigh = 8 } \
             NSOperationQueuePriority;",
            "Of a queue's ready operations, the more urgent start first.",
        ),
        declare(
            "typedef enum : long { NSQualityOfServiceUserInteractive = 0x21, NSQualityOfServiceUserInitiated = 0x19, \
             NSQualityOfServiceUtility = 0x11, NSQualityOfServiceBackground = 0x09, NSQualityOfServiceDefault = -1 } \
             NSQualityOfService;",
            "",
        ),
        class(
            "@interface NSOperation : NSObject { @private NSUInteger _isCancelledFlag; NSUInteger _isExecutingFlag; \
             NSUInteger _isFinishedFlag; NSUInteger _isRetiredFlag; NSInteger _queuePriority; NSInteger _qualityOfService; id _completionBlock; \
             NSString *_operationName; } @property (readonly, getter=isCancelled) BOOL cancelled; @property \
             (readonly, getter=isExecuting) BOOL executing; @property (readonly, getter=isFinished) BOOL finished; \
             @property (readonly, getter=isReady) BOOL ready;",
            "One piece of work. A subclass overrides `main`; or `start`, and then announces `isFinished` by key-value \
             observing.",
            &[
                method!("- (void)start", start),
                method!("- (void)main", nothing),
                method!("- (void)cancel", async |m, this: Id| {
                    if !RETIRED.get(m, this)? && !CANCELLED.get(m, this)? {
                        announce(m, this, "isCancelled", CANCELLED, true).await?;
                    }
                    operation_queue::review(m, this).await
                }),
                method!("- (BOOL)isCancelled", |m, this: Id| read_flag(m, this, CANCELLED)),
                method!("- (BOOL)isExecuting", |m, this: Id| read_flag(m, this, EXECUTING)),
                method!("- (BOOL)isFinished", |m, this: Id| read_flag(m, this, FINISHED)),
                method!("- (BOOL)isAsynchronous", no),
                method!("- (BOOL)isConcurrent", no),
                method!("- (BOOL)isReady", is_ready),
                method!("- (void)addDependency:(NSOperation *)operation", add_dependency),
                method!("- (void)removeDependency:(NSOperation *)operation", async |m, this: Id, operation: Id| {
                    let removed: Vec<_> = lists(m, this).dependencies.extract_if(.., |own| *own == operation).collect();
                    lists(m, this).depends_on.remove(&operation);
                    release_all(m, removed).await?;
                    operation_queue::review(m, this).await
                }),
                method!("- (NSArray<NSOperation *> *)dependencies", async |m, this: Id| {
                    let dependencies = lists(m, this).dependencies.clone();
                    array::new(m, &dependencies).await
                }),
                method!("- (void (^)(void))completionBlock", |m, this: Id| COMPLETION.get(m, this)),
                method!("- (void)setCompletionBlock:(void (^)(void))block", async |m, this: Id, block: Id| {
COMPLETION.set_copied(m, this, block).await
}),
                method!("- (NSString *)name", |m, this: Id| NAME.get(m, this)),
                method!("- (void)setName:(NSString *)name", async |m, this: Id, name: Id| {
NAME.set_copied(m, this, name).await
}),
                method!("- (NSOperationQueuePriority)queuePriority", |m, this: Id| PRIORITY.get(m, this)),
                method!("- (void)setQueuePriority:(NSOperationQueuePriority)priority", async |m, this: Id, priority: i64| {
                    PRIORITY.set(m, this, priority)?;
                    operation_queue::review(m, this).await
                }),
                method!("- (NSQualityOfService)qualityOfService", |m, this: Id| {
QUALITY_OF_SERVICE.get(m, this).map(|quality| if quality == 0 { -1 } else { quality })
}),
                method!("- (void)setQualityOfService:(NSQualityOfService)quality", |m, this: Id, quality: i64| {
QUALITY_OF_SERVICE.set(m, this, quality)
}),
                method!("- (void)waitUntilFinished", wait_until_finished),
                method!("- (void)didChangeValueForKey:(NSString *)key", did_change),
                method!("- (void)dealloc", async |m, this: Id| {
                    let Lists { dependencies, blocks, .. } = m.state::<Operations>().0.remove(&this).unwrap_or_default();
                    release_all(m, blocks.into_iter().chain(dependencies)).await?;
                    dealloc(m, CLASS, this, &[COMPLETION, NAME]).await
                }),
            ],
        ).with_holds(|m, operation| {
            let all = m.peek_state::<Operations>();
            let Some(lists) = all.as_ref().and_then(|all| all.0.get(&operation)) else { return Vec::new() };
            let dependencies = lists.dependencies.iter().map(|dependency| ("a dependency", *dependency));
            holds(dependencies.chain(lists.blocks.iter().map(|block| ("an execution block", *block))))
        }),
        class(
            "@interface NSBlockOperation : NSOperation",
"Runs its blocks side by side, the first on its own thread.",
            &[
                method!(
                    "+ (instancetype)blockOperationWithBlock:(void (^)(void))block",
                    async |m, class: Class, block: Id| {
                        let operation = CoreMessage::New.send(m, class).await?;
                        let operation = m.autorelease(operation).await?;
                        m.send_for::<()>(operation, "addExecutionBlock:", block).await.map(|()| operation)
                    }
                ),
                method!("- (void)addExecutionBlock:(void (^)(void))block", async |m, this: Id, block: Id| {
                    if EXECUTING.get(m, this)? || FINISHED.get(m, this)? {
                        let problem = "blocks cannot be added after the operation has started executing or finished";
                        return complain(m, INVALID_ARGUMENT, this, "addExecutionBlock:", problem);
                    }
                    if block.is_nil() {
                        return complain(m, INVALID_ARGUMENT, this, "addExecutionBlock:", "block is nil");
                    }
                    let block = m.send(block, "copy", ()).await?;
                    lists(m, this).blocks.push(block);
                    m.release_at(this);
                    Ok(())
                }),
                method!("- (NSArray *)executionBlocks", async |m, this: Id| {
                    let blocks = lists(m, this).blocks.clone();
                    array::new(m, &blocks).await
                }),
                method!("- (void)main", async |m, this: Id| {
                    let (blocks, borrowed_work) = { let lists = lists(m, this); (lists.blocks.clone(), lists.borrowed_work) };
match (borrowed_work, &blocks[..]) {
(Some(work), _) => work.call(m).await,
(None, &[only]) => m.call_block::<()>(only, ()).await,
                        _ => dispatch::call_side_by_side(m, blocks).await,
                    }
                }),
            ],
        )
        .with_example("[[NSBlockOperation blockOperationWithBlock:^{ NSLog(@\"done\"); }] start];"),
        class(
            "@interface NSInvocationOperation : NSOperation { id _target; SEL _selector; id _argument; }",
            "Sends one message. It retains the target and the argument, and is nil if the target has no such method.",
            &[
                method!(
                    "- (instancetype)initWithTarget:(id)target selector:(SEL)selector object:(id)object",
                    async |m, this: Id, target: Id, selector: Sel, object: Id| {
                        if m.send(target, "methodSignatureForSelector:", selector).await?.is_nil() {
                            return m.release(this).await.map(|()| NIL);
                        }
                        TARGET.set_retained(m, this, target).await?;
                        SELECTOR.set(m, this, selector)?;
                        ARGUMENT.set_retained(m, this, object).await.map(|()| this)
                    }
                ),
                method!(
                    "- (instancetype)initWithInvocation:(NSInvocation *)invocation",
                    async |m, this: Id, invocation: Id| {
                        m.send(invocation, "retainArguments", ()).await?;
                        m.send(this, "initWithTarget:selector:object:", (invocation, m.rt.selector("invoke")?, NIL))
                            .await
                    }
                ),
                method!("- (void)main", async |m, this: Id| {
m.send_selector::<()>(TARGET.get(m, this)?, SELECTOR.get(m, this)?, ARGUMENT.get(m, this)?).await
}),
                method!("- (void)dealloc", async |m, this: Id| {
dealloc(m, "NSInvocationOperation", this, &[TARGET, ARGUMENT]).await
}),
            ],
        ),
    ],
};

fn lists<'a>(m: &'a mut Machine<'_>, operation: Id) -> RefMut<'a, Lists> {
    RefMut::map(m.state::<Operations>(), |all| all.0.entry(operation).or_default())
}

/// An operation that the caller owns. The caller also keeps the work's objects alive until it has finished.
pub async fn for_borrowed_work(m: &mut Machine<'_>, work: Work) -> Flow<Id> {
    let class = class_named(m, "NSBlockOperation")?;
    let operation = CoreMessage::New.send(m, class).await?;
    lists(m, operation).borrowed_work = Some(work);
    Ok(operation)
}

fn read_flag(m: &mut Machine<'_>, operation: Id, flag: Field<bool>) -> Flow<bool> {
    let is_set = flag.get(m, operation)?;
    if is_set {
        m.acquire_at(operation);
    }
    Ok(is_set)
}

pub async fn add_dependency(m: &mut Machine<'_>, operation: Id, dependency: Id) -> Flow<()> {
    if dependency.is_nil() || !lists(m, operation).depends_on.insert(dependency) {
        return Ok(());
    }
    lists(m, operation).dependencies.push(dependency);
    lists(m, dependency).dependents.push(operation);
    m.retain(dependency).await?;
    operation_queue::review(m, operation).await
}

/// A cancelled operation waits for nothing. The newest dependency is asked first, as it is the likeliest to be unfinished.
fn is_ready(m: &mut Machine<'_>, operation: Id) -> Flow<bool> {
    let all = m.peek_state::<Operations>();
    let dependencies = all.iter().flat_map(|all| all.0.get(&operation)).flat_map(|lists| &lists.dependencies);
    Ok(CANCELLED.get(m, operation)?
        || dependencies.rev().all(|dependency| RETIRED.get(m, *dependency).unwrap_or(false)))
}

/// Puts the running code after the adding of the operation, and after the dependencies that have finished.
pub fn follow_dependencies(m: &mut Machine<'_>, operation: Id) {
    let dependencies = lists(m, operation).dependencies.clone();
    dependencies.into_iter().chain([operation]).for_each(|earlier| m.acquire_at(earlier));
}

pub async fn wait_until_finished(m: &mut Machine<'_>, operation: Id) -> Flow<()> {
    m.retain(operation).await?;
    let wait = Wait::until("for an operation to finish", move |m| RETIRED.get(m, operation).unwrap_or(false));
    dispatch::wait_in_time(m, wait).await?;
    m.acquire_at(operation);
    m.release(operation).await
}

async fn announce(m: &mut Machine<'_>, operation: Id, key: &str, flag: Field<bool>, value: bool) -> Flow<()> {
    let key = m.string_literal(key)?;
    m.send(operation, "willChangeValueForKey:", key).await?;
    m.release_at(operation);
    flag.set(m, operation, value)?;
    m.send_for::<()>(operation, "didChangeValueForKey:", key).await
}

async fn start(m: &mut Machine<'_>, operation: Id) -> Flow<()> {
    if FINISHED.get(m, operation)? {
        return Ok(());
    }
    if EXECUTING.get(m, operation)? {
        return complain(m, INVALID_ARGUMENT, operation, "start", "receiver is already executing");
    }
    if !m.send_for::<bool>(operation, "isReady", ()).await? {
        return complain(m, INVALID_ARGUMENT, operation, "start", "receiver is not yet ready to execute");
    }
    follow_dependencies(m, operation);
    if !CANCELLED.get(m, operation)? {
        announce(m, operation, "isExecuting", EXECUTING, true).await?;
        m.send(operation, "main", ()).await?;
        announce(m, operation, "isExecuting", EXECUTING, false).await?;
    }
    announce(m, operation, "isFinished", FINISHED, true).await
}

async fn did_change(m: &mut Machine<'_>, operation: Id, key: Id) -> Flow<()> {
    send_super::<()>(m, CLASS, operation, "didChangeValueForKey:", key).await?;
    match string::text(m, key).await?.as_str() {
        "isReady" | "ready" => operation_queue::review(m, operation).await,
        "isFinished" | "finished" if !RETIRED.get(m, operation)? && m.send_for(operation, "isFinished", ()).await? => {
            m.retain(operation).await?;
            retire(m, operation).await?;
            m.release(operation).await
        }
        _ => Ok(()),
    }
}

async fn retire(m: &mut Machine<'_>, operation: Id) -> Flow<()> {
    m.release_at(operation);
    if RETIRED.replace(m, operation, true)? {
        return Ok(());
    }
    let completion = COMPLETION.replace(m, operation, NIL)?;
    if !completion.is_nil() {
        let queue = dispatch::global_queue(m, 0)?;
        Job::new(m, queue, Work::Block(completion)).submit(m)?;
    }
    let dependents = std::mem::take(&mut lists(m, operation).dependents);
    operation_queue::retire(m, operation, dependents).await
}
