// Operations, sources, targets, performs and notifications each put their work in order, so nothing here is a race.
#import <Foundation/Foundation.h>

static int dependent, parts[4], total, merged, onBase, onMain;

@interface Counter : NSObject
@end
@implementation Counter
- (void)bump { onMain++; }
@end

static void operations(void) {
    NSOperationQueue *queue = [NSOperationQueue new];
    NSOperation *first = [NSBlockOperation blockOperationWithBlock:^{ dependent++; }];
    NSOperation *second = [NSBlockOperation blockOperationWithBlock:^{ dependent++; }];
    [second addDependency:first];
    [queue addOperations:@[second, first] waitUntilFinished:YES];
    dependent++;
    for (int i = 0; i < 4; i++) [queue addOperationWithBlock:^{ parts[i] = i; }];
    [queue addBarrierBlock:^{ total = parts[1] + parts[3]; }];
    sleep(1);
    [queue addOperationWithBlock:^{ total++; }];
    [queue waitUntilAllOperationsAreFinished];
}

static void source(dispatch_queue_t global) {
    dispatch_semaphore_t done = dispatch_semaphore_create(0);
    dispatch_source_t source = dispatch_source_create(DISPATCH_SOURCE_TYPE_DATA_ADD, 0, 0, global);
    dispatch_source_set_event_handler(source, ^{
        merged += (int)dispatch_source_get_data(source);
        if (merged == 6) dispatch_source_cancel(source);
    });
    dispatch_source_set_cancel_handler(source, ^{ merged++; dispatch_semaphore_signal(done); });
    dispatch_activate(source);
    dispatch_apply(6, global, ^(size_t i) { dispatch_source_merge_data(source, 1); });
    dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
}

static void targets(dispatch_queue_t global) {
    dispatch_group_t group = dispatch_group_create();
    dispatch_queue_t base = dispatch_queue_create("base", NULL);
    dispatch_queue_t wide = dispatch_queue_create_with_target("wide", DISPATCH_QUEUE_CONCURRENT, base);
    dispatch_queue_t follower = dispatch_queue_create_with_target("follower", NULL, dispatch_get_main_queue());
    NSNotificationCenter *center = NSNotificationCenter.defaultCenter;
    [center addObserverForName:@"Ping" object:nil queue:NSOperationQueue.mainQueue usingBlock:^(NSNotification *note) { onMain++; }];
    for (int i = 0; i < 3; i++) {
        dispatch_group_async(group, wide, ^{ onBase++; });
        dispatch_group_async(group, global, ^{
            dispatch_async_and_wait(base, ^{ onBase++; });
            dispatch_sync(follower, ^{ onMain++; });
            [[Counter new] performSelectorOnMainThread:@selector(bump) withObject:nil waitUntilDone:YES];
            [center postNotificationName:@"Ping" object:nil];
        });
    }
    dispatch_group_notify(group, dispatch_get_main_queue(), ^{ CFRunLoopStop(CFRunLoopGetMain()); });
    CFRunLoopRun();
}

int main(void) {
    operations();
    source(dispatch_get_global_queue(0, 0));
    targets(dispatch_get_global_queue(0, 0));
    printf("%d %d %d %d %d\n", dependent, total, merged, onBase, onMain);
}
