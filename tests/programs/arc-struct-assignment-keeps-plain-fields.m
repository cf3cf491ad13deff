// Assigning a struct that owns objects copies its other fields too, and leaves no retain behind.
#import <Foundation/Foundation.h>

typedef struct { id owned; int count; unsigned flag : 1; __weak id watched[2]; struct { double size; } inner; } Record;
@interface Holder : NSObject
@property (nonatomic) Record record;
@end
@implementation Holder @end

static Record make(id object, int count) { return (Record){object, count, 1, {object, object}, {count / 2.0}}; }
static void show(Record record) {
    printf("%d %d %g %d\n", record.count, record.flag, record.inner.size, record.watched[1] == record.owned);
}
int main(void) {
    __weak id watcher;
    {
        id object = [NSObject new];
        watcher = object;
        Record first = make(object, 3), second = {0};
        second = first;
        show(second);
        second = make(object, 5);
        show(second);
        Holder *holder = [Holder new];
        show(holder.record = make(object, 7));
        show(holder.record);
    }
    printf("freed %d\n", watcher == nil);
}
