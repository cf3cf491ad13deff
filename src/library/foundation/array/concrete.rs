//! The private classes behind NSArray and NSMutableArray, and their primitive methods.

use super::{EMPTY, FROZEN, IMMUTABLE, MUTABLE, SINGLE, buffer, check_index, check_range, create, create_as, elements};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Hold, Method, Module, class, method};
use crate::library::foundation::buffer::{read_words, words_of};
use crate::library::foundation::cluster::{Cluster, IMMORTAL, UNCHANGING, complain};
use crate::library::foundation::description::counted;
use crate::library::foundation::enumeration::count_mutation;
use crate::library::foundation::exception::{INVALID_ARGUMENT, raise};
use crate::library::foundation::range::Range;
use crate::library::support::{field, release, release_all, retain, send_from};
use crate::runtime::{Flow, Id, NIL, Word};

pub const CLUSTER: Cluster = Cluster {
    immutable: &["NSArray", EMPTY, SINGLE, IMMUTABLE, FROZEN],
    mutable: &["NSMutableArray", MUTABLE],
    placeholders: ["__NSPlaceholderArray"; 2],
};
/// A copy of a mutable array that is longer than this is frozen.
const LONGEST_PLAIN_COPY: usize = 5;

const PRIMITIVES: &[Method] = &[
    method("- (NSUInteger)count", |m, a| buffer(a[0]).count(m)),
    method("- (id)objectAtIndex:(NSUInteger)index", |m, a| object_at(m, a, "objectAtIndex:")),
    method("- (void)dealloc", |m, a| {
        remove_all(m, a[0])?;
        send_from(m, a[0], "NSArray", "dealloc", &[])
    }),
];
const SUBSCRIPT: &[Method] =
    &[method("- (id)objectAtIndexedSubscript:(NSUInteger)index", |m, a| object_at(m, a, "objectAtIndexedSubscript:"))];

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
                method("- (instancetype)init", |m, a| initialize(m, a[0], &[])),
                method("- (NSUInteger)count", |m, a| uninitialized(m, a[0], "count")),
                method("- (id)objectAtIndex:(NSUInteger)index", |m, a| uninitialized(m, a[0], "objectAtIndex:")),
                method("- (instancetype)initWithCapacity:(NSUInteger)capacity", |m, a| initialize(m, a[0], &[])),
                method(
                    "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects count:(NSUInteger)count",
                    |m, a| initialize(m, a[0], &read_words(m, a[2], a[3])?),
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
                method("- (void)addObject:(id)object", |m, a| {
                    m.send(a[0], "insertObject:atIndex:", &[a[2], buffer(a[0]).count(m)?])
                }),
                method("- (void)insertObject:(id)object atIndex:(NSUInteger)index", |m, a| {
                    put(m, a[0], "insertObject:atIndex:", a[2], a[3], Put::Insert)
                }),
                method("- (void)replaceObjectAtIndex:(NSUInteger)index withObject:(id)object", |m, a| {
                    put(m, a[0], "replaceObjectAtIndex:withObject:", a[3], a[2], Put::Replace)
                }),
                method("- (void)setObject:(id)object atIndexedSubscript:(NSUInteger)index", |m, a| {
                    let how = if a[3] == buffer(a[0]).count(m)? { Put::Insert } else { Put::Replace };
                    put(m, a[0], "setObject:atIndexedSubscript:", a[2], a[3], how)
                }),
                method("- (void)removeObjectAtIndex:(NSUInteger)index", |m, a| {
                    Range::new(a[2], 1).send(m, a[0], "removeObjectsInRange:", &[])
                }),
                method("- (void)removeObjectsInRange:(NSRange)range", |m, a| {
                    let range = check_range(m, a[0], "__NSArrayM removeObjectsInRange:", a[2])?;
                    remove(m, a[0], range.location, range.length)
                }),
                method("- (void)removeAllObjects", |m, a| remove_all(m, a[0])),
                method("- (id)copyWithZone:(NSZone *)zone", |m, a| match elements(m, a[0])? {
                    elements if elements.len() > LONGEST_PLAIN_COPY => create_as(m, FROZEN, &elements),
                    elements => create(m, &elements, false),
                }),
            ],
        ),
    ],
};

pub fn holds(m: &Machine<'_>, array: Id) -> Vec<Hold> {
    let elements = words_of(&buffer(array).all_bytes(m).unwrap_or_default());
    elements.into_iter().enumerate().map(|(index, object)| Hold { label: format!("[{index}]"), object }).collect()
}

fn initialize(m: &mut Machine<'_>, placeholder: Id, objects: &[Id]) -> Flow<Id> {
    refuse_nil(m, placeholder, "initWithObjects:count:", objects)?;
    create(m, objects, field(m, placeholder, 0)? != 0)
}

fn uninitialized(m: &mut Machine<'_>, placeholder: Id, selector: &str) -> Flow<Word> {
    let kind = if field(m, placeholder, 0)? == 0 { "immutable" } else { "mutable" };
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

fn object_at(m: &mut Machine<'_>, a: &Arguments<'_>, selector: &str) -> Flow<Id> {
    if a[2] >= buffer(a[0]).count(m)? {
        check_index(m, a[0], selector, a[2], 0)?;
    }
    buffer(a[0]).get(m, a[2])
}

#[derive(PartialEq)]
enum Put {
    Insert,
    Replace,
}

fn put(m: &mut Machine<'_>, array: Id, selector: &str, object: Id, index: u64, how: Put) -> Flow<Word> {
    if object == NIL {
        return complain(m, INVALID_ARGUMENT, array, selector, "object cannot be nil");
    }
    check_index(m, array, selector, index, (how == Put::Insert).into())?;
    let object = retain(m, object)?;
    let old = if how == Put::Replace { buffer(array).get(m, index)? } else { NIL };
    count_mutation(m, array)?;
    buffer(array).splice(m, index, (how == Put::Replace).into(), &object.to_le_bytes())?;
    release(m, old)
}

/// The array is whole again before any `-dealloc` can look at it.
fn remove(m: &mut Machine<'_>, array: Id, start: u64, count: u64) -> Flow<Word> {
    let removed = words_of(&buffer(array).bytes(m, start, count)?);
    count_mutation(m, array)?;
    buffer(array).splice(m, start, count, &[])?;
    release_all(m, removed).map(|()| 0)
}

fn remove_all(m: &mut Machine<'_>, array: Id) -> Flow<Word> {
    remove(m, array, 0, buffer(array).count(m)?)
}
