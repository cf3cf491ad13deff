//! Names to declarations: the innermost scope first, then the user's file, then the system.

use std::rc::Rc;

use super::Dialect;
use super::declarations::{Class, Entity, Ivar, Method, MethodKey, Property, Protocol, Stage};
use super::headers::BUILT_IN_TYPES;
use super::lowering::{Lowering, Outcome};
use super::objc::apple;
use super::standard_names::is_standard_name;
use super::types::{Type, TypeKind};
use crate::did_you_mean;
pub use crate::did_you_mean::nearest;
use crate::syntax::ast::{Ident, Name};
use crate::syntax::{Diagnostic, Missing, Span};

/// Names like these belong to Apple's frameworks, of which the library has only a part.
const SYSTEM_PREFIXES: [&str; 15] = [
    "NS",
    "CF",
    "UI",
    "CG",
    "CA",
    "XCT",
    "kCF",
    "kCG",
    "dispatch_",
    "pthread_",
    "os_",
    "mach_",
    "dyld_",
    "_dyld_",
    "__builtin_",
];

impl Lowering<'_> {
    pub fn local_entity(&self, name: &str) -> Option<Entity> {
        let own = self.scopes.iter().rev().find_map(|scope| scope.names.get(name));
        own.or_else(|| self.enclosing.frame.as_ref()?.get(name)).cloned()
    }

    pub fn entity(&self, name: &str) -> Outcome<Option<Entity>> {
        if let Some(entity) = self.local_entity(name).or_else(|| self.compiler.declarations.ordinary.get(name).cloned())
        {
            return Ok(Some(entity));
        }
        match self.built_in_type(name) {
            Some(ty) => Ok(Some(Entity::Typedef(ty))),
            None => self.compiler.headers.entity(name),
        }
    }

    fn built_in_type(&self, name: &str) -> Option<Type> {
        Some(match *BUILT_IN_TYPES.iter().find(|known| **known == name)? {
            "id" => Type::id(),
            "Class" => Type::class(),
            "SEL" => Type::SELECTOR,
            "BOOL" => self.objc_bool(),
            "instancetype" => Type::object(super::types::ObjectBase::InstanceType),
            "bool" => TypeKind::Bool.into(),
            _ => Type::CHAR.pointer(),
        })
    }

    pub fn objc_bool(&self) -> Type {
        match self.compiler.headers.profile.abi.objc_bool_is_bool {
            true => Type::from(TypeKind::Bool).named("BOOL"),
            false => Type::SIGNED_CHAR.named("BOOL"),
        }
    }

    pub fn declare(&mut self, name: &Name, entity: Entity) {
        if !self.scopes.is_empty() {
            self.reveal(name, &entity);
        }
        match self.scopes.last_mut() {
            Some(scope) => drop(scope.names.insert(name.clone(), entity)),
            None => drop(self.compiler.declarations.ordinary.insert(name.clone(), entity)),
        }
    }

    /// A tag of the innermost scope alone.
    pub fn own_tag(&self, name: &str) -> Option<Type> {
        match self.scopes.last() {
            _ if self.compiler.dialect == Dialect::System => {
                self.compiler.headers.known.borrow().tags.get(name).cloned()
            }
            Some(scope) => scope.tags.get(name).cloned(),
            None => self.compiler.declarations.tags.get(name).cloned(),
        }
    }

    pub fn tag(&self, name: &str) -> Outcome<Option<Type>> {
        let local = self.scopes.iter().rev().find_map(|scope| scope.tags.get(name));
        match local.or_else(|| self.compiler.declarations.tags.get(name)) {
            Some(ty) => Ok(Some(ty.clone())),
            None => self.compiler.headers.tag(name),
        }
    }

    pub fn declare_tag(&mut self, name: &Name, ty: &Type) {
        let (name, ty) = (name.clone(), ty.clone());
        match self.scopes.last_mut() {
            // Shared at once, since the system's structs may name each other while they are being read.
            _ if self.compiler.dialect == Dialect::System => {
                self.compiler.headers.known.borrow_mut().tags.insert(name, ty)
            }
            Some(scope) => scope.tags.insert(name, ty),
            None => self.compiler.declarations.tags.insert(name, ty),
        };
    }

    pub fn class(&self, name: &str) -> Outcome<Option<Rc<Class>>> {
        match self.compiler.declarations.classes.get(name) {
            Some(class) => Ok(Some(Rc::clone(class))),
            None => self.compiler.headers.class(name),
        }
    }

    /// A class whose `@interface` has been seen.
    pub fn declared_class(&self, name: &Ident) -> Outcome<Rc<Class>> {
        let real = match self.entity(&name.name)? {
            Some(Entity::Class(real)) => Some(real),
            Some(Entity::Typedef(Type { kind: TypeKind::Interface(object), .. })) => object.class_name().cloned(),
            _ => None,
        };
        let real = real.unwrap_or_else(|| name.name.clone());
        match self.class(&real)? {
            Some(class) if class.stage != Stage::Forward => Ok(class),
            Some(_) => {
                let message = format!("`{real}` has only an @class, and its @interface is needed here");
                Err(self.unless_header_declares(Diagnostic::error(name.span, message), &real, Some(&real)))
            }
            None => Err(self.unknown("class", &real, name.span)),
        }
    }

    pub fn protocol(&self, name: &str) -> Outcome<Option<Rc<Protocol>>> {
        match self.compiler.declarations.protocols.get(name) {
            Some(protocol) => Ok(Some(Rc::clone(protocol))),
            None => self.compiler.headers.protocol(name),
        }
    }

    /// A class, then its superclasses.
    pub fn ancestry(&self, name: &str) -> impl Iterator<Item = Rc<Class>> {
        let find = |name: &str| self.class(name).ok().flatten();
        std::iter::successors(find(name), move |class| find(class.superclass.as_deref()?))
    }

    /// These protocols and all that they inherit, each once, nearest first.
    pub fn protocol_closure<'n>(&self, names: impl IntoIterator<Item = &'n Name>) -> Vec<Rc<Protocol>> {
        let mut waiting: Vec<Name> = names.into_iter().cloned().collect();
        waiting.reverse();
        let (mut found, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        while let Some(name) = waiting.pop() {
            if let Ok(Some(protocol)) = self.protocol(&name)
                && seen.insert(name)
            {
                waiting.extend(protocol.inherited.iter().rev().cloned());
                found.push(protocol);
            }
        }
        found
    }

    /// The first answer from a class, its protocols, its ancestors likewise, and then further protocols.
    fn search<T>(
        &self,
        (class, protocols): (Option<&Name>, &[Name]),
        in_class: impl Fn(&Class) -> Option<T>,
        in_protocol: impl Fn(&Protocol) -> Option<T>,
    ) -> Option<T> {
        let among = |all: Vec<Rc<Protocol>>| all.iter().find_map(|protocol| in_protocol(protocol));
        let adopted = |class: &Class| {
            let names = class.protocols.iter().map(|(_, name)| name);
            among(self.protocol_closure(names.filter(|name| !self.is_repeated_by(class, name))))
        };
        let inherited =
            class.and_then(|class| self.ancestry(class).find_map(|class| in_class(&class).or_else(|| adopted(&class))));
        inherited.or_else(|| among(self.protocol_closure(protocols)))
    }

    /// The library's NSObject declares all that its protocol does, so a search need not parse that protocol.
    fn is_repeated_by(&self, class: &Class, protocol: &Name) -> bool {
        &**protocol == "NSObject"
            && class.name() == protocol
            && class.methods.is_of_library_class()
            && !self.compiler.declarations.protocols.contains_key(protocol)
    }

    pub fn method(&self, class: Option<&Name>, protocols: &[Name], key: &MethodKey) -> Option<Rc<Method>> {
        let in_protocol = |protocol: &Protocol| protocol.method(key).cloned();
        self.search((class, protocols), |class| class.methods.get(key).cloned(), in_protocol)
    }

    pub fn property(
        &self,
        class: Option<&Name>,
        protocols: &[Name],
        is_class: bool,
        name: &str,
    ) -> Option<Rc<Property>> {
        let name = Name::from(name);
        let is_meant = |it: &&Rc<Property>| it.is_class == is_class && it.name == name;
        let in_class = |class: &Class| class.properties.named(&name).rfind(is_meant).cloned();
        self.search((class, protocols), in_class, |protocol| protocol.properties.iter().rfind(is_meant).cloned())
    }

    /// Some method of this name, as for a message to `id`.
    pub fn any_method(&self, key: &MethodKey) -> Option<Rc<Method>> {
        let headers = &self.compiler.headers;
        let in_system = |class: &&str| headers.class(class).ok()??.methods.get(key).cloned();
        let declared = self.compiler.declarations.selectors.get(key).cloned();
        declared.or_else(|| headers.text.classes_declaring(&key.1).iter().find_map(in_system))
    }

    pub fn ivar(&self, class: &str, name: &str) -> Option<(Rc<Class>, Ivar)> {
        self.ancestry(class).find_map(|class| class.ivar(name).cloned().map(|ivar| (class, ivar)))
    }

    /// The error for a name in an expression that means nothing.
    pub fn unknown_value(&self, name: &str, span: Span) -> Diagnostic {
        self.undeclared(Missing::Value, "name", name, span)
    }

    /// The same for a type, a class or a protocol.
    pub fn unknown(&self, what: &str, name: &str, span: Span) -> Diagnostic {
        self.undeclared(Missing::Type, what, name, span)
    }

    fn undeclared(&self, missing: Missing, what: &str, name: &str, span: Span) -> Diagnostic {
        if is_standard_name(name) {
            return Diagnostic::unmodelled(span, format!("`{name}`, of the C library"));
        }
        if apple::is_symbol(name) {
            return Diagnostic::unmodelled(span, format!("`{name}`"));
        }
        let locals = self.scopes.iter().flat_map(|scope| scope.names.keys().cloned());
        let classes = self.enclosing.class.iter().flat_map(|class| self.ancestry(class));
        let ivars = classes.flat_map(|class| class.ivars.iter().map(|ivar| ivar.name.clone()).collect::<Vec<_>>());
        let protocols = self.compiler.declarations.protocols.keys().cloned();
        // Among the library's thousands of names, a short one is near some other by chance.
        let is_plausible = |other: &Name| {
            self.compiler.declarations.ordinary.contains_key(other)
                || did_you_mean::edits(name, other).is_some_and(|edits| edits <= name.len() / 4)
        };
        let global = self.compiler.names().into_iter().filter(is_plausible);
        let near = nearest(name, locals.chain(ivars).chain(protocols).chain(global));
        // A name that the tables lack may still be Apple's, unless it is within a slip or two of one that is known.
        let alike = near.as_ref().filter(|near| near.get(..2) == name.get(..2));
        let is_slip = alike.and_then(|near| did_you_mean::edits(name, near)).is_some_and(|edits| edits <= 2);
        let undeclared = Diagnostic::lacking(missing, span, format!("undeclared {what} `{name}`"));
        let error = match is_system_name(name) {
            true if is_slip => undeclared,
            true => Diagnostic::unmodelled(
                span,
                format!("`{name}`, if it is one of Apple's names; nothing here declares it"),
            ),
            false if self.is_script() && name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) => {
                undeclared.with_help(format!(
                    "if it is a class, paste its @interface, or make an empty one with `class {name}`"
                ))
            }
            false => undeclared,
        };
        self.unless_header_declares(suggesting(error, near), name, None)
    }
}

pub fn is_system_name(name: &str) -> bool {
    let continues =
        |prefix: &str, rest: &str| prefix.ends_with('_') || rest.starts_with(|c: char| c.is_ascii_uppercase());
    SYSTEM_PREFIXES.iter().any(|prefix| name.strip_prefix(prefix).is_some_and(|rest| continues(prefix, rest)))
}

/// Whether a Mac has, or may well have, a function of this name. Programs declare the private ones for themselves.
pub fn may_be_system_function(name: &str) -> bool {
    let public = name.trim_start_matches('_');
    apple::is_symbol(name) || is_standard_name(name) || is_system_name(public) || public.starts_with("objc_")
}

pub fn suggesting(error: Diagnostic, near: Option<Name>) -> Diagnostic {
    match near {
        Some(near) => error.with_help(format!("did you mean `{near}`?")),
        None => error,
    }
}
