//! `@interface`, `@implementation` and `@protocol`, and the `class` and `category` shorthands.

use nom::combinator::opt;
use nom::multi::separated_list1;
use nom::sequence::{delimited, preceded, terminated};
use nom::{Input, Parser};

use super::braces::OpenBrace;
use super::cplusplus;
use super::declarator::type_name;
use super::input::{item, starts_item};
use super::member::{Members, starts_bare_member};
use super::names::Meaning;
use super::specifier::{angle_lists, protocols};
use super::tokens::{Parse, Tokens, closing_angle, expect, identifier, terminator, token, when, word};
use crate::paste::repair::Repair;
use crate::syntax::ast::*;
use crate::syntax::token::Problem;
use crate::syntax::{Diagnostic, Span};

/// What the `category` shorthand calls a category that is given no name.
const UNNAMED_CATEGORY: &str = "Unnamed";

type TypeParameters = Vec<(Ident, Option<TypeName>)>;

pub fn starts_container(i: Tokens<'_>) -> bool {
    match i.at_word() {
        "interface" | "implementation" => true,
        "protocol" => !matches!(i.next().next().text(), "(") && !matches!(i.next().next().next().text(), ";" | ","),
        _ => false,
    }
}

/// container = ( "@interface" | "@implementation" | "@protocol" ) heading [ ivars ] { member } "@end"
pub fn container(start: Tokens<'_>, attributes: Vec<Attribute>) -> Parse<'_, Item> {
    let keyword = start.at_word();
    let by_line = start.parser.by_line.replace(false);
    let (i, heading) = heading(start.next().next(), keyword != "protocol")?;
    let (i, members) = with_type_parameters(i, &heading.type_parameters, |i| {
        let mut members = Members::default();
        let (i, ()) = if i.is("{") { braced_members(i, &mut members, Members::read_ivar)? } else { (i, ()) };
        let (i, ()) = members_to_end(i, start, &mut members)?;
        Ok((i, members.list))
    })?;
    start.parser.by_line.set(by_line);
    let container = Container { members, attributes, span: i.since(start), ..heading };
    Ok(match keyword {
        "interface" => (i, Item::Interface(container)),
        "implementation" => (i, Item::Implementation(container)),
        _ => (i, Item::Protocol(container)),
    })
}

/// Whether `class NAME` or `category NAME` starts here.
pub fn starts_shorthand(i: Tokens<'_>) -> bool {
    matches!(i.text(), "class" | "category") && i.next().name().is_some() && !i.next().after_line() && !i.names_type()
}

/// shorthand = ( "class" | "category" ) heading [ "{" { ivar | member } "}" ]
pub fn shorthand(start: Tokens<'_>) -> Parse<'_, Item> {
    let (i, mut heading) = heading(start.next(), true)?;
    match (start.text(), &heading.category) {
        ("category", name) if heading.superclass.is_none() && name.as_ref().is_none_or(|it| it.name.is_empty()) => {
            heading.category = Some(Ident { name: UNNAMED_CATEGORY.into(), span: heading.name.span });
        }
        ("category", None) => return Err(i.expected("the category's name in parentheses")),
        ("class", Some(_)) => return Err(start.error("a category is written `category CLASS (NAME) { … }`")),
        _ => {}
    }
    let mut members = Members::default();
    let (i, ()) = with_type_parameters(i, &heading.type_parameters, |i| match i.text() {
        "{" => braced_members(i, &mut members, shorthand_member),
        _ if start.is("category") => Err(i.expected("`{`")),
        _ if i.is(";") || i.after_line() => terminator(i),
        _ => Err(i.expected("`{` or the end of the line")),
    })?;
    Ok((i, Item::Shorthand(Container { members: members.list, span: i.since(start), ..heading })))
}

fn shorthand_member<'p>(members: &mut Members, i: Tokens<'p>) -> Parse<'p, ()> {
    match members.read_objc(i) {
        Some(parsed) => parsed.inspect(|&(end, ())| infer_void(members, i, end)),
        None if matches!(i.text(), "static" | "typedef" | "extern") => c_member(members, i),
        None => members.read_ivar(i),
    }
}

/// A method with no type returns `id`. In a shorthand, one that never returns a value is taken to be `void`.
fn infer_void(members: &mut Members, start: Tokens<'_>, end: Tokens<'_>) {
    let Some(Member::Method(method @ Method { result: None, body: Some(_), .. })) = members.list.last_mut() else {
        return;
    };
    let mut tokens = start.onward().take_while(|i| i.input_len() > end.input_len());
    if matches!(start.text(), "-" | "+") && !tokens.any(|i| i.is("return") && !i.next().is(";")) {
        let (qualifiers, attributes, span) = (Qualifiers::default(), Vec::new(), method.selector.span);
        let specifiers = Specifiers { storage: None, byref: false, base: BaseType::Void, qualifiers, attributes, span };
        method.result = Some(TypeName { specifiers, derived: Vec::new() });
    }
}

fn c_member<'p>(members: &mut Members, i: Tokens<'p>) -> Parse<'p, ()> {
    i.nested(item).map(|(rest, item)| (rest, members.list.extend(item.map(Member::Item))))
}

/// Whether `{ @public` starts a class's ivars, pasted without their class.
pub fn starts_bare_ivars(i: Tokens<'_>) -> bool {
    i.is("{") && matches!(i.next().at_word(), "public" | "protected" | "private" | "package")
}

/// Members that were pasted outside any container. As in an `@implementation`, they may use the functions below them.
pub fn bare_members(start: Tokens<'_>) -> Parse<'_, Item> {
    let (mut end, mut members) = (start, Members::default());
    let mut i = start;
    loop {
        end = if starts_bare_ivars(i) {
            braced_members(i, &mut members, Members::read_ivar)?.0
        } else if let Some(parsed) = starts_bare_member(i).then(|| members.read_objc(i)).flatten() {
            parsed?.0
        } else if let Some(rest) = helper(&mut members, i, is_helper_function) {
            rest
        } else {
            break;
        };
        i = end.onward().find(|i| !i.is(";")).unwrap_or(end).skip_elisions();
    }
    Ok((end, Item::Bare(members.list, end.since(start))))
}

/// heading = identifier [ type-parameters ] [ ":" identifier [ type-arguments ] | "(" [ identifier ] ")" ] protocols
fn heading(i: Tokens<'_>, is_class: bool) -> Parse<'_, Container> {
    let (i, name) = identifier(i)?;
    if is_class {
        i.declare(&name, Meaning::Class);
    }
    let (i, type_parameters) = opt(when(starts_type_parameters, type_parameters)).parse(i)?;
    let type_parameters = type_parameters.unwrap_or_default();
    let (mut superclass, mut superclass_arguments, mut category) = (None, Vec::new(), None);
    if i.is(":") && matches!(i.next().text(), "public" | "protected" | "private") {
        return Err(cplusplus::refuse(i.next(), &format!("class … : {}", i.next().text())));
    }
    let is_command = || i.after_line() && !i.next().token().spaced;
    let (i, protocols) = if is_class && i.is(":") && !is_command() {
        let (i, (name, (arguments, protocols))) =
            with_type_parameters(i.next(), &type_parameters, |i| (identifier, angle_lists).parse(i))?;
        (superclass, superclass_arguments) = (Some(name), arguments);
        (i, protocols)
    } else if is_class && i.continuation() == "(" {
        let (rest, (name, protocols)) =
            (terminated(opt(when(|i| !i.is(")"), word)), expect(")")), protocols).parse(i.next())?;
        category = name.or_else(|| Some(Ident { name: "".into(), span: i.span().to(i.next().span()) }));
        (rest, protocols)
    } else {
        protocols(i)?
    };
    let (members, attributes, span) = (Vec::new(), Vec::new(), Span::default());
    Ok((
        i,
        Container {
            name,
            category,
            superclass,
            superclass_arguments,
            type_parameters,
            protocols,
            members,
            attributes,
            span,
        },
    ))
}

/// A root class's protocols look the same, but for what follows them.
fn starts_type_parameters(i: Tokens<'_>) -> bool {
    let past_names = || i.next().onward().find(|i| i.name().is_none() && !i.is(","));
    let follows = |i: Tokens<'_>| matches!(i.next().continuation(), ":" | "(" | "<");
    i.is("<") && (is_variance(i.next()) || past_names().is_some_and(|end| end.is(":") || (end.is(">") && follows(end))))
}

fn is_variance(i: Tokens<'_>) -> bool {
    matches!(i.text(), "__covariant" | "__contravariant")
}

/// type-parameters = "<" [ variance ] identifier [ ":" type-name ] { "," … } ">"
pub fn type_parameters(i: Tokens<'_>) -> Parse<'_, TypeParameters> {
    let parameter = preceded(opt(when(is_variance, word)), (identifier, opt(preceded(token(":"), type_name))));
    delimited(token("<"), separated_list1(token(","), parameter), closing_angle).parse(i)
}

/// Type parameters end with their container, while what else it declares belongs to the file.
fn with_type_parameters<'p, T>(
    i: Tokens<'p>,
    parameters: &TypeParameters,
    rule: impl FnOnce(Tokens<'p>) -> Parse<'p, T>,
) -> Parse<'p, T> {
    let hidden: Vec<_> = parameters.iter().map(|(name, _)| (name, i.redefine(name, Some(Meaning::Typedef)))).collect();
    let parsed = rule(i);
    for (name, meaning) in hidden.into_iter().rev() {
        i.redefine(name, meaning);
    }
    parsed
}

/// "{" { member } "}"
fn braced_members<'p>(
    open: Tokens<'p>,
    members: &mut Members,
    member: impl Fn(&mut Members, Tokens<'p>) -> Parse<'p, ()>,
) -> Parse<'p, ()> {
    let mut i = open.next();
    loop {
        i = i.skip_elisions();
        i = match i.text() {
            "}" => return Ok((i.next(), ())),
            ";" => i.next(),
            _ if i.token().is_end() && OpenBrace::new(open).is_closed_before(i) => return Ok((i, ())),
            _ => member(members, i)?.0,
        };
    }
}

/// { member } "@end"
fn members_to_end<'p>(mut i: Tokens<'p>, opening: Tokens<'p>, members: &mut Members) -> Parse<'p, ()> {
    let mut has_end = None;
    loop {
        i = i.skip_elisions();
        i = if i.is(";") {
            i.next()
        } else if i.at_word() == "end" {
            return Ok((i.next().next(), ()));
        } else if i.is_lenient() && i.is("}") {
            i.repair(Repair::StrayBrace, i.span());
            i.parser.added_braces.update(|added| added - 1);
            i.next()
        } else if i.is_lenient() && opening.at_word() != "implementation" && has_body(i) {
            return missing_end(i, opening);
        } else if let Some(parsed) = members.read_objc(i) {
            parsed?.0
        } else if i.token().is_end() || starts_container(i) {
            return missing_end(i, opening);
        } else if i.is_lenient() && !*has_end.get_or_insert_with(|| is_end_coming(i)) {
            // With no `@end` to go by, a function or a static stays inside the container, and anything else ends it.
            match helper(members, i, |item| is_helper_function(item) || has_storage(item)) {
                Some(rest) => rest,
                None => return missing_end(i, opening),
            }
        } else if starts_item(i) {
            c_member(members, i)?.0
        } else if i.at_word().is_empty() {
            return Err(i.expected("a method, a property or `@end`"));
        } else {
            return Err(super::object::misplaced(i));
        };
    }
}

/// Whether a method starts here and is defined, as it cannot be in an `@interface`.
fn has_body(i: Tokens<'_>) -> bool {
    let ends_head = |i: &Tokens<'_>| matches!(i.text(), "{" | ";" | "-" | "+" | "@");
    matches!(i.text(), "-" | "+") && i.next().onward().find(ends_head).is_some_and(|i| i.is("{"))
}

fn is_end_coming(i: Tokens<'_>) -> bool {
    i.onward().take_while(|i| !starts_container(*i)).any(|i| i.at_word() == "end")
}

fn is_helper_function(item: &Item) -> bool {
    matches!(item, Item::Function(function) if !function.is_main())
}

fn has_storage(item: &Item) -> bool {
    matches!(item, Item::Declaration(declaration) if declaration.specifiers.storage.is_some())
}

/// Reads the C item that comes next as a member, if it `belongs`. Otherwise it is left unread.
fn helper<'p>(members: &mut Members, i: Tokens<'p>, belongs: fn(&Item) -> bool) -> Option<Tokens<'p>> {
    let (mark, added_braces) = (i.parser.names.borrow().mark(), i.parser.added_braces.get());
    let parsed = i.starts_declaration().then(|| i.nested(item).ok()).flatten();
    let Some((rest, item)) = parsed.filter(|(_, item)| item.as_ref().is_some_and(belongs)) else {
        i.parser.names.borrow_mut().restore(mark);
        i.parser.added_braces.set(added_braces);
        i.parser.closers.take();
        return None;
    };
    members.list.extend(item.map(Member::Item));
    Some(rest)
}

fn missing_end<'p>(i: Tokens<'p>, opening: Tokens<'p>) -> Parse<'p, ()> {
    let span = opening.span().to(opening.next().next().span());
    if !i.is_lenient() {
        let diagnostic = Diagnostic::error(span, format!("this `@{}` has no `@end`", opening.at_word()));
        return Err(i.fail(Problem { diagnostic, incomplete: i.token().is_end() }));
    }
    i.repair(Repair::MissingEnd, span);
    i.parser.closers.borrow_mut().push_str("\n@end");
    i.parser.ended_open.update(|open| open || i.token().is_end());
    Ok((i, ()))
}
