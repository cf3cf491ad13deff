//! Finds the library's entries by name. The names come from a generated table, so no declaration is read here.

#[cfg(test)]
pub(super) mod generator;
pub(super) mod tables;

use std::sync::LazyLock;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::entry::{Entry, Kind, Method};
use crate::runtime::Profile;
use tables::{Names, STALE};

/// Keeps the library's order, which fixes addresses.
type Table<T> = IndexMap<&'static str, T, FxBuildHasher>;

pub struct Index {
    /// Each with the number that places its code.
    pub functions: Table<(&'static Entry, u32)>,
    pub variables: Table<&'static Entry>,
    pub typedefs: Table<&'static Entry>,
    pub tags: Table<&'static Entry>,
    pub constants: Table<&'static Entry>,
    pub protocols: Table<&'static Entry>,
    pub classes: Table<ClassEntry>,
    /// The classes that have a method of each name.
    pub selectors: LazyLock<Table<SmallVec<[&'static str; 2]>>>,
    code_count: u32,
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

pub fn index() -> &'static Index {
    static INDEX: LazyLock<Index> = LazyLock::new(|| {
        let (mut index, mut rows) = (Index::with_room_for(tables::names()), tables::names().iter());
        for entry in super::modules().flat_map(|module| module.entries) {
            index.add(entry, rows.next().expect(STALE));
        }
        assert!(rows.next().is_none(), "{STALE}");
        index
    });
    &INDEX
}

/// The selector of every method with its class, in the library's order.
pub fn selectors_with_classes() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    tables::names().iter().flat_map(|names| {
        let (class, selectors) = match *names {
            Names::Interface(class, selectors) | Names::Category(class, selectors) => (class, selectors),
            _ => Default::default(),
        };
        selectors.iter().map(move |&selector| (selector, class))
    })
}

fn classes_by_selector() -> Table<SmallVec<[&'static str; 2]>> {
    let mut table = Table::<SmallVec<_>>::default();
    selectors_with_classes().for_each(|(selector, class)| table.entry(selector).or_default().push(class));
    table
}

impl Index {
    /// The function, class, type, variable, constant or protocol of this name.
    pub fn entry(&self, name: &str) -> Option<&'static Entry> {
        let function = self.functions.get(name).map(|(entry, _)| *entry);
        let class = || self.classes.get(name)?.parts.first().copied();
        let others = [&self.typedefs, &self.tags, &self.variables, &self.constants, &self.protocols];
        function.or_else(class).or_else(|| others.iter().find_map(|table| table.get(name).copied()))
    }

    /// Every name that can stand alone in a program.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let others = [&self.typedefs, &self.variables, &self.constants].into_iter().flat_map(Table::keys);
        self.functions.keys().chain(self.classes.keys()).chain(others).copied()
    }

    fn with_room_for(rows: &[Names]) -> Self {
        fn table<T>(capacity: usize) -> Table<T> {
            Table::with_capacity_and_hasher(capacity, FxBuildHasher)
        }
        let [mut functions, mut variables, mut types, mut enumerators, mut classes] = [0; 5];
        for row in rows {
            match row {
                Names::Function(_) => functions += 1,
                Names::Variable(_) => variables += 1,
                Names::Type { constants, .. } => (types, enumerators) = (types + 1, enumerators + constants.len()),
                Names::Interface(..) => classes += 1,
                _ => {}
            }
        }
        Self {
            functions: table(functions),
            variables: table(variables),
            typedefs: table(types),
            tags: table(types),
            constants: table(enumerators),
            protocols: Table::default(),
            classes: table(classes),
            selectors: LazyLock::new(classes_by_selector),
            code_count: 0,
        }
    }

    fn add(&mut self, entry: &'static Entry, names: &Names) {
        debug_assert!(names.appear_in(entry), "{STALE}");
        match (*names, &entry.kind) {
            (Names::Function(name), Kind::Function(_)) => {
                self.code_count += 1;
                self.functions.insert(name, (entry, self.code_count));
            }
            (Names::Variable(name), Kind::Variable(_) | Kind::StringConstant(_) | Kind::ClassSymbol(_)) => {
                self.variables.insert(name, entry);
            }
            (Names::Interface(name, selectors), Kind::Class(methods)) => {
                self.add_methods(name, methods, selectors).parts.insert(0, entry);
            }
            (Names::Category(name, selectors), Kind::Class(methods)) => {
                self.add_methods(name, methods, selectors).parts.push(entry);
            }
            (Names::Protocol(name), Kind::Declaration | Kind::ByProfile(_)) => _ = self.protocols.insert(name, entry),
            (Names::Type { typedef, tag, constants }, Kind::Declaration | Kind::ByProfile(_)) => {
                self.typedefs.extend(typedef.map(|name| (name, entry)));
                self.tags.extend(tag.map(|name| (name, entry)));
                constants.iter().for_each(|name| _ = self.constants.insert(name, entry));
            }
            (Names::Roots, Kind::Roots(_)) => {}
            _ => panic!("{STALE}"),
        }
    }

    fn add_methods(
        &mut self,
        class: &'static str,
        methods: &'static [Method],
        selectors: &[&'static str],
    ) -> &mut ClassEntry {
        assert!(methods.len() == selectors.len(), "{STALE}");
        let (class, first) = (self.classes.entry(class).or_default(), self.code_count + 1);
        self.code_count += methods.len() as u32;
        let numbered = methods.iter().zip(selectors).zip(first..self.code_count + 1);
        class.methods.extend(numbered.map(|((method, selector), number)| MethodEntry { method, selector, number }));
        class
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
