//! Constant literals: numbers, arrays and dictionaries in static memory. Laying one out sends no message.

use super::buffer::bytes_of;
use super::{array, dictionary, number};
use crate::code::Literal;
use crate::runtime::{Address, Flow, Id};
use crate::vm::Machine;

pub fn constant_object(m: &mut Machine<'_>, literal: &Literal) -> Flow<Id> {
    match literal {
        Literal::String(text) => m.string_literal(text),
        Literal::Boolean(value) => number::boolean(m, *value),
        Literal::Number(scalar, word) => number::constant::new(m, *scalar, *word),
        Literal::Array { elements, .. } => {
            let elements = elements.iter().map(|element| constant_object(m, element)).collect::<Flow<Vec<_>>>()?;
            array::constant(m, &elements)
        }
        Literal::Dictionary { entries, .. } => {
            let entries = entries.iter().map(|(key, value)| Ok((&**key, constant_object(m, value)?)));
            let entries = entries.collect::<Flow<Vec<_>>>()?;
            dictionary::constant::new(m, entries)
        }
    }
}

/// A read-only C array of these objects.
pub(super) fn constant_list(m: &Machine<'_>, objects: &[Id]) -> Flow<Address> {
    m.rt.memory.constant(&bytes_of(objects))
}
