//! The root class. Each method sends the messages that objc4's sends, since overrides and caches can tell.

use super::{located, word};
use crate::compile::code::Signature;
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Method, Module, class, declare, method};
use crate::library::foundation::string;
use crate::library::support::note_missing_method;
use crate::runtime::{Address, Claim, Class, Flow, Id, NIL, Sel, Word};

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
    method("+ (void)load", zero),
    method("+ (void)initialize", zero),
    // Making and unmaking
    method("+ (instancetype)new", |m, a| m.rt.alloc_init(m, a[0])),
    method("+ (instancetype)alloc", |m, a| m.rt.alloc_with_zone(m, a[0])),
    method("+ (instancetype)allocWithZone:(struct _NSZone *)zone", |m, a| m.rt.create_instance(m, a[0], 0)),
    method("+ (id)init", itself),
    method("- (instancetype)init", itself),
    method("+ (void)dealloc", zero),
    method("- (void)dealloc", |m, a| word(m.rt.root_dealloc(m, a[0]))),
    method("- (void)finalize", zero),
    method("+ (struct _NSZone *)zone", zero),
    method("- (struct _NSZone *)zone", zero),
    method("+ (id)copy", itself),
    method("- (id)copy", |m, a| m.send(a[0], "copyWithZone:", &[NIL])),
    method("+ (id)copyWithZone:(struct _NSZone *)zone", itself),
    method("+ (id)mutableCopy", itself),
    method("- (id)mutableCopy", |m, a| m.send(a[0], "mutableCopyWithZone:", &[NIL])),
    method("+ (id)mutableCopyWithZone:(struct _NSZone *)zone", itself),
    // Counting
    method("+ (id)retain", itself),
    method("- (instancetype)retain", |m, a| m.rt.root_retain(m, a[0])),
    method("+ (oneway void)release", zero),
    method("- (oneway void)release", |m, a| word(m.rt.root_release(m, a[0]))),
    method("+ (id)autorelease", itself),
    method("- (instancetype)autorelease", |m, a| m.rt.root_autorelease(m, a[0], Claim::Absent)),
    method("+ (NSUInteger)retainCount", |_, _| Ok(Word::MAX)),
    method("- (NSUInteger)retainCount", |m, a| Ok(m.rt.retain_count(a[0])?.total)),
    method("+ (BOOL)_tryRetain", one),
    method("- (BOOL)_tryRetain", |m, a| word(m.rt.root_try_retain(m, a[0]))),
    method("+ (BOOL)_isDeallocating", zero),
    method("- (BOOL)_isDeallocating", |m, a| Ok(m.rt.retain_count(a[0])?.deallocating.into())),
    method("+ (BOOL)allowsWeakReference", one),
    method("- (BOOL)allowsWeakReference", |m, a| Ok((m.send(a[0], "_isDeallocating", &[])? as u8 == 0).into())),
    method("+ (BOOL)retainWeakReference", one),
    method("- (BOOL)retainWeakReference", |m, a| m.send(a[0], "_tryRetain", &[])),
    // Identity
    method("+ (id)self", itself),
    method("- (instancetype)self", itself),
    method("+ (Class)class", itself),
    method("- (Class)class", |m, a| m.rt.class_of(a[0])),
    method("+ (Class)superclass", |m, a| m.rt.superclass(a[0])),
    method("- (Class)superclass", |m, a| m.rt.superclass(claimed_class(m, a[0])?)),
    method("+ (BOOL)isMemberOfClass:(Class)cls", |m, a| is_among(m, &[m.rt.class_of(a[0])?], a[2])),
    method("- (BOOL)isMemberOfClass:(Class)cls", |m, a| {
        let class = claimed_class(m, a[0])?;
        is_among(m, &[class], a[2])
    }),
    method("+ (BOOL)isKindOfClass:(Class)cls", |m, a| is_among(m, &m.rt.ancestry(m.rt.class_of(a[0])?)?, a[2])),
    method("- (BOOL)isKindOfClass:(Class)cls", |m, a| {
        let class = claimed_class(m, a[0])?;
        is_among(m, &m.rt.ancestry(class)?, a[2])
    }),
    method("+ (BOOL)isSubclassOfClass:(Class)cls", |m, a| is_among(m, &m.rt.ancestry(a[0])?, a[2])),
    method("+ (BOOL)isAncestorOfObject:(NSObject *)object", |m, a| {
        word(m.rt.inherits_from(claimed_class(m, a[2])?, a[0]))
    }),
    method("+ (BOOL)conformsToProtocol:(Protocol *)protocol", |m, a| conforms(m, a[0], a[2])),
    method("- (BOOL)conformsToProtocol:(Protocol *)protocol", |m, a| {
        let class = if a[2] == NIL { NIL } else { claimed_class(m, a[0])? };
        conforms(m, class, a[2])
    }),
    method("+ (NSUInteger)hash", itself),
    method("- (NSUInteger)hash", itself),
    method("+ (BOOL)isEqual:(id)object", is_same),
    method("- (BOOL)isEqual:(id)object", is_same),
    method("+ (BOOL)isFault", zero),
    method("- (BOOL)isFault", zero),
    method("+ (BOOL)isProxy", zero),
    method("- (BOOL)isProxy", zero),
    method("+ (NSString *)description", |m, a| string::new(m, &m.rt.class_name(a[0]))),
    method("- (NSString *)description", |m, a| {
        let name = m.rt.class_name(claimed_class(m, a[0])?);
        string::new(m, &format!("<{name}: {:#x}>", a[0]))
    }),
    method("+ (NSString *)debugDescription", description),
    method("- (NSString *)debugDescription", description),
    // Messages
    method("+ (BOOL)instancesRespondToSelector:(SEL)selector", |m, a| responds(m, a[0], a[2])),
    method("+ (BOOL)respondsToSelector:(SEL)selector", |m, a| responds(m, m.rt.class_of(a[0])?, a[2])),
    method("- (BOOL)respondsToSelector:(SEL)selector", |m, a| {
        let class = claimed_class(m, a[0])?;
        responds(m, class, a[2])
    }),
    method("+ (IMP)instanceMethodForSelector:(SEL)selector", |m, a| method_for(m, a[0], a[0], a[2])),
    method("+ (IMP)methodForSelector:(SEL)selector", own_method_for),
    method("- (IMP)methodForSelector:(SEL)selector", own_method_for),
    method("+ (BOOL)resolveClassMethod:(SEL)selector", zero),
    method("+ (BOOL)resolveInstanceMethod:(SEL)selector", zero),
    method("+ (id)performSelector:(SEL)selector", perform::<0>),
    method("- (id)performSelector:(SEL)selector", perform::<0>),
    method("+ (id)performSelector:(SEL)selector withObject:(id)object", perform::<1>),
    method("- (id)performSelector:(SEL)selector withObject:(id)object", perform::<1>),
    method("+ (id)performSelector:(SEL)selector withObject:(id)first withObject:(id)second", perform::<2>),
    method("- (id)performSelector:(SEL)selector withObject:(id)first withObject:(id)second", perform::<2>),
];

pub(super) fn zero(_: &mut Machine<'_>, _: &Arguments<'_>) -> Flow<Word> {
    Ok(0)
}

pub(super) fn one(_: &mut Machine<'_>, _: &Arguments<'_>) -> Flow<Word> {
    Ok(1)
}

pub(super) fn itself(_: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok(a[0])
}

fn is_same(_: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok((a[0] == a[2]).into())
}

fn description(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    m.send(a[0], "description", &[])
}

pub(super) fn responds(m: &mut Machine<'_>, class: Class, selector: Word) -> Flow<Word> {
    let responds = m.rt.responds(m, class, selector)?;
    if !responds {
        note_missing_method(m, class, selector);
    }
    Ok(responds.into())
}

/// `[object class]`, which an override can make differ from the isa.
fn claimed_class(m: &mut Machine<'_>, object: Id) -> Flow<Class> {
    m.send_selector(object, m.rt.known().class, &[])
}

pub(super) fn is_among(m: &mut Machine<'_>, classes: &[Class], wanted: Class) -> Flow<Word> {
    for &class in classes {
        m.rt.step(m, "compare", || format!("{class:#x} is{} {wanted:#x}", if class == wanted { "" } else { " not" }));
        if class == wanted {
            return Ok(1);
        }
    }
    Ok(0)
}

fn conforms(m: &mut Machine<'_>, class: Class, protocol: Address) -> Flow<Word> {
    for class in m.rt.ancestry(class)? {
        let adopts = m.rt.class_conforms(class, protocol)?;
        m.rt.step(m, "protocol", || format!("{class:#x} {} it", if adopts { "adopts" } else { "does not adopt" }));
        if adopts {
            return Ok(1);
        }
    }
    Ok(0)
}

fn reject_null(m: &mut Machine<'_>, receiver: Id, selector: Sel) -> Flow<()> {
    if selector == 0 { m.send(receiver, "doesNotRecognizeSelector:", &[selector]).map(drop) } else { Ok(()) }
}

fn method_for(m: &mut Machine<'_>, receiver: Id, class: Class, selector: Sel) -> Flow<Word> {
    reject_null(m, receiver, selector)?;
    located(m).method_implementation(m, class, selector)
}

fn own_method_for(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    method_for(m, a[0], m.rt.class_of(a[0])?, a[2])
}

fn perform<const OBJECTS: usize>(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    reject_null(m, a[0], a[2])?;
    let imp = m.rt.lookup_for_send(m, a[0], a[2])?;
    m.tail_call(imp, Some(&Signature::pointers(2 + OBJECTS)), &[a[0], a[2], a[3], a[4]][..2 + OBJECTS])
}
