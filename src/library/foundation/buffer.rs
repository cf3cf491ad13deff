//! A growable run of elements in the simulated heap, described by a header at the start of its owner's ivars.
//!
//! Adding and removing at either end take amortised constant time. A zero element always follows the last.

use crate::library::libc::checked_length;
use crate::runtime::{Address, Flow, Id, Word, WordValue, words};
use crate::vm::Machine;

/// Many unrelated classes start with `void *_first; NSUInteger _count; void *_block; NSUInteger _capacity;`. These are
/// the offsets of those ivars.
const FIRST: u64 = 8;
const COUNT: u64 = 16;
const BLOCK: u64 = 24;
const CAPACITY: u64 = 32;
/// So few elements are simply moved, whichever end is nearer.
const FEW: u64 = 16;
/// Where the owner's own ivars start.
pub const HEADER_END: u64 = 40;

#[derive(Clone, Copy)]
pub struct Buffer {
    pub owner: Id,
    /// Of one element, in bytes.
    pub size: u64,
}

impl Buffer {
    pub fn count(self, m: &Machine<'_>) -> Flow<u64> {
        m.rt.memory.load_word(self.owner + COUNT)
    }

    pub fn address(self, m: &Machine<'_>, index: u64) -> Flow<Address> {
        Ok(m.rt.memory.load_as::<Address>(self.owner + FIRST)? + index.wrapping_mul(self.size))
    }

    pub fn get<T: WordValue>(self, m: &Machine<'_>, index: u64) -> Flow<T> {
        m.rt.memory.load(self.address(m, index)?, self.size).map(T::from_word)
    }

    pub fn set(self, m: &Machine<'_>, index: u64, value: impl WordValue) -> Flow<()> {
        m.rt.memory.store(self.address(m, index)?, self.size, value.to_word())
    }

    pub fn bytes(self, m: &Machine<'_>, start: u64, count: u64) -> Flow<Vec<u8>> {
        if count == 0 {
            Ok(Vec::new())
        } else {
            m.rt.memory.read(self.address(m, start)?, count.saturating_mul(self.size))
        }
    }

    pub fn all_bytes(self, m: &Machine<'_>) -> Flow<Vec<u8>> {
        self.bytes(m, 0, self.count(m)?)
    }

    /// Replaces `removed` elements at `start`, which the caller has checked, with those in `bytes`.
    pub fn splice(self, m: &Machine<'_>, start: u64, removed: u64, bytes: &[u8]) -> Flow<()> {
        let (memory, count, added) = (&m.rt.memory, self.count(m)?, bytes.len() as u64 / self.size);
        let tail = count.saturating_sub(start).saturating_sub(removed);
        let new_count = checked_length(start.saturating_add(added).saturating_add(tail))? as u64;
        if new_count == 0 {
            return self.clear(m);
        }
        // A program may hold a pointer to bytes, so their start stays where it is for as long as it can.
        if (start == 0 && added == 0) || (self.size > 1 && added != removed && start < tail && tail > FEW) {
            return self.splice_near_front(m, start, removed, bytes, new_count);
        }
        self.reserve(m, count, new_count)?;
        if tail > 0 && added != removed {
            memory.copy(
                self.address(m, start + added)?,
                self.address(m, start.wrapping_add(removed))?,
                tail * self.size,
            )?;
        }
        if added > 0 {
            memory.write(self.address(m, start)?, bytes)?;
        }
        self.set(m, new_count, 0)?;
        memory.store_word(self.owner + COUNT, new_count)
    }

    /// Moves the elements before `start`, and not those after. Room is kept in front, so the others seldom move.
    fn splice_near_front(self, m: &Machine<'_>, start: u64, removed: u64, bytes: &[u8], new_count: u64) -> Flow<()> {
        let (count, added) = (self.count(m)?, bytes.len() as u64 / self.size);
        if added > removed && self.room_in_front(m)? < added - removed {
            self.relocate(m, count, new_count, new_count.saturating_mul(3))?;
        }
        let (head, first) = (self.bytes(m, 0, start)?, self.address(m, removed.wrapping_sub(added))?);
        m.rt.memory.write(first, &[&head, bytes].concat())?;
        m.rt.memory.store_words(self.owner + FIRST, &words![first, new_count])
    }

    /// Makes it describe elements in static memory, which must never be changed.
    pub fn describe_constant(self, m: &Machine<'_>, first: Address, count: u64) -> Flow<()> {
        m.rt.memory.store_words(self.owner + FIRST, &words![first, count])
    }

    /// Makes it describe the program's own elements, which must never be changed. It will free `block`, unless that is null.
    pub fn adopt(self, m: &Machine<'_>, first: Address, count: u64, block: Address) -> Flow<()> {
        m.rt.memory.store_words(self.owner + FIRST, &words![first, count, block])
    }

    /// Gives the memory back.
    pub fn clear(self, m: &Machine<'_>) -> Flow<()> {
        self.free_block(m)?;
        m.rt.memory.fill(self.owner + FIRST, 0, HEADER_END - FIRST)
    }

    fn free_block(self, m: &Machine<'_>) -> Flow<()> {
        m.rt.memory.free(m.rt.memory.load_as(self.owner + BLOCK)?)
    }

    fn room_in_front(self, m: &Machine<'_>) -> Flow<u64> {
        Ok((self.address(m, 0)? - m.rt.memory.load_as::<Address>(self.owner + BLOCK)?) / self.size)
    }

    fn reserve(self, m: &Machine<'_>, count: u64, needed: u64) -> Flow<()> {
        if needed < m.rt.memory.load_word(self.owner + CAPACITY)?.saturating_sub(self.room_in_front(m)?) {
            return Ok(());
        }
        self.relocate(m, count, 0, needed.saturating_add(count).saturating_add(1))
    }

    /// Moves the elements to a new block, after `room` unused ones.
    fn relocate(self, m: &Machine<'_>, count: u64, room: u64, capacity: u64) -> Flow<()> {
        let block = m.rt.memory.allocate(capacity.saturating_mul(self.size))?;
        let first = block + room * self.size;
        if count > 0 {
            m.rt.memory.copy(first, self.address(m, 0)?, count.saturating_mul(self.size))?;
        }
        self.free_block(m)?;
        m.rt.memory.store_words(self.owner + FIRST, &words![first, count, block, capacity])
    }
}

pub fn bytes_of(values: &[impl WordValue]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_word().to_le_bytes()).collect()
}

pub fn words_of<T: WordValue>(bytes: &[u8]) -> Vec<T> {
    bytes.as_chunks().0.iter().map(|&chunk| T::from_word(Word::from_le_bytes(chunk))).collect()
}

/// A C array of words or objects.
pub fn read_words<T: WordValue>(m: &Machine<'_>, address: Address, count: u64) -> Flow<Vec<T>> {
    if count == 0 { Ok(Vec::new()) } else { Ok(words_of(&m.rt.memory.read(address, count.saturating_mul(8))?)) }
}

/// Lends `body` a C array of these values.
pub async fn with_words<T>(
    m: &mut Machine<'_>,
    values: &[impl WordValue],
    body: impl AsyncFnOnce(&mut Machine<'_>, Address) -> Flow<T>,
) -> Flow<T> {
    let block = m.rt.memory.allocate(8 * values.len().max(1) as u64)?;
    m.rt.memory.store_words(block, values)?;
    let result = body(m, block).await;
    m.rt.memory.free(block)?;
    result
}
