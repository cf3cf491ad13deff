//! libdispatch's semaphores. A signal goes to the thread that has waited longest.

use std::cell::{Cell, RefMut};
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{TIMED_OUT, client_bug, new_object, not_a, wait_in_time};
use crate::library::concurrency::clock::Instant;
use crate::library::concurrency::gathered::Gathered;
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::support::send_super;
use crate::runtime::{Flow, Id, NIL};
use crate::vm::{Counterparts, Machine, Past, Table, Wait};

const CLASS: &str = "OS_dispatch_semaphore";

#[derive(Default)]
struct Semaphore {
    value: i64,
    original: i64,
    /// Oldest first. One that has timed out, or whose thread is gone, has no other owner.
    waiters: VecDeque<Rc<Waiter>>,
    signals: Gathered,
}

#[derive(Default)]
struct Waiter {
    is_woken: Cell<bool>,
    signals: Cell<Past>,
}

#[derive(Default)]
struct Semaphores(FxHashMap<Id, Semaphore>);

/// No thread of a fork waits for a semaphore, so every waiter is one that has timed out.
impl Table for Semaphores {
    fn fork(&self, _: &mut Counterparts) -> Option<Self> {
        let waiters = |it: &Semaphore| it.waiters.iter().map(|_| Rc::default()).collect();
        let fork = |it: &Semaphore| Semaphore { waiters: waiters(it), signals: it.signals.clone(), ..*it };
        Some(Self(self.0.iter().map(|(id, it)| (*id, fork(it))).collect()))
    }
}

pub const MODULE: Module = Module {
    title: "Dispatch semaphores",
    entries: &[
        declare("@protocol OS_dispatch_semaphore <OS_dispatch_object> @end", ""),
        declare("typedef NSObject<OS_dispatch_semaphore> *dispatch_semaphore_t;", "A counting semaphore."),
        class(
            "@interface OS_dispatch_semaphore : OS_dispatch_object <OS_dispatch_semaphore>",
            "A dispatch semaphore.",
            &[method!("- (void)dealloc", async |m, this: Id| {
                let last = m.state::<Semaphores>().0.remove(&this).unwrap_or_default();
                if last.value < last.original || last.waiters.iter().any(is_still_waiting) {
                    return Err(client_bug(
                        "Semaphore object deallocated while in use (current value < original value)",
                    ));
                }
                send_super::<()>(m, CLASS, this, "dealloc", ()).await
            })],
        ),
        function!(
            "dispatch_semaphore_t dispatch_semaphore_create(long value) __attribute__((ns_returns_retained))",
            "Makes a semaphore, or gives nil for a negative value.",
            |m, value: i64| {
                if value < 0 {
                    return Ok(NIL);
                }
                let id = new_object(m, CLASS)?;
                m.state::<Semaphores>().0.insert(id, Semaphore { value, original: value, ..Semaphore::default() });
                Ok(id)
            },
        ),
        function!(
            "long dispatch_semaphore_signal(dispatch_semaphore_t semaphore)",
            "Adds one. Not zero if it wakes a waiter.",
            signal,
        ),
        function!(
            "long dispatch_semaphore_wait(dispatch_semaphore_t semaphore, dispatch_time_t timeout)",
            "Takes one, and waits until there is one to take. Not zero if the time ran out.",
            wait,
        ),
    ],
};

fn semaphore<'a>(m: &'a mut Machine<'_>, id: Id) -> Flow<RefMut<'a, Semaphore>> {
    RefMut::filter_map(m.state::<Semaphores>(), |all| all.0.get_mut(&id)).map_err(|_| not_a("semaphore", id))
}

fn is_still_waiting(waiter: &Rc<Waiter>) -> bool {
    Rc::strong_count(waiter) > 1
}

fn signal(m: &mut Machine<'_>, id: Id) -> Flow<i64> {
    let past = m.publish();
    let semaphore = &mut *semaphore(m, id)?;
    semaphore.signals.add(past);
    let Some(waiter) = std::iter::from_fn(|| semaphore.waiters.pop_front()).find(is_still_waiting) else {
        semaphore.value = semaphore.value.saturating_add(1);
        return Ok(0);
    };
    waiter.is_woken.set(true);
    waiter.signals.set(semaphore.signals.all());
    Ok(1)
}

async fn wait(m: &mut Machine<'_>, id: Id, deadline: Instant) -> Flow<i64> {
    if semaphore(m, id)?.value > 0 {
        semaphore(m, id)?.value -= 1;
        let signals = semaphore(m, id)?.signals.all();
        m.learn(&signals);
        return Ok(0);
    }
    let waiter = Rc::<Waiter>::default();
    semaphore(m, id)?.waiters.retain(is_still_waiting);
    semaphore(m, id)?.waiters.push_back(Rc::clone(&waiter));
    let watched = Rc::clone(&waiter);
    let wait = Wait::until("in dispatch_semaphore_wait", move |_| watched.is_woken.get());
    let is_woken = wait_in_time(m, wait.with_deadline(deadline)).await?;
    m.learn(&waiter.signals.take());
    Ok(if is_woken { 0 } else { TIMED_OUT })
}
