//! A function as it runs: its constants resolved, and its calls made ready.

use std::rc::Rc;

use super::NativeFunction;
use super::step::{Step, byte};
use super::text::{Code, Text};
use crate::code::{Call, Callee, Function, ResultUse, Signature};
use crate::runtime::{Imp, Word};
use crate::span::Span;

/// Nearly every call has no more arguments than this.
pub(super) const MAX_QUICK_ARGUMENTS: usize = 4;

pub(super) struct Linked {
    pub function: Rc<Function>,
    /// The registers on entry: zeros and resolved constants.
    pub registers: Vec<Word>,
    /// One for each instruction, so both have the same index.
    pub steps: Vec<Step>,
    pub calls: Vec<QuickCall>,
}

/// A call whose few arguments are all in the window.
pub(super) struct QuickCall {
    pub callee: QuickCallee,
    /// The first `count` are the call's.
    pub arguments: [u8; MAX_QUICK_ARGUMENTS],
    pub count: usize,
    pub signature: Option<Rc<Signature>>,
    pub result: ResultUse,
    pub site: Span,
}

pub(super) enum QuickCallee {
    /// A library function that it is sure to reach with the right signature.
    Native(Rc<NativeFunction>),
    /// `objc_retain` and `objc_release`, which ARC calls more than anything else, and which seldom need a call.
    Retain(Rc<NativeFunction>),
    Release(Rc<NativeFunction>),
    Function(u8),
    Message,
}

impl Linked {
    pub fn new(function: Function, registers: Vec<Word>, text: &Text) -> Self {
        let mut calls = Vec::new();
        let mut link = |call: u32| {
            calls.push(QuickCall::new(&function.calls[call as usize], &registers, text)?);
            Some(calls.len() as u32 - 1)
        };
        let steps = function.instructions.iter().map(|it| Step::of(*it, &mut link).unwrap_or(Step::Other)).collect();
        Self { function: Rc::new(function), registers, steps, calls }
    }
}

impl QuickCall {
    /// Whether the arguments can go straight into the callee's registers.
    #[inline(always)]
    pub fn fits(&self, callee: &Linked) -> bool {
        self.signature.as_ref().is_some_and(|it| it.agrees_with(&callee.function.signature) && it.fixed.is_none())
    }

    fn new(call: &Call, registers: &[Word], text: &Text) -> Option<Self> {
        let (mut arguments, count) = ([0; MAX_QUICK_ARGUMENTS], call.arguments.len());
        for (place, &argument) in arguments.get_mut(..count)?.iter_mut().zip(&call.arguments) {
            *place = byte(argument)?;
        }
        let callee = match call.callee {
            // Only a constant's register is nonzero on entry, and it never changes.
            Callee::Function(address) => match text.library_at(Imp(registers[address as usize])) {
                Some(Code::Native(native)) if native.accepts(call.signature.as_deref(), count) => match &*native.name {
                    "objc_retain" => QuickCallee::Retain(Rc::clone(native)),
                    "objc_release" => QuickCallee::Release(Rc::clone(native)),
                    _ => QuickCallee::Native(Rc::clone(native)),
                },
                _ => QuickCallee::Function(byte(address)?),
            },
            Callee::Message => QuickCallee::Message,
            Callee::Super(_) => return None,
        };
        Some(Self { callee, arguments, count, signature: call.signature.clone(), result: call.result, site: call.site })
    }
}
