//! `objcrt export`: runs a script and writes it as one page. A script that goes wrong gives no page.

use std::path::{Path, PathBuf};

use super::player::{Cue, Player, contradictions};
use crate::cli::FAILURE;
use crate::cli::arguments::Global;
use crate::cli::files::{Disk, replace_file, spare_other_work};
use crate::cli::printer::Printer;
use crate::cli::prompt::highlight::highlight;
use crate::front_end::files::paths::has_extension;
use crate::front_end::handout::{Exchange, Handout, Slide};
use crate::front_end::{Listener, Locale, Outcome, Panel, Report, Status, Style, destination, visible};

const STYLE: Style = Style { width: 80, height: usize::MAX, colour: true };
/// Of what one input prints, so that a page stays small enough to open.
const MAX_PRINTED_BYTES: usize = 256 << 10;
const PAGE_SIGNATURE: &str = r#"<meta name="generator" content="objcrt "#;

#[derive(clap::Args)]
pub struct ExportArguments {
    /// An .objcrt script, or the name of a lesson
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// The page to write [default: the script's name, with .html]
    #[arg(short, long, value_name = "PAGE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Replace a file that is not an exported page
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: &ExportArguments, global: &Global, printer: &mut Printer) -> Result<u8, Box<Report>> {
    super::refuse_json(global)?;
    let source = super::read_script(&arguments.file)?;
    let name = Path::new(Path::new(&source.name).file_name().unwrap_or_default());
    let page = page_to_write(arguments, global, name)?;
    let mut player = Player::new(&source, global.options(std::slice::from_ref(&source))?)?;
    let slides = match record(&mut player) {
        Ok(slides) => slides,
        Err(outcome) => {
            outcome.errors().chain(&contradictions(&outcome)).for_each(|error| printer.report(error));
            let ending =
                if let Status::Exit(code) = outcome.status { format!("exited with {code}") } else { "failed".into() };
            let error = Report::error(format!("no page was written, because the script {ending}"));
            let help = (!outcome.succeeded()).then_some("announce an error that is meant with a //! line below it");
            return Ok(printer.abandon(&help.into_iter().fold(error, Report::with_help), FAILURE));
        }
    };
    let name = name.file_stem().unwrap_or_default().to_string_lossy();
    let handout = Handout { name: &name, profile: player.session.profile().name, slides };
    replace_file(&page, handout.html().as_bytes())?;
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

/// A slide for each input. An expectation with nothing said about it joins the slide before.
fn record(player: &mut Player<'_>) -> Result<Vec<Slide>, Box<Outcome>> {
    let mut slides: Vec<Slide> = Vec::new();
    let mut before = None;
    let mut pictures = |player: &Player<'_>| {
        let panels = player.session.panels(None);
        let drawn = Panel::ALL.map(|panel| panels.html(panel, before.as_ref(), Locale::English));
        before = Some(panels);
        drawn.to_vec()
    };
    while let Some(cue) = player.next_cue().filter(|_| player.hidden_failures.is_empty()) {
        let mut transcript = Transcript::default();
        let outcome = player.run(&cue, &mut transcript);
        if cue.went_wrong(&outcome) {
            return Err(outcome.into());
        }
        let (exchange, diagrams) = (exchange(&cue, &outcome, transcript.text), pictures(player));
        match slides.last_mut().filter(|_| cue.narration.is_empty() && (exchange.holds || cue.step.text.is_empty())) {
            Some(slide) => {
                slide.exchanges.push(exchange);
                slide.diagrams = diagrams;
            }
            None => {
                slides.push(Slide { asks: cue.asks(), narration: cue.narration, exchanges: vec![exchange], diagrams })
            }
        }
        if matches!(outcome.status, Status::Quit | Status::Exit(_)) {
            break;
        }
    }
    if let Some(failure) = player.hidden_failures.drain(..).next() {
        return Err(failure.into());
    }
    let narration = player.closing();
    if !narration.is_empty() || slides.is_empty() {
        slides.push(Slide { narration, asks: false, exchanges: Vec::new(), diagrams: pictures(player) });
    }
    Ok(slides)
}

fn exchange(cue: &Cue, outcome: &Outcome, output: String) -> Exchange {
    let input = highlight(&visible(&cue.step.text), None);
    Exchange { input, output, holds: cue.is_expectation() && outcome.succeeded() }
}

/// What a terminal would show for one input, both streams in order. Its only escape codes are objcrt's own.
#[derive(Default)]
struct Transcript {
    text: String,
    /// Kept as bytes until something else follows, since a character may be written in pieces.
    printed: Vec<u8>,
}

impl Transcript {
    fn add(&mut self, drawn: &str) {
        let mut printed = std::mem::take(&mut self.printed);
        if printed.len() > MAX_PRINTED_BYTES {
            printed.truncate(MAX_PRINTED_BYTES);
            printed.extend("\n… (the rest is left out of this page)".bytes());
        }
        self.text.extend(String::from_utf8_lossy(&printed).lines().map(|line| format!("{}\n", visible(line))));
        self.text += drawn;
    }
}

impl Listener for Transcript {
    fn stdout(&mut self, bytes: &[u8]) {
        if self.printed.len() <= MAX_PRINTED_BYTES {
            self.printed.extend(bytes);
        }
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.stdout(bytes);
    }

    fn note(&mut self, note: &Report) {
        self.add(&note.draw(&STYLE));
    }

    fn finished(&mut self, outcome: &Outcome) {
        self.add(&outcome.drawn(&STYLE));
        outcome.errors().for_each(|error| self.add(&error.draw(&STYLE)));
    }
}
