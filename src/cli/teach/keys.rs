//! The keys that drive a demo or a lesson.

use std::io::{self, IsTerminal};

use console::{Key, Term};
use owo_colors::OwoColorize;

use crate::cli::printer::Printer;
use crate::front_end::Locale;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Move {
    Next,
    Back,
    Prompt,
    Quit,
    /// One of the caller's own letters.
    Letter(char),
}

/// A letter, and what it does in English and in Chinese. A space stands for every key that is not listed.
pub type Choice = (char, &'static str, &'static str);

pub const NEXT: Choice = (' ', "next", "继续");
const ALWAYS: [Choice; 3] = [('b', "back", "后退"), ('p', "prompt", "提示符"), ('q', "quit", "退出")];

/// With nobody at a terminal, a script plays straight through.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Shows `status` and the keys on a line that is erased again.
pub fn wait(printer: &mut Printer, status: &str, choices: &[Choice], locale: Locale) -> Move {
    if !is_attended() {
        return Move::Next;
    }
    let name = |key: char| if key == ' ' { locale.pick("Space", "空格").into() } else { key.to_string() };
    let said = |&(key, english, chinese): &Choice| format!("{} {}", name(key), locale.pick(english, chinese));
    let keys = choices.iter().chain(&ALWAYS).map(said).collect::<Vec<_>>().join(" · ");
    // A line that wrapped could not be erased. The keys matter more than the status.
    let room = printer.style.width.saturating_sub(1);
    let whole = Some(format!("[{status}]  {keys}")).filter(|hint| console::measure_text_width(hint) <= room);
    let hint = whole.unwrap_or_else(|| console::truncate_str(&keys, room, "").into());
    printer.end_line();
    printer.print(if printer.style.colour { hint.dimmed().to_string() } else { hint });
    let terminal = Term::stdout();
    let chosen = terminal.read_key_raw().map_or(Move::Quit, |key| meaning(key, choices));
    // If the terminal has gone, the next print says so.
    let _ = terminal.clear_line();
    printer.line_erased();
    printer.measure();
    chosen
}

/// A presenter's remote sends Page Up and Page Down.
fn meaning(key: Key, choices: &[Choice]) -> Move {
    const CTRL_D: char = '\u{4}';
    match key {
        Key::Char('b' | 'B') | Key::ArrowLeft | Key::ArrowUp | Key::PageUp | Key::Backspace => Move::Back,
        Key::Char('p' | 'P') | Key::Tab => Move::Prompt,
        Key::Char('q' | 'Q' | CTRL_D) | Key::CtrlC => Move::Quit,
        Key::Char(letter) if letter != ' ' && choices.iter().any(|choice| choice.0 == letter) => Move::Letter(letter),
        _ => Move::Next,
    }
}

/// While this lives, a key that is pressed too early waits its turn unseen. Windows echoes only what is being read.
#[derive(Default)]
pub struct Unechoed {
    #[cfg(unix)]
    before: Option<rustix::termios::Termios>,
}

#[cfg(not(unix))]
impl Unechoed {
    pub fn start() -> Self {
        Self::default()
    }
}

#[cfg(unix)]
impl Unechoed {
    pub fn start() -> Self {
        use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
        let Some(before) = tcgetattr(io::stdin()).ok().filter(|_| is_attended()) else { return Self::default() };
        let mut quiet = before.clone();
        quiet.local_modes -= LocalModes::ECHO | LocalModes::ICANON;
        Self { before: tcsetattr(io::stdin(), OptionalActions::Now, &quiet).ok().map(|()| before) }
    }
}

#[cfg(unix)]
impl Drop for Unechoed {
    fn drop(&mut self) {
        if let Some(before) = &self.before {
            // This fails only if the terminal has gone.
            let _ = rustix::termios::tcsetattr(io::stdin(), rustix::termios::OptionalActions::Now, before);
        }
    }
}
