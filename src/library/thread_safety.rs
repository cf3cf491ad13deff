//! What a call of the library means once there are threads: the memory and the collections that it touches in the
//! program's name, and whether it belongs on the main thread.
//!
//! The library keeps collections of its own, behind classes that are thread-safe on a Mac. So a call counts only if the
//! program made it, or made it through a function that just passes the program's objects on.

use super::foundation::string;
use super::support::private_class;
use crate::runtime::{Address, Flow, Id, ThreadId};
use crate::vm::{Action, LibraryCall, Machine};

/// The classes whose own methods may change their receiver.
const MUTABLE_CLASSES: [&str; 21] = [
    "NSMutableArray",
    "__NSArrayM",
    "NSMutableDictionary",
    "__NSDictionaryM",
    "__NSCFDictionary",
    "NSMutableSet",
    "__NSSetM",
    "NSCountedSet",
    "NSMutableOrderedSet",
    "__NSOrderedSetM",
    "__NSCFArray",
    "__NSCFSet",
    "NSMutableString",
    "NSMutableData",
    "NSConcreteMutableData",
    "NSMutableIndexSet",
    "NSMapTable",
    "NSConcreteMapTable",
    "NSHashTable",
    "NSConcreteHashTable",
    "NSPointerArray",
];
/// The classes from which those inherit methods that only read.
const READING_CLASSES: [&str; 8] =
    ["NSArray", "NSDictionary", "NSSet", "NSString", "__NSCFString", "NSData", "NSIndexSet", "NSOrderedSet"];
/// A selector of a mutable class changes its receiver if it starts with one of these.
const CHANGING_VERBS: [&str; 18] = [
    "add",
    "append",
    "compact",
    "delete",
    "exchange",
    "filterUsing",
    "increase",
    "insert",
    "intersectSet",
    "intersectHashTable",
    "minus",
    "remove",
    "replace",
    "reset",
    "set",
    "sortUsing",
    "sortWith",
    "union",
];
/// A keyword that ends with one of these takes a collection.
const COLLECTION_NOUNS: [&str; 5] = ["Array", "Data", "Dictionary", "Set", "String"];
/// A call that starts with one of these does nothing to a collection but what the program has asked for.
const GO_BETWEENS: [&str; 14] = [
    "objc_msgSend",
    "CFArray",
    "CFSet",
    "objc_setProperty",
    "objc_setAssociatedObject",
    "method_invoke",
    "NSLog",
    "-[NSObject copy]",
    "-[NSObject mutableCopy]",
    "-[NSObject performSelector:]",
    "-[NSObject performSelector:withObject:]",
    "-[NSObject performSelector:withObject:withObject:]",
    "-[NSInvocation invoke",
    "+[NSJSONSerialization ",
];
/// These have a lock of their own, so whoever finds an object in one sees all that was done before it was put there.
const LOCKED_CLASSES: [&str; 3] = ["NSCache", "NSUserDefaults", "NSNotificationCenter"];
/// The parts of UIKit that any thread may use.
const THREAD_SAFE_UIKIT: [&str; 6] = ["UIScreen", "UIColor", "UIFont", "UIImage", "UIEvent", "UITouch"];

pub fn check_call(m: &mut Machine<'_>, call: &LibraryCall<'_>) -> Flow<()> {
    match class_and_selector(call.name) {
        Some((class, selector)) if is_main_thread_only(class) => {
            check_main_thread(m, call, class, selector);
            Ok(())
        }
        Some((class, selector)) if is_collection(class) => check_collection(m, call, class, selector),
        Some((class, selector)) if LOCKED_CLASSES.contains(&class) && call.name.starts_with('-') => {
            m.acquire_at(receiver_of(call));
            if ["set", "add", "register"].iter().any(|verb| selector.starts_with(verb)) {
                m.release_at(receiver_of(call));
            }
            Ok(())
        }
        Some(_) => Ok(()),
        None => check_function(m, call),
    }
}

fn class_and_selector(method: &str) -> Option<(&str, &str)> {
    method.strip_suffix(']')?.get("-[".len()..)?.split_once(' ')
}

fn receiver_of(call: &LibraryCall<'_>) -> Id {
    Id(call.words.first().copied().unwrap_or_default())
}

fn is_main_thread_only(class: &str) -> bool {
    class.starts_with("UI") && !THREAD_SAFE_UIKIT.contains(&class)
}

/// Xcode's Main Thread Checker, which names only the outermost of UIKit's calls.
fn check_main_thread(m: &mut Machine<'_>, call: &LibraryCall<'_>, class: &str, selector: &str) {
    let is_exempt = selector == "dealloc" || (call.name.starts_with('+') && class != "UIView");
    let is_uikit = |caller| class_and_selector(caller).is_some_and(|(class, _)| is_main_thread_only(class));
    if m.current_thread() == ThreadId::MAIN || is_exempt || call.callers().any(is_uikit) {
        return;
    }
    let queue = m.queue_name().map_or("on no queue".into(), |queue| format!("on the queue \"{queue}\""));
    m.warn(
        format!("Main Thread Checker: UI API called on a background thread: {}", call.name),
        format!("this runs {queue}; move it into dispatch_async(dispatch_get_main_queue(), ^{{ … }})"),
    );
}

fn is_collection(class: &str) -> bool {
    MUTABLE_CLASSES.contains(&class) || READING_CLASSES.contains(&class)
}

fn check_collection(m: &mut Machine<'_>, call: &LibraryCall<'_>, class: &str, selector: &str) -> Flow<()> {
    let receiver = receiver_of(call);
    let is_life_cycle = selector == "dealloc" || selector.starts_with("init") || call.name.starts_with('+');
    if !call.entry().is_some_and(acts_for_program) {
        return Ok(());
    }
    check_collection_arguments(m, call, selector)?;
    if is_life_cycle || !can_change(m, receiver) {
        return Ok(());
    }
    let changes = MUTABLE_CLASSES.contains(&class)
        && CHANGING_VERBS.iter().any(|verb| selector.starts_with(verb))
        && !["setRepresentation", "setByAdding"].iter().any(|reader| selector.starts_with(reader));
    m.check_collection(receiver, if changes { Action::Write } else { Action::Read })
}

/// A method such as `addObjectsFromArray:` reads the contents of its argument.
fn check_collection_arguments(m: &mut Machine<'_>, call: &LibraryCall<'_>, selector: &str) -> Flow<()> {
    for (keyword, &word) in selector.split_terminator(':').zip(call.words.iter().skip(2)) {
        let takes_collection = COLLECTION_NOUNS.iter().any(|noun| keyword.ends_with(noun))
            && !["CString", "UTF8String"].iter().any(|text| keyword.ends_with(text));
        if takes_collection && can_change(m, Id(word)) {
            m.check_collection(Id(word), Action::Read)?;
        }
    }
    Ok(())
}

fn acts_for_program(entry: &str) -> bool {
    class_and_selector(entry).is_some_and(|(class, _)| is_collection(class))
        || GO_BETWEENS.iter().any(|start| entry.starts_with(start))
}

/// A subclass of the program's keeps its elements in ivars, which are checked as any others are.
fn can_change(m: &Machine<'_>, object: Id) -> bool {
    let is_listed = |class: &str| MUTABLE_CLASSES.contains(&class);
    m.is_mortal(object)
        && match private_class(m, object) {
            "" => m.rt.peek_class(object).is_some_and(|class| is_listed(&m.rt.class_name(class))),
            class => is_listed(class) || string::is_mutable(m, object).unwrap_or(false),
        }
}

/// The functions of C's library that work on the caller's memory, and those of a CFDictionary.
fn check_function(m: &mut Machine<'_>, call: &LibraryCall<'_>) -> Flow<()> {
    use Action::{Read, Write};
    let (memory, word) = (&m.rt.memory, |index: usize| call.words.get(index).copied().unwrap_or_default());
    let text = |index| memory.c_string(Address(word(index))).map_or(0, |bytes| bytes.len() as u64 + 1);
    // Each run is the index of the argument that points at it, its size, and what is done to it.
    let runs: &[(usize, u64, Action)] = match call.name {
        "bcopy" => &[(0, word(2), Read), (1, word(2), Write)],
        "memcpy" | "memmove" => &[(1, word(2), Read), (0, word(2), Write)],
        "free" | "realloc" if call.entry() == Some(call.name) => {
            &[(0, memory.allocation(Address(word(0))).map_or(0, |block| block.size), Write)]
        }
        "memset" => &[(0, word(2), Write)],
        "bzero" => &[(0, word(1), Write)],
        "memcmp" => &[(0, word(2), Read), (1, word(2), Read)],
        "strlen" | "strdup" | "strrchr" | "puts" | "fputs" | "atoi" => &[(0, text(0), Read)],
        "strcmp" | "strcasecmp" => &[(0, text(0).min(text(1)), Read), (1, text(0).min(text(1)), Read)],
        "strcpy" | "stpcpy" => &[(1, text(1), Read), (0, text(1), Write)],
        "strncpy" => &[(1, text(1).min(word(2)), Read), (0, word(2), Write)],
        "strlcpy" => &[(1, text(1), Read), (0, text(1).min(word(2)), Write)],
        "strcat" => &[(1, text(1), Read), (0, (text(0) + text(1)).saturating_sub(1), Write)],
        "strncat" | "strlcat" => &[(0, text(0), Write)],
        "sprintf" | "vsprintf" => &[(0, 1, Write)],
        "snprintf" | "vsnprintf" => &[(0, word(1).min(1), Write)],
        "qsort" => &[(0, word(1).saturating_mul(word(2)), Write)],
        "CFDictionarySetValue" | "CFDictionaryRemoveValue" => return m.check_collection(Id(word(0)), Write),
        "CFDictionaryGetValue" | "CFDictionaryGetCount" | "CFDictionaryApplyFunction" => {
            return m.check_collection(Id(word(0)), Read);
        }
        _ => &[],
    };
    runs.iter().try_for_each(|&(index, size, action)| m.check_bytes(Address(word(index)), size, action))
}
