//! NSProxy: the other root class. It has so few methods that nearly every message is forwarded.

use super::{invocation, signature};
use crate::library::entry::{Cmd, Module, Rest, class, method};
use crate::library::foundation::{exception, string};
use crate::library::index::index;
use crate::library::support::class_name_of;
use crate::runtime::{Class, Fault, Flow, Id, NIL, Sel, Word, WordValue};
use crate::vm::{Machine, Reply};

/// A method whose code is NSObject's own, as it was before any swizzling.
macro_rules! as_in_object {
    ($declaration:literal) => {
        method!($declaration, |m, call: Rest| call_object_method(m, &call, $declaration))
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
            method!("+ (NSString *)description", async |m, class: Class| {
                string::new(m, &m.rt.class_name(class)).await
            }),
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
            method!("- (BOOL)isProxy", |_| Ok(true)),
            method!("- (NSString *)description", description),
            method!("- (NSString *)debugDescription", description),
            method!("- (BOOL)isKindOfClass:(Class)cls", ask_by_invocation),
            method!("- (BOOL)isMemberOfClass:(Class)cls", ask_by_invocation),
            method!("- (BOOL)respondsToSelector:(SEL)selector", ask_by_invocation),
            method!("- (BOOL)conformsToProtocol:(Protocol *)protocol", ask_by_invocation),
            method!("- (id)forwardingTargetForSelector:(SEL)selector", |_| Ok(NIL)),
            method!("- (NSMethodSignature *)methodSignatureForSelector:(SEL)selector", |m| {
                abstract_method::<Id>(m, "methodSignatureForSelector:")
            }),
            method!("- (void)forwardInvocation:(NSInvocation *)invocation", |m| {
                abstract_method::<()>(m, "forwardInvocation:")
            }),
            method!("- (void)doesNotRecognizeSelector:(SEL)selector", |m, _this: Id, selector: Sel| {
                abstract_method::<()>(m, &format!("doesNotRecognizeSelector:{}", m.rt.selector_name(selector)))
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

fn call_object_method(m: &mut Machine<'_>, call: &Rest, declaration: &str) -> Reply<Word> {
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
    match shared {
        Some(shared) => shared.method.body.take_over(m, call),
        None => Err(Fault::Unmodelled(format!("NSProxy's {declaration}")).into()).into(),
    }
}

async fn description(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    string::new(m, &format!("<{}: {this:#x}>", class_name_of(m, this)?)).await
}

fn abstract_method<T>(m: &mut Machine<'_>, name: &str) -> Flow<T> {
    exception::raise(m, exception::INVALID_ARGUMENT, &format!("*** -[NSProxy {name}] called!"))
}

/// These skip `forwardingTargetForSelector:`, which is why weak proxies override them.
async fn ask_by_invocation(m: &mut Machine<'_>, this: Id, Cmd(cmd): Cmd, mut call: Rest) -> Flow<bool> {
    let signature = match m.send(this, "methodSignatureForSelector:", cmd).await? {
        NIL => signature::of_method(m, m.rt.class_of(this)?, cmd).await?,
        signature => signature,
    };
    call.signature = None;
    let invocation = invocation::of_call(m, signature, &call).await?;
    m.send(this, "forwardInvocation:", invocation).await?;
    invocation::result_for(m, invocation, &call).map(bool::from_word)
}
