//! What the compiler has had to make up for a fragment. The runtime refuses any answer that would depend on it.

use imbl::{OrdMap, OrdSet};

use crate::syntax::ast::Name;

#[derive(Clone, Default)]
pub struct Unseen {
    /// The classes that lack their `@interface` or their `@implementation`.
    pub classes: OrdMap<Name, Lacking>,
    /// The selectors that are sent to a receiver that does not declare them.
    pub messages: OrdSet<Name>,
    /// Those that the code names with `@selector`.
    pub named: OrdSet<Name>,
    /// The undeclared messages that are taken for the accessors of a private property.
    pub accessors: OrdSet<Name>,
    /// Some `.m` file has been compiled, so the session is more than a script.
    pub has_program: bool,
}

/// What is not known of a class.
#[derive(Clone, Copy)]
pub struct Lacking {
    pub implementation: bool,
    /// It has no `@implementation`, and may have methods beyond the accessors of its properties.
    pub methods: bool,
    /// It has no `@interface`, and the user has written none of its ivars or properties.
    pub layout: bool,
    /// NSObject stands in for it.
    pub superclass: bool,
}
