//! Recognizes comments that were meant as a marker or as the flags line, and are not spelt as one.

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
