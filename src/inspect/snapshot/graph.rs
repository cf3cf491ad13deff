//! Boxes and arrows, with no positions.

use serde::Serialize;

use super::Hex;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Graph {
    pub title: String,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// How many more nodes `--all` would show.
    pub omitted: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Node {
    pub kind: NodeKind,
    pub title: String,
    pub detail: String,
    /// `None` for a root that is not an object.
    pub address: Option<Hex>,
    /// Only in an ownership graph, and only for what can be freed.
    pub retain_count: Option<u64>,
}

impl Node {
    pub fn new(kind: NodeKind, title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { kind, title: title.into(), detail: detail.into(), address: None, retain_count: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    /// What a variable owns; or a static, a pool or a part of the library.
    Root,
    Instance,
    Class,
    Metaclass,
    /// An instance that no root leads to.
    Leaked,
    Freed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Edge {
    /// Indexes of nodes.
    pub from: usize,
    pub to: usize,
    pub kind: EdgeKind,
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EdgeKind {
    Isa,
    Superclass,
    Strong,
    /// A strong reference that is part of a retain cycle.
    Cycle,
    Weak,
    Unretained,
}
