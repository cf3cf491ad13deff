#import <XCTest/XCTest.h>

@interface Plus : XCTestCase @end
@implementation Plus
- (void)testIsNeverPassedOver { std::string text; } // unmodelled: C++
@end
