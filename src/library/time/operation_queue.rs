//! NSOperationQueue. It keeps its operations until they finish, and hands each to a dispatch queue once it is ready.

use super::clock::FOREVER;
use super::scheduler::{self, Job, Scheduler};
use super::work::Work;
use super::{dispatch, operation};
use crate::interp::Machine;
use crate::library::entry::{Module, class, method, roots};
use crate::library::foundation::array;
use crate::library::foundation::exception::{INVALID_ARGUMENT, raise};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, class_named, dealloc, holds, instantiate, is_yes, release_all};
use crate::runtime::{Flow, Id, NIL, Word};

const CLASS: &str = "NSOperationQueue";
const QUEUE: Field = Field(CLASS, "_queue");
const NAME: Field = Field(CLASS, "_name");
const WIDTH: Field = Field(CLASS, "_maxConcurrentOperationCount");
const SUSPENDED: Field = Field(CLASS, "_suspended");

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
                method("+ (NSOperationQueue *)mainQueue", |m, _| main_queue(m)),
                method("+ (NSOperationQueue *)currentQueue", |m, _| current_queue(m)),
                method("- (instancetype)init", |m, a| {
                    let queue = dispatch::private_queue(m, CLASS.as_bytes(), false)?;
                    init(m, a[0], queue, -1)
                }),
                method("- (void)addOperation:(NSOperation *)operation", |m, a| add(m, a[0], a[2])),
                method("- (void)addOperationWithBlock:(void (^)(void))block", |m, a| {
                    let class = class_named(m, "NSBlockOperation")?;
                    let operation = CoreMessage::New.send(m, class)?;
                    m.send(operation, "addExecutionBlock:", &[a[2]])?;
                    add(m, a[0], operation)?;
                    m.rt.release(m, operation).map(|()| 0)
                }),
                method(
                    "- (void)addOperations:(NSArray<NSOperation *> *)operations waitUntilFinished:(BOOL)wait",
                    |m, a| {
                        let operations = array::elements(m, a[2])?;
                        operations.iter().try_fold(0, |_, &operation| add(m, a[0], operation))?;
                        let awaited = move |own: &Enqueued| operations.contains(&own.operation);
                        if a.flag(3) { wait_for(m, awaited) } else { Ok(0) }
                    },
                ),
                method("- (void)waitUntilAllOperationsAreFinished", |m, a| {
                    let queue = a[0];
                    wait_for(m, move |own| own.queue == queue)
                }),
                method("- (void)cancelAllOperations", |m, a| {
                    operations(m, a[0]).into_iter().try_fold(0, |_, operation| m.send(operation, "cancel", &[]))
                }),
                method("- (NSArray<NSOperation *> *)operations", |m, a| {
                    let operations = operations(m, a[0]);
                    array::new(m, &operations)
                }),
                method("- (NSUInteger)operationCount", |m, a| Ok(operations(m, a[0]).len() as Word)),
                method("- (NSInteger)maxConcurrentOperationCount", |m, a| WIDTH.get(m, a[0])),
                method("- (void)setMaxConcurrentOperationCount:(NSInteger)count", |m, a| {
                    WIDTH.set(m, a[0], a[2])?;
                    start_ready(m)
                }),
                method("- (BOOL)isSuspended", |m, a| SUSPENDED.get(m, a[0])),
                method("- (void)setSuspended:(BOOL)suspended", |m, a| {
                    SUSPENDED.set(m, a[0], a.flag(2).into())?;
                    start_ready(m)
                }),
                method("- (NSString *)name", |m, a| NAME.get(m, a[0])),
                method("- (void)setName:(NSString *)name", |m, a| NAME.set_copied(m, a[0], a[2])),
                method("- (void)dealloc", |m, a| dealloc(m, CLASS, a[0], &[QUEUE, NAME])),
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

fn all<'a>(m: &'a Machine<'_>) -> impl Iterator<Item = &'a Enqueued> {
    m.peek_state::<Queues>().into_iter().flat_map(|queues| &queues.enqueued)
}

fn operations(m: &Machine<'_>, queue: Id) -> Vec<Id> {
    all(m).filter(|own| own.queue == queue).map(|own| own.operation).collect()
}

fn init(m: &mut Machine<'_>, id: Id, queue: Id, width: i64) -> Flow<Id> {
    QUEUE.adopt(m, id, queue)?;
    WIDTH.set(m, id, width as Word).map(|_| id)
}

fn main_queue(m: &mut Machine<'_>) -> Flow<Id> {
    if m.state::<Queues>().main == NIL {
        let (id, queue) = (instantiate(m, CLASS, &[])?, dispatch::main_queue(m)?);
        let queue = m.rt.retain(m, queue)?;
        m.state::<Queues>().main = init(m, id, queue, 1)?;
    }
    Ok(m.state::<Queues>().main)
}

fn current_queue(m: &mut Machine<'_>) -> Flow<Id> {
    if scheduler::current_thread(m) == scheduler::MAIN_THREAD {
        return main_queue(m);
    }
    let current = dispatch::current_queue(m)?;
    Ok(all(m).map(|own| own.queue).find(|&queue| QUEUE.get(m, queue).is_ok_and(|own| own == current)).unwrap_or(NIL))
}

fn add(m: &mut Machine<'_>, queue: Id, operation: Id) -> Flow<Word> {
    let refusal = match operation {
        NIL => return Ok(0),
        _ if all(m).any(|own| own.operation == operation) => "is already enqueued on a queue",
        _ if operation::is_finished(m, operation)? => "is finished and cannot be enqueued",
        _ => {
            let (operation, queue) = (m.rt.retain(m, operation)?, m.rt.retain(m, queue)?);
            m.state::<Queues>().enqueued.push(Enqueued { operation, queue, is_started: false });
            return start_if_ready(m, operation).map(|_| 0);
        }
    };
    raise(m, INVALID_ARGUMENT, &format!("*** -[NSOperationQueue addOperation:]: operation {refusal}"))
}

fn wait_for(m: &mut Machine<'_>, is_awaited: impl Fn(&Enqueued) -> bool + 'static) -> Flow<Word> {
    scheduler::block(m, "waiting for operations", FOREVER, move |m| !all(m).any(&is_awaited)).map(|_| 0)
}

pub fn start_ready(m: &mut Machine<'_>) -> Flow<Word> {
    let mut full = Vec::new();
    for own in all(m).filter(|own| !own.is_started).copied().collect::<Vec<_>>() {
        m.check_interrupt()?;
        if !full.contains(&own.queue) && !start_if_ready(m, own.operation)? {
            full.push(own.queue);
        }
    }
    Ok(0)
}

/// Says whether the operation's queue had room.
fn start_if_ready(m: &mut Machine<'_>, operation: Id) -> Flow<bool> {
    let Some(&Enqueued { queue, is_started: false, .. }) = all(m).find(|own| own.operation == operation) else {
        return Ok(true);
    };
    // The default width, -1, reads as no limit.
    let running = all(m).filter(|own| own.queue == queue && own.is_started).count() as Word;
    if SUSPENDED.get(m, queue)? != 0 || running >= WIDTH.get(m, queue)? {
        return Ok(false);
    }
    if is_yes(m.send(operation, "isReady", &[])?) {
        let enqueued = m.state::<Queues>().enqueued.iter_mut();
        enqueued.filter(|own| own.operation == operation).for_each(|own| own.is_started = true);
        let work = Work::message(m, operation, m.rt.selector("start")?, NIL)?;
        Job::new(m, QUEUE.get(m, queue)?, work)?.submit(m);
    }
    Ok(true)
}

/// Lets go of an operation that has finished, and starts those that were waiting for it.
pub fn retire(m: &mut Machine<'_>, operation: Id) -> Flow<Word> {
    let retired = m.state::<Queues>().enqueued.extract_if(.., |own| own.operation == operation).next();
    start_ready(m)?;
    release_all(m, retired.into_iter().flat_map(|own| [own.operation, own.queue])).map(|()| 0)
}

/// Calls `body` on an operation queue and waits for it, as the notification center does.
pub fn call_on(m: &mut Machine<'_>, id: Id, body: impl FnOnce(&mut Machine<'_>) -> Flow<()>) -> Flow<()> {
    if id == NIL || QUEUE.get(m, id)? == dispatch::current_queue(m)? {
        return body(m);
    }
    let (queue, scheduler) = (QUEUE.get(m, id)?, m.state::<Scheduler>());
    if queue == scheduler.main_queue && scheduler.thread() == scheduler::MAIN_THREAD {
        return body(m);
    }
    dispatch::sync(m, queue, false, body).map(drop)
}
