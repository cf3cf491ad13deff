//! Runs tests side by side, each in a fresh runtime under its own clock, and hands their verdicts over in order.
//!
//! Which tests get a verdict never depends on timing: under `--fail-fast` it is those up to the first that fails.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::case::{Case, Code};
use super::verdict::{Failure, FailureKind, Verdict};
use super::{program, script};
use crate::front_end::{Options, Report, Session, catch_panic};

/// How often a running test's clock is read.
const TICK: Duration = Duration::from_millis(20);
/// As much as the main thread has.
const WORKER_STACK: usize = 8 << 20;

#[derive(Clone, Copy)]
pub struct Pool<'a> {
    pub options: &'a Options,
    pub jobs: usize,
    pub timeout: Duration,
    pub fail_fast: bool,
    pub bless: bool,
    pub denies_notes: bool,
    /// How many seeds to try after a test's own schedule.
    pub schedules: u32,
}

impl Pool<'_> {
    pub fn run(&self, cases: &[Case], mut hear: impl FnMut(&Case, Verdict)) -> std::io::Result<()> {
        let (next, last_wanted) = (&AtomicUsize::new(0), &AtomicUsize::new(usize::MAX));
        let is_unwanted = &|index| index > last_wanted.load(Ordering::Relaxed);
        let (sender, verdicts) = mpsc::channel();
        let work = move || {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(case) = cases.get(index).filter(|_| !is_unwanted(index))
            {
                let verdict = self.run_under_schedules(case, || is_unwanted(index));
                if self.fail_fast && !verdict.failures.is_empty() {
                    last_wanted.fetch_min(index, Ordering::Relaxed);
                }
                let _ = sender.send((index, verdict));
            }
        };
        thread::scope(|scope| {
            for work in std::iter::repeat_n(work, self.jobs.min(cases.len())) {
                thread::Builder::new().stack_size(WORKER_STACK).spawn_scoped(scope, work)?;
            }
            let (mut early, mut due) = (BTreeMap::new(), 0);
            for (index, verdict) in verdicts {
                early.insert(index, verdict);
                while let Some(verdict) = early.remove(&due).filter(|_| !is_unwanted(due)) {
                    hear(&cases[due], verdict);
                    due += 1;
                }
            }
            Ok(())
        })
    }

    pub fn run_timed(&self, case: &Case, is_unwanted: impl Fn() -> bool + Send) -> Verdict {
        let (started, interrupt) = (Instant::now(), &Arc::new(AtomicBool::new(false)));
        let (running, ended) = mpsc::channel::<()>();
        let mut verdict = thread::scope(|scope| {
            // The flag is raised again and again, since the session lowers it to undo the input that it stopped.
            scope.spawn(move || {
                while ended.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                    interrupt.fetch_or(started.elapsed() > self.timeout || is_unwanted(), Ordering::Relaxed);
                }
            });
            let verdict = catch_panic(|| self.run_case(case, interrupt.clone())).flatten();
            drop(running);
            verdict.unwrap_or_else(|error| Verdict::failed(Failure::new(FailureKind::Invalid, None, error.message())))
        });
        for failure in verdict.failures.iter_mut().filter(|failure| failure.kind == FailureKind::Timeout) {
            failure.message += &format!(" was still running after {:?}", self.timeout);
        }
        if self.denies_notes {
            verdict.deny_notes(&case.path.display().to_string());
        }
        verdict.settle(self.bless);
        Verdict { time: started.elapsed(), ..verdict }
    }

    fn run_case(&self, case: &Case, interrupt: Arc<AtomicBool>) -> Result<Verdict, Box<Report>> {
        let mut options = self.options.clone().interrupt(interrupt);
        options.profile = case.profile;
        // Unless told where, a test writes to a folder of its own, so that tests neither collide nor litter.
        let scratch = options.out.is_none().then(tempfile::tempdir).transpose();
        let scratch = scratch.map_err(|cause| Report::error(format!("cannot make a temporary folder: {cause}")))?;
        options.out = options.out.or(scratch.as_ref().map(|folder| folder.path().into()));
        let mut start = |folder| {
            options.readable.insert(0, folder);
            let mut session = Session::new(options.clone())?;
            session.start_checking();
            Ok::<_, Box<Report>>(session)
        };
        let mut session;
        let verdict = match &case.code {
            Code::Scripts(sources) => {
                session = start(sources[0].folder())?;
                script::check(&mut session, sources)
            }
            Code::Program(source) => {
                session = start(source.folder())?;
                program::check(&mut session, case, source)
            }
            Code::Invalid(why) => return Ok(Verdict::failed(Failure::new(FailureKind::Invalid, case.line, why))),
        };
        Ok(Verdict { has_threads: session.has_had_threads, ..verdict })
    }
}
