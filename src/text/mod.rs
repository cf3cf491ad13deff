//! Text on its way from bytes, or to a front end. Knows nothing of the runtime, or of how text is styled.

pub mod encoding;
mod escape;
mod locale;
mod tagged;

pub use escape::{escape, first_line, visible};
pub use locale::Locale;
pub(crate) use tagged::text;
pub use tagged::{Meaning, Text};
