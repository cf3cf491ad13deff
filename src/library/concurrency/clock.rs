//! The virtual clock. It starts at the same moment in every run, and never goes back.

use crate::vm::Machine;

/// Nanoseconds since the machine started, as in a `dispatch_time_t`.
pub type Instant = u64;

pub const FOREVER: Instant = Instant::MAX;
pub const SECOND: u64 = 1_000_000_000;
/// The machine has been up for a while, so that no instant is `DISPATCH_TIME_NOW`.
const START: Instant = 1000 * SECOND;
/// The date at `START`, in seconds from the start of 2001: the start of 2025.
const START_DATE: f64 = 757_382_400.0;
/// Code that spins until some time comes would otherwise spin for ever.
const POLLS_PER_TICK: u32 = 1000;
const TICK: u64 = SECOND / 1000;

#[derive(Default)]
struct Clock {
    elapsed: u64,
    polls: u32,
}

pub fn now(m: &Machine<'_>) -> Instant {
    START + m.peek_state::<Clock>().map_or(0, |clock| clock.elapsed)
}

/// Reads the clock for the program. Enough readings with no wait between them make it tick.
pub fn poll(m: &mut Machine<'_>) -> Instant {
    m.state::<Clock>().polls += 1;
    if m.state::<Clock>().polls >= POLLS_PER_TICK {
        advance_to(m, now(m).saturating_add(TICK));
    }
    now(m)
}

pub fn advance_to(m: &mut Machine<'_>, instant: Instant) {
    if instant > now(m) {
        *m.state() = Clock { elapsed: instant.min(FOREVER - 1) - START, polls: 0 };
    }
}

/// Rounded to microseconds, which is as fine as a date can be. Negative is zero.
pub fn duration(seconds: f64) -> u64 {
    ((seconds * 1e6).round() as u64).saturating_mul(1000)
}

pub fn seconds(duration: u64) -> f64 {
    duration as f64 / SECOND as f64
}

pub fn after(m: &Machine<'_>, seconds: f64) -> Instant {
    now(m).saturating_add(duration(seconds))
}

pub fn date_of(instant: Instant) -> f64 {
    START_DATE + seconds(instant.saturating_sub(START))
}

/// A date more than some 580 years away, as `distantFuture` is, never comes.
pub fn instant_of(date: f64) -> Instant {
    START.saturating_add(duration(date - START_DATE))
}

/// When something that repeats from `due` next falls after `now`. Beats that were missed are skipped.
pub fn next_beat(due: Instant, interval: u64, now: Instant) -> Instant {
    let beats = now.saturating_sub(due) / interval.max(1) + 1;
    due.saturating_add(beats.saturating_mul(interval.max(1)))
}
