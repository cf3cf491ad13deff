//! Retains, pools and weak references, as library code takes and reports them.

use crate::library::entry::Hold;
use crate::runtime::{Address, Flow, Id, IfDeallocating, NIL};
use crate::vm::{Machine, Reply};

/// Gives what each retain gave, since an override may answer with another object.
pub async fn retain_all(m: &mut Machine<'_>, objects: &[Id]) -> Flow<Vec<Id>> {
    let mut retained = Vec::with_capacity(objects.len());
    for &object in objects {
        retained.push(m.retain(object).await?);
    }
    Ok(retained)
}

pub async fn release_all(m: &mut Machine<'_>, objects: impl IntoIterator<Item = Id>) -> Flow<()> {
    for object in objects {
        m.release(object).await?;
    }
    Ok(())
}

/// `@autoreleasepool { body }`. As there, an exception leaves the pool for an outer one to drain.
pub async fn in_pool<T>(m: &mut Machine<'_>, body: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<T>) -> Flow<T> {
    let token = m.rt.pool_push(m)?;
    let result = body(m).await?;
    m.pool_pop(token).await?;
    Ok(result)
}

/// The holds on those of `objects` that are not nil.
pub fn holds<'a>(objects: impl IntoIterator<Item = (&'a str, Id)>) -> Vec<Hold> {
    let held = objects.into_iter().filter(|(_, object)| !object.is_nil());
    held.inspect(|_| crate::watchdog::check()).map(|(label, object)| Hold { label: label.into(), object }).collect()
}

/// The address of a zeroing weak reference.
#[derive(Clone, Copy)]
pub struct Weak(pub Address);

impl Weak {
    /// One on the heap, which lasts until [`Self::destroy`].
    pub async fn new(m: &mut Machine<'_>, object: Id) -> Flow<Self> {
        let weak = Self(m.rt.memory.allocate(8)?);
        weak.store(m, object).await.map(|()| weak)
    }

    pub fn destroy(self, m: &mut Machine<'_>) -> Flow<()> {
        self.clear(m)?;
        m.rt.memory.free(self.0)
    }

    pub fn store(self, m: &mut Machine<'_>, object: Id) -> Reply<()> {
        m.store_weak(self.0, object, IfDeallocating::StoreNil).cast()
    }

    /// Stores nil, which unlike any other store can run no code.
    pub fn clear(self, m: &mut Machine<'_>) -> Flow<()> {
        m.rt.store_weak_quickly(m, self.0, NIL, IfDeallocating::StoreNil).map(drop)
    }

    pub fn load_retained(self, m: &mut Machine<'_>) -> Reply<Id> {
        m.load_weak_retained(self.0)
    }

    /// Reads it with no change to any count, for a use that ends before the object can.
    pub async fn peek(self, m: &mut Machine<'_>) -> Flow<Id> {
        let object = self.load_retained(m).await?;
        m.release(object).await.map(|()| object)
    }
}
