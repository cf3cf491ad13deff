//! POSIX read-write locks.
//!
//! Threads are served in the order that they came, so a reader waits behind a waiting writer, as on a Mac. A writer is
//! ordered after everyone who held the lock before it, and a reader only after the writers.

use std::collections::BTreeMap;

use super::lock::{HeldLock, name_of_lock, tell};
use super::mutex::{erase_signature, note_uninitialized};
use super::pthread::{EBUSY, EDEADLK, EINVAL, EPERM};
use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, Flow, ThreadId, Word};
use crate::span::Span;
use crate::vm::{Machine, Wait};

const KIND: &str = "pthread_rwlock_t";
const SIGNATURE: Word = 0x2DA8_B3B4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Reading,
    Writing,
}

#[derive(Clone)]
struct Claim {
    thread: ThreadId,
    purpose: Purpose,
    site: Span,
    /// Otherwise the thread is waiting.
    is_held: bool,
    /// An input that has ended took it, so no fault can unwind the code that did.
    is_settled: bool,
}

/// For each lock that is in use, its holders and its waiters, in the order that they came.
#[derive(Clone, Default)]
struct Claims(BTreeMap<Address, Vec<Claim>>);

pub const MODULE: Module = Module {
    title: "POSIX read-write locks",
    entries: &[
        declare(
            "typedef struct _opaque_pthread_rwlock_t { long __sig; char __opaque[192]; } pthread_rwlock_t;",
            "A lock for many readers or one writer.",
        ),
        declare(
            "typedef struct _opaque_pthread_rwlockattr_t { long __sig; char __opaque[16]; } pthread_rwlockattr_t;",
            "The settings for one, of which none matters within one process.",
        ),
        function!("int pthread_rwlockattr_init(pthread_rwlockattr_t *attr)", "", erase_signature),
        function!("int pthread_rwlockattr_destroy(pthread_rwlockattr_t *attr)", "", erase_signature),
        function!(
            "int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attr)",
            "Makes a free lock.",
            |m, lock: Address| {
                m.state::<Claims>().0.remove(&lock);
                m.rt.memory.store_word(lock, SIGNATURE).map(|()| 0_i32)
            }
        ),
        function!(
            "int pthread_rwlock_destroy(pthread_rwlock_t *lock)",
            "Ends its use, unless it is locked.",
            |m, lock: Address| {
                let is_in_use = m.state::<Claims>().0.contains_key(&lock);
                if is_in_use { Ok(EBUSY) } else { erase_signature(m, lock) }
            }
        ),
        function!(
            "int pthread_rwlock_rdlock(pthread_rwlock_t *lock)",
            "Waits for the writers that came earlier.",
            async |m, lock: Address| take(m, lock, Purpose::Reading).await
        ),
        function!(
            "int pthread_rwlock_wrlock(pthread_rwlock_t *lock)",
            "Waits for everyone who came earlier.",
            async |m, lock: Address| take(m, lock, Purpose::Writing).await
        ),
        function!(
            "int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)",
            "Gives EBUSY in place of waiting.",
            |m, lock: Address| try_take(m, lock, Purpose::Reading)
        ),
        function!(
            "int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)",
            "Gives EBUSY in place of waiting.",
            |m, lock: Address| try_take(m, lock, Purpose::Writing)
        ),
        function!("int pthread_rwlock_unlock(pthread_rwlock_t *lock)", "Gives the lock back.", unlock),
    ],
};

impl Purpose {
    /// Where those who held a lock for this purpose release their pasts.
    fn meeting_place(self, lock: Address) -> Address {
        lock + self as u64
    }

    fn kind(self) -> &'static str {
        match self {
            Self::Reading => "the read lock of pthread_rwlock_t",
            Self::Writing => "the write lock of pthread_rwlock_t",
        }
    }
}

fn is_initialized(m: &mut Machine<'_>, lock: Address) -> Flow<bool> {
    let is_initialized = m.rt.memory.load_word(lock)? == SIGNATURE;
    if !is_initialized {
        note_uninitialized(m, KIND);
    }
    Ok(is_initialized)
}

/// The first claim that keeps `thread` waiting, among those that came before its own.
fn obstacle(m: &Machine<'_>, lock: Address, thread: ThreadId, purpose: Purpose) -> Option<(ThreadId, Purpose)> {
    let claims = m.peek_state::<Claims>()?;
    let mut earlier = claims.0.get(&lock)?.iter().take_while(|claim| claim.is_held || claim.thread != thread);
    earlier
        .find(|claim| [purpose, claim.purpose].contains(&Purpose::Writing))
        .map(|claim| (claim.thread, claim.purpose))
}

fn try_take(m: &mut Machine<'_>, lock: Address, purpose: Purpose) -> Flow<i32> {
    if !is_initialized(m, lock)? {
        return Ok(EINVAL);
    }
    if obstacle(m, lock, m.current_thread(), purpose).is_some() {
        return Ok(EBUSY);
    }
    join_queue(m, lock, purpose);
    begin_holding(m, lock, purpose);
    Ok(0)
}

async fn take(m: &mut Machine<'_>, lock: Address, purpose: Purpose) -> Flow<i32> {
    let (code, thread) = (try_take(m, lock, purpose)?, m.current_thread());
    if code != EBUSY {
        return Ok(code);
    }
    if obstacle(m, lock, thread, purpose) == Some((thread, Purpose::Writing)) {
        return Ok(EDEADLK);
    }
    join_queue(m, lock, purpose);
    tell(m, "waits for", purpose.kind(), lock);
    let holder = move |m: &Machine<'_>| obstacle(m, lock, thread, purpose).map(|(thread, _)| thread);
    let wait = Wait::until(format!("for {}", name_of_lock(m, purpose.kind(), lock)), move |m| holder(m).is_none());
    m.wait(wait.held_by(holder)).await?;
    begin_holding(m, lock, purpose);
    Ok(0)
}

fn join_queue(m: &mut Machine<'_>, lock: Address, purpose: Purpose) {
    let claim = Claim { thread: m.current_thread(), purpose, site: m.site(), is_held: false, is_settled: false };
    m.state::<Claims>().0.entry(lock).or_default().push(claim);
}

fn begin_holding(m: &mut Machine<'_>, lock: Address, purpose: Purpose) {
    let thread = m.current_thread();
    for claim in m.state::<Claims>().0.get_mut(&lock).into_iter().flatten() {
        claim.is_held |= claim.thread == thread;
    }
    m.acquire_at(Purpose::Writing.meeting_place(lock));
    if purpose == Purpose::Writing {
        m.acquire_at(Purpose::Reading.meeting_place(lock));
    }
    tell(m, "takes", purpose.kind(), lock);
}

fn unlock(m: &mut Machine<'_>, lock: Address) -> Flow<i32> {
    if !is_initialized(m, lock)? {
        return Ok(EINVAL);
    }
    let thread = m.current_thread();
    let Some(purpose) = m.state::<Claims>().remove_newest(lock, thread) else {
        m.note(format!("this {KIND} is unlocked by a thread that does not hold it, which Apple leaves undefined"));
        return Ok(EPERM);
    };
    m.release_at(purpose.meeting_place(lock));
    tell(m, "gives back", purpose.kind(), lock);
    Ok(0)
}

impl Claims {
    fn remove_newest(&mut self, lock: Address, thread: ThreadId) -> Option<Purpose> {
        let claims = self.0.get_mut(&lock)?;
        let claim = claims.remove(claims.iter().rposition(|claim| claim.thread == thread)?);
        if claims.is_empty() {
            self.0.remove(&lock);
        }
        Some(claim.purpose)
    }

    fn all(&self) -> impl Iterator<Item = (Address, &Claim)> {
        self.0.iter().flat_map(|(&lock, claims)| claims.iter().map(move |claim| (lock, claim)))
    }
}

pub(super) fn held_locks(m: &Machine<'_>) -> Vec<HeldLock> {
    let held = |(lock, claim): (Address, &Claim)| {
        let name = name_of_lock(m, claim.purpose.kind(), lock);
        claim.is_held.then_some(HeldLock { name, holder: claim.thread, site: claim.site })
    };
    m.peek_state::<Claims>().iter().flat_map(|claims| claims.all()).filter_map(held).collect()
}

pub(super) fn settle_locks(m: &mut Machine<'_>) {
    let thread = m.current_thread();
    m.state::<Claims>().0.values_mut().flatten().for_each(|claim| claim.is_settled |= claim.thread == thread);
}

pub(super) fn abandon_locks_of(m: &mut Machine<'_>, thread: ThreadId) {
    let is_abandoned = |(_, claim): &(Address, &Claim)| claim.thread == thread && !claim.is_settled;
    let locks: Vec<_> = m.state::<Claims>().all().filter(is_abandoned).map(|(lock, _)| lock).collect();
    for lock in locks {
        let purpose = m.state::<Claims>().remove_newest(lock, thread);
        purpose.inspect(|purpose| m.release_at(purpose.meeting_place(lock)));
    }
}
