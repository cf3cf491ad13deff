//! Symbols to addresses. The user's definitions come before the library's.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::holders::Holders;
use super::text::Code;
use super::{Machine, System};
use crate::code::{Constant, Symbol, Unit, Variable};
use crate::runtime::{Address, Class, Fault, Flow, Id, Imp, Word};
use crate::syntax::ast::Name;
use crate::syntax::{Diagnostic, Missing, Span};

/// What all static data is aligned to.
const STATIC_ALIGNMENT: u64 = 16;

#[derive(Clone, Default)]
pub(super) struct Symbols {
    functions: FxHashMap<Symbol, Imp>,
    variables: FxHashMap<Symbol, Address>,
    variables_by_address: BTreeMap<Address, (Name, u64)>,
    pub holders: Holders,
    pub classes: FxHashMap<Symbol, Class>,
    pub newest_classes: FxHashMap<Name, Class>,
    class_references: FxHashMap<Name, Address>,
    /// Equal literals share storage, as the linker arranges on a Mac.
    c_strings: FxHashMap<Rc<[u8]>, Address>,
    strings: FxHashMap<Rc<str>, Id>,
}

/// What Apple's linker would refuse in a whole program: a symbol defined twice, or never.
pub fn check_links(units: &[Unit], system: &dyn System) -> Result<(), Vec<Diagnostic>> {
    let mut defined = FxHashSet::default();
    let mut errors = Vec::new();
    let mut definitions = Vec::new();
    for unit in units {
        definitions.extend(unit.functions.iter().map(|(symbol, _)| (Constant::Function(symbol.clone()), false)));
        definitions
            .extend(unit.classes.iter().map(|class| (Constant::ClassReference(class.symbol.name.clone()), false)));
        definitions.extend(unit.variables.iter().map(|it| (Constant::Variable(it.symbol.clone()), it.tentative)));
    }
    definitions.sort_by_key(|(_, tentative)| *tentative);
    for (definition, tentative) in &definitions {
        if !defined.insert(definition) && !tentative {
            errors
                .push(Diagnostic::error(Span::default(), format!("`{}` is defined in two files", name_of(definition))));
        }
    }
    for (used, span) in units.iter().flat_map(|unit| &unit.uses) {
        let is_gap = matches!(used, Constant::Function(symbol) if symbol.serial == 0 && system.may_lack(&symbol.name));
        if !system.exports(name_of(used)) && !is_gap && defined.insert(used) {
            let what = if matches!(used, Constant::ClassReference(_)) { "an @implementation" } else { "a definition" };
            let message = format!("undefined symbol: no file has {what} of `{}`", name_of(used));
            errors.push(Diagnostic::lacking(Missing::Definition, *span, message));
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn name_of(constant: &Constant) -> &str {
    match constant {
        Constant::Function(symbol) | Constant::Variable(symbol) => &symbol.name,
        Constant::ClassReference(name) => name,
        _ => "",
    }
}

impl Machine<'_> {
    pub fn function_address(&self, symbol: &Symbol) -> Option<Imp> {
        self.process.symbols.borrow().functions.get(symbol).copied()
    }

    /// Grows whenever new code is loaded.
    pub fn linked_function_count(&self) -> usize {
        self.process.symbols.borrow().functions.len()
    }

    pub fn variable_address(&self, symbol: &Symbol) -> Option<Address> {
        self.process.symbols.borrow().variables.get(symbol).copied()
    }

    /// The global or static variable that `address` lies in, and how far in.
    pub fn variable_at(&self, address: Address) -> Option<(Name, u64)> {
        let symbols = self.process.symbols.borrow();
        let (&start, (name, size)) = symbols.variables_by_address.range(..=address).next_back()?;
        (address - start < (*size).max(1)).then(|| (name.clone(), address - start))
    }

    /// The constant object for a string literal.
    pub fn string_literal(&mut self, text: &str) -> Flow<Id> {
        if let Some(&string) = self.process.symbols.borrow().strings.get(text) {
            return Ok(string);
        }
        let string = self.process.system.constant_string(self, text)?;
        self.process.symbols.borrow_mut().strings.insert(text.into(), string);
        Ok(string)
    }

    /// A read-only C string with these bytes.
    pub fn c_string_literal(&mut self, bytes: &[u8]) -> Flow<Address> {
        if let Some(&address) = self.process.symbols.borrow().c_strings.get(bytes) {
            return Ok(address);
        }
        let address = self.rt.memory.constant(&[bytes, &[0]].concat())?;
        self.process.symbols.borrow_mut().c_strings.insert(bytes.into(), address);
        Ok(address)
    }

    /// A function keeps its address when it is defined again, so that its callers get the new body.
    pub(super) fn reserve_function(&mut self, symbol: &Symbol) -> Flow<Imp> {
        if let Some(imp) = self.function_address(symbol) {
            return Ok(imp);
        }
        let imp = self.process.text.borrow_mut().push(Code::Undefined(symbol.name.clone()))?;
        self.process.symbols.borrow_mut().functions.insert(symbol.clone(), imp);
        Ok(imp)
    }

    pub(super) fn reserve_variable(
        &mut self,
        Variable { symbol, size, alignment, .. }: &Variable,
        is_on_stack: bool,
    ) -> Flow<()> {
        if self.variable_address(symbol).is_none() {
            let slack = alignment.saturating_sub(STATIC_ALIGNMENT);
            let address = match is_on_stack {
                // No call is under way while a script's input is loaded, so nothing ever gives this back.
                true => self.process.reserve_stack((*size).max(1), *alignment)?,
                false => Address(self.rt.memory.allocate_static(size + slack)?.0.next_multiple_of(*alignment)),
            };
            let symbols = &mut *self.process.symbols.borrow_mut();
            symbols.variables.insert(symbol.clone(), address);
            symbols.variables_by_address.insert(address, (symbol.name.clone(), *size));
            if *size == 8 && address.0.is_multiple_of(8) {
                symbols.holders.add(symbol.name.clone(), address);
            }
        }
        Ok(())
    }

    /// Makes `class` the one that its name means, for code already linked too.
    pub(super) fn publish_class(&mut self, symbol: &Symbol, class: Class) -> Flow<()> {
        let symbols = &mut *self.process.symbols.borrow_mut();
        symbols.classes.insert(symbol.clone(), class);
        symbols.newest_classes.insert(symbol.name.clone(), class);
        symbols.class_references.get(&symbol.name).map_or(Ok(()), |&cell| self.rt.memory.store_word(cell, class))
    }

    /// One of the user's classes.
    pub fn defined_class(&self, name: &str) -> Option<Class> {
        self.process.symbols.borrow().newest_classes.get(name).copied()
    }

    pub(super) fn class_named(&mut self, name: &str) -> Flow<Option<Class>> {
        match self.defined_class(name) {
            Some(class) => Ok(Some(class)),
            None => self.process.system.class(self, name),
        }
    }

    pub(super) fn protocol_named(&mut self, name: &str) -> Flow<Address> {
        match self.rt.find_protocol(name) {
            Some(protocol) => Ok(protocol),
            None => found(self.process.system.protocol(self, name)?, name),
        }
    }

    pub(super) fn resolve(&mut self, constant: &Constant) -> Flow<Word> {
        let system = self.process.system;
        Ok(match constant {
            Constant::Word(word) | Constant::Float(word) => *word,
            Constant::Selector(name) => self.rt.selector(name)?.0,
            Constant::CString(bytes) => self.c_string_literal(bytes)?.0,
            Constant::Object(literal) => system.constant_object(self, literal)?.0,
            Constant::String(text) => self.string_literal(text)?.0,
            Constant::Runtime(name) => found(system.function(self, name)?, name)?.0,
            Constant::Function(symbol) => self.resolve_function(symbol)?.0,
            Constant::Variable(symbol) => self.resolve_variable(symbol)?.0,
            Constant::ClassReference(name) => self.class_reference(name)?.0,
            Constant::Class(symbol) => self.resolve_class(symbol)?.0,
            Constant::Metaclass(symbol) => self.rt.class_of(self.resolve_class(symbol)?)?.0,
            Constant::Protocol(name) => self.protocol_named(name)?.0,
        })
    }

    /// The fault for a call of a function that has no body.
    pub(super) fn without_body(&self, name: &str) -> Fault {
        match self.process.system.may_lack(name) {
            true => Fault::Unmodelled(format!("`{name}`")),
            false => Fault::Undefined(format!("`{name}` is called, but has no body")),
        }
    }

    fn resolve_function(&mut self, symbol: &Symbol) -> Flow<Imp> {
        match self.function_address(symbol) {
            Some(imp) => Ok(imp),
            None => self.process.system.function(self, &symbol.name)?.map_or_else(|| self.reserve_function(symbol), Ok),
        }
    }

    pub(super) fn resolve_variable(&mut self, symbol: &Symbol) -> Flow<Address> {
        match self.variable_address(symbol) {
            Some(address) => Ok(address),
            None => found(self.process.system.variable(self, &symbol.name)?, &symbol.name),
        }
    }

    fn resolve_class(&mut self, symbol: &Symbol) -> Flow<Class> {
        let defined = self.process.symbols.borrow().classes.get(symbol).copied();
        defined.map_or_else(|| found(self.process.system.class(self, &symbol.name)?, &symbol.name), Ok)
    }

    fn class_reference(&mut self, name: &Name) -> Flow<Address> {
        if let Some(&cell) = self.process.symbols.borrow().class_references.get(name) {
            return Ok(cell);
        }
        let cell = self.rt.memory.allocate_static(8)?;
        self.rt.memory.store_word(cell, self.class_named(name)?.unwrap_or_default())?;
        self.process.symbols.borrow_mut().class_references.insert(name.clone(), cell);
        Ok(cell)
    }
}

pub(super) fn found<T>(address: Option<T>, name: &str) -> Flow<T> {
    address.ok_or_else(|| Fault::Undefined(format!("undefined symbol `{name}`")).into())
}
