//! `objcrt learn`: lists the built-in lessons, gives a lesson, or marks an answer to its exercise.

use std::path::{Path, PathBuf};

use super::show::{self, Audience, Staging};
use super::{LanguageArgument, exercise};
use crate::cli::FAILURE;
use crate::cli::arguments::Global;
use crate::cli::files::read_source;
use crate::cli::printer::Printer;
use crate::front_end::learn::{self, LESSONS, Lesson};
use crate::front_end::{Locale, Options, Report, Source, teach};

#[derive(clap::Args)]
pub struct LearnArguments {
    /// A lesson's name or number, or a file; with none, the lessons are listed
    lesson: Option<String>,
    /// Print the lesson's script, to adapt it
    #[arg(long, requires = "lesson")]
    source: bool,
    /// Start at the first heading that has these words, such as `exercise`
    #[arg(long, value_name = "HEADING", requires = "lesson", conflicts_with = "source")]
    from: Option<String>,
    /// Mark this file as the answer to the lesson's exercise, and exit
    #[arg(long, value_name = "FILE", requires = "lesson", conflicts_with_all = ["source", "from"])]
    answer: Option<PathBuf>,
    /// Which exercise the answer is for, if the lesson has several
    #[arg(long, value_name = "NUMBER", requires = "answer")]
    exercise: Option<usize>,
    #[command(flatten)]
    language: LanguageArgument,
}

pub fn run(arguments: &LearnArguments, global: &Global, printer: &mut Printer) -> Result<u8, Box<Report>> {
    super::refuse_json(global)?;
    let locale = arguments.language.locale();
    let Some(wanted) = &arguments.lesson else {
        printer.print(learn::list("objcrt learn", locale));
        return Ok(0);
    };
    let lesson = built_in(wanted)?;
    let source = super::read_material(Path::new(wanted), locale)?;
    if arguments.source {
        printer.print(source.text);
        return Ok(0);
    }
    if let Some(lesson) = lesson.filter(|_| global.profile.is_some() || global.no_arc) {
        let error = Report::error("a lesson's claims are about the profile and ARC mode that it sets itself");
        return Err(error.with_help(format!("`objcrt demo {}` takes --profile and --no-arc", lesson.name)).into());
    }
    let options = global.options(std::slice::from_ref(&source))?;
    if let Some(answer) = &arguments.answer {
        let exercise = chosen_exercise(&source, arguments.exercise)?;
        let attempt = read_source(answer)?;
        let marking = exercise.mark(&attempt.text, options, printer)?;
        marking.contradictions.iter().for_each(|error| printer.report(error));
        printer.end_line();
        printer.print(exercise::verdict(marking.passed, locale, &printer.style));
        return Ok(if marking.passed { 0 } else { FAILURE });
    }
    let staging = Staging { audience: Audience::Reader, locale, from: arguments.from.as_deref() };
    let code = show::play(source, options, staging, printer)?;
    lesson.into_iter().for_each(|lesson| suggest_next(lesson, "objcrt learn", locale, printer));
    Ok(code)
}

/// `None` for a teacher's own file.
fn built_in(wanted: &str) -> Result<Option<&'static Lesson>, Box<Report>> {
    match learn::find(wanted) {
        _ if Path::new(wanted).is_file() => Ok(None),
        None if !wanted.contains(['.', '/', '\\']) => {
            let error = Report::error(format!("there is no lesson `{wanted}`"));
            Err(error.with_help(learn::advice(wanted, "objcrt learn")).into())
        }
        lesson => Ok(lesson),
    }
}

fn chosen_exercise(source: &Source, number: Option<usize>) -> Result<teach::Exercise, Box<Report>> {
    let mut exercises = teach::exercises(source)?;
    match (number, exercises.len()) {
        (_, 0) => Err(Report::error(format!("{} has no exercise", source.name)).into()),
        (None, 1) => Ok(exercises.remove(0)),
        (Some(number), count) if (1..=count).contains(&number) => Ok(exercises.remove(number - 1)),
        (_, count) => Err(Report::error(format!("choose an exercise from 1 to {count} with --exercise")).into()),
    }
}

/// Gives a lesson that was asked for at the prompt, in a session of its own.
pub fn give(lesson: &Lesson, options: Options, command: &str, printer: &mut Printer) -> Result<u8, Box<Report>> {
    let locale = super::system_locale();
    let code = show::play(
        lesson.source(locale),
        options,
        Staging { audience: Audience::Reader, locale, from: None },
        printer,
    )?;
    suggest_next(lesson, command, locale, printer);
    Ok(code)
}

fn suggest_next(lesson: &Lesson, command: &str, locale: Locale, printer: &mut Printer) {
    if let Some(next) = LESSONS.iter().skip_while(|other| other.name != lesson.name).nth(1) {
        printer.print(format!(
            "{}{command} {}  ({})\n",
            locale.pick("Next: ", "下一课："),
            next.name,
            next.title(locale)
        ));
    }
}
