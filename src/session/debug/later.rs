//! What waits for a stopped input to end: the rest of its paste, or the inputs that going back has passed.

use std::rc::Rc;

use super::{End, Motion};
use crate::session::engine::Ending;
use crate::session::journal::{Action, Effect, Entry};
use crate::session::lookahead::REST_NOT_RUN;
use crate::session::state::Recorder;
use crate::session::{Listener, OnError, Reading, Script, Session, Source, Status, Tally};
use crate::syntax::ast::InputKind;

#[derive(Clone)]
pub enum Later {
    /// An input that has run before, and is in the transcript already.
    Again(Rc<Entry>),
    Finish(Ending),
    Rest(Rc<Script>),
    /// One of a post's later snippets.
    Snippet(Rc<Source>),
}

impl Session {
    /// Whether the rest of `script` has been set aside. A script's lines are read at the stop, but the rest of a paste
    /// is more of the program, unless a command comes next.
    pub(in crate::session) fn sets_aside(&mut self, script: &Script) -> bool {
        // Going back to the entry is no arrival there, and then the command that went back is the last entry.
        let last = self.journal.entries.last().map(|entry| &entry.debugging.leg.end);
        let is_at_entry = matches!(last, Some(Some(End::Hit { number: 0, .. })));
        if !self.is_stopped() || self.is_checking || (script.reading == Reading::Script && !is_at_entry) {
            return false;
        }
        let macros = self.state.engine.macros.clone();
        let next = self.next_step(&mut script.clone());
        self.state.engine.macros = macros;
        let is_command =
            |step: &crate::session::Step| step.inputs.iter().any(|it| matches!(it.kind, InputKind::Command(_)));
        let waits = next.is_some_and(|step| is_at_entry || !is_command(&step));
        if waits {
            self.journal.later.push_front(Later::Rest(Rc::new(script.clone())));
        }
        waits
    }

    /// Goes on with the actions that were waiting, as part of the move that has ended an input.
    pub(super) fn do_later_actions(&mut self, motion: Motion, recorder: &mut Recorder<'_>) {
        let (depth, moved_at) = (self.undo_points.len(), self.journal.entries.len() - 1);
        if self.journal.crash.is_some() {
            self.end_crashed_paste(recorder);
        }
        while !self.is_stopped() && recorder.outcome.status != Status::Interrupted {
            let Some(later @ (Later::Again(_) | Later::Finish(_))) = self.journal.later.front().cloned() else { break };
            self.journal.later.pop_front();
            match later {
                Later::Again(entry) => self.do_again(&entry, motion, recorder),
                Later::Finish(ending) => _ = self.apply(Action::Finish(ending), recorder),
                Later::Rest(_) | Later::Snippet(_) => {}
            }
        }
        self.undo_points.truncate(depth);
        // In the transcript, their faults are the move's.
        if recorder.outcome.status == Status::Failed
            && let Some(moved) = self.journal.entries.get_mut(moved_at)
        {
            Rc::make_mut(moved).effect = Effect::Faulted;
        }
    }

    /// After a crash the rest of a paste does not run, whether or not it was stopped on the way.
    fn end_crashed_paste(&mut self, recorder: &mut Recorder<'_>) {
        let has_rest = match self.journal.later.front() {
            Some(Later::Rest(script)) if script.reading == Reading::Paste => true,
            Some(Later::Finish(_)) => false,
            _ => return,
        };
        self.journal.later.set(0, Later::Finish(Ending::Drop));
        if let Some(error) = recorder.outcome.diagnostics.iter_mut().rfind(|report| report.is_error() && has_rest) {
            error.notes.push(REST_NOT_RUN.into());
        }
    }

    fn do_again(&mut self, entry: &Entry, motion: Motion, recorder: &mut Recorder<'_>) {
        let (transcript, arc) = (self.journal.entries.clone(), self.arc());
        let setting = self.journal.files.rewind(Some(entry.moment));
        self.set_arc(entry.arc);
        let mut again = self.entry(entry.action.clone(), Effect::Ran);
        let leg = &mut again.debugging.leg;
        leg.is_attached = entry.debugging.leg.is_attached && !self.debugger.is_detached;
        leg.motion = if leg.is_attached && motion != Motion::Continue && recorder.outcome.succeeded() {
            Motion::Onward
        } else {
            Motion::Continue
        };
        self.enact(again, recorder);
        self.set_arc(arc);
        self.journal.files.rewind(setting);
        self.journal.entries = transcript;
    }

    /// Runs the texts that were waiting, unless an input is still stopped. After a step, they stop at their first statement.
    pub(in crate::session) fn run_later_texts(&mut self, listener: &mut dyn Listener) -> Tally {
        let (mut tally, entry_at) = (Tally::default(), self.journal.entries.len());
        let steps_on = !self.is_stopped() && !self.journal.later.is_empty() && self.has_just_stepped();
        if steps_on {
            self.stop_at_next_line();
            self.set_entry_breakpoint();
        }
        while !self.is_stopped() && tally.stopped.is_none() {
            tally.add(match self.journal.later.pop_front() {
                Some(Later::Rest(script)) => self.run_script(Script::clone(&script), OnError::KeepGoing, listener),
                Some(Later::Snippet(source)) => self.run_whole(&source, Reading::Paste, OnError::KeepGoing, listener),
                Some(Later::Again(_) | Later::Finish(_)) => Tally::default(),
                None => break,
            });
        }
        // Where the texts had no statement, the breakpoint must not wait for a later input, here or in a saved script.
        let is_setting = self.journal.entries.get(entry_at).is_some_and(|entry| entry.action.sets_breakpoint());
        if steps_on && is_setting && self.journal.breakpoints.get(0).is_some() {
            self.journal.breakpoints.remove(0);
            self.journal.entries.remove(entry_at);
        }
        tally
    }

    fn has_just_stepped(&self) -> bool {
        let last_move = self.journal.timeline.iter().rev().find(|entry| entry.debugging.is_move);
        self.journal.crash.is_none() && last_move.is_some_and(|entry| entry.debugging.leg.motion != Motion::Continue)
    }
}
