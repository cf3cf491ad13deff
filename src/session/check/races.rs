//! A race that only warns lets the program go on, but fails a test unless a `//~` line announces it.

use super::{Finding, FindingKind};
use crate::session::expected::{NOTE_MARK, Pattern, split_marker};
use crate::session::{Report, Source};
use crate::syntax::scan::{Lexeme, lexemes};

/// A finding for each race among `notes`, from which the announced ones have been taken already.
pub fn unannounced(notes: &[Report], line: impl Fn(&Report) -> usize) -> Vec<Finding> {
    let finding = |race: &Report| {
        let message = format!("{}: fix it, or expect it with a `//~ data race` line", race.message());
        Finding::new(FindingKind::Race, line(race), message)
    };
    notes.iter().filter(|note| note.is_race()).map(finding).collect()
}

/// A program has no steps, so a `//~` comment that speaks of a race may stand anywhere in it.
pub fn review_program(sources: &[Source], notes: &mut Vec<Report>) -> Vec<Finding> {
    let announced: Vec<_> = sources.iter().flat_map(announcements).collect();
    let missing = announced.iter().filter(|(pattern, _)| !notes.iter().any(|note| pattern.is_said_by(note)));
    let finding = |(pattern, line): &(Pattern, usize)| {
        let message = format!("the program should have given a warning with `{}`, and did not", pattern.text.trim());
        Finding::new(FindingKind::MissingNote, *line, message)
    };
    let mut findings: Vec<_> = missing.map(finding).collect();
    notes.retain(|note| !announced.iter().any(|(pattern, _)| pattern.is_said_by(note)));
    findings.extend(unannounced(notes, |race| race.place.as_ref().map_or(1, |place| place.line)));
    findings
}

/// Each with its line.
fn announcements(source: &Source) -> impl Iterator<Item = (Pattern, usize)> {
    lexemes(&source.text).filter(|(lexeme, _)| *lexeme == Lexeme::Comment).filter_map(|(_, range)| {
        let (mark, text) = split_marker(source.text[range.clone()].trim())?;
        let line = || source.text[..range.start].matches('\n').count() + 1;
        (mark == NOTE_MARK && text.contains("race"))
            .then(|| (Pattern { text: text.into(), range: range.clone() }, line()))
    })
}
