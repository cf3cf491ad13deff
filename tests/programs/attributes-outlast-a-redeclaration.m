// What a declaration says of ownership holds for its definition, and for a pointer of that type.
#import <Foundation/Foundation.h>

NS_REQUIRES_PROPERTY_DEFINITIONS
@interface Sink : NSObject
@property int unsynthesized;
- (void)take:(NS_RELEASES_ARGUMENT id)object;
- (CFStringRef)borrowed;
@end
@implementation Sink
- (void)take:(id)object __attribute__((cold)) {}
- (CFStringRef)borrowed { return CFSTR("no bridge"); }
@end
static void take(NS_RELEASES_ARGUMENT id object);
static void take(id object) {}
static id make(void) NS_RETURNS_RETAINED { return [NSObject new]; }
static double half(double number) { return number / 2; }
static double half();

int main(void) {
    id (*maker)(void) NS_RETURNS_RETAINED = make;
    __weak id watcher;
    {
        id object = maker();
        watcher = object;
        take(object);
        [[Sink new] take:object];
        printf("alive %d\n", watcher != nil);
    }
    printf("alive %d\n", watcher != nil);
    printf("%g %d\n", half(3), [Sink instancesRespondToSelector:@selector(unsynthesized)]);
    puts([(NSString *)[[Sink new] borrowed] UTF8String]);
}
