//! Reports a false condition, with the values that made it so.

use super::{Unmet, difference, holds};
use crate::compile::Type;
use crate::report::{Kind, Label};
use crate::runtime::Id;
use crate::session::engine::Value;
use crate::session::state::{Recorder, State};
use crate::session::{Report, Session, views};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::vm::Machine;

impl Session {
    /// Shows which part of the condition was false, and what its sides were. They are evaluated in replays of the
    /// session as it stood before, so that their effects neither happen twice nor change the answer.
    pub(in crate::session) fn report_unmet(&mut self, Unmet { condition, headline }: &Unmet) -> Report {
        let (journal, parts) = (self.journal.clone(), conjuncts(condition));
        let count_true = |state: &mut State, parts: &[&Expr]| {
            parts.iter().take_while(|part| holds(state, part, &mut Recorder::new("", &mut ())).unwrap_or(false)).count()
        };
        let held = match &parts[..] {
            [earlier @ .., _] if !earlier.is_empty() => {
                self.replay(&journal, |state| count_true(state, earlier)).map_or(0, |it| it.1)
            }
            _ => 0,
        };
        let labels = self.replay(&journal, |state| {
            count_true(state, &parts[..held]);
            sides(state, parts[held])
        });
        let difference = compared_objects(parts[held]).and_then(|pair| {
            let replayed = self.replay(&journal, |state| {
                count_true(state, &parts[..held]);
                difference_of(state, &pair)
            });
            replayed.ok()?.1
        });
        Report {
            place: self.state.place(parts[held].span),
            labels: labels.map(|it| it.1).unwrap_or_default(),
            notes: difference.into_iter().collect(),
            ..Report::new(Kind::Expectation, headline)
        }
    }
}

/// The two sides of `isEqual:`, `isEqualToArray:` and their like.
fn compared_objects(condition: &Expr) -> Option<[Expr; 2]> {
    let ExprKind::Message { receiver, selector, arguments } = &condition.kind else { return None };
    let [argument] = &arguments[..] else { return None };
    selector.name.starts_with("isEqual").then(|| [(**receiver).clone(), argument.clone()])
}

fn difference_of(state: &mut State, pair: &[Expr; 2]) -> Option<String> {
    let found = state.engine.with_values(pair, &mut Recorder::new("", &mut ()), async |machine, scene, values| {
        let show = |machine: &Machine<'_>, Id(word)| {
            let described = views::describe(machine, scene, &Value { word, ty: Type::id() });
            // A literal says all that matters here, without the class and address that follow it.
            let literal = described.rsplit_once(" <").filter(|_| described.starts_with('@'));
            literal.map_or(&*described, |(literal, _)| literal).to_owned()
        };
        let [left, right] = values else { return Ok(None) };
        difference::between(machine, Id(left.word), Id(right.word), &show).await
    });
    found.ok().flatten()
}

/// Never empty.
fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match &condition.kind {
        ExprKind::And(left, right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![condition],
    }
}

fn sides(state: &mut State, condition: &Expr) -> Vec<Label> {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    let mut sides: Vec<Expr> = match &condition.kind {
        ExprKind::Unary(UnaryOp::Not, inner) if matches!(inner.kind, ExprKind::Binary(..)) => {
            return sides(state, inner);
        }
        ExprKind::Unary(UnaryOp::Not, inner) => vec![(**inner).clone()],
        ExprKind::Binary(Eq | Ne | Lt | Le | Gt | Ge, left, right) => vec![(**left).clone(), (**right).clone()],
        ExprKind::Message { receiver, arguments, .. } => [&**receiver].into_iter().chain(arguments).cloned().collect(),
        ExprKind::Call(_, arguments) => arguments.clone(),
        ExprKind::Or(..) => return Vec::new(),
        _ => vec![condition.clone()],
    };
    sides.retain(|side| !matches!(side.kind, ExprKind::ObjcString(_) | ExprKind::Selector(_) | ExprKind::Boolean(_)));
    let described =
        state.engine.with_values(&sides, &mut Recorder::new("", &mut ()), async |machine, scene, values| {
            Ok(values.iter().map(|value| views::describe(machine, scene, value)).collect::<Vec<_>>())
        });
    let label = |(side, value): (&Expr, String)| {
        let written = state.engine.sources.text(side.span);
        let text = format!("this is {}", value.strip_prefix(&format!("{written} ")).unwrap_or(&value));
        let says_nothing = written == value || matches!(written, "nil" | "NULL");
        state.place(side.span).filter(|_| !says_nothing).map(|place| Label { place, text })
    };
    sides.iter().zip(described.unwrap_or_default()).filter_map(label).collect()
}
