// A class receiver may have type arguments, or be written with `typeof`. `@dynamic (class)` leaves the instance alone.
#import <Foundation/Foundation.h>

@interface Box : NSObject
@property (class) int size;
@property int size;
@end
@implementation Box
@dynamic (class) size;
- (Box *)twin { return [[typeof(*self) alloc] init]; }
@end

int main(void) {
    printf("%lu\n", [NSArray<NSString *> arrayWithObject:@"ab"].firstObject.length);
    Box *box = [[Box new] twin];
    box.size = 3;
    printf("%d\n", box.size);
}
