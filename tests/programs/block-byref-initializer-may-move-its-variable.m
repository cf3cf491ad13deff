#import <Foundation/Foundation.h>
static NSUInteger (^kept)(void);
static NSUInteger keep(NSUInteger (^block)(void)) { kept = [block copy]; return 7; }
int main(void) {
    __block NSUInteger number = keep(^{ return number; });
    printf("%lu %lu\n", number, kept());
    __block NSRange range = NSMakeRange(keep(^{ return range.location; }), 1);
    printf("%lu %lu\n", range.location, kept());
}
