//! Tells which of some words have been written since they were last read, at no cost to any other word.
//!
//! A mark is in the word's shadow byte. The quick stores fail on it, as they do on read-only memory, and the slow
//! store that follows takes the mark off and notes the word. So a loop pays for a marked word once.

use std::sync::atomic::Ordering::Relaxed;

use super::{MARKED, Memory, WHOLE};
use crate::runtime::{Address, Word};

impl Memory {
    /// Reads a whole, writable word, and marks it.
    pub fn read_and_mark(&self, Address(address): Address) -> Option<Word> {
        let (shadow, word) = self.slot(address).filter(|(shadow, _)| matches!(shadow.load(Relaxed), WHOLE | MARKED))?;
        shadow.store(MARKED, Relaxed);
        Some(word.load(Relaxed))
    }

    /// The words that have lost their marks since the last call.
    pub fn take_unmarked(&self) -> Vec<Address> {
        std::mem::take(&mut self.unmarked.lock())
    }

    /// Takes any mark off the word that `address` lies in, since it is about to be written.
    #[cold]
    pub(super) fn unmark(&self, address: u64) {
        if let Some((shadow, _)) = self.slot(address).filter(|(shadow, _)| shadow.load(Relaxed) == MARKED) {
            shadow.store(WHOLE, Relaxed);
            self.unmarked.lock().push(Address(address & !7));
        }
    }
}
