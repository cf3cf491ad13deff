// A bare ivar and `super` mean the method's own receiver, whatever else is called `self`.
#import <Foundation/Foundation.h>

@interface Counter : NSObject { int count; } @end
@implementation Counter
- (void)run {
    count = 4;
    ^(Counter *self) { printf("%d %d\n", count, self->count); }([Counter new]);
    {
        id self = nil;
        printf("%d %d\n", [super hash] != 0, [self hash] != 0);
    }
}
@end

int main(void) { [[Counter new] run]; }
