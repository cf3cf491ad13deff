//! NSUserDefaults, in memory. Values pass through a property list, so each comes back as an immutable copy.

use super::exception::{INVALID_ARGUMENT, raise};
use super::{describe, number, property_list, string};
use crate::library::entry::{Module, class, method, roots};
use crate::library::support::{Field, dealloc, field, holds, instantiate, is_kind_of, yes};
use crate::runtime::{Flow, Id, NIL};
use crate::vm::{Machine, Reply};

const CLASS: &str = "NSUserDefaults";
const VALUES: Field<Id> = field!(CLASS, "_values");
const REGISTERED: Field<Id> = field!(CLASS, "_registered");

#[derive(Clone, Default)]
struct Standard(Id);

pub const MODULE: Module = Module {
    title: "User defaults",
    entries: &[
        class(
            "@interface NSUserDefaults : NSObject { id _values; id _registered; }",
            "Starts empty in every run, and is never saved. A key can be observed.",
            &[
                method!("+ (NSUserDefaults *)standardUserDefaults", |m| {
                    if m.state::<Standard>().0 == NIL {
                        let standard = instantiate(m, CLASS)?;
                        m.state::<Standard>().0 = standard;
                    }
                    Ok(m.state::<Standard>().0)
                }),
                method!("- (id)objectForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    match m.send(VALUES.get(m, this)?, "objectForKey:", key).await? {
                        NIL => m.send(REGISTERED.get(m, this)?, "objectForKey:", key).await,
                        value => Ok(value),
                    }
                }),
                method!("- (void)setObject:(id)value forKey:(NSString *)key", store),
                method!("- (void)removeObjectForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    store(m, this, NIL, key).await
                }),
                method!("- (id)valueForKey:(NSString *)key", |m, this: Id, key: Id| m.send(this, "objectForKey:", key)),
                method!("- (void)setValue:(id)value forKey:(NSString *)key", set_object),
                method!(
                    "- (void)registerDefaults:(NSDictionary<NSString *, id> *)values",
                    async |m, this: Id, values: Id| {
                        let registered = REGISTERED.get_or_new(m, this, "NSMutableDictionary").await?;
                        m.send_for::<()>(registered, "addEntriesFromDictionary:", values).await
                    }
                ),
                method!(
                    "- (NSString *)stringForKey:(NSString *)key",
                    async |m, this: Id, key: Id| match value_of_class(m, this, key, "NSNumber").await? {
                        NIL => value_of_class(m, this, key, "NSString").await,
                        number => m.send(number, "stringValue", ()).await,
                    }
                ),
                method!("- (NSArray *)arrayForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    value_of_class(m, this, key, "NSArray").await
                }),
                method!("- (NSDictionary *)dictionaryForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    value_of_class(m, this, key, "NSDictionary").await
                }),
                method!("- (NSData *)dataForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    value_of_class(m, this, key, "NSData").await
                }),
                method!("- (NSInteger)integerForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    let value = number_or_string(m, this, key).await?;
                    m.send_for::<i64>(value, "integerValue", ()).await
                }),
                method!("- (float)floatForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    let value = number_or_string(m, this, key).await?;
                    m.send_for::<f64>(value, "floatValue", ()).await
                }),
                method!("- (double)doubleForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    let value = number_or_string(m, this, key).await?;
                    m.send_for::<f64>(value, "doubleValue", ()).await
                }),
                method!("- (BOOL)boolForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    let value = number_or_string(m, this, key).await?;
                    m.send_for::<bool>(value, "boolValue", ()).await
                }),
                method!(
                    "- (void)setInteger:(NSInteger)value forKey:(NSString *)key",
                    async |m, this: Id, value: i64, key: Id| {
                        let number = number::signed(m, value).await?;
                        set_object(m, this, number, key).await
                    }
                ),
                method!("- (void)setFloat:(float)value forKey:(NSString *)key", set_real),
                method!("- (void)setDouble:(double)value forKey:(NSString *)key", set_real),
                method!(
                    "- (void)setBool:(BOOL)value forKey:(NSString *)key",
                    async |m, this: Id, value: bool, key: Id| {
                        let number = number::boolean(m, value)?;
                        set_object(m, this, number, key).await
                    }
                ),
                method!("- (BOOL)synchronize", yes),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[VALUES, REGISTERED]).await),
            ],
        ),
        roots(|m| {
            holds(m.peek_state::<Standard>().map(|standard| ("+[NSUserDefaults standardUserDefaults]", standard.0)))
        }),
    ],
};

/// The key's value, if it is of this class.
async fn value_of_class(m: &mut Machine<'_>, defaults: Id, key: Id, class: &'static str) -> Flow<Id> {
    let value = m.send(defaults, "objectForKey:", key).await?;
    Ok(if is_kind_of(m, value, class)? { value } else { NIL })
}

/// The key's value, if it is one that a scalar can be read from.
async fn number_or_string(m: &mut Machine<'_>, defaults: Id, key: Id) -> Flow<Id> {
    let number = value_of_class(m, defaults, key, "NSNumber").await?;
    let string = value_of_class(m, defaults, key, "NSString").await?;
    Ok(if number.is_nil() { string } else { number })
}

fn set_object(m: &mut Machine<'_>, this: Id, value: Id, key: Id) -> Reply<()> {
    m.send_for(this, "setObject:forKey:", (value, key))
}

async fn set_real(m: &mut Machine<'_>, this: Id, value: f64, key: Id) -> Flow<()> {
    let number = number::double(m, value).await?;
    set_object(m, this, number, key).await
}

async fn store(m: &mut Machine<'_>, defaults: Id, value: Id, key: Id) -> Flow<()> {
    let copy = match property_list::value(m, value, 0).await? {
        Some(list) => property_list::object(m, &list, 0).await?,
        None if value == NIL => NIL,
        None => {
            let (value, key) = (describe(m, value).await?, string::text(m, key).await?);
            return raise(
                m,
                INVALID_ARGUMENT,
                &format!("Attempt to insert non-property list object {value} for key {key}"),
            );
        }
    };
    let values = VALUES.get_or_new(m, defaults, "NSMutableDictionary").await?;
    m.send_for::<()>(defaults, "willChangeValueForKey:", key).await?;
    m.send_for::<()>(values, "setObject:forKeyedSubscript:", (copy, key)).await?;
    m.send_for::<()>(defaults, "didChangeValueForKey:", key).await
}
