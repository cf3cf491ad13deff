// +exit ends a thread on the spot. Its observers hear of it on that thread, and it is finished after that.
#import <Foundation/Foundation.h>

static int result;

int main(void) {
    NSThread *thread = [[NSThread alloc] initWithBlock:^{
        result = 7;
        [NSThread exit];
        puts("not reached");
    }];
    thread.name = @"loader";
    [NSNotificationCenter.defaultCenter addObserverForName:NSThreadWillExitNotification object:thread queue:nil
                                                usingBlock:^(NSNotification *note) {
        printf("%s will exit, finished %d\n", NSThread.currentThread.name.UTF8String, thread.isFinished);
    }];
    printf("%d %g %lu\n", NSThread.isMultiThreaded, thread.threadPriority, thread.stackSize);
    [thread start];
    while (!thread.isFinished) {}
    printf("%d %d\n", NSThread.isMultiThreaded, result);
}
