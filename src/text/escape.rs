//! Makes users' text safe to show: it can neither drive a terminal nor reorder a line.

/// Spells out the characters that would move the cursor, change colours or reorder a line.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if character.is_control() || reorders {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// `text` with its control characters spelled out, but for newlines and tabs.
pub fn visible(text: &str) -> String {
    let piece = |piece: &str| {
        let inside = piece.trim_end_matches(['\n', '\t']);
        escape(inside) + &piece[inside.len()..]
    };
    text.split_inclusive(['\n', '\t']).map(piece).collect()
}

/// Enough of an input to know it by.
pub fn first_line(input: &str) -> String {
    const MAX_BYTES: usize = 60;
    let line = input.lines().next().unwrap_or_default();
    let kept = &line[..line.floor_char_boundary(MAX_BYTES)];
    visible(kept) + if kept.len() < input.trim_end().len() { " …" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(escape("a\x1b[2J\n\u{202e}名"), "a\\u{1b}[2J\\n\\u{202e}名");
    }
}
