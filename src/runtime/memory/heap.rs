//! The heap. Addresses only ever rise, so a dangling pointer is always caught; a page is given back once it is empty.
//!
//! Two unreachable words before each allocation hold its size, kind and site, and part it from its neighbour.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::pages::{Frame, PAGE_SIZE, PAGE_WORDS, SpareFrames, word_index};
use super::segments::Window;
use super::{DEFAULT_MAX_HEAP, FREED, HEADER, HEAP_END, HEAP_START, Memory};
use crate::runtime::{Access, Address, Class, Fault, Flow, Id, Span, WordState};

const HEADER_SIZE: u64 = 16;
const ALIGNMENT: u64 = 16;
const KIND_BITS: u32 = 8;
/// How many frees are remembered.
const RECENT_FREES: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocationKind {
    /// From `malloc` and its kin.
    Bytes,
    Object,
    /// A block copied to the heap.
    Block,
    /// A `__block` variable moved to the heap.
    Byref,
    /// The runtime's own: class data, cache buckets, pool pages.
    Runtime,
}

impl AllocationKind {
    /// Whether it can be sent messages.
    pub fn is_object(self) -> bool {
        matches!(self, Self::Object | Self::Block)
    }
}

const KINDS: [AllocationKind; 5] = [
    AllocationKind::Bytes,
    AllocationKind::Object,
    AllocationKind::Block,
    AllocationKind::Byref,
    AllocationKind::Runtime,
];

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub address: Address,
    /// As requested.
    pub size: u64,
    pub kind: AllocationKind,
    pub site: Span,
}

impl Allocation {
    /// What `malloc_size` says.
    pub fn malloc_size(&self) -> u64 {
        self.size.max(1).next_multiple_of(ALIGNMENT)
    }

    pub fn contains(&self, address: Address) -> bool {
        address - self.address < self.malloc_size()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Freed {
    pub allocation: Allocation,
    /// The class that it had, or nil if it was no object.
    pub class: Class,
    /// The call to `free`, or an object's last release.
    pub site: Span,
    pub cause: FreeCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FreeCause {
    /// `free`, `object_dispose` or a direct `-dealloc`.
    Explicit,
    LastRelease,
    /// The last release came from an autorelease pool.
    PoolDrained,
    /// The last release came while this other object was being deallocated.
    OwnerDied {
        owner: Id,
        class: Class,
    },
}

#[derive(Clone)]
pub(super) struct Allocator {
    pub data: Window,
    pub selectors: Window,
    /// Where the next header goes.
    pub next: u64,
    limit: u64,
    mapped_bytes: u64,
    live_objects: usize,
    spare: SpareFrames,
    recent: VecDeque<Freed>,
}

impl Default for Allocator {
    fn default() -> Self {
        Self {
            data: Window::DATA,
            selectors: Window::SELECTORS,
            next: HEAP_START,
            limit: DEFAULT_MAX_HEAP,
            mapped_bytes: 0,
            live_objects: 0,
            spare: SpareFrames::default(),
            recent: VecDeque::new(),
        }
    }
}

impl Allocator {
    #[inline]
    pub fn afford(&self, size: u64) -> Flow<()> {
        let fits = self.mapped_bytes.saturating_add(size) <= self.limit;
        if fits { Ok(()) } else { Err(Fault::HeapFull { size, limit: self.limit }.into()) }
    }
}

impl Memory {
    /// Bounds all simulated memory, in bytes.
    pub fn set_limit(&self, bytes: u64) {
        self.allocator.lock().limit = bytes.min(HEAP_END - HEAP_START);
    }

    /// How many bytes are mapped now, and how many the heap has handed out in all.
    pub fn usage(&self) -> (u64, u64) {
        let allocator = self.allocator.lock();
        (allocator.mapped_bytes, allocator.next - HEAP_START)
    }

    /// Zeroed bytes, made nowhere in particular.
    pub fn allocate(&self, size: u64) -> Flow<Address> {
        self.allocate_as(AllocationKind::Bytes, size, Span::default())
    }

    pub fn allocate_as(&self, kind: AllocationKind, size: u64, site: Span) -> Flow<Address> {
        self.allocate_aligned(kind, size, ALIGNMENT, site)
    }

    #[inline(always)]
    pub(in crate::runtime) fn allocate_object(&self, size: u64, site: Span) -> Flow<Id> {
        self.allocate_aligned(AllocationKind::Object, size, ALIGNMENT, site).map(Address::as_object)
    }

    pub(in crate::runtime) fn allocate_internal(&self, size: u64) -> Flow<Address> {
        self.allocate_as(AllocationKind::Runtime, size, Span::default())
    }

    #[inline(always)]
    pub(in crate::runtime) fn allocate_aligned(
        &self,
        kind: AllocationKind,
        size: u64,
        alignment: u64,
        site: Span,
    ) -> Flow<Address> {
        let allocator = &mut *self.allocator.lock();
        allocator.afford(size)?;
        let address = (allocator.next + HEADER_SIZE + alignment - 1) & !(alignment - 1);
        let (header, end) =
            (address - HEADER_SIZE, address + Allocation { address: Address(address), size, kind, site }.malloc_size());
        if end >= HEAP_END {
            return Err(out_of_addresses().into());
        }
        let first = self.frame_or_map(allocator, header)?;
        self.each_page(allocator, first, header..end, |frame, page, words| {
            frame.allocations.store(frame.allocations.load(Relaxed) + 1, Relaxed);
            let mut left = (address + size).saturating_sub(page + words.start as u64 * 8);
            for shadow in &frame.shadow[words] {
                shadow.store(left.min(8) as u8, Relaxed);
                left = left.saturating_sub(8);
            }
        })?;
        for (field, shadow, value) in
            [(header + 8, 0, site.to_bits()), (header, HEADER, size << KIND_BITS | kind as u64)]
        {
            first.slot(field).1.store(value, Relaxed);
            first.slot(field).0.store(shadow, Release);
        }
        allocator.live_objects += usize::from(kind.is_object());
        let left = std::mem::replace(&mut allocator.next, end);
        if left / PAGE_SIZE != end / PAGE_SIZE {
            self.unmap_if_empty(allocator, left);
        }
        Ok(Address(address))
    }

    /// Freeing NULL does nothing.
    pub fn free(&self, address: Address) -> Flow<()> {
        self.free_at(address, Span::default())
    }

    pub fn free_at(&self, address: Address, site: Span) -> Flow<()> {
        if address.is_null() { Ok(()) } else { self.free_object(address, Class::NIL, site, FreeCause::Explicit) }
    }

    pub(in crate::runtime) fn free_object(
        &self,
        address: Address,
        class: Class,
        site: Span,
        cause: FreeCause,
    ) -> Flow<()> {
        let mut allocator = self.allocator.lock();
        let Some((first, allocation)) = self.header_of(address) else {
            drop(allocator);
            return Err(self.bad_free(address).into());
        };
        let (bytes, mut has_emptied) = (address.0 - HEADER_SIZE..address.0 + allocation.malloc_size(), false);
        self.each_page(&mut allocator, first, bytes.clone(), |frame, _, words| {
            frame.shadow[words].iter().for_each(|shadow| shadow.store(FREED, Relaxed));
            let left = frame.allocations.load(Relaxed) - 1;
            frame.allocations.store(left, Relaxed);
            has_emptied |= left == 0;
        })?;
        allocator.live_objects -= usize::from(allocation.kind.is_object());
        if has_emptied {
            // The page that is being filled is left until the next one is begun.
            let pages = bytes.start / PAGE_SIZE..bytes.end.div_ceil(PAGE_SIZE).min(allocator.next / PAGE_SIZE);
            pages.for_each(|page| self.unmap_if_empty(&mut allocator, page * PAGE_SIZE));
        }
        if allocator.recent.len() == RECENT_FREES {
            allocator.recent.pop_front();
        }
        allocator.recent.push_back(Freed { allocation, class, site, cause });
        Ok(())
    }

    #[cold]
    fn bad_free(&self, address: Address) -> Fault {
        match self.state(address) {
            WordState::Freed => self.bad_access(address.0, &Access::Free),
            _ => Fault::Fatal(format!(
                "malloc: *** error for object {address:#x}: pointer being freed was not allocated"
            )),
        }
    }

    /// Visits each page that `bytes` touches, with the words that they cover there. `frame` is the first page's.
    #[inline(always)]
    fn each_page<'a>(
        &'a self,
        allocator: &mut Allocator,
        mut frame: &'a Frame,
        bytes: Range<u64>,
        mut visit: impl FnMut(&Frame, u64, Range<usize>),
    ) -> Flow<()> {
        let (mut page, mut first_word) = (bytes.start - bytes.start % PAGE_SIZE, word_index(bytes.start));
        if bytes.end - page <= PAGE_SIZE {
            visit(frame, page, first_word..((bytes.end - page) / 8) as usize);
            return Ok(());
        }
        loop {
            visit(frame, page, first_word..(((bytes.end - page) / 8) as usize).min(PAGE_WORDS));
            (page, first_word) = (page + PAGE_SIZE, 0);
            if page >= bytes.end {
                return Ok(());
            }
            frame = self.frame_or_map(allocator, page)?;
        }
    }

    #[inline(always)]
    pub(super) fn frame_or_map(&self, allocator: &mut Allocator, address: u64) -> Flow<&Frame> {
        self.pages.frame(address).map_or_else(|| self.map(allocator, address), Ok)
    }

    #[cold]
    fn map(&self, allocator: &mut Allocator, address: u64) -> Flow<&Frame> {
        allocator.mapped_bytes += PAGE_SIZE;
        let outside = || Fault::Limit(format!("{address:#x} is past the limit of the address space")).into();
        self.pages.map(address, &mut allocator.spare).ok_or_else(outside)
    }

    fn unmap_if_empty(&self, allocator: &mut Allocator, address: u64) {
        if self.pages.frame(address).is_some_and(|frame| frame.allocations.load(Relaxed) == 0) {
            self.pages.unmap(address, &mut allocator.spare);
            allocator.mapped_bytes -= PAGE_SIZE;
        }
    }

    /// The live allocation that starts at `address`.
    pub fn allocation(&self, address: impl Into<Address>) -> Option<Allocation> {
        self.header_of(address.into()).map(|(_, allocation)| allocation)
    }

    #[inline(always)]
    fn header_of(&self, address: Address) -> Option<(&Frame, Allocation)> {
        let header = address.0.checked_sub(HEADER_SIZE).filter(|header| header.is_multiple_of(ALIGNMENT))?;
        let (frame, index) = (self.pages.frame(header)?, word_index(header));
        if frame.shadow[index].load(Relaxed) != HEADER {
            return None;
        }
        let (description, site) = (frame.words[index].load(Relaxed), frame.words.get(index + 1)?.load(Relaxed));
        let kind = *KINDS.get(usize::from(description as u8))?;
        Some((frame, Allocation { address, size: description >> KIND_BITS, kind, site: Span::from_bits(site) }))
    }

    /// The live allocation that `address` points into.
    pub fn allocation_containing(&self, address: Address) -> Option<Allocation> {
        self.allocation_at_or_before(address).filter(|allocation| allocation.contains(address))
    }

    /// Looks back no further than the nearest freed or unmapped word.
    pub(super) fn allocation_at_or_before(&self, address: Address) -> Option<Allocation> {
        let starts = std::iter::successors(Some(address.0 & !(ALIGNMENT - 1)), |start| start.checked_sub(ALIGNMENT));
        let in_use = |start: &u64| {
            *start >= HEAP_START && self.slot(start - 8).is_some_and(|(shadow, _)| shadow.load(Relaxed) != FREED)
        };
        starts.take_while(in_use).find_map(|start| self.allocation(Address(start)))
    }

    /// Every live allocation, oldest first.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> {
        let end = self.allocator.lock().next;
        let pages = (HEAP_START..end).step_by(PAGE_SIZE as usize).filter(|&page| self.pages.frame(page).is_some());
        let headers = pages.flat_map(|page| (page..page + PAGE_SIZE).step_by(ALIGNMENT as usize));
        headers.filter_map(|header| self.allocation(Address(header + HEADER_SIZE)))
    }

    /// How many of them are instances or blocks.
    pub fn live_object_count(&self) -> usize {
        self.allocator.lock().live_objects
    }

    /// Every allocation so far lies below this, and every later one at or above it.
    pub fn next_address(&self) -> Address {
        Address(self.allocator.lock().next + HEADER_SIZE)
    }

    /// The recent free that took `address` away.
    pub fn freed(&self, address: impl Into<Address>) -> Option<Freed> {
        let address = address.into();
        self.allocator.lock().recent.iter().rfind(|freed| freed.allocation.contains(address)).copied()
    }
}

#[cold]
fn out_of_addresses() -> Fault {
    let span = (HEAP_END - HEAP_START) >> 30;
    Fault::Limit(format!("the limit of {span} GiB of allocations in one session is reached"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Unwind;

    #[test]
    fn a_session_has_64_gibibytes_of_addresses() {
        let memory = Memory::default();
        memory.allocator.lock().next = HEAP_START + (64 << 30) - 64;
        assert!(memory.allocate(16).is_ok());
        let past = memory.allocate(16).unwrap_err();
        assert!(matches!(*past, Unwind::Fault(Fault::Limit(words)) if words.contains("64 GiB")));
    }
}
