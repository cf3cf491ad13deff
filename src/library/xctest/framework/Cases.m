// One case: its set-up, its method and its teardown, and what becomes of the issues that it records.

static NSString *quotedList(NSArray *items) {
    return [NSString stringWithFormat:@"\"%@\"", [items componentsJoinedByString:@"\", \""]];
}

static BOOL isTestMethod(Method method) {
    return strncmp(sel_getName(method_getName(method)), "test", 4) == 0 && method_getNumberOfArguments(method) == 2
        && method_getTypeEncoding(method)[0] == 'v';
}

static NSInvocation *invocationOf(Class testClass, SEL selector) {
    NSMethodSignature *signature = [testClass instanceMethodSignatureForSelector:selector];
    NSInvocation *invocation = signature ? [NSInvocation invocationWithMethodSignature:signature] : nil;
    invocation.selector = selector;
    return invocation;
}

@implementation XCTest
- (NSUInteger)testCaseCount { return 0; }
- (NSString *)name { return NSStringFromClass(self.class); }
- (Class)testRunClass { return XCTestRun.class; }
- (void)performTest:(XCTestRun *)run { self.testRun = run; }
- (void)runTest { [self performTest:[self.testRunClass testRunWithTest:self]]; }
- (void)setUpWithCompletionHandler:(void (^)(NSError *))completion { completion(nil); }
- (BOOL)setUpWithError:(NSError **)error { return YES; }
- (void)setUp {}
- (void)tearDown {}
- (BOOL)tearDownWithError:(NSError **)error { return YES; }
- (void)tearDownWithCompletionHandler:(void (^)(NSError *))completion { completion(nil); }
@end

@implementation XCTestCase
@dynamic name;
@synthesize invocation = _xctInvocation, continueAfterFailure = _xctContinues, executionTimeAllowance = _xctAllowance;

+ (instancetype)testCaseWithInvocation:(NSInvocation *)invocation { return [[self alloc] initWithInvocation:invocation]; }
+ (instancetype)testCaseWithSelector:(SEL)selector { return [[self alloc] initWithSelector:selector]; }
- (instancetype)initWithSelector:(SEL)selector { return [self initWithInvocation:invocationOf(self.class, selector)]; }
- (instancetype)initWithInvocation:(NSInvocation *)invocation {
    if ((self = [self init])) self.invocation = invocation;
    return self;
}
- (instancetype)init {
    if ((self = [super init])) { _xctContinues = YES; _xctAllowance = 600; }
    return self;
}

/// Inherited tests count, and all go in the order of their names.
+ (NSArray<NSInvocation *> *)testInvocations {
    NSMutableSet<NSString *> *names = [NSMutableSet set];
    for (Class owner = self; owner != XCTestCase.class; owner = class_getSuperclass(owner)) {
        unsigned count = 0;
        Method *methods = class_copyMethodList(owner, &count);
        for (unsigned i = 0; i < count; i++) {
            if (isTestMethod(methods[i])) [names addObject:NSStringFromSelector(method_getName(methods[i]))];
        }
        free(methods);
    }
    NSMutableArray *invocations = [NSMutableArray array];
    for (NSString *name in [names.allObjects sortedArrayUsingSelector:@selector(caseInsensitiveCompare:)]) {
        [invocations addObject:invocationOf(self, NSSelectorFromString(name))];
    }
    return invocations;
}

+ (XCTestSuite *)defaultTestSuite { return [XCTestSuite testSuiteForTestCaseClass:self]; }
+ (void)setUp {}
+ (void)tearDown {}
- (NSUInteger)testCaseCount { return 1; }
- (Class)testRunClass { return XCTestCaseRun.class; }
- (NSString *)name { return [NSString stringWithFormat:@"-[%@ %@]", self.class, NSStringFromSelector(self.invocation.selector)]; }
- (NSString *)description { return self.name; }
- (void)addAttachment:(XCTAttachment *)attachment {}

#pragma mark Running

- (void)performTest:(XCTestRun *)run {
    XCTestCase *outer = currentCase();
    self.testRun = run;
    setCurrentCase(self);
    [run start];
    [XCTestObservationCenter _tell:@selector(testCaseWillStart:) of:self];
    attempt(self, ^{ [self invokeTest]; });
    for (_XCTExpectedFailure *expected in [self _xctExpectedFailuresNow].reverseObjectEnumerator) {
        attempt(self, ^{ [self _xctSettleExpectedFailure:expected]; });
    }
    [run stop];
    [XCTestObservationCenter _tell:@selector(testCaseDidFinish:) of:self];
    setCurrentCase(outer);
}

/// Teardown follows whatever became of the set-up and the test, and one part's failure does not spare the next.
- (void)invokeTest {
    BOOL hasEnded = attempt(self, ^{
        [self _xctAwait:^(void (^completion)(NSError *)) { [self setUpWithCompletionHandler:completion]; }];
        NSError *error = nil;
        if (![self setUpWithError:&error]) [self _xctStopWithError:error];
        [self setUp];
        [self.invocation invokeWithTarget:self];
    });
    attempt(self, ^{ [self _xctForgetExpectations:hasEnded]; });
    for (void (^block)(void); (block = [self _xctTakeTeardownBlock]);) attempt(self, block);
    attempt(self, ^{ [self tearDown]; });
    attempt(self, ^{
        NSError *error = nil;
        if (![self tearDownWithError:&error]) [self _xctStopWithError:error];
    });
    attempt(self, ^{ [self _xctAwait:^(void (^completion)(NSError *)) { [self tearDownWithCompletionHandler:completion]; }]; });
}

- (void)_xctAwait:(void (NS_NOESCAPE ^)(void (^completion)(NSError *)))start {
    XCTestExpectation *done = [[XCTestExpectation alloc] initWithDescription:@"the completion handler is called"];
    __block NSError *failure = nil;
    start(^(NSError *error) {
        failure = error;
        [done fulfill];
    });
    if (![done _settledTurn]) [self waitForExpectations:@[done]];
    if (![done _settledTurn]) [self _xctStop];
    if (failure) [self _xctStopWithError:failure];
}

- (void)_xctStopWithError:(NSError *)error {
    XCTIssue *issue = makeIssue(XCTIssueTypeThrownError, [@"failed: caught error: " stringByAppendingString:_XCTDescribeObject(error)], nil, 0);
    issue->_associatedError = error;
    [self recordIssue:issue];
    [self _xctStop];
}

- (void)_xctStop {
    _xctIsStopped = NO;
    tellRunner(objcrt_TestCutShort, @"", nil, 0, nil);
    @throw [_XCTestCaseInterruptionException exceptionWithName:@"_XCTestCaseInterruptionException" reason:@"Interrupting test" userInfo:nil];
}

- (void)addTeardownBlock:(void (^)(void))block {
    @synchronized (self) { [_xctTeardownBlocks = _xctTeardownBlocks ?: [NSMutableArray array] addObject:[block copy]]; }
}

- (void)addAsyncTeardownBlock:(void (^)(void (^)(NSError *)))block {
    [self addTeardownBlock:^{ [self _xctAwait:block]; }];
}

/// The last to be added runs first.
- (id)_xctTakeTeardownBlock {
    @synchronized (self) {
        id block = _xctTeardownBlocks.lastObject;
        if (block) [_xctTeardownBlocks removeLastObject];
        return block;
    }
}

/// A case that ran to its end must have waited for each expectation that it made.
- (void)_xctForgetExpectations:(BOOL)hasEnded {
    NSArray *unwaited = [self _xctUnwaitedExpectations];
    @synchronized (self) { _xctExpectations = nil; }
    [unwaited makeObjectsPerformSelector:@selector(_stopObserving)];
    if (!hasEnded || unwaited.count == 0) return;
    NSString *text = [NSString stringWithFormat:@"Failed due to unwaited expectation%s %@.", unwaited.count > 1 ? "s" : "", quotedList(unwaited)];
    [self recordIssue:makeIssue(XCTIssueTypeAssertionFailure, text, nil, 0)];
}

- (NSArray<XCTestExpectation *> *)_xctUnwaitedExpectations {
    NSMutableArray *unwaited = [NSMutableArray array];
    @synchronized (self) {
        for (XCTestExpectation *expectation in _xctExpectations) {
            if (!expectation._hasBeenWaitedOn) [unwaited addObject:expectation];
        }
        _xctExpectations = [unwaited mutableCopy];
    }
    return unwaited;
}

#pragma mark Issues

- (void)recordFailureWithDescription:(NSString *)description inFile:(NSString *)path atLine:(NSUInteger)line expected:(BOOL)isExpected {
    [self recordIssue:makeIssue(isExpected ? XCTIssueTypeAssertionFailure : XCTIssueTypeUncaughtException, description, path, line)];
}

- (void)recordIssue:(XCTIssue *)issue {
    _XCTExpectedFailure *expected = [self _xctExpectedFailureMatching:issue];
    if (expected) {
        expected.hasMatched = YES;
        reportIssue(objcrt_TestExpectedFailure, issue, [NSString stringWithFormat:@"%@: %@", expected.reason ?: @"no reason given", issue]);
    } else {
        reportIssue(objcrt_TestFailure, issue, issue.compactDescription);
        [self.testRun recordIssue:issue];
        [self _xctTellObserversOf:issue];
    }
    if (self.continueAfterFailure || !NSThread.isMainThread || self != currentCase()) return;
    _xctIsStopped = YES;
    if (mainThreadWaits == 0) [self _xctStop];
}

- (void)_xctTellObserversOf:(XCTIssue *)issue {
    XCTSourceCodeLocation *location = issue.sourceCodeContext.location;
    for (id<XCTestObservation> observer in [XCTestObservationCenter _observers]) {
        if ([observer respondsToSelector:@selector(testCase:didRecordIssue:)]) {
            [observer testCase:self didRecordIssue:issue];
        } else if ([observer respondsToSelector:@selector(testCase:didFailWithDescription:inFile:atLine:)]) {
            [observer testCase:self didFailWithDescription:issue.compactDescription inFile:location._path atLine:location.lineNumber];
        }
    }
}

- (NSArray<_XCTExpectedFailure *> *)_xctExpectedFailuresNow {
    @synchronized (self) { return [_xctExpectedFailures copy]; }
}

/// The innermost that matches.
- (_XCTExpectedFailure *)_xctExpectedFailureMatching:(XCTIssue *)issue {
    if (issue.type == XCTIssueTypeUnmatchedExpectedFailure) return nil;
    for (_XCTExpectedFailure *expected in [self _xctExpectedFailuresNow].reverseObjectEnumerator) {
        BOOL (^matcher)(XCTIssue *) = expected.options.issueMatcher;
        if (expected.options.isEnabled && (!matcher || matcher(issue))) return expected;
    }
    return nil;
}

- (void)_xctExpectFailure:(_XCTExpectedFailure *)expected {
    @synchronized (self) { [_xctExpectedFailures = _xctExpectedFailures ?: [NSMutableArray array] addObject:expected]; }
}

- (void)_xctSettleExpectedFailure:(_XCTExpectedFailure *)expected {
    @synchronized (self) { [_xctExpectedFailures removeObject:expected]; }
    if (expected.hasMatched || !expected.options.isEnabled || !expected.options.isStrict || self.testRun.hasBeenSkipped) return;
    NSString *text = [NSString stringWithFormat:@"Expected failure '%@' but none recorded", expected.reason ?: @""];
    [self recordIssue:makeIssue(XCTIssueTypeUnmatchedExpectedFailure, text, nil, 0)];
}
@end

@implementation XCTestCase (AsynchronousTesting)
- (XCTestExpectation *)_xctAddExpectation:(XCTestExpectation *)expectation {
    @synchronized (self) { [_xctExpectations = _xctExpectations ?: [NSMutableArray array] addObject:expectation]; }
    return expectation;
}
- (XCTestExpectation *)expectationWithDescription:(NSString *)description {
    XCTestExpectation *expectation = [[XCTestExpectation alloc] initWithDescription:description];
    expectation.assertForOverFulfill = YES;
    return [self _xctAddExpectation:expectation];
}
- (XCTestExpectation *)expectationForNotification:(NSString *)name object:(id)object handler:(XCNotificationExpectationHandler)handler {
    return [self expectationForNotification:name object:object notificationCenter:NSNotificationCenter.defaultCenter handler:handler];
}
- (XCTestExpectation *)expectationForNotification:(NSString *)name object:(id)object notificationCenter:(NSNotificationCenter *)center
                                          handler:(XCNotificationExpectationHandler)handler {
    XCTNSNotificationExpectation *expectation = [[XCTNSNotificationExpectation alloc] initWithName:name object:object notificationCenter:center];
    expectation.handler = handler;
    return [self _xctAddExpectation:expectation];
}
- (XCTestExpectation *)keyValueObservingExpectationForObject:(id)object keyPath:(NSString *)path expectedValue:(id)value {
    return [self _xctAddExpectation:[[XCTKVOExpectation alloc] initWithKeyPath:path object:object expectedValue:value]];
}
- (XCTestExpectation *)keyValueObservingExpectationForObject:(id)object keyPath:(NSString *)path handler:(XCKeyValueObservingExpectationHandler)handler {
    XCTKVOExpectation *expectation = [[XCTKVOExpectation alloc] initWithKeyPath:path object:object];
    expectation.handler = handler;
    return [self _xctAddExpectation:expectation];
}
- (XCTestExpectation *)expectationForPredicate:(NSPredicate *)predicate evaluatedWithObject:(id)object handler:(XCPredicateExpectationHandler)handler {
    XCTNSPredicateExpectation *expectation = [[XCTNSPredicateExpectation alloc] initWithPredicate:predicate object:object];
    expectation.handler = handler;
    return [self _xctAddExpectation:expectation];
}

/// A failure that had to stop the case during the wait does so now.
- (XCTWaiterResult)_xctWaitFor:(NSArray *)all timeout:(NSTimeInterval)seconds enforceOrder:(BOOL)isOrdered {
    XCTWaiterResult result = [[[XCTWaiter alloc] initWithDelegate:self] waitForExpectations:all timeout:seconds enforceOrder:isOrdered];
    if (NSThread.isMainThread && mainThreadWaits == 0 && _xctIsStopped) [self _xctStop];
    return result;
}
- (void)waitForExpectationsWithTimeout:(NSTimeInterval)seconds handler:(XCWaitCompletionHandler)handler {
    XCTWaiterResult result = [self _xctWaitFor:[self _xctUnwaitedExpectations] timeout:seconds enforceOrder:NO];
    XCTestErrorCode code = result == XCTWaiterResultTimedOut ? XCTestErrorCodeTimeoutWhileWaiting : XCTestErrorCodeFailureWhileWaiting;
    if (handler) handler(result == XCTWaiterResultCompleted ? nil : [NSError errorWithDomain:XCTestErrorDomain code:code userInfo:nil]);
}
- (void)waitForExpectations:(NSArray *)all { [self waitForExpectations:all enforceOrder:NO]; }
- (void)waitForExpectations:(NSArray *)all enforceOrder:(BOOL)isOrdered {
    [self waitForExpectations:all timeout:self.executionTimeAllowance enforceOrder:isOrdered];
}
- (void)waitForExpectations:(NSArray *)all timeout:(NSTimeInterval)seconds { [self waitForExpectations:all timeout:seconds enforceOrder:NO]; }
- (void)waitForExpectations:(NSArray *)all timeout:(NSTimeInterval)seconds enforceOrder:(BOOL)isOrdered {
    [self _xctWaitFor:all timeout:seconds enforceOrder:isOrdered];
}

- (void)waiter:(XCTWaiter *)waiter didTimeoutWithUnfulfilledExpectations:(NSArray *)unfulfilled {
    NSString *format = @"Asynchronous wait failed: Exceeded timeout of %g seconds, with unfulfilled expectations: %@.";
    [self recordIssue:makeIssue(XCTIssueTypeAssertionFailure, [NSString stringWithFormat:format, waiter._timeout, quotedList(unfulfilled)], nil, 0)];
}
- (void)waiter:(XCTWaiter *)waiter fulfillmentDidViolateOrderingConstraintsForExpectation:(XCTestExpectation *)expectation
    requiredExpectation:(XCTestExpectation *)required {
    NSString *format = @"Failed due to expectation fulfilled in incorrect order: requires '%@', actually fulfilled '%@'.";
    [self recordIssue:makeIssue(XCTIssueTypeAssertionFailure, [NSString stringWithFormat:format, required, expectation], nil, 0)];
}
- (void)waiter:(XCTWaiter *)waiter didFulfillInvertedExpectation:(XCTestExpectation *)expectation {
    NSString *text = [NSString stringWithFormat:@"Fulfilled inverted expectation \"%@\".", expectation];
    [self recordIssue:makeIssue(XCTIssueTypeAssertionFailure, text, nil, 0)];
}
@end
