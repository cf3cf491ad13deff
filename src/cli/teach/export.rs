//! `objcrt export`: runs a script, a program or a post, and writes it as one page. One that goes wrong gives no page.

use std::path::{Path, PathBuf};

use super::LanguageArgument;
use super::transcript::Transcript;
use crate::cli::FAILURE;
use crate::cli::arguments::Global;
use crate::cli::files::{Disk, replace_file, spare_other_work};
use crate::cli::printer::Printer;
use crate::cli::prompt::highlight::highlight;
use crate::front_end::files::paths::has_extension;
use crate::front_end::handout::{Exchange, Handout, Task};
use crate::front_end::teach::{Cue, Played, Player};
use crate::front_end::{Language, Locale, Panel, Report, Status, Style, destination, visible};

const STYLE: Style = Style { width: 80, height: usize::MAX, colour: true };
const PAGE_SIGNATURE: &str = r#"<meta name="generator" content="objcrt "#;

#[derive(clap::Args)]
pub struct ExportArguments {
    /// An .objcrt script, a .m program, a Markdown post, or the name of a lesson
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// The page to write [default: the file's name, with .html]
    #[arg(short, long, value_name = "PAGE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Replace a file that is not an exported page
    #[arg(long)]
    force: bool,
    /// Put errors in the page, and write it all the same
    #[arg(long)]
    keep_going: bool,
    #[command(flatten)]
    language: LanguageArgument,
}

pub fn run(arguments: &ExportArguments, global: &Global, printer: &mut Printer) -> Result<u8, Box<Report>> {
    super::refuse_json(global)?;
    let locale = arguments.language.locale();
    let source = super::read_material(&arguments.file, locale)?;
    let name = Path::new(Path::new(&source.name).file_name().unwrap_or_default());
    let page = page_to_write(arguments, global, name)?;
    let mut player = Player::new(source.clone(), global.options(std::slice::from_ref(&source))?)?;
    let mut handout = Handout::new(locale);
    if let Err(failure) = record(&mut player, &mut handout, locale, arguments.keep_going) {
        failure.errors.iter().for_each(|error| printer.report(error));
        let ending = failure.exit.map_or("failed".into(), |code| format!("exited with {code}"));
        let error = Report::error(format!("no page was written, because {} {ending}", name.display()));
        let help = match source.language() {
            Language::Script => "announce an error that is meant with a //! line below it",
            _ => "if the error is meant, --keep-going puts it in the page",
        };
        return Ok(printer.abandon(&error.with_help(help), FAILURE));
    }
    let html = handout.html(&name.to_string_lossy(), &source.text, player.session.profile().name);
    replace_file(&page, html.as_bytes())?;
    printer.remark(&format!("wrote {}", page.display()));
    Ok(0)
}

fn page_to_write(arguments: &ExportArguments, global: &Global, script_name: &Path) -> Result<PathBuf, Box<Report>> {
    let mut page = arguments.output.clone().unwrap_or_else(|| script_name.with_extension("html"));
    if let Some(out) = &global.out {
        destination::under(&Disk, out, &page)?;
        page = out.join(page);
    }
    if page.canonicalize().is_ok_and(|page| arguments.file.canonicalize().is_ok_and(|script| script == page)) {
        return Err(Report::error(format!("{} is the script itself: name another page with -o", page.display())).into());
    }
    if page.extension().is_some() && !["html", "htm"].iter().any(|it| has_extension(&page, it)) {
        return Err(Report::error(format!("`export` writes HTML, so {} must end in .html", page.display())).into());
    }
    if !arguments.force {
        spare_other_work(&page, "page", PAGE_SIGNATURE)?;
    }
    Ok(page)
}

struct Failure {
    errors: Vec<Report>,
    exit: Option<i32>,
}

/// A slide for each input. An expectation with nothing said about it joins the slide before.
fn record(player: &mut Player, handout: &mut Handout, locale: Locale, keeps_going: bool) -> Result<(), Failure> {
    while let Some(cue) = player.next_cue().filter(|_| player.hidden_errors.is_empty()) {
        let (exchange, played, errors) = run_cue(player, &cue, locale);
        if played.went_wrong && !keeps_going {
            return Err(Failure {
                errors,
                exit: if let Status::Exit(code) = played.status { Some(code) } else { None },
            });
        }
        match &cue.exercise {
            Some(exercise) => {
                let [starter, goal, solution] =
                    [&exercise.starter, &exercise.goal, &exercise.solution].map(|it| painted(it));
                handout.add_exercise(&cue.narration, &Task { hint: &exercise.hint, starter, goal, solution });
                continue;
            }
            None if cue.narration.is_empty() && !cue.is_move() && (exchange.holds || cue.input.is_empty()) => {
                handout.extend(&exchange)
            }
            None => handout.add(&cue.narration, cue.asks(), &exchange),
        }
        let (chosen, subject) = cue.picture.clone().unzip();
        let panels = player.session.panels_about(&subject.flatten().unwrap_or_default());
        handout.illustrate(panels, chosen.or_else(|| panel_for(&cue.input)));
        if matches!(played.status, Status::Quit | Status::Exit(_)) {
            break;
        }
    }
    if !player.hidden_errors.is_empty() {
        return Err(Failure { errors: std::mem::take(&mut player.hidden_errors), exit: None });
    }
    handout.close(&player.closing());
    Ok(())
}

fn run_cue(player: &mut Player, cue: &Cue, locale: Locale) -> (Exchange, Played, Vec<Report>) {
    let mut transcript = Transcript::new(STYLE);
    transcript.pictures = Some((locale, Vec::new()));
    let played = player.run(cue, &mut transcript);
    played.contradictions.iter().for_each(|error| transcript.error(error));
    let pictures = transcript.pictures.take().map(|(_, pictures)| pictures).unwrap_or_default();
    let (holds, errors) =
        (cue.is_expectation() && played.status == Status::Done, std::mem::take(&mut transcript.errors));
    (Exchange { input: painted(&cue.input), output: transcript.finish(), pictures, holds }, played, errors)
}

fn painted(code: &str) -> String {
    highlight(&visible(code), None)
}

/// The picture of what a view shows as text.
fn panel_for(input: &str) -> Option<Panel> {
    match input.split_whitespace().find(|word| !["watch", "compare", "graph"].contains(word))? {
        "leaks" | "weak" | "objects" => Some(Panel::Owners),
        word => Panel::named(word),
    }
}
