//! UIApplication: it launches a delegate, and delivers actions.

use super::controller::transition;
use crate::library::concurrency;
use crate::library::entry::{Module, class, declare, function, method, roots, string_constant};
use crate::library::foundation::{cluster, string};
use crate::library::objc::CoreMessage;
use crate::library::support::{class_named, holds, in_pool};
use crate::runtime::{Address, Class, Fault, Flow, Id, NIL, Sel};
use crate::vm::Machine;

/// Retained for as long as the program runs.
#[derive(Clone, Default)]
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
        notification!("UIDeviceOrientationDidChangeNotification"),
        notification!("UIKeyboardWillShowNotification"),
        notification!("UIKeyboardDidShowNotification"),
        notification!("UIKeyboardWillHideNotification"),
        notification!("UIKeyboardDidHideNotification"),
        notification!("NSApplicationDidBecomeActiveNotification"),
        notification!("NSApplicationWillResignActiveNotification"),
        notification!("NSApplicationDidResignActiveNotification"),
        notification!("NSApplicationWillTerminateNotification"),
        class(
            "@interface UIApplication : UIResponder",
            "Delivers actions. One with no target goes up the sender's responder chain.",
            &[
                method!("+ (UIApplication *)sharedApplication", shared),
                method!("- (id<UIApplicationDelegate>)delegate", |m| Ok(m.state::<Delegate>().0)),
                method!(
                    "- (BOOL)sendAction:(SEL)action to:(id)target from:(id)sender forEvent:(UIEvent *)event",
                    deliver,
                ),
            ],
        ),
        class("@interface UIApplication (Immortal)", "", cluster::IMMORTAL),
        function!(
            "int UIApplicationMain(int argc, char **argv, NSString *principalClassName, NSString *delegateClassName)",
            "Makes the delegate, tells it of the launch, shows its window's root controller, and runs the main run \
             loop. No storyboard is loaded.",
            application_main,
        ),
        roots(|m| holds(m.peek_state::<Delegate>().map(|delegate| ("UIApplicationMain", delegate.0)))),
    ],
};

pub fn shared(m: &mut Machine<'_>) -> Flow<Id> {
    cluster::shared(m, "UIApplication", 0)
}

async fn application_main(
    m: &mut Machine<'_>,
    _argc: i32,
    _argv: Address,
    principal_class_name: Id,
    delegate_class_name: Id,
) -> Flow<i32> {
    if !principal_class_name.is_nil() {
        return Err(Fault::Unmodelled("a principal class for UIApplicationMain".into()).into());
    }
    in_pool(m, async |m| launch(m, delegate_class_name).await).await?;
    concurrency::run_for_ever(m).await.map(|()| 0)
}

async fn launch(m: &mut Machine<'_>, delegate_class_name: Id) -> Flow<()> {
    let name = string::text(m, delegate_class_name).await?;
    let class = m.rt.look_up_class(m, &name)?.unwrap_or(Class::NIL);
    let (application, delegate) = (shared(m)?, CoreMessage::New.send(m, class).await?);
    m.state::<Delegate>().0 = delegate;
    ask_delegate(m, "application:willFinishLaunchingWithOptions:", &[application, NIL]).await?;
    ask_delegate(m, "application:didFinishLaunchingWithOptions:", &[application, NIL]).await?;
    post(m, "UIApplicationDidFinishLaunchingNotification").await?;
    let window = ask_delegate(m, "window", &[]).await?;
    let root = m.send(window, "rootViewController", ()).await?;
    transition(m, root, true, false).await?;
    ask_delegate(m, "applicationDidBecomeActive:", &[application]).await?;
    post(m, "UIApplicationDidBecomeActiveNotification").await
}

/// Sends the delegate a message, if it responds to it.
async fn ask_delegate(m: &mut Machine<'_>, selector: &str, arguments: &[Id]) -> Flow<Id> {
    let delegate = m.state::<Delegate>().0;
    let selector = m.rt.selector(selector)?;
    if CoreMessage::RespondsTo(selector).send(m, delegate).await? {
        m.send_selector(delegate, selector, arguments).await
    } else {
        Ok(NIL)
    }
}

async fn post(m: &mut Machine<'_>, name: &str) -> Flow<()> {
    let (class, name, application) = (class_named(m, "NSNotificationCenter")?, m.string_literal(name)?, shared(m)?);
    let center = m.send(class, "defaultCenter", ()).await?;
    m.send_for(center, "postNotificationName:object:", (name, application)).await
}

async fn deliver(m: &mut Machine<'_>, _this: Id, action: Sel, mut target: Id, sender: Id, event: Id) -> Flow<bool> {
    if target.is_nil() {
        target = sender;
        while !target.is_nil() && !CoreMessage::RespondsTo(action).send::<bool>(m, target).await? {
            m.check_interrupt()?;
            target = m.send(target, "nextResponder", ()).await?;
        }
    }
    m.send_selector::<()>(target, action, (sender, event)).await?;
    Ok(!target.is_nil())
}
