//! What the runtime knows about classes besides their bytes: names, waiting categories, and history for views.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::flush::CacheHolders;
use super::list_index::ListIndex;
use super::{Address, CacheChange, Class, Fault, Flow, Host, Imp, Runtime, Unwind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassOrigin {
    System,
    Compiled,
    /// From `objc_allocateClassPair` or `objc_duplicateClass`.
    Constructed,
}

/// Where a method, property or protocol list came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListOrigin {
    Base,
    Category(String),
    /// By `class_addMethod` or its kin.
    Added,
}

impl ListOrigin {
    pub fn category(&self) -> Option<&str> {
        match self {
            Self::Category(name) => Some(name),
            _ => None,
        }
    }
}

/// One side of a category: its lists for the class, or for the metaclass.
#[derive(Clone)]
pub(super) struct CategoryLists {
    pub name: String,
    /// By [`super::lists::ListKind`]; 0 where it has none.
    pub lists: [Address; 3],
}

#[derive(Clone)]
pub(super) struct ClassRecord {
    /// Counts classes and metaclasses in the order that they were made.
    pub number: u64,
    pub origin: ClassOrigin,
    /// The class itself, or for a metaclass its one instance.
    pub nonmeta: Class,
    /// Waiting for the class to be realized, in load order.
    pub unattached: Vec<CategoryLists>,
    pub last_cache_change: Option<CacheChange>,
    /// The class whose `nextSiblingClass` was last made this one.
    pub previous_sibling: Class,
}

#[derive(Clone, Default)]
pub(super) struct ClassTable {
    /// Classes and metaclasses.
    pub records: IndexMap<Class, ClassRecord, FxBuildHasher>,
    records_made: u64,
    pub by_name: FxHashMap<String, Class>,
    pub protocols: IndexMap<String, Address, FxBuildHasher>,
    /// The isa of every protocol. Nil until it is loaded, which is after the protocol that NSObject adopts.
    pub protocol_class: Class,
    /// Every list but the base ones.
    pub list_origins: FxHashMap<Address, ListOrigin>,
    /// By `Method`: the IMP that it had before its first change.
    pub original_imps: FxHashMap<Address, Imp>,
    /// By `Method`: the class that it was last asked of, and the class that has it.
    pub handed_out: FxHashMap<Address, (Class, Class)>,
    /// By [`super::lists::Lists::owner`].
    pub list_indexes: FxHashMap<Address, ListIndex>,
    /// Each class with the name of a category that has given it properties.
    pub property_categories: FxHashSet<(Class, String)>,
    pub cache_holders: Option<CacheHolders>,
}

impl ClassTable {
    pub fn add_pair(&mut self, class: Class, metaclass: Class, origin: ClassOrigin) {
        for side in [metaclass, class] {
            self.records_made += 1;
            self.records.entry(side).or_insert(ClassRecord {
                number: self.records_made,
                origin,
                nonmeta: class,
                unattached: Vec::new(),
                last_cache_change: None,
                previous_sibling: Class::NIL,
            });
        }
    }

    /// Those of `classes` that still exist, each once, oldest first.
    pub fn in_order(&self, classes: &mut dyn Iterator<Item = Class>) -> Vec<Class> {
        let numbered = classes.filter_map(|class| Some((self.records.get(&class)?.number, class.0)));
        numbered.collect::<BTreeMap<_, _>>().into_values().map(Class).collect()
    }
}

impl Runtime {
    /// Whether this is the address of a class or metaclass.
    pub fn is_class(&self, address: impl Into<Address>) -> bool {
        self.classes.read().records.contains_key(&Class(address.into().0))
    }

    pub(super) fn check_is_known_class(&self, class: Class) -> Flow<()> {
        if self.is_class(class) { Ok(()) } else { Err(unknown_class(class)) }
    }

    pub fn class_origin(&self, class: Class) -> Option<ClassOrigin> {
        Some(self.classes.read().records.get(&class)?.origin)
    }

    /// The class itself, or the class that a metaclass describes.
    pub fn nonmeta_class(&self, class: Class) -> Flow<Class> {
        self.classes.read().records.get(&class).map(|record| record.nonmeta).ok_or_else(|| unknown_class(class))
    }

    /// Every class loaded or allocated so far, oldest first, without the metaclasses.
    pub fn classes(&self) -> Vec<Class> {
        let table = self.classes.read();
        table.in_order(&mut table.records.iter().filter(|(class, it)| it.nonmeta == **class).map(|(class, _)| *class))
    }

    /// Among those loaded so far. Realizes nothing.
    pub fn find_class(&self, name: &str) -> Option<Class> {
        self.classes.read().by_name.get(name).copied()
    }

    /// `objc_lookUpClass`: loads a system class if need be, and realizes it.
    pub fn look_up_class(&self, host: &mut impl Host, name: &str) -> Flow<Option<Class>> {
        let found = match self.find_class(name) {
            None => host.load_system_class(name)?,
            found => found,
        };
        self.locate(host);
        found.map(|class| self.realize(class).map(|()| class)).transpose()
    }

    /// More steps than any chain or tree of classes can have, unless it loops.
    pub(super) fn unreasonable_class_count(&self) -> usize {
        self.classes.read().records.len() + 1
    }
}

#[cold]
fn unknown_class(class: Class) -> Box<Unwind> {
    Fault::Fatal(format!("Attempt to use unknown class {class:#x}.")).into()
}
