//! Reading a string: its characters, its bytes, its hash, and the number that it starts with.

use super::encoding::{MAC_ROMAN, UTF8, encode, encoded_length, widest_unit};
use super::{Storage, bytes_of, check_range, length, slice, units, window};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::buffer::Buffer;
use crate::library::foundation::cluster::abstract_method;
use crate::library::foundation::data;
use crate::library::foundation::range::Range;
use crate::library::libc::numerals::{leading_decimal, leading_integer, saturated};
use crate::library::support::{is_kind_of, itself, store_out};
use crate::runtime::{Address, Fault, Flow, Id, NIL};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Reading strings",
    entries: &[class(
        "@interface NSString (Reading)",
        "",
        &[
            method!("- (NSUInteger)length", |m, this: Id| abstract_method::<u64>(m, this, "NSString length")),
            method!("- (unichar)characterAtIndex:(NSUInteger)index", |m, this: Id| {
                abstract_method::<u64>(m, this, "NSString characterAtIndex:")
            }),
            method!(
                "- (void)getCharacters:(unichar *)buffer range:(NSRange)range",
                async |m, this: Id, buffer: Address, range: Range| {
                    let range = check_range(m, this, "getCharacters:range:", range).await?;
                    let units = slice(m, this, range).await?;
                    m.rt.memory.write(buffer, &bytes_of(&units))
                }
            ),
            method!("- (NSString *)description", itself),
            method!("- (const char *)UTF8String __attribute__((objc_returns_inner_pointer))", async |m, this: Id| {
                c_string(m, this, UTF8).await
            }),
            method!(
                "- (const char *)cStringUsingEncoding:(NSStringEncoding)encoding \
                 __attribute__((objc_returns_inner_pointer))",
                c_string,
            ),
            method!(
                "- (BOOL)getCString:(char *)buffer maxLength:(NSUInteger)size encoding:(NSStringEncoding)encoding",
                async |m, this: Id, buffer: Address, size: u64, encoding: u64| {
                    match encode(&units(m, this).await?, encoding)?.filter(|bytes| (bytes.len() as u64) < size) {
                        Some(bytes) => m.rt.memory.write(buffer, &[bytes, vec![0]].concat()).map(|()| true),
                        None => Ok(false),
                    }
                },
            ),
            method!("- (NSData *)dataUsingEncoding:(NSStringEncoding)encoding", async |m, this: Id, encoding: u64| {
                let Some(bytes) = encode(&units(m, this).await?, encoding)? else { return Ok(NIL) };
                data::new(m, &bytes).await
            }),
            method!(
                "- (NSUInteger)lengthOfBytesUsingEncoding:(NSStringEncoding)encoding",
                async |m, this: Id, encoding: u64| encoded_length(&units(m, this).await?, encoding)
            ),
            method!(
                "- (BOOL)canBeConvertedToEncoding:(NSStringEncoding)encoding",
                async |m, this: Id, encoding: u64| Ok(encode(&units(m, this).await?, encoding)?.is_some())
            ),
            method!("+ (NSStringEncoding)defaultCStringEncoding", |_| Ok(MAC_ROMAN)),
            method!(
                "- (NSUInteger)maximumLengthOfBytesUsingEncoding:(NSStringEncoding)encoding",
                async |m, this: Id, encoding: u64| Ok(length(m, this).await?.saturating_mul(widest_unit(encoding)?))
            ),
            method!(
                "- (BOOL)getBytes:(void *)buffer maxLength:(NSUInteger)room usedLength:(NSUInteger *)used \
                 encoding:(NSStringEncoding)encoding options:(NSUInteger)options range:(NSRange)range \
                 remainingRange:(NSRangePointer)rest",
                get_bytes
            ),
            method!("- (BOOL)isEqual:(id)other", async |m, this: Id, other: Id| {
                Ok(is_kind_of(m, other, "NSString")? && is_equal(m, this, other).await?)
            }),
            method!("- (BOOL)isEqualToString:(NSString *)other", is_equal),
            method!("- (NSUInteger)hash", hash),
            method!("- (int)intValue", async |m, this: Id| {
                Ok(integer(m, this).await?.clamp(i32::MIN.into(), i32::MAX.into()))
            }),
            method!("- (NSInteger)integerValue", integer),
            method!("- (long long)longLongValue", integer),
            method!("- (float)floatValue", float),
            method!("- (double)doubleValue", float),
            method!("- (BOOL)boolValue", async |m, this: Id| {
                let start = numeral(m, this).await?;
                Ok(start.starts_with(['Y', 'y', 'T', 't']) || leading_integer(start.as_bytes(), 10).0 != 0)
            }),
        ],
    )],
};

/// Lasts as long as the string if that is stored as C would store it, and otherwise as long as the current pool.
async fn c_string(m: &mut Machine<'_>, string: Id, encoding: u64) -> Flow<Address> {
    if let Storage::Buffered(buffer @ Buffer { size: 1, .. }) = Storage::of(m, string)?
        && encoding == UTF8
    {
        return buffer.address(m, 0);
    }
    let Some(bytes) = encode(&units(m, string).await?, encoding)? else { return Ok(Address::NULL) };
    if let Storage::Buffered(buffer) = Storage::of(m, string)?
        && buffer.size == 1
        && buffer.count(m)? == bytes.len() as u64
    {
        return buffer.address(m, 0);
    }
    data::temporary(m, &[bytes, vec![0]].concat()).await
}

/// Converts as many whole characters as there is room for.
#[expect(clippy::too_many_arguments, reason = "they are the method's")]
async fn get_bytes(
    m: &mut Machine<'_>,
    this: Id,
    buffer: Address,
    room: u64,
    used: Address,
    encoding: u64,
    options: u64,
    range: Range,
    rest: Address,
) -> Flow<bool> {
    if options != 0 || widest_unit(encoding)? == 2 {
        return Err(Fault::Unmodelled("a string's `getBytes:` with options, or as UTF-16".into()).into());
    }
    let range =
        check_range(m, this, "getBytes:maxLength:usedLength:encoding:options:range:remainingRange:", range).await?;
    let (units, mut bytes, mut taken) = (slice(m, this, range).await?, Vec::new(), 0);
    for character in units.chunk_by(|_, next| (0xdc00..0xe000).contains(next)) {
        let fits = |more: &Vec<u8>| buffer.is_null() || (bytes.len() + more.len()) as u64 <= room;
        let Some(more) = encode(character, encoding)?.filter(fits) else { break };
        bytes.extend(more);
        taken += character.len() as u64;
    }
    if !buffer.is_null() {
        m.rt.memory.write(buffer, &bytes)?;
    }
    if !rest.is_null() {
        m.rt.memory.store_words(rest, &[range.location + taken, range.length - taken])?;
    }
    store_out(m, used, bytes.len() as u64).map(|()| taken > 0)
}

async fn is_equal(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    if this == other && matches!(Storage::of(m, this)?, Storage::Buffered(_)) {
        return Ok(true);
    }
    Ok(!other.is_nil()
        && length(m, this).await? == length(m, other).await?
        && units(m, this).await? == units(m, other).await?)
}

/// CFString's, which for a long string looks only at the first, middle and last 32 units.
async fn hash(m: &mut Machine<'_>, this: Id) -> Flow<u64> {
    let length = length(m, this).await?;
    let samples = match length {
        ..=96 => vec![Range::new(0, length)],
        _ => [0, length / 2 - 16, length - 32].map(|start| Range::new(start, 32)).into(),
    };
    let mut sum = length;
    for sample in samples {
        let units = slice(m, this, sample).await?;
        sum = units.into_iter().fold(sum, |sum, unit| sum.wrapping_mul(257).wrapping_add(unit.into()));
    }
    Ok(sum.wrapping_add(sum << (length & 31)))
}

/// The start of the string, less its leading space, and at least as far as a number there could reach.
async fn numeral(m: &mut Machine<'_>, this: Id) -> Flow<String> {
    let whole = Range::new(0, length(m, this).await?);
    let read = |_: &Machine<'_>, units: &[u16]| {
        let start = String::from_utf16_lossy(units).trim_start().to_owned();
        let has_ended = start.contains(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c));
        Ok((start, has_ended))
    };
    Ok(window(m, this, whole, false, read).await?.answer)
}

async fn integer(m: &mut Machine<'_>, this: Id) -> Flow<i64> {
    Ok(saturated(leading_integer(numeral(m, this).await?.as_bytes(), 10).0))
}

async fn float(m: &mut Machine<'_>, this: Id) -> Flow<f64> {
    Ok(leading_decimal(numeral(m, this).await?.as_bytes()).0)
}
