//! `--schedules`: a test that starts a thread must pass under other seeds too.

use super::case::{Case, Code};
use super::pool::Pool;
use super::verdict::Verdict;
use crate::front_end::{Plan, Source};

impl Pool<'_> {
    /// The verdict of the first run that fails, if any does. Each run has the whole time limit.
    pub fn run_under_schedules(&self, case: &Case, is_unwanted: impl Fn() -> bool + Copy + Send) -> Verdict {
        let mut verdict = self.run_timed(case, is_unwanted);
        if !verdict.has_threads || names_a_seed(case) {
            return verdict;
        }
        for seed in 1..=u64::from(self.schedules) {
            if !verdict.failures.is_empty() {
                break;
            }
            let (mut options, before) = (self.options.clone(), verdict.time);
            options.schedule = Some(Plan::Seed(seed));
            verdict = Pool { options: &options, ..*self }.run_timed(case, is_unwanted);
            verdict.time += before;
            verdict.blame_schedule(seed);
        }
        verdict
    }
}

/// Code that names a seed on its flags line is about that schedule, and is not run under the others.
fn names_a_seed(case: &Case) -> bool {
    let has_seed = |source: &Source| source.flags().is_ok_and(|flags| flags.schedule.is_some());
    match &case.code {
        Code::Scripts(sources) => sources.iter().any(has_seed),
        Code::Program(source) => has_seed(source),
        Code::Method(_) | Code::Invalid(_) => false,
    }
}
