//! libdispatch's queues, and `dispatch_once`. Dispatch objects are Objective-C objects, as on a Mac.

use std::collections::BTreeMap;

use super::clock::{self, FOREVER, Instant};
use super::scheduler::{self, Activation, Job, Kind, MAIN_THREAD, Queue, Scheduler, deadlock};
use super::work::{NativeWork, Work, uncatchable};
use super::{dispatch_source, run_loop};
use crate::library::entry::{Module, class, declare, function, method, roots};
use crate::library::foundation::string;
use crate::library::support::{Field, field, holds, instantiate, send_super};
use crate::runtime::{Address, Fault, Flow, Id, Imp, NIL, Unwind, Word};
use crate::vm::Machine;

const LABEL: Field<Address> = field!("OS_dispatch_queue", "_label");
const ONCE_RUNNING: Word = 1;
const ONCE_DONE: Word = Word::MAX;
const CONCURRENT: Field<i64> = field!("OS_dispatch_queue_attr", "_concurrent");

#[derive(Default)]
struct Dispatch {
    /// The system's own objects, by label.
    globals: BTreeMap<&'static str, Id>,
    specifics: BTreeMap<(Id, Address), Address>,
}

pub const MODULE: Module = Module {
    title: "Dispatch queues",
    entries: &[
        declare("@protocol OS_dispatch_object <NSObject> @end", ""),
        declare("@protocol OS_dispatch_queue <OS_dispatch_object> @end", ""),
        declare("@protocol OS_dispatch_queue_attr <OS_dispatch_object> @end", ""),
        declare("typedef NSObject<OS_dispatch_object> *dispatch_object_t;", "Any dispatch object."),
        declare("typedef NSObject<OS_dispatch_queue> *dispatch_queue_t;", "A queue."),
        declare("typedef NSObject<OS_dispatch_queue_attr> *dispatch_queue_attr_t;", "Serial or concurrent."),
        declare("typedef void (^dispatch_block_t)(void);", "Work for a queue."),
        declare("typedef void (*dispatch_function_t)(void *);", "Work for a queue, as a function."),
        declare("typedef long dispatch_once_t;", "Zero until `dispatch_once` has run, then -1."),
        declare("typedef uint64_t dispatch_time_t;", "A moment on the virtual clock, in nanoseconds."),
        declare(
            "typedef enum : unsigned int { QOS_CLASS_USER_INTERACTIVE = 0x21, QOS_CLASS_USER_INITIATED = 0x19, \
             QOS_CLASS_DEFAULT = 0x15, QOS_CLASS_UTILITY = 0x11, QOS_CLASS_BACKGROUND = 0x09, QOS_CLASS_UNSPECIFIED = \
             0 } qos_class_t;",
            "Chooses a global queue. It has no effect on the order of work.",
        ),
        class("@interface OS_dispatch_object : NSObject <OS_dispatch_object>", "The root of dispatch's classes.", &[]),
        class(
            "@interface OS_dispatch_queue : OS_dispatch_object <OS_dispatch_queue> { const char *_label; }",
            "A dispatch queue.",
            &[
                method!("- (NSString *)description", async |m, this: Id| {
                    let class = m.rt.class_name(m.rt.class_of(this)?);
                    string::new(m, &format!("<{class}: {}>", label(m, this)?)).await
                }),
                method!("- (void)dealloc", async |m, this: Id| {
                    let queue = m.state::<Scheduler>().queues.remove(&this).unwrap_or_default();
                    m.release(queue.target).await?;
                    send_super::<()>(m, "OS_dispatch_queue", this, "dealloc", ()).await
                }),
            ],
        )
        .with_summary(|m, queue| label(m, queue).ok())
        .with_holds(|m, queue| {
            holds(
                m.peek_state::<Scheduler>()
                    .and_then(|scheduler| Some(("target", scheduler.queues.get(&queue)?.target))),
            )
        }),
        class("@interface OS_dispatch_queue_serial : OS_dispatch_queue", "Runs one block at a time.", &[]),
        class("@interface OS_dispatch_queue_concurrent : OS_dispatch_queue", "Lets its blocks overlap.", &[]),
        class("@interface OS_dispatch_queue_global : OS_dispatch_queue", "One of the system's concurrent queues.", &[]),
        class("@interface OS_dispatch_queue_main : OS_dispatch_queue_serial", "The main thread's queue.", &[]),
        class(
            "@interface OS_dispatch_queue_attr : OS_dispatch_object <OS_dispatch_queue_attr> { long _concurrent; }",
            "What kind of queue to make.",
            &[],
        ),
        function!("dispatch_queue_attr_t _dispatch_queue_attr_concurrent(void)", "`DISPATCH_QUEUE_CONCURRENT`.", |m| {
            global(m, "DISPATCH_QUEUE_CONCURRENT", |m| {
                let attribute = instantiate(m, "OS_dispatch_queue_attr")?;
                CONCURRENT.set(m, attribute, 1).map(|()| attribute)
            })
        }),
        function!(
            "dispatch_queue_attr_t dispatch_queue_attr_make_with_qos_class(dispatch_queue_attr_t attr, qos_class_t \
             qos, int priority)",
            "Gives the attribute back: priorities are not modelled.",
            |_, attr: Id| Ok(attr),
        ),
        function!(
            "void dispatch_once(dispatch_once_t *token, dispatch_block_t block)",
            "Runs the block the first time.",
            async |m, token: Address, block: Id| once(m, token, Work::Block(block)).await,
        )
        .with_example(
            "static dispatch_once_t token;\n\
             for (int i = 0; i < 2; i++) dispatch_once(&token, ^{ NSLog(@\"once\"); });",
        ),
        function!(
            "void dispatch_once_f(dispatch_once_t *token, void *context, dispatch_function_t work)",
            "Calls the function the first time.",
            async |m, token: Address, context: Address, work: Imp| {
                once(m, token, Work::Function { function: work, context }).await
            },
        ),
        function!(
            "dispatch_queue_t dispatch_get_main_queue(void)",
            "Its work runs when the main run loop does.",
            |m| main_queue(m),
        ),
        function!(
            "dispatch_queue_t dispatch_get_global_queue(long priority, unsigned long flags)",
            "A concurrent queue. Its work runs, in order, whenever other code waits.",
            |m, priority: i64| global_queue(m, priority),
        ),
        function!(
            "dispatch_queue_t dispatch_queue_create(const char *label, dispatch_queue_attr_t attr) \
             __attribute__((ns_returns_retained))",
            "Makes a serial queue, or with `DISPATCH_QUEUE_CONCURRENT` a concurrent one.",
            |m, label: Address, attr: Id| {
                let label = if label.is_null() { Vec::new() } else { m.rt.memory.c_string(label)? };
                let is_serial = attr.is_nil() || CONCURRENT.get(m, attr)? == 0;
                private_queue(m, &label, is_serial)
            },
        ),
        function!(
            "const char *dispatch_queue_get_label(dispatch_queue_t queue)",
            "NULL names the current queue.",
            |m, queue: Id| {
                let queue = if queue.is_nil() { current_queue(m)? } else { checked(m, queue)? };
                LABEL.get(m, queue)
            },
        ),
        function!("dispatch_queue_t dispatch_get_current_queue(void)", "The queue whose work is running.", |m| {
            current_queue(m)
        }),
        function!(
            "void dispatch_set_target_queue(dispatch_object_t object, dispatch_queue_t target)",
            "Makes one queue's work take its turns on another.",
            set_target,
        ),
        function!(
            "void dispatch_queue_set_specific(dispatch_queue_t queue, const void *key, void *context, \
             dispatch_function_t destructor)",
            "Tags a queue. A destructor is not modelled.",
            |m, queue: Id, key: Address, context: Address, destructor: Imp| {
                if !destructor.is_null() {
                    m.note("objcrt never calls the destructor of a queue's specific value");
                }
                m.state::<Dispatch>().specifics.insert((queue, key), context);
                Ok(())
            },
        ),
        function!(
            "void *dispatch_queue_get_specific(dispatch_queue_t queue, const void *key)",
            "A queue's tag.",
            |m, queue: Id, key: Address| Ok(m.state::<Dispatch>().specifics.get(&(queue, key)).copied()),
        ),
        function!(
            "void *dispatch_get_specific(const void *key)",
            "The tag of the current queue or its targets.",
            |m, key: Address| {
                let queue = current_queue(m)?;
                let chain: Vec<Id> = m.state::<Scheduler>().chain(queue).collect();
                let specifics = &m.state::<Dispatch>().specifics;
                Ok(chain.iter().find_map(|queue| specifics.get(&(*queue, key)).copied()))
            },
        ),
        function!(
            "void dispatch_async(dispatch_queue_t queue, dispatch_block_t block)",
            "Copies the block and queues it. It runs once some code waits, or when the text ends.",
            async |m, queue: Id, block: Id| {
                block_job(m, queue, block).await?.submit(m);
                scheduler::relieve(m, queue).await
            },
        )
        .with_example(
            "dispatch_async(dispatch_get_main_queue(), ^{ NSLog(@\"second\"); });\nNSLog(@\"first\");\nwait 0",
        ),
        function!(
            "void dispatch_async_f(dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "Queues a call of a function.",
            async |m, queue: Id, context: Address, work: Imp| {
                let queue = checked(m, queue)?;
                Job::new(m, queue, Work::Function { function: work, context }).await?.submit(m);
                Ok(())
            },
        ),
        function!(
            "void dispatch_barrier_async(dispatch_queue_t queue, dispatch_block_t block)",
            "Queues a block that has a private concurrent queue to itself.",
            async |m, queue: Id, block: Id| {
                Job { is_barrier: is_private(m, queue), ..block_job(m, queue, block).await? }.submit(m);
                Ok(())
            },
        ),
        function!(
            "void dispatch_after(dispatch_time_t when, dispatch_queue_t queue, dispatch_block_t block)",
            "Queues the block when the virtual clock reaches `when`.",
            async |m, when: u64, queue: Id, block: Id| {
                block_job(m, queue, block).await.map(|job| job.submit_at(m, when))
            },
        )
        .with_example(
            "dispatch_after(dispatch_time(DISPATCH_TIME_NOW, 2 * NSEC_PER_SEC), dispatch_get_main_queue(), ^{ \
             NSLog(@\"later\"); });\n\
             wait 2",
        ),
        function!(
            "void dispatch_sync(dispatch_queue_t queue, dispatch_block_t block)",
            "Runs the block after the queue's earlier work. Onto a serial queue that the caller is on, it deadlocks.",
            async |m, queue: Id, block: Id| sync(m, queue, false, async |m| Work::Block(block).call(m).await).await,
        ),
        function!(
            "void dispatch_sync_f(dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "Calls a function after the queue's earlier work.",
            async |m, queue: Id, context: Address, work: Imp| {
                sync(m, queue, false, async |m| m.call_ignoring_result(work, context).await).await
            },
        ),
        function!(
            "void dispatch_barrier_sync(dispatch_queue_t queue, dispatch_block_t block)",
            "Runs the block once it has a private concurrent queue to itself.",
            async |m, queue: Id, block: Id| sync(m, queue, true, async |m| Work::Block(block).call(m).await).await,
        ),
        function!(
            "void dispatch_apply(size_t count, dispatch_queue_t queue, void (^block)(size_t))",
            "Runs the block for each index, in ascending order.",
            async |m, count: u64, queue: Id, block: Id| {
                let queue = if queue.is_nil() { global_queue(m, 0)? } else { queue };
                sync(m, queue, false, async |m| {
                    for index in 0..count {
                        m.check_interrupt()?;
                        m.call_block::<()>(block, index).await?;
                    }
                    Ok(())
                })
                .await
            },
        ),
        function!(
            "dispatch_time_t dispatch_time(dispatch_time_t when, int64_t delta)",
            "Adds nanoseconds to a time.",
            |m, when: u64, delta: i64| Ok(offset(m, when, delta)),
        ),
        function!(
            "dispatch_time_t dispatch_walltime(const void *when, int64_t delta)",
            "With NULL, now plus nanoseconds.",
            |m, when: Address, delta: i64| {
                if !when.is_null() {
                    return Err(Fault::Unmodelled("dispatch_walltime with a timespec".into()).into());
                }
                Ok(offset(m, 0, delta))
            },
        ),
        function!(
            "void dispatch_suspend(dispatch_object_t object)",
            "Holds back a queue's or a source's work.",
            async |m, object: Id| suspend(m, object, 1).await,
        ),
        function!("void dispatch_resume(dispatch_object_t object)", "Undoes one suspension.", async |m, object: Id| {
            suspend(m, object, -1).await
        }),
        function!("void dispatch_retain(dispatch_object_t object)", "Retains, without ARC.", |m, object: Id| {
            m.retain(object).cast::<()>()
        }),
        function!("void dispatch_release(dispatch_object_t object)", "Releases, without ARC.", |m, object: Id| {
            m.release(object)
        }),
        function!("void dispatch_main(void)", "Runs the main queue, and never returns.", run_loop::run_for_ever),
        roots(scheduler::roots),
        roots(|m| {
            holds(m.peek_state::<Dispatch>().iter().flat_map(|d| d.globals.values()).map(|id| ("libdispatch", *id)))
        }),
    ],
};

/// Queues the library's own code on the main queue, to run after this many seconds. `object` is retained until then.
pub async fn call_on_main_after(m: &mut Machine<'_>, seconds: f64, code: NativeWork, object: Id) -> Flow<()> {
    let (queue, work, due) = (main_queue(m)?, Work::native(m, code, object).await?, super::clock::after(m, seconds));
    Job::new(m, queue, work).await.map(|job| job.submit_at(m, due))
}

/// How libdispatch stops a program that misuses it.
pub fn client_bug(text: &str) -> Box<Unwind> {
    Fault::Fatal(format!("BUG IN CLIENT OF LIBDISPATCH: {text}")).into()
}

pub fn not_a(kind: &str, object: Id) -> Box<Unwind> {
    Fault::Undefined(format!("{object:#x} is used as a dispatch {kind}, but is not a live one (a crash on a Mac)"))
        .into()
}

fn label(m: &Machine<'_>, queue: Id) -> Flow<String> {
    m.rt.memory.text(LABEL.get(m, queue)?)
}

fn new_queue(m: &mut Machine<'_>, class: &'static str, label: &[u8], is_serial: bool) -> Flow<Id> {
    let queue = instantiate(m, class)?;
    LABEL.set(m, queue, m.rt.memory.constant(&[label, b"\0"].concat())?)?;
    m.state::<Scheduler>().queues.insert(queue, Queue { is_serial, ..Queue::default() });
    Ok(queue)
}

pub fn private_queue(m: &mut Machine<'_>, label: &[u8], is_serial: bool) -> Flow<Id> {
    new_queue(m, if is_serial { "OS_dispatch_queue_serial" } else { "OS_dispatch_queue_concurrent" }, label, is_serial)
}

fn global(m: &mut Machine<'_>, name: &'static str, make: impl FnOnce(&mut Machine<'_>) -> Flow<Id>) -> Flow<Id> {
    if let Some(&object) = m.state::<Dispatch>().globals.get(name) {
        return Ok(object);
    }
    let object = make(m)?;
    m.state::<Dispatch>().globals.insert(name, object);
    Ok(object)
}

pub fn main_queue(m: &mut Machine<'_>) -> Flow<Id> {
    const NAME: &str = "com.apple.main-thread";
    let queue = global(m, NAME, |m| new_queue(m, "OS_dispatch_queue_main", NAME.as_bytes(), true))?;
    m.state::<Scheduler>().main_queue = queue;
    Ok(queue)
}

/// `priority` is a `DISPATCH_QUEUE_PRIORITY_` or a `QOS_CLASS_`.
pub fn global_queue(m: &mut Machine<'_>, priority: i64) -> Flow<Id> {
    let name = match priority {
        0x21 => "com.apple.root.user-interactive-qos",
        2 | 0x19 => "com.apple.root.user-initiated-qos",
        0 | 0x15 => "com.apple.root.default-qos",
        -2 | 0x11 => "com.apple.root.utility-qos",
        -0x8000 | 0x09 => "com.apple.root.background-qos",
        _ => return Ok(NIL),
    };
    global(m, name, |m| new_queue(m, "OS_dispatch_queue_global", name.as_bytes(), false))
}

pub fn current_queue(m: &mut Machine<'_>) -> Flow<Id> {
    let thread = scheduler::current_thread(m);
    let is_on_queue = |running: &&Activation| running.thread == thread && !running.queue.is_nil();
    let innermost = m.state::<Scheduler>().stack.iter().rfind(is_on_queue).map(|running| running.queue);
    match innermost {
        Some(queue) => Ok(queue),
        None if thread == MAIN_THREAD => main_queue(m),
        None => global_queue(m, 0),
    }
}

pub fn checked(m: &mut Machine<'_>, queue: Id) -> Flow<Id> {
    if m.state::<Scheduler>().queues.contains_key(&queue) { Ok(queue) } else { Err(not_a("queue", queue)) }
}

/// The system's own queues ignore barriers and suspension.
fn is_private(m: &mut Machine<'_>, queue: Id) -> bool {
    !m.state::<Dispatch>().globals.values().any(|global| *global == queue)
}

pub async fn block_job(m: &mut Machine<'_>, queue: Id, block: Id) -> Flow<Job> {
    let (queue, work) = (checked(m, queue)?, Work::block(m, block).await?);
    Job::new(m, queue, work).await
}

fn offset(m: &mut Machine<'_>, when: Instant, delta: i64) -> Instant {
    match when {
        FOREVER => FOREVER,
        0 => clock::poll(m).saturating_add_signed(delta).max(1),
        _ => when.saturating_add_signed(delta).max(1),
    }
}

async fn once(m: &mut Machine<'_>, token: Address, work: Work) -> Flow<()> {
    let memory = &m.rt.memory;
    match memory.load_word(token)? {
        0 => memory.store_word(token, ONCE_RUNNING)?,
        ONCE_DONE => return Ok(()),
        ONCE_RUNNING => {
            let why = "dispatch_once is called again from its own block";
            return Err(deadlock(&format!("{why} (BUG IN CLIENT OF LIBDISPATCH: trying to lock recursively)")));
        }
        _ => return Err(deadlock("dispatch_once waits on a token that is neither 0 nor -1")),
    }
    let result = work.call(m).await;
    memory.store_word(token, if result.is_ok() { ONCE_DONE } else { 0 })?;
    uncatchable(m, result).await
}

pub async fn sync(
    m: &mut Machine<'_>,
    queue: Id,
    is_barrier: bool,
    body: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<()>,
) -> Flow<()> {
    let (queue, now) = (checked(m, queue)?, clock::now(m));
    let is_barrier = is_barrier && is_private(m, queue);
    let (thread, is_on_main) = (scheduler::current_thread(m), m.state::<Scheduler>().is_on_main(queue));
    let ticket = m.state::<Scheduler>().ticket(now, Kind::Job);
    if (is_on_main && thread == MAIN_THREAD)
        || m.state::<Scheduler>().occupants(queue, is_barrier).any(|by| by.thread == thread)
    {
        return Err(deadlock(&format!(
            "dispatch_sync waits for the queue \"{}\", which is waiting for this very call to return (BUG IN CLIENT \
             OF LIBDISPATCH: dispatch_sync called on queue already owned by current thread)",
            label(m, queue)?
        )));
    }
    scheduler::block(m, "dispatch_sync", FOREVER, move |m| {
        let scheduler = m.state::<Scheduler>();
        scheduler.admits(queue, is_barrier) && !scheduler.is_behind(queue, ticket, is_barrier)
    })
    .await?;
    let thread = if is_on_main { MAIN_THREAD } else { thread };
    let result = scheduler::within(m, Activation { thread, queue, is_barrier, mode: None }, body).await;
    uncatchable(m, result).await
}

async fn set_target(m: &mut Machine<'_>, queue: Id, target: Id) -> Flow<()> {
    if m.state::<Scheduler>().chain(target).any(|link| link == queue) {
        return Err(Fault::Undefined("a queue is made its own target".into()).into());
    }
    let target = m.retain(target).await?;
    let old = m.state::<Scheduler>().queues.get_mut(&queue).map(|queue| std::mem::replace(&mut queue.target, target));
    m.release(old.ok_or_else(|| not_a("queue", queue))?).await
}

pub async fn suspend(m: &mut Machine<'_>, object: Id, change: i64) -> Flow<()> {
    if !is_private(m, object) {
        return Ok(());
    }
    if let Some(queue) = m.state::<Scheduler>().queues.get_mut(&object) {
        queue.suspensions = changed_suspensions(queue.suspensions, change)?;
        return Ok(());
    }
    dispatch_source::suspend(m, object, change).await
}

pub fn changed_suspensions(suspensions: u64, change: i64) -> Flow<u64> {
    suspensions.checked_add_signed(change).ok_or_else(|| client_bug("Over-resume of an object"))
}
