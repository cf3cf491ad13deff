// `objc_runtime_name` and `objc_non_runtime_protocol`, wherever the runtime can see them.
#import <Foundation/Foundation.h>

__attribute__((objc_runtime_name("Outward")))
@protocol Inward @end
@protocol Base @end
@protocol Derived <Base> @end
__attribute__((objc_non_runtime_protocol))
@protocol Hidden <Base, Inward>
@property (readonly) int promised;
@end
@protocol Shown <Hidden> @end
__attribute__((objc_runtime_name("Public")))
@interface Private : NSObject <Hidden, Derived>
@property Private<Inward> *next;
@end
@implementation Private
- (int)promised { return 1; }
@end
@implementation Private (More)
- (int)more { return 2; }
@end
@interface Child : Private @end
@implementation Child @end

static void show(Protocol *__unsafe_unretained *list) {
    for (int i = 0; list[i]; i++) printf("%s%s", protocol_getName(list[i]), list[i + 1] ? " " : "\n");
}
int main(void) {
    show(class_copyProtocolList([Private class], NULL));
    show(protocol_copyProtocolList(@protocol(Shown), NULL));
    puts(property_getAttributes(class_getProperty([Private class], "next")));
    puts(property_getAttributes(class_getProperty([Private class], "promised")));
    printf("%s %d %d\n", class_getName([Child superclass]), [[Child new] more], [Child conformsToProtocol:@protocol(Inward)]);
}
