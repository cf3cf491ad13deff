// The process outlives a main thread that exits, and a detached thread cannot be joined.
#import <Foundation/Foundation.h>
#include <pthread.h>

static void *work(void *unused) {
    sleep(1);
    puts("worker");
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_create(&thread, &attributes, work, NULL);
    printf("%d\n", pthread_join(thread, NULL) == EINVAL);
    pthread_exit(NULL);
}
