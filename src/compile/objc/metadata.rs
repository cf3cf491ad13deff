//! Declarations to the images that the runtime loads, each list in clang's order.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::compile::declarations::{Class, Property, Protocol};
use crate::compile::encode;
use crate::compile::layout::ivar_bitmap;
use crate::compile::lowering::Lowering;
use crate::compile::types::ObjectType;
use crate::runtime::image::{ClassImage, IvarImage, Members, MethodImage, PropertyImage, ProtocolImage, RO_ROOT};
use crate::syntax::ast::{Name, Ownership};
use crate::syntax::limits::with_stack;

impl<Code> Members<Code> {
    pub fn add_method(&mut self, is_class: bool, method: MethodImage<Code>) {
        if is_class { &mut self.class_methods } else { &mut self.instance_methods }.push(method);
    }

    /// Of two properties with one name, the first stands.
    pub fn set_properties(&mut self, properties: &[Rc<Property>], image: &dyn Fn(&Property) -> PropertyImage) {
        let mut listed = FxHashSet::default();
        for property in properties.iter().filter(|it| listed.insert((it.is_class, it.name.clone()))) {
            if property.is_class { &mut self.class_properties } else { &mut self.instance_properties }
                .push(image(property));
        }
    }
}

impl Protocol {
    pub fn name_at_run_time(&self) -> &Name {
        self.runtime_name.as_ref().unwrap_or(&self.name)
    }

    pub fn image(&self) -> ProtocolImage {
        let mut image = ProtocolImage { name: self.name_at_run_time().to_string(), ..ProtocolImage::default() };
        for method in &self.methods {
            let members = if method.optional { &mut image.optional } else { &mut image.required };
            members.add_method(
                method.is_class,
                MethodImage { selector: method.selector.to_string(), types: method.encoding.clone(), code: () },
            );
            image
                .extended_types
                .insert((method.is_class, method.selector.to_string()), method.extended_encoding.clone());
        }
        image.required.set_properties(&self.properties, &|property| property.image(false, None));
        image.required.protocols = self.inherited.iter().map(Name::to_string).collect();
        image
    }
}

/// Whether a member declared in `from` belongs to the class itself (`None`) or to the named category.
fn belongs(from: Option<&Name>, category: Option<&Name>) -> bool {
    from.filter(|name| !name.is_empty()) == category
}

impl Class {
    pub fn adopted_by(&self, category: Option<&Name>) -> Vec<Name> {
        let mut names: Vec<Name> = Vec::new();
        // An extension's protocols come before those of the main interface.
        for (from, name) in [true, false].iter().flat_map(|&first| {
            self.protocols.iter().filter(move |(from, _)| from.is_some() == first && belongs(from.as_ref(), category))
        }) {
            names.extend((from.is_none() || !names.contains(name)).then(|| name.clone()));
        }
        names
    }

    /// Those of its extensions first, as they may redeclare the others.
    pub fn properties_of(&self, category: Option<&Name>) -> Vec<Rc<Property>> {
        let mut own: Vec<_> = self.properties.of(category).cloned().collect();
        own.sort_by_key(|property| property.category.is_none());
        own
    }

    /// The named category's properties that have these names, each once.
    pub fn properties_among(&self, category: &Name, names: &[Name]) -> Vec<Rc<Property>> {
        let mut seen = FxHashSet::default();
        let named = names.iter().filter(|name| seen.insert(*name)).flat_map(|name| self.properties.named(name));
        named.filter(|property| property.category.as_ref() == Some(category)).cloned().collect()
    }

    /// With no members yet.
    pub fn image<Code: Default>(&self, flags: u32, is_arc: bool) -> ClassImage<Code> {
        let start = self.ivars.first().map_or(self.size, |ivar| ivar.offset);
        let bitmap = |wanted| ivar_bitmap(self.ivars.iter().map(|ivar| (ivar.offset, &ivar.ty)), start, wanted);
        let ivars = self.ivars.iter().filter(|ivar| !ivar.name.is_empty()).map(|ivar| IvarImage {
            name: ivar.name.to_string(),
            types: encode::ivar(&ivar.ty, ivar.bit_width),
            offset: ivar.offset as u32,
            size: ivar.ty.size() as u32,
            alignment: ivar.ty.alignment() as u32,
            offset_variable: crate::runtime::Address::NULL,
        });
        ClassImage {
            name: self.runtime_name.as_ref().unwrap_or(self.name()).to_string(),
            flags: self.flags | flags | if self.superclass.is_none() { RO_ROOT } else { 0 },
            instance_start: start as u32,
            instance_size: self.size as u32,
            ivars: ivars.collect(),
            ivar_layout: if is_arc { bitmap(Ownership::Strong) } else { Vec::new() },
            weak_ivar_layout: bitmap(Ownership::Weak),
            members: Members::default(),
        }
    }

    pub fn system_image(&self) -> ClassImage {
        let mut image = self.image(0, false);
        image.members.set_properties(&self.properties.to_vec(), &|property| property.image(false, None));
        image.members.protocols = self.protocols.iter().map(|(_, name)| name.to_string()).collect();
        image
    }
}

impl Lowering<'_> {
    /// Emits the protocols of a list, and gives the list as the runtime has it.
    pub fn emit_protocols(&mut self, names: &[Name]) -> Vec<String> {
        let listed = self.runtime_protocols(names);
        listed.iter().for_each(|name| self.emit_protocol(name));
        listed.iter().map(|name| self.protocol_runtime_name(name).to_string()).collect()
    }

    pub fn protocol_runtime_name(&self, name: &Name) -> Name {
        self.compiler.declarations.protocols.get(name).map_or(name, |protocol| protocol.name_at_run_time()).clone()
    }

    /// A protocol with no metadata gives way to its nearest ancestors that have some, unless another implies them.
    fn runtime_protocols(&self, names: &[Name]) -> Vec<Name> {
        let hidden = |name: &Name| self.compiler.declarations.protocols.get(name).filter(|it| it.is_compile_time_only);
        let (mut listed, mut waiting): (Vec<Name>, Vec<Name>) =
            names.iter().cloned().partition(|it| hidden(it).is_none());
        let (mut seen, mut stand_ins) = (FxHashSet::default(), Vec::new());
        waiting.reverse();
        while let Some(name) = waiting.pop() {
            match hidden(&name) {
                _ if !seen.insert(name.clone()) => {}
                Some(protocol) => waiting.extend(protocol.inherited.iter().rev().cloned()),
                None => stand_ins.extend(self.protocol(&name).ok().flatten()),
            }
        }
        if !stand_ins.is_empty() {
            let implied = self.protocol_closure(listed.iter().chain(stand_ins.iter().flat_map(|it| &it.inherited)));
            let needed = stand_ins.iter().filter(|stand_in| implied.iter().all(|it| it.name != stand_in.name));
            listed.extend(needed.map(|stand_in| stand_in.name.clone()));
        }
        listed
    }

    /// An object type as an encoding spells it. `None` unless `objc_runtime_name` renames a part of it.
    pub fn runtime_spelling(&self, object: &ObjectType) -> Option<Name> {
        let renamed =
            object.class_name().and_then(|name| self.compiler.declarations.classes.get(name)?.runtime_name.as_ref());
        if renamed.is_none() && object.protocols.iter().all(|name| self.protocol_runtime_name(name) == *name) {
            return None;
        }
        let protocols: String =
            object.protocols.iter().map(|it| format!("<{}>", self.protocol_runtime_name(it))).collect();
        Some(format!("{}{protocols}", renamed.or(object.class_name()).map_or("", |name| name)).into())
    }

    /// Adds one of the user's protocols to the unit, after those that it inherits.
    pub fn emit_protocol(&mut self, name: &Name) {
        if self.routine.role == crate::compile::lowering::Role::Unevaluated {
            return;
        }
        let Some(protocol) = self.compiler.declarations.protocols.get(name).cloned() else { return };
        if self.compiler.declarations.emitted_protocols.insert(name.clone()).is_none() {
            let mut image = protocol.image();
            image.required.protocols = with_stack(|| self.emit_protocols(&protocol.inherited));
            self.unit.protocols.push(image);
        }
    }
}
