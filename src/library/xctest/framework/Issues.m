// What a failed assertion says, and the issue that carries it to the running case.

@implementation _XCTestCaseInterruptionException @end

/// Its reason is why the case is skipped.
@interface _XCTSkipFailureException : _XCTestCaseInterruptionException @end
@implementation _XCTSkipFailureException @end

@implementation XCTSourceCodeLocation
- (instancetype)initWithFilePath:(NSString *)path lineNumber:(NSInteger)line {
    if ((self = [super init])) { __path = [path copy]; _lineNumber = line; }
    return self;
}
- (instancetype)initWithFileURL:(NSURL *)url lineNumber:(NSInteger)line { return [self initWithFilePath:url.path lineNumber:line]; }
- (NSURL *)fileURL {
    return [NSURL URLWithString:[([__path hasPrefix:@"/"] ? @"file://" : @"file:///") stringByAppendingString:__path]];
}
@end

@implementation XCTSourceCodeContext
- (instancetype)initWithLocation:(XCTSourceCodeLocation *)location {
    if ((self = [super init])) _location = location;
    return self;
}
- (instancetype)initWithCallStackAddresses:(NSArray *)addresses location:(XCTSourceCodeLocation *)location {
    return [self initWithLocation:location];
}
@end

@implementation XCTIssue
- (instancetype)initWithType:(XCTIssueType)type compactDescription:(NSString *)description {
    return [self initWithType:type compactDescription:description detailedDescription:nil
            sourceCodeContext:[XCTSourceCodeContext new] associatedError:nil attachments:@[]];
}
- (instancetype)initWithType:(XCTIssueType)type compactDescription:(NSString *)description
         detailedDescription:(NSString *)details sourceCodeContext:(XCTSourceCodeContext *)context
             associatedError:(NSError *)error attachments:(NSArray *)attachments {
    if (!(self = [super init])) return nil;
    _type = type;
    _compactDescription = [description copy];
    _detailedDescription = [details copy];
    _sourceCodeContext = context;
    _associatedError = error;
    _attachments = [attachments copy];
    return self;
}
- (XCTIssue *)_issueOfClass:(Class)kind {
    XCTIssue *issue = [[kind alloc] initWithType:_type compactDescription:_compactDescription detailedDescription:_detailedDescription
                               sourceCodeContext:_sourceCodeContext associatedError:_associatedError attachments:_attachments];
    issue->_exception = _exception;
    return issue;
}
- (id)copyWithZone:(NSZone *)zone { return [self _issueOfClass:XCTIssue.class]; }
- (id)mutableCopyWithZone:(NSZone *)zone { return [self _issueOfClass:XCTMutableIssue.class]; }
- (NSString *)description { return _compactDescription; }
@end

@implementation XCTMutableIssue
@dynamic type, compactDescription, detailedDescription, sourceCodeContext, associatedError, attachments;
- (void)setType:(XCTIssueType)type { _type = type; }
- (void)setCompactDescription:(NSString *)text { _compactDescription = [text copy]; }
- (void)setDetailedDescription:(NSString *)text { _detailedDescription = [text copy]; }
- (void)setSourceCodeContext:(XCTSourceCodeContext *)context { _sourceCodeContext = context; }
- (void)setAssociatedError:(NSError *)error { _associatedError = error; }
- (void)setAttachments:(NSArray *)attachments { _attachments = [attachments copy]; }
@end

/// With no path, the runner places it at the innermost call of the user's.
static XCTIssue *makeIssue(XCTIssueType type, NSString *description, NSString *path, NSUInteger line) {
    XCTIssue *issue = [[XCTIssue alloc] initWithType:type compactDescription:description];
    XCTSourceCodeLocation *location = path ? [[XCTSourceCodeLocation alloc] initWithFilePath:path lineNumber:line] : nil;
    issue->_sourceCodeContext = [[XCTSourceCodeContext alloc] initWithLocation:location];
    return issue;
}

static void reportIssue(objcrt_TestEvent event, XCTIssue *issue, NSString *text) {
    XCTSourceCodeLocation *location = issue.sourceCodeContext.location;
    tellRunner(event, text ?: @"failed", location._path, location.lineNumber, issue->_exception);
}

static void recordIssue(XCTestCase *testCase, XCTIssue *issue) {
    testCase = testCase ?: currentCase();
    if (testCase) [testCase recordIssue:issue];
    else if (hasRunner) reportIssue(objcrt_TestFailure, issue, issue.compactDescription);
    else violateAPI([NSString stringWithFormat:@"no test case is running, so nothing can record: %@", issue]);
}

/// Runs one part of a case or a suite, and gives whether it came to its end.
static BOOL attempt(XCTestCase *testCase, void (NS_NOESCAPE ^part)(void)) {
    XCTIssue *issue;
    @try {
        @autoreleasepool { part(); }
        return YES;
    } @catch (_XCTSkipFailureException *skip) {
        testCase.testRun.hasBeenSkipped = YES;
        tellRunner(objcrt_TestSkip, skip.reason, nil, 0, skip);
        return NO;
    } @catch (_XCTestCaseInterruptionException *stop) {
        return NO;
    } @catch (id thrown) {
        NSString *what = [thrown isKindOfClass:NSException.class]
            ? [NSString stringWithFormat:@"\"%@\", \"%@\"", [thrown name], [thrown reason]] : _XCTDescribeObject(thrown);
        issue = makeIssue(XCTIssueTypeUncaughtException, [@"failed: caught " stringByAppendingString:what], nil, 0);
        issue->_exception = thrown;
    }
    @try { recordIssue(testCase, issue); } @catch (_XCTestCaseInterruptionException *stop) {}
    return NO;
}

#pragma mark Assertions

static NSString *withMessage(NSString *condition, NSString *format, va_list values) {
    NSString *message = format.length ? [[NSString alloc] initWithFormat:format arguments:values] : nil;
    return condition && message.length ? [NSString stringWithFormat:@"%@ - %@", condition, message] : condition ?: message;
}

void _XCTFailureHandler(id test, BOOL isExpected, const char *file, NSUInteger line, NSString *condition, NSString *format, ...) {
    va_list values;
    va_start(values, format);
    NSString *description = withMessage(condition, format, values);
    va_end(values);
    XCTIssueType type = isExpected ? XCTIssueTypeAssertionFailure : XCTIssueTypeUncaughtException;
    XCTestCase *testCase = [test isKindOfClass:XCTestCase.class] ? test : currentCase();
    // A subclass that overrides the older method still hears of every failure.
    SEL older = @selector(recordFailureWithDescription:inFile:atLine:expected:);
    if (testCase && [testCase methodForSelector:older] != [XCTestCase instanceMethodForSelector:older]) {
        [testCase recordFailureWithDescription:description inFile:@(file) atLine:line expected:isExpected];
    } else {
        recordIssue(testCase, makeIssue(type, description, @(file), line));
    }
}

void _XCTSkipHandler(const char *file, NSUInteger line, NSString *condition, NSString *format, ...) {
    va_list values;
    va_start(values, format);
    NSString *reason = withMessage(condition, format, values) ?: @"";
    va_end(values);
    @throw [_XCTSkipFailureException exceptionWithName:@"_XCTSkipFailureException" reason:reason userInfo:nil];
}

NSString *_XCTFailed(const char *claim, NSString *detail) {
    return [NSString stringWithFormat:@"(%@) failed%s%@", @(claim), detail ? ": " : "", detail ?: @""];
}

NSString *_XCTThrowing(id exception) {
    return [@"throwing " stringByAppendingString:_XCTDescribeObject(exception)];
}

NSString *_XCTCompared(NSString *left, const char *relation, NSString *right, NSString *accuracy) {
    NSString *compared = [NSString stringWithFormat:@"(%@) is %s (%@)", left, relation, right];
    return accuracy ? [compared stringByAppendingFormat:@" +/- (%@)", accuracy] : compared;
}

NSString *_XCTDescribeObject(id object) {
    return [NSString stringWithFormat:@"\"%@\"", object];
}

NSString *_XCTDescribeValue(const void *value, const char *type) {
#define DESCRIBE(code, format, Type) case code: return [NSString stringWithFormat:@"\"" format "\"", *(Type const *)value]
    switch (type[strspn(type, "rA")]) {
        DESCRIBE('c', "%d", signed char);
        DESCRIBE('C', "%u", unsigned char);
        DESCRIBE('s', "%d", short);
        DESCRIBE('S', "%u", unsigned short);
        DESCRIBE('i', "%d", int);
        DESCRIBE('I', "%u", unsigned);
        DESCRIBE('q', "%lld", long long);
        DESCRIBE('Q', "%llu", unsigned long long);
        DESCRIBE('f', "%.9g", float);
        DESCRIBE('d', "%.17g", double);
        DESCRIBE('D', "%.17Lg", long double);
        DESCRIBE('#', "%@", Class);
        case 'B': return *(const bool *)value ? @"\"YES\"" : @"\"NO\"";
        case ':': return _XCTDescribeObject(NSStringFromSelector(*(SEL const *)value));
        case '[': return [NSString stringWithFormat:@"\"%p\"", value];
        default: return [NSString stringWithFormat:@"\"%p\"", *(void *const *)value];
    }
#undef DESCRIBE
}

#pragma mark Expected failures

@implementation XCTExpectedFailureOptions
- (instancetype)init {
    if ((self = [super init])) _enabled = _strict = YES;
    return self;
}
+ (XCTExpectedFailureOptions *)nonStrictOptions {
    XCTExpectedFailureOptions *options = [self new];
    options.strict = NO;
    return options;
}
@end

@implementation _XCTExpectedFailure @end

static _XCTExpectedFailure *expectFailure(NSString *reason, XCTExpectedFailureOptions *options) {
    if (!currentCase()) violateAPI(@"a failure can only be expected while a test case is running.");
    _XCTExpectedFailure *expected = [_XCTExpectedFailure new];
    expected.reason = reason;
    expected.options = options ?: [XCTExpectedFailureOptions new];
    [currentCase() _xctExpectFailure:expected];
    return expected;
}

void XCTExpectFailure(NSString *reason) { expectFailure(reason, nil); }

void XCTExpectFailureWithOptions(NSString *reason, XCTExpectedFailureOptions *options) { expectFailure(reason, options); }

void XCTExpectFailureInBlock(NSString *reason, void (NS_NOESCAPE ^block)(void)) {
    XCTExpectFailureWithOptionsInBlock(reason, nil, block);
}

void XCTExpectFailureWithOptionsInBlock(NSString *reason, XCTExpectedFailureOptions *options, void (NS_NOESCAPE ^block)(void)) {
    _XCTExpectedFailure *expected = expectFailure(reason, options);
    block();
    [currentCase() _xctSettleExpectedFailure:expected];
}
