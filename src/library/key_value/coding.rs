//! NSObject's key-value coding.

use super::accessor::{Carried, GETTERS, SETTERS, Search};
use super::observance::Change;
use super::{notifying, to_many};
use crate::library::entry::{Module, class, method, string_constant};
use crate::library::foundation::{array, dictionary, exception, null, string};
use crate::library::support::{Part, check_ancestry_is_shown, check_types_are_known, class_name_of, yes};
use crate::library::system_class;
use crate::runtime::{Address, Flow, Id, NIL, Unwind};
use crate::vm::Machine;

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
                method!("+ (BOOL)accessInstanceVariablesDirectly", yes),
                method!("- (id)valueForKey:(NSString *)key", value_for_key),
                method!("- (void)setValue:(id)value forKey:(NSString *)key", set_value),
                method!("- (id)valueForKeyPath:(NSString *)keyPath", value_for_path),
                method!(
                    "- (void)setValue:(id)value forKeyPath:(NSString *)keyPath",
                    async |m, this: Id, value: Id, key_path: Id| {
                        match follow(m, this, key_path).await? {
                            Some((next, rest)) => m.send_for::<()>(next, "setValue:forKeyPath:", (value, rest)).await,
                            None => m.send_for::<()>(this, "setValue:forKey:", (value, key_path)).await,
                        }
                    }
                ),
                method!("- (id)valueForUndefinedKey:(NSString *)key", async |m, this: Id, key: Id| {
                    raise_undefined_key(m, this, "valueForUndefinedKey:", key).await.map(|()| NIL)
                }),
                method!(
                    "- (void)setValue:(id)value forUndefinedKey:(NSString *)key",
                    async |m, this: Id, _value: Id, key: Id| {
                        raise_undefined_key(m, this, "setValue:forUndefinedKey:", key).await
                    }
                ),
                method!("- (void)setNilValueForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    let (object, key) = (identify(m, this)?, string::text(m, key).await?);
                    let reason =
                        format!("[{object} setNilValueForKey]: could not set nil as the value for the key {key}.");
                    invalid::<()>(m, &reason)
                }),
                method!(
                    "- (NSDictionary<NSString *, id> *)dictionaryWithValuesForKeys:(NSArray<NSString *> *)keys",
                    values_for_keys,
                ),
                method!("- (void)setValuesForKeysWithDictionary:(NSDictionary<NSString *, id> *)values", set_values),
                method!(
                    "- (BOOL)validateValue:(inout id *)value forKey:(NSString *)key error:(out NSError **)error",
                    validate_value
                ),
                method!(
                    "- (BOOL)validateValue:(inout id *)value forKeyPath:(NSString *)keyPath error:(out NSError \
                     **)error",
                    validate_value_for_path
                ),
                method!("- (NSMutableArray *)mutableArrayValueForKey:(NSString *)key", to_many::mutable_array),
                method!(
                    "- (NSMutableArray *)mutableArrayValueForKeyPath:(NSString *)keyPath",
                    async |m, this: Id, key_path: Id| {
                        match follow(m, this, key_path).await? {
                            Some((next, rest)) => m.send(next, "mutableArrayValueForKeyPath:", rest).await,
                            None => m.send(this, "mutableArrayValueForKey:", key_path).await,
                        }
                    }
                ),
                method!("- (NSMutableSet *)mutableSetValueForKey:(NSString *)key", to_many::mutable_set),
                method!(
                    "- (NSMutableSet *)mutableSetValueForKeyPath:(NSString *)keyPath",
                    async |m, this: Id, key_path: Id| {
                        match follow(m, this, key_path).await? {
                            Some((next, rest)) => m.send(next, "mutableSetValueForKeyPath:", rest).await,
                            None => m.send(this, "mutableSetValueForKey:", key_path).await,
                        }
                    }
                ),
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
    if object.is_nil() {
        return Ok("<(null) 0x0>".into());
    }
    let class = notifying::original_class(m, m.rt.class_of(object)?);
    Ok(format!("<{} {object:#x}>", m.rt.class_name(class)))
}

pub fn or_null(m: &mut Machine<'_>, value: Id) -> Flow<Id> {
    if value.is_nil() { null(m) } else { Ok(value) }
}

async fn raise_undefined_key(m: &mut Machine<'_>, object: Id, method: &str, key: Id) -> Flow<()> {
    let (name, text) = (identify(m, object)?, string::text(m, key).await?);
    check_ancestry_is_shown(m, m.rt.class_of(object)?, Part::Layout, || format!("the key `{text}`"))?;
    let reason = format!("[{name} {method}]: this class is not key value coding-compliant for the key {text}.");
    let details = [
        (m.string_literal("NSTargetObjectUserInfoKey")?, object),
        (m.string_literal(UNKNOWN_KEY_DETAIL)?, or_null(m, key)?),
    ];
    let parts = (m.string_literal(UNDEFINED_KEY)?, string::new(m, &reason).await?, dictionary::new(m, &details).await?);
    let class = system_class(m, "NSException")?;
    let exception = m.send(class, "exceptionWithName:reason:userInfo:", parts).await?;
    m.send_for::<()>(exception, "raise", ()).await
}

/// The key, if this is the exception that an undefined key raises.
pub async fn undefined_key_of(m: &mut Machine<'_>, unwind: &Unwind) -> Flow<Option<String>> {
    let &Unwind::Exception(exception) = unwind else { return Ok(None) };
    if exception::name_and_reason(m, exception).is_none_or(|(name, _)| name != UNDEFINED_KEY) {
        return Ok(None);
    }
    let (details, detail) = (m.send(exception, "userInfo", ()).await?, m.string_literal(UNKNOWN_KEY_DETAIL)?);
    m.send(details, "objectForKey:", detail).await.map(|key| string::peek(m, key))
}

async fn key_text(m: &mut Machine<'_>, object: Id, key: Id, method: &str, verb: &str) -> Flow<String> {
    if !key.is_nil() {
        return string::text(m, key).await;
    }
    let class = class_name_of(m, object)?;
    invalid(m, &format!("*** -[{class} {method}]: attempt to {verb} a value for a nil key"))
}

pub async fn value_for_key(m: &mut Machine<'_>, object: Id, key: Id) -> Flow<Id> {
    let text = key_text(m, object, key, "valueForKey:", "retrieve").await?;
    let search = Search::new(m, object, &text)?.remembered_as("read");
    if let Some(getter) = search.method(m, GETTERS).await? {
        check_types_are_known(m, getter.selector, &getter.types)?;
        if let Some(carried) = Carried::at(&getter.types, 0).filter(|_| !text.contains(':')) {
            return carried.call_getter(m, object, &getter).await;
        }
    } else if let Some(collection) = to_many::from_accessors(m, search, key).await? {
        return Ok(collection);
    } else if let Some(ivar) = search.ivar(m).await?
        && let Some(carried) = Carried::at(&ivar.types, 0)
    {
        return carried.read_ivar(m, object, &ivar).await;
    }
    m.send(object, "valueForUndefinedKey:", key).await
}

async fn set_value(m: &mut Machine<'_>, object: Id, value: Id, key: Id) -> Flow<()> {
    let text = key_text(m, object, key, "setValue:forKey:", "set").await?;
    let search = Search::new(m, object, &text)?.remembered_as("write");
    if let Some(setter) = search.method(m, SETTERS).await? {
        check_types_are_known(m, setter.selector, &setter.types)?;
        return match Carried::at(&setter.types, 3) {
            Some(Carried::Boxed(_)) if value.is_nil() => m.send_for::<()>(object, "setNilValueForKey:", key).await,
            Some(carried) => carried.call_setter(m, object, &setter, value).await,
            None => m.send_for::<()>(object, "setValue:forUndefinedKey:", (value, key)).await,
        };
    }
    // With no setter to override, it falls to key-value coding to tell observers.
    let ivar = search.ivar(m).await?;
    notifying::around(m, object, key, Change::Setting, async |m| {
        match ivar.as_ref().and_then(|ivar| Some((ivar, Carried::at(&ivar.types, 0)?))) {
            Some((_, Carried::Boxed(_))) if value.is_nil() => m.send_for::<()>(object, "setNilValueForKey:", key).await,
            Some((ivar, carried)) => carried.write_ivar(m, object, ivar, value).await,
            None => m.send_for::<()>(object, "setValue:forUndefinedKey:", (value, key)).await,
        }
    })
    .await
}

/// Reads a path's first key, and gives that value with the rest of the path. `None` if the path is one key.
async fn follow(m: &mut Machine<'_>, object: Id, path: Id) -> Flow<Option<(Id, Id)>> {
    let text = if path.is_nil() { String::new() } else { string::text(m, path).await? };
    let Some((key, rest)) = text.split_once('.') else { return Ok(None) };
    let (key, rest) = (string::new(m, key).await?, string::new(m, rest).await?);
    Ok(Some((m.send(object, "valueForKey:", key).await?, rest)))
}

pub async fn value_for_path(m: &mut Machine<'_>, object: Id, path: Id) -> Flow<Id> {
    match follow(m, object, path).await? {
        Some((next, rest)) => m.send(next, "valueForKeyPath:", rest).await,
        None => m.send(object, "valueForKey:", path).await,
    }
}

async fn validate_value(m: &mut Machine<'_>, this: Id, value: Address, key: Id, error: Address) -> Flow<bool> {
    let key = string::text(m, key).await?;
    match Search::new(m, this, &key)?.method(m, &["validate<Key>:error:"]).await? {
        Some(validator) => m.send_selector(this, validator.selector, (value, error)).await,
        None => Ok(true),
    }
}

async fn validate_value_for_path(
    m: &mut Machine<'_>,
    this: Id,
    value: Address,
    path: Id,
    error: Address,
) -> Flow<bool> {
    match follow(m, this, path).await? {
        Some((next, rest)) => m.send_for(next, "validateValue:forKeyPath:error:", (value, rest, error)).await,
        None => m.send_for(this, "validateValue:forKey:error:", (value, path, error)).await,
    }
}

async fn values_for_keys(m: &mut Machine<'_>, this: Id, keys: Id) -> Flow<Id> {
    let mut entries = Vec::new();
    for key in array::elements(m, keys).await? {
        let value = m.send(this, "valueForKey:", key).await?;
        entries.push((key, or_null(m, value)?));
    }
    dictionary::new(m, &entries).await
}

async fn set_values(m: &mut Machine<'_>, this: Id, values: Id) -> Flow<()> {
    let (keys, null) = (m.send(values, "allKeys", ()).await?, null(m)?);
    for key in array::elements(m, keys).await? {
        let value = m.send(values, "objectForKey:", key).await?;
        m.send_for::<()>(this, "setValue:forKey:", (if value == null { NIL } else { value }, key)).await?;
    }
    Ok(())
}
