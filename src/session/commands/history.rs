//! `undo`, `reset`, `profile` and `compare`: the commands that replay the journal.

use super::{misuse, no_operands, rest, words};
use crate::report::Kind;
use crate::runtime::Profile;
use crate::session::journal::{Journal, UndoPoint};
use crate::session::source::profile_names;
use crate::session::state::{Recorder, Stop};
use crate::session::{Listener, Outcome, Report, Script, Session, Status, profile_named};
use crate::syntax::ast::{Command, InputKind};
use crate::syntax::{Diagnostic, Span};
use crate::text::first_line;
use crate::vm::Console;

/// An expectation must hold under every profile that it is compared under.
fn unmet_expectations((profile, outcome): &(&str, Outcome)) -> Vec<Report> {
    let unmet = outcome.errors().filter(|error| error.kind == Kind::Expectation);
    unmet.map(|error| Report { message: format!("{}, under {profile}", error.message), ..error.clone() }).collect()
}

impl Session {
    pub(super) fn undo(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        no_operands(command)?;
        let Some(UndoPoint { before, what }) = self.undo_points.last() else {
            return Err(Diagnostic::error(command.word.span, "there is nothing to undo").into());
        };
        let remark = format!("undid {what}");
        self.restore(before.clone())?;
        self.undo_points.pop();
        recorder.outcome.remark = Some(remark);
        Ok(())
    }

    pub(super) fn reset(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        no_operands(command)?;
        let before = self.journal.clone();
        self.restore(Journal::new(self.profile(), self.options.arc, self.journal.files.clone()))?;
        self.undo_points.push(UndoPoint { before, what: "`reset`".into() });
        self.watches.clear();
        recorder.outcome.remark = Some("the runtime is empty again; `undo` brings it back".into());
        Ok(())
    }

    pub(super) fn choose_profile(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let name = match words(command)[..] {
            [] => {
                recorder.outcome.remark = Some(format!("the profiles are {}", profile_names().join(", ")));
                recorder.say(&format!("{}\n", self.profile().name));
                return Ok(());
            }
            [name] => name,
            _ => return Err(misuse(command)),
        };
        let span = rest(command)?;
        let profile = profile_named(name).map_err(|why| Diagnostic::error(span, why))?;
        let before = self.journal.clone();
        for span in self.change_profile(profile)? {
            let input = first_line(self.state.engine.sources.text(span));
            recorder.note(Diagnostic::note(span, format!("`{input}` fails under {name}")));
        }
        self.undo_points.push(UndoPoint { before, what: format!("`profile {name}`") });
        self.watches.invalidate();
        recorder.outcome.remark = Some(format!("the session was replayed under {name}"));
        Ok(())
    }

    /// Changes nothing: every profile, the present one too, gets a replay of its own.
    pub(super) fn compare(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let (span, journal) = (rest(command)?, self.journal.clone());
        let is_checking = self.is_checking;
        for profile in Profile::ALL.iter() {
            let (_, outcome) = self.rehearse(profile, |other| {
                other.read_again(&journal)?;
                other.is_checking = is_checking;
                other.run_one_input("compare", span, &mut ())
            })?;
            if outcome.status == Status::Interrupted {
                return Err(crate::session::engine::Failure::Interrupted.into());
            }
            recorder.outcome.profiles.push((profile.name, outcome));
        }
        let profiles = &mut recorder.outcome.profiles;
        let said = |outcome: &Outcome| outcome.errors().map(Report::to_string).collect::<Vec<_>>();
        if let Some((_, first)) = profiles.first().filter(|(_, first)| !first.succeeded())
            && profiles.iter().all(|(_, outcome)| said(outcome) == said(first))
        {
            let errors: Vec<Report> = first.errors().cloned().collect();
            profiles.clear();
            recorder.outcome.fail(errors);
        }
        let unmet: Vec<Report> = recorder.outcome.profiles.iter().flat_map(unmet_expectations).collect();
        if !unmet.is_empty() {
            recorder.outcome.fail(unmet);
        }
        Ok(())
    }

    /// `word` is the command that asks.
    pub(in crate::session) fn run_one_input(
        &mut self,
        word: &str,
        span: Span,
        listener: &mut dyn Listener,
    ) -> Result<Outcome, Box<Report>> {
        let mut script = Script::new(span);
        let refuse = |why: &str| Box::new(Report::error(format!("`{word}` {why}")));
        let step = self.next_step(&mut script).ok_or_else(|| refuse("needs an input"))?;
        let on_session =
            |kind: &InputKind| matches!(kind, InputKind::Command(it) if super::on_session(&it.word.name).is_some());
        if step.inputs.iter().any(|input| on_session(&input.kind)) {
            return Err(refuse("takes code or a view, not a command that acts on the session"));
        }
        if !step.is_last && !step.inputs.is_empty() {
            return Err(refuse("takes one input: put several statements in braces"));
        }
        Ok(self.run_step(&step, listener))
    }
}
