//! Turns what went wrong into [`Report`]s, which carry their own source lines and so outlive the engine.

use std::panic::{self, AssertUnwindSafe};

use super::engine::Failure;
use super::state::State;
use super::{Report, views};
use crate::report::{Frame, Kind, Label, Place};
use crate::runtime::Fault;
use crate::syntax::{self, Diagnostic, SourceMap, Span};
use crate::vm::BacktraceFrame;

impl State {
    pub fn place(&self, span: Span) -> Option<Place> {
        place(&self.engine.sources, span)
    }

    pub fn report(&self, diagnostic: &Diagnostic) -> Report {
        from_diagnostic(diagnostic, self.place(diagnostic.span))
    }

    /// Nothing for an exit or an interrupt, which are not errors.
    pub fn report_failure(&mut self, failure: &Failure) -> Vec<Report> {
        match failure {
            Failure::Rejected(diagnostics) => diagnostics.iter().map(|diagnostic| self.report(diagnostic)).collect(),
            // A race that was postponed may stop some other thread than the two that it is between.
            Failure::Fault { fault: Fault::Race(race), site, backtrace } => {
                let backtrace = if *site == race.later.site { self.frames(backtrace) } else { Vec::new() };
                vec![Report { backtrace, ..self.report_race(race) }]
            }
            Failure::Fault { fault: Fault::Deadlock(deadlock), backtrace, .. } => {
                vec![Report { backtrace: self.frames(backtrace), ..self.report_deadlock(deadlock) }]
            }
            Failure::Fault { fault, site, backtrace } => {
                // Explaining may search the whole heap, and the fault must be told even if that is given up.
                let explanation =
                    crate::watchdog::catch(|| views::explain(&mut self.engine, failure)).unwrap_or_default();
                let label = |(span, text)| Some(Label { place: self.place(span)?, text });
                vec![Report {
                    place: self.place(*site),
                    labels: explanation.labels.into_iter().filter_map(label).collect(),
                    notes: explanation.notes,
                    help: explanation.help,
                    backtrace: self.frames(backtrace),
                    ..from_fault(fault)
                }]
            }
            Failure::Exit(_) | Failure::Interrupted | Failure::Stopped => Vec::new(),
        }
    }

    pub(super) fn frames(&self, backtrace: &[BacktraceFrame]) -> Vec<Frame> {
        let frame = |frame: &BacktraceFrame| Frame {
            function: crate::inspect::plain_function_name(&frame.function),
            place: self.place(frame.site),
        };
        backtrace.iter().map(frame).collect()
    }
}

pub fn place(sources: &SourceMap, span: Span) -> Option<Place> {
    let location = sources.locate(span)?;
    Some(Place::new(location.name, location.text, location.range, location.line, location.column))
}

pub fn from_diagnostic(diagnostic: &Diagnostic, place: Option<Place>) -> Report {
    let kind = match diagnostic.kind {
        syntax::Kind::Error => Kind::Error,
        syntax::Kind::Unmodelled => Kind::Unmodelled,
        syntax::Kind::Limit => Kind::Limit,
        syntax::Kind::Note => Kind::Note,
        syntax::Kind::Warning => Kind::Warning,
    };
    Report {
        place,
        help: diagnostic.help.clone(),
        missing: diagnostic.missing,
        ..Report::new(kind, &diagnostic.message)
    }
}

fn from_fault(fault: &Fault) -> Report {
    let kind = match fault {
        Fault::Fatal(_) | Fault::Unrecognized(_) | Fault::Deadlock(_) => Kind::Crash,
        Fault::Race(_) => Kind::Race,
        Fault::Undefined(_) | Fault::UseAfterFree(_) => Kind::Undefined,
        Fault::Unmodelled(_) => Kind::Unmodelled,
        Fault::Limit(_) | Fault::HeapFull { .. } | Fault::HostFull(_) | Fault::Endless(_) => Kind::Limit,
    };
    Report::new(kind, fault.to_string())
}

pub fn cannot_start(failure: Failure) -> Box<Report> {
    Box::new(match failure {
        Failure::Fault { fault, .. } => from_fault(&fault),
        Failure::Interrupted => Report::new(Kind::Interrupted, "nothing was changed"),
        Failure::Rejected(_) | Failure::Exit(_) | Failure::Stopped => {
            Report::new(Kind::Internal, "the runtime did not start")
        }
    })
}

/// Runs `act`, and reports a panic in it as objcrt's own fault. Whatever it was changing must then be rebuilt.
pub fn catch_panic<T>(act: impl FnOnce() -> T) -> Result<T, Box<Report>> {
    panic::catch_unwind(AssertUnwindSafe(act)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let help = "this is a bug in objcrt, not in your code; `save FILE` writes the inputs that led to it";
        Box::new(Report::new(Kind::Internal, text.unwrap_or("a panic")).with_help(help))
    })
}
