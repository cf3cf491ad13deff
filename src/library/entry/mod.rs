//! How the library is written down: each entry is a declaration beside its Rust function.
//!
//! That one entry gives the compiler its types, the runtime its encodings, and the user help and completion.
//! Declarations are plain C and Objective-C with no macros, and are parsed only when something uses them.
//!
//! An entry's Rust function takes the machine, then a method's receiver, then the declared parameters by their Rust
//! types, of which it may leave out the last few. A test holds those types against the declaration. [`body`] describes
//! the three forms that such a function can have.
//!
//! Library functions manage memory by hand: an object is returned autoreleased unless its selector's family, or
//! `__attribute__((ns_returns_retained))`, says otherwise.

mod body;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use body::body;
pub use body::{Body, Typed};
pub use value::{Cmd, Parameter, Position, Rest, Returned, ValueKind};

use crate::runtime::{Flow, Id, Profile, Word};
use crate::vm::Machine;

/// One section of the API reference.
pub struct Module {
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the reference"))]
    pub title: &'static str,
    pub entries: &'static [Entry],
}

pub struct Entry {
    pub declaration: &'static str,
    /// A sentence or two. May be empty where the declaration says it all.
    pub help: &'static str,
    /// Input that shows it at work, for `help`. May be empty.
    pub example: &'static str,
    pub kind: Kind,
    /// For a class: an instance's contents as a literal (`@"Ann"`, `@42`, `3 elements`), read without sending a message.
    pub summary: Option<fn(&Machine<'_>, Id) -> Option<String>>,
    /// For a class: what an instance retains besides its object ivars, which count as strong unless marked otherwise.
    pub holds: Option<fn(&Machine<'_>, Id) -> Vec<Hold>>,
}

/// One retain that the library has on an object.
#[derive(Clone, Debug)]
pub struct Hold {
    /// `[0]`, `target`, `the main run loop`.
    pub label: String,
    pub object: Id,
}

pub enum Kind {
    Function(Body),
    Class(&'static [Method]),
    /// Gives the value on first use, and calls nothing. For a struct, gives the address of its bytes, or 0 for zeros.
    Variable(fn(&mut Machine<'_>) -> Flow<Word>),
    /// Another name for a class's own address.
    ClassSymbol(&'static str),
    StringConstant(&'static str),
    Declaration,
    ByProfile(fn(&Profile) -> &'static str),
    Roots(fn(&Machine<'_>) -> Vec<Hold>),
}

pub struct Method {
    pub declaration: &'static str,
    pub body: Body,
}

impl Entry {
    pub const fn new(declaration: &'static str, help: &'static str, kind: Kind) -> Self {
        Self { declaration, help, example: "", kind, summary: None, holds: None }
    }

    pub const fn with_summary(mut self, summary: fn(&Machine<'_>, Id) -> Option<String>) -> Self {
        self.summary = Some(summary);
        self
    }

    pub const fn with_holds(mut self, holds: fn(&Machine<'_>, Id) -> Vec<Hold>) -> Self {
        self.holds = Some(holds);
        self
    }

    pub const fn with_example(mut self, example: &'static str) -> Self {
        self.example = example;
        self
    }
}

/// `Class object_getClass(id obj)`.
///
/// One that is declared `void name(void)` or with `()` is handed whatever its caller passes, and its result goes
/// back untouched: so `objc_msgSend` is written.
macro_rules! function {
    ($declaration:expr, $help:expr, $($body:tt)*) => {
        $crate::library::entry::Entry::new(
            $declaration,
            $help,
            $crate::library::entry::Kind::Function($crate::library::entry::body!(false, $($body)*)),
        )
    };
}

pub(crate) use function;

/// `@interface NSArray<ObjectType> : NSObject <NSCopying> { IVARS } PROPERTIES`, with no `@end`.
///
/// More methods can be given elsewhere under `@interface NSArray (Name)`; they join the class's own list. A method
/// with no arguments can be used with dot syntax as it is, so `@property` is needed only to be seen by reflection.
/// Nothing is synthesized, and there is no `.cxx_destruct`: `-dealloc` releases the ivars.
pub const fn class(interface: &'static str, help: &'static str, methods: &'static [Method]) -> Entry {
    Entry::new(interface, help, Kind::Class(methods))
}

/// `- (NSUInteger)length`.
macro_rules! method {
    ($declaration:expr, $($body:tt)*) => {
        $crate::library::entry::Method { declaration: $declaration, body: $crate::library::entry::body!(true, $($body)*) }
    };
}

pub(crate) use method;

/// `const CGRect CGRectZero`.
pub const fn variable(declaration: &'static str, value: fn(&mut Machine<'_>) -> Flow<Word>) -> Entry {
    Entry::new(declaration, "", Kind::Variable(value))
}

/// `void *_NSConcreteStackBlock[32]`, whose storage is a class.
pub const fn class_symbol(declaration: &'static str, class: &'static str) -> Entry {
    Entry::new(declaration, "", Kind::ClassSymbol(class))
}

/// `NSString *const NSRangeException`, with its text.
pub const fn string_constant(declaration: &'static str, text: &'static str) -> Entry {
    Entry::new(declaration, "", Kind::StringConstant(text))
}

/// One `typedef`, `struct`, `union` or `enum` with its semicolon, or one `@protocol … @end`.
pub const fn declare(declaration: &'static str, help: &'static str) -> Entry {
    Entry::new(declaration, help, Kind::Declaration)
}

/// A declaration that differs between profiles. Every form of it must declare the same names.
pub const fn declare_by_profile(help: &'static str, text: fn(&Profile) -> &'static str) -> Entry {
    Entry::new("", help, Kind::ByProfile(text))
}

/// What a part of the library keeps alive by itself: singletons, scheduled timers, queued blocks.
pub const fn roots(holds: fn(&Machine<'_>) -> Vec<Hold>) -> Entry {
    Entry::new("", "", Kind::Roots(holds))
}
