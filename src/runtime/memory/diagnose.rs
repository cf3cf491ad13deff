//! Says what lies at an address, for views and for the message of a bad access.

use std::sync::atomic::Ordering::Relaxed;

use super::{DATA_START, FREED, HEAP_END, HEAP_START, IMAGE_END, IMAGE_START, Memory, READ_ONLY, USABLE};
use super::{SELECTORS_END, SELECTORS_START, STACK_SIZE, STACK_TOP};
use crate::runtime::{Access, Address, Fault, UseAfterFree, Word, WordValue};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// The first 4 GiB, which macOS never maps.
    PageZero,
    Code,
    Data,
    Stack,
    Selectors,
    /// The system's classes and protocols.
    System,
    Heap,
    Nowhere,
}

impl Region {
    pub fn of(address: impl Into<Address>) -> Self {
        const STACK_END: u64 = super::stack_top_of(super::MAX_THREADS - 1).0;
        const STACK_BOTTOM: u64 = STACK_TOP.0 - STACK_SIZE;
        match address.into().0 {
            0..IMAGE_START => Self::PageZero,
            IMAGE_START..DATA_START | STACK_END..SELECTORS_START => Self::Code,
            DATA_START..STACK_BOTTOM => Self::Data,
            STACK_BOTTOM..STACK_END => Self::Stack,
            SELECTORS_START..SELECTORS_END => Self::Selectors,
            SELECTORS_END..IMAGE_END => Self::System,
            HEAP_START..HEAP_END => Self::Heap,
            _ => Self::Nowhere,
        }
    }
}

impl Address {
    /// What a program is given for a type encoding that is not known. It can be passed on, but not read.
    pub const OF_UNKNOWN_TYPES: Self = Self(SELECTORS_START - 0x1000);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordState {
    Writable,
    ReadOnly,
    Freed,
    /// Between or beyond allocations, or a local that has gone.
    Unallocated,
}

impl Memory {
    /// The state of the byte at `address`.
    pub fn state(&self, Address(address): Address) -> WordState {
        match self.slot(address).map(|(shadow, _)| shadow.load(Relaxed)) {
            Some(FREED) => WordState::Freed,
            Some(shadow) if u64::from(shadow & USABLE) <= address % 8 => WordState::Unallocated,
            Some(shadow) if shadow & READ_ONLY != 0 => WordState::ReadOnly,
            Some(_) => WordState::Writable,
            None if (HEAP_START..self.allocator.lock().next).contains(&address) => WordState::Freed,
            None => WordState::Unallocated,
        }
    }

    pub fn is_freed(&self, address: impl Into<Address>) -> bool {
        self.state(address.into()) == WordState::Freed
    }

    /// Like `load`, but builds no fault.
    pub fn peek(&self, Address(address): Address, size: u64) -> Option<Word> {
        (0..size.min(8)).try_fold(0, |value, index| {
            let (shadow, word) = self.slot(address.checked_add(index)?)?;
            let offset = (address + index) % 8;
            let usable = u64::from(shadow.load(Relaxed) & USABLE) > offset;
            usable.then(|| value | (word.load(Relaxed) >> (offset * 8) & 0xff) << (index * 8))
        })
    }

    #[inline]
    pub fn peek_word(&self, address: impl Into<Address>) -> Option<Word> {
        let address = address.into();
        self.readable(address).map(|word| word.load(Relaxed)).or_else(|| self.peek(address, 8))
    }

    /// Like `load_as`, but builds no fault.
    pub fn peek_as<T: WordValue>(&self, address: impl Into<Address>) -> Option<T> {
        self.peek_word(address).map(T::from_word)
    }

    /// `address` is the first byte that may not be touched.
    #[cold]
    pub(super) fn bad_access(&self, address: u64, access: &Access) -> Fault {
        let address = Address(address);
        let verb = if *access == Access::Write { "written" } else { "read" };
        Fault::Undefined(match (self.state(address), Region::of(address)) {
            (WordState::Freed, _) => {
                let freed = self.freed(address);
                return Fault::UseAfterFree(Box::new(UseAfterFree {
                    address,
                    access: access.clone(),
                    freed,
                    class_name: None,
                }));
            }
            (WordState::ReadOnly, _) => format!("{address:#x} is written, but is read-only (EXC_BAD_ACCESS on a Mac)"),
            (_, Region::PageZero) if address.0 < 0x1000 => {
                format!("a null pointer is dereferenced: {address:#x} is {verb} (EXC_BAD_ACCESS on a Mac)")
            }
            _ if address == Address::OF_UNKNOWN_TYPES => {
                return Fault::Unmodelled("this method, so it does not know the method's type encoding".into());
            }
            (_, Region::Code) => return Fault::Unmodelled(format!("machine code, so {address:#x} cannot be {verb}")),
            (_, Region::Stack) => format!(
                "out-of-bounds stack access: {address:#x} is {verb}, which is outside every local or in one that has \
                 gone"
            ),
            (_, Region::Data | Region::Selectors | Region::System) => {
                format!(
                    "out-of-bounds access: {address:#x} is {verb}, which is outside every static variable and constant"
                )
            }
            (_, Region::Heap) => {
                format!("out-of-bounds heap access: {address:#x} is {verb}{}", self.neighbour(address))
            }
            _ => format!("{address:#x} is {verb}, but nothing is there (EXC_BAD_ACCESS on a Mac)"),
        })
    }

    fn neighbour(&self, address: Address) -> String {
        let after = self.allocation(Address(address.0 | 15) + 1).filter(|after| after.address - address <= 8);
        match (after, self.allocation_at_or_before(address)) {
            (Some(after), _) => {
                format!(", {} bytes before the allocation at {:#x}", after.address - address, after.address)
            }
            (_, Some(before)) => {
                format!(
                    ", at offset {} of the {} bytes at {:#x}",
                    address - before.address,
                    before.size,
                    before.address
                )
            }
            _ => String::new(),
        }
    }
}
