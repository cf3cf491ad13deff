//! NSProxy: the other root class. It has so few methods that nearly every message is forwarded.

use super::{invocation, signature};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::{exception, string};
use crate::library::index::index;
use crate::library::support::class_name_of;
use crate::runtime::{Fault, Flow, NIL, Word};

/// A method whose code is NSObject's own, as it was before any swizzling.
macro_rules! as_in_object {
    ($declaration:literal) => {
        method($declaration, |m, a| call_object_method(m, a, $declaration))
    };
}

pub const MODULE: Module = Module {
    title: "Proxies",
    entries: &[class(
        "__attribute__((objc_root_class)) @interface NSProxy <NSObject> { Class isa; }",
        "A root class for stand-ins. It has no `init`, and it hands even `isKindOfClass:`, `isMemberOfClass:`, \
         `respondsToSelector:` and `conformsToProtocol:` to `forwardInvocation:`.",
        &[
            as_in_object!("+ (void)initialize"),
            as_in_object!("+ (id)alloc"),
            as_in_object!("+ (id)allocWithZone:(NSZone *)zone"),
            as_in_object!("+ (Class)class"),
            as_in_object!("+ (Class)superclass"),
            as_in_object!("+ (id)self"),
            as_in_object!("+ (id)retain"),
            as_in_object!("+ (oneway void)release"),
            as_in_object!("+ (id)autorelease"),
            as_in_object!("+ (BOOL)respondsToSelector:(SEL)selector"),
            as_in_object!("+ (BOOL)instancesRespondToSelector:(SEL)selector"),
            as_in_object!("+ (BOOL)conformsToProtocol:(Protocol *)protocol"),
            as_in_object!("+ (BOOL)isSubclassOfClass:(Class)cls"),
            as_in_object!("+ (BOOL)isKindOfClass:(Class)cls"),
            as_in_object!("+ (id)init"),
            as_in_object!("+ (void)dealloc"),
            as_in_object!("+ (NSZone *)zone"),
            as_in_object!("+ (id)copy"),
            as_in_object!("+ (id)copyWithZone:(NSZone *)zone"),
            as_in_object!("+ (id)mutableCopy"),
            as_in_object!("+ (id)mutableCopyWithZone:(NSZone *)zone"),
            as_in_object!("+ (NSUInteger)retainCount"),
            as_in_object!("+ (BOOL)_tryRetain"),
            as_in_object!("+ (BOOL)_isDeallocating"),
            as_in_object!("+ (BOOL)allowsWeakReference"),
            as_in_object!("+ (BOOL)retainWeakReference"),
            as_in_object!("+ (NSUInteger)hash"),
            as_in_object!("+ (BOOL)isEqual:(id)object"),
            as_in_object!("+ (BOOL)isFault"),
            as_in_object!("+ (BOOL)isProxy"),
            as_in_object!("+ (BOOL)isMemberOfClass:(Class)cls"),
            as_in_object!("+ (BOOL)isAncestorOfObject:(NSObject *)object"),
            as_in_object!("+ (NSString *)debugDescription"),
            as_in_object!("+ (IMP)methodForSelector:(SEL)selector"),
            as_in_object!("+ (IMP)instanceMethodForSelector:(SEL)selector"),
            as_in_object!("+ (id)performSelector:(SEL)selector"),
            as_in_object!("+ (id)performSelector:(SEL)selector withObject:(id)object"),
            as_in_object!("+ (id)performSelector:(SEL)selector withObject:(id)first withObject:(id)second"),
            as_in_object!("+ (id)forwardingTargetForSelector:(SEL)selector"),
            as_in_object!("+ (void)forwardInvocation:(NSInvocation *)invocation"),
            as_in_object!("+ (NSMethodSignature *)methodSignatureForSelector:(SEL)selector"),
            as_in_object!("+ (NSMethodSignature *)instanceMethodSignatureForSelector:(SEL)selector"),
            as_in_object!("+ (void)doesNotRecognizeSelector:(SEL)selector"),
            method("+ (NSString *)description", |m, a| string::new(m, &m.rt.class_name(a[0]))),
            as_in_object!("- (Class)class"),
            as_in_object!("- (Class)superclass"),
            as_in_object!("- (instancetype)self"),
            as_in_object!("- (NSUInteger)hash"),
            as_in_object!("- (BOOL)isEqual:(id)object"),
            as_in_object!("- (instancetype)retain"),
            as_in_object!("- (oneway void)release"),
            as_in_object!("- (instancetype)autorelease"),
            as_in_object!("- (NSUInteger)retainCount"),
            as_in_object!("- (BOOL)allowsWeakReference"),
            as_in_object!("- (BOOL)retainWeakReference"),
            as_in_object!("- (BOOL)_tryRetain"),
            as_in_object!("- (BOOL)_isDeallocating"),
            as_in_object!("- (void)finalize"),
            as_in_object!("- (NSZone *)zone"),
            as_in_object!("- (BOOL)isFault"),
            as_in_object!("- (void)dealloc"),
            as_in_object!("- (id)performSelector:(SEL)selector"),
            as_in_object!("- (id)performSelector:(SEL)selector withObject:(id)object"),
            as_in_object!("- (id)performSelector:(SEL)selector withObject:(id)first withObject:(id)second"),
            method("- (BOOL)isProxy", |_, _| Ok(1)),
            method("- (NSString *)description", description),
            method("- (NSString *)debugDescription", description),
            method("- (BOOL)isKindOfClass:(Class)cls", ask_by_invocation),
            method("- (BOOL)isMemberOfClass:(Class)cls", ask_by_invocation),
            method("- (BOOL)respondsToSelector:(SEL)selector", ask_by_invocation),
            method("- (BOOL)conformsToProtocol:(Protocol *)protocol", ask_by_invocation),
            method("- (id)forwardingTargetForSelector:(SEL)selector", |_, _| Ok(NIL)),
            method("- (NSMethodSignature *)methodSignatureForSelector:(SEL)selector", |m, _| {
                abstract_method(m, "methodSignatureForSelector:")
            }),
            method("- (void)forwardInvocation:(NSInvocation *)invocation", |m, _| {
                abstract_method(m, "forwardInvocation:")
            }),
            method("- (void)doesNotRecognizeSelector:(SEL)selector", |m, a| {
                abstract_method(m, &format!("doesNotRecognizeSelector:{}", m.rt.selector_name(a[2])))
            }),
        ],
    )
    .with_example(
        "class Stand : NSProxy {\n\
         - (NSMethodSignature *)methodSignatureForSelector:(SEL)sel { return [@\"four\" \
         methodSignatureForSelector:sel]; }\n\
         - (void)forwardInvocation:(NSInvocation *)call { [call invokeWithTarget:@\"four\"]; }\n\
         }\n\
         [[Stand alloc] isKindOfClass:[NSString class]]",
    )],
};

fn call_object_method(m: &mut Machine<'_>, a: &Arguments<'_>, declaration: &str) -> Flow<Word> {
    let own = index()
        .classes
        .get("NSProxy")
        .and_then(|class| class.methods.iter().find(|own| own.method.declaration == declaration));
    let shared = own.zip(index().classes.get("NSObject")).and_then(|(own, object)| {
        object
            .methods
            .iter()
            .find(|other| other.selector == own.selector && other.is_class_method() == own.is_class_method())
    });
    (shared.ok_or_else(|| Fault::Unmodelled(format!("NSProxy's {declaration}")))?.method.code)(m, a)
}

fn description(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    string::new(m, &format!("<{}: {:#x}>", class_name_of(m, a[0])?, a[0]))
}

fn abstract_method(m: &mut Machine<'_>, name: &str) -> Flow<Word> {
    exception::raise(m, exception::INVALID_ARGUMENT, &format!("*** -[NSProxy {name}] called!"))
}

/// These skip `forwardingTargetForSelector:`, which is why weak proxies override them.
fn ask_by_invocation(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let signature = match m.send(a[0], "methodSignatureForSelector:", &[a[1]])? {
        NIL => signature::of_method(m, m.rt.class_of(a[0])?, a[1])?,
        signature => signature,
    };
    let call = Arguments { signature: None, ..*a };
    let invocation = invocation::of_call(m, signature, &call)?;
    m.send(a[0], "forwardInvocation:", &[invocation])?;
    invocation::result_for(m, invocation, &call)
}
