//! The names that a piece of code mentions, found without compiling it.

use crate::syntax::ast::{Expr, ExprKind, Initializer, Name, Stmt, StmtKind};
use crate::syntax::limits::with_stack;

/// In the order written, with repeats. `super` counts as `self`.
#[derive(Default)]
pub struct Mentions(pub Vec<Name>);

impl Mentions {
    pub fn of_statement(statement: &Stmt) -> Self {
        let mut mentions = Self::default();
        mentions.statement(statement);
        mentions
    }

    pub fn of_expression(expr: &Expr) -> Self {
        let mut mentions = Self::default();
        mentions.expression(expr);
        mentions
    }

    fn statement(&mut self, statement: &Stmt) {
        use StmtKind::*;
        let (exprs, statements): (Vec<&self::Expr>, Vec<&Stmt>) = match &statement.kind {
            Expr(expr) => (vec![expr], vec![]),
            Return(expr) | Throw(expr) => (expr.iter().collect(), vec![]),
            Declaration(declaration) => {
                let initializers = declaration.declarators.iter().filter_map(|it| it.initializer.as_ref());
                return initializers.for_each(|initializer| self.initializer(initializer));
            }
            Compound(statements) => (vec![], statements.iter().collect()),
            If(condition, then, otherwise) => {
                (vec![condition], [&**then].into_iter().chain(otherwise.as_deref()).collect())
            }
            While(expr, body) | DoWhile(body, expr) | Switch(expr, body) | Synchronized(expr, body) => {
                (vec![expr], vec![&**body])
            }
            For { start, condition, step, body } => {
                (condition.as_deref().into_iter().chain(step.as_deref()).collect(), vec![&**start, &**body])
            }
            ForIn { element, collection, body } => (vec![collection], vec![&**element, &**body]),
            Case(_, _, body) | Default(body) | Label(_, body) | AutoreleasePool(body) => (vec![], vec![&**body]),
            Try { body, catches, finally } => {
                let catches = catches.iter().map(|catch| &catch.body);
                (vec![], [&**body].into_iter().chain(catches).chain(finally.as_deref()).collect())
            }
            _ => return,
        };
        exprs.into_iter().for_each(|expr| self.expression(expr));
        statements.into_iter().for_each(|statement| self.statement(statement));
    }

    fn expression(&mut self, expr: &Expr) {
        use ExprKind::*;
        let parts: Vec<&Expr> = match &expr.kind {
            Name(name) => return self.0.push(if &**name == "super" { "self".into() } else { name.clone() }),
            Unary(_, operand) | Cast(_, _, operand) | Dot(operand, _) | Arrow(operand, _) | Boxed(operand) => {
                vec![operand]
            }
            Step { target, .. } | VaArg(target, _) => vec![target],
            Binary(_, left, right) | And(left, right) | Or(left, right) | Comma(left, right) => vec![left, right],
            Assign(_, left, right) | Index(left, right) => vec![left, right],
            Conditional(condition, then, otherwise) => {
                [&**condition].into_iter().chain(then.as_deref()).chain([&**otherwise]).collect()
            }
            Call(first, arguments) | Message { receiver: first, arguments, .. } => {
                [&**first].into_iter().chain(arguments).collect()
            }
            Array(elements) => elements.iter().collect(),
            Dictionary(pairs) => pairs.iter().flat_map(|(key, value)| [key, value]).collect(),
            CompoundLiteral(_, initializer) => return self.initializer(initializer),
            Statements(statements) => return statements.iter().for_each(|statement| self.statement(statement)),
            Block(literal) => return literal.body.statements.iter().for_each(|statement| self.statement(statement)),
            _ => return,
        };
        with_stack(|| parts.into_iter().for_each(|part| self.expression(part)));
    }

    fn initializer(&mut self, initializer: &Initializer) {
        match initializer {
            Initializer::Expr(expr) => self.expression(expr),
            Initializer::List(elements, _) => elements.iter().for_each(|(_, element)| self.initializer(element)),
        }
    }
}
