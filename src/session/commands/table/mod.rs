//! The command table. A command is one row: its word, its usage, its help, what Tab offers after it, and its function.
//!
//! Adding a row is all that it takes to add a command.

mod actions;
mod debugger;
mod views;

pub use actions::ACTIONS;
pub use debugger::DEBUGGER;
pub use views::VIEWS;

use crate::inspect::View;
use crate::session::Session;
use crate::session::engine::Failure;
use crate::session::state::{Recorder, State, Stop};
use crate::session::views::{Request, ViewState};
use crate::syntax::ast::Command;

pub type ViewFunction = fn(&mut Request<'_>, &mut ViewState) -> Result<View, Failure>;
pub type RuntimeFunction = fn(&mut State, &Command, &mut Recorder<'_>) -> Result<(), Stop>;
pub type SessionFunction = fn(&mut Session, &Command, &mut Recorder<'_>) -> Result<(), Stop>;

pub struct Row {
    pub word: &'static str,
    /// If there are any, the row applies only when the first operand is one of them, as in `assoc set`.
    pub verbs: &'static [&'static str],
    /// Alternatives are separated by ` | `. A flag or a `/FORMAT` is accepted only if it is written here.
    pub usage: &'static str,
    pub help: &'static str,
    /// Input that shows the command at work. `User` and `u` are supplied if it uses them.
    pub example: &'static str,
    /// What may come after the operands typed so far.
    pub completion: fn(&[&str]) -> Completion,
    pub function: Function,
}

#[derive(Clone, Copy)]
pub enum Function {
    /// Gives a view, and has no effect but that of evaluating its operands.
    Looks(ViewFunction),
    /// Changes the runtime, and gives a view of what happened.
    ActsAndShows(ViewFunction),
    /// Acts on the runtime, so it is written in the journal and replayed.
    OnRuntime(RuntimeFunction),
    /// Acts on the session itself, and is never replayed.
    OnSession(SessionFunction),
    /// Changes where the session is stopped, or what for. `save` writes it, but it is never replayed.
    OnDebugger(SessionFunction),
}

/// What Tab offers for a command's next operand.
#[derive(Clone, Copy)]
pub enum Completion {
    /// Variables, classes, functions and macros.
    Names,
    Words(&'static [&'static str]),
    WordsOrNames(&'static [&'static str]),
    /// The selectors of the operand at this index.
    SelectorsOf(usize),
    /// The association keys of the operand at this index.
    KeysOf(usize),
    /// The operands are an input of their own.
    Input,
    ViewsOrOff,
    HelpTopics,
    Lessons,
    Profiles,
}

/// What a row has unless it says otherwise.
const DEFAULTS: Row = Row {
    word: "",
    verbs: &[],
    usage: "",
    help: "",
    example: "",
    completion: |_| Completion::Names,
    function: Function::OnRuntime(|_, _, _| Ok(())),
};

pub fn rows() -> impl Iterator<Item = &'static Row> {
    VIEWS.iter().chain(ACTIONS).chain(DEBUGGER)
}

pub fn find(word: &str, first_operand: Option<&str>) -> Option<&'static Row> {
    let named = || rows().filter(|row| row.word == word);
    let by_verb = first_operand.and_then(|verb| named().find(|row| row.verbs.contains(&verb)));
    by_verb.or_else(|| named().find(|row| row.verbs.is_empty()))
}

pub fn row_of(command: &Command) -> Option<&'static Row> {
    find(&command.word.name, command.operands.first().map(|operand| operand.text.as_str()))
}
