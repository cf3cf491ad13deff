//! Places that hold values, and plain reads and writes of them. What ARC adds to those is in `objc::arc`.

use std::rc::Rc;

use super::expression::{Hold, Value};
use crate::code::{Constant, Operator, Register, Scalar};
use crate::compile::declarations::{Entity, Global, GlobalOrigin, Home, Local};
use crate::compile::lookup::{nearest, suggesting};
use crate::compile::lowering::{Lowering, Outcome, Role};
use crate::compile::objc::accessor_call::Accessors;
use crate::compile::objc::message::Receiver;
use crate::compile::types::{Bits, Field, Type, TypeKind};
use crate::runtime::block_abi::BYREF_FORWARDING;
use crate::syntax::Diagnostic;
use crate::syntax::ast::{BaseType, BinaryOp, Expr, ExprKind, Ident, Name, TypeName, UnaryOp};

#[derive(Clone)]
pub struct Place {
    pub location: Location,
    pub ty: Type,
    /// Why it cannot be assigned, if for a reason other than `const`.
    pub frozen: Option<&'static str>,
}

#[derive(Clone)]
pub enum Location {
    Register(Register),
    Memory { base: Register, offset: u32 },
    Bits { base: Register, offset: u32, bits: Bits },
}

/// What an expression turns out to be, before it is read.
pub enum Operand {
    Place(Place),
    /// A property or an object's subscript.
    Accessors(Rc<Accessors>),
    Value(Value),
}

impl Place {
    pub fn memory(base: Register, offset: u32, ty: Type) -> Self {
        Self { location: Location::Memory { base, offset }, ty, frozen: None }
    }

    pub fn register(register: Register, ty: Type) -> Self {
        Self { location: Location::Register(register), ty, frozen: None }
    }

    /// A packed bit-field that touches nine bytes, as two that each fit in a word, with the width of the low one.
    fn halves(&self) -> Option<(Self, Self, u64)> {
        let Location::Bits { base, offset, bits } = self.location else { return None };
        let high_width = (bits.shift + bits.width).checked_sub(u64::BITS).filter(|width| *width > 0)?;
        let half = |offset, bits, ty| Self { location: Location::Bits { base, offset, bits }, ty, frozen: None };
        let (low, high) = (Bits { width: bits.width - high_width, ..bits }, Bits { shift: 0, width: high_width });
        Some((half(offset, low, Type::SIZE), half(offset + 8, high, self.ty.clone()), low.width.into()))
    }

    /// The type of what is read from it. A bit-field that an `int` can hold is promoted to one.
    pub fn value_type(&self) -> Type {
        match self.location {
            Location::Bits { bits, .. } if bits.width < 32 && self.ty.size() >= 4 => Type::INT,
            _ => self.ty.decayed().unqualified(),
        }
    }

    pub fn field(base: Register, field: &Field) -> Self {
        let offset = field.offset as u32;
        let location =
            field.bits.map_or(Location::Memory { base, offset }, |bits| Location::Bits { base, offset, bits });
        Self { location, ty: field.ty.clone(), frozen: None }
    }
}

impl Lowering<'_> {
    pub fn operand(&mut self, expr: &Expr) -> Outcome<Operand> {
        self.at(expr.span, |this| match &expr.kind {
            ExprKind::Name(name) => this.name(name, false),
            ExprKind::Unary(UnaryOp::Deref, pointer) => {
                let pointer = this.value(pointer)?;
                this.dereference(&pointer)
            }
            ExprKind::Index(base, index) => this.index(base, index),
            ExprKind::Dot(base, name) => this.dot(base, name),
            ExprKind::Arrow(base, name) => this.arrow(base, name),
            ExprKind::CString(bytes) => Ok(Operand::Place(this.c_string(bytes))),
            ExprKind::Encode(name)
                if let (BaseType::Unmodelled(_, encoding), []) = (&name.specifiers.base, &name.derived[..])
                    && !encoding.is_empty() =>
            {
                Ok(Operand::Place(this.c_string(encoding.as_bytes())))
            }
            ExprKind::Encode(name) => {
                let encoding = this.type_name(name).map(|ty| this.written_encoding(&ty))?;
                Ok(Operand::Place(this.c_string(encoding.as_bytes())))
            }
            ExprKind::CompoundLiteral(name, initializer) => {
                this.compound_literal(name, initializer).map(Operand::Place)
            }
            _ if let Some(selected) = this.selected(expr)? => this.operand(selected),
            _ => this.compute(expr).map(Operand::Value),
        })
    }

    /// What `_Generic` or `__builtin_choose_expr` stands for, which may be an lvalue.
    fn selected<'e>(&mut self, expr: &'e Expr) -> Outcome<Option<&'e Expr>> {
        match &expr.kind {
            ExprKind::Generic(control, choices) => self.choose(control, choices).map(Some),
            ExprKind::Call(callee, arguments)
                if matches!(&callee.kind, ExprKind::Name(name) if &**name == "__builtin_choose_expr")
                    && let [choice, first, second] = &arguments[..] =>
            {
                Ok(Some(if self.integer_constant(choice)? != 0 { first } else { second }))
            }
            _ => Ok(None),
        }
    }

    pub fn choose<'e>(&mut self, control: &Expr, choices: &'e [(Option<TypeName>, Expr)]) -> Outcome<&'e Expr> {
        let ty = self.type_of(control)?.decayed();
        // The controlling value has no qualifiers, so a choice that has some is never taken.
        let fits = |its: Type| !its.constant && !its.is_volatile && its.is_compatible_with(&ty);
        for (name, choice) in choices {
            if name.as_ref().map(|name| self.type_name(name)).transpose()?.is_some_and(fits) {
                return Ok(choice);
            }
        }
        let fallback = choices.iter().find(|(name, _)| name.is_none());
        fallback.map_or_else(|| self.fail(format!("`_Generic` has no choice for `{ty}`")), |(_, choice)| Ok(choice))
    }

    pub fn c_string(&mut self, bytes: &[u8]) -> Place {
        Place::memory(self.code.constant(Constant::CString(bytes.into())), 0, Type::CHAR.array(bytes.len() as u64 + 1))
    }

    /// `needs_address` keeps a constant from being folded, and puts a local in memory.
    pub fn name(&mut self, name: &Name, needs_address: bool) -> Outcome<Operand> {
        if self.local_entity(name).is_none()
            && let Some(place) = self.implicit_ivar(name)?
        {
            return Ok(Operand::Place(place));
        }
        if self.local_entity(name).is_none() {
            self.check_available(name)?;
        }
        let (value, ty) = match self.entity(name)? {
            Some(Entity::Local(local)) => match local.value.filter(|_| !needs_address) {
                Some(value) => (value, local.ty.clone()),
                None => return self.local_place(&local, needs_address).map(Operand::Place),
            },
            Some(Entity::Global(global)) => match global.value.filter(|_| !needs_address) {
                Some(value) => (value, global.ty.clone()),
                None if global.is_thread_local => return self.thread_local_place(&global).map(Operand::Place),
                None => return self.variable_place(&global).map(Operand::Place),
            },
            Some(Entity::Constant(value, ty)) => (value, ty),
            Some(Entity::Function(function)) => {
                let address = self.linked(Constant::Function(function.symbol.clone()), self.span());
                return Ok(Operand::Place(Place::memory(address, 0, TypeKind::Function(function.ty.clone()).into())));
            }
            Some(Entity::Class(class)) if self.is_script() => return self.class_object(&class).map(Operand::Value),
            Some(Entity::Class(_)) => {
                return self.fail(format!("`{name}` is a class name, not a value: write `[{name} class]`"));
            }
            Some(Entity::Typedef(_)) => return self.fail(format!("`{name}` is a type, not a value")),
            Some(Entity::Overloads(all)) if all.len() == 1 => return self.name(&all[0], needs_address),
            Some(Entity::Overloads(_)) => {
                return Err(Diagnostic::unmodelled(self.span(), format!("the address of the overloaded `{name}`")));
            }
            Some(Entity::Unmodelled(what)) => return Err(Diagnostic::unmodelled(self.span(), what)),
            None => return self.undeclared_name(name),
        };
        Ok(Operand::Value(self.number(value, ty)))
    }

    fn undeclared_name(&mut self, name: &Name) -> Outcome<Operand> {
        match &**name {
            "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" => {
                Ok(Operand::Place(self.function_name(&**name == "__PRETTY_FUNCTION__")))
            }
            "super" => self.fail("`super` can only receive a message, inside a method"),
            _ if let Some(plain) =
                name.strip_prefix("__builtin_").filter(|plain| self.compiler.headers.declares(plain)) =>
            {
                self.name(&plain.into(), false)
            }
            _ => self.script_name(name)?.ok_or_else(|| self.unknown_value(name, self.span())),
        }
    }

    pub fn global_place(&mut self, global: &Global) -> Place {
        if self.is_script()
            && global.origin == GlobalOrigin::Extern
            && !self.compiler.headers.declares(&global.symbol.name)
        {
            // Its definition may come in a later input, and will find this storage.
            self.define_variable(&global.symbol, global.ty.size().max(8));
        }
        Place::memory(self.linked(Constant::Variable(global.symbol.clone()), self.span()), 0, global.ty.clone())
    }

    /// The running thread's copy of a `_Thread_local` variable.
    fn thread_local_place(&mut self, global: &Global) -> Outcome<Place> {
        let storage = self.variable_place(global)?;
        let arguments = [self.memory_address(&storage), self.code.word(global.ty.size())];
        Ok(Place::memory(self.code.runtime("objcrt_threadLocal", &arguments), 0, storage.ty))
    }

    pub fn local_place(&mut self, local: &Rc<Local>, needs_address: bool) -> Outcome<Place> {
        let ty = local.ty.clone();
        if local.depth != self.routine.depth {
            return match self.routine.role {
                Role::Block => self.captured_place(local),
                Role::Unevaluated => Ok(Place::memory(self.code.register(), 0, ty)),
                _ => self.fail(format!("`{}` is a local variable, so it is not a compile-time constant", local.name)),
            };
        }
        if let Some(place) = self.session_place(local)? {
            return Ok(place);
        }
        let place = match local.home {
            Home::Register(register) if needs_address => {
                self.addressed.insert(local.name.clone());
                Place::memory(register, 0, ty)
            }
            Home::Register(register) => {
                self.code.function.reads.get_mut(register as usize).into_iter().for_each(|read| *read = true);
                Place::register(register, ty)
            }
            Home::Stack(address) | Home::Dynamic(address, _) => Place::memory(address, 0, ty),
            Home::Byref(address, offset) => self.byref_place(address, offset, ty),
        };
        let frozen = match &*local.name {
            _ if !local.borrowed => None,
            "self" => Some("under ARC, `self` can be assigned only in a method of the init family"),
            _ => Some("under ARC, a fast enumeration's variable can be assigned only if it is declared `__strong`"),
        };
        Ok(Place { frozen, ..place })
    }

    /// A `__block` variable is wherever its box's forwarding pointer says.
    pub fn byref_place(&mut self, address: Register, offset: u32, ty: Type) -> Place {
        Place::memory(self.code.load(Scalar::U64, address, BYREF_FORWARDING as u32), offset, ty)
    }

    fn dereference(&mut self, pointer: &Value) -> Outcome<Operand> {
        match &pointer.ty.kind {
            TypeKind::Pointer(to) => {
                Ok(Operand::Place(Place::memory(self.code.snapshot(pointer.register), 0, Type::clone(to))))
            }
            // Only its type can be used, as in `typeof(*self)`.
            TypeKind::Object(object) if self.routine.role == Role::Unevaluated && object.class_name().is_some() => {
                Ok(Operand::Place(Place::memory(pointer.register, 0, TypeKind::Interface(Rc::clone(object)).into())))
            }
            TypeKind::Object(_) => {
                Err(Diagnostic::unmodelled(self.span(), "`*` on an object; cast it to a pointer to a struct"))
            }
            _ => self.fail(format!("`{}` is not a pointer, so it cannot be dereferenced", pointer.ty)),
        }
    }

    fn index(&mut self, base: &Expr, index: &Expr) -> Outcome<Operand> {
        let (base, index) = (self.value(base)?, self.value(index)?);
        if base.ty.as_object().is_some() {
            return self.subscript(base, index);
        }
        if base.ty.pointee().or(index.ty.pointee()).is_none() {
            return self.fail(format!("`{}` cannot be subscripted", base.ty));
        }
        let pointer = self.binary(BinaryOp::Add, base, index)?;
        self.dereference(&pointer)
    }

    fn dot(&mut self, base: &Expr, name: &Ident) -> Outcome<Operand> {
        if let Some(receiver) = self.special_receiver(base)? {
            return self.property_of(receiver, name);
        }
        match self.operand(base)? {
            Operand::Place(place) if matches!(place.ty.kind, TypeKind::Record(_)) => {
                let base = self.address(&place)?;
                Ok(Operand::Place(Place { frozen: place.frozen, ..self.member(base, &place.ty, name)? }))
            }
            other => {
                let value = self.read(other)?;
                let value = self.settle(value);
                if value.ty.is_retainable() && self.is_observing && &*name.name == "isa" {
                    let class = self.code.runtime("object_getClass", &[value.register]);
                    return Ok(Operand::Value(Value::new(class, Type::class())));
                }
                if value.ty.is_retainable() {
                    let is_precise = self.has_precise_lifetime(base);
                    return self.property_of(Receiver { is_precise, ..value.into() }, name);
                }
                let frozen =
                    Some("this is part of a temporary copy, so it cannot be assigned: set the whole struct instead");
                Ok(Operand::Place(Place { frozen, ..self.member(value.register, &value.ty, name)? }))
            }
        }
    }

    fn arrow(&mut self, base: &Expr, name: &Ident) -> Outcome<Operand> {
        let base = self.value(base)?;
        match &base.ty.kind {
            TypeKind::Pointer(to) => {
                let address = self.code.snapshot(base.register);
                self.member(address, to, name).map(Operand::Place)
            }
            TypeKind::Object(_) => self.ivar_through(&base, name).map(Operand::Place),
            _ => self.fail(format!("`->` needs a pointer, and this is `{}`", base.ty)),
        }
    }

    fn member(&mut self, base: Register, of: &Type, name: &Ident) -> Outcome<Place> {
        let mut place = Place::field(base, &self.field(of, name)?);
        place.ty.constant |= of.constant;
        place.ty.is_volatile |= of.is_volatile;
        Ok(place)
    }

    pub fn field(&self, of: &Type, name: &Ident) -> Outcome<Field> {
        let TypeKind::Record(record) = &of.kind else {
            let advice = if of.pointee().is_some() { ": use `->`" } else { "" };
            return Err(Diagnostic::error(
                name.span,
                format!("`{of}` is not a struct, so it has no `{}`{advice}", name.name),
            ));
        };
        self.require_complete(of, name.span)?;
        record.field(&name.name).ok_or_else(|| {
            let near = nearest(&name.name, record.fields().iter().filter_map(|field| field.name.clone()));
            suggesting(Diagnostic::error(name.span, format!("`{of}` has no field `{}`", name.name)), near)
        })
    }

    /// The place of an expression whose address is wanted.
    pub fn addressable(&mut self, expr: &Expr) -> Outcome<Place> {
        let operand = match &expr.kind {
            ExprKind::Name(name) => self.at(expr.span, |this| this.name(name, true))?,
            _ if let Some(selected) = self.selected(expr)? => return self.addressable(selected),
            _ => self.operand(expr)?,
        };
        match operand {
            Operand::Place(place) => Ok(place),
            Operand::Accessors(_) => self.fail("a property has no address"),
            Operand::Value(_) => self.fail("this is a value, not a variable, so it has no address"),
        }
    }

    pub fn address(&mut self, place: &Place) -> Outcome<Register> {
        match place.location {
            Location::Memory { base, offset } => Ok(self.code.offset(base, offset.into())),
            _ => self.fail("a bit-field has no address"),
        }
    }

    /// For a place that is in memory by its nature: a weak reference, a struct or an array.
    pub fn memory_address(&mut self, place: &Place) -> Register {
        match place.location {
            Location::Memory { base, offset } | Location::Bits { base, offset, .. } => {
                self.code.offset(base, offset.into())
            }
            Location::Register(address) => address,
        }
    }

    pub fn read(&mut self, operand: Operand) -> Outcome<Value> {
        match operand {
            Operand::Value(value) => Ok(value),
            Operand::Accessors(accessors) => self.get(&accessors),
            Operand::Place(place) if place.ty.is_retainable() && place.ty.has_weak() => Ok(self.load_weak(&place)),
            Operand::Place(place) => {
                if matches!(place.ty.kind, TypeKind::Record(_)) {
                    self.require_complete(&place.ty, self.span())?;
                }
                if place.is_atomic() {
                    let atom = self.atom_at(&place);
                    return Ok(self.atomic_load(&atom));
                }
                let hold = if place.ty.constant { Hold::Constant } else { Hold::Borrowed };
                Ok(Value { register: self.load(&place), ty: place.value_type(), hold })
            }
        }
    }

    /// A scalar's bits, or the address of anything else.
    pub fn load(&mut self, place: &Place) -> Register {
        match (&place.location, place.ty.scalar()) {
            (&Location::Memory { base, offset }, Some(scalar)) => self.code.load(scalar, base, offset),
            _ if let Some((low, high, low_width)) = place.halves() => {
                let (low, high) = (self.load(&low), self.load(&high));
                let high = self.code.with_word(Operator::ShiftLeft, high, low_width);
                self.code.binary(Operator::Or, Scalar::U64, low, high)
            }
            (&Location::Bits { base, offset, bits }, Some(scalar)) => {
                let bytes = self.load_bytes(base, offset, bits);
                let top = self.code.with_word(
                    Operator::ShiftLeft,
                    bytes,
                    64_u32.saturating_sub(bits.shift + bits.width).into(),
                );
                let down = if scalar.is_signed() { Operator::ShiftRight } else { Operator::ShiftRightUnsigned };
                self.code.with_word(down, top, (64 - bits.width).into())
            }
            _ => self.memory_address(place),
        }
    }

    /// Only the bytes that a bit-field touches are sure to be inside its allocation.
    fn load_bytes(&mut self, base: Register, offset: u32, bits: Bits) -> Register {
        (0..(bits.shift + bits.width).div_ceil(8).min(8)).fold(self.code.word(0), |sum, index| {
            let byte = self.code.load(Scalar::U8, base, offset + index);
            let shifted = self.code.with_word(Operator::ShiftLeft, byte, (index * 8).into());
            self.code.binary(Operator::Or, Scalar::U64, sum, shifted)
        })
    }

    /// Stores with no regard to ownership. Gives the value that the place then has.
    pub fn store(&mut self, place: &Place, value: Register) -> Register {
        match (&place.location, place.ty.scalar()) {
            (&Location::Register(variable), _) => {
                self.code.assign_last_use(variable, value);
                return variable;
            }
            (&Location::Memory { base, offset }, Some(scalar)) => self.code.store(scalar, base, offset, value),
            (Location::Memory { .. }, None) => {
                let address = self.memory_address(place);
                self.code.copy(address, value, place.ty.size());
            }
            _ if let Some((low, high, low_width)) = place.halves() => {
                let high_bits = self.code.with_word(Operator::ShiftRightUnsigned, value, low_width);
                self.store(&low, value);
                self.store(&high, high_bits);
                return self.load(place);
            }
            (&Location::Bits { base, offset, bits }, _) => {
                let mask = u64::MAX.checked_shr(64 - bits.width).unwrap_or(0) << bits.shift;
                let old = self.load_bytes(base, offset, bits);
                let kept = self.code.with_word(Operator::And, old, !mask);
                let shifted = self.code.with_word(Operator::ShiftLeft, value, bits.shift.into());
                let new = self.code.with_word(Operator::And, shifted, mask);
                let merged = self.code.binary(Operator::Or, Scalar::U64, kept, new);
                for index in 0..(bits.shift + bits.width).div_ceil(8).min(8) {
                    let byte = self.code.with_word(Operator::ShiftRightUnsigned, merged, (index * 8).into());
                    self.code.store(Scalar::U8, base, offset + index, byte);
                }
                return self.load(place);
            }
        }
        value
    }
}
