//! `+initialize`: once for each class, superclass first. The thread that runs it may message the class; others wait.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::class::{RW_INITIALIZED, RW_INITIALIZING};
use super::fork::fork_by_field;
use super::{Class, Event, Flow, Host, Runtime, RuntimeLock, Span, ThreadId, Topic, Unwind};

#[derive(Default)]
pub(super) struct Initializing {
    state: Mutex<State>,
}

fork_by_field!(Initializing: state);

#[derive(Clone, Default)]
struct State {
    /// The thread that is running each `+initialize`, and the code that set it off.
    threads: BTreeMap<Class, (ThreadId, Span)>,
    /// By superclass: the classes that were initialized from within its `+initialize`, and finish when it does. Until
    /// then other threads wait for the superclass.
    pending: FxHashMap<Class, Vec<Class>>,
}

impl Runtime {
    /// Realizes and initializes a class, given either side of it.
    pub async fn initialize(&self, host: &mut impl Host, class: Class) -> Flow<()> {
        let class = self.nonmeta_class(class)?;
        if self.is_initialized(class)? {
            return Ok(());
        }
        self.locate(host);
        self.realize(class)?;
        for class in self.ancestry(class)?.into_iter().rev() {
            self.initialize_one(host, class).await?;
        }
        Ok(())
    }

    async fn initialize_one(&self, host: &mut impl Host, class: Class) -> Flow<()> {
        let lock = RuntimeLock::Initialization(class);
        while !self.begin_initializing(host, class)? {
            if self.initializer_of(class).is_none_or(|thread| thread == host.thread()) {
                return Ok(());
            }
            self.tell_of_lock(host, "waits for", lock);
            host.wait_for(lock).await?;
        }
        self.emit(host, Topic::Messages, || Event::Initialize { class });
        host.thread_locals().initializers += 1;
        let outcome = self.send(host, class.into(), self.known().initialize, ()).await;
        host.thread_locals().initializers -= 1;
        match outcome.as_ref().map_err(Box::as_ref) {
            Err(Unwind::Exception(_)) if !self.profile.release.initialized_after_throw => {}
            Ok(()) | Err(Unwind::Exception(_)) => self.finish_initializing(class)?,
            // A real process would be gone. A session goes on, and the next message tries again.
            Err(_) => self.end_initializing(&mut self.initializing.state.lock(), class, 0)?,
        }
        outcome
    }

    /// Whether it falls to this thread to send `+initialize`.
    fn begin_initializing(&self, host: &impl Host, class: Class) -> Flow<bool> {
        let mut state = self.initializing.state.lock();
        let has_begun = state.threads.contains_key(&class) || state.pending.values().any(|it| it.contains(&class));
        if has_begun || self.is_initialized(class)? {
            return Ok(false);
        }
        state.threads.insert(class, (host.thread(), host.site()));
        let _lock = self.runtime_lock.lock();
        self.change_rw_flags(self.class_of(class)?, RW_INITIALIZING, 0).map(|()| true)
    }

    /// The next message tries again for each class whose `+initialize` this thread will never finish.
    pub fn abandon_initializations(&self, thread: ThreadId) -> Flow<()> {
        let state = &mut *self.initializing.state.lock();
        let classes: Vec<_> = state.threads.iter().filter(|(_, it)| it.0 == thread).map(|(&class, _)| class).collect();
        classes.into_iter().try_for_each(|class| self.end_initializing(state, class, 0))
    }

    pub(super) fn initializer_of(&self, class: Class) -> Option<ThreadId> {
        self.initializing.state.lock().threads.get(&class).map(|&(thread, _)| thread)
    }

    pub(super) fn initializations(&self) -> Vec<(RuntimeLock, ThreadId, Span)> {
        let state = self.initializing.state.lock();
        state
            .threads
            .iter()
            .map(|(&class, &(thread, site))| (RuntimeLock::Initialization(class), thread, site))
            .collect()
    }

    fn finish_initializing(&self, class: Class) -> Flow<()> {
        let state = &mut *self.initializing.state.lock();
        let _lock = self.runtime_lock.lock();
        let superclass = self.superclass(class)?;
        if !superclass.is_nil() && !self.is_initialized(superclass)? {
            state.threads.remove(&class);
            state.pending.entry(superclass).or_default().push(class);
            return Ok(());
        }
        let mut finished = vec![class];
        while let Some(class) = finished.pop() {
            self.grant_default_flags(class)?;
            self.grant_default_flags(self.class_of(class)?)?;
            self.end_initializing(state, class, RW_INITIALIZED)?;
            finished.extend(state.pending.remove(&class).unwrap_or_default());
        }
        Ok(())
    }

    fn end_initializing(&self, state: &mut State, class: Class, flags: u64) -> Flow<()> {
        let _lock = self.runtime_lock.lock();
        state.threads.remove(&class);
        self.change_rw_flags(self.class_of(class)?, flags, RW_INITIALIZING)
    }
}
