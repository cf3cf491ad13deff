//! What goes wrong between threads, as plain data: a data race, and a deadlock.
//!
//! A headline has no address in it, and a race's has no thread, so one bug reads the same under every schedule.

use std::fmt;

use super::{Span, ThreadId};

/// Two accesses to one place, of which one writes, and which nothing puts in order.
#[derive(Clone, Debug)]
pub struct Race {
    pub subject: RaceSubject,
    pub hazard: Hazard,
    pub earlier: RacingAccess,
    pub later: RacingAccess,
    /// The fault that the race led to, where two stores really overlapped in this run.
    pub consequence: Option<String>,
}

#[derive(Clone, Debug)]
pub enum RaceSubject {
    /// As a sentence names it: "the ivar `_name` of User".
    Named(String),
    /// Only the source knows the name of these two.
    BlockVariable,
    Local,
}

/// What a race can damage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// A value that owns nothing. The program goes on after such a race, and stops at any other.
    Value,
    StrongReference,
    Association,
    Collection,
}

#[derive(Clone, Debug)]
pub struct RacingAccess {
    pub is_write: bool,
    /// It was made by the accessor of an atomic property.
    pub is_atomic: bool,
    pub site: Span,
    pub thread: ThreadId,
    pub queue: Option<String>,
}

impl fmt::Display for RaceSubject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Named(name) => name,
            Self::BlockVariable => "a __block variable",
            Self::Local => "a local variable",
        })
    }
}

/// Threads that can never go on.
#[derive(Clone, Debug)]
pub struct Deadlock {
    /// Each waits for the next. In a cycle the last waits for the first, and otherwise for nobody in particular.
    pub chain: Vec<Waiter>,
    pub is_cycle: bool,
    /// The other threads that are stuck in the program's code.
    pub bystanders: Vec<Waiter>,
}

#[derive(Clone, Debug)]
pub struct Waiter {
    pub thread: ThreadId,
    /// Completes "the thread waits …".
    pub description: String,
    pub holder: Option<ThreadId>,
    /// Where the holder took what is waited for, if that is a lock.
    pub taken_at: Span,
    /// It only waits to be given work.
    pub is_idle: bool,
    pub site: Span,
}

impl fmt::Display for Deadlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.chain[..], self.is_cycle) {
            ([], _) => f.write_str("deadlock: no thread can go on"),
            ([only], true) => write!(f, "deadlock: {} waits for itself, {}", only.thread, only.description),
            ([first, second], true) => {
                write!(f, "deadlock: {} and {} wait for each other", first.thread, second.thread)
            }
            (cycle, true) => write!(f, "deadlock: {} threads wait for each other", cycle.len()),
            ([first, ..], false) => {
                write!(f, "deadlock: {} waits {}, and no thread can go on", first.thread, first.description)
            }
        }
    }
}
