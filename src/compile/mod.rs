//! Tree to checked, lowered code: types, layouts, encodings, accessors and explicit ARC calls.
//!
//! Knows nothing of the terminal, and touches no runtime: its output names everything by symbol.
//! A compilation that fails leaves the [`Compiler`] as it was.

mod builder;
pub(crate) mod c;
mod declarations;
pub mod decode;
mod encode;
mod frame;
mod headers;
mod item;
mod layout;
mod listing;
pub(crate) mod lookup;
pub(crate) mod lowering;
pub(crate) mod objc;
mod script;
mod spelling;
mod standard_names;
mod types;

use std::rc::Rc;

use imbl::OrdMap;

pub use frame::{FrameVariable, FunctionScope, Residence};
pub use headers::{HeaderText, Headers, Namespace};
pub use listing::listing;
pub use script::{Finding, INPUT, Rehearsal, SCRATCH, Sharing, Unbuilt};
#[cfg(test)]
pub use types::FunctionType;
pub use types::{Bits, ObjectBase, Type, TypeKind};

use crate::code::{Constant, Function, Symbol, Unit};
use crate::syntax::ast::{Expr, Ident, InputKind, Item, Name};
use crate::syntax::{Diagnostic, Environment, Kind};
use crate::watchdog;
use declarations::{Declarations, Entity, Global};
use lowering::{Lowering, Outcome, Role};

/// A block's captured variable: its name, its offset in the block, its type, and whether it is `__block`.
pub type Capture = (Name, u64, Type, bool);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// The prompt and `.objcrt` files, where pastes are repaired and definitions replaced.
    Script,
    File,
    System,
}

/// Lets a script type a message from the method that would answer it.
pub trait LiveMethods {
    /// `receiver` is a global variable or a class. Without it, any class's method will do.
    fn method_types(&self, selector: &str, receiver: Option<&Constant>) -> Option<String>;

    /// Why the rest of its text makes a global of the top-level variable whose name is declared at `name`.
    fn sharing(&self, _name: crate::syntax::Span) -> Option<Sharing> {
        None
    }

    /// Where a rehearsal collects what it learns.
    fn findings(&self) -> Option<&std::cell::RefCell<Vec<Finding>>> {
        None
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Compiler {
    pub arc: bool,
    /// `-fobjc-arc-exceptions`.
    pub arc_exceptions: bool,
    dialect: Dialect,
    headers: Rc<Headers>,
    declarations: Declarations,
    script: script::Script,
    serial: u32,
    /// Every variable with static storage, whether or not its name is in scope.
    globals: OrdMap<Symbol, Rc<Global>>,
    captures: OrdMap<Name, Rc<[Capture]>>,
    /// The kinds of copy helper that have been written.
    block_helpers: imbl::OrdSet<String>,
    /// At a stop, the function and the instruction whose names an input sees.
    selected_frame: Option<(Rc<Function>, usize)>,
}

pub struct Compiled<T = ()> {
    pub unit: Unit,
    pub notes: Vec<Diagnostic>,
    pub result: T,
}

/// Every error found, among the notes.
pub type Errors = Vec<Diagnostic>;

pub struct GlobalVariable<'a> {
    pub symbol: &'a Symbol,
    pub ty: &'a Type,
    pub is_arc: bool,
    pub in_scope: bool,
    /// Grows with each variable that is defined.
    pub order: usize,
    /// For a `__block` variable, its offset in the box that `symbol` names.
    pub byref_offset: Option<u32>,
}

impl<'a> GlobalVariable<'a> {
    fn of(global: &'a Global, in_scope: bool) -> Self {
        let Global { symbol, ty, is_arc, order, byref_offset, .. } = global;
        Self { symbol, ty, is_arc: *is_arc, in_scope, order: *order, byref_offset: *byref_offset }
    }
}

impl Compiler {
    pub fn new(headers: Rc<Headers>) -> Self {
        Self::with_headers(headers, Dialect::Script)
    }

    fn with_headers(headers: Rc<Headers>, dialect: Dialect) -> Self {
        let (declarations, script, globals, captures, block_helpers) = Default::default();
        Self {
            arc: dialect != Dialect::System,
            arc_exceptions: false,
            dialect,
            headers,
            declarations,
            script,
            serial: 0,
            globals,
            captures,
            block_helpers,
            selected_frame: None,
        }
    }

    fn compile<T>(
        &mut self,
        live: Option<&dyn LiveMethods>,
        lower: impl FnOnce(&mut Lowering<'_>) -> Outcome<T>,
    ) -> Result<Compiled<T>, Errors> {
        let before = self.clone();
        let mut lowering = Lowering::new(self);
        lowering.live = live;
        let outcome = watchdog::catch(|| lower(&mut lowering));
        let Lowering { unit, diagnostics: mut notes, .. } = lowering;
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(overrun) => {
                watchdog::discard([std::mem::replace(self, before)]);
                overrun.unwind()
            }
        };
        match outcome {
            Ok(result) if notes.iter().all(|note| note.kind == Kind::Note) => {
                return Ok(Compiled { unit, notes, result });
            }
            outcome => notes.extend(outcome.err()),
        }
        *self = before;
        Err(notes)
    }

    /// One `.m` file, which sees no other's declarations. The session can see its own afterwards.
    pub fn translation_unit(&mut self, items: &[Item], arc: bool, arc_exceptions: bool) -> Result<Compiled, Errors> {
        let mut file =
            Self { arc, arc_exceptions, dialect: Dialect::File, declarations: Declarations::default(), ..self.clone() };
        let compiled = file.compile(None, |lowering| lowering.items(items))?;
        (self.serial, self.globals, self.captures) = (file.serial, file.globals, file.captures);
        self.declarations.absorb(file.declarations);
        self.script.unseen.has_program = true;
        Ok(compiled)
    }

    /// One input of a script. Gives the code that it runs, if any.
    pub fn input(&mut self, input: &InputKind, live: &dyn LiveMethods) -> Result<Compiled<Option<Function>>, Errors> {
        self.compile(Some(live), |lowering| lowering.input(input))
    }

    /// Code that evaluates each expression and shows it to the machine's observer.
    pub fn observation(
        &mut self,
        exprs: &[Expr],
        live: &dyn LiveMethods,
    ) -> Result<Compiled<(Vec<Type>, Function)>, Errors> {
        self.compile(Some(live), |lowering| {
            lowering.is_observing = true;
            lowering.top_level(|this| {
                exprs.iter().take(1).for_each(|first| this.code.begin_statement(first.span));
                this.full_expression(|this| exprs.iter().map(|expr| this.observe(expr)).collect())
            })
        })
    }

    /// The code of an expression, with nothing kept.
    pub fn lower_expression(&self, expr: &Expr, live: &dyn LiveMethods) -> Result<Function, Errors> {
        let statement = |this: &mut Lowering<'_>| this.full_expression(|this| this.value(expr).map(drop));
        Ok(self.clone().compile(Some(live), |lowering| lowering.top_level(statement))?.result.1)
    }

    /// Makes a class the one that bare methods join.
    pub fn choose_class(&mut self, name: &Ident) -> Result<(), Errors> {
        self.compile(None, |lowering| lowering.choose_class(name)).map(drop)
    }

    pub fn is_type(&self, name: &str) -> bool {
        self.declarations
            .ordinary
            .get(name)
            .map_or_else(|| self.headers.is_type(name), |it| matches!(it, Entity::Typedef(_) | Entity::Class(_)))
    }

    pub fn is_class(&self, name: &str) -> bool {
        self.declarations
            .ordinary
            .get(name)
            .map_or_else(|| self.headers.is_class(name), |it| matches!(it, Entity::Class(_)))
    }

    pub fn is_variable(&self, name: &str) -> bool {
        matches!(self.declarations.ordinary.get(name), Some(Entity::Global(_))) || self.is_frame_variable(name)
    }

    /// Every name that can stand alone: the user's, then the library's.
    pub fn names(&self) -> Vec<Name> {
        self.declarations
            .ordinary
            .keys()
            .cloned()
            .chain(self.frame_variables().into_iter().map(|variable| variable.name))
            .chain(self.headers.text.names().into_iter().map(Name::from))
            .collect()
    }

    /// Grows when a struct or a union that it knows gets its fields or an attribute, even in a copy of this compiler.
    pub fn defined_records(&self) -> usize {
        let count = |ty: &Type| match &ty.kind {
            TypeKind::Record(it) => usize::from(it.layout.get().is_some()) + usize::from(it.is_transparent.get()),
            _ => 0,
        };
        self.declarations.tags.values().map(count).sum()
    }

    pub fn globals(&self) -> impl Iterator<Item = GlobalVariable<'_>> {
        self.globals.iter().map(|(symbol, global)| {
            let named = self.declarations.ordinary.get(&symbol.name);
            let is_named = matches!(named, Some(Entity::Global(named)) if named.symbol == *symbol);
            GlobalVariable::of(global, is_named || self.script.is_instance(symbol))
        })
    }

    pub fn variable_and_class_count(&self) -> usize {
        self.globals.len() + self.declarations.classes.len()
    }

    /// The global variable that `name` means.
    pub fn global(&self, name: &str) -> Option<GlobalVariable<'_>> {
        let Some(Entity::Global(global)) = self.declarations.ordinary.get(name) else { return None };
        Some(GlobalVariable::of(global, true))
    }

    /// The one of [`Self::globals`] that is in scope under this name.
    pub fn global_in_scope(&self, name: &str) -> Option<GlobalVariable<'_>> {
        let symbol = self.global(name).map(|it| it.symbol).or(self.script.instance().filter(|it| &*it.name == name))?;
        Some(GlobalVariable::of(self.globals.get(symbol)?, true))
    }

    pub fn ivar_type(&self, class: &str, ivar: &str) -> Option<Type> {
        let own = self.declarations.classes.get(class).and_then(|class| class.ivar(ivar)).map(|ivar| ivar.ty.clone());
        own.or_else(|| Some(self.headers.class(class).ok()??.ivar(ivar)?.ty.clone()))
    }

    pub fn ivar_bits(&self, class: &str, ivar: &str) -> Option<Bits> {
        self.declarations.classes.get(class)?.ivar(ivar)?.bits
    }

    /// By the name of the block's function.
    pub fn block_captures(&self, invoke: &str) -> &[Capture] {
        self.captures.get(invoke).map_or(&[], |captures| captures)
    }
}

impl Lowering<'_> {
    fn top_level<T>(&mut self, lower: impl Fn(&mut Self) -> Outcome<T>) -> Outcome<(T, Function)> {
        let name = format!("{INPUT}{}", self.compiler.serial);
        let (result, function) = self.sharing_assigned(|this| {
            this.outermost(&name.as_str().into(), Role::Input, |this| {
                this.in_selected_frame(|this| lower(this).inspect(|_| this.leave(None)))
            })
        })?;
        Ok((result, Function { name: INPUT.into(), ..function }))
    }
}
