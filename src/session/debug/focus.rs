//! Which frame of which thread a stop's expressions are read in.

use std::rc::Rc;

use crate::code::Function;
use crate::inspect::{Cause, StopReason, Stopped};
use crate::runtime::ThreadId;
use crate::session::engine::Engine;
use crate::session::views::inspector;
use crate::syntax::Span;
use crate::vm::{BacktraceFrame, Machine};

/// A frame with no source of its own is shown at the nearest of this many callers that has some.
const CALLERS_SEARCHED: usize = 256;

/// By default, the innermost frame of the program's own code, on the thread that stopped.
#[derive(Clone, Copy, Default)]
pub struct Focus {
    pub thread: Option<ThreadId>,
    pub frame: Option<usize>,
    /// The user has chosen the thread, so it is stepped while the others stand still.
    pub is_alone: bool,
}

impl Focus {
    pub fn place(self, machine: &Machine<'_>) -> (ThreadId, usize) {
        let thread = self.thread.unwrap_or(machine.current_thread());
        // A synthesized accessor has no source, but its own breakpoint should show its arguments.
        let is_own = |number: usize, call: &BacktraceFrame| {
            let is_entered = number == 0 && call.code.as_ref().is_some_and(|(it, pc)| it.scope.is_some() && *pc == 0);
            is_entered || call.site != Span::default()
        };
        (thread, self.frame.or_else(|| Some(machine.frames(thread, 1, is_own).pop()?.number)).unwrap_or(0))
    }
}

impl Engine {
    /// Has the code that follows see the frame in focus, if the engine is stopped. Gives where that frame is.
    pub fn focus(&mut self, focus: Focus) -> Option<(Rc<Function>, usize)> {
        let frame = self.look(|machine, _| {
            machine.select_frame(machine.is_stopped().then(|| focus.place(machine)));
            machine.selected_frame()?.call.code
        });
        self.select_frame(frame.clone());
        frame
    }

    /// The stop as the frame in focus shows it. `is_selection` tells of that frame, and not of what led to the stop.
    pub fn stopped(&self, focus: Focus, is_selection: bool) -> Option<Stopped> {
        let suspension = self.suspension.as_ref()?;
        self.look(|machine, scene| {
            let (thread, number) = focus.place(machine);
            let frames = machine.frames(thread, CALLERS_SEARCHED, |own, _| own >= number);
            let mut calls: Vec<_> = frames.into_iter().map(|frame| frame.call).collect();
            if let (Some(site), Some(call), 0) = (suspension.site, calls.first_mut(), number) {
                call.site = if thread == machine.current_thread() { site } else { call.site };
            }
            let cause = if is_selection { Cause::new(StopReason::Frame, None) } else { suspension.cause.clone() };
            Some(inspector(machine, scene).stopped(cause, thread, number, &calls))
        })
    }
}
