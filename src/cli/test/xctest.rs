//! Runs the cases of an XCTest bundle under one profile, and turns what came of each into a verdict.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::bundle::Bundle;
use super::case::{Case, Code};
use super::pool::Pool;
use super::verdict::{Failure, FailureKind, Verdict};
use crate::front_end::xctest::{CaseOutcome, Issue, Suite, TestCase};
use crate::front_end::{Plan, Profile, Report, ReportKind, Status};

pub struct Runner {
    suite: Suite,
    interrupt: Arc<AtomicBool>,
    /// Those that are to run.
    pub cases: Vec<Case>,
}

impl Runner {
    /// Compiles and loads the bundle, to learn its cases.
    pub fn new(pool: &Pool<'_>, bundle: &Bundle, profile: Option<&'static Profile>) -> Result<Self, Box<Report>> {
        let interrupt = Arc::new(AtomicBool::new(false));
        let mut options = bundle.options(pool.options).interrupt(interrupt.clone());
        options.profile = profile;
        let mut suite = Suite::build(options, &bundle.project.sources, &bundle.tests.sources)?;
        suite.notes.splice(..0, bundle.project.notes.iter().chain(&bundle.tests.notes).cloned());
        let (mut listed, classes) = pool.within_time(&interrupt, || false, || suite.load());
        for class in &classes {
            listed.extend(pool.within_time(&interrupt, || false, || suite.cases_of(class)));
        }
        Ok(Self { suite, interrupt, cases: listed.into_iter().map(|it| Case::of_method(it, profile)).collect() })
    }

    /// Hands over the verdicts in order: all of them, unless `--fail-fast` stops the run.
    pub fn run(mut self, pool: &Pool<'_>, mut hear: impl FnMut(&Case, Verdict)) {
        let cases = std::mem::take(&mut self.cases);
        if pool.schedules == 0 {
            return self.run_once(pool, &cases, hear);
        }
        let mut verdicts = Vec::new();
        self.run_once(pool, &cases, |_, verdict| verdicts.push(verdict));
        let seeds = if self.suite.has_had_threads { pool.schedules } else { 0 };
        (1..=u64::from(seeds)).for_each(|seed| self.run_again(pool, &cases, seed, &mut verdicts));
        let failed = verdicts.iter().position(|verdict| pool.fail_fast && !verdict.failures.is_empty());
        verdicts.truncate(failed.map_or(usize::MAX, |first| first + 1));
        cases.iter().zip(verdicts).for_each(|(case, verdict)| hear(case, verdict));
    }

    /// Each case keeps the verdict of its first run that fails. One that has timed out is not waited for again.
    fn run_again(&mut self, pool: &Pool<'_>, cases: &[Case], seed: u64, verdicts: &mut [Verdict]) {
        let has_timed_out = |verdict: &Verdict| verdict.failures.iter().any(|it| it.kind == FailureKind::Timeout);
        let (cases, verdicts): (Vec<Case>, Vec<&mut Verdict>) =
            cases.iter().cloned().zip(verdicts).filter(|(_, verdict)| !has_timed_out(verdict)).unzip();
        let mut verdicts = verdicts.into_iter();
        self.suite.start_afresh(Plan::Seed(seed));
        self.run_once(pool, &cases, |_, mut verdict| {
            let Some(earlier) = verdicts.next() else { return };
            earlier.time += verdict.time;
            if earlier.failures.is_empty() && !verdict.failures.is_empty() {
                verdict.blame_schedule(seed);
                *earlier = Verdict { time: earlier.time, ..verdict };
            }
        });
    }

    /// A verdict waits until its case's leaks are known.
    fn run_once(&mut self, pool: &Pool<'_>, cases: &[Case], mut hear: impl FnMut(&Case, Verdict)) {
        let methods: Vec<&TestCase> = cases.iter().filter_map(Case::method).collect();
        let (mut waiting, mut last_errors) = (Vec::new(), String::new());
        for (index, (case, method)) in cases.iter().zip(&methods).enumerate() {
            let (started, next) = (Instant::now(), methods.get(index + 1).copied());
            let ran = pool.within_time(&self.interrupt, || false, || self.suite.run(method, next));
            let mut verdict = Verdict { time: started.elapsed(), ..verdict_of(&ran, method) };
            if !ran.has_started {
                say_errors_once(&mut verdict, &mut last_errors);
                if pool.project.sources.is_empty() && lacks_a_definition(&verdict) {
                    verdict
                        .notes
                        .push(Report::note("if the code under test is in another folder, name it with --with"));
                }
            }
            verdict.notes.splice(..0, std::mem::take(&mut self.suite.notes));
            let leaks = self.suite.leaks(next.is_none() || (pool.fail_fast && !verdict.failures.is_empty()));
            waiting.push((case, verdict));
            for ((case, mut verdict), leaks) in waiting.drain(..leaks.len()).zip(leaks) {
                verdict.leaks = leaks;
                pool.judge(case, &mut verdict);
                let stops = pool.fail_fast && !verdict.failures.is_empty();
                hear(case, verdict);
                if stops {
                    return;
                }
            }
        }
    }
}

/// All the cases of a file that does not compile fail alike. The message of each still names the first error.
fn say_errors_once(verdict: &mut Verdict, last_errors: &mut String) {
    for failure in &mut verdict.failures {
        let errors = serde_json::json!(failure.diagnostics).to_string();
        if std::mem::replace(last_errors, errors) == *last_errors {
            failure.diagnostics.clear();
        }
    }
}

fn lacks_a_definition(verdict: &Verdict) -> bool {
    verdict.failures.iter().flat_map(|failure| &failure.diagnostics).any(Report::is_about_missing_code)
}

fn placed(mut failure: Failure, place: Option<(String, usize)>, case: &TestCase) -> Failure {
    let (file, line) = place.unwrap_or_else(|| (case.file.clone(), case.line));
    (failure.file, failure.line) = (Some(file), Some(line));
    failure
}

fn verdict_of(ran: &CaseOutcome, case: &TestCase) -> Verdict {
    let failure = |Issue { message, place, thrown }: &Issue| {
        let kind = if thrown.is_some() { FailureKind::UnexpectedError } else { FailureKind::Expectation };
        placed(Failure::new(kind, None, message).with_errors(thrown), place.clone(), case)
    };
    let race = |finding| Failure::of_finding(finding, None);
    let ending = ending(ran).map(|failure| {
        let place = failure.diagnostics.iter().find_map(|error| error.place.as_ref());
        let place = place.map(|place| (place.file.clone(), place.line));
        placed(failure, place, case)
    });
    Verdict {
        failures: ran.failures.iter().map(failure).chain(ran.races.iter().map(race)).chain(ending).collect(),
        notes: ran.outcome.notes().cloned().collect(),
        expected_failures: ran.expected_failures.iter().map(|issue| issue.message.clone()).collect(),
        skip: ran.skip.as_ref().map(|issue| issue.message.clone()),
        output: String::from_utf8_lossy(&[&ran.outcome.stdout[..], &ran.outcome.stderr].concat()).into(),
        ..Verdict::default()
    }
}

/// What ended the process, or kept the case from starting.
fn ending(CaseOutcome { outcome, has_started, .. }: &CaseOutcome) -> Option<Failure> {
    let subject = if *has_started { "the case" } else { "loading the tests" };
    let (kind, message) = match outcome.status {
        Status::Done | Status::Quit => return None,
        Status::Interrupted => return Some(Failure::new(FailureKind::Timeout, None, subject)),
        Status::Exit(code) => (FailureKind::Exit, format!("{subject} exited with status {code}")),
        Status::Failed => {
            let gap = outcome.errors().find(|error| error.kind == ReportKind::Unmodelled);
            let cause = gap.or_else(|| outcome.errors().next()).map_or("", Report::message);
            let what = if *has_started { "the case was stopped" } else { "the case could not start" };
            (
                if gap.is_some() { FailureKind::Unmodelled } else { FailureKind::UnexpectedError },
                format!("{what}: {cause}"),
            )
        }
    };
    Some(Failure::new(kind, None, message).with_errors(outcome.errors()))
}

impl Case {
    fn of_method(method: TestCase, profile: Option<&'static Profile>) -> Self {
        let (path, line) = (method.file.clone(), method.line);
        Self { profile, ..Self::new(path.as_ref(), Some(line), Code::Method(Box::new(method))) }
    }
}
