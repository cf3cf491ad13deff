//! The inputs that made the session what it is, and the two ways of doing them again.
//!
//! Under the same profile the parsed inputs are replayed, which is exact and quick. Under another their text is read
//! afresh, because macros such as `ISA_MASK` and `__arm64__` mean something else there.
//! Either way an input sees the files as they were when it first ran.

use std::mem;
use std::rc::Rc;

use super::engine::{Aftermath, Ending, Failure, SourceFile};
use super::state::{Recorder, State, Stop};
use super::{Options, Report, Script, Session, Status};
use crate::files::{Files, Moment};
use crate::runtime::Profile;
use crate::syntax::ast::Input;
use crate::syntax::{Macros, Span};

/// Cheap to clone, so a clone is the session's checkpoint.
#[derive(Clone)]
pub struct Journal {
    pub profile: &'static Profile,
    /// As the last entry left them.
    pub arc: bool,
    pub macros: Macros,
    pub entries: imbl::Vector<Rc<Entry>>,
    /// Shared by all the checkpoints of a session.
    pub files: Rc<Files>,
}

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
        Self { profile, arc, macros: Macros::default(), entries: imbl::Vector::new(), files }
    }
}

impl Action {
    pub fn perform(&self, state: &mut State, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        match self {
            Self::Step { inputs, ends_scope, .. } => state.perform_in_scope(inputs, *ends_scope, recorder),
            Self::Finish(ending) => state.finish(*ending, recorder),
            Self::Program(files) => state.run_program(files, recorder),
        }
    }
}

fn interrupted() -> Box<Report> {
    Box::new(Report::error("interrupted while replaying the session"))
}

impl Session {
    /// Goes back to `journal`. If that is interrupted, nothing changes.
    pub(super) fn restore(&mut self, journal: Journal) -> Result<(), Box<Report>> {
        let (mut state, ()) = self.replay(&journal, |_| ())?;
        mem::swap(&mut state.engine.sources, &mut self.state.engine.sources);
        (self.state, self.journal) = (state, journal);
        self.watches.invalidate();
        Ok(())
    }

    /// Builds the state that `journal` describes, and shows it to `then` while it has the sources.
    pub(super) fn replay<T>(
        &mut self,
        journal: &Journal,
        then: impl FnOnce(&mut State) -> T,
    ) -> Result<(State, T), Box<Report>> {
        let mut state = State::new(journal, &self.options)?;
        mem::swap(&mut state.engine.sources, &mut self.state.engine.sources);
        let (present, setting) = (journal.files.moment(), journal.files.rewind(None));
        let result = super::catch_panic(|| {
            for entry in journal.entries.iter().filter(|entry| entry.effect != Effect::Looked) {
                journal.files.rewind(Some(entry.moment));
                state.engine.set_arc(entry.arc);
                state.engine.macros = entry.macros.clone();
                let result = entry.action.perform(&mut state, &mut Recorder::new("", &mut ()));
                if matches!(result, Err(Stop::Engine(Failure::Interrupted))) {
                    return Err(interrupted());
                }
            }
            state.engine.take_aftermath();
            state.engine.set_arc(journal.arc);
            state.engine.macros = journal.macros.clone();
            journal.files.rewind(Some(present));
            Ok(then(&mut state))
        });
        journal.files.rewind(setting);
        mem::swap(&mut state.engine.sources, &mut self.state.engine.sources);
        Ok((state, result??))
    }

    /// Lends the sources to a new, empty session that writes no files, for as long as `act` takes.
    pub(super) fn rehearse<T>(
        &mut self,
        profile: &'static Profile,
        act: impl FnOnce(&mut Session) -> Result<T, Box<Report>>,
    ) -> Result<(Session, T), Box<Report>> {
        let options = Options { profile: Some(profile), arc: true, ..self.options.clone() };
        let mut other = Session::with_files(options, self.journal.files.clone())?;
        other.is_rehearsal = true;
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
        (self.state, self.journal) = (other.state, other.journal);
        let failed_before: rustc_hash::FxHashSet<Span> = failures(&journal).collect();
        Ok(failures(&self.journal).filter(|span| !failed_before.contains(span)).collect())
    }

    /// Runs another session's inputs from their text. Neighbours are read together, with any `#if` between them.
    pub(super) fn read_again(&mut self, journal: &Journal) -> Result<(), Box<Report>> {
        let mut entries = journal.entries.iter().peekable();
        while let Some(entry) = entries.next() {
            self.set_arc(entry.arc);
            journal.files.rewind(Some(entry.moment));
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
                        journal.files.rewind(entries.next().map(|next| next.moment));
                    }
                    self.read_span_again(span)
                }
                _ => self.apply(entry.action.clone(), &mut Recorder::new("", &mut ())),
            };
            if status == Status::Interrupted {
                return Err(interrupted());
            }
        }
        self.set_arc(journal.arc);
        journal.files.rewind(None);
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

fn failures(journal: &Journal) -> impl Iterator<Item = Span> {
    journal.entries.iter().filter_map(|entry| match (&entry.action, entry.effect) {
        (Action::Step { span, .. }, Effect::Faulted | Effect::Rejected) => Some(*span),
        _ => None,
    })
}
