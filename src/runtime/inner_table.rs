//! One object's associations, in the order of their keys. Nearly every object has one, which takes no allocation.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Association, Word};

/// With more than this, shifting a vector for each change would cost more than a tree.
const FEW: usize = 64;

pub(super) type Associations = SmallVec<[Association; 1]>;

#[derive(Clone)]
pub(super) enum InnerTable {
    Few(Associations),
    Many(BTreeMap<Word, Association>),
}

impl InnerTable {
    #[inline(always)]
    pub fn get(&self, key: Word) -> Option<Association> {
        match self {
            Self::Few(few) => few.binary_search_by_key(&key, |entry| entry.key).ok().map(|index| few[index]),
            Self::Many(many) => many.get(&key).copied(),
        }
    }

    /// Gives what was replaced.
    #[inline]
    pub fn insert(&mut self, new: Association) -> Option<Association> {
        if let Self::Few(few) = self {
            match few.binary_search_by_key(&new.key, |entry| entry.key) {
                Ok(index) => return Some(std::mem::replace(&mut few[index], new)),
                Err(index) if few.len() < FEW => {
                    few.insert(index, new);
                    return None;
                }
                Err(_) => {}
            }
        }
        self.insert_among_many(new)
    }

    #[cold]
    fn insert_among_many(&mut self, new: Association) -> Option<Association> {
        match self {
            Self::Many(many) => many.insert(new.key, new),
            Self::Few(few) => {
                let few = std::mem::take(few);
                *self = Self::Many(BTreeMap::new());
                few.into_iter().chain([new]).for_each(|entry| _ = self.insert_among_many(entry));
                None
            }
        }
    }

    pub fn remove(&mut self, key: Word) -> Option<Association> {
        match self {
            Self::Few(few) => Some(few.remove(few.binary_search_by_key(&key, |entry| entry.key).ok()?)),
            Self::Many(many) => many.remove(&key),
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Few(few) => few.is_empty(),
            Self::Many(many) => many.is_empty(),
        }
    }

    pub fn into_entries(self) -> Associations {
        match self {
            Self::Few(few) => few,
            Self::Many(many) => many.values().copied().collect(),
        }
    }

    pub fn to_vec(&self) -> Vec<Association> {
        match self {
            Self::Few(few) => few.to_vec(),
            Self::Many(many) => many.values().copied().collect(),
        }
    }
}
