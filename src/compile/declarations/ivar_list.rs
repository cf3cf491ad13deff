//! The ivars of one class, in the order of its layout, and by name.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::Ivar;
use crate::syntax::ast::Name;

#[derive(Clone, Default)]
pub struct IvarList {
    ivars: Vec<Ivar>,
    /// The place of the first of each name.
    places: FxHashMap<Name, usize>,
}

impl Deref for IvarList {
    type Target = [Ivar];

    fn deref(&self) -> &[Ivar] {
        &self.ivars
    }
}

impl IvarList {
    pub fn named(&self, name: &str) -> Option<&Ivar> {
        self.ivars.get(*self.places.get(name)?)
    }

    pub fn push(&mut self, ivar: Ivar) {
        self.places.entry(ivar.name.clone()).or_insert(self.ivars.len());
        self.ivars.push(ivar);
    }

    /// Moves the last `count` to the place `to`.
    pub fn bring_forward(&mut self, count: usize, to: usize) {
        if count > 0 {
            self.ivars[to..].rotate_right(count);
            self.places = self.ivars.iter().enumerate().rev().map(|(place, ivar)| (ivar.name.clone(), place)).collect();
        }
    }

    /// For giving them their offsets. Their names and their order must stay.
    pub fn for_layout(&mut self) -> &mut [Ivar] {
        &mut self.ivars
    }
}
