//! Macro expansion: collecting arguments, substituting them, `#` and `##`, and rescanning.

use std::rc::Rc;

use super::definition::Macro;
use super::{Outcome, Preprocessor};
use crate::syntax::ast::Name;
use crate::syntax::lexer::Lexer;
use crate::syntax::limits::{MAX_ADDED_TOKENS, MAX_MACRO_NESTING, MAX_MACRO_TOKENS, exceeded, with_stack};
use crate::syntax::token::{Problem, Token, TokenKind};
use crate::syntax::{Diagnostic, Span};

pub enum Pending {
    Token(Token),
    /// The innermost active macro's expansion ends here.
    Leave,
    /// The end of a list that is being expanded on its own.
    Barrier,
}

/// One use of a macro.
struct Use<'m> {
    definition: &'m Macro,
    /// The macro's name, stretched over its arguments.
    site: Token,
    arguments: Vec<Vec<Token>>,
    /// Each argument is expanded at most once, and only if it is needed so.
    expanded: Vec<Option<Vec<Token>>>,
}

impl Preprocessor<'_> {
    /// The next token that is not a macro.
    pub(super) fn expanded(&mut self) -> Outcome<Token> {
        // An expansion takes the place of its macro's name, or if it is empty, the next token does.
        let (mut starts_line, mut spaced) = (false, false);
        loop {
            let mut token = self.unexpanded()?;
            (starts_line, spaced) = (starts_line | token.starts_line, spaced | token.spaced);
            if !self.expand(&token).inspect_err(|_| self.failed_use = Some(token.origin))? {
                (token.starts_line, token.spaced) = (starts_line, spaced);
                return Ok(token);
            }
        }
    }

    pub(super) fn unexpanded(&mut self) -> Outcome<Token> {
        loop {
            match self.pending.pop() {
                None => return self.written(),
                Some(Pending::Leave) => drop(self.active.pop()),
                Some(Pending::Barrier) => {
                    self.pending.push(Pending::Barrier);
                    return Ok(Token::default());
                }
                Some(Pending::Token(mut token)) => {
                    token.painted |= token.word().is_some_and(|word| self.active.contains(word));
                    return Ok(token);
                }
            }
        }
    }

    /// Runs `read` on a stream that holds only these tokens.
    pub(super) fn reading<T>(&mut self, list: &[Token], read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.pending.push(Pending::Barrier);
        self.pending.extend(list.iter().rev().cloned().map(Pending::Token));
        self.argument_depth += 1;
        let result = with_stack(|| read(self))?;
        self.argument_depth -= 1;
        self.pending.pop();
        Ok(result)
    }

    pub(super) fn expand_list(&mut self, list: &[Token]) -> Outcome<Vec<Token>> {
        self.reading(list, |this| {
            std::iter::repeat_with(|| this.expanded())
                .take_while(|next| !next.as_ref().is_ok_and(Token::is_end))
                .collect()
        })
    }

    pub(super) fn find_macro(&mut self, name: &Name) -> Option<Rc<Macro>> {
        if let Some(definition) = self.macros.defined.get(name) {
            return definition.clone();
        }
        if self.is_disabled_assertion(name) {
            let nothing = Lexer::strict("(...) ((void)0)".into(), 0).rest_of_line();
            return Macro::parse(&nothing, Span::default()).ok().map(Rc::new);
        }
        let in_script = || self.main.lexer.is_lenient().then(|| crate::paste::macros::definition(name))?;
        let text = self.environment.system_macro(name).or_else(in_script)?;
        if !self.system_macros.contains_key(name) {
            let definition = Macro::parse(&Lexer::strict(text.into(), 0).rest_of_line(), Span::default()).ok()?;
            self.system_macros.insert(name.clone(), Rc::new(definition));
        }
        self.system_macros.get(name).cloned()
    }

    /// If `token` starts a use of a macro, reads the rest of the use and leaves its expansion pending.
    fn expand(&mut self, token: &Token) -> Outcome<bool> {
        let Some(name) = token.word().filter(|_| !token.painted) else { return Ok(false) };
        let Some(definition) = self.find_macro(name) else { return self.expand_builtin(token) };
        if self.active.is_empty() && self.argument_depth == 0 {
            self.macro_tokens = 0;
        }
        let mut site = token.clone();
        let mut arguments = Vec::new();
        if let Some(parameters) = &definition.parameters {
            if !self.take_parenthesis()? {
                return Ok(false);
            }
            arguments = self.arguments(&mut site, if definition.variadic { parameters.len() } else { usize::MAX })?;
            fit_arguments(&mut arguments, parameters.len(), definition.variadic, &site)?;
        }
        if self.active.len() + self.argument_depth >= MAX_MACRO_NESTING {
            return Err(exceeded(site.span, "macros are nested too deeply", MAX_MACRO_NESTING, "levels").into());
        }
        let mut usage = Use { definition: &definition, site, expanded: vec![None; arguments.len()], arguments };
        let mut expansion = self.substitute(&definition.body, &mut usage)?;
        if let Some(first) = expansion.first_mut() {
            first.spaced = false;
        }
        self.active.push(name.clone());
        self.pending.push(Pending::Leave);
        let Token { origin, in_header, .. } = usage.site;
        let placed = expansion.into_iter().rev().map(|token| Token { origin, in_header, starts_line: false, ..token });
        self.pending.extend(placed.map(Pending::Token));
        Ok(true)
    }

    pub(super) fn take_parenthesis(&mut self) -> Outcome<bool> {
        let next = self.unexpanded()?;
        let found = next.is("(");
        if !found && !next.is_end() {
            self.pending.push(Pending::Token(next));
        }
        Ok(found)
    }

    /// Reads up to the closing parenthesis, and stretches `site` over it. The last of `most` arguments takes commas too.
    pub(super) fn arguments(&mut self, site: &mut Token, most: usize) -> Outcome<Vec<Vec<Token>>> {
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0_usize);
        loop {
            let token = self.unexpanded()?;
            self.charge(std::slice::from_ref(&token), site)?;
            match token.text() {
                _ if token.is_end() => {
                    let message = format!("the arguments of the macro `{}` have no closing `)`", site.text());
                    let incomplete = self.argument_depth == 0 && !self.headers_only;
                    return Err(Problem { diagnostic: Diagnostic::error(site.span, message), incomplete });
                }
                ")" if depth == 0 => {
                    (site.span, site.origin) = (site.span.to(token.span), site.origin.to(token.origin));
                    arguments.push(current);
                    return Ok(arguments);
                }
                "," if depth == 0 && arguments.len() + 1 < most => arguments.push(std::mem::take(&mut current)),
                text => {
                    depth = depth + usize::from(text == "(") - usize::from(text == ")");
                    current.push(token);
                }
            }
        }
    }

    fn substitute(&mut self, mut body: &[Token], usage: &mut Use<'_>) -> Outcome<Vec<Token>> {
        let mut output: Vec<Token> = Vec::new();
        // Whether the operand before a `##` had any tokens.
        let mut has_left = false;
        while let Some((first, rest)) = body.split_first() {
            let pasting = first.is("##");
            let operand = if pasting { rest } else { body };
            let (mut tokens, rest) = self.operand(operand, pasting, usage)?;
            self.charge(&tokens, &usage.site)?;
            let has_tokens = !tokens.is_empty();
            if pasting && has_left && output.last().is_some_and(|left| left.is(",")) && usage.starts_variadic(operand) {
                // GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma when there are no arguments.
                output.pop_if(|_| !has_tokens);
            } else if let Some(left) = output.last_mut().filter(|_| pasting && has_left && has_tokens) {
                *left = paste(left, &tokens.remove(0), &usage.site)?;
            }
            has_left = has_tokens || (pasting && has_left);
            output.append(&mut tokens);
            body = rest;
        }
        Ok(output)
    }

    /// What the start of a macro's body stands for, and the rest of the body.
    fn operand<'b>(
        &mut self,
        body: &'b [Token],
        pasted: bool,
        usage: &mut Use<'_>,
    ) -> Outcome<(Vec<Token>, &'b [Token])> {
        let Some((first, mut rest)) = body.split_first() else { return Ok((Vec::new(), body)) };
        let mut tokens = if first.is("#") && usage.definition.parameters.is_some() {
            let operand;
            (operand, rest) = self.operand(rest, true, usage)?;
            vec![usage.site.replaced(stringize(&operand))]
        } else if let Some((optional, after)) = optional_part(body).filter(|_| usage.definition.variadic) {
            rest = after;
            let given = !self.expanded_argument(usage.arguments.len() - 1, usage)?.is_empty();
            if given { self.substitute(optional, usage)? } else { Vec::new() }
        } else {
            match usage.definition.parameter(first) {
                Some(index) if pasted || rest.first().is_some_and(|next| next.is("##")) => {
                    usage.arguments[index].clone()
                }
                Some(index) => self.expanded_argument(index, usage)?,
                None => vec![Token { span: usage.site.span, ..first.clone() }],
            }
        };
        if let Some(token) = tokens.first_mut() {
            token.spaced = first.spaced;
        }
        Ok((tokens, rest))
    }

    fn expanded_argument(&mut self, index: usize, usage: &mut Use<'_>) -> Outcome<Vec<Token>> {
        if let Some(expanded) = &usage.expanded[index] {
            return Ok(expanded.clone());
        }
        Ok(usage.expanded[index].insert(self.expand_list(&usage.arguments[index])?).clone())
    }

    /// Counts tokens against the limits. A long one counts for more, since `#` and `##` can double a token too.
    fn charge(&mut self, tokens: &[Token], site: &Token) -> Outcome<()> {
        let cost = tokens.iter().map(|token| 1 + token.text().len() / 32).sum();
        self.macro_tokens += cost;
        if self.macro_tokens > MAX_MACRO_TOKENS {
            return Err(exceeded(site.origin, "this macro expands to too much", MAX_MACRO_TOKENS, "tokens").into());
        }
        self.add_tokens(cost, site.origin)
    }

    pub(super) fn add_tokens(&mut self, count: usize, site: Span) -> Outcome<()> {
        self.added_tokens += count;
        if self.added_tokens > MAX_ADDED_TOKENS {
            return Err(exceeded(site, "macros and headers add too much text", MAX_ADDED_TOKENS, "tokens").into());
        }
        Ok(())
    }
}

impl Use<'_> {
    fn starts_variadic(&self, body: &[Token]) -> bool {
        let index = body.first().and_then(|token| self.definition.parameter(token));
        self.definition.variadic && index == self.arguments.len().checked_sub(1)
    }
}

/// Makes the arguments as many as the parameters, where C allows it.
fn fit_arguments(arguments: &mut Vec<Vec<Token>>, wanted: usize, variadic: bool, site: &Token) -> Outcome<()> {
    if wanted == 0 {
        arguments.pop_if(|only| only.is_empty());
    } else if variadic && arguments.len() + 1 == wanted {
        arguments.push(Vec::new());
    }
    if arguments.len() == wanted {
        return Ok(());
    }
    let (least, wanted) = if variadic { ("at least ", wanted - 1) } else { ("", wanted) };
    let plural = if wanted == 1 { "" } else { "s" };
    let message =
        format!("the macro `{}` takes {least}{wanted} argument{plural}, not {}", site.text(), arguments.len());
    let mut error = Diagnostic::error(site.span, message);
    if arguments.iter().any(|argument| argument.iter().map(Token::bracket).sum::<isize>() != 0) {
        error = error.with_help("a comma inside `[ ]` or `{ }` splits a macro's argument; put parentheses around it");
    }
    Err(error.into())
}

/// The inside of a leading `__VA_OPT__( … )`, and what follows it.
fn optional_part(body: &[Token]) -> Option<(&[Token], &[Token])> {
    let [name, open, rest @ ..] = body else { return None };
    if !name.is("__VA_OPT__") || !open.is("(") {
        return None;
    }
    let mut depth = 1;
    let close = rest.iter().take_while(|token| !token.is("__VA_OPT__")).position(|token| {
        depth += isize::from(token.is("(")) - isize::from(token.is(")"));
        depth == 0
    })?;
    Some((&rest[..close], &rest[close + 1..]))
}

/// The tokens as they were written, with one space wherever there was any.
pub fn spell(tokens: &[Token]) -> String {
    let spaced = |(index, token): (usize, &Token)| if index > 0 && token.spaced { " " } else { "" };
    tokens.iter().enumerate().flat_map(|entry| [spaced(entry), entry.1.text()]).collect()
}

pub fn string_literal(text: &str) -> TokenKind {
    TokenKind::String(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")).into())
}

fn stringize(tokens: &[Token]) -> TokenKind {
    let invalid = tokens.iter().find(|token| matches!(token.kind, TokenKind::Invalid(_)));
    invalid.map_or_else(|| string_literal(&spell(tokens).replace("\\\n", "")), |token| token.kind.clone())
}

fn paste(left: &Token, right: &Token, site: &Token) -> Outcome<Token> {
    let text = [left.text(), right.text()].concat();
    match Lexer::strict(text.as_str().into(), 0).token() {
        joined if joined.is(&text) => Ok(Token { kind: joined.kind, span: site.span, painted: false, ..left.clone() }),
        _ => Err(Diagnostic::error(site.span, format!("`##` makes `{text}`, which is not one token")).into()),
    }
}
