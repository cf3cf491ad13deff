//! Runs lowered code against the runtime. Knows nothing of source text or of the terminal.
//!
//! A [`Process`] is everything that lasts between inputs. A [`Machine`] borrows one, with the runtime and a console,
//! for as long as code runs; it is the runtime's [`Host`](crate::runtime::Host), and what library functions are given.

mod call;
mod convention;
mod execute;
mod frame;
mod link;
mod linked;
mod load;
mod machine;
mod observe;
mod process;
mod step;
mod text;

pub use call::Arguments;
pub use link::check_links;
pub use machine::{Console, Machine, Stream, System};
pub use observe::CallEvent;
pub use process::{BacktraceFrame, DEFAULT_MAX_CALL_DEPTH, Process};
pub use text::{Native, NativeFunction};
