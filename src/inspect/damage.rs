//! What a program has overwritten in a class. The runtime only finds that some read or call has failed.

use super::{Hex, Inspector, counted};
use crate::runtime::{Bucket, Class};
use crate::text::{Text, text};

impl Inspector<'_, '_> {
    /// The first broken link of the class or of an ancestor.
    pub(super) fn damage_above(&self, class: Class) -> Option<Text> {
        self.ancestry(class).into_iter().find_map(|class| self.damage(class))
    }

    /// The first thing wrong with any class or cache.
    pub(super) fn any_damage(&self) -> Option<Text> {
        let sides = self.rt.classes().into_iter().flat_map(|class| [class, self.isa_link(class)]);
        sides
            .filter(|&side| self.rt.is_class(side))
            .find_map(|side| self.damage(side).or_else(|| self.cache_damage(side)))
    }

    fn damage(&self, class: Class) -> Option<Text> {
        let (isa, superclass) = (self.isa_link(class), self.superclass_link(class));
        let (field, problem) = if !self.is_metaclass(isa) {
            ("isa", text!("{} is not a metaclass", Hex::of(isa)))
        } else if !superclass.is_nil() && !self.rt.is_class(superclass) {
            ("superclass", text!("{} is not a class", Hex::of(superclass)))
        } else if self.rt.class_ro(class).is_err() || self.rt.method_lists(class).is_err() {
            ("bits", "it leads to no class data that can be read".into())
        } else {
            return None;
        };
        Some(text!("the {field} field of {} is corrupt: {problem}", self.class_label(class)))
    }

    pub(super) fn cache_damage(&self, class: Class) -> Option<Text> {
        let cache = self.rt.cache(class).ok()?;
        let entries = cache.buckets.iter().filter(|bucket| matches!(bucket, Bucket::Entry { .. })).count();
        let stray = cache.buckets.iter().enumerate().find_map(|(index, bucket)| match *bucket {
            Bucket::Entry { selector, .. } if !self.rt.is_selector(selector) => {
                Some(text!("bucket {index} holds {}, which is not a selector", Hex::of(selector)))
            }
            Bucket::Entry { imp, .. } if self.machine.function_name(imp).is_none() => {
                Some(text!("bucket {index} holds the IMP {}, which is not code", Hex::of(imp)))
            }
            _ => None,
        });
        let is_whole = cache.buckets.len() as u64 >= cache.capacity && entries as u64 == cache.occupied;
        let miscounted = || text!("its buckets hold {}, not {}", counted(entries, "entry"), cache.occupied);
        let problem = stray.or_else(|| (!is_whole).then(miscounted))?;
        Some(text!("the cache of {} is corrupt: {problem}", self.class_label(class)))
    }
}
