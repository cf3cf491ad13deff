//! Functions: their declarations, and the entry and exits that methods and blocks share with them.

use std::rc::Rc;

use super::attribute::Attributes;
use super::cleanup::{Action, closing};
use super::expression::{Hold, Value};
use super::place::Place;
use crate::code::{Instruction, Register, Symbol};
use crate::compile::declarations::{Entity, Function, Home};
use crate::compile::lowering::{Lowering, Outcome, Role, Scope};
use crate::compile::types::{FunctionType, Type, TypeKind};
use crate::syntax::ast::{
    Body, Declarator, Derived, Expr, ExprKind, FunctionDefinition, Ident, Parameters, Specifiers, Storage,
};
use crate::syntax::{Diagnostic, Span};

impl Lowering<'_> {
    pub fn declare_function(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        name: &Ident,
        ty: &FunctionType,
        defines: bool,
    ) -> Outcome<Rc<Function>> {
        let attributes = Attributes::of(specifiers, declarator);
        let name = &self.overload_name(name, ty, attributes);
        let earlier = match self.compiler.declarations.ordinary.get(&name.name) {
            Some(Entity::Function(earlier)) => Some(Rc::clone(earlier)),
            Some(_) if !self.is_script() && self.scopes.is_empty() => {
                return self.fail(format!("`{}` is already something else", name.name));
            }
            _ => None,
        };
        let earlier = earlier.as_deref();
        earlier.map_or(Ok(()), |earlier| self.check_prototypes(name, &earlier.ty, ty))?;
        let was_defined = earlier.is_some_and(|earlier| earlier.is_defined);
        match (was_defined && defines, self.is_script()) {
            (true, false) => return Err(Diagnostic::error(name.span, format!("`{}` is defined twice", name.name))),
            (true, true) => {
                self.note(name.span, format!("`{}` is defined again, and replaces the earlier one", name.name))
            }
            _ => {}
        }
        let symbol = match earlier {
            Some(earlier) => earlier.symbol.clone(),
            None if specifiers.storage == Some(Storage::Static) && !self.is_script() => {
                self.fresh_symbol(name.name.clone())
            }
            None => Symbol::external(name.name.clone()),
        };
        self.apply_symbol_attributes(&symbol, attributes);
        let mut ty = match earlier {
            Some(earlier) if !ty.prototyped && !defines => FunctionType::clone(&earlier.ty),
            Some(earlier) => redeclared(&earlier.ty, ty),
            None => ty.clone(),
        };
        ty.apply_result_attributes(attributes);
        ty.never_throws |= ["nothrow", "pure", "const"].iter().any(|name| attributes.has(name));
        let function = Rc::new(Function {
            symbol,
            ty: Rc::new(ty),
            is_defined: defines || was_defined,
            constructor: self.priority(attributes, "constructor")?.or(earlier.and_then(|earlier| earlier.constructor)),
            destructor: self.priority(attributes, "destructor")?.or(earlier.and_then(|earlier| earlier.destructor)),
        });
        self.declare(&name.name, Entity::Function(Rc::clone(&function)));
        Ok(function)
    }

    pub fn function_prototype<'d>(
        &mut self,
        definition: &'d FunctionDefinition,
        defines: bool,
    ) -> Outcome<(Rc<Function>, &'d Parameters)> {
        let FunctionDefinition { specifiers, declarator, .. } = definition;
        let ty = self.base_type(specifiers).and_then(|base| self.derive(base, &declarator.derived, declarator.span))?;
        let (TypeKind::Function(ty), Some(Derived::Function(parameters)), Some(name)) =
            (&ty.kind, declarator.derived.last(), &declarator.name)
        else {
            return Err(Diagnostic::error(declarator.span, "only a function can have a body"));
        };
        Ok((self.at(name.span, |this| this.declare_function(specifiers, declarator, name, ty, defines))?, parameters))
    }

    pub fn function_definition(&mut self, definition: &FunctionDefinition) -> Outcome<()> {
        let ((function, parameters), body) = (self.function_prototype(definition, true)?, &definition.body);
        let written_name = definition.declarator.name.as_ref().map_or(&function.symbol.name, |name| &name.name);
        let ((), code) = self.outermost(written_name, Role::Function, |this| {
            this.enclosing.method = None;
            this.enclosing.prototype = Some(Rc::clone(&function.ty));
            this.enter(&function.ty, 0, body.span)?;
            this.bind_parameters(&function.ty, 0, parameter_names(parameters))?;
            this.finish_body(body)
        })?;
        let symbol = &function.symbol;
        self.unit.functions.push((symbol.clone(), code));
        self.unit.constructors.extend(function.constructor.map(|priority| (priority, symbol.clone())));
        self.unit.destructors.extend(function.destructor.map(|priority| (priority, symbol.clone())));
        Ok(())
    }

    /// Starts a function whose first `hidden` parameters are pointers that its type does not list.
    pub fn enter(&mut self, ty: &FunctionType, hidden: usize, span: Span) -> Outcome<()> {
        let count = hidden + ty.parameters.len();
        self.code.site = Span { start: span.start, end: span.end.min(span.start + 1) };
        self.code.function.registers = count as u32;
        self.code.function.signature = Rc::new(ty.signature(hidden));
        self.code.function.reads = vec![false; count];
        self.code.function.variadic = ty.variadic.then(|| self.code.register());
        (self.routine.result, self.routine.returns_retained) = (Some(ty.result.clone()), ty.returns_retained);
        self.scopes.push(Scope::default());
        self.routine.scope.body = span;
        ty.parameters.iter().try_for_each(|parameter| self.require_complete(parameter, span))
    }

    pub fn bind_parameters<'n>(
        &mut self,
        ty: &FunctionType,
        hidden: usize,
        names: impl Iterator<Item = Option<&'n Ident>>,
    ) -> Outcome<()> {
        for (position, (name, parameter)) in names.zip(&ty.parameters).enumerate() {
            let unnamed = Ident { name: format!(".{position}").into(), span: Span::default() };
            let hold = if ty.consumed.contains(&position) { Hold::Owned } else { Hold::Borrowed };
            self.bind_parameter(
                name.unwrap_or(&unnamed),
                Value { register: (hidden + position) as Register, ty: parameter.clone(), hold },
            )?;
        }
        Ok(())
    }

    /// A constant hold marks a parameter that ARC does not retain, as `self`.
    pub fn bind_parameter(&mut self, name: &Ident, Value { register, ty, hold }: Value) -> Outcome<()> {
        let (is_managed, is_struct) = (self.is_managed(&ty) && hold != Hold::Constant, ty.layout().is_some());
        let home = if is_struct && is_managed {
            Home::Stack(register)
        } else if self.needs_memory(name, &ty) {
            self.home_for(name, &ty)
        } else {
            Home::Register(register)
        };
        self.declare_local(name, &ty, home, hold == Hold::Constant)?;
        let place = match home {
            Home::Stack(address) => Place::memory(address, 0, ty.clone()),
            _ => Place::register(register, ty.clone()),
        };
        if let Some(read) = self.code.function.reads.get_mut(register as usize) {
            *read = is_managed || matches!(home, Home::Stack(_));
        }
        if is_struct && is_managed {
            // The caller made this copy for the function to keep.
        } else if is_managed && ty.has_weak() {
            self.initialize(&place, Value::new(register, ty));
        } else if is_managed && hold == Hold::Borrowed {
            // Even a block is only retained, and not copied.
            let retained = self.code.runtime("objc_retain", &[register]);
            self.store(&place, retained);
        } else if matches!(home, Home::Stack(_)) {
            self.store(&place, register);
        }
        if is_managed {
            self.after_scope(Action::Destroy(place));
        }
        Ok(())
    }

    pub fn finish_body(&mut self, body: &Body) -> Outcome<()> {
        self.statements(&body.statements)?;
        self.code.site = closing(body.span);
        if self.code.is_dead {
            self.elide_only_return();
            return Ok(());
        }
        self.code.begin_statement(closing(body.span));
        self.leave(None);
        let is_main = self.routine.role == Role::Function && &*self.enclosing.function == "main";
        match &self.routine.result {
            Some(result) if !result.is_void() && !is_main => self.code.emit(Instruction::FallOff),
            _ => self.return_nothing(),
        }
        Ok(())
    }

    pub fn return_statement(&mut self, expr: Option<&Expr>) -> Outcome<()> {
        let is_input = self.routine.role == Role::Input;
        let Some(expr) = expr else {
            let result = self.routine.result.get_or_insert(Type::VOID).clone();
            if !result.is_void() && !is_input {
                return self.fail(format!("this `return` needs a value of type `{result}`"));
            }
            self.run_cleanups(&None);
            self.return_nothing();
            return Ok(());
        };
        let is_self = is_self(expr);
        let value = self.full_expression(|this| {
            let declared = this.routine.result.clone().unwrap_or_else(Type::id);
            let value = this.kept_value(expr, &declared)?.map_or_else(|| this.initial_value(expr), Ok)?;
            let result =
                if is_input { Type::VOID } else { this.routine.result.get_or_insert_with(|| value.ty.clone()).clone() };
            if result.is_void() && (value.ty.is_void() || is_input) {
                return this.cast(value, &result, None);
            }
            if result.is_void() {
                return this.fail("this function returns `void`, so its `return` takes no value");
            }
            this.check_inferred_result(&value, &result)?;
            let value = this.at(expr.span, |this| this.convert(value, &result))?;
            Ok(this.prepare_return(value, is_self))
        })?;
        self.run_cleanups(&None);
        self.return_value(&value);
        Ok(())
    }
}

/// A function's type after a further declaration, which may say less than the earlier one.
fn redeclared(earlier: &FunctionType, later: &FunctionType) -> FunctionType {
    let mut ty = later.clone();
    ty.returns_retained |= earlier.returns_retained;
    ty.never_throws |= earlier.never_throws;
    ty.returns_cf_retained = ty.returns_cf_retained.or(earlier.returns_cf_retained);
    ty.inherit_parameter_attributes(earlier);
    ty
}

fn is_self(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Cast(None, _, operand) => is_self(operand),
        kind => matches!(kind, ExprKind::Name(name) if &**name == "self"),
    }
}

pub fn parameter_names(parameters: &Parameters) -> impl Iterator<Item = Option<&Ident>> {
    parameters.list.iter().flatten().map(|parameter| parameter.declarator.name.as_ref())
}
