//! Owners on the left and what they own on the right. Each reference is a field of its box, with an arrow of its own.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::layout::{
    FIELD, HEADER, Layout, MARGIN, PADDING, Rectangle, Route, SMALL, clipped, header_width, port, text_width,
};
use crate::inspect::{Edge, EdgeKind, Graph};

/// The least room between two columns. Many arrows get more.
const GUTTER: usize = 56;
const ROW_GAP: usize = 16;
/// The distance between two arrows that pass whole columns, and so go over the top of their tree.
const LANE: usize = 10;
/// Boxes with no arrows stand this many abreast.
const ABREAST: usize = 3;

/// A node, and the column that it stands in.
type Member = (usize, usize);

pub fn lay_out(graph: &Graph) -> Layout {
    let mut outgoing = vec![Vec::new(); graph.nodes.len()];
    graph.edges.iter().enumerate().for_each(|(index, edge)| outgoing[edge.from].push(index));
    let trees = trees(graph, &outgoing);
    let mut columns = vec![0; graph.nodes.len()];
    trees.iter().flatten().for_each(|&(node, column)| columns[node] = column);
    let mut plan = Plan { graph, outgoing, columns, boxes: Vec::new(), lanes: FxHashMap::default() };
    plan.place_across();
    trees.iter().fold(MARGIN, |top, tree| plan.place_down(tree, top));
    Layout { routes: plan.routes(), boxes: plan.boxes }
}

/// Breadth-first trees, by strong edges where they can be, each in preorder. Boxes with no arrows come last, in rows.
fn trees(graph: &Graph, outgoing: &[Vec<usize>]) -> Vec<Vec<Member>> {
    let count = graph.nodes.len();
    let (mut is_owned, mut is_joined) = (vec![false; count], vec![false; count]);
    let owns = |edge: &Edge| matches!(edge.kind, EdgeKind::Strong | EdgeKind::Cycle);
    for edge in &graph.edges {
        is_owned[edge.to] |= owns(edge);
        (is_joined[edge.from], is_joined[edge.to]) = (true, true);
    }
    let (mut tops, alone): (Vec<_>, Vec<_>) = (0..count).partition(|&node| is_joined[node]);
    tops.sort_by_key(|&node| (outgoing[node].is_empty(), is_owned[node]));
    let (mut seen, mut children, mut trees) = (vec![false; count], vec![Vec::new(); count], Vec::new());
    for top in tops {
        if std::mem::replace(&mut seen[top], true) {
            continue;
        }
        let (mut owning, mut others, mut reached) = (VecDeque::new(), VecDeque::new(), Some(top));
        loop {
            for &index in reached.take().into_iter().flat_map(|node| &outgoing[node]) {
                if owns(&graph.edges[index]) { &mut owning } else { &mut others }.push_back(index);
            }
            let Some(index) = owning.pop_front().or_else(|| others.pop_front()) else { break };
            let Edge { from, to, .. } = graph.edges[index];
            if !std::mem::replace(&mut seen[to], true) {
                children[from].push((index, to));
                reached = Some(to);
            }
        }
        trees.push(preorder(top, &mut children));
    }
    trees.extend(alone.chunks(ABREAST).map(|row| row.iter().copied().zip(0..).collect()));
    trees
}

/// Each child is listed with the edge to it, so that children stand in the order of their owner's fields.
fn preorder(top: usize, children: &mut [Vec<(usize, usize)>]) -> Vec<Member> {
    let (mut tree, mut pending) = (Vec::new(), vec![(top, 0)]);
    while let Some((node, column)) = pending.pop() {
        tree.push((node, column));
        children[node].sort_unstable();
        pending.extend(children[node].iter().rev().map(|&(_, child)| (child, column + 1)));
    }
    tree
}

struct Plan<'a> {
    graph: &'a Graph,
    /// For each node, its edges.
    outgoing: Vec<Vec<usize>>,
    columns: Vec<usize>,
    boxes: Vec<Rectangle>,
    /// For each edge that passes whole columns, how far down its lane is.
    lanes: FxHashMap<usize, usize>,
}

impl Plan<'_> {
    /// The node's edges that have a label, and so a field.
    fn fields(&self, node: usize) -> impl Iterator<Item = usize> {
        self.outgoing[node].iter().copied().filter(|&edge| !self.graph.edges[edge].label.is_empty())
    }

    /// Gives each box its size and its column's place.
    fn place_across(&mut self) {
        let mut widths = vec![0; self.columns.iter().max().map_or(0, |last| last + 1)];
        for (node, &column) in self.columns.iter().enumerate() {
            let labels = self.fields(node).map(|edge| text_width(&clipped(&self.graph.edges[edge].label), SMALL));
            let own = labels.map(|label| label + 2 * PADDING).fold(header_width(&self.graph.nodes[node]), usize::max);
            widths[column] = widths[column].max(own);
        }
        let gutter = match self.graph.edges.len() {
            0 => ROW_GAP,
            arrows => (GUTTER + 4 * arrows.saturating_sub(4)).min(2 * GUTTER),
        };
        let lefts = widths.iter().scan(MARGIN, |x, width| Some(std::mem::replace(x, *x + width + gutter)));
        let lefts: Vec<_> = lefts.collect();
        let sized = |(node, &column): (usize, &usize)| {
            let height = HEADER + self.fields(node).count() * FIELD;
            Rectangle { x: lefts[column], y: 0, width: widths[column], height }
        };
        self.boxes = self.columns.iter().enumerate().map(sized).collect();
    }

    /// Places a tree's lanes and boxes from `top` down, and gives the top of the next.
    fn place_down(&mut self, tree: &[Member], mut top: usize) -> usize {
        for &index in tree.iter().flat_map(|&(node, _)| &self.outgoing[node]) {
            let Edge { from, to, .. } = self.graph.edges[index];
            if self.columns[from].abs_diff(self.columns[to]) > 1 {
                self.lanes.insert(index, top);
                top += LANE;
            }
        }
        // For each column, where its last box began, and where the next may.
        let mut columns: Vec<(usize, usize)> = Vec::new();
        for &(node, column) in tree {
            columns.resize(columns.len().max(column + 1), (top, top));
            let level_with_owner = column.checked_sub(1).map_or(top, |owners| columns[owners].0);
            self.boxes[node].y = columns[column].1.max(level_with_owner);
            columns[column] = (self.boxes[node].y, self.boxes[node].bottom() + ROW_GAP);
        }
        columns.iter().map(|column| column.1).max().unwrap_or(top)
    }

    fn routes(&self) -> Vec<Route> {
        let edges = &self.graph.edges;
        let mut field_tops = vec![None; edges.len()];
        for (node, owner) in self.boxes.iter().enumerate() {
            self.fields(node).zip(0..).for_each(|(edge, row)| field_tops[edge] = Some(owner.y + HEADER + row * FIELD));
        }
        let leaves =
            |edge: usize| field_tops[edge].map_or(self.boxes[edges[edge].from].y + HEADER / 2, |y| y + FIELD / 2);
        let side = |edge: &Edge| (edge.to, self.columns[edge.from] < self.columns[edge.to]);
        let mut arrivals = FxHashMap::<_, Vec<usize>>::default();
        edges.iter().enumerate().for_each(|(index, edge)| arrivals.entry(side(edge)).or_default().push(index));
        let mut enters = vec![0; edges.len()];
        for ((target, _), mut arriving) in arrivals {
            arriving.sort_by_key(|&edge| self.lanes.get(&edge).copied().unwrap_or(leaves(edge)));
            arriving
                .iter()
                .zip(0..)
                .for_each(|(&edge, at)| enters[edge] = port(self.boxes[target], at, arriving.len()));
        }
        let route = |(index, edge): (usize, &Edge)| Route {
            label: field_tops[index].map(|y| (self.boxes[edge.from].x + PADDING, y + FIELD - 7)),
            is_field: true,
            ..self.route(index, leaves(index), enters[index])
        };
        edges.iter().enumerate().map(route).collect()
    }

    fn route(&self, index: usize, leaves: usize, enters: usize) -> Route {
        let edge = &self.graph.edges[index];
        let (from, to) = (self.boxes[edge.from], self.boxes[edge.to]);
        let (start, end) = match from.x.cmp(&to.x) {
            std::cmp::Ordering::Less => (from.right(), to.x),
            std::cmp::Ordering::Greater => (from.x, to.right()),
            std::cmp::Ordering::Equal => {
                let bulge = (GUTTER / 2 + leaves.abs_diff(enters) / 4).min(GUTTER - 4);
                return Route::curve((from.right(), leaves), from.right() + bulge, (to.right(), enters));
            }
        };
        let Some(&lane) = self.lanes.get(&index) else {
            return Route::curve((start, leaves), start.midpoint(end), (end, enters));
        };
        let track = 18 + 5 * (lane / LANE % 4);
        let (up, down) = if start < end { (start + track, end - track) } else { (start - track, end + track) };
        Route::corners(vec![(start, leaves), (up, leaves), (up, lane), (down, lane), (down, enters), (end, enters)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::{Node, NodeKind};

    fn any_graph(random: &mut fastrand::Rng) -> Graph {
        let count = random.usize(1..9);
        let nodes = (0..count).map(|_| Node::new(NodeKind::Instance, "n".repeat(random.usize(1..20)), "")).collect();
        let (kinds, edge_count) = ([EdgeKind::Strong, EdgeKind::Weak], random.usize(..12));
        let edge = |_| Edge {
            from: random.usize(..count),
            to: random.usize(..count),
            kind: kinds[random.usize(..2)],
            label: "label".into(),
        };
        Graph { nodes, edges: (0..edge_count).map(edge).collect(), ..Graph::default() }
    }

    #[test]
    fn no_arrow_crosses_a_box_or_shares_an_end() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let layout = lay_out(&any_graph(&mut random));
            for [a, b] in layout.routes.iter().flat_map(|route| route.points.array_windows()) {
                let overlaps = |(a, b): (usize, usize), low, high| a.min(b) < high && a.max(b) > low;
                let crosses =
                    |it: &Rectangle| overlaps((a.0, b.0), it.x, it.right()) && overlaps((a.1, b.1), it.y, it.bottom());
                assert!(!layout.boxes.iter().any(crosses));
            }
            let ends = layout.routes.iter().flat_map(|route| [route.points.first(), route.points.last()]);
            assert_eq!(ends.collect::<rustc_hash::FxHashSet<_>>().len(), 2 * layout.routes.len());
        }
    }
}
