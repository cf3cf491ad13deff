//! Class clusters: the private classes behind the public ones, their placeholders, and the objects that never die.

use rustc_hash::FxHashMap;

use super::exception::{INVALID_ARGUMENT, raise};
use crate::library::entry::{Method, method};
use crate::library::support::{class_name_of, class_named, is_kind_of, itself, nothing, retained_self, yes};
use crate::runtime::{Class, Flow, Id, Word};
use crate::vm::Machine;

/// Room for the ivars of any class that has an immortal instance.
const IMMORTAL_SIZE: u64 = 64;
/// The offset of the word after the isa, whatever its class calls it.
const FIRST_IVAR: u64 = 8;

/// Makes a class's instances ignore retain and release.
pub const IMMORTAL: &[Method] = &[
    method!("- (instancetype)retain", itself),
    method!("- (oneway void)release", nothing),
    method!("- (instancetype)autorelease", itself),
    method!("- (NSUInteger)retainCount", |_| Ok(u64::MAX)),
    method!("- (BOOL)allowsWeakReference", yes),
    method!("- (BOOL)retainWeakReference", yes),
];

/// For a class whose instances cannot change, and so are their own copies.
pub const UNCHANGING: &[Method] = &[method!("- (id)copyWithZone:(NSZone *)zone", retained_self)];

#[derive(Clone, Default)]
struct Shared(FxHashMap<(&'static str, Word), Id>);

/// A zeroed instance in static memory, as a compiler would emit it.
pub fn immortal(m: &mut Machine<'_>, name: &'static str) -> Flow<Id> {
    let class = class_named(m, name)?;
    let object = m.rt.memory.allocate_static(IMMORTAL_SIZE)?;
    m.rt.memory.store_word(object, class).map(|()| object.as_object())
}

/// The one immortal instance of a class whose first ivar is `variant`.
pub fn shared(m: &mut Machine<'_>, name: &'static str, variant: Word) -> Flow<Id> {
    if let Some(&object) = m.state::<Shared>().0.get(&(name, variant)) {
        return Ok(object);
    }
    let object = immortal(m, name)?;
    m.rt.memory.store_word(object + FIRST_IVAR, variant)?;
    m.state::<Shared>().0.insert((name, variant), object);
    Ok(object)
}

/// The classes of one cluster that `+alloc` answers with a placeholder.
pub struct Cluster {
    pub immutable: &'static [&'static str],
    pub mutable: &'static [&'static str],
    /// For each of those two. A placeholder's first ivar says whether it makes mutable objects.
    pub placeholders: [&'static str; 2],
}

impl Cluster {
    /// `+allocWithZone:`. A user's subclass gets an ordinary instance.
    pub fn allocate(&self, m: &mut Machine<'_>, class: Class) -> Flow<Id> {
        let name = m.rt.class_name(class);
        for (is_mutable, names) in [self.immutable, self.mutable].into_iter().enumerate() {
            if let Some(name) = names.iter().find(|known| **known == name)
                && class_named(m, name)? == class
            {
                return shared(m, self.placeholders[is_mutable], is_mutable as Word);
            }
        }
        m.rt.create_instance(m, class, 0)
    }
}

/// What a primitive method does in an abstract class. `name` is like `NSArray count`.
pub fn abstract_method<T>(m: &mut Machine<'_>, receiver: Id, name: &str) -> Flow<T> {
    let (class, selector) = (class_name_of(m, receiver)?, name.split_once(' ').unwrap_or_default().1);
    let reason = format!("*** -[{name}]: method only defined for abstract class.  Define -[{class} {selector}]!");
    raise(m, INVALID_ARGUMENT, &reason)
}

/// Raises `*** -[Class selector]: problem`, naming the receiver's own class.
pub fn complain<T>(m: &mut Machine<'_>, name: &str, receiver: Id, selector: &str, problem: &str) -> Flow<T> {
    let reason = format!("*** -[{} {selector}]: {problem}", class_name_of(m, receiver)?);
    raise(m, name, &reason)
}

/// Raises `-[Class selector]: problem`. Core Foundation's own strings and numbers put no stars before it.
pub fn complain_plainly<T>(m: &mut Machine<'_>, name: &str, receiver: Id, selector: &str, problem: &str) -> Flow<T> {
    let reason = format!("-[{} {selector}]: {problem}", class_name_of(m, receiver)?);
    raise(m, name, &reason)
}

/// Raises `*** -[method]: problem`, as the methods of an abstract collection do. `method` is like `NSArray count`.
pub fn complain_as<T>(m: &mut Machine<'_>, name: &str, method: &str, problem: &str) -> Flow<T> {
    raise(m, name, &format!("*** -[{method}]: {problem}"))
}

/// Raises if `argument` is an object of another kind than the collection `class`. A proxy may stand for any.
pub fn require_collection(m: &mut Machine<'_>, method: &str, argument: Id, class: &'static str) -> Flow<Id> {
    if is_kind_of(m, argument, class)? || !is_kind_of(m, argument, "NSObject")? {
        return Ok(argument);
    }
    let noun = class.trim_start_matches("NS").to_lowercase();
    complain_as(m, INVALID_ARGUMENT, method, &format!("{noun} argument is not an {class}"))
}

pub fn tagged_pointer(m: &mut Machine<'_>, class: &'static str, tag: u64, payload: u64) -> Flow<Id> {
    m.rt.register_tagged_class(tag, class_named(m, class)?);
    Ok(m.rt.make_tagged(tag, payload))
}

/// `+allocWithZone:` for a public class with one private class behind it.
pub fn allocate_behind(m: &mut Machine<'_>, class: Class, public: &'static str, private: &'static str) -> Flow<Id> {
    let class = if class == class_named(m, public)? { class_named(m, private)? } else { class };
    m.rt.create_instance(m, class, 0)
}
