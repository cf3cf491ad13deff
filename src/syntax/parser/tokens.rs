//! The token stream as nom's input, and the matchers and combinators that the rules are made of.

use std::cell::OnceCell;

use nom::error::{ErrorKind, ParseError};
use nom::{IResult, Needed};

use super::{Parser, cplusplus};
use crate::paste::repair::Repair;
use crate::syntax::ast::Ident;
use crate::syntax::limits::{MAX_NESTING, exceeded, with_stack};
use crate::syntax::token::{Problem, Token, TokenKind, is_keyword};
use crate::syntax::{Diagnostic, Span};
use crate::watchdog::{Bulky, discard};

pub type Parse<'p, T> = IResult<Tokens<'p>, T, Stop>;
pub type Failure = nom::Err<Stop>;

pub enum Stop {
    /// A matcher met another token, so the next alternative is tried.
    Mismatch,
    Problem(Box<Problem>),
}

impl ParseError<Tokens<'_>> for Stop {
    fn from_error_kind(_: Tokens<'_>, _: ErrorKind) -> Self {
        Self::Mismatch
    }

    fn append(_: Tokens<'_>, _: ErrorKind, other: Self) -> Self {
        other
    }
}

/// A token in a list that grows as it is read.
pub struct Node {
    pub token: Token,
    index: usize,
    open_brackets: isize,
    /// Of the line that the token is on.
    indent: u16,
    previous_span: Span,
    previous_origin: Span,
    next: OnceCell<Box<Node>>,
}

impl Node {
    pub fn first(token: Token) -> Self {
        let (previous_span, previous_origin) = Default::default();
        Self {
            indent: token.indent,
            token,
            index: 0,
            open_brackets: 0,
            previous_span,
            previous_origin,
            next: OnceCell::new(),
        }
    }
}

/// Dropping a long list must not recurse.
impl Drop for Node {
    fn drop(&mut self) {
        let mut next = self.next.take();
        if next.is_some() {
            discard(std::iter::from_fn(move || next.take().map(|mut node| next = node.next.take())));
        }
    }
}

/// The tokens from some place on.
#[derive(Clone, Copy)]
pub struct Tokens<'p> {
    pub parser: &'p Parser<'p>,
    node: &'p Node,
    /// The first half of a `>>` has closed a list of type arguments.
    half_used: bool,
}

impl<'p> Tokens<'p> {
    pub fn new(parser: &'p Parser<'p>, node: &'p Node) -> Self {
        Self { parser, node, half_used: false }
    }

    pub fn token(self) -> &'p Token {
        &self.node.token
    }

    pub fn text(self) -> &'p str {
        if self.half_used { ">" } else { self.node.token.text() }
    }

    pub fn span(self) -> Span {
        self.node.token.span
    }

    pub fn is(self, text: &str) -> bool {
        self.text() == text
    }

    /// The tokens after this one. The end follows itself.
    pub fn next(self) -> Self {
        let Node { token, index, open_brackets, indent, next, .. } = self.node;
        if token.is_end() {
            return self;
        }
        let following = |following: Token| Node {
            indent: if following.starts_line { following.indent } else { *indent },
            token: following,
            index: index + 1,
            open_brackets: open_brackets + token.bracket(),
            previous_span: token.span,
            previous_origin: token.origin,
            next: OnceCell::new(),
        };
        Self::new(self.parser, next.get_or_init(|| Box::new(following(self.parser.pull()))))
    }

    /// This place and each later one, short of the end.
    pub fn onward(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |i| Some(i.next())).take_while(|i| !i.token().is_end())
    }

    /// The tokens after the bracket that closes this one.
    pub fn past_brackets(self) -> Option<Self> {
        let outside = self.node.open_brackets;
        self.onward().map(Self::next).find(|i| i.node.open_brackets <= outside)
    }

    /// The word of `@interface` and its kin, or else an empty text.
    pub fn at_word(self) -> &'p str {
        if self.is("@") { self.next().token().word().map_or("", |word| word) } else { "" }
    }

    /// A word that is no keyword.
    pub fn name(self) -> Option<&'p str> {
        self.token().word().map(|word| &**word).filter(|word| !is_keyword(word))
    }

    /// From `start` to the last token before this one.
    pub fn since(self, start: Self) -> Span {
        start.span().to(if self.node.index > start.node.index { self.node.previous_span } else { start.span() })
    }

    /// Whether a script's line has just ended, outside any bracket.
    pub fn after_line(self) -> bool {
        let token = self.token();
        (token.starts_line || token.is_end()) && self.open_brackets() == 0 && self.parser.by_line.get()
    }

    /// How many are open before this token.
    pub fn open_brackets(self) -> isize {
        self.node.open_brackets - self.parser.added_braces.get()
    }

    /// The indentation of this token's line.
    pub fn indent(self) -> u16 {
        self.node.indent
    }

    /// This token's text, or nothing if it should start a new input instead of lengthening a complete one.
    pub fn continuation(self) -> &'p str {
        let could_start_input = || match self.token().kind {
            TokenKind::Punctuator(text) => matches!(text, "(" | "[" | "*" | "&" | "+" | "-" | "++" | "--" | "^" | "@"),
            _ => true,
        };
        if self.after_line() && could_start_input() { "" } else { self.text() }
    }

    pub fn is_lenient(self) -> bool {
        self.parser.lenient.get()
    }

    pub fn repair(self, repair: Repair, span: Span) {
        self.parser.repairs.borrow_mut().add(repair, span);
    }

    /// Passes over what a paste has in place of code: `...`, or a line of words that starts outside ASCII.
    pub fn skip_elisions(mut self) -> Self {
        while self.is_lenient() {
            let prose = || self.past_prose().map(|rest| (Repair::Prose, rest));
            let Some((repair, rest)) = self.is("...").then(|| (Repair::Ellipsis, self.next())).or_else(prose) else {
                break;
            };
            self.repair(repair, rest.since(self));
            self = rest;
        }
        self
    }

    fn past_prose(self) -> Option<Self> {
        let is_foreign = self.text().starts_with(|c: char| !c.is_ascii());
        if !is_foreign || self.names_type() || self.names_value() {
            return None;
        }
        let is_code =
            |i: &Self| matches!(i.text(), ";" | "{" | "}" | "[" | "=" | "@") || (i.is("(") && self.next().is("("));
        self.next().onward().find(|i| i.token().starts_line || is_code(i)).filter(|i| i.token().starts_line)
    }

    /// The tokens from here on that have been looked at.
    pub fn seen(self) -> impl DoubleEndedIterator<Item = &'p Token> {
        let nodes = std::iter::successors(Some(self.node), |node| node.next.get().map(|next| &**next));
        nodes.map(|node| &node.token).collect::<Vec<_>>().into_iter()
    }

    /// Leaves these tokens for the parser's next run.
    pub fn give_back(self) {
        self.parser.reached.set(self.node.previous_origin);
        self.seen().rev().for_each(|token| self.parser.unread.borrow_mut().push_front(token.clone()));
    }

    pub fn fail(self, problem: impl Into<Problem>) -> Failure {
        self.parser.reached.set(self.token().origin);
        nom::Err::Failure(Stop::Problem(Box::new(problem.into())))
    }

    pub fn error(self, message: impl Into<String>) -> Failure {
        self.fail(Diagnostic::error(self.span(), message))
    }

    pub fn unmodelled(self, what: impl std::fmt::Display) -> Failure {
        self.fail(Diagnostic::unmodelled(self.span(), what))
    }

    /// The error for finding this token where `what` belongs.
    pub fn expected(self, what: &str) -> Failure {
        let token = self.token();
        let before = Some(self.node.previous_span).filter(|_| self.node.index > 0).unwrap_or(token.span);
        match &token.kind {
            TokenKind::Invalid(problem) => self.fail(Problem::clone(problem)),
            TokenKind::End => {
                self.fail(Problem::incomplete(Diagnostic::error(before, format!("expected {what} after this"))))
            }
            TokenKind::Punctuator("...") if self.is_lenient() => self.fail(
                Diagnostic::error(token.span, format!("expected {what}, but the code here was left out"))
                    .with_help("`...` is skipped only where it stands for whole statements, members or elements"),
            ),
            TokenKind::Punctuator("<" | "#") if self.is("#") || self.next().is("#") => {
                self.error(format!("expected {what}, found `#`; if this is Xcode's `<#placeholder#>`, fill it in"))
            }
            _ if let Some(construct) = cplusplus::punctuation(self) => cplusplus::refuse(self, construct),
            _ if token.starts_line && matches!(what, "`;`" | "`)`" | "`]`") => {
                self.fail(Diagnostic::error(before, format!("expected {what} after this")))
            }
            _ => {
                let found: String = [token.text(), self.at_word()].concat().chars().take(40).collect();
                self.error(format!("expected {what}, found `{found}`"))
            }
        }
    }

    /// Parses one level further down the tree.
    pub fn nested<T>(self, rule: impl FnOnce(Self) -> Parse<'p, T>) -> Parse<'p, T> {
        let Parser { depth, deepest, .. } = self.parser;
        let (outer, beside) = (depth.get(), deepest.replace(depth.get()));
        self.deepen()?;
        depth.set(outer + 1);
        let parsed = with_stack(|| rule(self));
        depth.set(outer);
        deepest.set(deepest.get().max(beside));
        parsed
    }

    /// Accounts for a node put above all that this level holds so far, as each operator of a chain is.
    pub fn deepen(self) -> Result<(), Failure> {
        self.parser.deepest.update(|deepest| deepest + 1);
        if self.parser.deepest.get() > MAX_NESTING {
            return Err(self.fail(exceeded(
                self.span(),
                "this is nested or chained too deeply",
                MAX_NESTING,
                "levels",
            )));
        }
        Ok(())
    }
}

/// The stream's length is not known until it has been read, so it counts down from the largest there could be.
impl<'p> nom::Input for Tokens<'p> {
    type Item = &'p Token;
    type Iter = Box<dyn Iterator<Item = &'p Token> + 'p>;
    type IterIndices = std::iter::Enumerate<Self::Iter>;

    fn input_len(&self) -> usize {
        usize::MAX - 2 * self.node.index - usize::from(self.half_used)
    }

    fn take(&self, _: usize) -> Self {
        *self
    }

    fn take_from(&self, count: usize) -> Self {
        (0..count).fold(*self, |i, _| i.next())
    }

    fn take_split(&self, count: usize) -> (Self, Self) {
        (self.take_from(count), *self)
    }

    fn position<P: Fn(Self::Item) -> bool>(&self, predicate: P) -> Option<usize> {
        self.iter_elements().position(predicate)
    }

    fn iter_elements(&self) -> Self::Iter {
        Box::new(self.onward().map(Self::token))
    }

    fn iter_indices(&self) -> Self::IterIndices {
        self.iter_elements().enumerate()
    }

    fn slice_index(&self, count: usize) -> Result<usize, Needed> {
        Ok(count)
    }
}

pub fn mismatch<'p, T>() -> Parse<'p, T> {
    Err(nom::Err::Error(Stop::Mismatch))
}

/// Matches a keyword or a punctuator, softly.
pub fn token<'p>(text: &'static str) -> impl Fn(Tokens<'p>) -> Parse<'p, ()> + Copy {
    move |i| if i.is(text) { Ok((i.next(), ())) } else { mismatch() }
}

/// Matches `@` and a word, softly.
pub fn at<'p>(word: &'static str) -> impl Fn(Tokens<'p>) -> Parse<'p, ()> + Copy {
    move |i| if i.at_word() == word { Ok((i.next().next(), ())) } else { mismatch() }
}

/// Demands a keyword or a punctuator.
pub fn expect<'p>(text: &'static str) -> impl Fn(Tokens<'p>) -> Parse<'p, ()> + Copy {
    move |i| if i.is(text) { Ok((i.next(), ())) } else { Err(i.expected(&format!("`{text}`"))) }
}

/// Demands a `>`, which may be half of a `>>`.
pub fn closing_angle(i: Tokens<'_>) -> Parse<'_, ()> {
    if i.is(">>") { Ok((Tokens { half_used: true, ..i }, ())) } else { expect(">")(i) }
}

/// Demands a `;`, for which the end of a script's line will do.
pub fn terminator(i: Tokens<'_>) -> Parse<'_, ()> {
    if !i.is(";") && (i.after_line() || (i.is_lenient() && i.is("}"))) { Ok((i, ())) } else { expect(";")(i) }
}

/// Demands a word, which may be a keyword, as a piece of a selector may.
pub fn word(i: Tokens<'_>) -> Parse<'_, Ident> {
    let name = i.token().word().ok_or_else(|| i.expected("a name"))?;
    Ok((i.next(), Ident { name: name.clone(), span: i.span() }))
}

pub fn identifier(i: Tokens<'_>) -> Parse<'_, Ident> {
    if i.name().is_some() { word(i) } else { Err(i.expected("a name")) }
}

/// Applies a rule only where `starts` says that it begins.
pub fn when<'p, T>(
    starts: impl Fn(Tokens<'p>) -> bool,
    mut rule: impl nom::Parser<Tokens<'p>, Output = T, Error = Stop>,
) -> impl FnMut(Tokens<'p>) -> Parse<'p, T> {
    move |i| if starts(i) { rule.parse(i) } else { mismatch() }
}

pub fn parenthesized<'p, T>(
    rule: impl nom::Parser<Tokens<'p>, Output = T, Error = Stop>,
) -> impl nom::Parser<Tokens<'p>, Output = T, Error = Stop> {
    nom::sequence::delimited(expect("("), rule, expect(")"))
}

/// Elements between commas, up to and including `close`. A comma may follow the last, and a paste may leave some out.
pub fn elements<'p, T: 'static>(
    mut element: impl nom::Parser<Tokens<'p>, Output = T, Error = Stop>,
    close: &'static str,
) -> impl FnMut(Tokens<'p>) -> Parse<'p, Bulky<T>> {
    move |mut i| {
        let mut list = Bulky::default();
        while !i.is(close) {
            if i.is("...") && i.is_lenient() {
                i = i.skip_elisions();
            } else {
                let (rest, parsed) = element.parse(i)?;
                list.push(parsed);
                i = rest;
                if !i.is(",") && !i.is(close) {
                    return Err(i.expected(&format!("`,` or `{close}`")));
                }
            }
            i = if i.is(",") { i.next() } else { i };
        }
        Ok((i.next(), list))
    }
}
