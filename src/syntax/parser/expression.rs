//! Operators, from the comma down to the postfix ones.

use nom::Parser;
use nom::combinator::opt;
use nom::multi::separated_list1;
use nom::sequence::terminated;

use super::declaration::initializer;
use super::declarator::type_name;
use super::primary::primary;
use super::tokens::{Parse, Tokens, expect, token, when, word};
use crate::syntax::ast::*;

/// The node of what was read from `start` up to `end`.
pub fn node<'p>(start: Tokens<'p>, end: Tokens<'p>, kind: ExprKind) -> Parse<'p, Expr> {
    Ok((end, Expr { kind, span: end.since(start) }))
}

/// expression = assignment { "," assignment }
pub fn expression(start: Tokens<'_>) -> Parse<'_, Expr> {
    start.nested(|i| {
        let (mut i, mut left) = unnested_assignment(i)?;
        while i.is(",") {
            let (rest, right) = assignment(i.next())?;
            i.deepen()?;
            (i, left) = node(start, rest, ExprKind::Comma(left.into(), right.into()))?;
        }
        Ok((i, left))
    })
}

/// assignment = conditional [ assignment-operator assignment ]
pub fn assignment(i: Tokens<'_>) -> Parse<'_, Expr> {
    i.nested(unnested_assignment)
}

fn unnested_assignment(start: Tokens<'_>) -> Parse<'_, Expr> {
    let (i, target) = unnested_conditional(start)?;
    let op = match i.text().strip_suffix('=') {
        Some("") => None,
        Some(operator) if let Some((Infix::Plain(op), _)) = infix(operator) => Some(op),
        _ => return Ok((i, target)),
    };
    i.deepen()?;
    let (i, value) = assignment(i.next())?;
    node(start, i, ExprKind::Assign(op, target.into(), value.into()))
}

/// conditional = binary [ "?" [ expression ] ":" conditional ]
pub fn conditional(i: Tokens<'_>) -> Parse<'_, Expr> {
    i.nested(unnested_conditional)
}

fn unnested_conditional(start: Tokens<'_>) -> Parse<'_, Expr> {
    let (i, test) = binary(start, 0)?;
    if !i.is("?") {
        return Ok((i, test));
    }
    i.deepen()?;
    let then = opt(when(|i| !i.is(":"), expression.map(Box::new)));
    let (i, (then, (), otherwise)) = (then, expect(":"), conditional).parse(i.next())?;
    node(start, i, ExprKind::Conditional(test.into(), then, otherwise.into()))
}

enum Infix {
    Or,
    And,
    Plain(BinaryOp),
}

/// A binary operator and how tightly it binds.
fn infix(text: &str) -> Option<(Infix, u8)> {
    let (op, precedence) = match text {
        "||" => return Some((Infix::Or, 1)),
        "&&" => return Some((Infix::And, 2)),
        "|" => (BinaryOp::BitOr, 3),
        "^" => (BinaryOp::BitXor, 4),
        "&" => (BinaryOp::BitAnd, 5),
        "==" => (BinaryOp::Eq, 6),
        "!=" => (BinaryOp::Ne, 6),
        "<" => (BinaryOp::Lt, 7),
        "<=" => (BinaryOp::Le, 7),
        ">" => (BinaryOp::Gt, 7),
        ">=" => (BinaryOp::Ge, 7),
        "<<" => (BinaryOp::Shl, 8),
        ">>" => (BinaryOp::Shr, 8),
        "+" => (BinaryOp::Add, 9),
        "-" => (BinaryOp::Sub, 9),
        "*" => (BinaryOp::Mul, 10),
        "/" => (BinaryOp::Div, 10),
        "%" => (BinaryOp::Rem, 10),
        _ => return None,
    };
    Some((Infix::Plain(op), precedence))
}

pub fn is_binary_operator(text: &str) -> bool {
    infix(text).is_some()
}

/// binary = unary { binary-operator unary }, taking only the operators that bind tighter than `floor`.
fn binary(start: Tokens<'_>, floor: u8) -> Parse<'_, Expr> {
    let (mut i, mut left) = unary(start)?;
    while let Some((op, precedence)) = infix(i.continuation()).filter(|(_, precedence)| *precedence > floor) {
        let (rest, right) = i.next().nested(|i| binary(i, precedence))?;
        i.deepen()?;
        let (a, b) = (Box::new(left), Box::new(right));
        let kind = match op {
            Infix::Or => ExprKind::Or(a, b),
            Infix::And => ExprKind::And(a, b),
            Infix::Plain(op) => ExprKind::Binary(op, a, b),
        };
        (i, left) = node(start, rest, kind)?;
    }
    Ok((i, left))
}

fn operand(i: Tokens<'_>) -> Parse<'_, Box<Expr>> {
    i.nested(unary).map(|(rest, expr)| (rest, Box::new(expr)))
}

/// unary = prefix-operator unary | "sizeof" ( unary | "(" type-name ")" ) | cast | postfix
fn unary(start: Tokens<'_>) -> Parse<'_, Expr> {
    let prefix = |op| operand.map(move |operand| ExprKind::Unary(op, operand)).parse(start.next());
    let step = |op| operand.map(move |target| ExprKind::Step { op, postfix: false, target }).parse(start.next());
    let (i, kind) = match start.text() {
        "+" => prefix(UnaryOp::Plus),
        "-" => prefix(UnaryOp::Minus),
        "!" => prefix(UnaryOp::Not),
        "~" => prefix(UnaryOp::Complement),
        "*" => prefix(UnaryOp::Deref),
        "&" => prefix(UnaryOp::AddressOf),
        "++" => step(BinaryOp::Add),
        "--" => step(BinaryOp::Sub),
        "sizeof" => measured.map(ExprKind::SizeOf).parse(start.next()),
        "_Alignof" | "__alignof" | "__alignof__" => measured.map(ExprKind::AlignOf).parse(start.next()),
        "__extension__" => return start.next().nested(unary),
        "&&" if start.next().name().is_some() && !start.token().starts_line => {
            Ok((start.next().next(), ExprKind::Unmodelled("the address of a label")))
        }
        "(" if bridge(start.next()).is_some() || start.next().starts_type_name() => return cast(start),
        _ => return primary(start).and_then(|(i, expr)| postfix(start, i, expr)),
    }?;
    node(start, i, kind)
}

fn bridge(i: Tokens<'_>) -> Option<Bridge> {
    match i.text() {
        "__bridge" => Some(Bridge::Plain),
        "__bridge_retained" => Some(Bridge::Retained),
        "__bridge_transfer" => Some(Bridge::Transfer),
        _ => None,
    }
}

/// cast = "(" [ bridge ] type-name ")" unary, or with an initializer in place of the operand, a compound literal.
fn cast(start: Tokens<'_>) -> Parse<'_, Expr> {
    let bridge = bridge(start.next());
    let inside = if bridge.is_some() { start.next().next() } else { start.next() };
    let (i, ty) = terminated(type_name, expect(")")).map(Box::new).parse(inside)?;
    if i.is("{") {
        let (i, initializer) = initializer(i)?;
        let (i, literal) = node(start, i, ExprKind::CompoundLiteral(ty, initializer.into()))?;
        return postfix(start, i, literal);
    }
    let (i, operand) = operand(i)?;
    node(start, i, ExprKind::Cast(bridge, ty, operand))
}

/// The operand of `sizeof` or `_Alignof`.
fn measured(i: Tokens<'_>) -> Parse<'_, Box<TypeName>> {
    let inside = i.next();
    if i.is("(")
        && inside.starts_type_operand()
        && !i.past_brackets().is_some_and(|after| after.is("{") && !after.after_line())
    {
        return terminated(type_name, expect(")")).map(Box::new).parse(inside);
    }
    let (i, expr) = operand(i)?;
    let span = expr.span;
    Ok((i, Box::new(TypeName::of_base(BaseType::TypeOfExpr(expr), span))))
}

/// postfix = primary { "[" expression "]" | "(" [ arguments ] ")" | ( "." | "->" ) word | "++" | "--" }
fn postfix<'p>(start: Tokens<'p>, mut i: Tokens<'p>, mut expr: Expr) -> Parse<'p, Expr> {
    while let operator @ ("[" | "(" | "." | "->" | "++" | "--") = i.continuation() {
        // A message at the start of a line is no subscript: the line above lacks its semicolon.
        if operator == "[" && i.token().starts_line && i.next().name().and(i.next().next().name()).is_some() {
            break;
        }
        let (target, after) = (Box::new(expr), i.next());
        let (rest, kind) = match operator {
            "[" => index(after).map(|(rest, index)| (rest, ExprKind::Index(target, index.into())))?,
            "(" => arguments(after).map(|(rest, arguments)| (rest, ExprKind::Call(target, arguments)))?,
            "." => word(after).map(|(rest, name)| (rest, ExprKind::Dot(target, name)))?,
            "->" => word(after).map(|(rest, name)| (rest, ExprKind::Arrow(target, name)))?,
            "++" => (after, ExprKind::Step { op: BinaryOp::Add, postfix: true, target }),
            _ => (after, ExprKind::Step { op: BinaryOp::Sub, postfix: true, target }),
        };
        i.deepen()?;
        (i, expr) = node(start, rest, kind)?;
    }
    Ok((i, expr))
}

fn index(i: Tokens<'_>) -> Parse<'_, Expr> {
    terminated(expression, expect("]")).parse(i)
}

fn arguments(i: Tokens<'_>) -> Parse<'_, Vec<Expr>> {
    if i.is(")") {
        return Ok((i.next(), Vec::new()));
    }
    terminated(separated_list1(token(","), assignment), expect(")")).parse(i)
}
