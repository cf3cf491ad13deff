//! Runs a step, a script, a paste, a post or a program, and keeps the journal true while doing so.

use std::rc::Rc;

use super::check::Review;
use super::commands::near_miss;
use super::debug::Later;
use super::engine::{Ending, Failure};
use super::journal::{Action, Effect, Entry, UndoPoint};
use super::linking::foreign_refusal;
use super::state::{Recorder, Stop};
use super::{
    Language, Listener, Outcome, Reading, Report, Script, Session, Source, Status, Step, catch_panic, commands,
    markdown, report,
};
use crate::paste::html;
use crate::report::Kind;
use crate::syntax::ast::{Input, InputKind};
use crate::syntax::{self, Diagnostic, Span};
use crate::text::first_line;
use crate::vm::Console;
use crate::watchdog::Bulky;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnError {
    Stop,
    KeepGoing,
}

/// How several inputs went.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub inputs: usize,
    /// Not counting errors that `//!` announced.
    pub failed: usize,
    /// What stopped the run before its end, if anything did.
    pub stopped: Option<Status>,
}

/// What a text lacks, for a prompt that must decide whether to read on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanting {
    Nothing,
    /// Something that can be supplied, such as `@end`.
    Ending,
    More,
    /// Ctrl-C came while the text was being read.
    Interrupted,
}

impl Tally {
    fn count(&mut self, status: Status, on_error: OnError) {
        self.inputs += 1;
        self.failed += usize::from(status == Status::Failed);
        let goes_on = status == Status::Done || (status == Status::Failed && on_error == OnError::KeepGoing);
        self.stopped = (!goes_on).then_some(status);
    }

    pub(super) fn add(&mut self, other: Tally) {
        *self =
            Tally { inputs: self.inputs + other.inputs, failed: self.failed + other.failed, stopped: other.stopped };
    }
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.kind != syntax::Kind::Note
}

/// An outcome for text of which nothing could be run.
fn refuse(input: &str, errors: Vec<Report>, on_error: OnError, listener: &mut dyn Listener) -> Tally {
    let mut outcome = Outcome { input: input.into(), ..Outcome::default() };
    outcome.fail(errors);
    listener.finished(&outcome);
    let mut tally = Tally::default();
    tally.count(outcome.status, on_error);
    tally
}

impl Session {
    /// Runs files in order, each by its language. Neighbouring `.m` files are one program.
    #[doc(hidden)]
    pub fn run_sources(&mut self, sources: &[Source], on_error: OnError, listener: &mut dyn Listener) -> Tally {
        let (mut tally, arc, copies) = (Tally::default(), self.arc(), self.journal.files.copies());
        let is_program = |source: &Source| source.language() == Language::ObjectiveC;
        for group in sources.chunk_by(|a, b| is_program(a) && is_program(b)) {
            let source = &group[0];
            self.set_arc(arc);
            tally.add(match source.language() {
                Language::Script => match self.open(&source.without_html(listener)) {
                    Ok(script) => self.run_script(script, on_error, listener),
                    Err(error) => refuse(&source.name, vec![*error], on_error, listener),
                },
                Language::Markdown => self.run_post(source, on_error, listener),
                Language::ObjectiveC => self.run_program(group, on_error, listener),
                Language::Foreign(_) => {
                    refuse(&source.name, Vec::from_iter(foreign_refusal(source)), on_error, listener)
                }
            });
            self.journal.files.set_copies(copies.clone());
            if tally.stopped.is_some() {
                break;
            }
        }
        tally
    }

    /// Runs what was typed or pasted at a prompt.
    #[doc(hidden)]
    pub fn enter(&mut self, text: &str, reading: Reading, listener: &mut dyn Listener) -> Tally {
        self.entered += 1;
        self.clear_interrupt();
        let source = Source::new(format!("<input {}>", self.entered), text);
        self.run_whole(&source, reading, OnError::KeepGoing, listener)
    }

    #[doc(hidden)]
    pub fn wanting(&mut self, text: &str) -> Wanting {
        self.clear_interrupt();
        let code = html::as_code(text).unwrap_or_else(|| text.into());
        let steps = self.add_source(&Source::new("", code)).and_then(|whole| self.read_ahead(whole));
        if steps.as_ref().is_err_and(|error| error.kind == Kind::Interrupted) {
            return Wanting::Interrupted;
        }
        match steps.unwrap_or_default().iter().rfind(|step| step.incomplete) {
            None => Wanting::Nothing,
            Some(step) if near_miss::is_hopeless(&mut self.state, step.span) => Wanting::Nothing,
            Some(step) if step.diagnostics.iter().any(is_error) => Wanting::More,
            Some(_) => Wanting::Ending,
        }
    }

    fn read_ahead(&mut self, whole: Span) -> Result<Bulky<syntax::Step>, Box<Report>> {
        self.sweep_litter();
        self.watched_reading(|it| it.state.engine.read_ahead(whole))
    }

    /// Parsed whole, run input by input, and undone as one.
    pub(super) fn run_whole(
        &mut self,
        source: &Source,
        reading: Reading,
        on_error: OnError,
        listener: &mut dyn Listener,
    ) -> Tally {
        let source = &source.without_html(listener);
        let script = self.add_source(source).and_then(|whole| Ok((whole, self.read_ahead(whole)?)));
        let script = script.map_err(|error| vec![*error]).and_then(|(whole, steps)| {
            let errors = steps.iter().flat_map(|step| &step.diagnostics).filter(|it| is_error(it));
            let mut errors: Vec<Diagnostic> = errors.cloned().collect();
            if errors.len() > 1 {
                self.state.engine.refuse_listing(whole, &mut errors);
            }
            let mut errors: Vec<Report> = errors.iter().map(|error| self.state.report(error)).collect();
            let Some(last) = errors.last_mut() else {
                return self
                    .obey_flags(source)
                    .and_then(|()| self.script(source, whole, reading))
                    .map_err(|error| vec![*error]);
            };
            if steps.len() > 1 {
                last.notes.push("none of this text was run".into());
            }
            if let Some(step) = steps.iter().find(|step| step.diagnostics.iter().any(is_error)) {
                near_miss::correct(&mut self.state, step.span, &mut errors[0]);
            }
            Err(errors)
        });
        match script {
            Err(errors) => refuse(source.text.trim(), errors, on_error, listener),
            Ok(script) => {
                let depth = self.undo_points.len();
                let tally = self.run_script(script, on_error, listener);
                self.merge_undo_points(depth, |count| format!("a paste of {count} inputs"));
                tally
            }
        }
    }

    fn run_post(&mut self, post: &Source, on_error: OnError, listener: &mut dyn Listener) -> Tally {
        let (fences, others): (Vec<_>, Vec<_>) = markdown::fences(post).into_iter().partition(|it| it.is_objective_c());
        if fences.is_empty() {
            let error = Report::error(format!("{} has no Objective-C code fence", post.name));
            return refuse(&post.name, vec![error.with_help("open a fence with ```objc")], on_error, listener);
        }
        if !others.is_empty() {
            let lines: Vec<String> = others.iter().map(|fence| fence.line.to_string()).collect();
            let skipped = format!("{}: skipped what is not Objective-C, at line {}", post.name, lines.join(", "));
            listener.note(&Report::new(Kind::Note, skipped));
        }
        let (mut tally, mut failed) = (Tally::default(), Vec::new());
        let began_stopped = self.is_stopped();
        for fence in &fences {
            if self.is_stopped() && !began_stopped && !self.is_checking && fence.language != "objcrt" {
                self.journal.later.push_back(Later::Snippet(Rc::new(fence.source(&post.name))));
                continue;
            }
            let ran = self.run_whole(
                &fence.source(&post.name),
                if fence.language == "objcrt" { Reading::Script } else { Reading::Paste },
                on_error,
                listener,
            );
            failed.extend((ran.failed > 0).then(|| fence.line.to_string()));
            tally.add(ran);
            if tally.stopped.is_some() {
                return tally;
            }
        }
        if !failed.is_empty() {
            let (count, lines) = (failed.len(), failed.join(", "));
            let summary = format!("{}: {count} of {} snippets had errors, at line {lines}", post.name, fences.len());
            listener.note(&Report::new(Kind::Note, summary));
        }
        tally
    }

    pub(super) fn run_script(&mut self, mut script: Script, on_error: OnError, listener: &mut dyn Listener) -> Tally {
        let mut tally = Tally::default();
        while tally.stopped.is_none()
            && let Some(step) = self.next_step(&mut script)
        {
            let was_stopped = self.is_stopped();
            let outcome = self.run_step(&step, listener);
            if !step.text.is_empty() || outcome.status != Status::Done {
                tally.count(if step.expected.announces(&outcome) { Status::Done } else { outcome.status }, on_error);
            }
            if was_stopped && tally.stopped.is_none() {
                tally.add(self.run_later_texts(listener));
            } else if !was_stopped && self.sets_aside(&script) {
                break;
            }
        }
        tally
    }

    fn run_program(&mut self, sources: &[Source], on_error: OnError, listener: &mut dyn Listener) -> Tally {
        let names = sources.iter().map(|source| source.name.as_str()).collect::<Vec<_>>().join(" ");
        let obeyed = self.refuse_program_at_stop().and_then(|()| sources.iter().try_for_each(|it| self.obey_flags(it)));
        let action = match obeyed.and_then(|()| sources.iter().map(|it| self.source_file(it, self.arc())).collect()) {
            Ok(files) => Action::Program(files),
            Err(error) => return refuse(&names, vec![*error], on_error, listener),
        };
        self.set_entry_breakpoint();
        let mut recorder = Recorder::new(&names, listener);
        let mut tally = Tally::default();
        let status = self.apply(action, &mut recorder);
        tally.count(status, on_error);
        // A crash ends the program's process, so what is entered afterwards must not run its queued work.
        if status == Status::Failed && self.reads_after_programs && self.journal.has_program_crashed() {
            self.apply(Action::Finish(Ending::Drop), &mut Recorder::new("", &mut ()));
        }
        self.redraw_watches(&mut recorder);
        if self.is_checking && status != Status::Interrupted {
            recorder.outcome.review = Review::of_program(sources, &recorder.outcome);
        }
        recorder.listener.finished(&recorder.outcome);
        tally
    }

    /// Runs one step of a script, tells `listener` of it, and gives the same outcome back.
    #[doc(hidden)]
    pub fn run_step(&mut self, step: &Step, listener: &mut dyn Listener) -> Outcome {
        self.set_entry_breakpoint();
        let mut recorder = Recorder::new(&step.text, listener);
        for report in step.diagnostics.iter().map(|diagnostic| self.state.report(diagnostic)) {
            if report.is_error() {
                recorder.outcome.status = Status::Failed;
            } else {
                recorder.listener.note(&report);
            }
            recorder.outcome.diagnostics.push(report);
        }
        if let Some(why) = &step.unread {
            recorder.outcome.fail([Report::clone(why)]);
            if !self.is_stopped() && self.state.engine.has_work_due() {
                self.take_back(true, &mut recorder);
            }
        }
        if recorder.outcome.status == Status::Done {
            recorder.place = self.state.place(step.span).filter(|_| !step.text.is_empty());
            recorder.fence_steps = (step.is_in_fence && self.options.run_for.is_none()).then_some(0);
            near_miss::remark(&step.text, step.span).into_iter().for_each(|note| recorder.note(note));
            self.with_guesses(step, &mut recorder, |session, recorder| session.run_inputs(step, recorder));
        }
        let first_error = recorder.outcome.diagnostics.iter_mut().find(|report| report.is_error());
        if let Some(error) = first_error.filter(|error| !matches!(error.kind, Kind::Interrupted | Kind::Limit)) {
            near_miss::correct(&mut self.state, step.span, error);
        }
        self.end_text_after(step, &mut recorder);
        self.redraw_watches(&mut recorder);
        let outcome = &mut recorder.outcome;
        if self.is_checking {
            outcome.review = Review::of(step, outcome, &mut self.state);
        }
        let is_silent = outcome.diagnostics.is_empty()
            && outcome.stdout.is_empty()
            && outcome.stop.is_none()
            && outcome.review.findings.is_empty();
        if step.text.is_empty() && is_silent && outcome.succeeded() {
            recorder.outcome
        } else {
            self.hand_over(recorder)
        }
    }

    fn run_inputs(&mut self, step: &Step, recorder: &mut Recorder<'_>) {
        if let [Input { kind: InputKind::Command(command), .. }] = &*step.inputs
            && let Some(run) = commands::on_session(&command.word.name)
        {
            let result = catch_panic(|| commands::no_format(command).and_then(|()| run(self, command, recorder)))
                .unwrap_or_else(|panic| Err(panic.into()));
            self.conclude(result, recorder);
        } else if !step.text.is_empty() && self.run_main_before(step, recorder) {
            let (text, inputs, ends_scope) = (step.clean_text.clone(), step.inputs.clone(), step.context.ends_scope);
            let action = Action::Step { span: step.span, after: step.after, text, inputs, ends_scope };
            match self.is_about_fault(step) {
                true => self.look_into_fault(action.clone(), recorder, |it, recorder| it.run_action(action, recorder)),
                false => self.run_action(action, recorder),
            }
        }
    }

    fn run_action(&mut self, action: Action, recorder: &mut Recorder<'_>) {
        match action.command().and_then(|command| Some((commands::on_debugger(command)?, command))) {
            Some((run, command)) => self.command_debugger(action.clone(), recorder, |session, recorder| {
                commands::no_format(command).and_then(|()| run(session, command, recorder))
            }),
            None => _ = self.apply(action, recorder),
        }
    }

    /// An entry for `action`, as the session stands now.
    pub(super) fn entry(&self, action: Action, effect: Effect) -> Entry {
        let (arc, macros, debugging) = (self.arc(), self.state.engine.macros.clone(), self.debugging_of(&action));
        let (moment, loaded_by) = (self.journal.files.moment(), self.loading.clone());
        Entry { action, arc, macros, effect, aftermath: Default::default(), moment, loaded_by, debugging }
    }

    /// Performs `action` and writes it in the journal. One that is interrupted, fills memory or panics is taken back.
    pub(super) fn apply(&mut self, action: Action, recorder: &mut Recorder<'_>) -> Status {
        self.enact(self.entry(action, Effect::Ran), recorder)
    }

    pub(super) fn enact(&mut self, mut entry: Entry, recorder: &mut Recorder<'_>) -> Status {
        let (action, mut crash) = (entry.action.clone(), None);
        let may_run_main =
            !self.is_stopped() && (matches!(action, Action::Finish(_)) || self.state.engine.has_work_due());
        let has_effects_due = self.state.engine.is_scope_open();
        let addresses_taken = self.state.engine.rt().memory.addresses_taken();
        self.offer_checkpoint();
        let result = self.watched(|it| it.pursue(&mut entry, &mut crash, recorder));
        self.has_had_threads |= result.is_ok() && self.state.engine.look(|machine, _| machine.is_threaded());
        let is_abandoned = match &result {
            Ok(Err(Stop::Engine(failure))) => failure.is_taken_back(),
            Ok(Err(Stop::Undrawn(_))) => may_run_main || has_effects_due || !self.only_looks(&action),
            other => other.is_err(),
        };
        let is_undrawn = matches!(result, Ok(Err(Stop::Undrawn(_))));
        let mut result = result.unwrap_or_else(|report| Err(report.into()));
        if let (Action::Step { span, .. }, Err(Stop::Engine(Failure::Rejected(errors)))) = (&action, &mut result) {
            self.state.engine.refuse_listing(*span, errors);
            // The compiler's notes are about a reading that was never meant.
            if near_miss::correction(&mut self.state, *span).is_some() {
                errors.retain(is_error);
            }
        }
        // A view's operand may be made on first use, as `self` and a library's constant are. A replay must make it too.
        let has_left_mark = has_effects_due || self.state.engine.rt().memory.addresses_taken() != addresses_taken;
        let effect = match &result {
            Err(Stop::Engine(Failure::Rejected(_))) => Effect::Rejected,
            Err(Stop::Engine(Failure::Exit(_))) => Effect::Exited,
            Err(_) => Effect::Faulted,
            Ok(()) if !has_left_mark && self.only_looks(&action) => Effect::Looked,
            Ok(()) => Effect::Ran,
        };
        self.conclude(result, recorder);
        if is_abandoned {
            self.take_back(may_run_main, recorder);
        } else if is_undrawn {
            self.clear_interrupt();
        } else {
            let effect = if self.write_requested_file(&action, recorder) { effect } else { Effect::Rejected };
            let (moment, aftermath) = (self.journal.files.moment(), self.state.engine.take_aftermath());
            self.record(Entry { effect, aftermath, moment, ..entry }, &recorder.outcome.input);
            self.note_entry(crash, recorder);
        }
        recorder.outcome.status
    }

    fn only_looks(&mut self, action: &Action) -> bool {
        let Action::Step { inputs, .. } = action else { return false };
        matches!(&**inputs, [Input { kind: InputKind::Command(it), .. }] if commands::only_looks(&mut self.state, it))
    }

    fn record(&mut self, entry: Entry, input: &str) {
        if matches!(entry.effect, Effect::Ran | Effect::Faulted | Effect::Exited)
            && !matches!(entry.action, Action::Finish(_))
        {
            self.undo_points.push(UndoPoint { before: self.journal.clone(), what: format!("`{}`", first_line(input)) });
            self.watches.invalidate();
        }
        let entry = Rc::new(entry);
        if entry.effect != Effect::Looked {
            self.journal.timeline.push_back(Rc::clone(&entry));
        }
        self.journal.entries.push_back(entry);
        self.journal.arc = self.arc();
        self.journal.macros = self.state.engine.macros.clone();
    }

    /// A `main` that is taken back goes with the rest of its paste, or the next input would start it again.
    fn take_back(&mut self, with_its_paste: bool, recorder: &mut Recorder<'_>) {
        // While Ctrl-C still stands, a large state is given up without the wait for it to be freed.
        self.make_room_for_state().ok();
        self.clear_interrupt();
        let mut journal = self.journal.clone();
        while with_its_paste
            && journal.entries.last().is_some_and(|last| matches!(last.action, Action::Step { .. }))
            && let Some(point) = self.undo_points.pop()
        {
            journal = point.before;
        }
        if self.restore(journal.clone()).is_err() {
            self.journal = journal;
            // An empty state has been started once already, with these same options.
            self.vacate().ok();
            self.clear_interrupt();
        }
        recorder.is_taken_back = true;
        let said = "the input was undone";
        match recorder.outcome.diagnostics.last_mut() {
            Some(error) if error.kind == Kind::Interrupted => error.message = said.into(),
            Some(error) => error.notes.push(said.into()),
            None => {}
        }
    }

    /// Puts the notes so far, and how the input ended, into its outcome.
    pub(super) fn conclude(&mut self, result: Result<(), Stop>, recorder: &mut Recorder<'_>) {
        if let Err(Stop::Engine(Failure::Rejected(diagnostics))) = &result {
            diagnostics.iter().filter(|it| !is_error(it)).for_each(|note| recorder.note(note.clone()));
        }
        let outcome = &mut recorder.outcome;
        outcome.diagnostics.extend(recorder.notes.drain(..).map(|note| {
            report::from_diagnostic(&note, self.state.place(note.span).or_else(|| recorder.place.clone()))
        }));
        match result {
            Ok(()) => {}
            Err(Stop::Engine(Failure::Exit(code))) => outcome.status = Status::Exit(code),
            Err(Stop::Engine(Failure::Interrupted)) => {
                outcome.diagnostics.push(Report::new(Kind::Interrupted, "nothing was changed"));
                outcome.status = Status::Interrupted;
            }
            Err(Stop::Engine(failure)) => {
                let reports = self.reports_of(&failure);
                outcome.fail(reports.into_iter().filter(Report::is_error));
            }
            Err(Stop::Unmet(condition)) => outcome.fail([self.report_unmet(&condition)]),
            Err(Stop::Said(report) | Stop::Undrawn(report)) => outcome.fail([*report]),
        }
    }
}
