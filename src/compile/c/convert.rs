//! Conversions, implicit and by cast. What clang only warns about is allowed, and what it rejects is an error.

use super::expression::{Hold, Value};
use super::place::Place;
use crate::code::Operator;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{Type, TypeKind};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Bridge, Rank};

pub fn promoted(ty: &Type) -> Type {
    if ty.is_integer() && ty.size() < 4 { Type::INT } else { Type { enum_name: None, ..ty.unqualified() } }
}

pub fn usual_arithmetic(left: &Type, right: &Type) -> Type {
    let (left, right) = (promoted(left), promoted(right));
    let order = |ty: &Type| match ty.kind {
        TypeKind::Integer { rank, signed } => (0, ty.size(), !signed, rank),
        TypeKind::Float => (1, 0, false, Rank::Int),
        TypeKind::Double => (2, 0, false, Rank::Int),
        _ => (3, 0, false, Rank::Int),
    };
    match (&left.kind, &right.kind) {
        // Of two integers of one size, the higher rank is kept, and it is unsigned if either is.
        (&TypeKind::Integer { rank, signed }, &TypeKind::Integer { rank: its_rank, signed: its_sign })
            if rank != its_rank && left.size() == right.size() =>
        {
            Type::integer(rank.max(its_rank), signed && its_sign)
        }
        _ if order(&right) > order(&left) => right,
        _ => left,
    }
}

impl Lowering<'_> {
    pub fn is_null(&self, value: &Value) -> bool {
        self.code.known(value.register) == Some(0) && (value.ty.is_integer() || value.ty.is_pointer())
    }

    /// As by assignment.
    pub fn convert(&mut self, value: Value, to: &Type) -> Outcome<Value> {
        let from = &value.ty;
        let needs_cast = match (from.is_pointer(), to.is_pointer()) {
            _ if self.is_null(&value) || matches!(to.kind, TypeKind::Bool) => false,
            // On x86_64, where BOOL is a char, clang rejects this; a post's code is expected to run all the same.
            (true, false) => !(self.is_script() && to.alias.as_deref() == Some("BOOL")),
            (false, true) => true,
            _ => to.is_block() && from.class_name().is_some(),
        };
        if needs_cast && from.scalar().is_some() && to.scalar().is_some() {
            return self.fail(format!("`{from}` cannot be converted to `{to}` without a cast"));
        }
        self.check_conversion(from, to)?;
        self.reinterpret(value, to)
    }

    pub fn cast(&mut self, value: Value, to: &Type, bridge: Option<Bridge>) -> Outcome<Value> {
        if to.is_void() {
            self.drop_value(value);
            return Ok(self.void());
        }
        if let TypeKind::Record(record) = &to.kind
            && let Some(member) = record.fields().iter().find(|field| record.is_union && field.ty.matches(&value.ty))
            && !self.is_managed(to)
        {
            let union = self.code.slot(to.size(), to.alignment());
            self.initialize(&Place::field(union, member), value);
            return Ok(Value::new(union, to.unqualified()));
        }
        let is_address = value.ty.is_pointer() || value.ty.is_integer();
        if self.is_observing && bridge.is_none() && is_address && needs_bridge(&value, to) {
            return Ok(Value::new(self.settle(value).register, to.unqualified()));
        }
        let Some(bridge) = bridge.filter(|_| self.arc()) else { return self.reinterpret(value, to) };
        let ty = to.unqualified();
        Ok(match (bridge, value.ty.is_retainable(), to.is_retainable()) {
            _ if self.is_null(&value) => Value::new(value.register, ty),
            _ if !(value.ty.is_pointer() && to.is_pointer()) || value.ty.is_retainable() == to.is_retainable() => {
                return self.fail(format!(
                    "a bridge goes between an object and a C pointer, not from `{}` to `{to}`",
                    value.ty
                ));
            }
            // `CFSTR` is written so.
            (Bridge::Plain, true, _) if value.hold == Hold::Constant => Value { ty, ..value },
            (Bridge::Plain, ..) if value.hold == Hold::Returned => Value::new(value.register, ty),
            (Bridge::Plain, ..) => Value::new(self.settle(value).register, ty),
            (Bridge::Retained, true, _) => Value::new(self.retained(value), ty),
            (Bridge::Transfer, _, true) => {
                Value { register: self.code.snapshot(value.register), ty, hold: Hold::Owned }
            }
            _ => return self.fail("`__bridge_retained` goes from an object, and `__bridge_transfer` goes to one"),
        })
    }

    fn reinterpret(&mut self, value: Value, to: &Type) -> Outcome<Value> {
        let (from, ty) = (value.ty.clone(), to.unqualified());
        let is_null = self.is_null(&value);
        match (from.scalar(), to.scalar()) {
            _ if from.is_block() && to.as_object().is_some() => Ok(Value { ty, ..self.extend_block(value) }),
            _ if from.is_retainable() && to.is_retainable() => Ok(Value { ty, ..value }),
            _ if from.layout().is_some() && from.matches(to) => Ok(Value { ty, ..value }),
            (Some(_), Some(_)) if self.arc() && !is_null && needs_bridge(&value, to) => {
                Err(self.missing_bridge(&from, to))
            }
            (Some(source), Some(target))
                if !(from.is_float() && to.is_pointer() || from.is_pointer() && to.is_float()) =>
            {
                let register = self.settle(value).register;
                let register = match to.kind {
                    TypeKind::Bool if matches!(from.kind, TypeKind::Bool) => register,
                    TypeKind::Bool if source.is_float() => self.code.with_word(Operator::FloatNotEqual, register, 0),
                    TypeKind::Bool => self.code.with_word(Operator::NotEqual, register, 0),
                    _ => self.code.convert(source, target, register),
                };
                Ok(Value::new(register, ty))
            }
            _ if from.is_void() => self.fail(format!("this has no value, and `{to}` is wanted")),
            _ => self.fail(format!("`{from}` cannot be converted to `{to}`")),
        }
    }

    fn missing_bridge(&self, from: &Type, to: &Type) -> Diagnostic {
        if from.is_integer() {
            let error = Diagnostic::error(self.span(), format!("ARC does not allow `{from}` to be cast to `{to}`"));
            return error.with_help(format!("go through a pointer: `(__bridge {to})(void *)…`"));
        }
        let error =
            Diagnostic::error(self.span(), format!("under ARC, going from `{from}` to `{to}` needs a bridged cast"));
        error.with_help(format!("`(__bridge {to})` leaves ownership as it is"))
    }

    /// The type of a `?:`, from each side's type and whether it is a null constant.
    pub fn common_type(&self, (left_null, left): (bool, &Type), (right_null, right): (bool, &Type)) -> Outcome<Type> {
        Ok(match (left.class_name(), right.class_name()) {
            _ if left.is_void() || right.is_void() => Type::VOID,
            _ if left.is_arithmetic() && right.is_arithmetic() => usual_arithmetic(left, right),
            _ if left.matches(right) || (right_null && left.is_pointer()) => left.clone(),
            _ if left_null && right.is_pointer() => right.clone(),
            (Some(left), Some(right)) => {
                let shared =
                    self.ancestry(left).find(|class| self.ancestry(right).any(|other| other.name() == class.name()));
                shared.map_or_else(Type::id, |class| Type::instance_of(class.name().clone()))
            }
            _ if left.is_block() && right.is_block() => left.clone(),
            _ if left.is_retainable() && right.is_retainable() => Type::id(),
            _ if left.is_pointer() && right.is_pointer() => Type::VOID.pointer(),
            _ => return self.fail(format!("the two sides of `?:` do not agree: `{left}` and `{right}`")),
        })
    }

    /// For an argument with no declared type.
    pub fn promote_argument(&mut self, value: Value) -> Outcome<Value> {
        match value.ty.kind {
            TypeKind::Void => self.fail("this has no value, so it cannot be an argument"),
            TypeKind::Float => self.convert(value, &Type::DOUBLE),
            TypeKind::Block(_) => Ok(self.extend_block(value)),
            _ => Ok(Value { ty: promoted(&value.ty), ..value }),
        }
    }
}

fn needs_bridge(value: &Value, to: &Type) -> bool {
    match (value.ty.is_retainable(), to.is_retainable()) {
        (true, false) => to.is_pointer() && value.hold != Hold::Constant,
        (false, true) => value.hold != Hold::Constant,
        _ => false,
    }
}
