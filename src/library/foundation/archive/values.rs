//! NSCoding for the library's own classes.

use crate::library::entry::{Method, Module, class, method};
use crate::library::foundation::exception::{INVALID_ARGUMENT, raise};
use crate::library::foundation::names::first_type;
use crate::library::foundation::{data, string, value};
use crate::library::support::{class_name_of, yes};
use crate::runtime::{Address, Fault, Flow, Id};
use crate::vm::{Machine, Reply};

const ENCODE: &str = "- (void)encodeWithCoder:(NSCoder *)coder";
const DECODE: &str = "- (instancetype)initWithCoder:(NSCoder *)coder";
const IS_SECURE: &str = "+ (BOOL)supportsSecureCoding";

/// The coders take these classes apart themselves. Programs still ask whether they have the methods.
const CODED_BY_CODERS: &[Method] =
    &[method!(ENCODE, refuse::<()>), method!(DECODE, refuse::<Id>), method!(IS_SECURE, yes)];

pub const MODULE: Module = Module {
    title: "Archiving Foundation's classes",
    entries: &[
        class(
            "@interface NSValue (Coding)",
            "Of structs, only ranges and geometry can be archived.",
            &[method!(ENCODE, encode_value), method!(DECODE, decode_value), method!(IS_SECURE, yes)],
        ),
        class(
            "@interface NSURL (Coding)",
            "",
            &[
                method!(ENCODE, async |m, this: Id, coder: Id| {
                    let text = m.send(this, "absoluteString", ()).await?;
                    encode_object(m, coder, "NS.relative", text).await
                }),
                method!(DECODE, async |m, this: Id, coder: Id| {
                    let text = decode_object(m, coder, "NS.relative").await?;
                    m.send(this, "initWithString:", text).await
                }),
                method!(IS_SECURE, yes),
            ],
        ),
        class(
            "@interface NSError (Coding)",
            "",
            &[method!(ENCODE, encode_error), method!(DECODE, decode_error), method!(IS_SECURE, yes)],
        ),
        class(
            "@interface NSString (Coding)",
            "This class and those below are archived by `encodeObject:forKey:`, and refuse these methods.",
            CODED_BY_CODERS,
        ),
        class("@interface NSData (Coding)", "", CODED_BY_CODERS),
        class("@interface NSDate (Coding)", "", CODED_BY_CODERS),
        class("@interface NSNull (Coding)", "", CODED_BY_CODERS),
        class("@interface NSArray (Coding)", "", CODED_BY_CODERS),
        class("@interface NSDictionary (Coding)", "", CODED_BY_CODERS),
        class("@interface NSSet (Coding)", "", CODED_BY_CODERS),
        class("@interface NSException (Coding)", "Cannot be archived here.", CODED_BY_CODERS),
    ],
};

fn refuse<T>(m: &mut Machine<'_>, this: Id) -> Flow<T> {
    Err(Fault::Unmodelled(format!("NSCoding's methods in {}", class_name_of(m, this)?)).into())
}

fn encode_object(m: &mut Machine<'_>, coder: Id, key: &str, object: Id) -> Reply<()> {
    Reply::attempt(|| m.string_literal(key).map(|key| m.send_for(coder, "encodeObject:forKey:", (object, key))))
}

fn decode_object(m: &mut Machine<'_>, coder: Id, key: &str) -> Reply<Id> {
    Reply::attempt(|| m.string_literal(key).map(|key| m.send(coder, "decodeObjectForKey:", key)))
}

async fn encode_value(m: &mut Machine<'_>, this: Id, coder: Id) -> Flow<()> {
    let encoding = m.send_for::<Address>(this, "objCType", ()).await?;
    let encoding = m.rt.memory.text(encoding)?;
    if encoding.starts_with('{') && !value::SPECIAL.contains(&encoding.as_str()) {
        let reason = "*** -[NSKeyedArchiver encodeValueOfObjCType:at:]: this archiver cannot encode structs";
        return raise(m, INVALID_ARGUMENT, reason);
    }
    let (size, ..) = first_type(m, &encoding)?;
    let bytes = bytes_of_value(m, this, size).await?;
    let (encoding, bytes) = (string::new(m, &encoding).await?, data::new(m, &bytes).await?);
    encode_object(m, coder, "NS.type", encoding).await?;
    encode_object(m, coder, "NS.bytes", bytes).await
}

async fn bytes_of_value(m: &mut Machine<'_>, value: Id, size: u64) -> Flow<Vec<u8>> {
    let scratch = m.scratch(size)?;
    m.send_for::<()>(value, "getValue:", scratch.address).await?;
    data::read(m, scratch.address, size)
}

async fn decode_value(m: &mut Machine<'_>, this: Id, coder: Id) -> Flow<Id> {
    let (encoding, bytes) = (decode_object(m, coder, "NS.type").await?, decode_object(m, coder, "NS.bytes").await?);
    let bytes: Address = m.send_for(bytes, "bytes", ()).await?;
    let encoding: Address = m.send_for(encoding, "UTF8String", ()).await?;
    m.send(this, "initWithBytes:objCType:", (bytes, encoding)).await
}

async fn encode_error(m: &mut Machine<'_>, this: Id, coder: Id) -> Flow<()> {
    for (key, property) in [("NSDomain", "domain"), ("NSCode", "code"), ("NSUserInfo", "userInfo")] {
        let property = m.string_literal(property)?;
        let part = m.send(this, "valueForKey:", property).await?;
        encode_object(m, coder, key, part).await?;
    }
    Ok(())
}

async fn decode_error(m: &mut Machine<'_>, this: Id, coder: Id) -> Flow<Id> {
    let domain = decode_object(m, coder, "NSDomain").await?;
    let code = decode_object(m, coder, "NSCode").await?;
    let info = decode_object(m, coder, "NSUserInfo").await?;
    let code: i64 = m.send_for(code, "integerValue", ()).await?;
    m.send(this, "initWithDomain:code:userInfo:", (domain, code, info)).await
}
