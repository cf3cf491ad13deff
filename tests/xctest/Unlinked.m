#import <XCTest/XCTest.h>

int nowhere(void);

@interface Unlinked : XCTestCase @end
@implementation Unlinked
- (void)testItsFileDoesNotLink { nowhere(); } // failed: undefined symbol
@end
