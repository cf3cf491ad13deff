//! `objcrt test`: finds tests, runs them and reports. It writes nothing but what `--bless` and `--junit` ask for.

mod bless;
mod bundle;
mod case;
mod pool;
mod program;
mod report;
mod schedules;
mod script;
mod verdict;
mod xctest;

use std::cell::Cell;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use bundle::Bundle;
use case::{Case, WHAT_A_TEST_IS};
use indicatif::{ProgressBar, ProgressStyle};
use pool::Pool;
use report::{Entry, Summary};
use verdict::Verdict;
use xctest::Runner;

use super::FAILURE;
use super::arguments::{Format, Global};
use super::files::{replace_file, spare_other_work};
use super::printer::Printer;
use crate::front_end::{Options, Profile, Report, seconds, visible};

const EVERY_PROFILE: &str = "all";
const JUNIT_SIGNATURE: &str = r#"<testsuites name="objcrt""#;

#[derive(clap::Args)]
#[command(after_help = "With --profile all, each test runs under every profile.")]
pub struct TestArguments {
    /// Files, or folders to search for XCTest cases, .objcrt scripts, .m files with an .out, and objcrt fences in Markdown
    #[arg(value_name = "PATH", default_value = ".", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Link every test with these sources: a folder, or an .m or .c file; may be repeated
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    with: Vec<PathBuf>,
    /// Name the tests, and run none
    #[arg(long, conflicts_with_all = ["bless", "junit"])]
    list: bool,
    /// Write what was printed into //> lines and .out files
    #[arg(long)]
    bless: bool,
    /// Also write a JUnit XML report
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    junit: Option<PathBuf>,
    /// Let --junit replace a file that is not an earlier report
    #[arg(long, requires = "junit")]
    force: bool,
    /// Run only tests whose name contains TEXT; may be repeated
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Fail a test that leaks, or that gives a note which no //~ line expects; may be repeated
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    deny: Vec<Denied>,
    /// Also run each test that starts a thread under the seeds 1 to COUNT
    #[arg(long, value_name = "COUNT", conflicts_with = "bless")]
    schedules: Option<NonZero<u32>>,
    /// Stop at the first test that fails
    #[arg(long)]
    fail_fast: bool,
    /// Fail a test that runs for longer than this
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// How many tests to run at once [default: one for each core]
    #[arg(short, long, value_name = "COUNT")]
    jobs: Option<NonZero<u16>>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Denied {
    Notes,
    Leaks,
}

/// The report on standard output, written line by line so that the log of a killed CI job shows how far it got.
struct Log<'a> {
    printer: &'a Printer,
    /// The first failure to write. It stops nothing, since the files must still be right.
    error: Option<io::Error>,
}

impl Log<'_> {
    fn entry(&mut self, entry: &Entry<'_>) {
        self.print(&if self.printer.format == Format::Json { entry.json() } else { entry.text(&self.printer.style) });
    }

    fn listed(&mut self, case: &Case) {
        self.print(&if self.printer.format == Format::Json { case.json() } else { visible(&case.title()) + "\n" });
    }

    fn summary(&mut self, summary: &Summary) {
        self.print(&if self.printer.format == Format::Json {
            summary.json()
        } else {
            summary.text(&self.printer.style)
        });
    }

    fn finish(self, code: u8) -> Result<u8, Box<Report>> {
        self.error.map_or(Ok(code), |cause| Err(Report::error(format!("cannot write the report: {cause}")).into()))
    }

    /// A reader that has gone, such as `head`, has had all that it wanted.
    fn print(&mut self, lines: &str) {
        let error = io::stdout().write_all(lines.as_bytes()).err();
        self.error = self.error.take().or(error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe));
    }
}

pub fn run(arguments: &TestArguments, global: &Global, printer: &Printer) -> Result<u8, Box<Report>> {
    let every_profile = global.profile.as_deref() == Some(EVERY_PROFILE);
    if every_profile && arguments.bless {
        return Err(Report::error("--bless records one profile's output, so it cannot go with --profile all").into());
    }
    let profile = global.profile.clone().filter(|_| !every_profile);
    let mut options = Global { profile, ..global.clone() }.options(&[])?;
    if let Some(path) = arguments.junit.as_ref().filter(|_| !arguments.force) {
        spare_other_work(path, "report", JUNIT_SIGNATURE)?;
    }
    let bundle = Bundle::find(&arguments.paths, &arguments.with)?;
    options.readable = bundle.project.folders.iter().cloned().chain(global.header_folders()).collect();
    (options.projects, options.out) = (bundle.project.projects.clone(), global.out.clone());
    let pool = arguments.pool(&options, &bundle);
    let (cases, runners) = select(arguments, &pool, &bundle, every_profile)?;
    let mut log = Log { printer, error: None };
    if arguments.list {
        cases.iter().for_each(|case| log.listed(case));
        return log.finish(0);
    }
    let pool = Pool { tells_of_project: cases.first().filter(|_| runners.is_empty()), ..pool };
    let verdicts = run_cases(&cases, runners, &pool, &mut log)?;

    let entries: Vec<Entry<'_>> =
        cases.iter().enumerate().map(|(at, case)| Entry { case, verdict: verdicts.get(at) }).collect();
    let summary = Summary::of(&entries);
    for skipped in &entries[verdicts.len()..] {
        log.entry(skipped);
    }
    log.summary(&summary);
    if let Some(path) = &arguments.junit {
        let xml = report::junit(&entries).map_err(|cause| Report::error(format!("cannot make the report: {cause}")))?;
        replace_file(path, xml.as_bytes())?;
    }
    log.finish(if summary.is_success() { 0 } else { FAILURE })
}

impl TestArguments {
    fn pool<'a>(&self, options: &'a Options, bundle: &'a Bundle) -> Pool<'a> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Pool {
            options,
            project: &bundle.project,
            tells_of_project: None,
            jobs: self.jobs.map_or_else(cores, |jobs| jobs.get().into()),
            timeout: self.timeout,
            fail_fast: self.fail_fast,
            bless: self.bless,
            schedules: self.schedules.map_or(0, NonZero::get),
            denies_notes: self.deny.contains(&Denied::Notes),
            denies_leaks: self.deny.contains(&Denied::Leaks),
        }
    }
}

/// The tests to run, of which the last are those of the runners. Finding nothing is misuse: a mistyped path or filter
/// must not pass in CI.
fn select(
    arguments: &TestArguments,
    pool: &Pool<'_>,
    bundle: &Bundle,
    every_profile: bool,
) -> Result<(Vec<Case>, Vec<Runner>), Box<Report>> {
    let paths: Vec<PathBuf> = arguments.paths.iter().filter(|path| !bundle.has_file(path)).cloned().collect();
    let found = case::discover(&paths, arguments.bless)?;
    let profiles =
        if every_profile { Profile::ALL.iter().copied().map(Some).collect() } else { vec![pool.options.profile] };
    let profiles = profiles.into_iter().filter(|_| !bundle.tests.sources.is_empty());
    let mut runners = profiles.map(|profile| Runner::new(pool, bundle, profile)).collect::<Result<Vec<_>, _>>()?;
    if found.is_empty() && runners.iter().all(|runner| runner.cases.is_empty()) {
        let paths: Vec<String> = arguments.paths.iter().map(|path| path.display().to_string()).collect();
        return Err(Report::error(format!("no tests found in {}", paths.join(", "))).with_help(WHAT_A_TEST_IS).into());
    }
    let runs = |case: Case| match every_profile {
        true => case.under_every_profile(),
        false => vec![Case { profile: pool.options.profile, ..case }],
    };
    let filters = &arguments.filter;
    let is_wanted = |case: &Case| filters.is_empty() || filters.iter().any(|text| case.matches(text));
    runners.iter_mut().for_each(|runner| runner.cases.retain(is_wanted));
    runners.retain(|runner| !runner.cases.is_empty());
    let methods = runners.iter().flat_map(|runner| runner.cases.iter().cloned());
    let cases: Vec<Case> = found.into_iter().flat_map(runs).filter(is_wanted).chain(methods).collect();
    if cases.is_empty() {
        return Err(Report::error(format!("no tests found with `{}` in their name", filters.join("` or `"))).into());
    }
    Ok((cases, runners))
}

/// The verdicts of the first cases, in order: all of them, unless `--fail-fast` stopped the run.
fn run_cases(
    cases: &[Case],
    runners: Vec<Runner>,
    pool: &Pool<'_>,
    log: &mut Log<'_>,
) -> Result<Vec<Verdict>, Box<Report>> {
    let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {wide_msg}");
    let progress =
        ProgressBar::new(cases.len() as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (mut verdicts, mut reported, is_stopped) = (Vec::new(), 0, Cell::new(false));
    progress.set_message(cases[0].name());
    let mut hear = |case: &Case, verdict: Verdict| {
        is_stopped.set(pool.fail_fast && !verdict.failures.is_empty());
        let next = cases.get(verdicts.len() + 1).filter(|_| !is_stopped.get());
        verdicts.push(verdict);
        progress.inc(1);
        progress.set_message(next.map(Case::name).unwrap_or_default());
        // The tests of one Markdown file are blessed together, and reported only once that has worked.
        if pool.bless && next.is_some_and(|next| next.path == case.path) {
            return;
        }
        bless::write(pool, &cases[reported..verdicts.len()], &mut verdicts[reported..]);
        for (case, verdict) in cases.iter().zip(&verdicts).skip(reported) {
            progress.suspend(|| log.entry(&Entry { case, verdict: Some(verdict) }));
        }
        reported = verdicts.len();
    };
    let ran = pool.run(&cases[..cases.partition_point(|case| case.method().is_none())], &mut hear);
    for runner in runners.into_iter().take_while(|_| ran.is_ok() && !is_stopped.get()) {
        runner.run(pool, &mut hear);
    }
    progress.finish_and_clear();
    ran.map_err(|cause| Report::error(format!("cannot start {} threads: {cause}", pool.jobs)))?;
    Ok(verdicts)
}
