//! Recognizes, one line at a time, what is pasted along with code: labels, headings, logs and a debugger's talk.
//!
//! No pattern here matches a line that could be valid code.

use std::ops::Range;

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take_while, take_while_m_n, take_while1};
use nom::character::complete::{alpha1, char, digit1, hex_digit1, one_of, space0, space1};
use nom::combinator::{eof, not, opt, recognize};
use nom::multi::many1_count;
use nom::{IResult, Parser};

use super::repair::{Repair, is_blank, plain_punctuation};
use crate::syntax::scan::{Lexeme, lexemes};
use crate::syntax::token::is_keyword;

pub type Match<'t, T = &'t str> = IResult<&'t str, T, ()>;

const COPY_LABELS: [&str; 10] = [
    "复制代码",
    "複製代碼",
    "複製程式碼",
    "拷贝代码",
    "代码解读",
    "AI写代码",
    "一键复制",
    "copy the code",
    "copy code",
    "copy to clipboard",
];

/// How a page names the language above its code.
const LANGUAGES: [&str; 6] = ["objective-c", "objectivec", "objective c", "obj-c", "objc", "plaintext"];

/// LLDB's commands that need a real process, with their usual abbreviations.
const PROCESS_COMMANDS: &str = "b br break breakpoint watchpoint c continue n next ni s step si finish r run process \
    f up down register reg re dis disassemble target";

fn strip_any<'t>(text: &'t str, labels: &[&str]) -> Option<&'t str> {
    let starts = |label: &&&str| text.get(..label.len()).is_some_and(|start| start.eq_ignore_ascii_case(label));
    labels.iter().find(starts).map(|label| &text[label.len()..])
}

/// What is left of a line after the labels of a page's buttons, and any language before them.
pub fn after_copy_labels(line: &str) -> Option<&str> {
    let unnamed = line.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '-').trim_start();
    let rest = strip_any(line, &COPY_LABELS).or_else(|| strip_any(unnamed, &COPY_LABELS))?;
    std::iter::successors(Some(rest), |rest| strip_any(rest.trim_start(), &COPY_LABELS)).last()
}

/// What is left of a line before the label of a button that ends it.
pub fn before_copy_label(line: &str) -> Option<&str> {
    COPY_LABELS.iter().find_map(|label| {
        let (code, end) = line.split_at_checked(line.len().checked_sub(label.len())?)?;
        end.eq_ignore_ascii_case(label).then_some(code)
    })
}

fn is_label(line: &str) -> bool {
    let is_language = |text: &str| text.is_empty() || strip_any(text, &LANGUAGES) == Some("");
    matches!(line, "复制" | "Copy" | "COPY") || is_language(after_copy_labels(line).unwrap_or(line).trim())
}

/// Whether a line gives a debugger a command that objcrt has no use for.
pub fn is_process_command(line: &str) -> bool {
    let is_command = |word| PROCESS_COMMANDS.split(' ').any(|command| command == word);
    let command = line.strip_prefix("(lldb)").or_else(|| line.strip_prefix("(gdb)"));
    command.and_then(|command| command.split_whitespace().next()).is_some_and(is_command)
}

/// The code before a log's `App[pid:tid]`, which may be nothing. `None` if the line has no log.
pub fn before_log(line: &str) -> Option<&str> {
    let process = |text| -> Match<'_> { recognize((char('['), digit1, char(':'), hex_digit1, char(']'))).parse(text) };
    let mut code = 0;
    for (lexeme, range) in lexemes(line) {
        match lexeme {
            Lexeme::Punctuator(";") => code = range.end,
            Lexeme::Punctuator("[") if process(&line[range.start..]).is_ok() => return Some(&line[..code]),
            _ => {}
        }
    }
    None
}

/// Whether a line starts as NSLog's do.
pub fn is_log(line: &str) -> bool {
    log_prefix(line).is_ok() || before_log(line) == Some("")
}

/// The repair for a line that holds no code at all.
pub fn whole_line(line: &str) -> Option<Repair> {
    // A plain `...` may belong to a variadic function, and is left to the parser.
    let after_dots = line.trim_start_matches(['.', '…']);
    let is_elision = || line.len() - after_dots.len() >= 3 && !after_dots.is_empty() && has_no_code(after_dots);
    let is_liquid_tag = line.starts_with("{%") && line.ends_with("%}");
    if (line.starts_with("```") || line.starts_with("~~~") || is_liquid_tag) && !line.contains(';') {
        Some(Repair::Fence)
    } else if is_label(line) {
        Some(Repair::CopyButton)
    } else if is_log(line) || is_bare_log(line) {
        Some(Repair::LogLine)
    } else if is_signature(line) {
        Some(Repair::Signature)
    } else if is_process_command(line) {
        Some(Repair::DebuggerCommand)
    } else if debugger_result(line).is_ok() {
        Some(Repair::DebuggerOutput)
    } else if matches!(line, ".." | ". . ." | "[...]" | "[…]" | "(...)") || is_elision() || is_placeholder(line) {
        Some(Repair::Ellipsis)
    } else {
        (is_rule(line) || is_markdown_heading(line) || file_heading(line).is_ok()).then_some(Repair::Prose)
    }
}

/// `-insertValue:atIndex:`, as a post lists a method.
fn is_signature(line: &str) -> bool {
    let keyword = (take_while1(|c: char| c.is_ascii_alphanumeric() || c == '_'), char(':'));
    let signature: Match<'_, _> = (one_of("-+"), space0, many1_count(keyword), eof).parse(line);
    signature.is_ok()
}

/// Whether `line` opens a logged dictionary that has lost its date, going by the entry `below` it.
pub fn opens_dictionary(line: &str, below: &str) -> bool {
    let Some(label) = line.strip_suffix('{').map(str::trim_end) else { return false };
    let Some((key, value)) = below.trim_start_matches(is_blank).split_once(" = ") else { return false };
    let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || c == '_') || text.starts_with('"');
    let is_entry =
        is_plain(key) && value.strip_suffix(';').is_some_and(is_plain) || (is_plain(key) && value.trim() == "(");
    let first = label.split([' ', ':']).next().unwrap_or_default();
    let is_label = label.starts_with(char::is_alphabetic)
        && !label.contains(['(', ')', '^', '[', ']', ';'])
        && !is_keyword(first)
        && !matches!(first, "class" | "category" | "trace" | "compare");
    // With no label it could be a block of assignments, unless it starts as key-value observing's changes do.
    is_entry && (is_label || (label.is_empty() && key == "kind"))
}

/// Xcode's `<#statements#>`.
fn is_placeholder(line: &str) -> bool {
    line.strip_prefix("<#").and_then(|rest| rest.split_once("#>")).is_some_and(|(_, after)| matches!(after, "" | ";"))
}

/// `------`, or `==== a heading ====`.
fn is_rule(line: &str) -> bool {
    let is_stroke = |c: char| matches!(c, '=' | '-' | '—' | '─');
    line.chars().take_while(|c| is_stroke(*c)).count() >= 3 && has_no_code(line.trim_matches(is_stroke))
}

/// `## Usage` or `**Note**`.
fn is_markdown_heading(line: &str) -> bool {
    (line.starts_with("##") && !line.contains(';')) || (line.starts_with("**") && line.ends_with("**"))
}

pub fn has_no_code(text: &str) -> bool {
    let is_code = |c: char| ";{}[]=\"@".contains(plain_punctuation(c).map_or(c, char::from));
    let is_balanced = text.matches('(').count() == text.matches(')').count();
    is_balanced && !text.contains(is_code) && !text.contains("/*") && !text.trim_start().starts_with(',')
}

/// `(lldb) `, with any word that only asks for evaluation.
pub fn debugger_prompt(line: &str) -> Match<'_> {
    let no_options = alt((tag("-- "), recognize(not(char('-')))));
    let evaluate = (alt((tag("expression"), tag("expr"), tag("call"), tag("e"))), space1, no_options);
    recognize((alt((tag("(lldb)"), tag("(gdb)"))), take_while(is_blank), opt(evaluate))).parse(line)
}

/// `(int) $0 = 3`, `<User: 0x…>`, `frame #0` or `0x1000: 0x…`.
pub fn debugger_output(line: &str) -> Match<'_> {
    let object = recognize((char('<'), is_not(":"), tag(": 0x")));
    let frame = recognize((opt(tag("* ")), alt((tag("thread #"), tag("frame #")))));
    alt((debugger_result, object, frame, recognize((tag("0x"), hex_digit1, char(':'))))).parse(line)
}

/// `(int) $0 = 3`, which is output even where its prompt was not copied.
fn debugger_result(line: &str) -> Match<'_> {
    let ty = take_while1(|c: char| c.is_alphanumeric() || " _*:<>,".contains(c));
    recognize((char('('), ty, tag(") $"), digit1, tag(" = "))).parse(line)
}

/// A logged line without its date: it starts with a method's name, or has an object's description outside any literal.
fn is_bare_log(line: &str) -> bool {
    let name = || take_while1(|c: char| c.is_alphanumeric() || c == '_');
    let description = |text| -> Match<'_> { recognize((char('<'), name(), tag(": 0x"))).parse(text) };
    let selector = take_while1(|c: char| c.is_alphanumeric() || c == '_' || c == ':');
    let category = opt((char('('), name(), char(')')));
    let method: Match<'_, _> = (one_of("-+"), char('['), name(), category, char(' '), selector, char(']')).parse(line);
    // `-[a count]` alone may be a negation.
    let names_method = method.is_ok_and(|(rest, (_, _, class, category, _, selector, _))| {
        let has_words = rest.starts_with(':') || rest.trim_start().starts_with(char::is_alphanumeric);
        let is_alone = rest.is_empty() && class.starts_with(char::is_uppercase) && line.starts_with('+');
        has_words || is_alone || category.is_some() || selector.ends_with(':')
    });
    let is_description = |(lexeme, range): (Lexeme, Range<usize>)| {
        lexeme == Lexeme::Punctuator("<") && description(&line[range.start..]).is_ok()
    };
    names_method || (line.contains(": 0x") && !line.ends_with(';') && lexemes(line).any(is_description))
}

/// Whether a line under a debugger's command may be its answer.
pub fn is_reply(line: &str) -> bool {
    debugger_prompt(line).is_err() && !line.starts_with(['@', '#', '[']) && !line.ends_with([';', '{', '}'])
}

/// Whether the line under a debugger's `po` is what it printed.
pub fn is_description(line: &str) -> bool {
    let is_other = line.starts_with("//") || debugger_prompt(line).is_ok() || whole_line(line).is_some();
    !is_other && (matches!(line, "(" | "{" | "{(") || has_no_code(line))
}

/// What NSLog and the runtime put before a message, a frame of a crash's backtrace, and Xcode's last line.
fn log_prefix(line: &str) -> Match<'_> {
    let digits = |count| take_while_m_n(count, count, |c: char| c.is_ascii_digit());
    let time = || (digits(2), char(':'), digits(2), char(':'), digits(2));
    let date = (digits(4), one_of("-/"), digits(2), one_of("-/"), digits(2), one_of(" T"));
    alt((
        recognize((date, time())),
        recognize(time()),
        backtrace_frame,
        recognize((tag("objc["), digit1, tag("]:"))),
        recognize((is_not("( "), char('('), digit1, tag(",0x"), hex_digit1, tag(") malloc:"))),
        tag("Program ended with exit code"),
        recognize((tag("*** "), alt((tag("Terminating app"), tag("First throw"), tag("Assertion failure"))))),
        recognize((tag("libc++abi"), opt(tag(".dylib")), char(':'))),
    ))
    .parse(line)
}

/// `0   CoreFoundation   0x18ee41c0 __exceptionPreprocess + 124`.
pub fn backtrace_frame(line: &str) -> Match<'_> {
    let module = (opt((digit1, space1)), take_while1(|c: char| c.is_alphanumeric() || "._?+".contains(c)), tag("  "));
    let frame = (
        module,
        space0,
        tag("0x"),
        take_while_m_n(8, 16, |c: char| c.is_ascii_hexdigit()),
        char(' '),
        alt((tag("-["), tag("+["), tag("_"), tag("0x"), alpha1)),
    );
    recognize(frame).parse(line)
}

/// `.h文件`, `Person.m`, or `Person+Add.h:`. A name that starts in lower case may be a variable, and is left.
fn file_heading(line: &str) -> Match<'_> {
    let name = (
        take_while_m_n(1, 1, |c: char| c.is_ascii_uppercase()),
        take_while(|c: char| c.is_ascii_alphanumeric() || c == '+'),
    );
    let extension = || (char('.'), alt((tag("mm"), tag("m"), tag("h"))));
    let label = || (take_while(is_blank), alt((tag("文件"), tag("file"))), opt(one_of("中")));
    let name = opt(alt((recognize(name), tag("main"))));
    recognize((name, extension(), opt(label()), opt(one_of(":：")), eof)).parse(line)
}
