//! One run under one schedule, as plain data that can pass between threads, and what makes two runs the same.

use std::collections::BTreeSet;

use crate::inspect::Switch;
use crate::render::Style;
use crate::session::outcome::MAX_KEPT_OUTPUT;
use crate::session::{Listener, OnError, Options, Outcome, Report, Session, Source, Status, views};
use crate::vm::{Departure, Plan};

/// A run to make.
pub struct Attempt {
    pub plan: Plan,
    /// It is stopped after this many of the machine's slices, which are about a millisecond each.
    pub max_slices: u64,
}

#[derive(Default)]
pub struct Trial {
    output: Vec<u8>,
    /// Its races of either severity, up to its first error, and that error.
    pub(super) reports: Vec<Report>,
    exit_code: i32,
    pub(super) slices: u64,
    max_slices: u64,
    pub(super) is_interrupted: bool,
    pub(super) has_threads: bool,
    pub(super) departures: Vec<Departure>,
    pub(super) switches: Vec<Switch>,
}

impl Trial {
    /// Runs `sources` in a session of their own, which writes no file.
    pub fn of_files(options: &Options, sources: &[Source], attempt: &Attempt) -> Result<Self, Box<Report>> {
        let options = Options { schedule: Some(attempt.plan.clone()), is_exploring: true, ..options.clone() };
        let (mut session, mut trial) = (Session::new(options)?, Self::starting(attempt));
        session.is_rehearsal = true;
        session.run_sources(sources, OnError::Stop, &mut trial);
        Ok(trial.ended_in(&session))
    }

    pub(super) fn starting(attempt: &Attempt) -> Self {
        Self { max_slices: attempt.max_slices, ..Self::default() }
    }

    pub(super) fn ended_in(mut self, session: &Session) -> Self {
        (self.departures, self.switches) = views::switches(&session.state.engine).into_iter().unzip();
        Self { has_threads: session.has_had_threads, ..self }
    }

    pub(super) fn is_endless(&self) -> bool {
        self.slices > self.max_slices
    }

    pub(super) fn output(&self) -> String {
        String::from_utf8_lossy(&self.output).into()
    }

    pub(super) fn errors(&self) -> impl Iterator<Item = &Report> {
        self.reports.iter().filter(|report| report.is_error() && !self.is_endless())
    }

    pub(super) fn failures(&self) -> Vec<String> {
        let place = |error: &Report| error.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        let errors = self.errors().map(|error| format!("{error}{}", place(error)));
        let exit = (self.exit_code != 0).then(|| format!("exited with {}", self.exit_code));
        errors
            .chain(exit)
            .chain(self.is_endless().then(|| "did not end, so no more schedules were tried".into()))
            .collect()
    }

    /// Equal for two runs that a user would call the same.
    pub(super) fn identity(&self) -> (String, Vec<ReportIdentity>, i32, bool) {
        let output = if self.is_endless() { String::new() } else { without_accidents(&self.output()) };
        (output, self.errors().map(identity_of).collect(), self.exit_code, self.is_endless())
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.output.extend(bytes.iter().take(MAX_KEPT_OUTPUT - self.output.len()));
    }
}

impl Listener for Trial {
    fn stdout(&mut self, bytes: &[u8]) {
        self.keep(bytes);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.keep(bytes);
    }

    fn finished(&mut self, outcome: &Outcome) {
        self.keep(outcome.drawn(&Style::PLAIN).as_bytes());
        let is_own = |report: &&Report| outcome.loaded.is_empty() && (report.is_error() || report.is_race());
        for report in outcome.diagnostics.iter().filter(is_own) {
            // A process ends at its first error. A session goes on, but its other threads may have lost their caller's
            // locals by then, so what they do next is no finding.
            if !self.reports.iter().any(Report::is_error) {
                self.reports.push(report.clone());
            }
        }
        match outcome.status {
            Status::Exit(code) => self.exit_code = code,
            Status::Interrupted => self.is_interrupted |= !self.is_endless(),
            _ => {}
        }
    }

    fn wants_to_stop(&mut self) -> bool {
        self.slices += 1;
        self.is_endless()
    }
}

/// A report's words and its lines, in no order, since either of two threads may come first.
pub type ReportIdentity = (String, BTreeSet<String>);

pub(super) fn identity_of(report: &Report) -> ReportIdentity {
    let places = report.place.iter().chain(report.labels.iter().map(|label| &label.place));
    // A deadlock's message names its threads in the order in which they are found.
    let message = if report.message.starts_with("deadlock") { "deadlock" } else { &report.message };
    let words = without_numbers_after("thread ", &without_accidents(message), 10, |_| true);
    (words, places.map(ToString::to_string).collect())
}

/// Blanks out what differs from run to run on a Mac too: addresses, and the numbers of threads other than the main one.
fn without_accidents(text: &str) -> String {
    /// Anything shorter is taken for a number that the program worked out.
    const ADDRESS_DIGITS: usize = 9;
    let text = without_numbers_after("0x", text, 16, |digits| digits.trim_start_matches('0').len() >= ADDRESS_DIGITS);
    without_numbers_after("{number = ", &text, 10, |digits| digits != "1")
}

fn without_numbers_after(mark: &str, text: &str, radix: u32, is_accident: impl Fn(&str) -> bool) -> String {
    let mut pieces = text.split(mark);
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let rest = piece.trim_start_matches(|digit: char| digit.is_digit(radix));
        text + mark + if is_accident(&piece[..piece.len() - rest.len()]) { rest } else { piece }
    })
}
