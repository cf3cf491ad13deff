//! `__attribute__((…))`. An attribute parses whether or not it is known.

use nom::Parser;
use nom::multi::{fold_many0, separated_list1};

use super::expression::assignment;
use super::tokens::{Parse, Tokens, mismatch, parenthesized, token, word};
use crate::syntax::Kind;
use crate::syntax::ast::{Attribute, Expr, ExprKind, Ident};
use crate::syntax::attributes::{Treatment, bare_name, is_active_section, treatment};

pub fn starts_attribute(i: Tokens<'_>) -> bool {
    matches!(i.text(), "__attribute__" | "__attribute")
}

/// attributes = { "__attribute__" "(" "(" [ attribute ] { "," [ attribute ] } ")" ")" }
pub fn attributes(i: Tokens<'_>) -> Parse<'_, Vec<Attribute>> {
    if !starts_attribute(i) {
        return Ok((i, Vec::new()));
    }
    let join = |mut all: Vec<_>, list: Vec<_>| {
        all.extend(list.into_iter().flatten());
        all
    };
    fold_many0(attribute_list, Vec::new, join).parse(i)
}

/// The attributes that end a declaration. In a script, those on a later line belong to the next one.
pub fn trailing_attributes(i: Tokens<'_>) -> Parse<'_, Vec<Attribute>> {
    let ends_declaration = |(rest, _): &(Tokens<'_>, _)| matches!(rest.text(), ";" | "{" | "," | "=");
    attributes(i).map(|parsed| if !i.after_line() || ends_declaration(&parsed) { parsed } else { (i, Vec::new()) })
}

fn attribute_list(i: Tokens<'_>) -> Parse<'_, Vec<Option<Attribute>>> {
    if !starts_attribute(i) {
        return mismatch();
    }
    parenthesized(parenthesized(separated_list1(token(","), attribute))).parse(i.next())
}

fn attribute(i: Tokens<'_>) -> Parse<'_, Option<Attribute>> {
    if i.token().word().is_none() {
        return Ok((i, None));
    }
    let start = i;
    let (i, written) = word(i)?;
    let name = Ident { name: bare_name(&written.name).into(), span: written.span };
    if treatment(&name.name) == Some(Treatment::Refused) {
        return Err(start.unmodelled(format_args!("the `{}` attribute", name.name)));
    }
    let (i, arguments) = if i.is("(") { arguments(i)? } else { (i, Vec::new()) };
    if let ("section", [Expr { kind: ExprKind::CString(section), .. }]) = (&*name.name, &arguments[..])
        && let Ok(section) = str::from_utf8(section)
        && is_active_section(section)
    {
        return Err(start.unmodelled(format_args!("what the loader does with the section `{section}`")));
    }
    Ok((i, Some(Attribute { name, arguments })))
}

/// Arguments with a grammar of their own, as `availability` has, are dropped.
fn arguments(i: Tokens<'_>) -> Parse<'_, Vec<Expr>> {
    match parenthesized(separated_list1(token(","), assignment)).parse(i) {
        Err(nom::Err::Failure(super::Stop::Problem(problem))) if problem.diagnostic.kind == Kind::Limit => {
            Err(i.fail(*problem))
        }
        Err(error) => i.past_brackets().map(|rest| (rest, Vec::new())).ok_or(error),
        parsed => parsed,
    }
}
