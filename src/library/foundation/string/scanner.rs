//! NSScanner, with which model libraries take property attributes apart.

use super::search::{ANCHORED, CASE_INSENSITIVE, Span, first_occurrence};
use super::{from_units, length, units, window};
use crate::library::entry::{Method, Module, class, method};
use crate::library::foundation::character_set::CharacterSet;
use crate::library::foundation::cluster::complain;
use crate::library::foundation::exception::RANGE;
use crate::library::foundation::range::Range;
use crate::library::libc::numerals::{leading_decimal, leading_integer, saturated};
use crate::library::support::{Field, class_named, convenience, dealloc, field, store_out};
use crate::runtime::{Address, Class, Flow, Id, Word};
use crate::vm::Machine;

const CLASS: &str = "NSScanner";
const STRING: Field<Id> = field!(CLASS, "_string");
const SKIPPED: Field<Id> = field!(CLASS, "_skipped");
const LOCATION: Field<u64> = field!(CLASS, "_location");
const CASE_SENSITIVE: Field<bool> = field!(CLASS, "_caseSensitive");
/// How far past its end a number must be read to be sure of that end: `e+1`, or the `x1` after a `0`.
const NUMBER_LOOKAHEAD: usize = 3;

pub const MODULE: Module = Module {
    title: "Scanning strings",
    entries: &[class(
        "@interface NSScanner : NSObject { NSString *_string; NSCharacterSet *_skipped; NSUInteger _location; \
         NSUInteger _caseSensitive; } @property (readonly, getter=isAtEnd) BOOL atEnd;",
        "Skips white space before each part, and ignores case, until told otherwise.",
        METHODS,
    )],
};

const METHODS: &[Method] = &[
    method!("+ (instancetype)scannerWithString:(NSString *)string", |m, class: Class, string: Id| {
        convenience(m, class, "initWithString:", string)
    }),
    method!("- (instancetype)initWithString:(NSString *)string", async |m, this: Id, string: Id| {
        let sets = class_named(m, "NSCharacterSet")?;
        let spaces = m.send(sets, "whitespaceAndNewlineCharacterSet", ()).await?;
        SKIPPED.set_retained(m, this, spaces).await?;
        STRING.set_copied(m, this, string).await.map(|()| this)
    }),
    method!("- (NSString *)string", |m, this: Id| STRING.get(m, this)),
    method!("- (NSUInteger)scanLocation", |m, this: Id| LOCATION.get(m, this)),
    method!("- (void)setScanLocation:(NSUInteger)location", async |m, this: Id, location: u64| {
        if location > length(m, STRING.get(m, this)?).await? {
            return complain(m, RANGE, this, "setScanLocation:", "Range or index out of bounds");
        }
        LOCATION.set(m, this, location)
    }),
    method!("- (NSCharacterSet *)charactersToBeSkipped", |m, this: Id| SKIPPED.get(m, this)),
    method!("- (void)setCharactersToBeSkipped:(NSCharacterSet *)set", async |m, this: Id, set: Id| {
        SKIPPED.set_copied(m, this, set).await
    }),
    method!("- (BOOL)caseSensitive", |m, this: Id| CASE_SENSITIVE.get(m, this)),
    method!("- (void)setCaseSensitive:(BOOL)isSensitive", |m, this: Id, is_sensitive: bool| {
        CASE_SENSITIVE.set(m, this, is_sensitive)
    }),
    method!("- (BOOL)isAtEnd", async |m, this: Id| Ok(unscanned(m, this).await?.length == 0)),
    method!(
        "- (BOOL)scanString:(NSString *)string intoString:(NSString **)result",
        async |m, this: Id, string: Id, result: Address| {
            let (rest, found) = Remainder::searched(m, this, string, ANCHORED).await?;
            rest.take_text(m, found.map_or(0, |found| found.end), result).await
        }
    ),
    method!(
        "- (BOOL)scanUpToString:(NSString *)string intoString:(NSString **)result",
        async |m, this: Id, string: Id, result: Address| {
            let (rest, found) = Remainder::searched(m, this, string, 0).await?;
            rest.take_text(m, found.map_or(rest.units.len(), |found| found.start), result).await
        }
    ),
    method!(
        "- (BOOL)scanCharactersFromSet:(NSCharacterSet *)set intoString:(NSString **)result",
        async |m, this: Id, set: Id, result: Address| scan_run(m, this, set, result, true).await
    ),
    method!(
        "- (BOOL)scanUpToCharactersFromSet:(NSCharacterSet *)set intoString:(NSString **)result",
        async |m, this: Id, set: Id, result: Address| scan_run(m, this, set, result, false).await
    ),
    method!("- (BOOL)scanInt:(int *)result", async |m, this: Id, result: Address| {
        scan_integer(m, this, result, 10, 4, |value| value.clamp(i32::MIN.into(), i32::MAX.into())).await
    }),
    method!("- (BOOL)scanInteger:(NSInteger *)result", async |m, this: Id, result: Address| {
        scan_integer(m, this, result, 10, 8, |value| value).await
    }),
    method!("- (BOOL)scanLongLong:(long long *)result", async |m, this: Id, result: Address| {
        scan_integer(m, this, result, 10, 8, |value| value).await
    }),
    method!("- (BOOL)scanHexInt:(unsigned int *)result", async |m, this: Id, result: Address| {
        scan_integer(m, this, result, 16, 4, |value| value.min(u32::MAX.into())).await
    }),
    method!("- (BOOL)scanDouble:(double *)result", async |m, this: Id, result: Address| {
        scan_real(m, this, result, 8, f64::to_bits).await
    }),
    method!("- (BOOL)scanFloat:(float *)result", async |m, this: Id, result: Address| {
        scan_real(m, this, result, 4, |value| (value as f32).to_bits().into()).await
    }),
    method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[STRING, SKIPPED]).await),
];

/// What is left to scan, after the characters to skip.
async fn unscanned(m: &mut Machine<'_>, scanner: Id) -> Flow<Range> {
    let (string, skipped) = (STRING.get(m, scanner)?, SKIPPED.get(m, scanner)?);
    let end = length(m, string).await?;
    let rest = Range::between(end.min(LOCATION.get(m, scanner)?), end);
    if skipped.is_nil() {
        return Ok(rest);
    }
    let skipped = CharacterSet::read(m, skipped).await?;
    let run = window(m, string, rest, false, |_, units| Ok(leading_run(&skipped, units, true))).await?;
    Ok(Range::between(run.start + run.answer as u64, end))
}

/// As much of what is [`unscanned`] as one scan needs.
struct Remainder {
    scanner: Id,
    start: usize,
    units: Vec<u16>,
}

impl Remainder {
    async fn read<T>(
        m: &mut Machine<'_>,
        scanner: Id,
        read: impl Fn(&Machine<'_>, &[u16]) -> Flow<(T, bool)>,
    ) -> Flow<(Self, T)> {
        let rest = unscanned(m, scanner).await?;
        let window = window(m, STRING.get(m, scanner)?, rest, false, read).await?;
        Ok((Self { scanner, start: window.start as usize, units: window.units }, window.answer))
    }

    async fn searched(m: &mut Machine<'_>, scanner: Id, part: Id, options: u64) -> Flow<(Self, Option<Span>)> {
        let options = options | if CASE_SENSITIVE.get(m, scanner)? { 0 } else { CASE_INSENSITIVE };
        let part = units(m, part).await?;
        Self::read(m, scanner, |m, units| first_occurrence(m, units, &part, options)).await
    }

    /// `read` gives a number, and how many bytes it takes.
    async fn number<T>(m: &mut Machine<'_>, scanner: Id, read: impl Fn(&[u8]) -> (T, usize)) -> Flow<(Self, T, usize)> {
        let read = |_: &Machine<'_>, units: &[u16]| {
            let (value, count) = read(&units.iter().map_while(|&unit| u8::try_from(unit).ok()).collect::<Vec<_>>());
            Ok(((value, count), count + NUMBER_LOOKAHEAD < units.len()))
        };
        let (rest, (value, count)) = Self::read(m, scanner, read).await?;
        Ok((rest, value, count))
    }

    /// Moves past `count` units. A scan of none fails, and moves nothing.
    fn take(&self, m: &Machine<'_>, count: usize) -> Flow<bool> {
        if count == 0 { Ok(false) } else { LOCATION.set(m, self.scanner, (self.start + count) as u64).map(|()| true) }
    }

    async fn take_text(&self, m: &mut Machine<'_>, count: usize, out: Address) -> Flow<bool> {
        if count > 0 && !out.is_null() {
            let text = from_units(m, &self.units[..count]).await?;
            store_out(m, out, text)?;
        }
        self.take(m, count)
    }

    fn take_number(&self, m: &Machine<'_>, count: usize, out: Address, size: u64, bits: Word) -> Flow<bool> {
        if count > 0 && !out.is_null() {
            m.rt.memory.store(out, size, bits)?;
        }
        self.take(m, count)
    }
}

/// How many units at the start are members of the set, or are not; and whether that run ends before the last unit,
/// which may be half of a character.
fn leading_run(set: &CharacterSet, units: &[u16], are_members: bool) -> (usize, bool) {
    let stranger = set.classify(units).find(|(_, is_member)| *is_member != are_members);
    let length = stranger.map_or(units.len(), |(span, _)| span.start);
    (length, length + 1 < units.len())
}

async fn scan_run(m: &mut Machine<'_>, scanner: Id, set: Id, out: Address, are_members: bool) -> Flow<bool> {
    let set = CharacterSet::read(m, set).await?;
    let (rest, length) = Remainder::read(m, scanner, |_, units| Ok(leading_run(&set, units, are_members))).await?;
    rest.take_text(m, length, out).await
}

async fn scan_integer(
    m: &mut Machine<'_>,
    scanner: Id,
    out: Address,
    base: u32,
    size: u64,
    fit: fn(i64) -> i64,
) -> Flow<bool> {
    let (rest, value, count) = Remainder::number(m, scanner, |text| leading_integer(text, base)).await?;
    rest.take_number(m, count, out, size, fit(saturated(value)) as Word)
}

async fn scan_real(m: &mut Machine<'_>, scanner: Id, out: Address, size: u64, bits: fn(f64) -> Word) -> Flow<bool> {
    let (rest, value, count) = Remainder::number(m, scanner, leading_decimal).await?;
    rest.take_number(m, count, out, size, bits(value))
}
