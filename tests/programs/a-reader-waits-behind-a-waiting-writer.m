// A read-write lock serves threads in the order that they came.
#import <Foundation/Foundation.h>
#include <pthread.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static int value;

static void *writer(void *unused) {
    pthread_rwlock_wrlock(&lock);
    value = pthread_rwlock_rdlock(&lock) == EDEADLK;
    pthread_rwlock_unlock(&lock);
    return NULL;
}

static void *reader(void *unused) {
    printf("busy %d\n", pthread_rwlock_tryrdlock(&lock) == EBUSY);
    pthread_rwlock_rdlock(&lock);
    printf("value %d\n", value);
    pthread_rwlock_unlock(&lock);
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    pthread_rwlock_rdlock(&lock);
    for (int i = 0; i < 2; i++) {
        pthread_create(&threads[i], NULL, i ? reader : writer, NULL);
        sleep(1);
    }
    pthread_rwlock_unlock(&lock);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
