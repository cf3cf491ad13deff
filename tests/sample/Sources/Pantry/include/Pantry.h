#import <Foundation/Foundation.h>

@interface Pantry : NSObject
@property (readonly) NSArray<NSString *> *items;
- (void)addItem:(NSString *)item;
/// Adds the items on another queue, and then calls `done` on the main one.
- (void)restock:(NSArray<NSString *> *)items done:(void (^)(void))done;
@end

@interface Pantry (Shelf)
@property (strong) id shelf;
@end

/// How many items have been added to any pantry.
NSUInteger PantryTally(void);
