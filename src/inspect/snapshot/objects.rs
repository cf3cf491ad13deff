//! Snapshots of objects, and of what keeps them alive.

use serde::Serialize;

use super::{Cut, Hex, Place, Step, Thing};
use crate::text::Text;

#[derive(Clone, Debug, Serialize)]
pub struct Associations {
    /// The object that was asked about, if not the whole table.
    pub object: Option<Thing>,
    pub tables: Cut<AssociationTable>,
    pub notes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct AssociationTable {
    pub object: Thing,
    pub entries: Cut<Association>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Association {
    pub key: Hex,
    /// As `assoc set` would spell it: `name` for a selector, `&variable`, a literal.
    pub key_name: Text,
    pub policy: String,
    pub value: Thing,
    /// The value was not retained, and has been freed.
    pub dangling: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Dealloc {
    pub object: Thing,
    pub freed: bool,
    pub steps: Cut<Step>,
    /// What still owns it or, if it was freed regardless, what is left dangling.
    pub owners: Cut<Owner>,
    pub notes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LiveObject {
    pub object: Thing,
    pub retain_count: Option<RetainCount>,
    pub made_at: Option<Place>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Bytes {
    pub object: Thing,
    pub fields: Cut<Field>,
    pub sizes: Option<Sizes>,
    /// The isa word or the tagged pointer that `bits` takes apart.
    pub word: Hex,
    pub bits: Vec<Bits>,
    pub notes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Field {
    pub offset: u64,
    pub size: u64,
    /// `None` for padding.
    pub name: Option<String>,
    /// As an integer, if it fits in a word.
    pub raw: Option<Hex>,
    pub value: Text,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sizes {
    /// The end of the last ivar.
    pub ivars: u64,
    /// `class_getInstanceSize`.
    pub instance: u64,
    /// `malloc_size`.
    pub allocated: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Bits {
    pub first: u32,
    pub last: u32,
    pub name: String,
    pub value: Hex,
    pub meaning: Text,
}

#[derive(Clone, Debug, Serialize)]
pub struct Owners {
    pub object: Thing,
    /// `None` for what is never freed.
    pub retain_count: Option<RetainCount>,
    pub owners: Cut<Owner>,
    /// What points at it without owning it.
    pub non_owners: Cut<Text>,
    pub notes: Vec<Text>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct RetainCount {
    pub total: u64,
    /// `None` for a block, or an object with a raw isa.
    pub extra_rc: Option<u64>,
    pub side_table: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Owner {
    /// How many of the retains are this owner's.
    pub retains: u64,
    /// `the variable u`, `the ivar _friend of a`.
    pub holder: Text,
    /// It is managed by hand, and is taken for an owner only because the count has room for it.
    pub presumed: bool,
    /// The references that lead here from a root, the root first. Empty if no root leads here.
    pub path: Vec<String>,
    /// For retains that no reference accounts for: the code that may have made them.
    pub places: Vec<Place>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Leaks {
    /// How many objects were looked at.
    pub live_count: usize,
    /// How many of them no root leads to.
    pub leaked_count: usize,
    /// One for each reference that must go.
    pub cycles: Cut<Cycle>,
    /// What the omitted cycles need, besides the fixes of those that are listed.
    pub other_fixes: Vec<Text>,
    /// The leaked objects that are in no cycle.
    pub unreachable: Cut<Unreachable>,
}

/// A leaked cycle, or a leaked object that nothing is known to own, with all that only it keeps alive.
#[derive(Clone, Debug)]
pub struct Leak {
    /// The oldest of a cycle's.
    pub object: crate::runtime::Address,
    pub made_at: crate::syntax::Span,
    pub count: usize,
    pub cause: String,
    pub fix: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cycle {
    /// One way round.
    pub edges: Cut<Reference>,
    /// How many objects are on it.
    pub object_count: usize,
    /// The root that still leads to it. `None` once it has leaked.
    pub root: Option<String>,
    /// The edge that `fix` removes.
    pub weakest: Reference,
    pub fix: Text,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reference {
    pub from: Thing,
    pub label: String,
    pub to: Thing,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unreachable {
    pub object: Thing,
    pub reason: Text,
    pub made_at: Option<Place>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WeakEntry {
    pub object: Thing,
    /// Which of the side tables it is in.
    pub stripe: usize,
    pub out_of_line: bool,
    pub referrers: Cut<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Pool {
    pub pages: Cut<PoolPage>,
    pub notes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PoolPage {
    pub address: Hex,
    pub hot: bool,
    pub slots: Cut<PoolSlot>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PoolSlot {
    pub address: Hex,
    /// `None` for a pool's boundary.
    pub object: Option<Thing>,
    pub releases: u64,
}
