//! Shrinks a schedule to the few departures from the default that still give the same outcome.

use super::Runner;
use super::trial::{Attempt, Trial};
use crate::session::Report;
use crate::vm::{Departure, Plan};

/// The work that one outcome may take, in runs and in the machine's slices.
const MAX_RUNS: u64 = 120;
const MAX_SLICES: u64 = 3_000;

/// Leaves out ever shorter stretches of departures, from the end, for as long as the outcome stays the same.
/// Gives the run with the fewest, if it is not `original`.
pub(super) fn shrink(original: &Trial, max_slices: u64, runner: &mut dyn Runner) -> Result<Option<Trial>, Box<Report>> {
    let (identity, mut best) = (original.identity(), None);
    let mut kept = original.departures.clone();
    let (mut length, mut end) = (kept.len().div_ceil(2), kept.len());
    for _ in 0..MAX_RUNS.min(MAX_SLICES / original.slices.max(1)) {
        if end == 0 {
            (length, end) = (length.min(kept.len()) / 2, kept.len());
        }
        if length == 0 || kept.len() <= 1 {
            break;
        }
        let start = end.saturating_sub(length);
        let fewer: Vec<Departure> = [&kept[..start], &kept[end..]].concat();
        let trials = super::run_all(runner, &[Attempt { plan: Plan::Departures(fewer), max_slices }])?;
        if let Some(trial) = trials.into_iter().find(|trial| trial.identity() == identity) {
            // The run lists only the departures that it came to.
            kept.clone_from(&trial.departures);
            best = Some(trial);
        }
        end = start.min(kept.len());
    }
    Ok(best)
}
