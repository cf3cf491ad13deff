//! Reading a string: its characters, its bytes, its hash, and the number that it starts with.

use super::encoding::{UTF8, encode, encoded_length};
use super::{Storage, bytes_of, check_range, length, slice, text, units};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::cluster::abstract_method;
use crate::library::foundation::data;
use crate::library::foundation::range::Range;
use crate::library::libc::numerals::{leading_decimal, leading_integer, saturated};
use crate::library::support::{is_kind_of, itself};
use crate::runtime::{Address, Flow, Id, NIL, Word};

pub const MODULE: Module = Module {
    title: "Reading strings",
    entries: &[class(
        "@interface NSString (Reading)",
        "",
        &[
            method("- (NSUInteger)length", |m, a| abstract_method(m, a[0], "NSString length")),
            method("- (unichar)characterAtIndex:(NSUInteger)index", |m, a| {
                abstract_method(m, a[0], "NSString characterAtIndex:")
            }),
            method("- (void)getCharacters:(unichar *)buffer range:(NSRange)range", |m, a| {
                let range = check_range(m, a[0], "getCharacters:range:", Range::at(m, a[3])?)?;
                let units = slice(m, a[0], range)?;
                m.rt.memory.write(a[2], &bytes_of(&units)).map(|()| 0)
            }),
            method("- (NSString *)description", itself),
            method("- (const char *)UTF8String __attribute__((objc_returns_inner_pointer))", |m, a| {
                c_string(m, a[0], UTF8)
            }),
            method(
                "- (const char *)cStringUsingEncoding:(NSStringEncoding)encoding \
                 __attribute__((objc_returns_inner_pointer))",
                |m, a| c_string(m, a[0], a[2]),
            ),
            method(
                "- (BOOL)getCString:(char *)buffer maxLength:(NSUInteger)size encoding:(NSStringEncoding)encoding",
                |m, a| match encode(&units(m, a[0])?, a[4])?.filter(|bytes| (bytes.len() as u64) < a[3]) {
                    Some(bytes) => m.rt.memory.write(a[2], &[bytes, vec![0]].concat()).map(|()| 1),
                    None => Ok(0),
                },
            ),
            method("- (NSData *)dataUsingEncoding:(NSStringEncoding)encoding", |m, a| {
                encode(&units(m, a[0])?, a[2])?.map_or(Ok(NIL), |bytes| data::new(m, &bytes))
            }),
            method("- (NSUInteger)lengthOfBytesUsingEncoding:(NSStringEncoding)encoding", |m, a| {
                encoded_length(&units(m, a[0])?, a[2])
            }),
            method("- (BOOL)canBeConvertedToEncoding:(NSStringEncoding)encoding", |m, a| {
                Ok(encode(&units(m, a[0])?, a[2])?.is_some().into())
            }),
            method(
                "- (BOOL)isEqual:(id)other",
                |m, a| if is_kind_of(m, a[2], "NSString")? { is_equal(m, a) } else { Ok(0) },
            ),
            method("- (BOOL)isEqualToString:(NSString *)other", is_equal),
            method("- (NSUInteger)hash", |m, a| Ok(hash(&units(m, a[0])?))),
            method("- (int)intValue", |m, a| Ok(integer(m, a)?.clamp(i32::MIN.into(), i32::MAX.into()) as Word)),
            method("- (NSInteger)integerValue", |m, a| Ok(integer(m, a)? as Word)),
            method("- (long long)longLongValue", |m, a| Ok(integer(m, a)? as Word)),
            method("- (float)floatValue", float),
            method("- (double)doubleValue", float),
            method("- (BOOL)boolValue", |m, a| {
                let text = text(m, a[0])?;
                let start = text.trim_start();
                Ok((start.starts_with(['Y', 'y', 'T', 't']) || leading_integer(start.as_bytes(), 10).0 != 0).into())
            }),
        ],
    )],
};

/// Lasts as long as the string if that is stored as C would store it, and otherwise as long as the current pool.
fn c_string(m: &mut Machine<'_>, string: Id, encoding: Word) -> Flow<Address> {
    let Some(bytes) = encode(&units(m, string)?, encoding)? else { return Ok(0) };
    if let Storage::Buffered(buffer) = Storage::of(m, string)?
        && buffer.size == 1
        && buffer.count(m)? == bytes.len() as u64
    {
        return buffer.address(m, 0);
    }
    data::temporary(m, &[bytes, vec![0]].concat())
}

fn is_equal(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok((a[2] != NIL && length(m, a[0])? == length(m, a[2])? && units(m, a[0])? == units(m, a[2])?).into())
}

/// CFString's, which for a long string looks only at the first, middle and last 32 units.
fn hash(units: &[u16]) -> Word {
    let length = units.len();
    let is_sampled =
        |at: usize| length <= 96 || at < 32 || at >= length - 32 || (length / 2 - 16..length / 2 + 16).contains(&at);
    let sampled = units.iter().enumerate().filter(|(at, _)| is_sampled(*at));
    let sum = sampled.fold(length as Word, |sum, (_, &unit)| sum.wrapping_mul(257).wrapping_add(unit.into()));
    sum.wrapping_add(sum << (length & 31))
}

fn integer(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<i64> {
    Ok(saturated(leading_integer(text(m, a[0])?.trim_start().as_bytes(), 10).0))
}

fn float(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok(leading_decimal(text(m, a[0])?.trim_start().as_bytes()).0.to_bits())
}
