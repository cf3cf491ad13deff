//! `objcrt explore`: runs files under many schedules, on every core.

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use super::FAILURE;
use super::arguments::Global;
use super::inputs::Inputs;
use super::printer::Printer;
use crate::front_end::explore::{Attempt, DEFAULT_RUNS, Runner, Search, Trial, cores};
use crate::front_end::{Listener, Options, Outcome, Report, Source};

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 only if every run had the same outcome, with no race or fault.")]
pub struct ExploreArguments {
    /// What `objcrt run` would take: scripts, the .m files of one program, or posts
    #[arg(value_name = "FILE", required = true, value_hint = clap::ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// How many schedules to try; their seeds start at 0, or at --schedule
    #[arg(long, value_name = "COUNT", default_value_t = DEFAULT_RUNS, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// List every outcome, however many there are
    #[arg(long)]
    all: bool,
}

struct Cores<'a> {
    options: Options,
    sources: &'a [Source],
    printer: &'a mut Printer,
}

impl Runner for Cores<'_> {
    fn run(&mut self, attempts: &[Attempt]) -> Result<Vec<Trial>, Box<Report>> {
        let (options, sources) = (&self.options, self.sources);
        let run = move |attempt: &Attempt| Trial::of_files(options, sources, attempt);
        cores::share_out(attempts, vec![move || Some(run); cores::helper_count(attempts)], run)
    }

    fn show_progress(&mut self, done: usize, total: usize) {
        self.printer.progress(done, total);
    }
}

pub fn run(arguments: &ExploreArguments, global: &Global, printer: &mut Printer) -> Result<u8, Box<Report>> {
    let inputs = Inputs::read_to_run(&arguments.files)?;
    inputs.notes.iter().for_each(|note| printer.note(note));
    let sources = &inputs.sources;
    let names: Vec<&str> = sources.iter().map(|source| source.name.as_str()).collect();
    let mut outcome = Outcome::of(names.join(" "));
    let first_seed = global.schedule.unwrap_or(0);
    let search = Search { first_seed, runs: arguments.runs, lists_all: arguments.all, replayed_by: "--schedule" };
    let mut cores = Cores { options: inputs.options(global)?, sources, printer };
    let result = search.run(&mut cores, &mut outcome);
    printer.progress(0, 0);
    result?;
    outcome.notes().for_each(|race| printer.note(race));
    printer.finished(&outcome);
    Ok(if outcome.succeeded() { 0 } else { FAILURE })
}

/// Draws on standard error, if that is a terminal, and goes away when the work is done.
pub fn show_progress(bar: &mut Option<ProgressBar>, done: usize, total: usize) {
    if done >= total {
        return bar.take().iter().for_each(ProgressBar::finish_and_clear);
    }
    let style = || ProgressStyle::with_template("{bar:24} {pos}/{len} schedules");
    let new = || ProgressBar::new(total as u64).with_style(style().unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.get_or_insert_with(new).set_position(done as u64);
}
