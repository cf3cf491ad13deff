//! The one rule for "did you mean", which the parser, the compiler, faults and commands all use.
//!
//! A candidate is near a word if, case aside, it is within one edit for every four characters, and three at most.

const CHARACTERS_PER_EDIT: usize = 4;
const MAX_EDITS: usize = 3;

/// How many insertions, deletions, replacements and swaps turn `word` into `candidate`. `None` unless they are near.
pub fn edits(word: &str, candidate: &str) -> Option<usize> {
    let length = word.chars().count();
    // A word of one letter is no slip for another letter.
    let limit = length.div_ceil(CHARACTERS_PER_EDIT).min(MAX_EDITS).min(length.saturating_sub(1));
    if candidate == word || candidate.chars().count().abs_diff(length) > limit {
        return None;
    }
    Some(strsim::osa_distance(&word.to_lowercase(), &candidate.to_lowercase())).filter(|edits| *edits <= limit)
}

/// The candidates that `word` may be a slip for, the likeliest first.
pub fn ranked<T: AsRef<str> + Ord>(word: &str, candidates: impl IntoIterator<Item = T>) -> Vec<T> {
    let scored = candidates.into_iter().filter_map(|candidate| Some((edits(word, candidate.as_ref())?, candidate)));
    let mut scored: Vec<_> = scored.collect();
    scored.sort();
    scored.dedup();
    scored.into_iter().map(|(_, candidate)| candidate).collect()
}

pub fn nearest<T: AsRef<str> + Ord>(word: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    ranked(word, candidates).into_iter().next()
}
