//! When a turn ends, and which thread gets the next one. The same plan always gives the same run, on every OS.
//!
//! The default schedule gives the order that a Mac usually prints: a thread runs until it blocks or has logged a line,
//! and then goes to the back. A time slice keeps it fair to the others while one spins. Every other schedule is told
//! as its [`Departure`]s from the default, and following those alone gives the same run again.

use std::collections::BTreeMap;
use std::mem;

use rustc_hash::FxHashMap;

use super::clock::{Clock, Instant};
use super::seeded::Seeded;
use super::turns::Stop;
use crate::runtime::ThreadId;

/// A turn of the default schedule lasts for at most this many steps.
const TIME_SLICE: u64 = 2_000;
/// So many steps take this much virtual time, so that a sleeper wakes even though other threads spin.
const SLICE_DURATION: Instant = 1_000_000;
/// A run with more departures than this is not worth shrinking, so later ones are not kept.
const MAX_DEPARTURES: usize = 4_096;

/// Which schedule to follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    Seed(u64),
    /// The default schedule, but for these.
    Departures(Vec<Departure>),
}

impl Plan {
    pub const DEFAULT: Self = Self::Seed(0);
}

/// A turn that the default schedule would have given to another thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Departure {
    pub from: ThreadId,
    /// Counted among the steps of `from` alone, so that it names the same place when other departures are left out.
    pub step: u64,
    pub to: ThreadId,
}

#[derive(Clone, Default)]
enum Policy {
    #[default]
    Default,
    Seeded(Seeded),
    Departures(BTreeMap<(ThreadId, u64), ThreadId>),
}

/// Why the latest step gave up the turn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Offer {
    /// It did not. If a choice follows, the thread has blocked, yielded or ended.
    None,
    Usual,
    /// The default schedule would have gone on.
    Preemption,
}

#[derive(Clone)]
pub(super) struct Schedule {
    policy: Policy,
    /// The thread that has the turn, and how many steps it has ever taken.
    pub running: ThreadId,
    steps: u64,
    steps_of_others: FxHashMap<ThreadId, u64>,
    steps_in_turn: u64,
    has_logged: bool,
    offer: Offer,
    /// The clock's reading at the latest step, and how many steps have had that reading.
    standstill: (Instant, u64),
    pub departures: Vec<Departure>,
    /// Where the thread stood at each departure.
    pub stops: Vec<Stop>,
    /// A view is reading its operands. Replay leaves views out, so their steps must not count.
    pub is_held: bool,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            policy: Policy::Default,
            running: ThreadId::MAIN,
            steps: 0,
            steps_of_others: FxHashMap::default(),
            steps_in_turn: 0,
            has_logged: false,
            offer: Offer::None,
            standstill: (0, 0),
            departures: Vec::new(),
            stops: Vec::new(),
            is_held: false,
        }
    }
}

impl Schedule {
    /// Decides every turn from now on by `plan`.
    pub fn follow(&mut self, plan: &Plan) {
        self.departures.clear();
        self.stops.clear();
        self.policy = match plan {
            Plan::Seed(0) => Policy::Default,
            Plan::Seed(seed) => Policy::Seeded(Seeded::new(*seed)),
            Plan::Departures(all) => Policy::Departures(all.iter().map(|it| ((it.from, it.step), it.to)).collect()),
        };
    }

    /// The running thread has finished a line of output.
    pub fn note_logged_line(&mut self) {
        self.has_logged = true;
    }

    /// Counts a step of the running thread's, and gives whether the turn is to be given out again.
    pub fn step(&mut self, thread: ThreadId, clock: &Clock) -> bool {
        if self.is_held {
            return false;
        }
        // A failure hands the turn to the main thread without a choice.
        self.hand_to(thread);
        self.let_time_pass(clock);
        self.steps += 1;
        self.steps_in_turn += 1;
        let has_logged = mem::take(&mut self.has_logged);
        let is_over = has_logged || self.steps_in_turn.is_multiple_of(TIME_SLICE);
        let departs = match &mut self.policy {
            Policy::Default => false,
            Policy::Seeded(seeded) => seeded.offers_turn(thread, has_logged),
            Policy::Departures(departures) => departures.contains_key(&(thread, self.steps)),
        };
        self.offer = match (is_over, departs) {
            (true, _) => Offer::Usual,
            (false, true) => Offer::Preemption,
            (false, false) => Offer::None,
        };
        self.offer != Offer::None
    }

    fn let_time_pass(&mut self, clock: &Clock) {
        let (then, steps) = self.standstill;
        self.standstill = (clock.now(), if then == clock.now() { steps + 1 } else { 1 });
        if self.standstill.1 == TIME_SLICE {
            clock.advance_to(clock.now().saturating_add(SLICE_DURATION));
        }
    }

    /// How many of the threads that can go on [`Self::choose`] needs to see.
    pub fn candidates_wanted(&self) -> usize {
        if matches!(self.policy, Policy::Default) { 1 } else { usize::MAX }
    }

    /// Gives the index of the next thread to run among `candidates`, which are in the queue's order.
    pub fn choose(&mut self, candidates: &[ThreadId]) -> usize {
        let (from, index_of) = (self.running, |thread| candidates.iter().position(|it| *it == thread));
        let staying = index_of(from).filter(|_| self.offer == Offer::Preemption);
        // Blocking counts as a step, so that a departure can name it.
        self.steps += u64::from(self.offer == Offer::None);
        let (step, usual) = (self.steps, staying.unwrap_or(0));
        let chosen = match &mut self.policy {
            Policy::Default => usual,
            Policy::Seeded(seeded) => seeded.choose(candidates),
            Policy::Departures(departures) => departures.remove(&(from, step)).and_then(index_of).unwrap_or(usual),
        };
        let is_kept = chosen != usual && self.departures.len() < MAX_DEPARTURES;
        self.departures.extend(is_kept.then(|| Departure { from, step, to: candidates[chosen] }));
        (self.has_logged, self.offer) = (false, Offer::None);
        chosen
    }

    pub fn hand_to(&mut self, thread: ThreadId) {
        if thread != self.running {
            self.steps_of_others.insert(self.running, self.steps);
            self.steps = self.steps_of_others.remove(&thread).unwrap_or(0);
            (self.running, self.steps_in_turn) = (thread, 0);
        }
    }
}
