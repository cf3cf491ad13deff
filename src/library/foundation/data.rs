//! NSData and NSMutableData.

use super::buffer::Buffer;
use super::cluster::{allocate_behind, complain};
use super::description::counted;
use super::exception::RANGE;
use super::range::Range;
use super::string;
use crate::library::entry::{Module, class, method};
use crate::library::libc::checked_length;
use crate::library::support::{convenience, instantiate, is_kind_of, itself, send_from};
use crate::runtime::{Address, Class, Flow, Id, NIL};
use crate::vm::{Machine, Reply};

const IMMUTABLE: &str = "NSConcreteData";
const MUTABLE: &str = "NSConcreteMutableData";
const ADOPT: &str = "initWithBytesNoCopy:length:freeWhenDone:";

const HASHED_BYTES: u64 = 80;

pub const MODULE: Module = Module {
    title: "Data",
    entries: &[
        class(
            "@interface NSData : NSObject <NSCopying, NSMutableCopying, NSSecureCoding> \
             { void *_first; NSUInteger _count; void *_block; NSUInteger _capacity; }",
            "",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| {
                    allocate_behind(m, class, "NSData", IMMUTABLE)
                }),
                method!("+ (instancetype)data", |m, class: Class| convenience(m, class, "init", ())),
                method!(
                    "+ (instancetype)dataWithBytes:(const void *)bytes length:(NSUInteger)length",
                    |m, class: Class, bytes: Address, length: u64| {
                        convenience(m, class, "initWithBytes:length:", (bytes, length))
                    }
                ),
                method!(
                    "+ (instancetype)dataWithBytesNoCopy:(void *)bytes length:(NSUInteger)length",
                    |m, class: Class, bytes: Address, length: u64| convenience(m, class, ADOPT, (bytes, length, true))
                ),
                method!(
                    "+ (instancetype)dataWithBytesNoCopy:(void *)bytes length:(NSUInteger)length freeWhenDone:(BOOL)frees",
                    |m, class: Class, bytes: Address, length: u64, frees: bool| convenience(
                        m,
                        class,
                        ADOPT,
                        (bytes, length, frees)
                    )
                ),
                method!(
                    "- (instancetype)initWithBytesNoCopy:(void *)bytes length:(NSUInteger)length freeWhenDone:(BOOL)frees",
                    adopt_bytes
                ),
                method!("+ (instancetype)dataWithData:(NSData *)data", |m, class: Class, data: Id| {
                    convenience(m, class, "initWithData:", data)
                }),
                method!(
                    "- (instancetype)initWithBytes:(const void *)bytes length:(NSUInteger)length",
                    |m, this: Id, bytes: Address, length: u64| append_bytes(m, this, bytes, length).map(|()| this)
                ),
                method!("- (instancetype)initWithData:(NSData *)data", async |m, this: Id, data: Id| {
                    append_data(m, this, data).await.map(|()| this)
                }),
                method!("- (NSUInteger)length", |m, this: Id| buffer(this).count(m)),
                method!("- (const void *)bytes __attribute__((objc_returns_inner_pointer))", |m, this: Id| {
                    buffer(this).address(m, 0)
                }),
                method!(
                    "- (void)getBytes:(void *)buffer length:(NSUInteger)length",
                    |m, this: Id, destination: Address, length: u64| {
                        let bytes = buffer(this).bytes(m, 0, length.min(buffer(this).count(m)?))?;
                        m.rt.memory.write(destination, &bytes)
                    }
                ),
                method!(
                    "- (void)getBytes:(void *)buffer range:(NSRange)range",
                    |m, this: Id, buffer: Address, range: Range| {
                        let bytes = part(m, this, "getBytes:range:", range)?;
                        m.rt.memory.write(buffer, &bytes)
                    }
                ),
                method!("- (NSData *)subdataWithRange:(NSRange)range", async |m, this: Id, range: Range| {
                    let bytes = part(m, this, "subdataWithRange:", range)?;
                    new(m, &bytes).await
                }),
                method!("- (BOOL)isEqualToData:(NSData *)other", is_equal),
                method!("- (BOOL)isEqual:(id)other", is_equal),
                method!("- (NSUInteger)hash", async |m, this: Id| {
                    let (address, length) = extent(m, this).await?;
                    Ok(hash(&read(m, address, length.min(HASHED_BYTES))?))
                }),
                method!("- (NSString *)description", async |m, this: Id| {
                    let text = hex_description(&bytes(m, this).await?);
                    string::new(m, &text).await
                }),
                method!("- (id)copyWithZone:(NSZone *)zone", async |m, this: Id| {
                    if is_kind_of(m, this, "NSMutableData")? {
                        copy(m, this, IMMUTABLE).await
                    } else {
                        m.retain(this).await
                    }
                }),
                method!("- (id)mutableCopyWithZone:(NSZone *)zone", async |m, this: Id| copy(m, this, MUTABLE).await),
                method!("- (void)dealloc", async |m, this: Id| {
                    buffer(this).clear(m)?;
                    send_from::<()>(m, this, "NSObject", "dealloc", ()).await
                }),
            ],
        ),
        class(
            "@interface NSMutableData : NSData",
            "",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| {
                    allocate_behind(m, class, "NSMutableData", MUTABLE)
                }),
                method!("+ (instancetype)dataWithCapacity:(NSUInteger)capacity", |m, class: Class, capacity: u64| {
                    convenience(m, class, "initWithCapacity:", capacity)
                }),
                method!("+ (instancetype)dataWithLength:(NSUInteger)length", |m, class: Class, length: u64| {
                    convenience(m, class, "initWithLength:", length)
                }),
                method!("- (instancetype)initWithCapacity:(NSUInteger)capacity", itself),
                method!("- (instancetype)initWithLength:(NSUInteger)length", |m, this: Id, length: u64| {
                    set_length(m, this, length).map(|()| this)
                }),
                method!("- (void *)mutableBytes __attribute__((objc_returns_inner_pointer))", |m, this: Id| {
                    buffer(this).address(m, 0)
                }),
                method!("- (void)setLength:(NSUInteger)length", set_length),
                method!("- (void)appendBytes:(const void *)bytes length:(NSUInteger)length", append_bytes),
                method!("- (void)appendData:(NSData *)data", append_data),
            ],
        ),
        class("@interface NSConcreteData : NSData", "", &[]).with_summary(summary),
        class("@interface NSConcreteMutableData : NSMutableData", "", &[]).with_summary(summary),
    ],
};

fn buffer(owner: Id) -> Buffer {
    Buffer { owner, size: 1 }
}

fn summary(m: &Machine<'_>, data: Id) -> Option<String> {
    Some(counted(buffer(data).count(m).ok()?, "byte", "bytes"))
}

/// Reads memory, at any address if the size is 0.
pub fn read(m: &Machine<'_>, address: Address, size: u64) -> Flow<Vec<u8>> {
    if size == 0 { Ok(Vec::new()) } else { m.rt.memory.read(address, size) }
}

pub async fn bytes(m: &mut Machine<'_>, data: Id) -> Flow<Vec<u8>> {
    let (address, length) = extent(m, data).await?;
    read(m, address, length)
}

async fn extent(m: &mut Machine<'_>, data: Id) -> Flow<(Address, u64)> {
    Ok((m.send_for(data, "bytes", ()).await?, m.send_for(data, "length", ()).await?))
}

/// An autoreleased NSData.
pub fn new(m: &mut Machine<'_>, bytes: &[u8]) -> Reply<Id> {
    Reply::attempt(|| create(m, bytes).map(|data| m.autorelease(data)))
}

/// An NSData that the caller owns.
pub fn create(m: &mut Machine<'_>, bytes: &[u8]) -> Flow<Id> {
    let data = instantiate(m, IMMUTABLE)?;
    append(m, data, bytes).map(|()| data)
}

/// Immutable data keeps the very bytes that it is given. Mutable data copies them, as Apple's does.
fn adopt_bytes(m: &mut Machine<'_>, this: Id, bytes: Address, length: u64, frees: bool) -> Flow<Id> {
    let block = if frees { bytes } else { Address::NULL };
    if is_kind_of(m, this, "NSMutableData")? {
        append_bytes(m, this, bytes, length)?;
        return m.rt.memory.free(block).map(|()| this);
    }
    buffer(this).adopt(m, bytes, length, block).map(|()| this)
}

/// A copy of some bytes that lasts as long as the current pool.
pub async fn temporary(m: &mut Machine<'_>, bytes: &[u8]) -> Flow<Address> {
    buffer(new(m, bytes).await?).address(m, 0)
}

async fn copy(m: &mut Machine<'_>, data: Id, class: &'static str) -> Flow<Id> {
    let (bytes, copy) = (bytes(m, data).await?, instantiate(m, class)?);
    append(m, copy, &bytes).map(|()| copy)
}

fn append(m: &Machine<'_>, data: Id, bytes: &[u8]) -> Flow<()> {
    buffer(data).splice(m, buffer(data).count(m)?, 0, bytes)
}

fn append_bytes(m: &mut Machine<'_>, this: Id, bytes: Address, length: u64) -> Flow<()> {
    append(m, this, &read(m, bytes, length)?)
}

/// Appends the bytes and gives the data. With no bytes it fails as an initializer does: it releases the data.
pub async fn append_all(m: &mut Machine<'_>, data: Id, bytes: Option<Vec<u8>>) -> Flow<Id> {
    match bytes {
        Some(bytes) => append(m, data, &bytes).map(|()| data),
        None => m.release(data).await.map(|()| NIL),
    }
}

async fn append_data(m: &mut Machine<'_>, this: Id, data: Id) -> Flow<()> {
    let bytes = bytes(m, data).await?;
    append(m, this, &bytes)
}

fn set_length(m: &mut Machine<'_>, this: Id, length: u64) -> Flow<()> {
    let old_length = buffer(this).count(m)?;
    let zeros = vec![0; checked_length(length.saturating_sub(old_length))?];
    buffer(this).splice(m, old_length.min(length), old_length.saturating_sub(length), &zeros)
}

fn part(m: &mut Machine<'_>, data: Id, selector: &str, range: Range) -> Flow<Vec<u8>> {
    let length = buffer(data).count(m)?;
    if !range.fits(length) {
        return complain(m, RANGE, data, selector, &format!("range {range} exceeds data length {length}"));
    }
    buffer(data).bytes(m, range.location, range.length)
}

async fn is_equal(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    if !is_kind_of(m, other, "NSData")? {
        return Ok(false);
    }
    let ((own, length), (others, other_length)) = (extent(m, this).await?, extent(m, other).await?);
    Ok(length == other_length && read(m, own, length)? == read(m, others, length)?)
}

/// Long data shows its first 16 bytes and its last 8.
pub fn hex_description(bytes: &[u8]) -> String {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let grouped = |bytes: &[u8]| bytes.chunks(4).map(|group| hex(group) + " ").collect::<String>();
    let length = bytes.len();
    let shown = if length <= 24 {
        hex(bytes)
    } else {
        format!("{}... {}", grouped(&bytes[..16]), grouped(&bytes[length - 8..]))
    };
    format!("{{length = {length}, bytes = 0x{shown}}}")
}

pub fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().take(HASHED_BYTES as usize).fold(0, |sum, &byte| sum.wrapping_mul(257).wrapping_add(byte.into()))
}
