// `aligned` on typedefs, variables and bit-fields, and a packed bit-field that touches nine bytes.
#include <stddef.h>
#include <stdio.h>

typedef long Loose __attribute__((aligned(2)));
typedef struct { char c; } Strict __attribute__((aligned(8)));
struct Mixed { char c; Loose loose; Strict strict; int bits : 3 __attribute__((aligned(4))); };
struct __attribute__((packed)) Wide { char low : 3; long value : 64; };
#define TWO 2
#pragma pack(push, outer, TWO)
struct Packed { char c; long l; };
#pragma pack(push, 1)
#pragma pack(pop, outer)
struct Natural { char c; long l; };
_Alignas(256) static char page;

int main(void) {
    printf("%zu %zu %zu %zu\n", sizeof(Strict), offsetof(struct Mixed, loose), offsetof(struct Mixed, strict), sizeof(struct Mixed));
    struct Wide wide = {1, -2};
    printf("%ld %d %zu\n", wide.value, wide.low, sizeof wide);
    printf("%zu %zu %zu\n", sizeof(struct Packed), sizeof(struct Natural), (size_t)&page % 256);
}
