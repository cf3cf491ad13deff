@import XCTest;

static void after(double seconds, dispatch_queue_t queue, dispatch_block_t work) {
    dispatch_after(dispatch_time(DISPATCH_TIME_NOW, seconds * NSEC_PER_SEC), queue ?: dispatch_get_main_queue(), work);
}

@interface Expectations : XCTestCase
@property int level;
@end

@implementation Expectations

- (void)testAWaitEndsWhenItIsFulfilled {
    NSDate *start = [NSDate date];
    XCTestExpectation *done = [self expectationWithDescription:@"done"];
    __block int answer = 0;
    after(90.25, dispatch_get_global_queue(0, 0), ^{ answer = 42; [done fulfill]; });
    [self waitForExpectationsWithTimeout:3600 handler:^(NSError *error) { XCTAssertNil(error); }];
    XCTAssertEqual(answer, 42);
    XCTAssertEqualWithAccuracy(-start.timeIntervalSinceNow, 90.25, 0.01);
}

- (void)testATimeout { // failed: Exceeded timeout of 1.5 seconds, with unfulfilled expectations: "late", "never".
    XCTestExpectation *late = [self expectationWithDescription:@"late"];
    [self expectationWithDescription:@"never"];
    after(2, nil, ^{ [late fulfill]; });
    [self waitForExpectationsWithTimeout:1.5 handler:^(NSError *error) { if (!error) abort(); }];
}

- (void)testACount {
    XCTestExpectation *all = [self expectationWithDescription:@"all"];
    all.expectedFulfillmentCount = 3;
    __block int count = 0;
    for (int i = 1; i <= 3; i++) after(i, nil, ^{ count++; [all fulfill]; });
    [self waitForExpectations:@[all] timeout:5];
    XCTAssertEqual(count, 3);
}

- (void)testOverFulfilment { // failed: multiple calls made to -[XCTestExpectation fulfill] for once
    XCTestExpectation *once = [self expectationWithDescription:@"once"];
    [once fulfill];
    [once fulfill];
}

- (void)testAnUnwaitedExpectation { [self expectationWithDescription:@"lost"]; } // failed: unwaited expectation "lost"
- (void)testAWaitForNothing { [self waitForExpectationsWithTimeout:1 handler:nil]; } // failed: without any expectations

- (void)testAnInvertedExpectationTakesTheWholeTimeout {
    NSDate *start = [NSDate date];
    [self expectationWithDescription:@"silence"].inverted = YES;
    [self waitForExpectationsWithTimeout:2 handler:nil];
    XCTAssertEqualWithAccuracy(-start.timeIntervalSinceNow, 2, 0.01);
}

- (void)testAnInvertedExpectationIsFulfilled { // failed: Fulfilled inverted expectation "silence"
    XCTestExpectation *silence = [self expectationWithDescription:@"silence"];
    silence.inverted = YES;
    after(1, nil, ^{ [silence fulfill]; });
    [self waitForExpectations:@[silence] timeout:2];
}

- (void)testTheRightOrder {
    XCTestExpectation *one = [self expectationWithDescription:@"one"], *two = [self expectationWithDescription:@"two"];
    after(1, dispatch_get_global_queue(0, 0), ^{ [one fulfill]; [two fulfill]; });
    [self waitForExpectations:@[one, two] timeout:2 enforceOrder:YES];
}

- (void)testTheWrongOrder { // failed: requires 'one', actually fulfilled 'two'
    XCTestExpectation *one = [self expectationWithDescription:@"one"], *two = [self expectationWithDescription:@"two"];
    [two fulfill];
    [one fulfill];
    [self waitForExpectations:@[one, two] timeout:2 enforceOrder:YES];
}

- (void)testAWaiterOnlyReports {
    XCTestExpectation *never = [[XCTestExpectation alloc] initWithDescription:@"never"];
    XCTAssertEqual([XCTWaiter waitForExpectations:@[never] timeout:0], XCTWaiterResultTimedOut);
}

- (void)testAnotherThreadMayWait {
    XCTestExpectation *outer = [self expectationWithDescription:@"outer"], *inner = [XCTestExpectation new];
    dispatch_async(dispatch_get_global_queue(0, 0), ^{
        XCTAssertEqual([XCTWaiter waitForExpectations:@[inner] timeout:5], XCTWaiterResultCompleted);
        [outer fulfill];
    });
    after(1, nil, ^{ [inner fulfill]; });
    [self waitForExpectations:@[outer] timeout:2];
}

- (void)testANotification {
    [self expectationForNotification:@"Ring" object:nil handler:^(NSNotification *note) { return [note.object isEqual:@2]; }];
    for (int i = 1; i <= 2; i++) after(i, nil, ^{ self.level = i; [NSNotificationCenter.defaultCenter postNotificationName:@"Ring" object:@(i)]; });
    [self waitForExpectationsWithTimeout:5 handler:nil];
    XCTAssertEqual(self.level, 2);
}

- (void)testAnObservedValue {
    [self keyValueObservingExpectationForObject:self keyPath:@"level" expectedValue:@2];
    [self keyValueObservingExpectationForObject:self keyPath:@"level" handler:^BOOL(id object, NSDictionary *change) { return self.level == 1; }];
    for (int i = 1; i <= 2; i++) after(i, nil, ^{ self.level = i; });
    [self waitForExpectationsWithTimeout:5 handler:nil];
    XCTAssertEqual(self.level, 2);
}

- (void)testAnotherThreadMayFail { // failed: from afar
    XCTestExpectation *done = [self expectationWithDescription:@"done"];
    dispatch_async(dispatch_get_global_queue(0, 0), ^{ XCTFail(@"from afar"); [done fulfill]; });
    [self waitForExpectations:@[done]];
}

- (void)testAFailureDuringAWaitStopsTheCaseAfterIt { // failed: in the wait
    self.continueAfterFailure = NO;
    XCTestExpectation *done = [self expectationWithDescription:@"done"];
    after(1, nil, ^{ XCTFail(@"in the wait"); [done fulfill]; });
    [self waitForExpectationsWithTimeout:2 handler:nil];
    abort();
}

- (void)testWorkThatIsLeftReadyIsTheCasesOwn { // failed: unawaited
    dispatch_async(dispatch_get_main_queue(), ^{ XCTFail(@"unawaited"); });
}
@end
