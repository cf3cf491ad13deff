//! UIViewController: a view that loads on first use, and the life-cycle methods that people override and swizzle.

use super::members::{list, put_in, take_out};
use super::property::{WeakField, stage_class};
use super::view::{CONTROLLER, fill_screen};
use crate::library::entry::Module;
use crate::library::foundation::array;
use crate::library::support::{Field, field, nothing, send_super};
use crate::runtime::{Flow, Id, NIL};
use crate::vm::{Machine, Reply};

const CLASS: &str = "UIViewController";
const VIEW: Field<Id> = field!(CLASS, "_view");
pub const CHILDREN: Field<Id> = field!(CLASS, "_childViewControllers");
const PARENT: WeakField = WeakField(field!(CLASS, "_parentViewController"));
/// While a transition is under way: `APPEARING` or `DISAPPEARING`, with `ANIMATED` if it is.
const TRANSITION: Field<u64> = field!(CLASS, "_transition");
const APPEARING: u64 = 2;
const DISAPPEARING: u64 = 4;
const ANIMATED: u64 = 1;

pub const MODULE: Module = Module {
    title: "UIKit controllers",
    entries: &[stage_class!(
        "UIViewController": "UIResponder",
        "Reading `view` calls `loadView` and `viewDidLoad` once. `beginAppearanceTransition:animated:` and \
         `endAppearanceTransition` call the appearance methods; or call them yourself.",
        ivars: [
            Strong "UIView *" "_view", Strong "NSArray *" "_childViewControllers",
            Zeroing "UIViewController *" "_parentViewController", Integer "NSUInteger" "_transition",
            Strong "UIViewController *" "_presentedViewController",
            Zeroing "UIViewController *" "_presentingViewController",
        ],
        properties: [Copied "NSString *" "title" "setTitle"],
        methods: [
            method!("- (instancetype)init", |m, this: Id| m.send(this, "initWithNibName:bundle:", (NIL, NIL))),
            method!("- (instancetype)initWithNibName:(NSString *)name bundle:(NSBundle *)bundle", init),
            method!("- (instancetype)initWithCoder:(NSCoder *)coder", init),
            method!("- (UIView *)view", async |m, this: Id| {
                m.send_for::<()>(this, "loadViewIfNeeded", ()).await?;
                VIEW.get(m, this)
            }),
            method!("- (void)setView:(UIView *)view", async |m, this: Id, view: Id| {
                if !view.is_nil() {
                    CONTROLLER.set(m, view, this).await?;
                }
                VIEW.set_retained(m, this, view).await
            }),
            method!("- (UIView *)viewIfLoaded", |m, this: Id| VIEW.get(m, this)),
            method!("- (BOOL)isViewLoaded", |m, this: Id| Ok(!VIEW.get(m, this)?.is_nil())),
            method!("- (void)loadViewIfNeeded", load_view_if_needed),
            method!("- (void)loadView", async |m, this: Id| {
                let view = VIEW.get_or_new(m, this, "UIView").await?;
                fill_screen(m, view)?;
                m.send_for::<()>(this, "setView:", view).await
            }),
            method!("- (void)viewDidLoad", nothing),
            method!("- (void)viewWillAppear:(BOOL)animated", nothing),
            method!("- (void)viewDidAppear:(BOOL)animated", nothing),
            method!("- (void)viewWillDisappear:(BOOL)animated", nothing),
            method!("- (void)viewDidDisappear:(BOOL)animated", nothing),
            method!("- (void)viewWillLayoutSubviews", nothing),
            method!("- (void)viewDidLayoutSubviews", nothing),
            method!("- (void)didReceiveMemoryWarning", nothing),
            method!("- (void)beginAppearanceTransition:(BOOL)isAppearing animated:(BOOL)animated", begin_transition),
            method!("- (void)endAppearanceTransition", end_transition),
            method!("- (UIResponder *)nextResponder", |m, this: Id| {
                Reply::attempt(|| Ok(m.send(VIEW.get(m, this)?, "superview", ())))
            }),
            method!("- (UIViewController *)parentViewController", async |m, this: Id| PARENT.get(m, this).await),
            method!("- (NSArray<UIViewController *> *)childViewControllers", async |m, this: Id| {
                let children = list(m, this, CHILDREN).await?;
                array::new(m, &children).await
            }),
            method!("- (void)addChildViewController:(UIViewController *)child", async |m, this: Id, child: Id| {
                m.send_for::<()>(child, "willMoveToParentViewController:", this).await?;
                let may_be_there = !PARENT.names(m, child, NIL)?;
                PARENT.set(m, child, this).await?;
                put_in(m, this, CHILDREN, child, usize::MAX, may_be_there).await
            }),
            method!("- (void)removeFromParentViewController", leave_parent),
            method!("- (void)willMoveToParentViewController:(UIViewController *)parent", nothing),
            method!("- (void)didMoveToParentViewController:(UIViewController *)parent", nothing),
        ],
    )
    .with_example(
        "class Screen : UIViewController { - (void)viewDidLoad { NSLog(@\"loaded\"); } }\n\
             screen = [Screen new]\n\
             screen.view",
    )],
};

fn init(m: &mut Machine<'_>, controller: Id) -> Reply<Id> {
    send_super(m, CLASS, controller, "init", ())
}

async fn load_view_if_needed(m: &mut Machine<'_>, controller: Id) -> Flow<()> {
    if !VIEW.get(m, controller)?.is_nil() {
        return Ok(());
    }
    m.send_for::<()>(controller, "loadView", ()).await?;
    m.send_for(controller, "viewDidLoad", ()).await
}

/// Both halves of an appearance, or of a disappearance.
pub async fn transition(m: &mut Machine<'_>, controller: Id, is_appearing: bool, animated: bool) -> Flow<()> {
    m.send_for::<()>(controller, "beginAppearanceTransition:animated:", (is_appearing, animated)).await?;
    m.send_for(controller, "endAppearanceTransition", ()).await
}

async fn begin_transition(m: &mut Machine<'_>, controller: Id, is_appearing: bool, animated: bool) -> Flow<()> {
    m.send_for::<()>(controller, "loadViewIfNeeded", ()).await?;
    let (direction, selector) =
        if is_appearing { (APPEARING, "viewWillAppear:") } else { (DISAPPEARING, "viewWillDisappear:") };
    TRANSITION.set(m, controller, if animated { direction | ANIMATED } else { direction })?;
    m.send_for(controller, selector, animated).await
}

async fn end_transition(m: &mut Machine<'_>, controller: Id) -> Flow<()> {
    let transition = TRANSITION.replace(m, controller, 0)?;
    let selector = match transition & !ANIMATED {
        APPEARING => {
            m.send_for::<()>(controller, "viewWillLayoutSubviews", ()).await?;
            m.send_for::<()>(controller, "viewDidLayoutSubviews", ()).await?;
            "viewDidAppear:"
        }
        DISAPPEARING => "viewDidDisappear:",
        _ => return Ok(()),
    };
    m.send_for(controller, selector, transition & ANIMATED != 0).await
}

async fn leave_parent(m: &mut Machine<'_>, child: Id) -> Flow<()> {
    let parent = PARENT.get(m, child).await?;
    if parent.is_nil() {
        return Ok(());
    }
    PARENT.set(m, child, NIL).await?;
    m.send_for::<()>(child, "didMoveToParentViewController:", NIL).await?;
    take_out(m, parent, CHILDREN, child).await
}
