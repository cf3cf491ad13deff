//! What follows a call that returns an autoreleased object, which decides whether the object reaches the pool.
//!
//! objc4 reads the machine code at the return address. Here the compiler says what it would find.

use std::fmt;

use super::{Host, Id, Runtime, ThreadLocals};

/// How many missed handshakes a thread remembers for the `pool` view.
const REMEMBERED_MISSES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// The caller does not claim the result.
    Absent,
    /// The caller's very next step claims the result.
    Immediate,
    /// The caller claims the result, but other instructions come first, so objc4 does not see the claim.
    Delayed(Obstacle),
}

/// What gives a call a landing pad. Unoptimized code saves the result of such a call before it claims it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    WeakLocal,
    OwningStruct,
    StrongReference,
    ByrefVariable,
    CleanupVariable,
    Try,
    Handler,
    Synchronized,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WeakLocal => "a __weak local is in scope",
            Self::OwningStruct => "a struct that owns an object is in scope",
            Self::StrongReference => "-fobjc-arc-exceptions has a strong reference to release",
            Self::ByrefVariable => "a captured __block variable is in scope",
            Self::CleanupVariable => "a variable with a cleanup function is in scope",
            Self::Try => "the call is inside @try",
            Self::Handler => "the call is inside @catch or @finally",
            Self::Synchronized => "the call is inside @synchronized",
        })
    }
}

/// An object that is in a pool only because its caller's claim was delayed.
#[derive(Clone, Copy, Debug)]
pub struct MissedHandshake {
    pub object: Id,
    pub obstacle: Obstacle,
}

impl ThreadLocals {
    /// The latest ones whose objects no pool has released yet, oldest first.
    pub fn missed_handshakes(&self) -> &[MissedHandshake] {
        &self.missed_handshakes
    }
}

impl Runtime {
    /// Whether the object is handed straight to the caller. If an obstacle prevents that, the views are told which.
    #[inline]
    pub(super) fn is_handed_over(&self, host: &mut impl Host, object: Id, claim: Claim) -> bool {
        if let Claim::Delayed(obstacle) = claim
            && self.is_counted(object)
        {
            self.remember_missed_handshake(host, object, obstacle);
        }
        claim == Claim::Immediate
    }

    #[cold]
    fn remember_missed_handshake(&self, host: &mut impl Host, object: Id, obstacle: Obstacle) {
        self.step(host, "return handshake", || format!("missed, as {obstacle}, so {object:#x} goes to the pool"));
        let missed = &mut host.thread_locals().missed_handshakes;
        if missed.len() == REMEMBERED_MISSES {
            missed.remove(0);
        }
        missed.push(MissedHandshake { object, obstacle });
    }
}
