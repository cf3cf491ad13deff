//! What a `#define` says.

use super::Outcome;
use crate::syntax::ast::Name;
use crate::syntax::lexer::Lexer;
use crate::syntax::token::Token;
use crate::syntax::{Diagnostic, Span};

#[derive(Debug, Default)]
pub struct Macro {
    /// `None` for an object-like macro. The last one of a variadic macro takes the remaining arguments.
    pub parameters: Option<Vec<Name>>,
    pub variadic: bool,
    pub body: Vec<Token>,
}

/// Says what is wrong with the text that follows a macro's name, if anything is.
pub fn check_macro(definition: &str) -> Result<(), String> {
    let tokens = Lexer::strict(definition.into(), 0).rest_of_line();
    Macro::parse(&tokens, Span::default()).map(drop).map_err(|problem| problem.diagnostic.message)
}

impl Macro {
    /// Reads what follows the macro's name, on the directive's line at `line`.
    pub fn parse(tokens: &[Token], line: Span) -> Outcome<Self> {
        let error = |message| Diagnostic::error(line, message);
        let mut definition = Self::default();
        let mut body = tokens;
        if tokens.first().is_some_and(|open| open.is("(") && !open.spaced) {
            let close = tokens.iter().position(|token| token.is(")"));
            let close = close.ok_or_else(|| error("this macro's parameter list has no `)`"))?;
            let malformed = || error("a macro's parameters are names between commas, and `...` can only be last");
            definition.read_parameters(&tokens[1..close]).ok_or_else(malformed)?;
            body = &tokens[close + 1..];
        }
        if [body.first(), body.last()].into_iter().flatten().any(|token| token.is("##")) {
            return Err(error("`##` cannot start or end a macro").into());
        }
        let is_operand = |token: &Token| definition.parameter(token).is_some() || token.is("__VA_OPT__");
        let is_stray_hash = |at: usize| body[at].is("#") && !body.get(at + 1).is_some_and(is_operand);
        if definition.parameters.is_some() && (0..body.len()).any(is_stray_hash) {
            return Err(error("`#` must be followed by one of the macro's parameters").into());
        }
        Ok(Self { body: body.to_vec(), ..definition })
    }

    fn read_parameters(&mut self, list: &[Token]) -> Option<()> {
        let mut names = Vec::new();
        for parameter in list.split(|token| token.is(",")).filter(|_| !list.is_empty()) {
            names.push(match parameter {
                _ if self.variadic => return None,
                [dots] if dots.is("...") => "__VA_ARGS__".into(),
                [name] => name.word()?.clone(),
                [name, dots] if dots.is("...") => name.word()?.clone(),
                _ => return None,
            });
            self.variadic = parameter.last()?.is("...");
        }
        self.parameters = Some(names);
        Some(())
    }

    /// The position of the parameter that a token names.
    pub fn parameter(&self, token: &Token) -> Option<usize> {
        let word = token.word()?;
        self.parameters.as_ref()?.iter().position(|name| name == word)
    }
}
