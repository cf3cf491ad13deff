//! Running an action under the debugger: an input that may stop, or a move that has a stopped one go on.

use std::rc::Rc;

use super::{Course, Crash, Debugging, End, Focus, Later, Leg, Motion, refusal};
use crate::compile::Compiler;
use crate::inspect::StopReason;
use crate::session::commands::misuse;
use crate::session::commands::table::{self, Function};
use crate::session::engine::{Ending, Failure};
use crate::session::journal::{Action, Effect, Entry};
use crate::session::state::{Recorder, State, Stop};
use crate::session::{Report, Session, Status, Step};
use crate::syntax::Script;
use crate::syntax::ast::{Command, InputKind, Operand};
use crate::syntax::scan::lexemes;

const HOW_TO_STOP: &str = "set a breakpoint with `b`, or start with `step INPUT`";

/// The motion of a command that moves, and the operands that are left after its flags.
fn motion_of(command: &Command) -> Option<(Motion, &[Operand])> {
    let flagged = command.operands.split_first().map(|(flag, rest)| (flag.text.as_str(), rest));
    Some(match (&*command.word.name, flagged) {
        ("step", Some(("--runtime", rest))) => (Motion::Runtime, rest),
        ("step", Some(("--instruction", rest))) => (Motion::Instruction, rest),
        ("step", _) => (Motion::Step, &command.operands),
        ("next", _) => (Motion::Next, &command.operands),
        ("finish", _) => (Motion::Finish, &command.operands),
        ("continue", _) => (Motion::Continue, &command.operands),
        _ => return None,
    })
}

/// Whether the command only looks at the runtime, though its expression may call code.
pub fn is_inspection(command: &Command) -> bool {
    matches!(&*command.word.name, "p" | "po" | "expect" | "breakpoint" | "watchpoint")
        || table::row_of(command).is_some_and(|row| matches!(row.function, Function::Looks(_)))
}

/// What is left for a moving command that is not a move: `step INPUT` runs that input, and the rest are refused.
pub fn start_or_refuse(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let word = &command.word.name;
    match (motion_of(command).map_or(&[][..], |(_, operands)| operands), state.engine.is_stopped()) {
        ([], false) => Err(refusal(command, "nothing is stopped", HOW_TO_STOP)),
        ([], true) => {
            Err(refusal(command, format!("`{word}` must be an input of its own"), "write it alone on its line"))
        }
        ([first, ..], _) if &**word != "step" || first.text.starts_with("--") => Err(misuse(command)),
        (_, true) => {
            Err(refusal(command, "an input is stopped already", "`step` alone goes on with it, and `kill` drops it"))
        }
        (operands @ [first, ..], false) => {
            let span = operands.iter().fold(first.span, |span, operand| span.to(operand.span));
            let step = state.engine.next_step(&mut Script::new(span)).ok_or_else(|| misuse(command))?;
            if step.inputs.is_empty() {
                return Err(Failure::Rejected(step.diagnostics).into());
            }
            state.perform(&step.inputs, recorder)
        }
    }
}

impl Session {
    pub(super) fn nothing_is_stopped(&self, command: &Command) -> Stop {
        refusal(command, "nothing is stopped", HOW_TO_STOP)
    }

    /// How the action is to run.
    pub(in crate::session) fn debugging_of(&self, action: &Action) -> Debugging {
        let (is_at_stop, breakpoints) = (self.is_stopped(), &self.journal.breakpoints);
        let moving = action.command().and_then(motion_of);
        // A text that ends at a stop has nothing to finish, unless the stopped input is to run on.
        let is_move =
            is_at_stop && (matches!(action, Action::Finish(_)) || moving.is_some_and(|(_, rest)| rest.is_empty()));
        let is_attached = match action {
            _ if self.debugger.is_detached || (is_at_stop && !is_move) => false,
            // A stop in the work that a fault has left queued would hide the fault's own frames.
            Action::Finish(_) => self.journal.crash.is_none(),
            Action::Step { .. } => !action.command().is_some_and(is_inspection),
            // A program alone has nothing after it that could be read at a stop.
            _ => self.reads_after_programs || !self.loading.is_empty() || !breakpoints.is_empty(),
        };
        let motion = moving.map(|(motion, _)| motion).filter(|_| is_attached).unwrap_or_default();
        let breakpoints = if is_attached { breakpoints.clone() } else { Default::default() };
        let leg = Leg { is_attached, motion, breakpoints, end: None, has_effects: false };
        Debugging { is_at_stop, is_move, focus: self.journal.focus, leg }
    }

    /// Performs the entry's action, and notes in the entry how its leg ended, and in `crash` any fault that it ended in.
    pub(in crate::session) fn pursue(
        &mut self,
        entry: &mut Entry,
        crash: &mut Option<Crash>,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), Stop> {
        let index = self.journal.timeline.len();
        let is_bare_move = |command: &&Command| motion_of(command).is_some_and(|(_, rest)| rest.is_empty());
        if let Some(command) = entry.action.command().filter(is_bare_move).filter(|_| self.journal.crash.is_some()) {
            let help = "`back` and `reverse-continue` go to before it";
            return Err(refusal(command, "the input has ended in a fault, so it cannot go on", help));
        }
        let (result, course) = if !entry.debugging.is_move {
            let course = Course::new(&entry.action, entry.debugging.leg.clone(), index, std::iter::empty());
            self.state.follow(&entry.action, course, recorder)
        } else {
            if let Some(leg) = self.state.resume(index, Rc::new(entry.clone()), recorder)? {
                entry.debugging.leg = leg;
                self.state.tell_findings(recorder);
                return Ok(());
            }
            self.catch_up_with(Rc::new(entry.clone()), recorder).map_err(|_| Failure::Interrupted)?
        };
        if entry.debugging.is_at_stop && !entry.debugging.is_move {
            return result;
        }
        entry.debugging.leg = course.leg();
        *crash = match (&result, course.fatal_failure) {
            (Err(Stop::Engine(failure)), Some(number)) if !self.is_stopped() => Crash::of(failure, index, number),
            _ => None,
        };
        result
    }

    /// Brings the debugger up to date with an entry that has just been recorded.
    pub(in crate::session) fn note_entry(&mut self, crash: Option<Crash>, recorder: &mut Recorder<'_>) {
        let Some(entry) = self.journal.entries.last().cloned() else { return };
        let Debugging { is_at_stop, is_move, focus, leg } = &entry.debugging;
        let breakpoint = recorder.breakpoint.take().map(|it| self.journal.numbered(it, recorder));
        breakpoint.into_iter().for_each(|it| self.journal.breakpoints.add(it));
        let has_run = entry.effect != Effect::Rejected && !entry.action.command().is_some_and(is_inspection);
        if crash.is_some() || (has_run && !matches!(entry.action, Action::Finish(_))) || leg.has_stopped() {
            self.note_crash(crash, recorder);
        }
        if *is_at_stop && !is_move {
            return;
        }
        if let Some(End::Hit { number, .. }) = leg.end
            && self.journal.breakpoints.get(number).is_some_and(|it| it.is_temporary)
        {
            self.journal.breakpoints.remove(number);
        }
        if *is_move || leg.has_stopped() {
            let thread = self.state.engine.look(|machine, _| machine.current_thread());
            let stays_alone = leg.has_stopped() && leg.motion != Motion::Continue && focus.thread == Some(thread);
            self.arrive(if stays_alone { Focus { frame: None, ..*focus } } else { Focus::default() }, recorder);
        }
        if *is_move && !leg.has_stopped() {
            self.do_later_actions(leg.motion, recorder);
        }
    }

    /// Shows the stop that the session has come to, if it is at one.
    pub(super) fn arrive(&mut self, focus: Focus, recorder: &mut Recorder<'_>) {
        self.journal.focus = focus;
        self.state.engine.focus(focus);
        self.watches.invalidate();
        let Some(stop) = self.stop() else { return };
        let advice = match stop.cause.reason {
            StopReason::Pause => Some("`continue` goes on; `kill`, or Ctrl-C again, drops the input"),
            StopReason::Thread => Some("`thread select` chooses another; a further step lets the others run"),
            _ => None,
        };
        recorder.outcome.remark = advice.map(String::from);
        recorder.outcome.stop = Some(stop);
    }

    /// A `main` above the step would run first as part of it. If that may stop, it is run apart, so that the step is
    /// read at its stop. Gives whether the step is still to run.
    pub(in crate::session) fn run_main_before(&mut self, step: &Step, recorder: &mut Recorder<'_>) -> bool {
        if self.is_stopped() || !self.state.engine.compiler().is_main_due() {
            return true;
        }
        let command =
            step.inputs.iter().find_map(|it| if let InputKind::Command(it) = &it.kind { Some(it) } else { None });
        let is_on_stop = command.is_some_and(|it| table::DEBUGGER.iter().any(|row| row.word == &*it.word.name));
        let is_setting = command.is_some_and(|it| &*it.word.name == "breakpoint");
        let names_main = lexemes(&step.clean_text).any(|(_, range)| &step.clean_text[range] == "main");
        let has_trap =
            |it: &Rc<Entry>| matches!(&it.action, Action::Step { text, .. } if text.contains("__builtin_debugtrap"));
        let may_stop = is_on_stop || !self.journal.breakpoints.is_empty() || self.journal.timeline.iter().any(has_trap);
        let runs_main = step.inputs.iter().any(|input| Compiler::executes(&input.kind)) && !is_setting && !names_main;
        !(may_stop && runs_main) || self.apply(Action::Finish(Ending::Main), recorder) == Status::Done
    }

    /// Whether the text must not be finished now, because an input is stopped or the rest of an earlier text waits.
    pub(in crate::session) fn puts_off_ending(
        &mut self,
        step: &Step,
        ending: Ending,
        recorder: &mut Recorder<'_>,
    ) -> bool {
        if self.is_stopped() && step.text.is_empty() && self.must_run_on() {
            self.run_on(ending, recorder);
            return true;
        }
        let is_due = |later: &Later| matches!(later, Later::Finish(_));
        if self.is_stopped() && ending.runs_until_idle() && !self.journal.later.iter().any(is_due) {
            self.journal.later.push_back(Later::Finish(ending));
        }
        let is_command = step.inputs.iter().any(|input| matches!(input.kind, InputKind::Command(_)));
        self.is_stopped() || (is_command && !self.journal.later.is_empty())
    }

    /// In a test, code that never runs might hold an assertion.
    pub(in crate::session) fn must_run_on(&self) -> bool {
        self.is_stopped() && self.loading.is_empty() && (self.is_checking || self.options.is_exploring)
    }

    /// Its output is not shown, since no marker could stand below it. Its faults count.
    fn run_on(&mut self, ending: Ending, recorder: &mut Recorder<'_>) {
        let mut unheard = ();
        let mut quiet = Recorder::new("", if self.is_checking { &mut unheard } else { &mut *recorder.listener });
        self.debugger.is_detached = true;
        if self.apply(Action::Finish(ending), &mut quiet) == Status::Done {
            self.apply(Action::Finish(ending), &mut quiet);
        }
        self.debugger.is_detached = false;
        let ended = quiet.outcome;
        recorder.outcome.status = ended.status;
        recorder.outcome.diagnostics.extend(ended.diagnostics);
    }

    /// A program has a process to itself, which a stopped input is still using.
    pub(in crate::session) fn refuse_program_at_stop(&self) -> Result<(), Box<Report>> {
        let error = Report::error("a program cannot start while an input is stopped");
        if self.is_stopped() { Err(error.with_help("`continue` or `kill` that input first").into()) } else { Ok(()) }
    }
}
