//! What a post takes for granted and does not show: classes that it only mentions, and the properties behind accessors.
//!
//! Each is made up with a note, and gives way to the real declaration when that comes.

use crate::compile::declarations::Entity;
use crate::compile::lookup::{is_system_name, nearest};
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::objc::property::setter_name;
use crate::syntax::ast::{
    BaseType, Container, Declaration, Declarator, Derived, Ident, Item, Member, Name, Property, Specifiers,
};

impl Lowering<'_> {
    /// Makes up the classes that a declaration mentions and the post leaves out, or shows later.
    pub(super) fn supply_mentioned(&mut self, container: &Container) -> Outcome<()> {
        container.superclass.iter().try_for_each(|superclass| self.supply_superclass(superclass, &container.name))?;
        let is_parameter = |class: &Ident| container.type_parameters.iter().any(|(name, _)| name.name == class.name);
        for class in container.members.iter().flat_map(pointed_to).filter(|class| !is_parameter(class)) {
            if is_system_name(&class.name) && self.entity(&class.name)?.is_none() {
                let advice = self.unknown("class", &class.name, class.span).help.map(|help| format!("; {help}"));
                let note = format!("`{}` is not modelled, so only pointers to it can be declared", class.name);
                self.note(class.span, note + &advice.unwrap_or_default());
                self.forward_class(class)?;
            } else if self.entity(&class.name)?.is_none() {
                self.supply_unseen(class, &container.name)?;
            }
        }
        Ok(())
    }

    /// A name that is nearly a known class's is a slip, and is left to be reported, unless it is as `ClassB` is to `ClassA`.
    pub(super) fn supply_superclass(&mut self, superclass: &Ident, class: &Ident) -> Outcome<()> {
        let name = &superclass.name;
        if self.has_interface(superclass) {
            return Ok(());
        }
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
        let others = self.compiler.script.sources.keys().filter(|other| !other.starts_with(stem)).cloned();
        if name.len() > 4 && nearest(name, others).is_some() {
            return Ok(());
        }
        self.supply_unseen(superclass, class)?;
        let missing =
            format!(". Whatever its own code would log or keep for `{}` is missing: paste it too", class.name);
        let note = self.diagnostics.last_mut().filter(|note| note.span == superclass.span);
        note.into_iter().for_each(|note| note.message += &missing);
        Ok(())
    }

    fn supply_unseen(&mut self, class: &Ident, user: &Ident) -> Outcome<()> {
        let may_be_class = matches!(self.entity(&class.name)?, None | Some(Entity::Class(_)));
        if may_be_class && class.name != user.name && !class.name.starts_with(char::is_lowercase) {
            self.supply_interface(class, None)?;
        }
        Ok(())
    }

    /// In a script the message is sent anyway, and a class that is never shown may be the one that declares it.
    pub fn note_undeclared_message(&mut self, selector: &Name) {
        if self.is_script() {
            self.compiler.script.unseen.messages.insert(selector.clone());
        }
    }

    pub fn note_named_selector(&mut self, selector: &Name) {
        if self.is_script() {
            self.compiler.script.unseen.named.insert(selector.clone());
        }
    }

    /// A fragment's `self.timer` is sent anyway, but is most likely another class's property, or one that is not shown.
    pub fn note_unseen_property(&mut self, class: &Name, property: &Ident) {
        let accessors = [property.name.clone(), setter_name(&property.name)];
        if self.may_have_unseen_property(class, property) {
            self.compiler.script.unseen.accessors.extend(accessors.clone());
        }
        self.compiler.script.unseen.messages.extend(accessors);
        if self.scratch_class() != Some(class) {
            return;
        }
        let declares = |other: &&Name| self.property(Some(other), &[], false, &property.name).is_some();
        let advice = match self.compiler.script.sources.keys().find(declares) {
            Some(other) => format!("`{other}` does, and `in {other}` makes `self` one of those"),
            None => "paste its @property line to add it".into(),
        };
        self.note(property.span, format!("`{class}` declares no `{}`; {advice}", property.name));
    }

    /// For a class with no `@interface`, the properties that its accessors take for granted.
    pub(super) fn implied_members(&mut self, class: &Name, members: &[Member]) -> Vec<Member> {
        let mut implied = Vec::new();
        if !self.compiler.script.sources.get(class).is_some_and(|source| source.is_interface_supplied) {
            return implied;
        }
        let mut names: Vec<Name> = members.iter().flat_map(declared_names).collect();
        for (name, ivar, property) in members.iter().filter_map(implied_property) {
            let is_known = self.ivar(class, &ivar.name).is_some()
                || self.property(Some(class), &[], false, &name.name).is_some()
                || self.compiler.is_variable(&ivar.name);
            if !is_known && !names.contains(&name.name) && !names.contains(&ivar.name) {
                self.note(
                    name.span,
                    format!("`{}` is not declared, so `{}` is taken to be a property", ivar.name, name.name),
                );
                names.push(name.name.clone());
                implied.extend([Member::Property(property), Member::Synthesize(name, Some(ivar))]);
            }
        }
        implied
    }
}

fn declaration_of(member: &Member) -> Option<&Declaration> {
    match member {
        Member::Ivars(_, declaration)
        | Member::Property(Property { declaration, .. })
        | Member::Item(Item::Declaration(declaration)) => Some(declaration),
        _ => None,
    }
}

fn declared_names(member: &Member) -> impl Iterator<Item = Name> {
    let declarators = declaration_of(member).into_iter().flat_map(|declaration| &declaration.declarators);
    declarators.filter_map(|declarator| Some(declarator.name.as_ref()?.name.clone()))
}

/// The names that stand before a `*` in a member's types.
fn pointed_to(member: &Member) -> Vec<&Ident> {
    let types: Vec<(&Specifiers, &[Derived])> = match member {
        Member::Method(method) => {
            let parameters = method.parameters.iter().filter_map(|parameter| parameter.ty.as_ref());
            method.result.iter().chain(parameters).map(|ty| (&ty.specifiers, &ty.derived[..])).collect()
        }
        Member::Item(_) => Vec::new(),
        _ => declaration_of(member)
            .and_then(|it| Some((&it.specifiers, &it.declarators.first()?.derived[..])))
            .into_iter()
            .collect(),
    };
    types.into_iter().flat_map(|(specifiers, derived)| pointed_to_in(specifiers, derived)).collect()
}

fn pointed_to_in<'a>(specifiers: &'a Specifiers, derived: &[Derived]) -> Vec<&'a Ident> {
    let BaseType::Named { name, arguments, .. } = &specifiers.base else { return Vec::new() };
    let inner = arguments.iter().flat_map(|argument| pointed_to_in(&argument.specifiers, &argument.derived));
    matches!(derived.first(), Some(Derived::Pointer(_))).then_some(name).into_iter().chain(inner).collect()
}

/// For `-age` or `-setAge:` whose body uses `_age`: the property's name, its ivar and its declaration.
fn implied_property(member: &Member) -> Option<(Ident, Ident, Property)> {
    let Member::Method(method) = member else { return None };
    let (selector, span) = (&*method.selector.name, method.selector.span);
    let (accessed, ty) = match &method.parameters[..] {
        _ if method.is_class => return None,
        [] => (selector, method.result.as_ref()?),
        [value] => (selector.strip_prefix("set")?.strip_suffix(':')?, value.ty.as_ref()?),
        _ => return None,
    };
    let ivar = method.underscored.iter().find(|word| word[1..].eq_ignore_ascii_case(accessed))?;
    let name = Ident { name: ivar[1..].into(), span };
    let (derived, attributes) = (ty.derived.clone(), Vec::new());
    let declarator =
        Declarator { name: Some(name.clone()), derived, bit_width: None, initializer: None, attributes, span };
    let declaration = Declaration { specifiers: ty.specifiers.clone(), declarators: vec![declarator], span };
    let attributes = vec![(Ident { name: "nonatomic".into(), span }, None)];
    let property = Property { attributes, declaration, optional: false };
    (!matches!((&ty.specifiers.base, &ty.derived[..]), (BaseType::Void, [])))
        .then(|| (name, Ident { name: ivar.clone(), span }, property))
}
