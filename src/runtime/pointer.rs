//! The kinds of pointer that the runtime tells apart, and how values travel in words.
//!
//! Each pointer is one word of the simulated address space. A program can forge any of them, so none promises that it
//! points at anything, and their arithmetic wraps as the real machine's does.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

use smallvec::SmallVec;

/// One register's worth: an integer, a pointer, or the bits of a double.
pub type Word = u64;

/// The arguments of one call.
pub type Words = SmallVec<[Word; 6]>;

pub const NIL: Id = Id(0);

/// A value that fits in a register.
pub trait WordValue: Copy {
    fn from_word(word: Word) -> Self;
    fn to_word(self) -> Word;
}

/// An array of the words of some values, which need not be of one type: the fields of a C struct, for one.
macro_rules! words {
    ($($value:expr),* $(,)?) => { [$($crate::runtime::WordValue::to_word($value)),*] };
}

pub(crate) use words;

macro_rules! pointers {
    ($($(#[$about:meta])* $name:ident, $is_zero:ident;)*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub Word);

        impl $name {
            #[inline(always)]
            pub fn $is_zero(self) -> bool {
                self.0 == 0
            }
        }

        impl WordValue for $name {
            #[inline(always)]
            fn from_word(word: Word) -> Self {
                Self(word)
            }

            #[inline(always)]
            fn to_word(self) -> Word {
                self.0
            }
        }

        /// The address that lies this many bytes further on.
        impl Add<u64> for $name {
            type Output = Address;

            #[inline(always)]
            fn add(self, bytes: u64) -> Address {
                Address(self.0.wrapping_add(bytes))
            }
        }

        impl fmt::LowerHex for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{self:#x}")
            }
        }
    )*};
}

pointers! {
    /// A place in simulated memory.
    Address, is_null;
    /// An object, which may be a class, a block or a tagged pointer.
    Id, is_nil;
    /// A class or a metaclass.
    Class, is_nil;
    /// A selector: the address of its one copy of its name.
    Sel, is_null;
    /// The address of a function.
    Imp, is_null;
}

macro_rules! widenings {
    ($($from:ident => $to:ident),*) => {$(
        impl From<$from> for $to {
            #[inline(always)]
            fn from(pointer: $from) -> Self {
                Self(pointer.0)
            }
        }
    )*};
}

widenings!(Class => Id, Id => Address, Class => Address, Sel => Address, Imp => Address);

impl Address {
    pub const NULL: Self = Self(0);

    /// The object that is taken to start here.
    pub fn as_object(self) -> Id {
        Id(self.0)
    }

    /// The class that is taken to start here.
    pub fn as_class(self) -> Class {
        Class(self.0)
    }
}

impl Id {
    /// The same pointer, for an object that is taken to be a class.
    pub fn as_class(self) -> Class {
        Class(self.0)
    }
}

impl Class {
    pub const NIL: Self = Self(0);
}

impl Sel {
    pub const NULL: Self = Self(0);
}

impl Imp {
    pub const NULL: Self = Self(0);
}

impl AddAssign<u64> for Address {
    fn add_assign(&mut self, bytes: u64) {
        *self = *self + bytes;
    }
}

impl Sub<u64> for Address {
    type Output = Self;

    #[inline(always)]
    fn sub(self, bytes: u64) -> Self {
        Self(self.0.wrapping_sub(bytes))
    }
}

/// How many bytes the second address lies before the first.
impl Sub for Address {
    type Output = u64;

    #[inline(always)]
    fn sub(self, start: Self) -> u64 {
        self.0.wrapping_sub(start.0)
    }
}

macro_rules! integers {
    ($($name:ty),*) => {$(
        impl WordValue for $name {
            #[inline(always)]
            fn from_word(word: Word) -> Self {
                word as Self
            }

            #[inline(always)]
            fn to_word(self) -> Word {
                self as Word
            }
        }
    )*};
}

integers!(u64, i64, u32, i32);

/// A `BOOL` is one byte, so the rest of its register means nothing.
impl WordValue for bool {
    fn from_word(word: Word) -> Self {
        word as u8 != 0
    }

    fn to_word(self) -> Word {
        self.into()
    }
}

/// A `float` travels as a double too.
impl WordValue for f64 {
    fn from_word(word: Word) -> Self {
        Self::from_bits(word)
    }

    fn to_word(self) -> Word {
        self.to_bits()
    }
}

/// What a caller can make of a call's result: a value, or `()` for none.
pub trait CallResult: Sized {
    fn from_result(word: Word) -> Self;
    fn to_result(self) -> Word;
}

impl<T: WordValue> CallResult for T {
    #[inline(always)]
    fn from_result(word: Word) -> Self {
        T::from_word(word)
    }

    #[inline(always)]
    fn to_result(self) -> Word {
        self.to_word()
    }
}

impl CallResult for () {
    fn from_result(_: Word) {}

    fn to_result(self) -> Word {
        0
    }
}

/// What a caller can pass: `()`, one value, a tuple of values, or a slice whose length only the run decides.
pub trait CallArguments {
    fn append_to(self, words: &mut Words);

    /// The arguments with `leading`, such as a receiver and a selector, put before them.
    #[inline(always)]
    fn after<const N: usize>(self, leading: [Word; N]) -> Words
    where
        Self: Sized,
    {
        let mut words = Words::from_slice(&leading);
        self.append_to(&mut words);
        words
    }
}

impl<T: WordValue> CallArguments for T {
    fn append_to(self, words: &mut Words) {
        words.push(self.to_word());
    }
}

impl<T: WordValue> CallArguments for &[T] {
    fn append_to(self, words: &mut Words) {
        words.extend(self.iter().map(|value| value.to_word()));
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: WordValue),*> CallArguments for ($($name,)*) {
            fn append_to(self, words: &mut Words) {
                words.extend_from_slice(&[$(self.$index.to_word()),*]);
            }
        }
    )*};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));
