//! `@synchronized`, which is a recursive lock for each object that is in use as one, and what the host may know of
//! the runtime's locks.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::fork::fork_by_field;
use super::{Address, Class, Flow, Host, Id, Runtime, Span, ThreadId};

/// A lock of the runtime's that is held while the program's code runs, so that another thread can wait for it.
#[derive(Clone, Copy, Debug)]
pub enum RuntimeLock {
    Monitor(Id),
    Initialization(Class),
}

#[derive(Clone)]
struct Monitor {
    holder: ThreadId,
    depth: u64,
    site: Span,
}

#[derive(Default)]
pub(super) struct Monitors(Mutex<State>);

fork_by_field!(Monitors: 0);

#[derive(Clone, Default)]
struct State {
    held: BTreeMap<Id, Monitor>,
    /// The objects that a thread may be waiting for. Whoever comes to one next ends its turn first, or else a loop that
    /// is always preempted inside the lock would starve the waiter.
    contended: FxHashSet<Id>,
}

impl Runtime {
    /// `objc_sync_enter`, unless it has to wait or give way. Nil locks nothing.
    pub fn sync_enter_quickly(&self, host: &mut impl Host, object: Id) -> Flow<bool> {
        let gives_way = {
            let state = &mut *self.monitors.0.lock();
            !state.contended.is_empty() && !state.held.contains_key(&object) && state.contended.remove(&object)
        };
        Ok(object.is_nil() || (!gives_way && self.try_sync_enter(host, object)))
    }

    /// The rest of `objc_sync_enter`, after [`Self::sync_enter_quickly`] has given false.
    pub async fn sync_enter_slowly(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        let (lock, mut has_waited) = (RuntimeLock::Monitor(object), false);
        loop {
            if self.holder_of(lock).is_some() {
                has_waited = true;
                self.monitors.0.lock().contended.insert(object);
                self.tell_of_lock(host, "waits for", lock);
            }
            host.wait_for(lock).await?;
            if self.try_sync_enter(host, object) {
                self.monitors.0.lock().contended.extend(has_waited.then_some(object));
                return Ok(());
            }
        }
    }

    fn try_sync_enter(&self, host: &mut impl Host, object: Id) -> bool {
        let (holder, site) = (host.thread(), host.site());
        {
            let held = &mut self.monitors.0.lock().held;
            let monitor = held.entry(object).or_insert(Monitor { holder, depth: 0, site });
            if monitor.holder != holder {
                return false;
            }
            monitor.depth += 1;
        }
        host.acquire_at(meeting_place(object));
        self.tell_of_lock(host, "takes", RuntimeLock::Monitor(object));
        true
    }

    /// `objc_sync_exit`: false if this thread does not hold the lock.
    pub fn sync_exit(&self, host: &mut impl Host, object: Id) -> bool {
        let verb = {
            let held = &mut self.monitors.0.lock().held;
            let Some(monitor) = held.get_mut(&object).filter(|it| it.holder == host.thread()) else {
                return object.is_nil();
            };
            monitor.depth -= 1;
            if monitor.depth == 0 {
                held.remove(&object);
                host.release_at(meeting_place(object));
                "gives back"
            } else {
                "leaves one level of"
            }
        };
        self.tell_of_lock(host, verb, RuntimeLock::Monitor(object));
        true
    }

    /// Frees the monitors of a thread that will never leave them.
    pub fn abandon_monitors(&self, host: &mut impl Host, thread: ThreadId) {
        let held = &mut self.monitors.0.lock().held;
        for (object, _) in held.extract_if(.., |_, monitor| monitor.holder == thread) {
            host.release_at(meeting_place(object));
        }
    }

    pub fn holder_of(&self, lock: RuntimeLock) -> Option<ThreadId> {
        match lock {
            RuntimeLock::Monitor(object) => self.monitors.0.lock().held.get(&object).map(|monitor| monitor.holder),
            RuntimeLock::Initialization(class) => self.initializer_of(class),
        }
    }

    /// Each with its holder, and the place where it was taken.
    pub fn held_locks(&self) -> Vec<(RuntimeLock, ThreadId, Span)> {
        let (mut all, state) = (self.initializations(), self.monitors.0.lock());
        all.extend(state.held.iter().map(|(&object, it)| (RuntimeLock::Monitor(object), it.holder, it.site)));
        all
    }

    pub fn name_of_lock(&self, lock: RuntimeLock) -> String {
        match lock {
            RuntimeLock::Monitor(object) => match self.peek_class(object) {
                Some(class) if self.is_metaclass(class).unwrap_or(false) => {
                    format!("@synchronized ({}.class)", self.class_name(class))
                }
                Some(class) => format!("@synchronized (<{}: {object:#x}>)", self.class_name(class)),
                None => format!("@synchronized ({object:#x})"),
            },
            RuntimeLock::Initialization(class) => format!("+[{} initialize]", self.class_name(class)),
        }
    }

    pub(super) fn tell_of_lock(&self, host: &mut impl Host, verb: &str, lock: RuntimeLock) {
        let thread = host.thread();
        self.step(host, "lock", || format!("{thread} {verb} {}", self.name_of_lock(lock)));
    }
}

/// Where a monitor's holders release their pasts. It is not the object's address, at which its releases meet.
fn meeting_place(object: Id) -> Address {
    object + 1
}
