//! LLDB's spellings, short and long, as the commands that they mean.
//!
//! These words are common names, and are known only in the forms below. Anywhere else they are code.

use crate::syntax::Diagnostic;
use crate::syntax::ast::{Command, Ident, Operand};

/// The word that a spelling is short for.
pub fn long_form(word: &str) -> Option<&'static str> {
    Some(match word {
        "print" | "call" | "e" | "expr" | "expression" => "p",
        "memory" | "mem" => "x",
        "image" => "image",
        "process" => "process",
        "b" | "break" | "tbreak" | "br" | "breakpoint" => "breakpoint",
        "w" | "wa" | "watch" | "watchpoint" => "watchpoint",
        "s" | "si" | "stepi" | "step" => "step",
        "n" | "next" => "next",
        "fin" | "finish" => "finish",
        "c" | "cont" | "continue" => "continue",
        "rc" | "reverse" => "reverse-continue",
        "v" | "f" | "fr" | "frame" => "frame",
        "t" | "thread" => "thread",
        "back" => "back",
        "kill" => "kill",
        "up" => "up",
        "down" => "down",
        _ => return None,
    })
}

fn verb(word: &str) -> Option<&'static str> {
    ["set", "list", "delete"].into_iter().find(|verb| verb.starts_with(word))
}

/// Whether `word` starts a spelling, when `next` is the token after it on its line and `rest` is all the text after it.
pub fn is_spelling(word: &str, next: Option<&str>, rest: &str) -> bool {
    let is_number = |token: &str| token.bytes().all(|byte| byte.is_ascii_digit());
    match (word, next) {
        ("print" | "call" | "e" | "expr" | "expression" | "break" | "tbreak", next) => next.is_some(),
        ("b" | "v", _) => true,
        ("memory" | "mem", next) => next == Some("read"),
        ("image", next) => next == Some("lookup"),
        ("process", next) => matches!(next, Some("continue" | "kill")),
        ("breakpoint" | "watchpoint", None) => true,
        ("br" | "breakpoint" | "wa" | "watchpoint", Some(next)) => {
            verb(next).is_some() || matches!(next, "disable" | "enable")
        }
        ("w" | "watch", Some("set" | "s")) => {
            rest.split_whitespace().nth(1).is_some_and(|form| form.starts_with(['v', 'e']))
        }
        ("frame" | "fr", next) => matches!(next, None | Some("variable" | "var" | "v" | "select" | "s" | "info")),
        ("thread", Some(next)) => {
            matches!(next, "backtrace" | "select" | "list" | "step" | "continue") || is_number(next)
        }
        ("t", Some(next)) => is_number(next),
        ("f" | "up" | "down", next) => next.is_none_or(is_number),
        ("reverse", _) => rest.starts_with("-continue"),
        ("step", Some(next)) => !is_number(next),
        ("s", Some(next)) => next == "--",
        ("br" | "w" | "wa" | "watch" | "t" | "thread", _) => false,
        (_, next) => next.is_none(),
    }
}

/// Whether `rest` could not follow a variable: a word, a number, a flag, or the name of a method.
pub fn is_never_code(word: &str, rest: &str) -> bool {
    let operand = rest.trim_start_matches([' ', '\t']);
    let class =
        operand.strip_prefix("-[").or(operand.strip_prefix("+[")).filter(|_| long_form(word) == Some("breakpoint"));
    let flag = operand.strip_prefix("--").filter(|_| long_form(word) == Some("step"));
    (word == "reverse" && rest.starts_with("-continue"))
        || (long_form(word) == Some("breakpoint") && rest.lines().next().is_some_and(|it| it.trim_end() == " *"))
        || class.is_some_and(|class| class.starts_with(|c: char| c.is_uppercase() || c == '*'))
        || (operand.len() < rest.len()
            && flag.unwrap_or(operand).starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_'))
}

/// `b setName:` ends as a heading does.
pub fn is_breakpoint_on_selector(text: &str) -> bool {
    let mut words = text.lines().next().unwrap_or_default().split_whitespace();
    words.next().and_then(long_form) == Some("breakpoint") && words.all(str::is_ascii)
}

/// The commands of the debugger. `None` for a spelling that is none of them.
fn of_debugger(word: &Ident, operands: &mut Vec<Operand>) -> Option<&'static str> {
    let (long, first) = (long_form(&word.name)?, operands.first().map(|it| it.text.clone()));
    let has_only_flags = operands.iter().skip(1).all(|operand| operand.text == "--all");
    let mut replace = |count: usize, words: &[&str]| {
        let span = operands.first().filter(|_| count > 0).map_or(word.span, |first| first.span);
        operands.splice(..count, words.iter().map(|text| Operand { text: (*text).into(), span }));
    };
    match (&*word.name, first.as_deref()) {
        ("b" | "breakpoint" | "watchpoint", None) => replace(0, &["list"]),
        ("b", Some("list" | "delete")) => {}
        ("b" | "break", _) => replace(0, &["set"]),
        ("tbreak", _) => replace(0, &["set", "--one-shot"]),
        (_, Some(first)) if matches!(long, "breakpoint" | "watchpoint") => replace(1, &[verb(first).unwrap_or(first)]),
        ("si" | "stepi", _) => replace(0, &["--instruction"]),
        ("reverse", _) => replace(1, &[]),
        ("v", None) => replace(0, &["variable"]),
        ("f" | "t", _) | ("frame" | "fr", None) => replace(0, &["select"]),
        ("frame" | "fr", Some("select" | "s" | "info")) => replace(1, &["select"]),
        ("frame" | "fr", _) if has_only_flags => replace(1, &["variable"]),
        ("thread" | "process", Some(action)) if let Some((command, flags)) = action_named(action) => {
            replace(1, flags);
            return Some(command);
        }
        ("thread", Some(number)) if number.parse::<u32>().is_ok() => replace(0, &["select"]),
        _ if matches!(long, "p" | "x" | "image" | "frame") => return None,
        _ => {}
    }
    Some(long)
}

/// What follows `thread` or `process`, as a command and its flags.
fn action_named(action: &str) -> Option<(&'static str, &'static [&'static str])> {
    Some(match action {
        "backtrace" => ("bt", &[]),
        "list" => ("threads", &[]),
        "step-in" => ("step", &[]),
        "step-inst" => ("step", &["--instruction"]),
        "step-over" => ("next", &[]),
        "step-out" => ("finish", &[]),
        "continue" => ("continue", &[]),
        "kill" => ("kill", &[]),
        _ => return None,
    })
}

pub fn translate(Command { word, format, mut operands }: Command) -> Result<Command, Diagnostic> {
    let refuse = |what, help: &str| Err(Diagnostic::unmodelled(word.span, what).with_help(help));
    let (name, format) = match &*word.name {
        _ if let Some(name) = of_debugger(&word, &mut operands) => (name, format),
        "frame" | "fr" => {
            operands.remove(0);
            ("p", format)
        }
        "image" => {
            operands.remove(0);
            if take_option(&mut operands, "-a", "--address").map(|address| operands = vec![address]).is_none() {
                return refuse("this form of `image lookup`", "`image lookup -a ADDRESS` names what lies there");
            }
            ("p", Some("a".into()))
        }
        "memory" | "mem" => {
            operands.remove(0);
            let letters = memory_format(&mut operands)?;
            ("x", format.or((!letters.is_empty()).then(|| letters.into())))
        }
        _ => {
            let end = operands.iter().position(|operand| operand.text == "--").map_or(0, |dashes| dashes + 1);
            let mut options: Vec<_> = operands.drain(..end).collect();
            let format = format.or(take_option(&mut options, "-f", "--format").map(|it| letter(&it.text).into()));
            let describes = options.iter().any(|it| matches!(&*it.text, "-O" | "-o" | "--object-description"));
            if describes { ("po", None) } else { ("p", format) }
        }
    };
    Ok(Command { word: Ident { name: name.into(), span: word.span }, format, operands })
}

/// `-c 4 -s 8 -f x` as `4gx`.
fn memory_format(operands: &mut Vec<Operand>) -> Result<String, Diagnostic> {
    let count = take_option(operands, "-c", "--count").map(|count| count.text);
    let size = take_option(operands, "-s", "--size").map(|size| match &*size.text {
        "1" => Ok("b"),
        "2" => Ok("h"),
        "4" => Ok("w"),
        "8" => Ok("g"),
        _ => Err(Diagnostic::error(size.span, "the size must be 1, 2, 4 or 8")),
    });
    let format = take_option(operands, "-f", "--format").map(|format| letter(&format.text).to_string());
    Ok([count, size.transpose()?.map(String::from), format].into_iter().flatten().collect())
}

/// The value in `-c 4`, `-c4` or `--count 4`.
fn take_option(operands: &mut Vec<Operand>, short: &str, long: &str) -> Option<Operand> {
    let at = operands.iter().position(|operand| operand.text.starts_with(short) || operand.text == long)?;
    let option = operands.remove(at);
    match option.text.strip_prefix(short).filter(|joined| !joined.is_empty()) {
        Some(joined) => Some(Operand { text: joined.into(), ..option }),
        None => (at < operands.len()).then(|| operands.remove(at)),
    }
}

/// The letter that follows a slash, for a format that LLDB's options name.
fn letter(format: &str) -> &str {
    match format {
        "hex" => "x",
        "binary" | "bin" | "b" => "t",
        "octal" => "o",
        "decimal" => "d",
        "unsigned" => "u",
        "character" | "char" => "c",
        "float" => "f",
        "c-string" => "s",
        "address" | "A" | "pointer" | "p" => "a",
        other => other,
    }
}
