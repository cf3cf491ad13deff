//! NSString's constructors, and the private classes that they choose between.

use super::encoding::{UTF8, decode};
use super::{
    CONSTANT, HEAP, Storage, argument, buffer, create, is_mutable, length, refuse, summary, tagged, units, units_of,
};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Method, Module, class, declare, method};
use crate::library::foundation::cluster::{Cluster, IMMORTAL, complain};
use crate::library::foundation::data;
use crate::library::foundation::exception::{INVALID_ARGUMENT, RANGE, raise};
use crate::library::foundation::format::formatted;
use crate::library::foundation::range::Range;
use crate::library::libc::format::Values;
use crate::library::support::{autorelease, class_name_of, convenience, field, private_class, retain, send_from};
use crate::runtime::{Address, Flow, Id, NIL, Word};

const PLACEHOLDERS: [&str; 2] = ["NSPlaceholderString", "NSPlaceholderMutableString"];
const CLUSTER: Cluster = Cluster {
    immutable: &["NSString", CONSTANT, tagged::CLASS],
    mutable: &["NSMutableString", HEAP],
    placeholders: PLACEHOLDERS,
};

const PRIMITIVES: &[Method] = &[
    method("- (NSUInteger)length", |m, a| Ok(Storage::of(m, a[0])?.length(m)?.unwrap_or_default())),
    method("- (unichar)characterAtIndex:(NSUInteger)index", |m, a| {
        let length = length(m, a[0])?;
        if a[2] >= length {
            let problem = match m.rt.is_tagged(a[0]) {
                true => format!("Index {} out of bounds; string length {length}", a[2]),
                false => "Range or index out of bounds".into(),
            };
            return refuse(m, RANGE, a[0], "characterAtIndex:", &problem);
        }
        Ok(Storage::of(m, a[0])?
            .slice(m, Range::new(a[2], 1))?
            .and_then(|units| units.first().copied())
            .map_or(0, Word::from))
    }),
];

pub const MODULE: Module = Module {
    title: "Making strings",
    entries: &[
        declare("typedef unsigned short unichar;", ""),
        declare("typedef NSUInteger NSStringEncoding;", ""),
        declare(
            "enum : unsigned long { NSASCIIStringEncoding = 1, NSUTF8StringEncoding = 4, NSISOLatin1StringEncoding = \
             5, NSUnicodeStringEncoding = 10, NSUTF16StringEncoding = 10, NSUTF16LittleEndianStringEncoding = \
             0x94000100 };",
            "",
        ),
        class(
            "@interface NSString : NSObject <NSCopying, NSMutableCopying, NSSecureCoding>",
            "UTF-16 text. A subclass supplies `length` and `characterAtIndex:`.",
            &[
                method("+ (instancetype)allocWithZone:(NSZone *)zone", |m, a| CLUSTER.allocate(m, a[0])),
                method("+ (instancetype)string", |m, a| convenience(m, a, "init")),
                method("+ (instancetype)stringWithString:(NSString *)string", |m, a| {
                    convenience(m, a, "initWithString:")
                }),
                method("+ (instancetype)stringWithFormat:(NSString *)format, ...", with_format),
                method("+ (instancetype)localizedStringWithFormat:(NSString *)format, ...", with_format),
                method("+ (instancetype)stringWithUTF8String:(const char *)bytes", |m, a| {
                    if a[2] == 0 {
                        return raise(m, INVALID_ARGUMENT, "*** +[NSString stringWithUTF8String:]: NULL cString");
                    }
                    convenience(m, a, "initWithUTF8String:")
                }),
                method(
                    "+ (instancetype)stringWithCString:(const char *)bytes encoding:(NSStringEncoding)encoding",
                    |m, a| convenience(m, a, "initWithCString:encoding:"),
                ),
                method(
                    "+ (instancetype)stringWithCharacters:(const unichar *)characters length:(NSUInteger)length",
                    |m, a| convenience(m, a, "initWithCharacters:length:"),
                ),
                method("- (instancetype)initWithString:(NSString *)string", |m, a| {
                    let units = argument(m, a[0], "initWithString:", a[2])?;
                    if private_class(m, a[0]) == PLACEHOLDERS[0] { copy(m, a[2]) } else { initialize(m, a[0], &units) }
                }),
                method("- (instancetype)initWithFormat:(NSString *)format, ...", |m, a| {
                    init_with_format(m, a[0], a[2], Values::from(a, 3))
                }),
                method("- (instancetype)initWithFormat:(NSString *)format arguments:(va_list)values", |m, a| {
                    init_with_format(m, a[0], a[2], Values::List(a[3]))
                }),
                method("- (instancetype)initWithUTF8String:(const char *)bytes", |m, a| {
                    init_with_c_string(m, a[0], "initWithUTF8String:", a[2], UTF8)
                }),
                method(
                    "- (instancetype)initWithCString:(const char *)bytes encoding:(NSStringEncoding)encoding",
                    |m, a| init_with_c_string(m, a[0], "initWithCString:encoding:", a[2], a[3]),
                ),
                method(
                    "- (instancetype)initWithCharacters:(const unichar *)characters length:(NSUInteger)length",
                    |m, a| initialize(m, a[0], &units_of(&data::read(m, a[2], a[3].saturating_mul(2))?)),
                ),
                method(
                    "- (instancetype)initWithBytes:(const void *)bytes length:(NSUInteger)length \
                     encoding:(NSStringEncoding)encoding",
                    |m, a| init_with_bytes(m, a[0], &data::read(m, a[2], a[3])?, a[4]),
                ),
                method(
                    "- (instancetype)initWithBytesNoCopy:(void *)bytes length:(NSUInteger)length \
                     encoding:(NSStringEncoding)encoding freeWhenDone:(BOOL)frees",
                    |m, a| {
                        let string = init_with_bytes(m, a[0], &data::read(m, a[2], a[3])?, a[4])?;
                        if a.flag(5) && string != NIL && a[2] != 0 {
                            m.rt.memory.free(a[2])?;
                        }
                        Ok(string)
                    },
                ),
                method("+ (id)stringWithCString:(const char *)bytes", |m, a| convenience(m, a, "initWithUTF8String:")),
                method("- (instancetype)initWithData:(NSData *)data encoding:(NSStringEncoding)encoding", |m, a| {
                    let bytes = data::bytes(m, a[2])?;
                    init_with_bytes(m, a[0], &bytes, a[3])
                }),
                method("- (id)copyWithZone:(NSZone *)zone", |m, a| copy(m, a[0])),
                method("- (id)mutableCopyWithZone:(NSZone *)zone", |m, a| {
                    let units = units(m, a[0])?;
                    create(m, &units, true)
                }),
            ],
        )
        .with_example(r#"[[NSString stringWithFormat:@"%d", 42] class]"#),
        class("@interface NSPlaceholderString : NSString", "", &[method("- (instancetype)init", init_empty)]),
        class("@interface NSPlaceholderString (Immortal)", "", IMMORTAL),
        class(
            "@interface NSPlaceholderMutableString : NSMutableString",
            "",
            &[method("- (instancetype)init", init_empty)],
        ),
        class("@interface NSPlaceholderMutableString (Immortal)", "", IMMORTAL),
        class("@interface NSTaggedPointerString : NSString", "", PRIMITIVES).with_summary(summary),
        class("@interface NSTaggedPointerString (Immortal)", "", IMMORTAL),
        class(
            "@interface __NSCFString : NSMutableString \
             { void *_first; NSUInteger _count; void *_block; NSUInteger _capacity; NSUInteger _flags; }",
            "",
            &[method("- (void)dealloc", |m, a| {
                buffer(a[0], 0).clear(m)?;
                send_from(m, a[0], "NSMutableString", "dealloc", &[])
            })],
        )
        .with_summary(summary),
        class("@interface __NSCFString (Primitives)", "", PRIMITIVES),
        class("@interface __NSCFConstantString : __NSCFString", "", IMMORTAL).with_summary(summary),
    ],
};

fn init_empty(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    initialize(m, a[0], &[])
}

/// Where every initializer ends. Only a placeholder can take it.
pub fn initialize(m: &mut Machine<'_>, receiver: Id, units: &[u16]) -> Flow<Id> {
    if PLACEHOLDERS.contains(&private_class(m, receiver)) {
        return create(m, units, field(m, receiver, 0)? != 0);
    }
    let reason = format!(
        "*** initialization method -initWithCharactersNoCopy:length:freeWhenDone: cannot be sent to an abstract \
         object of class {}: Create a concrete instance!",
        class_name_of(m, receiver)?
    );
    raise(m, INVALID_ARGUMENT, &reason)
}

fn with_format(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let placeholder = m.rt.alloc(m, a[0])?;
    let string = init_with_format(m, placeholder, a[2], Values::from(a, 3))?;
    autorelease(m, string)
}

fn init_with_format(m: &mut Machine<'_>, receiver: Id, format: Id, values: Values<'_>) -> Flow<Id> {
    if format == NIL {
        return complain(m, INVALID_ARGUMENT, receiver, "initWithFormat:locale:arguments:", "nil argument");
    }
    let units = formatted(m, format, values)?;
    initialize(m, receiver, &units)
}

fn init_with_c_string(m: &mut Machine<'_>, receiver: Id, selector: &str, text: Address, encoding: Word) -> Flow<Id> {
    if text == 0 {
        return complain(m, INVALID_ARGUMENT, receiver, selector, "NULL cString");
    }
    init_with_bytes(m, receiver, &m.rt.memory.c_string(text)?, encoding)
}

pub fn init_with_bytes(m: &mut Machine<'_>, receiver: Id, bytes: &[u8], encoding: Word) -> Flow<Id> {
    decode(bytes, encoding)?.map_or(Ok(NIL), |units| initialize(m, receiver, &units))
}

fn copy(m: &mut Machine<'_>, string: Id) -> Flow<Id> {
    if matches!(Storage::of(m, string)?, Storage::Foreign) || is_mutable(m, string)? {
        return units(m, string).and_then(|units| create(m, &units, false));
    }
    retain(m, string)
}
