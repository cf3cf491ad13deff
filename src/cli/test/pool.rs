//! Runs tests side by side, each in a fresh runtime under its own clock, and hands their verdicts over in order.
//!
//! Which tests get a verdict never depends on timing: under `--fail-fast` it is those up to the first that fails.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::case::{Case, Code};
use super::verdict::{Failure, FailureKind, Verdict};
use super::{program, script};
use crate::cli::inputs::Inputs;
use crate::front_end::{Builds, Options, Outcome, Report, Session, Source, Status, catch_panic};

/// How often a running test's clock is read.
const TICK: Duration = Duration::from_millis(20);
/// As much as the main thread has.
const WORKER_STACK: usize = 8 << 20;

#[derive(Clone, Copy)]
pub struct Pool<'a> {
    pub options: &'a Options,
    /// What `--with` named.
    pub project: &'a Inputs,
    /// The one test whose report has the notes that linking the project gives.
    pub tells_of_project: Option<&'a Case>,
    pub jobs: usize,
    pub timeout: Duration,
    pub fail_fast: bool,
    pub bless: bool,
    pub denies_notes: bool,
    pub denies_leaks: bool,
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
        let (started, interrupt) = (Instant::now(), Arc::new(AtomicBool::new(false)));
        let run = || catch_panic(|| self.run_case(case, interrupt.clone())).flatten();
        let verdict = self.within_time(&interrupt, is_unwanted, run);
        let mut verdict =
            verdict.unwrap_or_else(|error| Verdict::failed(Failure::new(FailureKind::Invalid, None, error.message())));
        self.judge(case, &mut verdict);
        verdict.settle(self.bless);
        Verdict { time: started.elapsed(), ..verdict }
    }

    /// Raises `interrupt` if `run` takes too long.
    pub fn within_time<T>(
        &self,
        interrupt: &AtomicBool,
        is_unwanted: impl Fn() -> bool + Send,
        run: impl FnOnce() -> T,
    ) -> T {
        let (started, (running, ended)) = (Instant::now(), mpsc::channel::<()>());
        interrupt.store(false, Ordering::Relaxed);
        thread::scope(|scope| {
            // The flag is raised again and again, since the session lowers it to undo the input that it stopped.
            scope.spawn(move || {
                while ended.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                    interrupt.fetch_or(started.elapsed() > self.timeout || is_unwanted(), Ordering::Relaxed);
                }
            });
            let _running = running;
            run()
        })
    }

    /// Adds what the flags make of a run.
    pub fn judge(&self, case: &Case, verdict: &mut Verdict) {
        for failure in verdict.failures.iter_mut().filter(|failure| failure.kind == FailureKind::Timeout) {
            failure.message += &format!(" was still running after {:?}", self.timeout);
        }
        if self.denies_notes {
            verdict.deny_notes(&case.path.display().to_string());
        }
        if self.denies_leaks {
            verdict.deny_leaks();
        }
    }

    fn run_case(&self, case: &Case, interrupt: Arc<AtomicBool>) -> Result<Verdict, Box<Report>> {
        let first = match &case.code {
            Code::Scripts(sources) => &sources[0],
            Code::Program(source) => source,
            Code::Method(_) => return Err(Report::error("an XCTest method runs only with its bundle").into()),
            Code::Invalid(why) => return Ok(Verdict::failed(Failure::new(FailureKind::Invalid, case.line, why))),
        };
        let mut options = self.options.clone().interrupt(interrupt);
        options.profile = case.profile;
        // Unless told where, a test writes to a folder of its own, so that tests neither collide nor litter.
        let scratch = options.out.is_none().then(tempfile::tempdir).transpose();
        let scratch = scratch.map_err(|cause| Report::error(format!("cannot make a temporary folder: {cause}")))?;
        options.out = options.out.or(scratch.as_ref().map(|folder| folder.path().into()));
        options.readable.insert(0, first.folder());
        let mut session = Session::new(options)?;
        session.start_checking();
        let linked = self.link(&mut session, first)?;
        let mut verdict = match &case.code {
            _ if linked.status == Status::Interrupted => {
                Verdict::failed(Failure::new(FailureKind::Timeout, None, "--with"))
            }
            _ if !linked.succeeded() => {
                let failure = Failure::new(FailureKind::UnexpectedError, None, "the sources of --with did not load");
                Verdict::failed(failure.with_errors(linked.errors()))
            }
            Code::Scripts(sources) => script::check(&mut session, sources),
            _ => program::check(&mut session, case, first),
        };
        if self.tells_of_project.is_some_and(|teller| teller.name() == case.name()) {
            verdict.notes.splice(..0, self.project.notes.iter().chain(linked.notes()).cloned());
        }
        if self.denies_leaks && verdict.failures.is_empty() {
            verdict.leaks = session.leaks();
        }
        Ok(Verdict { has_threads: session.has_had_threads, ..verdict })
    }

    /// Each thread compiles the sources of `--with` once for all of its tests.
    fn link(&self, session: &mut Session, test: &Source) -> Result<Outcome, Box<Report>> {
        thread_local!(static BUILDS: RefCell<Builds> = RefCell::default());
        match &self.project.sources[..] {
            [] => Ok(Outcome::default()),
            project => BUILDS.with_borrow_mut(|builds| session.link_project(project, test, builds)),
        }
    }
}
