//! NSNumber. As in CFNumber, an unsigned value is kept in the next larger signed type.
//!
//! A whole number that fits in 56 bits is a tagged pointer: the value, then four bits for its type.

pub(super) mod constant;
pub(super) mod core_foundation;
pub mod decimal;

use std::cmp::Ordering;

use fish_printf::Arg;

use super::cluster::{Cluster, IMMORTAL, complain_plainly, shared, tagged_pointer};
use super::exception::INVALID_ARGUMENT;
use super::string;
use crate::code::Scalar::{self, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::compile::decode::Encoded;
use crate::library::entry::{Method, Module, class, method};
use crate::library::libc::format::number_text;
use crate::library::support::{Field, field, instantiate, is_kind_of, private_class, send_from};
use crate::runtime::{Address, Class, Fault, Flow, Id, NIL, Tagged, Word, WordValue};
use crate::vm::{Machine, Reply};

const NUMBER: &str = "__NSCFNumber";
pub(super) const BOOLEAN: &str = "__NSCFBoolean";
/// The place of a number's type in [`TYPES`].
const TYPE_CODE: Field<u64> = field!(NUMBER, "_type");
const VALUE: Field<Word> = field!(NUMBER, "_value");
const BOOLEAN_VALUE: Field<u64> = field!(BOOLEAN, "_value");
const CLUSTER: Cluster =
    Cluster { immutable: &["NSNumber", NUMBER, BOOLEAN], mutable: &[], placeholders: ["NSPlaceholderNumber"; 2] };
/// The types that are stored, by their codes, with their encodings.
const TYPES: [(Scalar, &str); 7] = [(I8, "c"), (I16, "s"), (I32, "i"), (I64, "q"), (F32, "f"), (F64, "d"), (U64, "Q")];

const PRIMITIVES: &[Method] = &[
    method!("- (const char *)objCType", async |m, this: Id| {
        let encoding = TYPES[read(m, this).await?.code()].1;
        m.c_string_literal(encoding.as_bytes())
    }),
    method!("- (void)getValue:(void *)buffer", async |m, this: Id, buffer: Address| {
        let Number { scalar, word } = read(m, this).await?;
        m.rt.memory.store(buffer, scalar.size(), scalar.stored(word))
    }),
];

pub const MODULE: Module = Module {
    title: "Numbers",
    entries: &[
        class(
            "@interface NSNumber : NSValue",
            "Compares by value, whatever the C type. A subclass supplies `objCType` and `getValue:`.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| CLUSTER.allocate(m, class)),
                method!("+ (NSNumber *)numberWithChar:(char)value", |m, _: Class, value: i64| boxed(m, I8, value)),
                method!("+ (NSNumber *)numberWithUnsignedChar:(unsigned char)value", |m, _: Class, value: u64| {
                    boxed(m, U8, value)
                }),
                method!("+ (NSNumber *)numberWithShort:(short)value", |m, _: Class, value: i64| boxed(m, I16, value)),
                method!(
                    "+ (NSNumber *)numberWithUnsignedShort:(unsigned short)value",
                    |m, _: Class, value: u64| boxed(m, U16, value)
                ),
                method!("+ (NSNumber *)numberWithInt:(int)value", |m, _: Class, value: i64| boxed(m, I32, value)),
                method!("+ (NSNumber *)numberWithUnsignedInt:(unsigned int)value", |m, _: Class, value: u64| {
                    boxed(m, U32, value)
                }),
                method!("+ (NSNumber *)numberWithLong:(long)value", |m, _: Class, value: i64| boxed(m, I64, value)),
                method!("+ (NSNumber *)numberWithUnsignedLong:(unsigned long)value", |m, _: Class, value: u64| {
                    boxed(m, U64, value)
                }),
                method!("+ (NSNumber *)numberWithLongLong:(long long)value", |m, _: Class, value: i64| {
                    boxed(m, I64, value)
                }),
                method!(
                    "+ (NSNumber *)numberWithUnsignedLongLong:(unsigned long long)value",
                    |m, _: Class, value: u64| boxed(m, U64, value)
                ),
                method!("+ (NSNumber *)numberWithInteger:(NSInteger)value", |m, _: Class, value: i64| {
                    boxed(m, I64, value)
                }),
                method!("+ (NSNumber *)numberWithUnsignedInteger:(NSUInteger)value", |m, _: Class, value: u64| {
                    boxed(m, U64, value)
                }),
                method!("+ (NSNumber *)numberWithFloat:(float)value", |m, _: Class, value: f64| boxed(m, F32, value)),
                method!("+ (NSNumber *)numberWithDouble:(double)value", |m, _: Class, value: f64| boxed(m, F64, value)),
                method!("+ (NSNumber *)numberWithBool:(BOOL)value", |m, _: Class, value: bool| boolean(m, value)),
                method!("- (NSNumber *)initWithChar:(char)value", |m, _: Id, value: i64| create(m, I8, value)),
                method!("- (NSNumber *)initWithUnsignedChar:(unsigned char)value", |m, _: Id, value: u64| {
                    create(m, U8, value)
                }),
                method!("- (NSNumber *)initWithShort:(short)value", |m, _: Id, value: i64| create(m, I16, value)),
                method!("- (NSNumber *)initWithUnsignedShort:(unsigned short)value", |m, _: Id, value: u64| {
                    create(m, U16, value)
                }),
                method!("- (NSNumber *)initWithInt:(int)value", |m, _: Id, value: i64| create(m, I32, value)),
                method!("- (NSNumber *)initWithUnsignedInt:(unsigned int)value", |m, _: Id, value: u64| {
                    create(m, U32, value)
                }),
                method!("- (NSNumber *)initWithLong:(long)value", |m, _: Id, value: i64| create(m, I64, value)),
                method!("- (NSNumber *)initWithUnsignedLong:(unsigned long)value", |m, _: Id, value: u64| {
                    create(m, U64, value)
                }),
                method!("- (NSNumber *)initWithLongLong:(long long)value", |m, _: Id, value: i64| {
                    create(m, I64, value)
                }),
                method!("- (NSNumber *)initWithUnsignedLongLong:(unsigned long long)value", |m, _: Id, value: u64| {
                    create(m, U64, value)
                }),
                method!("- (NSNumber *)initWithInteger:(NSInteger)value", |m, _: Id, value: i64| create(m, I64, value)),
                method!("- (NSNumber *)initWithUnsignedInteger:(NSUInteger)value", |m, _: Id, value: u64| {
                    create(m, U64, value)
                }),
                method!("- (NSNumber *)initWithFloat:(float)value", |m, _: Id, value: f64| create(m, F32, value)),
                method!("- (NSNumber *)initWithDouble:(double)value", |m, _: Id, value: f64| create(m, F64, value)),
                method!("- (NSNumber *)initWithBool:(BOOL)value", |m, _: Id, value: bool| boolean(m, value)),
                method!("- (char)charValue", |m, this: Id| value_as::<i64>(m, this, I8)),
                method!("- (unsigned char)unsignedCharValue", |m, this: Id| value_as::<u64>(m, this, U8)),
                method!("- (short)shortValue", |m, this: Id| value_as::<i64>(m, this, I16)),
                method!("- (unsigned short)unsignedShortValue", |m, this: Id| value_as::<u64>(m, this, U16)),
                method!("- (int)intValue", |m, this: Id| value_as::<i64>(m, this, I32)),
                method!("- (unsigned int)unsignedIntValue", |m, this: Id| value_as::<u64>(m, this, U32)),
                method!("- (long)longValue", |m, this: Id| value_as::<i64>(m, this, I64)),
                method!("- (unsigned long)unsignedLongValue", |m, this: Id| value_as::<u64>(m, this, U64)),
                method!("- (long long)longLongValue", |m, this: Id| value_as::<i64>(m, this, I64)),
                method!("- (unsigned long long)unsignedLongLongValue", |m, this: Id| value_as::<u64>(m, this, U64)),
                method!("- (NSInteger)integerValue", |m, this: Id| value_as::<i64>(m, this, I64)),
                method!("- (NSUInteger)unsignedIntegerValue", |m, this: Id| value_as::<u64>(m, this, U64)),
                method!("- (float)floatValue", |m, this: Id| value_as::<f64>(m, this, F32)),
                method!("- (double)doubleValue", |m, this: Id| value_as::<f64>(m, this, F64)),
                method!("- (BOOL)boolValue", |m, this: Id| answer(m, this, |number| number.float() != 0.0)),
                method!("- (NSString *)stringValue", description),
                method!("- (NSString *)description", description),
                method!("- (NSString *)descriptionWithLocale:(id)locale", description),
                method!("- (NSComparisonResult)compare:(NSNumber *)other", async |m, this: Id, other: Id| {
                    Ok(compare(m, this, other).await? as i64)
                }),
                method!("- (BOOL)isEqualToNumber:(NSNumber *)other", async |m, this: Id, other: Id| {
                    Ok(compare(m, this, other).await?.is_eq())
                }),
                method!("- (BOOL)isEqual:(id)other", async |m, this: Id, other: Id| {
                    Ok(is_kind_of(m, other, "NSNumber")? && compare(m, this, other).await?.is_eq())
                }),
                method!("- (NSUInteger)hash", |m, this: Id| answer(m, this, Number::hash)),
            ],
        )
        .with_example("[@42 class]"),
        class("@interface NSPlaceholderNumber : NSNumber", "", &[method!("- (instancetype)init", |_| Ok(NIL))]),
        class("@interface NSPlaceholderNumber (Immortal)", "", IMMORTAL),
        class("@interface __NSCFNumber : NSNumber { NSUInteger _type; uint64_t _value; }", "", PRIMITIVES)
            .with_summary(summary),
        class(
            "@interface __NSCFNumber (Counting)",
            "",
            &[method!("- (NSUInteger)retainCount", |m, this: Id| match m.rt.is_tagged(this) {
                true => Reply::ready(i64::MAX as u64),
                false => send_from(m, this, "NSNumber", "retainCount", ()),
            })],
        ),
        class("@interface __NSCFBoolean : NSNumber { NSUInteger _value; }", "", PRIMITIVES).with_summary(
            |m, boolean| Some(if BOOLEAN_VALUE.get(m, boolean).ok()? == 0 { "@NO" } else { "@YES" }.into()),
        ),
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

    pub fn boxed(self, m: &mut Machine<'_>) -> Reply<Id> {
        Reply::attempt(|| self.create(m).map(|number| m.autorelease(number)))
    }

    fn create(self, m: &mut Machine<'_>) -> Flow<Id> {
        let whole = self.to(I64);
        let fits = (whole as i64) << 8 >> 8 == whole as i64 && self.scalar != U64;
        if fits && I64.convert(self.scalar, whole) == self.word {
            return tagged_pointer(m, NUMBER, Tagged::NS_NUMBER, whole << 4 | self.code() as Word);
        }
        let number = instantiate(m, NUMBER)?;
        TYPE_CODE.set(m, number, self.code() as u64)?;
        VALUE.set(m, number, self.word).map(|()| number)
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
    fn hash(self) -> u64 {
        let magnitude = self.float().abs();
        (magnitude.trunc() as u64)
            .wrapping_mul(2_654_435_761)
            .wrapping_add((magnitude.fract() * u64::MAX as f64) as u64)
    }
}

/// A number that the caller owns.
fn create(m: &mut Machine<'_>, scalar: Scalar, value: impl WordValue) -> Flow<Id> {
    Number::new(scalar, value.to_word()).create(m)
}

/// An autoreleased number.
fn boxed(m: &mut Machine<'_>, scalar: Scalar, value: impl WordValue) -> Reply<Id> {
    Number::new(scalar, value.to_word()).boxed(m)
}

pub fn signed(m: &mut Machine<'_>, value: i64) -> Reply<Id> {
    boxed(m, I64, value)
}

pub fn unsigned(m: &mut Machine<'_>, value: u64) -> Reply<Id> {
    boxed(m, U64, value)
}

pub fn double(m: &mut Machine<'_>, value: f64) -> Reply<Id> {
    boxed(m, F64, value)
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
            let word = VALUE.get(m, number)?;
            scalar(TYPE_CODE.get(m, number)?).map(|scalar| Number { scalar, word })
        }
        (BOOLEAN, _) => Some(Number::new(I8, BOOLEAN_VALUE.get(m, number)?)),
        _ => constant::peek(m, number)?.or(decimal::peek(m, number)?),
    })
}

fn summary(m: &Machine<'_>, number: Id) -> Option<String> {
    Some(format!("@{}", peek(m, number).ok()??.text()))
}

/// What `compute` makes of a number. Only an instance of a user's subclass costs a task.
fn answer<T: WordValue>(m: &mut Machine<'_>, number: Id, compute: impl FnOnce(Number) -> T + 'static) -> Reply<T> {
    match peek(m, number).transpose() {
        Some(peeked) => peeked.map(compute).into(),
        None => m.task(async move |m| read(m, number).await.map(compute)),
    }
}

/// The number's value, converted to a C type.
fn value_as<T: WordValue>(m: &mut Machine<'_>, number: Id, target: Scalar) -> Reply<T> {
    answer(m, number, move |number| T::from_word(number.to(target)))
}

async fn read(m: &mut Machine<'_>, number: Id) -> Flow<Number> {
    if let Some(number) = peek(m, number)? {
        return Ok(number);
    }
    let encoding = m.send_for::<Address>(number, "objCType", ()).await?;
    let encoding = m.rt.memory.text(encoding)?;
    let scalar = Encoded::first(&encoding).and_then(|(encoded, _)| encoded.scalar());
    let scalar = scalar.ok_or_else(|| Fault::Undefined(format!("a value of type {encoding} is used as a number")))?;
    let scratch = m.scratch(8)?;
    m.send_for::<()>(number, "getValue:", scratch.address).await?;
    Ok(Number::new(scalar, scalar.loaded(m.rt.memory.load_word(scratch.address)?)))
}

async fn compare(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<Ordering> {
    if other.is_nil() {
        return complain_plainly(m, INVALID_ARGUMENT, this, "compare:", "nil argument");
    }
    Ok(read(m, this).await?.compare(read(m, other).await?))
}

async fn description(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let text = text_of(m, this).await?;
    string::new(m, &text).await
}

async fn text_of(m: &mut Machine<'_>, number: Id) -> Flow<String> {
    match decimal::peek_text(m, number)? {
        Some(text) => Ok(text),
        None => read(m, number).await.map(Number::text),
    }
}

/// The number with every digit that a double has. One that has no digits gives the error `NaN` or `infinite`.
pub(super) async fn exact_text(m: &mut Machine<'_>, number: Id) -> Flow<Result<String, &'static str>> {
    let (decimal, number) = (decimal::peek_text(m, number)?, read(m, number).await?);
    let exact = decimal.or_else(|| Some(number.integer()?.to_string()));
    let text = exact.unwrap_or_else(|| number_text("%.17g", Arg::Float(number.float())));
    Ok(match number.float() {
        value if value.is_nan() => Err("NaN"),
        value if value.is_infinite() => Err("infinite"),
        _ => Ok(text),
    })
}

pub(super) async fn plist_value(m: &mut Machine<'_>, object: Id) -> Flow<plist::Value> {
    let number = read(m, object).await?;
    Ok(match number.scalar {
        _ if private_class(m, object) == BOOLEAN => (number.word != 0).into(),
        F32 | F64 => number.float().into(),
        U64 => number.word.into(),
        _ => (number.word as i64).into(),
    })
}
