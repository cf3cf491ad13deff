//! UIApplication: it launches a delegate, and delivers actions.

use super::controller::transition;
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, declare, function, method, roots, string_constant};
use crate::library::foundation::{cluster, string};
use crate::library::objc::CoreMessage;
use crate::library::support::{class_named, holds, in_pool, is_yes};
use crate::library::time;
use crate::runtime::{Fault, Flow, Id, NIL, Word};

/// Retained for as long as the program runs.
#[derive(Default)]
struct Delegate(Id);

macro_rules! notification {
    ($name:literal) => {
        string_constant(concat!("NSString *const ", $name), $name)
    };
}

pub const MODULE: Module = Module {
    title: "UIKit applications",
    entries: &[
        declare("@protocol UIApplicationDelegate <NSObject> @end", "Adopted by an app's delegate."),
        declare("typedef NSString *UIApplicationLaunchOptionsKey;", ""),
        notification!("UIApplicationDidFinishLaunchingNotification"),
        notification!("UIApplicationDidBecomeActiveNotification"),
        notification!("UIApplicationWillResignActiveNotification"),
        notification!("UIApplicationDidEnterBackgroundNotification"),
        notification!("UIApplicationWillEnterForegroundNotification"),
        notification!("UIApplicationDidReceiveMemoryWarningNotification"),
        notification!("UIApplicationWillTerminateNotification"),
        class(
            "@interface UIApplication : UIResponder",
            "Delivers actions. One with no target goes up the sender's responder chain.",
            &[
                method("+ (UIApplication *)sharedApplication", |m, _| shared(m)),
                method("- (id<UIApplicationDelegate>)delegate", |m, _| Ok(m.state::<Delegate>().0)),
                method(
                    "- (BOOL)sendAction:(SEL)action to:(id)target from:(id)sender forEvent:(UIEvent *)event",
                    deliver,
                ),
            ],
        ),
        class("@interface UIApplication (Immortal)", "", cluster::IMMORTAL),
        function(
            "int UIApplicationMain(int argc, char **argv, NSString *principalClassName, NSString *delegateClassName)",
            "Makes the delegate, tells it of the launch, shows its window's root controller, and runs the main run \
             loop. No storyboard is loaded.",
            |m, a| {
                if a[2] != NIL {
                    return Err(Fault::Unmodelled("a principal class for UIApplicationMain".into()).into());
                }
                in_pool(m, |m| launch(m, a[3]))?;
                time::run_for_ever(m)
            },
        ),
        roots(|m| holds(m.peek_state::<Delegate>().map(|delegate| ("UIApplicationMain", delegate.0)))),
    ],
};

pub fn shared(m: &mut Machine<'_>) -> Flow<Id> {
    cluster::shared(m, "UIApplication", 0)
}

fn launch(m: &mut Machine<'_>, delegate_class: Id) -> Flow<Word> {
    let name = string::text(m, delegate_class)?;
    let class = m.rt.look_up_class(m, &name)?.unwrap_or(NIL);
    let (application, delegate) = (shared(m)?, CoreMessage::New.send(m, class)?);
    m.state::<Delegate>().0 = delegate;
    ask(m, "application:willFinishLaunchingWithOptions:", &[application, NIL])?;
    ask(m, "application:didFinishLaunchingWithOptions:", &[application, NIL])?;
    post(m, "UIApplicationDidFinishLaunchingNotification")?;
    let window = ask(m, "window", &[])?;
    let root = m.send(window, "rootViewController", &[])?;
    transition(m, root, true, 0)?;
    ask(m, "applicationDidBecomeActive:", &[application])?;
    post(m, "UIApplicationDidBecomeActiveNotification")
}

/// Sends the delegate a message, if it responds to it.
fn ask(m: &mut Machine<'_>, selector: &str, arguments: &[Word]) -> Flow<Word> {
    let (delegate, selector) = (m.state::<Delegate>().0, m.rt.selector(selector)?);
    if is_yes(CoreMessage::RespondsTo(selector).send(m, delegate)?) {
        m.send_selector(delegate, selector, arguments)
    } else {
        Ok(NIL)
    }
}

fn post(m: &mut Machine<'_>, name: &str) -> Flow<Word> {
    let (class, arguments) = (class_named(m, "NSNotificationCenter")?, [m.string_literal(name)?, shared(m)?]);
    let center = m.send(class, "defaultCenter", &[])?;
    m.send(center, "postNotificationName:object:", &arguments)
}

fn deliver(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let (action, mut target, sender) = (a[2], a[3], a[4]);
    if target == NIL {
        target = sender;
        while target != NIL && CoreMessage::RespondsTo(action).send(m, target)? == 0 {
            m.check_interrupt()?;
            target = m.send(target, "nextResponder", &[])?;
        }
    }
    m.send_selector(target, action, &[sender, a[5]]).map(|_| (target != NIL).into())
}
