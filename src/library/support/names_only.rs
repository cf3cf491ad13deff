//! Apple's classes and methods that the library knows by name only.
//!
//! Such a class has its superclass and its protocols, and no ivars. Such a method is added to its class when a lookup
//! first wants it, so it can be asked about, overridden and swizzled. Calling it, or reading its types, is refused.

use crate::compile::objc::apple::{self, Container, Method};
use crate::compile::{HeaderText, Namespace};
use crate::library::entry::{Body, Rest, body};
use crate::library::index::index;
use crate::library::{Library, system_function};
use crate::runtime::image::{Members, MethodImage};
use crate::runtime::{self, Address, Class, ClassOrigin, Fault, Flow, Imp, Sel};
use crate::vm::{Machine, NativeFunction};

/// Stands in a method list for a type encoding that is not known.
pub const UNKNOWN_TYPES: &str = "(not modelled)";

/// Past the number of every function that the library has.
const FIRST_FUNCTION_NUMBER: usize = 1 << 13;

/// Every class of a kind inherits these from the library and works with them, though Apple's headers repeat them.
const INHERITED_INITIALIZERS: [&str; 2] = ["initWithFrame:", "initWithNibName:bundle:"];

/// A class that can be copied is a value, for which NSObject's answers to these would be wrong.
const VALUE_METHODS: [&str; 3] = ["description", "isEqual:", "hash"];

const REFUSE_METHOD: Body = body!(false, |_, call: Rest| -> Flow<()> {
    let (class, method) = Method::at(call.data as usize);
    Err(Fault::Unmodelled(format!("`{}`", label(class, method.is_class, method.selector))).into())
});

/// The `@interface`, `@protocol` or `typedef` of one of Apple's names.
pub fn declaration_by_name(namespace: Namespace, name: &str) -> Option<String> {
    match namespace {
        Namespace::Class => apple::class(name).map(|class| {
            let superclass = class.superclass().map(|superclass| format!(": {superclass}")).unwrap_or_default();
            format!("@interface {name} {superclass} {} @end", class.protocol_list())
        }),
        Namespace::Protocol => apple::protocol(name).map(|it| format!("@protocol {name} {} @end", it.protocol_list())),
        Namespace::Ordinary => apple::type_declaration(name),
        Namespace::Tag => None,
    }
}

/// The method that a lookup in `class` has missed, with the class that now has it, if Apple's class has one.
pub fn supply_method(m: &mut Machine<'_>, class: Class, selector: Sel) -> Flow<Option<(Class, Imp)>> {
    let (rt, name) = (m.rt, m.rt.selector_name(selector));
    for owner in rt.ancestry(class)?.into_iter().filter(|&it| rt.class_origin(it) == Some(ClassOrigin::System)) {
        let is_class = rt.is_metaclass(owner)?;
        if let Some(method) = apple::class(&rt.class_name(owner)).and_then(|known| known.method(is_class, &name)) {
            let imp = refusing_function(m, method)?;
            return rt.supply_method(owner, selector, imp, UNKNOWN_TYPES).map(|()| Some((owner, imp)));
        }
    }
    Ok(None)
}

/// Gives a class the methods that a lookup would not miss, since it would find an ancestor's in their place.
pub fn hide_inherited_methods(m: &mut Machine<'_>, class: Container, members: &mut Members<Imp>) -> Flow<()> {
    let ancestors = std::iter::successors(class.superclass(), |name| apple::class(name)?.superclass());
    for (selector, declaration) in ancestors.flat_map(|ancestor| Library.methods(ancestor)) {
        let is_class = declaration.starts_with('+');
        let list = if is_class { &mut members.class_methods } else { &mut members.instance_methods };
        if INHERITED_INITIALIZERS.contains(&selector) || list.iter().any(|method| method.selector == selector) {
            continue;
        }
        let code = match class.method(is_class, selector) {
            Some(method) => refusing_function(m, method)?,
            None if has_hidden_override(class, is_class, selector) => system_function(m, "objcrt_refuseMethod")?,
            None => continue,
        };
        list.push(MethodImage { selector: selector.into(), types: UNKNOWN_TYPES.into(), code });
    }
    Ok(())
}

/// An instance of a class whose methods are not listed could not tell Apple's selectors from the program's.
fn has_hidden_override(class: Container, is_class: bool, selector: &str) -> bool {
    match is_class {
        true => !class.lists_methods() && selector == "allocWithZone:",
        false => VALUE_METHODS.contains(&selector) && class.protocols().any(|protocol| protocol == "NSCopying"),
    }
}

fn refusing_function(m: &mut Machine<'_>, method: Method) -> Flow<Imp> {
    let make = || {
        let name = label(Method::at(method.position).0, method.is_class, method.selector);
        Ok(NativeFunction { data: method.position as u64, ..REFUSE_METHOD.named(name.into(), None) })
    };
    m.library_function((FIRST_FUNCTION_NUMBER + method.number()) as u32, make)
}

fn label(class: &str, is_class: bool, selector: &str) -> String {
    format!("{}[{class} {selector}]", if is_class { '+' } else { '-' })
}

pub fn is_known_by_name_only(m: &Machine<'_>, method: &runtime::Method) -> bool {
    m.rt.memory.peek(method.types, 8) == UNKNOWN_TYPES.as_bytes().first_chunk().copied().map(u64::from_le_bytes)
}

/// Refuses to say that a protocol lacks a method, or with no selector what its methods are, where Apple's has more.
pub fn check_protocol_is_modelled(m: &Machine<'_>, protocol: Address, selector: Option<Sel>) -> Flow<()> {
    let name = if protocol.is_null() { String::new() } else { m.rt.protocol_name(protocol)? };
    let has =
        |known: &Container, selector: &str| [false, true].iter().any(|&side| known.method(side, selector).is_some());
    let is_missed = |known: &Container| match selector {
        Some(selector) => has(known, &m.rt.selector_name(selector)),
        None => index().protocols.get(name.as_str()).is_none(),
    };
    if apple::protocol(&name).filter(is_missed).is_some() {
        return Err(Fault::Unmodelled(format!("the methods of the protocol `{name}`")).into());
    }
    let inherited =
        if selector.is_some() && !protocol.is_null() { m.rt.inherited_protocols(protocol)? } else { Vec::new() };
    inherited.into_iter().try_for_each(|inherited| check_protocol_is_modelled(m, inherited, selector))
}

/// Refuses to read on in the types of a method that is known by name only.
pub fn check_types_are_known(m: &Machine<'_>, selector: Sel, types: &str) -> Flow<()> {
    if types != UNKNOWN_TYPES {
        return Ok(());
    }
    Err(Fault::Unmodelled(format!("`{}`, so it does not know its types", m.rt.selector_name(selector))).into())
}
