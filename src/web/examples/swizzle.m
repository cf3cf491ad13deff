#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface Door : NSObject
@end

@implementation Door
- (void)open {
    NSLog(@"open");
}
- (void)logged_open {
    NSLog(@"knock, knock");
    [self logged_open];
}
@end

int main(void) {
    Door *door = [Door new];
    [door open];
    Method a = class_getInstanceMethod(Door.class, @selector(open));
    Method b = class_getInstanceMethod(Door.class, @selector(logged_open));
    method_exchangeImplementations(a, b);
    [door open];
    return 0;
}
