//! libdispatch's groups and semaphores.

use std::cell::RefMut;

use rustc_hash::FxHashMap;

use super::clock::Instant;
use super::dispatch::{block_job, client_bug, not_a};
use super::scheduler::{self, Job};
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::support::{holds, instantiate, send_super};
use crate::runtime::{Flow, Id, NIL};
use crate::vm::Machine;

/// `KERN_OPERATION_TIMED_OUT`.
const TIMED_OUT: i64 = 49;

#[derive(Default)]
struct Group {
    entered: u64,
    notifications: Vec<Job>,
}

struct Semaphore {
    value: i64,
    original: i64,
    waiters: u64,
}

#[derive(Default)]
struct Objects {
    groups: FxHashMap<Id, Group>,
    semaphores: FxHashMap<Id, Semaphore>,
}

pub const MODULE: Module = Module {
    title: "Dispatch groups and semaphores",
    entries: &[
        declare("@protocol OS_dispatch_group <OS_dispatch_object> @end", ""),
        declare("@protocol OS_dispatch_semaphore <OS_dispatch_object> @end", ""),
        declare("typedef NSObject<OS_dispatch_group> *dispatch_group_t;", "A count of unfinished work."),
        declare("typedef NSObject<OS_dispatch_semaphore> *dispatch_semaphore_t;", "A counting semaphore."),
        class(
            "@interface OS_dispatch_group : OS_dispatch_object <OS_dispatch_group>",
            "A dispatch group. It keeps itself alive while it has unfinished work.",
            &[method!("- (void)dealloc", async |m, this: Id| {
                m.state::<Objects>().groups.remove(&this);
                send_super::<()>(m, "OS_dispatch_group", this, "dealloc", ()).await
            })],
        )
        .with_holds(|m, id| {
            let objects = m.peek_state::<Objects>();
            let group = objects.as_ref().and_then(|objects| objects.groups.get(&id));
            let waiting = group.iter().flat_map(|group| &group.notifications).flat_map(Job::objects);
            let itself = group.filter(|group| group.entered > 0).map(|_| ("unfinished work", id));
            holds(waiting.map(|object| ("dispatch_group_notify", object)).chain(itself))
        }),
        function!(
            "dispatch_group_t dispatch_group_create(void) __attribute__((ns_returns_retained))",
            "Makes a group.",
            new_group,
        ),
        function!("void dispatch_group_enter(dispatch_group_t group)", "Counts one more piece of work.", enter_group),
        function!(
            "void dispatch_group_leave(dispatch_group_t group)",
            "Counts one piece of work as done.",
            leave_group
        ),
        function!(
            "void dispatch_group_async(dispatch_group_t group, dispatch_queue_t queue, dispatch_block_t block)",
            "Queues a block, and counts it in the group until it has run.",
            async |m, group: Id, queue: Id, block: Id| {
                let job = block_job(m, queue, block).await?;
                submit_in_group(m, group, job).await
            },
        ),
        function!(
            "void dispatch_group_notify(dispatch_group_t group, dispatch_queue_t queue, dispatch_block_t block)",
            "Queues a block once the group's work is done.",
            async |m, id: Id, queue: Id, block: Id| {
                let job = block_job(m, queue, block).await?;
                if unfinished(m, id)? == 0 {
                    job.submit(m);
                } else {
                    group(m, id)?.notifications.push(job);
                }
                Ok(())
            },
        ),
        function!(
            "long dispatch_group_wait(dispatch_group_t group, dispatch_time_t timeout)",
            "Lets other work run until the group's is done. Not zero if the time ran out.",
            wait_for_group,
        )
        .with_example(
            "group = dispatch_group_create()\n\
             dispatch_group_async(group, dispatch_get_global_queue(0, 0), ^{ NSLog(@\"work\"); });\n\
             dispatch_group_wait(group, DISPATCH_TIME_FOREVER)",
        ),
        class(
            "@interface OS_dispatch_semaphore : OS_dispatch_object <OS_dispatch_semaphore>",
            "A dispatch semaphore.",
            &[method!("- (void)dealloc", async |m, this: Id| {
                if m.state::<Objects>().semaphores.remove(&this).is_some_and(|last| last.value < last.original) {
                    return Err(client_bug("Semaphore object deallocated while in use"));
                }
                send_super::<()>(m, "OS_dispatch_semaphore", this, "dealloc", ()).await
            })],
        ),
        function!(
            "dispatch_semaphore_t dispatch_semaphore_create(long value) __attribute__((ns_returns_retained))",
            "Makes a semaphore, or gives nil for a negative value.",
            |m, value: i64| {
                if value < 0 {
                    return Ok(NIL);
                }
                let id = instantiate(m, "OS_dispatch_semaphore")?;
                m.state::<Objects>().semaphores.insert(id, Semaphore { value, original: value, waiters: 0 });
                Ok(id)
            },
        ),
        function!(
            "long dispatch_semaphore_signal(dispatch_semaphore_t semaphore)",
            "Adds one. Not zero if it wakes a waiter.",
            |m, id: Id| {
                scheduler::end_claim(m, id.into());
                let mut semaphore = semaphore(m, id)?;
                let wakes = semaphore.waiters > semaphore.value.unsigned_abs();
                semaphore.value = semaphore.value.saturating_add(1);
                Ok(i64::from(wakes))
            },
        ),
        function!(
            "long dispatch_semaphore_wait(dispatch_semaphore_t semaphore, dispatch_time_t timeout)",
            "Takes one, letting other work run until there is one to take. Not zero if the time ran out.",
            wait_for_semaphore,
        ),
    ],
};

fn group<'a>(m: &'a mut Machine<'_>, id: Id) -> Flow<RefMut<'a, Group>> {
    RefMut::filter_map(m.state::<Objects>(), |objects| objects.groups.get_mut(&id)).map_err(|_| not_a("group", id))
}

fn semaphore<'a>(m: &'a mut Machine<'_>, id: Id) -> Flow<RefMut<'a, Semaphore>> {
    RefMut::filter_map(m.state::<Objects>(), |objects| objects.semaphores.get_mut(&id))
        .map_err(|_| not_a("semaphore", id))
}

fn new_group(m: &mut Machine<'_>) -> Flow<Id> {
    let id = instantiate(m, "OS_dispatch_group")?;
    m.state::<Objects>().groups.insert(id, Group::default());
    Ok(id)
}

async fn enter_group(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    group(m, id)?.entered += 1;
    if unfinished(m, id)? == 1 {
        m.retain(id).await?;
    }
    Ok(())
}

pub async fn leave_group(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let entered =
        unfinished(m, id)?.checked_sub(1).ok_or_else(|| client_bug("Unbalanced call to dispatch_group_leave()"))?;
    group(m, id)?.entered = entered;
    if entered > 0 {
        return Ok(());
    }
    let notifications = std::mem::take(&mut group(m, id)?.notifications);
    notifications.into_iter().for_each(|job| job.submit(m));
    m.release(id).await
}

async fn submit_in_group(m: &mut Machine<'_>, id: Id, job: Job) -> Flow<()> {
    enter_group(m, id).await?;
    Job { group: m.retain(id).await?, ..job }.submit(m);
    Ok(())
}

fn unfinished(m: &mut Machine<'_>, id: Id) -> Flow<u64> {
    Ok(group(m, id)?.entered)
}

async fn wait_for_group(m: &mut Machine<'_>, id: Id, deadline: Instant) -> Flow<i64> {
    group(m, id)?;
    let is_done =
        scheduler::block(m, "dispatch_group_wait", deadline, move |m| !unfinished(m, id).is_ok_and(|count| count > 0))
            .await?;
    Ok(if is_done { 0 } else { TIMED_OUT })
}

async fn wait_for_semaphore(m: &mut Machine<'_>, id: Id, deadline: Instant) -> Flow<i64> {
    semaphore(m, id)?.waiters += 1;
    let is_free = move |m: &mut Machine<'_>| semaphore(m, id).is_ok_and(|semaphore| semaphore.value > 0);
    let is_taken = scheduler::block(m, "dispatch_semaphore_wait", deadline, is_free).await;
    let mut semaphore = semaphore(m, id)?;
    semaphore.waiters -= 1;
    if !is_taken? {
        return Ok(TIMED_OUT);
    }
    semaphore.value -= 1;
    // One that started at zero is a signal, not a lock: the waiter will not give it back.
    let is_lock = semaphore.original > 0;
    drop(semaphore);
    if is_lock {
        scheduler::claim(m, id.into(), false)?;
    }
    Ok(0)
}
