//! The choices that a seed makes. They use whole numbers alone, so they are the same on every OS.
//!
//! An odd seed follows PCT: each thread has a random priority, the highest that can go on runs, and at a few random
//! steps the running thread drops below all others. That finds the bugs that need one thread to stall for long. An even
//! seed picks threads uniformly, which finds those that need many switches. A run's length is not known beforehand,
//! so each seed also draws how far apart its changes are.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::runtime::ThreadId;

/// The mean number of steps between two changes is two to a power in these ranges.
const PRIORITY_CHANGE_SCALES: RangeInclusive<u64> = 2..=9;
const UNIFORM_SWITCH_SCALES: RangeInclusive<u64> = 0..=5;
/// A lock or a signal may have freed a thread of higher priority. Looking for one is slow, so only a run's first steps
/// all look, and after them one step in a few does.
const STEPS_THAT_ALL_LOOK: u64 = 1_000;
const STEPS_PER_LOOK: u64 = 8;
/// The order of lines is what a user sees, so one line in so many is followed by a change.
const LINES_PER_CHANGE: u64 = 3;

#[derive(Clone)]
pub(super) struct Seeded {
    random: SplitMix64,
    steps: u64,
    /// Changes never stop coming, so a thread that spins always gives way in the end.
    steps_per_change: u64,
    /// `None` if threads are picked uniformly.
    priorities: Option<FxHashMap<ThreadId, i64>>,
    /// The priority of the thread that dropped last. Those that never have are at 0 or above.
    lowest: i64,
}

impl Seeded {
    pub fn new(seed: u64) -> Self {
        let (mut random, is_by_priority) = (SplitMix64(seed), !seed.is_multiple_of(2));
        let (least, most) = if is_by_priority { PRIORITY_CHANGE_SCALES } else { UNIFORM_SWITCH_SCALES }.into_inner();
        let steps_per_change = 1 << (least + random.below(most - least + 1));
        Self { random, steps: 0, steps_per_change, priorities: is_by_priority.then(FxHashMap::default), lowest: 0 }
    }

    /// Whether `thread` gives up its turn at this step. It may be chosen again.
    pub fn offers_turn(&mut self, thread: ThreadId, has_logged: bool) -> bool {
        self.steps += 1;
        let is_change = self.random.below(if has_logged { LINES_PER_CHANGE } else { self.steps_per_change }) == 0;
        let Some(priorities) = &mut self.priorities else { return is_change };
        if is_change {
            self.lowest -= 1;
            priorities.insert(thread, self.lowest);
        }
        is_change || self.steps <= STEPS_THAT_ALL_LOOK || self.random.below(STEPS_PER_LOOK) == 0
    }

    pub fn choose(&mut self, candidates: &[ThreadId]) -> usize {
        let random = &mut self.random;
        let Some(priorities) = &mut self.priorities else { return random.below(candidates.len() as u64) as usize };
        let mut priority = |thread| *priorities.entry(thread).or_insert_with(|| random.below(1 << 32) as i64);
        (0..candidates.len()).max_by_key(|index| priority(candidates[*index])).unwrap_or(0)
    }
}

/// Written out here because saved seeds must outlive any crate's choice of generator.
#[derive(Clone)]
struct SplitMix64(u64);

impl SplitMix64 {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed ^ (mixed >> 31)) * u128::from(bound)) >> u64::BITS) as u64
    }
}
