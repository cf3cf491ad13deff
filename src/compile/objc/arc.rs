//! ARC as clang does it at -O0: every retain, release and claim that a value or a place needs.
//!
//! Without ARC no value is ever owned and no place is strong, so the same code gives plain loads and stores.

use crate::code::{Callee, Constant, Instruction, Operator, Register, ResultUse, Scalar};
use crate::compile::c::expression::{Hold, Value};
use crate::compile::c::place::{Location, Place};
use crate::compile::lowering::{Lowering, Role};
use crate::compile::types::{Type, TypeKind};
use crate::syntax::ast::Ownership;

/// A function's returns of an object at +0.
#[derive(Clone, Copy, Default)]
pub struct Returns {
    count: usize,
    /// Where the last one retained its value, and how the value was held.
    retain: Option<(usize, Hold, bool)>,
    autorelease: usize,
}

impl Lowering<'_> {
    pub fn ownership(&self, ty: &Type) -> Ownership {
        match ty.arc_ownership() {
            Ownership::Weak => Ownership::Weak,
            // Static data is written by the linker, which retains nothing.
            ownership if self.arc() && self.routine.role != Role::Static => ownership,
            _ => Ownership::Unretained,
        }
    }

    /// Whether a variable of this type needs anything done at the end of its life.
    pub fn is_managed(&self, ty: &Type) -> bool {
        ty.has_weak() || (self.arc() && self.routine.role != Role::Static && ty.has_strong())
    }

    fn claim(&mut self, result: Register, entry_point: &'static str) -> Register {
        self.code.mark_result(result, ResultUse::Claimed);
        self.code.runtime(entry_point, &[result])
    }

    /// Claims a call's result now, so that other code can come between the call and the value's use.
    pub fn claimed(&mut self, value: Value) -> Value {
        match value.hold {
            Hold::Returned => Value {
                register: self.claim(value.register, "objc_retainAutoreleasedReturnValue"),
                hold: Hold::Owned,
                ..value
            },
            _ => value,
        }
    }

    /// The value, as something that is about to retain it sees it.
    fn for_retaining(&mut self, value: Value) -> Value {
        match value.hold {
            Hold::Unclaimed if self.code.is_fresh_result(value.register) => Value { hold: Hold::Returned, ..value },
            _ => value,
        }
    }

    /// Keeps the value alive to the end of the full expression, and owes nothing more.
    pub fn settle(&mut self, value: Value) -> Value {
        let value = self.claimed(value);
        if value.hold != Hold::Owned {
            return value;
        }
        self.release_later(&value);
        Value::new(value.register, value.ty)
    }

    /// The value, for something that does not own it.
    pub fn unretained(&mut self, value: Value) -> Value {
        match value.hold {
            Hold::Returned => {
                Value::new(self.claim(value.register, "objc_unsafeClaimAutoreleasedReturnValue"), value.ty)
            }
            _ => self.settle(value),
        }
    }

    /// The value with a retain that is now the caller's to pay.
    pub fn retained(&mut self, value: Value) -> Register {
        let value = self.for_retaining(value);
        let value = self.claimed(value);
        match value.hold {
            Hold::Owned => value.register,
            _ if self.is_null(&value) => value.register,
            _ => self
                .code
                .runtime(if value.ty.is_block() { "objc_retainBlock" } else { "objc_retain" }, &[value.register]),
        }
    }

    /// A block that is taken for a plain object may be kept by anything, so it must leave the stack.
    pub fn extend_block(&mut self, value: Value) -> Value {
        match value.hold {
            Hold::Borrowed if self.ownership(&value.ty) == Ownership::Strong && !self.is_null(&value) => {
                Value { register: self.retained(value.clone()), hold: Hold::Owned, ..value }
            }
            _ => value,
        }
    }

    pub fn load_weak(&mut self, place: &Place) -> Value {
        let (address, ty) = (self.memory_address(place), place.ty.unqualified());
        match self.arc() {
            true => Value { register: self.code.runtime("objc_loadWeakRetained", &[address]), ty, hold: Hold::Owned },
            false => Value::new(self.code.runtime("objc_loadWeak", &[address]), ty),
        }
    }

    /// Does at once whatever cannot wait until the value is assigned to a place of this type.
    pub fn ready_for(&mut self, value: Value, ty: &Type) -> Value {
        let value = match self.ownership(ty) {
            _ if ty.is_aggregate() && self.is_managed(ty) => value,
            Ownership::Strong if ty.is_block() => {
                Value { register: self.retained(value.clone()), hold: Hold::Owned, ..value }
            }
            Ownership::Strong | Ownership::Autoreleasing => {
                let value = self.for_retaining(value);
                self.claimed(value)
            }
            Ownership::Weak => self.settle(value),
            Ownership::Unretained => self.unretained(value),
        };
        if value.hold == Hold::Owned {
            self.code.pin(value.register);
        }
        value
    }

    pub fn assign(&mut self, place: &Place, value: Value) -> Value {
        let (value, ty) = (self.ready_for(value, &place.ty), place.ty.unqualified());
        let register = match (self.ownership(&place.ty), &place.location) {
            _ if ty.is_aggregate() && self.is_managed(&ty) => {
                let is_moved = value.hold == Hold::Owned;
                self.assign_fields(place, value.register, is_moved);
                self.memory_address(place)
            }
            (Ownership::Strong, _) if value.hold == Hold::Owned => self.replace_strong(place, value.register),
            (Ownership::Strong, &Location::Register(variable)) => {
                // What objc_storeStrong does, for a variable with no address.
                let same = self.code.label();
                self.code.jump_if(Operator::Equal, variable, value.register, same);
                let retained = self.retained(value);
                self.replace_strong(place, retained);
                self.code.bind(same);
                variable
            }
            (Ownership::Strong, _) => {
                let address = self.memory_address(place);
                self.code.runtime("objc_storeStrong", &[address, value.register]);
                value.register
            }
            (Ownership::Weak, _) => {
                let address = self.memory_address(place);
                self.code.runtime("objc_storeWeak", &[address, value.register])
            }
            (Ownership::Autoreleasing, _) => {
                let autoreleased = self.autoreleased(value);
                self.store(place, autoreleased)
            }
            (Ownership::Unretained, _) => self.store(place, value.register),
        };
        Value::new(register, ty)
    }

    /// Assigns a struct that owns something. One that `is_moved` is left owning nothing.
    fn assign_fields(&mut self, place: &Place, source: Register, is_moved: bool) {
        let from = |place: &Place| Place::memory(source, 0, place.ty.clone());
        match &place.ty.kind {
            _ if !self.is_managed(&place.ty) => {
                let bits = self.load(&from(place));
                self.store(place, bits);
            }
            TypeKind::Record(record) => {
                let base = self.memory_address(place);
                for field in record.fields().iter().filter(|field| field.bits.is_none_or(|bits| bits.width > 0)) {
                    if field.bits.is_some() {
                        let bits = self.load(&Place::field(source, field));
                        self.store(&Place::field(base, field), bits);
                    } else {
                        let source = self.code.offset(source, field.offset);
                        self.assign_fields(&Place::field(base, field), source, is_moved);
                    }
                }
            }
            TypeKind::Array(element, _) => {
                let (first, size) =
                    (Place { ty: Type::clone(element), ..place.clone() }, self.code.word(place.ty.size()));
                self.for_each_element(&first, source, size, false, &|this, to, from| {
                    this.assign_fields(to, from, is_moved)
                });
            }
            _ => self.assign_reference(place, &from(place), is_moved),
        }
    }

    fn assign_reference(&mut self, to: &Place, from: &Place, is_moved: bool) {
        if to.ty.has_weak() {
            let [to, from] = [to, from].map(|place| self.memory_address(place));
            let object = self.code.runtime("objc_loadWeakRetained", &[from]);
            self.code.runtime("objc_storeWeak", &[to, object]);
            if is_moved {
                self.code.runtime("objc_destroyWeak", &[from]);
            }
            self.code.runtime("objc_release", &[object]);
        } else if is_moved {
            let object = self.load(from);
            self.zero(from);
            self.replace_strong(to, object);
        } else {
            let arguments = [self.memory_address(to), self.load(from)];
            self.code.runtime("objc_storeStrong", &arguments);
        }
    }

    fn autoreleased(&mut self, value: Value) -> Register {
        let retained = self.retained(value);
        self.code.runtime("objc_autorelease", &[retained])
    }

    fn replace_strong(&mut self, place: &Place, retained: Register) -> Register {
        let old = self.load(place);
        let old = self.code.snapshot(old);
        if matches!(place.location, Location::Memory { .. }) {
            let store = self.code.position();
            self.code.function.strong_stores.push(store);
        }
        let stored = self.store(place, retained);
        self.code.runtime("objc_release", &[old]);
        stored
    }

    /// Gives a first value to a place that holds nothing.
    pub fn initialize(&mut self, place: &Place, value: Value) {
        let register = match self.ownership(&place.ty) {
            _ if place.ty.is_aggregate() && self.is_managed(&place.ty) => {
                return if value.hold == Hold::Owned {
                    self.move_from(place, value.register)
                } else {
                    self.copy_from(place, value.register)
                };
            }
            Ownership::Weak if !self.is_null(&value) => {
                let (value, address) = (self.settle(value), self.memory_address(place));
                self.code.runtime("objc_initWeak", &[address, value.register]);
                return;
            }
            Ownership::Strong => self.retained(value),
            Ownership::Autoreleasing => self.autoreleased(value),
            _ => self.unretained(value).register,
        };
        self.store(place, register);
    }

    /// Initializes `place` as a copy of what is at `source`.
    pub fn copy_from(&mut self, place: &Place, source: Register) {
        let address = self.memory_address(place);
        self.code.copy(address, source, place.ty.size());
        self.for_each_reference(place, source, false, &|this, to, from| {
            if to.ty.has_weak() {
                let addresses = [this.memory_address(to), this.memory_address(from)];
                this.code.runtime("objc_copyWeak", &addresses);
            } else {
                let value = Value::new(this.load(from), from.ty.clone());
                this.initialize(to, value);
            }
        });
    }

    /// Initializes `place` with what is at `source`, which is left owning nothing.
    pub fn move_from(&mut self, place: &Place, source: Register) {
        let address = self.memory_address(place);
        self.code.copy(address, source, place.ty.size());
        self.for_each_reference(place, source, false, &|this, to, from| {
            if to.ty.has_weak() {
                let addresses = [this.memory_address(to), this.memory_address(from)];
                this.code.runtime("objc_moveWeak", &addresses);
            } else {
                this.zero(from);
            }
        });
    }

    pub fn destroy(&mut self, place: &Place) {
        if let Location::Register(variable) = place.location {
            self.code.runtime("objc_release", &[variable]);
            return;
        }
        let unused = self.code.word(0);
        self.for_each_reference(place, unused, true, &Self::destroy_reference);
    }

    pub fn destroy_elements(&mut self, first: &Place, size: Register) {
        let unused = self.code.word(0);
        self.for_each_element(first, unused, size, true, &|this, element, _| this.destroy(element));
    }

    fn destroy_reference(&mut self, place: &Place, _: &Place) {
        let (address, nil) = (self.memory_address(place), self.code.word(0));
        match place.ty.has_weak() {
            true => self.code.runtime("objc_destroyWeak", &[address]),
            false => self.code.runtime("objc_storeStrong", &[address, nil]),
        };
    }

    /// Visits each strong or weak reference in `place`, beside the same one in a twin at the address `twin`.
    /// A struct's fields go in order; an array that is in no struct may go backwards.
    fn for_each_reference(
        &mut self,
        place: &Place,
        twin: Register,
        backwards: bool,
        visit: &dyn Fn(&mut Self, &Place, &Place),
    ) {
        if !self.is_managed(&place.ty) {
            return;
        }
        match &place.ty.kind {
            TypeKind::Record(record) => {
                let base = self.memory_address(place);
                for field in record.fields() {
                    let twin = self.code.offset(twin, field.offset);
                    self.for_each_reference(&Place::field(base, field), twin, false, visit);
                }
            }
            TypeKind::Array(element, _) => {
                let size = self.code.word(place.ty.size());
                self.for_each_element(
                    &Place { ty: Type::clone(element), ..place.clone() },
                    twin,
                    size,
                    backwards,
                    &|this, element, twin| this.for_each_reference(element, twin, backwards, visit),
                );
            }
            _ => visit(self, place, &Place::memory(twin, 0, place.ty.clone())),
        }
    }

    fn for_each_element(
        &mut self,
        first: &Place,
        twin: Register,
        size: Register,
        backwards: bool,
        visit: &dyn Fn(&mut Self, &Place, Register),
    ) {
        let (base, done_so_far, zero, [top, done]) =
            (self.memory_address(first), self.code.register(), self.code.word(0), self.labels());
        self.code.assign(done_so_far, zero);
        self.code.bind(top);
        self.code.jump_if(Operator::LessOrEqualUnsigned, size, done_so_far, done);
        let next = self.code.with_word(Operator::Add, done_so_far, first.ty.size());
        let offset =
            if backwards { self.code.binary(Operator::Subtract, Scalar::U64, size, next) } else { done_so_far };
        let [element, twin] = [base, twin].map(|base| self.code.binary(Operator::Add, Scalar::U64, base, offset));
        visit(self, &Place::memory(element, 0, first.ty.clone()), twin);
        self.code.assign(done_so_far, next);
        self.code.jump(top);
        self.code.bind(done);
    }

    /// Makes a result safe from the cleanups that run before it is returned.
    pub fn prepare_return(&mut self, value: Value, is_self: bool) -> Value {
        if !(self.arc() && value.ty.is_retainable()) {
            let is_safe = self.mark().is_none() && self.routine.temporaries.is_empty() && !self.is_managed(&value.ty);
            return if is_safe { value } else { self.detach(value) };
        }
        let value = self.for_retaining(value);
        let (before, hold) = (self.code.position(), value.hold);
        let is_borrowed_self = is_self
            && self.routine.role == Role::Function
            && self.enclosing.method.as_ref().is_some_and(|it| !it.consumes_self);
        let register = self.retained(value.clone());
        self.routine.returns.retain =
            (self.code.position() > before && !value.ty.is_block()).then_some((before, hold, is_borrowed_self));
        Value { register: self.code.snapshot(register), hold: Hold::Owned, ..value }
    }

    pub fn return_value(&mut self, value: &Value) {
        if value.ty.layout().is_some() {
            self.pack_weak_fields(&Place::memory(value.register, 0, value.ty.clone()));
            return self.code.emit(Instruction::ReturnStruct { address: value.register, size: value.ty.size() as u32 });
        }
        let mut result = value.register;
        if value.hold == Hold::Owned && !self.routine.returns_retained {
            self.routine.returns.count += 1;
            self.routine.returns.autorelease = self.code.position();
            result = self.tail_call("objc_autoreleaseReturnValue", &[result]);
        }
        self.code.emit(Instruction::Return { value: result });
    }

    /// A returned struct's bytes are copied, which a weak reference does not survive. So it travels as a strong one.
    fn pack_weak_fields(&mut self, result: &Place) {
        self.for_each_weak_field(result, &|this, address| {
            let object = this.code.runtime("objc_loadWeakRetained", &[address]);
            this.code.runtime("objc_destroyWeak", &[address]);
            this.code.store(Scalar::U64, address, 0, object);
        });
    }

    pub fn unpack_weak_fields(&mut self, result: &Place) {
        self.for_each_weak_field(result, &|this, address| {
            let object = this.code.load(Scalar::U64, address, 0);
            this.code.runtime("objc_initWeak", &[address, object]);
            this.code.runtime("objc_release", &[object]);
        });
    }

    fn for_each_weak_field(&mut self, place: &Place, visit: &dyn Fn(&mut Self, Register)) {
        if !place.ty.has_weak() {
            return;
        }
        let unused = self.code.word(0);
        self.for_each_reference(place, unused, false, &|this, field, _| {
            if field.ty.has_weak() {
                let address = this.memory_address(field);
                visit(this, address);
            }
        });
    }

    pub fn tail_call(&mut self, entry_point: &'static str, arguments: &[Register]) -> Register {
        let result = self.code.runtime(entry_point, arguments);
        self.code.mark_result(result, ResultUse::Tail);
        result
    }

    /// Even at -O0, clang simplifies the retain and autorelease of a function that has just one `return`.
    pub fn elide_only_return(&mut self) {
        let Returns { count: 1, retain: Some((retain, hold, is_borrowed_self)), autorelease } = self.routine.returns
        else {
            return;
        };
        let is_adjacent = autorelease == retain + 1;
        if is_borrowed_self || (is_adjacent && hold == Hold::Returned) {
            self.erase_call(retain);
            self.erase_call(autorelease);
            if let (Hold::Returned, Instruction::Call { call, .. }) =
                (hold, self.code.function.instructions[retain.saturating_sub(1)])
            {
                self.code.function.calls[call as usize].result = ResultUse::Used;
            }
        } else if is_adjacent && let Instruction::Call { call, .. } = self.code.function.instructions[autorelease] {
            self.erase_call(retain);
            let fused = self.code.constant(Constant::Runtime("objc_retainAutoreleaseReturnValue"));
            self.code.function.calls[call as usize].callee = Callee::Function(fused);
        }
    }

    /// For a call that returns its argument.
    fn erase_call(&mut self, at: usize) {
        let function = &mut self.code.function;
        if let Instruction::Call { to, call } = function.instructions[at] {
            function.instructions[at] = Instruction::Move { to, from: function.calls[call as usize].arguments[0] };
        }
    }
}
