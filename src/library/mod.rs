//! What programs link against: the runtime's API, libc, blocks, Foundation and dispatch. Knows nothing of the terminal.
//!
//! Nothing here is parsed or set up until a program uses it, so start-up stays flat as the library grows.

pub mod concurrency;
pub mod entry;
mod files;
pub mod forwarding;
pub mod foundation;
pub mod index;
pub mod key_value;
pub mod libc;
pub mod macros;
pub mod objc;
#[cfg(test)]
mod reference;
mod support;
mod system;
mod thread_safety;
mod uikit;
mod upcalls;
pub mod xctest;

pub use files::{HostFiles, host_file_exists, read_host_file};
pub use support::class_that_may_have;
pub use system::{Library, ivar_offset, system_class, system_function};

use entry::Module;

/// In the order of the API reference. It is a `static` so that each entry has one address.
static FOLDERS: &[&[&Module]] = &[
    objc::MODULES,
    macros::MODULES,
    libc::MODULES,
    foundation::MODULES,
    forwarding::MODULES,
    key_value::MODULES,
    concurrency::MODULES,
    uikit::MODULES,
    xctest::MODULES,
];

pub fn modules() -> impl Iterator<Item = &'static Module> {
    FOLDERS.iter().flat_map(|folder| folder.iter().copied())
}
