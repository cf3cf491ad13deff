//! The messages that compiled code makes by calling the runtime, which sends them only to a class that overrides them.
//!
//! A skipped message fills no cache. Each is told to a trace, and remembered for the cache view.

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::{Class, ClassFlag, Event, Flow, Host, Id, NIL, Runtime, Sel, Topic};

#[derive(Default)]
pub(super) struct SkippedMessages(Mutex<FxHashSet<(Class, Sel)>>);

/// One of the runtime's entry points that stands for a message.
#[derive(Clone, Copy, Debug)]
pub struct FastPath {
    pub function: &'static str,
    pub selector: Sel,
    /// The receiver's class has this flag while the message can be skipped.
    pub flag: ClassFlag,
}

impl Runtime {
    /// The receiver's class, if the fast path skips the message to this receiver. Nil has no class to ask.
    #[inline]
    pub fn take_fast_path(&self, host: &mut impl Host, receiver: Id, path: FastPath) -> Flow<Option<Class>> {
        let class = self.class_of(receiver).map_err(|_| self.not_an_object(receiver, Some(path.selector)))?;
        if receiver == NIL || !self.has_flag(class, path.flag) {
            return Ok(None);
        }
        self.skipped_messages.0.lock().insert((class, path.selector));
        self.emit(host, Topic::Messages, || Event::Skipped { receiver, class, path });
        Ok(Some(class))
    }

    /// The selectors that would have been looked up in this class's cache, but for a fast path.
    pub fn skipped_selectors(&self, class: Class) -> Vec<Sel> {
        let skipped = self.skipped_messages.0.lock();
        let mut selectors: Vec<_> = skipped.iter().filter(|it| it.0 == class).map(|it| it.1).collect();
        selectors.sort_unstable();
        selectors
    }
}
