//! What library classes would write in one line of Objective-C without ARC.

mod finder;
mod gap;
mod instance;
mod ivar;
mod message;
mod names_only;
mod ownership;
mod unseen;

pub use finder::*;
pub use gap::*;
pub use instance::*;
pub use ivar::*;
pub use message::*;
pub use names_only::*;
pub use ownership::*;
pub use unseen::*;
