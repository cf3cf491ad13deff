//! Says why no thread can go on: who waits where, and for whom.

use super::Machine;
use crate::runtime::{Deadlock, ThreadId, Waiter};
use crate::span::Span;

impl Machine<'_> {
    /// A cycle of waits if there is one, and otherwise the chain of holders that begins at the main thread.
    pub fn deadlock(&self) -> Deadlock {
        let waiters = self.waiters();
        let cycle = waiters.iter().map(|waiter| chain_from(waiter.thread, &waiters)).find(|chain| is_cycle(chain));
        let chain = cycle.unwrap_or_else(|| chain_from(ThreadId::MAIN, &waiters));
        let is_bystander = |waiter: &Waiter| {
            !waiter.is_idle && waiter.site != Span::default() && chain.iter().all(|it| it.thread != waiter.thread)
        };
        let bystanders = waiters.into_iter().filter(is_bystander).collect();
        Deadlock { is_cycle: is_cycle(&chain), chain, bystanders }
    }

    /// In the order of their numbers.
    fn waiters(&self) -> Vec<Waiter> {
        let waiting = self.parked_threads().into_iter().filter_map(|thread| {
            let wait = thread.wait?;
            let site = thread.backtrace.iter().map(|frame| frame.site).find(|site| *site != Span::default());
            let holder = wait.holder.as_ref().and_then(|holder| holder(self));
            let taken_at = holder.and_then(|holder| self.process.system.where_taken(self, holder, &wait.description));
            Some(Waiter {
                thread: thread.id,
                description: wait.description.clone(),
                holder,
                taken_at: taken_at.unwrap_or_default(),
                is_idle: wait.is_idle,
                site: site.unwrap_or_default(),
            })
        });
        let mut waiters: Vec<Waiter> = waiting.collect();
        waiters.sort_by_key(|waiter| waiter.thread);
        waiters
    }
}

/// Follows the holders until one waits for nobody in particular, or has been seen already.
fn chain_from(first: ThreadId, waiters: &[Waiter]) -> Vec<Waiter> {
    let (mut chain, mut next) = (Vec::<Waiter>::new(), Some(first));
    while let Some(waiter) = waiters.iter().find(|it| Some(it.thread) == next)
        && chain.iter().all(|seen| seen.thread != waiter.thread)
    {
        next = waiter.holder;
        chain.push(waiter.clone());
    }
    chain
}

fn is_cycle(chain: &[Waiter]) -> bool {
    chain.first().zip(chain.last()).is_some_and(|(first, last)| last.holder == Some(first.thread))
}
