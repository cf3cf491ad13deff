//! Calls through the wrong signature.
//!
//! The machine passes integers and floats in separate files of registers, each in order, so many such calls work.
//! Those work here too. A value that would be garbage is a fault, but only if somebody reads it.

use crate::code::{ResultUse, Scalar, Signature, Slot};
use crate::runtime::{Fault, Flow, Profile, Word, Words};

pub(super) struct Callee<'a> {
    pub name: &'a str,
    pub signature: &'a Signature,
    /// Which parameters it reads. One that is not listed counts as read.
    pub reads: &'a [bool],
}

/// Turns the result that a callee gives into the one that its caller reads.
#[derive(Clone)]
pub(super) struct ResultAdapter {
    callee: String,
    returned: Slot,
    expected: Slot,
}

#[inline]
pub(super) fn settle(slot: Slot, word: Word) -> Word {
    if slot == Slot::POINTER {
        return word;
    }
    match slot {
        Slot::Void => 0,
        Slot::Scalar(scalar) => scalar.narrow(word),
        Slot::Struct { .. } => word,
    }
}

/// Values in the same file take its registers in order.
fn register_file(slot: Slot) -> u8 {
    match slot {
        Slot::Scalar(scalar) => u8::from(scalar.is_float()),
        Slot::Void | Slot::Struct { .. } => 2,
    }
}

/// The value that `word`, written as `from`, has when read as `to`. `None` if it is garbage.
fn reinterpret(word: Word, from: Slot, to: Slot) -> Option<Word> {
    match (from, to) {
        _ if from == to => Some(word),
        // Writing the low half of a register clears the high half.
        (Slot::Scalar(from), Slot::Scalar(to)) if !from.is_float() && !to.is_float() => {
            Some(to.narrow(if from.size() < 8 { Scalar::U32.narrow(word) } else { word }))
        }
        _ => None,
    }
}

impl Callee<'_> {
    /// The arguments as the callee finds them.
    pub fn receive(&self, words: &[Word], caller: &Signature, profile: &Profile) -> Flow<Words> {
        let on_stack = profile.abi.passes_variadics_on_stack;
        let mut passed: Vec<(Slot, Word)> = caller.parameters.iter().copied().zip(words.iter().copied()).collect();
        let stacked = passed.split_off(caller.fixed.filter(|_| on_stack).unwrap_or(usize::MAX).min(passed.len()));
        let mut received = Words::new();
        for (index, &wanted) in self.signature.parameters.iter().enumerate() {
            let position = passed.iter().position(|(slot, _)| register_file(*slot) == register_file(wanted));
            let found = position.map(|position| passed.remove(position));
            match found.and_then(|(slot, word)| reinterpret(word, slot, wanted)) {
                Some(word) => received.push(word),
                None if self.reads.get(index) == Some(&false) => received.push(0),
                None => return Err(self.garbage_argument(index, wanted, caller, on_stack).into()),
            }
        }
        if self.signature.fixed.is_some() {
            received.extend(if on_stack { stacked } else { passed }.into_iter().map(|(_, word)| word));
        }
        Ok(received)
    }

    fn garbage_argument(&self, index: usize, wanted: Slot, caller: &Signature, on_stack: bool) -> Fault {
        let passed = match caller.parameters.get(index) {
            Some(_) if on_stack && caller.fixed.is_some_and(|fixed| index >= fixed) => {
                "it as a variadic argument, which arm64 puts on the stack".into()
            }
            slot => format!("{} there", slot.copied().unwrap_or_default()),
        };
        Fault::Undefined(format!(
            "{} is called through the wrong signature: it reads argument {} as {wanted}, but the caller passes {passed}",
            self.name,
            index + 1
        ))
    }

    pub fn adapter(&self, caller: &Signature, usage: ResultUse) -> ResultAdapter {
        let expected = if usage == ResultUse::Ignored { Slot::Void } else { caller.result };
        ResultAdapter { callee: self.name.into(), returned: self.signature.result, expected }
    }
}

impl ResultAdapter {
    pub fn hand_back(&self, word: Word) -> Flow<Word> {
        let (returned, expected) = (self.returned, self.expected);
        if expected == Slot::Void || (returned == Slot::Void && register_file(expected) == 0) {
            return Ok(0);
        }
        reinterpret(word, returned, expected).ok_or_else(|| {
            let name = &self.callee;
            let problem = format!("it returns {returned}, but the caller reads {expected}");
            Fault::Undefined(format!("{name} is called through the wrong signature: {problem}")).into()
        })
    }
}
