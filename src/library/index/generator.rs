//! Makes the tables from the entries, and the text of their files.
//!
//! Names come from a glance at each declaration, because the parser cannot read one until it knows the names of the
//! types. A test then has the compiler find every entry by the name given here.

use std::fmt::Write;
use std::rc::Rc;
use std::sync::LazyLock;

use super::lookup::Lookup;
use super::tables::{MethodTypes, Names, ProtocolMember, Slots, protocol_image};
use super::{MethodEntry, index};
use crate::code::Signature;
use crate::library::entry::{Entry, Kind, Method};
use crate::library::modules;
use crate::library::system::{Library, START_UP_CLASSES};
use crate::runtime::Profile;
use crate::runtime::image::{MethodImage, PropertyImage};

/// The one protocol that the start-up classes adopt.
const START_UP_PROTOCOL: &str = "NSObject";

const HEADING: &str = "// Generated from the library's entries by `OBJCRT_BLESS=1 cargo test --lib reference`.\n";

pub fn names() -> &'static [Names] {
    static NAMES: LazyLock<Vec<Names>> =
        LazyLock::new(|| modules().flat_map(|module| module.entries).map(names_of).collect());
    &NAMES
}

pub fn lookup() -> &'static Lookup {
    // The tables are too large for the stack of a test's thread.
    static LOOKUP: LazyLock<Box<Lookup>> = LazyLock::new(|| stacker::grow(16 << 20, || Box::new(Lookup::new(names()))));
    &LOOKUP
}

pub fn protocol_members(protocol: &str, profile: &'static Profile) -> Option<&'static [ProtocolMember]> {
    let image = (protocol == START_UP_PROTOCOL).then(|| Library::headers(profile).protocol_image(protocol).unwrap())?;
    let method = |method: &MethodImage<()>, is_optional| ProtocolMember::Method {
        selector: method.selector.clone().leak(),
        types: method.types.clone().leak(),
        extended_types: image.extended_types[&(false, method.selector.clone())].clone().leak(),
        is_optional,
    };
    let property = |PropertyImage { name, attributes }| ProtocolMember::Property {
        name: name.leak(),
        attributes: attributes.leak(),
    };
    let required = image.required.instance_methods.iter().map(|it| method(it, false));
    let optional = image.optional.instance_methods.iter().map(|it| method(it, true));
    let properties = image.required.instance_properties.iter().cloned().map(property);
    let members = required.chain(optional).chain(properties).collect::<Vec<_>>().leak();
    assert_eq!(format!("{:?}", protocol_image(protocol, members)), format!("{image:?}"), "a member is left out");
    Some(members)
}

pub fn method_types(class: &str, profile: &'static Profile) -> Option<&'static [MethodTypes]> {
    let methods = &index().classes.get(class).filter(|_| START_UP_CLASSES.contains(&class))?.methods;
    let types = Library::headers(profile).method_types(class).unwrap();
    let row = |(method, (encoding, signature)): (&MethodEntry, (String, Rc<Signature>))| {
        MethodTypes(
            method.selector,
            encoding.leak(),
            slots_of(&signature).expect("these classes have no variadic method"),
        )
    };
    Some(methods.iter().zip(types).map(row).collect::<Vec<_>>().leak())
}

pub fn function_slots(name: &str) -> Option<Slots> {
    let in_profile = |profile| slots_of(&*Library::headers(profile).function_signature(name).unwrap()?);
    let slots = name.starts_with("objc_").then(|| in_profile(Profile::DEFAULT))??;
    Profile::ALL.into_iter().all(|profile| in_profile(profile) == Some(slots)).then_some(slots)
}

fn slots_of(signature: &Signature) -> Option<Slots> {
    signature.fixed.is_none().then(|| Slots(signature.result, signature.parameters.clone().leak()))
}

fn slots_text(Slots(result, parameters): Slots) -> String {
    format!("Slots({result:?}, &{parameters:?})")
}

/// Sorted by name.
pub fn function_slots_file() -> String {
    let mut rows: Vec<_> = index().functions.keys().filter_map(|name| Some((name, function_slots(name)?))).collect();
    rows.sort_by_key(|(name, _)| *name);
    let rows: String = rows.into_iter().map(|(name, slots)| format!("({name:?}, {}),\n", slots_text(slots))).collect();
    format!("{HEADING}&[\n{rows}]\n")
}

pub fn names_file() -> String {
    let list = |names: &[&str]| match names {
        [] => "&[]".into(),
        _ => format!("&[\n{}]", names.iter().map(|name| format!("    {name:?},\n")).collect::<String>()),
    };
    let row = |names: &Names| match *names {
        Names::Interface(class, selectors) => format!("Interface({class:?}, {}),\n", list(selectors)),
        Names::Category(class, selectors) => format!("Category({class:?}, {}),\n", list(selectors)),
        Names::Type { typedef, tag, constants } => {
            format!("Type {{ typedef: {typedef:?}, tag: {tag:?}, constants: {} }},\n", list(constants))
        }
        other => format!("{other:?},\n"),
    };
    format!("{HEADING}&[\n{}]\n", names().iter().map(row).collect::<String>())
}

pub fn method_types_file() -> String {
    file_by_architecture(&START_UP_CLASSES, |class, profile| {
        let rows = method_types(class, profile).unwrap().iter().map(|MethodTypes(selector, encoding, slots)| {
            format!("    MethodTypes({selector:?}, {encoding:?}, {}),\n", slots_text(*slots))
        });
        rows.collect()
    })
}

pub fn protocol_members_file() -> String {
    file_by_architecture(&[START_UP_PROTOCOL], |protocol, profile| {
        protocol_members(protocol, profile).unwrap().iter().map(|member| format!("    {member:?},\n")).collect()
    })
}

/// Profiles of one architecture share a table, so they must agree.
fn file_by_architecture(names: &[&str], rows_of: fn(&str, &'static Profile) -> String) -> String {
    let mut file = format!("{HEADING}&[\n");
    for name in names {
        let mut tables = Vec::new();
        for profile in Profile::ALL {
            let rows = rows_of(name, profile);
            match tables.iter().find(|(arch, _)| *arch == profile.arch) {
                Some((_, shared)) => assert!(*shared == rows, "{name} has types of its own in {}", profile.name),
                None => tables.push((profile.arch, rows)),
            }
        }
        tables.iter().for_each(|(arch, rows)| write!(file, "({name:?}, {arch:?}, &[\n{rows}]),\n").unwrap());
    }
    file + "]\n"
}

fn names_of(entry: &Entry) -> Names {
    let text = entry.text(Profile::DEFAULT);
    match entry.kind {
        Kind::Function(_) => Names::Function(last_word(before(text, '('))),
        Kind::Variable(_) | Kind::StringConstant(_) | Kind::ClassSymbol(_) => {
            Names::Variable(last_word(before(text, '[')))
        }
        Kind::Class(methods) => names_of_class(text, methods),
        Kind::Declaration | Kind::ByProfile(_) => names_of_declaration(text.trim_start()),
        Kind::Roots(_) => Names::Roots,
    }
}

fn names_of_class(text: &'static str, methods: &[Method]) -> Names {
    let after_keyword = text.split_once("@interface").map_or("", |(_, rest)| rest.trim_start());
    let name = words(after_keyword).next().unwrap_or_default();
    let is_category = after_keyword.find(['(', ':', '{', '@']).is_some_and(|at| after_keyword[at..].starts_with('('));
    let selectors = methods.iter().map(|method| selector_of(method.declaration)).collect::<Vec<_>>().leak();
    if is_category { Names::Category(name, selectors) } else { Names::Interface(name, selectors) }
}

fn names_of_declaration(text: &'static str) -> Names {
    if let Some(rest) = text.strip_prefix("@protocol") {
        return Names::Protocol(words(rest).next().unwrap_or_default());
    }
    let (head, body, tail) = match (text.split_once('{'), text.rsplit_once('}')) {
        (Some((head, _)), Some((inside, tail))) => (head, &inside[head.len() + 1..], tail),
        _ => ("", "", text),
    };
    let mut keywords = words(before(head, ':')).filter(|word| *word != "typedef");
    let enumerators = if keywords.next() == Some("enum") { body } else { "" };
    let named = tail.split_once('(').map_or(before(tail, '['), |(_, declarator)| before(declarator, ')'));
    Names::Type {
        typedef: text.starts_with("typedef").then(|| last_word(named)),
        tag: keywords.next(),
        constants: enumerators.split(',').filter_map(|constant| words(constant).next()).collect::<Vec<_>>().leak(),
    }
}

fn before(text: &str, end: char) -> &str {
    text.split_once(end).map_or(text, |(start, _)| start)
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !u8::try_from(c).is_ok_and(|byte| is_word_byte(&byte))).filter(|word| !word.is_empty())
}

fn last_word(text: &str) -> &str {
    let end = text.as_bytes().iter().rposition(is_word_byte).map_or(0, |last| last + 1);
    &text[word_start(text, end)..end]
}

fn word_start(text: &str, end: usize) -> usize {
    text.as_bytes()[..end].iter().rposition(|byte| !is_word_byte(byte)).map_or(0, |before| before + 1)
}

/// The words before colons; or, where there is none, the word after the result's type.
fn selector_of(declaration: &'static str) -> &'static str {
    let mut keywords = Vec::new();
    for (colon, _) in declaration.bytes().enumerate().filter(|(_, byte)| *byte == b':') {
        keywords.push(&declaration[word_start(declaration, colon)..=colon]);
    }
    match keywords[..] {
        [] => {
            let mut depth = 0;
            let closes_type = |c: char| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                c == ')' && depth == 0
            };
            declaration.split_once(closes_type).and_then(|(_, rest)| words(rest).next()).unwrap_or_default()
        }
        [only] => only,
        _ => keywords.concat().leak(),
    }
}
