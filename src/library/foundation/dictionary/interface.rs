//! NSDictionary and NSMutableDictionary, written over their primitive methods.

use super::concrete::CLUSTER;
use super::{MUTABLE, create, entries};
use crate::library::entry::{Module, Rest, class, method};
use crate::library::foundation::array::immutable::copied_if;
use crate::library::foundation::array::mutable::holding;
use crate::library::foundation::buffer::{read_words, with_words};
use crate::library::foundation::cluster::{abstract_method, complain, complain_as, require_collection};
use crate::library::foundation::description::DESCRIBING;
use crate::library::foundation::enumeration::{
    FAST_ENUMERATION, call_with_stop, enumerate_fast, enumerator_over, table_enumerator, visit,
};
use crate::library::foundation::exception::{INVALID_ARGUMENT, raise};
use crate::library::foundation::sorting::Order;
use crate::library::foundation::table::Table;
use crate::library::foundation::{array, set};
use crate::library::libc::sort::sorted;
use crate::library::support::{are_equal, convenience, is_kind_of, itself, private_class};
use crate::runtime::{Address, Class, Flow, Id, NIL, Sel, words};
use crate::vm::Machine;

const INITIALIZER: &str = "initWithObjects:forKeys:count:";
const INITIALIZER_DECLARATION: &str = "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects \
                                       forKeys:(const id __unsafe_unretained *)keys count:(NSUInteger)count";

pub const MODULE: Module = Module {
    title: "Dictionaries",
    entries: &[
        class(
            "@interface NSDictionary<KeyType, ObjectType> : NSObject <NSCopying, NSMutableCopying, NSSecureCoding, \
             NSFastEnumeration>",
            "Copies its keys and retains its values. Apple leaves the order unspecified; here it starts as that of \
             insertion. A subclass supplies `count`, `objectForKey:` and `keyEnumerator`.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| CLUSTER.allocate(m, class)),
                method!("+ (instancetype)dictionary", |m, class: Class| convenience(m, class, "init", ())),
                method!(
                    "+ (instancetype)dictionaryWithObject:(ObjectType)object forKey:(KeyType)key",
                    async |m, class: Class, object: Id, key: Id| {
                        let placeholder = m.alloc(class).await?;
                        let dictionary = initialize(m, placeholder, &[key], &[object]).await?;
                        m.autorelease(dictionary).await
                    }
                ),
                method!(
                    "+ (instancetype)dictionaryWithObjects:(NSArray *)objects forKeys:(NSArray *)keys",
                    |m, class: Class, objects: Id, keys: Id| {
                        convenience(m, class, "initWithObjects:forKeys:", (objects, keys))
                    }
                ),
                method!(
                    "+ (instancetype)dictionaryWithObjects:(const id __unsafe_unretained *)objects \
                     forKeys:(const id __unsafe_unretained *)keys count:(NSUInteger)count",
                    |m, class: Class, objects: Address, keys: Address, count: u64| {
                        convenience(m, class, INITIALIZER, (objects, keys, count))
                    },
                ),
                method!(
                    "+ (instancetype)dictionaryWithObjectsAndKeys:(id)first, ...",
                    |m, class: Class, first: Id, rest: Rest| {
                        let list = [&[first.0], &rest[..]].concat();
                        convenience(m, class, "initWithObjectsAndKeys:", &list[..])
                    }
                ),
                method!(
                    "+ (instancetype)dictionaryWithDictionary:(NSDictionary<KeyType, ObjectType> *)other",
                    |m, class: Class, other: Id| convenience(m, class, "initWithDictionary:", other),
                ),
                method!(INITIALIZER_DECLARATION, |m, this: Id| {
                    abstract_method::<Id>(m, this, "NSDictionary initWithObjects:forKeys:count:")
                }),
                method!("- (instancetype)initWithObjects:(NSArray *)objects forKeys:(NSArray *)keys", init_with_arrays),
                method!("- (instancetype)initWithObjectsAndKeys:(id)first, ...", init_with_list),
                method!(
                    "- (instancetype)initWithDictionary:(NSDictionary<KeyType, ObjectType> *)other",
                    async |m, this: Id, other: Id| init_with_dictionary(m, this, other, false).await
                ),
                method!(
                    "- (instancetype)initWithDictionary:(NSDictionary<KeyType, ObjectType> *)other \
                     copyItems:(BOOL)copies",
                    init_with_dictionary
                ),
                method!("- (NSUInteger)count", |m, this: Id| abstract_method::<u64>(m, this, "NSDictionary count")),
                method!("- (ObjectType)objectForKey:(KeyType)key", |m, this: Id| {
                    abstract_method::<Id>(m, this, "NSDictionary objectForKey:")
                }),
                method!("- (NSEnumerator<KeyType> *)keyEnumerator", |m, this: Id| {
                    abstract_method::<Id>(m, this, "NSDictionary keyEnumerator")
                }),
                method!("- (ObjectType)objectForKeyedSubscript:(KeyType)key", |m, this: Id, key: Id| {
                    m.send(this, "objectForKey:", key)
                }),
                method!("- (NSArray<KeyType> *)allKeys", async |m, this: Id| {
                    let (keys, _) = columns(m, this).await?;
                    array::new(m, &keys).await
                }),
                method!("- (NSArray<ObjectType> *)allValues", async |m, this: Id| {
                    let (_, values) = columns(m, this).await?;
                    array::new(m, &values).await
                }),
                method!("- (NSArray<KeyType> *)allKeysForObject:(ObjectType)object", keys_for_object),
                method!(
                    "- (NSArray<ObjectType> *)objectsForKeys:(NSArray<KeyType> *)keys notFoundMarker:(id)marker",
                    objects_for_keys
                ),
                method!("- (NSEnumerator<ObjectType> *)objectEnumerator", async |m, this: Id| {
                    if super::is_concrete(m, this) {
                        return table_enumerator(m, Table(this), true).await;
                    }
                    let (_, values) = columns(m, this).await?;
                    enumerator_over(m, this, &values).await
                }),
                method!(FAST_ENUMERATION, async |m, this: Id, state: Address| {
                    enumerate_fast(m, this, state, async |m| {
                        let (keys, _) = columns(m, this).await?;
                        array::snapshot(m, &keys).await
                    })
                    .await
                }),
                method!(
                    "- (void)enumerateKeysAndObjectsUsingBlock:(void (^)(KeyType, ObjectType, BOOL *))block",
                    enumerate
                ),
                method!(
                    "- (void)enumerateKeysAndObjectsWithOptions:(NSEnumerationOptions)options \
                     usingBlock:(void (^)(KeyType, ObjectType, BOOL *))block",
                    async |m, this: Id, _options: u64, block: Id| enumerate(m, this, block).await,
                ),
                method!(
                    "- (NSSet<KeyType> *)keysOfEntriesPassingTest:(BOOL (^)(KeyType, ObjectType, BOOL *))test",
                    async |m, this: Id, test: Id| {
                        let keys = passing(m, this, test).await?;
                        set::new(m, &keys).await
                    }
                ),
                method!(
                    "- (NSArray<KeyType> *)keysSortedByValueUsingSelector:(SEL)selector",
                    async |m, this: Id, selector: Sel| keys_by_value(m, this, Order::Selector(selector)).await
                ),
                method!(
                    "- (NSArray<KeyType> *)keysSortedByValueUsingComparator:(NSComparator)comparator",
                    async |m, this: Id, comparator: Id| keys_by_value(m, this, Order::Block(comparator)).await
                ),
                method!("- (BOOL)isEqualToDictionary:(NSDictionary<KeyType, ObjectType> *)other", is_equal),
                method!("- (BOOL)isEqual:(id)other", is_equal),
                method!("- (NSUInteger)hash", |m, this: Id| m.send_for::<u64>(this, "count", ())),
                method!("- (id)copyWithZone:(NSZone *)zone", async |m, this: Id| copy(m, this, false).await),
                method!("- (id)mutableCopyWithZone:(NSZone *)zone", async |m, this: Id| copy(m, this, true).await),
            ],
        ),
        class("@interface NSDictionary (Describing)", "", DESCRIBING),
        class(
            "@interface NSMutableDictionary<KeyType, ObjectType> : NSDictionary<KeyType, ObjectType>",
            "A subclass also supplies `setObject:forKey:` and `removeObjectForKey:`.",
            &[
                method!(
                    "+ (instancetype)dictionaryWithCapacity:(NSUInteger)capacity",
                    |m, class: Class, capacity: u64| convenience(m, class, "initWithCapacity:", capacity)
                ),
                method!("- (instancetype)initWithCapacity:(NSUInteger)capacity", itself),
                method!(INITIALIZER_DECLARATION, init_by_setting),
                method!(
                    "- (void)setObject:(ObjectType)object forKey:(KeyType)key",
                    |m, this: Id| abstract_method::<()>(m, this, "NSMutableDictionary setObject:forKey:")
                ),
                method!("- (void)removeObjectForKey:(KeyType)key", |m, this: Id| {
                    abstract_method::<()>(m, this, "NSMutableDictionary removeObjectForKey:")
                }),
                method!(
                    "- (void)setObject:(ObjectType)object forKeyedSubscript:(KeyType)key",
                    async |m, this: Id, object: Id, key: Id| {
                        if object == NIL {
                            remove_each(m, this, &[key]).await
                        } else {
                            set_each(m, this, &[key], &[object]).await
                        }
                    }
                ),
                method!(
                    "- (void)addEntriesFromDictionary:(NSDictionary<KeyType, ObjectType> *)other",
                    async |m, this: Id, other: Id| {
                        require_collection(m, "NSMutableDictionary addEntriesFromDictionary:", other, "NSDictionary")?;
                        let (keys, values) = columns(m, other).await?;
                        set_each(m, this, &keys, &values).await
                    }
                ),
                method!(
                    "- (void)setDictionary:(NSDictionary<KeyType, ObjectType> *)other",
                    async |m, this: Id, other: Id| {
                        let (keys, values) = columns(m, other).await?;
                        holding(m, &[&keys[..], &values].concat(), async |m| {
                            m.send_for::<()>(this, "removeAllObjects", ()).await?;
                            set_each(m, this, &keys, &values).await
                        })
                        .await
                    }
                ),
                method!("- (void)removeObjectsForKeys:(NSArray<KeyType> *)keys", async |m, this: Id, keys: Id| {
                    let keys = array::elements(m, keys).await?;
                    remove_each(m, this, &keys).await
                }),
                method!("- (void)removeAllObjects", async |m, this: Id| {
                    let (keys, _) = columns(m, this).await?;
                    remove_each(m, this, &keys).await
                }),
            ],
        ),
    ],
};

/// The keys, and the values.
async fn columns(m: &mut Machine<'_>, dictionary: Id) -> Flow<(Vec<Id>, Vec<Id>)> {
    Ok(entries(m, dictionary).await?.into_iter().unzip())
}

async fn initialize(m: &mut Machine<'_>, receiver: Id, keys: &[Id], values: &[Id]) -> Flow<Id> {
    let count = keys.len() as u64;
    with_words(m, &[values, keys].concat(), async |m, list| {
        m.send(receiver, INITIALIZER, (list, list + 8 * count, count)).await
    })
    .await
}

/// The designated initializer, for a subclass of NSMutableDictionary.
async fn init_by_setting(m: &mut Machine<'_>, this: Id, objects: Address, keys: Address, count: u64) -> Flow<Id> {
    let dictionary = m.send(this, "initWithCapacity:", count).await?;
    let (keys, values) = (read_words(m, keys, count)?, read_words(m, objects, count)?);
    set_each(m, dictionary, &keys, &values).await.map(|()| dictionary)
}

async fn init_with_arrays(m: &mut Machine<'_>, this: Id, objects: Id, keys: Id) -> Flow<Id> {
    let (values, keys) = (array::elements(m, objects).await?, array::elements(m, keys).await?);
    if values.len() != keys.len() {
        let counts = format!("count of objects ({}) differs from count of keys ({})", values.len(), keys.len());
        return raise(m, INVALID_ARGUMENT, &format!("*** -[NSDictionary initWithObjects:forKeys:]: {counts}"));
    }
    initialize(m, this, &keys, &values).await
}

async fn init_with_list(m: &mut Machine<'_>, this: Id, first: Id, rest: Rest) -> Flow<Id> {
    let list = array::until_nil(first, &rest)?;
    let (pairs, odd) = list.as_chunks();
    if !odd.is_empty() {
        let problem =
            "second object of each pair must be non-nil.  Or, did you forget to nil-terminate your parameter list?";
        return complain(m, INVALID_ARGUMENT, this, "initWithObjectsAndKeys:", problem);
    }
    let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().map(|&[value, key]| (key, value)).unzip();
    initialize(m, this, &keys, &values).await
}

async fn init_with_dictionary(m: &mut Machine<'_>, this: Id, other: Id, copies: bool) -> Flow<Id> {
    require_collection(m, "NSDictionary initWithDictionary:copyItems:", other, "NSDictionary")?;
    let (keys, values) = columns(m, other).await?;
    let values = copied_if(m, values, copies).await?;
    initialize(m, this, &keys, &values).await
}

async fn copy(m: &mut Machine<'_>, dictionary: Id, is_mutable: bool) -> Flow<Id> {
    let entries = entries(m, dictionary).await?;
    create(m, &entries, is_mutable).await
}

async fn keys_for_object(m: &mut Machine<'_>, this: Id, object: Id) -> Flow<Id> {
    let mut keys = Vec::new();
    for (key, value) in entries(m, this).await? {
        keys.extend(are_equal(m, object, value).await?.then_some(key));
    }
    array::new(m, &keys).await
}

async fn objects_for_keys(m: &mut Machine<'_>, this: Id, keys: Id, marker: Id) -> Flow<Id> {
    if marker.is_nil() {
        return complain_as(m, INVALID_ARGUMENT, "NSDictionary objectsForKeys:notFoundMarker:", "marker cannot be nil");
    }
    let mut values = Vec::new();
    for key in array::elements(m, keys).await? {
        let value = m.send(this, "objectForKey:", key).await?;
        values.push(if value.is_nil() { marker } else { value });
    }
    array::new(m, &values).await
}

/// The library's mutable dictionary walks its own table, so the block may remove entries.
async fn enumerate(m: &mut Machine<'_>, dictionary: Id, block: Id) -> Flow<()> {
    if private_class(m, dictionary) != MUTABLE {
        return passing(m, dictionary, block).await.map(drop);
    }
    Table(dictionary).walk(m, async |m, key, value| Ok(call_with_stop(m, block, (key, value)).await?.stops)).await
}

async fn passing(m: &mut Machine<'_>, dictionary: Id, block: Id) -> Flow<Vec<Id>> {
    let rows = entries(m, dictionary).await?.into_iter().map(|(key, value)| words![key, value]);
    Ok(visit(m, dictionary, block, rows, usize::MAX).await?.into_iter().map(|[key, _]| Id(key)).collect())
}

async fn keys_by_value(m: &mut Machine<'_>, dictionary: Id, order: Order) -> Flow<Id> {
    let entries = entries(m, dictionary).await?;
    let entries = sorted(m, &entries, &mut async |m, (_, one), (_, other)| order.compare(m, one, other).await).await?;
    let keys: Vec<Id> = entries.into_iter().map(|(key, _)| key).collect();
    array::new(m, &keys).await
}

async fn is_equal(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    if !is_kind_of(m, other, "NSDictionary")?
        || m.send_for::<u64>(this, "count", ()).await? != m.send_for::<u64>(other, "count", ()).await?
    {
        return Ok(false);
    }
    for (key, value) in entries(m, this).await? {
        let other = m.send(other, "objectForKey:", key).await?;
        if other == NIL || !are_equal(m, value, other).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn set_each(m: &mut Machine<'_>, dictionary: Id, keys: &[Id], values: &[Id]) -> Flow<()> {
    for (&key, &value) in keys.iter().zip(values) {
        m.send_for::<()>(dictionary, "setObject:forKey:", (value, key)).await?;
    }
    Ok(())
}

async fn remove_each(m: &mut Machine<'_>, dictionary: Id, keys: &[Id]) -> Flow<()> {
    for &key in keys {
        m.send_for::<()>(dictionary, "removeObjectForKey:", key).await?;
    }
    Ok(())
}
