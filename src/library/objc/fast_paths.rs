//! What the compiler calls in place of `alloc`, the five core messages, and a `retain` or its kin written by hand.

use super::ns_object::{is_among, responds};
use super::word;
use crate::interp::Machine;
use crate::library::entry::{Module, function};
use crate::runtime::ClassFlag::{DefaultAWZ, DefaultCore, DefaultRR};
use crate::runtime::{Class, ClassFlag, FastPath, Flow, Id, NIL, Sel, Word};

pub const MODULE: Module = Module {
    title: "Calls that stand for messages",
    entries: &[
        function(
            "id objc_alloc(Class cls) __attribute__((ns_returns_retained))",
            "What `[Class alloc]` becomes. Sends nothing unless allocation is overridden or the class is not \
             initialized.",
            |m, a| {
                tell_if_skipped(m, a[0], "objc_alloc", m.rt.known().alloc, DefaultAWZ)?;
                m.rt.alloc(m, a[0])
            },
        ),
        function(
            "id objc_allocWithZone(Class cls) __attribute__((ns_returns_retained))",
            "What `[Class allocWithZone:nil]` becomes.",
            |m, a| {
                tell_if_skipped(m, a[0], "objc_allocWithZone", m.rt.known().alloc_with_zone, DefaultAWZ)?;
                m.rt.alloc_with_zone(m, a[0])
            },
        ),
        function(
            "id objc_alloc_init(Class cls) __attribute__((ns_returns_retained))",
            "What `[[Class alloc] init]` becomes. `init` is always a real message.",
            |m, a| {
                tell_if_skipped(m, a[0], "objc_alloc_init", m.rt.known().alloc, DefaultAWZ)?;
                m.rt.alloc_init(m, a[0])
            },
        ),
        function(
            "id objc_opt_new(Class cls) __attribute__((ns_returns_retained))",
            "What `[Class new]` becomes. Like the other `objc_opt_` calls, it sends its message only if the class \
             overrides one of the five, or is not initialized.",
            |m, a| CoreMessage::New.send(m, a[0]),
        ),
        function("id objc_opt_self(id obj)", "What `[obj self]` becomes.", |m, a| {
            if m.rt.is_tagged(a[0]) { Ok(a[0]) } else { CoreMessage::Itself.send(m, a[0]) }
        }),
        function("Class objc_opt_class(id obj)", "What `[obj class]` becomes.", |m, a| {
            CoreMessage::Class.send(m, a[0])
        }),
        function("BOOL objc_opt_isKindOfClass(id obj, Class cls)", "What `isKindOfClass:` becomes.", |m, a| {
            CoreMessage::IsKindOf(a[1]).send(m, a[0])
        }),
        function("BOOL objc_opt_respondsToSelector(id obj, SEL sel)", "What `respondsToSelector:` becomes.", |m, a| {
            CoreMessage::RespondsTo(a[1]).send(m, a[0])
        }),
        function(
            "id objcrt_retainByHand(id obj)",
            "`objc_retain` for `[obj retain]`: `owners` names its line.",
            |m, a| {
                tell_if_skipped(m, a[0], "objc_retain", m.rt.known().retain, DefaultRR)?;
                m.rt.remember_manual_retain(a[0], m.site());
                m.rt.retain(m, a[0])
            },
        ),
        function("void objcrt_releaseByHand(id obj)", "`objc_release` for `[obj release]`.", |m, a| {
            tell_if_skipped(m, a[0], "objc_release", m.rt.known().release, DefaultRR)?;
            m.rt.forget_manual_retain(a[0]);
            word(m.rt.release(m, a[0]))
        }),
        function("id objcrt_autoreleaseByHand(id obj)", "`objc_autorelease` for `[obj autorelease]`.", |m, a| {
            tell_if_skipped(m, a[0], "objc_autorelease", m.rt.known().autorelease, DefaultRR)?;
            m.rt.forget_manual_retain(a[0]);
            m.rt.autorelease_for(m, a[0], m.callers_claim())
        }),
    ],
};

/// For an entry point whose work the runtime shares with callers that stand for no message.
fn tell_if_skipped(
    m: &mut Machine<'_>,
    receiver: Id,
    function: &'static str,
    selector: Sel,
    flag: ClassFlag,
) -> Flow<()> {
    m.rt.take_fast_path(m, receiver, FastPath { function, selector, flag }).map(drop)
}

/// One of the five messages that a program, and Foundation too, makes through an `objc_opt_` call.
#[derive(Clone, Copy)]
pub enum CoreMessage {
    New,
    Itself,
    Class,
    IsKindOf(Class),
    RespondsTo(Sel),
}

impl CoreMessage {
    /// Gives NSObject's answer, unless the message must really be sent.
    pub fn send(self, m: &mut Machine<'_>, receiver: Id) -> Flow<Word> {
        let known = m.rt.known();
        let (function, selector, argument) = match self {
            Self::New => ("objc_opt_new", known.new, None),
            Self::Itself => ("objc_opt_self", known.itself, None),
            Self::Class => ("objc_opt_class", known.class, None),
            Self::IsKindOf(class) => ("objc_opt_isKindOfClass", known.is_kind_of_class, Some(class)),
            Self::RespondsTo(asked) => ("objc_opt_respondsToSelector", known.responds_to_selector, Some(asked)),
        };
        if receiver == NIL {
            m.rt.sent_to_nil(m, selector);
            return Ok(0);
        }
        let Some(class) = m.rt.take_fast_path(m, receiver, FastPath { function, selector, flag: DefaultCore })? else {
            return m.send_selector(receiver, selector, argument.as_slice());
        };
        match self {
            Self::New => m.rt.alloc_init(m, receiver),
            Self::Class if !m.rt.is_metaclass(class)? => Ok(class),
            Self::Class | Self::Itself => Ok(receiver),
            Self::IsKindOf(wanted) => is_among(m, &m.rt.ancestry(class)?, wanted),
            Self::RespondsTo(asked) => responds(m, class, asked),
        }
    }
}
