//! Synthesized properties: which get an ivar, and the accessors that clang would write.
//!
//! The `category` shorthand has its own kind, whose accessors keep the value in an association.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::implementation::{Written, keys_of};
use crate::code::{Constant, Instruction, Register, Symbol};
use crate::compile::c::expression::{Hold, Value};
use crate::compile::c::place::{Operand, Place};
use crate::compile::declarations::{Class, Ivar, Method, Policy, Property};
use crate::compile::encode;
use crate::compile::layout::Placement;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::Type;
use crate::runtime::image::MethodImage;
use crate::syntax::ast::{Ident, Member, Name, Ownership, Visibility};
use crate::syntax::{Diagnostic, Span};

const OBJC_ASSOCIATION_RETAIN_NONATOMIC: u64 = 1;
const OBJC_ASSOCIATION_COPY_NONATOMIC: u64 = 3;
const OBJC_ASSOCIATION_ATOMIC_BITS: u64 = 0o1400;

const SELF: Register = 0;
const CMD: Register = 1;
const NEW_VALUE: Register = 2;

pub struct Synthesis {
    pub property: Rc<Property>,
    pub storage: Storage,
}

pub enum Storage {
    Ivar(Name),
    Association,
    Dynamic,
}

impl Lowering<'_> {
    /// Decides each property's storage, and adds the ivars that this needs.
    pub fn plan_synthesis(
        &mut self,
        name: &Name,
        members: &[Member],
        written: &Written<'_>,
    ) -> Outcome<Vec<Synthesis>> {
        let (mut syntheses, mut planned) = (Vec::new(), FxHashSet::default());
        for member in members {
            let is_class = matches!(member, Member::Dynamic(_, true));
            let (property, storage) = match member {
                Member::Synthesize(property, ivar) => {
                    (property, Storage::Ivar(ivar.as_ref().unwrap_or(property).name.clone()))
                }
                Member::Dynamic(property, _) => (property, Storage::Dynamic),
                _ => continue,
            };
            if self.is_strict()
                && matches!(storage, Storage::Ivar(_))
                && planned.contains(&(false, property.name.clone()))
            {
                return Err(Diagnostic::error(
                    property.span,
                    format!("the property `{}` is implemented twice", property.name),
                ));
            }
            if let Some(property) = self.named_property(name, property, is_class, &storage)? {
                planned.insert((property.is_class, property.name.clone()));
                syntheses.push(Synthesis { property, storage });
            }
        }
        for property in self.automatic_properties(name, written) {
            if planned.insert((false, property.name.clone())) {
                syntheses.push(Synthesis { storage: Storage::Ivar(format!("_{}", property.name).into()), property });
            }
        }
        let mut ivars: Vec<Ivar> = Vec::new();
        for Synthesis { property, storage } in &syntheses {
            if let Storage::Ivar(ivar) = storage {
                ivars.extend(self.backing_ivar(name, property, ivar)?);
            }
        }
        ivars.sort_by_key(|ivar| ivar.ty.size());
        self.edit_class(name, |class| ivars.into_iter().for_each(|ivar| class.ivars.push(ivar)))?;
        Ok(syntheses)
    }

    fn named_property(
        &mut self,
        class: &Name,
        name: &Ident,
        is_class: bool,
        storage: &Storage,
    ) -> Outcome<Option<Rc<Property>>> {
        let found = self.property(Some(class), &[], is_class, &name.name);
        match found.or_else(|| {
            self.property(Some(class), &[], true, &name.name).filter(|_| matches!(storage, Storage::Dynamic))
        }) {
            None if self.is_script() && matches!(storage, Storage::Dynamic) => Ok(None),
            None => Err(Diagnostic::error(name.span, format!("`{class}` declares no property `{}`", name.name))),
            found => Ok(found),
        }
    }

    fn automatic_properties(&self, name: &Name, written: &Written<'_>) -> Vec<Rc<Property>> {
        if self.ancestry(name).any(|class| class.requires_property_definitions) {
            return Vec::new();
        }
        let mut lineage = self.ancestry(name);
        let (Some(class), superclass) = (lineage.next(), lineage.next()) else { return Vec::new() };
        let written = keys_of(written);
        let is_written = |accessor: &Rc<Method>| written.contains(&accessor.key());
        // One that a superclass declares is left to the superclass.
        let is_inherited = |property: &Property| {
            superclass.as_ref().is_some_and(|it| self.property(Some(it.name()), &[], false, &property.name).is_some())
        };
        let declared = class.properties.of(None).filter(|it| !it.is_class);
        let extended =
            |name| class.properties.named(name).find(|it| !it.is_class && it.category.as_deref() == Some(""));
        let latest = declared.map(|declared| extended(&declared.name).unwrap_or(declared));
        latest.filter(|it| !it.accessors().all(is_written) && !is_inherited(it)).cloned().collect()
    }

    /// `None` where the class has the ivar already.
    fn backing_ivar(&self, class: &Name, property: &Property, name: &Name) -> Outcome<Option<Ivar>> {
        if let Some((_, ivar)) = self.ivar(class, name).filter(|(owner, _)| owner.name() == class) {
            let is_compatible = ivar.ty.slot() == property.ty.slot();
            let message = match (property.policy, ivar.ty.has_weak()) {
                _ if !is_compatible => {
                    format!("the property `{}` is `{}`, but its ivar is `{}`", property.name, property.ty, ivar.ty)
                }
                (Policy::Weak, false) => format!("the ivar `{name}` of a weak property must be `__weak`"),
                (Policy::Strong | Policy::Copy, true) if self.is_strict() && !property.readonly => {
                    format!("the ivar `{name}` of a strong property cannot be `__weak`")
                }
                (Policy::Assign, _)
                    if self.is_strict()
                        && self.arc()
                        && !property.readonly
                        && ivar.ty.is_retainable()
                        && ivar.ty.has_strong() =>
                {
                    format!("the ivar `{name}` of an assign property must be `__unsafe_unretained`")
                }
                _ => return Ok(None),
            };
            return Err(Diagnostic::error(property.span, message));
        }
        let ownership = match property.policy {
            _ if !property.ty.is_retainable() => None,
            Policy::Weak => Some(Ownership::Weak),
            Policy::Assign => Some(Ownership::Unretained),
            Policy::Strong | Policy::Copy => Some(Ownership::Strong),
        };
        let ty = Type { ownership, is_atomic: property.ty.is_atomic, ..property.ty.unqualified() };
        Ok(Some(Ivar {
            name: name.clone(),
            ty,
            visibility: Visibility::Private,
            bit_width: None,
            placement: Placement::default(),
            offset: 0,
            bits: None,
        }))
    }

    pub fn plan_category(&self, properties: &[Rc<Property>], members: &[Member], associates: bool) -> Vec<Synthesis> {
        let named = |member: &Member| match member {
            Member::Dynamic(name, is_class) => Some((*is_class, name.name.clone())),
            _ => None,
        };
        let dynamic: FxHashSet<_> = members.iter().filter_map(named).collect();
        let is_dynamic =
            |it: &Property| [false, it.is_class].iter().any(|&side| dynamic.contains(&(side, it.name.clone())));
        let plan = |property: Rc<Property>| match is_dynamic(&property) {
            true => Some(Synthesis { property, storage: Storage::Dynamic }),
            false => associates.then_some(Synthesis { property, storage: Storage::Association }),
        };
        properties.iter().cloned().filter_map(plan).collect()
    }

    pub fn synthesize(
        &mut self,
        class: &Class,
        category: Option<&Name>,
        synthesis: &Synthesis,
        accessor: &Rc<Method>,
    ) -> Outcome<Option<MethodImage<Symbol>>> {
        let (property, is_getter) = (&synthesis.property, accessor.ty.parameters.is_empty());
        if self.arc()
            && is_getter
            && accessor.ty.returns_retained
            && accessor.family != crate::compile::declarations::Family::None
        {
            let error = Diagnostic::error(
                property.span,
                format!("by its name, the getter `{}` would return an owned object", accessor.selector),
            );
            return Err(error.with_help("rename the property, or give it another getter"));
        }
        self.lower_method(accessor, category, Span::default(), |this| {
            this.code.function.reads.fill(true);
            this.code.function.is_atomic_accessor = property.atomic;
            if !is_getter {
                this.code.name_variable(NEW_VALUE, &property.name);
                this.reveal_parameter(&property.name, &property.ty, NEW_VALUE);
            }
            let ivar = if let Storage::Ivar(name) = &synthesis.storage { class.ivar(name) } else { None };
            match ivar {
                Some(ivar) if is_getter => return this.ivar_getter(class, ivar, property),
                Some(ivar) => this.ivar_setter(class, ivar, property),
                None if is_getter => this.association_getter(property),
                None => this.association_setter(property),
            }
            Ok(())
        })
    }

    fn ivar_offset(&mut self, class: &Class, ivar: &Ivar) -> Register {
        let nil = self.code.word(0);
        let place = self.ivar_place(nil, class, ivar);
        self.memory_address(&place)
    }

    fn ivar_getter(&mut self, class: &Class, ivar: &Ivar, property: &Property) -> Outcome<()> {
        if property.atomic && matches!(property.policy, Policy::Strong | Policy::Copy) && !ivar.ty.has_weak() {
            let arguments = [SELF, CMD, self.ivar_offset(class, ivar), self.code.word(1)];
            let value = self.tail_call("objc_getProperty", &arguments);
            self.code.emit(Instruction::Return { value });
            return Ok(());
        }
        let place = self.ivar_place(SELF, class, ivar);
        let value = self.read(Operand::Place(place))?;
        let value = if value.ty.is_aggregate() || self.routine.returns_retained { self.detach(value) } else { value };
        self.return_value(&value);
        Ok(())
    }

    fn ivar_setter(&mut self, class: &Class, ivar: &Ivar, property: &Property) {
        let entry_point = match (property.policy, property.atomic) {
            (Policy::Copy, true) => "objc_setProperty_atomic_copy",
            (Policy::Copy, false) => "objc_setProperty_nonatomic_copy",
            (Policy::Strong, true) => "objc_setProperty_atomic",
            (Policy::Strong, false) if !self.arc() => "objc_setProperty_nonatomic",
            _ => {
                // The caller made a copy of a struct for the setter to keep.
                let (place, ty) = (self.ivar_place(SELF, class, ivar), property.ty.unqualified());
                let hold = if ty.is_aggregate() && self.is_managed(&ty) { Hold::Owned } else { Hold::Borrowed };
                self.assign(&place, Value { register: NEW_VALUE, ty, hold });
                return;
            }
        };
        let offset = self.ivar_offset(class, ivar);
        self.code.runtime(entry_point, &[SELF, CMD, NEW_VALUE, offset]);
    }

    fn association_getter(&mut self, property: &Property) {
        let (key, ty) =
            (self.code.constant(Constant::Selector(property.getter.selector.clone())), property.ty.unqualified());
        if ty.is_retainable() {
            let entry_point =
                if property.policy == Policy::Weak { "objcrt_getAssociatedWeak" } else { "objc_getAssociatedObject" };
            let mut value = Value::new(self.code.runtime(entry_point, &[SELF, key]), ty);
            // As the long form does under ARC, except that an ASSIGN value may dangle and is left alone.
            if self.arc() && property.policy != Policy::Assign && self.routine.returns_retained {
                value = self.detach(Value { hold: Hold::Returned, ..value });
            }
            return self.return_value(&value);
        }
        let (bytes, size) = (self.code.slot(ty.size(), ty.alignment()), self.code.word(ty.size()));
        self.code.runtime("objcrt_getAssociatedBytes", &[SELF, key, bytes, size]);
        let value = Value::new(self.load(&Place::memory(bytes, 0, ty.clone())), ty);
        self.return_value(&value);
    }

    fn association_setter(&mut self, property: &Property) {
        let (key, ty) =
            (self.code.constant(Constant::Selector(property.getter.selector.clone())), property.ty.unqualified());
        let policy = match property.policy {
            Policy::Assign if ty.is_retainable() => 0,
            Policy::Copy => OBJC_ASSOCIATION_COPY_NONATOMIC,
            _ => OBJC_ASSOCIATION_RETAIN_NONATOMIC,
        };
        let policy =
            self.code.word(if property.atomic && policy != 0 { policy | OBJC_ASSOCIATION_ATOMIC_BITS } else { policy });
        if property.policy == Policy::Weak {
            self.code.runtime("objcrt_setAssociatedWeak", &[SELF, key, NEW_VALUE]);
        } else if ty.is_retainable() {
            self.code.runtime("objc_setAssociatedObject", &[SELF, key, NEW_VALUE, policy]);
        } else {
            let bytes = self.code.slot(ty.size(), ty.alignment());
            let encoding = self.code.constant(Constant::CString(encode::plain(&ty).as_bytes().into()));
            self.store(&Place::memory(bytes, 0, ty), NEW_VALUE);
            self.code.runtime("objcrt_setAssociatedBytes", &[SELF, key, bytes, encoding, policy]);
        }
    }
}
