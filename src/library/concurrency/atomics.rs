//! The calls that atomic operations compile to. Each is a leaf, so no other thread runs in the middle of one.
//!
//! Every thread sees a store at once, whatever its memory order. The order decides only what counts as a race: a
//! relaxed operation orders nothing, unless a fence stands before the store or after the load.

use rustc_hash::FxHashMap;

use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, Flow, ThreadId};
use crate::vm::{Machine, Past};

#[derive(Clone, Copy)]
struct Order(i32);

impl Order {
    /// `memory_order_consume` counts, as it does to clang.
    fn acquires(self) -> bool {
        !matches!(self.0, 0 | 3)
    }

    fn releases(self) -> bool {
        !matches!(self.0, 0..=2)
    }
}

#[derive(Clone, Default)]
struct Pasts {
    /// What a load of each variable can acquire.
    released: FxHashMap<Address, Past>,
    /// What each thread had done by its last release fence.
    fenced: FxHashMap<ThreadId, Past>,
    /// What each thread's next acquire fence will acquire.
    seen: FxHashMap<ThreadId, Past>,
}

macro_rules! atomic_type {
    ($name:literal, $type:literal) => {
        declare(concat!("typedef _Atomic ", $type, " atomic_", $name, ";"), "")
    };
}

pub const MODULE: Module = Module {
    title: "Atomics",
    entries: &[
        declare(
            "typedef enum memory_order { memory_order_relaxed, memory_order_consume, memory_order_acquire, \
             memory_order_release, memory_order_acq_rel, memory_order_seq_cst } memory_order;",
            "Decides what counts as a race. No order ever lets a thread see a stale value.",
        ),
        declare("typedef struct atomic_flag { _Atomic _Bool _Value; } atomic_flag;", "A flag to test and set."),
        atomic_type!("bool", "_Bool"),
        atomic_type!("char", "char"),
        atomic_type!("schar", "signed char"),
        atomic_type!("uchar", "unsigned char"),
        atomic_type!("short", "short"),
        atomic_type!("ushort", "unsigned short"),
        atomic_type!("int", "int"),
        atomic_type!("uint", "unsigned int"),
        atomic_type!("long", "long"),
        atomic_type!("ulong", "unsigned long"),
        atomic_type!("llong", "long long"),
        atomic_type!("ullong", "unsigned long long"),
        atomic_type!("int_least32_t", "int"),
        atomic_type!("uint_least32_t", "unsigned int"),
        atomic_type!("int_least64_t", "long long"),
        atomic_type!("uint_least64_t", "unsigned long long"),
        atomic_type!("int_fast32_t", "int"),
        atomic_type!("uint_fast32_t", "unsigned int"),
        atomic_type!("int_fast64_t", "long long"),
        atomic_type!("uint_fast64_t", "unsigned long long"),
        atomic_type!("intptr_t", "long"),
        atomic_type!("uintptr_t", "unsigned long"),
        atomic_type!("size_t", "unsigned long"),
        atomic_type!("ptrdiff_t", "long"),
        atomic_type!("intmax_t", "long"),
        atomic_type!("uintmax_t", "unsigned long"),
        function!(
            "void objcrt_atomicLoad(void *variable, size_t size, int order, void *result)",
            "What an atomic read becomes.",
            |m, variable: Address, size: u64, order: i32, result: Address| {
                order_load(m, variable, Order(order));
                m.rt.memory.copy(result, variable, size)
            },
        ),
        function!(
            "void objcrt_atomicStore(void *variable, size_t size, int order, void *source)",
            "What an atomic write becomes.",
            |m, variable: Address, size: u64, order: i32, source: Address| {
                order_store(m, variable, Order(order));
                m.rt.memory.copy(variable, source, size)
            },
        ),
        function!(
            "void objcrt_atomicExchange(void *variable, size_t size, int order, void *source, void *result)",
            "Stores a value, and gives the old one.",
            |m, variable: Address, size: u64, order: i32, source: Address, result: Address| {
                let old = m.rt.memory.read(variable, size)?;
                order_load(m, variable, Order(order));
                order_store(m, variable, Order(order));
                m.rt.memory.copy(variable, source, size)?;
                m.rt.memory.write(result, &old)
            },
        ),
        function!(
            "bool objcrt_atomicCompareExchange(void *variable, size_t size, int order, void *expected, void *source, \
             int failureOrder)",
            "Stores a value if the variable has the expected one, and otherwise gives the one that it has.",
            compare_exchange,
        ),
        function!("void objcrt_atomicFence(int order)", "What a memory barrier becomes.", |m, order: i32| {
            fence(m, Order(order));
            Ok(())
        }),
    ],
};

fn compare_exchange(
    m: &mut Machine<'_>,
    variable: Address,
    size: u64,
    order: i32,
    expected: Address,
    source: Address,
    failure_order: i32,
) -> Flow<bool> {
    let old = m.rt.memory.read(variable, size)?;
    if old != m.rt.memory.read(expected, size)? {
        order_load(m, variable, Order(failure_order));
        return m.rt.memory.write(expected, &old).map(|()| false);
    }
    order_load(m, variable, Order(order));
    order_store(m, variable, Order(order));
    m.rt.memory.copy(variable, source, size).map(|()| true)
}

fn order_load(m: &mut Machine<'_>, variable: Address, order: Order) {
    let Some(past) = m.peek_state::<Pasts>().and_then(|pasts| pasts.released.get(&variable).cloned()) else { return };
    if order.acquires() {
        m.learn(&past);
    } else {
        let thread = m.current_thread();
        m.state::<Pasts>().seen.entry(thread).or_default().join(&past);
    }
}

fn order_store(m: &mut Machine<'_>, variable: Address, order: Order) {
    if !m.is_threaded() {
        return;
    }
    let thread = m.current_thread();
    let past = if order.releases() { Some(m.publish()) } else { m.state::<Pasts>().fenced.get(&thread).cloned() };
    past.inspect(|past| m.state::<Pasts>().released.entry(variable).or_default().join(past));
}

fn fence(m: &mut Machine<'_>, order: Order) {
    let thread = m.current_thread();
    if order.acquires() {
        let seen = m.state::<Pasts>().seen.remove(&thread);
        seen.inspect(|past| m.learn(past));
    }
    if order.releases() {
        let past = m.publish();
        m.state::<Pasts>().fenced.insert(thread, past);
    }
}
