//! The entry points that compiled code calls to manage objects: ARC's and the accessors'.

use super::slots;
use crate::library::entry::{Module, function};
use crate::runtime::IfDeallocating::{Crash, StoreNil};
use crate::runtime::{Address, Flow, Id, Sel};
use crate::vm::{Action, Machine, Reply};

/// An accessor for this offset gets or sets the class.
const ISA_OFFSET: i64 = 0;

pub const MODULE: Module = Module {
    title: "What the compiler calls",
    entries: &[
        function!(
            "id objc_retain(id obj)",
            "Adds one to the count. Sends `retain` only if the class overrides it or one of its kin.",
            |m, object: Id| m.retain(object),
        ),
        function!(
            "void objc_release(id obj)",
            "Takes one from the count, and sends `dealloc` at zero.",
            |m, object: Id| m.release(object)
        ),
        function!(
            "id objc_autorelease(id obj)",
            "Has the innermost pool release the object later.",
            |m, object: Id| m.autorelease_for(object, m.callers_claim())
        ),
        function!("id objc_retainAutorelease(id obj)", "Retains, then autoreleases.", async |m, object: Id| {
            let object = m.retain(object).await?;
            m.autorelease(object).await
        }),
        function!(
            "id objc_autoreleaseReturnValue(id obj)",
            "How ARC returns an object. If the caller claims it, it never reaches the pool.",
            |m, object: Id| m.autorelease_return_value(object),
        ),
        function!(
            "id objc_retainAutoreleaseReturnValue(id obj)",
            "Retains, then `objc_autoreleaseReturnValue`.",
            |m, object: Id| m.retain_autorelease_return_value(object),
        ),
        function!(
            "id objc_retainAutoreleasedReturnValue(id obj)",
            "How ARC takes a returned object: claims it if it was handed over, or else retains it.",
            claim,
        ),
        function!(
            "id objc_claimAutoreleasedReturnValue(id obj)",
            "The same as `objc_retainAutoreleasedReturnValue`, without the marker instruction.",
            claim,
        ),
        function!(
            "id objc_unsafeClaimAutoreleasedReturnValue(id obj)",
            "How ARC ignores a returned object: releases it if it was handed over.",
            |m, object: Id| m.unsafe_claim_autoreleased_return_value(object),
        ),
        function!(
            "void objc_storeStrong(id *location, id obj)",
            "Retains the new object, stores it, then releases the old one.",
            slots::store_strong,
        ),
        function!(
            "id objc_initWeak(id *location, id obj)",
            "Registers a new weak variable. Stops the program if the object is deallocating.",
            |m, location: Address, object: Id| m.init_weak(location, object, Crash),
        ),
        function!(
            "id objc_initWeakOrNil(id *location, id obj)",
            "Like `objc_initWeak`, but stores nil for an object that is deallocating.",
            |m, location: Address, object: Id| m.init_weak(location, object, StoreNil),
        ),
        function!(
            "id objc_storeWeak(id *location, id obj)",
            "Moves a weak variable from its old object's entry in the weak table to the new one's.",
            |m, location: Address, object: Id| m.store_weak(location, object, Crash),
        ),
        function!(
            "id objc_storeWeakOrNil(id *location, id obj)",
            "Like `objc_storeWeak`, but stores nil for an object that is deallocating.",
            |m, location: Address, object: Id| m.store_weak(location, object, StoreNil),
        ),
        function!(
            "id objc_loadWeakRetained(id *location)",
            "Reads a weak variable and retains its object. Nil from the moment that is deallocating.",
            |m, location: Address| m.load_weak_retained(location),
        ),
        function!("id objc_loadWeak(id *location)", "`objc_loadWeakRetained`, then autoreleases.", load_weak),
        function!(
            "void objc_destroyWeak(id *location)",
            "Unregisters a weak variable that is going away.",
            |m, location: Address| m.rt.destroy_weak(m, location)
        ),
        function!(
            "void objc_copyWeak(id *to, id *from)",
            "Makes a new weak variable from another.",
            async |m, to: Address, from: Address| {
                m.follow_weak_stores(from);
                m.rt.copy_weak(m, to, from).await
            }
        ),
        function!(
            "void objc_moveWeak(id *to, id *from)",
            "Makes a new weak variable from another, and clears that one.",
            async |m, to: Address, from: Address| m.rt.move_weak(m, to, from).await,
        ),
        function!(
            "void *objc_autoreleasePoolPush(void)",
            "Begins `@autoreleasepool`: writes a boundary, and gives its address.",
            |m| m.rt.pool_push(m),
        ),
        function!(
            "void objc_autoreleasePoolPop(void *token)",
            "Ends `@autoreleasepool`: releases all that came after the boundary, newest first.",
            |m, token: Address| m.pool_pop(token),
        ),
        function!(
            "id objc_getProperty(id self, SEL _cmd, ptrdiff_t offset, BOOL atomic)",
            "A synthesized getter. An atomic one retains and autoreleases.",
            get_property,
        ),
        function!(
            "void objc_setProperty(id self, SEL _cmd, ptrdiff_t offset, id newValue, BOOL atomic, signed char \
             shouldCopy)",
            "A synthesized setter, in its general form.",
            async |m, this: Id, _selector: Sel, offset: i64, new_value: Id, is_atomic: bool, should_copy: i64| {
                let copier = match should_copy {
                    0 => None,
                    2 => Some("mutableCopyWithZone:"),
                    _ => Some("copyWithZone:"),
                };
                set_property(m, this, offset, new_value, copier, is_atomic).await
            },
        ),
        function!(
            "void objc_setProperty_atomic(id self, SEL _cmd, id newValue, ptrdiff_t offset)",
            "The setter of an atomic retaining property.",
            set_retained::<true>,
        ),
        function!(
            "void objc_setProperty_nonatomic(id self, SEL _cmd, id newValue, ptrdiff_t offset)",
            "The setter of a nonatomic retaining property, without ARC.",
            set_retained::<false>,
        ),
        function!(
            "void objc_setProperty_atomic_copy(id self, SEL _cmd, id newValue, ptrdiff_t offset)",
            "The setter of an atomic copying property. It sends `copyWithZone:`, not `copy`.",
            set_copied::<true>,
        ),
        function!(
            "void objc_setProperty_nonatomic_copy(id self, SEL _cmd, id newValue, ptrdiff_t offset)",
            "The setter of a nonatomic copying property. It sends `copyWithZone:`, not `copy`.",
            set_copied::<false>,
        ),
        function!(
            "void objc_copyStruct(void *dest, const void *src, ptrdiff_t size, BOOL atomic, BOOL hasStrong)",
            "An accessor of an atomic struct property.",
            |m, dest: Address, src: Address, size: i64| m.rt.memory.copy(dest, src, size.cast_unsigned()),
        ),
    ],
};

async fn load_weak(m: &mut Machine<'_>, location: Address) -> Flow<Id> {
    let object = m.load_weak_retained(location).await?;
    m.autorelease_for(object, m.callers_claim()).await
}

fn claim(m: &mut Machine<'_>, object: Id) -> Reply<Id> {
    m.retain_autoreleased_return_value(object)
}

fn get_property(m: &mut Machine<'_>, this: Id, _selector: Sel, offset: i64, is_atomic: bool) -> Reply<Id> {
    Reply::attempt(|| {
        if offset == ISA_OFFSET {
            return Ok(Reply::ready(m.rt.class_of(this)?.into()));
        }
        let slot = this + offset.cast_unsigned();
        let value = m.rt.memory.load_as(slot)?;
        Ok(match is_atomic {
            false => m.check_bytes(slot, 8, Action::Read).map(|()| value).into(),
            true if slots::are_steps_visible(m) => m.task(async move |m| slots::get_atomically(m, slot).await),
            true if m.rt.retain_quickly(value) => m.autorelease_return_value(value),
            true => m.task(async move |m| {
                let value = m.retain(value).await?;
                m.autorelease_return_value(value).await
            }),
        })
    })
}

async fn set_retained<const IS_ATOMIC: bool>(
    m: &mut Machine<'_>,
    this: Id,
    _selector: Sel,
    value: Id,
    offset: i64,
) -> Flow<()> {
    set_property(m, this, offset, value, None, IS_ATOMIC).await
}

async fn set_copied<const IS_ATOMIC: bool>(
    m: &mut Machine<'_>,
    this: Id,
    _selector: Sel,
    value: Id,
    offset: i64,
) -> Flow<()> {
    set_property(m, this, offset, value, Some("copyWithZone:"), IS_ATOMIC).await
}

/// objc4's `reallySetProperty`.
async fn set_property(
    m: &mut Machine<'_>,
    object: Id,
    offset: i64,
    value: Id,
    copier: Option<&str>,
    is_atomic: bool,
) -> Flow<()> {
    if offset == ISA_OFFSET {
        return if object.is_nil() { Ok(()) } else { m.rt.set_class(m, object, value.as_class()).await.map(drop) };
    }
    let slot = object + offset.cast_unsigned();
    let value = match copier {
        Some(selector) => m.send(value, selector, Address::NULL).await?,
        None if m.rt.memory.load_as::<Id>(slot)? == value => return Ok(()),
        None => m.retain(value).await?,
    };
    if slots::are_steps_visible(m) {
        return m.task(async move |m| slots::set_property(m, slot, value, is_atomic).await).await;
    }
    let old = m.rt.memory.load_as(slot)?;
    m.rt.memory.store_word(slot, value)?;
    m.release(old).await
}
