//! One call on its way through a queue, and what running it puts in order.

use std::rc::Rc;

use super::sync::Caller;
use super::{Dispatch, Queue, block, group, queue_of, workers};
use crate::library::concurrency::clock::Instant;
use crate::library::concurrency::work::{Work, uncatchable};
use crate::library::support::in_pool;
use crate::runtime::{Flow, Id, NIL};
use crate::vm::{Machine, Past};

pub struct Job {
    pub(super) queue: Rc<Queue>,
    pub(super) work: Work,
    /// False where a caller waits, and so keeps the work's objects alive itself.
    pub(super) owns_work: bool,
    pub(super) is_barrier: bool,
    /// A group to leave afterwards, or nil.
    pub(super) group: Id,
    /// What the job comes after, besides the earlier jobs of its queues.
    pub(super) past: Past,
    pub(super) caller: Option<Rc<Caller>>,
    /// The queues that have let it in, its own first.
    pub(super) path: Vec<Rc<Queue>>,
    pub(super) sequence: u64,
    pub(super) submitted_at: Instant,
}

impl Job {
    /// A job that comes after all that the running code has done.
    pub fn new(m: &mut Machine<'_>, queue: Rc<Queue>, work: Work) -> Self {
        Self::after(m.publish(), queue, work)
    }

    /// A job whose work makes its own edges.
    pub fn unordered(queue: Rc<Queue>, work: Work) -> Self {
        Self::after(Past::default(), queue, work)
    }

    pub(super) fn after(past: Past, queue: Rc<Queue>, work: Work) -> Self {
        let (caller, path) = (None, Vec::new());
        Self {
            queue,
            work,
            owns_work: true,
            is_barrier: false,
            group: NIL,
            past,
            caller,
            path,
            sequence: 0,
            submitted_at: 0,
        }
    }

    /// A job for a copy of the block.
    pub async fn for_block(m: &mut Machine<'_>, queue: Id, block: Id) -> Flow<Self> {
        let (queue, work) = (queue_of(m, queue)?, Work::block(m, block).await?);
        Ok(Self { is_barrier: block::is_barrier(m, block), ..Self::new(m, queue, work) })
    }

    /// [`Self::enqueue`], as the last thing that an entry does.
    pub fn submit(self, m: &mut Machine<'_>) -> Flow<()> {
        self.enqueue(m);
        Ok(())
    }

    /// Gives the job's sequence number.
    pub(super) fn enqueue(mut self, m: &mut Machine<'_>) -> u64 {
        self.tell(m, "is queued on");
        self.submitted_at = m.now();
        let sequence = m.state::<Dispatch>().enqueue(self);
        workers::hire(m);
        sequence
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Id> + use<> {
        let objects = if self.owns_work { self.work.objects() } else { [NIL, NIL] };
        objects.into_iter()
    }

    /// Runs it on the current thread and in the current strand. It still has its places in its queues afterwards.
    pub(super) async fn run(&self, m: &mut Machine<'_>, has_own_pool: bool) -> Flow<()> {
        let thread = m.current_thread();
        let outer_queue = m.state::<Dispatch>().current.insert(thread, Rc::clone(&self.queue));
        let outer_name = m.name_queue(Some(Rc::clone(&self.queue.label)));
        self.occupy_queues(m);
        let result = if has_own_pool { in_pool(m, async |m| self.call(m).await).await } else { self.call(m).await };
        self.vacate_queues(m);
        m.name_queue(outer_name);
        let current = &mut m.state::<Dispatch>().current;
        match outer_queue {
            Some(queue) => current.insert(thread, queue),
            None => current.remove(&thread),
        };
        result
    }

    async fn call(&self, m: &mut Machine<'_>) -> Flow<()> {
        self.tell(m, "starts on");
        let result = self.work.call(m).await;
        uncatchable(m, result).await?;
        self.tell(m, "ends on");
        if self.owns_work {
            self.work.discard(m).await?;
        }
        if self.group.is_nil() { Ok(()) } else { group::leave(m, self.group).await }
    }

    fn occupy_queues(&self, m: &mut Machine<'_>) {
        m.learn(&self.past);
        for queue in &self.path {
            let state = &mut *queue.state.borrow_mut();
            state.occupants.push(m.current_thread());
            m.learn(&state.exclusive_past);
            if state.is_exclusive {
                m.learn(&std::mem::take(&mut state.shared_past).all());
            }
        }
    }

    fn vacate_queues(&self, m: &mut Machine<'_>) {
        if self.path.is_empty() && self.caller.is_none() {
            return;
        }
        let past = m.publish();
        for queue in &self.path {
            let state = &mut *queue.state.borrow_mut();
            let place = state.occupants.iter().position(|thread| *thread == m.current_thread());
            place.map(|place| state.occupants.remove(place));
            if state.is_exclusive { state.exclusive_past.join(&past) } else { state.shared_past.add(past.clone()) }
        }
        self.caller.as_ref().map(|caller| caller.end_of_job.replace(Some(past)));
    }

    /// Lets the jobs that were behind it go on.
    pub(super) fn finish(self, m: &mut Machine<'_>) {
        m.state::<Dispatch>().leave(&self.path);
        workers::hire(m);
    }

    fn tell(&self, m: &mut Machine<'_>, what_happens: &str) {
        let barrier = if self.is_barrier { ", as a barrier" } else { "" };
        crate::library::concurrency::tell(m, "dispatch", |m| {
            format!("{} {what_happens} \"{}\"{barrier}", self.work.describe(m), self.queue.label)
        });
    }
}
