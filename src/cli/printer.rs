//! Puts a session's output on the real streams, as text or as JSON.
//!
//! Standard output is buffered unless it is a terminal, and is flushed before anything goes to standard error, so the
//! two stay in order wherever they lead.

use std::io::{self, BufWriter, IsTerminal, Write};

use anstream::AutoStream;
use clap::ColorChoice;
use owo_colors::OwoColorize;
use terminal_size::{Height, Width, terminal_size_of};

use super::arguments::{Format, Global};
use crate::front_end::{Listener, Outcome, Report, Status, StopReason, Style, visible};

/// Wherever output is not a terminal, so that it is the same on every machine.
const FIXED_WIDTH: usize = 80;
/// A message that goes to a log stays on one line, so that it can be searched for.
const UNWRAPPED: usize = usize::MAX;

pub struct Printer {
    out: BufWriter<io::Stdout>,
    is_terminal: bool,
    is_mid_line: bool,
    pub format: Format,
    /// For standard output, and for standard error.
    pub style: Style,
    pub error_style: Style,
    /// Someone is at a prompt, and is told what a script would not be: `undid …`.
    pub is_interactive: bool,
    progress_bar: Option<indicatif::ProgressBar>,
}

impl Printer {
    pub fn new(global: &Global) -> Self {
        let colour = |detected| match global.color {
            ColorChoice::Auto => detected != anstream::ColorChoice::Never,
            choice => choice == ColorChoice::Always,
        };
        let mut printer = Self {
            out: BufWriter::with_capacity(1 << 16, io::stdout()),
            is_terminal: io::stdout().is_terminal(),
            is_mid_line: false,
            format: global.format,
            style: Style { width: FIXED_WIDTH, colour: colour(AutoStream::choice(&io::stdout())), ..Style::PLAIN },
            error_style: Style { width: UNWRAPPED, colour: colour(AutoStream::choice(&io::stderr())), ..Style::PLAIN },
            is_interactive: false,
            progress_bar: None,
        };
        printer.measure();
        printer
    }

    /// Follows the terminal's size, which may have changed.
    pub fn measure(&mut self) {
        let sizes = [terminal_size_of(io::stdout()), terminal_size_of(io::stderr())];
        for (style, size) in [&mut self.style, &mut self.error_style].into_iter().zip(sizes) {
            if let Some((Width(width @ 1..), Height(height))) = size {
                // The input and the next prompt take a row each.
                style.height = usize::from(height).saturating_sub(2);
                style.width = width.into();
            }
        }
    }

    pub fn print(&mut self, text: impl AsRef<[u8]>) {
        let bytes = text.as_ref();
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |last| *last != b'\n');
        check(self.out.write_all(bytes));
        if self.is_terminal {
            self.flush();
        }
    }

    pub fn print_error(&mut self, text: impl AsRef<[u8]>) {
        self.flush();
        // There is nowhere to report a failure to write to standard error.
        let _ = io::stderr().write_all(text.as_ref());
    }

    pub fn report(&mut self, report: &Report) {
        if self.is_terminal {
            self.end_line();
        }
        self.print_error(report.draw(&self.error_style));
    }

    /// A quiet line from objcrt itself, on standard error.
    pub fn remark(&mut self, text: &str) {
        let text = visible(text);
        self.print_error(if self.error_style.colour { format!("{}\n", text.dimmed()) } else { format!("{text}\n") });
    }

    /// Says why objcrt cannot go on, and gives `code` back.
    pub fn abandon(&mut self, why: &Report, code: u8) -> u8 {
        self.report(why);
        code
    }

    pub fn end_line(&mut self) {
        if self.is_mid_line {
            self.print("\n");
        }
    }

    /// The cursor is at the start of a line again, though no newline was printed.
    pub fn line_erased(&mut self) {
        self.is_mid_line = false;
    }

    pub fn flush(&mut self) {
        check(self.out.flush());
    }

    fn print_text(&mut self, outcome: &Outcome) {
        // The terminal has echoed `^C`.
        let is_paused = outcome.stop.as_ref().is_some_and(|stop| stop.cause.reason == StopReason::Pause);
        self.is_mid_line |= (outcome.status == Status::Interrupted || is_paused) && self.is_terminal;
        let drawn = outcome.drawn(&self.style);
        if !drawn.is_empty() || self.is_interactive {
            self.end_line();
            self.print(drawn);
        }
        outcome.errors().skip(outcome.relayed_errors).for_each(|error| self.report(error));
        match (&outcome.remark, outcome.status) {
            _ if !self.is_interactive => {}
            (_, Status::Exit(code)) => self.remark(&format!("the program exited with {code}; the session goes on")),
            (Some(remark), _) => self.remark(remark),
            (None, _) => {}
        }
    }
}

impl Listener for Printer {
    fn stdout(&mut self, bytes: &[u8]) {
        if self.format == Format::Text {
            self.print(bytes);
        }
    }

    fn stderr(&mut self, bytes: &[u8]) {
        if self.format == Format::Text {
            self.print_error(bytes);
        }
    }

    fn note(&mut self, note: &Report) {
        if self.format == Format::Text {
            self.report(note);
        }
    }

    fn wants_to_pause(&mut self) -> bool {
        super::interrupts::is_pause_wanted()
    }

    fn paused(&mut self) {
        super::interrupts::take_pause();
    }

    fn progress(&mut self, done: usize, total: usize) {
        super::explore::show_progress(&mut self.progress_bar, done, total);
    }

    fn finished(&mut self, outcome: &Outcome) {
        match self.format {
            Format::Text => self.print_text(outcome),
            Format::Json => {
                check(serde_json::to_writer(&mut self.out, outcome).map_err(io::Error::from));
                self.print("\n");
            }
        }
    }
}

/// With no reader left there is no point in running on, and nothing to complain of.
fn check(written: io::Result<()>) {
    match written {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: cannot write the output: {error}");
            std::process::exit(super::MISUSE.into());
        }
    }
}
