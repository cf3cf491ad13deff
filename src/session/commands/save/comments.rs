//! Carries the narration, comments and markers of loaded scripts into a saved one.
//!
//! Each comment is given once, in its place among the inputs that are kept. A marker goes only where its input does.

use rustc_hash::FxHashMap;

use crate::session::attachments::is_attached;
use crate::session::check::{intended_mark, is_flags_line};
use crate::session::expected::{OUTPUT_MARK, split_marker};
use crate::session::{Language, Source, teach};
use crate::syntax::scan::{Lexeme, lexemes};
use crate::syntax::{SourceMap, Span};

pub struct Comments<'a> {
    sources: &'a SourceMap,
    /// By where each text starts among the sources. `None` for a paste, whose comments are not the session's own.
    scripts: FxHashMap<u32, Option<Script<'a>>>,
}

struct Script<'a> {
    text: &'a str,
    /// How many bytes have been dealt with.
    passed: usize,
    /// The last input of it that will be asked about.
    last: Span,
}

impl<'a> Comments<'a> {
    /// `spans` are those of all the inputs that will be asked about, in order.
    pub fn around(sources: &'a SourceMap, spans: impl Iterator<Item = Span>) -> Self {
        let mut scripts = FxHashMap::default();
        for (span, location) in spans.filter_map(|span| Some((span, sources.locate(span)?))) {
            let script = scripts.entry(span.start - location.range.start as u32).or_insert_with(|| {
                let source = Source::new(location.name, location.text);
                let is_script = source.language() == Language::Script && !source.is_entered() && !source.is_paste();
                is_script.then_some(Script { text: location.text, passed: 0, last: span })
            });
            script.iter_mut().for_each(|script| script.last = span);
        }
        Self { sources, scripts }
    }

    /// Whole lines: what stands between the input before and `span`.
    pub fn above(&mut self, span: Span) -> String {
        self.script_at(span).map(|(script, range)| script.remarks_up_to(range.start)).unwrap_or_default()
    }

    /// The text of the input at `span`. A paste loses the comments, such as Doxygen's, that a test takes for markers.
    pub fn without_false_markers(&mut self, span: Option<Span>, input: &str) -> String {
        if span.is_none_or(|span| self.script_at(span).is_some()) {
            return input.into();
        }
        let is_marker_like = |comment: &str| {
            comment.contains(OUTPUT_MARK)
                || split_marker(comment).is_some()
                || intended_mark(comment, false).is_some()
                || is_flags_line(comment)
        };
        let kept = |(lexeme, range): (Lexeme, std::ops::Range<usize>)| match &input[range] {
            comment if lexeme == Lexeme::Comment && is_marker_like(comment) => " ",
            other => other,
        };
        lexemes(input).map(kept).collect()
    }

    /// What follows the input at `span` on its line, and its markers, with no last newline.
    pub fn attached_to(&mut self, span: Span) -> String {
        let Some((script, range)) = self.script_at(span) else { return String::new() };
        let rest = &script.text[range.end..];
        let is_blank = |lexeme: &Lexeme| matches!(lexeme, Lexeme::Space | Lexeme::Newline | Lexeme::Comment);
        let comments = lexemes(rest).take_while(|(lexeme, _)| is_blank(lexeme)).filter(|it| it.0 == Lexeme::Comment);
        let first_line = rest.find('\n').unwrap_or(rest.len());
        let own = comments.filter(|(_, at)| at.start < first_line || split_marker(&rest[at.clone()]).is_some());
        let attached = &rest[..own.last().map_or(0, |(_, at)| at.end)];
        script.passed = range.end + attached.len();
        attached.into()
    }

    /// Whole lines: what is left of a script after the last input that was kept of it.
    pub fn closing(&mut self, span: Span) -> String {
        let script = self.script_at(span).map(|(script, _)| script).filter(|script| script.last == span);
        let Some(script) = script else { return String::new() };
        script.last = Span::default();
        // An exercise that ran to the end of its file must not take in what is saved after it.
        script.remarks_up_to(script.text.len()) + teach::missing_end(script.text)
    }

    fn script_at(&mut self, span: Span) -> Option<(&mut Script<'a>, std::ops::Range<usize>)> {
        let range = self.sources.locate(span)?.range;
        Some((self.scripts.get_mut(&(span.start - range.start as u32))?.as_mut()?, range))
    }
}

impl Script<'_> {
    /// The comments that start a line, and one blank line wherever there were any.
    fn remarks_up_to(&mut self, end: usize) -> String {
        let gap = self.text.get(self.passed..end).unwrap_or_default();
        let (mut remarks, mut starts_line, mut is_blank) = (String::new(), self.passed == 0, false);
        for (lexeme, range) in lexemes(gap) {
            let written = &gap[range];
            match lexeme {
                Lexeme::Space => continue,
                Lexeme::Newline if starts_line && !is_blank => remarks.push('\n'),
                Lexeme::Comment if starts_line && is_remark(written) => remarks.extend([written, "\n"]),
                _ => {}
            }
            is_blank = remarks == "\n" || remarks.ends_with("\n\n");
            starts_line = lexeme == Lexeme::Newline;
        }
        self.passed = self.passed.max(end);
        remarks
    }
}

/// `save` writes its own flags line and attachments.
fn is_remark(comment: &str) -> bool {
    let is_flags = comment.trim_start_matches(['/', ' ']).starts_with("objcrt:");
    split_marker(comment).is_none() && !is_flags && !is_attached(comment)
}
