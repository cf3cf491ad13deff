//! The `object_` functions: an instance's class, its ivars, and making and unmaking it by hand.

use super::{located, static_text, unless_null};
use crate::library::entry::{Module, function};
use crate::runtime::image::{RO_HAS_WEAK_WITHOUT_ARC, RO_IS_ARC};
use crate::runtime::{Address, Class, Flow, Id, IfDeallocating, NIL, Runtime, Unwind, words};
use crate::vm::{Action, Machine};

pub const MODULE: Module = Module {
    title: "Objects",
    entries: &[
        function!(
            "Class object_getClass(id obj)",
            "The class in the object's isa, whatever `-class` claims. For a class, its metaclass.",
            |m, object: Id| m.rt.class_of(object),
        )
        .with_example("class_isMetaClass(object_getClass([NSObject class]))"),
        function!(
            "Class object_setClass(id obj, Class cls)",
            "Rewrites the isa, as KVO does, and gives the old class. The object keeps its size.",
            async |m, object: Id, class: Class| {
                if object.is_nil() { Ok(Class::NIL) } else { m.rt.set_class(m, object, class).await }
            },
        )
        .with_example(
            "class Fancy : NSObject\nplain = [NSObject new]\nobject_setClass(plain, [Fancy class])\nisa plain",
        ),
        function!("BOOL object_isClass(id obj)", "Whether the object is a class or a metaclass.", |m, object: Id| {
            unless_null(&words![object], || m.rt.is_metaclass(m.rt.class_of(object)?))
        }),
        function!(
            "const char *object_getClassName(id obj)",
            "The name of the class in the object's isa.",
            |m, object: Id| class_name(m, m.rt.class_of(object)?)
        ),
        function!(
            "void *object_getIndexedIvars(id obj)",
            "Where the extra bytes given to `class_createInstance` begin.",
            |m, object: Id| {
                if is_in_memory(m.rt, object) {
                    Ok(object + m.rt.instance_size(m.rt.class_of(object)?)?)
                } else {
                    Ok(Address::NULL)
                }
            },
        ),
        function!(
            "id object_getIvar(id obj, Ivar ivar)",
            "Reads an ivar as an object. A weak one is loaded as weak.",
            get_ivar,
        )
        .with_example(
            "class Box : NSObject { @property id item; }\nbox = [Box new]\nbox.item = @\"hat\"\nobject_getIvar(box, \
             class_getInstanceVariable([Box class], \"_item\"))",
        ),
        function!(
            "void object_setIvar(id obj, Ivar ivar, id value)",
            "Stores as the ivar's ownership says. Without ARC, or for an ivar added at run time, it does not retain.",
            async |m, object: Id, ivar: Address, value: Id| {
                set_ivar(m, object, ivar, value, Management::Unretained).await
            },
        ),
        function!(
            "void object_setIvarWithStrongDefault(id obj, Ivar ivar, id value)",
            "Like `object_setIvar`, but retains where the ownership is unknown.",
            async |m, object: Id, ivar: Address, value: Id| set_ivar(m, object, ivar, value, Management::Strong).await,
        ),
        function!(
            "Ivar object_setInstanceVariable(id obj, const char *name, void *value)",
            "`object_setIvar` by name.",
            async |m, object: Id, name: Address, value: Id| {
                set_named(m, object, name, value, Management::Unretained).await
            },
        ),
        function!(
            "Ivar object_setInstanceVariableWithStrongDefault(id obj, const char *name, void *value)",
            "`object_setIvarWithStrongDefault` by name.",
            async |m, object: Id, name: Address, value: Id| {
                set_named(m, object, name, value, Management::Strong).await
            },
        ),
        function!(
            "Ivar object_getInstanceVariable(id obj, const char *name, void **outValue)",
            "`object_getIvar` by name.",
            async |m, object: Id, name: Address, out_value: Address| {
                let ivar = named_ivar(m.rt, object, name)?;
                if !out_value.is_null() {
                    m.rt.memory.store_word(out_value, get_ivar(m, object, ivar).await?)?;
                }
                Ok(ivar)
            },
        ),
        function!(
            "id class_createInstance(Class cls, size_t extraBytes) __attribute__((ns_returns_retained))",
            "A zeroed instance with a count of 1. Sends nothing, not even `+initialize`.",
            create,
        ),
        function!(
            "id class_createInstanceFromZone(Class cls, size_t extraBytes, void *zone) \
             __attribute__((ns_returns_retained))",
            "`class_createInstance`. Zones are ignored.",
            create,
        ),
        function!(
            "id objc_constructInstance(Class cls, void *bytes)",
            "Makes an instance in zeroed memory of your own, with a count of 1.",
            |m, class: Class, bytes: Address| {
                unless_null(&words![class, bytes], || located(m).construct_instance(class, bytes))
            },
        ),
        function!(
            "id object_copy(id obj, size_t extraBytes) __attribute__((ns_returns_retained))",
            "Copies the bytes, and retains what ARC ivars hold. Associations stay behind.",
            copy,
        ),
        function!(
            "id object_copyFromZone(id obj, size_t extraBytes, void *zone) __attribute__((ns_returns_retained))",
            "`object_copy`. Zones are ignored.",
            copy,
        ),
        function!(
            "void *objc_destructInstance(id obj)",
            "Runs `.cxx_destruct`, removes associations and clears weak references, but does not free.",
            async |m, object: Id| m.rt.destruct_instance(m, object).await.map(|()| object),
        ),
        function!(
            "id object_dispose(id obj)",
            "`objc_destructInstance`, then `free`. Sends no `-dealloc`.",
            async |m, object: Id| m.rt.dispose(m, object).await.map(|()| NIL)
        ),
    ],
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Management {
    Strong,
    Weak,
    Unretained,
}

pub(super) fn class_name(m: &mut Machine<'_>, class: Class) -> Flow<Address> {
    if class.is_nil() { static_text(m, "nil") } else { m.rt.demangled_name(class) }
}

fn is_in_memory(rt: &Runtime, object: Id) -> bool {
    object != NIL && !rt.is_tagged(object)
}

fn create(m: &mut Machine<'_>, class: Class, extra_bytes: u64) -> Flow<Id> {
    unless_null(&words![class], || m.rt.create_instance(m, class, extra_bytes))
}

/// The runtime trusts a class's ivar layouts only if the compiler manages its ivars.
fn has_automatic_ivars(rt: &Runtime, class: Class) -> Flow<bool> {
    let weak = if rt.profile.release.knows_weak_ivars_without_arc { RO_HAS_WEAK_WITHOUT_ARC } else { 0 };
    Ok(rt.class_ro(class)?.flags & (RO_IS_ARC | weak) != 0)
}

/// objc4's `_class_lookUpIvar`: where the ivar is, and its ownership if that is known.
fn look_up_ivar(rt: &Runtime, object: Id, ivar: Address) -> Flow<(Address, Option<Management>)> {
    let offset = rt.ivar(ivar)?.offset;
    let mut management = None;
    for class in rt.ancestry(rt.class_of(object)?)? {
        if !has_automatic_ivars(rt, class)? || !rt.ivars(class)?.iter().any(|own| own.address == ivar) {
            continue;
        }
        management = if rt.layout_offsets(class, false)?.contains(&offset) {
            Some(Management::Strong)
        } else if rt.layout_offsets(class, true)?.contains(&offset) {
            Some(Management::Weak)
        } else {
            (rt.class_ro(class)?.flags & RO_IS_ARC != 0).then_some(Management::Unretained)
        };
    }
    Ok((object + offset, management))
}

async fn get_ivar(m: &mut Machine<'_>, object: Id, ivar: Address) -> Flow<Id> {
    if ivar.is_null() || !is_in_memory(m.rt, object) {
        return Ok(NIL);
    }
    let rt = m.rt;
    let is_own = || Ok::<_, Box<Unwind>>(rt.ivars(rt.class_of(object)?)?.iter().any(|own| own.address == ivar));
    match look_up_ivar(m.rt, object, ivar)? {
        (location, Some(Management::Weak)) if rt.profile.release.loads_inherited_weak_ivars || is_own()? => {
            // objc4 makes no tail call here, so no caller can claim the result.
            let object = m.load_weak_retained(location).await?;
            m.autorelease(object).await
        }
        (location, Some(Management::Weak)) => rt.memory.load_as(location),
        (location, _) => m.check_bytes(location, 8, Action::Read).and_then(|()| rt.memory.load_as(location)),
    }
}

async fn set_ivar(m: &mut Machine<'_>, object: Id, ivar: Address, value: Id, default: Management) -> Flow<()> {
    if ivar.is_null() || !is_in_memory(m.rt, object) {
        return Ok(());
    }
    let (location, management) = look_up_ivar(m.rt, object, ivar)?;
    match management.unwrap_or(default) {
        Management::Strong => super::slots::store_strong(m, location, value).await,
        Management::Weak => m.store_weak(location, value, IfDeallocating::Crash).await.map(drop),
        Management::Unretained => {
            m.check_bytes(location, 8, Action::Write)?;
            m.rt.memory.store_word(location, value)
        }
    }
}

fn named_ivar(rt: &Runtime, object: Id, name: Address) -> Flow<Address> {
    if name.is_null() || !is_in_memory(rt, object) {
        return Ok(Address::NULL);
    }
    Ok(rt.find_ivar(rt.class_of(object)?, &rt.memory.text(name)?)?.map_or(Address::NULL, |(_, ivar)| ivar.address))
}

async fn set_named(m: &mut Machine<'_>, object: Id, name: Address, value: Id, default: Management) -> Flow<Address> {
    let ivar = named_ivar(m.rt, object, name)?;
    set_ivar(m, object, ivar, value, default).await.map(|()| ivar)
}

async fn copy(m: &mut Machine<'_>, original: Id, extra_bytes: u64) -> Flow<Id> {
    let rt = m.rt;
    if !is_in_memory(rt, original) {
        return Ok(original);
    }
    let class = rt.class_of(original)?;
    let copy = rt.create_instance(m, class, extra_bytes)?;
    let size_of =
        |object| rt.memory.allocation(object).map_or(rt.instance_size(class), |allocation| Ok(allocation.size));
    let size = size_of(copy)?.min(size_of(original)?);
    rt.memory.copy(copy + 8, original + 8, size.saturating_sub(8))?;
    for class in rt.ancestry(class)? {
        if !has_automatic_ivars(rt, class)? {
            continue;
        }
        for offset in rt.layout_offsets(class, false)? {
            m.retain(rt.memory.load_as(copy + offset)?).await?;
        }
        for offset in rt.layout_offsets(class, true)? {
            rt.copy_weak(m, copy + offset, original + offset).await?;
        }
    }
    Ok(copy)
}
