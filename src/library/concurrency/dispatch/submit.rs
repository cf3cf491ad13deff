//! The functions that hand work to a queue, and the times that they take.

use super::apply::{Iteration, apply};
use super::objects::default_target;
use super::sync::{Manner, sync_in_manner};
use super::{Job, block, delayed, main_queue, queue_of};
use crate::library::concurrency::clock::{FOREVER, Instant};
use crate::library::concurrency::time;
use crate::library::concurrency::work::Work;
use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, Flow, Id, Imp};
use crate::vm::Machine;

/// `DISPATCH_WALLTIME_NOW`.
const WALLTIME_NOW: Instant = FOREVER - 1;
const PLAIN: Manner = Manner { is_barrier: false, may_change_thread: false };
const BARRIER: Manner = Manner { is_barrier: true, ..PLAIN };
const AND_WAIT: Manner = Manner { may_change_thread: true, ..PLAIN };

pub const MODULE: Module = Module {
    title: "Dispatching work",
    entries: &[
        declare("typedef uint64_t dispatch_time_t;", "A moment on the virtual clock, in nanoseconds."),
        function!(
            "void dispatch_async(dispatch_queue_t queue, dispatch_block_t block)",
            "Copies the block and queues it.",
            async |m, queue: Id, block: Id| Job::for_block(m, queue, block).await?.submit(m),
        )
        .with_example(
            "dispatch_async(dispatch_get_main_queue(), ^{ NSLog(@\"second\"); });\nNSLog(@\"first\");\nwait 0",
        ),
        function!(
            "void dispatch_async_f(dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "Queues a call of a function, as each of the `_f` functions does in place of a block.",
            |m, queue: Id, context: Address, work: Imp| function_job(m, queue, context, work)?.submit(m),
        ),
        function!(
            "void dispatch_barrier_async(dispatch_queue_t queue, dispatch_block_t block)",
            "Queues a block that has a private concurrent queue to itself. On a global queue it is an ordinary block.",
            async |m, queue: Id, block: Id| {
                Job { is_barrier: true, ..Job::for_block(m, queue, block).await? }.submit(m)
            },
        ),
        function!(
            "void dispatch_barrier_async_f(dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "",
            |m, queue: Id, context: Address, work: Imp| {
                Job { is_barrier: true, ..function_job(m, queue, context, work)? }.submit(m)
            },
        ),
        function!(
            "void dispatch_after(dispatch_time_t when, dispatch_queue_t queue, dispatch_block_t block)",
            "Queues the block when the virtual clock reaches `when`.",
            async |m, when: u64, queue: Id, block: Id| {
                let job = Job::for_block(m, queue, block).await?;
                delayed::submit_at(m, instant_of(m, when), job)
            },
        )
        .with_example(
            "dispatch_after(dispatch_time(DISPATCH_TIME_NOW, 2 * NSEC_PER_SEC), dispatch_get_main_queue(), ^{ \
             NSLog(@\"later\"); });\n\
             wait 2",
        ),
        function!(
            "void dispatch_after_f(dispatch_time_t when, dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "",
            |m, when: u64, queue: Id, context: Address, work: Imp| {
                let job = function_job(m, queue, context, work)?;
                delayed::submit_at(m, instant_of(m, when), job)
            },
        ),
        function!(
            "void dispatch_sync(dispatch_queue_t queue, dispatch_block_t block)",
            "Runs the block at its turn, on the caller's thread unless the queue is the main one. Onto a serial queue \
             that the caller is on, it crashes.",
            async |m, queue: Id, block: Id| sync_block(m, queue, block, PLAIN).await,
        ),
        function!(
            "void dispatch_sync_f(dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "",
            async |m, queue: Id, context: Address, work: Imp| sync_function(m, queue, context, work, PLAIN).await,
        ),
        function!(
            "void dispatch_barrier_sync(dispatch_queue_t queue, dispatch_block_t block)",
            "Runs the block once it has a private concurrent queue to itself.",
            async |m, queue: Id, block: Id| sync_block(m, queue, block, BARRIER).await,
        ),
        function!(
            "void dispatch_barrier_sync_f(dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "",
            async |m, queue: Id, context: Address, work: Imp| sync_function(m, queue, context, work, BARRIER).await,
        ),
        function!(
            "void dispatch_async_and_wait(dispatch_queue_t queue, dispatch_block_t block)",
            "As `dispatch_sync`, but a queue that is busy runs the block on its own worker.",
            async |m, queue: Id, block: Id| sync_block(m, queue, block, AND_WAIT).await,
        ),
        function!(
            "void dispatch_async_and_wait_f(dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "",
            async |m, queue: Id, context: Address, work: Imp| sync_function(m, queue, context, work, AND_WAIT).await,
        ),
        function!(
            "void dispatch_barrier_async_and_wait(dispatch_queue_t queue, dispatch_block_t block)",
            "",
            async |m, queue: Id, block: Id| sync_block(m, queue, block, Manner { is_barrier: true, ..AND_WAIT }).await,
        ),
        function!(
            "void dispatch_apply(size_t count, dispatch_queue_t queue, void (^block)(size_t))",
            "Runs the block for each index, and waits for them all. The caller's thread takes part.",
            async |m, count: u64, queue: Id, block: Id| {
                let queue = default_target(m, queue)?;
                apply(m, queue, count, Iteration::Block(block)).await
            },
        ),
        function!(
            "void dispatch_apply_f(size_t count, dispatch_queue_t queue, void *context, void (*work)(void *, size_t))",
            "",
            async |m, count: u64, queue: Id, context: Address, work: Imp| {
                let queue = default_target(m, queue)?;
                apply(m, queue, count, Iteration::Function { function: work, context }).await
            },
        ),
        function!(
            "dispatch_time_t dispatch_time(dispatch_time_t when, int64_t delta)",
            "Adds nanoseconds to a time.",
            |m, when: u64, delta: i64| Ok(offset(m, when, delta)),
        ),
        function!(
            "dispatch_time_t dispatch_walltime(const struct timespec *when, int64_t delta)",
            "Adds nanoseconds to a date, or with NULL to now.",
            |m, when: Address, delta: i64| {
                let when = if when.is_null() { 0 } else { time::instant_at(m, when)?.unwrap_or(FOREVER) };
                Ok(offset(m, when, delta))
            },
        ),
        function!(
            "void dispatch_main(void)",
            "Has the main queue served, and never returns.",
            main_queue::dispatch_main
        ),
    ],
};

pub fn function_job(m: &mut Machine<'_>, queue: Id, context: Address, function: Imp) -> Flow<Job> {
    let queue = queue_of(m, queue)?;
    Ok(Job::new(m, queue, Work::Function { function, context }))
}

async fn sync_block(m: &mut Machine<'_>, queue: Id, block: Id, manner: Manner) -> Flow<()> {
    let manner = Manner { is_barrier: manner.is_barrier || block::is_barrier(m, block), ..manner };
    sync_in_manner(m, queue_of(m, queue)?, Work::Block(block), manner).await
}

async fn sync_function(m: &mut Machine<'_>, queue: Id, context: Address, function: Imp, manner: Manner) -> Flow<()> {
    sync_in_manner(m, queue_of(m, queue)?, Work::Function { function, context }, manner).await
}

/// A `dispatch_time_t` that has passed is now.
pub fn instant_of(m: &Machine<'_>, time: u64) -> Instant {
    if time == WALLTIME_NOW { m.now() } else { time.max(m.now()) }
}

fn offset(m: &mut Machine<'_>, when: Instant, delta: i64) -> Instant {
    match when {
        FOREVER => FOREVER,
        0 | WALLTIME_NOW => m.poll_clock().saturating_add_signed(delta).max(1),
        _ => when.saturating_add_signed(delta).max(1),
    }
}
