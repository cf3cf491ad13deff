//! What every exclusive lock does, and the two that are nothing more: `os_unfair_lock` and `OSSpinLock`.
//!
//! A lock is four bytes of the program's memory that hold its holder's number, so zeroing them frees it, as on a Mac.
//! A table keeps the rest of what is known of a lock while it is held.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::clock::{FOREVER, Instant};
use super::read_write_lock;
use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, Fault, Flow, ThreadId, Topic};
use crate::span::Span;
use crate::vm::{Machine, Reply, Wait, WaitEnd};

const HOLDER_SIZE: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Lock {
    /// Where its holder's number is.
    pub word: Address,
    /// The object or struct that the program knows it as, and the type of that.
    pub address: Address,
    pub kind: &'static str,
    pub is_recursive: bool,
}

#[derive(Clone)]
struct Holding {
    lock: Lock,
    holder: ThreadId,
    depth: u64,
    site: Span,
    /// An input that has ended took it, so no fault can unwind the code that did.
    is_settled: bool,
}

#[derive(Clone, Default)]
struct Locks {
    held: BTreeMap<Address, Holding>,
    /// The locks that a thread may be waiting for. Whoever comes to one next ends its turn first, or else a loop that
    /// is always preempted inside the lock would starve the waiter.
    contended: FxHashSet<Address>,
}

/// A lock of any kind, as a view shows it.
pub struct HeldLock {
    pub name: String,
    pub holder: ThreadId,
    /// Where it was taken.
    pub site: Span,
}

pub const MODULE: Module = Module {
    title: "Unfair locks and spin locks",
    entries: &[
        declare(
            "typedef struct os_unfair_lock_s { uint32_t _os_unfair_lock_opaque; } os_unfair_lock;",
            "A small lock.",
        ),
        declare("typedef os_unfair_lock *os_unfair_lock_t;", "A pointer to one."),
        function!(
            "void os_unfair_lock_lock(os_unfair_lock_t lock)",
            "Takes the lock. Its owner must not.",
            |m, lock: Address| {
                Reply::attempt(|| {
                    let text = "BUG IN CLIENT OF LIBPLATFORM: Trying to recursively lock an os_unfair_lock";
                    require(!unfair(lock).is_ours(m)?, text).map(|()| unfair(lock).take(m))
                })
            }
        ),
        function!(
            "bool os_unfair_lock_trylock(os_unfair_lock_t lock)",
            "Takes the lock if it is free.",
            |m, lock: Address| unfair(lock).try_take(m)
        ),
        function!(
            "void os_unfair_lock_unlock(os_unfair_lock_t lock)",
            "Gives the lock back. Only its owner may.",
            |m, lock: Address| {
                let text = "BUG IN CLIENT OF LIBPLATFORM: Unlock of an os_unfair_lock not owned by current thread";
                require(unfair(lock).give_back(m)?, text)
            },
        ),
        function!(
            "void os_unfair_lock_assert_owner(const os_unfair_lock *lock)",
            "Crashes unless this thread holds the lock.",
            |m, lock: Address| {
                let text =
                    "BUG IN CLIENT OF LIBPLATFORM: Assertion failed: Lock unexpectedly not owned by current thread";
                require(unfair(lock).is_ours(m)?, text)
            },
        ),
        function!(
            "void os_unfair_lock_assert_not_owner(const os_unfair_lock *lock)",
            "Crashes if this thread holds the lock.",
            |m, lock: Address| {
                let text = "BUG IN CLIENT OF LIBPLATFORM: Assertion failed: Lock unexpectedly owned by current thread";
                require(!unfair(lock).is_ours(m)?, text)
            },
        ),
        declare("typedef int32_t OSSpinLock;", "The old spin lock."),
        function!("void OSSpinLockLock(OSSpinLock *lock)", "Takes the lock.", |m, lock: Address| spin(lock).take(m)),
        function!("bool OSSpinLockTry(OSSpinLock *lock)", "Takes the lock if it is free.", |m, lock: Address| {
            spin(lock).try_take(m)
        }),
        function!(
            "void OSSpinLockUnlock(OSSpinLock *lock)",
            "Frees the lock, whoever holds it.",
            |m, lock: Address| spin(lock).free(m)
        ),
    ],
};

fn unfair(address: Address) -> Lock {
    Lock { word: address, address, kind: "os_unfair_lock", is_recursive: false }
}

fn spin(address: Address) -> Lock {
    Lock { kind: "OSSpinLock", ..unfair(address) }
}

fn require(holds: bool, crash_text: &str) -> Flow<()> {
    if holds { Ok(()) } else { Err(Fault::Fatal(crash_text.into()).into()) }
}

/// How reports and traces call a lock.
pub(super) fn name_of_lock(m: &Machine<'_>, kind: &str, address: Address) -> String {
    match m.variable_at(address) {
        Some((variable, 0)) => format!("{kind} `{variable}`"),
        _ => format!("{kind} {address:#x}"),
    }
}

impl Lock {
    pub fn name(self, m: &Machine<'_>) -> String {
        name_of_lock(m, self.kind, self.address)
    }

    pub fn holder(self, m: &Machine<'_>) -> Flow<Option<ThreadId>> {
        let holder = ThreadId(m.rt.memory.load(self.word, HOLDER_SIZE)? as u32);
        Ok((holder != ThreadId::NONE).then_some(holder))
    }

    pub fn is_ours(self, m: &Machine<'_>) -> Flow<bool> {
        Ok(self.holder(m)? == Some(m.current_thread()))
    }

    pub fn try_take(self, m: &mut Machine<'_>) -> Flow<bool> {
        match self.holder(m)? {
            None => {
                let holding =
                    Holding { lock: self, holder: m.current_thread(), depth: 1, site: m.site(), is_settled: false };
                m.rt.memory.store(self.word, HOLDER_SIZE, m.current_thread().0.into())?;
                m.state::<Locks>().held.insert(self.word, holding);
                m.acquire_at(self.word);
            }
            Some(holder) if self.is_recursive && holder == m.current_thread() => {
                m.state::<Locks>().held.entry(self.word).and_modify(|holding| holding.depth += 1);
            }
            Some(_) => return Ok(false),
        }
        self.tell(m, "takes");
        Ok(true)
    }

    pub fn take(self, m: &mut Machine<'_>) -> Reply<()> {
        self.take_before(m, FOREVER).cast()
    }

    /// Gives whether the lock was taken in time.
    pub fn take_before(self, m: &mut Machine<'_>, deadline: Instant) -> Reply<bool> {
        Reply::attempt(|| {
            let gives_way =
                m.is_threaded() && self.holder(m)?.is_none() && m.state::<Locks>().contended.remove(&self.word);
            if !gives_way && self.try_take(m)? {
                return Ok(Reply::ready(true));
            }
            Ok(m.task(async move |m| {
                if gives_way {
                    m.yield_turn().await?;
                }
                Ok(self.try_take(m)? || self.wait_and_take(m, deadline, None).await?)
            }))
        })
    }

    /// Waits until the lock is free and, if there is a `condition`, the word at that address has that value.
    pub async fn wait_and_take(
        self,
        m: &mut Machine<'_>,
        deadline: Instant,
        condition: Option<(Address, i64)>,
    ) -> Flow<bool> {
        // A lock whose memory has been freed ends the wait, so that the waiter meets the fault.
        let is_over = move |m: &Machine<'_>| {
            let is_met =
                |(address, wanted)| m.rt.memory.load_as::<i64>(address).ok().is_none_or(|found| found == wanted);
            self.holder(m).ok().flatten().is_none() && condition.is_none_or(is_met)
        };
        if !is_over(m) {
            self.tell(m, "waits for");
            m.state::<Locks>().contended.insert(self.word);
            let wanted = condition.map(|(_, wanted)| format!("condition {wanted} of ")).unwrap_or_default();
            let wait = Wait::until(format!("for {wanted}{}", self.name(m)), is_over).with_deadline(deadline);
            if m.wait(wait.held_by(move |m| self.holder(m).ok().flatten())).await? != WaitEnd::Over {
                return Ok(false);
            }
            m.state::<Locks>().contended.insert(self.word);
        }
        self.try_take(m)
    }

    /// Frees the lock, whoever holds it and however many times.
    fn free(self, m: &mut Machine<'_>) -> Flow<()> {
        m.rt.memory.store(self.word, HOLDER_SIZE, 0)?;
        m.state::<Locks>().held.remove(&self.word);
        m.release_at(self.word);
        self.tell(m, "gives back");
        Ok(())
    }

    /// False, with nothing changed, if this thread does not hold it.
    pub fn give_back(self, m: &mut Machine<'_>) -> Flow<bool> {
        if !self.is_ours(m)? {
            return Ok(false);
        }
        let leave_inner = |holding: &mut Holding| (holding.depth > 1).then(|| holding.depth -= 1);
        if self.is_recursive && m.state::<Locks>().held.get_mut(&self.word).and_then(leave_inner).is_some() {
            self.tell(m, "leaves one level of");
            return Ok(true);
        }
        self.free(m).map(|()| true)
    }

    /// A plain lock is freed all the same, as on a Mac. A recursive one stays with its holder.
    pub fn give_back_or_note(self, m: &mut Machine<'_>) -> Flow<()> {
        if self.give_back(m)? {
            return Ok(());
        }
        m.note(format!(
            "this {} is unlocked by a thread that does not hold it, which Apple leaves undefined",
            self.kind
        ));
        if self.is_recursive { Ok(()) } else { self.free(m) }
    }

    fn tell(self, m: &mut Machine<'_>, verb: &str) {
        tell(m, verb, self.kind, self.address);
    }
}

/// Tells a trace what the current thread does with a lock.
pub(super) fn tell(m: &mut Machine<'_>, verb: &str, kind: &str, address: Address) {
    if m.rt.is_listening(Topic::Messages) {
        let text = format!("{} {verb} {}", m.current_thread(), name_of_lock(m, kind, address));
        m.rt.step(m, "lock", || text);
    }
}

/// Every lock that some thread holds, the runtime's own included.
pub fn held_locks(m: &Machine<'_>) -> Vec<HeldLock> {
    let is_current = |holding: &&Holding| holding.lock.holder(m).is_ok_and(|holder| holder == Some(holding.holder));
    let held = |&Holding { lock, holder, site, .. }: &Holding| HeldLock { name: lock.name(m), holder, site };
    let locks = m.peek_state::<Locks>();
    let mut all: Vec<_> = locks.iter().flat_map(|locks| locks.held.values()).filter(is_current).map(held).collect();
    all.extend(read_write_lock::held_locks(m));
    let of_runtime = m.rt.held_locks().into_iter();
    all.extend(of_runtime.map(|(lock, holder, site)| HeldLock { name: m.rt.name_of_lock(lock), holder, site }));
    all
}

/// An input has ended, so the locks that the main thread holds now are meant to be held.
pub fn settle_locks(m: &mut Machine<'_>) {
    let thread = m.current_thread();
    m.state::<Locks>().held.values_mut().for_each(|holding| holding.is_settled |= holding.holder == thread);
    read_write_lock::settle_locks(m);
}

/// Frees the locks that the current thread took in code that a fault has unwound, and that would never be given back.
pub fn abandon_locks(m: &mut Machine<'_>) {
    abandon_locks_of(m, m.current_thread());
}

pub(super) fn abandon_locks_of(m: &mut Machine<'_>, thread: ThreadId) {
    let is_abandoned = |_: &Address, holding: &mut Holding| holding.holder == thread && !holding.is_settled;
    let abandoned: Vec<_> = m.state::<Locks>().held.extract_if(.., is_abandoned).map(|(_, it)| it.lock).collect();
    for lock in abandoned {
        // The lock's memory may have gone with a frame, or have been put to another use.
        if lock.holder(m).is_ok_and(|holder| holder == Some(thread)) {
            lock.free(m).ok();
        }
    }
    read_write_lock::abandon_locks_of(m, thread);
}
