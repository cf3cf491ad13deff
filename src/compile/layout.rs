//! Where fields and ivars go, and the bitmaps that tell the runtime which words of an object are strong or weak.

use super::types::{Bits, Field, Layout, Type, TypeKind};
use crate::syntax::ast::{Name, Ownership};

/// What a struct asks for all its fields.
#[derive(Clone, Copy, Default)]
pub struct Packing {
    pub packed: bool,
    /// No field is aligned to more than this.
    pub most: Option<u64>,
}

/// What a field's attributes ask for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    pub packed: bool,
    /// The least alignment, or 0.
    pub aligned: u64,
}

/// Lays fields out one after another, by the rules that structs and ivars share.
pub struct Packer {
    is_union: bool,
    packing: Packing,
    next_bit: u64,
    end_bit: u64,
    layout: Layout,
}

impl Packer {
    pub fn new(start: u64, is_union: bool, packing: Packing) -> Self {
        let layout = Layout { alignment: 1, ..Layout::default() };
        Self { is_union, packing, next_bit: start * 8, end_bit: start * 8, layout }
    }

    pub fn add(&mut self, name: Option<Name>, ty: Type, width: Option<u32>, placement: Placement) -> Field {
        let (packed, free) = (self.packing.packed || placement.packed, if self.is_union { 0 } else { self.next_bit });
        let (start, length, alignment) = match width.map(u64::from) {
            None => {
                let alignment = self.capped(if packed { 1 } else { ty.alignment() }.max(placement.aligned));
                (free.next_multiple_of(alignment * 8), ty.size() * 8, alignment)
            }
            Some(0) => (free.next_multiple_of(ty.alignment().max(placement.aligned) * 8), 0, 1),
            Some(width) => {
                // Under `#pragma pack`, even a packed bit-field gives the struct the alignment of its type.
                let natural = if packed && self.packing.most.is_none() { 1 } else { ty.alignment() };
                let start = self.bit_field_start(free, width, &ty, Placement { packed, ..placement });
                (start, width, self.capped(natural.max(placement.aligned)))
            }
        };
        self.next_bit = start + length;
        self.end_bit = self.end_bit.max(self.next_bit);
        let layout = &mut self.layout;
        if name.is_some() || width.is_none() {
            layout.alignment = layout.alignment.max(alignment);
        }
        layout.has_strong |= ty.has_strong();
        layout.has_weak |= ty.has_weak();
        layout.weight = layout.weight.saturating_add(ty.weight());
        let bits = width.map(|width| Bits { shift: (start % 8) as u32, width });
        let field = Field { name, ty, offset: start / 8, bits };
        layout.fields.push(field.clone());
        field
    }

    fn capped(&self, alignment: u64) -> u64 {
        alignment.min(self.packing.most.unwrap_or(u64::MAX))
    }

    /// A bit-field moves on only if it would straddle a unit of its type and nothing packs it, or if it asks to.
    fn bit_field_start(&self, free: u64, width: u64, ty: &Type, Placement { packed, aligned }: Placement) -> u64 {
        let boundary = if packed { 1 } else { ty.alignment() * 8 }.max(aligned * 8);
        match self.packing.most {
            None if free % boundary + width > ty.size() * 8 => free.next_multiple_of(boundary),
            _ if aligned > 0 && self.capped(aligned) == aligned => free.next_multiple_of(aligned * 8),
            _ => free,
        }
    }

    /// The end of the last field, with no tail padding.
    pub fn end(&self) -> u64 {
        self.end_bit.div_ceil(8)
    }

    pub fn finish(self, aligned: u64) -> Layout {
        let alignment = self.layout.alignment.max(aligned);
        Layout { size: self.end().next_multiple_of(alignment), alignment, ..self.layout }
    }
}

/// `ivarLayout` or `weakIvarLayout`: for each stretch, the words to skip and the words to scan, a nibble each.
pub fn ivar_bitmap<'a>(ivars: impl Iterator<Item = (u64, &'a Type)>, start: u64, wanted: Ownership) -> Vec<u8> {
    let mut offsets = Vec::new();
    ivars.for_each(|(offset, ty)| collect_words(offset, ty, wanted, &mut offsets));
    let (mut bytes, mut next) = (Vec::<u8>::new(), start.div_ceil(8));
    for word in offsets.into_iter().map(|offset| offset / 8) {
        let Some(mut skip) = word.checked_sub(next) else { continue };
        next = word + 1;
        match bytes.last_mut() {
            Some(last) if skip == 0 && *last & 0xf < 0xf => *last += 1,
            _ => {
                while skip > 0xf {
                    bytes.push(0xf0);
                    skip -= 0xf;
                }
                bytes.push((skip as u8) << 4 | 1);
            }
        }
    }
    bytes
}

fn collect_words(offset: u64, ty: &Type, wanted: Ownership, offsets: &mut Vec<u64>) {
    match &ty.kind {
        _ if !(if wanted == Ownership::Weak { ty.has_weak() } else { ty.has_strong() }) => {}
        TypeKind::Array(element, length) => {
            (0..length.unwrap_or(0))
                .for_each(|index| collect_words(offset + index * element.size(), element, wanted, offsets));
        }
        TypeKind::Record(record) => {
            record.fields().iter().for_each(|field| collect_words(offset + field.offset, &field.ty, wanted, offsets));
        }
        _ => offsets.push(offset),
    }
}
