//! Recognizes text that was meant as a marker, an `expect` or the flags line, and is not spelt as one.

use crate::paste::repair::{is_blank, plain_punctuation};
use crate::session::expected::{ERROR_MARK, NOTE_MARK, OUTPUT_MARK};

/// The mark that `comment` probably stands for. A post's comments use arrows freely, so a paste may have those.
pub fn intended_mark(comment: &str, is_paste: bool) -> Option<&'static str> {
    let comment: String = comment.chars().map(|c| plain_punctuation(c).map_or(c, char::from)).collect();
    let after_opening = comment.trim_start_matches(['/', '*']);
    let body = after_opening.trim_start_matches(is_blank);
    let is_spaced = body.len() < after_opening.len();
    let mut characters = body.chars();
    let (sign, next) = (characters.next()?, characters.next().unwrap_or(' '));
    match (sign, next) {
        ('>' | '!', '=') | ('!', '!' | '<') => None,
        // `/*!` opens a HeaderDoc comment.
        ('!', _) if comment.starts_with("/*") => None,
        ('>', _) => Some(OUTPUT_MARK),
        ('!', _) => Some(ERROR_MARK),
        ('~', ' ') => Some(NOTE_MARK),
        ('=' | '-', '>') | ('→' | '⇒' | '›' | '»', _) if !is_paste => Some(OUTPUT_MARK),
        ('<' | '.' | '?' | ':' | '=' | '|', ' ') if !is_spaced && !is_paste && !comment.starts_with("///") => {
            comment.starts_with("//").then_some(OUTPUT_MARK)
        }
        _ => None,
    }
}

/// Whether a comment gives objcrt flags, however it is spelt.
pub fn is_flags_line(comment: &str) -> bool {
    let mut words =
        comment.trim_start_matches(['/', '*']).split([' ', '\t', ':', '：']).filter(|word| !word.is_empty());
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_flag = |word: &str| {
        let name = word.trim_start_matches(['-', '–', '—']);
        ["profile", "no-arc", "paste"].contains(&name.split('=').next().unwrap_or_default())
    };
    let is_name = strsim::damerau_levenshtein(&first.to_lowercase(), "objcrt") <= 2;
    let is_short = words.count() <= 1;
    (is_name && (is_flag(second) || second.starts_with("--")))
        || (first.starts_with("--") && is_flag(first) && is_short)
}

/// Whether a line that starts with `word` is meant as an `expect`. A misspelt one does not end as a sentence does.
pub fn is_expect_command(word: &str, rest: &str) -> bool {
    let slips = usize::from(!rest.trim_end().ends_with(['.', ':', ';']));
    let has_operand = rest.starts_with([' ', '\t', ':']) && !rest.trim_start().starts_with('=');
    has_operand && word.len() <= "expects".len() && strsim::damerau_levenshtein(&word.to_lowercase(), "expect") <= slips
}
