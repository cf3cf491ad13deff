//! What clang rejects though it could be run: clashing declarations, mismatched types and unclear ownership.
//!
//! A script is spared nearly all of these, since a paste is often part of a program.

use rustc_hash::FxHashSet;

use super::expression::Value;
use crate::compile::declarations::Entity;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{Field, FunctionType, Type, TypeKind, Variety};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Ident, Ownership, Specifiers};

impl Lowering<'_> {
    fn reject_if(&self, is_wrong: bool, message: impl FnOnce() -> String) -> Outcome<()> {
        if is_wrong && self.is_strict() { self.fail(message()) } else { Ok(()) }
    }

    /// What `name` means in the innermost scope alone.
    fn own_entity(&self, name: &Ident) -> Option<&Entity> {
        let entity = match self.scopes.last() {
            Some(scope) => scope.names.get(&name.name),
            None => self.compiler.declarations.ordinary.get(&name.name),
        };
        entity.filter(|entity| !matches!(entity, Entity::Unmodelled(_)))
    }

    pub fn check_new_name(&self, name: &Ident) -> Outcome<()> {
        self.reject_if(self.own_entity(name).is_some(), || format!("`{}` is declared twice in this scope", name.name))
    }

    pub fn check_protocol_name(&self, name: &Ident) -> Outcome<()> {
        if self.is_strict() && self.protocol(&name.name)?.is_none() {
            return Err(self.unknown("protocol", &name.name, name.span));
        }
        Ok(())
    }

    pub fn check_typedef(&self, name: &Ident, ty: &Type) -> Outcome<()> {
        match self.own_entity(name) {
            Some(Entity::Typedef(earlier)) => self.reject_if(!earlier.matches(ty), || conflict(name, earlier)),
            _ => self.check_new_name(name),
        }
    }

    pub fn check_prototypes(&self, name: &Ident, earlier: &FunctionType, later: &FunctionType) -> Outcome<()> {
        self.reject_if(!are_alike(earlier, later), || {
            conflict(name, &TypeKind::Function(earlier.clone().into()).into())
        })
    }

    pub fn check_variable(&self, specifiers: &Specifiers, name: &Ident, ty: &Type, is_local: bool) -> Outcome<()> {
        match self.own_entity(name) {
            Some(Entity::Global(earlier)) => {
                self.reject_if(!earlier.ty.decayed().matches(&ty.decayed()), || conflict(name, &earlier.ty))?;
            }
            _ => self.check_new_name(name)?,
        }
        self.reject_if(specifiers.byref && !is_local, || "only a local variable can be `__block`".into())?;
        let outlives_pool = (specifiers.byref || !is_local) && ty.ownership == Some(Ownership::Autoreleasing);
        self.reject_if(self.arc() && outlives_pool, || {
            "a global or `__block` variable cannot be `__autoreleasing`".into()
        })?;
        let mut lineage = ty.class_name().filter(|_| ty.has_weak()).into_iter().flat_map(|class| self.ancestry(class));
        if let Some(class) = lineage.find(|class| class.forbids_weak_references) {
            return self.fail(format!("`{}` is marked as not allowing weak references", class.name()));
        }
        let is_unclear = |to: &Type| to.ownership.is_none() && !to.constant && to.arc_ownership() == Ownership::Strong;
        if self.arc()
            && self.is_strict()
            && ty.alias.is_none()
            && is_written_pointer(specifiers)
            && ty.pointee().is_some_and(is_unclear)
        {
            let error = Diagnostic::error(name.span, format!("under ARC, `{ty}` must say how its object is owned"));
            return Err(error.with_help("add `__strong`, `__autoreleasing` or `__unsafe_unretained`"));
        }
        Ok(())
    }

    pub fn check_fields(&self, fields: &[Field]) -> Outcome<()> {
        let mut seen = FxHashSet::default();
        for (position, field) in fields.iter().enumerate() {
            let Some(name) = &field.name else { continue };
            self.reject_if(!seen.insert(name), || format!("the field `{name}` is declared twice"))?;
            let is_flexible = matches!(field.ty.kind, TypeKind::Array(_, None));
            self.reject_if(is_flexible && position + 1 < fields.len(), || {
                format!("`{name}` has no length, so it must be the last field")
            })?;
        }
        Ok(())
    }

    pub fn check_inferred_result(&self, value: &Value, result: &Type) -> Outcome<()> {
        // An enum's constants are `int`s, and clang takes them for the enum here.
        let agrees = is_alike(&value.ty, result) || (value.ty.is_integer() && result.is_integer());
        self.reject_if(self.routine.infers_result && !agrees, || {
            format!("this block returns both `{result}` and `{}`: write its result type after the `^`", value.ty)
        })
    }

    pub fn check_conversion(&self, from: &Type, to: &Type) -> Outcome<()> {
        let mismatch = |what| format!("a {what} of type `{from}` is given where `{to}` is wanted");
        if let (TypeKind::Block(given), TypeKind::Block(wanted)) = (&from.kind, &to.kind) {
            if given.prototyped && wanted.prototyped && given.parameters.len() != wanted.parameters.len() {
                return self.fail(mismatch("block"));
            }
            return self.reject_if(!are_alike(given, wanted), || mismatch("block"));
        }
        let (Some(given), Some(wanted)) = (from.pointee(), to.pointee()) else { return Ok(()) };
        if let (TypeKind::Function(given), TypeKind::Function(wanted)) = (&given.kind, &wanted.kind) {
            return self.reject_if(!are_alike(given, wanted), || mismatch("function"));
        }
        let changes_weakness = given.is_retainable() && wanted.is_retainable() && given.has_weak() != wanted.has_weak();
        self.reject_if(self.arc() && changes_weakness && wanted.ownership.is_some(), || {
            format!("going from `{from}` to `{to}` would change how the object is owned")
        })
    }
}

fn conflict(name: &Ident, earlier: &Type) -> String {
    format!("`{}` was declared before as `{earlier}`", name.name)
}

/// A deduced type has the ownership of what it was deduced from.
fn is_written_pointer(specifiers: &Specifiers) -> bool {
    matches!(specifiers.base, crate::syntax::ast::BaseType::Named { .. })
}

/// Looser than C's compatibility: two types are alike unless the machine would pass them differently.
fn is_alike(left: &Type, right: &Type) -> bool {
    let kind = |ty: &Type| (ty.is_void(), ty.is_float(), ty.is_pointer(), ty.is_aggregate());
    kind(left) == kind(right)
        && (left.size() == right.size() || [left, right].iter().any(|ty| ty.variety == Variety::PlainEnum))
}

fn are_alike(left: &FunctionType, right: &FunctionType) -> bool {
    let mut pairs = left.parameters.iter().zip(&right.parameters);
    let takes_alike =
        left.parameters.len() == right.parameters.len() && pairs.all(|(left, right)| is_alike(left, right));
    is_alike(&left.result, &right.result) && (takes_alike || !left.prototyped || !right.prototyped)
}
