//! A simulated 64-bit address space in which every access is checked.
//!
//! Memory is atomic words, each with a shadow byte that says how many of its bytes may be touched, so loads and stores
//! take no lock. Reading has no side effects. Addresses depend only on the order of allocations.
//!
//! Inside this folder an address is a bare number, since the work here is arithmetic on its bits.

mod bytes;
mod diagnose;
mod heap;
mod marks;
mod pages;
mod segments;

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};

use parking_lot::Mutex;

pub use diagnose::{Region, WordState};
pub use heap::{Allocation, AllocationKind, FreeCause, Freed};
use pages::{Frame, PAGE_WORDS, Pages};
pub(super) use segments::Window;

use super::fork::fork_by_field;
use super::{Access, Address, Flow, Word, WordValue};

/// Code, data, the stack and the system's classes lie between these two, as they do on an arm64 Mac.
const IMAGE_START: u64 = 0x1_0000_0000;
const IMAGE_END: u64 = 0x2_0000_0000;
const DATA_START: u64 = 0x1_0400_0000;
const DATA_END: u64 = STACK_TOP.0 - STACK_SIZE - (1 << 20);
pub const STACK_TOP: Address = Address(0x1_6fe0_0000);
pub const STACK_SIZE: u64 = 32 << 20;
/// The stacks of other threads lie above the main one, and have a Mac's size.
const THREAD_STACK_SIZE: u64 = 512 << 10;
pub const MAX_THREADS: usize = 512;
const SELECTORS_START: u64 = 0x1_9028_0000;
const SELECTORS_END: u64 = 0x1_d000_0000;
pub(super) const SYSTEM_PROTOCOLS: Address = Address(0x1_d030_0000);
pub(super) const SYSTEM_CLASSES: Address = Address(0x1_e004_0000);
const HEAP_START: u64 = 0x6000_0010_0000;
const HEAP_END: u64 = HEAP_START + (64 << 30);
pub const DEFAULT_MAX_HEAP: u64 = 512 << 20;

/// Whether anything could ever lie at `word`. The round numbers at the image's two ends are more often constants.
pub fn is_in_address_space(word: u64) -> bool {
    (IMAGE_START + 1..IMAGE_END - 8).contains(&word) || (HEAP_START..HEAP_END).contains(&word)
}

/// The low bits of a shadow byte count the word's usable bytes, from its start.
const USABLE: u8 = 0x0f;
/// The count when all are usable, and the only one with this bit.
const WHOLE: u8 = 8;
const READ_ONLY: u8 = 0x10;
const FREED: u8 = 0x20;
/// The first of the two words before a live heap allocation, which describe it and keep it from its neighbour.
const HEADER: u8 = 0x40;
/// An index has read the word. A store to it takes the slow way, and is counted.
const GUARDED: u8 = 0x80;
/// The whole shadow byte of a word whose next write is to be noted. A header has no usable bytes, so it differs.
const MARKED: u8 = WHOLE | HEADER;

/// Where the stack of this number starts. The main thread's is number 0.
pub const fn stack_top_of(stack: usize) -> Address {
    Address(STACK_TOP.0 + stack as u64 * THREAD_STACK_SIZE)
}

#[inline]
pub fn stack_bottom_of(stack: usize) -> Address {
    stack_top_of(stack) - if stack == 0 { STACK_SIZE } else { THREAD_STACK_SIZE }
}

#[derive(Default)]
pub struct Memory {
    pages: Pages,
    allocator: Mutex<heap::Allocator>,
    guarded_stores: AtomicU64,
    unmarked: Mutex<Vec<Address>>,
}

fork_by_field!(Memory: pages, allocator, guarded_stores, unmarked);

impl Memory {
    #[inline(always)]
    fn slot(&self, address: u64) -> Option<(&AtomicU8, &AtomicU64)> {
        Some(self.pages.frame(address)?.slot(address))
    }

    /// Has every later store to this word counted in [`Self::guarded_stores`].
    pub(super) fn guard(&self, Address(address): Address) {
        if let Some((shadow, _)) = self.slot(address).filter(|(shadow, _)| shadow.load(Relaxed) == WHOLE) {
            shadow.store(WHOLE | GUARDED, Relaxed);
        }
    }

    pub(super) fn guarded_stores(&self) -> u64 {
        self.guarded_stores.load(Relaxed)
    }

    /// How many bytes a store may touch in a word that is read-only or guarded.
    #[cold]
    fn usable_by_store(&self, shadow: u8) -> u64 {
        self.guarded_stores.fetch_add(u64::from(shadow & GUARDED != 0), Relaxed);
        if shadow & READ_ONLY == 0 { u64::from(shadow & USABLE) } else { 0 }
    }

    /// Reads 1, 2, 4 or 8 bytes as a little-endian number.
    #[inline(always)]
    pub fn load(&self, address: impl Into<Address>, size: u64) -> Flow<Word> {
        let address = address.into();
        self.load_quickly(address, size).map_or_else(|| self.load_slowly(address.0, size), Ok)
    }

    /// [`Self::load`], if it takes one step and is no fault.
    #[inline(always)]
    pub fn load_quickly(&self, Address(address): Address, size: u64) -> Option<Word> {
        if size == 8 {
            return self.pages.near_word(address).and_then(if_readable).map(|word| word.load(Acquire));
        }
        load_from(self.pages.near_frame(address)?, address, size)
    }

    #[inline(always)]
    pub fn store(&self, address: impl Into<Address>, size: u64, value: Word) -> Flow<()> {
        let address = address.into();
        self.store_quickly(address, size, value).map_or_else(|| self.store_slowly(address.0, size, value), Ok)
    }

    #[inline(always)]
    pub fn store_quickly(&self, Address(address): Address, size: u64, value: Word) -> Option<()> {
        if size == 8 {
            return self.pages.near_word(address).and_then(if_writable).map(|word| word.store(value, Release));
        }
        store_to(self.pages.near_frame(address)?, address, size, value)
    }

    /// A quick load of a word and a quick store to it, with one look for its page.
    #[inline(always)]
    pub fn update_quickly(&self, Address(address): Address, update: impl FnOnce(Word) -> Word) -> Option<()> {
        let word = if_writable(self.pages.near_word(address)?)?;
        word.store(update(word.load(Acquire)), Release);
        Some(())
    }

    #[inline(always)]
    pub fn load_word(&self, address: impl Into<Address>) -> Flow<Word> {
        self.load(address, 8)
    }

    /// Reads a word as a pointer, or as some other value that takes a whole word.
    #[inline(always)]
    pub fn load_as<T: WordValue>(&self, address: impl Into<Address>) -> Flow<T> {
        self.load_word(address).map(T::from_word)
    }

    #[inline(always)]
    pub fn store_word(&self, address: impl Into<Address>, value: impl WordValue) -> Flow<()> {
        self.store(address, 8, value.to_word())
    }

    /// From a far page, across two words, or not at all.
    #[cold]
    #[inline(never)]
    fn load_slowly(&self, address: u64, size: u64) -> Flow<Word> {
        match self.pages.frame(address).and_then(|frame| load_from(frame, address, size)) {
            Some(value) => Ok(value),
            None => Ok(self
                .read(Address(address), size.min(8))?
                .iter()
                .rfold(0, |word, &byte| word << 8 | Word::from(byte))),
        }
    }

    #[cold]
    #[inline(never)]
    fn store_slowly(&self, address: u64, size: u64, value: Word) -> Flow<()> {
        let stored = self.pages.frame(address).and_then(|frame| store_to(frame, address, size, value));
        stored.map_or_else(|| self.write(Address(address), &value.to_le_bytes()[..size.min(8) as usize]), Ok)
    }

    /// A whole, aligned, readable word. Builds no fault where there is none.
    #[inline(always)]
    pub(super) fn readable(&self, address: impl Into<Address>) -> Option<&AtomicU64> {
        let Address(address) = address.into();
        self.pages.near_word(address).map_or_else(|| self.far_word(address), if_readable)
    }

    /// Two such words at a multiple of 16, found in one step.
    #[inline(always)]
    pub(super) fn readable_pair(&self, Address(address): Address) -> Option<[&AtomicU64; 2]> {
        pair_in(self.pages.frame(address)?, address)
    }

    /// [`Self::readable_pair`], if that takes no look at the page table.
    #[inline(always)]
    pub(super) fn near_pair(&self, Address(address): Address) -> Option<[&AtomicU64; 2]> {
        pair_in(self.pages.near_frame(address)?, address)
    }

    /// A whole, aligned, writable word, for compare-and-swap.
    #[inline(always)]
    pub(super) fn writable(&self, address: impl Into<Address>) -> Option<&AtomicU64> {
        let Address(address) = address.into();
        self.pages.near_word(address).and_then(if_writable).or_else(|| self.far_or_marked_word(address))
    }

    #[cold]
    #[inline(never)]
    fn far_or_marked_word(&self, address: u64) -> Option<&AtomicU64> {
        let slot = self.slot(address).filter(|_| address.is_multiple_of(8))?;
        if_writable(slot).or_else(|| {
            self.unmark(address);
            if_writable(slot)
        })
    }

    #[cold]
    #[inline(never)]
    fn far_word(&self, address: u64) -> Option<&AtomicU64> {
        self.slot(address).filter(|_| address.is_multiple_of(8)).and_then(if_readable)
    }

    /// [`Self::writable`], or the fault that says why not.
    #[inline(always)]
    pub(super) fn atomic(&self, address: impl Into<Address>) -> Flow<&AtomicU64> {
        let address = address.into();
        self.writable(address).ok_or_else(|| self.bad_word(address.0))
    }

    #[cold]
    fn bad_word(&self, address: u64) -> Box<super::Unwind> {
        let misaligned = || super::Fault::Undefined(format!("{address:#x} is not aligned as a pointer must be")).into();
        self.check(address, 8, &Access::Write).err().unwrap_or_else(misaligned)
    }
}

/// A word's shadow byte, and the word.
type Slot<'a> = (&'a AtomicU8, &'a AtomicU64);

#[inline(always)]
fn if_readable((shadow, word): Slot<'_>) -> Option<&AtomicU64> {
    (shadow.load(Relaxed) & WHOLE != 0).then_some(word)
}

#[inline(always)]
fn if_writable((shadow, word): Slot<'_>) -> Option<&AtomicU64> {
    (shadow.load(Relaxed) == WHOLE).then_some(word)
}

#[inline(always)]
fn pair_in(frame: &Frame, address: u64) -> Option<[&AtomicU64; 2]> {
    let index = (address / 16) as usize % (PAGE_WORDS / 2) * 2;
    let is_usable = frame.shadow[index + 1].load(Relaxed) & WHOLE != 0 && address.is_multiple_of(16);
    is_usable.then_some([&frame.words[index], &frame.words[index + 1]])
}

#[inline(always)]
fn load_from(frame: &Frame, address: u64, size: u64) -> Option<Word> {
    let ((shadow, word), offset) = (frame.slot(address), address % 8);
    let usable = u64::from(shadow.load(Relaxed) & USABLE);
    if size == 8 {
        (offset == 0 && usable == 8).then(|| word.load(Acquire))
    } else {
        (usable >= offset + size).then(|| word.load(Acquire) >> (offset * 8) & low_bytes(size))
    }
}

#[inline(always)]
fn store_to(frame: &Frame, address: u64, size: u64, value: Word) -> Option<()> {
    let ((shadow, word), offset) = (frame.slot(address), address % 8);
    let shadow = u64::from(shadow.load(Relaxed));
    if size == 8 {
        (offset == 0 && shadow == 8).then(|| word.store(value, Release))
    } else {
        (offset + size..=8).contains(&shadow).then(|| merge(word, offset, size, value))
    }
}

#[inline(always)]
fn low_bytes(count: u64) -> Word {
    Word::MAX >> ((64 - count * 8) % 64)
}

/// Replaces `size` bytes of a word, from byte `offset` on.
#[inline(always)]
fn merge(word: &AtomicU64, offset: u64, size: u64, value: Word) {
    let mask = low_bytes(size) << (offset * 8);
    word.store(word.load(Relaxed) & !mask | value << (offset * 8) & mask, Release);
}
