//! Foundation's values and collections, as real classes in the model.
//!
//! Contents live in the simulated heap, so its limit and its checks cover them. Methods never go by `_cmd`, which
//! swizzling changes. Abstract classes do all their work through their primitive methods; for the private concrete
//! classes the same work reads memory directly.

mod archive;
pub mod array;
mod association_box;
mod bridging;
mod buffer;
mod cache;
mod call_stack;
mod cf_collections;
mod character_set;
pub mod cluster;
mod data;
mod defaults;
mod description;
pub mod dictionary;
mod enumeration;
mod error;
pub mod exception;
mod file;
pub mod format;
mod geometry;
pub mod index_set;
mod json;
mod literal;
mod names;
pub mod number;
mod object;
mod ordered_set;
mod passing;
mod pointer_array;
mod pointer_table;
mod process;
mod property_list;
mod range;
pub mod set;
mod sorting;
pub mod string;
mod table;
mod transformer;
mod url;
pub mod value;

pub use description::{describe, describe_for_debugger};
pub use enumeration::was_mutated;
pub use literal::constant_object;
pub use object::null;

use super::entry::Module;

pub const MODULES: &[&Module] = &[
    &object::MODULE,
    &names::MODULE,
    &format::MODULE,
    &range::MODULE,
    &geometry::MODULE,
    &string::creation::MODULE,
    &string::reading::MODULE,
    &string::search::MODULE,
    &string::pattern::MODULE,
    &string::derived::MODULE,
    &string::mutable::MODULE,
    &string::scanner::MODULE,
    &character_set::MODULE,
    &data::MODULE,
    &value::MODULE,
    &number::MODULE,
    &number::constant::MODULE,
    &number::decimal::MODULE,
    &exception::MODULE,
    &error::MODULE,
    &enumeration::MODULE,
    &array::immutable::MODULE,
    &array::mutable::MODULE,
    &array::concrete::MODULE,
    &dictionary::interface::MODULE,
    &dictionary::concrete::MODULE,
    &dictionary::constant::MODULE,
    &set::MODULE,
    &ordered_set::MODULE,
    &pointer_table::MODULE,
    &pointer_array::MODULE,
    &index_set::MODULE,
    &passing::MODULE,
    &sorting::MODULE,
    &cache::MODULE,
    &transformer::MODULE,
    &file::MODULE,
    &process::MODULE,
    &property_list::MODULE,
    &defaults::MODULE,
    &archive::MODULE,
    &archive::values::MODULE,
    &json::MODULE,
    &url::MODULE,
    &bridging::MODULE,
    &dictionary::core_foundation::MODULE,
    &cf_collections::MODULE,
    &number::core_foundation::MODULE,
    &association_box::MODULE,
];
