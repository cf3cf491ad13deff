// The framework, as one translation unit. Other threads may fail a case or fulfil an expectation, so whatever they
// can reach is atomic or is used under @synchronized.

#import <XCTest/XCTest.h>

NSString *const XCTestErrorDomain = @"com.apple.XCTestErrorDomain";

/// One call of XCTExpectFailure, for as long as it is in force.
@interface _XCTExpectedFailure : NSObject
@property (copy) NSString *reason;
@property (strong) XCTExpectedFailureOptions *options;
@property BOOL hasMatched;
@end

@interface XCTSourceCodeLocation ()
@property (readonly, copy) NSString *_path;
@end

@interface XCTIssue () {
  @public
    XCTIssueType _type;
    NSString *_compactDescription, *_detailedDescription;
    XCTSourceCodeContext *_sourceCodeContext;
    NSError *_associatedError;
    NSArray *_attachments;
    /// The runner places the issue where this was thrown.
    id _exception;
}
@end

@interface XCTest ()
@property (readwrite, strong) XCTestRun *testRun;
@end

@interface XCTestRun ()
@property (readwrite) BOOL hasBeenSkipped;
@end

@interface XCTestCase () {
    // The prefix keeps these clear of a subclass's own ivars.
    NSMutableArray *_xctTeardownBlocks;
    NSMutableArray<XCTestExpectation *> *_xctExpectations;
    NSMutableArray<_XCTExpectedFailure *> *_xctExpectedFailures;
    BOOL _xctIsStopped;
}
- (void)_xctExpectFailure:(_XCTExpectedFailure *)expected;
- (void)_xctSettleExpectedFailure:(_XCTExpectedFailure *)expected;
@end

@interface XCTestObservationCenter ()
+ (void)_tell:(SEL)selector of:(id)subject;
+ (NSArray *)_observers;
@end

/// Whether `objcrt test` is in charge, and not the program's own `main`.
static BOOL hasRunner;
static XCTestCase *runningCase;
/// How many waits the main thread is inside. Nothing may be thrown through the run loop that a wait runs.
static NSInteger mainThreadWaits;

static XCTestCase *currentCase(void) {
    @synchronized (XCTest.class) { return runningCase; }
}

static void setCurrentCase(XCTestCase *testCase) {
    @synchronized (XCTest.class) { runningCase = testCase; }
}

/// A test of a testing library suspends observation, to run cases that are meant to fail. The runner is an observer too.
static _Atomic(NSInteger) suspensions;

static void tellRunner(objcrt_TestEvent event, NSString *text, NSString *path, long line, id exception) {
    objcrt_reportTestEvent(suspensions > 0 ? objcrt_TestCutShort : event, text, path, line, exception);
}

static void violateAPI(NSString *reason) {
    [NSException raise:NSInternalInconsistencyException format:@"API violation - %@", reason];
}

#import <XCTest/Issues.m>
#import <XCTest/Expectations.m>
#import <XCTest/Cases.m>
#import <XCTest/Measurements.m>
#import <XCTest/Suites.m>
#import <XCTest/Runner.m>
