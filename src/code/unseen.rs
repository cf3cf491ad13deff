//! What the compiler has had to make up for a fragment. The runtime refuses any answer that would depend on it.

use imbl::{OrdMap, OrdSet};

use crate::syntax::ast::Name;

#[derive(Clone, Default)]
pub struct Unseen {
    /// The classes that have no `@interface`.
    pub classes: OrdMap<Name, Lacking>,
    /// The selectors that are sent to a receiver that does not declare them.
    pub messages: OrdSet<Name>,
    /// Those of them that are taken for the accessors of a private property.
    pub accessors: OrdSet<Name>,
}

/// What else a class with no `@interface` lacks.
#[derive(Clone, Copy)]
pub struct Lacking {
    /// It has no `@implementation`.
    pub methods: bool,
    /// The user has written none of its ivars or properties.
    pub layout: bool,
}
