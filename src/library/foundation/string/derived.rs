//! Strings made from other strings: parts, joins, replacements, changes of case, and paths.

use super::search::{Span, occurrences};
use super::{argument, check_index, check_range, from_units, length, new, slice, text, units};
use crate::library::entry::{Module, Rest, class, method};
use crate::library::foundation::array;
use crate::library::foundation::character_set::CharacterSet;
use crate::library::foundation::cluster::complain;
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::format::formatted;
use crate::library::foundation::range::Range;
use crate::library::libc::checked_length;
use crate::library::libc::format::Values;
use crate::runtime::{Address, Flow, Id};
use crate::vm::Machine;

const REPLACE: &str = "stringByReplacingOccurrencesOfString:withString:options:range:";

pub const MODULE: Module = Module {
    title: "Deriving strings",
    entries: &[class(
        "@interface NSString (Deriving)",
        "",
        &[
            method!("- (NSString *)substringFromIndex:(NSUInteger)index", async |m, this: Id, index: u64| {
                let length = check_index(m, this, "substringFromIndex:", index).await?;
                substring(m, this, Range::between(index, length)).await
            }),
            method!("- (NSString *)substringToIndex:(NSUInteger)index", async |m, this: Id, index: u64| {
                check_index(m, this, "substringToIndex:", index).await?;
                substring(m, this, Range::new(0, index)).await
            }),
            method!("- (NSString *)substringWithRange:(NSRange)range", async |m, this: Id, range: Range| {
                let range = check_range(m, this, "substringWithRange:", range).await?;
                substring(m, this, range).await
            }),
            method!("- (NSString *)stringByAppendingString:(NSString *)other", async |m, this: Id, other: Id| {
                let joined =
                    [units(m, this).await?, argument(m, this, "stringByAppendingString:", other).await?].concat();
                from_units(m, &joined).await
            }),
            method!(
                "- (NSString *)stringByAppendingFormat:(NSString *)format, ...",
                async |m, this: Id, format: Id, rest: Rest| {
                    let joined = [units(m, this).await?, formatted(m, format, Values::from(&rest)).await?].concat();
                    from_units(m, &joined).await
                }
            ),
            method!(
                "- (NSString *)stringByReplacingOccurrencesOfString:(NSString *)old withString:(NSString *)new",
                async |m, this: Id, old: Id, new: Id| {
                    let whole = Range::new(0, length(m, this).await?);
                    let (units, _) = replaced(m, this, REPLACE, old, new, 0, whole).await?;
                    from_units(m, &units).await
                },
            ),
            method!(
                "- (NSString *)stringByReplacingOccurrencesOfString:(NSString *)old withString:(NSString *)new \
                 options:(NSStringCompareOptions)options range:(NSRange)range",
                async |m, this: Id, old: Id, new: Id, options: u64, range: Range| {
                    let (part, _) = replaced(m, this, REPLACE, old, new, options, range).await?;
                    with_part(m, this, range, part).await
                },
            ),
            method!(
                "- (NSString *)stringByReplacingCharactersInRange:(NSRange)range withString:(NSString *)new",
                async |m, this: Id, range: Address, new: Id| {
                    let copy = m.send(this, "mutableCopy", ()).await?;
                    let copy = m.autorelease(copy).await?;
                    m.send_for::<()>(copy, "replaceCharactersInRange:withString:", (range, new)).await?;
                    let units = units(m, copy).await?;
                    from_units(m, &units).await
                },
            ),
            method!(
                "- (NSString *)stringByTrimmingCharactersInSet:(NSCharacterSet *)set",
                async |m, this: Id, set: Id| {
                    let (units, set) = (units(m, this).await?, CharacterSet::read(m, set).await?);
                    let mut kept = set.classify(&units).filter(|(_, is_member)| !is_member).map(|(span, _)| span);
                    let first = kept.next().unwrap_or_default();
                    from_units(m, &units[first.start..kept.last().map_or(first.end, |last| last.end)]).await
                }
            ),
            method!(
                "- (NSString *)stringByPaddingToLength:(NSUInteger)length withString:(NSString *)pad \
                 startingAtIndex:(NSUInteger)index",
                padded,
            ),
            method!(
                "- (NSArray<NSString *> *)componentsSeparatedByString:(NSString *)separator",
                async |m, this: Id, separator: Id| {
                    let whole = units(m, this).await?;
                    let separator = argument(m, this, "componentsSeparatedByString:", separator).await?;
                    let parts = split(&whole, &occurrences(m, &whole, &separator, 0, usize::MAX)?);
                    components(m, parts).await
                }
            ),
            method!(
                "- (NSArray<NSString *> *)componentsSeparatedByCharactersInSet:(NSCharacterSet *)set",
                async |m, this: Id, set: Id| {
                    let (whole, set) = (units(m, this).await?, CharacterSet::read(m, set).await?);
                    let separators: Vec<_> =
                        set.classify(&whole).filter_map(|(span, is_member)| is_member.then_some(span)).collect();
                    components(m, split(&whole, &separators)).await
                }
            ),
            method!("- (NSString *)uppercaseString", async |m, this: Id| mapped(m, this, str::to_uppercase).await),
            method!("- (NSString *)lowercaseString", async |m, this: Id| mapped(m, this, str::to_lowercase).await),
            method!("- (NSString *)capitalizedString", async |m, this: Id| mapped(m, this, capitalized).await),
            method!("- (NSString *)lastPathComponent", async |m, this: Id| {
                mapped(m, this, |path| split_path(path).1.into()).await
            }),
            method!("- (NSString *)pathExtension", async |m, this: Id| {
                mapped(m, this, |path| split_extension(path).1.into()).await
            }),
            method!("- (NSString *)stringByDeletingLastPathComponent", async |m, this: Id| {
                mapped(m, this, |path| split_path(path).0.into()).await
            }),
            method!("- (NSString *)stringByDeletingPathExtension", async |m, this: Id| {
                mapped(m, this, |path| split_extension(path).0.into()).await
            }),
            method!(
                "- (NSString *)stringByAppendingPathComponent:(NSString *)component",
                async |m, this: Id, component: Id| {
                    let component = text(m, component).await?;
                    mapped(m, this, |path| {
                        let parts: Vec<_> =
                            path.split('/').chain(component.split('/')).filter(|part| !part.is_empty()).collect();
                        let is_absolute = if path.is_empty() { &component } else { path }.starts_with('/');
                        format!("{}{}", if is_absolute { "/" } else { "" }, parts.join("/"))
                    })
                    .await
                }
            ),
            method!(
                "- (NSString *)stringByAppendingPathExtension:(NSString *)extension",
                async |m, this: Id, extension: Id| {
                    let extension = text(m, extension).await?;
                    mapped(m, this, |path| format!("{}.{extension}", without_final_slashes(path))).await
                }
            ),
        ],
    )],
};

async fn substring(m: &mut Machine<'_>, string: Id, range: Range) -> Flow<Id> {
    let units = slice(m, string, range).await?;
    from_units(m, &units).await
}

async fn mapped(m: &mut Machine<'_>, string: Id, change: impl FnOnce(&str) -> String) -> Flow<Id> {
    let text = text(m, string).await?;
    new(m, &change(&text)).await
}

async fn with_part(m: &mut Machine<'_>, string: Id, range: Range, part: Vec<u16>) -> Flow<Id> {
    let whole = units(m, string).await?;
    let (before, after) = (whole.iter().take(range.location as usize), whole.iter().skip(range.end() as usize));
    from_units(m, &before.chain(&part).chain(after).copied().collect::<Vec<_>>()).await
}

/// What lies between the separators, which ascend.
fn split<'a>(whole: &'a [u16], separators: &[Span]) -> Vec<&'a [u16]> {
    let starts = std::iter::once(0).chain(separators.iter().map(|separator| separator.end));
    let ends = separators.iter().map(|separator| separator.start).chain([whole.len()]);
    starts.zip(ends).map(|(start, end)| &whole[start..end]).collect()
}

async fn components(m: &mut Machine<'_>, parts: Vec<&[u16]>) -> Flow<Id> {
    let mut strings = Vec::with_capacity(parts.len());
    for part in parts {
        strings.push(from_units(m, part).await?);
    }
    array::new(m, &strings).await
}

/// The units in a range of the string with each `old` replaced by `new`, and the number of replacements.
pub async fn replaced(
    m: &mut Machine<'_>,
    string: Id,
    selector: &str,
    old: Id,
    new: Id,
    options: u64,
    range: Range,
) -> Flow<(Vec<u16>, u64)> {
    let (old, new) = (argument(m, string, selector, old).await?, argument(m, string, selector, new).await?);
    check_range(m, string, selector, range).await?;
    let whole = slice(m, string, range).await?;
    let mut places = occurrences(m, &whole, &old, options, usize::MAX)?;
    places.sort_unstable_by_key(|place| place.start);
    checked_length(places.len() as u64 * new.len() as u64)?;
    Ok((split(&whole, &places).join(&new[..]), places.len() as u64))
}

async fn padded(m: &mut Machine<'_>, this: Id, length: u64, pad: Id, index: u64) -> Flow<Id> {
    let selector = "stringByPaddingToLength:withString:startingAtIndex:";
    let (units, pad, length) =
        (units(m, this).await?, argument(m, this, selector, pad).await?, checked_length(length)?);
    if length > units.len() && index >= pad.len() as u64 {
        return complain(m, INVALID_ARGUMENT, this, selector, "out of range padIndex");
    }
    let padding = pad.iter().cycle().skip(index as usize);
    from_units(m, &units.iter().chain(padding).take(length).copied().collect::<Vec<_>>()).await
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
