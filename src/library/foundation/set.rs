//! NSSet and NSMutableSet, and the private classes behind them.

use super::array::concrete::refuse_nil;
use super::array::immutable::{INITIALIZER, copied_if, initialize, with_objects};
use super::array::mutable::{add_each, holding, init_by_adding};
use super::array::{self, until_nil};
use super::buffer::read_words;
use super::cluster::{Cluster, IMMORTAL, UNCHANGING, abstract_method, complain};
use super::description::{DESCRIBING, counted};
use super::enumeration::{
    FAST_ENUMERATION, call_with_stop, drain, enumerate_fast, enumerate_in_place, perform_on_each, table_enumerator,
    visit,
};
use super::exception::INVALID_ARGUMENT;
use super::sorting::Order;
use super::table::{Options, Table, with_table};
use crate::library::entry::{Method, Module, Rest, class, method};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, convenience, field, instantiate, is_kind_of, itself, private_class, send_from};
use crate::runtime::{Address, Class, Flow, Id, NIL, Sel, words};
use crate::vm::Machine;

const SINGLE: &str = "__NSSingleObjectSetI";
const IMMUTABLE: &str = "__NSSetI";
const MUTABLE: &str = "__NSSetM";
const FEW_MEMBERS: u64 = 32;
const CLUSTER: Cluster = Cluster {
    immutable: &["NSSet", SINGLE, IMMUTABLE],
    mutable: &["NSMutableSet", MUTABLE],
    placeholders: ["__NSPlaceholderSet"; 2],
};
const INITIALIZER_DECLARATION: &str =
    "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count";

const IS_MUTABLE: Field<bool> = field!("__NSPlaceholderSet", "_isMutable");

pub(super) const PRIMITIVES: &[Method] = &[
    method!("- (NSUInteger)count", |m, this: Id| Table(this).count(m)),
    method!("- (id)member:(id)object", async |m, this: Id, object: Id| Ok(Table(this).get(m, object).await?.0)),
    method!("- (id)anyObject", async |m, this: Id| Table(this).first_key(m).await),
    method!("- (NSEnumerator *)objectEnumerator", async |m, this: Id| {
        table_enumerator(m, Table(this), false).await
    }),
    method!(FAST_ENUMERATION, |m, this: Id, state: Address| {
        enumerate_in_place(m, this, state, Table(this).key_column(m)?)
    }),
    method!("- (void)dealloc", async |m, this: Id| {
        Table(this).clear(m).await?;
        send_from::<()>(m, this, "NSSet", "dealloc", ()).await
    }),
];

pub const MODULE: Module = Module {
    title: "Sets",
    entries: &[
        class(
            "@interface NSSet<ObjectType> : NSObject <NSCopying, NSMutableCopying, NSSecureCoding, NSFastEnumeration>",
            "Retains its members, and tells them apart by `hash` and `isEqual:`. Apple leaves the order unspecified. \
             A subclass supplies `count`, `member:` and `objectEnumerator`.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| CLUSTER.allocate(m, class)),
                method!("+ (instancetype)set", |m, class: Class| convenience(m, class, "init", ())),
                method!("+ (instancetype)setWithObject:(ObjectType)object", async |m, class: Class, object: Id| {
                    with_objects(m, class, &[object]).await
                }),
                method!(
                    "+ (instancetype)setWithObjects:(ObjectType)first, ...",
                    async |m, class: Class, first: Id, rest: Rest| {
                        with_objects(m, class, &until_nil(first, &rest)?).await
                    }
                ),
                method!(
                    "+ (instancetype)setWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
                    |m, class: Class, objects: Address, count: u64| {
                        convenience(m, class, INITIALIZER, (objects, count))
                    },
                ),
                method!("+ (instancetype)setWithArray:(NSArray<ObjectType> *)array", |m, class: Class, array: Id| {
                    convenience(m, class, "initWithArray:", array)
                }),
                method!("+ (instancetype)setWithSet:(NSSet<ObjectType> *)set", |m, class: Class, set: Id| {
                    convenience(m, class, "initWithSet:", set)
                }),
                method!(INITIALIZER_DECLARATION, |m, this: Id| {
                    abstract_method::<Id>(m, this, "NSSet initWithObjects:count:")
                }),
                method!(
                    "- (instancetype)initWithObjects:(ObjectType)first, ...",
                    async |m, this: Id, first: Id, rest: Rest| initialize(m, this, &until_nil(first, &rest)?).await
                ),
                method!(
                    "- (instancetype)initWithArray:(NSArray<ObjectType> *)array",
                    async |m, this: Id, array: Id| {
                        let members = array::argument(m, "NSSet initWithArray:", array).await?;
                        initialize(m, this, &members).await
                    }
                ),
                method!("- (instancetype)initWithSet:(NSSet<ObjectType> *)set", async |m, this: Id, set: Id| {
                    init_with_set(m, this, set, false).await
                }),
                method!("- (instancetype)initWithSet:(NSSet<ObjectType> *)set copyItems:(BOOL)copies", init_with_set),
                method!("- (NSUInteger)count", |m, this: Id| abstract_method::<u64>(m, this, "NSSet count")),
                method!("- (ObjectType)member:(ObjectType)object", |m, this: Id| {
                    abstract_method::<Id>(m, this, "NSSet member:")
                }),
                method!("- (NSEnumerator<ObjectType> *)objectEnumerator", |m, this: Id| {
                    abstract_method::<Id>(m, this, "NSSet objectEnumerator")
                }),
                method!("- (ObjectType)anyObject", async |m, this: Id| {
                    Ok(elements(m, this).await?.first().copied().unwrap_or(NIL))
                }),
                method!("- (NSArray<ObjectType> *)allObjects", async |m, this: Id| {
                    let members = elements(m, this).await?;
                    array::new(m, &members).await
                }),
                method!("- (BOOL)containsObject:(ObjectType)object", contains),
                method!("- (BOOL)isSubsetOfSet:(NSSet<ObjectType> *)other", is_subset),
                method!("- (BOOL)intersectsSet:(NSSet<ObjectType> *)other", intersects),
                method!("- (BOOL)isEqualToSet:(NSSet<ObjectType> *)other", is_equal),
                method!("- (BOOL)isEqual:(id)other", async |m, this: Id, other: Id| {
                    Ok(is_kind_of(m, other, "NSSet")? && is_equal(m, this, other).await?)
                }),
                method!("- (NSUInteger)hash", |m, this: Id| m.send_for::<u64>(this, "count", ())),
                method!(
                    "- (NSSet<ObjectType> *)setByAddingObject:(ObjectType)object",
                    async |m, this: Id, object: Id| {
                        refuse_nil_member(m, this, "setByAddingObject:", object)?;
                        adding(m, this, vec![object]).await
                    }
                ),
                method!(
                    "- (NSSet<ObjectType> *)setByAddingObjectsFromArray:(NSArray<ObjectType> *)array",
                    async |m, this: Id, array: Id| {
                        let more = array::elements(m, array).await?;
                        adding(m, this, more).await
                    }
                ),
                method!(
                    "- (NSSet<ObjectType> *)setByAddingObjectsFromSet:(NSSet<ObjectType> *)other",
                    async |m, this: Id, other: Id| {
                        let more = elements(m, other).await?;
                        adding(m, this, more).await
                    }
                ),
                method!(FAST_ENUMERATION, async |m, this: Id, state: Address| {
                    enumerate_fast(m, this, state, async |m| {
                        let members = elements(m, this).await?;
                        array::snapshot(m, &members).await
                    })
                    .await
                }),
                method!("- (void)enumerateObjectsUsingBlock:(void (^)(ObjectType, BOOL *))block", enumerate),
                method!(
                    "- (NSSet<ObjectType> *)objectsPassingTest:(BOOL (^)(ObjectType, BOOL *))test",
                    async |m, this: Id, test: Id| {
                        let passed = passing(m, this, test).await?;
                        new(m, &passed).await
                    }
                ),
                method!("- (void)makeObjectsPerformSelector:(SEL)selector", async |m, this: Id, selector: Sel| {
                    perform(m, this, selector, None).await
                }),
                method!(
                    "- (void)makeObjectsPerformSelector:(SEL)selector withObject:(id)argument",
                    async |m, this: Id, selector: Sel, argument: Id| perform(m, this, selector, Some(argument)).await
                ),
                method!(
                    "- (NSArray<ObjectType> *)sortedArrayUsingDescriptors:(NSArray<NSSortDescriptor *> *)descriptors",
                    async |m, this: Id, descriptors: Id| {
                        let members = elements(m, this).await?;
                        let sorted = Order::Descriptors(descriptors).sort(m, &members).await?;
                        array::new(m, &sorted).await
                    }
                ),
                method!("- (id)copyWithZone:(NSZone *)zone", async |m, this: Id| copy(m, this, false).await),
                method!("- (id)mutableCopyWithZone:(NSZone *)zone", async |m, this: Id| copy(m, this, true).await),
            ],
        ),
        class("@interface NSSet (Describing)", "", DESCRIBING),
        class(
            "@interface NSMutableSet<ObjectType> : NSSet<ObjectType>",
            "A subclass also supplies `addObject:` and `removeObject:`.",
            &[
                method!("+ (instancetype)setWithCapacity:(NSUInteger)capacity", |m, class: Class, capacity: u64| {
                    convenience(m, class, "initWithCapacity:", capacity)
                }),
                method!("- (instancetype)initWithCapacity:(NSUInteger)capacity", itself),
                method!(INITIALIZER_DECLARATION, init_by_adding),
                method!("- (void)addObject:(ObjectType)object", |m, this: Id| {
                    abstract_method::<()>(m, this, "NSMutableSet addObject:")
                }),
                method!("- (void)removeObject:(ObjectType)object", |m, this: Id| {
                    abstract_method::<()>(m, this, "NSMutableSet removeObject:")
                }),
                method!("- (void)addObjectsFromArray:(NSArray<ObjectType> *)array", async |m, this: Id, array: Id| {
                    let more = array::argument(m, "NSMutableSet addObjectsFromArray:", array).await?;
                    add_each(m, this, &more).await
                }),
                method!("- (void)removeAllObjects", async |m, this: Id| {
                    let members = elements(m, this).await?;
                    remove_each(m, this, &members).await
                }),
                method!("- (void)unionSet:(NSSet<ObjectType> *)other", union),
                method!("- (void)minusSet:(NSSet<ObjectType> *)other", minus),
                method!("- (void)intersectSet:(NSSet<ObjectType> *)other", intersect),
                method!("- (void)setSet:(NSSet<ObjectType> *)other", async |m, this: Id, other: Id| {
                    let members = elements(m, other).await?;
                    holding(m, &members, async |m| {
                        m.send_for::<()>(this, "removeAllObjects", ()).await?;
                        add_each(m, this, &members).await
                    })
                    .await
                }),
            ],
        ),
        class(
            with_table!("@interface NSCountedSet<ObjectType> : NSMutableSet<ObjectType>"),
            "Keeps a member until it has been removed as often as it was added.",
            PRIMITIVES,
        )
        .with_summary(summary)
        .with_holds(Table::holds),
        class(
            "@interface NSCountedSet (Counting)",
            "",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| {
                    let set = m.rt.create_instance(m, class, 0)?;
                    Table(set).set_options(m, Options::STRONG, Options::UNRETAINED).map(|()| set)
                }),
                method!("- (id)copyWithZone:(NSZone *)zone", copy_counted),
                method!("- (id)mutableCopyWithZone:(NSZone *)zone", copy_counted),
                method!("- (NSUInteger)countForObject:(ObjectType)object", count_for_object),
                method!("- (void)addObject:(ObjectType)object", async |m, this: Id, object: Id| {
                    refuse_nil_member(m, this, "addObject:", object)?;
                    recount(m, this, object, 1).await
                }),
                method!("- (void)removeObject:(ObjectType)object", async |m, this: Id, object: Id| {
                    recount(m, this, object, -1).await
                }),
                method!("- (void)removeAllObjects", async |m, this: Id| Table(this).clear(m).await),
            ],
        ),
        class(
            "@interface __NSPlaceholderSet : NSMutableSet { NSUInteger _isMutable; }",
            "",
            &[
                method!("- (instancetype)init", async |m, this: Id| init_placeholder(m, this, &[]).await),
                method!("- (instancetype)initWithCapacity:(NSUInteger)capacity", async |m, this: Id| {
                    init_placeholder(m, this, &[]).await
                }),
                method!(INITIALIZER_DECLARATION, async |m, this: Id, objects: Address, count: u64| {
                    init_placeholder(m, this, &read_words(m, objects, count)?).await
                }),
            ],
        ),
        class("@interface __NSPlaceholderSet (Immortal)", "", IMMORTAL),
        class(with_table!("@interface __NSSingleObjectSetI : NSSet"), "", PRIMITIVES)
            .with_summary(summary)
            .with_holds(Table::holds),
        class("@interface __NSSingleObjectSetI (Unchanging)", "", UNCHANGING),
        class(with_table!("@interface __NSSetI : NSSet"), "", PRIMITIVES)
            .with_summary(summary)
            .with_holds(Table::holds),
        class("@interface __NSSetI (Unchanging)", "", UNCHANGING),
        class(with_table!("@interface __NSSetM : NSMutableSet"), "", PRIMITIVES)
            .with_summary(summary)
            .with_holds(Table::holds),
        class(
            "@interface __NSSetM (Changing)",
            "",
            &[
                method!("- (void)addObject:(id)object", async |m, this: Id, object: Id| {
                    refuse_nil_member(m, this, "addObject:", object)?;
                    Table(this).insert(m, object, NIL, false).await
                }),
                method!("- (void)removeObject:(id)object", async |m, this: Id, object: Id| {
                    refuse_nil_member(m, this, "removeObject:", object)?;
                    Table(this).remove(m, object).await
                }),
                method!("- (void)removeAllObjects", async |m, this: Id| Table(this).clear(m).await),
            ],
        ),
    ],
};

pub fn summary(m: &Machine<'_>, owner: Id) -> Option<String> {
    Some(counted(Table(owner).count(m).ok()?, "member", "members"))
}

fn is_concrete(m: &Machine<'_>, set: Id) -> bool {
    matches!(private_class(m, set), SINGLE | IMMUTABLE | MUTABLE)
}

/// Not retained. Nil reads as empty.
pub async fn elements(m: &mut Machine<'_>, set: Id) -> Flow<Vec<Id>> {
    if is_concrete(m, set) {
        return Table(set).keys(m).await;
    }
    let enumerator = m.send(set, "objectEnumerator", ()).await?;
    drain(m, enumerator).await
}

pub async fn new(m: &mut Machine<'_>, members: &[Id]) -> Flow<Id> {
    let set = create(m, members, false).await?;
    m.autorelease(set).await
}

pub(super) async fn create(m: &mut Machine<'_>, members: &[Id], is_mutable: bool) -> Flow<Id> {
    let immutable = if members.len() == 1 { SINGLE } else { IMMUTABLE };
    let table = Table(instantiate(m, if is_mutable { MUTABLE } else { immutable })?);
    table.set_options(m, Options::STRONG, Options::UNRETAINED)?;
    for &member in members {
        table.insert(m, member, NIL, false).await?;
    }
    Ok(table.0)
}

async fn init_placeholder(m: &mut Machine<'_>, placeholder: Id, members: &[Id]) -> Flow<Id> {
    refuse_nil(m, placeholder, INITIALIZER, members)?;
    create(m, members, IS_MUTABLE.get(m, placeholder)?).await
}

async fn init_with_set(m: &mut Machine<'_>, this: Id, set: Id, copies: bool) -> Flow<Id> {
    let members = elements(m, set).await?;
    let members = copied_if(m, members, copies).await?;
    initialize(m, this, &members).await
}

fn refuse_nil_member(m: &mut Machine<'_>, set: Id, selector: &str, object: Id) -> Flow<()> {
    if object.is_nil() { complain(m, INVALID_ARGUMENT, set, selector, "object cannot be nil") } else { Ok(()) }
}

async fn copy(m: &mut Machine<'_>, set: Id, is_mutable: bool) -> Flow<Id> {
    let members = elements(m, set).await?;
    create(m, &members, is_mutable).await
}

async fn copy_counted(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let copy = CoreMessage::New.send(m, m.rt.class_of(this)?).await?;
    Table(copy).insert_all_from(m, Table(this)).await.map(|()| copy)
}

/// A counted set keeps each count, unretained, where a dictionary keeps a value.
async fn count_for_object(m: &mut Machine<'_>, this: Id, object: Id) -> Flow<u64> {
    let (_, Id(count)) = Table(this).get(m, object).await?;
    Ok(count)
}

async fn recount(m: &mut Machine<'_>, set: Id, object: Id, change: i64) -> Flow<()> {
    match count_for_object(m, set, object).await?.saturating_add_signed(change) {
        0 => Table(set).remove(m, object).await,
        count => Table(set).insert(m, object, Id(count), true).await,
    }
}

async fn adding(m: &mut Machine<'_>, set: Id, more: Vec<Id>) -> Flow<Id> {
    let members = [elements(m, set).await?, more].concat();
    new(m, &members).await
}

/// The library's mutable set walks its own table, so the block may remove members.
pub(super) async fn enumerate(m: &mut Machine<'_>, this: Id, block: Id) -> Flow<()> {
    if private_class(m, this) != MUTABLE {
        return passing(m, this, block).await.map(drop);
    }
    Table(this).walk(m, async |m, member, _| Ok(call_with_stop(m, block, member).await?.stops)).await
}

async fn passing(m: &mut Machine<'_>, set: Id, test: Id) -> Flow<Vec<Id>> {
    let rows = elements(m, set).await?.into_iter().map(|member| words![member]);
    Ok(visit(m, set, test, rows, usize::MAX).await?.into_iter().map(|[member]| Id(member)).collect())
}

async fn perform(m: &mut Machine<'_>, set: Id, selector: Sel, argument: Option<Id>) -> Flow<()> {
    let members = elements(m, set).await?;
    perform_on_each(m, set, &members, selector, argument).await
}

/// The members of a large set that are in a smaller one, in the large one's order. `None` for any other two.
pub async fn shared_with_smaller(m: &mut Machine<'_>, set: Id, other: Id) -> Flow<Option<Vec<Id>>> {
    if !is_concrete(m, set) || !is_concrete(m, other) || Table(set).count(m)? <= Table(other).count(m)?.max(FEW_MEMBERS)
    {
        return Ok(None);
    }
    let wanted = Table(other).keys(m).await?;
    Table(set).keys_among(m, wanted).await.map(Some)
}

/// The members of `set` that are in `other`, or those that are not.
async fn members_where(m: &mut Machine<'_>, set: Id, other: Id, is_shared: bool) -> Flow<Vec<Id>> {
    if is_shared && let Some(shared) = shared_with_smaller(m, set, other).await? {
        return Ok(shared);
    }
    let mut members = Vec::new();
    for member in elements(m, set).await? {
        members.extend((contains(m, other, member).await? == is_shared).then_some(member));
    }
    Ok(members)
}

async fn remove_each(m: &mut Machine<'_>, set: Id, members: &[Id]) -> Flow<()> {
    for &member in members {
        m.send_for::<()>(set, "removeObject:", member).await?;
    }
    Ok(())
}

// NSHashTable has these methods too.

pub async fn contains(m: &mut Machine<'_>, this: Id, object: Id) -> Flow<bool> {
    Ok(m.send(this, "member:", object).await? != NIL)
}

pub async fn is_subset(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    Ok(members_where(m, this, other, false).await?.is_empty())
}

pub async fn intersects(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    Ok(!members_where(m, this, other, true).await?.is_empty())
}

pub async fn is_equal(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    Ok(other != NIL
        && m.send_for::<u64>(this, "count", ()).await? == m.send_for::<u64>(other, "count", ()).await?
        && is_subset(m, this, other).await?)
}

pub async fn union(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<()> {
    let more = elements(m, other).await?;
    add_each(m, this, &more).await
}

pub async fn minus(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<()> {
    let shared = members_where(m, this, other, true).await?;
    remove_each(m, this, &shared).await
}

pub async fn intersect(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<()> {
    let own = members_where(m, this, other, false).await?;
    remove_each(m, this, &own).await
}
