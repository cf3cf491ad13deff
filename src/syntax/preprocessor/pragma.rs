//! `#pragma`. Most pragmas speak only to an editor or to warnings. The others take effect or are refused.

use super::{Outcome, Preprocessor};
use crate::syntax::ast::Name;
use crate::syntax::attributes::{Treatment, treatment};
use crate::syntax::token::Token;
use crate::syntax::{Diagnostic, Span};

impl Preprocessor<'_> {
    pub(super) fn pragma(&mut self, operands: &[Token], span: Span) -> Outcome<()> {
        let words: Vec<&str> = operands.iter().map(Token::text).collect();
        let refuse = |count: usize| {
            Err(Diagnostic::unmodelled(span, format_args!("`#pragma {}`", words[..count].join(" "))).into())
        };
        match words[..] {
            ["once", ..] => drop(self.macros.headers.insert(self.includer(span), true)),
            ["pack", "(", .., ")"] => {
                let arguments = self.expand_list(&operands[2..operands.len() - 1])?;
                self.pack(&arguments);
            }
            ["push_macro", "(", name, ")"] => {
                let name = Name::from(name.trim_matches('"'));
                let definition = self.find_macro(&name);
                self.macros.pushed_macros.push_back((name, definition));
            }
            ["pop_macro", "(", name, ")"] => {
                let macros = &mut *self.macros;
                if let Some(last) = macros.pushed_macros.iter().rposition(|(it, _)| **it == *name.trim_matches('"')) {
                    let (name, definition) = macros.pushed_macros.remove(last);
                    macros.defined.insert(name, definition);
                }
            }
            ["weak" | "redefine_extname" | "align" | "options", ..] | ["ms_struct", "on"] => return refuse(1),
            ["clang", "fp" | "section", ..] => return refuse(2),
            ["STDC", "FP_CONTRACT", "OFF"] => return refuse(3),
            ["clang", "attribute", ..]
                if words.iter().any(|word| treatment(word).is_some_and(|it| it != Treatment::Advisory)) =>
            {
                return refuse(2);
            }
            _ => {}
        }
        Ok(())
    }

    /// What is inside `pack(push, label, 1)`, `(pop, label)`, `(2)` or `()`. As in clang, a bad alignment is ignored.
    fn pack(&mut self, arguments: &[Token]) {
        let macros = &mut *self.macros;
        let label = arguments.iter().skip(1).find_map(Token::word).cloned();
        match arguments.first().map(Token::text) {
            None => macros.pack = None,
            Some("push") => macros.pushed_packs.push_back((label, macros.pack)),
            Some("pop") => {
                if let Some(last) = macros.pushed_packs.iter().rposition(|(it, _)| label.is_none() || *it == label) {
                    macros.pack = macros.pushed_packs[last].1;
                    macros.pushed_packs.truncate(last);
                }
            }
            Some(_) => {}
        }
        if let Some(Ok(alignment @ (0 | 1 | 2 | 4 | 8 | 16))) = arguments.last().map(|last| last.text().parse()) {
            macros.pack = (alignment > 0).then_some(alignment);
        }
    }
}
