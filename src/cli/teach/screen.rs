//! The terminal of a demo. It keeps what it has shown, so that it can be drawn again as it was at an earlier step.

use std::thread;
use std::time::Duration;

use console::measure_text_width;

use super::keys;
use crate::cli::printer::Printer;
use crate::cli::prompt::highlight::highlight;
use crate::front_end::visible;

const PROMPT: &str = "objcrt";
/// A short input is typed at the first pace, and a long one within the second.
const KEYSTROKE: Duration = Duration::from_millis(14);
const LONGEST_TYPING: Duration = Duration::from_millis(600);
/// Erases the screen from its top, which unlike erasing it whole leaves no copy in the scrollback.
const CLEAR: &str = "\x1b[H\x1b[J";

pub struct Screen<'a> {
    pub printer: &'a mut Printer,
    /// Whole lines.
    shown: String,
    /// How many rows have been printed since the last key.
    pub unread: usize,
}

impl<'a> Screen<'a> {
    pub fn new(printer: &'a mut Printer) -> Self {
        Self { printer, shown: String::new(), unread: 0 }
    }

    pub fn print(&mut self, lines: &str) {
        self.printer.print(lines);
        self.note_printed(lines);
    }

    /// Takes note of what was printed some other way.
    pub fn note_printed(&mut self, lines: &str) {
        self.unread += self.rows(lines);
        self.shown += lines;
    }

    pub fn rows(&self, lines: &str) -> usize {
        lines.lines().map(|line| measure_text_width(line).div_ceil(self.printer.style.width).max(1)).sum()
    }

    /// A place that [`Self::redraw`] can go back to.
    pub fn mark(&self) -> usize {
        self.shown.len()
    }

    pub fn redraw(&mut self, mark: usize) {
        self.shown.truncate(mark);
        let mut rows = 0;
        let fits = |line: &&str| {
            rows += self.rows(line);
            rows <= self.printer.style.height
        };
        let tail: usize = self.shown.split_inclusive('\n').rev().take_while(fits).map(str::len).sum();
        self.printer.print(CLEAR);
        self.printer.line_erased();
        self.printer.print(&self.shown[self.shown.len() - tail..]);
        self.unread = 0;
    }

    /// An input behind its prompts, which say where the session is stopped as the real one does.
    pub fn prompted(&self, input: &str, stop: Option<String>) -> String {
        let name = stop.map_or(PROMPT.into(), |stop| format!("{PROMPT} ({stop})"));
        self.code(input, &format!("{name}> "), &format!("{:>1$}> ", "...", name.chars().count()))
    }

    /// Code in colour, behind a margin. A line that is too long goes on below, from a space.
    pub fn code(&self, code: &str, first: &str, further: &str) -> String {
        let (code, style) = (visible(code).replace('\t', "    "), self.printer.style);
        let painted = if style.colour { highlight(&code, None) } else { code };
        let margins = std::iter::once(first).chain(std::iter::repeat(further));
        margins.zip(painted.lines()).map(|(margin, line)| wrapped(margin, line, style.width)).collect()
    }

    pub fn type_out(&mut self, prompted: &str) {
        if !keys::is_attended() {
            return self.print(prompted);
        }
        let pace = KEYSTROKE.min(LONGEST_TYPING.div_f64(prompted.len().max(1) as f64));
        let prompt = prompted.find("> ").unwrap_or(0) + "> ".len();
        for (at, character) in prompted.char_indices() {
            self.printer.print(character.encode_utf8(&mut [0; 4]).as_bytes());
            if at >= prompt {
                thread::sleep(pace);
            }
        }
        self.note_printed(prompted);
    }
}

fn wrapped(margin: &str, line: &str, width: usize) -> String {
    let indent = (margin.len() + line.len() - line.trim_start().len() + 4).min(width / 2);
    let (mut text, mut used, mut has_word) = (margin.to_owned(), margin.len(), false);
    for word in line.split_inclusive(' ') {
        if has_word && !word.trim().is_empty() && used + measure_text_width(word.trim_end()) > width {
            text = format!("{}\n{}", text.trim_end(), " ".repeat(indent));
            used = indent;
        }
        text += word;
        used += measure_text_width(word);
        has_word |= !word.trim().is_empty();
    }
    text.trim_end().to_owned() + "\n"
}
