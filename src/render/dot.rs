//! A graph in Graphviz's language.

use super::paint::escape;
use super::pictures::{edge_look, node_look};
use crate::inspect::{EdgeKind, Graph};

pub fn dot(graph: &Graph) -> String {
    let is_isa = graph.edges.iter().any(|edge| edge.kind == EdgeKind::Isa);
    let mut lines = vec![
        format!("digraph \"{}\" {{", quoted(&graph.title)),
        format!("  rankdir={};", if is_isa { "BT" } else { "LR" }),
        "  node [shape=box, style=\"rounded,filled\", fontname=monospace];".into(),
        "  edge [fontname=monospace];".into(),
    ];
    for (index, node) in graph.nodes.iter().enumerate() {
        let look = node_look(node.kind);
        let (fill, stroke) = (look.fill, look.outline);
        let detail = if node.detail.is_empty() { String::new() } else { format!("\\n{}", quoted(&node.detail)) };
        lines.push(format!(
            "  n{index} [label=\"{}{detail}\", fillcolor=\"{fill}\", color=\"{stroke}\"];",
            quoted(&node.title)
        ));
    }
    for edge in &graph.edges {
        let look = edge_look(edge.kind);
        let style = if look.dashes.is_some() { ", style=dashed" } else { "" };
        let free = if edge.kind == EdgeKind::Isa { ", constraint=false" } else { "" };
        let (from, to, label) = (edge.from, edge.to, quoted(&edge.label));
        lines.push(format!("  n{from} -> n{to} [label=\"{label}\", color=\"{}\"{style}{free}];", look.colour));
    }
    if graph.omitted > 0 {
        lines.push(format!("  label=\"and {} more; --all shows them\";", graph.omitted));
    }
    lines.join("\n") + "\n}\n"
}

/// Graphviz reads entities in labels, as well as backslashes.
fn quoted(text: &str) -> String {
    escape(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
