//! Protocols: asking about them, adopting them and building them.

use super::classes::realized;
use super::members::attribute_string;
use super::{copy_entries, copy_list, list_of, located, static_text, text_or_empty, unless_null, word};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Method, Module, class, function, method};
use crate::library::index::index;
use crate::library::system_class;
use crate::runtime::{self, Address, Flow, MethodKind, NIL, Sel, Word};

const REQUIRED_INSTANCE: MethodKind = MethodKind { is_required: true, is_instance: true };

pub const MODULE: Module = Module {
    title: "Protocols",
    entries: &[
        class("@interface Protocol : NSObject", "The class of what `@protocol(Name)` gives.", METHODS),
        class("@interface __IncompleteProtocol : NSObject", "The class of a protocol until it is registered.", &[]),
        function("Protocol *objc_getProtocol(const char *name)", "The protocol of this name, or nil.", |m, a| {
            unless_null(&[a[0]], || m.rt.look_up_protocol(m, &m.rt.memory.text(a[0])?))
        })
        .with_example("protocol_getName(objc_getProtocol(\"NSObject\"))"),
        function(
            "Protocol * __unsafe_unretained *objc_copyProtocolList(unsigned int *outCount)",
            "Every protocol, in an array to `free`.",
            |m, a| {
                index().protocols.keys().try_for_each(|name| m.rt.look_up_protocol(m, name).map(drop))?;
                copy_list(m, m.rt.protocols(), a[0])
            },
        ),
        function(
            "BOOL class_conformsToProtocol(Class cls, Protocol *protocol)",
            "Whether the class itself adopts it. Unlike `conformsToProtocol:`, it ignores superclasses.",
            |m, a| word(m.rt.class_conforms(a[0], a[1])),
        )
        .with_example("class Pet : NSObject\nclass_conformsToProtocol([Pet class], @protocol(NSObject))"),
        function(
            "Protocol * __unsafe_unretained *class_copyProtocolList(Class cls, unsigned int *outCount)",
            "Those that the class and its categories adopt, in an array to `free`.",
            |m, a| {
                let protocols = list_of(a[0], || realized(m, a[0])?.class_protocols(a[0]))?;
                copy_list(m, protocols, a[1])
            },
        ),
        function(
            "BOOL class_addProtocol(Class cls, Protocol *protocol)",
            "Makes the class adopt it, with no check of its methods. NO if it does already.",
            |m, a| unless_null(&[a[0], a[1]], || located(m).add_protocol(a[0], a[1])),
        ),
        function("const char *protocol_getName(Protocol *proto)", "The protocol's name. `nil` for nil.", name),
        function(
            "BOOL protocol_conformsToProtocol(Protocol *proto, Protocol *other)",
            "Whether it is, or inherits, the other.",
            |m, a| word(m.rt.protocol_conforms(a[0], a[1])),
        ),
        function(
            "BOOL protocol_isEqual(Protocol *proto, Protocol *other)",
            "Whether each conforms to the other.",
            |m, a| is_equal(m, a[0], a[1]),
        ),
        function(
            "Protocol * __unsafe_unretained *protocol_copyProtocolList(Protocol *proto, unsigned int *outCount)",
            "Those that it inherits directly, in an array to `free`.",
            |m, a| copy_list(m, list_of(a[0], || m.rt.inherited_protocols(a[0]))?, a[1]),
        ),
        function(
            "struct objc_method_description protocol_getMethodDescription(Protocol *proto, SEL sel, BOOL \
             isRequiredMethod, BOOL isInstanceMethod)",
            "One method, inherited ones included. Both fields are null if there is none.",
            |m, a| {
                let description =
                    find_method(m, a[0], a[1], kind(a, 2))?.map_or([0; 2], |method| [method.selector, method.types]);
                m.return_struct(description.map(Word::to_le_bytes).as_flattened())
            },
        ),
        function(
            "struct objc_method_description *protocol_copyMethodDescriptionList(Protocol *proto, BOOL \
             isRequiredMethod, BOOL isInstanceMethod, unsigned int *outCount)",
            "One of the protocol's own four method lists, in an array to `free`.",
            |m, a| {
                let methods = list_of(a[0], || m.rt.protocol_methods(a[0], kind(a, 1)))?;
                copy_entries(m, &methods.iter().map(|method| [method.selector, method.types]).collect::<Vec<_>>(), a[3])
            },
        ),
        function(
            "const char *_protocol_getMethodTypeEncoding(Protocol *proto, SEL sel, BOOL isRequiredMethod, BOOL \
             isInstanceMethod)",
            "A method's encoding with its class names and block signatures. Null for a protocol built at run time.",
            |m, a| unless_null(&[a[0]], || m.rt.extended_method_types(a[0], a[1], kind(a, 2))),
        ),
        function(
            "objc_property_t protocol_getProperty(Protocol *proto, const char *name, BOOL isRequiredProperty, BOOL \
             isInstanceProperty)",
            "One property, inherited ones included. Optional properties are recorded as required.",
            |m, a| {
                unless_null(&[a[0], a[1]], || {
                    Ok(m.rt.find_protocol_property(a[0], &m.rt.memory.text(a[1])?, kind(a, 2))?.map(|it| it.address))
                })
            },
        ),
        function(
            "objc_property_t *protocol_copyPropertyList(Protocol *proto, unsigned int *outCount)",
            "Its own instance properties, in an array to `free`.",
            |m, a| copy_properties(m, a, REQUIRED_INSTANCE),
        ),
        function(
            "objc_property_t *protocol_copyPropertyList2(Protocol *proto, unsigned int *outCount, BOOL \
             isRequiredProperty, BOOL isInstanceProperty)",
            "Its own instance or class properties, in an array to `free`.",
            |m, a| copy_properties(m, a, kind(a, 2)),
        ),
        function(
            "Protocol *objc_allocateProtocol(const char *name)",
            "A new protocol, to fill in and then register. Nil if the name is taken.",
            |m, a| m.rt.allocate_protocol(m, &m.rt.memory.text(a[0])?),
        ),
        function(
            "void objc_registerProtocol(Protocol *proto)",
            "Makes the protocol known by name. It cannot change afterwards.",
            |m, a| word(m.rt.register_protocol(m, a[0])),
        ),
        function(
            "void protocol_addProtocol(Protocol *proto, Protocol *addition)",
            "Makes a protocol under construction inherit a registered one.",
            |m, a| unless_null(&[a[0], a[1]], || m.rt.add_inherited_protocol(m, a[0], a[1])),
        ),
        function(
            "void protocol_addMethodDescription(Protocol *proto, SEL name, const char *types, BOOL isRequiredMethod, \
             BOOL isInstanceMethod)",
            "Adds a method to a protocol under construction.",
            |m, a| {
                unless_null(&[a[0]], || m.rt.add_protocol_method(m, a[0], kind(a, 3), a[1], &text_or_empty(m, a[2])?))
            },
        ),
        function(
            "void protocol_addProperty(Protocol *proto, const char *name, const objc_property_attribute_t \
             *attributes, unsigned int attributeCount, BOOL isRequiredProperty, BOOL isInstanceProperty)",
            "Adds a required property to a protocol under construction. An optional one is ignored.",
            |m, a| {
                unless_null(&[a[0], a[1]], || {
                    m.rt.add_protocol_property(
                        m,
                        a[0],
                        kind(a, 4),
                        &m.rt.memory.text(a[1])?,
                        &attribute_string(m, a[2], a[3])?,
                    )
                })
            },
        ),
    ],
};

const METHODS: &[Method] = &[
    method("- (const char *)name", name),
    method("- (BOOL)conformsTo:(Protocol *)other", |m, a| word(m.rt.protocol_conforms(a[0], a[2]))),
    method("- (struct objc_method_description *)descriptionForInstanceMethod:(SEL)selector", description::<true>),
    method("- (struct objc_method_description *)descriptionForClassMethod:(SEL)selector", description::<false>),
    method("- (BOOL)isEqual:(id)other", |m, a| {
        let class = system_class(m, "Protocol")?;
        if m.rt.inherits_from(m.rt.class_of(a[2])?, class)? { is_equal(m, a[0], a[2]) } else { Ok(0) }
    }),
    method("- (NSUInteger)hash", |_, _| Ok(23)),
];

/// From two flags in a row: required, then instance.
fn kind(a: &Arguments<'_>, first: usize) -> MethodKind {
    MethodKind { is_required: a.flag(first), is_instance: a.flag(first + 1) }
}

fn name(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    if a[0] == NIL { static_text(m, "nil") } else { m.rt.protocol_name_address(a[0]) }
}

fn is_equal(m: &Machine<'_>, first: Address, second: Address) -> Flow<Word> {
    Ok((first == second || m.rt.protocol_conforms(first, second)? && m.rt.protocol_conforms(second, first)?).into())
}

fn find_method(m: &Machine<'_>, protocol: Address, selector: Sel, kind: MethodKind) -> Flow<Option<runtime::Method>> {
    if protocol == NIL { Ok(None) } else { m.rt.find_protocol_method(protocol, selector, kind) }
}

fn description<const INSTANCE: bool>(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok(find_method(m, a[0], a[2], MethodKind { is_required: true, is_instance: INSTANCE })?
        .map_or(0, |method| method.address))
}

fn copy_properties(m: &Machine<'_>, a: &Arguments<'_>, kind: MethodKind) -> Flow<Word> {
    copy_list(m, list_of(a[0], || m.rt.protocol_properties(a[0], kind))?.iter().map(|property| property.address), a[1])
}
