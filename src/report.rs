//! Errors and notes as plain data. A report carries the source lines that it quotes, and so outlives its session.
//!
//! Each kind has its own headline, so that a wrong program, a gap in the model and a limit never pass for each other.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use crate::syntax::Missing;
use crate::text::visible;

/// A place keeps this many lines of a long span, and this much of a line on either side of it.
const MAX_LINES: usize = 6;
const MAX_MARGIN: usize = 1000;
/// A remark that starts with this is a drawing, which wrapping would break.
pub const CYCLE_START: &str = "┌─▶";

/// An error or a note. It displays as its headline: `error: …`.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    #[doc(hidden)]
    pub kind: Kind,
    pub(crate) message: String,
    #[doc(hidden)]
    pub place: Option<Place>,
    pub(crate) labels: Vec<Label>,
    pub(crate) notes: Vec<String>,
    pub(crate) help: Option<String>,
    /// Innermost first.
    pub(crate) backtrace: Vec<Frame>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) race: Option<Box<RaceDetails>>,
    #[serde(skip)]
    pub(crate) missing: Option<Missing>,
}

/// What a report of the kind `race` says, for programs to read.
#[derive(Clone, Debug, Serialize)]
pub struct RaceDetails {
    pub severity: Severity,
    pub subject: String,
    /// The earlier one is first.
    pub accesses: [RaceAccess; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, Serialize)]
pub struct RaceAccess {
    pub action: &'static str,
    pub thread: u32,
    pub queue: Option<String>,
    pub place: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The compiler would reject it, or a command was misused.
    Error,
    /// Apple's system would stop the process.
    Crash,
    /// Wrong, though a real machine might survive it by luck.
    Undefined,
    /// An error or a warning, by what the two threads share.
    Race,
    Expectation,
    Unmodelled,
    Limit,
    Interrupted,
    Internal,
    /// Wrong, but the program goes on.
    Warning,
    Note,
}

#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The lines around the place, and where it is in them.
    #[serde(skip)]
    pub excerpt: String,
    #[serde(skip)]
    pub range: Range<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Label {
    pub text: String,
    pub place: Place,
}

#[derive(Clone, Debug, Serialize)]
pub struct Frame {
    pub function: String,
    pub place: Option<Place>,
}

impl Place {
    pub fn new(file: &str, text: &str, range: Range<usize>, line: usize, column: usize) -> Self {
        let start = text.floor_char_boundary(range.start);
        let spanned = &text[start..text.ceil_char_boundary(range.end.min(start + MAX_LINES * MAX_MARGIN)).max(start)];
        let kept = spanned.match_indices('\n').nth(MAX_LINES).and(spanned.find('\n')).unwrap_or(spanned.len());
        let end = start + spanned[..kept].trim_end().len();
        let before = &text[text.floor_char_boundary(start.saturating_sub(MAX_MARGIN))..start];
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = text[end..text.floor_char_boundary(end + MAX_MARGIN)].split('\n').next().unwrap_or_default();
        let [before, inside, after] = [before, &text[start..end], after].map(visible);
        let range = before.len()..before.len() + inside.len();
        Self { file: file.into(), line, column, excerpt: [before, inside, after].concat(), range }
    }

    /// The prompt's inputs are not files, and their names are in angle brackets.
    pub fn is_typed(&self) -> bool {
        self.file.starts_with("<input")
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Report {
    pub(crate) fn new(kind: Kind, message: impl Into<String>) -> Self {
        let (place, labels, notes, help, backtrace, race, missing) = Default::default();
        Self { kind, message: message.into(), place, labels, notes, help, backtrace, race, missing }
    }

    pub(crate) fn headline(&self) -> &'static str {
        match self.kind {
            Kind::Error => "error",
            Kind::Crash => "error (crash)",
            Kind::Undefined => "error (undefined behaviour)",
            Kind::Race if self.is_error() => "error (race)",
            Kind::Race => "warning (race)",
            Kind::Warning => "warning",
            Kind::Expectation => "expectation failed",
            Kind::Unmodelled => "not modelled",
            Kind::Limit => "limit reached",
            Kind::Interrupted => "interrupted",
            Kind::Internal => "internal error",
            Kind::Note => "note",
        }
    }

    #[doc(hidden)]
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Kind::Error, message)
    }

    #[doc(hidden)]
    pub fn note(message: impl Into<String>) -> Self {
        Self::new(Kind::Note, message)
    }

    #[doc(hidden)]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Whether it ended its input. Otherwise it is a note or a warning.
    pub fn is_error(&self) -> bool {
        let is_mild_race = self.race.as_ref().is_some_and(|race| race.severity == Severity::Warning);
        !matches!(self.kind, Kind::Note | Kind::Warning) && !is_mild_race
    }

    /// Whether it is about a declaration or a definition that the code lacks.
    #[doc(hidden)]
    pub fn is_about_missing_code(&self) -> bool {
        self.missing.is_some()
    }

    pub(crate) fn is_race(&self) -> bool {
        self.kind == Kind::Race
    }

    /// Whether both are races between the same two lines.
    pub(crate) fn is_same_race(&self, other: &Self) -> bool {
        let lines = |race: &RaceDetails| {
            let mut lines = race.accesses.each_ref().map(|access| access.place.as_ref().map(Place::to_string));
            lines.sort();
            lines
        };
        self.race.as_ref().zip(other.race.as_ref()).is_some_and(|(own, others)| lines(own) == lines(others))
    }

    /// What it says, without its kind or its place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Everything it says, and none of the source that it quotes: what `//!` is matched against.
    #[doc(hidden)]
    pub fn words(&self) -> String {
        let labels = self.labels.iter().map(|label| &label.text);
        labels.chain(&self.notes).chain(&self.help).fold(self.to_string(), |words, more| words + "\n" + more)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.headline(), visible(&self.message))
    }
}

impl std::error::Error for Report {}
