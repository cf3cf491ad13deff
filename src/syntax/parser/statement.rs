//! Statements, C's and Objective-C's.

use nom::Parser;
use nom::combinator::opt;
use nom::multi::many0;
use nom::sequence::{preceded, terminated};

use super::attribute::{attributes, starts_attribute};
use super::braces::OpenBrace;
use super::cplusplus;
use super::declaration::{open_declaration, static_assertion};
use super::declarator::parameter;
use super::expression::{conditional, expression};
use super::member::starts_method_definition;
use super::names::Meaning;
use super::tokens::{Parse, Tokens, at, expect, identifier, parenthesized, terminator, token, when};
use crate::paste::repair::Repair;
use crate::syntax::Diagnostic;
use crate::syntax::ast::*;
use crate::watchdog::Bulky;

/// The body of a function, a method or a block, in which `parameters` are declared.
pub fn body<'p, 'n>(start: Tokens<'p>, parameters: impl IntoIterator<Item = &'n Ident>) -> Parse<'p, Body> {
    start.scoped(|i| {
        parameters.into_iter().for_each(|name| i.declare(name, Meaning::Value));
        let (i, statements) = compound(i)?;
        Ok((i, Body { statements, span: i.since(start) }))
    })
}

/// compound = "{" { statement } "}"
pub fn compound(open: Tokens<'_>) -> Parse<'_, Bulky<Stmt>> {
    open.scoped(|i| {
        let (mut i, ()) = expect("{")(i)?;
        let (mut statements, mut brace) = (Bulky::default(), OpenBrace::new(open));
        loop {
            i = i.skip_elisions();
            if brace.is_closed_before(i) {
                return Ok((i, statements));
            }
            if i.is("}") {
                return Ok((i.next(), statements));
            }
            if matches!(i.at_word(), "end" | "interface" | "implementation") || starts_method_definition(i) {
                return Err(i.fail(Diagnostic::error(open.span(), "this `{` is never closed")));
            }
            let (rest, statement) = statement(i)?;
            statements.push(statement);
            i = rest;
        }
    })
}

pub fn statement(start: Tokens<'_>) -> Parse<'_, Stmt> {
    let (i, kind) = start.nested(statement_kind)?;
    Ok((i, Stmt { kind, span: i.since(start) }))
}

fn inner(i: Tokens<'_>) -> Parse<'_, Box<Stmt>> {
    statement.map(Box::new).parse(i)
}

fn braced(i: Tokens<'_>) -> Parse<'_, Box<Stmt>> {
    if i.is("{") { inner(i) } else { Err(i.expected("`{`")) }
}

fn condition(i: Tokens<'_>) -> Parse<'_, Expr> {
    parenthesized(expression).parse(i)
}

fn optional_operand(i: Tokens<'_>) -> Parse<'_, Option<Expr>> {
    terminated(opt(when(|i| !i.is(";") && !i.after_line(), expression)), |end| statement_end(end, i)).parse(i)
}

fn statement_kind(i: Tokens<'_>) -> Parse<'_, StmtKind> {
    match i.text() {
        ";" => Ok((i.next(), StmtKind::Empty)),
        "..." if i.is_lenient() => Ok((i.skip_elisions(), StmtKind::Empty)),
        "{" => compound.map(StmtKind::Compound).parse(i),
        "if" => if_statement(i.next()),
        "while" => (condition, inner).map(|(test, body)| StmtKind::While(test, body)).parse(i.next()),
        "do" => do_statement(i.next()),
        "for" => i.next().scoped(for_statement),
        "switch" => (condition, inner).map(|(value, body)| StmtKind::Switch(value, body)).parse(i.next()),
        "case" => case(i.next()),
        "default" => labelled.map(StmtKind::Default).parse(i.next()),
        "goto" if i.next().is("*") => {
            let (end, _) = terminated(expression, terminator).parse(i.next().next())?;
            Ok((end, unmodelled("computed `goto`", i)))
        }
        "__label__" => Err(i.unmodelled("`__label__`")),
        "goto" => terminated(identifier, terminator).map(StmtKind::Goto).parse(i.next()),
        "break" => terminator.map(|()| StmtKind::Break).parse(i.next()),
        "continue" => terminator.map(|()| StmtKind::Continue).parse(i.next()),
        "return" => optional_operand.map(StmtKind::Return).parse(i.next()),
        "_Static_assert" => static_assertion.map(|(test, text)| StmtKind::StaticAssert(test, text)).parse(i),
        "asm" | "__asm" | "__asm__" => assembly(i),
        // Its body is read first, or a prompt would take each line of it for an input, and run it.
        "else" => statement(i.next()).and_then(|_| Err(i.error("this `else` has no `if`"))),
        "@" => objc_statement(i),
        _ => simple_statement(i),
    }
}

/// The compiler refuses the statement that starts with `keyword`, if it runs.
fn unmodelled(what: &'static str, keyword: Tokens<'_>) -> StmtKind {
    StmtKind::Expr(Expr { kind: ExprKind::Unmodelled(what), span: keyword.span() })
}

/// Skips the qualifiers, and all that is in the parentheses.
fn assembly(keyword: Tokens<'_>) -> Parse<'_, StmtKind> {
    const WHAT: &str = "inline assembly";
    let open = keyword.next().onward().find(|i| i.token().word().is_none()).filter(|i| i.is("("));
    let end = open.and_then(Tokens::past_brackets).ok_or_else(|| keyword.unmodelled(WHAT))?;
    Ok((terminator(end)?.0, unmodelled(WHAT, keyword)))
}

/// A label, a declaration or an expression.
fn simple_statement(i: Tokens<'_>) -> Parse<'_, StmtKind> {
    cplusplus::check_word(i)?;
    if i.name().is_some() && i.next().is(":") && !i.next().after_line() && cplusplus::punctuation(i.next()).is_none() {
        return (identifier, labelled).map(|(label, statement)| StmtKind::Label(label, statement)).parse(i);
    }
    if starts_attribute(i)
        && let (rest, _) = attributes(i)?
        && rest.is(";")
    {
        return Ok((rest.next(), StmtKind::Empty));
    }
    let (rest, kind) = declaration_or_expression(i)?;
    if rest.is("{") && !rest.after_line() && matches!(kind, StmtKind::Declaration(_)) {
        return Err(i.error("a function cannot be defined inside another; is a `}` missing above?"));
    }
    Ok((statement_end(rest, i)?.0, kind))
}

/// The `;` of the statement that began at `start`. A script may leave it off the end of a line.
fn statement_end<'p>(i: Tokens<'p>, start: Tokens<'p>) -> Parse<'p, ()> {
    let starts_next = i.token().word().is_some() || matches!(i.text(), "}" | "@");
    if i.is_lenient() && i.token().starts_line && starts_next && !i.after_line() {
        i.repair(Repair::MissingSemicolon, i.since(start));
        return Ok((i, ()));
    }
    terminator(i)
}

/// Up to the semicolon.
fn declaration_or_expression(i: Tokens<'_>) -> Parse<'_, StmtKind> {
    if i.starts_declaration() {
        return open_declaration.map(|declaration| StmtKind::Declaration(declaration.into())).parse(i);
    }
    expression.map(StmtKind::Expr).parse(i)
}

fn if_statement(i: Tokens<'_>) -> Parse<'_, StmtKind> {
    let (i, (test, then)) = (condition, inner).parse(i)?;
    let (i, otherwise) = opt(preceded(token("else"), inner)).parse(i)?;
    Ok((i, StmtKind::If(test, then, otherwise)))
}

fn do_statement(i: Tokens<'_>) -> Parse<'_, StmtKind> {
    (inner, expect("while"), condition, terminator).map(|(body, (), test, ())| StmtKind::DoWhile(body, test)).parse(i)
}

/// for = "for" "(" ( start ";" [ expression ] ";" [ expression ] | start "in" expression ) ")" statement
fn for_statement(i: Tokens<'_>) -> Parse<'_, StmtKind> {
    let (first, ()) = expect("(")(i)?;
    let (i, kind) = if first.is(";") { (first, StmtKind::Empty) } else { declaration_or_expression(first)? };
    let start = Box::new(Stmt { kind, span: i.since(first) });
    if i.is("in") {
        let (i, (collection, (), body)) = (expression, expect(")"), inner).parse(i.next())?;
        return Ok((i, StmtKind::ForIn { element: start, collection, body }));
    }
    let clause = |end| terminated(opt(when(move |i| !i.is(end), expression.map(Box::new))), expect(end));
    let (i, ((), condition, step)) = (expect(";"), clause(";"), clause(")")).parse(i)?;
    let (i, body) = inner(i)?;
    Ok((i, StmtKind::For { start, condition, step, body }))
}

/// case = "case" conditional [ "..." conditional ] ":" statement
fn case(i: Tokens<'_>) -> Parse<'_, StmtKind> {
    let (i, (first, last)) = (conditional, opt(preceded(token("..."), conditional.map(Box::new)))).parse(i)?;
    let (i, statement) = labelled(i)?;
    Ok((i, StmtKind::Case(first, last, statement)))
}

/// A label's colon and its statement. A label may end a compound statement.
fn labelled(colon: Tokens<'_>) -> Parse<'_, Box<Stmt>> {
    let (i, ()) = expect(":")(colon)?;
    if i.is("}") { Ok((i, Box::new(Stmt { kind: StmtKind::Empty, span: colon.span() }))) } else { inner(i) }
}

pub fn starts_objc_statement(i: Tokens<'_>) -> bool {
    matches!(i.at_word(), "autoreleasepool" | "synchronized" | "try" | "throw")
}

fn objc_statement(i: Tokens<'_>) -> Parse<'_, StmtKind> {
    let rest = || i.next().next();
    match i.at_word() {
        "autoreleasepool" => braced.map(StmtKind::AutoreleasePool).parse(rest()),
        "synchronized" => (condition, braced).map(|(lock, body)| StmtKind::Synchronized(lock, body)).parse(rest()),
        "throw" => optional_operand.map(StmtKind::Throw).parse(rest()),
        "try" => try_statement(rest()),
        _ => simple_statement(i),
    }
}

/// try = "@try" compound { catch } [ "@finally" compound ]
fn try_statement(i: Tokens<'_>) -> Parse<'_, StmtKind> {
    let catches = many0(preceded(at("catch"), catch));
    let (i, (body, catches, finally)) = (braced, catches, opt(preceded(at("finally"), braced))).parse(i)?;
    if catches.is_empty() && finally.is_none() {
        return Err(i.expected("`@catch` or `@finally`"));
    }
    Ok((i, StmtKind::Try { body, catches, finally }))
}

/// catch = "@catch" "(" ( parameter | "..." ) ")" compound
fn catch(i: Tokens<'_>) -> Parse<'_, Catch> {
    let caught = token("...").map(|()| None).or(parameter.map(Some));
    i.scoped(|i| (parenthesized(caught), braced).map(|(parameter, body)| Catch { parameter, body: *body }).parse(i))
}
