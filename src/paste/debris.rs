//! Blanks out what a web page or a console leaves around pasted code: fences, quoting, line numbers, prompts and logs.
//!
//! Each byte of debris becomes a space, so no offset moves. Comments and literals are left alone.

use std::ops::Range;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while};
use nom::character::complete::{char, space0, u32 as line_number};
use nom::combinator::{not, opt, recognize};
use nom::multi::many0_count;
use nom::sequence::preceded;

use super::lines::{self, Match, debugger_output, debugger_prompt, is_description, whole_line};
use super::repair::{Repair, is_blank};
use crate::syntax::Span;
use crate::syntax::scan::{Lexeme, lexemes};
use crate::watchdog;

/// What is left of a line, and where that starts.
#[derive(Clone, Copy)]
struct Line<'t> {
    start: usize,
    text: &'t str,
}

/// Gives the code before something that ends a line.
type BeforeTrailer = fn(&str) -> Option<&str>;

const TRAILERS: [(BeforeTrailer, Repair); 3] = [
    (lines::before_log, Repair::LogLine),
    (lines::before_copy_label, Repair::CopyButton),
    (|line| line.strip_suffix("```"), Repair::Fence),
];

struct Cleaner {
    blanked: Vec<(Option<Repair>, Range<usize>)>,
}

/// The cleaned text, and each repair made to it, in order. `base` is the text's offset.
pub fn blank_out(text: &str, base: u32) -> (String, Vec<(Repair, Span)>) {
    let mut lines = split_lines(text);
    let mut cleaner = Cleaner { blanked: Vec::new() };
    if let Some(first) = lines.first_mut().filter(|first| first.text.starts_with("#!")) {
        cleaner.cut(first, first.text.len(), None);
    }
    cleaner.quoting(&mut lines);
    cleaner.lone_numbers(&mut lines);
    cleaner.gutters(&mut lines);
    cleaner.other_lines(&mut lines);
    cleaner.blanked.sort_by_key(|(_, range)| range.start);
    let (mut cleaned, mut repairs) = (text.to_owned(), Vec::new());
    for (repair, range) in cleaner.blanked {
        let span = Span { start: base + range.start as u32, end: base + range.end as u32 };
        repairs.extend(repair.map(|repair| (repair, span)));
        cleaned.replace_range(range.clone(), &" ".repeat(range.len()));
    }
    (cleaned, repairs)
}

fn split_lines(text: &str) -> Vec<Line<'_>> {
    let unmarked = text.trim_start_matches('\u{feff}');
    let mut next = text.len() - unmarked.len();
    let lines = unmarked.split_inclusive('\n').map(|line| {
        watchdog::check();
        next += line.len();
        Line { start: next - line.len(), text: line.trim_end() }
    });
    lines.collect()
}

impl Cleaner {
    /// Blanks the first `length` bytes of a line.
    fn cut(&mut self, line: &mut Line<'_>, length: usize, repair: Option<Repair>) {
        self.blanked.push((repair, line.start..line.start + length));
        *line = Line { start: line.start + length, text: &line.text[length..] };
    }

    /// A `>` that starts a line is quoting, unless it carries on a comparison or closes a list of protocols.
    fn quoting(&mut self, lines: &mut [Line<'_>]) {
        let (mut previous, mut in_quote, mut in_comment) = ("", false, false);
        for line in lines {
            let could_go_on = line.text.starts_with(is_blank) || matches!(line.text, ">" | "> {");
            let is_open = previous.matches('(').count() > previous.matches(')').count()
                || (could_go_on && previous.ends_with(|c: char| c.is_alphanumeric() || c == ')' || c == ']'));
            let marks = quote_marks(line.text).ok().filter(|_| in_quote || !(is_open || in_comment));
            in_quote = marks.is_some();
            if let Some((_, marks)) = marks {
                self.cut(line, marks.len(), Some(Repair::Quoting));
            }
            (previous, in_comment) = (line.text, ends_in_comment(line.text, in_comment));
        }
    }

    /// Some pages keep the numbers apart from the code, so that each is copied as a line of its own: 1, 2, 3 and so on.
    fn lone_numbers(&mut self, lines: &mut [Line<'_>]) {
        let total = lines.iter().filter(|line| !line.text.is_empty()).count();
        let value = |line: &Line<'_>| line.text.trim_start_matches(is_blank).parse::<u32>().unwrap_or_default();
        let mut numbers: Vec<_> = lines.iter_mut().filter(|line| value(line) > 0).collect();
        for run in numbers.chunk_by_mut(|above, below| value(below).checked_sub(value(above)) == Some(1)) {
            if value(run[0]) == 1 && (2..total).contains(&run.len()) {
                run.iter_mut().for_each(|line| self.cut(line, line.text.len(), Some(Repair::Gutter)));
            }
        }
    }

    /// Line numbers are told from arithmetic by counting up from line to line, with code after them.
    fn gutters(&mut self, lines: &mut [Line<'_>]) {
        // The markers that `--bless` puts between numbered lines have no numbers.
        let is_listed = |line: &&mut Line<'_>| !line.text.is_empty() && !line.text.trim_start().starts_with("//");
        let mut numbered: Vec<_> =
            lines.iter_mut().filter(is_listed).map(|line| (gutter(line.text).ok(), line)).collect();
        // Blank lines may have lost their numbers.
        let counts_on = |above: Option<(_, u32)>, below: Option<(_, u32)>| {
            above.zip(below).is_some_and(|((_, above), (_, below))| matches!(below.checked_sub(above), Some(1..=3)))
        };
        let (mut in_comment, total) = (false, numbered.len());
        for run in numbered.chunk_by_mut(|above, below| counts_on(above.0, below.0)) {
            let is_gutter =
                !in_comment && is_gutter(&run.iter().filter_map(|(split, _)| *split).collect::<Vec<_>>(), total);
            for (split, line) in run {
                if let Some((code, _)) = split.filter(|_| is_gutter) {
                    self.cut(line, line.text.len() - code.len(), Some(Repair::Gutter));
                }
                in_comment = ends_in_comment(line.text, in_comment);
            }
        }
    }

    fn other_lines(&mut self, lines: &mut [Line<'_>]) {
        let (mut in_comment, mut is_continued, mut in_debugger) = (false, false, false);
        // The brackets that a logged collection has left open.
        let mut logged_depth = 0_isize;
        let (mut after_po, mut above) = (false, None);
        let in_tree = call_trees(lines);
        let opens_dictionary = logged_dictionaries(lines);
        for ((line, is_in_tree), is_dictionary) in lines.iter_mut().zip(in_tree).zip(opens_dictionary) {
            let trimmed = line.text.trim_start_matches(is_blank);
            let indent = line.text.len() - trimmed.len();
            let in_output = logged_depth > 0 && (indent > 0 || trimmed.starts_with([')', '}']));
            let whole = match trimmed {
                _ if in_comment || is_continued || trimmed.is_empty() => None,
                _ if in_output && in_debugger => Some(Repair::DebuggerOutput),
                _ if in_output || is_dictionary => Some(Repair::LogLine),
                _ if in_debugger && debugger_output(trimmed).is_ok() => Some(Repair::DebuggerOutput),
                "(" if above == Some(Repair::LogLine) => above,
                _ if is_in_tree => Some(Repair::CallTree),
                _ if after_po && is_description(trimmed) => Some(Repair::DebuggerOutput),
                _ if above == Some(Repair::DebuggerCommand) && lines::is_reply(trimmed) => above,
                _ => whole_line(trimmed),
            };
            logged_depth = match whole {
                Some(Repair::LogLine | Repair::DebuggerOutput) => {
                    let opened =
                        isize::from(trimmed.ends_with(['(', '{'])) - isize::from(trimmed.starts_with([')', '}']));
                    opened + if in_output { logged_depth } else { 0 }
                }
                _ => 0,
            };
            if whole.is_some() {
                self.cut(line, indent, None);
                self.cut(line, trimmed.len(), whole);
            } else if !in_comment && !is_continued {
                in_debugger = self.line_ends(line, indent);
            }
            above = whole;
            after_po = in_debugger && (line.text.starts_with("po ") || line.text.contains(" -O "));
            (in_comment, is_continued) = (ends_in_comment(line.text, in_comment), line.text.ends_with('\\'));
        }
    }

    /// Takes a prompt, a fence or a button's label off the front of a line of code, and any trailer off its end.
    /// Tells whether there was a prompt.
    fn line_ends(&mut self, line: &mut Line<'_>, indent: usize) -> bool {
        let prompt = debugger_prompt(&line.text[indent..]).ok();
        if let Some((_, prompt)) = prompt {
            self.cut(line, indent + prompt.len(), Some(Repair::Prompt));
        }
        if let Ok((_, fence)) = opening_fence(line.text) {
            self.cut(line, fence.len(), Some(Repair::Fence));
        }
        if let Some(code) = lines::after_copy_labels(line.text.trim_start_matches(is_blank)) {
            self.cut(line, line.text.len() - code.len(), Some(Repair::CopyButton));
        }
        for (before_trailer, repair) in TRAILERS {
            let Some(code) = before_trailer(line.text) else { continue };
            let ends_code = code.trim_end().ends_with([';', '}', '；']) || code.trim_end().ends_with("@end");
            let is_outside_literals = || lexemes(line.text).any(|(_, range)| range.start == code.len());
            if ends_code && (code.ends_with("@end") || is_outside_literals()) {
                self.blanked.push((Some(repair), line.start + code.len()..line.start + line.text.len()));
                line.text = code;
            }
        }
        prompt.is_some()
    }
}

/// Whether a block comment is open after a line, given whether one was before it.
fn ends_in_comment(line: &str, in_comment: bool) -> bool {
    // Each long pass asks this of every line.
    watchdog::check();
    let code = if in_comment { line.split_once("*/").map(|(_, code)| code) } else { Some(line) };
    code.is_none_or(|code| code.contains("/*") && lexemes(code).any(|(lexeme, _)| lexeme == Lexeme::UnclosedComment))
}

/// A fence with code on its own line.
fn opening_fence(line: &str) -> Match<'_> {
    recognize((space0, tag("```"), opt(alt((tag("objc"), tag("objective-c"), tag("objectivec")))))).parse(line)
}

/// `>`, or `> >` for a quote in a quote.
fn quote_marks(line: &str) -> Match<'_> {
    recognize((take_while(is_blank), char('>'), many0_count((opt(char(' ')), char('>'))), not(char('=')))).parse(line)
}

/// `12 `, `12 | `, `12: `, `12.` or `12)`, or with nothing between, `12@end`. Gives the code after it, and the number.
fn gutter(line: &str) -> Match<'_, u32> {
    let (rest, number) = preceded(not(lines::backtrace_frame), line_number).parse(line.trim_start_matches(is_blank))?;
    let unseparated = rest.trim_start_matches(is_blank);
    let separated = unseparated.strip_prefix(['|', '│']).or_else(|| rest.strip_prefix([':', '.', ')']));
    match separated.filter(|code| {
        !code.starts_with(|c: char| c.is_ascii_digit() || matches!(c, ',' | '|')) && !is_float_suffix(code)
    }) {
        Some(code) => Ok((code.trim_start_matches(is_blank), number)),
        None if rest.starts_with(['.', ',']) => Err(nom::Err::Error(())),
        None => Ok((unseparated, number)),
    }
}

/// The `f` of `1.f`.
fn is_float_suffix(code: &str) -> bool {
    code.strip_prefix(['f', 'F']).is_some_and(|after| !after.starts_with(|c: char| c.is_alphanumeric() || c == '('))
}

/// Judges lines that count up, each given as its code and its number, in a text of `total` lines.
fn is_gutter(run: &[(&str, u32)], total: usize) -> bool {
    match run {
        [(code, 1)] if total == 1 => {
            cannot_follow_number(code) && code.ends_with(';') && code.contains(['(', '[', '='])
        }
        [] | [_] => false,
        _ => run.iter().any(|(code, _)| cannot_follow_number(code)),
    }
}

/// Whether no expression could have this after its first number. A suffix such as `u` or `ll` could.
fn cannot_follow_number(code: &str) -> bool {
    let after_suffix = code.trim_start_matches(['u', 'U', 'l', 'L']);
    let is_suffix = after_suffix.len() < code.len() && !after_suffix.starts_with(char::is_alphanumeric);
    let is_method = code.starts_with(['-', '+']) && code.ends_with(['{', '}']);
    is_method || (!is_suffix && code.starts_with(|c: char| c.is_alphabetic() || "_@#[{(".contains(c)))
}

/// Which lines open a logged dictionary. None does that could go on from the code above it.
fn logged_dictionaries(lines: &[Line<'_>]) -> Vec<bool> {
    let (mut depth, mut may_go_on) = (0, false);
    let opens = |(at, line): (usize, &Line<'_>)| {
        watchdog::check();
        let below = lines.get(at + 1).map_or("", |below| below.text);
        let opens = depth <= 0 && !may_go_on && lines::opens_dictionary(line.text.trim_start_matches(is_blank), below);
        depth += line.text.matches('{').count() as isize - line.text.matches('}').count() as isize;
        let code = line.text.split("//").next().unwrap_or_default().trim();
        may_go_on = code.is_ascii() && !code.is_empty() && !code.ends_with([';', '}', ':']) && code != "@end";
        opens
    };
    lines.iter().enumerate().map(opens).collect()
}

/// Which lines draw a tree of calls with `└──`, the root above the first branch among them.
fn call_trees(lines: &[Line<'_>]) -> Vec<bool> {
    let is_branch = |line: &Line<'_>| line.text.trim_start_matches(is_blank).starts_with(['└', '├', '│']);
    let is_root = |line: &Line<'_>| !line.text.ends_with([';', '{', '}']) && !line.text.contains("*/");
    let above_branch = |at: usize| lines.get(at + 1).is_some_and(is_branch);
    lines.iter().enumerate().map(|(at, line)| is_branch(line) || (is_root(line) && above_branch(at))).collect()
}
