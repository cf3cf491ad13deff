//! `@property` declarations and their attribute strings.

use std::rc::Rc;

use crate::compile::c::attribute::Attributes;
use crate::compile::declarations::{Method, Policy, Property};
use crate::compile::encode;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{FunctionType, Type};
use crate::runtime::image::PropertyImage;
use crate::syntax::ast::{self, Declarator, Ident, Name, Ownership};
use crate::syntax::{Diagnostic, Span};

const IGNORED_ATTRIBUTES: [&str; 5] = ["nonnull", "nullable", "null_resettable", "null_unspecified", "_Nullable"];

pub fn setter_name(property: &str) -> Name {
    let mut letters = property.chars();
    let first = letters.next().map(|first| first.to_ascii_uppercase());
    format!("set{}{}:", String::from_iter(first), letters.as_str()).into()
}

/// What is in the parentheses.
#[derive(Clone, Default)]
struct Written {
    policy: Option<(Policy, Ident)>,
    is_class: bool,
    is_direct: bool,
    atomic: Option<bool>,
    readonly: Option<bool>,
    getter: Option<Name>,
    setter: Option<Name>,
}

impl Written {
    fn read(attributes: &[(Ident, Option<Name>)]) -> Outcome<Self> {
        let mut written = Self::default();
        for (word, value) in attributes {
            match &*word.name {
                "strong" | "retain" => written.choose(Policy::Strong, word)?,
                "assign" | "unsafe_unretained" => written.choose(Policy::Assign, word)?,
                "copy" => written.choose(Policy::Copy, word)?,
                "weak" => written.choose(Policy::Weak, word)?,
                "class" => written.is_class = true,
                "direct" => written.is_direct = true,
                "atomic" | "nonatomic" => choose_one(&mut written.atomic, word, ["atomic", "nonatomic"])?,
                "readonly" | "readwrite" => choose_one(&mut written.readonly, word, ["readonly", "readwrite"])?,
                "getter" => written.getter.clone_from(value),
                "setter" => written.setter.clone_from(value),
                other if IGNORED_ATTRIBUTES.contains(&other) => {}
                other => return Err(Diagnostic::error(word.span, format!("`{other}` is not a property attribute"))),
            }
        }
        Ok(written)
    }

    /// A redeclaration keeps the getter and any stated policy, and the atomicity unless it states its own.
    fn redeclaring(&self, primary: &Property, span: Span) -> Self {
        let word = Ident { name: if primary.written_policy.is_some() { "retain" } else { "strong" }.into(), span };
        Self {
            policy: primary.states_policy.then_some((primary.policy, word)).or(self.policy.clone()),
            atomic: self.atomic.or(Some(primary.atomic)),
            getter: (primary.custom_getter || self.getter.is_some()).then(|| primary.getter.selector.clone()),
            ..self.clone()
        }
    }

    fn choose(&mut self, policy: Policy, word: &Ident) -> Outcome<()> {
        match self.policy.replace((policy, word.clone())) {
            Some((earlier, other)) if earlier != policy => Err(Diagnostic::error(
                word.span,
                format!("a property cannot be both `{}` and `{}`", other.name, word.name),
            )),
            _ => Ok(()),
        }
    }
}

/// For two attributes that exclude each other. The first one means true.
fn choose_one(choice: &mut Option<bool>, word: &Ident, [yes, no]: [&str; 2]) -> Outcome<()> {
    let is_yes = &*word.name == yes;
    if choice.replace(is_yes) == Some(!is_yes) {
        return Err(Diagnostic::error(word.span, format!("a property cannot be both `{yes}` and `{no}`")));
    }
    Ok(())
}

impl Lowering<'_> {
    pub fn properties(&mut self, property: &ast::Property, category: Option<&Name>) -> Outcome<Vec<Rc<Property>>> {
        let (written, base) = (Written::read(&property.attributes)?, self.base_type(&property.declaration.specifiers)?);
        let declare = |declarator: &Declarator| {
            self.at(declarator.span, |this| {
                let ty =
                    this.derive(base.clone(), &declarator.derived, declarator.span).and_then(|ty| this.passable(ty))?;
                this.one_property(property, declarator, &written, ty, category).map(Rc::new)
            })
        };
        property.declaration.declarators.iter().map(declare).collect()
    }

    /// The property of the main interface that an extension declares again.
    fn redeclared_property(
        &self,
        name: &Name,
        written: &Written,
        ty: &Type,
        category: Option<&Name>,
    ) -> Outcome<Option<Rc<Property>>> {
        let class = self.own_class().filter(|_| category.is_some_and(|category| category.is_empty()));
        let is_primary = |it: &&Rc<Property>| it.is_class == written.is_class && it.category.is_none();
        let primary = class.and_then(|class| class.properties.named(name).find(is_primary).cloned());
        match primary.as_ref().filter(|_| self.is_strict()) {
            Some(primary) if !primary.readonly => {
                self.fail(format!("an extension can declare `{name}` again only if the @interface has it `readonly`"))
            }
            Some(primary) if !(primary.ty.matches(ty) || primary.ty.is_retainable() && ty.is_retainable()) => {
                self.fail(format!("the @interface declares `{name}` as `{}`", primary.ty))
            }
            _ => Ok(primary),
        }
    }

    fn check_property_ownership(&self, written: &Written, ty: &Type) -> Outcome<()> {
        match (&written.policy, ty.ownership) {
            (Some((Policy::Strong | Policy::Copy, word)), Some(Ownership::Weak)) if self.is_strict() => {
                self.fail(format!("a `{}` property cannot be `__weak`", word.name))
            }
            _ => Ok(()),
        }
    }

    fn one_property(
        &mut self,
        property: &ast::Property,
        declarator: &Declarator,
        written: &Written,
        ty: Type,
        category: Option<&Name>,
    ) -> Outcome<Property> {
        let Some(Ident { name, span }) = declarator.name.clone() else { return self.fail("a property needs a name") };
        self.require_complete(&ty, span)?;
        let primary = self.redeclared_property(&name, written, &ty, category)?;
        let written = &primary.map_or_else(|| written.clone(), |primary| written.redeclaring(&primary, span));
        self.check_property_ownership(written, &ty)?;
        let policy = match (&written.policy, ty.ownership) {
            (Some((policy, word)), _) if *policy != Policy::Assign && !ty.is_retainable() => {
                return Err(Diagnostic::error(
                    word.span,
                    format!("`{}` needs an object, and this property is `{ty}`", word.name),
                ));
            }
            (Some((policy, _)), _) => *policy,
            (None, Some(Ownership::Weak)) => Policy::Weak,
            (None, None | Some(Ownership::Strong)) if ty.is_retainable() && self.arc() => Policy::Strong,
            (None, _) => Policy::Assign,
        };
        let policy = if policy == Policy::Strong
            && ty.is_block()
            && written.policy.as_ref().is_none_or(|(_, word)| &*word.name != "retain")
        {
            Policy::Copy
        } else {
            policy
        };
        let (value, attributes) = (ty.unqualified(), Attributes::of(&property.declaration.specifiers, declarator));
        let accessor = |selector: Name, ty, family| -> Outcome<Method> {
            Ok(Method {
                optional: property.optional,
                unavailable: attributes.has("unavailable"),
                direct: written.is_direct.then(|| self.direct_symbol(written.is_class, &selector)).transpose()?,
                ..Method::new(selector, written.is_class, ty, family)
            })
        };
        let getter_name = written.getter.clone().unwrap_or_else(|| name.clone());
        let mut getter =
            accessor(getter_name, FunctionType::new(value.clone(), Vec::new()), attributes.word("objc_method_family"))?;
        getter.apply_result_attributes(attributes);
        let setter_name = written.setter.clone().unwrap_or_else(|| setter_name(&name));
        Ok(Property {
            setter: Rc::new(accessor(setter_name, FunctionType::new(Type::VOID, vec![value]), None)?),
            getter: Rc::new(getter),
            written_policy: match &written.policy {
                Some((policy, word)) => (&*word.name != "strong").then_some(*policy),
                None => (policy == Policy::Weak).then_some(policy),
            },
            states_policy: written.policy.is_some() || ty.ownership.is_some(),
            is_class: written.is_class,
            atomic: written.atomic.unwrap_or(true),
            readonly: written.readonly.unwrap_or(false),
            custom_getter: written.getter.is_some(),
            custom_setter: written.setter.is_some(),
            optional: property.optional,
            category: category.cloned(),
            name,
            ty,
            policy,
            span,
        })
    }
}

impl Property {
    pub fn accessors(&self) -> impl Iterator<Item = &Rc<Method>> {
        std::iter::once(&self.getter).chain((!self.readonly).then_some(&self.setter))
    }

    pub fn image(&self, is_dynamic: bool, ivar: Option<&Name>) -> PropertyImage {
        let policy = match if self.readonly { self.written_policy } else { Some(self.policy) } {
            Some(Policy::Copy) => ",C",
            Some(Policy::Strong) => ",&",
            Some(Policy::Weak) => ",W",
            Some(Policy::Assign) | None => "",
        };
        let mark = |is_set: bool, text: &str| if is_set { text.to_owned() } else { String::new() };
        let attributes = [
            format!("T{}", encode::property(&self.ty)),
            mark(self.optional, ",?"),
            mark(self.readonly, ",R"),
            policy.into(),
            mark(is_dynamic, ",D"),
            mark(!self.atomic, ",N"),
            mark(self.custom_getter, &format!(",G{}", self.getter.selector)),
            mark(self.custom_setter, &format!(",S{}", self.setter.selector)),
            ivar.map_or(String::new(), |ivar| format!(",V{ivar}")),
        ];
        PropertyImage { name: self.name.to_string(), attributes: attributes.concat() }
    }
}
