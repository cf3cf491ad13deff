// The assertion macros. Each evaluates its operands once, inside a @try, and its message only when it fails.

/// What a skip throws, and a failure when `continueAfterFailure` is off. No assertion catches it.
@interface _XCTestCaseInterruptionException : NSException @end

void _XCTFailureHandler(id test, BOOL isExpected, const char *file, NSUInteger line, NSString *condition, NSString *format, ...);
void _XCTSkipHandler(const char *file, NSUInteger line, NSString *condition, NSString *format, ...);
/// `((claim) failed: detail`, where the detail may be nil.
NSString *_XCTFailed(const char *claim, NSString *detail);
NSString *_XCTThrowing(id exception);
NSString *_XCTCompared(NSString *left, const char *relation, NSString *right, NSString *accuracy);
NSString *_XCTDescribeObject(id object);
NSString *_XCTDescribeValue(const void *value, const char *type);

#define _XCTRegisterFailure(test, condition, ...) _XCTFailureHandler(test, YES, __FILE__, __LINE__, condition, @"" __VA_ARGS__)
#define _XCTValue(variable) _XCTDescribeValue(&variable, @encode(__typeof__(variable)))

// `check` sets `_xctHolds`, and may set `_xctDetail`.
#define _XCTCheck(claim, check, ...) do { \
    BOOL _xctHolds = NO, _xctThrew = NO; \
    NSString *_xctDetail = nil; \
    @try { check; } \
    @catch (_XCTestCaseInterruptionException *_xctStop) { @throw; } \
    @catch (id _xctThrown) { _xctHolds = NO; _xctThrew = YES; _xctDetail = _XCTThrowing(_xctThrown); } \
    if (!_xctHolds) _XCTFailureHandler(nil, !_xctThrew, __FILE__, __LINE__, _XCTFailed(claim, _xctDetail), @"" __VA_ARGS__); \
} while (0)

#define _XCTCheckObjects(a, b, claim, test, relation, ...) _XCTCheck(claim, \
    id _xctLeft = (a); id _xctRight = (b); \
    if (!(_xctHolds = (test))) \
        _xctDetail = _XCTCompared(_XCTDescribeObject(_xctLeft), relation, _XCTDescribeObject(_xctRight), nil), __VA_ARGS__)

#define _XCTCheckValues(a, b, claim, operator, relation, ...) _XCTCheck(claim, \
    __typeof__(a) _xctLeft = (a); __typeof__(b) _xctRight = (b); \
    if (!(_xctHolds = (_xctLeft operator _xctRight))) \
        _xctDetail = _XCTCompared(_XCTValue(_xctLeft), relation, _XCTValue(_xctRight), nil), __VA_ARGS__)

#define _XCTCheckAccuracy(a, b, accuracy, claim, wanted, relation, ...) _XCTCheck(claim, \
    __typeof__(a) _xctLeft = (a); __typeof__(b) _xctRight = (b); __typeof__(accuracy) _xctAccuracy = (accuracy); \
    BOOL _xctIsNear = _xctLeft == _xctRight || (_xctLeft > _xctRight ? _xctLeft - _xctRight : _xctRight - _xctLeft) <= _xctAccuracy; \
    if (!(_xctHolds = (_xctIsNear == wanted))) \
        _xctDetail = _XCTCompared(_XCTValue(_xctLeft), relation, _XCTValue(_xctRight), _XCTValue(_xctAccuracy)), __VA_ARGS__)

// `matches` asks whether `_xctCaught` is the exception in question.
#define _XCTCheckThrow(expression, claim, matches, wanted, ...) _XCTCheck(claim, \
    _xctHolds = !wanted; \
    @try { (void)(expression); } \
    @catch (_XCTestCaseInterruptionException *_xctStop) { @throw; } \
    @catch (id _xctCaught) { if (!(_xctHolds = ((matches) ? wanted : !wanted))) _xctDetail = _XCTThrowing(_xctCaught); }, __VA_ARGS__)

#define _XCTAreEqual (_xctLeft == _xctRight || [_xctLeft isEqual:_xctRight])
#define _XCTIsKind(kind) [_xctCaught isKindOfClass:[kind class]]
#define _XCTIsNamed(kind, wanted) (_XCTIsKind(kind) && [(wanted) isEqualToString:[(NSException *)_xctCaught name]])

#define XCTFail(...) _XCTFailureHandler(nil, YES, __FILE__, __LINE__, @"failed", @"" __VA_ARGS__)

#define XCTAssert(e, ...) _XCTCheck("(" #e ") is true", _xctHolds = !!(e), __VA_ARGS__)
#define XCTAssertTrue(e, ...) _XCTCheck("(" #e ") is true", _xctHolds = !!(e), __VA_ARGS__)
#define XCTAssertFalse(e, ...) _XCTCheck("(" #e ") is false", _xctHolds = !(e), __VA_ARGS__)
#define XCTAssertNil(e, ...) _XCTCheck("(" #e ") == nil", id _xctObject = (e); \
    if (!(_xctHolds = (_xctObject == nil))) _xctDetail = _XCTDescribeObject(_xctObject), __VA_ARGS__)
#define XCTAssertNotNil(e, ...) _XCTCheck("(" #e ") != nil", id _xctObject = (e); _xctHolds = (_xctObject != nil), __VA_ARGS__)

#define XCTAssertEqualObjects(a, b, ...) _XCTCheckObjects(a, b, "(" #a ") equal to (" #b ")", _XCTAreEqual, "not equal to", __VA_ARGS__)
#define XCTAssertNotEqualObjects(a, b, ...) _XCTCheckObjects(a, b, "(" #a ") not equal to (" #b ")", !_XCTAreEqual, "equal to", __VA_ARGS__)
#define XCTAssertIdentical(a, b, ...) \
    _XCTCheckObjects(a, b, "(" #a ") identical to (" #b ")", _xctLeft == _xctRight, "not identical to", __VA_ARGS__)
#define XCTAssertNotIdentical(a, b, ...) \
    _XCTCheckObjects(a, b, "(" #a ") not identical to (" #b ")", _xctLeft != _xctRight, "identical to", __VA_ARGS__)

#define XCTAssertEqual(a, b, ...) _XCTCheckValues(a, b, "(" #a ") equal to (" #b ")", ==, "not equal to", __VA_ARGS__)
#define XCTAssertNotEqual(a, b, ...) _XCTCheckValues(a, b, "(" #a ") not equal to (" #b ")", !=, "equal to", __VA_ARGS__)
#define XCTAssertGreaterThan(a, b, ...) _XCTCheckValues(a, b, "(" #a ") greater than (" #b ")", >, "less than or equal to", __VA_ARGS__)
#define XCTAssertGreaterThanOrEqual(a, b, ...) \
    _XCTCheckValues(a, b, "(" #a ") greater than or equal to (" #b ")", >=, "less than", __VA_ARGS__)
#define XCTAssertLessThan(a, b, ...) _XCTCheckValues(a, b, "(" #a ") less than (" #b ")", <, "greater than or equal to", __VA_ARGS__)
#define XCTAssertLessThanOrEqual(a, b, ...) \
    _XCTCheckValues(a, b, "(" #a ") less than or equal to (" #b ")", <=, "greater than", __VA_ARGS__)
#define XCTAssertEqualWithAccuracy(a, b, accuracy, ...) \
    _XCTCheckAccuracy(a, b, accuracy, "(" #a ") equal to (" #b ") +/- (" #accuracy ")", YES, "not equal to", __VA_ARGS__)
#define XCTAssertNotEqualWithAccuracy(a, b, accuracy, ...) \
    _XCTCheckAccuracy(a, b, accuracy, "(" #a ") not equal to (" #b ") +/- (" #accuracy ")", NO, "equal to", __VA_ARGS__)

#define XCTAssertThrows(e, ...) _XCTCheckThrow(e, "(" #e ") throws", YES, YES, __VA_ARGS__)
#define XCTAssertThrowsSpecific(e, kind, ...) _XCTCheckThrow(e, "(" #e ") throws <" #kind ">", _XCTIsKind(kind), YES, __VA_ARGS__)
#define XCTAssertThrowsSpecificNamed(e, kind, named, ...) \
    _XCTCheckThrow(e, "(" #e ") throws <" #kind ", " #named ">", _XCTIsNamed(kind, named), YES, __VA_ARGS__)
#define XCTAssertNoThrow(e, ...) _XCTCheckThrow(e, "(" #e ") does not throw", YES, NO, __VA_ARGS__)
#define XCTAssertNoThrowSpecific(e, kind, ...) \
    _XCTCheckThrow(e, "(" #e ") does not throw <" #kind ">", _XCTIsKind(kind), NO, __VA_ARGS__)
#define XCTAssertNoThrowSpecificNamed(e, kind, named, ...) \
    _XCTCheckThrow(e, "(" #e ") does not throw <" #kind ", " #named ">", _XCTIsNamed(kind, named), NO, __VA_ARGS__)

#define XCTSkip(...) _XCTSkipHandler(__FILE__, __LINE__, nil, @"" __VA_ARGS__)
#define XCTSkipIf(e, ...) do { if (e) _XCTSkipHandler(__FILE__, __LINE__, @"(" #e ") is true", @"" __VA_ARGS__); } while (0)
#define XCTSkipUnless(e, ...) do { if (!(e)) _XCTSkipHandler(__FILE__, __LINE__, @"(" #e ") is false", @"" __VA_ARGS__); } while (0)
