//! Text whose parts are tagged with what they mean, so that each front end can style them in its own way.
//!
//! A tag is put on where the meaning is known, and is never guessed from the characters. [`text!`] is `format!` that
//! keeps its arguments' tags. Tags are not characters: `format!` and JSON drop them, and no user's text can forge one.

use std::fmt::{self, Display, Write};
use std::ops::{Add, Deref, Range};

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// `-[User name]`.
    Method,
    /// `<User: 0x10>`.
    Object,
    /// `@"Ann"`, or a C string in its quotes.
    Literal,
    Address,
    /// Source or a command, in backticks.
    Code,
}

impl Meaning {
    const ALL: [Self; 5] = [Self::Method, Self::Object, Self::Literal, Self::Address, Self::Code];

    /// All of `words`, tagged with this meaning in place of any that they had.
    pub fn tag(self, words: impl Display) -> Text {
        let mut text = Text::default();
        text.push(&words.to_string(), Some(self));
        text
    }
}

/// It dereferences to its characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text {
    plain: String,
    /// In order, and never overlapping.
    tags: Vec<(Range<usize>, Meaning)>,
}

/// `format!`, but the result keeps the tags of its arguments.
macro_rules! text {
    ($($arguments:tt)*) => {
        $crate::text::Text::of(format_args!($($arguments)*))
    };
}

pub(crate) use text;

impl Text {
    /// What `value` displays, with the tags of each `Text` that it writes.
    pub fn of(value: impl Display) -> Self {
        let mut collector = Collector::default();
        // The collector takes whatever it is given, so there is no error to report.
        let _ = write!(collector, "{value}");
        collector.text
    }

    /// Prose whose author has put code in backticks, as in Markdown.
    pub fn from_markdown(mut prose: &str) -> Self {
        let mut text = Self::default();
        while let Some((before, rest)) = prose.split_once('`')
            && let Some((code, after)) = rest.split_once('`')
        {
            text.push(before, None);
            text.push(&format!("`{code}`"), Some(Meaning::Code));
            prose = after;
        }
        text + prose
    }

    pub fn join(parts: impl IntoIterator<Item = impl Display>, separator: &str) -> Self {
        let separated = |(index, part)| text!("{}{part}", if index == 0 { "" } else { separator });
        parts.into_iter().enumerate().map(separated).fold(Self::default(), Add::add)
    }

    /// All of it in order, in stretches that each have one meaning or none.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, Option<Meaning>)> {
        let mut end = 0;
        let tagged = self.tags.iter().flat_map(move |(range, meaning)| {
            let before = std::mem::replace(&mut end, range.end)..range.start;
            [(&self.plain[before], None), (&self.plain[range.clone()], Some(*meaning))]
        });
        let rest = &self.plain[self.tags.last().map_or(0, |(range, _)| range.end)..];
        tagged.chain([(rest, None)]).filter(|(piece, _)| !piece.is_empty())
    }

    /// Rewrites each of the [`Self::pieces`], which keeps its meaning.
    pub fn map(&self, mut rewrite: impl FnMut(&str) -> String) -> Self {
        let mut text = Self::default();
        self.pieces().for_each(|(piece, meaning)| text.push(&rewrite(piece), meaning));
        text
    }

    pub fn slice(&self, Range { start, end }: Range<usize>) -> Self {
        let later = &self.tags[self.tags.partition_point(|(range, _)| range.end <= start)..];
        let inside = later.iter().take_while(|(range, _)| range.start < end);
        let moved =
            inside.map(|(range, meaning)| (range.start.max(start) - start..range.end.min(end) - start, *meaning));
        Self { plain: self.plain[start..end].into(), tags: moved.collect() }
    }

    fn push(&mut self, piece: &str, meaning: Option<Meaning>) {
        let start = self.plain.len();
        self.plain.push_str(piece);
        self.tags.extend(meaning.map(|meaning| (start..self.plain.len(), meaning)));
    }
}

/// A formatter carries nothing but strings. So a `Text` announces a piece's meaning by first writing an empty string
/// that lies at a known place in this one. Other writers see nothing, and the [`Collector`] knows it by its address.
static SIGNALS: [u8; Meaning::ALL.len() + 1] = [0; _];

fn signal(meaning: Meaning) -> &'static str {
    // The array's two ends are not used, since an unrelated empty string might have either address.
    str::from_utf8(&SIGNALS[meaning as usize + 1..][..0]).unwrap_or_default()
}

#[derive(Default)]
struct Collector {
    text: Text,
    /// The meaning of the next string, if one has just been announced.
    announced: Option<Meaning>,
}

impl Write for Collector {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        match piece {
            "" => self.announced = Meaning::ALL.into_iter().find(|&meaning| std::ptr::eq(piece, signal(meaning))),
            _ => self.text.push(piece, self.announced.take()),
        }
        Ok(())
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().try_for_each(|(piece, meaning)| {
            f.write_str(meaning.map_or("", signal))?;
            f.write_str(piece)
        })
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.plain
    }
}

impl<T: Display> Add<T> for Text {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        Self::of(more).pieces().for_each(|(piece, meaning)| self.push(piece, meaning));
        self
    }
}

impl From<String> for Text {
    fn from(plain: String) -> Self {
        Self { plain, tags: Vec::new() }
    }
}

impl From<&str> for Text {
    fn from(plain: &str) -> Self {
        plain.to_owned().into()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.plain
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tagged(text: &Text) -> Vec<(&str, Meaning)> {
        text.pieces().filter_map(|(piece, meaning)| Some((piece, meaning?))).collect()
    }

    #[test]
    fn every_meaning_survives_nested_formatting() {
        for meaning in Meaning::ALL {
            let text = text!("<{}{}>", text!("a {} b", meaning.tag("名")), "");
            assert_eq!((&*text, tagged(&text)), ("<a 名 b>", vec![("名", meaning)]));
        }
    }

    #[test]
    fn characters_alone_mean_nothing() {
        assert_eq!(tagged(&text!("{} {}", "-[User name] 0x10", "@\"\0\" `a`")), []);
    }

    #[test]
    fn plain_text_and_json_have_no_trace_of_a_tag() {
        let text = text!("at {}", Meaning::Address.tag("0x10"));
        assert_eq!(format!("{text}"), "at 0x10");
        assert_eq!(serde_json::to_string(&text).unwrap(), "\"at 0x10\"");
    }

    #[test]
    fn a_slice_keeps_its_part_of_each_tag() {
        let text = Text::from_markdown("`ab` c `de` `f");
        assert_eq!(tagged(&text.slice(2..9)), [("b`", Meaning::Code), ("`d", Meaning::Code)]);
        assert_eq!(tagged(&text.slice(4..7)), []);
    }
}
