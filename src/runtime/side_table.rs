//! The striped side tables: what does not fit in an isa, and the weak references, each stripe behind its own lock.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Id;
use super::fork::fork_by_field;
use super::weak::Referrers;

const STRIPES: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct SideCount {
    /// What has spilled from a packed isa; or, for a raw one, the count less one.
    pub count: u64,
    /// Only for a raw isa.
    pub deallocating: bool,
}

#[derive(Clone, Default)]
pub(super) struct SideTable {
    pub counts: FxHashMap<Id, SideCount>,
    pub weak: FxHashMap<Id, Referrers>,
}

pub(super) struct SideTables(Box<[Mutex<SideTable>; STRIPES]>);

fork_by_field!(SideTables: 0);

impl Default for SideTables {
    fn default() -> Self {
        Self(Box::new(std::array::from_fn(|_| Mutex::default())))
    }
}

impl SideTables {
    /// objc4's `StripedMap::indexForPointer`.
    #[inline]
    pub fn stripe(Id(object): Id) -> usize {
        (object >> 4 ^ object >> 9) as usize % STRIPES
    }

    #[inline]
    pub fn of(&self, object: Id) -> &Mutex<SideTable> {
        &self.0[Self::stripe(object)]
    }

    pub fn all(&self) -> impl Iterator<Item = &Mutex<SideTable>> {
        self.0.iter()
    }
}
