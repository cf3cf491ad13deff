//! One thing that a player shows and runs, and how it went.

use super::{Exercise, Stride};
use crate::render::narration;
use crate::render::pictures::Panel;
use crate::session::check::{Finding, FindingKind};
use crate::session::{Outcome, Report, Source, Status, Step, Tally};

/// An input that is about to be shown, with what is said before it.
pub struct Cue {
    pub narration: Vec<String>,
    /// As written. Empty if there is nothing to type.
    pub input: String,
    /// From 1.
    pub line: usize,
    /// The author's choice of picture, and of its subject.
    pub picture: Option<(Panel, Option<String>)>,
    /// Running the cue runs its solution and its goal, unseen.
    pub exercise: Option<Exercise>,
    /// How far it goes, unless a presenter chooses otherwise.
    pub stride: Stride,
    pub(super) action: Action,
}

pub(super) enum Action {
    Nothing,
    Step(Box<Step>),
    /// A post of one snippet.
    Snippet(Source),
    Program(Source),
    /// Goes on with an input that is being run line by line.
    Move,
}

/// How a cue went.
#[derive(Default)]
pub struct Played {
    pub status: Status,
    /// It failed in a way that no `//!` line announced, or it has contradictions.
    pub went_wrong: bool,
    /// An error for each marker that it did not bear out.
    pub contradictions: Vec<Report>,
}

impl Played {
    pub(super) fn of(step: &Step, outcome: &Outcome) -> Self {
        let findings = outcome.review.findings.iter().filter(|finding| finding.is_contradiction());
        let contradictions: Vec<_> = findings.map(contradiction).collect();
        let has_failed = !outcome.succeeded() && !step.expected.announces(outcome);
        Self { status: outcome.status, went_wrong: has_failed || !contradictions.is_empty(), contradictions }
    }

    pub(super) fn of_tally(tally: Tally) -> Self {
        let status = tally.stopped.unwrap_or(if tally.failed > 0 { Status::Failed } else { Status::Done });
        let went_wrong = tally.failed > 0 || !matches!(status, Status::Done | Status::Quit | Status::Exit(0));
        Self { status, went_wrong, contradictions: Vec::new() }
    }
}

fn contradiction(finding: &Finding) -> Report {
    const QUOTED_LINES: usize = 6;
    let mut error = Report::error(finding.to_string());
    if let FindingKind::Output { patterns, .. } = &finding.kind {
        error.notes.extend(patterns.iter().take(QUOTED_LINES).map(|line| format!("expected: {line}")));
    }
    error
}

impl Cue {
    /// Whether the audience is asked what the input will do.
    pub fn asks(&self) -> bool {
        !matches!(self.action, Action::Nothing) && narration::asks(&self.narration)
    }

    /// Whether it goes on with an input that is being run line by line.
    pub fn is_move(&self) -> bool {
        matches!(self.action, Action::Move)
    }

    pub fn is_expectation(&self) -> bool {
        self.input.split_whitespace().next() == Some("expect")
    }
}
