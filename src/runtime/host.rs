//! The runtime's one way out: it calls an IMP through [`Host`], and never with a lock held.

use std::cell::RefMut;

use super::dealloc::Dying;
use super::handshake::MissedHandshake;
use super::pool::Pools;
use super::{Address, Class, Flow, Id, Imp, Span, Word, Words};

/// What objc4 keeps in thread-local storage.
#[derive(Default)]
pub struct ThreadLocals {
    pub(super) pools: Pools,
    pub(super) missed_handshakes: Vec<MissedHandshake>,
    /// The objects whose `-dealloc` is running, outermost first.
    pub(super) dying: Vec<Dying>,
    /// The object that a pool is releasing right now.
    pub(super) draining: Option<Id>,
}

pub trait Host {
    fn thread_locals(&mut self) -> RefMut<'_, ThreadLocals>;

    /// The user's code that is running.
    fn site(&self) -> Span;

    /// How many calls are in progress. Events carry it, so that a trace can be indented.
    fn depth(&self) -> usize;

    /// Calls a function whose arguments and result are integers or pointers.
    fn call(&mut self, imp: Imp, words: Words) -> impl Future<Output = Flow<Word>>;

    /// Writes one of the system's own log lines. `line` has no newline.
    fn log(&mut self, line: &str);

    /// Loads the system class of this name if there is one. System classes are loaded on first use.
    fn load_system_class(&mut self, name: &str) -> Flow<Option<Class>>;

    /// Loads the system protocol of this name if there is one.
    fn load_system_protocol(&mut self, name: &str) -> Flow<Option<Address>>;
}

/// objc4's `_objc_inform`.
pub(super) fn inform(host: &mut impl Host, message: std::fmt::Arguments<'_>) {
    host.log(&format!("objc: {message}"));
}
