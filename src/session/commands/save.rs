//! `save FILE`: the session as a script that is also a test.
//!
//! The expected output is taken from a fresh run of the very text that is written, so the saved test passes.

use std::path::Path;

use super::files::path_of;
use super::misuse;
use crate::session::destination::Writing;
use crate::session::expected::{ERROR_MARK, OUTPUT_MARK, comment_for};
use crate::session::journal::{Action, Effect};
use crate::session::state::{Recorder, Stop};
use crate::session::{Outcome, Report, Session, Source, Status};
use crate::syntax::Diagnostic;
use crate::syntax::ast::Command;

/// Longer output is expected only by its first lines.
const MAX_EXPECTED_LINES: usize = 200;

impl Session {
    pub(super) fn save(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let (force, files): (Vec<_>, Vec<_>) = command.operands.iter().partition(|operand| operand.text == "--force");
        let [file] = files[..] else { return Err(misuse(command)) };
        let mut name = path_of(file);
        if name.extension().is_none() {
            name.set_extension("objcrt");
        }
        if name.extension().is_none_or(|extension| extension != "objcrt") {
            return Err(Diagnostic::error(file.span, "`save` writes a script, so its name must end in .objcrt").into());
        }
        let path = self
            .destination(&name)
            .map_err(|error| Box::new(Report { place: self.state.place(file.span), ..*error }))?;
        let inputs = Source::new(path.display().to_string(), self.inputs_as_script(path.parent().unwrap_or(&path)));
        let (_, test) = self.rehearse(self.profile(), |other| other.with_expectations(&inputs))?;
        let (is_forced, span) = (!force.is_empty(), file.span);
        self.write_file(&Writing { name: &name, contents: &test, signature: None, is_forced, span })?;
        recorder.outcome.remark = Some(format!("saved {0}; `objcrt test {0}` checks it", name.display()));
        Ok(())
    }

    fn inputs_as_script(&self, folder: &Path) -> String {
        let mut kept = self
            .journal
            .entries
            .iter()
            .filter(|entry| !matches!(entry.effect, Effect::Rejected | Effect::Exited))
            .peekable();
        let mut arc = kept.peek().is_none_or(|first| first.arc);
        let mut lines =
            vec![format!("// objcrt: --profile {}{}", self.profile().name, if arc { "" } else { " --no-arc" })];
        for entry in kept {
            let text = match &entry.action {
                Action::Step { text, .. } => text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n"),
                Action::Program(files) => files.iter().fold("load".into(), |line, it| {
                    format!("{line} \"{}\"", seen_from(&self.journal.files, folder, &it.name))
                }),
                Action::Finish => continue,
            };
            // A loaded file's flags line changes the mode with no input to show for it.
            if entry.arc != arc {
                lines.push(format!(":arc {}", if entry.arc { "on" } else { "off" }));
            }
            arc = match text.trim_start_matches(':').split_whitespace().collect::<Vec<_>>()[..] {
                ["arc", mode] => mode == "on",
                _ => entry.arc,
            };
            lines.push(text);
        }
        lines.join("\n") + "\n"
    }

    fn with_expectations(&mut self, inputs: &Source) -> Result<String, Box<Report>> {
        let mut script = self.open(inputs)?;
        let mut test = String::new();
        while let Some(step) = self.next_step(&mut script) {
            let outcome = self.run_step(&step, &mut ());
            if outcome.status == Status::Interrupted {
                return Err(Report::error("interrupted, so nothing was saved").into());
            }
            test += &inputs.text[step.lead_in.start..step.range.end];
            test.extend(expectations(&outcome).iter().map(|comment| format!("\n{comment}")));
        }
        Ok(test.trim_end().to_owned() + "\n")
    }
}

/// A script's paths start from its own folder.
fn seen_from(files: &crate::files::Files, folder: &Path, file: &str) -> String {
    let real = files.real_path(file.as_ref()).unwrap_or_else(|| file.into());
    real.strip_prefix(folder).unwrap_or(&real).display().to_string()
}

fn expectations(outcome: &Outcome) -> Vec<String> {
    let output = outcome.output();
    let mut lines: Vec<&str> = output.lines().take(MAX_EXPECTED_LINES + 1).collect();
    if let Some(last) = lines.get_mut(MAX_EXPECTED_LINES) {
        *last = "...";
    }
    let errors = outcome.errors().filter_map(|error| error.message.lines().next());
    let output = lines.into_iter().map(|line| comment_for(OUTPUT_MARK, line));
    output.chain(errors.map(|line| comment_for(ERROR_MARK, line))).collect()
}
