//! A function as it runs: its constants resolved, and its calls made ready.

use std::array;
use std::rc::Rc;
use std::slice::Iter;

use super::step::{Step, Window, byte};
use super::text::{Code, Text};
use super::{NativeFunction, wide_frame};
use crate::code::{Call, Callee, Function, ResultUse, Signature, Slot};
use crate::runtime::{Imp, Word};
use crate::span::Span;

/// Nearly every call has no more arguments than this.
const MAX_QUICK_ARGUMENTS: usize = 4;
/// A small function has no more registers than this after its parameters, so one move of a fixed size sets them up.
const FIRST_LOCALS: usize = 8;

type QuickArguments = [Word; MAX_QUICK_ARGUMENTS];

pub(super) struct Linked {
    pub function: Rc<Function>,
    /// The registers on entry: zeros and resolved constants.
    pub registers: Vec<Word>,
    /// One for each instruction, so both have the same index.
    pub steps: Vec<Step>,
    pub calls: Vec<QuickCall>,
    /// [`Self::set_first_registers`] is all that a call needs: it has few registers, and nothing on the stack.
    pub is_small: bool,
    /// Most of its registers are set up only as they are reached.
    pub is_wide: bool,
    /// These repeat the signature and `registers`, where a quick call gets at them sooner.
    shape: u64,
    parameter_count: u8,
    first_locals: [Word; FIRST_LOCALS],
    /// The instructions that a debugger is to see, in order.
    pub traps: Vec<usize>,
}

/// A call whose few arguments are all in the window.
pub(super) struct QuickCall {
    pub callee: QuickCallee,
    /// The first `count` are the call's.
    pub arguments: [u8; MAX_QUICK_ARGUMENTS],
    pub count: usize,
    /// That of the signature, unless it is unknown or variadic.
    shape: Option<u64>,
    pub signature: Option<Rc<Signature>>,
    pub result: ResultUse,
    /// The result may be narrower than a word.
    pub needs_settling: bool,
    pub site: Span,
}

pub(super) enum QuickCallee {
    /// A library function that it is sure to reach with the right signature.
    Native(Rc<NativeFunction>),
    /// ARC calls these three more than anything else, and they seldom need a call.
    Retain(Rc<NativeFunction>),
    Claim(Rc<NativeFunction>),
    Release(Rc<NativeFunction>),
    Function(u8),
    Message,
}

impl Linked {
    pub fn new(function: Rc<Function>, mut registers: Vec<Word>, traps: Vec<usize>, text: &Text) -> Self {
        registers.resize(wide_frame::size_of_frame(&function), 0);
        let mut calls = Vec::new();
        let mut link = |call: u32| {
            calls.push(QuickCall::new(&function.calls[call as usize], &registers, text)?);
            Some(calls.len() as u32 - 1)
        };
        let mut plain: Vec<_> =
            function.instructions.iter().map(|it| Step::of(*it, &mut link).unwrap_or(Step::Other)).collect();
        traps.iter().for_each(|&pc| plain[pc] = Step::Other);
        let parameter_count = function.signature.parameters.len().min(MAX_QUICK_ARGUMENTS);
        Self {
            steps: (0..plain.len()).map(|index| Step::fused(&plain, index).unwrap_or(plain[index])).collect(),
            calls,
            is_small: function.slots.is_empty() && registers.len() <= parameter_count + FIRST_LOCALS,
            is_wide: wide_frame::is_wide(&function),
            shape: function.signature.shape(),
            parameter_count: parameter_count as u8,
            first_locals: array::from_fn(|index| registers.get(parameter_count + index).copied().unwrap_or(0)),
            registers,
            function,
            traps,
        }
    }

    /// The index of the step that was taken last, when these are `left`.
    #[inline(always)]
    pub fn step_before(&self, left: &Iter<'_, Step>) -> usize {
        self.steps.len() - left.len() - 1
    }

    /// Fills the parameters and the first locals, for a quick call that fits.
    #[inline(always)]
    pub fn set_first_registers(&self, window: &mut Window, arguments: QuickArguments) {
        window[..MAX_QUICK_ARGUMENTS].copy_from_slice(&arguments);
        window[usize::from(self.parameter_count)..][..FIRST_LOCALS].copy_from_slice(&self.first_locals);
    }
}

impl QuickCall {
    /// Whether the arguments can go straight into the callee's registers.
    #[inline(always)]
    pub fn fits(&self, callee: &Linked) -> bool {
        self.shape == Some(callee.shape)
    }

    #[inline(always)]
    pub fn read_arguments(&self, window: &Window) -> QuickArguments {
        self.arguments.map(|argument| window[usize::from(argument)])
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
                    "objc_retainAutoreleasedReturnValue" => QuickCallee::Claim(Rc::clone(native)),
                    "objc_release" => QuickCallee::Release(Rc::clone(native)),
                    _ => QuickCallee::Native(Rc::clone(native)),
                },
                _ => QuickCallee::Function(byte(address)?),
            },
            Callee::Message => QuickCallee::Message,
            Callee::Super(_) => return None,
        };
        let signature = call.signature.clone();
        let shape = signature.as_ref().filter(|it| it.fixed.is_none()).map(|it| it.shape());
        let declared = match &callee {
            QuickCallee::Function(_) | QuickCallee::Message => &signature,
            QuickCallee::Native(native)
            | QuickCallee::Retain(native)
            | QuickCallee::Claim(native)
            | QuickCallee::Release(native) => &native.signature,
        };
        let needs_settling = declared.as_ref().is_none_or(|it| it.result != Slot::Void && it.result.size() != 8);
        Some(Self { callee, arguments, count, shape, signature, needs_settling, result: call.result, site: call.site })
    }
}
