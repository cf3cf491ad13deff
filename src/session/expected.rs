//! What a script says an input will do: `//>` lines for its output, `//!` for its error and `//~` for its notes.
//!
//! `[..]` matches anything within a line, and a line of `...` any number of lines. Space at a line's end never counts.
//! A lone `//> (no output)` says that nothing is printed.

use std::ops::Range;

use super::{Outcome, Report};
use crate::report::Kind;

pub const OUTPUT_MARK: &str = "//>";
pub const ERROR_MARK: &str = "//!";
pub const NOTE_MARK: &str = "//~";
pub const NO_OUTPUT: &str = "(no output)";
pub const ANY_TEXT: &str = "[..]";
pub const ANY_LINES: &str = "...";

#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub output: Vec<Pattern>,
    pub error: Vec<Pattern>,
    pub notes: Vec<Pattern>,
}

/// One `//>`, `//!` or `//~` line.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// Without the mark and the one space after it.
    pub text: String,
    /// In the script, from the mark to the end of the line, without the newline.
    pub range: Range<usize>,
}

impl Expected {
    /// Reads the comments that follow an input ending at `from`. Also says whether only comments are left.
    pub(super) fn after(script: &str, from: usize) -> (Self, bool) {
        let mut expected = Self::default();
        // A command's span leaves out the `;` that may end it.
        let rest = script.get(from..).unwrap_or_default().trim_start_matches([' ', '\t']).strip_prefix(';');
        let mut start = rest.map_or(from, |rest| script.len() - rest.len());
        for line in script.get(start..).unwrap_or_default().split_inclusive('\n') {
            let comment = line.trim();
            if !comment.is_empty() && !comment.starts_with("//") {
                return (expected, false);
            }
            let range = start + line.len() - line.trim_start().len()..start + line.trim_end_matches('\n').len();
            if let Some((mark, text)) = split_marker(comment) {
                let patterns = match mark {
                    OUTPUT_MARK => &mut expected.output,
                    ERROR_MARK => &mut expected.error,
                    _ => &mut expected.notes,
                };
                patterns.push(Pattern { text: text.into(), range });
            }
            start += line.len();
        }
        (expected, true)
    }

    /// Whether the input failed, and with nothing but what `//!` announces. One line covers all its compile errors.
    pub fn announces(&self, outcome: &Outcome) -> bool {
        let is_announced = |error: &Report| self.error.iter().any(|pattern| pattern.is_said_by(error));
        let is_refusal = |error: &Report| matches!(error.kind, Kind::Error | Kind::Unmodelled);
        let announces_refusal = outcome.errors().any(|error| is_refusal(error) && is_announced(error));
        outcome.status == super::Status::Failed
            && !self.error.is_empty()
            && self.error.iter().all(|pattern| outcome.errors().any(|error| pattern.is_said_by(error)))
            && outcome.errors().all(|error| is_announced(error) || (announces_refusal && is_refusal(error)))
    }

    pub fn is_silence(&self) -> bool {
        matches!(&self.output[..], [only] if only.text == NO_OUTPUT)
    }

    /// Whether `output` is what the `//>` lines describe. With no such lines, any output is.
    pub fn allows(&self, output: &str) -> bool {
        if self.is_silence() {
            return output.is_empty();
        }
        let lines: Vec<&str> = output.lines().collect();
        let runs: Vec<&[Pattern]> = self.output.split(|pattern| pattern.text == ANY_LINES).collect();
        self.output.is_empty() || matches_with_gaps(&runs, &lines, |pattern, line| line_matches(&pattern.text, line))
    }
}

impl Pattern {
    /// Whether some line of an error or a note contains this text.
    pub fn is_said_by(&self, report: &Report) -> bool {
        let anywhere = format!("{ANY_TEXT}{}{ANY_TEXT}", self.text.trim());
        self.text == ANY_LINES || report.words().lines().any(|line| line_matches(&anywhere, line))
    }
}

/// The mark that starts a comment, and the text after it. A rule such as `//~~~~` is a plain comment.
pub fn split_marker(comment: &str) -> Option<(&'static str, &str)> {
    let mark = [OUTPUT_MARK, ERROR_MARK, NOTE_MARK].into_iter().find(|mark| comment.starts_with(mark))?;
    let text = &comment[mark.len()..];
    (mark != NOTE_MARK || !text.starts_with('~')).then(|| (mark, text.strip_prefix(' ').unwrap_or(text)))
}

pub fn line_matches(pattern: &str, line: &str) -> bool {
    let runs: Vec<&[u8]> = pattern.trim_end().split(ANY_TEXT).map(str::as_bytes).collect();
    matches_with_gaps(&runs, line.trim_end().as_bytes(), u8::eq)
}

/// Whether `items` is the `runs` in order, with anything at all between one run and the next.
fn matches_with_gaps<P, T>(runs: &[&[P]], items: &[T], same: impl Fn(&P, &T) -> bool) -> bool {
    let starts = |run: &[P], items: &[T]| run.len() <= items.len() && run.iter().zip(items).all(|(p, t)| same(p, t));
    let [first, middle @ .., last] = runs else {
        return runs.iter().all(|run| run.len() == items.len() && starts(run, items));
    };
    if !starts(first, items) {
        return false;
    }
    let mut rest = &items[first.len()..];
    for run in middle {
        let Some(at) = (0..=rest.len()).find(|&at| starts(run, &rest[at..])) else { return false };
        rest = &rest[at + run.len()..];
    }
    rest.len().checked_sub(last.len()).is_some_and(|at| starts(last, &rest[at..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(comments: &str, output: &str) -> bool {
        Expected::after(comments, 0).0.allows(output)
    }

    #[test]
    fn wildcards_match_within_a_line_and_across_lines() {
        assert!(allows("//> <User: [..]> 名[..]", "<User: 0x10> 名字\n"));
        assert!(allows("//> a\n//> ...\n//> d", "a\nb\nc\nd\n"));
        assert!(allows("//> a\n//> ...\n//> d", "a\nd\n"));
        assert!(!allows("//> a[..]d", "a\nd\n"));
        assert!(!allows("//> ab[..]bc", "abc\n"));
        assert!(!allows("//> a\n//> ...\n//> a", "a\n"));
    }

    #[test]
    fn output_must_match_whole() {
        assert!(allows("//> a\n//>\n//>   b", "a  \n\n  b"));
        assert!(!allows("//> a", "a\nb\n"));
        assert!(!allows("//> a", ""));
    }

    #[test]
    fn silence_can_be_expected() {
        assert!(allows("//> (no output)", ""));
        assert!(!allows("//> (no output)", "\n"));
        assert!(!allows("//> (no output)", "(no output)\n"));
    }

    #[test]
    fn expectations_stop_at_the_next_input() {
        let (expected, is_last) = Expected::after("x //> 1\n\n// why\n//! bad\ny\n//> 2\n", 1);
        assert_eq!((expected.output.len(), expected.output[0].range.clone()), (1, 2..7));
        assert_eq!((expected.error[0].text.as_str(), is_last), ("bad", false));
    }
}
