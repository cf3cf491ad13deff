#import <Pantry/Pantry.h>
#import <objc/runtime.h>

@implementation Pantry {
    NSArray<NSString *> *_items;
}

- (NSArray<NSString *> *)items {
    @synchronized (self) { return _items ?: @[]; }
}

- (void)addItem:(NSString *)item {
    @synchronized (self) { _items = [self.items arrayByAddingObject:item]; }
}

- (void)restock:(NSArray<NSString *> *)items done:(void (^)(void))done {
    dispatch_group_t group = dispatch_group_create();
    for (NSString *item in items) {
        dispatch_group_async(group, dispatch_get_global_queue(QOS_CLASS_DEFAULT, 0), ^{ [self addItem:item]; });
    }
    dispatch_group_notify(group, dispatch_get_main_queue(), done);
}
@end

@implementation Pantry (Shelf)
- (id)shelf { return objc_getAssociatedObject(self, @selector(shelf)); }
- (void)setShelf:(id)shelf { objc_setAssociatedObject(self, @selector(shelf), shelf, OBJC_ASSOCIATION_RETAIN); }
@end
