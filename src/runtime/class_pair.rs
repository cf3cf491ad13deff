//! Classes that are built while the program runs: allocate, add ivars, register, dispose.

use super::class::{
    CACHE_FLAGS, CLASS_SIZE, FAST_ALLOC_MASK, RW_CONSTRUCTED, RW_CONSTRUCTING, RW_COPIED_RO, RW_REALIZING, ro,
};
use super::host::inform;
use super::image::{RO_META, RO_ROOT};
use super::lists::{IVAR_SIZE, ListKind, METHOD_SIZE};
use super::{Address, Class, ClassFlag, ClassOrigin, Fault, Flow, Host, Runtime, Word, words};

/// How many superclasses a class may have.
pub const MAX_CLASS_DEPTH: usize = 1_000;

impl Runtime {
    /// `objc_allocateClassPair`: nil if the name is taken, or the superclass is still under construction.
    pub fn allocate_class_pair(
        &self,
        host: &mut impl Host,
        superclass: Class,
        name: &str,
        extra_bytes: u64,
    ) -> Flow<Class> {
        if self.look_up_class(host, name)?.is_some() {
            self.refuse("objc_allocateClassPair", "nil, as there is a class of that name");
            return Ok(Class::NIL);
        }
        let _lock = self.runtime_lock.lock();
        let (flags, start, size) = if superclass.is_nil() {
            (Word::from(RO_ROOT), 0, 8)
        } else {
            self.realize(superclass)?;
            if self.is_under_construction(superclass)? {
                self.refuse("objc_allocateClassPair", "nil, as the superclass is not registered yet");
                return Ok(Class::NIL);
            }
            self.check_depth_below(superclass)?;
            let size = self.class_ro(superclass)?.instance_size.into();
            (0, size, size)
        };
        let (name, unset) = (self.new_text(name)?, self.new_text("")?);
        let class_ro = self.new_words(&words![start << 32 | flags, size, unset, name, 0, 0, 0, unset, 0])?;
        let meta_ro = self.new_words(&words![
            CLASS_SIZE << 32 | flags | Word::from(RO_META),
            CLASS_SIZE,
            0,
            name,
            0,
            0,
            0,
            0,
            0
        ])?;
        let allocate = || self.memory.allocate_internal(CLASS_SIZE.saturating_add(extra_bytes)).map(Address::as_class);
        let (class, metaclass) = (allocate()?, allocate()?);
        self.write_class_pair(class, metaclass, superclass, [class_ro, meta_ro])?;
        self.make_rw(class, class_ro, RW_CONSTRUCTING | RW_COPIED_RO)?;
        self.make_rw(metaclass, meta_ro, RW_CONSTRUCTING | RW_COPIED_RO)?;
        for side in [class, metaclass] {
            self.forget_fast_instance_size(side)?;
            self.add_subclass(side)?;
        }
        self.classes.write().add_pair(class, metaclass, ClassOrigin::Constructed);
        Ok(class)
    }

    pub(super) fn check_depth_below(&self, superclass: Class) -> Flow<()> {
        if self.ancestry(superclass)?.len() > MAX_CLASS_DEPTH {
            return Err(Fault::Limit(format!("this class is past the limit of {MAX_CLASS_DEPTH} superclasses")).into());
        }
        Ok(())
    }

    /// objc4 empties a constructed class's cache after it has put the size in the cache's flags.
    fn forget_fast_instance_size(&self, class: Class) -> Flow<()> {
        self.memory.store(class + CACHE_FLAGS, 2, self.memory.load(class + CACHE_FLAGS, 2)? & !FAST_ALLOC_MASK)
    }

    /// Between `objc_allocateClassPair` and `objc_registerClassPair`.
    pub fn is_under_construction(&self, class: Class) -> Flow<bool> {
        Ok(self.rw_flags(class)? & RW_CONSTRUCTING != 0)
    }

    /// `class_addIvar`: only to a class under construction, and not twice by one name.
    pub fn add_ivar(&self, class: Class, name: &str, size: u64, alignment_log2: u8, types: &str) -> Flow<bool> {
        let _lock = self.runtime_lock.lock();
        self.check_is_known_class(class)?;
        let data = self.class_ro(class)?;
        let offset = Word::from(data.instance_size).next_multiple_of(1 << alignment_log2.min(32));
        let is_taken = !name.is_empty() && self.own_ivar(class, name)?.is_some();
        let fits = offset.saturating_add(size) <= u32::MAX.into();
        let obstacles = [
            (self.is_metaclass(class)?, "NO, as a metaclass can have no ivars"),
            (!self.is_under_construction(class)?, "NO, as the class is registered, and its instance size is fixed"),
            (is_taken, "NO, as the class has an ivar of that name"),
            (!fits, "NO, as the instance would be too large"),
        ];
        if let Some((_, why)) = obstacles.into_iter().find(|(applies, _)| *applies) {
            self.refuse("class_addIvar", why);
            return Ok(false);
        }
        let name = if name.is_empty() { Address::NULL } else { self.new_text(name)? };
        let entry =
            words![self.new_words(&[offset])?, name, self.new_text(types)?, size << 32 | Word::from(alignment_log2)];
        self.append_entry(data.address + ro::IVARS, IVAR_SIZE, &entry)?;
        self.set_instance_size(class, offset + size).map(|()| true)
    }

    /// `class_setIvarLayout` and `class_setWeakIvarLayout`.
    pub fn set_ivar_layout(&self, host: &mut impl Host, class: Class, weak: bool, layout: Option<&[u8]>) -> Flow<()> {
        self.check_is_known_class(class)?;
        if !self.is_under_construction(class)? {
            let kind = if weak { "weak ivar" } else { "ivar" };
            inform(
                host,
                format_args!("*** Can't set {kind} layout for already-registered class '{}'", self.class_name(class)),
            );
            return Ok(());
        }
        let layout = layout.map_or(Ok(Address::NULL), |layout| self.memory.constant(&[layout, &[0]].concat()))?;
        self.memory
            .store_word(self.ro_address(class)? + if weak { ro::WEAK_IVAR_LAYOUT } else { ro::IVAR_LAYOUT }, layout)
    }

    pub fn register_class_pair(&self, host: &mut impl Host, class: Class) -> Flow<()> {
        let _lock = self.runtime_lock.lock();
        self.check_is_known_class(class)?;
        let (name, metaclass) = (self.class_name(class), self.class_of(class)?);
        if self.rw_flags(class)? & RW_CONSTRUCTED != 0 {
            inform(host, format_args!("objc_registerClassPair: class '{name}' was already registered!"));
        } else if !self.is_under_construction(class)? || !self.is_under_construction(metaclass)? {
            inform(
                host,
                format_args!("objc_registerClassPair: class '{name}' was not allocated with objc_allocateClassPair!"),
            );
        } else {
            self.change_rw_flags(metaclass, RW_CONSTRUCTED, RW_CONSTRUCTING | RW_REALIZING)?;
            self.change_rw_flags(class, RW_CONSTRUCTED, RW_CONSTRUCTING | RW_REALIZING)?;
            self.classes.write().by_name.entry(name).or_insert(class);
        }
        Ok(())
    }

    pub async fn dispose_class_pair(&self, host: &mut impl Host, class: Class) -> Flow<()> {
        self.check_is_known_class(class)?;
        let (name, metaclass) = (self.class_name(class), self.class_of(class)?);
        if self.profile.release.disposes_class_associations {
            self.destroy_associations(host, class.into()).await?;
            self.destroy_associations(host, metaclass.into()).await?;
        }
        let _lock = self.runtime_lock.lock();
        let mut complain =
            |problem: &str| inform(host, format_args!("objc_disposeClassPair: class '{name}' {problem}!"));
        if self.rw_flags(class)? & (RW_CONSTRUCTED | RW_CONSTRUCTING) == 0 {
            complain("was not allocated with objc_allocateClassPair");
            return Ok(());
        }
        if self.is_metaclass(class)? {
            complain("is a metaclass, not a class");
            return Ok(());
        }
        if let Some(&subclass) = self.subclasses(class)?.iter().find(|&&subclass| subclass != metaclass) {
            complain(&format!("still has subclasses, including '{}'", self.class_name(subclass)));
        }
        for side in [metaclass, class] {
            self.remove_subclass(side)?;
            self.delete_cache(side)?;
            self.classes.write().records.swap_remove(&side);
        }
        if self.find_class(&name) == Some(class) {
            self.classes.write().by_name.remove(&name);
        }
        self.memory.free(metaclass.into())?;
        self.memory.free_at(class.into(), host.site())
    }

    /// `objc_duplicateClass`: a copy with methods of its own, which shares the original's metaclass.
    pub fn duplicate_class(&self, original: Class, name: &str, extra_bytes: u64) -> Flow<Class> {
        let _lock = self.runtime_lock.lock();
        self.realize(original)?;
        let (metaclass, class) = (
            self.class_of(original)?,
            self.memory.allocate_internal(CLASS_SIZE.saturating_add(extra_bytes))?.as_class(),
        );
        let data = self.copy_ro(self.ro_address(original)?)?;
        self.memory.store_word(data + ro::NAME, self.new_text(name)?)?;
        for base_list in [ro::METHODS, ro::PROPERTIES, ro::PROTOCOLS] {
            self.memory.store_word(data + base_list, 0)?;
        }
        self.memory.store_words(class.into(), &words![metaclass, self.superclass(original)?, self.empty_cache])?;
        self.make_rw(class, data, self.rw_flags(original)? | RW_COPIED_RO)?;
        self.change_rw_flags(class, 0, RW_REALIZING)?;
        self.forget_fast_instance_size(class)?;
        if let version @ 1.. = self.class_version(original)? {
            self.set_class_version(class, version)?;
        }
        self.classes.write().add_pair(class, metaclass, ClassOrigin::Constructed);
        for kind in ListKind::ALL {
            for mut list in self.lists(original, kind)?.into_iter().rev() {
                if kind == ListKind::Methods {
                    let size = 8 + self.methods_in(list)?.len() as u64 * METHOD_SIZE;
                    let original = std::mem::replace(&mut list, self.memory.allocate_internal(size)?);
                    self.memory.copy(list, original, size)?;
                }
                self.attach_list(class, kind, list)?;
            }
        }
        for flag in [ClassFlag::CxxCtor, ClassFlag::CxxDtor, ClassFlag::DefaultRR] {
            self.set_flag(class, self.profile.home_of(flag), self.has_flag(original, flag))?;
        }
        self.add_subclass(class)?;
        self.classes.write().by_name.entry(name.into()).or_insert(class);
        Ok(class)
    }
}
