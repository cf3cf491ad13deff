//! `back`, `reverse-continue` and `kill`: each makes the timeline end sooner, and replays it.
//!
//! An earlier point is found by one more replay, in which probes are counted and stop nothing.

use std::rc::Rc;

use super::breakpoint::{EventKind, Target};
use super::{Breakpoint, End, Focus, Later, Search, refusal};
use crate::library::concurrency::queued::Reach;
use crate::runtime::{Address, FreeCause};
use crate::session::Session;
use crate::session::commands::no_operands;
use crate::session::engine::Ending;
use crate::session::journal::{Action, Effect, Entry, Journal, Timeline};
use crate::session::state::{Recorder, Stop};
use crate::syntax::ast::Command;
use crate::text::first_line;
use crate::vm::BacktraceFrame;

/// So many of the innermost frames are searched for the statement before.
const FRAMES_SEARCHED: usize = 256;

/// The place of the last entry that began a leg.
fn last_leg(timeline: &Timeline) -> Option<usize> {
    timeline.iter().rposition(|entry| entry.debugging.is_move || !entry.debugging.is_at_stop)
}

/// The place of the last input that was not entered at a stop.
fn last_input(timeline: &Timeline) -> Option<usize> {
    timeline.iter().rposition(|entry| !entry.debugging.is_at_stop)
}

impl Journal {
    /// Whether Ctrl-C has paused the last input, and no `continue` has followed that.
    pub fn is_in_paused_input(&self) -> bool {
        let legs = self.timeline.iter().skip(last_input(&self.timeline).unwrap_or(0)).map(|it| &it.debugging);
        let mut runs = legs.filter(|it| !it.is_at_stop || (it.is_move && it.leg.motion == super::Motion::Continue));
        runs.next_back().is_some_and(|it| it.leg.was_paused())
    }

    /// Whether the last fault ended a whole program, and so its other threads too.
    pub fn has_program_crashed(&self) -> bool {
        let input = self.crash.as_ref().and_then(|crash| last_input(&self.timeline.take(crash.entry + 1)));
        input.is_some_and(|index| matches!(self.timeline[index].action, Action::Program(_)))
    }
}

impl Session {
    /// Undoes the last move. Where no move led to this point, it goes to the statement before.
    pub(in crate::session) fn back(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        no_operands(command)?;
        let timeline = self.journal.up_to_here();
        let calls = self.calls_in_progress();
        // The end of a move's own line may have run queued work, and that is part of the move.
        let is_last = |entry: &Rc<Entry>| match &entry.action {
            _ if entry.debugging.is_move => true,
            _ if entry.debugging.is_at_stop || calls.is_none() => false,
            Action::Finish(_) => matches!(entry.debugging.leg.end, Some(End::Cut { .. })),
            _ => true,
        };
        let mut last = timeline.iter().rposition(is_last);
        // A step may have ended one input, and stopped at the start of the next.
        if let Some(input) = last.filter(|index| timeline[*index].debugging.leg.is_at_entry()) {
            last = timeline.iter().take(input).rposition(|entry| entry.debugging.is_move).or(last);
        }
        let is_whole_move =
            |entry: &Entry| entry.debugging.is_move && !matches!(entry.debugging.leg.end, Some(End::Cut { .. }));
        if let Some(index) = last.filter(|index| is_whole_move(&timeline[*index])) {
            return self.rewind(timeline.take(index), timeline[index].debugging.focus, recorder);
        }
        let calls =
            calls.ok_or_else(|| refusal(command, "there is no step to take back", "`undo` takes back an input"))?;
        let functions = calls.iter().filter_map(|call| call.code.as_ref());
        let statements = functions.flat_map(|(function, _)| &function.statements);
        let places = statements.map(|(_, span)| self.state.engine.sources.fingerprint(*span)).collect();
        let from = last_input(&timeline).unwrap_or(0);
        let found = self.search(vec![Breakpoint::probe(Target::Statements(places))], from, false)?;
        let at_start =
            || refusal(command, "this is the input's first statement", "`kill` or `undo` takes the input back");
        self.rewind(found.ok_or_else(at_start)?, Focus::default(), recorder)
    }

    /// The frames of the stop, or of the last fault.
    fn calls_in_progress(&self) -> Option<Vec<BacktraceFrame>> {
        let live = self.state.engine.look(|machine, _| {
            let frames = machine.frames(machine.selected_place()?.0, FRAMES_SEARCHED, |_, _| true);
            Some(frames.into_iter().map(|frame| frame.call).collect())
        });
        live.or_else(|| Some(self.journal.crash.as_ref()?.backtrace.to_vec()))
    }

    pub(in crate::session) fn reverse_continue(
        &mut self,
        command: &Command,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), Stop> {
        no_operands(command)?;
        if let Some((found, address)) = self.where_freed()? {
            self.rewind(found, Focus::default(), recorder)?;
            let advice = format!("for the releases before it: `b on release {address:#x}`, then `reverse-continue`");
            let is_object = self.state.engine.rt().peek_class(address.as_object()).is_some();
            let remarks = recorder.outcome.remark.take().into_iter().chain(is_object.then_some(advice));
            recorder.outcome.remark = remarks.reduce(|first, second| format!("{first}\n{second}"));
            return Ok(());
        }
        let probes = self.journal.breakpoints.iter().filter(|it| !it.is_entry()).cloned().collect();
        let found = self.search(probes, 0, true)?;
        // With no breakpoint on the way, the previous stop may be one whose breakpoint has gone, or a step's.
        let timeline = self.journal.up_to_here();
        let before = if self.calls_in_progress().is_some() { last_leg(&timeline).unwrap_or(0) } else { timeline.len() };
        let previous = timeline.iter().take(before).rposition(|entry| entry.debugging.leg.has_stopped());
        let found = found.or(previous.map(|index| timeline.take(index + 1)));
        let help = "set a breakpoint or a watchpoint, and it goes to where that was last reached";
        self.rewind(
            found.ok_or_else(|| refusal(command, "there is no earlier stop", help))?,
            Focus::default(),
            recorder,
        )
    }

    /// After a use after free, the timeline up to the release or the call that freed the memory, and its address.
    fn where_freed(&mut self) -> Result<Option<(Timeline, Address)>, Stop> {
        let Some(freed) = self.journal.crash.as_ref().and_then(|crash| crash.freed) else { return Ok(None) };
        let address = freed.allocation.address;
        if freed.cause != FreeCause::Explicit || !freed.class.is_nil() {
            let release = Breakpoint::probe(Target::Event(EventKind::Dealloc, Some(address.as_object())));
            if let Some(found) = self.search(vec![release], 0, false)? {
                return Ok(Some((found, address)));
            }
        }
        Ok(self.search(vec![Breakpoint::probe(Target::Freed(address))], 0, false)?.map(|found| (found, address)))
    }

    /// The timeline up to the last point before the present one at which a probe is reached.
    fn search(
        &mut self,
        probes: Vec<Rc<Breakpoint>>,
        from: usize,
        takes_debug_traps: bool,
    ) -> Result<Option<Timeline>, Stop> {
        let mut journal = Journal { timeline: self.journal.up_to_here(), ..self.journal.clone() };
        // Each stretch between two checkpoints is searched by itself, the latest first.
        while journal.timeline.len() > from {
            let start = self.checkpoints.start_of(&journal.timeline, journal.timeline.len() - 1).max(from);
            let search = Search { probes: probes.clone(), from: start, takes_debug_traps, found: None };
            if let Some((index, end)) = self.replay_searching(&journal, search)?.and_then(|search| search.found) {
                return Ok(Some(self.journal.cut_at(index, end)));
            }
            journal.timeline.truncate(start);
        }
        Ok(None)
    }

    /// Goes back to the end of `timeline`. The inputs that it leaves out will run again when the stopped one has ended.
    fn rewind(&mut self, timeline: Timeline, focus: Focus, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let passed = self.journal.timeline.skip(timeline.len()).into_iter();
        let passed = passed.filter(|entry| !entry.debugging.is_at_stop && entry.effect != Effect::Rejected);
        let mut passed: Vec<_> = passed.filter(|entry| !entry.action.sets_breakpoint()).collect();
        // The next move's own line ends in the same way.
        let ends_line = |action: &Action| matches!(action, Action::Finish(Ending::Run(Reach::Ready) | Ending::Drop));
        while passed.pop_if(|last| ends_line(&last.action)).is_some() {}
        let later: imbl::Vector<_> = passed.into_iter().map(Later::Again).chain(self.journal.later.clone()).collect();
        let count = count_inputs(&later);
        self.restore(Journal { timeline, focus, crash: None, later, ..self.journal.clone() })?;
        self.arrive(focus, recorder);
        let again = format!("this is an earlier input: `continue` runs on through {} after it", counted_inputs(count));
        recorder.outcome.remark = (count > 0).then_some(again);
        Ok(())
    }

    /// Drops the stopped input, with whatever was waiting for it. The breakpoints stay.
    pub(in crate::session) fn kill(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        no_operands(command)?;
        let start = last_input(&self.journal.timeline).filter(|_| self.is_stopped());
        let start = start.ok_or_else(|| self.nothing_is_stopped(command))?;
        let (action, count) = (self.journal.timeline[start].action.clone(), count_inputs(&self.journal.later));
        let (timeline, focus, later) = (self.journal.timeline.take(start), Focus::default(), Default::default());
        self.restore(Journal { timeline, focus, later, crash: None, ..self.journal.clone() })?;
        // A `main` or the queued work would otherwise start again with the next input.
        if matches!(action, Action::Finish(_)) || self.state.engine.compiler().is_main_due() {
            self.apply(Action::Finish(Ending::Abandon), recorder);
        }
        let what = match &action {
            Action::Step { text, .. } => format!("`{}`", first_line(text)),
            _ => "the run".into(),
        };
        let others = if count > 0 {
            format!(", and {} after it; `undo` takes that back", counted_inputs(count))
        } else {
            String::new()
        };
        recorder.outcome.remark = Some(format!("dropped {what}{others}"));
        Ok(())
    }
}

fn count_inputs(later: &imbl::Vector<Later>) -> usize {
    later.iter().filter(|it| matches!(it, Later::Again(entry) if !matches!(entry.action, Action::Finish(_)))).count()
}

fn counted_inputs(count: usize) -> String {
    if count == 1 { "the input".into() } else { format!("the {count} inputs") }
}
