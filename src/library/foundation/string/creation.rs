//! NSString's constructors, and the private classes that they choose between.

use super::encoding::{UTF8, decode};
use super::{
    CONSTANT, HEAP, Storage, argument, buffer, create, is_mutable, length, refuse, summary, tagged, units, units_of,
};
use crate::library::entry::{Method, Module, Rest, class, declare, method};
use crate::library::foundation::cluster::{Cluster, IMMORTAL, complain};
use crate::library::foundation::data;
use crate::library::foundation::exception::{INVALID_ARGUMENT, RANGE, raise};
use crate::library::foundation::format::formatted;
use crate::library::foundation::range::Range;
use crate::library::libc::format::Values;
use crate::library::support::{class_name_of, convenience, private_class, send_from};
use crate::runtime::{Address, Class, Flow, Id, NIL};
use crate::vm::{Machine, Reply};

const IMMUTABLE_PLACEHOLDER: &str = "NSPlaceholderString";
const MUTABLE_PLACEHOLDER: &str = "NSPlaceholderMutableString";
const PLACEHOLDERS: [&str; 2] = [IMMUTABLE_PLACEHOLDER, MUTABLE_PLACEHOLDER];
const CLUSTER: Cluster = Cluster {
    immutable: &["NSString", CONSTANT, tagged::CLASS],
    mutable: &["NSMutableString", HEAP],
    placeholders: PLACEHOLDERS,
};

const PRIMITIVES: &[Method] = &[
    method!("- (NSUInteger)length", |m, this: Id| Ok(Storage::of(m, this)?.length(m)?.unwrap_or_default())),
    method!("- (unichar)characterAtIndex:(NSUInteger)index", |m, this: Id, index: u64| {
        Reply::attempt(|| {
            Ok(match Storage::of(m, this)?.length(m)? {
                Some(length) => character_at(m, this, index, length).into(),
                None => m.task(async move |m| {
                    let length = length(m, this).await?;
                    character_at(m, this, index, length)
                }),
            })
        })
    }),
];

pub const MODULE: Module = Module {
    title: "Making strings",
    entries: &[
        declare("typedef unsigned short unichar;", ""),
        declare("typedef NSUInteger NSStringEncoding;", ""),
        declare(
            "enum : unsigned long { NSASCIIStringEncoding = 1, NSUTF8StringEncoding = 4, NSISOLatin1StringEncoding = \
             5, NSUnicodeStringEncoding = 10, \
             NSMacOSRomanStringEncoding = 30, NSUTF16StringEncoding = 10, NSUTF16LittleEndianStringEncoding = \
             0x94000100 };",
            "",
        ),
        class(
            "@interface NSString : NSObject <NSCopying, NSMutableCopying, NSSecureCoding>",
            "UTF-16 text. A subclass supplies `length` and `characterAtIndex:`.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| CLUSTER.allocate(m, class)),
                method!("+ (instancetype)string", |m, class: Class| convenience(m, class, "init", ())),
                method!("+ (instancetype)stringWithString:(NSString *)string", |m, class: Class, string: Id| {
                    convenience(m, class, "initWithString:", string)
                }),
                method!("+ (instancetype)stringWithFormat:(NSString *)format, ...", with_format),
                method!("+ (instancetype)localizedStringWithFormat:(NSString *)format, ...", with_format),
                method!(
                    "+ (instancetype)stringWithUTF8String:(const char *)bytes",
                    |m, class: Class, bytes: Address| {
                        if bytes.is_null() {
                            return raise(m, INVALID_ARGUMENT, "*** +[NSString stringWithUTF8String:]: NULL cString")
                                .into();
                        }
                        convenience(m, class, "initWithUTF8String:", bytes)
                    }
                ),
                method!(
                    "+ (instancetype)stringWithCString:(const char *)bytes encoding:(NSStringEncoding)encoding",
                    |m, class: Class, bytes: Address, encoding: u64| {
                        convenience(m, class, "initWithCString:encoding:", (bytes, encoding))
                    },
                ),
                method!(
                    "+ (instancetype)stringWithCharacters:(const unichar *)characters length:(NSUInteger)length",
                    |m, class: Class, characters: Address, length: u64| {
                        convenience(m, class, "initWithCharacters:length:", (characters, length))
                    },
                ),
                method!("- (instancetype)initWithString:(NSString *)string", async |m, this: Id, string: Id| {
                    let units = argument(m, this, "initWithString:", string).await?;
                    if private_class(m, this) == IMMUTABLE_PLACEHOLDER {
                        copy(m, string).await
                    } else {
                        initialize(m, this, &units)
                    }
                }),
                method!(
                    "- (instancetype)initWithFormat:(NSString *)format, ...",
                    async |m, this: Id, format: Id, rest: Rest| {
                        init_with_format(m, this, format, Values::from(&rest)).await
                    }
                ),
                method!(
                    "- (instancetype)initWithFormat:(NSString *)format arguments:(va_list)values",
                    async |m, this: Id, format: Id, values: Address| {
                        init_with_format(m, this, format, Values::List(values)).await
                    }
                ),
                method!("- (instancetype)initWithUTF8String:(const char *)bytes", |m, this: Id, bytes: Address| {
                    init_with_c_string(m, this, "initWithUTF8String:", bytes, UTF8)
                }),
                method!(
                    "- (instancetype)initWithCString:(const char *)bytes encoding:(NSStringEncoding)encoding",
                    |m, this: Id, bytes: Address, encoding: u64| {
                        init_with_c_string(m, this, "initWithCString:encoding:", bytes, encoding)
                    },
                ),
                method!(
                    "- (instancetype)initWithCharacters:(const unichar *)characters length:(NSUInteger)length",
                    |m, this: Id, characters: Address, length: u64| {
                        initialize(m, this, &units_of(&data::read(m, characters, length.saturating_mul(2))?))
                    },
                ),
                method!(
                    "- (instancetype)initWithBytes:(const void *)bytes length:(NSUInteger)length \
                     encoding:(NSStringEncoding)encoding",
                    |m, this: Id, bytes: Address, length: u64, encoding: u64| {
                        init_with_bytes(m, this, &data::read(m, bytes, length)?, encoding)
                    },
                ),
                method!(
                    "- (instancetype)initWithBytesNoCopy:(void *)bytes length:(NSUInteger)length \
                     encoding:(NSStringEncoding)encoding freeWhenDone:(BOOL)frees",
                    |m, this: Id, bytes: Address, length: u64, encoding: u64, frees: bool| {
                        let string = init_with_bytes(m, this, &data::read(m, bytes, length)?, encoding)?;
                        if frees && !string.is_nil() && !bytes.is_null() {
                            m.rt.memory.free(bytes)?;
                        }
                        Ok(string)
                    },
                ),
                method!("+ (id)stringWithCString:(const char *)bytes", |m, class: Class, bytes: Address| {
                    convenience(m, class, "initWithUTF8String:", bytes)
                }),
                method!(
                    "- (instancetype)initWithData:(NSData *)data encoding:(NSStringEncoding)encoding",
                    async |m, this: Id, data: Id, encoding: u64| {
                        let bytes = data::bytes(m, data).await?;
                        init_with_bytes(m, this, &bytes, encoding)
                    }
                ),
                method!("- (id)copyWithZone:(NSZone *)zone", copy),
                method!("- (id)mutableCopyWithZone:(NSZone *)zone", async |m, this: Id| {
                    let units = units(m, this).await?;
                    create(m, &units, true)
                }),
            ],
        )
        .with_example(r#"[[NSString stringWithFormat:@"%d", 42] class]"#),
        class("@interface NSPlaceholderString : NSString", "", &[method!("- (instancetype)init", init_empty)]),
        class("@interface NSPlaceholderString (Immortal)", "", IMMORTAL),
        class(
            "@interface NSPlaceholderMutableString : NSMutableString",
            "",
            &[method!("- (instancetype)init", init_empty)],
        ),
        class("@interface NSPlaceholderMutableString (Immortal)", "", IMMORTAL),
        class("@interface NSTaggedPointerString : NSString", "", PRIMITIVES).with_summary(summary),
        class("@interface NSTaggedPointerString (Immortal)", "", IMMORTAL),
        class(
            "@interface __NSCFString : NSMutableString \
             { void *_first; NSUInteger _count; void *_block; NSUInteger _capacity; NSUInteger _flags; }",
            "",
            &[method!("- (void)dealloc", async |m, this: Id| {
                buffer(this, 0).clear(m)?;
                send_from::<()>(m, this, "NSMutableString", "dealloc", ()).await
            })],
        )
        .with_summary(summary),
        class("@interface __NSCFString (Primitives)", "", PRIMITIVES),
        class("@interface __NSCFConstantString : __NSCFString", "", IMMORTAL).with_summary(summary),
    ],
};

fn character_at(m: &mut Machine<'_>, string: Id, index: u64, length: u64) -> Flow<u64> {
    if index >= length {
        let problem = match m.rt.is_tagged(string) {
            true => format!("Index {index} out of bounds; string length {length}"),
            false => "Range or index out of bounds".into(),
        };
        return refuse(m, RANGE, string, "characterAtIndex:", &problem);
    }
    let units = Storage::of(m, string)?.slice(m, Range::new(index, 1))?.unwrap_or_default();
    Ok(units.first().map_or(0, |&unit| unit.into()))
}

fn init_empty(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    initialize(m, this, &[])
}

/// Where every initializer ends. Only a placeholder can take it.
pub fn initialize(m: &mut Machine<'_>, receiver: Id, units: &[u16]) -> Flow<Id> {
    let class = private_class(m, receiver);
    if PLACEHOLDERS.contains(&class) {
        return create(m, units, class == MUTABLE_PLACEHOLDER);
    }
    let reason = format!(
        "*** initialization method -initWithCharactersNoCopy:length:freeWhenDone: cannot be sent to an abstract \
         object of class {}: Create a concrete instance!",
        class_name_of(m, receiver)?
    );
    raise(m, INVALID_ARGUMENT, &reason)
}

async fn with_format(m: &mut Machine<'_>, class: Class, format: Id, rest: Rest) -> Flow<Id> {
    let placeholder = m.alloc(class).await?;
    let string = init_with_format(m, placeholder, format, Values::from(&rest)).await?;
    m.autorelease(string).await
}

async fn init_with_format(m: &mut Machine<'_>, receiver: Id, format: Id, values: Values<'_>) -> Flow<Id> {
    if format.is_nil() {
        return complain(m, INVALID_ARGUMENT, receiver, "initWithFormat:locale:arguments:", "nil argument");
    }
    let units = formatted(m, format, values).await?;
    initialize(m, receiver, &units)
}

fn init_with_c_string(m: &mut Machine<'_>, receiver: Id, selector: &str, text: Address, encoding: u64) -> Flow<Id> {
    if text.is_null() {
        return complain(m, INVALID_ARGUMENT, receiver, selector, "NULL cString");
    }
    init_with_bytes(m, receiver, &m.rt.memory.c_string(text)?, encoding)
}

pub fn init_with_bytes(m: &mut Machine<'_>, receiver: Id, bytes: &[u8], encoding: u64) -> Flow<Id> {
    decode(bytes, encoding)?.map_or(Ok(NIL), |units| initialize(m, receiver, &units))
}

async fn copy(m: &mut Machine<'_>, string: Id) -> Flow<Id> {
    if matches!(Storage::of(m, string)?, Storage::Foreign) || is_mutable(m, string)? {
        let units = units(m, string).await?;
        return create(m, &units, false);
    }
    m.retain(string).await
}
