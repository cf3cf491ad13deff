//! The virtual clock. It starts at the same moment in every run, and never goes back.

use std::cell::Cell;
use std::time::Duration;

use super::Machine;
use crate::runtime::{Flow, Unwind};

/// Nanoseconds since the machine started, as in a `dispatch_time_t`.
pub type Instant = u64;

pub const FOREVER: Instant = Instant::MAX;
pub const SECOND: u64 = 1_000_000_000;
/// The machine has been up for a while, so that no instant is `DISPATCH_TIME_NOW`.
pub const START: Instant = 1000 * SECOND;
/// Code that spins until some time comes would otherwise spin for ever.
const POLLS_PER_TICK: u32 = 1000;
const TICK: u64 = SECOND / 1000;
/// What `--for` takes a step to last, in code that never lets the clock move.
const STEP_DURATION: u64 = 10;

/// What falls due at the very end of `--for` may compute for this long.
const LEEWAY: u64 = SECOND;

/// The computing that has been done since the clock last moved.
#[derive(Default)]
pub(super) struct Stretch {
    start: Instant,
    steps: u64,
}

#[derive(Clone, Default)]
pub(super) struct Clock {
    elapsed: Cell<u64>,
    polls: Cell<u32>,
    /// When `--for` ends the process.
    pub end: Cell<Option<Instant>>,
    /// The time that `--for` gave.
    allowed: Cell<Duration>,
}

impl Clock {
    pub fn now(&self) -> Instant {
        START + self.elapsed.get()
    }

    pub fn advance_to(&self, instant: Instant) {
        if instant > self.now() {
            self.elapsed.set(instant.min(FOREVER - 1) - START);
            self.polls.set(0);
        }
    }
}

impl Machine<'_> {
    pub fn now(&self) -> Instant {
        self.process.clock.now()
    }

    /// Has the process end once the clock would pass this much time from now.
    pub fn end_after(&self, time: Option<Duration>) {
        let nanoseconds = time.map(|time| u64::try_from(time.as_nanos()).unwrap_or(FOREVER));
        self.process.clock.end.set(nanoseconds.map(|time| self.now().saturating_add(time).min(FOREVER - 1)));
        self.process.clock.allowed.set(time.unwrap_or_default());
    }

    /// How many seconds are left before `--for` ends the process.
    pub fn seconds_left(&self) -> Option<f64> {
        self.process.clock.end.get().map(|end| end.saturating_sub(self.now()) as f64 / SECOND as f64)
    }

    /// Ends the process if the time that `--for` has left would go by in computing. The clock itself is not moved, so code
    /// that does end sees the same times with `--for` as without.
    pub(super) fn count_computing(&mut self, steps: u64, stretch: &mut Stretch) -> Flow<()> {
        let Some(end) = self.process.clock.end.get().filter(|_| !self.is_stopped()) else { return Ok(()) };
        let start = self.now();
        *stretch = Stretch { start, steps: steps + if stretch.start == start { stretch.steps } else { 0 } };
        let is_over = steps > 0 && start.saturating_add(stretch.steps * STEP_DURATION) > end.saturating_add(LEEWAY);
        if is_over { Err(self.end_for_time()) } else { Ok(()) }
    }

    /// The end comes only once, so that a prompt can go on from there.
    pub(super) fn end_for_time(&mut self) -> Box<Unwind> {
        let end = self.process.clock.end.take().unwrap_or(START);
        self.process.clock.advance_to(end);
        self.note(format!(
            "stopped after {} s of simulated time (--for)",
            self.process.clock.allowed.get().as_secs_f64()
        ));
        Box::new(Unwind::Exit(0))
    }

    /// Reads the clock for the program. Enough readings with no wait between them make it tick.
    pub fn poll_clock(&mut self) -> Instant {
        let clock = &self.process.clock;
        clock.polls.update(|polls| polls + 1);
        if clock.polls.get() >= POLLS_PER_TICK {
            clock.advance_to(clock.now().saturating_add(TICK));
        }
        clock.now()
    }
}
