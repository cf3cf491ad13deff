//! Making instances.

use super::class::{CACHE_FLAGS, FAST_ALLOC_MASK};
use super::{Address, Class, ClassFlag, Event, Flow, Host, Id, NIL, Runtime, Topic};

const MINIMUM_SIZE: u64 = 16;

impl Runtime {
    /// objc4's `fastInstanceSize`: the instance size, where the cache's flags have it.
    #[inline]
    fn fast_instance_size(&self, class: Class) -> Option<u64> {
        let flags = self.memory.load(class + CACHE_FLAGS, 2).ok()?;
        (flags & FAST_ALLOC_MASK).checked_sub(8).filter(|_| self.profile.release.fast_alloc_limit != 0)
    }

    /// `class_createInstance`: zeroed, with a count of 1. Realizes the class, but does not initialize it.
    pub fn create_instance(&self, host: &mut impl Host, class: Class, extra_bytes: u64) -> Flow<Id> {
        let size = match self.fast_instance_size(class) {
            Some(size) => size.saturating_add(extra_bytes).saturating_add(15) & !15,
            None => {
                if !self.is_realized(class).unwrap_or(false) {
                    self.locate(host);
                    self.realize(class)?;
                }
                self.instance_size(class)?.saturating_add(extra_bytes)
            }
        }
        .max(MINIMUM_SIZE);
        let object = self.memory.allocate_object(size, host.site())?;
        self.memory.store_word(object, self.fresh_isa(class))?;
        self.emit(host, Topic::Lifetimes, || Event::Allocated { object, class, size });
        Ok(object)
    }

    /// `objc_constructInstance`: gives the caller's zeroed bytes the isa of a new instance.
    pub fn construct_instance(&self, class: Class, bytes: Address) -> Flow<Id> {
        self.realize(class)?;
        self.memory.store_word(bytes, self.fresh_isa(class)).map(|()| bytes.as_object())
    }

    /// Does `objc_alloc`, unless something overrides `+alloc` or `+allocWithZone:` and so needs the message.
    #[inline(always)]
    pub fn alloc_quickly(&self, host: &mut impl Host, class: Class) -> Flow<Option<Id>> {
        if class.is_nil() {
            return Ok(Some(NIL));
        }
        let is_default = self.has_flag(self.class_of(class)?, ClassFlag::DefaultAWZ);
        is_default.then(|| self.create_instance(host, class, 0)).transpose()
    }
}
