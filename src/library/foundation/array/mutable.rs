//! NSMutableArray, written over `insertObject:atIndex:`, `removeObjectAtIndex:` and `replaceObjectAtIndex:withObject:`.

use super::immutable::index_of;
use super::{
    MUTABLE, argument, check_index, check_indexes, check_range, count, create, element, elements, is_concrete, slots,
};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::buffer::read_words;
use crate::library::foundation::cluster::{abstract_method, complain_as};
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::object::NOT_FOUND;
use crate::library::foundation::range::Range;
use crate::library::foundation::sorting::Order;
use crate::library::foundation::{index_set, set};
use crate::library::support::{are_equal, convenience, itself, private_class};
use crate::runtime::{Address, Class, ClassOrigin, Flow, Id, Imp, Sel};
use crate::vm::{Machine, Reply};

const FEW_REMOVALS: usize = 64;

pub const MODULE: Module = Module {
    title: "Mutable arrays",
    entries: &[class(
        "@interface NSMutableArray<ObjectType> : NSArray<ObjectType>",
        "A subclass also supplies `insertObject:atIndex:`, `removeObjectAtIndex:` and \
         `replaceObjectAtIndex:withObject:`.",
        &[
            method!("+ (instancetype)arrayWithCapacity:(NSUInteger)capacity", |m, class: Class, capacity: u64| {
                convenience(m, class, "initWithCapacity:", capacity)
            }),
            method!("- (instancetype)initWithCapacity:(NSUInteger)capacity", itself),
            method!(
                "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
                init_by_adding,
            ),
            method!(
                "- (void)insertObject:(ObjectType)object atIndex:(NSUInteger)index",
                |m, this: Id| abstract_method::<()>(m, this, "NSMutableArray insertObject:atIndex:")
            ),
            method!("- (void)removeObjectAtIndex:(NSUInteger)index", |m, this: Id| {
                abstract_method::<()>(m, this, "NSMutableArray removeObjectAtIndex:")
            }),
            method!("- (void)replaceObjectAtIndex:(NSUInteger)index withObject:(ObjectType)object", |m, this: Id| {
                abstract_method::<()>(m, this, "NSMutableArray replaceObjectAtIndex:withObject:")
            }),
            method!("- (void)addObject:(ObjectType)object", async |m, this: Id, object: Id| {
                let end = count(m, this).await?;
                insert(m, this, object, end).await
            }),
            method!("- (void)addObjectsFromArray:(NSArray<ObjectType> *)other", async |m, this: Id, other: Id| {
                let objects = argument(m, "NSMutableArray addObjectsFromArray:", other).await?;
                add_each(m, this, &objects).await
            }),
            method!(
                "- (void)insertObjects:(NSArray<ObjectType> *)objects atIndexes:(NSIndexSet *)indexes",
                async |m, this: Id, objects: Id, indexes: Id| {
                    let pairs = paired(m, "NSMutableArray insertObjects:atIndexes:", objects, indexes).await?;
                    insert_each(m, this, pairs).await
                }
            ),
            method!(
                "- (void)replaceObjectsAtIndexes:(NSIndexSet *)indexes withObjects:(NSArray<ObjectType> *)objects",
                async |m, this: Id, indexes: Id, objects: Id| {
                    let pairs =
                        paired(m, "NSMutableArray replaceObjectsAtIndexes:withObjects:", objects, indexes).await?;
                    replace_each(m, this, pairs).await
                },
            ),
            method!(
                "- (void)setObject:(ObjectType)object atIndexedSubscript:(NSUInteger)index",
                async |m, this: Id, object: Id, index: u64| {
                    if index == count(m, this).await? {
                        insert(m, this, object, index).await
                    } else {
                        replace(m, this, object, index).await
                    }
                }
            ),
            method!("- (void)exchangeObjectAtIndex:(NSUInteger)one withObjectAtIndex:(NSUInteger)other", exchange),
            method!("- (void)setArray:(NSArray<ObjectType> *)other", async |m, this: Id, other: Id| {
                let objects = elements(m, other).await?;
                holding(m, &objects, async |m| {
                    m.send(this, "removeAllObjects", ()).await?;
                    add_each(m, this, &objects).await
                })
                .await
            }),
            method!(
                "- (void)replaceObjectsInRange:(NSRange)range withObjectsFromArray:(NSArray *)other",
                replace_range
            ),
            method!("- (void)removeLastObject", async |m, this: Id| {
                let last = count(m, this).await?.checked_sub(1);
                remove_each(m, this, last.into_iter()).await
            }),
            method!("- (void)removeAllObjects", async |m, this: Id| {
                let count = count(m, this).await?;
                remove_each(m, this, 0..count).await
            }),
            method!("- (void)removeObjectsInRange:(NSRange)range", async |m, this: Id, range: Range| {
                check_range(m, this, "NSMutableArray removeObjectsInRange:", range).await?;
                remove_each(m, this, range.location..range.end()).await
            }),
            method!("- (void)removeObjectsAtIndexes:(NSIndexSet *)indexes", async |m, this: Id, indexes: Id| {
                let indexes = index_set::indexes(m, indexes)?;
                check_indexes(m, this, "NSMutableArray removeObjectsAtIndexes:", &indexes).await?;
                remove_scattered(m, this, indexes).await
            }),
            method!("- (void)removeObject:(ObjectType)object", async |m, this: Id, object: Id| {
                remove_where(m, this, async |m, element| are_equal(m, object, element).await).await
            }),
            method!("- (void)removeObjectIdenticalTo:(ObjectType)object", async |m, this: Id, object: Id| {
                remove_where(m, this, async |_, element| Ok(element == object)).await
            }),
            method!("- (void)removeObjectsInArray:(NSArray<ObjectType> *)other", remove_all_in),
            method!("- (void)sortUsingSelector:(SEL)selector", async |m, this: Id, selector: Sel| {
                sort(m, this, Order::Selector(selector)).await
            }),
            method!("- (void)sortUsingComparator:(NSComparator)comparator", async |m, this: Id, comparator: Id| {
                sort(m, this, Order::Block(comparator)).await
            }),
            method!(
                "- (void)sortWithOptions:(NSSortOptions)options usingComparator:(NSComparator)comparator",
                async |m, this: Id, _options: u64, comparator: Id| sort(m, this, Order::Block(comparator)).await,
            ),
            method!(
                "- (void)sortUsingFunction:(NSInteger (*)(id, id, void *))function context:(void *)context",
                async |m, this: Id, function: Imp, context: Address| {
                    sort(m, this, Order::Function(function, context)).await
                },
            ),
            method!(
                "- (void)sortUsingDescriptors:(NSArray<NSSortDescriptor *> *)descriptors",
                async |m, this: Id, descriptors: Id| sort(m, this, Order::Descriptors(descriptors)).await
            ),
        ],
    )],
};

/// `-initWithObjects:count:` for a subclass of a mutable array or set.
pub async fn init_by_adding(m: &mut Machine<'_>, this: Id, objects: Address, count: u64) -> Flow<Id> {
    let collection = m.send(this, "initWithCapacity:", count).await?;
    add_each(m, collection, &read_words(m, objects, count)?).await.map(|()| collection)
}

pub async fn add_each(m: &mut Machine<'_>, collection: Id, objects: &[Id]) -> Flow<()> {
    for &object in objects {
        m.send(collection, "addObject:", object).await?;
    }
    Ok(())
}

fn insert(m: &mut Machine<'_>, array: Id, object: Id, index: u64) -> Reply<()> {
    m.send_for(array, "insertObject:atIndex:", (object, index))
}

fn replace(m: &mut Machine<'_>, array: Id, object: Id, index: u64) -> Reply<()> {
    m.send_for(array, "replaceObjectAtIndex:withObject:", (index, object))
}

async fn insert_each(m: &mut Machine<'_>, array: Id, pairs: impl IntoIterator<Item = (Id, u64)>) -> Flow<()> {
    for (object, index) in pairs {
        insert(m, array, object, index).await?;
    }
    Ok(())
}

async fn replace_each(m: &mut Machine<'_>, array: Id, pairs: impl IntoIterator<Item = (Id, u64)>) -> Flow<()> {
    for (object, index) in pairs {
        replace(m, array, object, index).await?;
    }
    Ok(())
}

/// Keeps objects alive while `body` takes them out of a collection.
pub async fn holding(
    m: &mut Machine<'_>,
    objects: &[Id],
    body: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<()>,
) -> Flow<()> {
    let holder = create(m, objects, false).await?;
    let result = body(m).await;
    m.release(holder).await?;
    result
}

/// The indexes ascend.
async fn remove_each(m: &mut Machine<'_>, array: Id, indexes: impl DoubleEndedIterator<Item = u64>) -> Flow<()> {
    for index in indexes.rev() {
        m.send(array, "removeObjectAtIndex:", index).await?;
    }
    Ok(())
}

async fn remove_where(
    m: &mut Machine<'_>,
    array: Id,
    test: impl AsyncFn(&mut Machine<'_>, Id) -> Flow<bool>,
) -> Flow<()> {
    let mut doomed = Vec::new();
    for (index, object) in (0..).zip(elements(m, array).await?) {
        doomed.extend(test(m, object).await?.then_some(index));
    }
    remove_scattered(m, array, doomed).await
}

/// The indexes ascend. If they are many, their elements first move to the end together, where removing one moves no other.
async fn remove_scattered(m: &mut Machine<'_>, array: Id, indexes: Vec<u64>) -> Flow<()> {
    let is_worthwhile = indexes.len() > FEW_REMOVALS && private_class(m, array) == MUTABLE;
    let all = if is_worthwhile { elements(m, array).await? } else { Vec::new() };
    if indexes.last().is_none_or(|&last| last >= all.len() as u64) {
        return remove_each(m, array, indexes.into_iter()).await;
    }
    let mut doomed = indexes.iter().peekable();
    let kept = (0..).zip(&all).filter(|(index, _)| doomed.next_if_eq(&index).is_none()).map(|(_, object)| *object);
    let rearranged: Vec<Id> = kept.chain(indexes.iter().map(|&index| all[index as usize])).collect();
    m.rt.memory.store_words(slots(m, array)?.0, &rearranged)?;
    remove_each(m, array, (all.len() - indexes.len()) as u64..all.len() as u64).await
}

/// Many objects are looked up by their hashes, unless the program has a say in which of them are equal.
async fn remove_all_in(m: &mut Machine<'_>, array: Id, other: Id) -> Flow<()> {
    if is_concrete(m, array) && is_concrete(m, other) && count(m, other).await? > FEW_REMOVALS as u64 {
        let (own, unwanted) = (elements(m, array).await?, elements(m, other).await?);
        if own.iter().chain(&unwanted).all(|&object| has_system_equality(m, object)) {
            let (unwanted, mut doomed) = (set::create(m, &unwanted, false).await?, Vec::new());
            for (index, object) in (0..).zip(own) {
                doomed.extend(set::contains(m, unwanted, object).await?.then_some(index));
            }
            m.release(unwanted).await?;
            return remove_scattered(m, array, doomed).await;
        }
    }
    remove_where(m, array, async |m, object| Ok(index_of(m, other, object).await? != NOT_FOUND)).await
}

fn has_system_equality(m: &Machine<'_>, object: Id) -> bool {
    let is_systems = |name| {
        let (owner, _) = m.rt.find_method(m.rt.peek_class(object)?, m.rt.find_selector(name)?).ok()??;
        Some(m.rt.class_origin(owner)? == ClassOrigin::System)
    };
    ["hash", "isEqual:"].into_iter().all(|name| is_systems(name) == Some(true))
}

async fn paired(m: &mut Machine<'_>, method: &str, objects: Id, indexes: Id) -> Flow<Vec<(Id, u64)>> {
    let (objects, indexes) = (argument(m, method, objects).await?, index_set::indexes(m, indexes)?);
    if objects.len() != indexes.len() {
        let problem = format!("count of array ({}) differs from count of index set ({})", objects.len(), indexes.len());
        return complain_as(m, INVALID_ARGUMENT, method, &problem);
    }
    Ok(objects.into_iter().zip(indexes).collect())
}

async fn replace_range(m: &mut Machine<'_>, this: Id, range: Range, other: Id) -> Flow<()> {
    check_range(m, this, "NSMutableArray replaceObjectsInRange:withObjectsFromArray:", range).await?;
    let objects = elements(m, other).await?;
    insert_each(m, this, objects.into_iter().zip(range.end()..)).await?;
    remove_each(m, this, range.location..range.end()).await
}

async fn exchange(m: &mut Machine<'_>, this: Id, one: u64, other: u64) -> Flow<()> {
    check_index(m, this, "exchangeObjectAtIndex:withObjectAtIndex:", one.max(other), 0).await?;
    let (first, second) = (element(m, this, one).await?, element(m, this, other).await?);
    holding(m, &[first], async |m| replace_each(m, this, [(second, one), (first, other)]).await).await
}

async fn sort(m: &mut Machine<'_>, array: Id, order: Order) -> Flow<()> {
    let objects = elements(m, array).await?;
    holding(m, &objects, async |m| {
        let sorted = order.sort(m, &objects).await?;
        replace_each(m, array, sorted.into_iter().zip(0..)).await
    })
    .await
}
