//! NSTimer, which is also `CFRunLoopTimerRef`. The run loop owns a scheduled timer, and the timer owns its target, until it is invalidated.

use std::cell::RefMut;

use rustc_hash::FxHashMap;

use super::clock::{self, Instant};
use super::date;
use super::run_loop::{self, Callout, DEFAULT_MODE, Ticket};
use super::work::Work;
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::foundation::string;
use crate::library::objc::blocks;
use crate::library::support::{Field, create_autoreleased, field, instantiate, send_super};
use crate::runtime::{Address, Class, Fault, Flow, Id, Imp, NIL, Sel, ThreadId};
use crate::vm::Machine;

const TARGET: Field<Id> = field!("NSTimer", "_target");
const USER_INFO: Field<Id> = field!("NSTimer", "_userInfo");
const BLOCK: Field<Id> = field!("NSTimer", "_block");
const INVOCATION: Field<Id> = field!("NSTimer", "_invocation");
const SHORTEST_INTERVAL: f64 = 0.0001;

#[derive(Clone, Default)]
struct Timer {
    due: Instant,
    /// Zero if it fires once.
    interval: f64,
    tolerance: f64,
    selector: Sel,
    is_valid: bool,
    /// A Core Foundation timer's function, its info, and what releases that.
    callout: Imp,
    info: Address,
    release_info: Imp,
    thread: Option<ThreadId>,
    /// Empty until it is scheduled.
    modes: Vec<String>,
    ticket: Option<Ticket>,
}

#[derive(Clone, Default)]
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
        declare("typedef struct __CFRunLoopTimer *CFRunLoopTimerRef;", "An NSTimer."),
        declare("typedef CFRunLoopObserverContext CFRunLoopTimerContext;", ""),
        declare("typedef void (*CFRunLoopTimerCallBack)(CFRunLoopTimerRef, void *);", ""),
        function!(
            "CFRunLoopTimerRef CFRunLoopTimerCreate(CFAllocatorRef allocator, CFAbsoluteTime fireDate, CFTimeInterval \
             interval, CFOptionFlags flags, CFIndex order, CFRunLoopTimerCallBack callout, CFRunLoopTimerContext *context)",
            "With no interval it fires once.",
            async |m,
                   _allocator: Address,
                   fire_date: f64,
                   interval: f64,
                   _flags: u64,
                   _order: i64,
                   callout: Imp,
                   context: Address| {
                let (id, (info, release_info)) =
                    (create(m, fire_date, interval, NIL).await?, run_loop::retain_info(m, context).await?);
                let timer = &mut *timer(m, id);
                (timer.callout, timer.info, timer.release_info) = (callout, info, release_info);
                Ok(id)
            },
        ),
        function!(
            "CFRunLoopTimerRef CFRunLoopTimerCreateWithHandler(CFAllocatorRef allocator, CFAbsoluteTime fireDate, \
             CFTimeInterval interval, CFOptionFlags flags, CFIndex order, void (^block)(CFRunLoopTimerRef))",
            "",
            async |m, _allocator: Address, fire_date: f64, interval: f64, _flags: u64, _order: i64, block: Id| {
                create(m, fire_date, interval, block).await
            },
        ),
        function!(
            "void CFRunLoopAddTimer(CFRunLoopRef loop, CFRunLoopTimerRef timer, CFStringRef mode)",
            "",
            add_to_run_loop
        ),
        function!(
            "void CFRunLoopRemoveTimer(CFRunLoopRef loop, CFRunLoopTimerRef timer, CFStringRef mode)",
            "",
            async |m, _run_loop: Id, id: Id, mode: Id| {
                let mode = string::text(m, mode).await?;
                timer(m, id).modes.retain(|own| *own != mode);
                rearm(m, id).await
            },
        ),
        function!("void CFRunLoopTimerInvalidate(CFRunLoopTimerRef timer)", "", invalidate),
        function!("Boolean CFRunLoopTimerIsValid(CFRunLoopTimerRef timer)", "", |m, id: Id| Ok(timer(m, id).is_valid)),
        function!("CFAbsoluteTime CFRunLoopTimerGetNextFireDate(CFRunLoopTimerRef timer)", "", |m, id: Id| {
            Ok(clock::date_of(timer(m, id).due))
        }),
        function!(
            "void CFRunLoopTimerSetNextFireDate(CFRunLoopTimerRef timer, CFAbsoluteTime fireDate)",
            "",
            async |m, id: Id, fire_date: f64| {
                timer(m, id).due = clock::instant_of(fire_date).max(m.now());
                rearm(m, id).await
            },
        ),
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
    let (id, thread) = (new(m, interval, action, repeats).await?, m.current_thread());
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

pub async fn add_to_run_loop(m: &mut Machine<'_>, run_loop: Id, id: Id, mode: Id) -> Flow<()> {
    let (thread, mode) = (run_loop::thread_of(m, run_loop)?, string::text(m, mode).await?);
    schedule(m, id, thread, mode).await
}

async fn schedule(m: &mut Machine<'_>, id: Id, thread: ThreadId, mode: String) -> Flow<()> {
    if id.is_nil() {
        return Err(Fault::Undefined("a nil timer is added to a run loop (EXC_BAD_ACCESS on a Mac)".into()).into());
    }
    if timer(m, id).modes.is_empty() {
        timer(m, id).thread = Some(thread);
    }
    if timer(m, id).thread != Some(thread) || timer(m, id).modes.contains(&mode) {
        return Ok(());
    }
    timer(m, id).modes.push(mode);
    rearm(m, id).await
}

async fn set_fire_date(m: &mut Machine<'_>, id: Id, date: Id) -> Flow<()> {
    timer(m, id).due = date::instant(m, date).await?.max(m.now());
    rearm(m, id).await
}

/// Makes the run loop's next firing agree with the timer. Taking that away may free the timer.
async fn rearm(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let Timer { due, thread: Some(thread), is_valid, interval, .. } = *timer(m, id) else { return Ok(()) };
    let ticket = timer(m, id).ticket.take();
    let old = ticket.and_then(|ticket| run_loop::take_timer(m, thread, ticket));
    let modes = timer(m, id).modes.clone();
    if is_valid && !modes.is_empty() {
        let work = Work::native(m, |m, id| m.task(async move |m| fire_when_due(m, id).await), id).await?;
        let firing = Callout::new(m, work, modes).repeating_if(interval > 0.0);
        timer(m, id).ticket = Some(run_loop::add_timer(m, thread, due, firing));
    }
    if let Some(firing) = old { firing.work.discard(m).await } else { Ok(()) }
}

async fn fire_when_due(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let due = timer(m, id).due;
    let result = fire(m, id).await;
    if timer(m, id).due == due {
        let interval = clock::duration(timer(m, id).interval);
        timer(m, id).due = clock::next_beat(due, interval, m.now());
    }
    result.and(rearm(m, id).await)
}

async fn fire(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let Timer { is_valid: true, selector, interval, callout, info, .. } = *timer(m, id) else { return Ok(()) };
    // The action may invalidate the timer, and must outlive that.
    let (target, block, invocation) = (TARGET.get(m, id)?, BLOCK.get(m, id)?, INVOCATION.get(m, id)?);
    let actor = m.retain(Id(target.0 | block.0 | invocation.0)).await?;
    let result = match (block, invocation) {
        _ if !callout.is_null() => m.call_ignoring_result(callout, (id, info)).await,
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
    let Timer { release_info: release, info, .. } = *timer(m, id);
    timer(m, id).release_info = Imp::NULL;
    if release.is_null() { Ok(()) } else { m.call_ignoring_result(release, info).await }
}

/// A timer from Core Foundation, which the caller owns.
async fn create(m: &mut Machine<'_>, fire_date: f64, interval: f64, block: Id) -> Flow<Id> {
    let id = instantiate(m, "__NSCFTimer")?;
    init(m, id, interval, Action::Block(block), interval > 0.0).await?;
    timer(m, id).due = clock::instant_of(fire_date);
    Ok(id)
}

/// What a run loop's timer is, for views and traces.
pub fn describe(m: &Machine<'_>, work: Work) -> String {
    match work {
        Work::Native { object, .. } => format!("the NSTimer {object:#x}"),
        _ => format!("{}, delayed", work.describe(m)),
    }
}
