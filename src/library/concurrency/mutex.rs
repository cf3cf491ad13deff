//! POSIX mutexes, conditions and `pthread_once`.
//!
//! Each begins with libpthread's signature word. As on a Mac, and unlike Linux, one that is all zeros does not work.

use super::clock::{FOREVER, Instant};
use super::condition::Condition;
use super::lock::Lock;
use super::pthread::{EBUSY, EDEADLK, EINVAL, EPERM, ETIMEDOUT};
use super::time;
use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, Fault, Flow, Imp, Word};
use crate::span::Span;
use crate::vm::{Machine, Reply};

const NORMAL: i32 = 0;
const ERROR_CHECKING: i32 = 1;
const RECURSIVE: i32 = 2;
/// What each static initializer puts in a mutex, in the order of the types.
const MUTEX_SIGNATURES: [Word; 3] = [0x32AA_ABA7, 0x32AA_ABA1, 0x32AA_ABA2];
const MUTEX_ATTRIBUTES_SIGNATURE: Word = 0x4D54_5841;
const CONDITION_SIGNATURE: Word = 0x3CB0_B1BB;
/// Where the state begins, after the signature.
const STATE: u64 = 8;
/// Where a `pthread_once_t` says that its function has returned, after the lock.
const ONCE_IS_DONE: u64 = 12;

/// The calls that have been found to use something uninitialized.
#[derive(Clone, Default)]
struct NotedSites(Vec<Span>);

pub const MODULE: Module = Module {
    title: "POSIX mutexes and conditions",
    entries: &[
        declare(
            "typedef struct _opaque_pthread_mutex_t { long __sig; char __opaque[56]; } pthread_mutex_t;",
            "A POSIX mutex.",
        ),
        declare(
            "typedef struct _opaque_pthread_mutexattr_t { long __sig; char __opaque[8]; } pthread_mutexattr_t;",
            "The type of mutex to make.",
        ),
        function!(
            "int pthread_mutexattr_init(pthread_mutexattr_t *attr)",
            "Chooses a normal mutex.",
            |m, attr: Address| m.rt.memory.store_words(attr, &[MUTEX_ATTRIBUTES_SIGNATURE, 0]).map(|()| 0_i32)
        ),
        function!(
            "int pthread_mutexattr_settype(pthread_mutexattr_t *attr, int type)",
            "Normal, error-checking or recursive.",
            |m, attr: Address, kind: i32| match kind {
                NORMAL..=RECURSIVE => m.rt.memory.store_word(attr + STATE, kind).map(|()| 0),
                _ => Ok(EINVAL),
            },
        ),
        function!(
            "int pthread_mutexattr_gettype(const pthread_mutexattr_t *attr, int *type)",
            "",
            |m, attr: Address, kind: Address| m.rt.memory.copy(kind, attr + STATE, 4).map(|()| 0_i32),
        ),
        function!("int pthread_mutexattr_destroy(pthread_mutexattr_t *attr)", "Ends its use.", erase_signature),
        function!(
            "int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attr)",
            "Makes a free mutex.",
            |m, mutex: Address, attr: Address| {
                let kind = if attr.is_null() { 0 } else { m.rt.memory.load_word(attr + STATE)? };
                let Some(&signature) = MUTEX_SIGNATURES.get(kind as usize) else { return Ok(EINVAL) };
                m.rt.memory.store_words(mutex, &[signature, 0]).map(|()| 0)
            },
        ),
        function!(
            "int pthread_mutex_destroy(pthread_mutex_t *mutex)",
            "Ends its use, unless it is locked.",
            |m, mutex: Address| match lock_and_type(m, mutex)? {
                None => Ok(EINVAL),
                Some((lock, _)) if lock.holder(m)?.is_some() => Ok(EBUSY),
                Some(_) => erase_signature(m, mutex),
            }
        ),
        function!("int pthread_mutex_lock(pthread_mutex_t *mutex)", "Takes the mutex.", lock_mutex),
        function!(
            "int pthread_mutex_trylock(pthread_mutex_t *mutex)",
            "Takes the mutex, or gives EBUSY.",
            |m, mutex: Address| match lock_and_type(m, mutex)? {
                None => Ok(EINVAL),
                Some((lock, _)) => Ok(if lock.try_take(m)? { 0 } else { EBUSY }),
            }
        ),
        function!("int pthread_mutex_unlock(pthread_mutex_t *mutex)", "Gives the mutex back.", |m, mutex: Address| {
            match lock_and_type(m, mutex)? {
                None => Ok(EINVAL),
                Some((lock, NORMAL)) => lock.give_back_or_note(m).map(|()| 0),
                Some((lock, _)) => Ok(if lock.give_back(m)? { 0 } else { EPERM }),
            }
        }),
        declare(
            "typedef struct _opaque_pthread_cond_t { long __sig; char __opaque[40]; } pthread_cond_t;",
            "A POSIX condition.",
        ),
        declare(
            "typedef struct _opaque_pthread_condattr_t { long __sig; char __opaque[8]; } pthread_condattr_t;",
            "The settings for a condition, of which none matters within one process.",
        ),
        function!("int pthread_condattr_init(pthread_condattr_t *attr)", "", erase_signature),
        function!("int pthread_condattr_destroy(pthread_condattr_t *attr)", "", erase_signature),
        function!(
            "int pthread_cond_init(pthread_cond_t *cond, const pthread_condattr_t *attr)",
            "Makes a condition.",
            |m, cond: Address| m.rt.memory.store_word(cond, CONDITION_SIGNATURE).map(|()| 0_i32)
        ),
        function!(
            "int pthread_cond_destroy(pthread_cond_t *cond)",
            "Ends its use, unless a thread waits for it.",
            |m, cond: Address| match condition(m, cond)? {
                None => Ok(EINVAL),
                Some(condition) if condition.has_waiters(m) => Ok(EBUSY),
                Some(_) => erase_signature(m, cond),
            }
        ),
        function!(
            "int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)",
            "Gives up the mutex until a signal comes.",
            async |m, cond: Address, mutex: Address| wait(m, cond, mutex, Some(FOREVER)).await
        ),
        function!(
            "int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *date)",
            "The same, but gives ETIMEDOUT at the date.",
            async |m, cond: Address, mutex: Address, date: Address| {
                wait(m, cond, mutex, time::instant_at(m, date)?).await
            }
        ),
        function!(
            "int pthread_cond_timedwait_relative_np(pthread_cond_t *cond, pthread_mutex_t *mutex, \
             const struct timespec *duration)",
            "The same, with a duration.",
            async |m, cond: Address, mutex: Address, duration: Address| {
                let deadline = time::duration_at(m, duration)?.map(|duration| m.now().saturating_add(duration));
                wait(m, cond, mutex, deadline).await
            }
        ),
        function!("int pthread_cond_signal(pthread_cond_t *cond)", "Wakes the oldest waiter.", |m, cond: Address| {
            Ok(condition(m, cond)?.map(|condition| condition.signal(m)).map_or(EINVAL, |()| 0))
        }),
        function!("int pthread_cond_broadcast(pthread_cond_t *cond)", "Wakes every waiter.", |m, cond: Address| {
            Ok(condition(m, cond)?.map(|condition| condition.broadcast(m)).map_or(EINVAL, |()| 0))
        }),
        declare(
            "typedef struct _opaque_pthread_once_t { long __sig; char __opaque[8]; } pthread_once_t;",
            "Records whether a function has run.",
        ),
        function!(
            "int pthread_once(pthread_once_t *once, void (*function)(void))",
            "Runs the function the first time. Other threads wait until it has returned.",
            once,
        ),
    ],
};

pub(super) fn erase_signature(m: &mut Machine<'_>, address: Address) -> Flow<i32> {
    m.rt.memory.store_word(address, 0).map(|()| 0)
}

/// Few programs look at the result that says so, and they then run with no lock at all.
pub(super) fn note_uninitialized(m: &mut Machine<'_>, kind: &str) {
    let site = m.site();
    if !m.state::<NotedSites>().0.contains(&site) {
        m.state::<NotedSites>().0.push(site);
        m.note(format!("this {kind} is not initialized, or has been destroyed, so the call only gives EINVAL"));
    }
}

/// The lock inside a mutex, and the mutex's type.
fn lock_and_type(m: &mut Machine<'_>, mutex: Address) -> Flow<Option<(Lock, i32)>> {
    let signature = m.rt.memory.load_word(mutex)?;
    let Some(kind) = (NORMAL..).zip(MUTEX_SIGNATURES).find(|(_, it)| *it == signature).map(|(kind, _)| kind) else {
        note_uninitialized(m, "pthread_mutex_t");
        return Ok(None);
    };
    let lock = Lock { word: mutex + STATE, address: mutex, kind: "pthread_mutex_t", is_recursive: kind == RECURSIVE };
    Ok(Some((lock, kind)))
}

fn lock_mutex(m: &mut Machine<'_>, mutex: Address) -> Reply<i32> {
    Reply::attempt(|| {
        Ok(match lock_and_type(m, mutex)? {
            None => Reply::ready(EINVAL),
            Some((lock, ERROR_CHECKING)) if lock.is_ours(m)? => Reply::ready(EDEADLK),
            Some((lock, _)) if !m.is_threaded() && lock.try_take(m)? => Reply::ready(0),
            Some((lock, _)) => m.task(async move |m| lock.take(m).await.map(|()| 0)),
        })
    })
}

fn condition(m: &mut Machine<'_>, address: Address) -> Flow<Option<Condition>> {
    if m.rt.memory.load_word(address)? == CONDITION_SIGNATURE {
        return Ok(Some(Condition { address, kind: "pthread_cond_t" }));
    }
    note_uninitialized(m, "pthread_cond_t");
    Ok(None)
}

/// `deadline` is `None` if the program gave one that is not valid.
async fn wait(m: &mut Machine<'_>, cond: Address, mutex: Address, deadline: Option<Instant>) -> Flow<i32> {
    let (Some(condition), Some((lock, kind)), Some(deadline)) =
        (condition(m, cond)?, lock_and_type(m, mutex)?, deadline)
    else {
        return Ok(EINVAL);
    };
    if kind != NORMAL && !lock.is_ours(m)? {
        return Ok(EPERM);
    }
    Ok(if condition.wait(m, lock, deadline).await? { 0 } else { ETIMEDOUT })
}

async fn once(m: &mut Machine<'_>, once: Address, function: Imp) -> Flow<i32> {
    let lock = Lock { word: once + STATE, address: once, kind: "pthread_once_t", is_recursive: false };
    let is_done = |m: &Machine<'_>| m.rt.memory.load(once + ONCE_IS_DONE, 4).map(|flag| flag != 0);
    if !is_done(m)? {
        if lock.is_ours(m)? {
            let text = "BUG IN CLIENT OF LIBPLATFORM: Trying to recursively lock an os_once_t";
            return Err(Fault::Fatal(text.into()).into());
        }
        lock.take(m).await?;
        if !is_done(m)? {
            m.call_ignoring_result(function, ()).await?;
            m.release_at(once);
            m.rt.memory.store(once + ONCE_IS_DONE, 4, 1)?;
        }
        lock.give_back(m)?;
    }
    m.acquire_at(once);
    Ok(0)
}
