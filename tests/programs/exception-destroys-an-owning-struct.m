// An exception leaks a strong local, but clang destroys a struct that owns an object.
#import <Foundation/Foundation.h>

@interface Tag : NSObject
@property const char *name;
@end
@implementation Tag
- (void)dealloc { puts(_name); }
@end

static void fail(void) {
    Tag *leaked = [Tag new];
    struct { Tag *tag; } holder = {[Tag new]};
    leaked.name = "local freed";
    holder.tag.name = "field freed";
    @throw @"stop";
}

int main(void) {
    @try { fail(); } @catch (id error) { puts("caught"); }
    return 0;
}
