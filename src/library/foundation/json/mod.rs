//! NSJSONSerialization, which is how most dictionary-to-model examples get their dictionary.

mod reader;

use reader::Value;

use super::description::check_nesting;
use super::exception::{INVALID_ARGUMENT, raise};
use super::{array, data, dictionary, error, null, number, string};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, declare, method};
use crate::library::libc::checked_length;
use crate::library::support::{autorelease, class_name_of, is_kind_of, private_class};
use crate::runtime::{Flow, Id, NIL, Word};

const MUTABLE_CONTAINERS: Word = 1;
const PRETTY: Word = 1;
const SORTED_KEYS: Word = 2;
const FRAGMENTS: Word = 4;
const PLAIN_SLASHES: Word = 8;

pub const MODULE: Module = Module {
    title: "JSON",
    entries: &[
        declare("enum { kNilOptions = 0 };", ""),
        declare(
            "typedef enum NSJSONReadingOptions : unsigned long { NSJSONReadingMutableContainers = 1, \
             NSJSONReadingMutableLeaves = 2, NSJSONReadingAllowFragments = 4, NSJSONReadingFragmentsAllowed = 4 } \
             NSJSONReadingOptions;",
            "",
        ),
        declare(
            "typedef enum NSJSONWritingOptions : unsigned long { NSJSONWritingPrettyPrinted = 1, \
             NSJSONWritingSortedKeys = 2, NSJSONWritingFragmentsAllowed = 4, NSJSONWritingWithoutEscapingSlashes = 8 \
             } NSJSONWritingOptions;",
            "",
        ),
        class(
            "@interface NSJSONSerialization : NSObject",
            "As in Apple's, a comma may end a collection, the first of two equal keys wins, and strings are never mutable.",
            &[
                method(
                    "+ (id)JSONObjectWithData:(NSData *)data options:(NSJSONReadingOptions)options \
                     error:(NSError **)error",
                    read,
                ),
                method(
                    "+ (NSData *)dataWithJSONObject:(id)object options:(NSJSONWritingOptions)options \
                     error:(NSError **)error",
                    |m, a| match document(m, a[2], a[3])? {
                        Ok(text) => data::new(m, text.as_bytes()),
                        Err(problem) => raise(m, INVALID_ARGUMENT, &problem),
                    },
                ),
                method("+ (BOOL)isValidJSONObject:(id)object", |m, a| Ok(document(m, a[2], 0)?.is_ok().into())),
            ],
        ),
    ],
};

fn read(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    if a[2] == NIL {
        return raise(m, INVALID_ARGUMENT, "data parameter is nil");
    }
    let problem = match reader::parse(&data::bytes(m, a[2])?, a[3] & FRAGMENTS != 0) {
        Ok(value) => return object(m, &value, a[3] & MUTABLE_CONTAINERS != 0),
        Err(problem) => problem,
    };
    let mut details = vec![(error::DEBUG_KEY, string::new(m, &problem.text)?)];
    if let Some(index) = problem.index {
        details.push(("NSJSONSerializationErrorIndex", number::unsigned(m, index as u64)?));
    }
    error::fail_with(m, a[4], error::CORRUPT_DATA, &details)
}

/// Runs one level of a recursion, with enough of the host's stack.
fn with_room<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 1 << 20, level)
}

/// The reader has limited the depth.
fn object(m: &mut Machine<'_>, value: &Value, is_mutable: bool) -> Flow<Id> {
    m.check_interrupt()?;
    let member = |m: &mut Machine<'_>, value| with_room(|| object(m, value, is_mutable));
    let container = match value {
        Value::Null => return null(m),
        Value::Boolean(value) => return number::boolean(m, *value),
        Value::String(units) => return string::from_units(m, units),
        Value::Signed(value) => return number::signed(m, *value),
        Value::Unsigned(value) => return number::unsigned(m, *value),
        Value::Double(value) => return number::double(m, *value),
        Value::Decimal(numeral) => return number::decimal::from_text(m, numeral),
        Value::Array(values) => {
            let elements = values.iter().map(|value| member(m, value)).collect::<Flow<Vec<_>>>()?;
            array::create(m, &elements, is_mutable)?
        }
        Value::Object(values) => {
            let entries = values.iter().map(|(key, value)| Ok((string::from_units(m, key)?, member(m, value)?)));
            let entries = entries.collect::<Flow<Vec<_>>>()?;
            dictionary::create(m, &entries, is_mutable)?
        }
    };
    autorelease(m, container)
}

/// The text, or the reason that Apple's exception gives.
type Written = Flow<Result<String, String>>;

fn document(m: &mut Machine<'_>, object: Id, options: Word) -> Written {
    let method = "+[NSJSONSerialization dataWithJSONObject:options:error:]";
    if object == NIL {
        return Ok(Err(format!("*** {method}: value parameter is nil")));
    }
    if options & FRAGMENTS == 0 && !is_kind_of(m, object, "NSArray")? && !is_kind_of(m, object, "NSDictionary")? {
        return Ok(Err(format!("*** {method}: Invalid top-level type in JSON write")));
    }
    write(m, object, options, 0)
}

fn write(m: &mut Machine<'_>, object: Id, options: Word, level: usize) -> Written {
    check_nesting(level)?;
    m.check_interrupt()?;
    if is_kind_of(m, object, "NSArray")? {
        let members = array::elements(m, object)?.into_iter().map(|element| (String::new(), element)).collect();
        return write_members(m, members, options, level, ['[', ']']);
    }
    if is_kind_of(m, object, "NSDictionary")? {
        let mut entries = Vec::new();
        for (key, value) in dictionary::entries(m, object)? {
            if !is_kind_of(m, key, "NSString")? {
                return Ok(Err("Invalid (non-string) key in JSON dictionary".into()));
            }
            entries.push((string::text(m, key)?, value));
        }
        if options & SORTED_KEYS != 0 {
            entries.sort_by_cached_key(|(key, _)| (string::search::natural_key(key), key.clone()));
        }
        let colon = if options & PRETTY == 0 { ":" } else { " : " };
        let members = entries.into_iter().map(|(key, value)| (quoted(key, options) + colon, value)).collect();
        return write_members(m, members, options, level, ['{', '}']);
    }
    write_scalar(m, object, options)
}

fn write_scalar(m: &mut Machine<'_>, object: Id, options: Word) -> Written {
    Ok(if is_kind_of(m, object, "NSString")? {
        Ok(quoted(string::text(m, object)?, options))
    } else if object == null(m)? {
        Ok("null".into())
    } else if private_class(m, object) == number::BOOLEAN {
        Ok((object == number::boolean(m, true)?).to_string())
    } else if is_kind_of(m, object, "NSNumber")? {
        number::exact_text(m, object)?.map_err(|what| format!("Invalid number value ({what}) in JSON write"))
    } else {
        Err(format!("Invalid type in JSON write ({})", class_name_of(m, object)?))
    })
}

fn write_members(
    m: &mut Machine<'_>,
    members: Vec<(String, Id)>,
    options: Word,
    level: usize,
    brackets: [char; 2],
) -> Written {
    let line = |level: usize| if options & PRETTY == 0 { String::new() } else { format!("\n{}", "  ".repeat(level)) };
    let mut text = String::from(brackets[0]) + &if members.is_empty() { line(0) } else { String::new() };
    for (index, (label, member)) in members.into_iter().enumerate() {
        match write(m, member, options, level + 1)? {
            Ok(member) => text.extend([if index == 0 { "" } else { "," }, &line(level + 1), &label, &member]),
            problem => return Ok(problem),
        }
        checked_length(text.len() as u64)?;
    }
    Ok(Ok(format!("{text}{}{}", line(level), brackets[1])))
}

fn quoted(text: String, options: Word) -> String {
    let quoted = serde_json::Value::String(text).to_string();
    if options & PLAIN_SLASHES == 0 { quoted.replace('/', "\\/") } else { quoted }
}
