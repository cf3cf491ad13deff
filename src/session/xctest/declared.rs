//! The test methods that a file's text declares. It gives their lines, and names them if the file cannot be compiled.

use rustc_hash::FxHashMap;

use crate::session::Source;
use crate::syntax::scan::{Lexeme, lexemes};

/// The lines on which each file declares a test method of each name, in order.
#[derive(Default)]
pub struct Lines(FxHashMap<(String, String), Vec<usize>>);

impl Lines {
    pub fn of(sources: &[Source]) -> Self {
        let mut lines = Self::default();
        for source in sources {
            for (_, method, line) in test_methods(source) {
                lines.0.entry((source.name.clone(), method)).or_default().push(line);
            }
        }
        lines
    }

    /// Where the method whose code starts on `line` is declared.
    pub fn of_method(&self, file: &str, method: &str, line: usize) -> usize {
        let lines = self.0.get(&(file.into(), method.into())).into_iter().flatten();
        lines.copied().rfind(|declared| *declared <= line).unwrap_or(line)
    }
}

/// Each one's class, name and line.
pub fn test_methods(source: &Source) -> Vec<(String, String, usize)> {
    let is_code = |lexeme: &Lexeme| !matches!(lexeme, Lexeme::Space | Lexeme::Newline | Lexeme::Comment);
    let tokens: Vec<_> = lexemes(&source.text).filter(|(lexeme, _)| is_code(lexeme)).map(|(_, range)| range).collect();
    let words: Vec<&str> = tokens.iter().map(|range| &source.text[range.clone()]).collect();
    let (mut methods, mut class, mut line, mut counted) = (Vec::new(), None, 1, 0);
    for (at, token) in tokens.iter().enumerate() {
        match (&words[at..], class) {
            (["@", "implementation", name, ..], _) => class = Some(*name),
            (["@", "end", ..], _) => class = None,
            (["-", "(", "void", ")", name, next, ..], Some(class)) if name.starts_with("test") && *next != ":" => {
                line += source.text[counted..token.start].matches('\n').count();
                counted = token.start;
                methods.push((class.into(), (*name).into(), line));
            }
            _ => {}
        }
    }
    methods
}
