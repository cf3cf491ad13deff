//! Which method caches a change empties.
//!
//! objc4 visits every class after a swizzle. Where classes are many, only those that may hold the method are visited
//! here, in the same order.

use rustc_hash::FxHashMap;

use super::{Bucket, CacheChangeCause, Class, Flow, FlushReason, Imp, Runtime, Sel};

/// No more classes and metaclasses than this are simply all visited.
const FEW_CLASSES: usize = 256;

#[derive(Clone, Default)]
pub(super) struct CacheHolders {
    /// The classes that have cached each method since it last changed. Some have dropped it since.
    by_method: FxHashMap<(Sel, Imp), Vec<Class>>,
    /// After so many more fills it is dropped, so that it never outgrows the caches by much.
    fills_left: u64,
}

impl Runtime {
    /// Empties caches and keeps their capacity. With `stale`, a release that can spares those that hold none of it.
    fn flush(&self, classes: Vec<Class>, stale: Option<&[(Sel, Imp)]>, reason: &FlushReason) -> Flow<()> {
        let stale = stale.filter(|_| self.profile.release.flushes_selectively);
        for class in classes {
            let holds = |&(selector, imp): &(Sel, Imp)| self.has_cached(class, selector, imp);
            if self.cache_header(class)?.occupied > 0 && stale.is_none_or(|stale| stale.iter().any(holds)) {
                let header = self.checked_cache_header(class)?;
                let capacity = header.capacity().max(self.profile.cache.first_capacity);
                self.reallocate(class, header, capacity, CacheChangeCause::Flushed(reason.clone()))?;
            }
        }
        Ok(())
    }

    /// One of this class's methods has come or changed.
    pub(super) fn flush_for_method(
        &self,
        class: Class,
        stale: Option<&[(Sel, Imp)]>,
        reason: &FlushReason,
    ) -> Flow<()> {
        if self.profile.release.flushes_selectively {
            self.flush(self.subtree(class)?, stale, reason)
        } else {
            self.flush_both_sides(class, reason)
        }
    }

    pub(super) fn flush_both_sides(&self, class: Class, reason: &FlushReason) -> Flow<()> {
        self.flush([self.subtree(class)?, self.subtree(self.class_of(class)?)?].concat(), None, reason)
    }

    /// A method has changed, and its class is not known.
    pub(super) fn flush_everywhere(&self, stale: Option<&[(Sel, Imp)]>, reason: &FlushReason) -> Flow<()> {
        let suspects = match stale {
            Some(stale) if self.classes.read().records.len() > FEW_CLASSES => self.take_holders(stale)?,
            _ => self.classes.read().records.keys().copied().collect(),
        };
        let in_order = self.classes.read().in_order(&mut suspects.into_iter());
        self.flush(in_order, stale, reason)
    }

    /// A release that flushes every cache takes all methods for one.
    fn holder_key(&self, selector: Sel, imp: Imp) -> (Sel, Imp) {
        if self.profile.release.flushes_selectively { (selector, imp) } else { (Sel::NULL, Imp::NULL) }
    }

    pub(super) fn note_cache_fill(&self, class: Class, selector: Sel, imp: Imp) {
        let holders = &mut self.classes.write().cache_holders;
        match holders {
            Some(CacheHolders { by_method, fills_left: left @ 1.. }) => {
                by_method.entry(self.holder_key(selector, imp)).or_default().push(class);
                *left -= 1;
            }
            Some(_) => *holders = None,
            None => {}
        }
    }

    fn take_holders(&self, stale: &[(Sel, Imp)]) -> Flow<Vec<Class>> {
        let known = self.classes.write().cache_holders.take();
        let mut holders = known.map_or_else(|| self.read_holders(), Ok)?;
        let taken =
            stale.iter().filter_map(|&(selector, imp)| holders.by_method.remove(&self.holder_key(selector, imp)));
        let taken = taken.flatten().collect();
        self.classes.write().cache_holders = Some(holders);
        Ok(taken)
    }

    fn read_holders(&self) -> Flow<CacheHolders> {
        let classes: Vec<_> = self.classes.read().records.keys().copied().collect();
        let mut holders = CacheHolders { fills_left: classes.len() as u64, ..CacheHolders::default() };
        for class in classes {
            for bucket in self.buckets(class, self.cache_header(class)?) {
                holders.fills_left += 1;
                if let Bucket::Entry { selector, imp, .. } = bucket {
                    holders.by_method.entry(self.holder_key(selector, imp)).or_default().push(class);
                }
            }
        }
        Ok(holders)
    }

    /// `_objc_flush_caches`: those of the class, its metaclass and their subclasses, or for nil all of them.
    pub fn flush_caches(&self, class: Class) -> Flow<()> {
        let _lock = self.runtime_lock.lock();
        match class {
            Class::NIL => self.flush_everywhere(None, &FlushReason::Requested),
            _ => self.flush_both_sides(class, &FlushReason::Requested),
        }
    }
}
