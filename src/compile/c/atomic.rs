//! Atomic operations: uses of `_Atomic` variables, and the `__c11_atomic_`, `__atomic_` and `__sync_` builtins.
//!
//! Each access is one call into the library, which no other thread can divide. Values travel through temporaries, so
//! that one call serves every type. A change is a loop round a compare-and-exchange, as on arm64.

use super::expression::Value;
use super::place::{Location, Place};
use crate::code::Register;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{Type, TypeKind};
use crate::runtime::Word;
use crate::syntax::ast::{BinaryOp, Expr, UnaryOp};

const RELAXED: Word = 0;
const ACQUIRE: Word = 2;
const RELEASE: Word = 3;
const SEQUENTIALLY_CONSISTENT: Word = 5;

/// The memory that an operation works on.
pub struct Atom {
    address: Register,
    /// The type of its values, which is not itself atomic.
    ty: Type,
    order: Register,
}

/// What a builtin does to the old value and its operand.
#[derive(Clone, Copy)]
enum Change {
    Apply(BinaryOp),
    Nand,
}

impl Place {
    /// A variable in a register is left out, since no other thread can reach it.
    pub fn is_atomic(&self) -> bool {
        let has_value = self.ty.scalar().is_some() || matches!(self.ty.kind, TypeKind::Record(_));
        self.ty.is_atomic && has_value && !self.ty.is_retainable() && matches!(self.location, Location::Memory { .. })
    }
}

impl Lowering<'_> {
    /// An `_Atomic` place, as the ordinary operators use it.
    pub fn atom_at(&mut self, place: &Place) -> Atom {
        let address = self.memory_address(place);
        self.code.pin(address);
        Atom { address, ty: place.ty.unqualified(), order: self.code.word(SEQUENTIALLY_CONSISTENT) }
    }

    pub fn atomic_load(&mut self, atom: &Atom) -> Value {
        let result = self.atomic_temporary(atom, None);
        self.atomic_call("objcrt_atomicLoad", atom, &[result]);
        self.atomic_result(atom, result)
    }

    pub fn atomic_store(&mut self, atom: &Atom, value: &Value) {
        self.code.pin(value.register);
        let source = self.atomic_temporary(atom, Some(value));
        self.atomic_call("objcrt_atomicStore", atom, &[source]);
    }

    /// `+=` and its kin. Gives the old value and the new one.
    pub fn atomic_update(&mut self, atom: &Atom, op: BinaryOp, operand: Value) -> Outcome<[Value; 2]> {
        self.atomic_change(atom, Change::Apply(op), operand)
    }

    fn atomic_change(&mut self, atom: &Atom, change: Change, operand: Value) -> Outcome<[Value; 2]> {
        let operand = Value { register: self.code.snapshot(operand.register), ..operand };
        let (old, new) = (self.atomic_temporary(atom, None), self.atomic_temporary(atom, None));
        let (relaxed, again) = (self.code.word(RELAXED), self.code.label());
        self.atomic_call("objcrt_atomicLoad", &Atom { order: relaxed, ty: atom.ty.clone(), ..*atom }, &[old]);
        self.code.bind(again);
        let current = self.atomic_result(atom, old);
        let changed = match change {
            Change::Apply(op) => self.binary(op, current, operand)?,
            Change::Nand => {
                let both = self.binary(BinaryOp::BitAnd, current, operand)?;
                self.apply_unary(UnaryOp::Complement, both)?
            }
        };
        let changed = self.convert(changed, &atom.ty)?;
        self.store(&Place::memory(new, 0, atom.ty.clone()), changed.register);
        let is_done = self.atomic_call("objcrt_atomicCompareExchange", atom, &[old, new, relaxed]);
        self.code.branch(is_done, false, again);
        Ok([old, new].map(|temporary| self.atomic_result(atom, temporary)))
    }

    /// Gives its address.
    fn atomic_temporary(&mut self, atom: &Atom, value: Option<&Value>) -> Register {
        let address = self.code.slot(atom.ty.size(), atom.ty.alignment());
        value.inspect(|value| _ = self.store(&Place::memory(address, 0, atom.ty.clone()), value.register));
        address
    }

    fn atomic_result(&mut self, atom: &Atom, temporary: Register) -> Value {
        Value::new(self.load(&Place::memory(temporary, 0, atom.ty.clone())), atom.ty.clone())
    }

    fn atomic_call(&mut self, function: &'static str, atom: &Atom, operands: &[Register]) -> Register {
        let leading = [atom.address, self.code.word(atom.ty.size()), atom.order];
        self.code.runtime(function, &[&leading, operands].concat())
    }

    /// `None` if the call is not to an atomic builtin.
    pub fn atomic_built_in(&mut self, name: &str, arguments: &[Expr]) -> Outcome<Option<Value>> {
        let value = if let Some(operation) = name.strip_prefix("__sync_") {
            self.sync_built_in(operation, arguments)?
        } else if let Some(operation) = name.strip_prefix("__atomic_") {
            self.ordered_built_in(operation, arguments, false)?
        } else if let Some(operation) = name.strip_prefix("__c11_atomic_") {
            self.ordered_built_in(operation, arguments, true)?
        } else {
            return Ok(None);
        };
        match value {
            Some(value) => Ok(Some(value)),
            None => self.fail(format!("objcrt has no atomic builtin `{name}` with {} arguments", arguments.len())),
        }
    }

    /// The builtins that take memory orders. C11's take values where GNU's take pointers, unless named with `_n`.
    fn ordered_built_in(&mut self, operation: &str, arguments: &[Expr], is_c11: bool) -> Outcome<Option<Value>> {
        let takes_values = is_c11 || operation.ends_with("_n");
        let operation = ["_n", "_strong", "_weak"].iter().fold(operation, |name, it| name.trim_end_matches(it));
        Ok(Some(match (operation, arguments) {
            ("thread_fence", [order]) => self.kept(order, &Type::INT).map(|order| self.fence(order))?,
            ("signal_fence", [order]) => self.discard(order).map(|()| self.void())?,
            ("is_lock_free" | "always_lock_free", [size, ..]) => {
                let (size, largest) = (self.converted(size, &Type::SIZE)?, self.number(16, Type::SIZE));
                self.binary(BinaryOp::Le, size, largest)?
            }
            ("load", [at, order]) if takes_values => self.atom(at, order).map(|atom| self.atomic_load(&atom))?,
            ("load", [at, result, order]) if !takes_values => {
                let (atom, result) = (self.atom(at, order)?, self.kept_pointer(result)?);
                self.atomic_call("objcrt_atomicLoad", &atom, &[result]);
                self.void()
            }
            ("store", [at, value, order]) => {
                let atom = self.atom(at, order)?;
                let source = self.atomic_source(&atom, value, takes_values)?;
                self.atomic_call("objcrt_atomicStore", &atom, &[source]);
                self.void()
            }
            ("exchange", [at, value, order]) if takes_values => {
                self.atom(at, order).and_then(|atom| self.exchange(&atom, value))?
            }
            ("exchange", [at, source, result, order]) if !takes_values => {
                let (atom, source, result) =
                    (self.atom(at, order)?, self.kept_pointer(source)?, self.kept_pointer(result)?);
                self.atomic_call("objcrt_atomicExchange", &atom, &[source, result]);
                self.void()
            }
            // GNU's has one more argument, which says whether it may fail for no reason. Here none ever does.
            ("compare_exchange", [at, expected, desired, weak @ .., order, failure_order])
                if weak.len() == usize::from(!is_c11) =>
            {
                let (atom, expected) = (self.atom(at, order)?, self.kept_pointer(expected)?);
                let desired = self.atomic_source(&atom, desired, takes_values)?;
                let failure_order = self.kept(failure_order, &Type::INT)?;
                let swapped =
                    self.atomic_call("objcrt_atomicCompareExchange", &atom, &[expected, desired, failure_order]);
                Value::new(swapped, TypeKind::Bool.into())
            }
            ("test_and_set" | "clear", [at, order]) => {
                let atom = Atom { ty: TypeKind::Bool.into(), ..self.atom(at, order)? };
                let value = self.number(Word::from(operation != "clear"), atom.ty.clone());
                let flag = self.atomic_temporary(&atom, Some(&value));
                self.atomic_call("objcrt_atomicExchange", &atom, &[flag, flag]);
                if operation == "clear" { self.void() } else { self.atomic_result(&atom, flag) }
            }
            (_, [at, operand, order]) if let Some(change) = change_named(operation, "fetch_", "_fetch") => {
                self.atom(at, order).and_then(|atom| self.fetch_and_change(atom, change, operand, is_c11))?
            }
            _ => return Ok(None),
        }))
    }

    fn sync_built_in(&mut self, operation: &str, arguments: &[Expr]) -> Outcome<Option<Value>> {
        let order = self.code.word(match operation {
            "lock_test_and_set" => ACQUIRE,
            "lock_release" => RELEASE,
            _ => SEQUENTIALLY_CONSISTENT,
        });
        let Some((at, operands)) = arguments.split_first() else {
            return Ok((operation == "synchronize").then(|| self.fence(order)));
        };
        let atom = self.atom_with_order(at, order)?;
        Ok(Some(match (operation, operands) {
            ("lock_test_and_set" | "swap", [value]) => self.exchange(&atom, value)?,
            ("lock_release", []) => {
                let zero = self.number(0, atom.ty.clone());
                self.atomic_store(&atom, &zero);
                self.void()
            }
            ("bool_compare_and_swap" | "val_compare_and_swap", [old, new]) => {
                let (old, new) = (self.atomic_source(&atom, old, true)?, self.atomic_source(&atom, new, true)?);
                let swapped = self.atomic_call("objcrt_atomicCompareExchange", &atom, &[old, new, order]);
                match operation {
                    "bool_compare_and_swap" => Value::new(swapped, TypeKind::Bool.into()),
                    _ => self.atomic_result(&atom, old),
                }
            }
            (_, [operand]) if let Some(change) = change_named(operation, "fetch_and_", "_and_fetch") => {
                self.fetch_and_change(atom, change, operand, false)?
            }
            _ => return Ok(None),
        }))
    }

    fn atom(&mut self, pointer: &Expr, order: &Expr) -> Outcome<Atom> {
        let order = self.kept(order, &Type::INT)?;
        self.atom_with_order(pointer, order)
    }

    fn atom_with_order(&mut self, pointer: &Expr, order: Register) -> Outcome<Atom> {
        let value = self.value(pointer)?;
        let has_value = |ty: &&Type| ty.scalar().is_some() || matches!(ty.kind, TypeKind::Record(_));
        let Some(ty) = value.ty.pointee().filter(has_value) else {
            return self.fail(format!("an atomic operation needs a pointer to a variable, and this is `{}`", value.ty));
        };
        self.require_complete(ty, pointer.span)?;
        if self.is_managed(ty) {
            return self.fail(format!("an atomic operation cannot work on `{ty}`, whose retains ARC manages"));
        }
        let address = self.code.snapshot(value.register);
        self.code.pin(address);
        Ok(Atom { address, ty: ty.unqualified(), order })
    }

    /// A value that later arguments cannot change.
    fn kept(&mut self, argument: &Expr, ty: &Type) -> Outcome<Register> {
        self.converted(argument, ty).map(|value| self.code.snapshot(value.register))
    }

    fn kept_pointer(&mut self, argument: &Expr) -> Outcome<Register> {
        let value = self.value(argument)?;
        if value.ty.pointee().is_none() {
            return self.fail(format!("this atomic operation needs a pointer here, and this is `{}`", value.ty));
        }
        Ok(self.code.snapshot(value.register))
    }

    /// The address of the value to be stored.
    fn atomic_source(&mut self, atom: &Atom, argument: &Expr, is_value: bool) -> Outcome<Register> {
        if !is_value {
            return self.kept_pointer(argument);
        }
        let value = self.converted(argument, &atom.ty).map(|value| self.settle(value))?;
        Ok(self.atomic_temporary(atom, Some(&value)))
    }

    fn exchange(&mut self, atom: &Atom, value: &Expr) -> Outcome<Value> {
        let temporary = self.atomic_source(atom, value, true)?;
        self.atomic_call("objcrt_atomicExchange", atom, &[temporary, temporary]);
        Ok(self.atomic_result(atom, temporary))
    }

    fn fence(&mut self, order: Register) -> Value {
        self.code.runtime("objcrt_atomicFence", &[order]);
        self.void()
    }

    /// Only C11's builtins move a pointer by elements. GNU's move it by bytes.
    fn fetch_and_change(
        &mut self,
        atom: Atom,
        (change, gives_new): (Change, bool),
        operand: &Expr,
        is_c11: bool,
    ) -> Outcome<Value> {
        let ty = atom.ty.clone();
        let operand = self.converted(operand, &if ty.is_pointer() { Type::LONG } else { ty.clone() })?;
        let atom = if ty.is_pointer() && !is_c11 { Atom { ty: Type::SIZE, ..atom } } else { atom };
        let [old, new] = self.atomic_change(&atom, change, operand)?;
        Ok(Value { ty, ..if gives_new { new } else { old } })
    }
}

/// The change in a builtin's name, and whether the builtin gives the new value, as those that end in `suffix` do.
fn change_named(operation: &str, prefix: &str, suffix: &str) -> Option<(Change, bool)> {
    let (name, gives_new) = match operation.strip_prefix(prefix) {
        Some(name) => (name, false),
        None => (operation.strip_suffix(suffix)?, true),
    };
    let change = match name {
        "add" => Change::Apply(BinaryOp::Add),
        "sub" => Change::Apply(BinaryOp::Sub),
        "and" => Change::Apply(BinaryOp::BitAnd),
        "or" => Change::Apply(BinaryOp::BitOr),
        "xor" => Change::Apply(BinaryOp::BitXor),
        "nand" => Change::Nand,
        _ => return None,
    };
    Some((change, gives_new))
}
