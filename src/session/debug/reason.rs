//! Why a leg has ended, and that in words. Only the stop that the user is left at is put into words.

use std::rc::Rc;

use super::breakpoint::{EventKind, Target};
use super::lookout::{Detail, Hit};
use crate::inspect::{Cause, Hex, Inspector, StopReason};
use crate::runtime::{Class, Event, ThreadId};
use crate::session::engine::Value;
use crate::syntax::Span;
use crate::text::{Meaning, Text, text};
use crate::vm::{Machine, Wait};

pub enum Reason {
    Step,
    Returned(Option<Value>),
    /// What `step --instruction` has come to.
    Access(String),
    /// With the class at which the latest send's lookup began.
    Event(Event, Class),
    /// With why its condition could not be evaluated, if it could not.
    Hit(Hit, Option<String>),
    Trap,
    Pause,
    Blocked(Rc<Wait>),
    Finished(ThreadId),
    Fault,
}

impl Reason {
    pub fn cause(&self, inspector: &Inspector<'_, '_>, machine: &Machine<'_>) -> Cause {
        let thread = machine.current_thread();
        let (reason, text) = match self {
            Self::Hit(hit, problem) => return cause_of_hit(hit, problem.as_deref(), inspector, machine),
            Self::Step | Self::Returned(None) => (StopReason::Step, None),
            Self::Returned(Some(Value { word, ty })) => {
                (StopReason::Step, Some(text!("returned ({ty}) {}", inspector.value(*word, ty, None))))
            }
            Self::Access(access) => (StopReason::Step, Some(access.as_str().into())),
            Self::Event(event, class) => (StopReason::Runtime, Some(inspector.event(event, *class))),
            Self::Trap => (StopReason::Trap, Some("__builtin_debugtrap() was called".into())),
            Self::Pause => (StopReason::Pause, None),
            Self::Blocked(wait) if wait.is_idle => (StopReason::Thread, Some(text!("{thread} has no more work"))),
            Self::Blocked(wait) => {
                let holder = wait.holder.as_ref().and_then(|holder| holder(machine));
                let holder = holder.map(|holder| format!(", held by {holder}")).unwrap_or_default();
                (StopReason::Thread, Some(text!("{thread} cannot go on alone: it waits {}{holder}", wait.description)))
            }
            Self::Finished(other) => (StopReason::Thread, Some(text!("{other} has finished"))),
            Self::Fault => (StopReason::Fault, None),
        };
        Cause::new(reason, text)
    }

    /// A store is noticed once it is done, by when the frame may be at its next statement. This is the store's place.
    pub fn site(&self, machine: &Machine<'_>) -> Option<Span> {
        let Self::Hit(Hit { detail: Detail::Change { .. }, .. }, _) = self else { return None };
        let (function, pc) = machine.frame(machine.current_thread(), 0).filter(|it| !it.is_waiting)?.call.code?;
        Some(function.origins[pc.checked_sub(1)?].0).filter(|site| *site != Span::default())
    }
}

fn cause_of_hit(hit: &Hit, problem: Option<&str>, inspector: &Inspector<'_, '_>, machine: &Machine<'_>) -> Cause {
    let (breakpoint, mut values) = (&hit.breakpoint, (None, None));
    let is_probe = breakpoint.number == 0 && !breakpoint.is_entry();
    let text: Option<Text> = match (&hit.detail, &breakpoint.target) {
        (Detail::None, _) => None,
        (Detail::Event(Event::DeallocBegan { object, .. }), _) => {
            Some(text!("the last release of {}: its dealloc begins", inspector.thing(*object)))
        }
        (Detail::Event(send), Target::Event(EventKind::Forward, _)) => {
            Some(text!("forwarding begins: {}", inspector.event(send, Class::NIL)))
        }
        (Detail::Event(event), _) => Some(inspector.event(event, Class::NIL)),
        (Detail::Call(name), _) => Some(text!("about to call {}", Meaning::Method.tag(name))),
        (Detail::Thrown(exception), _) => Some(text!("throw {}", inspector.thing(*exception))),
        (Detail::Freed(address), _) => Some(text!("free {}", Hex::of(*address))),
        (Detail::Change { old, new, finished_call }, _) => {
            values = (Some(old.clone()), Some(new.clone()));
            let frames = machine.frames(machine.current_thread(), 64, |_, _| true);
            Some(text!("{} was written by {}", breakpoint.label, inspector.writer(&frames, finished_call.as_deref())))
        }
    };
    let problem = problem.map(|problem| Text::from_markdown(&format!("its condition cannot be evaluated: {problem}")));
    let reason = match breakpoint.target {
        Target::Watch(..) => StopReason::Watchpoint,
        Target::Statements(_) => StopReason::Step,
        _ if is_probe => StopReason::Runtime,
        _ => StopReason::Breakpoint,
    };
    let text = [text, problem].into_iter().flatten().reduce(|text, problem| text!("{text}; {problem}"));
    Cause { reason, number: (!is_probe).then_some(breakpoint.number), text, old: values.0, new: values.1 }
}
