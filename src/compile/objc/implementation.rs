//! `@implementation`: a class or a category to its functions and its image.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::interface::ivar_in_category;
use super::synthesis::{Storage, Synthesis};
use crate::code::{ClassDefinition, Constant, Extension, Symbol};
use crate::compile::c::place::Place;
use crate::compile::declarations::{Class, Method, MethodKey, Property, Stage};
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{FunctionType, Type};
use crate::runtime::image::{
    CategoryImage, Members, RO_HAS_CXX_DTOR_ONLY, RO_HAS_CXX_STRUCTORS, RO_HAS_WEAK_WITHOUT_ARC, RO_IS_ARC,
};
use crate::syntax::ast::{self, Container, Member, Name, Visibility};
use crate::syntax::{Diagnostic, Span};

/// The methods that an implementation defines, each with its source.
pub type Written<'a> = Vec<(Rc<Method>, &'a ast::Method)>;

pub fn keys_of(written: &Written<'_>) -> FxHashSet<MethodKey> {
    written.iter().map(|(method, _)| method.key()).collect()
}

impl Lowering<'_> {
    pub fn class_implementation(&mut self, container: &Container) -> Outcome<()> {
        let name = &container.name;
        if self.class(&name.name)?.is_none_or(|class| class.stage == Stage::Forward) {
            self.interface(&Container { members: Vec::new(), ..container.clone() })?;
        }
        let class = self.declared_class(name)?;
        if class.stage == Stage::Implemented {
            return Err(Diagnostic::error(name.span, format!("`{}` already has an @implementation", name.name)));
        }
        if let Some(written) = &container.superclass
            && self.is_strict()
            && class.superclass.as_ref() != Some(self.declared_class(written)?.name())
        {
            return Err(Diagnostic::error(
                written.span,
                format!("the @interface of `{}` names another superclass", name.name),
            ));
        }
        if let Some(superclass) = &class.superclass {
            self.require(Constant::ClassReference(superclass.clone()), name.span);
        }
        let name = class.name().clone();
        drop(class);
        self.within_class(&name, Vec::new(), |this| this.implement(&name, &this.with_direct_members(container, true)))
    }

    fn implement(&mut self, name: &Name, members: &[Member]) -> Outcome<()> {
        for member in members {
            match member {
                Member::Ivars(visibility, declaration) if !self.repeats_interface(name, declaration) => {
                    self.add_ivars(name, visibility.unwrap_or(Visibility::Private), declaration)?;
                }
                _ => {}
            }
        }
        let written = self.declare_written(name, members)?;
        let syntheses = self.plan_synthesis(name, members, &written)?;
        if self.is_strict() {
            self.freeze_extents(name)?;
        }
        self.lay_out(name)?;
        let is_settled = self
            .ancestry(name)
            .nth(1)
            .is_none_or(|superclass| superclass.is_settled && self.first_free_byte(name) == superclass.size);
        let class = self.edit_class(name, |class| {
            (class.stage, class.is_settled) = (Stage::Implemented, is_settled);
            class.clone()
        })?;
        self.at(Span::default(), |this| this.within_limits(Type::CHAR.array(class.size)))?;
        let mut defined = self.define_members(&class, None, members, &written, &syntheses)?;
        self.list_properties_and_protocols(
            &mut defined,
            class.properties_of(None),
            &class.adopted_by(None),
            &syntheses,
        );
        let needs_destructor = class.ivars.iter().any(|ivar| self.is_managed(&ivar.ty));
        if needs_destructor {
            defined.instance_methods.extend(self.cxx_destruct(&class)?);
        }
        let flags = match (self.arc(), needs_destructor) {
            (true, false) => RO_IS_ARC,
            (true, true) => RO_IS_ARC | RO_HAS_CXX_STRUCTORS | RO_HAS_CXX_DTOR_ONLY,
            (false, true) => RO_HAS_WEAK_WITHOUT_ARC | RO_HAS_CXX_STRUCTORS | RO_HAS_CXX_DTOR_ONLY,
            (false, false) => 0,
        };
        let mut image = class.image(flags, self.arc());
        image.members = defined;
        let offsets: Vec<Symbol> = image.ivars.iter().map(|ivar| class.offset_symbol(&ivar.name)).collect();
        offsets.iter().for_each(|offset| self.define_variable(offset, 8));
        self.unit.classes.push(ClassDefinition { symbol: class.symbol, superclass: class.superclass, image, offsets });
        Ok(())
    }

    /// Old code lists the interface's ivars again in the implementation.
    fn repeats_interface(&self, class: &Name, declaration: &ast::Declaration) -> bool {
        let mut names = declaration.declarators.iter().filter_map(|declarator| declarator.name.as_ref());
        self.is_script()
            && names.all(|name| self.ivar(class, &name.name).is_some_and(|(owner, _)| owner.name() == class))
    }

    /// A shorthand implements only its `associated` properties, and any other category all that it declares.
    pub fn category_implementation(
        &mut self,
        container: &Container,
        category: &Name,
        associated: Option<&[Name]>,
    ) -> Outcome<()> {
        let name = self.declared_class(&container.name)?.name().clone();
        self.require(Constant::ClassReference(name.clone()), container.name.span);
        for member in &container.members {
            match member {
                Member::Ivars(_, declaration) => return Err(ivar_in_category(declaration)),
                Member::Synthesize(name, _) => {
                    let error = Diagnostic::error(name.span, "a category cannot @synthesize, as it cannot add an ivar");
                    return Err(error.with_help("write the accessors, and keep the value in an associated object"));
                }
                _ => {}
            }
        }
        let members = self.with_direct_members(container, true);
        self.within_class(&name, Vec::new(), |this| {
            let written = this.declare_written(&name, &members)?;
            let class = this.declared_class(&container.name)?;
            let properties = match associated {
                Some(names) => class.properties_among(category, names),
                None => class.properties_of(Some(category)),
            };
            let syntheses = this.plan_category(&properties, &container.members, associated.is_some());
            let mut members = this.define_members(&class, Some(category), &container.members, &written, &syntheses)?;
            this.list_properties_and_protocols(&mut members, properties, &class.adopted_by(Some(category)), &syntheses);
            this.unit
                .extensions
                .push((name.clone(), Extension::Category(CategoryImage { name: category.to_string(), members })));
            Ok(())
        })
    }

    /// Methods pasted on their own, for a class that is already implemented.
    pub fn bare_methods(&mut self, class: &Name, members: &[Member]) -> Outcome<()> {
        self.within_class(class, Vec::new(), |this| {
            let written = this.declare_written(class, members)?;
            let defined = this.written_methods(&written, None);
            this.unit.extensions.push((class.clone(), Extension::Methods(defined)));
            Ok(())
        })
    }

    /// Every method can use every other, wherever it is written, so all are declared before any body is lowered.
    fn declare_written<'m>(&mut self, class: &Name, members: &'m [Member]) -> Outcome<Written<'m>> {
        let mut written: Written<'m> = Vec::new();
        let mut keys = FxHashSet::default();
        for member in members {
            match member {
                Member::Item(item) if is_declaration(item) => self.item(item)?,
                Member::Method(source) => {
                    let method = self.method_definition(source)?;
                    if source.body.is_some() && !keys.insert(method.key()) {
                        if !self.is_script() {
                            return Err(Diagnostic::error(
                                source.selector.span,
                                format!("`{}` is defined twice", method.selector),
                            ));
                        }
                        self.note(
                            source.selector.span,
                            format!("`{}` is defined again, and replaces the earlier one", method.selector),
                        );
                        written.retain(|(earlier, _)| earlier.key() != method.key());
                    }
                    let declared = self.edit_class(class, |class| class.methods.get(&method.key()).cloned())?;
                    if declared.is_none_or(|declared| self.is_script() && declared.encoding != method.encoding) {
                        self.add_method(class, Rc::clone(&method))?;
                    }
                    written.extend(source.body.is_some().then_some((method, source)));
                }
                _ => {}
            }
        }
        Ok(written)
    }

    fn written_methods(&mut self, written: &Written<'_>, category: Option<&Name>) -> Members<Symbol> {
        let mut defined = Members::default();
        for (method, source, body) in
            written.iter().filter_map(|(method, source)| Some((method, source, source.body.as_ref()?)))
        {
            let outcome = self
                .written_method(method, source, body, category)
                .map(|image| image.into_iter().for_each(|image| defined.add_method(method.is_class, image)));
            self.recover(outcome);
        }
        defined
    }

    fn define_members(
        &mut self,
        class: &Class,
        category: Option<&Name>,
        members: &[Member],
        written: &Written<'_>,
        syntheses: &[Synthesis],
    ) -> Outcome<Members<Symbol>> {
        self.inner_functions(members)?;
        let mut defined = self.written_methods(written, category);
        let written = keys_of(written);
        for synthesis in syntheses {
            let is_written = |accessor: &Rc<Method>| written.contains(&accessor.key());
            for accessor in synthesis
                .property
                .accessors()
                .filter(|accessor| !is_written(accessor) && !matches!(synthesis.storage, Storage::Dynamic))
            {
                if let Some(image) = self.synthesize(class, category, synthesis, accessor)? {
                    defined.add_method(accessor.is_class, image);
                }
            }
        }
        Ok(defined)
    }

    fn list_properties_and_protocols(
        &mut self,
        defined: &mut Members<Symbol>,
        properties: Vec<Rc<Property>>,
        protocols: &[Name],
        syntheses: &[Synthesis],
    ) {
        let inherited = self.protocol_closure(protocols).into_iter().flat_map(|protocol| protocol.properties.clone());
        let listed: Vec<_> = properties.into_iter().chain(inherited).filter(|it| it.getter.direct.is_none()).collect();
        let storages: FxHashMap<_, _> =
            syntheses.iter().rev().map(|it| ((it.property.is_class, &*it.property.name), &it.storage)).collect();
        defined.set_properties(&listed, &|property| match storages.get(&(property.is_class, &*property.name)) {
            Some(Storage::Ivar(ivar)) => property.image(false, Some(ivar)),
            storage => property.image(matches!(storage, Some(Storage::Dynamic)), None),
        });
        defined.protocols = self.emit_protocols(protocols);
    }

    /// The C functions inside an implementation, which may use each other and the class's ivars.
    fn inner_functions(&mut self, members: &[Member]) -> Outcome<()> {
        let functions = || {
            members.iter().filter_map(|member| {
                if let Member::Item(ast::Item::Function(function)) = member { Some(function) } else { None }
            })
        };
        functions().try_for_each(|function| self.function_prototype(function, false).map(drop))?;
        for function in functions() {
            let outcome = self.function_definition(function);
            self.recover(outcome);
        }
        Ok(())
    }

    fn cxx_destruct(&mut self, class: &Class) -> Outcome<Option<crate::runtime::image::MethodImage<Symbol>>> {
        let method = self.untyped_method(&".cxx_destruct".into(), false, FunctionType::new(Type::VOID, Vec::new()));
        self.lower_method(&method, None, Span::default(), |this| {
            for ivar in class.ivars.iter().rev() {
                if this.is_managed(&ivar.ty) {
                    let place: Place = this.ivar_place(0, class, ivar);
                    this.destroy(&place);
                }
            }
            Ok(())
        })
    }
}

fn is_declaration(item: &ast::Item) -> bool {
    !matches!(item, ast::Item::Function(_))
}
