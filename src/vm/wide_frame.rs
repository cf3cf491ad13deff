//! Calls of a function with thousands of registers, such as one long `switch`, which use few of them.
//!
//! Such a call sets up only the registers that the tight loop can name. Any other stretch of them is set up when the
//! general path, or a debugger, first comes to it. A bit for each stretch, after the last register, says that it has.

use super::linked::Linked;
use super::step::WINDOW;
use crate::code::{Callee, Function, Instruction, Register};
use crate::runtime::Word;

const FEW_REGISTERS: usize = 4 * WINDOW;
const STRETCH: usize = Word::BITS as usize;

pub(super) fn is_wide(function: &Function) -> bool {
    let is_passed_much = function.borrowed_registers > 0 || function.signature.parameters.len() > WINDOW;
    function.registers as usize > FEW_REGISTERS && !is_passed_much
}

/// The function's registers, and the words for its bits.
pub(super) fn size_of_frame(function: &Function) -> usize {
    let count = function.registers as usize;
    count + if is_wide(function) { count.div_ceil(STRETCH * STRETCH) } else { 0 }
}

impl Linked {
    /// Gives the registers from `first` on their values on entry. `registers` is the frame, and no more.
    #[inline(always)]
    pub(super) fn set_up(&self, registers: &mut [Word], first: usize) {
        if self.is_wide {
            registers[first..WINDOW].copy_from_slice(&self.registers[first..WINDOW]);
            registers[self.function.registers as usize..].fill(0);
        } else {
            registers[first..].copy_from_slice(&self.registers[first..]);
        }
    }

    /// Sets up the register's stretch, unless that has been done.
    #[inline(always)]
    pub(super) fn reach(&self, registers: &mut [Word], register: Register) {
        if self.is_wide && register as usize >= WINDOW {
            self.reach_stretch(registers, register as usize / STRETCH);
        }
    }

    #[inline(never)]
    fn reach_stretch(&self, registers: &mut [Word], stretch: usize) {
        let (count, bit) = (self.function.registers as usize, 1 << (stretch % STRETCH));
        if registers[count + stretch / STRETCH] & bit == 0 {
            registers[count + stretch / STRETCH] |= bit;
            let range = stretch * STRETCH..count.min((stretch + 1) * STRETCH);
            registers[range.clone()].copy_from_slice(&self.registers[range]);
        }
    }

    pub(super) fn reach_all(&self, registers: &mut [Word]) {
        (0..self.function.registers).step_by(STRETCH).for_each(|register| self.reach(registers, register));
    }

    /// Sets up every register that the instruction at `pc` names.
    #[inline(always)]
    pub(super) fn reach_operands(&self, registers: &mut [Word], pc: usize) {
        if self.is_wide {
            self.reach_each_operand(registers, pc);
        }
    }

    #[inline(never)]
    fn reach_each_operand(&self, registers: &mut [Word], pc: usize) {
        use Instruction::*;
        let mut reach = |named: &[Register]| named.iter().for_each(|&register| self.reach(registers, register));
        match self.function.instructions[pc] {
            Jump { .. } | FallOff | Caught => {}
            Unreserve { saved: only }
            | Visit { link: only, .. }
            | Resume { link: only }
            | Return { value: only }
            | ReturnStruct { address: only, .. }
            | Observe { value: only }
            | Land { exception: only }
            | Unwind { exception: only } => reach(&[only]),
            Move { to, from } | Convert { to, from, .. } | Copy { to, from, .. } | TakeStruct { to, from, .. } => {
                reach(&[to, from]);
            }
            Load { to: value, base, .. } | Store { from: value, base, .. } => reach(&[value, base]),
            Clear { at, size } => reach(&[at, size]),
            JumpIf { left, right, .. } | JumpUnless { left, right, .. } => reach(&[left, right]),
            Binary { to, left, right, .. } => reach(&[to, left, right]),
            Reserve { to, size, saved } => reach(&[to, size, saved]),
            Call { to, call } => {
                let call = &self.function.calls[call as usize];
                reach(&call.arguments);
                match call.callee {
                    Callee::Function(callee) | Callee::Super(callee) => reach(&[to, callee]),
                    Callee::Message => reach(&[to]),
                }
            }
        }
    }
}
