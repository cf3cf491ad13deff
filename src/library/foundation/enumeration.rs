//! Walking a collection by `for…in`, by block or by NSEnumerator, and noticing when it changes meanwhile.

use std::future::poll_fn;
use std::pin::Pin;

use super::array;
use super::buffer::{HEADER_END, bytes_of, read_words};
use super::cluster::abstract_method;
use super::exception::{GENERIC, raise};
use super::table::Table;
use crate::library::entry::{Module, class, declare, method};
use crate::library::libc::checked_length;
use crate::library::support::{Field, class_name_of, field, in_pool, instantiate, private_class, send_from};
use crate::runtime::{Address, CallArguments, Flow, Id, NIL, Sel, Word, words};
use crate::vm::Machine;

/// Arrays and tables alike count their changes in a `_mutations` ivar at this offset.
const MUTATIONS_OFFSET: u64 = HEADER_END;
const COUNTING: [&str; 6] =
    ["__NSArrayM", "__NSCFDictionary", "__NSDictionaryM", "__NSSetM", "NSConcreteMapTable", "NSConcreteHashTable"];
pub const REVERSE: u64 = 2;
pub const FAST_ENUMERATION: &str = "- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState *)state \
                                    objects:(id __unsafe_unretained *)buffer count:(NSUInteger)room";

const ENUMERATOR: &str = "__NSFastEnumerationEnumerator";
const ITEMS: Field<Id> = field!(ENUMERATOR, "_items");
const COLLECTION: Field<Id> = field!(ENUMERATOR, "_collection");
const SEEN_MUTATIONS: Field<u64> = field!(ENUMERATOR, "_mutations");
const NEXT: Field<u64> = field!(ENUMERATOR, "_next");
const STEP: Field<i64> = field!(ENUMERATOR, "_step");
/// In place of `_items`: the address of a column of the collection's own table, and its length.
const COLUMN: Field<Address> = field!(ENUMERATOR, "_column");
const COLUMN_LENGTH: Field<u64> = field!(ENUMERATOR, "_columnLength");
/// A table with more entries than this is walked where it lies, since a walk may stop early.
const LONGEST_SNAPSHOT: u64 = 64;
/// Where `extra` starts in NSFastEnumerationState.
const EXTRA_OFFSET: u64 = 24;

pub const MODULE: Module = Module {
    title: "Enumeration",
    entries: &[
        declare(
            "typedef struct { unsigned long state; id __unsafe_unretained *itemsPtr; unsigned long *mutationsPtr; \
             unsigned long extra[5]; } NSFastEnumerationState;",
            "",
        ),
        declare(
            "@protocol NSFastEnumeration - (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState *)state \
             objects:(id __unsafe_unretained *)buffer count:(NSUInteger)room; @end",
            "What `for…in` needs.",
        ),
        declare(
            "typedef enum NSEnumerationOptions : unsigned long { NSEnumerationConcurrent = 1, NSEnumerationReverse = \
             2 } NSEnumerationOptions;",
            "Concurrent enumeration runs in order.",
        ),
        class(
            "@interface NSEnumerator<ObjectType> : NSObject <NSFastEnumeration>",
            "A subclass supplies `nextObject`.",
            &[
                method!("- (ObjectType)nextObject", |m, this: Id| {
                    abstract_method::<Id>(m, this, "NSEnumerator nextObject")
                }),
                method!("- (NSArray<ObjectType> *)allObjects", async |m, this: Id| {
                    let rest = drain(m, this).await?;
                    array::new(m, &rest).await
                }),
                method!(FAST_ENUMERATION, async |m, this: Id, state: Address, buffer: Address| {
                    let next = m.send(this, "nextObject", ()).await?;
                    m.rt.memory.store_word(buffer, next)?;
                    hand_out_batch(m, NIL, state, (buffer, u64::from(!next.is_nil())))
                }),
            ],
        ),
        class(
            "@interface __NSFastEnumerationEnumerator : NSEnumerator \
             { NSArray *_items; id _collection; NSUInteger _mutations; NSUInteger _next; NSInteger _step; \
             NSUInteger _column; NSUInteger _columnLength; }",
            "",
            &[
                method!("- (id)nextObject", next_object),
                method!("- (void)dealloc", async |m, this: Id| {
                    ITEMS.adopt(m, this, NIL).await?;
                    COLLECTION.adopt(m, this, NIL).await?;
                    send_from::<()>(m, this, "NSObject", "dealloc", ()).await
                }),
            ],
        ),
    ],
};

pub fn count_mutation(m: &Machine<'_>, collection: Id) -> Flow<()> {
    let counter = collection + MUTATIONS_OFFSET;
    m.rt.memory.store_word(counter, m.rt.memory.load_word(counter)?.wrapping_add(1))
}

/// Remembers how often a collection had changed.
#[derive(Clone, Copy)]
pub struct Watch {
    collection: Id,
    seen: u64,
}

impl Watch {
    pub fn new(m: &Machine<'_>, collection: Id) -> Flow<Self> {
        let seen = counter(m, collection).map_or(Ok(0), |counter| m.rt.memory.load_word(counter))?;
        Ok(Self { collection, seen })
    }

    pub fn check(self, m: &mut Machine<'_>) -> Flow<()> {
        m.check_interrupt()?;
        if Self::new(m, self.collection)?.seen == self.seen { Ok(()) } else { was_mutated(m, self.collection) }
    }
}

/// The handler that Foundation gives `objc_enumerationMutation`.
pub fn was_mutated<T>(m: &mut Machine<'_>, collection: Id) -> Flow<T> {
    let class = class_name_of(m, collection)?;
    raise(m, GENERIC, &format!("*** Collection <{class}: {collection:#x}> was mutated while being enumerated."))
}

fn counter(m: &Machine<'_>, collection: Id) -> Option<Address> {
    COUNTING.contains(&private_class(m, collection)).then(|| collection + MUTATIONS_OFFSET)
}

/// `-countByEnumeratingWithState:objects:count:`, all in one batch. `items` gives a C array and its length.
pub async fn enumerate_fast(
    m: &mut Machine<'_>,
    collection: Id,
    state: Address,
    items: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<(Address, u64)>,
) -> Flow<u64> {
    if has_had_batch(m, state)? {
        return Ok(0);
    }
    let items = items(m).await?;
    hand_out_batch(m, collection, state, items)
}

/// [`enumerate_fast`] for a collection that already keeps its items in a C array.
pub fn enumerate_in_place(m: &Machine<'_>, collection: Id, state: Address, items: (Address, u64)) -> Flow<u64> {
    if has_had_batch(m, state)? { Ok(0) } else { hand_out_batch(m, collection, state, items) }
}

fn has_had_batch(m: &Machine<'_>, state: Address) -> Flow<bool> {
    Ok(m.rt.memory.load_word(state)? != 0)
}

/// Fills in an NSFastEnumerationState. A word of `extra` stands in for the counter of a collection that has none.
fn hand_out_batch(m: &Machine<'_>, collection: Id, state: Address, (first, count): (Address, u64)) -> Flow<u64> {
    let mutations = counter(m, collection).unwrap_or(state + EXTRA_OFFSET);
    m.rt.memory.write(state, &bytes_of(&words![1_u64, first, mutations, 0_u64])).map(|()| count)
}

/// What came of one call of an enumeration block.
pub struct Outcome {
    pub passed: bool,
    pub stops: bool,
}

/// Calls a block whose last parameter is `BOOL *stop`.
pub async fn call_with_stop(m: &mut Machine<'_>, block: Id, arguments: impl CallArguments) -> Flow<Outcome> {
    let stop = m.scratch(1)?;
    let mut arguments = arguments.after([]);
    stop.address.append_to(&mut arguments);
    // The real enumerators give each call a pool of its own.
    let passed = in_pool(m, async |m| m.call_block(block, &arguments[..]).await).await?;
    Ok(Outcome { passed, stops: m.rt.memory.load(stop.address, 1)? != 0 })
}

/// Calls a block with each row until it stops, or `most` have passed. Gives the rows that passed.
pub async fn visit<const N: usize>(
    m: &mut Machine<'_>,
    collection: Id,
    block: Id,
    rows: impl IntoIterator<Item = [Word; N]>,
    most: usize,
) -> Flow<Vec<[Word; N]>> {
    let (watch, mut passed) = (Watch::new(m, collection)?, Vec::new());
    for row in rows {
        watch.check(m)?;
        let outcome = call_with_stop(m, block, &row[..]).await?;
        passed.extend(outcome.passed.then_some(row));
        if outcome.stops || passed.len() >= most {
            break;
        }
    }
    Ok(passed)
}

/// `-makeObjectsPerformSelector:` and its form with an argument.
pub async fn perform_on_each(
    m: &mut Machine<'_>,
    collection: Id,
    objects: &[Id],
    selector: Sel,
    argument: Option<Id>,
) -> Flow<()> {
    let watch = Watch::new(m, collection)?;
    for &object in objects {
        watch.check(m)?;
        m.send_selector::<()>(object, selector, argument.as_slice()).await?;
    }
    Ok(())
}

/// Walks the array `items`. Going forwards, it raises if `collection` changes.
pub async fn enumerator(m: &mut Machine<'_>, collection: Id, items: Id, is_reversed: bool) -> Flow<Id> {
    let (next, step) = if is_reversed { (array::count(m, items).await?.wrapping_sub(1), -1) } else { (0, 1) };
    let watch = Watch::new(m, if is_reversed { NIL } else { collection })?;
    let (items, watched) = (m.retain(items).await?, m.retain(watch.collection).await?);
    let enumerator = instantiate(m, ENUMERATOR)?;
    ITEMS.set(m, enumerator, items)?;
    COLLECTION.set(m, enumerator, watched)?;
    SEEN_MUTATIONS.set(m, enumerator, watch.seen)?;
    NEXT.set(m, enumerator, next)?;
    STEP.set(m, enumerator, step)?;
    m.autorelease(enumerator).await
}

/// Walks a snapshot of a collection's objects.
pub async fn enumerator_over(m: &mut Machine<'_>, collection: Id, objects: &[Id]) -> Flow<Id> {
    let items = array::new(m, objects).await?;
    enumerator(m, collection, items, false).await
}

/// Walks the keys of a table that holds both sides strongly, or its values.
pub async fn table_enumerator(m: &mut Machine<'_>, table: Table, gives_values: bool) -> Flow<Id> {
    let (column, length) = if gives_values { table.value_column(m)? } else { table.key_column(m)? };
    let is_fixed = matches!(private_class(m, table.0), "__NSDictionaryI" | "__NSFrozenDictionaryM" | "__NSSetI");
    // A column moves when its table grows, so a change has to raise before the column is read.
    if length <= LONGEST_SNAPSHOT || !(is_fixed || counter(m, table.0).is_some()) {
        return enumerator_over(m, table.0, &read_words(m, column, length)?).await;
    }
    let enumerator = enumerator(m, table.0, NIL, false).await?;
    COLUMN.set(m, enumerator, column)?;
    COLUMN_LENGTH.set(m, enumerator, length).map(|()| enumerator)
}

async fn next_object(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let (items, column, next) = (ITEMS.get(m, this)?, COLUMN.get(m, this)?, NEXT.get(m, this)?);
    if next >= if column.is_null() { array::count(m, items).await? } else { COLUMN_LENGTH.get(m, this)? } {
        return Ok(NIL);
    }
    Watch { collection: COLLECTION.get(m, this)?, seen: SEEN_MUTATIONS.get(m, this)? }.check(m)?;
    NEXT.set(m, this, next.wrapping_add_signed(STEP.get(m, this)?))?;
    if column.is_null() { array::element(m, items, next).await } else { m.rt.memory.load_as(column + next * 8) }
}

/// All that an enumerator has left.
pub async fn drain(m: &mut Machine<'_>, enumerator: Id) -> Flow<Vec<Id>> {
    let mut objects = Vec::new();
    loop {
        match m.send(enumerator, "nextObject", ()).await? {
            NIL => return Ok(objects),
            object => objects.push(object),
        }
        checked_length(objects.len() as u64)?;
    }
}

/// Boxes the future for the next level of a walk through nested collections.
///
/// Each level is polled inside the one above it, so a few hundred can need more of the host's stack than is left.
pub fn descend<'a, T: 'a>(level: impl Future<Output = T> + 'a) -> Pin<Box<dyn Future<Output = T> + 'a>> {
    let mut level = Box::pin(level);
    Box::pin(poll_fn(move |context| with_room_to_descend(|| level.as_mut().poll(context))))
}

/// Runs one level of a recursion, with enough of the host's stack.
pub fn with_room_to_descend<T>(level: impl FnOnce() -> T) -> T {
    crate::watchdog::check();
    stacker::maybe_grow(128 << 10, 1 << 20, level)
}
