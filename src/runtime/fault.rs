//! The ways in which running code stops early.

use std::fmt;

use super::{Address, Class, Deadlock, Freed, Id, Race, Sel};
use crate::watchdog::Shortage;

/// Boxed so that the common, successful result stays in registers.
pub type Flow<T> = Result<T, Box<Unwind>>;

#[derive(Debug)]
pub enum Unwind {
    /// `@throw`: the only one that interpreted code can catch.
    Exception(Id),
    /// The library asks for an exception. The host makes the object and throws it, so asking takes no call.
    Raise(Raised),
    Fault(Fault),
    /// `exit()`.
    Exit(i32),
    /// `pthread_exit()`, on any thread but the main one.
    ThreadExit,
    Interrupted,
}

/// An `NSException` that has yet to be made.
#[derive(Debug)]
pub struct Raised {
    pub name: String,
    pub reason: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The system would stop the process here, with this text.
    #[error("{0}")]
    Fatal(String),
    /// The program is wrong in a way that the real machine might survive by luck.
    #[error("{0}")]
    Undefined(String),
    #[error("objcrt does not model {0}")]
    Unmodelled(String),
    /// One of objcrt's own limits, named, with the flag that raises it.
    #[error("{0}")]
    Limit(String),
    /// Apart from the other limits, because nothing more can run until memory is given back.
    #[error("{size} more bytes would take the simulated heap past its limit of {} (--max-heap)", in_units(*.limit))]
    HeapFull { size: u64, limit: u64 },
    #[error("{0}")]
    HostFull(Shortage),
    /// Where the code is stopped may differ on a replay, so this limit too takes its input back.
    #[error("this fence has run past the limit of {0} steps: if it is meant to, end it with --for SECONDS")]
    Endless(u64),
    #[error("{0}")]
    UseAfterFree(Box<UseAfterFree>),
    #[error("{} (no message forward handler is installed)", .0.text)]
    Unrecognized(Unrecognized),
    #[error("data race on {}", .0.subject)]
    Race(Box<Race>),
    #[error("{0}")]
    Deadlock(Box<Deadlock>),
}

fn in_units(bytes: u64) -> String {
    match bytes {
        1 => "1 byte".into(),
        _ if bytes.is_multiple_of(1 << 20) => format!("{} MiB", bytes >> 20),
        _ => format!("{bytes} bytes"),
    }
}

impl From<Fault> for Box<Unwind> {
    fn from(fault: Fault) -> Self {
        Box::new(Unwind::Fault(fault))
    }
}

#[derive(Debug)]
pub struct UseAfterFree {
    pub address: Address,
    pub access: Access,
    /// `None` once the free has left the ring of recent ones.
    pub freed: Option<Freed>,
    /// The class that it had, if it was an object and that is still known.
    pub class_name: Option<String>,
}

/// What was done to memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Free,
    /// With the selector. Retains and releases count as messages.
    Message(String),
}

impl fmt::Display for UseAfterFree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.address;
        let whose = self.class_name.as_ref().map_or("memory".into(), |name| format!("a deallocated {name}"));
        match (&self.access, &self.class_name) {
            (Access::Message(selector), Some(class)) => {
                write!(f, "use after free: -[{class} {selector}]: message sent to deallocated instance {address:#x}")
            }
            (Access::Message(selector), None) => {
                write!(f, "use after free: {selector}: message sent to deallocated instance {address:#x}")
            }
            (Access::Free, _) => write!(f, "double free: {address:#x} has already been freed"),
            (Access::Read, _) => write!(f, "use after free: {address:#x} is read, in {whose} that has been freed"),
            (Access::Write, _) => write!(f, "use after free: {address:#x} is written, in {whose} that has been freed"),
        }
    }
}

/// A message that no method, resolver or forwarding step took.
#[derive(Clone, Debug)]
pub struct Unrecognized {
    pub receiver: Id,
    /// Where the lookup began: a metaclass, for a message to a class.
    pub class: Class,
    pub selector: Sel,
    /// `-[User fly]: unrecognized selector sent to instance 0x…`.
    pub text: String,
}

/// The fault for runtime structures that no longer make sense.
#[cold]
pub(super) fn corrupt(what: fmt::Arguments<'_>) -> Box<Unwind> {
    Fault::Undefined(format!("{what}: something has overwritten it")).into()
}
