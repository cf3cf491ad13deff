//! Runs of bytes. A run is checked whole before any of it is touched.

use std::sync::atomic::{AtomicU64, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};

use super::pages::{PAGE_SIZE, PAGE_WORDS, word_index};
use super::{GUARDED, MARKED, Memory, READ_ONLY, USABLE, merge};
use crate::runtime::{Access, Address, Flow, Word, WordValue};
use crate::watchdog;

/// A longer run is copied in parts, so that the host never holds it whole.
const LONGEST_COPY: u64 = 1 << 20;

/// The part of a run that lies in one word.
pub(super) struct Piece {
    pub address: u64,
    pub offset: u64,
    pub size: u64,
}

pub(super) fn pieces(mut address: u64, mut size: u64) -> impl Iterator<Item = Piece> {
    std::iter::from_fn(move || {
        let piece = Piece { address, offset: address % 8, size: size.min(8 - address % 8) };
        (address, size) = (address.wrapping_add(piece.size), size - piece.size);
        (piece.size > 0).then_some(piece)
    })
}

impl Memory {
    pub fn read(&self, Address(address): Address, size: u64) -> Flow<Vec<u8>> {
        self.check(address, size, &Access::Read)?;
        let mut bytes = Vec::with_capacity(size as usize);
        if size >= PAGE_SIZE {
            watchdog::check();
        }
        self.each_word(address, size, |word, Piece { offset, size, .. }| {
            bytes.extend(&word.load(Acquire).to_le_bytes()[offset as usize..(offset + size) as usize]);
        });
        Ok(bytes)
    }

    pub fn write(&self, Address(address): Address, bytes: &[u8]) -> Flow<()> {
        self.check(address, bytes.len() as u64, &Access::Write)?;
        self.overwrite(address, bytes);
        Ok(())
    }

    /// The two runs may overlap.
    pub fn copy(&self, to: Address, from: Address, size: u64) -> Flow<()> {
        if size <= LONGEST_COPY {
            return self.write(to, &self.read(from, size)?);
        }
        self.check(from.0, size, &Access::Read)?;
        self.check(to.0, size, &Access::Write)?;
        let parts = size.div_ceil(LONGEST_COPY);
        (0..parts)
            .map(|part| if to < from { part } else { parts - 1 - part } * LONGEST_COPY)
            .try_for_each(|at| self.write(to + at, &self.read(from + at, LONGEST_COPY.min(size - at))?))
    }

    pub fn fill(&self, Address(address): Address, byte: u8, size: u64) -> Flow<()> {
        self.check(address, size, &Access::Write)?;
        let value = Word::from_le_bytes([byte; 8]);
        self.each_word(address, size, |word, piece| merge(word, piece.offset, piece.size, value));
        Ok(())
    }

    /// The bytes up to the next zero.
    pub fn c_string(&self, address: Address) -> Flow<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            watchdog::check_at(bytes.len() as u64);
            match self.load(address + bytes.len() as u64, 1)? {
                0 => return Ok(bytes),
                byte => bytes.push(byte as u8),
            }
        }
    }

    /// [`Self::c_string`] as text.
    pub fn text(&self, address: Address) -> Flow<String> {
        Ok(String::from_utf8_lossy(&self.c_string(address)?).into_owned())
    }

    pub fn store_words(&self, address: Address, words: &[impl WordValue]) -> Flow<()> {
        words.iter().zip(0..).try_for_each(|(&word, index)| self.store_word(address + index * 8, word))
    }

    pub(super) fn check(&self, address: u64, size: u64, access: &Access) -> Flow<()> {
        let special = if *access == Access::Write { READ_ONLY | GUARDED } else { 0 };
        for piece in pieces(address, size) {
            let shadow = self.slot(piece.address).map_or(0, |(shadow, _)| shadow.load(Relaxed));
            let usable = if shadow & special == 0 { u64::from(shadow & USABLE) } else { self.usable_by_store(shadow) };
            if usable < piece.offset + piece.size {
                let first_bad = piece.address.max(piece.address - piece.offset + usable);
                return Err(self.bad_access(first_bad, access).into());
            }
            if shadow == MARKED && *access == Access::Write {
                self.unmark(piece.address);
            }
        }
        Ok(())
    }

    /// Writes whatever the shadow says: how read-only memory gets its contents.
    pub(super) fn overwrite(&self, address: u64, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min((address.wrapping_neg() % 8) as usize));
        let (mut words, tail) = rest.as_chunks();
        self.overwrite_in_word(address, head);
        let mut address = address + head.len() as u64;
        while !words.is_empty() {
            let first = word_index(address);
            let (in_page, later) = words.split_at(words.len().min(PAGE_WORDS - first));
            if let Some(frame) = self.pages.frame(address) {
                let pairs = frame.words[first..].iter().zip(in_page);
                pairs.for_each(|(word, bytes)| word.store(Word::from_le_bytes(*bytes), Release));
            }
            (address, words) = (address + in_page.len() as u64 * 8, later);
        }
        self.overwrite_in_word(address, tail);
    }

    fn overwrite_in_word(&self, address: u64, bytes: &[u8]) {
        if !bytes.is_empty()
            && let Some((_, word)) = self.slot(address)
        {
            let value = bytes.iter().rfold(0, |value, &byte| value << 8 | Word::from(byte));
            merge(word, address % 8, bytes.len() as u64, value);
        }
    }

    fn each_word(&self, address: u64, size: u64, mut visit: impl FnMut(&AtomicU64, Piece)) {
        for piece in pieces(address, size) {
            if let Some((_, word)) = self.slot(piece.address) {
                visit(word, piece);
            }
        }
    }
}
