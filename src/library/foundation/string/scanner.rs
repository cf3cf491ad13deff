//! NSScanner, with which model libraries take property attributes apart.

use super::search::{ANCHORED, CASE_INSENSITIVE, Span, occurrences};
use super::{from_units, length, units};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::character_set::CharacterSet;
use crate::library::foundation::cluster::complain;
use crate::library::foundation::exception::RANGE;
use crate::library::libc::numerals::{leading_decimal, leading_integer, saturated};
use crate::library::support::{Field, class_named, convenience, dealloc, store_out};
use crate::runtime::{Flow, Id, NIL, Word};

const CLASS: &str = "NSScanner";
const STRING: Field = Field(CLASS, "_string");
const SKIPPED: Field = Field(CLASS, "_skipped");
const LOCATION: Field = Field(CLASS, "_location");
const CASE_SENSITIVE: Field = Field(CLASS, "_caseSensitive");

pub const MODULE: Module = Module {
    title: "Scanning strings",
    entries: &[class(
        "@interface NSScanner : NSObject { NSString *_string; NSCharacterSet *_skipped; NSUInteger _location; \
         NSUInteger _caseSensitive; } @property (readonly, getter=isAtEnd) BOOL atEnd;",
        "Skips white space before each part, and ignores case, until told otherwise.",
        &[
            method("+ (instancetype)scannerWithString:(NSString *)string", |m, a| convenience(m, a, "initWithString:")),
            method("- (instancetype)initWithString:(NSString *)string", |m, a| {
                let sets = class_named(m, "NSCharacterSet")?;
                let spaces = m.send(sets, "whitespaceAndNewlineCharacterSet", &[])?;
                SKIPPED.set_retained(m, a[0], spaces)?;
                STRING.set_copied(m, a[0], a[2]).map(|_| a[0])
            }),
            method("- (NSString *)string", |m, a| STRING.get(m, a[0])),
            method("- (NSUInteger)scanLocation", |m, a| LOCATION.get(m, a[0])),
            method("- (void)setScanLocation:(NSUInteger)location", |m, a| {
                if a[2] > length(m, STRING.get(m, a[0])?)? {
                    return complain(m, RANGE, a[0], "setScanLocation:", "Range or index out of bounds");
                }
                LOCATION.set(m, a[0], a[2])
            }),
            method("- (NSCharacterSet *)charactersToBeSkipped", |m, a| SKIPPED.get(m, a[0])),
            method("- (void)setCharactersToBeSkipped:(NSCharacterSet *)set", |m, a| SKIPPED.set_copied(m, a[0], a[2])),
            method("- (BOOL)caseSensitive", |m, a| CASE_SENSITIVE.get(m, a[0])),
            method("- (void)setCaseSensitive:(BOOL)isSensitive", |m, a| CASE_SENSITIVE.set(m, a[0], a.flag(2).into())),
            method("- (BOOL)isAtEnd", |m, a| Ok(Rest::of(m, a[0])?.units.is_empty().into())),
            method("- (BOOL)scanString:(NSString *)string intoString:(NSString **)result", |m, a| {
                let rest = Rest::of(m, a[0])?;
                let count = rest.find(m, a[2], ANCHORED)?.map_or(0, |found| found.end);
                rest.take_text(m, count, a[3])
            }),
            method("- (BOOL)scanUpToString:(NSString *)string intoString:(NSString **)result", |m, a| {
                let rest = Rest::of(m, a[0])?;
                let count = rest.find(m, a[2], 0)?.map_or(rest.units.len(), |found| found.start);
                rest.take_text(m, count, a[3])
            }),
            method("- (BOOL)scanCharactersFromSet:(NSCharacterSet *)set intoString:(NSString **)result", |m, a| {
                scan_run(m, a, true)
            }),
            method("- (BOOL)scanUpToCharactersFromSet:(NSCharacterSet *)set intoString:(NSString **)result", |m, a| {
                scan_run(m, a, false)
            }),
            method("- (BOOL)scanInt:(int *)result", |m, a| {
                scan_integer(m, a, 10, 4, |value| value.clamp(i32::MIN.into(), i32::MAX.into()))
            }),
            method("- (BOOL)scanInteger:(NSInteger *)result", |m, a| scan_integer(m, a, 10, 8, |value| value)),
            method("- (BOOL)scanLongLong:(long long *)result", |m, a| scan_integer(m, a, 10, 8, |value| value)),
            method("- (BOOL)scanHexInt:(unsigned int *)result", |m, a| {
                scan_integer(m, a, 16, 4, |value| value.min(u32::MAX.into()))
            }),
            method("- (BOOL)scanDouble:(double *)result", |m, a| scan_real(m, a, 8, f64::to_bits)),
            method("- (BOOL)scanFloat:(float *)result", |m, a| {
                scan_real(m, a, 4, |value| (value as f32).to_bits().into())
            }),
            method("- (void)dealloc", |m, a| dealloc(m, CLASS, a[0], &[STRING, SKIPPED])),
        ],
    )],
};

/// What is left to scan, after the characters to skip.
struct Rest {
    scanner: Id,
    start: usize,
    units: Vec<u16>,
}

impl Rest {
    fn of(m: &mut Machine<'_>, scanner: Id) -> Flow<Self> {
        let mut units = units(m, STRING.get(m, scanner)?)?;
        let mut start = units.len().min(LOCATION.get(m, scanner)? as usize);
        if let skipped @ 1.. = SKIPPED.get(m, scanner)? {
            let skipped = CharacterSet::read(m, skipped)?;
            start += run_length(&skipped, &units[start..], true);
        }
        Ok(Self { scanner, start, units: units.split_off(start) })
    }

    fn find(&self, m: &mut Machine<'_>, part: Id, options: Word) -> Flow<Option<Span>> {
        let case = if CASE_SENSITIVE.get(m, self.scanner)? == 0 { CASE_INSENSITIVE } else { 0 };
        let part = units(m, part)?;
        Ok(occurrences(m, &self.units, &part, options | case, 1)?.pop())
    }

    fn ascii(&self) -> Vec<u8> {
        self.units.iter().map_while(|&unit| u8::try_from(unit).ok()).collect()
    }

    /// Moves past `count` units. A scan of none fails, and moves nothing.
    fn take(&self, m: &Machine<'_>, count: usize) -> Flow<Word> {
        if count == 0 { Ok(0) } else { LOCATION.set(m, self.scanner, (self.start + count) as Word).map(|_| 1) }
    }

    fn take_text(&self, m: &mut Machine<'_>, count: usize, out: Word) -> Flow<Word> {
        if count > 0 && out != NIL {
            let text = from_units(m, &self.units[..count])?;
            store_out(m, out, text)?;
        }
        self.take(m, count)
    }

    fn take_number(&self, m: &Machine<'_>, count: usize, out: Word, size: u64, bits: Word) -> Flow<Word> {
        if count > 0 && out != NIL {
            m.rt.memory.store(out, size, bits)?;
        }
        self.take(m, count)
    }
}

/// How many units at the start are members of the set, or are not.
fn run_length(set: &CharacterSet, units: &[u16], are_members: bool) -> usize {
    set.classify(units).find(|(_, is_member)| *is_member != are_members).map_or(units.len(), |(span, _)| span.start)
}

fn scan_run(m: &mut Machine<'_>, a: &Arguments<'_>, are_members: bool) -> Flow<Word> {
    let (rest, set) = (Rest::of(m, a[0])?, CharacterSet::read(m, a[2])?);
    rest.take_text(m, run_length(&set, &rest.units, are_members), a[3])
}

fn scan_integer(m: &mut Machine<'_>, a: &Arguments<'_>, base: u32, size: u64, fit: fn(i64) -> i64) -> Flow<Word> {
    let rest = Rest::of(m, a[0])?;
    let (value, count) = leading_integer(&rest.ascii(), base);
    rest.take_number(m, count, a[2], size, fit(saturated(value)) as Word)
}

fn scan_real(m: &mut Machine<'_>, a: &Arguments<'_>, size: u64, bits: fn(f64) -> Word) -> Flow<Word> {
    let rest = Rest::of(m, a[0])?;
    let (value, count) = leading_decimal(&rest.ascii());
    rest.take_number(m, count, a[2], size, bits(value))
}
