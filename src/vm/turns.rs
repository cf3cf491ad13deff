//! What a session may ask of the schedule, and what it is told of each turn.

use super::schedule::{Departure, Plan};
use super::scheduler::Parked;
use super::{BacktraceFrame, Machine};
use crate::runtime::{Leaving, Topic};

/// Where a thread stood when its turn ended, and why it did.
#[derive(Clone)]
pub struct Stop {
    pub leaving: Leaving,
    /// From the innermost call out to the first that is the user's code.
    pub frames: Vec<BacktraceFrame>,
}

impl Machine<'_> {
    pub fn follow_plan(&self, plan: &Plan) {
        self.process.scheduler.borrow_mut().schedule.follow(plan);
    }

    /// While turns are held, the running thread keeps its turn until it blocks, and its steps are not counted.
    pub fn hold_turns(&self, is_held: bool) {
        self.process.scheduler.borrow_mut().schedule.is_held = is_held;
    }

    /// Where the run has left the default schedule since it took up its plan.
    pub fn departures(&self) -> Vec<(Departure, Stop)> {
        let schedule = &self.process.scheduler.borrow().schedule;
        schedule.departures.iter().copied().zip(schedule.stops.iter().cloned()).collect()
    }

    /// The thread at this place in the queue has just been chosen.
    pub(super) fn announce_turn(&self, place: usize) {
        let scheduler = &mut *self.process.scheduler.borrow_mut();
        let (from, to) = (scheduler.schedule.running, scheduler.queue[place].state.thread);
        // A thread whose turn ends joins at the back, unless it has ended.
        let parked = scheduler.queue.back().filter(|parked| parked.state.thread == from);
        if self.rt.is_listening(Topic::Messages) && (from != to || parked.is_some_and(|it| it.wait.is_some())) {
            self.rt.emit_switch(from, to, leaving(parked));
        }
        if scheduler.schedule.stops.len() < scheduler.schedule.departures.len() {
            let mut frames = parked.map(|parked| parked.thread.backtrace()).unwrap_or_default();
            frames.truncate(frames.iter().take_while(|frame| frame.site == Default::default()).count() + 1);
            scheduler.schedule.stops.push(Stop { leaving: leaving(parked), frames });
        }
        scheduler.schedule.hand_to(to);
    }
}

fn leaving(parked: Option<&Parked>) -> Leaving {
    match parked {
        None => Leaving::Ended,
        Some(Parked { wait: None, .. }) => Leaving::Preempted,
        Some(Parked { wait: Some(wait), .. }) => Leaving::Waits(wait.description.clone()),
    }
}
