//! Foundation's basic types and protocols, what it adds to NSObject, and its smallest classes.

use super::cluster::{IMMORTAL, shared};
use super::exception::{INVALID_ARGUMENT, raise};
use super::string;
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, field, itself, send_from};
use crate::runtime::{Address, Claim, Class, Flow, Id};
use crate::vm::Machine;

pub const NOT_FOUND: u64 = i64::MAX as u64;

const POOL_TOKEN: Field<Address> = field!("NSAutoreleasePool", "_token");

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
        function!("NSZone *NSDefaultMallocZone(void)", "NULL: zones are ignored.", |_| Ok(Address::NULL)),
        function!(
            "id NSAllocateObject(Class cls, NSUInteger extraBytes, NSZone *zone) __attribute__((ns_returns_retained))",
            "`class_createInstance`.",
            |m, class: Class, extra_bytes: u64| m.rt.create_instance(m, class, extra_bytes)
        ),
        function!("void NSDeallocateObject(id object)", "`object_dispose`.", async |m, object: Id| {
            m.rt.dispose(m, object).await
        }),
        function!("NSUInteger NSExtraRefCount(id object)", "The retain count less one.", |m, object: Id| {
            Ok(m.rt.retain_count(object)?.total.saturating_sub(1))
        }),
        function!("void NSIncrementExtraRefCount(id object)", "`_objc_rootRetain`.", |m, object: Id| {
            m.rt.root_retain(m, object).map(drop)
        }),
        function!("BOOL NSDecrementExtraRefCountWasZero(id object)", "`_objc_rootReleaseWasZero`.", |m, object: Id| {
            m.rt.root_release_was_zero(m, object)
        }),
        class(
            "@interface NSObject (NSClassDescriptionPrimitives)",
            "",
            &[
                method!("- (NSString *)className", class_name),
                method!("+ (NSString *)className", async |m, class: Class| class_name(m, class.into()).await),
                method!("+ (NSInteger)version", |m, class: Class| Ok(m.rt.class_version(class)? as i64)),
                method!("+ (void)setVersion:(NSInteger)version", |m, class: Class, version: i64| {
                    m.rt.set_class_version(class, version as u64)
                }),
                method!("- (Class)classForCoder", |m, this: Id| CoreMessage::Class.send::<Class>(m, this)),
                method!("- (BOOL)isEqualTo:(id)other", |m, this: Id, other: Id| {
                    m.send_for::<bool>(this, "isEqual:", other)
                }),
            ],
        ),
        class(
            "@interface NSNull : NSObject <NSCopying, NSSecureCoding>",
            "Stands for nil in a collection.",
            &[
                method!("+ (NSNull *)null", null),
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", null),
                method!("- (id)copyWithZone:(NSZone *)zone", itself),
                method!("- (NSString *)description", |m| m.string_literal("<null>")),
            ],
        )
        .with_summary(|_, _| Some("null".into())),
        class("@interface NSNull (Immortal)", "", IMMORTAL),
        class(
            "@interface NSAutoreleasePool : NSObject { void *_token; }",
            "`@autoreleasepool` as an object, for code without ARC.",
            &[
                method!("- (instancetype)init", |m, this: Id| {
                    let token = m.rt.pool_push(m)?;
                    POOL_TOKEN.set(m, this, token).map(|()| this)
                }),
                method!("+ (void)addObject:(id)object", |m, _: Class, object: Id| add_to_pool(m, object)),
                method!("- (void)addObject:(id)object", |m, _: Id, object: Id| add_to_pool(m, object)),
                method!("- (void)drain", drain),
                method!("- (oneway void)release", drain),
                method!("- (instancetype)retain", |m| {
                    raise::<Id>(
                        m,
                        INVALID_ARGUMENT,
                        "*** -[NSAutoreleasePool retain]: Cannot retain an autorelease pool",
                    )
                }),
                method!("- (instancetype)autorelease", |m| {
                    raise::<Id>(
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

async fn class_name(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let class = CoreMessage::Class.send(m, this).await?;
    string::new(m, &m.rt.class_name(class)).await
}

fn add_to_pool(m: &mut Machine<'_>, object: Id) -> Flow<()> {
    m.rt.root_autorelease(m, object, Claim::Absent).map(drop)
}

async fn drain(m: &mut Machine<'_>, this: Id) -> Flow<()> {
    let token = POOL_TOKEN.get(m, this)?;
    if !token.is_null() {
        m.pool_pop(token).await?;
    }
    send_from(m, this, "NSObject", "release", ()).await
}
