//! Locks. Each records its owner, so that taking one twice is seen for the deadlock that it is.

use super::clock::{FOREVER, Instant};
use super::date;
use super::scheduler::{self, current_thread, deadlock};
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::support::{Field, dealloc, field};
use crate::runtime::{Address, Fault, Flow, Id, Word};
use crate::vm::Machine;

const EPERM: i32 = 1;
const EDEADLK: i32 = 11;
const EBUSY: i32 = 16;
const MUTEX_ERRORCHECK: Word = 1;
const MUTEX_RECURSIVE: Word = 2;
/// What `PTHREAD_RECURSIVE_MUTEX_INITIALIZER` and its kin put in a mutex: this, plus its type.
const MUTEX_SIGNATURE: Word = 0x32AA_ABA0;
const MUTEX_NORMAL_SIGNATURE: Word = 0x32AA_ABA7;
const SIGNALS: Field<u64> = field!("NSCondition", "_signals");
const WAITERS: Field<u64> = field!("NSCondition", "_waiters");

/// A lock's four bytes: the owning thread in the low half, and how often it has taken the lock in the high half.
#[derive(Clone, Copy)]
struct Lock {
    address: Address,
    name: &'static str,
    is_recursive: bool,
}

const DEPTH_ONE: Word = 1 << 16;

/// The methods that NSLock, NSRecursiveLock and NSCondition share.
macro_rules! lock_methods {
    ($class:literal, $is_recursive:literal $(, $more:expr)*) => {{
        const LOCK: Field<u32> = field!($class, "_lock");
        const NAME: Field<Id> = field!($class, "_name");
        fn lock(m: &Machine<'_>, object: Id) -> Flow<Lock> {
            Ok(Lock { address: LOCK.address(m, object)?, name: $class, is_recursive: $is_recursive })
        }
        &[
            method!("- (void)lock", async |m, this: Id| lock(m, this)?.take(m).await),
            method!("- (void)unlock", |m, this: Id| lock(m, this)?.give_back_or_note(m)),
            method!("- (BOOL)tryLock", async |m, this: Id| lock(m, this)?.take_before(m, 0).await),
            method!("- (BOOL)lockBeforeDate:(NSDate *)date", async |m, this: Id, date: Id| {
                let deadline = date::instant(m, date).await?;
                lock(m, this)?.take_before(m, deadline).await
            }),
            method!("- (NSString *)name", |m, this: Id| NAME.get(m, this)),
            method!("- (void)setName:(NSString *)name", async |m, this: Id, name: Id| {
                NAME.set_copied(m, this, name).await
            }),
            method!("- (void)dealloc", async |m, this: Id| dealloc(m, $class, this, &[NAME]).await),
            $($more,)*
        ]
    }};
}

pub const MODULE: Module = Module {
    title: "Locks",
    entries: &[
        declare("@protocol NSLocking - (void)lock; - (void)unlock; @end", "What every lock object can do."),
        class(
            "@interface NSLock : NSObject <NSLocking> { uint32_t _lock; NSString *_name; }",
            "A lock. Taking it twice on one thread is reported as a deadlock.",
            lock_methods!("NSLock", false),
        )
        .with_example("lock = [NSLock new]\n[lock lock];\n[lock tryLock]\n[lock unlock];"),
        class(
            "@interface NSRecursiveLock : NSObject <NSLocking> { uint32_t _lock; NSString *_name; }",
            "A lock that its owner may take again.",
            lock_methods!("NSRecursiveLock", true),
        ),
        class(
            "@interface NSCondition : NSObject <NSLocking> { uint32_t _lock; NSString *_name; NSUInteger _signals; \
             NSUInteger _waiters; }",
            "A lock that can be given up until another thread signals.",
            lock_methods!(
                "NSCondition",
                false,
                method!("- (void)wait", async |m, this: Id| {
                    await_signal(m, this, lock(m, this)?, FOREVER).await.map(drop)
                }),
                method!("- (BOOL)waitUntilDate:(NSDate *)date", async |m, this: Id, date: Id| {
                    let deadline = date::instant(m, date).await?;
                    await_signal(m, this, lock(m, this)?, deadline).await
                }),
                method!("- (void)signal", |m, this: Id| {
                    SIGNALS.set(m, this, WAITERS.get(m, this)?.min(SIGNALS.get(m, this)?.saturating_add(1)))
                }),
                method!("- (void)broadcast", |m, this: Id| SIGNALS.set(m, this, WAITERS.get(m, this)?))
            ),
        ),
        declare(
            "typedef struct os_unfair_lock_s { uint32_t _os_unfair_lock_opaque; } os_unfair_lock;",
            "A small lock.",
        ),
        declare("typedef os_unfair_lock *os_unfair_lock_t;", "A pointer to one."),
        function!(
            "void os_unfair_lock_lock(os_unfair_lock_t lock)",
            "Takes the lock. Its owner must not.",
            async |m, lock: Address| plain("os_unfair_lock", lock).take(m).await
        ),
        function!(
            "bool os_unfair_lock_trylock(os_unfair_lock_t lock)",
            "Takes the lock if it is free.",
            async |m, lock: Address| plain("os_unfair_lock", lock).take_before(m, 0).await
        ),
        function!(
            "void os_unfair_lock_unlock(os_unfair_lock_t lock)",
            "Gives the lock back. Only its owner may.",
            |m, lock: Address| {
                if plain("os_unfair_lock", lock).give_back(m)? {
                    return Ok(());
                }
                let text = "BUG IN CLIENT OF LIBPLATFORM: Unlock of an os_unfair_lock not owned by current thread";
                Err(Fault::Fatal(text.into()).into())
            },
        ),
        declare("typedef int32_t OSSpinLock;", "The old spin lock."),
        function!("void OSSpinLockLock(OSSpinLock *lock)", "Takes the lock.", async |m, lock: Address| {
            plain("OSSpinLock", lock).take(m).await
        }),
        function!("bool OSSpinLockTry(OSSpinLock *lock)", "Takes the lock if it is free.", async |m, lock: Address| {
            plain("OSSpinLock", lock).take_before(m, 0).await
        }),
        function!("void OSSpinLockUnlock(OSSpinLock *lock)", "Frees the lock.", |m, lock: Address| {
            plain("OSSpinLock", lock).free(m)
        }),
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
            |m, attr: Address| m.rt.memory.store_word(attr, MUTEX_NORMAL_SIGNATURE).map(|()| 0_i32)
        ),
        function!(
            "int pthread_mutexattr_settype(pthread_mutexattr_t *attr, int type)",
            "Normal, error-checking or recursive.",
            |m, attr: Address, kind: i32| {
                m.rt.memory.store_word(attr, MUTEX_SIGNATURE.wrapping_add_signed(kind.into())).map(|()| 0_i32)
            },
        ),
        function!("int pthread_mutexattr_destroy(pthread_mutexattr_t *attr)", "Ends its use.", |m, attr: Address| {
            m.rt.memory.store_word(attr, 0).map(|()| 0_i32)
        }),
        function!(
            "int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attr)",
            "Makes a free mutex.",
            |m, mutex: Address, attr: Address| {
                let memory = &m.rt.memory;
                memory
                    .store_word(mutex, if attr.is_null() { MUTEX_NORMAL_SIGNATURE } else { memory.load_word(attr)? })?;
                memory.store_word(mutex + 8, 0).map(|()| 0_i32)
            },
        ),
        function!(
            "int pthread_mutex_destroy(pthread_mutex_t *mutex)",
            "Ends its use, unless it is locked.",
            |m, mutex: Address| Ok(if lock_and_type(m, mutex)?.0.owner(m)? == 0 { 0 } else { EBUSY })
        ),
        function!("int pthread_mutex_lock(pthread_mutex_t *mutex)", "Takes the mutex.", async |m, mutex: Address| {
            match lock_and_type(m, mutex)? {
                (lock, MUTEX_ERRORCHECK) if lock.is_ours(m)? => Ok(EDEADLK),
                (lock, _) => lock.take(m).await.map(|()| 0),
            }
        }),
        function!(
            "int pthread_mutex_trylock(pthread_mutex_t *mutex)",
            "Takes the mutex, or gives EBUSY.",
            async |m, mutex: Address| Ok(if lock_and_type(m, mutex)?.0.take_before(m, 0).await? { 0 } else { EBUSY })
        ),
        function!("int pthread_mutex_unlock(pthread_mutex_t *mutex)", "Gives the mutex back.", |m, mutex: Address| {
            match lock_and_type(m, mutex)? {
                (lock, MUTEX_ERRORCHECK | MUTEX_RECURSIVE) => Ok(if lock.give_back(m)? { 0 } else { EPERM }),
                (lock, _) => lock.give_back_or_note(m).map(|()| 0),
            }
        }),
    ],
};

fn plain(name: &'static str, address: Address) -> Lock {
    Lock { address, name, is_recursive: false }
}

/// The lock inside a mutex, and the mutex's type.
fn lock_and_type(m: &Machine<'_>, mutex: Address) -> Flow<(Lock, Word)> {
    let kind = m.rt.memory.load_word(mutex)?.wrapping_sub(MUTEX_SIGNATURE);
    Ok((Lock { address: mutex + 8, name: "pthread_mutex_t", is_recursive: kind == MUTEX_RECURSIVE }, kind))
}

fn owner_mark(m: &mut Machine<'_>) -> Word {
    current_thread(m) % (DEPTH_ONE - 1) + 1
}

impl Lock {
    fn state(self, m: &Machine<'_>) -> Flow<Word> {
        m.rt.memory.load(self.address, 4)
    }

    fn owner(self, m: &Machine<'_>) -> Flow<Word> {
        Ok(self.state(m)? % DEPTH_ONE)
    }

    fn is_ours(self, m: &mut Machine<'_>) -> Flow<bool> {
        Ok(self.owner(m)? == owner_mark(m))
    }

    async fn take(self, m: &mut Machine<'_>) -> Flow<()> {
        self.take_before(m, FOREVER).await.map(drop)
    }

    /// Says whether the lock was taken in time.
    async fn take_before(self, m: &mut Machine<'_>, deadline: Instant) -> Flow<bool> {
        let (is_ours, name) = (self.is_ours(m)?, self.name);
        if is_ours && !self.is_recursive && deadline == FOREVER {
            return Err(deadlock(&format!("this {name} is locked again by the thread that holds it")));
        }
        let is_free =
            move |m: &mut Machine<'_>| (is_ours && self.is_recursive) || self.owner(m).is_ok_and(|owner| owner == 0);
        if !scheduler::block(m, &format!("locking this {name}"), deadline, is_free).await? {
            return Ok(false);
        }
        let depth = self.state(m)? / DEPTH_ONE + 1;
        if depth == DEPTH_ONE {
            return Err(Fault::Limit(format!("a recursive lock can be taken {} times at once", depth - 1)).into());
        }
        m.rt.memory.store(self.address, 4, depth * DEPTH_ONE + owner_mark(m))?;
        scheduler::claim(m, self.address, true)?;
        Ok(true)
    }

    fn free(self, m: &mut Machine<'_>) -> Flow<()> {
        scheduler::end_claim(m, self.address);
        m.rt.memory.store(self.address, 4, 0)
    }

    /// False, with nothing changed, if this thread does not hold it.
    fn give_back(self, m: &mut Machine<'_>) -> Flow<bool> {
        if !self.is_ours(m)? {
            return Ok(false);
        }
        let state = self.state(m)?.saturating_sub(DEPTH_ONE);
        self.free(m)?;
        if state >= DEPTH_ONE {
            m.rt.memory.store(self.address, 4, state)?;
        }
        Ok(true)
    }

    fn give_back_or_note(self, m: &mut Machine<'_>) -> Flow<()> {
        if self.give_back(m)? {
            return Ok(());
        }
        m.note(format!(
            "this {} is unlocked by a thread that does not hold it, which Apple leaves undefined",
            self.name
        ));
        self.free(m)
    }
}

async fn await_signal(m: &mut Machine<'_>, condition: Id, lock: Lock, deadline: Instant) -> Flow<bool> {
    let add = |m: &Machine<'_>, field: Field<u64>, change| {
        field.set(m, condition, field.get(m, condition)?.saturating_add_signed(change))
    };
    lock.give_back_or_note(m)?;
    add(m, WAITERS, 1)?;
    let has_signal = move |m: &mut Machine<'_>| SIGNALS.get(m, condition).is_ok_and(|signals| signals > 0);
    let is_signalled = scheduler::block(m, "-[NSCondition wait]", deadline, has_signal).await;
    add(m, WAITERS, -1)?;
    let is_signalled = is_signalled?;
    add(m, SIGNALS, -i64::from(is_signalled))?;
    lock.take(m).await.map(|()| is_signalled)
}
