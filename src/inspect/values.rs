//! C values as text, read by their types.

use super::encoding::type_name;
use super::names::{function_label, plain_function_name};
use super::{Cut, Frame, Hex, Inspector, Named, Shown, Thing, ThingKind, Variable};
use crate::compile::{Bits, Type, TypeKind};
use crate::runtime::{Address, Class, Id, Imp, Ivar, Sel, Word};
use crate::syntax::ast::Rank;
use crate::text::{Meaning, Text, text};
use crate::vm::BacktraceFrame;

/// How many members of one value are shown, however they are nested.
const MEMBERS: usize = 256;

/// How numbers are written: LLDB's format letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Radix {
    Hex,
    Binary,
    Octal,
    Signed,
    Unsigned,
    Character,
}

impl Radix {
    pub fn from_letter(letter: char) -> Option<Self> {
        Some(match letter {
            'x' => Self::Hex,
            't' => Self::Binary,
            'o' => Self::Octal,
            'd' => Self::Signed,
            'u' => Self::Unsigned,
            'c' => Self::Character,
            _ => return None,
        })
    }

    /// Hexadecimal is asked for to see an address or a word of bits.
    fn tagged(self, word: Word, size: u64) -> Text {
        let written = self.write(word, size);
        if self == Self::Hex { Meaning::Address.tag(written) } else { written.into() }
    }

    /// The low `size` bytes of `word`.
    pub(super) fn write(self, word: Word, size: u64) -> String {
        let size = size.clamp(1, 8) as usize;
        let unused = 64 - size * 8;
        let bits = word << unused >> unused;
        match self {
            Self::Hex => format!("0x{bits:00$x}", size * 2),
            Self::Binary => format!("0b{bits:00$b}", size * 8),
            Self::Octal => format!("0{bits:o}"),
            Self::Signed => (((word << unused) as i64) >> unused).to_string(),
            Self::Unsigned => bits.to_string(),
            Self::Character => {
                let used = (8 - bits.leading_zeros() as usize / 8).max(1);
                format!("'{}'", bits.to_le_bytes()[..used].escape_ascii())
            }
        }
    }
}

impl Inspector<'_, '_> {
    /// `word` is the value itself, or the address of a struct or an array.
    pub fn value(&self, word: Word, ty: &Type, radix: Option<Radix>) -> Shown {
        if ty.is_aggregate() {
            return self.stored(Address(word), ty, radix, &mut if self.shows_all() { usize::MAX } else { MEMBERS });
        }
        if !ty.is_retainable() || radix.is_some() || ty.is_class() {
            return Shown::Text(self.scalar(word, ty, radix));
        }
        let thing = self.thing(word);
        let uncut = thing.summary.as_ref().and_then(|_| self.summary(Id(word), self.isa_link(Id(word))));
        Shown::Text(Text::of(Thing { summary: uncut, ..thing }))
    }

    /// The compiler bounds how deeply a type is nested.
    pub(super) fn stored(&self, address: Address, ty: &Type, radix: Option<Radix>, budget: &mut usize) -> Shown {
        let member = |(name, offset, ty, bits): (String, u64, &Type, Option<Bits>)| {
            let address = address + offset;
            *budget = budget.checked_sub(1)?;
            let value = match bits {
                Some(bits) => self.bit_field(address, ty, bits, radix),
                None => self.stored(address, ty, radix, budget),
            };
            Some(Named { name, value })
        };
        let (items, total): (Vec<_>, _) = match &ty.kind {
            TypeKind::Array(element, Some(length)) => {
                if let Some(text) = self.characters(address, element, *length).filter(|_| radix.is_none()) {
                    return Shown::Text(text);
                }
                let elements =
                    (0..*length).map(|index| (format!("[{index}]"), index * element.size(), &**element, None));
                (elements.take(self.limit).map_while(member).collect(), *length as usize)
            }
            TypeKind::Record(record) => {
                let fields = record
                    .fields()
                    .iter()
                    .map(|it| (it.name.as_deref().unwrap_or("").into(), it.offset, &it.ty, it.bits));
                (fields.map_while(member).collect(), record.fields().len())
            }
            _ => {
                let word =
                    ty.scalar().and_then(|scalar| Some(scalar.loaded(self.rt.memory.peek(address, scalar.size())?)));
                return Shown::Text(word.map_or_else(|| "(unreadable)".into(), |word| self.scalar(word, ty, radix)));
            }
        };
        Shown::Members(Cut { omitted: total - items.len(), items })
    }

    /// An array of `char` that holds a string.
    fn characters(&self, address: Address, element: &Type, length: u64) -> Option<Text> {
        let bytes =
            self.rt.memory.c_string(address).ok().filter(|bytes| is_char(element) && (bytes.len() as u64) < length)?;
        bytes
            .iter()
            .all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
            .then(|| self.c_string(address))?
    }

    fn bit_field(&self, address: Address, ty: &Type, Bits { shift, width }: Bits, radix: Option<Radix>) -> Shown {
        let bytes = self.rt.memory.peek(address, u64::from(shift + width).div_ceil(8)).unwrap_or(0);
        let unused = 64 - width.clamp(1, 64);
        let raised = bytes.unbounded_shr(shift) << unused;
        let is_signed = matches!(ty.kind, TypeKind::Integer { signed: true, .. });
        let word = if is_signed { (raised as i64 >> unused) as u64 } else { raised >> unused };
        Shown::Text(radix.unwrap_or(if is_signed { Radix::Signed } else { Radix::Unsigned }).tagged(word, ty.size()))
    }

    pub(super) fn scalar(&self, word: Word, ty: &Type, radix: Option<Radix>) -> Text {
        let is_bool = ty.alias.as_deref() == Some("BOOL");
        match (&ty.kind, radix) {
            (TypeKind::Object(_), None | Some(Radix::Hex)) if let Some(class) = self.named_class(word, ty) => {
                let bits = radix.map(|_| Radix::Hex.tagged(word, 8) + " ").unwrap_or_default();
                bits + &self.class_label(class)
            }
            (_, Some(radix)) => radix.tagged(ty.scalar().map_or(word, |scalar| scalar.stored(word)), ty.size()),
            (TypeKind::Bool | TypeKind::Integer { .. }, _) if is_bool && word < 2 => {
                ["NO", "YES"][word as usize].into()
            }
            (TypeKind::Bool, _) => Text::of(word != 0),
            (TypeKind::Integer { .. }, _) if ty.alias.as_deref() == Some("uintptr_t") => Text::of(Hex(word)),
            (TypeKind::Integer { signed, .. }, _) => {
                let number = if *signed { Radix::Signed } else { Radix::Unsigned }.write(word, ty.size());
                let is_letter = is_char(ty) && !is_bool && (0x20..0x7f).contains(&word);
                if is_letter { text!("{number} {}", Radix::Character.write(word, 1)) } else { number.into() }
            }
            (TypeKind::Float, _) => Text::of(f64::from_bits(word) as f32),
            (TypeKind::Double | TypeKind::LongDouble { .. }, _) => float(f64::from_bits(word)).into(),
            (TypeKind::Object(_) | TypeKind::Block(_), _) => Text::of(self.thing(word)),
            _ if word == 0 => "NULL".into(),
            (TypeKind::Selector, _) => self.c_string(Address(word)).unwrap_or_else(|| Text::of(Hex(word))),
            (TypeKind::Pointer(to), _) if is_char(to) => self
                .c_string(Address(word))
                .map_or_else(|| self.pointer(Address(word)), |text| text!("{} {text}", Hex::of(word))),
            _ => self.pointer(Address(word)),
        }
    }

    /// A `Class` may be a packed isa, as `object->isa` is, which LLDB shows by its class too.
    fn named_class(&self, word: Word, ty: &Type) -> Option<Class> {
        let class = if ty.is_class() && word & 1 != 0 { word & self.rt.profile.isa.class_mask } else { word };
        self.rt.is_class(Address(class)).then_some(Class(class))
    }

    /// An object as LLDB's `p *object` shows it.
    pub fn ivar_values(&self, object: Id) -> Shown {
        if self.thing(object).kind != ThingKind::Instance {
            return Shown::Text(Text::of(self.thing(object)));
        }
        let ivars = self.all_ivars(self.isa_link(object));
        Shown::Members(
            self.cut(ivars, |(owner, ivar)| Named { value: self.ivar_value(object, owner, &ivar), name: ivar.name }),
        )
    }

    pub(super) fn ivar_value(&self, object: Id, owner: Class, ivar: &Ivar) -> Shown {
        let address = object + ivar.offset;
        Shown::Text(match self.ivar_type(owner, ivar) {
            _ if ivar.offset == 0 && ivar.size == 8 => self.class_label(self.isa_link(object)),
            _ if ivar.types.starts_with('@') => self.thing(self.word(address).unwrap_or(0)).brief(),
            Some(ty) if !ivar.types.starts_with('b') => {
                return self.stored(address, &ty, None, &mut self.limit.clone());
            }
            Some(ty) if let Some(bits) = self.compiler.ivar_bits(&self.rt.class_name(owner), &ivar.name) => {
                return self.bit_field(address, &ty, bits, None);
            }
            _ => type_name(&ivar.types).into(),
        })
    }

    /// An address, with what lies there if that has a name.
    pub(super) fn pointer(&self, address: Address) -> Text {
        let thing = self.thing(address);
        let symbol = match self.machine.function_name(Imp(address.0)) {
            Some(function) => function_label(&function),
            None if self.machine.variable_at(address).is_some() => self.key_name(address.0),
            None if self.rt.is_selector(Sel(address.0)) => {
                text!("@selector({})", self.rt.selector_name(Sel(address.0)))
            }
            None if thing.kind == ThingKind::Freed => "(freed)".into(),
            None if matches!(thing.kind, ThingKind::Class | ThingKind::Metaclass) => thing.identity(),
            None if thing.kind == ThingKind::Instance && self.rt.memory.allocation(address).is_some() => {
                return Text::of(thing);
            }
            None => return Text::of(Hex::of(address)),
        };
        text!("{} {symbol}", Hex::of(address))
    }

    /// All that are in scope, or those of these names.
    pub fn variables(&self, names: Option<&[&str]>) -> Cut<Variable> {
        let mut named: Vec<_> = names.into_iter().flatten().filter_map(|name| self.global(name)).collect();
        named.sort_by_key(|global| global.age);
        named.dedup_by_key(|global| global.age);
        let globals = if names.is_some() { &named } else { self.globals() };
        self.cut(globals.iter().filter(|global| global.in_scope), |global| {
            let value = match self
                .word(global.address)
                .filter(|_| global.ty.is_retainable())
                .map(|object| self.thing(object))
            {
                Some(thing) if thing.variable.as_deref() == Some(&global.name) => {
                    Shown::Text(Text::of(Thing { variable: None, ..thing }))
                }
                _ => self.stored(global.address, &global.ty, None, &mut self.limit.clone()),
            };
            Variable { name: global.name.to_string(), ty: global.ty.to_string(), value }
        })
    }

    pub fn association_keys(&self, owner: &str) -> Cut<String> {
        let variable = self.global(owner);
        let owner =
            variable.map_or_else(|| self.rt.find_class(owner), |variable| self.word(variable.address).map(Class));
        let associations = owner.and_then(|owner| self.rt.associations_of(owner.into())).into_iter().flatten();
        self.cut(associations, |association| self.key_name(association.key).into())
    }

    pub fn backtrace(&self, frames: &[BacktraceFrame]) -> Cut<Frame> {
        self.cut(frames, |frame| Frame {
            function: function_label(&plain_function_name(&frame.function)),
            place: self.place(frame.site),
        })
    }
}

fn is_char(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Integer { rank: Rank::Char, .. })
}

/// The shortest text that reads back the same, with an exponent where that is shorter.
pub(super) fn float(number: f64) -> String {
    format!("{number:?}").trim_end_matches(".0").into()
}
