#import <Foundation/Foundation.h>
extern NSString *const NSFileSystemFreeSize;
typedef NS_OPTIONS(NSUInteger, Units) { UnitsNone = 0, UnitsYear = NSCalendarUnitYear, UnitsAfter, UnitsOwn = 64 };
static const NSUInteger style = NSNumberFormatterDecimalStyle;
int sysctlbyname(const char *, void *, size_t *, void *, size_t);

@interface Report : NSObject <NSURLSessionTaskDelegate>
@property NSDateFormatterStyle dateStyle;
@property CGAffineTransform transform;
@end
@implementation Report
- (id)freeSizeKey { return NSFileSystemFreeSize; }
- (NSUInteger)numberStyle { return style; }
- (int)cores { struct utsname name; return sysctlbyname("hw.ncpu", &name, NULL, NULL, 0); }
@end

int main(void) {
    printf("%d %s\n", (int)UnitsOwn, property_getAttributes(class_getProperty([Report class], "transform")));
    printf("%d\n", (int)UnitsAfter);
}
