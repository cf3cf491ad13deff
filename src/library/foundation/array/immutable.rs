//! NSArray, written over `count` and `objectAtIndex:`.

use super::concrete::CLUSTER;
use super::{
    argument, buffer, check_index, check_indexes, check_range, count, create, element, elements, elements_at,
    is_concrete, new, snapshot, until_nil,
};
use crate::library::entry::{Method, Module, Rest, class, method};
use crate::library::foundation::buffer::with_words;
use crate::library::foundation::cluster::{abstract_method, complain_as};
use crate::library::foundation::description::{DESCRIBING, description_units};
use crate::library::foundation::enumeration::{
    FAST_ENUMERATION, REVERSE, Watch, call_with_stop, enumerate_fast, enumerator, perform_on_each,
};
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::object::NOT_FOUND;
use crate::library::foundation::range::Range;
use crate::library::foundation::sorting::Order;
use crate::library::foundation::{index_set, string};
use crate::library::libc::checked_length;
use crate::library::support::{are_equal, class_name_of, convenience, is_kind_of};
use crate::runtime::{Address, Class, Flow, Id, Imp, NIL, Sel};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Arrays",
    entries: &[
        class(INTERFACE, "Retains its elements. A subclass supplies `count` and `objectAtIndex:`.", METHODS)
            .with_example(r#"[@[@"a", @"b"] class]"#),
        class("@interface NSArray (Describing)", "", DESCRIBING),
    ],
};

const INTERFACE: &str =
    "@interface NSArray<ObjectType> : NSObject <NSCopying, NSMutableCopying, NSSecureCoding, NSFastEnumeration>";

const METHODS: &[Method] = &[
    method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| CLUSTER.allocate(m, class)),
    method!("+ (instancetype)array", |m, class: Class| convenience(m, class, "init", ())),
    method!("+ (instancetype)arrayWithObject:(ObjectType)object", async |m, class: Class, object: Id| {
        with_objects(m, class, &[object]).await
    }),
    method!(
        "+ (instancetype)arrayWithObjects:(ObjectType)first, ...",
        async |m, class: Class, first: Id, rest: Rest| with_objects(m, class, &until_nil(first, &rest)?).await
    ),
    method!(
        "+ (instancetype)arrayWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
        |m, class: Class, objects: Address, count: u64| convenience(m, class, INITIALIZER, (objects, count)),
    ),
    method!("+ (instancetype)arrayWithArray:(NSArray<ObjectType> *)array", |m, class: Class, array: Id| {
        convenience(m, class, "initWithArray:", array)
    }),
    method!(
        "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
        |m, this: Id| abstract_method::<Id>(m, this, "NSArray initWithObjects:count:"),
    ),
    method!("- (instancetype)initWithObjects:(ObjectType)first, ...", async |m, this: Id, first: Id, rest: Rest| {
        initialize(m, this, &until_nil(first, &rest)?).await
    }),
    method!("- (instancetype)initWithArray:(NSArray<ObjectType> *)array", async |m, this: Id, array: Id| {
        init_with_array(m, this, array, false).await
    }),
    method!("- (instancetype)initWithArray:(NSArray<ObjectType> *)array copyItems:(BOOL)copies", init_with_array),
    method!("- (NSUInteger)count", |m, this: Id| abstract_method::<u64>(m, this, "NSArray count")),
    method!("- (ObjectType)objectAtIndex:(NSUInteger)index", |m, this: Id| {
        abstract_method::<Id>(m, this, "NSArray objectAtIndex:")
    }),
    method!("- (ObjectType)objectAtIndexedSubscript:(NSUInteger)index", |m, this: Id, index: u64| {
        m.send(this, "objectAtIndex:", index)
    }),
    method!("- (ObjectType)firstObject", async |m, this: Id| {
        if count(m, this).await? == 0 { Ok(NIL) } else { element(m, this, 0).await }
    }),
    method!("- (ObjectType)lastObject", async |m, this: Id| match count(m, this).await? {
        0 => Ok(NIL),
        count => element(m, this, count - 1).await,
    }),
    method!("- (NSArray<ObjectType> *)objectsAtIndexes:(NSIndexSet *)indexes", async |m, this: Id, indexes: Id| {
        let indexes = index_set::indexes(m, indexes)?;
        check_indexes(m, this, "NSArray objectsAtIndexes:", &indexes).await?;
        select(m, this, indexes).await
    }),
    method!("- (NSArray<ObjectType> *)subarrayWithRange:(NSRange)range", async |m, this: Id, range: Range| {
        check_range(m, this, "NSArray subarrayWithRange:", range).await?;
        select(m, this, range.location..range.end()).await
    }),
    method!(
        "- (void)getObjects:(id __unsafe_unretained *)buffer range:(NSRange)range",
        async |m, this: Id, destination: Address, range: Range| {
            check_range(m, this, &format!("{} getObjects:range:", class_name_of(m, this)?), range).await?;
            let chosen = select(m, this, range.location..range.end()).await?;
            m.rt.memory.write(destination, &buffer(chosen).all_bytes(m)?)
        }
    ),
    method!("- (BOOL)containsObject:(ObjectType)object", async |m, this: Id, object: Id| {
        Ok(index_of(m, this, object).await? != NOT_FOUND)
    }),
    method!("- (NSUInteger)indexOfObject:(ObjectType)object", async |m, this: Id, object: Id| {
        index_of(m, this, object).await
    }),
    method!(
        "- (NSUInteger)indexOfObject:(ObjectType)object inRange:(NSRange)range",
        async |m, this: Id, object: Id, range: Range| {
            check_range(m, this, "NSArray indexOfObject:inRange:", range).await?;
            let part = select(m, this, range.location..range.end()).await?;
            index_of(m, part, object).await.map(|index| if index == NOT_FOUND { index } else { range.location + index })
        }
    ),
    method!("- (NSUInteger)indexOfObjectIdenticalTo:(ObjectType)object", async |m, this: Id, object: Id| {
        for index in 0..checked_length(count(m, this).await?)? as u64 {
            if element(m, this, index).await? == object {
                return Ok(index);
            }
        }
        Ok(NOT_FOUND)
    }),
    method!(
        "- (NSUInteger)indexOfObjectPassingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test",
        async |m, this: Id, test: Id| Ok(passing(m, this, test, 1).await?.first().copied().unwrap_or(NOT_FOUND))
    ),
    method!(
        "- (NSIndexSet *)indexesOfObjectsPassingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test",
        async |m, this: Id, test: Id| {
            let indexes = passing(m, this, test, usize::MAX).await?;
            index_set::new(m, &indexes).await
        }
    ),
    method!("- (BOOL)isEqualToArray:(NSArray<ObjectType> *)other", is_equal),
    method!("- (BOOL)isEqual:(id)other", is_equal),
    method!("- (NSString *)debugDescription", debug_description),
    method!("- (NSUInteger)hash", count),
    method!("- (NSArray<ObjectType> *)arrayByAddingObject:(ObjectType)object", async |m, this: Id, object: Id| {
        if object == NIL {
            return complain_as(m, INVALID_ARGUMENT, "NSArray arrayByAddingObject:", "object cannot be nil");
        }
        let joined = [elements(m, this).await?, vec![object]].concat();
        new(m, &joined).await
    }),
    method!(
        "- (NSArray<ObjectType> *)arrayByAddingObjectsFromArray:(NSArray<ObjectType> *)other",
        async |m, this: Id, other: Id| {
            let mut joined = elements(m, this).await?;
            joined.extend(argument(m, "NSArray arrayByAddingObjectsFromArray:", other).await?);
            new(m, &joined).await
        }
    ),
    method!("- (NSString *)componentsJoinedByString:(NSString *)separator", joined),
    method!("- (NSEnumerator<ObjectType> *)objectEnumerator", async |m, this: Id| {
        enumerator(m, this, this, false).await
    }),
    method!("- (NSEnumerator<ObjectType> *)reverseObjectEnumerator", async |m, this: Id| {
        enumerator(m, this, this, true).await
    }),
    method!(FAST_ENUMERATION, async |m, this: Id, state: Address| {
        enumerate_fast(m, this, state, async |m| as_c_array(m, this).await).await
    }),
    method!(
        "- (void)enumerateObjectsUsingBlock:(void (^)(ObjectType, NSUInteger, BOOL *))block",
        async |m, this: Id, block: Id| enumerate(m, this, 0, block).await
    ),
    method!(
        "- (void)enumerateObjectsWithOptions:(NSEnumerationOptions)options \
         usingBlock:(void (^)(ObjectType, NSUInteger, BOOL *))block",
        enumerate,
    ),
    method!("- (void)makeObjectsPerformSelector:(SEL)selector", async |m, this: Id, selector: Sel| {
        perform(m, this, selector, None).await
    }),
    method!(
        "- (void)makeObjectsPerformSelector:(SEL)selector withObject:(id)argument",
        async |m, this: Id, selector: Sel, argument: Id| perform(m, this, selector, Some(argument)).await
    ),
    method!("- (NSArray<ObjectType> *)sortedArrayUsingSelector:(SEL)selector", async |m, this: Id, selector: Sel| {
        sorted(m, this, Order::Selector(selector)).await
    }),
    method!(
        "- (NSArray<ObjectType> *)sortedArrayUsingComparator:(NSComparator)comparator",
        async |m, this: Id, comparator: Id| sorted(m, this, Order::Block(comparator)).await
    ),
    method!(
        "- (NSArray<ObjectType> *)sortedArrayWithOptions:(NSSortOptions)options \
         usingComparator:(NSComparator)comparator",
        async |m, this: Id, _options: u64, comparator: Id| sorted(m, this, Order::Block(comparator)).await,
    ),
    method!(
        "- (NSArray<ObjectType> *)sortedArrayUsingFunction:(NSInteger (*)(id, id, void *))function \
         context:(void *)context",
        async |m, this: Id, function: Imp, context: Address| sorted(m, this, Order::Function(function, context)).await,
    ),
    method!(
        "- (NSArray<ObjectType> *)sortedArrayUsingDescriptors:(NSArray<NSSortDescriptor *> *)descriptors",
        async |m, this: Id, descriptors: Id| sorted(m, this, Order::Descriptors(descriptors)).await,
    ),
    method!("- (id)copyWithZone:(NSZone *)zone", async |m, this: Id| copy(m, this, false).await),
    method!("- (id)mutableCopyWithZone:(NSZone *)zone", async |m, this: Id| copy(m, this, true).await),
];

/// The designated initializer of arrays and of sets.
pub const INITIALIZER: &str = "initWithObjects:count:";

pub async fn initialize(m: &mut Machine<'_>, receiver: Id, objects: &[Id]) -> Flow<Id> {
    with_words(m, objects, async |m, list| m.send(receiver, INITIALIZER, (list, objects.len() as u64)).await).await
}

pub async fn with_objects(m: &mut Machine<'_>, class: Class, objects: &[Id]) -> Flow<Id> {
    let placeholder = m.alloc(class).await?;
    let collection = initialize(m, placeholder, objects).await?;
    m.autorelease(collection).await
}

/// The objects themselves, or autoreleased copies.
pub async fn copied_if(m: &mut Machine<'_>, objects: Vec<Id>, copies: bool) -> Flow<Vec<Id>> {
    if !copies {
        return Ok(objects);
    }
    let mut copied = Vec::new();
    for object in objects {
        let copy = m.send(object, "copyWithZone:", Address::NULL).await?;
        copied.push(m.autorelease(copy).await?);
    }
    Ok(copied)
}

async fn init_with_array(m: &mut Machine<'_>, this: Id, array: Id, copies: bool) -> Flow<Id> {
    let elements = argument(m, "NSArray initWithArray:range:copyItems:", array).await?;
    let elements = copied_if(m, elements, copies).await?;
    initialize(m, this, &elements).await
}

async fn copy(m: &mut Machine<'_>, array: Id, is_mutable: bool) -> Flow<Id> {
    let elements = elements(m, array).await?;
    create(m, &elements, is_mutable).await
}

async fn select(m: &mut Machine<'_>, array: Id, indexes: impl IntoIterator<Item = u64>) -> Flow<Id> {
    let chosen = elements_at(m, array, indexes).await?;
    new(m, &chosen).await
}

pub async fn index_of(m: &mut Machine<'_>, array: Id, wanted: Id) -> Flow<u64> {
    let mut index = 0;
    while index < count(m, array).await? {
        m.check_interrupt()?;
        let object = element(m, array, index).await?;
        if are_equal(m, wanted, object).await? {
            return Ok(index);
        }
        index += 1;
    }
    Ok(NOT_FOUND)
}

async fn passing(m: &mut Machine<'_>, array: Id, test: Id, most: usize) -> Flow<Vec<u64>> {
    let (watch, mut passed) = (Watch::new(m, array)?, Vec::new());
    for index in 0..checked_length(count(m, array).await?)? as u64 {
        watch.check(m)?;
        let object = element(m, array, index).await?;
        let outcome = call_with_stop(m, test, (object, index)).await?;
        passed.extend(outcome.passed.then_some(index));
        if outcome.stops || passed.len() >= most {
            break;
        }
    }
    Ok(passed)
}

/// Goes by index, and never raises for a change: removing the current element makes a forward walk skip the next.
async fn enumerate(m: &mut Machine<'_>, array: Id, options: u64, block: Id) -> Flow<()> {
    let is_reversed = options & REVERSE != 0;
    let mut index = if is_reversed { count(m, array).await?.wrapping_sub(1) } else { 0 };
    while if is_reversed { index != u64::MAX } else { index < count(m, array).await? } {
        m.check_interrupt()?;
        check_index(m, array, "objectAtIndex:", index, 0).await?;
        let object = element(m, array, index).await?;
        if call_with_stop(m, block, (object, index)).await?.stops {
            break;
        }
        index = index.wrapping_add_signed(if is_reversed { -1 } else { 1 });
    }
    Ok(())
}

async fn perform(m: &mut Machine<'_>, array: Id, selector: Sel, argument: Option<Id>) -> Flow<()> {
    let elements = elements(m, array).await?;
    perform_on_each(m, array, &elements, selector, argument).await
}

/// The elements side by side in memory, and how many there are. A concrete array needs no copy for that.
async fn as_c_array(m: &mut Machine<'_>, array: Id) -> Flow<(Address, u64)> {
    if is_concrete(m, array) {
        return super::slots(m, array);
    }
    let elements = elements(m, array).await?;
    snapshot(m, &elements).await
}

async fn sorted(m: &mut Machine<'_>, array: Id, order: Order) -> Flow<Id> {
    let (elements, watch) = (elements(m, array).await?, Watch::new(m, array)?);
    let sorted = order.sort(m, &elements).await?;
    watch.check(m)?;
    new(m, &sorted).await
}

async fn is_equal(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    if !is_kind_of(m, other, "NSArray")? || count(m, this).await? != count(m, other).await? {
        return Ok(false);
    }
    for (one, other) in elements(m, this).await?.into_iter().zip(elements(m, other).await?) {
        if !are_equal(m, one, other).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn joined(m: &mut Machine<'_>, this: Id, separator: Id) -> Flow<Id> {
    let (separator, mut units) = (string::units(m, separator).await?, Vec::new());
    for (index, object) in elements(m, this).await?.into_iter().enumerate() {
        units.extend(separator.iter().filter(|_| index > 0));
        units.extend(description_units(m, object).await?);
        checked_length(units.len() as u64)?;
    }
    string::from_units(m, &units).await
}

/// Nothing is quoted or indented.
async fn debug_description(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let separator = m.string_literal(",\n")?;
    let contents = m.send(this, "componentsJoinedByString:", separator).await?;
    let text = format!("<{} {this:#x}>(\n{}\n)\n", class_name_of(m, this)?, string::text(m, contents).await?);
    string::new(m, &text).await
}
