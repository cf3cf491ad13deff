//! NSPointerArray: an array that can hold nil, and can hold its objects weakly.

use super::array::{self, check_index};
use super::buffer::{Buffer, bytes_of, words_of};
use super::data;
use super::description::counted;
use super::enumeration::{FAST_ENUMERATION, enumerate_fast};
use super::table::Options;
use crate::library::entry::{Hold, Module, class, method};
use crate::library::support::{Field, convenience, field, send_from};
use crate::runtime::{Address, Class, Flow, Id};
use crate::vm::Machine;

const OPTIONS: Field<u64> = field!("NSPointerArray", "_options");
const NEEDS_COMPACTION: Field<bool> = field!("NSPointerArray", "_needsCompaction");

pub const MODULE: Module = Module {
    title: "Pointer arrays",
    entries: &[class(
        "@interface NSPointerArray : NSObject <NSFastEnumeration> { void *_first; NSUInteger _count; void *_block; \
         NSUInteger _capacity; NSUInteger _options; BOOL _needsCompaction; }",
        "As in Apple's, `compact` does nothing until a NULL has been added by hand.",
        &[
            method!("+ (NSPointerArray *)strongObjectsPointerArray", |m, class: Class| {
                convenience(m, class, "initWithOptions:", Options::STRONG.0)
            }),
            method!("+ (NSPointerArray *)weakObjectsPointerArray", |m, class: Class| {
                convenience(m, class, "initWithOptions:", Options::WEAK.0)
            }),
            method!(
                "+ (NSPointerArray *)pointerArrayWithOptions:(NSPointerFunctionsOptions)options",
                |m, class: Class, options: u64| convenience(m, class, "initWithOptions:", options)
            ),
            method!(
                "- (instancetype)initWithOptions:(NSPointerFunctionsOptions)options",
                |m, this: Id, options: u64| OPTIONS.set(m, this, options).map(|()| this)
            ),
            method!("- (NSUInteger)count", |m, this: Id| slots(this).count(m)),
            method!("- (void *)pointerAtIndex:(NSUInteger)index", async |m, this: Id, index: u64| {
                check_index(m, this, "pointerAtIndex:", index, 0).await?;
                options(m, this)?.load(m, slots(this).get(m, index)?).await.map(Address::from)
            }),
            method!("- (void)addPointer:(void *)pointer", async |m, this: Id, pointer: Address| {
                insert(m, this, slots(this).count(m)?, pointer).await
            }),
            method!(
                "- (void)insertPointer:(void *)pointer atIndex:(NSUInteger)index",
                async |m, this: Id, pointer: Address, index: u64| {
                    check_index(m, this, "insertPointer:atIndex:", index, 1).await?;
                    insert(m, this, index, pointer).await
                }
            ),
            method!("- (void)removePointerAtIndex:(NSUInteger)index", async |m, this: Id, index: u64| {
                check_index(m, this, "removePointerAtIndex:", index, 0).await?;
                remove(m, this, index).await
            }),
            method!(
                "- (void)replacePointerAtIndex:(NSUInteger)index withPointer:(void *)pointer",
                async |m, this: Id, index: u64, pointer: Address| {
                    check_index(m, this, "replacePointerAtIndex:withPointer:", index, 0).await?;
                    insert(m, this, index, pointer).await?;
                    remove(m, this, index.wrapping_add(1)).await
                }
            ),
            method!("- (void)compact", compact),
            method!("- (NSArray *)allObjects", async |m, this: Id| {
                let objects: Vec<_> = pointers(m, this).await?.into_iter().filter(|object| !object.is_nil()).collect();
                array::new(m, &objects).await
            }),
            method!(FAST_ENUMERATION, async |m, this: Id, state: Address| {
                enumerate_fast(m, this, state, async |m| {
                    let pointers = pointers(m, this).await?;
                    Ok((data::temporary(m, &bytes_of(&pointers)).await?, pointers.len() as u64))
                })
                .await
            }),
            method!("- (void)dealloc", async |m, this: Id| {
                for _ in 0..slots(this).count(m)? {
                    remove(m, this, 0).await?;
                }
                send_from::<()>(m, this, "NSObject", "dealloc", ()).await
            }),
        ],
    )
    .with_summary(|m, array| Some(counted(slots(array).count(m).ok()?, "pointer", "pointers")))
    .with_holds(holds)],
};

fn slots(owner: Id) -> Buffer {
    Buffer { owner, size: 8 }
}

fn options(m: &Machine<'_>, array: Id) -> Flow<Options> {
    OPTIONS.get(m, array).map(Options)
}

fn holds(m: &Machine<'_>, array: Id) -> Vec<Hold> {
    if options(m, array).is_ok_and(Options::is_strong) { array::concrete::holds(m, array) } else { Vec::new() }
}

async fn pointers(m: &mut Machine<'_>, array: Id) -> Flow<Vec<Id>> {
    let (options, mut pointers) = (options(m, array)?, Vec::new());
    for stored in words_of(&slots(array).all_bytes(m)?) {
        pointers.push(options.load(m, stored).await?);
    }
    Ok(pointers)
}

async fn insert(m: &mut Machine<'_>, array: Id, index: u64, pointer: Address) -> Flow<()> {
    if pointer.is_null() {
        NEEDS_COMPACTION.set(m, array, true)?;
    }
    let stored = options(m, array)?.acquire(m, pointer.as_object()).await?;
    slots(array).splice(m, index, 0, &stored.to_le_bytes())
}

async fn remove(m: &mut Machine<'_>, array: Id, index: u64) -> Flow<()> {
    let stored = slots(array).get(m, index)?;
    slots(array).splice(m, index, 1, &[])?;
    options(m, array)?.relinquish(m, stored).await
}

async fn compact(m: &mut Machine<'_>, this: Id) -> Flow<()> {
    if NEEDS_COMPACTION.get(m, this)? {
        for index in (0..slots(this).count(m)?).rev() {
            if options(m, this)?.peek(m, slots(this).get(m, index)?)?.is_nil() {
                remove(m, this, index).await?;
            }
        }
    }
    NEEDS_COMPACTION.set(m, this, false)
}
