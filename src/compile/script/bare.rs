//! Methods, properties and ivars that were pasted outside any class. They join the current one.

use super::classes::{empty, extension};
use crate::compile::lowering::{Lowering, Outcome};
use crate::syntax::ast::{Container, Ident, Item, Member};
use crate::syntax::{Diagnostic, Span};

impl Lowering<'_> {
    pub(super) fn paste_members(&mut self, members: &[Member], span: Span) -> Outcome<()> {
        let class = self.current_class(span)?;
        let what = match members {
            [Member::Method(_)] => "this method joins",
            [Member::Property(_)] => "this property joins",
            _ => "these join",
        };
        self.note(span, format!("{what} `{}`; `in CLASS` chooses another", class.name));
        self.supply_mentioned(&Container { members: members.to_vec(), ..empty(&class) })?;
        let (mut declarations, mut syntheses, mut methods, mut functions) = (vec![], vec![], vec![], vec![]);
        for member in self.implied_members(&class.name, members).into_iter().chain(members.iter().cloned()) {
            match member {
                Member::Ivars(..) | Member::Property(_) => declarations.push(member),
                Member::Synthesize(..) | Member::Dynamic(..) => syntheses.push(member),
                Member::Item(Item::Function(function)) => functions.push(function),
                _ => methods.push(member),
            }
        }
        if !(declarations.is_empty() && syntheses.is_empty()) {
            self.change_layout(&class, declarations, syntheses)?;
        }
        functions.iter().try_for_each(|function| self.function_prototype(function, false).map(drop))?;
        if !methods.is_empty() {
            self.add_methods(&class, methods)?;
        }
        functions.iter().try_for_each(|function| self.function_definition(function))
    }

    /// A class that is built already has to be built again for this.
    fn change_layout(&mut self, class: &Ident, declarations: Vec<Member>, syntheses: Vec<Member>) -> Outcome<()> {
        let name = &class.name;
        if !self.has_source(name) {
            let message = format!("`{name}` is compiled already, so it can gain a property only by a category");
            return Err(Diagnostic::error(class.span, message));
        }
        let addition = extension(class, declarations);
        let piece = self.piece(addition.clone());
        let source = self.source(name);
        source.additions.push(piece, false);
        source.bare_syntheses.retain(|earlier| syntheses.iter().all(|it| synthesized(it) != synthesized(earlier)));
        source.bare_syntheses.extend(syntheses);
        if self.is_built(name) { self.redeclare(name) } else { self.interface(&addition) }
    }

    fn add_methods(&mut self, class: &Ident, methods: Vec<Member>) -> Outcome<()> {
        self.build(&class.name)?;
        self.bare_methods(&class.name, &methods)?;
        if self.has_source(&class.name) {
            let piece = self.piece(Container { members: methods, ..empty(class) });
            self.source(&class.name).bare_methods.push(piece, false);
        }
        Ok(())
    }
}

/// The property that an `@synthesize` or `@dynamic` is about.
fn synthesized(member: &Member) -> Option<&str> {
    match member {
        Member::Synthesize(property, _) | Member::Dynamic(property, _) => Some(&property.name),
        _ => None,
    }
}
