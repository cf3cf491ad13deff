//! `objcrt [run]`: files, `-e`, piped input, and the prompt.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::arguments::{Format, Global};
use super::files::{read_source, read_source_from};
use super::inputs::Inputs;
use super::printer::Printer;
use super::{FAILURE, interrupts, prompt};
use crate::front_end::{Language, Listener, OnError, Report, Session, Source, Status, Tally};

#[derive(clap::Args, Default, PartialEq, Eq)]
pub struct RunArguments {
    /// .objcrt scripts, .m files, folders of them or .md posts; - is standard input
    #[arg(value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,
    /// Run CODE, after any files; each -e is one line
    #[arg(short, long = "eval", value_name = "CODE", allow_hyphen_values = true)]
    eval: Vec<String>,
    /// Stay at the prompt afterwards
    #[arg(short, long)]
    interactive: bool,
    /// Stop before the first line, and read the commands that follow at that stop
    #[arg(long)]
    stop: bool,
    /// Go on past errors, and sum up
    #[arg(long)]
    keep_going: bool,
}

impl RunArguments {
    /// With those that were given before the word `run`.
    pub fn after(self, earlier: Self) -> Self {
        Self {
            files: [earlier.files, self.files].concat(),
            eval: [earlier.eval, self.eval].concat(),
            interactive: earlier.interactive || self.interactive,
            stop: earlier.stop || self.stop,
            keep_going: earlier.keep_going || self.keep_going,
        }
    }
}

pub fn run(arguments: &RunArguments, global: &Global, printer: &mut Printer) -> Result<u8, Box<Report>> {
    let mut inputs = Inputs::read_to_run(&arguments.files)?;
    if !arguments.eval.is_empty() {
        inputs.add(Source::new("<-e>", arguments.eval.join("\n")));
    }
    let is_piped = !io::stdin().is_terminal();
    let wants_prompt =
        arguments.interactive || inputs.sources.is_empty() || (arguments.stop && arguments.eval.is_empty());
    if wants_prompt && is_piped {
        inputs.add(read_stdin()?);
    }
    // The process ends with the session, and the system takes its memory back sooner than dropping it would.
    let session = Box::leak(Box::new(Session::new(inputs.options(global)?)?));
    let Inputs { sources, notes, .. } = inputs;
    notes.iter().for_each(|note| printer.note(note));
    if wants_prompt && !is_piped {
        prompt::catch_interrupts(session);
    }
    session.reads_after_programs = wants_prompt || sources.last().is_some_and(|it| it.language() == Language::Script);
    if arguments.stop {
        session.stop_at_next_line();
    }
    let on_error = if arguments.keep_going { OnError::KeepGoing } else { OnError::Stop };
    let tally = interrupts::pausing(wants_prompt && !is_piped, || session.run_sources(&sources, on_error, printer));
    if arguments.keep_going && global.format == Format::Text && !sources.is_empty() {
        printer.remark(&format!("{} of {} inputs ran without error", tally.inputs - tally.failed, tally.inputs));
    }
    if !wants_prompt || is_piped {
        if let Some(stop) = session.stop().filter(|_| global.format == Format::Text) {
            printer.remark(&format!("the input ends at a stop in {}, so the rest was not run", stop.label()));
        }
        return Ok(exit_code(tally));
    }
    if sources.is_empty() && global.format == Format::Text {
        prompt::greet(session, printer);
    }
    prompt::interact(session, printer, "objcrt", &[])?;
    Ok(0)
}

/// As on Unix, only the low byte of a program's own code is kept.
fn exit_code(tally: Tally) -> u8 {
    match tally.stopped {
        Some(Status::Exit(code)) if code != 0 => code as u8,
        Some(Status::Interrupted) => FAILURE,
        _ if tally.failed > 0 => FAILURE,
        _ => 0,
    }
}

pub fn read(path: &Path) -> Result<Source, Box<Report>> {
    if path == Path::new("-") {
        return read_stdin();
    }
    read_source(path).map_err(|error| {
        let is_word = path.extension().is_none() && !path.exists();
        let help = is_word.then_some("`objcrt --help` lists the subcommands, and `objcrt -e CODE` runs code");
        Box::new(help.into_iter().fold(*Box::<Report>::from(error), Report::with_help))
    })
}

fn read_stdin() -> Result<Source, Box<Report>> {
    Ok(read_source_from(io::stdin(), Path::new("<stdin>"))?)
}
