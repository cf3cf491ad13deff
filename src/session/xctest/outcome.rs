//! What came of one case, with every place in the user's own code and none in the framework's.

use crate::library::xctest::{self, Event, EventKind};
use crate::report::{Frame, Kind, Place};
use crate::runtime::Imp;
use crate::session::check::{self, Finding};
use crate::session::state::State;
use crate::session::{Outcome, Report, Session, Source};

#[derive(Default)]
pub struct CaseOutcome {
    /// What it printed, its notes, and whatever ended the process or kept it from starting.
    pub outcome: Outcome,
    pub has_started: bool,
    pub failures: Vec<Issue>,
    /// Those that `XCTExpectFailure` announced.
    pub expected_failures: Vec<Issue>,
    pub skip: Option<Issue>,
    /// The races that let it go on, and that its file does not announce.
    pub races: Vec<Finding>,
}

pub struct Issue {
    pub message: String,
    /// The file and the line.
    pub place: Option<(String, usize)>,
    /// Where its exception was thrown.
    pub thrown: Option<Report>,
}

fn is_users(place: &Place) -> bool {
    !xctest::is_own_file(&place.file)
}

/// The framework's frames go, and so do the system's below the user's outermost.
fn trim_backtrace(frames: &mut Vec<Frame>) {
    frames.retain(|frame| frame.place.as_ref().is_none_or(is_users));
    frames.truncate(frames.iter().rposition(|frame| frame.place.is_some()).map_or(0, |last| last + 1));
}

fn innermost_place(frames: &[Frame]) -> Option<Place> {
    frames.iter().find_map(|frame| frame.place.clone())
}

fn hide_framework(report: &mut Report) {
    trim_backtrace(&mut report.backtrace);
    report.labels.retain(|label| is_users(&label.place));
    report.place = report.place.take().filter(is_users).or_else(|| innermost_place(&report.backtrace));
}

impl Issue {
    fn of(event: &Event, state: &State) -> Self {
        let mut backtrace = state.frames(&event.backtrace);
        trim_backtrace(&mut backtrace);
        let place = innermost_place(&backtrace);
        let found = place.as_ref().map(|place| (place.file.clone(), place.line));
        let is_shown = event.has_exception && event.kind == EventKind::Failure && place.is_some();
        let thrown = is_shown.then(|| Report { place, backtrace, ..Report::new(Kind::Crash, "uncaught exception") });
        Self { message: event.text.clone(), place: event.place.clone().or(found), thrown }
    }
}

impl CaseOutcome {
    /// Also gives whether an exception ended some part of the case.
    pub(super) fn of(mut outcome: Outcome, events: &[Event], state: &State) -> (Self, bool) {
        outcome.diagnostics.iter_mut().for_each(hide_framework);
        let issues = |kind| events.iter().filter(move |event| event.kind == kind).map(|event| Issue::of(event, state));
        let case = Self {
            outcome,
            has_started: true,
            failures: issues(EventKind::Failure).collect(),
            expected_failures: issues(EventKind::ExpectedFailure).collect(),
            skip: issues(EventKind::Skip).next(),
            races: Vec::new(),
        };
        (case, events.iter().any(|event| event.has_exception || event.kind == EventKind::CutShort))
    }

    /// As in a program, a `//~ data race` line anywhere in the case's file announces a race.
    pub(super) fn excuse_announced_races<'a>(&mut self, file: impl Iterator<Item = &'a Source>) {
        let (errors, mut notes): (Vec<_>, Vec<_>) = self.outcome.diagnostics.drain(..).partition(Report::is_error);
        if notes.iter().any(Report::is_race) {
            self.races = check::races::review_program(&file.cloned().collect::<Vec<_>>(), &mut notes);
            self.races.retain(|finding| finding.kind == check::FindingKind::Race);
        }
        self.outcome.diagnostics = [notes, errors].concat();
    }
}

impl Session {
    pub(super) fn place_of_method(&self, method: Imp) -> Option<Place> {
        let function = self.state.engine.look(|machine, _| machine.function_at(method))?;
        let sites = function.origins.iter().map(|(site, _)| *site).filter(|site| site.start > 0);
        self.state.place(sites.min_by_key(|site| site.start)?).filter(is_users)
    }
}
