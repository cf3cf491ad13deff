//! A paragraph of styled words, and where its lines break. Unicode's rules decide, so Chinese wraps as it should.

use std::ops::Range;

use owo_colors::{OwoColorize, Style as Ink};
use unicode_linebreak::{BreakOpportunity, linebreaks};

use crate::render::paint::width;

#[derive(Default)]
pub struct Words {
    plain: String,
    inks: Vec<(Range<usize>, Ink)>,
    code: Vec<Range<usize>>,
}

impl Words {
    pub fn push(&mut self, words: &str, ink: Ink) {
        self.inks.push((self.plain.len()..self.plain.len() + words.len(), ink));
        self.plain += words;
    }

    /// Code stays on one line, if one can hold it.
    pub fn push_code(&mut self, code: &str, ink: Ink) {
        self.code.push(self.plain.len()..self.plain.len() + code.len());
        self.push(code, ink);
    }

    pub fn width(&self) -> usize {
        width(&self.plain)
    }

    /// Painted lines of at most `room` columns. Only a word that is wider than a line is cut.
    pub fn lines(&self, room: usize, colour: bool) -> Vec<String> {
        let fits = |range: Range<usize>| width(self.plain[range].trim_end()) <= room;
        let splits_code = |at: usize| self.code.iter().any(|it| it.start < at && at < it.end && fits(it.clone()));
        let (mut lines, mut start, mut end) = (Vec::new(), 0, 0);
        for (at, opportunity) in linebreaks(&self.plain).filter(|(at, _)| !splits_code(*at)) {
            if start < end && !fits(start..at) {
                lines.push(std::mem::replace(&mut start, end)..end);
            }
            while !fits(start..at) {
                let ends = self.plain[start..at].char_indices().skip(1).map(|(offset, _)| start + offset);
                let cut = ends.take_while(|&cut| fits(start..cut)).last().unwrap_or(at);
                lines.push(std::mem::replace(&mut start, cut)..cut);
            }
            end = at;
            if opportunity == BreakOpportunity::Mandatory {
                lines.push(std::mem::replace(&mut start, end)..end);
            }
        }
        lines.into_iter().map(|line| self.painted(line, colour)).collect()
    }

    fn painted(&self, line: Range<usize>, colour: bool) -> String {
        let end = line.start + self.plain[line.clone()].trim_end().len();
        let piece = |(range, ink): &(Range<usize>, Ink)| {
            let words = self.plain.get(range.start.max(line.start)..range.end.min(end)).filter(|it| !it.is_empty())?;
            Some(if colour { words.style(*ink).to_string() } else { words.into() })
        };
        self.inks.iter().filter_map(piece).collect()
    }
}
