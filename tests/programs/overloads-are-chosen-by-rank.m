#import <Foundation/Foundation.h>
#define OVERLOAD static __attribute__((overloadable))
OVERLOAD const char *kind(int value) { return "int"; }
OVERLOAD const char *kind(long value) { return "long"; }
OVERLOAD const char *kind(double value) { return __func__; }
OVERLOAD const char *kind(id value) { return "id"; }
OVERLOAD const char *kind(NSString *value) { return "string"; }
OVERLOAD const char *kind(NSRange value) { return "range"; }
OVERLOAD const char *kind(const void *value) { return "pointer"; }

int main(void) {
    int number = 0;
    printf("%s %s %s\n", kind((short)1), kind(1L), kind(1.5f));
    printf("%s %s %s %s\n", kind(@[]), kind([NSMutableString string]), kind(NSMakeRange(0, 1)), kind(&number));
}
