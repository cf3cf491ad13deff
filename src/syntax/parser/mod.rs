//! Tokens to tree, with nom. Each rule is a function from the tokens to the rest of them and a node.
//!
//! A rule chooses by looking ahead and then commits: only the matchers of single tokens fail softly. So nothing is
//! parsed more than twice, and an error is found where it is. A name that must be a type is taken as one even when it
//! is unknown; the compiler, which has the names to suggest, reports it.

mod attribute;
mod braces;
mod container;
mod cplusplus;
mod declaration;
mod declarator;
mod expression;
mod input;
mod literal;
mod member;
mod names;
mod object;
mod primary;
mod specifier;
mod statement;
mod tokens;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

pub use self::expression::is_binary_operator;
pub use self::names::Names;
use self::tokens::{Node, Parse, Stop, Tokens};
use super::ast::{Expr, Input, Item};
use super::token::{Problem, Token};
use super::{Diagnostic, Environment, Span};
use crate::paste::repair::Repairs;
use crate::watchdog::Bulky;

/// What the rules share.
pub struct Parser<'a> {
    supply: &'a dyn Fn() -> Token,
    /// Tokens that were looked at and not used.
    unread: RefCell<VecDeque<Token>>,
    names: &'a RefCell<Names>,
    environment: &'a dyn Environment,
    /// A script's own text is being read, not a file's.
    lenient: Cell<bool>,
    /// Outside brackets, a newline may end what is being read.
    by_line: Cell<bool>,
    /// The current level of the tree, and the deepest level reached below it so far.
    depth: Cell<usize>,
    deepest: Cell<usize>,
    /// The origin of the last token used, or after an error, of the token at fault.
    pub reached: Cell<Span>,
    /// How many missing `}` have been supplied to the input in hand.
    added_braces: Cell<isize>,
    /// The `}` and `@end` that were supplied at the end of the input, each after a newline.
    pub closers: RefCell<String>,
    /// The text ended where an `@end`, a `}` or a method's body was due.
    pub ended_open: Cell<bool>,
    pub repairs: RefCell<Repairs>,
}

impl<'a> Parser<'a> {
    pub fn new(supply: &'a dyn Fn() -> Token, names: &'a RefCell<Names>, environment: &'a dyn Environment) -> Self {
        Self {
            supply,
            unread: RefCell::default(),
            names,
            environment,
            lenient: Cell::default(),
            by_line: Cell::default(),
            depth: Cell::default(),
            deepest: Cell::default(),
            reached: Cell::default(),
            added_braces: Cell::default(),
            closers: RefCell::default(),
            ended_open: Cell::default(),
            repairs: RefCell::default(),
        }
    }

    /// translation-unit = { item }
    pub fn items(&self) -> Result<Bulky<Item>, Problem> {
        let mut items = Bulky::default();
        while !self.peek().is_end() {
            items.extend(self.run(input::item)?);
        }
        Ok(items)
    }

    /// One input of a script. `None` for one that says nothing, such as `;`.
    pub fn input(&self) -> Result<Option<Input>, Problem> {
        let lenient = !self.peek().in_header;
        self.lenient.set(lenient);
        self.by_line.set(lenient);
        self.run(input::input)
    }

    pub fn whole_expression(&self) -> Result<Expr, Problem> {
        self.run(|i| {
            let (i, expr) = expression::expression(i)?;
            if i.token().is_end() { Ok((i, expr)) } else { Err(i.expected("the end of the expression")) }
        })
    }

    pub fn peek(&self) -> Token {
        let token = self.pull();
        self.unread.borrow_mut().push_front(token.clone());
        token
    }

    fn pull(&self) -> Token {
        self.unread.borrow_mut().pop_front().unwrap_or_else(self.supply)
    }

    /// Applies a rule to the coming tokens, and keeps only those that it left.
    fn run<T>(&self, rule: impl for<'p> FnOnce(Tokens<'p>) -> Parse<'p, T>) -> Result<T, Problem> {
        let first = Node::first(self.pull());
        let start = Tokens::new(self, &first);
        self.deepest.set(0);
        self.added_braces.set(0);
        match rule(start) {
            Ok((rest, tree)) => {
                rest.give_back();
                Ok(tree)
            }
            Err(nom::Err::Failure(Stop::Problem(problem))) => Err(explain(start, *problem)),
            Err(_) => Err(Diagnostic::error(first.token.span, "this cannot be read").into()),
        }
    }
}

/// When the text has run out, the bracket that is still open is the place to look.
fn explain(start: Tokens<'_>, problem: Problem) -> Problem {
    if !problem.incomplete || !start.seen().last().is_some_and(Token::is_end) {
        return problem;
    }
    let mut open = Vec::new();
    for token in start.seen() {
        match token.bracket() {
            1 => open.push(token),
            -1 => drop(open.pop()),
            _ if token.text().is_empty() && !token.is_end() => return problem,
            _ => {}
        }
    }
    let unclosed = |token: &Token| Diagnostic::error(token.span, format!("this `{}` is never closed", token.text()));
    open.pop().map_or(problem, |token| Problem::incomplete(unclosed(token)))
}

/// The expression of an `#if`, from tokens whose last is `End`.
pub fn parse_condition(tokens: Vec<Token>, environment: &dyn Environment) -> Result<Expr, Diagnostic> {
    let names = RefCell::default();
    let parser = Parser::new(&Token::default, &names, environment);
    parser.unread.replace(tokens.into());
    parser.whole_expression().map_err(|problem| problem.diagnostic)
}
