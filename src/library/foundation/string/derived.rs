//! Strings made from other strings: parts, joins, replacements, changes of case, and paths.

use super::search::{Span, occurrences};
use super::{argument, check_index, check_range, from_units, length, new, slice, text, units};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::array;
use crate::library::foundation::character_set::CharacterSet;
use crate::library::foundation::cluster::complain;
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::format::formatted;
use crate::library::foundation::range::Range;
use crate::library::libc::checked_length;
use crate::library::libc::format::Values;
use crate::library::support::autorelease;
use crate::runtime::{Flow, Id, Word};

const REPLACE: &str = "stringByReplacingOccurrencesOfString:withString:options:range:";

pub const MODULE: Module = Module {
    title: "Deriving strings",
    entries: &[class(
        "@interface NSString (Deriving)",
        "",
        &[
            method("- (NSString *)substringFromIndex:(NSUInteger)index", |m, a| {
                let length = check_index(m, a[0], "substringFromIndex:", a[2])?;
                substring(m, a[0], Range::between(a[2], length))
            }),
            method("- (NSString *)substringToIndex:(NSUInteger)index", |m, a| {
                check_index(m, a[0], "substringToIndex:", a[2])?;
                substring(m, a[0], Range::new(0, a[2]))
            }),
            method("- (NSString *)substringWithRange:(NSRange)range", |m, a| {
                let range = check_range(m, a[0], "substringWithRange:", Range::at(m, a[2])?)?;
                substring(m, a[0], range)
            }),
            method("- (NSString *)stringByAppendingString:(NSString *)other", |m, a| {
                let joined = [units(m, a[0])?, argument(m, a[0], "stringByAppendingString:", a[2])?].concat();
                from_units(m, &joined)
            }),
            method("- (NSString *)stringByAppendingFormat:(NSString *)format, ...", |m, a| {
                let joined = [units(m, a[0])?, formatted(m, a[2], Values::from(a, 3))?].concat();
                from_units(m, &joined)
            }),
            method(
                "- (NSString *)stringByReplacingOccurrencesOfString:(NSString *)old withString:(NSString *)new",
                |m, a| {
                    let whole = Range::new(0, length(m, a[0])?);
                    let (units, _) = replaced(m, a, REPLACE, 0, whole)?;
                    from_units(m, &units)
                },
            ),
            method(
                "- (NSString *)stringByReplacingOccurrencesOfString:(NSString *)old withString:(NSString *)new \
                 options:(NSStringCompareOptions)options range:(NSRange)range",
                |m, a| {
                    let range = Range::at(m, a[5])?;
                    let (part, _) = replaced(m, a, REPLACE, a[4], range)?;
                    with_part(m, a[0], range, part)
                },
            ),
            method(
                "- (NSString *)stringByReplacingCharactersInRange:(NSRange)range withString:(NSString *)new",
                |m, a| {
                    let copy = m.send(a[0], "mutableCopy", &[]).and_then(|copy| autorelease(m, copy))?;
                    m.send(copy, "replaceCharactersInRange:withString:", a.rest(2))?;
                    units(m, copy).and_then(|units| from_units(m, &units))
                },
            ),
            method("- (NSString *)stringByTrimmingCharactersInSet:(NSCharacterSet *)set", |m, a| {
                let (units, set) = (units(m, a[0])?, CharacterSet::read(m, a[2])?);
                let mut kept = set.classify(&units).filter(|(_, is_member)| !is_member).map(|(span, _)| span);
                let first = kept.next().unwrap_or_default();
                from_units(m, &units[first.start..kept.last().map_or(first.end, |last| last.end)])
            }),
            method(
                "- (NSString *)stringByPaddingToLength:(NSUInteger)length withString:(NSString *)pad \
                 startingAtIndex:(NSUInteger)index",
                padded,
            ),
            method("- (NSArray<NSString *> *)componentsSeparatedByString:(NSString *)separator", |m, a| {
                let (whole, separator) = (units(m, a[0])?, argument(m, a[0], "componentsSeparatedByString:", a[2])?);
                let parts = split(&whole, &occurrences(m, &whole, &separator, 0, usize::MAX)?);
                components(m, parts)
            }),
            method("- (NSArray<NSString *> *)componentsSeparatedByCharactersInSet:(NSCharacterSet *)set", |m, a| {
                let (whole, set) = (units(m, a[0])?, CharacterSet::read(m, a[2])?);
                let separators: Vec<_> =
                    set.classify(&whole).filter_map(|(span, is_member)| is_member.then_some(span)).collect();
                components(m, split(&whole, &separators))
            }),
            method("- (NSString *)uppercaseString", |m, a| mapped(m, a[0], str::to_uppercase)),
            method("- (NSString *)lowercaseString", |m, a| mapped(m, a[0], str::to_lowercase)),
            method("- (NSString *)capitalizedString", |m, a| mapped(m, a[0], capitalized)),
            method("- (NSString *)lastPathComponent", |m, a| mapped(m, a[0], |path| split_path(path).1.into())),
            method("- (NSString *)pathExtension", |m, a| mapped(m, a[0], |path| split_extension(path).1.into())),
            method("- (NSString *)stringByDeletingLastPathComponent", |m, a| {
                mapped(m, a[0], |path| split_path(path).0.into())
            }),
            method("- (NSString *)stringByDeletingPathExtension", |m, a| {
                mapped(m, a[0], |path| split_extension(path).0.into())
            }),
            method("- (NSString *)stringByAppendingPathComponent:(NSString *)component", |m, a| {
                let component = text(m, a[2])?;
                mapped(m, a[0], |path| {
                    let parts: Vec<_> =
                        path.split('/').chain(component.split('/')).filter(|part| !part.is_empty()).collect();
                    let is_absolute = if path.is_empty() { &component } else { path }.starts_with('/');
                    format!("{}{}", if is_absolute { "/" } else { "" }, parts.join("/"))
                })
            }),
            method("- (NSString *)stringByAppendingPathExtension:(NSString *)extension", |m, a| {
                let extension = text(m, a[2])?;
                mapped(m, a[0], |path| format!("{}.{extension}", without_final_slashes(path)))
            }),
        ],
    )],
};

fn substring(m: &mut Machine<'_>, string: Id, range: Range) -> Flow<Id> {
    let units = slice(m, string, range)?;
    from_units(m, &units)
}

fn mapped(m: &mut Machine<'_>, string: Id, change: impl FnOnce(&str) -> String) -> Flow<Id> {
    let text = text(m, string)?;
    new(m, &change(&text))
}

fn with_part(m: &mut Machine<'_>, string: Id, range: Range, part: Vec<u16>) -> Flow<Id> {
    let whole = units(m, string)?;
    let (before, after) = (whole.iter().take(range.location as usize), whole.iter().skip(range.end() as usize));
    from_units(m, &before.chain(&part).chain(after).copied().collect::<Vec<_>>())
}

/// What lies between the separators, which ascend.
fn split<'a>(whole: &'a [u16], separators: &[Span]) -> Vec<&'a [u16]> {
    let starts = std::iter::once(0).chain(separators.iter().map(|separator| separator.end));
    let ends = separators.iter().map(|separator| separator.start).chain([whole.len()]);
    starts.zip(ends).map(|(start, end)| &whole[start..end]).collect()
}

fn components(m: &mut Machine<'_>, parts: Vec<&[u16]>) -> Flow<Id> {
    let strings = parts.into_iter().map(|part| from_units(m, part)).collect::<Flow<Vec<_>>>()?;
    array::new(m, &strings)
}

/// That range of the receiver with its first argument replaced by its second, and how often that was.
pub fn replaced(
    m: &mut Machine<'_>,
    a: &Arguments<'_>,
    selector: &str,
    options: Word,
    range: Range,
) -> Flow<(Vec<u16>, u64)> {
    let (old, new) = (argument(m, a[0], selector, a[2])?, argument(m, a[0], selector, a[3])?);
    check_range(m, a[0], selector, range)?;
    let whole = slice(m, a[0], range)?;
    let mut places = occurrences(m, &whole, &old, options, usize::MAX)?;
    places.sort_unstable_by_key(|place| place.start);
    checked_length(places.len() as u64 * new.len() as u64)?;
    Ok((split(&whole, &places).join(&new[..]), places.len() as u64))
}

fn padded(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let selector = "stringByPaddingToLength:withString:startingAtIndex:";
    let (units, pad, length) = (units(m, a[0])?, argument(m, a[0], selector, a[3])?, checked_length(a[2])?);
    if length > units.len() && a[4] >= pad.len() as u64 {
        return complain(m, INVALID_ARGUMENT, a[0], selector, "out of range padIndex");
    }
    from_units(m, &units.iter().chain(pad.iter().cycle().skip(a[4] as usize)).take(length).copied().collect::<Vec<_>>())
}

/// A word starts at any letter that does not follow a letter or an apostrophe.
fn capitalized(text: &str) -> String {
    let (mut result, mut is_in_word) = (String::new(), false);
    for c in text.chars() {
        if is_in_word {
            result.extend(c.to_lowercase())
        } else {
            result.extend(c.to_uppercase())
        }
        is_in_word = c.is_lowercase() || c.is_uppercase() || (is_in_word && matches!(c, '\'' | '’'));
    }
    result
}

pub fn without_final_slashes(path: &str) -> &str {
    match path.trim_end_matches('/') {
        "" if !path.is_empty() => "/",
        trimmed => trimmed,
    }
}

/// The folder and the last component.
fn split_path(path: &str) -> (&str, &str) {
    match without_final_slashes(path) {
        "/" => ("/", "/"),
        path => path.rfind('/').map_or(("", path), |at| (without_final_slashes(&path[..=at]), &path[at + 1..])),
    }
}

fn split_extension(path: &str) -> (&str, &str) {
    let path = without_final_slashes(path);
    let is_extension =
        |(stem, extension): &(&str, &str)| !stem.is_empty() && !stem.ends_with('/') && !extension.contains('/');
    path.rsplit_once('.').filter(is_extension).unwrap_or((path, ""))
}
