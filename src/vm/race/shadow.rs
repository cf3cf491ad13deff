//! Remembers the latest accesses to each place, and finds the one that a new access races with.
//!
//! Forgetting an access can hide a race but never invent one, so every bound here is kept by forgetting.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::runtime::{Address, Id, Memory, RacingAccess, ThreadId, Word};
use crate::span::Span;
use crate::vm::order::Strand;
use crate::vm::past::Epoch;

const ACCESSES_PER_CELL: usize = 4;
/// The table is first swept when it has this many cells, and then whenever it has doubled.
const FIRST_SWEEP: usize = 1 << 14;
const MAX_CELLS: usize = 1 << 19;
pub const WHOLE_WORD: u8 = u8::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Location {
    /// The eight bytes at a multiple of eight.
    Word(Address),
    /// All that a mutable collection holds.
    Contents(Id),
    /// An object's association under one key.
    Association(Id, Word),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Read,
    Write,
    /// A write to a strong reference that can free an object, or publish one.
    Replace,
}

#[derive(Clone)]
pub struct Access {
    pub action: Action,
    /// Two atomic accesses never race, though they order nothing.
    pub is_atomic: bool,
    /// One bit for each byte of the word that is touched.
    pub bytes: u8,
    pub epoch: Epoch,
    pub site: Span,
    pub thread: ThreadId,
    pub queue: Option<Rc<str>>,
}

impl Access {
    fn is_write(&self) -> bool {
        self.action != Action::Read
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        self.bytes & other.bytes != 0 && (self.is_write() || other.is_write()) && !(self.is_atomic && other.is_atomic)
    }

    /// Whether all that conflicts with `older` conflicts with this one too.
    fn covers(&self, older: &Self) -> bool {
        older.bytes & !self.bytes == 0 && (self.is_write() || !older.is_write()) && (older.is_atomic || !self.is_atomic)
    }

    pub fn describe(&self) -> RacingAccess {
        let Self { is_atomic, site, thread, .. } = *self;
        let queue = self.queue.as_deref().map(String::from);
        RacingAccess { is_write: self.is_write(), is_atomic, site, thread, queue }
    }
}

#[derive(Clone, Default)]
pub struct Shadow {
    /// Each cell has its oldest access first.
    cells: FxHashMap<Location, SmallVec<[Access; 2]>>,
    cells_after_sweep: usize,
}

impl Shadow {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Records an access by `strand`, and gives the gravest of the earlier ones that it races with.
    pub fn record(&mut self, location: Location, access: &Access, strand: &Strand) -> Option<Access> {
        let cell = self.cells.entry(location).or_default();
        let rivals = cell.iter().filter(|earlier| access.conflicts_with(earlier) && !strand.follows(earlier.epoch));
        let rival = rivals.max_by_key(|earlier| earlier.action as u8).cloned();
        cell.retain(|earlier| !(access.covers(earlier) && strand.follows(earlier.epoch)));
        if cell.len() == ACCESSES_PER_CELL {
            cell.remove(cell.iter().position(|earlier| !earlier.is_write()).unwrap_or(0));
        }
        cell.push(access.clone());
        rival
    }

    pub fn forget(&mut self, location: Location) {
        self.cells.remove(&location);
    }

    /// Drops the cells of freed memory when the table has grown. Gives false if the live ones had to go as well.
    pub fn keep_within_bounds(&mut self, memory: &Memory) -> bool {
        if self.cells.len() < FIRST_SWEEP.max(2 * self.cells_after_sweep) {
            return true;
        }
        self.cells.retain(|location, _| match *location {
            Location::Word(address) => !memory.is_freed(address),
            Location::Contents(object) | Location::Association(object, _) => !memory.is_freed(object),
        });
        self.cells_after_sweep = self.cells.len();
        let fits = self.cells.len() < MAX_CELLS;
        if !fits {
            *self = Self::default();
        }
        fits
    }
}

/// Each word that a run of bytes touches, with the bytes that it touches there.
pub fn words_of(start: Address, size: u64) -> impl Iterator<Item = (Address, u8)> {
    let end = if size == 0 { 0 } else { start.0.saturating_add(size) };
    (start.0 & !7..end).step_by(8).map(move |word| {
        let (before, after) = (start.0.saturating_sub(word), 8_u64.saturating_sub(end - word));
        (Address(word), (WHOLE_WORD << before) & (WHOLE_WORD >> after))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_masks_of_a_run_hold_exactly_its_bytes() {
        for (start, size) in (64..80).flat_map(|start| (0..26).map(move |size| (start, size))) {
            let bytes_in =
                |(word, mask): (Address, u8)| (0..8).filter(move |it| mask >> it & 1 == 1).map(move |it| word.0 + it);
            assert!(words_of(Address(start), size).flat_map(bytes_in).eq(start..start + size));
        }
    }
}
