//! NSOrderedSet and NSMutableOrderedSet: an array that owns the members, and a table that finds them without owning.
//!
//! The table's value for a member is the address that it last had in the array. That is a hint, and is always checked.

use rustc_hash::FxHashMap;

use super::array::immutable::{INITIALIZER, copied_if, initialize, with_objects};
use super::array::mutable::add_each;
use super::array::{self, until_nil};
use super::buffer::read_words;
use super::cluster::{allocate_behind, complain};
use super::description::{DESCRIBING, counted};
use super::enumeration::FAST_ENUMERATION;
use super::exception::{INVALID_ARGUMENT, RANGE};
use super::object::NOT_FOUND;
use super::set;
use super::table::{Options, Table};
use crate::library::entry::{Module, Rest, class, method};
use crate::library::support::{Field, class_named, convenience, dealloc, field, instantiate, is_kind_of, itself};
use crate::runtime::{Address, CallArguments, CallResult, Class, Flow, Id, NIL};
use crate::vm::{Machine, Reply};

const CLASS: &str = "NSOrderedSet";
const IMMUTABLE: &str = "__NSOrderedSetI";
const MUTABLE: &str = "__NSOrderedSetM";
const ORDER: Field<Id> = field!(CLASS, "_order");
const MEMBERS: Field<Id> = field!(CLASS, "_members");
/// How far from its hint a member is looked for, before every hint is renewed.
const MOST_DRIFT: u64 = 16;

pub const MODULE: Module = Module {
    title: "Ordered sets",
    entries: &[
        class(
            "@interface NSOrderedSet<ObjectType> : NSObject <NSCopying, NSMutableCopying, NSSecureCoding, \
             NSFastEnumeration> { NSMutableArray *_order; NSHashTable *_members; }",
            "Keeps the first of equal objects, in order. `array` and `set` give copies, where Apple's give live views.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", async |m, class: Class| {
                    allocate(m, class, CLASS, IMMUTABLE).await
                }),
                method!("+ (instancetype)orderedSet", |m, class: Class| convenience(m, class, "init", ())),
                method!(
                    "+ (instancetype)orderedSetWithObject:(ObjectType)object",
                    async |m, class: Class, object: Id| { with_objects(m, class, &[object]).await }
                ),
                method!(
                    "+ (instancetype)orderedSetWithObjects:(ObjectType)first, ...",
                    async |m, class: Class, first: Id, rest: Rest| with_objects(m, class, &until_nil(first, &rest)?)
                        .await
                ),
                method!(
                    "+ (instancetype)orderedSetWithArray:(NSArray<ObjectType> *)array",
                    |m, class: Class, array: Id| { convenience(m, class, "initWithArray:", array) }
                ),
                method!(
                    "+ (instancetype)orderedSetWithSet:(NSSet<ObjectType> *)set",
                    async |m, class: Class, set: Id| {
                        let members = set::elements(m, set).await?;
                        with_objects(m, class, &members).await
                    }
                ),
                method!(
                    "+ (instancetype)orderedSetWithOrderedSet:(NSOrderedSet<ObjectType> *)other",
                    |m, class: Class, other: Id| convenience(m, class, "initWithOrderedSet:", other)
                ),
                method!(
                    "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
                    async |m, this: Id, objects: Address, count: u64| {
                        for object in read_words(m, objects, count)? {
                            insert(m, this, INITIALIZER, object, None).await?;
                        }
                        Ok(this)
                    }
                ),
                method!(
                    "- (instancetype)initWithObjects:(ObjectType)first, ...",
                    async |m, this: Id, first: Id, rest: Rest| initialize(m, this, &until_nil(first, &rest)?).await
                ),
                method!(
                    "- (instancetype)initWithArray:(NSArray<ObjectType> *)array",
                    async |m, this: Id, array: Id| {
                        let members = array::argument(m, "NSOrderedSet initWithArray:range:copyItems:", array).await?;
                        initialize(m, this, &members).await
                    }
                ),
                method!(
                    "- (instancetype)initWithOrderedSet:(NSOrderedSet<ObjectType> *)other",
                    async |m, this: Id, other: Id| init_with_other(m, this, other, false).await
                ),
                method!(
                    "- (instancetype)initWithOrderedSet:(NSOrderedSet<ObjectType> *)other copyItems:(BOOL)copies",
                    init_with_other
                ),
                method!("- (NSUInteger)count", count),
                method!("- (NSUInteger)hash", count),
                method!("- (ObjectType)objectAtIndex:(NSUInteger)index", object_at),
                method!("- (ObjectType)objectAtIndexedSubscript:(NSUInteger)index", object_at),
                method!("- (ObjectType)firstObject", |m, this: Id| ask::<Id>(m, this, "firstObject", ())),
                method!("- (ObjectType)lastObject", |m, this: Id| ask::<Id>(m, this, "lastObject", ())),
                method!("- (NSUInteger)indexOfObject:(ObjectType)object", index_of),
                method!("- (BOOL)containsObject:(ObjectType)object", async |m, this: Id, object: Id| {
                    Ok(member(m, this, object).await? != NIL)
                }),
                method!(
                    "- (NSArray<ObjectType> *)objectsAtIndexes:(NSIndexSet *)indexes",
                    |m, this: Id, indexes: Id| { ask::<Id>(m, this, "objectsAtIndexes:", indexes) }
                ),
                method!("- (NSArray<ObjectType> *)array", async |m, this: Id| {
                    let members = elements(m, this).await?;
                    array::new(m, &members).await
                }),
                method!("- (NSSet<ObjectType> *)set", async |m, this: Id| {
                    let members = elements(m, this).await?;
                    set::new(m, &members).await
                }),
                method!("- (NSEnumerator<ObjectType> *)objectEnumerator", |m, this: Id| {
                    ask::<Id>(m, this, "objectEnumerator", ())
                }),
                method!("- (NSEnumerator<ObjectType> *)reverseObjectEnumerator", |m, this: Id| {
                    ask::<Id>(m, this, "reverseObjectEnumerator", ())
                }),
                method!(FAST_ENUMERATION, |m, this: Id, state: Address, buffer: Address, room: u64| {
                    ask::<u64>(m, this, "countByEnumeratingWithState:objects:count:", (state, buffer, room))
                }),
                method!(
                    "- (void)enumerateObjectsUsingBlock:(void (^)(ObjectType, NSUInteger, BOOL *))block",
                    |m, this: Id, block: Id| ask::<()>(m, this, "enumerateObjectsUsingBlock:", block)
                ),
                method!(
                    "- (void)enumerateObjectsWithOptions:(NSEnumerationOptions)options \
                     usingBlock:(void (^)(ObjectType, NSUInteger, BOOL *))block",
                    |m, this: Id, options: u64, block: Id| {
                        ask::<()>(m, this, "enumerateObjectsWithOptions:usingBlock:", (options, block))
                    }
                ),
                method!(
                    "- (NSUInteger)indexOfObjectPassingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test",
                    |m, this: Id, test: Id| ask::<u64>(m, this, "indexOfObjectPassingTest:", test)
                ),
                method!(
                    "- (NSIndexSet *)indexesOfObjectsPassingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test",
                    |m, this: Id, test: Id| ask::<Id>(m, this, "indexesOfObjectsPassingTest:", test)
                ),
                method!("- (BOOL)isEqualToOrderedSet:(NSOrderedSet<ObjectType> *)other", is_equal),
                method!("- (BOOL)isEqual:(id)other", is_equal),
                method!("- (id)valueForKey:(NSString *)key", value_for_key),
                method!("- (void)setValue:(id)value forKey:(NSString *)key", |m, this: Id, value: Id, key: Id| {
                    ask::<()>(m, this, "setValue:forKey:", (value, key))
                }),
                method!(
                    "- (id)copyWithZone:(NSZone *)zone",
                    async |m, this: Id| match is_kind_of(m, this, IMMUTABLE)? {
                        true => m.retain(this).await,
                        false => copy(m, this, CLASS).await,
                    }
                ),
                method!("- (id)mutableCopyWithZone:(NSZone *)zone", async |m, this: Id| {
                    copy(m, this, "NSMutableOrderedSet").await
                }),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[MEMBERS, ORDER]).await),
            ],
        )
        .with_summary(|m, set| Some(counted(Table(MEMBERS.get(m, set).ok()?).count(m).ok()?, "member", "members"))),
        class("@interface NSOrderedSet (Describing)", "", DESCRIBING),
        class(
            "@interface NSMutableOrderedSet<ObjectType> : NSOrderedSet<ObjectType>",
            "Adding or inserting an object that is there already does nothing.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", async |m, class: Class| {
                    allocate(m, class, "NSMutableOrderedSet", MUTABLE).await
                }),
                method!(
                    "+ (instancetype)orderedSetWithCapacity:(NSUInteger)capacity",
                    |m, class: Class, capacity: u64| { convenience(m, class, "initWithCapacity:", capacity) }
                ),
                method!("- (instancetype)initWithCapacity:(NSUInteger)capacity", itself),
                method!("- (void)addObject:(ObjectType)object", async |m, this: Id, object: Id| {
                    insert(m, this, "insertObject:atIndex:", object, None).await
                }),
                method!(
                    "- (void)insertObject:(ObjectType)object atIndex:(NSUInteger)index",
                    async |m, this: Id, object: Id, index: u64| {
                        insert(m, this, "insertObject:atIndex:", object, Some(index)).await
                    }
                ),
                method!("- (void)addObjectsFromArray:(NSArray<ObjectType> *)array", async |m, this: Id, array: Id| {
                    let more = array::argument(m, "NSMutableOrderedSet addObjectsFromArray:", array).await?;
                    add_each(m, this, &more).await
                }),
                method!("- (void)unionOrderedSet:(NSOrderedSet<ObjectType> *)other", async |m, this: Id, other: Id| {
                    let more = elements(m, other).await?;
                    add_each(m, this, &more).await
                }),
                method!("- (void)removeObjectAtIndex:(NSUInteger)index", remove_at),
                method!("- (void)removeObject:(ObjectType)object", async |m, this: Id, object: Id| {
                    match index_of(m, this, object).await? {
                        NOT_FOUND => Ok(()),
                        index => remove_at(m, this, index).await,
                    }
                }),
                method!("- (void)removeAllObjects", async |m, this: Id| {
                    Table(MEMBERS.get(m, this)?).clear(m).await?;
                    ask::<()>(m, this, "removeAllObjects", ()).await
                }),
                method!("- (void)sortUsingComparator:(NSComparator)comparator", |m, this: Id, comparator: Id| {
                    ask::<()>(m, this, "sortUsingComparator:", comparator)
                }),
            ],
        ),
        class("@interface __NSOrderedSetI : NSOrderedSet", "", &[]),
        class("@interface __NSOrderedSetM : NSMutableOrderedSet", "", &[]),
    ],
};

/// In order, and not retained. Nil reads as empty.
pub async fn elements(m: &mut Machine<'_>, set: Id) -> Flow<Vec<Id>> {
    if set.is_nil() { Ok(Vec::new()) } else { array::elements(m, ORDER.get(m, set)?).await }
}

async fn allocate(m: &mut Machine<'_>, class: Class, public: &'static str, private: &'static str) -> Flow<Id> {
    let set = allocate_behind(m, class, public, private)?;
    let (order, members) = (array::create(m, &[], true).await?, instantiate(m, "NSConcreteHashTable")?);
    Table(members).set_options(m, Options::UNRETAINED, Options::UNRETAINED)?;
    ORDER.set(m, set, order)?;
    MEMBERS.set(m, set, members).map(|()| set)
}

/// Has the array answer.
fn ask<T: CallResult>(m: &mut Machine<'_>, set: Id, selector: &str, arguments: impl CallArguments) -> Reply<T> {
    Reply::attempt(|| Ok(m.send_for(ORDER.get(m, set)?, selector, arguments)))
}

fn count(m: &mut Machine<'_>, this: Id) -> Reply<u64> {
    Reply::attempt(|| Ok(array::count(m, ORDER.get(m, this)?)))
}

async fn member(m: &mut Machine<'_>, set: Id, object: Id) -> Flow<Id> {
    Ok(Table(MEMBERS.get(m, set)?).get(m, object).await?.0)
}

async fn index_of(m: &mut Machine<'_>, this: Id, object: Id) -> Flow<u64> {
    let (table, order) = (Table(MEMBERS.get(m, this)?), ORDER.get(m, this)?);
    let (member @ Id(1..), hint) = table.get(m, object).await? else { return Ok(NOT_FOUND) };
    let (first, count) = array::slots(m, order)?;
    let hinted = hint.0.wrapping_sub(first.0).cast_signed() / 8;
    let near = (0..=MOST_DRIFT as i64).flat_map(|drift| [hinted - drift, hinted + drift]).map(i64::cast_unsigned);
    if let Some(index) = near.filter(|&it| it < count).find(|it| m.rt.memory.peek_as(first + it * 8) == Some(member)) {
        return Ok(index);
    }
    let indexes: FxHashMap<Id, u64> = elements(m, this).await?.into_iter().zip(0..).collect();
    table.set_values(m, |member| indexes.get(&member).map_or(0, |index| (first + index * 8).0))?;
    Ok(indexes.get(&member).copied().unwrap_or(NOT_FOUND))
}

/// Raises unless `index` is below the count plus `slack`.
async fn check_index(m: &mut Machine<'_>, set: Id, selector: &str, index: u64, slack: u64) -> Flow<()> {
    let bounds = match count(m, set).await? {
        count if index < count + slack => return Ok(()),
        0 => "for empty ordered set".into(),
        count => format!("[0 .. {}]", count - 1),
    };
    complain(m, RANGE, set, selector, &format!("index {index} beyond bounds {bounds}"))
}

async fn object_at(m: &mut Machine<'_>, this: Id, index: u64) -> Flow<Id> {
    check_index(m, this, "objectAtIndex:", index, 0).await?;
    array::element(m, ORDER.get(m, this)?, index).await
}

/// With no index, at the end.
async fn insert(m: &mut Machine<'_>, set: Id, selector: &str, object: Id, index: Option<u64>) -> Flow<()> {
    if object.is_nil() {
        return complain(m, INVALID_ARGUMENT, set, selector, "object cannot be nil");
    }
    let index = index.unwrap_or(count(m, set).await?);
    check_index(m, set, selector, index, 1).await?;
    if member(m, set, object).await? != NIL {
        return Ok(());
    }
    ask::<()>(m, set, "insertObject:atIndex:", (object, index)).await?;
    let slot = array::slots(m, ORDER.get(m, set)?)?.0 + index * 8;
    Table(MEMBERS.get(m, set)?).insert(m, object, slot.as_object(), false).await
}

async fn remove_at(m: &mut Machine<'_>, this: Id, index: u64) -> Flow<()> {
    check_index(m, this, "removeObjectAtIndex:", index, 0).await?;
    let object = array::element(m, ORDER.get(m, this)?, index).await?;
    Table(MEMBERS.get(m, this)?).remove(m, object).await?;
    ask(m, this, "removeObjectAtIndex:", index).await
}

async fn init_with_other(m: &mut Machine<'_>, this: Id, other: Id, copies: bool) -> Flow<Id> {
    let members = elements(m, other).await?;
    let members = copied_if(m, members, copies).await?;
    initialize(m, this, &members).await
}

async fn copy(m: &mut Machine<'_>, set: Id, class: &'static str) -> Flow<Id> {
    let class = class_named(m, class)?;
    let copy = m.alloc(class).await?;
    init_with_other(m, copy, set, false).await
}

async fn is_equal(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    Ok(is_kind_of(m, other, CLASS)? && ask::<bool>(m, this, "isEqualToArray:", ORDER.get(m, other)?).await?)
}

/// Unlike an array's, it leaves out the nils.
async fn value_for_key(m: &mut Machine<'_>, this: Id, key: Id) -> Flow<Id> {
    if super::string::text(m, key).await?.starts_with('@') {
        return ask(m, this, "valueForKey:", key).await;
    }
    let mut values = Vec::new();
    for member in elements(m, this).await? {
        values.extend(Some(m.send(member, "valueForKey:", key).await?).filter(|value| !value.is_nil()));
    }
    let class = class_named(m, CLASS)?;
    with_objects(m, class, &values).await
}
