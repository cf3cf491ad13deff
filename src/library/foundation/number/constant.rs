//! The numbers that the compiler lays out for literals. Unlike a CFNumber, one keeps an unsigned type.

use rustc_hash::FxHashMap;

use super::Number;
use crate::code::Scalar::{self, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::library::entry::{Method, Module, class, method};
use crate::library::foundation::cluster::{IMMORTAL, immortal};
use crate::library::support::{Field, field, private_class};
use crate::runtime::{Address, Flow, Id, Word};
use crate::vm::Machine;

const INTEGER: &str = "NSConstantIntegerNumber";
const FLOAT: &str = "NSConstantFloatNumber";
const DOUBLE: &str = "NSConstantDoubleNumber";
const INTEGER_ENCODING: Field<Address> = field!(INTEGER, "_encoding");
const INTEGER_VALUE: Field<Word> = field!(INTEGER, "_value");
const FLOAT_VALUE: Field<Word> = field!(FLOAT, "_value");
const DOUBLE_VALUE: Field<Word> = field!(DOUBLE, "_value");
const ENCODINGS: [(Scalar, u8); 10] = [
    (I8, b'c'),
    (U8, b'C'),
    (I16, b's'),
    (U16, b'S'),
    (I32, b'i'),
    (U32, b'I'),
    (I64, b'q'),
    (U64, b'Q'),
    (F32, b'f'),
    (F64, b'd'),
];

const PRIMITIVES: &[Method] = &[
    method!("- (const char *)objCType", |m, this: Id| {
        let scalar = contents(m, this)?.map_or(I64, |(scalar, _)| scalar);
        encoding(m, scalar)
    }),
    method!("- (void)getValue:(void *)buffer", |m, this: Id, buffer: Address| {
        let (scalar, word) = contents(m, this)?.unwrap_or((I64, 0));
        m.rt.memory.store(buffer, scalar.size(), scalar.stored(word))
    }),
];

pub const MODULE: Module = Module {
    title: "Constant numbers",
    entries: &[
        class(
            "@interface NSConstantIntegerNumber : NSNumber { const char *_encoding; long long _value; }",
            "A boxed integer that is known at compile time.",
            PRIMITIVES,
        )
        .with_summary(super::summary),
        class("@interface NSConstantIntegerNumber (Immortal)", "", IMMORTAL),
        class("@interface NSConstantFloatNumber : NSNumber { float _value; }", "", PRIMITIVES)
            .with_summary(super::summary),
        class("@interface NSConstantFloatNumber (Immortal)", "", IMMORTAL),
        class("@interface NSConstantDoubleNumber : NSNumber { double _value; }", "", PRIMITIVES)
            .with_summary(super::summary),
        class("@interface NSConstantDoubleNumber (Immortal)", "", IMMORTAL),
    ],
};

/// Equal literals of one type are one object, as clang emits them.
#[derive(Clone, Default)]
struct Emitted(FxHashMap<(Scalar, Word), Id>);

pub fn new(m: &mut Machine<'_>, scalar: Scalar, word: Word) -> Flow<Id> {
    if let Some(&number) = m.state::<Emitted>().0.get(&(scalar, word)) {
        return Ok(number);
    }
    let number = match scalar {
        F32 => immortal_holding(m, FLOAT, FLOAT_VALUE, scalar.stored(word))?,
        F64 => immortal_holding(m, DOUBLE, DOUBLE_VALUE, word)?,
        _ => {
            let encoding = encoding(m, scalar)?;
            let number = immortal_holding(m, INTEGER, INTEGER_VALUE, word)?;
            INTEGER_ENCODING.set(m, number, encoding)?;
            number
        }
    };
    m.state::<Emitted>().0.insert((scalar, word), number);
    Ok(number)
}

fn immortal_holding(m: &mut Machine<'_>, class: &'static str, field: Field<Word>, value: Word) -> Flow<Id> {
    let number = immortal(m, class)?;
    field.set(m, number, value).map(|()| number)
}

fn encoding(m: &mut Machine<'_>, scalar: Scalar) -> Flow<Address> {
    m.c_string_literal(&[ENCODINGS.iter().find(|(known, _)| *known == scalar).map_or(b'q', |&(_, letter)| letter)])
}

fn contents(m: &Machine<'_>, number: Id) -> Flow<Option<(Scalar, Word)>> {
    Ok(match private_class(m, number) {
        FLOAT => Some((F32, F32.loaded(FLOAT_VALUE.get(m, number)?))),
        DOUBLE => Some((F64, DOUBLE_VALUE.get(m, number)?)),
        INTEGER => {
            let (letter, word) =
                (m.rt.memory.load(INTEGER_ENCODING.get(m, number)?, 1)? as u8, INTEGER_VALUE.get(m, number)?);
            ENCODINGS.iter().find(|(_, known)| *known == letter).map(|&(scalar, _)| (scalar, word))
        }
        _ => None,
    })
}

/// `None` if the object is no constant number.
pub(super) fn peek(m: &Machine<'_>, number: Id) -> Flow<Option<Number>> {
    Ok(contents(m, number)?.map(|(scalar, word)| Number::new(scalar, word)))
}
