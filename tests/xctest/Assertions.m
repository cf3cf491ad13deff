// A comment on a method's first line gives its status, and text that its report must have. Any other method passes.
#import <XCTest/XCTest.h>

static id boom(void) { @throw [NSException exceptionWithName:@"Boom" reason:@"it broke" userInfo:nil]; }

@interface OtherException : NSException @end
@implementation OtherException @end

@interface Assertions : XCTestCase @end
@implementation Assertions

- (void)testEveryAssertionCanHold {
    id object = [NSObject new];
    XCTAssert(object);
    XCTAssertTrue(0x100, @"a wide value is %@", @"true");
    XCTAssertFalse(nil);
    XCTAssertNil(nil, "a C string will do");
    XCTAssertNotNil(^{});
    XCTAssertEqualObjects((@[@1, @2]), (@[@1, @2]));
    XCTAssertEqualObjects(nil, nil);
    XCTAssertNotEqualObjects(@"a", nil);
    XCTAssertIdentical(object, object);
    XCTAssertNotIdentical(object, [NSObject new]);
    XCTAssertEqual(@"ab".length, 2);
    XCTAssertEqual(object, object);
    XCTAssertEqual([object class], NSObject.class);
    XCTAssertEqual(_cmd, @selector(testEveryAssertionCanHold));
    XCTAssertNotEqual(object, nil);
    XCTAssertNotEqual(NAN, NAN);
    XCTAssertEqualWithAccuracy(1u, 2u, 1u);
    XCTAssertNotEqualWithAccuracy(1.0, 1.2, 0.1);
    XCTAssertGreaterThan(2, 1);
    XCTAssertGreaterThanOrEqual(2, 2);
    XCTAssertLessThan(1.5f, 2);
    XCTAssertLessThanOrEqual('a', 'a');
    XCTAssertThrows(boom());
    XCTAssertThrowsSpecific(boom(), NSException);
    XCTAssertThrowsSpecificNamed([@[] objectAtIndex:0], NSException, NSRangeException);
    XCTAssertNoThrow([object hash]);
    XCTAssertNoThrow(free(NULL));
    XCTAssertNoThrowSpecific(boom(), OtherException);
    XCTAssertNoThrowSpecificNamed(boom(), NSException, @"Other");
}

- (void)testOperandsAreEvaluatedOnceAndMessagesOnlyOnFailure {
    int count = 0;
    XCTAssertEqual(++count, 1, @"%d", ++count);
    XCTAssertEqualWithAccuracy(++count, 2, 0);
    XCTAssertEqual(count, 2);
}

- (void)testFail { XCTFail(@"for %d reasons", 2); } // failed: failed - for 2 reasons
- (void)testAssert { XCTAssert(1 > 2); } // failed: ((1 > 2) is true) failed
- (void)testTrue { XCTAssertTrue(NO, @"%@", @"why"); } // failed: ((NO) is true) failed - why
- (void)testFalse { XCTAssertFalse(7 % 2); } // failed: ((7 % 2) is false) failed
- (void)testNil { XCTAssertNil(@1); } // failed: ((@1) == nil) failed: "1"
- (void)testNotNil { XCTAssertNotNil(nil); } // failed: ((nil) != nil) failed
- (void)testEqualObjects { XCTAssertEqualObjects(nil, @"b"); } // failed: ((nil) equal to (@"b")) failed: ("(null)") is not equal to ("b")
- (void)testNotEqualObjects { XCTAssertNotEqualObjects(@1, @1.0); } // failed: ("1") is equal to ("1")
- (void)testIdentical { XCTAssertIdentical(@"a".mutableCopy, @"a"); } // failed: ("a") is not identical to ("a")
- (void)testNotIdentical { XCTAssertNotIdentical(@"a", @"a"); } // failed: ("a") is identical to ("a")
- (void)testEqual { XCTAssertEqual(1 + 1, -3L); } // failed: ((1 + 1) equal to (-3L)) failed: ("2") is not equal to ("-3")
- (void)testEqualShowsEveryDigit { XCTAssertEqual(0.1 + 0.2, 0.5); } // failed: ("0.30000000000000004") is not equal to ("0.5")
- (void)testNotEqual { XCTAssertNotEqual(_cmd, _cmd); } // failed: ("testNotEqual") is equal to ("testNotEqual")
- (void)testAccuracy { XCTAssertEqualWithAccuracy(1.0, 2.0, 0.5); } // failed: ("1") is not equal to ("2") +/- ("0.5")
- (void)testAccuracyOfNaN { XCTAssertEqualWithAccuracy(NAN, 1.0, 9); } // failed: is not equal to
- (void)testNotAccuracy { XCTAssertNotEqualWithAccuracy(1, 2, 1); } // failed: ("1") is equal to ("2") +/- ("1")
- (void)testGreater { XCTAssertGreaterThan(1, 1); } // failed: ("1") is less than or equal to ("1")
- (void)testGreaterOrEqual { XCTAssertGreaterThanOrEqual(0, 1); } // failed: ("0") is less than ("1")
- (void)testLess { XCTAssertLessThan(1, 1); } // failed: ("1") is greater than or equal to ("1")
- (void)testLessOrEqual { XCTAssertLessThanOrEqual(2, 1); } // failed: ("2") is greater than ("1")
- (void)testThrows { XCTAssertThrows(self.name); } // failed: ((self.name) throws) failed
- (void)testThrowsSpecific { XCTAssertThrowsSpecific(boom(), OtherException); } // failed: <OtherException>) failed: throwing "it broke"
- (void)testThrowsNamed { XCTAssertThrowsSpecificNamed(boom(), NSException, @"Bang"); } // failed: throwing "it broke"
- (void)testNoThrow { XCTAssertNoThrow(boom()); } // failed: ((boom()) does not throw) failed: throwing "it broke"
- (void)testNoThrowSpecific { XCTAssertNoThrowSpecific(boom(), NSException); } // failed: does not throw <NSException>
- (void)testNoThrowNamed { XCTAssertNoThrowSpecificNamed(boom(), NSException, @"Boom"); } // failed: throwing "it broke"
- (void)testAnOperandThrows { XCTAssertNil(boom()); } // failed: ((boom()) == nil) failed: throwing "it broke"
- (void)testTheMethodThrows { boom(); } // failed: caught "Boom", "it broke"

- (void)testACaseGoesOnAfterAFailure { // failed: the second
    XCTFail(@"the first");
    XCTFail(@"the second");
}

- (void)testACaseMayStopAtAFailure { // failed: the first
    self.continueAfterFailure = NO;
    XCTAssertThrows(({ XCTFail(@"the first"); }));
    abort();
}

- (void)testSkip { XCTSkip(@"not %s", "today"); abort(); } // skipped: not today
- (void)testSkipIf { XCTSkipIf(NO); XCTSkipIf(1 < 2, @"why"); abort(); } // skipped: (1 < 2) is true - why
- (void)testSkipUnless { XCTSkipUnless(YES); XCTSkipUnless(NO); abort(); } // skipped: (NO) is false
- (void)testASkipHidesNoFailure { XCTFail(@"first"); XCTSkip(); } // failed: first

- (void)testAnExpectedFailure { XCTExpectFailure(@"known"); XCTFail(@"it"); } // passed: known: failed - it
- (void)testAnExpectedException { XCTExpectFailure(@"known"); boom(); } // passed: it broke
- (void)testAnExpectedFailureMustCome { XCTExpectFailure(@"known"); } // failed: Expected failure 'known' but none recorded
- (void)testUnlessItIsNotStrict { XCTExpectFailureWithOptions(@"flaky", XCTExpectedFailureOptions.nonStrictOptions); }

- (void)testAnExpectedFailureEndsWithItsBlock { // failed: outside
    XCTExpectFailureInBlock(@"known", ^{ XCTFail(@"inside"); });
    XCTFail(@"outside");
}

- (void)testAMatcherChoosesTheExpectedFailures { // failed: failed - new
    XCTExpectedFailureOptions *options = [XCTExpectedFailureOptions new];
    options.issueMatcher = ^(XCTIssue *issue) { return [issue.compactDescription hasSuffix:@"old"]; };
    XCTExpectFailureWithOptions(@"known", options);
    XCTFail(@"old");
    XCTFail(@"new");
}

- (void)testAFailureMayBeRecordedDirectly { // failed: Elsewhere.m
    [self recordFailureWithDescription:@"by a matcher library" inFile:@"Elsewhere.m" atLine:3 expected:YES];
}

- (void)testAMeasuredBlockRuns {
    __block int count = 0;
    [self measureBlock:^{ count++; }];
    [XCTContext runActivityNamed:@"more" block:^(id<XCTActivity> activity) { count++; }];
    XCTAssertEqual(count, 11);
}
@end
