//! Notes on Apple's private classes and methods, whose names no header gives, so that objcrt cannot know them.

use crate::library::index::index;
use crate::runtime::{Class, ClassOrigin, Sel};
use crate::vm::Machine;

const APPLE_PREFIXES: [&str; 4] = ["NS", "UI", "CA", "WK"];

/// Whether Apple's class has methods that the library's lacks.
pub(super) fn is_partial(m: &Machine<'_>, class: Class) -> bool {
    m.rt.class_origin(class) == Some(ClassOrigin::System)
        && !["NSObject", "NSProxy"].contains(&&*m.rt.class_name(class))
}

/// After a class had no method of this name. Apple keeps a leading underscore for its own.
pub fn note_missing_method(m: &mut Machine<'_>, class: Class, selector: Sel) {
    if selector.is_null() || !m.rt.nonmeta_class(class).is_ok_and(|class| is_partial(m, class)) {
        return;
    }
    let name = m.rt.selector_name(selector);
    if name.starts_with('_') && is_unknown(m, selector) {
        m.note(format!("objcrt may not model `{name}`: it knows only Apple's public methods"));
    }
}

/// Neither the library nor the program has a method of this name.
pub(super) fn is_unknown(m: &Machine<'_>, selector: Sel) -> bool {
    let (rt, name) = (m.rt, m.rt.selector_name(selector));
    let has_it = |class: Class| rt.own_method(class, selector).is_ok_and(|method| method.is_some());
    let is_users = |class: Class| has_it(class) || rt.metaclass(class).is_ok_and(has_it);
    !index().selectors.contains_key(name.as_str()) && !rt.classes().into_iter().any(is_users)
}

/// The partly modelled class, `class` itself or an ancestor, that may have this method on a Mac. NSObject counts only
/// for its direct instances, which get their methods from categories.
pub fn class_that_may_have(m: &Machine<'_>, class: &str, selector: &str) -> Option<String> {
    m.rt.find_selector(selector).filter(|&selector| is_unknown(m, selector))?;
    if class == "NSObject" {
        return Some(class.into());
    }
    let ancestry = m.rt.ancestry(m.rt.find_class(class)?).ok()?;
    ancestry.into_iter().find(|&class| is_partial(m, class)).map(|class| m.rt.class_name(class))
}

/// After no class was found by this name.
pub fn note_missing_class(m: &mut Machine<'_>, name: &str) {
    let bare = name.trim_start_matches('_');
    let rest = APPLE_PREFIXES.iter().find_map(|prefix| bare.strip_prefix(prefix));
    // A subclass that is made at run time, such as `NSKVONotifying_Dog` or `CALayer_Aspects_`, is rightly missing.
    if rest.is_some_and(|rest| rest.starts_with(char::is_uppercase) && rest.chars().all(char::is_alphanumeric)) {
        m.note(format!("objcrt may not model the class `{name}`, so it is nil: it knows only Apple's common classes"));
    }
}
