//! An object's first word: a class pointer, raw or packed with flags and the retain count.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::profile::IsaLayout;
use super::{Access, Class, ClassFlag, Event, Fault, Flow, Host, Id, NIL, Runtime, Sel, Topic, Unwind, Word};

pub(super) const NONPOINTER: Word = 1;
pub(super) const HAS_ASSOC: Word = 1 << 1;
pub(super) const HAS_SIDETABLE_RC: Word = 1 << 55;
pub(super) const RC_SHIFT: u32 = 56;
pub(super) const RC_ONE: Word = 1 << RC_SHIFT;
pub(super) const RC_MASK: Word = 0xff << RC_SHIFT;
pub(super) const RC_HALF: u64 = 128;

/// One bit field of a packed isa.
#[derive(Clone, Copy, Debug)]
pub struct IsaField {
    pub name: &'static str,
    pub low_bit: u32,
    pub width: u32,
    pub value: u64,
}

impl IsaLayout {
    /// The fields of a packed isa, from bit 0 up.
    pub fn fields(&self, isa: Word) -> Vec<IsaField> {
        let named = [
            ("nonpointer", NONPOINTER),
            ("has_assoc", HAS_ASSOC),
            ("has_cxx_dtor", self.has_cxx_dtor),
            ("shiftcls", self.class_mask),
            ("magic", self.magic_mask & !NONPOINTER),
            ("weakly_referenced", self.weakly_referenced),
            ("deallocating", self.deallocating),
            ("has_sidetable_rc", HAS_SIDETABLE_RC),
            ("extra_rc", RC_MASK),
        ];
        let unused = ("unused", !named.iter().fold(0, |used, (_, mask)| used | mask));
        let field = |(name, mask): (&'static str, u64)| {
            let low_bit = mask.trailing_zeros();
            IsaField { name, low_bit, width: mask.count_ones(), value: (isa & mask) >> low_bit }
        };
        let mut fields: Vec<_> = named.into_iter().chain([unused]).filter(|(_, mask)| *mask != 0).map(field).collect();
        fields.sort_by_key(|field| field.low_bit);
        fields
    }

    #[inline(always)]
    pub fn class_in(&self, isa: Word) -> Class {
        Class(isa & self.class_mask)
    }

    /// The part of the retain count that is not stored anywhere.
    #[inline]
    pub(super) fn implied_count(&self) -> u64 {
        u64::from(self.deallocating != 0)
    }

    #[inline]
    pub(super) fn is_deallocating(&self, isa: Word) -> bool {
        match self.deallocating {
            0 => isa & (RC_MASK | HAS_SIDETABLE_RC) == 0,
            bit => isa & bit != 0,
        }
    }
}

impl Runtime {
    /// `object_getClass`: nil for nil. The class is not checked.
    #[inline]
    pub fn class_of(&self, object: impl Into<Id>) -> Flow<Class> {
        let object = object.into();
        match self.memory.readable(object) {
            Some(isa) => Ok(self.profile.isa.class_in(isa.load(Acquire))),
            None => self.class_of_unusual(object),
        }
    }

    /// The whole word, of an object that is in memory. A fault names `selector` as the message that it was sent.
    #[inline(always)]
    pub(super) fn isa_of(&self, object: Id, selector: Option<Sel>) -> Flow<Word> {
        self.memory.readable(object).map(|isa| isa.load(Acquire)).ok_or_else(|| self.not_an_object(object, selector))
    }

    #[inline(never)]
    fn class_of_unusual(&self, object: Id) -> Flow<Class> {
        if object == NIL {
            return Ok(Class::NIL);
        }
        self.tagged_class(object).ok_or_else(|| self.not_an_object(object, None))
    }

    /// The class of a live object, class or tagged pointer. `None` for anything else.
    pub fn peek_class(&self, object: Id) -> Option<Class> {
        let isa = || Some(self.profile.isa.class_in(self.memory.readable(object)?.load(Acquire)));
        self.tagged_class(object).or_else(isa).filter(|&class| self.is_class(class))
    }

    /// For events, which are no reason to fault.
    pub(super) fn class_or_nil(&self, object: Id) -> Class {
        self.peek_class(object).unwrap_or(Class::NIL)
    }

    /// Why `object` has no isa to read, when it is sent `selector` or is otherwise used as an object.
    #[cold]
    pub(super) fn not_an_object(&self, object: Id, selector: Option<Sel>) -> Box<Unwind> {
        let sent = selector.map(|selector| self.selector_name(selector));
        if let Err(mut unwind) = self.memory.load_word(object)
            && let Unwind::Fault(Fault::UseAfterFree(fault)) = &mut *unwind
        {
            fault.access = sent.map_or(Access::Read, Access::Message);
            fault.class_name =
                fault.freed.filter(|freed| !freed.class.is_nil()).map(|freed| self.class_name(freed.class));
            return unwind;
        }
        let used = sent.map_or("is used as an object".into(), |selector| format!("is sent `{selector}`"));
        Fault::Undefined(match super::Region::of(object) {
            super::Region::Stack => format!("{object:#x} {used}, but was on the stack in a scope that has ended"),
            _ => format!("{object:#x} {used}, but no object is there (EXC_BAD_ACCESS on a Mac)"),
        })
        .into()
    }

    /// The isa of a new instance, whose count is 1.
    #[inline]
    pub(super) fn fresh_isa(&self, class: Class) -> Word {
        let layout = &self.profile.isa;
        let has_dtor = layout.has_cxx_dtor != 0 && self.has_flag(class, ClassFlag::CxxDtor);
        let dtor = if has_dtor { layout.has_cxx_dtor } else { 0 };
        layout.magic_value | class.0 | dtor | (1 - layout.implied_count()) << RC_SHIFT
    }

    /// Sets a flag of a packed isa. Gives false for a raw isa, which has no room for one.
    #[inline]
    pub(super) fn set_isa_flag(&self, object: Id, flag: Word) -> bool {
        let Some(isa) = self.memory.writable(object).filter(|isa| isa.load(Acquire) & NONPOINTER != 0) else {
            return false;
        };
        isa.fetch_or(flag, AcqRel);
        true
    }

    /// `object_setClass`. Gives the old class.
    pub async fn set_class(&self, host: &mut impl Host, object: Id, class: Class) -> Flow<Class> {
        if self.is_tagged(object) {
            return Err(Fault::Undefined("a tagged pointer has no isa, so its class cannot be set".into()).into());
        }
        self.initialize(host, class).await?;
        let old = self.change_isa(object, class)?;
        self.emit(host, Topic::Messages, || Event::ClassChanged { object, old, new: class });
        Ok(old)
    }

    /// objc4's `changeIsa`: keeps the count and the flags. Gives the old class.
    pub(super) fn change_isa(&self, object: Id, class: Class) -> Flow<Class> {
        let layout = &self.profile.isa;
        let replaced = layout.class_mask | layout.has_cxx_dtor;
        let fresh = self.fresh_isa(class);
        let change = |isa: Word| match isa {
            0 if !self.is_metaclass(class).unwrap_or(true) => fresh,
            _ if isa & NONPOINTER == 0 => class.0,
            _ => isa & !replaced | fresh & replaced,
        };
        Ok(layout.class_in(self.memory.atomic(object)?.update(AcqRel, Acquire, change)))
    }
}
