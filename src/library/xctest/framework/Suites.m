// Suites, the records of their runs, and observers.

/// Every subclass of XCTestCase, in the order of their names. No class is sent a message.
static NSArray<NSString *> *testClassNames(void) {
    NSMutableArray *names = [NSMutableArray array];
    unsigned count = 0;
    Class base = XCTestCase.class, *classes = objc_copyClassList(&count);
    for (unsigned i = 0; i < count; i++) {
        Class ancestor = class_getSuperclass(classes[i]);
        while (ancestor && ancestor != base) ancestor = class_getSuperclass(ancestor);
        if (ancestor) [names addObject:@(class_getName(classes[i]))];
    }
    free(classes);
    return [names sortedArrayUsingSelector:@selector(caseInsensitiveCompare:)];
}

/// XCTest does not declare these, but libraries that are built on it call them.
@implementation XCTestCase (Undeclared)
+ (NSArray<Class> *)allSubclasses {
    NSMutableArray *classes = [NSMutableArray array];
    for (NSString *name in testClassNames()) [classes addObject:NSClassFromString(name)];
    return classes;
}
- (void)_recordUnexpectedFailureWithDescription:(NSString *)description exception:(NSException *)exception {
    XCTIssue *issue = makeIssue(XCTIssueTypeUncaughtException, description, nil, 0);
    issue->_exception = exception;
    [self recordIssue:issue];
}
@end

@implementation XCTestSuite {
    NSString *_suiteName;
    NSMutableArray<XCTest *> *_tests;
    /// Its `+setUp` and `+tearDown` are the suite's.
    Class _testClass;
}
+ (XCTestSuite *)defaultTestSuite {
    XCTestSuite *suite = [self testSuiteWithName:@"All tests"];
    for (NSString *name in testClassNames()) [suite addTest:[NSClassFromString(name) defaultTestSuite]];
    return suite;
}
+ (instancetype)testSuiteWithName:(NSString *)name { return [[self alloc] initWithName:name]; }
+ (instancetype)testSuiteForTestCaseClass:(Class)testClass {
    XCTestSuite *suite = [self testSuiteWithName:NSStringFromClass(testClass)];
    suite->_testClass = testClass;
    for (NSInvocation *invocation in [testClass testInvocations]) [suite addTest:[testClass testCaseWithInvocation:invocation]];
    return suite;
}
- (instancetype)initWithName:(NSString *)name {
    if ((self = [super init])) _suiteName = [name copy];
    return self;
}
- (NSString *)name { return _suiteName; }
- (Class)testRunClass { return XCTestSuiteRun.class; }
- (NSArray *)tests { return [_tests copy] ?: @[]; }
- (void)addTest:(XCTest *)test {
    if (test) [_tests = _tests ?: [NSMutableArray array] addObject:test];
}
- (NSUInteger)testCaseCount {
    NSUInteger count = 0;
    for (XCTest *test in _tests) count += test.testCaseCount;
    return count;
}
- (void)setUp { [_testClass setUp]; }
- (void)tearDown { [_testClass tearDown]; }

- (void)_start:(XCTestRun *)run {
    self.testRun = run;
    [run start];
    [XCTestObservationCenter _tell:@selector(testSuiteWillStart:) of:self];
}
- (void)_finish {
    attempt(nil, ^{ [self tearDown]; });
    [self.testRun stop];
    [XCTestObservationCenter _tell:@selector(testSuiteDidFinish:) of:self];
}
- (void)performTest:(XCTestRun *)run {
    if (self.testCaseCount == 0) return;
    [self _start:run];
    for (XCTest *test in attempt(nil, ^{ [self setUp]; }) ? self.tests : nil) {
        @autoreleasepool { [test runTest]; }
        [(XCTestSuiteRun *)run addTestRun:test.testRun];
    }
    [self _finish];
}
@end

@implementation XCTestRun {
    _Atomic(NSUInteger) _failures, _exceptions;
}
+ (instancetype)testRunWithTest:(XCTest *)test { return [[self alloc] initWithTest:test]; }
- (instancetype)initWithTest:(XCTest *)test {
    if ((self = [super init])) _test = test;
    return self;
}
- (void)start { _startDate = [NSDate date]; }
- (void)stop { _stopDate = [NSDate date]; }
- (void)recordIssue:(XCTIssue *)issue {
    if (issue.type == XCTIssueTypeUncaughtException) _exceptions++;
    else _failures++;
}
- (NSTimeInterval)totalDuration { return _stopDate ? [_stopDate timeIntervalSinceDate:_startDate] : 0; }
- (NSTimeInterval)testDuration { return self.totalDuration; }
- (NSUInteger)testCaseCount { return self.test.testCaseCount; }
- (NSUInteger)executionCount { return _stopDate != nil; }
- (NSUInteger)skipCount { return self.hasBeenSkipped; }
- (NSUInteger)failureCount { return _failures; }
- (NSUInteger)unexpectedExceptionCount { return _exceptions; }
- (NSUInteger)totalFailureCount { return self.failureCount + self.unexpectedExceptionCount; }
- (BOOL)hasSucceeded { return _stopDate && self.totalFailureCount == 0; }
@end

@implementation XCTestCaseRun @end

@implementation XCTestSuiteRun {
    NSMutableArray<XCTestRun *> *_runs;
}
#define SUM(count) - (NSUInteger)count { \
    NSUInteger sum = 0; \
    for (XCTestRun *run in _runs) sum += run.count; \
    return sum; \
}
SUM(executionCount)
SUM(skipCount)
SUM(failureCount)
SUM(unexpectedExceptionCount)
#undef SUM
- (NSArray *)testRuns { return [_runs copy] ?: @[]; }
- (void)addTestRun:(XCTestRun *)run {
    if (run) [_runs = _runs ?: [NSMutableArray array] addObject:run];
}
@end

static NSArray<id<XCTestObservation>> *observers;

@implementation XCTestObservationCenter
+ (XCTestObservationCenter *)sharedTestObservationCenter {
    static XCTestObservationCenter *shared;
    @synchronized (self) { return shared = shared ?: [self new]; }
}
+ (NSArray *)_observers {
    @synchronized (XCTest.class) { return suspensions > 0 ? nil : observers; }
}
- (void)_suspendObservationForBlock:(void (^)(void))block {
    suspensions++;
    @try { block(); } @finally { suspensions--; }
}
+ (void)_tell:(SEL)selector of:(id)subject {
    for (id observer in [self _observers]) {
        if ([observer respondsToSelector:selector]) ((void (*)(id, SEL, id))objc_msgSend)(observer, selector, subject);
    }
}
- (void)addTestObserver:(id<XCTestObservation>)observer {
    @synchronized (XCTest.class) { observers = [observers ?: @[] arrayByAddingObject:observer]; }
}
- (void)removeTestObserver:(id<XCTestObservation>)observer {
    @synchronized (XCTest.class) {
        NSMutableArray *others = [observers mutableCopy];
        [others removeObject:observer];
        observers = others;
    }
}
@end
