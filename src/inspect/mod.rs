//! Read-only snapshots of the runtime, as plain data. Knows nothing of how they are drawn.
//!
//! Looking changes nothing: no message is sent, no cache filled, no selector interned and no class realized.
//! Memory may have been scribbled over, so every read may fail and every walk is bounded. Nothing recurses on the
//! user's data without a fixed depth limit.

mod bytes;
mod calls;
mod classes;
mod cuts;
mod damage;
mod dump;
mod editor;
mod encoding;
mod faults;
mod graphs;
mod heap;
mod inspector;
mod leaks;
mod loads;
mod locals;
mod members;
mod memory;
mod messaging;
mod names;
mod narration;
mod owners;
mod panels;
mod paths;
mod references;
mod snapshot;
mod stop;
mod story;
mod switches;
mod tables;
mod threads;
mod values;
mod variables;

pub use calls::CallLog;
pub use encoding::decode;
pub use inspector::Inspector;
pub use memory::Examine;
pub use names::plain_function_name;
pub use owners::DeallocPlan;
pub use snapshot::*;
pub use story::{Telling, glob_matches};
pub use values::Radix;
pub use variables::Names;
