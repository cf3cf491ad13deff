// Threads that are preempted lose no atomic update, and data that an atomic publishes is no race.
#import <Foundation/Foundation.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int total, released, fenced;
static atomic_flag spin = ATOMIC_FLAG_INIT;
static int32_t old;
static int guarded, first, second;

static void *count(void *unused) {
    for (int i = 0; i < 300; i++) {
        total++;
        OSAtomicIncrement32(&old);
        while (atomic_flag_test_and_set_explicit(&spin, memory_order_acquire)) sched_yield();
        guarded++;
        atomic_flag_clear_explicit(&spin, memory_order_release);
    }
    return NULL;
}

static void *publish(void *unused) {
    first = 1;
    atomic_store_explicit(&released, 1, memory_order_release);
    second = 2;
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&fenced, 1, memory_order_relaxed);
    return NULL;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, i ? count : publish, NULL);
    while (!released) {}
    printf("%d", first);
    while (!atomic_load_explicit(&fenced, memory_order_relaxed)) {}
    atomic_thread_fence(memory_order_acquire);
    printf(" %d\n", second);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    printf("%d %d %d\n", total, old, guarded);
}
