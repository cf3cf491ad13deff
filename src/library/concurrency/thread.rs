//! The life of a thread, whoever starts it: NSThread, `pthread_create` or a queue.
//!
//! A thread has a record from its start until its end, or if it can be joined, until it is. However a thread ends, it
//! is marked as ended, so that a session can go on after a fault.

use std::collections::BTreeMap;

use super::clock::Instant;
use super::work::uncatchable;
use super::{condition, lock, ns_thread, run_loop, thread_storage};
use crate::library::entry::Hold;
use crate::library::support::holds;
use crate::runtime::{Address, Fault, Flow, Host, Id, Imp, ThreadId, Unwind};
use crate::vm::{Machine, Reply, Task, Wait};

pub use super::ns_thread::id_of;

#[derive(Clone, Default)]
pub(super) struct Record {
    /// Its NSThread, retained until the thread ends. Nil until something asks for it.
    pub object: Id,
    pub name: Option<String>,
    /// The program started it, and no queue did.
    pub is_programs_own: bool,
    pub is_joinable: bool,
    has_begun: bool,
    pub has_ended: bool,
    /// What `pthread_join` gives.
    pub result: Address,
    /// What `pthread_cleanup_push` has registered: each function and its argument, oldest first.
    pub cleanups: Vec<(Imp, Address)>,
}

#[derive(Clone)]
pub(super) struct Threads {
    pub records: BTreeMap<ThreadId, Record>,
    pub newest: ThreadId,
}

impl Default for Threads {
    fn default() -> Self {
        let main = Record { is_programs_own: true, is_joinable: true, ..Record::default() };
        Self { records: BTreeMap::from([(ThreadId::MAIN, main)]), newest: ThreadId::MAIN }
    }
}

/// Starts a thread that runs `body` and then cleans up after itself. An exception that leaves it ends the process.
pub fn spawn(m: &mut Machine<'_>, body: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<()> + 'static) -> Flow<ThreadId> {
    let thread = m.spawn(async move |m| {
        let thread = m.current_thread();
        m.thread_locals().belong_to(thread);
        with_own_record(m, |record| record.has_begun = true);
        let outcome = m.task(body).await;
        end(m, outcome).await
    })?;
    let mut threads = m.state::<Threads>();
    threads.records.insert(thread, Record::default());
    threads.newest = thread;
    Ok(thread)
}

/// The tasks of a thread that [`spawn`] has started, for a fork of the process. `rest` is what is left of its body.
pub fn sequel(m: &mut Machine<'_>, rest: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<()> + 'static) -> Vec<Task> {
    let outer = m.new_task(async |m| {
        let outcome = m.awaited().await;
        end(m, outcome).await
    });
    vec![outer, m.new_task(rest)]
}

/// The machine has dropped every other thread where it stood. Nothing may go on waiting for one of those.
pub fn forget_other_threads(m: &mut Machine<'_>) {
    let current = m.current_thread();
    let end = |(&thread, record): (&ThreadId, &mut Record)| {
        (thread != current && !std::mem::replace(&mut record.has_ended, true)).then_some((thread, record.object))
    };
    let dropped: Vec<_> = m.state::<Threads>().records.iter_mut().filter_map(end).collect();
    for (thread, object) in dropped {
        m.rt.abandon_monitors(m, thread);
        m.rt.abandon_initializations(thread).ok();
        lock::abandon_locks_of(m, thread);
        condition::forget_waiter(m, thread);
        ns_thread::mark_as_finished(m, object).ok();
    }
}

/// Gives `None` if the thread has no record.
pub(super) fn with_record<T>(m: &mut Machine<'_>, thread: ThreadId, act: impl FnOnce(&mut Record) -> T) -> Option<T> {
    m.state::<Threads>().records.get_mut(&thread).map(act)
}

pub(super) fn with_own_record<T>(m: &mut Machine<'_>, act: impl FnOnce(&mut Record) -> T) -> T {
    let thread = m.current_thread();
    act(m.state::<Threads>().records.entry(thread).or_default())
}

/// Whether the thread has had a turn.
pub(super) fn has_begun(m: &Machine<'_>, thread: ThreadId) -> bool {
    m.peek_state::<Threads>().is_some_and(|threads| threads.records.get(&thread).is_none_or(|record| record.has_begun))
}

pub(super) fn has_ended(m: &Machine<'_>, thread: ThreadId) -> bool {
    m.peek_state::<Threads>().is_some_and(|threads| threads.records.get(&thread).is_none_or(|record| record.has_ended))
}

/// The name that the program has given to a thread.
pub fn thread_name(m: &Machine<'_>, thread: ThreadId) -> Option<String> {
    m.peek_state::<Threads>()?.records.get(&thread)?.name.clone()
}

pub(super) fn thread_objects(m: &Machine<'_>) -> Vec<Hold> {
    let threads = m.peek_state::<Threads>();
    holds(threads.iter().flat_map(|threads| threads.records.values()).map(|record| ("its thread", record.object)))
}

pub(super) fn sleep_until(m: &mut Machine<'_>, deadline: Instant) -> Reply<()> {
    m.wait(Wait::until("for its sleep to end", |_| false).with_deadline(deadline)).cast()
}

pub(super) fn sleep_for(m: &mut Machine<'_>, duration: u64) -> Reply<()> {
    sleep_until(m, m.now().saturating_add(duration))
}

/// `pthread_exit`. As on a Mac, it runs no `@finally` and releases none of the variables of the calls that it leaves.
pub(super) async fn exit(m: &mut Machine<'_>, result: Address) -> Flow<()> {
    if !with_own_record(m, |record| record.is_programs_own) {
        let text = "BUG IN CLIENT OF LIBPTHREAD: pthread_exit() called from a thread not created by pthread_create()";
        return Err(Fault::Fatal(text.into()).into());
    }
    while let Some((function, argument)) = with_own_record(m, |record| record.cleanups.pop()) {
        m.call_ignoring_result(function, argument).await?;
    }
    with_own_record(m, |record| record.result = result);
    if m.current_thread() == ThreadId::MAIN { outlast_other_threads(m).await } else { Err(Unwind::ThreadExit.into()) }
}

/// A process whose main thread has exited lasts until its last thread has.
async fn outlast_other_threads(m: &mut Machine<'_>) -> Flow<()> {
    thread_storage::destroy_values(m).await?;
    m.release_at(end_of_main_thread());
    with_own_record(m, |record| record.has_ended = true);
    let have_all_ended = |m: &Machine<'_>| {
        let is_over = |record: &Record| record.has_ended || !record.is_programs_own;
        m.peek_state::<Threads>().is_none_or(|threads| threads.records.values().all(is_over))
    };
    m.wait(Wait::until("for the other threads to end", have_all_ended)).await?;
    Err(Unwind::Exit(0).into())
}

/// Where the main thread, which the machine never ends, releases its past to a thread that joins it.
pub(super) fn end_of_main_thread() -> Address {
    Address(ThreadId::MAIN.0.into())
}

async fn end(m: &mut Machine<'_>, outcome: Flow<()>) -> Flow<()> {
    let mut outcome =
        outcome.or_else(|unwind| if matches!(*unwind, Unwind::ThreadExit) { Ok(()) } else { Err(unwind) });
    if outcome.is_ok() {
        outcome = m.task(async |m| clean_up(m).await).await;
    }
    let outcome = uncatchable(m, outcome).await;
    if outcome.is_err() {
        m.rt.recover(m);
        lock::abandon_locks(m);
        let object = with_own_record(m, |record| record.object);
        ns_thread::mark_as_finished(m, object).ok();
    }
    let thread = m.current_thread();
    // After a fault no more of the program may run, so the record keeps what the thread has not let go of.
    if outcome.is_err() || with_own_record(m, |record| record.is_joinable) {
        with_own_record(m, |record| record.has_ended = true);
    } else {
        m.state::<Threads>().records.remove(&thread);
    }
    outcome
}

/// The runtime's key is older than any of the program's, so the pools drain first, and again for what destructors add.
async fn clean_up(m: &mut Machine<'_>) -> Flow<()> {
    ns_thread::announce_exit(m).await?;
    run_loop::end_thread(m).await?;
    m.rt.drain_pools_of_thread(m).await?;
    thread_storage::destroy_values(m).await?;
    ns_thread::let_go_of_own(m).await?;
    m.rt.drain_pools_of_thread(m).await?;
    thread_storage::free_variables(m)
}
