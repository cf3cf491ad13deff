//! Direct methods: those that are called as C functions are, and that the runtime never hears of.
//!
//! The declaration in the class's table of methods is the one that says whether a method is direct.

use std::borrow::Cow;

use super::message::Receiver;
use crate::code::{Callee, Constant, Operator, Register, Symbol};
use crate::compile::Dialect;
use crate::compile::c::attribute::Attributes;
use crate::compile::c::expression::Value;
use crate::compile::declarations::Method;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::Type;
use crate::syntax::ast::{Attribute, Container, Ident, Member};

const SELF: Register = 0;

impl Lowering<'_> {
    /// The function of a method that the enclosing class declares as direct.
    pub fn direct_symbol(&self, is_class: bool, selector: &str) -> Outcome<Symbol> {
        let Some(class) = &self.enclosing.class else { return self.fail("a protocol's members cannot be direct") };
        Ok(Symbol::external(format!("{}[{class} {selector}]", if is_class { '+' } else { '-' })))
    }

    /// `Some` if the enclosing class declares this method of its own as direct.
    pub fn declared_direct(&self, method: &Method) -> Option<Symbol> {
        self.own_class()?.methods.get(&method.key())?.direct.clone()
    }

    /// The members, with what `objc_direct_members` means written out on each. In an implementation it reaches only
    /// the methods that nothing has declared.
    pub fn with_direct_members<'c>(&self, container: &'c Container, is_implementation: bool) -> Cow<'c, [Member]> {
        let Some(written) = Attributes(&container.attributes, &[]).find("objc_direct_members") else {
            return Cow::Borrowed(&container.members);
        };
        let word = |name: &str| Ident { name: name.into(), span: written.name.span };
        let mut members = container.members.clone();
        for member in &mut members {
            match member {
                Member::Property(property) => property.attributes.push((word("direct"), None)),
                Member::Method(method) => {
                    let key = (method.is_class, method.selector.name.clone());
                    let is_declared = is_implementation && self.method(Some(&container.name.name), &[], &key).is_some();
                    if !is_declared && !Attributes(&method.attributes, &[]).has("unavailable") {
                        method.attributes.push(Attribute { name: word("objc_direct"), arguments: Vec::new() });
                    }
                }
                _ => {}
            }
        }
        Cow::Owned(members)
    }

    /// A call that is bound at compile time could not reach an override, so clang allows none.
    pub fn check_direct_override(&self, method: &Method) -> Outcome<()> {
        if self.compiler.dialect == Dialect::System {
            return Ok(());
        }
        let Some(class) = self.own_class() else { return Ok(()) };
        let protocols: Vec<_> = class.protocols.iter().map(|(_, name)| name.clone()).collect();
        let selector = &method.selector;
        match self.method(class.superclass.as_ref(), &protocols, &method.key()) {
            Some(overridden) if overridden.direct.is_some() => {
                self.fail(format!("`{selector}` is direct in a superclass, so it cannot be overridden"))
            }
            Some(_) if method.direct.is_some() => {
                self.fail(format!("a superclass or a protocol declares `{selector}`, so it cannot be direct"))
            }
            _ => Ok(()),
        }
    }

    /// Does what `objc_msgSend` would have done: it initializes a class, and answers for nil with zeros.
    pub fn direct_prologue(&mut self, is_class: bool) -> Outcome<()> {
        if is_class {
            let class = Receiver { class: Some("NSObject".into()), ..Value::new(SELF, Type::class()).into() };
            let arc = std::mem::replace(&mut self.compiler.arc, false);
            let initialized = self.send_values(&class, "self", Vec::new());
            self.compiler.arc = arc;
            self.code.assign(SELF, initialized?.register);
        }
        let (nil, has_receiver) = (self.code.word(0), self.code.label());
        self.code.jump_if(Operator::NotEqual, SELF, nil, has_receiver);
        self.return_nothing();
        self.code.bind(has_receiver);
        Ok(())
    }

    /// `None` for a method that is sent. A script's send to an `id` is sent too, whatever some class declares.
    pub fn direct_callee(&mut self, receiver: &Receiver, method: &Method) -> Outcome<Option<Callee>> {
        let (Some(symbol), selector) = (&method.direct, &method.selector) else { return Ok(None) };
        match &receiver.class {
            _ if receiver.is_super => self.fail(format!("`{selector}` is direct, so it cannot be sent to `super`")),
            None if self.is_script() => Ok(None),
            None => self.fail(format!("`{selector}` is direct, so the receiver's type must name its class")),
            Some(_) => Ok(Some(Callee::Function(self.linked(Constant::Function(symbol.clone()), self.span())))),
        }
    }
}
