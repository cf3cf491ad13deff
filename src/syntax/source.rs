//! Source text and places in it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Diagnostic;
use super::limits::{MAX_SOURCE_BYTES, exceeded};
pub use crate::span::Span;

/// Every text that has been read. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// In order of their offsets, with a gap of one after each so that a span at its very end is still its own.
    sources: Arc<Vec<Source>>,
    /// The top-level variables that their own text makes global, by the span of the name in each declaration.
    pub sharing: Arc<rustc_hash::FxHashMap<Span, crate::compile::Sharing>>,
}

#[derive(Clone, Debug)]
struct Source {
    name: String,
    text: Arc<str>,
    span: Span,
    first_line: usize,
    line_starts: OnceLock<Vec<usize>>,
}

/// Where a span is, for people.
#[derive(Clone, Debug)]
pub struct Location<'a> {
    pub name: &'a str,
    /// The whole text.
    pub text: &'a str,
    /// The span's bytes in `text`.
    pub range: Range<usize>,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
}

/// Stands for a place in a text. Unlike a span, it stays the same when a replay reads that text's file again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl SourceMap {
    /// Keeps a text, and gives the span of all of it.
    pub fn add(&mut self, name: &str, text: &str) -> Result<Span, Diagnostic> {
        self.add_from_line(name, text, 1)
    }

    /// Keeps a text that starts on this line of its file.
    pub fn add_from_line(&mut self, name: &str, text: &str, first_line: usize) -> Result<Span, Diagnostic> {
        let nowhere = Span::default();
        if text.len() > MAX_SOURCE_BYTES {
            return Err(exceeded(nowhere, &format!("{name} is too large"), MAX_SOURCE_BYTES >> 20, "MiB"));
        }
        let start = self.sources.last().map_or(1, |source| source.span.end + 1);
        let end = start.checked_add(text.len() as u32).filter(|end| *end < u32::MAX);
        let end = end.ok_or_else(|| exceeded(nowhere, "this session has read too much source text", 4, "GiB"))?;
        let span = Span { start, end };
        Arc::make_mut(&mut self.sources).push(Source {
            name: name.into(),
            text: text.into(),
            span,
            first_line,
            line_starts: OnceLock::new(),
        });
        Ok(span)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().map(|source| source.name.as_str())
    }

    /// Empty for a span that is nowhere.
    pub fn text(&self, span: Span) -> &str {
        self.find(span).map_or("", |(source, range)| &source.text[range])
    }

    pub fn locate(&self, span: Span) -> Option<Location<'_>> {
        let (source, range) = self.find(span)?;
        let (line, line_start) = source.line_at(range.start);
        let column = source.text[line_start..range.start].trim_start_matches('\u{feff}').chars().count() + 1;
        Some(Location { name: &source.name, text: &source.text, range, line, column })
    }

    /// All of the text that `span` is in.
    pub fn text_around(&self, span: Span) -> Span {
        self.find(span).map_or(span, |(source, _)| source.span)
    }

    /// The line of this number, without its newline, in the text that `span` is in.
    pub fn line_beside(&self, span: Span, line: usize) -> Option<Span> {
        let (source, _) = self.find(span)?;
        let (starts, index) = (source.line_starts(), line.checked_sub(source.first_line)?);
        let (start, end) = (*starts.get(index)?, starts.get(index + 1).map_or(source.text.len(), |next| next - 1));
        Some(Span { start: source.span.start + start as u32, end: source.span.start + end as u32 })
    }

    pub fn fingerprint(&self, span: Span) -> Fingerprint {
        let place = self.find(span).map(|(source, range)| (&source.name, source.first_line, source.text.len(), range));
        Fingerprint(BuildHasherDefault::<DefaultHasher>::new().hash_one(place))
    }

    /// The name of a span's text, and the line that the span ends on.
    pub(super) fn last_line(&self, span: Span) -> Option<(&str, usize)> {
        let (source, range) = self.find(span)?;
        Some((&source.name, source.line_at(range.end).0))
    }

    fn find(&self, span: Span) -> Option<(&Source, Range<usize>)> {
        let index = self.sources.partition_point(|source| source.span.start <= span.start).checked_sub(1)?;
        let source = &self.sources[index];
        let offset = |at: u32| source.text.floor_char_boundary((at - source.span.start) as usize);
        Some((source, offset(span.start)..offset(span.end.max(span.start))))
    }
}

impl Source {
    fn line_starts(&self) -> &[usize] {
        let after_newlines = self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(after_newlines).collect())
    }

    /// The number of the line that holds a byte, and where that line starts.
    fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts();
        let index = starts.partition_point(|start| *start <= offset) - 1;
        (self.first_line + index, starts[index])
    }
}
