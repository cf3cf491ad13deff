//! Where a run is stopped, and why.

use serde::Serialize;

use super::{Place, Shown};
use crate::text::Text;

#[derive(Clone, Debug, Serialize)]
pub struct Stopped {
    #[serde(flatten)]
    pub cause: Cause,
    pub thread: u32,
    /// The number of the selected frame, as in a backtrace. The rest describes that frame.
    pub frame: usize,
    /// Empty if no call is in progress.
    pub function: Text,
    /// For a function with no source, the place of the nearest caller that has some.
    pub place: Option<Place>,
    /// The source around `place`.
    pub lines: Vec<SourceLine>,
    #[serde(skip)]
    pub is_callers_place: bool,
    #[serde(skip)]
    pub has_threads: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub reason: StopReason,
    /// The number of the breakpoint or watchpoint.
    pub number: Option<u32>,
    /// What has just happened, if the place does not say it.
    pub text: Option<Text>,
    /// What a watched variable held before and after.
    pub old: Option<Shown>,
    pub new: Option<Shown>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Breakpoint,
    Watchpoint,
    Step,
    /// One of the runtime's own steps, or the release that freed an object.
    Runtime,
    /// `__builtin_debugtrap()`.
    Trap,
    /// Ctrl-C.
    Pause,
    /// The thread that is stepped alone cannot go on.
    Thread,
    Fault,
    /// Nothing has run. Another frame has been selected.
    Frame,
}

#[derive(Clone, Debug, Serialize)]
pub struct SourceLine {
    pub number: usize,
    pub text: String,
}

impl Cause {
    pub fn new(reason: StopReason, text: Option<Text>) -> Self {
        Self { reason, number: None, text, old: None, new: None }
    }
}

impl Stopped {
    /// The function and the line, as a prompt says them.
    pub fn label(&self) -> String {
        let line = self.place.as_ref().filter(|_| !self.is_callers_place).map(|place| format!(":{}", place.line));
        let function =
            if self.function.is_empty() { format!("thread {}", self.thread) } else { self.function[..].into() };
        crate::text::visible(&function) + &line.unwrap_or_default()
    }
}
