//! Steps through a script input by input, with the comments above each and the expectations below it.
//!
//! A step is parsed only once those before it have run, because what they declare decides how it reads.

use std::ops::Range;
use std::rc::Rc;

use super::check::{Audit, Ledger};
use super::expected::Expected;
use super::lookahead::{Context, Lookahead, Reading};
use super::{Language, Report, Session, Source};
use crate::syntax::ast::Input;
use crate::syntax::{self, Diagnostic, Span};

const NARRATION_MARK: &str = "///";

/// A place in a script. It belongs to the session that opened it, and outlives `undo`, `reset` and `profile`.
#[derive(Clone)]
pub struct Script {
    whole: Span,
    cursor: syntax::Script,
    /// Where the last step ended, in bytes from the start of the text, and on which line it began.
    read: usize,
    line: (usize, usize),
    ended: bool,
    /// It has ended at a stop, and has had the closing step that lets the stopped input run on.
    has_run_on: bool,
    /// Made at the first step, if the session is checking.
    ledger: Option<Ledger>,
    pub(super) reading: Reading,
    is_in_post: bool,
    lookahead: Lookahead,
    /// The `///` lines after the last input. Set once `next_step` has given `None`.
    pub closing_narration: Vec<String>,
}

/// One input, or one preprocessor directive.
#[derive(Clone)]
pub struct Step {
    /// As written. Empty for a closing step that only ends the script, running its `main`.
    pub text: String,
    /// Of `text` in the script.
    pub range: Range<usize>,
    /// From 1.
    pub line: usize,
    /// Between the step before and this one, in the script: blank lines and comments of every kind.
    pub lead_in: Range<usize>,
    pub expected: Expected,
    /// A note for each piece of text, in this step or its lead-in, that a repair kept from running.
    pub skipped: Vec<Diagnostic>,
    /// The text is a paste, so guesses are made for it. No other text gets any.
    pub is_paste: bool,
    /// The text is Objective-C in a post's fence.
    pub(super) is_in_fence: bool,
    pub(super) audit: Audit,
    pub(super) context: Context,
    pub(super) span: Span,
    pub(super) clean_text: Rc<str>,
    /// Where the step before ended.
    pub(super) after: u32,
    pub(super) inputs: Rc<[Input]>,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Why the rest of the script could not be read.
    pub(super) unread: Option<Box<Report>>,
    /// The script ends here, so waiting halves are completed and a new `main` is run as part of this step.
    pub(super) is_last: bool,
}

impl Script {
    pub(super) fn new(whole: Span) -> Self {
        let cursor = syntax::Script::new(whole);
        Self {
            whole,
            cursor,
            read: 0,
            line: (0, 1),
            ended: false,
            has_run_on: false,
            ledger: None,
            reading: Reading::Typed,
            is_in_post: false,
            lookahead: Lookahead::default(),
            closing_narration: Vec::new(),
        }
    }

    fn step(&mut self, text: &str, parsed: syntax::Step) -> Step {
        let offset = |at: u32| text.floor_char_boundary(at.saturating_sub(self.whole.start) as usize);
        let start = offset(parsed.span.start).max(self.read);
        let range = start..offset(parsed.span.end).max(start);
        let lead_in = std::mem::replace(&mut self.read, range.end)..start;
        self.line = (start, self.line.1 + text[self.line.0..start].matches('\n').count());
        let (expected, is_last) = Expected::after(text, range.end);
        self.ended = is_last;
        let skips = parsed.repairs.iter().filter(|(repair, _)| repair.skips());
        Step {
            text: text[range.clone()].into(),
            line: self.line.1,
            after: self.whole.start + lead_in.start as u32,
            range,
            lead_in,
            expected,
            skipped: skips.map(|(repair, span)| repair.note(*span)).collect(),
            is_paste: self.reading == Reading::Paste,
            is_in_fence: self.reading == Reading::Paste && self.is_in_post,
            context: self.lookahead.context(self.whole, self.reading, parsed.span, is_last),
            audit: Audit::default(),
            span: parsed.span,
            clean_text: parsed.clean_text,
            inputs: parsed.inputs.into(),
            diagnostics: parsed.diagnostics,
            unread: None,
            is_last,
        }
    }
}

impl Session {
    /// Makes ready to step through `source`, obeying its flags line.
    #[doc(hidden)]
    pub fn open(&mut self, source: &Source) -> Result<Script, Box<Report>> {
        self.sweep_litter();
        self.obey_flags(source)?;
        let whole = self.add_source(source)?;
        self.script(source, whole, Reading::Script)
    }

    /// `whole` is the span of `source`, whose flags line may make a paste of it.
    pub(super) fn script(&mut self, source: &Source, whole: Span, reading: Reading) -> Result<Script, Box<Report>> {
        let reading = if source.is_paste() { Reading::Paste } else { reading };
        let (line, lookahead) = ((0, source.first_line), self.look_ahead(whole, reading)?);
        let is_in_post = source.language() == Language::Markdown;
        Ok(Script { reading, is_in_post, line, lookahead, ..Script::new(whole) })
    }

    /// Parses the next step. Give each to [`Session::run_step`] before asking for another.
    #[doc(hidden)]
    pub fn next_step(&mut self, script: &mut Script) -> Option<Step> {
        let end = Span { start: script.whole.end, end: script.whole.end };
        let empty = || syntax::Step { span: end, ..Default::default() };
        if self.crashed_paste.take_if(|whole| *whole == script.whole).is_some() {
            script.ended = true;
            return None;
        }
        let runs_on = script.ended && self.must_run_on() && !std::mem::replace(&mut script.has_run_on, true);
        let (parsed, unread) = match script.ended {
            true => (runs_on.then(empty), None),
            false => match self.watched_reading(|it| it.state.engine.next_step(&mut script.cursor)) {
                Ok(parsed) => (parsed.or_else(|| Some(empty())), None),
                Err(why) => (Some(empty()), Some(why)),
            },
        };
        let engine = &mut self.state.engine;
        let text = engine.sources.text(script.whole);
        if parsed.is_none() {
            script.closing_narration = narration_in(&text[script.read..]);
        }
        let mut step = Step { unread, ..script.step(text, parsed?) };
        if self.is_checking {
            let first_line = || engine.sources.locate(script.whole).map_or(1, |start| start.line);
            let ledger = script.ledger.get_or_insert_with(|| Ledger::new(text, first_line(), step.is_paste));
            step.audit = ledger.audit(text, &step, engine.has_work_due());
        }
        Some(step)
    }
}

/// An empty line between two runs of narration parts them, as an empty `///` would.
pub(super) fn narration_in(comments: &str) -> Vec<String> {
    let mut narration: Vec<String> = Vec::new();
    for line in comments.lines().map(str::trim) {
        match line.strip_prefix(NARRATION_MARK).filter(|words| !words.starts_with('/')) {
            Some(words) => narration.push(words.strip_prefix(' ').unwrap_or(words).into()),
            None if line.is_empty() && !narration.is_empty() => narration.push(String::new()),
            None => {}
        }
    }
    while narration.pop_if(|line| line.is_empty()).is_some() {}
    narration
}
