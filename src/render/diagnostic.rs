//! Draws an error or a note: a headline, the source line with a caret, and what to do.
//!
//! Users' text reaches the terminal with its control characters made visible.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use owo_colors::OwoColorize;

use super::Style;
use super::paint::wrap;
use crate::report::{CYCLE_START, Frame, Kind, Place, Report};
use crate::text::visible;

const MAX_FRAMES_SHOWN: usize = 10;
/// What stands before a help line, the gutter included, and before a note's later lines.
const REMARK_MARGIN: usize = 13;
const NOTE_INDENT: &str = "      ";

impl Place {
    fn snippet(&self) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        Snippet::source(&self.excerpt).line_start(self.line).path(visible(&self.file))
    }

    fn shares_excerpt(&self, other: &Self) -> bool {
        (&self.file, self.line, &self.excerpt) == (&other.file, other.line, &other.excerpt)
    }
}

impl Report {
    /// Red says that the program is wrong, and yellow that it went on, or that objcrt could not tell.
    fn level(&self) -> Level<'static> {
        let level = match self.kind {
            Kind::Race if self.is_error() => Level::ERROR,
            Kind::Race | Kind::Warning => Level::WARNING,
            Kind::Error | Kind::Crash | Kind::Undefined | Kind::Expectation => Level::ERROR,
            Kind::Unmodelled | Kind::Limit | Kind::Interrupted | Kind::Internal => Level::WARNING,
            Kind::Note => Level::NOTE,
        };
        level.with_name(self.headline())
    }

    /// Whole lines. A note is kept short: it quotes no source.
    #[doc(hidden)]
    pub fn draw(&self, style: &Style) -> String {
        if self.kind == Kind::Note {
            return self.draw_note(style);
        }
        let unquoted = self.place.as_ref().filter(|place| place.excerpt.is_empty());
        let message = match self.kind {
            _ if let Some(place) = unquoted.filter(|place| !place.is_typed()) => {
                visible(&format!("{} ({place})", self.message))
            }
            // These are Apple's words, which people search for whole.
            Kind::Crash | Kind::Warning => visible(&self.message),
            _ => wrapped(&self.message, style, self.headline().len() + ": ".len()).join("\n"),
        };
        let mut group = Group::with_title(self.level().secondary_title(message));
        group = group.elements(self.snippets());
        let remark = |level: Level<'static>, text: &str| level.message(wrapped(text, style, REMARK_MARGIN).join("\n"));
        group = group.elements(self.notes.iter().map(|note| remark(Level::NOTE, note)));
        group = group.elements(self.draw_backtrace().map(|frames| remark(Level::NOTE.with_name("backtrace"), &frames)));
        group = group.elements(self.help.iter().map(|help| remark(Level::HELP, help)));
        let renderer = if style.colour { Renderer::styled() } else { Renderer::plain() };
        renderer.term_width(style.width.clamp(80, 140)).render(&[group]) + "\n"
    }

    fn draw_note(&self, style: &Style) -> String {
        let place = self.place.iter().filter(|place| !place.is_typed());
        let place: String = place.map(|place| format!(" ({place})")).collect();
        let help: String = self.help.iter().map(|help| format!("\n{help}")).collect();
        let lines = wrapped(&format!("{}{place}{help}", self.message), style, NOTE_INDENT.len());
        let head = if style.colour { "note:".cyan().to_string() } else { "note:".into() };
        format!("{head} {}\n", lines.join(&format!("\n{NOTE_INDENT}")))
    }

    /// One for each stretch of source, the fault's own first.
    fn snippets(&self) -> Vec<Snippet<'_, annotate_snippets::Annotation<'_>>> {
        // The labels of an expectation or a race are its own parts, which a caret under the whole would bury.
        let shows_parts = matches!(self.kind, Kind::Expectation | Kind::Race) && !self.labels.is_empty();
        let kind = if shows_parts { AnnotationKind::Primary } else { AnnotationKind::Context };
        let whole = self.place.iter().filter(|place| !shows_parts && !place.excerpt.is_empty());
        let primary = whole.map(|place| (place, AnnotationKind::Primary.span(place.range.clone())));
        let context =
            self.labels.iter().map(|it| (&it.place, kind.span(it.place.range.clone()).label(visible(&it.text))));
        let mut stretches: Vec<(&Place, Vec<_>)> = Vec::new();
        for (place, annotation) in primary.chain(context) {
            match stretches.iter_mut().find(|(other, _)| other.shares_excerpt(place)) {
                Some((_, annotations)) => annotations.push(annotation),
                None => stretches.push((place, vec![annotation])),
            }
        }
        stretches.into_iter().map(|(place, annotations)| place.snippet().annotations(annotations)).collect()
    }

    /// Nothing where the caret already says it all. Recursion is folded.
    fn draw_backtrace(&self) -> Option<String> {
        if self.backtrace.iter().filter(|frame| frame.place.is_some()).count() < 2 {
            return None;
        }
        let line = |frame: &Frame| match &frame.place {
            Some(place) => format!("{} at {place}", frame.function),
            None => frame.function.clone(),
        };
        let lines: Vec<String> = self.backtrace.iter().map(line).collect();
        let fold =
            |same: &[String]| if same.len() > 1 { format!("{}, again and again", same[0]) } else { same.concat() };
        let mut shown: Vec<String> = lines.chunk_by(String::eq).map(fold).collect();
        if shown.len() > MAX_FRAMES_SHOWN {
            shown.truncate(MAX_FRAMES_SHOWN);
            shown.push("… (`bt` shows more)".into());
        }
        Some(shown.join("\n"))
    }
}

fn wrapped(text: &str, style: &Style, margin: usize) -> Vec<String> {
    if text.starts_with(CYCLE_START) {
        return vec![visible(text)];
    }
    visible(text).lines().flat_map(|line| wrap(line, style.width.saturating_sub(margin))).collect()
}
