#import <XCTest/XCTestCase.h>

static NSMutableArray *steps;

@interface Order : XCTestCase @end
@implementation Order
+ (void)setUp { steps = [NSMutableArray arrayWithObject:@"+setUp"]; }
- (void)invokeTest { [steps addObject:@"invoke"]; [super invokeTest]; }
- (void)setUpWithCompletionHandler:(void (^)(NSError *))done {
    dispatch_async(dispatch_get_main_queue(), ^{ [steps addObject:@"async"]; done(nil); });
}
- (BOOL)setUpWithError:(NSError **)error { [steps addObject:@"error"]; return YES; }
- (void)setUp { [super setUp]; [steps addObject:@"setUp"]; }
- (void)tearDown { [steps addObject:@"tearDown"]; [super tearDown]; }
- (BOOL)tearDownWithError:(NSError **)error { [steps addObject:@"error"]; return YES; }
- (void)tearDownWithCompletionHandler:(void (^)(NSError *))done { [steps addObject:@"async"]; done(nil); }
+ (void)tearDown { printf("%s\n", [steps componentsJoinedByString:@" "].UTF8String); }
- (void)testB { // passed: +setUp invoke async error setUp A 2 1 tearDown error async invoke async error setUp B tearDown error async
    [steps addObject:@"B"];
}
- (void)testA { // failed: caught "Stop"
    [steps addObject:@"A"];
    [self addTeardownBlock:^{ [steps addObject:@"1"]; }];
    [self addTeardownBlock:^{ [steps addObject:@"2"]; }];
    [NSException raise:@"Stop" format:@"teardown follows all the same"];
}
- (void)testTakes:(id)argument { abort(); }
- (int)testGives { abort(); }
+ (void)testOfTheClass { abort(); }
@end

@interface SetUpGivesAnError : XCTestCase @end
@implementation SetUpGivesAnError
- (BOOL)setUpWithError:(NSError **)error { *error = [NSError errorWithDomain:@"Disk" code:7 userInfo:nil]; return NO; }
- (void)testIsNotRun { abort(); } // failed: Disk
@end

@interface SetUpSkips : XCTestCase @end
@implementation SetUpSkips
- (BOOL)setUpWithError:(NSError **)error { XCTSkip(@"no device"); }
- (void)testIsNotRun { abort(); } // skipped: no device
@end

@interface ClassSetUpThrows : XCTestCase @end
@implementation ClassSetUpThrows
+ (void)setUp { [NSException raise:@"Broken" format:@"no fixture"]; }
- (void)testOne { abort(); } // failed: no fixture
- (void)testTwo { abort(); } // failed: no fixture
@end

@interface TearDownFails : XCTestCase @end
@implementation TearDownFails
- (void)tearDown { XCTFail(@"untidy"); }
- (void)testNothing {} // failed: untidy
@end

@interface Base : XCTestCase {
    NSString *_name;
    int _runs;
}
@end

@implementation Base
- (void)testEachCaseHasItsOwnInstance { XCTAssertEqual(++_runs, 1); }
- (void)testEachCaseKnowsItsName {
    XCTAssertEqual(++_runs, 1);
    XCTAssertEqualObjects(self.name, ([NSString stringWithFormat:@"-[%@ testEachCaseKnowsItsName]", self.class]));
}
@end

@interface Derived : Base @end
@implementation Derived @end

@implementation Derived (More)
- (void)testInACategory { XCTAssertEqual(self.testRun.failureCount, 0); }
@end

@interface Parameterized : XCTestCase
@property int number;
@end

@implementation Parameterized
+ (XCTestSuite *)defaultTestSuite {
    XCTestSuite *suite = [[XCTestSuite alloc] initWithName:@"Parameterized"];
    for (int number = 2; number <= 4; number += 2) {
        Parameterized *test = [[self alloc] initWithInvocation:self.testInvocations.firstObject];
        test.number = number;
        [suite addTest:test];
    }
    return suite;
}
- (void)testIsEven { XCTAssert(self.number > 0 && self.number % 2 == 0); }
@end

/// Tests of a mocking library catch the failures that it reports in this way.
@interface Intercepting : XCTestCase
@property (copy) NSString *heard;
@end

@implementation Intercepting
- (void)recordIssue:(XCTIssue *)issue { if (self.heard) [super recordIssue:issue]; else self.heard = issue.compactDescription; }
- (void)testAFailureGoesThroughRecordIssue {
    XCTFail(@"caught");
    XCTAssertEqualObjects(self.heard, @"failed - caught");
}
@end

@interface XCTestObservationCenter (Undeclared)
- (void)_suspendObservationForBlock:(void (^)(void))block;
@end

@interface Nesting : XCTestCase <XCTestObservation>
@property int failuresSeen;
@end

@implementation Nesting
- (void)failOnPurpose { XCTFail(); }
- (void)testCase:(XCTestCase *)testCase didRecordIssue:(XCTIssue *)issue { self.failuresSeen++; }
- (void)testOnlyAnObservedCaseFailsTheOneThatRunsIt { // failed: seen 1
    XCTestObservationCenter *center = XCTestObservationCenter.sharedTestObservationCenter;
    XCTestCase *inner = [Nesting testCaseWithSelector:@selector(failOnPurpose)];
    [center addTestObserver:self];
    [center _suspendObservationForBlock:^{ [inner runTest]; }];
    if (inner.testRun.failureCount != 1 || self.testRun.failureCount != 0) abort();
    [inner runTest];
    [center removeTestObserver:self];
    printf("seen %d\n", self.failuresSeen);
}
@end
