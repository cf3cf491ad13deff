//! Words: escaping them, measuring them, wrapping them and colouring them.

use owo_colors::{OwoColorize, Style as Ink};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use crate::text::escape;

/// No text is wrapped into fewer columns.
const READABLE: usize = 12;

/// What a piece of text means. The colours suit both dark and light terminals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    /// Prose, in which methods, literals and addresses are picked out.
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

    pub fn paint(self, text: &str, colour: bool) -> String {
        match self {
            _ if !colour || text.trim().is_empty() => text.into(),
            Self::Plain => units(text).map(highlight).collect(),
            _ => text.style(self.ink()).to_string(),
        }
    }
}

fn highlight(unit: &str) -> String {
    let word = unit.trim_end_matches([' ', ',', '.', ':', ';']);
    let tone = match word.as_bytes() {
        [b'-' | b'+', b'[', ..] => Tone::Class,
        [b'@', b'"', ..] | [b'"' | b'<', ..] => Tone::Instance,
        [b'0', b'x', ..] | [b'`', ..] => Tone::Caution,
        _ => return unit.into(),
    };
    format!("{}{}", word.style(tone.ink()), &unit[word.len()..])
}

pub fn width(text: &str) -> usize {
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
    fn wide_characters_count_twice() {
        assert_eq!(wrap("名字 名字", 8), ["名字", "名字"]);
    }

    #[test]
    fn a_string_with_no_spaces_breaks_between_wide_characters() {
        assert_eq!(wrap("@\"一二三四五\"", 8), ["@\"一二三", "四五\""]);
        assert_eq!(wrap("一二三四五", 8), ["一二三四五"]);
    }
}
