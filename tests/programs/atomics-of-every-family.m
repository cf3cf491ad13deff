// Each family of atomic builtins gives the value that its name says, for integers, floats, pointers and structs.
#import <Foundation/Foundation.h>
#include <stdatomic.h>

typedef struct { void *node; long tag; } Head;
static _Atomic(Head) head;
static _Atomic float ratio = 1.5f;
static atomic_flag busy = ATOMIC_FLAG_INIT;
static atomic_schar small = ATOMIC_VAR_INIT(127);

int main(void) {
    ratio *= 3;
    printf("%g %d", ratio, small++);
    printf(" %d", small);
    printf(" %d\n", small = 5);
    Head expected = {NULL, 1}, wanted = {NULL, 2};
    printf("%d", atomic_compare_exchange_weak(&head, &expected, wanted));
    printf(" %d", atomic_compare_exchange_strong(&head, &expected, wanted));
    Head now = atomic_load(&head);
    printf(" %ld\n", now.tag);
    printf("%d", atomic_flag_test_and_set_explicit(&busy, memory_order_acquire));
    printf(" %d\n", atomic_flag_test_and_set(&busy));

    int bits = 12, array[4], *cursor = array, other = 0, source = 7;
    printf("%d", __sync_fetch_and_or(&bits, 3));
    printf(" %d", __sync_nand_and_fetch(&bits, 6));
    printf(" %d", __sync_val_compare_and_swap(&bits, -7, 4));
    printf(" %d", __sync_lock_test_and_set(&bits, 9));
    __sync_lock_release(&bits);
    printf(" %d\n", __atomic_xor_fetch(&bits, 5, __ATOMIC_RELAXED));
    __atomic_fetch_add(&cursor, 8, __ATOMIC_SEQ_CST);
    __atomic_exchange(&bits, &source, &other, __ATOMIC_SEQ_CST);
    printf("%td %d %d\n", cursor - array, bits, other);

    int64_t wide = 1LL << 40;
    uint8_t map[2] = {0};
    printf("%lld %d", OSAtomicDecrement64Barrier(&wide), OSAtomicTestAndSet(9, map));
    printf(" %d", map[1]);
    printf(" %d", OSAtomicTestAndClear(9, map));
    printf(" %d\n", map[1]);
}
