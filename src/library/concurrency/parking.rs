//! Background threads that stay in their run loops.
//!
//! Such a thread would bury the code that it interrupted for ever. So once that code could go on, the thread is
//! parked: its calls are unwound with no cleanup, and it counts as idle in its run loop from then on. Its timers and
//! performs still run. It can never return from the run loop, and a note says so when it should have.

use super::clock::{self, FOREVER};
use super::run_loop::Run;
use super::scheduler::{self, Outcome, Scheduler};
use crate::library::entry::Hold;
use crate::library::support::holds;
use crate::runtime::{Flow, Id, Unwind};
use crate::vm::Machine;

/// What makes a call to a run loop return, besides its deadline. Each also returns when those before it would.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Empty,
    Stopped,
    Source,
}

#[derive(Default)]
struct Parked {
    /// The runs that should not have returned yet.
    runs: Vec<(Run, Until)>,
    /// What the unfinished work retains.
    objects: Vec<Id>,
}

/// Runs a background thread's run loop with no deadline. It is never stuck: it parks.
pub async fn run_or_park(m: &mut Machine<'_>, run: Run, until: Until) -> Flow<Outcome> {
    let buried = m.state::<Scheduler>().waits.clone();
    let earliest = buried.iter().map(|(deadline, _)| *deadline).min().unwrap_or(FOREVER);
    let horizon = if run.is_kept_alive(m) { earliest.max(clock::now(m)) } else { FOREVER };
    let own = run.clone();
    scheduler::run_until(m, horizon, move |m| {
        let is_awaited = |m: &mut Machine<'_>| earliest < clock::now(m) || buried.iter().any(|(_, is_done)| is_done(m));
        own.is_over(m, until) || (own.is_kept_alive(m) && is_awaited(m))
    })
    .await?;
    if run.is_over(m, until) {
        return Ok(Outcome::Done);
    }
    m.state::<Parked>().runs.push((run, until));
    Err(Box::new(Unwind::Parked))
}

pub fn is_parking<T>(result: &Flow<T>) -> bool {
    result.as_ref().is_err_and(|unwind| matches!(**unwind, Unwind::Parked))
}

/// For the place where a thread's work began: whether the thread has parked. If so, it keeps `objects`.
pub fn ends_here<T>(m: &mut Machine<'_>, result: &Flow<T>, objects: impl IntoIterator<Item = Id>) -> bool {
    if is_parking(result) {
        m.take_backtrace();
        m.state::<Parked>().objects.extend(objects);
    }
    is_parking(result)
}

/// Tells of each parked run that would have returned by now.
pub fn review(m: &mut Machine<'_>) {
    let mut runs = std::mem::take(&mut m.state::<Parked>().runs);
    let count = runs.len();
    runs.retain(|(run, until)| !run.is_over(m, *until));
    if runs.len() < count {
        m.note(
            "a background thread's run loop would return now, but objcrt does not model a thread that goes on after \
             waiting so long: it stays in the run loop, and the code after that call never runs",
        );
    }
    m.state::<Parked>().runs = runs;
}

pub fn roots(m: &Machine<'_>) -> Vec<Hold> {
    let Some(parked) = m.peek_state::<Parked>() else { return Vec::new() };
    holds(parked.objects.iter().map(|object| ("a thread that is in its run loop", *object)))
}
