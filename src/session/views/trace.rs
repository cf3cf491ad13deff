//! `trace`: recording the runtime's events for one input, or for every one.

use super::operands::Request;
use super::{ViewState, inspector};
use crate::inspect::{CallLog, Names, Telling, Trace, View};
use crate::runtime::{Event, Topic};
use crate::session::engine::{Engine, Failure};
use crate::session::state::{Recorder, State, Stop};
use crate::syntax::Script;
use crate::syntax::ast::Command;

#[derive(Clone, Default)]
pub(super) struct Tracing {
    /// From `trace on`.
    always: Option<Wanted>,
    /// From `trace INPUT`, while that runs.
    once: Option<Wanted>,
    /// What objects were called when the input began.
    names: Option<Names>,
}

#[derive(Clone)]
struct Wanted {
    telling: Telling,
    all: bool,
    only_calls: bool,
}

impl Tracing {
    fn wanted(&self) -> Option<&Wanted> {
        self.once.as_ref().or(self.always.as_ref())
    }
}

/// What is traced may be any input: an assignment, or a command such as `assoc set`.
pub fn trace(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let mut request = Request::new(&mut state.engine, recorder, command)?;
    let telling = Telling { retains: request.has("--retains"), ..Telling::default() };
    let mut wanted = Wanted { telling, all: request.has("--all"), only_calls: request.has("--calls") };
    let tracing = &mut state.views.tracing;
    if tracing.once.is_some() || (wanted.only_calls && wanted.telling.retains) {
        return Err(request.misuse().into());
    }
    let span = match request.first_word() {
        Some("on" | "off") if request.engine.is_stopped() => {
            let message = "tracing cannot be switched at a stop: `step --runtime` tells each step from here";
            return Err(super::error(command.word.span, message).into());
        }
        Some(switch @ ("on" | "off")) => {
            request.take_word();
            wanted.telling.glob =
                request.span().ok().map(|span| request.engine.sources.text(span).trim_matches('"').into());
            if switch == "off" && !request.is_bare() {
                return Err(request.misuse().into());
            }
            tracing.always = (switch == "on").then_some(wanted);
            recorder.outcome.remark = Some(format!("tracing is {switch}"));
            return Ok(());
        }
        _ => request.span()?,
    };
    let misuse = request.misuse();
    let step = state.engine.next_step(&mut Script::new(span)).ok_or(misuse)?;
    if step.inputs.is_empty() {
        return Err(Failure::Rejected(step.diagnostics).into());
    }
    state.views.tracing.once = Some(wanted);
    let result = state.perform(&step.inputs, recorder).and_then(|()| state.let_threads_run(recorder));
    state.views.tracing.once = None;
    let outcome = &mut recorder.outcome;
    let has_more_to_say = outcome.view.is_some() || result.is_err();
    outcome.trace.take_if(|view| has_more_to_say && matches!(view, View::Trace(trace) if trace.steps.total() == 0));
    if let (Some(View::Trace(trace)), None) = (&mut outcome.trace, &outcome.view) {
        trace.value = outcome.value.take();
        outcome.view = outcome.trace.take();
    }
    result
}

pub fn before_input(engine: &mut Engine, state: &mut ViewState) {
    if let Some(wanted) = state.tracing.wanted() {
        if wanted.only_calls {
            engine.look(|machine, _| CallLog::start(machine));
        }
        state.tracing.names = Some(start_recording(engine));
    }
}

/// Keeps a fault's backtrace, and gives the input's trace if one is wanted.
pub fn after_input(engine: &mut Engine, state: &mut ViewState, failure: Option<&Failure>) -> Option<View> {
    if let Some(Failure::Fault { backtrace, .. }) = failure {
        state.backtrace.clone_from(backtrace);
    }
    engine.rt().listen(&[]);
    let recorded = engine.rt().take_trace();
    let calls = state.tracing.wanted().map(|_| engine.look(|machine, _| CallLog::finish(machine)));
    let (names, is_asked_for) = (std::mem::take(&mut state.tracing.names), state.tracing.once.is_some());
    if state.unfinished.is_some() {
        return state.unfinished.take();
    }
    let Wanted { telling, all, only_calls } = state.tracing.wanted()?;
    let is_idle = recorded.records.iter().all(|record| {
        matches!(record.event, Event::PoolPush | Event::PoolPop | Event::Returned | Event::Switch { .. })
    });
    let steps = engine.look(|machine, scene| {
        let inspector = inspector(machine, scene).showing_all(*all).remembering(names);
        match calls.filter(|_| *only_calls) {
            Some(calls) => inspector.calls(&calls, telling.glob.as_deref()),
            None => inspector.story(&recorded, telling),
        }
    });
    (is_asked_for || (steps.total() > 0 && (*only_calls || !is_idle)))
        .then_some(View::Trace(Trace { steps, value: None }))
}

/// Gives the names that objects have now, since they may lose them before the story is told.
pub(super) fn start_recording(engine: &mut Engine) -> Names {
    engine.rt().take_trace();
    engine.rt().listen(&Topic::ALL);
    engine.look(|machine, scene| inspector(machine, scene).names())
}
