//! A graph, with what has changed in it since an earlier one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::markup::Change;
use crate::inspect::{Edge, EdgeKind, Graph, Hex, Node, NodeKind};

pub struct Scene {
    pub graph: Graph,
    /// One for each node, and one for each edge.
    pub node_changes: Vec<Change>,
    pub edge_changes: Vec<Change>,
    pub focus: Option<Hex>,
}

/// What makes a node the same one in two graphs: its address or, for a root that has none, its title.
type Identity<'a> = Result<Hex, &'a str>;

fn identity(node: &Node) -> Identity<'_> {
    node.address.ok_or(&node.title)
}

fn reference<'a>(graph: &'a Graph, edge: &'a Edge) -> (Identity<'a>, Identity<'a>, &'a str) {
    (identity(&graph.nodes[edge.from]), identity(&graph.nodes[edge.to]), &edge.label)
}

impl Scene {
    pub fn of(graph: &Graph) -> Self {
        let same = |count| vec![Change::Same; count];
        let (node_changes, edge_changes) = (same(graph.nodes.len()), same(graph.edges.len()));
        Self { graph: graph.clone(), node_changes, edge_changes, focus: None }
    }

    pub fn is_isa(&self) -> bool {
        self.graph.edges.iter().any(|edge| edge.kind == EdgeKind::Isa)
    }

    pub fn has_changed(&self) -> bool {
        self.node_changes.iter().chain(&self.edge_changes).any(|change| *change != Change::Same)
    }

    /// Marks whatever none of the `earlier` graphs has in the same state. In a graph that is cut, absence proves nothing.
    pub fn mark_new(&mut self, earlier: &[&Graph]) {
        let is_whole = earlier.iter().all(|graph| graph.omitted == 0);
        let nodes: FxHashMap<_, _> = earlier.iter().flat_map(|it| &it.nodes).map(|it| (identity(it), it)).collect();
        let edges: FxHashSet<_> =
            earlier.iter().flat_map(|graph| graph.edges.iter().map(|edge| reference(graph, edge))).collect();
        let differs = |a: &Node, b: &Node| (a.kind, &a.title, a.retain_count) != (b.kind, &b.title, b.retain_count);
        let node_change = |node| Change::when(nodes.get(&identity(node)).map_or(is_whole, |old| differs(old, node)));
        let edge_change = |edge| Change::when(is_whole && !edges.contains(&reference(&self.graph, edge)));
        self.node_changes = self.graph.nodes.iter().map(node_change).collect();
        self.edge_changes = self.graph.edges.iter().map(edge_change).collect();
    }

    /// Draws in what only `before` has, so that an object is seen to die.
    pub fn add_gone(&mut self, before: &Graph) {
        if before.omitted + self.graph.omitted > 0 {
            return;
        }
        let now = self.graph.clone();
        let mut places: FxHashMap<_, _> = now.nodes.iter().map(identity).zip(0..).collect();
        for node in &before.nodes {
            places.entry(identity(node)).or_insert_with(|| {
                let detail = node.detail.trim_start_matches("leaked: ").into();
                self.graph.nodes.push(Node { kind: NodeKind::Freed, detail, retain_count: None, ..node.clone() });
                self.node_changes.push(Change::Gone);
                self.graph.nodes.len() - 1
            });
        }
        let kept: FxHashSet<_> = now.edges.iter().map(|edge| reference(&now, edge)).collect();
        for edge in before.edges.iter().filter(|edge| !kept.contains(&reference(before, edge))) {
            let [from, to] = [edge.from, edge.to].map(|end| places[&identity(&before.nodes[end])]);
            let kind = if edge.kind == EdgeKind::Cycle { EdgeKind::Strong } else { edge.kind };
            self.graph.edges.push(Edge { from, to, kind, label: edge.label.clone() });
            self.edge_changes.push(Change::Gone);
        }
    }
}
