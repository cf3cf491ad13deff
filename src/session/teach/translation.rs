//! One script with narration in two languages: a run of `//zh` lines translates the `///` lines directly above it.

use crate::session::Source;
use crate::text::Locale;

const NARRATION: &str = "///";
const CHINESE: &str = "//zh";
/// What English narration becomes once Chinese has taken its place.
const SET_ASIDE: &str = "//en";

fn has_mark(line: &str, mark: &str) -> bool {
    line.trim_start().strip_prefix(mark).is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}

/// The script with `locale`'s narration in its `///` lines, wherever it has any. Every line keeps its number.
pub fn translated(source: &Source, locale: Locale) -> Source {
    if locale == Locale::English {
        return source.clone();
    }
    let mut is_translated = false;
    let swap = |line: &str| {
        if has_mark(line, CHINESE) {
            is_translated = true;
            return line.replacen(CHINESE, NARRATION, 1);
        }
        is_translated &= has_mark(line, NARRATION);
        if is_translated { line.replacen(NARRATION, SET_ASIDE, 1) } else { line.into() }
    };
    let upwards: Vec<String> = source.text.split_inclusive('\n').rev().map(swap).collect();
    Source::new(&source.name, upwards.into_iter().rev().collect::<String>())
}

/// The text without the narration that is not in use.
pub fn without_translations(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !has_mark(line, CHINESE) && !has_mark(line, SET_ASIDE)).collect()
}
