//! `load`, and the file that `graph -o` writes. A script may load only what its code may read.

use std::path::{Path, PathBuf};

use super::misuse;
use crate::files::paths::has_extension;
use crate::files::project::{self, Glob};
use crate::files::{Access, FileSystem, Files, Found};
use crate::inspect::View;
use crate::render;
use crate::session::destination::Writing;
use crate::session::journal::Action;
use crate::session::state::{Recorder, Stop};
use crate::session::{Listener, OnError, Outcome, Report, Session, Source, Status};
use crate::syntax::ast::{Command, Input, InputKind, Operand};
use crate::syntax::{Diagnostic, Span};
use crate::vm::Console;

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

    fn wants_to_stop(&mut self) -> bool {
        self.0.wants_to_stop()
    }

    fn wants_to_pause(&mut self) -> bool {
        self.0.wants_to_pause()
    }

    fn paused(&mut self) {
        self.0.paused();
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

/// Reads what one operand of `load` names.
struct Loader<'a> {
    files: &'a Files,
    span: Span,
    /// What loading a file lets the session read beside it.
    access: Access,
    notes: Vec<String>,
}

impl Loader<'_> {
    fn error(&self, message: impl ToString) -> Diagnostic {
        Diagnostic::error(self.span, message.to_string())
    }

    fn check(&self, path: &Path) -> Result<(), Diagnostic> {
        if self.access == Access::Everything || self.files.find_code(path) != Found::Outside {
            return Ok(());
        }
        let error = self.error(format_args!("{} is outside the script's folder", path.display()));
        Err(error.with_help("allow its folder with -I DIR"))
    }

    /// A header is left to the files that import it, as `Sources/*` would otherwise compile each alone.
    fn matches(&self, system: &dyn FileSystem, folder: &Path, glob: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        self.check(&folder.join(project::fixed_folder(glob)))?;
        let pattern = Glob::new(&glob.to_string_lossy()).map_err(|why| self.error(why))?;
        let mut paths = pattern.find(system, folder).map_err(|error| self.error(error))?;
        if paths.iter().any(|path| project::is_compiled(path)) {
            paths.retain(|path| project::is_compiled(path) || !project::is_code(path));
            self.files.add_project(folder.join(project::fixed_folder(glob)), Access::Nothing);
        }
        if paths.is_empty() { Err(self.error(format_args!("no file matches {}", glob.display()))) } else { Ok(paths) }
    }

    fn sources_at(&mut self, path: &Path) -> Result<Vec<Source>, Diagnostic> {
        if !self.files.is_folder(path) {
            let source = self.read(path)?;
            self.files.add_folder(source.folder(), self.access);
            return Ok(vec![source]);
        }
        self.check(path)?;
        let project = self.files.project(path).map_err(|error| self.error(error))?;
        if project.sources.is_empty() {
            return Err(self.error(format_args!("there is no .m or .c file under {}", path.display())));
        }
        self.notes.extend(project.left_out());
        self.files.add_project(path.into(), self.access);
        project.sources.iter().map(|path| self.read(path)).collect()
    }

    fn read(&self, path: &Path) -> Result<Source, Diagnostic> {
        self.check(path)?;
        Ok(Source::decode(path, &self.files.read(path).map_err(|error| error.at(self.span))?))
    }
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
        let mut sources = Vec::new();
        for file in file_operands(&command.operands) {
            sources.extend(self.read_operand(&file, recorder)?);
        }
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
    fn read_operand(&self, operand: &Operand, recorder: &mut Recorder<'_>) -> Result<Vec<Source>, Diagnostic> {
        let asker = recorder.place.as_ref().filter(|place| !place.is_typed());
        let script = asker.map(|place| Source::new(&place.file, "").folder());
        let folder = script.clone().filter(|folder| folder != Path::new(".")).unwrap_or_default();
        let is_trusted = script.is_none() && !self.options.readable.is_empty();
        let access = if is_trusted { Access::Everything } else { Access::Nothing };
        let mut loader = Loader { files: &self.journal.files, span: operand.span, access, notes: Vec::new() };
        let name = path_of(operand);
        let paths = match project::is_glob(&name) && loader.files.real_path(&folder.join(&name)).is_none() {
            true => loader.matches(&*self.options.file_system, &folder, &name)?,
            false => vec![folder.join(name)],
        };
        let sources = paths.iter().map(|path| loader.sources_at(path)).collect::<Result<Vec<_>, _>>()?;
        loader.notes.into_iter().for_each(|note| recorder.note(Diagnostic::note(operand.span, note)));
        Ok(sources.concat())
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
