//! The general path: runs any one instruction, with every fault that it can have.
//!
//! It defines what each instruction means. The tight loop only gets to the same answers sooner.

use std::rc::Rc;

use super::dispatch::Dispatcher;
use super::linked::Linked;
use super::process::Process;
use super::request::{CallRequest, Request};
use super::thread::{CodeFrame, Frame, Next};
use super::{CallEvent, Machine};
use crate::code::{Call, Callee, Instruction, ResultUse, Target};
use crate::runtime::{Address, Class, Fault, Flow, Id, Imp, Sel, Unwind, Word, Words};
use crate::span::Span;

/// What an instruction leaves to the loop.
pub(super) enum Effect {
    GoTo(usize),
    Call(u32),
    Return(Word),
    Observe(Word),
    /// A landing pad has run its cleanups, and the exception goes on.
    Unwind(Box<Unwind>),
}

impl Dispatcher<'_> {
    /// Runs the instruction that the top frame is at.
    #[inline(always)]
    pub(super) fn execute_instruction(&mut self) -> Next {
        if self.machine.process.debugger.checks_instructions.get() {
            self.execute_or_halt()
        } else {
            self.execute_unseen()
        }
    }

    #[inline(never)]
    pub(super) fn execute_unseen(&mut self) -> Next {
        let Some(Frame::Code(frame)) = self.thread.frames.last_mut() else { unreachable!("code is on top") };
        let registers = &mut self.thread.registers[frame.base..];
        frame.code.reach_operands(registers, frame.pc);
        if self.machine.is_threaded()
            && let Err(race) = self.machine.check_instruction(frame, registers)
        {
            return self.fail(race);
        }
        match run_instruction(&mut self.machine, frame, registers) {
            Ok(Effect::GoTo(pc)) => {
                frame.pc = pc;
                Next::Execute
            }
            Ok(Effect::Call(index)) => {
                let (code, base, usage) = (Rc::clone(&frame.code), frame.base, frame.usage);
                self.make_call(&code.function.calls[index as usize], base, usage)
            }
            Ok(Effect::Return(result)) => self.pop_frame(Ok(result)),
            Ok(Effect::Observe(value)) => {
                self.machine.process.observed.set(Some(value));
                Next::Finish(Ok(0))
            }
            Ok(Effect::Unwind(exception)) => Next::Deliver(Err(exception)),
            Err(unwind) => self.fail(unwind),
        }
    }

    fn make_call(&mut self, call: &Call, base: usize, own_usage: ResultUse) -> Next {
        let (machine, registers) = (&mut self.machine, &self.thread.registers[base..]);
        let usage = begin_call(machine.process, call.site, call.result, own_usage);
        let words: Words = call.arguments.iter().map(|&argument| registers[argument as usize]).collect();
        let signature = call.signature.clone();
        let reply = match call.callee {
            Callee::Function(address) => {
                let call = CallRequest { imp: Imp(registers[address as usize]), words, signature, usage };
                if !machine.process.debugger.halting.get().is_turn_by_turn() {
                    return self.call(&call);
                }
                machine.request(Request::Call(call))
            }
            _ if words[0] == 0 => {
                machine.rt.sent_to_nil(machine, Sel(words[1]));
                machine.observe(|| CallEvent::SentToNil(Sel(words[1])));
                Ok(0).into()
            }
            Callee::Message => machine.look_up_and_call(None, words, signature, usage),
            Callee::Super(class) => match machine.rt.superclass(Class(registers[class as usize])) {
                Ok(start) => machine.look_up_and_call(Some(start), words, signature, usage),
                Err(unwind) => Err(unwind).into(),
            },
        };
        self.await_reply(reply)
    }
}

/// Notes where a call is made, and gives what becomes of its result.
#[inline(always)]
pub(super) fn begin_call(process: &Process, site: Span, usage: ResultUse, own_usage: ResultUse) -> ResultUse {
    if site != Span::default() {
        process.running.site.set(site);
    }
    if usage == ResultUse::Tail { own_usage } else { usage }
}

impl CodeFrame {
    /// Begins a call of a function whose registers are set up at `base`.
    #[inline(always)]
    pub(super) fn enter(process: &Process, code: Rc<Linked>, base: usize, usage: ResultUse) -> Self {
        let running = &process.running;
        running.depth.update(|depth| depth + 1);
        let (caller_stack_pointer, caller_site) = (running.stack_pointer.get(), running.site.get());
        Self { code, pc: 0, base, usage, caller_stack_pointer, caller_site }
    }

    /// Ends the call. After a failure the site stays where that happened.
    #[inline(always)]
    pub(super) fn leave(&self, machine: &mut Machine<'_>, has_returned: bool) {
        machine.process.release_stack(self.caller_stack_pointer);
        machine.leave();
        if has_returned {
            machine.process.running.site.set(self.caller_site);
        }
    }

    /// Takes the result of the instruction that the frame is at. Gives a failure back if no landing pad takes it.
    #[inline]
    pub(super) fn receive(&mut self, registers: &mut [Word], result: Flow<Word>) -> Flow<()> {
        let function = &self.code.function;
        let (next, value) = match result {
            Ok(value) => (self.pc + 1, value),
            Err(unwind) => match (&*unwind, function.origins[self.pc].1) {
                (Unwind::Exception(thrown), Some(pad)) => {
                    self.pc = pad as usize;
                    self.code.reach_operands(&mut registers[self.base..], self.pc);
                    (self.pc, thrown.0)
                }
                _ => return Err(unwind),
            },
        };
        if let Instruction::Call { to, .. } | Instruction::Land { exception: to } = function.instructions[self.pc] {
            registers[self.base + to as usize] = value;
        }
        self.pc = next;
        Ok(())
    }
}

impl Linked {
    /// Takes simulated stack for the variadic arguments, and for each local whose address is used.
    pub(super) fn open_locals(&self, process: &Process, registers: &mut [Word], variadic: &[Word]) -> Flow<()> {
        if let Some(list) = self.function.variadic {
            self.reach(registers, list);
            registers[list as usize] = process.spill(variadic)?.0;
        }
        for slot in &self.function.slots {
            self.reach(registers, slot.register);
            registers[slot.register as usize] = process.reserve_stack(slot.size.into(), slot.alignment.into())?.0;
        }
        Ok(())
    }
}

#[inline(always)]
pub(super) fn run_instruction(machine: &mut Machine<'_>, frame: &CodeFrame, r: &mut [Word]) -> Flow<Effect> {
    let (process, memory, next) = (machine.process, &machine.rt.memory, frame.pc + 1);
    let at = |base: Word, offset: u32| Address(base) + offset.into();
    let jump_if = |condition: bool, target: Target| Ok(Effect::GoTo(if condition { target as usize } else { next }));
    match frame.code.function.instructions[frame.pc] {
        Instruction::Move { to, from } => r[to as usize] = r[from as usize],
        Instruction::Binary { operator, scalar, to, left, right } => {
            r[to as usize] =
                operator.apply(scalar, r[left as usize], r[right as usize]).ok_or_else(division_by_zero)?;
        }
        Instruction::Convert { source, target, to, from } => r[to as usize] = source.convert(target, r[from as usize]),
        Instruction::Load { scalar, to, base, offset } => {
            r[to as usize] = scalar.loaded(memory.load(at(r[base as usize], offset), scalar.size())?);
        }
        Instruction::Store { scalar, base, offset, from } => {
            memory.store(at(r[base as usize], offset), scalar.size(), scalar.stored(r[from as usize]))?;
        }
        Instruction::Jump { target } => return jump_if(true, target),
        Instruction::JumpIf { operator, left, right, target } => {
            return jump_if(operator.holds(r[left as usize], r[right as usize]), target);
        }
        Instruction::JumpUnless { operator, left, right, target } => {
            return jump_if(!operator.holds(r[left as usize], r[right as usize]), target);
        }
        Instruction::Call { call, .. } => return Ok(Effect::Call(call)),
        Instruction::Return { value } => return Ok(Effect::Return(r[value as usize])),
        Instruction::Copy { to, from, size } => {
            memory.copy(Address(r[to as usize]), Address(r[from as usize]), size.into())?;
        }
        Instruction::Clear { at, size } => memory.fill(Address(r[at as usize]), 0, r[size as usize])?,
        Instruction::TakeStruct { to, from, size } => match Address(r[from as usize]) {
            Address::NULL => memory.fill(Address(r[to as usize]), 0, size.into())?,
            from => memory.copy(Address(r[to as usize]), from, size.into())?,
        },
        Instruction::Reserve { to, size, saved } => {
            r[saved as usize] = process.running.stack_pointer.get().0;
            r[to as usize] = process.reserve_stack(r[size as usize], 16)?.0;
        }
        Instruction::Unreserve { saved } => process.release_stack(Address(r[saved as usize])),
        Instruction::Visit { link, target } => {
            r[link as usize] = next as Word;
            return jump_if(true, target);
        }
        Instruction::Resume { link } => return Ok(Effect::GoTo(r[link as usize] as usize)),
        Instruction::ReturnStruct { address, size } => {
            let bytes = memory.read(Address(r[address as usize]), size.into())?;
            return Ok(Effect::Return(machine.return_struct(&bytes)?.0));
        }
        Instruction::FallOff if frame.usage == ResultUse::Ignored => return Ok(Effect::Return(super::NO_RESULT)),
        Instruction::FallOff => {
            let name = &frame.code.function.name;
            return Err(Fault::Undefined(format!("{name} ends without a `return`, and its result is used")).into());
        }
        Instruction::Observe { value } => return Ok(Effect::Observe(r[value as usize])),
        Instruction::Caught => drop(machine.take_backtrace()),
        Instruction::Unwind { exception } => {
            return Ok(Effect::Unwind(Box::new(Unwind::Exception(Id(r[exception as usize])))));
        }
        Instruction::Land { .. } => {}
    }
    Ok(Effect::GoTo(next))
}

#[cold]
fn division_by_zero() -> Box<Unwind> {
    Fault::Undefined("integer division by zero (x86_64 traps, and arm64 goes on with a meaningless result)".into())
        .into()
}
