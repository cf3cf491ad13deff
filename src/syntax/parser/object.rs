//! Objective-C's expressions: messages, and all that start with `@`.

use nom::Parser;
use nom::combinator::opt;
use nom::multi::many0;
use nom::sequence::{preceded, separated_pair, terminated};

use super::declarator::type_name;
use super::expression::{assignment, conditional, expression, node};
use super::literal::text_of_strings;
use super::primary::primary;
use super::specifier::angle_lists;
use super::tokens::{Failure, Parse, Tokens, elements, expect, identifier, parenthesized, token, when, word};
use crate::syntax::Diagnostic;
use crate::syntax::ast::*;
use crate::syntax::token::TokenKind;

/// After the bracket: receiver ( word | keyword assignment { keyword assignment } { "," assignment } ) "]"
pub fn message(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    let (start, receiver) = receiver.map(Box::new).parse(i)?;
    let (i, selector, arguments) = if starts_keyword(start) {
        let (i, (selector, mut arguments)) = keywords(start, assignment)?;
        let (i, variadic) = many0(preceded(token(","), assignment)).parse(i)?;
        arguments.extend(variadic);
        (i, selector, arguments)
    } else if start.token().word().is_some() {
        word(start).map(|(i, selector)| (i, selector, Vec::new()))?
    } else {
        return Err(start.expected("a selector"));
    };
    Ok((expect("]")(i)?.0, ExprKind::Message { receiver, selector, arguments }))
}

/// receiver = class-name [ type-arguments ] | typeof | expression
fn receiver(start: Tokens<'_>) -> Parse<'_, Expr> {
    let name = |(i, name): (_, Ident)| Ok((i, Expr { kind: ExprKind::Name(name.name), span: name.span }));
    let is_typeof = matches!(start.text(), "typeof" | "__typeof" | "__typeof__");
    if is_typeof || (start.next().is("<") && start.names_type() && start.names_class()) {
        let (i, base) = super::specifier::base_type(start)?;
        let (span, qualifiers) = (i.since(start), Qualifiers::default());
        let specifiers = Specifiers { storage: None, byref: false, base, qualifiers, attributes: Vec::new(), span };
        return Ok((i, Expr { kind: ExprKind::ClassType(TypeName { specifiers, derived: Vec::new() }.into()), span }));
    }
    if start.next().is("<") && start.name().is_some() && !start.names_value() {
        return terminated(identifier, angle_lists).parse(start).and_then(name);
    }
    // `[(Thing) new]` must not be taken for a cast to a type that is not known.
    let after_group = || start.next().next().next();
    if start.is("(") && !start.next().names_type() && start.next().name().is_some() && start.next().next().is(")") {
        let is_selector = after_group().token().word().is_some() && matches!(after_group().next().text(), "]" | ":");
        if is_selector {
            return parenthesized(identifier).parse(start).and_then(name);
        }
    }
    expression(start)
}

/// keyword = [ word ] ":"
pub fn starts_keyword(i: Tokens<'_>) -> bool {
    i.is(":") || (i.token().word().is_some() && i.next().is(":"))
}

/// A selector's keywords, each followed by an `argument`. The selector's span is that of its first keyword.
pub fn keywords<'p, T>(
    start: Tokens<'p>,
    argument: impl nom::Parser<Tokens<'p>, Output = T, Error = super::Stop>,
) -> Parse<'p, (Ident, Vec<T>)> {
    let keyword = terminated(opt(when(|i| !i.is(":"), word)), token(":"));
    let (i, parts) = many0(when(starts_keyword, (keyword, argument))).parse(start)?;
    let name: String = parts.iter().flat_map(|(word, _)| [word.as_ref().map_or("", |word| &word.name), ":"]).collect();
    let arguments = parts.into_iter().map(|(_, argument)| argument).collect();
    Ok((i, (Ident { name: name.into(), span: start.span() }, arguments)))
}

/// selector = word | keyword { keyword }
pub fn selector(i: Tokens<'_>) -> Parse<'_, Name> {
    if starts_keyword(i) {
        return keywords(i, |i| Ok((i, ()))).map(|(i, (selector, _))| (i, selector.name));
    }
    if i.token().word().is_some() { word.map(|word| word.name).parse(i) } else { Err(i.expected("a selector")) }
}

pub fn at_expression(start: Tokens<'_>) -> Parse<'_, ExprKind> {
    let i = start.next();
    let boxed = |expr: Expr| ExprKind::Boxed(expr.into());
    match (&i.token().kind, i.text()) {
        (TokenKind::String(_), _) => text_of_strings.map(ExprKind::ObjcString).parse(start),
        (TokenKind::Number(_) | TokenKind::Character(_), _) | (_, "(" | "__objc_yes" | "__objc_no") => {
            primary.map(boxed).parse(i)
        }
        (_, "-" | "+") if matches!(i.next().token().kind, TokenKind::Number(_)) => signed_number.map(boxed).parse(i),
        (_, "[") => i.next().nested(|i| elements(assignment, "]").map(ExprKind::Array).parse(i)),
        (_, "{") => i.next().nested(dictionary),
        (_, "selector") => parenthesized(selector).map(ExprKind::Selector).parse(i.next()),
        (_, "protocol") => parenthesized(identifier).map(ExprKind::Protocol).parse(i.next()),
        (_, "encode") => parenthesized(type_name).map(|ty| ExprKind::Encode(ty.into())).parse(i.next()),
        (_, "available") => availability(i.next()),
        (TokenKind::Word(_), _) => Err(misplaced(start)),
        _ => Err(i.expected("a literal or a keyword after `@`")),
    }
}

fn signed_number(start: Tokens<'_>) -> Parse<'_, Expr> {
    let (i, number) = primary(start.next())?;
    node(start, i, ExprKind::Unary(if start.is("-") { UnaryOp::Minus } else { UnaryOp::Plus }, number.into()))
}

fn dictionary(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    elements(separated_pair(conditional, expect(":"), assignment), "}").map(ExprKind::Dictionary).parse(i)
}

/// The platforms and versions do not matter: the model has everything it has on all of them.
pub fn availability(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    expect("(")(i)?;
    let rest = i.past_brackets().ok_or_else(|| i.error("this `(` is never closed"))?;
    let is_macos = |word: &Tokens<'_>| matches!(word.text(), "macOS" | "macos" | "macosx");
    let version = i.onward().take_while(|it| !it.is(")")).find(is_macos).map_or("", |word| word.next().text());
    let mut parts = version.split(['.', '_']).map(|part| part.parse().unwrap_or(0));
    Ok((rest, ExprKind::Available((parts.next().unwrap_or(0), parts.next().unwrap_or(0)))))
}

/// The error for an `@` word that has no place here, or none anywhere.
pub fn misplaced(i: Tokens<'_>) -> Failure {
    const KEYWORDS: &str = "interface implementation protocol end property synthesize dynamic class selector encode \
        try catch finally throw synchronized autoreleasepool public private protected package optional required import";
    let word = i.at_word();
    let error = |message: String| Diagnostic::error(i.span().to(i.next().span()), message);
    let nearest = crate::did_you_mean::nearest(word, KEYWORDS.split(' '));
    let unknown = error(format!("`@{word}` is not a keyword of Objective-C"));
    i.fail(match (word, nearest) {
        ("catch" | "finally", _) => error(format!("this `@{word}` has no `@try`")),
        ("defs", _) => Diagnostic::unmodelled(unknown.span, "`@defs`, which the modern runtime dropped"),
        ("weakify" | "strongify", _) => unknown
            .with_help("it is a library's macro; paste its `#define`, or write `__weak typeof(self) weakSelf = self;`"),
        _ if KEYWORDS.split(' ').any(|keyword| keyword == word) => error(format!("`@{word}` cannot be used here")),
        (_, Some(keyword)) if word.len() > 3 => unknown.with_help(format!("did you mean `@{keyword}`?")),
        _ => unknown.with_help(format!("to box a value, write `@({word})`")),
    })
}
