//! The runtime's one way out: it calls an IMP through [`Host`], and never with a lock held.

use std::cell::RefMut;
use std::fmt;

use super::dealloc::Dying;
use super::handshake::MissedHandshake;
use super::pool::Pools;
use super::{Address, Class, Flow, Id, Imp, RuntimeLock, Sel, Span, Word, Words};

/// Threads are numbered as NSThread's description numbers them, and no number is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u32);

impl ThreadId {
    pub const NONE: Self = Self(0);
    pub const MAIN: Self = Self(1);
}

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::MAIN { f.write_str("the main thread") } else { write!(f, "thread {}", self.0) }
    }
}

/// What objc4 keeps in thread-local storage.
#[derive(Clone, Default)]
pub struct ThreadLocals {
    pub(super) pools: Pools,
    pub(super) missed_handshakes: Vec<MissedHandshake>,
    /// The objects whose `-dealloc` is running, outermost first.
    pub(super) dying: Vec<Dying>,
    /// The object that a pool is releasing right now.
    pub(super) draining: Option<Id>,
    /// How many calls of `+initialize` are in progress.
    pub(super) initializers: usize,
}

impl ThreadLocals {
    /// What `+initialize` does comes before every later message to the class, so it cannot race with those.
    pub fn is_initializing(&self) -> bool {
        self.initializers > 0
    }
}

pub trait Host {
    fn thread(&self) -> ThreadId;

    /// Lets other threads run, and goes on at a moment when the lock is free. If it is free already, it need not be
    /// by then.
    fn wait_for(&mut self, lock: RuntimeLock) -> impl Future<Output = Flow<()>>;

    /// Orders all that this thread has done before whatever follows a later [`Self::acquire_at`] of `place`.
    fn release_at(&mut self, place: Address);

    fn acquire_at(&mut self, place: Address);

    fn thread_locals(&mut self) -> RefMut<'_, ThreadLocals>;

    /// The user's code that is running.
    fn site(&self) -> Span;

    /// How many calls are in progress. Events carry it, so that a trace can be indented.
    fn depth(&self) -> usize;

    /// Calls a function whose arguments and result are integers or pointers.
    fn call(&mut self, imp: Imp, words: Words) -> impl Future<Output = Flow<Word>>;

    /// A place between two of the runtime's steps at which a debugger may stop.
    fn pause(&mut self) -> impl Future<Output = Flow<()>> {
        std::future::ready(Ok(()))
    }

    /// The object is about to be released, and every release comes before its deallocation.
    fn note_release(&mut self, _object: Id) {}

    /// The object's deallocation begins.
    fn note_dealloc(&mut self, _object: Id) {}

    /// Writes one of the system's own log lines. `line` has no newline.
    fn log(&mut self, line: &str);

    /// Loads the system class of this name if there is one. System classes are loaded on first use.
    fn load_system_class(&mut self, name: &str) -> Flow<Option<Class>>;

    /// Lets the system add a method that a lookup in `class` has missed. Gives the class that has it now, and its IMP.
    /// The runtime's lock is held, so this must call no IMP.
    fn supply_system_method(&mut self, _class: Class, _selector: Sel) -> Flow<Option<(Class, Imp)>> {
        Ok(None)
    }

    /// Loads the system protocol of this name if there is one.
    fn load_system_protocol(&mut self, name: &str) -> Flow<Option<Address>>;
}

/// objc4's `_objc_inform`.
pub(super) fn inform(host: &mut impl Host, message: std::fmt::Arguments<'_>) {
    host.log(&format!("objc: {message}"));
}
