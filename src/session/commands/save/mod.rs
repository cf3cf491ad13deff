//! `save FILE`: the session as a script that is also a test.
//!
//! The script is run as `objcrt test` would run it, in a new session that can read only the script's folder. A script
//! that fails is written all the same, so that no work is lost, and a note says where it fails.

mod boundaries;
mod comments;
mod needs;
mod transcript;

use std::path::Path;

use super::files::{file_operands, path_of};
use super::misuse;
use crate::files::paths::has_extension;
use crate::session::destination::Writing;
use crate::session::journal::{Effect, Entry};
use crate::session::state::{Recorder, Stop};
use crate::session::writer::{self, Edit};
use crate::session::{Options, Report, Session, Source, Status, Step};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Command, InputKind};
use crate::text::first_line;
use crate::vm::Console;

/// Longer output is expected only by its first lines.
const MAX_EXPECTED_LINES: usize = 200;

/// What came of running the script once.
#[derive(Default)]
struct Trial {
    edits: Vec<Edit>,
    /// Its first failure that no marker may excuse.
    failure: Option<String>,
}

impl Session {
    pub(super) fn save(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let operands = file_operands(&command.operands);
        let (force, files): (Vec<_>, Vec<_>) = operands.iter().partition(|operand| operand.text == "--force");
        let [file] = files[..] else { return Err(misuse(command)) };
        let mut name = path_of(file);
        if name.extension().is_none() {
            name.set_extension("objcrt");
        }
        if !has_extension(&name, "objcrt") {
            return Err(Diagnostic::error(file.span, "`save` writes a script, so its name must end in .objcrt").into());
        }
        let place = self.state.place(file.span);
        let at_name = |error: Box<Report>| Box::new(Report { place: place.clone(), ..*error });
        let (test, notes) = self.as_test(&self.destination(&name).map_err(at_name)?)?;
        let (is_forced, span) = (!force.is_empty(), file.span);
        self.write_file(&Writing { name: &name, contents: &test, signature: None, is_forced, span })
            .map_err(at_name)?;
        notes.into_iter().for_each(|note| recorder.note(Diagnostic::note(span, note)));
        recorder.outcome.remark = Some(format!("saved {0}; `objcrt test {0}` checks it", name.display()));
        Ok(())
    }

    /// The text to write at `path`, and what the user should know about it.
    fn as_test(&self, path: &Path) -> Result<(String, Vec<String>), Box<Report>> {
        let is_kept = |entry: &&Entry| !matches!(entry.effect, Effect::Rejected | Effect::Exited);
        let kept: Vec<&Entry> = self.journal.transcript().into_iter().filter(is_kept).collect();
        let folder = path.parent().unwrap_or(path);
        let (mut script, attachments) = (self.transcript(&kept, folder), self.attachments(&kept, folder));
        // A test would let the stopped input run on, which this session has not done.
        if self.is_stopped() && !self.journal.is_in_paused_input() {
            script += ":kill\n";
        }
        if !attachments.copies.is_empty() || !attachments.header_folders.is_empty() {
            script += &format!("\n{attachments}");
        }
        let mut last_trial = Ok(None);
        let settled = writer::settle(script.clone().into(), |bytes| {
            let (edits, verdict) = match self.try_out(&Source::decode(path, bytes)) {
                Ok(Trial { edits, failure }) => (edits, Ok(failure)),
                Err(error) => (Vec::new(), Err(error)),
            };
            last_trial = verdict;
            edits
        });
        let mut notes = Vec::from_iter(last_trial?.map(|failure| format!("the saved test fails: {failure}")));
        match settled {
            Ok(bytes) => script = String::from_utf8_lossy(&bytes).into(),
            Err(why) => notes.push(format!("the inputs were saved without their output: {why}")),
        }
        if !attachments.copies.is_empty() {
            let names = attachments.copies.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            notes.push(format!("the script has its own copy of what has changed or is outside its folder: {names}"));
        }
        Ok((script, notes))
    }

    fn try_out(&self, source: &Source) -> Result<Trial, Box<Report>> {
        let (file_system, interrupt) = (self.options.file_system.clone(), self.options.interrupt.clone());
        let options = Options { file_system, interrupt, readable: vec![source.folder()], ..Options::default() };
        let mut session = Session::new(options)?;
        session.is_rehearsal = true;
        session.start_checking();
        let (mut script, mut trial) = (session.open(source)?, Trial::default());
        while let Some(step) = session.next_step(&mut script) {
            let entries_before = session.journal.entries.len();
            let outcome = session.run_step(&step, &mut ());
            if outcome.status == Status::Interrupted {
                return Err(Report::error("interrupted, so nothing was saved").into());
            }
            trial.edits.extend(session.output_edits(&source.text, &step, &outcome, MAX_EXPECTED_LINES));
            trial.edits.extend(Session::note_edits(&source.text, &step, &outcome));
            let finding = outcome.review.findings.first().map(|it| format!("on line {}, {}", it.line, it.message));
            trial.failure = trial.failure.or(finding);
            // The session kept only inputs that compiled, and a false `expect` is a finding that must not turn green.
            let entries = &session.journal.entries;
            let faulted = (entries_before..entries.len()).any(|index| entries[index].effect == Effect::Faulted);
            if outcome.succeeded() || step.expected.announces(&outcome) || (faulted && !is_expect(&step)) {
                trial.edits.extend(session.error_edits(&source.text, &step, &outcome));
            } else {
                let (line, input) = (step.line, first_line(&step.text));
                let verb = if is_expect(&step) { "does not hold" } else { "does not run as it did here" };
                trial.failure.get_or_insert_with(|| format!("`{input}` on line {line} {verb}"));
            }
        }
        Ok(trial)
    }
}

fn is_expect(step: &Step) -> bool {
    step.inputs.iter().any(|input| matches!(&input.kind, InputKind::Command(it) if &*it.word.name == "expect"))
}
