//! The system's declarations, each parsed when something first names it.
//! A class's methods are apart from its interface: each is parsed when its selector is first looked up in that class.
//!
//! They depend on the profile alone, so every session on a thread shares them, and a replay costs no parsing.

use std::cell::RefCell;
use std::rc::Rc;

use super::declarations::{Class, Declarations, Entity, Method, Protocol};
use super::lowering::{Lowering, Outcome};
use super::types::{Type, TypeKind};
use super::{Compiler, Dialect};
use crate::code::{Signature, Slot};
use crate::runtime::Profile;
use crate::runtime::image::{ClassImage, ProtocolImage};
use crate::syntax::ast::{Item, Member, Name};
use crate::syntax::{Diagnostic, Environment, Span, parse_library};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Namespace {
    Ordinary,
    Tag,
    Class,
    Protocol,
}

/// Where the declarations' text comes from.
pub trait HeaderText {
    /// A class's comes without its methods.
    fn declaration(&self, namespace: Namespace, name: &str, profile: &Profile) -> Option<String>;
    /// The selector and the declaration of each method of the class.
    fn methods(&self, class: &str) -> Vec<(&'static str, &'static str)>;
    fn is_class(&self, name: &str) -> bool;
    fn is_typedef(&self, name: &str) -> bool;
    fn classes_declaring(&self, selector: &str) -> &'static [&'static str];
    fn names(&self) -> Vec<&'static str>;
}

pub struct Headers {
    pub(super) profile: &'static Profile,
    pub(super) text: &'static dyn HeaderText,
    pub(super) known: RefCell<Declarations>,
}

/// The types that need no declaration.
pub(super) const BUILT_IN_TYPES: [&str; 7] =
    ["id", "Class", "SEL", "BOOL", "instancetype", "bool", "__builtin_va_list"];

impl Headers {
    pub fn shared(profile: &'static Profile, text: &'static dyn HeaderText) -> Rc<Self> {
        thread_local!(static ALL: RefCell<Vec<Rc<Headers>>> = RefCell::default());
        ALL.with_borrow_mut(|all| {
            all.iter().find(|headers| headers.profile.name == profile.name).cloned().unwrap_or_else(|| {
                all.push(Rc::new(Self { profile, text, known: RefCell::default() }));
                Rc::clone(&all[all.len() - 1])
            })
        })
    }

    pub(super) fn entity(self: &Rc<Self>, name: &str) -> Outcome<Option<Entity>> {
        if self.text.is_class(name) {
            return Ok(Some(Entity::Class(name.into())));
        }
        self.find(Namespace::Ordinary, name, |known| known.ordinary.get(name).cloned())
    }

    pub fn declares(self: &Rc<Self>, name: &str) -> bool {
        matches!(self.entity(name), Ok(Some(_)))
    }

    pub(super) fn tag(self: &Rc<Self>, name: &str) -> Outcome<Option<Type>> {
        self.find(Namespace::Tag, name, |known| known.tags.get(name).cloned())
    }

    pub(super) fn class(self: &Rc<Self>, name: &str) -> Outcome<Option<Rc<Class>>> {
        self.find(Namespace::Class, name, |known| known.classes.get(name).cloned())
    }

    pub(super) fn protocol(self: &Rc<Self>, name: &str) -> Outcome<Option<Rc<Protocol>>> {
        self.find(Namespace::Protocol, name, |known| known.protocols.get(name).cloned())
    }

    fn find<T>(
        self: &Rc<Self>,
        space: Namespace,
        name: &str,
        get: impl Fn(&Declarations) -> Option<T>,
    ) -> Outcome<Option<T>> {
        if let Some(found) = get(&self.known.borrow()) {
            return Ok(Some(found));
        }
        let Some(text) = self.text.declaration(space, name, self.profile) else { return Ok(None) };
        self.read(name, &text, |lowering, items| items.iter().try_for_each(|item| lowering.item(item)))?;
        Ok(get(&self.known.borrow()))
    }

    /// Parses and lowers the text of `name`, and keeps what it declares.
    fn read<T>(
        self: &Rc<Self>,
        name: &str,
        text: &str,
        lower: impl FnOnce(&mut Lowering<'_>, &[Item]) -> Outcome<T>,
    ) -> Outcome<T> {
        let in_library = |error: Diagnostic| Diagnostic {
            message: format!("{} (in the library's `{name}`)", error.message),
            ..error
        };
        let items = parse_library(text, &**self).map_err(in_library)?;
        let mut compiler = Compiler::with_headers(Rc::clone(self), Dialect::System);
        let result = lower(&mut Lowering::new(&mut compiler), &items).map_err(in_library)?;
        self.known.borrow_mut().absorb(compiler.declarations);
        Ok(result)
    }

    /// The declarations are read as a category, so that the class's type parameters are in scope.
    pub(super) fn read_methods(self: &Rc<Self>, name: &Name, declarations: &[&str]) -> Outcome<Vec<Rc<Method>>> {
        let parameters = &self.class(name)?.ok_or_else(|| missing(name))?.type_parameters;
        let names: Vec<&str> = parameters.iter().map(|(name, _)| &**name).collect();
        let names = if names.is_empty() { String::new() } else { format!("<{}>", names.join(", ")) };
        let text = format!("@interface {name}{names} () {}; @end", declarations.join(";"));
        self.read(name, &text, |lowering, items| {
            let [Item::Interface(category)] = items else { return Err(missing(name)) };
            lowering.within_class(name, parameters.clone(), |lowering| {
                let lower = |member: &Member| match member {
                    Member::Method(method) => lowering.method_declaration(method).map(Rc::new),
                    _ => Err(missing(name)),
                };
                category.members.iter().map(lower).collect()
            })
        })
    }

    pub fn ivar_offset(self: &Rc<Self>, class: &str, ivar: &str) -> Outcome<u64> {
        self.class(class)?.and_then(|class| Some(class.ivar(ivar)?.offset)).ok_or_else(|| missing(ivar))
    }

    /// `None` for a function that takes whatever it is given.
    pub fn function_signature(self: &Rc<Self>, name: &str) -> Outcome<Option<Rc<Signature>>> {
        let Some(Entity::Function(function)) = self.entity(name)? else { return Err(missing(name)) };
        let ty = &function.ty;
        let is_open = !ty.prototyped || (ty.parameters.is_empty() && matches!(ty.result.kind, TypeKind::Void));
        Ok((!is_open).then(|| Rc::new(ty.signature(0))))
    }

    #[cfg(test)]
    pub fn function_type(self: &Rc<Self>, name: &str) -> Option<super::FunctionType> {
        let Ok(Some(Entity::Function(function))) = self.entity(name) else { return None };
        Some(super::FunctionType::clone(&function.ty))
    }

    #[cfg(test)]
    pub fn method_type(self: &Rc<Self>, class: &str, is_class: bool, selector: &str) -> Option<super::FunctionType> {
        let method = self.class(class).ok()??.methods.get(&(is_class, selector.into()))?.clone();
        (method.key() == (is_class, selector.into())).then(|| method.ty.clone())
    }

    pub fn variable_slot(self: &Rc<Self>, name: &str) -> Outcome<Slot> {
        match self.entity(name)? {
            Some(Entity::Global(global)) if global.ty.is_aggregate() => {
                Ok(Slot::Struct { size: global.ty.size() as u32 })
            }
            Some(Entity::Global(global)) => Ok(global.ty.slot()),
            _ => Err(missing(name)),
        }
    }

    pub fn protocol_image(self: &Rc<Self>, name: &str) -> Outcome<ProtocolImage> {
        Ok(self.protocol(name)?.ok_or_else(|| missing(name))?.image())
    }

    /// Everything but its methods, and the name of its superclass.
    pub fn class_image(self: &Rc<Self>, name: &str) -> Outcome<(ClassImage, Option<Name>)> {
        let class = self.class(name)?.ok_or_else(|| missing(name))?;
        Ok((class.system_image(), class.superclass.clone()))
    }

    /// The encoding and the signature of each method of the class, in the order of [`HeaderText::methods`].
    pub fn method_types(self: &Rc<Self>, class: &str) -> Outcome<Vec<(String, Rc<Signature>)>> {
        let methods = self.class(class)?.ok_or_else(|| missing(class))?.methods.all_in_library()?;
        Ok(methods.iter().map(|method| (method.encoding.clone(), Rc::new(method.ty.signature(2)))).collect())
    }
}

fn missing(name: &str) -> Diagnostic {
    Diagnostic::error(Span::default(), format!("the library does not declare `{name}`"))
}

impl Environment for Headers {
    fn is_type(&self, name: &str) -> bool {
        BUILT_IN_TYPES.contains(&name) || self.text.is_typedef(name) || self.text.is_class(name)
    }

    fn is_class(&self, name: &str) -> bool {
        self.text.is_class(name)
    }

    fn is_variable(&self, _: &str) -> bool {
        false
    }

    fn is_command(&self, _: &str) -> bool {
        false
    }

    fn is_arc(&self) -> bool {
        false
    }

    fn system_macro(&self, _: &str) -> Option<&str> {
        None
    }

    fn header(&self, _: &str, _: &str) -> Result<Option<(String, String)>, Diagnostic> {
        Ok(None)
    }
}
