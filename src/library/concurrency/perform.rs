//! The `performSelector:` methods that put a call off to a run loop.

use std::cell::RefCell;
use std::rc::Rc;

use super::clock;
use super::run_loop::{self, COMMON_MODES, Callout, DEFAULT_MODE, PerformEnd, mode_names};
use super::work::Work;
use super::{dispatch, thread};
use crate::library::entry::{Module, class, method, string_constant};
use crate::library::foundation::cluster::complain_as;
use crate::runtime::{Class, Flow, Id, Sel, ThreadId};
use crate::vm::{Machine, Wait};

const DESTINATION_INVALID: &str = "NSDestinationInvalidException";

#[derive(Clone, Copy)]
enum Destination {
    Thread(ThreadId),
    /// An NSThread that has not been started.
    Unstarted(Id),
}

const MAIN: Destination = Destination::Thread(ThreadId::MAIN);

pub const MODULE: Module = Module {
    title: "Delayed performs",
    entries: &[string_constant("NSString *const NSDestinationInvalidException", DESTINATION_INVALID), class(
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
                    perform_on(m, MAIN, work, vec![COMMON_MODES.into()], wait).await
                },
            ),
            method!(
                "- (void)performSelectorOnMainThread:(SEL)selector withObject:(id)object \
                 waitUntilDone:(BOOL)wait modes:(NSArray *)modes",
                async |m, this: Id, selector: Sel, object: Id, wait: bool, modes: Id| {
                    let (modes, work) = (mode_names(m, modes).await?, Work::message(m, this, selector, object).await?);
                    perform_on(m, MAIN, work, modes, wait).await
                },
            ),
            method!(
                "- (void)performSelector:(SEL)selector onThread:(NSThread *)thread withObject:(id)object \
                 waitUntilDone:(BOOL)wait modes:(NSArray *)modes",
                async |m, this: Id, selector: Sel, thread: Id, object: Id, wait: bool, modes: Id| {
                    let (thread, modes, work) = (
                        destination(m, thread)?,
                        mode_names(m, modes).await?,
                        Work::message(m, this, selector, object).await?,
                    );
                    perform_on(m, thread, work, modes, wait).await
                },
            ),
            method!(
                "- (void)performSelector:(SEL)selector onThread:(NSThread *)thread withObject:(id)object \
                 waitUntilDone:(BOOL)wait",
                async |m, this: Id, selector: Sel, thread: Id, object: Id, wait: bool| {
                    let (thread, work) = (destination(m, thread)?, Work::message(m, this, selector, object).await?);
                    perform_on(m, thread, work, vec![COMMON_MODES.into()], wait).await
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

/// A delayed perform is a timer on the calling thread.
fn perform_later(m: &mut Machine<'_>, work: Work, delay: f64, modes: Vec<String>) -> Flow<()> {
    let timer = Callout::new(m, work, modes);
    run_loop::add_timer(m, m.current_thread(), clock::after(m, delay), timer);
    Ok(())
}

async fn cancel_performs(m: &mut Machine<'_>, receiver: Id, call: Option<(Sel, Id)>) -> Flow<()> {
    for (ticket, work) in run_loop::delayed_performs(m, receiver) {
        let Work::Message { selector, argument, .. } = work else { continue };
        let is_named = match call {
            None => true,
            Some((wanted, _)) if wanted != selector => false,
            Some((_, object)) => object == argument || m.send_for::<bool>(object, "isEqual:", argument).await?,
        };
        if is_named && run_loop::take_timer(m, m.current_thread(), ticket).is_some() {
            work.discard(m).await?;
        }
    }
    Ok(())
}

fn destination(m: &mut Machine<'_>, ns_thread: Id) -> Flow<Destination> {
    Ok(thread::id_of(m, ns_thread)?.map_or(Destination::Unstarted(ns_thread), Destination::Thread))
}

async fn perform_on(
    m: &mut Machine<'_>,
    destination: Destination,
    work: Work,
    modes: Vec<String>,
    waits: bool,
) -> Flow<()> {
    let outcome = Rc::new(RefCell::new(None));
    let mut perform = Callout::new(m, work, modes);
    perform.outcome = waits.then(|| Rc::clone(&outcome));
    match destination {
        Destination::Thread(thread) if waits && thread == m.current_thread() => {
            work.call(m).await?;
            return work.discard(m).await;
        }
        Destination::Thread(thread) if run_loop::has_ended(m, thread) => {
            work.discard(m).await?;
            outcome.replace(Some(PerformEnd::ThreadExited));
        }
        Destination::Thread(thread) => run_loop::add_perform(m, thread, perform),
        Destination::Unstarted(ns_thread) => run_loop::add_early_perform(m, ns_thread, perform),
    }
    if waits { wait_for_perform(m, destination, work, outcome).await } else { Ok(()) }
}

async fn wait_for_perform(
    m: &mut Machine<'_>,
    destination: Destination,
    work: Work,
    outcome: Rc<RefCell<Option<PerformEnd>>>,
) -> Flow<()> {
    let watched = Rc::clone(&outcome);
    let wait = Wait::until(format!("for the perform of {}", work.describe(m)), move |_| watched.borrow().is_some());
    let performer = if let Destination::Thread(thread) = destination { Some(thread) } else { None };
    let class = m.rt.peek_class(work.objects()[0]).map_or("NSObject".into(), |class| m.rt.class_name(class));
    dispatch::wait_in_time(m, wait.held_by(move |_| performer)).await?;
    if let Some(PerformEnd::Performed(past)) = outcome.take() {
        m.learn(&past);
        return Ok(());
    }
    let method = format!("{class} performSelector:onThread:withObject:waitUntilDone:modes:");
    complain_as(m, DESTINATION_INVALID, &method, "target thread exited while waiting for the perform")
}
