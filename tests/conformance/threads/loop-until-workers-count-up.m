// The loop goes on queueing work until the workers have raised the count, so it ends at five or more.
#import <Foundation/Foundation.h>

int main(void) {
    __block int count = 0;
    while (count < 5) {
        dispatch_async(dispatch_get_global_queue(0, 0), ^{ count++; });
    }
    printf("%s\n", count >= 5 ? "five or more" : "less");
}
//~ data race on the __block variable `count`
