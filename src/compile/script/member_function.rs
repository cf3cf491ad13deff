//! `cls->data()` and its kin: the C++ member functions of objc4's structures, which the library has as C functions.

use crate::code::Callee;
use crate::compile::c::call::Passed;
use crate::compile::c::expression::Value;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{Type, TypeKind};
use crate::syntax::ast::{Expr, ExprKind};

impl Lowering<'_> {
    /// `None` unless the library has a function for this member of this struct. Like LLDB, only an operand has them.
    pub fn member_function(&mut self, callee: &Expr, arguments: &[Expr]) -> Outcome<Option<Value>> {
        let (ExprKind::Dot(base, member) | ExprKind::Arrow(base, member)) = &callee.kind else { return Ok(None) };
        let Some(ty) = self.is_observing.then(|| self.type_of(base).ok()).flatten() else { return Ok(None) };
        // LLDB forgives a dot for an arrow, and tutorials rely on it.
        let TypeKind::Record(record) = &ty.pointee().unwrap_or(&ty).kind else { return Ok(None) };
        let name = format!("objcrt_{}_{}", record.tag.as_deref().unwrap_or_default(), member.name);
        if !self.compiler.headers.declares(&name) {
            return Ok(None);
        }
        let target = self.value(&Expr { kind: ExprKind::Name(name.into()), span: member.span })?;
        let Some(TypeKind::Function(function)) = target.ty.pointee().map(|to| &to.kind) else { return Ok(None) };
        let wanted = function.parameters.len() - 1;
        if arguments.len() < wanted || (arguments.len() > wanted && !function.variadic) {
            return self.fail(format!(
                "`{}` takes {wanted} argument{}",
                member.name,
                if wanted == 1 { "" } else { "s" }
            ));
        }
        let this = match self.home_of_result(base) {
            Some(home) => self.number(home, Type::SIZE),
            None => self.value(base)?,
        };
        let mut passed = Passed::default();
        self.pass(&mut passed, function, Value::new(this.register, Type::VOID.pointer()))?;
        for argument in arguments {
            let value = self.value(argument)?;
            self.pass(&mut passed, function, value)?;
        }
        self.finish_call(Callee::Function(target.register), &[], function, passed).map(Some)
    }

    /// A `$N` is a copy, but a list's entries lie past the end of its struct.
    fn home_of_result(&self, expr: &Expr) -> Option<u64> {
        let ExprKind::Name(name) = &expr.kind else { return None };
        self.compiler.script.results.get(name.strip_prefix('$')?.parse().ok()?)?.2
    }
}
