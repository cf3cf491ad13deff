//! The ivars of library classes.
//!
//! A field names an ivar of its class's `@interface`, which stays the one statement of the layout. The offset is looked
//! up on first use and kept, since it is the same in every profile.

use std::marker::PhantomData;
use std::sync::OnceLock;

use super::send_super;
use crate::library::upcalls::CoreMessage;
use crate::library::{ivar_offset, system_class};
use crate::runtime::{Address, Flow, Id, NIL, WordValue};
use crate::vm::{Machine, Reply};

/// A word-sized ivar that holds a `T`. Make one with [`field!`].
#[derive(Clone, Copy)]
pub struct Field<T> {
    class: &'static str,
    name: &'static str,
    offset: &'static OnceLock<u64>,
    holds: PhantomData<T>,
}

/// `const TARGET: Field<Id> = field!("NSTimer", "_target");`
macro_rules! field {
    ($class:expr, $name:expr) => {{
        static OFFSET: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
        $crate::library::support::Field::new($class, $name, &OFFSET)
    }};
}

pub(crate) use field;

impl<T: WordValue> Field<T> {
    pub const fn new(class: &'static str, name: &'static str, offset: &'static OnceLock<u64>) -> Self {
        Self { class, name, offset, holds: PhantomData }
    }

    pub fn address(self, m: &Machine<'_>, object: Id) -> Flow<Address> {
        if let Some(&offset) = self.offset.get() {
            return Ok(object + offset);
        }
        let offset = ivar_offset(m, self.class, self.name)?;
        Ok(object + *self.offset.get_or_init(|| offset))
    }

    pub fn get(self, m: &Machine<'_>, object: Id) -> Flow<T> {
        m.rt.memory.load_as(self.address(m, object)?)
    }

    pub fn set(self, m: &Machine<'_>, object: Id, value: T) -> Flow<()> {
        m.rt.memory.store_word(self.address(m, object)?, value)
    }

    /// Stores a value, and gives the old one.
    pub fn replace(self, m: &Machine<'_>, object: Id, value: T) -> Flow<T> {
        let old = self.get(m, object)?;
        self.set(m, object, value).map(|()| old)
    }
}

impl Field<Id> {
    /// Stores an object that the caller owns, and releases the old one.
    pub fn adopt(self, m: &mut Machine<'_>, object: Id, value: Id) -> Reply<()> {
        Reply::attempt(|| Ok(m.release(self.replace(m, object, value)?)))
    }

    pub async fn set_retained(self, m: &mut Machine<'_>, object: Id, value: Id) -> Flow<()> {
        let value = m.retain(value).await?;
        self.adopt(m, object, value).await
    }

    pub async fn set_copied(self, m: &mut Machine<'_>, object: Id, value: Id) -> Flow<()> {
        let value = m.send(value, "copy", ()).await?;
        self.adopt(m, object, value).await
    }

    /// The ivar's object, which the first use makes with `[class new]`.
    pub async fn get_or_new(self, m: &mut Machine<'_>, object: Id, class: &str) -> Flow<Id> {
        if self.get(m, object)?.is_nil() {
            let class = system_class(m, class)?;
            let value = CoreMessage::New.send(m, class).await?;
            self.set(m, object, value)?;
        }
        self.get(m, object)
    }
}

/// The whole `-dealloc` of a class whose strong ivars are `fields`.
pub async fn dealloc(m: &mut Machine<'_>, class: &'static str, object: Id, fields: &[Field<Id>]) -> Flow<()> {
    for field in fields {
        field.adopt(m, object, NIL).await?;
    }
    send_super(m, class, object, "dealloc", ()).await
}
