//! Tells an observer of each call as it begins and ends, while its arguments and its result can still be read.
//!
//! With no observer, a call costs two branches. An observer runs no code and changes nothing that a program can see.

use super::Machine;
use crate::compile::code::Signature;
use crate::runtime::{Flow, Sel, Word};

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
    #[inline(always)]
    pub(super) fn observe<'a>(&mut self, event: impl FnOnce() -> CallEvent<'a>) {
        if let Some(observer) = self.process.call_observer.get() {
            observer(self, &event());
        }
    }

    #[inline(always)]
    pub(super) fn observe_result(&mut self, result: &Flow<Word>) {
        self.observe(|| CallEvent::Left(result.as_ref().ok().copied()));
    }
}
