//! `-description`, and the old-style property list text that collections give for it.

use std::fmt::Write;

use super::{array, dictionary, ordered_set, set, string};
use crate::library::entry::{Method, method};
use crate::library::libc::checked_length;
use crate::library::support::{is_kind_of, is_known_by_name_only};
use crate::runtime::{Class, Fault, Flow, Id, NIL};
use crate::vm::Machine;

/// How deep collections may lie inside each other, to be described or read from a file.
const MAX_NESTING: usize = 256;
const INDENT: &str = "    ";
const WITH_LOCALE: &str = "descriptionWithLocale:";
const WITH_INDENT: &str = "descriptionWithLocale:indent:";

/// What `%@` prints.
pub async fn describe(m: &mut Machine<'_>, object: Id) -> Flow<String> {
    Ok(String::from_utf16_lossy(&formatted_units(m, object).await?))
}

/// What `po` prints: the `debugDescription`, as in LLDB, except that an array keeps its property list text.
pub async fn describe_for_debugger(m: &mut Machine<'_>, object: Id) -> Flow<String> {
    let (rt, selector) = (m.rt, m.rt.selector("debugDescription")?);
    let has_own = |class: &Class| rt.own_method(*class, selector).is_ok_and(|method| method.is_some());
    let owner = rt.ancestry(rt.class_of(object)?)?.into_iter().find(has_own);
    if owner.is_none_or(|owner| ["NSObject", "NSProxy", "NSArray"].contains(&&*rt.class_name(owner))) {
        return Ok(String::from_utf16_lossy(&description_units(m, object).await?));
    }
    let text = m.send_selector::<Id>(object, selector, ()).await?;
    Ok(describe(m, text).await?.trim_end_matches('\n').into())
}

pub async fn description_units(m: &mut Machine<'_>, object: Id) -> Flow<Vec<u16>> {
    ask_for_text(m, object, "description", &[]).await
}

/// What `%@` prints: the `descriptionWithLocale:` of an object that has one, or else its `description`.
pub async fn formatted_units(m: &mut Machine<'_>, object: Id) -> Flow<Vec<u16>> {
    if has_method(m, object, WITH_LOCALE)? {
        ask_for_text(m, object, WITH_LOCALE, &[NIL]).await
    } else {
        description_units(m, object).await
    }
}

async fn ask_for_text(m: &mut Machine<'_>, object: Id, selector: &str, arguments: &[Id]) -> Flow<Vec<u16>> {
    match m.send(object, selector, arguments).await? {
        NIL => Ok(string::utf16("(null)")),
        description => string::units(m, description).await,
    }
}

fn has_method(m: &Machine<'_>, object: Id, name: &str) -> Flow<bool> {
    // A damaged object is left for the send that follows to diagnose.
    let Some(class) = m.rt.peek_class(object).filter(|_| !object.is_nil()) else { return Ok(false) };
    Ok(m.rt
        .find_method(class, m.rt.selector(name)?)
        .is_ok_and(|method| method.is_some_and(|(_, it)| !is_known_by_name_only(m, &it))))
}

pub fn check_nesting(level: usize) -> Flow<()> {
    if level > MAX_NESTING {
        let problem = format!("collections are nested past the limit of {MAX_NESTING}: does one contain itself?");
        return Err(Fault::Limit(problem).into());
    }
    Ok(())
}

/// The methods of an array, a dictionary or a set. Each calls the next, so that a category can override any of them.
pub const DESCRIBING: &[Method] = &[
    method!("- (NSString *)description", |m, this: Id| m.send(this, WITH_LOCALE, NIL)),
    method!("- (NSString *)descriptionWithLocale:(id)locale", |m, this: Id, locale: Id| {
        m.send(this, WITH_INDENT, (locale, 0_u64))
    }),
    method!(
        "- (NSString *)descriptionWithLocale:(id)locale indent:(NSUInteger)level",
        async |m, this: Id, _locale: Id, level: u64| {
            let (mut text, level) = (String::new(), usize::try_from(level).unwrap_or(usize::MAX));
            check_nesting(level.saturating_add(1))?;
            if is_kind_of(m, this, "NSDictionary")? {
                write_dictionary(m, &mut text, this, level).await?;
            } else if is_kind_of(m, this, "NSArray")? {
                let elements = array::elements(m, this).await?;
                write_list(m, &mut text, &elements, level, Container::Array).await?;
            } else if !is_kind_of(m, this, "NSSet")? {
                let elements = ordered_set::elements(m, this).await?;
                write_list(m, &mut text, &elements, level, Container::Set).await?;
            } else {
                let elements = set::elements(m, this).await?;
                write_list(m, &mut text, &elements, level, Container::Set).await?;
            }
            string::new(m, &text).await
        }
    ),
];

#[derive(Clone, Copy, PartialEq)]
enum Container {
    Array,
    Dictionary,
    Set,
}

/// A dictionary quotes a set like any other object. A set quotes only its strings.
async fn write_object(m: &mut Machine<'_>, text: &mut String, object: Id, level: usize, within: Container) -> Flow<()> {
    checked_length(text.len() as u64)?;
    m.check_interrupt()?;
    if is_kind_of(m, object, "NSString")? {
        write_quoted(text, &string::units(m, object).await?);
    } else if has_method(m, object, WITH_INDENT)?
        && !(within == Container::Dictionary && is_kind_of(m, object, "NSSet")?)
    {
        let nested = m.send(object, WITH_INDENT, (NIL, level as u64)).await?;
        text.push_str(&string::text(m, nested).await?);
    } else if within == Container::Set || is_kind_of(m, object, "NSData")? {
        text.push_str(&describe(m, object).await?);
    } else {
        write_quoted(text, &formatted_units(m, object).await?);
    }
    Ok(())
}

async fn write_list(
    m: &mut Machine<'_>,
    text: &mut String,
    elements: &[Id],
    level: usize,
    list: Container,
) -> Flow<()> {
    let brackets = if list == Container::Set { ("{(", ")}") } else { ("(", ")") };
    let indent = INDENT.repeat(level);
    text.extend([&indent, brackets.0, "\n"]);
    for (index, &element) in elements.iter().enumerate() {
        text.extend([&indent, INDENT]);
        write_object(m, text, element, level + 1, list).await?;
        text.push_str(if index + 1 < elements.len() { ",\n" } else { "\n" });
    }
    text.extend([&indent, brackets.1]);
    Ok(())
}

async fn write_dictionary(m: &mut Machine<'_>, text: &mut String, object: Id, level: usize) -> Flow<()> {
    let mut entries = Vec::new();
    for (key, value) in dictionary::entries(m, object).await? {
        let name = if is_kind_of(m, key, "NSString")? { Some(string::units(m, key).await?) } else { None };
        entries.push((name, key, value));
    }
    if entries.iter().all(|(name, ..)| name.is_some()) {
        entries.sort();
    }
    let indent = INDENT.repeat(level);
    text.extend([&indent, "{\n"]);
    for (_, key, value) in entries {
        text.extend([&indent, INDENT]);
        write_object(m, text, key, level + 1, Container::Dictionary).await?;
        text.push_str(" = ");
        write_object(m, text, value, level + 1, Container::Dictionary).await?;
        text.push_str(";\n");
    }
    text.extend([&indent, "}"]);
    Ok(())
}

fn write_quoted(text: &mut String, units: &[u16]) {
    let is_plain = |&unit: &u16| u8::try_from(unit).is_ok_and(|byte| byte.is_ascii_alphanumeric());
    let quote = if !units.is_empty() && units.iter().all(is_plain) { "" } else { "\"" };
    text.push_str(quote);
    for &unit in units {
        match u8::try_from(unit) {
            Ok(b'"') => text.push_str("\\\""),
            Ok(b'\\') => text.push_str("\\\\"),
            Ok(b'\n') => text.push_str("\\n"),
            Ok(b'\t') => text.push_str("\\t"),
            Ok(byte) if byte.is_ascii() => text.push(byte.into()),
            _ => drop(write!(text, "\\U{unit:04x}")),
        }
    }
    text.push_str(quote);
}

/// `3 elements`.
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
