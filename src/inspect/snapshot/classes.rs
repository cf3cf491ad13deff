//! Snapshots of classes and their tables.

use serde::Serialize;

use super::{Cut, Hex, Named, Place, Step, Thing};
use crate::text::Text;

#[derive(Clone, Debug, Serialize)]
pub struct Isa {
    pub object: Thing,
    /// From the subject's class up to the root.
    pub levels: Cut<IsaLevel>,
    /// Every link is where the runtime would put it.
    pub regular: bool,
    pub notes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct IsaLevel {
    pub class: ClassLinks,
    pub metaclass: ClassLinks,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClassLinks {
    pub object: Thing,
    pub isa: Thing,
    pub superclass: Thing,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cache {
    pub class: Thing,
    pub mask: u64,
    pub capacity: u64,
    pub occupied: u64,
    /// The most entries that it holds at this capacity.
    pub limit: u64,
    /// The buckets that are not empty.
    pub buckets: Cut<Bucket>,
    pub last_change: Option<CacheChange>,
    pub next_miss: String,
    pub notes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Bucket {
    pub index: u64,
    /// `None` for the end marker.
    pub selector: Option<String>,
    pub imp: Hex,
    pub function: Option<Text>,
    /// Where its hash points, if that bucket was taken.
    pub hashes_to: Option<u64>,
}

/// A growth or a flush.
#[derive(Clone, Debug, Serialize)]
pub struct CacheChange {
    pub text: String,
    pub dropped: Cut<String>,
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Dump {
    pub class: Thing,
    pub realized: bool,
    pub initialized: bool,
    pub structures: Vec<Structure>,
    pub protocols: Vec<String>,
    pub ivars: Ivars,
    pub properties: Properties,
    pub methods: Methods,
    pub notes: Vec<Text>,
}

/// One of objc4's structs.
#[derive(Clone, Debug, Serialize)]
pub struct Structure {
    pub name: String,
    pub address: Hex,
    /// Each with its value, decoded.
    pub fields: Vec<Named<Text>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Ivars {
    pub class: Thing,
    pub instance_size: u64,
    /// By offset, the inherited ones too.
    pub ivars: Cut<Ivar>,
    pub notes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Ivar {
    pub offset: u64,
    pub size: u64,
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub encoding: String,
    /// The class that declares it.
    pub class_name: String,
    /// The property that it backs.
    pub property: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Properties {
    pub class: Thing,
    pub properties: Cut<Property>,
    pub notes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Property {
    pub name: String,
    pub class_property: bool,
    /// As `property_getAttributes` gives them.
    pub attributes: String,
    /// The same, as source.
    pub declaration: String,
    /// Where its value is kept.
    pub storage: String,
    pub origin: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Methods {
    pub class: Thing,
    /// In the order of search: instance methods, then class methods.
    pub methods: Cut<Method>,
    pub notes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Method {
    pub selector: String,
    pub class_method: bool,
    pub encoding: String,
    pub imp: Hex,
    pub function: Text,
    /// Its list: the class's own, a category's, or one added at run time.
    pub origin: String,
    /// An earlier list has the same selector.
    pub shadowed: bool,
    /// Its IMP is no longer the one that it started with.
    pub swizzled: bool,
    /// The compiler wrote it.
    pub synthesized: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Lookup {
    pub object: Thing,
    pub selector: String,
    pub steps: Cut<Step>,
    /// Where the send would land, if a method is found.
    pub function: Option<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClassRow {
    /// How many superclasses it has.
    pub depth: usize,
    pub class: Thing,
    pub library: bool,
    pub realized: bool,
    pub initialized: bool,
    pub instance_count: usize,
    pub categories: Vec<String>,
}

/// One call of a `+load` or a constructor.
#[derive(Clone, Debug, Serialize)]
pub struct LoadRow {
    pub function: Text,
    pub reason: Text,
    pub place: Option<Place>,
}
