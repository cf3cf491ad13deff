//! Tells a post's sentences and headings from its code, where an input would start.
//!
//! Names may be in any script, so a line is prose only if its words stand together as those of code cannot.

use super::lines::has_no_code;
use crate::syntax::is_binary_operator;
use crate::syntax::scan::{Lexeme, lexemes};
use crate::syntax::token::is_keyword;

/// In bytes. Each input on a line is judged with the rest of that line, so a line with thousands must be cheap.
const MAX_LINE: usize = 2_000;

/// What a word means already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Nothing,
    /// A line that starts with one is never prose.
    Command,
    /// A keyword, a type or a variable.
    Name,
}

/// A lexeme of the line.
#[derive(Clone, Copy)]
struct Piece<'t> {
    lexeme: Lexeme,
    text: &'t str,
    /// An undeclared word with letters outside ASCII.
    is_foreign: bool,
}

impl Piece<'_> {
    fn is(&self, punctuators: &[&str]) -> bool {
        matches!(self.lexeme, Lexeme::Punctuator(plain) if punctuators.contains(&plain))
    }

    fn is_word(&self) -> bool {
        matches!(self.lexeme, Lexeme::Word | Lexeme::Number) && !is_keyword(self.text) && self.text != "in"
    }

    fn is_pause(&self) -> bool {
        matches!(self.text, "，" | "、" | "：")
    }
}

/// Whether the first line of a text is prose.
pub fn is_prose(text: &str, known: impl Fn(&str) -> Known) -> bool {
    let text = &text[..text.floor_char_boundary(2 * MAX_LINE)];
    let (line, below) = text.split_once('\n').unwrap_or((text, ""));
    if line.len() > MAX_LINE {
        return false;
    }
    let pieces = pieces(line, &known);
    let Some(first) = pieces.first() else { return false };
    let opening = if first.lexeme == Lexeme::Word { known(first.text) } else { Known::Nothing };
    let code = line.split_once("//").map_or(line, |(code, _)| code).trim_end();
    // A miswritten `expect` must be an error, or its script would seem to have checked something.
    let is_miswritten_expect = first.text.eq_ignore_ascii_case("expect") && !code.ends_with(['.', ':']);
    if opening == Known::Command || is_miswritten_expect {
        return false;
    }
    let is_heading = first.is_word() && code.ends_with([':', '：']) && !code.contains('?') && has_no_code(code);
    if (is_heading && opening == Known::Nothing) || is_english(code, opening) {
        return true;
    }
    match &pieces[..] {
        // Typed by itself, a short word is more likely a name.
        [only] => only.is_foreign && (only.text.chars().count() > 4 || !below.trim().is_empty()),
        [mark, word, ..] if mark.is(&["-", "+", "*"]) => {
            let is_spaced = line[mark.text.len()..].starts_with(' ');
            is_spaced && word.is_foreign && has_no_code(code) && !below.trim_start().starts_with('{')
        }
        [open, number, close, word, ..] if open.is(&["("]) && close.is(&[")"]) => {
            number.lexeme == Lexeme::Number && word.is_foreign
        }
        [mark, ..] if mark.text == "！" => pieces.iter().any(|piece| piece.is_foreign) && !code.ends_with([';', '；']),
        [mark, ..] if matches!(mark.lexeme, Lexeme::Punctuator(plain) if plain != ".") => false,
        _ => pieces.iter().any(|piece| piece.is_foreign) && is_foreign_sentence(&pieces, opening),
    }
}

fn pieces(line: &str, known: impl Fn(&str) -> Known) -> Vec<Piece<'_>> {
    let is_space = |lexeme| matches!(lexeme, Lexeme::Space | Lexeme::OddSpace | Lexeme::Newline | Lexeme::Comment);
    let pieces = lexemes(line).filter(|(lexeme, _)| !is_space(*lexeme)).map(|(lexeme, range)| {
        let text = &line[range];
        let has_foreign_letter = text.contains(|c: char| c.is_alphabetic() && !c.is_ascii());
        Piece {
            lexeme,
            text,
            is_foreign: lexeme == Lexeme::Word && has_foreign_letter && known(text) == Known::Nothing,
        }
    });
    pieces.collect()
}

/// A capital and three plain words in a row. After a type's name, which may start a declaration, a full stop too.
fn is_english(line: &str, opening: Known) -> bool {
    let is_plain = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '`')
            && !word.contains(['(', '[', '=', '*', '"', ';'])
    };
    let is_plain_throughout = opening == Known::Nothing && has_no_code(line) && !line.contains('_');
    line.starts_with(|c: char| c.is_ascii_uppercase())
        && (line.ends_with(['.', ':', '!', '?']) || is_plain_throughout)
        && line.split_whitespace().take(3).filter(|word| is_plain(word)).count() == 3
}

/// Judges a line that has an undeclared word outside ASCII.
fn is_foreign_sentence(pieces: &[Piece<'_>], opening: Known) -> bool {
    let [first, second, ..] = pieces else { return false };
    let last = pieces.last().unwrap_or(second);
    if matches!(last.text, "。" | "！" | "？")
        || (first.is_foreign && second.is_pause())
        || first.lexeme == Lexeme::Stray
    {
        return true;
    }
    let count = |bracket| pieces.iter().filter(|piece| piece.is(&[bracket])).count();
    if pieces.iter().any(|piece| piece.is(&[";", "{", "}", "[", "=", "@"])) || count("(") != count(")") {
        return false;
    }
    let mut pairs = pieces.iter().zip(&pieces[1..]);
    let has_clauses = !last.is(&[")"]) && pairs.clone().any(|(a, b)| a.is_pause() && b.is_foreign);
    has_clauses
        || match opening {
            // A declared name ends its declaration, so no word follows it.
            Known::Name | Known::Command => {
                !is_keyword(first.text) && pairs.any(|(a, b)| a.is_foreign && b.is_word() && !b.text.starts_with('_'))
            }
            Known::Nothing => {
                let is_operand = second.is(&["(", ".", "->", "++", "--"]) || is_binary_operator(second.text);
                let runs_on =
                    |(a, b): (&Piece<'_>, &Piece<'_>)| a.is_word() && b.is_word() && (a.is_foreign || b.is_foreign);
                first.is(&["."]) || (first.is_foreign && !is_operand) || pairs.any(runs_on)
            }
        }
}
