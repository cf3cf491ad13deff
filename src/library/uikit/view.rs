//! UIResponder and UIView: the responder chain, frames and the tree of subviews.

use super::control::RECOGNIZER_VIEW;
use super::members::{list, put_in, take_out};
use super::property::{FlagField, StructField, WeakField, stage_class};
use crate::library::concurrency;
use crate::library::entry::{Module, class, declare, function, method, variable};
use crate::library::foundation::{array, exception};
use crate::library::objc::blocks;
use crate::library::support::{Field, field, is_kind_of, nil, no, nothing, send_super, yes};
use crate::runtime::{Address, Class, Flow, Id, NIL};
use crate::vm::{Machine, Reply};

const FRAME: StructField<4> = StructField(field!("UIView", "_frame"));
const BOUNDS_ORIGIN: StructField<2> = StructField(field!("UIView", "_boundsOrigin"));
const SUBVIEWS: Field<Id> = field!("UIView", "_subviews");
const SUPERVIEW: WeakField = WeakField(field!("UIView", "_superview"));
const RECOGNIZERS: Field<Id> = field!("UIView", "_gestureRecognizers");
const NEEDS_LAYOUT: Field<u64> = field!("UIView", "_needsLayout");
const ALPHA: Field<f64> = field!("UIView", "_alpha");
const IS_INTERACTIVE: FlagField = FlagField(field!("UIView", "_userInteractionEnabled"));
pub const CONTROLLER: WeakField = WeakField(field!("UIView", "_viewDelegate"));

/// A touch method, which a responder passes up the chain.
macro_rules! passes_on {
    ($phase:literal) => {
        method!(
            concat!("- (void)", $phase, ":(NSSet<UITouch *> *)touches withEvent:(UIEvent *)event"),
            async |m, this: Id, touches: Id, event: Id| {
                let next = m.send(this, "nextResponder", ()).await?;
                m.send_for::<()>(next, concat!($phase, ":withEvent:"), (touches, event)).await
            }
        )
    };
}

pub const MODULE: Module = Module {
    title: "UIKit views",
    entries: &[
        declare(
            "typedef enum : NSUInteger { UIViewAnimationOptionCurveEaseInOut = 0, UIViewAnimationOptionCurveEaseIn = \
             0x10000, UIViewAnimationOptionCurveEaseOut = 0x20000, UIViewAnimationOptionCurveLinear = 0x30000 } \
             UIViewAnimationOptions;",
            "An animation's curve, which changes nothing here.",
        ),
        declare("typedef struct UIEdgeInsets { CGFloat top, left, bottom, right; } UIEdgeInsets;", "Margins."),
        variable("const UIEdgeInsets UIEdgeInsetsZero", |_| Ok(0)),
        function!(
            "UIEdgeInsets UIEdgeInsetsMake(CGFloat top, CGFloat left, CGFloat bottom, CGFloat right)",
            "Makes insets.",
            |m, top: f64, left: f64, bottom: f64, right: f64| return_floats(m, &[top, left, bottom, right]),
        ),
        function!(
            "CGRect UIEdgeInsetsInsetRect(CGRect rect, UIEdgeInsets insets)",
            "Shrinks a rectangle.",
            |m, rect: Address, insets: Address| {
                let ([x, y, width, height], [top, left, bottom, right]) = (floats(m, rect)?, floats(m, insets)?);
                return_floats(m, &[x + left, y + top, width - left - right, height - top - bottom])
            },
        ),
        function!(
            "bool UIEdgeInsetsEqualToEdgeInsets(UIEdgeInsets a, UIEdgeInsets b)",
            "Compares insets.",
            |m, a: Address, b: Address| Ok(floats::<4>(m, a)? == floats(m, b)?),
        ),
        class("@interface UIEvent : NSObject", "Stands for an event. None is ever delivered.", &[]),
        class("@interface UITouch : NSObject", "Stands for a touch.", &[]),
        class(
            "@interface UIResponder : NSObject",
            "The root of views and controllers. Touch methods pass up the chain of `nextResponder`.",
            &[
                method!("- (UIResponder *)nextResponder", nil),
                method!("- (BOOL)canBecomeFirstResponder", no),
                method!("- (BOOL)becomeFirstResponder", no),
                method!("- (BOOL)resignFirstResponder", yes),
                method!("- (BOOL)isFirstResponder", no),
                method!("- (void)awakeFromNib", nothing),
                passes_on!("touchesBegan"),
                passes_on!("touchesMoved"),
                passes_on!("touchesEnded"),
                passes_on!("touchesCancelled"),
            ],
        ),
        stage_class!(
            "UIView": "UIResponder",
            "A rectangle that retains its subviews. It is never drawn.",
            ivars: [
                Rect "CGRect" "_frame", Pair "CGPoint" "_boundsOrigin", Strong "NSArray *" "_subviews",
                Zeroing "UIView *" "_superview", Zeroing "id" "_viewDelegate", Strong "NSArray *" "_gestureRecognizers",
                Integer "NSUInteger" "_needsLayout",
            ],
            properties: [
                Integer "NSInteger" "tag" "setTag",
                Float "CGFloat" "alpha" "setAlpha",
                Copied "UIColor *" "backgroundColor" "setBackgroundColor",
                Flag "BOOL" "hidden" "setHidden" "isHidden",
                Flag "BOOL" "userInteractionEnabled" "setUserInteractionEnabled" "isUserInteractionEnabled",
                Flag "BOOL" "clipsToBounds" "setClipsToBounds",
            ],
            methods: [
                method!("- (instancetype)init", async |m, this: Id| {
                    let frame = m.scratch(32)?;
                    m.rt.memory.write(frame.address, &bytes(&[0.0; 4]))?;
                    m.send(this, "initWithFrame:", frame.address).await
                }),
                method!("- (instancetype)initWithFrame:(CGRect)frame", |m, this: Id, frame: Address| {
                    Reply::attempt(|| FRAME.copy_from(m, this, frame).map(|()| init(m, this)))
                }),
                method!("- (instancetype)initWithCoder:(NSCoder *)coder", init),
                method!("- (CGRect)frame", |m, this: Id| FRAME.address(m, this)),
                method!("- (void)setFrame:(CGRect)frame", |m, this: Id, frame: Address| {
                    FRAME.copy_from(m, this, frame)
                }),
                method!("- (CGRect)bounds", |m, this: Id| return_floats(m, &bounds(m, this)?)),
                method!("- (void)setBounds:(CGRect)bounds", |m, this: Id, bounds: Address| {
                    let [_, _, width, height] = floats(m, bounds)?;
                    BOUNDS_ORIGIN.copy_from(m, this, bounds)?;
                    place(m, this, center(m, this)?, [width, height])
                }),
                method!("- (CGPoint)center", |m, this: Id| return_floats(m, &center(m, this)?)),
                method!("- (void)setCenter:(CGPoint)center", |m, this: Id, center: Address| {
                    let [_, _, width, height] = frame(m, this)?;
                    place(m, this, floats(m, center)?, [width, height])
                }),
                method!("- (UIView *)superview", async |m, this: Id| SUPERVIEW.get(m, this).await),
                method!("- (NSArray<UIView *> *)subviews", async |m, this: Id| {
                    let subviews = list(m, this, SUBVIEWS).await?;
                    array::new(m, &subviews).await
                }),
                method!("- (UIResponder *)nextResponder", async |m, this: Id| {
                    match CONTROLLER.get(m, this).await? {
                        NIL => SUPERVIEW.get(m, this).await,
                        controller => Ok(controller),
                    }
                }),
                method!("- (void)addSubview:(UIView *)view", async |m, this: Id, view: Id| {
                    insert(m, this, view, usize::MAX).await
                }),
                method!(
                    "- (void)insertSubview:(UIView *)view atIndex:(NSInteger)index",
                    async |m, this: Id, view: Id, index: i64| insert(m, this, view, index as usize).await,
                ),
                method!("- (void)removeFromSuperview", async |m, this: Id| move_to(m, this, NIL, 0).await),
                method!("- (BOOL)isDescendantOfView:(UIView *)view", is_descendant),
                method!("- (id)viewWithTag:(NSInteger)tag", view_with_tag),
                method!("- (void)didAddSubview:(UIView *)view", nothing),
                method!("- (void)willRemoveSubview:(UIView *)view", nothing),
                method!("- (void)willMoveToSuperview:(UIView *)view", nothing),
                method!("- (void)didMoveToSuperview", nothing),
                method!("- (void)layoutSubviews", nothing),
                method!(
                    "+ (void)animateWithDuration:(NSTimeInterval)duration animations:(void (^)(void))animations",
                    async |m, _class: Class, duration: f64, animations: Id| animate(m, duration, animations, NIL).await,
                ),
                method!(
                    "+ (void)animateWithDuration:(NSTimeInterval)duration animations:(void (^)(void))animations \
                     completion:(void (^)(BOOL finished))completion",
                    async |m, _class: Class, duration: f64, animations: Id, completion: Id| {
                        animate(m, duration, animations, completion).await
                    },
                ),
                method!(
                    "+ (void)animateWithDuration:(NSTimeInterval)duration delay:(NSTimeInterval)delay \
                     options:(UIViewAnimationOptions)options animations:(void (^)(void))animations \
                     completion:(void (^)(BOOL finished))completion",
                    async |m, _class: Class, duration: f64, delay: f64, _options: u64, animations: Id, completion: Id| {
                        animate(m, duration + delay, animations, completion).await
                    },
                ),
                method!("- (void)setNeedsLayout", |m, this: Id| NEEDS_LAYOUT.set(m, this, 1)),
                method!("- (void)layoutIfNeeded", layout_if_needed),
                method!("- (void)sizeToFit", nothing),
                method!("- (void)setNeedsDisplay", nothing),
                method!("- (void)drawRect:(CGRect)rect", nothing),
                method!("- (BOOL)pointInside:(CGPoint)point withEvent:(UIEvent *)event", |m, this: Id, point: Address| {
                    let ([left, top, width, height], [x, y]) = (bounds(m, this)?, floats(m, point)?);
                    Ok((left..left + width).contains(&x) && (top..top + height).contains(&y))
                }),
                method!("- (UIView *)hitTest:(CGPoint)point withEvent:(UIEvent *)event", hit_test),
                method!("- (NSArray<UIGestureRecognizer *> *)gestureRecognizers", async |m, this: Id| {
                    let recognizers = list(m, this, RECOGNIZERS).await?;
                    if recognizers.is_empty() { Ok(NIL) } else { array::new(m, &recognizers).await }
                }),
                method!(
                    "- (void)addGestureRecognizer:(UIGestureRecognizer *)recognizer",
                    async |m, this: Id, recognizer: Id| {
                        RECOGNIZER_VIEW.set(m, recognizer, this).await?;
                        put_in(m, this, RECOGNIZERS, recognizer, usize::MAX, true).await
                    },
                ),
                method!(
                    "- (void)removeGestureRecognizer:(UIGestureRecognizer *)recognizer",
                    async |m, this: Id, recognizer: Id| take_out(m, this, RECOGNIZERS, recognizer).await,
                ),
            ],
        )
        .with_example("view = [UIView new]\n[view addSubview:[UILabel new]];\nowners view.subviews[0]"),
        stage_class!(
            "UIWindow": "UIView", "A view that retains a controller.",
            ivars: [],
            properties: [Strong "UIViewController *" "rootViewController" "setRootViewController"],
            methods: [method!("- (void)makeKeyAndVisible", |m, this: Id| m.send_for::<()>(this, "setHidden:", false))],
        ),
        stage_class!(
            "UILabel": "UIView", "A view with a text.",
            ivars: [],
            properties: [
                Copied "NSString *" "text" "setText",
                Strong "UIColor *" "textColor" "setTextColor",
                Strong "UIFont *" "font" "setFont",
                Integer "NSTextAlignment" "textAlignment" "setTextAlignment",
                Integer "NSInteger" "numberOfLines" "setNumberOfLines",
            ],
            methods: [],
        ),
        stage_class!(
            "UIImageView": "UIView", "A view with an image.",
            ivars: [], properties: [Strong "UIImage *" "image" "setImage"], methods: [],
        ),
        stage_class!(
            "UIScrollView": "UIView", "A view with an offset, which is often observed.",
            ivars: [],
            properties: [
                Pair "CGPoint" "contentOffset" "setContentOffset",
                Pair "CGSize" "contentSize" "setContentSize",
                Zeroing "id" "delegate" "setDelegate",
            ],
            methods: [],
        ),
    ],
};

fn floats<const N: usize>(m: &Machine<'_>, address: Address) -> Flow<[f64; N]> {
    let mut values = [0.0; N];
    for (index, value) in (0..).zip(&mut values) {
        *value = m.rt.memory.load_as(address + 8 * index)?;
    }
    Ok(values)
}

fn bytes(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn return_floats(m: &mut Machine<'_>, values: &[f64]) -> Flow<Address> {
    m.return_struct(&bytes(values))
}

fn init(m: &mut Machine<'_>, view: Id) -> Reply<Id> {
    Reply::attempt(|| {
        ALPHA.set(m, view, 1.0)?;
        let is_passive = is_kind_of(m, view, "UILabel")? || is_kind_of(m, view, "UIImageView")?;
        IS_INTERACTIVE.set(m, view, !is_passive)?;
        Ok(send_super(m, "UIView", view, "init", ()))
    })
}

fn frame(m: &Machine<'_>, view: Id) -> Flow<[f64; 4]> {
    floats(m, FRAME.address(m, view)?)
}

fn bounds(m: &Machine<'_>, view: Id) -> Flow<[f64; 4]> {
    let ([x, y], [_, _, width, height]) = (floats(m, BOUNDS_ORIGIN.address(m, view)?)?, frame(m, view)?);
    Ok([x, y, width, height])
}

fn center(m: &Machine<'_>, view: Id) -> Flow<[f64; 2]> {
    frame(m, view).map(|[x, y, width, height]| [x + width / 2.0, y + height / 2.0])
}

/// Sets the frame from a center and a size.
fn place(m: &Machine<'_>, view: Id, [x, y]: [f64; 2], [width, height]: [f64; 2]) -> Flow<()> {
    m.rt.memory.write(FRAME.address(m, view)?, &bytes(&[x - width / 2.0, y - height / 2.0, width, height]))
}

pub(super) fn fill_screen(m: &Machine<'_>, view: Id) -> Flow<()> {
    m.rt.memory.write(FRAME.address(m, view)?, &bytes(&super::screen::BOUNDS))
}

async fn layout_if_needed(m: &mut Machine<'_>, view: Id) -> Flow<()> {
    if NEEDS_LAYOUT.get(m, view)? == 0 {
        return Ok(());
    }
    NEEDS_LAYOUT.set(m, view, 0)?;
    m.send_for(view, "layoutSubviews", ()).await
}

async fn is_descendant(m: &mut Machine<'_>, mut view: Id, ancestor: Id) -> Flow<bool> {
    while !view.is_nil() && view != ancestor {
        m.check_interrupt()?;
        view = SUPERVIEW.get(m, view).await?;
    }
    Ok(!view.is_nil())
}

async fn insert(m: &mut Machine<'_>, parent: Id, view: Id, index: usize) -> Flow<()> {
    if view.is_nil() {
        return Ok(());
    }
    if is_descendant(m, parent, view).await? {
        return exception::raise(m, exception::INVALID_ARGUMENT, "Can't add self as subview");
    }
    move_to(m, view, parent, index).await
}

async fn move_to(m: &mut Machine<'_>, view: Id, parent: Id, index: usize) -> Flow<()> {
    let old = SUPERVIEW.get(m, view).await?;
    if old == parent {
        return if parent.is_nil() { Ok(()) } else { put_in(m, parent, SUBVIEWS, view, index, true).await };
    }
    m.retain(view).await?;
    m.send_for::<()>(view, "willMoveToSuperview:", parent).await?;
    if !old.is_nil() {
        m.send_for::<()>(old, "willRemoveSubview:", view).await?;
        take_out(m, old, SUBVIEWS, view).await?;
    }
    // An override of the two methods above may have added it already.
    let is_there = SUPERVIEW.names(m, view, parent)?;
    SUPERVIEW.set(m, view, parent).await?;
    if !parent.is_nil() {
        put_in(m, parent, SUBVIEWS, view, index, is_there).await?;
    }
    m.send_for::<()>(view, "didMoveToSuperview", ()).await?;
    m.send_for::<()>(parent, "didAddSubview:", view).await?;
    m.release(view).await
}

/// The changes are made at once. The completion block runs on the main queue, once the animation would have ended.
async fn animate(m: &mut Machine<'_>, seconds: f64, animations: Id, completion: Id) -> Flow<()> {
    if !animations.is_nil() {
        m.call_block::<()>(animations, ()).await?;
    }
    if !completion.is_nil() {
        let completion = blocks::copy(m, completion).await?;
        concurrency::call_on_main_after(m, seconds, |m, block| m.call_block(block, true), completion).await?;
        blocks::release(m, completion).await?;
    }
    Ok(())
}

async fn view_with_tag(m: &mut Machine<'_>, view: Id, tag: i64) -> Flow<Id> {
    if m.send_for::<i64>(view, "tag", ()).await? == tag {
        return Ok(view);
    }
    for subview in list(m, view, SUBVIEWS).await? {
        let found = m.send(subview, "viewWithTag:", tag).await?;
        if !found.is_nil() {
            return Ok(found);
        }
    }
    Ok(NIL)
}

async fn hit_test(m: &mut Machine<'_>, view: Id, point: Address, event: Id) -> Flow<Id> {
    let [x, y] = floats(m, point)?;
    let is_hit = !m.send_for::<bool>(view, "isHidden", ()).await?
        && m.send_for::<f64>(view, "alpha", ()).await? > 0.01
        && m.send_for::<bool>(view, "isUserInteractionEnabled", ()).await?
        && m.send_for::<bool>(view, "pointInside:withEvent:", (point, event)).await?;
    if !is_hit {
        return Ok(NIL);
    }
    for subview in list(m, view, SUBVIEWS).await?.into_iter().rev() {
        let ([left, top, ..], [shift_x, shift_y, ..]) = (frame(m, subview)?, bounds(m, subview)?);
        let inner_point = m.scratch(16)?;
        m.rt.memory.write(inner_point.address, &bytes(&[x - left + shift_x, y - top + shift_y]))?;
        let hit = m.send(subview, "hitTest:withEvent:", (inner_point.address, event)).await?;
        if !hit.is_nil() {
            return Ok(hit);
        }
    }
    Ok(view)
}
