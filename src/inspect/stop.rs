//! A stop: its frame, the source around it, and what has just happened there.

use rustc_hash::FxHashMap;

use super::names::{function_label, plain_function_name};
use super::narration::Narrator;
use super::story::Kind;
use super::{Cause, Inspector, SourceLine, Stopped};
use crate::compile::FunctionScope;
use crate::runtime::{Class, Event, Sel, ThreadId};
use crate::syntax::Span;
use crate::text::{Text, text};
use crate::vm::{BacktraceFrame, LiveFrame};

/// How many lines are shown on each side of the one that is stopped at.
const CONTEXT: usize = 2;
/// A minified line is kept only this far past the place.
const MAX_LINE: usize = 2_000;

pub fn frame_label(frame: &BacktraceFrame) -> Text {
    function_label(&plain_function_name(&frame.function))
}

impl Inspector<'_, '_> {
    /// `calls` starts with the frame of this number, and goes outwards.
    pub fn stopped(&self, cause: Cause, thread: ThreadId, frame: usize, calls: &[BacktraceFrame]) -> Stopped {
        let written = calls.iter().position(|call| call.site != Span::default());
        let call = written.map(|index| &calls[index]);
        Stopped {
            cause,
            thread: thread.0,
            frame,
            function: calls.first().map(frame_label).unwrap_or_default(),
            place: call.and_then(|call| self.place(call.site)),
            lines: call.and_then(|call| self.lines_around(call)).unwrap_or_default(),
            is_callers_place: written.is_some_and(|index| index > 0),
            has_threads: self.machine.is_threaded(),
        }
    }

    /// No line from outside the function is shown, since in a script that would be another input or its markers.
    fn lines_around(&self, call: &BacktraceFrame) -> Option<Vec<SourceLine>> {
        let (here, (function, _)) = (self.sources.locate(call.site)?, call.code.as_ref()?);
        let body = FunctionScope::of(function).map(|scope| scope.body).filter(|body| *body != Span::default());
        let extent = body.unwrap_or_else(|| function.statements.iter().fold(call.site, |all, (_, it)| all.to(*it)));
        let line_of = |at: u32| {
            let location = self.sources.locate(Span { start: at, end: at });
            location.filter(|it| std::ptr::eq(it.text, here.text)).map_or(here.line, |it| it.line)
        };
        let first = line_of(extent.start).clamp(here.line.saturating_sub(CONTEXT).max(1), here.line);
        let last = line_of(extent.end).clamp(here.line, here.line + CONTEXT);
        let above = here.text[..here.range.start].rmatch_indices('\n').nth(here.line - first);
        let lines = here.text[above.map_or(0, |(at, _)| at + 1)..].lines().zip(first..=last);
        let line = |(text, number): (&str, usize)| {
            let kept = text.trim_start_matches('\u{feff}').trim_end().chars().take(here.column + MAX_LINE);
            SourceLine { number, text: kept.collect() }
        };
        Some(lines.map(line).collect())
    }

    /// One event as a trace would tell it. `sent_to` is where the lookup of the latest send began.
    pub fn event(&self, event: &Event, sent_to: Class) -> Text {
        let classes = match *event {
            Event::Release { object, class, .. } | Event::Freed { object, class } => {
                [(object, class)].into_iter().collect()
            }
            _ => FxHashMap::default(),
        };
        let inside = Kind::Send { selector: Sel(0), class: sent_to, dispatched: false };
        Narrator { inspector: self, classes }.tell(event, Some(inside)).1
    }

    /// The code that has just written to memory. `finished_call` is the library function that has just returned.
    pub fn writer(&self, frames: &[LiveFrame], finished_call: Option<&str>) -> Text {
        let own = frames.iter().position(|frame| frame.call.code.is_some());
        let entry = frames[..own.unwrap_or(frames.len())].last().map(|frame| &*frame.call.function).or(finished_call);
        let entry = entry.map(|name| function_label(&plain_function_name(name)));
        match (own.map(|own| frame_label(&frames[own].call)), entry) {
            (Some(own), Some(entry)) => text!("{own}, through {entry}"),
            (own, entry) => own.or(entry).unwrap_or_else(|| "the runtime".into()),
        }
    }
}
