// The builtins that clang folds, and those that take any integer type.
#include <stdio.h>
#include <string.h>

enum { BITS = __builtin_popcount(7) + __builtin_clzl(1) };
static unsigned swapped = __builtin_bswap32(1);
static size_t length = strlen("abc");

int main(void) {
    long wide;
    unsigned narrow;
    printf("%d %x %zu\n", BITS, swapped, length);
    printf("%d", __builtin_smull_overflow(1L << 62, 2, &wide));
    printf(" %ld\n", wide);
    printf("%d", __builtin_sub_overflow(1, 2, &narrow));
    printf(" %u\n", narrow);
    printf("%d", __builtin_add_overflow(-1, 18446744073709551615UL, &wide));
    printf(" %d\n", __builtin_add_overflow(-1, 5U, &narrow));
    printf("%d %d %d\n", __builtin_constant_p(1.5), __builtin_constant_p("a"), __builtin_constant_p(wide));
    puts(strcpy(__builtin_alloca(6), "stack"));
}
