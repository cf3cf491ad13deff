//! `objcrt demo`, and the loop that it shares with `learn`. Only the last input or a key ends it: no error does.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use owo_colors::OwoColorize;

use super::keys::{self, Move};
use super::player::{Cue, Player, contradictions};
use crate::cli::FAILURE;
use crate::cli::arguments::Global;
use crate::cli::printer::Printer;
use crate::cli::prompt::{self, highlight::highlight};
use crate::front_end::{Options, Report, Source, Status, first_line, narration, visible};

const FIRST_PROMPT: &str = "objcrt> ";
const FURTHER_PROMPT: &str = "   ...> ";
/// A short input is typed at the first pace, and a long one within the second.
const KEYSTROKE: Duration = Duration::from_millis(14);
const LONGEST_TYPING: Duration = Duration::from_millis(600);

#[derive(clap::Args)]
pub struct DemoArguments {
    /// An .objcrt script, or the name of a lesson
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Sees each input typed, one to a key.
    Room,
    /// Reads a passage and its inputs at once, and types a guess at each question.
    Reader,
}

pub fn run(arguments: &DemoArguments, global: &Global, printer: &mut Printer) -> Result<u8, Box<Report>> {
    super::refuse_json(global)?;
    let source = super::read_script(&arguments.file)?;
    play(&source, Audience::Room, global.options(std::slice::from_ref(&source))?, printer)
}

pub fn play(source: &Source, audience: Audience, options: Options, printer: &mut Printer) -> Result<u8, Box<Report>> {
    let player = Player::new(source, options)?;
    if keys::is_attended() {
        prompt::catch_interrupts(&player.session);
    }
    printer.is_interactive = true;
    let lines = source.text.lines().count();
    let mut show =
        Show { player, printer, audience, lines, stops: Vec::new(), interrupted: Vec::new(), has_failed: false };
    loop {
        match show.advance() {
            Continue(()) => {}
            Break(Leaving::Back) => show.go_back()?,
            // A presenter has seen the errors. A pipeline has only the exit code.
            Break(Leaving::End) => return Ok(if show.has_failed && !keys::is_attended() { FAILURE } else { 0 }),
        }
    }
}

enum Leaving {
    Back,
    End,
}

struct Show<'a> {
    player: Player<'a>,
    printer: &'a mut Printer,
    audience: Audience,
    /// In the script.
    lines: usize,
    /// For each input or passage that has been shown, the player's position before it and how it begins.
    stops: Vec<(usize, String)>,
    interrupted: Vec<usize>,
    has_failed: bool,
}

impl Show<'_> {
    fn advance(&mut self) -> ControlFlow<Leaving> {
        let position = self.player.position();
        let cue = self.player.next_cue();
        for outcome in std::mem::take(&mut self.player.hidden_failures) {
            self.has_failed = true;
            outcome.errors().chain(&contradictions(&outcome)).for_each(|error| self.printer.report(error));
        }
        let Some(cue) = cue else { return self.close() };
        let status = format!("line {} of {}", cue.step.line.min(self.lines), self.lines);
        let starts_passage = !cue.narration.is_empty() || position == 0;
        if self.audience == Audience::Reader && starts_passage && position > 0 {
            self.pause(&status)?;
        }
        self.narrate(&cue.narration);
        if self.audience == Audience::Room {
            self.pause(&status)?;
        }
        self.type_input(&cue.step.text);
        if cue.asks() {
            self.await_guess()?;
        }
        if self.audience == Audience::Room || starts_passage {
            self.stops.push((position, first_line(&cue.step.text)));
        }
        self.perform(&cue)
    }

    fn perform(&mut self, cue: &Cue) -> ControlFlow<Leaving> {
        let outcome = self.player.run(cue, self.printer);
        self.has_failed |= cue.went_wrong(&outcome);
        contradictions(&outcome).iter().for_each(|error| self.printer.report(error));
        match outcome.status {
            Status::Done if cue.is_expectation() => {
                let holds = "✓ holds";
                self.printer.print(if self.printer.style.colour {
                    format!("{}\n", holds.green())
                } else {
                    format!("{holds}\n")
                });
            }
            Status::Interrupted => self.interrupted.push(self.player.position()),
            Status::Quit => return Break(Leaving::End),
            _ => {}
        }
        Continue(())
    }

    fn close(&mut self) -> ControlFlow<Leaving> {
        self.narrate(&self.player.closing());
        self.pause("the end")?;
        Break(Leaving::End)
    }

    fn narrate(&mut self, paragraphs: &[narration::Paragraph]) {
        if !paragraphs.is_empty() {
            self.printer.print(format!("\n{}", narration::text(paragraphs, &self.printer.style)));
        }
    }

    fn pause(&mut self, status: &str) -> ControlFlow<Leaving> {
        loop {
            match keys::wait(self.printer, status) {
                Move::Next => return Continue(()),
                Move::Back => return Break(Leaving::Back),
                Move::Quit => return Break(Leaving::End),
                Move::Prompt => self.go_live(),
            }
        }
    }

    fn go_live(&mut self) {
        self.printer.remark("the prompt is yours; `resume` or Ctrl-D returns to the script");
        if let Err(error) = prompt::interact(&mut self.player.session, self.printer, "live", &["resume"]) {
            self.printer.report(&error);
        }
    }

    /// A guess is never marked. Writing one down is what makes the answer stick.
    fn await_guess(&mut self) -> ControlFlow<Leaving> {
        if self.audience == Audience::Room || !keys::is_attended() {
            return self.pause("what will it do?");
        }
        self.printer.flush();
        match rustyline::DefaultEditor::new().and_then(|mut editor| editor.readline("Your guess, then Enter: ")) {
            Ok(_) => Continue(()),
            Err(_) => Break(Leaving::End),
        }
    }

    fn go_back(&mut self) -> Result<(), Box<Report>> {
        let (position, input) = self.stops.pop().unwrap_or_default();
        self.interrupted.retain(|at| *at <= position);
        self.player.rewind(position, &self.interrupted)?;
        let place = if position == 0 { "the start".into() } else { format!("before `{input}`") };
        self.printer.remark(&format!("── back to {place} ──"));
        Ok(())
    }

    fn type_input(&mut self, input: &str) {
        let input = visible(input);
        let painted = if self.printer.style.colour { highlight(&input, None) } else { input };
        let prompts = std::iter::once(FIRST_PROMPT).chain(std::iter::repeat(FURTHER_PROMPT));
        let typed: String = prompts.zip(painted.lines()).flat_map(|(prompt, line)| [prompt, line, "\n"]).collect();
        if self.audience == Audience::Reader || !keys::is_attended() {
            return self.printer.print(typed);
        }
        let pace = KEYSTROKE.min(LONGEST_TYPING.div_f64(typed.len().max(1) as f64));
        for (at, character) in typed.char_indices() {
            self.printer.print(character.encode_utf8(&mut [0; 4]).as_bytes());
            if at >= FIRST_PROMPT.len() {
                thread::sleep(pace);
            }
        }
    }
}
