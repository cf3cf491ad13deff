//! Classes, categories and protocols as a compiler describes them, before they are laid out in memory.
//!
//! `Code` is how a method's body is named: a symbol in the compiler's output, and an IMP once linked.

use std::collections::BTreeMap;

use super::{Address, Imp};

#[derive(Clone, Debug, Default)]
pub struct ClassImage<Code = Imp> {
    pub name: String,
    /// `RO_` flags of the class. The metaclass has the same, and `RO_META`.
    pub flags: u32,
    pub instance_start: u32,
    pub instance_size: u32,
    pub ivars: Vec<IvarImage>,
    /// Skip and run nibbles without the terminator. Empty means NULL.
    pub ivar_layout: Vec<u8>,
    pub weak_ivar_layout: Vec<u8>,
    pub members: Members<Code>,
}

#[derive(Clone, Debug, Default)]
pub struct CategoryImage<Code = Imp> {
    pub name: String,
    pub members: Members<Code>,
}

/// What a class and a category have in common, each list in the compiler's order.
#[derive(Clone, Debug, Default)]
pub struct Members<Code = Imp> {
    pub instance_methods: Vec<MethodImage<Code>>,
    pub class_methods: Vec<MethodImage<Code>>,
    pub instance_properties: Vec<PropertyImage>,
    pub class_properties: Vec<PropertyImage>,
    /// By name. They are loaded before whatever adopts them.
    pub protocols: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct MethodImage<Code = Imp> {
    pub selector: String,
    pub types: String,
    pub code: Code,
}

#[derive(Clone, Debug)]
pub struct IvarImage {
    pub name: String,
    pub types: String,
    /// As compiled, before any sliding.
    pub offset: u32,
    pub size: u32,
    pub alignment: u32,
    /// The 8-byte cell that compiled code reads the offset from. The loader fills it in; 0 asks it to make one.
    pub offset_variable: Address,
}

#[derive(Clone, Debug)]
pub struct PropertyImage {
    pub name: String,
    pub attributes: String,
}

#[derive(Clone, Debug, Default)]
pub struct ProtocolImage {
    pub name: String,
    /// With all the properties, optional or not, as clang emits them, and the protocols inherited.
    pub required: Members<()>,
    pub optional: Members<()>,
    /// Each method's encoding with class names and block signatures, by whether it is a class method and its selector.
    pub extended_types: BTreeMap<(bool, String), String>,
}

pub const RO_META: u32 = 0x1;
pub const RO_ROOT: u32 = 0x2;
pub const RO_HAS_CXX_STRUCTORS: u32 = 0x4;
pub const RO_HIDDEN: u32 = 0x10;
pub const RO_EXCEPTION: u32 = 0x20;
pub const RO_IS_ARC: u32 = 0x80;
pub const RO_HAS_CXX_DTOR_ONLY: u32 = 0x100;
pub const RO_HAS_WEAK_WITHOUT_ARC: u32 = 0x200;
