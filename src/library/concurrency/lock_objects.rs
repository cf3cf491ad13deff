//! Foundation's locks: NSLock, NSRecursiveLock, NSCondition and NSConditionLock.

use super::clock::{FOREVER, Instant};
use super::condition::Condition;
use super::date;
use super::lock::Lock;
use crate::library::entry::{Module, class, declare, method};
use crate::library::support::{Field, dealloc, field};
use crate::runtime::{Flow, Id};
use crate::vm::{Machine, Reply};

const CONDITION: Field<i64> = field!("NSConditionLock", "_condition");

/// The methods that all four classes have, and then `$more`, which can find an instance's lock with `$lock`.
macro_rules! lock_methods {
    ($class:literal, $is_recursive:literal, $lock:ident $(, $more:expr)* $(,)?) => {{
        const LOCK: Field<u32> = field!($class, "_lock");
        const NAME: Field<Id> = field!($class, "_name");
        fn $lock(m: &Machine<'_>, object: Id) -> Flow<Lock> {
            Ok(Lock { word: LOCK.address(m, object)?, address: object.into(), kind: $class, is_recursive: $is_recursive })
        }
        &[
            method!("- (void)lock", |m, this: Id| Reply::attempt(|| Ok($lock(m, this)?.take(m)))),
            method!("- (void)unlock", |m, this: Id| $lock(m, this)?.give_back_or_note(m)),
            method!("- (BOOL)tryLock", |m, this: Id| $lock(m, this)?.try_take(m)),
            method!("- (BOOL)lockBeforeDate:(NSDate *)date", async |m, this: Id, date: Id| {
                let deadline = date::instant(m, date).await?;
                $lock(m, this)?.take_before(m, deadline).await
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
            "A lock. Taking it twice on one thread is a deadlock.",
            lock_methods!("NSLock", false, lock),
        )
        .with_example("lock = [NSLock new]\n[lock lock];\n[lock tryLock]\n[lock unlock];"),
        class(
            "@interface NSRecursiveLock : NSObject <NSLocking> { uint32_t _lock; NSString *_name; }",
            "A lock that its owner may take again.",
            lock_methods!("NSRecursiveLock", true, lock),
        ),
        class(
            "@interface NSCondition : NSObject <NSLocking> { uint32_t _lock; NSString *_name; }",
            "A lock that can be given up until another thread signals.",
            lock_methods!(
                "NSCondition",
                false,
                lock,
                method!("- (void)wait", async |m, this: Id| {
                    condition(this).wait(m, lock(m, this)?, FOREVER).await.map(drop)
                }),
                method!("- (BOOL)waitUntilDate:(NSDate *)date", async |m, this: Id, date: Id| {
                    let deadline = date::instant(m, date).await?;
                    condition(this).wait(m, lock(m, this)?, deadline).await
                }),
                method!("- (void)signal", |m, this: Id| {
                    condition(this).signal(m);
                    Ok(())
                }),
                method!("- (void)broadcast", |m, this: Id| {
                    condition(this).broadcast(m);
                    Ok(())
                }),
            ),
        ),
        class(
            "@interface NSConditionLock : NSObject <NSLocking> { uint32_t _lock; NSString *_name; NSInteger _condition; }",
            "A lock with a number, which a thread can wait for.",
            lock_methods!(
                "NSConditionLock",
                false,
                lock,
                method!("- (instancetype)initWithCondition:(NSInteger)condition", |m, this: Id, condition: i64| {
                    CONDITION.set(m, this, condition).map(|()| this)
                }),
                method!("- (NSInteger)condition", |m, this: Id| {
                    m.acquire_at(lock(m, this)?.word);
                    CONDITION.get(m, this)
                }),
                method!("- (void)lockWhenCondition:(NSInteger)condition", async |m, this: Id, condition: i64| {
                    take_when(m, lock(m, this)?, condition, FOREVER).await.map(drop)
                }),
                method!(
                    "- (BOOL)lockWhenCondition:(NSInteger)condition beforeDate:(NSDate *)date",
                    async |m, this: Id, condition: i64, date: Id| {
                        let deadline = date::instant(m, date).await?;
                        take_when(m, lock(m, this)?, condition, deadline).await
                    }
                ),
                method!("- (BOOL)tryLockWhenCondition:(NSInteger)condition", |m, this: Id, condition: i64| {
                    Ok(CONDITION.get(m, this)? == condition && lock(m, this)?.try_take(m)?)
                }),
                method!("- (void)unlockWithCondition:(NSInteger)condition", |m, this: Id, condition: i64| {
                    CONDITION.set(m, this, condition)?;
                    lock(m, this)?.give_back_or_note(m)
                }),
            ),
        ),
    ],
};

fn condition(object: Id) -> Condition {
    Condition { address: object.into(), kind: "NSCondition" }
}

async fn take_when(m: &mut Machine<'_>, lock: Lock, condition: i64, deadline: Instant) -> Flow<bool> {
    let address = CONDITION.address(m, lock.address.as_object())?;
    lock.wait_and_take(m, deadline, Some((address, condition))).await
}
