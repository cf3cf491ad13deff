//! What a script may do that a file may not: run statements at the top, use `$N`, and use `self` with no method.

mod bare;
mod categories;
mod classes;
mod held;
mod member_function;
mod pieces;
mod rehearsal;
mod unseen;
mod variables;

use std::rc::Rc;

use imbl::{OrdMap, OrdSet, Vector};

use super::c::expression::Value;
use super::c::place::Operand;
use super::declarations::{Class, Entity, Global, GlobalOrigin, Stage};
use super::lookup::is_system_name;
use super::lowering::{Lowering, Outcome};
use super::{Compiler, Type};
use crate::code::{Constant, Function, Symbol, Unseen};
use crate::syntax::ast::{
    Container, Declaration, Expr, ExprKind, Ident, Initializer, InputKind, Item, Name, Stmt, StmtKind,
};
pub use classes::{SCRATCH, Unbuilt};
pub use rehearsal::{Finding, Rehearsal};
pub use variables::Sharing;

/// What backtraces and `__func__` call the top level.
pub const INPUT: &str = "input";

#[derive(Clone, Default)]
pub struct Script {
    sources: OrdMap<Name, Rc<classes::Source>>,
    /// The classes whose latest source has not reached the runtime.
    unbuilt: OrdSet<Name>,
    /// Those of them that have some code to give it.
    waiting: Vector<Name>,
    /// The skipped `@interface`s of built-in classes.
    restated: OrdMap<Name, Rc<Container>>,
    /// For each class, what its `category` shorthands have given it so far.
    attached: OrdMap<Name, categories::Attached>,
    held: Vector<held::Held>,
    /// The methods of the held implementations are declared.
    is_held_announced: bool,
    /// The class that bare methods join.
    current: Option<Name>,
    /// The `self` of bare statements, and the definition of the class that it is for.
    instance: Option<(Rc<Global>, Symbol)>,
    /// `$N`, with where a struct was copied from.
    results: Vector<(Type, Rc<[u8]>, Option<u64>)>,
    is_main_due: bool,
    /// The classes that have ever been given a made-up `@interface` or `@implementation`.
    made_up: OrdSet<Name>,
    /// Those of them that have changed since `unseen` last took account of them.
    changed: OrdSet<Name>,
    pub(super) unseen: Unseen,
    variables: variables::Variables,
}

impl Script {
    pub fn instance(&self) -> Option<&Symbol> {
        self.instance.as_ref().map(|(global, _)| &global.symbol)
    }

    pub fn is_instance(&self, symbol: &Symbol) -> bool {
        self.instance() == Some(symbol)
    }
}

impl Compiler {
    /// Makes the next `$N`, and gives its number.
    pub fn remember(&mut self, ty: &Type, bytes: &[u8], home: Option<u64>) -> u32 {
        self.script.results.push_back((ty.unqualified(), bytes.into(), home));
        self.script.results.len() as u32 - 1
    }

    /// Whether a `main` has been defined and not yet run.
    pub fn take_main(&mut self) -> bool {
        std::mem::take(&mut self.script.is_main_due)
    }

    pub fn is_main_due(&self) -> bool {
        self.script.is_main_due
    }

    /// Whether some code has been entered that is not compiled yet.
    pub fn has_unbuilt_code(&self) -> bool {
        !self.script.waiting.is_empty() || !self.script.held.is_empty()
    }

    pub fn has_work_due(&self) -> bool {
        self.script.is_main_due || !self.script.held.is_empty()
    }

    /// The class that bare methods join, and that `self` is an instance of at the top of a script.
    pub fn current_class(&self) -> Option<&Name> {
        self.script.current.as_ref()
    }

    pub fn class_of_self(&self) -> Name {
        self.current_class().cloned().unwrap_or_else(|| SCRATCH.into())
    }

    pub fn has_constant_literals(&self) -> bool {
        self.headers.profile.release.has_constant_literals
    }

    pub fn has_scratch_instance(&self) -> bool {
        self.script.instance.is_some()
    }

    /// The classes whose source is kept.
    pub fn script_classes(&self) -> impl Iterator<Item = &Name> {
        self.script.sources.keys()
    }

    pub fn may_gain_members(&self, class: &str) -> bool {
        class == SCRATCH || self.script.sources.contains_key(class)
    }

    fn declared(&self, class: &str) -> Option<Rc<Class>> {
        self.declarations.classes.get(class).cloned().or_else(|| self.headers.class(class).ok()?)
    }

    pub fn superclass(&self, class: &str) -> Option<Name> {
        self.declared(class)?.superclass.clone()
    }

    /// Whether it has an `@class` and no more.
    pub fn is_only_forward(&self, class: &str) -> bool {
        self.declared(class).is_some_and(|class| class.stage == Stage::Forward)
    }

    /// Whether the class itself has an ivar of this name, or an instance method whose selector starts with it.
    pub fn declares_member(&self, class: &str, name: &str) -> bool {
        let is_named = |(is_class, selector): (bool, Name)| !is_class && selector.split(':').next() == Some(name);
        self.declared(class).is_some_and(|class| class.ivar(name).is_some() || class.methods.keys().any(is_named))
    }

    /// Whether the input declares a variable again, so that code which names the earlier one has to be compiled first.
    pub fn declares_again(&self, input: &InputKind) -> bool {
        let InputKind::Item(Item::Declaration(declaration)) = input else { return false };
        declaration.declarators.iter().filter_map(|it| it.name.as_ref()).any(|name| self.is_variable(&name.name))
    }

    /// Whether the input defines `main` or a class again, so that the program before it has to be finished first.
    pub fn starts_anew(&self, input: &InputKind) -> bool {
        let script = &self.script;
        let source =
            |container: &Container| script.sources.get(&container.name.name).filter(|_| container.category.is_none());
        self.has_work_due()
            && match input {
                InputKind::Item(Item::Function(function)) => function.is_main(),
                InputKind::Item(Item::Interface(it) | Item::Shorthand(it)) => {
                    source(it).is_some_and(|it| !it.is_interface_supplied)
                }
                InputKind::Item(Item::Implementation(it)) => source(it).is_some_and(|it| it.implementation.is_some()),
                _ => false,
            }
    }

    /// Whether the input may send a message, and so needs every class so far to exist.
    pub fn executes(input: &InputKind) -> bool {
        let is_literal = |expr: &Expr| {
            use ExprKind::{Boolean, CString, Float, Integer, ObjcString, Unary};
            matches!(
                expr.kind,
                Integer { .. }
                    | Float { .. }
                    | CString(_)
                    | ObjcString(_)
                    | Boolean(_)
                    | Unary(crate::syntax::ast::UnaryOp::AddressOf, _)
            )
        };
        match input {
            InputKind::Item(Item::Declaration(Declaration { declarators, specifiers, .. })) => {
                declarators.iter().any(|it| match &it.initializer {
                    Some(Initializer::Expr(Expr { kind: ExprKind::Cast(_, _, inner), .. })) => !is_literal(inner),
                    Some(Initializer::Expr(expr)) => !is_literal(expr),
                    other => other.is_some() && specifiers.storage.is_none(),
                })
            }
            InputKind::Item(_) => false,
            _ => true,
        }
    }
}

impl Lowering<'_> {
    pub(super) fn input(&mut self, input: &InputKind) -> Outcome<Option<Function>> {
        let ((), function) = match input {
            InputKind::Item(Item::Declaration(declaration)) => self.top_level(|this| {
                this.code.begin_statement(declaration.specifiers.span);
                this.declaration(declaration).inspect(|()| this.code.end_statement())
            })?,
            InputKind::Item(item) => return self.script_item(item).map(|()| None),
            InputKind::Statement(statement) => self.top_level(|this| this.top_statement(statement))?,
            InputKind::Echo(expr) => self.top_level(|this| this.full_expression(|this| this.discard(expr)))?,
            InputKind::Command(_) => return Ok(None),
        };
        let calls_main =
            |(constant, _): &(Constant, _)| matches!(constant, Constant::Function(symbol) if &*symbol.name == "main");
        self.compiler.script.is_main_due &= !self.unit.uses.iter().any(calls_main);
        Ok(Some(function))
    }

    fn script_item(&mut self, item: &Item) -> Outcome<()> {
        match item {
            Item::Interface(container) if self.skip_restatement(container) => Ok(()),
            Item::Interface(container) => {
                self.supply_mentioned(container).and_then(|()| self.paste_interface(container))
            }
            Item::Implementation(container) => {
                self.supply_mentioned(container).and_then(|()| self.paste_implementation(container))
            }
            Item::Shorthand(container) => self.shorthand(container),
            Item::Bare(members, span) => self.paste_members(members, *span),
            Item::Function(definition) => {
                self.compiler.script.is_main_due |= definition.is_main();
                self.item(item)
            }
            _ => self.item(item),
        }
    }

    fn top_statement(&mut self, statement: &Stmt) -> Outcome<()> {
        if let StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, source), .. }) = &statement.kind
            && let ExprKind::Name(name) = &target.kind
            && self.infers(name)
        {
            self.code.begin_statement(statement.span);
            return self.at(statement.span, |this| {
                this.infer_variable(&Ident { name: name.clone(), span: target.span }, source)
            });
        }
        // An expression's block literals have the top level for their scope.
        if matches!(statement.kind, StmtKind::Expr(_)) { self.statement(statement) } else { self.body(statement) }
    }

    /// Whether `name = …` declares the name, and not just assigns to it.
    fn infers(&self, name: &Name) -> bool {
        match self.compiler.declarations.ordinary.get(name) {
            _ if self.compiler.is_frame_variable(name) || self.local_entity(name).is_some() => false,
            Some(Entity::Global(global)) => global.origin == GlobalOrigin::Inferred,
            Some(_) => false,
            None => !name.starts_with('$') && !self.compiler.is_type(name) && !self.is_current_ivar(name),
        }
    }

    /// Without the underscore, a name is more likely meant as a new variable.
    fn is_current_ivar(&self, name: &str) -> bool {
        name.starts_with('_')
            && self.compiler.script.current.as_ref().is_some_and(|class| self.ivar(class, name).is_some())
    }

    /// Whether the code in hand is a script's own, outside any function or method.
    pub fn is_at_top(&self) -> bool {
        self.is_script() && self.enclosing.method.is_none() && self.enclosing.is_input
    }

    /// The class of `self` at the top of a script.
    pub fn scratch_class(&self) -> Option<&Name> {
        self.compiler.current_class().filter(|_| self.is_at_top())
    }

    /// A class that has only an `@class` may yet come for a function's sake, but not for code that runs now.
    pub fn check_class_exists(&mut self, name: &Name) -> Outcome<()> {
        let name = Ident { name: name.clone(), span: self.span() };
        match self.declared_class(&name) {
            Err(_) if is_system_name(&name.name) => Err(self.unknown("class", &name.name, name.span)),
            Err(error) if self.is_at_top() => Err(error),
            Err(_) => {
                self.note(name.span, format!("`{}` has only an @class, so it is nil until it is defined", name.name));
                Ok(())
            }
            Ok(_) => Ok(()),
        }
    }

    /// A name that nothing declares, but that means something in a script.
    pub fn script_name(&mut self, name: &Name) -> Outcome<Option<Operand>> {
        if let Some(number) = name.strip_prefix('$').and_then(|digits| digits.parse::<usize>().ok()) {
            let Some((ty, bytes, _)) = self.compiler.script.results.get(number).cloned() else {
                return self.fail(format!("there is no `{name}` yet"));
            };
            let word = u64::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)));
            return Ok(Some(Operand::Value(match ty.scalar() {
                Some(scalar) => self.number(scalar.loaded(word), ty),
                None => Value::new(self.code.constant(Constant::CString(bytes)), ty.decayed()),
            })));
        }
        // A function that is stopped in has no `self`, and a scratch instance would pass for one.
        let is_at_top = self.is_at_top() && !self.compiler.is_inside_function();
        if is_at_top && &**name == "_cmd" {
            self.note(self.span(), format!("there is no method here, so `_cmd` is `@selector({INPUT})`"));
            return Ok(Some(Operand::Value(Value::new(
                self.code.constant(Constant::Selector(INPUT.into())),
                Type::SELECTOR,
            ))));
        }
        if is_at_top && &**name == "self" {
            let instance = self.define_scratch_instance()?;
            let captured = instance.local.as_ref().filter(|_| self.routine.block.is_some());
            let place = match captured {
                Some(local) => self.local_place(local, false),
                None => self.scratch_instance(),
            };
            return place.map(|place| Some(Operand::Place(place)));
        }
        if is_at_top && self.is_current_ivar(name) {
            let own = self.name(&"self".into(), false).and_then(|own| self.read(own))?;
            return self
                .ivar_through(&own, &Ident { name: name.clone(), span: self.span() })
                .map(|ivar| Some(Operand::Place(ivar)));
        }
        Ok(self.unseen_ivar(name))
    }

    /// The variable that holds an instance of the current class.
    fn define_scratch_instance(&mut self) -> Outcome<Rc<Global>> {
        let name = self.current_class(self.span())?;
        self.build(&name.name)?;
        let (class, name) = (self.declared_class(&name)?.symbol.clone(), name.name);
        Ok(match self.compiler.script.instance.clone().filter(|(_, made_for)| *made_for == class) {
            Some((global, _)) => global,
            None => {
                self.note(self.span(), format!("there is no method here, so `self` is a scratch instance of `{name}`"));
                let symbol = self.fresh_symbol("self");
                let ty = Type::instance_of(name);
                let local = Some(variables::capturable(&symbol.name, &ty, super::declarations::Home::Stack(0)));
                let global = Rc::new(Global { local, ..self.new_global(symbol.clone(), &ty, GlobalOrigin::Defined) });
                self.define_variable(&symbol, 8);
                self.compiler.globals.insert(symbol, Rc::clone(&global));
                self.compiler.script.instance = Some((Rc::clone(&global), class));
                global
            }
        })
    }

    /// An instance of the current class, made when it is first used.
    fn scratch_instance(&mut self) -> Outcome<super::c::place::Place> {
        let (global, name) = (self.define_scratch_instance()?, self.compiler.class_of_self());
        let (place, made) = (self.global_place(&global), self.code.label());
        let existing = self.load(&place);
        self.code.branch(existing, true, made);
        let class = self.class_object(&name)?.register;
        let instance = self.code.runtime("objc_alloc_init", &[class]);
        self.store(&place, instance);
        self.code.bind(made);
        Ok(place)
    }
}
