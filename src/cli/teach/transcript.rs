//! What a terminal would show for one input, both streams in order. Its only escape codes are objcrt's own.

use crate::cli::printer::Printer;
use crate::front_end::{Listener, Locale, Outcome, Report, Style, visible};

/// Of what one input prints, so that a page stays small enough to open.
const MAX_PRINTED_BYTES: usize = 256 << 10;

pub struct Transcript<'a> {
    style: Style,
    text: String,
    /// Kept as bytes until something else follows, since a character may be written in pieces.
    printed: Vec<u8>,
    /// Hears everything too, as it happens.
    pub printer: Option<&'a mut Printer>,
    /// For a page, which draws what `graph` would print as DOT.
    pub pictures: Option<(Locale, Vec<String>)>,
    pub errors: Vec<Report>,
}

impl Transcript<'_> {
    pub fn new(style: Style) -> Self {
        Self { style, text: String::new(), printed: Vec::new(), printer: None, pictures: None, errors: Vec::new() }
    }

    pub fn error(&mut self, error: &Report) {
        self.printer.iter_mut().for_each(|printer| printer.report(error));
        self.add_error(error);
    }

    fn add_error(&mut self, error: &Report) {
        self.add(&error.draw(&self.style));
        self.errors.push(error.clone());
    }

    pub fn finish(mut self) -> String {
        self.add("");
        self.text
    }

    fn add(&mut self, drawn: &str) {
        let mut printed = std::mem::take(&mut self.printed);
        if printed.len() > MAX_PRINTED_BYTES {
            printed.truncate(MAX_PRINTED_BYTES);
            printed.extend("\n… (the rest is left out)".bytes());
        }
        self.text.extend(String::from_utf8_lossy(&printed).lines().map(|line| format!("{}\n", visible(line))));
        self.text += drawn;
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.printed.len() <= MAX_PRINTED_BYTES {
            self.printed.extend(bytes);
        }
    }
}

impl Listener for Transcript<'_> {
    fn stdout(&mut self, bytes: &[u8]) {
        self.printer.iter_mut().for_each(|printer| printer.stdout(bytes));
        self.keep(bytes);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.printer.iter_mut().for_each(|printer| printer.stderr(bytes));
        self.keep(bytes);
    }

    fn note(&mut self, note: &Report) {
        self.printer.iter_mut().for_each(|printer| printer.note(note));
        self.add(&note.draw(&self.style));
    }

    fn progress(&mut self, done: usize, total: usize) {
        self.printer.iter_mut().for_each(|printer| printer.progress(done, total));
    }

    fn finished(&mut self, outcome: &Outcome) {
        self.printer.iter_mut().for_each(|printer| printer.finished(outcome));
        match self.pictures.as_mut().and_then(|(locale, pictures)| Some((outcome.picture(*locale)?, pictures))) {
            Some((picture, pictures)) => pictures.push(picture),
            None => self.add(&outcome.drawn(&self.style)),
        }
        outcome.errors().skip(outcome.relayed_errors).for_each(|error| self.add_error(error));
    }
}
