//! The pool of worker threads, which runs every job that has passed all of its queues.
//!
//! Workers are made as jobs need them, and are reused. Concurrent work gets one for each core, and another for each that
//! is blocked, up to a limit. A serial queue gets a worker however busy the others are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use super::queue::{BACKGROUND_QOS, Kind};
use super::{Dispatch, Job, Queue};
use crate::library::concurrency::gathered::Gathered;
use crate::library::concurrency::thread;
use crate::runtime::{Flow, MAX_THREADS, ThreadId};
use crate::vm::{Counterparts, Machine, Reply, Wait, WaitEnd};

pub const CORES: usize = 8;
const MAX_CONCURRENT_WORKERS: usize = 64;
/// This leaves room for the program's own threads.
const MAX_WORKERS: usize = MAX_THREADS - 32;
/// Above every quality of service.
const GOES_FIRST: u32 = u32::MAX;

/// Jobs start by quality of service, and then oldest first.
type Rank = (Reverse<u32>, u64);

#[derive(Default)]
pub struct Pool {
    serial_jobs: BTreeMap<Rank, Job>,
    concurrent_jobs: BTreeMap<Rank, Job>,
    /// Only the first of these takes a job, so that jobs start in order under any schedule.
    idle: VecDeque<ThreadId>,
    /// The workers that are running concurrent jobs.
    concurrent: Vec<ThreadId>,
    worker_count: usize,
}

impl Pool {
    pub fn push(&mut self, job: Job, goes_first: bool) {
        let rank = (Reverse(if goes_first { GOES_FIRST } else { job.queue.quality_of_service() }), job.sequence);
        if is_serial(&job) { &mut self.serial_jobs } else { &mut self.concurrent_jobs }.insert(rank, job);
    }

    pub fn withdraw(&mut self, queue: &Rc<Queue>, sequence: u64) -> Option<Job> {
        let ranks = [queue.quality_of_service(), GOES_FIRST].map(|qos| (Reverse(qos), sequence));
        ranks.iter().find_map(|rank| self.serial_jobs.remove(rank).or_else(|| self.concurrent_jobs.remove(rank)))
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.serial_jobs.values().chain(self.concurrent_jobs.values())
    }

    pub fn fork(&self, counterparts: &mut Counterparts) -> Option<Self> {
        let mut fork = |jobs: &BTreeMap<Rank, Job>| {
            jobs.iter().map(|(rank, job)| Some((*rank, job.fork(counterparts)?))).collect::<Option<_>>()
        };
        let (serial_jobs, concurrent_jobs) = (fork(&self.serial_jobs)?, fork(&self.concurrent_jobs)?);
        Some(Self {
            serial_jobs,
            concurrent_jobs,
            idle: self.idle.clone(),
            concurrent: self.concurrent.clone(),
            ..*self
        })
    }

    fn has_free_core(&self, m: &Machine<'_>) -> bool {
        let mut running = self.concurrent.iter().filter(|worker| !m.is_waiting(**worker));
        self.concurrent.len() < CORES
            || (self.concurrent.len() < MAX_CONCURRENT_WORKERS && running.nth(CORES - 1).is_none())
    }

    fn next_rank(&self, m: &Machine<'_>) -> Option<Rank> {
        let concurrent = self.concurrent_jobs.keys().next().filter(|_| self.has_free_core(m));
        self.serial_jobs.keys().next().into_iter().chain(concurrent).min().copied()
    }

    /// Once every core is taken, one spare worker stands by for when another blocks.
    fn idle_workers_wanted(&self) -> usize {
        let spare = usize::from(self.concurrent.len() < MAX_CONCURRENT_WORKERS);
        let room = CORES.saturating_sub(self.concurrent.len()).max(spare);
        (self.serial_jobs.len() + self.concurrent_jobs.len().min(room)).min(CORES)
    }
}

fn is_serial(job: &Job) -> bool {
    job.path.last().is_some_and(|queue| queue.kind != Kind::Concurrent)
}

pub fn is_idle_worker(m: &Machine<'_>, thread: ThreadId) -> bool {
    m.peek_state::<Dispatch>().is_some_and(|dispatch| dispatch.pool.idle.contains(&thread))
}

/// Starts the workers that the waiting jobs need. Call it after whatever may have let a job in.
pub fn hire(m: &mut Machine<'_>) {
    let wanted = m.state::<Dispatch>().pool.idle_workers_wanted();
    hire_up_to(m, wanted);
}

/// Starts a worker for a job that is not due yet, so that a thread which spins until then has its turns cut short.
pub fn stand_by(m: &mut Machine<'_>) {
    hire_up_to(m, 1);
}

/// Past the limit on threads, jobs wait for the workers that there are.
fn hire_up_to(m: &mut Machine<'_>, idle_count: usize) {
    let is_short = |pool: &Pool| pool.idle.len() < idle_count && pool.worker_count < MAX_WORKERS;
    while { is_short(&m.state::<Dispatch>().pool) }
        && let Ok(worker) = thread::spawn(m, async |m| work(wait_for_job(m), m).await)
    {
        let pool = &mut m.state::<Dispatch>().pool;
        pool.worker_count += 1;
        pool.idle.push_back(worker);
    }
}

/// A worker's body. It ends only by a fault, which a session outlives.
async fn work(mut wait: Reply<WaitEnd>, m: &mut Machine<'_>) -> Flow<()> {
    let worker = m.current_thread();
    let failure = loop {
        if let Err(failure) = wait_and_drain(wait, m, worker).await {
            break failure;
        }
        m.state::<Dispatch>().pool.idle.push_back(worker);
        wait = wait_for_job(m);
    };
    m.state::<Dispatch>().pool.idle.retain(|idle| *idle != worker);
    m.state::<Dispatch>().pool.worker_count -= 1;
    hire(m);
    Err(failure)
}

fn wait_for_job(m: &mut Machine<'_>) -> Reply<WaitEnd> {
    let worker = m.current_thread();
    let is_needed = move |m: &Machine<'_>| {
        m.peek_state::<Dispatch>()
            .is_some_and(|it| it.pool.idle.front() == Some(&worker) && it.pool.next_rank(m).is_some())
    };
    let sequel = |m: &mut Machine<'_>| thread::sequel(m, async |m| work(m.awaited(), m).await);
    m.wait(Wait { sequel: Some(sequel), ..Wait::until("for a block to run", is_needed).idly() })
}

/// One autorelease pool lasts for a whole run of jobs.
async fn wait_and_drain(wait: Reply<WaitEnd>, m: &mut Machine<'_>, worker: ThreadId) -> Flow<()> {
    wait.await?;
    m.state::<Dispatch>().pool.idle.pop_front();
    let autorelease_pool = m.rt.pool_push(m)?;
    let mut jobs_run = Gathered::default();
    while let Some(job) = take_job(m, worker) {
        let result = run_in_own_strand(m, &job, &mut jobs_run).await;
        let mut dispatch = m.state::<Dispatch>();
        dispatch.pool.concurrent.retain(|other| *other != worker);
        dispatch.leave(&job.path);
        result?;
    }
    m.learn(&jobs_run.all());
    m.pool_pop(autorelease_pool).await
}

fn take_job(m: &mut Machine<'_>, worker: ThreadId) -> Option<Job> {
    let job = loop {
        let rank = m.peek_state::<Dispatch>()?.pool.next_rank(m);
        let Some(rank) = rank else { break None };
        let dispatch = &mut *m.state::<Dispatch>();
        let job = dispatch.pool.serial_jobs.remove(&rank).or_else(|| dispatch.pool.concurrent_jobs.remove(&rank))?;
        if let Some(job) = dispatch.unless_held_back(job) {
            dispatch.pool.concurrent.extend((!is_serial(&job)).then_some(worker));
            break Some(job);
        }
    };
    hire(m);
    job
}

/// Two jobs are in no order just because one worker ran both. Draining its pool comes after them all.
async fn run_in_own_strand(m: &mut Machine<'_>, job: &Job, jobs_run: &mut Gathered) -> Flow<()> {
    if job.queue.quality_of_service() == BACKGROUND_QOS {
        m.give_way().await?;
    }
    let outer = m.begin_strand(job.past.clone(), None);
    let result = job.run(m, job.queue.chain().any(|queue| queue.has_pool_for_each_job)).await;
    jobs_run.add(m.end_strand(outer));
    result?;
    m.allow_switch().await
}
