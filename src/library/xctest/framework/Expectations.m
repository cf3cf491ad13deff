// Expectations, and the waiter that runs its thread's run loop on the virtual clock until they are settled.

/// A wait looks at its expectations at least this often, in seconds.
static const NSTimeInterval waitSlice = 0.1;
/// Counts the expectations that have been fulfilled, which puts them in order.
static _Atomic(NSUInteger) fulfilments;

@interface XCTestExpectation ()
/// Zero until it has been fulfilled as often as it expects.
@property NSUInteger _turn;
@property BOOL _hasBeenWaitedOn;
@property (copy) void (^_wakeWaiter)(void);
@end

@implementation XCTestExpectation {
    NSUInteger _fulfilmentCount;
}
- (instancetype)init { return [self initWithDescription:@"no description provided"]; }
- (instancetype)initWithDescription:(NSString *)description {
    if ((self = [super init])) { _expectationDescription = [description copy]; _expectedFulfillmentCount = 1; }
    return self;
}
- (NSString *)description { return self.expectationDescription; }
- (void)fulfill {
    BOOL isOverFulfilled;
    @synchronized (self) {
        isOverFulfilled = self._turn != 0;
        if (!isOverFulfilled && ++_fulfilmentCount >= self.expectedFulfillmentCount) {
            self._turn = atomic_fetch_add_explicit(&fulfilments, 1, memory_order_relaxed) + 1;
            if (self._wakeWaiter) self._wakeWaiter();
        }
    }
    if (isOverFulfilled && self.assertForOverFulfill && !self.isInverted) {
        violateAPI([NSString stringWithFormat:@"multiple calls made to -[XCTestExpectation fulfill] for %@.", self]);
    }
}
/// Taking the lock puts all that came before `fulfill` ahead of the waiter.
- (NSUInteger)_settledTurn {
    @synchronized (self) { return self._turn; }
}
/// Before each look of a waiter's.
- (void)_poll {}
/// Once nothing will wait for it any more.
- (void)_stopObserving {}
@end

@implementation XCTNSNotificationExpectation
- (instancetype)initWithName:(NSString *)name { return [self initWithName:name object:nil]; }
- (instancetype)initWithName:(NSString *)name object:(id)object {
    return [self initWithName:name object:object notificationCenter:NSNotificationCenter.defaultCenter];
}
- (instancetype)initWithName:(NSString *)name object:(id)object notificationCenter:(NSNotificationCenter *)center {
    NSString *description = [NSString stringWithFormat:@"Expect notification '%@' from %@", name, object ?: @"any object"];
    if (!(self = [super initWithDescription:description])) return nil;
    _notificationName = [name copy];
    _observedObject = object;
    _notificationCenter = center;
    [center addObserver:self selector:@selector(_hear:) name:name object:object];
    return self;
}
- (void)_hear:(NSNotification *)notification {
    XCNotificationExpectationHandler handler = self.handler;
    if ((![self _settledTurn] || self.assertForOverFulfill) && (!handler || handler(notification))) [self fulfill];
}
- (void)_stopObserving { [_notificationCenter removeObserver:self]; }
- (void)dealloc { [self _stopObserving]; }
@end

@implementation XCTKVOExpectation {
    BOOL _isObserving;
}
@synthesize handler = _handler;
- (instancetype)initWithKeyPath:(NSString *)path object:(id)object { return [self initWithKeyPath:path object:object expectedValue:nil]; }
- (instancetype)initWithKeyPath:(NSString *)path object:(id)object expectedValue:(id)value {
    NSKeyValueObservingOptions options = NSKeyValueObservingOptionNew | NSKeyValueObservingOptionOld;
    return [self initWithKeyPath:path object:object expectedValue:value options:options | (value ? NSKeyValueObservingOptionInitial : 0)];
}
- (instancetype)initWithKeyPath:(NSString *)path object:(id)object expectedValue:(id)value options:(NSKeyValueObservingOptions)options {
    NSString *wanted = value ? [NSString stringWithFormat:@"be '%@'", value] : @"change";
    if (!(self = [super initWithDescription:[NSString stringWithFormat:@"Expect value of '%@' of %@ to %@", path, object, wanted]])) return nil;
    _keyPath = [path copy];
    _observedObject = object;
    _expectedValue = value;
    _options = options;
    _isObserving = YES;
    [object addObserver:self forKeyPath:path options:options context:NULL];
    return self;
}
- (XCKeyValueObservingExpectationHandler)handler {
    @synchronized (self) { return _handler; }
}
/// A handler is shown the value as it stands, which may already be the one that it waits for.
- (void)setHandler:(XCKeyValueObservingExpectationHandler)handler {
    @synchronized (self) { _handler = [handler copy]; }
    if (!handler) return;
    id value = [_observedObject valueForKeyPath:_keyPath] ?: NSNull.null;
    NSDictionary *change = @{NSKeyValueChangeKindKey: @(NSKeyValueChangeSetting), NSKeyValueChangeNewKey: value};
    [self observeValueForKeyPath:_keyPath ofObject:_observedObject change:change context:NULL];
}
- (void)observeValueForKeyPath:(NSString *)path ofObject:(id)object change:(NSDictionary *)change context:(void *)context {
    if ([self _settledTurn]) return;
    XCKeyValueObservingExpectationHandler handler = self.handler;
    if (handler ? handler(object, change) : !_expectedValue || [_expectedValue isEqual:[object valueForKeyPath:path]]) [self fulfill];
}
- (void)_stopObserving {
    if (_isObserving) [_observedObject removeObserver:self forKeyPath:_keyPath];
    _isObserving = NO;
}
- (void)dealloc { [self _stopObserving]; }
@end

@protocol _XCTPredicate
- (BOOL)evaluateWithObject:(id)object;
@end

@implementation XCTNSPredicateExpectation
- (instancetype)initWithPredicate:(NSPredicate *)predicate object:(id)object {
    if (!(self = [super initWithDescription:[NSString stringWithFormat:@"Expect predicate `%@` for object %@", predicate, object]])) return nil;
    _predicate = predicate;
    _object = object;
    return self;
}
- (void)_poll {
    XCPredicateExpectationHandler handler = self.handler;
    if (![self _settledTurn] && [(id<_XCTPredicate>)_predicate evaluateWithObject:_object] && (!handler || handler())) [self fulfill];
}
@end

static void doNothing(void *info) {}

@interface XCTWaiter ()
@property NSTimeInterval _timeout;
@end

@implementation XCTWaiter {
    NSArray<XCTestExpectation *> *_expectations;
    BOOL _isOrdered;
    /// The expectation that was fulfilled wrongly, and the one that had to come before it.
    XCTestExpectation *_culprit, *_required;
}
- (instancetype)initWithDelegate:(id<XCTWaiterDelegate>)delegate {
    if ((self = [super init])) _delegate = delegate;
    return self;
}
+ (XCTWaiterResult)waitForExpectations:(NSArray *)all { return [[self new] waitForExpectations:all]; }
+ (XCTWaiterResult)waitForExpectations:(NSArray *)all enforceOrder:(BOOL)isOrdered { return [[self new] waitForExpectations:all enforceOrder:isOrdered]; }
+ (XCTWaiterResult)waitForExpectations:(NSArray *)all timeout:(NSTimeInterval)seconds { return [[self new] waitForExpectations:all timeout:seconds]; }
+ (XCTWaiterResult)waitForExpectations:(NSArray *)all timeout:(NSTimeInterval)seconds enforceOrder:(BOOL)isOrdered {
    return [[self new] waitForExpectations:all timeout:seconds enforceOrder:isOrdered];
}
- (XCTWaiterResult)waitForExpectations:(NSArray *)all { return [self waitForExpectations:all enforceOrder:NO]; }
/// With no timeout, a wait has XCTest's default time allowance.
- (XCTWaiterResult)waitForExpectations:(NSArray *)all enforceOrder:(BOOL)isOrdered { return [self waitForExpectations:all timeout:600 enforceOrder:isOrdered]; }
- (XCTWaiterResult)waitForExpectations:(NSArray *)all timeout:(NSTimeInterval)seconds { return [self waitForExpectations:all timeout:seconds enforceOrder:NO]; }

- (XCTWaiterResult)waitForExpectations:(NSArray *)all timeout:(NSTimeInterval)seconds enforceOrder:(BOOL)isOrdered {
    if (all.count == 0) violateAPI(@"call made to wait without any expectations having been set.");
    for (XCTestExpectation *expectation in all) {
        if (expectation._hasBeenWaitedOn) {
            violateAPI([NSString stringWithFormat:@"expectations can only be waited on once, `%@` has already been waited on", expectation]);
        }
        expectation._hasBeenWaitedOn = YES;
    }
    _expectations = [all copy];
    _isOrdered = isOrdered;
    __timeout = seconds;
    XCTWaiterResult result = [self _runLoop];
    [self _tellDelegate:result];
    return result;
}

/// A source of its own keeps the loop from returning at once, and lets another thread wake it.
- (XCTWaiterResult)_runLoop {
    CFRunLoopSourceContext context = {.perform = doNothing};
    id source = CFBridgingRelease(CFRunLoopSourceCreate(NULL, 0, &context)), loop = (__bridge id)CFRunLoopGetCurrent();
    void (^wake)(void) = ^{
        CFRunLoopSourceSignal((__bridge CFRunLoopSourceRef)source);
        CFRunLoopWakeUp((__bridge CFRunLoopRef)loop);
    };
    CFRunLoopAddSource((__bridge CFRunLoopRef)loop, (__bridge CFRunLoopSourceRef)source, kCFRunLoopDefaultMode);
    for (XCTestExpectation *expectation in _expectations) {
        @synchronized (expectation) { expectation._wakeWaiter = wake; }
    }
    if (NSThread.isMainThread) mainThreadWaits++;
    @try {
        NSDate *deadline = [NSDate dateWithTimeIntervalSinceNow:__timeout];
        // A timeout of zero still lets the loop go round once.
        for (BOOL isTimeUp = NO;; isTimeUp = deadline.timeIntervalSinceNow < 1e-6) {
            XCTWaiterResult result = [self _resultIfTimeIsUp:isTimeUp];
            if (result) return result;
            CFRunLoopRunInMode(kCFRunLoopDefaultMode, MIN(deadline.timeIntervalSinceNow, waitSlice), true);
        }
    } @finally {
        if (NSThread.isMainThread) mainThreadWaits--;
        for (XCTestExpectation *expectation in _expectations) {
            @synchronized (expectation) { expectation._wakeWaiter = nil; }
            [expectation _stopObserving];
        }
        CFRunLoopRemoveSource((__bridge CFRunLoopRef)loop, (__bridge CFRunLoopSourceRef)source, kCFRunLoopDefaultMode);
    }
}

/// Zero while the wait must go on. An inverted expectation makes it last the whole timeout.
- (XCTWaiterResult)_resultIfTimeIsUp:(BOOL)isTimeUp {
    BOOL isAnyMissing = NO, isAnyInverted = NO;
    NSUInteger latest = 0;
    for (XCTestExpectation *expectation in _expectations) {
        [expectation _poll];
        NSUInteger turn = [expectation _settledTurn];
        _culprit = expectation;
        if (expectation.isInverted) {
            if (turn) return XCTWaiterResultInvertedFulfillment;
            isAnyInverted = YES;
            continue;
        }
        // The earlier one may have been fulfilled since it was looked at, and still have come first.
        if (_isOrdered && turn && isAnyMissing && [_required _settledTurn]) return [self _resultIfTimeIsUp:isTimeUp];
        if (_isOrdered && turn && (isAnyMissing || turn < latest)) return XCTWaiterResultIncorrectOrder;
        if (!isAnyMissing) _required = expectation;
        isAnyMissing |= !turn;
        latest = turn;
    }
    if (isAnyMissing) return isTimeUp ? XCTWaiterResultTimedOut : 0;
    return isTimeUp || !isAnyInverted ? XCTWaiterResultCompleted : 0;
}

- (NSArray *)fulfilledExpectations {
    NSMutableArray *fulfilled = [NSMutableArray array];
    for (XCTestExpectation *expectation in _expectations) {
        if ([expectation _settledTurn]) [fulfilled addObject:expectation];
    }
    return [fulfilled sortedArrayUsingComparator:^(XCTestExpectation *one, XCTestExpectation *other) {
        return [@(one._turn) compare:@(other._turn)];
    }];
}

- (void)_tellDelegate:(XCTWaiterResult)result {
    id<XCTWaiterDelegate> delegate = self.delegate;
    if (result == XCTWaiterResultTimedOut && [delegate respondsToSelector:@selector(waiter:didTimeoutWithUnfulfilledExpectations:)]) {
        NSMutableArray *unfulfilled = [NSMutableArray array];
        for (XCTestExpectation *expectation in _expectations) {
            if (!expectation.isInverted && ![expectation _settledTurn]) [unfulfilled addObject:expectation];
        }
        [delegate waiter:self didTimeoutWithUnfulfilledExpectations:unfulfilled];
    }
    if (result == XCTWaiterResultInvertedFulfillment && [delegate respondsToSelector:@selector(waiter:didFulfillInvertedExpectation:)]) {
        [delegate waiter:self didFulfillInvertedExpectation:_culprit];
    }
    SEL misordered = @selector(waiter:fulfillmentDidViolateOrderingConstraintsForExpectation:requiredExpectation:);
    if (result == XCTWaiterResultIncorrectOrder && [delegate respondsToSelector:misordered]) {
        [delegate waiter:self fulfillmentDidViolateOrderingConstraintsForExpectation:_culprit requiredExpectation:_required];
    }
}
@end
