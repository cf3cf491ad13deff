//! The operands of C's operators: names, parentheses, block literals and the built-ins that take types.

use nom::Parser;
use nom::multi::{many0, separated_list1};
use nom::sequence::{separated_pair, terminated};

use super::attribute::attributes;
use super::declaration::designator;
use super::declarator::{parameters, type_name};
use super::expression::{assignment, expression, node};
use super::statement::{body, compound};
use super::tokens::{Parse, Tokens, expect, identifier, parenthesized, token};
use super::{cplusplus, literal, object};
use crate::syntax::ast::*;
use crate::syntax::token::TokenKind;

pub fn primary(start: Tokens<'_>) -> Parse<'_, Expr> {
    let (i, kind) = match &start.token().kind {
        TokenKind::Number(_) => literal::number(start),
        TokenKind::Character(_) => literal::character(start),
        TokenKind::String(_) if start.text().starts_with(['L', 'U']) || start.text().starts_with("u\"") => {
            let end = start.onward().find(|i| !i.token().is_string()).unwrap_or(start);
            Ok((end, ExprKind::Unmodelled("wide strings")))
        }
        TokenKind::String(_) => literal::strings.map(ExprKind::CString).parse(start),
        TokenKind::Word(name) => named(start, name),
        TokenKind::Punctuator("(") => start.next().nested(grouped),
        TokenKind::Punctuator("[") => start.next().nested(object::message),
        TokenKind::Punctuator("^") => start.next().nested(block),
        TokenKind::Punctuator("@") => object::at_expression(start),
        _ => Err(start.expected("an expression")),
    }?;
    node(start, i, kind)
}

fn named<'p>(i: Tokens<'p>, name: &Name) -> Parse<'p, ExprKind> {
    match &**name {
        "__objc_yes" | "__objc_no" => Ok((i.next(), ExprKind::Boolean(i.is("__objc_yes")))),
        "_Generic" => generic_selection(i.next()),
        "__builtin_offsetof" => offset_of(i.next()),
        "__builtin_va_arg" => variadic_argument(i.next()),
        "__builtin_types_compatible_p" => types_compatible(i.next()),
        "__builtin_available" => object::availability(i.next()),
        _ if i.name().is_none() => Err(i.expected("an expression")),
        _ => cplusplus::check_word(i).map(|()| (i.next(), ExprKind::Name(name.clone()))),
    }
}

/// After the parenthesis: ( expression | compound ) ")"
fn grouped(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    if i.is("{") {
        return terminated(compound, expect(")")).map(ExprKind::Statements).parse(i);
    }
    terminated(expression, expect(")")).map(|expr| expr.kind).parse(i)
}

/// After the caret: [ type-name ] [ parameters ] body
fn block(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    let (i, leading) = attributes(i)?;
    let (i, ((result, parameters), trailing)) = match i.text() {
        "{" => (i, Default::default()),
        "(" => (parameters.map(|parameters| (None, Some(parameters))), attributes).parse(i)?,
        _ => type_name
            .map(|mut ty| {
                let attributes = std::mem::take(&mut ty.specifiers.attributes);
                (split_signature(ty), attributes)
            })
            .parse(i)?,
    };
    let (i, body) = body(i, parameters.iter().flat_map(Parameters::names))?;
    Ok((
        i,
        ExprKind::Block(Box::new(BlockLiteral { result, parameters, attributes: [leading, trailing].concat(), body })),
    ))
}

/// In `^int (int a) { }`, the parameters were read as part of the type.
fn split_signature(mut ty: TypeName) -> (Option<TypeName>, Option<Parameters>) {
    match ty.derived.pop_if(|last| matches!(last, Derived::Function(_))) {
        Some(Derived::Function(parameters)) => (Some(ty), Some(parameters)),
        _ => (Some(ty), None),
    }
}

/// "(" assignment { "," ( type-name | "default" ) ":" assignment } ")"
fn generic_selection(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    let choice = separated_pair(token("default").map(|()| None).or(type_name.map(Some)), expect(":"), assignment);
    parenthesized(separated_pair(assignment, expect(","), separated_list1(token(","), choice)))
        .map(|(value, choices)| ExprKind::Generic(value.into(), choices))
        .parse(i)
}

/// "(" type-name "," identifier { designator } ")"
fn offset_of(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    let (i, (ty, (), field, mut path)) =
        parenthesized((type_name, expect(","), identifier, many0(designator))).parse(i)?;
    path.insert(0, Designator::Field(field));
    Ok((i, ExprKind::OffsetOf(ty.into(), path)))
}

/// "(" assignment "," type-name ")"
fn variadic_argument(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    let operands = parenthesized(separated_pair(assignment, expect(","), type_name));
    operands.map(|(list, ty)| ExprKind::VaArg(list.into(), ty.into())).parse(i)
}

/// "(" type-name "," type-name ")", given as `_Generic((A *)0, B *: 1, default: 0)`, less the qualifiers of A and B.
fn types_compatible(start: Tokens<'_>) -> Parse<'_, ExprKind> {
    let pointer = || {
        type_name.map(|ty| {
            let (span, derived) = (ty.specifiers.span, vec![Derived::Pointer(Qualifiers::default())]);
            TypeName { derived, ..TypeName::of_base(BaseType::Unqualified(ty.into()), span) }
        })
    };
    let (i, (first, second)) = parenthesized(separated_pair(pointer(), expect(","), pointer())).parse(start)?;
    let span = i.since(start);
    let int = |value| Expr { kind: ExprKind::Integer { value, rank: Rank::Int, signed: true }, span };
    let null = Expr { kind: ExprKind::Cast(None, first.into(), int(0).into()), span };
    Ok((i, ExprKind::Generic(null.into(), vec![(Some(second), int(1)), (None, int(0))])))
}
