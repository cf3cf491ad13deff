//! The lines of an input that is not yet whole, and what they leave open.
//!
//! Some terminals deliver a paste line by line. To parse all of it after each line would take time with the square of its
//! length, so a long draft that is plainly still open is parsed only now and then.

use super::helper::INDENT;
use super::highlight::opens;
use crate::front_end::{Highlight, highlight};

const MAX_INDENTS: usize = 8;
/// A draft of up to so many bytes is parsed after every line.
const SHORT: usize = 4096;
/// A longer one is parsed each time that it has grown by one part in this many, which is when its errors are found.
const GROWTH: usize = 8;

#[derive(Default)]
pub struct Draft {
    pub text: String,
    /// The two below are as of here, which is the end of the text or the start of a comment that is still open.
    scanned: usize,
    open_brackets: usize,
    lacks_end: bool,
    /// How long it was when it was last parsed.
    parsed: usize,
}

impl Draft {
    pub fn add(&mut self, line: &str) {
        self.text.extend([if self.text.is_empty() { "" } else { "\n" }, line.trim_end()]);
        let start = std::mem::replace(&mut self.scanned, self.text.len());
        for (range, kind) in highlight(&self.text[start..]) {
            match (kind, &self.text[start..][range.clone()]) {
                (Highlight::Bracket, bracket) if opens(bracket) => self.open_brackets += 1,
                (Highlight::Bracket, _) => self.open_brackets = self.open_brackets.saturating_sub(1),
                (Highlight::Keyword, "@interface" | "@implementation") => self.lacks_end = true,
                (Highlight::Keyword, "@end") => (self.lacks_end, self.open_brackets) = (false, 0),
                (Highlight::Comment, comment) if comment.strip_prefix("/*").is_some_and(|it| !it.ends_with("*/")) => {
                    self.scanned = start + range.start;
                }
                _ => {}
            }
        }
    }

    /// What the next line starts with.
    pub fn indentation(&self) -> String {
        INDENT.repeat(self.open_brackets.min(MAX_INDENTS))
    }

    /// Whether the parser should be asked if the draft is whole. If so, it is taken to have been asked.
    pub fn is_due_for_parsing(&mut self) -> bool {
        let (length, is_open) = (self.text.len(), self.open_brackets > 0 || self.lacks_end);
        let is_due = !is_open || length <= SHORT || length - self.parsed > self.parsed / GROWTH;
        self.parsed = if is_due { length } else { self.parsed };
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_and_comments_do_not_count() {
        let mut draft = Draft::default();
        ["class A { - (void)a { puts(\"}\"); // }", "/* }", "} */"].into_iter().for_each(|line| draft.add(line));
        assert_eq!(draft.indentation(), INDENT.repeat(2));
    }

    #[test]
    fn a_long_class_is_parsed_a_few_times_over_and_at_its_last_line() {
        for (first, last) in [("@implementation A", "@end"), ("class A {", "}")] {
            let (mut draft, mut bytes_parsed) = (Draft::default(), 0);
            for line in std::iter::once(first).chain(["- (int)m {", "return 1;", "}"].repeat(20_000)) {
                draft.add(line);
                bytes_parsed += if draft.is_due_for_parsing() { draft.text.len() } else { 0 };
            }
            assert!(bytes_parsed < 2 * GROWTH * draft.text.len(), "{bytes_parsed}");
            draft.add(last);
            assert!(draft.is_due_for_parsing());
        }
    }
}
