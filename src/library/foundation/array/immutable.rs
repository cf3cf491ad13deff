//! NSArray, written over `count` and `objectAtIndex:`.

use super::concrete::CLUSTER;
use super::{
    argument, buffer, check_index, check_indexes, check_range, count, create, element, elements, is_concrete, new,
    snapshot, until_nil,
};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Method, Module, class, method};
use crate::library::foundation::buffer::with_words;
use crate::library::foundation::cluster::{abstract_method, complain_as};
use crate::library::foundation::description::{DESCRIBING, description_units};
use crate::library::foundation::enumeration::{
    FAST_ENUMERATION, REVERSE, Watch, call_with_stop, enumerate_fast, enumerator, perform_on_each, visit,
};
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::object::NOT_FOUND;
use crate::library::foundation::sorting::Order;
use crate::library::foundation::{index_set, string};
use crate::library::libc::checked_length;
use crate::library::support::class_name_of;
use crate::library::support::{are_equal, autorelease, convenience, is_kind_of};
use crate::runtime::{Flow, Id, NIL, Word};

pub const MODULE: Module = Module {
    title: "Arrays",
    entries: &[class(
        "@interface NSArray<ObjectType> : NSObject <NSCopying, NSMutableCopying, NSSecureCoding, NSFastEnumeration>",
        "Retains its elements. A subclass supplies `count` and `objectAtIndex:`.",
METHODS,
)
    .with_example(r#"[@[@"a", @"b"] class]"#), class("@interface NSArray (Describing)", "", DESCRIBING)],
};

const METHODS: &[Method] = &[
    method("+ (instancetype)allocWithZone:(NSZone *)zone", |m, a| CLUSTER.allocate(m, a[0])),
    method("+ (instancetype)array", |m, a| convenience(m, a, "init")),
    method("+ (instancetype)arrayWithObject:(ObjectType)object", |m, a| with_objects(m, a[0], &[a[2]])),
    method("+ (instancetype)arrayWithObjects:(ObjectType)first, ...", |m, a| {
        with_objects(m, a[0], until_nil(a.rest(2))?)
    }),
    method(
        "+ (instancetype)arrayWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
        |m, a| convenience(m, a, INITIALIZER),
    ),
    method("+ (instancetype)arrayWithArray:(NSArray<ObjectType> *)array", |m, a| convenience(m, a, "initWithArray:")),
    method(
        "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
        |m, a| abstract_method(m, a[0], "NSArray initWithObjects:count:"),
    ),
    method("- (instancetype)initWithObjects:(ObjectType)first, ...", |m, a| initialize(m, a[0], until_nil(a.rest(2))?)),
    method("- (instancetype)initWithArray:(NSArray<ObjectType> *)array", |m, a| init_with_array(m, a, false)),
    method("- (instancetype)initWithArray:(NSArray<ObjectType> *)array copyItems:(BOOL)copies", |m, a| {
        init_with_array(m, a, a.flag(3))
    }),
    method("- (NSUInteger)count", |m, a| abstract_method(m, a[0], "NSArray count")),
    method("- (ObjectType)objectAtIndex:(NSUInteger)index", |m, a| abstract_method(m, a[0], "NSArray objectAtIndex:")),
    method("- (ObjectType)objectAtIndexedSubscript:(NSUInteger)index", |m, a| m.send(a[0], "objectAtIndex:", &[a[2]])),
    method("- (ObjectType)firstObject", |m, a| if count(m, a[0])? == 0 { Ok(NIL) } else { element(m, a[0], 0) }),
    method("- (ObjectType)lastObject", |m, a| {
        count(m, a[0])?.checked_sub(1).map_or(Ok(NIL), |last| element(m, a[0], last))
    }),
    method("- (NSArray<ObjectType> *)objectsAtIndexes:(NSIndexSet *)indexes", |m, a| {
        let indexes = index_set::indexes(m, a[2])?;
        check_indexes(m, a[0], "NSArray objectsAtIndexes:", &indexes)?;
        select(m, a[0], indexes)
    }),
    method("- (NSArray<ObjectType> *)subarrayWithRange:(NSRange)range", |m, a| {
        let range = check_range(m, a[0], "NSArray subarrayWithRange:", a[2])?;
        select(m, a[0], range.location..range.end())
    }),
    method("- (void)getObjects:(id __unsafe_unretained *)buffer range:(NSRange)range", |m, a| {
        let range = check_range(m, a[0], &format!("{} getObjects:range:", class_name_of(m, a[0])?), a[3])?;
        let chosen = select(m, a[0], range.location..range.end())?;
        m.rt.memory.write(a[2], &buffer(chosen).all_bytes(m)?).map(|()| 0)
    }),
    method("- (BOOL)containsObject:(ObjectType)object", |m, a| Ok((index_of(m, a[0], a[2])? != NOT_FOUND).into())),
    method("- (NSUInteger)indexOfObject:(ObjectType)object", |m, a| index_of(m, a[0], a[2])),
    method("- (NSUInteger)indexOfObject:(ObjectType)object inRange:(NSRange)range", |m, a| {
        let range = check_range(m, a[0], "NSArray indexOfObject:inRange:", a[3])?;
        let part = select(m, a[0], range.location..range.end())?;
        index_of(m, part, a[2]).map(|index| if index == NOT_FOUND { index } else { range.location + index })
    }),
    method("- (NSUInteger)indexOfObjectIdenticalTo:(ObjectType)object", |m, a| {
        Ok(elements(m, a[0])?.iter().position(|&object| object == a[2]).map_or(NOT_FOUND, |index| index as Word))
    }),
    method("- (NSUInteger)indexOfObjectPassingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test", |m, a| {
        Ok(passing(m, a[0], a[2], 1)?.first().copied().unwrap_or(NOT_FOUND))
    }),
    method("- (NSIndexSet *)indexesOfObjectsPassingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test", |m, a| {
        let indexes = passing(m, a[0], a[2], usize::MAX)?;
        index_set::new(m, &indexes)
    }),
    method("- (BOOL)isEqualToArray:(NSArray<ObjectType> *)other", is_equal),
    method("- (BOOL)isEqual:(id)other", is_equal),
    method("- (NSString *)debugDescription", debug_description),
    method("- (NSUInteger)hash", |m, a| count(m, a[0])),
    method("- (NSArray<ObjectType> *)arrayByAddingObject:(ObjectType)object", |m, a| {
        if a[2] == NIL {
            return complain_as(m, INVALID_ARGUMENT, "NSArray arrayByAddingObject:", "object cannot be nil");
        }
        let joined = [elements(m, a[0])?, vec![a[2]]].concat();
        new(m, &joined)
    }),
    method("- (NSArray<ObjectType> *)arrayByAddingObjectsFromArray:(NSArray<ObjectType> *)other", |m, a| {
        let joined = [elements(m, a[0])?, argument(m, "NSArray arrayByAddingObjectsFromArray:", a[2])?].concat();
        new(m, &joined)
    }),
    method("- (NSString *)componentsJoinedByString:(NSString *)separator", joined),
    method("- (NSEnumerator<ObjectType> *)objectEnumerator", |m, a| enumerator(m, a[0], a[0], false)),
    method("- (NSEnumerator<ObjectType> *)reverseObjectEnumerator", |m, a| enumerator(m, a[0], a[0], true)),
    method(FAST_ENUMERATION, |m, a| {
        enumerate_fast(m, a, |m| {
            if is_concrete(m, a[0]) {
                return Ok((buffer(a[0]).address(m, 0)?, count(m, a[0])?));
            }
            let elements = elements(m, a[0])?;
            snapshot(m, &elements)
        })
    }),
    method("- (void)enumerateObjectsUsingBlock:(void (^)(ObjectType, NSUInteger, BOOL *))block", |m, a| {
        enumerate(m, a[0], 0, a[2])
    }),
    method(
        "- (void)enumerateObjectsWithOptions:(NSEnumerationOptions)options \
         usingBlock:(void (^)(ObjectType, NSUInteger, BOOL *))block",
        |m, a| enumerate(m, a[0], a[2], a[3]),
    ),
    method("- (void)makeObjectsPerformSelector:(SEL)selector", perform),
    method("- (void)makeObjectsPerformSelector:(SEL)selector withObject:(id)argument", perform),
    method("- (NSArray<ObjectType> *)sortedArrayUsingSelector:(SEL)selector", |m, a| {
        sorted(m, a, Order::Selector(a[2]))
    }),
    method("- (NSArray<ObjectType> *)sortedArrayUsingComparator:(NSComparator)comparator", |m, a| {
        sorted(m, a, Order::Block(a[2]))
    }),
    method(
        "- (NSArray<ObjectType> *)sortedArrayWithOptions:(NSSortOptions)options \
         usingComparator:(NSComparator)comparator",
        |m, a| sorted(m, a, Order::Block(a[3])),
    ),
    method(
        "- (NSArray<ObjectType> *)sortedArrayUsingFunction:(NSInteger (*)(id, id, void *))function \
         context:(void *)context",
        |m, a| sorted(m, a, Order::Function(a[2], a[3])),
    ),
    method(
        "- (NSArray<ObjectType> *)sortedArrayUsingDescriptors:(NSArray<NSSortDescriptor *> *)descriptors",
        |m, a| sorted(m, a, Order::Descriptors(a[2])),
    ),
    method("- (id)copyWithZone:(NSZone *)zone", |m, a| copy(m, a[0], false)),
    method("- (id)mutableCopyWithZone:(NSZone *)zone", |m, a| copy(m, a[0], true)),
];

/// The designated initializer of arrays and of sets.
pub const INITIALIZER: &str = "initWithObjects:count:";

pub fn initialize(m: &mut Machine<'_>, receiver: Id, objects: &[Id]) -> Flow<Id> {
    with_words(m, objects, |m, list| m.send(receiver, INITIALIZER, &[list, objects.len() as Word]))
}

pub fn with_objects(m: &mut Machine<'_>, class: Id, objects: &[Id]) -> Flow<Id> {
    let placeholder = m.rt.alloc(m, class)?;
    let collection = initialize(m, placeholder, objects)?;
    autorelease(m, collection)
}

/// The objects themselves, or autoreleased copies.
pub fn copied_if(m: &mut Machine<'_>, objects: Vec<Id>, copies: bool) -> Flow<Vec<Id>> {
    if !copies {
        return Ok(objects);
    }
    objects
        .into_iter()
        .map(|object| m.send(object, "copyWithZone:", &[0]).and_then(|copy| autorelease(m, copy)))
        .collect()
}

fn init_with_array(m: &mut Machine<'_>, a: &Arguments<'_>, copies: bool) -> Flow<Id> {
    let elements = argument(m, "NSArray initWithArray:range:copyItems:", a[2])?;
    let elements = copied_if(m, elements, copies)?;
    initialize(m, a[0], &elements)
}

fn copy(m: &mut Machine<'_>, array: Id, is_mutable: bool) -> Flow<Id> {
    let elements = elements(m, array)?;
    create(m, &elements, is_mutable)
}

fn select(m: &mut Machine<'_>, array: Id, indexes: impl IntoIterator<Item = u64>) -> Flow<Id> {
    let chosen = indexes.into_iter().map(|index| element(m, array, index)).collect::<Flow<Vec<_>>>()?;
    new(m, &chosen)
}

pub fn index_of(m: &mut Machine<'_>, array: Id, wanted: Id) -> Flow<Word> {
    for (index, object) in (0..).zip(elements(m, array)?) {
        if are_equal(m, wanted, object)? {
            return Ok(index);
        }
    }
    Ok(NOT_FOUND)
}

fn passing(m: &mut Machine<'_>, array: Id, test: Id, most: usize) -> Flow<Vec<Word>> {
    let rows = elements(m, array)?.into_iter().zip(0..).map(<[Word; 2]>::from);
    Ok(visit(m, array, test, rows, most)?.into_iter().map(|[_, index]| index).collect())
}

/// Goes by index, and never raises for a change: removing the current element makes a forward walk skip the next.
fn enumerate(m: &mut Machine<'_>, array: Id, options: Word, block: Id) -> Flow<Word> {
    let is_reversed = options & REVERSE != 0;
    let mut index = if is_reversed { count(m, array)?.wrapping_sub(1) } else { 0 };
    while if is_reversed { index != u64::MAX } else { index < count(m, array)? } {
        m.check_interrupt()?;
        check_index(m, array, "objectAtIndex:", index, 0)?;
        let object = element(m, array, index)?;
        if call_with_stop(m, block, &[object, index])?.stops {
            break;
        }
        index = index.wrapping_add_signed(if is_reversed { -1 } else { 1 });
    }
    Ok(0)
}

fn perform(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let elements = elements(m, a[0])?;
    perform_on_each(m, a, &elements)
}

fn sorted(m: &mut Machine<'_>, a: &Arguments<'_>, order: Order) -> Flow<Id> {
    let (elements, watch) = (elements(m, a[0])?, Watch::new(m, a[0])?);
    let sorted = order.sort(m, &elements)?;
    watch.check(m)?;
    new(m, &sorted)
}

fn is_equal(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    if !is_kind_of(m, a[2], "NSArray")? || count(m, a[0])? != count(m, a[2])? {
        return Ok(0);
    }
    for (one, other) in elements(m, a[0])?.into_iter().zip(elements(m, a[2])?) {
        if !are_equal(m, one, other)? {
            return Ok(0);
        }
    }
    Ok(1)
}

fn joined(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let (separator, mut units) = (string::units(m, a[2])?, Vec::new());
    for (index, object) in elements(m, a[0])?.into_iter().enumerate() {
        units.extend(separator.iter().filter(|_| index > 0));
        units.extend(description_units(m, object)?);
        checked_length(units.len() as u64)?;
    }
    string::from_units(m, &units)
}

/// Nothing is quoted or indented.
fn debug_description(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let separator = m.string_literal(",\n")?;
    let contents = m.send(a[0], "componentsJoinedByString:", &[separator])?;
    let text = format!("<{} {:#x}>(\n{}\n)\n", class_name_of(m, a[0])?, a[0], string::text(m, contents)?);
    string::new(m, &text)
}
