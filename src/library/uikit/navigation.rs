//! Going to another screen and back, which is how leak examples make a controller and let it go. Each move is instant.

use super::controller::{CHILDREN, transition};
use super::members::from_end;
use super::property::WeakField;
use crate::library::entry::{Module, class, method};
use crate::library::foundation::exception::{INVALID_ARGUMENT, raise};
use crate::library::support::{Field, field, is_kind_of};
use crate::runtime::{Flow, Id, NIL};
use crate::vm::{Machine, Reply};

const PRESENTED: Field<Id> = field!("UIViewController", "_presentedViewController");
const PRESENTING: WeakField = WeakField(field!("UIViewController", "_presentingViewController"));

pub const MODULE: Module = Module {
    title: "UIKit navigation",
    entries: &[
        class(
            "@interface UIViewController (Navigation)",
            "A controller retains the one that it presents, as a sheet: its own view stays.",
            &[
                method!("- (UINavigationController *)navigationController", navigation_controller),
                method!("- (UIViewController *)presentedViewController", |m, this: Id| PRESENTED.get(m, this)),
                method!("- (UIViewController *)presentingViewController", async |m, this: Id| {
                    PRESENTING.get(m, this).await
                }),
                method!(
                    "- (void)presentViewController:(UIViewController *)controller animated:(BOOL)animated \
                     completion:(void (^)(void))completion",
                    present,
                ),
                method!(
                    "- (void)dismissViewControllerAnimated:(BOOL)animated completion:(void (^)(void))completion",
                    dismiss,
                ),
            ],
        ),
        class(
            "@interface UINavigationController : UIViewController",
            "A stack of child controllers. The top one appears and disappears with it.",
            &[
                method!("- (instancetype)initWithRootViewController:(UIViewController *)root", init_with_root),
                method!("- (NSArray<UIViewController *> *)viewControllers", |m, this: Id| {
                    m.send(this, "childViewControllers", ())
                }),
                method!("- (UIViewController *)topViewController", top_controller),
                method!("- (void)pushViewController:(UIViewController *)controller animated:(BOOL)animated", push),
                method!("- (UIViewController *)popViewControllerAnimated:(BOOL)animated", pop),
                method!("- (void)viewDidAppear:(BOOL)animated", async |m, this: Id, animated: bool| {
                    transition_top(m, this, true, animated).await
                }),
                method!("- (void)viewDidDisappear:(BOOL)animated", async |m, this: Id, animated: bool| {
                    transition_top(m, this, false, animated).await
                }),
            ],
        ),
    ],
};

async fn navigation_controller(m: &mut Machine<'_>, mut controller: Id) -> Flow<Id> {
    loop {
        m.check_interrupt()?;
        controller = m.send(controller, "parentViewController", ()).await?;
        if controller.is_nil() || is_kind_of(m, controller, "UINavigationController")? {
            return Ok(controller);
        }
    }
}

async fn init_with_root(m: &mut Machine<'_>, this: Id, root: Id) -> Flow<Id> {
    let navigation = m.send(this, "init", ()).await?;
    m.send_for::<()>(navigation, "addChildViewController:", root).await?;
    m.send_for::<()>(root, "didMoveToParentViewController:", navigation).await?;
    Ok(navigation)
}

async fn top_controller(m: &mut Machine<'_>, navigation: Id) -> Flow<Id> {
    from_end(m, navigation, CHILDREN, 0).await
}

async fn transition_top(m: &mut Machine<'_>, navigation: Id, is_appearing: bool, animated: bool) -> Flow<()> {
    let top = top_controller(m, navigation).await?;
    transition(m, top, is_appearing, animated).await
}

/// In UIKit's order: the new view loads, both are warned, and then both are told.
async fn exchange(m: &mut Machine<'_>, old: Id, new: Id, animated: bool) -> Flow<()> {
    m.send_for::<()>(new, "loadViewIfNeeded", ()).await?;
    m.send_for::<()>(old, "beginAppearanceTransition:animated:", (false, animated)).await?;
    m.send_for::<()>(new, "beginAppearanceTransition:animated:", (true, animated)).await?;
    m.send_for::<()>(old, "endAppearanceTransition", ()).await?;
    m.send_for(new, "endAppearanceTransition", ()).await
}

async fn push(m: &mut Machine<'_>, navigation: Id, controller: Id, animated: bool) -> Flow<()> {
    if controller.is_nil() {
        return Ok(());
    }
    let old = top_controller(m, navigation).await?;
    m.send_for::<()>(navigation, "addChildViewController:", controller).await?;
    exchange(m, old, controller, animated).await?;
    m.send_for(controller, "didMoveToParentViewController:", navigation).await
}

/// The root stays. The popped controller lasts as long as the pool.
async fn pop(m: &mut Machine<'_>, navigation: Id, animated: bool) -> Flow<Id> {
    let (under, top) = (from_end(m, navigation, CHILDREN, 1).await?, top_controller(m, navigation).await?);
    if under.is_nil() {
        return Ok(NIL);
    }
    keep_until_pool_drains(m, top).await?;
    m.send_for::<()>(top, "willMoveToParentViewController:", NIL).await?;
    exchange(m, top, under, animated).await?;
    m.send_for::<()>(top, "removeFromParentViewController", ()).await?;
    Ok(top)
}

async fn keep_until_pool_drains(m: &mut Machine<'_>, controller: Id) -> Flow<()> {
    let retained = m.retain(controller).await?;
    m.autorelease(retained).await.map(drop)
}

fn complete(m: &mut Machine<'_>, completion: Id) -> Reply<()> {
    if completion.is_nil() { Reply::ready(()) } else { m.call_block(completion, ()) }
}

async fn present(m: &mut Machine<'_>, presenter: Id, controller: Id, animated: bool, completion: Id) -> Flow<()> {
    if controller.is_nil() {
        return raise(m, INVALID_ARGUMENT, "Application tried to present a nil modal view controller");
    }
    if !PRESENTED.get(m, presenter)?.is_nil() {
        m.note("this controller is already presenting another, so UIKit ignores the second");
        return Ok(());
    }
    PRESENTED.set_retained(m, presenter, controller).await?;
    PRESENTING.set(m, controller, presenter).await?;
    transition(m, controller, true, animated).await?;
    complete(m, completion).await
}

fn presented_by(m: &Machine<'_>, presenter: Id) -> Flow<Id> {
    if presenter.is_nil() { Ok(NIL) } else { PRESENTED.get(m, presenter) }
}

/// Dismisses what the receiver presents, or else the receiver or the container that it is in.
async fn dismiss(m: &mut Machine<'_>, this: Id, animated: bool, completion: Id) -> Flow<()> {
    let (mut presenter, mut inside) = (this, this);
    while !inside.is_nil() && presented_by(m, presenter)?.is_nil() {
        m.check_interrupt()?;
        presenter = PRESENTING.get(m, inside).await?;
        inside = m.send(inside, "parentViewController", ()).await?;
    }
    let presented = presented_by(m, presenter)?;
    if !presented.is_nil() {
        keep_until_pool_drains(m, presented).await?;
        transition(m, presented, false, animated).await?;
        PRESENTING.set(m, presented, NIL).await?;
        PRESENTED.adopt(m, presenter, NIL).await?;
    }
    complete(m, completion).await
}
