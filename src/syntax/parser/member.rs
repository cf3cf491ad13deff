//! The members of a class, a category or a protocol: ivars, properties and methods.

use nom::combinator::opt;
use nom::multi::{separated_list0, separated_list1};
use nom::sequence::{delimited, preceded, terminated};
use nom::{Input, Parser};

use super::attribute::attributes;
use super::declaration::field;
use super::declarator::type_name;
use super::object::{keywords, selector, starts_keyword};
use super::statement::body;
use super::tokens::{Parse, Tokens, expect, identifier, terminator, token, when, word};
use crate::syntax::ast::*;

/// A container's members so far, and what its section keywords say of the next.
#[derive(Default)]
pub struct Members {
    pub list: Vec<Member>,
    visibility: Option<Visibility>,
    optional: bool,
}

impl Members {
    /// Reads what only a container can hold: a method, a property, or a line that is about them.
    /// `None` if something else comes next.
    pub fn read_objc<'p>(&mut self, i: Tokens<'p>) -> Option<Parse<'p, ()>> {
        let Self { list, optional, .. } = self;
        let rest = || i.next().next();
        Some(match i.at_word() {
            "" if matches!(i.text(), "-" | "+") => {
                method.map(|method| list.push(Member::Method(Method { optional: *optional, ..method }))).parse(i)
            }
            "property" => (property_attributes, field)
                .map(|(attributes, declaration)| Property { attributes, declaration, optional: *optional })
                .map(|property| list.push(Member::Property(property)))
                .parse(rest()),
            "synthesize" => {
                let pair = (identifier, opt(preceded(token("="), identifier)));
                let each = pair.map(|(property, ivar)| list.push(Member::Synthesize(property, ivar)));
                terminated(separated_list1(token(","), each), terminator).map(drop).parse(rest())
            }
            "dynamic" => {
                let declare = |(attributes, names, ()): (Vec<(Ident, _)>, Vec<Ident>, ())| {
                    let is_class = attributes.iter().any(|(word, _)| &*word.name == "class");
                    list.extend(names.into_iter().map(|name| Member::Dynamic(name, is_class)));
                };
                (property_attributes, separated_list1(token(","), identifier), terminator).map(declare).parse(rest())
            }
            section @ ("optional" | "required") => {
                *optional = section == "optional";
                Ok((rest(), ()))
            }
            _ => return None,
        })
    }

    /// ivar = visibility | field
    pub fn read_ivar<'p>(&mut self, i: Tokens<'p>) -> Parse<'p, ()> {
        self.visibility = Some(match i.at_word() {
            "private" => Visibility::Private,
            "protected" => Visibility::Protected,
            "public" => Visibility::Public,
            "package" => Visibility::Package,
            _ => return field.map(|ivars| self.list.push(Member::Ivars(self.visibility, ivars))).parse(i),
        });
        Ok((i.next().next(), ()))
    }
}

/// [ "(" [ word [ "=" selector ] { "," word [ "=" selector ] } ] ")" ]
fn property_attributes(i: Tokens<'_>) -> Parse<'_, Vec<(Ident, Option<Name>)>> {
    let attribute = when(|i| !i.is(")"), (word, opt(preceded(token("="), selector))));
    let close = (opt(token(",")), expect(")"));
    opt(delimited(token("("), separated_list0(token(","), attribute), close)).map(Option::unwrap_or_default).parse(i)
}

/// method = ( "-" | "+" ) [ method-type ] ( word | keyword method-parameter { keyword method-parameter } [ "," "..." ] )
///          attributes ( ";" | [ ";" ] body )
fn method(start: Tokens<'_>) -> Parse<'_, Method> {
    let (i, (result, leading)) = (method_type, attributes).parse(start.next())?;
    let (i, (selector, parameters)) = match i.token().word() {
        _ if starts_keyword(i) => keywords(i, method_parameter)?,
        Some(_) => word.map(|selector| (selector, Vec::new())).parse(i)?,
        None => return Err(i.expected("a selector")),
    };
    let (i, (variadic, trailing)) = (variadic_tail, attributes).parse(i)?;
    let (i, body) = match (i.text(), i.next().text()) {
        ("{", _) | (";", "{") => {
            let brace = if i.is(";") { i.next() } else { i };
            body(brace, parameters.iter().map(|parameter| &parameter.name)).map(|(i, body)| (i, Some(body)))?
        }
        (";", _) => (i.next(), None),
        // Posts list methods one to a line, with no semicolons.
        ("-" | "+" | "@", _) if i.is_lenient() && i.token().starts_line => (i, None),
        _ if i.is_lenient() && i.token().is_end() => {
            i.parser.ended_open.set(true);
            (i, None)
        }
        _ => return Err(i.expected("`;` or `{`")),
    };
    let (is_class, attributes) = (start.is("+"), [leading, trailing].concat());
    let tokens = start.onward().take_while(|at| start.is_lenient() && at.input_len() > i.input_len());
    let underscored = tokens.filter_map(|at| at.token().word()).filter(|word| word.starts_with('_')).cloned().collect();
    Ok((i, Method { is_class, selector, result, parameters, variadic, attributes, optional: false, body, underscored }))
}

fn variadic_tail(i: Tokens<'_>) -> Parse<'_, bool> {
    if i.is(",") && i.next().starts_declaration() {
        return Err(i.next().unmodelled("C-style parameters after a method's keywords"));
    }
    opt((token(","), expect("..."))).map(|dots| dots.is_some()).parse(i)
}

/// method-parameter = [ method-type ] attributes identifier
fn method_parameter(i: Tokens<'_>) -> Parse<'_, MethodParameter> {
    let (i, (ty, attributes, name)) = (method_type, attributes, identifier).parse(i)?;
    Ok((i, MethodParameter { name, ty, attributes }))
}

/// method-type = "(" { remote-qualifier } type-name ")"
fn method_type(open: Tokens<'_>) -> Parse<'_, Option<TypeName>> {
    if !open.is("(") {
        return Ok((open, None));
    }
    let (mut i, mut remote) = (open.next(), String::new());
    loop {
        remote.push_str(match i.text() {
            "in" => "n",
            "inout" => "N",
            "out" => "o",
            "bycopy" => "O",
            "byref" => "R",
            "oneway" => "V",
            "nullable" | "nonnull" | "null_unspecified" => "",
            _ => break,
        });
        i = i.next();
    }
    if i.is("__kindof") && i.next().is(")") {
        return Ok((i.next().next(), None));
    }
    let (i, mut ty) = terminated(type_name, expect(")")).parse(i)?;
    ty.specifiers.qualifiers.remote = remote;
    Ok((i, Some(ty)))
}

/// The selector's first word, if this looks like the head of a method, as `-(int)x` also does.
fn method_head(i: Tokens<'_>) -> Option<Tokens<'_>> {
    if !matches!(i.text(), "-" | "+") {
        return None;
    }
    let first = if i.next().is("(") { i.next().past_brackets()? } else { i.next() };
    first.token().word().map(|_| first)
}

/// Whether this can only be a method, and no expression.
pub fn starts_method_definition(i: Tokens<'_>) -> bool {
    method_head(i).is_some_and(|first| first.next().is("{") || (first.next().is(":") && !first.next().after_line()))
}

/// Whether a member has been pasted here, outside any container.
pub fn starts_bare_member(i: Tokens<'_>) -> bool {
    let is_declaration = |first: Tokens<'_>| {
        let after = first.next();
        let ends = after.is(";") || after.after_line() || after.is("__attribute__");
        i.next().is("(") && ends && (!first.names_value() || i.next().next().is("void"))
    };
    matches!(i.at_word(), "property" | "synthesize" | "dynamic")
        || starts_method_definition(i)
        || method_head(i).is_some_and(is_declaration)
}
