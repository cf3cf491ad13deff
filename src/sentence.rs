//! What the library says of a step that it takes. Objects stay objects, so that a trace can call them by their names.

use crate::runtime::Id;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phrase {
    Words(String),
    /// A key or a key path, which is shown in quotes.
    Quoted(String),
    /// An object or a class.
    Object(Id),
}

/// `Sentence::new("the target ").object(target).words(" is sent the message instead")`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sentence(Vec<Phrase>);

impl Sentence {
    pub fn new(words: impl Into<String>) -> Self {
        Self::default().words(words)
    }

    pub fn words(self, words: impl Into<String>) -> Self {
        self.then(Phrase::Words(words.into()))
    }

    pub fn quoted(self, name: impl ToString) -> Self {
        self.then(Phrase::Quoted(name.to_string()))
    }

    pub fn object(self, object: impl Into<Id>) -> Self {
        self.then(Phrase::Object(object.into()))
    }

    pub fn phrases(&self) -> &[Phrase] {
        &self.0
    }

    /// Takes each word that is written as an address for an object.
    pub fn from_prose(prose: &str) -> Self {
        let address = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        prose.split_inclusive(' ').fold(Self::default(), |sentence, spaced| {
            let word = spaced.trim_end_matches(' ');
            match address(word) {
                Some(address) => sentence.object(Id(address)).words(&spaced[word.len()..]),
                None => sentence.words(spaced),
            }
        })
    }

    fn then(mut self, phrase: Phrase) -> Self {
        self.0.push(phrase);
        self
    }
}
