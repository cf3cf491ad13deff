//! libdispatch's timer sources. Unlike an NSTimer, a source lives only as long as the program keeps it.

use std::cell::RefMut;

use rustc_hash::FxHashMap;

use super::clock::{self, FOREVER, Instant};
use super::dispatch::{changed_suspensions, checked, client_bug, global_queue, not_a};
use super::scheduler::{Job, Scheduler};
use super::work::Work;
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::objc::blocks;
use crate::library::support::{Field, dealloc, field, instantiate};
use crate::runtime::{Address, Fault, Flow, Id, NIL};
use crate::vm::Machine;

const CLASS: &str = "OS_dispatch_source";
const QUEUE: Field<Id> = field!(CLASS, "_queue");
const HANDLER: Field<Id> = field!(CLASS, "_handler");
const CANCEL_HANDLER: Field<Id> = field!(CLASS, "_cancelHandler");
/// `DISPATCH_SOURCE_TYPE_TIMER`.
const TIMER: Address = Address(1);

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
            &[method!("- (void)dealloc", async |m, this: Id| {
                disarm(m, this).await?;
                let source = m.state::<Sources>().0.remove(&this);
                match source {
                    Some(Source { is_active: false, .. }) => Err(client_bug("Release of an inactive object")),
                    Some(Source { suspensions: 1.., .. }) => Err(client_bug("Release of a suspended object")),
                    _ => dealloc(m, CLASS, this, &[HANDLER, CANCEL_HANDLER, QUEUE]).await,
                }
            })],
        ),
        function!(
            "dispatch_source_t dispatch_source_create(dispatch_source_type_t type, uintptr_t handle, unsigned long \
             mask, dispatch_queue_t queue) __attribute__((ns_returns_retained))",
            "Makes a `DISPATCH_SOURCE_TYPE_TIMER`, which does nothing until it is resumed.",
            async |m, kind: Address, _handle: u64, _mask: u64, queue: Id| new(m, kind, queue).await,
        ),
        function!(
            "void dispatch_source_set_timer(dispatch_source_t source, dispatch_time_t start, uint64_t interval, \
             uint64_t leeway)",
            "Sets when it first fires, and the nanoseconds between firings.",
            set_timer,
        ),
        function!(
            "void dispatch_source_set_event_handler(dispatch_source_t source, dispatch_block_t handler)",
            "Sets what runs when it fires.",
            async |m, source: Id, handler: Id| set_handler(m, source, HANDLER, handler).await,
        ),
        function!(
            "void dispatch_source_set_cancel_handler(dispatch_source_t source, dispatch_block_t handler)",
            "Sets what runs when it is cancelled.",
            async |m, source: Id, handler: Id| set_handler(m, source, CANCEL_HANDLER, handler).await,
        ),
        function!(
            "void dispatch_source_cancel(dispatch_source_t source)",
            "Stops it, and releases its handlers.",
            cancel,
        ),
        function!(
            "long dispatch_source_testcancel(dispatch_source_t source)",
            "Whether it was cancelled.",
            |m, id: Id| Ok(i64::from(source(m, id)?.is_cancelled))
        ),
        function!("void dispatch_activate(dispatch_object_t object)", "Starts a new source.", async |m, object: Id| {
            if source(m, object).is_ok_and(|source| !source.is_active) { suspend(m, object, -1).await } else { Ok(()) }
        }),
    ],
};

fn source<'a>(m: &'a mut Machine<'_>, id: Id) -> Flow<RefMut<'a, Source>> {
    RefMut::filter_map(m.state::<Sources>(), |sources| sources.0.get_mut(&id)).map_err(|_| not_a("source", id))
}

async fn new(m: &mut Machine<'_>, kind: Address, queue: Id) -> Flow<Id> {
    if kind != TIMER {
        return Err(Fault::Unmodelled("dispatch sources other than timers".into()).into());
    }
    let queue = if queue.is_nil() { global_queue(m, 0)? } else { checked(m, queue)? };
    let id = instantiate(m, CLASS)?;
    QUEUE.set_retained(m, id, queue).await?;
    let source = Source { due: FOREVER, interval: FOREVER, suspensions: 1, is_active: false, is_cancelled: false };
    m.state::<Sources>().0.insert(id, source);
    Ok(id)
}

async fn set_handler(m: &mut Machine<'_>, id: Id, field: Field<Id>, block: Id) -> Flow<()> {
    source(m, id)?;
    let block = blocks::copy(m, block).await?;
    field.adopt(m, id, block).await
}

async fn set_timer(m: &mut Machine<'_>, id: Id, start: Instant, interval: u64) -> Flow<()> {
    source(m, id)?.due = start.max(clock::now(m));
    source(m, id)?.interval = interval.max(1);
    arm(m, id).await
}

pub async fn suspend(m: &mut Machine<'_>, id: Id, change: i64) -> Flow<()> {
    let suspensions = changed_suspensions(source(m, id)?.suspensions, change)?;
    source(m, id)?.suspensions = suspensions;
    source(m, id)?.is_active |= change < 0;
    arm(m, id).await
}

/// The next firing is a job that names the source without owning it.
async fn arm(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    disarm(m, id).await?;
    let Source { due, suspensions: 0, is_cancelled: false, .. } = *source(m, id)? else { return Ok(()) };
    let work = Work::Unowned { code: |m, id| m.task(async move |m| fire(m, id).await), object: id };
    Job::new(m, QUEUE.get(m, id)?, work).await?.submit_at(m, due);
    Ok(())
}

/// Whether this is the next firing of a timer that has an interval.
pub fn repeats(m: &Machine<'_>, work: Work) -> bool {
    let Work::Unowned { object, .. } = work else { return false };
    m.peek_state::<Sources>().is_some_and(|sources| sources.0.get(&object).is_some_and(|it| it.interval != FOREVER))
}

async fn disarm(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let jobs = m.state::<Scheduler>().cancel(|job| matches!(job.work, Work::Unowned { object, .. } if object == id));
    for job in jobs {
        job.discard(m).await?;
    }
    Ok(())
}

async fn fire(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let Source { due, interval, .. } = *source(m, id)?;
    source(m, id)?.due = clock::next_beat(due, interval, clock::now(m));
    arm(m, id).await?;
    match HANDLER.get(m, id)? {
        NIL => Ok(()),
        handler => Work::block(m, handler).await?.perform(m).await,
    }
}

async fn cancel(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    source(m, id)?.is_cancelled = true;
    disarm(m, id).await?;
    let work = Work::native(m, |m, id| m.task(async move |m| finish_cancelling(m, id).await), id).await?;
    Job::new(m, QUEUE.get(m, id)?, work).await?.submit(m);
    Ok(())
}

async fn finish_cancelling(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    match CANCEL_HANDLER.get(m, id)? {
        NIL => {}
        handler => Work::block(m, handler).await?.perform(m).await?,
    }
    HANDLER.adopt(m, id, NIL).await?;
    CANCEL_HANDLER.adopt(m, id, NIL).await
}
