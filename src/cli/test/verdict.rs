//! What came of one test, as plain data for the three kinds of report.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use crate::front_end::Report;
use crate::front_end::check::{Finding, FindingKind};
use crate::front_end::writer::Edit;
use crate::front_end::writer::diff::{self, Line};

#[derive(Default)]
pub struct Verdict {
    pub failures: Vec<Failure>,
    /// Those that no `//~` line expects.
    pub notes: Vec<Report>,
    pub leaks: Vec<Report>,
    /// These three are an XCTest case's: the failures that it announced, why it skipped, and what it printed.
    pub expected_failures: Vec<String>,
    pub skip: Option<String>,
    pub output: String,
    /// What `--bless` would write.
    pub blessing: Option<Blessing>,
    pub time: Duration,
    /// Whether another schedule could have made a difference.
    pub has_threads: bool,
}

pub enum Blessing {
    /// To the test's own file.
    Edits(Vec<Edit>),
    Output {
        path: PathBuf,
        bytes: Vec<u8>,
    },
}

pub struct Failure {
    pub kind: FailureKind,
    /// `None` for the test's own.
    pub file: Option<String>,
    pub line: Option<usize>,
    pub message: String,
    pub diff: Vec<Line>,
    pub diagnostics: Vec<Report>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Output,
    Expectation,
    UnexpectedError,
    MissingError,
    WrongError,
    MissingNote,
    /// Under `--deny notes`.
    Note,
    /// Under `--deny leaks`.
    Leak,
    /// An XCTest case needs something that objcrt does not model.
    Unmodelled,
    /// A race on a scalar that the test does not announce.
    Race,
    Exit,
    Timeout,
    /// The test itself cannot be read or checked.
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Passed,
    Failed,
    /// Nothing is known to be wrong, but the test could not be run to its end.
    Unmodelled,
    Blessed,
    Skipped,
}

impl Failure {
    pub fn new(kind: FailureKind, line: Option<usize>, message: impl Into<String>) -> Self {
        Self { kind, file: None, line, message: message.into(), diff: Vec::new(), diagnostics: Vec::new() }
    }

    /// A finding in a loaded file is placed at `loaded_at`, and its message gives its own place.
    pub fn of_finding(finding: &Finding, loaded_at: Option<usize>) -> Self {
        let (kind, diff) = match &finding.kind {
            FindingKind::Output { patterns, printed } => {
                let patterns: Vec<&str> = patterns.iter().map(String::as_str).collect();
                (FailureKind::Output, diff::against_patterns(&patterns, printed))
            }
            FindingKind::MissingError => (FailureKind::MissingError, Vec::new()),
            FindingKind::MissingNote => (FailureKind::MissingNote, Vec::new()),
            FindingKind::Race => (FailureKind::Race, Vec::new()),
            FindingKind::OtherProfile => (FailureKind::Expectation, Vec::new()),
            FindingKind::EarlyEnd => (FailureKind::Exit, Vec::new()),
            FindingKind::Unchecked => (FailureKind::Invalid, Vec::new()),
        };
        match loaded_at.filter(|_| finding.file.is_some()) {
            Some(line) => Self::new(kind, Some(line), finding.to_string()).with_diff(diff),
            None => Self::new(kind, Some(finding.line), &finding.message).with_diff(diff),
        }
    }

    pub fn with_diff(self, diff: Vec<Line>) -> Self {
        Self { diff, ..self }
    }

    pub fn with_errors<'a>(self, errors: impl IntoIterator<Item = &'a Report>) -> Self {
        Self { diagnostics: errors.into_iter().cloned().collect(), ..self }
    }
}

impl Verdict {
    pub fn failed(failure: Failure) -> Self {
        Self { failures: vec![failure], ..Self::default() }
    }

    pub fn deny_notes(&mut self, file: &str) {
        let Some(first) = self.notes.first() else { return };
        let line = first.place.as_ref().filter(|place| place.file == file).map(|place| place.line);
        let message = "--deny notes allows no note: remove its cause, or expect it with a `//~ TEXT` line";
        self.failures.push(Failure::new(FailureKind::Note, line, message));
    }

    pub fn deny_leaks(&mut self) {
        let Some(first) = self.leaks.first() else { return };
        let (file, line) = first.place.as_ref().map(|place| (place.file.clone(), place.line)).unzip();
        let message = format!("--deny leaks allows no leak, and this {}", first.message());
        self.failures.push(Failure { file, ..Failure::new(FailureKind::Leak, line, message) });
    }

    pub fn blame_schedule(&mut self, seed: u64) {
        self.failures.iter_mut().for_each(|failure| failure.message += &format!(", under --schedule {seed}"));
    }

    /// Only output is ever blessed, and only that of a test with nothing else wrong.
    pub fn settle(&mut self, is_blessing: bool) {
        if is_blessing && self.blessing.is_some() && self.failures.iter().all(|it| it.kind == FailureKind::Output) {
            self.failures.clear();
        } else {
            self.blessing = None;
        }
    }

    pub fn standing(&self) -> Standing {
        match (self.failures.is_empty(), &self.blessing) {
            (false, _) if self.failures.iter().all(|it| it.kind == FailureKind::Unmodelled) => Standing::Unmodelled,
            (false, _) => Standing::Failed,
            (true, _) if self.skip.is_some() => Standing::Skipped,
            (true, Some(_)) => Standing::Blessed,
            (true, None) => Standing::Passed,
        }
    }
}
