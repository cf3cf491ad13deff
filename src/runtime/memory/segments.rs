//! Memory that is never freed: static data, constants, selector names and the system's classes. And the stack.

use std::sync::atomic::Ordering::Relaxed;

use super::bytes::pieces;
use super::heap::Allocator;
use super::pages::{PAGE_SIZE, word_index};
use super::{DATA_END, DATA_START, Memory, READ_ONLY, SELECTORS_END, SELECTORS_START, WHOLE};
use crate::runtime::{Address, Fault, Flow, Sel};

/// Left after static data, so that running off its end is caught.
const GAP: u64 = 8;

/// A stretch of addresses that is handed out from its start.
#[derive(Clone)]
pub struct Window {
    next: u64,
    end: u64,
}

impl Window {
    pub(super) const DATA: Self = Self { next: DATA_START, end: DATA_END };
    pub(super) const SELECTORS: Self = Self { next: SELECTORS_START, end: SELECTORS_END };

    pub fn new(Address(start): Address, size: u64) -> Self {
        Self { next: start, end: start + size }
    }

    fn take(&mut self, size: u64, alignment: u64, gap: u64) -> Flow<u64> {
        let address = self.next.next_multiple_of(alignment);
        let next = address.saturating_add(size).saturating_add(gap);
        if next > self.end {
            return Err(Fault::Limit(format!("{size} more bytes are past the limit of the static data segment")).into());
        }
        self.next = next;
        Ok(address)
    }
}

impl Memory {
    /// Zeroed and writable.
    pub fn allocate_static(&self, size: u64) -> Flow<Address> {
        self.static_in(None, size)
    }

    /// A read-only copy of exactly these bytes.
    pub fn constant(&self, bytes: &[u8]) -> Flow<Address> {
        self.constant_in(None, bytes)
    }

    /// In `window`, or else in the program's data.
    pub(in crate::runtime) fn static_in(&self, window: Option<&mut Window>, size: u64) -> Flow<Address> {
        self.take_static(window, size, 0)
    }

    pub(in crate::runtime) fn constant_in(&self, window: Option<&mut Window>, bytes: &[u8]) -> Flow<Address> {
        let address = self.take_static(window, bytes.len() as u64, READ_ONLY)?;
        self.overwrite(address.0, bytes);
        Ok(address)
    }

    fn take_static(&self, window: Option<&mut Window>, size: u64, protection: u8) -> Flow<Address> {
        let allocator = &mut *self.allocator.lock();
        allocator.afford(size)?;
        let address = window.unwrap_or(&mut allocator.data).take(size, 16, GAP)?;
        self.open(allocator, address, size, protection)?;
        Ok(Address(address))
    }

    /// Grows whenever the program's heap, data or selectors take an address, which moves all that come after it.
    pub fn addresses_taken(&self) -> u64 {
        let allocator = self.allocator.lock();
        allocator.next + allocator.data.next + allocator.selectors.next
    }

    /// Names are packed end to end as the linker packs them, so the low bits of a selector vary and can be hashed.
    pub(in crate::runtime) fn selector_text(&self, name: &str) -> Flow<Sel> {
        let (allocator, size) = (&mut *self.allocator.lock(), name.len() as u64 + 1);
        allocator.afford(size)?;
        let address = allocator.selectors.take(size, 1, 0)?;
        self.open(allocator, address, size, READ_ONLY)?;
        self.overwrite(address, name.as_bytes());
        Ok(Sel(address))
    }

    /// Where [`Self::selector_text`] will put the next name.
    pub(in crate::runtime) fn next_selector(&self) -> Sel {
        Sel(self.allocator.lock().selectors.next)
    }

    fn open(&self, allocator: &mut Allocator, address: u64, size: u64, protection: u8) -> Flow<()> {
        let (mut next, end) = (address, address + size);
        while next < end {
            let last = (next | (PAGE_SIZE - 1)).min(end - 1);
            let shadow = &self.frame_or_map(allocator, next)?.shadow;
            shadow[word_index(next)..word_index(last)].iter().for_each(|it| it.store(protection | WHOLE, Relaxed));
            shadow[word_index(last)].store(protection | (last % 8 + 1) as u8, Relaxed);
            next = last + 1;
        }
        Ok(())
    }

    /// Makes a local usable, and zeroes it. `address` is a multiple of 8.
    #[inline]
    pub fn open_stack(&self, Address(address): Address, size: u64) -> Flow<()> {
        for piece in pieces(address, size) {
            let frame = match self.pages.frame(piece.address) {
                Some(frame) => frame,
                None => self.frame_or_map(&mut self.allocator.lock(), piece.address)?,
            };
            let (shadow, word) = frame.slot(piece.address);
            word.store(0, Relaxed);
            shadow.store(piece.size as u8, Relaxed);
        }
        Ok(())
    }

    #[inline]
    pub fn close_stack(&self, Address(address): Address, size: u64) {
        for (shadow, _) in pieces(address, size).filter_map(|piece| self.slot(piece.address)) {
            shadow.store(0, Relaxed);
        }
    }

    /// Makes closed stack usable again, with the bytes that it had.
    pub fn reopen_stack(&self, Address(address): Address, size: u64) {
        for piece in pieces(address, size) {
            self.slot(piece.address).inspect(|(shadow, _)| shadow.store(piece.size as u8, Relaxed));
        }
    }
}
