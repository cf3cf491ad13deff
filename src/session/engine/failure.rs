//! The ways in which an input does not succeed.

use crate::library::Library;
use crate::library::concurrency::{abandon_locks, queued};
use crate::library::foundation::exception::uncaught;
use crate::runtime::{Fault, Unwind};
use crate::syntax::{Diagnostic, Span};
use crate::vm::{BacktraceFrame, Machine, System};

#[derive(Debug)]
pub enum Failure {
    /// It did not parse or check, and left no trace.
    Rejected(Vec<Diagnostic>),
    Fault {
        fault: Fault,
        site: Span,
        backtrace: Vec<BacktraceFrame>,
    },
    Exit(i32),
    Interrupted,
    /// It has stopped, and is being abandoned so that the session can go on at that stop.
    Stopped,
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self::Rejected(diagnostics)
    }
}

impl Failure {
    /// Whether the input's effects are undone, rather than kept for inspection.
    pub fn is_taken_back(&self) -> bool {
        use Fault::{Endless, HeapFull, HostFull};
        matches!(self, Self::Interrupted | Self::Fault { fault: HeapFull { .. } | HostFull(_) | Endless(_), .. })
    }

    /// Whether the input's pool and locals are left as they are: the process has stopped, or is about to be rebuilt.
    pub(super) fn releases_nothing(&self) -> bool {
        self.is_taken_back() || matches!(self, Self::Exit(_))
    }

    /// Leaves the machine fit to go on.
    pub(super) async fn of(machine: &mut Machine<'_>, mut unwind: Unwind) -> Self {
        if let Unwind::Raise(raised) = unwind {
            // The session called library code directly, so the loop has not made this exception yet.
            unwind = Library.throw(machine, raised).await.map_or_else(|thrown| *thrown, |()| Unwind::Interrupted);
        }
        // What is half done at a stop is the stopped input's, and not this one's.
        if !machine.is_stopped() {
            if !matches!(unwind, Unwind::Exit(_)) && machine.is_threaded() && queued::describe(machine).is_some() {
                machine.keep_failed_locals();
            }
            machine.rt.recover(machine);
            abandon_locks(machine);
        }
        let (backtrace, site) = (machine.take_backtrace(), machine.site());
        let fault = match unwind {
            Unwind::Exit(code) => return Self::Exit(code),
            Unwind::Interrupted => return Self::Interrupted,
            Unwind::Exception(exception) => {
                let ending = uncaught(machine, exception).await;
                // The throw's retain would make it a leak. If its `dealloc` fails too, the first fault is the one to tell.
                machine.release(exception).await.ok();
                match *ending {
                    Unwind::Fault(fault) => fault,
                    other => return Box::pin(Self::of(machine, other)).await,
                }
            }
            Unwind::Raise(raised) => Fault::Fatal(format!("{}: {}", raised.name, raised.reason)),
            Unwind::Fault(fault) => fault,
            Unwind::ThreadExit => Fault::Unmodelled("`pthread_exit` while a thread is ending".into()),
        };
        let innermost = backtrace.iter().map(|frame| frame.site).find(|site| *site != Span::default());
        Self::Fault { fault, site: innermost.unwrap_or(site), backtrace }
    }
}
