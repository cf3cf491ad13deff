//! One call of an interpreted function: its registers, its locals in simulated memory, and its landing pads.
//!
//! A function's registers are the start of a stretch of host memory, and its callees use the rest. A stretch is never
//! shorter than the window.

use super::linked::Linked;
use super::step::WINDOW;
use super::{CallEvent, Machine};
use crate::compile::code::{Instruction, ResultUse};
use crate::runtime::{Address, Flow, Unwind, Word};

/// Bounds the host memory that deep recursion in a large function can take.
const MAX_REGISTERS: usize = 32 << 20;
/// A new stretch has this many registers to spare.
const ROOM: usize = WINDOW + 128;
const SPARE_STRETCHES: usize = 16;

impl Machine<'_> {
    /// Runs one call of an interpreted function to its end, in registers of its own.
    pub(super) fn run(&mut self, code: &Linked, words: &[Word], usage: ResultUse) -> Flow<Word> {
        let needed = code.registers.len();
        let spare = self.process.spare_registers.pop().filter(|spare| spare.len() >= needed);
        let mut registers = spare.unwrap_or_else(|| vec![0; needed + ROOM]);
        let (named, extra) = words.split_at(code.function.signature.parameters.len().min(words.len()));
        registers[..needed].copy_from_slice(&code.registers);
        registers[..named.len()].copy_from_slice(named);
        let stack_pointer = self.process.stack_pointer;
        self.process.registers_in_use += registers.len();
        let prepared = match code.function.variadic {
            _ if self.process.registers_in_use > MAX_REGISTERS => Err(self.too_deep()),
            Some(list) => self.spill(extra).map(|address| registers[list as usize] = address),
            None => Ok(()),
        };
        let result = prepared.and_then(|()| self.enter(code, &mut registers, usage));
        self.process.registers_in_use -= registers.len();
        self.release_stack(stack_pointer);
        if self.process.spare_registers.len() < SPARE_STRETCHES {
            self.process.spare_registers.push(registers);
        }
        result
    }

    /// Lays variadic arguments out as a `va_list` reads them.
    fn spill(&mut self, words: &[Word]) -> Flow<Address> {
        let address = self.reserve_stack(words.len() as u64 * 8, 8)?;
        words.iter().zip(0..).try_for_each(|(&word, index)| self.rt.memory.store_word(address + index * 8, word))?;
        Ok(address)
    }

    /// Runs a function whose registers are set up already.
    #[inline(always)]
    pub(super) fn enter(&mut self, code: &Linked, registers: &mut [Word], usage: ResultUse) -> Flow<Word> {
        if self.needs_room() {
            return self.with_room(move |machine| machine.enter(code, registers, usage));
        }
        self.check_interrupt()?;
        self.process.depth += 1;
        self.observe(|| {
            let (name, signature) = (&code.function.name, Some(&*code.function.signature));
            CallEvent::Entered { name, signature, words: registers, is_library: false }
        });
        let result = match code.needs_frame {
            true => self.run_in_frame(code, registers, usage),
            false => self.execute_whole(code, registers, usage).map_err(|unwind| self.passing_through(code, unwind)),
        };
        self.observe_result(&result);
        self.leave();
        result
    }

    /// For a function that has locals in memory, or landing pads.
    #[inline(never)]
    fn run_in_frame(&mut self, code: &Linked, registers: &mut [Word], usage: ResultUse) -> Flow<Word> {
        let stack_pointer = self.process.stack_pointer;
        let result = self.open_slots(code, registers).and_then(|()| self.run_with_pads(code, registers, usage));
        self.release_stack(stack_pointer);
        result
    }

    fn open_slots(&mut self, code: &Linked, registers: &mut [Word]) -> Flow<()> {
        for slot in &code.function.slots {
            registers[slot.register as usize] = self.reserve_stack(slot.size.into(), slot.alignment.into())?;
        }
        Ok(())
    }

    fn run_with_pads(&mut self, code: &Linked, registers: &mut [Word], usage: ResultUse) -> Flow<Word> {
        let (function, mut start) = (&code.function, 0);
        loop {
            let unwind = match self.execute(code, start, registers, usage) {
                Ok(result) => return Ok(result),
                Err(unwind) => self.passing_through(code, unwind),
            };
            let (Unwind::Exception(thrown), Some(pad)) = (&*unwind, function.origins[self.process.stopped_at].1) else {
                return Err(unwind);
            };
            start = pad as usize;
            if let Instruction::Land { exception } = function.instructions[start] {
                registers[exception as usize] = *thrown;
            }
        }
    }

    /// Adds the function to the backtrace.
    #[cold]
    fn passing_through(&mut self, code: &Linked, unwind: Box<Unwind>) -> Box<Unwind> {
        let (function, at) = (&code.function, self.process.stopped_at);
        // One that is leaving its landing pad was added on the way in.
        if !matches!(function.instructions[at], Instruction::Unwind { .. }) {
            self.process.record_frame(&function.name, function.origins[at].0);
        }
        unwind
    }
}
