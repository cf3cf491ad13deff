//! A block's extended layout: which words of its captures hold objects, and how. Leak finders read it.

use crate::code::Constant;
use crate::compile::lowering::Lowering;
use crate::compile::types::{Type, TypeKind};
use crate::syntax::ast::Ownership;

/// libclosure's `BLOCK_LAYOUT_` opcodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    NonObject = 2,
    Strong = 3,
    Byref = 4,
    Weak = 5,
    Unretained = 6,
}

/// The most words that one byte of a layout covers.
const LONGEST_RUN: u64 = 16;

impl Lowering<'_> {
    /// Adds the offset of each object in a value of this type.
    pub(super) fn held_words(&self, offset: u64, ty: &Type, words: &mut Vec<(u64, Holding)>) {
        match &ty.kind {
            TypeKind::Record(record) => {
                record.fields().iter().for_each(|field| self.held_words(offset + field.offset, &field.ty, words));
            }
            TypeKind::Array(element, length) if self.is_managed(ty) => {
                (0..length.unwrap_or(0)).for_each(|at| self.held_words(offset + at * element.size(), element, words));
            }
            _ if ty.is_retainable() => words.push(match self.ownership(ty) {
                Ownership::Strong => (offset, Holding::Strong),
                Ownership::Weak => (offset, Holding::Weak),
                _ => (offset, Holding::Unretained),
            }),
            _ => {}
        }
    }
}

/// `0xSBW` for a few strong, then `__block`, then weak words. Any other layout is a string of runs.
pub fn extended_layout(mut words: Vec<(u64, Holding)>) -> Constant {
    words.sort();
    let (mut runs, mut next) = (Vec::<(Holding, u64)>::new(), 0);
    for (offset, holding) in words {
        let Some(gap) = (offset / 8).checked_sub(next) else { continue };
        next += gap + 1;
        runs.extend((gap > 0).then_some((Holding::NonObject, gap)));
        match runs.last_mut() {
            Some((last, count)) if *last == holding => *count += 1,
            _ => runs.push((holding, 1)),
        }
    }
    let fits = |&(holding, count): &_| (Holding::Strong..=Holding::Weak).contains(&holding) && count < LONGEST_RUN;
    if !runs.is_empty() && runs.iter().all(fits) && runs.is_sorted_by(|left, right| left.0 < right.0) {
        let nibble = |&(holding, count): &(Holding, u64)| count << (4 * (Holding::Weak as u64 - holding as u64));
        return Constant::Word(runs.iter().map(nibble).sum());
    }
    let bytes = runs.into_iter().flat_map(|(holding, count)| {
        let lengths = (0..count).step_by(LONGEST_RUN as usize).map(move |done| (count - done).min(LONGEST_RUN));
        lengths.map(move |length| (holding as u8) << 4 | (length - 1) as u8)
    });
    Constant::CString(bytes.collect())
}
