// XCTest's interface. Every XCTest header means this one.

#import <XCTest/Assertions.h>

@class XCTestRun, XCTestSuite, XCTestCase, XCTWaiter, XCTAttachment, NSPredicate;

#define XCT_EXPORT extern

extern NSString *const XCTestErrorDomain;
typedef NS_ENUM(NSInteger, XCTestErrorCode) { XCTestErrorCodeTimeoutWhileWaiting, XCTestErrorCodeFailureWhileWaiting };

#pragma mark Issues

typedef NS_ENUM(NSInteger, XCTIssueType) {
    XCTIssueTypeAssertionFailure, XCTIssueTypeThrownError, XCTIssueTypeUncaughtException,
    XCTIssueTypePerformanceRegression, XCTIssueTypeSystem, XCTIssueTypeUnmatchedExpectedFailure,
};

@interface XCTSourceCodeLocation : NSObject
- (instancetype)initWithFilePath:(NSString *)path lineNumber:(NSInteger)line;
- (instancetype)initWithFileURL:(NSURL *)url lineNumber:(NSInteger)line;
@property (readonly) NSURL *fileURL;
@property (readonly) NSInteger lineNumber;
@end

@interface XCTSourceCodeContext : NSObject
- (instancetype)initWithLocation:(XCTSourceCodeLocation *)location;
- (instancetype)initWithCallStackAddresses:(NSArray *)addresses location:(XCTSourceCodeLocation *)location;
@property (readonly) XCTSourceCodeLocation *location;
@end

@interface XCTIssue : NSObject <NSCopying, NSMutableCopying>
- (instancetype)initWithType:(XCTIssueType)type compactDescription:(NSString *)description;
- (instancetype)initWithType:(XCTIssueType)type compactDescription:(NSString *)description
         detailedDescription:(NSString *)details sourceCodeContext:(XCTSourceCodeContext *)context
             associatedError:(NSError *)error attachments:(NSArray *)attachments;
@property (readonly) XCTIssueType type;
@property (readonly, copy) NSString *compactDescription, *detailedDescription;
@property (readonly, strong) XCTSourceCodeContext *sourceCodeContext;
@property (readonly, strong) NSError *associatedError;
@property (readonly, copy) NSArray *attachments;
@end

@interface XCTMutableIssue : XCTIssue
@property (readwrite) XCTIssueType type;
@property (readwrite, copy) NSString *compactDescription, *detailedDescription;
@property (readwrite, strong) XCTSourceCodeContext *sourceCodeContext;
@property (readwrite, strong) NSError *associatedError;
@property (readwrite, copy) NSArray *attachments;
@end

@interface XCTExpectedFailureOptions : NSObject
+ (XCTExpectedFailureOptions *)nonStrictOptions;
@property (copy) BOOL (^issueMatcher)(XCTIssue *issue);
@property (getter=isEnabled) BOOL enabled;
@property (getter=isStrict) BOOL strict;
@end

void XCTExpectFailure(NSString *reason);
void XCTExpectFailureWithOptions(NSString *reason, XCTExpectedFailureOptions *options);
void XCTExpectFailureInBlock(NSString *reason, void (NS_NOESCAPE ^block)(void));
void XCTExpectFailureWithOptionsInBlock(NSString *reason, XCTExpectedFailureOptions *options, void (NS_NOESCAPE ^block)(void));

#pragma mark Expectations

typedef void (^XCWaitCompletionHandler)(NSError *error);
typedef BOOL (^XCNotificationExpectationHandler)(NSNotification *notification);
typedef BOOL (^XCKeyValueObservingExpectationHandler)(id object, NSDictionary *change);
typedef BOOL (^XCPredicateExpectationHandler)(void);

@interface XCTestExpectation : NSObject
- (instancetype)initWithDescription:(NSString *)description;
@property (copy) NSString *expectationDescription;
@property (getter=isInverted) BOOL inverted;
@property NSUInteger expectedFulfillmentCount;
@property BOOL assertForOverFulfill;
- (void)fulfill;
@end

@interface XCTNSNotificationExpectation : XCTestExpectation
- (instancetype)initWithName:(NSString *)name;
- (instancetype)initWithName:(NSString *)name object:(id)object;
- (instancetype)initWithName:(NSString *)name object:(id)object notificationCenter:(NSNotificationCenter *)center;
@property (readonly, copy) NSString *notificationName;
@property (readonly, strong) id observedObject;
@property (readonly, strong) NSNotificationCenter *notificationCenter;
@property (copy) XCNotificationExpectationHandler handler;
@end

@interface XCTKVOExpectation : XCTestExpectation
- (instancetype)initWithKeyPath:(NSString *)path object:(id)object;
- (instancetype)initWithKeyPath:(NSString *)path object:(id)object expectedValue:(id)value;
- (instancetype)initWithKeyPath:(NSString *)path object:(id)object expectedValue:(id)value options:(NSKeyValueObservingOptions)options;
@property (readonly, copy) NSString *keyPath;
@property (readonly, strong) id observedObject, expectedValue;
@property (readonly) NSKeyValueObservingOptions options;
@property (copy) XCKeyValueObservingExpectationHandler handler;
@end

@interface XCTNSPredicateExpectation : XCTestExpectation
- (instancetype)initWithPredicate:(NSPredicate *)predicate object:(id)object;
@property (readonly, strong) NSPredicate *predicate;
@property (readonly, strong) id object;
@property (copy) XCPredicateExpectationHandler handler;
@end

typedef NS_ENUM(NSInteger, XCTWaiterResult) {
    XCTWaiterResultCompleted = 1, XCTWaiterResultTimedOut, XCTWaiterResultIncorrectOrder,
    XCTWaiterResultInvertedFulfillment, XCTWaiterResultInterrupted,
};

@protocol XCTWaiterDelegate <NSObject>
@optional
- (void)waiter:(XCTWaiter *)waiter didTimeoutWithUnfulfilledExpectations:(NSArray<XCTestExpectation *> *)unfulfilled;
- (void)waiter:(XCTWaiter *)waiter fulfillmentDidViolateOrderingConstraintsForExpectation:(XCTestExpectation *)expectation
    requiredExpectation:(XCTestExpectation *)required;
- (void)waiter:(XCTWaiter *)waiter didFulfillInvertedExpectation:(XCTestExpectation *)expectation;
@end

@interface XCTWaiter : NSObject
- (instancetype)initWithDelegate:(id<XCTWaiterDelegate>)delegate;
@property (weak) id<XCTWaiterDelegate> delegate;
@property (readonly, copy) NSArray<XCTestExpectation *> *fulfilledExpectations;
- (XCTWaiterResult)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations;
- (XCTWaiterResult)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations enforceOrder:(BOOL)isOrdered;
- (XCTWaiterResult)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations timeout:(NSTimeInterval)seconds;
- (XCTWaiterResult)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations timeout:(NSTimeInterval)seconds enforceOrder:(BOOL)isOrdered;
+ (XCTWaiterResult)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations;
+ (XCTWaiterResult)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations enforceOrder:(BOOL)isOrdered;
+ (XCTWaiterResult)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations timeout:(NSTimeInterval)seconds;
+ (XCTWaiterResult)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations timeout:(NSTimeInterval)seconds enforceOrder:(BOOL)isOrdered;
@end

#pragma mark Activities and measurements

@protocol XCTActivity <NSObject>
@property (readonly, copy) NSString *name;
- (void)addAttachment:(XCTAttachment *)attachment;
@end

@interface XCTContext : NSObject
+ (void)runActivityNamed:(NSString *)name block:(void (NS_NOESCAPE ^)(id<XCTActivity> activity))block;
@end

typedef NS_ENUM(NSInteger, XCTAttachmentLifetime) { XCTAttachmentLifetimeKeepAlways, XCTAttachmentLifetimeDeleteOnSuccess };

@interface XCTAttachment : NSObject
+ (instancetype)attachmentWithString:(NSString *)string;
+ (instancetype)attachmentWithData:(NSData *)data;
@property (copy) NSString *name;
@property XCTAttachmentLifetime lifetime;
@end

typedef NSString *XCTPerformanceMetric;
extern XCTPerformanceMetric const XCTPerformanceMetric_WallClockTime;

@protocol XCTMetric <NSObject> @end
@interface XCTClockMetric : NSObject <XCTMetric> @end
@interface XCTCPUMetric : NSObject <XCTMetric> @end
@interface XCTMemoryMetric : NSObject <XCTMetric> @end
@interface XCTStorageMetric : NSObject <XCTMetric> @end

typedef NS_OPTIONS(NSUInteger, XCTMeasurementInvocationOptions) {
    XCTMeasurementInvocationNone, XCTMeasurementInvocationManuallyStart, XCTMeasurementInvocationManuallyStop,
};

@interface XCTMeasureOptions : NSObject
+ (XCTMeasureOptions *)defaultOptions;
@property XCTMeasurementInvocationOptions invocationOptions;
@property NSUInteger iterationCount;
@end

#pragma mark Tests

@interface XCTest : NSObject
@property (readonly) NSUInteger testCaseCount;
@property (readonly, copy) NSString *name;
@property (readonly) Class testRunClass;
@property (readonly) XCTestRun *testRun;
- (void)performTest:(XCTestRun *)run;
- (void)runTest;
- (void)setUpWithCompletionHandler:(void (^)(NSError *error))completion;
- (BOOL)setUpWithError:(NSError **)error;
- (void)setUp;
- (void)tearDown;
- (BOOL)tearDownWithError:(NSError **)error;
- (void)tearDownWithCompletionHandler:(void (^)(NSError *error))completion;
@end

@interface XCTestCase : XCTest <XCTActivity>
+ (instancetype)testCaseWithInvocation:(NSInvocation *)invocation;
+ (instancetype)testCaseWithSelector:(SEL)selector;
- (instancetype)initWithInvocation:(NSInvocation *)invocation;
- (instancetype)initWithSelector:(SEL)selector;
@property (strong) NSInvocation *invocation;
@property BOOL continueAfterFailure;
@property NSTimeInterval executionTimeAllowance;
@property (class, readonly, copy) NSArray<NSInvocation *> *testInvocations;
@property (class, readonly) XCTestSuite *defaultTestSuite;
+ (void)setUp;
+ (void)tearDown;
- (void)invokeTest;
- (void)addTeardownBlock:(void (^)(void))block;
- (void)addAsyncTeardownBlock:(void (^)(void (^completion)(NSError *error)))block;
- (void)recordIssue:(XCTIssue *)issue;
- (void)recordFailureWithDescription:(NSString *)description inFile:(NSString *)path atLine:(NSUInteger)line expected:(BOOL)isExpected;
@end

@interface XCTestCase (AsynchronousTesting) <XCTWaiterDelegate>
- (XCTestExpectation *)expectationWithDescription:(NSString *)description;
- (XCTestExpectation *)expectationForNotification:(NSString *)name object:(id)object handler:(XCNotificationExpectationHandler)handler;
- (XCTestExpectation *)expectationForNotification:(NSString *)name object:(id)object notificationCenter:(NSNotificationCenter *)center
                                          handler:(XCNotificationExpectationHandler)handler;
- (XCTestExpectation *)keyValueObservingExpectationForObject:(id)object keyPath:(NSString *)path expectedValue:(id)value;
- (XCTestExpectation *)keyValueObservingExpectationForObject:(id)object keyPath:(NSString *)path handler:(XCKeyValueObservingExpectationHandler)handler;
- (XCTestExpectation *)expectationForPredicate:(NSPredicate *)predicate evaluatedWithObject:(id)object handler:(XCPredicateExpectationHandler)handler;
- (void)waitForExpectationsWithTimeout:(NSTimeInterval)seconds handler:(XCWaitCompletionHandler)handler;
- (void)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations;
- (void)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations enforceOrder:(BOOL)isOrdered;
- (void)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations timeout:(NSTimeInterval)seconds;
- (void)waitForExpectations:(NSArray<XCTestExpectation *> *)expectations timeout:(NSTimeInterval)seconds enforceOrder:(BOOL)isOrdered;
@end

@interface XCTestCase (Performance)
+ (NSArray<XCTPerformanceMetric> *)defaultPerformanceMetrics;
+ (NSArray<id<XCTMetric>> *)defaultMetrics;
+ (XCTMeasureOptions *)defaultMeasureOptions;
- (void)measureBlock:(void (NS_NOESCAPE ^)(void))block;
- (void)measureMetrics:(NSArray *)metrics automaticallyStartMeasuring:(BOOL)starts forBlock:(void (NS_NOESCAPE ^)(void))block;
- (void)measureWithMetrics:(NSArray *)metrics block:(void (NS_NOESCAPE ^)(void))block;
- (void)measureWithOptions:(XCTMeasureOptions *)options block:(void (NS_NOESCAPE ^)(void))block;
- (void)measureWithMetrics:(NSArray *)metrics options:(XCTMeasureOptions *)options block:(void (NS_NOESCAPE ^)(void))block;
- (void)startMeasuring;
- (void)stopMeasuring;
@end

@interface XCTestSuite : XCTest
@property (class, readonly) XCTestSuite *defaultTestSuite;
+ (instancetype)testSuiteWithName:(NSString *)name;
+ (instancetype)testSuiteForTestCaseClass:(Class)testClass;
- (instancetype)initWithName:(NSString *)name;
- (void)addTest:(XCTest *)test;
@property (readonly, copy) NSArray<__kindof XCTest *> *tests;
@end

@interface XCTestRun : NSObject
+ (instancetype)testRunWithTest:(XCTest *)test;
- (instancetype)initWithTest:(XCTest *)test;
@property (readonly, weak) XCTest *test;
@property (readonly, copy) NSDate *startDate, *stopDate;
@property (readonly) NSTimeInterval totalDuration, testDuration;
@property (readonly) NSUInteger testCaseCount, executionCount, skipCount, failureCount, unexpectedExceptionCount, totalFailureCount;
@property (readonly) BOOL hasSucceeded, hasBeenSkipped;
- (void)start;
- (void)stop;
- (void)recordIssue:(XCTIssue *)issue;
@end

@interface XCTestCaseRun : XCTestRun @end

@interface XCTestSuiteRun : XCTestRun
@property (readonly, copy) NSArray<XCTestRun *> *testRuns;
- (void)addTestRun:(XCTestRun *)run;
@end

@protocol XCTestObservation <NSObject>
@optional
- (void)testBundleWillStart:(NSBundle *)bundle;
- (void)testBundleDidFinish:(NSBundle *)bundle;
- (void)testSuiteWillStart:(XCTestSuite *)suite;
- (void)testSuiteDidFinish:(XCTestSuite *)suite;
- (void)testCaseWillStart:(XCTestCase *)testCase;
- (void)testCase:(XCTestCase *)testCase didRecordIssue:(XCTIssue *)issue;
- (void)testCase:(XCTestCase *)testCase didFailWithDescription:(NSString *)description inFile:(NSString *)path atLine:(NSUInteger)line;
- (void)testCaseDidFinish:(XCTestCase *)testCase;
@end

@interface XCTestObservationCenter : NSObject
@property (class, readonly) XCTestObservationCenter *sharedTestObservationCenter;
- (void)addTestObserver:(id<XCTestObservation>)observer;
- (void)removeTestObserver:(id<XCTestObservation>)observer;
@end
