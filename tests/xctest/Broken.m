#import <XCTest/XCTest.h>

@interface Broken : XCTestCase @end
@implementation Broken
- (void)testItsFileDoesNotCompile { return 1 +; } // failed: could not start
- (void)testNorDoesThisOnes {} // failed: could not start
@end
