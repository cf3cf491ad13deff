//! Holds each step of a script to what the script says of it, for `test`, `export` and `demo`.
//!
//! Nothing goes unchecked. The [`Ledger`] lists all that looks like an expectation before the script runs, and each
//! entry is either claimed by a step or reported. A [`Review`] then compares the step's outcome with its claims. Every
//! step passes through both, whether it stands in the test itself or in a file that the test loads.

mod ledger;
mod near_miss;
pub(super) mod races;
mod review;

pub use ledger::{Audit, Ledger, first_expectation, first_profile_chosen};
pub use near_miss::{intended_mark, is_flags_line};
pub use review::Review;

use std::fmt;

use super::Session;
use crate::code::Symbol;

/// One way in which a script and its run disagree.
#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    /// The loaded file that it is in, or `None` for the script itself.
    pub file: Option<String>,
    pub line: usize,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FindingKind {
    Output {
        patterns: Vec<String>,
        printed: String,
    },
    MissingError,
    MissingNote,
    /// A race that did not stop the program, and that no `//~` line expects.
    Race,
    /// An input failed under another profile, through `profile` or `compare`.
    OtherProfile,
    /// The script ended before all of it had run.
    EarlyEnd,
    /// Some text is neither run, nor checked, nor a plain comment.
    Unchecked,
}

impl Finding {
    fn new(kind: FindingKind, line: usize, message: impl Into<String>) -> Self {
        Self { kind, file: None, line, message: message.into() }
    }

    /// Whether the run contradicts a marker, as opposed to leaving something unchecked.
    pub fn is_contradiction(&self) -> bool {
        matches!(self.kind, FindingKind::Output { .. } | FindingKind::MissingError | FindingKind::MissingNote)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "in {file}:{}, {}", self.line, self.message),
            None => write!(f, "on line {}, {}", self.line, self.message),
        }
    }
}

impl Session {
    /// From now on each outcome comes with its [`Review`].
    #[doc(hidden)]
    pub fn start_checking(&mut self) {
        self.is_checking = true;
    }

    #[doc(hidden)]
    pub fn has_main(&mut self) -> bool {
        self.state.engine.look(|machine, _| machine.function_address(&Symbol::external("main")).is_some())
    }
}
