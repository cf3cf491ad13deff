//! Text to tree: tokens, the preprocessor and the parsers. Knows nothing of the runtime.
//!
//! A `.m` or `.h` file is read strictly. A script, which is also what a prompt reads, is read leniently, one input at
//! a time. No repair moves any text, so every span points at what the user wrote.

pub mod ast;
mod attributes;
mod diagnostic;
pub mod lexer;
pub mod limits;
mod parser;
mod preprocessor;
mod reader;
pub mod scan;
mod script;
mod source;
#[cfg(test)]
mod tests;
pub mod token;

pub use diagnostic::{Diagnostic, Kind, Missing};
pub use parser::is_binary_operator;
pub use preprocessor::{Macros, check_macro};
pub use reader::{Environment, Reader, parse_library};
pub use scan::{Highlight, highlight};
pub use script::debugger::long_form;
pub use script::{Script, Step};
pub use source::{Fingerprint, SourceMap, Span};
