// A program announces a race that only warns with a comment, which may stand anywhere.
#include <pthread.h>
#include <stdio.h>

static int flag;
static void *raiseFlag(void *unused) {
    flag = 1; //~ data race on the variable `flag`
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, raiseFlag, NULL);
    flag = 1;
    pthread_join(thread, NULL);
    printf("%d\n", flag);
}
