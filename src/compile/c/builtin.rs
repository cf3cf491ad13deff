//! The `__builtin_` functions that no prototype can describe, and the library calls that clang folds to constants.

use super::expression::Value;
use crate::code::{Constant, Instruction};
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{Type, TypeKind};
use crate::runtime::Word;
use crate::syntax::ast::{Expr, ExprKind, Rank};

impl Lowering<'_> {
    /// `None` for a call that is made like any other.
    pub fn built_in(&mut self, name: &str, arguments: &[Expr]) -> Outcome<Option<Value>> {
        let Some(name) = name.strip_prefix("__builtin_").or(self.is_library_strlen(name).then_some(name)) else {
            return self.atomic_built_in(name, arguments);
        };
        Ok(Some(match (name, arguments) {
            ("va_start", [list, ..]) => {
                let Some(first) = self.code.function.variadic else {
                    return self.fail("`va_start` needs a function with `...`");
                };
                let list = self.writable(list)?;
                self.store(&list, first);
                self.void()
            }
            ("va_copy", [to, from]) => {
                let (from, to) = (self.value(from)?, self.writable(to)?);
                self.store(&to, from.register);
                self.void()
            }
            ("va_end", [operand]) | ("prefetch", [operand, ..]) => self.discard(operand).map(|()| self.void())?,
            ("assume", [condition]) => self.type_of(condition).map(|_| self.void())?,
            ("expect", [value, _]) | ("expect_with_probability", [value, _, _]) | ("unpredictable", [value]) => {
                self.converted(value, &Type::LONG)?
            }
            ("assume_aligned", [pointer, _, ..]) => self.converted(pointer, &Type::VOID.pointer())?,
            ("constant_p", [value]) => self.is_constant(value).map(|it| self.number(it.into(), Type::INT))?,
            ("alloca", [size]) => {
                let size = self.converted(size, &Type::SIZE)?.register;
                let (to, saved) = (self.code.register(), self.code.register());
                self.code.emit(Instruction::Reserve { to, size, saved });
                Value::new(to, Type::VOID.pointer())
            }
            ("inf" | "huge_val", []) => self.number(f64::INFINITY.to_bits(), Type::DOUBLE),
            ("inff" | "huge_valf", []) => self.number(f64::INFINITY.to_bits(), TypeKind::Float.into()),
            ("nan" | "nanf", [Expr { kind: ExprKind::CString(payload), .. }]) if payload.is_empty() => {
                self.number(f64::NAN.to_bits(), if name == "nan" { Type::DOUBLE } else { TypeKind::Float.into() })
            }
            ("strlen", [Expr { kind: ExprKind::CString(text), .. }]) => {
                self.number(text.iter().take_while(|byte| **byte != 0).count() as Word, Type::SIZE)
            }
            (_, [left, right, result]) if let Some((operator, ty)) = overflow_builtin(name) => {
                self.checked_arithmetic(operator, ty, [left, right], result)?
            }
            (_, [bits]) => return self.folded_bit_function(name, bits),
            _ => return Ok(None),
        }))
    }

    fn is_library_strlen(&self, name: &str) -> bool {
        name == "strlen" && self.local_entity(name).is_none() && !self.compiler.declarations.ordinary.contains_key(name)
    }

    fn is_constant(&mut self, expr: &Expr) -> Outcome<bool> {
        self.unevaluated(|this| {
            let constant = this.value(expr).map(|value| this.code.constant_in(value.register))?;
            let is_known = matches!(constant, Some(Constant::Word(_) | Constant::Float(_) | Constant::CString(_)));
            Ok(is_known && this.code.position() == 0)
        })
    }

    /// Enumerators, array lengths and static initializers may count or swap the bits of a constant.
    fn folded_bit_function(&mut self, name: &str, operand: &Expr) -> Outcome<Option<Value>> {
        let function = name.trim_end_matches('l');
        let unused = if function == name { u32::BITS } else { 0 };
        let unsigned = |rank| Type::integer(rank, false);
        let (fold, ty): (fn(Word, u32) -> Word, _) = match function {
            "popcount" => (|bits, _| bits.count_ones().into(), Type::INT),
            "parity" => (|bits, _| (bits.count_ones() & 1).into(), Type::INT),
            "clz" => (|bits, unused| (bits.leading_zeros() - unused).into(), Type::INT),
            "ctz" => (|bits, unused| bits.trailing_zeros().min(Word::BITS - unused).into(), Type::INT),
            "ffs" => (|bits, _| if bits == 0 { 0 } else { (bits.trailing_zeros() + 1).into() }, Type::INT),
            "bswap16" => (|bits, _| (bits as u16).swap_bytes().into(), unsigned(Rank::Short)),
            "bswap32" => (|bits, _| (bits as u32).swap_bytes().into(), unsigned(Rank::Int)),
            "bswap64" => (|bits, _| bits.swap_bytes(), unsigned(Rank::LongLong)),
            _ => return Ok(None),
        };
        let unused = if function == "bswap64" { 0 } else { unused };
        Ok(self.try_constant(operand)?.map(|bits| self.number(fold(bits << unused >> unused, unused), ty)))
    }

    /// With no type of its own, the builtin takes each operand as it is.
    fn checked_arithmetic(
        &mut self,
        operator: u8,
        ty: Option<Type>,
        operands: [&Expr; 2],
        result: &Expr,
    ) -> Outcome<Value> {
        let is_signed = |ty: &Type| Word::from(matches!(ty.kind, TypeKind::Integer { signed: true, .. }));
        let mut arguments = vec![self.code.word(operator.into())];
        for operand in operands {
            let value = match &ty {
                Some(ty) => self.converted(operand, ty)?,
                None => self.value(operand)?,
            };
            if !value.ty.is_integer() {
                return self.fail(format!("an overflow builtin takes integers, and this is `{}`", value.ty));
            }
            arguments.extend([self.code.snapshot(value.register), self.code.word(is_signed(&value.ty))]);
        }
        let result = self.value(result)?;
        let Some(stored) = ty.as_ref().or(result.ty.pointee()).filter(|it| it.is_integer() && !it.constant) else {
            return self
                .fail(format!("an overflow builtin stores an integer, and cannot do so through `{}`", result.ty));
        };
        let width = if matches!(stored.kind, TypeKind::Bool) { 1 } else { stored.size() * 8 };
        arguments.extend([result.register, self.code.word(width), self.code.word(is_signed(stored))]);
        Ok(Value::new(self.code.runtime("objcrt_checkedArithmetic", &arguments), TypeKind::Bool.into()))
    }
}

/// The operator of `add_overflow` or `smull_overflow`, and the type that its name gives, if any.
fn overflow_builtin(name: &str) -> Option<(u8, Option<Type>)> {
    let name = name.strip_suffix("_overflow")?;
    [("add", b'+'), ("sub", b'-'), ("mul", b'*')].into_iter().find_map(|(operation, operator)| {
        let (sign, length) = name.split_once(operation)?;
        let rank = [Rank::Int, Rank::Long, Rank::LongLong][["", "l", "ll"].iter().position(|it| *it == length)?];
        match sign {
            "" if length.is_empty() => Some((operator, None)),
            "s" | "u" => Some((operator, Some(Type::integer(rank, sign == "s")))),
            _ => None,
        }
    })
}
