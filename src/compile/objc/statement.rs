//! Objective-C's statements: fast enumeration, pools, `@synchronized` and exceptions.
//!
//! A thrown object carries one retain, which the last `@catch` to take it pays when it ends.

use super::message::Receiver;
use crate::code::{Instruction, Operator, Register, Scalar};
use crate::compile::c::cleanup::Action;
use crate::compile::c::expression::{Hold, Value};
use crate::compile::c::place::Place;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::Type;
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Catch, Expr, Ownership, Stmt, StmtKind};

/// `NSFastEnumerationState`.
const STATE_SIZE: u64 = 64;
const STATE_ITEMS: u32 = 8;
const STATE_MUTATIONS: u32 = 16;
const BUFFER_LENGTH: u64 = 16;

impl Lowering<'_> {
    /// An object that ARC keeps alive to the end of the scope.
    fn held_object(&mut self, expr: &Expr, statement: &str) -> Outcome<Value> {
        let value = self.full_expression(|this| {
            let value = this.open_value(expr)?;
            Ok(this.detach(if value.ty.is_class() { Value { ty: Type::id(), ..value } } else { value }))
        })?;
        if !value.ty.is_retainable() && !self.is_null(&value) {
            return Err(Diagnostic::error(
                expr.span,
                format!("{statement} needs an object, and this is `{}`", value.ty),
            ));
        }
        self.code.pin(value.register);
        if value.hold == Hold::Owned {
            self.after_scope(Action::Runtime("objc_release", value.register, false));
        }
        Ok(Value::new(value.register, value.ty))
    }

    pub fn for_in(&mut self, element: &Stmt, collection: &Expr, body: &Stmt) -> Outcome<()> {
        let head = element.span.to(collection.span);
        let collection = Receiver::from(self.held_object(collection, "fast enumeration")?);
        let (state, buffer) = (self.code.slot(STATE_SIZE, 8), self.code.slot(BUFFER_LENGTH * 8, 8));
        let ([index, count, mutations], zero) = ([(); 3].map(|()| self.code.register()), self.code.word(0));
        let [batch, top, unchanged, next, exhausted, done] = self.labels();
        self.code.clear(state, STATE_SIZE);
        self.next_batch(&collection, state, buffer, count)?;
        self.code.branch(count, false, exhausted);
        let first = self.mutation_count(state);
        self.code.assign(mutations, first);
        self.code.bind(batch);
        self.code.assign(index, zero);
        self.code.bind(top);
        let current = self.mutation_count(state);
        self.code.jump_if(Operator::Equal, current, mutations, unchanged);
        self.code.runtime("objc_enumerationMutation", &[collection.value.register]);
        self.code.bind(unchanged);
        let (items, offset) =
            (self.code.load(Scalar::U64, state, STATE_ITEMS), self.code.with_word(Operator::Multiply, index, 8));
        let item = self.code.binary(Operator::Add, Scalar::U64, items, offset);
        let item = self.code.load(Scalar::U64, item, 0);
        self.loop_around(next, done, |this| {
            this.scoped(body.span, |this| this.take_element(element, item).and_then(|()| this.body(body)))
        })?;
        self.code.begin_statement(head);
        let following = self.code.offset(index, 1);
        self.code.assign(index, following);
        let refill = self.code.label();
        self.code.jump_if(Operator::LessOrEqualUnsigned, count, index, refill);
        self.code.jump(top);
        self.code.bind(refill);
        self.next_batch(&collection, state, buffer, count)?;
        self.code.branch(count, false, exhausted);
        self.code.jump(batch);
        self.code.bind(exhausted);
        if matches!(element.kind, StmtKind::Expr(_)) {
            self.take_element(element, zero)?;
        }
        self.code.bind(done);
        Ok(())
    }

    fn next_batch(&mut self, collection: &Receiver, state: Register, buffer: Register, count: Register) -> Outcome<()> {
        let mut arguments = Vec::from([state, buffer].map(|address| Value::new(address, Type::VOID.pointer())));
        arguments.push(self.number(BUFFER_LENGTH, Type::SIZE));
        let found = self.send_values(collection, "countByEnumeratingWithState:objects:count:", arguments)?;
        self.code.assign(count, found.register);
        Ok(())
    }

    fn mutation_count(&mut self, state: Register) -> Register {
        let address = self.code.load(Scalar::U64, state, STATE_MUTATIONS);
        self.code.load(Scalar::U64, address, 0)
    }

    fn take_element(&mut self, element: &Stmt, item: Register) -> Outcome<()> {
        let (specifiers, declarator) = match &element.kind {
            StmtKind::Declaration(declaration) if declaration.declarators.len() == 1 => {
                (&declaration.specifiers, &declaration.declarators[0])
            }
            StmtKind::Expr(variable) => {
                let place = self.writable(variable)?;
                self.require_object(&place.ty)?;
                self.assign(&place, Value::new(item, place.ty.unqualified()));
                return Ok(());
            }
            _ => return self.fail("fast enumeration needs one variable"),
        };
        let ty = self.base_type(specifiers).and_then(|base| self.derive(base, &declarator.derived, declarator.span))?;
        self.require_object(&ty)?;
        let hold = if self.arc() && ty.ownership.is_none() { Hold::Constant } else { Hold::Borrowed };
        declarator.name.as_ref().map_or(Ok(()), |name| self.bind_parameter(name, Value { register: item, ty, hold }))
    }

    fn require_object(&self, ty: &Type) -> Outcome<()> {
        if ty.is_retainable() {
            Ok(())
        } else {
            self.fail(format!("this variable must be an object, and it is `{ty}`"))
        }
    }

    pub fn autorelease_pool(&mut self, body: &Stmt) -> Outcome<()> {
        let token = self.code.runtime("objc_autoreleasePoolPush", &[]);
        self.code.pin(token);
        self.after_scope(Action::Runtime("objc_autoreleasePoolPop", token, false));
        self.statement(body)
    }

    pub fn synchronized(&mut self, object: &Expr, body: &Stmt) -> Outcome<()> {
        let object = self.held_object(object, "`@synchronized`")?.register;
        self.code.runtime("objc_sync_enter", &[object]);
        self.after_scope(Action::Runtime("objc_sync_exit", object, true));
        self.statement(body)
    }

    pub fn throw(&mut self, exception: Option<&Expr>) -> Outcome<()> {
        let thrown = match (exception, self.routine.caught.last()) {
            (Some(exception), _) => self.full_expression(|this| {
                let value = this.converted(exception, &Type::id())?;
                let temporary = Place::register(this.code.register(), Type::id().owned_as(Ownership::Autoreleasing));
                Ok(this.assign(&temporary, value).register)
            })?,
            (None, Some(&caught)) => caught,
            (None, None) => return self.fail("`@throw` with no object must be inside an `@catch`"),
        };
        self.code.runtime(if exception.is_some() { "objc_exception_throw" } else { "objcrt_rethrow" }, &[thrown]);
        self.code.emit(Instruction::FallOff);
        Ok(())
    }

    pub fn try_statement(&mut self, body: &Stmt, catches: &[Catch], finally: Option<&Stmt>) -> Outcome<()> {
        let (outside, link, [finally_body, done]) = (self.mark(), self.code.register(), self.labels());
        let pending = self.code.register();
        if finally.is_some() {
            self.after_scope(Action::Finally { link, body: finally_body, pending });
        }
        if catches.is_empty() { self.body(body) } else { self.try_and_catch(body, catches) }?;
        self.leave(outside.clone());
        if let Some(finally) = finally {
            self.code.jump(done);
            self.code.bind_entry(finally_body);
            // A body that is left by a jump or a throw drops the exception that it interrupted.
            self.after_scope(Action::Runtime("objcrt_endCatch", pending, true));
            self.body(finally)?;
            self.restore(outside);
            self.code.emit(Instruction::Resume { link });
            self.code.bind(done);
        }
        Ok(())
    }

    fn try_and_catch(&mut self, body: &Stmt, catches: &[Catch]) -> Outcome<()> {
        let (outside, [clauses, done]) = (self.mark(), self.labels());
        self.after_scope(Action::Catch(clauses));
        self.body(body)?;
        self.leave(outside);
        self.code.jump(done);
        self.code.bind_entry(clauses);
        let (landed, exception) = (self.exception_register(), self.code.register());
        self.code.assign(exception, landed);
        for catch in catches {
            let next = self.code.label();
            self.scoped(catch.body.span, |this| this.catch(catch, exception, next))?;
            self.code.jump(done);
            self.code.bind(next);
        }
        self.code.emit(Instruction::Unwind { exception });
        self.code.bind(done);
        Ok(())
    }

    fn catch(&mut self, catch: &Catch, exception: Register, next: crate::compile::builder::Label) -> Outcome<()> {
        let (ty, name) = match &catch.parameter {
            Some(it) => (
                self.base_type(&it.specifiers)
                    .and_then(|base| self.derive(base, &it.declarator.derived, it.declarator.span))?,
                it.declarator.name.as_ref(),
            ),
            None => (Type::id(), None),
        };
        self.require_object(&ty)?;
        if let Some(class) = ty.class_name() {
            let class = self.class_object(class)?.register;
            let matches = self.code.runtime("objcrt_exceptionMatches", &[exception, class]);
            self.code.branch(matches, false, next);
        }
        self.code.emit(Instruction::Caught);
        self.after_scope(Action::Runtime("objcrt_endCatch", exception, true));
        if let Some(name) = name {
            let register = self.code.register();
            self.code.assign(register, exception);
            self.bind_parameter(name, Value::new(register, ty))?;
        }
        self.routine.caught.push(exception);
        self.statement(&catch.body)?;
        self.routine.caught.pop();
        Ok(())
    }
}
