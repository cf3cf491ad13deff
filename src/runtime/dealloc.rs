//! Deallocation, in objc4's order: `-dealloc`, each `.cxx_destruct`, associations, weak references, `free`.

use super::isa::{HAS_ASSOC, HAS_SIDETABLE_RC, NONPOINTER};
use super::{Class, ClassFlag, Event, Flow, FreeCause, Host, Id, NIL, Runtime, Site, SlowPath, Topic, Word};

/// An object between its last release and the end of its `-dealloc`.
#[derive(Clone, Copy)]
pub(super) struct Dying {
    object: Id,
    class: Class,
    site: Site,
    cause: FreeCause,
}

impl Runtime {
    /// The count has reached zero.
    pub(super) fn perform_dealloc(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        self.deallocating(host, object, |host| self.send(host, object, self.known().dealloc, &[]).map(drop))
    }

    /// Runs the teardown of an object whose last release has just happened, and remembers where and why it did.
    #[inline]
    pub fn deallocating<H: Host>(
        &self,
        host: &mut H,
        object: Id,
        teardown: impl FnOnce(&mut H) -> Flow<()>,
    ) -> Flow<()> {
        let (class, thread) = (self.class_of(object)?, host.thread());
        let cause = match thread.dying.last() {
            _ if thread.draining == Some(object) => FreeCause::PoolDrained,
            Some(owner) => FreeCause::OwnerDied { owner: owner.object, class: owner.class },
            None => FreeCause::LastRelease,
        };
        thread.dying.push(Dying { object, class, site: thread.site, cause });
        self.emit(host, Topic::Lifetimes, || Event::DeallocBegan { object, class });
        let outcome = teardown(host);
        host.thread().dying.pop();
        self.emit(host, Topic::Lifetimes, || Event::DeallocEnded { object, class });
        outcome
    }

    /// Deallocates an object whatever its count, and leaves its owners dangling.
    pub fn force_dealloc(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        self.drop_count(object)?;
        self.perform_dealloc(host, object)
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
                _ => self.has_flag(isa & layout.class_mask, ClassFlag::CxxDtor),
            },
            has_sidetable_rc: packed & HAS_SIDETABLE_RC != 0,
        }
    }

    /// `-[NSObject dealloc]`.
    pub fn root_dealloc(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        if !self.is_counted(object) {
            return Ok(());
        }
        let isa = self.isa_of(object, Some(self.known().dealloc))?;
        let (class, slow_path) = (isa & self.profile.isa.class_mask, self.slow_path(isa));
        self.emit(host, Topic::Lifetimes, || Event::RootDealloc { slow_path });
        if slow_path != SlowPath::default() {
            self.destruct(host, object, slow_path)?;
        }
        self.free_instance(host, object, class)
    }

    /// `object_dispose`.
    pub fn dispose(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        if object == NIL {
            return Ok(());
        }
        let class = self.class_of(object)?;
        self.destruct_instance(host, object)?;
        self.free_instance(host, object, class)
    }

    /// `objc_destructInstance`: everything but the `free`.
    pub fn destruct_instance(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        if self.is_counted(object) {
            self.destruct(host, object, self.slow_path(self.isa_of(object, None)?))
        } else {
            Ok(())
        }
    }

    fn destruct(&self, host: &mut impl Host, object: Id, before: SlowPath) -> Flow<()> {
        if before.has_cxx_dtor {
            self.cxx_destruct(host, object)?;
        }
        if before.has_assoc || before.raw_isa {
            self.destroy_associations(host, object)?;
        }
        let isa = self.memory.load_word(object)?;
        if before.raw_isa || isa & (self.profile.isa.weakly_referenced | HAS_SIDETABLE_RC) != 0 {
            self.clear_deallocating(host, object)?;
        }
        Ok(())
    }

    /// Each class's own `.cxx_destruct`, from the object's class up to the first that has none above it.
    fn cxx_destruct(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        let selector = self.known().cxx_destruct;
        for class in self.ancestry(self.class_of(object)?)? {
            if !self.has_flag(class, ClassFlag::CxxDtor) {
                break;
            }
            if let Some(imp) = self.own_imp_cached(host, class, selector)? {
                self.emit(host, Topic::Lifetimes, || Event::CxxDestruct { object, class });
                host.call(imp, &[object, selector])?;
            }
        }
        Ok(())
    }

    fn free_instance(&self, host: &mut impl Host, object: Id, class: Class) -> Flow<()> {
        let thread = host.thread();
        let (site, cause) = match thread.dying.last() {
            Some(dying) if dying.object == object => (dying.site, dying.cause),
            _ => (thread.site, FreeCause::Explicit),
        };
        self.memory.free_object(object, class, site, cause)?;
        self.emit(host, Topic::Lifetimes, || Event::Freed { object, class });
        Ok(())
    }
}
