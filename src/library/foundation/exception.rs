//! NSException, and the assertions that raise one.

use super::format::formatted;
use super::{array, string};
use crate::interp::{Arguments, Machine, Stream};
use crate::library::entry::{Module, class, declare, function, method, string_constant};
use crate::library::libc::format::Values;
use crate::library::objc::CoreMessage;
use crate::library::support::{
    alloc_init, autorelease, class_name_of, class_named, convenience, dealloc_releasing, field, retain, retained_self,
    set_fields,
};
use crate::library::system_function;
use crate::runtime::{Class, Fault, Flow, Id, Imp, NIL, Unwind, Word};

pub const GENERIC: &str = "NSGenericException";
pub const RANGE: &str = "NSRangeException";
pub const INVALID_ARGUMENT: &str = "NSInvalidArgumentException";
pub const INCONSISTENCY: &str = "NSInternalInconsistencyException";

const NAME: u64 = 0;
const REASON: u64 = 1;
const USER_INFO: u64 = 2;
const INITIALIZER: &str = "initWithName:reason:userInfo:";

pub const MODULE: Module = Module {
    title: "Exceptions",
    entries: &[
        declare("typedef NSString *NSExceptionName;", ""),
        string_constant("NSString *const NSGenericException", GENERIC),
        string_constant("NSString *const NSRangeException", RANGE),
        string_constant("NSString *const NSInvalidArgumentException", INVALID_ARGUMENT),
        string_constant("NSString *const NSInternalInconsistencyException", INCONSISTENCY),
        string_constant("NSString *const NSMallocException", "NSMallocException"),
        string_constant("NSString *const NSObjectInaccessibleException", "NSObjectInaccessibleException"),
        string_constant("NSString *const NSObjectNotAvailableException", "NSObjectNotAvailableException"),
        string_constant("NSString *const NSDestinationInvalidException", "NSDestinationInvalidException"),
        class(
            "@interface NSException : NSObject <NSCopying, NSSecureCoding> \
             { NSString *name; NSString *reason; NSDictionary *userInfo; id reserved; }",
            "What `@throw` usually throws. Its call stack is empty: `bt` shows the real one.",
            &[
                method(
                    "+ (NSException *)exceptionWithName:(NSString *)name reason:(NSString *)reason \
                     userInfo:(NSDictionary *)info",
                    |m, a| convenience(m, a, INITIALIZER),
                ),
                method(
                    "- (instancetype)initWithName:(NSString *)name reason:(NSString *)reason \
                     userInfo:(NSDictionary *)info",
                    |m, a| {
                        let fields = [m.send(a[2], "copy", &[])?, m.send(a[3], "copy", &[])?, retain(m, a[4])?];
                        set_fields(m, a[0], &fields).map(|()| a[0])
                    },
                ),
                method("+ (void)raise:(NSString *)name format:(NSString *)format, ...", |m, a| {
                    raise_formatted(m, a, Values::from(a, 4))
                }),
                method("+ (void)raise:(NSString *)name format:(NSString *)format arguments:(va_list)values", |m, a| {
                    raise_formatted(m, a, Values::List(a[4]))
                }),
                method("- (void)raise", |m, a| throw(m, a[0])),
                method("- (NSString *)name", |m, a| field(m, a[0], NAME)),
                method("- (NSString *)reason", |m, a| field(m, a[0], REASON)),
                method("- (NSDictionary *)userInfo", |m, a| field(m, a[0], USER_INFO)),
                method("- (NSArray<NSString *> *)callStackSymbols", call_stack),
                method("- (NSArray<NSNumber *> *)callStackReturnAddresses", call_stack),
                method("- (NSString *)description", |m, a| match field(m, a[0], REASON)? {
                    NIL => field(m, a[0], NAME),
                    reason => Ok(reason),
                }),
                method("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method("- (void)dealloc", |m, a| dealloc_releasing(m, a[0], NAME..USER_INFO + 1)),
            ],
        )
        .with_summary(|m, exception| name_and_reason(m, exception).map(|(name, reason)| format!("{name}: {reason}")))
        .with_example(r#"@try { [@[] objectAtIndex:0]; } @catch (NSException *e) { NSLog(@"%@", e.reason); }"#),
        declare("typedef void (NSUncaughtExceptionHandler)(NSException *exception);", ""),
        function(
            "void NSSetUncaughtExceptionHandler(void (*handler)(NSException *))",
            "Runs before the process ends.",
            |m, a| {
                m.state::<Handler>().0 = a[0];
                Ok(0)
            },
        ),
        declare("typedef void (*objc_uncaught_exception_handler)(id exception);", ""),
        function(
            "objc_uncaught_exception_handler objc_setUncaughtExceptionHandler(objc_uncaught_exception_handler handler)",
            "The runtime's form of `NSSetUncaughtExceptionHandler`. Gives the old handler.",
            |m, a| Ok(std::mem::replace(&mut m.state::<Handler>().0, a[0])),
        ),
        function("NSUncaughtExceptionHandler *NSGetUncaughtExceptionHandler(void)", "", |m, _| {
            Ok(m.state::<Handler>().0)
        }),
        function(
            "void objcrt_assertionFailed(id object, SEL selector, const char *function, const char *file, long line, \
             NSString *format, ...)",
            "What a failed `NSAssert` or `NSCAssert` calls.",
            assertion_failed,
        ),
    ],
};

#[derive(Default)]
struct Handler(Imp);

/// Runs the program's handler for an exception that nothing caught, and gives what ends the process.
pub fn uncaught(m: &mut Machine<'_>, exception: Id) -> Box<Unwind> {
    let cause = match (name_and_reason(m, exception), class_name_of(m, exception)) {
        (Some((name, reason)), _) => format!("'{name}', reason: '{reason}'"),
        (None, class) => format!("of class '{}'", class.unwrap_or_else(|_| "nil".into())),
    };
    let handler = m.state::<Handler>().0;
    if handler != 0
        && let Err(unwind) = m.call_ignoring_result(handler, &[exception])
        && !matches!(*unwind, Unwind::Exception(_))
    {
        return unwind;
    }
    Fault::Fatal(format!("*** Terminating app due to uncaught exception {cause}")).into()
}

pub fn raise<T>(m: &mut Machine<'_>, name: &str, reason: &str) -> Flow<T> {
    let (class, name, reason) = (class_named(m, "NSException")?, m.string_literal(name)?, string::new(m, reason)?);
    raise_new(m, class, name, reason)
}

/// Sends nothing. `None` if the object is not an NSException.
pub fn name_and_reason(m: &Machine<'_>, exception: Id) -> Option<(String, String)> {
    let ancestors = m.rt.ancestry(m.rt.peek_class(exception)?).ok()?;
    ancestors.into_iter().find(|&class| m.rt.class_name(class) == "NSException")?;
    let text = |index| Some(string::peek(m, field(m, exception, index).ok()?).unwrap_or_else(|| "(null)".into()));
    Some((text(NAME)?, text(REASON)?))
}

fn throw<T>(m: &mut Machine<'_>, exception: Id) -> Flow<T> {
    let throw = system_function(m, "objc_exception_throw")?;
    m.call(throw, &[exception])?;
    Err(Box::new(Unwind::Exception(exception)))
}

fn raise_new<T>(m: &mut Machine<'_>, class: Class, name: Id, reason: Id) -> Flow<T> {
    let exception = alloc_init(m, class, INITIALIZER, &[name, reason, NIL])?;
    autorelease(m, exception)?;
    throw(m, exception)
}

fn raise_formatted(m: &mut Machine<'_>, a: &Arguments<'_>, values: Values<'_>) -> Flow<Word> {
    let reason = formatted(m, a[3], values)?;
    let reason = string::from_units(m, &reason)?;
    raise_new(m, a[0], a[2], reason)
}

fn assertion_failed(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let place = if a[0] == NIL || a[1] == 0 {
        m.rt.memory.text(a[2])?
    } else {
        let sign = if CoreMessage::Class.send(m, a[0])? == a[0] { '+' } else { '-' };
        format!("{sign}[{} {}]", class_name_of(m, a[0])?, m.rt.selector_name(a[1]))
    };
    let line = format!("*** Assertion failure in {place}, {}:{}\n", m.rt.memory.text(a[3])?, a.int(4));
    m.console.write(Stream::Err, line.as_bytes());
    let reason = formatted(m, a[5], Values::from(a, 6))?;
    raise(m, INCONSISTENCY, &String::from_utf16_lossy(&reason))
}

pub fn call_stack(m: &mut Machine<'_>, _: &Arguments<'_>) -> Flow<Id> {
    m.note("objcrt does not model call stacks as arrays, so this one is empty; `trace` and `bt` show the calls");
    array::new(m, &[])
}
