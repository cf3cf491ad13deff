//! Copies of the state at a few points of the timeline, so that a replay need not begin at the first input.
//!
//! A checkpoint is only a short cut: with or without it, a replay comes to the same state. One is taken when doing the
//! work since the last one again would cost well more than the copy. Work is counted, not timed, so that choice is the
//! same on every run.
//!
//! A copy at a stop has the stopped frames but not the host's side of their input, so it serves only until that input ends.

#[cfg(test)]
mod tests;

use std::rc::Rc;

use super::Session;
use super::debug::Debugging;
use super::journal::{Entry, Timeline};
use super::state::State;
use crate::watchdog;

const MAX_COUNT: usize = 8;
/// The bytes of all the checkpoints together.
const MAX_SIZE: u64 = 96 << 20;
/// `Vm::size` leaves most tables out, so no copy is made either once the host has spent this much on all else.
const MAX_SPENT: u64 = 256 << 20;
/// Copying takes about as long as this much work, and one more unit for every so many bytes.
const LEAST_COPY_COST: u64 = 30_000;
const BYTES_PER_UNIT: u64 = 32;
/// What doing an entry again costs the session itself.
const WORK_OF_AN_ENTRY: u64 = 1_000;
/// Most sessions never go back, so ahead of need they spend at most one part in this many on copies.
const FORESIGHT: u64 = 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Checkpointing {
    #[default]
    WhereItPays,
    #[cfg(test)]
    Always,
    #[cfg(test)]
    Never,
}

/// Why a checkpoint is offered.
#[derive(Clone, Copy)]
pub enum Occasion {
    /// An input is about to run for the first time. Whoever is at a stop is likely to go back.
    Input,
    /// A replay has this many inputs left. Whoever has gone back once is likely to again, and not by far.
    Replay { inputs_left: usize },
}

struct Checkpoint {
    /// How many entries of the timeline it has done.
    length: usize,
    /// An entry joins a timeline only once, so the last one stands for all that came before it.
    last: Rc<Entry>,
    state: State,
    /// What the copy took of the host's memory.
    size: u64,
    /// A struct's fields are shared by every copy of the compiler, so a copy is spoilt once this changes.
    defined_records: usize,
}

/// They are in the order of their lengths.
#[derive(Default)]
pub struct Checkpoints(Vec<Checkpoint>);

impl Checkpoint {
    fn is_on(&self, timeline: &Timeline) -> bool {
        timeline.get(self.length - 1).is_some_and(|entry| Rc::ptr_eq(entry, &self.last))
    }

    fn is_sound(&self) -> bool {
        self.state.engine.compiler().defined_records() == self.defined_records
    }

    fn is_at_stop(&self) -> bool {
        self.state.engine.is_stopped()
    }

    fn work(&self) -> u64 {
        self.state.engine.work()
    }
}

impl Checkpoints {
    pub fn size(&self) -> u64 {
        self.0.iter().map(|it| it.size).sum()
    }

    /// Those that have done no more than `most` entries of `timeline`, the latest first.
    fn on<'a>(&'a self, timeline: &'a Timeline, most: usize) -> impl Iterator<Item = &'a Checkpoint> {
        self.0.iter().rev().filter(move |it| it.length <= most && it.is_on(timeline))
    }

    /// How many entries a replay can skip, if it must do those from `most` on.
    pub fn start_of(&mut self, timeline: &Timeline, most: usize) -> usize {
        self.0.retain(Checkpoint::is_sound);
        self.on(timeline, most).find(|it| !it.is_at_stop()).map_or(0, |it| it.length)
    }

    /// The same, with the state after those entries.
    pub fn resume(&mut self, timeline: &Timeline, most: usize) -> Option<(usize, State)> {
        let length = self.start_of(timeline, most);
        Some((length, self.on(timeline, length).find(|it| !it.is_at_stop())?.state.fork()?))
    }

    /// The same from a stop of the input that `timeline` ends in, if that input is still stopped at its end.
    fn resume_at_stop(&mut self, timeline: &Timeline) -> Option<(usize, State)> {
        self.0.retain(Checkpoint::is_sound);
        let latest = self.on(timeline, timeline.len()).next().filter(|it| it.is_at_stop())?;
        let stays =
            |Debugging { is_at_stop, is_move, leg, .. }: &Debugging| *is_at_stop && (!is_move || leg.has_stopped());
        let is_enough = timeline.skip(latest.length).iter().all(|entry| stays(&entry.debugging));
        Some((latest.length, is_enough.then(|| latest.state.fork())??))
    }

    /// `state` has done the first `length` entries of `timeline`.
    pub fn offer(&mut self, state: &State, timeline: &Timeline, length: usize, occasion: Occasion) {
        let Some(last) = length.checked_sub(1).and_then(|index| timeline.get(index)) else { return };
        let previous = self.on(timeline, length).find(|it| state.engine.is_stopped() || !it.is_at_stop());
        if previous.is_some_and(|it| it.length == length) || !pays(state, length, previous, occasion) {
            return;
        }
        if watchdog::spent() > MAX_SPENT + self.size() {
            return;
        }
        self.make_room_for(state);
        let spent = watchdog::spent();
        let Some(state) = state.fork() else { return };
        let size = watchdog::spent().saturating_sub(spent).max(state.engine.size());
        let defined_records = state.engine.compiler().defined_records();
        let place = self.0.partition_point(|it| it.length <= length);
        self.0.insert(place, Checkpoint { length, last: Rc::clone(last), state, size, defined_records });
    }

    /// Drops those that spare the least work, for how far they are from the newcomer.
    fn make_room_for(&mut self, newcomer: &State) {
        while self.0.len() == MAX_COUNT || self.size() + newcomer.engine.size() > MAX_SIZE {
            let worth = |&index: &usize| {
                let work = self.0[index].work();
                let spared = work.saturating_sub(index.checked_sub(1).map_or(0, |previous| self.0[previous].work()));
                (u128::from(spared) << u64::BITS) / u128::from(work.abs_diff(newcomer.engine.work()) + LEAST_COPY_COST)
            };
            let Some(least) = (0..self.0.len()).min_by_key(worth) else { return };
            self.0.remove(least);
        }
    }
}

impl Session {
    /// Copies the state before an input runs, if that pays. Checkpoints that can serve no more are dropped.
    pub(super) fn offer_checkpoint(&mut self) {
        if !self.is_rehearsal && !self.is_vacant {
            let (timeline, is_stopped) = (&self.journal.timeline, self.is_stopped());
            self.checkpoints.0.retain(|it| it.is_on(timeline) && (is_stopped || !it.is_at_stop()));
            self.checkpoints.offer(&self.state, timeline, timeline.len(), Occasion::Input);
        }
    }

    /// The state at the end of `timeline`, if moves lead there from a checkpoint at a stop.
    pub(super) fn replay_from_stop(&mut self, timeline: &Timeline) -> Option<State> {
        let (start, mut state) = self.checkpoints.resume_at_stop(timeline)?;
        let (files, watch) = (Rc::clone(&self.journal.files), self.watch_for_replay(false));
        let has_arrived = self.lend_to_replay(&mut state, &files, watch, |state, checkpoints, _| {
            (start..).zip(&timeline.skip(start)).all(|(index, entry)| {
                checkpoints.offer(state, timeline, index, Occasion::Replay { inputs_left: timeline.len() - index });
                state.revisit(index, entry)
            })
        });
        has_arrived.ok()?.then_some(state)
    }
}

fn pays(state: &State, length: usize, previous: Option<&Checkpoint>, occasion: Occasion) -> bool {
    let (engine, size) = (&state.engine, state.engine.size());
    let (earlier_length, earlier_work) = previous.map_or((0, 0), |it| (it.length, it.work()));
    let spared = engine.work().saturating_sub(earlier_work) + (length - earlier_length) as u64 * WORK_OF_AN_ENTRY;
    let cost = LEAST_COPY_COST + size / BYTES_PER_UNIT;
    let is_likely_needed = match occasion {
        Occasion::Input => engine.is_stopped() && !previous.is_some_and(Checkpoint::is_at_stop),
        Occasion::Replay { inputs_left } => inputs_left.is_power_of_two(),
    };
    let is_worth_it = match engine.settings.checkpointing {
        Checkpointing::WhereItPays => spared >= if is_likely_needed { cost } else { cost * FORESIGHT },
        #[cfg(test)]
        choice => choice == Checkpointing::Always,
    };
    is_worth_it && size <= MAX_SIZE && engine.can_fork()
}
