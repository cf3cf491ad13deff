//! A bundle of XCTest cases. As in Xcode, they run one after another in one process.
//!
//! The bundle is compiled once. Only a case that leaves the process unfit, by a crash or a timeout, has it loaded again.

mod declared;
mod leaks;
mod outcome;

use std::rc::Rc;
use std::sync::Arc;

pub use outcome::{CaseOutcome, Issue};

use super::linking::{Build, foreign_refusal};
use super::state::Recorder;
use super::{Options, Outcome, Report, Session, Source, Status, views};
use crate::code::Symbol;
use crate::files::Files;
use crate::library::concurrency::queued::{self, Reach};
use crate::library::xctest::{Listed, Runner};
use crate::report::Kind;
use crate::runtime::{Flow, Word};
use crate::syntax::Span;
use crate::vm::{Console, Machine, Plan};

/// One test method of one class.
#[derive(Clone)]
pub struct TestCase {
    pub class: String,
    /// Empty for a stand-in, which fails for a file or a class whose cases are not known.
    pub method: String,
    pub file: String,
    pub line: usize,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    /// The indices by which the framework knows its class and itself.
    Listed(i64, i64),
    /// It cannot run, for this reason.
    Unbuilt(Arc<Outcome>),
}

/// A subclass of XCTestCase.
pub struct TestClass {
    name: String,
    index: i64,
    file: String,
    line: usize,
}

pub struct Suite {
    options: Options,
    files: Rc<Files>,
    tests: Vec<Source>,
    lines: declared::Lines,
    build: Result<Build, Vec<Report>>,
    /// The process, once it has started.
    session: Option<Session>,
    /// The last case has left the process unfit for another.
    is_spoiled: bool,
    unscanned: leaks::Unscanned,
    /// What compiling and the first loading gave, until someone takes them.
    pub notes: Vec<Report>,
    /// Whether another schedule could have made a difference.
    pub has_had_threads: bool,
}

impl TestCase {
    fn unbuilt((class, method, line): (String, String, usize), file: &str, outcome: &Arc<Outcome>) -> Self {
        Self { class, method, file: file.into(), line, origin: Origin::Unbuilt(outcome.clone()) }
    }

    /// Those that the text of `source` declares, or else one for the whole file.
    fn all_unbuilt(source: &Source, outcome: &Arc<Outcome>) -> Vec<Self> {
        let mut methods = declared::test_methods(source);
        methods.extend(methods.is_empty().then(|| (String::new(), String::new(), 1)));
        methods.into_iter().map(|method| Self::unbuilt(method, &source.name, outcome)).collect()
    }
}

fn failed(errors: impl IntoIterator<Item = Report>) -> Outcome {
    let mut outcome = Outcome::default();
    outcome.fail(errors);
    outcome
}

/// Calls a function of the framework's runner. A bundle that never imports XCTest has none, and no cases.
async fn call_runner(machine: &mut Machine<'_>, name: &str, arguments: &[Word]) -> Flow<()> {
    match machine.function_address(&Symbol::external(name)) {
        Some(function) => machine.call_ignoring_result(function, arguments).await,
        None => Ok(()),
    }
}

impl Session {
    /// Runs `act` as one input that is never replayed.
    fn act_unrecorded(&mut self, act: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<()>) -> Outcome {
        let mut unheard = ();
        let mut recorder = Recorder::new("", &mut unheard);
        let result = self.watched(|Self { state, .. }| {
            let result = state.engine.act(Span::default(), &mut recorder, async |machine, _| act(machine).await);
            state.report_race_warnings(&mut recorder);
            views::notes(&mut state.engine).into_iter().for_each(|note| recorder.note(note));
            result.map_err(Into::into)
        });
        self.conclude(result.unwrap_or_else(|panic| Err(panic.into())), &mut recorder);
        recorder.outcome
    }

    fn take_from_runner<T: Default>(&mut self, part: fn(&mut Runner) -> &mut T) -> T {
        self.state.engine.take_state(part)
    }
}

impl Suite {
    /// Compiles `tests` with `project`, and runs nothing.
    pub fn build(options: Options, project: &[Source], tests: &[Source]) -> Result<Self, Box<Report>> {
        let mut session = Session::new(options)?;
        let mut tests = tests.to_vec();
        tests.sort_by_key(|source| foreign_refusal(source).is_some());
        let compiled = tests.partition_point(|source| foreign_refusal(source).is_none());
        let build = session.build(project, &tests[..compiled]).map(|mut build| {
            let refused = tests.iter().enumerate().filter_map(|(index, it)| Some((index, vec![foreign_refusal(it)?])));
            build.rejected.extend(refused);
            build
        });
        Ok(Self {
            options: Options { profile: Some(session.profile()), ..session.options },
            files: session.journal.files,
            notes: build.as_ref().map(|build| build.notes.clone()).unwrap_or_default(),
            lines: declared::Lines::of(&tests),
            tests,
            build,
            session: None,
            is_spoiled: false,
            unscanned: leaks::Unscanned::default(),
            has_had_threads: false,
        })
    }

    /// The process, which is started if there is none that is fit, with what starting it gave.
    fn session(&mut self) -> Result<(&mut Session, Outcome), Box<Outcome>> {
        if std::mem::take(&mut self.is_spoiled) {
            self.session = None;
        }
        let (session, outcome) = match self.session.take() {
            Some(session) => (session, Outcome::default()),
            None => self.start()?,
        };
        Ok((self.session.insert(session), outcome))
    }

    fn start(&self) -> Result<(Session, Outcome), Box<Outcome>> {
        let build = self.build.as_ref().map_err(|errors| failed(errors.iter().cloned()))?;
        let mut session = Session::with_files(self.options.clone(), self.files.clone()).map_err(|it| failed([*it]))?;
        session.act_unrecorded(async |machine| {
            machine.state::<Runner>().is_listening = true;
            Ok(())
        });
        let loaded = session.link(build);
        if loaded.status != Status::Done {
            return Err(loaded.into());
        }
        let started = session.act_unrecorded(async |machine| call_runner(machine, "_XCTRunnerStart", &[]).await);
        if started.status == Status::Done { Ok((session, loaded)) } else { Err(started.into()) }
    }

    /// Loads the bundle. Gives the cases that cannot run, and the classes to ask for the others, in Xcode's order.
    pub fn load(&mut self) -> (Vec<TestCase>, Vec<TestClass>) {
        let (classes, loaded) = match self.session() {
            Ok((session, loaded)) => (session.take_from_runner(|runner| &mut runner.listed), loaded),
            Err(outcome) => {
                let outcome = Arc::from(outcome);
                return (self.tests.iter().flat_map(|it| TestCase::all_unbuilt(it, &outcome)).collect(), Vec::new());
            }
        };
        self.notes.extend(loaded.diagnostics);
        let unbuilt = |(index, errors): &(usize, Vec<Report>)| {
            let source = &self.tests[*index];
            TestCase::all_unbuilt(source, &Arc::new(failed(self.blame_swift(source, errors))))
        };
        let place = |class: &Listed| {
            let place = self.session.as_ref().and_then(|session| session.place_of_method(class.method));
            let anywhere = || (self.tests.first().map(|source| source.name.clone()).unwrap_or_default(), 1);
            let (file, line) = place.map_or_else(anywhere, |place| (place.file, place.line));
            TestClass { name: class.name.clone(), index: class.class, file, line }
        };
        let rejected = self.build.iter().flat_map(|build| &build.rejected);
        (rejected.flat_map(unbuilt).collect(), classes.iter().map(place).collect())
    }

    /// A file that imports Swift code lacks whatever that declares, so its errors are not the user's.
    fn blame_swift(&self, source: &Source, errors: &[Report]) -> Vec<Report> {
        let projects: Vec<_> = self.files.project_folders().iter().flat_map(|it| self.files.project(it)).collect();
        let is_swift = |module: &str| {
            let mut foreign = projects.iter().flat_map(|project| &project.foreign);
            foreign.any(|path| path.parent().is_some_and(|folder| folder.ends_with(module)))
        };
        let import = source.text.lines().map(str::trim).find(|line| match line.strip_prefix("@import ") {
            Some(module) => is_swift(module.trim_end_matches(';').trim()),
            None => line.starts_with("#import") && line.contains("-Swift.h"),
        });
        let refusal =
            |line| Report::new(Kind::Unmodelled, format!("objcrt does not model Swift, which `{line}` imports"));
        import.map_or_else(|| errors.to_vec(), |line| vec![refusal(line)])
    }

    /// A class may make up its own cases, so listing them may fail.
    pub fn cases_of(&mut self, class: &TestClass) -> Vec<TestCase> {
        let outcome = match self.session() {
            Ok((session, _)) => {
                session.take_from_runner(|runner| &mut runner.listed);
                let index = [class.index as Word];
                session.act_unrecorded(async |machine| call_runner(machine, "_XCTRunnerList", &index).await)
            }
            Err(outcome) => *outcome,
        };
        self.is_spoiled = outcome.status != Status::Done;
        let Some(session) = self.session.as_mut().filter(|_| !self.is_spoiled) else {
            return vec![TestCase::unbuilt(
                (class.name.clone(), String::new(), class.line),
                &class.file,
                &outcome.into(),
            )];
        };
        self.notes.extend(outcome.diagnostics);
        let listed = session.take_from_runner(|runner| &mut runner.listed);
        let case = |Listed { index, name, method, .. }: Listed| {
            let place = session.place_of_method(method);
            let (file, line) = place.map_or_else(|| (class.file.clone(), class.line), |it| (it.file, it.line));
            let parts = name.strip_prefix("-[").and_then(|name| name.strip_suffix(']')?.split_once(' '));
            let (owner, method) = parts.unwrap_or((&class.name, &name));
            let (line, origin) = (self.lines.of_method(&file, method, line), Origin::Listed(class.index, index));
            TestCase { class: owner.into(), method: method.into(), file, line, origin }
        };
        listed.into_iter().map(case).collect()
    }

    /// Has the cases that follow run in a new process, under this schedule.
    pub fn start_afresh(&mut self, schedule: Plan) {
        (self.options.schedule, self.is_spoiled) = (Some(schedule), true);
    }

    /// `next` is the case that will run after it, which tells whether its class's `+tearDown` is due.
    /// Ask for [`Self::leaks`] after each.
    pub fn run(&mut self, case: &TestCase, next: Option<&TestCase>) -> CaseOutcome {
        let (class, index) = match &case.origin {
            Origin::Listed(class, index) => (*class, *index),
            Origin::Unbuilt(outcome) => return self.unstarted(Outcome::clone(outcome)),
        };
        let (plan, time) = (self.options.schedule.clone().unwrap_or(Plan::DEFAULT), self.options.run_for);
        let session = match self.session() {
            Ok((session, _)) => session,
            Err(outcome) => return self.unstarted(*outcome),
        };
        let following = match next.map(|next| &next.origin) {
            Some(&Origin::Listed(own, following)) if own == class => following,
            _ => -1,
        };
        let first_address = session.state.engine.rt().memory.next_address();
        let outcome = session.act_unrecorded(async |machine| {
            // A seed means the same to a case whichever cases came before it.
            machine.follow_plan(&plan);
            machine.end_after(time);
            call_runner(machine, "_XCTRunnerRun", &[class, index, following].map(|number| number as Word)).await?;
            // Work that the case has left ready to run is its own, and must not fail the next one.
            if queued::has_work(machine, Reach::Ready) {
                queued::run(machine, Reach::Ready).await?;
            }
            if next.is_none() { call_runner(machine, "_XCTRunnerFinish", &[]).await } else { Ok(()) }
        });
        let (made, is_done) =
            (first_address..session.state.engine.rt().memory.next_address(), outcome.status == Status::Done);
        let (has_threads, events) = (
            session.state.engine.look(|machine, _| machine.is_threaded()),
            session.take_from_runner(|it| &mut it.events),
        );
        let (mut outcome, has_unwound) = CaseOutcome::of(outcome, &events, &session.state);
        outcome.excuse_announced_races(self.tests.iter().filter(|source| source.name == case.file));
        // An exception leaks the locals of the frames that it leaves, which is no fault of theirs.
        self.unscanned.add(Some(made).filter(|_| is_done && !has_unwound));
        (self.is_spoiled, self.has_had_threads) = (!is_done, self.has_had_threads || has_threads);
        outcome
    }

    fn unstarted(&mut self, outcome: Outcome) -> CaseOutcome {
        self.unscanned.add(None);
        CaseOutcome { outcome, ..CaseOutcome::default() }
    }

    /// What each case has leaked, of those that have run since this last gave any. It may wait for more, unless `is_due`.
    pub fn leaks(&mut self, is_due: bool) -> Vec<Vec<Report>> {
        self.unscanned.scan(self.session.as_ref(), is_due || self.is_spoiled)
    }
}
