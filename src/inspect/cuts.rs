//! Chooses edges whose removal leaves a graph with no cycle, preferring those that are fittest to go.
//!
//! The choice is always enough. It is also free of needless edges, unless there are very many.

use super::paths::Digraph;

/// A fitness is below this.
pub(super) const FITNESS_LEVELS: usize = 6;
/// Seeing whether an edge is needless takes a search of its component, so only this many are tried.
const MAX_RECONSIDERED: usize = 64;

/// One node on the path of a depth-first search.
struct Visit {
    node: usize,
    /// The edge that led here.
    edge: usize,
    /// For each fitness, the last place on the path so far that an edge of that fitness led to.
    last_of_fitness: [Option<usize>; FITNESS_LEVELS],
}

impl Digraph {
    /// The edges to cut, in the order found. Among equals, the one that leads back to the oldest node is taken.
    pub fn cuts(&self, components: &[usize], fitness: impl Fn(usize) -> usize) -> Vec<usize> {
        let (mut cuts, mut is_cut) = (Vec::new(), vec![false; self.ends.len()]);
        let mut unexplored: Vec<_> = (0..self.nodes()).map(|node| self.edges(node)).collect();
        let (mut place_on_path, mut path) = (vec![None; self.nodes()], Vec::<Visit>::new());
        for start in 0..self.nodes() {
            place_on_path[start] = Some(0);
            path.push(Visit { node: start, edge: 0, last_of_fitness: Default::default() });
            while let Some(&Visit { node, mut last_of_fitness, .. }) = path.last() {
                // An edge stays unexplored until it is cut, or until no cycle lies beyond it.
                let Some(edge) = unexplored[node].clone().next() else {
                    place_on_path[node] = None;
                    path.pop();
                    continue;
                };
                let to = self.ends[edge].1;
                if is_cut[edge] || components[to] != components[node] || unexplored[to].is_empty() {
                    unexplored[node].next();
                    continue;
                }
                last_of_fitness[fitness(edge)] = Some(path.len());
                let Some(first) = place_on_path[to] else {
                    place_on_path[to] = Some(path.len());
                    path.push(Visit { node: to, edge, last_of_fitness });
                    continue;
                };
                let place = last_of_fitness.into_iter().flatten().rfind(|&place| place > first).unwrap_or(path.len());
                let weakest = path.get(place).map_or(edge, |visit| visit.edge);
                is_cut[weakest] = true;
                cuts.push(weakest);
                path.drain(place..).for_each(|visit| place_on_path[visit.node] = None);
            }
        }
        self.without_needless(cuts, &mut is_cut, components)
    }

    /// A later cut may break the cycle that an earlier one was made for.
    fn without_needless(&self, mut cuts: Vec<usize>, is_cut: &mut [bool], components: &[usize]) -> Vec<usize> {
        for &edge in cuts.iter().take(MAX_RECONSIDERED) {
            is_cut[edge] = !self.cycle_with(edge, components, |other| is_cut[other]).is_empty();
        }
        cuts.retain(|&edge| is_cut[edge]);
        cuts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cuts_are_enough_and_each_is_needed() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut ends: Vec<_> = (0..random.usize(..20)).map(|_| (random.usize(..7), random.usize(..7))).collect();
            ends.sort_unstable();
            let fitness: Vec<_> = ends.iter().map(|_| random.usize(..FITNESS_LEVELS)).collect();
            let graph = Digraph::new(7, ends.clone());
            let cuts = graph.cuts(&graph.components(), |edge| fitness[edge]);
            let has_cycle = |kept: Option<usize>| {
                let left = (0..ends.len()).filter(|edge| Some(*edge) == kept || !cuts.contains(edge));
                let graph = Digraph::new(7, left.map(|edge| ends[edge]).collect());
                (0..7).any(|node| graph.shortest_ways(node)[node].is_some())
            };
            assert!(!has_cycle(None), "{ends:?} without {cuts:?}");
            assert!(cuts.iter().all(|&edge| has_cycle(Some(edge))), "{ends:?} without {cuts:?}");
        }
    }
}
