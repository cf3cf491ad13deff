//! Which variables hold a given word, found without reading them all.
//!
//! The index covers each global, static and session variable that is one word long. It is brought up to date when it
//! is asked, from the words that memory has seen written, so running code does no work for it.

use rustc_hash::FxHashMap;

use super::Machine;
use crate::runtime::{Address, Memory, Word};
use crate::syntax::ast::Name;

/// A variable that holds, or held, some word.
#[derive(Clone)]
pub struct Holder {
    pub name: Name,
    pub address: Address,
    pub value: Word,
}

#[derive(Clone, Default)]
pub(super) struct Holders {
    /// Oldest first, each with the value that it was last seen to have.
    variables: Vec<Holder>,
    /// The place of each variable that has been read. Those that have not are the newest.
    places: FxHashMap<Address, usize>,
    /// For each value but zero, the places of its variables, in order.
    by_value: FxHashMap<Word, Vec<usize>>,
    /// Each value that a variable has been seen to lose.
    former: Vec<Holder>,
}

impl Holders {
    pub fn add(&mut self, name: Name, address: Address) {
        self.variables.push(Holder { name, address, value: 0 });
    }

    fn refresh(&mut self, memory: &Memory) {
        let new = self.places.len()..self.variables.len();
        self.places.extend(new.clone().map(|place| (self.variables[place].address, place)));
        let written: Vec<_> = memory.take_unmarked().iter().filter_map(|it| self.places.get(it).copied()).collect();
        for place in written.into_iter().chain(new) {
            self.set(place, memory.read_and_mark(self.variables[place].address).unwrap_or(0));
        }
    }

    fn set(&mut self, place: usize, value: Word) {
        let variable = &mut self.variables[place];
        if variable.value == value {
            return;
        }
        if let Some(places) = self.by_value.get_mut(&variable.value) {
            places.remove(places.partition_point(|other| *other < place));
            if places.is_empty() {
                self.by_value.remove(&variable.value);
            }
            self.former.push(variable.clone());
        }
        variable.value = value;
        if value != 0 {
            let places = self.by_value.entry(value).or_default();
            places.insert(places.partition_point(|other| *other < place), place);
        }
    }
}

impl Machine<'_> {
    fn with_holders<T>(&self, read: impl FnOnce(&Holders) -> T) -> T {
        let holders = &mut self.process.symbols.borrow_mut().holders;
        holders.refresh(&self.rt.memory);
        read(holders)
    }

    /// The oldest variables that hold `value`, up to `limit` of them. None is said to hold zero.
    pub fn variables_holding(&self, value: Word, limit: usize) -> Vec<Holder> {
        self.with_holders(|holders| {
            let places = holders.by_value.get(&value).into_iter().flatten();
            places.take(limit).map(|&place| holders.variables[place].clone()).collect()
        })
    }

    /// How many values the variables have been seen to lose so far.
    pub fn lost_value_count(&self) -> usize {
        self.with_holders(|holders| holders.former.len())
    }

    /// What the variables held when there were `count` lost values, and hold no longer.
    pub fn values_lost_since(&self, count: usize) -> Vec<Holder> {
        self.with_holders(|holders| holders.former.get(count..).unwrap_or_default().to_vec())
    }
}
