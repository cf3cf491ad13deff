//! libdispatch's timer sources. Unlike an NSTimer, a source lives only as long as the program keeps it.

use rustc_hash::FxHashMap;

use super::clock::{self, FOREVER, Instant};
use super::dispatch::{changed_suspensions, checked, client_bug, global_queue, not_a};
use super::scheduler::{Job, Scheduler};
use super::work::Work;
use crate::interp::Machine;
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::objc::blocks;
use crate::library::support::{Field, dealloc, instantiate};
use crate::runtime::{Fault, Flow, Id, NIL, Word};

const CLASS: &str = "OS_dispatch_source";
const QUEUE: Field = Field(CLASS, "_queue");
const HANDLER: Field = Field(CLASS, "_handler");
const CANCEL_HANDLER: Field = Field(CLASS, "_cancelHandler");
/// `DISPATCH_SOURCE_TYPE_TIMER`.
const TIMER: Word = 1;

struct Source {
    due: Instant,
    interval: u64,
    suspensions: u64,
    is_active: bool,
    is_cancelled: bool,
}

#[derive(Default)]
struct Sources(FxHashMap<Id, Source>);

pub const MODULE: Module = Module {
    title: "Dispatch timers",
    entries: &[
        declare("@protocol OS_dispatch_source <OS_dispatch_object> @end", ""),
        declare("typedef NSObject<OS_dispatch_source> *dispatch_source_t;", "A timer that queues a block."),
        declare("typedef const struct dispatch_source_type_s *dispatch_source_type_t;", "Only timers are modelled."),
        class(
            "@interface OS_dispatch_source : OS_dispatch_object <OS_dispatch_source> { id _queue; id _handler; id \
             _cancelHandler; }",
            "A dispatch timer.",
            &[method("- (void)dealloc", |m, a| {
                disarm(m, a[0])?;
                match m.state::<Sources>().0.remove(&a[0]) {
                    Some(Source { is_active: false, .. }) => Err(client_bug("Release of an inactive object")),
                    Some(Source { suspensions: 1.., .. }) => Err(client_bug("Release of a suspended object")),
                    _ => dealloc(m, CLASS, a[0], &[HANDLER, CANCEL_HANDLER, QUEUE]),
                }
            })],
        ),
        function(
            "dispatch_source_t dispatch_source_create(dispatch_source_type_t type, uintptr_t handle, unsigned long \
             mask, dispatch_queue_t queue) __attribute__((ns_returns_retained))",
            "Makes a `DISPATCH_SOURCE_TYPE_TIMER`, which does nothing until it is resumed.",
            |m, a| new(m, a[0], a[3]),
        ),
        function(
            "void dispatch_source_set_timer(dispatch_source_t source, dispatch_time_t start, uint64_t interval, \
             uint64_t leeway)",
            "Sets when it first fires, and the nanoseconds between firings.",
            |m, a| {
                let now = clock::now(m);
                let source = source(m, a[0])?;
                (source.due, source.interval) = (a[1].max(now), a[2].max(1));
                arm(m, a[0])
            },
        ),
        function(
            "void dispatch_source_set_event_handler(dispatch_source_t source, dispatch_block_t handler)",
            "Sets what runs when it fires.",
            |m, a| set_handler(m, a[0], HANDLER, a[1]),
        ),
        function(
            "void dispatch_source_set_cancel_handler(dispatch_source_t source, dispatch_block_t handler)",
            "Sets what runs when it is cancelled.",
            |m, a| set_handler(m, a[0], CANCEL_HANDLER, a[1]),
        ),
        function(
            "void dispatch_source_cancel(dispatch_source_t source)",
            "Stops it, and releases its handlers.",
            |m, a| cancel(m, a[0]),
        ),
        function("long dispatch_source_testcancel(dispatch_source_t source)", "Whether it was cancelled.", |m, a| {
            Ok(source(m, a[0])?.is_cancelled.into())
        }),
        function("void dispatch_activate(dispatch_object_t object)", "Starts a new source.", |m, a| {
            if source(m, a[0]).is_ok_and(|source| !source.is_active) { suspend(m, a[0], -1) } else { Ok(0) }
        }),
    ],
};

fn source<'a>(m: &'a mut Machine<'_>, id: Id) -> Flow<&'a mut Source> {
    m.state::<Sources>().0.get_mut(&id).ok_or_else(|| not_a("source", id))
}

fn new(m: &mut Machine<'_>, kind: Word, queue: Id) -> Flow<Id> {
    if kind != TIMER {
        return Err(Fault::Unmodelled("dispatch sources other than timers".into()).into());
    }
    let queue = if queue == NIL { global_queue(m, 0)? } else { checked(m, queue)? };
    let id = instantiate(m, CLASS, &[])?;
    QUEUE.set_retained(m, id, queue)?;
    let source = Source { due: FOREVER, interval: FOREVER, suspensions: 1, is_active: false, is_cancelled: false };
    m.state::<Sources>().0.insert(id, source);
    Ok(id)
}

fn set_handler(m: &mut Machine<'_>, id: Id, field: Field, block: Id) -> Flow<Word> {
    source(m, id)?;
    let block = blocks::copy(m, block)?;
    field.adopt(m, id, block)
}

pub fn suspend(m: &mut Machine<'_>, id: Id, change: i64) -> Flow<Word> {
    let source = source(m, id)?;
    source.suspensions = changed_suspensions(source.suspensions, change)?;
    source.is_active |= change < 0;
    arm(m, id)
}

/// The next firing is a job that names the source without owning it.
fn arm(m: &mut Machine<'_>, id: Id) -> Flow<Word> {
    disarm(m, id)?;
    if let &mut Source { due, suspensions: 0, is_cancelled: false, .. } = source(m, id)? {
        Job::new(m, QUEUE.get(m, id)?, Work::Unowned { code: fire, object: id })?.submit_at(m, due);
    }
    Ok(0)
}

/// Whether this is the next firing of a timer that has an interval.
pub fn repeats(m: &Machine<'_>, work: Work) -> bool {
    let Work::Unowned { object, .. } = work else { return false };
    m.peek_state::<Sources>().and_then(|sources| sources.0.get(&object)).is_some_and(|it| it.interval != FOREVER)
}

fn disarm(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let jobs = m.state::<Scheduler>().cancel(|job| matches!(job.work, Work::Unowned { object, .. } if object == id));
    jobs.into_iter().try_for_each(|job| job.discard(m))
}

fn fire(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let now = clock::now(m);
    let source = source(m, id)?;
    source.due = clock::next_beat(source.due, source.interval, now);
    arm(m, id)?;
    match HANDLER.get(m, id)? {
        NIL => Ok(()),
        handler => Work::block(m, handler)?.perform(m),
    }
}

fn cancel(m: &mut Machine<'_>, id: Id) -> Flow<Word> {
    source(m, id)?.is_cancelled = true;
    disarm(m, id)?;
    let work = Work::native(m, finish_cancelling, id)?;
    Job::new(m, QUEUE.get(m, id)?, work)?.submit(m);
    Ok(0)
}

fn finish_cancelling(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    match CANCEL_HANDLER.get(m, id)? {
        NIL => {}
        handler => Work::block(m, handler)?.perform(m)?,
    }
    [HANDLER, CANCEL_HANDLER].iter().try_for_each(|field| field.adopt(m, id, NIL).map(drop))
}
