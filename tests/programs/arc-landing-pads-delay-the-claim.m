// A result goes to the pool exactly when clang gives its call a landing pad.
#import <Foundation/Foundation.h>

static int alive;
@interface Box : NSObject
@end
@implementation Box
+ (instancetype)box { alive++; return [self new]; }
- (void)dealloc { alive--; }
@end

typedef struct { id held; } Holder;
static void keep(void (^block)(void)) {}
static void borrow(__attribute__((noescape)) void (^block)(void)) {}
static void finish(int *value) {}

#define TAKE { Box *box = [Box box]; }
#define CASE(name, ...) @autoreleasepool { __VA_ARGS__ printf("%s: %s\n", name, alive ? "pooled" : "claimed"); }

int main(int argc, char **argv) {
    CASE("plain", TAKE)
    CASE("weak declared later", TAKE __weak id weak;)
    CASE("weak out of scope", { __weak id weak; } TAKE)
    CASE("variable-length array", int values[argc]; TAKE)
    CASE("uncaptured __block", __block int count = 0; TAKE)
    CASE("__block in a noescape block", __block int count = 0; borrow(^{ count++; }); TAKE)
    CASE("__block captured later", __block int count = 0; TAKE keep(^{ count++; });)
    CASE("weak outside an array", __weak id weak; int values[argc]; TAKE)
    CASE("ignored result", __weak id weak; [Box box];)
    CASE("owning struct", Holder holder; TAKE)
    CASE("cleanup", __attribute__((cleanup(finish))) int value = 0; TAKE)
    CASE("catch", @try { @throw @"no"; } @catch (id error) { TAKE })
    CASE("finally", @try { keep(nil); } @finally { TAKE })
    CASE("inside a block", __weak id weak; ^{ (void)weak; TAKE }();)
    return 0;
}
