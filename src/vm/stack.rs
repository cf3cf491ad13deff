//! The simulated stack, which holds the locals whose addresses are taken, and struct results on their way back.

use super::Machine;
use super::process::Process;
use crate::runtime::{Address, Fault, Flow, STACK_SIZE, ThreadId, Word, stack_bottom_of, stack_top_of};

/// This much is left between locals, so that running off one is caught.
const GUARD_GAP: u64 = 16;
const SMALLEST_RESULT_AREA: u64 = 256;

/// Zeroed stack that a library function has borrowed, for an out-parameter or a struct to pass, until it is dropped.
pub struct Scratch<'a> {
    pub address: Address,
    saved: Address,
    thread: ThreadId,
    process: &'a Process,
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        // A parked thread's task is dropped with the process, while some other thread's stack is the current one.
        if self.process.running.thread.get() == self.thread {
            self.process.release_stack(self.saved);
        }
    }
}

impl<'a> Machine<'a> {
    /// The running thread's stack, from its lowest address to the one above its highest.
    pub fn stack_extent(&self) -> std::ops::Range<Address> {
        let stack = self.process.running.stack.get();
        stack_bottom_of(stack)..stack_top_of(stack)
    }

    pub fn stack_pointer(&self) -> Address {
        self.process.running.stack_pointer.get()
    }

    pub fn scratch(&mut self, size: u64) -> Flow<Scratch<'a>> {
        let saved = self.process.running.stack_pointer.get();
        Ok(Scratch {
            address: self.process.reserve_stack(size, 16)?,
            saved,
            thread: self.current_thread(),
            process: self.process,
        })
    }

    /// What a library function returns for a struct with these bytes. It lasts until the next call.
    pub fn return_struct(&mut self, bytes: &[u8]) -> Flow<Address> {
        let (area, size) = (&self.process.struct_result, bytes.len() as u64);
        if area.get().1 < size.max(1) {
            let room = size.max(SMALLEST_RESULT_AREA).next_power_of_two();
            area.set((self.rt.memory.allocate_static(room)?, room));
        }
        let (address, _) = area.get();
        self.rt.memory.write(address, bytes).map(|()| address)
    }
}

impl Process {
    pub(super) fn reserve_stack(&self, size: u64, alignment: u64) -> Flow<Address> {
        let below = self.running.stack_pointer.get().0.saturating_sub(size.saturating_add(GUARD_GAP));
        let address = Address(below & !(alignment.max(8) - 1));
        if address < stack_bottom_of(self.running.stack.get()) {
            return Err(stack_overflow(self.running.stack.get()).into());
        }
        self.rt.memory.open_stack(address, size)?;
        if self.is_threaded.get() {
            self.forget_accesses_to(address, size);
        }
        self.running.stack_pointer.set(address);
        Ok(address)
    }

    #[inline(always)]
    pub(super) fn release_stack(&self, saved: Address) {
        let current = self.running.stack_pointer.get();
        if current < saved {
            self.rt.memory.close_stack(current, saved - current);
            self.running.stack_pointer.set(saved);
        }
    }

    /// Lays variadic arguments out as a `va_list` reads them.
    pub(super) fn spill(&self, words: &[Word]) -> Flow<Address> {
        let address = self.reserve_stack(words.len() as u64 * 8, 8)?;
        self.rt.memory.store_words(address, words).map(|()| address)
    }
}

#[cold]
fn stack_overflow(stack: usize) -> Fault {
    match stack {
        0 => Fault::Limit(format!("stack overflow: the limit is {} MiB of locals", STACK_SIZE >> 20)),
        _ => Fault::Undefined("stack overflow: a background thread has 512 KiB (EXC_BAD_ACCESS on a Mac)".into()),
    }
}
