//! `objc_msgSend` and its kin, and what the compiler calls for `@throw`, `@synchronized` and `for … in`.

use smallvec::SmallVec;

use super::word;
use crate::compile::code::Slot;
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, declare, function};
use crate::library::foundation::was_mutated;
use crate::runtime::{Arch, Class, Fault, Flow, Id, Imp, NIL, Sel, Unwind, Word};

/// x86_64 returns a larger struct through a hidden first argument.
const LARGEST_STRUCT_IN_REGISTERS: u32 = 16;
const SYNC_NOT_OWNING_THREAD: i64 = -1;

pub const MODULE: Module = Module {
    title: "Sending messages",
    entries: &[
        declare(
            "struct objc_super { __unsafe_unretained id receiver; __unsafe_unretained Class super_class; };",
            "Who gets a message to `super`, and the class where its lookup begins.",
        ),
        function(
            "void objc_msgSend(void)",
            "What `[receiver selector]` becomes: finds the IMP and jumps to it. Cast it to the method's type to call \
             it.",
            |m, a| {
                require_plain_result(m, a)?;
                send(m, a)
            },
        )
        .with_example("((Class (*)(id, SEL))objc_msgSend)([NSObject new], @selector(class))"),
        function(
            "void objc_msgSendSuper(void)",
            "Takes a `struct objc_super *` for the receiver, and begins the lookup at its class.",
            |m, a| {
                require_plain_result(m, a)?;
                send_super(m, a, Ok)
            },
        ),
        function(
            "void objc_msgSendSuper2(void)",
            "What `[super selector]` becomes: begins the lookup above the class in the `struct objc_super`.",
            |m, a| {
                let rt = m.rt;
                send_super(m, a, |class| rt.superclass(class))
            },
        ),
        function(
            "void objc_msgSend_stret(void)",
            "`objc_msgSend` for a method that returns a large struct. Only x86_64 has it.",
            |m, a| {
                require_x86_64(m, "objc_msgSend_stret")?;
                send(m, a)
            },
        ),
        function(
            "void objc_msgSendSuper_stret(void)",
            "`objc_msgSendSuper` for a method that returns a large struct. Only x86_64 has it.",
            |m, a| {
                require_x86_64(m, "objc_msgSendSuper_stret")?;
                send_super(m, a, Ok)
            },
        ),
        function(
            "void objc_msgSend_fpret(void)",
            "`objc_msgSend` for a method that returns a `long double`. Only x86_64 has it.",
            |m, a| {
                require_x86_64(m, "objc_msgSend_fpret")?;
                send(m, a)
            },
        ),
        function(
            "void method_invoke(void)",
            "Takes a `Method` where `objc_msgSend` takes a selector, and calls it with no lookup.",
            invoke,
        ),
        function(
            "void method_invoke_stret(void)",
            "`method_invoke` for a method that returns a large struct. Only x86_64 has it.",
            |m, a| {
                require_x86_64(m, "method_invoke_stret")?;
                invoke(m, a)
            },
        ),
        function("void objc_exception_throw(id exception)", "What `@throw` becomes.", |m, a| {
            let preprocessor = m.state::<Preprocessor>().0;
            let exception = if preprocessor == 0 { a[0] } else { m.call(preprocessor, &[a[0]])? };
            send_counting(m, exception, m.rt.known().retain)?;
            Err(Box::new(Unwind::Exception(exception)))
        }),
        function("void objcrt_rethrow(id exception)", "What a bare `@throw` becomes.", |m, a| {
            m.state::<Rethrown>().0.push(a[0]);
            Err(Box::new(Unwind::Exception(a[0])))
        }),
        function(
            "void objcrt_endCatch(id exception)",
            "Ends a `@catch`: releases the exception, unless it was thrown on.",
            |m, a| {
                let rethrown = &mut m.state::<Rethrown>().0;
                match rethrown.iter().rposition(|&exception| exception == a[0]) {
                    Some(index) => Ok(rethrown.remove(index)),
                    None => word(send_counting(m, a[0], m.rt.known().release)),
                }
            },
        ),
        declare("typedef id (*objc_exception_preprocessor)(id exception);", ""),
        function(
            "objc_exception_preprocessor objc_setExceptionPreprocessor(objc_exception_preprocessor function)",
            "Has a function see, and perhaps replace, each object that `@throw` throws. Gives the old one, or NULL.",
            |m, a| Ok(std::mem::replace(&mut m.state::<Preprocessor>().0, a[0])),
        ),
        function(
            "BOOL objcrt_exceptionMatches(id exception, Class cls)",
            "The test that the unwinder makes for a `@catch` clause.",
            |m, a| match m.state::<Matcher>().0 {
                0 if a[0] == NIL => Err(Fault::Undefined(
                    "nil was thrown, and a @catch that names a class reads its isa (EXC_BAD_ACCESS on a Mac)".into(),
                )
                .into()),
                0 => word(m.rt.inherits_from(m.rt.class_of(a[0])?, a[1])),
                matcher => Ok((m.call(matcher, &[a[1], a[0]])? as u32 != 0).into()),
            },
        ),
        declare("typedef int (*objc_exception_matcher)(Class catch_type, id exception);", ""),
        function(
            "objc_exception_matcher objc_setExceptionMatcher(objc_exception_matcher function)",
            "Has a function decide whether a `@catch` clause's class takes an exception. Gives the old one, or NULL.",
            |m, a| Ok(std::mem::replace(&mut m.state::<Matcher>().0, a[0])),
        ),
        declare(
            "enum { OBJC_SYNC_SUCCESS = 0, OBJC_SYNC_NOT_OWNING_THREAD_ERROR = -1 };",
            "What `objc_sync_enter` and `objc_sync_exit` give.",
        ),
        function(
            "int objc_sync_enter(id obj)",
            "Begins `@synchronized`: takes the object's recursive lock. Nil locks nothing.",
            |m, a| {
                m.rt.sync_enter(a[0])?;
                Ok(0)
            },
        ),
        function("int objc_sync_exit(id obj)", "Ends `@synchronized`.", |m, a| {
            Ok(if m.rt.sync_exit(a[0]) { 0 } else { SYNC_NOT_OWNING_THREAD as Word })
        }),
        function(
            "void objc_enumerationMutation(id obj)",
            "What `for … in` calls when its collection has changed. Raises `NSGenericException`.",
            enumeration_mutation,
        ),
        function(
            "void objc_setEnumerationMutationHandler(void (*handler)(id))",
            "Replaces what `objc_enumerationMutation` does.",
            |m, a| {
                m.state::<MutationHandler>().0 = Some(a[0]);
                Ok(0)
            },
        ),
    ],
};

#[derive(Default)]
struct MutationHandler(Option<Imp>);

#[derive(Default)]
struct Preprocessor(Imp);

#[derive(Default)]
struct Matcher(Imp);

/// A rethrow retains nothing, so each of these has one more `@catch` to end than it has retains.
#[derive(Default)]
struct Rethrown(Vec<Id>);

/// An exception is retained and released by real messages, which show in its class's cache.
fn send_counting(m: &mut Machine<'_>, exception: Id, selector: Sel) -> Flow<()> {
    if exception == NIL { Ok(()) } else { m.send_selector(exception, selector, &[]).map(drop) }
}

fn require_x86_64(m: &Machine<'_>, name: &str) -> Flow<()> {
    match m.rt.profile.arch {
        Arch::X86_64 => Ok(()),
        Arch::Arm64 => Err(Fault::Undefined(format!(
            "{name} does not exist on arm64, where the plain function serves every method"
        ))
        .into()),
    }
}

fn require_plain_result(m: &Machine<'_>, a: &Arguments<'_>) -> Flow<()> {
    match a.signature.map(|signature| signature.result) {
        Some(Slot::Struct { size }) if size > LARGEST_STRUCT_IN_REGISTERS && m.rt.profile.arch == Arch::X86_64 => {
            Err(Fault::Undefined(format!(
                "on x86_64 a method that returns a struct of {size} bytes needs the _stret function"
            ))
            .into())
        }
        _ => Ok(()),
    }
}

fn send(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    if a[0] == NIL {
        m.rt.sent_to_nil(m, a[1]);
        return Ok(0);
    }
    let imp = m.rt.lookup_for_send(m, a[0], a[1])?;
    m.tail_call(imp, a.signature, a.words)
}

fn send_super(m: &mut Machine<'_>, a: &Arguments<'_>, start: impl FnOnce(Class) -> Flow<Class>) -> Flow<Word> {
    let receiver = m.rt.memory.load_word(a[0])?;
    let imp = m.rt.lookup_from(m, receiver, start(m.rt.memory.load_word(a[0] + 8)?)?, a[1])?;
    jump(m, imp, receiver, a[1], a)
}

fn invoke(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let method = m.rt.method(a[1])?;
    jump(m, method.imp, a[0], method.selector, a)
}

/// Goes on to `imp` with the first two arguments replaced.
pub(super) fn jump(m: &mut Machine<'_>, imp: Imp, first: Id, second: Sel, a: &Arguments<'_>) -> Flow<Word> {
    let words: SmallVec<[Word; 8]> = [first, second].iter().chain(a.rest(2)).copied().collect();
    m.tail_call(imp, a.signature.filter(|signature| signature.parameters.len() >= 2), &words)
}

fn enumeration_mutation(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let collection = a[0];
    match m.state::<MutationHandler>().0 {
        Some(0) => Err(Fault::Fatal(format!(
            "mutation detected during 'for(... in ...)'  enumeration of object {collection:#x}."
        ))
        .into()),
        Some(handler) => word(m.call_ignoring_result(handler, &[collection])),
        None => was_mutated(m, collection),
    }
}
