//! An in-process model of Apple's Objective-C runtime, objc4, with a language to drive it and views to see inside it.
//!
//! A [`Session`] takes what could be typed at the `objcrt` prompt, and gives an [`Outcome`] for each input. The same
//! inputs give the same bytes on every run and every OS. Without the default `cli` feature there is no terminal code.
//!
//! ```
//! use objcrt::{Options, Session};
//!
//! let mut session = Session::new(Options::default().profile("951-arm64")?)?;
//! session.run(r#"class User { - (void)dealloc { NSLog(@"bye"); } }"#);
//! session.run("u = [User new]");
//!
//! // An error ends only its own input.
//! let outcomes = session.run("[u fly]");
//! assert!(!outcomes[0].succeeded());
//! assert!(outcomes[0].diagnostics().iter().any(|it| it.message().contains("unrecognized selector")));
//!
//! // A view is text for people, and data for programs.
//! let outcomes = session.run("isa u");
//! assert!(outcomes[0].output().contains("metaclass"));
//! assert_eq!(serde_json::to_value(&outcomes[0])?["view"]["kind"], "isa");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "cli")]
mod cli;
mod code;
mod compile;
mod did_you_mean;
mod files;
#[doc(hidden)]
#[rustfmt::skip]
pub mod front_end;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod inspect;
mod library;
mod name_map;
mod paste;
mod render;
mod report;
mod runtime;
mod sentence;
mod session;
mod span;
mod syntax;
mod text;
mod vm;
mod watchdog;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use files::{FileKind, FileSystem};
pub use session::{Listener, Options, Outcome, Report, Session};
