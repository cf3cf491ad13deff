//! Comparing and searching strings. There is no locale.
//!
//! Unless a search is literal, `é` matches `e` with an accent after it.

use std::cmp::Ordering;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use super::pattern::{REGULAR_EXPRESSION, first_match};
use super::{FIRST_WINDOW, Storage, argument, check_range, from_units, length, slice, units, window};
use crate::library::entry::{Module, class, declare, method};
use crate::library::foundation::buffer::with_words;
use crate::library::foundation::character_set::CharacterSet;
use crate::library::foundation::cluster::complain;
use crate::library::foundation::enumeration::call_with_stop;
use crate::library::foundation::exception::RANGE;
use crate::library::foundation::range::Range;
use crate::runtime::{Address, Fault, Flow, Id};
use crate::vm::Machine;

pub const CASE_INSENSITIVE: u64 = 1;
const LITERAL: u64 = 2;
const BACKWARDS: u64 = 4;
pub const ANCHORED: u64 = 8;
const NUMERIC: u64 = 64;
const BY_COMPOSED_CHARACTERS: u64 = 2;
const REVERSE: u64 = 256;

/// The units that a match covers.
pub type Span = std::ops::Range<usize>;

pub const MODULE: Module = Module {
    title: "Comparing and searching strings",
    entries: &[
        declare(
            "typedef enum NSStringCompareOptions : unsigned long { NSCaseInsensitiveSearch = 1, NSLiteralSearch = 2, \
             NSBackwardsSearch = 4, NSAnchoredSearch = 8, NSNumericSearch = 64, NSRegularExpressionSearch = 1024 } \
             NSStringCompareOptions;",
            "A regular expression is for `rangeOfString:` alone, in ASCII text, with no look-around or back reference.",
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
                method!("- (NSComparisonResult)compare:(NSString *)other", async |m, this: Id, other: Id| {
                    compare(m, this, other, 0).await
                }),
                method!(
                    "- (NSComparisonResult)compare:(NSString *)other options:(NSStringCompareOptions)options",
                    compare,
                ),
                method!(
                    "- (NSComparisonResult)compare:(NSString *)other options:(NSStringCompareOptions)options \
                     range:(NSRange)range",
                    async |m, this: Id, other: Id, options: u64, range: Address| {
                        let part = m.send(this, "substringWithRange:", range).await?;
                        m.send_for::<i64>(part, "compare:options:", (other, options)).await
                    },
                ),
                method!(
                    "- (NSComparisonResult)caseInsensitiveCompare:(NSString *)other",
                    async |m, this: Id, other: Id| compare(m, this, other, CASE_INSENSITIVE).await
                ),
                method!(
                    "- (NSComparisonResult)localizedCaseInsensitiveCompare:(NSString *)other",
                    async |m, this: Id, other: Id| collate(m, this, other, CASE_INSENSITIVE).await
                ),
                method!("- (NSComparisonResult)localizedCompare:(NSString *)other", async |m, this: Id, other: Id| {
                    collate(m, this, other, 0).await
                }),
                method!(
                    "- (NSComparisonResult)localizedStandardCompare:(NSString *)other",
                    async |m, this: Id, other: Id| collate(m, this, other, NUMERIC).await
                ),
                method!("- (BOOL)hasPrefix:(NSString *)prefix", async |m, this: Id, prefix: Id| {
                    contains(m, this, prefix, "hasPrefix:", LITERAL | ANCHORED).await
                }),
                method!("- (BOOL)hasSuffix:(NSString *)suffix", async |m, this: Id, suffix: Id| {
                    contains(m, this, suffix, "hasSuffix:", LITERAL | ANCHORED | BACKWARDS).await
                }),
                method!("- (BOOL)containsString:(NSString *)part", async |m, this: Id, part: Id| {
                    contains(m, this, part, FIND, 0).await
                }),
                method!(
                    "- (BOOL)localizedCaseInsensitiveContainsString:(NSString *)part",
                    async |m, this: Id, part: Id| contains(m, this, part, FIND, CASE_INSENSITIVE).await
                ),
                method!("- (NSRange)rangeOfString:(NSString *)part", async |m, this: Id, part: Id| {
                    find(m, this, part, FIND, 0, None).await
                }),
                method!(
                    "- (NSRange)rangeOfString:(NSString *)part options:(NSStringCompareOptions)options",
                    async |m, this: Id, part: Id, options: u64| find(m, this, part, FIND, options, None).await
                ),
                method!(
                    "- (NSRange)rangeOfString:(NSString *)part options:(NSStringCompareOptions)options \
                     range:(NSRange)range",
                    async |m, this: Id, part: Id, options: u64, range: Range| {
                        find(m, this, part, FIND, options, Some(range)).await
                    },
                ),
                method!("- (NSRange)rangeOfCharacterFromSet:(NSCharacterSet *)set", async |m, this: Id, set: Id| {
                    find_character(m, this, set, 0, None).await
                }),
                method!(
                    "- (NSRange)rangeOfCharacterFromSet:(NSCharacterSet *)set options:(NSStringCompareOptions)options",
                    async |m, this: Id, set: Id, options: u64| find_character(m, this, set, options, None).await,
                ),
                method!(
                    "- (NSRange)rangeOfCharacterFromSet:(NSCharacterSet *)set options:(NSStringCompareOptions)options \
                     range:(NSRange)range",
                    async |m, this: Id, set: Id, options: u64, range: Range| {
                        find_character(m, this, set, options, Some(range)).await
                    },
                ),
                method!(
                    "- (NSString *)commonPrefixWithString:(NSString *)other options:(NSStringCompareOptions)options",
                    common_prefix,
                ),
                method!("- (NSRange)rangeOfComposedCharacterSequenceAtIndex:(NSUInteger)index", composed_character_at),
                method!(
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
fn folded(units: &[u16], options: u64) -> Flow<Vec<u16>> {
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
fn decomposed(units: &[u16], options: u64) -> Vec<u16> {
    if options & LITERAL != 0 || units.iter().all(|&unit| unit < 0xc0) {
        return units.to_vec();
    }
    String::from_utf16(units).map_or_else(|_| units.to_vec(), |text| super::utf16(&text.nfd().collect::<String>()))
}

fn is_mark(unit: u16) -> bool {
    char::from_u32(unit.into()).is_some_and(is_combining_mark)
}

/// The units that a comparison looks at: those that `counts` keeps, as the options see them.
async fn comparison_key(m: &mut Machine<'_>, string: Id, options: u64, counts: fn(&u16) -> bool) -> Flow<Vec<u16>> {
    let mut key = folded(&decomposed(&units(m, string).await?, options), options)?;
    key.retain(counts);
    Ok(key)
}

/// Orders two strings by the units that `counts` keeps. Every string comes after nil.
async fn order(m: &mut Machine<'_>, this: Id, other: Id, options: u64, counts: fn(&u16) -> bool) -> Flow<Ordering> {
    let first = comparison_key(m, this, options, counts).await?;
    let second = comparison_key(m, other, options, counts).await?;
    Ok(match options & NUMERIC {
        _ if other.is_nil() => Ordering::Greater,
        0 => first.cmp(&second),
        _ => numeric_key(&first).cmp(numeric_key(&second)),
    })
}

/// The order of two strings, if one is long and the plain letters at their starts settle it.
fn order_of_starts(m: &Machine<'_>, strings: [Id; 2], options: u64) -> Option<Ordering> {
    let storage = strings.map(|string| Storage::of(m, string).ok());
    let lengths = storage.each_ref().map(|storage| storage.as_ref()?.length(m).ok()?);
    (lengths[0]?.max(lengths[1]?) > FIRST_WINDOW && options & NUMERIC == 0).then_some(())?;
    let start = |side: usize| {
        let units = storage[side].as_ref()?.slice(m, Range::new(0, lengths[side]?.min(FIRST_WINDOW))).ok()??;
        folded(&units, options).ok().filter(|_| units.iter().all(|&unit| unit < 0xc0))
    };
    Some(start(0)?.cmp(&start(1)?)).filter(|order| order.is_ne())
}

async fn compare(m: &mut Machine<'_>, this: Id, other: Id, options: u64) -> Flow<i64> {
    if let Some(order) = order_of_starts(m, [this, other], options) {
        return Ok(order as i64);
    }
    Ok(order(m, this, other, options, |_| true).await? as i64)
}

/// Dictionary order: by letter, then by accent, then lower case first.
async fn collate(m: &mut Machine<'_>, this: Id, other: Id, options: u64) -> Flow<i64> {
    let by_letter = order(m, this, other, options | CASE_INSENSITIVE, |&unit| !is_mark(unit)).await?;
    let by_accent = order(m, this, other, options | CASE_INSENSITIVE, |_| true).await?;
    let by_case = order(m, this, other, options, |_| true).await?.reverse();
    Ok(by_letter.then(by_accent).then(by_case) as i64)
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
pub fn occurrences(m: &Machine<'_>, whole: &[u16], part: &[u16], options: u64, most: usize) -> Flow<Vec<Span>> {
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
fn searchable(units: &[u16], options: u64) -> (Vec<u16>, Vec<Option<usize>>) {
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

async fn find(
    m: &mut Machine<'_>,
    this: Id,
    part: Id,
    selector: &str,
    options: u64,
    within: Option<Range>,
) -> Flow<Range> {
    let part = argument(m, this, selector, part).await?;
    let within = range_or_whole(m, this, selector, within).await?;
    let (start, found) = if options & REGULAR_EXPRESSION == 0 {
        let read = |m: &Machine<'_>, units: &[u16]| first_occurrence(m, units, &part, options);
        window(m, this, within, options & BACKWARDS != 0, read).await.map(|window| (window.start, window.answer))?
    } else {
        (within.location, first_match(&slice(m, this, within).await?, &part, options)?)
    };
    Ok(found.map_or(Range::NOT_FOUND, |at| Range::new(start + at.start as u64, at.len() as u64)))
}

/// The first match in these units of a longer text, and whether a search of it all would give the same. A match at the
/// cut does not settle that, since the cut may lie inside a letter.
pub fn first_occurrence(m: &Machine<'_>, units: &[u16], part: &[u16], options: u64) -> Flow<(Option<Span>, bool)> {
    let found = occurrences(m, units, part, options, 1)?.pop();
    let is_clear = |at: &Span| if options & BACKWARDS == 0 { at.end + 1 < units.len() } else { at.start > 1 };
    let is_settled = match options & ANCHORED {
        0 => found.as_ref().is_some_and(is_clear),
        // Two units decompose to at least one.
        _ => units.len() > 2 * decomposed(part, options).len() + 1,
    };
    Ok((found, is_settled))
}

async fn contains(m: &mut Machine<'_>, this: Id, part: Id, selector: &str, options: u64) -> Flow<bool> {
    Ok(find(m, this, part, selector, options, None).await? != Range::NOT_FOUND)
}

async fn find_character(m: &mut Machine<'_>, this: Id, set: Id, options: u64, within: Option<Range>) -> Flow<Range> {
    let within = range_or_whole(m, this, "rangeOfCharacterFromSet:options:range:", within).await?;
    let set = CharacterSet::read(m, set).await?;
    let (is_backwards, most) = (options & BACKWARDS != 0, if options & ANCHORED == 0 { usize::MAX } else { 1 });
    let search = |units: &[u16]| {
        let mut places: Vec<_> = set.classify(units).collect();
        if is_backwards {
            places.reverse();
        }
        places.into_iter().take(most).find(|(_, is_member)| *is_member).map(|(at, _)| at)
    };
    let read = |_: &Machine<'_>, units: &[u16]| {
        let is_clear = |at: Span| if is_backwards { at.start > 0 } else { at.end < units.len() };
        let found = search(units);
        Ok((found.clone(), most == 1 || found.is_some_and(is_clear)))
    };
    let window = window(m, this, within, is_backwards, read).await?;
    Ok(window.answer.map_or(Range::NOT_FOUND, |at| Range::new(window.start + at.start as u64, at.len() as u64)))
}

async fn range_or_whole(m: &mut Machine<'_>, string: Id, selector: &str, range: Option<Range>) -> Flow<Range> {
    match range {
        Some(range) => check_range(m, string, selector, range).await,
        None => Ok(Range::new(0, length(m, string).await?)),
    }
}

/// The receiver's own letters, each with its accents, for as long as the other's match them.
async fn common_prefix(m: &mut Machine<'_>, this: Id, other: Id, options: u64) -> Flow<Id> {
    let (own, other) = (units(m, this).await?, units(m, other).await?);
    let continues = |_: &u16, next: &u16| (options & LITERAL == 0 && is_mark(*next)) || (0xdc00..0xe000).contains(next);
    let mut length = 0;
    for (letter, other) in own.chunk_by(continues).zip(other.chunk_by(continues)) {
        if folded(&decomposed(letter, options), options)? != folded(&decomposed(other, options), options)? {
            break;
        }
        length += letter.len();
    }
    from_units(m, &own[..length]).await
}

fn graphemes(text: &str) -> Vec<Range> {
    let mut last = Range::new(0, 0);
    let next = |grapheme: &str| {
        last = Range::new(last.end(), grapheme.encode_utf16().count() as u64);
        last
    };
    text.graphemes(true).map(next).collect()
}

/// Reads a stretch around the index, which grows until neither of its cuts can bear on the answer.
async fn composed_character_at(m: &mut Machine<'_>, this: Id, index: u64) -> Flow<Range> {
    let (length, mut reach) = (length(m, this).await?, FIRST_WINDOW / 4);
    if index >= length {
        return complain(m, RANGE, this, "rangeOfComposedCharacterSequenceAtIndex:", "Range or index out of bounds");
    }
    loop {
        let around = Range::between(index.saturating_sub(reach), index.saturating_add(reach).min(length));
        let text = String::from_utf16_lossy(&slice(m, this, around).await?);
        let parts = graphemes(&text);
        let place = parts.partition_point(|part| around.location + part.end() <= index);
        // The letters of flags pair up from the start of their run, which the cut may have hidden.
        let may_split_flag = text.chars().take(2).any(|letter| ('\u{1f1e6}'..='\u{1f1ff}').contains(&letter));
        if (around.location == 0 || (place > 2 && !may_split_flag))
            && (around.end() == length || place + 2 < parts.len())
        {
            return Ok(Range::new(around.location + parts[place].location, parts[place].length));
        }
        reach = reach.saturating_mul(2);
    }
}

async fn enumerate_substrings(m: &mut Machine<'_>, this: Id, range: Range, options: u64, block: Id) -> Flow<()> {
    if options & !REVERSE != BY_COMPOSED_CHARACTERS {
        return Err(Fault::Unmodelled("enumerating a string other than by composed characters".into()).into());
    }
    let range = check_range(m, this, "enumerateSubstringsInRange:options:usingBlock:", range).await?;
    let units = slice(m, this, range).await?;
    let mut parts = graphemes(&String::from_utf16_lossy(&units));
    if options & REVERSE != 0 {
        parts.reverse();
    }
    for part in parts {
        let substring = from_units(m, &units[part.location as usize..part.end() as usize]).await?;
        let stops = with_words(m, &[range.location + part.location, part.length], async |m, place| {
            Ok(call_with_stop(m, block, (substring, place, place)).await?.stops)
        })
        .await?;
        if stops {
            break;
        }
    }
    Ok(())
}
