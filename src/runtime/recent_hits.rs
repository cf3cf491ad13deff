//! Lets a thread repeat a cache hit without finding its bucket again.
//!
//! This is no second cache. A hit counts only while the very words that it was read from still hold the same values.

use std::sync::atomic::{AtomicU64, Ordering::Acquire};

use super::{Class, Id, Imp, Runtime, Sel, Topic, Word};

const SLOTS: usize = 16;
static ZERO: AtomicU64 = AtomicU64::new(0);
/// A word that no longer holds what it did. A hit that has it never counts.
static STALE: (&AtomicU64, Word) = (&ZERO, 1);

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

/// Each hit is kept with a `T`: whatever the caller has made of its IMP.
pub struct RecentHits<'a, T>([(Hit<'a>, T); SLOTS]);

impl<T: Default> Default for RecentHits<'_, T> {
    fn default() -> Self {
        let none = Hit { class: Class::NIL, selector: Sel::NULL, imp: Imp::NULL, bucket: 0, words: [STALE; 4] };
        Self(std::array::from_fn(|_| (none, T::default())))
    }
}

impl<'a, T: Default> RecentHits<'a, T> {
    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(|(hit, _)| hit.words[0] = STALE);
    }

    /// The IMP that the receiver's class has cached, and what `prepare` made of it. `None` leaves the send to the slow
    /// path.
    #[inline(always)]
    pub fn find(
        &mut self,
        rt: &'a Runtime,
        receiver: Id,
        selector: Sel,
        prepare: impl FnOnce(Imp) -> T,
    ) -> Option<(Imp, &T)> {
        if rt.is_listening(Topic::Messages) {
            return None;
        }
        let class = rt.profile.isa.class_in(rt.memory.readable(receiver)?.load(Acquire));
        let slot = &mut self.0[((class.0 >> 4) ^ selector.0) as usize % SLOTS];
        if !slot.0.is_for(class, selector) {
            refill(slot, rt, class, selector, prepare)?;
        }
        Some((slot.0.imp, &slot.1))
    }
}

#[cold]
#[inline(never)]
fn refill<'a, T>(
    slot: &mut (Hit<'a>, T),
    rt: &'a Runtime,
    class: Class,
    selector: Sel,
    prepare: impl FnOnce(Imp) -> T,
) -> Option<()> {
    let hit = rt.probe(class, selector).filter(|hit| hit.imp != super::lookup::NO_FORWARD_HANDLER)?;
    *slot = (hit, prepare(hit.imp));
    Some(())
}

impl Hit<'_> {
    #[inline(always)]
    fn is_for(&self, class: Class, selector: Sel) -> bool {
        self.class == class
            && self.selector == selector
            && self.words.iter().all(|(word, held)| word.load(Acquire) == *held)
    }
}
