//! The everyday parts of the C library, as Darwin has them.

mod bits;
mod dynamic;
pub mod exit;
pub mod format;
mod math;
pub mod numerals;
mod scan;
pub mod sort;
mod stdio;
mod stdlib;
mod string;
mod types;

use super::entry::Module;
use crate::runtime::{Fault, Flow};

pub const MODULES: &[&Module] = &[
    &types::MODULE,
    &stdio::MODULE,
    &stdlib::MODULE,
    &exit::MODULE,
    &string::MODULE,
    &bits::MODULE,
    &math::MODULE,
    &dynamic::MODULE,
];

/// The most characters, bytes or elements that one library call builds at a time.
const MAX_LENGTH: u64 = 1 << 24;

/// Call before making a host buffer whose length the program chose.
pub fn checked_length(length: u64) -> Flow<usize> {
    if length > MAX_LENGTH {
        let problem = format!("a length of {length} is past the limit of {MAX_LENGTH} for one string or collection");
        return Err(Fault::Limit(problem).into());
    }
    Ok(length as usize)
}
