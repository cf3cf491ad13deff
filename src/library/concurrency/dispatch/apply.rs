//! `dispatch_apply`: the caller and some workers take indexes in turn, until none is left.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::workers::{self, CORES};
use super::{Dispatch, Job, Queue, global_queue, sync, wait_in_time};
use crate::library::concurrency::gathered::Gathered;
use crate::library::concurrency::work::Work;
use crate::runtime::{Address, Flow, Id, Imp};
use crate::vm::{Counterparts, Machine, Past, Reply, Table, Wait};

pub enum Iteration {
    Block(Id),
    Function {
        function: Imp,
        context: Address,
    },
    /// The block with that index, which takes no argument.
    OneOf(Vec<Id>),
}

struct Apply {
    queue: Rc<Queue>,
    iteration: Iteration,
    count: u64,
    next_index: Cell<u64>,
    in_progress: Cell<u64>,
    /// What every index comes after.
    start: RefCell<Past>,
    /// All that the finished indexes have done.
    end: RefCell<Gathered>,
}

#[derive(Default)]
struct Applies {
    by_number: FxHashMap<u64, Rc<Apply>>,
    made: u64,
}

impl Table for Applies {
    fn fork(&self, _: &mut Counterparts) -> Option<Self> {
        self.by_number.is_empty().then(|| Self { by_number: FxHashMap::default(), ..*self })
    }
}

pub async fn apply(m: &mut Machine<'_>, queue: Rc<Queue>, count: u64, iteration: Iteration) -> Flow<()> {
    if count == 0 {
        return Ok(());
    }
    let (next_index, in_progress, start, end) = Default::default();
    let apply = Apply { queue: Rc::clone(&queue), iteration, count, next_index, in_progress, start, end };
    m.state::<Applies>().made += 1;
    let number = m.state::<Applies>().made;
    m.state::<Applies>().by_number.insert(number, Rc::new(apply));
    let result =
        sync(m, queue, Work::Numbered { code: |m, number| m.task(async move |m| lead(m, number).await), number }).await;
    let apply = m.state::<Applies>().by_number.remove(&number);
    apply.inspect(|apply| apply.next_index.set(count));
    result
}

/// Calls the blocks on several threads, the current one among them, and waits for them all.
pub async fn call_side_by_side(m: &mut Machine<'_>, blocks: Vec<Id>) -> Flow<()> {
    let queue = global_queue(m, 0)?;
    apply(m, queue, blocks.len() as u64, Iteration::OneOf(blocks)).await
}

fn find(m: &mut Machine<'_>, number: u64) -> Option<Rc<Apply>> {
    m.state::<Applies>().by_number.get(&number).cloned()
}

/// The caller's part, once the queue has let it in.
async fn lead(m: &mut Machine<'_>, number: u64) -> Flow<()> {
    let Some(apply) = find(m, number) else { return Ok(()) };
    if apply.count == 1 || apply.queue.chain().any(|queue| queue.is_serial()) {
        for index in 0..apply.count {
            apply.call(m, index).await?;
        }
        return Ok(());
    }
    let helpers: Vec<u64> = (1..apply.count.min(CORES as u64)).map(|_| add_helper(m, &apply.queue, number)).collect();
    workers::hire(m);
    apply.start.replace(m.publish());
    let result = apply.take_indexes(m).await;
    helpers.into_iter().for_each(|sequence| drop(m.state::<Dispatch>().pool.withdraw(&apply.queue, sequence)));
    result?;
    let awaited = Rc::clone(&apply);
    wait_in_time(m, Wait::until("in dispatch_apply", move |_| awaited.in_progress.get() == 0)).await?;
    m.learn(&apply.end.borrow_mut().all());
    Ok(())
}

/// A helper works under the caller's place in the queue, so it goes straight to the workers.
fn add_helper(m: &mut Machine<'_>, queue: &Rc<Queue>, number: u64) -> u64 {
    let code = |m: &mut Machine<'_>, number| match find(m, number) {
        Some(apply) => m.task(async move |m| apply.take_indexes(m).await),
        None => Reply::ready(()),
    };
    let job = Job::unordered(Rc::clone(queue), Work::Numbered { code, number });
    let dispatch = &mut *m.state::<Dispatch>();
    dispatch.jobs_submitted += 1;
    dispatch.pool.push(Job { sequence: dispatch.jobs_submitted, ..job }, false);
    dispatch.jobs_submitted
}

impl Apply {
    /// Each index is a strand of its own, since any two could have run at once.
    async fn take_indexes(&self, m: &mut Machine<'_>) -> Flow<()> {
        while self.next_index.get() < self.count {
            let index = self.next_index.replace(self.next_index.get() + 1);
            self.in_progress.update(|count| count + 1);
            let outer = m.begin_strand(self.start.borrow().clone(), Some(Rc::clone(&self.queue.label)));
            let result = self.call(m, index).await;
            self.end.borrow_mut().add(m.end_strand(outer));
            self.in_progress.update(|count| count - 1);
            result?;
            m.allow_switch().await?;
        }
        m.learn(&self.end.borrow_mut().all());
        Ok(())
    }

    fn call(&self, m: &mut Machine<'_>, index: u64) -> Reply<()> {
        match &self.iteration {
            Iteration::Block(block) => m.call_block(*block, index),
            Iteration::Function { function, context } => m.call_ignoring_result(*function, (*context, index)),
            Iteration::OneOf(blocks) => m.call_block(blocks[index as usize], ()),
        }
    }
}
