//! `__attribute__((overloadable))`: functions that share a name, and the choice among them by C++'s ranks.

use std::cmp::Ordering;
use std::rc::Rc;

use super::attribute::Attributes;
use super::convert::promoted;
use crate::compile::declarations::{Entity, Function};
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{FunctionType, Type, TypeKind};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, Ident, Name};

/// How well an argument fits a parameter, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// Only a `const` is added to what it points to.
    Qualified,
    Promotion,
    /// To a superclass this many steps up.
    Ancestor(usize),
    Conversion,
    Truth,
    /// Between unrelated pointers, which C allows with a warning.
    Unrelated,
    Variadic,
}

impl Lowering<'_> {
    /// The name to declare a function under. For an overload that has its parameters' types, as `report(int)`.
    pub fn overload_name(&mut self, name: &Ident, ty: &FunctionType, attributes: Attributes<'_>) -> Ident {
        let mut overloads = match self.compiler.declarations.ordinary.get(&name.name).cloned() {
            Some(Entity::Overloads(overloads)) => overloads.to_vec(),
            _ if !attributes.has("overloadable") => return name.clone(),
            // One function of the name may go without the attribute.
            Some(Entity::Function(plain)) => {
                let own = spelled(&name.name, &plain.ty);
                self.compiler.declarations.ordinary.insert(own.clone(), Entity::Function(plain));
                vec![own]
            }
            _ => Vec::new(),
        };
        let is_same = |other: &&Name| self.overload(other).is_some_and(|other| takes_the_same(&other.ty, ty));
        let own = overloads.iter().find(is_same).cloned().unwrap_or_else(|| spelled(&name.name, ty));
        overloads.extend((!overloads.contains(&own)).then(|| own.clone()));
        self.declare(&name.name, Entity::Overloads(overloads.into()));
        Ident { name: own, span: name.span }
    }

    fn overload(&self, name: &str) -> Option<Rc<Function>> {
        if let Ok(Some(Entity::Function(function))) = self.entity(name) { Some(function) } else { None }
    }

    /// The callee, if it names several functions, as the one that fits the arguments best.
    pub fn choose_overload(&mut self, callee: &Expr, arguments: &[Expr]) -> Outcome<Option<Expr>> {
        let ExprKind::Name(name) = &callee.kind else { return Ok(None) };
        let Some(Entity::Overloads(overloads)) = self.entity(name)? else { return Ok(None) };
        let typed = |argument| self.unevaluated(|this| this.value(argument).map(|it| (this.is_null(&it), it.ty)));
        let given = arguments.iter().map(typed).collect::<Outcome<Vec<_>>>()?;
        let viable: Vec<_> =
            overloads.iter().filter_map(|name| Some((name, self.fits(&self.overload(name)?.ty, &given)?))).collect();
        let is_best = |(name, own): &&(&Name, Vec<Fit>)| viable.iter().all(|it| it.0 == *name || is_better(own, &it.1));
        if let Some((best, _)) = viable.iter().find(is_best) {
            return Ok(Some(Expr { kind: ExprKind::Name(Name::clone(best)), span: callee.span }));
        }
        let problem = if viable.is_empty() { "no overload" } else { "more than one overload" };
        let error = Diagnostic::error(callee.span, format!("{problem} of `{name}` fits these arguments"));
        Err(error.with_help(format!("there are `{}`", overloads.join("`, `"))))
    }

    /// Each argument comes with whether it is a null pointer constant.
    fn fits(&self, function: &FunctionType, given: &[(bool, Type)]) -> Option<Vec<Fit>> {
        let wanted = function.parameters.len();
        if given.len() < wanted || (given.len() > wanted && !function.variadic) {
            return None;
        }
        let fit = |(position, (is_null, ty)): (usize, &(bool, Type))| match function.parameters.get(position) {
            Some(parameter) => self.fit(ty, *is_null, parameter),
            None => Some(Fit::Variadic),
        };
        given.iter().enumerate().map(fit).collect()
    }

    fn fit(&self, from: &Type, is_null: bool, to: &Type) -> Option<Fit> {
        let adds_const = from.pointee().zip(to.pointee()).map(|(from, to)| to.constant.cmp(&from.constant));
        Some(match (&from.kind, &to.kind) {
            _ if from.matches(to) => match adds_const {
                Some(Ordering::Greater) => Fit::Qualified,
                Some(Ordering::Less) => Fit::Unrelated,
                _ => Fit::Exact,
            },
            (TypeKind::Float, TypeKind::Double) => Fit::Promotion,
            _ if from.is_integer() && promoted(from).matches(to) => Fit::Promotion,
            _ if from.is_arithmetic() && to.is_arithmetic() => Fit::Conversion,
            _ if is_null && to.is_pointer() => Fit::Conversion,
            (_, TypeKind::Bool) if from.is_pointer() => Fit::Truth,
            (TypeKind::Object(_), TypeKind::Object(_)) => self.object_fit(from, to),
            (TypeKind::Block(_), TypeKind::Object(_)) if to.matches(&Type::id()) => Fit::Conversion,
            (TypeKind::Pointer(from), TypeKind::Pointer(to)) if from.is_void() || to.is_void() => Fit::Conversion,
            (TypeKind::Pointer(_), TypeKind::Pointer(_)) => Fit::Unrelated,
            _ => return None,
        })
    }

    fn object_fit(&self, from: &Type, to: &Type) -> Fit {
        let Some((from, to)) = from.class_name().zip(to.class_name()) else { return Fit::Conversion };
        self.ancestry(from).position(|class| class.name() == to).map_or(Fit::Unrelated, Fit::Ancestor)
    }
}

fn is_better(own: &[Fit], other: &[Fit]) -> bool {
    own != other && own.iter().zip(other).all(|(own, other)| own <= other)
}

fn takes_the_same(one: &FunctionType, other: &FunctionType) -> bool {
    let points_to_const = |ty: &Type| ty.pointee().map(|to| to.constant);
    let is_same = |(one, other): (&Type, &Type)| one.matches(other) && points_to_const(one) == points_to_const(other);
    (one.variadic, one.parameters.len()) == (other.variadic, other.parameters.len())
        && one.parameters.iter().zip(&other.parameters).all(is_same)
}

fn spelled(name: &str, ty: &FunctionType) -> Name {
    let parameters: Vec<_> =
        ty.parameters.iter().map(Type::to_string).chain(ty.variadic.then(|| "...".into())).collect();
    format!("{name}({})", parameters.join(", ")).into()
}
