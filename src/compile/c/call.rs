//! Calls of functions and blocks, and the passing of arguments and results that messages share with them.

use std::rc::Rc;

use super::cleanup::Action;
use super::expression::{Hold, Value};
use super::place::{Location, Operand, Place};
use crate::code::{Call, Callee, Instruction, Operator, Register, ResultUse, Scalar, Signature, Slot};
use crate::compile::declarations::Entity;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{FunctionType, Type, TypeKind};
use crate::runtime::block_abi::BLOCK_INVOKE;
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Bridge, Expr, ExprKind, Ownership, UnaryOp};

/// The arguments of a call, evaluated.
#[derive(Default)]
pub struct Passed {
    registers: Vec<Register>,
    slots: Vec<Slot>,
    writebacks: Vec<Writeback>,
}

/// A variable passed as an out-parameter, and the temporary that stood in for it.
struct Writeback {
    variable: Place,
    temporary: Place,
    /// The pointer that was passed, if a `?:` may have chosen another.
    chosen: Option<Register>,
}

/// The name of a Core Foundation function whose ownership clang trusts. Those that change a count are left out.
fn audited_name(callee: &Expr) -> Option<&str> {
    let ExprKind::Name(name) = &callee.kind else { return None };
    (name.starts_with("CF") && !["CFRetain", "CFRelease", "CFAutorelease", "CFBridgingRelease"].contains(&&**name))
        .then_some(name)
}

impl Lowering<'_> {
    pub fn call(&mut self, callee: &Expr, arguments: &[Expr]) -> Outcome<Value> {
        if let ExprKind::Name(name) = &callee.kind
            && let Some(value) = self.built_in(name, arguments)?
        {
            return Ok(value);
        }
        if let Some(value) = self.member_function(callee, arguments)? {
            return Ok(value);
        }
        let overload = self.choose_overload(callee, arguments)?;
        let target = self.value(overload.as_ref().unwrap_or(callee))?;
        let register = self.keep_across(target.register, arguments);
        match (&target.ty.kind, target.ty.pointee().map(|to| &to.kind)) {
            (TypeKind::Block(function), _) => {
                let passed = self.pass_all(function, arguments, false)?;
                let invoke = self.code.load(Scalar::U64, register, BLOCK_INVOKE as u32);
                self.finish_call(Callee::Function(invoke), &[register], function, passed)
            }
            (_, Some(TypeKind::Function(function))) => {
                let function = self.cast_for_the_user(callee, &target.ty, function, arguments)?;
                let audited = audited_name(callee);
                // Apple's `NSAssert` is a message, whose arguments need no bridge.
                let is_assertion = matches!(&callee.kind, ExprKind::Name(name) if &**name == "objcrt_assertionFailed");
                let passed = self.pass_all(&function, arguments, audited.is_some() || is_assertion)?;
                let result = self.finish_call(Callee::Function(register), &[], &function, passed)?;
                // By the get rule nobody owns the result, so it needs no bridge, as a constant needs none.
                let is_got = result.ty.is_pointer()
                    && function.returns_cf_retained.map_or(audited.is_some_and(|name| name.contains("Get")), |it| !it)
                    && result.hold == Hold::Borrowed;
                Ok(if is_got { Value { hold: Hold::Constant, ..result } } else { result })
            }
            _ => self.fail(format!("`{}` is not a function or a block, so it cannot be called", target.ty)),
        }
    }

    /// Old posts call `objc_msgSend` and IMPs with no cast. A script gets the cast that it would need today.
    fn cast_for_the_user(
        &mut self,
        callee: &Expr,
        ty: &Type,
        function: &Rc<FunctionType>,
        arguments: &[Expr],
    ) -> Outcome<Rc<FunctionType>> {
        let is_dispatcher = matches!(&callee.kind, ExprKind::Name(name) if name.contains("objc_msg") || name.starts_with("method_invoke"));
        let is_untyped = function.parameters.is_empty() && (is_dispatcher || ty.alias.as_deref() == Some("IMP"));
        if !is_untyped || arguments.is_empty() {
            return Ok(Rc::clone(function));
        }
        if !self.is_script() {
            let error = Diagnostic::error(
                callee.span,
                "this is declared to take no arguments: it must be cast to the method's type",
            );
            return Err(error.with_help("for example `((id (*)(id, SEL))objc_msgSend)(receiver, selector)`"));
        }
        self.note(callee.span, "today's SDKs need a cast to the method's type here; the call is made as if it had one");
        let method = match arguments.get(1).map(|argument| &argument.kind) {
            Some(ExprKind::Selector(name)) => self.guess_method(false, name),
            _ => None,
        };
        let given = arguments.iter().map(|argument| Ok(self.type_of(argument)?.decayed().unqualified()));
        let mut function =
            FunctionType::new(Type::id().owned_as(Ownership::Unretained), given.collect::<Outcome<_>>()?);
        if let Some(method) = method.filter(|method| method.ty.parameters.len() + 2 == arguments.len()) {
            function.parameters.splice(2.., method.ty.parameters.iter().cloned());
            function.result = if method.ty.result.is_retainable() { Type::id() } else { method.ty.result.clone() };
        }
        Ok(Rc::new(function))
    }

    /// A method or an audited function only borrows a C pointer, so a plain cast of an object `bridges` by itself.
    pub fn pass_all(&mut self, function: &FunctionType, arguments: &[Expr], bridges: bool) -> Outcome<Passed> {
        let (wanted, given) = (function.parameters.len(), arguments.len());
        if given < wanted || (given > wanted && function.prototyped && !function.variadic) {
            let least = if function.variadic { "at least " } else { "" };
            return self.fail(format!(
                "this call needs {least}{wanted} argument{}, and has {given}",
                if wanted == 1 { "" } else { "s" }
            ));
        }
        let mut passed = Passed::default();
        for (position, argument) in arguments.iter().enumerate() {
            self.at(argument.span, |this| {
                let earlier = passed.writebacks.len();
                let bridged = if bridges { this.with_bridge(argument)? } else { None };
                let mut value = match &argument.kind {
                    ExprKind::Block(literal) if function.noescape.contains(&position) => {
                        this.block_literal(literal, false)?
                    }
                    _ if let Some(consumed) =
                        function.parameters.get(position).filter(|_| function.consumed.contains(&position))
                        && let Some(value) = this.kept_value(argument, consumed)? =>
                    {
                        value
                    }
                    _ => this.argument(
                        &mut passed,
                        bridged.as_ref().unwrap_or(argument),
                        function.parameters.get(position),
                    )?,
                };
                if function.out.contains(&position) {
                    // The method is not shown what the variable held.
                    passed.writebacks[earlier..].iter().for_each(|writeback| this.zero(&writeback.temporary));
                }
                if matches!(value.hold, Hold::Borrowed) {
                    value.register = this.keep_across(value.register, &arguments[position + 1..]);
                }
                this.pass(&mut passed, function, value).map(drop)
            })?;
        }
        Ok(passed)
    }

    /// `(void *)object` as `(__bridge void *)object`.
    fn with_bridge(&mut self, argument: &Expr) -> Outcome<Option<Expr>> {
        let ExprKind::Cast(None, to, operand) = &argument.kind else { return Ok(None) };
        let bridged =
            Expr { kind: ExprKind::Cast(Some(Bridge::Plain), to.clone(), operand.clone()), span: argument.span };
        Ok((self.arc()
            && self.type_of(operand)?.is_retainable()
            && self.type_of(&bridged).is_ok_and(|ty| ty.is_bridgeable()))
        .then_some(bridged))
    }

    /// Adds the next argument, and gives it as it was passed.
    pub fn pass(&mut self, passed: &mut Passed, function: &FunctionType, value: Value) -> Outcome<Value> {
        let position = passed.registers.len();
        let value = match function.parameters.get(position) {
            Some(parameter) if let Some(member) = self.transparent_member(&value, parameter) => {
                self.convert(value, &member).and_then(|value| self.cast(value, parameter, None))?
            }
            Some(parameter) => self.convert(value, parameter)?,
            None => self.promote_argument(value)?,
        };
        let value = match value.ty.kind {
            // The callee destroys a struct that owns something, so it gets a copy of its own.
            TypeKind::Record(_) => self.detach(value),
            _ if self.arc() && function.consumed.contains(&position) => {
                Value::new(self.retained(value.clone()), value.ty)
            }
            _ => self.settle(value),
        };
        passed.registers.push(value.register);
        passed.slots.push(value.ty.slot());
        Ok(Value::new(value.register, value.ty))
    }

    /// The type of the first member of a transparent union that `value` could be assigned to.
    fn transparent_member(&self, value: &Value, parameter: &Type) -> Option<Type> {
        let TypeKind::Record(union) = &parameter.kind else { return None };
        let from = &value.ty;
        let takes = |to: &&Type| match (from.pointee(), to.pointee()) {
            _ if from.matches(to) || (self.is_null(value) && to.is_pointer()) => true,
            (Some(from), Some(to)) => from.is_void() || to.is_void(),
            _ => (from.is_arithmetic() && to.is_arithmetic()) || (from.is_retainable() && to.is_retainable()),
        };
        let members = union.fields().iter().map(|field| &field.ty);
        members.filter(|_| union.is_transparent.get() && !from.matches(parameter)).find(takes).cloned()
    }

    /// `&error` for an autoreleasing out-parameter passes a temporary, which is written back after the call.
    fn argument(&mut self, passed: &mut Passed, argument: &Expr, parameter: Option<&Type>) -> Outcome<Value> {
        let is_out = |to: &&Type| self.arc() && to.ownership == Some(Ownership::Autoreleasing);
        let (wanted, target) = match (parameter.and_then(Type::pointee).filter(is_out), &argument.kind) {
            (Some(wanted), ExprKind::Unary(UnaryOp::AddressOf, target)) => (wanted, target),
            (Some(wanted), ExprKind::Conditional(condition, Some(then), otherwise)) => {
                return self.conditional_out_argument(passed, condition, [then, otherwise], wanted.clone().pointer());
            }
            _ => return self.initial_value(argument),
        };
        if !matches!(self.type_of(target)?.arc_ownership(), Ownership::Strong | Ownership::Weak) {
            return self.open_value(argument);
        }
        let is_local =
            matches!(&target.kind, ExprKind::Name(name) if matches!(self.local_entity(name), Some(Entity::Local(_))));
        if !is_local && !self.is_script() {
            return self
                .fail("under ARC, only a local variable's address can be passed to an autoreleasing out-parameter");
        }
        let (variable, address) = (self.writable(target)?, self.code.slot(8, 8));
        let temporary = Place::memory(address, 0, wanted.clone());
        let current = self.read(Operand::Place(variable.clone()))?;
        let current = self.settle(current);
        self.store(&temporary, current.register);
        passed.writebacks.push(Writeback { variable, temporary, chosen: None });
        Ok(Value::new(address, wanted.clone().pointer()))
    }

    /// `wanted ? &error : NULL`.
    fn conditional_out_argument(
        &mut self,
        passed: &mut Passed,
        condition: &Expr,
        sides: [&Expr; 2],
        ty: Type,
    ) -> Outcome<Value> {
        let condition = self.value(condition)?;
        let (truth, [second_side, done], chosen) = (self.truth(&condition)?, self.labels(), self.code.register());
        let earlier = passed.writebacks.len();
        self.code.branch(truth, false, second_side);
        for (side, end) in sides.into_iter().zip([second_side, done]) {
            let value = self.conditionally(|this| this.at(side.span, |this| this.argument(passed, side, Some(&ty))))?;
            let value = self.convert(value, &ty)?;
            self.code.assign(chosen, value.register);
            self.code.jump(done);
            self.code.bind(end);
        }
        passed.writebacks[earlier..].iter_mut().for_each(|writeback| writeback.chosen = Some(chosen));
        Ok(Value::new(chosen, ty))
    }

    fn write_back(&mut self, Writeback { variable, temporary, chosen }: Writeback) {
        let done = self.code.label();
        if let Some(chosen) = chosen {
            let address = self.memory_address(&temporary);
            self.code.jump_if(Operator::NotEqual, chosen, address, done);
        }
        let written = Value::new(self.load(&temporary), temporary.ty);
        self.assign(&variable, written);
        self.code.bind(done);
    }

    /// A message to nil runs no method, so the caller gives up what the method would have consumed.
    pub fn release_unless_received(&mut self, receiver: Register, function: &FunctionType, passed: &Passed) {
        for (position, (ty, &register)) in function.parameters.iter().zip(&passed.registers).enumerate() {
            let place = if ty.layout().is_some() && self.is_managed(ty) {
                Place::memory(register, 0, ty.clone())
            } else if self.arc() && function.consumed.contains(&position) {
                Place::register(register, ty.clone())
            } else {
                continue;
            };
            let (nil, received) = (self.code.word(0), self.code.label());
            self.code.jump_if(Operator::NotEqual, receiver, nil, received);
            self.destroy(&place);
            self.code.bind(received);
        }
    }

    pub fn finish_call(
        &mut self,
        callee: Callee,
        hidden: &[Register],
        function: &FunctionType,
        passed: Passed,
    ) -> Outcome<Value> {
        let ty = function.result.unqualified();
        if matches!(ty.kind, TypeKind::Record(_)) {
            self.require_complete(&ty, self.span())?;
        }
        let slots = hidden.iter().map(|_| Slot::POINTER).chain(passed.slots).collect();
        let fixed = function.variadic.then_some(hidden.len() + function.parameters.len());
        let pad = self.code.pad;
        self.code.pad = pad.filter(|_| !function.never_throws);
        let register = self.code.call(Call {
            callee,
            arguments: [hidden, &passed.registers].concat(),
            signature: Some(Rc::new(Signature::new(ty.slot(), slots, fixed))),
            result: if ty.is_void() { ResultUse::Ignored } else { ResultUse::Used },
            site: self.code.site,
        });
        self.code.pad = pad;
        let mut value = self.call_result(register, function);
        if !passed.writebacks.is_empty() {
            value = self.claimed(value);
            self.code.pin(value.register);
        }
        passed.writebacks.into_iter().for_each(|writeback| self.write_back(writeback));
        Ok(value)
    }

    fn call_result(&mut self, register: Register, function: &FunctionType) -> Value {
        let ty = function.result.unqualified();
        if ty.layout().is_some() {
            let copy = self.code.slot(ty.size(), ty.alignment());
            self.code.emit(Instruction::TakeStruct { to: copy, from: register, size: ty.size() as u32 });
            self.unpack_weak_fields(&Place::memory(copy, 0, ty.clone()));
            return Value { register: copy, hold: if self.is_managed(&ty) { Hold::Owned } else { Hold::Borrowed }, ty };
        }
        let hold = match function.result.arc_ownership() {
            _ if !self.arc() || !ty.is_retainable() => Hold::Borrowed,
            _ if function.returns_retained => Hold::Owned,
            Ownership::Unretained => Hold::Unclaimed,
            _ => Hold::Returned,
        };
        Value { register, ty, hold }
    }

    pub fn call_cleanup_function(&mut self, function: Register, address: Register) {
        let (callee, site) = (Callee::Function(function), self.code.site);
        self.code.call(Call { callee, arguments: vec![address], signature: None, result: ResultUse::Ignored, site });
    }

    /// A copy that outlives the variables it came from.
    pub fn detach(&mut self, value: Value) -> Value {
        let ty = value.ty.clone();
        let hold = if self.is_managed(&ty) { Hold::Owned } else { Hold::Borrowed };
        let register = match ty.layout() {
            Some(_) if value.hold == Hold::Owned => value.register,
            Some(_) => {
                let copy = self.code.slot(ty.size(), ty.alignment());
                self.initialize(&Place::memory(copy, 0, ty.clone()), value);
                copy
            }
            None if hold == Hold::Owned => self.retained(value),
            None => {
                let value = self.settle(value);
                self.code.snapshot(value.register)
            }
        };
        Value { register, ty, hold }
    }

    /// Ends the life of an owned value with the full expression.
    pub fn release_later(&mut self, value: &Value) {
        self.code.pin(value.register);
        let location = match value.ty.layout() {
            Some(_) => Location::Memory { base: value.register, offset: 0 },
            None => return self.after_expression(Action::Runtime("objc_release", value.register, false)),
        };
        self.after_expression(Action::Destroy(Place { location, ty: value.ty.clone(), frozen: None }));
    }
}
