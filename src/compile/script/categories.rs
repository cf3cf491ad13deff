//! A `category` shorthand that is given again under the same name goes on from the earlier one.
//!
//! Each of its members is in the class once: a method that it already has is replaced, and not shadowed. Each
//! shorthand synthesizes only its own properties, so its cost does not grow with those before it.

use std::rc::Rc;

use imbl::OrdSet;

use crate::code::{Extension, Symbol};
use crate::compile::lowering::{Lowering, Outcome};
use crate::runtime::image::Members;
use crate::span::Span;
use crate::syntax::ast::{Container, Member, Name};

/// Each member by its category, its kind and its own name.
pub(super) type Attached = OrdSet<(String, &'static str, String)>;

impl Lowering<'_> {
    /// The properties that a `category` shorthand gives accessors. The first of its name takes those of an `@interface` too.
    pub(super) fn associated_properties(&self, shorthand: &Container) -> Outcome<Option<Rc<[Name]>>> {
        let Some(category) = &shorthand.category else { return Ok(None) };
        let class = self.declared_class(&shorthand.name)?;
        let attached = self.compiler.script.attached.get(class.name());
        let next = attached.and_then(|it| it.get_next(&(category.name.to_string(), "", String::new())));
        if next.is_none_or(|(name, ..)| **name != *category.name) {
            return Ok(Some(class.properties.of(Some(&category.name)).map(|it| it.name.clone()).collect()));
        }
        let names = shorthand.members.iter().flat_map(|member| match member {
            Member::Property(it) => it.declaration.declarators.iter().filter_map(|it| it.name.as_ref()).collect(),
            Member::Dynamic(name, _) => vec![name],
            _ => Vec::new(),
        });
        Ok(Some(names.map(|it| it.name.clone()).collect()))
    }

    /// Takes out of the category that has just been lowered whatever it gave the class before.
    pub(super) fn merge_with_earlier_category(&mut self, class: &Name) {
        let Some((_, Extension::Category(category))) = self.unit.extensions.last_mut() else { return };
        let attached = self.compiler.script.attached.entry(class.clone()).or_default();
        let (name, members) = (&category.name, &mut category.members);
        let mut is_repeated = |kind, member: &str| attached.insert((name.clone(), kind, member.into())).is_some();
        let properties = members.instance_properties.iter().chain(&members.class_properties);
        let redeclared = properties.filter(|it| is_repeated("name", &it.name)).count();
        let before = members.instance_properties.len() + members.class_properties.len();
        members.protocols.retain(|protocol| !is_repeated("protocol", protocol));
        members.instance_properties.retain(|it| !is_repeated("property", &format!("{} {}", it.name, it.attributes)));
        members.class_properties.retain(|it| !is_repeated("class property", &format!("{} {}", it.name, it.attributes)));
        let unchanged = before - members.instance_properties.len() - members.class_properties.len();
        let mut replacements = Members {
            instance_methods: members.instance_methods.extract_if(.., |it| is_repeated("-", &it.selector)).collect(),
            class_methods: members.class_methods.extract_if(.., |it| is_repeated("+", &it.selector)).collect(),
            ..Members::default()
        };
        // A property that is declared again has its accessors synthesized again, but needs them only if it has changed.
        let is_written = |symbol: &Symbol| {
            let function = self.unit.functions.iter().rfind(|(name, _)| name == symbol);
            function.is_some_and(|(_, function)| function.origins.iter().any(|(site, _)| *site != Span::default()))
        };
        for methods in [&mut replacements.instance_methods, &mut replacements.class_methods] {
            methods.retain(|method| redeclared > unchanged || is_written(&method.code));
        }
        if !(replacements.instance_methods.is_empty() && replacements.class_methods.is_empty()) {
            self.unit.extensions.push((class.clone(), Extension::Methods(replacements)));
        }
    }
}
