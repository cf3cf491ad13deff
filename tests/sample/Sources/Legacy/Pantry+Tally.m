// This file is older than ARC.
#import "Pantry.h"
#import <objc/runtime.h>
#import <stdatomic.h>

static _Atomic(NSUInteger) tally;

NSUInteger PantryTally(void) { return tally; }

@implementation Pantry (Tally)
+ (void)load {
    method_exchangeImplementations(class_getInstanceMethod(self, @selector(addItem:)),
                                   class_getInstanceMethod(self, @selector(tally_addItem:)));
}

- (void)tally_addItem:(NSString *)item {
    tally++;
    [self tally_addItem:[[item copy] autorelease]];
}
@end
