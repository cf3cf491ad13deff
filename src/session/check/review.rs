//! Compares one step's outcome with its markers.

use std::path::Path;

use super::ledger::program_findings;
use super::{Finding, FindingKind, races};
use crate::compile::Compiler;
use crate::library::concurrency::queued::{self, Reach};
use crate::report::Kind;
use crate::session::engine::AFTER_MAIN;
use crate::session::state::State;
use crate::session::{Outcome, Report, Source, Status, Step};
use crate::syntax::{self, ast::InputKind};
use crate::text::first_line;

/// An error that no `//!` announces is not among the findings: the outcome itself says so.
#[derive(Clone, Default)]
pub struct Review {
    pub findings: Vec<Finding>,
    /// The notes that no `//~` line expects.
    pub notes: Vec<Report>,
    /// The file that the step is in.
    file: Option<String>,
}

impl Step {
    /// How a failure names the step.
    pub fn quoted(&self) -> String {
        if self.text.is_empty() { "the end of the script".into() } else { format!("`{}`", first_line(&self.text)) }
    }

    pub(super) fn has_syntax_error(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.kind != syntax::Kind::Note)
    }

    /// Whether an exit during this step may have come before the step's own work.
    fn may_be_cut_short(&self) -> bool {
        let runs_code = self.inputs.iter().any(|input| Compiler::executes(&input.kind));
        let asks_for_exit = self.text.starts_with("exit") || self.text.starts_with("main");
        self.is_command("expect") || (self.audit.follows_main && runs_code && !asks_for_exit)
    }

    fn is_command(&self, word: &str) -> bool {
        self.inputs.iter().any(|input| matches!(&input.kind, InputKind::Command(it) if &*it.word.name == word))
    }
}

impl Review {
    pub fn of(step: &Step, outcome: &Outcome, state: &mut State) -> Self {
        let (file, findings) = (state.place(step.span).map(|place| place.file), step.audit.unchecked.clone());
        let mut review = Self { findings, notes: outcome.notes().cloned().collect(), file };
        review.skipped_text(step, state);
        outcome.loaded.iter().for_each(|loaded| review.loaded(loaded));
        outcome.profiles.iter().for_each(|(profile, compared)| review.compared(step, profile, compared));
        if outcome.succeeded() || step.expected.announces(outcome) {
            review.markers(step, outcome);
            // A loaded file has answered for its own races.
            if outcome.loaded.is_empty() {
                review.findings.extend(races::unannounced(&review.notes, |_| step.line));
            }
        }
        review.early_end(step, outcome);
        review.quit_among_files(step, outcome);
        review.abandoned_work(step, outcome, state);
        if step.is_command("profile") {
            review.broken_by_profile(step);
        }
        review
    }

    /// For `.m` files, which have no steps.
    pub fn of_program(sources: &[Source], outcome: &Outcome) -> Self {
        let mut notes = outcome.notes().cloned().collect();
        let findings = sources.iter().flat_map(program_findings).chain(races::review_program(sources, &mut notes));
        Self { findings: findings.collect(), notes, file: None }
    }

    fn find(&mut self, kind: FindingKind, step: &Step, message: String) {
        self.findings.push(Finding::new(kind, step.line, message));
    }

    fn skipped_text(&mut self, step: &Step, state: &State) {
        for skip in step.skipped.iter().filter(|_| !step.is_paste) {
            let line = state.place(skip.span).map_or(step.line, |place| place.line);
            let message = format!(
                "a test must run every line, but objcrt {}: correct the line, make it a // comment, or write \
                 `// objcrt: --paste` on the first line",
                skip.message
            );
            self.notes.retain(|note| note.message != skip.message);
            self.findings.push(Finding::new(FindingKind::Unchecked, line, message));
        }
    }

    fn loaded(&mut self, outcome: &Outcome) {
        let Self { findings, notes, file } = outcome.review.clone();
        self.findings.extend(findings.into_iter().map(|it| Finding { file: it.file.or_else(|| file.clone()), ..it }));
        self.notes.extend(notes);
    }

    /// `compare` prints a profile's error as output, so `//>` lines can expect it. It fails by itself on a false `expect`.
    fn compared(&mut self, step: &Step, profile: &str, outcome: &Outcome) {
        let is_unmet = outcome.errors().any(|error| error.kind == Kind::Expectation);
        if !outcome.succeeded() && !is_unmet && step.expected.output.is_empty() {
            let message = format!("{} fails under {profile}: if it should, record that with //> lines", step.quoted());
            self.find(FindingKind::OtherProfile, step, message);
        }
        if let Some(finding) = outcome.review.findings.first().filter(|_| self.findings.is_empty()) {
            self.find(finding.kind.clone(), step, finding.message.clone());
        }
        for note in outcome.notes() {
            self.notes.extend(self.notes.iter().all(|known| known.message != note.message).then(|| note.clone()));
        }
    }

    fn markers(&mut self, step: &Step, outcome: &Outcome) {
        let (input, expected) = (step.quoted(), &step.expected);
        if !expected.error.is_empty() && outcome.errors().next().is_none() {
            let wanted: Vec<&str> = expected.error.iter().map(|pattern| pattern.text.trim()).collect();
            let message = format!("{input} should have failed with `{}`, and did not", wanted.join("`, `"));
            self.find(FindingKind::MissingError, step, message);
        }
        if !expected.output.is_empty() {
            let printed = outcome.output();
            if outcome.truncated {
                self.find(FindingKind::Unchecked, step, format!("{input} printed too much to be checked"));
            } else if !expected.allows(&printed) {
                let patterns = expected.output.iter().map(|pattern| pattern.text.clone()).collect();
                self.find(FindingKind::Output { patterns, printed }, step, format!("the output of {input} differs"));
            }
        }
        for pattern in &expected.notes {
            if !self.notes.iter().any(|note| pattern.is_said_by(note)) {
                let message = format!("{input} should have given a note with `{}`, and did not", pattern.text.trim());
                self.find(FindingKind::MissingNote, step, message);
            }
        }
        self.notes.retain(|note| !expected.notes.iter().any(|pattern| pattern.is_said_by(note)));
    }

    fn early_end(&mut self, step: &Step, outcome: &Outcome) {
        let message = match (outcome.status, step.audit.next_line) {
            (Status::Exit(0), _) if step.may_be_cut_short() => {
                format!("the program exits before {} has run", step.quoted())
            }
            (Status::Quit | Status::Exit(0), Some(line)) => {
                format!("the script ends here, so line {line} is never checked")
            }
            _ => return,
        };
        self.find(FindingKind::EarlyEnd, step, message);
    }

    /// Work that never runs may hold an assertion.
    fn abandoned_work(&mut self, step: &Step, outcome: &Outcome, state: &mut State) {
        let is_left = matches!(outcome.status, Status::Quit | Status::Exit(0));
        if is_left
            && state.engine.look(|machine, _| queued::has_work(machine, Reach::Idle))
            && !state.engine.finish_threads_silently()
        {
            let is_direct = outcome.status == Status::Quit || step.text.starts_with("exit");
            let advice = if is_direct { "write `wait` above this line" } else { "call `exit` after that work" };
            self.find(
                FindingKind::EarlyEnd,
                step,
                format!("the script ends here, so its queued work never runs: {advice}"),
            );
        }
        if let Some(at) = self.notes.iter().position(|note| note.message.ends_with(AFTER_MAIN)) {
            let dropped = self.notes.remove(at).message;
            let message = format!("objcrt {dropped}: let `main` wait for that work, or expect this with a //~ line");
            self.find(FindingKind::EarlyEnd, step, message);
        }
    }

    /// A `quit` in one loaded file also passes over those named after it.
    fn quit_among_files(&mut self, step: &Step, outcome: &Outcome) {
        let quitter = outcome.loaded.last().filter(|last| last.status == Status::Quit);
        let file = quitter.and_then(|last| Path::new(last.review.file.as_ref()?).file_name()?.to_str());
        if let Some(file) = file.filter(|file| !step.text.trim_end_matches(['"', '\'']).ends_with(file)) {
            self.find(FindingKind::EarlyEnd, step, format!("{file} quits, so the files after it are never checked"));
        }
    }

    /// `profile` has a note for each earlier input that fails when it is replayed.
    fn broken_by_profile(&mut self, step: &Step) {
        for note in std::mem::take(&mut self.notes) {
            let message = format!("{}: `reset` before the change, or expect this with a //~ line", note.message);
            self.find(FindingKind::OtherProfile, step, message);
        }
    }
}
