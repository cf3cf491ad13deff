//! `NSRegularExpressionSearch`, where ICU's regular expressions and the `regex-lite` crate's agree. The rest is refused.

use regex_lite::RegexBuilder;

use super::search::{ANCHORED, CASE_INSENSITIVE, Span};
use crate::runtime::{Fault, Flow};

pub const REGULAR_EXPRESSION: u64 = 1024;

/// What both accept, and read differently: possessive repeats, POSIX classes, and a few escapes.
const DIFFERENT: [&str; 10] = ["*+", "++", "?+", "}+", "[:", "~~", r"\<", r"\>", r"\v", r"\b{"];

/// Where the pattern first matches.
pub fn first_match(whole: &[u16], pattern: &[u16], options: u64) -> Flow<Option<Span>> {
    let (text, pattern) = (String::from_utf16_lossy(whole), String::from_utf16_lossy(pattern));
    let refusal = |why: &str| Fault::Unmodelled(format!("the regular expression `{pattern}`{why}"));
    if options & !(REGULAR_EXPRESSION | CASE_INSENSITIVE | ANCHORED) != 0 {
        return Err(refusal(" with these options").into());
    }
    // The two differ in their classes of characters beyond ASCII, and in what `.` and `$` make of a line's end.
    if !text.is_ascii() || (pattern.contains(['.', '$']) && text.contains(|c| matches!(c, '\n'..='\r'))) {
        return Err(refusal(" on text that has line ends, or is not ASCII").into());
    }
    let is_shared = pattern.is_ascii() && !pattern.is_empty() && !DIFFERENT.iter().any(|part| pattern.contains(part));
    let regex = RegexBuilder::new(&pattern).case_insensitive(options & CASE_INSENSITIVE != 0).build();
    let found = regex.ok().filter(|_| is_shared).ok_or_else(|| refusal(""))?.find(&text).map(|found| found.range());
    Ok(found.filter(|found| found.start == 0 || options & ANCHORED == 0))
}
