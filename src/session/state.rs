//! The part of a session that replay rebuilds, and how one input changes it.
//!
//! Nothing here touches a file or the journal, so doing the same inputs again gives the same state and nothing else.

use super::debug::Breakpoint;
use super::engine::{Ending, Engine, Failure, SourceFile, continues_scope};
use super::journal::Journal;
use super::views::{self, ViewState};
use super::{Listener, Options, Outcome, Report, commands, report};
use crate::inspect::View;
use crate::library::concurrency::queued::Reach;
use crate::report::Place;
use crate::runtime::{Fault, Flow};
use crate::syntax::ast::{Expr, Input, InputKind};
use crate::syntax::{Diagnostic, SourceMap};
use crate::vm::{Console, Stream};

/// Posts show loops that never end, and the fences below one must still get their turn.
const MAX_FENCE_STEPS: u64 = 200_000_000;
/// A listener hears of every note, but an outcome keeps only the first ones and the last.
const MAX_KEPT_NOTES: usize = 10_000;

pub struct State {
    pub engine: Engine,
    pub views: ViewState,
}

/// Why an input ended early.
pub enum Stop {
    Engine(Failure),
    /// `expect EXPR` found its expression false.
    Unmet(Box<super::expect::Unmet>),
    Said(Box<Report>),
    /// A view that only looks was interrupted or ran out of memory, so there is nothing to take back.
    Undrawn(Box<Report>),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Engine(failure)
    }
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Engine(Failure::Rejected(vec![diagnostic]))
    }
}

impl From<Box<Report>> for Stop {
    fn from(report: Box<Report>) -> Self {
        Self::Said(report)
    }
}

/// Builds one input's outcome, passing its output on as it comes.
pub struct Recorder<'a> {
    pub outcome: Outcome,
    pub listener: &'a mut dyn Listener,
    /// The sources are out of reach while code runs, so a note is passed on with its input's place, and kept as it is.
    pub place: Option<Place>,
    /// A program is one input of many files, so its notes are placed by a copy of the sources instead.
    program_sources: Option<SourceMap>,
    pub notes: Vec<Diagnostic>,
    /// Text that a guess wrote. The guess has a note of its own, so those about this text are not said.
    pub made_up: Option<crate::syntax::Span>,
    /// What the user has seen is being replayed, so nothing is said.
    pub is_muted: bool,
    pub is_taken_back: bool,
    /// The breakpoint that the input sets, with its description.
    pub breakpoint: Option<(Breakpoint, String)>,
    /// How many steps the input has taken, if it is one that may take only [`MAX_FENCE_STEPS`].
    pub fence_steps: Option<u64>,
}

impl<'a> Recorder<'a> {
    pub fn new(input: &str, listener: &'a mut dyn Listener) -> Self {
        Self {
            outcome: Outcome { input: input.into(), ..Outcome::default() },
            listener,
            place: None,
            program_sources: None,
            notes: Vec::new(),
            made_up: None,
            is_muted: false,
            is_taken_back: false,
            breakpoint: None,
            fence_steps: None,
        }
    }

    pub fn say(&mut self, text: &str) {
        self.write(Stream::Out, text.as_bytes());
    }
}

impl Console for Recorder<'_> {
    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        if self.is_muted {
            return;
        }
        self.outcome.keep(stream, bytes);
        match stream {
            Stream::Out => self.listener.stdout(bytes),
            Stream::Err => self.listener.stderr(bytes),
        }
    }

    fn wants_to_stop(&mut self) -> bool {
        self.listener.wants_to_stop()
    }

    fn wants_to_pause(&mut self) -> bool {
        !self.is_muted && self.listener.wants_to_pause()
    }

    fn paused(&mut self) {
        if !self.is_muted {
            self.listener.paused();
        }
    }

    fn count_steps(&mut self, steps: u64) -> Flow<()> {
        self.fence_steps = self.fence_steps.map(|taken| taken + steps);
        if self.fence_steps > Some(MAX_FENCE_STEPS) { Err(Fault::Endless(MAX_FENCE_STEPS).into()) } else { Ok(()) }
    }

    fn unmute(&mut self) {
        self.is_muted = false;
    }

    /// A loop may give the same note again and again. It is said once.
    fn note(&mut self, note: Diagnostic) {
        const RECENT: usize = 64;
        let is_about_guess = self.made_up.is_some_and(|it| (it.start..=it.end).contains(&note.span.start));
        if !self.is_muted && !is_about_guess && !self.notes.iter().rev().take(RECENT).any(|earlier| *earlier == note) {
            let exact = self.program_sources.as_ref().and_then(|sources| report::place(sources, note.span));
            self.listener.note(&report::from_diagnostic(&note, exact.or_else(|| self.place.clone())));
            self.notes.truncate(MAX_KEPT_NOTES - 1);
            self.notes.push(note);
        }
    }
}

impl State {
    /// As it was before the first input of `journal`.
    pub fn new(journal: &Journal, options: &Options) -> Result<Self, Box<Report>> {
        let mut engine =
            Engine::new(journal.profile, options.settings(journal.files.clone())).map_err(report::cannot_start)?;
        engine.set_arc(journal.arc);
        Ok(Self { engine, views: ViewState::default() })
    }

    /// A copy for a checkpoint. `None` while something is in progress that cannot be copied.
    pub fn fork(&self) -> Option<Self> {
        Some(Self { engine: self.engine.fork()?, views: self.views.fork() })
    }

    pub fn perform(&mut self, inputs: &[Input], recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        self.perform_in_scope(inputs, true, recorder)
    }

    /// Statements leave their scope open for those that follow, unless `ends_scope` says that none do.
    pub fn perform_in_scope(
        &mut self,
        inputs: &[Input],
        ends_scope: bool,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), Stop> {
        self.traced(recorder, |state, recorder| {
            let result = inputs.iter().try_for_each(|input| {
                if !continues_scope(input) {
                    state.engine.end_scope(recorder)?;
                }
                state.perform_one(input, recorder)
            });
            let has_faulted = matches!(result, Err(Stop::Engine(Failure::Fault { .. })));
            let is_over = ends_scope || has_faulted || state.engine.is_stopped() || !inputs.iter().all(continues_scope);
            let ended = if is_over { state.engine.end_scope(recorder) } else { Ok(()) };
            result.and(ended.map_err(Stop::from))
        })
    }

    /// Ends a typed line, a paste or a script.
    pub fn finish(&mut self, ending: Ending, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        self.traced(recorder, |state, recorder| Ok(state.engine.end_text(ending, recorder)?))
    }

    /// Runs whatever can run with no time passing, if there are other threads, so that a trace tells their part too.
    pub fn let_threads_run(&mut self, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        if !self.engine.look(|machine, _| machine.is_threaded() && !machine.is_stopped()) {
            return Ok(());
        }
        self.traced(recorder, |state, recorder| Ok(state.engine.run_queued(Reach::Ready, recorder)?))
    }

    pub fn run_program(&mut self, files: &[SourceFile], recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let mut unheard = ();
        let mut building = Recorder::new("", &mut unheard);
        let units = self.engine.build_program(files, &mut building);
        recorder.program_sources = Some(self.engine.sources.clone());
        building.notes.into_iter().for_each(|note| recorder.note(note));
        let units = units?;
        self.traced(recorder, |state, recorder| match state.engine.start_program(units, recorder)? {
            0 => Ok(()),
            code => Err(Failure::Exit(code).into()),
        })
    }

    pub fn echo(&mut self, expr: &Expr, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        recorder.outcome.value = views::echo(&mut self.engine, expr, recorder)?;
        Ok(())
    }

    fn perform_one(&mut self, input: &Input, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        match &input.kind {
            InputKind::Echo(expr) => self.echo(expr, recorder),
            InputKind::Command(command) => commands::perform(self, command, recorder),
            InputKind::Item(_) | InputKind::Statement(_) => Ok(self.engine.run(input, recorder)?),
        }
    }

    /// Gives the warnings and notes that the code has earned. A stopped input's are given at each of its stops.
    pub fn tell_findings(&mut self, recorder: &mut Recorder<'_>) {
        self.report_race_warnings(recorder);
        views::notes(&mut self.engine).into_iter().for_each(|note| recorder.note(note));
    }

    fn traced(
        &mut self,
        recorder: &mut Recorder<'_>,
        act: impl FnOnce(&mut Self, &mut Recorder<'_>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        views::before_input(&mut self.engine, &mut self.views);
        let result = act(self, recorder);
        let failure = if let Err(Stop::Engine(failure)) = &result { Some(failure) } else { None };
        let trace = views::after_input(&mut self.engine, &mut self.views, failure);
        match (&mut recorder.outcome.trace, trace) {
            (Some(View::Trace(earlier)), Some(View::Trace(later))) => {
                earlier.steps.items.extend(later.steps.items);
                earlier.steps.omitted += later.steps.omitted;
            }
            (earlier, later) => *earlier = earlier.take().or(later),
        }
        if !self.engine.is_stopped() {
            self.tell_findings(recorder);
        }
        result
    }
}
