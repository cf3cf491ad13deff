//! Refusing what is not modelled when it is reached, and not when it is read.
//!
//! A statement that needs something unmodelled becomes a call that stops the program and names the gap. That is a fault
//! and no exception, so no `@catch` can take it. The names that such a declaration would have made stand for the same
//! gap. A mistake in the program is never put off in this way.

use super::cleanup::Mark;
use super::expression::Value;
use super::mentions::Mentions;
use super::statement::Targets;
use crate::code::{Constant, Register};
use crate::compile::declarations::Entity;
use crate::compile::lowering::{Lowering, Outcome, Role};
use crate::compile::objc::arc::Returns;
use crate::syntax::ast::{Declaration, Expr, FunctionDefinition, Ident, Stmt, StmtKind, Storage};
use crate::syntax::{Diagnostic, Kind};

/// How far the function in hand had got, for taking back code that was left half written.
struct Checkpoint {
    instructions: usize,
    is_dead: bool,
    scopes: usize,
    names: usize,
    cleanups: Mark,
    temporaries: usize,
    caught: usize,
    targets: Targets,
    returns: Returns,
}

impl Lowering<'_> {
    /// Lowers a statement, or else the refusal of what it needs.
    pub fn statement(&mut self, statement: &Stmt) -> Outcome<()> {
        // A script's input is about to run, so it is rejected at once, and leaves no trace.
        if self.routine.role == Role::Input && self.scopes.is_empty() {
            return self.modelled_statement(statement);
        }
        let Err(gap) = self.attempt(|this| this.modelled_statement(statement))? else { return Ok(()) };
        match &statement.kind {
            StmtKind::Expr(expr) if self.attempt(|this| this.send_for_effect(expr))? == Ok(true) => return Ok(()),
            StmtKind::Declaration(declaration) => {
                self.declare_unmodelled(declaration, &gap);
                if !runs_code(declaration) {
                    return Ok(());
                }
            }
            StmtKind::Return(Some(_)) if self.routine.result.is_none() => {
                self.routine.unknown_result = Some(gap.clone());
            }
            _ => {}
        }
        self.refuse(&gap, Mentions::of_statement(statement));
        Ok(())
    }

    /// Lowers a part of a statement that may never be evaluated. `None` means that it is refused if it is.
    pub fn unless_refused<T>(
        &mut self,
        part: &Expr,
        lower: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        if matches!(self.routine.role, Role::Static | Role::Unevaluated) || self.is_observing {
            return lower(self).map(Some);
        }
        Ok(self.attempt(lower)?.map_err(|gap| self.refuse(&gap, Mentions::of_expression(part))).ok())
    }

    /// The same for a part whose result is a truth value.
    pub fn truth_unless_refused(
        &mut self,
        part: &Expr,
        lower: impl FnOnce(&mut Self) -> Outcome<Register>,
    ) -> Outcome<Register> {
        Ok(self.unless_refused(part, lower)?.unwrap_or_else(|| self.code.register()))
    }

    /// Lowers one side of a `?:`, or else its refusal.
    pub fn side_or_gap(
        &mut self,
        side: &Expr,
        lower: impl FnOnce(&mut Self) -> Outcome<Value>,
    ) -> Outcome<Outcome<Value>> {
        Ok(self.attempt(lower)?.inspect_err(|gap| self.refuse(gap, Mentions::of_expression(side))))
    }

    /// A refused side has no type. If the other is an object it must be one too, and otherwise the whole is refused.
    pub fn both_sides(&mut self, first: Outcome<Value>, second: Outcome<Value>) -> Outcome<[Value; 2]> {
        let mut like = |other: &Value| Value::new(self.code.register(), other.ty.clone());
        match (first, second) {
            (Ok(first), Err(_)) if first.ty.is_retainable() => Ok([first.clone(), like(&first)]),
            (Err(_), Ok(second)) if second.ty.is_retainable() => Ok([like(&second), second]),
            (first, second) => Ok([first?, second?]),
        }
    }

    /// The inner error is a gap, and then nothing that `lower` wrote is left. The outer one is any other.
    pub fn attempt<T>(&mut self, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<Outcome<T>> {
        let checkpoint = Checkpoint {
            instructions: self.code.position(),
            is_dead: self.code.is_dead,
            scopes: self.scopes.len(),
            names: self.names_revealed(),
            cleanups: self.mark(),
            temporaries: self.routine.temporaries.len(),
            caught: self.routine.caught.len(),
            targets: self.routine.jumps.targets(),
            returns: self.routine.returns,
        };
        match lower(self) {
            Err(gap) if gap.kind == Kind::Unmodelled => {
                self.go_back_to(checkpoint);
                Ok(Err(gap))
            }
            outcome => outcome.map(Ok),
        }
    }

    fn go_back_to(&mut self, checkpoint: Checkpoint) {
        let function = &mut self.code.function;
        function.instructions.truncate(checkpoint.instructions);
        function.origins.truncate(checkpoint.instructions);
        function.strong_stores.retain(|&store| store < checkpoint.instructions);
        function
            .statements
            .truncate(function.statements.partition_point(|(start, _)| *start <= checkpoint.instructions));
        self.forget_names(checkpoint.names);
        // A label keeps what follows from being merged with what went before.
        let seam = self.code.label();
        self.code.bind(seam);
        self.code.is_dead = checkpoint.is_dead;
        self.scopes.truncate(checkpoint.scopes);
        self.restore(checkpoint.cleanups);
        self.routine.temporaries.truncate(checkpoint.temporaries);
        self.routine.caught.truncate(checkpoint.caught);
        self.routine.jumps.go_back_to(checkpoint.targets);
        self.routine.returns = checkpoint.returns;
    }

    /// Writes the call that stops the program. A block still captures what the refused code mentions, so it owns
    /// what it would own on a Mac.
    pub fn refuse(&mut self, gap: &Diagnostic, Mentions(names): Mentions) {
        let what = self.code.constant(Constant::CString(gap.subject().as_bytes().into()));
        let outer = std::mem::replace(&mut self.code.site, gap.span);
        self.code.runtime("objcrt_refuse", &[what]);
        self.code.site = outer;
        let variables = names.iter().filter(|name| self.routine.role == Role::Block && self.may_be_captured(name));
        for name in variables.collect::<Vec<_>>() {
            // A variable that stands for a gap itself has no value to capture.
            self.name(name, false).ok();
        }
    }

    fn may_be_captured(&self, name: &str) -> bool {
        let is_ivar = self.enclosing.class.as_ref().is_some_and(|class| self.ivar(class, name).is_some());
        is_ivar || matches!(self.entity(name), Ok(Some(Entity::Local(_) | Entity::Global(_))))
    }

    /// In a file, a declaration that needs what is not modelled is refused only where one of its names is used.
    pub fn file_declaration(&mut self, declaration: &Declaration) -> Outcome<()> {
        match self.attempt(|this| this.declaration(declaration))? {
            Err(gap) if self.is_strict() && is_private(declaration) => {
                self.declare_unmodelled(declaration, &gap);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// The same for a function whose type is not modelled. Every file then has that gap in place of its prototype.
    pub fn file_function(&mut self, definition: &FunctionDefinition) -> Outcome<()> {
        match (self.attempt(|this| this.function_definition(definition))?, &definition.declarator.name) {
            (Err(gap), Some(name))
                if self.is_strict()
                    && !matches!(self.entity(&name.name)?, Some(Entity::Function(_) | Entity::Overloads(_))) =>
            {
                self.declare_gap(name, &gap);
                Ok(())
            }
            (outcome, _) => outcome,
        }
    }

    fn declare_unmodelled(&mut self, declaration: &Declaration, gap: &Diagnostic) {
        for name in declaration.declarators.iter().filter_map(|declarator| declarator.name.as_ref()) {
            self.declare_gap(name, gap);
        }
    }

    pub fn declare_gap(&mut self, name: &Ident, gap: &Diagnostic) {
        self.declare(&name.name, Entity::Unmodelled(gap.subject().into()));
    }
}

/// Only a local's initializer runs where it stands.
fn runs_code(declaration: &Declaration) -> bool {
    declaration.specifiers.storage.is_none() && declaration.declarators.iter().any(|it| it.initializer.is_some())
}

/// Whether other files can do without the declaration: it defines nothing that they could link to.
fn is_private(declaration: &Declaration) -> bool {
    let has_initializer = declaration.declarators.iter().any(|it| it.initializer.is_some());
    !declaration.declarators.is_empty() && (!has_initializer || declaration.specifiers.storage == Some(Storage::Static))
}
