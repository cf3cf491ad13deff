// A `const` struct whose initializer is constant leaves a block global.
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

typedef struct { const char *name; NSRange range; } Span;

static void run(void (^block)(void)) {
    block();
    puts(object_getClassName(block));
}

int main(int argc, char **argv) {
    const int start = 3;
    const Span fixed = {"fixed", (NSRange){start, 4}}, varying = {"varying", {argc, 4}};
    Span changeable = {"changeable", {3, 4}};
    run(^{ printf("%s %lu ", fixed.name, fixed.range.location); });
    run(^{ printf("%s ", varying.name); });
    run(^{ printf("%s ", changeable.name); });
}
