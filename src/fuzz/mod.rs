//! What the fuzz targets in `tests/.fuzz` check. Each function takes any text, and panics only if objcrt is at fault.
//!
//! This module is built only for fuzzing and for `cargo test`, which gives the same functions a few seeded inputs.

mod encoding;
mod paste;
mod reading;
mod session;
mod syntax;
#[cfg(test)]
mod tests;

pub use encoding::encoding;
pub use paste::paste;
pub use session::session;
pub use syntax::syntax;

/// A form feed parts an input's text from what goes with it: a header, or a session's choices.
fn parts(input: &str) -> (&str, &str) {
    input.split_once('\x0c').unwrap_or((input, ""))
}
