//! The references that one variable, object, block or box makes, and whether each owns what it points at.

use std::rc::Rc;

use super::Inspector;
use super::encoding::Attributes;
use super::variables::Global;
use crate::compile::{Type, TypeKind};
use crate::library::entry::{Hold, Kind};
use crate::library::modules;
use crate::runtime::block_abi::{
    BLOCK_BYREF_LAYOUT_EXTENDED, BLOCK_BYREF_LAYOUT_MASK, BLOCK_BYREF_LAYOUT_STRONG, BLOCK_BYREF_LAYOUT_UNRETAINED,
    BLOCK_BYREF_LAYOUT_WEAK, BLOCK_HAS_COPY_DISPOSE, BLOCK_INVOKE, BYREF_FLAGS, BYREF_HEADER_SIZE,
};
use crate::runtime::image::RO_IS_ARC;
use crate::runtime::{self, Address, AllocationKind, Class, Id, Imp, NIL};
use crate::syntax::ast::{Name, Ownership};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Strength {
    Strong,
    /// Managed by hand: an owner if the retain count has room for one more.
    Manual,
    Weak,
    Unretained,
}

impl Strength {
    /// What follows a reference's name.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Strong => "",
            Self::Weak => " (weak)",
            Self::Manual | Self::Unretained => " (not retained)",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Via {
    /// One of the session's.
    Variable,
    Static,
    /// A variable of a call in progress.
    Local,
    /// A value in the middle of a statement, which is named only if a count is left over for it.
    Temporary,
    /// An object whose `-dealloc` is running has no owner, but has not leaked.
    Teardown,
    Ivar,
    Association,
    Capture,
    /// The contents of a `__block` box, or of memory from `malloc`.
    Contents,
    Library,
    Pool,
}

#[derive(Clone, Debug)]
pub(super) struct Link {
    pub target: Address,
    pub label: Rc<str>,
    pub via: Via,
    pub strength: Strength,
    /// Where the pointer is stored; 0 if the runtime or the library keeps it.
    pub location: Address,
}

/// A pointer at some offset in a value.
pub(super) struct Slot {
    offset: u64,
    label: Rc<str>,
    pub strength: Strength,
}

/// Where the instances of one class keep their references.
pub(super) struct Shape {
    slots: Vec<Slot>,
    holds: Vec<fn(&crate::vm::Machine<'_>, Id) -> Vec<Hold>>,
}

pub(super) struct Capture {
    pub name: Name,
    pub offset: u64,
    pub ty: Type,
    pub is_byref: bool,
}

impl Inspector<'_, '_> {
    /// What the variables, the pools and the library itself point at.
    pub(super) fn root_links(&self) -> Vec<Link> {
        let mut globals: Vec<_> = self.globals().iter().collect();
        globals.sort_by_key(|global| !global.in_scope);
        let mut links: Vec<_> = globals.into_iter().flat_map(|global| self.global_links(global)).collect();
        for entry in modules().flat_map(|module| module.entries) {
            if let Kind::Roots(holds) = entry.kind {
                links.extend(holds(self.machine).into_iter().map(held));
            }
        }
        let label: Rc<str> = "the autorelease pool".into();
        let pooled = |object: Id| Link {
            target: object.into(),
            label: label.clone(),
            via: Via::Pool,
            strength: Strength::Strong,
            location: Address::NULL,
        };
        links.extend(self.pooled_objects().into_iter().map(pooled));
        links.extend(self.frame_links());
        links
    }

    pub(super) fn global_links(&self, global: &Global) -> Vec<Link> {
        let Global { name, address, heap_box, ty, is_arc, in_scope, .. } = global;
        let via = if *in_scope { Via::Variable } else { Via::Static };
        match *heap_box {
            Some(target) => {
                vec![Link { target, label: name.clone(), via, strength: Strength::Strong, location: Address::NULL }]
            }
            None => self.follow(*address, &slots(ty, name, 0, *is_arc), via),
        }
    }

    /// What the object, block, box or memory at `holder` points at.
    pub(super) fn links(&self, holder: Address) -> Vec<Link> {
        let mut links = match self.rt.memory.allocation(holder) {
            Some(allocation) => match allocation.kind {
                AllocationKind::Object => self.instance_links(holder.as_object()),
                AllocationKind::Block => self.block_links(holder.as_object()),
                AllocationKind::Byref => self.byref_links(holder),
                AllocationKind::Bytes => self.memory_links(holder, allocation.size),
                AllocationKind::Runtime => Vec::new(),
            },
            None => Vec::new(),
        };
        links.extend(self.rt.associations_of(holder.as_object()).iter().flatten().filter(|it| it.value != NIL).map(
            |association| Link {
                target: association.value.into(),
                label: self.key_name(association.key)[..].into(),
                via: Via::Association,
                strength: if association.policy.owns() { Strength::Strong } else { Strength::Unretained },
                location: Address::NULL,
            },
        ));
        links
    }

    pub(super) fn follow(&self, base: Address, slots: &[Slot], via: Via) -> Vec<Link> {
        let link = |slot: &Slot| {
            let location = base + slot.offset;
            let target = self.word(location).filter(|&target| target != 0)?;
            Some(Link { target: Address(target), label: slot.label.clone(), via, strength: slot.strength, location })
        };
        slots.iter().filter_map(link).collect()
    }

    fn instance_links(&self, object: Id) -> Vec<Link> {
        let class = self.isa_link(object);
        let shape = self.shapes.borrow_mut().entry(class).or_insert_with(|| Rc::new(self.shape(class))).clone();
        let mut links = self.follow(object.into(), &shape.slots, Via::Ivar);
        links.extend(shape.holds.iter().flat_map(|holds| holds(self.machine, object)).map(held));
        links
    }

    fn shape(&self, class: Class) -> Shape {
        let slots = self.ancestry(class).into_iter().rev().flat_map(|class| self.own_slots(class)).collect();
        Shape { slots, holds: self.library_entries(class).filter_map(|entry| entry.holds).collect() }
    }

    fn own_slots(&self, class: Class) -> Vec<Slot> {
        let is_arc = self.is_arc(class);
        let layouts = [false, true].map(|weak| self.rt.layout_offsets(class, weak).unwrap_or_default());
        let properties = self.backed_properties(class);
        let of_ivar = |ivar: &runtime::Ivar| {
            let assigns = |property: &runtime::Property| {
                ['&', 'C', 'R'].iter().all(|&letter| Attributes::parse(&property.attributes).get(letter).is_none())
            };
            let ty = self.ivar_type(class, ivar).or_else(|| ivar.types.starts_with('@').then(Type::id));
            let mut slots =
                ty.map(|ty| slots(&ty, &ivar.name, ivar.offset, is_arc || self.is_system(class))).unwrap_or_default();
            for slot in &mut slots {
                let [is_strong, is_weak] =
                    layouts.each_ref().map(|offsets| offsets.binary_search(&slot.offset).is_ok());
                slot.strength = match slot.strength {
                    _ if is_weak => Strength::Weak,
                    // The library's plain pointers are its own business: what it retains, it lists.
                    Strength::Manual if self.is_system(class) => Strength::Unretained,
                    Strength::Strong if !is_strong && !self.is_system(class) => Strength::Unretained,
                    Strength::Manual if properties.get(&ivar.name).is_some_and(assigns) && !is_arc => {
                        Strength::Unretained
                    }
                    strength => strength,
                };
            }
            slots
        };
        self.rt.ivars(class).unwrap_or_default().iter().filter(|ivar| ivar.offset > 0).flat_map(of_ivar).collect()
    }

    /// The library's classes manage memory by hand.
    pub(super) fn is_arc(&self, class: Class) -> bool {
        !self.is_system(class) && self.rt.class_ro(class).is_ok_and(|ro| ro.flags & RO_IS_ARC != 0)
    }

    pub(super) fn is_block(&self, class: Class) -> bool {
        self.has_library_ancestor(class, "NSBlock")
    }

    pub(super) fn has_library_ancestor(&self, class: Class, name: &str) -> bool {
        self.ancestry(class).into_iter().any(|class| self.is_system(class) && self.rt.class_name(class) == name)
    }

    pub(super) fn captures(&self, block: Id) -> Vec<Capture> {
        let invoke = self.word(block + BLOCK_INVOKE).and_then(|invoke| self.machine.function_name(Imp(invoke)));
        let captures = invoke.map(|invoke| self.compiler.block_captures(&invoke)).unwrap_or_default();
        captures
            .iter()
            .map(|(name, offset, ty, is_byref)| Capture {
                name: name.clone(),
                offset: *offset,
                ty: ty.clone(),
                is_byref: *is_byref,
            })
            .collect()
    }

    /// A block on the heap owns the objects that it captured, with or without ARC.
    pub(super) fn block_links(&self, block: Id) -> Vec<Link> {
        let of_capture = |Capture { name, offset, ty, is_byref }| match is_byref {
            true => vec![Slot { offset, label: format!("__block {name}").into(), strength: Strength::Strong }],
            false => slots(&ty, &name, offset, true),
        };
        self.follow(
            block.into(),
            &self.captures(block).into_iter().flat_map(of_capture).collect::<Vec<_>>(),
            Via::Capture,
        )
    }

    /// Where a `__block` box keeps its variable.
    pub(super) fn byref_variable(&self, byref: Address, alignment: u64) -> Address {
        let flags = self.rt.memory.peek(byref + BYREF_FLAGS, 4).unwrap_or(0);
        let helpers = if flags & BLOCK_HAS_COPY_DISPOSE != 0 { 16 } else { 0 };
        let layout = if flags & BLOCK_BYREF_LAYOUT_MASK == BLOCK_BYREF_LAYOUT_EXTENDED { 8 } else { 0 };
        byref + (BYREF_HEADER_SIZE + helpers + layout).next_multiple_of(alignment.max(1))
    }

    /// Only ARC's boxes own what is in them, and a box does not say whose it is.
    fn byref_links(&self, byref: Address) -> Vec<Link> {
        let strength = match self.rt.memory.peek(byref + BYREF_FLAGS, 4).unwrap_or(0) & BLOCK_BYREF_LAYOUT_MASK {
            BLOCK_BYREF_LAYOUT_STRONG => Strength::Strong,
            BLOCK_BYREF_LAYOUT_WEAK => Strength::Weak,
            BLOCK_BYREF_LAYOUT_UNRETAINED => Strength::Unretained,
            _ => Strength::Manual,
        };
        self.follow(
            self.byref_variable(byref, 8),
            &[Slot { offset: 0, label: "its value".into(), strength }],
            Via::Contents,
        )
    }

    /// Any word may be a pointer.
    fn memory_links(&self, memory: Address, size: u64) -> Vec<Link> {
        let points = |offset: &u64| {
            self.word(memory + *offset).is_some_and(|word| self.rt.memory.allocation(Address(word)).is_some())
        };
        let slot = |offset| Slot { offset, label: format!("+{offset}").into(), strength: Strength::Manual };
        self.follow(memory, &(0..size).step_by(8).filter(points).map(slot).collect::<Vec<_>>(), Via::Contents)
    }
}

fn held(Hold { label, object }: Hold) -> Link {
    crate::watchdog::check();
    Link {
        target: object.into(),
        label: label.into(),
        via: Via::Library,
        strength: Strength::Strong,
        location: Address::NULL,
    }
}

/// Every pointer in a value of this type. The compiler bounds how deeply a type is nested.
pub(super) fn slots(ty: &Type, label: &str, offset: u64, is_arc: bool) -> Vec<Slot> {
    let strength = match &ty.kind {
        TypeKind::Array(element, Some(length)) if !slots(element, "", 0, is_arc).is_empty() => {
            let of_element =
                |index| slots(element, &format!("{label}[{index}]"), offset + index * element.size(), is_arc);
            return (0..*length).flat_map(of_element).collect();
        }
        TypeKind::Record(record) => {
            let of_fields = record.fields().iter().flat_map(|field| {
                let label = field.name.as_ref().map_or(label.into(), |name| format!("{label}.{name}"));
                slots(&field.ty, &label, offset + field.offset, is_arc)
            });
            return of_fields.collect();
        }
        TypeKind::Pointer(_) => Strength::Manual,
        _ if !ty.is_retainable() => return Vec::new(),
        _ => match ty.arc_ownership() {
            Ownership::Weak => Strength::Weak,
            Ownership::Strong if is_arc => Strength::Strong,
            Ownership::Strong => Strength::Manual,
            _ => Strength::Unretained,
        },
    };
    vec![Slot { offset, label: label.into(), strength }]
}
