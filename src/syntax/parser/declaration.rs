//! Declarations, function definitions and initializers.

use nom::Parser;
use nom::combinator::opt;
use nom::multi::{many0, separated_list1};
use nom::sequence::{preceded, terminated};

use super::attribute::attributes;
use super::cplusplus;
use super::declarator::{Naming, declarator};
use super::expression::{assignment, conditional};
use super::literal::text_of_strings;
use super::names::Meaning;
use super::specifier::specifiers;
use super::statement::body;
use super::tokens::{Parse, Tokens, elements, expect, identifier, mismatch, parenthesized, terminator, token, when};
use crate::paste::repair::Repair;
use crate::syntax::ast::*;

/// function = specifiers declarator body
/// declaration = specifiers [ init-declarator { "," init-declarator } ] ";"
pub fn declaration_or_function(start: Tokens<'_>) -> Parse<'_, Item> {
    let (i, mut declaration) = open_declaration(start)?;
    let is_function = |declarator: &Declarator| matches!(declarator.derived.last(), Some(Derived::Function(_)));
    let could_have_body = matches!(&declaration.declarators[..], [only] if is_function(only))
        && declaration.specifiers.storage != Some(Storage::Typedef);
    // Posts list functions one to a line, with no semicolons. At the end of the text, a body may still be to come.
    if could_have_body && i.is_lenient() && i.after_line() && !matches!(i.text(), "{" | ";") {
        i.parser.ended_open.update(|open| open || i.token().is_end());
        i.repair(Repair::Prototype, i.since(start));
    } else if let Some(declarator) = declaration.declarators.pop_if(|_| could_have_body && !i.is(";")) {
        if i.starts_type_name() && has_only_names(&declarator) {
            return Err(i.unmodelled("a K&R definition; write each parameter's type inside the parentheses"));
        }
        if !i.is("{") {
            return Err(i.expected(if i.token().is_end() { "`{` or `;`" } else { "`;`" }));
        }
        let parameters = declarator.derived.last().into_iter().flat_map(|derived| match derived {
            Derived::Function(parameters) => parameters.names().collect(),
            _ => Vec::new(),
        });
        let (i, body) = body(i, parameters)?;
        return Ok((i, Item::Function(FunctionDefinition { specifiers: declaration.specifiers, declarator, body })));
    }
    let (i, ()) = terminator(i)?;
    Ok((i, Item::Declaration(Declaration { span: i.since(start), ..declaration })))
}

/// Whether the parameters are bare words, as in `f(a, b)`.
fn has_only_names(function: &Declarator) -> bool {
    let is_bare = |it: &Parameter| {
        matches!(it.specifiers.base, BaseType::Named { .. })
            && it.declarator.name.is_none()
            && it.declarator.derived.is_empty()
    };
    matches!(function.derived.last(), Some(Derived::Function(Parameters { list: Some(list), .. })) if !list.is_empty() && list.iter().all(is_bare))
}

/// A declaration up to its semicolon.
pub fn open_declaration(start: Tokens<'_>) -> Parse<'_, Declaration> {
    let (i, mut specifiers) = specifiers(start)?;
    let is_typedef = specifiers.storage == Some(Storage::Typedef);
    let defines_tag =
        matches!(specifiers.base, BaseType::Record { fields: Some(_), .. } | BaseType::Enum { constants: Some(_), .. });
    let (i, declarators) = if i.is(";") || (defines_tag && !is_typedef && i.after_line()) {
        (i, Vec::new())
    } else {
        let meaning = if is_typedef { Meaning::Typedef } else { Meaning::Value };
        separated_list1(token(","), |i| initialized_declarator(i, meaning)).parse(i)?
    };
    let mut all_attributes = declarators.iter().flat_map(|each| &each.attributes).chain(&specifiers.attributes);
    specifiers.byref |= all_attributes.any(|attribute| &*attribute.name.name == "blocks");
    Ok((i, Declaration { specifiers, declarators, span: i.since(start) }))
}

/// init-declarator = declarator [ "=" initializer ]
fn initialized_declarator(i: Tokens<'_>, meaning: Meaning) -> Parse<'_, Declarator> {
    let (i, declarator) = declarator(i, Naming::Required)?;
    declarator.name.iter().for_each(|name| i.declare(name, meaning));
    if matches!(i.continuation(), "asm" | "__asm" | "__asm__") {
        return Err(i.unmodelled("assembler names"));
    }
    if i.is_lenient() && i.is("=") && i.next().is("...") && i.next().next().is(";") {
        return Ok((i.next().skip_elisions(), declarator));
    }
    let (i, initializer) = opt(preceded(token("="), initializer)).parse(i)?;
    Ok((i, Declarator { initializer, ..declarator }))
}

/// A field, an ivar or what follows `@property`: specifiers [ field-declarator { "," field-declarator } ] ";"
pub fn field(start: Tokens<'_>) -> Parse<'_, Declaration> {
    let declarators = opt(when(|i| !i.is(";"), separated_list1(token(","), field_declarator)));
    let (i, (specifiers, declarators)) = (specifiers, declarators.map(Option::unwrap_or_default)).parse(start)?;
    let is_function = |last: &Declarator| matches!(last.derived.last(), Some(Derived::Function(_)));
    if declarators.last().is_some_and(is_function) {
        return Err(cplusplus::refuse(start, "type member(…)"));
    }
    // As clang does, allow the last field to go without its semicolon.
    let (i, ()) = if i.is("}") { (i, ()) } else { terminator(i)? };
    Ok((i, Declaration { specifiers, declarators, span: i.since(start) }))
}

/// field-declarator = declarator [ ":" conditional attributes ] | ":" conditional
fn field_declarator(i: Tokens<'_>) -> Parse<'_, Declarator> {
    let (i, mut declarator) = declarator(i, if i.is(":") { Naming::Abstract } else { Naming::Required })?;
    let is_width = |i: Tokens<'_>| i.is(":") && !i.after_line();
    let (i, width) = opt(when(is_width, preceded(token(":"), (conditional, attributes)))).parse(i)?;
    if let Some((width, more)) = width {
        declarator.bit_width = Some(width);
        declarator.attributes.extend(more);
    }
    Ok((i, declarator))
}

/// initializer = assignment | "{" [ designated { "," designated } [ "," ] ] "}"
pub fn initializer(start: Tokens<'_>) -> Parse<'_, Initializer> {
    if !start.is("{") {
        return assignment.map(Initializer::Expr).parse(start);
    }
    let (i, list) = start.next().nested(elements((designation, initializer), "}"))?;
    Ok((i, Initializer::List(list, i.since(start))))
}

/// designation = [ designator { designator } "=" | identifier ":" ]
fn designation(i: Tokens<'_>) -> Parse<'_, Vec<Designator>> {
    if i.name().is_some() && i.next().is(":") {
        return terminated(identifier, token(":")).map(|name| vec![Designator::Field(name)]).parse(i);
    }
    // A message starts with a bracket too.
    let mut after = i;
    while matches!(after.text(), "[" | ".") {
        after = if after.is(".") { after.next().next() } else { after.past_brackets().unwrap_or(after.next()) };
        if after.is("=") {
            return terminated(many0(designator), expect("=")).parse(i);
        }
    }
    Ok((i, Vec::new()))
}

/// designator = "." identifier | "[" conditional [ "..." conditional ] "]"
pub fn designator(i: Tokens<'_>) -> Parse<'_, Designator> {
    match i.text() {
        "." => identifier.map(Designator::Field).parse(i.next()),
        "[" => (conditional, opt(preceded(token("..."), conditional)), expect("]"))
            .map(|(first, last, ())| Designator::Index(first, last))
            .parse(i.next()),
        _ => mismatch(),
    }
}

/// static-assertion = "_Static_assert" "(" conditional [ "," string ] ")" ";"
pub fn static_assertion(i: Tokens<'_>) -> Parse<'_, (Expr, Option<String>)> {
    terminated(parenthesized((conditional, opt(preceded(token(","), text_of_strings)))), terminator).parse(i.next())
}
