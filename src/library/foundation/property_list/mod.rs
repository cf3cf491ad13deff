//! Property lists, strings and data, read from files and written to them.

mod old_style;
mod reader;

use std::time::{Duration, UNIX_EPOCH};

use reader::Problem;

use super::description::check_nesting;
use super::file::{read, write};
use super::number::{self, boolean};
use super::string::creation::init_with_bytes;
use super::{array, data, dictionary, error, string};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::support::{class_named, convenience, is_kind_of};
use crate::runtime::{Fault, Flow, Id, NIL, Word};

const NO_SUCH_FILE_ERROR: Word = 260;
const WRONG_ENCODING_ERROR: Word = 261;
const UNENCODABLE_ERROR: Word = 517;
const WRITE: &str = "- (BOOL)writeToFile:(NSString *)path atomically:(BOOL)atomically";

pub const MODULE: Module = Module {
    title: "Property lists",
    entries: &[
        class(
            "@interface NSArray (Files)",
            "Reads an XML, binary or old-style property list. A missing or broken file gives nil, and a note.",
            &[
                method(WRITE, write_list),
                method("+ (instancetype)arrayWithContentsOfFile:(NSString *)path", with_contents),
                method("- (instancetype)initWithContentsOfFile:(NSString *)path", |m, a| {
                    init_with_list(m, a, |list| list.as_array().is_some(), "initWithArray:")
                }),
            ],
        ),
        class(
            "@interface NSDictionary (Files)",
            "Also reads a `.strings` file.",
            &[
                method(WRITE, write_list),
                method("+ (instancetype)dictionaryWithContentsOfFile:(NSString *)path", with_contents),
                method("- (instancetype)initWithContentsOfFile:(NSString *)path", |m, a| {
                    init_with_list(m, a, |list| list.as_dictionary().is_some(), "initWithDictionary:")
                }),
            ],
        ),
        class(
            "@interface NSData (Files)",
            "",
            &[
                method(WRITE, |m, a| write(m, a[2], a[0])),
                method("+ (instancetype)dataWithContentsOfFile:(NSString *)path", with_contents),
                method("- (instancetype)initWithContentsOfFile:(NSString *)path", |m, a| {
                    let bytes = read(m, a[2])?;
                    data::append_all(m, a[0], bytes)
                }),
            ],
        ),
        class(
            "@interface NSString (Files)",
            "",
            &[
                method(
                    "- (BOOL)writeToFile:(NSString *)path atomically:(BOOL)atomically \
                     encoding:(NSStringEncoding)encoding error:(NSError **)error",
                    |m, a| match m.send(a[0], "dataUsingEncoding:", &[a[4]])? {
                        NIL => error::fail(m, a[5], UNENCODABLE_ERROR, None),
                        contents => write(m, a[2], contents),
                    },
                ),
                method(
                    "+ (instancetype)stringWithContentsOfFile:(NSString *)path encoding:(NSStringEncoding)encoding \
                     error:(NSError **)error",
                    |m, a| convenience(m, a, "initWithContentsOfFile:encoding:error:"),
                ),
                method(
                    "- (instancetype)initWithContentsOfFile:(NSString *)path encoding:(NSStringEncoding)encoding \
                     error:(NSError **)error",
                    init_with_text,
                ),
            ],
        ),
    ],
};

fn with_contents(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    convenience(m, a, "initWithContentsOfFile:")
}

fn init_with_text(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let (text, code) = match read(m, a[2])? {
        Some(bytes) => (init_with_bytes(m, a[0], &bytes, a[3])?, WRONG_ENCODING_ERROR),
        None => (NIL, NO_SUCH_FILE_ERROR),
    };
    if text == NIL { error::fail(m, a[4], code, None) } else { Ok(text) }
}

fn init_with_list(
    m: &mut Machine<'_>,
    a: &Arguments<'_>,
    fits: fn(&plist::Value) -> bool,
    initializer: &str,
) -> Flow<Id> {
    let Some(bytes) = read(m, a[2])? else { return Ok(NIL) };
    let problem = match reader::parse(&bytes) {
        Ok(list) if fits(&list) => {
            let contents = object(m, &list, 0)?;
            return m.send(a[0], initializer, &[contents]);
        }
        Ok(_) => "holds another kind of value at its top".into(),
        Err(Problem::Malformed(flaw)) => format!("is not a property list ({flaw})"),
        Err(Problem::Limit(limit)) => return Err(limit),
    };
    let path = string::text(m, a[2])?;
    m.note(format!("`{path}` {problem}, so its contents are nil"));
    Ok(NIL)
}

pub fn object(m: &mut Machine<'_>, value: &plist::Value, level: usize) -> Flow<Id> {
    use plist::Value;
    check_nesting(level)?;
    m.check_interrupt()?;
    match value {
        Value::Array(values) => {
            let elements = values.iter().map(|value| object(m, value, level + 1)).collect::<Flow<Vec<_>>>()?;
            array::new(m, &elements)
        }
        Value::Dictionary(values) => {
            let entries = values.iter().map(|(key, value)| Ok((string::new(m, key)?, object(m, value, level + 1)?)));
            let entries = entries.collect::<Flow<Vec<_>>>()?;
            dictionary::new(m, &entries)
        }
        Value::String(text) => string::new(m, text),
        Value::Boolean(value) => boolean(m, *value),
        Value::Data(bytes) => data::new(m, bytes),
        Value::Real(value) => number::double(m, *value),
        Value::Integer(value) => match value.as_signed() {
            Some(signed) => number::signed(m, signed),
            None => number::unsigned(m, value.as_unsigned().unwrap_or_default()),
        },
        Value::Date(date) => {
            let since = std::time::SystemTime::from(*date).duration_since(UNIX_EPOCH);
            let seconds = since.map_or_else(|before| -before.duration().as_secs_f64(), |after| after.as_secs_f64());
            let class = class_named(m, "NSDate")?;
            m.send(class, "dateWithTimeIntervalSince1970:", &[seconds.to_bits()])
        }
        _ => Err(Fault::Unmodelled("a keyed archive read as a plain property list".into()).into()),
    }
}

fn write_list(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let mut bytes = Vec::new();
    if value(m, a[0], 0)?.is_none_or(|list| list.to_writer_xml(&mut bytes).is_err()) {
        return Ok(0);
    }
    let contents = data::new(m, &bytes)?;
    write(m, a[2], contents)
}

/// The inverse of [`object`]. `None` if a property list cannot hold some part of it.
pub fn value(m: &mut Machine<'_>, object: Id, level: usize) -> Flow<Option<plist::Value>> {
    check_nesting(level)?;
    m.check_interrupt()?;
    Ok(if is_kind_of(m, object, "NSString")? {
        Some(string::text(m, object)?.into())
    } else if is_kind_of(m, object, "NSNumber")? {
        Some(number::plist_value(m, object)?)
    } else if is_kind_of(m, object, "NSData")? {
        Some(plist::Value::Data(data::bytes(m, object)?))
    } else if is_kind_of(m, object, "NSDate")? {
        date(f64::from_bits(m.send(object, "timeIntervalSince1970", &[])?))
    } else if is_kind_of(m, object, "NSArray")? {
        let values = array::elements(m, object)?.into_iter().map(|element| value(m, element, level + 1));
        values.collect::<Flow<Option<Vec<_>>>>()?.map(plist::Value::Array)
    } else if is_kind_of(m, object, "NSDictionary")? {
        let entries = dictionary::entries(m, object)?.into_iter().map(|(key, entry)| {
            Ok(value(m, key, level + 1)?.and_then(plist::Value::into_string).zip(value(m, entry, level + 1)?))
        });
        entries.collect::<Flow<Option<plist::Dictionary>>>()?.map(|mut entries| {
            entries.sort_keys();
            entries.into()
        })
    } else {
        None
    })
}

/// XML has four digits for the year.
fn date(since_1970: f64) -> Option<plist::Value> {
    const YEARS_1_TO_9999: std::ops::Range<f64> = -62_135_596_800.0..253_402_300_800.0;
    let distance =
        Duration::try_from_secs_f64(since_1970.abs()).ok().filter(|_| YEARS_1_TO_9999.contains(&since_1970))?;
    let time = if since_1970 < 0.0 { UNIX_EPOCH.checked_sub(distance) } else { UNIX_EPOCH.checked_add(distance) };
    Some(plist::Value::Date(time?.into()))
}
