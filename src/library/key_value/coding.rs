//! NSObject's key-value coding.

use super::accessor::{Carried, GETTERS, SETTERS, Search};
use super::observance::Change;
use super::{notifying, to_many};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method, string_constant};
use crate::library::foundation::{array, dictionary, exception, null, string};
use crate::library::support::class_name_of;
use crate::library::system_class;
use crate::runtime::{Flow, Id, NIL, Unwind, Word};

pub const UNDEFINED_KEY: &str = "NSUnknownKeyException";
const UNKNOWN_KEY_DETAIL: &str = "NSUnknownUserInfoKey";

pub const MODULE: Module = Module {
    title: "Key-value coding",
    entries: &[
        string_constant("NSString *const NSUndefinedKeyException", UNDEFINED_KEY),
        class(
            "@interface NSObject (NSKeyValueCoding)",
            "Reads try `getKey`, `key`, `isKey`, `_getKey` and `_key`, then collection accessors. Writes try \
             `setKey:`, `_setKey:` and `setIsKey:`. Both then try the ivars `_key`, `_isKey`, `key` and `isKey`. \
             `trace` shows the search, whose result is remembered.",
            &[
                method("+ (BOOL)accessInstanceVariablesDirectly", |_, _| Ok(1)),
                method("- (id)valueForKey:(NSString *)key", |m, a| value_for_key(m, a[0], a[2])),
                method("- (void)setValue:(id)value forKey:(NSString *)key", |m, a| set_value(m, a[0], a[2], a[3])),
                method("- (id)valueForKeyPath:(NSString *)keyPath", |m, a| value_for_path(m, a[0], a[2])),
                method("- (void)setValue:(id)value forKeyPath:(NSString *)keyPath", |m, a| {
                    match follow(m, a[0], a[3])? {
                        Some((next, rest)) => m.send(next, "setValue:forKeyPath:", &[a[2], rest]),
                        None => m.send(a[0], "setValue:forKey:", &[a[2], a[3]]),
                    }
                }),
                method("- (id)valueForUndefinedKey:(NSString *)key", |m, a| {
                    undefined(m, a[0], "valueForUndefinedKey:", a[2])
                }),
                method("- (void)setValue:(id)value forUndefinedKey:(NSString *)key", |m, a| {
                    undefined(m, a[0], "setValue:forUndefinedKey:", a[3])
                }),
                method("- (void)setNilValueForKey:(NSString *)key", |m, a| {
                    let (object, key) = (identify(m, a[0])?, string::text(m, a[2])?);
                    invalid(
                        m,
                        &format!("[{object} setNilValueForKey]: could not set nil as the value for the key {key}."),
                    )
                }),
                method(
                    "- (NSDictionary<NSString *, id> *)dictionaryWithValuesForKeys:(NSArray<NSString *> *)keys",
                    values_for_keys,
                ),
                method("- (void)setValuesForKeysWithDictionary:(NSDictionary<NSString *, id> *)values", set_values),
                method(
                    "- (BOOL)validateValue:(inout id *)value forKey:(NSString *)key error:(out NSError **)error",
                    |m, a| {
                        let key = string::text(m, a[3])?;
                        let validator = Search::new(m, a[0], &key)?.method(m, &["validate<Key>:error:"])?;
                        validator.map_or(Ok(1), |found| m.send_selector(a[0], found.selector, &[a[2], a[4]]))
                    },
                ),
                method(
                    "- (BOOL)validateValue:(inout id *)value forKeyPath:(NSString *)keyPath error:(out NSError \
                     **)error",
                    |m, a| match follow(m, a[0], a[3])? {
                        Some((next, rest)) => m.send(next, "validateValue:forKeyPath:error:", &[a[2], rest, a[4]]),
                        None => m.send(a[0], "validateValue:forKey:error:", a.rest(2)),
                    },
                ),
                method("- (NSMutableArray *)mutableArrayValueForKey:(NSString *)key", |m, a| {
                    to_many::mutable_array(m, a[0], a[2])
                }),
                method("- (NSMutableArray *)mutableArrayValueForKeyPath:(NSString *)keyPath", |m, a| {
                    match follow(m, a[0], a[2])? {
                        Some((next, rest)) => m.send(next, "mutableArrayValueForKeyPath:", &[rest]),
                        None => m.send(a[0], "mutableArrayValueForKey:", &[a[2]]),
                    }
                }),
                method("- (NSMutableSet *)mutableSetValueForKey:(NSString *)key", |m, a| {
                    to_many::mutable_set(m, a[0], a[2])
                }),
                method("- (NSMutableSet *)mutableSetValueForKeyPath:(NSString *)keyPath", |m, a| {
                    match follow(m, a[0], a[2])? {
                        Some((next, rest)) => m.send(next, "mutableSetValueForKeyPath:", &[rest]),
                        None => m.send(a[0], "mutableSetValueForKey:", &[a[2]]),
                    }
                }),
            ],
        )
        .with_example(
            "class Box { int _size; }\n\
             box = [Box new]\n\
             [box setValue:@3 forKey:@\"size\"];\n\
             trace [box valueForKey:@\"size\"]",
        ),
    ],
};

pub fn invalid<T>(m: &mut Machine<'_>, reason: &str) -> Flow<T> {
    exception::raise(m, exception::INVALID_ARGUMENT, reason)
}

/// `<Class 0x…>`, as these exceptions name an object.
pub fn identify(m: &Machine<'_>, object: Id) -> Flow<String> {
    if object == NIL {
        return Ok("<(null) 0x0>".into());
    }
    let class = notifying::original_class(m, m.rt.class_of(object)?);
    Ok(format!("<{} {object:#x}>", m.rt.class_name(class)))
}

pub fn or_null(m: &mut Machine<'_>, value: Id) -> Flow<Id> {
    if value == NIL { null(m) } else { Ok(value) }
}

fn undefined(m: &mut Machine<'_>, object: Id, method: &str, key: Id) -> Flow<Word> {
    let (name, text) = (identify(m, object)?, string::text(m, key)?);
    let reason = format!("[{name} {method}]: this class is not key value coding-compliant for the key {text}.");
    let details = [
        (m.string_literal("NSTargetObjectUserInfoKey")?, object),
        (m.string_literal(UNKNOWN_KEY_DETAIL)?, or_null(m, key)?),
    ];
    let parts = [m.string_literal(UNDEFINED_KEY)?, string::new(m, &reason)?, dictionary::new(m, &details)?];
    let class = system_class(m, "NSException")?;
    let exception = m.send(class, "exceptionWithName:reason:userInfo:", &parts)?;
    m.send(exception, "raise", &[])
}

/// The key, if this is the exception that an undefined key raises.
pub fn undefined_key_of(m: &mut Machine<'_>, unwind: &Unwind) -> Flow<Option<String>> {
    let &Unwind::Exception(exception) = unwind else { return Ok(None) };
    if exception::name_and_reason(m, exception).is_none_or(|(name, _)| name != UNDEFINED_KEY) {
        return Ok(None);
    }
    let (details, detail) = (m.send(exception, "userInfo", &[])?, m.string_literal(UNKNOWN_KEY_DETAIL)?);
    m.send(details, "objectForKey:", &[detail]).map(|key| string::peek(m, key))
}

fn key_text(m: &mut Machine<'_>, object: Id, key: Id, method: &str, verb: &str) -> Flow<String> {
    if key != NIL {
        return string::text(m, key);
    }
    let class = class_name_of(m, object)?;
    invalid(m, &format!("*** -[{class} {method}]: attempt to {verb} a value for a nil key"))
}

pub fn value_for_key(m: &mut Machine<'_>, object: Id, key: Id) -> Flow<Id> {
    let text = key_text(m, object, key, "valueForKey:", "retrieve")?;
    let search = Search::new(m, object, &text)?.remembered_as("read");
    if let Some(getter) = search.method(m, GETTERS)? {
        if let Some(carried) = Carried::at(&getter.types, 0).filter(|_| !text.contains(':')) {
            return carried.call_getter(m, object, &getter);
        }
    } else if let Some(collection) = to_many::from_accessors(m, search, key)? {
        return Ok(collection);
    } else if let Some(ivar) = search.ivar(m)?
        && let Some(carried) = Carried::at(&ivar.types, 0)
    {
        return carried.read_ivar(m, object, &ivar);
    }
    m.send(object, "valueForUndefinedKey:", &[key])
}

fn set_value(m: &mut Machine<'_>, object: Id, value: Id, key: Id) -> Flow<Word> {
    let text = key_text(m, object, key, "setValue:forKey:", "set")?;
    let search = Search::new(m, object, &text)?.remembered_as("write");
    if let Some(setter) = search.method(m, SETTERS)? {
        return match Carried::at(&setter.types, 3) {
            Some(Carried::Boxed(_)) if value == NIL => m.send(object, "setNilValueForKey:", &[key]),
            Some(carried) => carried.call_setter(m, object, &setter, value),
            None => m.send(object, "setValue:forUndefinedKey:", &[value, key]),
        };
    }
    // With no setter to override, it falls to key-value coding to tell observers.
    let ivar = search.ivar(m)?;
    notifying::around(m, object, key, Change::Setting, |m| {
        match ivar.as_ref().and_then(|ivar| Some((ivar, Carried::at(&ivar.types, 0)?))) {
            Some((_, Carried::Boxed(_))) if value == NIL => m.send(object, "setNilValueForKey:", &[key]),
            Some((ivar, carried)) => carried.write_ivar(m, object, ivar, value).map(|()| 0),
            None => m.send(object, "setValue:forUndefinedKey:", &[value, key]),
        }
    })
}

/// Reads a path's first key, and gives that value with the rest of the path. `None` if the path is one key.
fn follow(m: &mut Machine<'_>, object: Id, path: Id) -> Flow<Option<(Id, Id)>> {
    let text = if path == NIL { String::new() } else { string::text(m, path)? };
    let Some((key, rest)) = text.split_once('.') else { return Ok(None) };
    let (key, rest) = (string::new(m, key)?, string::new(m, rest)?);
    Ok(Some((m.send(object, "valueForKey:", &[key])?, rest)))
}

pub fn value_for_path(m: &mut Machine<'_>, object: Id, path: Id) -> Flow<Id> {
    match follow(m, object, path)? {
        Some((next, rest)) => m.send(next, "valueForKeyPath:", &[rest]),
        None => m.send(object, "valueForKey:", &[path]),
    }
}

fn values_for_keys(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    let mut entries = Vec::new();
    for key in array::elements(m, a[2])? {
        let value = m.send(a[0], "valueForKey:", &[key])?;
        entries.push((key, or_null(m, value)?));
    }
    dictionary::new(m, &entries)
}

fn set_values(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let (keys, null) = (m.send(a[2], "allKeys", &[])?, null(m)?);
    for key in array::elements(m, keys)? {
        let value = m.send(a[2], "objectForKey:", &[key])?;
        m.send(a[0], "setValue:forKey:", &[if value == null { NIL } else { value }, key])?;
    }
    Ok(0)
}
