//! Snapshots of C values, raw memory and encodings.

use serde::Serialize;

use super::{Cut, Hex, Named, Place};
use crate::text::{Text, text};

/// The value of an expression.
#[derive(Clone, Debug, Serialize)]
pub struct Echo {
    /// The `N` of `$N`.
    pub number: u32,
    #[serde(rename = "type")]
    pub ty: String,
    pub value: Shown,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Shown {
    Text(Text),
    /// A struct's fields or an array's elements, by name.
    Members(Cut<Named<Shown>>),
}

impl std::fmt::Display for Shown {
    /// On one line.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let members = match self {
            Self::Text(text) => return text.fmt(f),
            Self::Members(members) => members,
        };
        let show = |Named { name, value }: &Named<Self>| match name.starts_with('[') || name.is_empty() {
            true => Text::of(value),
            false => text!("{name} = {value}"),
        };
        let more = (members.omitted > 0).then(|| text!("… {} more", members.omitted));
        write!(f, "{{{}}}", Text::join(members.items.iter().map(show).chain(more), ", "))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Variable {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub value: Shown,
}

#[derive(Clone, Debug, Serialize)]
pub struct MemoryLine {
    pub address: Hex,
    pub cells: Vec<String>,
    /// Which of the cells lie outside the allocation.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Frame {
    pub function: Text,
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Decoded {
    pub text: String,
    /// The whole of it as source.
    pub declaration: String,
    pub tokens: Cut<Token>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Token {
    /// How many structs, arrays and pointers it is inside of.
    pub depth: usize,
    pub text: String,
    pub meaning: String,
}
