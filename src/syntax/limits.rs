//! The front end's limits. Each is set well above real use, and passing one is a [`Kind::Limit`] error.

use super::{Diagnostic, Kind, Span};

/// Bytes in one file, paste or header.
pub const MAX_SOURCE_BYTES: usize = 32 << 20;
/// Levels in a syntax tree. A statement, an operator in a chain and a `*` in a type take one each, a bracket two.
pub const MAX_NESTING: usize = 1000;
/// Macros being expanded inside one another.
pub const MAX_MACRO_NESTING: usize = 200;
/// Tokens that one use of a macro may produce, counting those of the macros inside it.
pub const MAX_MACRO_TOKENS: usize = 250_000;
/// Tokens that macros and headers may add to one file or input.
pub const MAX_ADDED_TOKENS: usize = 8_000_000;
/// Headers being read inside one another.
pub const MAX_INCLUDE_DEPTH: usize = 64;

pub(super) fn exceeded(span: Span, what: &str, limit: usize, unit: &str) -> Diagnostic {
    Diagnostic::new(Kind::Limit, span, format!("{what}: the limit is {limit} {unit}"))
}

/// Runs one level of a recursion, on a new stack segment if this one is nearly full.
pub fn with_stack<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 2 << 20, run)
}
