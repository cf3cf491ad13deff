//! NSNumber. As in CFNumber, an unsigned value is kept in the next larger signed type.
//!
//! A whole number that fits in 56 bits is a tagged pointer: the value, then four bits for its type.

pub(super) mod constant;
pub mod decimal;

use std::cmp::Ordering;

use fish_printf::Arg;

use super::cluster::{Cluster, IMMORTAL, complain_plainly, shared, tagged_pointer};
use super::exception::INVALID_ARGUMENT;
use super::string;
use crate::compile::code::Scalar::{self, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::compile::decode::Encoded;
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Method, Module, class, method};
use crate::library::libc::format::number_text;
use crate::library::support::{autorelease, field, instantiate, is_kind_of, private_class, send_from};
use crate::runtime::{Fault, Flow, Id, NIL, Tagged, Word};

const NUMBER: &str = "__NSCFNumber";
pub(super) const BOOLEAN: &str = "__NSCFBoolean";
const CLUSTER: Cluster =
    Cluster { immutable: &["NSNumber", NUMBER, BOOLEAN], mutable: &[], placeholders: ["NSPlaceholderNumber"; 2] };
/// The types that are stored, by their codes, with their encodings.
const TYPES: [(Scalar, &str); 7] = [(I8, "c"), (I16, "s"), (I32, "i"), (I64, "q"), (F32, "f"), (F64, "d"), (U64, "Q")];

const PRIMITIVES: &[Method] = &[
    method("- (const char *)objCType", |m, a| {
        let encoding = TYPES[read(m, a[0])?.code()].1;
        m.c_string_literal(encoding.as_bytes())
    }),
    method("- (void)getValue:(void *)buffer", |m, a| {
        let Number { scalar, word } = read(m, a[0])?;
        m.rt.memory.store(a[2], scalar.size(), scalar.stored(word)).map(|()| 0)
    }),
];

pub const MODULE: Module = Module {
    title: "Numbers",
    entries: &[
        class(
            "@interface NSNumber : NSValue",
            "Compares by value, whatever the C type. A subclass supplies `objCType` and `getValue:`.",
            &[
                method("+ (instancetype)allocWithZone:(NSZone *)zone", |m, a| CLUSTER.allocate(m, a[0])),
                method("+ (NSNumber *)numberWithChar:(char)value", |m, a| Number::new(I8, a[2]).boxed(m)),
                method("+ (NSNumber *)numberWithUnsignedChar:(unsigned char)value", |m, a| {
                    Number::new(U8, a[2]).boxed(m)
                }),
                method("+ (NSNumber *)numberWithShort:(short)value", |m, a| Number::new(I16, a[2]).boxed(m)),
                method("+ (NSNumber *)numberWithUnsignedShort:(unsigned short)value", |m, a| {
                    Number::new(U16, a[2]).boxed(m)
                }),
                method("+ (NSNumber *)numberWithInt:(int)value", |m, a| Number::new(I32, a[2]).boxed(m)),
                method("+ (NSNumber *)numberWithUnsignedInt:(unsigned int)value", |m, a| {
                    Number::new(U32, a[2]).boxed(m)
                }),
                method("+ (NSNumber *)numberWithLong:(long)value", |m, a| Number::new(I64, a[2]).boxed(m)),
                method("+ (NSNumber *)numberWithUnsignedLong:(unsigned long)value", |m, a| {
                    Number::new(U64, a[2]).boxed(m)
                }),
                method("+ (NSNumber *)numberWithLongLong:(long long)value", |m, a| Number::new(I64, a[2]).boxed(m)),
                method("+ (NSNumber *)numberWithUnsignedLongLong:(unsigned long long)value", |m, a| {
                    Number::new(U64, a[2]).boxed(m)
                }),
                method("+ (NSNumber *)numberWithInteger:(NSInteger)value", |m, a| Number::new(I64, a[2]).boxed(m)),
                method("+ (NSNumber *)numberWithUnsignedInteger:(NSUInteger)value", |m, a| {
                    Number::new(U64, a[2]).boxed(m)
                }),
                method("+ (NSNumber *)numberWithFloat:(float)value", |m, a| Number::new(F32, a[2]).boxed(m)),
                method("+ (NSNumber *)numberWithDouble:(double)value", |m, a| Number::new(F64, a[2]).boxed(m)),
                method("+ (NSNumber *)numberWithBool:(BOOL)value", |m, a| boolean(m, a.flag(2))),
                method("- (NSNumber *)initWithChar:(char)value", |m, a| Number::new(I8, a[2]).create(m)),
                method("- (NSNumber *)initWithUnsignedChar:(unsigned char)value", |m, a| {
                    Number::new(U8, a[2]).create(m)
                }),
                method("- (NSNumber *)initWithShort:(short)value", |m, a| Number::new(I16, a[2]).create(m)),
                method("- (NSNumber *)initWithUnsignedShort:(unsigned short)value", |m, a| {
                    Number::new(U16, a[2]).create(m)
                }),
                method("- (NSNumber *)initWithInt:(int)value", |m, a| Number::new(I32, a[2]).create(m)),
                method("- (NSNumber *)initWithUnsignedInt:(unsigned int)value", |m, a| {
                    Number::new(U32, a[2]).create(m)
                }),
                method("- (NSNumber *)initWithLong:(long)value", |m, a| Number::new(I64, a[2]).create(m)),
                method("- (NSNumber *)initWithUnsignedLong:(unsigned long)value", |m, a| {
                    Number::new(U64, a[2]).create(m)
                }),
                method("- (NSNumber *)initWithLongLong:(long long)value", |m, a| Number::new(I64, a[2]).create(m)),
                method("- (NSNumber *)initWithUnsignedLongLong:(unsigned long long)value", |m, a| {
                    Number::new(U64, a[2]).create(m)
                }),
                method("- (NSNumber *)initWithInteger:(NSInteger)value", |m, a| Number::new(I64, a[2]).create(m)),
                method("- (NSNumber *)initWithUnsignedInteger:(NSUInteger)value", |m, a| {
                    Number::new(U64, a[2]).create(m)
                }),
                method("- (NSNumber *)initWithFloat:(float)value", |m, a| Number::new(F32, a[2]).create(m)),
                method("- (NSNumber *)initWithDouble:(double)value", |m, a| Number::new(F64, a[2]).create(m)),
                method("- (NSNumber *)initWithBool:(BOOL)value", |m, a| boolean(m, a.flag(2))),
                method("- (char)charValue", |m, a| Ok(read(m, a[0])?.to(I8))),
                method("- (unsigned char)unsignedCharValue", |m, a| Ok(read(m, a[0])?.to(U8))),
                method("- (short)shortValue", |m, a| Ok(read(m, a[0])?.to(I16))),
                method("- (unsigned short)unsignedShortValue", |m, a| Ok(read(m, a[0])?.to(U16))),
                method("- (int)intValue", |m, a| Ok(read(m, a[0])?.to(I32))),
                method("- (unsigned int)unsignedIntValue", |m, a| Ok(read(m, a[0])?.to(U32))),
                method("- (long)longValue", |m, a| Ok(read(m, a[0])?.to(I64))),
                method("- (unsigned long)unsignedLongValue", |m, a| Ok(read(m, a[0])?.to(U64))),
                method("- (long long)longLongValue", |m, a| Ok(read(m, a[0])?.to(I64))),
                method("- (unsigned long long)unsignedLongLongValue", |m, a| Ok(read(m, a[0])?.to(U64))),
                method("- (NSInteger)integerValue", |m, a| Ok(read(m, a[0])?.to(I64))),
                method("- (NSUInteger)unsignedIntegerValue", |m, a| Ok(read(m, a[0])?.to(U64))),
                method("- (float)floatValue", |m, a| Ok(read(m, a[0])?.to(F32))),
                method("- (double)doubleValue", |m, a| Ok(read(m, a[0])?.to(F64))),
                method("- (BOOL)boolValue", |m, a| Ok((read(m, a[0])?.float() != 0.0).into())),
                method("- (NSString *)stringValue", description),
                method("- (NSString *)description", description),
                method("- (NSString *)descriptionWithLocale:(id)locale", description),
                method("- (NSComparisonResult)compare:(NSNumber *)other", |m, a| Ok(compare(m, a)? as i64 as Word)),
                method("- (BOOL)isEqualToNumber:(NSNumber *)other", |m, a| Ok(compare(m, a)?.is_eq().into())),
                method("- (BOOL)isEqual:(id)other", |m, a| {
                    Ok((is_kind_of(m, a[2], "NSNumber")? && compare(m, a)?.is_eq()).into())
                }),
                method("- (NSUInteger)hash", |m, a| Ok(read(m, a[0])?.hash())),
            ],
        )
        .with_example("[@42 class]"),
        class("@interface NSPlaceholderNumber : NSNumber", "", &[method("- (instancetype)init", |_, _| Ok(NIL))]),
        class("@interface NSPlaceholderNumber (Immortal)", "", IMMORTAL),
        class("@interface __NSCFNumber : NSNumber { NSUInteger _type; uint64_t _value; }", "", PRIMITIVES)
            .with_summary(summary),
        class(
            "@interface __NSCFNumber (Counting)",
            "",
            &[method("- (NSUInteger)retainCount", |m, a| {
                if m.rt.is_tagged(a[0]) {
                    Ok(i64::MAX as Word)
                } else {
                    send_from(m, a[0], "NSNumber", "retainCount", &[])
                }
            })],
        ),
        class("@interface __NSCFBoolean : NSNumber { NSUInteger _value; }", "", PRIMITIVES)
            .with_summary(|m, boolean| Some(if field(m, boolean, 0).ok()? == 0 { "@NO" } else { "@YES" }.into())),
        class("@interface __NSCFBoolean (Immortal)", "", IMMORTAL),
    ],
};

#[derive(Clone, Copy)]
pub struct Number {
    /// One of [`TYPES`].
    scalar: Scalar,
    word: Word,
}

impl Number {
    pub fn new(scalar: Scalar, word: Word) -> Self {
        let scalar = match scalar {
            U8 => I16,
            U16 => I32,
            U32 => I64,
            U64 if word as i64 >= 0 => I64,
            _ => scalar,
        };
        Self { scalar, word }
    }

    pub fn boxed(self, m: &mut Machine<'_>) -> Flow<Id> {
        let number = self.create(m)?;
        autorelease(m, number)
    }

    fn create(self, m: &mut Machine<'_>) -> Flow<Id> {
        let whole = self.to(I64);
        let fits = (whole as i64) << 8 >> 8 == whole as i64 && self.scalar != U64;
        if fits && I64.convert(self.scalar, whole) == self.word {
            return tagged_pointer(m, NUMBER, Tagged::NS_NUMBER, whole << 4 | self.code() as Word);
        }
        instantiate(m, NUMBER, &[self.code() as Word, self.word])
    }

    fn code(self) -> usize {
        TYPES.iter().position(|(scalar, _)| *scalar == self.scalar).unwrap_or_default()
    }

    fn to(self, target: Scalar) -> Word {
        // A float reaches a narrower or an unsigned type by way of a signed 64-bit integer.
        if self.scalar.is_float() && !target.is_float() && self.float() < i64::MAX as f64 {
            return target.narrow(self.scalar.convert(I64, self.word));
        }
        self.scalar.convert(target, self.word)
    }

    fn float(self) -> f64 {
        f64::from_bits(self.scalar.convert(F64, self.word))
    }

    fn integer(self) -> Option<i128> {
        (!self.scalar.is_float()).then(|| if self.scalar == U64 { self.word.into() } else { (self.word as i64).into() })
    }

    fn text(self) -> String {
        let format = if self.scalar == F32 { "%0.7g" } else { "%0.16g" };
        self.integer().map_or_else(|| number_text(format, Arg::Float(self.float())), |integer| integer.to_string())
    }

    /// Exact, even between a large integer and a double. NaN equals itself, and is less than any other number.
    fn compare(self, other: Self) -> Ordering {
        let (one, two) = (self.float(), other.float());
        let whole = |number: Self| number.integer().unwrap_or(number.float() as i128);
        one.partial_cmp(&two)
            .unwrap_or_else(|| two.is_nan().cmp(&one.is_nan()))
            .then_with(|| whole(self).cmp(&whole(other)))
    }

    /// CFNumber's, under which equal numbers agree.
    fn hash(self) -> Word {
        let magnitude = self.float().abs();
        (magnitude.trunc() as u64)
            .wrapping_mul(2_654_435_761)
            .wrapping_add((magnitude.fract() * u64::MAX as f64) as u64)
    }
}

pub fn signed(m: &mut Machine<'_>, value: i64) -> Flow<Id> {
    Number::new(I64, value as Word).boxed(m)
}

pub fn unsigned(m: &mut Machine<'_>, value: u64) -> Flow<Id> {
    Number::new(U64, value).boxed(m)
}

pub fn double(m: &mut Machine<'_>, value: f64) -> Flow<Id> {
    Number::new(F64, value.to_bits()).boxed(m)
}

pub fn boolean(m: &mut Machine<'_>, value: bool) -> Flow<Id> {
    shared(m, BOOLEAN, value.into())
}

/// The selector that unboxes the type with this encoding, if that is a number.
pub fn accessor(encoding: char) -> Option<&'static str> {
    Some(match encoding {
        'c' => "charValue",
        'C' => "unsignedCharValue",
        's' => "shortValue",
        'S' => "unsignedShortValue",
        'i' | 'l' => "intValue",
        'I' | 'L' => "unsignedIntValue",
        'q' => "longLongValue",
        'Q' => "unsignedLongLongValue",
        'f' => "floatValue",
        'd' => "doubleValue",
        'B' => "boolValue",
        _ => return None,
    })
}

/// One of the library's numbers, read without a message.
fn peek(m: &Machine<'_>, number: Id) -> Flow<Option<Number>> {
    let scalar = |code: Word| TYPES.get(code as usize).map(|(scalar, _)| *scalar);
    Ok(match (private_class(m, number), m.rt.tagged(number)) {
        (NUMBER, Some(Tagged { payload, .. })) => {
            let whole = ((payload << 4) as i64 >> 8) as Word;
            scalar(payload & 0xf).map(|scalar| Number { scalar, word: I64.convert(scalar, whole) })
        }
        (NUMBER, None) => {
            let word = field(m, number, 1)?;
            scalar(field(m, number, 0)?).map(|scalar| Number { scalar, word })
        }
        (BOOLEAN, _) => Some(Number::new(I8, field(m, number, 0)?)),
        _ => constant::peek(m, number)?.or(decimal::peek(m, number)?),
    })
}

fn summary(m: &Machine<'_>, number: Id) -> Option<String> {
    Some(format!("@{}", peek(m, number).ok()??.text()))
}

fn read(m: &mut Machine<'_>, number: Id) -> Flow<Number> {
    if let Some(number) = peek(m, number)? {
        return Ok(number);
    }
    let encoding = m.send(number, "objCType", &[])?;
    let encoding = m.rt.memory.text(encoding)?;
    let scalar = Encoded::first(&encoding).and_then(|(encoded, _)| encoded.scalar());
    let scalar = scalar.ok_or_else(|| Fault::Undefined(format!("a value of type {encoding} is used as a number")))?;
    m.with_stack(8, |m, place| {
        m.send(number, "getValue:", &[place])?;
        Ok(Number::new(scalar, scalar.loaded(m.rt.memory.load_word(place)?)))
    })
}

fn compare(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Ordering> {
    if a[2] == NIL {
        return complain_plainly(m, INVALID_ARGUMENT, a[0], "compare:", "nil argument");
    }
    Ok(read(m, a[0])?.compare(read(m, a[2])?))
}

fn description(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let text = text_of(m, a[0])?;
    string::new(m, &text)
}

fn text_of(m: &mut Machine<'_>, number: Id) -> Flow<String> {
    decimal::peek_text(m, number)?.map_or_else(|| read(m, number).map(Number::text), Ok)
}

/// With every digit that a double has. Or else `NaN` or `infinite`.
pub(super) fn exact_text(m: &mut Machine<'_>, number: Id) -> Flow<Result<String, &'static str>> {
    let (decimal, number) = (decimal::peek_text(m, number)?, read(m, number)?);
    let exact = decimal.or_else(|| Some(number.integer()?.to_string()));
    let text = exact.unwrap_or_else(|| number_text("%.17g", Arg::Float(number.float())));
    Ok(match number.float() {
        value if value.is_nan() => Err("NaN"),
        value if value.is_infinite() => Err("infinite"),
        _ => Ok(text),
    })
}

pub(super) fn plist_value(m: &mut Machine<'_>, object: Id) -> Flow<plist::Value> {
    let number = read(m, object)?;
    Ok(match number.scalar {
        _ if private_class(m, object) == BOOLEAN => (number.word != 0).into(),
        F32 | F64 => number.float().into(),
        U64 => number.word.into(),
        _ => (number.word as i64).into(),
    })
}
