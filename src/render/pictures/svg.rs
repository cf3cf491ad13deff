//! A graph as SVG. Its colours are attributes, so it needs no stylesheet, and its classes let a page override them.

use super::layout::{
    FIELD, HEADER, LARGE, Layout, MARGIN, PADDING, Point, Rectangle, Route, SMALL, badge_width, clipped, text_width,
};
use super::markup::{Change, inspectable, text};
use super::scene::Scene;
use super::{isa_layout, legend, tree_layout};
use crate::inspect::{EdgeKind, Node, NodeKind};

const FONTS: &str = "Menlo, Consolas, 'DejaVu Sans Mono', monospace";
const PAPER: &str = "#ffffff";
const INK: &str = "#1f2328";
const FAINT_INK: &str = "#57606a";
const ARROWHEAD: f64 = 9.0;
const CORNER: f64 = 8.0;
/// A file's title takes this much height, and its legend has at least this much width.
const TITLE_ROOM: usize = 36;
const LEGEND_ROOM: usize = 440;

pub struct EdgeLook {
    class: &'static str,
    pub colour: &'static str,
    pub dashes: Option<&'static str>,
}

pub struct NodeLook {
    class: &'static str,
    pub fill: &'static str,
    pub outline: &'static str,
}

pub fn node_look(kind: NodeKind) -> NodeLook {
    let (class, fill, outline) = match kind {
        NodeKind::Root => ("root", "#ddf4ff", "#0969da"),
        NodeKind::Instance => ("instance", "#dafbe1", "#1a7f37"),
        NodeKind::Class => ("class", "#ddf4ff", "#0969da"),
        NodeKind::Metaclass => ("metaclass", "#fbefff", "#8250df"),
        NodeKind::Leaked => ("leaked", "#ffebe9", "#cf222e"),
        NodeKind::Freed => ("freed", "#f6f8fa", "#8c959f"),
    };
    NodeLook { class, fill, outline }
}

pub fn edge_look(kind: EdgeKind) -> EdgeLook {
    let (class, colour, dashes) = match kind {
        EdgeKind::Isa => ("isa", "#bc4c00", Some("6 4")),
        EdgeKind::Superclass => ("superclass", INK, None),
        EdgeKind::Strong => ("strong", INK, None),
        EdgeKind::Cycle => ("cycle", "#cf222e", None),
        EdgeKind::Weak => ("weak", FAINT_INK, Some("6 4")),
        EdgeKind::Unretained => ("unretained", FAINT_INK, Some("2 3")),
    };
    EdgeLook { class, colour, dashes }
}

/// For a page, which supplies the caption and the legend.
pub fn inline(scene: &Scene) -> String {
    let layout = lay_out(scene);
    element(layout.size(), &scene.graph.title, &shapes(scene, &layout))
}

pub fn document(scene: &Scene) -> String {
    let (graph, layout) = (&scene.graph, lay_out(scene));
    let title = match (graph.nodes.len(), graph.omitted) {
        (0, _) => format!("{}: nothing to draw", graph.title),
        (_, 0) => graph.title.clone(),
        (_, more) => format!("{} ({more} more not drawn)", graph.title),
    };
    let width = layout.size().0.max(LEGEND_ROOM).max(text_width(&text(&title), LARGE) + 2 * MARGIN);
    let (legend, height) = legend::drawn(scene, TITLE_ROOM + layout.size().1 + MARGIN, width);
    let body = format!(
        "<title>{}</title><rect width=\"{width}\" height=\"{height}\" fill=\"{PAPER}\"/>{}\n\
         <g transform=\"translate(0 {TITLE_ROOM})\">\n{}</g>\n{legend}",
        text(&title),
        heading((MARGIN, TITLE_ROOM - 8), &title),
        shapes(scene, &layout),
    );
    element((width, height), &title, &body) + "\n"
}

fn lay_out(scene: &Scene) -> Layout {
    if scene.is_isa() { isa_layout::lay_out(&scene.graph) } else { tree_layout::lay_out(&scene.graph) }
}

fn element((width, height): Point, label: &str, body: &str) -> String {
    let size = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
    let label = format!(r#"role="group" aria-label="{}""#, text(label));
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {size} {label} font-family=\"{FONTS}\">\n{body}</svg>")
}

fn shapes(scene: &Scene, layout: &Layout) -> String {
    let command = if scene.is_isa() { "bytes" } else { "owners" };
    let nodes = scene.graph.nodes.iter().zip(&scene.node_changes).zip(&layout.boxes).map(|((it, change), place)| {
        let focus = if it.address.is_some() && it.address == scene.focus { " focus" } else { "" };
        node(it, *place, &format!("{}{focus}", change.class()), command)
    });
    let edges = scene.graph.edges.iter().zip(&scene.edge_changes).zip(&layout.routes);
    let edges = edges.map(|((it, change), route)| edge(it.kind, *change, route, &it.label));
    nodes.chain(edges).map(|shape| shape + "\n").collect()
}

fn heading((x, y): Point, words: &str) -> String {
    format!(
        r#"<text class="title" x="{x}" y="{y}" font-size="{LARGE}" font-weight="bold" fill="{INK}">{}</text>"#,
        text(words)
    )
}

pub fn detail((x, y): Point, words: &str) -> String {
    format!(r#"<text class="detail" x="{x}" y="{y}" font-size="{SMALL}" fill="{FAINT_INK}">{}</text>"#, text(words))
}

/// A halo lies under each box, for the stylesheet to light.
fn outline(kind: NodeKind, Rectangle { x, y, width, height }: Rectangle) -> String {
    let NodeLook { fill, outline, .. } = node_look(kind);
    let shape = format!(r#"x="{x}" y="{y}" width="{width}" height="{height}" rx="7""#);
    format!(
        r#"<rect class="halo" {shape} fill="none"/><rect class="box" {shape} fill="{fill}" stroke="{outline}" stroke-width="1.5"/>"#
    )
}

pub fn swatch(kind: NodeKind, change: Change) -> String {
    let shape = outline(kind, Rectangle { x: 5, y: 3, width: 24, height: 12 });
    format!(r#"<g class="node {}{}">{shape}</g>"#, node_look(kind).class, change.class())
}

/// A retain count, whose top right corner is given.
pub fn badge(count: u64, (right, y): Point) -> String {
    let (width, height) = (badge_width(count), 18);
    let (x, middle, baseline) = (right - width, right - width / 2, y + 14);
    format!(
        r#"<g class="count"><rect x="{x}" y="{y}" width="{width}" height="{height}" rx="9" fill="{FAINT_INK}"/><text x="{middle}" y="{baseline}" text-anchor="middle" font-size="{SMALL}" font-weight="bold" fill="{PAPER}">{count}</text></g>"#
    )
}

/// `command` inspects it, unless it is a class.
fn node(node: &Node, place: Rectangle, classes: &str, command: &str) -> String {
    let (look, x, y) = (node_look(node.kind), place.x + PADDING, place.y);
    let command = if matches!(node.kind, NodeKind::Class | NodeKind::Metaclass) { "dump" } else { command };
    let attributes = node.address.map(|address| inspectable(address, command)).unwrap_or_default();
    let rules = (y + HEADER..place.bottom()).step_by(FIELD).map(|y| format!("M{} {y}h{}", place.x, place.width));
    let rules = Some(rules.collect::<String>()).filter(|path| !path.is_empty());
    let parts = [
        format!("<title>{} {}</title>", text(&node.title), text(&node.detail)),
        outline(node.kind, place),
        rules
            .map(|it| format!(r#"<path class="rule" d="{it}" stroke="{}" opacity="0.3"/>"#, look.outline))
            .unwrap_or_default(),
        heading((x, y + if node.detail.is_empty() { 28 } else { 20 }), &clipped(&node.title)),
        detail((x, y + 38), &clipped(&node.detail)),
        node.retain_count.map(|count| badge(count, (place.right() - 6, y + 6))).unwrap_or_default(),
    ];
    format!(r#"<g class="node {}{classes}" {attributes}>{}</g>"#, look.class, parts.concat())
}

pub fn edge(kind: EdgeKind, change: Change, route: &Route, label: &str) -> String {
    let EdgeLook { class, colour, dashes } = edge_look(kind);
    let Some((line, head)) = arrow(route) else { return String::new() };
    let mut parts = format!(
        r#"<path class="halo" d="{line}" fill="none"/><path class="line" d="{line}" fill="none" stroke="{colour}" stroke-width="1.75" stroke-dasharray="{}"/><path d="{head}"/>"#,
        dashes.unwrap_or("none")
    );
    if let Some((x, y)) = route.points.first().filter(|_| route.is_field) {
        parts += &format!(r#"<circle cx="{x}" cy="{y}" r="3.5"/>"#);
    }
    if let Some((x, y)) = route.label {
        parts += &format!(r#"<text x="{x}" y="{y}" font-size="{SMALL}">{}</text>"#, text(&clipped(label)));
    }
    format!(r#"<g class="edge {class}{}" fill="{colour}">{parts}</g>"#, change.class())
}

/// The point at most `distance` from `from`, on the way to `to`, and never far past halfway.
fn towards(from: Point, to: Point, distance: f64) -> (f64, f64) {
    let (x, y) = (from.0 as f64, from.1 as f64);
    let (across, down) = (to.0 as f64 - x, to.1 as f64 - y);
    let share = (distance / across.hypot(down)).min(0.55);
    (x + across * share, y + down * share)
}

/// The paths of a line and of its head. The line is drawn from the head, so the dashes of lines that meet coincide.
fn arrow(route: &Route) -> Option<(String, String)> {
    let mut points: Vec<_> = route.points.iter().rev().copied().collect();
    points.dedup();
    let (&[tip, before, ..], &tail) = (points.as_slice(), points.last()?) else { return None };
    let (x, y) = towards(tip, before, ARROWHEAD);
    let mut line = format!("M{x:.0} {y:.0}");
    match points.as_slice() {
        [_, near, far, _] if route.is_curve => line += &format!(" C{} {} {} {}", near.0, near.1, far.0, far.1),
        _ => {
            for &[previous, corner, next] in points.array_windows() {
                let (enter, leave) = (towards(corner, previous, CORNER), towards(corner, next, CORNER));
                line += &format!(
                    " L{:.0} {:.0} Q{} {} {:.0} {:.0}",
                    enter.0, enter.1, corner.0, corner.1, leave.0, leave.1
                );
            }
            line += " L";
        }
    }
    let (across, down) = ((tip.1 as f64 - y) / 2.0, (tip.0 as f64 - x) / 2.0);
    let head = format!("M{} {} L{:.1} {:.1} L{:.1} {:.1} Z", tip.0, tip.1, x - across, y + down, x + across, y - down);
    Some((format!("{line} {} {}", tail.0, tail.1), head))
}

#[cfg(test)]
mod tests {
    use super::super::svg;
    use super::*;
    use crate::inspect::Graph;

    #[test]
    fn text_stays_text() {
        let node = Node::new(NodeKind::Instance, "<script>&\u{1b}", "");
        let picture = svg(&Graph { title: "</title>\"".into(), nodes: vec![node], ..Graph::default() });
        let document = roxmltree::Document::parse(&picture).unwrap();
        let texts: Vec<_> = document.descendants().filter_map(|it| it.text()).collect();
        assert!(texts.contains(&"<script>&\\u{1b}") && texts.contains(&"</title>\""));
    }

    #[test]
    fn an_empty_graph_says_so() {
        assert!(svg(&Graph { title: "Ownership".into(), ..Graph::default() }).contains("Ownership: nothing to draw"));
    }
}
