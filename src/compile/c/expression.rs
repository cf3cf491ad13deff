//! Expressions to values. Operands are evaluated from left to right, as clang does.

use super::contraction::Term;
use super::place::{Operand, Place};
use crate::code::{Constant, Instruction, Operator, Register, ResultUse, Scalar, Symbol};
use crate::compile::declarations::{Entity, Home};
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{Type, TypeKind};
use crate::runtime::Word;
use crate::syntax::ast::{
    BaseType, BinaryOp, Bridge, Designator, Expr, ExprKind, Ident, Ownership, Stmt, StmtKind, TypeName, UnaryOp,
};
use crate::syntax::{Diagnostic, Span};

#[derive(Clone)]
pub struct Value {
    /// For a struct, its address.
    pub register: Register,
    pub ty: Type,
    pub hold: Hold,
}

/// What the expression owes for an object under ARC. Whoever takes the value must pay it or pass it on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    Borrowed,
    /// A literal or a `const`, which may become a C pointer with no bridge.
    Constant,
    /// Carries a retain.
    Owned,
    /// Just returned at +0 by the last instruction, and not yet claimed.
    Returned,
    /// The same, but claimed only by what would retain it anyway: a `Class`, or the result of `performSelector:`.
    Unclaimed,
}

impl Value {
    pub fn new(register: Register, ty: Type) -> Self {
        Self { register, ty, hold: Hold::Borrowed }
    }
}

impl Lowering<'_> {
    /// The value, with its [`Hold`] still open.
    pub fn open_value(&mut self, expr: &Expr) -> Outcome<Value> {
        let operand = self.operand(expr)?;
        self.at(expr.span, |this| this.read(operand))
    }

    /// A value that is safe to use until the end of the full expression.
    pub fn value(&mut self, expr: &Expr) -> Outcome<Value> {
        let value = self.open_value(expr)?;
        Ok(self.settle(value))
    }

    pub fn discard(&mut self, expr: &Expr) -> Outcome<()> {
        if self.is_delegate_init(expr)? {
            return self.fail("under ARC, the result of this init call must be assigned to `self` or returned");
        }
        let value = match &expr.kind {
            // With its result unused, `i++` need not keep the old value.
            ExprKind::Step { op, target, .. } => self.at(expr.span, |this| this.update(target, *op, None, false))?,
            _ => self.ignored_value(expr)?,
        };
        self.drop_value(value);
        Ok(())
    }

    /// For a variable's, a parameter's or a result's first value. A struct literal is built in place there.
    pub fn initial_value(&mut self, expr: &Expr) -> Outcome<Value> {
        self.at(expr.span, |this| match &expr.kind {
            ExprKind::CompoundLiteral(name, initializer) => this.moved_literal(name, initializer),
            ExprKind::Comma(left, right) => this.discard(left).and_then(|()| this.initial_value(right)),
            _ => this.open_value(expr),
        })
    }

    /// `None` for a property or an object's subscript.
    pub fn assigned_type(&mut self, target: &Expr) -> Outcome<Option<Type>> {
        self.unevaluated(|this| match this.operand(target)? {
            Operand::Place(place) => Ok(Some(place.ty)),
            Operand::Accessors(_) => Ok(None),
            Operand::Value(_) => Err(not_assignable(target)),
        })
    }

    pub fn drop_value(&mut self, value: Value) {
        if value.hold != Hold::Returned {
            self.code.mark_result(value.register, ResultUse::Ignored);
        }
        self.unretained(value);
    }

    pub fn number(&mut self, word: Word, ty: Type) -> Value {
        Value::new(self.code.number(ty.scalar().unwrap_or(Scalar::U64), word), ty.unqualified())
    }

    pub fn void(&mut self) -> Value {
        self.number(0, Type::VOID)
    }

    /// With its qualifiers, and an array as an array.
    pub fn type_of(&mut self, expr: &Expr) -> Outcome<Type> {
        self.unevaluated(|this| match this.operand(expr)? {
            Operand::Place(place) => Ok(place.ty),
            other => Ok(this.read(other)?.ty),
        })
    }

    /// The value of an integer expression, if it is known now and has no effects.
    pub fn try_constant(&mut self, expr: &Expr) -> Outcome<Option<Word>> {
        self.unevaluated(|this| {
            let value = this.value(expr)?;
            Ok(this.code.known(value.register).filter(|_| value.ty.is_integer() && this.code.position() == 0))
        })
    }

    pub fn integer_constant(&mut self, expr: &Expr) -> Outcome<Word> {
        self.try_constant(expr)?
            .ok_or_else(|| Diagnostic::error(expr.span, "this must be an integer known at compile time"))
    }

    /// The expressions that are never places.
    pub fn compute(&mut self, expr: &Expr) -> Outcome<Value> {
        match &expr.kind {
            ExprKind::Integer { value, rank, signed } => Ok(self.number(*value, Type::integer(*rank, *signed))),
            ExprKind::Character(value) => Ok(self.number(*value as Word, Type::INT)),
            ExprKind::Float { value, long: true, .. } => Ok(self.number(value.to_bits(), self.long_double())),
            ExprKind::Float { value, single: false, .. } => Ok(self.number(value.to_bits(), Type::DOUBLE)),
            ExprKind::Float { value, single: true, .. } => {
                Ok(self.number(Scalar::F32.narrow(value.to_bits()), TypeKind::Float.into()))
            }
            ExprKind::Boolean(value) => Ok(self.number(Word::from(*value), self.objc_bool())),
            ExprKind::Available(version) => {
                let is_available = *version <= self.compiler.headers.profile.release.macos_version;
                Ok(self.number(is_available.into(), TypeKind::Bool.into()))
            }
            // `&*self` is how old code strips the qualifiers from `self`.
            ExprKind::Unary(UnaryOp::AddressOf, target)
                if let ExprKind::Unary(UnaryOp::Deref, object) = &target.kind
                    && self.type_of(object)?.as_object().is_some() =>
            {
                self.value(object)
            }
            ExprKind::Unary(UnaryOp::AddressOf, target) => {
                let place = self.addressable(target)?;
                Ok(Value::new(self.address(&place)?, TypeKind::Pointer(place.ty.into()).into()))
            }
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Step { op, postfix, target } => self.update(target, *op, None, *postfix),
            ExprKind::Binary(op, left, right) => self.binary_expression(*op, left, right),
            ExprKind::And(left, right) => self.logical(left, right, false),
            ExprKind::Or(left, right) => self.logical(left, right, true),
            ExprKind::Comma(left, right) => self.discard(left).and_then(|()| self.open_value(right)),
            ExprKind::Assign(None, target, source) => self.assignment(target, source),
            ExprKind::Assign(Some(op), target, source) => self.update(target, *op, Some(source), false),
            ExprKind::Conditional(condition, then, otherwise) => {
                self.conditional(condition, then.as_deref(), otherwise)
            }
            ExprKind::Cast(bridge, name, operand) => {
                let ty = self.type_name(name)?;
                let value = match (bridge, &operand.kind) {
                    _ if ty.is_void() => self.ignored_value(operand),
                    (Some(Bridge::Retained), _) => self.value_for(operand, &Type::id()),
                    // A call's result is left unretained on its way to a C pointer, but a getter's is not.
                    (_, ExprKind::Dot(..) | ExprKind::Index(..) | ExprKind::Comma(..)) if !ty.is_retainable() => {
                        self.value(operand)
                    }
                    _ => self.open_value(operand),
                }?;
                self.cast(value, &ty, *bridge)
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments),
            ExprKind::SizeOf(name) => self.size_of(name),
            ExprKind::AlignOf(name) => self.type_name(name).map(|ty| self.number(ty.alignment(), Type::SIZE)),
            ExprKind::OffsetOf(name, path) => self.offset_of(name, path),
            ExprKind::VaArg(list, name) => self.va_arg(list, name),
            ExprKind::Statements(statements) => self.statement_expression(statements, expr.span),
            ExprKind::Message { receiver, selector, arguments } => self.message(receiver, selector, arguments),
            ExprKind::Block(literal) => self.block_literal(literal, true),
            ExprKind::ObjcString(text) => {
                let register = self.code.constant(Constant::String(text.as_str().into()));
                Ok(Value { register, ty: Type::instance_of("NSString"), hold: Hold::Constant })
            }
            ExprKind::Unmodelled(what) => Err(Diagnostic::unmodelled(expr.span, what)),
            ExprKind::ClassType(_) => self.fail("this is a type, not a value"),
            ExprKind::Selector(name) => self.selector_literal(name),
            ExprKind::Protocol(name) => self.protocol_literal(name),
            ExprKind::Boxed(inner) => self.boxed(inner),
            ExprKind::Array(elements) => self.array_literal(elements),
            ExprKind::Dictionary(pairs) => self.dictionary_literal(pairs),
            _ => self.open_value(expr),
        }
    }

    /// Copies a variable's register if evaluating `later` might change the variable.
    pub fn keep_across(&mut self, register: Register, later: &[Expr]) -> Register {
        if later.iter().all(is_plain) { register } else { self.code.snapshot(register) }
    }

    fn size_of(&mut self, name: &TypeName) -> Outcome<Value> {
        if let BaseType::TypeOfExpr(expr) = &name.specifiers.base
            && let ExprKind::Name(variable) = &expr.kind
            && let Some(Entity::Local(local)) = self.local_entity(variable)
            && let Home::Dynamic(_, size) = local.home
        {
            return Ok(Value::new(
                if local.depth == self.routine.depth { size } else { self.code.register() },
                Type::SIZE,
            ));
        }
        let ty = self.type_name(name)?;
        if matches!(ty.kind, TypeKind::Void | TypeKind::Function(_)) {
            return Ok(self.number(1, Type::SIZE));
        }
        self.require_complete(&ty, self.span())?;
        Ok(self.number(ty.size(), Type::SIZE))
    }

    fn offset_of(&mut self, name: &TypeName, path: &[Designator]) -> Outcome<Value> {
        let (mut ty, mut offset) = (self.type_name(name)?, self.code.word(0));
        for step in path {
            let (inner, at) = match (step, &ty.kind) {
                (Designator::Field(name), _) => self.field(&ty, name).map(|it| (it.ty, self.code.word(it.offset)))?,
                (Designator::Index(index, _), TypeKind::Array(element, _)) => {
                    let index = self.converted(index, &Type::SIZE)?.register;
                    (Type::clone(element), self.code.with_word(Operator::Multiply, index, element.size()))
                }
                _ => return self.fail(format!("`{ty}` is not an array")),
            };
            (ty, offset) = (inner, self.code.binary(Operator::Add, Scalar::U64, offset, at));
        }
        Ok(Value::new(offset, Type::SIZE))
    }

    /// A `va_list` points at words. A struct's word is its address.
    fn va_arg(&mut self, list: &Expr, name: &TypeName) -> Outcome<Value> {
        let (list, ty) = (self.writable(list)?, self.type_name(name)?);
        self.require_complete(&ty, self.span())?;
        if matches!(ty.kind, TypeKind::Array(..)) {
            return Err(Diagnostic::unmodelled(self.span(), "`va_arg` of an array, which C leaves undefined"));
        }
        let cursor = self.load(&list);
        let word = self.code.load(ty.scalar().filter(|scalar| !scalar.is_float()).unwrap_or(Scalar::U64), cursor, 0);
        let next = self.code.offset(cursor, 8);
        self.store(&list, next);
        Ok(Value::new(word, ty.unqualified()))
    }

    fn statement_expression(&mut self, statements: &[Stmt], span: Span) -> Outcome<Value> {
        let outer = std::mem::take(&mut self.routine.is_conditional);
        let end = statements.iter().rposition(|statement| !matches!(statement.kind, StmtKind::Empty));
        let value = self.scoped(span, |this| {
            let Some(mut last) = end.map(|end| &statements[end]) else { return Ok(this.void()) };
            this.statements(&statements[..end.unwrap_or(0)])?;
            while let StmtKind::Label(name, labelled) = &last.kind {
                this.label(name)?;
                last = labelled;
            }
            match &last.kind {
                StmtKind::Expr(last) => this.full_expression(|this| this.initial_value(last).map(|it| this.detach(it))),
                _ => this.statement(last).map(|()| this.void()),
            }
        });
        self.routine.is_conditional = outer;
        value
    }

    /// Nonzero exactly when the value counts as true.
    pub fn truth(&mut self, value: &Value) -> Outcome<Register> {
        match value.ty.scalar() {
            Some(scalar) if scalar.is_float() => Ok(self.code.with_word(Operator::FloatNotEqual, value.register, 0)),
            Some(_) => Ok(value.register),
            None => self.fail(format!("a condition must be a number or a pointer, and this is `{}`", value.ty)),
        }
    }

    fn boolean(&mut self, expr: &Expr) -> Outcome<Register> {
        let value = self.value(expr)?;
        Ok(self.convert(value, &TypeKind::Bool.into())?.register)
    }

    /// `&&` and `||`. `decides` is the truth of the left side that makes the right side needless.
    fn logical(&mut self, left: &Expr, right: &Expr, decides: bool) -> Outcome<Value> {
        let left = self.boolean(left)?;
        match self.code.known(left) {
            Some(word) if (word != 0) == decides => {
                self.attempt(|this| this.type_of(right)).map(|_| Value::new(left, Type::INT))
            }
            Some(_) => Ok(Value::new(self.boolean(right)?, Type::INT)),
            None => {
                let (result, done) = (self.code.register(), self.code.label());
                self.code.assign(result, left);
                self.code.branch(result, decides, done);
                let right = self.conditionally(|this| this.truth_unless_refused(right, |this| this.boolean(right)))?;
                self.code.assign(result, right);
                self.code.bind(done);
                Ok(Value::new(result, Type::INT))
            }
        }
    }

    fn conditional(&mut self, condition: &Expr, then: Option<&Expr>, otherwise: &Expr) -> Outcome<Value> {
        let condition = self.value(condition)?;
        if then.is_none() {
            self.code.pin(condition.register);
        }
        let truth = self.truth(&condition)?;
        let first = |this: &mut Self| then.map_or_else(|| Ok(condition.clone()), |then| this.alternative(then));
        if let Some(word) = self.code.known(truth) {
            let taken = if word != 0 { first(self)? } else { self.alternative(otherwise)? };
            let skipped = self.unevaluated(|this| {
                let value = if word == 0 && then.is_some() { first(this)? } else { this.value(otherwise)? };
                Ok((this.is_null(&value), value.ty))
            })?;
            let ty = self.common_type((self.is_null(&taken), &taken.ty), (skipped.0, &skipped.1))?;
            return self.unify(taken, &ty);
        }
        // The first side's conversion is written after the second side, whose type it depends on.
        let ([second_side, convert_first, done], result) = (self.labels(), self.code.register());
        self.code.branch(truth, false, second_side);
        self.conditionally(|this| {
            let first = this.side_or_gap(then.unwrap_or(otherwise), first)?;
            this.code.jump(convert_first);
            this.code.bind(second_side);
            let second = this.side_or_gap(otherwise, |this| this.alternative(otherwise))?;
            let [first, second] = this.both_sides(first, second)?;
            let ty = this.common_type((this.is_null(&first), &first.ty), (this.is_null(&second), &second.ty))?;
            let needs_no_bridge = [&first, &second].iter().all(|it| it.hold == Hold::Constant || this.is_null(it));
            let second = this.unify(second, &ty)?;
            this.code.assign(result, second.register);
            this.code.jump(done);
            this.code.bind(convert_first);
            let first = this.unify(first, &ty)?;
            this.code.assign(result, first.register);
            this.code.bind(done);
            let hold = match first.hold {
                Hold::Owned if ty.is_aggregate() => Hold::Owned,
                _ if needs_no_bridge && ty.is_bridgeable() => Hold::Constant,
                _ => Hold::Borrowed,
            };
            Ok(Value { register: result, ty, hold })
        })
    }

    /// One side of a `?:`. A struct that owns something is given as a copy, which the result takes over.
    fn alternative(&mut self, side: &Expr) -> Outcome<Value> {
        let value = self.initial_value(side)?;
        Ok(if value.ty.is_aggregate() && self.is_managed(&value.ty) { self.detach(value) } else { self.settle(value) })
    }

    fn unify(&mut self, value: Value, ty: &Type) -> Outcome<Value> {
        if ty.is_arithmetic() { self.convert(value, ty) } else { Ok(Value { ty: ty.clone(), ..value }) }
    }

    pub fn writable(&mut self, target: &Expr) -> Outcome<Place> {
        self.share_assigned(target);
        match self.operand(target)? {
            Operand::Place(place) => self.check_writable(&place, target).map(|()| place),
            _ => Err(not_assignable(target)),
        }
    }

    fn check_writable(&self, place: &Place, target: &Expr) -> Outcome<()> {
        let reason = match place.frozen {
            Some(reason) => reason.into(),
            None if place.ty.constant => "this is `const`, so it cannot be assigned".into(),
            None if place.ty.scalar().is_none() && place.ty.layout().is_none() => {
                format!("`{}` cannot be assigned", place.ty)
            }
            None => return Ok(()),
        };
        Err(Diagnostic::error(target.span, reason))
    }

    /// The source is evaluated before the place is found, since it may move a `__block` variable or change a pointer.
    fn assignment(&mut self, target: &Expr, source: &Expr) -> Outcome<Value> {
        let Some(ty) = self.assigned_type(target)? else {
            let mut value = self.initial_value(source).map(|value| self.settle(value))?;
            value.register = self.keep_across(value.register, std::slice::from_ref(target));
            let Operand::Accessors(accessors) = self.operand(target)? else { return Err(not_assignable(target)) };
            return self.set(&accessors, value);
        };
        let is_unsafe = ty.is_retainable() && self.ownership(&ty) == Ownership::Unretained;
        let value = match is_unsafe {
            true => self.value(source).and_then(|value| self.at(source.span, |this| this.convert(value, &ty)))?,
            false => self.converted(source, &ty)?,
        };
        let value = self.ready_for(value, &ty);
        let place = self.writable(target)?;
        if place.is_atomic() {
            let atom = self.atom_at(&place);
            self.atomic_store(&atom, &value);
            return Ok(Value { ty: place.value_type(), ..value });
        }
        Ok(Value { ty: place.value_type(), ..self.assign(&place, value) })
    }

    pub fn converted(&mut self, expr: &Expr, ty: &Type) -> Outcome<Value> {
        let value = self.value_for(expr, ty)?;
        self.at(expr.span, |this| this.convert(value, ty))
    }

    /// `+=` and its kin, and with no source, `++` and `--`.
    fn update(&mut self, target: &Expr, op: BinaryOp, source: Option<&Expr>, postfix: bool) -> Outcome<Value> {
        let operand = |this: &mut Self| match source {
            Some(source) => this.term(op, source),
            None => Ok(Term::Value(this.number(1, Type::INT))),
        };
        if self.assigned_type(target)?.is_none()
            && let Operand::Accessors(accessors) = self.operand(target)?
        {
            let mut right = operand(self)?;
            if let Term::Value(right) = &mut right {
                right.register = self.code.snapshot(right.register);
            }
            let old = self.get(&accessors)?;
            let old = self.settle(old);
            self.code.pin(old.register);
            let new = self.combine(op, Term::Value(old.clone()), right)?;
            return self.set(&accessors, new).map(|new| if postfix { old } else { new });
        }
        let (right, place) = (operand(self)?, self.writable(target)?);
        if place.is_atomic() {
            let (atom, right) = (self.atom_at(&place), self.multiplied(right)?);
            return self.atomic_update(&atom, op, right).map(|[old, new]| if postfix { old } else { new });
        }
        let mut old = self.read(Operand::Place(place.clone()))?;
        if postfix {
            old.register = self.code.snapshot(old.register);
        }
        let new = self.combine(op, Term::Value(old.clone()), right).and_then(|new| self.convert(new, &place.ty))?;
        let stored = self.store(&place, new.register);
        Ok(if postfix { Value { ty: new.ty, ..old } } else { Value::new(stored, place.value_type()) })
    }

    fn named_class(&self, expr: &Expr) -> Outcome<Option<Symbol>> {
        let ExprKind::Name(name) = &expr.kind else { return Ok(None) };
        let Some(Entity::Class(_)) = self.entity(name)? else { return Ok(None) };
        Ok(Some(self.declared_class(&Ident { name: name.clone(), span: expr.span })?.symbol.clone()))
    }

    /// Lets the session look at a value while its temporaries are alive.
    pub fn observe(&mut self, expr: &Expr) -> Outcome<Type> {
        // Looking must change nothing: a class gets no reference cell, and a weak variable is read with no retain.
        let value = match self.named_class(expr)? {
            Some(symbol) => Value::new(self.code.constant(Constant::Class(symbol)), Type::class()),
            None => match self.operand(expr)? {
                Operand::Place(place) if place.ty.is_aggregate() || place.ty.has_weak() => {
                    self.at(expr.span, |this| Ok(Value::new(this.load(&place), place.ty)))?
                }
                other => self.at(expr.span, |this| this.read(other))?,
            },
        };
        let value = self.settle(value);
        self.code.emit(Instruction::Observe { value: value.register });
        Ok(value.ty)
    }
}

fn not_assignable(target: &Expr) -> Diagnostic {
    Diagnostic::error(target.span, "this is a `const` or a computed value, so it cannot be assigned")
}

fn is_plain(expr: &Expr) -> bool {
    use ExprKind::{Binary, CString, Character, Float, Integer, Name, ObjcString, Selector};
    let is_leaf = |expr: &Expr| {
        matches!(
            expr.kind,
            Integer { .. } | Float { .. } | Character(_) | Name(_) | CString(_) | ObjcString(_) | Selector(_)
        )
    };
    if let Binary(_, left, right) = &expr.kind { is_leaf(left) && is_leaf(right) } else { is_leaf(expr) }
}
