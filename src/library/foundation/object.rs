//! Foundation's basic types and protocols, what it adds to NSObject, and its smallest classes.

use super::cluster::{IMMORTAL, shared};
use super::exception::{INVALID_ARGUMENT, raise};
use super::string;
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::objc::CoreMessage;
use crate::library::support::{field, itself, send_from, set_field};
use crate::runtime::{Flow, Id, Word};

pub const NOT_FOUND: Word = i64::MAX as Word;

pub const MODULE: Module = Module {
    title: "Foundation basics",
    entries: &[
        declare("typedef long NSInteger;", ""),
        declare("typedef unsigned long NSUInteger;", ""),
        declare("typedef struct _NSZone NSZone;", ""),
        declare("enum : long { NSNotFound = 0x7fffffffffffffffL };", "The index of what is not there."),
        declare(
            "typedef enum NSComparisonResult : long { NSOrderedAscending = -1, NSOrderedSame, NSOrderedDescending } \
             NSComparisonResult;",
            "",
        ),
        declare(
            "@protocol NSCopying - (id)copyWithZone:(NSZone *)zone; @end",
            "What `-copy` and dictionary keys need.",
        ),
        declare("@protocol NSMutableCopying - (id)mutableCopyWithZone:(NSZone *)zone; @end", ""),
        function("NSZone *NSDefaultMallocZone(void)", "NULL: zones are ignored.", |_, _| Ok(0)),
        class(
            "@interface NSObject (NSClassDescriptionPrimitives)",
            "",
            &[
                method("- (NSString *)className", class_name),
                method("+ (NSString *)className", class_name),
                method("+ (NSInteger)version", |m, a| m.rt.class_version(a[0])),
                method("+ (void)setVersion:(NSInteger)version", |m, a| m.rt.set_class_version(a[0], a[2]).map(|()| 0)),
                method("- (Class)classForCoder", |m, a| CoreMessage::Class.send(m, a[0])),
                method("- (BOOL)isEqualTo:(id)other", |m, a| m.send(a[0], "isEqual:", &[a[2]])),
            ],
        ),
        class(
            "@interface NSNull : NSObject <NSCopying, NSSecureCoding>",
            "Stands for nil in a collection.",
            &[
                method("+ (NSNull *)null", |m, _| null(m)),
                method("+ (instancetype)allocWithZone:(NSZone *)zone", |m, _| null(m)),
                method("- (id)copyWithZone:(NSZone *)zone", itself),
                method("- (NSString *)description", |m, _| m.string_literal("<null>")),
            ],
        )
        .with_summary(|_, _| Some("null".into())),
        class("@interface NSNull (Immortal)", "", IMMORTAL),
        class(
            "@interface NSAutoreleasePool : NSObject { void *_token; }",
            "`@autoreleasepool` as an object, for code without ARC.",
            &[
                method("- (instancetype)init", |m, a| {
                    let token = m.rt.pool_push(m)?;
                    set_field(m, a[0], 0, token).map(|()| a[0])
                }),
                method("+ (void)addObject:(id)object", add_to_pool),
                method("- (void)addObject:(id)object", add_to_pool),
                method("- (void)drain", drain),
                method("- (oneway void)release", drain),
                method("- (instancetype)retain", |m, _| {
                    raise(m, INVALID_ARGUMENT, "*** -[NSAutoreleasePool retain]: Cannot retain an autorelease pool")
                }),
                method("- (instancetype)autorelease", |m, _| {
                    raise(
                        m,
                        INVALID_ARGUMENT,
                        "*** -[NSAutoreleasePool autorelease]: Cannot autorelease an autorelease pool",
                    )
                }),
            ],
        ),
    ],
};

pub fn null(m: &mut Machine<'_>) -> Flow<Id> {
    shared(m, "NSNull", 0)
}

fn class_name(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let class = CoreMessage::Class.send(m, a[0])?;
    string::new(m, &m.rt.class_name(class))
}

fn add_to_pool(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    m.rt.root_autorelease(m, a[2], crate::runtime::Claim::Absent)
}

fn drain(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    match field(m, a[0], 0)? {
        0 => {}
        token => m.rt.pool_pop(m, token)?,
    }
    send_from(m, a[0], "NSObject", "release", &[])
}
