#import <XCTest/XCTest.h>
@import Pantry;

@interface PantryTests : XCTestCase
@property (strong) Pantry *pantry;
@end

@implementation PantryTests

- (void)setUp {
    [super setUp];
    self.pantry = [Pantry new];
}

- (void)testTheTallyCountsEveryItem {
    NSUInteger before = PantryTally();
    [self.pantry addItem:@"tea"];
    XCTAssertEqual(PantryTally(), before + 1, @"addItem: is swizzled");
}

- (void)testAShelfIsFreedWithItsPantry {
    __weak id shelf;
    @autoreleasepool {
        shelf = self.pantry.shelf = [NSObject new];
        self.pantry = nil;
    }
    XCTAssertNil(shelf);
}

- (void)testItTellsOfRestocking {
    NSString *path = [[NSBundle bundleForClass:self.class] pathForResource:@"delivery" ofType:@"json"];
    NSArray *delivery = [NSJSONSerialization JSONObjectWithData:[NSData dataWithContentsOfFile:path] options:0 error:NULL];
    XCTestExpectation *restocked = [self expectationWithDescription:@"restocked"];
    [self.pantry restock:delivery done:^{ [restocked fulfill]; }];
    [self waitForExpectationsWithTimeout:5 handler:nil];
    XCTAssertEqual(self.pantry.items.count, 3);
}
@end
