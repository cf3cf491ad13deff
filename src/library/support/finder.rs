//! Finds the entries of a table by something other than their numbers, such as observers by their object.
//!
//! It keeps only a hash of each key, so a search may give an entry too many. The caller tests those that it is given.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

/// Each is a key's hash, and an entry's number.
#[derive(Clone, Default)]
pub struct Finder(BTreeSet<(u64, u64)>);

impl Finder {
    pub fn set(&mut self, key: impl Hash, number: u64, is_present: bool) {
        let posting = (FxBuildHasher.hash_one(key), number);
        _ = if is_present { self.0.insert(posting) } else { self.0.remove(&posting) };
    }

    /// In ascending order.
    pub fn find<K: Hash>(&self, key: K) -> impl DoubleEndedIterator<Item = u64> + use<'_, K> {
        let hash = FxBuildHasher.hash_one(key);
        self.0.range((hash, 0)..=(hash, u64::MAX)).map(|(_, number)| *number)
    }
}
