@interface Counter : NSObject
@property int count;
- (int)next;
@end
