//! The text segment: which code is at which address.
//!
//! A library function's address is fixed by its place in the library, so linking one never moves another.

use std::rc::Rc;

use super::linked::Linked;
use super::{Machine, NativeFunction};
use crate::code::Function;
use crate::runtime::{Fault, Flow, Imp};
use crate::syntax::ast::Name;
use crate::watchdog::Bulky;

const USER_TEXT: u64 = 0x1_0000_1000;
/// The program's code ends below 0x1_0400_0000.
const MAX_FUNCTIONS: usize = if cfg!(test) { 20_000 } else { 4_000_000 };
const LIBRARY_TEXT: u64 = 0x1_8000_0000;
const STRIDE: u64 = 16;

#[derive(Clone)]
pub(super) enum Code {
    Interpreted(Rc<Linked>),
    Native(Rc<NativeFunction>),
    /// Declared and called, but with no body yet.
    Undefined(Name),
}

#[derive(Clone, Default)]
pub(super) struct Text {
    user: Bulky<Code>,
    library: Vec<Option<Code>>,
    /// Where each compiled function has been put, in order.
    pub definitions: Vec<Imp>,
}

impl Text {
    #[inline]
    pub fn at(&self, imp: Imp) -> Option<&Code> {
        self.user.get(index_of(imp, USER_TEXT)).or_else(|| self.library_at(imp))
    }

    #[inline]
    pub fn library_at(&self, imp: Imp) -> Option<&Code> {
        self.library.get(index_of(imp, LIBRARY_TEXT))?.as_ref()
    }

    pub fn push(&mut self, code: Code) -> Flow<Imp> {
        if self.user.len() == MAX_FUNCTIONS {
            return Err(Fault::Limit(format!("the limit of {MAX_FUNCTIONS} functions is reached")).into());
        }
        let imp = imp_at(self.user.len(), USER_TEXT);
        self.user.push(code);
        Ok(imp)
    }

    pub fn interpreted_at(&self, imp: Imp) -> Option<Rc<Linked>> {
        if let Code::Interpreted(code) = self.at(imp)? { Some(Rc::clone(code)) } else { None }
    }

    pub fn replace(&mut self, imp: Imp, code: Code) {
        if let Some(place) = self.user.get_mut(index_of(imp, USER_TEXT)) {
            *place = code;
        }
    }
}

/// The low bits of an address between two functions rotate to the top, and so give an index that nothing has.
#[inline]
fn index_of(Imp(address): Imp, start: u64) -> usize {
    usize::try_from(address.wrapping_sub(start).rotate_right(STRIDE.ilog2())).unwrap_or(usize::MAX)
}

fn imp_at(index: usize, start: u64) -> Imp {
    Imp(start + index as u64 * STRIDE)
}

impl Machine<'_> {
    /// The address of the library's function number `index`, which `make` describes the first time.
    pub fn library_function(&mut self, index: u32, make: impl FnOnce() -> Flow<NativeFunction>) -> Flow<Imp> {
        let (index, mut text) = (index as usize, self.process.text.borrow_mut());
        if text.library.len() <= index {
            text.library.resize(index + 1, None);
        }
        if text.library[index].is_none() {
            text.library[index] = Some(Code::Native(Rc::new(make()?)));
        }
        Ok(imp_at(index, LIBRARY_TEXT))
    }

    /// Makes a function at run time.
    pub fn add_native(&mut self, function: NativeFunction) -> Flow<Imp> {
        self.process.text.borrow_mut().push(Code::Native(Rc::new(function)))
    }

    /// Takes back a function made by [`Self::add_native`]: calling it is a fault from now on.
    pub fn remove_native(&mut self, imp: Imp) {
        if let Some(native) = self.native_at(imp) {
            self.process.text.borrow_mut().replace(imp, Code::Undefined(native.name.clone()));
        }
    }

    pub fn native_at(&self, imp: Imp) -> Option<Rc<NativeFunction>> {
        match self.process.text.borrow().at(imp)? {
            Code::Native(native) => Some(Rc::clone(native)),
            _ => None,
        }
    }

    pub fn function_at(&self, imp: Imp) -> Option<Rc<Function>> {
        match self.process.text.borrow().at(imp)? {
            Code::Interpreted(linked) => Some(Rc::clone(&linked.function)),
            _ => None,
        }
    }

    pub fn definition_count(&self) -> usize {
        self.process.text.borrow().definitions.len()
    }

    /// The functions that have been given a body, in order, but for the first `skipped`.
    pub fn definitions_from(&self, skipped: usize) -> Vec<Imp> {
        self.process.text.borrow().definitions.get(skipped..).unwrap_or_default().to_vec()
    }

    /// Every compiled function, oldest first.
    pub fn functions(&self) -> impl Iterator<Item = (Imp, Rc<Function>)> {
        let imps = (0..self.process.text.borrow().user.len()).map(|index| imp_at(index, USER_TEXT));
        imps.filter_map(|imp| Some((imp, self.function_at(imp)?)))
    }

    /// The symbol at `imp`: `-[User(Add) name]`, or a function's name.
    pub fn function_name(&self, imp: Imp) -> Option<Name> {
        Some(match self.process.text.borrow().at(imp)? {
            Code::Interpreted(linked) => linked.function.name.clone(),
            Code::Native(native) => native.name.clone(),
            Code::Undefined(name) => name.clone(),
        })
    }
}
