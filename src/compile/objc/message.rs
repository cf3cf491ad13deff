//! Message sends: which declaration types a send, and which runtime entry point makes it.

use std::rc::Rc;

use crate::code::{Call, Callee, Constant, Register, ResultUse, Scalar, Slot};
use crate::compile::c::call::Passed;
use crate::compile::c::expression::{Hold, Value};
use crate::compile::c::place::Operand;
use crate::compile::declarations::{Class, Entity, Family, Method, MethodKey, Stage};
use crate::compile::lookup::{nearest, suggesting};
use crate::compile::lowering::{Lowering, Outcome, Role};
use crate::compile::types::{FunctionType, ObjectBase, ObjectType, Type, TypeKind};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, Ident, Name, TypeName};

const FORBIDDEN_UNDER_ARC: [&str; 5] = ["retain", "release", "autorelease", "retainCount", "dealloc"];

#[derive(Clone)]
pub struct Receiver {
    pub value: Value,
    /// The class whose methods it is known to have.
    pub class: Option<Name>,
    pub is_class: bool,
    pub is_super: bool,
    /// It is sure to outlive a pointer into it.
    pub is_precise: bool,
}

impl From<Value> for Receiver {
    fn from(value: Value) -> Self {
        Self {
            class: value.ty.class_name().cloned(),
            is_class: value.ty.is_class(),
            is_super: false,
            is_precise: false,
            value,
        }
    }
}

impl Receiver {
    pub fn protocols(&self) -> &[Name] {
        self.value.ty.as_object().map_or(&[], |object| &object.protocols)
    }

    pub fn describe(&self) -> String {
        self.class.as_ref().map_or_else(|| self.value.ty.to_string(), Name::to_string)
    }

    /// What `instancetype` means for it.
    fn instance_type(&self) -> Type {
        match &self.class {
            Some(class) if self.is_class => {
                let arguments = self.value.ty.as_object().map(|object| object.arguments.clone()).unwrap_or_default();
                let base = ObjectBase::Instance(class.clone());
                TypeKind::Object(Rc::new(ObjectType { base, arguments, ..ObjectType::default() })).into()
            }
            _ if self.is_class || self.value.ty.as_object().is_none() => Type::id(),
            _ => self.value.ty.clone(),
        }
    }

    /// A declared type as this receiver sees it, with `instancetype` and type parameters filled in.
    pub fn specialize(&self, ty: &Type) -> Type {
        let Some(object) = ty.as_object() else { return ty.clone() };
        match object.base {
            ObjectBase::InstanceType => self.instance_type(),
            ObjectBase::Parameter(position, ref bound) => {
                self.value.ty.as_object().and_then(|it| it.arguments.get(position)).map_or_else(
                    || {
                        let base = bound.clone().map_or(ObjectBase::Id, ObjectBase::Instance);
                        TypeKind::Object(Rc::new(ObjectType { base, ..object.clone() })).into()
                    },
                    Type::unqualified,
                )
            }
            _ if object.arguments.is_empty() => ty.clone(),
            _ => {
                let mut object = object.clone();
                object.arguments.iter_mut().for_each(|argument| *argument = self.specialize(argument));
                TypeKind::Object(Rc::new(object)).into()
            }
        }
    }
}

impl Lowering<'_> {
    pub fn class_object(&mut self, name: &Name) -> Outcome<Value> {
        if self.arc() && &**name == "NSAutoreleasePool" {
            return Err(Diagnostic::error(self.span(), "NSAutoreleasePool is unavailable under ARC")
                .with_help("use `@autoreleasepool { }`"));
        }
        if self.is_script() {
            self.check_class_exists(name)?;
        } else if self.compiler.declarations.classes.get(name).is_some_and(|class| class.is_unknown) {
            return Err(Diagnostic::unmodelled(self.span(), format!("`{name}`")));
        }
        let cell = self.linked(Constant::ClassReference(name.clone()), self.span());
        Ok(Value::new(self.code.load(Scalar::U64, cell, 0), Type::class()))
    }

    pub fn class_receiver(&mut self, name: &Name) -> Outcome<Receiver> {
        Ok(Receiver {
            value: self.class_object(name)?,
            class: Some(name.clone()),
            is_class: true,
            is_super: false,
            is_precise: true,
        })
    }

    /// A class name, `super`, or `self` in a class method: the receivers that say more than their type does.
    pub fn special_receiver(&mut self, expr: &Expr) -> Outcome<Option<Receiver>> {
        let name = match &expr.kind {
            ExprKind::Name(name) => name,
            ExprKind::ClassType(written) => return self.at(expr.span, |this| this.type_receiver(written)).map(Some),
            _ => return Ok(None),
        };
        let is_class = self.enclosing.method.as_ref().is_some_and(|method| method.is_class);
        let has_self = self.enclosing.method.is_some() || self.is_at_top();
        if (&**name == "super" && has_self) || (&**name == "self" && is_class && !self.is_self_hidden()) {
            let (value, is_super) = (self.own_self()?, &**name == "super");
            let class = self
                .own_class()
                .and_then(|class| if is_super { class.superclass.clone() } else { Some(class.name().clone()) });
            if class.is_none() {
                return self.fail("a root class has no `super`");
            }
            return Ok(Some(Receiver { value, class, is_class, is_super, is_precise: true }));
        }
        let class = match self.entity(name)? {
            Some(Entity::Class(class)) => class,
            Some(Entity::Typedef(Type { kind: TypeKind::Interface(object), .. })) => match &object.base {
                ObjectBase::Instance(class) => class.clone(),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        if self.arc() && !self.is_script() {
            self.declared_class(&Ident { name: class.clone(), span: expr.span })?;
        }
        if self.enclosing.class.as_ref() != Some(&class) {
            self.at(expr.span, |this| this.check_available(&class))?;
        }
        self.at(expr.span, |this| this.class_receiver(&class)).map(Some)
    }

    /// The class object carries the type arguments, for the results of its methods.
    fn type_receiver(&mut self, written: &TypeName) -> Outcome<Receiver> {
        let ty = self.type_name(written)?;
        let TypeKind::Interface(object) = &ty.kind else { return self.fail(format!("`{ty}` is not a class")) };
        let mut receiver = self.class_receiver(&object.class_name().cloned().unwrap_or_default())?;
        receiver.value.ty =
            TypeKind::Object(Rc::new(ObjectType { base: ObjectBase::Class, ..ObjectType::clone(object) })).into();
        Ok(receiver)
    }

    pub fn own_class(&self) -> Option<Rc<Class>> {
        self.class(self.enclosing.class.as_ref().or(self.scratch_class())?).ok().flatten()
    }

    pub fn forbid_under_arc(&self, selector: &str) -> Outcome<()> {
        if !self.arc() || !FORBIDDEN_UNDER_ARC.contains(&selector) {
            return Ok(());
        }
        let error = Diagnostic::error(self.span(), format!("ARC forbids `{selector}`"));
        Err(error.with_help(if self.is_script() {
            "`arc off` turns ARC off for the code that follows"
        } else {
            "a first line of `// objcrt: --no-arc` turns ARC off for this file alone"
        }))
    }

    pub fn message(&mut self, receiver: &Expr, selector: &Ident, arguments: &[Expr]) -> Outcome<Value> {
        self.forbid_under_arc(&selector.name)?;
        if let Some(value) = self.alloc_init(receiver, selector)? {
            return Ok(value);
        }
        let written = receiver;
        let mut receiver = self.receiver(written)?;
        let method = self.method_for(&receiver, selector, written, arguments)?;
        let delegates = self.delegates_init(written, &method);
        receiver.value = if delegates {
            Value::new(self.code.snapshot(receiver.value.register), receiver.value.ty)
        } else if self.arc() && method.consumes_self {
            Value::new(self.retained(receiver.value.clone()), receiver.value.ty)
        } else {
            self.settle(receiver.value)
        };
        receiver.value.register = self.keep_across(receiver.value.register, arguments);
        if let Some(value) = self.shortcut(&receiver, &method, arguments)? {
            return Ok(value);
        }
        let passed = self.pass_all(&method.ty, arguments, true)?;
        if !delegates {
            return self.send(&receiver, &method, passed);
        }
        // The callee takes over self's retain, and the result brings one back.
        let Operand::Place(own) = self.name(&"self".into(), false)? else {
            return self.fail("there is no `self` here");
        };
        self.zero(&own);
        let result = self.send(&receiver, &method, passed)?;
        let result = self.retained(result);
        self.code.pin(result);
        self.store(&own, result);
        Ok(Value::new(result, own.ty.unqualified()))
    }

    pub(super) fn receiver(&mut self, expr: &Expr) -> Outcome<Receiver> {
        if let Some(receiver) = self.special_receiver(expr)? {
            return Ok(receiver);
        }
        let value = self.open_value(expr)?;
        if value.ty.is_retainable() {
            return Ok(Receiver { is_precise: self.has_precise_lifetime(expr), ..value.into() });
        }
        if self.is_null(&value)
            || (!self.arc() && value.ty.scalar() == Some(Scalar::U64))
            || (self.is_script() && value.ty.is_integer() && value.ty.size() == 8)
        {
            return Ok(Value::new(value.register, Type::id()).into());
        }
        Err(Diagnostic::error(expr.span, format!("`{}` is not an object, so it cannot receive a message", value.ty)))
    }

    fn delegates_init(&self, receiver: &Expr, method: &Method) -> bool {
        let is_own = matches!(&receiver.kind, ExprKind::Name(name) if matches!(&**name, "self" | "super"));
        let in_init = self.enclosing.method.as_ref().is_some_and(|own| own.family == Family::Init);
        self.arc() && is_own && in_init && method.family == Family::Init && self.routine.role == Role::Function
    }

    pub fn is_delegate_init(&self, expr: &Expr) -> Outcome<bool> {
        let ExprKind::Message { receiver, selector, .. } = &expr.kind else { return Ok(false) };
        let method = self
            .enclosing
            .class
            .as_ref()
            .and_then(|class| self.method(Some(class), &[], &(false, selector.name.clone())));
        Ok(method.is_some_and(|method| self.delegates_init(receiver, &method)))
    }

    /// `[[X alloc] init]` is one call.
    fn alloc_init(&mut self, receiver: &Expr, selector: &Ident) -> Outcome<Option<Value>> {
        let ExprKind::Message { receiver: class, selector: inner, .. } = &receiver.kind else { return Ok(None) };
        if (&*inner.name, &*selector.name) != ("alloc", "init") || !self.compiler.headers.profile.release.has_alloc_init
        {
            return Ok(None);
        }
        if !self.unevaluated(|this| this.receiver(class).map(|it| it.is_class && !it.is_super))? {
            return Ok(None);
        }
        let mut class_receiver = self.receiver(class)?;
        self.method_for(&class_receiver, inner, class, &[])?;
        let ty = class_receiver.instance_type();
        self.method_for(&Value::new(0, ty.clone()).into(), selector, receiver, &[])?;
        class_receiver.value = self.settle(class_receiver.value);
        Ok(Some(self.created("objc_alloc_init", class_receiver.value.register, ty)))
    }

    fn created(&mut self, entry_point: &'static str, class: Register, ty: Type) -> Value {
        Value {
            register: self.code.runtime(entry_point, &[class]),
            ty,
            hold: if self.arc() { Hold::Owned } else { Hold::Borrowed },
        }
    }

    /// The messages that clang turns into calls, which skip the send unless the class overrides the method.
    fn shortcut(&mut self, receiver: &Receiver, method: &Method, arguments: &[Expr]) -> Outcome<Option<Value>> {
        let (object, returns_object) = (receiver.value.register, method.ty.result.as_object().is_some());
        let ty = receiver.specialize(&method.ty.result);
        Ok(Some(match (&*method.selector, arguments) {
            _ if receiver.is_super => return Ok(None),
            ("alloc", []) if receiver.is_class && returns_object => self.created("objc_alloc", object, ty),
            ("allocWithZone:", [zone])
                if receiver.is_class
                    && returns_object
                    && self.unevaluated(|this| this.value(zone).map(|it| this.is_null(&it)))? =>
            {
                self.created("objc_allocWithZone", object, ty)
            }
            ("retain", []) if returns_object => Value::new(self.code.runtime("objcrt_retainByHand", &[object]), ty),
            ("autorelease", []) if returns_object => {
                Value::new(self.code.runtime("objcrt_autoreleaseByHand", &[object]), ty)
            }
            ("release", []) if ty.is_void() => Value::new(self.code.runtime("objcrt_releaseByHand", &[object]), ty),
            _ => return Ok(None),
        }))
    }

    /// The call that Apple's clang makes of one of the five core messages, if it is declared as NSObject declares it.
    fn core_entry_point(&self, receiver: &Receiver, method: &Method) -> Option<&'static str> {
        if receiver.is_super || method.ty.variadic || !self.compiler.headers.profile.release.has_core_entry_points {
            return None;
        }
        let FunctionType { result, parameters, .. } = &method.ty;
        let returns_object = result.as_object().is_some();
        let is_question =
            result.is_integer() && result.size() == 1 && parameters.iter().all(|it| it.slot() == Slot::POINTER);
        match &*method.selector {
            "new" if returns_object && receiver.is_class => Some("objc_opt_new"),
            "self" if returns_object => Some("objc_opt_self"),
            "class" if returns_object => Some("objc_opt_class"),
            "isKindOfClass:" if is_question => Some("objc_opt_isKindOfClass"),
            "respondsToSelector:" if is_question => Some("objc_opt_respondsToSelector"),
            _ => None,
        }
    }

    /// The declaration that the receiver's type gives, if any.
    pub fn declared_method(&self, receiver: &Receiver, selector: &Name) -> Option<Rc<Method>> {
        let find =
            |class: Option<&Name>, is_class| self.method(class, receiver.protocols(), &(is_class, selector.clone()));
        let any = |is_class| self.any_method(&(is_class, selector.clone()));
        match &receiver.class {
            // A class is an instance of its root class too.
            Some(class) if receiver.is_class => {
                let root = self.ancestry(class).last().map(|root| root.name().clone());
                find(Some(class), true).or_else(|| find(root.as_ref(), false))
            }
            Some(class) if receiver.value.ty.as_object().is_some_and(|object| object.is_kindof) => {
                find(Some(class), false).or_else(|| any(false))
            }
            Some(class) => find(Some(class), false),
            None if receiver.is_class => find(None, true).or_else(|| any(true)).or_else(|| any(false)),
            None => find(None, false)
                .or_else(|| find(Some(&"NSObject".into()), false))
                .or_else(|| any(false))
                .or_else(|| any(true)),
        }
    }

    /// For a selector that the receiver's type does not declare: the live method's types, or another class's.
    pub fn guess_method(&self, is_class: bool, selector: &Name) -> Option<Rc<Method>> {
        let live = || self.method_from_encoding(selector, is_class, &self.live?.method_types(selector, None)?);
        self.any_method(&(is_class, selector.clone()))
            .or_else(|| self.any_method(&(!is_class, selector.clone())))
            .or_else(live)
    }

    fn method_for(
        &mut self,
        receiver: &Receiver,
        selector: &Ident,
        written: &Expr,
        arguments: &[Expr],
    ) -> Outcome<Rc<Method>> {
        let name = &selector.name;
        let declared = self.declared_method(receiver, name);
        if declared.as_ref().is_some_and(|method| method.unavailable) {
            return Err(Diagnostic::error(selector.span, format!("`{name}` is marked unavailable")));
        }
        if declared.is_none()
            && let Some(gap) = self.unmodelled_method(receiver, selector)
            && self.live_method(receiver, name, written).is_none()
        {
            return Err(gap);
        }
        if declared.is_none() && self.arc() && !self.is_script() {
            return Err(self.undeclared_selector(receiver, selector));
        }
        if declared.is_none() {
            self.note_undeclared_message(name);
        }
        // What the receiver really has beats a guess, but a declaration that agrees with it says more.
        let is_guess = declared.is_none() || receiver.class.is_none();
        let live = self.live_method(receiver, name, written).filter(|_| is_guess);
        let known = declared.or_else(|| self.guess_method(receiver.is_class, name));
        let agrees = |known: &Rc<Method>| {
            live.as_ref()
                .is_none_or(|live| live.ty.signature(2).agrees_with(&known.ty.signature(2)) || known.ty.variadic)
        };
        if let Some(method) = known.filter(agrees).or(live) {
            return Ok(method);
        }
        let given = arguments
            .iter()
            .map(|argument| self.unevaluated(|this| this.value(argument).and_then(|it| this.promote_argument(it))));
        let given = given.map(|value| Ok(value?.ty)).collect::<Outcome<_>>()?;
        Ok(self.untyped_method(name, receiver.is_class, FunctionType::new(Type::id(), given)))
    }

    fn live_method(&self, receiver: &Receiver, selector: &Name, written: &Expr) -> Option<Rc<Method>> {
        let ExprKind::Name(name) = &written.kind else { return None };
        let holder = match self.entity(name).ok()?? {
            Entity::Global(global) => Constant::Variable(global.symbol.clone()),
            Entity::Class(class) => Constant::ClassReference(class),
            _ => return None,
        };
        self.method_from_encoding(selector, receiver.is_class, &self.live?.method_types(selector, Some(&holder))?)
    }

    pub fn undeclared_selector(&self, receiver: &Receiver, selector: &Ident) -> Diagnostic {
        let (name, target) = (&selector.name, receiver.describe());
        let classes: Vec<_> = receiver.class.iter().flat_map(|class| self.ancestry(class)).collect();
        let own = classes.iter().flat_map(|class| class.methods.keys()).map(|(_, selector)| selector);
        let near =
            nearest(name, own.chain(self.compiler.declarations.selectors.keys().map(|(_, selector)| selector.clone())));
        let error = match classes.first() {
            Some(class) if class.stage == Stage::Forward => {
                Diagnostic::error(selector.span, format!("`{target}` has only an @class, so `{name}` is not known"))
            }
            _ if let Some(gap) = self.unmodelled_method(receiver, selector) => return gap,
            _ => Diagnostic::error(selector.span, format!("no visible @interface for `{target}` declares `{name}`")),
        };
        self.unless_header_declares(suggesting(error, near), name, receiver.class.as_deref())
    }

    pub fn send(&mut self, receiver: &Receiver, method: &Method, passed: Passed) -> Outcome<Value> {
        let object = receiver.value.register;
        if self.arc() && method.returns_inner_pointer && !receiver.is_precise {
            self.code.runtime("objc_retainAutorelease", &[object]);
        }
        self.release_unless_received(object, &method.ty, &passed);
        let value = if let Some(entry_point) = self.core_entry_point(receiver, method) {
            let callee = Callee::Function(self.code.constant(Constant::Runtime(entry_point)));
            self.finish_call(callee, &[object], &method.ty, passed)?
        } else {
            let callee = match self.direct_callee(receiver, method)? {
                Some(function) => function,
                None if receiver.is_super => self.super_callee(receiver.is_class),
                None => Callee::Message,
            };
            let selector = self.code.constant(Constant::Selector(method.selector.clone()));
            self.finish_call(callee, &[object, selector], &method.ty, passed)?
        };
        // What was performed need not have returned an object, so clang touches the result only where it is kept.
        let is_performed = value.hold == Hold::Returned && method.selector.starts_with("performSelector:");
        let hold = match value.hold {
            _ if is_performed => Hold::Unclaimed,
            _ if method.lends_cf_result() => Hold::Constant,
            hold => hold,
        };
        Ok(Value { ty: self.seen_through(receiver, &method.key(), &value.ty), hold, ..value })
    }

    /// A strong ivar or global holds its object as long as it says. ARC promises that of a local only when asked.
    pub fn has_precise_lifetime(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Name(name) => match self.entity(name) {
                Ok(Some(Entity::Local(local))) => local.is_precise,
                Ok(Some(Entity::Global(global))) => !global.ty.has_weak(),
                _ => true,
            },
            kind => matches!(kind, ExprKind::Arrow(..)),
        }
    }

    /// A result's type, with the type arguments that the receiver's class passes up to the one that has the method.
    fn seen_through(&self, receiver: &Receiver, key: &MethodKey, ty: &Type) -> Type {
        let mut seen = receiver.clone();
        if ty.as_object().is_some_and(|object| matches!(object.base, ObjectBase::Parameter(..))) {
            let lineage = receiver.class.iter().flat_map(|class| self.ancestry(class));
            for class in lineage
                .take_while(|class| !class.methods.contains_key(key))
                .filter(|class| !class.superclass_arguments.is_empty())
            {
                let arguments = class.superclass_arguments.iter().map(|argument| seen.specialize(argument)).collect();
                seen.value.ty = TypeKind::Object(Rc::new(ObjectType { arguments, ..ObjectType::default() })).into();
            }
        }
        seen.specialize(ty)
    }

    fn super_callee(&mut self, is_class: bool) -> Callee {
        let symbol = self.own_class().map(|class| class.symbol.clone()).unwrap_or_default();
        Callee::Super(self.code.constant(if is_class { Constant::Metaclass(symbol) } else { Constant::Class(symbol) }))
    }

    pub fn send_super_dealloc(&mut self) {
        let (callee, site) = (self.super_callee(false), self.code.site);
        let arguments = vec![0, self.code.constant(Constant::Selector("dealloc".into()))];
        self.code.call(Call { callee, arguments, signature: None, result: ResultUse::Ignored, site });
    }

    /// A send that the compiler makes up, for a literal or a loop.
    pub fn send_values(&mut self, receiver: &Receiver, selector: &str, values: Vec<Value>) -> Outcome<Value> {
        let selector = Ident { name: selector.into(), span: self.span() };
        let method = self
            .declared_method(receiver, &selector.name)
            .or_else(|| self.guess_method(receiver.is_class, &selector.name));
        let method = method.ok_or_else(|| self.undeclared_selector(receiver, &selector))?;
        let mut passed = Passed::default();
        values.into_iter().try_for_each(|value| self.pass(&mut passed, &method.ty, value).map(drop))?;
        self.send(receiver, &method, passed)
    }
}
