//! The loop: pushes a frame for each call, and hands each result to the frame below.
//!
//! Each turn does one small thing and says what comes [`Next`], so the loop can return between any two turns.

use std::mem;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::convention::{self, Callee};
use super::linked::Linked;
use super::process::Process;
use super::request::{CallRequest, Request, State, Task};
use super::step::WINDOW;
use super::text::Code;
use super::thread::{CodeFrame, Frame, NativeFrame, Next, Thread};
use super::tight_loop::RecentSends;
use super::{CallEvent, Machine, NativeFunction, Reply};
use crate::code::{ResultUse, Signature};
use crate::runtime::{Fault, Flow, Imp, Unwind, Word};

/// This bounds the host memory that deep recursion in a large function can take.
const MAX_REGISTERS: usize = 32 << 20;

pub(super) enum Stop {
    /// The driver's request has its reply.
    Done(Flow<Word>),
    OutOfFuel,
}

pub(super) struct Dispatcher<'a> {
    pub machine: Machine<'a>,
    pub thread: &'a mut Thread,
    pub hits: RecentSends<'a>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(process: &'a Process, thread: &'a mut Thread) -> Self {
        Self { machine: Machine::new(process), thread, hits: RecentSends::default() }
    }

    /// Takes up the request that the driver's future has left in the mailbox.
    pub fn begin_request(&mut self) {
        // Only the driver's future loads code, which may put a new function at an old IMP.
        self.hits.clear();
        let mailbox = &self.machine.process.mailbox;
        self.thread.next = match mailbox.request.take() {
            // The frames of the code that was observed, and the driver's under them, are still there.
            Some(Request::Resume(outcome)) => Next::Deliver(outcome.map(|()| 0)),
            request => {
                mailbox.request.set(request);
                self.thread.frames.push(Frame::Driver);
                Next::Serve
            }
        };
    }

    /// Has the top frame fail where it stands, in place of whatever it was about to do.
    pub fn interrupt(&mut self, unwind: Box<Unwind>) {
        self.machine.process.mailbox.request.take();
        self.machine.process.backtrace.replace(self.thread.backtrace());
        self.thread.next = Next::Deliver(Err(unwind));
    }

    /// Runs for at most `fuel` turns, jumps and calls.
    pub fn run(&mut self, fuel: u64) -> Stop {
        let process = self.machine.process;
        process.refuel(fuel);
        let mut next = mem::take(&mut self.thread.next);
        loop {
            next = match next {
                Next::Finish(reply) => return Stop::Done(reply),
                next if !process.spend_fuel() => {
                    self.thread.next = next;
                    return Stop::OutOfFuel;
                }
                Next::Serve => self.serve(process.mailbox.request.take()),
                Next::Start => self.poll_task(),
                Next::Execute => self.execute(),
                Next::Pass => self.execute_unseen(),
                Next::Pending(request) => self.serve(Some(*request)),
                Next::Deliver(result) => self.deliver(result),
            };
        }
    }

    fn serve(&mut self, request: Option<Request>) -> Next {
        match request {
            Some(Request::Call(call)) => self.call(&call),
            Some(Request::Task(task)) => {
                self.push_native(None, Some(task), self.machine.process.running.result_use.get());
                self.poll_task()
            }
            Some(Request::Run(code)) => {
                let (base, borrowed) = (self.thread.registers_in_use, code.function.borrowed_registers);
                let next = self.enter_code(code, &[], ResultUse::Ignored);
                self.share_registers(base, borrowed, false);
                next
            }
            Some(Request::GiveBack(borrowed)) => {
                self.share_registers(self.thread.registers_in_use, borrowed, true);
                Next::Deliver(Ok(0))
            }
            Some(Request::Halt(halt)) => {
                self.machine.halt(halt);
                Next::Deliver(Ok(0))
            }
            Some(Request::Park(wait)) if self.machine.is_stopped() => self.refuse_to_park(wait),
            Some(Request::Fail(leaf, unwind)) => {
                self.push_native(Some(leaf), None, ResultUse::Used);
                self.fail(unwind)
            }
            Some(Request::Park(wait)) => self.park(Next::Deliver(Ok(0)), wait),
            Some(Request::Backtrace) => {
                self.machine.process.backtrace.replace(self.thread.backtrace());
                Next::Deliver(Ok(0))
            }
            Some(Request::Resume(_)) | None => unreachable!("a future waits only for a request that the loop serves"),
        }
    }

    /// What comes next for the top frame, which has started a call.
    pub(super) fn await_reply(&mut self, reply: Reply<Word>) -> Next {
        match reply.0 {
            State::Ready(Ok(result)) => Next::Deliver(Ok(result)),
            State::Ready(Err(unwind)) => self.fail(unwind),
            State::Requested(_) => Next::Serve,
        }
    }

    /// Every fault and exception begins here, while all of its frames are still live.
    #[cold]
    pub(super) fn fail(&mut self, mut unwind: Box<Unwind>) -> Next {
        self.machine.blame_postponed_race(&mut unwind);
        self.machine.mark_failing_stack();
        let process = self.machine.process;
        if let Unwind::Raise(raised) = *unwind {
            let thrown = process.system.throw(&mut self.machine, raised);
            return self.await_reply(thrown.cast());
        }
        process.backtrace.replace(self.thread.backtrace());
        self.machine.count_failure();
        Next::Deliver(Err(unwind))
    }

    pub(super) fn call(&mut self, call: &CallRequest) -> Next {
        let code = self.machine.process.text.borrow().at(call.imp).cloned();
        let entered = match code {
            Some(Code::Native(native)) if native.accepts(call.signature.as_deref(), call.words.len()) => {
                Ok(self.enter_native(native, &call.words, call.signature.as_ref(), call.usage))
            }
            Some(Code::Native(native)) => {
                let signature = native.signature.clone().unwrap_or_default();
                let callee = Callee { name: &native.name, signature: &signature, reads: &[] };
                self.adapt(&callee, call, |this, words| this.enter_native(Rc::clone(&native), words, None, call.usage))
            }
            Some(Code::Interpreted(code)) => {
                let function = &code.function;
                let callee = Callee { name: &function.name, signature: &function.signature, reads: &function.reads };
                self.adapt(&callee, call, |this, words| this.enter_code(Rc::clone(&code), words, call.usage))
            }
            Some(Code::Undefined(name)) => Err(self.machine.without_body(&name).into()),
            None => Err(not_a_function(call.imp).into()),
        };
        entered.unwrap_or_else(|unwind| self.fail(unwind))
    }

    /// Runs `enter` with the arguments as the callee will find them, and has its result reach the caller as it would.
    #[inline]
    fn adapt(
        &mut self,
        callee: &Callee<'_>,
        call: &CallRequest,
        enter: impl FnOnce(&mut Self, &[Word]) -> Next,
    ) -> Flow<Next> {
        let profile = self.machine.rt.profile;
        match call.signature.as_deref() {
            Some(caller) if !caller.agrees_with(callee.signature) => {
                let words = callee.receive(&call.words, caller, profile)?;
                self.thread.frames.push(Frame::Adapter(Box::new(callee.adapter(caller, call.usage))));
                Ok(enter(self, &words))
            }
            None if call.words.len() < callee.signature.parameters.len() => {
                Ok(enter(self, &callee.receive(&call.words, &Signature::pointers(call.words.len()), profile)?))
            }
            _ => Ok(enter(self, &call.words)),
        }
    }

    fn enter_native(
        &mut self,
        native: Rc<NativeFunction>,
        words: &[Word],
        signature: Option<&Rc<Signature>>,
        usage: ResultUse,
    ) -> Next {
        if !self.machine.has_room_for_call() {
            return self.fail(self.machine.too_deep());
        }
        // A slice of slow library calls may last for seconds.
        if let Err(interrupted) = self.machine.check_interrupt() {
            return Next::Deliver(Err(interrupted));
        }
        if self.machine.is_threaded()
            && let Err(race) = self.check_library_call(&native, words)
        {
            return self.fail(race);
        }
        let (name, own_signature) = (&native.name, native.signature.as_deref());
        self.machine.observe(|| CallEvent::Entered { name, signature: own_signature, words, is_library: true });
        match self.machine.enter_native(&native, words, signature, usage).0 {
            State::Ready(Ok(result)) => self.leave_native(&native, Ok(result)),
            unfinished => self.keep_native(native, Reply(unfinished), usage),
        }
    }

    #[inline]
    fn leave_native(&mut self, native: &NativeFunction, result: Flow<Word>) -> Next {
        self.machine.leave();
        self.machine.announce_return(result.as_ref().ok().copied());
        Next::Deliver(result.map(|word| native.settle(word)))
    }

    /// Gives a frame to a library function that has failed, or that has made a request.
    pub(super) fn keep_native(&mut self, native: Rc<NativeFunction>, reply: Reply<Word>, usage: ResultUse) -> Next {
        let mailbox = &self.machine.process.mailbox;
        match mailbox.request.take() {
            Some(Request::Task(task)) => {
                self.push_native(Some(native), Some(task), usage);
                self.poll_task()
            }
            request => {
                mailbox.request.set(request);
                self.push_native(Some(native), None, usage);
                self.await_reply(reply)
            }
        }
    }

    #[inline]
    fn push_native(&mut self, function: Option<Rc<NativeFunction>>, task: Option<Task>, usage: ResultUse) {
        self.thread.frames.push(Frame::Native(NativeFrame { function, task, usage, has_seen_failure: false }));
    }

    /// Lets the top frame's task run until it ends or waits.
    fn poll_task(&mut self) -> Next {
        let Some(Frame::Native(frame)) = self.thread.frames.last_mut() else { unreachable!("a task is on top") };
        self.machine.process.running.result_use.set(frame.usage);
        let poll = frame.task.as_mut().map(|task| task.as_mut().poll(&mut Context::from_waker(Waker::noop())));
        let Some(Poll::Ready(result)) = poll else { return Next::Serve };
        frame.task = None;
        match result {
            Err(unwind) if !frame.has_seen_failure || matches!(*unwind, Unwind::Raise(_)) => self.fail(unwind),
            result => self.pop_frame(result),
        }
    }

    fn enter_code(&mut self, code: Rc<Linked>, words: &[Word], usage: ResultUse) -> Next {
        let (process, base) = (self.machine.process, self.thread.registers_in_use);
        let end = base + code.registers.len();
        if !self.machine.has_room_for_call() || end > MAX_REGISTERS {
            return self.fail(self.machine.too_deep());
        }
        if self.thread.registers.len() < end + WINDOW {
            self.thread.registers.resize(end + 2 * WINDOW, 0);
        }
        let (named, extra) = words.split_at(code.function.signature.parameters.len().min(words.len()));
        let registers = &mut self.thread.registers[base..end];
        code.set_up(registers, 0);
        registers[..named.len()].copy_from_slice(named);
        let frame = CodeFrame::enter(process, code, base, usage);
        let (name, signature) = (&frame.code.function.name, Some(&*frame.code.function.signature));
        self.machine.observe(|| CallEvent::Entered { name, signature, words: registers, is_library: false });
        let opened = frame.code.open_locals(process, registers, extra);
        self.thread.registers_in_use = end;
        self.thread.frames.push(Frame::Code(frame));
        opened.map_or_else(|unwind| self.fail(unwind), |()| Next::Execute)
    }

    fn deliver(&mut self, result: Flow<Word>) -> Next {
        match self.thread.frames.last_mut() {
            Some(Frame::Code(frame)) => match frame.receive(&mut self.thread.registers, result) {
                Ok(()) => Next::Execute,
                Err(unwind) => self.pop_frame(Err(unwind)),
            },
            Some(Frame::Native(NativeFrame { task: Some(_), has_seen_failure, .. })) => {
                *has_seen_failure |= result.is_err();
                self.machine.process.mailbox.reply.set(Some(result));
                self.poll_task()
            }
            _ => self.pop_frame(result),
        }
    }

    /// Ends the top frame with this result.
    pub(super) fn pop_frame(&mut self, result: Flow<Word>) -> Next {
        match self.thread.frames.pop() {
            Some(Frame::Code(frame)) => {
                self.thread.registers_in_use = frame.base;
                frame.leave(&mut self.machine, result.is_ok());
                self.machine.announce_return(result.as_ref().ok().copied());
                Next::Deliver(result.map(|word| convention::settle(frame.code.function.signature.result, word)))
            }
            Some(Frame::Native(NativeFrame { function: Some(native), .. })) => self.leave_native(&native, result),
            Some(Frame::Native(_)) => Next::Deliver(result),
            Some(Frame::Adapter(adapter)) => match result {
                Ok(word) => self.await_reply(adapter.hand_back(word).into()),
                failure => Next::Deliver(failure),
            },
            Some(Frame::Driver) => Next::Finish(result),
            None => self.end_thread(result),
        }
    }
}

#[cold]
fn not_a_function(imp: Imp) -> Fault {
    Fault::Undefined(match imp {
        Imp::NULL => "a null function pointer is called (EXC_BAD_ACCESS on a Mac)".into(),
        _ => format!("{imp:#x} is called, but no function is there (EXC_BAD_ACCESS on a Mac)"),
    })
}
