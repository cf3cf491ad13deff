//! What the compiler knows by name. The tables are persistent, so a copy is cheap and restoring one undoes an input.

mod ivar_list;
mod method_table;
mod property_table;

use std::rc::Rc;

use imbl::{OrdMap, OrdSet};
use rustc_hash::FxHashMap;

use super::layout::Placement;
use super::types::{Bits, FunctionType, Type};
use crate::code::{Constant, Register, Symbol};
use crate::runtime::Word;
use crate::syntax::Span;
use crate::syntax::ast::{Name, Visibility};
use ivar_list::IvarList;
pub use method_table::MethodTable;
use property_table::PropertyTable;

#[derive(Clone, Default)]
pub struct Declarations {
    pub ordinary: OrdMap<Name, Entity>,
    pub tags: OrdMap<Name, Type>,
    pub classes: OrdMap<Name, Rc<Class>>,
    pub protocols: OrdMap<Name, Rc<Protocol>>,
    /// One method of each name, for messages to `id`.
    pub selectors: OrdMap<MethodKey, Rc<Method>>,
    /// As on a Mac, a protocol reaches the runtime only once something uses it.
    pub emitted_protocols: OrdSet<Name>,
    /// The functions, variables and classes that an attribute forbids to be used.
    pub unavailable: OrdSet<Name>,
    /// The system's headers that a file imports, and that declare more than objcrt knows of.
    pub unknown_headers: imbl::Vector<Name>,
}

impl Declarations {
    /// Where both have a name, `newer` wins, but a class keeps whichever declaration saw its implementation.
    pub fn absorb(&mut self, newer: Self) {
        self.ordinary.extend(newer.ordinary);
        self.tags.extend(newer.tags);
        self.protocols.extend(newer.protocols);
        self.selectors.extend(newer.selectors);
        self.emitted_protocols.extend(newer.emitted_protocols);
        for (name, class) in newer.classes {
            if self.classes.get(&name).is_none_or(|known| known.stage != Stage::Implemented) {
                self.classes.insert(name, class);
            }
        }
    }
}

/// What an ordinary identifier means.
#[derive(Clone)]
pub enum Entity {
    Local(Rc<Local>),
    Global(Rc<Global>),
    Function(Rc<Function>),
    /// Functions that share a name. Each is declared under one of these, which have its parameters' types.
    Overloads(Rc<[Name]>),
    Typedef(Type),
    Constant(Word, Type),
    Class(Name),
    /// Its declaration needs what objcrt does not model, which this names. So does any code that uses it.
    Unmodelled(Name),
}

pub struct Local {
    pub name: Name,
    pub ty: Type,
    pub home: Home,
    /// How deeply its function is nested in others, as a block's is.
    pub depth: usize,
    /// The value of a `const` with a constant initializer.
    pub value: Option<Word>,
    /// The same, as a number, an address, or the address of a struct's copy. A block uses it in place of a capture.
    pub initial: Option<Constant>,
    /// `self` and a fast enumeration's element, which ARC does not retain and so may not be assigned.
    pub borrowed: bool,
    /// `objc_precise_lifetime`.
    pub is_precise: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Register(Register),
    /// The register holds its address.
    Stack(Register),
    /// A `__block` variable: the address of its box on the stack, and its offset in the box.
    Byref(Register, u32),
    /// A variable-length array: its address, and its size.
    Dynamic(Register, Register),
}

#[derive(Clone)]
pub struct Global {
    pub symbol: Symbol,
    pub ty: Type,
    pub value: Option<Word>,
    pub is_arc: bool,
    pub is_thread_local: bool,
    pub origin: GlobalOrigin,
    /// Grows with each variable that is defined.
    pub order: usize,
    /// For a local of the session, the variable that a block captures.
    pub local: Option<Rc<Local>>,
    /// For a `__block` variable, its offset in the box that `symbol` names.
    pub byref_offset: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GlobalOrigin {
    /// Only declared so far.
    Extern,
    Tentative,
    Defined,
    /// Declared at the top of a script, with no storage class.
    Script,
    /// Declared by `name = EXPR`, so it takes a new type when given one.
    Inferred,
}

#[derive(Clone)]
pub struct Function {
    pub symbol: Symbol,
    pub ty: Rc<FunctionType>,
    pub is_defined: bool,
    /// The priorities from `constructor` and `destructor` attributes.
    pub constructor: Option<u64>,
    pub destructor: Option<u64>,
}

/// Whether it is a class method, and its selector.
pub type MethodKey = (bool, Name);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    None,
    Init,
    /// `alloc`, `new`, `copy` and `mutableCopy`.
    Creating,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub selector: Name,
    pub is_class: bool,
    /// Without `self` and `_cmd`.
    pub ty: FunctionType,
    pub encoding: String,
    /// With class names and block signatures, as a protocol records it.
    pub extended_encoding: String,
    pub family: Family,
    pub consumes_self: bool,
    pub returns_inner_pointer: bool,
    pub unavailable: bool,
    /// The function that is called in place of a send, for `objc_direct`.
    pub direct: Option<Symbol>,
    pub optional: bool,
}

impl Method {
    pub fn key(&self) -> MethodKey {
        (self.is_class, self.selector.clone())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Assign,
    Strong,
    Copy,
    Weak,
}

#[derive(Clone, Debug)]
pub struct Property {
    pub name: Name,
    pub ty: Type,
    pub is_class: bool,
    pub policy: Policy,
    /// The policy that the attribute string of a readonly property shows.
    pub written_policy: Option<Policy>,
    /// An attribute or a qualifier gives the policy, so a redeclaration cannot change it.
    pub states_policy: bool,
    pub atomic: bool,
    pub readonly: bool,
    pub getter: Rc<Method>,
    pub setter: Rc<Method>,
    pub custom_getter: bool,
    pub custom_setter: bool,
    pub optional: bool,
    /// `None` in the main interface or a protocol, and empty in an extension.
    pub category: Option<Name>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Ivar {
    pub name: Name,
    pub ty: Type,
    pub visibility: Visibility,
    pub bit_width: Option<u32>,
    pub placement: Placement,
    pub offset: u64,
    pub bits: Option<Bits>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// `@class`.
    #[default]
    Forward,
    Declared,
    Implemented,
}

#[derive(Clone, Default)]
pub struct Class {
    pub symbol: Symbol,
    pub stage: Stage,
    pub superclass: Option<Name>,
    pub superclass_arguments: Vec<Type>,
    pub type_parameters: Vec<(Name, Type)>,
    /// Each with the category that adopts it, named as for a [`Property`].
    pub protocols: Vec<(Option<Name>, Name)>,
    pub ivars: IvarList,
    /// How many of them its main interface declares.
    pub interface_ivars: usize,
    pub methods: MethodTable,
    pub properties: PropertyTable,
    /// The end of its last ivar.
    pub size: u64,
    /// Where its ivars start and end, as subclasses see it. clang works that out when it is first needed, and again
    /// only after an ivar is declared in braces.
    pub frozen_extent: Option<(u64, u64)>,
    /// Every ancestor's ivars were known when it was laid out, so the runtime will not slide its own.
    pub is_settled: bool,
    /// `RO_` flags that its attributes ask for.
    pub flags: u32,
    /// From `objc_runtime_name`.
    pub runtime_name: Option<Name>,
    /// `objc_subclassing_restricted`.
    pub is_final: bool,
    /// Only its name is known, and that it is most likely the system's.
    pub is_unknown: bool,
    /// These two hold for its subclasses as well.
    pub requires_property_definitions: bool,
    pub forbids_weak_references: bool,
}

impl Class {
    pub fn name(&self) -> &Name {
        &self.symbol.name
    }

    pub fn ivar(&self, name: &str) -> Option<&Ivar> {
        self.ivars.named(name)
    }

    pub fn offset_symbol(&self, ivar: &str) -> Symbol {
        Symbol { name: format!("OBJC_IVAR_$_{}.{ivar}", self.name()).into(), serial: self.symbol.serial }
    }
}

#[derive(Clone, Default)]
pub struct Protocol {
    pub name: Name,
    pub is_defined: bool,
    /// From `objc_runtime_name`.
    pub runtime_name: Option<Name>,
    /// `objc_non_runtime_protocol`.
    pub is_compile_time_only: bool,
    pub inherited: Vec<Name>,
    pub methods: Vec<Rc<Method>>,
    /// The place in `methods` of the first of each name.
    pub places: FxHashMap<MethodKey, usize>,
    pub properties: Vec<Rc<Property>>,
}

impl Protocol {
    pub fn add_method(&mut self, method: Rc<Method>) {
        self.places.entry(method.key()).or_insert(self.methods.len());
        self.methods.push(method);
    }

    pub fn method(&self, key: &MethodKey) -> Option<&Rc<Method>> {
        self.methods.get(*self.places.get(key)?)
    }
}
