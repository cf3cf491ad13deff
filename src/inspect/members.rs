//! A class's ivars, properties and methods.

use rustc_hash::{FxHashMap, FxHashSet};

use super::encoding::{Attributes, type_name};
use super::{Hex, Inspector, Ivar, Ivars, Method, Methods, Properties, Property};
use crate::code::Function;
use crate::compile::Type;
use crate::runtime::{self, Class, Imp, ListOrigin};
use crate::span::Span;
use crate::text::Text;

impl Inspector<'_, '_> {
    /// By offset, each with the class that declares it.
    pub(super) fn all_ivars(&self, class: Class) -> Vec<(Class, runtime::Ivar)> {
        let own = |class| self.rt.ivars(class).unwrap_or_default().into_iter().map(move |ivar| (class, ivar));
        self.ancestry(class).into_iter().rev().flat_map(own).collect()
    }

    /// The compiler's type for an ivar, unless it describes a newer class of the same name.
    pub(super) fn ivar_type(&self, class: Class, ivar: &runtime::Ivar) -> Option<Type> {
        let ty = self.compiler.ivar_type(&self.rt.class_name(class), &ivar.name)?;
        (ty.size() == ivar.size && !self.thing(class).replaced).then(|| ty.clone())
    }

    /// The class's own properties, by the ivar that backs each.
    pub(super) fn backed_properties(&self, class: Class) -> FxHashMap<String, runtime::Property> {
        let backed = |(_, property): (_, runtime::Property)| {
            Some((Attributes::parse(&property.attributes).get('V')?.to_string(), property))
        };
        self.rt.properties(class).unwrap_or_default().into_iter().filter_map(backed).collect()
    }

    pub fn ivars(&self, class: Class) -> Ivars {
        let mut backed = FxHashMap::default();
        let ivars = self.cut(self.all_ivars(class), |(owner, ivar)| Ivar {
            offset: ivar.offset,
            size: ivar.size,
            ty: self.ivar_type(owner, &ivar).map_or_else(|| type_name(&ivar.types), |ty| ty.to_string()),
            class_name: self.rt.class_name(owner),
            property: (backed.entry(owner).or_insert_with(|| self.backed_properties(owner)).get(&ivar.name))
                .map(|property| property.name.clone()),
            name: ivar.name,
            encoding: ivar.types,
        });
        let notes = self.damage_above(class).into_iter().chain(self.library_layout_note(class)).collect();
        Ivars { class: self.thing(class), instance_size: self.rt.instance_size(class).unwrap_or(0), ivars, notes }
    }

    pub(super) fn library_layout_note(&self, class: Class) -> Option<Text> {
        let has_own = self.all_ivars(class).iter().any(|(owner, ivar)| self.is_system(*owner) && ivar.offset > 0);
        has_own.then(|| "the library's ivars are objcrt's own: Apple leaves its layout unspecified".into())
    }

    /// A class and its metaclass, or a metaclass alone.
    fn sides(&self, class: Class) -> impl Iterator<Item = Class> {
        let metaclass = Some(self.isa_link(class)).filter(|&it| !self.is_metaclass(class) && self.rt.is_class(it));
        std::iter::once(class).chain(metaclass)
    }

    fn origin(&self, class: Class, origin: &ListOrigin) -> String {
        match origin {
            ListOrigin::Base => self.rt.class_name(class),
            ListOrigin::Category(name) => format!("({name})"),
            ListOrigin::Added => "added at run time".into(),
        }
    }

    pub fn properties(&self, class: Class) -> Properties {
        let own = |side| self.rt.properties(side).unwrap_or_default().into_iter().map(move |property| (side, property));
        let properties = self.cut(self.sides(class).flat_map(own), |(side, (origin, property))| {
            let attributes = Attributes::parse(&property.attributes);
            // An encoding cannot tell BOOL from char, or NSInteger from long.
            let ivar = attributes.get('V').and_then(|ivar| self.rt.find_ivar(side, ivar).ok().flatten());
            let declared = ivar.and_then(|(owner, ivar)| self.ivar_type(owner, &ivar)).filter(Type::is_arithmetic);
            let ty = declared.map_or_else(|| type_name(attributes.encoding), |ty| ty.to_string());
            Property {
                class_property: self.is_metaclass(side),
                declaration: attributes.declaration_as(&ty, &property.name, self.is_metaclass(side)),
                storage: self.storage(side, &property.name, &attributes),
                origin: self.origin(side, &origin),
                name: property.name.clone(),
                attributes: property.attributes.clone(),
            }
        });
        Properties { class: self.thing(class), properties, notes: self.damage_above(class).into_iter().collect() }
    }

    fn storage(&self, class: Class, name: &str, attributes: &Attributes<'_>) -> String {
        let getter = self.rt.find_selector(attributes.get('G').unwrap_or(name));
        match (attributes.get('V'), getter.and_then(|getter| self.rt.find_method(class, getter).ok().flatten())) {
            (Some(ivar), _) => format!("ivar {ivar}"),
            _ if attributes.get('D').is_some() => "@dynamic".into(),
            (_, None) => "none, and no getter".into(),
            (_, Some((owner, _))) if owner != class => {
                format!("from a protocol; {} has the getter", self.class_label(owner))
            }
            (_, Some((_, getter))) if self.is_synthesized(getter.imp) => "an association".into(),
            _ => "up to its getter".into(),
        }
    }

    /// The compiler's own functions come from no line of source.
    fn is_synthesized(&self, imp: Imp) -> bool {
        self.machine
            .function_at(imp)
            .is_some_and(|function| function.origins.iter().all(|(site, _)| *site == Span::default()))
    }

    /// The compiled code of `-[User name]`, `+[User(Add) load]` or a function. `None` if `name` is none of these.
    pub fn code_named(&self, name: &str) -> Option<Result<std::rc::Rc<Function>, String>> {
        let imp = match name.strip_prefix(['-', '+']).and_then(|rest| rest.strip_prefix('[')?.strip_suffix(']')) {
            Some(method) => {
                self.method_named(name.starts_with('+'), method).ok_or_else(|| format!("there is no method {name}"))
            }
            None => Ok(self.machine.functions().filter(|(_, function)| &*function.name == name).last()?.0),
        };
        let is_library = |imp| format!("{} is the library's, and has no source to lower", self.function(imp));
        Some(imp.and_then(|imp| self.machine.function_at(imp).ok_or_else(|| is_library(imp))))
    }

    fn method_named(&self, is_class_method: bool, method: &str) -> Option<Imp> {
        let (owner, selector) = method.trim().rsplit_once(' ')?;
        let (class, category) =
            owner.split_once('(').map_or((owner, None), |(class, rest)| (class, rest.trim().strip_suffix(')')));
        let (class, selector) = (self.rt.find_class(class.trim())?, self.rt.find_selector(selector)?);
        let side = if is_class_method { self.isa_link(class) } else { class };
        let lists = self.ancestry(side).into_iter().flat_map(|class| self.rt.method_lists(class).unwrap_or_default());
        let mut methods =
            lists.filter(|list| category.is_none() || list.origin.category() == category).flat_map(|list| list.methods);
        methods.find(|method| method.selector == selector).map(|method| method.imp)
    }

    pub fn methods(&self, class: Class) -> Methods {
        let mut seen = FxHashSet::default();
        let lists = |side| self.rt.method_lists(side).unwrap_or_default().into_iter().map(move |list| (side, list));
        let all = self
            .sides(class)
            .flat_map(lists)
            .flat_map(|(side, list)| list.methods.into_iter().map(move |method| (side, list.origin.clone(), method)));
        let methods = self.cut(all, |(side, origin, method)| Method {
            selector: self.rt.selector_name(method.selector),
            class_method: self.is_metaclass(side),
            encoding: self.rt.memory.text(method.types).unwrap_or_default(),
            imp: Hex::of(method.imp),
            function: self.function(method.imp),
            origin: self.origin(side, &origin),
            shadowed: !seen.insert((side, method.selector)),
            // A method that is only defined again has another IMP of the same name.
            swizzled: self.rt.original_imp(&method).is_some_and(|imp| self.function(imp) != self.function(method.imp)),
            synthesized: self.is_synthesized(method.imp),
        });
        Methods { class: self.thing(class), methods, notes: self.damage_above(class).into_iter().collect() }
    }
}
