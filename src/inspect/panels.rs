//! Takes the snapshot for the four pictures, and finds something to focus them on.

use super::{Graph, Inspector, Panels};
use crate::runtime::{Class, Id};

/// How many of the user's classes, newest first, have their caches kept while they are out of focus.
const WATCHED_CLASSES: usize = 16;
/// No picture has more boxes than this.
const CROWD: usize = 80;

impl Inspector<'_, '_> {
    pub fn panels(&self, focus: Option<Id>) -> Panels {
        let focus = focus.filter(|&object| self.class_for(object).is_some()).or_else(|| self.newest_of_users());
        let sides = self.users_classes().take(WATCHED_CLASSES).flat_map(|class| [class, self.isa_link(class)]);
        Panels {
            focus: focus.map(|object| self.thing(object)),
            isa: focus.map(|object| self.isa_family_graph(object)).unwrap_or_default(),
            cache: focus.and_then(|object| self.cache(self.class_for(object)?)),
            associations: Some(self.associations(None)),
            owners: self.owners_graph(None),
            every_isa: self.isa_graph(None),
            other_caches: sides.filter_map(|class| self.cache(class)).collect(),
        }
    }

    /// Whether the session has more objects, variables or classes than a picture can hold.
    pub fn is_crowded(&self) -> bool {
        self.rt.memory.live_object_count() > CROWD || self.compiler.variable_and_class_count() > CROWD
    }

    /// The pictures of the focus alone, whose cost does not grow with the session.
    pub fn nearby_panels(&self, focus: Option<Id>) -> Panels {
        let focus = focus.or_else(|| self.rt.find_class(self.compiler.current_class()?).map(Id::from));
        let owner_count = self.rt.association_owner_count();
        let mut associations = self.associations((owner_count > self.limit).then(|| focus.unwrap_or_default()));
        associations.tables.omitted = owner_count - associations.tables.items.len();
        Panels {
            focus: focus.map(|object| self.thing(object)),
            isa: focus.map(|object| self.isa_graph(Some(object))).unwrap_or_default(),
            cache: focus.and_then(|object| self.cache(self.class_for(object)?)),
            associations: Some(associations),
            owners: self.nearby_owners_graph(focus),
            // A graph that is cut proves nothing to be new.
            every_isa: Graph { omitted: 1, ..Graph::default() },
            other_caches: Vec::new(),
        }
    }

    /// The live object in the variable `name`, which may be a local at a stop, or the class of that name.
    pub fn object_named(&self, name: &str) -> Option<Id> {
        if let Some(local) = self.word_in_frame(name) {
            return Some(Id(local)).filter(|&object| self.class_for(object).is_some());
        }
        let Some(variable) = self.global(name) else {
            return self.rt.find_class(name).map(Id::from);
        };
        self.word(variable.address).map(Id).filter(|&object| self.class_for(object).is_some())
    }

    /// Whether the object's class is the user's own, or the object is such a class.
    pub fn is_users_object(&self, object: Id) -> bool {
        let class = self.class_for(object).and_then(|class| self.rt.nonmeta_class(class).ok());
        class.is_some_and(|class| !self.is_system(class))
    }

    /// Newest first.
    fn users_classes(&self) -> impl Iterator<Item = Class> {
        self.rt.classes().into_iter().rev().filter(|&class| !self.is_system(class))
    }

    fn newest_of_users(&self) -> Option<Id> {
        let instance = self.live_objects().filter(|&object| self.is_users_object(object)).last();
        instance.or_else(|| self.users_classes().next().map(Id::from))
    }
}
