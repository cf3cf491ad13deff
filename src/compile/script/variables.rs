//! Top-level variables, which are locals of the session.
//!
//! Each has a symbol, as a global has, so that it outlives its input and any later code can name it. But a block
//! written at the top level captures it as it would a method's local, and it lies on the stack.

use std::rc::Rc;

use imbl::{OrdSet, Vector};

use super::Finding;
use crate::code::{Constant, Register, Symbol, Variable};
use crate::compile::c::cleanup::Action;
use crate::compile::c::expression::{Hold, Value};
use crate::compile::c::initializer::Plan;
use crate::compile::c::place::Place;
use crate::compile::declarations::{Entity, Global, GlobalOrigin, Home, Local};
use crate::compile::lowering::{Lowering, Outcome, Role};
use crate::compile::{Compiler, Type, TypeKind};
use crate::runtime::block_abi::BLOCK_FIELD_IS_BYREF;
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Declarator, Expr, ExprKind, Ident, Initializer, Name, Ownership, Specifiers};

/// A larger variable lies with the globals, because the session never gives its stack back.
const MAX_STACK_BYTES: u64 = 16 << 10;
/// The depth of a script's top level among nested routines.
const TOP_DEPTH: usize = 1;

/// Why the text around a top-level variable makes a global of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    AssignedInBlock,
    UsedByFunction,
}

#[derive(Clone, Default)]
pub struct Variables {
    /// The locals that a block assigns to without `__block`. No block captures them.
    assigned_in_blocks: OrdSet<Symbol>,
    /// The variables whose storage a function, a method or a block reads.
    compiled_in: OrdSet<Symbol>,
    /// The `__block` variables that hold objects.
    boxed_objects: OrdSet<Symbol>,
    /// Functions that let go of what the top level's block literals captured, in the order that they were made.
    scope_cleanups: Vector<Symbol>,
    /// Code has treated a local as a global, which only a later text can do.
    has_shared_local: bool,
}

impl Compiler {
    /// What must be called when a row of statements ends, in the order to call it.
    pub fn take_scope_cleanups(&mut self) -> Vec<Symbol> {
        std::mem::take(&mut self.script.variables.scope_cleanups).into_iter().rev().collect()
    }

    /// The `__block` variables that hold objects, whether or not their names are still in scope.
    pub fn boxed_objects(&self) -> impl Iterator<Item = &Symbol> {
        self.script.variables.boxed_objects.iter()
    }

    /// A copy for the inputs at a stop, which must not end the scope of the input that is stopped.
    pub fn for_stop(&self) -> Self {
        let mut second = self.clone();
        second.take_scope_cleanups();
        second
    }

    /// The copy that [`Self::for_stop`] made, fit to go on with the stopped input.
    pub fn after_stop(&self, mut second: Self) -> Self {
        second.script.variables.scope_cleanups = self.script.variables.scope_cleanups.clone();
        second.select_frame(None);
        Self { arc: self.arc, ..second }
    }

    /// Whether code has used an earlier text's local as a global, since this was last asked.
    pub fn take_has_shared_local(&mut self) -> bool {
        std::mem::take(&mut self.script.variables.has_shared_local)
    }
}

/// The variable that blocks see in place of a local of the session. Its register is never used.
pub(super) fn capturable(name: &Name, ty: &Type, home: Home) -> Rc<Local> {
    let (name, ty) = (name.clone(), ty.clone());
    let (value, initial) = (None, None);
    Rc::new(Local { name, ty, home, depth: TOP_DEPTH, value, initial, borrowed: false, is_precise: false })
}

impl Lowering<'_> {
    /// Lowers the top level. If a block turns out to assign to a local, it is lowered again with that one shared.
    pub(in crate::compile) fn sharing_assigned<T>(&mut self, lower: impl Fn(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let (before, mark, notes) = (self.compiler.clone(), self.unit.mark(), self.diagnostics.len());
        let result = lower(self)?;
        let assigned = self.compiler.script.variables.assigned_in_blocks.clone();
        if assigned.len() <= before.script.variables.assigned_in_blocks.len() {
            return Ok(result);
        }
        *self.compiler = before;
        self.compiler.script.variables.assigned_in_blocks = assigned;
        self.compiler.script.variables.has_shared_local = true;
        self.unit.rewind(&mark);
        self.diagnostics.truncate(notes);
        lower(self)
    }

    fn is_in_top_level_block(&self) -> bool {
        self.is_at_top() && self.routine.block.is_some()
    }

    /// The place that a variable's name means here: a block's copy, or the variable itself.
    pub fn variable_place(&mut self, global: &Global) -> Outcome<Place> {
        let is_shared = self.compiler.script.variables.assigned_in_blocks.contains(&global.symbol);
        if let Some(local) = global.local.as_ref().filter(|_| self.is_in_top_level_block() && !is_shared) {
            return self.local_place(local, false);
        }
        if self.is_script() && !matches!(self.routine.role, Role::Input | Role::Unevaluated) {
            self.compiler.script.variables.compiled_in.insert(global.symbol.clone());
            if global.local.is_some() && !self.is_at_top() {
                self.compiler.script.variables.has_shared_local = true;
                self.found(|| Finding::Shared(global.symbol.clone(), Sharing::UsedByFunction));
            }
        }
        Ok(self.stored_place(global))
    }

    fn stored_place(&mut self, global: &Global) -> Place {
        let place = self.global_place(global);
        let Some(offset) = global.byref_offset else { return place };
        let address = self.memory_address(&place);
        self.byref_place(address, offset, global.ty.clone())
    }

    fn session_variable(&self, local: &Rc<Local>) -> Option<Rc<Global>> {
        let named = match self.compiler.declarations.ordinary.get(&local.name) {
            _ if self.routine.role != Role::Input => None,
            Some(Entity::Global(global)) => Some(global),
            _ => self.compiler.script.instance.as_ref().map(|(global, _)| global),
        };
        named.filter(|global| global.local.as_ref().is_some_and(|own| Rc::ptr_eq(own, local))).cloned()
    }

    /// Where a captured variable is copied from, if it is a local of the session.
    pub fn session_place(&mut self, local: &Rc<Local>) -> Outcome<Option<Place>> {
        match self.session_variable(local) {
            Some(global) if self.compiler.script.is_instance(&global.symbol) => self.scratch_instance().map(Some),
            global => Ok(global.map(|global| self.stored_place(&global))),
        }
    }

    /// The address of a `__block` variable's box, if it is a local of the session.
    pub fn session_box(&mut self, local: &Rc<Local>) -> Option<Register> {
        self.session_variable(local).map(|global| self.code.constant(Constant::Variable(global.symbol.clone())))
    }

    /// If a block is assigning to a local of the session, makes that a global.
    pub fn share_assigned(&mut self, target: &Expr) {
        let mut variable = target;
        while let ExprKind::Dot(base, _) = &variable.kind {
            variable = base;
        }
        let ExprKind::Name(name) = &variable.kind else { return };
        let Ok(Some(Entity::Global(global))) = self.entity(name) else { return };
        let is_own_bytes = std::ptr::eq(variable, target) || global.ty.layout().is_some();
        let is_copied = global.local.is_some() && global.byref_offset.is_none() && !global.ty.constant;
        if !(self.is_in_top_level_block() && is_own_bytes && is_copied) {
            return;
        }
        let why = "is made a global, because a block assigns to it; a method would not compile without `__block`";
        self.note(variable.span, format!("`{name}` {why}"));
        self.compiler.script.variables.assigned_in_blocks.insert(global.symbol.clone());
        self.found(|| Finding::Shared(global.symbol.clone(), Sharing::AssignedInBlock));
    }

    /// Storage for a block literal whose scope is the top level itself, and which so outlives its input.
    pub fn lasting_literal(&mut self, size: u64) -> Option<Symbol> {
        if self.routine.role != Role::Input || !self.scopes.is_empty() || self.is_observing {
            return None;
        }
        let symbol = self.fresh_symbol("block literal");
        self.reserve_on_stack(&symbol, size, 16);
        Some(symbol)
    }

    /// Lets go of a block literal's capture at the end of its scope.
    pub fn end_capture_with_scope(&mut self, literal: Option<&Symbol>, offset: u32, field: Place) -> Outcome<()> {
        let Some(literal) = literal else {
            self.after_scope(Action::Destroy(field));
            return Ok(());
        };
        let cleanup = self.generate("end of scope".into(), 0, |this| {
            let field = Place::memory(this.code.constant(Constant::Variable(literal.clone())), offset, field.ty);
            // The pointer stays in the literal, which a variable that does not own it may still call.
            if field.ty.is_retainable() && field.ty.arc_ownership() == Ownership::Strong {
                let object = this.load(&field);
                this.code.runtime("objc_release", &[object]);
            } else {
                this.destroy(&field);
            }
            Ok(())
        })?;
        self.compiler.script.variables.scope_cleanups.push_back(cleanup);
        Ok(())
    }

    fn reserve_on_stack(&mut self, symbol: &Symbol, size: u64, alignment: u64) {
        self.unit.session_locals.extend((size <= MAX_STACK_BYTES).then(|| symbol.clone()));
        self.unit.variables.push(Variable { symbol: symbol.clone(), size, alignment, tentative: false });
    }

    fn sharing(&self, name: &Ident) -> Option<Sharing> {
        self.live?.sharing(name.span)
    }

    /// Gives a top-level variable its name, and its storage unless `symbol` has some.
    fn define_script_variable(&mut self, name: &Ident, global: Global, size: u64) -> Rc<Global> {
        let sharing = self.sharing(name);
        let is_local = global.origin != GlobalOrigin::Defined && sharing != Some(Sharing::UsedByFunction);
        let home = global.byref_offset.map_or(Home::Stack(0), |offset| Home::Byref(0, offset));
        // A block cannot capture an array, so it can only mean the array itself.
        let is_capturable = is_local && !matches!(global.ty.kind, TypeKind::Array(..));
        if is_local || global.byref_offset.is_some() {
            self.reserve_on_stack(&global.symbol, size, global.ty.alignment().max(8));
        }
        if sharing == Some(Sharing::AssignedInBlock) {
            self.compiler.script.variables.assigned_in_blocks.insert(global.symbol.clone());
        }
        self.found(|| Finding::Declared(global.symbol.clone(), name.span));
        let local = is_capturable.then(|| capturable(&name.name, &global.ty, home));
        self.define_global(Global { local, ..global })
    }

    /// A declaration at the top of a script. Its initializer runs.
    pub fn script_variable(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        name: &Ident,
        ty: &Type,
        plan: Option<&Plan<'_>>,
    ) -> Outcome<()> {
        let source = if let Some(Initializer::Expr(source)) = &declarator.initializer { Some(source) } else { None };
        // A block uses such a constant in place of a capture.
        let is_constant_string =
            ty.constant && source.is_some_and(|it| matches!(it.kind, ExprKind::ObjcString(_) | ExprKind::CString(_)));
        let declared = self.file_variable(name);
        let is_extern = declared.as_ref().is_some_and(|declared| declared.origin == GlobalOrigin::Extern);
        let is_global =
            specifiers.storage.is_some() || specifiers.qualifiers.thread_local || is_extern || is_constant_string;
        let origin = if is_global { GlobalOrigin::Defined } else { GlobalOrigin::Script };
        let earlier = declared.filter(|_| !is_extern);
        if earlier.is_some() {
            self.note(name.span, format!("`{}` is defined again, and replaces the earlier one", name.name));
        }
        let is_byref = specifiers.byref && !is_global;
        if let Some(source) = source.filter(|_| earlier.is_some() && !ty.is_aggregate() && !is_byref) {
            return self.full_expression(|this| {
                this.converted(source, ty).map(|value| this.replace_variable(name, ty, origin, value))
            });
        }
        let symbol =
            if earlier.is_some() { self.fresh_symbol(name.name.clone()) } else { Symbol::external(name.name.clone()) };
        let global = self.new_global(symbol, ty, origin);
        let global = if is_byref {
            self.define_boxed(name, global)?
        } else {
            self.define_script_variable(name, global, ty.size())
        };
        match source.filter(|_| is_byref && ty.is_retainable()) {
            // The initializer may copy a block that moves this very variable to the heap.
            Some(source) => self.full_expression(|this| {
                let value = this.converted(source, ty)?;
                let (value, place) = (this.ready_for(value, ty), this.stored_place(&global));
                this.assign(&place, value);
                Ok(())
            })?,
            None => {
                let place = self.stored_place(&global);
                let value = plan.map(|plan| self.full_expression(|this| this.carry_out(&place, plan))).transpose()?;
                self.remember_constant(&global, value.flatten());
            }
        }
        earlier.inspect(|earlier| self.retire(earlier));
        Ok(())
    }

    fn define_boxed(&mut self, name: &Ident, global: Global) -> Outcome<Rc<Global>> {
        let (mut size, address) = (0, self.code.constant(Constant::Variable(global.symbol.clone())));
        let (_, offset) = self.byref_box(&global.ty, |_, needed| {
            size = needed;
            address
        })?;
        if global.ty.is_retainable() {
            self.compiler.script.variables.boxed_objects.insert(global.symbol.clone());
        }
        Ok(self.define_script_variable(name, Global { byref_offset: Some(offset), ..global }, size))
    }

    /// Whether a new variable of the same name is the earlier one still, so that compiled code sees its value.
    fn is_same_variable(&self, earlier: &Global, ty: &Type, origin: GlobalOrigin) -> bool {
        let holds_any_object = origin == GlobalOrigin::Inferred && earlier.ty.is_retainable() && ty.is_retainable();
        let is_same_type = earlier.ty.matches(ty) && earlier.ty.class_name() == ty.class_name();
        let is_shared_for_blocks = self.compiler.script.variables.assigned_in_blocks.contains(&earlier.symbol);
        (is_same_type || holds_any_object)
            && earlier.ty.arc_ownership() == ty.arc_ownership()
            && earlier.is_arc == self.arc()
            && earlier.byref_offset.is_none()
            && (earlier.origin == GlobalOrigin::Defined) == (origin == GlobalOrigin::Defined)
            && (origin == GlobalOrigin::Inferred || !is_shared_for_blocks)
    }

    /// Gives `name` this type and value.
    fn replace_variable(&mut self, name: &Ident, ty: &Type, origin: GlobalOrigin, value: Value) {
        let (kept, retired) = match self.file_variable(name) {
            Some(earlier) if self.is_same_variable(&earlier, ty, origin) => (Some(earlier), None),
            other => (None, other),
        };
        let value = self.ready_for(value, ty);
        let known = self.code.known(value.register).filter(|_| ty.is_arithmetic());
        let global = match kept {
            // An assignment leaves a global one.
            Some(kept) if origin == GlobalOrigin::Inferred && kept.local.is_none() => {
                self.define_global(self.new_global(kept.symbol.clone(), ty, origin))
            }
            _ => {
                let symbol = kept.map_or_else(|| self.fresh_symbol(name.name.clone()), |kept| kept.symbol.clone());
                self.define_script_variable(name, self.new_global(symbol, ty, origin), ty.size())
            }
        };
        let place = self.stored_place(&global);
        self.assign(&place, value);
        self.remember_constant(&global, known);
        retired.inspect(|retired| self.retire(retired));
    }

    /// A variable that has lost its name lets go of what it owns, unless compiled code still reads it.
    fn retire(&mut self, global: &Global) {
        if self.compiler.script.variables.compiled_in.contains(&global.symbol) {
            return;
        }
        let arc = std::mem::replace(&mut self.compiler.arc, global.is_arc);
        let address = self.code.constant(Constant::Variable(global.symbol.clone()));
        let place = Place::memory(address, global.byref_offset.unwrap_or(0), global.ty.clone());
        if global.byref_offset.is_some() {
            let flags = self.code.word(BLOCK_FIELD_IS_BYREF);
            self.code.runtime("_Block_object_dispose", &[address, flags]);
        }
        self.destroy(&place);
        self.compiler.globals.remove(&global.symbol);
        self.compiler.arc = arc;
    }

    /// `name = EXPR`.
    pub fn infer_variable(&mut self, name: &Ident, source: &Expr) -> Outcome<()> {
        self.full_expression(|this| {
            let value = this.open_value(source)?;
            let earlier = this.file_variable(name).map(|earlier| earlier.ty.clone());
            let ty = match earlier {
                Some(earlier) if this.is_null(&value) && value.ty.is_pointer() && earlier.is_pointer() => earlier,
                _ if this.is_null(&value) && value.ty.is_pointer() => Type::id(),
                _ => value.ty.clone(),
            };
            if ty.is_void() {
                return Err(Diagnostic::error(source.span, format!("this has no value to give `{}`", name.name)));
            }
            this.replace_variable(name, &ty, GlobalOrigin::Inferred, value);
            Ok(())
        })
    }

    /// A variable-length array at the top of a script must outlive its input, so it is a pointer to the heap.
    pub fn allocated_array(&mut self, name: &Ident, element: Type, length: &Expr) -> Outcome<()> {
        if self.routine.role != Role::Input {
            return Err(Diagnostic::error(length.span, "a global array's length must be known at compile time"));
        }
        self.note(
            name.span,
            format!("`{}` is a global of variable length, so it is made a pointer to the heap", name.name),
        );
        let count = self.full_expression(|this| this.converted(length, &Type::SIZE))?;
        let (size, ty) = (self.code.word(element.size()), element.pointer());
        let register = self.code.runtime("calloc", &[count.register, size]);
        let value = Value { register, ty: ty.clone(), hold: Hold::Borrowed };
        self.replace_variable(name, &ty, GlobalOrigin::Defined, value);
        Ok(())
    }
}
