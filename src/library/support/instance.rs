//! The library's classes by name: making their instances, and recognizing them without a message.

use rustc_hash::FxHashMap;

use crate::library::system_class;
use crate::runtime::{Class, Flow, Id};
use crate::vm::{Machine, Reply};

/// The classes that the library has made instances of, or asked about.
#[derive(Clone, Default)]
struct KnownClasses {
    by_name: FxHashMap<&'static str, Class>,
    names: FxHashMap<Class, &'static str>,
}

/// The library's class of this name, realized.
pub fn class_named(m: &mut Machine<'_>, name: &'static str) -> Flow<Class> {
    if let Some(&class) = m.state::<KnownClasses>().by_name.get(name) {
        return Ok(class);
    }
    let class = system_class(m, name)?;
    m.rt.realize(class)?;
    let mut known = m.state::<KnownClasses>();
    known.by_name.insert(name, class);
    known.names.insert(class, name);
    Ok(class)
}

/// The name of the object's class, if the library has made such objects. It is empty for a user's subclass.
pub fn private_class(m: &Machine<'_>, object: Id) -> &'static str {
    let name = || m.peek_state::<KnownClasses>()?.names.get(&m.rt.peek_class(object)?).copied();
    name().unwrap_or_default()
}

pub fn class_name_of(m: &Machine<'_>, object: Id) -> Flow<String> {
    Ok(m.rt.class_name(m.rt.class_of(object)?))
}

/// Goes by the isa, and sends nothing.
pub fn is_kind_of(m: &mut Machine<'_>, object: Id, name: &'static str) -> Flow<bool> {
    let ancestor = class_named(m, name)?;
    m.rt.inherits_from(m.rt.class_of(object)?, ancestor)
}

/// A new, zeroed instance that the caller owns.
pub fn instantiate(m: &mut Machine<'_>, name: &'static str) -> Flow<Id> {
    let class = class_named(m, name)?;
    m.rt.create_instance(m, class, 0)
}

pub fn create_autoreleased(m: &mut Machine<'_>, class: &'static str) -> Reply<Id> {
    Reply::attempt(|| instantiate(m, class).map(|object| m.autorelease(object)))
}
