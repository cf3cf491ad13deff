//! Cuts the next lexeme off a text. Any text can be cut: what is not C is a `Stray` or an `Unclosed` lexeme.
//!
//! The forms that only pastes have are recognized here for everyone, and it is the lexer that refuses them in a file.

use std::ops::Range;

use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while, take_while1};
use nom::character::complete::{char, line_ending, one_of, satisfy};
use nom::combinator::{eof, opt, recognize};
use nom::multi::many0_count;
use nom::{IResult, Parser};
use unicode_ident::{is_xid_continue, is_xid_start};

use super::token::is_keyword;
use crate::paste::repair::{is_blank, is_zero_width, plain_punctuation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme {
    Space,
    /// Not ASCII.
    OddSpace,
    Newline,
    /// A backslash that joins two lines.
    Splice,
    Comment,
    Word,
    Number,
    /// A literal, with the ASCII quote that it has or should have.
    Quoted(char),
    Punctuator(&'static str),
    UnclosedComment,
    UnclosedString,
    Stray,
}

/// The first lexeme and its length in bytes, or `None` for an empty text.
pub fn scan(text: &str) -> Option<(Lexeme, usize)> {
    let first = text.chars().next()?;
    let by = |lexeme, parsed: IResult<&str, &str, ()>| parsed.ok().map(|(_, taken)| (lexeme, taken.len()));
    let found = match first {
        '\n' | '\r' => Some((Lexeme::Newline, 1)),
        ' ' | '\t' | '\x0b' | '\x0c' => by(Lexeme::Space, take_while1(|c| c == first).parse(text)),
        '\\' => by(Lexeme::Splice, splice(text)),
        '/' if text.starts_with("//") => by(Lexeme::Comment, line_comment(text)),
        '/' if text.starts_with("/*") => {
            by(Lexeme::Comment, block_comment(text)).or(Some((Lexeme::UnclosedComment, text.len())))
        }
        '"' | '“' | '”' | '＂' | '\'' | '‘' | '’' => quoted(text, 0),
        '0'..='9' => by(Lexeme::Number, number(text)),
        '.' => by(Lexeme::Number, number(text)).or_else(|| punctuator(text)),
        '(' | ')' | '[' | ']' | '{' | '}' | ';' | ',' | ':' | '@' => {
            single_punctuator(first as u8).map(|it| (Lexeme::Punctuator(it), 1))
        }
        _ if starts_word(first) => match word(text) {
            Ok((rest, prefix @ ("L" | "u" | "U" | "u8"))) if rest.starts_with(['"', '\'']) => {
                quoted(text, prefix.len())
            }
            parsed => by(Lexeme::Word, parsed),
        },
        _ if is_blank(first) => Some((Lexeme::OddSpace, first.len_utf8())),
        _ => punctuator(text),
    };
    found.or(Some((Lexeme::Stray, first.len_utf8())))
}

/// Like [`scan`], from `at` in a script. In a glob on a `load` line, as in `load Sources/*.m`, `/*` opens no comment.
pub fn scan_script(text: &str, at: usize) -> Option<(Lexeme, usize)> {
    const MAX_LOAD_LINE: usize = 4096;
    let (before, rest) = text.split_at(at);
    let is_in_glob = || {
        let line = before[before.ceil_char_boundary(at.saturating_sub(MAX_LOAD_LINE))..].rsplit('\n').next();
        let operands = line.and_then(|line| line.trim_start().trim_start_matches(':').strip_prefix("load "));
        operands.is_some_and(|it| !it.is_empty() && !it.ends_with(is_blank) && !it.contains([';', '=']))
    };
    if rest.starts_with("/*") && is_in_glob() { Some((Lexeme::Punctuator("/"), 1)) } else { scan(rest) }
}

/// Every lexeme of a text, with its place.
pub fn lexemes(text: &str) -> impl Iterator<Item = (Lexeme, Range<usize>)> {
    let (mut at, mut turns) = (0, 0..);
    std::iter::from_fn(move || {
        crate::watchdog::check_at(turns.next()?);
        let (lexeme, length) = scan_script(text, at)?;
        at += length;
        Some((lexeme, at - length..at))
    })
}

fn starts_word(character: char) -> bool {
    character.is_ascii_alphabetic() || matches!(character, '_' | '$') || is_xid_start(character) || is_emoji(character)
}

/// clang takes these in identifiers.
fn is_emoji(character: char) -> bool {
    matches!(character, '\u{1f300}'..='\u{1faff}')
}

fn word(text: &str) -> IResult<&str, &str, ()> {
    let continues = |c: char| match c.is_ascii() {
        true => c.is_ascii_alphanumeric() || c == '_' || c == '$',
        false => is_xid_continue(c) || is_emoji(c) || is_zero_width(c),
    };
    take_while1(continues).parse(text)
}

/// A preprocessing number: anything that starts like one. Its form is checked when it is parsed.
fn number(text: &str) -> IResult<&str, &str, ()> {
    let signed_exponent = recognize((one_of("eEpP"), one_of("+-")));
    let other = recognize(satisfy(|c| c.is_ascii_alphanumeric() || c == '.' || c == '_'));
    recognize((opt(char('.')), satisfy(|c| c.is_ascii_digit()), many0_count(alt((signed_exponent, other))))).parse(text)
}

pub fn splice(text: &str) -> IResult<&str, &str, ()> {
    let trailing = take_while(|c| is_blank(c) && c != '\n' && c != '\r');
    recognize((char('\\'), trailing, alt((line_ending, eof)))).parse(text)
}

fn line_comment(text: &str) -> IResult<&str, &str, ()> {
    recognize(many0_count(alt((take_while1(|c| !matches!(c, '\n' | '\r' | '\\')), splice, tag("\\"))))).parse(text)
}

fn block_comment(text: &str) -> IResult<&str, &str, ()> {
    recognize((tag("/*"), take_until("*/"), tag("*/"))).parse(text)
}

/// A literal whose quote is at `start`. A curly quote closes a straight one only where nothing else would.
fn quoted(text: &str, start: usize) -> Option<(Lexeme, usize)> {
    let opening = text[start..].chars().next()?;
    let inside = start + opening.len_utf8();
    // Only a plain string can be long, or a line of unclosed quotes would be searched once for each.
    let reach = text.floor_char_boundary(if opening == '"' { usize::MAX } else { 1024 });
    let close = |quotes: &[char]| closing_quote(&text[inside..reach], quotes).map(|length| inside + length);
    let (quote, end) = match opening {
        '\'' => ('\'', close(&['\''])),
        '‘' | '’' => ('\'', close(&['’', '‘', '\''])),
        '"' => ('"', close(&['"']).or_else(|_| close(&['”', '“', '＂']))),
        _ => ('"', close(&['”', '"', '＂']).or_else(|_| close(&['“']))),
    };
    match end {
        Ok(end) => Some((Lexeme::Quoted(quote), end)),
        Err(line) if quote == '"' => Some((Lexeme::UnclosedString, inside + line)),
        Err(_) => None,
    }
}

/// The length up to and including a closing quote, or else the length of the rest of the line.
fn closing_quote(text: &str, quotes: &[char]) -> Result<usize, usize> {
    let mut rest = text;
    loop {
        let mut characters = rest.chars();
        match characters.next() {
            None | Some('\n' | '\r') => return Err(text.len() - rest.len()),
            Some(character) if quotes.contains(&character) => return Ok(text.len() - characters.as_str().len()),
            Some('\\') => match splice(rest) {
                Ok((next_line, _)) => characters = next_line.chars(),
                Err(_) => drop(characters.next()),
            },
            Some(_) => {}
        }
        rest = characters.as_str();
    }
}

fn punctuator(text: &str) -> Option<(Lexeme, usize)> {
    const LONGER: [&str; 22] = [
        "<<=", ">>=", "->", "++", "--", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "+=", "-=", "*=", "/=", "%=",
        "&=", "|=", "^=", "##",
    ];
    let dots = &text[..text.len() - text.trim_start_matches(['.', '…', '⋯', '。', '·']).len()];
    if dots.len() >= 3 && dots != "。" {
        return Some((Lexeme::Punctuator("..."), dots.len()));
    }
    let mut plain = [0; 3];
    for (byte, character) in plain.iter_mut().zip(text.chars()) {
        *byte = u8::try_from(character).ok().or_else(|| plain_punctuation(character)).unwrap_or(0);
    }
    let candidates = if b"=<>+-&|#".contains(&plain[1]) { &LONGER[..] } else { &[] };
    let longer = candidates.iter().copied().find(|candidate| plain.starts_with(candidate.as_bytes()));
    let spelling = longer.or_else(|| single_punctuator(plain[0]))?;
    Some((Lexeme::Punctuator(spelling), text.chars().take(spelling.len()).map(char::len_utf8).sum()))
}

fn single_punctuator(character: u8) -> Option<&'static str> {
    const SINGLE: &str = "()[]{};,:@*=.-+<>&|!?~^/%#";
    SINGLE.bytes().position(|byte| byte == character).map(|at| &SINGLE[at..=at])
}

/// What a stretch of a line is, for colouring it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Highlight {
    /// C's keywords, and `@interface` or `#import` with its sign.
    Keyword,
    Name,
    Number,
    /// A string or a character, closed or not, with its `@`.
    String,
    Comment,
    Bracket,
    Punctuation,
}

/// The byte ranges of everything in a text but its white space, in order. Never fails.
pub fn highlight(text: &str) -> Vec<(Range<usize>, Highlight)> {
    let mut found: Vec<(Range<usize>, Highlight)> = Vec::new();
    for (lexeme, mut range) in lexemes(text) {
        let mut kind = match lexeme {
            Lexeme::Space | Lexeme::OddSpace | Lexeme::Newline => continue,
            Lexeme::Comment | Lexeme::UnclosedComment => Highlight::Comment,
            Lexeme::Word if is_keyword(&text[range.clone()]) => Highlight::Keyword,
            Lexeme::Word => Highlight::Name,
            Lexeme::Number => Highlight::Number,
            Lexeme::Quoted(_) | Lexeme::UnclosedString => Highlight::String,
            Lexeme::Punctuator("(" | ")" | "[" | "]" | "{" | "}") => Highlight::Bracket,
            Lexeme::Punctuator(_) | Lexeme::Splice | Lexeme::Stray => Highlight::Punctuation,
        };
        let takes_sign = matches!(kind, Highlight::Keyword | Highlight::Name | Highlight::Number | Highlight::String);
        let is_sign = |sign: &Range<usize>| sign.end == range.start && matches!(&text[sign.clone()], "@" | "#");
        if let Some((sign, _)) = found.pop_if(|(sign, _)| takes_sign && is_sign(sign)) {
            range.start = sign.start;
            kind = if kind == Highlight::Name { Highlight::Keyword } else { kind };
        }
        found.push((range, kind));
    }
    found
}
