//! UIScreen: a size for an app's window to take.

use crate::library::entry::{Module, class, method};
use crate::library::foundation::cluster::{IMMORTAL, shared};

/// In points, as on an iPhone 14.
pub(super) const BOUNDS: [f64; 4] = [0.0, 0.0, 390.0, 844.0];
const SCALE: f64 = 3.0;

pub const MODULE: Module = Module {
    title: "UIKit screens",
    entries: &[
        class(
            "@interface UIScreen : NSObject",
            "One screen of 390 by 844 points, at a scale of 3.",
            &[
                method!("+ (UIScreen *)mainScreen", |m| shared(m, "UIScreen", 0)),
                method!("- (CGRect)bounds", |m| m.return_struct(BOUNDS.map(f64::to_le_bytes).as_flattened())),
                method!("- (CGFloat)scale", |_| Ok(SCALE)),
            ],
        ),
        class("@interface UIScreen (Immortal)", "", IMMORTAL),
    ],
};
