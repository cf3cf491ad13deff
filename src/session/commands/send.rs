//! `send OBJ SELECTOR`: a message without its brackets.
//!
//! It builds the very expression that the brackets would, so caches and traces cannot tell the two apart.

use super::literals::{as_object, object_or_address};
use super::{misuse, whole};
use crate::session::engine::Engine;
use crate::session::state::{Recorder, State, Stop};
use crate::syntax::ast::{Command, Expr, ExprKind, Ident, Operand, Rank};
use crate::syntax::{Diagnostic, Span};

pub fn send(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let message = match &command.operands[..] {
        [only] if only.text.starts_with('[') => {
            let expr = state.engine.expression(only.span)?;
            Some(expr).filter(|expr| matches!(expr.kind, ExprKind::Message { .. })).ok_or_else(|| misuse(command))?
        }
        [receiver, first, ..] => {
            let (selector, arguments) = split_message(&command.operands[1..]).ok_or_else(|| misspelt(command))?;
            // `+Dog` is how the views name a class's side, and a message to it goes to the class.
            let start = receiver.span.start + u32::from(receiver.text.starts_with('+'));
            let receiver = object_or_address(state.engine.expression(Span { start, ..receiver.span })?);
            let selector = Ident { name: selector.into(), span: first.span };
            let mut message = Message { receiver, selector, arguments: Vec::new(), span: whole(command) };
            for span in arguments {
                push_arguments(state.engine.expression(span)?, &mut message.arguments);
            }
            state.engine.catch_up(message.span, recorder)?;
            message.box_literals(&mut state.engine);
            message.with(message.arguments.clone())
        }
        _ => return Err(misuse(command)),
    };
    state.echo(&message, recorder)
}

pub(super) fn is_word(text: &str) -> bool {
    text.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) && text.chars().all(unicode_ident::is_xid_continue)
}

/// The selector, and where each keyword's argument is written. `None` if the operands are no message.
fn split_message(operands: &[Operand]) -> Option<(String, Vec<Span>)> {
    if let [only] = operands {
        let name = only.text.trim_start_matches(['-', '+']).trim_end_matches("()").trim_matches('"');
        let name = name.strip_prefix("@selector(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(name);
        if is_word(name) {
            return Some((name.into(), Vec::new()));
        }
    }
    let (mut selector, mut arguments) = (String::new(), Vec::<Span>::new());
    for Operand { text, span } in operands {
        match text.split_once(':').filter(|(keyword, _)| is_word(keyword)) {
            Some((_, argument)) if argument.split_once(':').is_some_and(|(next, _)| is_word(next)) => return None,
            Some((keyword, _)) => {
                selector.extend([keyword, ":"]);
                arguments.push(Span { start: span.start + keyword.len() as u32 + 1, end: span.end });
            }
            None => arguments.last_mut()?.end = span.end,
        }
    }
    arguments.iter().all(|span| span.start < span.end).then_some((selector, arguments))
}

fn misspelt(command: &Command) -> Stop {
    let advice = match &super::words(command)[..] {
        [selector, "to", receiver] => format!("the receiver comes first: `send {receiver} {selector}`"),
        _ => "each argument follows its keyword and a colon, as in `send d add:1 to:2`".into(),
    };
    Diagnostic::error(whole(command), advice).into()
}

/// The commas of `stringWithFormat:@"%d", 3` separate variadic arguments.
fn push_arguments(mut expr: Expr, arguments: &mut Vec<Expr>) {
    let first = arguments.len();
    while let ExprKind::Comma(earlier, last) = expr.kind {
        arguments.push(*last);
        expr = *earlier;
    }
    arguments.push(expr);
    arguments[first..].reverse();
}

struct Message {
    receiver: Expr,
    selector: Ident,
    arguments: Vec<Expr>,
    span: Span,
}

impl Message {
    fn with(&self, arguments: Vec<Expr>) -> Expr {
        let (receiver, selector) = (Box::new(self.receiver.clone()), self.selector.clone());
        Expr { kind: ExprKind::Message { receiver, selector, arguments }, span: self.span }
    }

    /// Boxes each literal whose parameter takes an object. Only the compiler knows which method the message means, so
    /// it is asked: such a parameter accepts the boxed literal, and refuses a C string or a fraction.
    fn box_literals(&mut self, engine: &mut Engine) {
        // Without ARC a C string would convert to an object.
        let arc = engine.arc();
        engine.set_arc(true);
        let is_literal = |argument: &Expr| as_object(argument).is_some();
        let zero = ExprKind::Integer { value: 0, rank: Rank::Int, signed: true };
        // Zero suits a parameter of any type, so it stands in for the other literals.
        let neutral = |it: &Expr| if is_literal(it) { Expr { kind: zero.clone(), span: it.span } } else { it.clone() };
        let others: Vec<_> = self.arguments.iter().map(neutral).collect();
        for index in 0..self.selector.name.matches(':').count().min(others.len()) {
            let Some(object) = as_object(&self.arguments[index]) else { continue };
            let mut accepts = |kind: ExprKind| {
                let mut arguments = others.clone();
                arguments[index].kind = kind;
                engine.lower_expression(&self.with(arguments)).is_ok()
            };
            let unboxed = match &self.arguments[index].kind {
                text @ ExprKind::CString(_) => text.clone(),
                _ => ExprKind::Float { value: 0.5, single: false, long: false },
            };
            if accepts(object.kind.clone()) && !accepts(unboxed) {
                self.arguments[index] = object;
            }
        }
        engine.set_arc(arc);
    }
}
