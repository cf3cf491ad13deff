//! The root class. Each method sends the messages that objc4's sends, since overrides and caches can tell.

use std::rc::Rc;

use super::located;
use crate::code::Signature;
use crate::library::entry::{Method, Module, Rest, class, declare, method};
use crate::library::support::{
    Part, check_kind_is_shown, check_list_is_shown, check_response_is_shown, itself, no, note_missing_method,
    note_unseen_dealloc, nothing, yes,
};
use crate::library::upcalls::new_string;
use crate::runtime::{Address, CallArguments, Claim, Class, Flow, Id, Imp, NIL, Sel};
use crate::sentence::Sentence;
use crate::vm::{Machine, Reply};

pub const MODULE: Module = Module {
    title: "NSObject",
    entries: &[
        class(INTERFACE, "The root class: allocation, retain counts and introspection.", METHODS)
            .with_example("[[NSObject new] isKindOfClass:[NSObject class]]"),
        declare(PROTOCOL, "What every object answers, whether its root class is NSObject or NSProxy."),
    ],
};

const INTERFACE: &str = "@interface NSObject <NSObject> { Class isa; }
@property (readonly) NSUInteger hash;
@property (readonly) Class superclass;
@property (readonly, copy) NSString *description;
@optional
@property (readonly, copy) NSString *debugDescription;
@required";

const PROTOCOL: &str = "@protocol NSObject
- (BOOL)isEqual:(id)object;
@property (readonly) NSUInteger hash;
@property (readonly) Class superclass;
- (Class)class;
- (instancetype)self;
- (id)performSelector:(SEL)selector;
- (id)performSelector:(SEL)selector withObject:(id)object;
- (id)performSelector:(SEL)selector withObject:(id)first withObject:(id)second;
- (BOOL)isProxy;
- (BOOL)isKindOfClass:(Class)cls;
- (BOOL)isMemberOfClass:(Class)cls;
- (BOOL)conformsToProtocol:(Protocol *)protocol;
- (BOOL)respondsToSelector:(SEL)selector;
- (instancetype)retain;
- (oneway void)release;
- (instancetype)autorelease;
- (NSUInteger)retainCount;
- (struct _NSZone *)zone;
@property (readonly, copy) NSString *description;
@optional
@property (readonly, copy) NSString *debugDescription;
@end";

const METHODS: &[Method] = &[
    method!("+ (void)load", nothing),
    method!("+ (void)initialize", nothing),
    // Making and unmaking
    method!("+ (instancetype)new", |m, class: Class| m.alloc_init(class)),
    method!("+ (instancetype)alloc", |m, class: Class| m.alloc_with_zone(class)),
    method!("+ (instancetype)allocWithZone:(struct _NSZone *)zone", |m, class: Class| {
        m.rt.create_instance(m, class, 0)
    }),
    method!("+ (id)init", itself),
    method!("- (instancetype)init", itself),
    method!("+ (void)dealloc", nothing),
    method!("- (void)dealloc", |m, this: Id| {
        note_unseen_dealloc(m, this);
        m.root_dealloc(this)
    }),
    method!("- (void)finalize", nothing),
    method!("+ (struct _NSZone *)zone", |_| Ok(Address::NULL)),
    method!("- (struct _NSZone *)zone", |_| Ok(Address::NULL)),
    method!("+ (id)copy", itself),
    method!("- (id)copy", |m, this: Id| m.send(this, "copyWithZone:", NIL)),
    method!("+ (id)copyWithZone:(struct _NSZone *)zone", itself),
    method!("+ (id)mutableCopy", itself),
    method!("- (id)mutableCopy", |m, this: Id| m.send(this, "mutableCopyWithZone:", NIL)),
    method!("+ (id)mutableCopyWithZone:(struct _NSZone *)zone", itself),
    // Counting
    method!("+ (id)retain", itself),
    method!("- (instancetype)retain", |m, this: Id| m.rt.root_retain(m, this)),
    method!("+ (oneway void)release", nothing),
    method!("- (oneway void)release", async |m, this: Id| m.rt.root_release(m, this).await),
    method!("+ (id)autorelease", itself),
    method!("- (instancetype)autorelease", |m, this: Id| m.rt.root_autorelease(m, this, Claim::Absent)),
    method!("+ (NSUInteger)retainCount", |_| Ok(u64::MAX)),
    method!("- (NSUInteger)retainCount", |m, this: Id| Ok(m.rt.retain_count(this)?.total)),
    method!("+ (BOOL)_tryRetain", yes),
    method!("- (BOOL)_tryRetain", |m, this: Id| m.rt.root_try_retain(m, this)),
    method!("+ (BOOL)_isDeallocating", no),
    method!("- (BOOL)_isDeallocating", |m, this: Id| Ok(m.rt.retain_count(this)?.deallocating)),
    method!("+ (BOOL)allowsWeakReference", yes),
    method!("- (BOOL)allowsWeakReference", async |m, this: Id| {
        Ok(!m.send_for::<bool>(this, "_isDeallocating", ()).await?)
    }),
    method!("+ (BOOL)retainWeakReference", yes),
    method!("- (BOOL)retainWeakReference", |m, this: Id| m.send_for::<bool>(this, "_tryRetain", ())),
    // Identity
    method!("+ (id)self", itself),
    method!("- (instancetype)self", itself),
    method!("+ (Class)class", |_, class: Class| Ok(class)),
    method!("- (Class)class", |m, this: Id| m.rt.class_of(this)),
    method!("+ (Class)superclass", shown_superclass),
    method!("- (Class)superclass", async |m, this: Id| {
        let class = claimed_class(m, this).await?;
        shown_superclass(m, class)
    }),
    method!("+ (BOOL)isMemberOfClass:(Class)cls", |m, class: Class, other: Class| {
        is_among(m, &[m.rt.class_of(class)?], other)
    }),
    method!("- (BOOL)isMemberOfClass:(Class)cls", async |m, this: Id, class: Class| {
        let own = claimed_class(m, this).await?;
        is_among(m, &[own], class)
    }),
    method!("+ (BOOL)isKindOfClass:(Class)cls", |m, class: Class, other: Class| {
        is_among(m, &m.rt.ancestry(m.rt.class_of(class)?)?, other)
    }),
    method!("- (BOOL)isKindOfClass:(Class)cls", async |m, this: Id, class: Class| {
        let own = claimed_class(m, this).await?;
        is_among(m, &m.rt.ancestry(own)?, class)
    }),
    method!("+ (BOOL)isSubclassOfClass:(Class)cls", |m, class: Class, other: Class| {
        is_among(m, &m.rt.ancestry(class)?, other)
    }),
    method!("+ (BOOL)isAncestorOfObject:(NSObject *)object", async |m, class: Class, object: Id| {
        m.rt.inherits_from(claimed_class(m, object).await?, class)
    }),
    method!("+ (BOOL)conformsToProtocol:(Protocol *)protocol", |m, class: Class, protocol: Id| {
        conforms(m, class, protocol)
    }),
    method!("- (BOOL)conformsToProtocol:(Protocol *)protocol", async |m, this: Id, protocol: Id| {
        let class = if protocol.is_nil() { Class::NIL } else { claimed_class(m, this).await? };
        conforms(m, class, protocol)
    }),
    method!("+ (NSUInteger)hash", hash),
    method!("- (NSUInteger)hash", hash),
    method!("+ (BOOL)isEqual:(id)object", is_same),
    method!("- (BOOL)isEqual:(id)object", is_same),
    method!("+ (BOOL)isFault", no),
    method!("- (BOOL)isFault", no),
    method!("+ (BOOL)isProxy", no),
    method!("- (BOOL)isProxy", no),
    method!("+ (NSString *)description", async |m, class: Class| new_string(m, &m.rt.class_name(class)).await),
    method!("- (NSString *)description", async |m, this: Id| {
        let name = m.rt.class_name(claimed_class(m, this).await?);
        new_string(m, &format!("<{name}: {this:#x}>")).await
    }),
    method!("+ (NSString *)debugDescription", description),
    method!("- (NSString *)debugDescription", description),
    // Messages
    method!("+ (BOOL)instancesRespondToSelector:(SEL)selector", async |m, class: Class, selector: Sel| {
        responds(m, class, selector).await
    }),
    method!("+ (BOOL)respondsToSelector:(SEL)selector", async |m, class: Class, selector: Sel| {
        responds(m, m.rt.class_of(class)?, selector).await
    }),
    method!("- (BOOL)respondsToSelector:(SEL)selector", async |m, this: Id, selector: Sel| {
        let class = claimed_class(m, this).await?;
        responds(m, class, selector).await
    }),
    method!("+ (IMP)instanceMethodForSelector:(SEL)selector", async |m, class: Class, selector: Sel| {
        method_for(m, class.into(), class, selector).await
    }),
    method!("+ (IMP)methodForSelector:(SEL)selector", own_method_for),
    method!("- (IMP)methodForSelector:(SEL)selector", own_method_for),
    method!("+ (BOOL)resolveClassMethod:(SEL)selector", no),
    method!("+ (BOOL)resolveInstanceMethod:(SEL)selector", no),
    method!("+ (id)performSelector:(SEL)selector", perform::<0>),
    method!("- (id)performSelector:(SEL)selector", perform::<0>),
    method!("+ (id)performSelector:(SEL)selector withObject:(id)object", perform::<1>),
    method!("- (id)performSelector:(SEL)selector withObject:(id)object", perform::<1>),
    method!("+ (id)performSelector:(SEL)selector withObject:(id)first withObject:(id)second", perform::<2>),
    method!("- (id)performSelector:(SEL)selector withObject:(id)first withObject:(id)second", perform::<2>),
];

fn hash(_: &mut Machine<'_>, this: Id) -> Flow<u64> {
    Ok(this.0)
}

fn is_same(_: &mut Machine<'_>, this: Id, object: Id) -> Flow<bool> {
    Ok(this == object)
}

fn description(m: &mut Machine<'_>, this: Id) -> Reply<Id> {
    m.send(this, "description", ())
}

pub(super) async fn responds(m: &mut Machine<'_>, class: Class, selector: Sel) -> Flow<bool> {
    let responds = m.rt.responds(m, class, selector).await?;
    if !responds {
        check_response_is_shown(m, class, selector)?;
        note_missing_method(m, class, selector);
    }
    Ok(responds)
}

pub(super) fn shown_superclass(m: &mut Machine<'_>, class: Class) -> Flow<Class> {
    check_list_is_shown(m, class, Part::Superclass, "superclass")?;
    m.rt.superclass(class)
}

/// `[object class]`, which an override can make differ from the isa.
fn claimed_class(m: &mut Machine<'_>, object: Id) -> Reply<Class> {
    m.send_selector(object, m.rt.known().class, ())
}

pub(super) fn is_among(m: &mut Machine<'_>, classes: &[Class], wanted: Class) -> Flow<bool> {
    for &class in classes {
        m.rt.tell(m, "compare", || {
            Sentence::default().object(class).words(if class == wanted { " is " } else { " is not " }).object(wanted)
        });
        if class == wanted {
            return Ok(true);
        }
    }
    if let [class, _, ..] = classes {
        check_kind_is_shown(m, *class, wanted)?;
    }
    Ok(false)
}

fn conforms(m: &mut Machine<'_>, class: Class, protocol: Id) -> Flow<bool> {
    for class in m.rt.ancestry(class)? {
        let adopts = m.rt.class_conforms(class, protocol.into())?;
        m.rt.tell(m, "protocol", || {
            Sentence::default().object(class).words(if adopts { " adopts it" } else { " does not adopt it" })
        });
        if adopts {
            return Ok(true);
        }
    }
    Ok(false)
}

fn reject_null(m: &mut Machine<'_>, receiver: Id, selector: Sel) -> Reply<()> {
    if selector.is_null() { m.send_for(receiver, "doesNotRecognizeSelector:", selector) } else { Reply::ready(()) }
}

async fn method_for(m: &mut Machine<'_>, receiver: Id, class: Class, selector: Sel) -> Flow<Imp> {
    reject_null(m, receiver, selector).await?;
    located(m).method_implementation(m, class, selector).await
}

async fn own_method_for(m: &mut Machine<'_>, this: Id, selector: Sel) -> Flow<Imp> {
    method_for(m, this, m.rt.class_of(this)?, selector).await
}

/// `performSelector:`, and its forms with objects. It takes each of them, and the result, for a pointer.
async fn perform<const OBJECTS: usize>(m: &mut Machine<'_>, this: Id, selector: Sel, objects: Rest) -> Flow<Id> {
    reject_null(m, this, selector).await?;
    let words = objects[..objects.len().min(OBJECTS)].after([this.0, selector.0]);
    m.tail_send(None, Some(Rc::new(Signature::pointers(words.len()))), words).cast().await
}
