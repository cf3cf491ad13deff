//! One compiled file or input, ready to link. It names everything by symbol and holds no address.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Function, Literal};
use crate::runtime::Word;
use crate::runtime::image::{CategoryImage, ClassImage, Members, ProtocolImage};
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::watchdog::Bulky;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol {
    pub name: Name,
    /// Zero for external linkage. Otherwise it tells this symbol from others of the same name.
    pub serial: u32,
}

impl Symbol {
    pub fn external(name: impl Into<Name>) -> Self {
        Self { name: name.into(), serial: 0 }
    }
}

/// What a register holds on entry, once linked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Word(Word),
    /// Apart from `Word` only so that a listing can show it.
    Float(Word),
    Selector(Name),
    CString(Rc<[u8]>),
    String(Rc<str>),
    Object(Literal),
    Function(Symbol),
    /// A function of the library, whatever the user has declared under that name.
    Runtime(&'static str),
    /// The address of a global or static variable.
    Variable(Symbol),
    /// The address of the cell that holds the newest class of this name.
    ClassReference(Name),
    /// One definition of a class, which is where its `super` sends start even after it is replaced.
    Class(Symbol),
    Metaclass(Symbol),
    Protocol(Name),
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub symbol: Symbol,
    pub size: u64,
    pub alignment: u64,
    /// A definition with no initializer, which another file may repeat.
    pub tentative: bool,
}

#[derive(Clone, Debug)]
pub struct ClassDefinition {
    pub symbol: Symbol,
    pub superclass: Option<Name>,
    pub image: ClassImage<Symbol>,
    /// The offset variable of each ivar.
    pub offsets: Vec<Symbol>,
}

/// Members for a class that is already defined.
#[derive(Clone, Debug)]
pub enum Extension {
    Category(CategoryImage<Symbol>),
    /// Pasted methods, which take the place of any of the same name.
    Methods(Members<Symbol>),
}

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub functions: Bulky<(Symbol, Function)>,
    pub variables: Vec<Variable>,
    /// Those of the variables that are locals of the session. They lie on the stack, for as long as it lasts.
    pub session_locals: Vec<Symbol>,
    pub protocols: Vec<ProtocolImage>,
    pub classes: Bulky<ClassDefinition>,
    pub extensions: Vec<(Name, Extension)>,
    /// Fill in static data, which on a Mac is ready in the file: they run before any `+load`.
    pub initializers: Vec<Symbol>,
    /// With their priorities. They run after every `+load`.
    pub constructors: Vec<(u64, Symbol)>,
    pub destructors: Vec<(u64, Symbol)>,
    /// The symbols that are declared `weak`, each variable with its initializer.
    pub weak: FxHashMap<Symbol, Option<Symbol>>,
    /// Where each function, variable and class is first used, for the linker's errors.
    pub uses: Vec<(Constant, Span)>,
}

/// How long each of a unit's lists was.
pub struct Mark([usize; 6]);

impl Unit {
    /// Each definition of the variable gets this much room, since the linker takes the first.
    pub fn grow_variable(&mut self, symbol: &Symbol, size: u64) {
        for variable in self.variables.iter_mut().filter(|variable| variable.symbol == *symbol) {
            variable.size = variable.size.max(size);
        }
    }

    pub fn mark(&self) -> Mark {
        let Self { functions, variables, protocols, classes, extensions, initializers, .. } = self;
        Mark([functions.len(), variables.len(), protocols.len(), classes.len(), extensions.len(), initializers.len()])
    }

    /// Forgets the definitions made since `mark`.
    pub fn rewind(&mut self, &Mark([functions, variables, protocols, classes, extensions, initializers]): &Mark) {
        self.functions.truncate(functions);
        self.variables.truncate(variables);
        self.protocols.truncate(protocols);
        self.classes.truncate(classes);
        self.extensions.truncate(extensions);
        self.initializers.truncate(initializers);
    }
}
