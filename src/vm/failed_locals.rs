//! Keeps the locals of calls that a fault has cut short, since other threads may still be using them.
//!
//! On a Mac a fault ends every thread at once. Here the others go on, and must not be blamed for a pointer to a local
//! that was alive when they were given it. Kept locals are never given back, so the stack starts below them from then on.

use rustc_hash::FxHashMap;

use super::Machine;
use crate::runtime::{Address, stack_bottom_of, stack_top_of};

/// Kept locals may take one part in so many of a stack.
const KEPT_SHARE: u64 = 4;

/// Both are by the number of the stack.
#[derive(Clone, Default)]
struct FailedLocals {
    /// The stack pointer when the latest fault or exception began.
    failed_at: FxHashMap<usize, Address>,
    kept_down_to: FxHashMap<usize, Address>,
}

impl Machine<'_> {
    /// The running thread is about to unwind.
    pub(super) fn mark_failing_stack(&mut self) {
        if self.is_threaded() {
            let (stack, pointer) = (self.process.running.stack.get(), self.process.running.stack_pointer.get());
            self.state::<FailedLocals>().failed_at.insert(stack, pointer);
        }
    }

    /// The running thread has unwound, and nothing has caught its failure.
    pub fn keep_failed_locals(&mut self) {
        let (stack, pointer) = (self.process.running.stack.get(), self.process.running.stack_pointer.get());
        let Some(lowest) = self.state::<FailedLocals>().failed_at.remove(&stack) else { return };
        let top = stack_top_of(stack);
        if lowest < pointer && top - lowest <= (top - stack_bottom_of(stack)) / KEPT_SHARE {
            self.rt.memory.reopen_stack(lowest, pointer - lowest);
            self.process.running.stack_pointer.set(lowest);
            self.state::<FailedLocals>().kept_down_to.insert(stack, lowest);
        }
    }

    /// Where a new thread's stack pointer starts.
    pub(super) fn start_of_stack(&self, stack: usize) -> Address {
        let kept = self.peek_state::<FailedLocals>().and_then(|locals| locals.kept_down_to.get(&stack).copied());
        kept.unwrap_or(stack_top_of(stack))
    }
}
