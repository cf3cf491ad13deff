//! Declarations, and the homes of local variables.

use std::rc::Rc;

use super::attribute::Attributes;
use super::cleanup::Action;
use super::mentions::Mentions;
use super::place::Place;
use crate::code::{Constant, Instruction, Operator};
use crate::compile::Dialect;
use crate::compile::declarations::{Entity, Home, Local};
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::objc::apple;
use crate::compile::types::{Type, TypeKind};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{BaseType, Declaration, Declarator, Derived, Expr, Ident, Initializer, Specifiers, Storage};

impl Lowering<'_> {
    pub fn declaration(&mut self, declaration: &Declaration) -> Outcome<()> {
        let specifiers = &declaration.specifiers;
        // `struct S;` alone starts a new type, which hides any of an outer scope.
        if let BaseType::Record { is_union, tag: Some(tag), fields: None, .. } = &specifiers.base
            && declaration.declarators.is_empty()
            && !self.scopes.is_empty()
            && self.own_tag(&tag.name).is_none()
        {
            self.new_record(*is_union, Some(tag));
        }
        let base = if matches!(specifiers.base, BaseType::Auto) { None } else { Some(self.base_type(specifiers)?) };
        for declarator in &declaration.declarators {
            let Some(name) = &declarator.name else { continue };
            self.at(declarator.span, |this| {
                let base = match &base {
                    Some(base) => this.base_for(base, declaration, declarator),
                    None => this.deduced_type(specifiers, declarator)?,
                };
                this.declarator(specifiers, declarator, name, base)
            })?;
        }
        Ok(())
    }

    fn deduced_type(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Outcome<Type> {
        let Some(Initializer::Expr(initializer)) = &declarator.initializer else { return self.base_type(specifiers) };
        let given = self.type_of(initializer)?.decayed().unqualified();
        // Each `*` of the declarator takes one pointer off the initializer's type.
        let pointee = |ty: &Type, step: &Derived| ty.pointee().filter(|_| matches!(step, Derived::Pointer(_))).cloned();
        match declarator.derived.iter().try_fold(given.clone(), |ty, step| pointee(&ty, step)) {
            Some(base) => Ok(super::type_name::qualify(base, &specifiers.qualifiers)),
            None => self.fail(format!("`__auto_type` cannot make `{given}` fit this declarator")),
        }
    }

    fn declarator(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        name: &Ident,
        base: Type,
    ) -> Outcome<()> {
        let is_local = !self.scopes.is_empty() && specifiers.storage.is_none();
        if let Some((Derived::Array(Some(length)), inner)) = declarator.derived.split_last()
            && specifiers.storage.is_none()
            && self.try_constant(length)?.is_none()
        {
            let element = self.derive(base, inner, declarator.span)?;
            return match &declarator.initializer {
                Some(_) => self.fail("an array of variable length cannot have an initializer"),
                None if let Some(attribute) =
                    ["cleanup", "aligned"].iter().find(|it| Attributes::of(specifiers, declarator).has(it)) =>
                {
                    Err(Diagnostic::unmodelled(name.span, format!("`{attribute}` on an array of variable length")))
                }
                None if is_local => self.variable_length_array(name, element, length),
                None => self.allocated_array(name, element, length),
            };
        }
        let ty = self.derive(base, &declarator.derived, declarator.span)?;
        let ty = self.attributed_type(ty, Attributes::of(specifiers, declarator))?;
        match &ty.kind {
            _ if specifiers.storage == Some(Storage::Typedef) => {
                self.check_typedef(name, &ty)?;
                ty.note_transparency(Attributes::of(specifiers, declarator));
                self.declare(&name.name, Entity::Typedef(ty));
                Ok(())
            }
            TypeKind::Function(function) => {
                self.declare_function(specifiers, declarator, name, function, false).map(drop)
            }
            _ if specifiers.storage == Some(Storage::Extern) && self.is_unmodelled_variable(declarator, name) => {
                self.declare_gap(name, &Diagnostic::unmodelled(name.span, format!("`{}`", name.name)));
                Ok(())
            }
            _ => {
                self.check_variable(specifiers, name, &ty, is_local)?;
                if is_local {
                    let names = self.names_revealed();
                    self.local_variable(specifiers, declarator, name, &ty)?;
                    self.open_names(names);
                } else {
                    self.global_variable(specifiers, declarator, name, &ty)?;
                }
                if specifiers.qualifiers.thread_local { self.make_thread_local(name) } else { Ok(()) }
            }
        }
    }

    /// Whether an `extern` declaration only restates a variable of Apple's that the library lacks.
    fn is_unmodelled_variable(&self, declarator: &Declarator, name: &Ident) -> bool {
        declarator.initializer.is_none()
            && self.compiler.dialect != Dialect::System
            && apple::is_symbol(&name.name)
            && matches!(self.entity(&name.name), Ok(None))
    }

    fn local_variable(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        name: &Ident,
        ty: &Type,
    ) -> Outcome<()> {
        let attributes = Attributes::of(specifiers, declarator);
        let planned = declarator.initializer.as_ref().map(|initializer| self.plan(ty, initializer)).transpose()?;
        let ty = planned.as_ref().map_or(ty, |(complete, _)| complete).clone();
        self.require_complete(&ty, declarator.span)?;
        let home = match specifiers.byref {
            true => self
                .byref_box(&ty, |this, size| this.code.slot(size, 16))
                .map(|(at, offset)| Home::Byref(at, offset))?,
            false if attributes.has("cleanup") => Home::Stack(self.code.slot(ty.size(), ty.alignment())),
            false => self.stack_object_home(name, &ty, declarator).unwrap_or_else(|| self.home_for(name, &ty)),
        };
        let mut local = self.declare_local(name, &ty, home, false)?;
        if attributes.has("objc_precise_lifetime") {
            local =
                Rc::new(Local { is_precise: true, initial: None, name: name.name.clone(), ty: ty.clone(), ..*local });
            self.declare(&name.name, Entity::Local(Rc::clone(&local)));
        }
        let place = match home {
            Home::Byref(address, offset) => Place::memory(address, offset, ty.clone()),
            _ => self.local_place(&local, false)?,
        };
        if self.is_managed(&ty) {
            self.zero(&place);
        }
        match (planned, home, &declarator.initializer) {
            // The initializer may copy a block that moves this very variable to the heap.
            (_, Home::Byref(..), Some(Initializer::Expr(source)))
                if ty.is_retainable() || Mentions::of_expression(source).0.contains(&name.name) =>
            {
                self.full_expression(|this| {
                    let value = this.converted(source, &ty)?;
                    let value = this.ready_for(value, &ty);
                    this.local_place(&local, false).map(|place| drop(this.assign(&place, value)))
                })?
            }
            (Some((_, plan)), ..) => {
                let value = self.full_expression(|this| this.carry_out(&place, &plan))?;
                if ty.constant && !specifiers.byref {
                    let initial = match ty.kind {
                        TypeKind::Record(_) => self.constant_struct(&name.name, &ty, &plan)?,
                        _ => value.map(Constant::Word).or_else(|| self.constant_address(declarator, &ty)),
                    };
                    let constant = Local { value, initial, name: name.name.clone(), ty: ty.clone(), ..*local };
                    self.declare(&name.name, Entity::Local(Rc::new(constant)));
                }
            }
            (None, ..) => {}
        }
        self.schedule_end(&local, place, attributes)
    }

    /// The initializer of a pointer, if the linker could work it out.
    fn constant_address(&mut self, declarator: &Declarator, ty: &Type) -> Option<Constant> {
        let Some(Initializer::Expr(source)) = declarator.initializer.as_ref().filter(|_| ty.is_pointer()) else {
            return None;
        };
        let found = self.unevaluated(|this| {
            let value = this.converted(source, ty)?;
            Ok(this.code.constant_in(value.register).filter(|_| this.code.position() == 0))
        });
        found.ok()?.filter(|constant| !matches!(constant, Constant::Selector(_) | Constant::Class(_)))
    }

    fn schedule_end(&mut self, local: &Rc<Local>, place: Place, attributes: Attributes<'_>) -> Outcome<()> {
        if self.is_managed(&local.ty) {
            self.after_scope(Action::Destroy(place.clone()));
        }
        if let Some(function) = attributes.find("cleanup").and_then(|cleanup| cleanup.arguments.first()) {
            let (function, address) = (self.value(function)?.register, self.address(&place)?);
            self.after_scope(Action::Call(function, address));
        }
        if let Home::Byref(address, _) = local.home {
            self.after_scope(Action::DisposeByref(address));
        }
        Ok(())
    }

    pub fn needs_memory(&self, name: &Ident, ty: &Type) -> bool {
        ty.is_aggregate() || ty.has_weak() || self.addressed.contains(&name.name)
    }

    pub fn home_for(&mut self, name: &Ident, ty: &Type) -> Home {
        if self.needs_memory(name, ty) {
            Home::Stack(self.code.slot(ty.size(), ty.alignment()))
        } else {
            Home::Register(self.code.register())
        }
    }

    pub fn declare_local(&mut self, name: &Ident, ty: &Type, home: Home, borrowed: bool) -> Outcome<Rc<Local>> {
        if self.scopes.last().is_some_and(|scope| scope.names.contains_key(&name.name)) {
            return Err(Diagnostic::error(name.span, format!("`{}` is declared twice in this scope", name.name)));
        }
        match home {
            Home::Register(register) => self.code.name_variable(register, &name.name),
            Home::Stack(address) | Home::Byref(address, _) | Home::Dynamic(address, _) => {
                self.code.function.place_names.push(((address, 0), name.name.clone()));
            }
        }
        let local = Rc::new(Local {
            name: name.name.clone(),
            ty: ty.clone(),
            home,
            depth: self.routine.depth,
            value: None,
            initial: None,
            borrowed,
            is_precise: false,
        });
        self.declare(&name.name, Entity::Local(Rc::clone(&local)));
        Ok(local)
    }

    fn variable_length_array(&mut self, name: &Ident, element: Type, length: &Expr) -> Outcome<()> {
        self.require_complete(&element, name.span)?;
        let count = self.full_expression(|this| this.converted(length, &Type::SIZE))?;
        let size = self.code.with_word(Operator::Multiply, count.register, element.size());
        let (address, saved) = (self.code.register(), self.code.register());
        self.code.pin(size);
        self.code.emit(Instruction::Reserve { to: address, size, saved });
        self.after_scope(Action::Unreserve(saved));
        if self.is_managed(&element) {
            self.code.emit(Instruction::Clear { at: address, size });
            self.after_scope(Action::DestroyEach(Place::memory(address, 0, element.clone()), size));
        }
        let ty = TypeKind::Array(Rc::new(element), None).into();
        self.declare_local(name, &ty, Home::Dynamic(address, size), false).map(drop)
    }
}
