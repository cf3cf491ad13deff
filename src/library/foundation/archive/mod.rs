//! NSCoder and keyed archives. An archive is a binary property list laid out as Apple's is:
//! `$objects` has each object once, and the rest refer to one by its place there.

mod reading;
pub(super) mod values;
mod writing;

use std::cell::RefMut;

use super::cluster::abstract_method;
use crate::library::entry::{Cmd, Module, class, declare, method};
use crate::library::objc::CoreMessage;
use crate::library::support::create_autoreleased;
use crate::runtime::{Class, Fault, Flow, Id};
use crate::vm::{Machine, Reply};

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
                method!("- (void)encodeObject:(id)object forKey:(NSString *)key", primitive::<()>),
                method!("- (void)encodeBool:(BOOL)value forKey:(NSString *)key", primitive::<()>),
                method!("- (void)encodeInt64:(int64_t)value forKey:(NSString *)key", primitive::<()>),
                method!("- (void)encodeDouble:(double)value forKey:(NSString *)key", primitive::<()>),
                method!("- (void)encodeInt:(int)value forKey:(NSString *)key", encode_integer),
                method!("- (void)encodeInt32:(int32_t)value forKey:(NSString *)key", encode_integer),
                method!("- (void)encodeInteger:(NSInteger)value forKey:(NSString *)key", encode_integer),
                method!(
                    "- (void)encodeFloat:(float)value forKey:(NSString *)key",
                    |m, this: Id, value: f64, key: Id| m.send_for::<()>(this, "encodeDouble:forKey:", (value, key))
                ),
                method!("- (BOOL)containsValueForKey:(NSString *)key", primitive::<bool>),
                method!("- (id)decodeObjectForKey:(NSString *)key", primitive::<Id>),
                method!("- (BOOL)decodeBoolForKey:(NSString *)key", primitive::<bool>),
                method!("- (int64_t)decodeInt64ForKey:(NSString *)key", primitive::<i64>),
                method!("- (double)decodeDoubleForKey:(NSString *)key", primitive::<f64>),
                method!(
                    "- (id)decodeObjectOfClass:(Class)cls forKey:(NSString *)key",
                    |m, this: Id, _class: Class, key: Id| m.send(this, "decodeObjectForKey:", key)
                ),
                method!(
                    "- (id)decodeObjectOfClasses:(NSSet *)classes forKey:(NSString *)key",
                    |m, this: Id, _classes: Id, key: Id| m.send(this, "decodeObjectForKey:", key)
                ),
                method!("- (int)decodeIntForKey:(NSString *)key", decode_integer),
                method!("- (int32_t)decodeInt32ForKey:(NSString *)key", decode_integer),
                method!("- (NSInteger)decodeIntegerForKey:(NSString *)key", decode_integer),
                method!("- (float)decodeFloatForKey:(NSString *)key", |m, this: Id, key: Id| {
                    m.send_for::<f64>(this, "decodeDoubleForKey:", key)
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

fn primitive<T>(m: &mut Machine<'_>, this: Id, Cmd(cmd): Cmd) -> Flow<T> {
    abstract_method(m, this, &format!("NSCoder {}", m.rt.selector_name(cmd)))
}

fn encode_integer(m: &mut Machine<'_>, this: Id, value: i64, key: Id) -> Reply<()> {
    m.send_for(this, "encodeInt64:forKey:", (value, key))
}

fn decode_integer(m: &mut Machine<'_>, this: Id, key: Id) -> Reply<i64> {
    m.send_for(this, "decodeInt64ForKey:", key)
}

/// The archives that are being written, or read, each under its coder.
#[derive(Clone)]
struct Open<T>(Vec<(Id, T)>);

impl<T> Default for Open<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// Runs `body` with a new coder, and gives the archive as it was left.
async fn with_coder<T: Clone + 'static, R>(
    m: &mut Machine<'_>,
    class: &'static str,
    archive: T,
    body: impl AsyncFnOnce(&mut Machine<'_>, Id) -> Flow<R>,
) -> Flow<(T, R)> {
    let coder = create_autoreleased(m, class).await?;
    open(m, coder, archive);
    let result = body(m, coder).await;
    let archive = close::<T>(m, coder).ok_or_else(closed)?;
    Ok((archive, result?))
}

fn open<T: Clone + 'static>(m: &mut Machine<'_>, coder: Id, archive: T) -> Id {
    m.state::<Open<T>>().0.push((coder, archive));
    coder
}

fn close<T: Clone + 'static>(m: &mut Machine<'_>, coder: Id) -> Option<T> {
    m.state::<Open<T>>().0.extract_if(.., |(owner, _)| *owner == coder).next().map(|(_, archive)| archive)
}

fn archive_of<'m, T: Clone + 'static>(m: &'m mut Machine<'_>, coder: Id) -> Flow<RefMut<'m, T>> {
    let open = m.state::<Open<T>>();
    let index = open.0.iter().position(|(owner, _)| *owner == coder).ok_or_else(closed)?;
    Ok(RefMut::map(open, |open| &mut open.0[index].1))
}

fn closed() -> Fault {
    Fault::Unmodelled("a keyed coder that has finished, or was made with a plain `init`".into())
}

/// Why secure coding refuses a class of the program's, if it does.
async fn insecurity(m: &mut Machine<'_>, class: Class) -> Flow<Option<String>> {
    let question = m.rt.selector("supportsSecureCoding")?;
    let supports = CoreMessage::RespondsTo(question).send::<bool>(m, class).await?
        && m.send_selector::<bool>(class, question, ()).await?;
    Ok((!supports).then(|| format!("{} does not adopt NSSecureCoding", m.rt.class_name(class))))
}
