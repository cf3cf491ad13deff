//! Protocols: asking about them, adopting them and building them.

use super::classes::realized;
use super::members::attribute_string;
use super::{copy_entries, copy_list, list_of, located, static_text, text_or_empty, unless_null};
use crate::library::entry::{Method, Module, class, function, method};
use crate::library::index::index;
use crate::library::support::check_protocol_is_modelled;
use crate::library::support::{Part, check_list_is_shown};
use crate::library::system_class;
use crate::runtime::{self, Address, Class, Flow, Id, MethodKind, Sel, Word, words};
use crate::vm::Machine;

const REQUIRED_INSTANCE: MethodKind = MethodKind { is_required: true, is_instance: true };

pub const MODULE: Module = Module {
    title: "Protocols",
    entries: &[
        class("@interface Protocol : NSObject", "The class of what `@protocol(Name)` gives.", METHODS),
        class("@interface __IncompleteProtocol : NSObject", "The class of a protocol until it is registered.", &[]),
        function!(
            "Protocol *objc_getProtocol(const char *name)",
            "The protocol of this name, or nil.",
            |m, name: Address| unless_null(&words![name], || m.rt.look_up_protocol(m, &m.rt.memory.text(name)?))
        )
        .with_example("protocol_getName(objc_getProtocol(\"NSObject\"))"),
        function!(
            "Protocol * __unsafe_unretained *objc_copyProtocolList(unsigned int *outCount)",
            "Every protocol, in an array to `free`.",
            |m, out_count: Address| {
                index().protocols.keys().try_for_each(|name| m.rt.look_up_protocol(m, name).map(drop))?;
                copy_list(m, m.rt.protocols(), out_count)
            },
        ),
        function!(
            "BOOL class_conformsToProtocol(Class cls, Protocol *protocol)",
            "Whether the class itself adopts it. Unlike `conformsToProtocol:`, it ignores superclasses.",
            |m, class: Class, protocol: Address| m.rt.class_conforms(class, protocol),
        )
        .with_example("class Pet : NSObject\nclass_conformsToProtocol([Pet class], @protocol(NSObject))"),
        function!(
            "Protocol * __unsafe_unretained *class_copyProtocolList(Class cls, unsigned int *outCount)",
            "Those that the class and its categories adopt, in an array to `free`.",
            |m, class: Class, out_count: Address| {
                check_list_is_shown(m, class, Part::Layout, "protocols")?;
                let protocols = list_of(class, || realized(m, class)?.class_protocols(class))?;
                copy_list(m, protocols, out_count)
            },
        ),
        function!(
            "BOOL class_addProtocol(Class cls, Protocol *protocol)",
            "Makes the class adopt it, with no check of its methods. NO if it does already.",
            |m, class: Class, protocol: Address| {
                unless_null(&words![class, protocol], || located(m).add_protocol(class, protocol))
            },
        ),
        function!("const char *protocol_getName(Protocol *proto)", "The protocol's name. `nil` for nil.", name),
        function!(
            "BOOL protocol_conformsToProtocol(Protocol *proto, Protocol *other)",
            "Whether it is, or inherits, the other.",
            |m, protocol: Address, other: Address| m.rt.protocol_conforms(protocol, other),
        ),
        function!(
            "BOOL protocol_isEqual(Protocol *proto, Protocol *other)",
            "Whether each conforms to the other.",
            |m, protocol: Address, other: Address| is_equal(m, protocol, other),
        ),
        function!(
            "Protocol * __unsafe_unretained *protocol_copyProtocolList(Protocol *proto, unsigned int *outCount)",
            "Those that it inherits directly, in an array to `free`.",
            |m, protocol: Address, out_count: Address| {
                copy_list(m, list_of(protocol, || m.rt.inherited_protocols(protocol))?, out_count)
            },
        ),
        function!(
            "struct objc_method_description protocol_getMethodDescription(Protocol *proto, SEL sel, BOOL \
             isRequiredMethod, BOOL isInstanceMethod)",
            "One method, inherited ones included. Both fields are null if there is none.",
            |m, protocol: Address, selector: Sel, is_required: bool, is_instance: bool| {
                let description = find_method(m, protocol, selector, MethodKind { is_required, is_instance })?
                    .map_or([0; 2], |method| words![method.selector, method.types]);
                m.return_struct(description.map(Word::to_le_bytes).as_flattened())
            },
        ),
        function!(
            "struct objc_method_description *protocol_copyMethodDescriptionList(Protocol *proto, BOOL \
             isRequiredMethod, BOOL isInstanceMethod, unsigned int *outCount)",
            "One of the protocol's own four method lists, in an array to `free`.",
            |m, protocol: Address, is_required: bool, is_instance: bool, out_count: Address| {
                check_protocol_is_modelled(m, protocol, None)?;
                let methods =
                    list_of(protocol, || m.rt.protocol_methods(protocol, MethodKind { is_required, is_instance }))?;
                copy_entries(
                    m,
                    &methods.iter().map(|method| words![method.selector, method.types]).collect::<Vec<_>>(),
                    out_count,
                )
            },
        ),
        function!(
            "const char *_protocol_getMethodTypeEncoding(Protocol *proto, SEL sel, BOOL isRequiredMethod, BOOL \
             isInstanceMethod)",
            "A method's encoding with its class names and block signatures. Null for a protocol built at run time.",
            |m, protocol: Address, selector: Sel, is_required: bool, is_instance: bool| {
                unless_null(&words![protocol], || {
                    m.rt.extended_method_types(protocol, selector, MethodKind { is_required, is_instance })
                })
            },
        ),
        function!(
            "objc_property_t protocol_getProperty(Protocol *proto, const char *name, BOOL isRequiredProperty, BOOL \
             isInstanceProperty)",
            "One property, inherited ones included. Optional properties are recorded as required.",
            |m, protocol: Address, name: Address, is_required: bool, is_instance: bool| {
                unless_null(&words![protocol, name], || {
                    Ok(m.rt
                        .find_protocol_property(
                            protocol,
                            &m.rt.memory.text(name)?,
                            MethodKind { is_required, is_instance },
                        )?
                        .map(|it| it.address))
                })
            },
        ),
        function!(
            "objc_property_t *protocol_copyPropertyList(Protocol *proto, unsigned int *outCount)",
            "Its own instance properties, in an array to `free`.",
            |m, protocol: Address, out_count: Address| copy_properties(m, protocol, out_count, REQUIRED_INSTANCE),
        ),
        function!(
            "objc_property_t *protocol_copyPropertyList2(Protocol *proto, unsigned int *outCount, BOOL \
             isRequiredProperty, BOOL isInstanceProperty)",
            "Its own instance or class properties, in an array to `free`.",
            |m, protocol: Address, out_count: Address, is_required: bool, is_instance: bool| {
                copy_properties(m, protocol, out_count, MethodKind { is_required, is_instance })
            },
        ),
        function!(
            "Protocol *objc_allocateProtocol(const char *name)",
            "A new protocol, to fill in and then register. Nil if the name is taken.",
            |m, name: Address| m.rt.allocate_protocol(m, &m.rt.memory.text(name)?),
        ),
        function!(
            "void objc_registerProtocol(Protocol *proto)",
            "Makes the protocol known by name. It cannot change afterwards.",
            |m, protocol: Address| m.rt.register_protocol(m, protocol),
        ),
        function!(
            "void protocol_addProtocol(Protocol *proto, Protocol *addition)",
            "Makes a protocol under construction inherit a registered one.",
            |m, protocol: Address, addition: Address| {
                unless_null(&words![protocol, addition], || m.rt.add_inherited_protocol(m, protocol, addition))
            },
        ),
        function!(
            "void protocol_addMethodDescription(Protocol *proto, SEL name, const char *types, BOOL isRequiredMethod, \
             BOOL isInstanceMethod)",
            "Adds a method to a protocol under construction.",
            |m, protocol: Address, name: Sel, types: Address, is_required: bool, is_instance: bool| {
                unless_null(&words![protocol], || {
                    m.rt.add_protocol_method(
                        m,
                        protocol,
                        MethodKind { is_required, is_instance },
                        name,
                        &text_or_empty(m, types)?,
                    )
                })
            },
        ),
        function!(
            "void protocol_addProperty(Protocol *proto, const char *name, const objc_property_attribute_t \
             *attributes, unsigned int attributeCount, BOOL isRequiredProperty, BOOL isInstanceProperty)",
            "Adds a required property to a protocol under construction. An optional one is ignored.",
            |m,
             protocol: Address,
             name: Address,
             attributes: Address,
             attribute_count: u64,
             is_required: bool,
             is_instance: bool| {
                unless_null(&words![protocol, name], || {
                    m.rt.add_protocol_property(
                        m,
                        protocol,
                        MethodKind { is_required, is_instance },
                        &m.rt.memory.text(name)?,
                        &attribute_string(m, attributes, attribute_count)?,
                    )
                })
            },
        ),
    ],
};

const METHODS: &[Method] = &[
    method!("- (const char *)name", name),
    method!("- (BOOL)conformsTo:(Protocol *)other", |m, this: Address, other: Address| {
        m.rt.protocol_conforms(this, other)
    }),
    method!("- (struct objc_method_description *)descriptionForInstanceMethod:(SEL)selector", description::<true>),
    method!("- (struct objc_method_description *)descriptionForClassMethod:(SEL)selector", description::<false>),
    method!("- (BOOL)isEqual:(id)other", |m, this: Address, other: Id| {
        let class = system_class(m, "Protocol")?;
        Ok(m.rt.inherits_from(m.rt.class_of(other)?, class)? && is_equal(m, this, Address(other.0))?)
    }),
    method!("- (NSUInteger)hash", |_| Ok(23)),
];

fn name(m: &mut Machine<'_>, protocol: Address) -> Flow<Address> {
    if protocol.is_null() { static_text(m, "nil") } else { m.rt.protocol_name_address(protocol) }
}

fn is_equal(m: &Machine<'_>, first: Address, second: Address) -> Flow<bool> {
    Ok(first == second || m.rt.protocol_conforms(first, second)? && m.rt.protocol_conforms(second, first)?)
}

fn find_method(m: &Machine<'_>, protocol: Address, selector: Sel, kind: MethodKind) -> Flow<Option<runtime::Method>> {
    let found = if protocol.is_null() { None } else { m.rt.find_protocol_method(protocol, selector, kind)? };
    if found.is_none() && !selector.is_null() {
        check_protocol_is_modelled(m, protocol, Some(selector))?;
    }
    Ok(found)
}

fn description<const INSTANCE: bool>(m: &mut Machine<'_>, this: Address, selector: Sel) -> Flow<Address> {
    Ok(find_method(m, this, selector, MethodKind { is_required: true, is_instance: INSTANCE })?
        .map_or(Address::NULL, |method| method.address))
}

fn copy_properties(m: &Machine<'_>, protocol: Address, out_count: Address, kind: MethodKind) -> Flow<Address> {
    copy_list(
        m,
        list_of(protocol, || m.rt.protocol_properties(protocol, kind))?.iter().map(|property| property.address),
        out_count,
    )
}
