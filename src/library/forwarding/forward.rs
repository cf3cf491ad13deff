//! `___forwarding___`: a forwarding target, then a signature and an invocation, then `doesNotRecognizeSelector:`.

use super::{invocation, signature};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, function, method};
use crate::library::foundation::exception;
use crate::library::objc::CoreMessage;
use crate::library::support::{class_name_of, note_unsent_selector};
use crate::runtime::{Class, Fault, Flow, Host, Id, Imp, NIL, Sel, Word};

#[derive(Default)]
struct Handler(Imp);

pub const MODULE: Module = Module {
    title: "Forwarding",
    entries: &[
        function(
            "void _objc_msgForward(void)",
            "The IMP that a failed lookup gives and caches. Install it as a method's IMP to send that method to \
             forwarding.",
            forward,
        ),
        function("void _objc_msgForward_stret(void)", "The same, for x86_64's large struct results.", forward),
        function(
            "void objc_setForwardHandler(void *handler, void *stretHandler)",
            "Replaces all of forwarding with one function, which is called as the method would have been.",
            |m, a| {
                m.state::<Handler>().0 = a[0];
                Ok(0)
            },
        ),
        class(
            "@interface NSObject (NSForwarding)",
            "The steps after the resolver, in order: `forwardingTargetForSelector:`, `methodSignatureForSelector:`, \
             `forwardInvocation:`, `doesNotRecognizeSelector:`. Class messages use the `+` forms.",
            &[
                method("- (id)forwardingTargetForSelector:(SEL)selector", |_, _| Ok(NIL)),
                method("+ (id)forwardingTargetForSelector:(SEL)selector", |_, _| Ok(NIL)),
                method("- (NSMethodSignature *)methodSignatureForSelector:(SEL)selector", signature_for_receiver),
                method("+ (NSMethodSignature *)methodSignatureForSelector:(SEL)selector", signature_for_receiver),
                method("+ (NSMethodSignature *)instanceMethodSignatureForSelector:(SEL)selector", |m, a| {
                    signature::of_method(m, a[0], a[2])
                }),
                method("- (void)forwardInvocation:(NSInvocation *)invocation", refuse_invocation),
                method("+ (void)forwardInvocation:(NSInvocation *)invocation", refuse_invocation),
                method("- (void)doesNotRecognizeSelector:(SEL)selector", does_not_recognize),
                method("+ (void)doesNotRecognizeSelector:(SEL)selector", does_not_recognize),
            ],
        )
        .with_example(
            "class Shy { - (id)forwardingTargetForSelector:(SEL)sel { return @\"four\"; } }\n\
             trace [(id)[Shy new] length]",
        ),
    ],
};

fn responds(m: &mut Machine<'_>, class: Class, selector: &str) -> Flow<bool> {
    let rt = m.rt;
    rt.responds(m, class, rt.selector(selector)?)
}

fn forward(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let (rt, receiver, selector) = (m.rt, a[0], a[1]);
    let handler = m.state::<Handler>().0;
    if handler != 0 {
        return m.tail_call(handler, a.signature, a.words);
    }
    let class = rt.class_of(receiver)?;
    if responds(m, class, "forwardingTargetForSelector:")? {
        let target = m.send(receiver, "forwardingTargetForSelector:", &[selector])?;
        if target != NIL && target != receiver {
            m.rt.step(m, "forwarding", || format!("the target {target:#x} is sent the message instead"));
            let imp = rt.lookup_for_send(m, target, selector)?;
            return m.tail_call(imp, a.signature, &[&[target], a.rest(1)].concat());
        }
        m.rt.step(m, "forwarding", || "no other target".into());
    }
    if !responds(m, class, "methodSignatureForSelector:")? {
        warn(m, receiver, "methodSignatureForSelector: -- trouble ahead")?;
    } else if let signature @ 1.. = m.send(receiver, "methodSignatureForSelector:", &[selector])? {
        return forward_invocation(m, a, class, signature);
    }
    m.rt.step(m, "forwarding", || "no method signature, so no invocation can be made".into());
    give_up(m, receiver, class, selector)
}

fn forward_invocation(m: &mut Machine<'_>, a: &Arguments<'_>, class: Class, signature: Id) -> Flow<Word> {
    let receiver = a[0];
    // A private hook that NSObject lacks. Asking about it is what resolvers see.
    let hook =
        if responds(m, class, "_forwardStackInvocation:")? { "_forwardStackInvocation:" } else { "forwardInvocation:" };
    let invocation = invocation::of_call(m, signature, a)?;
    m.rt.step(m, "forwarding", || format!("the message is packed into the invocation {invocation:#x}"));
    if responds(m, class, hook)? {
        m.send(receiver, hook, &[invocation])?;
    } else {
        warn(m, receiver, "forwardInvocation: -- dropping message")?;
    }
    invocation::result_for(m, invocation, a)
}

fn give_up(m: &mut Machine<'_>, receiver: Id, class: Class, selector: Sel) -> Flow<Word> {
    let why = if responds(m, class, "doesNotRecognizeSelector:")? {
        m.send(receiver, "doesNotRecognizeSelector:", &[selector])?;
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

fn signature_for_receiver(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    signature::of_method(m, m.rt.class_of(a[0])?, a[2])
}

fn refuse_invocation(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let selector = m.send(a[2], "selector", &[])?;
    m.send(a[0], "doesNotRecognizeSelector:", &[selector])
}

fn does_not_recognize(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    // It goes by `-class`, so an observed object's hidden subclass is not named.
    let class = m.rt.class_of(a[0])?;
    let claimed = if m.rt.is_metaclass(class)? { class } else { CoreMessage::Class.send(m, a[0])? };
    let reason = m.rt.unrecognized_as(a[0], claimed, a[2]).text;
    m.log(&reason);
    note_unsent_selector(m, class, a[2])?;
    exception::raise(m, exception::INVALID_ARGUMENT, &reason)
}
