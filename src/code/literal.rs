//! The objects that the compiler lays out in static data, in place of a message that would make them.

use std::fmt;
use std::rc::Rc;

use super::Scalar;
use crate::runtime::Word;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    String(Rc<str>),
    Boolean(bool),
    Number(Scalar, Word),
    /// The serial keeps two collections that are written alike from being one object.
    Array {
        serial: u32,
        elements: Rc<[Literal]>,
    },
    Dictionary {
        serial: u32,
        entries: Rc<[(Rc<str>, Literal)]>,
    },
}

impl fmt::Display for Literal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::String(text) => write!(out, "@{text:?}"),
            Self::Boolean(value) => out.write_str(if *value { "@YES" } else { "@NO" }),
            Self::Number(scalar, word) if scalar.is_float() => write!(out, "@{:?}", f64::from_bits(*word)),
            Self::Number(scalar, word) if scalar.is_signed() => write!(out, "@{}", *word as i64),
            Self::Number(_, word) => write!(out, "@{word}"),
            Self::Array { elements, .. } => {
                write!(out, "@[{}]", elements.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Dictionary { entries, .. } => {
                let entries: Vec<_> = entries.iter().map(|(key, value)| format!("@{key:?}: {value}")).collect();
                write!(out, "@{{{}}}", entries.join(", "))
            }
        }
    }
}
