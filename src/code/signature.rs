//! How a call passes its values: as much of a C function type as the machine can tell apart.

use std::fmt;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Scalar;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Slot {
    #[default]
    Void,
    /// Pointers are `U64`.
    Scalar(Scalar),
    /// Travels as the address of its bytes. The callee copies an argument, and the caller copies a result at once.
    Struct { size: u32 },
}

impl Slot {
    pub const POINTER: Self = Self::Scalar(Scalar::U64);

    pub fn size(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Scalar(scalar) => scalar.size(),
            Self::Struct { size } => size.into(),
        }
    }

    /// Signedness means nothing in a full register.
    fn shape(self) -> Self {
        if self == Self::Scalar(Scalar::I64) { Self::POINTER } else { self }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => write!(f, "nothing"),
            Self::Scalar(Scalar::F32) => write!(f, "a float"),
            Self::Scalar(Scalar::F64) => write!(f, "a double"),
            Self::Scalar(_) => write!(f, "an integer or pointer"),
            Self::Struct { size } => write!(f, "a struct of {size} bytes"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub result: Slot,
    /// At a variadic call, the extra arguments too.
    pub parameters: Vec<Slot>,
    /// How many parameters come before the `...`, if there is one.
    pub fixed: Option<usize>,
    shape: u64,
}

impl Signature {
    pub fn new(result: Slot, parameters: Vec<Slot>, fixed: Option<usize>) -> Self {
        let named = parameters.iter().take(fixed.unwrap_or(usize::MAX));
        let shape = FxBuildHasher.hash_one((result.shape(), named.map(|slot| slot.shape()).collect::<Vec<_>>(), fixed));
        Self { result, parameters, fixed, shape }
    }

    /// Pointers in and a pointer out, as `performSelector:` assumes.
    pub fn pointers(count: usize) -> Self {
        Self::new(Slot::POINTER, vec![Slot::POINTER; count], None)
    }

    /// Two signatures agree when these are equal.
    pub fn shape(&self) -> u64 {
        self.shape
    }

    /// Whether a call made as `self` reaches `other` with every value in its place.
    #[inline]
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.shape == other.shape
    }
}
