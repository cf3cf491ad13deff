//! `objc_class`, `class_ro_t` and `class_rw_t`, read from memory. Reading realizes nothing.

use std::sync::atomic::Ordering::Acquire;

use smallvec::SmallVec;

use super::image::RO_META;
use super::profile::FlagHome;
use super::{Address, Class, ClassFlag, Fault, Flow, Runtime, Sel, Unwind};

pub(super) const CLASS_SIZE: u64 = 40;
pub(super) const SUPERCLASS: u64 = 8;
pub(super) const CACHE_FLAGS: u64 = 30;
/// Where the cache's flags keep the instance size, plus 8.
pub(super) const FAST_ALLOC_MASK: u64 = 0x0ff8;
pub(super) const BITS: u64 = 32;

/// Offsets in `class_ro_t`.
pub(super) mod ro {
    pub const INSTANCE_START: u64 = 4;
    pub const INSTANCE_SIZE: u64 = 8;
    pub const IVAR_LAYOUT: u64 = 16;
    pub const NAME: u64 = 24;
    pub const METHODS: u64 = 32;
    pub const PROTOCOLS: u64 = 40;
    pub const IVARS: u64 = 48;
    pub const WEAK_IVAR_LAYOUT: u64 = 56;
    pub const PROPERTIES: u64 = 64;
    pub const SIZE: u64 = 72;
}

/// In `class_rw_t`: `ro`, or `ro_or_rw_ext`, whose low bit says which it is.
pub(super) const RW_RO: u64 = 8;
const RW_VERSION: u64 = 4;
const EXT_VERSION: u64 = 40;
const EXT_SIZE: u64 = 48;
pub(super) const METACLASS_VERSION: u64 = 7;

pub(super) const RW_REALIZED: u64 = 1 << 31;
pub(super) const RW_INITIALIZED: u64 = 1 << 29;
pub(super) const RW_INITIALIZING: u64 = 1 << 28;
pub(super) const RW_COPIED_RO: u64 = 1 << 27;
pub(super) const RW_CONSTRUCTING: u64 = 1 << 26;
pub(super) const RW_CONSTRUCTED: u64 = 1 << 25;
pub(super) const RW_LOADED: u64 = 1 << 23;
pub(super) const RW_REALIZING: u64 = 1 << 19;
pub(super) const RW_META: u64 = 1;

/// Every bit that the model sets in `class_rw_t.flags`, in any profile.
pub const RW_FLAG_NAMES: &[(u64, &str)] = &[
    (RW_REALIZED, "RW_REALIZED"),
    (RW_INITIALIZED, "RW_INITIALIZED"),
    (RW_INITIALIZING, "RW_INITIALIZING"),
    (RW_COPIED_RO, "RW_COPIED_RO"),
    (RW_CONSTRUCTING, "RW_CONSTRUCTING"),
    (RW_CONSTRUCTED, "RW_CONSTRUCTED"),
    (RW_LOADED, "RW_LOADED"),
    (RW_REALIZING, "RW_REALIZING"),
    (1 << 18, "RW_HAS_CXX_CTOR"),
    (1 << 17, "RW_HAS_CXX_DTOR"),
    (1 << 16, "RW_HAS_DEFAULT_AWZ"),
    (RW_META, "RW_META"),
];

/// A `class_ro_t`. Its pointers are 0 where there is nothing.
#[derive(Clone, Copy, Debug)]
pub struct ClassRo {
    pub address: Address,
    pub flags: u32,
    pub instance_start: u32,
    pub instance_size: u32,
    pub ivar_layout: Address,
    pub name: Address,
    pub base_methods: Address,
    pub base_protocols: Address,
    pub ivars: Address,
    pub weak_ivar_layout: Address,
    pub base_properties: Address,
}

#[derive(Clone, Copy, Debug)]
pub struct ClassRw {
    pub address: Address,
    pub flags: u64,
    /// Its `class_rw_ext_t`, in a release that has them, once something has needed it.
    pub ext: Option<Address>,
    pub first_subclass: Class,
    pub next_sibling_class: Class,
}

pub type Ancestry = SmallVec<[Class; 8]>;

impl Runtime {
    /// Nil for nil, and for a root class.
    #[inline]
    pub fn superclass(&self, class: Class) -> Flow<Class> {
        if class.is_nil() { Ok(Class::NIL) } else { self.memory.load_as(class + SUPERCLASS) }
    }

    /// The class, its superclass, and so on up to the root. Empty for nil.
    pub fn ancestry(&self, mut class: Class) -> Flow<Ancestry> {
        let mut chain = Ancestry::new();
        while !class.is_nil() {
            if chain.spilled() && chain.len().is_power_of_two() && chain.len() > self.unreasonable_class_count() {
                return Err(corrupt_class_list());
            }
            chain.push(class);
            class = self.superclass(class)?;
        }
        Ok(chain)
    }

    /// Whether `ancestor` is the class or one of its superclasses.
    pub fn inherits_from(&self, class: Class, ancestor: Class) -> Flow<bool> {
        Ok(self.ancestry(class)?.contains(&ancestor))
    }

    /// What `bits` points at: the `class_rw_t`, or the `class_ro_t` until the class is realized.
    #[inline]
    pub(super) fn data(&self, class: Class) -> Flow<Address> {
        Ok(Address(self.memory.load_word(class + BITS)? & self.profile.release.data_mask))
    }

    #[inline]
    pub(super) fn rw_flags(&self, class: Class) -> Flow<u64> {
        self.memory.load(self.data(class)?, 4)
    }

    pub(super) fn change_rw_flags(&self, class: Class, set: u64, clear: u64) -> Flow<()> {
        self.memory.store(self.data(class)?, 4, self.rw_flags(class)? & !clear | set)
    }

    #[inline]
    pub fn is_realized(&self, class: Class) -> Flow<bool> {
        Ok(self.rw_flags(class)? & RW_REALIZED != 0)
    }

    /// Whether `+initialize` has finished. Both sides of a class give the same answer.
    pub fn is_initialized(&self, class: Class) -> Flow<bool> {
        Ok(self.rw_flags(self.metaclass(class)?)? & RW_INITIALIZED != 0)
    }

    pub fn is_metaclass(&self, class: Class) -> Flow<bool> {
        Ok(self.memory.load(self.ro_address(class)?, 4)? & u64::from(RO_META) != 0)
    }

    /// objc4's `getMeta`: a metaclass gives itself.
    pub fn metaclass(&self, class: Class) -> Flow<Class> {
        if self.is_metaclass(class)? { Ok(class) } else { self.class_of(class) }
    }

    #[inline]
    pub(super) fn ro_address(&self, class: Class) -> Flow<Address> {
        self.ro_of_data(self.data(class)?)
    }

    /// The `class_ro_t` that a `class_rw_t` leads to, or `data` itself if it is one.
    #[inline]
    pub fn ro_of_data(&self, data: Address) -> Flow<Address> {
        if self.memory.load(data, 4)? & RW_REALIZED == 0 {
            return Ok(data);
        }
        match self.data_pointer(data + RW_RO)? {
            ext if ext.0 & 1 != 0 => self.data_pointer(ext - 1),
            ro => Ok(ro),
        }
    }

    /// Masked as `bits` is, so that no offset can overflow however it was scribbled on.
    #[inline]
    fn data_pointer(&self, field: Address) -> Flow<Address> {
        Ok(Address(self.memory.load_word(field)? & (self.profile.release.data_mask | 1)))
    }

    pub fn class_ro(&self, class: Class) -> Flow<ClassRo> {
        let address = self.ro_address(class)?;
        let flags = self.memory.load(address, 4)? as u32;
        let word = |offset| self.memory.load_as(address + offset);
        Ok(ClassRo {
            address,
            flags,
            instance_start: self.memory.load(address + ro::INSTANCE_START, 4)? as u32,
            instance_size: self.memory.load(address + ro::INSTANCE_SIZE, 4)? as u32,
            ivar_layout: word(ro::IVAR_LAYOUT)?,
            name: word(ro::NAME)?,
            base_methods: word(ro::METHODS)?,
            base_protocols: word(ro::PROTOCOLS)?,
            ivars: word(ro::IVARS)?,
            weak_ivar_layout: word(ro::WEAK_IVAR_LAYOUT)?,
            base_properties: word(ro::PROPERTIES)?,
        })
    }

    /// `None` until the class is realized.
    pub fn class_rw(&self, class: Class) -> Flow<Option<ClassRw>> {
        if !self.is_realized(class)? {
            return Ok(None);
        }
        let (address, links) = (self.data(class)?, self.first_subclass_field(class)?);
        Ok(Some(ClassRw {
            address,
            flags: self.rw_flags(class)?,
            ext: self.list_arrays(class)?.filter(|_| self.profile.release.has_rw_ext),
            first_subclass: self.memory.load_as(links)?,
            next_sibling_class: self.memory.load_as(links + 8)?,
        }))
    }

    /// `nextSiblingClass` is the word after it.
    pub(super) fn first_subclass_field(&self, class: Class) -> Flow<Address> {
        Ok(self.data(class)? + self.profile.release.first_subclass_offset)
    }

    /// Where `ro`, `methods`, `properties` and `protocols` lie in a row: in the `class_rw_ext_t`, or in `class_rw_t`.
    pub(super) fn list_arrays(&self, class: Class) -> Flow<Option<Address>> {
        if !self.is_realized(class)? {
            return Ok(None);
        }
        let field = self.data(class)? + RW_RO;
        if !self.profile.release.has_rw_ext {
            return Ok(Some(field));
        }
        Ok(Some(self.data_pointer(field)?).filter(|ext| ext.0 & 1 != 0).map(|ext| ext - 1))
    }

    /// objc4's `extAllocIfNeeded`.
    pub(super) fn make_list_arrays(&self, class: Class) -> Flow<Address> {
        let _lock = self.runtime_lock.lock();
        self.realize(class)?;
        if let Some(arrays) = self.list_arrays(class)? {
            return Ok(arrays);
        }
        let (ro, ext) = (self.class_ro(class)?, self.memory.allocate_internal(EXT_SIZE)?);
        let version = if self.is_metaclass(class)? { METACLASS_VERSION } else { 0 };
        self.memory.store_words(ext, &[ro.address, ro.base_methods, ro.base_properties, ro.base_protocols])?;
        self.memory.store_word(ext + EXT_VERSION, version)?;
        self.memory.store_word(self.data(class)? + RW_RO, ext.0 | 1)?;
        Ok(ext)
    }

    /// Points a realized class at another `class_ro_t`.
    pub(super) fn set_ro(&self, class: Class, ro: Address) -> Flow<()> {
        self.memory.store_word(self.list_arrays(class)?.unwrap_or(self.data(class)? + RW_RO), ro)
    }

    fn version_field(&self, class: Class) -> Flow<Option<Address>> {
        let in_rw = self.data(class)? + RW_VERSION;
        Ok(self.list_arrays(class)?.map(|ext| if self.profile.release.has_rw_ext { ext + EXT_VERSION } else { in_rw }))
    }

    pub fn class_version(&self, class: Class) -> Flow<u64> {
        match self.version_field(class)? {
            Some(field) => self.memory.load(field, 4),
            None => Ok(if self.is_metaclass(class)? { METACLASS_VERSION } else { 0 }),
        }
    }

    pub fn set_class_version(&self, class: Class, version: u64) -> Flow<()> {
        self.make_list_arrays(class)?;
        self.version_field(class)?.map_or(Ok(()), |field| self.memory.store(field, 4, version))
    }

    /// False for a flag that the profile does not keep, and for a class that cannot be read.
    #[inline(always)]
    pub fn has_flag(&self, class: Class, flag: ClassFlag) -> bool {
        match self.profile.home_of(flag) {
            Some(FlagHome::Class { offset, mask }) => {
                self.memory.readable(class + offset).is_some_and(|word| word.load(Acquire) & mask != 0)
            }
            Some(FlagHome::RwFlags(mask)) => self.has_rw_flag(class, mask),
            None => false,
        }
    }

    #[inline(never)]
    fn has_rw_flag(&self, class: Class, mask: u64) -> bool {
        self.rw_flags(class).is_ok_and(|flags| flags & mask != 0)
    }

    pub(super) fn set_flag(&self, class: Class, home: Option<FlagHome>, on: bool) -> Flow<()> {
        match home {
            Some(FlagHome::Class { offset, mask }) => {
                let field = class + offset;
                self.memory.store_word(field, self.memory.load_word(field)? & !mask | if on { mask } else { 0 })
            }
            Some(FlagHome::RwFlags(mask)) => self.change_rw_flags(class, if on { mask } else { 0 }, mask),
            None => Ok(()),
        }
    }

    /// The realized direct subclasses, newest first. A root class's last is its own metaclass.
    pub fn subclasses(&self, class: Class) -> Flow<Vec<Class>> {
        let (mut subclasses, limit) = (Vec::new(), self.unreasonable_class_count());
        let mut next = self.class_rw(class)?.map_or(Class::NIL, |rw| rw.first_subclass);
        while !next.is_nil() {
            if subclasses.len() > limit {
                return Err(corrupt_class_list());
            }
            subclasses.push(next);
            next = self.memory.load_as(self.first_subclass_field(next)? + 8)?;
        }
        Ok(subclasses)
    }

    /// The class and every realized class below it.
    pub(super) fn subtree(&self, class: Class) -> Flow<Vec<Class>> {
        let (mut all, mut visited, limit) = (vec![class], 0, self.unreasonable_class_count());
        while let Some(&next) = all.get(visited) {
            if all.len() > limit {
                return Err(corrupt_class_list());
            }
            all.extend(self.subclasses(next)?);
            visited += 1;
        }
        Ok(all)
    }

    /// Never fails: what is not a class is shown as an address. A metaclass has its class's name.
    pub fn class_name(&self, class: Class) -> String {
        match class {
            Class::NIL => "nil".into(),
            _ => (self.class_ro(class).and_then(|ro| self.memory.text(ro.name)).ok())
                .or_else(|| self.registered_name(class))
                .unwrap_or_else(|| format!("{class:#x}")),
        }
    }

    /// For a class whose own memory no longer says.
    #[cold]
    fn registered_name(&self, class: Class) -> Option<String> {
        let table = self.classes.try_read()?;
        let class = table.records.get(&class)?.nonmeta;
        table.by_name.iter().find(|(_, named)| **named == class).map(|(name, _)| name.clone())
    }

    /// `class_getName`, as a C string. A metaclass keeps the answer, and needs a `class_rw_ext_t` to keep it in.
    pub fn demangled_name(&self, class: Class) -> Flow<Address> {
        if self.is_metaclass(class)? && self.is_realized(class)? {
            self.make_list_arrays(class)?;
        }
        Ok(self.class_ro(class)?.name)
    }

    /// `-[User(Add) name]`, or with `+` for a metaclass.
    pub fn method_label(&self, class: Class, category: Option<&str>, selector: Sel) -> String {
        let sign = if self.is_metaclass(class).unwrap_or(false) { '+' } else { '-' };
        let category = category.map(|name| format!("({name})")).unwrap_or_default();
        format!("{sign}[{}{category} {}]", self.class_name(class), self.selector_name(selector))
    }

    /// `class_getInstanceSize`.
    #[inline]
    pub fn instance_size(&self, class: Class) -> Flow<u64> {
        Ok(self.memory.load(self.ro_address(class)? + ro::INSTANCE_SIZE, 4)?.next_multiple_of(8))
    }
}

#[cold]
pub(super) fn corrupt_class_list() -> Box<Unwind> {
    Fault::Fatal("Memory corruption in class list.".into()).into()
}
