//! The state of the simulated process, apart from its threads' frames.
//!
//! Every suspended library function shares it, so its parts are cells. A [`Machine`](super::Machine) lends each cell
//! for no longer than it is itself borrowed, so the compiler rules out overlapping borrows.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::clock::Clock;
use super::debug::Debugger;
use super::link::Symbols;
use super::observe::CallObserver;
use super::order::{Order, Strand};
use super::race::Detector;
use super::request::Mailbox;
use super::scheduler::Scheduler;
use super::tables::Tables;
use super::text::Text;
use super::{BacktraceFrame, System};
use crate::code::ResultUse;
use crate::runtime::{Address, Runtime, STACK_TOP, ThreadId, ThreadLocals, Word};
use crate::syntax::{Diagnostic, Span};

pub const DEFAULT_MAX_CALL_DEPTH: usize = 500_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// Something said by or about the program, on its way to the console.
pub(super) enum Output {
    Bytes(Stream, Vec<u8>),
    Note(Diagnostic),
}

pub(super) struct Process {
    pub rt: Runtime,
    /// A task keeps the process alive through this.
    pub itself: Weak<Self>,
    pub system: &'static dyn System,
    pub text: RefCell<Text>,
    pub symbols: RefCell<Symbols>,
    pub tables: Tables,
    pub running: Running,
    pub scheduler: RefCell<Scheduler>,
    pub is_threaded: Cell<bool>,
    pub clock: Clock,
    pub order: RefCell<Order>,
    pub detector: RefCell<Detector>,
    pub mailbox: Rc<Mailbox>,
    pub output: RefCell<Vec<Output>>,
    /// How often the program has written to a stream.
    pub writes: Cell<u64>,
    /// How much more the loop may do before it returns to the driver.
    pub fuel: Cell<u64>,
    /// All the fuel that has been spent or is in hand, and a like sum for the code that has been compiled.
    pub work: Cell<u64>,
    pub max_depth: usize,
    pub interrupt: Arc<AtomicBool>,
    /// Where a struct result waits for its caller, and how much room there is.
    pub struct_result: Cell<(Address, u64)>,
    /// The frames that were live when the last fault or exception began, or when they were last asked for.
    pub backtrace: RefCell<Vec<BacktraceFrame>>,
    pub call_observer: Cell<Option<CallObserver>>,
    /// The value that an `Observe` instruction has stopped to show.
    pub observed: Cell<Option<Word>>,
    pub debugger: Debugger,
    /// How many [`Vm`](super::Vm)s there are for it. There is a second at a stop.
    pub owners: Cell<usize>,
}

/// What a processor would hold for the thread that it is running.
#[derive(Clone)]
pub(super) struct Running {
    pub thread: Cell<ThreadId>,
    /// The number of the thread's stack.
    pub stack: Cell<usize>,
    pub strand: RefCell<Strand>,
    /// The user's code that made the latest call.
    pub site: Cell<Span>,
    /// How many calls are in progress, the library's included.
    pub depth: Cell<usize>,
    pub stack_pointer: Cell<Address>,
    /// What follows the call that the running library function will return to.
    pub result_use: Cell<ResultUse>,
    pub locals: RefCell<ThreadLocals>,
}

/// The same, put away while the thread is parked.
#[derive(Clone)]
pub(super) struct RunningState {
    pub thread: ThreadId,
    pub stack: usize,
    pub strand: Strand,
    pub site: Span,
    pub depth: usize,
    stack_pointer: Address,
    result_use: ResultUse,
    pub locals: ThreadLocals,
}

impl RunningState {
    pub fn starting(thread: ThreadId, stack: usize, stack_pointer: Address, site: Span, strand: Strand) -> Self {
        let (result_use, locals) = (ResultUse::Used, ThreadLocals::default());
        Self { thread, stack, strand, site, depth: 0, stack_pointer, result_use, locals }
    }
}

impl Running {
    pub fn save(&self) -> RunningState {
        RunningState {
            thread: self.thread.get(),
            stack: self.stack.get(),
            strand: self.strand.take(),
            site: self.site.get(),
            depth: self.depth.get(),
            stack_pointer: self.stack_pointer.get(),
            result_use: self.result_use.get(),
            locals: self.locals.take(),
        }
    }

    pub fn restore(&self, state: RunningState) {
        self.thread.set(state.thread);
        self.stack.set(state.stack);
        self.strand.replace(state.strand);
        self.site.set(state.site);
        self.depth.set(state.depth);
        self.stack_pointer.set(state.stack_pointer);
        self.result_use.set(state.result_use);
        self.locals.replace(state.locals);
    }
}

impl Process {
    pub fn new(rt: Runtime, system: &'static dyn System, interrupt: Arc<AtomicBool>, max_depth: usize) -> Rc<Self> {
        Rc::new_cyclic(|itself| Self {
            rt,
            itself: itself.clone(),
            system,
            text: RefCell::default(),
            symbols: RefCell::default(),
            tables: Tables::default(),
            running: Running {
                thread: Cell::new(ThreadId::MAIN),
                stack: Cell::default(),
                strand: RefCell::default(),
                site: Cell::default(),
                depth: Cell::default(),
                stack_pointer: Cell::new(STACK_TOP),
                result_use: Cell::new(ResultUse::Used),
                locals: RefCell::default(),
            },
            scheduler: RefCell::default(),
            is_threaded: Cell::default(),
            clock: Clock::default(),
            order: RefCell::default(),
            detector: RefCell::default(),
            mailbox: Rc::default(),
            output: RefCell::default(),
            writes: Cell::default(),
            fuel: Cell::default(),
            work: Cell::default(),
            max_depth,
            interrupt,
            struct_result: Cell::default(),
            backtrace: RefCell::default(),
            call_observer: Cell::default(),
            observed: Cell::default(),
            debugger: Debugger::default(),
            owners: Cell::new(1),
        })
    }

    /// Gives the fuel that was left.
    pub fn refuel(&self, fuel: u64) -> u64 {
        let left = self.fuel.replace(fuel);
        self.work.update(|work| work + fuel - left);
        left
    }

    /// Pays for one step. Gives false, and takes nothing, once the fuel has run out.
    #[inline(always)]
    pub fn spend_fuel(&self) -> bool {
        self.fuel.get().checked_sub(1).map(|left| self.fuel.set(left)).is_some()
    }
}
