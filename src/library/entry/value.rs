//! The Rust types that an entry's parameters and result can have.

use std::ops::Deref;
use std::rc::Rc;

use crate::code::{Signature, Slot};
use crate::runtime::{Address, Class, Flow, Id, Imp, Sel, Word, WordValue, Words};
use crate::vm::{Arguments, Machine};

/// Which C types a Rust type can stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Void,
    Object,
    Class,
    Selector,
    Function,
    /// A pointer to anything else, or a struct that is left where it lies.
    Address,
    Bool,
    Signed,
    Unsigned,
    Float,
    Struct,
    /// `_cmd`, which takes no place among the declared parameters.
    Command,
    Rest,
}

/// The argument that the next parameter is read from.
pub struct Position<'a> {
    arguments: &'a Arguments<'a>,
    index: usize,
    is_method: bool,
}

impl<'a> Position<'a> {
    #[inline(always)]
    pub(super) fn first(arguments: &'a Arguments<'a>, is_method: bool) -> Self {
        Self { arguments, index: 0, is_method }
    }

    /// Takes the argument. Only a function without a signature can be short of one, and it finds zero.
    #[inline(always)]
    pub fn take<T: WordValue>(&mut self) -> T {
        let word = self.arguments.words.get(self.index).copied().unwrap_or(0);
        self.index += if self.is_method && self.index == 0 { 2 } else { 1 };
        T::from_word(word)
    }
}

pub trait Parameter: Sized + 'static {
    const KIND: ValueKind;

    fn read(machine: &Machine<'_>, position: &mut Position<'_>) -> Flow<Self>;
}

pub trait Returned: 'static {
    const KIND: ValueKind;

    fn into_word(self, machine: &mut Machine<'_>) -> Flow<Word>;
}

macro_rules! word_values {
    ($($Type:ty => $kind:ident),*) => {$(
        impl Parameter for $Type {
            const KIND: ValueKind = ValueKind::$kind;

            #[inline(always)]
            fn read(_: &Machine<'_>, position: &mut Position<'_>) -> Flow<Self> {
                Ok(position.take())
            }
        }

        impl Returned for $Type {
            const KIND: ValueKind = ValueKind::$kind;

            #[inline(always)]
            fn into_word(self, _: &mut Machine<'_>) -> Flow<Word> {
                Ok(self.to_word())
            }
        }
    )*};
}

word_values! {
    Id => Object, Class => Class, Sel => Selector, Imp => Function, Address => Address,
    bool => Bool, i64 => Signed, i32 => Signed, u64 => Unsigned, u32 => Unsigned, f64 => Float
}

impl Returned for () {
    const KIND: ValueKind = ValueKind::Void;

    #[inline(always)]
    fn into_word(self, _: &mut Machine<'_>) -> Flow<Word> {
        Ok(0)
    }
}

/// `None` is nil, NULL or zero.
impl<T: Returned> Returned for Option<T> {
    const KIND: ValueKind = T::KIND;

    fn into_word(self, machine: &mut Machine<'_>) -> Flow<Word> {
        self.map_or(Ok(0), |value| value.into_word(machine))
    }
}

/// A method's `_cmd`. It may stand anywhere after `this`.
#[derive(Clone, Copy)]
pub struct Cmd(pub Sel);

impl Parameter for Cmd {
    const KIND: ValueKind = ValueKind::Command;

    fn read(_: &Machine<'_>, position: &mut Position<'_>) -> Flow<Self> {
        Ok(Self(Sel(position.arguments.words.get(1).copied().unwrap_or(0))))
    }
}

/// The arguments that no earlier parameter has taken, as words: those behind a `...`, or those to be passed on.
#[derive(Clone)]
pub struct Rest {
    words: Words,
    start: usize,
    /// How the caller passed all of its arguments, if it said.
    pub signature: Option<Rc<Signature>>,
    /// See [`NativeFunction::data`](crate::vm::NativeFunction::data).
    pub data: Word,
}

impl Rest {
    /// Every argument of the call, `self` and `_cmd` included.
    pub fn whole_call(&self) -> &[Word] {
        &self.words
    }

    /// How the caller passed each of the rest. It is empty if the caller did not say.
    pub fn slots(&self) -> &[Slot] {
        self.signature.as_ref().and_then(|signature| signature.parameters.get(self.start..)).unwrap_or_default()
    }
}

impl Deref for Rest {
    type Target = [Word];

    fn deref(&self) -> &[Word] {
        self.words.get(self.start..).unwrap_or_default()
    }
}

impl Parameter for Rest {
    const KIND: ValueKind = ValueKind::Rest;

    fn read(_: &Machine<'_>, position: &mut Position<'_>) -> Flow<Self> {
        let Arguments { words, signature, data } = *position.arguments;
        Ok(Self { words: Words::from_slice(words), start: position.index, signature: signature.cloned(), data })
    }
}
