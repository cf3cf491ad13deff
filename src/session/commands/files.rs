//! `load`, and the file that `graph -o` writes. A script may load only what its code may read.

use std::path::{Path, PathBuf};

use super::misuse;
use crate::files::Found;
use crate::files::paths::has_extension;
use crate::inspect::View;
use crate::render;
use crate::report::Place;
use crate::session::destination::Writing;
use crate::session::journal::Action;
use crate::session::state::{Recorder, Stop};
use crate::session::{Listener, OnError, Outcome, Report, Session, Source, Status};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Command, Input, InputKind, Operand};

const MAX_LOAD_DEPTH: usize = 16;
const PICTURE_SIGNATURE: &str = "Drawn by objcrt, which may replace this file.";

/// Passes everything on, and keeps the outcomes.
struct Tee<'a>(&'a mut dyn Listener, &'a mut Vec<Outcome>);

impl Listener for Tee<'_> {
    fn stdout(&mut self, bytes: &[u8]) {
        self.0.stdout(bytes);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.0.stderr(bytes);
    }

    fn note(&mut self, note: &Report) {
        self.0.note(note);
    }

    fn finished(&mut self, outcome: &Outcome) {
        self.0.finished(outcome);
        self.1.finished(outcome);
    }
}

/// The operands, with those joined that only an escaped space parts: a terminal writes a dropped file so.
pub fn file_operands(operands: &[Operand]) -> Vec<Operand> {
    let join = |words: &[Operand]| Operand {
        text: words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "),
        span: words[0].span.to(words[words.len() - 1].span),
    };
    operands.chunk_by(|word, _| word.text.ends_with('\\')).map(join).collect()
}

/// A file's name, with its quotes, its backslashes and `~` read as a shell would.
pub fn path_of(operand: &Operand) -> PathBuf {
    let unquoted = |quote| operand.text.strip_prefix(quote)?.strip_suffix(quote);
    let name = unquoted('"').or_else(|| unquoted('\'')).map_or_else(|| unescaped(&operand.text), String::from);
    name.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| name.into())
}

/// A backslash before a letter, a digit or a dot stays, since Windows parts folders with it.
fn unescaped(name: &str) -> String {
    let is_escape = |at: usize| name[at + 1..].starts_with(|next| " !\"#$&'()*,;<=>?[]^`{|}~".contains(next));
    name.char_indices().filter(|&(at, character)| character != '\\' || !is_escape(at)).map(|it| it.1).collect()
}

impl Session {
    pub(super) fn load(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        if command.operands.is_empty() {
            return Err(misuse(command));
        }
        if self.loading.len() == MAX_LOAD_DEPTH {
            let message = format!("`load` is nested more than {MAX_LOAD_DEPTH} deep: does a script load itself?");
            return Err(Diagnostic::new(crate::syntax::Kind::Limit, command.word.span, message).into());
        }
        let files = file_operands(&command.operands);
        let sources = files.iter().map(|file| self.read_to_load(file, recorder.place.as_ref()));
        let sources = sources.collect::<Result<Vec<Source>, Diagnostic>>()?;
        let (depth, arc, mut loaded) = (self.undo_points.len(), self.arc(), Vec::new());
        self.loading.push(command.word.span);
        let tally = self.run_sources(&sources, OnError::Stop, &mut Tee(recorder.listener, &mut loaded));
        self.loading.pop();
        self.set_arc(arc);
        self.merge_undo_points(depth, |_| format!("`{}`", recorder.outcome.input));
        let outcome = &mut recorder.outcome;
        outcome
            .diagnostics
            .extend(loaded.last().filter(|_| tally.stopped.is_some()).into_iter().flat_map(Outcome::errors).cloned());
        (outcome.relayed_errors, outcome.loaded) = (outcome.errors().count(), loaded);
        match tally.stopped {
            Some(Status::Quit) | None => {}
            Some(status) => outcome.status = status,
        }
        Ok(())
    }

    /// What is typed may name any file, whose folder then becomes readable. A script's path starts from its own folder.
    fn read_to_load(&mut self, file: &Operand, asker: Option<&Place>) -> Result<Source, Diagnostic> {
        let script = asker.filter(|place| !place.is_typed()).map(|place| Source::new(&place.file, "").folder());
        let path = script
            .as_ref()
            .filter(|folder| *folder != Path::new("."))
            .map_or(path_of(file), |it| it.join(path_of(file)));
        let (files, is_trusted) = (&self.journal.files, script.is_none() && !self.options.readable.is_empty());
        if !is_trusted && files.find(&path) == Found::Outside {
            let error = Diagnostic::error(file.span, format!("{} is outside the script's folder", path.display()));
            return Err(error.with_help("allow its folder with -I DIR"));
        }
        let bytes = files.read(&path).map_err(|error| Diagnostic::error(file.span, error.to_string()))?;
        let source = Source::decode(&path, &bytes);
        files.add_folder(source.folder(), is_trusted);
        Ok(source)
    }

    /// Writes the file that `graph -o` asked for. Gives false if that failed.
    pub(in crate::session) fn write_requested_file(&mut self, action: &Action, recorder: &mut Recorder<'_>) -> bool {
        let Some((name, contents)) = recorder.outcome.view.as_ref().and_then(requested_file) else { return true };
        let Action::Step { span, inputs, .. } = action else { return true };
        if self.is_rehearsal {
            return true;
        }
        let is_forced = matches!(&**inputs, [Input { kind: InputKind::Command(command), .. }]
            if command.operands.iter().any(|operand| operand.text == "--force"));
        let signature = Some(PICTURE_SIGNATURE);
        let written = self.write_file(&Writing { name, contents: &contents, signature, is_forced, span: *span });
        let Err(error) = written else { return true };
        recorder.outcome.view = None;
        recorder.outcome.fail([Report { place: recorder.place.clone(), ..*error }]);
        false
    }
}

fn requested_file(view: &View) -> Option<(&Path, String)> {
    let View::Graph { graph, path: Some(path) } = view else { return None };
    let contents = match has_extension(path.as_ref(), "svg") {
        true => format!("{}<!-- {PICTURE_SIGNATURE} -->\n", render::svg(graph)),
        false => format!("{}// {PICTURE_SIGNATURE}\n", render::dot(graph)),
    };
    Some((path.as_ref(), contents))
}
