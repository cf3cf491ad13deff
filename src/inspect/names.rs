//! What objcrt's own helpers stand for. A view or a backtrace shows that, and never the helper's internal name.

use crate::text::{Meaning, Text};

pub(super) fn is_method(name: &str) -> bool {
    name.starts_with("-[") || name.starts_with("+[")
}

/// The name of a method or of a C function, tagged if it is a method's.
pub(super) fn function_label(name: &str) -> Text {
    if is_method(name) { Meaning::Method.tag(name) } else { name.into() }
}

const INTERNAL_PREFIX: &str = "objcrt_";
const WEAK_BOX_CLASS: &str = "_ObjcrtWeakBox";
const WEAK_BOX: &str = "weak box";

const STAND_INS: [(&str, &str); 13] = [
    ("refuse", "(not modelled)"),
    ("refuseMethod", "(not modelled)"),
    ("retainByHand", "objc_retain"),
    ("releaseByHand", "objc_release"),
    ("autoreleaseByHand", "objc_autorelease"),
    ("rethrow", "objc_exception_rethrow"),
    ("endCatch", "objc_end_catch"),
    ("exceptionMatches", "__objc_personality_v0"),
    ("assertionFailed", "NSAssert"),
    ("setAssociatedBytes", "objc_setAssociatedObject"),
    ("setAssociatedWeak", "objc_setAssociatedObject"),
    ("getAssociatedBytes", "objc_getAssociatedObject"),
    ("getAssociatedWeak", "objc_getAssociatedObject"),
];

pub fn plain_function_name(name: &str) -> String {
    let Some(helper) = name.strip_prefix(INTERNAL_PREFIX) else { return name.replace(WEAK_BOX_CLASS, WEAK_BOX) };
    STAND_INS.iter().find(|(internal, _)| *internal == helper).map_or(helper, |(_, meant)| meant).into()
}

pub(super) fn plain_class_name(name: String) -> String {
    if name == WEAK_BOX_CLASS { WEAK_BOX.into() } else { name }
}
