//! Where the loop shows the detector what a thread is about to do: an instruction, or a call of the library.

use super::Action;
use crate::code::Instruction;
use crate::runtime::{Address, Flow, Id, Word};
use crate::span::Span;
use crate::vm::dispatch::Dispatcher;
use crate::vm::thread::{CodeFrame, Frame, NativeFrame};
use crate::vm::{Machine, NativeFunction};

/// A call of a library function that is about to begin.
pub struct LibraryCall<'a> {
    /// `memcpy`, or `-[NSMutableArray addObject:]`.
    pub name: &'a str,
    pub words: &'a [Word],
    frames: &'a [Frame],
}

impl LibraryCall<'_> {
    /// The library functions between this call and the program's code, innermost first.
    pub fn callers(&self) -> impl Iterator<Item = &str> {
        let library = self.frames.iter().rev().take_while(|frame| !matches!(frame, Frame::Code(_)));
        library.filter_map(|frame| match frame {
            Frame::Native(NativeFrame { function: Some(native), .. }) => Some(&*native.name),
            _ => None,
        })
    }

    /// The library function that the program itself called, which may be this one. `None` if the program called none.
    pub fn entry(&self) -> Option<&str> {
        let below = self.frames.iter().rfind(|frame| matches!(frame, Frame::Code(_) | Frame::Driver));
        matches!(below, Some(Frame::Code(_))).then(|| self.callers().last().unwrap_or(self.name))
    }
}

impl Dispatcher<'_> {
    #[inline(never)]
    pub(in crate::vm) fn check_library_call(&mut self, native: &NativeFunction, words: &[Word]) -> Flow<()> {
        let call = LibraryCall { name: &native.name, words, frames: &self.thread.frames };
        self.machine.process.system.check_call(&mut self.machine, &call)
    }
}

impl Machine<'_> {
    /// Checks the accesses of the instruction that `frame` is at.
    #[inline(never)]
    pub(in crate::vm) fn check_instruction(&mut self, frame: &CodeFrame, registers: &[Word]) -> Flow<()> {
        self.raise_postponed_race()?;
        let function = &frame.code.function;
        let at = |base: u32, offset: u32| Address(registers[base as usize]) + offset.into();
        let is_strong_store = |pc: usize| function.strong_stores.binary_search(&pc).is_ok();
        let own_site = function.origins[frame.pc].0;
        let site = if own_site == Span::default() { self.site() } else { own_site };
        let check =
            |m: &mut Self, start, size, action| m.check_run(start, size, action, function.is_atomic_accessor, site);
        match function.instructions[frame.pc] {
            // The load of the value that an assignment replaces is reported as part of that assignment.
            Instruction::Load { .. } if is_strong_store(frame.pc + 1) => Ok(()),
            Instruction::Load { scalar, base, offset, .. } => {
                check(self, at(base, offset), scalar.size(), Action::Read)
            }
            Instruction::Store { base, offset, from, .. } if is_strong_store(frame.pc) => {
                let action = self.action_of_strong_store(at(base, offset), Id(registers[from as usize]), false);
                check(self, at(base, offset), 8, action)
            }
            Instruction::Store { scalar, base, offset, .. } => {
                check(self, at(base, offset), scalar.size(), Action::Write)
            }
            Instruction::Copy { to, from, size } => {
                check(self, at(from, 0), size.into(), Action::Read)?;
                check(self, at(to, 0), size.into(), Action::Write)
            }
            Instruction::Clear { at: start, size } => {
                check(self, at(start, 0), registers[size as usize], Action::Write)
            }
            Instruction::ReturnStruct { address, size } => check(self, at(address, 0), size.into(), Action::Read),
            _ => Ok(()),
        }
    }
}
