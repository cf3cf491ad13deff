//! Dot syntax and object subscripts: places in name only, which are read and written by messages.

use std::rc::Rc;

use super::message::Receiver;
use super::property::setter_name;
use crate::compile::c::call::Passed;
use crate::compile::c::expression::Value;
use crate::compile::c::place::Operand;
use crate::compile::declarations::Method;
use crate::compile::lookup::{nearest, suggesting};
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{FunctionType, Type};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Ident, Name};

pub struct Accessors {
    receiver: Receiver,
    /// A subscript's index or key.
    key: Option<Value>,
    getter: Accessor,
    setter: Accessor,
    /// A script may try a selector that nothing declares.
    may_guess: bool,
}

struct Accessor {
    selector: Name,
    method: Option<Rc<Method>>,
}

impl Accessors {
    /// Whether the setter's parameter has just this object type.
    pub fn takes_unconverted(&self, ty: &Type) -> bool {
        let protocols = |ty: &Type| ty.as_object().map(|object| object.protocols.clone());
        let parameter = self.setter.method.as_ref().and_then(|setter| setter.ty.parameters.first());
        let parameter = parameter.map(|parameter| self.receiver.specialize(parameter));
        ty.is_retainable() && parameter.is_some_and(|it| it.matches(ty) && protocols(&it) == protocols(ty))
    }
}

impl Lowering<'_> {
    fn accessor(&self, receiver: &Receiver, selector: Name) -> Accessor {
        Accessor { method: self.declared_method(receiver, &selector), selector }
    }

    pub fn property_of(&mut self, mut receiver: Receiver, name: &Ident) -> Outcome<Operand> {
        receiver.value.register = self.code.snapshot(receiver.value.register);
        let property = self.property(receiver.class.as_ref(), receiver.protocols(), receiver.is_class, &name.name);
        let (getter, setter) = match &property {
            Some(property) => (property.getter.selector.clone(), property.setter.selector.clone()),
            None => (name.name.clone(), setter_name(&name.name)),
        };
        let (getter, setter) = (self.accessor(&receiver, getter), self.accessor(&receiver, setter));
        let is_bare_id = receiver.class.is_none() && receiver.protocols().is_empty() && !receiver.is_class;
        let is_undeclared = getter.method.is_none() && setter.method.is_none();
        if is_undeclared
            && !is_bare_id
            && let Some(gap) = self.unmodelled_property(&receiver, name)
        {
            return Err(gap);
        }
        if !self.is_script() && (is_undeclared || is_bare_id) {
            return Err(self.undeclared_property(&receiver, name));
        }
        let may_guess = self.is_script() && is_undeclared;
        if let Some(class) = receiver.class.as_ref().filter(|_| may_guess) {
            self.note_unseen_property(class, name);
            self.find_unseen_property(class, name, None);
        }
        Ok(Operand::Accessors(Rc::new(Accessors { receiver, key: None, getter, setter, may_guess })))
    }

    fn undeclared_property(&self, receiver: &Receiver, name: &Ident) -> Diagnostic {
        let classes: Vec<_> = receiver.class.iter().flat_map(|class| self.ancestry(class)).collect();
        let near = nearest(
            &name.name,
            classes.iter().flat_map(|class| class.properties.to_vec()).map(|property| property.name.clone()),
        );
        let target = receiver.describe();
        let error =
            suggesting(Diagnostic::error(name.span, format!("`{target}` has no property `{}`", name.name)), near);
        self.unless_header_declares(error, &name.name, receiver.class.as_deref())
    }

    pub fn subscript(&mut self, base: Value, mut key: Value) -> Outcome<Operand> {
        if !key.ty.is_integer() && !key.ty.is_retainable() {
            return self
                .fail(format!("an object's subscript must be an integer or an object, and this is `{}`", key.ty));
        }
        let receiver = Receiver::from(Value::new(self.code.snapshot(base.register), base.ty));
        key.register = self.code.snapshot(key.register);
        let selectors = if key.ty.is_integer() {
            ["objectAtIndexedSubscript:", "setObject:atIndexedSubscript:"]
        } else {
            ["objectForKeyedSubscript:", "setObject:forKeyedSubscript:"]
        };
        let [getter, setter] = selectors.map(|selector| self.accessor(&receiver, selector.into()));
        Ok(Operand::Accessors(Rc::new(Accessors {
            receiver,
            key: Some(key),
            getter,
            setter,
            may_guess: self.is_script(),
        })))
    }

    fn accessor_method(&self, accessors: &Accessors, accessor: &Accessor, guess: FunctionType) -> Outcome<Rc<Method>> {
        let (receiver, selector) = (&accessors.receiver, &accessor.selector);
        let named = Ident { name: selector.clone(), span: self.span() };
        match &accessor.method {
            Some(method) if method.unavailable => self.fail(format!("`{selector}` is marked unavailable")),
            Some(method) => Ok(Rc::clone(method)),
            None if accessors.key.is_none()
                && let Some(gap) = self.unmodelled_method(receiver, &named) =>
            {
                Err(gap)
            }
            None if accessors.may_guess => Ok(self
                .guess_method(receiver.is_class, selector)
                .unwrap_or_else(|| self.untyped_method(selector, receiver.is_class, guess))),
            None if accessors.key.is_none() && guess.result.is_void() => {
                self.fail(format!("this property is read-only: `{}` has no `{selector}`", receiver.describe()))
            }
            None => Err(self.undeclared_selector(receiver, &named)),
        }
    }

    pub fn get(&mut self, accessors: &Accessors) -> Outcome<Value> {
        self.forbid_under_arc(&accessors.getter.selector)?;
        let method = self.accessor_method(accessors, &accessors.getter, FunctionType::new(Type::id(), Vec::new()))?;
        let mut passed = Passed::default();
        accessors.key.iter().try_for_each(|key| self.pass(&mut passed, &method.ty, key.clone()).map(drop))?;
        self.send(&accessors.receiver, &method, passed)
    }

    pub fn set(&mut self, accessors: &Accessors, value: Value) -> Outcome<Value> {
        let method =
            self.accessor_method(accessors, &accessors.setter, FunctionType::new(Type::VOID, vec![value.ty.clone()]))?;
        let mut passed = Passed::default();
        let given = self.pass(&mut passed, &method.ty, value.clone())?;
        // The setter destroys its copy of a struct.
        let value = if given.ty.layout().is_some() { value } else { given };
        self.code.pin(value.register);
        accessors.key.iter().try_for_each(|key| self.pass(&mut passed, &method.ty, key.clone()).map(drop))?;
        let result = self.send(&accessors.receiver, &method, passed)?;
        self.drop_value(result);
        Ok(value)
    }
}
