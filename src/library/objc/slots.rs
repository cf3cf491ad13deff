//! Strong stores and property accessors, step by step as objc4 makes them, for when another thread or a trace can see.
//!
//! Threads may switch between any two steps, except while a property lock is held.

use crate::runtime::{Address, Event, Flow, Id, STORE_MARKER, ThreadId, Topic};
use crate::vm::{Action, Machine, Reply, Wait};

/// The slots whose lock a getter holds while it runs an overridden `-retain`. No other holder can be switched out.
#[derive(Clone, Default)]
struct PropertyLocks(Vec<(Address, ThreadId)>);

/// Whether an accessor must take its steps one by one.
#[inline]
pub fn are_steps_visible(m: &Machine<'_>) -> bool {
    m.is_threaded() || m.rt.is_listening(Topic::Counts)
}

/// `objc_storeStrong`.
#[inline]
pub fn store_strong(m: &mut Machine<'_>, slot: Address, new: Id) -> Reply<()> {
    if m.is_threaded() {
        m.task(async move |m| store_strong_in_steps(m, slot, new).await)
    } else {
        m.store_strong(slot, new)
    }
}

async fn store_strong_in_steps(m: &mut Machine<'_>, slot: Address, new: Id) -> Flow<()> {
    let old = m.rt.memory.load_as(slot)?;
    if old == new {
        return m.check_bytes(slot, 8, Action::Read);
    }
    let uses_marker = m.rt.profile.release.marks_strong_stores;
    let action = m.action_of_strong_store(slot, new, uses_marker);
    m.store_in_steps(slot, action, async |m| {
        m.rt.emit(m, Topic::Counts, || Event::StoreStrong { location: slot, old, new });
        m.rt.emit(m, Topic::Counts, || Event::SlotLoaded { slot, old });
        m.allow_switch().await?;
        if uses_marker {
            store(m, slot, STORE_MARKER)?;
            m.allow_switch().await?;
        }
        // An overridden `-retain` may throw, and the program may catch that and go on to use the slot.
        m.retain(new).await.or_else(|unwind| m.rt.memory.store_word(slot, old).and(Err(unwind)))?;
        store(m, slot, new)?;
        if new.is_nil() {
            m.rt.remember_cleared(slot, old);
        }
        m.allow_switch().await?;
        m.release(old).await
    })
    .await
}

/// The end of objc4's `reallySetProperty`, which has retained or copied `new` already.
pub async fn set_property(m: &mut Machine<'_>, slot: Address, new: Id, is_atomic: bool) -> Flow<()> {
    m.allow_switch().await?;
    if is_atomic {
        return set_atomically(m, slot, new).await;
    }
    let action = m.action_of_strong_store(slot, new, false);
    m.store_in_steps(slot, action, async |m| {
        let old = load_old(m, slot)?;
        m.allow_switch().await?;
        store(m, slot, new)?;
        m.allow_switch().await?;
        m.release(old).await
    })
    .await
}

async fn set_atomically(m: &mut Machine<'_>, slot: Address, new: Id) -> Flow<()> {
    lock(m, slot).await?;
    m.check_atomic_slot(slot, m.action_of_strong_store(slot, new, false))?;
    let old = load_old(m, slot)?;
    store(m, slot, new)?;
    unlock(m, slot);
    m.allow_switch().await?;
    m.release(old).await
}

/// An atomic `objc_getProperty`: it retains under the lock, so no setter can free the value first.
pub async fn get_atomically(m: &mut Machine<'_>, slot: Address) -> Flow<Id> {
    lock(m, slot).await?;
    m.check_atomic_slot(slot, Action::Read)?;
    let (value, hold) = (m.rt.memory.load_as(slot)?, (slot, m.current_thread()));
    m.state::<PropertyLocks>().0.push(hold);
    let retained = m.retain(value).await;
    m.state::<PropertyLocks>().0.retain(|it| *it != hold);
    unlock(m, slot);
    m.autorelease_return_value(retained?).await
}

fn holder_of(m: &Machine<'_>, slot: Address) -> Option<ThreadId> {
    let locks = m.peek_state::<PropertyLocks>()?;
    locks.0.iter().find(|(held, _)| *held == slot).map(|(_, thread)| *thread)
}

async fn lock(m: &mut Machine<'_>, slot: Address) -> Flow<()> {
    if holder_of(m, slot).is_some() {
        let wait = Wait::until("for the lock of an atomic property", move |m| holder_of(m, slot).is_none());
        m.wait(wait.held_by(move |m| holder_of(m, slot))).await?;
    }
    m.acquire_at(slot);
    m.rt.emit(m, Topic::Counts, || Event::PropertyLock { slot, is_taken: true });
    Ok(())
}

fn unlock(m: &mut Machine<'_>, slot: Address) {
    m.release_at(slot);
    m.rt.emit(m, Topic::Counts, || Event::PropertyLock { slot, is_taken: false });
}

fn load_old(m: &mut Machine<'_>, slot: Address) -> Flow<Id> {
    let old = m.rt.memory.load_as(slot)?;
    m.rt.emit(m, Topic::Counts, || Event::SlotLoaded { slot, old });
    Ok(old)
}

fn store(m: &mut Machine<'_>, slot: Address, new: Id) -> Flow<()> {
    m.rt.emit(m, Topic::Counts, || Event::SlotStored { slot, new });
    m.rt.memory.store_word(slot, new)
}
