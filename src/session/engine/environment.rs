//! What the parser and the compiler may ask about the world outside the text.

use super::Settings;
use crate::code::Constant;
use crate::compile::{Compiler, LiveMethods, Sharing};
use crate::library::{macros, xctest};
use crate::runtime::{Class, Id, Profile};
use crate::syntax::{Diagnostic, Environment, SourceMap, Span};
use crate::vm::Machine;

pub struct Surroundings<'a> {
    pub compiler: &'a Compiler,
    pub settings: &'a Settings,
    pub profile: &'static Profile,
}

impl Environment for Surroundings<'_> {
    fn is_type(&self, name: &str) -> bool {
        self.compiler.is_type(name)
    }

    fn is_class(&self, name: &str) -> bool {
        self.compiler.is_class(name)
    }

    fn is_variable(&self, name: &str) -> bool {
        self.compiler.is_variable(name)
    }

    fn is_frame_variable(&self, name: &str) -> bool {
        self.compiler.is_frame_variable(name)
    }

    fn is_command(&self, word: &str) -> bool {
        (self.settings.is_command)(word)
    }

    fn is_arc(&self) -> bool {
        self.compiler.arc
    }

    fn system_macro(&self, name: &str) -> Option<&str> {
        self.settings.macros.get(name).unwrap_or_else(|| macros::definition(name, self.profile))
    }

    fn header(&self, name: &str, includer: &str) -> Result<Option<(String, String)>, Diagnostic> {
        // A project may bring an XCTest of its own, or wrap ours in a header of the same name.
        let found = if xctest::is_own_file(includer) {
            None
        } else {
            self.settings.files.header(name.as_ref(), includer.as_ref())?
        };
        let is_wrapper = found.as_ref().is_some_and(|(path, _)| path == includer);
        Ok(if is_wrapper { xctest::header(name).or(found) } else { found.or_else(|| xctest::header(name)) })
    }
}

pub struct Live<'a, 'm>(pub &'a Machine<'m>, pub &'a SourceMap);

impl Live<'_, '_> {
    /// Where a message to this variable's object, or to this class, starts its search.
    fn class_of(&self, receiver: &Constant) -> Option<Class> {
        let object = match receiver {
            Constant::Variable(symbol) => self.0.rt.memory.load_as(self.0.variable_address(symbol)?).ok(),
            Constant::ClassReference(name) => {
                self.0.defined_class(name).or_else(|| self.0.rt.find_class(name)).map(Id::from)
            }
            _ => None,
        };
        self.0.rt.class_of(object.filter(|object: &Id| !object.is_nil())?).ok()
    }
}

impl LiveMethods for Live<'_, '_> {
    fn sharing(&self, name: Span) -> Option<Sharing> {
        self.1.sharing.get(&name).copied()
    }

    fn method_types(&self, selector: &str, receiver: Option<&Constant>) -> Option<String> {
        let (rt, selector) = (self.0.rt, self.0.rt.find_selector(selector)?);
        let method = match receiver {
            Some(receiver) => rt.find_method(self.class_of(receiver)?, selector).ok()??.1,
            None => {
                let mut classes =
                    rt.classes().into_iter().rev().flat_map(|class| [Ok(class), rt.metaclass(class)]).flatten();
                classes.find_map(|class| rt.own_method(class, selector).ok().flatten())?
            }
        };
        String::from_utf8(rt.memory.c_string(method.types).ok()?).ok()
    }
}
