//! NSValue, and boxing by type encoding.

use super::buffer::{Buffer, with_words};
use super::cluster::{abstract_method, allocate_behind};
use super::exception::{INVALID_ARGUMENT, raise};
use super::geometry::{pair_text, rect_text};
use super::names::first_type;
use super::number::{self, Number};
use super::range::Range;
use super::{data, string};
use crate::compile::decode::{Encoded, Form};
use crate::library::entry::{Module, class, method};
use crate::library::support::{Field, field, instantiate, is_kind_of, retained_self, send_from};
use crate::runtime::{Address, Class, Flow, Id, Word};
use crate::vm::Machine;

const CONCRETE: &str = "NSConcreteValue";
const ENCODING: Field<Address> = field!(CONCRETE, "_type");
const POINTER: &str = "^v";
const RANGE: &str = "{_NSRange=QQ}";
const POINT: &str = "{CGPoint=dd}";
const SIZE: &str = "{CGSize=dd}";
const RECT: &str = "{CGRect={CGPoint=dd}{CGSize=dd}}";
const INSETS: &str = "{UIEdgeInsets=dddd}";
/// The structs that NSValue knows.
pub const SPECIAL: [&str; 5] = [RANGE, POINT, SIZE, RECT, INSETS];

pub const MODULE: Module = Module {
    title: "Values",
    entries: &[
        class(
            "@interface NSValue : NSObject <NSCopying, NSSecureCoding>",
            "A copy of any C value. It retains nothing.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| {
                    allocate_behind(m, class, "NSValue", CONCRETE)
                }),
                method!("+ (NSValue *)valueWithBytes:(const void *)bytes objCType:(const char *)type", with_bytes),
                method!("+ (NSValue *)value:(const void *)bytes withObjCType:(const char *)type", with_bytes),
                method!(
                    "- (instancetype)initWithBytes:(const void *)bytes objCType:(const char *)type",
                    |m, this: Id| abstract_method::<Id>(m, this, "NSValue initWithBytes:objCType:")
                ),
                method!("- (const char *)objCType", |m, this: Id| {
                    abstract_method::<Address>(m, this, "NSValue objCType")
                }),
                method!("- (void)getValue:(void *)buffer", |m, this: Id| {
                    abstract_method::<()>(m, this, "NSValue getValue:")
                }),
                method!("- (void)getValue:(void *)buffer size:(NSUInteger)size", get_sized),
                method!("+ (NSValue *)valueWithPointer:(const void *)pointer", with_pointer),
                method!("- (void *)pointerValue", pointer),
                method!("+ (NSValue *)valueWithNonretainedObject:(id)object", async |m, class: Class, object: Id| {
                    with_pointer(m, class, object.into()).await
                }),
                method!("- (id)nonretainedObjectValue", async |m, this: Id| {
                    pointer(m, this).await.map(Address::as_object)
                }),
                method!("+ (NSValue *)valueWithRange:(NSRange)range", async |m, _: Class, range: Address| {
                    new(m, RANGE, range).await
                }),
                method!("- (NSRange)rangeValue", async |m, this: Id| struct_value(m, this, RANGE).await),
                method!("+ (NSValue *)valueWithPoint:(NSPoint)point", async |m, _: Class, point: Address| {
                    new(m, POINT, point).await
                }),
                method!("- (NSPoint)pointValue", async |m, this: Id| struct_value(m, this, POINT).await),
                method!("+ (NSValue *)valueWithSize:(NSSize)size", async |m, _: Class, size: Address| {
                    new(m, SIZE, size).await
                }),
                method!("- (NSSize)sizeValue", async |m, this: Id| struct_value(m, this, SIZE).await),
                method!("+ (NSValue *)valueWithRect:(NSRect)rect", async |m, _: Class, rect: Address| {
                    new(m, RECT, rect).await
                }),
                method!("- (NSRect)rectValue", async |m, this: Id| struct_value(m, this, RECT).await),
                method!("+ (NSValue *)valueWithCGPoint:(CGPoint)point", async |m, _: Class, point: Address| {
                    new(m, POINT, point).await
                }),
                method!("- (CGPoint)CGPointValue", async |m, this: Id| struct_value(m, this, POINT).await),
                method!("+ (NSValue *)valueWithCGSize:(CGSize)size", async |m, _: Class, size: Address| {
                    new(m, SIZE, size).await
                }),
                method!("- (CGSize)CGSizeValue", async |m, this: Id| struct_value(m, this, SIZE).await),
                method!("+ (NSValue *)valueWithCGRect:(CGRect)rect", async |m, _: Class, rect: Address| {
                    new(m, RECT, rect).await
                }),
                method!("- (CGRect)CGRectValue", async |m, this: Id| struct_value(m, this, RECT).await),
                method!(
                    "+ (NSValue *)valueWithUIEdgeInsets:(UIEdgeInsets)insets",
                    async |m, _: Class, insets: Address| new(m, INSETS, insets).await
                ),
                method!("- (UIEdgeInsets)UIEdgeInsetsValue", async |m, this: Id| struct_value(m, this, INSETS).await),
                method!("- (BOOL)isEqualToValue:(NSValue *)other", |m, this: Id, other: Id| {
                    m.send_for::<bool>(this, "isEqual:", other)
                }),
                method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
            ],
        ),
        class(
            "@interface NSConcreteValue : NSValue \
             { void *_first; NSUInteger _count; void *_block; NSUInteger _capacity; const char *_type; }",
            "",
            &[
                method!(
                    "- (instancetype)initWithBytes:(const void *)bytes objCType:(const char *)type",
                    |m, this: Id, bytes: Address, encoding: Address| {
                        fill(m, this, &m.rt.memory.text(encoding)?, bytes)
                    }
                ),
                method!("- (const char *)objCType", |m, this: Id| ENCODING.get(m, this)),
                method!("- (void)getValue:(void *)buffer", |m, this: Id, buffer: Address| {
                    m.rt.memory.write(buffer, &contents(m, this)?.1)
                }),
                method!("- (BOOL)isEqual:(id)other", is_equal),
                method!("- (NSUInteger)hash", |m, this: Id| Ok(data::hash(&contents(m, this)?.1))),
                method!("- (NSString *)description", async |m, this: Id| string::new(m, &description(m, this)?).await),
                method!("- (void)dealloc", async |m, this: Id| {
                    buffer(this).clear(m)?;
                    send_from::<()>(m, this, "NSValue", "dealloc", ()).await
                }),
            ],
        )
        .with_summary(|m, value| description(m, value).ok()),
    ],
};

fn buffer(owner: Id) -> Buffer {
    Buffer { owner, size: 1 }
}

/// The object that key-value coding would give for the value at `address`: itself, an NSNumber or an NSValue.
pub async fn box_bytes(m: &mut Machine<'_>, encoding: &str, address: Address) -> Flow<Id> {
    let Some((encoded, _)) = Encoded::first(encoding) else { return new(m, encoding, address).await };
    match (&encoded.form, encoded.scalar()) {
        (Form::Object(_) | Form::Block | Form::Simple('#'), _) => m.rt.memory.load_as(address),
        (Form::Simple('B'), _) => number::boolean(m, m.rt.memory.load(address, 1)? != 0),
        (Form::Simple(letter), Some(scalar)) if number::accessor(*letter).is_some() => {
            Number::new(scalar, scalar.loaded(m.rt.memory.load(address, scalar.size())?)).boxed(m).await
        }
        _ => new(m, encoded.text, address).await,
    }
}

/// The inverse of [`box_bytes`]. A number is asked for by `intValue` or its kin, so a string serves too.
pub async fn unbox_into(m: &mut Machine<'_>, object: Id, encoding: &str, address: Address) -> Flow<()> {
    let encoded = Encoded::first(encoding).map(|(encoded, _)| (encoded.scalar(), encoded.form));
    if let Some((_, Form::Object(_) | Form::Block | Form::Simple('#'))) = encoded {
        return m.rt.memory.store_word(address, object);
    }
    if let Some((Some(scalar), Form::Simple(letter))) = encoded
        && let Some(accessor) = number::accessor(letter)
    {
        let word = m.send_for::<Word>(object, accessor, ()).await?;
        return m.rt.memory.store(address, scalar.size(), scalar.stored(word));
    }
    let (size, ..) = first_type(m, encoding)?;
    m.send_for(object, "getValue:size:", (address, size)).await
}

pub async fn new(m: &mut Machine<'_>, encoding: &str, address: Address) -> Flow<Id> {
    let value = instantiate(m, CONCRETE)?;
    m.autorelease(value).await?;
    fill(m, value, encoding, address)
}

fn fill(m: &mut Machine<'_>, value: Id, encoding: &str, address: Address) -> Flow<Id> {
    let (size, ..) = first_type(m, encoding)?;
    buffer(value).splice(m, 0, 0, &data::read(m, address, size)?)?;
    let encoding = m.c_string_literal(encoding.as_bytes())?;
    ENCODING.set(m, value, encoding).map(|()| value)
}

fn contents(m: &Machine<'_>, value: Id) -> Flow<(String, Vec<u8>)> {
    Ok((m.rt.memory.text(ENCODING.get(m, value)?)?, buffer(value).all_bytes(m)?))
}

/// Any value with the same type and bytes is equal, even a number.
async fn is_equal(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    if is_kind_of(m, other, CONCRETE)? {
        return Ok(contents(m, this)? == contents(m, other)?);
    }
    if !is_kind_of(m, other, "NSValue")? {
        return Ok(false);
    }
    let (encoding, bytes) = contents(m, this)?;
    let other_encoding = m.send_for::<Address>(other, "objCType", ()).await?;
    if m.rt.memory.text(other_encoding)? != encoding {
        return Ok(false);
    }
    let scratch = m.scratch(bytes.len() as u64)?;
    m.send_for::<()>(other, "getValue:", scratch.address).await?;
    Ok(data::read(m, scratch.address, bytes.len() as u64)? == bytes)
}

async fn with_bytes(m: &mut Machine<'_>, _: Class, bytes: Address, encoding: Address) -> Flow<Id> {
    new(m, &m.rt.memory.text(encoding)?, bytes).await
}

async fn with_pointer(m: &mut Machine<'_>, _: Class, pointer: Address) -> Flow<Id> {
    with_words(m, &[pointer], async |m, bytes| new(m, POINTER, bytes).await).await
}

async fn pointer(m: &mut Machine<'_>, this: Id) -> Flow<Address> {
    let scratch = m.scratch(8)?;
    get_sized(m, this, scratch.address, 8).await?;
    m.rt.memory.load_as(scratch.address)
}

/// The value's bytes, as the result of a method that returns the struct with this encoding.
async fn struct_value(m: &mut Machine<'_>, value: Id, encoding: &str) -> Flow<Address> {
    let (size, ..) = first_type(m, encoding)?;
    let scratch = m.scratch(size)?;
    get_sized(m, value, scratch.address, size).await?;
    m.return_struct(&m.rt.memory.read(scratch.address, size)?)
}

async fn get_sized(m: &mut Machine<'_>, value: Id, place: Address, size: u64) -> Flow<()> {
    let encoding = m.send_for::<Address>(value, "objCType", ()).await?;
    let encoding = m.rt.memory.text(encoding)?;
    let (own_size, ..) = first_type(m, &encoding)?;
    if size != own_size {
        let reason = format!(
            "Cannot get value with size {size}. The type encoded as {encoding} is expected to be {own_size} bytes"
        );
        return raise(m, INVALID_ARGUMENT, &reason);
    }
    m.send_for::<()>(value, "getValue:", place).await
}

fn description(m: &Machine<'_>, value: Id) -> Flow<String> {
    let ((encoding, bytes), address) = (contents(m, value)?, buffer(value).address(m, 0)?);
    Ok(match encoding.as_str() {
        RANGE => format!("NSRange: {}", Range::at(m, address)?),
        POINT => format!("NSPoint: {}", pair_text(m, address)?),
        SIZE => format!("NSSize: {}", pair_text(m, address)?),
        RECT => format!("NSRect: {}", rect_text(m, address)?),
        _ => data::hex_description(&bytes),
    })
}
