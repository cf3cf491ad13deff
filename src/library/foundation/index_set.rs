//! NSIndexSet and NSMutableIndexSet, kept as their indexes in ascending order.

use super::buffer::{Buffer, bytes_of, words_of};
use super::description::counted;
use super::enumeration::{REVERSE, visit};
use super::object::NOT_FOUND;
use super::range::Range;
use super::string;
use crate::library::entry::{Module, class, method};
use crate::library::libc::checked_length;
use crate::library::support::{class_name_of, convenience, instantiate, is_kind_of, send_from};
use crate::runtime::{Address, Class, Flow, Id};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Index sets",
    entries: &[
        class(
            "@interface NSIndexSet : NSObject <NSCopying, NSMutableCopying> \
             { void *_first; NSUInteger _count; void *_block; NSUInteger _capacity; }",
            "",
            &[
                method!("+ (instancetype)indexSet", |m, class: Class| convenience(m, class, "init", ())),
                method!("+ (instancetype)indexSetWithIndex:(NSUInteger)index", |m, class: Class, index: u64| {
                    convenience(m, class, "initWithIndex:", index)
                }),
                method!(
                    "+ (instancetype)indexSetWithIndexesInRange:(NSRange)range",
                    |m, class: Class, range: Address| convenience(m, class, "initWithIndexesInRange:", range)
                ),
                method!("- (instancetype)initWithIndex:(NSUInteger)index", |m, this: Id, index: u64| {
                    add_index(m, this, index).map(|()| this)
                }),
                method!("- (instancetype)initWithIndexesInRange:(NSRange)range", |m, this: Id, range: Range| {
                    add_range(m, this, range).map(|()| this)
                }),
                method!("- (instancetype)initWithIndexSet:(NSIndexSet *)other", |m, this: Id, other: Id| {
                    add_indexes(m, this, other).map(|()| this)
                }),
                method!("- (NSUInteger)count", |m, this: Id| buffer(this).count(m)),
                method!("- (NSUInteger)firstIndex", |m, this: Id| index_at(m, this, 0)),
                method!("- (NSUInteger)lastIndex", |m, this: Id| {
                    index_at(m, this, buffer(this).count(m)?.wrapping_sub(1))
                }),
                method!("- (NSUInteger)indexGreaterThanIndex:(NSUInteger)index", |m, this: Id, index: u64| {
                    index_at(m, this, count_below(m, this, index.saturating_add(1))?)
                }),
                method!("- (NSUInteger)indexLessThanIndex:(NSUInteger)index", |m, this: Id, index: u64| {
                    index_at(m, this, count_below(m, this, index)?.wrapping_sub(1))
                }),
                method!("- (BOOL)containsIndex:(NSUInteger)index", |m, this: Id, index: u64| {
                    Ok(places(m, this, Range::new(index, 1))?.length == 1)
                }),
                method!(
                    "- (void)enumerateIndexesUsingBlock:(void (^)(NSUInteger, BOOL *))block",
                    async |m, this: Id, block: Id| enumerate(m, this, 0, block).await
                ),
                method!(
                    "- (void)enumerateIndexesWithOptions:(NSEnumerationOptions)options \
                     usingBlock:(void (^)(NSUInteger, BOOL *))block",
                    enumerate
                ),
                method!("- (BOOL)isEqualToIndexSet:(NSIndexSet *)other", is_equal),
                method!("- (BOOL)isEqual:(id)other", is_equal),
                method!("- (NSUInteger)hash", |m, this: Id| buffer(this).count(m)),
                method!("- (NSString *)description", description),
                method!("- (id)copyWithZone:(NSZone *)zone", |m, this: Id| create(m, "NSIndexSet", &indexes(m, this)?)),
                method!("- (id)mutableCopyWithZone:(NSZone *)zone", |m, this: Id| {
                    create(m, "NSMutableIndexSet", &indexes(m, this)?)
                }),
                method!("- (void)dealloc", async |m, this: Id| {
                    buffer(this).clear(m)?;
                    send_from::<()>(m, this, "NSObject", "dealloc", ()).await
                }),
            ],
        )
        .with_summary(|m, set| Some(counted(buffer(set).count(m).ok()?, "index", "indexes"))),
        class(
            "@interface NSMutableIndexSet : NSIndexSet",
            "",
            &[
                method!("- (void)addIndex:(NSUInteger)index", add_index),
                method!("- (void)addIndexesInRange:(NSRange)range", add_range),
                method!("- (void)addIndexes:(NSIndexSet *)other", add_indexes),
                method!("- (void)removeIndex:(NSUInteger)index", |m, this: Id, index: u64| {
                    mark(m, this, Range::new(index, 1), false)
                }),
                method!("- (void)removeIndexesInRange:(NSRange)range", |m, this: Id, range: Range| {
                    mark(m, this, range, false)
                }),
                method!("- (void)removeIndexes:(NSIndexSet *)other", |m, this: Id, other: Id| {
                    indexes(m, other)?.into_iter().try_for_each(|index| mark(m, this, Range::new(index, 1), false))
                }),
                method!("- (void)removeAllIndexes", |m, this: Id| buffer(this).clear(m)),
            ],
        ),
    ],
};

fn buffer(owner: Id) -> Buffer {
    Buffer { owner, size: 8 }
}

/// Ascending. Nil reads as empty.
pub fn indexes(m: &Machine<'_>, set: Id) -> Flow<Vec<u64>> {
    if set.is_nil() { Ok(Vec::new()) } else { Ok(words_of(&buffer(set).all_bytes(m)?)) }
}

/// From indexes that ascend.
pub async fn new(m: &mut Machine<'_>, indexes: &[u64]) -> Flow<Id> {
    let set = create(m, "NSIndexSet", indexes)?;
    m.autorelease(set).await
}

fn create(m: &mut Machine<'_>, class: &'static str, indexes: &[u64]) -> Flow<Id> {
    let set = instantiate(m, class)?;
    buffer(set).splice(m, 0, 0, &bytes_of(indexes)).map(|()| set)
}

fn index_at(m: &Machine<'_>, set: Id, place: u64) -> Flow<u64> {
    if place < buffer(set).count(m)? { buffer(set).get(m, place) } else { Ok(NOT_FOUND) }
}

fn count_below(m: &Machine<'_>, set: Id, index: u64) -> Flow<u64> {
    let (mut low, mut high) = (0, buffer(set).count(m)?);
    while low < high {
        let middle = low.midpoint(high);
        if buffer(set).get::<u64>(m, middle)? < index { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

/// Where in the buffer the indexes in `range` lie.
fn places(m: &Machine<'_>, set: Id, range: Range) -> Flow<Range> {
    Ok(Range::between(count_below(m, set, range.location)?, count_below(m, set, range.end())?))
}

fn mark(m: &Machine<'_>, set: Id, range: Range, is_present: bool) -> Flow<()> {
    let added = if is_present { checked_length(range.length)? } else { 0 };
    let (old, indexes) = (places(m, set, range)?, (range.location..range.end()).take(added).collect::<Vec<_>>());
    buffer(set).splice(m, old.location, old.length, &bytes_of(&indexes))
}

fn add_index(m: &mut Machine<'_>, this: Id, index: u64) -> Flow<()> {
    mark(m, this, Range::new(index, 1), true)
}

fn add_range(m: &mut Machine<'_>, this: Id, range: Range) -> Flow<()> {
    mark(m, this, range, true)
}

fn add_indexes(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<()> {
    indexes(m, other)?.into_iter().try_for_each(|index| add_index(m, this, index))
}

async fn enumerate(m: &mut Machine<'_>, set: Id, options: u64, block: Id) -> Flow<()> {
    let mut indexes = indexes(m, set)?;
    if options & REVERSE != 0 {
        indexes.reverse();
    }
    visit(m, set, block, indexes.into_iter().map(|index| [index]), usize::MAX).await.map(drop)
}

fn is_equal(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    Ok(is_kind_of(m, other, "NSIndexSet")? && indexes(m, this)? == indexes(m, other)?)
}

async fn description(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let indexes = indexes(m, this)?;
    let run_text = |run: &[u64]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<_> = indexes.chunk_by(|one, next| one.wrapping_add(1) == *next).map(run_text).collect();
    let contents = match indexes.len() {
        0 => "(no indexes)".into(),
        count => format!("[number of indexes: {count} (in {} ranges), indexes: ({})]", runs.len(), runs.join(" ")),
    };
    string::new(m, &format!("<{}: {this:#x}>{contents}", class_name_of(m, this)?)).await
}
