//! Copies a whole process between two inputs or at a stop, for a checkpoint.
//!
//! A fork shares nothing changeable with its original, and goes on exactly as that would, step for step. A suspended
//! library call cannot be copied, so a process has a fork only while it has none, but for those of idle workers.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Machine;
use super::process::Process;
use super::request::{Reply, Request, State, Task};
use super::scheduler::Parked;
use super::thread::{Frame, NativeFrame, Next, Thread};
use crate::runtime::{CallResult, Flow};

/// What the library keeps in [`Machine::state`]. A table that shares cells through an `Rc` must not be `Clone`.
pub trait Table: Any + Default {
    /// `None` while it is in the middle of something that cannot be copied.
    fn fork(&self, counterparts: &mut Counterparts) -> Option<Self>;
}

impl<T: Any + Default + Clone> Table for T {
    fn fork(&self, _: &mut Counterparts) -> Option<Self> {
        Some(self.clone())
    }
}

/// The fork's own copy of each value that several tables share.
#[derive(Default)]
pub struct Counterparts(FxHashMap<*const (), Rc<dyn Any>>);

impl Counterparts {
    pub fn of<T: Any>(&mut self, original: &Rc<T>, make: impl FnOnce() -> T) -> Option<Rc<T>> {
        let known = self.0.entry(Rc::as_ptr(original).cast()).or_insert_with(|| Rc::new(make()));
        Rc::clone(known).downcast().ok()
    }
}

/// Makes anew the tasks of a waiting thread, outermost first. Each begins by awaiting [`Machine::awaited`].
pub type Sequel = fn(&mut Machine<'_>) -> Vec<Task>;

impl Machine<'_> {
    /// For a [`Sequel`]: the reply to a request that the original task had made already.
    pub fn awaited<T>(&self) -> Reply<T> {
        Reply(State::Requested(Rc::clone(&self.process.mailbox)))
    }

    /// `body` as a task that nothing has polled yet.
    #[inline]
    pub fn new_task<T: CallResult>(&mut self, body: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<T> + 'static) -> Task {
        let handle = self.handle();
        Box::pin(async move { body(&mut handle.machine()).await.map(T::to_result) })
    }
}

impl Process {
    pub fn fork(&self) -> Option<Rc<Self>> {
        let scheduler = self.scheduler.borrow();
        let sequels: Vec<Sequel> = scheduler.queue.iter().map(|it| it.wait.as_ref()?.sequel).collect::<Option<_>>()?;
        let (debugger, tables) = (self.debugger.fork()?, self.tables.fork()?);
        let fork = Rc::new_cyclic(|itself| Self {
            rt: self.rt.fork(),
            itself: itself.clone(),
            system: self.system,
            text: self.text.clone(),
            symbols: self.symbols.clone(),
            tables,
            running: self.running.clone(),
            scheduler: RefCell::new(scheduler.without_threads()),
            is_threaded: self.is_threaded.clone(),
            clock: self.clock.clone(),
            order: self.order.clone(),
            detector: self.detector.clone(),
            mailbox: Rc::default(),
            output: RefCell::default(),
            writes: self.writes.clone(),
            fuel: self.fuel.clone(),
            work: self.work.clone(),
            max_depth: self.max_depth,
            interrupt: Arc::clone(&self.interrupt),
            struct_result: self.struct_result.clone(),
            backtrace: self.backtrace.clone(),
            call_observer: self.call_observer.clone(),
            observed: self.observed.clone(),
            debugger,
            owners: Cell::new(1),
        });
        let machine = &mut Machine::new(&fork);
        let threads = scheduler.queue.iter().zip(sequels).map(|(Parked { thread, state, wait }, sequel)| {
            Some(Parked { thread: thread.fork(sequel(machine))?, state: state.clone(), wait: wait.clone() })
        });
        let threads = threads.collect::<Option<_>>()?;
        fork.scheduler.borrow_mut().queue = threads;
        Some(fork)
    }
}

impl Thread {
    /// `tasks` stand in for those of its frames. `None` if there are too few.
    pub fn fork(&self, tasks: Vec<Task>) -> Option<Self> {
        let mut tasks = tasks.into_iter();
        let frames = self.frames.iter().map(|frame| frame.fork(&mut tasks)).collect::<Option<_>>()?;
        Some(Self { frames, registers: self.registers.clone(), next: self.next.fork()?, ..*self })
    }
}

impl Frame {
    fn fork(&self, tasks: &mut impl Iterator<Item = Task>) -> Option<Self> {
        Some(match self {
            Self::Code(frame) => Self::Code(frame.clone()),
            Self::Native(frame) => {
                let task = if frame.task.is_some() { Some(tasks.next()?) } else { None };
                Self::Native(NativeFrame { function: frame.function.clone(), task, ..*frame })
            }
            Self::Adapter(adapter) => Self::Adapter(adapter.clone()),
            Self::Driver => Self::Driver,
        })
    }
}

impl Next {
    fn fork(&self) -> Option<Self> {
        Some(match self {
            Self::Serve => Self::Serve,
            Self::Execute => Self::Execute,
            Self::Pass => Self::Pass,
            Self::Deliver(Ok(result)) => Self::Deliver(Ok(*result)),
            Self::Pending(request) if let Request::Call(call) = &**request => {
                Self::Pending(Box::new(Request::Call(call.clone())))
            }
            Self::Start | Self::Pending(_) | Self::Deliver(Err(_)) | Self::Finish(_) => return None,
        })
    }
}
