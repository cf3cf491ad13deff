//! Runs interpreted code through its commonest steps, calls and returns without going back to the dispatcher.
//!
//! The tight loop builds no fault. It stops at whatever it cannot finish, having changed nothing, and leaves that
//! instruction to the general path. While it runs, the top frame is in its hands and not in the thread's list.

use std::mem;
use std::rc::Rc;

use super::dispatch::Dispatcher;
use super::execute::begin_call;
use super::linked::{Linked, QuickCall, QuickCallee};
use super::process::Process;
use super::step::{Step, WINDOW, Window, run_simple_steps, window_of};
use super::text::Code;
use super::thread::{CodeFrame, Frame, Next};
use super::{Machine, NativeFunction, Reply};
use crate::code::ResultUse;
use crate::runtime::{Id, Imp, RecentHits, Sel, Word};

/// The tight loop pays only for jumps and calls. With less fuel than this, every instruction is paid for.
const LEAST_FUEL: u64 = 16;

/// Beside each recent cache hit, the function at its IMP, if that is interpreted.
pub(super) type RecentSends<'a> = RecentHits<'a, Option<Rc<Linked>>>;

/// Why a frame stops running. It is at the step that stopped it.
enum Exit {
    GeneralPath,
    Returned(Word),
    /// It has called an interpreted function, which could not finish without a frame of its own.
    Entered(CodeFrame),
    /// It has called a library function, which has not finished.
    Native(Rc<NativeFunction>, Reply<Word>, ResultUse),
}

impl Dispatcher<'_> {
    /// Runs the top frame, which is interpreted, for at least one instruction.
    #[inline(never)]
    pub(super) fn execute(&mut self) -> Next {
        if self.machine.is_threaded() {
            return self.execute_among_threads();
        }
        if self.machine.process.fuel.get() < LEAST_FUEL || self.machine.is_watched() {
            return self.execute_instruction();
        }
        let Some(Frame::Code(mut frame)) = self.thread.frames.pop() else { unreachable!("code is on top") };
        let exit = loop {
            match run_frame(self.machine.process, &mut self.hits, &mut frame, &mut self.thread.registers) {
                Exit::Entered(callee) => {
                    self.thread.frames.push(Frame::Code(mem::replace(&mut frame, callee)));
                    if !self.machine.process.spend_fuel() {
                        break Exit::GeneralPath;
                    }
                }
                Exit::Returned(result) if self.try_return(&mut frame, result) => {}
                exit => break exit,
            }
        };
        self.thread.registers_in_use = frame.base + frame.code.registers.len();
        self.thread.frames.push(Frame::Code(frame));
        match exit {
            Exit::Native(native, reply, usage) => self.keep_native(native, reply, usage),
            _ => self.execute_instruction(),
        }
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

/// Runs one frame's steps, and every call of its that needs no frame.
#[inline(always)]
fn run_frame<'a>(
    process: &'a Process,
    hits: &mut RecentSends<'a>,
    frame: &mut CodeFrame,
    registers: &mut [Word],
) -> Exit {
    let (registers, mut steps) = (&mut registers[frame.base..], frame.code.steps[frame.pc..].iter());
    let exit = loop {
        match *run_simple_steps(&frame.code.steps, &mut steps, window_of(registers), process) {
            Step::Call { to, call } => {
                match try_call(process, hits, frame, &frame.code.calls[call as usize], registers) {
                    Ok(result) => window_of(registers)[usize::from(to)] = result,
                    Err(exit) => break exit,
                }
            }
            Step::Return { value } => break Exit::Returned(window_of(registers)[usize::from(value)]),
            _ => break Exit::GeneralPath,
        }
    };
    frame.pc = frame.code.step_before(&steps);
    exit
}

/// Gives the call's result, if it is over at once. `registers` start with the caller's.
#[inline(always)]
fn try_call<'a>(
    process: &'a Process,
    hits: &mut RecentSends<'a>,
    caller: &CodeFrame,
    call: &QuickCall,
    registers: &mut [Word],
) -> Result<Word, Exit> {
    let (rt, window) = (&process.rt, window_of(registers));
    let argument = |index: usize| window[usize::from(call.arguments[index])];
    let callee = match &call.callee {
        QuickCallee::Message => match hits.find(rt, Id(argument(0)), Sel(argument(1)), |imp| interpreted(process, imp))
        {
            Some((_, Some(callee))) => return try_enter(process, caller, call, callee, registers),
            Some((imp, None)) => imp,
            None => return Err(Exit::GeneralPath),
        },
        QuickCallee::Function(address) => Imp(window[usize::from(*address)]),
        QuickCallee::Retain(_) if rt.retain_quickly(Id(argument(0))) => return Ok(argument(0)),
        QuickCallee::Claim(_)
            if process.running.locals.borrow().has_nothing_to_claim() && rt.retain_quickly(Id(argument(0))) =>
        {
            return Ok(argument(0));
        }
        QuickCallee::Release(_) if rt.release_quickly(Id(argument(0))) => return Ok(0),
        QuickCallee::Native(native)
        | QuickCallee::Retain(native)
        | QuickCallee::Claim(native)
        | QuickCallee::Release(native) => return try_native(process, caller, call, native, window),
    };
    try_call_at(process, caller, call, callee, registers)
}

fn interpreted(process: &Process, imp: Imp) -> Option<Rc<Linked>> {
    match process.text.borrow().at(imp)? {
        Code::Interpreted(code) => Some(Rc::clone(code)),
        _ => None,
    }
}

/// Calls whatever is at `imp` now. It is kept out of the loop, which is faster for being small.
#[inline(never)]
fn try_call_at(
    process: &Process,
    caller: &CodeFrame,
    call: &QuickCall,
    imp: Imp,
    registers: &mut [Word],
) -> Result<Word, Exit> {
    let text = process.text.borrow();
    let native = match text.at(imp) {
        Some(Code::Interpreted(callee)) => return try_enter(process, caller, call, callee, registers),
        Some(Code::Native(native)) if native.accepts(call.signature.as_deref(), call.count) => Rc::clone(native),
        _ => return Err(Exit::GeneralPath),
    };
    drop(text);
    try_native(process, caller, call, &native, window_of(registers))
}

#[inline(always)]
fn try_native(
    process: &Process,
    caller: &CodeFrame,
    call: &QuickCall,
    native: &Rc<NativeFunction>,
    window: &Window,
) -> Result<Word, Exit> {
    let mut machine = Machine::new(process);
    if !machine.has_room_for_call() || machine.is_interrupted() || !process.spend_fuel() {
        return Err(Exit::GeneralPath);
    }
    let (words, usage) = (call.read_arguments(window), begin_call(process, call.site, call.result, caller.usage));
    match machine.enter_native(native, &words[..call.count], call.signature.as_ref(), usage).into_success() {
        // A call that starts the second thread ends the tight loop, whose steps nobody would count or check.
        Ok(result) if machine.is_threaded() => Err(Exit::Native(Rc::clone(native), Reply::ready(result), usage)),
        Ok(result) => {
            machine.leave();
            Ok(if call.needs_settling { native.settle(result) } else { result })
        }
        Err(unfinished) => Err(Exit::Native(Rc::clone(native), unfinished, usage)),
    }
}

/// Runs a small callee's first simple steps, and gives it a frame only if they do not reach its return.
///
/// An accessor, or any other small function that calls nothing, therefore never has a frame unless it fails.
#[inline(always)]
fn try_enter(
    process: &Process,
    caller: &CodeFrame,
    call: &QuickCall,
    callee: &Rc<Linked>,
    registers: &mut [Word],
) -> Result<Word, Exit> {
    let words = call.read_arguments(window_of(registers));
    let registers = &mut registers[caller.code.registers.len()..];
    if !call.fits(callee) || registers.len() < WINDOW || !Machine::new(process).has_room_for_call() {
        return Err(Exit::GeneralPath);
    }
    callee.set_first_registers(window_of(registers), words);
    if !callee.is_small {
        return Err(enter_large(process, caller, call, callee, registers));
    }
    let (window, mut steps) = (window_of(registers), callee.steps.iter());
    match *run_simple_steps(&callee.steps, &mut steps, window, process) {
        Step::Return { value } => Ok(window[usize::from(value)]),
        _ => Err(Exit::Entered(CodeFrame { pc: callee.step_before(&steps), ..enter(process, caller, call, callee) })),
    }
}

#[inline(never)]
fn enter_large(
    process: &Process,
    caller: &CodeFrame,
    call: &QuickCall,
    callee: &Rc<Linked>,
    registers: &mut [Word],
) -> Exit {
    let Some(registers) = registers.get_mut(..callee.registers.len()) else { return Exit::GeneralPath };
    callee.set_up(registers, call.count);
    let frame = enter(process, caller, call, callee);
    if callee.open_locals(process, registers, &[]).is_err() {
        frame.leave(&mut Machine::new(process), true);
        return Exit::GeneralPath;
    }
    Exit::Entered(frame)
}

#[inline(always)]
fn enter(process: &Process, caller: &CodeFrame, call: &QuickCall, callee: &Rc<Linked>) -> CodeFrame {
    let usage = begin_call(process, call.site, call.result, caller.usage);
    CodeFrame::enter(process, Rc::clone(callee), caller.base + caller.code.registers.len(), usage)
}
