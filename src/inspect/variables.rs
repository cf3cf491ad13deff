//! The session's variables, and which of them names an object.
//!
//! A session may have thousands, so only a view of them all lists them. Any other asks by name, or by value.

use rustc_hash::FxHashMap;

use super::Inspector;
use crate::code::Symbol;
use crate::compile::{Compiler, GlobalVariable, Type};
use crate::runtime::block_abi::BYREF_FORWARDING;
use crate::runtime::{Address, Id, Word};
use crate::syntax::ast::{Name, Ownership};
use crate::vm::Holder;

/// Of the variables that hold one object, only so many of the oldest are weighed for its name.
const CANDIDATES: usize = 16;

/// A global or static variable.
#[derive(Clone, Debug)]
pub(super) struct Global {
    pub name: Name,
    pub address: Address,
    /// For a `__block` variable that has moved to the heap, its box there.
    pub heap_box: Option<Address>,
    pub ty: Type,
    pub is_arc: bool,
    /// False for a static local, another file's static, or one since replaced.
    pub in_scope: bool,
    /// Grows with each variable that is defined.
    pub age: (usize, Address),
}

/// The variables as they stood at some moment, from which an object's name at that moment can be worked out later.
#[derive(Clone)]
pub struct Names {
    compiler: Compiler,
    lost_values: usize,
    boxed: ByValue,
}

/// What the index of variables cannot answer: `__block` variables, which move, and values that have been replaced.
pub(super) type ByValue = FxHashMap<Word, Vec<Global>>;

impl Inspector<'_, '_> {
    /// Oldest first.
    pub(super) fn globals(&self) -> &[Global] {
        self.globals.get_or_init(|| {
            let mut globals: Vec<_> = self.compiler.globals().filter_map(|it| self.placed(&it)).collect();
            globals.sort_by_key(|global| global.age);
            globals
        })
    }

    /// The variable that is in scope under this name.
    pub(super) fn global(&self, name: &str) -> Option<Global> {
        self.placed(&self.compiler.global_in_scope(name)?)
    }

    /// What the variable of this name holds, if it is one for objects.
    pub fn object_in(&self, name: &str) -> Option<Id> {
        self.word(self.global(name).filter(|it| it.ty.is_retainable())?.address).map(Id)
    }

    fn placed(&self, variable: &GlobalVariable<'_>) -> Option<Global> {
        let &GlobalVariable { symbol, ty, is_arc, in_scope, order, byref_offset } = variable;
        let start = self.machine.variable_address(symbol)?;
        let current_box = byref_offset.and_then(|_| self.rt.memory.peek_as(start + BYREF_FORWARDING));
        let heap_box = current_box.filter(|current| *current != start);
        let address = current_box.unwrap_or(start) + byref_offset.unwrap_or(0).into();
        let (name, ty, age) = (symbol.name.clone(), ty.clone(), (order, start));
        Some(Global { name, address, heap_box, ty, is_arc, in_scope, age })
    }

    /// `None` unless `compiler` has the holder in scope, as a variable for objects.
    fn object_variable(&self, compiler: &Compiler, holder: &Holder) -> Option<Global> {
        let global = self.placed(&compiler.global_in_scope(&holder.name)?)?;
        (global.address == holder.address && global.ty.is_retainable()).then_some(global)
    }

    fn boxed(&self) -> &ByValue {
        self.boxed.get_or_init(|| {
            let mut boxed = ByValue::default();
            let is_meant =
                |symbol: &Symbol| self.compiler.global_in_scope(&symbol.name).filter(|it| it.symbol == symbol);
            for global in self.compiler.boxed_objects().filter_map(is_meant).filter_map(|it| self.placed(&it)) {
                boxed.entry(self.word(global.address).unwrap_or(0)).or_default().push(global);
            }
            boxed
        })
    }

    /// The variables in scope that hold `object`, oldest first. `limit` bounds how many are looked at.
    pub(super) fn variables_holding(&self, object: Id, limit: usize) -> Vec<Global> {
        self.holding(self.compiler, self.boxed(), object, limit)
    }

    fn holding(&self, compiler: &Compiler, others: &ByValue, object: Id, limit: usize) -> Vec<Global> {
        let holders = self.machine.variables_holding(object.0, limit);
        let indexed = holders.iter().filter_map(|holder| self.object_variable(compiler, holder));
        let mut all: Vec<_> = indexed.chain(others.get(&object.0).into_iter().flatten().take(limit).cloned()).collect();
        all.sort_by_key(|global| global.age);
        all
    }

    /// A variable that owns an object names it before one that does not, and an older before a newer.
    pub(super) fn variable_for(&self, object: Id) -> Option<String> {
        let best =
            |holders: Vec<Global>| holders.into_iter().min_by_key(|it| it.ty.arc_ownership() != Ownership::Strong);
        let earlier = || {
            let (compiler, former) = self.earlier.as_ref()?;
            best(self.holding(compiler, former, object, CANDIDATES))
        };
        best(self.variables_holding(object, CANDIDATES)).or_else(earlier).map(|global| global.name.to_string())
    }

    /// Every object that a variable holds, by address.
    pub(super) fn named_objects(&self) -> Vec<Id> {
        let variables = self.globals().iter().filter(|it| it.in_scope && it.ty.is_retainable());
        let mut objects: Vec<_> = variables.filter_map(|it| self.word(it.address).map(Id)).collect();
        objects.sort_unstable();
        objects.dedup();
        objects
    }

    /// Keeps the names that objects have now, for [`Self::remembering`].
    pub fn names(&self) -> Names {
        let (compiler, boxed) = (self.compiler.clone(), self.boxed().clone());
        Names { compiler, lost_values: self.machine.lost_value_count(), boxed }
    }

    /// Also knows the objects that have lost their variables since `earlier`.
    pub fn remembering(mut self, earlier: Option<Names>) -> Self {
        let Some(Names { compiler, lost_values, boxed: mut former }) = earlier else { return self };
        for holder in self.machine.values_lost_since(lost_values) {
            former.entry(holder.value).or_default().extend(self.object_variable(&compiler, &holder));
        }
        self.earlier = Some((compiler, former));
        self
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.compiler.global(name).is_some() || self.compiler.frame_variables().iter().any(|it| &*it.name == name)
    }

    /// What a variable held before it was last set to nil.
    pub fn last_held_by(&self, name: &str) -> Option<Id> {
        let variable = self.compiler.global(name)?;
        self.rt.last_cleared(
            self.machine.variable_address(variable.symbol)? + u64::from(variable.byref_offset.unwrap_or(0)),
        )
    }
}
