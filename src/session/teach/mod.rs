//! A script, a program or a post as something to be taught: its cues, directions, exercises and translations.
//!
//! All of these are comments, so a lesson is still a plain script, which `run` and `test` take as it is.

mod cue;
mod direction;
mod exercise;
mod player;
mod post;
mod translation;
mod walk;

pub use cue::{Cue, Played};
pub use direction::Direction;
pub(super) use exercise::missing_end;
pub use exercise::{Exercise, Marking, exercises};
pub use player::Player;
pub use translation::{translated, without_translations};
pub use walk::Stride;
