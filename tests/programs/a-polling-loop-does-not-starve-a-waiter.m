// A loop that holds a lock nearly all the time still lets a waiting thread have it.
#import <Foundation/Foundation.h>

static BOOL isDone;

int main(void) {
    NSLock *lock = [NSLock new];
    [NSThread detachNewThreadWithBlock:^{
        [lock lock];
        isDone = YES;
        [lock unlock];
    }];
    for (BOOL seen = NO; !seen;) {
        [lock lock];
        usleep(100);
        seen = isDone;
        [lock unlock];
    }
    puts("lock");

    [NSThread detachNewThreadWithBlock:^{
        @synchronized (lock) { isDone = NO; }
    }];
    for (BOOL seen = NO; !seen;) {
        @synchronized (lock) {
            usleep(100);
            seen = !isDone;
        }
    }
    puts("monitor");
}
