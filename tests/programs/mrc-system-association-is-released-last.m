// objcrt: --no-arc
// An association with the system's policy bit outlives the others, whatever the order of the keys.
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface Note : NSObject
@property const char *name;
@end
@implementation Note
- (void)dealloc { puts(_name); [super dealloc]; }
@end

static void attach(id owner, const void *key, const char *name, objc_AssociationPolicy extra) {
    Note *note = [Note new];
    note.name = name;
    objc_setAssociatedObject(owner, key, note, OBJC_ASSOCIATION_RETAIN_NONATOMIC | extra);
    [note release];
}

int main(void) {
    static char keys[2];
    id owner = [NSObject new];
    attach(owner, &keys[0], "system", 1 << 16);
    attach(owner, &keys[1], "plain", 0);
    [owner release];
    return 0;
}
