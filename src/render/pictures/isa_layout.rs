//! The classic three columns: instances, classes and metaclasses.
//!
//! An only subclass stands straight below its superclass. Siblings are indented and hang from it side by side, as in an
//! outline, so they never read as a chain.

use rustc_hash::FxHashMap;

use super::layout::{HEADER, Layout, MARGIN, Rectangle, Route, header_width, port};
use crate::inspect::{Edge, EdgeKind, Graph, NodeKind};

const GUTTER: usize = 54;
const INDENT: usize = 36;
/// The room above the root classes, for the root metaclass's superclass link.
const ARCH: usize = 22;
/// The room between two classes, and between two instances of one.
const CLASS_GAP: usize = 32;
const INSTANCE_GAP: usize = 8;
/// How far from a box's edge a line runs.
const CLEARANCE: usize = 16;

#[derive(Clone, Copy, Default)]
struct Slot {
    column: usize,
    y: usize,
    indent: usize,
    /// For an instance, which of how many it is.
    rank: (usize, usize),
}

pub fn lay_out(graph: &Graph) -> Layout {
    let slots = slots(graph);
    let mut widths = [0; 3];
    for (node, slot) in graph.nodes.iter().zip(&slots) {
        widths[slot.column] = widths[slot.column].max(header_width(node));
    }
    let deepest = slots.iter().map(|slot| slot.indent).max().unwrap_or(0);
    let classes = MARGIN + if widths[0] > 0 { widths[0] + GUTTER } else { 0 };
    let lefts = [MARGIN, classes, classes + deepest + widths[1] + GUTTER];
    let place =
        |it: &Slot| Rectangle { x: lefts[it.column] + it.indent, y: it.y, width: widths[it.column], height: HEADER };
    let boxes: Vec<_> = slots.iter().map(place).collect();
    let beyond = lefts[2] + deepest + widths[2] + 2 * CLEARANCE;
    Layout { routes: graph.edges.iter().map(|edge| route(edge, &slots, &boxes, beyond)).collect(), boxes }
}

/// Each class has a row with its metaclass, below its superclass. Its instances are to its left.
fn slots(graph: &Graph) -> Vec<Slot> {
    let (count, kind) = (graph.nodes.len(), |node: usize| graph.nodes[node].kind);
    let (mut subclasses, mut instances) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    let (mut metaclasses, mut is_subclass) = (FxHashMap::default(), vec![false; count]);
    for edge in &graph.edges {
        match (kind(edge.from), edge.kind) {
            (NodeKind::Metaclass, _) => {}
            (NodeKind::Class, EdgeKind::Superclass) => {
                subclasses[edge.to].push(edge.from);
                is_subclass[edge.from] = true;
            }
            (NodeKind::Class, _) => drop(metaclasses.insert(edge.from, edge.to)),
            _ => instances[edge.to].push(edge.from),
        }
    }
    let (mut slots, mut y) = (vec![None; count], MARGIN + ARCH);
    let roots = (0..count).rev().filter(|&node| kind(node) == NodeKind::Class && !is_subclass[node]);
    let mut pending: Vec<_> = roots.map(|root| (root, 0)).collect();
    while let Some((class, indent)) = pending.pop() {
        slots[class] = Some(Slot { column: 1, y, indent, ..Slot::default() });
        if let Some(&metaclass) = metaclasses.get(&class) {
            slots[metaclass].get_or_insert(Slot { column: 2, y, indent, ..Slot::default() });
        }
        let own = instances[class].len();
        for (place, &instance) in instances[class].iter().enumerate() {
            slots[instance] =
                Some(Slot { y: y + place * (HEADER + INSTANCE_GAP), rank: (place, own), ..Slot::default() });
        }
        y += own.max(1) * (HEADER + INSTANCE_GAP) - INSTANCE_GAP + CLASS_GAP;
        let indent = indent + if subclasses[class].len() > 1 { INDENT } else { 0 };
        pending.extend(subclasses[class].iter().rev().map(|&subclass| (subclass, indent)));
    }
    // What scribbled links leave over goes at the bottom.
    let mut spare = (y..).step_by(HEADER + CLASS_GAP).map(|y| Slot { column: 1, y, ..Slot::default() });
    slots.into_iter().filter_map(|slot| slot.or_else(|| spare.next())).collect()
}

/// `beyond` is to the right of every box.
fn route(edge: &Edge, slots: &[Slot], boxes: &[Rectangle], beyond: usize) -> Route {
    let ((from, to), (start, end)) = ((boxes[edge.from], boxes[edge.to]), (slots[edge.from], slots[edge.to]));
    let (from_y, to_y) = (from.y + HEADER / 2, to.y + HEADER / 2);
    match edge.kind {
        EdgeKind::Superclass if start.column != end.column => {
            let y = from.y.min(to.y) - ARCH;
            Route::corners(vec![(from.middle(), from.y), (from.middle(), y), (to.middle(), y), (to.middle(), to.y)])
        }
        EdgeKind::Superclass if start.indent > end.indent => {
            let (x, y) = (to.x + CLEARANCE, from.y + 8);
            Route::corners(vec![(from.x, y), (x, y), (x, to.bottom())])
        }
        EdgeKind::Superclass => Route::corners(vec![(from.middle(), from.y), (from.middle(), to.bottom())]),
        _ if start.column >= end.column => {
            let (leaves, enters) = (if edge.from == edge.to { from_y + 12 } else { from_y }, to_y - 12);
            Route::corners(vec![(from.right(), leaves), (beyond, leaves), (beyond, enters), (to.right(), enters)])
        }
        _ => {
            let (place, count) = start.rank;
            let enters = if count > 1 { port(to, place + 1, count + 1) } else { to_y };
            let label = (place == 0 && start.y == end.y).then_some((from.right() + 9, from_y - 6));
            Route { label, ..Route::curve((from.right(), from_y), from.right() + GUTTER / 2 - 6, (to.x, enters)) }
        }
    }
}
