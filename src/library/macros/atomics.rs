//! `<stdatomic.h>` and `<libkern/OSAtomic.h>`, in terms of the compiler's atomic builtins.

#[rustfmt::skip]
pub(super) const ATOMICS: &[&str] = &[
    "__ATOMIC_RELAXED 0", "__ATOMIC_CONSUME 1", "__ATOMIC_ACQUIRE 2", "__ATOMIC_RELEASE 3", "__ATOMIC_ACQ_REL 4",
    "__ATOMIC_SEQ_CST 5", "ATOMIC_VAR_INIT(value) (value)", "ATOMIC_FLAG_INIT {0}", "kill_dependency(value) (value)",
    "atomic_init(at, value) __c11_atomic_store(at, value, __ATOMIC_RELAXED)",
    "atomic_is_lock_free(at) __c11_atomic_is_lock_free(sizeof(*(at)))",
    "atomic_thread_fence(order) __c11_atomic_thread_fence(order)",
    "atomic_signal_fence(order) __c11_atomic_signal_fence(order)",
    "atomic_load_explicit __c11_atomic_load", "atomic_load(at) __c11_atomic_load(at, __ATOMIC_SEQ_CST)",
    "atomic_store_explicit __c11_atomic_store", "atomic_store(...) __c11_atomic_store(__VA_ARGS__, __ATOMIC_SEQ_CST)",
    "atomic_exchange_explicit __c11_atomic_exchange",
    "atomic_exchange(...) __c11_atomic_exchange(__VA_ARGS__, __ATOMIC_SEQ_CST)",
    "atomic_compare_exchange_strong_explicit __c11_atomic_compare_exchange_strong",
    "atomic_compare_exchange_strong(...) \
        __c11_atomic_compare_exchange_strong(__VA_ARGS__, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)",
    "atomic_compare_exchange_weak_explicit __c11_atomic_compare_exchange_weak",
    "atomic_compare_exchange_weak(...) \
        __c11_atomic_compare_exchange_weak(__VA_ARGS__, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)",
    "atomic_fetch_add_explicit __c11_atomic_fetch_add",
    "atomic_fetch_add(at, operand) __c11_atomic_fetch_add(at, operand, __ATOMIC_SEQ_CST)",
    "atomic_fetch_sub_explicit __c11_atomic_fetch_sub",
    "atomic_fetch_sub(at, operand) __c11_atomic_fetch_sub(at, operand, __ATOMIC_SEQ_CST)",
    "atomic_fetch_or_explicit __c11_atomic_fetch_or",
    "atomic_fetch_or(at, operand) __c11_atomic_fetch_or(at, operand, __ATOMIC_SEQ_CST)",
    "atomic_fetch_xor_explicit __c11_atomic_fetch_xor",
    "atomic_fetch_xor(at, operand) __c11_atomic_fetch_xor(at, operand, __ATOMIC_SEQ_CST)",
    "atomic_fetch_and_explicit __c11_atomic_fetch_and",
    "atomic_fetch_and(at, operand) __c11_atomic_fetch_and(at, operand, __ATOMIC_SEQ_CST)",
    "atomic_flag_test_and_set_explicit(flag, order) __c11_atomic_exchange(&(flag)->_Value, 1, order)",
    "atomic_flag_test_and_set(flag) atomic_flag_test_and_set_explicit(flag, __ATOMIC_SEQ_CST)",
    "atomic_flag_clear_explicit(flag, order) __c11_atomic_store(&(flag)->_Value, 0, order)",
    "atomic_flag_clear(flag) atomic_flag_clear_explicit(flag, __ATOMIC_SEQ_CST)",
    "OSMemoryBarrier() __sync_synchronize()",
    "__OS_BIT(bit) (0x80 >> ((bit) & 7))", "__OS_BYTE(bit, at) ((unsigned char *)(at) + ((bit) >> 3))",
];

/// Each definition, with the macros that have it.
#[rustfmt::skip]
pub(super) const ALIKE: &[(&str, &str)] = &[
    (" 2", "ATOMIC_BOOL_LOCK_FREE ATOMIC_CHAR_LOCK_FREE ATOMIC_SHORT_LOCK_FREE ATOMIC_INT_LOCK_FREE \
        ATOMIC_LONG_LOCK_FREE ATOMIC_LLONG_LOCK_FREE ATOMIC_POINTER_LOCK_FREE"),
    ("(amount, at) __sync_add_and_fetch((int32_t *)(at), amount)", "OSAtomicAdd32 OSAtomicAdd32Barrier"),
    ("(amount, at) __sync_add_and_fetch((int64_t *)(at), amount)", "OSAtomicAdd64 OSAtomicAdd64Barrier"),
    ("(at) OSAtomicAdd32(1, at)", "OSAtomicIncrement32 OSAtomicIncrement32Barrier"),
    ("(at) OSAtomicAdd64(1, at)", "OSAtomicIncrement64 OSAtomicIncrement64Barrier"),
    ("(at) OSAtomicAdd32(-1, at)", "OSAtomicDecrement32 OSAtomicDecrement32Barrier"),
    ("(at) OSAtomicAdd64(-1, at)", "OSAtomicDecrement64 OSAtomicDecrement64Barrier"),
    ("(mask, at) __sync_or_and_fetch((int32_t *)(at), mask)", "OSAtomicOr32 OSAtomicOr32Barrier"),
    ("(mask, at) __sync_fetch_and_or((int32_t *)(at), mask)", "OSAtomicOr32Orig OSAtomicOr32OrigBarrier"),
    ("(mask, at) __sync_and_and_fetch((int32_t *)(at), mask)", "OSAtomicAnd32 OSAtomicAnd32Barrier"),
    ("(mask, at) __sync_fetch_and_and((int32_t *)(at), mask)", "OSAtomicAnd32Orig OSAtomicAnd32OrigBarrier"),
    ("(mask, at) __sync_xor_and_fetch((int32_t *)(at), mask)", "OSAtomicXor32 OSAtomicXor32Barrier"),
    ("(mask, at) __sync_fetch_and_xor((int32_t *)(at), mask)", "OSAtomicXor32Orig OSAtomicXor32OrigBarrier"),
    ("(old, new, at) __sync_bool_compare_and_swap((int32_t *)(at), old, new)",
        "OSAtomicCompareAndSwap32 OSAtomicCompareAndSwap32Barrier OSAtomicCompareAndSwapInt \
        OSAtomicCompareAndSwapIntBarrier"),
    ("(old, new, at) __sync_bool_compare_and_swap((int64_t *)(at), old, new)",
        "OSAtomicCompareAndSwap64 OSAtomicCompareAndSwap64Barrier OSAtomicCompareAndSwapLong \
        OSAtomicCompareAndSwapLongBarrier"),
    ("(old, new, at) __sync_bool_compare_and_swap((void **)(at), old, new)",
        "OSAtomicCompareAndSwapPtr OSAtomicCompareAndSwapPtrBarrier"),
    ("(bit, at) ({ uint32_t __bit = (bit); \
        (_Bool)(__sync_fetch_and_or(__OS_BYTE(__bit, at), __OS_BIT(__bit)) & __OS_BIT(__bit)); })",
        "OSAtomicTestAndSet OSAtomicTestAndSetBarrier"),
    ("(bit, at) ({ uint32_t __bit = (bit); \
        (_Bool)(__sync_fetch_and_and(__OS_BYTE(__bit, at), ~__OS_BIT(__bit)) & __OS_BIT(__bit)); })",
        "OSAtomicTestAndClear OSAtomicTestAndClearBarrier"),
];
