//! Finds the library's entries by name. The names come from a generated table, so no declaration is read here.

#[cfg(test)]
pub(super) mod generator;
mod lookup;
pub(super) mod tables;

use std::sync::LazyLock;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::entry::{Entry, Kind, Method};
use crate::runtime::{Profile, SharedSelectors};
use lookup::{ClassPart, EntriesByName, FunctionsByName};
use tables::STALE;

type Table<T> = IndexMap<&'static str, T, FxBuildHasher>;

/// Each table keeps the library's order, which fixes addresses.
pub struct Index {
    pub functions: &'static FunctionsByName,
    pub variables: &'static EntriesByName,
    pub typedefs: &'static EntriesByName,
    pub tags: &'static EntriesByName,
    pub constants: &'static EntriesByName,
    pub protocols: &'static EntriesByName,
    pub classes: Table<ClassEntry>,
    /// The classes that have a method of each name.
    pub selectors: LazyLock<Table<SmallVec<[&'static str; 2]>>>,
}

#[derive(Default)]
pub struct ClassEntry {
    /// The main interface first, then its categories.
    pub parts: Vec<&'static Entry>,
    pub methods: Vec<MethodEntry>,
}

pub struct MethodEntry {
    pub method: &'static Method,
    pub selector: &'static str,
    pub number: u32,
}

impl MethodEntry {
    pub fn is_class_method(&self) -> bool {
        self.method.declaration.starts_with('+')
    }
}

impl ClassEntry {
    fn add(&mut self, part: &ClassPart) {
        let Kind::Class(methods) = part.entry.kind else { return };
        self.parts.insert(if part.is_category { self.parts.len() } else { 0 }, part.entry);
        let numbers = part.first_number..part.first_number + methods.len() as u32;
        let numbered = methods.iter().zip(part.selectors).zip(numbers);
        self.methods.extend(numbered.map(|((method, selector), number)| MethodEntry { method, selector, number }));
    }
}

pub fn index() -> &'static Index {
    static INDEX: LazyLock<Index> = LazyLock::new(|| {
        debug_assert!(tables::names_are_in_entries(), "{STALE}");
        let lookup = tables::lookup();
        Index {
            functions: &lookup.functions,
            variables: &lookup.variables,
            typedefs: &lookup.typedefs,
            tags: &lookup.tags,
            constants: &lookup.constants,
            protocols: &lookup.protocols,
            classes: classes_by_name(),
            selectors: LazyLock::new(classes_by_selector),
        }
    });
    &INDEX
}

/// The selector of every method.
pub fn shared_selectors() -> &'static SharedSelectors {
    &tables::lookup().selectors
}

fn class_parts() -> impl Iterator<Item = &'static ClassPart> {
    tables::lookup().class_parts.iter().map_while(Option::as_ref)
}

fn classes_by_name() -> Table<ClassEntry> {
    let mut table = Table::<ClassEntry>::with_capacity_and_hasher(class_parts().count(), FxBuildHasher);
    class_parts().for_each(|part| table.entry(part.class).or_default().add(part));
    table
}

fn classes_by_selector() -> Table<SmallVec<[&'static str; 2]>> {
    let mut table = Table::<SmallVec<_>>::default();
    for part in class_parts() {
        part.selectors.iter().for_each(|selector| table.entry(selector).or_default().push(part.class));
    }
    table
}

impl Index {
    /// The function, class, type, variable, constant or protocol of this name.
    pub fn entry(&self, name: &str) -> Option<&'static Entry> {
        let function = self.functions.get(name).map(|(entry, _)| *entry);
        let class = || self.classes.get(name)?.parts.first().copied();
        let others = [self.typedefs, self.tags, self.variables, self.constants, self.protocols];
        function.or_else(class).or_else(|| others.iter().find_map(|table| table.get(name).copied()))
    }

    /// Every name that can stand alone in a program.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let others = [self.typedefs, self.variables, self.constants].into_iter().flat_map(EntriesByName::keys);
        self.functions.keys().chain(self.classes.keys()).chain(others).copied()
    }
}

impl Entry {
    pub fn text(&self, profile: &Profile) -> &'static str {
        match self.kind {
            Kind::ByProfile(text) => text(profile),
            _ => self.declaration,
        }
    }
}
