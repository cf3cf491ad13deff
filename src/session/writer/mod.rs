//! Writes what a script prints into its markers, for `save` and for `test --bless`.
//!
//! Output may hold line numbers, which new markers shift. So the script is run again after each round of edits, and is
//! finished only by a run that asks for no change: the text that is written is always text that has been run.

pub mod diff;
mod edit;
mod pattern;

pub use edit::{Edit, EditError};

use super::engine::AFTER_MAIN;
use super::expected::{ANY_LINES, ERROR_MARK, NO_OUTPUT, NOTE_MARK, OUTPUT_MARK};
use super::{Outcome, Session, Step};
use diff::Line;
use pattern::Generalizer;

/// One round writes the markers, a second corrects line numbers, and a third any layout that those changed.
const MAX_ROUNDS: usize = 5;

/// Edits `file` until `run`, which is given each version of it, asks for no more edits.
pub fn settle(mut file: Vec<u8>, mut run: impl FnMut(&[u8]) -> Vec<Edit>) -> Result<Vec<u8>, EditError> {
    for _ in 0..MAX_ROUNDS {
        let edits = run(&file);
        if edits.is_empty() {
            return Ok(file);
        }
        file = edit::apply(&file, &edits)?;
    }
    Err(EditError::Unsettled)
}

impl Session {
    /// What makes the `//>` lines of `step` describe its output. Wildcards that still match are kept, and output that
    /// has no lines yet is recorded up to `max_lines`.
    #[doc(hidden)]
    pub fn output_edits(&self, script: &str, step: &Step, outcome: &Outcome, max_lines: usize) -> Vec<Edit> {
        let (output, expected) = (outcome.output(), &step.expected);
        let is_recorded = !expected.output.is_empty() || output.is_empty();
        if outcome.truncated || (is_recorded && expected.allows(&output)) {
            return Vec::new();
        }
        let generalizer = Generalizer::new(&self.state.engine.sources, &output);
        let old: Vec<&str> = expected.output.iter().map(|pattern| pattern.text.as_str()).collect();
        let pattern = |line| match line {
            Line::Kept(pattern) => Some(pattern),
            Line::Added(printed) => Some(generalizer.pattern(&printed)),
            Line::Removed(_) => None,
        };
        let lines = diff::against_patterns(if expected.is_silence() { &[] } else { &old }, &output);
        let mut new: Vec<String> = lines.into_iter().filter_map(pattern).collect();
        if output.is_empty() {
            new = vec![NO_OUTPUT.into()];
        } else if old.is_empty() && new.len() > max_lines {
            new.splice(max_lines.., [ANY_LINES.into()]);
        }
        edit::rewrite(script, step, OUTPUT_MARK, &expected.output, new)
    }

    /// What removes the `//~` lines of `step` that expect a note which it no longer gives, and adds the one that a
    /// test needs where `main` drops work.
    pub(super) fn note_edits(script: &str, step: &Step, outcome: &Outcome) -> Vec<Edit> {
        let old = &step.expected.notes;
        let given = old.iter().filter(|pattern| outcome.notes().any(|note| pattern.is_said_by(note)));
        let mut new: Vec<String> = given.map(|pattern| pattern.text.clone()).collect();
        let are_all_given = new.len() == old.len();
        let unexpected = outcome.notes().filter(|note| !old.iter().any(|pattern| pattern.is_said_by(note)));
        new.extend(unexpected.filter(|note| note.message.ends_with(AFTER_MAIN)).map(|note| note.message.clone()));
        if are_all_given && new.len() == old.len() {
            Vec::new()
        } else {
            edit::rewrite(script, step, NOTE_MARK, old, new)
        }
    }

    /// What makes the `//!` lines of `step` announce its errors.
    pub(super) fn error_edits(&self, script: &str, step: &Step, outcome: &Outcome) -> Vec<Edit> {
        if step.expected.announces(outcome) {
            return Vec::new();
        }
        let headlines = outcome.errors().filter_map(|error| error.message.lines().next());
        let new = headlines.map(|line| Generalizer::new(&self.state.engine.sources, line).pattern(line)).collect();
        edit::rewrite(script, step, ERROR_MARK, &step.expected.error, new)
    }
}
