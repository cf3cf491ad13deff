//! Supplies the `}` that a paste lacks.
//!
//! A brace is added only to an input that would otherwise never balance, and where its indentation puts it.

use super::member::starts_method_definition;
use super::tokens::Tokens;
use crate::paste::repair::Repair;

/// A `{` whose statements or members are being read.
pub struct OpenBrace<'p> {
    open: Tokens<'p>,
    /// The indentation of its first statement, unless that is none or the input is known to balance.
    inside: Option<u16>,
}

impl<'p> OpenBrace<'p> {
    pub fn new(open: Tokens<'p>) -> Self {
        let first = Some(open.next()).filter(|first| first.token().starts_line && first.indent() > 0);
        Self { open, inside: first.map(Tokens::indent) }
    }

    /// Whether its `}` is missing just before `i`. If so, the brace counts as closed.
    pub fn is_closed_before(&mut self, i: Tokens<'p>) -> bool {
        let may_close =
            i.is_lenient() && (ends_all_code(i) || self.inside.is_some_and(|inside| self.is_outside(i, inside)));
        if !may_close {
            return false;
        }
        let mut rest = std::iter::successors(Some(i), |i| Some(i.next()));
        let Some(end) = rest.find(|i| i.open_brackets() <= 0 || ends_all_code(*i)).filter(|i| i.open_brackets() > 0)
        else {
            self.inside = None;
            return false;
        };
        i.repair(Repair::MissingBrace, self.open.span());
        i.parser.closers.borrow_mut().extend(i.token().is_end().then_some("\n}"));
        i.parser.added_braces.update(|added| added + 1);
        i.parser.ended_open.update(|open| open || end.token().is_end());
        true
    }

    fn is_outside(&self, i: Tokens<'p>, inside: u16) -> bool {
        let is_label = matches!(i.text(), "case" | "default") || i.next().is(":");
        // The last line of a head that is wrapped says nothing of where the `}` belongs.
        let head = self.open.indent();
        let is_dedented =
            if i.is("}") { i.indent() < head && head < inside } else { i.indent() < inside && i.indent() <= head };
        i.token().starts_line && !is_label && is_dedented
    }
}

/// Whether no function's or method's body can go on here.
fn ends_all_code(i: Tokens<'_>) -> bool {
    let starts_method = || i.token().starts_line && starts_method_definition(i);
    i.token().is_end() || matches!(i.at_word(), "end" | "interface" | "implementation") || starts_method()
}
