//! The macros of the compiler and of the system's headers. A user's `#define` or `#undef` hides any of them.

mod annotations;
mod atomics;
mod table;
mod target;
mod versions;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use self::atomics::ATOMICS;
use self::table::{MacroTable, table_of};
use self::target::{ARM64, COMPILER, LONG_DOUBLE, X86_64};
use super::entry::{Module, declare_by_profile};
use crate::runtime::{Arch, Profile};

/// Those that every profile has.
static COMMON: MacroTable<2048> = table_of(
    &[COMPILER, LONG_DOUBLE, LANGUAGE, ATTRIBUTES, FUNCTIONS, NUMBERS, CONCURRENCY, ATOMICS],
    &[target::ALIKE, ALIKE, annotations::ALIKE, atomics::ALIKE],
);

/// What follows the name in its `#define`: `(a, b) body`, or a space and then the body.
pub fn definition(name: &str, profile: &Profile) -> Option<&'static str> {
    static ARM: MacroTable<64> = table_of(&[ARM64], &[]);
    static INTEL: MacroTable<64> = table_of(&[X86_64], &[]);
    let of_architecture = match profile.arch {
        Arch::Arm64 => &ARM,
        Arch::X86_64 => &INTEL,
    };
    COMMON.get(name).or_else(|| of_architecture.get(name)).copied().or_else(|| versions::definition(name, profile))
}

/// Those worth completing: the ones that all profiles have, without the compiler's own.
pub fn names() -> impl Iterator<Item = &'static str> {
    COMMON.keys().copied().filter(|name| !name.starts_with('_'))
}

/// objc4's private masks. They are constants, not macros, because programs declare their own under the same names.
pub const MODULES: &[&Module] = &[&Module {
    title: "Masks from objc4's private headers",
    entries: &[declare_by_profile("What to `&` an isa word or a class's `bits` with, in the current profile.", masks)],
}];

fn masks(profile: &Profile) -> &'static str {
    static TEXTS: LazyLock<FxHashMap<&str, String>> = LazyLock::new(|| {
        let text = |Profile { isa, release, .. }: &Profile| {
            format!(
                "enum : unsigned long long {{ ISA_MASK = {:#x}, ISA_MAGIC_MASK = {:#x}, ISA_MAGIC_VALUE = {:#x}, \
                 FAST_DATA_MASK = {:#x} }};",
                isa.class_mask, isa.magic_mask, isa.magic_value, release.data_mask
            )
        };
        Profile::ALL.iter().map(|profile| (profile.name, text(profile))).collect()
    });
    TEXTS.get(profile.name).map_or("", String::as_str)
}

/// Each definition, with the macros that have it. Those that expand to nothing speak only to Swift or to warnings.
const ALIKE: &[(&str, &str)] = &[
    (" ((void *)0)", "nil Nil NULL"),
    (
        " extern",
        "FOUNDATION_EXPORT FOUNDATION_EXTERN FOUNDATION_IMPORT UIKIT_EXTERN APPKIT_EXTERN OBJC_EXPORT OBJC_EXTERN \
         CF_EXPORT CG_EXTERN",
    ),
    (" static inline", "NS_INLINE CF_INLINE CG_INLINE FOUNDATION_STATIC_INLINE UIKIT_STATIC_INLINE"),
    (" __attribute__((unavailable))", "NS_UNAVAILABLE UNAVAILABLE_ATTRIBUTE OBJC_UNAVAILABLE_ATTRIBUTE"),
    (
        "",
        "NS_ASSUME_NONNULL_BEGIN NS_ASSUME_NONNULL_END CF_ASSUME_NONNULL_BEGIN CF_ASSUME_NONNULL_END \
         CF_EXTERN_C_BEGIN CF_EXTERN_C_END CF_IMPLICIT_BRIDGING_ENABLED CF_IMPLICIT_BRIDGING_DISABLED __BEGIN_DECLS \
         __END_DECLS IBOutlet IBInspectable IB_DESIGNABLE UI_APPEARANCE_SELECTOR NS_DESIGNATED_INITIALIZER \
         NS_REQUIRES_SUPER NS_REQUIRES_NIL_TERMINATION \
         NS_PROTOCOL_REQUIRES_EXPLICIT_IMPLEMENTATION NS_AUTOMATED_REFCOUNT_UNAVAILABLE \
         NS_REFINED_FOR_SWIFT NS_SWIFT_NOTHROW NS_SWIFT_SENDABLE \
         NS_SWIFT_NONSENDABLE NS_SWIFT_NONISOLATED NS_SWIFT_UI_ACTOR NS_SWIFT_DISABLE_ASYNC \
         NS_SWIFT_BRIDGED_TYPEDEF NS_STRING_ENUM NS_EXTENSIBLE_STRING_ENUM NS_TYPED_ENUM NS_TYPED_EXTENSIBLE_ENUM \
         NS_WARN_UNUSED_RESULT OBJC_ARC_UNAVAILABLE OBJC2_UNAVAILABLE OBJC_ISA_AVAILABILITY OBJC_VISIBLE \
         DEPRECATED_ATTRIBUTE WEAK_IMPORT_ATTRIBUTE API_AVAILABLE_END __deprecated __used __dead2 __pure2 __cold",
    ),
    (
        "(...)",
        "API_AVAILABLE API_UNAVAILABLE API_DEPRECATED API_DEPRECATED_WITH_REPLACEMENT __API_AVAILABLE \
         __API_UNAVAILABLE __API_DEPRECATED NS_AVAILABLE NS_AVAILABLE_IOS NS_AVAILABLE_MAC NS_DEPRECATED \
         NS_DEPRECATED_IOS NS_DEPRECATED_MAC NS_CLASS_AVAILABLE NS_CLASS_AVAILABLE_IOS NS_CLASS_AVAILABLE_MAC \
         NS_CLASS_DEPRECATED NS_CLASS_DEPRECATED_IOS NS_ENUM_AVAILABLE NS_ENUM_AVAILABLE_IOS NS_ENUM_DEPRECATED \
         NS_ENUM_DEPRECATED_IOS NS_EXTENSION_UNAVAILABLE NS_EXTENSION_UNAVAILABLE_IOS NS_SWIFT_NAME \
         NS_SWIFT_UNAVAILABLE NS_SWIFT_ASYNC NS_SWIFT_ASYNC_NAME CF_SWIFT_NAME CF_AVAILABLE NS_FORMAT_FUNCTION \
         NS_FORMAT_ARGUMENT NS_HEADER_AUDIT_BEGIN NS_HEADER_AUDIT_END OBJC_AVAILABLE OBJC_DEPRECATED \
         OBJC_SWIFT_UNAVAILABLE __OSX_AVAILABLE __OSX_AVAILABLE_STARTING __OSX_AVAILABLE_BUT_DEPRECATED \
         __OSX_DEPRECATED __IOS_AVAILABLE __IOS_DEPRECATED __TVOS_AVAILABLE __TVOS_DEPRECATED __WATCHOS_AVAILABLE \
         __WATCHOS_DEPRECATED DEPRECATED_MSG_ATTRIBUTE __deprecated_msg __printflike IBOutletCollection \
         API_AVAILABLE_BEGIN CF_DEPRECATED CF_FORMAT_FUNCTION __scanflike",
    ),
    (
        "(...) __NS_THIRD(__VA_ARGS__, __NS_NAMED_ENUM, __NS_ANONYMOUS_ENUM, )(__VA_ARGS__)",
        "NS_ENUM NS_OPTIONS NS_CLOSED_ENUM CF_ENUM CF_OPTIONS OBJC_ENUM OBJC_OPTIONS",
    ),
    (
        "(condition, ...) __NS_ASSERT(self, _cmd, condition, __VA_ARGS__)",
        "NSAssert NSAssert1 NSAssert2 NSAssert3 NSAssert4 NSAssert5",
    ),
    (
        "(condition, ...) __NS_ASSERT((id)0, (SEL)0, condition, __VA_ARGS__)",
        "NSCAssert NSCAssert1 NSCAssert2 NSCAssert3 NSCAssert4 NSCAssert5",
    ),
];

#[rustfmt::skip]
const LANGUAGE: &[&str] = &[
    "YES __objc_yes", "NO __objc_no", "IBAction void", "NS_NONATOMIC_IOSONLY atomic",
    "static_assert _Static_assert", "alignof _Alignof", "alignas _Alignas",
    "__NS_THIRD(first, second, third, ...) third",
    "__NS_NAMED_ENUM(type, name) enum name : type name; enum name : type",
    "__NS_ANONYMOUS_ENUM(type) enum : type",
    "NS_ERROR_ENUM(domain, name) NSInteger name; enum name : NSInteger",
    "__STRING(text) #text", "__CONCAT(left, right) left ## right",
    "OS_STRINGIFY(text) __STRING(text)", "OS_CONCAT(left, right) __CONCAT(left, right)",
    "va_start(list, ...) __builtin_va_start(list, ## __VA_ARGS__)", "va_end(list) __builtin_va_end(list)",
    "va_arg(list, type) __builtin_va_arg(list, type)", "va_copy(to, from) __builtin_va_copy(to, from)",
    "alloca(size) __builtin_alloca(size)",
    "offsetof(type, field) __builtin_offsetof(type, field)",
];

#[rustfmt::skip]
const ATTRIBUTES: &[&str] = &[
    "__unused __attribute__((unused))",
    "NS_RETURNS_RETAINED __attribute__((ns_returns_retained))",
    "NS_RETURNS_NOT_RETAINED __attribute__((ns_returns_not_retained))",
    "CF_RETURNS_RETAINED __attribute__((cf_returns_retained))",
    "CF_RETURNS_NOT_RETAINED __attribute__((cf_returns_not_retained))",
    "CF_CONSUMED __attribute__((cf_consumed))",
    "NS_RELEASES_ARGUMENT __attribute__((ns_consumed))",
    "NS_REPLACES_RECEIVER __attribute__((ns_consumes_self, ns_returns_retained))",
    "NS_VALID_UNTIL_END_OF_SCOPE __attribute__((objc_precise_lifetime))",
    "NS_RETURNS_INNER_POINTER __attribute__((objc_returns_inner_pointer))",
    "NS_ROOT_CLASS __attribute__((objc_root_class))", "OBJC_ROOT_CLASS __attribute__((objc_root_class))",
    "NS_REQUIRES_PROPERTY_DEFINITIONS __attribute__((objc_requires_property_definitions))",
    "NS_AUTOMATED_REFCOUNT_WEAK_UNAVAILABLE __attribute__((objc_arc_weak_reference_unavailable))",
    "CF_RELEASES_ARGUMENT __attribute__((cf_consumed))", "CF_NOESCAPE __attribute__((noescape))",
    "NS_NOESCAPE __attribute__((noescape))", "DISPATCH_NOESCAPE __attribute__((noescape))",
];

#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "MIN(a, b) __NS_CHOOSE(a, b, <, __COUNTER__)", "MAX(a, b) __NS_CHOOSE(a, b, >=, __COUNTER__)",
    "__NS_CHOOSE(a, b, test, n) __NS_CHOICE(a, b, test, __CONCAT(__a, n), __CONCAT(__b, n))",
    "__NS_CHOICE(a, b, test, x, y) ({ __auto_type x = (a); __auto_type y = (b); x test y ? x : y; })",
    "ABS(a) __NS_ABS(a, __COUNTER__)", "__NS_ABS(a, n) __NS_MAGNITUDE(a, __CONCAT(__a, n))",
    "__NS_MAGNITUDE(a, x) ({ __auto_type x = (a); x < 0 ? -x : x; })",
    "assert(...) ((__VA_ARGS__) ? (void)0 : __assert_rtn(__func__, __FILE_NAME__, __LINE__, #__VA_ARGS__))",
    "__NS_ASSERT(object, selector, condition, ...) do { if (!(condition)) \
        objcrt_assertionFailed(object, selector, __PRETTY_FUNCTION__, __FILE_NAME__, __LINE__, __VA_ARGS__); } while (0)",
    "NSParameterAssert(condition) NSAssert((condition), @\"Invalid parameter not satisfying: %@\", @#condition)",
    "NSCParameterAssert(condition) NSCAssert((condition), @\"Invalid parameter not satisfying: %@\", @#condition)",
    "NSLocalizedString(key, comment) (key)",
    "CFSTR(text) ((__bridge CFStringRef)@text)",
    "Block_copy(...) ((__typeof(__VA_ARGS__))_Block_copy((const void *)(__VA_ARGS__)))",
    "Block_release(...) _Block_release((const void *)(__VA_ARGS__))",
    "NS_DURING @try {", "NS_HANDLER } @catch (NSException *localException) {", "NS_ENDHANDLER }",
];

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "EOF (-1)", "BUFSIZ 1024", "PATH_MAX 1024", "CLOCKS_PER_SEC 1000000UL",
    "UINT32_C(value) value ## U", "INT64_C(value) value ## LL", "UINT64_C(value) value ## ULL",
    "INTMAX_C(value) value ## L", "UINTMAX_C(value) value ## UL", "HUGE_VAL 1e500", "NAN (1e50F * 0)",
    "M_E 2.718281828459045", "M_LOG2E 1.4426950408889634", "M_LOG10E 0.4342944819032518",
    "M_LN2 0.6931471805599453", "M_LN10 2.302585092994046", "M_PI 3.141592653589793", "M_PI_2 1.5707963267948966",
    "M_PI_4 0.7853981633974483", "M_1_PI 0.3183098861837907", "M_2_PI 0.6366197723675814",
    "M_2_SQRTPI 1.1283791670955126", "M_SQRT2 1.4142135623730951", "M_SQRT1_2 0.7071067811865476",
    "PRId8 \"hhd\"", "PRIu8 \"hhu\"", "PRIx8 \"hhx\"", "PRId16 \"hd\"", "PRIu16 \"hu\"", "PRIx16 \"hx\"",
    "PRId32 \"d\"", "PRIi32 \"i\"", "PRIu32 \"u\"", "PRIx32 \"x\"", "PRIX32 \"X\"",
    "PRId64 \"lld\"", "PRIi64 \"lli\"", "PRIu64 \"llu\"", "PRIo64 \"llo\"", "PRIx64 \"llx\"", "PRIX64 \"llX\"",
    "PRIi8 \"hhi\"", "PRIi16 \"hi\"", "PRIX8 \"hhX\"", "PRIX16 \"hX\"", "PRIo32 \"o\"", "PRIxMAX \"jx\"",
    "PRIdPTR \"ld\"", "PRIuPTR \"lu\"", "PRIxPTR \"lx\"", "PRIXPTR \"lX\"", "PRIdMAX \"jd\"", "PRIuMAX \"ju\"",
    "EPERM 1", "ENOENT 2", "EDEADLK 11", "ENOMEM 12", "EBUSY 16", "EINVAL 22", "EDOM 33", "ERANGE 34",
    "_C_ID '@'", "_C_CLASS '#'", "_C_SEL ':'", "_C_CHR 'c'", "_C_UCHR 'C'", "_C_SHT 's'", "_C_USHT 'S'", "_C_INT 'i'",
    "_C_UINT 'I'", "_C_LNG 'l'", "_C_ULNG 'L'", "_C_LNG_LNG 'q'", "_C_ULNG_LNG 'Q'", "_C_FLT 'f'", "_C_DBL 'd'",
    "_C_LNG_DBL 'D'", "_C_BFLD 'b'", "_C_BOOL 'B'", "_C_VOID 'v'", "_C_UNDEF '?'", "_C_PTR '^'", "_C_CHARPTR '*'",
    "_C_ATOM '%'", "_C_ARY_B '['", "_C_ARY_E ']'", "_C_UNION_B '('", "_C_UNION_E ')'", "_C_STRUCT_B '{'",
    "_C_STRUCT_E '}'", "_C_VECTOR '!'", "_C_CONST 'r'", "_C_INT128 't'", "_C_UINT128 'T'", "_C_COMPLEX 'j'",
    "_C_ATOMIC 'A'", "_C_IN 'n'", "_C_INOUT 'N'", "_C_OUT 'o'", "_C_BYCOPY 'O'", "_C_BYREF 'R'", "_C_ONEWAY 'V'",
];

#[rustfmt::skip]
const CONCURRENCY: &[&str] = &[
    "NSEC_PER_SEC 1000000000ULL", "NSEC_PER_MSEC 1000000ULL", "NSEC_PER_USEC 1000ULL", "USEC_PER_SEC 1000000ULL",
    "MSEC_PER_SEC 1000ULL", "DISPATCH_TIME_NOW (0ULL)", "DISPATCH_TIME_FOREVER (~0ULL)",
    "DISPATCH_QUEUE_PRIORITY_HIGH 2", "DISPATCH_QUEUE_PRIORITY_DEFAULT 0", "DISPATCH_QUEUE_PRIORITY_LOW (-2)",
    "DISPATCH_QUEUE_PRIORITY_BACKGROUND (-32768)", "DISPATCH_QUEUE_SERIAL NULL", "DISPATCH_CURRENT_QUEUE_LABEL NULL",
    "DISPATCH_QUEUE_CONCURRENT _dispatch_queue_attr_concurrent()", "DISPATCH_APPLY_AUTO NULL",
    "DISPATCH_SOURCE_TYPE_TIMER ((dispatch_source_type_t)1)",
    "DISPATCH_SOURCE_TYPE_DATA_ADD ((dispatch_source_type_t)2)",
    "DISPATCH_SOURCE_TYPE_DATA_OR ((dispatch_source_type_t)3)",
    "DISPATCH_SOURCE_TYPE_DATA_REPLACE ((dispatch_source_type_t)4)",
    "DISPATCH_QUEUE_SERIAL_INACTIVE dispatch_queue_attr_make_initially_inactive(DISPATCH_QUEUE_SERIAL)",
    "DISPATCH_QUEUE_CONCURRENT_INACTIVE dispatch_queue_attr_make_initially_inactive(DISPATCH_QUEUE_CONCURRENT)",
    "DISPATCH_QUEUE_SERIAL_WITH_AUTORELEASE_POOL \
        dispatch_queue_attr_make_with_autorelease_frequency(DISPATCH_QUEUE_SERIAL, 1)",
    "DISPATCH_QUEUE_CONCURRENT_WITH_AUTORELEASE_POOL \
        dispatch_queue_attr_make_with_autorelease_frequency(DISPATCH_QUEUE_CONCURRENT, 1)",
    "DISPATCH_TARGET_QUEUE_DEFAULT NULL", "DISPATCH_WALLTIME_NOW (~1ULL)", "DISPATCH_TIMER_STRICT 1",
    "PTHREAD_COND_INITIALIZER {0x3CB0B1BB, {0}}", "PTHREAD_RWLOCK_INITIALIZER {0x2DA8B3B4, {0}}",
    "PTHREAD_ONCE_INIT {0x30B1BCBA, {0}}", "PTHREAD_CREATE_JOINABLE 1", "PTHREAD_CREATE_DETACHED 2",
    "SCHED_OTHER 1", "SCHED_RR 2", "SCHED_FIFO 4", "PTHREAD_KEYS_MAX 512", "PTHREAD_DESTRUCTOR_ITERATIONS 4", "PTHREAD_STACK_MIN 16384",
    "pthread_cleanup_push(function, argument) { objcrt_pushCleanup(function, argument);",
    "pthread_cleanup_pop(runs) objcrt_popCleanup(runs); }",
    "errno (*__error())", "ESRCH 3", "EINTR 4", "EAGAIN 35", "ETIMEDOUT 60",
    "OS_UNFAIR_LOCK_INIT ((os_unfair_lock){0})", "OS_SPINLOCK_INIT 0",
    "PTHREAD_MUTEX_INITIALIZER {0x32AAABA7, {0}}", "PTHREAD_ERRORCHECK_MUTEX_INITIALIZER {0x32AAABA1, {0}}",
    "PTHREAD_RECURSIVE_MUTEX_INITIALIZER {0x32AAABA2, {0}}", "PTHREAD_MUTEX_NORMAL 0", "PTHREAD_MUTEX_DEFAULT 0",
    "PTHREAD_MUTEX_ERRORCHECK 1", "PTHREAD_MUTEX_RECURSIVE 2",
];
