//! NSTimer. The run loop owns a scheduled timer, and the timer owns its target, until it is invalidated.

use std::cell::RefMut;

use rustc_hash::FxHashMap;

use super::clock::{self, Instant};
use super::date;
use super::run_loop::{self, DEFAULT_MODE, Event};
use super::scheduler::{Kind, ThreadNumber, Ticket, current_thread};
use super::work::Work;
use crate::library::entry::{Module, class, method};
use crate::library::objc::blocks;
use crate::library::support::{Field, create_autoreleased, field, send_super};
use crate::runtime::{Class, Fault, Flow, Id, NIL, Sel};
use crate::vm::Machine;

const TARGET: Field<Id> = field!("NSTimer", "_target");
const USER_INFO: Field<Id> = field!("NSTimer", "_userInfo");
const BLOCK: Field<Id> = field!("NSTimer", "_block");
const INVOCATION: Field<Id> = field!("NSTimer", "_invocation");
const SHORTEST_INTERVAL: f64 = 0.0001;

#[derive(Default)]
struct Timer {
    due: Instant,
    /// Zero if it fires once.
    interval: f64,
    tolerance: f64,
    selector: Sel,
    is_valid: bool,
    thread: ThreadNumber,
    /// Empty until it is scheduled.
    modes: Vec<String>,
    ticket: Option<Ticket>,
}

#[derive(Default)]
struct Timers(FxHashMap<Id, Timer>);

#[derive(Clone, Copy)]
enum Action {
    Message { target: Id, selector: Sel, user_info: Id },
    Block(Id),
    Invocation(Id),
}

pub const MODULE: Module = Module {
    title: "Timers",
    entries: &[
        class(
            "@interface NSTimer : NSObject { id _target; id _userInfo; id _block; id _invocation; } @property \
             (readonly, getter=isValid) BOOL valid;",
            "Fires on the virtual clock while its run loop runs. The run loop retains it, and it retains its target, \
             until it is invalidated: the classic leak.",
            &[
                method!(
                    "+ (NSTimer *)scheduledTimerWithTimeInterval:(NSTimeInterval)interval target:(id)target \
                     selector:(SEL)selector userInfo:(id)userInfo repeats:(BOOL)repeats",
                    async |m, _class: Class, interval: f64, target: Id, selector: Sel, user_info: Id, repeats: bool| {
                        scheduled(m, interval, Action::Message { target, selector, user_info }, repeats).await
                    },
                ),
                method!(
                    "+ (NSTimer *)timerWithTimeInterval:(NSTimeInterval)interval target:(id)target \
                     selector:(SEL)selector userInfo:(id)userInfo repeats:(BOOL)repeats",
                    async |m, _class: Class, interval: f64, target: Id, selector: Sel, user_info: Id, repeats: bool| {
                        new(m, interval, Action::Message { target, selector, user_info }, repeats).await
                    },
                ),
                method!(
                    "+ (NSTimer *)scheduledTimerWithTimeInterval:(NSTimeInterval)interval repeats:(BOOL)repeats \
                     block:(void (^)(NSTimer *))block",
                    async |m, _class: Class, interval: f64, repeats: bool, block: Id| {
                        scheduled(m, interval, Action::Block(block), repeats).await
                    },
                ),
                method!(
                    "+ (NSTimer *)timerWithTimeInterval:(NSTimeInterval)interval repeats:(BOOL)repeats block:(void \
                     (^)(NSTimer *))block",
                    async |m, _class: Class, interval: f64, repeats: bool, block: Id| {
                        new(m, interval, Action::Block(block), repeats).await
                    },
                ),
                method!(
                    "+ (NSTimer *)scheduledTimerWithTimeInterval:(NSTimeInterval)interval invocation:(NSInvocation \
                     *)invocation repeats:(BOOL)repeats",
                    async |m, _class: Class, interval: f64, invocation: Id, repeats: bool| {
                        scheduled(m, interval, Action::Invocation(invocation), repeats).await
                    },
                ),
                method!(
                    "+ (NSTimer *)timerWithTimeInterval:(NSTimeInterval)interval invocation:(NSInvocation \
                     *)invocation repeats:(BOOL)repeats",
                    async |m, _class: Class, interval: f64, invocation: Id, repeats: bool| {
                        new(m, interval, Action::Invocation(invocation), repeats).await
                    },
                ),
                method!(
                    "- (instancetype)initWithFireDate:(NSDate *)date interval:(NSTimeInterval)interval \
                     target:(id)target selector:(SEL)selector userInfo:(id)userInfo repeats:(BOOL)repeats",
                    async |m,
                           this: Id,
                           date: Id,
                           interval: f64,
                           target: Id,
                           selector: Sel,
                           user_info: Id,
                           repeats: bool| {
                        init(m, this, interval, Action::Message { target, selector, user_info }, repeats).await?;
                        set_fire_date(m, this, date).await.map(|()| this)
                    },
                ),
                method!(
                    "- (instancetype)initWithFireDate:(NSDate *)date interval:(NSTimeInterval)interval \
                     repeats:(BOOL)repeats block:(void (^)(NSTimer *))block",
                    async |m, this: Id, date: Id, interval: f64, repeats: bool, block: Id| {
                        init(m, this, interval, Action::Block(block), repeats).await?;
                        set_fire_date(m, this, date).await.map(|()| this)
                    },
                ),
                method!("- (void)fire", async |m, this: Id| {
                    m.retain(this).await?;
                    fire(m, this).await?;
                    m.release(this).await
                }),
                method!("- (void)invalidate", invalidate),
                method!("- (BOOL)isValid", |m, this: Id| Ok(timer(m, this).is_valid)),
                method!("- (id)userInfo", |m, this: Id| USER_INFO.get(m, this)),
                method!("- (NSTimeInterval)timeInterval", |m, this: Id| Ok(timer(m, this).interval)),
                method!("- (NSTimeInterval)tolerance", |m, this: Id| Ok(timer(m, this).tolerance)),
                method!("- (void)setTolerance:(NSTimeInterval)tolerance", |m, this: Id, tolerance: f64| {
                    timer(m, this).tolerance = tolerance;
                    Ok(())
                }),
                method!("- (NSDate *)fireDate", |m, this: Id| {
                    let due = timer(m, this).due;
                    date::at(m, due)
                }),
                method!("- (void)setFireDate:(NSDate *)date", set_fire_date),
                method!("- (void)dealloc", async |m, this: Id| {
                    release_action(m, this).await?;
                    m.state::<Timers>().0.remove(&this);
                    send_super::<()>(m, "NSTimer", this, "dealloc", ()).await
                }),
            ],
        )
        .with_example(
            "timer = [NSTimer scheduledTimerWithTimeInterval:1 repeats:YES block:^(NSTimer *t) { NSLog(@\"tick\"); \
             }]\n\
             wait 2\n\
             [timer invalidate];",
        ),
        class("@interface __NSCFTimer : NSTimer", "The class of every timer that Foundation makes.", &[]),
    ],
};

fn timer<'a>(m: &'a mut Machine<'_>, id: Id) -> RefMut<'a, Timer> {
    RefMut::map(m.state::<Timers>(), |timers| timers.0.entry(id).or_default())
}

async fn new(m: &mut Machine<'_>, interval: f64, action: Action, repeats: bool) -> Flow<Id> {
    let id = create_autoreleased(m, "__NSCFTimer").await?;
    init(m, id, interval, action, repeats).await
}

async fn scheduled(m: &mut Machine<'_>, interval: f64, action: Action, repeats: bool) -> Flow<Id> {
    let (id, thread) = (new(m, interval, action, repeats).await?, current_thread(m));
    schedule(m, id, thread, DEFAULT_MODE.into()).await.map(|()| id)
}

async fn init(m: &mut Machine<'_>, id: Id, interval: f64, action: Action, repeats: bool) -> Flow<Id> {
    let interval = interval.max(SHORTEST_INTERVAL);
    let due = clock::after(m, interval);
    *timer(m, id) = Timer { due, interval: if repeats { interval } else { 0.0 }, is_valid: true, ..Timer::default() };
    match action {
        Action::Message { target, selector, user_info } => {
            timer(m, id).selector = selector;
            TARGET.set_retained(m, id, target).await?;
            USER_INFO.set_retained(m, id, user_info).await?;
        }
        Action::Block(block) => {
            let block = blocks::copy(m, block).await?;
            BLOCK.adopt(m, id, block).await?;
        }
        Action::Invocation(invocation) => {
            m.send(invocation, "retainArguments", ()).await?;
            INVOCATION.set_retained(m, id, invocation).await?;
        }
    }
    Ok(id)
}

pub async fn schedule(m: &mut Machine<'_>, id: Id, thread: ThreadNumber, mode: String) -> Flow<()> {
    if id.is_nil() {
        return Err(Fault::Undefined("a nil timer is added to a run loop (EXC_BAD_ACCESS on a Mac)".into()).into());
    }
    if timer(m, id).modes.is_empty() {
        timer(m, id).thread = thread;
    }
    timer(m, id).modes.push(mode);
    rearm(m, id).await
}

async fn set_fire_date(m: &mut Machine<'_>, id: Id, date: Id) -> Flow<()> {
    timer(m, id).due = date::instant(m, date).await?.max(clock::now(m));
    rearm(m, id).await
}

/// Makes the run loop's event agree with the timer. Taking the event away may free the timer.
async fn rearm(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let ticket = timer(m, id).ticket.take();
    let old = ticket.and_then(|ticket| run_loop::take_event(m, ticket));
    let Timer { due, thread, is_valid, interval, .. } = *timer(m, id);
    let modes = timer(m, id).modes.clone();
    if is_valid && !modes.is_empty() {
        let work = Work::native(m, |m, id| m.task(async move |m| fire_when_due(m, id).await), id).await?;
        let event = Event { thread, modes, work, repeats: interval > 0.0 };
        timer(m, id).ticket = Some(run_loop::add_event(m, due, Kind::Timer, event)?);
    }
    if let Some(event) = old { event.work.discard(m).await } else { Ok(()) }
}

async fn fire_when_due(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let due = timer(m, id).due;
    let result = fire(m, id).await;
    if timer(m, id).due == due {
        let interval = clock::duration(timer(m, id).interval);
        timer(m, id).due = clock::next_beat(due, interval, clock::now(m));
    }
    result.and(rearm(m, id).await)
}

async fn fire(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let Timer { is_valid: true, selector, interval, .. } = *timer(m, id) else { return Ok(()) };
    // The action may invalidate the timer, and must outlive that.
    let (target, block, invocation) = (TARGET.get(m, id)?, BLOCK.get(m, id)?, INVOCATION.get(m, id)?);
    let actor = m.retain(Id(target.0 | block.0 | invocation.0)).await?;
    let result = match (block, invocation) {
        (NIL, NIL) => m.send_selector(target, selector, id).await,
        (NIL, _) => m.send_for::<()>(invocation, "invoke", ()).await,
        _ => m.call_block(block, id).await,
    };
    if interval == 0.0 {
        invalidate(m, id).await?;
    }
    result.and(m.release(actor).await)
}

async fn invalidate(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    if !std::mem::take(&mut timer(m, id).is_valid) {
        return Ok(());
    }
    m.retain(id).await?;
    rearm(m, id).await?;
    release_action(m, id).await?;
    m.release(id).await
}

async fn release_action(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    for field in [TARGET, USER_INFO, BLOCK, INVOCATION] {
        field.adopt(m, id, NIL).await?;
    }
    Ok(())
}
