//! What one input did, and how a front end hears of it.

use serde::Serialize;

use super::Report;
use super::check::Review;
use crate::inspect::{Echo, StopReason, Stopped, View};
use crate::render::{self, Style};
use crate::vm::Stream;

/// The version of the JSON shape. Fields may be added without changing it.
pub const JSON_VERSION: u32 = 1;
/// An outcome keeps this much of each stream. A [`Listener`] is still given all of it.
pub const MAX_KEPT_OUTPUT: usize = 16 << 20;

/// Hears what a session does, in order, as it happens.
pub trait Listener {
    /// The running code wrote to standard output.
    fn stdout(&mut self, _bytes: &[u8]) {}
    /// The running code, or the system on its behalf, wrote to standard error.
    fn stderr(&mut self, _bytes: &[u8]) {}
    /// A repair or a remark. It is among the outcome's diagnostics too.
    fn note(&mut self, _note: &Report) {}
    /// An input has ended.
    fn finished(&mut self, _outcome: &Outcome) {}
    /// `explore` has tried `done` of `total` schedules. The two are equal once it has ended.
    fn progress(&mut self, _done: usize, _total: usize) {}
    /// Asked about once a millisecond while code runs. True stops the input as Ctrl-C would, with no second thread.
    fn wants_to_stop(&mut self) -> bool {
        false
    }
    /// Asked as often. True stops the input at its next statement, as a breakpoint would.
    #[doc(hidden)]
    fn wants_to_pause(&mut self) -> bool {
        false
    }

    /// The pause that was wanted has come.
    #[doc(hidden)]
    fn paused(&mut self) {}
}

/// Hears nothing.
impl Listener for () {}

/// Keeps every outcome.
impl Listener for Vec<Outcome> {
    fn finished(&mut self, outcome: &Outcome) {
        self.push(outcome.clone());
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Done,
    /// An error in the code, a fault or a failed expectation.
    Failed,
    /// Stopped by the interrupt flag, and undone.
    Interrupted,
    /// The code called `exit`, or `main` returned other than 0.
    Exit(i32),
    /// The `quit` command.
    Quit,
}

/// What one input did. It serializes as a line of `objcrt --format json`.
#[derive(Clone, Default)]
pub struct Outcome {
    pub(crate) input: String,
    #[doc(hidden)]
    pub status: Status,
    #[doc(hidden)]
    pub stdout: Vec<u8>,
    #[doc(hidden)]
    pub stderr: Vec<u8>,
    /// Whether a stream passed [`MAX_KEPT_OUTPUT`].
    #[doc(hidden)]
    pub truncated: bool,
    pub(crate) value: Option<Echo>,
    pub(crate) view: Option<View>,
    /// Where it has left the session stopped, the frame that it has selected, or the frame of its fault.
    #[doc(hidden)]
    pub stop: Option<Stopped>,
    /// Under `trace on`.
    pub(crate) trace: Option<View>,
    /// From `compare`: the same input under each profile.
    pub(crate) profiles: Vec<(&'static str, Outcome)>,
    /// From `load`: the file's inputs, which a listener has already heard of.
    pub(crate) loaded: Vec<Outcome>,
    /// How many of its errors are those that stopped a loaded file. They come first.
    #[doc(hidden)]
    pub relayed_errors: usize,
    pub(crate) watches: Vec<Watched>,
    pub(crate) diagnostics: Vec<Report>,
    /// Empty unless the session is checking.
    #[doc(hidden)]
    pub review: Review,
    /// What the prompt says in answer, and a script does not: `undid …`.
    #[doc(hidden)]
    pub remark: Option<String>,
}

/// A watched view, as it is now and as it was last drawn.
#[derive(Clone, Serialize)]
pub struct Watched {
    pub command: String,
    pub view: View,
    #[serde(skip)]
    pub before: Option<View>,
}

impl Outcome {
    /// Nothing has come of the input yet.
    #[doc(hidden)]
    pub fn of(input: String) -> Self {
        Self { input, ..Self::default() }
    }

    /// The input, as written.
    pub fn input(&self) -> &str {
        &self.input
    }

    /// Whether it ran to its end, with no error, fault or failed expectation.
    pub fn succeeded(&self) -> bool {
        matches!(self.status, Status::Done | Status::Quit | Status::Exit(0)) && self.errors().next().is_none()
    }

    /// What `objcrt run` would put on standard output: what the code printed, then its value or view, without colour.
    pub fn output(&self) -> String {
        self.styled_output(&Style::PLAIN)
    }

    /// Its notes and errors, in order.
    pub fn diagnostics(&self) -> &[Report] {
        &self.diagnostics
    }

    #[doc(hidden)]
    pub fn errors(&self) -> impl Iterator<Item = &Report> {
        self.diagnostics.iter().filter(|report| report.is_error())
    }

    #[doc(hidden)]
    pub fn notes(&self) -> impl Iterator<Item = &Report> {
        self.diagnostics.iter().filter(|report| !report.is_error())
    }

    pub(crate) fn styled_output(&self, style: &Style) -> String {
        let loaded: String = self.loaded.iter().map(|outcome| outcome.styled_output(style)).collect();
        let (printed, drawn) = (loaded + &String::from_utf8_lossy(&self.stdout), self.drawn(style));
        if drawn.is_empty() { printed } else { whole_lines(printed) + &drawn }
    }

    /// What follows the code's own output: the trace, the value, the view and the watches. Whole lines, or nothing.
    #[doc(hidden)]
    pub fn drawn(&self, style: &Style) -> String {
        let view = |view| render::text(view, style);
        let value = self.value.iter().map(|echo| render::echo(echo, style));
        // A fault's report has shown its place already.
        let stop = self.stop.iter().filter(|it| it.cause.reason != StopReason::Fault).map(|it| render::stop(it, style));
        let parts = self.trace.iter().map(view).chain(stop).chain(value).chain(self.view.iter().map(view));
        let compared = self.profiles.iter().map(|(name, outcome)| (*name, outcome.output_and_errors(style))).collect();
        let watches =
            self.watches.iter().map(|it| render::changes::watch(&it.command, it.before.as_ref(), &it.view, style));
        parts.chain([render::changes::comparison(compared, style)]).chain(watches).map(whole_lines).collect()
    }

    fn output_and_errors(&self, style: &Style) -> String {
        let errors: String = self.errors().map(|error| format!("{error}\n")).collect();
        whole_lines(self.styled_output(&render::changes::inside_margin(style))) + &errors
    }

    pub(super) fn keep(&mut self, stream: Stream, bytes: &[u8]) {
        let kept = if stream == Stream::Out { &mut self.stdout } else { &mut self.stderr };
        let room = MAX_KEPT_OUTPUT - kept.len();
        kept.extend(bytes.iter().take(room));
        self.truncated |= bytes.len() > room;
    }

    pub(super) fn fail(&mut self, errors: impl IntoIterator<Item = Report>) {
        self.diagnostics.extend(errors);
        let is_interrupted =
            self.diagnostics.last().is_some_and(|error| error.kind == crate::report::Kind::Interrupted);
        self.status = if is_interrupted { Status::Interrupted } else { Status::Failed };
    }
}

fn whole_lines(text: String) -> String {
    if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
}

impl Serialize for Outcome {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut line = serializer.serialize_map(None)?;
        line.serialize_entry("version", &JSON_VERSION)?;
        line.serialize_entry("input", &self.input)?;
        line.serialize_entry("ok", &self.succeeded())?;
        line.serialize_entry("stdout", &String::from_utf8_lossy(&self.stdout))?;
        line.serialize_entry("stderr", &String::from_utf8_lossy(&self.stderr))?;
        line.serialize_entry("value", &self.value)?;
        line.serialize_entry("view", &self.view)?;
        line.serialize_entry("diagnostics", &self.diagnostics)?;
        if let Status::Exit(code) = self.status {
            line.serialize_entry("exit", &code)?;
        }
        if self.truncated {
            line.serialize_entry("truncated", &true)?;
        }
        if let Some(trace) = &self.trace {
            line.serialize_entry("trace", trace)?;
        }
        if let Some(stop) = &self.stop {
            line.serialize_entry("stop", stop)?;
        }
        if !self.watches.is_empty() {
            line.serialize_entry("watches", &self.watches)?;
        }
        if !self.profiles.is_empty() {
            let by_name: std::collections::BTreeMap<_, _> = self.profiles.iter().map(|(name, it)| (name, it)).collect();
            line.serialize_entry("profiles", &by_name)?;
        }
        line.end()
    }
}
