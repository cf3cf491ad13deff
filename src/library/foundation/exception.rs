//! NSException, and the assertions that raise one.

pub use super::call_stack::{call_stack, call_stack_return_addresses, record_call_stack, thrown_from};
use super::call_stack::{forget_call_stack, recorded_return_addresses, recorded_symbols};
use super::format::formatted;
use super::string;
use crate::library::entry::{Module, Rest, class, declare, function, method, string_constant};
use crate::library::libc::format::Values;
use crate::library::objc::CoreMessage;
use crate::library::support::{
    Field, alloc_init, class_name_of, class_named, convenience, dealloc, field, retained_self,
};
use crate::library::system_function;
use crate::runtime::{Address, Class, Fault, Flow, Id, Imp, NIL, Raised, Sel, Unwind};
use crate::vm::{Machine, Stream};

pub const GENERIC: &str = "NSGenericException";
pub const RANGE: &str = "NSRangeException";
pub const INVALID_ARGUMENT: &str = "NSInvalidArgumentException";
pub const INCONSISTENCY: &str = "NSInternalInconsistencyException";

const CLASS: &str = "NSException";
const NAME: Field<Id> = field!(CLASS, "name");
const REASON: Field<Id> = field!(CLASS, "reason");
const USER_INFO: Field<Id> = field!(CLASS, "userInfo");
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
        class(
            "@interface NSException : NSObject <NSCopying, NSSecureCoding> \
             { NSString *name; NSString *reason; NSDictionary *userInfo; id reserved; }",
            "What `@throw` usually throws. It records its call stack when it is first thrown.",
            &[
                method!(
                    "+ (NSException *)exceptionWithName:(NSString *)name reason:(NSString *)reason \
                     userInfo:(NSDictionary *)info",
                    |m, class: Class, name: Id, reason: Id, info: Id| {
                        convenience(m, class, INITIALIZER, (name, reason, info))
                    },
                ),
                method!(
                    "- (instancetype)initWithName:(NSString *)name reason:(NSString *)reason \
                     userInfo:(NSDictionary *)info",
                    initialize,
                ),
                method!(
                    "+ (void)raise:(NSString *)name format:(NSString *)format, ...",
                    async |m, class: Class, name: Id, format: Id, rest: Rest| {
                        raise_formatted(m, class, name, format, Values::from(&rest)).await
                    }
                ),
                method!(
                    "+ (void)raise:(NSString *)name format:(NSString *)format arguments:(va_list)values",
                    async |m, class: Class, name: Id, format: Id, values: Address| {
                        raise_formatted(m, class, name, format, Values::List(values)).await
                    }
                ),
                method!("- (void)raise", throw),
                method!("- (NSString *)name", |m, this: Id| NAME.get(m, this)),
                method!("- (NSString *)reason", |m, this: Id| REASON.get(m, this)),
                method!("- (NSDictionary *)userInfo", |m, this: Id| USER_INFO.get(m, this)),
                method!("- (NSArray<NSString *> *)callStackSymbols", recorded_symbols),
                method!("- (NSArray<NSNumber *> *)callStackReturnAddresses", recorded_return_addresses),
                method!("- (NSString *)description", |m, this: Id| match REASON.get(m, this)? {
                    NIL => NAME.get(m, this),
                    reason => Ok(reason),
                }),
                method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method!("- (void)dealloc", async |m, this: Id| {
                    forget_call_stack(m, this);
                    dealloc(m, CLASS, this, &[NAME, REASON, USER_INFO]).await
                }),
            ],
        )
        .with_summary(|m, exception| name_and_reason(m, exception).map(|(name, reason)| format!("{name}: {reason}")))
        .with_example(r#"@try { [@[] objectAtIndex:0]; } @catch (NSException *e) { NSLog(@"%@", e.reason); }"#),
        declare("typedef void (NSUncaughtExceptionHandler)(NSException *exception);", ""),
        function!(
            "void NSSetUncaughtExceptionHandler(void (*handler)(NSException *))",
            "Runs before the process ends.",
            |m, handler: Imp| {
                m.state::<Handler>().0 = handler;
                Ok(())
            },
        ),
        declare("typedef void (*objc_uncaught_exception_handler)(id exception);", ""),
        function!(
            "objc_uncaught_exception_handler objc_setUncaughtExceptionHandler(objc_uncaught_exception_handler handler)",
            "The runtime's form of `NSSetUncaughtExceptionHandler`. Gives the old handler.",
            |m, handler: Imp| Ok(std::mem::replace(&mut m.state::<Handler>().0, handler)),
        ),
        function!("NSUncaughtExceptionHandler *NSGetUncaughtExceptionHandler(void)", "", |m| {
            Ok(m.state::<Handler>().0)
        }),
        function!(
            "void objcrt_assertionFailed(id object, SEL selector, const char *function, const char *file, long line, \
             NSString *format, ...)",
            "What a failed `NSAssert` or `NSCAssert` calls.",
            async |m,
                   object: Id,
                   selector: Sel,
                   function: Address,
                   file: Address,
                   line: i64,
                   format: Id,
                   rest: Rest| {
                let place = place_of_assertion(m, object, selector, function).await?;
                m.write(Stream::Err, format!("*** Assertion failure in {place}, {}:{line}\n", m.rt.memory.text(file)?));
                let reason = formatted(m, format, Values::from(&rest)).await?;
                raise::<()>(m, INCONSISTENCY, &String::from_utf16_lossy(&reason))
            },
        ),
    ],
};

#[derive(Clone, Default)]
struct Handler(Imp);

async fn initialize(m: &mut Machine<'_>, this: Id, name: Id, reason: Id, info: Id) -> Flow<Id> {
    let (name, reason) = (m.send(name, "copy", ()).await?, m.send(reason, "copy", ()).await?);
    let info = m.retain(info).await?;
    NAME.set(m, this, name)?;
    REASON.set(m, this, reason)?;
    USER_INFO.set(m, this, info).map(|()| this)
}

/// Runs the program's handler for an exception that nothing caught, and gives what ends the process.
pub async fn uncaught(m: &mut Machine<'_>, exception: Id) -> Box<Unwind> {
    let cause = match (name_and_reason(m, exception), class_name_of(m, exception)) {
        (Some((name, reason)), _) => format!("'{name}', reason: '{reason}'"),
        (None, class) => format!("of class '{}'", class.unwrap_or_else(|_| "nil".into())),
    };
    let handler = m.state::<Handler>().0;
    if !handler.is_null()
        && let Err(unwind) = m.call_ignoring_result(handler, exception).await
        && !matches!(*unwind, Unwind::Exception(_))
    {
        return unwind;
    }
    Fault::Fatal(format!("*** Terminating app due to uncaught exception {cause}")).into()
}

/// Asks for an NSException. The loop has [`throw_raised`] make it, once the error leaves the entry or the task.
pub fn raise<T>(_: &mut Machine<'_>, name: &str, reason: &str) -> Flow<T> {
    Err(Box::new(Unwind::Raise(Raised { name: name.into(), reason: reason.into() })))
}

/// Makes the exception that [`raise`] asked for, and throws it.
pub async fn throw_raised(m: &mut Machine<'_>, raised: Raised) -> Flow<()> {
    let (class, name) = (class_named(m, CLASS)?, m.string_literal(&raised.name)?);
    let reason = string::new(m, &raised.reason).await?;
    throw_new(m, class, name, reason).await
}

/// Whether the object is an NSException. This sends nothing, and does not load the class.
pub(super) fn is_exception(m: &Machine<'_>, object: Id) -> bool {
    let ancestors = m.rt.peek_class(object).and_then(|class| m.rt.ancestry(class).ok());
    ancestors.is_some_and(|ancestors| ancestors.into_iter().any(|class| m.rt.class_name(class) == CLASS))
}

/// Sends nothing. `None` if the object is not an NSException.
pub fn name_and_reason(m: &Machine<'_>, exception: Id) -> Option<(String, String)> {
    if !is_exception(m, exception) {
        return None;
    }
    let text =
        |field: Field<Id>| Some(string::peek(m, field.get(m, exception).ok()?).unwrap_or_else(|| "(null)".into()));
    Some((text(NAME)?, text(REASON)?))
}

async fn throw(m: &mut Machine<'_>, exception: Id) -> Flow<()> {
    let throw = system_function(m, "objc_exception_throw")?;
    m.call::<()>(throw, exception).await?;
    Err(Box::new(Unwind::Exception(exception)))
}

async fn throw_new(m: &mut Machine<'_>, class: Class, name: Id, reason: Id) -> Flow<()> {
    let exception = alloc_init(m, class, INITIALIZER, (name, reason, NIL)).await?;
    m.autorelease(exception).await?;
    throw(m, exception).await
}

async fn raise_formatted(m: &mut Machine<'_>, class: Class, name: Id, format: Id, values: Values<'_>) -> Flow<()> {
    let reason = formatted(m, format, values).await?;
    let reason = string::from_units(m, &reason).await?;
    throw_new(m, class, name, reason).await
}

/// `-[User fly]` for an assertion in a method, and otherwise the name of its function.
async fn place_of_assertion(m: &mut Machine<'_>, object: Id, selector: Sel, function: Address) -> Flow<String> {
    if object.is_nil() || selector.is_null() {
        return m.rt.memory.text(function);
    }
    let sign = if CoreMessage::Class.send::<Id>(m, object).await? == object { '+' } else { '-' };
    Ok(format!("{sign}[{} {}]", class_name_of(m, object)?, m.rt.selector_name(selector)))
}
