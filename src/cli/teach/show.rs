//! The loop that `demo` and `learn` share. Only the last input or a key ends it: no error does.

use std::ops::ControlFlow::{self, Break, Continue};

use owo_colors::OwoColorize;

use super::keys::{self, Choice, Move, NEXT, Unechoed};
use super::screen::Screen;
use super::transcript::Transcript;
use crate::cli::FAILURE;
use crate::cli::printer::Printer;
use crate::cli::prompt;
use crate::front_end::teach::{Cue, Player, Stride};
use crate::front_end::{Locale, Options, Reading, Report, Session, Source, Status, narration};

const STEP_IN: Choice = ('s', "step in", "步入");
const WALKING: [Choice; 4] =
    [(' ', "step", "单步"), ('n', "over", "步过"), ('c', "run", "跑完"), ('v', "variables", "变量")];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Sees each input typed, one to a key.
    Room,
    /// Reads a passage and its inputs at once, a screenful at most, and types a guess at each question.
    Reader,
}

impl Audience {
    /// Whether a key was pressed for this cue, so that Back should undo it.
    fn goes_back_to(self, cue: &Cue, starts_passage: bool) -> bool {
        if self == Self::Room { !cue.input.is_empty() } else { starts_passage }
    }
}

pub struct Staging<'a> {
    pub audience: Audience,
    pub locale: Locale,
    /// Words of the heading to start at.
    pub from: Option<&'a str>,
}

pub fn play(source: Source, options: Options, staging: Staging<'_>, printer: &mut Printer) -> Result<u8, Box<Report>> {
    let (Staging { audience, locale, from }, lines) = (staging, source.text.lines().count());
    let mut player = Player::new(source, options)?;
    if keys::is_attended() {
        prompt::catch_interrupts(&player.session);
    }
    from.map_or(Ok(()), |heading| player.start_at(heading))?;
    printer.is_interactive = true;
    let (_unechoed, start) = (Unechoed::start(), Place { position: player.position(), mark: 0 });
    let screen = Screen::new(printer);
    let mut show = Show { player, screen, audience, locale, lines, start, places: Vec::new(), has_failed: false };
    loop {
        match show.advance() {
            Continue(()) => {}
            Break(Leaving::Back) => show.go_back()?,
            // A presenter has seen the errors. A pipeline has only the exit code.
            Break(Leaving::End) => return Ok(if show.has_failed && !keys::is_attended() { FAILURE } else { 0 }),
        }
    }
}

pub enum Leaving {
    Back,
    End,
}

/// The player's position and the screen's mark, before an input or a passage.
#[derive(Clone, Copy)]
struct Place {
    position: usize,
    mark: usize,
}

pub struct Show<'a> {
    pub player: Player,
    pub screen: Screen<'a>,
    audience: Audience,
    pub locale: Locale,
    /// In the text.
    lines: usize,
    start: Place,
    /// Where each press of Back leads, the nearest last.
    places: Vec<Place>,
    has_failed: bool,
}

impl Show<'_> {
    fn advance(&mut self) -> ControlFlow<Leaving> {
        let place = Place { position: self.player.position(), mark: self.screen.mark() };
        let cue = self.player.next_cue();
        for error in std::mem::take(&mut self.player.hidden_errors) {
            self.has_failed = true;
            self.screen.printer.report(&error);
        }
        let is_first = place.position == self.start.position;
        let Some(cue) = cue else { return self.close() };
        let (line, lines) = (cue.line.min(self.lines), self.lines);
        let status = self.locale.pick(format!("line {line} of {lines}"), format!("第 {line} / {lines} 行"));
        let starts_passage = !cue.narration.is_empty() || is_first;
        let waits_first = cue.exercise.is_some() || (self.audience == Audience::Reader && !cue.is_move());
        if waits_first && starts_passage && !is_first {
            self.pause(&status)?;
        }
        let stride = self.introduce(&cue, &status)?;
        if cue.is_move() || cue.exercise.is_some() || self.audience.goes_back_to(&cue, starts_passage) {
            self.places.push(place);
        }
        if cue.asks() && !(cue.is_move() && self.audience == Audience::Room) {
            self.await_guess()?;
        }
        self.perform(&cue, stride)
    }

    /// Shows all of a cue that comes before its output, and gives how far it is to go.
    fn introduce(&mut self, cue: &Cue, status: &str) -> ControlFlow<Leaving, Stride> {
        let stop = self.player.session.stop().map(|stop| stop.label());
        let can_step = stop.is_none() && !cue.is_expectation();
        let (narration, input) = (self.narrated(&cue.narration), self.screen.prompted(&cue.input, stop));
        match (&cue.exercise, self.audience) {
            (Some(exercise), _) => self.set_exercise(&cue.narration, exercise)?,
            _ if cue.is_move() => {
                self.page(&narration)?;
                return self.choose_stride(cue);
            }
            (_, Audience::Reader) => self.page(&(narration + &input))?,
            (_, Audience::Room) if input.is_empty() => self.page(&narration)?,
            (_, Audience::Room) => {
                self.page(&narration)?;
                let letter = self.choose(status, if can_step { &[NEXT, STEP_IN] } else { &[NEXT] }, None)?;
                self.screen.type_out(&input);
                return Continue(if letter == STEP_IN.0 { Stride::Into } else { cue.stride });
            }
        }
        Continue(cue.stride)
    }

    fn choose_stride(&mut self, cue: &Cue) -> ControlFlow<Leaving, Stride> {
        while keys::is_attended() {
            match self.choose(self.locale.pick("stopped", "已停下"), &WALKING, None)? {
                'v' => {
                    let mut transcript = Transcript::new(self.screen.printer.style);
                    self.player.session.enter(":frame variable", Reading::Typed, &mut transcript);
                    self.page(&transcript.finish())?;
                }
                'n' => return Continue(Stride::Over),
                'c' => return Continue(Stride::Whole),
                _ => return Continue(Stride::Into),
            }
        }
        Continue(cue.stride)
    }

    fn perform(&mut self, cue: &Cue, stride: Stride) -> ControlFlow<Leaving> {
        let is_paged = self.audience == Audience::Reader && keys::is_attended();
        let mut transcript = Transcript::new(self.screen.printer.style);
        transcript.printer = (!is_paged).then_some(self.screen.printer);
        let played = self.player.run_by(cue, stride, &mut transcript);
        played.contradictions.iter().for_each(|error| transcript.error(error));
        self.has_failed |= played.went_wrong;
        let output = transcript.finish();
        if is_paged {
            self.page(&output)?
        } else {
            self.screen.note_printed(&output)
        }
        match played.status {
            Status::Done if cue.is_expectation() => {
                let (holds, colour) = (self.locale.pick("✓ holds", "✓ 成立"), self.screen.printer.style.colour);
                self.page(&if colour { format!("{}\n", holds.green()) } else { format!("{holds}\n") })
            }
            Status::Quit => Break(Leaving::End),
            _ => Continue(()),
        }
    }

    fn close(&mut self) -> ControlFlow<Leaving> {
        self.page(&self.narrated(&self.player.closing()))?;
        self.pause(self.locale.pick("the end", "结束"))?;
        Break(Leaving::End)
    }

    pub fn narrated(&self, lines: &[String]) -> String {
        let text = narration::text(lines, &self.screen.printer.style);
        if text.is_empty() { text } else { format!("\n{text}") }
    }

    /// Prints `text`, waiting for a key before anything unread would scroll away. What fits a screen is kept together.
    pub fn page(&mut self, text: &str) -> ControlFlow<Leaving> {
        let is_whole = self.screen.rows(text) <= self.screen.printer.style.height;
        for piece in text.split_inclusive(|character| !is_whole && character == '\n') {
            let rows = self.screen.unread + self.screen.rows(piece);
            if self.screen.unread > 0 && rows > self.screen.printer.style.height {
                self.pause(self.locale.pick("more", "还有"))?;
            }
            self.screen.print(piece);
        }
        Continue(())
    }

    fn pause(&mut self, status: &str) -> ControlFlow<Leaving> {
        self.choose(status, &[NEXT], None)?;
        Continue(())
    }

    /// Gives the letter of the choice that was made. The live prompt is on `session`, or else on the player's own.
    pub fn choose(
        &mut self,
        status: &str,
        choices: &[Choice],
        mut session: Option<&mut Session>,
    ) -> ControlFlow<Leaving, char> {
        loop {
            self.screen.unread = 0;
            match keys::wait(self.screen.printer, status, choices, self.locale) {
                Move::Next => return Continue(' '),
                Move::Letter(letter) => return Continue(letter),
                Move::Back => return Break(Leaving::Back),
                Move::Quit => return Break(Leaving::End),
                Move::Prompt => self.go_live(session.as_deref_mut()),
            }
        }
    }

    fn go_live(&mut self, session: Option<&mut Session>) {
        let printer = &mut *self.screen.printer;
        printer.remark(self.locale.pick(
            "the prompt is yours; `resume` or Ctrl-D returns to the script",
            "提示符交给你了；输入 `resume` 或按 Ctrl-D 回到脚本",
        ));
        if let Err(error) = prompt::interact(session.unwrap_or(&mut self.player.session), printer, "live", &["resume"])
        {
            printer.report(&error);
        }
    }

    /// A guess is never marked. Writing one down is what makes the answer stick.
    fn await_guess(&mut self) -> ControlFlow<Leaving> {
        if self.audience == Audience::Room || !keys::is_attended() {
            return self.pause(self.locale.pick("what will it do?", "它会怎样？"));
        }
        let question = self.locale.pick("Your guess (q quits), then Enter: ", "写下你的猜测（q 退出），然后回车：");
        match rustyline::DefaultEditor::new().and_then(|mut editor| editor.readline(question)) {
            Ok(guess) if !["q", "quit"].contains(&&*guess.trim().to_lowercase()) => {
                self.screen.note_printed(&format!("{question}{guess}\n"));
                self.screen.unread = 0;
                Continue(())
            }
            _ => Break(Leaving::End),
        }
    }

    fn go_back(&mut self) -> Result<(), Box<Report>> {
        let place = self.places.pop().unwrap_or(self.start);
        self.player.rewind(place.position)?;
        self.screen.redraw(place.mark);
        Ok(())
    }
}
