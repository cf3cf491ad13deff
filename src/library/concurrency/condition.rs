//! Waiting for a signal with a lock given up, as `pthread_cond_t` and NSCondition do.
//!
//! A signal wakes the oldest waiter, and is lost if there is none. Only the lock orders the two threads.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::clock::Instant;
use super::lock::{Lock, name_of_lock, tell};
use crate::runtime::{Address, Flow, ThreadId};
use crate::vm::{Counterparts, Machine, Table, Wait, WaitEnd};

#[derive(Clone, Copy)]
pub(super) struct Condition {
    pub address: Address,
    pub kind: &'static str,
}

struct Waiter {
    thread: ThreadId,
    is_signalled: Rc<Cell<bool>>,
}

/// For each condition that has waiters, those waiters, oldest first.
#[derive(Default)]
struct Waiters(FxHashMap<Address, VecDeque<Waiter>>);

impl Table for Waiters {
    fn fork(&self, _: &mut Counterparts) -> Option<Self> {
        self.0.values().all(VecDeque::is_empty).then(Self::default)
    }
}

impl Condition {
    /// Gives whether a signal came in time. Either way the thread holds `lock` again.
    pub async fn wait(self, m: &mut Machine<'_>, lock: Lock, deadline: Instant) -> Flow<bool> {
        lock.give_back_or_note(m)?;
        let flag = Rc::new(Cell::new(false));
        let waiter = Waiter { thread: m.current_thread(), is_signalled: Rc::clone(&flag) };
        m.state::<Waiters>().0.entry(self.address).or_default().push_back(waiter);
        tell(m, "waits for a signal of", self.kind, self.address);
        let (what, seen) = (format!("for a signal of {}", name_of_lock(m, self.kind, self.address)), Rc::clone(&flag));
        let end = m.wait(Wait::until(what, move |_| seen.get()).with_deadline(deadline)).await;
        if !flag.get() {
            forget_waiter(m, m.current_thread());
        }
        let is_signalled = end? == WaitEnd::Over;
        lock.take(m).await.map(|()| is_signalled)
    }

    pub fn signal(self, m: &mut Machine<'_>) {
        tell(m, "signals", self.kind, self.address);
        self.change_waiters(m, |waiters| waiters.pop_front().into_iter().for_each(|it| it.is_signalled.set(true)));
    }

    pub fn broadcast(self, m: &mut Machine<'_>) {
        tell(m, "broadcasts on", self.kind, self.address);
        self.change_waiters(m, |waiters| waiters.drain(..).for_each(|it| it.is_signalled.set(true)));
    }

    pub fn has_waiters(self, m: &mut Machine<'_>) -> bool {
        m.state::<Waiters>().0.contains_key(&self.address)
    }

    fn change_waiters(self, m: &mut Machine<'_>, change: impl FnOnce(&mut VecDeque<Waiter>)) {
        let all = &mut m.state::<Waiters>().0;
        let Some(waiters) = all.get_mut(&self.address) else { return };
        change(waiters);
        if waiters.is_empty() {
            all.remove(&self.address);
        }
    }
}

/// A thread that no longer waits must not use up a signal.
pub(super) fn forget_waiter(m: &mut Machine<'_>, thread: ThreadId) {
    m.state::<Waiters>().0.retain(|_, waiters| {
        waiters.retain(|waiter| waiter.thread != thread);
        !waiters.is_empty()
    });
}
