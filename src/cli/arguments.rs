//! The flags and subcommands. Their doc comments are the text of `--help`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, ValueEnum, ValueHint};

use super::macro_arguments::MacroArguments;
use crate::front_end::files::project::Glob;
use crate::front_end::{BuildFlags, Options, Plan, Report, Source, profile_named, profile_names, seconds, size};

const EXAMPLES: &str = "\
Examples:
  objcrt                                   open the prompt, and type `help`
  objcrt -e 'class User' -e 'isa User'     run some inputs and exit
  objcrt run main.m Person.m               run an Objective-C program
  objcrt run --keep-going post.md          run the code fences of a post";

/// See inside the Objective-C runtime: a model of Apple's objc4 that runs on any OS
#[derive(Parser)]
#[command(name = "objcrt", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
    #[command(flatten)]
    pub run: super::run::RunArguments,
    #[command(flatten)]
    pub global: Global,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Subcommand {
    /// Run scripts, programs or posts, stopping at the first error
    Run(super::run::RunArguments),
    /// Check the expectations in scripts, programs and Markdown
    Test(super::test::TestArguments),
    /// Run threaded code under many schedules, to find races
    Explore(super::explore::ExploreArguments),
    /// Step through a script, a program or a post for an audience
    Demo(super::teach::demo::DemoArguments),
    /// List the built-in lessons, or take one of them or a teacher's own
    Learn(super::teach::learn::LearnArguments),
    /// Write a script, a program or a post as one offline HTML page
    Export(super::teach::export::ExportArguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The flags that every subcommand takes.
#[derive(Args, Clone)]
#[command(next_help_heading = "Runtime and output", about = None, long_about = None)]
pub struct Global {
    /// The objc4 release and architecture to model [default: 951-arm64]
    #[arg(long, global = true, value_name = "NAME", value_parser = profiles())]
    pub profile: Option<String>,
    /// Compile with manual retain and release
    #[arg(long, global = true)]
    pub no_arc: bool,
    /// The same, only for the files or folders that GLOB matches; may be repeated
    #[arg(long, global = true, value_name = "GLOB", value_parser = Glob::new)]
    pub no_arc_for: Vec<Glob>,
    /// A header that every .m and .c file imports first
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub prefix_header: Option<PathBuf>,
    /// -fobjc-arc-exceptions has an exception release strong references, as it does for clang
    #[arg(short = 'f', global = true, value_name = "FEATURE", value_enum, hide_possible_values = true)]
    pub features: Vec<Feature>,
    /// Stop after this much simulated time, for an app that would run for ever
    #[arg(long = "for", global = true, value_name = "SECONDS", value_parser = seconds)]
    pub run_for: Option<Duration>,
    /// The order in which threads take turns; the same seed gives the same run [default: 0]
    #[arg(long, global = true, value_name = "SEED")]
    pub schedule: Option<u64>,
    /// A further folder of headers and files to read
    #[arg(short = 'I', global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub include: Vec<PathBuf>,
    #[command(flatten)]
    pub macros: MacroArguments,
    /// The only folder that commands may write under [default: .]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub out: Option<PathBuf>,
    /// Text, or one line of JSON for each input
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// When to use colour; auto obeys NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value_t)]
    pub color: ColorChoice,
    /// The most calls that may be in progress at once
    #[arg(long, global = true, value_name = "CALLS", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_call_depth: Option<u32>,
    /// The size of the simulated heap, such as 64M or 2G
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    pub max_heap: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Feature {
    ObjcArcExceptions,
}

impl Global {
    /// For a session that will run `sources`. With none, it reads from the working directory.
    pub fn options(&self, sources: &[Source]) -> Result<Options, Box<Report>> {
        self.options_for(sources.iter().map(Source::folder).collect())
    }

    /// Each `-I` folder, then that of the prefix header.
    pub fn header_folders(&self) -> impl Iterator<Item = PathBuf> {
        let of_prefix = self.prefix_header.iter().map(|path| Source::new(path.to_string_lossy(), "").folder());
        self.include.iter().cloned().chain(of_prefix)
    }

    /// For a session whose sources are in the `readable` folders.
    pub fn options_for(&self, mut readable: Vec<PathBuf>) -> Result<Options, Box<Report>> {
        if let Some(missing) = self.prefix_header.as_ref().filter(|header| !header.is_file()) {
            return Err(Report::error(format!("--prefix-header {}: there is no such file", missing.display())).into());
        }
        if let Some(missing) = self.include.iter().find(|folder| !folder.is_dir()) {
            return Err(Report::error(format!("-I {}: there is no such folder", missing.display())).into());
        }
        readable.dedup();
        readable.extend(readable.is_empty().then(|| ".".into()).into_iter().chain(self.header_folders()));
        let out = self.out.clone().unwrap_or_else(|| ".".into());
        let mut options = Options::default().arc(!self.no_arc).files(std::sync::Arc::new(super::files::Disk), out);
        options.profile = self.profile.as_deref().map(profile_named).transpose().map_err(Report::error)?;
        options.macros = self.macros.0.clone();
        options.build = BuildFlags {
            no_arc_for: self.no_arc_for.clone(),
            prefix_header: self.prefix_header.clone(),
            arc_exceptions: self.features.contains(&Feature::ObjcArcExceptions),
        };
        (options.readable, options.run_for) = (readable, self.run_for);
        options.max_call_depth = self.max_call_depth.map_or(options.max_call_depth, |calls| calls as usize);
        options.max_heap = self.max_heap.unwrap_or(options.max_heap);
        options.schedule = self.schedule.map(Plan::Seed);
        Ok(options)
    }
}

/// `all` is for `objcrt test`, which must look for it before it asks for options.
fn profiles() -> impl TypedValueParser<Value = String> {
    let all = clap::builder::PossibleValue::new("all").hide(true);
    PossibleValuesParser::new(profile_names().into_iter().map(Into::into).chain([all]))
}
