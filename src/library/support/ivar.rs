//! The ivars of library classes: by name, or by number where a hot path cannot afford to look one up.

use super::{release, send_from, send_super};
use crate::interp::Machine;
use crate::library::objc::CoreMessage;
use crate::library::{ivar_offset, system_class};
use crate::runtime::{Address, Flow, Id, NIL, Word};

/// The word-sized ivar number `index`, counting from the one after the isa.
pub fn field(m: &Machine<'_>, object: Id, index: u64) -> Flow<Word> {
    m.rt.memory.load_word(object.wrapping_add(8 + 8 * index))
}

pub fn set_field(m: &Machine<'_>, object: Id, index: u64, value: Word) -> Flow<()> {
    m.rt.memory.store_word(object.wrapping_add(8 + 8 * index), value)
}

pub fn set_fields(m: &Machine<'_>, object: Id, values: &[Word]) -> Flow<()> {
    (0..).zip(values).try_for_each(|(index, &value)| set_field(m, object, index, value))
}

/// `-dealloc` for a direct subclass of NSObject, which owns the objects in these fields.
pub fn dealloc_releasing(m: &mut Machine<'_>, object: Id, fields: std::ops::Range<u64>) -> Flow<Word> {
    for index in fields {
        let held = field(m, object, index)?;
        set_field(m, object, index, NIL)?;
        release(m, held)?;
    }
    send_from(m, object, "NSObject", "dealloc", &[])
}

/// A word-sized ivar of a library class: the class, then the ivar's name.
#[derive(Clone, Copy)]
pub struct Field(pub &'static str, pub &'static str);

impl Field {
    pub fn address(self, m: &Machine<'_>, object: Id) -> Flow<Address> {
        Ok(object.wrapping_add(ivar_offset(m, self.0, self.1)?))
    }

    pub fn get(self, m: &Machine<'_>, object: Id) -> Flow<Word> {
        m.rt.memory.load_word(self.address(m, object)?)
    }

    /// Gives 0, so that a setter can end with it.
    pub fn set(self, m: &Machine<'_>, object: Id, value: Word) -> Flow<Word> {
        m.rt.memory.store_word(self.address(m, object)?, value).map(|()| 0)
    }

    /// Stores an object that the caller owns, and releases the old one.
    pub fn adopt(self, m: &mut Machine<'_>, object: Id, value: Id) -> Flow<Word> {
        let old = self.get(m, object)?;
        self.set(m, object, value)?;
        m.rt.release(m, old).map(|()| 0)
    }

    pub fn set_retained(self, m: &mut Machine<'_>, object: Id, value: Id) -> Flow<Word> {
        let value = m.rt.retain(m, value)?;
        self.adopt(m, object, value)
    }

    /// The ivar's object, which the first use makes with `[class new]`.
    pub fn get_or_new(self, m: &mut Machine<'_>, object: Id, class: &str) -> Flow<Id> {
        if self.get(m, object)? == NIL {
            let value = system_class(m, class).and_then(|class| CoreMessage::New.send(m, class))?;
            self.set(m, object, value)?;
        }
        self.get(m, object)
    }

    pub fn set_copied(self, m: &mut Machine<'_>, object: Id, value: Id) -> Flow<Word> {
        let value = m.send(value, "copy", &[])?;
        self.adopt(m, object, value)
    }
}

/// The whole `-dealloc` of a class whose strong ivars are `fields`.
pub fn dealloc(m: &mut Machine<'_>, class: &str, object: Id, fields: &[Field]) -> Flow<Word> {
    fields.iter().try_for_each(|field| field.adopt(m, object, NIL).map(drop))?;
    send_super(m, class, object, "dealloc", &[])
}
