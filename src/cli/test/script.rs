//! Runs a script as a test, and turns each step's ending and review into failures.
//!
//! Wrong output and a false `expect` leave the session sound, so checking goes on. Any other error ends the test,
//! because what follows it would only fail in its wake.

use std::ops::ControlFlow;

use super::verdict::{Blessing, Failure, FailureKind, Verdict};
use crate::front_end::writer::Edit;
use crate::front_end::{Outcome, ReportKind, Session, Source, Status, Step};

pub fn check(session: &mut Session, sources: &[Source]) -> Verdict {
    let mut checker = Checker::default();
    let _ = sources.iter().try_for_each(|source| checker.script(session, source));
    let is_blessable = !checker.edits.is_empty() && !checker.has_failure_elsewhere;
    Verdict { blessing: is_blessable.then_some(Blessing::Edits(checker.edits)), ..checker.verdict }
}

#[derive(Default)]
struct Checker {
    verdict: Verdict,
    edits: Vec<Edit>,
    /// A loaded file has failed, which no edit to this one would mend.
    has_failure_elsewhere: bool,
    /// The line of a `quit` or `exit(0)`.
    ended_at: Option<usize>,
}

impl Checker {
    fn script(&mut self, session: &mut Session, source: &Source) -> ControlFlow<()> {
        if self.ended_at.is_some() {
            let message = "the script ends here, so the fence that continues it is never checked";
            return self.stop(Failure::new(FailureKind::Exit, self.ended_at, message));
        }
        let mut script = match session.open(source) {
            Ok(script) => script,
            Err(error) if error.kind == ReportKind::Interrupted => {
                return self.stop(Failure::new(FailureKind::Timeout, None, "the script"));
            }
            Err(error) => return self.stop(Failure::new(FailureKind::Invalid, None, error.message())),
        };
        while self.ended_at.is_none()
            && let Some(step) = session.next_step(&mut script)
        {
            let outcome = session.run_step(&step, &mut ());
            let flow = self.ending(&step, &outcome);
            self.review(&step, &outcome);
            flow?;
            self.edits.extend(session.output_edits(&source.text, &step, &outcome, usize::MAX));
        }
        if self.verdict.failures.is_empty() {
            self.verdict
                .failures
                .extend(session.check_exercises(source).iter().map(|it| Failure::of_finding(it, None)));
        }
        ControlFlow::Continue(())
    }

    fn stop(&mut self, failure: Failure) -> ControlFlow<()> {
        self.verdict.failures.push(failure);
        ControlFlow::Break(())
    }

    fn ending(&mut self, step: &Step, outcome: &Outcome) -> ControlFlow<()> {
        let failure =
            |kind, message: String| Failure::new(kind, Some(step.line), message).with_errors(outcome.errors());
        let announced: Vec<&str> = step.expected.error.iter().map(|pattern| pattern.text.trim()).collect();
        let (input, wanted) = (step.quoted(), announced.join("`, `"));
        match outcome.status {
            Status::Interrupted => return self.stop(Failure::new(FailureKind::Timeout, Some(step.line), input)),
            Status::Exit(code @ (..=-1 | 1..)) => {
                return self.stop(failure(FailureKind::Exit, format!("{input} exited with status {code}")));
            }
            Status::Quit | Status::Exit(0) if outcome.succeeded() => self.ended_at = Some(step.line),
            _ if outcome.succeeded() || step.expected.announces(outcome) => {}
            _ if !announced.is_empty() => {
                return self.stop(failure(FailureKind::WrongError, format!("{input} failed, but not with `{wanted}`")));
            }
            _ if outcome.errors().all(|error| error.kind == ReportKind::Expectation) => {
                self.verdict.failures.push(failure(FailureKind::Expectation, format!("{input} does not hold")));
            }
            _ => return self.stop(failure(FailureKind::UnexpectedError, format!("{input} failed"))),
        }
        ControlFlow::Continue(())
    }

    fn review(&mut self, step: &Step, outcome: &Outcome) {
        let findings = &outcome.review.findings;
        self.has_failure_elsewhere |= findings.iter().any(|finding| finding.file.is_some());
        self.verdict.failures.extend(findings.iter().map(|finding| Failure::of_finding(finding, Some(step.line))));
        self.verdict.notes.extend(outcome.review.notes.iter().cloned());
    }
}
