//! Block objects, from `dispatch_block_create`: a block that wraps another, and can be cancelled and waited for.

use std::cell::RefMut;

use std::collections::BTreeMap;

use super::group::{self, SharedGroup};
use super::{Job, client_bug};
use crate::library::concurrency::clock::Instant;
use crate::library::entry::{Module, body, declare, function, roots};
use crate::library::objc::blocks;
use crate::library::support::{class_named, holds};
use crate::runtime::block_abi::{BLOCK_HAS_COPY_DISPOSE, BLOCK_HEADER_SIZE, BLOCK_NEEDS_FREE, BLOCK_ONE_REFERENCE};
use crate::runtime::{Address, AllocationKind, Flow, Id, Imp, NIL, words};
use crate::vm::{Counterparts, Machine, Table};

/// `DISPATCH_BLOCK_BARRIER`.
const BARRIER: u64 = 1;
const ALL_FLAGS: u64 = 0x3f;

struct BlockObject {
    /// Retained.
    wrapped: Id,
    is_barrier: bool,
    is_cancelled: bool,
    runs: u64,
    /// A wait is under way, or has succeeded.
    is_awaited: bool,
    /// Entered until the first run has ended.
    group: SharedGroup,
}

#[derive(Default)]
struct BlockObjects {
    by_block: BTreeMap<Id, BlockObject>,
    /// The invoke function and the descriptor that they all share.
    code: Option<(Imp, Address)>,
}

impl Table for BlockObjects {
    fn fork(&self, counterparts: &mut Counterparts) -> Option<Self> {
        let mut fork = |it: &BlockObject| Some(BlockObject { group: group::fork(&it.group, counterparts)?, ..*it });
        Some(Self {
            by_block: self.by_block.iter().map(|(id, it)| Some((*id, fork(it)?))).collect::<Option<_>>()?,
            ..*self
        })
    }
}

pub const MODULE: Module = Module {
    title: "Dispatch block objects",
    entries: &[
        declare(
            "typedef enum : unsigned long { DISPATCH_BLOCK_BARRIER = 1, DISPATCH_BLOCK_DETACHED = 2, \
             DISPATCH_BLOCK_ASSIGN_CURRENT = 4, DISPATCH_BLOCK_NO_QOS_CLASS = 8, DISPATCH_BLOCK_INHERIT_QOS_CLASS = 16, \
             DISPATCH_BLOCK_ENFORCE_QOS_CLASS = 32 } dispatch_block_flags_t;",
            "Only `DISPATCH_BLOCK_BARRIER` has an effect.",
        ),
        function!(
            "dispatch_block_t dispatch_block_create(dispatch_block_flags_t flags, dispatch_block_t block) \
             __attribute__((ns_returns_retained))",
            "Wraps a block in one that can be cancelled and waited for.",
            create,
        ),
        function!(
            "dispatch_block_t dispatch_block_create_with_qos_class(dispatch_block_flags_t flags, qos_class_t qos, int \
             priority, dispatch_block_t block) __attribute__((ns_returns_retained))",
            "",
            async |m, flags: u64, _qos: u32, _priority: i32, block: Id| create(m, flags, block).await,
        ),
        function!(
            "void dispatch_block_perform(dispatch_block_flags_t flags, dispatch_block_t block)",
            "Calls the block.",
            |m, _flags: u64, block: Id| m.call_block::<()>(block, ()),
        ),
        function!(
            "void dispatch_block_cancel(dispatch_block_t block)",
            "Has it skipped if it has not started. It still completes only at its turn.",
            |m, block: Id| object(m, block, "dispatch_block_cancel").map(|mut object| object.is_cancelled = true),
        ),
        function!(
            "long dispatch_block_testcancel(dispatch_block_t block)",
            "Whether it was cancelled.",
            |m, block: Id| Ok(i64::from(object(m, block, "dispatch_block_testcancel")?.is_cancelled))
        ),
        function!(
            "long dispatch_block_wait(dispatch_block_t block, dispatch_time_t timeout)",
            "Waits until it has run. Not zero if the time ran out, and only then may it be waited for again.",
            wait,
        ),
        function!(
            "void dispatch_block_notify(dispatch_block_t block, dispatch_queue_t queue, dispatch_block_t notification)",
            "Queues `notification` once the block has run.",
            async |m, block: Id, queue: Id, notification: Id| {
                if object(m, block, "dispatch_block_notify")?.runs > 1 {
                    return Err(client_bug("A block object may not be both run more than once and observed"));
                }
                let group = object(m, block, "dispatch_block_notify")?.group.clone();
                let job = Job::for_block(m, queue, notification).await?;
                group::notify(m, &group, job)
            },
        ),
        roots(|m| {
            let all = m.peek_state::<BlockObjects>();
            let held =
                |object: &BlockObject| object.group.borrow().objects().chain([object.wrapped]).collect::<Vec<_>>();
            holds(
                all.iter().flat_map(|all| all.by_block.values()).flat_map(held).map(|id| ("dispatch_block_create", id)),
            )
        }),
    ],
};

fn object<'a>(m: &'a mut Machine<'_>, block: Id, function: &str) -> Flow<RefMut<'a, BlockObject>> {
    RefMut::filter_map(m.state::<BlockObjects>(), |all| all.by_block.get_mut(&block))
        .map_err(|_| client_bug(&format!("Invalid block object passed to {function}()")))
}

pub fn is_barrier(m: &Machine<'_>, block: Id) -> bool {
    m.peek_state::<BlockObjects>().is_some_and(|all| all.by_block.get(&block).is_some_and(|object| object.is_barrier))
}

async fn create(m: &mut Machine<'_>, flags: u64, wrapped: Id) -> Flow<Id> {
    if flags > ALL_FLAGS {
        return Ok(NIL);
    }
    let wrapped = blocks::copy(m, wrapped).await?;
    let (class, (invoke, descriptor)) = (class_named(m, "__NSMallocBlock__")?, shared_code(m)?);
    let block = m.rt.memory.allocate_as(AllocationKind::Block, BLOCK_HEADER_SIZE, m.site())?;
    let block_flags = BLOCK_NEEDS_FREE | BLOCK_HAS_COPY_DISPOSE | BLOCK_ONE_REFERENCE;
    m.rt.memory.store_words(block, &words![class, block_flags, invoke, descriptor])?;
    let (group, is_barrier) = (SharedGroup::default(), flags & BARRIER != 0);
    group.borrow_mut().entered = 1;
    let object = BlockObject { wrapped, is_barrier, is_cancelled: false, runs: 0, is_awaited: false, group };
    m.state::<BlockObjects>().by_block.insert(block.as_object(), object);
    Ok(block.as_object())
}

/// A block that is born on the heap is never copied, so its descriptor has no copy helper.
fn shared_code(m: &mut Machine<'_>) -> Flow<(Imp, Address)> {
    if let Some(code) = m.state::<BlockObjects>().code {
        return Ok(code);
    }
    let invoke = m.add_native(body!(false, invoke).named("_dispatch_block_invoke_direct".into(), None))?;
    let dispose = m.add_native(body!(false, dispose).named("_dispatch_block_dispose".into(), None))?;
    let descriptor = m.rt.memory.constant(&[0, BLOCK_HEADER_SIZE, 0, dispose.0].map(u64::to_le_bytes).concat())?;
    Ok(*m.state::<BlockObjects>().code.insert((invoke, descriptor)))
}

async fn invoke(m: &mut Machine<'_>, block: Id) -> Flow<()> {
    let (wrapped, group, is_first_run) = {
        let mut object = object(m, block, "dispatch_block_perform")?;
        if object.runs > 0 && object.is_awaited {
            return Err(client_bug("A block object may not be both run more than once and waited for"));
        }
        object.runs += 1;
        (if object.is_cancelled { NIL } else { object.wrapped }, object.group.clone(), object.runs == 1)
    };
    if !wrapped.is_nil() {
        m.call_block::<()>(wrapped, ()).await?;
    }
    if is_first_run { group::count_down(m, &group).map(drop) } else { Ok(()) }
}

/// One that dies without having run still queues its notifications.
async fn dispose(m: &mut Machine<'_>, block: Id) -> Flow<()> {
    let Some(object) = m.state::<BlockObjects>().by_block.remove(&block) else { return Ok(()) };
    if object.runs == 0 {
        group::count_down(m, &object.group)?;
    }
    blocks::release(m, object.wrapped).await
}

async fn wait(m: &mut Machine<'_>, block: Id, deadline: Instant) -> Flow<i64> {
    let group = {
        let mut object = object(m, block, "dispatch_block_wait")?;
        if std::mem::replace(&mut object.is_awaited, true) {
            return Err(client_bug("A block object may not be waited for more than once"));
        }
        if object.runs > 1 {
            return Err(client_bug("A block object may not be both run more than once and waited for"));
        }
        object.group.clone()
    };
    let result = group::wait(m, group, "in dispatch_block_wait", deadline).await;
    if let Some(object) = m.state::<BlockObjects>().by_block.get_mut(&block) {
        object.is_awaited = matches!(result, Ok(0));
    }
    result
}
