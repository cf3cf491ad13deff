//! Queues as the program sees them: making, finding, targeting and suspending them, and what they carry.

use std::cell::RefCell;
use std::rc::Rc;

use super::queue::{BACKGROUND_QOS, DEFAULT_QOS, Kind, State};
use super::{Dispatch, Job, Queue, client_bug, new_object, not_a, source, summary, sync, workers};
use crate::library::concurrency::work::Work;
use crate::library::entry::{Module, class, declare, function, method, roots};
use crate::library::foundation::string;
use crate::library::support::{Field, field, holds, send_super};
use crate::runtime::{Address, Fault, Flow, Id, Imp, NIL, ThreadId};
use crate::vm::Machine;

pub const CONTEXT: Field<Address> = field!("OS_dispatch_object", "_context");
/// How many queues a job may pass through after its own.
const MAX_TARGETS: usize = 1_000;
const FINALIZER: Field<Imp> = field!("OS_dispatch_object", "_finalizer");
const LABEL: Field<Address> = field!("OS_dispatch_queue", "_label");
/// A quality of service in the lowest byte, and the flags below.
const ATTRIBUTES: Field<u64> = field!("OS_dispatch_queue_attr", "_attributes");
const QOS_MASK: u64 = 0xff;
const CONCURRENT: u64 = 1 << 8;
const INACTIVE: u64 = 1 << 9;
const POOL_FOR_EACH_JOB: u64 = 1 << 10;
const MAIN_LABEL: &str = "com.apple.main-thread";
const USER_INTERACTIVE_QOS: u32 = 0x21;

/// Each global queue's quality of service, its `DISPATCH_QUEUE_PRIORITY_` if it has one, and its label.
const GLOBAL_QUEUES: [(u32, Option<i64>, &str); 5] = [
    (USER_INTERACTIVE_QOS, None, "com.apple.root.user-interactive-qos"),
    (0x19, Some(2), "com.apple.root.user-initiated-qos"),
    (DEFAULT_QOS, Some(0), "com.apple.root.default-qos"),
    (0x11, Some(-2), "com.apple.root.utility-qos"),
    (BACKGROUND_QOS, Some(-0x8000), "com.apple.root.background-qos"),
];

#[derive(Clone, Copy)]
pub enum Change {
    Suspend,
    Resume,
    Activate,
}

pub const MODULE: Module = Module {
    title: "Dispatch queues",
    entries: &[
        declare("@protocol OS_dispatch_object <NSObject> @end", ""),
        declare("@protocol OS_dispatch_queue <OS_dispatch_object> @end", ""),
        declare("@protocol OS_dispatch_queue_attr <OS_dispatch_object> @end", ""),
        declare("typedef NSObject<OS_dispatch_object> *dispatch_object_t;", "Any dispatch object."),
        declare("typedef NSObject<OS_dispatch_queue> *dispatch_queue_t;", "A queue."),
        declare("typedef dispatch_queue_t dispatch_queue_global_t;", ""),
        declare("typedef dispatch_queue_t dispatch_queue_main_t;", ""),
        declare("typedef dispatch_queue_t dispatch_queue_serial_t;", ""),
        declare("typedef dispatch_queue_t dispatch_queue_concurrent_t;", ""),
        declare("typedef NSObject<OS_dispatch_queue_attr> *dispatch_queue_attr_t;", "What kind of queue to make."),
        declare("typedef void (^dispatch_block_t)(void);", "Work for a queue."),
        declare("typedef void (*dispatch_function_t)(void *);", "Work for a queue, as a function."),
        declare("typedef long dispatch_queue_priority_t;", ""),
        declare(
            "typedef enum : unsigned int { QOS_CLASS_USER_INTERACTIVE = 0x21, QOS_CLASS_USER_INITIATED = 0x19, \
             QOS_CLASS_DEFAULT = 0x15, QOS_CLASS_UTILITY = 0x11, QOS_CLASS_BACKGROUND = 0x09, QOS_CLASS_UNSPECIFIED = \
             0 } qos_class_t;",
            "Of the blocks that wait for a worker, the more urgent start first.",
        ),
        declare("typedef qos_class_t dispatch_qos_class_t;", ""),
        declare(
            "typedef enum : unsigned long { DISPATCH_AUTORELEASE_FREQUENCY_INHERIT, \
             DISPATCH_AUTORELEASE_FREQUENCY_WORK_ITEM, DISPATCH_AUTORELEASE_FREQUENCY_NEVER } \
             dispatch_autorelease_frequency_t;",
            "A worker has one pool for a whole run of blocks, or with `WORK_ITEM` one for each.",
        ),
        class("@interface OS_object : NSObject", "Its instances have a raw isa.", &[]),
        class(
            "@interface OS_dispatch_object : OS_object <OS_dispatch_object> { void *_context; void *_finalizer; }",
            "The root of dispatch's classes.",
            &[method!("- (void)dealloc", async |m, this: Id| {
                let (context, function) = (CONTEXT.get(m, this)?, FINALIZER.get(m, this)?);
                if !context.is_null() {
                    let queue = global_queue(m, 0)?;
                    destroy_later(m, queue, (context, function))?;
                }
                send_super::<()>(m, "OS_dispatch_object", this, "dealloc", ()).await
            })],
        ),
        class(
            "@interface OS_dispatch_queue : OS_dispatch_object <OS_dispatch_queue> { const char *_label; }",
            "A dispatch queue.",
            &[
                method!("- (NSString *)description", async |m, this: Id| {
                    let class = m.rt.class_name(m.rt.class_of(this)?);
                    string::new(m, &format!("<{class}: {}>", queue_of(m, this)?.label)).await
                }),
                method!("- (void)dealloc", async |m, this: Id| {
                    let target = forget(m, this)?;
                    m.release(target).await?;
                    send_super::<()>(m, "OS_dispatch_queue", this, "dealloc", ()).await
                }),
            ],
        )
        .with_summary(|m, queue| queue_of(m, queue).ok().map(|queue| queue.label.to_string()))
        .with_holds(|m, queue| holds(queue_of(m, queue).map(|queue| ("target", target_object(&queue))))),
        class("@interface OS_dispatch_queue_serial : OS_dispatch_queue", "Runs one block at a time.", &[]),
        class("@interface OS_dispatch_queue_concurrent : OS_dispatch_queue", "Lets its blocks overlap.", &[]),
        class("@interface OS_dispatch_queue_global : OS_dispatch_queue", "One of the system's concurrent queues.", &[]),
        class("@interface OS_dispatch_queue_main : OS_dispatch_queue_serial", "The main thread's queue.", &[]),
        class(
            "@interface OS_dispatch_queue_attr : OS_dispatch_object <OS_dispatch_queue_attr> { unsigned long _attributes; }",
            "What kind of queue to make.",
            &[],
        ),
        function!("dispatch_queue_attr_t _dispatch_queue_attr_concurrent(void)", "`DISPATCH_QUEUE_CONCURRENT`.", |m| {
            changed_attribute(m, NIL, CONCURRENT, CONCURRENT)
        }),
        function!(
            "dispatch_queue_attr_t dispatch_queue_attr_make_with_qos_class(dispatch_queue_attr_t attr, qos_class_t \
             qos, int priority)",
            "",
            |m, attr: Id, qos: u32| changed_attribute(m, attr, QOS_MASK, qos.into()),
        ),
        function!(
            "dispatch_queue_attr_t dispatch_queue_attr_make_initially_inactive(dispatch_queue_attr_t attr)",
            "Such a queue takes work, and runs none until `dispatch_activate`.",
            |m, attr: Id| changed_attribute(m, attr, INACTIVE, INACTIVE),
        ),
        function!(
            "dispatch_queue_attr_t dispatch_queue_attr_make_with_autorelease_frequency(dispatch_queue_attr_t attr, \
             dispatch_autorelease_frequency_t frequency)",
            "",
            |m, attr: Id, frequency: u64| {
                changed_attribute(m, attr, POOL_FOR_EACH_JOB, if frequency == 1 { POOL_FOR_EACH_JOB } else { 0 })
            },
        ),
        function!(
            "dispatch_queue_t dispatch_get_main_queue(void)",
            "Its work runs when the main run loop does.",
            |m| Ok(main_queue(m)?.object())
        ),
        function!(
            "dispatch_queue_t dispatch_get_global_queue(long priority, unsigned long flags)",
            "A concurrent queue, whose blocks run on worker threads.",
            |m, priority: i64, flags: u64| {
                const OVERCOMMIT: u64 = 2;
                let is_valid = global_queue_entry(priority).is_some() && flags & !OVERCOMMIT == 0;
                Ok(if is_valid { global_queue(m, priority)?.object() } else { NIL })
            },
        ),
        function!(
            "dispatch_queue_t dispatch_queue_create(const char *label, dispatch_queue_attr_t attr) \
             __attribute__((ns_returns_retained))",
            "Makes a serial queue, or with `DISPATCH_QUEUE_CONCURRENT` a concurrent one.",
            create,
        ),
        function!(
            "dispatch_queue_t dispatch_queue_create_with_target(const char *label, dispatch_queue_attr_t attr, \
             dispatch_queue_t target) __attribute__((ns_returns_retained))",
            "",
            async |m, label: Address, attr: Id, target: Id| {
                let queue = create(m, label, attr)?;
                set_target(m, queue, target).await.map(|()| queue)
            },
        ),
        function!(
            "const char *dispatch_queue_get_label(dispatch_queue_t queue)",
            "NULL names the current queue.",
            |m, queue: Id| Ok(if queue.is_nil() { current_queue(m)? } else { queue_of(m, queue)? }.label_address),
        ),
        function!("dispatch_queue_t dispatch_get_current_queue(void)", "The queue whose work is running.", |m| {
            Ok(current_queue(m)?.object())
        }),
        function!("qos_class_t qos_class_self(void)", "That of the current queue.", |m| {
            Ok(if m.current_thread() == ThreadId::MAIN {
                USER_INTERACTIVE_QOS
            } else {
                current_queue(m)?.quality_of_service()
            })
        }),
        function!(
            "void dispatch_assert_queue(dispatch_queue_t queue)",
            "Crashes unless the running code is on this queue.",
            |m, queue: Id| assert_queue(m, queue, true),
        ),
        function!("void dispatch_assert_queue_not(dispatch_queue_t queue)", "", |m, queue: Id| {
            assert_queue(m, queue, false)
        }),
        function!("void dispatch_assert_queue_barrier(dispatch_queue_t queue)", "", |m, queue: Id| {
            assert_queue(m, queue, true)?;
            let queue = queue_of(m, queue)?;
            let failure =
                format!("Assertion failed: Block was expected to act as a barrier on queue [{}]", queue.label);
            if sync::is_owned(m, &queue) { Ok(()) } else { Err(client_bug(&failure)) }
        }),
        function!(
            "void dispatch_set_target_queue(dispatch_object_t object, dispatch_queue_t target)",
            "Makes a queue's or a source's work take its turns on another queue.",
            set_target,
        ),
        function!(
            "void dispatch_queue_set_specific(dispatch_queue_t queue, const void *key, void *context, \
             dispatch_function_t destructor)",
            "Tags a queue. The destructor runs on a worker, after the tag is replaced or the queue dies.",
            |m, queue: Id, key: Address, context: Address, destructor: Imp| {
                let old = queue_of(m, queue)?.state.borrow_mut().specifics.insert(key, (context, destructor));
                let queue = global_queue(m, 0)?;
                destroy_later(m, queue, old.unwrap_or_default())
            },
        ),
        function!(
            "void *dispatch_queue_get_specific(dispatch_queue_t queue, const void *key)",
            "A queue's own tag.",
            |m, queue: Id, key: Address| queue_of(m, queue).map(|queue| specific(&queue, key)),
        ),
        function!(
            "void *dispatch_get_specific(const void *key)",
            "The tag of the current queue or its targets.",
            |m, key: Address| Ok(current_queue(m)?.chain().find_map(|queue| specific(&queue, key))),
        ),
        function!(
            "void dispatch_set_context(dispatch_object_t object, void *context)",
            "",
            |m, object: Id, context: Address| CONTEXT.set(m, object, context)
        ),
        function!("void *dispatch_get_context(dispatch_object_t object)", "", |m, object: Id| CONTEXT.get(m, object)),
        function!(
            "void dispatch_set_finalizer_f(dispatch_object_t object, dispatch_function_t finalizer)",
            "It is called with the context, on a worker, after the object dies.",
            |m, object: Id, finalizer: Imp| FINALIZER.set(m, object, finalizer),
        ),
        function!(
            "void dispatch_suspend(dispatch_object_t object)",
            "Holds back a queue's or a source's work. What has started goes on.",
            async |m, object: Id| change_suspension(m, object, Change::Suspend).await,
        ),
        function!("void dispatch_resume(dispatch_object_t object)", "Undoes one suspension.", async |m, object: Id| {
            change_suspension(m, object, Change::Resume).await
        }),
        function!(
            "void dispatch_activate(dispatch_object_t object)",
            "Starts a new source, or an inactive queue.",
            async |m, object: Id| change_suspension(m, object, Change::Activate).await,
        ),
        function!("void dispatch_retain(dispatch_object_t object)", "Retains, without ARC.", |m, object: Id| {
            m.retain(object).cast::<()>()
        }),
        function!("void dispatch_release(dispatch_object_t object)", "Releases, without ARC.", |m, object: Id| {
            m.release(object)
        }),
        roots(summary::roots),
    ],
};

pub fn queue_of(m: &Machine<'_>, object: Id) -> Flow<Rc<Queue>> {
    m.peek_state::<Dispatch>()
        .and_then(|dispatch| dispatch.by_object.get(&object).cloned())
        .ok_or_else(|| not_a("queue", object))
}

/// Nil stands for the default global queue.
pub fn default_target(m: &mut Machine<'_>, object: Id) -> Flow<Rc<Queue>> {
    if object.is_nil() { global_queue(m, 0) } else { queue_of(m, object) }
}

fn new_queue(m: &mut Machine<'_>, kind: Kind, label: &[u8], attributes: u64) -> Flow<Rc<Queue>> {
    let class = match kind {
        Kind::Serial => "OS_dispatch_queue_serial",
        Kind::Concurrent => "OS_dispatch_queue_concurrent",
        Kind::Global => "OS_dispatch_queue_global",
        Kind::Main => "OS_dispatch_queue_main",
    };
    let (object, label_address) = (new_object(m, class)?, m.rt.memory.constant(&[label, b"\0"].concat())?);
    LABEL.set(m, object, label_address)?;
    let (qos, is_inactive) = ((attributes & QOS_MASK) as u32, attributes & INACTIVE != 0);
    let queue = Rc::new(Queue {
        label: String::from_utf8_lossy(label).into(),
        label_address,
        kind,
        has_pool_for_each_job: attributes & POOL_FOR_EACH_JOB != 0,
        state: RefCell::new(State { object, qos, is_inactive, ..State::default() }),
    });
    let dispatch = &mut *m.state::<Dispatch>();
    if dispatch.all.len() == dispatch.all.capacity() {
        dispatch.all.retain(|queue| queue.strong_count() > 0);
        dispatch.all.reserve(dispatch.all.len());
    }
    dispatch.all.push(Rc::downgrade(&queue));
    dispatch.by_object.insert(object, Rc::clone(&queue));
    Ok(queue)
}

fn create(m: &mut Machine<'_>, label: Address, attr: Id) -> Flow<Id> {
    let label = if label.is_null() { Vec::new() } else { m.rt.memory.c_string(label)? };
    let attributes = attributes_of(m, attr)?;
    let kind = if attributes & CONCURRENT == 0 { Kind::Serial } else { Kind::Concurrent };
    Ok(new_queue(m, kind, &label, attributes)?.object())
}

/// A concurrent queue for the library's own use. The caller owns its object.
pub fn private_queue(m: &mut Machine<'_>, label: &str) -> Flow<Rc<Queue>> {
    new_queue(m, Kind::Concurrent, label.as_bytes(), POOL_FOR_EACH_JOB)
}

/// The program's last release. The queue goes on with the jobs that it has. Gives its target's object, to release.
fn forget(m: &mut Machine<'_>, object: Id) -> Flow<Id> {
    let Some(queue) = m.state::<Dispatch>().by_object.remove(&object) else { return Ok(NIL) };
    let (is_inactive, suspensions, mut values) = {
        let state = &mut *queue.state.borrow_mut();
        state.object = NIL;
        (state.is_inactive, state.suspensions, state.specifics.values().copied().collect::<Vec<_>>())
    };
    if is_inactive || suspensions > 0 {
        return Err(client_bug(if is_inactive {
            "Release of an inactive object"
        } else {
            "Release of a suspended object"
        }));
    }
    values.push((CONTEXT.replace(m, object, Address::NULL)?, FINALIZER.get(m, object)?));
    values.into_iter().try_for_each(|value| destroy_later(m, Rc::clone(&queue), value))?;
    Ok(target_object(&queue))
}

/// Queues a value's destructor, if it has one, behind all of the queue's jobs.
fn destroy_later(m: &mut Machine<'_>, queue: Rc<Queue>, (context, function): (Address, Imp)) -> Flow<()> {
    if context.is_null() || function.is_null() {
        return Ok(());
    }
    Job { is_barrier: queue.is_private(), ..Job::new(m, queue, Work::Function { function, context }) }.submit(m)
}

fn target_object(queue: &Queue) -> Id {
    queue.state.borrow().target.as_ref().map_or(NIL, |target| target.object())
}

fn specific(queue: &Queue, key: Address) -> Option<Address> {
    queue.state.borrow().specifics.get(&key).map(|(context, _)| *context).filter(|context| !context.is_null())
}

fn global(m: &mut Machine<'_>, name: &str, make: impl FnOnce(&mut Machine<'_>) -> Flow<Id>) -> Flow<Id> {
    if let Some(&object) = m.state::<Dispatch>().globals.get(name) {
        return Ok(object);
    }
    let object = make(m)?;
    m.state::<Dispatch>().globals.insert(name.into(), object);
    Ok(object)
}

fn attributes_of(m: &Machine<'_>, attr: Id) -> Flow<u64> {
    if attr.is_nil() { Ok(0) } else { ATTRIBUTES.get(m, attr) }
}

/// There is one attribute object for each combination, and it never dies.
fn changed_attribute(m: &mut Machine<'_>, attr: Id, mask: u64, value: u64) -> Flow<Id> {
    let attributes = attributes_of(m, attr)? & !mask | value & mask;
    global(m, &format!("attribute {attributes}"), |m| {
        let attr = new_object(m, "OS_dispatch_queue_attr")?;
        ATTRIBUTES.set(m, attr, attributes).map(|()| attr)
    })
}

pub fn main_queue(m: &mut Machine<'_>) -> Flow<Rc<Queue>> {
    if let Some(main) = &m.state::<Dispatch>().main {
        return Ok(Rc::clone(main));
    }
    let main = new_queue(m, Kind::Main, MAIN_LABEL.as_bytes(), 0)?;
    m.state::<Dispatch>().main = Some(Rc::clone(&main));
    global(m, MAIN_LABEL, |_| Ok(main.object())).map(|_| main)
}

fn global_queue_entry(priority: i64) -> Option<(u32, &'static str)> {
    let entry = GLOBAL_QUEUES.into_iter().find(|(qos, own, _)| i64::from(*qos) == priority || *own == Some(priority));
    entry.map(|(qos, _, label)| (qos, label))
}

/// `priority` is a `DISPATCH_QUEUE_PRIORITY_` or a `QOS_CLASS_`.
pub fn global_queue(m: &mut Machine<'_>, priority: i64) -> Flow<Rc<Queue>> {
    let (qos, label) = global_queue_entry(priority).ok_or_else(|| not_a("queue", NIL))?;
    let object = global(m, label, |m| Ok(new_queue(m, Kind::Global, label.as_bytes(), qos.into())?.object()))?;
    queue_of(m, object)
}

pub fn current_queue(m: &mut Machine<'_>) -> Flow<Rc<Queue>> {
    let thread = m.current_thread();
    let innermost = m.state::<Dispatch>().current.get(&thread).cloned();
    match innermost {
        Some(queue) => Ok(queue),
        None if thread == ThreadId::MAIN => main_queue(m),
        None => global_queue(m, 0),
    }
}

/// Unlike `dispatch_get_specific`, it counts the queues of the callers of a `dispatch_sync`.
fn assert_queue(m: &mut Machine<'_>, object: Id, is_expected: bool) -> Flow<()> {
    let queue = queue_of(m, object)?;
    let is_occupied = queue.state.borrow().occupants.contains(&m.current_thread()) || sync::is_owned(m, &queue);
    if is_expected == (is_occupied || current_queue(m)?.chain().any(|link| Rc::ptr_eq(&link, &queue))) {
        return Ok(());
    }
    let not = if is_expected { "" } else { "not " };
    Err(client_bug(&format!("Assertion failed: Block was {not}expected to execute on queue [{}]", queue.label)))
}

async fn set_target(m: &mut Machine<'_>, object: Id, target: Id) -> Flow<()> {
    let target = default_target(m, target)?;
    let Ok(queue) = queue_of(m, object) else { return source::set_target(m, object, target).await };
    if !queue.is_private() {
        return Ok(());
    }
    if target.chain().any(|link| Rc::ptr_eq(&link, &queue)) {
        return Err(Fault::Undefined("a queue is made its own target".into()).into());
    }
    if target.chain().count() > MAX_TARGETS {
        return Err(Fault::Limit(format!("this queue is past the limit of {MAX_TARGETS} targets")).into());
    }
    let (old, new) = (target_object(&queue), target.object());
    queue.state.borrow_mut().target = Some(target);
    m.retain(new).await?;
    m.release(old).await
}

async fn change_suspension(m: &mut Machine<'_>, object: Id, change: Change) -> Flow<()> {
    let Ok(queue) = queue_of(m, object) else {
        source::change_suspension(m, object, change)?;
        return source::keep_until_cancelled(m, object).await;
    };
    if queue.is_private() {
        let mut state = queue.state.borrow_mut();
        let State { suspensions, is_inactive, exclusive_past, .. } = &mut *state;
        change.apply(suspensions, is_inactive, false)?;
        if !matches!(change, Change::Suspend) {
            exclusive_past.join(&m.publish());
        }
        drop(state);
        m.state::<Dispatch>().advance(&queue, false);
        workers::hire(m);
    }
    Ok(())
}

impl Change {
    /// Activation is not counted. A source, unlike a queue, can also be activated by a resume.
    pub fn apply(self, suspensions: &mut u64, is_inactive: &mut bool, resume_activates: bool) -> Flow<()> {
        match self {
            Self::Suspend => *suspensions += 1,
            Self::Resume if *suspensions > 0 => *suspensions -= 1,
            Self::Resume if !(resume_activates && *is_inactive) => return Err(client_bug("Over-resume of an object")),
            Self::Resume | Self::Activate => *is_inactive = false,
        }
        Ok(())
    }
}
