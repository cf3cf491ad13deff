//! A thread's calls in progress, as data.
//!
//! Every frame below the top one is waiting for the result of the frame above it.

use std::rc::Rc;

use super::NativeFunction;
use super::convention::ResultAdapter;
use super::linked::Linked;
use super::request::{Request, Task};
use crate::code::{Function, Instruction, ResultUse};
use crate::runtime::{Address, Flow, Word};
use crate::span::Span;
use crate::syntax::ast::Name;

/// A backtrace keeps this many of its innermost frames.
const MAX_BACKTRACE: usize = 256;

#[derive(Default)]
pub(super) struct Thread {
    /// The outermost call is first.
    pub frames: Vec<Frame>,
    /// The registers of every interpreted call, each function's straight after its caller's.
    pub registers: Vec<Word>,
    /// Where the registers of the next interpreted call will start.
    pub registers_in_use: usize,
    /// What the thread does when it next runs.
    pub next: Next,
    /// Its turn ended just before the next instruction, so the schedule must not count that one again.
    pub has_counted_step: bool,
}

pub(super) enum Frame {
    Code(CodeFrame),
    Native(NativeFrame),
    /// Stands between a caller and a callee that disagree about the type of the result.
    Adapter(Box<ResultAdapter>),
    /// A result that comes down to here goes to the driver.
    Driver,
}

/// One call of an interpreted function.
#[derive(Clone)]
pub(super) struct CodeFrame {
    pub code: Rc<Linked>,
    /// The instruction to run next. While the frame waits, it is the call that it waits for.
    pub pc: usize,
    /// Where its registers start among the thread's.
    pub base: usize,
    /// What the caller does with the result.
    pub usage: ResultUse,
    /// The stack pointer and the site as the caller had them, which a return puts back.
    pub caller_stack_pointer: Address,
    pub caller_site: Span,
}

/// One call of a library function that could not finish at once.
pub(super) struct NativeFrame {
    /// `None` for a task that is only a part of some call, and that neither depths nor backtraces count.
    pub function: Option<Rc<NativeFunction>>,
    /// `None` if nothing is left to do but to hand down the result of the frame above.
    pub task: Option<Task>,
    pub usage: ResultUse,
    /// A callee has failed, so if the task fails it is passing that on, and the backtrace has been taken already.
    pub has_seen_failure: bool,
}

#[derive(Default)]
pub(super) enum Next {
    /// Serves the request in the mailbox.
    #[default]
    Serve,
    /// Polls a new thread's task for the first time.
    Start,
    /// Runs the top frame, which is interpreted.
    Execute,
    /// The same, once the schedule and the debugger have seen its next instruction.
    Pass,
    /// Serves a request that was taken out of the mailbox at a stop.
    Pending(Box<Request>),
    /// Gives the top frame the result that it is waiting for.
    Deliver(Flow<Word>),
    /// Gives the driver the reply to its request.
    Finish(Flow<Word>),
}

#[derive(Clone, Debug)]
pub struct BacktraceFrame {
    pub function: Name,
    /// Nowhere for the library's functions and for generated ones.
    pub site: Span,
    /// For interpreted code, the function and the instruction that it is at.
    pub code: Option<(Rc<Function>, usize)>,
}

impl Thread {
    /// A thread that will run `task`, and end when that does.
    pub fn starting_with(task: Task) -> Self {
        let frame = NativeFrame { function: None, task: Some(task), usage: ResultUse::Used, has_seen_failure: false };
        Self { frames: vec![Frame::Native(frame)], next: Next::Start, ..Self::default() }
    }

    /// Whether the next instruction touches memory, calls, or closes a loop.
    pub fn is_at_shared_step(&self) -> bool {
        use Instruction::{Call, Clear, Copy, Jump, Load, Store};
        let Some(Frame::Code(frame)) = self.frames.last() else { return false };
        let instruction = frame.code.function.instructions[frame.pc];
        matches!(instruction, Load { .. } | Store { .. } | Copy { .. } | Clear { .. } | Call { .. } | Jump { .. })
    }

    /// The innermost calls, innermost first.
    pub fn backtrace(&self) -> Vec<BacktraceFrame> {
        self.frames.iter().rev().filter_map(Frame::describe).take(MAX_BACKTRACE).collect()
    }
}

impl Frame {
    /// Whether a backtrace shows it.
    pub fn is_call(&self) -> bool {
        matches!(self, Self::Code(_) | Self::Native(NativeFrame { function: Some(_), .. }))
    }

    pub fn describe(&self) -> Option<BacktraceFrame> {
        match self {
            Self::Code(CodeFrame { code, pc, .. }) => {
                let (function, site) = (code.function.name.clone(), code.function.origins[*pc].0);
                Some(BacktraceFrame { function, site, code: Some((Rc::clone(&code.function), *pc)) })
            }
            Self::Native(NativeFrame { function: Some(native), .. }) => {
                Some(BacktraceFrame { function: native.name.clone(), site: Span::default(), code: None })
            }
            _ => None,
        }
    }
}
