//! The commonest instructions in forms that need no decoding, and the running of the simple ones.
//!
//! A simple step builds no fault and makes no call. One that cannot finish changes nothing, and is left to the caller.

use std::slice::Iter;

use super::process::Process;
use crate::code::{Instruction, Operator, Register, Scalar, Target};
use crate::runtime::{Address, Word};

pub(super) const WINDOW: usize = 1 << u8::BITS;

/// A function's first registers. One byte names any of them, so they need no bounds check.
pub(super) type Window = [Word; WINDOW];

#[inline(always)]
pub(super) fn window_of(registers: &mut [Word]) -> &mut Window {
    registers.first_chunk_mut().expect("a call is entered only with a window's worth of registers")
}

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
    /// A jump back to a `JumpOnLess` that is about to let the loop go round again, and so past it to `body`.
    Repeat { when: bool, left: u8, right: u8, body: Target },
    /// This `Add` to a loop's counter, and the jump back after it while the counter is under its limit.
    Count { counter: u8, addend: u8, limit: u8, body: Target },
    /// This `LoadWord`, and the `Add` and `StoreWord` after it: `+=` or `++` on a word in memory.
    AddToWord { base: u8, loaded: u8, addend: u8, sum: u8, offset: u16 },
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

    /// One step that does the work of the one at `index` and of those that it leads to, which stay where they are.
    pub fn fused(steps: &[Self], index: usize) -> Option<Self> {
        match steps[index..] {
            [Self::Jump { target }, ..] => match *steps.get(target as usize)? {
                Self::JumpOnLess { when, left, right, .. } => {
                    Some(Self::Repeat { when, left, right, body: target + 1 })
                }
                _ => None,
            },
            [Self::Add { to: counter, left, right: addend }, Self::Jump { .. }, ..] if left == counter => {
                match Self::fused(steps, index + 1)? {
                    Self::Repeat { when: false, left, right: limit, body } if left == counter => {
                        Some(Self::Count { counter, addend, limit, body })
                    }
                    _ => None,
                }
            }
            [
                Self::LoadWord { to: loaded, base, offset },
                Self::Add { to: sum, left, right: addend },
                Self::StoreWord { base: same_base, from, offset: same_offset },
                ..,
            ] if (left, from, same_base, same_offset) == (loaded, sum, base, offset)
                && ![loaded, sum].contains(&base) =>
            {
                Some(Self::AddToWord { base, loaded, addend, sum, offset: offset.try_into().ok()? })
            }
            _ => None,
        }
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

/// Runs what is `left` of `steps`. Takes the first that it cannot finish too, and gives that.
#[inline(always)]
pub(super) fn run_simple_steps<'a>(
    steps: &'a [Step],
    left: &mut Iter<'a, Step>,
    r: &mut Window,
    process: &Process,
) -> &'a Step {
    loop {
        let step = left.next().expect("a function's last instruction never falls through");
        if run_one(step, steps, left, r, process).is_none() {
            return step;
        }
    }
}

/// Gives `None`, having changed nothing, if the step is not one that it can finish.
#[inline(always)]
fn run_one<'a>(step: &Step, steps: &'a [Step], next: &mut Iter<'a, Step>, r: &mut Window, p: &Process) -> Option<()> {
    let memory = &p.rt.memory;
    let get = |register: u8| r[usize::from(register)];
    let at = |base: u8, offset: u32| Address(get(base)) + offset.into();
    let is_less = |left: u8, right: u8| (get(left) as i64) < get(right) as i64;
    let mut jump_if = |condition: bool, target: Target| {
        if condition {
            *next = steps[target as usize..].iter();
        }
    };
    match *step {
        Step::Move { to, from } => r[usize::from(to)] = get(from),
        Step::Add { to, left, right } => r[usize::from(to)] = get(left).wrapping_add(get(right)),
        Step::AddInt { to, left, right } => r[usize::from(to)] = get(left).wrapping_add(get(right)) as i32 as Word,
        Step::And { to, left, right } => r[usize::from(to)] = get(left) & get(right),
        Step::Binary { operator, scalar, to, left, right } => {
            r[usize::from(to)] = operator.apply(scalar, get(left), get(right))?;
        }
        Step::Convert { source, target, to, from } => r[usize::from(to)] = source.convert(target, get(from)),
        Step::LoadWord { to, base, offset } => r[usize::from(to)] = memory.load_quickly(at(base, offset), 8)?,
        Step::Load { scalar, to, base, offset } => {
            r[usize::from(to)] = scalar.loaded(memory.load_quickly(at(base, offset), scalar.size())?);
        }
        Step::StoreWord { base, from, offset } => memory.store_quickly(at(base, offset), 8, get(from))?,
        Step::Store { scalar, base, from, offset } => {
            memory.store_quickly(at(base, offset), scalar.size(), scalar.stored(get(from)))?;
        }
        Step::AddToWord { base, loaded, addend, sum, offset } => {
            memory.update_quickly(at(base, offset.into()), |old| {
                r[usize::from(loaded)] = old;
                r[usize::from(sum)] = old.wrapping_add(r[usize::from(addend)]);
                r[usize::from(sum)]
            })?;
            *next = next.as_slice()[2..].iter();
        }
        Step::Count { counter, addend, limit, body } => {
            let count = get(counter).wrapping_add(get(addend));
            r[usize::from(counter)] = count;
            jump_if((count as i64) < r[usize::from(limit)] as i64 && p.spend_fuel(), body);
        }
        // Every loop closes with an unconditional jump, so paying for those bounds every slice.
        Step::Jump { target } if p.spend_fuel() => jump_if(true, target),
        Step::Repeat { when, left, right, body } if is_less(left, right) != when && p.spend_fuel() => {
            jump_if(true, body);
        }
        Step::Repeat { body, .. } if p.spend_fuel() => jump_if(true, body - 1),
        Step::JumpOnEqual { when, left, right, target } => jump_if((get(left) == get(right)) == when, target),
        Step::JumpOnLess { when, left, right, target } => jump_if(is_less(left, right) == when, target),
        Step::JumpIf { operator, left, right, target } => jump_if(operator.holds(get(left), get(right)), target),
        Step::JumpUnless { operator, left, right, target } => jump_if(!operator.holds(get(left), get(right)), target),
        Step::Jump { .. } | Step::Repeat { .. } | Step::Call { .. } | Step::Return { .. } | Step::Other => return None,
    }
    Some(())
}
