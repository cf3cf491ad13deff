//! The index's hash tables, filled in by the Rust compiler from the entries and their generated names.
//!
//! A constant function can use no iterator, so the walks here are `while` loops over slices.

use super::tables::{Names, STALE};
use crate::library::FOLDERS;
use crate::library::entry::{Entry, Kind};
use crate::name_map::NameMap;
use crate::runtime::SharedSelectors;

pub type EntriesByName = NameMap<&'static Entry, 1024>;
/// Each with the number that places its code.
pub type FunctionsByName = NameMap<(&'static Entry, u32), 2048>;

pub struct Lookup {
    pub functions: FunctionsByName,
    pub variables: EntriesByName,
    pub typedefs: EntriesByName,
    pub tags: EntriesByName,
    pub constants: EntriesByName,
    pub protocols: EntriesByName,
    pub selectors: SharedSelectors,
    /// Every interface and category, and after them `None`.
    pub class_parts: [Option<ClassPart>; 1024],
    class_part_count: usize,
    code_count: u32,
}

#[derive(Clone, Copy)]
pub struct ClassPart {
    pub class: &'static str,
    pub is_category: bool,
    pub entry: &'static Entry,
    pub selectors: &'static [&'static str],
    /// The number that places the code of its first method. The others follow.
    pub first_number: u32,
}

impl Lookup {
    /// `rows` has one for each entry, in the library's order.
    pub const fn new(mut rows: &[Names]) -> Self {
        let mut lookup = Self {
            functions: NameMap::new(),
            variables: NameMap::new(),
            typedefs: NameMap::new(),
            tags: NameMap::new(),
            constants: NameMap::new(),
            protocols: NameMap::new(),
            selectors: SharedSelectors::new(),
            class_parts: [None; _],
            class_part_count: 0,
            code_count: 0,
        };
        let mut folders = FOLDERS;
        while let [folder, later_folders @ ..] = folders {
            let mut modules = *folder;
            while let [module, later_modules @ ..] = modules {
                rows = lookup.add_all(module.entries, rows);
                modules = later_modules;
            }
            folders = later_folders;
        }
        assert!(rows.is_empty(), "{}", STALE);
        lookup
    }

    /// Gives the rows that are left.
    const fn add_all<'a>(&mut self, mut entries: &'static [Entry], mut rows: &'a [Names]) -> &'a [Names] {
        while let [entry, later_entries @ ..] = entries {
            let [names, later_rows @ ..] = rows else { panic!("{}", STALE) };
            self.add(entry, *names);
            (entries, rows) = (later_entries, later_rows);
        }
        rows
    }

    const fn add(&mut self, entry: &'static Entry, names: Names) {
        match (names, &entry.kind) {
            (Names::Function(name), Kind::Function(_)) => {
                self.code_count += 1;
                self.functions.insert(name, (entry, self.code_count));
            }
            (Names::Variable(name), Kind::Variable(_) | Kind::StringConstant(_) | Kind::ClassSymbol(_)) => {
                self.variables.insert(name, entry);
            }
            (Names::Interface(class, selectors) | Names::Category(class, selectors), Kind::Class(methods))
                if methods.len() == selectors.len() =>
            {
                let (is_category, first_number) = (matches!(names, Names::Category(..)), self.code_count + 1);
                self.add_class_part(ClassPart { class, is_category, entry, selectors, first_number });
            }
            (Names::Protocol(name), Kind::Declaration | Kind::ByProfile(_)) => self.protocols.insert(name, entry),
            (Names::Type { typedef, tag, constants }, Kind::Declaration | Kind::ByProfile(_)) => {
                add_names(&mut self.typedefs, typedef.as_slice(), entry);
                add_names(&mut self.tags, tag.as_slice(), entry);
                add_names(&mut self.constants, constants, entry);
            }
            (Names::Roots, Kind::Roots(_)) => {}
            _ => panic!("{}", STALE),
        }
    }

    const fn add_class_part(&mut self, part: ClassPart) {
        self.class_parts[self.class_part_count] = Some(part);
        self.class_part_count += 1;
        self.code_count += part.selectors.len() as u32;
        self.selectors.add(part.selectors);
    }
}

const fn add_names(table: &mut EntriesByName, mut names: &[&'static str], entry: &'static Entry) {
    while let [name, later_names @ ..] = names {
        table.insert(name, entry);
        names = later_names;
    }
}
