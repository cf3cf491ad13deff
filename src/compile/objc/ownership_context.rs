//! Where an object is going decides which retains ARC folds away: to an owner, to an unsafe place, or nowhere.
//!
//! As in clang, that knowledge reaches in through casts, commas and some assignments, and through nothing else.

use crate::compile::c::expression::{Hold, Value};
use crate::compile::c::place::Operand;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::Type;
use crate::syntax::ast::{Expr, ExprKind, Ownership};

impl Lowering<'_> {
    /// An open value that goes to a place of this type.
    pub fn value_for(&mut self, expr: &Expr, ty: &Type) -> Outcome<Value> {
        self.kept_value(expr, ty)?.map_or_else(|| self.open_value(expr), Ok)
    }

    /// The same, or `None`, with nothing lowered, where the destination makes no difference.
    pub fn kept_value(&mut self, expr: &Expr, ty: &Type) -> Outcome<Option<Value>> {
        if !(self.arc() && ty.is_retainable()) || ty.has_weak() {
            return Ok(None);
        }
        self.at(expr.span, |this| match &expr.kind {
            ExprKind::Assign(None, target, source) => match this.assigned_type(target)? {
                None => this.kept_setter_value(target, source, ty).map(Some),
                Some(its) if its.is_retainable() && this.ownership(&its) == Ownership::Unretained => {
                    this.kept_unsafe_assignment(target, source, ty).map(Some)
                }
                Some(_) => Ok(None),
            },
            ExprKind::Comma(left, right) => this.discard(left).and_then(|()| this.value_for(right, ty)).map(Some),
            ExprKind::Cast(None, name, operand) if is_transparent(operand) => {
                let to = this.type_name(name)?;
                let value = if to.is_retainable() { this.value_for(operand, ty) } else { this.value(operand) }?;
                this.cast(value, &to, None).map(Some)
            }
            _ => Ok(None),
        })
    }

    /// The receiver comes first here. A retain that the value has is passed on, unless the setter converts the value.
    fn kept_setter_value(&mut self, target: &Expr, source: &Expr, ty: &Type) -> Outcome<Value> {
        let Operand::Accessors(accessors) = self.operand(target)? else { return self.fail("this is not a property") };
        let is_passed_on = self.unevaluated(|this| match this.operand(source)? {
            Operand::Place(place) => Ok(place.ty.is_retainable()),
            other => Ok(accessors.takes_unconverted(&this.read(other)?.ty)),
        })?;
        let value = match is_passed_on {
            true => self.value_for(source, ty).map(|value| self.ready_for(value, ty))?,
            false => self.value(source)?,
        };
        let lent = Value::new(self.code.snapshot(value.register), value.ty);
        let result = self.set(&accessors, lent)?;
        Ok(if value.hold == Hold::Owned { Value { hold: Hold::Owned, ..result } } else { result })
    }

    /// An unsafe place takes no retain, so the value goes on with any that it has.
    fn kept_unsafe_assignment(&mut self, target: &Expr, source: &Expr, ty: &Type) -> Outcome<Value> {
        let (value, its) = (self.value_for(source, ty)?, self.type_of(target)?);
        let value = self.at(source.span, |this| this.convert(value, &its))?;
        let value = self.ready_for(value, ty);
        self.code.pin(value.register);
        let place = self.writable(target)?;
        self.store(&place, value.register);
        Ok(value)
    }

    /// For a value that is thrown away. clang leaves only a call's own result unretained there.
    pub fn ignored_value(&mut self, expr: &Expr) -> Outcome<Value> {
        match &expr.kind {
            ExprKind::Comma(left, right) => {
                self.at(expr.span, |this| this.discard(left).and_then(|()| this.ignored_value(right)))
            }
            ExprKind::Assign(None, target, source) if self.is_unsafe_place(target)? => self.at(expr.span, |this| {
                this.kept_unsafe_assignment(target, source, &Type::id().owned_as(Ownership::Unretained))
            }),
            ExprKind::Dot(..) | ExprKind::Index(..) | ExprKind::Cast(..) => self.value(expr),
            _ => self.open_value(expr),
        }
    }

    fn is_unsafe_place(&mut self, target: &Expr) -> Outcome<bool> {
        let is_unsafe = |ty: Type| ty.is_retainable() && ty.arc_ownership() == Ownership::Unretained;
        Ok(self.arc() && self.assigned_type(target)?.is_some_and(is_unsafe))
    }
}

fn is_transparent(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Cast(None, _, operand) => is_transparent(operand),
        kind => matches!(kind, ExprKind::Assign(None, ..) | ExprKind::Comma(..)),
    }
}
