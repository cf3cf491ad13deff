//! Property lists, strings and data, read from files and written to them.

mod old_style;
mod reader;

use std::time::{Duration, UNIX_EPOCH};

use reader::Problem;

use super::description::check_nesting;
use super::enumeration::descend;
use super::file::{read, write};
use super::number::{self, boolean};
use super::string::creation::init_with_bytes;
use super::{array, data, dictionary, error, string};
use crate::library::entry::{Module, class, method};
use crate::library::support::{class_named, convenience, is_kind_of};
use crate::runtime::{Address, Class, Fault, Flow, Id, NIL};
use crate::vm::{Machine, Reply};

const NO_SUCH_FILE_ERROR: i64 = 260;
const WRONG_ENCODING_ERROR: i64 = 261;
const UNENCODABLE_ERROR: i64 = 517;
const WRITE: &str = "- (BOOL)writeToFile:(NSString *)path atomically:(BOOL)atomically";

pub const MODULE: Module = Module {
    title: "Property lists",
    entries: &[
        class(
            "@interface NSArray (Files)",
            "Reads an XML, binary or old-style property list. A missing or broken file gives nil, and a note.",
            &[
                method!(WRITE, write_list),
                method!("+ (instancetype)arrayWithContentsOfFile:(NSString *)path", with_contents),
                method!("- (instancetype)initWithContentsOfFile:(NSString *)path", async |m, this: Id, path: Id| {
                    init_with_list(m, this, path, |list| list.as_array().is_some(), "initWithArray:").await
                }),
            ],
        ),
        class(
            "@interface NSDictionary (Files)",
            "Also reads a `.strings` file.",
            &[
                method!(WRITE, write_list),
                method!("+ (instancetype)dictionaryWithContentsOfFile:(NSString *)path", with_contents),
                method!("- (instancetype)initWithContentsOfFile:(NSString *)path", async |m, this: Id, path: Id| {
                    init_with_list(m, this, path, |list| list.as_dictionary().is_some(), "initWithDictionary:").await
                }),
            ],
        ),
        class(
            "@interface NSData (Files)",
            "",
            &[
                method!(WRITE, async |m, this: Id, path: Id| write(m, path, this).await),
                method!("+ (instancetype)dataWithContentsOfFile:(NSString *)path", with_contents),
                method!("- (instancetype)initWithContentsOfFile:(NSString *)path", async |m, this: Id, path: Id| {
                    let bytes = read(m, path).await?;
                    data::append_all(m, this, bytes).await
                }),
            ],
        ),
        class(
            "@interface NSString (Files)",
            "",
            &[
                method!(
                    "- (BOOL)writeToFile:(NSString *)path atomically:(BOOL)atomically \
                     encoding:(NSStringEncoding)encoding error:(NSError **)error",
                    write_text
                ),
                method!(
                    "+ (instancetype)stringWithContentsOfFile:(NSString *)path encoding:(NSStringEncoding)encoding \
                     error:(NSError **)error",
                    |m, class: Class, path: Id, encoding: u64, error: Address| {
                        convenience(m, class, "initWithContentsOfFile:encoding:error:", (path, encoding, error))
                    },
                ),
                method!(
                    "- (instancetype)initWithContentsOfFile:(NSString *)path encoding:(NSStringEncoding)encoding \
                     error:(NSError **)error",
                    init_with_text,
                ),
            ],
        ),
    ],
};

fn with_contents(m: &mut Machine<'_>, class: Class, path: Id) -> Reply<Id> {
    convenience(m, class, "initWithContentsOfFile:", path)
}

async fn write_text(
    m: &mut Machine<'_>,
    this: Id,
    path: Id,
    _atomically: bool,
    encoding: u64,
    error: Address,
) -> Flow<bool> {
    match m.send(this, "dataUsingEncoding:", encoding).await? {
        NIL => error::fail(m, error, UNENCODABLE_ERROR, None).await.map(|_| false),
        contents => write(m, path, contents).await,
    }
}

async fn init_with_text(m: &mut Machine<'_>, this: Id, path: Id, encoding: u64, error: Address) -> Flow<Id> {
    let (text, code) = match read(m, path).await? {
        Some(bytes) => (init_with_bytes(m, this, &bytes, encoding)?, WRONG_ENCODING_ERROR),
        None => (NIL, NO_SUCH_FILE_ERROR),
    };
    if text == NIL { error::fail(m, error, code, None).await } else { Ok(text) }
}

async fn init_with_list(
    m: &mut Machine<'_>,
    this: Id,
    path: Id,
    fits: fn(&plist::Value) -> bool,
    initializer: &str,
) -> Flow<Id> {
    let Some(bytes) = read(m, path).await? else { return Ok(NIL) };
    let problem = match reader::parse(&bytes) {
        Ok(list) if fits(&list) => {
            let contents = object(m, &list, 0).await?;
            return m.send(this, initializer, contents).await;
        }
        Ok(_) => "holds another kind of value at its top".into(),
        Err(Problem::Malformed(flaw)) => format!("is not a property list ({flaw})"),
        Err(Problem::Limit(limit)) => return Err(limit),
    };
    let path = string::text(m, path).await?;
    m.note(format!("`{path}` {problem}, so its contents are nil"));
    Ok(NIL)
}

pub async fn object(m: &mut Machine<'_>, value: &plist::Value, level: usize) -> Flow<Id> {
    use plist::Value;
    check_nesting(level)?;
    m.check_interrupt()?;
    match value {
        Value::Array(values) => {
            let mut elements = Vec::new();
            for value in values {
                elements.push(descend(object(m, value, level + 1)).await?);
            }
            array::new(m, &elements).await
        }
        Value::Dictionary(values) => {
            let mut entries = Vec::new();
            for (key, value) in values {
                entries.push((string::new(m, key).await?, descend(object(m, value, level + 1)).await?));
            }
            dictionary::new(m, &entries).await
        }
        Value::String(text) => string::new(m, text).await,
        Value::Boolean(value) => boolean(m, *value),
        Value::Data(bytes) => data::new(m, bytes).await,
        Value::Real(value) => number::double(m, *value).await,
        Value::Integer(value) => match value.as_signed() {
            Some(signed) => number::signed(m, signed).await,
            None => number::unsigned(m, value.as_unsigned().unwrap_or_default()).await,
        },
        Value::Date(date) => {
            let since = std::time::SystemTime::from(*date).duration_since(UNIX_EPOCH);
            let seconds = since.map_or_else(|before| -before.duration().as_secs_f64(), |after| after.as_secs_f64());
            let class = class_named(m, "NSDate")?;
            m.send(class, "dateWithTimeIntervalSince1970:", seconds).await
        }
        _ => Err(Fault::Unmodelled("a keyed archive read as a plain property list".into()).into()),
    }
}

async fn write_list(m: &mut Machine<'_>, this: Id, path: Id) -> Flow<bool> {
    let mut bytes = Vec::new();
    if value(m, this, 0).await?.is_none_or(|list| list.to_writer_xml(&mut bytes).is_err()) {
        return Ok(false);
    }
    let contents = data::new(m, &bytes).await?;
    write(m, path, contents).await
}

/// The inverse of [`object`]. `None` if a property list cannot hold some part of it.
pub async fn value(m: &mut Machine<'_>, object: Id, level: usize) -> Flow<Option<plist::Value>> {
    check_nesting(level)?;
    m.check_interrupt()?;
    Ok(if is_kind_of(m, object, "NSString")? {
        Some(string::text(m, object).await?.into())
    } else if is_kind_of(m, object, "NSNumber")? {
        Some(number::plist_value(m, object).await?)
    } else if is_kind_of(m, object, "NSData")? {
        Some(plist::Value::Data(data::bytes(m, object).await?))
    } else if is_kind_of(m, object, "NSDate")? {
        date(m.send_for(object, "timeIntervalSince1970", ()).await?)
    } else if is_kind_of(m, object, "NSArray")? {
        descend(array_value(m, object, level)).await?
    } else if is_kind_of(m, object, "NSDictionary")? {
        descend(dictionary_value(m, object, level)).await?
    } else {
        None
    })
}

async fn array_value(m: &mut Machine<'_>, array: Id, level: usize) -> Flow<Option<plist::Value>> {
    let mut values = Vec::new();
    for element in array::elements(m, array).await? {
        let Some(element) = value(m, element, level + 1).await? else { return Ok(None) };
        values.push(element);
    }
    Ok(Some(values.into()))
}

async fn dictionary_value(m: &mut Machine<'_>, dictionary: Id, level: usize) -> Flow<Option<plist::Value>> {
    let mut entries = plist::Dictionary::new();
    for (key, object) in dictionary::entries(m, dictionary).await? {
        let key = value(m, key, level + 1).await?.and_then(plist::Value::into_string);
        let Some((key, object)) = key.zip(value(m, object, level + 1).await?) else { return Ok(None) };
        entries.insert(key, object);
    }
    entries.sort_keys();
    Ok(Some(entries.into()))
}

/// XML has four digits for the year.
fn date(since_1970: f64) -> Option<plist::Value> {
    const YEARS_1_TO_9999: std::ops::Range<f64> = -62_135_596_800.0..253_402_300_800.0;
    let distance =
        Duration::try_from_secs_f64(since_1970.abs()).ok().filter(|_| YEARS_1_TO_9999.contains(&since_1970))?;
    let time = if since_1970 < 0.0 { UNIX_EPOCH.checked_sub(distance) } else { UNIX_EPOCH.checked_add(distance) };
    Some(plist::Value::Date(time?.into()))
}
