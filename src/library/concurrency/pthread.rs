//! POSIX threads: starting, ending, joining and naming them. A `pthread_t` is the thread's number.

use super::ns_thread::DEFAULT_STACK_SIZE;
use super::thread::{self, Threads, with_own_record, with_record};
use crate::library::entry::{Module, declare, function};
use crate::library::support::store_out;
use crate::runtime::{Address, Fault, Flow, Imp, ThreadId, Word};
use crate::vm::{Machine, NO_RESULT, Reply, Wait};

pub(super) const EPERM: i32 = 1;
const ESRCH: i32 = 3;
pub(super) const EDEADLK: i32 = 11;
pub(super) const EBUSY: i32 = 16;
pub(super) const EINVAL: i32 = 22;
pub(super) const EAGAIN: i32 = 35;
pub(super) const ETIMEDOUT: i32 = 60;
const ENAMETOOLONG: i32 = 63;

const JOINABLE: i32 = 1;
const DETACHED: i32 = 2;
const ATTRIBUTES_SIGNATURE: Word = 0x5448_4441;
/// Where a `pthread_attr_t` keeps its settings.
const DETACH_STATE: u64 = 8;
const STACK_SIZE: u64 = 16;
const POLICY: u64 = 24;
const PRIORITY: u64 = 32;
const DEFAULT_POLICY: Word = 1;
const DEFAULT_PRIORITY: Word = 31;
const STACK_SIZE_UNIT: u64 = 4096;
const LONGEST_NAME: usize = 63;

pub const MODULE: Module = Module {
    title: "POSIX threads",
    entries: &[
        declare("typedef struct _opaque_pthread_t *pthread_t;", "A POSIX thread."),
        declare(
            "typedef struct _opaque_pthread_attr_t { long __sig; char __opaque[56]; } pthread_attr_t;",
            "The settings for a new thread.",
        ),
        function!(
            "int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*body)(void *), void *argument)",
            "Starts a thread.",
            create,
        ),
        function!("int pthread_join(pthread_t thread, void **result)", "Waits for a thread to end.", join),
        function!("int pthread_detach(pthread_t thread)", "Says that a thread will not be joined.", detach),
        function!(
            "void pthread_exit(void *result) __attribute__((noreturn))",
            "Ends this thread, and drains its pools. No `@finally` runs, and no variable is released.",
            thread::exit,
        ),
        function!("pthread_t pthread_self(void)", "The current thread.", |m| Ok(handle_of(m.current_thread()))),
        function!("pthread_t pthread_main_thread_np(void)", "The main thread.", |_| Ok(handle_of(ThreadId::MAIN))),
        function!(
            "int pthread_equal(pthread_t a, pthread_t b)",
            "Whether two threads are one.",
            |_, one: Address, other: Address| Ok(i32::from(one == other))
        ),
        function!("int pthread_main_np(void)", "Whether this is the main thread.", |m| {
            Ok(i32::from(m.current_thread() == ThreadId::MAIN))
        }),
        function!(
            "int pthread_threadid_np(pthread_t thread, uint64_t *number)",
            "Gives a number that no other thread has. NULL is the current thread.",
            |m, thread: Address, number: Address| {
                let thread = if thread.is_null() { handle_of(m.current_thread()) } else { thread };
                if number.is_null() { Ok(EINVAL) } else { m.rt.memory.store_word(number, thread).map(|()| 0) }
            },
        ),
        function!(
            "unsigned int pthread_mach_thread_np(pthread_t thread)",
            "A number for the thread, in place of its port.",
            |_, thread: Address| Ok(thread_of(thread).0 << 8 | 3)
        ),
        function!(
            "void *pthread_get_stackaddr_np(pthread_t thread)",
            "The top of the current thread's stack.",
            |m, thread: Address| Ok(own_stack(m, thread)?.end)
        ),
        function!(
            "size_t pthread_get_stacksize_np(pthread_t thread)",
            "The size of the current thread's stack, which is larger than on a Mac.",
            |m, thread: Address| own_stack(m, thread).map(|stack| stack.end.0 - stack.start.0)
        ),
        function!(
            "void *__builtin_frame_address(unsigned int level)",
            "Only for level 0. The stack holds just the locals whose addresses are taken.",
            |m, level: u32| match level {
                0 => Ok(m.stack_pointer()),
                _ => Err(Fault::Unmodelled("the address of a caller's frame".into()).into()),
            }
        ),
        function!("int pthread_setname_np(const char *name)", "Names the current thread.", |m, name: Address| {
            let name = m.rt.memory.text(name)?;
            if name.len() > LONGEST_NAME {
                return Ok(ENAMETOOLONG);
            }
            with_own_record(m, |record| record.name = Some(name));
            Ok(0)
        }),
        function!("int pthread_getname_np(pthread_t thread, char *name, size_t size)", "Copies its name.", get_name),
        function!("int sched_yield(void)", "Ends this thread's turn.", async |m| m.yield_turn().await.map(|()| 0_i32)),
        function!("void pthread_yield_np(void)", "Ends this thread's turn.", |m| m.yield_turn()),
        function!(
            "void objcrt_pushCleanup(void (*function)(void *), void *argument)",
            "What `pthread_cleanup_push` becomes: has `pthread_exit` call the function.",
            |m, function: Imp, argument: Address| {
                with_own_record(m, |record| record.cleanups.push((function, argument)));
                Ok(())
            },
        ),
        function!("void objcrt_popCleanup(int runs)", "What `pthread_cleanup_pop` becomes.", |m, runs: i32| {
            match with_own_record(m, |record| record.cleanups.pop()) {
                Some((function, argument)) if runs != 0 => m.call_ignoring_result(function, argument),
                _ => Reply::ready(()),
            }
        }),
        function!("int pthread_attr_init(pthread_attr_t *attr)", "Chooses a joinable thread.", |m, attr: Address| {
            m.rt.memory
                .store_words(
                    attr,
                    &[ATTRIBUTES_SIGNATURE, JOINABLE as Word, DEFAULT_STACK_SIZE, DEFAULT_POLICY, DEFAULT_PRIORITY],
                )
                .map(|()| 0_i32)
        }),
        function!("int pthread_attr_destroy(pthread_attr_t *attr)", "Ends its use.", |m, attr: Address| {
            m.rt.memory.store_word(attr, 0).map(|()| 0_i32)
        }),
        function!(
            "int pthread_attr_setdetachstate(pthread_attr_t *attr, int state)",
            "Joinable or detached.",
            |m, attr: Address, state: i32| match state {
                JOINABLE | DETACHED => m.rt.memory.store_word(attr + DETACH_STATE, state).map(|()| 0),
                _ => Ok(EINVAL),
            },
        ),
        function!(
            "int pthread_attr_getdetachstate(const pthread_attr_t *attr, int *state)",
            "",
            |m, attr: Address, state: Address| m.rt.memory.copy(state, attr + DETACH_STATE, 4).map(|()| 0_i32),
        ),
        function!(
            "int pthread_attr_setstacksize(pthread_attr_t *attr, size_t size)",
            "The size is kept, and has no effect.",
            |m, attr: Address, size: u64| {
                if size == 0 || !size.is_multiple_of(STACK_SIZE_UNIT) {
                    return Ok(EINVAL);
                }
                m.rt.memory.store_word(attr + STACK_SIZE, size).map(|()| 0)
            },
        ),
        function!(
            "int pthread_attr_getstacksize(const pthread_attr_t *attr, size_t *size)",
            "",
            |m, attr: Address, size: Address| m.rt.memory.copy(size, attr + STACK_SIZE, 8).map(|()| 0_i32),
        ),
        declare("struct sched_param { int sched_priority; char __opaque[4]; };", "A priority, which has no effect."),
        function!(
            "int pthread_attr_setschedpolicy(pthread_attr_t *attr, int policy)",
            "The policy is kept, and has no effect.",
            |m, attr: Address, policy: i32| m.rt.memory.store_word(attr + POLICY, policy).map(|()| 0_i32),
        ),
        function!(
            "int pthread_attr_getschedpolicy(const pthread_attr_t *attr, int *policy)",
            "",
            |m, attr: Address, policy: Address| m.rt.memory.copy(policy, attr + POLICY, 4).map(|()| 0_i32),
        ),
        function!(
            "int pthread_attr_setschedparam(pthread_attr_t *attr, const struct sched_param *param)",
            "The priority is kept, and has no effect.",
            |m, attr: Address, param: Address| m.rt.memory.copy(attr + PRIORITY, param, 4).map(|()| 0_i32),
        ),
        function!(
            "int pthread_attr_getschedparam(const pthread_attr_t *attr, struct sched_param *param)",
            "",
            |m, attr: Address, param: Address| m.rt.memory.copy(param, attr + PRIORITY, 4).map(|()| 0_i32),
        ),
    ],
};

fn handle_of(thread: ThreadId) -> Address {
    Address(thread.0.into())
}

fn thread_of(handle: Address) -> ThreadId {
    handle.0.try_into().map_or(ThreadId::NONE, ThreadId)
}

fn create(m: &mut Machine<'_>, handle: Address, attr: Address, body: Imp, argument: Address) -> Flow<i32> {
    if !attr.is_null() && m.rt.memory.load_word(attr)? != ATTRIBUTES_SIGNATURE {
        return Ok(EINVAL);
    }
    let is_joinable = attr.is_null() || m.rt.memory.load_as::<i32>(attr + DETACH_STATE)? != DETACHED;
    let thread = thread::spawn(m, async move |m| {
        let result = Address(m.call_for_result_if_any(body, argument).await?);
        with_own_record(m, |record| record.result = result);
        Ok(())
    })?;
    with_record(m, thread, |record| (record.is_programs_own, record.is_joinable) = (true, is_joinable));
    m.rt.memory.store_word(handle, handle_of(thread)).map(|()| 0)
}

async fn join(m: &mut Machine<'_>, handle: Address, result: Address) -> Flow<i32> {
    let thread = thread_of(handle);
    match with_record(m, thread, |record| record.is_joinable) {
        None => return Ok(ESRCH),
        Some(false) => return Ok(EINVAL),
        Some(true) if thread == m.current_thread() => return Ok(EDEADLK),
        Some(true) => {}
    }
    let wait = Wait::until(format!("in pthread_join for the end of {thread}"), move |m| thread::has_ended(m, thread));
    m.wait(wait.held_by(move |_| Some(thread))).await?;
    let Some(value) = with_record(m, thread, |record| record.result) else { return Ok(ESRCH) };
    if thread == ThreadId::MAIN {
        m.acquire_at(thread::end_of_main_thread());
    } else {
        m.acquire_end_of(thread);
        m.state::<Threads>().records.remove(&thread);
    }
    if value.0 == NO_RESULT && !result.is_null() {
        m.note(format!("the function of {thread} ended without a `return`, so on a Mac this result is garbage"));
    }
    store_out(m, result, value).map(|()| 0)
}

fn detach(m: &mut Machine<'_>, handle: Address) -> Flow<i32> {
    let thread = thread_of(handle);
    Ok(match with_record(m, thread, |record| (std::mem::take(&mut record.is_joinable), record.has_ended)) {
        None => ESRCH,
        Some((false, _)) => EINVAL,
        Some((true, has_ended)) => {
            if has_ended {
                m.state::<Threads>().records.remove(&thread);
            }
            0
        }
    })
}

fn get_name(m: &mut Machine<'_>, handle: Address, buffer: Address, size: u64) -> Flow<i32> {
    let Some(name) = with_record(m, thread_of(handle), |record| record.name.clone()) else { return Ok(ESRCH) };
    let Some(room) = (size as usize).checked_sub(1) else { return Ok(0) };
    let bytes: Vec<u8> = name.unwrap_or_default().bytes().take(room.min(LONGEST_NAME)).chain([0]).collect();
    m.rt.memory.write(buffer, &bytes).map(|()| 0)
}

fn own_stack(m: &Machine<'_>, handle: Address) -> Flow<std::ops::Range<Address>> {
    if thread_of(handle) != m.current_thread() {
        return Err(Fault::Unmodelled("asking about another thread's stack".into()).into());
    }
    Ok(m.stack_extent())
}
