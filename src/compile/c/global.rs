//! Variables with static storage. Their initializers are constants. Those at the top of a script are in `script::variables`.

use std::rc::Rc;

use super::attribute::Attributes;
use super::initializer::Plan;
use super::place::Place;
use crate::code::{Constant, Function, Symbol, Variable};
use crate::compile::declarations::{Entity, Global, GlobalOrigin};
use crate::compile::lowering::{Lowering, Outcome, Role};
use crate::compile::types::{Type, TypeKind};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Declarator, Ident, Specifiers, Storage};

impl Lowering<'_> {
    pub fn global_variable(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        name: &Ident,
        ty: &Type,
    ) -> Outcome<()> {
        let earlier = self.file_variable(name);
        if self.scopes.is_empty() {
            let symbol = earlier.as_ref().map_or_else(|| Symbol::external(name.name.clone()), |it| it.symbol.clone());
            self.apply_symbol_attributes(&symbol, Attributes::of(specifiers, declarator));
        }
        if specifiers.storage == Some(Storage::Extern) && declarator.initializer.is_none() {
            let declared = || self.new_global(Symbol::external(name.name.clone()), ty, GlobalOrigin::Extern);
            let global = earlier.unwrap_or_else(|| Rc::new(declared()));
            self.declare(&name.name, Entity::Global(global));
            return Ok(());
        }
        // An array takes its length from an earlier declaration. With none, a tentative one has room for one element.
        let is_open_array = matches!(ty.kind, TypeKind::Array(_, None)) && self.is_strict() && self.scopes.is_empty();
        let ty = earlier.as_ref().filter(|_| is_open_array).map_or(ty, |earlier| &earlier.ty);
        let planned = declarator.initializer.as_ref().map(|initializer| self.plan(ty, initializer)).transpose()?;
        let (ty, plan) = planned.map_or_else(|| (ty.clone(), None), |(ty, plan)| (ty, Some(plan)));
        if !is_open_array {
            self.require_complete(&ty, declarator.span)?;
        }
        if self.may_redefine() && self.routine.role == Role::Input {
            return self.script_variable(specifiers, declarator, name, &ty, plan.as_ref());
        }
        let earlier = earlier.filter(|_| self.scopes.is_empty() && !self.is_script());
        if plan.is_some() && earlier.as_ref().is_some_and(|earlier| earlier.origin == GlobalOrigin::Defined) {
            return Err(Diagnostic::error(name.span, format!("`{}` is defined twice", name.name)));
        }
        let is_redeclared = earlier.is_some();
        let symbol = match earlier {
            Some(earlier) => earlier.symbol.clone(),
            None if specifiers.storage == Some(Storage::Static) || self.is_script() => {
                self.fresh_symbol(name.name.clone())
            }
            None => Symbol::external(name.name.clone()),
        };
        let origin = if plan.is_some() { GlobalOrigin::Defined } else { GlobalOrigin::Tentative };
        let global = self.define_global(self.new_global(symbol, &ty, origin));
        if is_open_array || is_redeclared {
            self.unit.grow_variable(&global.symbol, ty.size().max(ty.element().size()));
        }
        plan.map_or(Ok(()), |plan| self.static_initializer(&global, &plan))
    }

    /// Makes the variable that has just been declared `_Thread_local`. Its storage stays the main thread's copy.
    pub fn make_thread_local(&mut self, name: &Ident) -> Outcome<()> {
        let Some(Entity::Global(global)) = self.entity(&name.name)? else {
            return self.fail("a thread-local variable inside a function must be `static`");
        };
        if self.is_managed(&global.ty) {
            return self.fail("under ARC, a thread-local object pointer must be `__unsafe_unretained`");
        }
        self.declare(&name.name, Entity::Global(Rc::new(Global { is_thread_local: true, ..Global::clone(&global) })));
        Ok(())
    }

    pub fn file_variable(&self, name: &Ident) -> Option<Rc<Global>> {
        if let Some(Entity::Global(global)) = self.compiler.declarations.ordinary.get(&name.name) {
            Some(Rc::clone(global))
        } else {
            None
        }
    }

    pub fn new_global(&self, symbol: Symbol, ty: &Type, origin: GlobalOrigin) -> Global {
        let next = self.compiler.serial as usize + self.compiler.globals.len();
        let order = self.compiler.globals.get(&symbol).map_or(next, |earlier| earlier.order);
        Global {
            order,
            symbol,
            ty: ty.clone(),
            value: None,
            is_arc: self.arc(),
            is_thread_local: false,
            origin,
            local: None,
            byref_offset: None,
        }
    }

    pub fn define_global(&mut self, global: Global) -> Rc<Global> {
        let (global, symbol) = (Rc::new(global.clone()), global.symbol);
        let tentative = global.origin == GlobalOrigin::Tentative;
        self.unit.variables.push(Variable {
            symbol: symbol.clone(),
            size: global.ty.size(),
            alignment: global.ty.alignment(),
            tentative,
        });
        self.declare(&symbol.name, Entity::Global(Rc::clone(&global)));
        self.compiler.globals.insert(symbol, Rc::clone(&global));
        global
    }

    fn storage_of(&mut self, global: &Global) -> Place {
        Place::memory(self.code.constant(Constant::Variable(global.symbol.clone())), 0, global.ty.clone())
    }

    pub fn static_initializer(&mut self, global: &Global, plan: &Plan<'_>) -> Outcome<()> {
        // A block outside any function is named after the variable that it initializes.
        let outer =
            self.scopes.is_empty().then(|| std::mem::replace(&mut self.enclosing.function, global.symbol.name.clone()));
        let outcome = self.nested(Role::Static, |this| {
            let place = this.storage_of(global);
            this.carry_out(&place, plan)
        });
        if let Some(outer) = outer {
            self.enclosing.function = outer;
        }
        let (value, function) = outcome?;
        if !function.calls.is_empty() {
            return self.fail("the initializer of a global or static variable must be a compile-time constant");
        }
        let symbol = self.fresh_symbol(format!("{}_init", global.symbol.name));
        match self.unit.weak.get_mut(&global.symbol) {
            // Another file may replace a weak constant, so its value is not known here.
            Some(initializer) => *initializer = Some(symbol.clone()),
            None => self.remember_constant(global, value),
        }
        self.unit.functions.push((symbol.clone(), Function { name: symbol.name.clone(), ..function }));
        self.unit.initializers.push(symbol);
        Ok(())
    }

    pub fn remember_constant(&mut self, global: &Global, value: Option<u64>) {
        if global.ty.constant && value.is_some() {
            self.declare(&global.symbol.name, Entity::Global(Rc::new(Global { value, ..global.clone() })));
        }
    }
}
