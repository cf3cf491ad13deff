//! The `const` struct with a constant initializer, which a block reads from static data and so need not capture.

use super::initializer::Plan;
use super::place::Place;
use crate::code::{Constant, Instruction, Variable};
use crate::compile::declarations::GlobalOrigin;
use crate::compile::lowering::{Lowering, Outcome, Role};
use crate::compile::types::Type;
use crate::syntax::ast::Name;

impl Lowering<'_> {
    /// The address of a static copy of a local struct, if the linker could work its initializer out.
    pub fn constant_struct(&mut self, name: &Name, ty: &Type, plan: &Plan<'_>) -> Outcome<Option<Constant>> {
        if self.routine.role == Role::Unevaluated || self.is_managed(ty) || !self.is_constant_plan(ty, plan) {
            return Ok(None);
        }
        let symbol = self.fresh_symbol(name.clone());
        let (size, alignment) = (ty.size(), ty.alignment());
        self.unit.variables.push(Variable { symbol: symbol.clone(), size, alignment, tentative: false });
        // The copy is not marked `const`, so that no global takes over the local's name.
        self.static_initializer(&self.new_global(symbol.clone(), &ty.unqualified(), GlobalOrigin::Defined), plan)?;
        Ok(Some(Constant::Variable(symbol)))
    }

    fn is_constant_plan(&mut self, ty: &Type, plan: &Plan<'_>) -> bool {
        let trial = self.unevaluated(|this| {
            let address = this.code.slot(ty.size(), ty.alignment());
            this.carry_out(&Place::memory(address, 0, ty.clone()), plan)?;
            let constant = |register| this.code.constant_in(register);
            Ok(this.code.function.instructions.iter().all(|instruction| match *instruction {
                Instruction::Clear { .. } | Instruction::Binary { .. } => true,
                Instruction::Copy { from, .. } => {
                    let is_compound_literal = this.code.function.slots.iter().any(|slot| slot.register == from);
                    is_compound_literal || matches!(constant(from), Some(Constant::CString(_)))
                }
                Instruction::Store { from, .. } => {
                    constant(from).is_some_and(|it| !matches!(it, Constant::Selector(_) | Constant::Class(_)))
                }
                _ => false,
            }))
        });
        trial.unwrap_or(false)
    }
}
