//! libdispatch's groups. A group retains itself while it has unfinished work.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::submit::function_job;
use super::{Job, TIMED_OUT, client_bug, new_object, not_a, wait_in_time};
use crate::library::concurrency::clock::Instant;
use crate::library::concurrency::gathered::Gathered;
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::support::{holds, send_super};
use crate::runtime::{Address, Flow, Id, Imp};
use crate::vm::{Counterparts, Machine, Table, Wait};

const CLASS: &str = "OS_dispatch_group";

/// A count of unfinished work, which block objects have too.
#[derive(Default)]
pub struct Group {
    pub entered: u64,
    /// How often the count has come down to zero. A waiter wakes then, even if more work enters before it runs.
    generation: u64,
    notifications: Vec<Job>,
    leaves: Gathered,
}

pub type SharedGroup = Rc<RefCell<Group>>;

#[derive(Default)]
struct Groups(FxHashMap<Id, SharedGroup>);

/// Besides its table, only a thread that waits for a group shares it.
pub fn fork(group: &SharedGroup, counterparts: &mut Counterparts) -> Option<SharedGroup> {
    let group = group.borrow();
    let notifications = group.notifications.iter().map(|job| job.fork(counterparts)).collect::<Option<_>>()?;
    Some(Rc::new(RefCell::new(Group { notifications, leaves: group.leaves.clone(), ..*group })))
}

impl Table for Groups {
    fn fork(&self, counterparts: &mut Counterparts) -> Option<Self> {
        self.0.iter().map(|(id, group)| Some((*id, fork(group, counterparts)?))).collect::<Option<_>>().map(Self)
    }
}

pub const MODULE: Module = Module {
    title: "Dispatch groups",
    entries: &[
        declare("@protocol OS_dispatch_group <OS_dispatch_object> @end", ""),
        declare("typedef NSObject<OS_dispatch_group> *dispatch_group_t;", "A count of unfinished work."),
        class(
            "@interface OS_dispatch_group : OS_dispatch_object <OS_dispatch_group>",
            "A dispatch group. It keeps itself alive while it has unfinished work.",
            &[method!("- (void)dealloc", async |m, this: Id| {
                m.state::<Groups>().0.remove(&this);
                send_super::<()>(m, CLASS, this, "dealloc", ()).await
            })],
        )
        .with_holds(|m, id| {
            let Ok(group) = group(m, id) else { return Vec::new() };
            let group = group.borrow();
            let itself = (group.entered > 0).then_some(("unfinished work", id));
            holds(group.objects().map(|object| ("dispatch_group_notify", object)).chain(itself))
        }),
        function!(
            "dispatch_group_t dispatch_group_create(void) __attribute__((ns_returns_retained))",
            "Makes a group.",
            |m| {
                let id = new_object(m, CLASS)?;
                m.state::<Groups>().0.insert(id, SharedGroup::default());
                Ok(id)
            },
        ),
        function!("void dispatch_group_enter(dispatch_group_t group)", "Counts one more piece of work.", enter),
        function!("void dispatch_group_leave(dispatch_group_t group)", "Counts one piece of work as done.", leave),
        function!(
            "void dispatch_group_async(dispatch_group_t group, dispatch_queue_t queue, dispatch_block_t block)",
            "Queues a block, and counts it in the group until it has run.",
            async |m, group: Id, queue: Id, block: Id| {
                let job = Job::for_block(m, queue, block).await?;
                enter(m, group).await?;
                Job { group, ..job }.submit(m)
            },
        ),
        function!(
            "void dispatch_group_async_f(dispatch_group_t group, dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "",
            async |m, group: Id, queue: Id, context: Address, work: Imp| {
                let job = function_job(m, queue, context, work)?;
                enter(m, group).await?;
                Job { group, ..job }.submit(m)
            },
        ),
        function!(
            "void dispatch_group_notify(dispatch_group_t group, dispatch_queue_t queue, dispatch_block_t block)",
            "Queues a block once the group's work is done.",
            async |m, id: Id, queue: Id, block: Id| {
                let (group, job) = (group(m, id)?, Job::for_block(m, queue, block).await?);
                notify(m, &group, job)
            },
        ),
        function!(
            "void dispatch_group_notify_f(dispatch_group_t group, dispatch_queue_t queue, void *context, dispatch_function_t work)",
            "",
            |m, id: Id, queue: Id, context: Address, work: Imp| {
                let (group, job) = (group(m, id)?, function_job(m, queue, context, work)?);
                notify(m, &group, job)
            },
        ),
        function!(
            "long dispatch_group_wait(dispatch_group_t group, dispatch_time_t timeout)",
            "Waits until the group's work is done. Not zero if the time ran out.",
            async |m, id: Id, timeout: u64| wait(m, group(m, id)?, "in dispatch_group_wait", timeout).await,
        )
        .with_example(
            "group = dispatch_group_create()\n\
             dispatch_group_async(group, dispatch_get_global_queue(0, 0), ^{ NSLog(@\"work\"); });\n\
             dispatch_group_wait(group, DISPATCH_TIME_FOREVER)",
        ),
    ],
};

impl Group {
    /// What its notifications retain.
    pub fn objects(&self) -> impl Iterator<Item = Id> {
        self.notifications.iter().flat_map(Job::objects)
    }
}

fn group(m: &Machine<'_>, id: Id) -> Flow<SharedGroup> {
    m.peek_state::<Groups>().and_then(|groups| groups.0.get(&id).cloned()).ok_or_else(|| not_a("group", id))
}

async fn enter(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    let group = group(m, id)?;
    group.borrow_mut().entered += 1;
    if group.borrow().entered == 1 {
        m.retain(id).await?;
    }
    Ok(())
}

pub async fn leave(m: &mut Machine<'_>, id: Id) -> Flow<()> {
    if count_down(m, &group(m, id)?)? { m.release(id).await } else { Ok(()) }
}

/// Gives whether that was the last of the work.
pub fn count_down(m: &mut Machine<'_>, shared: &SharedGroup) -> Flow<bool> {
    let mut group = shared.borrow_mut();
    group.entered =
        group.entered.checked_sub(1).ok_or_else(|| client_bug("Unbalanced call to dispatch_group_leave()"))?;
    group.leaves.add(m.publish());
    if group.entered > 0 {
        return Ok(false);
    }
    group.generation += 1;
    let notifications = std::mem::take(&mut group.notifications);
    drop(group);
    notifications.into_iter().try_for_each(|job| notify(m, shared, job)).map(|()| true)
}

pub fn notify(m: &mut Machine<'_>, group: &SharedGroup, mut job: Job) -> Flow<()> {
    if group.borrow().entered > 0 {
        group.borrow_mut().notifications.push(job);
        return Ok(());
    }
    job.past.join(&group.borrow_mut().leaves.all());
    job.submit(m)
}

pub async fn wait(m: &mut Machine<'_>, group: SharedGroup, place: &str, deadline: Instant) -> Flow<i64> {
    let (watched, generation) = (Rc::clone(&group), group.borrow().generation);
    let is_done = move |_: &Machine<'_>| watched.borrow().entered == 0 || watched.borrow().generation > generation;
    if !wait_in_time(m, Wait::until(place, is_done).with_deadline(deadline)).await? {
        return Ok(TIMED_OUT);
    }
    m.learn(&group.borrow_mut().leaves.all());
    Ok(0)
}
