//! Runs interpreted code through its commonest steps, calls and returns without going back to the dispatcher.
//!
//! The tight loop builds no fault. It stops at whatever it cannot finish, having changed nothing, and leaves that
//! instruction to the general path. While it runs, the top frame is in its hands and not in the thread's list.

use std::mem;
use std::rc::Rc;

use super::dispatch::Dispatcher;
use super::execute::begin_call;
use super::linked::{Linked, QuickCall, QuickCallee};
use super::request::State;
use super::step::{Step, WINDOW, Window, run_simple_steps};
use super::text::Code;
use super::thread::{CodeFrame, Frame, Next};
use super::{NativeFunction, Reply};
use crate::code::ResultUse;
use crate::runtime::{Id, Imp, Sel, Word};

/// The tight loop pays only for jumps and calls. With less fuel than this, every instruction is paid for.
const LEAST_FUEL: u64 = 16;

/// Why the tight loop gives the top frame back.
enum Exit {
    GeneralPath,
    /// A library function has been entered, and has not finished.
    Native(Rc<NativeFunction>, Reply<Word>, ResultUse),
}

/// How the tight loop's attempt at a call went.
enum Attempt {
    Returned(Word),
    Entered(CodeFrame),
    Exit(Exit),
}

impl Dispatcher<'_> {
    /// Runs the top frame, which is interpreted, for at least one instruction.
    pub(super) fn execute(&mut self) -> Next {
        if self.machine.process.fuel.get() < LEAST_FUEL || self.machine.is_watched() {
            return self.execute_instruction();
        }
        let Some(Frame::Code(mut frame)) = self.thread.frames.pop() else { unreachable!("code is on top") };
        let exit = self.run_tight_loop(&mut frame);
        self.thread.registers_in_use = frame.base + frame.code.registers.len();
        self.thread.frames.push(Frame::Code(frame));
        match exit {
            Exit::GeneralPath => self.execute_instruction(),
            Exit::Native(native, reply, usage) => self.keep_native(native, reply, usage),
        }
    }

    #[inline(always)]
    fn run_tight_loop(&mut self, frame: &mut CodeFrame) -> Exit {
        let process = self.machine.process;
        loop {
            let window = window_at(&mut self.thread.registers, frame.base);
            frame.pc = run_simple_steps(&frame.code.steps, frame.pc, window, process);
            match frame.code.steps[frame.pc] {
                Step::Call { to, call } if process.spend_fuel() => match self.try_call(frame, call) {
                    Attempt::Returned(result) => {
                        self.thread.registers[frame.base + usize::from(to)] = result;
                        frame.pc += 1;
                    }
                    Attempt::Entered(callee) => self.thread.frames.push(Frame::Code(mem::replace(frame, callee))),
                    Attempt::Exit(exit) => return exit,
                },
                Step::Return { value } => {
                    let result = window[usize::from(value)];
                    if !self.try_return(frame, result) {
                        return Exit::GeneralPath;
                    }
                }
                _ => return Exit::GeneralPath,
            }
        }
    }

    #[inline(always)]
    fn try_call(&mut self, frame: &CodeFrame, index: u32) -> Attempt {
        let (rt, process, call) = (self.machine.rt, self.machine.process, &frame.code.calls[index as usize]);
        let window = window_at(&mut self.thread.registers, frame.base);
        let words = call.arguments.map(|argument| window[usize::from(argument)]);
        let usage = begin_call(process, call.site, call.result, frame.usage);
        let imp = match &call.callee {
            QuickCallee::Retain(_) if rt.retain_quickly(Id(words[0])) => return Attempt::Returned(words[0]),
            QuickCallee::Release(_) if rt.release_quickly(Id(words[0])) => return Attempt::Returned(0),
            QuickCallee::Native(native) | QuickCallee::Retain(native) | QuickCallee::Release(native) => {
                return self.try_native(native, call, &words, usage);
            }
            QuickCallee::Function(address) => Some(Imp(window[usize::from(*address)])),
            QuickCallee::Message => self.hits.imp(rt, Id(words[0]), Sel(words[1])),
        };
        let code = imp.and_then(|imp| process.text.borrow().at(imp).cloned());
        match code {
            Some(Code::Interpreted(callee)) if call.fits(&callee) => {
                self.try_enter(callee, frame.base + frame.code.registers.len(), call, &words, usage)
            }
            Some(Code::Native(native)) if native.accepts(call.signature.as_deref(), call.count) => {
                self.try_native(&native, call, &words, usage)
            }
            _ => Attempt::Exit(Exit::GeneralPath),
        }
    }

    #[inline(always)]
    fn try_native(
        &mut self,
        native: &Rc<NativeFunction>,
        call: &QuickCall,
        words: &[Word],
        usage: ResultUse,
    ) -> Attempt {
        if !self.machine.has_room_for_call() {
            return Attempt::Exit(Exit::GeneralPath);
        }
        match self.machine.enter_native(native, &words[..call.count], call.signature.as_ref(), usage).0 {
            State::Ready(Ok(result)) => {
                self.machine.leave();
                Attempt::Returned(native.settle(result))
            }
            unfinished => Attempt::Exit(Exit::Native(Rc::clone(native), Reply(unfinished), usage)),
        }
    }

    #[inline(always)]
    fn try_enter(
        &mut self,
        callee: Rc<Linked>,
        base: usize,
        call: &QuickCall,
        words: &[Word],
        usage: ResultUse,
    ) -> Attempt {
        let (process, needed) = (self.machine.process, callee.registers.len());
        let Some(registers) = self.thread.registers.get_mut(base..base + needed + WINDOW) else {
            return Attempt::Exit(Exit::GeneralPath);
        };
        if !self.machine.has_room_for_call() {
            return Attempt::Exit(Exit::GeneralPath);
        }
        registers[..words.len()].copy_from_slice(words);
        registers[call.count..needed].copy_from_slice(&callee.registers[call.count..]);
        let stack_pointer = process.running.stack_pointer.get();
        if !callee.function.slots.is_empty() && callee.open_locals(process, registers, &[]).is_err() {
            process.release_stack(stack_pointer);
            return Attempt::Exit(Exit::GeneralPath);
        }
        Attempt::Entered(CodeFrame {
            caller_stack_pointer: stack_pointer,
            ..CodeFrame::enter(process, callee, base, usage)
        })
    }

    /// Makes the caller the top frame, if it is interpreted and its call is one of the tight loop's.
    #[inline(always)]
    fn try_return(&mut self, frame: &mut CodeFrame, result: Word) -> bool {
        let Some(Frame::Code(caller)) = self.thread.frames.last() else { return false };
        let Step::Call { to, .. } = caller.code.steps[caller.pc] else { return false };
        self.thread.registers[caller.base + usize::from(to)] = result;
        frame.leave(&mut self.machine, true);
        if let Some(Frame::Code(caller)) = self.thread.frames.pop() {
            *frame = CodeFrame { pc: caller.pc + 1, ..caller };
        }
        true
    }
}

#[inline(always)]
fn window_at(registers: &mut [Word], base: usize) -> &mut Window {
    registers[base..].first_chunk_mut().expect("a call is entered only with a window's worth of registers to spare")
}
