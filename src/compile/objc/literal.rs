//! `@selector`, `@protocol`, and the object literals: constants where they can be, or else messages to Foundation.

use crate::code::{Constant, Literal, Register, Scalar};
use crate::compile::c::expression::{Hold, Value};
use crate::compile::c::place::Operand;
use crate::compile::encode;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{Type, TypeKind};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, Ident, Name, Rank};

/// An object in a collection literal.
struct Element {
    register: Register,
    /// Only an element that is written as a literal can be constant: a `const` variable or a cast is not.
    literal: Option<Literal>,
}

impl Lowering<'_> {
    pub fn selector_literal(&mut self, name: &Name) -> Outcome<Value> {
        self.forbid_under_arc(name)?;
        self.note_named_selector(name);
        Ok(Value::new(self.code.constant(Constant::Selector(name.clone())), Type::SELECTOR))
    }

    pub fn protocol_literal(&mut self, name: &Ident) -> Outcome<Value> {
        if self.protocol(&name.name)?.is_none() {
            return Err(self.unknown("protocol", &name.name, name.span));
        }
        if self.is_strict() && self.protocol(&name.name)?.is_some_and(|protocol| !protocol.is_defined) {
            return Err(Diagnostic::error(
                name.span,
                format!("the protocol `{}` has only a forward declaration", name.name),
            ));
        }
        if self.protocol(&name.name)?.is_some_and(|protocol| protocol.is_compile_time_only) {
            return self.fail(format!("`{}` is a non-runtime protocol, so there is no object for it", name.name));
        }
        self.emit_protocol(&name.name);
        let protocol = Constant::Protocol(self.protocol_runtime_name(&name.name));
        Ok(Value::new(self.code.constant(protocol), Type::instance_of("Protocol")))
    }

    /// `@encode`. A class, as opposed to a pointer to one, is a struct of all its ivars.
    pub fn written_encoding(&self, ty: &Type) -> String {
        let TypeKind::Interface(object) = &ty.kind else { return encode::plain(ty) };
        let lineage: Vec<_> = object.class_name().into_iter().flat_map(|class| self.ancestry(class)).collect();
        let ivars = lineage.iter().rev().flat_map(|class| class.ivars.iter()).filter(|ivar| !ivar.name.is_empty());
        let fields: String = ivars
            .map(|ivar| ivar.bit_width.map_or_else(|| encode::plain(&ivar.ty), |width| format!("b{width}")))
            .collect();
        let name = lineage.first().and_then(|class| class.runtime_name.as_ref()).or(object.class_name());
        format!("{{{}={fields}}}", name.map_or("?", |name| name))
    }

    pub fn boxed(&mut self, inner: &Expr) -> Outcome<Value> {
        if let ExprKind::CString(bytes) = &inner.kind
            && let Some(text) = str::from_utf8(bytes).ok().filter(|_| self.has_constant_literals())
        {
            return Ok(self.constant_literal(Literal::String(text.into()), "NSString"));
        }
        let start = self.code.position();
        let mut value = self.value(inner)?;
        if matches!(inner.kind, ExprKind::Character(_)) {
            value = self.convert(value, &Type::CHAR)?;
        }
        let number = |name: &str| ("NSNumber", format!("numberWith{name}:"));
        let (class, selector) = match &value.ty.kind {
            _ if value.ty.alias.as_deref() == Some("BOOL") => number("Bool"),
            TypeKind::Bool => number("Bool"),
            TypeKind::Integer { rank, signed } => {
                let name = ["Char", "Short", "Int", "Long", "LongLong"][*rank as usize];
                number(&format!("{}{name}", if *signed { "" } else { "Unsigned" }))
            }
            TypeKind::Float => number("Float"),
            TypeKind::Double => number("Double"),
            TypeKind::Pointer(to) if matches!(to.kind, TypeKind::Integer { rank: Rank::Char, .. }) => {
                ("NSString", "stringWithUTF8String:".into())
            }
            TypeKind::Record(_) => {
                let encoding = self.c_string(encode::plain(&value.ty).as_bytes());
                let arguments =
                    vec![Value::new(value.register, Type::VOID.pointer()), self.read(Operand::Place(encoding))?];
                return self.make("NSValue", "valueWithBytes:objCType:", arguments);
            }
            _ => return self.fail(format!("`{}` cannot be boxed", value.ty)),
        };
        let is_constant = class == "NSNumber" && self.has_constant_literals() && self.code.position() == start;
        match self.code.known(value.register).zip(value.ty.scalar()).filter(|_| is_constant) {
            Some((word, _)) if selector == "numberWithBool:" => {
                Ok(self.constant_literal(Literal::Boolean(word != 0), class))
            }
            Some((word, scalar)) => Ok(self.constant_literal(Literal::Number(scalar, word), class)),
            None => self.make(class, &selector, vec![value]),
        }
    }

    fn has_constant_literals(&self) -> bool {
        self.compiler.headers.profile.release.has_constant_literals
    }

    fn constant_literal(&mut self, literal: Literal, class: &str) -> Value {
        let register = self.code.constant(Constant::Object(literal));
        Value { register, ty: Type::instance_of(class), hold: Hold::Constant }
    }

    fn make(&mut self, class: &str, selector: &str, arguments: Vec<Value>) -> Outcome<Value> {
        let class = self.class_receiver(&class.into())?;
        self.send_values(&class, selector, arguments)
    }

    fn element(&mut self, expr: &Expr) -> Outcome<Element> {
        let value = self.open_value(expr)?;
        if !value.ty.is_retainable() {
            return Err(Diagnostic::error(
                expr.span,
                format!("a collection holds objects, and this is `{}`", value.ty),
            ));
        }
        let literal = match &expr.kind {
            ExprKind::ObjcString(text) => Some(Literal::String(text.as_str().into())),
            ExprKind::Boxed(_) | ExprKind::Array(_) | ExprKind::Dictionary(_) if value.hold == Hold::Constant => {
                match self.code.constant_in(value.register) {
                    Some(Constant::Object(literal)) => Some(literal),
                    _ => None,
                }
            }
            _ => None,
        };
        let value = self.convert(value, &Type::id())?;
        let is_temporary = matches!(value.hold, Hold::Owned | Hold::Returned);
        let register = self.settle(value).register;
        // A later element may assign to the variable that this one reads.
        Ok(Element { register: if is_temporary { register } else { self.code.snapshot(register) }, literal })
    }

    /// A C array of the elements, on the stack.
    fn element_buffer(&mut self, elements: &[Element]) -> Value {
        let buffer = self.code.slot(elements.len() as u64 * 8, 8);
        for (position, element) in elements.iter().enumerate() {
            self.code.store(Scalar::U64, buffer, position as u32 * 8, element.register);
        }
        Value::new(buffer, Type::id().pointer())
    }

    pub fn array_literal(&mut self, elements: &[Expr]) -> Outcome<Value> {
        let elements = elements.iter().map(|element| self.element(element)).collect::<Outcome<Vec<_>>>()?;
        if self.has_constant_literals()
            && let Some(elements) = elements.iter().map(|element| element.literal.clone()).collect()
        {
            let serial = self.fresh_symbol(".array").serial;
            return Ok(self.constant_literal(Literal::Array { serial, elements }, "NSArray"));
        }
        let arguments = vec![self.element_buffer(&elements), self.number(elements.len() as u64, Type::SIZE)];
        self.make("NSArray", "arrayWithObjects:count:", arguments)
    }

    pub fn dictionary_literal(&mut self, pairs: &[(Expr, Expr)]) -> Outcome<Value> {
        let pairs = pairs.iter().map(|(key, object)| Ok((self.element(key)?, self.element(object)?)));
        let (keys, objects): (Vec<_>, Vec<_>) = pairs.collect::<Outcome<_>>()?;
        let constant_entry = |(key, object): (&Element, &Element)| match &key.literal {
            Some(Literal::String(key)) => Some((key.clone(), object.literal.clone()?)),
            _ => None,
        };
        if self.has_constant_literals()
            && let Some(entries) = keys.iter().zip(&objects).map(constant_entry).collect()
        {
            let serial = self.fresh_symbol(".dictionary").serial;
            return Ok(self.constant_literal(Literal::Dictionary { serial, entries }, "NSDictionary"));
        }
        let count = self.number(keys.len() as u64, Type::SIZE);
        let arguments = vec![self.element_buffer(&objects), self.element_buffer(&keys), count];
        self.make("NSDictionary", "dictionaryWithObjects:forKeys:count:", arguments)
    }
}
