//! Deallocation, in objc4's order: `-dealloc`, each `.cxx_destruct`, associations, weak references, `free`.

use super::isa::{HAS_ASSOC, HAS_SIDETABLE_RC, NONPOINTER, RC_MASK, RC_ONE, RC_SHIFT};
use super::retain::swap;
use super::{
    CallArguments, Class, ClassFlag, Event, Flow, FreeCause, Host, Id, NIL, Runtime, SlowPath, Span, ThreadLocals,
    Topic, Word,
};

/// An object between its last release and the end of its `-dealloc`.
#[derive(Clone, Copy)]
pub(super) struct Dying {
    object: Id,
    class: Class,
    site: Span,
    cause: FreeCause,
}

impl ThreadLocals {
    /// The objects whose teardown is in progress, outermost first.
    pub fn dying_objects(&self) -> Vec<Id> {
        self.dying.iter().map(|dying| dying.object).collect()
    }

    fn cause_of_death(&self, object: Id) -> FreeCause {
        match self.dying.last() {
            _ if self.draining == Some(object) => FreeCause::PoolDrained,
            Some(owner) => FreeCause::OwnerDied { owner: owner.object, class: owner.class },
            None => FreeCause::LastRelease,
        }
    }
}

impl SlowPath {
    /// Whether the teardown has a `.cxx_destruct` to call, or associations to release.
    fn may_call(self) -> bool {
        self.has_cxx_dtor || self.has_assoc || self.raw_isa
    }
}

impl Runtime {
    /// The count has reached zero.
    pub async fn perform_dealloc(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        self.begin_deallocating(host, object)?;
        self.pause(host).await?;
        let outcome = self.send(host, object, self.known().dealloc, ()).await;
        self.end_deallocating(host);
        outcome
    }

    /// Does [`Self::perform_dealloc`] and gives true, if that would run none of the user's code and no trace wants to
    /// know. `isa` is the object's.
    #[inline]
    pub(super) fn dealloc_quickly(&self, host: &mut impl Host, object: Id, isa: Word) -> Flow<bool> {
        if self.is_tracing() || !self.has_stock_teardown(isa) {
            return Ok(false);
        }
        let cause = host.thread_locals().cause_of_death(object);
        if isa & HAS_ASSOC != 0 && !self.release_associations_quickly(host, object, isa)? {
            return Ok(false);
        }
        self.finish_stock_teardown(host, object, isa, cause).map(|()| true)
    }

    /// Whether an object with this isa has nothing but NSObject's `-dealloc` to run.
    #[inline(always)]
    fn has_stock_teardown(&self, isa: Word) -> bool {
        let SlowPath { raw_isa, has_cxx_dtor, .. } = self.slow_path(isa);
        !raw_isa && !has_cxx_dtor && self.has_cached_stock_dealloc(self.profile.isa.class_in(isa))
    }

    #[inline(always)]
    fn finish_stock_teardown(&self, host: &mut impl Host, object: Id, isa: Word, cause: FreeCause) -> Flow<()> {
        if isa & (self.profile.isa.weakly_referenced | HAS_SIDETABLE_RC) != 0 {
            self.clear_deallocating(host, object)?;
        }
        self.memory.free_object(object.into(), self.profile.isa.class_in(isa), host.site(), cause)
    }

    /// Destroys a dying owner's association and gives true, if it has just one and releasing that calls nothing.
    fn release_associations_quickly(&self, host: &mut impl Host, owner: Id, owner_isa: Word) -> Flow<bool> {
        let mut last_isa = None;
        let release = |value: Id| {
            host.note_release(value);
            let Some((cell, isa)) = self.plain_isa(value) else { return !self.is_counted(value) };
            let dies_alone = || isa & (RC_MASK | HAS_ASSOC) == RC_ONE && self.has_stock_teardown(isa);
            let is_released = (isa >> RC_SHIFT > 1 || dies_alone()) && swap(cell, isa, isa - RC_ONE);
            last_isa = Some((value, isa - RC_ONE)).filter(|&(_, isa)| self.profile.isa.is_deallocating(isa));
            is_released
        };
        if !self.release_sole_association(owner, release) {
            return Ok(false);
        }
        if let Some((value, isa)) = last_isa {
            let cause = FreeCause::OwnerDied { owner, class: self.profile.isa.class_in(owner_isa) };
            self.finish_stock_teardown(host, value, isa, cause)?;
        }
        Ok(true)
    }

    /// Remembers where and why an object's last release has just happened. [`Self::end_deallocating`] must follow.
    #[inline]
    pub fn begin_deallocating(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        let (class, site) = (self.class_of(object)?, host.site());
        let cause = host.thread_locals().cause_of_death(object);
        host.note_dealloc(object);
        host.thread_locals().dying.push(Dying { object, class, site, cause });
        self.emit(host, Topic::Lifetimes, || Event::DeallocBegan { object, class });
        Ok(())
    }

    #[inline]
    pub fn end_deallocating(&self, host: &mut impl Host) {
        let Some(Dying { object, class, .. }) = host.thread_locals().dying.pop() else { return };
        self.emit(host, Topic::Lifetimes, || Event::DeallocEnded { object, class });
    }

    /// Deallocates an object whatever its count, and leaves its owners dangling.
    pub async fn force_dealloc(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        self.drop_count(object)?;
        self.perform_dealloc(host, object).await
    }

    /// What would keep the deallocation of an object with this isa from going straight to `free`.
    #[inline(always)]
    fn slow_path(&self, isa: Word) -> SlowPath {
        let layout = &self.profile.isa;
        let packed = if isa & NONPOINTER == 0 { 0 } else { isa };
        SlowPath {
            raw_isa: packed == 0,
            weakly_referenced: packed & layout.weakly_referenced != 0,
            has_assoc: packed & HAS_ASSOC != 0,
            has_cxx_dtor: match layout.has_cxx_dtor {
                bit if bit != 0 && packed != 0 => packed & bit != 0,
                _ => self.has_flag(layout.class_in(isa), ClassFlag::CxxDtor),
            },
            has_sidetable_rc: packed & HAS_SIDETABLE_RC != 0,
        }
    }

    /// `-[NSObject dealloc]`.
    pub async fn root_dealloc(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        if !self.is_counted(object) {
            return Ok(());
        }
        let isa = self.isa_of(object, Some(self.known().dealloc))?;
        let (class, slow_path) = (self.profile.isa.class_in(isa), self.slow_path(isa));
        self.emit(host, Topic::Lifetimes, || Event::RootDealloc { slow_path });
        self.pause(host).await?;
        if slow_path != SlowPath::default() {
            self.destruct(host, object, slow_path).await?;
            self.pause(host).await?;
        }
        self.free_instance(host, object, class)
    }

    /// Does [`Self::root_dealloc`] and gives true, if that calls nothing.
    pub fn root_dealloc_quickly(&self, host: &mut impl Host, object: Id) -> Flow<bool> {
        if !self.is_counted(object) {
            return Ok(true);
        }
        let isa = self.isa_of(object, Some(self.known().dealloc))?;
        let slow_path = self.slow_path(isa);
        if slow_path.may_call() || self.is_tapped() {
            return Ok(false);
        }
        self.emit(host, Topic::Lifetimes, || Event::RootDealloc { slow_path });
        if slow_path != SlowPath::default() {
            self.clear_deallocating(host, object)?;
        }
        self.free_instance(host, object, self.profile.isa.class_in(isa)).map(|()| true)
    }

    /// `object_dispose`.
    pub async fn dispose(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        if object == NIL {
            return Ok(());
        }
        let class = self.class_of(object)?;
        self.destruct_instance(host, object).await?;
        self.free_instance(host, object, class)
    }

    /// `objc_destructInstance`: everything but the `free`.
    pub async fn destruct_instance(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        if self.is_counted(object) {
            self.destruct(host, object, self.slow_path(self.isa_of(object, None)?)).await
        } else {
            Ok(())
        }
    }

    async fn destruct(&self, host: &mut impl Host, object: Id, before: SlowPath) -> Flow<()> {
        if before.has_cxx_dtor {
            self.cxx_destruct(host, object).await?;
        }
        if before.has_assoc || before.raw_isa {
            self.destroy_associations(host, object).await?;
            self.pause(host).await?;
        }
        let isa = self.memory.load_word(object)?;
        if before.raw_isa || isa & (self.profile.isa.weakly_referenced | HAS_SIDETABLE_RC) != 0 {
            self.clear_deallocating(host, object)?;
        }
        Ok(())
    }

    /// Each class's own `.cxx_destruct`, from the object's class up to the first that has none above it.
    async fn cxx_destruct(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        let selector = self.known().cxx_destruct;
        for class in self.ancestry(self.class_of(object)?)? {
            if !self.has_flag(class, ClassFlag::CxxDtor) {
                break;
            }
            if let Some(imp) = self.own_imp_cached(host, class, selector)? {
                self.emit(host, Topic::Lifetimes, || Event::CxxDestruct { object, class });
                host.call(imp, (object, selector).after([])).await?;
            }
        }
        Ok(())
    }

    fn free_instance(&self, host: &mut impl Host, object: Id, class: Class) -> Flow<()> {
        let dying = host.thread_locals().dying.last().copied().filter(|dying| dying.object == object);
        let (site, cause) = dying.map_or((host.site(), FreeCause::Explicit), |dying| (dying.site, dying.cause));
        self.memory.free_object(object.into(), class, site, cause)?;
        self.emit(host, Topic::Lifetimes, || Event::Freed { object, class });
        Ok(())
    }
}
