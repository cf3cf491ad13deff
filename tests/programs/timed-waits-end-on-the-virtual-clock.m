// A wait that times out takes exactly its time, and leaves the waiter with the lock that it had.
#import <Foundation/Foundation.h>
#include <pthread.h>
#include <sys/time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

int main(void) {
    struct timespec start, end;
    clock_gettime(CLOCK_REALTIME, &start);
    printf("%d\n", start.tv_sec == time(NULL));
    pthread_mutex_lock(&mutex);
    pthread_cond_signal(&condition);
    int code = pthread_cond_timedwait(&condition, &mutex, &(struct timespec){start.tv_sec + 2, start.tv_nsec});
    printf("%d %d\n", code == ETIMEDOUT, pthread_mutex_trylock(&mutex) == EBUSY);

    NSConditionLock *stage = [[NSConditionLock alloc] initWithCondition:1];
    printf("%d", [stage lockWhenCondition:2 beforeDate:[NSDate dateWithTimeIntervalSinceNow:1]]);
    printf(" %d", [stage tryLockWhenCondition:1]);
    printf(" %d\n", [stage lockBeforeDate:[NSDate dateWithTimeIntervalSinceNow:1]]);

    nanosleep(&(struct timespec){1, 0}, NULL);
    code = nanosleep(&(struct timespec){0, NSEC_PER_SEC}, NULL);
    clock_gettime(CLOCK_REALTIME, &end);
    printf("%d %d %ld\n", code, errno == EINVAL, end.tv_sec - start.tv_sec);
}
