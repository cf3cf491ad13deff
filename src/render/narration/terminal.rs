//! Narration for a terminal. Without colour, only the margins and the backticks of code are left of its markup.

use std::mem::take;

use owo_colors::Style as Ink;
use pulldown_cmark::{Event, HeadingLevel, Tag, TagEnd};

use super::lines::Words;
use super::{opens_question, parse};
use crate::render::Style;
use crate::render::paint::{escape, width};

/// Longer lines are hard to read, however wide the terminal.
const WIDEST: usize = 88;
/// However deep a list, its text is given this much room.
const LEAST_ROOM: usize = 12;

/// Each block is followed by an empty line.
pub fn text(lines: &[String], style: &Style) -> String {
    let events = parse(lines);
    let mut writer = Writer { room: style.width.min(WIDEST), colour: style.colour, ..Writer::default() };
    for (at, event) in events.iter().enumerate() {
        match event {
            _ if opens_question(&events[at..]) => writer.open("? ", "  ", writer.ink().bold()),
            Event::Start(tag) => writer.start(tag),
            Event::End(tag) => writer.end(*tag),
            Event::Text(code) if writer.is_in_code => code.lines().for_each(|line| writer.code_line(line)),
            Event::Text(words) => writer.words.push(&escape(&words.replace('\t', " ")), writer.ink()),
            Event::Code(code) => writer.words.push_code(&format!("`{}`", escape(code)), writer.ink().yellow()),
            Event::HardBreak => writer.flush(),
            Event::Rule => {
                writer.line("────────");
                writer.gap();
            }
            _ => {}
        }
    }
    writer.text
}

#[derive(Default)]
struct Writer {
    room: usize,
    colour: bool,
    text: String,
    /// The block in progress.
    words: Words,
    /// For each enclosing block, what stands before its next line, and before those after.
    margins: Vec<(String, String)>,
    inks: Vec<Ink>,
    /// For each enclosing list, the number of its next item, if it has numbers.
    numbers: Vec<Option<u64>>,
    /// For each enclosing link, what follows its words.
    addresses: Vec<String>,
    rows: Vec<Vec<Words>>,
    is_in_code: bool,
}

impl Writer {
    fn ink(&self) -> Ink {
        self.inks.last().copied().unwrap_or_default()
    }

    fn start(&mut self, tag: &Tag<'_>) {
        let ink = self.ink();
        match tag {
            Tag::Paragraph => self.open("", "", ink),
            Tag::Heading { level: HeadingLevel::H1, .. } => self.open("━━ ", "   ", ink.bold()),
            Tag::Heading { .. } => self.open("── ", "   ", ink.bold()),
            Tag::BlockQuote(_) => self.open("│ ", "│ ", ink),
            Tag::CodeBlock(_) => {
                self.open("    ", "    ", ink.yellow());
                self.is_in_code = true;
            }
            Tag::List(first) => self.numbers.push(*first),
            Tag::Item => {
                let number = self.numbers.last_mut().and_then(Option::as_mut).map(|it| std::mem::replace(it, *it + 1));
                let bullet = number.map_or("- ".into(), |number| format!("{number}. "));
                self.open(&bullet, &" ".repeat(bullet.len()), ink);
            }
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            Tag::TableCell => self.inks.push(if self.rows.len() == 1 { ink.bold() } else { ink }),
            Tag::Strong => self.inks.push(ink.bold()),
            Tag::Emphasis => self.inks.push(ink.italic()),
            Tag::Strikethrough => self.inks.push(ink.strikethrough()),
            Tag::Link { dest_url, link_type, .. } | Tag::Image { dest_url, link_type, .. } => {
                let is_spelt_out =
                    matches!(link_type, pulldown_cmark::LinkType::Autolink | pulldown_cmark::LinkType::Email);
                self.addresses.push(if is_spelt_out { String::new() } else { format!(" ({})", escape(dest_url)) });
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::BlockQuote(_) | TagEnd::CodeBlock => {
                self.close();
                self.gap();
            }
            TagEnd::Item => self.close(),
            TagEnd::List(_) => {
                self.numbers.pop();
                if self.numbers.is_empty() {
                    self.gap();
                }
            }
            TagEnd::TableCell => {
                self.inks.pop();
                self.rows.last_mut().into_iter().for_each(|row| row.push(take(&mut self.words)));
            }
            TagEnd::Table => self.table(),
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough => drop(self.inks.pop()),
            TagEnd::Link | TagEnd::Image => {
                let address = self.addresses.pop().unwrap_or_default();
                self.words.push(&address, self.ink().dimmed());
            }
            _ => {}
        }
    }

    fn open(&mut self, first: &str, later: &str, ink: Ink) {
        self.flush();
        self.margins.push((first.into(), later.into()));
        self.inks.push(ink);
    }

    fn close(&mut self) {
        self.flush();
        self.margins.pop();
        self.inks.pop();
        self.is_in_code = false;
    }

    fn room_left(&self) -> usize {
        self.room.saturating_sub(self.margins.iter().map(|margin| width(&margin.1)).sum()).max(LEAST_ROOM)
    }

    fn flush(&mut self) {
        take(&mut self.words).lines(self.room_left(), self.colour).iter().for_each(|line| self.line(line));
    }

    fn code_line(&mut self, code: &str) {
        self.words.push(&format!("{} ", escape(&code.replace('\t', "    "))), self.ink());
        self.flush();
    }

    fn line(&mut self, line: &str) {
        let margin: String =
            self.margins.iter_mut().map(|(next, later)| std::mem::replace(next, later.clone())).collect();
        self.text += (margin + line).trim_end();
        self.text.push('\n');
    }

    fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// In columns, or with a line for each cell if those would not fit.
    fn table(&mut self) {
        const GUTTER: usize = 2;
        let rows = take(&mut self.rows);
        let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(Words::width).max().unwrap_or(0);
        let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(|column| widest(column) + GUTTER).collect();
        let (fits, colour) = (widths.iter().sum::<usize>() <= self.room_left() + GUTTER, self.colour);
        for row in rows {
            if fits {
                let cell = |(cell, room): (&Words, &usize)| {
                    cell.lines(*room, colour).concat() + &" ".repeat(room - cell.width())
                };
                self.line(&row.iter().zip(&widths).map(cell).collect::<String>());
                continue;
            }
            for (column, cell) in row.into_iter().enumerate() {
                self.open(if column == 0 { "- " } else { "  " }, "  ", self.ink());
                self.words = cell;
                self.close();
            }
        }
        self.gap();
    }
}
