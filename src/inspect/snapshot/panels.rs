//! The session at one instant, as the four pictures that follow each step.

use super::{Associations, Cache, Graph, Thing};

#[derive(Clone, Debug, Default)]
pub struct Panels {
    /// The object or class whose isa chain and cache are drawn.
    pub(crate) focus: Option<Thing>,
    pub(crate) isa: Graph,
    pub(crate) cache: Option<Cache>,
    pub(crate) associations: Option<Associations>,
    pub(crate) owners: Graph,
    /// What is out of focus is kept too, so that moving the focus is not taken for a change in the runtime.
    pub(crate) every_isa: Graph,
    pub(crate) other_caches: Vec<Cache>,
}

impl Panels {
    /// The address of the object or class in focus.
    pub fn focus(&self) -> Option<u64> {
        self.focus.as_ref().map(|focus| focus.address.0)
    }
}
