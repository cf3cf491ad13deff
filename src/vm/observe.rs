//! Tells an observer of each call as it begins and ends, while its arguments and its result can still be read.
//!
//! While anything watches calls, they all take the general path, so the quick paths pay nothing for it. An observer
//! runs no code and changes nothing that a program can see.

use super::Machine;
use crate::code::Signature;
use crate::runtime::{Event, Sel, Topic, Word};

pub type CallObserver = fn(&mut Machine<'_>, &CallEvent<'_>);

pub enum CallEvent<'a> {
    Entered {
        name: &'a str,
        /// `None` for a function that passes on whatever it is given, like `objc_msgSend`.
        signature: Option<&'a Signature>,
        /// The parameters come first. Any words after them mean nothing.
        words: &'a [Word],
        is_library: bool,
    },
    /// The innermost call has ended. It has no result if it threw or faulted.
    Left(Option<Word>),
    SentToNil(Sel),
}

impl Machine<'_> {
    pub fn set_call_observer(&self, observer: Option<CallObserver>) {
        self.process.call_observer.set(observer);
    }

    /// Whether an observer, a trace or the scheduler wants to know of each step.
    #[inline(always)]
    pub(super) fn is_watched(&self) -> bool {
        self.is_threaded() || self.process.call_observer.get().is_some() || self.rt.is_listening(Topic::Messages)
    }

    #[inline(always)]
    pub(super) fn observe<'a>(&mut self, event: impl FnOnce() -> CallEvent<'a>) {
        if let Some(observer) = self.process.call_observer.get() {
            observer(self, &event());
        }
    }

    /// Tells whoever watches that the innermost call has just ended.
    #[inline]
    pub(super) fn announce_return(&mut self, result: Option<Word>) {
        self.observe(|| CallEvent::Left(result));
        self.rt.emit(self, Topic::Messages, || Event::Returned);
    }
}
