//! The state of one compilation. Checking and lowering are one pass; its methods are spread over `c` and `objc`.
//!
//! To learn an expression's type or constant value without its effects, it is lowered into a function that is
//! thrown away. So `sizeof`, `case` labels and running code all follow the same rules.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, Label};
use super::c::cleanup::{Cleanup, Cleanups};
use super::c::statement::Jumps;
use super::declarations::{Entity, Method};
use super::frame::{FrameNames, FunctionScope};
use super::objc::arc::Returns;
use super::objc::block::Captures;
use super::types::{FunctionType, Type};
use super::{Compiler, Dialect, LiveMethods};
use crate::code::{Constant, Function, Instruction, Register, Symbol, Unit, Variable};
use crate::syntax::ast::Name;
use crate::syntax::limits::with_stack;
use crate::syntax::{Diagnostic, Kind, Span};

pub type Outcome<T> = Result<T, Diagnostic>;

/// How many expressions one input may lower just to learn their types.
const MAX_UNEVALUATED: u32 = if cfg!(test) { 50_000 } else { 2_000_000 };

pub struct Lowering<'a> {
    pub compiler: &'a mut Compiler,
    pub live: Option<&'a dyn LiveMethods>,
    pub unit: Unit,
    /// Notes, and errors that compilation went on after.
    pub diagnostics: Vec<Diagnostic>,
    pub code: Builder,
    pub routine: Routine,
    /// Empty at file scope.
    pub scopes: Vec<Scope>,
    pub enclosing: Enclosing,
    /// The locals of the function in hand that need an address, by name.
    pub addressed: FxHashSet<Name>,
    /// The code is only looked at, as in LLDB: casts need no bridge, and `obj.isa` is the ivar.
    pub is_observing: bool,
    unevaluated: u32,
    used: FxHashSet<Constant>,
}

#[derive(Default)]
pub struct Scope {
    pub names: FxHashMap<Name, Entity>,
    pub tags: FxHashMap<Name, Type>,
}

/// What the code in hand is part of.
#[derive(Clone, Default)]
pub struct Enclosing {
    /// The `@interface` or `@implementation`.
    pub class: Option<Name>,
    pub type_parameters: Vec<(Name, Type)>,
    pub method: Option<Rc<Method>>,
    /// The outermost function, and how many block literals it has had.
    pub function: Name,
    pub blocks: u32,
    /// The number that `__func__` shows for each of them, by its place in that count.
    pub numbered_blocks: imbl::OrdMap<u32, usize>,
    /// That function's type, if it is a C function.
    pub prototype: Option<Rc<FunctionType>>,
    /// That function is the top level of a script.
    pub is_input: bool,
    /// That function is an input at a stop, and sees these names too.
    pub frame: Option<Rc<FrameNames>>,
}

/// One function, method or block being lowered.
#[derive(Default)]
pub struct Routine {
    pub role: Role,
    pub depth: usize,
    /// Which of the outermost function's block literals it is.
    pub block: Option<u32>,
    /// `None` in a block until its first `return`.
    pub result: Option<Type>,
    /// It is a block that does not say what it returns.
    pub infers_result: bool,
    /// The gap that kept a `return` from giving such a block its result type.
    pub unknown_result: Option<Diagnostic>,
    pub returns_retained: bool,
    pub returns: Returns,
    pub cleanups: Cleanups,
    /// What ends with the full expression.
    pub temporaries: Vec<Cleanup>,
    /// Inside one side of a `?:`, `&&` or `||`.
    pub is_conditional: bool,
    pub jumps: Jumps,
    pub captures: Captures,
    /// The exceptions of the `@catch` bodies in hand.
    pub caught: Vec<Register>,
    pub scope: FunctionScope,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Function,
    Block,
    /// The top level of a script.
    Input,
    /// A static variable's initializer.
    Static,
    Unevaluated,
}

impl<'a> Lowering<'a> {
    pub fn new(compiler: &'a mut Compiler) -> Self {
        Self {
            compiler,
            live: None,
            unit: Unit::default(),
            diagnostics: Vec::new(),
            code: Builder::default(),
            routine: Routine::default(),
            scopes: Vec::new(),
            enclosing: Enclosing::default(),
            addressed: FxHashSet::default(),
            is_observing: false,
            unevaluated: 0,
            used: FxHashSet::default(),
        }
    }

    pub fn arc(&self) -> bool {
        self.compiler.arc
    }

    pub fn is_script(&self) -> bool {
        self.compiler.dialect == Dialect::Script
    }

    /// In a `.m` file, which must be all that clang demands.
    pub fn is_strict(&self) -> bool {
        self.compiler.dialect == Dialect::File
    }

    pub fn note(&mut self, span: Span, message: impl Into<String>) {
        let note = Diagnostic::note(span, message);
        if !self.diagnostics.iter().rev().take(64).any(|earlier| earlier.message == note.message) {
            self.diagnostics.push(note);
        }
    }

    /// Keeps an error, so that those after it can be found too.
    pub fn recover(&mut self, outcome: Outcome<()>) {
        self.diagnostics.extend(outcome.err());
    }

    pub fn fresh_symbol(&mut self, name: impl Into<Name>) -> Symbol {
        self.compiler.serial += 1;
        Symbol { name: name.into(), serial: self.compiler.serial }
    }

    pub fn define_variable(&mut self, symbol: &Symbol, size: u64) {
        self.unit.variables.push(Variable { symbol: symbol.clone(), size, alignment: 1, tentative: false });
    }

    /// A constant that the linker must find a definition for.
    pub fn linked(&mut self, constant: Constant, span: Span) -> Register {
        if self.routine.role != Role::Unevaluated {
            self.require(constant.clone(), span);
        }
        self.code.constant(constant)
    }

    pub fn require(&mut self, constant: Constant, span: Span) {
        if self.used.insert(constant.clone()) {
            self.unit.uses.push((constant, span));
        }
    }

    /// Runs `lower` with `span` as the source of its instructions. Every recursion over the tree passes through here.
    pub fn at<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        // The library's declarations, which are nowhere, outlive the session, so they are never left half done.
        if span != Span::default() {
            crate::watchdog::check();
        }
        self.unevaluated += u32::from(self.routine.role == Role::Unevaluated);
        if self.unevaluated > MAX_UNEVALUATED {
            let message =
                format!("typing this takes more than the limit of {MAX_UNEVALUATED} steps: it is nested too deeply");
            return Err(Diagnostic::new(Kind::Limit, span, message));
        }
        let outer = std::mem::replace(&mut self.code.site, span);
        let result = with_stack(|| lower(self));
        self.code.site = outer;
        result
    }

    /// The source in hand.
    pub fn span(&self) -> Span {
        self.code.site
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Outcome<T> {
        Err(Diagnostic::error(self.span(), message))
    }

    /// Sets the function in hand aside while `lower` writes another.
    pub fn nested<T>(&mut self, role: Role, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<(T, Function)> {
        let routine = Routine { role, depth: self.routine.depth + 1, ..Routine::default() };
        let (routine, code) = (std::mem::replace(&mut self.routine, routine), std::mem::take(&mut self.code));
        let scopes = self.scopes.len();
        self.code.site = code.site;
        let result = lower(self).and_then(|result| self.close_routine().map(|()| result));
        self.scopes.truncate(scopes);
        self.routine = routine;
        let code = std::mem::replace(&mut self.code, code);
        Ok((result?, code.finish()))
    }

    fn close_routine(&mut self) -> Outcome<()> {
        if !self.code.is_dead {
            self.return_nothing();
        }
        self.write_gotos()?;
        self.write_landing_pads();
        // A label at the very end needs an instruction to stand on.
        self.code.emit(Instruction::FallOff);
        self.keep_scope();
        Ok(())
    }

    pub fn return_nothing(&mut self) {
        let value = self.code.word(0);
        self.code.emit(Instruction::Return { value });
    }

    pub fn unevaluated<T>(&mut self, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let (result, block) = (self.routine.result.clone(), self.routine.block);
        let blocks = (self.enclosing.blocks, self.enclosing.numbered_blocks.clone());
        let outcome = self.nested(Role::Unevaluated, |this| {
            (this.routine.result, this.routine.block) = (result, block);
            lower(this)
        });
        (self.enclosing.blocks, self.enclosing.numbered_blocks) = blocks;
        outcome.map(|(result, _)| result)
    }

    /// Lowers a function that is inside no other. Locals start out in registers; if one turns out to need an
    /// address, the function is lowered once more with that one in memory.
    pub fn outermost<T>(
        &mut self,
        name: &Name,
        role: Role,
        lower: impl Fn(&mut Self) -> Outcome<T>,
    ) -> Outcome<(T, Function)> {
        let outer = (self.enclosing.clone(), std::mem::take(&mut self.addressed), std::mem::take(&mut self.scopes));
        let (compiler, mark, notes) = (self.compiler.clone(), self.unit.mark(), self.diagnostics.len());
        let attempt = |this: &mut Self| {
            (this.enclosing.function, this.enclosing.blocks, this.enclosing.is_input) =
                (name.clone(), 0, role == Role::Input);
            this.enclosing.numbered_blocks.clear();
            this.enclosing.frame = None;
            this.nested(role, &lower)
        };
        let mut outcome = attempt(self);
        if outcome.is_ok() && !self.addressed.is_empty() {
            *self.compiler = compiler;
            self.unit.rewind(&mark);
            self.diagnostics.truncate(notes);
            outcome = attempt(self);
        }
        (self.enclosing, self.addressed, self.scopes) = outer;
        outcome.map(|(result, function)| (result, Function { name: name.clone(), ..function }))
    }

    /// Writes a function that has no source, such as a block's copy helper.
    pub fn generate(
        &mut self,
        name: String,
        pointers: usize,
        lower: impl FnOnce(&mut Self) -> Outcome<()>,
    ) -> Outcome<Symbol> {
        let ((), function) = self.nested(Role::Function, |this| {
            this.code.site = Span::default();
            this.code.function.registers = pointers as u32;
            lower(this)
        })?;
        let symbol = self.fresh_symbol(name);
        let signature = Rc::new(FunctionType::new(Type::VOID, Vec::new()).signature(pointers));
        self.unit.functions.push((symbol.clone(), Function { name: symbol.name.clone(), signature, ..function }));
        Ok(symbol)
    }

    /// Static data that `fill` writes before anything runs. It is given the data's address.
    pub fn static_data(&mut self, name: &str, size: u64, fill: impl FnOnce(&mut Builder, Register)) -> Outcome<Symbol> {
        let data = self.fresh_symbol(name);
        self.define_variable(&data, size);
        let initializer = self.generate(format!("{name}_init"), 0, |this| {
            let address = this.code.constant(Constant::Variable(data.clone()));
            fill(&mut this.code, address);
            Ok(())
        })?;
        self.unit.initializers.push(initializer);
        Ok(data)
    }

    /// Runs `lower` for code that is only sometimes reached within its expression.
    pub fn conditionally<T>(&mut self, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let outer = std::mem::replace(&mut self.routine.is_conditional, true);
        let result = lower(self);
        self.routine.is_conditional = outer;
        result
    }

    pub fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| self.code.label())
    }
}
