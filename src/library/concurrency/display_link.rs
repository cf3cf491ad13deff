//! CADisplayLink: a timer at the screen's rate, which leaks its target as NSTimer does.

use super::date;
use crate::library::entry::{Module, class, method};
use crate::library::support::{Field, class_named, create_autoreleased, dealloc, field};
use crate::runtime::{Class, Flow, Id, NIL, Sel};
use crate::vm::{Machine, Reply};

const CLASS: &str = "CADisplayLink";
const TARGET: Field<Id> = field!(CLASS, "_target");
const SELECTOR: Field<Sel> = field!(CLASS, "_selector");
const TIMER: Field<Id> = field!(CLASS, "_timer");
const PAUSED: Field<bool> = field!(CLASS, "_paused");
const FRAME: f64 = 1.0 / 60.0;

pub const MODULE: Module = Module {
    title: "Display links",
    entries: &[class(
        "@interface CADisplayLink : NSObject { id _target; SEL _selector; __unsafe_unretained NSTimer *_timer; \
         NSUInteger _paused; } @property (getter=isPaused) BOOL paused;",
        "Fires 60 times a virtual second. Its run loop retains it, and it retains its target, until it is invalidated.",
        &[
            method!(
                "+ (CADisplayLink *)displayLinkWithTarget:(id)target selector:(SEL)selector",
                async |m, _class: Class, target: Id, selector: Sel| {
                    let link = create_autoreleased(m, CLASS).await?;
                    SELECTOR.set(m, link, selector)?;
                    TARGET.set_retained(m, link, target).await.map(|()| link)
                }
            ),
            method!(
                "- (void)addToRunLoop:(NSRunLoop *)loop forMode:(NSRunLoopMode)mode",
                async |m, this: Id, run_loop: Id, mode: Id| {
                    let timer = timer(m, this).await?;
                    m.send_for::<()>(run_loop, "addTimer:forMode:", (timer, mode)).await
                }
            ),
            method!("- (void)invalidate", async |m, this: Id| {
                m.retain(this).await?;
                m.send(TIMER.get(m, this)?, "invalidate", ()).await?;
                TIMER.set(m, this, NIL)?;
                TARGET.adopt(m, this, NIL).await?;
                m.release(this).await
            }),
            method!("- (BOOL)isPaused", |m, this: Id| PAUSED.get(m, this)),
            method!("- (void)setPaused:(BOOL)paused", |m, this: Id, paused: bool| PAUSED.set(m, this, paused)),
            method!("- (CFTimeInterval)duration", |_| Ok(FRAME)),
            method!("- (CFTimeInterval)timestamp", |m| Ok(date::uptime(m))),
            method!("- (void)_displayDidRefresh", |m, this: Id| Reply::attempt(|| refresh(m, this))),
            method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[TARGET]).await),
        ],
    )],
};

fn refresh(m: &mut Machine<'_>, link: Id) -> Flow<Reply<()>> {
    if PAUSED.get(m, link)? {
        return Ok(Reply::ready(()));
    }
    Ok(m.send_selector(TARGET.get(m, link)?, SELECTOR.get(m, link)?, link))
}

/// The timer owns the link, and the run loop owns the timer.
async fn timer(m: &mut Machine<'_>, link: Id) -> Flow<Id> {
    if TIMER.get(m, link)?.is_nil() {
        let arguments = (FRAME, link, m.rt.selector("_displayDidRefresh")?, NIL, true);
        let class = class_named(m, "NSTimer")?;
        let timer = m.send(class, "timerWithTimeInterval:target:selector:userInfo:repeats:", arguments).await?;
        TIMER.set(m, link, timer)?;
    }
    TIMER.get(m, link)
}
