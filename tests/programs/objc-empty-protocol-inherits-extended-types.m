// A protocol with no methods of its own still gives the extended types of those that it inherits.
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

extern const char *_protocol_getMethodTypeEncoding(Protocol *, SEL, BOOL, BOOL);
@protocol Named
- (NSString *)name;
@end
@protocol Marker <Named>
@end

int main(void) {
    puts(_protocol_getMethodTypeEncoding(@protocol(Marker), @selector(name), YES, YES));
    return 0;
}
