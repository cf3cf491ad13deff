//! The little that views need to know about the past, kept whether or not anything is being traced.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fork::fork_by_field;
use super::{Address, Id, Region, Runtime, STACK_TOP, Span, Word};

/// How many associations are remembered between two looks, and how many retains of one object.
const RECENT: usize = 8;

type Sites = SmallVec<[Span; 2]>;

#[derive(Default)]
pub(super) struct History {
    /// By global variable or local of the session: what it held before it was last set to nil.
    cleared: Mutex<FxHashMap<Address, Id>>,
    /// How far the session's locals reach below the top of the stack. Every function's locals lie below them.
    session_depth: AtomicU64,
    /// The heap boxes of the session's `__block` variables, each with the box that it was copied from.
    moved_boxes: Mutex<Vec<(Range<Address>, Address)>>,
    /// Spares the lock where an ivar is cleared.
    has_moved_boxes: AtomicBool,
    associations: Mutex<Vec<(Span, Id, Word)>>,
    /// Spares a busy loop the lock.
    has_enough_associations: AtomicBool,
    /// By object: how many retains by hand are outstanding, and where the oldest were made.
    manual_retains: Mutex<FxHashMap<Id, (usize, Sites)>>,
    has_unmatched_release: AtomicBool,
}

fork_by_field!(History: cleared, session_depth, moved_boxes, has_moved_boxes, associations, has_enough_associations, manual_retains, has_unmatched_release);

impl Runtime {
    #[inline]
    pub fn remember_cleared(&self, location: Address, old: Id) {
        if self.is_session_local(location) || Region::of(location) == Region::Data {
            self.history.cleared.lock().insert(location, old);
        } else if self.history.has_moved_boxes.load(Relaxed) && Region::of(location) == Region::Heap {
            self.remember_cleared_in_box(location, old);
        }
    }

    /// A `__block` variable goes by its first address, wherever it lives now.
    #[cold]
    fn remember_cleared_in_box(&self, location: Address, old: Id) {
        let boxes = self.history.moved_boxes.lock();
        if let Some((moved, original)) = boxes.iter().find(|(moved, _)| moved.contains(&location)) {
            self.history.cleared.lock().insert(*original + (location.0 - moved.start.0), old);
        }
    }

    #[inline]
    fn is_session_local(&self, location: Address) -> bool {
        STACK_TOP.0.wrapping_sub(location.0) <= self.history.session_depth.load(Relaxed)
    }

    pub fn remember_session_local(&self, variable: Address) {
        self.history.session_depth.fetch_max(STACK_TOP.0.saturating_sub(variable.0), Relaxed);
    }

    /// A `__block` variable's box has been copied to the heap.
    pub fn remember_moved_box(&self, original: Address, copy: Address, size: u64) {
        if self.is_session_local(original) {
            self.history.moved_boxes.lock().push((copy..copy + size, original));
            self.history.has_moved_boxes.store(true, Relaxed);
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
            None => self.history.has_unmatched_release.store(true, Relaxed),
        }
    }

    /// Whether a release by hand has balanced no retain by hand, and so may have taken some owner's count.
    pub fn has_unmatched_release(&self) -> bool {
        self.history.has_unmatched_release.load(Relaxed)
    }

    pub fn manual_retains(&self, object: Id) -> Vec<Span> {
        self.history.manual_retains.lock().get(&object).map(|(_, sites)| sites.to_vec()).unwrap_or_default()
    }
}
