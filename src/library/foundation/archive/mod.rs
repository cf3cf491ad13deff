//! NSCoder and keyed archives. An archive is a binary property list laid out as Apple's is:
//! `$objects` has each object once, and the rest refer to one by its place there.

mod reading;
pub(super) mod values;
mod writing;

use super::cluster::abstract_method;
use super::error;
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, declare, method};
use crate::library::objc::CoreMessage;
use crate::library::support::{autorelease, instantiate};
use crate::runtime::{Address, Fault, Flow, Id, NIL, Word};

/// The collections that the coders take apart themselves, each mutable class before its superclass.
const COLLECTIONS: [&str; 6] =
    ["NSMutableArray", "NSArray", "NSMutableDictionary", "NSDictionary", "NSMutableSet", "NSSet"];

pub const MODULE: Module = Module {
    title: "Archiving",
    entries: &[
        declare(
            "@protocol NSCoding - (void)encodeWithCoder:(NSCoder *)coder; - (instancetype)initWithCoder:(NSCoder \
             *)coder; @end",
            "",
        ),
        declare("@protocol NSSecureCoding <NSCoding> + (BOOL)supportsSecureCoding; @end", ""),
        class(
            "@interface NSCoder : NSObject",
            "Keyed coding only. A subclass supplies the object, BOOL, 64-bit and double forms.",
            &[
                method("- (void)encodeObject:(id)object forKey:(NSString *)key", primitive),
                method("- (void)encodeBool:(BOOL)value forKey:(NSString *)key", primitive),
                method("- (void)encodeInt64:(int64_t)value forKey:(NSString *)key", primitive),
                method("- (void)encodeDouble:(double)value forKey:(NSString *)key", primitive),
                method("- (void)encodeInt:(int)value forKey:(NSString *)key", encode_integer),
                method("- (void)encodeInt32:(int32_t)value forKey:(NSString *)key", encode_integer),
                method("- (void)encodeInteger:(NSInteger)value forKey:(NSString *)key", encode_integer),
                method("- (void)encodeFloat:(float)value forKey:(NSString *)key", |m, a| {
                    m.send(a[0], "encodeDouble:forKey:", a.rest(2))
                }),
                method("- (BOOL)containsValueForKey:(NSString *)key", primitive),
                method("- (id)decodeObjectForKey:(NSString *)key", primitive),
                method("- (BOOL)decodeBoolForKey:(NSString *)key", primitive),
                method("- (int64_t)decodeInt64ForKey:(NSString *)key", primitive),
                method("- (double)decodeDoubleForKey:(NSString *)key", primitive),
                method("- (id)decodeObjectOfClass:(Class)cls forKey:(NSString *)key", decode_unchecked),
                method("- (id)decodeObjectOfClasses:(NSSet *)classes forKey:(NSString *)key", decode_unchecked),
                method("- (int)decodeIntForKey:(NSString *)key", decode_integer),
                method("- (int32_t)decodeInt32ForKey:(NSString *)key", decode_integer),
                method("- (NSInteger)decodeIntegerForKey:(NSString *)key", decode_integer),
                method("- (float)decodeFloatForKey:(NSString *)key", |m, a| {
                    m.send(a[0], "decodeDoubleForKey:", &[a[2]])
                }),
            ],
        ),
        class(
            "@interface NSKeyedArchiver : NSCoder { NSMutableData *_output; }",
            "Archives strings, numbers, values, data, dates, URLs, NSNull, arrays, dictionaries, sets and the \
             program's own classes.",
            writing::METHODS,
        ),
        class("@interface NSKeyedUnarchiver : NSCoder", "An error's details are in objcrt's words.", reading::METHODS),
    ],
};

fn primitive(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    abstract_method(m, a[0], &format!("NSCoder {}", m.rt.selector_name(a[1])))
}

fn encode_integer(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    m.send(a[0], "encodeInt64:forKey:", a.rest(2))
}

fn decode_integer(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    m.send(a[0], "decodeInt64ForKey:", &[a[2]])
}

fn decode_unchecked(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    m.send(a[0], "decodeObjectForKey:", &[a[3]])
}

/// The archives that are being written, or read, each under its coder.
struct Open<T>(Vec<(Id, T)>);

impl<T> Default for Open<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// Runs `body` with a new coder, and gives the archive as it was left.
fn with_coder<T: 'static, R>(
    m: &mut Machine<'_>,
    class: &'static str,
    archive: T,
    body: impl FnOnce(&mut Machine<'_>, Id) -> Flow<R>,
) -> Flow<(T, R)> {
    let coder = instantiate(m, class, &[]).and_then(|coder| autorelease(m, coder))?;
    open(m, coder, archive);
    let result = body(m, coder);
    let archive = close::<T>(m, coder).ok_or_else(closed)?;
    Ok((archive, result?))
}

fn open<T: 'static>(m: &mut Machine<'_>, coder: Id, archive: T) -> Id {
    m.state::<Open<T>>().0.push((coder, archive));
    coder
}

fn close<T: 'static>(m: &mut Machine<'_>, coder: Id) -> Option<T> {
    m.state::<Open<T>>().0.extract_if(.., |(owner, _)| *owner == coder).next().map(|(_, archive)| archive)
}

fn archive_of<'m, T: 'static>(m: &'m mut Machine<'_>, coder: Id) -> Flow<&'m mut T> {
    let open = m.state::<Open<T>>().0.iter_mut().find(|(owner, _)| *owner == coder);
    Ok(open.map(|(_, archive)| archive).ok_or_else(closed)?)
}

fn closed() -> Fault {
    Fault::Unmodelled("a keyed coder that has finished, or was made with a plain `init`".into())
}

/// The result, unless there was a problem: then nil and an error.
fn unless_refused(m: &mut Machine<'_>, result: Id, problem: Option<String>, out: Address, code: Word) -> Flow<Id> {
    problem.map_or(Ok(result), |problem| error::fail(m, out, code, Some(&problem)))
}

/// Why secure coding refuses a class of the program's, if it does.
fn insecurity(m: &mut Machine<'_>, class: Id) -> Flow<Option<String>> {
    let question = m.rt.selector("supportsSecureCoding")?;
    let supports =
        CoreMessage::RespondsTo(question).send(m, class)? != NIL && m.send_selector(class, question, &[])? != NIL;
    Ok((!supports).then(|| format!("{} does not adopt NSSecureCoding", m.rt.class_name(class))))
}
