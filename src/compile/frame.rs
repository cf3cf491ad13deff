//! What a debugger needs to know of a function's names, and compiling an expression as if it stood in a live frame.
//!
//! Such an expression's first registers are the frame's own, lent to it for as long as it runs. So each local is where
//! it always was, and the ordinary lowering reads and assigns it.

use std::ops::Range;
use std::rc::Rc;

use imbl::OrdMap;
use rustc_hash::FxHashMap;

use super::declarations::{Entity, Home, Local, Method};
use super::lowering::{Lowering, Outcome, Role};
use super::objc::method::OWN_SELF;
use super::{Compiler, INPUT, Type, TypeKind};
use crate::code::{Function, Register, Scalar, Symbol};
use crate::runtime::Word;
use crate::syntax::Span;
use crate::syntax::ast::Name;

/// The end of the range of a name whose scope is still open.
const OPEN: usize = usize::MAX;

#[derive(Default)]
pub struct FunctionScope {
    /// In the order of their declarations, each with the instructions that can see it.
    names: Vec<(Name, Entity, Range<usize>)>,
    /// For a block, what it captures, each with its offset in the block.
    pub(super) captures: Vec<(Rc<Local>, u32)>,
    class: Option<Name>,
    method: Option<Rc<Method>>,
    /// The names of its `.m` file, whose statics another file may hide from the session.
    file: Option<OrdMap<Name, Entity>>,
    pub is_arc: bool,
    pub result: Option<Type>,
    /// Its body, braces included.
    pub body: Span,
}

pub struct FrameVariable {
    pub name: Name,
    pub ty: Type,
    pub residence: Residence,
    /// It holds no count of its own: ARC does not retain it, or the block or the program's data is its owner.
    pub is_borrowed: bool,
}

#[derive(Clone)]
pub enum Residence {
    Register(Register),
    /// The register holds its address.
    Memory(Register),
    /// The register holds the address of a `__block` box, in which it has this offset.
    Boxed(Register, u32),
    /// At this offset in the block, which is in the first register. What is there may be a pointer to its box.
    Captured {
        offset: u32,
        in_box: Option<u32>,
    },
    Constant(Word),
    Static(Symbol),
}

/// The names of the selected frame, while an expression is compiled in it.
pub struct FrameNames {
    own: FxHashMap<Name, Entity>,
    file: Option<OrdMap<Name, Entity>>,
}

impl FrameNames {
    pub fn get(&self, name: &str) -> Option<&Entity> {
        let of_file =
            || self.file.as_ref()?.get(name).filter(|it| matches!(it, Entity::Global(_) | Entity::Function(_)));
        self.own.get(name).or_else(of_file)
    }
}

impl FunctionScope {
    /// `None` for a function that the compiler wrote and that has no names.
    pub fn of(function: &Function) -> Option<&Self> {
        function.scope.as_ref()?.downcast_ref()
    }

    fn visible_at(&self, pc: usize) -> impl Iterator<Item = (&Name, &Entity)> {
        self.names.iter().filter(move |(.., range)| range.contains(&pc)).map(|(name, entity, _)| (name, entity))
    }

    /// The variables in scope at `pc`: captures first, then the rest as they were declared. Hidden ones are included.
    pub fn variables(&self, pc: usize) -> Vec<FrameVariable> {
        let captured = self.captures.iter().map(|(local, offset)| {
            let in_box = if let Home::Byref(_, inner) = local.home { Some(inner) } else { None };
            let residence = Residence::Captured { offset: *offset, in_box };
            FrameVariable { name: local.name.clone(), ty: local.ty.clone(), residence, is_borrowed: true }
        });
        let own = self.visible_at(pc).filter(|(name, _)| !name.starts_with('.'));
        captured.chain(own.filter_map(|(name, entity)| variable(name, entity))).collect()
    }
}

fn variable(name: &Name, entity: &Entity) -> Option<FrameVariable> {
    let (ty, residence, is_borrowed) = match entity {
        Entity::Local(local) => {
            let residence = match (local.value, local.home) {
                (Some(value), _) => Residence::Constant(value),
                _ if local.depth == OUTSIDE => return None,
                (_, Home::Register(register)) => Residence::Register(register),
                (_, Home::Stack(address) | Home::Dynamic(address, _)) => Residence::Memory(address),
                (_, Home::Byref(address, offset)) => Residence::Boxed(address, offset),
            };
            (&local.ty, residence, local.borrowed)
        }
        Entity::Global(global) => (&global.ty, Residence::Static(global.symbol.clone()), true),
        _ => return None,
    };
    Some(FrameVariable { name: name.clone(), ty: ty.clone(), residence, is_borrowed })
}

/// The depth of a constant that a block sees and does not capture. Its home is in some other frame.
const OUTSIDE: usize = 0;

fn moved(local: &Local, home: Home, depth: usize) -> Entity {
    let (name, ty, initial) = (local.name.clone(), local.ty.clone(), local.initial.clone());
    Entity::Local(Rc::new(Local { name, ty, home, depth, initial, ..*local }))
}

impl Compiler {
    /// Has the inputs that follow see the names of this function at this instruction.
    pub fn select_frame(&mut self, frame: Option<(Rc<Function>, usize)>) {
        self.selected_frame = frame;
    }

    /// Whether the selected frame is any but a script's top level.
    pub fn is_inside_function(&self) -> bool {
        self.selected_frame.as_ref().is_some_and(|(function, _)| &*function.name != INPUT)
    }

    pub fn frame_variables(&self) -> Vec<FrameVariable> {
        let variables = |(function, pc): &(Rc<Function>, usize)| Some(FunctionScope::of(function)?.variables(*pc));
        self.selected_frame.as_ref().and_then(variables).unwrap_or_default()
    }

    /// Whether `name` is a variable of the selected frame, or an ivar of its `self`.
    pub fn is_frame_variable(&self, name: &str) -> bool {
        self.selected_frame.as_ref().is_some_and(|(function, pc)| self.has_name_at(function, *pc, name))
    }

    pub fn has_name_at(&self, function: &Function, pc: usize, name: &str) -> bool {
        let Some(scope) = FunctionScope::of(function) else { return false };
        let own_class = scope.class.clone().filter(|_| scope.method.as_ref().is_some_and(|method| !method.is_class));
        let mut lineage = std::iter::successors(own_class, |class| self.superclass(class));
        scope.variables(pc).iter().any(|variable| &*variable.name == name)
            || lineage.any(|class| self.ivar_type(&class, name).is_some())
    }
}

impl Lowering<'_> {
    /// Notes that the code from here on sees `name`. It takes the place of the declaration just before, if that is its own.
    pub fn reveal(&mut self, name: &Name, entity: &Entity) {
        let names = &mut self.routine.scope.names;
        let is_refined = |(_, last, _): &mut (Name, Entity, Range<usize>)| matches!((&*last, entity), (Entity::Local(last), Entity::Local(new)) if last.name == *name && last.home == new.home);
        names.pop_if(is_refined);
        names.push((name.clone(), entity.clone(), self.code.position()..OPEN));
    }

    /// Shows a debugger a parameter that no source names.
    pub fn reveal_parameter(&mut self, name: &Name, ty: &Type, register: Register) {
        let (home, depth) =
            (if ty.is_aggregate() { Home::Stack(register) } else { Home::Register(register) }, self.routine.depth);
        let (name, ty, value, initial) = (name.clone(), ty.clone(), None, None);
        let local = Local { name: name.clone(), ty, home, depth, value, initial, borrowed: true, is_precise: false };
        self.reveal(&name, &Entity::Local(Rc::new(local)));
    }

    pub fn names_revealed(&self) -> usize {
        self.routine.scope.names.len()
    }

    pub fn forget_names(&mut self, first: usize) {
        self.routine.scope.names.truncate(first);
    }

    /// The names from `first` on are seen only from here, since until now they have had no value.
    pub fn open_names(&mut self, first: usize) {
        let here = self.code.position();
        self.routine.scope.names.iter_mut().skip(first).filter(|it| it.2.end == OPEN).for_each(|it| it.2.start = here);
    }

    /// The names from `first` on go out of scope here.
    pub fn close_names(&mut self, first: usize) {
        let here = self.code.position();
        self.routine.scope.names.iter_mut().skip(first).for_each(|it| it.2.end = it.2.end.min(here));
    }

    /// A block sees the statics, the types and the constants around it, without capturing them.
    pub fn reveal_surroundings(&mut self) {
        for scope in &self.scopes {
            let seen = scope.names.iter().filter_map(|(name, entity)| match entity {
                Entity::Local(local) if local.value.is_none() && local.initial.is_none() => None,
                Entity::Local(local) => Some((name.clone(), moved(local, local.home, OUTSIDE), 0..OPEN)),
                _ => Some((name.clone(), entity.clone(), 0..OPEN)),
            });
            let mut seen: Vec<_> = seen.collect();
            seen.sort_by(|a, b| a.0.cmp(&b.0));
            self.routine.scope.names.extend(seen);
        }
    }

    /// Gives the function in hand what has been noted of its names.
    pub(super) fn keep_scope(&mut self) {
        let is_nameless = self.routine.scope.names.is_empty() && self.code.function.statements.is_empty();
        if is_nameless || !matches!(self.routine.role, Role::Function | Role::Block | Role::Input) {
            return;
        }
        self.code.function.scope = Some(Rc::new(FunctionScope {
            class: self.enclosing.class.clone(),
            method: self.enclosing.method.clone(),
            file: self.is_strict().then(|| self.compiler.declarations.ordinary.clone()),
            is_arc: self.arc(),
            result: self.routine.result.clone(),
            ..std::mem::take(&mut self.routine.scope)
        }));
    }

    /// Lowers the top level of an input, in the selected frame if there is one, and by that frame's rules of counting.
    pub(super) fn in_selected_frame<T>(&mut self, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let Some((function, pc)) = self.compiler.selected_frame.clone() else { return lower(self) };
        let Some(scope) = FunctionScope::of(&function) else { return lower(self) };
        self.code.function.registers = function.registers;
        self.code.function.borrowed_registers = function.registers as usize;
        let mut own = self.captured_names(scope);
        for (name, entity) in scope.visible_at(pc) {
            let is_hidden_by_capture =
                matches!(entity, Entity::Local(it) if it.depth == OUTSIDE) && own.contains_key(name);
            if !is_hidden_by_capture {
                own.insert(name.clone(), self.borrowed(entity)?);
            }
        }
        (self.enclosing.class, self.enclosing.method) = (scope.class.clone(), scope.method.clone());
        self.enclosing.frame = Some(Rc::new(FrameNames { own, file: scope.file.clone() }));
        let arc = std::mem::replace(&mut self.compiler.arc, scope.is_arc);
        let result = lower(self);
        self.compiler.arc = arc;
        result
    }

    fn captured_names(&mut self, scope: &FunctionScope) -> FxHashMap<Name, Entity> {
        let mut names = FxHashMap::default();
        for (local, offset) in &scope.captures {
            let home = match local.home {
                Home::Byref(_, inner) => Home::Byref(self.code.load(Scalar::U64, 0, *offset), inner),
                _ => Home::Stack(self.code.offset(0, (*offset).into())),
            };
            let entity = moved(local, home, self.routine.depth);
            // The method's own `self` is captured before any variable that hides it.
            if &*local.name == "self" && scope.method.is_some() {
                names.entry(OWN_SELF.into()).or_insert_with(|| entity.clone());
            }
            names.insert(local.name.clone(), entity);
        }
        names
    }

    /// A name of the frame's, as the expression in hand reaches it.
    fn borrowed(&mut self, entity: &Entity) -> Outcome<Entity> {
        let Entity::Local(local) = entity else { return Ok(entity.clone()) };
        let home = match (local.home, &local.initial) {
            (_, None) if local.depth == OUTSIDE => return Ok(entity.clone()),
            (_, Some(initial)) if local.depth == OUTSIDE => match self.code.constant(initial.clone()) {
                copy if matches!(local.ty.kind, TypeKind::Record(_)) => Home::Stack(copy),
                value => Home::Register(value),
            },
            (Home::Register(register), _) => {
                self.code.name_variable(register, &local.name);
                local.home
            }
            (home, _) => home,
        };
        if matches!(home, Home::Register(_)) && self.addressed.contains(&local.name) {
            let why = "has no address: the program never takes one, so it is kept in a register";
            return self.fail(format!("`{}` {why}", local.name));
        }
        Ok(moved(local, home, self.routine.depth))
    }
}
