//! `protocol_t`: loading, reading and building protocols. Two protocols are the same if their names are.

use rustc_hash::FxHashSet;

use super::host::inform;
use super::image::ProtocolImage;
use super::list_index::Key;
use super::lists::{FIXED_UP, ListKind, METHOD_SIZE, PROPERTY_SIZE};
use super::load::Writer;
use super::memory::SYSTEM_PROTOCOLS;
use super::{Address, Class, Flow, Host, Imp, Method, Placement, Property, Runtime, Sel, Word, words};

const SYSTEM_PROTOCOL_ROOM: u64 = 0x5000;
pub(super) const NAME: u64 = 8;
pub(super) const PROTOCOLS: u64 = 16;
const INSTANCE_METHODS: u64 = 24;
const INSTANCE_PROPERTIES: u64 = 56;
const SIZE_AND_FLAGS: u64 = 64;
const EXTENDED_METHOD_TYPES: u64 = 72;
const CLASS_PROPERTIES: u64 = 88;
const SIZE: u64 = 96;
/// The class of a protocol until it is registered.
const INCOMPLETE: &str = "__IncompleteProtocol";

/// Which of a protocol's four method lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodKind {
    pub is_required: bool,
    pub is_instance: bool,
}

impl MethodKind {
    /// In the order of the lists, which is also that of the extended types.
    const ALL: [Self; 4] = [
        Self { is_required: true, is_instance: true },
        Self { is_required: true, is_instance: false },
        Self { is_required: false, is_instance: true },
        Self { is_required: false, is_instance: false },
    ];

    fn offset(self) -> u64 {
        INSTANCE_METHODS + u64::from(!self.is_required) * 16 + u64::from(!self.is_instance) * 8
    }

    fn properties_offset(self) -> u64 {
        if self.is_instance { INSTANCE_PROPERTIES } else { CLASS_PROPERTIES }
    }
}

impl Runtime {
    /// Those that it inherits are loaded already. A user's protocol takes its name over from any that had it.
    pub fn load_protocol(&self, host: &mut impl Host, image: &ProtocolImage, placement: Placement) -> Flow<Address> {
        if !self.ns_object().is_nil() {
            host.load_system_class("Protocol")?;
        }
        let mut writer = Writer::new(self, placement, SYSTEM_PROTOCOLS, SYSTEM_PROTOCOL_ROOM);
        let (required, optional, isa) = (&image.required, &image.optional, self.classes.read().protocol_class);
        let words: [Word; SIZE as usize / 8] = words![
            isa,
            writer.text(&image.name)?,
            writer.protocols(&required.protocols)?,
            writer.methods(&required.instance_methods, |()| Imp::NULL)?,
            writer.methods(&required.class_methods, |()| Imp::NULL)?,
            writer.methods(&optional.instance_methods, |()| Imp::NULL)?,
            writer.methods(&optional.class_methods, |()| Imp::NULL)?,
            writer.properties(&required.instance_properties)?,
            SIZE,
            0,
            0,
            writer.properties(&required.class_properties)?,
        ];
        let protocol = writer.words(&words)?;
        self.write_extended_types(&mut writer, protocol, image)?;
        if placement == Placement::User || self.find_protocol(&image.name).is_none() {
            self.classes.write().protocols.insert(image.name.clone(), protocol);
        }
        Ok(protocol)
    }

    fn write_extended_types(&self, writer: &mut Writer<'_>, protocol: Address, image: &ProtocolImage) -> Flow<()> {
        let mut texts = Vec::new();
        for (kind, method) in self.all_protocol_methods(protocol)? {
            let types = image.extended_types.get(&(!kind.is_instance, self.selector_name(method.selector)));
            texts.push(types.map_or(Ok(method.types), |types| writer.text(types))?);
        }
        let array = if texts.is_empty() { Address::NULL } else { writer.words(&texts)? };
        self.memory.store_word(protocol + EXTENDED_METHOD_TYPES, array)
    }

    /// The protocol's own, through its four lists.
    fn all_protocol_methods(&self, protocol: Address) -> Flow<Vec<(MethodKind, Method)>> {
        let mut all = Vec::new();
        for kind in MethodKind::ALL {
            all.extend(self.protocol_methods(protocol, kind)?.into_iter().map(|method| (kind, method)));
        }
        Ok(all)
    }

    /// `_protocol_getMethodTypeEncoding`.
    pub fn extended_method_types(&self, protocol: Address, selector: Sel, kind: MethodKind) -> Flow<Option<Address>> {
        let (mut waiting, mut seen) = (vec![protocol], FxHashSet::default());
        while let Some(protocol) = waiting.pop() {
            let array: Address = self.memory.load_as(protocol + EXTENDED_METHOD_TYPES)?;
            if (array.is_null() && !self.profile.release.inherits_extended_types) || !seen.insert(protocol) {
                continue;
            }
            let is_wanted =
                |(its_kind, method): &(MethodKind, Method)| *its_kind == kind && method.selector == selector;
            if let Some(index) =
                self.all_protocol_methods(protocol)?.iter().position(is_wanted).filter(|_| !array.is_null())
            {
                return self.memory.load_as(array + index as u64 * 8).map(Some);
            }
            waiting.extend(self.inherited_protocols(protocol)?.into_iter().rev());
        }
        Ok(None)
    }

    /// Among those loaded so far.
    pub fn find_protocol(&self, name: &str) -> Option<Address> {
        self.classes.read().protocols.get(name).copied()
    }

    /// `objc_getProtocol`: loads a system protocol if need be.
    pub fn look_up_protocol(&self, host: &mut impl Host, name: &str) -> Flow<Option<Address>> {
        let found =
            self.find_protocol(name).map_or_else(|| host.load_system_protocol(name), |found| Ok(Some(found)))?;
        if found.is_some() && self.classes.read().protocol_class == Class::NIL {
            host.load_system_class("Protocol")?;
        }
        Ok(found)
    }

    pub fn protocols(&self) -> Vec<Address> {
        self.classes.read().protocols.values().copied().collect()
    }

    /// Its name, as a C string.
    pub fn protocol_name_address(&self, protocol: Address) -> Flow<Address> {
        self.memory.load_as(protocol + NAME)
    }

    pub fn protocol_name(&self, protocol: Address) -> Flow<String> {
        self.memory.text(self.protocol_name_address(protocol)?)
    }

    pub fn inherited_protocols(&self, protocol: Address) -> Flow<Vec<Address>> {
        self.pointer_list(self.memory.load_as(protocol + PROTOCOLS)?)
    }

    /// The protocols and all that they inherit, depth first, each once.
    pub(super) fn with_inherited(&self, mut waiting: Vec<Address>) -> Flow<Vec<Address>> {
        let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
        waiting.reverse();
        while let Some(protocol) = waiting.pop() {
            if seen.insert(protocol) {
                all.push(protocol);
                waiting.extend(self.inherited_protocols(protocol)?.into_iter().rev());
            }
        }
        Ok(all)
    }

    pub fn protocol_conforms(&self, protocol: Address, other: Address) -> Flow<bool> {
        if protocol.is_null() || other.is_null() {
            return Ok(false);
        }
        let (name, inherited) = (self.protocol_name(other)?, self.memory.load_as(protocol + PROTOCOLS)?);
        Ok(self.protocol_name(protocol)? == name || self.search_list(inherited, &Key::Protocol(name))?.is_some())
    }

    /// `class_conformsToProtocol`, which does not look at superclasses.
    pub fn class_conforms(&self, class: Class, protocol: Address) -> Flow<bool> {
        if class.is_nil() || protocol.is_null() {
            return Ok(false);
        }
        let lists = self.lists_of(class, ListKind::Protocols)?;
        Ok(self.search_lists(lists, &Key::Protocol(self.protocol_name(protocol)?))?.is_some())
    }

    /// The protocol's own.
    pub fn protocol_methods(&self, protocol: Address, kind: MethodKind) -> Flow<Vec<Method>> {
        self.methods_in(self.memory.load_as(protocol + kind.offset())?)
    }

    /// In the protocol or one that it inherits.
    pub fn find_protocol_method(&self, protocol: Address, selector: Sel, kind: MethodKind) -> Flow<Option<Method>> {
        let found = self.search_protocols(protocol, kind.offset(), &Key::Method(selector))?;
        found.map(|method| self.method(method)).transpose()
    }

    /// Searches the list at `offset` in the protocol, and then in those that it inherits.
    fn search_protocols(&self, protocol: Address, offset: u64, key: &Key) -> Flow<Option<Address>> {
        let search = |protocol: Address| self.search_list(self.memory.load_as(protocol + offset)?, key);
        self.with_inherited(vec![protocol])?.into_iter().find_map(|protocol| search(protocol).transpose()).transpose()
    }

    fn lists_properties(&self, kind: MethodKind) -> bool {
        kind.is_required && (kind.is_instance || self.profile.release.has_class_properties)
    }

    /// The protocol's own. Optional properties are listed as required, as clang emits them.
    pub fn protocol_properties(&self, protocol: Address, kind: MethodKind) -> Flow<Vec<Property>> {
        if !self.lists_properties(kind) {
            return Ok(Vec::new());
        }
        self.properties_in(self.memory.load_as(protocol + kind.properties_offset())?)
    }

    /// In the protocol or one that it inherits.
    pub fn find_protocol_property(&self, protocol: Address, name: &str, kind: MethodKind) -> Flow<Option<Property>> {
        if !self.lists_properties(kind) {
            return Ok(None);
        }
        let found = self.search_protocols(protocol, kind.properties_offset(), &Key::Property(name.into()))?;
        found.map(|property| self.property(property)).transpose()
    }

    /// `objc_allocateProtocol`: nil if the name is taken.
    pub fn allocate_protocol(&self, host: &mut impl Host, name: &str) -> Flow<Address> {
        if self.look_up_protocol(host, name)?.is_some() {
            return Ok(Address::NULL);
        }
        let (class, protocol) =
            (self.look_up_class(host, INCOMPLETE)?.unwrap_or(Class::NIL), self.memory.allocate_internal(SIZE)?);
        self.memory.store_words(protocol, &words![self.fresh_isa(class), self.new_text(name)?])?;
        self.memory.store_word(protocol + SIZE_AND_FLAGS, SIZE).map(|()| protocol)
    }

    fn is_incomplete(&self, protocol: Address) -> Flow<bool> {
        Ok(Some(self.class_of(protocol.as_object())?) == self.find_class(INCOMPLETE))
    }

    /// Logs objc4's complaint, which begins with `prefix`, unless the protocol is under construction.
    fn may_change(&self, host: &mut impl Host, protocol: Address, prefix: &str) -> Flow<bool> {
        let is_incomplete = self.is_incomplete(protocol)?;
        if !is_incomplete {
            inform(host, format_args!("{prefix} '{}' is not under construction!", self.protocol_name(protocol)?));
        }
        Ok(is_incomplete)
    }

    pub fn register_protocol(&self, host: &mut impl Host, protocol: Address) -> Flow<()> {
        let name = self.protocol_name(protocol)?;
        if !self.is_incomplete(protocol)? {
            inform(host, format_args!("objc_registerProtocol: protocol '{name}' was already registered!"));
            return Ok(());
        }
        self.classes.write().protocols.entry(name).or_insert(protocol);
        let class = self.classes.read().protocol_class;
        self.realize(class)?;
        self.change_isa(protocol.as_object(), class).map(drop)
    }

    pub fn add_inherited_protocol(&self, host: &mut impl Host, protocol: Address, addition: Address) -> Flow<()> {
        if !self.may_change(host, protocol, "protocol_addProtocol: modified protocol")? {
            return Ok(());
        }
        if self.is_incomplete(addition)? {
            let name = self.protocol_name(addition)?;
            inform(host, format_args!("protocol_addProtocol: added protocol '{name}' is still under construction!"));
            return Ok(());
        }
        let all = [self.inherited_protocols(protocol)?, vec![addition]].concat();
        self.memory.store_word(protocol + PROTOCOLS, self.new_pointer_list(&all)?)
    }

    pub fn add_protocol_method(
        &self,
        host: &mut impl Host,
        protocol: Address,
        kind: MethodKind,
        selector: Sel,
        types: &str,
    ) -> Flow<()> {
        if !self.may_change(host, protocol, "protocol_addMethodDescription: protocol")? {
            return Ok(());
        }
        self.append_entry(protocol + kind.offset(), METHOD_SIZE | FIXED_UP, &words![selector, self.new_text(types)?, 0])
    }

    pub fn add_protocol_property(
        &self,
        host: &mut impl Host,
        protocol: Address,
        kind: MethodKind,
        name: &str,
        attributes: &str,
    ) -> Flow<()> {
        if !self.may_change(host, protocol, "protocol_addProperty: protocol")? || !kind.is_required {
            return Ok(());
        }
        self.append_entry(
            protocol + kind.properties_offset(),
            PROPERTY_SIZE,
            &words![self.new_text(name)?, self.new_text(attributes)?],
        )
    }
}
