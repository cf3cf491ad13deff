//! Arithmetic, comparison and pointer arithmetic, with C's usual conversions.

use super::convert::{promoted, usual_arithmetic};
use super::expression::Value;
use crate::code::{Operator, Register, Scalar};
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::Type;
use crate::syntax::ast::{BinaryOp, Expr, UnaryOp};

impl Lowering<'_> {
    pub fn unary(&mut self, op: UnaryOp, operand: &Expr) -> Outcome<Value> {
        let value = self.value(operand)?;
        self.apply_unary(op, value)
    }

    pub fn apply_unary(&mut self, op: UnaryOp, value: Value) -> Outcome<Value> {
        if op == UnaryOp::Not {
            let truth = self.truth(&value)?;
            return Ok(Value::new(self.code.with_word(Operator::Equal, truth, 0), Type::INT));
        }
        let ty = promoted(&value.ty);
        let (binary, left) = match op {
            UnaryOp::Plus if ty.is_arithmetic() => return self.convert(value, &ty),
            UnaryOp::Minus if ty.is_float() => (BinaryOp::Sub, self.number((-0.0_f64).to_bits(), ty)),
            UnaryOp::Minus if ty.is_integer() => (BinaryOp::Sub, self.number(0, ty)),
            UnaryOp::Complement if ty.is_integer() => (BinaryOp::BitXor, self.number(u64::MAX, Type::INT)),
            _ => return self.fail(format!("this operator cannot be applied to `{ty}`")),
        };
        self.binary(binary, left, value)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Outcome<Value> {
        let is_comparison =
            matches!(op, BinaryOp::Eq | BinaryOp::Ne | BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge);
        let is_word = |value: &Value| value.ty.is_pointer() || value.ty.is_integer();
        let ty = match (op, left.ty.pointee(), right.ty.pointee()) {
            (BinaryOp::Shl | BinaryOp::Shr, ..) if left.ty.is_integer() && right.ty.is_integer() => promoted(&left.ty),
            _ if left.ty.is_arithmetic() && right.ty.is_arithmetic() => usual_arithmetic(&left.ty, &right.ty),
            _ if is_comparison && is_word(&left) && is_word(&right) => {
                return Ok(Value::new(self.apply(op, Scalar::U64, left.register, right.register)?, Type::INT));
            }
            (BinaryOp::Add | BinaryOp::Sub, Some(_), _) if right.ty.is_integer() => {
                return self.advance(op, &left, &right);
            }
            (BinaryOp::Add, _, Some(_)) if left.ty.is_integer() => return self.advance(op, &right, &left),
            (BinaryOp::Sub, Some(element), Some(_)) => {
                let bytes = self.code.binary(Operator::Subtract, Scalar::I64, left.register, right.register);
                return Ok(Value::new(self.code.with_word(Operator::Divide, bytes, element.size().max(1)), Type::LONG));
            }
            _ => return self.fail(format!("this operator cannot be applied to `{}` and `{}`", left.ty, right.ty)),
        };
        let (left, right) = (self.convert(left, &ty)?, self.convert(right, &ty)?);
        let result = self.apply(op, ty.scalar().unwrap_or(Scalar::I32), left.register, right.register)?;
        Ok(Value::new(result, if is_comparison { Type::INT } else { ty }))
    }

    fn advance(&mut self, op: BinaryOp, pointer: &Value, count: &Value) -> Outcome<Value> {
        let element = pointer.ty.pointee().filter(|element| !element.is_void()).unwrap_or(&Type::CHAR).clone();
        self.require_complete(&element, self.span())?;
        let size = element.size();
        let bytes =
            if size == 1 { count.register } else { self.code.with_word(Operator::Multiply, count.register, size) };
        Ok(Value::new(self.apply(op, Scalar::U64, pointer.register, bytes)?, pointer.ty.clone()))
    }

    fn apply(&mut self, op: BinaryOp, scalar: Scalar, left: Register, right: Register) -> Outcome<Register> {
        use Operator as Op;
        let (signed, unsigned, float) = match op {
            BinaryOp::Add => (Op::Add, Op::Add, Some(Op::FloatAdd)),
            BinaryOp::Sub => (Op::Subtract, Op::Subtract, Some(Op::FloatSubtract)),
            BinaryOp::Mul => (Op::Multiply, Op::Multiply, Some(Op::FloatMultiply)),
            BinaryOp::Div => (Op::Divide, Op::DivideUnsigned, Some(Op::FloatDivide)),
            BinaryOp::Rem => (Op::Remainder, Op::RemainderUnsigned, None),
            BinaryOp::Shl => (Op::ShiftLeft, Op::ShiftLeft, None),
            BinaryOp::Shr => (Op::ShiftRight, Op::ShiftRightUnsigned, None),
            BinaryOp::BitAnd => (Op::And, Op::And, None),
            BinaryOp::BitOr => (Op::Or, Op::Or, None),
            BinaryOp::BitXor => (Op::Xor, Op::Xor, None),
            BinaryOp::Eq => (Op::Equal, Op::Equal, Some(Op::FloatEqual)),
            BinaryOp::Ne => (Op::NotEqual, Op::NotEqual, Some(Op::FloatNotEqual)),
            BinaryOp::Lt | BinaryOp::Gt => (Op::Less, Op::LessUnsigned, Some(Op::FloatLess)),
            BinaryOp::Le | BinaryOp::Ge => (Op::LessOrEqual, Op::LessOrEqualUnsigned, Some(Op::FloatLessOrEqual)),
        };
        let operator = match float {
            Some(float) if scalar.is_float() => float,
            None if scalar.is_float() => return self.fail(format!("`{}` needs integers", signed.symbol())),
            _ if scalar.is_signed() => signed,
            _ => unsigned,
        };
        let (left, right) = if matches!(op, BinaryOp::Gt | BinaryOp::Ge) { (right, left) } else { (left, right) };
        Ok(self.code.binary(operator, scalar, left, right))
    }
}
