#import <Foundation/Foundation.h>
#import "Counter.h"

@implementation Counter
- (int)next { return ++_count; }
@end
