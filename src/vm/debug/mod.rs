//! The machine's side of the debugger: it halts between two turns, and lets a [`Guide`] decide what that means.
//!
//! The machine knows nothing of breakpoints or lines. A halt changes nothing that a program can see: it takes no step
//! of the schedule, and no virtual time. With nothing to halt for, the tight loop pays nothing.

mod frames;
mod traps;
mod visit;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use frames::{LiveFrame, Position};
pub use visit::Prepared;

use super::dispatch::Dispatcher;
use super::request::Request;
use super::thread::{Frame, Next, Thread};
use super::{Console, Machine, Reply, Wait};
use crate::runtime::{Fault, Id, Imp, Sel, ThreadId, Unwind};
use crate::syntax::ast::Name;

/// Why the loop has come back to the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The driver has just made a request, and may have linked new code.
    Request,
    /// The fuel has run out.
    Slice,
    /// The top frame is about to run an instruction.
    Instruction,
    /// A turn has ended, or the runtime is between two of its steps.
    Turn,
    /// A fault or an exception has begun, and no frame has been unwound. Each has its number in the process.
    Failure(u64),
    /// `__builtin_debugtrap()`.
    DebugTrap,
}

/// What the loop halts for, beside the instructions that have traps.
#[derive(Clone, Copy, Default)]
pub struct Halting {
    /// Without a debugger, `__builtin_debugtrap()` is a crash.
    pub is_attached: bool,
    pub every_instruction: bool,
    /// Each call of the library is then a turn of its own too.
    pub every_turn: bool,
    pub failures: bool,
    /// This thread runs whenever it can, and is never preempted.
    pub favoured: Option<ThreadId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    GoOn,
    /// Goes on after a stop. The fuel starts afresh, so that what follows does not depend on what came before.
    SetOff,
    /// Leaves every frame as it is, and abandons the driver's future.
    Freeze,
}

/// The receiver and the selector mean something only if it is a method.
pub struct PendingCall {
    pub name: Name,
    pub imp: Imp,
    pub receiver: Id,
    pub selector: Sel,
}

/// Decides what becomes of each halt.
pub trait Guide {
    /// The driver's future is about to start.
    fn begin(&mut self, _machine: &Machine<'_>) {}

    fn halted(&mut self, machine: &Machine<'_>, halt: Halt, console: &mut dyn Console) -> Verdict;

    /// The driver is about to get its reply.
    fn request_ended(&mut self, _console: &mut dyn Console) {}
}

/// Never stops.
impl Guide for () {
    fn halted(&mut self, _: &Machine<'_>, _: Halt, _: &mut dyn Console) -> Verdict {
        Verdict::GoOn
    }
}

#[derive(Default)]
pub(super) struct Debugger {
    pub halting: Cell<Halting>,
    /// Some instruction may have to halt. The general path reads nothing else.
    pub checks_instructions: Cell<bool>,
    /// The halt that has used up the fuel, and how much of that was left.
    pub halt: Cell<Option<(Halt, u64)>>,
    /// The running thread, for as long as it is halted.
    pub halted: RefCell<Option<Thread>>,
    pub failures: Cell<u64>,
    pub is_stopped: Cell<bool>,
    set_aside: RefCell<Option<visit::SetAside>>,
    selected: Cell<Option<(ThreadId, usize)>>,
    pub traps: traps::Traps,
    /// The thread on which the latest fault or exception began.
    failing_thread: Cell<Option<ThreadId>>,
}

impl Debugger {
    pub fn fork(&self) -> Option<Self> {
        let halted = match &*self.halted.borrow() {
            Some(thread) => Some(thread.fork(Vec::new())?),
            None => None,
        };
        Some(Self {
            halting: self.halting.clone(),
            checks_instructions: self.checks_instructions.clone(),
            halt: self.halt.clone(),
            halted: RefCell::new(halted),
            failures: self.failures.clone(),
            is_stopped: self.is_stopped.clone(),
            set_aside: self.set_aside.clone(),
            selected: self.selected.clone(),
            traps: self.traps.clone(),
            failing_thread: self.failing_thread.clone(),
        })
    }
}

impl Halting {
    /// With one turn's fuel at a time, nothing takes a short cut.
    pub(super) fn is_turn_by_turn(self) -> bool {
        self.every_instruction || self.every_turn
    }
}

impl Machine<'_> {
    pub fn halt_for(&self, halting: Halting) {
        let debugger = &self.process.debugger;
        debugger.halting.set(halting);
        debugger.checks_instructions.set(halting.every_instruction || debugger.traps.are_set.get());
    }

    /// Has the loop return to the driver before its next turn.
    #[cold]
    pub(super) fn halt(&self, halt: Halt) {
        self.process.debugger.halt.set(Some((halt, self.process.refuel(0))));
    }

    /// Whether a run is stopped, so that whatever runs now does so on top of its frames.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.process.debugger.is_stopped.get()
    }

    /// How many faults and exceptions have begun.
    pub fn failures_begun(&self) -> u64 {
        self.process.debugger.failures.get()
    }

    pub fn last_failing_thread(&self) -> ThreadId {
        self.process.debugger.failing_thread.get().unwrap_or(ThreadId::MAIN)
    }

    #[cold]
    pub(super) fn count_failure(&self) {
        let debugger = &self.process.debugger;
        debugger.failures.update(|count| count + 1);
        debugger.failing_thread.set(Some(self.current_thread()));
        if debugger.halting.get().failures {
            self.halt(Halt::Failure(debugger.failures.get()));
        }
    }

    /// `__builtin_debugtrap()`. As in LLDB, it does nothing in an expression that is evaluated at a stop.
    pub fn debug_trap(&mut self) -> Reply<()> {
        const UNATTACHED: &str = "__builtin_debugtrap() was called with no debugger to stop in (SIGTRAP on a Mac)";
        match (self.is_stopped(), self.process.debugger.halting.get().is_attached) {
            (true, _) => Reply::ready(()),
            (false, true) => self.request(Request::Halt(Halt::DebugTrap)),
            (false, false) => Err(Fault::Fatal(UNATTACHED.into()).into()).into(),
        }
    }

    /// The library function that the halted thread is about to call.
    pub fn pending_library_call(&self) -> Option<PendingCall> {
        self.with_pending_request(|request| {
            let Request::Call(call) = request else { return None };
            let [receiver, selector] = [0, 1].map(|index| call.words.get(index).copied().unwrap_or(0));
            let name = self.native_at(call.imp)?.name.clone();
            Some(PendingCall { name, imp: call.imp, receiver: Id(receiver), selector: Sel(selector) })
        })
    }

    /// The wait that the halted thread is about to begin.
    pub fn pending_wait(&self) -> Option<Rc<Wait>> {
        self.with_pending_request(|request| if let Request::Park(wait) = request { wait.clone() } else { None })
    }

    fn with_pending_request<T>(&self, look: impl FnOnce(&Request) -> Option<T>) -> Option<T> {
        let request = self.process.mailbox.request.take();
        let seen = request.as_ref().and_then(look);
        self.process.mailbox.request.set(request);
        seen
    }

    /// The exception that the halted thread has just thrown.
    pub fn pending_exception(&self) -> Option<Id> {
        match &self.process.debugger.halted.borrow().as_ref()?.next {
            Next::Deliver(Err(unwind)) if let Unwind::Exception(exception) = **unwind => Some(exception),
            _ => None,
        }
    }

    /// Whether the thread has ended, or is a worker with nothing to do.
    pub fn has_finished(&self, thread: ThreadId) -> bool {
        let scheduler = self.process.scheduler.borrow();
        let parked = scheduler.queue.iter().find(|parked| parked.state.thread == thread);
        let is_idle = |wait: &Rc<Wait>| wait.is_idle && !(wait.is_over)(self);
        thread != self.current_thread() && parked.is_none_or(|parked| parked.wait.as_ref().is_some_and(is_idle))
    }
}

impl Dispatcher<'_> {
    /// Runs the instruction that the top frame is at, unless the debugger is to see it first.
    #[cold]
    pub(super) fn execute_or_halt(&mut self) -> Next {
        let Some(Frame::Code(frame)) = self.thread.frames.last() else { unreachable!("code is on top") };
        let is_trapped = frame.code.traps.binary_search(&frame.pc).is_ok();
        if !is_trapped && !self.machine.process.debugger.halting.get().every_instruction {
            return self.execute_unseen();
        }
        self.machine.halt(Halt::Instruction);
        Next::Pass
    }

    /// Lends the running thread to the guide.
    pub(super) fn consult(&mut self, guide: &mut dyn Guide, halt: Halt, console: &mut dyn Console) -> Verdict {
        self.machine.process.debugger.halted.replace(Some(std::mem::take(self.thread)));
        let verdict = guide.halted(&self.machine, halt, console);
        if verdict != Verdict::Freeze {
            *self.thread = self.machine.process.debugger.halted.take().unwrap_or_default();
        }
        if self.machine.process.debugger.traps.have_moved.take() {
            self.hits.clear();
        }
        if verdict == Verdict::SetOff {
            self.set_off();
        }
        verdict
    }

    /// Hands the turn to the favoured thread, which passes the instruction that it has been shown at.
    fn set_off(&mut self) {
        self.hits.clear();
        let (process, current) = (self.machine.process, self.machine.current_thread());
        let Some(favoured) = process.debugger.halting.get().favoured.filter(|it| *it != current) else { return };
        let mut scheduler = process.scheduler.borrow_mut();
        let Some(parked) = scheduler.queue.iter_mut().find(|parked| parked.state.thread == favoured) else { return };
        if matches!(parked.thread.next, Next::Execute) {
            (parked.thread.next, parked.thread.has_counted_step) = (Next::Pass, false);
        }
        drop(scheduler);
        let next = std::mem::take(&mut self.thread.next);
        self.thread.next = self.park(next, None);
    }
}
