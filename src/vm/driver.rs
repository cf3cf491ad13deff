//! The top of the machine: runs the session's future, a slice of fuel at a time.
//!
//! Between slices nothing of the program is on the host's stack. That is where output reaches the console, and where
//! a front end or a debugger can stop the run.

use std::mem;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::{Context, Poll, Waker};

use super::clock::Stretch;
use super::dispatch::{Dispatcher, Stop};
use super::process::{Output, Process};
use super::scheduler::Parked;
use super::thread::Thread;
use super::{Guide, Halt, Machine, Stream, System, Verdict};
use crate::runtime::{Fault, Flow, Runtime, ThreadId, Unwind, Word};
use crate::syntax::{Diagnostic, Span};
use crate::watchdog;

/// How many jumps and calls a slice has, which is about a millisecond's worth.
pub const DEFAULT_SLICE: u64 = 20_000;
const BYTES_FILLED_PER_STEP: u64 = 16;
/// Of a function, a frame, or a word that the race detector watches.
const ENTRY_SIZE: u64 = 256;
/// Output ends its slice at once, which then counts for this many steps.
const STEPS_PER_OUTPUT: u64 = 2_000;
/// Among threads each step is slower, and counts for this many.
const THREADED_STEP_COST: u64 = 2;

/// Where a program's output and objcrt's notes go, as they happen.
pub trait Console {
    fn write(&mut self, stream: Stream, bytes: &[u8]);
    fn note(&mut self, note: Diagnostic);

    /// Asked between slices. True interrupts the run, as Ctrl-C does.
    fn wants_to_stop(&mut self) -> bool {
        false
    }

    /// Asked between slices too. True stops the run at its next statement, so that it can go on later.
    fn wants_to_pause(&mut self) -> bool {
        false
    }

    /// That statement has been reached. Inside a long call of the library, it may not be for a while.
    fn paused(&mut self) {}

    /// Told between slices of the steps that have been taken. It fails if they are too many.
    fn count_steps(&mut self, _steps: u64) -> Flow<()> {
        Ok(())
    }

    /// A replay has caught up with what the user has already seen.
    fn unmute(&mut self) {}
}

pub struct Vm {
    process: Rc<Process>,
    main_thread: Thread,
    slice: u64,
}

impl Vm {
    pub fn new(rt: Runtime, system: &'static dyn System, interrupt: Arc<AtomicBool>, max_depth: usize) -> Self {
        Self {
            process: Process::new(rt, system, interrupt, max_depth),
            main_thread: Thread::default(),
            slice: DEFAULT_SLICE,
        }
    }

    /// A second driver for the same process.
    pub fn sharing(machine: &Machine<'_>) -> Self {
        let process = machine.process.itself.upgrade().expect("the process outlives a machine that borrows it");
        process.owners.update(|count| count + 1);
        Self { process, main_thread: Thread::default(), slice: DEFAULT_SLICE }
    }

    /// A copy of the whole process, if it [has one](super::fork).
    pub fn fork(&self) -> Option<Self> {
        let process = self.can_fork().then(|| self.process.fork())??;
        Some(Self { process, main_thread: Thread::default(), slice: self.slice })
    }

    /// False is certain. True leaves it to the library's tables and the stopped frames.
    pub fn can_fork(&self) -> bool {
        let has_sequel = |parked: &Parked| parked.wait.as_ref().is_some_and(|wait| wait.sequel.is_some());
        self.main_thread.frames.is_empty() && self.process.scheduler.borrow().queue.iter().all(has_sequel)
    }

    /// Roughly what it took to come to this state, as fuel. The library fills memory without spending any.
    pub fn work(&self) -> u64 {
        self.process.work.get() - self.process.fuel.get() + self.rt().memory.usage().1 / BYTES_FILLED_PER_STEP
    }

    /// Roughly how many bytes a fork takes.
    pub fn size(&self) -> u64 {
        let entries = self.look(|machine| machine.linked_function_count()) + self.process.detector.borrow().len();
        let frames = self.process.debugger.halted.borrow().as_ref().map_or(0, |thread| thread.frames.len());
        self.rt().memory.usage().0 + (entries + frames) as u64 * ENTRY_SIZE
    }

    /// Sets the fuel of each slice. With 1, the machine is suspended after every instruction.
    pub fn with_slice(mut self, slice: u64) -> Self {
        self.slice = slice;
        self
    }

    pub fn rt(&self) -> &Runtime {
        &self.process.rt
    }

    /// Lends a machine that can only look.
    pub fn look<T>(&self, look: impl FnOnce(&Machine<'_>) -> T) -> T {
        look(&Machine::new(&self.process))
    }

    /// Runs `body` to its end, on behalf of the user's code at `site`. Gives `None` if the guide has frozen the run.
    pub fn run<T>(
        &mut self,
        site: Span,
        console: &mut dyn Console,
        guide: &mut dyn Guide,
        body: impl AsyncFnOnce(&mut Machine<'_>) -> T,
    ) -> Option<T> {
        let mut machine = Machine::new(&self.process);
        let mut driver = Driver::starting(&self.process, &mut self.main_thread, self.slice, site, console, guide);
        let thread = {
            let mut body: Pin<&mut dyn Future<Output = T>> = pin!(body(&mut machine));
            loop {
                let poll = body.as_mut().poll(&mut Context::from_waker(Waker::noop()));
                flush(&self.process, driver.console);
                match poll {
                    Poll::Ready(result) => return Some(result),
                    Poll::Pending if driver.serve_request() => {}
                    // While no thread is current, dropping the future gives back none of the frozen stack.
                    Poll::Pending => break self.process.running.thread.replace(ThreadId::NONE),
                }
            }
        };
        self.process.running.thread.set(thread);
        None
    }

    /// Takes up a frozen run, for as long as that needs no driver's future. Gives the reply that the future would have
    /// had, or `None` if the run is frozen again.
    pub fn resume(&mut self, console: &mut dyn Console, guide: &mut dyn Guide) -> Option<Flow<Word>> {
        self.main_thread = self.process.debugger.halted.take()?;
        let dispatcher = Dispatcher::new(&self.process, &mut self.main_thread);
        Driver { dispatcher, slice: self.slice, console, guide: Some(guide) }.run_from(Halt::Turn)
    }
}

/// The tasks of threads that are parked or frozen keep the process alive, and it keeps them.
impl Drop for Vm {
    fn drop(&mut self) {
        self.process.owners.update(|count| count - 1);
        if self.process.owners.get() == 0 {
            self.process.running.thread.set(ThreadId::NONE);
            drop(self.process.scheduler.take());
            drop(self.process.mailbox.request.take());
            drop(self.process.debugger.halted.take());
        }
    }
}

struct Driver<'a, 'c> {
    dispatcher: Dispatcher<'a>,
    slice: u64,
    console: &'c mut dyn Console,
    /// `None` for code that runs at a stop, which nothing halts.
    guide: Option<&'c mut dyn Guide>,
}

impl<'a, 'c> Driver<'a, 'c> {
    fn starting(
        process: &'a Process,
        thread: &'a mut Thread,
        slice: u64,
        site: Span,
        console: &'c mut dyn Console,
        guide: &'c mut dyn Guide,
    ) -> Self {
        let mut machine = Machine::new(process);
        process.running.site.set(site);
        machine.take_backtrace();
        let mut guide = (!machine.is_stopped()).then_some(guide);
        guide.iter_mut().for_each(|guide| guide.begin(&machine));
        process.refuel(if process.debugger.halting.get().is_turn_by_turn() { 0 } else { slice });
        Self { dispatcher: Dispatcher::new(process, thread), slice, console, guide }
    }

    /// Puts the reply to the driver's request in the mailbox. Gives false if the run is frozen first.
    fn serve_request(&mut self) -> bool {
        self.dispatcher.begin_request();
        let Some(reply) = self.run_from(Halt::Request) else { return false };
        self.dispatcher.machine.process.mailbox.reply.set(Some(reply));
        self.guide.iter_mut().for_each(|guide| guide.request_ended(self.console));
        true
    }

    /// Runs slice after slice. A halt takes no fuel, so slices end at the same steps whatever the guide does at one.
    fn run_from(&mut self, mut halt: Halt) -> Option<Flow<Word>> {
        let (process, mut fuel) = (self.dispatcher.machine.process, self.slice);
        let (mut steps, mut stretch) = (0, Stretch::default());
        loop {
            match self.guide.as_mut().map(|guide| self.dispatcher.consult(*guide, halt, self.console)) {
                Some(Verdict::Freeze) => return None,
                Some(Verdict::SetOff) => fuel = self.slice,
                Some(Verdict::GoOn) | None => {}
            }
            let is_between_slices = matches!(halt, Halt::Request | Halt::Slice);
            if is_between_slices && let Err(unwind) = self.may_go_on(mem::take(&mut steps), &mut stretch) {
                self.dispatcher.interrupt(unwind);
            }
            let is_turn_by_turn = process.debugger.halting.get().is_turn_by_turn();
            let stop = self.dispatcher.run(if is_turn_by_turn { 1 } else { fuel });
            steps = if process.output.borrow().is_empty() { self.slice } else { self.slice.min(STEPS_PER_OUTPUT) };
            flush(process, self.console);
            (halt, fuel) = match (stop, process.debugger.halt.take()) {
                (Stop::Done(reply), _) => return Some(reply),
                (_, Some((halt, left))) => (halt, if is_turn_by_turn { fuel } else { left }),
                (_, None) if is_turn_by_turn && fuel > 1 => (Halt::Turn, fuel - 1),
                (_, None) => (Halt::Slice, self.slice),
            };
        }
    }

    /// Fails with whatever ends the run between two slices. The last one took these `steps`.
    fn may_go_on(&mut self, steps: u64, stretch: &mut Stretch) -> Flow<()> {
        let machine = &mut self.dispatcher.machine;
        if machine.is_interrupted() || self.console.wants_to_stop() {
            return Err(Box::new(Unwind::Interrupted));
        }
        watchdog::check();
        // This is reached only where the check cannot unwind.
        watchdog::shortage().map_or(Ok(()), |shortage| Err(Fault::HostFull(shortage)))?;
        self.console.count_steps(if machine.is_threaded() { steps * THREADED_STEP_COST } else { steps })?;
        machine.count_computing(steps, stretch)
    }
}

fn flush(process: &Process, console: &mut dyn Console) {
    for output in process.output.borrow_mut().drain(..) {
        match output {
            Output::Bytes(stream, bytes) => console.write(stream, &bytes),
            Output::Note(note) => console.note(note),
        }
    }
}
