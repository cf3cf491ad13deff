#import <XCTest/XCTest.h>

@interface Node : NSObject
@property (strong) id next;
@end
@implementation Node @end

static int setUps;
static Node *kept;

@interface Faults : XCTestCase
@property (strong) Node *subject;
@end

@implementation Faults
+ (void)setUp { setUps++; }

- (void)test1UseAfterFree { // failed: message sent to deallocated instance
    __unsafe_unretained Node *dangling;
    @autoreleasepool { Node *node = [Node new]; dangling = node; }
    [dangling next];
}

- (void)test2TheNextCaseHasANewProcess { XCTAssertEqual(setUps, 1); }
- (void)test3Exit { exit(0); } // failed: exited with status 0
- (void)test4Deadlock { dispatch_sync(dispatch_get_main_queue(), ^{}); } // failed: the case was stopped
- (void)test5AGapIsNoException { XCTAssertThrows(NSSearchPathForDirectoriesInDomains(99, 1, YES)); } // unmodelled: search path
- (void)test6AFailureOutranksAGap { XCTFail(@"first"); NSSearchPathForDirectoriesInDomains(99, 1, YES); } // failed: first

- (void)testACycleLeaks { // leaked: → _next → _next is a retain cycle
    Node *one = [Node new], *other = [Node new];
    one.next = other;
    other.next = one;
}

- (void)testARetainLeaks { CFRetain((__bridge CFTypeRef)[Node new]); } // leaked: a retain by hand
- (void)testWhatAStaticKeepsHasNotLeaked { kept = [Node new]; }
- (void)testWhatTheCaseKeepsHasNotLeaked { self.subject = [Node new]; }

- (void)testWhatQueuedWorkKeepsHasNotLeaked {
    Node *node = [Node new];
    dispatch_after(dispatch_time(DISPATCH_TIME_NOW, NSEC_PER_SEC), dispatch_get_main_queue(), ^{ [node next]; });
}

- (void)testWhatAThreadKeepsHasNotLeaked {
    dispatch_async(dispatch_get_global_queue(0, 0), ^{ Node *node = [Node new]; sleep(1); [node next]; });
}

- (void)testARace { // failed: data race on the local variable `count`
    __block int count = 0;
    dispatch_apply(2, dispatch_get_global_queue(0, 0), ^(size_t i) { count++; });
}
@end

@interface Unlistable : XCTestCase @end
@implementation Unlistable
+ (NSArray *)testInvocations { exit(3); } // failed: exited with status 3
@end
