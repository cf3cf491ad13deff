//! Telling a command from code, and splitting its operands. Both work on the text as written, before any macro.

use super::debugger;
use crate::syntax::ast::{Command, Ident, Name, Operand};
use crate::syntax::lexer::Lexer;
use crate::syntax::limits::{MAX_NESTING, exceeded};
use crate::syntax::parser::{Names, is_binary_operator};
use crate::syntax::token::{Problem, Token};
use crate::syntax::{Diagnostic, Environment, Span};

/// Reads the command that `first` starts, with its span. `None` if it starts none; the lexer is then anywhere.
pub fn read(
    first: &Token,
    lexer: &mut Lexer,
    names: &Names,
    environment: &dyn Environment,
) -> Option<Result<(Command, Span), Problem>> {
    let forced = first.is(":");
    let token = if forced { lexer.token_on_line()? } else { first.clone() };
    let word = Ident { name: token.word()?.clone(), span: token.span };
    let is_command = || {
        environment.is_command(&word.name)
            && !names.is_type(&word.name, environment)
            && !is_code(lexer.clone(), names.is_value(&word.name, environment))
    };
    let is_lldb = is_lldb(&word.name, forced, lexer, names, environment);
    // The two shorthands have a grammar, and are the parser's.
    if matches!(&*word.name, "class" | "category") || !(forced || is_lldb || is_command()) {
        return None;
    }
    let format = format(lexer);
    let head = Span { start: first.span.start, end: lexer.offset() };
    let may_span_lines = &*word.name == "expect" || lexer.rest().trim_start().starts_with("expect ");
    Some(operands(lexer, may_span_lines.then_some(first.indent)).and_then(|operands| {
        let span = operands.last().map_or(head, |last| head.to(last.span));
        let command = Command { word, format, operands };
        Ok((if is_lldb { debugger::translate(command)? } else { command }, span))
    }))
}

/// Whether the word starts one of LLDB's spellings. A name of the user's gives way only where no code could follow it.
fn is_lldb(word: &str, forced: bool, lexer: &Lexer, names: &Names, environment: &dyn Environment) -> bool {
    if debugger::long_form(word).is_none() {
        return false;
    }
    let next = lexer.clone().token_on_line();
    if !debugger::is_spelling(word, next.as_ref().map(Token::text), lexer.rest()) {
        return false;
    }
    let is_value = names.is_value(word, environment);
    match next {
        _ if forced => true,
        _ if names.is_type(word, environment) => false,
        None => !is_value || environment.is_frame_variable(word),
        Some(_) => debugger::is_never_code(word, lexer.rest()) || (!is_value && !is_code(lexer.clone(), true)),
    }
}

/// Whether what follows a command word makes it a name in an expression.
fn is_code(mut lexer: Lexer, is_variable: bool) -> bool {
    let Some(next) = lexer.token_on_line() else { return is_variable };
    match next.text() {
        ";" | "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => true,
        "++" | "--" => !next.spaced || (is_variable && lexer.token_on_line().is_none_or(|after| after.is(";"))),
        "." | "->" | "[" | "(" => !next.spaced,
        // `x/2` is a division, since a format is always followed by an operand.
        "/" if !next.spaced => is_variable && format_alone(lexer),
        operator if is_binary_operator(operator) || operator == "?" => {
            is_variable && (!next.spaced || lexer.token_on_line().is_none_or(|operand| operand.spaced))
        }
        _ => false,
    }
}

/// Whether what follows a slash has no operand after it.
fn format_alone(mut lexer: Lexer) -> bool {
    lexer.token_on_line();
    let is_operator = |text: &str| is_binary_operator(text) && !matches!(text, "&" | "*");
    lexer.token_on_line().is_none_or(|next| next.is(";") || is_operator(next.text()))
}

/// The `4gx` of `x/4gx`.
fn format(lexer: &mut Lexer) -> Option<Name> {
    let letters = lexer.rest().strip_prefix('/')?;
    let letters = &letters[..letters.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(letters.len())];
    let format = Some(Name::from(letters)).filter(|format| !format.is_empty())?;
    lexer.seek(lexer.offset() + 1 + format.len() as u32);
    Some(format)
}

/// Up to a semicolon or the end of the line, split at white space. None of the three counts inside brackets.
/// An expectation also goes on where an operator joins two lines; `margin` is then its own indentation.
fn operands(lexer: &mut Lexer, margin: Option<u16>) -> Result<Vec<Operand>, Problem> {
    let (mut spans, mut open) = (Vec::<Span>::new(), Vec::<Token>::new());
    let (mut end_of_line, mut previous) = (None, None::<Token>);
    loop {
        let token = match lexer.token_on_line() {
            Some(token) if open.is_empty() && token.is(";") => break,
            Some(token) => token,
            None if open.is_empty() => match previous.as_ref().zip(margin) {
                Some((previous, _)) if wants_operand(previous) => {
                    let unfinished = || Diagnostic::error(previous.span, "the expectation ends too early");
                    Some(lexer.token())
                        .filter(|next| !next.is_end())
                        .ok_or_else(|| Problem::incomplete(unfinished()))?
                }
                Some((_, margin)) if carries_on(lexer.clone(), margin) => lexer.token(),
                _ => break,
            },
            None => {
                end_of_line.get_or_insert(lexer.offset());
                lexer.token()
            }
        };
        if let Some(problem) = give_up(&token, &open, lexer) {
            if !problem.incomplete {
                lexer.rest_of_line();
                end_of_line.into_iter().for_each(|offset| lexer.seek(offset));
            }
            return Err(problem);
        }
        match spans.last_mut() {
            Some(last) if !token.spaced || !open.is_empty() => last.end = token.span.end,
            _ => spans.push(token.span),
        }
        previous = Some(token.clone());
        match token.bracket() {
            1 => open.push(token),
            -1 => drop(open.pop()),
            _ => {}
        }
    }
    Ok(spans.into_iter().map(|span| Operand { text: lexer.text(span).into(), span }).collect())
}

fn wants_operand(token: &Token) -> bool {
    is_binary_operator(token.text()) || matches!(token.text(), "?" | ",")
}

/// Whether the next line starts with an operator. One that could also start an input counts only if it is indented.
fn carries_on(mut lexer: Lexer, margin: u16) -> bool {
    let next = lexer.token();
    match next.text() {
        "-" | "+" | "*" | "&" | "^" | ":" => next.indent > margin,
        other => other == "." || wants_operand(&next),
    }
}

/// Why an operand whose brackets are `open` cannot go on with `token`.
fn give_up(token: &Token, open: &[Token], lexer: &Lexer) -> Option<Problem> {
    let innermost = open.last()?;
    if open.len() > MAX_NESTING {
        return Some(exceeded(innermost.span, "brackets are nested too deeply", MAX_NESTING, "levels").into());
    }
    // An unindented word is the next input, unless it is a message's keyword or the line above is left hanging.
    let above = || lexer.text(Span { start: innermost.span.start, end: token.span.start }).trim_end();
    let is_next_input = token.word().is_some()
        && lexer.is_unindented(token)
        && !lexer.rest().starts_with(':')
        && !open.iter().any(|bracket| bracket.is("{"))
        && !above().ends_with([',', ':', '(', '[', '&', '|']);
    let diagnostic = || Diagnostic::error(innermost.span, format!("this `{}` is never closed", innermost.text()));
    (token.is_end() || is_next_input).then(|| Problem { diagnostic: diagnostic(), incomplete: token.is_end() })
}
