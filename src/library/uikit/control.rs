//! Target-action: UIControl, UIButton and gesture recognizers. A target is never retained.

use super::application;
use super::members::{list, put_in, take_out};
use super::property::{FlagField, WeakField, stage_class};
use crate::library::entry::{Module, class, declare};
use crate::library::foundation::{number, set};
use crate::library::support::{Field, convenience, field, instantiate, release_all, retain_all, send_super};
use crate::runtime::{Address, Class, Flow, Id, NIL, Sel, WordValue};
use crate::vm::{Machine, Reply};

const PAIR: &str = "UIControlTargetAction";
const TARGET: WeakField = WeakField(field!(PAIR, "_target"));
const ACTION: Field<Sel> = field!(PAIR, "_action");
const EVENTS: Field<u64> = field!(PAIR, "_eventMask");
const PAIRS: Field<Id> = field!("UIControl", "_targetActions");
const IS_ENABLED: FlagField = FlagField(field!("UIControl", "_enabled"));
const RECOGNIZER_PAIRS: Field<Id> = field!("UIGestureRecognizer", "_targets");
pub const RECOGNIZER_VIEW: WeakField = WeakField(field!("UIGestureRecognizer", "_view"));
const TITLES: Field<Id> = field!("UIButton", "_titles");
const TITLE_COLORS: Field<Id> = field!("UIButton", "_titleColors");
const TITLE_LABEL: Field<Id> = field!("UIButton", "_titleLabel");

const NORMAL_STATE: u64 = 0;

pub const MODULE: Module = Module {
    title: "UIKit controls",
    entries: &[
        declare(
            "typedef enum : NSUInteger { UIControlEventTouchDown = 1, UIControlEventTouchDownRepeat = 2, \
             UIControlEventTouchDragInside = 4, UIControlEventTouchDragOutside = 8, UIControlEventTouchDragEnter = \
             16, UIControlEventTouchDragExit = 32, UIControlEventTouchUpInside = 64, UIControlEventTouchUpOutside = \
             128, UIControlEventTouchCancel = 256, UIControlEventValueChanged = 0x1000, \
             UIControlEventPrimaryActionTriggered = 0x2000, UIControlEventEditingDidBegin = 0x10000, \
             UIControlEventEditingChanged = 0x20000, UIControlEventEditingDidEnd = 0x40000, \
             UIControlEventAllTouchEvents = 0xFFF, UIControlEventAllEvents = 0xFFFFFFFF } UIControlEvents;",
            "What sets off an action.",
        ),
        declare(
            "typedef enum : NSUInteger { UIControlStateNormal = 0, UIControlStateHighlighted = 1, \
             UIControlStateDisabled = 2, UIControlStateSelected = 4 } UIControlState;",
            "A control's state.",
        ),
        declare(
            "typedef enum : NSInteger { UIButtonTypeCustom = 0, UIButtonTypeSystem = 1, UIButtonTypeRoundedRect = 1, \
             UIButtonTypeContactAdd = 5 } UIButtonType;",
            "A button's style, which has no effect.",
        ),
        stage_class!(
            "UIControlTargetAction": "NSObject", "One target, held weakly, and its action.",
            ivars: [Zeroing "id" "_target", Integer "SEL" "_action", Integer "NSUInteger" "_eventMask"],
            properties: [], methods: [],
        ),
        stage_class!(
            "UIControl": "UIView",
            "A view with targets and actions. `sendActionsForControlEvents:` stands in for a tap.",
            ivars: [Strong "NSArray *" "_targetActions"],
            properties: [
                Flag "BOOL" "enabled" "setEnabled" "isEnabled",
                Flag "BOOL" "selected" "setSelected" "isSelected",
                Flag "BOOL" "highlighted" "setHighlighted" "isHighlighted",
            ],
            methods: [
                method!("- (instancetype)initWithFrame:(CGRect)frame", |m, this: Id, frame: Address| {
                    init(m, this, "initWithFrame:", frame)
                }),
                method!("- (instancetype)initWithCoder:(NSCoder *)coder", |m, this: Id, coder: Id| {
                    init(m, this, "initWithCoder:", coder)
                }),
                method!("- (UIControlState)state", state),
                method!(
                    "- (void)addTarget:(id)target action:(SEL)action forControlEvents:(UIControlEvents)events",
                    async |m, this: Id, target: Id, action: Sel, events: u64| {
                        add_target(m, this, PAIRS, target, action, events).await
                    },
                ),
                method!(
                    "- (void)removeTarget:(id)target action:(SEL)action forControlEvents:(UIControlEvents)events",
                    remove_target,
                ),
                method!("- (NSSet *)allTargets", all_targets),
                method!("- (void)sendActionsForControlEvents:(UIControlEvents)events", send_actions),
                method!("- (void)sendAction:(SEL)action to:(id)target forEvent:(UIEvent *)event", send_action),
            ],
        )
        .with_example(
            "class Listener { - (void)tapped:(id)sender { NSLog(@\"tapped\"); } }\n\
             listener = [Listener new]\n\
             button = [UIButton new]\n\
             [button addTarget:listener action:@selector(tapped:) forControlEvents:UIControlEventTouchUpInside];\n\
             [button sendActionsForControlEvents:UIControlEventTouchUpInside];",
        ),
        stage_class!(
            "UIButton": "UIControl", "A control with a title for each state.",
            ivars: [Strong "id" "_titles", Strong "id" "_titleColors", Strong "UILabel *" "_titleLabel"],
            properties: [],
            methods: [
                method!("+ (instancetype)buttonWithType:(UIButtonType)type", |m, class: Class, button_type: i64| {
                    convenience(m, class, "init", button_type)
                }),
                method!(
                    "- (void)setTitle:(NSString *)title forState:(UIControlState)state",
                    async |m, this: Id, title: Id, state: u64| set_for_state(m, this, TITLES, title, state).await,
                ),
                method!("- (NSString *)titleForState:(UIControlState)state", async |m, this: Id, state: u64| {
                    for_state(m, this, TITLES, state).await
                }),
                method!("- (NSString *)currentTitle", async |m, this: Id| {
                    let state = m.send_for(this, "state", ()).await?;
                    for_state(m, this, TITLES, state).await
                }),
                method!(
                    "- (void)setTitleColor:(UIColor *)color forState:(UIControlState)state",
                    async |m, this: Id, color: Id, state: u64| set_for_state(m, this, TITLE_COLORS, color, state).await,
                ),
                method!("- (UIColor *)titleColorForState:(UIControlState)state", async |m, this: Id, state: u64| {
                    for_state(m, this, TITLE_COLORS, state).await
                }),
                method!("- (UILabel *)titleLabel", async |m, this: Id| {
                    let label = TITLE_LABEL.get_or_new(m, this, "UILabel").await?;
                    let title = m.send(this, "currentTitle", ()).await?;
                    m.send_for(label, "setText:", title).await.map(|()| label)
                }),
            ],
        ),
        stage_class!(
            "UITextField": "UIControl", "A control with a text.",
            ivars: [],
            properties: [
                Copied "NSString *" "text" "setText",
                Copied "NSString *" "placeholder" "setPlaceholder",
                Zeroing "id" "delegate" "setDelegate",
            ],
            methods: [],
        ),
        declare(
            "typedef enum : NSInteger { UIGestureRecognizerStatePossible, UIGestureRecognizerStateBegan, \
             UIGestureRecognizerStateChanged, UIGestureRecognizerStateEnded, UIGestureRecognizerStateCancelled, \
             UIGestureRecognizerStateFailed, UIGestureRecognizerStateRecognized = 3 } UIGestureRecognizerState;",
            "How far a gesture has got. Only `setState:` changes it.",
        ),
        stage_class!(
            "UIGestureRecognizer": "NSObject", "Keeps targets and actions. It never recognizes anything.",
            ivars: [Strong "NSArray *" "_targets", Zeroing "UIView *" "_view"],
            properties: [
                Zeroing "id" "delegate" "setDelegate",
                Integer "UIGestureRecognizerState" "state" "setState",
            ],
            methods: [
                method!(
                    "- (instancetype)initWithTarget:(id)target action:(SEL)action",
                    async |m, this: Id, target: Id, action: Sel| {
                        add_target(m, this, RECOGNIZER_PAIRS, target, action, 0).await.map(|()| this)
                    },
                ),
                method!(
                    "- (void)addTarget:(id)target action:(SEL)action",
                    async |m, this: Id, target: Id, action: Sel| {
                        add_target(m, this, RECOGNIZER_PAIRS, target, action, 0).await
                    },
                ),
                method!("- (UIView *)view", async |m, this: Id| RECOGNIZER_VIEW.get(m, this).await),
            ],
        ),
        class("@interface UITapGestureRecognizer : UIGestureRecognizer", "Stands for a tap.", &[]),
        class("@interface UILongPressGestureRecognizer : UIGestureRecognizer", "Stands for a long press.", &[]),
    ],
};

fn init(m: &mut Machine<'_>, control: Id, initializer: &str, argument: impl WordValue) -> Reply<Id> {
    Reply::attempt(|| {
        IS_ENABLED.set(m, control, true)?;
        Ok(send_super(m, "UIControl", control, initializer, argument))
    })
}

async fn state(m: &mut Machine<'_>, control: Id) -> Flow<u64> {
    let is_enabled: bool = m.send_for(control, "isEnabled", ()).await?;
    let is_highlighted: bool = m.send_for(control, "isHighlighted", ()).await?;
    let is_selected: bool = m.send_for(control, "isSelected", ()).await?;
    Ok(u64::from(is_highlighted) | u64::from(!is_enabled) << 1 | u64::from(is_selected) << 2)
}

async fn add_target(
    m: &mut Machine<'_>,
    owner: Id,
    pairs: Field<Id>,
    target: Id,
    action: Sel,
    events: u64,
) -> Flow<()> {
    for pair in list(m, owner, pairs).await? {
        if TARGET.get(m, pair).await? == target && ACTION.get(m, pair)? == action {
            return EVENTS.set(m, pair, EVENTS.get(m, pair)? | events);
        }
    }
    let pair = instantiate(m, PAIR)?;
    TARGET.set(m, pair, target).await?;
    ACTION.set(m, pair, action)?;
    EVENTS.set(m, pair, events)?;
    put_in(m, owner, pairs, pair, usize::MAX, false).await?;
    m.release(pair).await
}

/// A nil target, or a NULL action, matches any.
async fn remove_target(m: &mut Machine<'_>, control: Id, target: Id, action: Sel, events: u64) -> Flow<()> {
    for pair in list(m, control, PAIRS).await? {
        if [NIL, TARGET.get(m, pair).await?].contains(&target) && [Sel::NULL, ACTION.get(m, pair)?].contains(&action) {
            match EVENTS.get(m, pair)? & !events {
                0 => take_out(m, control, PAIRS, pair).await?,
                remaining => EVENTS.set(m, pair, remaining)?,
            }
        }
    }
    Ok(())
}

async fn all_targets(m: &mut Machine<'_>, control: Id) -> Flow<Id> {
    let mut targets = Vec::new();
    for pair in list(m, control, PAIRS).await? {
        let target = TARGET.get(m, pair).await?;
        if !target.is_nil() {
            targets.push(target);
        }
    }
    set::new(m, &targets).await
}

async fn send_actions(m: &mut Machine<'_>, control: Id, events: u64) -> Flow<()> {
    // The pairs are kept alive meanwhile, since an action may remove targets.
    let pairs = list(m, control, PAIRS).await?;
    retain_all(m, &pairs).await?;
    for &pair in &pairs {
        if EVENTS.get(m, pair)? & events != 0 {
            let (action, target) = (ACTION.get(m, pair)?, TARGET.get(m, pair).await?);
            m.send_for::<()>(control, "sendAction:to:forEvent:", (action, target, NIL)).await?;
        }
    }
    release_all(m, pairs).await
}

fn send_action(m: &mut Machine<'_>, control: Id, action: Sel, target: Id, event: Id) -> Reply<()> {
    Reply::attempt(|| {
        let application = application::shared(m)?;
        Ok(m.send_for(application, "sendAction:to:from:forEvent:", (action, target, control, event)))
    })
}

async fn set_for_state(m: &mut Machine<'_>, button: Id, table: Field<Id>, value: Id, state: u64) -> Flow<()> {
    let table = table.get_or_new(m, button, "NSMutableDictionary").await?;
    let key = number::unsigned(m, state).await?;
    m.send_for(table, "setObject:forKeyedSubscript:", (value, key)).await
}

/// A state with no value of its own takes the normal state's.
async fn for_state(m: &mut Machine<'_>, button: Id, table: Field<Id>, state: u64) -> Flow<Id> {
    match own_value_for_state(m, button, table, state).await? {
        NIL if state != NORMAL_STATE => own_value_for_state(m, button, table, NORMAL_STATE).await,
        value => Ok(value),
    }
}

async fn own_value_for_state(m: &mut Machine<'_>, button: Id, table: Field<Id>, state: u64) -> Flow<Id> {
    let key = number::unsigned(m, state).await?;
    m.send(table.get(m, button)?, "objectForKey:", key).await
}
