//! The user's breakpoints, and so whose a stop is.
//!
//! A script may stop itself, and its next lines are then read at that stop. At a stop of the user's own the script
//! waits instead, and a step moves the stopped input.

use std::collections::BTreeMap;

use objcrt::front_end::{Listener, Reading, Session, Stopped, Tally};

#[derive(Default)]
pub struct Stops {
    /// The number of the breakpoint on each line of the gutter.
    gutter: BTreeMap<usize, u32>,
    /// The numbers of all that the user has set.
    own: Vec<u32>,
    is_held: bool,
}

impl Stops {
    /// Runs an input of the user's, which may set breakpoints or stop.
    pub fn enter(&mut self, session: &mut Session, text: &str, listener: &mut dyn Listener) -> Tally {
        let (known, was_running) = (session.breakpoint_numbers(), session.stop().is_none());
        let tally = session.enter(text, if text.contains('\n') { Reading::Paste } else { Reading::Typed }, listener);
        self.own.extend(session.breakpoint_numbers().into_iter().filter(|number| !known.contains(number)));
        self.is_held |= was_running;
        tally
    }

    pub fn set_gutter(&mut self, session: &mut Session, file: &str, lines: &[usize]) {
        for (_, number) in self.gutter.extract_if(.., |line, _| !lines.contains(line)) {
            session.enter(&format!(":breakpoint delete {number}"), Reading::Typed, &mut ());
        }
        for &line in lines {
            if !self.gutter.contains_key(&line)
                && self.enter(session, &format!(":b {file}:{line}"), &mut ()).failed == 0
            {
                self.gutter.extend(self.own.last().map(|&number| (line, number)));
            }
        }
    }

    /// Makes the present stop, if there is one, the user's.
    pub fn take_over(&mut self) {
        self.is_held = true;
    }

    /// Whether the script must wait. A stop stays the user's until its input has ended.
    pub fn settle(&mut self, stop: Option<&Stopped>) -> bool {
        let is_own = |stop: &Stopped| stop.cause.number.is_some_and(|number| self.own.contains(&number));
        self.is_held = stop.is_some_and(|stop| self.is_held || is_own(stop));
        self.is_held
    }
}
