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
    /// Native work for an object that takes the work back before it dies.
    Unowned {
        code: NativeWork,
        object: Id,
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
            Self::Function { .. } | Self::Unowned { .. } => [NIL, NIL],
            Self::Message { target, argument, .. } => [target, argument],
        }
    }

    pub fn call(self, m: &mut Machine<'_>) -> Reply<()> {
        match self {
            Self::Block(block) => m.call_block(block, ()),
            Self::Function { function, context } => m.call_ignoring_result(function, context),
            Self::Message { target, selector, argument } => m.send_selector(target, selector, argument),
            Self::Native { code, object } | Self::Unowned { code, object } => code(m, object),
        }
    }

    /// Calls it in a pool of its own, and lets go of it.
    pub async fn perform(self, m: &mut Machine<'_>) -> Flow<()> {
        let result = in_pool(m, async |m| self.call(m).await).await;
        if super::parking::is_parking(&result) { result } else { result.and(self.discard(m).await) }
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
