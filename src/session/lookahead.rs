//! What has to be known of a whole text before its first input runs, and how each step then uses it.
//!
//! Looking ahead runs nothing. It finds the variables that the text makes global, the ends of its rows of statements
//! and, for a paste, the guesses.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::engine::{Ending, Engine, Rereader, continues_scope};
use super::journal::{Action, Effect};
use super::state::Recorder;
use super::{Report, Session, Status, Step};
use crate::compile::{Compiler, Rehearsal};
use crate::library::class_that_may_have;
use crate::library::concurrency::queued::Reach;
use crate::paste::guess::{Inserted, guess};
use crate::paste::unseen;
use crate::report::Kind;
use crate::syntax::ast::{Input, InputKind, Item};
use crate::syntax::scan::lexemes;
use crate::syntax::{self, Diagnostic, Missing, Span};
use crate::vm::Console;

/// `save` writes this line where a later text used an earlier one's variable, which that did not make global.
pub const LATER_TEXT_MARK: &str = "// (entered later)";
pub(super) const REST_NOT_RUN: &str = "the rest of this paste was not run";

/// How a text is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// A script after which the clock stays.
    Typed,
    Script,
    /// A script, with guesses.
    Paste,
}

#[derive(Clone, Default)]
pub struct Lookahead {
    /// The ends of the steps after which the scope ends.
    scope_ends: FxHashSet<u32>,
    inserted: VecDeque<Inserted>,
    moved: FxHashSet<Span>,
    is_counted_manually: bool,
    /// Said at the first step.
    opening_note: Option<Diagnostic>,
}

/// One step's share of a [`Lookahead`].
#[derive(Clone)]
pub struct Context {
    whole: Span,
    reading: Reading,
    pub ends_scope: bool,
    before: Vec<Inserted>,
    after: Vec<Inserted>,
    is_moved: bool,
    is_counted_manually: bool,
    note: Option<Diagnostic>,
}

impl Lookahead {
    /// For the step at `span`, which follows the one that was last asked about.
    pub fn context(&mut self, whole: Span, reading: Reading, span: Span, is_last: bool) -> Context {
        let before = std::iter::from_fn(|| self.inserted.pop_front_if(|it| it.before < span.end)).collect();
        let after: Vec<_> = if is_last { self.inserted.drain(..).collect() } else { Vec::new() };
        Context {
            whole,
            reading,
            ends_scope: after.is_empty() && (is_last || self.scope_ends.contains(&span.end)),
            before,
            after,
            is_moved: self.moved.contains(&span),
            is_counted_manually: self.is_counted_manually,
            note: self.opening_note.take(),
        }
    }
}

fn scope_ends(steps: &[syntax::Step]) -> FxHashSet<u32> {
    let (mut ends, mut next_continues) = (FxHashSet::default(), false);
    for step in steps.iter().rev() {
        ends.extend((!next_continues).then_some(step.span.end));
        let is_directive = step.diagnostics.iter().all(|it| it.kind == syntax::Kind::Note);
        next_continues = step.inputs.first().map_or(next_continues && is_directive, continues_scope);
    }
    ends
}

impl Engine {
    fn look_ahead(&mut self, whole: Span, reading: Reading) -> Lookahead {
        let steps = self.read_ahead(whole);
        let mut lookahead = Lookahead { scope_ends: scope_ends(&steps), ..Lookahead::default() };
        let rehearsal = if reading == Reading::Paste {
            let (guesses, rehearsal) = guess(whole, &steps, &self.compiler().clone(), &mut Rereader::new(self, whole));
            (lookahead.inserted, lookahead.moved) = (guesses.inserted.into(), guesses.moved.into_iter().collect());
            lookahead.is_counted_manually = guesses.manual_counting.is_some();
            lookahead.opening_note = guesses.manual_counting;
            rehearsal
        } else {
            self.rehearse_script(whole, &steps)
        };
        Arc::make_mut(&mut self.sources.sharing).extend(rehearsal.sharing);
        lookahead
    }

    /// Only a function, a method or a block can make a variable global, so a text that has none is not rehearsed.
    fn rehearse_script(&self, whole: Span, steps: &[syntax::Step]) -> Rehearsal {
        let (mut rehearsal, mut read) = (Rehearsal::new(self.compiler()), whole.start);
        let inputs = || steps.iter().flat_map(|step| &step.inputs);
        let may_declare =
            inputs().any(|it| matches!(it.kind, InputKind::Statement(_) | InputKind::Item(Item::Declaration(_))));
        if inputs().count() < 2 || !may_declare || !self.sources.text(whole).contains('{') {
            return rehearsal;
        }
        for step in steps {
            let start = std::mem::replace(&mut read, step.span.end);
            if self.sources.text(Span { start, end: step.span.start }).contains(LATER_TEXT_MARK) {
                rehearsal.end_text();
            }
            step.inputs.iter().for_each(|input| rehearsal.input(input));
        }
        rehearsal.end_text();
        rehearsal
    }
}

impl Session {
    /// A bug met while looking ahead is met again, and reported, by the input that has it.
    pub(super) fn look_ahead(&mut self, whole: Span, reading: Reading) -> Result<Lookahead, Box<Report>> {
        match self.watched_reading(|it| it.state.engine.look_ahead(whole, reading)) {
            Err(bug) if bug.kind == Kind::Internal => Ok(Lookahead::default()),
            other => other,
        }
    }

    /// Runs a step's own inputs by `run`, between the guesses that go with them.
    pub(super) fn with_guesses(
        &mut self,
        step: &Step,
        recorder: &mut Recorder<'_>,
        run: impl FnOnce(&mut Self, &mut Recorder<'_>),
    ) {
        let (context, arc) = (&step.context, self.arc());
        if context.is_counted_manually {
            self.set_arc(false);
        }
        context.note.iter().for_each(|note| self.own_up(note, recorder));
        self.run_inserted(&context.before, recorder);
        if !context.is_moved && self.goes_on(recorder) {
            run(self, recorder);
        }
        // A guess after the last step calls the paste's methods, or says how to, which is of no use if they were rejected.
        let is_of_use = |it: &&Inserted| !it.is_made_up || !self.has_rejected_methods(context.whole);
        let after: Vec<_> = context.after.iter().filter(is_of_use).cloned().collect();
        self.run_inserted(&after, recorder);
        if context.is_counted_manually {
            self.set_arc(arc);
        }
    }

    fn has_rejected_methods(&self, paste: Span) -> bool {
        let has_methods = |it: &Input| matches!(it.kind, InputKind::Item(Item::Bare(..) | Item::Implementation(_)));
        let steps = self.journal.entries.iter().rev().filter_map(|entry| match &entry.action {
            Action::Step { span, inputs, .. } => Some((span.start, inputs, entry.effect)),
            _ => None,
        });
        let mut since = steps.take_while(|(start, ..)| *start >= paste.start);
        since.any(|(start, inputs, effect)| {
            effect == Effect::Rejected && start < paste.end && inputs.iter().any(has_methods)
        })
    }

    fn own_up(&mut self, note: &Diagnostic, recorder: &mut Recorder<'_>) {
        let place = std::mem::replace(&mut recorder.place, self.state.place(note.span));
        recorder.note(note.clone());
        self.conclude(Ok(()), recorder);
        recorder.place = place;
    }

    fn run_inserted(&mut self, steps: &[Inserted], recorder: &mut Recorder<'_>) {
        for Inserted { step, note, is_made_up, .. } in steps {
            if !self.goes_on(recorder) {
                return;
            }
            note.iter().for_each(|note| self.own_up(note, recorder));
            if !step.inputs.is_empty() {
                let (span, text, inputs) = (step.span, step.clean_text.clone(), step.inputs.as_slice().into());
                let (remark, place) = (recorder.outcome.remark.take(), recorder.place.clone());
                recorder.place = self.state.place(span).filter(|_| !is_made_up).or(place.clone());
                recorder.made_up = is_made_up.then_some(span);
                self.apply(Action::Step { span, after: span.start, text, inputs, ends_scope: false }, recorder);
                (recorder.made_up, recorder.outcome.remark, recorder.place) = (None, remark, place);
            }
        }
    }

    fn goes_on(&self, recorder: &Recorder<'_>) -> bool {
        matches!(recorder.outcome.status, Status::Done | Status::Failed) && !self.has_crashed(recorder)
    }

    /// Whether running code has stopped with a fault, as against failing to compile or to meet an expectation.
    fn has_crashed(&self, recorder: &Recorder<'_>) -> bool {
        let has_faulted = self.journal.entries.last().is_some_and(|entry| entry.effect == Effect::Faulted);
        recorder.is_taken_back
            || (has_faulted
                && recorder.outcome.errors().any(|error| !matches!(error.kind, Kind::Error | Kind::Expectation)))
    }

    /// A message that only the code which the library lacks could answer is no crash of the post's app.
    fn blame_unseen_code(&self, paste: Span, recorder: &mut Recorder<'_>) {
        let engine = &self.state.engine;
        let (compiler, text) = (engine.compiler(), engine.sources.text(paste));
        let class_that_may_have =
            |class: &str, selector: &str| engine.look(|machine, _| class_that_may_have(machine, class, selector));
        for error in recorder.outcome.diagnostics.iter_mut().filter(|report| report.kind == Kind::Crash) {
            let Some(method) = unseen::unmodelled(&error.message, text, compiler, class_that_may_have) else {
                continue;
            };
            let message = format!("objcrt does not model `{method}`, if Apple or a library has it");
            let help = "check its spelling, or paste the category that adds it";
            let crash = std::mem::replace(&mut error.message, message);
            error.notes.push(format!("without it, the app would crash: {crash}"));
            (error.kind, error.help) = (Kind::Unmodelled, Some(help.into()));
        }
    }

    /// Whether an input was rejected that the rest cannot rightly do without: a class's interface, a variable, or a
    /// statement that might have changed a variable, or that needs one from some earlier part of the post.
    fn has_rejected_a_premise(&self, step: &Step, recorder: &Recorder<'_>) -> bool {
        let lacks_variable = recorder.outcome.errors().any(|error| error.missing == Some(Missing::Value));
        let is_variable = |word: &str| word == "self" || self.state.engine.compiler().is_variable(word);
        let names_variable = || lexemes(&step.clean_text).any(|(_, range)| is_variable(&step.clean_text[range]));
        let is_premise = |input: &Input| match &input.kind {
            InputKind::Item(Item::Interface(container)) => container.superclass.is_some(),
            kind @ InputKind::Item(Item::Declaration(_)) => Compiler::executes(kind),
            kind => continues_scope(input) && Compiler::executes(kind) && (lacks_variable || names_variable()),
        };
        self.journal.entries.last().is_some_and(|entry| entry.effect == Effect::Rejected)
            && step.inputs.iter().any(is_premise)
    }

    /// Ends the step's text, if that is its last step or an error has ended the paste.
    pub(super) fn end_text_after(&mut self, step: &Step, recorder: &mut Recorder<'_>) {
        let Context { whole, reading, .. } = step.context;
        let is_fatal = |session: &Self, recorder: &Recorder<'_>| {
            let is_unsound = session.has_crashed(recorder) || session.has_rejected_a_premise(step, recorder);
            reading == Reading::Paste && is_unsound && !step.expected.announces(&recorder.outcome)
        };
        let ends_paste = recorder.outcome.status == Status::Failed && is_fatal(self, recorder);
        let ending = match recorder.outcome.status {
            _ if ends_paste => Ending::Drop,
            _ if !step.is_last => return,
            Status::Failed if reading == Reading::Typed && self.journal.has_program_crashed() => Ending::Drop,
            Status::Quit => Ending::Leave,
            Status::Done | Status::Failed if reading == Reading::Typed => Ending::Run(Reach::Ready),
            Status::Done | Status::Failed => Ending::Run(Reach::Idle),
            Status::Interrupted | Status::Exit(_) => return,
        };
        if self.puts_off_ending(step, ending, recorder) {
            return;
        }
        if ends_paste {
            self.blame_unseen_code(whole, recorder);
        }
        if ends_paste && !step.is_last {
            self.crashed_paste = Some(whole);
            if let Some(error) = recorder.outcome.diagnostics.iter_mut().rfind(|report| report.is_error()) {
                error.notes.push(REST_NOT_RUN.into());
            }
        }
        self.apply(Action::Finish(ending), recorder);
        if ending != Ending::Drop && is_fatal(self, recorder) {
            self.blame_unseen_code(whole, recorder);
            self.apply(Action::Finish(Ending::Drop), recorder);
        }
    }
}
