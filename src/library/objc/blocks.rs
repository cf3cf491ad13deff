//! libclosure: copying blocks and `__block` variables to the heap, the block classes, and blocks as IMPs.
//!
//! A heap block's count is in its own flags word, in steps of two, and sticks once it is full.

use indexmap::IndexMap;

use super::unless_null;
use crate::library::entry::{Hold, Method, Module, Rest, body, class, class_symbol, declare, function, method, roots};
use crate::library::support::{itself, no, nothing, yes};
use crate::library::system_class;
use crate::runtime::block_abi::*;
use crate::runtime::{Address, AllocationKind, Event, Flow, Host, Id, Imp, NIL, Topic, Word, WordValue, words};
use crate::vm::{Machine, NativeFunction, Reply};

pub const MODULE: Module = Module {
    title: "Blocks",
    entries: &[
        class("@interface NSBlock : NSObject", "The superclass of the three kinds of block.", BLOCK_METHODS),
        class(
            "@interface __NSGlobalBlock__ : NSBlock",
            "A block that captures no local. It is never copied or freed.",
            UNCOUNTED_METHODS,
        ),
        class(
            "@interface __NSStackBlock__ : NSBlock",
            "A capturing block where it is written. It dies with its scope, and a retain does not save it.",
            UNCOUNTED_METHODS,
        ),
        class(
            "@interface __NSMallocBlock__ : NSBlock",
            "A stack block once it is copied. ARC copies one whenever it is stored or returned.",
            HEAP_METHODS,
        )
        .with_example("int (^adder(int n))(int) { return ^(int x) { return x + n; }; }\n[adder(1) class]"),
        class_symbol("void *_NSConcreteGlobalBlock[32]", "__NSGlobalBlock__"),
        class_symbol("void *_NSConcreteStackBlock[32]", "__NSStackBlock__"),
        class_symbol("void *_NSConcreteMallocBlock[32]", "__NSMallocBlock__"),
        function!(
            "void *_Block_copy(const void *block)",
            "Moves a stack block and its `__block` variables to the heap, or retains a heap block.",
            copy,
        ),
        function!("id objc_retainBlock(id block)", "ARC's name for `_Block_copy`.", copy),
        function!(
            "void _Block_release(const void *block)",
            "Releases a heap block, and at zero all that it captured.",
            release,
        ),
        function!(
            "const char *_Block_signature(void *block)",
            "The block's type encoding, in which the block itself is argument 0.",
            |m, block: Id| signature(m, block),
        ),
        function!(
            "bool _Block_has_signature(void *block)",
            "Whether the block has a type encoding.",
            |m, block: Id| Ok(!signature(m, block)?.is_null())
        ),
        function!("size_t Block_size(void *block)", "The size of the block with its captures.", |m, block: Id| {
            descriptor_field::<u64>(m, block, DESCRIPTOR_SIZE)
        }),
        declare(
            "enum { BLOCK_FIELD_IS_OBJECT = 3, BLOCK_FIELD_IS_BLOCK = 7, BLOCK_FIELD_IS_BYREF = 8, \
             BLOCK_FIELD_IS_WEAK = 16, BLOCK_BYREF_CALLER = 128 };",
            "What kind of capture a block's helper is copying or disposing of.",
        ),
        function!(
            "void _Block_object_assign(void *destination, const void *object, int flags)",
            "What a block's copy helper calls for each capture.",
            assign_field,
        ),
        function!(
            "void _Block_object_dispose(const void *object, int flags)",
            "What a block's dispose helper calls for each capture.",
            async |m, object: Address, flags: i32| match flags as Word {
                BLOCK_FIELD_IS_OBJECT => m.release(object.as_object()).await,
                BLOCK_FIELD_IS_BLOCK => release(m, object.as_object()).await,
                BLOCK_FIELD_IS_BYREF | BLOCK_FIELD_IS_WEAK_BYREF => release_byref(m, object).await,
                _ => Ok(()),
            },
        ),
        function!(
            "IMP imp_implementationWithBlock(id block)",
            "An IMP that calls a copy of the block. The block takes `self` and the arguments, but no `_cmd`.",
            async |m, block: Id| {
                let block = copy(m, block).await?;
                let trampoline = body!(false, trampoline).named("block trampoline".into(), None);
                let imp = m.add_native(NativeFunction { data: block.0, ..trampoline })?;
                m.state::<Trampolines>().0.insert(imp, block);
                m.release_at(block);
                Ok(imp)
            },
        )
        .with_example(
            "class Pet : NSObject\nclass_addMethod([Pet class], @selector(legs), imp_implementationWithBlock(^int(id \
             pet) { return 4; }), \"i@:\")\n[[Pet new] legs]",
        ),
        function!("id imp_getBlock(IMP imp)", "The block behind such an IMP, or nil.", |m, imp: Imp| {
            Ok(m.state::<Trampolines>().0.get(&imp).copied().unwrap_or(NIL))
        }),
        function!(
            "BOOL imp_removeBlock(IMP imp)",
            "Releases the block behind such an IMP, which must not be called again.",
            async |m, imp: Imp| {
                let Some(block) = m.state::<Trampolines>().0.swap_remove(&imp) else { return Ok(false) };
                m.remove_native(imp);
                release(m, block).await.map(|()| true)
            },
        ),
        roots(|m| {
            let trampolines = m.peek_state::<Trampolines>();
            let blocks = trampolines.iter().flat_map(|trampolines| trampolines.0.values());
            blocks.map(|&object| Hold { label: "imp_implementationWithBlock".into(), object }).collect()
        }),
    ],
};

const BLOCK_METHODS: &[Method] = &[
    method!("- (id)copy", copy),
    method!("- (id)copyWithZone:(struct _NSZone *)zone", copy),
    method!("- (void)invoke", |m, this: Id| m.call_block::<()>(this, ())),
];

const UNCOUNTED_METHODS: &[Method] = &[
    method!("- (instancetype)retain", itself),
    method!("- (oneway void)release", nothing),
    method!("- (instancetype)autorelease", itself),
    method!("- (NSUInteger)retainCount", |_| Ok(1)),
    method!("- (BOOL)_tryRetain", yes),
    method!("- (BOOL)_isDeallocating", no),
];

const HEAP_METHODS: &[Method] = &[
    method!("- (instancetype)retain", copy),
    method!("- (oneway void)release", release),
    method!("- (NSUInteger)retainCount", |_| Ok(1)),
    method!("- (BOOL)_tryRetain", async |m, this: Id| {
        if is_deallocating(m, this)? { Ok(false) } else { copy(m, this).await.map(|_| true) }
    }),
    method!("- (BOOL)_isDeallocating", |m, this: Id| is_deallocating(m, this)),
];

#[derive(Clone, Default)]
struct Trampolines(IndexMap<Imp, Id, rustc_hash::FxBuildHasher>);

/// The block takes the place of `self`, and `self` that of `_cmd`.
fn trampoline(m: &mut Machine<'_>, call: Rest) -> Reply<Word> {
    let (block, receiver) = (Id(call.data), call.first().copied().unwrap_or(0));
    m.acquire_at(block);
    Reply::attempt(|| {
        Ok(super::messaging::jump(m, m.rt.memory.load_as(block + BLOCK_INVOKE)?, [block.0, receiver], &call))
    })
}

fn flags(m: &Machine<'_>, block: Id) -> Flow<Word> {
    // Reading the isa first makes the fault for a dead block the one for a dead object.
    m.rt.class_of(block)?;
    m.rt.memory.load(block + BLOCK_FLAGS, 4)
}

fn is_deallocating(m: &Machine<'_>, block: Id) -> Flow<bool> {
    Ok(flags(m, block)? & BLOCK_DEALLOCATING != 0)
}

fn descriptor_field<T: WordValue>(m: &Machine<'_>, block: Id, offset: u64) -> Flow<T> {
    m.rt.memory.load_as(m.rt.memory.load_as::<Address>(block + BLOCK_DESCRIPTOR)? + offset)
}

/// The address of the block's type encoding, or null.
pub fn signature(m: &Machine<'_>, block: Id) -> Flow<Address> {
    let flags = flags(m, block)?;
    let offset = if flags & BLOCK_HAS_COPY_DISPOSE == 0 { DESCRIPTOR_COPY } else { DESCRIPTOR_DISPOSE + 8 };
    unless_null(&words![flags & BLOCK_HAS_SIGNATURE], || descriptor_field(m, block, offset))
}

/// Adds a reference to the flags at `field`, and gives the count.
fn count_up(m: &Machine<'_>, field: Address, flags: Word) -> Flow<u64> {
    let flags = if flags & BLOCK_REFCOUNT_MASK == BLOCK_REFCOUNT_MASK { flags } else { flags + BLOCK_ONE_REFERENCE };
    m.rt.memory.store(field, 4, flags).map(|()| (flags & BLOCK_REFCOUNT_MASK) / BLOCK_ONE_REFERENCE)
}

/// Takes a reference from the flags at `field`, and gives the count. `None` where it does not count.
fn count_down(m: &Machine<'_>, field: Address, flags: Word) -> Flow<Option<u64>> {
    let counted = flags & BLOCK_REFCOUNT_MASK;
    if flags & BLOCK_NEEDS_FREE == 0 || counted == 0 || counted == BLOCK_REFCOUNT_MASK {
        return Ok(None);
    }
    let is_last = flags & (BLOCK_REFCOUNT_MASK | BLOCK_DEALLOCATING) == BLOCK_ONE_REFERENCE;
    m.rt.memory.store(field, 4, (flags - BLOCK_ONE_REFERENCE) | if is_last { BLOCK_DEALLOCATING } else { 0 })?;
    Ok((flags & BLOCK_DEALLOCATING == 0).then_some(counted / BLOCK_ONE_REFERENCE - 1))
}

/// `_Block_copy`.
pub async fn copy(m: &mut Machine<'_>, block: Id) -> Flow<Id> {
    if block == NIL {
        return Ok(NIL);
    }
    let (rt, flags) = (m.rt, flags(m, block)?);
    if flags & BLOCK_NEEDS_FREE != 0 {
        let count = count_up(m, block + BLOCK_FLAGS, flags)?;
        rt.emit(m, Topic::Counts, || Event::Retain {
            object: block,
            class: rt.peek_class(block).unwrap_or_default(),
            count,
        });
    }
    if flags & (BLOCK_NEEDS_FREE | BLOCK_IS_GLOBAL) != 0 {
        return Ok(block);
    }
    let (size, class) = (descriptor_field::<u64>(m, block, DESCRIPTOR_SIZE)?, system_class(m, "__NSMallocBlock__")?);
    let copy = rt.memory.allocate_as(AllocationKind::Block, size, m.site())?.as_object();
    rt.memory.copy(copy.into(), block.into(), size)?;
    rt.memory.store_word(copy, class)?;
    rt.memory.store(
        copy + BLOCK_FLAGS,
        4,
        flags & !(BLOCK_REFCOUNT_MASK | BLOCK_DEALLOCATING) | BLOCK_NEEDS_FREE | BLOCK_ONE_REFERENCE,
    )?;
    rt.emit(m, Topic::Lifetimes, || Event::Allocated { object: copy, class, size });
    if flags & BLOCK_HAS_COPY_DISPOSE != 0 {
        m.call_ignoring_result(descriptor_field(m, block, DESCRIPTOR_COPY)?, (copy, block)).await?;
        m.forget_accesses_to(copy.into(), size);
    }
    Ok(copy)
}

/// `_Block_release`.
pub async fn release(m: &mut Machine<'_>, block: Id) -> Flow<()> {
    if block == NIL {
        return Ok(());
    }
    let (rt, flags) = (m.rt, flags(m, block)?);
    m.note_release(block);
    let Some(count) = count_down(m, block + BLOCK_FLAGS, flags)? else { return Ok(()) };
    rt.emit(m, Topic::Counts, || Event::Release {
        object: block,
        class: rt.peek_class(block).unwrap_or_default(),
        count,
    });
    if count > 0 {
        return Ok(());
    }
    rt.begin_deallocating(m, block)?;
    rt.pause(m).await?;
    let outcome = dispose(m, block, flags).await;
    rt.end_deallocating(m);
    outcome
}

async fn dispose(m: &mut Machine<'_>, block: Id, flags: Word) -> Flow<()> {
    if flags & BLOCK_HAS_COPY_DISPOSE != 0 {
        m.call_ignoring_result(descriptor_field(m, block, DESCRIPTOR_DISPOSE)?, block).await?;
    }
    m.rt.dispose(m, block).await
}

async fn assign_field(m: &mut Machine<'_>, destination: Address, field: Address, flags: i32) -> Flow<()> {
    let value = match flags as Word {
        BLOCK_FIELD_IS_OBJECT => m.retain(field.as_object()).await.map(|_| field)?,
        BLOCK_FIELD_IS_BLOCK => copy(m, field.as_object()).await?.into(),
        BLOCK_FIELD_IS_BYREF | BLOCK_FIELD_IS_WEAK_BYREF => copy_byref(m, field).await?,
        // A `__block` variable's own helper, without ARC: such a variable does not own its object.
        _ => field,
    };
    m.rt.memory.store_word(destination, value)
}

/// Where a `__block` variable lives now, and its flags there.
fn forwarded(m: &Machine<'_>, byref: Address) -> Flow<(Address, Word)> {
    let current: Address = m.rt.memory.load_as(byref + BYREF_FORWARDING)?;
    Ok((current, m.rt.memory.load(current + BYREF_FLAGS, 4)?))
}

async fn copy_byref(m: &mut Machine<'_>, byref: Address) -> Flow<Address> {
    let (memory, (current, flags)) = (&m.rt.memory, forwarded(m, byref)?);
    if flags & BLOCK_REFCOUNT_MASK != 0 {
        return count_up(m, current + BYREF_FLAGS, flags).map(|_| current);
    }
    let size = memory.load(byref + BYREF_SIZE, 4)?;
    let copy = memory.allocate_as(AllocationKind::Byref, size, m.site())?;
    let has_helpers = flags & BLOCK_HAS_COPY_DISPOSE != 0;
    let header_size =
        BYREF_DESTROY + if flags & BLOCK_BYREF_LAYOUT_MASK == BLOCK_BYREF_LAYOUT_EXTENDED { 16 } else { 8 };
    memory.copy(copy, byref, if has_helpers { header_size } else { size })?;
    // One reference is the block's, and one the stack's.
    memory.store(copy + BYREF_FLAGS, 4, flags | BLOCK_NEEDS_FREE | (2 * BLOCK_ONE_REFERENCE))?;
    memory.store_word(copy + BYREF_FORWARDING, copy)?;
    memory.store_word(byref + BYREF_FORWARDING, copy)?;
    m.rt.remember_moved_box(byref, copy, size);
    if has_helpers {
        m.call_ignoring_result(memory.load_as(copy + BYREF_KEEP)?, (copy, byref)).await?;
        m.forget_accesses_to(copy, size);
    }
    Ok(copy)
}

async fn release_byref(m: &mut Machine<'_>, byref: Address) -> Flow<()> {
    let (current, flags) = forwarded(m, byref)?;
    m.note_release(current.as_object());
    if count_down(m, current + BYREF_FLAGS, flags)? != Some(0) {
        return Ok(());
    }
    m.note_dealloc(current.as_object());
    if flags & BLOCK_HAS_COPY_DISPOSE != 0 {
        m.call_ignoring_result(m.rt.memory.load_as(current + BYREF_DESTROY)?, current).await?;
    }
    m.rt.memory.free_at(current, m.site())
}
