//! The top of the machine: runs the session's future, a slice of fuel at a time.
//!
//! Between slices nothing of the program is on the host's stack. That is where output reaches the console, and where
//! a front end can stop the run.

use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::{Context, Poll, Waker};

use super::dispatch::{Dispatcher, Stop};
use super::process::{Output, Process};
use super::thread::Thread;
use super::{Machine, Stream, System};
use crate::runtime::{Runtime, ThreadId};
use crate::syntax::{Diagnostic, Span};

/// How many jumps and calls a slice has, which is about a millisecond's worth.
pub const DEFAULT_SLICE: u64 = 20_000;

/// Where a program's output and objcrt's notes go, as they happen.
pub trait Console {
    fn write(&mut self, stream: Stream, bytes: &[u8]);
    fn note(&mut self, note: Diagnostic);

    /// Asked between slices. True interrupts the run, as Ctrl-C does.
    fn wants_to_stop(&mut self) -> bool {
        false
    }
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

    /// Runs `body` to its end, on behalf of the user's code at `site`.
    pub fn run<T>(
        &mut self,
        site: Span,
        console: &mut dyn Console,
        body: impl AsyncFnOnce(&mut Machine<'_>) -> T,
    ) -> T {
        let mut machine = Machine::new(&self.process);
        self.process.running.site.set(site);
        machine.take_backtrace();
        let mut dispatcher = Dispatcher::new(&self.process, &mut self.main_thread);
        let mut body: Pin<&mut dyn Future<Output = T>> = pin!(body(&mut machine));
        loop {
            let poll = body.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            flush(&self.process, console);
            match poll {
                Poll::Ready(result) => return result,
                Poll::Pending => serve_request(&self.process, &mut dispatcher, self.slice, console),
            }
        }
    }
}

/// The tasks of parked threads keep the process alive, and it keeps them.
impl Drop for Vm {
    fn drop(&mut self) {
        self.process.running.thread.set(ThreadId::NONE);
        drop(self.process.scheduler.take());
        drop(self.process.mailbox.request.take());
    }
}

/// Runs slices until the mailbox has the reply to the driver's request.
fn serve_request(process: &Process, dispatcher: &mut Dispatcher<'_>, slice: u64, console: &mut dyn Console) {
    dispatcher.begin_request();
    loop {
        if Machine::new(process).check_interrupt().is_err() || console.wants_to_stop() {
            dispatcher.interrupt();
        }
        let stop = dispatcher.run(slice);
        flush(process, console);
        if let Stop::Done(reply) = stop {
            return process.mailbox.reply.set(Some(reply));
        }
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
