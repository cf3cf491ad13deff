//! Methods: their types and families, and the lowering of their bodies.

use std::rc::Rc;

use crate::code::Symbol;
use crate::compile::c::attribute::Attributes;
use crate::compile::c::cleanup::Action;
use crate::compile::c::expression::{Hold, Value};
use crate::compile::c::type_name::MAX_TYPE_SIZE;
use crate::compile::declarations::{Entity, Family, Method};
use crate::compile::decode::{Encoded, Form};
use crate::compile::encode;
use crate::compile::layout::{Packer, Packing, Placement};
use crate::compile::lowering::{Lowering, Outcome, Role};
use crate::compile::types::{FunctionType, ObjectBase, Record, Type, TypeKind};
use crate::runtime::Profile;
use crate::runtime::image::MethodImage;
use crate::syntax::ast::{self, Ident, Name, Rank, TypeName};
use crate::syntax::{Diagnostic, Span};

/// The name under which a method's own `self` is found, even where a variable called `self` hides it.
pub const OWN_SELF: &str = ".self";

const CREATING_WORDS: [&str; 4] = ["alloc", "new", "copy", "mutableCopy"];

const RESULT_ATTRIBUTES: [&str; 4] =
    ["objc_method_family", "ns_returns_retained", "ns_returns_not_retained", "ns_returns_autoreleased"];

/// Whether the selector's first word, after any underscores, is `word`.
fn starts_with_word(selector: &str, word: &str) -> bool {
    selector
        .trim_start_matches('_')
        .strip_prefix(word)
        .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_lowercase()))
}

impl Method {
    /// `family` is the word of an `objc_method_family` attribute.
    pub fn new(selector: Name, is_class: bool, ty: FunctionType, family: Option<&str>) -> Self {
        let parameters: Vec<_> = ty.parameters.iter().map(|parameter| ("", parameter)).collect();
        let encodings = encode::method(("", &ty.result), &parameters);
        Self::with_encodings(selector, is_class, ty, family, encodings)
    }

    fn with_encodings(
        selector: Name,
        is_class: bool,
        mut ty: FunctionType,
        family: Option<&str>,
        (encoding, extended_encoding): (String, String),
    ) -> Self {
        let is = |word| starts_with_word(family.unwrap_or(&selector), word);
        let family = if is("init") && !is_class && ty.result.as_object().is_some() {
            Family::Init
        } else if ty.result.is_retainable() && CREATING_WORDS.into_iter().any(is) {
            Family::Creating
        } else {
            Family::None
        };
        let is_related = if is_class {
            is("alloc") || is("new")
        } else {
            is("init") || matches!(&*selector, "self" | "retain" | "autorelease")
        };
        if is_related && ty.result.as_object().is_some_and(|object| object.base == ObjectBase::Id) {
            ty.result = Type::object(ObjectBase::InstanceType);
        }
        ty.returns_retained = family != Family::None;
        let consumes_self = family == Family::Init;
        Self {
            selector,
            is_class,
            ty,
            encoding,
            extended_encoding,
            family,
            consumes_self,
            returns_inner_pointer: false,
            unavailable: false,
            direct: None,
            optional: false,
        }
    }

    pub fn apply_result_attributes(&mut self, attributes: Attributes<'_>) {
        self.ty.apply_result_attributes(attributes);
        self.returns_inner_pointer = attributes.has("objc_returns_inner_pointer");
        self.unavailable = attributes.has("unavailable");
    }

    /// Whether it returns a Core Foundation object that nobody has to release, which may be cast with no bridge.
    pub fn lends_cf_result(&self) -> bool {
        let creates = || CREATING_WORDS.iter().any(|word| starts_with_word(&self.selector, word));
        self.ty.result.is_bridgeable() && !self.ty.returns_cf_retained.unwrap_or_else(creates)
    }
}

impl Lowering<'_> {
    pub fn method_declaration(&mut self, written: &ast::Method) -> Outcome<Method> {
        let letters = |name: &Option<TypeName>| {
            name.as_ref().map_or(String::new(), |name| name.specifiers.qualifiers.remote.clone())
        };
        let mut resolve = |name: &Option<TypeName>| {
            let ty = name.as_ref().map_or(Ok(Type::id()), |name| self.type_name(name))?;
            Ok((
                letters(name),
                if matches!(ty.kind, TypeKind::Function(_) | TypeKind::Array(_, None)) { ty.decayed() } else { ty },
            ))
        };
        let result = resolve(&written.result)?;
        let parameters: Vec<_> =
            written.parameters.iter().map(|parameter| resolve(&parameter.ty)).collect::<Outcome<_>>()?;
        let mut ty = self.at(written.selector.span, |this| {
            let parameters = parameters.iter().map(|(_, ty)| this.parameter_type(ty)).collect::<Outcome<_>>()?;
            Ok(FunctionType::new(this.passable(result.1.clone())?, parameters))
        })?;
        ty.variadic = written.variadic;
        ty.out = (0..parameters.len()).filter(|&position| parameters[position].0.contains('o')).collect();
        for (position, parameter) in written.parameters.iter().enumerate() {
            let in_type = parameter.ty.as_ref().map_or(&[][..], |ty| &ty.specifiers.attributes);
            ty.apply_parameter_attributes(position, Attributes(&parameter.attributes, in_type));
        }
        let attributes = Attributes(&written.attributes, &[]);
        let parameters: Vec<_> = parameters.iter().map(|(letters, ty)| (letters.as_str(), ty)).collect();
        let encodings = encode::method((&result.0, &result.1), &parameters);
        let (selector, family) = (written.selector.name.clone(), attributes.word("objc_method_family"));
        let mut method = Method::with_encodings(selector, written.is_class, ty, family, encodings);
        method.apply_result_attributes(attributes);
        method.consumes_self |= attributes.has("ns_consumes_self");
        method.optional = written.optional;
        self.at(written.selector.span, |this| {
            if attributes.has("objc_direct") {
                method.direct = Some(this.direct_symbol(method.is_class, &method.selector)?);
            }
            this.check_direct_override(&method)
        })?;
        Ok(method)
    }

    /// A definition keeps the conventions that its declaration's attributes promise to callers.
    pub fn method_definition(&mut self, written: &ast::Method) -> Outcome<Rc<Method>> {
        let mut method = self.method_declaration(written)?;
        let declared = self.method(self.enclosing.class.as_ref(), &[], &method.key());
        let Some(declared) = declared else { return Ok(Rc::new(method)) };
        if method.direct.is_some() && declared.direct.is_none() {
            let message = format!("`{}` is defined as direct, but is not declared so", method.selector);
            return Err(Diagnostic::error(written.selector.span, message));
        }
        let attributes = Attributes(&written.attributes, &[]);
        if declared.ty.result.is_retainable() == method.ty.result.is_retainable()
            && !RESULT_ATTRIBUTES.iter().any(|name| attributes.has(name))
        {
            (method.family, method.ty.returns_retained) = (declared.family, declared.ty.returns_retained);
            method.consumes_self = declared.consumes_self || attributes.has("ns_consumes_self");
        }
        method.ty.inherit_parameter_attributes(&declared.ty);
        Ok(Rc::new(method))
    }

    pub fn untyped_method(&self, selector: &Name, is_class: bool, ty: FunctionType) -> Rc<Method> {
        Rc::new(Method::new(selector.clone(), is_class, ty, None))
    }

    pub fn method_from_encoding(&self, selector: &Name, is_class: bool, encoding: &str) -> Option<Rc<Method>> {
        let profile = self.compiler.headers.profile;
        let types: Vec<_> = Encoded::list(encoding)?.iter().map(|it| decoded(it, profile)).collect::<Option<_>>()?;
        let parameters = types.get(3..).filter(|parameters| parameters.len() == selector.matches(':').count())?;
        Some(self.untyped_method(
            selector,
            is_class,
            FunctionType::new(types[0].clone(), parameters.iter().map(Type::decayed).collect()),
        ))
    }

    /// Lowers a method of the enclosing class. `body` is called with `self` and `_cmd` in scope.
    /// A direct method gives no entry for the method list.
    pub fn lower_method(
        &mut self,
        method: &Rc<Method>,
        category: Option<&Name>,
        span: Span,
        body: impl Fn(&mut Self) -> Outcome<()>,
    ) -> Outcome<Option<MethodImage<Symbol>>> {
        let class = self.enclosing.class.clone().unwrap_or_default();
        let category = category.map_or(String::new(), |category| format!("({category})"));
        let (sign, direct) = (if method.is_class { '+' } else { '-' }, self.declared_direct(method));
        let symbol = direct
            .clone()
            .unwrap_or_else(|| self.fresh_symbol(format!("{sign}[{class}{category} {}]", method.selector)));
        let ((), function) = self.outermost(&symbol.name, Role::Function, |this| {
            this.enclosing.method = Some(Rc::clone(method));
            this.enter(&method.ty, 2, span)?;
            if direct.is_some() {
                this.direct_prologue(method.is_class)?;
            }
            let has_super = this.own_class().is_some_and(|class| class.superclass.is_some());
            if this.arc() && has_super && !method.is_class && &*method.selector == "dealloc" {
                this.after_scope(Action::SuperDealloc);
            }
            let own = if method.is_class { Type::class() } else { Type::instance_of(class.clone()) };
            let hold = match (this.arc(), method.consumes_self) {
                (false, _) => Hold::Borrowed,
                (true, true) => Hold::Owned,
                (true, false) => Hold::Constant,
            };
            this.bind_parameter(&Ident { name: "self".into(), span }, Value { register: 0, ty: own, hold })?;
            this.code.function.reads[0] |= direct.is_some();
            this.local_entity("self").into_iter().for_each(|own| this.declare(&OWN_SELF.into(), own));
            this.bind_parameter(&Ident { name: "_cmd".into(), span }, Value::new(1, Type::SELECTOR))?;
            body(this)
        })?;
        self.unit.functions.push((symbol.clone(), function));
        let entry =
            || MethodImage { selector: method.selector.to_string(), types: method.encoding.clone(), code: symbol };
        Ok(direct.is_none().then(entry))
    }

    /// The receiver of the method in hand, which `super` and a bare ivar mean. At the top of a script it is `self`.
    pub fn own_self(&mut self) -> Outcome<Value> {
        let name = if self.local_entity(OWN_SELF).is_some() { OWN_SELF } else { "self" };
        let own = self.name(&name.into(), false)?;
        self.read(own)
    }

    /// Whether a variable called `self`, such as a block's parameter, hides the method's own.
    pub fn is_self_hidden(&self) -> bool {
        let local = |name| if let Some(Entity::Local(local)) = self.local_entity(name) { Some(local) } else { None };
        local("self").zip(local(OWN_SELF)).is_some_and(|(named, own)| !Rc::ptr_eq(&named, &own))
    }

    pub fn written_method(
        &mut self,
        method: &Rc<Method>,
        written: &ast::Method,
        body: &ast::Body,
        category: Option<&Name>,
    ) -> Outcome<Option<MethodImage<Symbol>>> {
        if &*method.selector != "dealloc" && !method.is_class {
            self.at(written.selector.span, |this| this.forbid_under_arc(&method.selector))?;
        }
        self.lower_method(method, category, body.span, |this| {
            this.bind_parameters(&method.ty, 2, written.parameters.iter().map(|parameter| Some(&parameter.name)))?;
            this.finish_body(body)
        })
    }
}

/// A type with this encoding, unless it or a part of it is larger than a type may be.
fn decoded(encoded: &Encoded<'_>, profile: &Profile) -> Option<Type> {
    let ty = match &encoded.form {
        Form::Object(_) | Form::Block => Type::id(),
        Form::Pointer(_) | Form::Simple('?') => Type::VOID.pointer(),
        Form::Array(length, element) => decoded(element, profile)?.array((*length).into()),
        Form::BitField(bits) => Type::CHAR.array(bits.div_ceil(8).into()),
        Form::Record { is_union, name, fields } => {
            let mut packer = Packer::new(0, *is_union, Packing::default());
            for (name, field) in fields {
                packer.add(name.map(Name::from), decoded(field, profile)?, None, Placement::default());
            }
            TypeKind::Record(Rc::new(Record {
                is_union: *is_union,
                tag: Some((*name).into()),
                layout: packer.finish(1).into(),
                is_transparent: false.into(),
            }))
            .into()
        }
        Form::Simple('D') => TypeKind::LongDouble { size: profile.abi.long_double_size }.into(),
        Form::Simple(letter) => match letter.to_ascii_lowercase() {
            'v' => Type::VOID,
            'b' => TypeKind::Bool.into(),
            'f' => TypeKind::Float.into(),
            'd' => Type::DOUBLE,
            '#' => Type::class(),
            ':' => Type::SELECTOR,
            '*' => Type::CHAR.pointer(),
            'c' => Type::integer(Rank::Char, letter.is_lowercase()),
            's' => Type::integer(Rank::Short, letter.is_lowercase()),
            'q' => Type::integer(Rank::Long, letter.is_lowercase()),
            _ => Type::integer(Rank::Int, letter.is_lowercase()),
        },
    };
    Some(ty).filter(|ty| ty.size() <= MAX_TYPE_SIZE)
}
