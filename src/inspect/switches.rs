//! A change of thread, or a step that matters only among threads, as one sentence.

use super::{Inspector, StepKind, Switch, ThingKind, plain_function_name};
use crate::runtime::{Event, Id, Leaving, ThreadId};
use crate::text::{Text, text};
use crate::vm::{Departure, Stop};

fn tell_switch(from: ThreadId, to: ThreadId, leaving: &Leaving) -> String {
    match leaving {
        Leaving::Waits(what) if from == to => format!("{from} waits {what}, and time passes"),
        Leaving::Waits(what) => format!("{from} waits {what}; {to} runs"),
        Leaving::Preempted => format!("{from} is paused; {to} runs"),
        Leaving::Ended => format!("{from} ends; {to} runs"),
    }
}

impl Inspector<'_, '_> {
    pub(super) fn threading(&self, event: &Event, brief: impl Fn(Id) -> Text) -> Option<(StepKind, Text)> {
        let text = match *event {
            Event::Switch { from, to, ref leaving } => {
                return Some((StepKind::Switch, tell_switch(from, to, leaving).into()));
            }
            Event::PropertyLock { slot, is_taken: true } => {
                text!("take the property lock of {}", self.location_name(slot))
            }
            Event::PropertyLock { .. } => "drop the property lock".into(),
            Event::SlotLoaded { slot, old } => text!("load {} from {}", brief(old), self.location_name(slot)),
            Event::SlotStored { slot, new } if self.thing(new).kind == ThingKind::Invalid => {
                text!("write the marker {new:#x} to {}", self.location_name(slot))
            }
            Event::SlotStored { slot, new } => text!("write {} to {}", brief(new), self.location_name(slot)),
            _ => return None,
        };
        Some((StepKind::Detail, text))
    }

    pub fn switch(&self, Departure { from, to, .. }: Departure, stop: &Stop) -> Switch {
        let callee = stop.frames.first().filter(|_| stop.frames.len() > 1);
        let inside = callee.map(|it| format!(" inside {}", plain_function_name(&it.function))).unwrap_or_default();
        let text = match &stop.leaving {
            _ if from == to => format!("{from} keeps its turn{inside}"),
            Leaving::Preempted => format!("{from} is paused{inside}; {to} runs"),
            leaving => tell_switch(from, to, leaving) + " out of turn",
        };
        Switch { from: from.0, to: to.0, text, place: stop.frames.last().and_then(|frame| self.place(frame.site)) }
    }
}
