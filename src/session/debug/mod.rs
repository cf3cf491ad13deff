//! The debugger: stopping inside an input, running others at that stop, and moving forwards and backwards.
//!
//! An input that stops leaves its frames in the machine, and the session's state becomes a view onto them. What is
//! entered at a stop goes into the journal like any other input, so a stopped session replays, saves and undoes too.
//!
//! - A *leg* is the run from one stop to the next. Its entry records how it ended, so a replay ends it at the same point.
//! - A *move*, such as `next`, starts a leg from the live frames. Only the host's side of the stopped input is gone by
//!   then, so when the run needs that again, the input is replayed in silence up to there.
//! - Going back is a replay that ends sooner. Nothing is ever run in reverse.

mod aim;
mod armed;
mod breakpoint;
mod breakpoints;
mod course;
mod focus;
mod frames;
mod later;
mod leg;
mod lookout;
mod moves;
mod post_mortem;
mod pursuit;
mod reason;
mod reverse;
mod set;
#[cfg(test)]
mod tests;

use std::rc::Rc;

pub use breakpoint::{Breakpoint, EventKind};
pub use breakpoints::Breakpoints;
pub use course::{Course, Original, Search, Suspension};
pub use focus::Focus;
pub use frames::{backtrace, frame_variables};
pub use later::Later;
pub use leg::{Debugging, End, Leg, Motion};
pub use moves::start_or_refuse;
pub use post_mortem::{Autopsy, Crash};
pub use set::{set_breakpoint, set_watchpoint};

use super::Session;
use super::journal::{Action, Effect, Journal, UndoPoint};
use super::state::{Recorder, Stop};
use crate::inspect::Stopped;
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Command, Input, InputKind};
use crate::text::first_line;

/// The part of the debugger that `undo` does not take back.
#[derive(Default)]
pub struct Debugger {
    pub autopsy: Option<Box<Autopsy>>,
    stops_at_next_line: bool,
    /// A test's script has ended, so what it left stopped runs on, and stops no more.
    is_detached: bool,
}

impl Action {
    pub fn sets_breakpoint(&self) -> bool {
        self.command().is_some_and(|command| matches!(&*command.word.name, "breakpoint" | "watchpoint"))
    }

    /// The command that it consists of.
    pub fn command(&self) -> Option<&Command> {
        let Self::Step { inputs, .. } = self else { return None };
        if let [Input { kind: InputKind::Command(command), .. }] = &**inputs { Some(command) } else { None }
    }
}

impl Journal {
    /// Whether it has the same state and the same breakpoints as an earlier copy.
    fn is_at_same_point(&self, earlier: &Self) -> bool {
        let outline = |it: &Self| (it.timeline.len(), it.timeline.last().map(Rc::as_ptr), it.breakpoints.len());
        outline(self) == outline(earlier)
    }
}

fn refusal(command: &Command, message: impl Into<String>, help: &str) -> Stop {
    Diagnostic::error(command.word.span, message).with_help(help).into()
}

impl Session {
    /// Where the session is stopped, if it is.
    #[doc(hidden)]
    pub fn stop(&self) -> Option<Stopped> {
        self.state.engine.stopped(self.journal.focus, false)
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.state.engine.is_stopped()
    }

    /// Has whatever runs next stop before its first line.
    #[doc(hidden)]
    pub fn stop_at_next_line(&mut self) {
        self.debugger.stops_at_next_line = true;
    }

    /// The breakpoint is entered as an input, so that `save` has it. It waits until now for the flags line's sake.
    pub(super) fn set_entry_breakpoint(&mut self) {
        if std::mem::take(&mut self.debugger.stops_at_next_line) {
            let source = super::Source::new("<--stop>", format!(":tbreak {}", breakpoint::ANYWHERE));
            if let Ok(span) = self.add_source(&source)
                && let Some(mut step) = self.next_step(&mut super::Script::new(span))
            {
                step.is_last = false;
                self.run_step(&step, &mut ());
            }
        }
    }

    /// Runs a command that changes where the session is or what it stops for. `save` keeps it, and replay has no need of it.
    pub(super) fn command_debugger(
        &mut self,
        action: Action,
        recorder: &mut Recorder<'_>,
        run: impl FnOnce(&mut Self, &mut Recorder<'_>) -> Result<(), Stop>,
    ) {
        let (before, entry) = (self.journal.clone(), self.entry(action, Effect::Looked));
        self.journal.entries.push_back(entry.into());
        let result = super::catch_panic(|| run(self, recorder)).unwrap_or_else(|panic| Err(panic.into()));
        if result.is_err() {
            self.journal.entries = before.entries;
        } else if !self.journal.is_at_same_point(&before) {
            self.undo_points.push(UndoPoint { before, what: format!("`{}`", first_line(&recorder.outcome.input)) });
        }
        self.conclude(result, recorder);
    }
}
