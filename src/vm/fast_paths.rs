//! The runtime's operations that may run the user's code, but seldom do.
//!
//! A future costs more than most of these take altogether. So each tries the runtime's quick form first, and makes a
//! task of the full form only when that is not enough.

use super::order::Meeting;
use super::{Machine, Reply};
use crate::runtime::{Address, CallResult, Claim, Class, Flow, Id, IfDeallocating, NIL, Policy, Released, Word};

impl Machine<'_> {
    /// `objc_retain`.
    #[inline]
    pub fn retain(&mut self, object: Id) -> Reply<Id> {
        if self.rt.retain_quickly(object) { Reply::ready(object) } else { self.retain_slowly(object) }
    }

    #[inline(never)]
    fn retain_slowly(&mut self, object: Id) -> Reply<Id> {
        let selector = self.rt.known().retain;
        Reply::attempt(|| match self.rt.has_default_rr(object, selector)? {
            true => self.rt.root_retain(self, object).map(Reply::ready),
            false => Ok(self.send_selector(object, selector, ())),
        })
    }

    /// `objc_release`.
    #[inline]
    pub fn release(&mut self, object: Id) -> Reply<()> {
        match self.rt.release_without_calling(self, object) {
            Ok(Released::Done) => Reply::ready(()),
            unfinished => self.finish_release(object, unfinished),
        }
    }

    #[inline(never)]
    fn finish_release(&mut self, object: Id, released: Flow<Released>) -> Reply<()> {
        match released {
            Ok(Released::NeedsMessage) => self.send_selector(object, self.rt.known().release, ()),
            Ok(Released::NeedsDealloc) => self.task(async move |m| m.rt.perform_dealloc(m, object).await),
            done => done.map(drop).into(),
        }
    }

    /// `objc_storeStrong`.
    pub fn store_strong(&mut self, location: Address, new: Id) -> Reply<()> {
        Reply::attempt(|| {
            Ok(match self.rt.store_strong_quickly(location, new)? {
                Some(old) => self.release(old),
                None => self.task(async move |m| m.rt.store_strong(m, location, new).await),
            })
        })
    }

    /// `objc_autorelease`, where no claim can follow.
    pub fn autorelease(&mut self, object: Id) -> Reply<Id> {
        self.autorelease_for(object, Claim::Absent)
    }

    /// `objc_autorelease` as a tail call, which the caller's `claim` follows.
    pub fn autorelease_for(&mut self, object: Id, claim: Claim) -> Reply<Id> {
        Reply::attempt(|| {
            Ok(match self.rt.autorelease_quickly(self, object, claim)? {
                true => Reply::ready(object),
                false => self.send_selector(object, self.rt.known().autorelease, ()),
            })
        })
    }

    /// `objc_autoreleaseReturnValue`, as the last step of the running library function.
    pub fn autorelease_return_value(&mut self, object: Id) -> Reply<Id> {
        Reply::attempt(|| match self.rt.hand_over(self, object, self.callers_claim())? {
            true => Ok(Reply::ready(object)),
            false => Ok(self.autorelease(object)),
        })
    }

    /// `objc_retainAutoreleaseReturnValue`, as the last step of the running library function.
    pub fn retain_autorelease_return_value(&mut self, object: Id) -> Reply<Id> {
        if self.rt.leaves_retain_to_caller(self.callers_claim()) {
            return Reply::ready(object);
        }
        if self.rt.retain_quickly(object) {
            return self.autorelease_return_value(object);
        }
        self.task(async move |m| {
            let object = m.retain(object).await?;
            m.autorelease_return_value(object).await
        })
    }

    /// `objc_retainAutoreleasedReturnValue`.
    pub fn retain_autoreleased_return_value(&mut self, object: Id) -> Reply<Id> {
        Reply::attempt(|| Ok(if self.rt.claim(self, object)? { Reply::ready(object) } else { self.retain(object) }))
    }

    /// `objc_unsafeClaimAutoreleasedReturnValue`.
    pub fn unsafe_claim_autoreleased_return_value(&mut self, object: Id) -> Reply<Id> {
        Reply::attempt(|| {
            if !self.rt.claim(self, object)? || (!self.is_threaded() && self.rt.release_quickly(object)) {
                return Ok(Reply::ready(object));
            }
            Ok(self.task(async move |m| m.release(object).await.map(|()| object)))
        })
    }

    /// `objc_autoreleasePoolPop`. The task keeps the drain's state out of every future that pops a pool.
    pub fn pool_pop(&mut self, token: Address) -> Reply<()> {
        self.task(async move |m| m.rt.pool_pop(m, token).await)
    }

    /// `objc_storeWeak`.
    pub fn store_weak(&mut self, location: Address, new: Id, policy: IfDeallocating) -> Reply<Id> {
        self.release_to(Meeting::WeakLoad, new);
        let quick = self.rt.store_weak_quickly(self, location, new, policy);
        self.quickly_or(quick, async move |m| m.rt.store_weak(m, location, new, policy).await)
    }

    /// `objc_initWeak`: what the variable held before means nothing.
    pub fn init_weak(&mut self, location: Address, new: Id, policy: IfDeallocating) -> Reply<Id> {
        Reply::attempt(|| self.rt.memory.store_word(location, 0).map(|()| self.store_weak(location, new, policy)))
    }

    /// `objc_loadWeakRetained`.
    pub fn load_weak_retained(&mut self, location: Address) -> Reply<Id> {
        self.follow_weak_stores(location);
        let quick = self.rt.load_weak_quickly(self, location);
        self.quickly_or(quick, async move |m| m.rt.load_weak_retained(m, location).await)
    }

    /// `objc_alloc`: sends `+alloc` only if something overrides it.
    pub fn alloc(&mut self, class: Class) -> Reply<Id> {
        let quick = self.rt.alloc_quickly(self, class).transpose();
        quick.map_or_else(|| self.send_selector(class, self.rt.known().alloc, ()), Reply::from)
    }

    /// `objc_allocWithZone`, and `+[NSObject alloc]`: sends `+allocWithZone:` only if something overrides it.
    pub fn alloc_with_zone(&mut self, class: Class) -> Reply<Id> {
        let quick = self.rt.alloc_quickly(self, class).transpose();
        quick.map_or_else(|| self.send_selector(class, self.rt.known().alloc_with_zone, Address::NULL), Reply::from)
    }

    /// `objc_alloc_init`, and `+[NSObject new]`.
    #[inline]
    pub fn alloc_init(&mut self, class: Class) -> Reply<Id> {
        let init = self.rt.known().init;
        Reply::attempt(|| {
            Ok(match self.rt.alloc_quickly(self, class)? {
                Some(object) if !self.is_watched() && self.rt.has_cached_stock_init(class) => Reply::ready(object),
                Some(object) => self.send_selector(object, init, ()),
                None => self.task(async move |m| {
                    let object = m.alloc(class).await?;
                    m.send_selector(object, init, ()).await
                }),
            })
        })
    }

    /// `-[NSObject dealloc]`.
    pub fn root_dealloc(&mut self, object: Id) -> Reply<()> {
        let quick = self.rt.root_dealloc_quickly(self, object).map(|is_done| is_done.then_some(()));
        self.quickly_or(quick, async move |m| m.rt.root_dealloc(m, object).await)
    }

    /// `objc_setAssociatedObject`.
    pub fn set_association(&mut self, object: Id, key: Word, value: Id, policy: Policy) -> Reply<()> {
        Reply::attempt(|| {
            if self.is_threaded() {
                return Ok(self.task(async move |m| m.set_shared_association(object, key, value, policy).await));
            }
            Ok(match self.rt.set_association_quickly(self, object, key, value, policy)? {
                Some(NIL) => Reply::ready(()),
                Some(old) => self.release(old),
                None => self.task(async move |m| m.rt.set_association(m, object, key, value, policy).await),
            })
        })
    }

    /// `objc_getAssociatedObject`, whose result the caller may `claim`.
    pub fn get_association(&mut self, object: Id, key: Word, claim: Claim) -> Reply<Id> {
        if self.is_threaded()
            && let Err(race) = self.check_association_get(object, key)
        {
            return Err(race).into();
        }
        let quick = self.rt.get_association_quickly(self, object, key);
        self.quickly_or(quick, async move |m| m.rt.get_association(m, object, key, claim).await)
    }

    /// What the quick form gave, or else a task for the full form.
    #[inline(always)]
    fn quickly_or<T: CallResult>(
        &mut self,
        quick: Flow<Option<T>>,
        full: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<T> + 'static,
    ) -> Reply<T> {
        quick.transpose().map_or_else(|| self.task(full), Reply::from)
    }
}
