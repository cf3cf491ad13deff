// Correct uses of queues, locks and thread-safe classes, none of which may be reported as a race.
#import <Foundation/Foundation.h>
#import <UIKit/UIKit.h>
#import <objc/runtime.h>
#include <stdatomic.h>
#include <pthread.h>
@interface Store : NSObject { dispatch_queue_t _q; NSMutableDictionary *_d; }
@property (atomic, copy) void (^handler)(void);
@property (atomic) BOOL stop;
@property (nonatomic) int watched;
+ (instancetype)shared;
@end
static NSMutableArray *registry; static int seen;
@implementation Store
+ (void)initialize { registry = [NSMutableArray arrayWithObject:@1]; }
+ (instancetype)shared { static Store *s; static dispatch_once_t o; dispatch_once(&o, ^{ s = [self new]; }); return s; }
- (id)init { self = [super init]; _q = dispatch_queue_create("s", DISPATCH_QUEUE_CONCURRENT); _d = [NSMutableDictionary new]; return self; }
- (id)get:(id)k { __block id r; dispatch_sync(_q, ^{ r = _d[k]; }); return r; }
- (void)put:(id)v at:(id)k { dispatch_barrier_async(_q, ^{ self->_d[k] = v; }); }
- (void)tick { seen++; }
- (void)observeValueForKeyPath:(NSString *)p ofObject:(id)o change:(NSDictionary *)c context:(void *)x { (void)c[@"new"]; }
@end
@interface Model : NSObject @property (nonatomic) int n; @property (nonatomic, strong) NSMutableArray *a; @end
@implementation Model @end
static Model *model(int n) { Model *m = [Model new]; m.n = n; m.a = [NSMutableArray arrayWithObject:@1]; [m.a addObject:@2]; return m; }
static atomic_int sum;
int main(void) { @autoreleasepool {
    dispatch_queue_t g = dispatch_get_global_queue(0, 0);
    dispatch_apply(4, g, ^(size_t i) { [[Store shared] put:model(i) at:@(i)]; Model *m = [[Store shared] get:@(i)]; sum += m.n + registry.count; });
    Store *s = [Store shared];
    dispatch_apply(4, g, ^(size_t i) { int k = i; s.handler = ^{ sum += k * 0; }; s.handler(); s.stop = YES; (void)s.stop; });
    NSCache *cache = [NSCache new];
    dispatch_apply(4, g, ^(size_t i) { Model *m = [cache objectForKey:@"k"]; if (m) sum += m.n * 0 * m.a.count; else [cache setObject:model(1) forKey:@"k"]; });
    NSNotificationCenter *nc = NSNotificationCenter.defaultCenter;
    dispatch_apply(4, g, ^(size_t i) { if (i == 0) { Model *m = model(0); [nc addObserverForName:@"n" object:nil queue:nil usingBlock:^(NSNotification *n) { sum += m.n; }]; } else [nc postNotificationName:@"n" object:nil]; });
    dispatch_apply(4, g, ^(size_t i) { if (i == 0) { Model *m = model(0); class_addMethod([Model class], @selector(late), imp_implementationWithBlock(^int(id me) { return m.n; }), "i@:"); } else if ([Model instancesRespondToSelector:@selector(late)]) [[Model new] performSelector:@selector(late)]; });
    NSOperationQueue *oq = [NSOperationQueue new];
    __block int a = 0;
    NSOperation *one = [NSBlockOperation blockOperationWithBlock:^{ a = 1; }], *two = [NSBlockOperation blockOperationWithBlock:^{ a++; }];
    [two addDependency:one]; [oq addOperation:two]; [oq addOperation:one]; [oq waitUntilAllOperationsAreFinished];
    oq.maxConcurrentOperationCount = 1;
    for (int i = 0; i < 3; i++) [oq addOperationWithBlock:^{ a++; }];
    [oq waitUntilAllOperationsAreFinished];
    UILabel *label = [UILabel new]; __block BOOL done = NO; NSMutableArray *out = [NSMutableArray new];
    dispatch_async(g, ^{ Model *m = model(3); [s performSelectorOnMainThread:@selector(tick) withObject:nil waitUntilDone:YES]; int z = seen; dispatch_async(dispatch_get_main_queue(), ^{ [out addObject:m]; label.text = @"x"; done = z > 0; }); });
    while (!done) [NSRunLoop.currentRunLoop runMode:NSDefaultRunLoopMode beforeDate:[NSDate dateWithTimeIntervalSinceNow:0.1]];
    NSThread *t = [[NSThread alloc] initWithBlock:^{ a++; }]; [t start]; while (!t.isFinished) usleep(100);
    dispatch_semaphore_t sem = dispatch_semaphore_create(0); __block int fired = 0;
    dispatch_source_t timer = dispatch_source_create(DISPATCH_SOURCE_TYPE_TIMER, 0, 0, g);
    dispatch_source_set_timer(timer, DISPATCH_TIME_NOW, NSEC_PER_MSEC, 0);
    dispatch_source_set_event_handler(timer, ^{ if (++fired == 3) dispatch_source_cancel(timer); });
    dispatch_source_set_cancel_handler(timer, ^{ fired++; dispatch_semaphore_signal(sem); });
    dispatch_resume(timer); dispatch_semaphore_wait(sem, DISPATCH_TIME_FOREVER);
    printf("%d %d %d %d\n", sum, a, (int)out.count, fired);
} }
