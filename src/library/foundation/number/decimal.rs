//! NSDecimalNumber, as `@sum` and `@avg` give it: a 128-bit mantissa and a power of ten.
//!
//! Digits that do not fit are cut.

use std::fmt;

use super::Number;
use crate::code::Scalar::{F64, I64};
use crate::library::entry::{Module, class, method, roots};
use crate::library::foundation::string;
use crate::library::libc::numerals::leading_decimal;
use crate::library::support::{Field, field, holds, instantiate, is_kind_of, private_class};
use crate::runtime::{Address, Class, Fault, Flow, Id, NIL, Word};
use crate::vm::Machine;

const CLASS: &str = "NSDecimalNumber";
const SIGN: Field<u64> = field!(CLASS, "_sign");
const EXPONENT: Field<i64> = field!(CLASS, "_exponent");
const MANTISSA_LOW: Field<u64> = field!(CLASS, "_low");
const MANTISSA_HIGH: Field<u64> = field!(CLASS, "_high");
/// The values of `_sign`, besides 0.
const NEGATIVE: u64 = 1;
const NOT_A_NUMBER: u64 = 2;
/// NSDecimal's size, and the bits of its second byte.
const STRUCT_SIZE: u64 = 20;
const LENGTH_BITS: u8 = 0x0f;
const NEGATIVE_BIT: u8 = 0x10;
const COMPACT_BIT: u8 = 0x20;

/// Programs compare with this object by address. It is retained for ever.
#[derive(Clone, Default)]
struct NotANumber(Id);

pub const MODULE: Module = Module {
    title: "Decimal numbers",
    entries: &[
        class(
            "@interface NSDecimalNumber : NSNumber \
         { NSUInteger _sign; NSInteger _exponent; uint64_t _low; uint64_t _high; }",
            "What `@sum` and `@avg` give. It has no arithmetic of its own here.",
            &[
                method!(
                    "+ (NSDecimalNumber *)decimalNumberWithString:(NSString *)text",
                    async |m, _: Class, text: Id| {
                        let text = string::text(m, text).await?;
                        from_text(m, &text).await
                    }
                ),
                method!(
                    "+ (NSDecimalNumber *)decimalNumberWithString:(NSString *)text locale:(id)locale",
                    async |m, class: Class, text: Id, locale: Id| match locale {
                        NIL => m.send(class, "decimalNumberWithString:", text).await,
                        _ => Err(Fault::Unmodelled("a decimal number in a locale".into()).into()),
                    }
                ),
                method!(
                    "+ (NSDecimalNumber *)decimalNumberWithDecimal:(NSDecimal)decimal",
                    async |m, _: Class, decimal: Address| {
                        let decimal = Decimal::from_struct(&m.rt.memory.read(decimal, STRUCT_SIZE)?);
                        boxed(m, decimal).await
                    }
                ),
                method!("+ (NSDecimalNumber *)notANumber", async |m| boxed(m, None).await),
                method!("- (const char *)objCType", |m| m.c_string_literal(b"d")),
                method!("- (void)getValue:(void *)buffer", async |m, this: Id, buffer: Address| {
                    let number = super::read(m, this).await?;
                    m.rt.memory.store_word(buffer, number.to(F64))
                }),
            ],
        )
        .with_summary(|m, number| Some(format!("@{}", peek_text(m, number).ok()??))),
        class(
            "@interface NSNumber (Decimal)",
            "",
            &[method!("- (NSDecimal)decimalValue", async |m, this: Id| {
                let decimal = Decimal::parse(&super::text_of(m, this).await?);
                m.return_struct(&Decimal::to_struct(decimal))
            })],
        ),
        roots(|m| holds(m.peek_state::<NotANumber>().map(|it| ("NSDecimalNumber", it.0)))),
    ],
};

#[derive(Clone, Copy, Default)]
struct Decimal {
    is_negative: bool,
    mantissa: u128,
    exponent: i64,
}

impl Decimal {
    /// The number that the text starts with. `None` stands for NaN, here and below.
    fn parse(text: &str) -> Option<Self> {
        let numeral = text[..leading_decimal(text.as_bytes()).1].trim_start();
        let (digits, power) = numeral.split_once(['e', 'E']).unwrap_or((numeral, "0"));
        let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let exponent = i64::from(power.parse::<i8>().ok()?) - places as i64;
        let mut decimal = Self { is_negative: digits.starts_with('-'), mantissa: 0, exponent };
        let mut is_full = false;
        for digit in digits.chars().filter_map(|digit| digit.to_digit(10)) {
            is_full = is_full || !decimal.append(digit.into());
            decimal.exponent += i64::from(is_full);
        }
        (!numeral.is_empty()).then_some(decimal)
    }

    /// NSDecimal has a byte of exponent, the mantissa's length in 16-bit words, and a sign. A negative zero is NaN.
    fn from_struct(bytes: &[u8]) -> Option<Self> {
        let ([exponent, flags, _, _], digits) = bytes.split_first_chunk()?;
        let (length, is_negative) = (usize::from(flags & LENGTH_BITS), flags & NEGATIVE_BIT != 0);
        let mantissa = digits.iter().take(length * 2).rev().fold(0, |sum, &byte| sum << 8 | u128::from(byte));
        (length > 0 || !is_negative).then_some(Self { is_negative, mantissa, exponent: exponent.cast_signed().into() })
    }

    fn to_struct(decimal: Option<Self>) -> Vec<u8> {
        let Some(mut decimal) = decimal else { return [[0, NEGATIVE_BIT, 0, 0].as_slice(), &[0; 16]].concat() };
        while decimal.mantissa != 0 && (decimal.mantissa % 10 == 0 || decimal.exponent < i8::MIN.into()) {
            decimal = decimal.shortened();
        }
        let length = (u128::BITS - decimal.mantissa.leading_zeros()).div_ceil(16) as u8;
        let flags = length | COMPACT_BIT | if decimal.is_negative && length > 0 { NEGATIVE_BIT } else { 0 };
        match i8::try_from(if length == 0 { 0 } else { decimal.exponent }) {
            Ok(exponent) => {
                [[exponent.cast_unsigned(), flags, 0, 0].as_slice(), &decimal.mantissa.to_le_bytes()].concat()
            }
            Err(_) => Self::to_struct(None),
        }
    }

    /// Gives false, and changes nothing, if the mantissa has no room for another digit.
    fn append(&mut self, digit: u128) -> bool {
        let longer = self.mantissa.checked_mul(10).and_then(|shifted| shifted.checked_add(digit));
        longer.map(|longer| self.mantissa = longer).is_some()
    }

    fn shortened(self) -> Self {
        Self { mantissa: self.mantissa / 10, exponent: self.exponent + 1, ..self }
    }

    fn plus(self, other: Self) -> Self {
        let (mut coarse, mut fine) = if self.exponent > other.exponent { (self, other) } else { (other, self) };
        while coarse.exponent > fine.exponent {
            if coarse.append(0) { coarse.exponent -= 1 } else { fine = fine.shortened() }
        }
        let larger = if coarse.mantissa > fine.mantissa { coarse } else { fine };
        match coarse.mantissa.checked_add(fine.mantissa) {
            _ if coarse.is_negative != fine.is_negative => {
                Self { mantissa: coarse.mantissa.abs_diff(fine.mantissa), ..larger }
            }
            Some(mantissa) => Self { mantissa, ..larger },
            None => coarse.shortened().plus(fine.shortened()),
        }
    }

    fn divided_by(self, divisor: u128) -> Self {
        let (mut quotient, mut remainder) =
            (Self { mantissa: self.mantissa / divisor, ..self }, self.mantissa % divisor);
        while remainder != 0 && quotient.append(remainder * 10 / divisor) {
            (quotient.exponent, remainder) = (quotient.exponent - 1, remainder * 10 % divisor);
        }
        quotient
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mantissa == 0 {
            return out.write_str("0");
        }
        let zeros = |count: i64| "0".repeat(count.clamp(0, 256) as usize);
        let places = self.exponent.clamp(-256, 0).unsigned_abs() as usize;
        let digits = format!("{:0width$}{}", self.mantissa, zeros(self.exponent), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let (sign, fraction) = (if self.is_negative { "-" } else { "" }, fraction.trim_end_matches('0'));
        write!(out, "{sign}{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." })
    }
}

async fn boxed(m: &mut Machine<'_>, decimal: Option<Decimal>) -> Flow<Id> {
    let not_a_number = m.state::<NotANumber>().0;
    if decimal.is_none() && !not_a_number.is_nil() {
        return Ok(not_a_number);
    }
    let number = instantiate(m, CLASS)?;
    let Decimal { is_negative, mantissa, exponent } = decimal.unwrap_or_default();
    SIGN.set(m, number, if decimal.is_some() { is_negative.into() } else { NOT_A_NUMBER })?;
    EXPONENT.set(m, number, exponent)?;
    MANTISSA_LOW.set(m, number, mantissa as u64)?;
    MANTISSA_HIGH.set(m, number, (mantissa >> 64) as u64)?;
    if decimal.is_none() {
        m.state::<NotANumber>().0 = number;
        return Ok(number);
    }
    m.autorelease(number).await
}

/// The number that a numeral stands for, to 38 digits.
pub async fn from_text(m: &mut Machine<'_>, numeral: &str) -> Flow<Id> {
    boxed(m, Decimal::parse(numeral)).await
}

/// The sum of numbers or numerals, divided by `divisor`, which is not 0.
pub async fn sum(m: &mut Machine<'_>, values: &[Id], divisor: usize) -> Flow<Id> {
    let mut total = Some(Decimal::default());
    for &value in values {
        let number = if is_kind_of(m, value, "NSNumber")? {
            value
        } else {
            let value = m.send_for(value, "doubleValue", ()).await?;
            super::double(m, value).await?
        };
        total = total.zip(Decimal::parse(&super::text_of(m, number).await?)).map(|(total, next)| total.plus(next));
    }
    boxed(m, total.map(|total| total.divided_by(divisor as u128))).await
}

/// Every digit. `None` if the object is no decimal number.
pub(super) fn peek_text(m: &Machine<'_>, number: Id) -> Flow<Option<String>> {
    if private_class(m, number) != CLASS {
        return Ok(None);
    }
    let (sign, exponent) = (SIGN.get(m, number)?, EXPONENT.get(m, number)?);
    let mantissa = u128::from(MANTISSA_HIGH.get(m, number)?) << 64 | u128::from(MANTISSA_LOW.get(m, number)?);
    let decimal = Decimal { is_negative: sign == NEGATIVE, mantissa, exponent };
    Ok(Some(if sign == NOT_A_NUMBER { "NaN".into() } else { decimal.to_string() }))
}

/// The nearest binary number.
pub(super) fn peek(m: &Machine<'_>, number: Id) -> Flow<Option<Number>> {
    Ok(peek_text(m, number)?.map(|text| match text.parse::<i64>() {
        Ok(whole) => Number::new(I64, whole as Word),
        Err(_) => Number::new(F64, text.parse().unwrap_or(f64::NAN).to_bits()),
    }))
}
