//! NSOperation and its two concrete kinds.
//!
//! An operation has finished once it announces a change of `isFinished` to observers and then answers YES. So a
//! subclass that overrides `start` finishes as it does on a Mac.

use super::clock::FOREVER;
use super::{dispatch, operation_queue, scheduler};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::{array, cluster::complain, string};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, autorelease, dealloc, is_yes, nothing, release, send_super};
use crate::runtime::{Flow, Id, NIL, Word};

const CLASS: &str = "NSOperation";
const CANCELLED: Field = Field(CLASS, "_isCancelledFlag");
const EXECUTING: Field = Field(CLASS, "_isExecutingFlag");
const FINISHED: Field = Field(CLASS, "_isFinishedFlag");
/// Set once the end has been announced, by this class or a subclass.
const RETIRED: Field = Field(CLASS, "_isRetiredFlag");
const DEPENDENCIES: Field = Field(CLASS, "_dependencies");
const COMPLETION: Field = Field(CLASS, "_completionBlock");
const NAME: Field = Field(CLASS, "_operationName");
const BLOCKS: Field = Field("NSBlockOperation", "_executionBlocks");
const TARGET: Field = Field("NSInvocationOperation", "_target");
const SELECTOR: Field = Field("NSInvocationOperation", "_selector");
const ARGUMENT: Field = Field("NSInvocationOperation", "_argument");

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
                method("- (void)start", |m, a| start(m, a[0])),
                method("- (void)main", nothing),
                method("- (void)cancel", |m, a| {
                    announce(m, a[0], "isCancelled", CANCELLED, 1)?;
                    operation_queue::start_ready(m)
                }),
                method("- (BOOL)isCancelled", |m, a| CANCELLED.get(m, a[0])),
                method("- (BOOL)isExecuting", |m, a| EXECUTING.get(m, a[0])),
                method("- (BOOL)isFinished", |m, a| FINISHED.get(m, a[0])),
                method("- (BOOL)isAsynchronous", nothing),
                method("- (BOOL)isConcurrent", nothing),
                method("- (BOOL)isReady", |m, a| is_ready(m, a[0]).map(Word::from)),
                method("- (void)addDependency:(NSOperation *)operation", |m, a| append(m, a[0], DEPENDENCIES, a[2])),
                method("- (void)removeDependency:(NSOperation *)operation", |m, a| {
                    m.send(DEPENDENCIES.get(m, a[0])?, "removeObjectIdenticalTo:", &[a[2]])?;
                    operation_queue::start_ready(m)
                }),
                method("- (NSArray<NSOperation *> *)dependencies", |m, a| {
                    list(m, a[0], DEPENDENCIES).and_then(|all| array::new(m, &all))
                }),
                method("- (void (^)(void))completionBlock", |m, a| COMPLETION.get(m, a[0])),
                method("- (void)setCompletionBlock:(void (^)(void))block", |m, a| COMPLETION.set_copied(m, a[0], a[2])),
                method("- (NSString *)name", |m, a| NAME.get(m, a[0])),
                method("- (void)setName:(NSString *)name", |m, a| NAME.set_copied(m, a[0], a[2])),
                method("- (void)waitUntilFinished", |m, a| {
                    let operation = a[0];
                    let is_retired = move |m: &mut Machine<'_>| RETIRED.get(m, operation).is_ok_and(is_yes);
                    scheduler::block(m, "waitUntilFinished", FOREVER, is_retired).map(|_| 0)
                }),
                method("- (void)didChangeValueForKey:(NSString *)key", did_change),
                method("- (void)dealloc", |m, a| dealloc(m, CLASS, a[0], &[DEPENDENCIES, COMPLETION, NAME])),
            ],
        ),
        class(
            "@interface NSBlockOperation : NSOperation { NSArray *_executionBlocks; }",
            "Runs its blocks in order. On a Mac they may overlap, on several threads.",
            &[
                method("+ (instancetype)blockOperationWithBlock:(void (^)(void))block", |m, a| {
                    let operation = CoreMessage::New.send(m, a[0]).and_then(|operation| autorelease(m, operation))?;
                    m.send(operation, "addExecutionBlock:", &[a[2]]).map(|_| operation)
                }),
                method("- (void)addExecutionBlock:(void (^)(void))block", |m, a| {
                    let block = m.send(a[2], "copy", &[])?;
                    append(m, a[0], BLOCKS, block)?;
                    release(m, block)
                }),
                method("- (void)main", |m, a| {
                    list(m, a[0], BLOCKS)?.into_iter().try_fold(0, |_, block| m.call_block(block, &[]))
                }),
                method("- (void)dealloc", |m, a| dealloc(m, BLOCKS.0, a[0], &[BLOCKS])),
            ],
        )
        .with_example("[[NSBlockOperation blockOperationWithBlock:^{ NSLog(@\"done\"); }] start];"),
        class(
            "@interface NSInvocationOperation : NSOperation { id _target; SEL _selector; id _argument; }",
            "Sends one message. It retains the target and the argument.",
            &[
                method("- (instancetype)initWithTarget:(id)target selector:(SEL)selector object:(id)object", |m, a| {
                    TARGET.set_retained(m, a[0], a[2])?;
                    SELECTOR.set(m, a[0], a[3])?;
                    ARGUMENT.set_retained(m, a[0], a[4]).map(|_| a[0])
                }),
                method("- (instancetype)initWithInvocation:(NSInvocation *)invocation", |m, a| {
                    m.send(a[2], "retainArguments", &[])?;
                    m.send(a[0], "initWithTarget:selector:object:", &[a[2], m.rt.selector("invoke")?, NIL])
                }),
                method("- (void)main", |m, a| {
                    m.send_selector(TARGET.get(m, a[0])?, SELECTOR.get(m, a[0])?, &[ARGUMENT.get(m, a[0])?])
                }),
                method("- (void)dealloc", |m, a| dealloc(m, TARGET.0, a[0], &[TARGET, ARGUMENT])),
            ],
        ),
    ],
};

fn list(m: &mut Machine<'_>, operation: Id, field: Field) -> Flow<Vec<Id>> {
    array::elements(m, field.get(m, operation)?)
}

fn append(m: &mut Machine<'_>, operation: Id, field: Field, object: Id) -> Flow<Word> {
    let list = field.get_or_new(m, operation, "NSMutableArray")?;
    m.send(list, "addObject:", &[object])
}

pub fn is_finished(m: &mut Machine<'_>, operation: Id) -> Flow<bool> {
    m.send(operation, "isFinished", &[]).map(is_yes)
}

/// A cancelled operation waits for nothing.
fn is_ready(m: &mut Machine<'_>, operation: Id) -> Flow<bool> {
    let mut is_ready = true;
    for dependency in list(m, operation, DEPENDENCIES)? {
        is_ready = is_ready && is_finished(m, dependency)?;
    }
    Ok(is_ready || CANCELLED.get(m, operation)? != 0)
}

fn announce(m: &mut Machine<'_>, operation: Id, key: &str, flag: Field, value: Word) -> Flow<Word> {
    let key = m.string_literal(key)?;
    m.send(operation, "willChangeValueForKey:", &[key])?;
    flag.set(m, operation, value)?;
    m.send(operation, "didChangeValueForKey:", &[key])
}

fn start(m: &mut Machine<'_>, operation: Id) -> Flow<Word> {
    if FINISHED.get(m, operation)? != 0 {
        return Ok(0);
    }
    if EXECUTING.get(m, operation)? != 0 {
        return complain(m, INVALID_ARGUMENT, operation, "start", "receiver is already executing");
    }
    if !is_yes(m.send(operation, "isReady", &[])?) {
        return complain(m, INVALID_ARGUMENT, operation, "start", "receiver is not yet ready to execute");
    }
    if CANCELLED.get(m, operation)? == 0 {
        announce(m, operation, "isExecuting", EXECUTING, 1)?;
        m.send(operation, "main", &[])?;
        announce(m, operation, "isExecuting", EXECUTING, 0)?;
    }
    announce(m, operation, "isFinished", FINISHED, 1)
}

fn did_change(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let operation = a[0];
    send_super(m, CLASS, operation, "didChangeValueForKey:", &[a[2]])?;
    match string::text(m, a[2])?.as_str() {
        "isReady" | "ready" => operation_queue::start_ready(m),
        "isFinished" | "finished" if RETIRED.get(m, operation)? == 0 && is_finished(m, operation)? => {
            RETIRED.set(m, operation, 1)?;
            if let completion @ 1.. = COMPLETION.get(m, operation)? {
                let queue = dispatch::global_queue(m, 0)?;
                dispatch::block_job(m, queue, completion)?.submit(m);
                COMPLETION.adopt(m, operation, NIL)?;
            }
            operation_queue::retire(m, operation)
        }
        _ => Ok(0),
    }
}
