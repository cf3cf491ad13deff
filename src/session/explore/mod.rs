//! Runs the same code under many schedules, and gathers the distinct outcomes and races.
//!
//! Runs are taken in the order of their seeds, so the findings never depend on how many a [`Runner`] makes at once.

mod command;
pub mod cores;
mod shrink;
mod trial;
mod twin;

use std::cmp::Reverse;

pub use command::choose_schedule;
use indexmap::IndexMap;
pub use trial::{Attempt, Trial};
use trial::{ReportIdentity, identity_of};

use super::{Outcome, Report};
use crate::inspect::{Cut, DistinctOutcome, DistinctRace, Exploration, View};
use crate::report::Kind;
use crate::vm::Plan;

pub const DEFAULT_RUNS: u32 = 200;
/// The first run may take about a minute, and each later one so many times as long as the first, with some slack.
const FIRST_RUN_SLICES: u64 = 60_000;
const SLOWDOWN_ALLOWED: u64 = 50;
const SLACK_SLICES: u64 = 500;
/// How many outcomes are listed without `--all`, how many are shrunk, and how many reports are given in full.
const MAX_LISTED: usize = 8;
const MAX_SHRUNK: usize = 2;
const MAX_REPORTED: usize = 3;

pub trait Runner {
    /// Gives a trial for each attempt, in order.
    fn run(&mut self, attempts: &[Attempt]) -> Result<Vec<Trial>, Box<Report>>;
    fn show_progress(&mut self, done: usize, total: usize);
}

pub struct Search {
    pub first_seed: u64,
    pub runs: u32,
    pub lists_all: bool,
    /// What replays a seed, when the seed is written after it.
    pub replayed_by: &'static str,
}

/// Runs that were the same, and the one among them that is nearest to the default schedule.
struct Group<T> {
    count: usize,
    seed: u64,
    example: T,
}

#[derive(Default)]
struct Findings {
    runs: usize,
    outcomes: IndexMap<(String, Vec<ReportIdentity>, i32, bool), Group<Trial>>,
    races: IndexMap<ReportIdentity, Group<Report>>,
}

impl Findings {
    fn add(&mut self, seed: u64, trial: Trial) {
        self.runs += 1;
        let races = trial.reports.iter().filter(|report| report.is_race());
        for (identity, race) in races.map(|race| (identity_of(race), race)).collect::<IndexMap<_, _>>() {
            self.races.entry(identity).or_insert_with(|| Group { count: 0, seed, example: race.clone() }).count += 1;
        }
        match self.outcomes.get_mut(&trial.identity()) {
            Some(group) if trial.departures.len() < group.example.departures.len() => {
                *group = Group { count: group.count + 1, seed, example: trial };
            }
            Some(group) => group.count += 1,
            None => drop(self.outcomes.insert(trial.identity(), Group { count: 1, seed, example: trial })),
        }
    }
}

impl Search {
    /// Puts what is found into `outcome`, which fails unless there was one outcome, with no race or fault.
    pub fn run(&self, runner: &mut dyn Runner, outcome: &mut Outcome) -> Result<(), Box<Report>> {
        let first = Attempt { plan: Plan::Seed(self.first_seed), max_slices: FIRST_RUN_SLICES };
        let first = run_all(runner, &[first])?.pop().unwrap_or_default();
        if !first.has_threads && first.errors().any(|error| error.kind == Kind::Error) {
            // It did not compile, which no schedule changes.
            outcome.fail(first.errors().cloned());
            return Ok(());
        }
        let (has_threads, max_slices) = (first.has_threads, first.slices * SLOWDOWN_ALLOWED + SLACK_SLICES);
        let Findings { runs, outcomes, races } = self.try_seeds(first, max_slices, runner)?;
        let (mut groups, races) = (Vec::from_iter(outcomes.into_values()), Vec::from_iter(races.into_values()));
        groups[1..].sort_by_key(|group| (group.example.failures().is_empty(), Reverse(group.count)));
        outcome.diagnostics.extend(self.reports(&groups, &races));
        self.judge(&groups, !races.is_empty(), outcome);
        let outcomes = self.describe(&groups, max_slices, runner)?;
        let race = |it: Group<Report>| DistinctRace { count: it.count, seed: it.seed, message: it.example.message };
        let races = races.into_iter().map(race).collect();
        outcome.view = Some(View::Explore(Exploration { runs, has_threads, outcomes, races }));
        Ok(())
    }

    /// Stops at a run that does not end, since each such run takes long.
    fn try_seeds(&self, first: Trial, max_slices: u64, runner: &mut dyn Runner) -> Result<Findings, Box<Report>> {
        let mut total = if first.has_threads && !first.is_endless() { self.runs as usize } else { 1 };
        let mut findings = Findings::default();
        findings.add(self.first_seed, first);
        while findings.runs < total {
            runner.show_progress(findings.runs, total);
            let seed = |run: usize| self.first_seed.wrapping_add(run as u64);
            let batch = (findings.runs..total).take(cores::batch_size());
            let attempts: Vec<_> = batch.map(|run| Attempt { plan: Plan::Seed(seed(run)), max_slices }).collect();
            for trial in run_all(runner, &attempts)? {
                if findings.runs < total {
                    total = if trial.is_endless() { findings.runs + 1 } else { total };
                    findings.add(seed(findings.runs), trial);
                }
            }
        }
        Ok(findings)
    }

    fn describe(
        &self,
        groups: &[Group<Trial>],
        max_slices: u64,
        runner: &mut dyn Runner,
    ) -> Result<Cut<DistinctOutcome>, Box<Report>> {
        let mut outcomes = Cut::of(groups, if self.lists_all { usize::MAX } else { MAX_LISTED }, |group| {
            let (output, failures) = (group.example.output(), group.example.failures());
            DistinctOutcome { count: group.count, seed: group.seed, output, failures, switches: None }
        });
        let examples = groups.iter().map(|group| &group.example).zip(&mut outcomes.items).skip(1);
        for (example, outcome) in examples.filter(|(it, _)| !it.departures.is_empty()).take(MAX_SHRUNK) {
            let shrunk = shrink::shrink(example, max_slices, runner)?;
            outcome.switches = Some(shrunk.as_ref().unwrap_or(example).switches.clone());
        }
        Ok(outcomes)
    }

    /// The first few distinct races and faults, each with its seed.
    fn reports(&self, groups: &[Group<Trial>], races: &[Group<Report>]) -> Vec<Report> {
        let faults = groups.iter().flat_map(|group| group.example.errors().map(|error| (group.seed, error)));
        let mut distinct = IndexMap::new();
        for (seed, report) in races.iter().map(|race| (race.seed, &race.example)).chain(faults) {
            distinct.entry(identity_of(report)).or_insert((seed, report));
        }
        let with_seed = |(seed, report): (u64, &Report)| {
            let mut report = report.clone();
            report.notes.push(format!("`{} {seed}` replays this", self.replayed_by));
            report
        };
        distinct.into_values().take(MAX_REPORTED).map(with_seed).collect()
    }

    fn judge(&self, groups: &[Group<Trial>], has_races: bool, outcome: &mut Outcome) {
        let why = match groups {
            [_, _, ..] => "the outcome depends on the schedule",
            _ if has_races => "there is a race",
            [only] if !only.example.failures().is_empty() => "every schedule that was tried fails",
            _ => return,
        };
        outcome.fail([Report::error(format!("{why}; `{} SEED` replays a run", self.replayed_by))]);
    }
}

fn run_all(runner: &mut dyn Runner, attempts: &[Attempt]) -> Result<Vec<Trial>, Box<Report>> {
    let trials = runner.run(attempts)?;
    if trials.iter().any(|trial| trial.is_interrupted) {
        return Err(Report::new(Kind::Interrupted, "nothing was changed").into());
    }
    Ok(trials)
}
