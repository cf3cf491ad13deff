//! Looking into the frames of the last fault.
//!
//! A fault unwinds its input, and the session goes on from there. The frames are had again on demand, by a replay that
//! stops where the fault begins. What is evaluated in them has no effect on the session.

use std::mem;
use std::rc::Rc;

use super::moves::is_inspection;
use super::{End, Focus};
use crate::compile::INPUT;
use crate::inspect::{Cause, StopReason};
use crate::runtime::{Fault, Freed};
use crate::session::engine::Failure;
use crate::session::journal::{Action, Effect, Entry, Journal};
use crate::session::state::{Recorder, State};
use crate::session::views::inspector;
use crate::session::{Report, Session, Step};
use crate::syntax::Span;
use crate::syntax::ast::{Input, InputKind};
use crate::syntax::scan::lexemes;
use crate::vm::BacktraceFrame;

#[derive(Clone)]
pub struct Crash {
    /// The place in the timeline of the entry that it ended.
    pub(super) entry: usize,
    /// Its number among that input's faults and exceptions.
    failure: u64,
    pub backtrace: Rc<[BacktraceFrame]>,
    /// For a use after free, what was freed.
    pub freed: Option<Freed>,
}

/// The session as it was when the fault began.
pub struct Autopsy {
    state: State,
    journal: Journal,
    /// A command has asked for the frames, so views and expressions are now meant for them.
    is_entered: bool,
}

impl Crash {
    pub fn of(failure: &Failure, entry: usize, number: u64) -> Option<Self> {
        let Failure::Fault { fault, backtrace, .. } = failure else { return None };
        let freed = if let Fault::UseAfterFree(it) = fault { it.freed } else { None };
        (!backtrace.is_empty()).then(|| Self { entry, failure: number, backtrace: backtrace[..].into(), freed })
    }

    /// The innermost frame of the program's own code, by its number.
    fn own_frame(&self) -> Option<usize> {
        self.backtrace.iter().position(|call| call.site != Span::default())
    }
}

impl Journal {
    /// The timeline with the entry at `index` as its last, and that entry's leg cut short at `end`.
    pub(super) fn cut_at(&self, index: usize, end: Option<End>) -> imbl::Vector<Rc<Entry>> {
        let mut timeline = self.timeline.take(index + 1);
        if let (Some(end), Some(last)) = (end, timeline.back_mut()) {
            Rc::make_mut(last).debugging.leg.end = Some(end);
        }
        timeline
    }

    /// The timeline up to the present point, which after a fault is where that began.
    pub(super) fn up_to_here(&self) -> imbl::Vector<Rc<Entry>> {
        let to_crash = |crash: &Crash| self.cut_at(crash.entry, Some(End::Failure(crash.failure)));
        self.crash.as_ref().map_or_else(|| self.timeline.clone(), to_crash)
    }
}

impl Session {
    /// Replaces what is known of the last fault, since something has run.
    pub(super) fn note_crash(&mut self, crash: Option<Crash>, recorder: &mut Recorder<'_>) {
        (self.journal.crash, self.debugger.autopsy) = (crash, None);
        let Some(crash) = &self.journal.crash else { return };
        let own_frame = crash.own_frame().filter(|number| &*crash.backtrace[*number].function != INPUT);
        if crash.freed.is_some() {
            recorder.outcome.remark = Some("`reverse-continue` goes back to where it was freed".into());
        } else if own_frame.is_some() {
            recorder.outcome.remark = Some("`frame variable`, `up` and `back` look into the fault".into());
        }
        recorder.outcome.stop = own_frame.map(|number| {
            self.state.engine.look(|machine, scene| {
                let (cause, thread) = (Cause::new(StopReason::Fault, None), machine.last_failing_thread());
                inspector(machine, scene).stopped(cause, thread, number, &crash.backtrace[number..])
            })
        });
    }

    /// Whether the step is about the last fault's frames. Until a command has asked for them, a name that the session
    /// has too keeps the session's meaning.
    pub(in crate::session) fn is_about_fault(&self, step: &Step) -> bool {
        let (Some(crash), [Input { kind, .. }]) = (&self.journal.crash, &*step.inputs) else { return false };
        let autopsy = self.debugger.autopsy.as_ref().filter(|autopsy| autopsy.is_entered);
        let (compiler, text) = (self.state.engine.compiler(), &step.clean_text);
        let is_frame_name = |name: &str| match autopsy {
            Some(autopsy) => autopsy.state.engine.compiler().is_frame_variable(name),
            None if compiler.is_variable(name) => false,
            None if compiler.has_scratch_instance() && (name == "self" || name.starts_with('_')) => false,
            None => {
                let code = crash.own_frame().and_then(|number| crash.backtrace[number].code.as_ref());
                code.is_some_and(|(function, pc)| compiler.has_name_at(function, *pc, name))
            }
        };
        // A member or a selector may be spelled like a local.
        let names_frame = || {
            let is_name = |before: &str, after: &str| !before.ends_with(['.', '>']) && !after.starts_with(':');
            lexemes(text).any(|(_, at)| is_name(&text[..at.start], &text[at.end..]) && is_frame_name(&text[at]))
        };
        match kind {
            InputKind::Command(command) if is_on_frames(&command.word.name) => true,
            InputKind::Command(command) if is_inspection(command) => autopsy.is_some() || names_frame(),
            InputKind::Echo(expr) => !is_effect(expr) && names_frame(),
            _ => false,
        }
    }

    /// Does `run` in the frames of the last fault. The transcript has the action, and no replay does it.
    pub(in crate::session) fn look_into_fault(
        &mut self,
        action: Action,
        recorder: &mut Recorder<'_>,
        run: impl FnOnce(&mut Self, &mut Recorder<'_>),
    ) {
        let mut autopsy = match self.debugger.autopsy.take().map_or_else(|| self.autopsy(), Ok) {
            Ok(autopsy) => autopsy,
            Err(error) => return self.conclude(Err(error.into()), recorder),
        };
        let undo_points = mem::take(&mut self.undo_points);
        self.trade_places(&mut autopsy);
        run(self, recorder);
        let is_rejected = recorder.outcome.errors().any(|error| error.kind == crate::report::Kind::Error);
        self.trade_places(&mut autopsy);
        autopsy.is_entered |= action.command().is_some_and(|command| is_on_frames(&command.word.name));
        (self.undo_points, self.debugger.autopsy) = (undo_points, Some(autopsy));
        if !is_rejected {
            let entry = self.entry(action, Effect::Looked);
            self.journal.entries.push_back(Rc::new(entry));
        }
    }

    fn autopsy(&mut self) -> Result<Box<Autopsy>, Box<Report>> {
        let (timeline, focus) = (self.journal.up_to_here(), Focus::default());
        let journal = Journal { timeline, focus, crash: None, later: Default::default(), ..self.journal.clone() };
        let (state, ()) = self.replay(&journal, |_| ())?;
        Ok(Box::new(Autopsy { state, journal, is_entered: false }))
    }

    /// The sources and the breakpoints stay with the session.
    fn trade_places(&mut self, Autopsy { state, journal, .. }: &mut Autopsy) {
        mem::swap(&mut self.state.engine.sources, &mut state.engine.sources);
        mem::swap(&mut self.journal.breakpoints, &mut journal.breakpoints);
        mem::swap(&mut self.journal.breakpoints_made, &mut journal.breakpoints_made);
        mem::swap(&mut self.state, state);
        mem::swap(&mut self.journal, journal);
    }
}

fn is_on_frames(word: &str) -> bool {
    matches!(word, "frame" | "thread" | "up" | "down")
}

/// What is typed with no `;` may still be meant to run.
fn is_effect(expr: &crate::syntax::ast::Expr) -> bool {
    use crate::syntax::ast::ExprKind::{Assign, Call, Step};
    matches!(expr.kind, Assign(..) | Call(..) | Step { .. })
}
