//! Searches of a directed graph, each linear in its size and none recursive.

use std::collections::VecDeque;

/// Nodes and edges are numbers. A node's edges are numbered consecutively.
#[derive(Default)]
pub(super) struct Digraph {
    first_edge: Vec<usize>,
    /// For each edge, where it starts and ends.
    pub ends: Vec<(usize, usize)>,
}

impl Digraph {
    /// `ends` is sorted by where the edges start.
    pub fn new(nodes: usize, ends: Vec<(usize, usize)>) -> Self {
        let mut first_edge = vec![0; nodes + 1];
        ends.iter().for_each(|&(from, _)| first_edge[from + 1] += 1);
        (0..nodes).for_each(|node| first_edge[node + 1] += first_edge[node]);
        Self { first_edge, ends }
    }

    pub fn nodes(&self) -> usize {
        self.first_edge.len() - 1
    }

    pub fn edges(&self, node: usize) -> std::ops::Range<usize> {
        crate::watchdog::check_at(node as u64);
        self.first_edge[node]..self.first_edge[node + 1]
    }

    /// For each node that `start` leads to, the last edge of a shortest way there.
    pub fn shortest_ways(&self, start: usize) -> Vec<Option<usize>> {
        let mut reached_by = vec![None; self.nodes()];
        let mut queue = VecDeque::from([start]);
        while let Some(node) = queue.pop_front() {
            for edge in self.edges(node) {
                let to = self.ends[edge].1;
                if reached_by[to].is_none() {
                    reached_by[to] = Some(edge);
                    queue.push_back(to);
                }
            }
        }
        reached_by
    }

    /// A number for each node, shared by the nodes that lead to each other (Tarjan's algorithm).
    pub fn components(&self) -> Vec<usize> {
        const NONE: usize = usize::MAX;
        let (mut order, mut lowest, mut component) =
            (vec![NONE; self.nodes()], vec![0; self.nodes()], vec![NONE; self.nodes()]);
        let (mut open, mut calls, mut visited) = (Vec::new(), Vec::new(), 0);
        for start in 0..self.nodes() {
            calls.extend((order[start] == NONE).then(|| (start, self.edges(start))));
            while let Some((node, edges)) = calls.last_mut() {
                let node = *node;
                if order[node] == NONE {
                    (order[node], lowest[node]) = (visited, visited);
                    visited += 1;
                    open.push(node);
                }
                match edges.next().map(|edge| self.ends[edge].1) {
                    Some(to) if order[to] == NONE => calls.push((to, self.edges(to))),
                    Some(to) if component[to] == NONE => lowest[node] = lowest[node].min(order[to]),
                    Some(_) => {}
                    None => {
                        calls.pop();
                        if let Some((caller, _)) = calls.last() {
                            lowest[*caller] = lowest[*caller].min(lowest[node]);
                        }
                        while let Some(member) =
                            open.pop_if(|member| lowest[node] == order[node] && order[*member] >= order[node])
                        {
                            component[member] = node;
                        }
                    }
                }
            }
        }
        component
    }

    /// A shortest cycle that ends with `last`, and has no other edge that `is_cut`. Empty if there is none.
    pub fn cycle_with(&self, last: usize, components: &[usize], is_cut: impl Fn(usize) -> bool) -> Vec<usize> {
        let (goal, start) = self.ends[last];
        let mut reached_by = rustc_hash::FxHashMap::from_iter([(start, None)]);
        let mut queue = VecDeque::from([start]);
        while let Some(node) = queue.pop_front().filter(|_| !reached_by.contains_key(&goal)) {
            for edge in self.edges(node).filter(|&edge| !is_cut(edge)) {
                let to = self.ends[edge].1;
                if components[to] == components[start] && !reached_by.contains_key(&to) {
                    reached_by.insert(to, Some(edge));
                    queue.push_back(to);
                }
            }
        }
        let earlier = |edge: &usize| reached_by[&self.ends[*edge].0];
        let mut cycle: Vec<_> = std::iter::successors(reached_by.get(&goal).map(|_| last), earlier).collect();
        cycle.reverse();
        cycle
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_component_is_the_nodes_that_lead_to_each_other() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut ends: Vec<_> = (0..random.usize(..16)).map(|_| (random.usize(..8), random.usize(..8))).collect();
            ends.sort_unstable();
            let graph = Digraph::new(8, ends);
            let components = graph.components();
            let leads = |from: usize, to: usize| graph.shortest_ways(from)[to].is_some();
            for (a, b) in (0..8).flat_map(|a| (0..8).map(move |b| (a, b))) {
                assert_eq!(components[a] == components[b], a == b || (leads(a, b) && leads(b, a)));
                let is_on_cycle = |edge| !graph.cycle_with(edge, &components, |_| false).is_empty();
                assert_eq!(graph.edges(a).any(is_on_cycle), leads(a, a));
            }
        }
    }

    #[test]
    fn a_long_ring_needs_no_deep_stack() {
        let count = 200_000;
        let graph = Digraph::new(count, (0..count).map(|node| (node, (node + 1) % count)).collect());
        assert_eq!(graph.cycle_with(0, &graph.components(), |_| false).len(), count);
    }
}
