//! What the compiler calls in place of `alloc`, the five core messages, and a `retain` or its kin written by hand.

use super::ns_object::{is_among, responds};
use crate::library::entry::{Module, function};
use crate::runtime::ClassFlag::{DefaultAWZ, DefaultCore, DefaultRR};
use crate::runtime::{CallResult, Class, ClassFlag, FastPath, Flow, Id, Sel, Word};
use crate::vm::{Machine, Reply};

pub const MODULE: Module = Module {
    title: "Calls that stand for messages",
    entries: &[
        function!(
            "id objc_alloc(Class cls) __attribute__((ns_returns_retained))",
            "What `[Class alloc]` becomes. Sends nothing unless allocation is overridden or the class is not \
                     initialized.",
            |m, class: Class| {
                Reply::attempt(|| {
                    tell_if_skipped(m, class.into(), "objc_alloc", m.rt.known().alloc, DefaultAWZ)?;
                    Ok(m.alloc(class))
                })
            },
        ),
        function!(
            "id objc_allocWithZone(Class cls) __attribute__((ns_returns_retained))",
            "What `[Class allocWithZone:nil]` becomes.",
            |m, class: Class| {
                Reply::attempt(|| {
                    tell_if_skipped(m, class.into(), "objc_allocWithZone", m.rt.known().alloc_with_zone, DefaultAWZ)?;
                    Ok(m.alloc_with_zone(class))
                })
            },
        ),
        function!(
            "id objc_alloc_init(Class cls) __attribute__((ns_returns_retained))",
            "What `[[Class alloc] init]` becomes. `init` is always a real message.",
            |m, class: Class| {
                Reply::attempt(|| {
                    tell_if_skipped(m, class.into(), "objc_alloc_init", m.rt.known().alloc, DefaultAWZ)?;
                    Ok(m.alloc_init(class))
                })
            },
        ),
        function!(
            "id objc_opt_new(Class cls) __attribute__((ns_returns_retained))",
            "What `[Class new]` becomes. Like the other `objc_opt_` calls, it sends its message only if the class \
             overrides one of the five, or is not initialized.",
            |m, class: Class| Reply::attempt(|| CoreMessage::New.start(m, class.into())).cast::<Id>(),
        ),
        function!("id objc_opt_self(id obj)", "What `[obj self]` becomes.", |m, object: Id| {
            if m.rt.is_tagged(object) { Reply::ready(object) } else { CoreMessage::Itself.send(m, object) }
        }),
        function!("Class objc_opt_class(id obj)", "What `[obj class]` becomes.", |m, object: Id| {
            CoreMessage::Class.send::<Class>(m, object)
        }),
        function!(
            "BOOL objc_opt_isKindOfClass(id obj, Class cls)",
            "What `isKindOfClass:` becomes.",
            |m, object: Id, class: Class| CoreMessage::IsKindOf(class).send::<bool>(m, object)
        ),
        function!(
            "BOOL objc_opt_respondsToSelector(id obj, SEL sel)",
            "What `respondsToSelector:` becomes.",
            |m, object: Id, selector: Sel| CoreMessage::RespondsTo(selector).send::<bool>(m, object)
        ),
        function!(
            "id objcrt_retainByHand(id obj)",
            "`objc_retain` for `[obj retain]`: `owners` names its line.",
            |m, object: Id| {
                Reply::attempt(|| {
                    tell_if_skipped(m, object, "objc_retain", m.rt.known().retain, DefaultRR)?;
                    m.rt.remember_manual_retain(object, m.site());
                    Ok(m.retain(object))
                })
            },
        ),
        function!("void objcrt_releaseByHand(id obj)", "`objc_release` for `[obj release]`.", |m, object: Id| {
            Reply::attempt(|| {
                tell_if_skipped(m, object, "objc_release", m.rt.known().release, DefaultRR)?;
                m.rt.forget_manual_retain(object);
                Ok(m.release(object))
            })
        }),
        function!(
            "id objcrt_autoreleaseByHand(id obj)",
            "`objc_autorelease` for `[obj autorelease]`.",
            |m, object: Id| {
                Reply::attempt(|| {
                    tell_if_skipped(m, object, "objc_autorelease", m.rt.known().autorelease, DefaultRR)?;
                    m.rt.forget_manual_retain(object);
                    Ok(m.autorelease_for(object, m.callers_claim()))
                })
            }
        ),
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
    pub fn send<T: CallResult>(self, m: &mut Machine<'_>, receiver: impl Into<Id>) -> Reply<T> {
        self.send_to(m, receiver.into()).cast()
    }

    #[inline(never)]
    fn send_to(self, m: &mut Machine<'_>, receiver: Id) -> Reply<Word> {
        Reply::attempt(|| self.start(m, receiver))
    }

    #[inline(always)]
    fn start(self, m: &mut Machine<'_>, receiver: Id) -> Flow<Reply<Word>> {
        let known = m.rt.known();
        let (function, selector, argument) = match self {
            Self::New => ("objc_opt_new", known.new, None),
            Self::Itself => ("objc_opt_self", known.itself, None),
            Self::Class => ("objc_opt_class", known.class, None),
            Self::IsKindOf(class) => ("objc_opt_isKindOfClass", known.is_kind_of_class, Some(class.0)),
            Self::RespondsTo(asked) => ("objc_opt_respondsToSelector", known.responds_to_selector, Some(asked.0)),
        };
        if receiver.is_nil() {
            m.rt.sent_to_nil(m, selector);
            return Ok(Reply::ready(0));
        }
        let Some(class) = m.rt.take_fast_path(m, receiver, FastPath { function, selector, flag: DefaultCore })? else {
            return Ok(m.send_selector(receiver, selector, argument.as_slice()));
        };
        Ok(match self {
            Self::New => m.alloc_init(receiver.as_class()).cast(),
            Self::Class if !m.rt.is_metaclass(class)? => Reply::ready(class.0),
            Self::Class | Self::Itself => Reply::ready(receiver.0),
            Self::IsKindOf(wanted) => Reply::ready(is_among(m, &m.rt.ancestry(class)?, wanted)?).cast(),
            Self::RespondsTo(asked) => m.task(async move |m| responds(m, class, asked).await).cast(),
        })
    }
}
