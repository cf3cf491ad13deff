//! A script's `///` lines as paragraphs, and how a terminal shows them.
//!
//! The only markup is `# ` for a heading, `Predict:` for a question, `- ` for an item and backticks for code.

use super::Style;
use super::paint::{Tone, escape, wrap_tagged};
use crate::text::{Text, text};

pub const HEADING_MARK: &str = "# ";
const QUESTION_MARK: &str = "Predict:";
const ITEM_MARK: &str = "- ";
/// Longer lines are hard to read, however wide the terminal.
const WIDEST: usize = 88;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Paragraph {
    Heading(String),
    /// The audience is given time to answer before the input runs.
    Question(String),
    Item(String),
    Prose(String),
}

pub fn parse(lines: &[String]) -> Vec<Paragraph> {
    let starts_paragraph = |line: &str| [HEADING_MARK, QUESTION_MARK, ITEM_MARK].iter().any(|it| line.starts_with(it));
    let goes_on = |above: &&str, line: &&str| {
        !(above.is_empty() || above.starts_with(HEADING_MARK) || line.is_empty() || starts_paragraph(line))
    };
    let lines: Vec<&str> = lines.iter().map(|line| line.trim()).collect();
    let paragraph = |text: String| match (text.strip_prefix(HEADING_MARK), text.strip_prefix(ITEM_MARK)) {
        (Some(heading), _) => Paragraph::Heading(heading.into()),
        (_, Some(item)) => Paragraph::Item(item.into()),
        _ if text.starts_with(QUESTION_MARK) => Paragraph::Question(text),
        _ => Paragraph::Prose(text),
    };
    let texts = lines.chunk_by(goes_on).map(|lines| escape(&lines.join(" ").replace('\t', " ")));
    texts.filter(|text| !text.is_empty()).map(paragraph).collect()
}

/// Each paragraph, or run of items, is followed by an empty line.
pub fn text(paragraphs: &[Paragraph], style: &Style) -> String {
    let room = style.width.min(WIDEST);
    let draw = |paragraph: &Paragraph| {
        let (text, margins, tone) = match paragraph {
            Paragraph::Heading(text) => (text, ["━━ ", "   "], Tone::Title),
            Paragraph::Question(text) => (text, ["? ", "  "], Tone::Title),
            Paragraph::Item(text) => (text, ["- ", "  "], Tone::Plain),
            Paragraph::Prose(text) => (text, ["", ""], Tone::Plain),
        };
        let lines = wrap_tagged(Text::from_markdown(text), room.saturating_sub(margins[1].len()));
        let line = |(at, line): (usize, &Text)| tone.paint(text!("{}{line}", margins[at.min(1)]), style.colour) + "\n";
        lines.iter().enumerate().map(line).collect::<String>()
    };
    let blocks = paragraphs.chunk_by(|a, b| matches!((a, b), (Paragraph::Item(_), Paragraph::Item(_))));
    blocks.map(|block| block.iter().map(draw).collect::<String>() + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_empty_lines_part_paragraphs() {
        let lines = ["# T", "a", "b", "", "c", "- d", "  e", "Predict: f", "g"].map(String::from);
        let expected = [
            Paragraph::Heading("T".into()),
            Paragraph::Prose("a b".into()),
            Paragraph::Prose("c".into()),
            Paragraph::Item("d e".into()),
            Paragraph::Question("Predict: f g".into()),
        ];
        assert_eq!(parse(&lines), expected);
    }
}
