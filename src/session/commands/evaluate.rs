//! `po`, `expect` and `wait`: the commands that take one expression.

use super::{rest, whole};
use crate::library::{concurrency, foundation};
use crate::runtime::Id;
use crate::session::engine::Failure;
use crate::session::state::{Recorder, State, Stop};
use crate::session::views;
use crate::syntax::Diagnostic;
use crate::syntax::ast::{BaseType, Command, Expr, ExprKind, Qualifiers, Specifiers, TypeName};
use crate::text::visible;

/// Sends `description` to an object, or to the address of one. Any other value is printed as it is.
pub fn po(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let expr = state.engine.expression(rest(command)?)?;
    let text = state.engine.with_values(&[expr], recorder, async |machine, scene, values| {
        let Some(value) = values.first().filter(|value| !value.ty.is_void()) else { return Ok(None) };
        let text = match value.word {
            0 if value.ty.is_retainable() => "nil".into(),
            // `object->isa` is a packed word, and no object.
            word if value.ty.is_class() && !machine.rt.is_class(Id(word)) => views::describe(machine, scene, value),
            word if value.ty.is_retainable() || views::is_object(machine, value) => {
                foundation::describe_for_debugger(machine, Id(word)).await?
            }
            _ => views::describe(machine, scene, value),
        };
        Ok(Some(text))
    })?;
    if let Some(text) = text {
        recorder.say(&format!("{}\n", visible(&text)));
    }
    Ok(())
}

pub fn expect(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    crate::session::expect::run(state, command, rest(command)?, recorder)
}

pub fn wait(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    if state.engine.is_stopped() {
        let error = Diagnostic::error(command.word.span, "the clock stands still at a stop");
        return Err(error.with_help("`continue` lets the stopped input end, and `kill` drops it").into());
    }
    match super::words(command)[..] {
        [] => {
            state.engine.catch_up(whole(command), recorder)?;
            return Ok(state.engine.run_queued(concurrency::queued::Reach::Idle, recorder)?);
        }
        ["--drop"] => {
            state.engine.drop_queued("unrun", recorder);
            return Ok(());
        }
        _ => {}
    }
    let span = rest(command)?;
    let (qualifiers, attributes) = (Qualifiers::default(), Vec::new());
    let specifiers = Specifiers { storage: None, byref: false, base: BaseType::Double, qualifiers, attributes, span };
    let double = Box::new(TypeName { specifiers, derived: Vec::new() });
    let seconds = Expr { kind: ExprKind::Cast(None, double, Box::new(state.engine.expression(span)?)), span };
    let seconds = f64::from_bits(word_of(state, seconds, recorder)?);
    if !(seconds.is_finite() && seconds >= 0.0) {
        return Err(Diagnostic::error(span, "`wait` takes a number of seconds, 0 or more").into());
    }
    Ok(state.engine.act(whole(command), recorder, async |machine, _| concurrency::wait(machine, seconds).await)?)
}

fn word_of(state: &mut State, expr: Expr, recorder: &mut Recorder<'_>) -> Result<u64, Failure> {
    state.engine.with_values(&[expr], recorder, async |_, _, values| Ok(values.first().map_or(0, |value| value.word)))
}
