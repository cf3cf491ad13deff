//! `___forwarding___`: a forwarding target, then a signature and an invocation, then `doesNotRecognizeSelector:`.

use super::{invocation, signature};
use crate::library::entry::{Module, Rest, class, function, method};
use crate::library::foundation::exception;
use crate::library::objc::CoreMessage;
use crate::library::support::{check_method_is_shown, class_name_of, nil, note_missing_method};
use crate::runtime::{CallArguments, Class, Fault, Flow, Host, Id, Imp, NIL, Sel, Word};
use crate::sentence::Sentence;
use crate::vm::Machine;

#[derive(Clone, Default)]
struct Handler(Imp);

pub const MODULE: Module = Module {
    title: "Forwarding",
    entries: &[
        function!(
            "void _objc_msgForward(void)",
            "The IMP that a failed lookup gives and caches. Install it as a method's IMP to send that method to \
             forwarding.",
            forward,
        ),
        function!("void _objc_msgForward_stret(void)", "The same, for x86_64's large struct results.", forward),
        function!(
            "void objc_setForwardHandler(void *handler, void *stretHandler)",
            "Replaces all of forwarding with one function, which is called as the method would have been.",
            |m, handler: Imp| {
                m.state::<Handler>().0 = handler;
                Ok(())
            },
        ),
        class(
            "@interface NSObject (NSForwarding)",
            "The steps after the resolver, in order: `forwardingTargetForSelector:`, `methodSignatureForSelector:`, \
             `forwardInvocation:`, `doesNotRecognizeSelector:`. Class messages use the `+` forms.",
            &[
                method!("- (id)forwardingTargetForSelector:(SEL)selector", nil),
                method!("+ (id)forwardingTargetForSelector:(SEL)selector", nil),
                method!("- (NSMethodSignature *)methodSignatureForSelector:(SEL)selector", signature_for_receiver),
                method!("+ (NSMethodSignature *)methodSignatureForSelector:(SEL)selector", signature_for_receiver),
                method!(
                    "+ (NSMethodSignature *)instanceMethodSignatureForSelector:(SEL)selector",
                    async |m, class: Class, selector: Sel| signature::of_method(m, class, selector).await
                ),
                method!("- (void)forwardInvocation:(NSInvocation *)invocation", refuse_invocation),
                method!("+ (void)forwardInvocation:(NSInvocation *)invocation", refuse_invocation),
                method!("- (void)doesNotRecognizeSelector:(SEL)selector", does_not_recognize),
                method!("+ (void)doesNotRecognizeSelector:(SEL)selector", does_not_recognize),
            ],
        )
        .with_example(
            "class Shy { - (id)forwardingTargetForSelector:(SEL)sel { return @\"four\"; } }\n\
             trace [(id)[Shy new] length]",
        ),
    ],
};

async fn responds(m: &mut Machine<'_>, class: Class, selector: &str) -> Flow<bool> {
    let rt = m.rt;
    rt.responds(m, class, rt.selector(selector)?).await
}

async fn forward(m: &mut Machine<'_>, receiver: Id, selector: Sel, call: Rest) -> Flow<Word> {
    let rt = m.rt;
    let handler = m.state::<Handler>().0;
    if !handler.is_null() {
        return m.tail_call(handler, call.signature.clone(), call.whole_call()).await;
    }
    let class = rt.class_of(receiver)?;
    if responds(m, class, "forwardingTargetForSelector:").await? {
        let target = m.send(receiver, "forwardingTargetForSelector:", selector).await?;
        if target != NIL && target != receiver {
            m.rt.tell(m, "forwarding", || {
                Sentence::new("the target ").object(target).words(" is sent the message instead")
            });
            return m.tail_send(None, call.signature.clone(), call[..].after([target.0, selector.0])).await;
        }
        m.rt.step(m, "forwarding", || "no other target".into());
    }
    if !responds(m, class, "methodSignatureForSelector:").await? {
        warn(m, receiver, "methodSignatureForSelector: -- trouble ahead")?;
    } else if let signature @ Id(1..) = m.send(receiver, "methodSignatureForSelector:", selector).await? {
        return forward_invocation(m, receiver, &call, class, signature).await;
    }
    m.rt.step(m, "forwarding", || "no method signature, so no invocation can be made".into());
    give_up(m, receiver, class, selector).await
}

async fn forward_invocation(m: &mut Machine<'_>, receiver: Id, call: &Rest, class: Class, signature: Id) -> Flow<Word> {
    // A private hook that NSObject lacks. Asking about it is what resolvers see.
    let hook = if responds(m, class, "_forwardStackInvocation:").await? {
        "_forwardStackInvocation:"
    } else {
        "forwardInvocation:"
    };
    let invocation = invocation::of_call(m, signature, call).await?;
    m.rt.tell(m, "forwarding", || Sentence::new("the message is packed into the invocation ").object(invocation));
    if responds(m, class, hook).await? {
        m.send(receiver, hook, invocation).await?;
    } else {
        warn(m, receiver, "forwardInvocation: -- dropping message")?;
    }
    invocation::result_for(m, invocation, call)
}

async fn give_up(m: &mut Machine<'_>, receiver: Id, class: Class, selector: Sel) -> Flow<Word> {
    let why = if responds(m, class, "doesNotRecognizeSelector:").await? {
        m.send(receiver, "doesNotRecognizeSelector:", selector).await?;
        "doesNotRecognizeSelector: returned, so forwarding stops the process"
    } else {
        warn(m, receiver, "doesNotRecognizeSelector: -- abort")?;
        "the class has none of the forwarding methods"
    };
    Err(Fault::Fatal(format!("{} ({why})", m.rt.unrecognized(receiver, selector).text)).into())
}

fn warn(m: &mut Machine<'_>, receiver: Id, lack: &str) -> Flow<()> {
    let class = class_name_of(m, receiver)?;
    m.log(&format!("*** NSForwarding: warning: object {receiver:#x} of class '{class}' does not implement {lack}"));
    Ok(())
}

async fn signature_for_receiver(m: &mut Machine<'_>, this: Id, selector: Sel) -> Flow<Id> {
    signature::of_method(m, m.rt.class_of(this)?, selector).await
}

async fn refuse_invocation(m: &mut Machine<'_>, this: Id, invocation: Id) -> Flow<()> {
    let selector = m.send_for::<Sel>(invocation, "selector", ()).await?;
    m.send_for::<()>(this, "doesNotRecognizeSelector:", selector).await
}

async fn does_not_recognize(m: &mut Machine<'_>, this: Id, selector: Sel) -> Flow<()> {
    // It goes by `-class`, so an observed object's hidden subclass is not named.
    let class = m.rt.class_of(this)?;
    let claimed = if m.rt.is_metaclass(class)? { class } else { CoreMessage::Class.send(m, this).await? };
    check_method_is_shown(m, claimed, selector)?;
    let reason = m.rt.unrecognized_as(this, claimed, selector).text;
    m.log(&reason);
    note_missing_method(m, class, selector);
    exception::raise(m, exception::INVALID_ARGUMENT, &reason)
}
