//! The boxes in which a `category` command's properties keep what an association cannot hold by itself.

use super::value::box_bytes;
use crate::library::entry::{Module, class, function, method};
use crate::library::support::{Field, field, instantiate, send_from};
use crate::library::system_function;
use crate::runtime::{Address, Flow, Id, IfDeallocating, NIL, Sel};
use crate::vm::{Machine, Reply};

const RETAIN_NONATOMIC: u64 = 1;
const WEAK_BOX: &str = "_ObjcrtWeakBox";
const WEAK_OBJECT: Field<Id> = field!(WEAK_BOX, "_object");

pub const MODULE: Module = Module {
    title: "Association boxes",
    entries: &[
        function!(
            "void objcrt_setAssociatedBytes(id object, SEL key, const void *bytes, const char *encoding, \
             objc_AssociationPolicy policy)",
            "Associates an NSNumber or an NSValue: the setter of a `category` command's scalar or struct property.",
            set_bytes,
        ),
        function!(
            "void objcrt_getAssociatedBytes(id object, SEL key, void *bytes, size_t size)",
            "Zeros if nothing is set.",
            get_bytes,
        ),
        function!(
            "void objcrt_setAssociatedWeak(id object, SEL key, id value)",
            "Associates a box with a weak reference: the setter of a `category` command's weak property.",
            set_weak,
        ),
        function!("id objcrt_getAssociatedWeak(id object, SEL key)", "", async |m, object: Id, key: Sel| {
            let holder = associated_object(m, object, key).await?;
            m.send(holder, "object", ()).await
        }),
        class(
            "@interface _ObjcrtWeakBox : NSObject { __weak id _object; }",
            "",
            &[
                method!("- (id)object", async |m, this: Id| {
                    let object = m.load_weak_retained(WEAK_OBJECT.address(m, this)?).await?;
                    m.autorelease(object).await
                }),
                method!("- (void)dealloc", async |m, this: Id| {
                    m.store_weak(WEAK_OBJECT.address(m, this)?, NIL, IfDeallocating::Crash).await?;
                    send_from::<()>(m, this, "NSObject", "dealloc", ()).await
                }),
            ],
        )
        .with_summary(|m, holder| {
            Some(match m.rt.memory.peek_as(WEAK_OBJECT.address(m, holder).ok()?)? {
                NIL => "weak nil".into(),
                object => format!("weak <{}: {object:#x}>", m.rt.class_name(m.rt.peek_class(object)?)),
            })
        }),
    ],
};

fn associated_object(m: &mut Machine<'_>, object: Id, key: Sel) -> Reply<Id> {
    Reply::attempt(|| system_function(m, "objc_getAssociatedObject").map(|get| m.call(get, (object, key))))
}

fn associate(m: &mut Machine<'_>, object: Id, key: Sel, value: Id, policy: u64) -> Reply<()> {
    Reply::attempt(|| {
        system_function(m, "objc_setAssociatedObject").map(|set| m.call(set, (object, key, value, policy)))
    })
}

async fn set_bytes(
    m: &mut Machine<'_>,
    object: Id,
    key: Sel,
    bytes: Address,
    encoding: Address,
    policy: u64,
) -> Flow<()> {
    let boxed = box_bytes(m, &m.rt.memory.text(encoding)?, bytes).await?;
    associate(m, object, key, boxed, policy).await
}

/// A box may be wider than its value: NSNumber widens unsigned types.
async fn get_bytes(m: &mut Machine<'_>, object: Id, key: Sel, bytes: Address, size: u64) -> Flow<()> {
    let boxed = associated_object(m, object, key).await?;
    let scratch = m.scratch(size.max(8))?;
    m.send_for::<()>(boxed, "getValue:", scratch.address).await?;
    m.rt.memory.copy(bytes, scratch.address, size)
}

async fn set_weak(m: &mut Machine<'_>, object: Id, key: Sel, value: Id) -> Flow<()> {
    if value == NIL {
        return associate(m, object, key, NIL, RETAIN_NONATOMIC).await;
    }
    let holder = instantiate(m, WEAK_BOX)?;
    m.store_weak(WEAK_OBJECT.address(m, holder)?, value, IfDeallocating::Crash).await?;
    associate(m, object, key, holder, RETAIN_NONATOMIC).await?;
    m.release(holder).await
}
