//! Finds the conditions that are true whatever the program does, and says what to write instead.
//!
//! Nothing runs here: a condition is judged by its form and by the types of its parts.

use super::cannot_be_false;
use crate::compile::{ObjectBase, Type, TypeKind};
use crate::session::engine::{Engine, Failure};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, StmtKind, UnaryOp};

/// A part of a condition whose value is taken as true or false.
#[derive(Clone, Copy)]
struct Test<'e> {
    expr: &'e Expr,
    /// It stands under an odd number of `!`, so being always true makes the expectation fail, not pass.
    is_negated: bool,
}

/// Gives the parts that are objects. Whether one is a boxed number may show only once it is evaluated.
pub fn refuse<'e>(engine: &mut Engine, condition: &'e Expr) -> Result<Vec<&'e Expr>, Failure> {
    engine.type_of(condition)?;
    let (mut objects, mut pending) = (Vec::new(), vec![Test { expr: condition, is_negated: false }]);
    while let Some(test) = pending.pop() {
        if let Some(refusal) = misleading_form(engine, test.expr) {
            return Err(vec![refusal].into());
        }
        let inner = inner_tests(test);
        if !inner.is_empty() {
            pending.extend(inner.into_iter().rev());
            continue;
        }
        let ty = engine.type_of(test.expr)?;
        if let Some(refusal) = always_true(engine, test, &ty) {
            return Err(vec![refusal].into());
        }
        objects.extend((ty.is_retainable() && !test.is_negated).then_some(test.expr));
    }
    Ok(objects)
}

fn inner_tests<'e>(test: Test<'e>) -> Vec<Test<'e>> {
    let alike = |expr: &'e Expr| Test { expr, ..test };
    match &test.expr.kind {
        ExprKind::And(left, right) | ExprKind::Or(left, right) | ExprKind::Conditional(left, None, right) => {
            vec![alike(left), alike(right)]
        }
        ExprKind::Conditional(choice, Some(then), otherwise) => vec![alike(choice), alike(then), alike(otherwise)],
        ExprKind::Comma(effect, value) if has_effect(effect) => {
            vec![alike(value)]
        }
        ExprKind::Unary(UnaryOp::Not, inner) => vec![Test { is_negated: !test.is_negated, ..alike(inner) }],
        ExprKind::Cast(_, _, inner) => vec![alike(inner)],
        ExprKind::Binary(BinaryOp::Ne, left, right) if matches!(right.kind, ExprKind::Boolean(false)) => {
            vec![alike(left)]
        }
        _ => Vec::new(),
    }
}

fn has_effect(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Assign(..) | ExprKind::Step { .. })
}

/// The forms that do not mean what they seem to, whether or not they are negated.
fn misleading_form(engine: &Engine, expr: &Expr) -> Option<Diagnostic> {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt};
    let text = |expr: &Expr| engine.sources.text(expr.span);
    let (reason, help) = match &expr.kind {
        ExprKind::Assign(_, target, value) => {
            ("it assigns", format!("to compare, write `{} == {}`", text(target), text(value)))
        }
        ExprKind::Comma(left, right) if !has_effect(left) => (
            "what stands before a comma is thrown away",
            format!("write `{} && {}`; a message after the comma must be in quotes", text(left), text(right)),
        ),
        ExprKind::Binary(Lt | Le | Gt | Ge, left, _) => {
            let ExprKind::Binary(Lt | Le | Gt | Ge, _, middle) = &left.kind else { return None };
            let help = format!("compare `{}` twice, with `&&` between", text(middle));
            ("the second comparison sees only the 0 or 1 that the first gives", help)
        }
        ExprKind::Or(left, right)
            if matches!(left.kind, ExprKind::Binary(Eq, ..) | ExprKind::Or(..))
                && matches!(right.kind, ExprKind::Integer { value: 1.., .. } | ExprKind::Character(1..)) =>
        {
            ("a constant after `||` is always true", "write a whole comparison on each side of `||`".into())
        }
        ExprKind::Conditional(choice, Some(then), otherwise)
            if literal_truth(then).is_some() && literal_truth(then) == literal_truth(otherwise) =>
        {
            ("both branches give the same answer", format!("write `{}` by itself", text(choice)))
        }
        ExprKind::Statements(statements) => {
            let StmtKind::Expr(value) = &statements.last()?.kind else { return None };
            return misleading_form(engine, value);
        }
        _ => return None,
    };
    Some(cannot_be_false(expr.span, reason, help))
}

/// Whether an expression is true, if its form alone says.
fn literal_truth(expr: &Expr) -> Option<bool> {
    match &expr.kind {
        ExprKind::Integer { value, .. } => Some(*value != 0),
        ExprKind::Boolean(value) => Some(*value),
        ExprKind::SizeOf(_) | ExprKind::AlignOf(_) => Some(true),
        ExprKind::Unary(UnaryOp::Not, inner) => literal_truth(inner).map(|it| !it),
        ExprKind::Cast(_, _, inner) => literal_truth(inner),
        ExprKind::Conditional(_, Some(then), otherwise) => {
            literal_truth(then).filter(|it| Some(*it) == literal_truth(otherwise))
        }
        _ => None,
    }
}

fn always_true(engine: &mut Engine, Test { expr, is_negated, .. }: Test<'_>, ty: &Type) -> Option<Diagnostic> {
    use ExprKind::{Array, Boxed, CString, Dictionary, Encode, Name, ObjcString, Protocol, Selector, Unary};
    let text = engine.sources.text(expr.span).to_owned();
    let is_function = matches!(&ty.kind, TypeKind::Pointer(to) if matches!(to.kind, TypeKind::Function(_)));
    let is_address = match &expr.kind {
        Name(name) => engine.look(|_, scene| {
            let is_array = |ty: &Type| matches!(ty.kind, TypeKind::Array(..));
            scene.compiler.is_class(name) || scene.compiler.global(name).is_some_and(|it| is_array(it.ty))
        }),
        Boxed(_) => !is_number(ty),
        CString(_) | ObjcString(_) | Array(_) | Dictionary(_) | Selector(_) | Protocol(_) | Encode(_) => true,
        other => matches!(other, Unary(UnaryOp::AddressOf, _)),
    };
    let (reason, help) = match () {
        () if is_negated => return None,
        () if is_number(ty) => return Some(boxed_number(engine, expr)),
        () if is_function || ty.is_block() => (
            if is_function { "the function is not called" } else { "the block is not called" },
            format!("write `{text}()` to call it, or `{text} != NULL` to ask whether there is one"),
        ),
        () if ty.class_name().is_some_and(|class| &**class == "NSNull") => return Some(null_object(engine, expr)),
        () if matches!(expr.kind, ExprKind::SizeOf(_) | ExprKind::AlignOf(_)) => {
            ("a size is never 0", "compare it with the number that you expect".into())
        }
        () if is_address => {
            ("this is an address, and never nil", "compare it with something, or ask it a question".into())
        }
        () if compares_with_itself(engine, expr) => {
            ("a variable always equals itself", "compare it with the value that you expect".into())
        }
        () if compares_count_with_zero(engine, expr) => {
            ("an unsigned number is never below 0", "write `> 0`, or compare with the number that you expect".into())
        }
        () => return None,
    };
    Some(cannot_be_false(expr.span, reason, help))
}

fn is_number(ty: &Type) -> bool {
    let TypeKind::Object(object) = &ty.kind else { return false };
    matches!(&object.base, ObjectBase::Instance(class) if &**class == "NSNumber")
}

/// `n == n`, unless that is how a script asks whether a number is NaN.
fn compares_with_itself(engine: &mut Engine, expr: &Expr) -> bool {
    let ExprKind::Binary(BinaryOp::Eq, left, right) = &expr.kind else { return false };
    matches!((&left.kind, &right.kind), (ExprKind::Name(left), ExprKind::Name(right)) if left == right)
        && engine.type_of(left).is_ok_and(|ty| !ty.is_float())
}

/// `list.count >= 0`. Arithmetic is left alone, since a script may be showing how it wraps.
fn compares_count_with_zero(engine: &mut Engine, expr: &Expr) -> bool {
    let ExprKind::Binary(BinaryOp::Ge, count, zero) = &expr.kind else { return false };
    matches!(zero.kind, ExprKind::Integer { value: 0, .. })
        && matches!(count.kind, ExprKind::Dot(..) | ExprKind::Message { .. } | ExprKind::Call(..))
        && engine.type_of(count).is_ok_and(|ty| matches!(ty.kind, TypeKind::Integer { signed: false, .. }))
}

pub fn null_object(engine: &Engine, expr: &Expr) -> Diagnostic {
    let help = format!("write `{} == [NSNull null]`, or `!=`", engine.sources.text(expr.span));
    cannot_be_false(expr.span, "NSNull is an object, and so is true", help)
}

pub fn boxed_number(engine: &Engine, expr: &Expr) -> Diagnostic {
    let text = engine.sources.text(expr.span);
    let help = format!("write `[{text} boolValue]` for its value, or `{text} != nil` to ask whether there is one");
    cannot_be_false(expr.span, "a boxed number is an object, and so is true even if it holds NO", help)
}
