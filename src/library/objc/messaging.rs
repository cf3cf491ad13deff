//! `objc_msgSend` and its kin, and what the compiler calls for `@throw`, `@synchronized` and `for … in`.

use std::rc::Rc;

use crate::code::{Signature, Slot};
use crate::library::entry::{Module, Rest, declare, function};
use crate::library::upcalls::{record_call_stack, was_mutated};
use crate::runtime::{Address, CallArguments, Class, Fault, Flow, Id, Imp, Sel, ThreadId, Unwind, Word};
use crate::vm::{Machine, Reply};

const SYNC_NOT_OWNING_THREAD: i64 = -1;

pub const MODULE: Module = Module {
    title: "Sending messages",
    entries: &[
        declare(
            "struct objc_super { __unsafe_unretained id receiver; __unsafe_unretained Class super_class; };",
            "Who gets a message to `super`, and the class where its lookup begins.",
        ),
        function!(
            "void objc_msgSend(void)",
            "What `[receiver selector]` becomes: finds the IMP and jumps to it. Cast it to the method's type to call \
             it.",
            |m, call: Rest| Reply::attempt(|| require_plain_result(m, &call).map(|()| send(m, &call))),
        )
        .with_example("((Class (*)(id, SEL))objc_msgSend)([NSObject new], @selector(class))"),
        function!(
            "void objc_msgSendSuper(void)",
            "Takes a `struct objc_super *` for the receiver, and begins the lookup at its class.",
            |m, call: Rest| {
                Reply::attempt(|| require_plain_result(m, &call).map(|()| send_super(m, &call, Start::AtClass)))
            },
        ),
        function!(
            "void objc_msgSendSuper2(void)",
            "What `[super selector]` becomes: begins the lookup above the class in the `struct objc_super`.",
            |m, call: Rest| send_super(m, &call, Start::AboveClass),
        ),
        function!(
            "void objc_msgSend_stret(void)",
            "`objc_msgSend` for a method that returns a large struct. Only x86_64 has it.",
            |m, call: Rest| Reply::attempt(|| require_stret(m, "objc_msgSend_stret").map(|()| send(m, &call))),
        ),
        function!(
            "void objc_msgSendSuper_stret(void)",
            "`objc_msgSendSuper` for a method that returns a large struct. Only x86_64 has it.",
            |m, call: Rest| {
                Reply::attempt(|| {
                    require_stret(m, "objc_msgSendSuper_stret").map(|()| send_super(m, &call, Start::AtClass))
                })
            },
        ),
        function!(
            "void objc_msgSend_fpret(void)",
            "`objc_msgSend` for a method that returns a `long double`. Only x86_64 has it.",
            |m, call: Rest| Reply::attempt(|| require_stret(m, "objc_msgSend_fpret").map(|()| send(m, &call))),
        ),
        function!(
            "void method_invoke(void)",
            "Takes a `Method` where `objc_msgSend` takes a selector, and calls it with no lookup.",
            |m, call: Rest| invoke(m, &call),
        ),
        function!(
            "void method_invoke_stret(void)",
            "`method_invoke` for a method that returns a large struct. Only x86_64 has it.",
            |m, call: Rest| Reply::attempt(|| require_stret(m, "method_invoke_stret").map(|()| invoke(m, &call))),
        ),
        function!("void objc_exception_throw(id exception)", "What `@throw` becomes.", throw),
        function!("void objcrt_rethrow(id exception)", "What a bare `@throw` becomes.", |m,
                                                                                         exception: Id|
         -> Flow<()> {
            let thread = m.current_thread();
            m.state::<Rethrown>().0.push((thread, exception));
            Err(Box::new(Unwind::Exception(exception)))
        }),
        function!(
            "void objcrt_endCatch(id exception)",
            "Ends a `@catch`: releases the exception, unless it was thrown on.",
            end_catch,
        ),
        declare("typedef id (*objc_exception_preprocessor)(id exception);", ""),
        function!(
            "objc_exception_preprocessor objc_setExceptionPreprocessor(objc_exception_preprocessor function)",
            "Has a function see, and perhaps replace, each object that `@throw` throws. Gives the old one, or NULL.",
            |m, function: Imp| Ok(std::mem::replace(&mut m.state::<Preprocessor>().0, function)),
        ),
        function!(
            "BOOL objcrt_exceptionMatches(id exception, Class cls)",
            "The test that the unwinder makes for a `@catch` clause.",
            exception_matches,
        ),
        declare("typedef int (*objc_exception_matcher)(Class catch_type, id exception);", ""),
        function!(
            "objc_exception_matcher objc_setExceptionMatcher(objc_exception_matcher function)",
            "Has a function decide whether a `@catch` clause's class takes an exception. Gives the old one, or NULL.",
            |m, function: Imp| Ok(std::mem::replace(&mut m.state::<Matcher>().0, function)),
        ),
        declare(
            "enum { OBJC_SYNC_SUCCESS = 0, OBJC_SYNC_NOT_OWNING_THREAD_ERROR = -1 };",
            "What `objc_sync_enter` and `objc_sync_exit` give.",
        ),
        function!(
            "int objc_sync_enter(id obj)",
            "Begins `@synchronized`: takes the object's recursive lock. Nil locks nothing.",
            |m, object: Id| {
                Reply::attempt(|| {
                    Ok(match m.rt.sync_enter_quickly(m, object)? {
                        true => Reply::ready(0_i32),
                        false => m.task(async move |m| m.rt.sync_enter_slowly(m, object).await.map(|()| 0)),
                    })
                })
            },
        ),
        function!("int objc_sync_exit(id obj)", "Ends `@synchronized`.", |m, object: Id| {
            Ok(if m.rt.sync_exit(m, object) { 0 } else { SYNC_NOT_OWNING_THREAD })
        }),
        function!(
            "void objc_enumerationMutation(id obj)",
            "What `for … in` calls when its collection has changed. Raises `NSGenericException`.",
            enumeration_mutation,
        ),
        function!(
            "void objc_setEnumerationMutationHandler(void (*handler)(id))",
            "Replaces what `objc_enumerationMutation` does.",
            |m, handler: Imp| {
                m.state::<MutationHandler>().0 = Some(handler);
                Ok(())
            },
        ),
    ],
};

#[derive(Clone, Default)]
struct MutationHandler(Option<Imp>);

#[derive(Clone, Default)]
struct Preprocessor(Imp);

#[derive(Clone, Default)]
struct Matcher(Imp);

/// A rethrow retains nothing, so each of these has one more `@catch` to end than it has retains.
#[derive(Clone, Default)]
struct Rethrown(Vec<(ThreadId, Id)>);

async fn throw(m: &mut Machine<'_>, object: Id) -> Flow<()> {
    let preprocessor = m.state::<Preprocessor>().0;
    let thrown = if preprocessor.is_null() { object } else { m.call(preprocessor, object).await? };
    record_call_stack(m, thrown).await?;
    // An exception is retained and released by real messages, which show in its class's cache.
    m.send_selector::<()>(thrown, m.rt.known().retain, ()).await?;
    Err(Box::new(Unwind::Exception(thrown)))
}

fn end_catch(m: &mut Machine<'_>, exception: Id) -> Reply<()> {
    let own = (m.current_thread(), exception);
    let index = m.state::<Rethrown>().0.iter().rposition(|&rethrown| rethrown == own);
    let Some(index) = index else { return m.send_selector(exception, m.rt.known().release, ()) };
    m.state::<Rethrown>().0.remove(index);
    Reply::ready(())
}

async fn exception_matches(m: &mut Machine<'_>, exception: Id, class: Class) -> Flow<bool> {
    let matcher = m.state::<Matcher>().0;
    if !matcher.is_null() {
        return Ok(m.call::<i32>(matcher, (class, exception)).await? != 0);
    }
    if exception.is_nil() {
        let problem = "nil was thrown, and a @catch that names a class reads its isa (EXC_BAD_ACCESS on a Mac)";
        return Err(Fault::Undefined(problem.into()).into());
    }
    m.rt.inherits_from(m.rt.class_of(exception)?, class)
}

fn require_stret(m: &Machine<'_>, name: &str) -> Flow<()> {
    if m.rt.profile.abi.has_stret {
        return Ok(());
    }
    Err(Fault::Undefined(format!("{name} does not exist on arm64, where the plain function serves every method"))
        .into())
}

fn require_plain_result(m: &Machine<'_>, call: &Rest) -> Flow<()> {
    match call.signature.as_ref().map(|signature| signature.result) {
        Some(Slot::Struct { size }) if m.rt.profile.abi.needs_stret(size.into()) => Err(Fault::Undefined(format!(
            "on x86_64 a method that returns a struct of {size} bytes needs the _stret function"
        ))
        .into()),
        _ => Ok(()),
    }
}

/// The first two arguments of a call that is being passed on. One that is missing reads as zero.
fn leading_words(call: &Rest) -> [Word; 2] {
    [0, 1].map(|index| call.get(index).copied().unwrap_or(0))
}

fn send(m: &mut Machine<'_>, call: &Rest) -> Reply<Word> {
    let [receiver, selector] = leading_words(call);
    if receiver == 0 {
        m.rt.sent_to_nil(m, Sel(selector));
        return Reply::ready(0);
    }
    m.tail_send(None, call.signature.clone(), after_leading_words(call).after([receiver, selector]))
}

/// Where the lookup of a send to `super` begins, given the class in its `struct objc_super`.
enum Start {
    AtClass,
    AboveClass,
}

fn send_super(m: &mut Machine<'_>, call: &Rest, start: Start) -> Reply<Word> {
    let [target, selector] = leading_words(call);
    Reply::attempt(|| {
        let (receiver, class) = (m.rt.memory.load_word(Address(target))?, m.rt.memory.load_as(Address(target) + 8)?);
        let class = match start {
            Start::AtClass => class,
            Start::AboveClass => m.rt.superclass(class)?,
        };
        Ok(m.tail_send(Some(class), passed_on_signature(call), after_leading_words(call).after([receiver, selector])))
    })
}

fn invoke(m: &mut Machine<'_>, call: &Rest) -> Reply<Word> {
    let [receiver, method] = leading_words(call);
    Reply::attempt(|| m.rt.method(Address(method)).map(|it| jump(m, it.imp, [receiver, it.selector.0], call)))
}

/// Goes on to `imp` with the first two arguments replaced.
pub(super) fn jump(m: &mut Machine<'_>, imp: Imp, leading: [Word; 2], call: &Rest) -> Reply<Word> {
    m.tail_call(imp, passed_on_signature(call), &after_leading_words(call).after(leading)[..])
}

fn after_leading_words(call: &Rest) -> &[Word] {
    call.get(2..).unwrap_or_default()
}

/// The caller's signature still holds after two words are replaced, if it passed that many.
fn passed_on_signature(call: &Rest) -> Option<Rc<Signature>> {
    call.signature.clone().filter(|signature| signature.parameters.len() >= 2)
}

fn enumeration_mutation(m: &mut Machine<'_>, collection: Id) -> Reply<()> {
    let handler = m.state::<MutationHandler>().0;
    match handler {
        Some(Imp::NULL) => {
            let text = format!("mutation detected during 'for(... in ...)'  enumeration of object {collection:#x}.");
            Err(Fault::Fatal(text).into()).into()
        }
        Some(handler) => m.call_ignoring_result(handler, collection),
        None => was_mutated(m, collection).into(),
    }
}
