//! What comes before a declarator: storage, qualifiers and the base type, with `struct`, `union` and `enum`.

use nom::Parser;
use nom::combinator::opt;
use nom::multi::separated_list1;
use nom::sequence::{delimited, preceded};

use super::attribute::{attributes, starts_attribute, trailing_attributes};
use super::cplusplus;
use super::declaration::{field, static_assertion};
use super::declarator::type_name;
use super::expression::{conditional, expression};
use super::names::Meaning;
use super::tokens::{
    Failure, Parse, Tokens, closing_angle, elements, expect, identifier, parenthesized, token, when, word,
};
use crate::syntax::ast::*;
use crate::syntax::token::{is_ignored_qualifier, is_specifier_keyword};

/// The keywords of an arithmetic type, which may come in any order.
#[derive(Default)]
struct Arithmetic<'p> {
    core: Option<&'p str>,
    signed: Option<bool>,
    shorts: usize,
    longs: usize,
    is_complex: bool,
}

impl<'p> Arithmetic<'p> {
    /// Whether the word was one of its own.
    fn take(&mut self, word: &'p str) -> bool {
        match word {
            "void" | "_Bool" | "char" | "int" | "float" | "double" | "__int128" => {
                self.core = Some(if self.core.is_some() { "twice" } else { word });
            }
            "signed" | "__signed" | "__signed__" | "unsigned" => self.signed = Some(word != "unsigned"),
            "_Complex" => self.is_complex = true,
            "short" => self.shorts += 1,
            "long" => self.longs += 1,
            _ => return false,
        }
        true
    }

    fn is_empty(&self) -> bool {
        self.core.is_none() && self.signed.is_none() && self.shorts + self.longs == 0 && !self.is_complex
    }

    fn base(&self) -> Option<BaseType> {
        let integer = |rank| BaseType::Integer { rank, signed: self.signed.unwrap_or(true) };
        Some(match (self.core.unwrap_or("int"), self.shorts, self.longs, self.signed) {
            ("float", 0, 0, None) if self.is_complex => BaseType::Unmodelled("`_Complex`", "jf"),
            ("double", 0, 0, None) if self.is_complex => BaseType::Unmodelled("`_Complex`", "jd"),
            ("double", 0, 1, None) if self.is_complex => BaseType::Unmodelled("`_Complex`", "jD"),
            _ if self.is_complex => BaseType::Unmodelled("`_Complex`", ""),
            ("__int128", 0, 0, Some(false)) => BaseType::Unmodelled("`__int128`", "T"),
            ("__int128", 0, 0, _) => BaseType::Unmodelled("`__int128`", "t"),
            ("void", 0, 0, None) => BaseType::Void,
            ("_Bool", 0, 0, None) => BaseType::Bool,
            ("float", 0, 0, None) => BaseType::Float,
            ("double", 0, 0, None) => BaseType::Double,
            ("double", 0, 1, None) => BaseType::LongDouble,
            ("char", 0, 0, Some(true)) => BaseType::SignedChar,
            ("char", 0, 0, _) => integer(Rank::Char),
            ("int", 1, 0, _) => integer(Rank::Short),
            ("int", 0, 0, _) => integer(Rank::Int),
            ("int", 0, 1, _) => integer(Rank::Long),
            ("int", 0, 2, _) => integer(Rank::LongLong),
            _ => return None,
        })
    }
}

/// specifiers = { storage | qualifier | attributes } base-type { storage | qualifier | attributes }
pub fn specifiers(start: Tokens<'_>) -> Parse<'_, Specifiers> {
    let (mut i, mut base, mut arithmetic) = (start, None, Arithmetic::default());
    let (mut storage, mut byref, mut qualifiers, mut all_attributes) = (None, false, Qualifiers::default(), Vec::new());
    while i.token().word().is_some() {
        let has_type = base.is_some() || !arithmetic.is_empty();
        if base.is_some() && i.after_line() && storage != Some(Storage::Typedef) {
            break;
        }
        if !has_type {
            cplusplus::check_word(i)?;
        }
        match i.text() {
            "typedef" => storage = Some(Storage::Typedef),
            "static" => storage = Some(Storage::Static),
            "extern" => storage = Some(Storage::Extern),
            "__block" => byref = true,
            "auto" | "__extension__" => {}
            "__private_extern__" => storage = Some(Storage::Extern),
            // Each file that imports an inline function has a copy, and the linker keeps one.
            "inline" | "__inline" | "__inline__" => all_attributes
                .push(Attribute { name: Ident { name: "weak".into(), span: i.span() }, arguments: Vec::new() }),
            "nullable" | "nonnull" | "null_unspecified" if !has_type => {}
            word if take_qualifier(i, &mut qualifiers) || (base.is_none() && arithmetic.take(word)) => {}
            word if word == "_Alignas" || starts_attribute(i) => {
                let (rest, more) = if word == "_Alignas" { alignment(i)? } else { attributes(i)? };
                all_attributes.extend(more);
                i = rest;
                continue;
            }
            _ if has_type => break,
            _ => {
                (i, base) = i.nested(|i| base_type(i).map(|(rest, base)| (rest, Some(base))))?;
                continue;
            }
        }
        i = i.next();
    }
    let span = i.since(start);
    let base = match base {
        Some(base) => base,
        None if arithmetic.is_empty() => return Err(i.expected("a type")),
        None => arithmetic.base().ok_or_else(|| not_a_type(start, i))?,
    };
    take_ownership(&all_attributes, &mut qualifiers);
    Ok((i, Specifiers { storage, byref, base, qualifiers, attributes: all_attributes, span }))
}

fn not_a_type(start: Tokens<'_>, end: Tokens<'_>) -> Failure {
    start.fail(crate::syntax::Diagnostic::error(end.since(start), "these words do not make a type together"))
}

/// Whether the token was a qualifier.
pub fn take_qualifier(i: Tokens<'_>, qualifiers: &mut Qualifiers) -> bool {
    match i.text() {
        "const" | "__const" | "__const__" => qualifiers.constant = true,
        "volatile" | "__volatile" | "__volatile__" => qualifiers.volatile = true,
        "_Thread_local" | "__thread" => qualifiers.thread_local = true,
        "__kindof" => qualifiers.kindof = true,
        "__strong" => qualifiers.ownership = Some(Ownership::Strong),
        "__weak" => qualifiers.ownership = Some(Ownership::Weak),
        "__autoreleasing" => qualifiers.ownership = Some(Ownership::Autoreleasing),
        "__unsafe_unretained" => qualifiers.ownership = Some(Ownership::Unretained),
        "_Atomic" => {
            qualifiers.atomic = true;
            return !i.next().is("(");
        }
        word => return is_ignored_qualifier(word),
    }
    true
}

/// `__weak` and its kin are short for `__attribute__((objc_ownership(…)))`.
pub fn take_ownership(attributes: &[Attribute], qualifiers: &mut Qualifiers) {
    for attribute in attributes.iter().filter(|attribute| &*attribute.name.name == "objc_ownership") {
        let [Expr { kind: ExprKind::Name(name), .. }] = &attribute.arguments[..] else { continue };
        qualifiers.ownership = Some(match &**name {
            "weak" => Ownership::Weak,
            "autoreleasing" => Ownership::Autoreleasing,
            "none" => Ownership::Unretained,
            _ => Ownership::Strong,
        });
    }
}

/// alignment = "_Alignas" "(" ( type-name | expression ) ")"
fn alignment(i: Tokens<'_>) -> Parse<'_, Vec<Attribute>> {
    let span = i.span();
    let of_type = when(Tokens::starts_type_name, type_name).map(|ty| Expr { kind: ExprKind::AlignOf(ty.into()), span });
    let (rest, argument) = i.next().nested(|i| parenthesized(of_type.or(conditional)).parse(i))?;
    Ok((rest, vec![Attribute { name: Ident { name: "aligned".into(), span }, arguments: vec![argument] }]))
}

/// Any base type but an arithmetic one.
pub fn base_type(i: Tokens<'_>) -> Parse<'_, BaseType> {
    match i.text() {
        "struct" | "union" => record(i),
        "enum" => enumeration(i.next()),
        "__auto_type" => Ok((i.next(), BaseType::Auto)),
        "typeof" | "__typeof" | "__typeof__" | "_Atomic" => parenthesized(type_or_expression).parse(i.next()),
        "__typeof_unqual" | "__typeof_unqual__" => parenthesized(type_or_expression)
            .map(|base| BaseType::Unqualified(TypeName::of_base(base, i.span()).into()))
            .parse(i.next()),
        _ if i.name().is_none() => Err(i.expected("a type")),
        _ => {
            let (i, (name, (arguments, protocols))) = (identifier, angle_lists).parse(i)?;
            Ok((i, BaseType::Named { name, arguments, protocols }))
        }
    }
}

/// The inside of `typeof( )`.
fn type_or_expression(i: Tokens<'_>) -> Parse<'_, BaseType> {
    let of_type = when(Tokens::starts_type_operand, type_name);
    of_type
        .map(|ty| BaseType::TypeOfType(ty.into()))
        .or(expression.map(|expr| BaseType::TypeOfExpr(expr.into())))
        .parse(i)
}

/// [ "<" type-name { "," type-name } ">" ] [ protocols ]
pub fn angle_lists(i: Tokens<'_>) -> Parse<'_, (Vec<TypeName>, Vec<Ident>)> {
    if !i.is("<") {
        return Ok((i, Default::default()));
    }
    // A class is never a type argument without its `*`, and may share its name with a protocol, as NSObject does.
    let first = i.next();
    let is_bare = first.name().is_some() && matches!(first.next().text(), "," | ">" | ">>");
    let are_types = !is_bare || (first.names_type() && !first.names_class());
    let types = delimited(token("<"), separated_list1(token(","), type_name), closing_angle);
    (opt(when(|_| are_types, types)).map(Option::unwrap_or_default), protocols).parse(i)
}

/// protocols = [ "<" identifier { "," identifier } ">" ]
pub fn protocols(i: Tokens<'_>) -> Parse<'_, Vec<Ident>> {
    opt(delimited(token("<"), separated_list1(token(","), identifier), closing_angle))
        .map(Option::unwrap_or_default)
        .parse(i)
}

fn tag(i: Tokens<'_>) -> Parse<'_, Option<Ident>> {
    opt(when(|i| i.name().is_some(), word)).parse(i)
}

/// record = ( "struct" | "union" ) attributes [ identifier ] [ "{" { field } "}" attributes ]
fn record(start: Tokens<'_>) -> Parse<'_, BaseType> {
    let (mut i, (mut all_attributes, tag)) = (attributes, tag).parse(start.next())?;
    let mut fields = None;
    if i.is(":") && i.next().token().word().is_some() {
        return Err(cplusplus::refuse(i, &format!("{} … : base", start.text())));
    } else if i.is("{") {
        let (rest, (list, more)) = (|i| record_fields(i, tag.as_ref()), trailing_attributes).parse(i.next())?;
        all_attributes.extend(more);
        (i, fields) = (rest, Some(list));
    } else if tag.is_none() {
        return Err(i.expected("a name or `{`"));
    }
    Ok((
        i,
        BaseType::Record {
            is_union: start.is("union"),
            tag,
            fields,
            pack: start.token().pack,
            attributes: all_attributes,
        },
    ))
}

/// Up to and including the closing brace.
fn record_fields<'p>(mut i: Tokens<'p>, tag: Option<&Ident>) -> Parse<'p, Vec<Declaration>> {
    let mut fields = Vec::new();
    loop {
        i = i.skip_elisions();
        i = match i.text() {
            "}" => return Ok((i.next(), fields)),
            ";" => i.next(),
            "_Static_assert" => static_assertion(i)?.0,
            "~" => return Err(cplusplus::refuse(i, "~destructor()")),
            _ if i.at_word() == "defs" => return Err(super::object::misplaced(i)),
            word if tag.is_some_and(|tag| *tag.name == *word) && i.next().is("(") && !i.next().next().is("*") => {
                return Err(cplusplus::refuse(i, "constructor(…)"));
            }
            _ => field.map(|field| fields.push(field)).parse(i)?.0,
        };
    }
}

/// enum = "enum" attributes [ identifier ] [ ":" specifiers ] [ "{" enumerator { "," enumerator } [ "," ] "}" ]
fn enumeration(i: Tokens<'_>) -> Parse<'_, BaseType> {
    if i.is("class") && i.next().name().is_some() {
        return Err(cplusplus::refuse(i, "enum class"));
    }
    // In a field, the colon may start a width instead.
    let is_fixed = |i: Tokens<'_>| i.is(":") && (i.next().names_type() || is_specifier_keyword(i.next().text()));
    let underlying = specifiers.map(|specifiers| Box::new(TypeName { specifiers, derived: Vec::new() }));
    let (i, (mut all_attributes, tag, fixed)) =
        (attributes, tag, opt(when(is_fixed, preceded(expect(":"), underlying)))).parse(i)?;
    let (i, constants) = opt(preceded(token("{"), elements(enumerator, "}"))).parse(i)?;
    if tag.is_none() && constants.is_none() {
        return Err(i.expected("a name or `{`"));
    }
    let (i, more) = if constants.is_some() { trailing_attributes(i)? } else { (i, Vec::new()) };
    all_attributes.extend(more);
    Ok((i, BaseType::Enum { tag, fixed, constants, attributes: all_attributes }))
}

fn enumerator(i: Tokens<'_>) -> Parse<'_, (Ident, Option<Expr>)> {
    let (i, (name, _, value)) = (identifier, attributes, opt(preceded(token("="), conditional))).parse(i)?;
    i.declare(&name, Meaning::Value);
    Ok((i, (name, value)))
}
