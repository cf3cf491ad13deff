//! Words: escaping them, measuring them, wrapping them and colouring them.

use std::fmt::Display;

use crate::text::{Meaning, Text};
use owo_colors::{OwoColorize, Style as Ink};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use crate::text::escape;

/// No text is wrapped into fewer columns.
const READABLE: usize = 12;

/// What a piece of text means. The colours suit both dark and light terminals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    /// Prose, in which each tagged piece has the colour of its meaning.
    #[default]
    Plain,
    Title,
    Faint,
    Good,
    Caution,
    Bad,
    Instance,
    Class,
    Metaclass,
}

impl Tone {
    fn ink(self) -> Ink {
        let ink = Ink::new();
        match self {
            Self::Plain => ink,
            Self::Title => ink.bold(),
            Self::Faint => ink.dimmed(),
            Self::Good | Self::Instance => ink.green(),
            Self::Caution => ink.yellow(),
            Self::Bad => ink.red().bold(),
            Self::Class => ink.cyan(),
            Self::Metaclass => ink.magenta(),
        }
    }

    fn of(meaning: Meaning) -> Self {
        match meaning {
            Meaning::Method => Self::Class,
            Meaning::Object | Meaning::Literal => Self::Instance,
            Meaning::Address | Meaning::Code => Self::Caution,
        }
    }

    pub fn paint(self, text: impl Display, colour: bool) -> String {
        let text = Text::of(text);
        let piece = |(piece, meaning): (&str, Option<Meaning>)| match meaning {
            Some(meaning) => Self::of(meaning).paint(piece, colour),
            None => piece.into(),
        };
        match self {
            _ if !colour || text.trim().is_empty() => text.into(),
            Self::Plain => text.pieces().map(piece).collect(),
            _ => text.style(self.ink()).to_string(),
        }
    }
}

/// Layout works on characters alone. This gives each of its lines back the tags that the line had in the whole text.
pub struct Retagger {
    whole: Text,
    /// Where the last line ended.
    end: usize,
}

impl Retagger {
    pub fn new(whole: Text) -> Self {
        Self { whole, end: 0 }
    }

    pub fn next_line(&mut self, line: &str) -> Text {
        let Some(skipped) = self.whole[self.end..].find(line) else { return line.into() };
        self.end += skipped + line.len();
        self.whole.slice(self.end - line.len()..self.end)
    }
}

/// Like [`wrap`], but the lines keep their tags.
pub fn wrap_tagged(text: Text, room: usize) -> Vec<Text> {
    let (lines, mut retagger) = (wrap(&text, room), Retagger::new(text));
    lines.iter().map(|line| retagger.next_line(line)).collect()
}

/// What `value` displays, escaped, with its tags.
pub fn escape_tagged(value: impl Display) -> Text {
    Text::of(value).map(escape)
}

pub fn width(text: &str) -> usize {
    // Every line and cell is measured, so a long drawing is checked often.
    crate::watchdog::check();
    text.width()
}

pub fn padded(text: &str, to: usize) -> String {
    format!("{text}{}", " ".repeat(to.saturating_sub(width(text))))
}

/// Words with the spaces after them. `-[User name]`, `<User: 0x10>` and what is in quotes each count as one.
pub fn units(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let opening = [("-[", ']'), ("+[", ']'), ("<", '>'), ("@\"", '"'), ("\"", '"'), ("`", '`')];
        let closed = opening.iter().find_map(|(open, close)| {
            let inside = text.strip_prefix(open).filter(|inside| !inside.starts_with(' '))?;
            Some(open.len() + inside.find(*close)?)
        });
        let from = closed.unwrap_or(0);
        let rest = text[from..].trim_start_matches(|c| c != ' ').trim_start_matches(' ');
        let (unit, rest) = text.split_at(text.len() - rest.len());
        text = rest;
        (!unit.is_empty()).then_some(unit)
    })
}

/// A unit that is too wide breaks at its spaces, unless it names a method. What is in quotes may break after
/// punctuation too, and a string after any wide character, since Chinese has no spaces. A selector may break after a colon.
fn pieces(text: &str, room: usize) -> impl Iterator<Item = &str> {
    units(text).flat_map(move |unit| {
        let whole = width(unit.trim_end()) <= room || unit.starts_with("-[") || unit.starts_with("+[");
        let is_string = unit.starts_with('"') || unit.starts_with("@\"");
        let is_quoted = is_string || unit.starts_with('`');
        unit.split_inclusive(' ').filter(move |_| !whole).chain(whole.then_some(unit)).flat_map(move |word| {
            let splits = is_quoted && width(word.trim_end()) > room;
            let is_long_selector = !whole && room > READABLE && width(word.trim_end()) > room;
            word.split_inclusive(move |c: char| {
                (is_long_selector && c == ':')
                    || (splits && ("(,:/".contains(c) || (is_string && c.width() == Some(2))))
            })
        })
    })
}

/// The least room that `text` can be wrapped into, and still be read.
pub fn narrowest(text: &str) -> usize {
    let widest = pieces(text, READABLE).map(|piece| width(piece.trim_end())).max().unwrap_or(0);
    widest.max(width(text).min(READABLE))
}

/// At least one line. A word wider than `room` is left whole.
pub fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    for piece in pieces(text, room) {
        if !line.trim().is_empty() && width(&line) + width(piece.trim_end()) > room {
            lines.push(std::mem::take(&mut line).trim_end().into());
        }
        line.push_str(piece);
    }
    lines.push(line.trim_end().into());
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_keeps_methods_whole() {
        assert_eq!(wrap("calls -[User(Add) name] on u", 10), ["calls", "-[User(Add) name]", "on u"]);
    }

    #[test]
    fn an_object_breaks_only_when_it_must() {
        assert_eq!(wrap("is <User: 0x10>", 12), ["is", "<User: 0x10>"]);
        assert_eq!(wrap("is <User: 0x10>", 9), ["is <User:", "0x10>"]);
    }

    #[test]
    fn colour_follows_tags_across_lines_and_ignores_look_alikes() {
        let lines = wrap_tagged(Text::from("0x10 ") + Meaning::Object.tag("<User: 0x10>"), 11);
        let painted: Vec<_> = lines.iter().map(|line| Tone::Plain.paint(line, true)).collect();
        assert_eq!(painted, ["0x10 \x1b[32m<User:\x1b[0m", "\x1b[32m0x10>\x1b[0m"]);
    }

    #[test]
    fn wide_characters_count_twice() {
        assert_eq!(wrap("名字 名字", 8), ["名字", "名字"]);
    }

    #[test]
    fn a_string_with_no_spaces_breaks_between_wide_characters() {
        assert_eq!(wrap("@\"一二三四五\"", 8), ["@\"一二三", "四五\""]);
        assert_eq!(wrap("一二三四五", 8), ["一二三四五"]);
    }
}
