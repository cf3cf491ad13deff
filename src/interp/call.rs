//! Calls in and out of interpreted code, as the library makes and receives them.

use std::ops::Index;
use std::rc::Rc;

use smallvec::SmallVec;

use super::convention::{self, Callee};
use super::text::Code;
use super::{CallEvent, Machine, NativeFunction};
use crate::compile::code::{ResultUse, Signature, Slot};
use crate::runtime::block_abi::BLOCK_INVOKE;
use crate::runtime::{
    Address, Claim, Event, Fault, Flow, Id, Imp, NIL, STACK_SIZE, STACK_TOP, Sel, Site, Topic, Unwind, Word,
};

/// The host's stack grows by `HOST_STACK_CHUNK` whenever less than `HOST_STACK_MARGIN` is left.
const HOST_STACK_MARGIN: usize = 512 << 10;
const HOST_STACK_CHUNK: usize = 4 << 20;
/// The margin is looked at once in this many nested calls.
const CALLS_PER_STACK_CHECK: usize = 16;
/// Left between locals, so that running off one is caught.
const GUARD_GAP: u64 = 16;

pub(super) type Words = SmallVec<[Word; 8]>;

/// What a library function is called with. A method's first two are `self` and `_cmd`.
///
/// Integers arrive extended to 64 bits, a `float` as a double's bits, and a struct as the address of its bytes.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub words: &'a [Word],
    /// How the caller passed them. `None` when the caller is the runtime or the library, which vouch for the call.
    pub signature: Option<&'a Signature>,
    /// See [`NativeFunction::data`].
    pub data: Word,
}

impl Index<usize> for Arguments<'_> {
    type Output = Word;

    fn index(&self, index: usize) -> &Word {
        self.words.get(index).unwrap_or(&0)
    }
}

impl Arguments<'_> {
    pub fn int(&self, index: usize) -> i64 {
        self[index] as i64
    }

    pub fn float(&self, index: usize) -> f64 {
        f64::from_bits(self[index])
    }

    pub fn flag(&self, index: usize) -> bool {
        self[index] != 0
    }

    /// The arguments from `index` on: those behind a `...`.
    pub fn rest(&self, index: usize) -> &[Word] {
        self.words.get(index..).unwrap_or_default()
    }

    /// How the caller passed this one, if it said.
    pub fn slot(&self, index: usize) -> Option<Slot> {
        self.signature?.parameters.get(index).copied()
    }
}

impl Machine<'_> {
    /// Calls a function with values that the caller knows to be of the right types.
    pub fn call(&mut self, imp: Imp, words: &[Word]) -> Flow<Word> {
        self.invoke(imp, words, None, ResultUse::Used)
    }

    pub fn call_ignoring_result(&mut self, imp: Imp, words: &[Word]) -> Flow<()> {
        self.invoke(imp, words, None, ResultUse::Ignored).map(drop)
    }

    /// Calls a function as if it had this signature, and faults where the real machine would pass garbage.
    pub fn call_as(&mut self, imp: Imp, signature: &Signature, words: &[Word]) -> Flow<Word> {
        self.invoke(imp, words, Some(signature), ResultUse::Used)
    }

    /// Jumps to a function: its result, and any claim of that result, are the running library function's own.
    pub fn tail_call(&mut self, imp: Imp, signature: Option<&Signature>, words: &[Word]) -> Flow<Word> {
        self.invoke(imp, words, signature, self.process.result_use)
    }

    /// Sends a message, as Objective-C without ARC would. `arguments` leaves out `self` and `_cmd`.
    pub fn send(&mut self, receiver: Id, selector: &str, arguments: &[Word]) -> Flow<Word> {
        self.send_selector(receiver, self.rt.selector(selector)?, arguments)
    }

    pub fn send_selector(&mut self, receiver: Id, selector: Sel, arguments: &[Word]) -> Flow<Word> {
        if receiver == NIL { Ok(0) } else { self.rt.send(self, receiver, selector, arguments) }
    }

    pub fn call_block(&mut self, block: Id, arguments: &[Word]) -> Flow<Word> {
        let invoke = self.rt.memory.load_word(block.wrapping_add(BLOCK_INVOKE))?;
        let words: Words = std::iter::once(block).chain(arguments.iter().copied()).collect();
        self.call(invoke, &words)
    }

    /// Whether the running library function returns to a claim of its autoreleased result.
    pub fn callers_claim(&self) -> Claim {
        match self.process.result_use {
            ResultUse::Claimed => Claim::Immediate,
            ResultUse::ClaimedLate(obstacle) => Claim::Delayed(obstacle),
            _ => Claim::Absent,
        }
    }

    /// What a library function returns for a struct with these bytes. It lasts until the next call.
    pub fn return_struct(&mut self, bytes: &[u8]) -> Flow<Word> {
        let size = bytes.len() as u64;
        if self.process.struct_result.1 < size.max(1) {
            let room = size.max(256).next_power_of_two();
            self.process.struct_result = (self.rt.memory.allocate_static(room)?, room);
        }
        self.rt.memory.write(self.process.struct_result.0, bytes)?;
        Ok(self.process.struct_result.0)
    }

    /// Lends `body` some zeroed stack: for an out-parameter, or a struct to pass.
    pub fn with_stack<T>(&mut self, size: u64, body: impl FnOnce(&mut Self, Address) -> Flow<T>) -> Flow<T> {
        let saved = self.process.stack_pointer;
        let result = self.reserve_stack(size, 16).and_then(|address| body(self, address));
        self.release_stack(saved);
        result
    }

    pub(super) fn reserve_stack(&mut self, size: u64, alignment: u64) -> Flow<Address> {
        let address =
            self.process.stack_pointer.saturating_sub(size.saturating_add(GUARD_GAP)) & !(alignment.max(8) - 1);
        if address < STACK_TOP - STACK_SIZE {
            return Err(Fault::Limit(format!("stack overflow: the limit is {} MiB of locals", STACK_SIZE >> 20)).into());
        }
        self.rt.memory.open_stack(address, size)?;
        self.process.stack_pointer = address;
        Ok(address)
    }

    #[inline]
    pub(super) fn release_stack(&mut self, saved: Address) {
        let current = self.process.stack_pointer;
        if current < saved {
            self.rt.memory.close_stack(current, saved - current);
            self.process.stack_pointer = saved;
        }
    }

    /// Whether a call must go through [`Self::with_room`] first.
    #[inline(always)]
    pub(super) fn needs_room(&self) -> bool {
        self.process.depth >= self.process.checked_depth
    }

    /// Checks the depth limit, and makes room on the host's stack, for the next few levels of calls.
    #[cold]
    #[inline(never)]
    pub(super) fn with_room(&mut self, call: impl FnOnce(&mut Self) -> Flow<Word>) -> Flow<Word> {
        let depth = self.process.depth;
        if depth >= self.process.max_depth {
            return Err(self.too_deep());
        }
        self.process.checked_depth = (depth + CALLS_PER_STACK_CHECK).min(self.process.max_depth);
        let result = stacker::maybe_grow(HOST_STACK_MARGIN, HOST_STACK_CHUNK, || call(self));
        self.process.checked_depth = depth;
        result
    }

    /// Ends the innermost call.
    #[inline(always)]
    pub(super) fn leave(&mut self) {
        self.process.depth -= 1;
        self.rt.emit(self, Topic::Messages, || Event::Returned);
    }

    #[cold]
    pub(super) fn too_deep(&self) -> Box<Unwind> {
        let limit = self.process.max_depth;
        Fault::Limit(format!(
            "calls are nested past the limit of {limit} (--max-call-depth): is the recursion endless?"
        ))
        .into()
    }

    #[inline(never)]
    pub(super) fn invoke(
        &mut self,
        imp: Imp,
        words: &[Word],
        caller: Option<&Signature>,
        usage: ResultUse,
    ) -> Flow<Word> {
        match self.process.text.at(imp).ok_or_else(|| not_a_function(imp))? {
            Code::Native(native) if native.accepts(caller, words.len()) => {
                self.enter_native(&Rc::clone(native), words, caller, usage)
            }
            other => self.invoke_with_care(&other.clone(), words, caller, usage),
        }
    }

    /// For interpreted code, and for a library function that is called through the wrong signature.
    #[inline(never)]
    fn invoke_with_care(
        &mut self,
        code: &Code,
        words: &[Word],
        caller: Option<&Signature>,
        usage: ResultUse,
    ) -> Flow<Word> {
        match code {
            Code::Native(native) => {
                let signature = native.signature.clone().unwrap_or_default();
                let callee = Callee { name: &native.name, signature: &signature, reads: &[] };
                convention::bridge(self, &callee, words, caller, usage, |machine, words| {
                    machine.enter_native(native, words, None, usage)
                })
            }
            Code::Interpreted(linked) => {
                let (function, site) = (&linked.function, self.process.thread.site);
                let callee = Callee { name: &function.name, signature: &function.signature, reads: &function.reads };
                let result = convention::bridge(self, &callee, words, caller, usage, |machine, words| {
                    machine.run(linked, words, usage)
                })?;
                self.process.thread.site = site;
                Ok(result)
            }
            Code::Undefined(name) => Err(Fault::Undefined(format!("`{name}` is called, but has no body")).into()),
        }
    }

    /// For arguments that the function accepts as they are.
    #[inline(always)]
    pub(super) fn enter_native(
        &mut self,
        native: &NativeFunction,
        words: &[Word],
        signature: Option<&Signature>,
        usage: ResultUse,
    ) -> Flow<Word> {
        if self.needs_room() {
            return self.with_room(move |machine| machine.enter_native(native, words, signature, usage));
        }
        let outer = std::mem::replace(&mut self.process.result_use, usage);
        self.process.depth += 1;
        self.observe(|| {
            let (name, signature) = (&native.name, native.signature.as_deref());
            CallEvent::Entered { name, signature, words, is_library: true }
        });
        let result = (native.code)(self, &Arguments { words, signature, data: native.data });
        self.observe_result(&result);
        self.leave();
        self.process.result_use = outer;
        let result = result.inspect_err(|_| self.process.record_frame(&native.name, Site::default()))?;
        Ok(native.signature.as_ref().map_or(result, |own| convention::settle(own.result, result)))
    }
}

#[cold]
fn not_a_function(imp: Imp) -> Fault {
    Fault::Undefined(match imp {
        0 => "a null function pointer is called (EXC_BAD_ACCESS on a Mac)".into(),
        _ => format!("{imp:#x} is called, but no function is there (EXC_BAD_ACCESS on a Mac)"),
    })
}
