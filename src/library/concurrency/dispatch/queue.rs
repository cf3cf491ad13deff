//! Which of a queue's jobs may start.
//!
//! A queue lets its jobs in oldest first, and hands each on to its target, which does the same. A job keeps its place in
//! every queue that it has passed until it ends. The system's global queues let everything in, and keep no account.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use super::{Dispatch, Job};
use crate::library::concurrency::gathered::Gathered;
use crate::runtime::{Address, Id, Imp, ThreadId};
use crate::vm::Past;

pub const DEFAULT_QOS: u32 = 0x15;
pub const BACKGROUND_QOS: u32 = 0x09;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Serial,
    Concurrent,
    Global,
    Main,
}

pub struct Queue {
    pub label: Rc<str>,
    pub(super) label_address: Address,
    pub(super) kind: Kind,
    pub(super) has_pool_for_each_job: bool,
    pub(super) state: RefCell<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Nil once the program has released it.
    pub object: Id,
    /// Zero if it takes its target's.
    pub qos: u32,
    /// Its object is retained.
    pub target: Option<Rc<Queue>>,
    pub suspensions: u64,
    pub is_inactive: bool,
    pub waiting: VecDeque<Job>,
    /// How many jobs have been let in and have not ended.
    pub admitted: usize,
    /// The one job that has been let in must have the queue to itself.
    pub is_exclusive: bool,
    /// The threads that are running those jobs.
    pub occupants: Vec<ThreadId>,
    /// What every later job comes after: serial and barrier jobs, and resumes.
    pub exclusive_past: Past,
    /// What only later barriers come after.
    pub shared_past: Gathered,
    /// Each key's value, and the value's destructor.
    pub specifics: BTreeMap<Address, (Address, Imp)>,
}

impl State {
    pub fn is_held_back(&self) -> bool {
        self.suspensions > 0 || self.is_inactive
    }
}

/// Dropping a long chain of targets must not recurse.
impl Drop for Queue {
    fn drop(&mut self) {
        let mut next = self.state.get_mut().target.take();
        while let Some(mut target) = next.and_then(Rc::into_inner) {
            next = target.state.get_mut().target.take();
        }
    }
}

impl Queue {
    pub fn object(&self) -> Id {
        self.state.borrow().object
    }

    pub fn set_quality_of_service(&self, qos: u32) {
        self.state.borrow_mut().qos = qos;
    }

    pub(super) fn is_serial(&self) -> bool {
        matches!(self.kind, Kind::Serial | Kind::Main)
    }

    /// The system's own queues ignore suspension, and cannot be given a target.
    pub(super) fn is_private(&self) -> bool {
        matches!(self.kind, Kind::Serial | Kind::Concurrent)
    }

    /// This queue, then its targets.
    pub(super) fn chain(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> + use<> {
        std::iter::successors(Some(Rc::clone(self)), |queue| queue.state.borrow().target.clone())
    }

    pub(super) fn quality_of_service(self: &Rc<Self>) -> u32 {
        self.chain().map(|queue| queue.state.borrow().qos).find(|qos| *qos != 0).unwrap_or(DEFAULT_QOS)
    }

    /// Lets the oldest job in, if it may start now.
    pub(super) fn admit_next(self: &Rc<Self>) -> Option<Job> {
        let state = &mut *self.state.borrow_mut();
        let next = state.waiting.front()?;
        let is_exclusive = self.is_serial() || (next.is_barrier && next.path.is_empty());
        if state.is_held_back() || state.is_exclusive || (is_exclusive && state.admitted > 0) {
            return None;
        }
        let mut job = state.waiting.pop_front()?;
        (state.admitted, state.is_exclusive) = (state.admitted + 1, is_exclusive);
        job.path.push(Rc::clone(self));
        Some(job)
    }

    fn give_up_place(&self) {
        let state = &mut *self.state.borrow_mut();
        (state.admitted, state.is_exclusive) = (state.admitted.saturating_sub(1), false);
    }
}

impl Dispatch {
    /// Whether only the main thread's run loop lets this queue's jobs in.
    pub(super) fn is_bound_to_main_thread(&self, queue: &Queue) -> bool {
        queue.kind == Kind::Main && !self.is_main_thread_gone
    }

    /// Gives the job's sequence number.
    pub(super) fn enqueue(&mut self, mut job: Job) -> u64 {
        self.jobs_submitted += 1;
        job.sequence = self.jobs_submitted;
        let queue = Rc::clone(&job.queue);
        self.hand_to(Some(&queue), job, false);
        self.advance(&queue, false);
        self.jobs_submitted
    }

    /// Lets in all that may start, on this queue and then on its targets.
    ///
    /// A serial queue that has just ended a job goes on being drained, so its next job goes before its target's others.
    pub(super) fn advance(&mut self, queue: &Rc<Queue>, has_ended_job: bool) {
        for queue in queue.chain() {
            let target = queue.state.borrow().target.clone();
            while !self.is_bound_to_main_thread(&queue)
                && let Some(job) = queue.admit_next()
            {
                self.hand_to(target.as_ref(), job, has_ended_job && queue.is_serial());
            }
        }
    }

    fn hand_to(&mut self, queue: Option<&Rc<Queue>>, mut job: Job, goes_first: bool) {
        match queue.filter(|queue| queue.kind != Kind::Global) {
            Some(queue) if goes_first => queue.state.borrow_mut().waiting.push_front(job),
            Some(queue) => queue.state.borrow_mut().waiting.push_back(job),
            None => match job.caller.take_if(|caller| caller.runs_the_job.get()) {
                Some(caller) => drop(caller.admitted_job.replace(Some(job))),
                None => self.pool.push(job, goes_first),
            },
        }
    }

    /// Gives up a job's places in these queues.
    pub(super) fn leave(&mut self, path: &[Rc<Queue>]) {
        path.iter().for_each(|queue| queue.give_up_place());
        path.iter().for_each(|queue| self.advance(queue, true));
    }

    /// Gives back a job that is about to start, unless one of its queues was suspended after letting it in.
    pub(super) fn unless_held_back(&mut self, mut job: Job) -> Option<Job> {
        let Some(place) = job.path.iter().position(|queue| queue.state.borrow().is_held_back()) else {
            return Some(job);
        };
        let passed = job.path.split_off(place);
        let mut state = passed[0].state.borrow_mut();
        let place = state.waiting.partition_point(|other| other.sequence < job.sequence);
        state.waiting.insert(place, job);
        drop(state);
        self.leave(&passed);
        None
    }

    /// Takes back a job of this queue's, if it has not started.
    pub(super) fn withdraw(&mut self, queue: &Rc<Queue>, sequence: u64) {
        let from_waiting = queue.chain().find_map(|queue| {
            let waiting = &mut queue.state.borrow_mut().waiting;
            waiting.remove(waiting.iter().position(|job| job.sequence == sequence)?)
        });
        if let Some(job) = from_waiting.or_else(|| self.pool.withdraw(queue, sequence)) {
            self.leave(&job.path);
            self.advance(queue, false);
        }
    }
}
