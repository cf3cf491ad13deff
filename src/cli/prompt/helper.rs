//! What rustyline asks of objcrt while a line is edited: completions, hints and colours, and a `}` that steps back out.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use owo_colors::OwoColorize;
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hinter, HistoryHinter};
use rustyline::validate::Validator;
use rustyline::{Cmd, ConditionalEventHandler, Context, Event, EventContext, RepeatCount};

use super::highlight::highlight;
use crate::front_end::{Session, catch_panic, visible};

pub const INDENT: &str = "    ";

pub struct Helper<'a, 'b> {
    session: &'a RefCell<&'b mut Session>,
    colour: bool,
    /// Off for a line's last drawing, so that no matched bracket stays lit in the scrollback.
    marks_brackets: Cell<bool>,
    pub close_brace: CloseBrace,
}

impl<'a, 'b> Helper<'a, 'b> {
    pub fn new(session: &'a RefCell<&'b mut Session>, colour: bool) -> Self {
        Self { session, colour, marks_brackets: Cell::new(true), close_brace: CloseBrace::default() }
    }
}

impl rustyline::Helper for Helper<'_, '_> {}

/// Every line is accepted: the prompt itself asks the parser whether to read on.
impl Validator for Helper<'_, '_> {}

impl Completer for Helper<'_, '_> {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let only = |start, text: &str| Ok((start, vec![Pair { display: text.into(), replacement: text.into() }]));
        if self.close_brace.0.swap(false, Ordering::Relaxed) {
            return only(cursor.saturating_sub(INDENT.len()), "}");
        }
        let start = line[..cursor].rfind('\n').map_or(0, |newline| newline + 1);
        let before = &line[start..cursor];
        if before.starts_with("load ") || before.starts_with("save ") {
            return FilenameCompleter::new().complete_path(line, cursor);
        }
        if before.trim().is_empty() && cursor > 0 {
            return only(cursor, INDENT);
        }
        let (at, words) = catch_panic(|| self.session.borrow_mut().complete(before)).unwrap_or_default();
        let pair = |word: String| Pair { display: visible(&word), replacement: visible(&word) };
        Ok((start + at, words.into_iter().map(pair).collect()))
    }
}

impl Hinter for Helper<'_, '_> {
    type Hint = String;

    /// Without colour a hint would look like text that was typed.
    fn hint(&self, line: &str, cursor: usize, context: &Context<'_>) -> Option<String> {
        let hint = HistoryHinter::new().hint(line, cursor, context);
        hint.filter(|hint| self.colour && !line.trim().is_empty() && !hint.contains(char::is_control))
    }
}

impl Highlighter for Helper<'_, '_> {
    fn highlight<'l>(&self, line: &'l str, cursor: usize) -> Cow<'l, str> {
        highlight(line, self.marks_brackets.get().then_some(cursor)).into()
    }

    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(&'s self, prompt: &'p str, _: bool) -> Cow<'b, str> {
        prompt.blue().bold().to_string().into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        hint.dimmed().to_string().into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        self.marks_brackets.set(kind != CmdKind::ForcedRefresh);
        self.colour
    }
}

/// Makes a `}` that starts a line step back out.
///
/// A key's handler may give one command, and only a completion both replaces text and leaves the cursor after it. So
/// the handler raises this flag and asks for a completion.
#[derive(Clone, Default)]
pub struct CloseBrace(Arc<AtomicBool>);

impl ConditionalEventHandler for CloseBrace {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext<'_>) -> Option<Cmd> {
        let before = &context.line()[..context.pos()];
        let steps_out = before.ends_with(INDENT) && before.trim().is_empty();
        self.0.store(steps_out, Ordering::Relaxed);
        steps_out.then_some(Cmd::Complete)
    }
}
