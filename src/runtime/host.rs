//! The runtime's one way out: it calls an IMP through [`Host`], and never with a lock held.

use super::dealloc::Dying;
use super::handshake::MissedHandshake;
use super::pool::Pools;
use super::{Address, Class, Flow, Id, Imp, Sel, Word};

/// A place in source text, opaque to the runtime. The default is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    pub start: u32,
    pub end: u32,
}

impl Site {
    pub(super) fn to_word(self) -> Word {
        Word::from(self.start) << 32 | Word::from(self.end)
    }

    pub(super) fn from_word(word: Word) -> Self {
        Self { start: (word >> 32) as u32, end: word as u32 }
    }
}

/// What objc4 keeps in thread-local storage.
#[derive(Default)]
pub struct Thread {
    /// The user's code that is running, kept current by the host.
    pub site: Site,
    pub(super) pools: Pools,
    pub(super) missed_handshakes: Vec<MissedHandshake>,
    /// The objects whose `-dealloc` is running, outermost first.
    pub(super) dying: Vec<Dying>,
    /// The object that a pool is releasing right now.
    pub(super) draining: Option<Address>,
}

pub trait Host {
    fn thread(&mut self) -> &mut Thread;

    /// How many calls are in progress. Events carry it, so that a trace can be indented.
    fn depth(&self) -> usize;

    /// Calls a function whose arguments and result are integers or pointers.
    fn call(&mut self, imp: Imp, arguments: &[Word]) -> Flow<Word>;

    /// Writes one of the system's own log lines. `line` has no newline.
    fn log(&mut self, line: &str);

    /// A host that sends often answers from its [`RecentHits`](super::RecentHits).
    fn cached_imp(&mut self, _receiver: Id, _selector: Sel) -> Option<Imp> {
        None
    }

    /// Loads the system class of this name if there is one. System classes are loaded on first use.
    fn load_system_class(&mut self, name: &str) -> Flow<Option<Class>>;

    /// Loads the system protocol of this name if there is one.
    fn load_system_protocol(&mut self, name: &str) -> Flow<Option<Address>>;
}

/// objc4's `_objc_inform`.
pub(super) fn inform(host: &mut impl Host, message: std::fmt::Arguments<'_>) {
    host.log(&format!("objc: {message}"));
}
