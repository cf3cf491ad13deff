//! Key-value coding and observing.
//!
//! Coding searches the live runtime once for each class and key, as Apple's does. Observing is real isa swizzling:
//! the hidden subclass is made with the same calls that a program would use.

mod accessor;
mod coding;
mod collection;
mod notifying;
mod observance;
mod observing;
mod to_many;

pub use observance::observances;

use super::entry::Module;

pub const MODULES: &[&Module] = &[&coding::MODULE, &collection::MODULE, &to_many::MODULE, &observing::MODULE];
