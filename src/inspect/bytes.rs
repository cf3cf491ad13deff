//! An object's or a block's memory, field by field, and the bits of its isa or tagged pointer.

use super::dump::flags;
use super::references::Capture;
use super::{Bits, Bytes, Field, Hex, Inspector, Sizes, Thing, ThingKind};
use crate::runtime::block_abi::{BLOCK_DESCRIPTOR, BLOCK_FLAG_NAMES, BLOCK_FLAGS, BLOCK_INVOKE, BYREF_FORWARDING};
use crate::runtime::{self, Address, Class, Id, Imp, IsaField, Region, Tagged};
use crate::text::{Text, text};

/// By the low bits of a tagged number's payload.
const NUMBER_TYPES: [&str; 6] = ["char", "short", "int", "long", "float", "double"];

impl Inspector<'_, '_> {
    pub fn bytes(&self, object: Id) -> Bytes {
        let thing = self.thing(object);
        let (mut sizes, mut bits, mut notes) = (None, Vec::new(), Vec::new());
        let allocated = self.rt.memory.allocation(object).map(|allocation| allocation.malloc_size());
        let class = self.isa_link(object);
        let fields = match thing.kind {
            ThingKind::Tagged => {
                bits = self.tagged_bits(object, &thing);
                notes.push(
                    "it has no memory and is never freed; objc4 now scrambles these bits, differently at each launch"
                        .into(),
                );
                Vec::new()
            }
            ThingKind::Class | ThingKind::Metaclass => self.class_fields(object.as_class()),
            ThingKind::Instance if self.is_block(class) => {
                notes.push(block_kind(object).into());
                self.block_fields(object)
            }
            ThingKind::Instance => {
                notes.extend(why_not_tagged(&thing.class).map(|why| text!("not a tagged pointer: {why}")));
                let ivars = self.rt.class_ro(class).map_or(0, |ro| ro.instance_size.into());
                sizes = allocated.map(|allocated| Sizes {
                    ivars,
                    instance: self.rt.instance_size(class).unwrap_or(0),
                    allocated,
                });
                notes.extend(self.library_layout_note(class));
                self.all_ivars(class).iter().map(|(owner, ivar)| self.ivar_field(object, *owner, ivar)).collect()
            }
            ThingKind::Nil | ThingKind::Freed | ThingKind::Invalid => {
                notes.push(self.why_no_class(object));
                let words = (0..allocated.unwrap_or(0).min(256)).step_by(8);
                words.map(|offset| self.field(object.into(), offset, 8, "?", Text::default())).collect()
            }
        };
        let word = if thing.kind == ThingKind::Tagged { object.0 } else { self.word(object.into()).unwrap_or(0) };
        if thing.kind != ThingKind::Tagged && word & 1 != 0 {
            let side = self.retain_count(object.into()).map_or(0, |count| count.side_table);
            bits = self.rt.profile.isa.fields(word).iter().map(|field| self.isa_bits(field, class, side)).collect();
        }
        let fields = self.cut(with_padding(fields, sizes), |field| field);
        Bytes { object: thing, fields, sizes, word: Hex(word), bits, notes }
    }

    fn field(&self, object: Address, offset: u64, size: u64, name: &str, value: Text) -> Field {
        let raw = self.rt.memory.peek(object + offset, size).filter(|_| size <= 8).map(Hex);
        Field { offset, size, name: Some(name.into()), raw, value }
    }

    fn ivar_field(&self, object: Id, owner: Class, ivar: &runtime::Ivar) -> Field {
        self.field(object.into(), ivar.offset, ivar.size, &ivar.name, Text::of(self.ivar_value(object, owner, ivar)))
    }

    fn class_fields(&self, class: Class) -> Vec<Field> {
        let fields = [
            ("isa", self.class_label(self.isa_link(class))),
            ("superclass", self.class_label(self.superclass_link(class))),
            ("cache", "where its buckets are".into()),
            ("cache", "how many are occupied".into()),
            ("bits", "where its class_rw_t or class_ro_t is".into()),
        ];
        fields
            .into_iter()
            .zip((0..).step_by(8))
            .map(|((name, value), offset)| self.field(class.into(), offset, 8, name, value))
            .collect()
    }

    fn block_fields(&self, block: Id) -> Vec<Field> {
        let bits = self.rt.memory.peek(block + BLOCK_FLAGS, 4).unwrap_or(0);
        let names = flags(bits, BLOCK_FLAG_NAMES).split_once(' ').map_or(Text::default(), |(_, names)| names.into());
        let count = self.retain_count(block.into()).map(|count| text!("count {}; ", count.total)).unwrap_or_default();
        let descriptor = self.word(block + BLOCK_DESCRIPTOR).unwrap_or(0);
        let header = [
            self.field(block.into(), 0, 8, "isa", self.class_label(self.isa_link(block))),
            self.field(block.into(), BLOCK_FLAGS, 4, "flags", count + &names),
            self.field(block.into(), BLOCK_FLAGS + 4, 4, "reserved", Text::default()),
            self.field(
                block.into(),
                BLOCK_INVOKE,
                8,
                "invoke",
                self.function(Imp(self.word(block + BLOCK_INVOKE).unwrap_or(0))),
            ),
            self.field(
                block.into(),
                BLOCK_DESCRIPTOR,
                8,
                "descriptor",
                text!("size {}", self.word(Address(descriptor.wrapping_add(8))).unwrap_or(0)),
            ),
        ];
        let mut captures: Vec<_> =
            self.captures(block).iter().map(|capture| self.capture_field(block, capture)).collect();
        captures.sort_by_key(|field| field.offset);
        header.into_iter().chain(captures).collect()
    }

    fn capture_field(&self, block: Id, Capture { name, offset, ty, is_byref }: &Capture) -> Field {
        let show = |address| self.stored(address, ty, None, &mut self.limit.clone());
        if !is_byref {
            let weak = if ty.has_weak() { " (weak)" } else { "" };
            return self.field(block.into(), *offset, ty.size(), name, text!("{}{weak}", show(block + *offset)));
        }
        let captured = self.word(block + *offset).unwrap_or(0);
        let current = self.word(Address(captured.wrapping_add(BYREF_FORWARDING))).unwrap_or(0);
        let home = if Region::of(Address(current)) == Region::Heap { "on the heap" } else { "on the stack" };
        let target = if current == captured { "itself".into() } else { Text::of(Hex(current)) };
        let value = show(self.byref_variable(Address(current), ty.alignment()));
        self.field(block.into(), *offset, 8, name, text!("__block, holding {value}; __forwarding is {target}, {home}"))
    }

    fn isa_bits(&self, field: &IsaField, class: Class, side_count: u64) -> Bits {
        let either = |set: &str, clear: &str| Text::from(if field.value != 0 { set } else { clear });
        let meaning = match field.name {
            "nonpointer" => "packed, not a bare pointer".into(),
            "has_assoc" => either("has had an association", "never had an association"),
            "has_cxx_dtor" => either("has a .cxx_destruct", "has no .cxx_destruct"),
            "shiftcls" => text!("{}, at {}", self.class_label(class), Hex::of(class)),
            "magic" => "marks it as an object".into(),
            "weakly_referenced" => either("has had a weak reference", "never weakly referenced"),
            "deallocating" => either("its -dealloc has begun", ""),
            "has_sidetable_rc" if side_count > 0 => text!("{side_count} more are in the side table"),
            "has_sidetable_rc" => either("has overflowed in the past", "the count is all here"),
            "extra_rc" if side_count > 0 => "the count's inline part".into(),
            "extra_rc" if self.rt.profile.isa.deallocating != 0 => "the retain count, less one".into(),
            "extra_rc" => "the retain count".into(),
            _ => Text::default(),
        };
        Bits {
            first: field.low_bit,
            last: field.low_bit + field.width - 1,
            name: field.name.into(),
            value: Hex(field.value),
            meaning,
        }
    }

    fn tagged_bits(&self, object: Id, thing: &Thing) -> Vec<Bits> {
        let (layout, Some(Tagged { tag, payload })) = (&self.rt.profile.tagged, self.rt.tagged(object)) else {
            return Vec::new();
        };
        let bits = |first: u32, width: u32, name: &str, value, meaning: &str| Bits {
            first,
            last: first + width - 1,
            name: name.into(),
            value: Hex(value),
            meaning: meaning.into(),
        };
        let (low, meaning) = match tag {
            Tagged::NS_STRING => ("length", "in characters"),
            _ => ("type", NUMBER_TYPES.get(payload as usize & 15).copied().unwrap_or("")),
        };
        let mut all = vec![
            bits(layout.marker.trailing_zeros(), 1, "marker", 1, "not an address"),
            bits(layout.tag_shift, 3, "tag", tag, &thing.class),
            bits(layout.payload_shift, 4, low, payload & 15, meaning),
            bits(
                layout.payload_shift + 4,
                Tagged::PAYLOAD_BITS - 4,
                "value",
                payload >> 4,
                thing.summary.as_deref().unwrap_or(""),
            ),
        ];
        if tag == Tagged::NS_DATE {
            let seconds = thing.summary.as_deref().unwrap_or("");
            all.splice(2.., [bits(layout.payload_shift, Tagged::PAYLOAD_BITS, "value", payload, seconds)]);
        }
        all.sort_by_key(|bits| bits.first);
        all
    }
}

fn why_not_tagged(class: &str) -> Option<&'static str> {
    Some(match class {
        "__NSCFConstantString" => "a literal is a constant in the program's image",
        "NSConstantIntegerNumber" | "NSConstantFloatNumber" | "NSConstantDoubleNumber" => {
            "a literal is a constant in the program's image; box a variable to get a tagged pointer"
        }
        "__NSCFString" => "only an immutable string of up to 7 ASCII characters always fits, or up to 11 common ones",
        "__NSCFNumber" => "only a whole number of up to 56 bits fits",
        _ => return None,
    })
}

fn block_kind(block: Id) -> &'static str {
    match Region::of(block) {
        Region::Heap => "a malloc block: it captures something, and has been copied (ARC copies one when it is stored)",
        Region::Stack => "a stack block: it captures something and has not been copied, so it ends with its scope",
        _ => "a global block: it captures nothing, so it is a constant that is never copied or freed",
    }
}

/// Fills the gaps between fields, and after the last.
fn with_padding(fields: Vec<Field>, sizes: Option<Sizes>) -> Vec<Field> {
    let (mut all, mut end) = (Vec::new(), 0);
    let padding = |from: u64, to: u64, why: &str| {
        (from < to).then(|| Field { offset: from, size: to - from, name: None, raw: None, value: why.into() })
    };
    for field in fields {
        all.extend(padding(end, field.offset, "alignment"));
        end = end.max(field.offset + field.size);
        all.push(field);
    }
    if let Some(Sizes { instance, allocated, .. }) = sizes {
        all.extend(padding(end, instance, "rounded up to 8"));
        all.extend(padding(end.max(instance), allocated, "rounded up to 16"));
    }
    all
}
