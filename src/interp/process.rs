//! The state of the simulated process that is not the runtime's: its stack, its code and the library's own tables.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::System;
use super::link::Symbols;
use super::observe::CallObserver;
use super::text::Text;
use crate::compile::code::ResultUse;
use crate::runtime::{Address, STACK_TOP, Site, Thread, Word};
use crate::syntax::ast::Name;

pub const DEFAULT_MAX_CALL_DEPTH: usize = 100_000;
/// A backtrace keeps this many of its innermost frames.
const MAX_BACKTRACE: usize = 256;

pub struct Process {
    pub thread: Thread,
    pub call_observer: Cell<Option<CallObserver>>,
    pub(super) system: &'static dyn System,
    pub(super) text: Text,
    pub(super) symbols: Symbols,
    pub(super) spare_registers: Vec<Vec<Word>>,
    pub(super) registers_in_use: usize,
    pub(super) stack_pointer: Address,
    /// Calls in progress, the library's included.
    pub(super) depth: usize,
    /// Calls below this depth are within the limit, and have room on the host's stack.
    pub(super) checked_depth: usize,
    /// The instruction that the last function to stop early was at.
    pub(super) stopped_at: usize,
    pub(super) max_depth: usize,
    /// What follows the call that the running library function will return to.
    pub(super) result_use: ResultUse,
    /// Where a struct result waits for its caller, and how much room there is.
    pub(super) struct_result: (Address, u64),
    pub(super) backtrace: Vec<BacktraceFrame>,
    pub(super) interrupt: Arc<AtomicBool>,
    pub(super) states: Vec<Box<dyn Any>>,
}

#[derive(Clone, Debug)]
pub struct BacktraceFrame {
    pub function: Name,
    /// Nowhere for the library's functions and for generated ones.
    pub site: Site,
}

impl Process {
    pub fn new(system: &'static dyn System, interrupt: Arc<AtomicBool>, max_depth: usize) -> Self {
        Self {
            thread: Thread::default(),
            call_observer: Cell::default(),
            system,
            text: Text::default(),
            symbols: Symbols::default(),
            spare_registers: Vec::new(),
            registers_in_use: 0,
            stack_pointer: STACK_TOP,
            depth: 0,
            checked_depth: 0,
            stopped_at: 0,
            max_depth,
            result_use: ResultUse::Used,
            struct_result: (0, 0),
            backtrace: Vec::new(),
            interrupt,
            states: Vec::new(),
        }
    }

    /// The frames that the last fault or exception passed through, innermost first.
    pub fn take_backtrace(&mut self) -> Vec<BacktraceFrame> {
        std::mem::take(&mut self.backtrace)
    }

    pub(super) fn record_frame(&mut self, function: &Name, site: Site) {
        if self.backtrace.len() < MAX_BACKTRACE {
            self.backtrace.push(BacktraceFrame { function: function.clone(), site });
        }
    }
}
