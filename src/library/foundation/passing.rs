//! The block methods of the collections, in the forms that take options or an index set.
//!
//! Concurrent enumeration runs in order. A set or a dictionary has no order to reverse.

use super::enumeration::{REVERSE, visit};
use super::object::NOT_FOUND;
use super::{array, index_set};
use crate::library::entry::{Module, class, method};
use crate::runtime::{Flow, Id, Word, words};
use crate::vm::Machine;

const ALL: usize = usize::MAX;

pub const MODULE: Module = Module {
    title: "Enumerating with options",
    entries: &[
        class(
            "@interface NSArray (Passing)",
            "",
            &[
                method!(
                    "- (void)enumerateObjectsAtIndexes:(NSIndexSet *)indexes options:(NSEnumerationOptions)options \
                     usingBlock:(void (^)(ObjectType, NSUInteger, BOOL *))block",
                    async |m, this: Id, indexes: Id, options: u64, block: Id| {
                        elements_passing(m, this, Some(indexes), options, block, ALL).await.map(drop)
                    }
                ),
                method!(
                    "- (NSUInteger)indexOfObjectWithOptions:(NSEnumerationOptions)options \
                     passingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test",
                    async |m, this: Id, options: u64, test: Id| {
                        elements_passing(m, this, None, options, test, 1).await.map(first)
                    }
                ),
                method!(
                    "- (NSUInteger)indexOfObjectAtIndexes:(NSIndexSet *)indexes options:(NSEnumerationOptions)options \
                     passingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test",
                    async |m, this: Id, indexes: Id, options: u64, test: Id| {
                        elements_passing(m, this, Some(indexes), options, test, 1).await.map(first)
                    }
                ),
                method!(
                    "- (NSIndexSet *)indexesOfObjectsWithOptions:(NSEnumerationOptions)options \
                     passingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test",
                    async |m, this: Id, options: u64, test: Id| {
                        let passed = elements_passing(m, this, None, options, test, ALL).await?;
                        index_set::new(m, &passed).await
                    }
                ),
                method!(
                    "- (NSIndexSet *)indexesOfObjectsAtIndexes:(NSIndexSet *)indexes \
                     options:(NSEnumerationOptions)options passingTest:(BOOL (^)(ObjectType, NSUInteger, BOOL *))test",
                    async |m, this: Id, indexes: Id, options: u64, test: Id| {
                        let passed = elements_passing(m, this, Some(indexes), options, test, ALL).await?;
                        index_set::new(m, &passed).await
                    }
                ),
            ],
        ),
        class(
            "@interface NSIndexSet (Passing)",
            "",
            &[
                method!(
                    "- (NSUInteger)indexPassingTest:(BOOL (^)(NSUInteger, BOOL *))test",
                    async |m, this: Id, test: Id| indexes_passing(m, this, 0, test, 1).await.map(first)
                ),
                method!(
                    "- (NSUInteger)indexWithOptions:(NSEnumerationOptions)options \
                     passingTest:(BOOL (^)(NSUInteger, BOOL *))test",
                    async |m, this: Id, options: u64, test: Id| {
                        indexes_passing(m, this, options, test, 1).await.map(first)
                    }
                ),
                method!(
                    "- (NSIndexSet *)indexesPassingTest:(BOOL (^)(NSUInteger, BOOL *))test",
                    async |m, this: Id, test: Id| subset(m, this, 0, test).await
                ),
                method!(
                    "- (NSIndexSet *)indexesWithOptions:(NSEnumerationOptions)options \
                     passingTest:(BOOL (^)(NSUInteger, BOOL *))test",
                    subset
                ),
            ],
        ),
        class(
            "@interface NSSet (Passing)",
            "",
            &[
                method!(
                    "- (void)enumerateObjectsWithOptions:(NSEnumerationOptions)options \
                     usingBlock:(void (^)(ObjectType, BOOL *))block",
                    async |m, this: Id, _options: u64, block: Id| super::set::enumerate(m, this, block).await
                ),
                method!(
                    "- (NSSet<ObjectType> *)objectsWithOptions:(NSEnumerationOptions)options \
                     passingTest:(BOOL (^)(ObjectType, BOOL *))test",
                    |m, this: Id, _options: u64, test: Id| m.send(this, "objectsPassingTest:", test)
                ),
            ],
        ),
        class(
            "@interface NSDictionary (Passing)",
            "",
            &[method!(
                "- (NSSet<KeyType> *)keysOfEntriesWithOptions:(NSEnumerationOptions)options \
                 passingTest:(BOOL (^)(KeyType, ObjectType, BOOL *))test",
                |m, this: Id, _options: u64, test: Id| m.send(this, "keysOfEntriesPassingTest:", test)
            )],
        ),
    ],
};

fn first(indexes: Vec<u64>) -> u64 {
    indexes.first().copied().unwrap_or(NOT_FOUND)
}

/// Calls the test with each row, whose last word is an index. Gives the indexes that passed, in ascending order.
async fn rows_passing<const N: usize>(
    m: &mut Machine<'_>,
    collection: Id,
    mut rows: Vec<[Word; N]>,
    (options, test, most): (u64, Id, usize),
) -> Flow<Vec<u64>> {
    if options & REVERSE != 0 {
        rows.reverse();
    }
    let mut passed: Vec<u64> = visit(m, collection, test, rows, most).await?.iter().map(|row| row[N - 1]).collect();
    passed.sort_unstable();
    Ok(passed)
}

/// Tests the elements at `among`, or else all.
async fn elements_passing(
    m: &mut Machine<'_>,
    array: Id,
    among: Option<Id>,
    options: u64,
    test: Id,
    most: usize,
) -> Flow<Vec<u64>> {
    let elements = array::elements(m, array).await?;
    let indexes = among.map_or_else(|| Ok((0..elements.len() as u64).collect()), |set| index_set::indexes(m, set))?;
    array::check_indexes(m, array, "NSArray enumerateObjectsAtIndexes:options:usingBlock:", &indexes).await?;
    let rows = indexes.into_iter().filter_map(|index| Some(words![*elements.get(index as usize)?, index])).collect();
    rows_passing(m, array, rows, (options, test, most)).await
}

async fn indexes_passing(m: &mut Machine<'_>, set: Id, options: u64, test: Id, most: usize) -> Flow<Vec<u64>> {
    let rows = index_set::indexes(m, set)?.into_iter().map(|index| [index]).collect();
    rows_passing(m, set, rows, (options, test, most)).await
}

async fn subset(m: &mut Machine<'_>, this: Id, options: u64, test: Id) -> Flow<Id> {
    let passed = indexes_passing(m, this, options, test, ALL).await?;
    index_set::new(m, &passed).await
}
