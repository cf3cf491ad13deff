#import <Foundation/Foundation.h>
typedef union __attribute__((transparent_union)) { int *whole; const char *text; } Either;
static char first(Either either) { return either.text[0]; }
int main(void) {
    int number = 'n';
    printf("%c %c\n", first("t"), first(&number));
}
