//! Colours a line as it is typed, and matches its brackets.

use owo_colors::{OwoColorize, Style};

use crate::front_end::{self, Highlight, is_command};

/// With a cursor, the bracket at or before it is lit together with its partner.
pub fn highlight(line: &str, cursor: Option<usize>) -> String {
    let pair = cursor.and_then(|cursor| bracket_pair(line, cursor));
    let (mut coloured, mut done) = (String::new(), 0);
    for (range, kind) in front_end::highlight(line) {
        let (gap, text) = (&line[done..range.start], &line[range.clone()]);
        let starts_line = range.start == 0 || gap.ends_with('\n');
        let style = match kind {
            _ if starts_line && (is_command(text) || matches!(text, "class" | "category")) => Style::new().bold(),
            Highlight::Keyword => Style::new().magenta(),
            Highlight::Name if text.starts_with(char::is_uppercase) => Style::new().cyan(),
            Highlight::Number => Style::new().yellow(),
            Highlight::String => Style::new().green(),
            Highlight::Comment => Style::new().dimmed(),
            Highlight::Bracket if pair.is_some_and(|pair| pair.contains(&range.start)) => {
                Style::new().bold().underline()
            }
            _ => Style::new(),
        };
        coloured.extend([gap, &text.style(style).to_string()]);
        done = range.end;
    }
    coloured + &line[done..]
}

fn bracket_pair(line: &str, cursor: usize) -> Option<[usize; 2]> {
    let mut open = Vec::new();
    let mut pairs = brackets(line).filter_map(|(at, bracket)| {
        if opens(bracket) {
            open.push((at, bracket));
            return None;
        }
        let (start, opener) = open.pop()?;
        matches!((opener, bracket), ("(", ")") | ("[", "]") | ("{", "}")).then_some([start, at])
    });
    pairs.find(|pair| pair.iter().any(|at| *at == cursor || at + 1 == cursor))
}

fn brackets(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let brackets = front_end::highlight(text).into_iter().filter(|(_, kind)| *kind == Highlight::Bracket);
    brackets.map(|(range, _)| (range.start, &text[range]))
}

pub fn opens(bracket: &str) -> bool {
    matches!(bracket, "(" | "[" | "{")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colouring_keeps_every_character() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet: Vec<char> = "@\"'\\/*#([{}]) \na1_名é".chars().collect();
        for _ in 0..2000 {
            let line: String = (0..random.usize(..12)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let coloured = highlight(&line, Some(random.usize(..=line.len())));
            assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), line);
        }
    }

    #[test]
    fn only_brackets_of_one_shape_in_code_are_partners() {
        assert_eq!(bracket_pair("[a b:@\"]\"]", 10), Some([0, 9]));
        assert_eq!(bracket_pair("(]", 2), None);
    }
}
