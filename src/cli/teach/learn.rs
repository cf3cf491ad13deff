//! `objcrt learn`: lists the built-in lessons, or gives one.

use super::demo::{self, Audience};
use crate::cli::arguments::Global;
use crate::cli::printer::Printer;
use crate::front_end::learn::{self, LESSONS, Lesson};
use crate::front_end::{Options, Report};

#[derive(clap::Args)]
pub struct LearnArguments {
    /// A lesson's name or number; with none, they are listed
    lesson: Option<String>,
    /// Print the lesson's script, to adapt it
    #[arg(long, requires = "lesson")]
    source: bool,
}

pub fn run(arguments: &LearnArguments, global: &Global, printer: &mut Printer) -> Result<u8, Box<Report>> {
    super::refuse_json(global)?;
    let Some(wanted) = &arguments.lesson else {
        printer.print(learn::list("objcrt learn"));
        return Ok(0);
    };
    let unknown = || Report::error(format!("there is no lesson `{wanted}`"));
    let lesson = learn::find(wanted).ok_or_else(|| unknown().with_help(learn::advice(wanted, "objcrt learn")))?;
    if arguments.source {
        printer.print(lesson.text);
        return Ok(0);
    }
    if global.profile.is_some() || global.no_arc {
        let error = Report::error("a lesson's claims are about the profile and ARC mode that it sets itself");
        return Err(error.with_help(format!("`objcrt demo {}` takes --profile and --no-arc", lesson.name)).into());
    }
    let options = global.options(&[lesson.source()])?;
    give(lesson, options, "objcrt learn", printer)
}

/// Gives the lesson in a session of its own. `command` is what starts the next one.
pub fn give(lesson: &Lesson, options: Options, command: &str, printer: &mut Printer) -> Result<u8, Box<Report>> {
    let code = demo::play(&lesson.source(), Audience::Reader, options, printer)?;
    if let Some(next) = LESSONS.iter().skip_while(|other| other.name != lesson.name).nth(1) {
        printer.print(format!("Next: {command} {}  ({})\n", next.name, next.title()));
    }
    Ok(code)
}
