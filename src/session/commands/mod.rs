//! Runs a command by its row of the [`table`], and holds the commands that are too small for a file.
//!
//! Some act on the runtime: they go through the journal, and are replayed. The rest act on the session itself.

mod associate;
mod concepts;
mod evaluate;
mod files;
mod help;
mod history;
pub mod learn;
pub mod literals;
pub mod near_miss;
mod reload;
mod save;
mod send;
pub mod table;
mod watch;

pub use help::topics;
pub use watch::Watches;

use self::table::{Function, SessionFunction};
use super::state::{Recorder, State, Stop};
use super::views::{self, Request};
use super::{Session, Status};
use crate::did_you_mean::nearest;
use crate::inspect::View;
use crate::syntax::ast::{Command, ExprKind, Ident, Operand, UnaryOp};
use crate::syntax::{Diagnostic, Span};
use crate::watchdog;

/// The debugger's words are left out, since they are commands only in certain forms.
pub fn is_command(word: &str) -> bool {
    table::VIEWS.iter().chain(table::ACTIONS).any(|row| row.word == word)
}

pub fn on_session(word: &str) -> Option<SessionFunction> {
    match table::find(word, None)?.function {
        Function::OnSession(function) => Some(function),
        _ => None,
    }
}

pub fn on_debugger(command: &Command) -> Option<SessionFunction> {
    if let Function::OnDebugger(function) = table::row_of(command)?.function { Some(function) } else { None }
}

/// Does a command that acts on the runtime.
pub fn perform(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    no_format(command)?;
    let Ident { name: word, span } = &command.word;
    match table::row_of(command).map(|row| row.function) {
        Some(Function::OnRuntime(function)) => function(state, command, recorder),
        Some(Function::Looks(_) | Function::ActsAndShows(_)) => {
            state.engine.catch_up(whole(command), recorder)?;
            recorder.outcome.view = Some(view_of(state, command, recorder)?);
            Ok(())
        }
        Some(Function::OnSession(_) | Function::OnDebugger(_)) => {
            Err(Diagnostic::error(*span, format!("`{word}` must be an input of its own")).into())
        }
        None => {
            let guess = nearest(word, table::rows().map(|row| row.word));
            let help = guess.map_or("`help` lists the commands".into(), |guess| format!("did you mean `{guess}`?"));
            Err(Diagnostic::error(*span, format!("there is no command `{word}`")).with_help(help).into())
        }
    }
}

pub fn view_of(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<View, Stop> {
    let Some(Function::Looks(view) | Function::ActsAndShows(view)) = table::row_of(command).map(|row| row.function)
    else {
        return Err(misuse(command));
    };
    let is_inert = state.engine.look(|machine, _| machine.is_threaded()) && only_looks(state, command);
    state.engine.look(|machine, _| machine.hold_turns(is_inert));
    let drawn = Request::new(&mut state.engine, recorder, command).map(|mut request| {
        watchdog::catch(|| view(&mut request, &mut state.views))
            .map_err(|overrun| if request.is_only_looking { overrun } else { overrun.unwind() })
    });
    state.engine.look(|machine, _| machine.hold_turns(false));
    Ok(drawn?.map_err(|overrun| Stop::Undrawn(state.report_overrun(overrun)))??)
}

/// Whether it is a view that changes nothing: each operand is a name, a number or no expression at all.
pub fn only_looks(state: &mut State, command: &Command) -> bool {
    let is_view = table::row_of(command).is_some_and(|row| matches!(row.function, Function::Looks(_)));
    let is_inert = |operand: &Operand| {
        let Ok(mut expr) = state.engine.expression(operand.span) else { return true };
        while let ExprKind::Unary(UnaryOp::Plus | UnaryOp::Minus | UnaryOp::AddressOf, inner)
        | ExprKind::Step { postfix: false, target: inner, .. } = expr.kind
        {
            expr = *inner;
        }
        matches!(expr.kind, ExprKind::Name(_) | ExprKind::Integer { .. } | ExprKind::Selector(_))
    };
    is_view && command.operands.iter().all(is_inert)
}

fn print(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    recorder.outcome.view = views::print(&mut state.engine, command, recorder)?;
    Ok(())
}

fn arc(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    match words(command)[..] {
        [] => recorder.say(if state.engine.arc() { "arc on\n" } else { "arc off\n" }),
        [mode @ ("on" | "off")] => {
            state.engine.set_arc(mode == "on");
            recorder.outcome.remark = Some(format!("ARC is {mode} for the code that follows"));
        }
        _ => return Err(misuse(command)),
    }
    Ok(())
}

fn choose_class(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let [class] = &command.operands[..] else { return Err(misuse(command)) };
    state.engine.choose_class(&Ident { name: class.text.as_str().into(), span: class.span })?;
    recorder.outcome.remark = Some(format!("bare methods and properties now join {}", class.text));
    Ok(())
}

fn quit(_: &mut Session, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    no_operands(command)?;
    recorder.outcome.status = Status::Quit;
    Ok(())
}

pub fn words(command: &Command) -> Vec<&str> {
    command.operands.iter().map(|operand| operand.text.as_str()).collect()
}

/// From the first operand to the last: for a command that takes the rest of its line.
fn rest(command: &Command) -> Result<Span, Stop> {
    let ends = command.operands.first().zip(command.operands.last());
    ends.map(|(first, last)| Span { start: first.span.start, end: last.span.end }).ok_or_else(|| misuse(command))
}

pub fn no_format(command: &Command) -> Result<(), Stop> {
    match (&command.word.name, &command.format) {
        (_, None) => Ok(()),
        _ if table::row_of(command).is_some_and(|row| row.usage.contains("[/")) => Ok(()),
        (word, Some(format)) => {
            let error = Diagnostic::error(command.word.span, format!("`{word}` takes no /{format}"));
            Err(error.with_help("only `p` and `x` take a format, as in `p/x 255`").into())
        }
    }
}

pub fn no_operands(command: &Command) -> Result<(), Stop> {
    if command.operands.is_empty() { Ok(()) } else { Err(misuse(command)) }
}

fn whole(command: &Command) -> Span {
    Span {
        start: command.word.span.start,
        end: command.operands.last().map_or(command.word.span, |last| last.span).end,
    }
}

pub fn misuse(command: &Command) -> Stop {
    misuse_of(command, table::row_of(command).map_or(&command.word.name, |row| row.usage))
}

fn misuse_of(command: &Command, usage: &str) -> Stop {
    usage_error(command, usage).into()
}

/// The usage, and a line of the command's example that can be typed.
pub fn usage_error(command: &Command, usage: &str) -> Diagnostic {
    let start: Vec<_> = usage.split(' ').take_while(|word| word.chars().all(|c| c.is_ascii_lowercase())).collect();
    let lines = table::row_of(command).into_iter().flat_map(|row| row.example.lines());
    let example = lines.rev().find(|line| !start.is_empty() && line.starts_with(&(start.join(" ") + " ")));
    let help = format!("`help {}` has an example", command.word.name);
    let help = example.map_or(help, |line| format!("as in `{line}`; `help {}` says more", command.word.name));
    Diagnostic::error(whole(command), format!("usage: {usage}")).with_help(help)
}
