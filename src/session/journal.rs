//! The inputs that made the session what it is, and the two ways of doing them again.
//!
//! Under the same profile the parsed inputs are replayed, which is exact and quick. Under another their text is read
//! afresh, because macros such as `ISA_MASK` and `__arm64__` mean something else there.
//! Either way an input sees the files as they were when it first ran.

use std::mem;
use std::rc::Rc;

use super::checkpoints::{Checkpoints, Occasion};
use super::debug::{Breakpoints, Course, Crash, Debugging, Focus, Later, Search};
use super::engine::{Aftermath, Ending, Failure, SourceFile};
use super::state::{Recorder, State, Stop};
use super::{Options, Report, Script, Session, Status};
use crate::files::{Files, Moment};
use crate::report::Kind;
use crate::runtime::{Fault, Profile};
use crate::syntax::ast::{Input, InputKind, Item};
use crate::syntax::{Macros, Span};
use crate::watchdog::Watch;

pub type Timeline = imbl::Vector<Rc<Entry>>;

/// Cheap to clone, so a clone is what `undo` goes back to.
#[derive(Clone)]
pub struct Journal {
    pub profile: &'static Profile,
    /// As the last entry left them.
    pub arc: bool,
    pub macros: Macros,
    /// All that was entered, which is what `save` writes.
    pub entries: imbl::Vector<Rc<Entry>>,
    /// Those of them that made the present state: no mere look, and none that going back has left behind.
    pub timeline: Timeline,
    pub breakpoints: Breakpoints,
    pub breakpoints_made: u32,
    pub focus: Focus,
    /// The fault that the last code to run ended in.
    pub crash: Option<Crash>,
    pub later: imbl::Vector<Later>,
    /// Shared by all its clones.
    pub files: Rc<Files>,
}

#[derive(Clone)]
pub struct Entry {
    pub action: Action,
    /// What the action was compiled under.
    pub arc: bool,
    pub macros: Macros,
    pub effect: Effect,
    pub aftermath: Aftermath,
    pub moment: Moment,
    /// The `load` commands that led to it, outermost first.
    pub loaded_by: Vec<Span>,
    pub debugging: Debugging,
}

#[derive(Clone)]
pub enum Action {
    /// `after` is where the step before it in the same text ended.
    Step {
        span: Span,
        after: u32,
        /// Without the debris of its paste, so that it can stand alone.
        text: Rc<str>,
        inputs: Rc<[Input]>,
        /// No statement follows that would share its pool.
        ends_scope: bool,
    },
    Finish(Ending),
    Program(Rc<[SourceFile]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Ran,
    /// A view of things that were only named. Replay skips it, and `undo` looks past it.
    Looked,
    Faulted,
    /// It called `exit`, which a prompt outlives and a saved script would not.
    Exited,
    /// It did not compile. It is replayed all the same, in case it was an `#import` that got part of the way.
    Rejected,
}

pub struct UndoPoint {
    pub before: Journal,
    /// What is taken back by going there.
    pub what: String,
}

impl Journal {
    pub fn new(profile: &'static Profile, arc: bool, files: Rc<Files>) -> Self {
        let (macros, entries, timeline, breakpoints, breakpoints_made, focus, crash, later) = Default::default();
        Self { profile, arc, macros, entries, timeline, breakpoints, breakpoints_made, focus, crash, later, files }
    }

    /// Setting a breakpoint does not count.
    pub fn has_run_anything(&self) -> bool {
        self.entries.iter().any(|entry| !matches!(entry.action, Action::Finish(_)) && !entry.action.sets_breakpoint())
    }

    /// The entries that can be done again from their text.
    ///
    /// No text says where Ctrl-C came. So what was entered at a pause is left out, up to the `continue` that ended it.
    /// An input that was never continued is left out, with any `main` that it ran, since it might not end.
    pub fn transcript(&self) -> Vec<&Entry> {
        let (mut kept, mut entries) = (Vec::<&Entry>::new(), self.entries.iter().peekable());
        while let Some(entry) = entries.next() {
            kept.push(entry);
            let mut is_paused = entry.debugging.leg.was_paused();
            while is_paused && let Some(next) = entries.next_if(|next| next.debugging.is_at_stop) {
                match next.action.command().map(|command| &*command.word.name) {
                    Some("continue") => is_paused = next.debugging.leg.was_paused(),
                    Some("breakpoint") => kept.push(next),
                    _ => {}
                }
            }
            if is_paused {
                while kept.pop_if(|last| last.debugging.is_at_stop).is_some() {}
                kept.pop();
                let text = kept.iter().rposition(|it| matches!(it.action, Action::Finish(_))).map_or(0, |end| end + 1);
                let main = kept[text..].iter().rposition(|it| it.action.defines_main());
                main.inspect(|main| _ = kept.remove(text + main));
            }
        }
        kept
    }
}

impl Entry {
    /// Performs the action as it was first performed.
    pub fn redo(&self, state: &mut State, course: Course, recorder: &mut Recorder<'_>) -> (Result<(), Stop>, Course) {
        state.engine.set_arc(self.arc);
        state.engine.macros = self.macros.clone();
        state.follow(&self.action, course, recorder)
    }
}

impl Action {
    fn defines_main(&self) -> bool {
        let is_main = |input: &Input| matches!(&input.kind, InputKind::Item(Item::Function(it)) if it.is_main());
        matches!(self, Self::Step { inputs, .. } if inputs.iter().any(is_main))
    }

    pub fn perform(&self, state: &mut State, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        match self {
            Self::Step { inputs, ends_scope, .. } => state.perform_in_scope(inputs, *ends_scope, recorder),
            Self::Finish(ending) => state.finish(*ending, recorder),
            Self::Program(files) => state.run_program(files, recorder),
        }
    }
}

/// How an input ended, and the course that it took.
type Ended = (Result<(), Stop>, Course);

fn interrupted() -> Box<Report> {
    Box::new(Report::new(Kind::Interrupted, "the session was being replayed, and nothing was changed"))
}

impl Session {
    /// Goes back to `journal`. If that is interrupted, nothing changes.
    pub(super) fn restore(&mut self, journal: Journal) -> Result<(), Box<Report>> {
        self.make_room_for_state()?;
        let (mut state, ()) = self.replay(&journal, |_| ())?;
        mem::swap(&mut state.engine.sources, &mut self.state.engine.sources);
        (self.state, self.journal, self.is_vacant) = (state, journal, false);
        self.watches.invalidate();
        self.debugger.autopsy = None;
        Ok(())
    }

    /// Builds the state that `journal` describes, and shows it to `then` while it has the sources.
    pub(super) fn replay<T>(
        &mut self,
        journal: &Journal,
        then: impl FnOnce(&mut State) -> T,
    ) -> Result<(State, T), Box<Report>> {
        self.play(journal, None, None, |state, _| then(state))
    }

    /// Replays `journal` only to count the probes of `search`.
    pub(super) fn replay_searching(
        &mut self,
        journal: &Journal,
        search: Search,
    ) -> Result<Option<Search>, Box<Report>> {
        Ok(self.play(journal, None, Some(search), |_, (_, course)| course.search)?.1)
    }

    /// Replays the session with `last` as its last move, whose run has come to need the stopped input's own engine.
    /// That input is heard again from there on, and its ending is given.
    pub(super) fn catch_up_with(&mut self, last: Rc<Entry>, recorder: &mut Recorder<'_>) -> Result<Ended, Box<Report>> {
        let mut journal = self.journal.clone();
        journal.timeline.push_back(last);
        self.make_room_for_state()?;
        recorder.is_muted = true;
        let played = self.play(&journal, Some(recorder), None, |_, ended| ended);
        recorder.is_muted = false;
        let (mut state, ended) = played?;
        mem::swap(&mut state.engine.sources, &mut self.state.engine.sources);
        (self.state, self.is_vacant) = (state, false);
        Ok(ended)
    }

    /// Does each input of the timeline, with all that was entered at its stops. The last one goes to `live`, if given.
    fn play<T>(
        &mut self,
        journal: &Journal,
        mut live: Option<&mut Recorder<'_>>,
        search: Option<Search>,
        then: impl FnOnce(&mut State, Ended) -> T,
    ) -> Result<(State, T), Box<Report>> {
        let timeline = &journal.timeline;
        let at_stop = if live.is_none() && search.is_none() { self.replay_from_stop(timeline) } else { None };
        let most = search.as_ref().map_or(timeline.len(), |search| search.from);
        let resumed = at_stop.map(|state| (timeline.len(), state)).or_else(|| self.checkpoints.resume(timeline, most));
        let (start, mut state) =
            resumed.map_or_else(|| State::new(journal, &self.options).map(|state| (0, state)), Ok)?;
        let (present, watch) = (journal.files.moment(), self.watch_for_replay(live.is_some()));
        let replay = |state: &mut State, checkpoints: &mut Checkpoints, setting| {
            let rest = timeline.skip(start);
            let (mut ended, mut entries) = ((Ok(()), Course::default()), (start..).zip(&rest).peekable());
            let mut inputs_left = rest.iter().filter(|entry| !entry.debugging.is_at_stop).count();
            ended.1.search = search;
            while let Some((index, entry)) = entries.next() {
                checkpoints.offer(state, timeline, index, Occasion::Replay { inputs_left });
                inputs_left = inputs_left.saturating_sub(1);
                let visits = std::iter::from_fn(|| entries.next_if(|(_, next)| next.debugging.is_at_stop));
                let visits = visits.map(|(_, visit)| Rc::clone(visit));
                let mut course = Course::new(&entry.action, entry.debugging.leg.clone(), index, visits);
                course.search = ended.1.search.take();
                journal.files.rewind(Some(entry.moment));
                let recorder = live.take_if(|_| entries.peek().is_none());
                course.catching_up = recorder.is_some().then_some(setting);
                ended = match recorder {
                    Some(recorder) => entry.redo(state, course, recorder),
                    None => entry.redo(state, course, &mut Recorder::new("", &mut ())),
                };
                match &ended.0 {
                    Err(Stop::Engine(Failure::Interrupted)) => return Err(interrupted()),
                    Err(Stop::Engine(Failure::Fault { fault: fault @ Fault::HostFull(_), .. })) => {
                        return Err(super::overrun::cannot_replay(fault));
                    }
                    Err(Stop::Undrawn(report)) => return Err(report.clone()),
                    _ => {}
                }
            }
            state.engine.take_aftermath();
            state.engine.set_arc(journal.arc);
            state.engine.macros = journal.macros.clone();
            state.engine.focus(journal.focus);
            journal.files.rewind(Some(present));
            Ok(then(state, ended))
        };
        let result = self.lend_to_replay(&mut state, &journal.files, watch, replay)??;
        Ok((state, result))
    }

    /// Lends `state` the sources for as long as `replay` takes. That may rewind the `files`, and is told how they stood.
    pub(super) fn lend_to_replay<T>(
        &mut self,
        state: &mut State,
        files: &Files,
        watch: Watch,
        replay: impl FnOnce(&mut State, &mut Checkpoints, Option<Moment>) -> T,
    ) -> Result<T, Box<Report>> {
        mem::swap(&mut state.engine.sources, &mut self.state.engine.sources);
        let setting = files.rewind(None);
        let result = super::catch_panic(|| watch.over(|| replay(state, &mut self.checkpoints, setting)));
        files.rewind(setting);
        mem::swap(&mut state.engine.sources, &mut self.state.engine.sources);
        result?.map_err(|overrun| self.state.report_overrun(overrun))
    }

    /// Lends the sources to a new, empty session that writes no files, for as long as `act` takes.
    pub(super) fn rehearse<T>(
        &mut self,
        profile: &'static Profile,
        act: impl FnOnce(&mut Session) -> Result<T, Box<Report>>,
    ) -> Result<(Session, T), Box<Report>> {
        let options = Options { profile: Some(profile), arc: true, ..self.options.clone() };
        let mut other = Session::with_files(options, self.journal.files.clone())?;
        (other.is_rehearsal, other.reads_after_programs) = (true, true);
        mem::swap(&mut other.state.engine.sources, &mut self.state.engine.sources);
        let setting = self.journal.files.rewind(None);
        let result = super::catch_panic(|| act(&mut other));
        self.journal.files.rewind(setting);
        mem::swap(&mut other.state.engine.sources, &mut self.state.engine.sources);
        self.has_had_threads |= other.has_had_threads;
        Ok((other, result??))
    }

    /// Gives the inputs that used to work and now fail, by their spans.
    pub(super) fn change_profile(&mut self, profile: &'static Profile) -> Result<Vec<Span>, Box<Report>> {
        let journal = self.journal.clone();
        let (mut other, ()) = self.rehearse(profile, |other| other.read_again(&journal))?;
        mem::swap(&mut other.state.engine.sources, &mut self.state.engine.sources);
        (self.state, self.journal, self.debugger.autopsy) = (other.state, other.journal, None);
        self.is_vacant = other.is_vacant;
        let failed_before: rustc_hash::FxHashSet<Span> = failures(&journal).collect();
        Ok(failures(&self.journal).filter(|span| !failed_before.contains(span)).collect())
    }

    /// Runs another session's inputs from their text. Neighbours are read together, with any `#if` between them.
    pub(super) fn read_again(&mut self, journal: &Journal) -> Result<(), Box<Report>> {
        self.read_entries(journal.transcript(), |entry| Some(entry.moment))?;
        self.set_arc(journal.arc);
        Ok(())
    }

    /// `moment_of` says as at when each entry sees the files. With `None` it sees them as they are now.
    pub(super) fn read_entries(
        &mut self,
        entries: Vec<&Entry>,
        moment_of: fn(&Entry) -> Option<Moment>,
    ) -> Result<(), Box<Report>> {
        let (files, mut entries) = (Rc::clone(&self.journal.files), entries.into_iter().peekable());
        while let Some(entry) = entries.next() {
            self.set_arc(entry.arc);
            files.rewind(moment_of(entry));
            let status = match entry.action {
                Action::Step { mut span, after, .. } => {
                    // From the start of its line, as line numbers and quoting are known by their neighbours.
                    let lead_in = self.state.engine.sources.text(Span { start: after, end: span.start });
                    span.start -=
                        lead_in.rsplit('\n').next().filter(|it| !it.contains("*/")).map_or(0, str::len) as u32;
                    while let Some(Action::Step { span: next, after, .. }) = entries.peek().map(|next| &next.action)
                        && *after == span.end
                    {
                        span.end = next.end;
                        files.rewind(entries.next().and_then(moment_of));
                    }
                    self.read_span_again(span)
                }
                _ => self.apply(entry.action.clone(), &mut Recorder::new("", &mut ())),
            };
            if status == Status::Interrupted {
                return Err(interrupted());
            }
        }
        files.rewind(None);
        Ok(())
    }

    fn read_span_again(&mut self, span: Span) -> Status {
        let mut script = Script::new(span);
        while let Some(mut step) = self.next_step(&mut script) {
            (step.is_last, step.context.ends_scope) = (false, false);
            if self.run_step(&step, &mut ()).status == Status::Interrupted {
                return Status::Interrupted;
            }
        }
        Status::Done
    }

    /// Makes everything done since there were `depth` undo points into one.
    pub(super) fn merge_undo_points(&mut self, depth: usize, what: impl FnOnce(usize) -> String) {
        let count = self.undo_points.len().saturating_sub(depth);
        self.undo_points.truncate(depth + 1);
        if let Some(point) = self.undo_points.last_mut().filter(|_| count > 1) {
            point.what = what(count);
        }
    }
}

/// The spans of the inputs that failed.
pub(super) fn failures(journal: &Journal) -> impl Iterator<Item = Span> {
    journal.entries.iter().filter_map(|entry| match (&entry.action, entry.effect) {
        (Action::Step { span, .. }, Effect::Faulted | Effect::Rejected) => Some(*span),
        _ => None,
    })
}
