//! Reading a script or a paste, one input at a time, so that each can run before the next is read.

mod command;
pub mod debugger;
mod recovery;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::ast::{Input, InputKind};
use super::lexer::Lexer;
use super::parser::{Names, Parser};
use super::preprocessor::{File, Preprocessor};
use super::token::{Problem, Token, is_keyword};
use super::{Diagnostic, Kind, Reader, Span};
use crate::paste::debris;
use crate::paste::prose::{self, Known};
use crate::paste::repair::{Repair, Repairs};
use crate::paste::upcoming::Upcoming;
use crate::watchdog::{self, Shortage};

/// A place in a script. It remembers what its earlier steps declared, so it can be read without running anything.
#[derive(Clone)]
pub struct Script {
    text: Span,
    /// `None` until the first step.
    file: Option<File>,
    progress: Progress,
}

#[derive(Clone, Default)]
struct Progress {
    names: RefCell<Names>,
    /// Repairs to whole lines that reading has not reached yet, in order.
    debris: VecDeque<(Repair, Span)>,
    reported: Repairs,
    upcoming: Upcoming,
}

/// One input or one directive.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// In the script's own text.
    pub span: Span,
    /// The text at `span`, with any line numbers, quoting and logs blanked out, and closed if it was left open.
    pub clean_text: Rc<str>,
    /// Usually one. None for a `#define` or after an error, and any number for an `#import` or a macro.
    pub inputs: Vec<Input>,
    pub diagnostics: Vec<Diagnostic>,
    /// The repairs made in it and on the way to it, whether or not their kind has had its note.
    pub repairs: Vec<(Repair, Span)>,
    /// The text ended inside it, so a prompt should read on.
    pub incomplete: bool,
}

impl Step {
    fn fail(&mut self, problem: Problem) {
        self.inputs.clear();
        self.diagnostics.push(problem.diagnostic);
        self.incomplete |= problem.incomplete;
    }
}

impl Script {
    pub fn new(text: Span) -> Self {
        Self { text, file: None, progress: Progress::default() }
    }
}

impl Reader<'_> {
    /// `None` at the end of the script.
    pub fn next_step(&mut self, script: &mut Script) -> Option<Step> {
        let Script { text, file, progress } = script;
        let file = file.get_or_insert_with(|| {
            let (cleaned, debris) = debris::blank_out(self.sources.text(*text), text.start);
            (progress.debris, progress.upcoming) = (debris.into(), Upcoming::in_text(&cleaned, text.start));
            File::new(Lexer::lenient(cleaned.into(), text.start))
        });
        let mut repairs = Vec::new();
        loop {
            let first = file.lexer.token();
            if first.is_end() {
                let mut step = Step { span: first.span, repairs, ..Step::default() };
                file.close().unwrap_or_else(|problem| step.fail(problem));
                progress.report(&mut file.lexer, u32::MAX, &mut step);
                step.span = step.diagnostics.first().map(|it| it.span).or(step.repairs.first().map(|it| it.1))?;
                return Some(step);
            }
            let mut step = Step { repairs, ..self.step_from(&first, file, progress) };
            let end = file.lexer.offset();
            for input in &mut step.inputs {
                let is_declared = |name: &str| self.environment.is_type(name);
                input.is_early = progress.upcoming.is_named(&step.clean_text, end, is_declared);
            }
            step.incomplete |=
                file.lexer.rest().trim().is_empty() && self.sources.text(*text).trim_end().ends_with('\\');
            progress.report(&mut file.lexer, end, &mut step);
            if first.is("#") || !step.inputs.is_empty() || !step.diagnostics.is_empty() {
                return Some(step);
            }
            repairs = step.repairs;
        }
    }

    /// Reads the step that starts with `first`, and leaves the lexer after it.
    fn step_from(&mut self, first: &Token, file: &mut File, progress: &Progress) -> Step {
        let mut step = Step { span: first.span, ..Step::default() };
        if self.skip_prose(first, &mut file.lexer, &progress.names.borrow()) {
            return step;
        }
        let command = command::read(first, &mut file.lexer, &progress.names.borrow(), self.environment);
        match command {
            Some(Ok((command, span))) => {
                (step.span, step.clean_text) = (span, file.lexer.text(span).into());
                step.inputs.push(Input { kind: InputKind::Command(command), span, is_early: false });
            }
            Some(Err(problem)) => {
                step.span.end = file.lexer.offset();
                step.fail(problem);
            }
            None => {
                file.lexer.seek(first.span.start);
                self.read_code(first, file, progress, &mut step);
            }
        }
        step
    }

    /// Passes over the line that starts with `first`, if it is a sentence or a heading.
    fn skip_prose(&self, first: &Token, lexer: &mut Lexer, names: &Names) -> bool {
        let environment = self.environment;
        let known = |word: &str| match word {
            _ if environment.is_command(word) => Known::Command,
            "class" | "category" => Known::Name,
            // The system's macros are often English words, such as `YES` and `MAX`. A foreign one is from a `-D` flag.
            _ if self.macros.defines(word) || (!word.is_ascii() && environment.system_macro(word).is_some()) => {
                Known::Name
            }
            _ if is_keyword(word) || names.is_type(word, environment) || names.is_value(word, environment) => {
                Known::Name
            }
            _ => Known::Nothing,
        };
        let mut line = lexer.clone();
        line.seek(first.span.start);
        let text = line.rest();
        // Chinese remarks often follow a statement on its line, with no `//`.
        let may_be_prose = lexer.starts_line(first) || !first.text().is_ascii();
        let is_prose = may_be_prose && !debugger::is_breakpoint_on_selector(text) && prose::is_prose(text, known);
        if is_prose {
            let end = first.span.start + text.lines().next().map_or(0, str::len) as u32;
            lexer.seek(end);
            lexer.repairs.add(Repair::Prose, Span { end, ..first.span });
        }
        is_prose
    }

    fn read_code(&mut self, first: &Token, file: &mut File, progress: &Progress, step: &mut Step) {
        let (environment, mark) = (self.environment, progress.names.borrow().mark());
        let mut skimmer = file.lexer.clone();
        let preprocessor = RefCell::new(Preprocessor::new(self, file));
        let supply = || preprocessor.borrow_mut().token();
        let parser = Parser::new(&supply, &progress.names, environment);
        let outcome = if first.is("#") {
            let (end, obeyed) = preprocessor.borrow_mut().lone_directive();
            step.span.end = end;
            obeyed.and_then(|()| read_inputs(&parser, step)).map_err(|problem| Problem {
                incomplete: problem.incomplete && problem.diagnostic.span.start < end,
                ..problem
            })
        } else if parser.peek().origin.start > first.span.start {
            // The first token was a macro that expands to nothing, and what follows it may be a command.
            step.span.end = parser.peek().origin.start;
            Ok(())
        } else {
            let read = watchdog::catch_shortage(|| read_inputs(&parser, step));
            let too_large = |shortage: Shortage| Diagnostic::new(Kind::Limit, first.span, shortage.to_string());
            read.unwrap_or_else(|shortage| Err(too_large(shortage).into())).inspect_err(|problem| {
                let fault = if problem.incomplete { u32::MAX } else { parser.reached.get().start };
                step.span.end = recovery::end_of_input(&mut skimmer, fault);
            })
        };
        let (repairs, closers) = (parser.repairs.take(), parser.closers.take());
        step.incomplete = parser.ended_open.get();
        step.diagnostics = preprocessor.into_inner().rewind(step.span.end);
        step.clean_text = [file.lexer.text(step.span), &closers].concat().into();
        repairs.iter().for_each(|(repair, span)| file.lexer.repairs.add(repair, span));
        if let Err(problem) = outcome {
            progress.names.borrow_mut().restore(mark);
            step.fail(problem);
            self.refuse_listing(step.span, &mut step.diagnostics);
        }
    }
}

/// Reads inputs until one ends where the script's own text can be taken up again: not inside a macro or a header.
fn read_inputs(parser: &Parser<'_>, step: &mut Step) -> Result<(), Problem> {
    while let next = parser.peek()
        && !next.is_end()
        && next.origin.start < step.span.end
    {
        step.inputs.extend(parser.input()?);
        step.span.end = step.span.end.max(parser.reached.get().end);
    }
    Ok(())
}

impl Progress {
    /// Puts notes for the repairs made before `end` at the front of a step's diagnostics.
    fn report(&mut self, lexer: &mut Lexer, end: u32, step: &mut Step) {
        let is_reached = |(_, span): &(Repair, Span)| span.start < end;
        let mut made: Vec<_> = std::mem::take(&mut lexer.repairs).iter().filter(is_reached).collect();
        made.extend(std::iter::from_fn(|| self.debris.pop_front_if(|next| is_reached(next))));
        made.sort_by_key(|(_, span)| span.start);
        let before = self.reported.iter().count();
        made.iter().for_each(|&(repair, span)| self.reported.add(repair, span));
        step.repairs.extend(made);
        step.diagnostics.splice(..0, self.reported.iter().skip(before).map(|(repair, span)| repair.note(span)));
    }
}
