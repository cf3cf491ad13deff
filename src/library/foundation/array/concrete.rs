//! The private classes behind NSArray and NSMutableArray, and their primitive methods.

use super::{
    EMPTY, FROZEN, IMMUTABLE, MUTABLE, SINGLE, beyond_bounds, buffer, check_index, check_range, create, create_as,
    elements,
};
use crate::library::entry::{Hold, Method, Module, class, method};
use crate::library::foundation::buffer::{bytes_of, read_words, words_of};
use crate::library::foundation::cluster::{Cluster, IMMORTAL, UNCHANGING, complain};
use crate::library::foundation::description::counted;
use crate::library::foundation::enumeration::count_mutation;
use crate::library::foundation::exception::{INVALID_ARGUMENT, raise};
use crate::library::foundation::range::Range;
use crate::library::support::{Field, field, release_all, send_from};
use crate::runtime::{Address, Flow, Id, NIL};
use crate::vm::Machine;

pub const CLUSTER: Cluster = Cluster {
    immutable: &["NSArray", EMPTY, SINGLE, IMMUTABLE, FROZEN],
    mutable: &["NSMutableArray", MUTABLE],
    placeholders: ["__NSPlaceholderArray"; 2],
};
/// A copy of a mutable array that is longer than this is frozen.
const LONGEST_PLAIN_COPY: usize = 5;

const IS_MUTABLE: Field<bool> = field!("__NSPlaceholderArray", "_isMutable");

const PRIMITIVES: &[Method] = &[
    method!("- (NSUInteger)count", |m, this: Id| buffer(this).count(m)),
    method!("- (id)objectAtIndex:(NSUInteger)index", |m, this: Id, index: u64| {
        object_at(m, this, "objectAtIndex:", index)
    }),
    method!("- (void)dealloc", async |m, this: Id| {
        remove_all(m, this).await?;
        send_from::<()>(m, this, "NSArray", "dealloc", ()).await
    }),
];
const SUBSCRIPT: &[Method] = &[method!(
    "- (id)objectAtIndexedSubscript:(NSUInteger)index",
    |m, this: Id, index: u64| object_at(m, this, "objectAtIndexedSubscript:", index)
)];

macro_rules! concrete {
    ($head:literal, $methods:expr) => {
        class(
            concat!(
                $head,
                " { void *_first; NSUInteger _count; void *_block; NSUInteger _capacity; NSUInteger _mutations; }"
            ),
            "",
            $methods,
        )
        .with_summary(|m, array| Some(counted(buffer(array).count(m).ok()?, "element", "elements")))
        .with_holds(holds)
    };
}

pub const MODULE: Module = Module {
    title: "The array cluster",
    entries: &[
        class(
            "@interface __NSPlaceholderArray : NSMutableArray { NSUInteger _isMutable; }",
            "",
            &[
                method!("- (instancetype)init", async |m, this: Id| initialize(m, this, &[]).await),
                method!("- (NSUInteger)count", |m, this: Id| uninitialized::<u64>(m, this, "count")),
                method!("- (id)objectAtIndex:(NSUInteger)index", |m, this: Id| {
                    uninitialized::<Id>(m, this, "objectAtIndex:")
                }),
                method!("- (instancetype)initWithCapacity:(NSUInteger)capacity", async |m, this: Id| {
                    initialize(m, this, &[]).await
                }),
                method!(
                    "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
                    async |m, this: Id, objects: Address, count: u64| {
                        initialize(m, this, &read_words(m, objects, count)?).await
                    },
                ),
            ],
        ),
        class("@interface __NSPlaceholderArray (Immortal)", "", IMMORTAL),
        concrete!("@interface __NSArray0 : NSArray", PRIMITIVES),
        class("@interface __NSArray0 (Unchanging)", "", UNCHANGING),
        class("@interface __NSArray0 (Immortal)", "", IMMORTAL),
        concrete!("@interface __NSSingleObjectArrayI : NSArray", PRIMITIVES),
        class("@interface __NSSingleObjectArrayI (Unchanging)", "", UNCHANGING),
        concrete!("@interface __NSArrayI : NSArray", PRIMITIVES),
        class("@interface __NSArrayI (Unchanging)", "", UNCHANGING),
        class("@interface __NSArrayI (Subscript)", "", SUBSCRIPT),
        concrete!("@interface __NSFrozenArrayM : NSArray", PRIMITIVES),
        class("@interface __NSFrozenArrayM (Unchanging)", "", UNCHANGING),
        class("@interface __NSFrozenArrayM (Subscript)", "", SUBSCRIPT),
        concrete!("@interface NSConstantArray : NSArray", PRIMITIVES),
        class("@interface NSConstantArray (Unchanging)", "", UNCHANGING),
        class("@interface NSConstantArray (Subscript)", "", SUBSCRIPT),
        class("@interface NSConstantArray (Immortal)", "", IMMORTAL),
        concrete!("@interface __NSArrayM : NSMutableArray", PRIMITIVES),
        class("@interface __NSArrayM (Subscript)", "", SUBSCRIPT),
        class(
            "@interface __NSArrayM (Changing)",
            "",
            &[
                method!("- (void)addObject:(id)object", async |m, this: Id, object: Id| {
                    m.send_for::<()>(this, "insertObject:atIndex:", (object, buffer(this).count(m)?)).await
                }),
                method!(
                    "- (void)insertObject:(id)object atIndex:(NSUInteger)index",
                    async |m, this: Id, object: Id, index: u64| {
                        put(m, this, "insertObject:atIndex:", object, index, Put::Insert).await
                    }
                ),
                method!(
                    "- (void)replaceObjectAtIndex:(NSUInteger)index withObject:(id)object",
                    async |m, this: Id, index: u64, object: Id| {
                        put(m, this, "replaceObjectAtIndex:withObject:", object, index, Put::Replace).await
                    }
                ),
                method!(
                    "- (void)setObject:(id)object atIndexedSubscript:(NSUInteger)index",
                    async |m, this: Id, object: Id, index: u64| {
                        let how = if index == buffer(this).count(m)? { Put::Insert } else { Put::Replace };
                        put(m, this, "setObject:atIndexedSubscript:", object, index, how).await
                    }
                ),
                method!("- (void)removeObjectAtIndex:(NSUInteger)index", async |m, this: Id, index: u64| {
                    Range::new(index, 1).send::<()>(m, this, "removeObjectsInRange:", ()).await
                }),
                method!("- (void)removeObjectsInRange:(NSRange)range", async |m, this: Id, range: Range| {
                    check_range(m, this, "__NSArrayM removeObjectsInRange:", range).await?;
                    remove(m, this, range.location, range.length).await
                }),
                method!("- (void)removeAllObjects", async |m, this: Id| remove_all(m, this).await),
                method!("- (id)copyWithZone:(NSZone *)zone", async |m, this: Id| match elements(m, this).await? {
                    elements if elements.len() > LONGEST_PLAIN_COPY => create_as(m, FROZEN, &elements).await,
                    elements => create(m, &elements, false).await,
                }),
            ],
        ),
    ],
};

pub fn holds(m: &Machine<'_>, array: Id) -> Vec<Hold> {
    let elements = words_of(&buffer(array).all_bytes(m).unwrap_or_default());
    let numbered = (0..).zip(elements).inspect(|(index, _)| crate::watchdog::check_at(*index));
    numbered.map(|(index, object)| Hold { label: format!("[{index}]"), object }).collect()
}

async fn initialize(m: &mut Machine<'_>, placeholder: Id, objects: &[Id]) -> Flow<Id> {
    refuse_nil(m, placeholder, "initWithObjects:count:", objects)?;
    create(m, objects, IS_MUTABLE.get(m, placeholder)?).await
}

fn uninitialized<T>(m: &mut Machine<'_>, placeholder: Id, selector: &str) -> Flow<T> {
    let kind = if IS_MUTABLE.get(m, placeholder)? { "mutable" } else { "immutable" };
    raise(
        m,
        INVALID_ARGUMENT,
        &format!("*** -[NSArray {selector}]: method sent to an uninitialized {kind} array object"),
    )
}

pub fn refuse_nil(m: &mut Machine<'_>, placeholder: Id, selector: &str, objects: &[Id]) -> Flow<()> {
    let Some(index) = objects.iter().position(|&object| object == NIL) else { return Ok(()) };
    complain(m, INVALID_ARGUMENT, placeholder, selector, &format!("attempt to insert nil object from objects[{index}]"))
}

fn object_at(m: &mut Machine<'_>, array: Id, selector: &str, index: u64) -> Flow<Id> {
    let count = buffer(array).count(m)?;
    if index < count { buffer(array).get(m, index) } else { beyond_bounds(m, array, selector, index, count) }
}

#[derive(PartialEq)]
enum Put {
    Insert,
    Replace,
}

async fn put(m: &mut Machine<'_>, array: Id, selector: &str, object: Id, index: u64, how: Put) -> Flow<()> {
    if object == NIL {
        return complain(m, INVALID_ARGUMENT, array, selector, "object cannot be nil");
    }
    check_index(m, array, selector, index, (how == Put::Insert).into()).await?;
    let object = m.retain(object).await?;
    let old = if how == Put::Replace { buffer(array).get(m, index)? } else { NIL };
    count_mutation(m, array)?;
    buffer(array).splice(m, index, (how == Put::Replace).into(), &bytes_of(&[object]))?;
    m.release(old).await
}

/// Puts an object into an array that the library keeps for itself, with no message.
pub async fn insert_privately(m: &mut Machine<'_>, array: Id, object: Id, index: u64) -> Flow<()> {
    put(m, array, "insertObject:atIndex:", object, index, Put::Insert).await
}

/// The array is whole again before any `-dealloc` can look at it.
pub async fn remove(m: &mut Machine<'_>, array: Id, start: u64, count: u64) -> Flow<()> {
    let removed = words_of(&buffer(array).bytes(m, start, count)?);
    count_mutation(m, array)?;
    buffer(array).splice(m, start, count, &[])?;
    release_all(m, removed).await
}

async fn remove_all(m: &mut Machine<'_>, array: Id) -> Flow<()> {
    remove(m, array, 0, buffer(array).count(m)?).await
}
