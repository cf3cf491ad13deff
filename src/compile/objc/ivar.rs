//! Reaching ivars, by name in a method and through `->`.

use crate::code::{Constant, Operator, Register, Scalar};
use crate::compile::c::expression::Value;
use crate::compile::c::place::{Location, Place};
use crate::compile::declarations::{Class, Ivar};
use crate::compile::lookup::{nearest, suggesting};
use crate::compile::lowering::{Lowering, Outcome};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Ident, Name, Visibility};

impl Lowering<'_> {
    pub fn implicit_ivar(&mut self, name: &Name) -> Outcome<Option<Place>> {
        let (Some(method), Some(own)) = (&self.enclosing.method, &self.enclosing.class) else { return Ok(None) };
        let Some((class, ivar)) = self.ivar(own, name) else { return Ok(None) };
        let is_reachable = !method.is_class && (ivar.visibility != Visibility::Private || class.name() == own);
        if !is_reachable && self.entity(name)?.is_some() {
            return Ok(None);
        }
        if method.is_class {
            return self.fail(format!("the ivar `{name}` cannot be used in a class method, which has no instance"));
        }
        self.check_visibility(&class, &ivar)?;
        let own = self.own_self()?;
        Ok(Some(self.ivar_place(own.register, &class, &ivar)))
    }

    pub fn ivar_through(&mut self, object: &Value, name: &Ident) -> Outcome<Place> {
        let Some((class, ivar)) = object.ty.class_name().and_then(|class| self.ivar(class, &name.name)) else {
            if &*name.name == "isa" {
                return Err(
                    Diagnostic::error(name.span, "`isa` cannot be read directly").with_help("use `object_getClass`")
                );
            }
            if object.ty.is_class() && &*name.name == "superclass" {
                let error =
                    Diagnostic::error(name.span, "only objc4's own source can read a class's `superclass` field");
                return Err(error.with_help("use `class_getSuperclass`"));
            }
            let classes: Vec<_> = object.ty.class_name().into_iter().flat_map(|class| self.ancestry(class)).collect();
            let near =
                nearest(&name.name, classes.iter().flat_map(|class| class.ivars.iter()).map(|ivar| ivar.name.clone()));
            return Err(suggesting(
                Diagnostic::error(name.span, format!("`{}` has no ivar `{}`", object.ty, name.name)),
                near,
            ));
        };
        // The top of a script is like a debugger's prompt, which sees everything.
        if !(self.is_script() && self.enclosing.method.is_none()) {
            self.check_visibility(&class, &ivar)?;
        }
        let object = self.code.snapshot(object.register);
        Ok(self.ivar_place(object, &class, &ivar))
    }

    fn check_visibility(&self, class: &Class, ivar: &Ivar) -> Outcome<()> {
        if self.enclosing.frame.is_some() {
            return Ok(());
        }
        let mut lineage = self.enclosing.class.iter().flat_map(|own| self.ancestry(own));
        let word = match ivar.visibility {
            Visibility::Private if self.enclosing.class.as_ref() != Some(class.name()) => "private",
            Visibility::Protected if !lineage.any(|ancestor| ancestor.name() == class.name()) => "protected",
            _ => return Ok(()),
        };
        self.fail(format!("the ivar `{}` of `{}` is {word}", ivar.name, class.name()))
    }

    /// Where the runtime may slide the ivar, its offset is read from its offset variable.
    pub fn ivar_place(&mut self, object: Register, class: &Class, ivar: &Ivar) -> Place {
        let (base, offset) = if class.is_settled {
            (object, ivar.offset as u32)
        } else {
            if self.is_script() {
                // The class may not be implemented until a later input.
                self.define_variable(&class.offset_symbol(&ivar.name), 8);
            }
            let variable = self.linked(Constant::Variable(class.offset_symbol(&ivar.name)), self.span());
            let offset = self.code.load(Scalar::U32, variable, 0);
            (self.code.binary(Operator::Add, Scalar::U64, object, offset), 0)
        };
        let holder = self.code.function.register_names.iter().find(|(register, _)| *register == object);
        let name = format!("{}->{}", holder.map_or("self", |(_, name)| name), ivar.name);
        self.code.function.place_names.push(((base, offset), name.into()));
        let location =
            ivar.bits.map_or(Location::Memory { base, offset }, |bits| Location::Bits { base, offset, bits });
        Place { location, ty: ivar.ty.clone(), frozen: None }
    }
}
