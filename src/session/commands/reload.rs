//! `reload`: a new runtime, in which every file is read as it is now and the other inputs are run again from their text.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::no_operands;
use crate::report::Kind;
use crate::session::engine::SourceFile;
use crate::session::journal::{Action, Effect, Entry, Journal, UndoPoint, failures};
use crate::session::state::{Recorder, Stop};
use crate::session::{OnError, Outcome, Report, Script, Session, Source, Status};
use crate::syntax::ast::Command;
use crate::syntax::{Diagnostic, Span};
use crate::text::first_line;
use crate::vm::Console;

/// What made a stretch of the journal.
#[derive(PartialEq, Eq)]
enum Origin {
    /// A script or a post that the command line named.
    File(String),
    /// A `load`, by the span of its word.
    Load(Span),
    /// The `.m` files of the command line.
    Program,
    Typed,
}

type Stretch<'a> = (Origin, Vec<&'a Entry>);

fn has_failed(entry: &Entry) -> bool {
    matches!(entry.effect, Effect::Faulted | Effect::Rejected)
}

impl Session {
    pub(super) fn reload(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        no_operands(command)?;
        if !self.loading.is_empty() {
            return Err(Diagnostic::error(command.word.span, "a file that is being loaded cannot `reload`").into());
        }
        let (before, asker) = (self.journal.clone(), recorder.place.as_ref().map(|place| place.file.clone()));
        let stretches = self.stretches(&before, asker.as_deref());
        let (mut other, still_failing) = self.rehearse(before.profile, |other| other.run_afresh(&stretches))?;
        std::mem::swap(&mut other.state.engine.sources, &mut self.state.engine.sources);
        (self.state, self.journal, self.debugger.autopsy) = (other.state, other.journal, None);
        self.set_arc(before.arc);
        let typed = stretches.iter().filter(|(origin, _)| *origin == Origin::Typed).flat_map(|(_, entries)| entries);
        let worked = typed.filter(|entry| !has_failed(entry)).filter_map(|entry| match entry.action {
            Action::Step { span, .. } => Some(span),
            _ => None,
        });
        let failing: FxHashSet<Span> = failures(&self.journal).collect();
        for span in worked.filter(|span| failing.contains(span)) {
            let input = first_line(self.state.engine.sources.text(span));
            recorder.note(Diagnostic::note(span, format!("`{input}` fails now")));
        }
        for error in still_failing {
            let place = error.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
            recorder.note(Diagnostic::note(command.word.span, format!("a file still fails{place}: {}", error.message)));
        }
        self.undo_points.push(UndoPoint { before, what: "`reload`".into() });
        self.watches.invalidate();
        recorder.outcome.remark = Some("the files were read again, and the session was replayed".into());
        Ok(())
    }

    /// The script that asks for the reload counts as typed, since it is still running.
    fn origin(&self, entry: &Entry, asker: Option<&str>) -> Origin {
        let (span, origin) = match (entry.loaded_by.first(), &entry.action) {
            (Some(&load), _) => (load, Origin::Load(load)),
            (None, Action::Step { span, .. }) => (*span, Origin::Typed),
            (None, Action::Program(files)) if files.iter().all(|file| !file.is_library) => return Origin::Program,
            (None, _) => return Origin::Typed,
        };
        let name = self.state.engine.sources.locate(span).map(|location| location.name);
        let is_file = |name: &&str| Some(*name) != asker && self.journal.files.real_path(name.as_ref()).is_some();
        name.filter(is_file).map_or(origin, |name| Origin::File(name.into()))
    }

    /// A file's stretch takes in its own ending, and any guess that was made between its inputs.
    fn stretches<'a>(&self, journal: &'a Journal, asker: Option<&str>) -> Vec<Stretch<'a>> {
        let mut stretches = Vec::<Stretch<'a>>::new();
        for entry in journal.transcript() {
            let origin = self.origin(entry, asker);
            let is_ending = matches!(entry.action, Action::Finish(_)) && origin == Origin::Typed;
            match &mut stretches[..] {
                [.., (last, entries)] if *last == origin && origin != Origin::Program => entries.push(entry),
                [.., (Origin::File(_), entries)] if is_ending => entries.push(entry),
                [.., (file @ Origin::File(_), entries), (Origin::Typed, _)] if *file == origin => {
                    entries.push(entry);
                    stretches.pop();
                }
                _ => stretches.push((origin, vec![entry])),
            }
        }
        stretches
    }

    /// A file that used to work and now fails stops the reload. Gives the first error of each that failed before too.
    fn run_afresh(&mut self, stretches: &[Stretch<'_>]) -> Result<Vec<Report>, Box<Report>> {
        let mut still_failing = Vec::new();
        for (origin, entries) in stretches {
            self.set_arc(entries[0].arc);
            let error = match (origin, &entries[0].action) {
                (Origin::File(name), _) => self.run_files_again(&[name.into()]),
                (Origin::Load(word), _) => self.load_again(*word),
                (Origin::Program, Action::Program(files)) => {
                    self.paths_now(files, entries[0]).and_then(|paths| self.run_files_again(&paths))
                }
                _ => {
                    self.read_entries(entries.clone(), |_| None)?;
                    Ok(())
                }
            };
            match error {
                Ok(()) => {}
                Err(error) if entries.iter().any(|entry| has_failed(entry)) && error.kind != Kind::Interrupted => {
                    still_failing.push(*error);
                }
                Err(mut error) => {
                    error.notes.push("nothing was reloaded".into());
                    return Err(error);
                }
            }
        }
        Ok(still_failing)
    }

    fn load_again(&mut self, word: Span) -> Result<(), Box<Report>> {
        let rest = self.state.engine.sources.locate(word).and_then(|it| it.text[it.range.start..].lines().next());
        let mut script = Script::new(Span { end: word.start + rest.map_or(0, str::len) as u32, ..word });
        let Some(mut step) = self.next_step(&mut script) else { return Ok(()) };
        (step.is_last, step.context.ends_scope) = (false, false);
        first_error(Some(&self.run_step(&step, &mut ())))
    }

    /// The files of a program, with those of each folder that the command line named as the folder now has them.
    fn paths_now(&self, files: &[SourceFile], entry: &Entry) -> Result<Vec<PathBuf>, Box<Report>> {
        let (archive, mut paths) = (&self.journal.files, IndexSet::new());
        for path in files.iter().map(|file| Path::new(&file.name)) {
            let real = archive.as_at(entry.moment, || archive.real_path(path)).unwrap_or_default();
            let holds_it = |folder: &&PathBuf| archive.real_path(folder).is_some_and(|folder| real.starts_with(folder));
            match self.options.projects.iter().find(holds_it) {
                Some(folder) => paths.extend(archive.project(folder)?.sources.iter().cloned()),
                None => drop(paths.insert(path.to_owned())),
            }
        }
        Ok(paths.into_iter().collect())
    }

    fn run_files_again(&mut self, paths: &[PathBuf]) -> Result<(), Box<Report>> {
        self.journal.files.advance();
        let read = |path: &PathBuf| self.journal.files.read(path).map(|bytes| Source::decode(path, &bytes));
        let sources = paths.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let mut outcomes: Vec<Outcome> = Vec::new();
        let tally = self.run_sources(&sources, OnError::Stop, &mut outcomes);
        first_error(outcomes.last().filter(|_| matches!(tally.stopped, Some(Status::Failed | Status::Interrupted))))
    }
}

fn first_error(outcome: Option<&Outcome>) -> Result<(), Box<Report>> {
    outcome.and_then(|outcome| outcome.errors().next()).map_or(Ok(()), |error| Err(Box::new(error.clone())))
}
