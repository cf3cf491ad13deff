#import <XCTest/XCTest.h>

@interface Node : NSObject @end
@implementation Node @end

@interface Twice : XCTestCase @end
@implementation Twice
- (void)testItsFileDefinesAClassAgain {} // failed: `Node` is defined in both
@end
