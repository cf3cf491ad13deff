//! The little that views need to know about the past, kept whether or not anything is being traced.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Address, Id, Region, Runtime, Span, Word};

/// How many associations are remembered between two looks, and how many retains of one object.
const RECENT: usize = 8;

type Sites = SmallVec<[Span; 2]>;

#[derive(Default)]
pub(super) struct History {
    /// By global variable: what it held before it was last set to nil.
    cleared: Mutex<FxHashMap<Address, Id>>,
    associations: Mutex<Vec<(Span, Id, Word)>>,
    /// Spares a busy loop the lock.
    has_enough_associations: AtomicBool,
    /// By object: how many retains by hand are outstanding, and where the oldest were made.
    manual_retains: Mutex<FxHashMap<Id, (usize, Sites)>>,
}

impl Runtime {
    #[inline]
    pub(super) fn remember_cleared(&self, location: Address, old: Id) {
        if Region::of(location) == Region::Data {
            self.history.cleared.lock().insert(location, old);
        }
    }

    pub fn last_cleared(&self, variable: Address) -> Option<Id> {
        self.history.cleared.lock().get(&variable).copied()
    }

    #[inline]
    pub(super) fn remember_association(&self, site: Span, object: Id, key: Word) {
        if !self.history.has_enough_associations.load(Relaxed) {
            let mut recent = self.history.associations.lock();
            recent.push((site, object, key));
            self.history.has_enough_associations.store(recent.len() >= RECENT, Relaxed);
        }
    }

    /// The first few owners and keys that were set since the last call.
    pub fn take_recent_associations(&self) -> Vec<(Span, Id, Word)> {
        self.history.has_enough_associations.store(false, Relaxed);
        std::mem::take(&mut self.history.associations.lock())
    }

    /// For `-retain` and `CFRetain`.
    pub fn remember_manual_retain(&self, object: Id, site: Span) {
        let mut retains = self.history.manual_retains.lock();
        let (count, sites) = retains.entry(object).or_default();
        *count += 1;
        sites.extend((sites.len() < RECENT).then_some(site));
    }

    /// For `-release`, `-autorelease` and `CFRelease`, which are taken to balance the newest retain.
    pub fn forget_manual_retain(&self, object: Id) {
        let mut retains = self.history.manual_retains.lock();
        match retains.get_mut(&object) {
            Some((1, _)) => drop(retains.remove(&object)),
            Some((count, sites)) => {
                *count -= 1;
                sites.truncate(*count);
            }
            None => {}
        }
    }

    pub fn manual_retains(&self, object: Id) -> Vec<Span> {
        self.history.manual_retains.lock().get(&object).map(|(_, sites)| sites.to_vec()).unwrap_or_default()
    }
}
