//! What `threads` and `explore` show.

use serde::Serialize;

use super::{Cut, Place};

#[derive(Clone, Debug, Serialize)]
pub struct Threads {
    pub threads: Cut<ThreadRow>,
    pub queues: Cut<QueueRow>,
    pub locks: Cut<LockRow>,
    pub timers: Cut<TimerRow>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ThreadRow {
    pub number: u32,
    pub name: Option<String>,
    /// `running`, `ready`, or `waits …`.
    pub state: String,
    /// The thread that has what it waits for.
    pub waits_for: Option<u32>,
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Serialize)]
pub struct QueueRow {
    pub label: String,
    pub kind: &'static str,
    pub running_on: Vec<u32>,
    /// How many blocks have not started.
    pub waiting: usize,
    pub held_back: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LockRow {
    pub name: String,
    pub holder: u32,
    /// Where it was taken.
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TimerRow {
    pub what: String,
    /// In seconds of simulated time. Below zero if it is overdue.
    pub due_in: f64,
    pub waits_for: String,
}

/// What came of running the same code under many schedules.
#[derive(Clone, Debug, Serialize)]
pub struct Exploration {
    pub runs: usize,
    /// False if no second thread started, so that one run was enough.
    pub has_threads: bool,
    /// The first run's comes first, then those that fail, then the commonest.
    pub outcomes: Cut<DistinctOutcome>,
    pub races: Vec<DistinctRace>,
}

#[derive(Clone, Debug, Serialize)]
pub struct DistinctOutcome {
    pub count: usize,
    pub seed: u64,
    /// What the run of that seed printed, on both streams.
    pub output: String,
    /// Each error's headline and place, and any exit code other than 0.
    pub failures: Vec<String>,
    /// The switches that the default schedule would not make, and that are enough to cause it.
    pub switches: Option<Vec<Switch>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct DistinctRace {
    pub count: usize,
    pub seed: u64,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Switch {
    pub from: u32,
    pub to: u32,
    pub text: String,
    pub place: Option<Place>,
}
