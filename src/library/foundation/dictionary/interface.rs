//! NSDictionary and NSMutableDictionary, written over their primitive methods.

use super::concrete::CLUSTER;
use super::{MUTABLE, create, entries};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::array::immutable::copied_if;
use crate::library::foundation::array::mutable::holding;
use crate::library::foundation::buffer::{read_words, with_words};
use crate::library::foundation::cluster::{abstract_method, complain, complain_as, require_collection};
use crate::library::foundation::description::DESCRIBING;
use crate::library::foundation::enumeration::{
    FAST_ENUMERATION, call_with_stop, enumerate_fast, enumerator_over, visit,
};
use crate::library::foundation::exception::{INVALID_ARGUMENT, raise};
use crate::library::foundation::sorting::Order;
use crate::library::foundation::table::Table;
use crate::library::foundation::{array, set};
use crate::library::libc::sort::sorted;
use crate::library::support::{are_equal, autorelease, convenience, is_kind_of, itself, private_class};
use crate::runtime::{Flow, Id, NIL, Word};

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
                method("+ (instancetype)allocWithZone:(NSZone *)zone", |m, a| CLUSTER.allocate(m, a[0])),
                method("+ (instancetype)dictionary", |m, a| convenience(m, a, "init")),
                method("+ (instancetype)dictionaryWithObject:(ObjectType)object forKey:(KeyType)key", |m, a| {
                    let placeholder = m.rt.alloc(m, a[0])?;
                    let dictionary = initialize(m, placeholder, &[a[3]], &[a[2]])?;
                    autorelease(m, dictionary)
                }),
                method("+ (instancetype)dictionaryWithObjects:(NSArray *)objects forKeys:(NSArray *)keys", |m, a| {
                    convenience(m, a, "initWithObjects:forKeys:")
                }),
                method(
                    "+ (instancetype)dictionaryWithObjects:(const id __unsafe_unretained *)objects \
                     forKeys:(const id __unsafe_unretained *)keys count:(NSUInteger)count",
                    |m, a| convenience(m, a, INITIALIZER),
                ),
                method("+ (instancetype)dictionaryWithObjectsAndKeys:(id)first, ...", |m, a| {
                    convenience(m, a, "initWithObjectsAndKeys:")
                }),
                method(
                    "+ (instancetype)dictionaryWithDictionary:(NSDictionary<KeyType, ObjectType> *)other",
                    |m, a| convenience(m, a, "initWithDictionary:"),
                ),
                method(INITIALIZER_DECLARATION, |m, a| {
                    abstract_method(m, a[0], "NSDictionary initWithObjects:forKeys:count:")
                }),
                method("- (instancetype)initWithObjects:(NSArray *)objects forKeys:(NSArray *)keys", init_with_arrays),
                method("- (instancetype)initWithObjectsAndKeys:(id)first, ...", init_with_list),
                method("- (instancetype)initWithDictionary:(NSDictionary<KeyType, ObjectType> *)other", |m, a| {
                    init_with_dictionary(m, a, false)
                }),
                method(
                    "- (instancetype)initWithDictionary:(NSDictionary<KeyType, ObjectType> *)other \
                     copyItems:(BOOL)copies",
                    |m, a| init_with_dictionary(m, a, a.flag(3)),
                ),
                method("- (NSUInteger)count", |m, a| abstract_method(m, a[0], "NSDictionary count")),
                method("- (ObjectType)objectForKey:(KeyType)key", |m, a| {
                    abstract_method(m, a[0], "NSDictionary objectForKey:")
                }),
                method("- (NSEnumerator<KeyType> *)keyEnumerator", |m, a| {
                    abstract_method(m, a[0], "NSDictionary keyEnumerator")
                }),
                method("- (ObjectType)objectForKeyedSubscript:(KeyType)key", |m, a| {
                    m.send(a[0], "objectForKey:", &[a[2]])
                }),
                method("- (NSArray<KeyType> *)allKeys", |m, a| {
                    columns(m, a[0]).and_then(|(keys, _)| array::new(m, &keys))
                }),
                method("- (NSArray<ObjectType> *)allValues", |m, a| {
                    columns(m, a[0]).and_then(|(_, values)| array::new(m, &values))
                }),
                method("- (NSArray<KeyType> *)allKeysForObject:(ObjectType)object", |m, a| {
                    let mut keys = Vec::new();
                    for (key, value) in entries(m, a[0])? {
                        keys.extend(are_equal(m, a[2], value)?.then_some(key));
                    }
                    array::new(m, &keys)
                }),
                method(
                    "- (NSArray<ObjectType> *)objectsForKeys:(NSArray<KeyType> *)keys notFoundMarker:(id)marker",
                    |m, a| {
                        if a[3] == NIL {
                            let method = "NSDictionary objectsForKeys:notFoundMarker:";
                            return complain_as(m, INVALID_ARGUMENT, method, "marker cannot be nil");
                        }
                        let mut values = Vec::new();
                        for key in array::elements(m, a[2])? {
                            values.push(
                                Some(m.send(a[0], "objectForKey:", &[key])?)
                                    .filter(|&value| value != NIL)
                                    .unwrap_or(a[3]),
                            );
                        }
                        array::new(m, &values)
                    },
                ),
                method("- (NSEnumerator<ObjectType> *)objectEnumerator", |m, a| {
                    columns(m, a[0]).and_then(|(_, values)| enumerator_over(m, a[0], &values))
                }),
                method(FAST_ENUMERATION, |m, a| {
                    enumerate_fast(m, a, |m| columns(m, a[0]).and_then(|(keys, _)| array::snapshot(m, &keys)))
                }),
                method(
                    "- (void)enumerateKeysAndObjectsUsingBlock:(void (^)(KeyType, ObjectType, BOOL *))block",
                    |m, a| enumerate(m, a[0], a[2]),
                ),
                method(
                    "- (void)enumerateKeysAndObjectsWithOptions:(NSEnumerationOptions)options \
                     usingBlock:(void (^)(KeyType, ObjectType, BOOL *))block",
                    |m, a| enumerate(m, a[0], a[3]),
                ),
                method(
                    "- (NSSet<KeyType> *)keysOfEntriesPassingTest:(BOOL (^)(KeyType, ObjectType, BOOL *))test",
                    |m, a| passing(m, a[0], a[2]).and_then(|keys| set::new(m, &keys)),
                ),
                method("- (NSArray<KeyType> *)keysSortedByValueUsingSelector:(SEL)selector", |m, a| {
                    keys_by_value(m, a[0], Order::Selector(a[2]))
                }),
                method("- (NSArray<KeyType> *)keysSortedByValueUsingComparator:(NSComparator)comparator", |m, a| {
                    keys_by_value(m, a[0], Order::Block(a[2]))
                }),
                method("- (BOOL)isEqualToDictionary:(NSDictionary<KeyType, ObjectType> *)other", is_equal),
                method("- (BOOL)isEqual:(id)other", is_equal),
                method("- (NSUInteger)hash", |m, a| m.send(a[0], "count", &[])),
                method("- (id)copyWithZone:(NSZone *)zone", |m, a| {
                    entries(m, a[0]).and_then(|all| create(m, &all, false))
                }),
                method("- (id)mutableCopyWithZone:(NSZone *)zone", |m, a| {
                    entries(m, a[0]).and_then(|all| create(m, &all, true))
                }),
            ],
        ),
        class("@interface NSDictionary (Describing)", "", DESCRIBING),
        class(
            "@interface NSMutableDictionary<KeyType, ObjectType> : NSDictionary<KeyType, ObjectType>",
            "A subclass also supplies `setObject:forKey:` and `removeObjectForKey:`.",
            &[
                method("+ (instancetype)dictionaryWithCapacity:(NSUInteger)capacity", |m, a| {
                    convenience(m, a, "initWithCapacity:")
                }),
                method("- (instancetype)initWithCapacity:(NSUInteger)capacity", itself),
                method(INITIALIZER_DECLARATION, |m, a| {
                    let dictionary = m.send(a[0], "initWithCapacity:", &[a[4]])?;
                    set_each(m, dictionary, &read_words(m, a[3], a[4])?, &read_words(m, a[2], a[4])?)
                        .map(|_| dictionary)
                }),
                method("- (void)setObject:(ObjectType)object forKey:(KeyType)key", |m, a| {
                    abstract_method(m, a[0], "NSMutableDictionary setObject:forKey:")
                }),
                method("- (void)removeObjectForKey:(KeyType)key", |m, a| {
                    abstract_method(m, a[0], "NSMutableDictionary removeObjectForKey:")
                }),
                method("- (void)setObject:(ObjectType)object forKeyedSubscript:(KeyType)key", |m, a| {
                    if a[2] == NIL { remove_each(m, a[0], &[a[3]]) } else { set_each(m, a[0], &[a[3]], &[a[2]]) }
                }),
                method("- (void)addEntriesFromDictionary:(NSDictionary<KeyType, ObjectType> *)other", |m, a| {
                    require_collection(m, "NSMutableDictionary addEntriesFromDictionary:", a[2], "NSDictionary")?;
                    columns(m, a[2]).and_then(|(keys, values)| set_each(m, a[0], &keys, &values))
                }),
                method("- (void)setDictionary:(NSDictionary<KeyType, ObjectType> *)other", |m, a| {
                    let (keys, values) = columns(m, a[2])?;
                    holding(m, &[&keys[..], &values].concat(), |m| {
                        m.send(a[0], "removeAllObjects", &[])?;
                        set_each(m, a[0], &keys, &values)
                    })
                }),
                method("- (void)removeObjectsForKeys:(NSArray<KeyType> *)keys", |m, a| {
                    array::elements(m, a[2]).and_then(|keys| remove_each(m, a[0], &keys))
                }),
                method("- (void)removeAllObjects", |m, a| {
                    columns(m, a[0]).and_then(|(keys, _)| remove_each(m, a[0], &keys))
                }),
            ],
        ),
    ],
};

/// The keys, and the values.
fn columns(m: &mut Machine<'_>, dictionary: Id) -> Flow<(Vec<Id>, Vec<Id>)> {
    Ok(entries(m, dictionary)?.into_iter().unzip())
}

fn initialize(m: &mut Machine<'_>, receiver: Id, keys: &[Id], values: &[Id]) -> Flow<Id> {
    let count = keys.len() as Word;
    with_words(m, &[values, keys].concat(), |m, list| m.send(receiver, INITIALIZER, &[list, list + 8 * count, count]))
}

fn init_with_arrays(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    let (values, keys) = (array::elements(m, a[2])?, array::elements(m, a[3])?);
    if values.len() != keys.len() {
        let counts = format!("count of objects ({}) differs from count of keys ({})", values.len(), keys.len());
        return raise(m, INVALID_ARGUMENT, &format!("*** -[NSDictionary initWithObjects:forKeys:]: {counts}"));
    }
    initialize(m, a[0], &keys, &values)
}

fn init_with_list(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    let (pairs, odd) = array::until_nil(a.rest(2))?.as_chunks();
    if !odd.is_empty() {
        let problem =
            "second object of each pair must be non-nil.  Or, did you forget to nil-terminate your parameter list?";
        return complain(m, INVALID_ARGUMENT, a[0], "initWithObjectsAndKeys:", problem);
    }
    let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().map(|&[value, key]| (key, value)).unzip();
    initialize(m, a[0], &keys, &values)
}

fn init_with_dictionary(m: &mut Machine<'_>, a: &Arguments<'_>, copies: bool) -> Flow<Id> {
    require_collection(m, "NSDictionary initWithDictionary:copyItems:", a[2], "NSDictionary")?;
    let (keys, values) = columns(m, a[2])?;
    let values = copied_if(m, values, copies)?;
    initialize(m, a[0], &keys, &values)
}

/// The library's mutable dictionary walks its own table, so the block may remove entries.
fn enumerate(m: &mut Machine<'_>, dictionary: Id, block: Id) -> Flow<Word> {
    if private_class(m, dictionary) != MUTABLE {
        return passing(m, dictionary, block).map(|_| 0);
    }
    Table(dictionary).walk(m, |m, key, value| Ok(call_with_stop(m, block, &[key, value])?.stops))
}

fn passing(m: &mut Machine<'_>, dictionary: Id, block: Id) -> Flow<Vec<Id>> {
    let rows = entries(m, dictionary)?.into_iter().map(<[Word; 2]>::from);
    Ok(visit(m, dictionary, block, rows, usize::MAX)?.into_iter().map(|[key, _]| key).collect())
}

fn keys_by_value(m: &mut Machine<'_>, dictionary: Id, order: Order) -> Flow<Id> {
    let (keys, values) = columns(m, dictionary)?;
    let places: Vec<Word> = (0..keys.len() as Word).collect();
    let places =
        sorted(m, &places, &mut |m, one, other| order.compare(m, values[one as usize], values[other as usize]))?;
    array::new(m, &places.into_iter().map(|place| keys[place as usize]).collect::<Vec<_>>())
}

fn is_equal(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    if !is_kind_of(m, a[2], "NSDictionary")? || m.send(a[0], "count", &[])? != m.send(a[2], "count", &[])? {
        return Ok(0);
    }
    for (key, value) in entries(m, a[0])? {
        let other = m.send(a[2], "objectForKey:", &[key])?;
        if other == NIL || !are_equal(m, value, other)? {
            return Ok(0);
        }
    }
    Ok(1)
}

fn set_each(m: &mut Machine<'_>, dictionary: Id, keys: &[Id], values: &[Id]) -> Flow<Word> {
    keys.iter().zip(values).try_fold(0, |_, (&key, &value)| m.send(dictionary, "setObject:forKey:", &[value, key]))
}

fn remove_each(m: &mut Machine<'_>, dictionary: Id, keys: &[Id]) -> Flow<Word> {
    keys.iter().try_fold(0, |_, &key| m.send(dictionary, "removeObjectForKey:", &[key]))
}
