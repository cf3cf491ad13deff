//! Declarators: the pointers, blocks, arrays and parameter lists around a name, or around no name.

use nom::Parser;
use nom::combinator::opt;
use nom::multi::separated_list1;

use super::attribute::{attributes, starts_attribute, trailing_attributes};
use super::cplusplus;
use super::expression::assignment;
use super::names::Meaning;
use super::specifier::{specifiers, take_ownership, take_qualifier};
use super::tokens::{Parse, Tokens, expect, token, when, word};
use crate::syntax::ast::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    Required,
    Optional,
    Abstract,
}

/// type-name = specifiers abstract-declarator
pub fn type_name(i: Tokens<'_>) -> Parse<'_, TypeName> {
    let (i, (mut specifiers, declarator)) = (specifiers, |i| declarator(i, Naming::Abstract)).parse(i)?;
    specifiers.attributes.extend(declarator.attributes);
    Ok((i, TypeName { specifiers, derived: declarator.derived }))
}

/// declarator = { pointer } ( identifier | "(" declarator ")" ) { suffix } attributes
pub fn declarator(start: Tokens<'_>, naming: Naming) -> Parse<'_, Declarator> {
    start.nested(|i| {
        let (mut i, mut all_attributes) = attributes(i)?;
        let mut derived = Vec::new();
        while matches!(i.text(), "*" | "^") {
            i.deepen()?;
            let (rest, qualifiers) = pointer_qualifiers(i.next(), &mut all_attributes)?;
            derived.push(if i.is("*") { Derived::Pointer(qualifiers) } else { Derived::Block(qualifiers) });
            i = rest;
        }
        let (mut name, mut inner) = (None, Vec::new());
        if i.name().is_some() && naming != Naming::Abstract {
            (i, name) = word.map(Some).parse(i)?;
        } else if is_group(i, naming) {
            let (rest, (group, ())) = (|i| declarator(i, naming), expect(")")).parse(i.next())?;
            all_attributes.extend(group.attributes);
            (i, name, inner) = (rest, group.name, group.derived);
        } else if matches!(i.text(), "&" | "&&") {
            return Err(cplusplus::refuse(i, "type &"));
        } else if naming == Naming::Required {
            return Err(i.expected("a name"));
        }
        let (i, suffixes) = suffixes(i)?;
        derived.extend(suffixes.into_iter().rev().chain(inner));
        let (i, trailing) = trailing_attributes(i)?;
        all_attributes.extend(trailing);
        let span = i.since(start);
        Ok((i, Declarator { name, derived, bit_width: None, initializer: None, attributes: all_attributes, span }))
    })
}

fn pointer_qualifiers<'p>(mut i: Tokens<'p>, all_attributes: &mut Vec<Attribute>) -> Parse<'p, Qualifiers> {
    let mut qualifiers = Qualifiers::default();
    loop {
        if take_qualifier(i, &mut qualifiers) {
            i = i.next();
        } else if i.is("__block") {
            // What `__block` is short for. The declaration moves it to its specifiers.
            let name = Ident { name: "blocks".into(), span: i.span() };
            all_attributes.push(Attribute { name, arguments: Vec::new() });
            i = i.next();
        } else if starts_attribute(i) {
            let (rest, more) = attributes(i)?;
            take_ownership(&more, &mut qualifiers);
            all_attributes.extend(more);
            i = rest;
        } else {
            return Ok((i, qualifiers));
        }
    }
}

/// Whether a parenthesis holds a declarator, and not parameters.
fn is_group(i: Tokens<'_>, naming: Naming) -> bool {
    if !i.is("(") {
        return false;
    }
    let mut inside = i.next();
    while let Some(after) = starts_attribute(inside).then(|| inside.next().past_brackets()).flatten() {
        inside = after;
    }
    let is_name = || inside.name().is_some() && !inside.names_type() && matches!(inside.next().text(), ")" | "(" | "[");
    naming == Naming::Required
        || matches!(inside.text(), "*" | "^" | "(" | "[")
        || (naming == Naming::Optional && is_name())
}

/// suffix = "[" [ assignment ] "]" | parameters
fn suffixes(mut i: Tokens<'_>) -> Parse<'_, Vec<Derived>> {
    let mut suffixes = Vec::new();
    loop {
        let (rest, suffix) = match i.continuation() {
            "[" => array(i.next())?,
            "(" => parameters.map(Derived::Function).parse(i)?,
            _ => return Ok((i, suffixes)),
        };
        i.deepen()?;
        suffixes.push(suffix);
        i = rest;
    }
}

fn array(mut i: Tokens<'_>) -> Parse<'_, Derived> {
    while i.is("static") || take_qualifier(i, &mut Qualifiers::default()) {
        i = i.next();
    }
    if i.is("*") && i.next().is("]") {
        i = i.next();
    }
    (opt(when(|i| !i.is("]"), assignment)), expect("]")).map(|(length, ())| Derived::Array(length)).parse(i)
}

/// parameters = "(" [ "void" | parameter { "," parameter } [ "," "..." ] ] ")"
pub fn parameters(open: Tokens<'_>) -> Parse<'_, Parameters> {
    let i = open.next();
    let only = |list, variadic, close| Ok((expect(")")(close)?.0, Parameters { list, variadic }));
    match i.text() {
        ")" => only(None, false, i),
        "..." => only(Some(Vec::new()), true, i.next()),
        "void" if i.next().is(")") => only(Some(Vec::new()), false, i.next()),
        _ => i.scoped(|i| {
            let list = separated_list1(token(","), when(|i| !i.is("..."), parameter));
            let (i, (list, dots)) = (list, opt((token(","), expect("...")))).parse(i)?;
            only(Some(list), dots.is_some(), i)
        }),
    }
}

/// parameter = specifiers ( declarator | abstract-declarator )
pub fn parameter(i: Tokens<'_>) -> Parse<'_, Parameter> {
    let (i, (specifiers, declarator)) = (specifiers, |i| declarator(i, Naming::Optional)).parse(i)?;
    declarator.name.iter().for_each(|name| i.declare(name, Meaning::Value));
    Ok((i, Parameter { specifiers, declarator }))
}

impl Parameters {
    pub(super) fn names(&self) -> impl Iterator<Item = &Ident> {
        self.list.iter().flatten().filter_map(|parameter| parameter.declarator.name.as_ref())
    }
}
