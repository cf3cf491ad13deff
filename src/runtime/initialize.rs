//! `+initialize`: once for each class, superclass first. The thread that runs it may message the class; others wait.

use std::thread::{self, ThreadId};

use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;

use super::class::{RW_INITIALIZED, RW_INITIALIZING};
use super::{Class, Event, Flow, Host, Runtime, Topic, Unwind};

#[derive(Default)]
pub(super) struct Initializing {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    threads: FxHashMap<Class, ThreadId>,
    /// By superclass: the classes that were initialized from within its `+initialize`, and finish when it does.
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
        if !self.begin_initializing(class)? {
            return Ok(());
        }
        self.emit(host, Topic::Messages, || Event::Initialize { class });
        let outcome = self.send(host, class.into(), self.known().initialize, ()).await;
        match outcome.as_ref().map_err(Box::as_ref) {
            Err(Unwind::Exception(_)) if !self.profile.release.initialized_after_throw => {}
            Ok(()) | Err(Unwind::Exception(_)) => self.finish_initializing(class)?,
            // A real process would be gone. A session goes on, and the next message tries again.
            Err(_) => self.end_initializing(&mut self.initializing.state.lock(), class, 0)?,
        }
        outcome
    }

    /// Whether it falls to this thread to send `+initialize`.
    fn begin_initializing(&self, class: Class) -> Flow<bool> {
        let (me, mut state) = (thread::current().id(), self.initializing.state.lock());
        while state.threads.get(&class).is_some_and(|&owner| owner != me) {
            self.initializing.changed.wait(&mut state);
        }
        if self.is_initialized(class)? || state.threads.contains_key(&class) {
            return Ok(false);
        }
        state.threads.insert(class, me);
        let _lock = self.runtime_lock.lock();
        self.change_rw_flags(self.class_of(class)?, RW_INITIALIZING, 0).map(|()| true)
    }

    fn finish_initializing(&self, class: Class) -> Flow<()> {
        let state = &mut *self.initializing.state.lock();
        let _lock = self.runtime_lock.lock();
        let superclass = self.superclass(class)?;
        if !superclass.is_nil() && !self.is_initialized(superclass)? {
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
        self.initializing.changed.notify_all();
        self.change_rw_flags(self.class_of(class)?, flags, RW_INITIALIZING)
    }
}
