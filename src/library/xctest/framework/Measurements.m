// Measured blocks and activities. A block runs as often as in Xcode, and nothing is timed or kept.

XCTPerformanceMetric const XCTPerformanceMetric_WallClockTime = @"com.apple.XCTPerformanceMetric_WallClockTime";

static void repeat(NSUInteger count, void (NS_NOESCAPE ^block)(void)) {
    for (NSUInteger i = 0; i < count; i++) {
        @autoreleasepool { block(); }
    }
}

@implementation XCTClockMetric @end
@implementation XCTCPUMetric @end
@implementation XCTMemoryMetric @end
@implementation XCTStorageMetric @end

@implementation XCTMeasureOptions
+ (XCTMeasureOptions *)defaultOptions { return [self new]; }
- (instancetype)init {
    if ((self = [super init])) _iterationCount = 5;
    return self;
}
@end

@implementation XCTestCase (Performance)
+ (NSArray *)defaultPerformanceMetrics { return @[XCTPerformanceMetric_WallClockTime]; }
+ (NSArray *)defaultMetrics { return @[[XCTClockMetric new]]; }
+ (XCTMeasureOptions *)defaultMeasureOptions { return XCTMeasureOptions.defaultOptions; }
- (void)measureBlock:(void (NS_NOESCAPE ^)(void))block { repeat(10, block); }
- (void)measureMetrics:(NSArray *)metrics automaticallyStartMeasuring:(BOOL)starts forBlock:(void (NS_NOESCAPE ^)(void))block { repeat(10, block); }
- (void)measureWithMetrics:(NSArray *)metrics block:(void (NS_NOESCAPE ^)(void))block {
    [self measureWithOptions:[self.class defaultMeasureOptions] block:block];
}
- (void)measureWithMetrics:(NSArray *)metrics options:(XCTMeasureOptions *)options block:(void (NS_NOESCAPE ^)(void))block {
    [self measureWithOptions:options block:block];
}
/// The first run only warms up, and is not one of the iterations.
- (void)measureWithOptions:(XCTMeasureOptions *)options block:(void (NS_NOESCAPE ^)(void))block { repeat(options.iterationCount + 1, block); }
- (void)startMeasuring {}
- (void)stopMeasuring {}
@end

@implementation XCTAttachment
+ (instancetype)attachmentWithString:(NSString *)string { return [self new]; }
+ (instancetype)attachmentWithData:(NSData *)data { return [self new]; }
@end

@interface _XCTActivity : NSObject <XCTActivity>
@property (readwrite, copy) NSString *name;
@end

@implementation _XCTActivity
- (void)addAttachment:(XCTAttachment *)attachment {}
@end

@implementation XCTContext
+ (void)runActivityNamed:(NSString *)name block:(void (NS_NOESCAPE ^)(id<XCTActivity>))block {
    _XCTActivity *activity = [_XCTActivity new];
    activity.name = name;
    block(activity);
}
@end
