// `objc_direct_members`, and what a direct method still does for nil and for a class.
#import <Foundation/Foundation.h>

typedef struct { long first, second, third; } Triple;
@interface Fast : NSObject
- (int)sent;
@end
__attribute__((objc_direct_members))
@interface Fast ()
@property (nonatomic) double ratio;
+ (Class)receiver;
- (Triple)triple;
- (id)echo:(id)object;
@end
__attribute__((objc_direct_members))
@implementation Fast
+ (void)initialize { printf("initialize %s\n", class_getName(self)); }
+ (Class)receiver { return self; }
- (Triple)triple { return (Triple){1, 2, 3}; }
- (id)echo:(id)object { return object; }
- (int)sent { return [self undeclared]; }
- (int)undeclared { return 7; }
@end
@interface Faster : Fast @end
@implementation Faster @end

int main(void) {
    puts(class_getName([Faster receiver]));
    Fast *fast = [Fast new], *none = nil;
    fast.ratio = 1.5;
    none.ratio = 2;
    printf("%g %g %ld %ld %d\n", fast.ratio, none.ratio, fast.triple.third, none.triple.third, [fast sent]);
    printf("%d %d\n", [fast echo:fast] == fast, [none echo:fast] == nil);
    unsigned count;
    Method *methods = class_copyMethodList([Fast class], &count);
    printf("%u %s\n", count, sel_getName(method_getName(methods[0])));
}
