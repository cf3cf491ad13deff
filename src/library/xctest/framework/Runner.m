// What `objcrt test` calls. It runs one case at a time, so that it can report each, and start afresh after a crash.
// A case is known by the place of its class among all the test classes, and by its own place among that class's cases.

/// A case, with the suites that it is in, outermost first.
@interface _XCTLeaf : NSObject
@property (nonatomic, strong) XCTest *test;
@property (nonatomic, strong) NSArray<XCTestSuite *> *suites;
@end

@implementation _XCTLeaf @end

static NSArray<NSString *> *classNames;
/// As in Xcode, every case lives until the run ends.
static NSMutableDictionary<NSNumber *, NSArray<_XCTLeaf *> *> *leavesByClass;
static NSMutableArray<XCTestSuite *> *openSuites;
/// What the `setUp` of the innermost open suite threw, which becomes the fate of each of its cases.
static id setUpFailure;

static void addLeaves(NSMutableArray *leaves, XCTest *test, NSArray *suites) {
    if ([test isKindOfClass:XCTestSuite.class]) {
        NSArray *inner = [suites arrayByAddingObject:test];
        for (XCTest *member in [(XCTestSuite *)test tests]) addLeaves(leaves, member, inner);
    } else if (test) {
        _XCTLeaf *leaf = [_XCTLeaf new];
        leaf.test = test;
        leaf.suites = suites;
        [leaves addObject:leaf];
    }
}

static NSArray<_XCTLeaf *> *leavesOfClass(long place) {
    if (!leavesByClass[@(place)]) {
        NSMutableArray *leaves = [NSMutableArray array];
        addLeaves(leaves, [NSClassFromString(classNames[place]) defaultTestSuite], @[]);
        leavesByClass[@(place)] = leaves;
    }
    return leavesByClass[@(place)];
}

/// It shows where a class is, for a case that is made at run time and so has no place of its own.
static IMP anyMethodOf(Class owner) {
    unsigned count = 0;
    Method *methods = class_copyMethodList(owner, &count);
    IMP method = count ? method_getImplementation(methods[0]) : NULL;
    free(methods);
    return method;
}

void _XCTRunnerStart(void) {
    hasRunner = YES;
    classNames = testClassNames();
    for (long place = 0; place < classNames.count; place++) {
        Class testClass = objc_getClass(classNames[place].UTF8String);
        objcrt_listTestCase(place, -1, classNames[place], anyMethodOf(testClass) ?: anyMethodOf(object_getClass(testClass)));
    }
    leavesByClass = [NSMutableDictionary dictionary];
    openSuites = [NSMutableArray array];
    [XCTestObservationCenter _tell:@selector(testBundleWillStart:) of:NSBundle.mainBundle];
}

void _XCTRunnerList(long place) {
    long index = 0;
    for (_XCTLeaf *leaf in leavesOfClass(place)) {
        XCTestCase *test = [leaf.test isKindOfClass:XCTestCase.class] ? (id)leaf.test : nil;
        SEL selector = test.invocation.selector;
        objcrt_listTestCase(place, index++, leaf.test.name, selector ? [test methodForSelector:selector] : NULL);
    }
}

/// `next` is the case of the same class that will run after this one, or -1. A suite ends with its last case.
void _XCTRunnerRun(long place, long index, long next) {
    NSArray<_XCTLeaf *> *leaves = leavesOfClass(place);
    _XCTLeaf *leaf = leaves[index];
    while (!setUpFailure && openSuites.count < leaf.suites.count) {
        XCTestSuite *suite = leaf.suites[openSuites.count];
        [openSuites addObject:suite];
        [suite _start:[suite.testRunClass testRunWithTest:suite]];
        @try {
            @autoreleasepool { [suite setUp]; }
        } @catch (id thrown) {
            setUpFailure = thrown;
        }
    }
    attempt(nil, ^{
        if (setUpFailure) @throw setUpFailure;
        [leaf.test runTest];
    });
    [(XCTestSuiteRun *)openSuites.lastObject.testRun addTestRun:leaf.test.testRun];
    while (openSuites.count > 0 && (next < 0 || ![leaves[next].suites containsObject:openSuites.lastObject])) {
        [openSuites.lastObject _finish];
        [openSuites removeLastObject];
        setUpFailure = nil;
    }
}

void _XCTRunnerFinish(void) {
    attempt(nil, ^{ [XCTestObservationCenter _tell:@selector(testBundleDidFinish:) of:NSBundle.mainBundle]; });
}
