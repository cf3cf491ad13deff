//! What start-up would otherwise work out from the entries' declarations, generated ahead of time.
//!
//! The files in `generated` hold nothing that the entries do not say. A test fails when they are stale, and
//! `OBJCRT_BLESS=1 cargo test --lib reference` rewrites them. Unit tests make the tables afresh and never compile
//! those files, so that command works whatever state they are in.

#[cfg(test)]
pub use super::generator::{function_slots, lookup, method_types, names, protocol_members};

use crate::code::{Signature, Slot};
use crate::library::entry::{Entry, Kind};
use crate::library::modules;
use crate::runtime::Profile;
use crate::runtime::image::{MethodImage, PropertyImage, ProtocolImage};

pub const STALE: &str = "the library's tables are stale: run `OBJCRT_BLESS=1 cargo test --lib reference`";

/// The names that one entry declares.
#[derive(Clone, Copy, Debug)]
pub enum Names {
    Function(&'static str),
    Variable(&'static str),
    /// A class, and the selector of each method of the entry.
    Interface(&'static str, &'static [&'static str]),
    Category(&'static str, &'static [&'static str]),
    Protocol(&'static str),
    Type {
        typedef: Option<&'static str>,
        tag: Option<&'static str>,
        constants: &'static [&'static str],
    },
    Roots,
}

/// A method's selector, its encoding, and its slots, of which the first two parameters are `self` and `_cmd`.
pub struct MethodTypes(pub &'static str, pub &'static str, pub Slots);

/// What a protocol declares for instances.
#[derive(Debug)]
pub enum ProtocolMember {
    Method { selector: &'static str, types: &'static str, extended_types: &'static str, is_optional: bool },
    Property { name: &'static str, attributes: &'static str },
}

/// The result and the parameters of a function that is not variadic.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slots(pub Slot, pub &'static [Slot]);

/// A row for each entry, in the library's order.
#[cfg(not(test))]
const fn names() -> &'static [Names] {
    use Names::*;
    include!("generated/names.in")
}

#[cfg(not(test))]
pub fn lookup() -> &'static super::lookup::Lookup {
    static LOOKUP: super::lookup::Lookup = super::lookup::Lookup::new(names());
    &LOOKUP
}

/// Catches an entry that was renamed or moved.
pub fn names_are_in_entries() -> bool {
    modules().flat_map(|module| module.entries).zip(names()).all(|(entry, names)| names.appear_in(entry))
}

/// `None` for a protocol that start-up does not load.
#[cfg(not(test))]
pub fn protocol_members(protocol: &str, profile: &'static Profile) -> Option<&'static [ProtocolMember]> {
    use crate::runtime::Arch::*;
    use ProtocolMember::*;
    const TABLES: &[(&str, crate::runtime::Arch, &[ProtocolMember])] = include!("generated/protocol_members.in");
    TABLES.iter().find(|(name, arch, _)| *name == protocol && *arch == profile.arch).map(|(.., rows)| *rows)
}

/// A row for each method of the class, in the index's order. `None` for a class that start-up does not load.
#[cfg(not(test))]
pub fn method_types(class: &str, profile: &'static Profile) -> Option<&'static [MethodTypes]> {
    use crate::code::Scalar::*;
    use crate::runtime::Arch::*;
    use Slot::*;
    const TABLES: &[(&str, crate::runtime::Arch, &[MethodTypes])] = include!("generated/method_types.in");
    TABLES.iter().find(|(name, arch, _)| *name == class && *arch == profile.arch).map(|(.., rows)| *rows)
}

/// Only for the runtime's entry points, which compiled code calls without naming them, and only where all profiles agree.
#[cfg(not(test))]
pub fn function_slots(name: &str) -> Option<Slots> {
    use crate::code::Scalar::*;
    use Slot::*;
    const TABLE: &[(&str, Slots)] = include!("generated/function_slots.in");
    TABLE.binary_search_by_key(&name, |(name, _)| name).ok().map(|row| TABLE[row].1)
}

impl Names {
    fn appear_in(&self, entry: &Entry) -> bool {
        let has = |name: &str| entry.text(Profile::DEFAULT).contains(name);
        match (*self, &entry.kind) {
            (Self::Function(name) | Self::Variable(name) | Self::Protocol(name), _) => has(name),
            (Self::Interface(name, selectors) | Self::Category(name, selectors), Kind::Class(methods)) => {
                let mut pairs = selectors.iter().zip(*methods);
                has(name)
                    && pairs.all(|(selector, method)| selector.split(':').all(|it| method.declaration.contains(it)))
            }
            (Self::Type { typedef, tag, constants }, _) => {
                typedef.iter().chain(&tag).chain(constants).all(|it| has(it))
            }
            _ => true,
        }
    }
}

/// The image of a protocol that inherits from none.
pub fn protocol_image(name: &str, members: &[ProtocolMember]) -> ProtocolImage {
    let mut image = ProtocolImage { name: name.into(), ..ProtocolImage::default() };
    for member in members {
        match *member {
            ProtocolMember::Method { selector, types, extended_types, is_optional } => {
                let list = if is_optional { &mut image.optional } else { &mut image.required };
                list.instance_methods.push(MethodImage { selector: selector.into(), types: types.into(), code: () });
                image.extended_types.insert((false, selector.into()), extended_types.into());
            }
            ProtocolMember::Property { name, attributes } => {
                image
                    .required
                    .instance_properties
                    .push(PropertyImage { name: name.into(), attributes: attributes.into() });
            }
        }
    }
    image
}

impl Slots {
    pub fn signature(self) -> Signature {
        Signature::new(self.0, self.1.to_vec(), None)
    }
}
