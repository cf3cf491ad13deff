//! Written types to [`Type`]s, declaring the structs and enums that they define on the way.

use std::cell::OnceCell;
use std::rc::Rc;

use super::attribute::Attributes;
use super::function::parameter_names;
use crate::compile::Dialect;
use crate::compile::declarations::Entity;
use crate::compile::layout::{Packer, Packing};
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::objc::apple;
use crate::compile::types::{FunctionType, ObjectBase, ObjectType, Record, Type, TypeKind, Variety};
use crate::syntax::ast::{
    Attribute, BaseType, Declaration, Declarator, Derived, Expr, ExprKind, Ident, Ownership, Parameters, Qualifiers,
    Rank, Specifiers, TypeName,
};
use crate::syntax::{Diagnostic, Kind, Span};

/// The largest array or struct, in bytes.
pub const MAX_TYPE_SIZE: u64 = 1 << 28;
/// See [`Type::weight`].
const MAX_TYPE_WEIGHT: u64 = 2_000;

impl Lowering<'_> {
    pub fn type_name(&mut self, name: &TypeName) -> Outcome<Type> {
        let base = self.base_type(&name.specifiers)?;
        let ty = self.derive(base, &name.derived, name.specifiers.span)?;
        Ok(ty.with_result_attributes(Attributes(&name.specifiers.attributes, &[])))
    }

    pub fn base_type(&mut self, specifiers: &Specifiers) -> Outcome<Type> {
        let ty = self.at(specifiers.span, |this| this.unqualified_base(specifiers))?;
        Ok(qualify(ty, &specifiers.qualifiers))
    }

    fn unqualified_base(&mut self, specifiers: &Specifiers) -> Outcome<Type> {
        Ok(match &specifiers.base {
            BaseType::Void => Type::VOID,
            BaseType::Bool => TypeKind::Bool.into(),
            BaseType::Integer { rank, signed } => Type::integer(*rank, *signed),
            BaseType::SignedChar => Type::SIGNED_CHAR,
            BaseType::Float => TypeKind::Float.into(),
            BaseType::Double => Type::DOUBLE,
            BaseType::LongDouble => self.long_double(),
            BaseType::Named { name, arguments, protocols } => self.named_type(name, arguments, protocols)?,
            BaseType::Record { is_union, tag, fields, pack, attributes } => {
                self.record_type(*is_union, tag.as_ref(), fields.as_deref(), *pack, attributes)?
            }
            BaseType::Enum { tag, fixed, constants, attributes } => {
                let is_packed = Attributes(attributes, &[]).has("packed");
                self.enum_type(tag.as_ref(), fixed.as_deref(), constants.as_ref().map(|it| it.as_slice()), is_packed)?
            }
            BaseType::TypeOfExpr(expr) => self.type_of(expr)?,
            BaseType::TypeOfType(name) => self.type_name(name)?,
            BaseType::Unqualified(name) => self.type_name(name)?.unqualified_throughout(),
            BaseType::Unmodelled(what, _) => return Err(Diagnostic::unmodelled(specifiers.span, what)),
            BaseType::Auto => return self.fail("`__auto_type` needs a variable with an initializer"),
        })
    }

    pub fn long_double(&self) -> Type {
        TypeKind::LongDouble { size: self.compiler.headers.profile.abi.long_double_size }.into()
    }

    fn named_type(&mut self, name: &Ident, arguments: &[TypeName], protocols: &[Ident]) -> Outcome<Type> {
        let parameter = self.enclosing.type_parameters.iter().find(|(parameter, _)| *parameter == name.name).cloned();
        if parameter.is_none() {
            self.declare_unknown_class(name)?;
        }
        let mut ty = match parameter {
            Some((_, ty)) => ty,
            None => match self.entity(&name.name)? {
                Some(Entity::Typedef(ty)) if matches!(&*name.name, "id" | "Class") => ty,
                Some(Entity::Typedef(ty)) => ty.named(name.name.clone()),
                Some(Entity::Class(class)) => TypeKind::Interface(Rc::new(ObjectType {
                    base: ObjectBase::Instance(class),
                    ..ObjectType::default()
                }))
                .into(),
                Some(Entity::Unmodelled(what)) => return Err(Diagnostic::unmodelled(name.span, what)),
                Some(_) => return Err(Diagnostic::error(name.span, format!("`{}` is not a type", name.name))),
                None if self.is_unknown_reference(name) => {
                    let tag = format!("__{}", name.name.trim_end_matches("Ref")).into();
                    let record =
                        self.record_type(false, Some(&Ident { name: tag, span: name.span }), None, None, &[])?;
                    record.pointer().named(name.name.clone())
                }
                None => return Err(self.unknown("type", &name.name, name.span)),
            },
        };
        if let TypeKind::Object(object) | TypeKind::Interface(object) = &mut ty.kind
            && !(arguments.is_empty() && protocols.is_empty())
        {
            protocols.iter().try_for_each(|protocol| self.declare_unknown_protocol(protocol))?;
            protocols.iter().try_for_each(|protocol| self.check_protocol_name(protocol))?;
            let object = Rc::make_mut(object);
            object.protocols.extend(protocols.iter().map(|protocol| protocol.name.clone()));
            object.arguments = arguments.iter().map(|argument| self.type_name(argument)).collect::<Outcome<_>>()?;
        }
        if let TypeKind::Object(object) | TypeKind::Interface(object) = &mut ty.kind
            && let Some(spelling) = self.runtime_spelling(object)
        {
            Rc::make_mut(object).runtime_spelling = Some(spelling);
        }
        Ok(ty)
    }

    /// The base type as one declarator of a list gets it. An ownership qualifier that has to travel from the base
    /// to a `*` or a `^` reaches only the first: in `__weak NSObject *a, *b`, clang makes `b` strong.
    pub fn base_for(&mut self, base: &Type, declaration: &Declaration, declarator: &Declarator) -> Type {
        let is_first = declaration.declarators.first().is_some_and(|first| std::ptr::eq(first, declarator));
        match declaration.specifiers.qualifiers.ownership.filter(|_| !is_first && !base.element().is_retainable()) {
            None | Some(Ownership::Strong) => base.clone(),
            Some(_) => {
                let name = declarator.name.as_ref().map_or("", |name| &name.name);
                self.note(
                    declarator.span,
                    format!("as in clang, the qualifier reaches only the first of these, and not `{name}`"),
                );
                Type { ownership: None, ..base.clone() }
            }
        }
    }

    pub fn derive(&mut self, base: Type, derived: &[Derived], span: Span) -> Outcome<Type> {
        // `__weak void (^block)(void)` qualifies the block, though it is written beside the result.
        let floating = base.ownership.filter(|_| derived.iter().any(|step| matches!(step, Derived::Block(_))));
        let mut ty = if floating.is_some() { Type { ownership: None, ..base } } else { base };
        for step in derived {
            ty = self.at(span, |this| this.derive_once(ty, step))?;
            if ty.is_block() {
                ty.ownership = ty.ownership.or(floating);
            }
        }
        Ok(ty)
    }

    fn derive_once(&mut self, ty: Type, step: &Derived) -> Outcome<Type> {
        let ty = match (step, &ty.kind) {
            (Derived::Pointer(qualifiers), _) => qualify(ty.pointer(), qualifiers),
            (Derived::Block(qualifiers), TypeKind::Function(function)) => {
                qualify(TypeKind::Block(function.clone()).into(), qualifiers)
            }
            (Derived::Block(_), _) => return self.fail("a block pointer must point to a function type"),
            (Derived::Array(_), _) if !ty.is_complete() => {
                return self.fail(format!("an array cannot be made of `{ty}`"));
            }
            (Derived::Array(None), _) => TypeKind::Array(Rc::new(ty), None).into(),
            (Derived::Array(Some(length)), _) => match self.try_constant(length)? {
                Some(length) if (length as i64) < 0 => return self.fail("an array's length cannot be negative"),
                Some(length) => ty.array(length),
                None => return Err(variable_length(length)),
            },
            (Derived::Function(parameters), _) => {
                TypeKind::Function(Rc::new(self.function_type(ty, parameters)?)).into()
            }
        };
        self.within_limits(ty)
    }

    pub fn within_limits(&self, ty: Type) -> Outcome<Type> {
        let message = if ty.weight() > MAX_TYPE_WEIGHT {
            format!("this type is past the limit of {MAX_TYPE_WEIGHT} parts")
        } else if ty.size() > MAX_TYPE_SIZE {
            format!("this type is past the limit of {} MiB for one variable", MAX_TYPE_SIZE >> 20)
        } else {
            return Ok(ty);
        };
        Err(Diagnostic::new(Kind::Limit, self.span(), message))
    }

    pub fn function_type(&mut self, result: Type, parameters: &Parameters) -> Outcome<FunctionType> {
        let mut function = FunctionType::new(self.passable(result)?.unqualified(), Vec::new());
        (function.variadic, function.prototyped) = (parameters.variadic, parameters.list.is_some());
        for (position, parameter) in parameters.list.iter().flatten().enumerate() {
            let (base, declarator) = (self.base_type(&parameter.specifiers)?, &parameter.declarator);
            let is_parameter = |length: &Expr| matches!(&length.kind, ExprKind::Name(name) if parameter_names(parameters).flatten().any(|it| it.name == *name));
            for step in declarator.derived.iter().rev().skip(1) {
                if let Derived::Array(Some(length)) = step
                    && is_parameter(length)
                {
                    return Err(variable_length(length));
                }
            }
            // The length of an array parameter means nothing, and may name an earlier parameter.
            let ty = match declarator.derived.split_last() {
                Some((Derived::Array(_), element)) => self.derive(base, element, declarator.span)?.pointer(),
                _ => self.derive(base, &declarator.derived, declarator.span)?,
            };
            let attributes = Attributes::of(&parameter.specifiers, declarator);
            function.parameters.push(self.parameter_type(&ty.with_result_attributes(attributes))?);
            function.apply_parameter_attributes(position, attributes);
        }
        Ok(function)
    }

    /// As the callee sees it: an array is a pointer, and an `NSError **` points to an autoreleasing reference.
    pub fn parameter_type(&self, written: &Type) -> Outcome<Type> {
        let mut ty = self.passable(written.decayed())?;
        if let TypeKind::Pointer(to) = &mut ty.kind
            && to.is_retainable()
            && to.ownership.is_none()
        {
            let implied = if to.constant || to.is_class() { Ownership::Unretained } else { Ownership::Autoreleasing };
            Rc::make_mut(to).ownership = Some(implied);
        }
        Ok(ty)
    }

    pub fn passable(&self, ty: Type) -> Outcome<Type> {
        match ty.kind {
            TypeKind::Interface(_) => self.require_complete(&ty, self.span()).map(|()| ty),
            TypeKind::Array(..) | TypeKind::Function(_) => self.fail(format!("`{ty}` cannot be returned")),
            _ => Ok(ty),
        }
    }

    fn record_type(
        &mut self,
        is_union: bool,
        tag: Option<&Ident>,
        fields: Option<&[Declaration]>,
        pack: Option<u8>,
        attributes: &[Attribute],
    ) -> Outcome<Type> {
        let known = match (tag, fields) {
            (Some(tag), Some(_)) => {
                self.own_tag(&tag.name).filter(|known| !(known.is_complete() && self.may_redefine()))
            }
            (Some(tag), None) => self.tag(&tag.name)?,
            (None, _) => None,
        };
        let ty = known.unwrap_or_else(|| self.new_record(is_union, tag));
        let TypeKind::Record(record) = &ty.kind else { return self.fail("this tag names an enum") };
        if let Some(attribute) = ["packed", "aligned"].iter().find_map(|name| Attributes(attributes, &[]).find(name))
            && fields.is_none()
            && !ty.is_complete()
        {
            let what = format!("`{}` on a struct's forward declaration; put it on the definition", attribute.name.name);
            return Err(Diagnostic::unmodelled(attribute.name.span, what));
        }
        if let Some(fields) = fields {
            let attributes = Attributes(attributes, &[]);
            ty.note_transparency(attributes);
            let mut packer =
                Packer::new(0, is_union, Packing { packed: attributes.has("packed"), most: pack.map(u64::from) });
            fields.iter().try_for_each(|field| self.add_fields(&mut packer, field))?;
            let layout = packer.finish(self.aligned(attributes)?);
            self.check_fields(&layout.fields)?;
            if record.layout.set(layout).is_err() && self.compiler.dialect != Dialect::System {
                return self.fail(format!("`{ty}` is defined twice"));
            }
        }
        self.within_limits(ty)
    }

    /// A struct or a union with no fields yet, declared in the innermost scope.
    pub fn new_record(&mut self, is_union: bool, tag: Option<&Ident>) -> Type {
        let record = Record {
            is_union,
            tag: tag.map(|tag| tag.name.clone()),
            layout: OnceCell::new(),
            is_transparent: false.into(),
        };
        let ty = TypeKind::Record(Rc::new(record)).into();
        tag.inspect(|tag| self.declare_tag(&tag.name, &ty));
        ty
    }

    pub fn may_redefine(&self) -> bool {
        self.is_script() && self.scopes.is_empty()
    }

    fn add_fields(&mut self, packer: &mut Packer, declaration: &Declaration) -> Outcome<()> {
        let base = self.base_type(&declaration.specifiers)?;
        if declaration.declarators.is_empty()
            && matches!(declaration.specifiers.base, BaseType::Record { tag: None, .. })
        {
            let placement = self.placement(Attributes(&declaration.specifiers.attributes, &[]))?;
            packer.add(None, base.clone(), None, placement);
        }
        for declarator in &declaration.declarators {
            let (mut ty, width) = self.field_type(&base, declaration, declarator)?;
            if self.compiler.dialect == Dialect::System && ty.is_retainable() {
                ty.ownership = ty.ownership.or(Some(Ownership::Unretained));
            }
            let placement = self.placement(Attributes::of(&declaration.specifiers, declarator))?;
            packer.add(declarator.name.as_ref().map(|name| name.name.clone()), ty, width, placement);
        }
        Ok(())
    }

    /// A field's or an ivar's type, and its width if it is a bit-field.
    pub fn field_type(
        &mut self,
        base: &Type,
        declaration: &Declaration,
        declarator: &Declarator,
    ) -> Outcome<(Type, Option<u32>)> {
        let base = self.base_for(base, declaration, declarator);
        let ty = self.derive(base, &declarator.derived, declarator.span)?;
        let ty = ty.with_result_attributes(Attributes::of(&declaration.specifiers, declarator));
        if !matches!(ty.kind, TypeKind::Array(..)) {
            self.require_complete(&ty, declarator.span)?;
        }
        match declarator.bit_width.as_ref().map(|width| self.integer_constant(width)).transpose()? {
            Some(width) if !ty.is_integer() || width > ty.size() * 8 => {
                Err(Diagnostic::error(declarator.span, format!("a bit-field of {width} bits cannot be of type `{ty}`")))
            }
            width => Ok((ty, width.map(|width| width as u32))),
        }
    }

    pub fn require_complete(&self, ty: &Type, span: Span) -> Outcome<()> {
        let message = match &ty.kind {
            _ if ty.is_complete() => return Ok(()),
            TypeKind::Record(record) if record.tag.as_deref().is_some_and(apple::is_struct) => {
                return Err(Diagnostic::unmodelled(span, format!("the fields of `{ty}`")));
            }
            TypeKind::Interface(object) if object.class_name().is_some_and(|class| self.is_unknown_class(class)) => {
                return Err(Diagnostic::unmodelled(span, format!("`{ty}`")));
            }
            TypeKind::Interface(_) => format!("an object can only be reached through a pointer: write `{ty} *`"),
            _ => format!("`{ty}` is an incomplete type, with no size"),
        };
        Err(Diagnostic::error(span, message))
    }

    fn enumerator_value(&mut self, expr: &Expr) -> Outcome<i128> {
        let bits = self.integer_constant(expr)?;
        let is_negative =
            (bits as i64) < 0 && matches!(self.type_of(expr)?.kind, TypeKind::Integer { signed: true, .. });
        Ok(if is_negative { (bits as i64).into() } else { bits.into() })
    }

    fn enum_type(
        &mut self,
        tag: Option<&Ident>,
        fixed: Option<&TypeName>,
        constants: Option<&[(Ident, Option<Expr>)]>,
        is_packed: bool,
    ) -> Outcome<Type> {
        let fixed = fixed.map(|fixed| self.type_name(fixed)).transpose()?;
        let enum_name = tag.or_else(|| Some(&constants?.first()?.0)).map(|name| name.name.clone());
        let fixed = fixed.map(|fixed| Type { variety: Variety::FixedEnum, enum_name: enum_name.clone(), ..fixed });
        let known =
            tag.filter(|_| constants.is_none() && fixed.is_none()).map(|tag| self.tag(&tag.name)).transpose()?;
        let mut ty = known.flatten().or(fixed.clone()).unwrap_or(Type::INT);
        if !ty.is_integer() {
            return self.fail(format!("an enum cannot be based on `{ty}`"));
        }
        let (mut next, mut least, mut most) = (Ok(0_i128), 0_i128, 0_i128);
        // Constants that an `int` cannot hold end up with the enum's own type.
        let mut wide = Vec::new();
        for (name, value) in constants.into_iter().flatten() {
            next = value.as_ref().map_or(Ok(next), |value| self.attempt(|this| this.enumerator_value(value)))?;
            let Ok(&exact) = next.as_ref().map_err(|gap| self.declare_gap(name, gap)) else { continue };
            let value = exact as u64;
            let own = match &fixed {
                Some(fixed) => fixed.clone(),
                None if i32::try_from(exact).is_ok() => Type::INT,
                None if u32::try_from(exact).is_ok() => Type::integer(Rank::Int, false),
                None => Type::integer(Rank::Long, i64::try_from(exact).is_ok()),
            };
            (least, most) = (least.min(exact), most.max(exact));
            wide.extend((!own.matches(&Type::INT)).then_some((&name.name, value)));
            self.check_new_name(name)?;
            self.declare(&name.name, Entity::Constant(own.scalar().map_or(value, |scalar| scalar.narrow(value)), own));
            next = Ok(exact + 1);
        }
        if fixed.is_none() && constants.is_some() {
            ty = Type { enum_name, ..enum_holding(least, most, is_packed) };
            for (name, value) in wide {
                self.declare(name, Entity::Constant(value, ty.clone()));
            }
        }
        tag.inspect(|tag| self.declare_tag(&tag.name, &ty));
        Ok(ty)
    }
}

fn variable_length(length: &Expr) -> Diagnostic {
    Diagnostic::unmodelled(length.span, "a variable length here: only a local array's first")
}

/// An enum with no fixed type is the first integer that holds its constants, and unsigned if it can be.
fn enum_holding(least: i128, most: i128, is_packed: bool) -> Type {
    let candidates = [Rank::Char, Rank::Short, Rank::Int].map(|rank| Type::integer(rank, least < 0));
    let holds = |ty: &Type| {
        ty.scalar().is_some_and(|it| [least, most].iter().all(|&n| i128::from(it.narrow(n as u64) as i64) == n))
    };
    let found = candidates.into_iter().filter(|ty| is_packed || ty.size() == 4).find(holds);
    Type { variety: Variety::PlainEnum, ..found.unwrap_or(Type::integer(Rank::Long, least < 0)) }
}

pub fn qualify(mut ty: Type, qualifiers: &Qualifiers) -> Type {
    if let TypeKind::Array(element, _) = &mut ty.kind {
        *element = Rc::new(qualify(Type::clone(element), qualifiers));
    }
    if let TypeKind::Object(object) | TypeKind::Interface(object) = &mut ty.kind
        && qualifiers.kindof
    {
        Rc::make_mut(object).is_kindof = true;
    }
    ty.constant |= qualifiers.constant;
    ty.is_volatile |= qualifiers.volatile;
    ty.is_atomic |= qualifiers.atomic;
    ty.ownership = qualifiers.ownership.or(ty.ownership);
    ty
}
