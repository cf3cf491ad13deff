//! Colors, fonts and images: values for pasted code to pass about.

use super::property::stage_class;
use crate::library::entry::{Module, class, declare, method};
use crate::library::support::{Field, convenience, create_autoreleased, field, is_kind_of, nil, retained_self};
use crate::runtime::{Class, Flow, Id};
use crate::vm::{Machine, Reply};

const COMPONENTS: [Field<f64>; 4] =
    [field!("UIColor", "_red"), field!("UIColor", "_green"), field!("UIColor", "_blue"), field!("UIColor", "_alpha")];
const POINT_SIZE: Field<f64> = field!("UIFont", "_pointSize");

macro_rules! named_color {
    ($name:literal, $red:expr, $green:expr, $blue:expr, $alpha:expr) => {
        method!(concat!("+ (UIColor *)", $name), |m| color(m, [$red, $green, $blue, $alpha]))
    };
}

pub const MODULE: Module = Module {
    title: "UIKit colors, fonts and images",
    entries: &[
        stage_class!(
            "CALayer": "NSObject", "Only a name. It is no view's layer.",
            ivars: [], properties: [Copied "NSString *" "name" "setName"],
            methods: [method!("+ (instancetype)layer", |m, class: Class| convenience(m, class, "init", ()))],
        ),
        declare(
            "typedef enum : NSInteger { NSTextAlignmentLeft, NSTextAlignmentCenter, NSTextAlignmentRight } \
             NSTextAlignment;",
            "How a label would align its text.",
        ),
        class(
            "@interface UIColor : NSObject <NSCopying> { CGFloat _red; CGFloat _green; CGFloat _blue; CGFloat \
             _alpha; }",
            "Four components.",
            &[
                method!(
                    "+ (UIColor *)colorWithRed:(CGFloat)red green:(CGFloat)green blue:(CGFloat)blue \
                     alpha:(CGFloat)alpha",
                    |m, _class: Class, red: f64, green: f64, blue: f64, alpha: f64| {
                        color(m, [red, green, blue, alpha])
                    },
                ),
                method!(
                    "+ (UIColor *)colorWithWhite:(CGFloat)white alpha:(CGFloat)alpha",
                    |m, _class: Class, white: f64, alpha: f64| color(m, [white, white, white, alpha]),
                ),
                named_color!("clearColor", 0.0, 0.0, 0.0, 0.0),
                named_color!("blackColor", 0.0, 0.0, 0.0, 1.0),
                named_color!("darkGrayColor", 1.0 / 3.0, 1.0 / 3.0, 1.0 / 3.0, 1.0),
                named_color!("grayColor", 0.5, 0.5, 0.5, 1.0),
                named_color!("lightGrayColor", 2.0 / 3.0, 2.0 / 3.0, 2.0 / 3.0, 1.0),
                named_color!("whiteColor", 1.0, 1.0, 1.0, 1.0),
                named_color!("redColor", 1.0, 0.0, 0.0, 1.0),
                named_color!("greenColor", 0.0, 1.0, 0.0, 1.0),
                named_color!("blueColor", 0.0, 0.0, 1.0, 1.0),
                named_color!("cyanColor", 0.0, 1.0, 1.0, 1.0),
                named_color!("yellowColor", 1.0, 1.0, 0.0, 1.0),
                named_color!("orangeColor", 1.0, 0.5, 0.0, 1.0),
                named_color!("purpleColor", 0.5, 0.0, 0.5, 1.0),
                named_color!("brownColor", 0.6, 0.4, 0.2, 1.0),
                method!("- (BOOL)isEqual:(id)object", |m, this: Id, object: Id| {
                    Ok(is_kind_of(m, object, "UIColor")? && component_bits(m, this)? == component_bits(m, object)?)
                }),
                method!("- (NSUInteger)hash", |m, this: Id| {
                    Ok(component_bits(m, this)?.iter().fold(0_u64, |hash, part| hash.rotate_left(13) ^ part))
                }),
                method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
            ],
        ),
        class(
            "@interface UIFont : NSObject { CGFloat _pointSize; }",
            "A size.",
            &[
                method!("+ (UIFont *)systemFontOfSize:(CGFloat)size", |m, _class: Class, size: f64| font(m, size)),
                method!("+ (UIFont *)boldSystemFontOfSize:(CGFloat)size", |m, _class: Class, size: f64| font(m, size)),
                method!(
                    "+ (UIFont *)fontWithName:(NSString *)name size:(CGFloat)size",
                    |m, _class: Class, _name: Id, size: f64| font(m, size),
                ),
                method!("- (CGFloat)pointSize", |m, this: Id| POINT_SIZE.get(m, this)),
            ],
        ),
        class(
            "@interface UIImage : NSObject",
            "There are no image files, so `imageNamed:` gives nil, as for a missing one.",
            &[method!("+ (UIImage *)imageNamed:(NSString *)name", nil)],
        ),
    ],
};

fn color(m: &mut Machine<'_>, components: [f64; 4]) -> Reply<Id> {
    m.task(async move |m| {
        let color = create_autoreleased(m, "UIColor").await?;
        for (field, component) in COMPONENTS.into_iter().zip(components) {
            field.set(m, color, component)?;
        }
        Ok(color)
    })
}

fn component_bits(m: &Machine<'_>, color: Id) -> Flow<Vec<u64>> {
    COMPONENTS.iter().map(|field| field.get(m, color).map(f64::to_bits)).collect()
}

fn font(m: &mut Machine<'_>, size: f64) -> Reply<Id> {
    m.task(async move |m| {
        let font = create_autoreleased(m, "UIFont").await?;
        POINT_SIZE.set(m, font, size).map(|()| font)
    })
}
