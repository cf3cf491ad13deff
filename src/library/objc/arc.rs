//! The entry points that compiled code calls to manage objects: ARC's and the accessors'.

use super::{unless_null, word};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, function};
use crate::runtime::IfDeallocating::{Crash, StoreNil};
use crate::runtime::{Address, Flow, Id, NIL, Word};

/// An accessor for this offset gets or sets the class.
const ISA_OFFSET: u64 = 0;

pub const MODULE: Module = Module {
    title: "What the compiler calls",
    entries: &[
        function(
            "id objc_retain(id obj)",
            "Adds one to the count. Sends `retain` only if the class overrides it or one of its kin.",
            |m, a| m.rt.retain(m, a[0]),
        ),
        function("void objc_release(id obj)", "Takes one from the count, and sends `dealloc` at zero.", |m, a| {
            word(m.rt.release(m, a[0]))
        }),
        function("id objc_autorelease(id obj)", "Has the innermost pool release the object later.", |m, a| {
            m.rt.autorelease_for(m, a[0], m.callers_claim())
        }),
        function("id objc_retainAutorelease(id obj)", "Retains, then autoreleases.", |m, a| {
            let object = m.rt.retain(m, a[0])?;
            m.rt.autorelease(m, object)
        }),
        function(
            "id objc_autoreleaseReturnValue(id obj)",
            "How ARC returns an object. If the caller claims it, it never reaches the pool.",
            |m, a| m.rt.autorelease_return_value(m, a[0], m.callers_claim()),
        ),
        function(
            "id objc_retainAutoreleaseReturnValue(id obj)",
            "Retains, then `objc_autoreleaseReturnValue`.",
            |m, a| m.rt.retain_autorelease_return_value(m, a[0], m.callers_claim()),
        ),
        function(
            "id objc_retainAutoreleasedReturnValue(id obj)",
            "How ARC takes a returned object: claims it if it was handed over, or else retains it.",
            claim,
        ),
        function(
            "id objc_claimAutoreleasedReturnValue(id obj)",
            "The same as `objc_retainAutoreleasedReturnValue`, without the marker instruction.",
            claim,
        ),
        function(
            "id objc_unsafeClaimAutoreleasedReturnValue(id obj)",
            "How ARC ignores a returned object: releases it if it was handed over.",
            |m, a| m.rt.unsafe_claim_autoreleased_return_value(m, a[0]),
        ),
        function(
            "void objc_storeStrong(id *location, id obj)",
            "Retains the new object, stores it, then releases the old one.",
            |m, a| word(m.rt.store_strong(m, a[0], a[1])),
        ),
        function(
            "id objc_initWeak(id *location, id obj)",
            "Registers a new weak variable. Stops the program if the object is deallocating.",
            |m, a| m.rt.init_weak(m, a[0], a[1], Crash),
        ),
        function(
            "id objc_initWeakOrNil(id *location, id obj)",
            "Like `objc_initWeak`, but stores nil for an object that is deallocating.",
            |m, a| m.rt.init_weak(m, a[0], a[1], StoreNil),
        ),
        function(
            "id objc_storeWeak(id *location, id obj)",
            "Moves a weak variable from its old object's entry in the weak table to the new one's.",
            |m, a| m.rt.store_weak(m, a[0], a[1], Crash),
        ),
        function(
            "id objc_storeWeakOrNil(id *location, id obj)",
            "Like `objc_storeWeak`, but stores nil for an object that is deallocating.",
            |m, a| m.rt.store_weak(m, a[0], a[1], StoreNil),
        ),
        function(
            "id objc_loadWeakRetained(id *location)",
            "Reads a weak variable and retains its object. Nil from the moment that is deallocating.",
            |m, a| m.rt.load_weak_retained(m, a[0]),
        ),
        function("id objc_loadWeak(id *location)", "`objc_loadWeakRetained`, then autoreleases.", |m, a| {
            load_weak(m, a[0])
        }),
        function("void objc_destroyWeak(id *location)", "Unregisters a weak variable that is going away.", |m, a| {
            word(m.rt.destroy_weak(m, a[0]))
        }),
        function("void objc_copyWeak(id *to, id *from)", "Makes a new weak variable from another.", |m, a| {
            word(m.rt.copy_weak(m, a[0], a[1]))
        }),
        function(
            "void objc_moveWeak(id *to, id *from)",
            "Makes a new weak variable from another, and clears that one.",
            |m, a| word(m.rt.move_weak(m, a[0], a[1])),
        ),
        function(
            "void *objc_autoreleasePoolPush(void)",
            "Begins `@autoreleasepool`: writes a boundary, and gives its address.",
            |m, _| m.rt.pool_push(m),
        ),
        function(
            "void objc_autoreleasePoolPop(void *token)",
            "Ends `@autoreleasepool`: releases all that came after the boundary, newest first.",
            |m, a| word(m.rt.pool_pop(m, a[0])),
        ),
        function(
            "id objc_getProperty(id self, SEL _cmd, ptrdiff_t offset, BOOL atomic)",
            "A synthesized getter. An atomic one retains and autoreleases.",
            |m, a| {
                if a[2] == ISA_OFFSET {
                    return m.rt.class_of(a[0]);
                }
                let value = m.rt.memory.load_word(a[0].wrapping_add(a[2]))?;
                if a.flag(3) { return_retained(m, value) } else { Ok(value) }
            },
        ),
        function(
            "void objc_setProperty(id self, SEL _cmd, ptrdiff_t offset, id newValue, BOOL atomic, signed char \
             shouldCopy)",
            "A synthesized setter, in its general form.",
            |m, a| {
                let copier = match a[5] {
                    0 => None,
                    2 => Some("mutableCopyWithZone:"),
                    _ => Some("copyWithZone:"),
                };
                set_property(m, a[0], a[2], a[3], copier)
            },
        ),
        function(
            "void objc_setProperty_atomic(id self, SEL _cmd, id newValue, ptrdiff_t offset)",
            "The setter of an atomic retaining property.",
            set_retained,
        ),
        function(
            "void objc_setProperty_nonatomic(id self, SEL _cmd, id newValue, ptrdiff_t offset)",
            "The setter of a nonatomic retaining property, without ARC.",
            set_retained,
        ),
        function(
            "void objc_setProperty_atomic_copy(id self, SEL _cmd, id newValue, ptrdiff_t offset)",
            "The setter of an atomic copying property. It sends `copyWithZone:`, not `copy`.",
            set_copied,
        ),
        function(
            "void objc_setProperty_nonatomic_copy(id self, SEL _cmd, id newValue, ptrdiff_t offset)",
            "The setter of a nonatomic copying property. It sends `copyWithZone:`, not `copy`.",
            set_copied,
        ),
        function(
            "void objc_copyStruct(void *dest, const void *src, ptrdiff_t size, BOOL atomic, BOOL hasStrong)",
            "An accessor of an atomic struct property.",
            |m, a| word(m.rt.memory.copy(a[0], a[1], a[2])),
        ),
    ],
};

fn load_weak(m: &mut Machine<'_>, location: Address) -> Flow<Id> {
    let object = m.rt.load_weak_retained(m, location)?;
    m.rt.autorelease_for(m, object, m.callers_claim())
}

fn return_retained(m: &mut Machine<'_>, object: Id) -> Flow<Id> {
    let object = m.rt.retain(m, object)?;
    m.rt.autorelease_return_value(m, object, m.callers_claim())
}

fn claim(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    m.rt.retain_autoreleased_return_value(m, a[0])
}

fn set_retained(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    set_property(m, a[0], a[3], a[2], None)
}

fn set_copied(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    set_property(m, a[0], a[3], a[2], Some("copyWithZone:"))
}

/// objc4's `reallySetProperty`.
fn set_property(m: &mut Machine<'_>, object: Id, offset: u64, value: Id, copier: Option<&str>) -> Flow<Word> {
    if offset == ISA_OFFSET {
        return unless_null(&[object], || m.rt.set_class(m, object, value));
    }
    let slot = object.wrapping_add(offset);
    let value = match copier {
        Some(selector) => m.send(value, selector, &[NIL])?,
        None if m.rt.memory.load_word(slot)? == value => return Ok(0),
        None => m.rt.retain(m, value)?,
    };
    let old = m.rt.memory.load_word(slot)?;
    m.rt.memory.store_word(slot, value)?;
    word(m.rt.release(m, old))
}
