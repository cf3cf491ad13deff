//! Comparing and searching strings. Unless a search is literal, `é` matches `e` with an accent after it. There is no locale.

use std::cmp::Ordering;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use super::{argument, check_range, from_units, length, slice, text, units};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, declare, method};
use crate::library::foundation::buffer::with_words;
use crate::library::foundation::character_set::CharacterSet;
use crate::library::foundation::cluster::complain;
use crate::library::foundation::enumeration::call_with_stop;
use crate::library::foundation::exception::RANGE;
use crate::library::foundation::range::Range;
use crate::runtime::{Fault, Flow, NIL, Word};

pub const CASE_INSENSITIVE: Word = 1;
const LITERAL: Word = 2;
const BACKWARDS: Word = 4;
pub const ANCHORED: Word = 8;
const NUMERIC: Word = 64;
const BY_COMPOSED_CHARACTERS: Word = 2;
const REVERSE: Word = 256;

/// The units that a match covers.
pub type Span = std::ops::Range<usize>;

pub const MODULE: Module = Module {
    title: "Comparing and searching strings",
    entries: &[
        declare(
            "typedef enum NSStringCompareOptions : unsigned long { NSCaseInsensitiveSearch = 1, NSLiteralSearch = 2, \
             NSBackwardsSearch = 4, NSAnchoredSearch = 8, NSNumericSearch = 64 } NSStringCompareOptions;",
            "",
        ),
        declare(
            "typedef enum NSStringEnumerationOptions : unsigned long { \
             NSStringEnumerationByComposedCharacterSequences = 2, NSStringEnumerationReverse = 256 } \
             NSStringEnumerationOptions;",
            "",
        ),
        class(
            "@interface NSString (Searching)",
            "The localized forms order by letter, then by accent, then by case, whatever the language.",
            &[
                method("- (NSComparisonResult)compare:(NSString *)other", |m, a| compare(m, a, 0)),
                method(
                    "- (NSComparisonResult)compare:(NSString *)other options:(NSStringCompareOptions)options",
                    |m, a| compare(m, a, a[3]),
                ),
                method(
                    "- (NSComparisonResult)compare:(NSString *)other options:(NSStringCompareOptions)options \
                     range:(NSRange)range",
                    |m, a| {
                        m.send(a[0], "substringWithRange:", &[a[4]])
                            .and_then(|part| m.send(part, "compare:options:", &[a[2], a[3]]))
                    },
                ),
                method("- (NSComparisonResult)caseInsensitiveCompare:(NSString *)other", |m, a| {
                    compare(m, a, CASE_INSENSITIVE)
                }),
                method("- (NSComparisonResult)localizedCaseInsensitiveCompare:(NSString *)other", |m, a| {
                    collate(m, a, CASE_INSENSITIVE)
                }),
                method("- (NSComparisonResult)localizedCompare:(NSString *)other", |m, a| collate(m, a, 0)),
                method("- (NSComparisonResult)localizedStandardCompare:(NSString *)other", |m, a| {
                    collate(m, a, NUMERIC)
                }),
                method("- (BOOL)hasPrefix:(NSString *)prefix", |m, a| contains(m, a, "hasPrefix:", LITERAL | ANCHORED)),
                method("- (BOOL)hasSuffix:(NSString *)suffix", |m, a| {
                    contains(m, a, "hasSuffix:", LITERAL | ANCHORED | BACKWARDS)
                }),
                method("- (BOOL)containsString:(NSString *)part", |m, a| contains(m, a, FIND, 0)),
                method("- (BOOL)localizedCaseInsensitiveContainsString:(NSString *)part", |m, a| {
                    contains(m, a, FIND, CASE_INSENSITIVE)
                }),
                method("- (NSRange)rangeOfString:(NSString *)part", |m, a| find(m, a, FIND, 0, None)?.returned(m)),
                method("- (NSRange)rangeOfString:(NSString *)part options:(NSStringCompareOptions)options", |m, a| {
                    find(m, a, FIND, a[3], None)?.returned(m)
                }),
                method(
                    "- (NSRange)rangeOfString:(NSString *)part options:(NSStringCompareOptions)options \
                     range:(NSRange)range",
                    |m, a| find(m, a, FIND, a[3], Some(Range::at(m, a[4])?))?.returned(m),
                ),
                method("- (NSRange)rangeOfCharacterFromSet:(NSCharacterSet *)set", |m, a| find_character(m, a, 0)),
                method(
                    "- (NSRange)rangeOfCharacterFromSet:(NSCharacterSet *)set options:(NSStringCompareOptions)options",
                    |m, a| find_character(m, a, a[3]),
                ),
                method("- (NSRange)rangeOfComposedCharacterSequenceAtIndex:(NSUInteger)index", |m, a| match graphemes(
                    &text(m, a[0])?,
                )
                .into_iter()
                .find(|range| a[2] < range.end())
                {
                    Some(range) => range.returned(m),
                    None => complain(
                        m,
                        RANGE,
                        a[0],
                        "rangeOfComposedCharacterSequenceAtIndex:",
                        "Range or index out of bounds",
                    ),
                }),
                method(
                    "- (void)enumerateSubstringsInRange:(NSRange)range options:(NSStringEnumerationOptions)options \
                     usingBlock:(void (^)(NSString *, NSRange, NSRange, BOOL *))block",
                    enumerate_substrings,
                ),
            ],
        ),
    ],
};

const FIND: &str = "rangeOfString:options:range:locale:";

/// The units as these options see them, each in its own place.
fn folded(units: &[u16], options: Word) -> Flow<Vec<u16>> {
    if options & !(CASE_INSENSITIVE | LITERAL | BACKWARDS | ANCHORED | NUMERIC) != 0 {
        return Err(Fault::Unmodelled(format!("the string options {options:#x}")).into());
    }
    let lower = |unit: u16| char::from_u32(unit.into())?.to_lowercase().next().and_then(|c| u16::try_from(c).ok());
    Ok(units
        .iter()
        .map(|&unit| if options & CASE_INSENSITIVE == 0 { unit } else { lower(unit).unwrap_or(unit) })
        .collect())
}

/// The units with each accented letter taken apart, unless the options ask for them as they are.
fn decomposed(units: &[u16], options: Word) -> Vec<u16> {
    if options & LITERAL != 0 || units.iter().all(|&unit| unit < 0xc0) {
        return units.to_vec();
    }
    String::from_utf16(units).map_or_else(|_| units.to_vec(), |text| super::utf16(&text.nfd().collect::<String>()))
}

fn is_mark(unit: u16) -> bool {
    char::from_u32(unit.into()).is_some_and(is_combining_mark)
}

/// Orders the receiver and its argument by the units that `counts` keeps.
fn order(m: &mut Machine<'_>, a: &Arguments<'_>, options: Word, counts: fn(&u16) -> bool) -> Flow<Ordering> {
    let mut key = |string| {
        Flow::Ok(
            folded(&decomposed(&units(m, string)?, options), options)?.into_iter().filter(counts).collect::<Vec<_>>(),
        )
    };
    let (one, other) = (key(a[0])?, key(a[2])?);
    let order = if options & NUMERIC == 0 { one.cmp(&other) } else { numeric_key(&one).cmp(numeric_key(&other)) };
    Ok(if a[2] == NIL { Ordering::Greater } else { order })
}

fn compare(m: &mut Machine<'_>, a: &Arguments<'_>, options: Word) -> Flow<Word> {
    Ok(order(m, a, options, |_| true)? as i64 as Word)
}

/// Dictionary order: by letter, then by accent, then lower case first.
fn collate(m: &mut Machine<'_>, a: &Arguments<'_>, options: Word) -> Flow<Word> {
    let by_letter = order(m, a, options | CASE_INSENSITIVE, |&unit| !is_mark(unit))?;
    let by_accent = order(m, a, options | CASE_INSENSITIVE, |_| true)?;
    Ok(by_letter.then(by_accent).then(order(m, a, options, |_| true)?.reverse()) as i64 as Word)
}

/// Orders each run of digits by its value, and everything else by its units.
fn numeric_key(units: &[u16]) -> impl Iterator<Item = (u16, usize, &[u16])> {
    let zero = u16::from(b'0');
    let is_digit = move |unit: &u16| (zero..zero + 10).contains(unit);
    units.chunk_by(move |one, next| is_digit(one) && is_digit(next)).map(move |run| {
        let significant = &run[run.iter().take_while(|&&unit| unit == zero).count()..];
        (if is_digit(&run[0]) { zero } else { run[0] }, significant.len(), significant)
    })
}

/// Orders text as a case-insensitive, numeric comparison does.
pub fn natural_key(text: &str) -> Vec<(u16, usize, Vec<u16>)> {
    let units = super::utf16(&text.to_lowercase());
    numeric_key(&units).map(|(first, length, run)| (first, length, run.to_vec())).collect()
}

/// Where `part` lies in `whole`, without overlaps, in the order of the search. An empty part lies nowhere.
pub fn occurrences(m: &Machine<'_>, whole: &[u16], part: &[u16], options: Word, most: usize) -> Flow<Vec<Span>> {
    let ((whole, origins), part) = (searchable(whole, options), decomposed(part, options));
    let (whole, part) = (folded(&whole, options)?, folded(&part, options)?);
    let origin = |at: usize| if origins.is_empty() { Some(at) } else { origins[at] };
    let Some(last) = whole.len().checked_sub(part.len()).filter(|_| !part.is_empty()) else { return Ok(Vec::new()) };
    let (mut found, mut step) = (Vec::new(), 0);
    while step <= last && found.len() < most && (step == 0 || options & ANCHORED == 0) {
        m.check_interrupt()?;
        let at = if options & BACKWARDS == 0 { step } else { last - step };
        let bounds = origin(at).zip(origin(at + part.len())).filter(|_| whole[at..].starts_with(&part));
        found.extend(bounds.map(|(start, end)| start..end));
        step += if bounds.is_some() { part.len() } else { 1 };
    }
    Ok(found)
}

/// The decomposed units, and for each place between them where that is in `units`. A match may not start or end
/// inside a letter, so such a place has no origin. There are no origins if each unit keeps its place.
fn searchable(units: &[u16], options: Word) -> (Vec<u16>, Vec<Option<usize>>) {
    if options & LITERAL != 0 || units.iter().all(|&unit| unit < 0xc0) {
        return (units.to_vec(), Vec::new());
    }
    let (mut searchable, mut origins, mut start) = (Vec::new(), Vec::new(), 0);
    for letter in units.chunk_by(|_, &next| is_mark(next) || (0xdc00..0xe000).contains(&next)) {
        origins.push(Some(start));
        searchable.extend(decomposed(letter, options));
        origins.resize(searchable.len(), None);
        start += letter.len();
    }
    origins.push(Some(start));
    (searchable, origins)
}

fn find(m: &mut Machine<'_>, a: &Arguments<'_>, selector: &str, options: Word, within: Option<Range>) -> Flow<Range> {
    let part = argument(m, a[0], selector, a[2])?;
    let within = match within {
        Some(range) => check_range(m, a[0], selector, range)?,
        None => Range::new(0, length(m, a[0])?),
    };
    let whole = slice(m, a[0], within)?;
    let found = occurrences(m, &whole, &part, options, 1)?;
    Ok(found.first().map_or(Range::NOT_FOUND, |at| Range::new(within.location + at.start as u64, at.len() as u64)))
}

fn contains(m: &mut Machine<'_>, a: &Arguments<'_>, selector: &str, options: Word) -> Flow<Word> {
    Ok((find(m, a, selector, options, None)? != Range::NOT_FOUND).into())
}

fn find_character(m: &mut Machine<'_>, a: &Arguments<'_>, options: Word) -> Flow<Word> {
    let (units, set) = (units(m, a[0])?, CharacterSet::read(m, a[2])?);
    let mut places: Vec<_> = set.classify(&units).collect();
    if options & BACKWARDS != 0 {
        places.reverse();
    }
    places.truncate(if options & ANCHORED == 0 { usize::MAX } else { 1 });
    let found = places.into_iter().find(|(_, is_member)| *is_member);
    found.map_or(Range::NOT_FOUND, |(at, _)| Range::new(at.start as u64, at.len() as u64)).returned(m)
}

fn graphemes(text: &str) -> Vec<Range> {
    let mut last = Range::new(0, 0);
    let next = |grapheme: &str| {
        last = Range::new(last.end(), grapheme.encode_utf16().count() as u64);
        last
    };
    text.graphemes(true).map(next).collect()
}

fn enumerate_substrings(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    if a[3] & !REVERSE != BY_COMPOSED_CHARACTERS {
        return Err(Fault::Unmodelled("enumerating a string other than by composed characters".into()).into());
    }
    let range = check_range(m, a[0], "enumerateSubstringsInRange:options:usingBlock:", Range::at(m, a[2])?)?;
    let units = slice(m, a[0], range)?;
    let mut parts = graphemes(&String::from_utf16_lossy(&units));
    if a[3] & REVERSE != 0 {
        parts.reverse();
    }
    for part in parts {
        let substring = from_units(m, &units[part.location as usize..part.end() as usize])?;
        let stops = with_words(m, &[range.location + part.location, part.length], |m, place| {
            Ok(call_with_stop(m, a[4], &[substring, place, place])?.stops)
        })?;
        if stops {
            break;
        }
    }
    Ok(0)
}
