//! Maps simulated pages to host frames. Finding a frame takes no lock; mapping and unmapping need the caller's.
//!
//! A page lives in the one near slot that its number picks if that is vacant, so small programs find every frame in
//! one step. Other pages go through a page table. An unmapped frame is kept, and serves the next page that needs one.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};

use bytemuck::{Zeroable, zeroed_box};

use super::{HEAP_END, HEAP_START, IMAGE_END, IMAGE_START};
use crate::runtime::fork::Fork;

pub const PAGE_SIZE: u64 = 4096;
pub const PAGE_WORDS: usize = PAGE_SIZE as usize / 8;
const LAST_WORD: u64 = PAGE_SIZE - 8;
const NEAR_SLOTS: usize = 1024;
const LEAF_LENGTH: usize = 4096;
const IMAGE_PAGES: u64 = (IMAGE_END - IMAGE_START) / PAGE_SIZE;
const ALL_PAGES: usize = (IMAGE_PAGES + (HEAP_END - HEAP_START) / PAGE_SIZE) as usize;
const VACANT: u64 = 0;

#[derive(Zeroable)]
pub struct Frame {
    /// How many live heap allocations touch it.
    pub allocations: AtomicU32,
    pub shadow: [AtomicU8; PAGE_WORDS],
    pub words: [AtomicU64; PAGE_WORDS],
}

impl Frame {
    #[inline(always)]
    pub fn slot(&self, address: u64) -> (&AtomicU8, &AtomicU64) {
        (&self.shadow[word_index(address)], &self.words[word_index(address)])
    }

    fn copy_from(&self, other: &Self) {
        self.allocations.store(other.allocations.load(Relaxed), Relaxed);
        self.shadow.iter().zip(&other.shadow).for_each(|(to, from)| to.store(from.load(Relaxed), Relaxed));
        self.words.iter().zip(&other.words).for_each(|(to, from)| to.store(from.load(Relaxed), Relaxed));
    }

    fn clear(&self) {
        self.shadow.iter().for_each(|shadow| shadow.store(0, Relaxed));
        self.words.iter().for_each(|word| word.store(0, Relaxed));
    }
}

/// A long array whose stretches are made on first use.
struct Sparse<T>(Box<[OnceLock<Box<[T]>>]>);

impl<T: Default> Sparse<T> {
    fn new() -> Self {
        Self(std::iter::repeat_with(OnceLock::new).take(ALL_PAGES.div_ceil(LEAF_LENGTH)).collect())
    }

    fn get(&self, index: usize) -> Option<&T> {
        self.0.get(index / LEAF_LENGTH)?.get()?.get(index % LEAF_LENGTH)
    }

    /// The elements of the stretches that have been made, with their indexes.
    fn made(&self) -> impl Iterator<Item = (usize, &T)> {
        let leaves = self.0.iter().enumerate().filter_map(|(number, leaf)| Some((number * LEAF_LENGTH, leaf.get()?)));
        leaves.flat_map(|(start, leaf)| (start..).zip(leaf))
    }

    fn make(&self, index: usize) -> Option<&T> {
        let leaf = || std::iter::repeat_with(T::default).take(LEAF_LENGTH).collect();
        self.0.get(index / LEAF_LENGTH)?.get_or_init(leaf).get(index % LEAF_LENGTH)
    }
}

struct Far {
    /// By page: its frame's number, or 0.
    table: Sparse<AtomicU32>,
    frames: Sparse<OnceLock<Box<Frame>>>,
}

impl Far {
    fn new() -> Self {
        Self { table: Sparse::new(), frames: Sparse::new() }
    }

    fn copy_page(&self, other: &Self, index: usize, number: u32) -> Option<()> {
        let frame = other.frames.get(number as usize)?.get()?;
        self.frames.make(number as usize)?.get_or_init(zeroed_box).copy_from(frame);
        self.table.make(index).map(|entry| entry.store(number, Relaxed))
    }
}

/// The far frames that no page is using. Having it in hand shows that the caller holds the lock.
#[derive(Clone, Default)]
pub struct SpareFrames {
    numbers: Vec<u32>,
    made: u32,
}

#[derive(Zeroable)]
struct Near {
    /// The address of the last word of the page that is here.
    page: AtomicU64,
    frame: Frame,
}

pub struct Pages {
    near: Box<[Near; NEAR_SLOTS]>,
    far: OnceLock<Far>,
}

impl Default for Pages {
    fn default() -> Self {
        // The host maps zeroed memory only as it is touched.
        Self { near: zeroed_box(), far: OnceLock::new() }
    }
}

impl Fork for Pages {
    fn fork(&self) -> Self {
        let fork = Self::default();
        for (from, to) in self.near.iter().zip(&*fork.near).filter(|(from, _)| from.page.load(Relaxed) != VACANT) {
            to.page.store(from.page.load(Relaxed), Relaxed);
            to.frame.copy_from(&from.frame);
        }
        if let Some(from) = self.far.get() {
            let to = fork.far.get_or_init(Far::new);
            from.table.made().for_each(|(index, number)| _ = to.copy_page(from, index, number.load(Relaxed)));
        }
        fork
    }
}

impl Pages {
    #[inline(always)]
    pub fn frame(&self, address: u64) -> Option<&Frame> {
        self.near_frame(address).or_else(|| self.far_frame(address))
    }

    #[inline(always)]
    pub fn near_frame(&self, address: u64) -> Option<&Frame> {
        let near = self.near(address);
        (near.page.load(Acquire) == (address & !7) | LAST_WORD).then_some(&near.frame)
    }

    /// The slot of a word in a near page. An address that is not aligned matches no page, so one test does for both.
    #[inline(always)]
    pub fn near_word(&self, address: u64) -> Option<(&AtomicU8, &AtomicU64)> {
        let near = self.near(address);
        (near.page.load(Acquire) == address | LAST_WORD).then(|| near.frame.slot(address))
    }

    #[inline(always)]
    fn near(&self, address: u64) -> &Near {
        &self.near[(address / PAGE_SIZE) as usize % NEAR_SLOTS]
    }

    #[cold]
    #[inline(never)]
    fn far_frame(&self, address: u64) -> Option<&Frame> {
        // Whatever walks a large heap passes the start of a far page often, so this one check serves every such loop.
        if address.is_multiple_of(PAGE_SIZE) {
            crate::watchdog::check();
        }
        let far = self.far.get()?;
        let number = far.table.get(table_index(address)?)?.load(Acquire);
        far.frames.get(number as usize)?.get().map(Box::as_ref)
    }

    /// Gives an unmapped page a frame of zeros. `None` outside the address space.
    pub fn map(&self, address: u64, spare: &mut SpareFrames) -> Option<&Frame> {
        let (near, index) = (self.near(address), table_index(address)?);
        if near.page.load(Relaxed) == VACANT {
            near.page.store((address & !7) | LAST_WORD, Release);
            return Some(&near.frame);
        }
        let far = self.far.get_or_init(Far::new);
        let number = spare.numbers.pop().unwrap_or_else(|| {
            spare.made += 1;
            spare.made
        });
        let frame = far.frames.make(number as usize)?.get_or_init(zeroed_box);
        far.table.make(index)?.store(number, Release);
        Some(frame)
    }

    pub fn unmap(&self, address: u64, spare: &mut SpareFrames) {
        let Some(frame) = self.frame(address) else { return };
        if self.near_frame(address).is_some() {
            self.near(address).page.store(VACANT, Release);
        } else if let Some(entry) = self.far.get().and_then(|far| far.table.get(table_index(address)?)) {
            spare.numbers.push(entry.swap(0, Release));
        }
        frame.clear();
    }
}

#[inline(always)]
pub fn word_index(address: u64) -> usize {
    (address / 8) as usize % PAGE_WORDS
}

fn table_index(address: u64) -> Option<usize> {
    match address {
        IMAGE_START..IMAGE_END => Some(((address - IMAGE_START) / PAGE_SIZE) as usize),
        HEAP_START..HEAP_END => Some((IMAGE_PAGES + (address - HEAP_START) / PAGE_SIZE) as usize),
        _ => None,
    }
}
