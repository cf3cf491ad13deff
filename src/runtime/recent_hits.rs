//! Lets a thread repeat a cache hit without finding its bucket again.
//!
//! This is no second cache. A hit counts only while the very words that it was read from still hold the same values.

use std::sync::atomic::{AtomicU64, Ordering::Acquire};

use super::{Class, Id, Imp, Runtime, Sel, Topic, Word};

const SLOTS: usize = 16;

/// A selector, found in a class's cache.
#[derive(Clone, Copy)]
pub struct Hit<'a> {
    pub(super) class: Class,
    pub(super) selector: Sel,
    pub imp: Imp,
    pub bucket: u64,
    /// The cache's header and the bucket, with what they held.
    pub(super) words: [(&'a AtomicU64, Word); 4],
}

#[derive(Default)]
pub struct RecentHits<'a>(Option<Box<[Option<Hit<'a>>; SLOTS]>>);

impl<'a> RecentHits<'a> {
    /// The IMP that the receiver's class has cached. `None` leaves the send to the slow path.
    #[inline(always)]
    pub fn imp(&mut self, rt: &'a Runtime, receiver: Id, selector: Sel) -> Option<Imp> {
        if rt.is_listening(Topic::Messages) {
            return None;
        }
        let class = rt.profile.isa.class_in(rt.memory.readable(receiver)?.load(Acquire));
        let slot = ((class.0 >> 4) ^ selector.0) as usize % SLOTS;
        match self.0.as_ref().and_then(|slots| slots[slot].as_ref()) {
            Some(hit) if hit.is_for(class, selector) => Some(hit.imp),
            _ => self.probe(rt, slot, class, selector),
        }
    }

    #[inline(never)]
    fn probe(&mut self, rt: &'a Runtime, slot: usize, class: Class, selector: Sel) -> Option<Imp> {
        let hit = rt.probe(class, selector).filter(|hit| hit.imp != super::lookup::NO_FORWARD_HANDLER)?;
        Some(self.0.get_or_insert_default()[slot].insert(hit).imp)
    }
}

impl Hit<'_> {
    #[inline(always)]
    fn is_for(&self, class: Class, selector: Sel) -> bool {
        self.class == class
            && self.selector == selector
            && self.words.iter().all(|(word, held)| word.load(Acquire) == *held)
    }
}
