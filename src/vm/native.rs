//! Functions that are written in Rust, as the loop sees them.

use std::rc::Rc;

use super::{Machine, Reply};
use crate::code::Signature;
use crate::runtime::Word;
use crate::syntax::ast::Name;

/// What a library function is called with. A method's first two words are `self` and `_cmd`.
///
/// Integers arrive extended to 64 bits, a `float` as a double's bits, and a struct as the address of its bytes.
pub struct Arguments<'a> {
    pub words: &'a [Word],
    /// How the caller passed the words. `None` when it is the runtime or the library, which vouch for the call.
    pub signature: Option<&'a Rc<Signature>>,
    /// See [`NativeFunction::data`].
    pub data: Word,
}

pub trait NativeCode: Sync {
    fn start(&self, machine: &mut Machine<'_>, arguments: &Arguments<'_>) -> Reply<Word>;
}

pub struct NativeFunction {
    pub name: Name,
    /// `None` for a function that passes on whatever it is given, like `objc_msgSend`.
    pub signature: Option<Rc<Signature>>,
    pub code: &'static dyn NativeCode,
    /// A leaf calls nothing, so other library code may call it on the spot without the host's stack growing further.
    pub is_leaf: bool,
    /// Handed back as [`Arguments::data`]: the block behind a trampoline, for one.
    pub data: Word,
}

impl NativeFunction {
    /// Whether `count` arguments, passed as `caller` says, are each where this function looks for them.
    #[inline]
    pub(super) fn accepts(&self, caller: Option<&Signature>, count: usize) -> bool {
        self.signature.as_ref().is_none_or(|own| caller.map_or(count >= own.parameters.len(), |it| it.agrees_with(own)))
    }

    /// Cuts a result down to the declared type.
    #[inline(always)]
    pub(super) fn settle(&self, result: Word) -> Word {
        self.signature.as_ref().map_or(result, |own| super::convention::settle(own.result, result))
    }
}
