#import <AVFoundation/AVFoundation.h>
@interface Player : NSObject <AVAudioPlayerDelegate>
@property AVAudioPlayer *player;
@property CMSampleBufferRef sample;
@end
@implementation Player
- (void)play { AudioServicesPlaySystemSound(1000); }
- (void)stop { [self.player stop]; }
- (void)trap { __asm__("brk #0"); }
@end
int main(void) {
    Player *player = [Player new];
    NSLog(@"%@ %d", player.player, player.sample == NULL);
    @try { [player play]; } @catch (...) { NSLog(@"caught"); }
}
