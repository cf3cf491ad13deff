//! Lists all that looks like an expectation in a text, and reports what no step claims.
//!
//! The list is made from the text as written, with no parser, repair or macro, so none of those can hide an entry.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::near_miss::{intended_mark, is_expect_command, is_flags_line};
use super::{Finding, FindingKind};
use crate::library::macros;
use crate::session::expected::{ERROR_MARK, OUTPUT_MARK, split_marker};
use crate::session::{Profile, Source, Step};
use crate::syntax::scan::{Lexeme, lexemes};

#[derive(Clone)]
pub struct Ledger {
    /// In the order of the text.
    entries: VecDeque<Entry>,
    /// Where the markers start that steps have taken as their own.
    claimed: FxHashSet<usize>,
}

/// What the ledger has to say of one step.
#[derive(Clone, Default)]
pub struct Audit {
    pub(super) unchecked: Vec<Finding>,
    /// The line of the next code, which never runs if this step ends the script.
    pub(super) next_line: Option<usize>,
    /// A `main` above the step has yet to run, and will do so first.
    pub(super) follows_main: bool,
}

#[derive(Clone)]
struct Entry {
    kind: EntryKind,
    offset: usize,
    line: usize,
    /// It is under an `#if` that depends on the profile, so another run of the test may reach it.
    is_for_some_profiles: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum EntryKind {
    Marker(&'static str),
    Expect,
    Misspelt(&'static str),
    Flags,
    /// A `//!` or `//~` line with no text.
    Empty(&'static str),
    /// A line that became part of the comment above it, which ends in a backslash.
    Swallowed,
}

impl Ledger {
    pub fn new(text: &str, first_line: usize, is_paste: bool) -> Self {
        Self { entries: Survey::of(text, first_line, is_paste).into(), claimed: FxHashSet::default() }
    }

    /// Closes the entries up to the end of `step`, or all of them if no code follows it.
    pub fn audit(&mut self, text: &str, step: &Step, follows_main: bool) -> Audit {
        let expected = &step.expected;
        self.claimed.extend(
            [&expected.output, &expected.error, &expected.notes].into_iter().flatten().map(|it| it.range.start),
        );
        let next_code = next_code(text, step.range.end);
        let end = if next_code.is_some() { step.range.end } else { usize::MAX };
        let closed = std::iter::from_fn(|| self.entries.pop_front_if(|entry| entry.offset < end));
        let unclaimed =
            closed.filter(|entry| matches!(entry.kind, EntryKind::Empty(_)) || !self.claimed.contains(&entry.offset));
        Audit {
            follows_main,
            unchecked: unclaimed.filter(|entry| !entry.is_excused_by(step)).map(|entry| entry.finding(step)).collect(),
            next_line: next_code.map(|offset| step.line + text[step.range.start..offset].matches('\n').count()),
        }
    }
}

/// The line of the first `//>` marker or `expect` command, for text that is not run as a script.
pub fn first_expectation(text: &str) -> Option<usize> {
    let is_expectation = |entry: &Entry| matches!(entry.kind, EntryKind::Marker(OUTPUT_MARK) | EntryKind::Expect);
    Survey::of(text, 1, true).into_iter().find(is_expectation).map(|entry| entry.line)
}

/// The profile that a script changes to with `profile NAME`, unless it has an expectation before that.
pub fn first_profile_chosen(text: &str) -> Option<&'static Profile> {
    let unchecked = text.lines().take(first_expectation(text).unwrap_or(usize::MAX));
    let commands = lexemes(text).filter(|(lexeme, range)| *lexeme == Lexeme::Word && &text[range.clone()] == "profile");
    let end: usize = unchecked.map(|line| line.len() + 1).sum();
    let mut early = commands.take_while(|(_, word)| word.start < end);
    early.find_map(|(_, word)| Profile::named(text[word.end..].split_whitespace().next()?))
}

/// What a `.m` file seems to say of its run, and nothing would heed.
pub fn program_findings(source: &Source) -> Vec<Finding> {
    let finding = |entry: Entry| {
        let message = match entry.kind {
            EntryKind::Marker(OUTPUT_MARK) => {
                "a program's //> lines are never checked: put its output in its .out file"
            }
            EntryKind::Flags => MISPLACED_FLAGS,
            _ => return None,
        };
        Some(Finding { file: Some(source.name.clone()), ..Finding::new(FindingKind::Unchecked, entry.line, message) })
    };
    Survey::of(&source.text, source.first_line, true).into_iter().filter_map(finding).collect()
}

const MISPLACED_FLAGS: &str = "these flags are never read: write them on the first line, as `// objcrt: --FLAG`";

fn is_code(lexeme: Lexeme) -> bool {
    !matches!(lexeme, Lexeme::Space | Lexeme::OddSpace | Lexeme::Newline | Lexeme::Comment | Lexeme::Splice)
}

fn next_code(text: &str, from: usize) -> Option<usize> {
    let mut code = lexemes(&text[from..]).filter(|(lexeme, _)| is_code(*lexeme) && *lexeme != Lexeme::Punctuator(";"));
    code.next().map(|(_, range)| from + range.start)
}

impl Entry {
    /// A directive's step takes in the branch that it skips.
    fn is_switched_off_by(&self, step: &Step) -> bool {
        step.range.contains(&self.offset) && step.text.starts_with('#')
    }

    fn is_excused_by(&self, step: &Step) -> bool {
        let is_inside = step.range.contains(&self.offset);
        match self.kind {
            EntryKind::Marker(_) | EntryKind::Expect if self.is_switched_off_by(step) => self.is_for_some_profiles,
            EntryKind::Expect => is_inside && (!step.inputs.is_empty() || step.has_syntax_error()),
            // In pasted code, `//!` is a Doxygen comment.
            EntryKind::Marker(ERROR_MARK) | EntryKind::Empty(ERROR_MARK) => is_inside && step.is_paste,
            _ => false,
        }
    }

    fn finding(&self, step: &Step) -> Finding {
        let message = match self.kind {
            EntryKind::Marker(_) | EntryKind::Expect if self.is_switched_off_by(step) => {
                "this expectation is never reached, under any profile: to switch it off, put it in /* */".into()
            }
            EntryKind::Marker(_) => "this expectation is never checked: put it directly below a whole input".into(),
            EntryKind::Expect => "this line is skipped: spell `expect` exactly, with a blank line above it".into(),
            EntryKind::Misspelt(mark) => format!(
                "this comment is never checked: to make it a marker, write `{mark}` at the start of a comment; \
                 otherwise start it with a word"
            ),
            EntryKind::Flags => MISPLACED_FLAGS.into(),
            EntryKind::Empty(mark) => {
                format!("an empty `{mark}` line would accept anything: write some words after it")
            }
            EntryKind::Swallowed => {
                "this line never runs, since the comment above it ends in a backslash: write [..] for that".into()
            }
        };
        Finding::new(FindingKind::Unchecked, self.line, message)
    }
}

/// One pass over a text, which makes the ledger's entries.
struct Survey<'t> {
    text: &'t str,
    is_paste: bool,
    entries: Vec<Entry>,
    line: usize,
    /// For each open `#if`, whether it depends on the profile.
    conditionals: Vec<bool>,
}

impl<'t> Survey<'t> {
    fn of(text: &'t str, first_line: usize, is_paste: bool) -> Vec<Entry> {
        let mut survey = Self { text, is_paste, entries: Vec::new(), line: first_line, conditionals: Vec::new() };
        let mut starts_line = true;
        for (lexeme, range) in lexemes(text) {
            let written = &text[range.clone()];
            match lexeme {
                Lexeme::Comment => survey.comment(range, starts_line),
                Lexeme::Punctuator("#") if starts_line => survey.directive(range.end),
                Lexeme::Punctuator("/") if starts_line => survey.broken_comment(range.start),
                Lexeme::Word if starts_line => survey.first_word(range),
                _ => {}
            }
            starts_line = written.ends_with('\n') || (starts_line && !is_code(lexeme));
            survey.line += written.matches('\n').count();
        }
        survey.entries
    }

    fn add(&mut self, kind: EntryKind, offset: usize, line: usize) {
        self.entries.push(Entry { kind, offset, line, is_for_some_profiles: self.conditionals.contains(&true) });
    }

    fn rest_of_line(&self, from: usize) -> &'t str {
        self.text[from..].lines().next().unwrap_or_default()
    }

    /// `/> a`, or a marker in full-width slashes. In a paste it might be skipped as prose.
    fn broken_comment(&mut self, offset: usize) {
        if let Some(mark) = intended_mark(self.rest_of_line(offset), true) {
            self.add(EntryKind::Misspelt(mark), offset, self.line);
        }
    }

    fn first_word(&mut self, word: Range<usize>) {
        if is_expect_command(&self.text[word.clone()], self.rest_of_line(word.end)) {
            self.add(EntryKind::Expect, word.start, self.line);
        }
    }

    fn directive(&mut self, after_hash: usize) {
        let mut words = self.rest_of_line(after_hash).trim_start().split(|c: char| !c.is_alphanumeric() && c != '_');
        let (name, varies) = (words.next().unwrap_or_default(), words.any(depends_on_profile));
        match name {
            "if" | "ifdef" | "ifndef" => self.conditionals.push(varies),
            "endif" => drop(self.conditionals.pop()),
            _ if name.starts_with("elif") => self.conditionals.last_mut().into_iter().for_each(|open| *open |= varies),
            _ => {}
        }
    }

    /// What a `/* */` comment holds is switched off on purpose, so only its start is judged.
    fn comment(&mut self, range: Range<usize>, starts_line: bool) {
        let whole = &self.text[range.clone()];
        let kept = if whole.starts_with("//") { usize::MAX } else { 1 };
        let mut offset = range.start;
        for (line, number) in whole.split_inclusive('\n').take(kept).zip(self.line..) {
            let start = offset + line.len() - line.trim_start().len();
            if let Some(kind) = self.classify(line.trim(), start, start == range.start, starts_line) {
                self.add(kind, start, number);
            }
            offset += line.len();
        }
    }

    fn classify(&self, comment: &str, offset: usize, is_opening: bool, starts_line: bool) -> Option<EntryKind> {
        match split_marker(comment) {
            // Doxygen's remark on the member before it.
            Some((ERROR_MARK, text)) if text.starts_with('<') && !starts_line => None,
            Some((mark, "")) if mark != OUTPUT_MARK => Some(EntryKind::Empty(mark)),
            Some((mark, _)) => Some(EntryKind::Marker(mark)),
            None if !is_opening && !comment.is_empty() && !comment.starts_with("//") => Some(EntryKind::Swallowed),
            None if is_flags_line(comment) => (!self.is_obeyed_flags_line(offset)).then_some(EntryKind::Flags),
            None if !starts_line && comment.contains(OUTPUT_MARK) => Some(EntryKind::Misspelt(OUTPUT_MARK)),
            // Narration may hold a Markdown quote.
            None if comment.starts_with("/// ") && !self.is_directly_below_code(offset) => None,
            None => intended_mark(comment, self.is_paste).map(EntryKind::Misspelt),
        }
    }

    fn is_directly_below_code(&self, offset: usize) -> bool {
        let above = self.text[..offset].rsplit('\n').nth(1).unwrap_or_default().trim();
        !above.is_empty() && !above.starts_with("//")
    }

    fn is_obeyed_flags_line(&self, offset: usize) -> bool {
        let is_first = self.text[..offset].lines().map(str::trim).all(|line| line.is_empty() || line.starts_with("#!"));
        is_first && self.text[offset..].strip_prefix("//").is_some_and(|rest| rest.trim_start().starts_with("objcrt:"))
    }
}

/// `__has_feature(objc_arc)` counts too, since `--no-arc` changes it.
fn depends_on_profile(name: &str) -> bool {
    let usual = macros::definition(name, Profile::DEFAULT);
    name == "objc_arc" || Profile::ALL.iter().any(|profile| macros::definition(name, profile) != usual)
}
