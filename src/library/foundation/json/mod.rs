//! NSJSONSerialization, which is how most dictionary-to-model examples get their dictionary.

mod reader;

use reader::Value;

use super::description::check_nesting;
use super::enumeration::descend;
use super::exception::{INVALID_ARGUMENT, raise};
use super::{array, data, dictionary, error, null, number, string};
use crate::library::entry::{Module, class, declare, method};
use crate::library::libc::checked_length;
use crate::library::support::{class_name_of, is_kind_of, private_class};
use crate::runtime::{Address, Class, Flow, Id, NIL};
use crate::vm::Machine;

const MUTABLE_CONTAINERS: u64 = 1;
const PRETTY: u64 = 1;
const SORTED_KEYS: u64 = 2;
const FRAGMENTS: u64 = 4;
const PLAIN_SLASHES: u64 = 8;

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
                method!(
                    "+ (id)JSONObjectWithData:(NSData *)data options:(NSJSONReadingOptions)options \
                     error:(NSError **)error",
                    read,
                ),
                method!(
                    "+ (NSData *)dataWithJSONObject:(id)object options:(NSJSONWritingOptions)options \
                     error:(NSError **)error",
                    async |m, _class: Class, object: Id, options: u64| match document(m, object, options).await? {
                        Ok(text) => data::new(m, text.as_bytes()).await,
                        Err(problem) => raise(m, INVALID_ARGUMENT, &problem),
                    },
                ),
                method!("+ (BOOL)isValidJSONObject:(id)object", async |m, _class: Class, object: Id| {
                    Ok(document(m, object, 0).await?.is_ok())
                }),
            ],
        ),
    ],
};

async fn read(m: &mut Machine<'_>, _class: Class, data: Id, options: u64, error: Address) -> Flow<Id> {
    if data == NIL {
        return raise(m, INVALID_ARGUMENT, "data parameter is nil");
    }
    let problem = match reader::parse(&data::bytes(m, data).await?, options & FRAGMENTS != 0) {
        Ok(value) => return object(m, &value, options & MUTABLE_CONTAINERS != 0).await,
        Err(problem) => problem,
    };
    let mut details = vec![(error::DEBUG_KEY, string::new(m, &problem.text).await?)];
    if let Some(index) = problem.index {
        details.push(("NSJSONSerializationErrorIndex", number::unsigned(m, index as u64).await?));
    }
    error::fail_with(m, error, error::CORRUPT_DATA, &details).await
}

/// The reader has limited the depth.
async fn object(m: &mut Machine<'_>, value: &Value, is_mutable: bool) -> Flow<Id> {
    m.check_interrupt()?;
    let container = match value {
        Value::Null => return null(m),
        Value::Boolean(value) => return number::boolean(m, *value),
        Value::String(units) => return string::from_units(m, units).await,
        Value::Signed(value) => return number::signed(m, *value).await,
        Value::Unsigned(value) => return number::unsigned(m, *value).await,
        Value::Double(value) => return number::double(m, *value).await,
        Value::Decimal(numeral) => return number::decimal::from_text(m, numeral).await,
        Value::Array(values) => {
            let mut elements = Vec::new();
            for value in values {
                elements.push(descend(object(m, value, is_mutable)).await?);
            }
            array::create(m, &elements, is_mutable).await?
        }
        Value::Object(values) => {
            let mut entries = Vec::new();
            for (key, value) in values {
                entries.push((string::from_units(m, key).await?, descend(object(m, value, is_mutable)).await?));
            }
            dictionary::create(m, &entries, is_mutable).await?
        }
    };
    m.autorelease(container).await
}

/// The text, or the reason that Apple's exception gives.
type Written = Flow<Result<String, String>>;

async fn document(m: &mut Machine<'_>, object: Id, options: u64) -> Written {
    let method = "+[NSJSONSerialization dataWithJSONObject:options:error:]";
    if object == NIL {
        return Ok(Err(format!("*** {method}: value parameter is nil")));
    }
    if options & FRAGMENTS == 0 && !is_kind_of(m, object, "NSArray")? && !is_kind_of(m, object, "NSDictionary")? {
        return Ok(Err(format!("*** {method}: Invalid top-level type in JSON write")));
    }
    write(m, object, options, 0).await
}

async fn write(m: &mut Machine<'_>, object: Id, options: u64, level: usize) -> Written {
    check_nesting(level)?;
    m.check_interrupt()?;
    if is_kind_of(m, object, "NSArray")? {
        let members = array::elements(m, object).await?.into_iter().map(|element| (String::new(), element)).collect();
        return write_members(m, members, options, level, ['[', ']']).await;
    }
    if is_kind_of(m, object, "NSDictionary")? {
        let mut entries = Vec::new();
        for (key, value) in dictionary::entries(m, object).await? {
            if !is_kind_of(m, key, "NSString")? {
                return Ok(Err("Invalid (non-string) key in JSON dictionary".into()));
            }
            entries.push((string::text(m, key).await?, value));
        }
        if options & SORTED_KEYS != 0 {
            entries.sort_by_cached_key(|(key, _)| (string::search::natural_key(key), key.clone()));
        }
        let colon = if options & PRETTY == 0 { ":" } else { " : " };
        let members = entries.into_iter().map(|(key, value)| (quoted(key, options) + colon, value)).collect();
        return write_members(m, members, options, level, ['{', '}']).await;
    }
    write_scalar(m, object, options).await
}

async fn write_scalar(m: &mut Machine<'_>, object: Id, options: u64) -> Written {
    Ok(if is_kind_of(m, object, "NSString")? {
        Ok(quoted(string::text(m, object).await?, options))
    } else if object == null(m)? {
        Ok("null".into())
    } else if private_class(m, object) == number::BOOLEAN {
        Ok((object == number::boolean(m, true)?).to_string())
    } else if is_kind_of(m, object, "NSNumber")? {
        number::exact_text(m, object).await?.map_err(|what| format!("Invalid number value ({what}) in JSON write"))
    } else {
        Err(format!("Invalid type in JSON write ({})", class_name_of(m, object)?))
    })
}

async fn write_members(
    m: &mut Machine<'_>,
    members: Vec<(String, Id)>,
    options: u64,
    level: usize,
    brackets: [char; 2],
) -> Written {
    let line = |level: usize| if options & PRETTY == 0 { String::new() } else { format!("\n{}", "  ".repeat(level)) };
    let mut text = String::from(brackets[0]) + &if members.is_empty() { line(0) } else { String::new() };
    for (index, (label, member)) in members.into_iter().enumerate() {
        match descend(write(m, member, options, level + 1)).await? {
            Ok(member) => text.extend([if index == 0 { "" } else { "," }, &line(level + 1), &label, &member]),
            problem => return Ok(problem),
        }
        checked_length(text.len() as u64)?;
    }
    Ok(Ok(format!("{text}{}{}", line(level), brackets[1])))
}

fn quoted(text: String, options: u64) -> String {
    let quoted = serde_json::Value::String(text).to_string();
    if options & PLAIN_SLASHES == 0 { quoted.replace('/', "\\/") } else { quoted }
}
