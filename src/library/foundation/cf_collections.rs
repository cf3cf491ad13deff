//! CFArray and CFSet: what libraries keep pointers in, since with no callbacks neither retains anything.
//!
//! With the standard callbacks they are Foundation's mutable collections. Any other callbacks are refused.

use super::buffer::{Buffer, bytes_of, read_words};
use super::range::Range;
use super::table::{Options, Table, with_table};
use super::{array, set};
use crate::library::entry::{Module, class, declare, function, method, variable};
use crate::library::support::{instantiate, send_from};
use crate::library::system_function;
use crate::runtime::{Address, Fault, Flow, Id, Imp, NIL, Word};
use crate::vm::Machine;

const ARRAY: &str = "__NSCFArray";
const SET: &str = "__NSCFSet";
/// NSPointerFunctionsOpaquePersonality.
const BY_ADDRESS: u64 = 0x100;

pub const MODULE: Module = Module {
    title: "Core Foundation arrays and sets",
    entries: &[
        declare("typedef struct { CFIndex location; CFIndex length; } CFRange;", ""),
        function!("CFRange CFRangeMake(CFIndex location, CFIndex length)", "", |_, location: i64, length: i64| {
            Ok(Range::new(location as u64, length as u64))
        }),
        variable("const CFArrayCallBacks kCFTypeArrayCallBacks", standard_callbacks),
        variable("const CFSetCallBacks kCFTypeSetCallBacks", standard_callbacks),
        class(
            "@interface __NSCFArray : NSMutableArray \
             { void *_first; NSUInteger _count; void *_block; NSUInteger _capacity; }",
            "",
            &[
                method!("- (NSUInteger)count", |m, this: Id| buffer(this).count(m)),
                method!("- (id)objectAtIndex:(NSUInteger)index", async |m, this: Id, index: u64| {
                    array::check_index(m, this, "objectAtIndex:", index, 0).await?;
                    buffer(this).get::<Id>(m, index)
                }),
                method!(
                    "- (void)insertObject:(id)object atIndex:(NSUInteger)index",
                    async |m, this: Id, object: Id, index: u64| {
                        array::check_index(m, this, "insertObject:atIndex:", index, 1).await?;
                        buffer(this).splice(m, index, 0, &bytes_of(&[object]))
                    }
                ),
                method!("- (void)removeObjectAtIndex:(NSUInteger)index", async |m, this: Id, index: u64| {
                    array::check_index(m, this, "removeObjectAtIndex:", index, 0).await?;
                    buffer(this).splice(m, index, 1, &[])
                }),
                method!(
                    "- (void)replaceObjectAtIndex:(NSUInteger)index withObject:(id)object",
                    async |m, this: Id, index: u64, object: Id| {
                        array::check_index(m, this, "replaceObjectAtIndex:withObject:", index, 0).await?;
                        buffer(this).set(m, index, object)
                    }
                ),
                method!("- (void)dealloc", async |m, this: Id| {
                    buffer(this).clear(m)?;
                    send_from::<()>(m, this, "NSArray", "dealloc", ()).await
                }),
            ],
        ),
        function!(
            "CFMutableArrayRef CFArrayCreateMutable(CFAllocatorRef allocator, CFIndex capacity, const \
             CFArrayCallBacks *callbacks)",
            "With NULL callbacks it retains nothing.",
            async |m, _allocator: Id, _capacity: i64, callbacks: Address| {
                if options(m, callbacks, "CFArray")?.is_strong() {
                    array::create(m, &[], true).await
                } else {
                    instantiate(m, ARRAY)
                }
            }
        ),
        function!(
            "void CFArrayAppendValue(CFMutableArrayRef array, const void *value)",
            "",
            |m, array: Id, value: Id| { m.send_for::<()>(array, "addObject:", value) }
        ),
        function!(
            "void CFArrayAppendArray(CFMutableArrayRef array, CFArrayRef other, CFRange range)",
            "",
            async |m, array: Id, other: Id, range: Range| {
                let values = values_in(m, other, range).await?;
                array::mutable::add_each(m, array, &values).await
            }
        ),
        function!(
            "void CFArrayInsertValueAtIndex(CFMutableArrayRef array, CFIndex index, const void *value)",
            "",
            |m, array: Id, index: i64, value: Id| m.send_for::<()>(array, "insertObject:atIndex:", (value, index))
        ),
        function!(
            "void CFArrayRemoveValueAtIndex(CFMutableArrayRef array, CFIndex index)",
            "",
            |m, array: Id, index: i64| { m.send_for::<()>(array, "removeObjectAtIndex:", index) }
        ),
        function!("void CFArrayRemoveAllValues(CFMutableArrayRef array)", "", |m, array: Id| {
            m.send_for::<()>(array, "removeAllObjects", ())
        }),
        function!(
            "void CFArrayApplyFunction(CFArrayRef array, CFRange range, void (*applier)(const void *, void *), void \
             *context)",
            "",
            async |m, array: Id, range: Range, applier: Imp, context: Address| {
                let values = values_in(m, array, range).await?;
                apply(m, &values, applier, context).await
            }
        ),
        class(with_table!("@interface __NSCFSet : NSMutableSet"), "", set::PRIMITIVES)
            .with_summary(set::summary)
            .with_holds(Table::holds),
        class(
            "@interface __NSCFSet (Changing)",
            "",
            &[
                method!("- (void)addObject:(id)object", async |m, this: Id, object: Id| {
                    Table(this).insert(m, object, NIL, false).await
                }),
                method!("- (void)removeObject:(id)object", async |m, this: Id, object: Id| {
                    Table(this).remove(m, object).await
                }),
                method!("- (void)removeAllObjects", async |m, this: Id| Table(this).clear(m).await),
            ],
        ),
        function!(
            "CFMutableSetRef CFSetCreateMutable(CFAllocatorRef allocator, CFIndex capacity, const CFSetCallBacks \
             *callbacks)",
            "With NULL callbacks it retains nothing, and compares addresses.",
            |m, _allocator: Id, _capacity: i64, callbacks: Address| {
                let (members, set) = (options(m, callbacks, "CFSet")?, instantiate(m, SET)?);
                Table(set).set_options(m, members, Options::UNRETAINED).map(|()| set)
            }
        ),
        function!("void CFSetAddValue(CFMutableSetRef set, const void *value)", "", |m, set: Id, value: Id| {
            m.send_for::<()>(set, "addObject:", value)
        }),
        function!("void CFSetRemoveValue(CFMutableSetRef set, const void *value)", "", |m, set: Id, value: Id| {
            m.send_for::<()>(set, "removeObject:", value)
        }),
        function!("Boolean CFSetContainsValue(CFSetRef set, const void *value)", "", set::contains),
        function!("CFIndex CFSetGetCount(CFSetRef set)", "", |m, set: Id| m.send_for::<i64>(set, "count", ())),
        function!(
            "void CFSetApplyFunction(CFSetRef set, void (*applier)(const void *, void *), void *context)",
            "",
            async |m, set: Id, applier: Imp, context: Address| {
                let values = set::elements(m, set).await?;
                apply(m, &values, applier, context).await
            }
        ),
    ],
};

fn buffer(owner: Id) -> Buffer {
    Buffer { owner, size: 8 }
}

/// The fields of the callbacks for objects. Those of an array, and of a dictionary's values, stop before the hash.
fn standard(m: &mut Machine<'_>) -> Flow<[Word; 6]> {
    let mut function = |name| system_function(m, name).map(|function| function.0);
    Ok([0, function("CFRetain")?, function("CFRelease")?, 0, function("CFEqual")?, function("CFHash")?])
}

pub fn standard_callbacks(m: &mut Machine<'_>) -> Flow<Word> {
    let fields = standard(m)?;
    Ok(m.return_struct(&bytes_of(&fields))?.0)
}

/// How a collection with these callbacks holds and compares its values.
pub fn options(m: &mut Machine<'_>, callbacks: Address, collection: &str) -> Flow<Options> {
    let fields: Vec<Word> = if callbacks.is_null() { vec![0; 5] } else { read_words(m, callbacks, 5)? };
    if fields.iter().zip(standard(m)?).any(|(&own, standard)| own != 0 && own != standard) {
        return Err(Fault::Unmodelled(format!("a {collection} with callbacks of the program's own")).into());
    }
    let (retain, equal) = (fields[1], fields[4]);
    let memory = if retain == 0 { Options::UNRETAINED } else { Options::STRONG };
    Ok(Options(memory.0 | if equal == 0 { BY_ADDRESS } else { 0 }))
}

async fn values_in(m: &mut Machine<'_>, array: Id, range: Range) -> Flow<Vec<Id>> {
    let values = array::elements(m, array).await?;
    let part = range.fits(values.len() as u64).then(|| values[range.location as usize..range.end() as usize].to_vec());
    part.ok_or_else(|| Fault::Undefined(format!("the range {range} is outside a CFArray of {}", values.len())).into())
}

async fn apply(m: &mut Machine<'_>, values: &[Id], applier: Imp, context: Address) -> Flow<()> {
    for &value in values {
        m.call_ignoring_result(applier, (value, context)).await?;
    }
    Ok(())
}
