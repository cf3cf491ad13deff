//! Lines up what was expected with what was printed. The same alignment is drawn as a diff and written into markers.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::session::expected::{ANY_LINES, ANY_TEXT, line_matches};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// An expected line that still holds, with its wildcards.
    Kept(String),
    Removed(String),
    Added(String),
}

/// The kept and added lines, taken together, are patterns that match `output`.
pub fn against_patterns(patterns: &[&str], output: &str) -> Vec<Line> {
    let printed: Vec<&str> = output.lines().map(str::trim_end).collect();
    let wild: Vec<&str> = patterns.iter().copied().filter(|pattern| pattern.contains(ANY_TEXT)).collect();
    // A diff needs equality, so each printed line stands in as the pattern that describes it best.
    let describe = |(index, &line): (usize, &&'_ str)| -> String {
        let level = patterns.get(index).filter(|pattern| line_matches(pattern, line));
        let exact = || patterns.iter().find(|pattern| **pattern == line);
        let closest = || wild.iter().filter(|pattern| line_matches(pattern, line)).max_by_key(|pattern| pattern.len());
        level.or_else(exact).or_else(closest).unwrap_or(&line).to_string()
    };
    let described: Vec<String> = printed.iter().enumerate().map(describe).collect();
    let described: Vec<&str> = described.iter().map(String::as_str).collect();
    align(patterns, &described, |old, new| {
        let new = &printed[new];
        let is_gap = |pattern: &&str| *pattern == ANY_LINES;
        let (Some(first), Some(last)) = (old.iter().position(is_gap), old.iter().rposition(is_gap)) else {
            return replace(old, new);
        };
        // The lines beside a `...` are replaced one for one, and it takes the rest.
        let (head, rest) = new.split_at(first.min(new.len()));
        let tail = &rest[rest.len().saturating_sub(old.len() - last - 1)..];
        let gap = vec![Line::Kept(ANY_LINES.into())];
        [replace(&old[..first], head), replace(&old[first..last], &[]), gap, replace(&old[last + 1..], tail)].concat()
    })
}

/// With no wildcards, and with every byte counting.
pub fn against_text(expected: &str, output: &str) -> Vec<Line> {
    let [old, new] = [expected, output].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut lines = align(&old, &new, |old, range| replace(old, &new[range]));
    for Line::Kept(text) | Line::Removed(text) | Line::Added(text) in &mut lines {
        *text = match text.strip_suffix('\n') {
            None => format!("{text} (no newline)"),
            Some(line) if line.ends_with(char::is_whitespace) => format!("{line}(end of line)"),
            Some(line) => line.into(),
        };
    }
    lines
}

fn align(old: &[&str], new: &[&str], changed: impl Fn(&[&str], std::ops::Range<usize>) -> Vec<Line>) -> Vec<Line> {
    // Two long texts with nothing in common take quadratic time, so those are taken for one change.
    const MAX_PAIRS: usize = 1 << 26;
    if old.len().saturating_mul(new.len()) > MAX_PAIRS {
        let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let kept = old[..same].iter().map(|line| Line::Kept(line.to_string()));
        return kept.chain(changed(&old[same..], same..new.len())).collect();
    }
    let lines_of = |op: similar::DiffOp| match op.as_tag_tuple() {
        (DiffTag::Equal, range, _) => old[range].iter().map(|line| Line::Kept(line.to_string())).collect(),
        (_, old_range, new_range) => changed(&old[old_range], new_range),
    };
    capture_diff_slices(Algorithm::Myers, old, new).into_iter().flat_map(lines_of).collect()
}

fn replace(old: &[&str], new: &[&str]) -> Vec<Line> {
    let removed = old.iter().map(|line| Line::Removed(line.to_string()));
    removed.chain(new.iter().map(|line| Line::Added(line.to_string()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::expected::{Expected, Pattern};

    fn blessed(patterns: &[&str], output: &str) -> Vec<String> {
        let survives = |line| match line {
            Line::Kept(text) | Line::Added(text) => Some(text),
            Line::Removed(_) => None,
        };
        against_patterns(patterns, output).into_iter().filter_map(survives).collect()
    }

    #[test]
    fn wildcards_that_still_match_are_kept() {
        assert_eq!(blessed(&["a [..]", "b"], "new\na 1\nc\n"), ["new", "a [..]", "c"]);
        assert_eq!(blessed(&["a", "...", "d"], "x\nb\nc\nd\n"), ["x", "...", "d"]);
        assert_eq!(blessed(&["a", "...", "d"], "a\nb\nc\ny\n"), ["a", "...", "y"]);
    }

    #[test]
    fn what_is_blessed_always_matches() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let mut some_of = |words: &[&'static str]| -> Vec<&str> {
                (0..random.usize(1..7)).map(|_| words[random.usize(..words.len())]).collect()
            };
            let patterns = some_of(&["a", "b", "ab", "a[..]", "[..]", "[..]b", "...", ""]);
            let output = some_of(&["a", "b", "ab", "c", "...", ""]).join("\n") + "\n";
            let lines = blessed(&patterns, &output).into_iter().map(|text| Pattern { text, range: 0..0 });
            let expected = Expected { output: lines.collect(), ..Expected::default() };
            assert!(!expected.output.is_empty() && expected.allows(&output), "{patterns:?} {output:?}");
        }
    }
}
