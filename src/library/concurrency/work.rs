//! One call put off until later. It owns its objects from when it is made until it has run or is dropped.

use crate::library::foundation::exception;
use crate::library::objc::blocks;
use crate::library::support::{in_pool, release_all};
use crate::runtime::{Address, Fault, Flow, Id, Imp, NIL, Sel, Unwind};
use crate::vm::{Machine, Reply};

/// The library's own code, about one object.
pub type NativeWork = fn(&mut Machine<'_>, Id) -> Reply<()>;

#[derive(Clone, Copy)]
pub enum Work {
    Block(Id),
    BlockWith {
        block: Id,
        argument: Id,
    },
    Function {
        function: Imp,
        context: Address,
    },
    Message {
        target: Id,
        selector: Sel,
        argument: Id,
    },
    Native {
        code: NativeWork,
        object: Id,
    },
    /// The library's own code, about an entry of one of its tables.
    Numbered {
        code: fn(&mut Machine<'_>, u64) -> Reply<()>,
        number: u64,
    },
}

impl Work {
    pub async fn block(m: &mut Machine<'_>, block: Id) -> Flow<Self> {
        if block.is_nil() {
            return Err(Fault::Undefined("a nil block is scheduled (EXC_BAD_ACCESS on a Mac)".into()).into());
        }
        blocks::copy(m, block).await.map(Self::Block)
    }

    pub async fn message(m: &mut Machine<'_>, target: Id, selector: Sel, argument: Id) -> Flow<Self> {
        Ok(Self::Message { target: m.retain(target).await?, selector, argument: m.retain(argument).await? })
    }

    pub async fn native(m: &mut Machine<'_>, code: NativeWork, object: Id) -> Flow<Self> {
        Ok(Self::Native { code, object: m.retain(object).await? })
    }

    pub fn objects(self) -> [Id; 2] {
        match self {
            Self::Block(object) | Self::Native { object, .. } => [object, NIL],
            Self::Function { .. } | Self::Numbered { .. } => [NIL, NIL],
            Self::BlockWith { block, argument } => [block, argument],
            Self::Message { target, argument, .. } => [target, argument],
        }
    }

    /// `-[Bell ring:]`, or `a block`.
    pub fn describe(self, m: &Machine<'_>) -> String {
        let class_name = |object| m.rt.peek_class(object).map(|class| m.rt.class_name(class)).unwrap_or_default();
        match self {
            Self::Block(_) | Self::BlockWith { .. } => "a block".into(),
            Self::Function { .. } => "a function".into(),
            Self::Message { target, selector, .. } => {
                format!("-[{} {}]", class_name(target), m.rt.selector_name(selector))
            }
            Self::Native { object, .. } => format!("the {} {object:#x}", class_name(object)),
            Self::Numbered { .. } => "a handler".into(),
        }
    }

    pub fn call(self, m: &mut Machine<'_>) -> Reply<()> {
        match self {
            Self::Block(block) => m.call_block(block, ()),
            Self::Function { function, context } => m.call_ignoring_result(function, context),
            Self::Message { target, selector, argument } => m.send_selector(target, selector, argument),
            Self::BlockWith { block, argument } => m.call_block(block, argument),
            Self::Native { code, object } => code(m, object),
            Self::Numbered { code, number } => code(m, number),
        }
    }

    /// Calls it in a pool of its own, and lets go of it.
    pub async fn perform(self, m: &mut Machine<'_>) -> Flow<()> {
        let result = in_pool(m, async |m| self.call(m).await).await;
        result.and(self.discard(m).await)
    }

    pub async fn discard(self, m: &mut Machine<'_>) -> Flow<()> {
        release_all(m, self.objects()).await
    }
}

/// An exception cannot leave a thread or cross libdispatch: it ends the process there.
pub async fn uncatchable(m: &mut Machine<'_>, result: Flow<()>) -> Flow<()> {
    let Err(unwind) = result else { return Ok(()) };
    Err(match *unwind {
        Unwind::Exception(thrown) => exception::uncaught(m, thrown).await,
        _ => unwind,
    })
}
