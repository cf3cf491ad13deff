//! NSMutableArray, written over `insertObject:atIndex:`, `removeObjectAtIndex:` and `replaceObjectAtIndex:withObject:`.

use super::immutable::index_of;
use super::{argument, check_index, check_indexes, check_range, count, create, element, elements};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::buffer::read_words;
use crate::library::foundation::cluster::{abstract_method, complain_as};
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::index_set;
use crate::library::foundation::object::NOT_FOUND;
use crate::library::foundation::sorting::Order;
use crate::library::support::{are_equal, convenience, itself, release};
use crate::runtime::{Flow, Id, Word};

const INSERT: &str = "insertObject:atIndex:";
const REPLACE: &str = "replaceObjectAtIndex:withObject:";

pub const MODULE: Module = Module {
    title: "Mutable arrays",
    entries: &[class(
        "@interface NSMutableArray<ObjectType> : NSArray<ObjectType>",
        "A subclass also supplies `insertObject:atIndex:`, `removeObjectAtIndex:` and \
         `replaceObjectAtIndex:withObject:`.",
        &[
            method("+ (instancetype)arrayWithCapacity:(NSUInteger)capacity", |m, a| {
                convenience(m, a, "initWithCapacity:")
            }),
            method("- (instancetype)initWithCapacity:(NSUInteger)capacity", itself),
            method(
                "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
                init_by_adding,
            ),
            method("- (void)insertObject:(ObjectType)object atIndex:(NSUInteger)index", |m, a| {
                abstract_method(m, a[0], "NSMutableArray insertObject:atIndex:")
            }),
            method("- (void)removeObjectAtIndex:(NSUInteger)index", |m, a| {
                abstract_method(m, a[0], "NSMutableArray removeObjectAtIndex:")
            }),
            method("- (void)replaceObjectAtIndex:(NSUInteger)index withObject:(ObjectType)object", |m, a| {
                abstract_method(m, a[0], "NSMutableArray replaceObjectAtIndex:withObject:")
            }),
            method("- (void)addObject:(ObjectType)object", |m, a| {
                let end = count(m, a[0])?;
                m.send(a[0], INSERT, &[a[2], end])
            }),
            method("- (void)addObjectsFromArray:(NSArray<ObjectType> *)other", |m, a| {
                let objects = argument(m, "NSMutableArray addObjectsFromArray:", a[2])?;
                add_each(m, a[0], &objects)
            }),
            method("- (void)insertObjects:(NSArray<ObjectType> *)objects atIndexes:(NSIndexSet *)indexes", |m, a| {
                let pairs = paired(m, "NSMutableArray insertObjects:atIndexes:", a[2], a[3])?;
                pairs.into_iter().try_fold(0, |_, (object, index)| m.send(a[0], INSERT, &[object, index]))
            }),
            method(
                "- (void)replaceObjectsAtIndexes:(NSIndexSet *)indexes withObjects:(NSArray<ObjectType> *)objects",
                |m, a| {
                    let pairs = paired(m, "NSMutableArray replaceObjectsAtIndexes:withObjects:", a[3], a[2])?;
                    pairs.into_iter().try_fold(0, |_, (object, index)| m.send(a[0], REPLACE, &[index, object]))
                },
            ),
            method("- (void)setObject:(ObjectType)object atIndexedSubscript:(NSUInteger)index", |m, a| {
                if a[3] == count(m, a[0])? {
                    m.send(a[0], INSERT, &[a[2], a[3]])
                } else {
                    m.send(a[0], REPLACE, &[a[3], a[2]])
                }
            }),
            method("- (void)exchangeObjectAtIndex:(NSUInteger)one withObjectAtIndex:(NSUInteger)other", exchange),
            method("- (void)setArray:(NSArray<ObjectType> *)other", |m, a| {
                let objects = elements(m, a[2])?;
                holding(m, &objects, |m| {
                    m.send(a[0], "removeAllObjects", &[]).and_then(|_| add_each(m, a[0], &objects))
                })
            }),
            method("- (void)replaceObjectsInRange:(NSRange)range withObjectsFromArray:(NSArray *)other", replace_range),
            method("- (void)removeLastObject", |m, a| {
                let last = count(m, a[0])?.checked_sub(1);
                remove_each(m, a[0], last.into_iter())
            }),
            method("- (void)removeAllObjects", |m, a| {
                let count = count(m, a[0])?;
                remove_each(m, a[0], 0..count)
            }),
            method("- (void)removeObjectsInRange:(NSRange)range", |m, a| {
                let range = check_range(m, a[0], "NSMutableArray removeObjectsInRange:", a[2])?;
                remove_each(m, a[0], range.location..range.end())
            }),
            method("- (void)removeObjectsAtIndexes:(NSIndexSet *)indexes", |m, a| {
                let indexes = index_set::indexes(m, a[2])?;
                check_indexes(m, a[0], "NSMutableArray removeObjectsAtIndexes:", &indexes)?;
                remove_each(m, a[0], indexes.into_iter())
            }),
            method("- (void)removeObject:(ObjectType)object", |m, a| {
                remove_where(m, a[0], |m, object| are_equal(m, a[2], object))
            }),
            method("- (void)removeObjectIdenticalTo:(ObjectType)object", |m, a| {
                remove_where(m, a[0], |_, object| Ok(object == a[2]))
            }),
            method("- (void)removeObjectsInArray:(NSArray<ObjectType> *)other", |m, a| {
                remove_where(m, a[0], |m, object| Ok(index_of(m, a[2], object)? != NOT_FOUND))
            }),
            method("- (void)sortUsingSelector:(SEL)selector", |m, a| sort(m, a[0], Order::Selector(a[2]))),
            method("- (void)sortUsingComparator:(NSComparator)comparator", |m, a| sort(m, a[0], Order::Block(a[2]))),
            method(
                "- (void)sortWithOptions:(NSSortOptions)options usingComparator:(NSComparator)comparator",
                |m, a| sort(m, a[0], Order::Block(a[3])),
            ),
            method(
                "- (void)sortUsingFunction:(NSInteger (*)(id, id, void *))function context:(void *)context",
                |m, a| sort(m, a[0], Order::Function(a[2], a[3])),
            ),
            method("- (void)sortUsingDescriptors:(NSArray<NSSortDescriptor *> *)descriptors", |m, a| {
                sort(m, a[0], Order::Descriptors(a[2]))
            }),
        ],
    )],
};

/// `-initWithObjects:count:` for a subclass of a mutable array or set.
pub fn init_by_adding(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    let collection = m.send(a[0], "initWithCapacity:", &[a[3]])?;
    add_each(m, collection, &read_words(m, a[2], a[3])?).map(|_| collection)
}

pub fn add_each(m: &mut Machine<'_>, collection: Id, objects: &[Id]) -> Flow<Word> {
    objects.iter().try_fold(0, |_, &object| m.send(collection, "addObject:", &[object]))
}

/// Keeps objects alive while `body` takes them out of a collection.
pub fn holding(m: &mut Machine<'_>, objects: &[Id], body: impl FnOnce(&mut Machine<'_>) -> Flow<Word>) -> Flow<Word> {
    let holder = create(m, objects, false)?;
    let result = body(m);
    release(m, holder)?;
    result
}

/// The indexes ascend.
fn remove_each(m: &mut Machine<'_>, array: Id, indexes: impl DoubleEndedIterator<Item = u64>) -> Flow<Word> {
    indexes.rev().try_fold(0, |_, index| m.send(array, "removeObjectAtIndex:", &[index]))
}

fn remove_where(m: &mut Machine<'_>, array: Id, test: impl Fn(&mut Machine<'_>, Id) -> Flow<bool>) -> Flow<Word> {
    let mut doomed = Vec::new();
    for (index, object) in (0..).zip(elements(m, array)?) {
        doomed.extend(test(m, object)?.then_some(index));
    }
    remove_each(m, array, doomed.into_iter())
}

fn paired(m: &mut Machine<'_>, method: &str, objects: Id, indexes: Id) -> Flow<Vec<(Id, u64)>> {
    let (objects, indexes) = (argument(m, method, objects)?, index_set::indexes(m, indexes)?);
    if objects.len() != indexes.len() {
        let problem = format!("count of array ({}) differs from count of index set ({})", objects.len(), indexes.len());
        return complain_as(m, INVALID_ARGUMENT, method, &problem);
    }
    Ok(objects.into_iter().zip(indexes).collect())
}

fn replace_range(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let range = check_range(m, a[0], "NSMutableArray replaceObjectsInRange:withObjectsFromArray:", a[2])?;
    let objects = elements(m, a[3])?;
    (range.end()..).zip(objects).try_fold(0, |_, (index, object)| m.send(a[0], INSERT, &[object, index]))?;
    remove_each(m, a[0], range.location..range.end())
}

fn exchange(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    check_index(m, a[0], "exchangeObjectAtIndex:withObjectAtIndex:", a[2].max(a[3]), 0)?;
    let (one, other) = (element(m, a[0], a[2])?, element(m, a[0], a[3])?);
    holding(m, &[one], |m| m.send(a[0], REPLACE, &[a[2], other]).and_then(|_| m.send(a[0], REPLACE, &[a[3], one])))
}

fn sort(m: &mut Machine<'_>, array: Id, order: Order) -> Flow<Word> {
    let objects = elements(m, array)?;
    holding(m, &objects, |m| {
        let sorted = order.sort(m, &objects)?;
        (0..).zip(sorted).try_fold(0, |_, (index, object)| m.send(array, REPLACE, &[index, object]))
    })
}
