//! Text on its way to a front end. Knows nothing of the runtime, or of how text is styled.

mod escape;

pub use escape::{escape, first_line, visible};
