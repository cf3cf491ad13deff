//! libdispatch's timer and data sources. Unlike an NSTimer, a source lives only as long as the program keeps it.
//!
//! A source has at most one job at a time, so its handlers never overlap. Events merge until that job starts.

use std::cell::RefMut;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::delayed::{self, Delayed, Ticket};
use super::objects::{CONTEXT, Change, default_target};
use super::{Job, Queue, client_bug, new_object, not_a};
use crate::library::concurrency::clock::{self, FOREVER, Instant};
use crate::library::concurrency::work::Work;
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::objc::blocks;
use crate::library::support::{Field, dealloc, field, holds};
use crate::runtime::{Address, Fault, Flow, Id, Imp, NIL};
use crate::vm::{Counterparts, Machine, Past, Table};

const CLASS: &str = "OS_dispatch_source";
const QUEUE: Field<Id> = field!(CLASS, "_queue");
const EVENT: Handler = Handler { block: field!(CLASS, "_handler"), function: field!(CLASS, "_function") };
const CANCEL: Handler = Handler { block: field!(CLASS, "_cancelHandler"), function: field!(CLASS, "_cancelFunction") };
const REGISTRATION: Handler =
    Handler { block: field!(CLASS, "_registrationHandler"), function: field!(CLASS, "_registrationFunction") };

/// A block or a function, but never both.
#[derive(Clone, Copy)]
struct Handler {
    block: Field<Id>,
    function: Field<Imp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Timer,
    DataAdd,
    DataOr,
    DataReplace,
}

/// In the order of the values of `DISPATCH_SOURCE_TYPE_TIMER` and its like, from 1.
const KINDS: [Kind; 4] = [Kind::Timer, Kind::DataAdd, Kind::DataOr, Kind::DataReplace];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    Live,
    /// Its cancel handler has yet to run.
    Cancelling,
    Cancelled,
}

struct Source {
    object: Id,
    kind: Kind,
    queue: Rc<Queue>,
    life: Life,
    is_active: bool,
    suspensions: u64,
    /// It retains itself, so that its cancel handler gets to run.
    is_kept: bool,
    has_job: bool,
    needs_registration: bool,
    /// The events that no handler has been called for yet.
    pending: u64,
    /// Those that the latest handler was called for.
    data: u64,
    due: Instant,
    interval: u64,
    ticket: Option<Ticket>,
    /// What the next handler comes after.
    past: Past,
}

/// A job names its source by a number that is never used again, since the source may die first.
#[derive(Default)]
struct Sources {
    numbers: FxHashMap<Id, u64>,
    by_number: FxHashMap<u64, Source>,
    made: u64,
}

impl Table for Sources {
    fn fork(&self, counterparts: &mut Counterparts) -> Option<Self> {
        let mut fork =
            |it: &Source| Some(Source { queue: it.queue.counterpart(counterparts)?, past: it.past.clone(), ..*it });
        let by_number = self.by_number.iter().map(|(number, it)| Some((*number, fork(it)?))).collect::<Option<_>>()?;
        Some(Self { numbers: self.numbers.clone(), by_number, ..*self })
    }
}

pub const MODULE: Module = Module {
    title: "Dispatch sources",
    entries: &[
        declare("@protocol OS_dispatch_source <OS_dispatch_object> @end", ""),
        declare("typedef NSObject<OS_dispatch_source> *dispatch_source_t;", "Queues a handler when events come."),
        declare(
            "typedef const struct dispatch_source_type_s *dispatch_source_type_t;",
            "`DISPATCH_SOURCE_TYPE_TIMER`, `_DATA_ADD`, `_DATA_OR` or `_DATA_REPLACE`.",
        ),
        class(
            "@interface OS_dispatch_source : OS_dispatch_object <OS_dispatch_source> { id _queue; id _handler; id \
             _cancelHandler; id _registrationHandler; void *_function; void *_cancelFunction; void *_registrationFunction; }",
            "A dispatch source.",
            &[method!("- (void)dealloc", async |m, this: Id| {
                forget(m, this)?;
                dealloc(m, CLASS, this, &[EVENT.block, CANCEL.block, REGISTRATION.block, QUEUE]).await
            })],
        )
        .with_holds(|m, id| {
            let is_kept = |all: &Sources| Some(all.by_number.get(all.numbers.get(&id)?)?.is_kept);
            holds(m.peek_state().and_then(|all| is_kept(&all)).filter(|it| *it).map(|_| ("its cancel handler", id)))
        }),
        function!(
            "dispatch_source_t dispatch_source_create(dispatch_source_type_t type, uintptr_t handle, unsigned long \
             mask, dispatch_queue_t queue) __attribute__((ns_returns_retained))",
            "Makes a source, which does nothing until it is resumed.",
            async |m, kind: Address, _handle: u64, _mask: u64, queue: Id| new(m, kind, queue).await,
        ),
        function!(
            "void dispatch_source_set_timer(dispatch_source_t source, dispatch_time_t start, uint64_t interval, \
             uint64_t leeway)",
            "Sets when it first fires, and the nanoseconds between firings.",
            set_timer,
        ),
        function!(
            "void dispatch_source_merge_data(dispatch_source_t source, uintptr_t value)",
            "Gives a data source an event. Events merge until the handler starts.",
            merge_data,
        ),
        function!(
            "uintptr_t dispatch_source_get_data(dispatch_source_t source)",
            "In a handler: the merged data, or how many firings the call stands for.",
            |m, id: Id| Ok(source(m, id)?.data),
        ),
        function!(
            "void dispatch_source_set_event_handler(dispatch_source_t source, dispatch_block_t handler)",
            "Sets what runs when it fires.",
            async |m, source: Id, handler: Id| EVENT.set(m, source, handler, Imp::NULL).await,
        ),
        function!(
            "void dispatch_source_set_event_handler_f(dispatch_source_t source, dispatch_function_t handler)",
            "",
            async |m, source: Id, handler: Imp| EVENT.set(m, source, NIL, handler).await,
        ),
        function!(
            "void dispatch_source_set_cancel_handler(dispatch_source_t source, dispatch_block_t handler)",
            "Sets what runs when it is cancelled, after any handler that is running.",
            async |m, source: Id, handler: Id| CANCEL.set(m, source, handler, Imp::NULL).await,
        ),
        function!(
            "void dispatch_source_set_cancel_handler_f(dispatch_source_t source, dispatch_function_t handler)",
            "",
            async |m, source: Id, handler: Imp| CANCEL.set(m, source, NIL, handler).await,
        ),
        function!(
            "void dispatch_source_set_registration_handler(dispatch_source_t source, dispatch_block_t handler)",
            "Sets what runs once it is active, before any event.",
            async |m, id: Id, handler: Id| {
                source(m, id)?.needs_registration = true;
                REGISTRATION.set(m, id, handler, Imp::NULL).await
            },
        ),
        function!("void dispatch_source_cancel(dispatch_source_t source)", "Stops it, and releases its handlers.", cancel),
        function!(
            "long dispatch_source_testcancel(dispatch_source_t source)",
            "Whether it was cancelled.",
            |m, id: Id| Ok(i64::from(source(m, id)?.life != Life::Live))
        ),
    ],
};

fn number_of(m: &mut Machine<'_>, id: Id) -> Flow<u64> {
    m.state::<Sources>().numbers.get(&id).copied().ok_or_else(|| not_a("source", id))
}

fn numbered<'a>(m: &'a mut Machine<'_>, number: u64) -> Option<RefMut<'a, Source>> {
    RefMut::filter_map(m.state::<Sources>(), |sources| sources.by_number.get_mut(&number)).ok()
}

fn source<'a>(m: &'a mut Machine<'_>, id: Id) -> Flow<RefMut<'a, Source>> {
    let number = number_of(m, id)?;
    numbered(m, number).ok_or_else(|| not_a("source", id))
}

/// Changes a source in a way that its next handler comes after.
fn update(m: &mut Machine<'_>, id: Id, change: impl FnOnce(&mut Source) -> Flow<()>) -> Flow<()> {
    let (number, past) = (number_of(m, id)?, m.publish());
    source(m, id)?.past.join(&past);
    change(&mut *source(m, id)?)?;
    wake(m, number);
    Ok(())
}

async fn new(m: &mut Machine<'_>, kind: Address, queue: Id) -> Flow<Id> {
    let Some(&kind) = KINDS.get(kind.0.wrapping_sub(1) as usize) else {
        return Err(Fault::Unmodelled("dispatch sources other than timers and data sources".into()).into());
    };
    let (queue, object) = (default_target(m, queue)?, new_object(m, CLASS)?);
    QUEUE.set_retained(m, object, queue.object()).await?;
    let source = Source {
        object,
        kind,
        queue,
        life: Life::Live,
        is_active: false,
        suspensions: 0,
        is_kept: false,
        has_job: false,
        needs_registration: false,
        pending: 0,
        data: 0,
        due: FOREVER,
        interval: FOREVER,
        ticket: None,
        past: Past::default(),
    };
    let sources = &mut *m.state::<Sources>();
    sources.made += 1;
    sources.numbers.insert(object, sources.made);
    sources.by_number.insert(sources.made, source);
    Ok(object)
}

fn forget(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let number = m.state::<Sources>().numbers.remove(&id).unwrap_or(0);
    let Some(source) = m.state::<Sources>().by_number.remove(&number) else { return Ok(()) };
    source.ticket.inspect(|ticket| delayed::remove(m, *ticket));
    match source {
        Source { is_active: false, .. } => Err(client_bug("Release of an inactive object")),
        Source { suspensions: 1.., .. } => Err(client_bug("Release of a suspended object")),
        _ => Ok(()),
    }
}

pub fn change_suspension(m: &mut Machine<'_>, id: Id, change: Change) -> Flow<()> {
    update(m, id, |source| {
        let mut is_inactive = !source.is_active;
        change.apply(&mut source.suspensions, &mut is_inactive, true)?;
        source.is_active = !is_inactive;
        Ok(())
    })
}

pub async fn set_target(m: &mut Machine<'_>, id: Id, queue: Rc<Queue>) -> Flow<()> {
    source(m, id)?.queue = Rc::clone(&queue);
    QUEUE.set_retained(m, id, queue.object()).await
}

fn set_timer(m: &mut Machine<'_>, id: Id, start: Instant, interval: u64) -> Flow<()> {
    let due = super::submit::instant_of(m, start);
    update(m, id, |source| {
        if source.kind != Kind::Timer {
            return Err(client_bug("Attempt to set timer on a non-timer source"));
        }
        (source.due, source.interval, source.pending) = (due, interval.max(1), 0);
        Ok(())
    })
}

/// It is a relaxed atomic, and puts nothing in order.
fn merge_data(m: &mut Machine<'_>, id: Id, value: u64) -> Flow<()> {
    let Source { kind, pending, .. } = *source(m, id)?;
    source(m, id)?.pending = match kind {
        Kind::Timer => return Err(client_bug("Invalid source type")),
        Kind::DataAdd => pending.wrapping_add(value),
        Kind::DataOr => pending | value,
        Kind::DataReplace => value,
    };
    number_of(m, id).map(|number| wake(m, number))
}

async fn cancel(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    update(m, id, |source| {
        source.life = if source.life == Life::Live { Life::Cancelling } else { source.life };
        Ok(())
    })?;
    keep_until_cancelled(m, id).await
}

/// Has a source retain itself for just as long as it has a cancel handler to run and is free to run it. The last
/// release of one that is suspended is then still a crash. Call it after a cancel, a suspend or a resume.
pub async fn keep_until_cancelled(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let is_needed = source(m, id).map(|source| source.life == Life::Cancelling && source.is_running())?;
    let was_kept = std::mem::replace(&mut source(m, id)?.is_kept, is_needed);
    match (was_kept, is_needed) {
        (false, true) => m.retain(id).await.map(drop),
        (true, false) => m.release(id).await,
        _ => Ok(()),
    }
}

impl Source {
    fn is_running(&self) -> bool {
        self.is_active && self.suspensions == 0
    }

    fn has_something_to_handle(&self) -> bool {
        self.life == Life::Cancelling || (self.life == Life::Live && (self.pending != 0 || self.needs_registration))
    }

    /// Takes the pending events for a handler. A timer counts the beats that it has missed, and keeps its grid.
    fn latch(&mut self, now: Instant) {
        self.data = std::mem::take(&mut self.pending);
        if self.kind == Kind::Timer {
            self.data = now.saturating_sub(self.due) / self.interval + 1;
            self.due = clock::next_beat(self.due, self.interval, now);
        }
    }
}

/// Gives the source the job or the next beat that its state calls for.
fn wake(m: &mut Machine<'_>, number: u64) {
    let Some(mut source) = numbered(m, number) else { return };
    let (queue, old_ticket, is_free) =
        (Rc::clone(&source.queue), source.ticket.take(), source.is_running() && !source.has_job);
    let job_past = (is_free && source.has_something_to_handle()).then(|| source.past.clone());
    source.has_job |= job_past.is_some();
    let awaits_beat = is_free && !source.has_job && source.life == Life::Live && source.due != FOREVER;
    let (due, repeats) = (source.due, source.interval != FOREVER);
    drop(source);
    old_ticket.inspect(|ticket| delayed::remove(m, *ticket));
    if let Some(past) = job_past {
        let work = Work::Numbered { code: |m, number| m.task(async move |m| handle(m, number).await), number };
        Job::after(past, queue, work).enqueue(m);
    } else if awaits_beat {
        let ticket = delayed::add(m, due, Delayed::Beat { source: number, queue, repeats });
        numbered(m, number).into_iter().for_each(|mut source| source.ticket = Some(ticket));
    }
}

/// The timer's time has come.
pub fn beat(m: &mut Machine<'_>, number: u64) {
    numbered(m, number).into_iter().for_each(|mut source| source.pending = 1);
    wake(m, number);
}

/// For when every job is dropped. No timer fires again until it is set anew.
pub fn forget_events(m: &mut Machine<'_>) {
    for source in m.state::<Sources>().by_number.values_mut() {
        (source.has_job, source.pending, source.ticket, source.due) = (false, 0, None, FOREVER);
    }
}

/// The source's job.
async fn handle(m: &mut Machine<'_>, number: u64) -> Flow<()> {
    let Some((id, past)) = numbered(m, number).map(|source| (source.object, source.past.clone())) else {
        return Ok(());
    };
    m.learn(&past);
    m.retain(id).await?;
    let result = call_handler(m, id).await;
    update(m, id, |source| {
        source.has_job = false;
        Ok(())
    })?;
    result?;
    m.release(id).await
}

async fn call_handler(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let Source { life, needs_registration, pending, .. } = *source(m, id)?;
    if !source(m, id)?.is_running() {
        return Ok(());
    }
    match life {
        Life::Cancelling => finish_cancelling(m, id).await,
        Life::Live if needs_registration => {
            source(m, id)?.needs_registration = false;
            REGISTRATION.call(m, id).await
        }
        Life::Live if pending != 0 => {
            let now = m.now();
            source(m, id)?.latch(now);
            EVENT.call(m, id).await
        }
        _ => Ok(()),
    }
}

async fn finish_cancelling(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    source(m, id)?.life = Life::Cancelled;
    CANCEL.call(m, id).await?;
    for handler in [EVENT, CANCEL, REGISTRATION] {
        handler.block.adopt(m, id, NIL).await?;
    }
    keep_until_cancelled(m, id).await
}

impl Handler {
    async fn set(self, m: &mut Machine<'_>, id: Id, block: Id, function: Imp) -> Flow<()> {
        let block = blocks::copy(m, block).await?;
        update(m, id, |_| Ok(()))?;
        self.function.set(m, id, function)?;
        self.block.adopt(m, id, block).await
    }

    /// A block outlives its call, even if the call replaces it.
    async fn call(self, m: &mut Machine<'_>, id: Id) -> Flow<()> {
        let work = match (self.block.get(m, id)?, self.function.get(m, id)?) {
            (NIL, Imp::NULL) => return Ok(()),
            (NIL, function) => Work::Function { function, context: CONTEXT.get(m, id)? },
            (block, _) => Work::block(m, block).await?,
        };
        work.call(m).await?;
        work.discard(m).await
    }
}
