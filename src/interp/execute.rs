//! The instruction loop: calls, returns, and whatever else the tight loop in [`super::step`] stops at.

use std::rc::Rc;

use super::call::Words;
use super::linked::{FEW, Linked, QuickCall, QuickCallee};
use super::step::{Step, WINDOW, Window, run_simple};
use super::text::Code;
use super::{CallEvent, Machine};
use crate::compile::code::{Call, Callee, Instruction, ResultUse, Signature, Target};
use crate::runtime::{Fault, Flow, NIL, Sel, Site, Unwind, Word};

impl Machine<'_> {
    /// [`Self::execute`], from the start. Many a small function is done before it needs more than the tight loop.
    #[inline(always)]
    pub(super) fn execute_whole(&mut self, code: &Linked, stretch: &mut [Word], usage: ResultUse) -> Flow<Word> {
        let window = window_of(stretch);
        let pc = run_simple(&code.steps, 0, window, &self.rt.memory, &self.process.interrupt);
        match code.steps[pc] {
            Step::Return { value } => Ok(window[usize::from(value)]),
            _ => self.execute(code, pc, stretch, usage),
        }
    }

    /// Runs from the instruction `start` until the function returns. If it stops early, the process says where.
    #[inline(never)]
    pub(super) fn execute(
        &mut self,
        code: &Linked,
        start: usize,
        stretch: &mut [Word],
        usage: ResultUse,
    ) -> Flow<Word> {
        let mut pc = start;
        self.run_steps(code, &mut pc, stretch, usage).inspect_err(|_| self.process.stopped_at = pc)
    }

    #[inline(always)]
    fn run_steps(&mut self, code: &Linked, pc: &mut usize, r: &mut [Word], usage: ResultUse) -> Flow<Word> {
        loop {
            let window = window_of(r);
            if code.steps[*pc].is_simple() {
                *pc = run_simple(&code.steps, *pc, window, &self.rt.memory, &self.process.interrupt);
            }
            match code.steps[*pc] {
                Step::Call { to, call } => {
                    let call = &code.calls[call as usize];
                    let words = call.arguments.map(|argument| window[usize::from(argument)]);
                    let usage = self.begin_call(call.site, call.result, usage);
                    r[usize::from(to)] = self.call_quickly(code, call, &words, r, usage)?;
                    *pc += 1;
                }
                Step::Return { value } => return Ok(window[usize::from(value)]),
                _ => match self.run_instruction(code, *pc, r, usage)? {
                    Next::At(next) => *pc = next,
                    Next::Return(result) => return Ok(result),
                },
            }
        }
    }

    #[inline(always)]
    fn call_quickly(
        &mut self,
        caller: &Linked,
        call: &QuickCall,
        words: &[Word; FEW],
        stretch: &mut [Word],
        usage: ResultUse,
    ) -> Flow<Word> {
        let (arguments, signature) = (&words[..call.count], call.signature.as_deref());
        let imp = match &call.callee {
            QuickCallee::Retain(_) if self.rt.retain_quickly(words[0]) => return Ok(words[0]),
            QuickCallee::Release(_) if self.rt.release_quickly(words[0]) => return Ok(0),
            QuickCallee::Native(native) | QuickCallee::Retain(native) | QuickCallee::Release(native) => {
                return self.enter_native(native, arguments, signature, usage);
            }
            QuickCallee::Function(address) => stretch[usize::from(*address)],
            QuickCallee::Message if words[0] == NIL => return Ok(self.send_to_nil(words[1])),
            QuickCallee::Message => self.rt.lookup_for_send(self, words[0], words[1])?,
        };
        let spare = &mut stretch[caller.registers.len()..];
        match self.process.text.at(imp) {
            Some(Code::Interpreted(callee)) if can_enter(signature, callee, spare) => {
                let callee = Rc::clone(callee);
                spare[..FEW].copy_from_slice(words);
                spare[call.count..callee.registers.len()].copy_from_slice(&callee.registers[call.count..]);
                self.enter(&callee, spare, usage)
            }
            _ => self.invoke(imp, arguments, signature, usage),
        }
    }

    fn make_call(&mut self, call: &Call, registers: &[Word], usage: ResultUse) -> Flow<Word> {
        let (rt, usage) = (self.rt, self.begin_call(call.site, call.result, usage));
        let words: Words = call.arguments.iter().map(|&argument| registers[argument as usize]).collect();
        let imp = match call.callee {
            Callee::Function(address) => registers[address as usize],
            _ if words[0] == NIL => return Ok(self.send_to_nil(words[1])),
            Callee::Message => rt.lookup_for_send(self, words[0], words[1])?,
            Callee::Super(class) => {
                rt.lookup_from(self, words[0], rt.superclass(registers[class as usize])?, words[1])?
            }
        };
        self.invoke(imp, &words, call.signature.as_deref(), usage)
    }

    fn send_to_nil(&mut self, selector: Sel) -> Word {
        self.rt.sent_to_nil(self, selector);
        self.observe(|| CallEvent::SentToNil(selector));
        0
    }

    /// Gives what becomes of the call's result.
    #[inline(always)]
    fn begin_call(&mut self, site: Site, usage: ResultUse, own_usage: ResultUse) -> ResultUse {
        if site != Site::default() {
            self.process.thread.site = site;
        }
        if usage == ResultUse::Tail { own_usage } else { usage }
    }

    /// Runs any instruction, with every fault that it can have.
    #[inline(never)]
    fn run_instruction(&mut self, code: &Linked, pc: usize, r: &mut [Word], usage: ResultUse) -> Flow<Next> {
        let (memory, next) = (&self.rt.memory, pc + 1);
        let at = |base: Word, offset: u32| base.wrapping_add(offset.into());
        let jump_if = |condition: bool, target: Target| Ok(Next::At(if condition { target as usize } else { next }));
        match code.function.instructions[pc] {
            Instruction::Move { to, from } => r[to as usize] = r[from as usize],
            Instruction::Binary { operator, scalar, to, left, right } => {
                r[to as usize] =
                    operator.apply(scalar, r[left as usize], r[right as usize]).ok_or_else(division_by_zero)?;
            }
            Instruction::Convert { source, target, to, from } => {
                r[to as usize] = source.convert(target, r[from as usize])
            }
            Instruction::Load { scalar, to, base, offset } => {
                r[to as usize] = scalar.loaded(memory.load(at(r[base as usize], offset), scalar.size())?);
            }
            Instruction::Store { scalar, base, offset, from } => {
                memory.store(at(r[base as usize], offset), scalar.size(), scalar.stored(r[from as usize]))?;
            }
            Instruction::Jump { target } => return self.check_interrupt().and(jump_if(true, target)),
            Instruction::JumpIf { operator, left, right, target } => {
                return jump_if(operator.holds(r[left as usize], r[right as usize]), target);
            }
            Instruction::JumpUnless { operator, left, right, target } => {
                return jump_if(!operator.holds(r[left as usize], r[right as usize]), target);
            }
            Instruction::Call { to, call } => {
                r[to as usize] = self.make_call(&code.function.calls[call as usize], r, usage)?
            }
            Instruction::Return { value } => return Ok(Next::Return(r[value as usize])),
            Instruction::Copy { to, from, size } => memory.copy(r[to as usize], r[from as usize], size.into())?,
            Instruction::Clear { at, size } => memory.fill(r[at as usize], 0, r[size as usize])?,
            Instruction::TakeStruct { to, from, size } => match r[from as usize] {
                0 => memory.fill(r[to as usize], 0, size.into())?,
                from => memory.copy(r[to as usize], from, size.into())?,
            },
            Instruction::Reserve { to, size, saved } => {
                r[saved as usize] = self.process.stack_pointer;
                r[to as usize] = self.reserve_stack(r[size as usize], 16)?;
            }
            Instruction::Unreserve { saved } => self.release_stack(r[saved as usize]),
            Instruction::Visit { link, target } => {
                r[link as usize] = next as Word;
                return Ok(Next::At(target as usize));
            }
            Instruction::Resume { link } => return Ok(Next::At(r[link as usize] as usize)),
            Instruction::ReturnStruct { address, size } => {
                return self.return_struct(&memory.read(r[address as usize], size.into())?).map(Next::Return);
            }
            Instruction::FallOff if usage == ResultUse::Ignored => return Ok(Next::Return(0)),
            Instruction::FallOff => {
                let name = &code.function.name;
                return Err(Fault::Undefined(format!("{name} ends without a `return`, and its result is used")).into());
            }
            Instruction::Observe { value } => {
                if let Some(observer) = self.observer.take() {
                    observer(self, r[value as usize])?;
                    self.observer = Some(observer);
                }
            }
            Instruction::Caught => self.process.backtrace.clear(),
            Instruction::Unwind { exception } => return Err(Box::new(Unwind::Exception(r[exception as usize]))),
            Instruction::Land { .. } => {}
        }
        Ok(Next::At(next))
    }
}

enum Next {
    At(usize),
    Return(Word),
}

#[inline(always)]
fn window_of(stretch: &mut [Word]) -> &mut Window {
    stretch.first_chunk_mut().expect("a stretch is never shorter than the window")
}

/// Whether the arguments can go straight into the callee's registers, and those into `spare`.
#[inline(always)]
fn can_enter(caller: Option<&Signature>, callee: &Linked, spare: &[Word]) -> bool {
    caller.is_some_and(|it| it.agrees_with(&callee.function.signature) && it.fixed.is_none())
        && callee.registers.len() + WINDOW <= spare.len()
}

#[cold]
fn division_by_zero() -> Box<Unwind> {
    Fault::Undefined("integer division by zero (x86_64 traps, and arm64 goes on with a meaningless result)".into())
        .into()
}
