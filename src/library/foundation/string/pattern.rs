//! Regular expressions, where ICU's and the `regex-lite` crate's agree. The rest is refused.

use regex_lite::{Regex, RegexBuilder};

use super::search::{ANCHORED, CASE_INSENSITIVE, Span};
use super::{check_range, slice, units};
use crate::library::entry::{Module, class, declare, method};
use crate::library::foundation::range::Range;
use crate::library::support::{Field, convenience, dealloc, field, retained_self};
use crate::runtime::{Address, Class, Fault, Flow, Id};
use crate::vm::Machine;

pub const REGULAR_EXPRESSION: u64 = 1024;

/// What both accept, and read differently: possessive repeats, POSIX classes, and a few escapes.
const DIFFERENT: [&str; 10] = ["*+", "++", "?+", "}+", "[:", "~~", r"\<", r"\>", r"\v", r"\b{"];

/// The crate cannot be stopped in the middle of a search, which in a longer text may take seconds.
const LONGEST_QUICK_SEARCH: usize = 1 << 14;

const CLASS: &str = "NSRegularExpression";
const PATTERN: Field<Id> = field!(CLASS, "_pattern");
const OPTIONS: Field<u64> = field!(CLASS, "_options");

pub const MODULE: Module = Module {
    title: "Regular expressions",
    entries: &[
        declare("enum : unsigned long { NSRegularExpressionCaseInsensitive = 1 };", ""),
        class(
            "@interface NSRegularExpression : NSObject <NSCopying> { NSString *_pattern; NSUInteger _options; }",
            "For ASCII text, with no look-around or back reference. A pattern that is not valid is refused too.",
            &[
                method!(
                    "+ (NSRegularExpression *)regularExpressionWithPattern:(NSString *)pattern \
                     options:(NSRegularExpressionOptions)options error:(NSError **)error",
                    |m, class: Class, pattern: Id, options: u64, error: Address| {
                        convenience(m, class, "initWithPattern:options:error:", (pattern, options, error))
                    }
                ),
                method!(
                    "- (instancetype)initWithPattern:(NSString *)pattern options:(NSRegularExpressionOptions)options \
                     error:(NSError **)error",
                    async |m, this: Id, pattern: Id, options: u64| {
                        compile(&units(m, pattern).await?, options)?;
                        OPTIONS.set(m, this, options)?;
                        PATTERN.set_copied(m, this, pattern).await.map(|()| this)
                    }
                ),
                method!("- (NSString *)pattern", |m, this: Id| PATTERN.get(m, this)),
                method!(
                    "- (NSUInteger)numberOfMatchesInString:(NSString *)text options:(NSMatchingOptions)options \
                     range:(NSRange)range",
                    async |m, this: Id, text: Id, options: u64, range: Range| {
                        Ok(matches_of(m, this, text, options, range).await?.len() as u64)
                    }
                ),
                method!(
                    "- (NSRange)rangeOfFirstMatchInString:(NSString *)text options:(NSMatchingOptions)options \
                     range:(NSRange)range",
                    async |m, this: Id, text: Id, options: u64, range: Range| {
                        let found = matches_of(m, this, text, options, range).await?;
                        let in_text = |at: &Span| Range::new(range.location + at.start as u64, at.len() as u64);
                        Ok(found.first().map_or(Range::NOT_FOUND, in_text))
                    }
                ),
                method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[PATTERN]).await),
            ],
        ),
    ],
};

/// Where the pattern first matches. The options are those of a search in a string.
pub fn first_match(whole: &[u16], pattern: &[u16], options: u64) -> Flow<Option<Span>> {
    let found = matches(&compile(pattern, options & !(REGULAR_EXPRESSION | ANCHORED))?, whole)?.into_iter().next();
    Ok(found.filter(|found| found.start == 0 || options & ANCHORED == 0))
}

async fn matches_of(m: &mut Machine<'_>, expression: Id, text: Id, options: u64, range: Range) -> Flow<Vec<Span>> {
    let regex = compile(&units(m, PATTERN.get(m, expression)?).await?, OPTIONS.get(m, expression)?)?;
    if options != 0 {
        return Err(refusal(regex.as_str(), " with matching options").into());
    }
    let range = check_range(m, text, "enumerateMatchesInString:options:range:usingBlock:", range).await?;
    matches(&regex, &slice(m, text, range).await?)
}

fn compile(pattern: &[u16], options: u64) -> Flow<Regex> {
    let pattern = String::from_utf16_lossy(pattern);
    if options & !CASE_INSENSITIVE != 0 {
        return Err(refusal(&pattern, " with these options").into());
    }
    let is_shared = pattern.is_ascii() && !pattern.is_empty() && !DIFFERENT.iter().any(|part| pattern.contains(part));
    let regex = RegexBuilder::new(&pattern).case_insensitive(options != 0).build();
    regex.ok().filter(|_| is_shared).ok_or_else(|| refusal(&pattern, "").into())
}

fn matches(regex: &Regex, text: &[u16]) -> Flow<Vec<Span>> {
    let text = String::from_utf16_lossy(text);
    // The two differ in their classes of characters beyond ASCII, and in what `.` and `$` make of a line's end.
    if !text.is_ascii() || (regex.as_str().contains(['.', '$']) && text.contains(|c| matches!(c, '\n'..='\r'))) {
        return Err(refusal(regex.as_str(), " on text that has line ends, or is not ASCII").into());
    }
    if text.len() <= LONGEST_QUICK_SEARCH {
        return Ok(find_all(regex, &text));
    }
    let regex = regex.clone();
    Ok(crate::watchdog::aside(move || find_all(&regex, &text)))
}

fn find_all(regex: &Regex, text: &str) -> Vec<Span> {
    // ICU, unlike the crate's own iterator, finds an empty match right after another match.
    let next = |last: &Span| Some(last.end + usize::from(last.is_empty())).filter(|&start| start <= text.len());
    let find_at = |start| regex.find_at(text, start).map(|found| found.range());
    std::iter::successors(find_at(0), |last| find_at(next(last)?)).collect()
}

fn refusal(pattern: &str, circumstance: &str) -> Fault {
    Fault::Unmodelled(format!("the regular expression `{pattern}`{circumstance}"))
}
