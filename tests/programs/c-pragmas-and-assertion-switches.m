// `NDEBUG` counts as it stands at each `assert.h`, and a pushed macro comes back.
#include <stdio.h>
#define NDEBUG
#include <assert.h>
#define VALUE 1
#pragma push_macro("VALUE")
#undef VALUE
#define VALUE 2
#pragma pop_macro("VALUE")

int main(void) {
    int evaluated = 0;
    assert(++evaluated);
#undef NDEBUG
    assert(++evaluated);
#include <assert.h>
    assert(++evaluated);
    printf("%d %d\n", evaluated, VALUE);
}
