//! The author's directions: `// demo: …` in a script, and `<!-- demo: … -->` in a post.

use crate::render::pictures::Panel;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The inputs from here on run unseen.
    Hide,
    Show,
    /// The next input is run line by line.
    Step,
    /// What a page draws from here on, and of which variable or class.
    Picture(Panel, Option<String>),
    /// The page chooses its pictures again.
    AnyPicture,
}

impl Direction {
    /// Those in the comments between two inputs, in order.
    pub fn all_in(comments: &str) -> Vec<Self> {
        comments.lines().filter_map(|line| Self::named(words(line)?)).collect()
    }

    /// The line and the words of each comment that is spelt as a direction, and is none.
    pub fn unknown_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
        let numbered = text.lines().zip(1..).filter_map(|(line, number)| Some((number, words(line)?)));
        numbered.filter(|(_, words)| words.starts_with("picture") && Self::named(words).is_none())
    }

    fn named(words: &str) -> Option<Self> {
        match words.split_whitespace().collect::<Vec<_>>()[..] {
            ["hide"] => Some(Self::Hide),
            ["show"] => Some(Self::Show),
            ["step"] => Some(Self::Step),
            ["picture", "auto"] => Some(Self::AnyPicture),
            ["picture", panel] => Some(Self::Picture(Panel::named(panel)?, None)),
            ["picture", panel, subject] => Some(Self::Picture(Panel::named(panel)?, Some(subject.into()))),
            _ => None,
        }
    }
}

fn words(line: &str) -> Option<&str> {
    let line = line.trim();
    let comment = line.strip_prefix("//").or_else(|| line.strip_prefix("<!--")?.strip_suffix("-->"))?;
    comment.trim_start().strip_prefix("demo")?.strip_prefix([':', '：']).map(str::trim)
}
