//! Messages that Apple's headers declare and the library's do not. Their names are known, but not their types.

use super::apple;
use super::message::Receiver;
use super::property::setter_name;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{FunctionType, Type};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, Ident, Name};

impl Lowering<'_> {
    /// The gap, if Apple declares for this receiver a selector that nothing here declares.
    pub fn unmodelled_method(&self, receiver: &Receiver, selector: &Ident) -> Option<Diagnostic> {
        let (name, sign) = (&selector.name, if receiver.is_class { '+' } else { '-' });
        if let Some(class) = receiver.class.as_ref().filter(|class| self.is_strict() && self.is_unknown_class(class)) {
            return Some(Diagnostic::unmodelled(selector.span, format!("`{sign}[{class} {name}]`")));
        }
        let known = self.apple_containers(receiver);
        // A class is an instance of its root class too.
        let has_it = |owner: &&apple::Container| {
            owner.method(receiver.is_class, name).is_some()
                || (owner.name() == "NSObject" && owner.method(false, name).is_some())
        };
        let takes_any = receiver.class.is_none() || receiver.value.ty.as_object().is_some_and(|it| it.is_kindof);
        let what = match known.iter().find(has_it) {
            Some(owner) if owner.name().starts_with('(') => format!("`{sign}{name}`"),
            Some(owner) => format!("`{sign}[{} {name}]`", owner.name()),
            // A script sends to `id` whatever it is asked to, and the runtime then knows the receiver.
            None if takes_any && self.is_strict() && apple::is_selector(name) => format!("`{sign}{name}`"),
            None => {
                let rare = known.iter().find(|owner| !owner.lists_methods() && self.is_rare_owner(owner))?;
                format!("`{name}`, if {} has it; nothing here declares it", rare.name())
            }
        };
        Some(Diagnostic::unmodelled(selector.span, what))
    }

    /// A common class lists the required methods of its rare protocols, so those leave no doubt about it.
    fn is_rare_owner(&self, owner: &apple::Container) -> bool {
        apple::class(owner.name()).is_some() || self.is_strict()
    }

    /// The same for a property, by any of the names that its accessors may have.
    pub fn unmodelled_property(&self, receiver: &Receiver, name: &Ident) -> Option<Diagnostic> {
        let gap = |selector: Name| self.unmodelled_method(receiver, &Ident { name: selector, span: name.span });
        let setter = setter_name(&name.name);
        let question = format!("is{}", &setter["set".len()..setter.len() - 1]);
        gap(name.name.clone()).or_else(|| gap(question.into())).or_else(|| gap(setter))
    }

    /// The classes that the receiver inherits from, and then the protocols that the program says it adopts.
    fn apple_containers(&self, receiver: &Receiver) -> Vec<apple::Container> {
        let classes: Vec<_> = self.ancestry(receiver.class.as_deref().unwrap_or("NSObject")).collect();
        let own_classes = classes.iter().filter(|class| !self.compiler.headers.text.is_class(class.name()));
        let adopted = own_classes.flat_map(|class| class.protocols.iter().map(|(_, protocol)| protocol));
        let protocols = self.protocol_closure(receiver.protocols().iter().chain(adopted));
        let protocols = protocols.iter().filter_map(|protocol| apple::protocol(&protocol.name));
        // A script may send what its receiver's class does not declare, and these are seldom Apple's to answer.
        let informal = apple::informal_protocols().filter(|_| self.is_strict());
        classes.iter().filter_map(|class| apple::class(class.name())).chain(protocols).chain(informal).collect()
    }

    /// Sends a message of unknown types as a statement, if its arguments are all objects, since no type then matters.
    /// So `[stream close]` does nothing to nil, and reaches an override. Says whether it could.
    pub fn send_for_effect(&mut self, expr: &Expr) -> Outcome<bool> {
        let ExprKind::Message { receiver, selector, arguments } = &expr.kind else { return Ok(false) };
        let mut parameters = Vec::new();
        for argument in arguments {
            match self.unevaluated(|this| this.value(argument).map(|value| (this.is_null(&value), value.ty)))? {
                (true, _) => parameters.push(Type::id()),
                (false, ty) if ty.is_retainable() => parameters.push(ty.unqualified()),
                _ => return Ok(false),
            }
        }
        let ty = FunctionType::new(Type::VOID, parameters);
        self.at(expr.span, |this| {
            this.full_expression(|this| {
                let mut receiver = this.receiver(receiver)?;
                if let Some(gap) = this.doubtful_method(&receiver, selector) {
                    return Err(gap);
                }
                receiver.value = this.settle(receiver.value);
                receiver.value.register = this.keep_across(receiver.value.register, arguments);
                let passed = this.pass_all(&ty, arguments, true)?;
                let method = this.untyped_method(&selector.name, receiver.is_class, ty);
                this.send(&receiver, &method, passed).map(|_| true)
            })
        })
    }

    /// The gap, unless the selector is surely Apple's, and so is refused by the runtime if it reaches Apple's method.
    fn doubtful_method(&self, receiver: &Receiver, selector: &Ident) -> Option<Diagnostic> {
        let is_sure = self.declared_method(receiver, &selector.name).is_none()
            && apple::is_selector(&selector.name)
            && receiver
                .class
                .iter()
                .flat_map(|class| self.ancestry(class))
                .all(|class| apple::class(class.name()).is_none_or(apple::Container::lists_methods));
        (!is_sure).then(|| Diagnostic::unmodelled(selector.span, format!("`{}`", selector.name)))
    }
}
