//! What each thread has its own copy of: the values of keys, `_Thread_local` variables, and `errno`.
//!
//! The main thread's copy of a variable is the variable's own storage, so that a session's views show it. Every use of
//! the variable comes through here, so the first use still finds the initial value there.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::pthread::{EAGAIN, EINVAL};
use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, AllocationKind, Flow, Imp, ThreadId};
use crate::span::Span;
use crate::vm::Machine;

/// The keys below these are the system's.
const KEYS: std::ops::Range<u64> = 256..768;
const DESTRUCTOR_ROUNDS: usize = 4;
/// Stands for `errno` among a thread's variables.
const ERRNO: Address = Address::NULL;

#[derive(Clone, Default)]
struct Keys {
    destructors: BTreeMap<u64, Imp>,
    values: BTreeMap<(ThreadId, u64), Address>,
}

#[derive(Clone, Default)]
struct Variables {
    initial_values: FxHashMap<Address, Vec<u8>>,
    /// By thread, and by the variable's own storage.
    copies: BTreeMap<(ThreadId, Address), Address>,
}

pub const MODULE: Module = Module {
    title: "Thread-local storage",
    entries: &[
        declare("typedef unsigned long pthread_key_t;", "Names a value of which each thread has its own."),
        function!(
            "int pthread_key_create(pthread_key_t *key, void (*destructor)(void *))",
            "Makes a key. When a thread ends, the destructor gets its value, unless that is NULL.",
            |m, result: Address, destructor: Imp| {
                let free = { KEYS }.find(|key| !m.state::<Keys>().destructors.contains_key(key));
                let Some(key) = free else { return Ok(EAGAIN) };
                m.state::<Keys>().destructors.insert(key, destructor);
                m.rt.memory.store_word(result, key).map(|()| 0)
            },
        ),
        function!(
            "int pthread_key_delete(pthread_key_t key)",
            "Ends a key, and calls no destructor.",
            |m, key: u64| {
                let mut keys = m.state::<Keys>();
                keys.values.retain(|(_, other), _| *other != key);
                Ok(keys.destructors.remove(&key).map_or(EINVAL, |_| 0))
            }
        ),
        function!(
            "int pthread_setspecific(pthread_key_t key, const void *value)",
            "Sets this thread's value.",
            |m, key: u64, value: Address| {
                m.follow_own_thread();
                let thread = m.current_thread();
                let mut keys = m.state::<Keys>();
                if !keys.destructors.contains_key(&key) {
                    return Ok(EINVAL);
                }
                keys.values.insert((thread, key), value);
                Ok(0)
            },
        ),
        function!("void *pthread_getspecific(pthread_key_t key)", "This thread's value, or NULL.", |m, key: u64| {
            m.follow_own_thread();
            let thread = m.current_thread();
            Ok(m.state::<Keys>().values.get(&(thread, key)).copied())
        }),
        function!("int *__error(void)", "Where this thread's `errno` is.", errno),
        function!(
            "void *objcrt_threadLocal(void *variable, size_t size)",
            "What a use of a `_Thread_local` variable becomes: gives this thread's copy.",
            variable,
        ),
    ],
};

/// The address of the current thread's `errno`.
pub fn errno(m: &mut Machine<'_>) -> Flow<Address> {
    m.state::<Variables>().initial_values.entry(ERRNO).or_insert_with(|| vec![0; size_of::<i32>()]);
    m.follow_own_thread();
    own_copy(m, ERRNO)
}

fn variable(m: &mut Machine<'_>, storage: Address, size: u64) -> Flow<Address> {
    if !m.state::<Variables>().initial_values.contains_key(&storage) {
        let initial = m.rt.memory.read(storage, size)?;
        m.state::<Variables>().initial_values.insert(storage, initial);
    }
    m.follow_own_thread();
    if m.current_thread() == ThreadId::MAIN { Ok(storage) } else { own_copy(m, storage) }
}

fn own_copy(m: &mut Machine<'_>, storage: Address) -> Flow<Address> {
    let (memory, key) = (&m.rt.memory, (m.current_thread(), storage));
    let mut variables = m.state::<Variables>();
    if let Some(&copy) = variables.copies.get(&key) {
        return Ok(copy);
    }
    let initial = variables.initial_values.get(&storage).map_or(&[][..], Vec::as_slice);
    let copy = memory.allocate_as(AllocationKind::Runtime, initial.len() as u64, Span::default())?;
    memory.write(copy, initial)?;
    variables.copies.insert(key, copy);
    Ok(copy)
}

pub(super) fn free_variables(m: &mut Machine<'_>) -> Flow<()> {
    let (memory, thread) = (&m.rt.memory, m.current_thread());
    let own = (thread, Address::NULL)..=(thread, Address(u64::MAX));
    m.state::<Variables>().copies.extract_if(own, |_, _| true).try_for_each(|(_, copy)| memory.free(copy))
}

/// Hands each of the current thread's values to its key's destructor, which may set values for the next round.
pub(super) async fn destroy_values(m: &mut Machine<'_>) -> Flow<()> {
    m.follow_own_thread();
    let thread = m.current_thread();
    for _ in 0..DESTRUCTOR_ROUNDS {
        let mut lowest_key = KEYS.start;
        while let Some((key, value)) = take_value(m, thread, lowest_key) {
            let destructor = m.state::<Keys>().destructors.get(&key).copied().unwrap_or_default();
            if !destructor.is_null() && !value.is_null() {
                m.call_ignoring_result(destructor, value).await?;
            }
            lowest_key = key + 1;
        }
    }
    while take_value(m, thread, KEYS.start).is_some() {}
    Ok(())
}

fn take_value(m: &mut Machine<'_>, thread: ThreadId, lowest_key: u64) -> Option<(u64, Address)> {
    let values = &mut m.state::<Keys>().values;
    let (&(_, key), _) = values.range((thread, lowest_key)..=(thread, KEYS.end)).next()?;
    values.remove(&(thread, key)).map(|value| (key, value))
}
