// A proxy and its class answer what the runtime and collections ask, so none of it is forwarded.
#import <Foundation/Foundation.h>

@interface Relay : NSProxy
@end
@implementation Relay
- (NSMethodSignature *)methodSignatureForSelector:(SEL)selector { puts(sel_getName(selector)); return nil; }
- (void)dealloc { puts("freed"); }
@end

int main(void) {
    __weak id weakProxy, weakClass = [Relay class];
    NSHashTable *table = [NSHashTable weakObjectsHashTable];
    @autoreleasepool {
        Relay *relay = [Relay alloc];
        weakProxy = relay;
        [table addObject:relay];
        printf("%d %d %d\n", weakProxy == relay, table.anyObject == relay, weakClass == [Relay class]);
        printf("%d\n", [[NSSet setWithObject:[Relay class]] containsObject:[Relay class]]);
    }
    printf("%d\n", weakProxy == nil);
    return 0;
}
