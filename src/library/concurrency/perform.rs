//! The `performSelector:` methods that put a call off to a run loop.

use super::clock::{self, FOREVER};
use super::run_loop::{DEFAULT_MODE, Event, RunLoops, add_event, take_event};
use super::scheduler::{self, Kind, MAIN_THREAD, Ticket, current_thread};
use super::thread;
use super::work::Work;
use crate::library::entry::{Module, class, method};
use crate::library::foundation::{array, string};
use crate::runtime::{Class, Flow, Id, Sel};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Delayed performs",
    entries: &[class(
        "@interface NSObject (NSDelayedPerforming)",
        "Calls put off to a run loop. Each retains its receiver and argument until it has been made.",
        &[
            method!(
                "- (void)performSelector:(SEL)selector withObject:(id)object \
                 afterDelay:(NSTimeInterval)delay",
                async |m, this: Id, selector: Sel, object: Id, delay: f64| {
                    let work = Work::message(m, this, selector, object).await?;
                    perform_later(m, work, delay, vec![DEFAULT_MODE.into()])
                },
            ),
            method!(
                "- (void)performSelector:(SEL)selector withObject:(id)object \
                 afterDelay:(NSTimeInterval)delay inModes:(NSArray *)modes",
                async |m, this: Id, selector: Sel, object: Id, delay: f64, modes: Id| {
                    let (modes, work) = (mode_names(m, modes).await?, Work::message(m, this, selector, object).await?);
                    perform_later(m, work, delay, modes)
                },
            ),
            method!(
                "+ (void)cancelPreviousPerformRequestsWithTarget:(id)target",
                async |m, _class: Class, target: Id| cancel_performs(m, target, None).await
            ),
            method!(
                "+ (void)cancelPreviousPerformRequestsWithTarget:(id)target selector:(SEL)selector object:(id)object",
                async |m, _class: Class, target: Id, selector: Sel, object: Id| {
                    cancel_performs(m, target, Some((selector, object))).await
                },
            ),
            method!(
                "- (void)performSelectorOnMainThread:(SEL)selector withObject:(id)object \
                 waitUntilDone:(BOOL)wait",
                async |m, this: Id, selector: Sel, object: Id, wait: bool| {
                    let work = Work::message(m, this, selector, object).await?;
                    perform_on(m, Event::common(MAIN_THREAD, work), wait).await
                },
            ),
            method!(
                "- (void)performSelectorOnMainThread:(SEL)selector withObject:(id)object \
                 waitUntilDone:(BOOL)wait modes:(NSArray *)modes",
                async |m, this: Id, selector: Sel, object: Id, wait: bool, modes: Id| {
                    let (modes, work) = (mode_names(m, modes).await?, Work::message(m, this, selector, object).await?);
                    perform_on(m, Event { thread: MAIN_THREAD, modes, work, repeats: false }, wait).await
                },
            ),
            method!(
                "- (void)performSelector:(SEL)selector onThread:(NSThread *)thread withObject:(id)object \
                 waitUntilDone:(BOOL)wait modes:(NSArray *)modes",
                async |m, this: Id, selector: Sel, thread: Id, object: Id, wait: bool, modes: Id| {
                    let (thread, modes, work) = (
                        thread::number(m, thread)?,
                        mode_names(m, modes).await?,
                        Work::message(m, this, selector, object).await?,
                    );
                    perform_on(m, Event { thread, modes, work, repeats: false }, wait).await
                },
            ),
            method!(
                "- (void)performSelector:(SEL)selector onThread:(NSThread *)thread withObject:(id)object \
                 waitUntilDone:(BOOL)wait",
                async |m, this: Id, selector: Sel, thread: Id, object: Id, wait: bool| {
                    let (thread, work) = (thread::number(m, thread)?, Work::message(m, this, selector, object).await?);
                    perform_on(m, Event::common(thread, work), wait).await
                },
            ),
        ],
    )
    .with_example(
        "list = [NSMutableArray array]\n\
         [list performSelector:@selector(addObject:) withObject:@1 afterDelay:1];\n\
         wait 1\n\
         po list",
    )],
};

async fn mode_names(m: &mut Machine<'_>, modes: Id) -> Flow<Vec<String>> {
    let mut names = Vec::new();
    for mode in array::elements(m, modes).await? {
        names.push(string::text(m, mode).await?);
    }
    Ok(names)
}

fn perform_later(m: &mut Machine<'_>, work: Work, delay: f64, modes: Vec<String>) -> Flow<()> {
    let event = Event { thread: current_thread(m), modes, work, repeats: false };
    add_event(m, clock::after(m, delay), Kind::Timer, event).map(drop)
}

/// The current thread's timers and delayed performs.
fn delayed_work(m: &mut Machine<'_>) -> Vec<(Ticket, Work)> {
    let thread = current_thread(m);
    let loops = m.state::<RunLoops>();
    let delayed = loops.events.iter().filter(|(ticket, event)| ticket.kind == Kind::Timer && event.thread == thread);
    delayed.map(|(ticket, event)| (*ticket, event.work)).collect()
}

async fn cancel_performs(m: &mut Machine<'_>, receiver: Id, call: Option<(Sel, Id)>) -> Flow<()> {
    for (ticket, work) in delayed_work(m) {
        let Work::Message { target, selector, argument } = work else { continue };
        let is_named = match call {
            _ if target != receiver => false,
            None => true,
            Some((wanted, _)) if wanted != selector => false,
            Some((_, object)) => object == argument || m.send_for::<bool>(object, "isEqual:", argument).await?,
        };
        if is_named && take_event(m, ticket).is_some() {
            work.discard(m).await?;
        }
    }
    Ok(())
}

async fn perform_on(m: &mut Machine<'_>, event: Event, waits: bool) -> Flow<()> {
    if waits && event.thread == current_thread(m) {
        event.work.call(m).await?;
        return event.work.discard(m).await;
    }
    let ticket = add_event(m, 0, Kind::Source, event)?;
    if waits {
        let is_performed = move |m: &mut Machine<'_>| !m.state::<RunLoops>().events.contains_key(&ticket);
        scheduler::block(m, "waitUntilDone:YES", FOREVER, is_performed).await?;
    }
    Ok(())
}
