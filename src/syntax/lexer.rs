//! Turns text into tokens. A lenient lexer mends pasted characters, and a strict one says what is wrong with them.

use std::rc::Rc;

use super::scan::{Lexeme, scan, scan_script};
use super::token::{Problem, Token, TokenKind};
use super::{Diagnostic, Span};
use crate::files::text::UNDECODABLE;
use crate::paste::repair::{Repair, Repairs, is_blank, is_zero_width};

#[derive(Clone)]
pub struct Lexer {
    text: Rc<str>,
    /// The offset of the text's first byte. At 0, every token is nowhere.
    base: u32,
    at: usize,
    lenient: bool,
    starts_line: bool,
    spaced: bool,
    pub repairs: Repairs,
}

impl Lexer {
    pub fn strict(text: Rc<str>, base: u32) -> Self {
        let at = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        Self { text, base, at, lenient: false, starts_line: true, spaced: false, repairs: Repairs::default() }
    }

    pub fn lenient(text: Rc<str>, base: u32) -> Self {
        Self { lenient: true, ..Self::strict(text, base) }
    }

    pub fn is_lenient(&self) -> bool {
        self.lenient
    }

    pub fn offset(&self) -> u32 {
        self.span(self.at, 0).start
    }

    /// Goes to the start or the end of a token, as if a line started there.
    pub fn seek(&mut self, offset: u32) {
        self.at = self.text.ceil_char_boundary(offset.saturating_sub(self.base) as usize);
        self.starts_line = true;
    }

    pub fn text(&self, span: Span) -> &str {
        let index = |offset: u32| offset.saturating_sub(self.base) as usize;
        self.text.get(index(span.start)..index(span.end)).unwrap_or_default()
    }

    /// What is still unread.
    pub fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    /// Whether a token stands in the first column.
    pub fn is_unindented(&self, token: &Token) -> bool {
        self.text(Span { start: self.base, end: token.span.start }).ends_with('\n')
    }

    /// Whether only white space comes before a token on its line.
    pub fn starts_line(&self, token: &Token) -> bool {
        self.indent(token.span.start.saturating_sub(self.base) as usize).is_some()
    }

    /// The width of what comes before a byte on its line, if that is all white space.
    fn indent(&self, at: usize) -> Option<u16> {
        let mut before = self.text.get(..at)?.chars().rev().take_while(|c| *c != '\n');
        before.try_fold(0_u16, |width, c| is_blank(c).then(|| width.saturating_add(if c == '\t' { 4 } else { 1 })))
    }

    /// The next token, which is `End` for ever once the text is used up.
    pub fn token(&mut self) -> Token {
        let next = self.skip_space(true);
        self.take(next)
    }

    /// The next token, unless the line ends first.
    pub fn token_on_line(&mut self) -> Option<Token> {
        self.skip_space(false).map(|next| self.take(Some(next)))
    }

    pub fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::from_fn(|| self.token_on_line()).collect()
    }

    /// Gives the lexeme that comes after white space and comments.
    fn skip_space(&mut self, across_lines: bool) -> Option<(Lexeme, usize)> {
        loop {
            let next = || if self.lenient { scan_script(&self.text, self.at) } else { scan(self.rest()) };
            let (lexeme, length) = digraph(self.rest()).or_else(next)?;
            match lexeme {
                Lexeme::Newline if !across_lines => return None,
                Lexeme::Newline => self.starts_line = true,
                Lexeme::OddSpace if self.lenient => self.repairs.add(Repair::OddSpace, self.span(self.at, length)),
                Lexeme::OddSpace if self.rest().starts_with(is_zero_width) => return Some((Lexeme::Stray, length)),
                Lexeme::OddSpace | Lexeme::Space | Lexeme::Comment | Lexeme::Splice => {}
                _ => return Some((lexeme, length)),
            }
            self.spaced |= lexeme != Lexeme::Splice;
            self.at += length;
        }
    }

    fn take(&mut self, next: Option<(Lexeme, usize)>) -> Token {
        // What is read from the library's own text outlives the session, so it is never left half done.
        if self.base != 0 {
            crate::watchdog::check();
        }
        let length = next.map_or(0, |(_, length)| length);
        let span = self.span(self.at, length);
        let written = &self.text[self.at..self.at + length];
        let (mut kind, repair) = next.map_or((TokenKind::End, None), |(lexeme, _)| classify(lexeme, written, span));
        match repair {
            Some(repair) if self.lenient => self.repairs.add(repair, span),
            Some(_) => kind = invalid(not_c(written, span).into()),
            None if !self.lenient
                && matches!(kind, TokenKind::Punctuator(plain) if plain != written && digraph(written).is_none()) =>
            {
                kind = invalid(not_c(written, span).into());
            }
            None => {}
        }
        let indent = if self.starts_line { self.indent(self.at).unwrap_or(0) } else { 0 };
        self.at += length;
        let (starts_line, spaced) = (std::mem::take(&mut self.starts_line), std::mem::take(&mut self.spaced));
        Token { kind, span, origin: span, starts_line, indent, spaced, in_header: false, painted: false, pack: None }
    }

    fn span(&self, at: usize, length: usize) -> Span {
        let start = self.base + at as u32;
        if self.base == 0 { Span::default() } else { Span { start, end: start + length as u32 } }
    }
}

/// C's other spelling of a punctuator, and its length, if the text starts with one.
fn digraph(text: &str) -> Option<(Lexeme, usize)> {
    let (plain, length) = match text.as_bytes() {
        [b'%', b':', b'%', b':', ..] => ("##", 4),
        [b'%', b':', ..] => ("#", 2),
        [b'<', b'%', ..] => ("{", 2),
        [b'%', b'>', ..] => ("}", 2),
        [b'<', b':', ..] => ("[", 2),
        [b':', b'>', ..] => ("]", 2),
        _ => return None,
    };
    Some((Lexeme::Punctuator(plain), length))
}

/// A lexeme's token, and the repair that it needs.
fn classify(lexeme: Lexeme, written: &str, span: Span) -> (TokenKind, Option<Repair>) {
    match lexeme {
        _ if lexeme != Lexeme::UnclosedComment && !written.is_ascii() && written.contains(UNDECODABLE) => {
            let error = Diagnostic::error(span, "these bytes are not UTF-8");
            (invalid(error.with_help("save the file as UTF-8: only a comment may hold other bytes").into()), None)
        }
        Lexeme::Word if !written.is_ascii() && written.contains(is_zero_width) => {
            (TokenKind::Word(written.replace(is_zero_width, "").into()), Some(Repair::OddSpace))
        }
        Lexeme::Word => (TokenKind::Word(written.into()), None),
        Lexeme::Number => (TokenKind::Number(written.into()), None),
        Lexeme::Punctuator(plain) => {
            (TokenKind::Punctuator(plain), (!written.is_ascii() && plain != "...").then_some(Repair::Punctuation))
        }
        Lexeme::Quoted(quote) => {
            let literal = if quote == '"' { TokenKind::String } else { TokenKind::Character };
            let unprefixed = written.trim_start_matches(['L', 'u', 'U', '8']);
            if unprefixed.starts_with(quote) && unprefixed.ends_with(quote) {
                return (literal(written.into()), None);
            }
            let mut inside = unprefixed.chars();
            inside.next();
            inside.next_back();
            (literal(format!("{quote}{}{quote}", inside.as_str()).into()), Some(Repair::SmartQuotes))
        }
        Lexeme::UnclosedComment => {
            let opening = Span { end: span.end.min(span.start + 2), ..span };
            (invalid(Problem::incomplete(Diagnostic::error(opening, "this comment is never closed with `*/`"))), None)
        }
        Lexeme::UnclosedString => (invalid(Diagnostic::error(span, "this string has no closing quote").into()), None),
        _ => (invalid(not_c(written, span).into()), None),
    }
}

fn invalid(problem: Problem) -> TokenKind {
    TokenKind::Invalid(Rc::new(problem))
}

fn not_c(written: &str, span: Span) -> Diagnostic {
    let mut characters = written.chars().rev();
    let odd = written.chars().find(|c| is_zero_width(*c)).or_else(|| characters.find(|c| !c.is_ascii()));
    match odd.or_else(|| written.chars().next()).unwrap_or_default() {
        '\'' => Diagnostic::error(span, "this character constant has no closing quote"),
        plain if plain.is_ascii_graphic() => Diagnostic::error(span, format!("stray `{written}`")),
        hidden if hidden.is_control() || is_zero_width(hidden) => {
            Diagnostic::error(span, format!("stray invisible character U+{:04X}", hidden as u32))
        }
        odd => Diagnostic::error(span, format!("stray `{odd}` (U+{:04X})", odd as u32))
            .with_help("C's punctuation and quotes are ASCII"),
    }
}
