//! The top level: a file's items, and a script's inputs.

use nom::Parser;
use nom::combinator::opt;
use nom::multi::separated_list1;
use nom::sequence::terminated;

use super::attribute::attributes;
use super::container::{
    bare_members, container, shorthand, starts_bare_ivars, starts_container, starts_shorthand, type_parameters,
};
use super::cplusplus;
use super::declaration::{declaration_or_function, static_assertion};
use super::expression::expression;
use super::member::starts_bare_member;
use super::names::Meaning;
use super::object::misplaced;
use super::statement::{starts_objc_statement, statement};
use super::tokens::{Failure, Parse, Tokens, identifier, terminator, token};
use crate::paste::repair::Repair;
use crate::syntax::Diagnostic;
use crate::syntax::ast::*;

pub fn starts_item(i: Tokens<'_>) -> bool {
    match i.at_word() {
        "interface" | "implementation" | "class" | "compatibility_alias" | "import" => true,
        "protocol" => !i.next().next().is("("),
        _ => i.is(";") || i.is("_Static_assert") || i.starts_declaration(),
    }
}

/// item = container | forward-declaration | alias | module-import | static-assertion | function | declaration | ";"
pub fn item(start: Tokens<'_>) -> Parse<'_, Option<Item>> {
    let (i, attributes) = attributes(start)?;
    let rest = || i.next().next();
    let (i, item) = match i.at_word() {
        _ if starts_container(i) => container(i, attributes),
        "class" => list(forward_class).map(Item::ForwardClasses).parse(rest()),
        "protocol" => list(identifier).map(Item::ForwardProtocols).parse(rest()),
        "compatibility_alias" => {
            (forward_class, identifier, terminator).map(|(alias, class, ())| Item::Alias(alias, class)).parse(rest())
        }
        "import" => return terminated(separated_list1(token("."), identifier), terminator).map(|_| None).parse(rest()),
        "" if i.is(";") => return Ok((i.next(), None)),
        "" if i.is("_Static_assert") => static_assertion.map(|(test, text)| Item::StaticAssert(test, text)).parse(i),
        "" => c_item(start),
        _ => Err(misplaced(i)),
    }?;
    Ok((i, Some(item)))
}

fn c_item(i: Tokens<'_>) -> Parse<'_, Item> {
    cplusplus::check_word(i)?;
    if i.starts_declaration() {
        return declaration_or_function(i);
    }
    let outside = |what: &str, place: &str| {
        let error = Diagnostic::error(i.span(), format!("in a .m or .h file, {what} must be inside {place}"));
        i.fail(error.with_help("fragments run at the prompt and in .objcrt files"))
    };
    Err(match i.text() {
        "-" | "+" => outside("a method", "an `@interface` or an `@implementation`"),
        "asm" | "__asm" | "__asm__" => i.unmodelled("inline assembly"),
        _ if i.name().is_some() && cplusplus::punctuation(i.next()).is_some() => cplusplus::refuse(i.next(), "::"),
        _ if i.is("[") || i.token().word().is_some() => outside("a statement", "a function or a method"),
        _ => i.expected("a declaration"),
    })
}

fn list<'p>(
    name: fn(Tokens<'p>) -> Parse<'p, Ident>,
) -> impl Parser<Tokens<'p>, Output = Vec<Ident>, Error = super::Stop> {
    terminated(separated_list1(token(","), name), terminator)
}

fn forward_class(i: Tokens<'_>) -> Parse<'_, Ident> {
    let (i, name) = terminated(identifier, opt(type_parameters)).parse(i)?;
    i.declare(&name, Meaning::Class);
    Ok((i, name))
}

/// input = shorthand | bare-members | item | statement | expression
pub fn input(start: Tokens<'_>) -> Parse<'_, Option<Input>> {
    let (i, kind) = if !start.is_lenient() {
        item.map(|item| item.map(InputKind::Item)).parse(start)?
    } else if start.is("...") {
        (start.skip_elisions(), None)
    } else if start.at_word() == "end" {
        start.repair(Repair::StrayEnd, start.span().to(start.next().span()));
        (start.next().next(), None)
    } else if start.is("}") && start.token().starts_line {
        start.repair(Repair::StrayBrace, start.span());
        (start.next(), None)
    } else if starts_shorthand(start) {
        shorthand.map(|item| Some(InputKind::Item(item))).parse(start)?
    } else if starts_bare_member(start) || starts_bare_ivars(start) {
        bare_members.map(|item| Some(InputKind::Item(item))).parse(start)?
    } else if let Some(rest) = past_restatement(start) {
        start.repair(Repair::Restatement, rest.since(start));
        (rest, None)
    } else if starts_item(start) {
        item.map(|item| item.map(InputKind::Item)).parse(start)?
    } else if starts_statement(start) {
        statement.map(|statement| Some(InputKind::Statement(statement))).parse(start)?
    } else {
        evaluation.map(Some).parse(start)?
    };
    Ok((i, kind.map(|kind| Input { kind, span: i.since(start), is_early: false })))
}

/// Passes over `typedef struct objc_class *Class;` and its kin. Obeyed, they would make plain pointers of objects.
fn past_restatement(start: Tokens<'_>) -> Option<Tokens<'_>> {
    let words: Vec<_> =
        start.onward().take_while(|i| !i.token().starts_line || i.span() == start.span()).take(5).collect();
    let texts: Vec<_> = words.iter().map(|i| i.text()).collect();
    let rest = match texts[..] {
        ["typedef", "struct", tag, "*", _] if tag.ends_with("_t") || tag.starts_with("objc_") => {
            let is_built_in = matches!(texts[4], "id" | "Class" | "SEL" | "Method" | "Ivar" | "objc_property_t");
            is_built_in.then(|| words[4].next())?
        }
        ["typedef", "struct", "objc_object", "Protocol", ..] | ["typedef", "signed", "char", "BOOL", ..] => {
            words[3].next()
        }
        ["typedef", "bool", "BOOL", ..] => words[2].next(),
        // Apple's reference gives IMP without the word `typedef`.
        ["id" | "void", "(", "*", "IMP", ")"] => words[4].next().past_brackets()?,
        _ => return None,
    };
    terminator(rest).ok().map(|(rest, ())| rest)
}

#[rustfmt::skip]
fn starts_statement(i: Tokens<'_>) -> bool {
    starts_objc_statement(i) || matches!(i.text(),
        "{" | "if" | "else" | "while" | "do" | "for" | "switch" | "case" | "default" | "goto" | "break" | "continue"
        | "return" | "asm" | "__asm" | "__asm__")
}

/// An expression, which is echoed if it has no semicolon and is no assignment.
fn evaluation(start: Tokens<'_>) -> Parse<'_, InputKind> {
    check_not_closing(start)?;
    let (end, expr) = expression(start)?;
    if !end.is(";") && !end.after_line() {
        check_not_closing(end)?;
        return Err(end.expected("`;` or the end of the line"));
    }
    let (i, ()) = terminator(end)?;
    match &expr.kind {
        ExprKind::Assign(None, target, _) if let ExprKind::Name(name) = &target.kind => {
            i.declare(&Ident { name: name.clone(), span: target.span }, Meaning::Value);
        }
        ExprKind::Assign(..) => {}
        _ if !end.is(";") => return Ok((i, InputKind::Echo(expr))),
        _ => {}
    }
    Ok((i, InputKind::Statement(Stmt { kind: StmtKind::Expr(expr), span: i.since(start) })))
}

fn check_not_closing(i: Tokens<'_>) -> Result<(), Failure> {
    if i.token().bracket() < 0 { Err(i.error(format!("this `{}` closes nothing", i.text()))) } else { Ok(()) }
}
