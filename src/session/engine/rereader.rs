//! Reads parts of a paste again, and the text that guesses write, with the paste's own macros.
//!
//! The engine's macros are left as they are.

use super::{Engine, GUESSED_TEXT};
use crate::paste::guess::Parse;
use crate::syntax::{Macros, Script, Span, Step};

pub struct Rereader<'a> {
    engine: &'a mut Engine,
    whole: Span,
    macros: Macros,
    /// Where each of the paste's steps ends, and the macros after it. Few pastes need these, so they are found on first use.
    after_steps: Option<Vec<(u32, Macros)>>,
}

impl<'a> Rereader<'a> {
    pub fn new(engine: &'a mut Engine, whole: Span) -> Self {
        Self { macros: engine.macros.clone(), engine, whole, after_steps: None }
    }

    fn find_macros_after_steps(engine: &mut Engine, whole: Span) -> Vec<(u32, Macros)> {
        let (mut script, mut macros) = (Script::new(whole), engine.macros.clone());
        let next =
            || Some((engine.read(&mut macros, |reader| reader.next_step(&mut script))?.span.end, macros.clone()));
        std::iter::from_fn(next).collect()
    }
}

impl Parse for Rereader<'_> {
    fn new_text(&mut self, text: &str) -> Vec<Step> {
        let macros = self.macros.clone();
        let steps = self.engine.sources.add(GUESSED_TEXT, text).map(|span| self.part(span)).unwrap_or_default();
        self.macros = macros;
        steps
    }

    fn go_to(&mut self, offset: u32) {
        if offset > self.whole.start {
            self.after_steps.get_or_insert_with(|| Self::find_macros_after_steps(self.engine, self.whole));
        }
        let steps = self.after_steps.as_deref().unwrap_or_default();
        let before = steps[..steps.partition_point(|(end, _)| *end <= offset)].last();
        self.macros = before.map_or(&self.engine.macros, |(_, macros)| macros).clone();
    }

    fn part(&mut self, span: Span) -> Vec<Step> {
        self.engine.read_steps(span, &mut self.macros).into_vec()
    }

    fn text(&self, span: Span) -> &str {
        self.engine.sources.text(span)
    }
}
