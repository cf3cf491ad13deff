//! `@weakify` and `@strongify`, which posts take from ReactiveCocoa without showing them.

/// Each starts with `autoreleasepool {}`, which uses up the `@`.
#[rustfmt::skip]
const DEFINITIONS: [&str; 9] = [
    "weakify(...) autoreleasepool {} __NS_EACH(__NS_WEAKIFY, __VA_ARGS__)",
    "strongify(...) autoreleasepool {} __NS_EACH(__NS_STRONGIFY, __VA_ARGS__)",
    "__NS_WEAKIFY(name) __weak __typeof__(name) name ## _weak_ = name;",
    "__NS_STRONGIFY(name) __strong __typeof__(name) name = name ## _weak_;",
    "__NS_EACH(act, ...) __NS_FOURTH(__VA_ARGS__, __NS_EACH_3, __NS_EACH_2, __NS_EACH_1, )(act, __VA_ARGS__)",
    "__NS_FOURTH(first, second, third, fourth, ...) fourth",
    "__NS_EACH_1(act, first) act(first)",
    "__NS_EACH_2(act, first, second) act(first) act(second)",
    "__NS_EACH_3(act, first, second, third) act(first) act(second) act(third)",
];

/// What follows the name in its `#define`.
pub fn definition(name: &str) -> Option<&'static str> {
    DEFINITIONS.iter().find_map(|line| line.strip_prefix(name).filter(|rest| rest.starts_with('(')))
}
