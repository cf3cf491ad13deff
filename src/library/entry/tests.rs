//! Holds the Rust types of each entry against its declaration.

use super::body::Shape;
use super::{Kind, ValueKind};
use crate::compile::{FunctionType, ObjectBase, Type, TypeKind};
use crate::library::Library;
use crate::library::index::index;
use crate::runtime::Profile;

#[test]
fn every_body_has_the_types_that_its_entry_declares() {
    let (index, headers) = (index(), Library::headers(Profile::DEFAULT));
    let mut problems = Vec::new();
    for (name, (entry, _)) in index.functions.iter() {
        let Kind::Function(body) = entry.kind else { continue };
        // A function without a signature passes on whatever it is given.
        if headers.function_signature(name).unwrap().is_some() {
            let problem = mismatch(body.shape, false, &headers.function_type(name).unwrap());
            problems.extend(problem.map(|problem| format!("{}: {problem}", entry.declaration)));
        }
    }
    for (name, class) in &index.classes {
        for entry in &class.methods {
            let declared = headers.method_type(name, entry.is_class_method(), entry.selector).unwrap();
            let problem = mismatch(entry.method.body.shape, true, &declared);
            problems.extend(problem.map(|problem| format!("{name} {}: {problem}", entry.method.declaration)));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

fn mismatch(shape: Shape, is_method: bool, declared: &FunctionType) -> Option<String> {
    let mut kinds = shape.parameters.iter().copied().filter(|kind| *kind != ValueKind::Command);
    match kinds.clone().next() {
        // It hands the whole call to another body.
        Some(ValueKind::Rest) if is_method => return None,
        Some(ValueKind::Object | ValueKind::Class | ValueKind::Address) if is_method => _ = kinds.next(),
        Some(other) if is_method => return Some(format!("its receiver is taken as {other:?}")),
        _ => {}
    }
    for (index, kind) in kinds.take_while(|kind| *kind != ValueKind::Rest).enumerate() {
        match declared.parameters.get(index) {
            Some(ty) if can_stand_for(kind, ty) => {}
            Some(ty) => return Some(format!("a {ty} is taken as {kind:?}")),
            None => return Some("it takes more parameters than are declared".into()),
        }
    }
    // A result is cut down to its declared type, so its sign does not matter.
    let is_integer = matches!(shape.result, ValueKind::Signed | ValueKind::Unsigned);
    let fits = can_stand_for(shape.result, &declared.result)
        || (is_integer && matches!(declared.result.kind, TypeKind::Integer { .. }));
    (!fits).then(|| format!("a {} is given as {:?}", declared.result, shape.result))
}

fn can_stand_for(kind: ValueKind, ty: &Type) -> bool {
    match (&ty.kind, kind) {
        (TypeKind::Object(object), ValueKind::Address) => object.base == ObjectBase::Instance("Protocol".into()),
        (TypeKind::Object(object), ValueKind::Object) => object.base != ObjectBase::Class,
        (TypeKind::Object(object), ValueKind::Class) => object.base == ObjectBase::Class,
        (TypeKind::Pointer(target), ValueKind::Function) => {
            matches!(target.kind, TypeKind::Function(_) | TypeKind::Void)
        }
        // A Core Foundation reference, a block as `void *` and an `objc_class *` are objects behind a C pointer.
        (TypeKind::Pointer(target), ValueKind::Object | ValueKind::Class) => {
            matches!(target.kind, TypeKind::Record(_) | TypeKind::Void)
        }
        (TypeKind::Pointer(target), ValueKind::Address) => !matches!(target.kind, TypeKind::Function(_)),
        (TypeKind::Integer { signed, .. }, ValueKind::Signed) => *signed,
        (TypeKind::Integer { signed, .. }, ValueKind::Unsigned) => !signed,
        // Core Foundation's `Boolean` is a byte.
        (TypeKind::Integer { .. }, ValueKind::Bool) => ty.size() == 1,
        (TypeKind::Void, ValueKind::Void)
        | (TypeKind::Bool, ValueKind::Bool)
        | (TypeKind::Block(_), ValueKind::Object)
        | (TypeKind::Selector, ValueKind::Selector)
        | (TypeKind::Record(_), ValueKind::Struct | ValueKind::Address)
        | (TypeKind::Float | TypeKind::Double | TypeKind::LongDouble { .. }, ValueKind::Float) => true,
        _ => false,
    }
}
