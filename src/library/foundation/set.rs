//! NSSet and NSMutableSet, and the private classes behind them.

use super::array::concrete::refuse_nil;
use super::array::immutable::{INITIALIZER, copied_if, initialize, with_objects};
use super::array::mutable::{add_each, holding, init_by_adding};
use super::array::{self, until_nil};
use super::buffer::read_words;
use super::cluster::{Cluster, IMMORTAL, UNCHANGING, abstract_method, complain};
use super::description::{DESCRIBING, counted};
use super::enumeration::{
    FAST_ENUMERATION, call_with_stop, drain, enumerate_fast, enumerator_over, perform_on_each, visit,
};
use super::exception::INVALID_ARGUMENT;
use super::sorting::Order;
use super::table::{Options, Table, with_table};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Method, Module, class, method};
use crate::library::objc::CoreMessage;
use crate::library::support::{
    autorelease, convenience, field, instantiate, is_kind_of, is_yes, itself, private_class, send_from,
};
use crate::runtime::{Flow, Id, NIL, Word};

const SINGLE: &str = "__NSSingleObjectSetI";
const IMMUTABLE: &str = "__NSSetI";
const MUTABLE: &str = "__NSSetM";
const CLUSTER: Cluster = Cluster {
    immutable: &["NSSet", SINGLE, IMMUTABLE],
    mutable: &["NSMutableSet", MUTABLE],
    placeholders: ["__NSPlaceholderSet"; 2],
};
const INITIALIZER_DECLARATION: &str =
    "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count";

const PRIMITIVES: &[Method] = &[
    method("- (NSUInteger)count", |m, a| Table(a[0]).count(m)),
    method("- (id)member:(id)object", |m, a| Ok(Table(a[0]).get(m, a[2])?.0)),
    method("- (id)anyObject", |m, a| Table(a[0]).first_key(m)),
    method("- (NSEnumerator *)objectEnumerator", |m, a| {
        Table(a[0]).keys(m).and_then(|all| enumerator_over(m, a[0], &all))
    }),
    method(FAST_ENUMERATION, |m, a| enumerate_fast(m, a, |m| Table(a[0]).key_column(m))),
    method("- (void)dealloc", |m, a| {
        Table(a[0]).clear(m)?;
        send_from(m, a[0], "NSSet", "dealloc", &[])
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
                method("+ (instancetype)allocWithZone:(NSZone *)zone", |m, a| CLUSTER.allocate(m, a[0])),
                method("+ (instancetype)set", |m, a| convenience(m, a, "init")),
                method("+ (instancetype)setWithObject:(ObjectType)object", |m, a| with_objects(m, a[0], &[a[2]])),
                method("+ (instancetype)setWithObjects:(ObjectType)first, ...", |m, a| {
                    with_objects(m, a[0], until_nil(a.rest(2))?)
                }),
                method(
                    "+ (instancetype)setWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
                    |m, a| convenience(m, a, INITIALIZER),
                ),
                method("+ (instancetype)setWithArray:(NSArray<ObjectType> *)array", |m, a| {
                    convenience(m, a, "initWithArray:")
                }),
                method("+ (instancetype)setWithSet:(NSSet<ObjectType> *)set", |m, a| convenience(m, a, "initWithSet:")),
                method(INITIALIZER_DECLARATION, |m, a| abstract_method(m, a[0], "NSSet initWithObjects:count:")),
                method("- (instancetype)initWithObjects:(ObjectType)first, ...", |m, a| {
                    initialize(m, a[0], until_nil(a.rest(2))?)
                }),
                method("- (instancetype)initWithArray:(NSArray<ObjectType> *)array", |m, a| {
                    array::argument(m, "NSSet initWithArray:", a[2]).and_then(|all| initialize(m, a[0], &all))
                }),
                method("- (instancetype)initWithSet:(NSSet<ObjectType> *)set", |m, a| init_with_set(m, a, false)),
                method("- (instancetype)initWithSet:(NSSet<ObjectType> *)set copyItems:(BOOL)copies", |m, a| {
                    init_with_set(m, a, a.flag(3))
                }),
                method("- (NSUInteger)count", |m, a| abstract_method(m, a[0], "NSSet count")),
                method("- (ObjectType)member:(ObjectType)object", |m, a| abstract_method(m, a[0], "NSSet member:")),
                method("- (NSEnumerator<ObjectType> *)objectEnumerator", |m, a| {
                    abstract_method(m, a[0], "NSSet objectEnumerator")
                }),
                method("- (ObjectType)anyObject", |m, a| Ok(elements(m, a[0])?.first().copied().unwrap_or(NIL))),
                method("- (NSArray<ObjectType> *)allObjects", |m, a| {
                    elements(m, a[0]).and_then(|all| array::new(m, &all))
                }),
                method("- (BOOL)containsObject:(ObjectType)object", contains),
                method("- (BOOL)isSubsetOfSet:(NSSet<ObjectType> *)other", is_subset),
                method("- (BOOL)intersectsSet:(NSSet<ObjectType> *)other", intersects),
                method("- (BOOL)isEqualToSet:(NSSet<ObjectType> *)other", is_equal),
                method(
                    "- (BOOL)isEqual:(id)other",
                    |m, a| if is_kind_of(m, a[2], "NSSet")? { is_equal(m, a) } else { Ok(0) },
                ),
                method("- (NSUInteger)hash", |m, a| m.send(a[0], "count", &[])),
                method("- (NSSet<ObjectType> *)setByAddingObject:(ObjectType)object", |m, a| {
                    refuse_nil_member(m, a, "setByAddingObject:")?;
                    adding(m, a[0], vec![a[2]])
                }),
                method("- (NSSet<ObjectType> *)setByAddingObjectsFromArray:(NSArray<ObjectType> *)array", |m, a| {
                    array::elements(m, a[2]).and_then(|more| adding(m, a[0], more))
                }),
                method("- (NSSet<ObjectType> *)setByAddingObjectsFromSet:(NSSet<ObjectType> *)other", |m, a| {
                    elements(m, a[2]).and_then(|more| adding(m, a[0], more))
                }),
                method(FAST_ENUMERATION, |m, a| {
                    enumerate_fast(m, a, |m| elements(m, a[0]).and_then(|all| array::snapshot(m, &all)))
                }),
                method("- (void)enumerateObjectsUsingBlock:(void (^)(ObjectType, BOOL *))block", enumerate),
                method("- (NSSet<ObjectType> *)objectsPassingTest:(BOOL (^)(ObjectType, BOOL *))test", |m, a| {
                    passing(m, a).and_then(|passed| new(m, &passed))
                }),
                method("- (void)makeObjectsPerformSelector:(SEL)selector", perform),
                method("- (void)makeObjectsPerformSelector:(SEL)selector withObject:(id)argument", perform),
                method(
                    "- (NSArray<ObjectType> *)sortedArrayUsingDescriptors:(NSArray<NSSortDescriptor *> *)descriptors",
                    |m, a| {
                        let members = elements(m, a[0])?;
                        Order::Descriptors(a[2]).sort(m, &members).and_then(|sorted| array::new(m, &sorted))
                    },
                ),
                method("- (id)copyWithZone:(NSZone *)zone", |m, a| {
                    elements(m, a[0]).and_then(|all| create(m, &all, false))
                }),
                method("- (id)mutableCopyWithZone:(NSZone *)zone", |m, a| {
                    elements(m, a[0]).and_then(|all| create(m, &all, true))
                }),
            ],
        ),
        class("@interface NSSet (Describing)", "", DESCRIBING),
        class(
            "@interface NSMutableSet<ObjectType> : NSSet<ObjectType>",
            "A subclass also supplies `addObject:` and `removeObject:`.",
            &[
                method("+ (instancetype)setWithCapacity:(NSUInteger)capacity", |m, a| {
                    convenience(m, a, "initWithCapacity:")
                }),
                method("- (instancetype)initWithCapacity:(NSUInteger)capacity", itself),
                method(INITIALIZER_DECLARATION, init_by_adding),
                method("- (void)addObject:(ObjectType)object", |m, a| {
                    abstract_method(m, a[0], "NSMutableSet addObject:")
                }),
                method("- (void)removeObject:(ObjectType)object", |m, a| {
                    abstract_method(m, a[0], "NSMutableSet removeObject:")
                }),
                method("- (void)addObjectsFromArray:(NSArray<ObjectType> *)array", |m, a| {
                    array::argument(m, "NSMutableSet addObjectsFromArray:", a[2])
                        .and_then(|more| add_each(m, a[0], &more))
                }),
                method("- (void)removeAllObjects", |m, a| elements(m, a[0]).and_then(|all| remove_each(m, a[0], &all))),
                method("- (void)unionSet:(NSSet<ObjectType> *)other", union),
                method("- (void)minusSet:(NSSet<ObjectType> *)other", minus),
                method("- (void)intersectSet:(NSSet<ObjectType> *)other", intersect),
                method("- (void)setSet:(NSSet<ObjectType> *)other", |m, a| {
                    let members = elements(m, a[2])?;
                    holding(m, &members, |m| {
                        m.send(a[0], "removeAllObjects", &[]).and_then(|_| add_each(m, a[0], &members))
                    })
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
                method("+ (instancetype)allocWithZone:(NSZone *)zone", |m, a| {
                    let set = m.rt.create_instance(m, a[0], 0)?;
                    Table(set).set_options(m, Options::STRONG, Options::UNRETAINED).map(|()| set)
                }),
                method("- (id)copyWithZone:(NSZone *)zone", copy_counted),
                method("- (id)mutableCopyWithZone:(NSZone *)zone", copy_counted),
                method("- (NSUInteger)countForObject:(ObjectType)object", |m, a| Ok(Table(a[0]).get(m, a[2])?.1)),
                method("- (void)addObject:(ObjectType)object", |m, a| {
                    refuse_nil_member(m, a, "addObject:").and_then(|()| recount(m, a, 1))
                }),
                method("- (void)removeObject:(ObjectType)object", |m, a| recount(m, a, -1)),
                method("- (void)removeAllObjects", |m, a| Table(a[0]).clear(m)),
            ],
        ),
        class(
            "@interface __NSPlaceholderSet : NSMutableSet { NSUInteger _isMutable; }",
            "",
            &[
                method("- (instancetype)init", |m, a| init_placeholder(m, a[0], &[])),
                method("- (instancetype)initWithCapacity:(NSUInteger)capacity", |m, a| init_placeholder(m, a[0], &[])),
                method(INITIALIZER_DECLARATION, |m, a| init_placeholder(m, a[0], &read_words(m, a[2], a[3])?)),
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
                method("- (void)addObject:(id)object", |m, a| {
                    refuse_nil_member(m, a, "addObject:")?;
                    Table(a[0]).insert(m, a[2], NIL, false)
                }),
                method("- (void)removeObject:(id)object", |m, a| {
                    refuse_nil_member(m, a, "removeObject:")?;
                    Table(a[0]).remove(m, a[2])
                }),
                method("- (void)removeAllObjects", |m, a| Table(a[0]).clear(m)),
            ],
        ),
    ],
};

pub fn summary(m: &Machine<'_>, owner: Id) -> Option<String> {
    Some(counted(Table(owner).count(m).ok()?, "member", "members"))
}

/// Not retained. Nil reads as empty.
pub fn elements(m: &mut Machine<'_>, set: Id) -> Flow<Vec<Id>> {
    if matches!(private_class(m, set), SINGLE | IMMUTABLE | MUTABLE) {
        return Table(set).keys(m);
    }
    let enumerator = m.send(set, "objectEnumerator", &[])?;
    drain(m, enumerator)
}

pub fn new(m: &mut Machine<'_>, members: &[Id]) -> Flow<Id> {
    let set = create(m, members, false)?;
    autorelease(m, set)
}

fn create(m: &mut Machine<'_>, members: &[Id], is_mutable: bool) -> Flow<Id> {
    let immutable = if members.len() == 1 { SINGLE } else { IMMUTABLE };
    let table = Table(instantiate(m, if is_mutable { MUTABLE } else { immutable }, &[])?);
    table.set_options(m, Options::STRONG, Options::UNRETAINED)?;
    members.iter().try_fold(0, |_, &member| table.insert(m, member, NIL, false)).map(|_| table.0)
}

fn init_placeholder(m: &mut Machine<'_>, placeholder: Id, members: &[Id]) -> Flow<Id> {
    refuse_nil(m, placeholder, INITIALIZER, members)?;
    create(m, members, field(m, placeholder, 0)? != 0)
}

fn init_with_set(m: &mut Machine<'_>, a: &Arguments<'_>, copies: bool) -> Flow<Id> {
    let members = elements(m, a[2])?;
    let members = copied_if(m, members, copies)?;
    initialize(m, a[0], &members)
}

fn refuse_nil_member(m: &mut Machine<'_>, a: &Arguments<'_>, selector: &str) -> Flow<()> {
    if a[2] == NIL { complain(m, INVALID_ARGUMENT, a[0], selector, "object cannot be nil") } else { Ok(()) }
}

fn copy_counted(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    let copy = CoreMessage::New.send(m, m.rt.class_of(a[0])?)?;
    Table(a[0])
        .entries(m)?
        .into_iter()
        .try_fold(0, |_, (member, count)| Table(copy).insert(m, member, count, true))
        .map(|_| copy)
}

/// A counted set keeps each count where a dictionary keeps a value.
fn recount(m: &mut Machine<'_>, a: &Arguments<'_>, change: i64) -> Flow<Word> {
    match Table(a[0]).get(m, a[2])?.1.saturating_add_signed(change) {
        0 => Table(a[0]).remove(m, a[2]),
        count => Table(a[0]).insert(m, a[2], count, true),
    }
}

fn adding(m: &mut Machine<'_>, set: Id, more: Vec<Id>) -> Flow<Id> {
    let members = [elements(m, set)?, more].concat();
    new(m, &members)
}

/// The library's mutable set walks its own table, so the block may remove members.
fn enumerate(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    if private_class(m, a[0]) != MUTABLE {
        return passing(m, a).map(|_| 0);
    }
    Table(a[0]).walk(m, |m, member, _| Ok(call_with_stop(m, a[2], &[member])?.stops))
}

fn passing(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Vec<Id>> {
    let rows = elements(m, a[0])?.into_iter().map(|member| [member]);
    Ok(visit(m, a[0], a[2], rows, usize::MAX)?.into_flattened())
}

fn perform(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let members = elements(m, a[0])?;
    perform_on_each(m, a, &members)
}

/// The receiver's members that are in its argument, or that are not.
fn members_where(m: &mut Machine<'_>, a: &Arguments<'_>, is_shared: bool) -> Flow<Vec<Id>> {
    let mut members = Vec::new();
    for member in elements(m, a[0])? {
        members.extend(((m.send(a[2], "member:", &[member])? != NIL) == is_shared).then_some(member));
    }
    Ok(members)
}

fn remove_each(m: &mut Machine<'_>, set: Id, members: &[Id]) -> Flow<Word> {
    members.iter().try_fold(0, |_, &member| m.send(set, "removeObject:", &[member]))
}

// NSHashTable has these methods too.

pub fn contains(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok((m.send(a[0], "member:", &[a[2]])? != NIL).into())
}

pub fn is_subset(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok(members_where(m, a, false)?.is_empty().into())
}

pub fn intersects(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok((!members_where(m, a, true)?.is_empty()).into())
}

pub fn is_equal(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok((a[2] != NIL && m.send(a[0], "count", &[])? == m.send(a[2], "count", &[])? && is_yes(is_subset(m, a)?)).into())
}

pub fn union(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    elements(m, a[2]).and_then(|more| add_each(m, a[0], &more))
}

pub fn minus(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    members_where(m, a, true).and_then(|shared| remove_each(m, a[0], &shared))
}

pub fn intersect(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    members_where(m, a, false).and_then(|own| remove_each(m, a[0], &own))
}
