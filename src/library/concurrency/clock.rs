//! Durations and dates, in terms of the machine's virtual clock.

pub use crate::vm::{FOREVER, Instant, SECOND};
use crate::vm::{Machine, START};

/// The date at `START`, in seconds from the start of 2001: the start of 2025.
const START_DATE: f64 = 757_382_400.0;
/// The same date, in seconds from the start of 1970.
pub const START_SINCE_1970: u64 = 1_735_689_600;

/// Rounded to microseconds, which is as fine as a date can be. Negative is zero.
pub fn duration(seconds: f64) -> u64 {
    ((seconds * 1e6).round() as u64).saturating_mul(1000)
}

pub fn seconds(duration: u64) -> f64 {
    duration as f64 / SECOND as f64
}

pub fn after(m: &Machine<'_>, seconds: f64) -> Instant {
    m.now().saturating_add(duration(seconds))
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
