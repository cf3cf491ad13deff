//! Shares a batch of attempts among the host's cores. Which core makes a run has no effect on what is found.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::{Attempt, Trial};
use crate::session::{Report, catch_panic};

/// As much as the main thread has.
const HELPER_STACK: usize = 8 << 20;
/// Enough that few cores stand idle at the end of a batch.
const ATTEMPTS_PER_CORE: usize = 8;

fn core_count() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

pub(super) fn batch_size() -> usize {
    core_count() * ATTEMPTS_PER_CORE
}

/// How many threads, beside the caller's, have something to do for these attempts.
pub fn helper_count(attempts: &[Attempt]) -> usize {
    core_count().min(attempts.len()).saturating_sub(1)
}

/// Gives a trial for each attempt, in order, or up to one that is interrupted.
///
/// The caller's thread makes its runs with `own`. Each of `helpers` is called on a new thread, and gives what makes runs
/// there. The share of one that cannot start falls to the others.
pub fn share_out<Run>(
    attempts: &[Attempt],
    helpers: Vec<impl FnOnce() -> Option<Run> + Send>,
    mut own: impl FnMut(&Attempt) -> Result<Trial, Box<Report>>,
) -> Result<Vec<Trial>, Box<Report>>
where
    Run: FnMut(&Attempt) -> Result<Trial, Box<Report>>,
{
    let next = AtomicUsize::new(0);
    let work = |run: &mut dyn FnMut(&Attempt) -> Result<Trial, Box<Report>>| {
        let run_next = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let attempt = attempts.get(index)?;
            let trial = catch_panic(|| run(attempt)).flatten();
            if !trial.as_ref().is_ok_and(|trial| !trial.is_interrupted) {
                next.store(attempts.len(), Ordering::Relaxed);
            }
            Some((index, trial))
        };
        std::iter::from_fn(run_next).collect::<Vec<_>>()
    };
    let mut trials = thread::scope(|scope| {
        let started = helpers.into_iter().filter_map(|helper| {
            let help = || helper().map(|mut run| work(&mut run)).unwrap_or_default();
            thread::Builder::new().stack_size(HELPER_STACK).spawn_scoped(scope, help).ok()
        });
        let started: Vec<_> = started.collect();
        let mut trials = work(&mut own);
        trials.extend(started.into_iter().flat_map(|helper| helper.join().unwrap_or_default()));
        trials
    });
    trials.sort_by_key(|(index, _)| *index);
    trials.into_iter().map(|(_, trial)| trial).collect()
}
