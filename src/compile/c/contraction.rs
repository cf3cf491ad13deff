//! Fused multiply-add. Even at `-O0`, clang rounds `a * b + c` only once on arm64, if all of it is one expression.

use super::convert::usual_arithmetic;
use super::expression::Value;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::TypeKind;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, UnaryOp};

/// An operand of a sum.
pub enum Term {
    Value(Value),
    /// Two factors of one floating-point type, not yet multiplied.
    Product(Value, Value),
}

impl Term {
    fn value(&self) -> &Value {
        let (Self::Value(value) | Self::Product(value, _)) = self;
        value
    }
}

/// Whether a multiplication is the last thing that it computes, but for one change of sign.
fn is_product(mut expr: &Expr) -> bool {
    let mut is_negated = false;
    loop {
        expr = match &expr.kind {
            ExprKind::Unary(UnaryOp::Minus, inner) if !std::mem::replace(&mut is_negated, true) => inner,
            ExprKind::Unary(UnaryOp::Plus, inner) | ExprKind::Cast(None, _, inner) | ExprKind::Comma(_, inner) => inner,
            kind => return matches!(kind, ExprKind::Binary(BinaryOp::Mul, ..)),
        };
    }
}

impl Lowering<'_> {
    pub fn binary_expression(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Outcome<Value> {
        let mut left = self.term(op, left)?;
        if let Term::Value(value) = &mut left {
            value.register = self.keep_across(value.register, std::slice::from_ref(right));
        }
        let right = self.term(op, right)?;
        self.combine(op, left, right)
    }

    /// An operand of `op`, which stays a product if `op` might take it in.
    pub fn term(&mut self, op: BinaryOp, expr: &Expr) -> Outcome<Term> {
        let may_fuse =
            matches!(op, BinaryOp::Add | BinaryOp::Sub) && self.compiler.headers.profile.abi.fuses_multiply_add;
        if !may_fuse || !is_product(expr) {
            return self.value(expr).map(Term::Value);
        }
        self.at(expr.span, |this| match &expr.kind {
            ExprKind::Binary(_, left, right) => this.product(left, right),
            ExprKind::Comma(left, right) => this.discard(left).and_then(|()| this.term(op, right)),
            ExprKind::Unary(sign, operand) => Ok(match this.term(op, operand)? {
                Term::Value(value) => Term::Value(this.apply_unary(*sign, value)?),
                Term::Product(left, right) => Term::Product(this.apply_unary(*sign, left)?, right),
            }),
            ExprKind::Cast(_, name, operand) => match (this.type_name(name)?, this.term(op, operand)?) {
                (ty, Term::Product(left, right)) if ty.matches(&left.ty) => Ok(Term::Product(left, right)),
                (ty, other) => this.multiplied(other).and_then(|value| this.cast(value, &ty, None)).map(Term::Value),
            },
            _ => this.value(expr).map(Term::Value),
        })
    }

    fn product(&mut self, left: &Expr, right: &Expr) -> Outcome<Term> {
        let mut left = self.value(left)?;
        left.register = self.keep_across(left.register, std::slice::from_ref(right));
        let right = self.value(right)?;
        let ty = usual_arithmetic(&left.ty, &right.ty);
        let is_folded = [&left, &right].iter().all(|factor| self.code.known(factor.register).is_some());
        if is_folded || !ty.is_float() || !left.ty.is_arithmetic() || !right.ty.is_arithmetic() {
            return self.binary(BinaryOp::Mul, left, right).map(Term::Value);
        }
        let mut factor = |value| {
            let value = self.convert(value, &ty)?;
            Ok(Value { register: self.code.snapshot(value.register), ..value })
        };
        Ok(Term::Product(factor(left)?, factor(right)?))
    }

    pub fn multiplied(&mut self, term: Term) -> Outcome<Value> {
        match term {
            Term::Value(value) => Ok(value),
            Term::Product(left, right) => self.binary(BinaryOp::Mul, left, right),
        }
    }

    /// A product is fused only if the sum has its type. Of two, the left one is.
    pub fn combine(&mut self, op: BinaryOp, left: Term, right: Term) -> Outcome<Value> {
        let fuses = |term: &Term, other: &Term| {
            let (own, other) = (&term.value().ty, &other.value().ty);
            matches!(term, Term::Product(..)) && other.is_arithmetic() && usual_arithmetic(own, other).matches(own)
        };
        let (left_fuses, right_fuses) = (fuses(&left, &right), fuses(&right, &left));
        match (left, right) {
            (Term::Product(first, second), other) if left_fuses => {
                let addend = self.multiplied(other).and_then(|it| self.convert(it, &first.ty))?;
                let addend = if op == BinaryOp::Sub { self.apply_unary(UnaryOp::Minus, addend)? } else { addend };
                Ok(self.multiply_add(first, &second, &addend))
            }
            (other, Term::Product(first, second)) if right_fuses => {
                let addend = self.multiplied(other).and_then(|it| self.convert(it, &first.ty))?;
                let first = if op == BinaryOp::Sub { self.apply_unary(UnaryOp::Minus, first)? } else { first };
                Ok(self.multiply_add(first, &second, &addend))
            }
            (left, right) => {
                let (left, right) = (self.multiplied(left)?, self.multiplied(right)?);
                self.binary(op, left, right)
            }
        }
    }

    fn multiply_add(&mut self, first: Value, second: &Value, addend: &Value) -> Value {
        let function = if matches!(first.ty.kind, TypeKind::Float) { "fmaf" } else { "fma" };
        Value::new(self.code.runtime(function, &[first.register, second.register, addend.register]), first.ty)
    }
}
