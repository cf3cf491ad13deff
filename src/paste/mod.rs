//! What it takes to run code as posts print it.
//!
//! A repair changes no meaning and moves no text, so every script gets repairs and every span points at what the user
//! wrote. A guess supplies what a post leaves out, so only a paste gets guesses. Each of either kind gets a note.

pub mod debris;
pub mod guess;
pub mod html;
mod lines;
mod listing;
pub mod macros;
pub mod prose;
pub mod repair;
pub mod unseen;
pub mod upcoming;
