//! Running code at a stop, on top of the stopped thread.
//!
//! That code has frames of its own, but the stopped thread's stack, pools and locks. No other thread runs meanwhile,
//! and nothing halts. Whatever else it could disturb is set aside until the run goes on.

use std::rc::Rc;

use super::Halting;
use crate::code::{Function, ResultUse};
use crate::runtime::{Address, Fault, Flow, Listening, Word};
use crate::span::Span;
use crate::vm::dispatch::Dispatcher;
use crate::vm::execute::{Effect, run_instruction};
use crate::vm::linked::Linked;
use crate::vm::observe::CallObserver;
use crate::vm::thread::{CodeFrame, Next};
use crate::vm::{BacktraceFrame, Machine, Wait};

#[derive(Clone)]
pub(super) struct SetAside {
    pub depth: usize,
    halting: Halting,
    site: Span,
    result_use: ResultUse,
    backtrace: Vec<BacktraceFrame>,
    failures: u64,
    struct_result: (Address, Vec<u8>),
    call_observer: Option<CallObserver>,
    listening: Listening,
}

/// A function that is linked once, to be run at many stops.
#[derive(Clone)]
pub struct Prepared(Rc<Linked>);

impl Machine<'_> {
    /// Makes a stop of the halt, if it is not one already.
    pub fn begin_stop(&self) {
        let (process, debugger) = (self.process, &self.process.debugger);
        if debugger.is_stopped.replace(true) {
            return;
        }
        if let (Some(request), Some(thread)) = (process.mailbox.request.take(), &mut *debugger.halted.borrow_mut()) {
            thread.next = Next::Pending(Box::new(request));
        }
        let (area, room) = process.struct_result.get();
        debugger.checks_instructions.set(false);
        debugger.set_aside.replace(Some(SetAside {
            depth: process.running.depth.get(),
            halting: debugger.halting.take(),
            site: process.running.site.get(),
            result_use: process.running.result_use.get(),
            backtrace: process.backtrace.take(),
            failures: debugger.failures.get(),
            struct_result: (area, self.rt.memory.read(area, room).unwrap_or_default()),
            call_observer: process.call_observer.take(),
            listening: self.rt.pause_listening(),
        }));
    }

    /// Puts back what [`Self::begin_stop`] set aside, if it has set anything aside.
    pub fn end_stop(&self) {
        let (process, debugger) = (self.process, &self.process.debugger);
        let Some(kept) = debugger.set_aside.take() else { return };
        debugger.is_stopped.set(false);
        self.halt_for(kept.halting);
        process.running.site.set(kept.site);
        process.running.result_use.set(kept.result_use);
        process.backtrace.replace(kept.backtrace);
        debugger.failures.set(kept.failures);
        // The area is static memory, so the write cannot fail.
        self.rt.memory.write(kept.struct_result.0, &kept.struct_result.1).ok();
        process.call_observer.set(kept.call_observer);
        self.rt.resume_listening(kept.listening);
    }

    pub fn prepare(&mut self, function: Function) -> Flow<Prepared> {
        self.link(function).map(Prepared)
    }

    /// What a function that only reads observes in the halted frame, with no stop. `None` if it faults.
    pub fn read_prepared(&self, Prepared(code): &Prepared) -> Option<Word> {
        let (mut registers, borrowed) = (code.registers.clone(), code.function.borrowed_registers);
        let mut halted = self.process.debugger.halted.borrow_mut();
        registers[..borrowed].copy_from_slice(halted.as_mut()?.registers_of(0)?.get(..borrowed)?);
        drop(halted);
        let (caller_stack_pointer, caller_site) = Default::default();
        let (code, usage) = (Rc::clone(code), ResultUse::Ignored);
        let mut frame = CodeFrame { code, pc: 0, base: 0, usage, caller_stack_pointer, caller_site };
        loop {
            match run_instruction(&mut Machine::new(self.process), &frame, &mut registers).ok()? {
                Effect::GoTo(pc) if pc > frame.pc => frame.pc = pc,
                Effect::Observe(value) => return Some(value),
                _ => return None,
            }
        }
    }

    /// Gives the last value that the function observes.
    pub async fn run_prepared(&mut self, Prepared(code): Prepared) -> Flow<Option<Word>> {
        let mut seen = None;
        let observer = async |_: &mut Machine<'_>, word| {
            seen = Some(word);
            Ok(())
        };
        self.run_linked(code, observer).await.map(|()| seen)
    }
}

impl Dispatcher<'_> {
    /// Copies the selected frame's first `count` registers to this thread's from `base` on, or else back from there.
    #[cold]
    pub(in crate::vm) fn share_registers(&mut self, base: usize, count: usize, is_giving_back: bool) {
        let Some((id, number)) = self.machine.selected_place() else { return };
        let Some(own) = self.thread.registers.get_mut(base..base + count) else { return };
        self.machine.with_thread(id, |thread, _| {
            let theirs = thread.registers_of(number)?.get_mut(..count)?;
            if is_giving_back {
                theirs.copy_from_slice(own)
            } else {
                own.copy_from_slice(theirs)
            };
            Some(())
        });
    }

    /// Code at a stop keeps its turn, so a wait could never end.
    #[cold]
    pub(in crate::vm) fn refuse_to_park(&mut self, wait: Option<Rc<Wait>>) -> Next {
        let Some(wait) = wait else { return Next::Deliver(Ok(0)) };
        let what = format!("waiting {} at a stop, where the clock and the other threads stand still", wait.description);
        self.fail(Fault::Unmodelled(what).into())
    }
}
