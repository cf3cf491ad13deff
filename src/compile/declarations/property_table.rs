//! The properties that one class declares, found by name or by category without a search of them all.
//!
//! They stand in clang's order: as they were declared, except that the extensions' stand together, newest extension first.

use std::cmp::Reverse;
use std::rc::Rc;

use imbl::OrdMap;

use super::Property;
use crate::syntax::ast::Name;

/// A property's place in the order: where its group stands, its extension's number, and its own number.
type Rank = (usize, Reverse<usize>, usize);
type Index = OrdMap<(Name, Rank), Rc<Property>>;

const FIRST: Rank = (0, Reverse(usize::MAX), 0);
const LAST: Rank = (usize::MAX, Reverse(0), usize::MAX);

#[derive(Clone, Default)]
pub struct PropertyTable {
    by_name: Index,
    /// The main interface and its extensions are under the empty name.
    by_category: Index,
    added: usize,
    extensions: usize,
    /// The number of the first property that any extension declared.
    first_extended: Option<usize>,
}

fn under<'a>(index: &'a Index, name: &Name) -> impl DoubleEndedIterator<Item = (Rank, &'a Rc<Property>)> + use<'a> {
    index.range((name.clone(), FIRST)..=(name.clone(), LAST)).map(|((_, rank), property)| (*rank, property))
}

impl PropertyTable {
    pub fn begin_extension(&mut self) {
        self.extensions += 1;
    }

    /// Says whether it has replaced the same category's property of that name.
    pub fn insert(&mut self, property: Rc<Property>) -> bool {
        let (name, category) = (property.name.clone(), property.category.clone().unwrap_or_default());
        let is_same = |other: &Property| (other.is_class, &other.category) == (property.is_class, &property.category);
        let replaced = under(&self.by_name, &name).find(|(_, other)| is_same(other)).map(|(rank, _)| rank);
        if let Some(rank) = replaced {
            self.by_name.remove(&(name.clone(), rank));
            self.by_category.remove(&(category.clone(), rank));
        }
        self.added += 1;
        let rank = match property.category.as_deref() {
            Some("") => (*self.first_extended.get_or_insert(self.added), Reverse(self.extensions), self.added),
            _ => (self.added, Reverse(0), self.added),
        };
        self.by_name.insert((name, rank), Rc::clone(&property));
        self.by_category.insert((category, rank), property);
        replaced.is_some()
    }

    pub fn named(&self, name: &Name) -> impl DoubleEndedIterator<Item = &Rc<Property>> + use<'_> {
        under(&self.by_name, name).map(|(_, property)| property)
    }

    /// Those of the named category, or else of the class itself.
    pub fn of(&self, category: Option<&Name>) -> impl Iterator<Item = &Rc<Property>> + use<'_> {
        under(&self.by_category, &category.cloned().unwrap_or_default()).map(|(_, property)| property)
    }

    pub fn to_vec(&self) -> Vec<Rc<Property>> {
        let mut all: Vec<_> = self.by_category.iter().collect();
        all.sort_by_key(|((_, rank), _)| *rank);
        all.into_iter().map(|(_, property)| Rc::clone(property)).collect()
    }
}
