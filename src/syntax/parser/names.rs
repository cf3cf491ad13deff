//! Which names are types, which is all that parsing needs to know of scopes.

use rustc_hash::FxHashMap;

use super::tokens::{Parse, Tokens};
use crate::syntax::Environment;
use crate::syntax::ast::{Ident, Name};
use crate::syntax::token::{TokenKind, is_specifier_keyword};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Typedef,
    Class,
    /// A variable, a function or an enum constant.
    Value,
}

/// What the text being read has declared. It shadows the environment.
#[derive(Clone, Debug, Default)]
pub struct Names {
    meanings: FxHashMap<Name, Meaning>,
    /// Each declaration, with what it hid.
    history: Vec<(Name, Option<Meaning>)>,
}

impl Names {
    pub fn mark(&self) -> usize {
        self.history.len()
    }

    /// Forgets what was declared since a mark.
    pub fn restore(&mut self, mark: usize) {
        for (name, hidden) in self.history.drain(mark..).rev() {
            set(&mut self.meanings, name, hidden);
        }
    }

    pub fn is_type(&self, name: &str, environment: &dyn Environment) -> bool {
        self.meanings.get(name).map_or_else(|| environment.is_type(name), |meaning| *meaning != Meaning::Value)
    }

    pub fn is_value(&self, name: &str, environment: &dyn Environment) -> bool {
        self.meanings.get(name).map_or_else(|| environment.is_variable(name), |meaning| *meaning == Meaning::Value)
    }

    fn is_class(&self, name: &str, environment: &dyn Environment) -> bool {
        self.meanings.get(name).map_or_else(|| environment.is_class(name), |meaning| *meaning == Meaning::Class)
    }
}

fn set(meanings: &mut FxHashMap<Name, Meaning>, name: Name, meaning: Option<Meaning>) -> Option<Meaning> {
    match meaning {
        Some(meaning) => meanings.insert(name, meaning),
        None => meanings.remove(&name),
    }
}

impl<'p> Tokens<'p> {
    pub fn declare(self, name: &Ident, meaning: Meaning) {
        self.redefine(name, Some(meaning));
    }

    /// Gives the meaning that the name had in this text.
    pub fn redefine(self, name: &Ident, meaning: Option<Meaning>) -> Option<Meaning> {
        let names = &mut *self.parser.names.borrow_mut();
        let hidden = set(&mut names.meanings, name.name.clone(), meaning);
        names.history.push((name.name.clone(), hidden));
        hidden
    }

    /// Applies a rule whose declarations end with it.
    pub fn scoped<T>(self, rule: impl FnOnce(Self) -> Parse<'p, T>) -> Parse<'p, T> {
        let mark = self.parser.names.borrow().mark();
        let parsed = rule(self);
        self.parser.names.borrow_mut().restore(mark);
        parsed
    }

    pub fn names_type(self) -> bool {
        self.name().is_some_and(|name| self.parser.names.borrow().is_type(name, self.parser.environment))
    }

    /// For a name that is a type.
    pub fn names_class(self) -> bool {
        self.parser.names.borrow().is_class(self.text(), self.parser.environment)
    }

    pub fn names_value(self) -> bool {
        self.name().is_some_and(|name| self.parser.names.borrow().is_value(name, self.parser.environment))
    }

    /// Whether a declaration starts here, and not an expression.
    pub fn starts_declaration(self) -> bool {
        if self.is("__extension__") {
            return self.onward().find(|i| !i.is("__extension__")).is_some_and(Self::starts_declaration);
        }
        let after_pointers = |i: Self| i.name().is_some() && matches!(i.next().text(), "=" | ";" | "," | "in" | "(");
        let is_function = |i: Self| i.next().past_brackets().is_some_and(|after| matches!(after.text(), "{" | ";"));
        self.starts_type(|i| after_pointers(i) && (!i.next().is("(") || is_function(i)))
    }

    /// Whether what follows a `(` is a type, and not an expression.
    pub fn starts_type_name(self) -> bool {
        let is_cast = || {
            let operand = self.next().next();
            let is_literal = matches!(operand.token().kind, TokenKind::Number(_)) || operand.is("@");
            let is_name = operand.name().is_some() && !operand.next().is(":");
            let is_message = operand.is("[") && operand.next().name().and(operand.next().next().name()).is_some();
            !operand.after_line()
                && (is_literal || is_message || ((is_name || operand.is("{")) && self.looks_like_type()))
        };
        self.starts_type(|i| matches!(i.text(), ")" | ","))
            || (self.names_nothing() && self.next().is(")") && is_cast())
    }

    /// The same after `sizeof(` or `typeof(`, where what follows the `)` says nothing of a lone name.
    pub fn starts_type_operand(self) -> bool {
        if self.name().is_some() && self.next().is(")") { self.names_type() } else { self.starts_type_name() }
    }

    /// A name that is not known is judged by what follows it, and if that is `*`, by `after_pointers`.
    fn starts_type(self, after_pointers: impl Fn(Self) -> bool) -> bool {
        let Some(word) = self.token().word() else { return false };
        if is_specifier_keyword(word) {
            return true;
        }
        let next = self.next();
        let follows_name = next.token().word().is_some() && !next.after_line() && !next.is("in") && !next.is("else");
        if self.names_type() {
            let declarator = follows_name || matches!(next.continuation(), "*" | "(" | "<" | "^" | "[");
            return declarator || !(self.names_class() || next.is(".") || next.is("="));
        }
        self.names_nothing()
            && match next.continuation() {
                "*" => next
                    .onward()
                    .find(|i| !i.is("*"))
                    .is_some_and(|i| after_pointers(i) || is_specifier_keyword(i.text())),
                "<" => self.looks_like_type() && next.next().name().is_some() && closes_angle(next),
                "(" => next.next().is("^") && next.next().next().next().is(")"),
                _ => follows_name,
            }
    }

    fn names_nothing(self) -> bool {
        self.name().is_some() && !self.names_type() && !self.names_value()
    }

    /// `UILabel` and `mach_port_t`, but not `ISA_MASK` or `count`.
    fn looks_like_type(self) -> bool {
        let name = self.text();
        name.ends_with("_t") || (name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase))
    }
}

/// Whether a `<` is followed by nothing but types and a `>`.
fn closes_angle(open: Tokens<'_>) -> bool {
    let in_list = |i: &Tokens<'_>| i.token().word().is_some() || matches!(i.text(), "<" | "*" | ",");
    open.onward().take(64).find(|i| !in_list(i)).is_some_and(|i| matches!(i.text(), ">" | ">>"))
}
