// objcrt: --no-arc
// A thread that exits runs its cleanup handlers, drains its pools, and then destroys its values, for up to four rounds.
#import <Foundation/Foundation.h>
#include <pthread.h>

@interface Tag : NSObject @end
@implementation Tag
- (void)dealloc { puts("pool"); [super dealloc]; }
@end

static pthread_key_t key;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void destroy(void *value) {
    printf("key %ld\n", (long)value);
    pthread_setspecific(key, (char *)value + 1);
}
static void makeKey(void) { puts("once"); pthread_key_create(&key, destroy); }
static void say(void *text) { puts(text); }

static void *work(void *unused) {
    char name[8];
    pthread_once(&once, makeKey);
    pthread_setname_np("downloader");
    pthread_getname_np(pthread_self(), name, sizeof name);
    printf("%s %d\n", name, pthread_join(pthread_self(), NULL) == EDEADLK);
    pthread_setspecific(key, (void *)1);
    [[Tag new] autorelease];
    pthread_cleanup_push(say, "cleanup");
    @try { pthread_exit("result"); } @finally { puts("not reached"); }
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, &result);
    pthread_once(&once, makeKey);
    printf("%s %d %d\n", (char *)result, pthread_getspecific(key) == NULL, pthread_join(thread, NULL) == ESRCH);
}
