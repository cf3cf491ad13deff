//! How strings are stored, and how the rest of the library reads and makes them. Indices count UTF-16 units.
//!
//! A short ASCII string is a tagged pointer. Any other has a buffer: of bytes if it is ASCII and cannot change, so
//! that it is its own C string, and of UTF-16 units otherwise.

pub(super) mod creation;
pub(super) mod derived;
mod encoding;
pub(super) mod mutable;
pub(super) mod pattern;
pub(super) mod reading;
pub(super) mod scanner;
pub(super) mod search;
mod tagged;

use super::buffer::Buffer;
use super::cluster::{complain, complain_plainly, immortal};
use super::exception::{INVALID_ARGUMENT, RANGE};
use super::range::Range;
use crate::library::libc::checked_length;
use crate::library::support::{Field, field, instantiate, private_class};
use crate::runtime::{Flow, Id, Word};
use crate::vm::{Machine, Reply};

const HEAP: &str = "__NSCFString";
const CONSTANT: &str = "__NSCFConstantString";
const FLAGS: Field<Word> = field!(HEAP, "_flags");
/// The bits of `_flags`, with CFString's values.
const IS_MUTABLE: Word = 0x01;
const IS_UNICODE: Word = 0x10;
/// How much of a string a view's summary shows.
const SUMMARY_LENGTH: u64 = 200;
const FIRST_WINDOW: u64 = 64;

enum Storage {
    Tagged(Vec<u16>),
    Buffered(Buffer),
    /// A user's subclass, or no string at all: it is asked through the primitive methods.
    Foreign,
}

impl Storage {
    fn of(m: &Machine<'_>, string: Id) -> Flow<Self> {
        Ok(match private_class(m, string) {
            tagged::CLASS => Self::Tagged(tagged::units(m, string)),
            HEAP | CONSTANT => Self::Buffered(buffer(string, FLAGS.get(m, string)?)),
            _ => Self::Foreign,
        })
    }

    fn length(&self, m: &Machine<'_>) -> Flow<Option<u64>> {
        Ok(match self {
            Self::Tagged(units) => Some(units.len() as u64),
            Self::Buffered(buffer) => Some(buffer.count(m)?),
            Self::Foreign => None,
        })
    }

    fn slice(&self, m: &Machine<'_>, range: Range) -> Flow<Option<Vec<u16>>> {
        Ok(match self {
            Self::Tagged(units) => units.get(range.location as usize..range.end() as usize).map(<[u16]>::to_vec),
            Self::Buffered(buffer) => {
                let bytes = buffer.bytes(m, range.location, range.length)?;
                Some(if buffer.size == 1 { bytes.into_iter().map(u16::from).collect() } else { units_of(&bytes) })
            }
            Self::Foreign => None,
        })
    }
}

fn buffer(owner: Id, flags: Word) -> Buffer {
    Buffer { owner, size: if flags & IS_UNICODE == 0 { 1 } else { 2 } }
}

pub fn utf16(text: &str) -> Vec<u16> {
    text.encode_utf16().collect()
}

fn units_of(bytes: &[u8]) -> Vec<u16> {
    bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect()
}

fn bytes_of(units: &[u16]) -> Vec<u8> {
    units.iter().flat_map(|unit| unit.to_le_bytes()).collect()
}

/// The bytes and flags that hold these units.
fn stored(units: &[u16], is_mutable: bool) -> (Vec<u8>, Word) {
    if !is_mutable && units.iter().all(|&unit| unit < 0x80) {
        return (units.iter().map(|&unit| unit as u8).collect(), 0);
    }
    (bytes_of(units), IS_UNICODE | Word::from(is_mutable))
}

/// The object for a literal.
pub fn constant(m: &mut Machine<'_>, text: &str) -> Flow<Id> {
    let units = utf16(text);
    let (bytes, flags) = stored(&units, false);
    let characters = m.rt.memory.constant(&[&bytes[..], &[0, 0]].concat())?;
    let string = immortal(m, CONSTANT)?;
    FLAGS.set(m, string, flags)?;
    buffer(string, flags).describe_constant(m, characters, units.len() as u64).map(|()| string)
}

/// A string that the caller owns.
fn create(m: &mut Machine<'_>, units: &[u16], is_mutable: bool) -> Flow<Id> {
    if !is_mutable && units.is_empty() {
        return m.string_literal("");
    }
    if !is_mutable && let Some(string) = tagged::new(m, units)? {
        return Ok(string);
    }
    let (bytes, flags) = stored(units, is_mutable);
    let string = instantiate(m, HEAP)?;
    FLAGS.set(m, string, flags)?;
    buffer(string, flags).splice(m, 0, 0, &bytes).map(|()| string)
}

/// An autoreleased string.
pub fn new(m: &mut Machine<'_>, text: &str) -> Reply<Id> {
    from_units(m, &utf16(text))
}

/// An autoreleased string.
pub fn from_units(m: &mut Machine<'_>, units: &[u16]) -> Reply<Id> {
    Reply::attempt(|| create(m, units, false).map(|string| m.autorelease(string)))
}

fn length(m: &mut Machine<'_>, string: Id) -> Reply<u64> {
    Reply::attempt(|| {
        Ok(match Storage::of(m, string)?.length(m)? {
            Some(length) => Reply::ready(length),
            None => m.send_for(string, "length", ()),
        })
    })
}

/// The units in a range that is known to fit.
async fn slice(m: &mut Machine<'_>, string: Id, range: Range) -> Flow<Vec<u16>> {
    checked_length(range.length)?;
    if let Some(units) = Storage::of(m, string)?.slice(m, range)? {
        return Ok(units);
    }
    let mut units = Vec::new();
    for index in range.location..range.end() {
        units.push(m.send_for::<u64>(string, "characterAtIndex:", index).await? as u16);
    }
    Ok(units)
}

/// What a search has made of the units that start at `start`.
struct Window<T> {
    start: u64,
    units: Vec<u16>,
    answer: T,
}

/// Reads one end of a range that is known to fit, doubled in length until it is the whole range or `read` says that
/// its answer is settled. So a search costs what it reads, however long the string.
async fn window<T>(
    m: &mut Machine<'_>,
    string: Id,
    within: Range,
    is_at_end: bool,
    read: impl Fn(&Machine<'_>, &[u16]) -> Flow<(T, bool)>,
) -> Flow<Window<T>> {
    let mut length = FIRST_WINDOW.min(within.length);
    loop {
        let start = if is_at_end { within.end() - length } else { within.location };
        let units = slice(m, string, Range::new(start, length)).await?;
        let (answer, is_settled) = read(m, &units)?;
        if is_settled || length == within.length {
            return Ok(Window { start, units, answer });
        }
        length = length.saturating_mul(2).min(within.length);
    }
}

/// Whether the string can change. `isKindOfClass:` cannot tell, since both kinds have one class.
pub fn is_mutable(m: &Machine<'_>, string: Id) -> Flow<bool> {
    Ok(private_class(m, string) == HEAP && FLAGS.get(m, string)? & IS_MUTABLE != 0)
}

/// Nil reads as empty.
pub async fn units(m: &mut Machine<'_>, string: Id) -> Flow<Vec<u16>> {
    let length = length(m, string).await?;
    slice(m, string, Range::new(0, length)).await
}

pub async fn text(m: &mut Machine<'_>, string: Id) -> Flow<String> {
    Ok(String::from_utf16_lossy(&units(m, string).await?))
}

/// The text of one of the library's strings, read without a message.
pub fn peek(m: &Machine<'_>, string: Id) -> Option<String> {
    peek_start(m, string, u64::MAX).map(|(text, _)| text)
}

/// At most `most` units, and whether there are more.
fn peek_start(m: &Machine<'_>, string: Id, most: u64) -> Option<(String, bool)> {
    let storage = Storage::of(m, string).ok()?;
    let length = storage.length(m).ok()??;
    Some((String::from_utf16_lossy(&storage.slice(m, Range::new(0, length.min(most))).ok()??), length > most))
}

pub fn summary(m: &Machine<'_>, string: Id) -> Option<String> {
    let (text, has_more) = peek_start(m, string, SUMMARY_LENGTH)?;
    let escaped =
        |c: char| if c.is_control() || matches!(c, '"' | '\\') { c.escape_debug().to_string() } else { c.into() };
    Some(format!("@\"{}{}\"", text.chars().map(escaped).collect::<String>(), if has_more { "…" } else { "" }))
}

/// The methods that Core Foundation's string classes have themselves, and do not inherit from NSString.
const OWN_METHODS: &[&str] = &[
    "appendString:",
    "characterAtIndex:",
    "deleteCharactersInRange:",
    "getCharacters:range:",
    "hasPrefix:",
    "hasSuffix:",
    "insertString:atIndex:",
    "replaceCharactersInRange:withString:",
    "replaceOccurrencesOfString:withString:options:range:",
    "setString:",
    "substringWithRange:",
];

/// Raises in the form of the class that has the method.
fn refuse<T>(m: &mut Machine<'_>, name: &str, string: Id, selector: &str, problem: &str) -> Flow<T> {
    let is_own = OWN_METHODS.contains(&selector)
        && match Storage::of(m, string)? {
            Storage::Buffered(_) => true,
            Storage::Tagged(_) => !selector.starts_with("has"),
            Storage::Foreign => false,
        };
    if is_own {
        complain_plainly(m, name, string, selector, problem)
    } else {
        complain(m, name, string, selector, problem)
    }
}

/// The units of a string argument that must not be nil.
async fn argument(m: &mut Machine<'_>, receiver: Id, selector: &str, string: Id) -> Flow<Vec<u16>> {
    if string.is_nil() {
        refuse(m, INVALID_ARGUMENT, receiver, selector, "nil argument")
    } else {
        units(m, string).await
    }
}

async fn check_range(m: &mut Machine<'_>, string: Id, selector: &str, range: Range) -> Flow<Range> {
    let length = length(m, string).await?;
    if range.fits(length) {
        return Ok(range);
    }
    refuse(m, RANGE, string, selector, &format!("Range {range} out of bounds; string length {length}"))
}

/// Raises if the index lies past the end, and otherwise gives the length.
async fn check_index(m: &mut Machine<'_>, string: Id, selector: &str, index: u64) -> Flow<u64> {
    let length = length(m, string).await?;
    if index <= length {
        return Ok(length);
    }
    complain(m, RANGE, string, selector, &format!("Index {index} out of bounds; string length {length}"))
}
