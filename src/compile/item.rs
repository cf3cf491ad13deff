//! What can stand at the top of a file.

use super::declarations::Entity;
use super::lowering::{Lowering, Outcome};
use crate::syntax::ast::Item;
use crate::syntax::{Diagnostic, Kind};

/// Errors after this many are mostly echoes of the first.
const MAX_ERRORS: usize = 20;

impl Lowering<'_> {
    /// Goes on after an error in a body. One in a declaration would only breed more.
    pub fn items(&mut self, items: &[Item]) -> Outcome<()> {
        for item in items {
            match self.item(item) {
                outcome if matches!(item, Item::Function(_)) => self.recover(outcome),
                outcome => outcome?,
            }
            if self.diagnostics.iter().filter(|it| it.kind != Kind::Note).count() >= MAX_ERRORS {
                break;
            }
        }
        Ok(())
    }

    pub fn item(&mut self, item: &Item) -> Outcome<()> {
        match item {
            Item::Declaration(declaration) => self.file_declaration(declaration),
            Item::Function(definition) => self.file_function(definition),
            Item::Interface(container) => self.interface(container),
            Item::Implementation(container) => match &container.category {
                Some(category) => self.category_implementation(container, &category.name, None),
                None => self.class_implementation(container),
            },
            Item::Protocol(container) => self.protocol_definition(container),
            Item::Shorthand(crate::syntax::ast::Container { span, .. }) | Item::Bare(_, span) => {
                Err(Diagnostic::error(*span, "this can stand only at the top of a script"))
            }
            Item::ForwardClasses(names) => names.iter().try_for_each(|name| self.forward_class(name)),
            Item::ForwardProtocols(names) => names.iter().try_for_each(|name| self.forward_protocol(name)),
            Item::Alias(alias, class) => {
                let class = self.declared_class(class)?.name().clone();
                self.declare(&alias.name, Entity::Class(class));
                Ok(())
            }
            Item::SystemHeader(name) => {
                self.note_system_header(name);
                Ok(())
            }
            Item::StaticAssert(condition, message) => self.static_assert(condition, message.as_deref()),
        }
    }
}
