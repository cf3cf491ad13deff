//! Files that import a system header whose names the tables lack, such as `<AVFoundation/AVFoundation.h>`.
//!
//! A name that nothing declares may then be that header's, so it is a gap in objcrt and not the program's mistake.
//! The same goes, in any file, for a name with one of Apple's prefixes.

use crate::compile::lookup::is_system_name;
use crate::compile::lowering::{Lowering, Outcome};
use crate::syntax::ast::{Ident, Name};
use crate::syntax::{Diagnostic, Kind};

impl Lowering<'_> {
    pub fn note_system_header(&mut self, header: &Name) {
        if super::apple::is_partly_known_header(header) {
            self.compiler.declarations.unknown_headers.push_back(header.clone());
        }
    }

    /// Turns the error for a missing declaration into a gap, if an unknown header may have had one.
    /// `subject` is what is not declared, and `class` the class that it would belong to.
    pub fn unless_header_declares(&self, error: Diagnostic, subject: &str, class: Option<&str>) -> Diagnostic {
        let headers: Vec<_> = self.compiler.declarations.unknown_headers.iter().map(|it| format!("<{it}>")).collect();
        let what = match class {
            _ if error.kind != Kind::Error || error.help.is_some() => return error,
            Some(class) if self.is_unknown_class(class) => format!("`{class}`"),
            // The program's own class gets no method from a system header, except by a category on NSObject.
            Some(class) if !self.compiler.headers.text.is_class(class) && !self.compiler.is_only_forward(class) => {
                return error;
            }
            _ if headers.is_empty() => return error,
            _ => format!("`{subject}`, if {} declares it; nothing here does", headers.join(" or ")),
        };
        Diagnostic::unmodelled(error.span, what)
    }

    pub fn is_unknown_class(&self, name: &str) -> bool {
        self.compiler.declarations.classes.get(name).is_some_and(|class| class.is_unknown)
            || (is_system_name(name) && self.compiler.is_only_forward(name))
    }

    /// An ivar's or a method's type cannot wait until it is used. So a name that is a gap there, and is spelled as a
    /// class is, becomes a class to which only pointers can be declared.
    pub fn declare_unknown_class(&mut self, name: &Ident) -> Outcome<()> {
        let text = &name.name;
        let may_be_class = text.starts_with(char::is_uppercase) && !text.contains('_') && !text.ends_with("Ref");
        let is_in_declaration = self.is_strict() && self.scopes.is_empty();
        if is_in_declaration && may_be_class && self.entity(text)?.is_none() && self.is_gap(name) {
            self.forward_class(name)?;
            self.edit_class(text, |class| class.is_unknown = true)?;
        }
        Ok(())
    }

    /// Whether it is a gap there that is spelled as Core Foundation spells a pointer to an opaque struct.
    pub fn is_unknown_reference(&self, name: &Ident) -> bool {
        self.is_strict() && self.scopes.is_empty() && name.name.ends_with("Ref") && self.is_gap(name)
    }

    /// As for a class, so for a protocol, which is then taken to be empty.
    pub fn declare_unknown_protocol(&mut self, name: &Ident) -> Outcome<()> {
        if self.is_strict() && self.protocol(&name.name)?.is_none() && self.is_gap(name) {
            self.forward_protocol(name)?;
        }
        Ok(())
    }

    fn is_gap(&self, name: &Ident) -> bool {
        self.unknown("type", &name.name, name.span).kind == Kind::Unmodelled
    }
}
