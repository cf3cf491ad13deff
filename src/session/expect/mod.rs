//! The `expect` command: its optional message, and whether its condition holds.
//!
//! A condition that cannot be false is refused, since a test that holds one checks nothing.

mod difference;
mod unmet;
mod vacuous;

use super::engine::{Failure, Value};
use super::state::{Recorder, State, Stop};
use super::{Report, views};
use crate::report::Kind;
use crate::runtime::Id;
use crate::syntax::ast::{BinaryOp, Command, Expr, ExprKind, Operand, UnaryOp};
use crate::syntax::{Diagnostic, Highlight, Span, highlight};
use crate::vm::Machine;

/// A condition that was found false.
pub struct Unmet {
    condition: Expr,
    headline: String,
}

/// `operands` spans all that follows the command's word.
pub fn run(state: &mut State, command: &Command, operands: Span, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let (span, message) = split_message(state, operands)?;
    let lines: Vec<&str> = state.engine.sources.text(span).lines().map(str::trim).collect();
    let headline = message.into_iter().fold(lines.join(" "), |condition, message| format!("{condition}: {message}"));
    let without_message = |operand: &Operand| {
        let span = Span { end: operand.span.end.min(span.end), ..operand.span };
        (span.start < span.end).then(|| Operand { text: state.engine.sources.text(span).into(), span })
    };
    let words: Vec<Operand> = command.operands.iter().filter_map(without_message).collect();
    state.engine.catch_up(span, recorder)?;
    match views::check(&mut state.engine, &words, recorder)? {
        Some(verdict) if verdict.holds => Ok(()),
        Some(verdict) => {
            let report = Report::new(Kind::Expectation, headline);
            Err(Stop::Said(Box::new(Report { place: state.place(span), notes: vec![verdict.fact], ..report })))
        }
        None => {
            let condition = state.engine.expression(span)?;
            let objects = vacuous::refuse(&mut state.engine, &condition)?;
            match judge(state, &condition, &objects, recorder)? {
                true => Ok(()),
                false => Err(Stop::Unmet(Box::new(Unmet { condition, headline }))),
            }
        }
    }
}

/// Takes a last `, "message"` or `, @"message"` off the operands.
fn split_message(state: &mut State, operands: Span) -> Result<(Span, Option<String>), Failure> {
    let text = state.engine.sources.text(operands);
    let mut pieces = highlight(text).into_iter().rev().filter(|(_, kind)| *kind != Highlight::Comment).peekable();
    let literal = std::iter::from_fn(|| pieces.next_if(|(_, kind)| *kind == Highlight::String)).last();
    let comma = pieces.next().filter(|(range, _)| matches!(&text[range.clone()], "," | "，"));
    let (Some((literal, _)), Some(_), Some((condition_end, _))) = (literal, comma, pieces.next()) else {
        return Ok((operands, None));
    };
    let condition = Span { end: operands.start + condition_end.end as u32, ..operands };
    Ok(match state.engine.expression(Span { start: operands.start + literal.start as u32, ..operands })?.kind {
        ExprKind::CString(bytes) => (condition, Some(String::from_utf8_lossy(&bytes).into())),
        ExprKind::ObjcString(message) => (condition, Some(message)),
        _ => (operands, None),
    })
}

/// As `if` would judge it, except that none of the parts at `objects` may turn out to be a boxed number or NSNull.
fn judge(state: &mut State, condition: &Expr, objects: &[&Expr], recorder: &mut Recorder<'_>) -> Result<bool, Failure> {
    if objects.iter().any(|object| std::ptr::eq(*object, condition)) {
        let (is_true, is_number, is_null) =
            state.engine.read_values(std::slice::from_ref(condition), recorder, async |machine, _, values| {
                let object = Id(values.first().map_or(0, |value| value.word));
                Ok((!object.is_nil(), is_kind_of(machine, object, "NSNumber"), is_kind_of(machine, object, "NSNull")))
            })?;
        return match (is_number, is_null) {
            (true, _) => Err(vec![vacuous::boxed_number(&state.engine, condition)].into()),
            (_, true) => Err(vec![vacuous::null_object(&state.engine, condition)].into()),
            _ => Ok(is_true),
        };
    }
    let is_within = |part: &&Expr| condition.span.start <= part.span.start && part.span.end <= condition.span.end;
    if !objects.iter().any(is_within) {
        return holds(state, condition, recorder);
    }
    let mut part = |part| judge(state, part, objects, recorder);
    match &condition.kind {
        ExprKind::And(left, right) => Ok(part(left)? && part(right)?),
        ExprKind::Or(left, right) | ExprKind::Conditional(left, None, right) => Ok(part(left)? || part(right)?),
        ExprKind::Conditional(choice, Some(then), otherwise) => {
            let chosen = if part(choice)? { then } else { otherwise };
            part(chosen)
        }
        ExprKind::Unary(UnaryOp::Not, inner) => Ok(!part(inner)?),
        ExprKind::Cast(_, _, inner) | ExprKind::Binary(BinaryOp::Ne, inner, _) => part(inner),
        _ => holds(state, condition, recorder),
    }
}

/// As `if` would judge it.
fn holds(state: &mut State, condition: &Expr, recorder: &mut Recorder<'_>) -> Result<bool, Failure> {
    let negation = Expr { kind: ExprKind::Unary(UnaryOp::Not, Box::new(condition.clone())), span: condition.span };
    state.engine.read_values(&[negation], recorder, async |_, _, values| Ok(matches!(values, [Value { word: 0, .. }])))
}

/// Sends no message, so it fills no cache.
fn is_kind_of(machine: &Machine<'_>, object: Id, class_name: &str) -> bool {
    let classes = machine.rt.peek_class(object).zip(machine.rt.find_class(class_name));
    classes.is_some_and(|(class, ancestor)| machine.rt.inherits_from(class, ancestor).unwrap_or(false))
}

fn cannot_be_false(span: Span, reason: &str, help: String) -> Diagnostic {
    Diagnostic::error(span, format!("this expectation checks nothing: {reason}")).with_help(help)
}
