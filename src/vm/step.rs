//! The commonest instructions in forms that need no decoding, and the running of the simple ones.
//!
//! A simple step builds no fault and makes no call. One that cannot finish changes nothing, and is left to the caller.

use super::process::Process;
use crate::code::{Instruction, Operator, Register, Scalar, Target};
use crate::runtime::{Address, Word};

pub(super) const WINDOW: usize = 1 << u8::BITS;

/// A function's first registers. One byte names any of them, so they need no bounds check.
pub(super) type Window = [Word; WINDOW];

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub(super) enum Step {
    Move { to: u8, from: u8 },
    Add { to: u8, left: u8, right: u8 },
    AddInt { to: u8, left: u8, right: u8 },
    And { to: u8, left: u8, right: u8 },
    Binary { operator: Operator, scalar: Scalar, to: u8, left: u8, right: u8 },
    Convert { source: Scalar, target: Scalar, to: u8, from: u8 },
    LoadWord { to: u8, base: u8, offset: u32 },
    Load { scalar: Scalar, to: u8, base: u8, offset: u32 },
    StoreWord { base: u8, from: u8, offset: u32 },
    Store { scalar: Scalar, base: u8, from: u8, offset: u32 },
    Jump { target: Target },
    /// Each of these two jumps if the truth of its comparison is `when`.
    JumpOnEqual { when: bool, left: u8, right: u8, target: Target },
    JumpOnLess { when: bool, left: u8, right: u8, target: Target },
    JumpIf { operator: Operator, left: u8, right: u8, target: Target },
    JumpUnless { operator: Operator, left: u8, right: u8, target: Target },
    Call { to: u8, call: u32 },
    Return { value: u8 },
    /// Too rare, or with a register outside the window: see the instruction.
    Other,
}

impl Step {
    /// `link` gives a call's place among the function's quick calls, if it can be one.
    pub fn of(instruction: Instruction, link: impl FnOnce(u32) -> Option<u32>) -> Option<Self> {
        use Scalar::{F64, I32, I64, U64};
        Some(match instruction {
            Instruction::Move { to, from } => Self::Move { to: byte(to)?, from: byte(from)? },
            Instruction::Binary { operator, scalar, to, left, right } => {
                let (to, left, right) = (byte(to)?, byte(left)?, byte(right)?);
                match (operator, scalar) {
                    (Operator::Add, I64 | U64) => Self::Add { to, left, right },
                    (Operator::Add, I32) => Self::AddInt { to, left, right },
                    (Operator::And, I64 | U64) => Self::And { to, left, right },
                    _ => Self::Binary { operator, scalar, to, left, right },
                }
            }
            Instruction::Convert { source, target, to, from } => {
                Self::Convert { source, target, to: byte(to)?, from: byte(from)? }
            }
            Instruction::Load { scalar, to, base, offset } => match (scalar, byte(to)?, byte(base)?) {
                (I64 | U64 | F64, to, base) => Self::LoadWord { to, base, offset },
                (_, to, base) => Self::Load { scalar, to, base, offset },
            },
            Instruction::Store { scalar, base, offset, from } => match (scalar, byte(base)?, byte(from)?) {
                (I64 | U64 | F64, base, from) => Self::StoreWord { base, from, offset },
                (_, base, from) => Self::Store { scalar, base, from, offset },
            },
            Instruction::Jump { target } => Self::Jump { target },
            Instruction::JumpIf { operator, left, right, target } => {
                Self::jump_on(operator, true, byte(left)?, byte(right)?, target)
            }
            Instruction::JumpUnless { operator, left, right, target } => {
                Self::jump_on(operator, false, byte(left)?, byte(right)?, target)
            }
            Instruction::Call { to, call } => Self::Call { to: byte(to)?, call: link(call)? },
            Instruction::Return { value } => Self::Return { value: byte(value)? },
            _ => return None,
        })
    }

    fn jump_on(operator: Operator, when: bool, left: u8, right: u8, target: Target) -> Self {
        match operator {
            Operator::Equal => Self::JumpOnEqual { when, left, right, target },
            Operator::NotEqual => Self::JumpOnEqual { when: !when, left, right, target },
            Operator::Less => Self::JumpOnLess { when, left, right, target },
            _ if when => Self::JumpIf { operator, left, right, target },
            _ => Self::JumpUnless { operator, left, right, target },
        }
    }
}

pub(super) fn byte(register: Register) -> Option<u8> {
    register.try_into().ok()
}

/// Runs from `pc`, and gives the first step that it has not run.
#[inline(always)]
pub(super) fn run_simple_steps(steps: &[Step], mut pc: usize, r: &mut Window, process: &Process) -> usize {
    while let Some(next) = steps.get(pc).and_then(|step| run_one(step, pc + 1, r, process)) {
        pc = next;
    }
    pc
}

/// Gives the step to run next; or `None`, having changed nothing.
#[inline(always)]
fn run_one(step: &Step, next: usize, r: &mut Window, process: &Process) -> Option<usize> {
    let memory = &process.rt.memory;
    let get = |register: u8| r[usize::from(register)];
    let at = |base: u8, offset: u32| Address(get(base)) + offset.into();
    let jump_if = |condition: bool, target: Target| Some(if condition { target as usize } else { next });
    let (to, value) = match *step {
        Step::Move { to, from } => (to, get(from)),
        Step::Add { to, left, right } => (to, get(left).wrapping_add(get(right))),
        Step::AddInt { to, left, right } => (to, get(left).wrapping_add(get(right)) as i32 as Word),
        Step::And { to, left, right } => (to, get(left) & get(right)),
        Step::Binary { operator, scalar, to, left, right } => (to, operator.apply(scalar, get(left), get(right))?),
        Step::Convert { source, target, to, from } => (to, source.convert(target, get(from))),
        Step::LoadWord { to, base, offset } => (to, memory.load_quickly(at(base, offset), 8)?),
        Step::Load { scalar, to, base, offset } => {
            (to, scalar.loaded(memory.load_quickly(at(base, offset), scalar.size())?))
        }
        Step::StoreWord { base, from, offset } => {
            return memory.store_quickly(at(base, offset), 8, get(from)).and(Some(next));
        }
        Step::Store { scalar, base, from, offset } => {
            return memory.store_quickly(at(base, offset), scalar.size(), scalar.stored(get(from))).and(Some(next));
        }
        // Every loop closes with an unconditional jump, so paying for those bounds every slice.
        Step::Jump { target } => return process.spend_fuel().then_some(target as usize),
        Step::JumpOnEqual { when, left, right, target } => return jump_if((get(left) == get(right)) == when, target),
        Step::JumpOnLess { when, left, right, target } => {
            return jump_if(((get(left) as i64) < get(right) as i64) == when, target);
        }
        Step::JumpIf { operator, left, right, target } => {
            return jump_if(operator.holds(get(left), get(right)), target);
        }
        Step::JumpUnless { operator, left, right, target } => {
            return jump_if(!operator.holds(get(left), get(right)), target);
        }
        Step::Call { .. } | Step::Return { .. } | Step::Other => return None,
    };
    r[usize::from(to)] = value;
    Some(next)
}
