//! NSOperation and its two concrete kinds.
//!
//! An operation has finished once it announces a change of `isFinished` to observers and then answers YES. So a
//! subclass that overrides `start` finishes as it does on a Mac.

use super::clock::FOREVER;
use super::{dispatch, operation_queue, scheduler};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::{array, cluster::complain, string};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, dealloc, field, no, nothing, send_super};
use crate::runtime::{Class, Flow, Id, NIL, Sel};
use crate::vm::{Machine, Reply};

const CLASS: &str = "NSOperation";
const CANCELLED: Field<bool> = field!(CLASS, "_isCancelledFlag");
const EXECUTING: Field<bool> = field!(CLASS, "_isExecutingFlag");
const FINISHED: Field<bool> = field!(CLASS, "_isFinishedFlag");
/// Set once the end has been announced, by this class or a subclass.
const RETIRED: Field<bool> = field!(CLASS, "_isRetiredFlag");
const DEPENDENCIES: Field<Id> = field!(CLASS, "_dependencies");
const COMPLETION: Field<Id> = field!(CLASS, "_completionBlock");
const NAME: Field<Id> = field!(CLASS, "_operationName");
const BLOCKS: Field<Id> = field!("NSBlockOperation", "_executionBlocks");
const TARGET: Field<Id> = field!("NSInvocationOperation", "_target");
const SELECTOR: Field<Sel> = field!("NSInvocationOperation", "_selector");
const ARGUMENT: Field<Id> = field!("NSInvocationOperation", "_argument");

pub const MODULE: Module = Module {
    title: "Operations",
    entries: &[
        class(
            "@interface NSOperation : NSObject { @private NSUInteger _isCancelledFlag; NSUInteger _isExecutingFlag; \
             NSUInteger _isFinishedFlag; NSUInteger _isRetiredFlag; NSArray *_dependencies; id _completionBlock; \
             NSString *_operationName; } @property (readonly, getter=isCancelled) BOOL cancelled; @property \
             (readonly, getter=isExecuting) BOOL executing; @property (readonly, getter=isFinished) BOOL finished; \
             @property (readonly, getter=isReady) BOOL ready;",
            "One piece of work. A subclass overrides `main`; or `start`, and then announces `isFinished` by key-value \
             observing.",
            &[
                method!("- (void)start", start),
                method!("- (void)main", nothing),
                method!("- (void)cancel", async |m, this: Id| {
                    announce(m, this, "isCancelled", CANCELLED, true).await?;
                    operation_queue::start_ready(m).await
                }),
                method!("- (BOOL)isCancelled", |m, this: Id| CANCELLED.get(m, this)),
                method!("- (BOOL)isExecuting", |m, this: Id| EXECUTING.get(m, this)),
                method!("- (BOOL)isFinished", |m, this: Id| FINISHED.get(m, this)),
                method!("- (BOOL)isAsynchronous", no),
                method!("- (BOOL)isConcurrent", no),
                method!("- (BOOL)isReady", is_ready),
                method!("- (void)addDependency:(NSOperation *)operation", async |m, this: Id, operation: Id| {
                    append(m, this, DEPENDENCIES, operation).await
                }),
                method!("- (void)removeDependency:(NSOperation *)operation", async |m, this: Id, operation: Id| {
                    m.send(DEPENDENCIES.get(m, this)?, "removeObjectIdenticalTo:", operation).await?;
                    operation_queue::start_ready(m).await
                }),
                method!("- (NSArray<NSOperation *> *)dependencies", async |m, this: Id| {
                    let dependencies = list(m, this, DEPENDENCIES).await?;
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
                method!("- (void)waitUntilFinished", async |m, this: Id| {
                    let is_retired = move |m: &mut Machine<'_>| RETIRED.get(m, this).unwrap_or(false);
                    scheduler::block(m, "waitUntilFinished", FOREVER, is_retired).await.map(drop)
                }),
                method!("- (void)didChangeValueForKey:(NSString *)key", did_change),
                method!("- (void)dealloc", async |m, this: Id| {
                    dealloc(m, CLASS, this, &[DEPENDENCIES, COMPLETION, NAME]).await
                }),
            ],
        ),
        class(
            "@interface NSBlockOperation : NSOperation { NSArray *_executionBlocks; }",
            "Runs its blocks in order. On a Mac they may overlap, on several threads.",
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
                    let block = m.send(block, "copy", ()).await?;
                    append(m, this, BLOCKS, block).await?;
                    m.release(block).await
                }),
                method!("- (void)main", async |m, this: Id| {
                    for block in list(m, this, BLOCKS).await? {
                        m.call_block::<()>(block, ()).await?;
                    }
                    Ok(())
                }),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, "NSBlockOperation", this, &[BLOCKS]).await),
            ],
        )
        .with_example("[[NSBlockOperation blockOperationWithBlock:^{ NSLog(@\"done\"); }] start];"),
        class(
            "@interface NSInvocationOperation : NSOperation { id _target; SEL _selector; id _argument; }",
            "Sends one message. It retains the target and the argument.",
            &[
                method!(
                    "- (instancetype)initWithTarget:(id)target selector:(SEL)selector object:(id)object",
                    async |m, this: Id, target: Id, selector: Sel, object: Id| {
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

async fn list(m: &mut Machine<'_>, operation: Id, field: Field<Id>) -> Flow<Vec<Id>> {
    array::elements(m, field.get(m, operation)?).await
}

async fn append(m: &mut Machine<'_>, operation: Id, field: Field<Id>, object: Id) -> Flow<()> {
    let list = field.get_or_new(m, operation, "NSMutableArray").await?;
    m.send_for::<()>(list, "addObject:", object).await
}

pub fn is_finished(m: &mut Machine<'_>, operation: Id) -> Reply<bool> {
    m.send_for(operation, "isFinished", ())
}

/// A cancelled operation waits for nothing.
async fn is_ready(m: &mut Machine<'_>, operation: Id) -> Flow<bool> {
    let mut is_ready = true;
    for dependency in list(m, operation, DEPENDENCIES).await? {
        is_ready = is_ready && is_finished(m, dependency).await?;
    }
    Ok(is_ready || CANCELLED.get(m, operation)?)
}

async fn announce(m: &mut Machine<'_>, operation: Id, key: &str, flag: Field<bool>, value: bool) -> Flow<()> {
    let key = m.string_literal(key)?;
    m.send(operation, "willChangeValueForKey:", key).await?;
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
        "isReady" | "ready" => operation_queue::start_ready(m).await,
        "isFinished" | "finished" if !RETIRED.get(m, operation)? && is_finished(m, operation).await? => {
            RETIRED.set(m, operation, true)?;
            let completion = COMPLETION.get(m, operation)?;
            if !completion.is_nil() {
                let queue = dispatch::global_queue(m, 0)?;
                dispatch::block_job(m, queue, completion).await?.submit(m);
                COMPLETION.adopt(m, operation, NIL).await?;
            }
            operation_queue::retire(m, operation).await
        }
        _ => Ok(()),
    }
}
