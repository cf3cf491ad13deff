//! Classes that arrive in pieces, in any order, and more than once.
//!
//! Each class's source is kept. Declarations take effect at once. Code waits until the class can be built as its
//! author meant, or until something runs. A class that changes is built again from its source, as a new class.

use std::rc::Rc;

use super::pieces::{Piece, Pieces};
use crate::code::{Lacking, Unseen};
use crate::compile::declarations::Class;
use crate::compile::lookup::is_system_name;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::{Compiled, Compiler, Errors, LiveMethods};
use crate::syntax::ast::{Container, Ident, Member, Name, Property};
use crate::syntax::{Kind, Span};

/// The class that bare methods join until another is defined.
pub const SCRATCH: &str = "Scratch";

#[derive(Clone, Default)]
pub struct Source {
    interface: Option<Piece>,
    /// No `@interface` was written, so the one above is made up.
    pub(super) is_interface_supplied: bool,
    /// Extensions and the interfaces of categories.
    pub(super) additions: Pieces,
    pub(super) implementation: Option<Piece>,
    pub(super) bare_methods: Pieces,
    categories: Pieces,
    /// `@synthesize` and `@dynamic` lines that were pasted on their own.
    pub(super) bare_syntheses: Vec<Member>,
    /// An implementation that did not compile alone, kept for when the `@interface` comes.
    shelved: Option<Piece>,
    was_built: bool,
}

/// Which classes to build without waiting for more of them.
#[derive(Clone, Copy)]
pub enum Unbuilt {
    All,
    WithCode,
}

impl super::Script {
    fn edit_source(&mut self, name: &Name) -> &mut Source {
        if self.made_up.contains(name) {
            self.changed.insert(name.clone());
        }
        Rc::make_mut(self.sources.entry(name.clone()).or_default())
    }

    fn note_made_up(&mut self, name: &Name) {
        self.made_up.insert(name.clone());
        self.changed.insert(name.clone());
    }
}

impl Compiler {
    /// What has been made up so far. `is_guess` tells the text that a guess wrote from the user's.
    pub fn unseen(&mut self, is_guess: impl Fn(Span) -> bool) -> Unseen {
        let is_written = |member: &Member| match member {
            Member::Ivars(_, declaration) | Member::Property(Property { declaration, .. }) => {
                !is_guess(declaration.span)
            }
            _ => false,
        };
        let script = &mut self.script;
        let lacking = |name: &Name| {
            let source = script.sources.get(name)?;
            let (interface, is_supplied) = (&source.interface.as_ref()?.container, source.is_interface_supplied);
            let extensions = source.additions.newest_first().filter(|it| it.is_extension());
            let mut members = extensions.chain(&source.implementation).flat_map(|piece| &piece.container.members);
            let promises_methods =
                !interface.protocols.is_empty() || interface.members.iter().any(|it| matches!(it, Member::Method(_)));
            // A superclass that was guessed has the span of the class's own name.
            let is_guessed = |it: &Ident| it.span == interface.name.span && &*it.name == "NSObject";
            let lacking = Lacking {
                implementation: source.implementation.is_none(),
                methods: source.implementation.is_none() && (is_supplied || promises_methods),
                layout: is_supplied && !members.any(is_written),
                superclass: is_supplied && interface.superclass.as_ref().is_some_and(is_guessed),
            };
            (is_supplied || lacking.implementation).then_some(lacking)
        };
        for name in &std::mem::take(&mut script.changed) {
            match lacking(name) {
                Some(lacking) => script.unseen.classes.insert(name.clone(), lacking),
                None => script.unseen.classes.remove(name),
            };
        }
        script.unseen.clone()
    }

    /// Whether the session's own code declares a method of this name, on any class.
    pub fn declares_selector(&self, selector: &str) -> bool {
        [false, true].into_iter().any(|is_class| self.declarations.selectors.contains_key(&(is_class, selector.into())))
    }

    /// Builds one class that was waiting. If its code is wrong, the code is forgotten, so that the session can go on.
    pub fn build_next(&mut self, which: Unbuilt, live: &dyn LiveMethods) -> Option<Result<Compiled, Errors>> {
        let script = &self.script;
        let name =
            script.waiting.front().or(script.unbuilt.get_min().filter(|_| matches!(which, Unbuilt::All)))?.clone();
        Some(self.compile(Some(live), |lowering| lowering.build(&name)).map_err(|mut errors| {
            let (had_code, script) = (!self.script.waiting.is_empty(), &mut self.script);
            script.waiting.retain(|waiting| *waiting != name);
            if had_code && script.sources.contains_key(&name) {
                let source = script.edit_source(&name);
                source.shelved = source.implementation.take().filter(|_| source.is_interface_supplied);
                (source.bare_methods, source.bare_syntheses, source.categories) = Default::default();
                if let Some(last) = errors.last_mut().filter(|_| source.shelved.is_some()) {
                    last.help = Some(format!("`{name}` has no @interface yet; paste it, and this code is tried again"));
                }
            } else {
                script.unbuilt.remove(&name);
            }
            errors
        }))
    }
}

pub(super) fn empty(name: &Ident) -> Container {
    let (type_parameters, protocols, members, attributes) = Default::default();
    Container {
        name: name.clone(),
        category: None,
        superclass: None,
        superclass_arguments: Vec::new(),
        type_parameters,
        protocols,
        members,
        attributes,
        span: name.span,
    }
}

fn with_members(container: &Container, keep: impl Fn(&Member) -> bool) -> Container {
    Container {
        members: container.members.iter().filter(|member| keep(member)).cloned().collect(),
        ..container.clone()
    }
}

pub(super) fn extension(name: &Ident, members: Vec<Member>) -> Container {
    Container { category: Some(Ident { name: "".into(), span: name.span }), members, ..empty(name) }
}

fn is_property(member: &Member) -> bool {
    matches!(member, Member::Property(_))
}

impl Lowering<'_> {
    pub(super) fn piece(&self, container: Container) -> Piece {
        Piece { container: Rc::new(container), arc: self.arc(), associated: None }
    }

    pub(super) fn source(&mut self, name: &Name) -> &mut Source {
        self.compiler.script.edit_source(name)
    }

    /// The library's classes, and those of `.m` files, have no source here.
    pub fn has_source(&self, name: &Name) -> bool {
        self.compiler.script.sources.contains_key(name)
    }

    pub fn is_interface_supplied(&self, name: &Name) -> bool {
        self.compiler.script.sources.get(name).is_some_and(|source| source.is_interface_supplied)
    }

    pub(super) fn is_built(&self, name: &Name) -> bool {
        !self.compiler.script.unbuilt.contains(name)
    }

    fn as_written<T>(&mut self, piece: &Piece, lower: impl FnOnce(&mut Self, &Container) -> Outcome<T>) -> Outcome<T> {
        let arc = std::mem::replace(&mut self.compiler.arc, piece.arc);
        let result = lower(self, &piece.container);
        self.compiler.arc = arc;
        result
    }

    /// Declares the class afresh from its source.
    pub(super) fn redeclare(&mut self, name: &Name) -> Outcome<()> {
        let source = self.source(name).clone();
        source
            .interface
            .iter()
            .chain(source.additions.oldest_first())
            .try_for_each(|piece| self.as_written(piece, Self::interface))?;
        self.compiler.script.unbuilt.insert(name.clone());
        if source.implementation.is_some() {
            self.wait(name);
        }
        Ok(())
    }

    fn wait(&mut self, name: &Name) {
        if !self.compiler.script.waiting.contains(name) {
            self.compiler.script.waiting.push_back(name.clone());
        }
    }

    /// Asks first whether the name means anything, since the error for one that does not searches every name.
    pub(super) fn has_interface(&self, name: &Ident) -> bool {
        matches!(self.entity(&name.name), Ok(Some(_))) && self.declared_class(name).is_ok()
    }

    /// Makes up an `@interface` for a class that has none.
    pub(super) fn supply_interface(&mut self, name: &Ident, superclass: Option<&Ident>) -> Outcome<()> {
        if self.has_interface(name) {
            return Ok(());
        }
        if is_system_name(&name.name) {
            return Err(self.unknown("class", &name.name, name.span));
        }
        let is_controller = name.name.ends_with("ViewController") || &*name.name == SCRATCH;
        let usual =
            if is_controller && self.compiler.is_class("UIViewController") { "UIViewController" } else { "NSObject" };
        let superclass = superclass.cloned().unwrap_or(Ident { name: usual.into(), span: name.span });
        self.supply_superclass(&superclass, name)?;
        self.note(
            name.span,
            format!("`{}` has no @interface, so it is taken to be a subclass of {}", name.name, superclass.name),
        );
        let piece = self.piece(Container { superclass: Some(superclass), ..empty(name) });
        *self.source(&name.name) = Source { interface: Some(piece), is_interface_supplied: true, ..Source::default() };
        self.compiler.script.note_made_up(&name.name);
        self.redeclare(&name.name)
    }

    /// Posts quote the system's headers, and a script imports those of the `.m` files that it has loaded. Such an
    /// `@interface` replaces the class only if an `@implementation` follows.
    pub(super) fn skip_restatement(&mut self, container: &Container) -> bool {
        let name = &container.name.name;
        let is_built_in = self.compiler.headers.text.is_class(name);
        let is_restated = container.category.is_none()
            && !self.has_source(name)
            && (is_built_in || self.has_interface(&container.name));
        if is_restated {
            let origin = if is_built_in { "is built in" } else { "is declared by a loaded program" };
            self.note(container.name.span, format!("`{name}` {origin}, so this @interface is skipped"));
            let restated = &mut self.compiler.script.restated;
            restated.extend(container.superclass.is_some().then(|| (name.clone(), Rc::new(container.clone()))));
        }
        is_restated
    }

    pub(super) fn paste_interface(&mut self, container: &Container) -> Outcome<()> {
        self.add_interface(container, false)
    }

    /// A category that is pasted again takes the earlier one's place. A shorthand adds to it.
    fn add_interface(&mut self, container: &Container, is_shorthand: bool) -> Outcome<()> {
        let (name, piece) = (&container.name.name, self.piece(container.clone()));
        let Some(category) = &container.category else {
            let source = self.source(name);
            if !std::mem::take(&mut source.is_interface_supplied) {
                (source.implementation, source.bare_methods, source.bare_syntheses) = Default::default();
                source.additions = source.additions.without_extensions();
            }
            source.implementation = source.implementation.take().or(source.shelved.take());
            source.interface = Some(piece);
            self.compiler.script.current = Some(name.clone());
            self.compiler.script.waiting.retain(|waiting| waiting != name);
            return self.redeclare(name);
        };
        self.supply_interface(&container.name, None)?;
        if !self.has_source(name) {
            return self.interface(container);
        }
        let is_extension = category.name.is_empty();
        let changes_layout =
            is_extension && self.is_built(name) && container.members.iter().any(|it| !matches!(it, Member::Method(_)));
        let source = self.source(name);
        // An extension after the implementation is the start of the same file, pasted again.
        let replaces = !(is_extension || is_shorthand) || (changes_layout && source.implementation.is_some());
        source.additions.push(piece, replaces);
        if is_extension {
            self.compiler.script.current = Some(name.clone());
        }
        if changes_layout { self.redeclare(name) } else { self.interface(container) }
    }

    pub(super) fn paste_implementation(&mut self, container: &Container) -> Outcome<()> {
        self.add_implementation(container, None)
    }

    fn add_implementation(&mut self, container: &Container, associated: Option<Rc<[Name]>>) -> Outcome<()> {
        let (name, piece) = (&container.name.name, Piece { associated, ..self.piece(container.clone()) });
        if container.category.is_none()
            && let Some(interface) = self.compiler.script.restated.remove(name)
        {
            self.paste_interface(&interface)?;
        }
        self.supply_interface(&container.name, container.superclass.as_ref())?;
        if container.category.is_some() {
            if self.has_source(name) {
                self.source(name).categories.push(piece.clone(), piece.associated.is_none());
            }
            if self.is_built(name) {
                return self.attach(&piece);
            }
            self.wait(name);
            return Ok(());
        }
        if !self.has_source(name) {
            return self.class_implementation(container);
        }
        let completes = self.completes_class_in_use(container);
        let source = self.source(name);
        source.implementation = Some(piece);
        (source.bare_methods, source.bare_syntheses, source.shelved) = Default::default();
        self.compiler.script.current = Some(name.clone());
        if completes {
            self.note(container.name.span, format!("`{name}` is already in use, so these methods are added to it"));
            return self.bare_methods(name, &container.members);
        }
        if self.is_built(name) {
            self.redeclare(name)?
        } else {
            self.wait(name)
        }
        if self.source(name).is_interface_supplied { self.build_if_whole(name) } else { self.build_ready() }
    }

    /// Whether this is the first implementation of a class that was built without one, and changes nothing but methods.
    fn completes_class_in_use(&mut self, container: &Container) -> bool {
        let name = &container.name.name;
        let source = self.source(name);
        let was_empty =
            source.implementation.is_none() && source.bare_methods.is_empty() && source.categories.is_empty();
        let was_empty = was_empty && !source.is_interface_supplied;
        let is_plain = |member: &Member| matches!(member, Member::Method(it) if &*it.selector.name != "initialize");
        // A property whose accessors are all written has no ivar.
        let is_written = |selector: &Name| {
            container.members.iter().any(|member| matches!(member, Member::Method(it) if it.selector.name == *selector))
        };
        let loses_ivar = |class: Rc<Class>| {
            class.properties.to_vec().iter().any(|it| it.accessors().all(|accessor| is_written(&accessor.selector)))
        };
        let is_completion = was_empty && self.is_built(name) && container.members.iter().all(is_plain);
        is_completion && !self.ancestry(name).take(1).any(loses_ivar)
    }

    /// An implementation that does not compile alone may do so once its `@interface` has come.
    fn build_if_whole(&mut self, name: &Name) -> Outcome<()> {
        let (compiler, mark, notes) = (self.compiler.clone(), self.unit.mark(), self.diagnostics.len());
        if self.build(name).is_err() || self.diagnostics[notes..].iter().any(|it| it.kind != Kind::Note) {
            *self.compiler = compiler;
            self.unit.rewind(&mark);
            self.diagnostics.truncate(notes);
        }
        Ok(())
    }

    /// Builds the waiting classes that have both halves and a superclass.
    fn build_ready(&mut self) -> Outcome<()> {
        let is_ready = |this: &Self, name: &Name| {
            let is_whole = this
                .compiler
                .script
                .sources
                .get(name)
                .is_some_and(|it| it.implementation.is_some() && !it.is_interface_supplied);
            is_whole && this.ancestry(name).nth(1).is_none_or(|superclass| this.is_built(superclass.name()))
        };
        while let Some(name) = self.compiler.script.waiting.iter().find(|name| is_ready(self, name)).cloned() {
            self.build(&name)?;
        }
        Ok(())
    }

    pub(super) fn build(&mut self, name: &Name) -> Outcome<()> {
        let lineage: Vec<_> =
            self.ancestry(name).map(|class| class.name().clone()).take_while(|name| !self.is_built(name)).collect();
        self.compiler.script.waiting.retain(|waiting| waiting != name && !lineage.contains(waiting));
        self.compiler.script.unbuilt.remove(name);
        lineage.iter().rev().try_for_each(|name| self.build_one(name))
    }

    fn build_one(&mut self, name: &Name) -> Outcome<()> {
        self.compiler.script.unbuilt.remove(name);
        let source = self.source(name).clone();
        self.source(name).was_built = true;
        self.compiler.script.attached.remove(name);
        let Some(interface) = &source.interface else { return Ok(()) };
        let supplied = Piece { container: Rc::new(empty(&interface.container.name)), ..interface.clone() };
        let implementation = source.implementation.as_ref().unwrap_or(&supplied);
        let span = implementation.container.name.span;
        if source.was_built {
            self.note(span, format!("`{name}` is replaced: its categories move to the new class, but earlier instances and subclasses keep the old one"));
        } else if source.implementation.is_none() && !source.is_interface_supplied {
            self.compiler.script.note_made_up(name);
            self.note(span, format!("`{name}` has no @implementation, so it is given an empty one"));
        }
        self.as_written(implementation, |this, container| {
            let mut container = container.clone();
            container.members.extend(source.bare_syntheses.iter().cloned());
            container.members.extend(this.implied_members(name, &container.members));
            let container = &container;
            if container.members.iter().any(is_property) {
                this.interface(&extension(&container.name, with_members(container, is_property).members))?;
            }
            this.class_implementation(container)
        })?;
        for piece in source.bare_methods.oldest_first() {
            self.as_written(piece, |this, container| this.bare_methods(name, &container.members))?;
        }
        source.categories.oldest_first().try_for_each(|piece| self.attach(piece))
    }

    fn attach(&mut self, piece: &Piece) -> Outcome<()> {
        let category = piece.category().cloned().unwrap_or_default();
        let associated = piece.associated.as_deref();
        self.as_written(piece, |this, container| this.category_implementation(container, &category, associated))?;
        if associated.is_some() {
            self.merge_with_earlier_category(&piece.container.name.name);
        }
        Ok(())
    }

    pub(super) fn shorthand(&mut self, container: &Container) -> Outcome<()> {
        let is_declaration = |member: &Member| matches!(member, Member::Ivars(..) | Member::Property(_));
        let mut interface = with_members(container, |member| {
            is_declaration(member) || matches!(member, Member::Method(it) if it.body.is_none())
        });
        if container.category.is_some() {
            self.declared_class(&container.name)?;
            self.build(&container.name.name)?;
        } else {
            interface.superclass.get_or_insert(Ident { name: "NSObject".into(), span: container.name.span });
            self.source(&container.name.name).is_interface_supplied = false;
        }
        self.add_interface(&interface, true)?;
        let associated = self.associated_properties(container)?;
        self.add_implementation(&with_members(container, |member| !is_declaration(member)), associated)?;
        self.build(&container.name.name)
    }

    pub(in crate::compile) fn choose_class(&mut self, name: &Ident) -> Outcome<()> {
        let class = if &*name.name == SCRATCH { SCRATCH.into() } else { self.declared_class(name)?.name().clone() };
        self.compiler.script.current = Some(class);
        Ok(())
    }

    /// The class that bare methods join and that `self` is an instance of.
    pub(super) fn current_class(&mut self, span: Span) -> Outcome<Ident> {
        let name = Ident { name: self.compiler.script.current.get_or_insert_with(|| SCRATCH.into()).clone(), span };
        let notes = self.diagnostics.len();
        self.supply_interface(&name, None)?;
        self.diagnostics.truncate(notes);
        Ok(name)
    }
}
