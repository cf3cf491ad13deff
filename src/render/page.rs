//! The page that a view is written on: paragraphs, lists and trees.

use std::fmt::Display;

use super::Style;
use super::paint::{Tone, escape, escape_tagged, padded, width, wrap_tagged};
use crate::inspect::{Cut, Step, StepKind};
use crate::text::{Text, text};

/// However deep a tree or narrow a terminal, text is given this much room.
const LEAST_ROOM: usize = 24;

pub struct Page<'a> {
    pub style: &'a Style,
    text: String,
}

impl<'a> Page<'a> {
    pub fn new(style: &'a Style) -> Self {
        Self { style, text: String::new() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn paint(&self, text: impl Display, tone: Tone) -> String {
        tone.paint(text, self.style.colour)
    }

    /// A line that is already escaped, fitted and painted.
    pub fn line(&mut self, line: &str) {
        self.text.push_str(line.trim_end());
        self.text.push('\n');
    }

    /// One empty line between parts.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Wraps `text` beside a margin: `first` on its first line and `later` on the rest.
    fn beside(&mut self, (first, later): (&str, &str), margin: Tone, text: impl Display, tone: Tone) {
        let room = self.style.width.saturating_sub(width(first).max(width(later))).max(LEAST_ROOM);
        for (number, line) in wrap_tagged(escape_tagged(text), room).iter().enumerate() {
            let mut before = if number == 0 { first } else { later };
            // A word that is too long takes what it can of an empty margin.
            if before.bytes().all(|byte| byte == b' ') {
                before = &before[..before.len().min(self.style.width.saturating_sub(width(line)))];
            }
            let margin = self.paint(before, margin);
            self.line(&(margin + &self.paint(line, tone)));
        }
    }

    pub fn paragraph(&mut self, text: impl Display, tone: Tone) {
        self.beside(("", ""), tone, text, tone);
    }

    pub fn say(&mut self, text: impl Display) {
        self.paragraph(text, Tone::Plain);
    }

    pub fn title(&mut self, text: impl Display) {
        self.paragraph(text, Tone::Title);
    }

    /// Code, whose later lines are indented further.
    pub fn hanging(&mut self, indent: &str, code: &Text, tone: Tone) {
        if width(indent) + width(code) <= self.style.width {
            return self.line(&(indent.to_string() + &self.paint(escape_tagged(code), tone)));
        }
        self.beside((indent, &format!("{indent}    ")), tone, code, tone);
    }

    /// `label`, then `text` in a column beside it.
    pub fn labelled(&mut self, label: &str, tone: Tone, text: impl Display) {
        let label = escape(label);
        self.beside((&label, &" ".repeat(width(&label))), tone, text, Tone::Plain);
    }

    /// Names and values in two columns.
    pub fn fields(&mut self, indent: &str, fields: &[(&str, Text)]) {
        let names = fields.iter().map(|(name, _)| width(name)).max().unwrap_or(0);
        for (name, value) in fields {
            self.labelled(&format!("{indent}{}  ", padded(name, names)), Tone::Faint, value);
        }
    }

    pub fn notes(&mut self, notes: &[impl Display]) {
        for note in notes {
            self.labelled("note: ", Tone::Caution, note);
        }
    }

    /// Owns up to what was cut.
    pub fn more<T>(&mut self, cut: &Cut<T>) {
        if cut.omitted > 0 {
            self.paragraph(format!("… and {} more; --all shows them", cut.omitted), Tone::Faint);
        }
    }

    /// Rows in preorder, each with its depth, joined by guides.
    pub fn tree(&mut self, rows: &[(usize, Text, Tone)]) {
        let deepest = (self.style.width / 8).max(4);
        let depths: Vec<_> = rows.iter().map(|(depth, ..)| (*depth).min(deepest)).collect();
        for ((depth, text, tone), (first, later)) in rows.iter().zip(guides(&depths)) {
            let text = if *depth > deepest { text!("({depth} deep) {text}") } else { text.clone() };
            self.beside((&first, &later), Tone::Faint, &text, *tone);
        }
    }

    pub fn steps(&mut self, steps: &Cut<Step>) {
        if steps.items.iter().any(|step| step.thread.is_some()) {
            return self.lanes(steps);
        }
        let tone = |kind| match kind {
            StepKind::Send => Tone::Title,
            StepKind::Hit => Tone::Good,
            StepKind::Miss => Tone::Caution,
            StepKind::Change => Tone::Metaclass,
            StepKind::Free => Tone::Bad,
            StepKind::Switch => Tone::Faint,
            StepKind::Call | StepKind::Detail => Tone::Plain,
        };
        let rows: Vec<_> = steps.items.iter().map(|step| (step.depth, step.text.clone(), tone(step.kind))).collect();
        self.tree(&rows);
        self.more(steps);
    }
}

/// For each row, the guides before its first line and before its later ones.
fn guides(depths: &[usize]) -> Vec<(String, String)> {
    // Going backwards: whether a later row hangs from the line at each depth.
    let mut open: Vec<bool> = Vec::new();
    let mut guides = Vec::with_capacity(depths.len());
    for &depth in depths.iter().rev() {
        open.resize(depth + 2, false);
        let line = |level: usize| if open[level] { "│  " } else { "   " };
        let above: String = (1..depth).map(line).collect();
        let below = if open[depth + 1] { "│ " } else { "  " };
        guides.push(match depth {
            0 => (String::new(), below.into()),
            _ => (
                format!("{above}{}", if open[depth] { "├─ " } else { "└─ " }),
                format!("{above}{}{below}", line(depth)),
            ),
        });
        open.truncate(depth);
        open.push(true);
    }
    guides.reverse();
    guides
}
