//! Realization: giving a class its `class_rw_t`, sliding its ivars, linking it to its superclass, attaching categories.

use super::class::{
    BITS, CACHE_FLAGS, FAST_ALLOC_MASK, METACLASS_VERSION, RW_COPIED_RO, RW_META, RW_REALIZED, RW_REALIZING, ro,
};
use super::class_table::CategoryLists;
use super::image::{RO_HAS_CXX_DTOR_ONLY, RO_HAS_CXX_STRUCTORS};
use super::lists::ListKind;
use super::{Address, Class, ClassFlag, Event, Flow, FlushReason, Runtime, Topic, Word, words};

impl Runtime {
    /// Realizes a class, its metaclass and all their ancestors.
    pub fn realize(&self, class: Class) -> Flow<()> {
        let _lock = self.runtime_lock.lock();
        let mut next = self.nonmeta_class(class)?;
        if self.is_realized(next)? {
            return Ok(());
        }
        let (mut waiting, limit) = (Vec::new(), self.unreasonable_class_count());
        while !next.is_nil() && !self.is_realized(next)? {
            self.check_is_known_class(next)?;
            waiting.push(next);
            next = self.superclass(next)?;
            if waiting.len() > limit {
                return Err(super::class::corrupt_class_list());
            }
        }
        waiting.into_iter().rev().try_for_each(|class| self.realize_pair(class))
    }

    fn realize_pair(&self, class: Class) -> Flow<()> {
        self.emit_here(Topic::Messages, || Event::Realize { class });
        let metaclass = self.class_of(class)?;
        for side in [class, metaclass] {
            self.make_rw(side, self.data(side)?, 0)?;
        }
        self.slide_ivars(class)?;
        for side in [metaclass, class] {
            let flags = self.class_ro(side)?.flags;
            let has_dtor = flags & RO_HAS_CXX_STRUCTORS != 0;
            self.set_flag(side, self.profile.home_of(ClassFlag::CxxDtor), has_dtor)?;
            self.set_flag(
                side,
                self.profile.home_of(ClassFlag::CxxCtor),
                has_dtor && flags & RO_HAS_CXX_DTOR_ONLY == 0,
            )?;
            self.add_subclass(side)?;
            let waiting =
                self.classes.write().records.get_mut(&side).map(|record| std::mem::take(&mut record.unattached));
            waiting.iter().flatten().try_for_each(|category| self.attach_category(side, category))?;
        }
        if self.superclass(class)? == Class::NIL { self.provide_initialize(metaclass) } else { Ok(()) }
    }

    /// Points the class at a new `class_rw_t`, and sets what a realized class has in its own words.
    pub(super) fn make_rw(&self, class: Class, ro: Address, flags: u64) -> Flow<()> {
        let release = self.profile.release;
        self.memory.store_word(class + BITS, ro)?;
        let (data, is_meta) = (self.class_ro(class)?, self.is_metaclass(class)?);
        let rw = self.memory.allocate_internal(release.rw_size)?;
        let flags = flags | RW_REALIZED | RW_REALIZING;
        if release.has_rw_ext {
            self.memory.store_words(rw, &words![flags | if is_meta { RW_META } else { 0 }, ro])?;
        } else {
            let head = flags | if is_meta { METACLASS_VERSION << 32 } else { 0 };
            self.memory
                .store_words(rw, &words![head, ro, data.base_methods, data.base_properties, data.base_protocols])?;
        }
        self.memory.store_word(class + BITS, rw.0 | release.rw_pointer_flag)?;
        self.set_flag(class, self.profile.meta_flag, is_meta)?;
        if release.classes_have_nonpointer_isa {
            self.memory.store_word(class, self.memory.load_word(class)? | self.profile.isa.magic_value)?;
        }
        self.set_instance_size(class, data.instance_size.into())
    }

    pub(super) fn set_instance_size(&self, class: Class, size: u64) -> Flow<()> {
        self.memory.store(self.ro_address(class)? + ro::INSTANCE_SIZE, 4, size)?;
        let limit = self.profile.release.fast_alloc_limit;
        if limit == 0 {
            return Ok(());
        }
        let fast_size = if size <= limit { size.next_multiple_of(8) + 8 } else { 0 };
        let flags = self.memory.load(class + CACHE_FLAGS, 2)?;
        self.memory.store(class + CACHE_FLAGS, 2, flags & !FAST_ALLOC_MASK | fast_size)
    }

    /// objc4's `reconcileInstanceVariables`: makes room for a superclass that is larger than the compiler saw.
    fn slide_ivars(&self, class: Class) -> Flow<()> {
        let superclass = self.superclass(class)?;
        let needed = if superclass.is_nil() { 0 } else { self.class_ro(superclass)?.instance_size };
        let data = self.class_ro(class)?;
        if data.instance_start >= needed {
            return Ok(());
        }
        let ivars = self.ivars(class)?;
        let alignment = ivars.iter().map(|ivar| ivar.alignment).max().unwrap_or(1);
        let slide = Word::from(needed - data.instance_start).next_multiple_of(alignment);
        for ivar in ivars {
            self.memory.store(self.memory.load_as::<Address>(ivar.address)?, 4, ivar.offset + slide)?;
        }
        let copy = self.copy_ro(data.address)?;
        self.set_ro(class, copy)?;
        self.change_rw_flags(class, RW_COPIED_RO, 0)?;
        self.memory.store(copy + ro::INSTANCE_START, 4, Word::from(data.instance_start) + slide)?;
        self.set_instance_size(class, Word::from(data.instance_size) + slide)
    }

    pub(super) fn copy_ro(&self, original: Address) -> Flow<Address> {
        let copy = self.memory.allocate_internal(ro::SIZE)?;
        self.memory.copy(copy, original, ro::SIZE).map(|()| copy)
    }

    /// Puts the class first in its superclass's list, and hands the superclass's C++ flags down.
    pub(super) fn add_subclass(&self, class: Class) -> Flow<()> {
        let superclass = self.superclass(class)?;
        if superclass.is_nil() {
            return Ok(());
        }
        let first = self.first_subclass_field(superclass)?;
        self.link_sibling(class, self.memory.load_as(first)?)?;
        self.memory.store_word(first, class)?;
        for flag in [ClassFlag::CxxCtor, ClassFlag::CxxDtor] {
            if self.has_flag(superclass, flag) {
                self.set_flag(class, self.profile.home_of(flag), true)?;
            }
        }
        Ok(())
    }

    pub(super) fn remove_subclass(&self, class: Class) -> Flow<()> {
        let superclass = self.superclass(class)?;
        if superclass.is_nil() {
            return Ok(());
        }
        let next = self.next_sibling(class)?;
        match self.previous_sibling(class, superclass)? {
            Some(previous) => self.link_sibling(previous, next),
            None => self.memory.store_word(self.first_subclass_field(superclass)?, next),
        }
    }

    fn next_sibling(&self, class: Class) -> Flow<Class> {
        self.memory.load_as(self.first_subclass_field(class)? + 8)
    }

    fn link_sibling(&self, class: Class, next: Class) -> Flow<()> {
        if let Some(record) = self.classes.write().records.get_mut(&next) {
            record.previous_sibling = class;
        }
        self.memory.store_word(self.first_subclass_field(class)? + 8, next)
    }

    /// The list is walked only if the program has changed its links.
    fn previous_sibling(&self, class: Class, superclass: Class) -> Flow<Option<Class>> {
        if self.class_rw(superclass)?.is_some_and(|rw| rw.first_subclass == class) {
            return Ok(None);
        }
        let noted = self.classes.read().records.get(&class).map(|record| record.previous_sibling);
        match noted.filter(|&noted| self.is_class(noted) && self.next_sibling(noted).is_ok_and(|next| next == class)) {
            None => Ok(self.subclasses(superclass)?.into_iter().take_while(|&sibling| sibling != class).last()),
            noted => Ok(noted),
        }
    }

    pub(super) fn attach_category(&self, class: Class, category: &CategoryLists) -> Flow<()> {
        self.emit_here(Topic::Messages, || Event::CategoryAttached { class, name: category.name.clone() });
        for (kind, list) in ListKind::ALL.into_iter().zip(category.lists).filter(|(_, list)| *list != Address::NULL) {
            self.attach_list(class, kind, list)?;
        }
        let methods = self.methods_in(category.lists[ListKind::Methods as usize])?;
        methods.iter().try_for_each(|method| self.note_override(class, method.selector))?;
        if methods.is_empty() {
            Ok(())
        } else {
            self.flush_for_method(class, None, &FlushReason::Category(category.name.clone()))
        }
    }

    /// A root class with no `+initialize` is given an empty one. NSObject's is just that.
    fn provide_initialize(&self, metaclass: Class) -> Flow<()> {
        let (selector, ns_object) = (self.known().initialize, self.ns_object());
        if ns_object.is_nil() {
            return Ok(());
        }
        match self.search_method_list(self.class_ro(self.class_of(ns_object)?)?.base_methods, selector)? {
            Some(empty) if self.own_method(metaclass, selector)?.is_none() => {
                self.add_method(metaclass, selector, self.original_imp(&empty).unwrap_or(empty.imp), "").map(drop)
            }
            _ => Ok(()),
        }
    }
}
