//! All that a front end may use: the terminal in `src/cli`, or a page in a browser.
//!
//! This module, and the members of [`Session`], [`Options`], [`Outcome`] and [`Report`] that are hidden from the
//! documentation, serve objcrt's own front ends. They may change in any release. `tests/front_end` builds the terminal
//! as another crate, so the compiler refuses whatever it takes from anywhere else.

// The documented API.
pub use crate::{FileKind, FileSystem, Listener, Options, Outcome, Report, Session};

// Setting a session up.
pub use crate::session::{BuildFlags, MacroFlags, Profile, profile_named, profile_names, seconds, size};

// Running whole texts, or a script one step at a time.
pub use crate::session::{Language, OnError, Reading, Script, Source, Status, Step, Tally, catch_panic};

// Running one text under many schedules.
pub use crate::session::explore;
pub use crate::vm::Plan;

// Stops.
pub use crate::inspect::{StopReason, Stopped};

// Editing an input.
pub use crate::session::{Wanting, is_command};
pub use crate::syntax::{Highlight, highlight};

// Showing what an input did.
#[cfg(feature = "cli")]
pub use crate::render::handout;
pub use crate::inspect::Panels;
pub use crate::render::pictures::Panel;
pub use crate::render::{Style, narration};
pub use crate::report::Kind as ReportKind;
pub use crate::session::JSON_VERSION;
pub use crate::text::{Locale, visible};

// Lessons, and scripts as tests.
pub use crate::session::{check, learn, markdown, teach, writer};

// A project's tests.
pub use crate::session::{Builds, xctest};

// The rules for reading and writing files.
pub use crate::session::destination;
pub mod files {
    pub use crate::files::{paths, project, text};
}
