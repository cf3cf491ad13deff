//! The "default" flags, which let retain, release and alloc skip their messages while nothing overrides them.
//!
//! A flag is granted when `+initialize` ends, and is withdrawn for good by a later override.

use super::{Class, ClassFlag, Flow, ListOrigin, Runtime, Sel};

const DEFAULT_FLAGS: [ClassFlag; 3] = [ClassFlag::DefaultRR, ClassFlag::DefaultAWZ, ClassFlag::DefaultCore];

impl Runtime {
    /// The flag that a method of this name takes away.
    fn flag_for(&self, selector: Sel) -> Option<ClassFlag> {
        let known = self.known();
        let counting = [known.retain, known.release, known.autorelease, known.retain_count];
        let weak = [known.try_retain, known.is_deallocating, known.allows_weak_reference, known.retain_weak_reference];
        let core = [known.new, known.itself, known.class, known.is_kind_of_class, known.responds_to_selector];
        if counting.contains(&selector) || weak.contains(&selector) {
            Some(ClassFlag::DefaultRR)
        } else if [known.alloc, known.alloc_with_zone].contains(&selector) {
            Some(ClassFlag::DefaultAWZ)
        } else {
            core.contains(&selector).then_some(ClassFlag::DefaultCore)
        }
    }

    /// For one side of a class whose superclass has been through this already.
    pub(super) fn grant_default_flags(&self, class: Class) -> Flow<()> {
        let (is_meta, superclass) = (self.is_metaclass(class)?, self.superclass(class)?);
        let is_ns_object = self.nonmeta_class(class)? == self.ns_object();
        let mut overridden = Vec::new();
        for list in self.method_lists(class)? {
            let is_stock =
                |method| is_ns_object && list.origin == ListOrigin::Base && self.original_imp(method).is_none();
            overridden.extend(
                list.methods.iter().filter(|method| !is_stock(method)).filter_map(|it| self.flag_for(it.selector)),
            );
        }
        for flag in DEFAULT_FLAGS {
            let applies = match flag {
                ClassFlag::DefaultRR => !is_meta || self.profile.release.metaclasses_have_default_rr,
                ClassFlag::DefaultAWZ => is_meta || self.profile.release.scans_both_sides_for_alloc,
                _ => true,
            };
            let inherited = is_ns_object || (!superclass.is_nil() && self.has_flag(superclass, flag));
            self.set_flag(class, self.profile.home_of(flag), applies && inherited && !overridden.contains(&flag))?;
        }
        Ok(())
    }

    /// The class has gained a method of this name, or its IMP has changed.
    pub(super) fn note_override(&self, class: Class, selector: Sel) -> Flow<()> {
        self.flag_for(selector).map_or(Ok(()), |flag| self.withdraw(class, flag))
    }

    /// A `Method` has a new IMP. Any class but NSObject lost its flag by having the method at all.
    pub(super) fn note_swizzle(&self, method: super::Address, selector: Sel) -> Flow<()> {
        let ns_object = self.ns_object();
        for class in [ns_object, self.class_of(ns_object)?].into_iter().filter(|class| !class.is_nil()) {
            if self.own_method(class, selector)?.is_some_and(|own| own.address == method) {
                self.note_override(class, selector)?;
            }
        }
        Ok(())
    }

    /// The class has a new superclass, which may lack flags that the old one had.
    pub(super) fn note_new_superclass(&self, class: Class) -> Flow<()> {
        let superclass = self.superclass(class)?;
        for flag in DEFAULT_FLAGS {
            if superclass.is_nil() || !self.has_flag(superclass, flag) {
                self.withdraw(class, flag)?;
            }
        }
        Ok(())
    }

    fn withdraw(&self, class: Class, flag: ClassFlag) -> Flow<()> {
        if !self.has_flag(class, flag) {
            return Ok(());
        }
        self.subtree(class)?.into_iter().try_for_each(|class| self.set_flag(class, self.profile.home_of(flag), false))
    }
}
