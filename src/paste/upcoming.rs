//! The classes that a text goes on to declare.
//!
//! A post shows its files in any order, so code may name a class whose header comes below it.

use rustc_hash::FxHashMap;

use crate::syntax::scan::{Lexeme, lexemes};

/// Each class, with the offset of its first `@interface`, or else of its first `@implementation`.
#[derive(Clone, Default)]
pub struct Upcoming(FxHashMap<Box<str>, u32>);

impl Upcoming {
    /// `base` is the text's offset.
    pub fn in_text(text: &str, base: u32) -> Self {
        let (mut interfaces, mut classes, mut before) = (FxHashMap::default(), FxHashMap::default(), ["", ""]);
        let is_significant = |lexeme: &Lexeme| matches!(lexeme, Lexeme::Word | Lexeme::Punctuator(_));
        for (_, range) in lexemes(text).filter(|(lexeme, _)| is_significant(lexeme)) {
            let (offset, word) = (base + range.start as u32, &text[range]);
            match before {
                ["@", "interface"] => drop(interfaces.entry(word.into()).or_insert(offset)),
                ["@", "implementation"] => drop(classes.entry(word.into()).or_insert(offset)),
                _ => {}
            }
            before = [before[1], word];
        }
        classes.extend(interfaces);
        Self(classes)
    }

    /// Whether `code`, which ends at the offset `end`, names a class that is first declared after it.
    pub fn is_named(&self, code: &str, end: u32, is_declared: impl Fn(&str) -> bool) -> bool {
        let is_upcoming = |word: &str| self.0.get(word).is_some_and(|offset| *offset > end) && !is_declared(word);
        !self.0.is_empty() && lexemes(code).any(|(lexeme, range)| lexeme == Lexeme::Word && is_upcoming(&code[range]))
    }
}
