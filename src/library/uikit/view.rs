//! UIResponder and UIView: the responder chain, frames and the tree of subviews.

use super::property::{Storage, stage_class};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, declare, function, method, variable};
use crate::library::foundation::{array, exception};
use crate::library::objc::blocks;
use crate::library::support::{Field, is_kind_of, nothing, send_super};
use crate::library::time;
use crate::runtime::{Address, Flow, Id, NIL, Word};

const FRAME: Field = Field("UIView", "_frame");
const BOUNDS_ORIGIN: Field = Field("UIView", "_boundsOrigin");
const SUBVIEWS: Field = Field("UIView", "_subviews");
const SUPERVIEW: Field = Field("UIView", "_superview");
const RECOGNIZERS: Field = Field("UIView", "_gestureRecognizers");
const NEEDS_LAYOUT: Field = Field("UIView", "_needsLayout");
pub const CONTROLLER: Field = Field("UIView", "_viewDelegate");

/// A touch method, which a responder passes up the chain.
macro_rules! passes_on {
    ($phase:literal) => {
        method(concat!("- (void)", $phase, ":(NSSet<UITouch *> *)touches withEvent:(UIEvent *)event"), |m, a| {
            let next = m.send(a[0], "nextResponder", &[])?;
            m.send(next, concat!($phase, ":withEvent:"), a.rest(2))
        })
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
        function(
            "UIEdgeInsets UIEdgeInsetsMake(CGFloat top, CGFloat left, CGFloat bottom, CGFloat right)",
            "Makes insets.",
            |m, a| give(m, &[a.float(0), a.float(1), a.float(2), a.float(3)]),
        ),
        function("CGRect UIEdgeInsetsInsetRect(CGRect rect, UIEdgeInsets insets)", "Shrinks a rectangle.", |m, a| {
            let ([x, y, width, height], [top, left, bottom, right]) = (floats(m, a[0])?, floats(m, a[1])?);
            give(m, &[x + left, y + top, width - left - right, height - top - bottom])
        }),
        function("bool UIEdgeInsetsEqualToEdgeInsets(UIEdgeInsets a, UIEdgeInsets b)", "Compares insets.", |m, a| {
            Ok((floats::<4>(m, a[0])? == floats(m, a[1])?).into())
        }),
        class("@interface UIEvent : NSObject", "Stands for an event. None is ever delivered.", &[]),
        class("@interface UITouch : NSObject", "Stands for a touch.", &[]),
        class(
            "@interface UIResponder : NSObject",
            "The root of views and controllers. Touch methods pass up the chain of `nextResponder`.",
            &[
                method("- (UIResponder *)nextResponder", nothing),
                method("- (BOOL)canBecomeFirstResponder", nothing),
                method("- (BOOL)becomeFirstResponder", nothing),
                method("- (BOOL)resignFirstResponder", |_, _| Ok(1)),
                method("- (BOOL)isFirstResponder", nothing),
                method("- (void)awakeFromNib", nothing),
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
                Number "NSUInteger" "_needsLayout",
            ],
            properties: [
                Number "NSInteger" "tag" "setTag",
                Number "CGFloat" "alpha" "setAlpha",
                Copied "UIColor *" "backgroundColor" "setBackgroundColor",
                Flag "BOOL" "hidden" "setHidden" "isHidden",
                Flag "BOOL" "userInteractionEnabled" "setUserInteractionEnabled" "isUserInteractionEnabled",
                Flag "BOOL" "clipsToBounds" "setClipsToBounds",
            ],
            methods: [
                method("- (instancetype)init", |m, a| send_rect(m, a[0], "initWithFrame:", [0.0; 4])),
                method("- (instancetype)initWithFrame:(CGRect)frame", |m, a| {
                    Storage::Rect.set(m, a[0], FRAME, a[2])?;
                    init(m, a[0])
                }),
                method("- (instancetype)initWithCoder:(NSCoder *)coder", |m, a| init(m, a[0])),
                method("- (CGRect)frame", |m, a| FRAME.address(m, a[0])),
                method("- (void)setFrame:(CGRect)frame", |m, a| Storage::Rect.set(m, a[0], FRAME, a[2])),
                method("- (CGRect)bounds", |m, a| give(m, &bounds(m, a[0])?)),
                method("- (void)setBounds:(CGRect)bounds", |m, a| {
                    let [_, _, width, height] = floats(m, a[2])?;
                    Storage::Pair.set(m, a[0], BOUNDS_ORIGIN, a[2])?;
                    place(m, a[0], center(m, a[0])?, [width, height])
                }),
                method("- (CGPoint)center", |m, a| give(m, &center(m, a[0])?)),
                method("- (void)setCenter:(CGPoint)center", |m, a| {
                    let [_, _, width, height] = frame(m, a[0])?;
                    place(m, a[0], floats(m, a[2])?, [width, height])
                }),
                method("- (UIView *)superview", |m, a| superview(m, a[0])),
                method("- (NSArray<UIView *> *)subviews", |m, a| {
                    list(m, a[0], SUBVIEWS).and_then(|all| array::new(m, &all))
                }),
                method("- (UIResponder *)nextResponder", |m, a| match Storage::Zeroing.get(m, a[0], CONTROLLER)? {
                    NIL => superview(m, a[0]),
                    controller => Ok(controller),
                }),
                method("- (void)addSubview:(UIView *)view", |m, a| insert(m, a[0], a[2], usize::MAX)),
                method("- (void)insertSubview:(UIView *)view atIndex:(NSInteger)index", |m, a| {
                    insert(m, a[0], a[2], a[3] as usize)
                }),
                method("- (void)removeFromSuperview", |m, a| move_to(m, a[0], NIL, 0)),
                method("- (BOOL)isDescendantOfView:(UIView *)view", |m, a| {
                    is_descendant(m, a[0], a[2]).map(Word::from)
                }),
                method("- (id)viewWithTag:(NSInteger)tag", view_with_tag),
                method("- (void)didAddSubview:(UIView *)view", nothing),
                method("- (void)willRemoveSubview:(UIView *)view", nothing),
                method("- (void)willMoveToSuperview:(UIView *)view", nothing),
                method("- (void)didMoveToSuperview", nothing),
                method("- (void)layoutSubviews", nothing),
                method(
                    "+ (void)animateWithDuration:(NSTimeInterval)duration animations:(void (^)(void))animations",
                    |m, a| animate(m, a.float(2), a[3], NIL),
                ),
                method(
                    "+ (void)animateWithDuration:(NSTimeInterval)duration animations:(void (^)(void))animations \
                     completion:(void (^)(BOOL finished))completion",
                    |m, a| animate(m, a.float(2), a[3], a[4]),
                ),
                method(
                    "+ (void)animateWithDuration:(NSTimeInterval)duration delay:(NSTimeInterval)delay \
                     options:(UIViewAnimationOptions)options animations:(void (^)(void))animations \
                     completion:(void (^)(BOOL finished))completion",
                    |m, a| animate(m, a.float(2) + a.float(3), a[5], a[6]),
                ),
                method("- (void)setNeedsLayout", |m, a| NEEDS_LAYOUT.set(m, a[0], 1)),
                method("- (void)layoutIfNeeded", |m, a| match NEEDS_LAYOUT.get(m, a[0])? {
                    0 => Ok(0),
                    _ => NEEDS_LAYOUT.set(m, a[0], 0).and_then(|_| m.send(a[0], "layoutSubviews", &[])),
                }),
                method("- (void)sizeToFit", nothing),
                method("- (void)setNeedsDisplay", nothing),
                method("- (void)drawRect:(CGRect)rect", nothing),
                method("- (BOOL)pointInside:(CGPoint)point withEvent:(UIEvent *)event", |m, a| {
                    let ([left, top, width, height], [x, y]) = (bounds(m, a[0])?, floats(m, a[2])?);
                    Ok(((left..left + width).contains(&x) && (top..top + height).contains(&y)).into())
                }),
                method("- (UIView *)hitTest:(CGPoint)point withEvent:(UIEvent *)event", hit_test),
                method("- (NSArray<UIGestureRecognizer *> *)gestureRecognizers", |m, a| RECOGNIZERS.get(m, a[0])),
                method("- (void)addGestureRecognizer:(UIGestureRecognizer *)recognizer", |m, a| {
                    Storage::Zeroing.set(m, a[2], Field("UIGestureRecognizer", "_view"), a[0])?;
                    rearrange(m, a[0], RECOGNIZERS, a[2], Some(usize::MAX))
                }),
                method("- (void)removeGestureRecognizer:(UIGestureRecognizer *)recognizer", |m, a| {
                    rearrange(m, a[0], RECOGNIZERS, a[2], None)
                }),
            ],
        )
        .with_example("view = [UIView new]\n[view addSubview:[UILabel new]];\nowners view.subviews[0]"),
        stage_class!(
            "UIWindow": "UIView", "A view that retains a controller.",
            ivars: [],
            properties: [Strong "UIViewController *" "rootViewController" "setRootViewController"],
            methods: [method("- (void)makeKeyAndVisible", |m, a| m.send(a[0], "setHidden:", &[0]))],
        ),
        stage_class!(
            "UILabel": "UIView", "A view with a text.",
            ivars: [],
            properties: [
                Copied "NSString *" "text" "setText",
                Strong "UIColor *" "textColor" "setTextColor",
                Strong "UIFont *" "font" "setFont",
                Number "NSTextAlignment" "textAlignment" "setTextAlignment",
                Number "NSInteger" "numberOfLines" "setNumberOfLines",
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
        *value = f64::from_bits(m.rt.memory.load_word(address.wrapping_add(8 * index))?);
    }
    Ok(values)
}

fn bytes(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn give(m: &mut Machine<'_>, values: &[f64]) -> Flow<Word> {
    m.return_struct(&bytes(values))
}

fn send_rect(m: &mut Machine<'_>, view: Id, selector: &str, rect: [f64; 4]) -> Flow<Word> {
    m.with_stack(32, |m, at| m.rt.memory.write(at, &bytes(&rect)).and_then(|()| m.send(view, selector, &[at])))
}

fn init(m: &mut Machine<'_>, view: Id) -> Flow<Id> {
    Field("UIView", "_alpha").set(m, view, 1.0_f64.to_bits())?;
    let is_passive = is_kind_of(m, view, "UILabel")? || is_kind_of(m, view, "UIImageView")?;
    Storage::Flag.set(m, view, Field("UIView", "_userInteractionEnabled"), (!is_passive).into())?;
    send_super(m, "UIView", view, "init", &[])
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

fn place(m: &Machine<'_>, view: Id, [x, y]: [f64; 2], [width, height]: [f64; 2]) -> Flow<Word> {
    m.rt.memory.write(FRAME.address(m, view)?, &bytes(&[x - width / 2.0, y - height / 2.0, width, height])).map(|()| 0)
}

fn superview(m: &mut Machine<'_>, view: Id) -> Flow<Id> {
    Storage::Zeroing.get(m, view, SUPERVIEW)
}

/// The elements of an array ivar, which is nil while there are none.
pub fn list(m: &mut Machine<'_>, owner: Id, field: Field) -> Flow<Vec<Id>> {
    match field.get(m, owner)? {
        NIL => Ok(Vec::new()),
        elements => array::elements(m, elements),
    }
}

/// Takes `element` out of an array ivar, and puts it back at `index` if there is one.
pub fn rearrange(m: &mut Machine<'_>, owner: Id, field: Field, element: Id, index: Option<usize>) -> Flow<Word> {
    let mut elements = list(m, owner, field)?;
    elements.retain(|other| *other != element);
    if let Some(index) = index {
        elements.insert(index.min(elements.len()), element);
    }
    let elements = if elements.is_empty() { NIL } else { array::create(m, &elements, false)? };
    field.adopt(m, owner, elements)
}

fn is_descendant(m: &mut Machine<'_>, mut view: Id, ancestor: Id) -> Flow<bool> {
    while view != NIL && view != ancestor {
        m.check_interrupt()?;
        view = superview(m, view)?;
    }
    Ok(view != NIL)
}

fn insert(m: &mut Machine<'_>, parent: Id, view: Id, index: usize) -> Flow<Word> {
    if view == NIL {
        return Ok(0);
    }
    if is_descendant(m, parent, view)? {
        return exception::raise(m, exception::INVALID_ARGUMENT, "Can't add self as subview");
    }
    move_to(m, view, parent, index)
}

fn move_to(m: &mut Machine<'_>, view: Id, parent: Id, index: usize) -> Flow<Word> {
    let old = superview(m, view)?;
    if old == parent {
        return if parent == NIL { Ok(0) } else { rearrange(m, parent, SUBVIEWS, view, Some(index)) };
    }
    m.rt.retain(m, view)?;
    m.send(view, "willMoveToSuperview:", &[parent])?;
    if old != NIL {
        m.send(old, "willRemoveSubview:", &[view])?;
        rearrange(m, old, SUBVIEWS, view, None)?;
    }
    Storage::Zeroing.set(m, view, SUPERVIEW, parent)?;
    if parent != NIL {
        rearrange(m, parent, SUBVIEWS, view, Some(index))?;
    }
    m.send(view, "didMoveToSuperview", &[])?;
    m.send(parent, "didAddSubview:", &[view])?;
    m.rt.release(m, view).map(|()| 0)
}

/// The changes are made at once. The completion block runs on the main queue, once the animation would have ended.
fn animate(m: &mut Machine<'_>, seconds: f64, animations: Id, completion: Id) -> Flow<Word> {
    if animations != NIL {
        m.call_block(animations, &[])?;
    }
    if completion != NIL {
        let completion = blocks::copy(m, completion)?;
        time::call_on_main_after(m, seconds, |m, block| m.call_block(block, &[1]).map(drop), completion)?;
        blocks::release(m, completion)?;
    }
    Ok(0)
}

fn view_with_tag(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    if m.send(a[0], "tag", &[])? == a[2] {
        return Ok(a[0]);
    }
    let mut found = list(m, a[0], SUBVIEWS)?.into_iter().map(|subview| m.send(subview, "viewWithTag:", &[a[2]]));
    found.find(|found| !matches!(found, Ok(NIL))).unwrap_or(Ok(NIL))
}

fn hit_test(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    let (view, [x, y]) = (a[0], floats(m, a[2])?);
    let is_visible = m.send(view, "isHidden", &[])? == 0 && f64::from_bits(m.send(view, "alpha", &[])?) > 0.01;
    if !is_visible
        || m.send(view, "isUserInteractionEnabled", &[])? == 0
        || m.send(view, "pointInside:withEvent:", a.rest(2))? == 0
    {
        return Ok(NIL);
    }
    for subview in list(m, view, SUBVIEWS)?.into_iter().rev() {
        let ([left, top, ..], [shift_x, shift_y, ..]) = (frame(m, subview)?, bounds(m, subview)?);
        let hit = m.with_stack(16, |m, point| {
            m.rt.memory.write(point, &bytes(&[x - left + shift_x, y - top + shift_y]))?;
            m.send(subview, "hitTest:withEvent:", &[point, a[3]])
        })?;
        if hit != NIL {
            return Ok(hit);
        }
    }
    Ok(view)
}
