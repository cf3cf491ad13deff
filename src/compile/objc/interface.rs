//! `@interface`, `@protocol` and their kin: declarations that produce no code.

use std::rc::Rc;

use crate::code::Symbol;
use crate::compile::Dialect;
use crate::compile::c::attribute::Attributes;
use crate::compile::declarations::{Class, Entity, Ivar, Method, MethodTable, Property, Protocol, Stage};
use crate::compile::layout::{Packer, Packing, Placement};
use crate::compile::lowering::{Enclosing, Lowering, Outcome};
use crate::compile::types::{ObjectBase, ObjectType, Type, TypeKind};
use crate::runtime::MAX_CLASS_DEPTH;
use crate::runtime::image::{RO_EXCEPTION, RO_HIDDEN};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Container, Declaration, Ident, Member, Name, TypeName, Visibility};

impl Lowering<'_> {
    /// Changes a class's declaration. A system class's is copied first, so the change is this session's alone.
    pub fn edit_class<T>(&mut self, name: &Name, edit: impl FnOnce(&mut Class) -> T) -> Outcome<T> {
        if !self.compiler.declarations.classes.contains_key(name)
            && let Some(system) = self.compiler.headers.class(name)?
        {
            self.compiler.declarations.classes.insert(name.clone(), system);
        }
        Ok(edit(Rc::make_mut(self.compiler.declarations.classes.entry(name.clone()).or_default())))
    }

    pub fn within_class<T>(
        &mut self,
        class: &Name,
        parameters: Vec<(Name, Type)>,
        lower: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let inner = Enclosing { class: Some(class.clone()), type_parameters: parameters, ..Enclosing::default() };
        let outer = std::mem::replace(&mut self.enclosing, inner);
        let result = lower(self);
        self.enclosing = outer;
        result
    }

    pub fn forward_class(&mut self, name: &Ident) -> Outcome<()> {
        if self.class(&name.name)?.is_none() {
            self.add_class(Class { symbol: Symbol::external(name.name.clone()), ..Class::default() });
        }
        Ok(())
    }

    fn add_class(&mut self, class: Class) {
        let name = class.name().clone();
        self.compiler.declarations.ordinary.insert(name.clone(), Entity::Class(name.clone()));
        self.compiler.declarations.classes.insert(name, Rc::new(class));
    }

    pub fn interface(&mut self, container: &Container) -> Outcome<()> {
        let class = match &container.category {
            None => self.start_class(container).map(|()| container.name.name.clone())?,
            Some(_) => self.declared_class(&container.name)?.name().clone(),
        };
        let category = container.category.as_ref().map(|category| category.name.clone());
        let is_extension = category.as_ref().is_some_and(|name| name.is_empty());
        if is_extension
            && self.is_strict()
            && !self.compiler.headers.text.is_class(&class)
            && self.declared_class(&container.name)?.stage == Stage::Implemented
        {
            return Err(Diagnostic::error(
                container.name.span,
                format!("an extension of `{class}` must come before its @implementation"),
            ));
        }
        let mut parameters = self.type_parameters(container)?;
        let mut protocols = self.adopted(&container.protocols)?;
        protocols.extend(container.superclass.iter().flat_map(|superclass| self.protocols_of_typedef(superclass)));
        if is_extension {
            // clang leaves out what the class adopts already, by inheritance too.
            let adopted = self.protocol_closure(&self.declared_class(&container.name)?.adopted_by(None));
            protocols.retain(|protocol| adopted.iter().all(|earlier| earlier.name != *protocol));
        }
        let before = self.edit_class(&class, |class| {
            let before = class.ivars.len();
            if is_extension {
                class.properties.begin_extension();
            }
            let at = if is_extension { 0 } else { class.protocols.len() };
            class.protocols.splice(at..at, protocols.into_iter().map(|protocol| (category.clone(), protocol)));
            if category.is_none() {
                class.type_parameters.clone_from(&parameters);
            }
            if parameters.is_empty() {
                parameters.clone_from(&class.type_parameters);
            }
            before
        })?;
        self.within_class(&class, parameters, |this| {
            // In a paste they may name classes that were left out, and then they say nothing.
            let arguments = container
                .superclass_arguments
                .iter()
                .filter_map(|argument| this.type_name(argument).ok())
                .collect::<Vec<_>>();
            this.edit_class(&class, |class| class.superclass_arguments.extend(arguments))?;
            let members = this.with_direct_members(container, false);
            members.iter().try_for_each(|member| this.interface_member(&class, category.as_ref(), member))
        })?;
        self.edit_class(&class, |class| {
            class.close_bit_fields();
            if is_extension {
                // clang lists the newest extension first.
                class.ivars.bring_forward(class.ivars.len() - before, class.interface_ivars);
            } else if category.is_none() {
                class.interface_ivars = class.ivars.len();
            }
        })?;
        self.lay_out(&class)
    }

    /// A class whose superclass is named by `typedef NSObject<NSCopying> Base` adopts those protocols itself.
    fn protocols_of_typedef(&self, name: &Ident) -> Vec<Name> {
        match self.entity(&name.name) {
            Ok(Some(Entity::Typedef(Type { kind: TypeKind::Interface(object), .. }))) => object.protocols.clone(),
            _ => Vec::new(),
        }
    }

    /// Each with the type that it stands for.
    fn type_parameters(&mut self, container: &Container) -> Outcome<Vec<(Name, Type)>> {
        let parameter = |(position, (name, bound)): (usize, &(Ident, Option<TypeName>))| {
            let bound = bound.as_ref().map(|bound| self.type_name(bound)).transpose()?;
            let bound = bound.as_ref().and_then(Type::as_object).cloned().unwrap_or_default();
            let base = ObjectBase::Parameter(position, bound.class_name().cloned());
            Ok((name.name.clone(), TypeKind::Object(Rc::new(ObjectType { base, ..bound })).into()))
        };
        container.type_parameters.iter().enumerate().map(parameter).collect()
    }

    fn start_class(&mut self, container: &Container) -> Outcome<()> {
        let name = &container.name;
        let earlier = self.compiler.declarations.classes.get(&name.name).map_or(Stage::Forward, |class| class.stage);
        if earlier != Stage::Forward && !self.is_script() {
            return Err(Diagnostic::error(name.span, format!("`{}` has two @interfaces", name.name)));
        }
        let superclass =
            container.superclass.as_ref().map(|superclass| self.superclass_for(name, superclass)).transpose()?;
        if self.is_strict()
            && self.compiler.declarations.ordinary.get(&name.name).is_some_and(|it| !matches!(it, Entity::Class(_)))
        {
            return Err(Diagnostic::error(name.span, format!("`{}` is already something else", name.name)));
        }
        let attributes = Attributes(&container.attributes, &[]);
        if attributes.has("unavailable") {
            self.compiler.declarations.unavailable.insert(name.name.clone());
        }
        let is_hidden = attributes.text("visibility").as_deref() == Some("hidden");
        let is_replacement =
            self.is_script() && (earlier != Stage::Forward || self.compiler.headers.text.is_class(&name.name));
        let symbol =
            if is_replacement { self.fresh_symbol(name.name.clone()) } else { Symbol::external(name.name.clone()) };
        let is_system = self.compiler.dialect == Dialect::System;
        self.add_class(Class {
            symbol,
            superclass,
            stage: if is_system { Stage::Implemented } else { Stage::Declared },
            methods: if is_system {
                MethodTable::of_library_class(&self.compiler.headers, &name.name)
            } else {
                MethodTable::default()
            },
            is_settled: is_system,
            runtime_name: attributes.text("objc_runtime_name"),
            is_final: attributes.has("objc_subclassing_restricted"),
            requires_property_definitions: attributes.has("objc_requires_property_definitions"),
            forbids_weak_references: attributes.has("objc_arc_weak_reference_unavailable"),
            flags: if is_hidden { RO_HIDDEN } else { 0 }
                | if attributes.has("objc_exception") { RO_EXCEPTION } else { 0 },
            ..Class::default()
        });
        Ok(())
    }

    fn superclass_for(&self, class: &Ident, superclass: &Ident) -> Outcome<Name> {
        let cycle = || Diagnostic::error(superclass.span, format!("`{}` would be its own superclass", class.name));
        let name = self
            .declared_class(superclass)
            .map_err(|error| if class.name == superclass.name { cycle() } else { error })?
            .name()
            .clone();
        if self.class(&name)?.is_some_and(|superclass| superclass.is_final) {
            return Err(Diagnostic::error(superclass.span, format!("`{name}` is marked as not allowing subclasses")));
        }
        let problem = self
            .ancestry(&name)
            .enumerate()
            .find(|(depth, ancestor)| *depth == MAX_CLASS_DEPTH || *ancestor.name() == class.name);
        match problem {
            Some((MAX_CLASS_DEPTH, _)) => Err(Diagnostic::new(
                crate::syntax::Kind::Limit,
                class.span,
                format!("this class is past the limit of {MAX_CLASS_DEPTH} superclasses"),
            )),
            Some(_) => Err(cycle()),
            None => Ok(name),
        }
    }

    /// A script goes on without a protocol that it has never seen, as posts leave many out.
    fn adopted(&mut self, protocols: &[Ident]) -> Outcome<Vec<Name>> {
        for name in protocols {
            self.declare_unknown_protocol(name)?;
            if self.compiler.dialect != Dialect::System && self.protocol(&name.name)?.is_none() {
                if !self.is_script() {
                    return Err(self.unknown("protocol", &name.name, name.span));
                }
                self.note(
                    name.span,
                    format!("the protocol `{}` is not declared, so it is taken to be empty", name.name),
                );
                self.forward_protocol(name)?;
            }
        }
        Ok(protocols.iter().map(|protocol| protocol.name.clone()).collect())
    }

    fn interface_member(&mut self, class: &Name, category: Option<&Name>, member: &Member) -> Outcome<()> {
        match member {
            Member::Ivars(_, declaration) if category.is_some_and(|name| !name.is_empty()) => {
                Err(ivar_in_category(declaration))
            }
            Member::Ivars(visibility, declaration) => {
                let usual = if category.is_some() { Visibility::Private } else { Visibility::Protected };
                self.add_ivars(class, visibility.unwrap_or(usual), declaration)
            }
            Member::Property(property) => self
                .properties(property, category)?
                .into_iter()
                .try_for_each(|property| self.add_property(class, property)),
            Member::Method(method) => {
                self.method_declaration(method).and_then(|method| self.add_method(class, Rc::new(method)))
            }
            Member::Item(item) => self.item(item),
            Member::Synthesize(name, _) | Member::Dynamic(name, _) => {
                Err(Diagnostic::error(name.span, "this belongs in an @implementation"))
            }
        }
    }

    pub fn add_ivars(&mut self, class: &Name, visibility: Visibility, declaration: &Declaration) -> Outcome<()> {
        let base = self.base_type(&declaration.specifiers)?;
        for declarator in &declaration.declarators {
            let (ty, bit_width) = self.field_type(&base, declaration, declarator)?;
            let name = declarator.name.as_ref().map(|name| name.name.clone()).unwrap_or_default();
            let placement = self.placement(Attributes::of(&declaration.specifiers, declarator))?;
            // A superclass's private ivars may be out of this file's sight.
            let clashes =
                |(owner, ivar): &(Rc<Class>, Ivar)| owner.name() == class || ivar.visibility != Visibility::Private;
            if let Some((owner, _)) = self
                .ivar(class, &name)
                .filter(|found| !name.is_empty() && self.compiler.dialect != Dialect::System && clashes(found))
                && !(owner.name() != class && self.compiler.headers.text.is_class(owner.name()))
            {
                return Err(Diagnostic::error(
                    declarator.span,
                    format!("`{}` already has an ivar `{name}`", owner.name()),
                ));
            }
            let visibility = if self.compiler.dialect == Dialect::System && &*name != "isa" {
                Visibility::Private
            } else {
                visibility
            };
            self.edit_class(class, |class| {
                class.frozen_extent = None;
                class.ivars.push(Ivar { name, ty, visibility, bit_width, placement, offset: 0, bits: None });
            })?;
        }
        Ok(())
    }

    fn add_property(&mut self, class: &Name, property: Rc<Property>) -> Outcome<()> {
        for accessor in property.accessors() {
            let is_written = self.edit_class(class, |class| class.methods.contains_key(&accessor.key()))?;
            if !is_written {
                self.add_method(class, Rc::clone(accessor))?;
            }
        }
        if self.edit_class(class, |class| class.properties.insert(Rc::clone(&property)))? && !self.is_script() {
            return Err(Diagnostic::error(
                property.span,
                format!("the property `{}` is declared twice", property.name),
            ));
        }
        Ok(())
    }

    pub fn add_method(&mut self, class: &Name, method: Rc<Method>) -> Outcome<()> {
        self.add_selector(&method);
        self.edit_class(class, |class| class.methods.insert(method))
    }

    /// In a file the first declaration of a selector types sends to `id`; in a script, the latest.
    fn add_selector(&mut self, method: &Rc<Method>) {
        let is_first = || !self.compiler.declarations.selectors.contains_key(&method.key());
        if self.compiler.dialect != Dialect::System && !method.unavailable && (self.is_script() || is_first()) {
            self.compiler.declarations.selectors.insert(method.key(), Rc::clone(method));
        }
    }

    /// Places a class's ivars after those of its superclass that are known so far.
    pub fn lay_out(&mut self, name: &Name) -> Outcome<()> {
        let start = self.first_free_byte(name);
        self.edit_class(name, |class| {
            if class.stage == Stage::Implemented && class.size > 0 {
                return;
            }
            class.size = place_ivars(class.ivars.for_layout(), start);
        })
    }

    /// Where the class's own ivars may start, as far as this file knows.
    pub fn first_free_byte(&self, name: &Name) -> u64 {
        let mut lineage = self.ancestry(name);
        match lineage.next().filter(|class| !class.has_hidden_ivars()).and_then(|class| class.frozen_extent) {
            Some((start, _)) => start,
            None => lineage.next().map_or(0, |superclass| superclass.size_for_subclasses()),
        }
    }

    /// Fixes the extents that an implementation relies on, from the root down: its ancestors', and its own if its
    /// interface shows every ivar.
    pub fn freeze_extents(&mut self, name: &Name) -> Outcome<()> {
        let is_open =
            |class: &Rc<Class>| class.frozen_extent.is_none() && !self.compiler.headers.text.is_class(class.name());
        let skipped = self.ancestry(name).take(1).filter(|class| class.has_hidden_ivars()).count();
        let open: Vec<Name> =
            self.ancestry(name).skip(skipped).take_while(is_open).map(|class| class.name().clone()).collect();
        for name in open.iter().rev() {
            let start = self.ancestry(name).nth(1).map_or(0, |superclass| superclass.size_for_subclasses());
            self.edit_class(name, |class| {
                class.frozen_extent = Some((start, place_ivars(&mut class.ivars.to_vec(), start)))
            })?;
        }
        Ok(())
    }

    pub fn forward_protocol(&mut self, name: &Ident) -> Outcome<()> {
        if self.compiler.dialect != Dialect::System && self.protocol(&name.name)?.is_none() {
            let protocol = Protocol { name: name.name.clone(), ..Protocol::default() };
            self.compiler.declarations.protocols.insert(name.name.clone(), Rc::new(protocol));
        }
        Ok(())
    }

    pub fn protocol_definition(&mut self, container: &Container) -> Outcome<()> {
        let name = &container.name.name;
        let inherited = self.adopted(&container.protocols)?;
        if self.compiler.dialect != Dialect::System
            && self.protocol_closure(&inherited).iter().any(|protocol| protocol.name == *name)
        {
            return Err(Diagnostic::error(
                container.name.span,
                format!("the protocol `{name}` would inherit from itself"),
            ));
        }
        let attributes = Attributes(&container.attributes, &[]);
        let mut protocol = Protocol {
            name: name.clone(),
            runtime_name: attributes.text("objc_runtime_name"),
            is_compile_time_only: attributes.has("objc_non_runtime_protocol"),
            inherited,
            ..Protocol::default()
        };
        // Its own members may name it.
        if self.compiler.dialect != Dialect::System && self.protocol(name)?.is_none_or(|earlier| !earlier.is_defined) {
            self.compiler.declarations.protocols.insert(name.clone(), Rc::new(protocol.clone()));
        }
        protocol.is_defined = true;
        for member in &container.members {
            match member {
                Member::Method(method) => protocol.add_method(Rc::new(self.method_declaration(method)?)),
                Member::Property(property) => protocol.properties.extend(self.properties(property, None)?),
                Member::Item(item) => self.item(item)?,
                _ => return Err(Diagnostic::error(container.name.span, "a protocol has only methods and properties")),
            }
        }
        for accessor in protocol.properties.clone().iter().flat_map(|property| property.accessors()) {
            if protocol.method(&accessor.key()).is_none() {
                protocol.add_method(Rc::clone(accessor));
            }
        }
        protocol.methods.iter().for_each(|method| self.add_selector(method));
        let declarations = &mut self.compiler.declarations;
        // In a file a second definition is ignored, with a warning.
        if self.compiler.dialect != Dialect::File
            || declarations.protocols.get(name).is_none_or(|earlier| !earlier.is_defined)
        {
            declarations.protocols.insert(name.clone(), Rc::new(protocol));
            declarations.emitted_protocols.remove(name);
        }
        Ok(())
    }
}

/// Gives the end of the last.
fn place_ivars(ivars: &mut [Ivar], start: u64) -> u64 {
    let mut packer = Packer::new(start, false, Packing::default());
    for ivar in ivars {
        let field = packer.add(Some(ivar.name.clone()), ivar.ty.clone(), ivar.bit_width, ivar.placement);
        (ivar.offset, ivar.bits) = (field.offset, field.bits);
    }
    packer.end()
}

impl Class {
    pub fn size_for_subclasses(&self) -> u64 {
        self.frozen_extent.map_or(self.size, |(_, end)| end)
    }

    fn has_hidden_ivars(&self) -> bool {
        self.ivars.len() > self.interface_ivars
    }

    /// clang ends a list of ivars on a byte, so that a bit-field of a later list starts one of its own.
    fn close_bit_fields(&mut self) {
        if let Some(last) = self.ivars.last().filter(|last| last.bit_width.is_some_and(|width| width > 0)) {
            let (name, ty, placement) = (Name::default(), Type::CHAR, Placement::default());
            self.ivars.push(Ivar { name, ty, bit_width: Some(0), placement, ..last.clone() });
        }
    }
}

pub fn ivar_in_category(declaration: &Declaration) -> Diagnostic {
    let error =
        Diagnostic::error(declaration.span, "a category cannot add an ivar: the class's layout is already fixed");
    error.with_help("keep the value in an associated object")
}
