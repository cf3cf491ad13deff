//! Who owns what: the whole heap as one graph, built in time linear in its size.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::paths::Digraph;
use super::references::{Link, Strength, Via};
use super::{Inspector, RetainCount, Thing, ThingKind};
use crate::runtime::block_abi::{BLOCK_FLAGS, BLOCK_REFCOUNT_MASK, BYREF_FLAGS};
use crate::runtime::{Address, AllocationKind, Id};
use crate::text::{Text, text};

/// The node that stands for all the roots.
pub(super) const ROOT: usize = 0;

pub(super) struct Heap {
    /// After the root: every live object, block and box, oldest first, then whatever else owns one.
    pub nodes: IndexSet<Address, FxBuildHasher>,
    /// The references that own.
    pub graph: Digraph,
    /// One for each edge of the graph.
    pub owning: Vec<Link>,
    /// The other references, each with the node that makes it.
    pub others: Vec<(usize, Link)>,
    /// Where the references are stored that own only by [`Inspector::settle_manual`]'s guess.
    pub presumed: FxHashSet<Address>,
    /// For each node that the root leads to, the last edge of a shortest way there.
    pub reached_by: Vec<Option<usize>>,
    /// It has only what is near one object, so it cannot tell that anything has leaked.
    is_partial: bool,
}

impl Heap {
    /// `links` are in the order of the nodes that make them.
    fn of(nodes: IndexSet<Address, FxBuildHasher>, links: Vec<(usize, Link)>) -> Self {
        let (mut ends, mut owning, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (from, link) in links {
            crate::watchdog::check();
            match nodes.get_index_of(&link.target).filter(|&to| to != ROOT && link.strength == Strength::Strong) {
                Some(to) => {
                    ends.push((from, to));
                    owning.push(link);
                }
                None if link.via == Via::Temporary => {}
                None => others.push((from, link)),
            }
        }
        let graph = Digraph::new(nodes.len(), ends);
        let (presumed, is_partial) = Default::default();
        Self { reached_by: graph.shortest_ways(ROOT), nodes, graph, owning, others, presumed, is_partial }
    }

    pub fn is_reachable(&self, node: usize) -> bool {
        node == ROOT || self.is_partial || self.reached_by[node].is_some()
    }

    /// The edges that lead from `node` back to the root.
    pub fn way_to_root(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.reached_by[node], |&edge| self.reached_by[self.graph.ends[edge].0])
    }

    /// The edges that end at `node`.
    pub fn owners_of(&self, node: usize) -> impl Iterator<Item = usize> {
        (0..self.owning.len()).filter(move |&edge| self.graph.ends[edge].1 == node)
    }
}

impl Inspector<'_, '_> {
    pub(super) fn heap(&self) -> Heap {
        let counted = self
            .rt
            .memory
            .allocations()
            .filter(|it| !matches!(it.kind, AllocationKind::Bytes | AllocationKind::Runtime));
        let mut nodes: IndexSet<_, _> =
            std::iter::once(Address::NULL).chain(counted.map(|allocation| allocation.address)).collect();
        let mut links: Vec<_> = self.root_links().into_iter().map(|link| (ROOT, link)).collect();
        // Classes, constants and tagged pointers never die, so neither does what is associated with them.
        for target in self.rt.associations().into_iter().map(|(owner, _)| Address::from(owner)) {
            if nodes.insert(target) {
                let label = self.thing(target).brief()[..].into();
                links.push((
                    ROOT,
                    Link { target, label, via: Via::Library, strength: Strength::Strong, location: Address::NULL },
                ));
            }
        }
        let (mut visited, mut examined) = (ROOT, 0);
        loop {
            for (_, link) in links[examined..].iter_mut().filter(|(_, link)| link.strength == Strength::Manual) {
                if self.rt.memory.allocation(link.target).is_some_and(|it| it.kind == AllocationKind::Bytes) {
                    nodes.insert(link.target);
                    link.strength = Strength::Strong;
                }
            }
            (visited, examined) = (visited + 1, links.len());
            let Some(&holder) = nodes.get_index(visited) else { break };
            links.extend(self.links(holder).into_iter().map(|link| (visited, link)));
        }
        let presumed = self.settle_manual(&nodes, &mut links);
        Heap { presumed, ..Heap::of(nodes, links) }
    }

    /// As much of what `object` leads to as a picture can hold, with the variables that point at any of that. Whether a
    /// pointer that is managed by hand owns anything depends on the whole heap, so those are left out.
    pub(super) fn heap_near(&self, object: Option<Id>) -> Heap {
        let is_counted = |address: &Address| self.retain_count(*address).is_some();
        let mut nodes: IndexSet<_, _> =
            std::iter::once(Address::NULL).chain(object.map(Address::from).filter(is_counted)).collect();
        let (mut roots, mut links, mut visited) = (Vec::new(), Vec::new(), ROOT + 1);
        while let Some(&holder) = nodes.get_index(visited) {
            let variables = self.variables_holding(holder.as_object(), self.limit);
            roots.extend(variables.iter().flat_map(|it| self.global_links(it)).map(|link| (ROOT, link)));
            for link in self.links(holder).into_iter().take(self.limit) {
                if nodes.len() <= self.limit && is_counted(&link.target) {
                    nodes.insert(link.target);
                }
                links.push((visited, link));
            }
            visited += 1;
        }
        roots.extend(links);
        roots.retain(|(_, link)| link.strength != Strength::Manual);
        Heap { is_partial: true, ..Heap::of(nodes, roots) }
    }

    /// Gives the retains that nothing else explains to references that are managed by hand: ivars before variables.
    fn settle_manual(
        &self,
        nodes: &IndexSet<Address, FxBuildHasher>,
        links: &mut [(usize, Link)],
    ) -> FxHashSet<Address> {
        let mut presumed = FxHashSet::default();
        let mut explained = vec![0; nodes.len()];
        let strong = links.iter().filter(|(_, link)| link.strength == Strength::Strong);
        strong.filter_map(|(_, link)| nodes.get_index_of(&link.target)).for_each(|node| explained[node] += 1);
        let (roots, rest) = links.split_at_mut(links.partition_point(|(from, _)| *from == ROOT));
        for (_, link) in rest.iter_mut().chain(roots).filter(|(_, link)| link.strength == Strength::Manual) {
            let count = self.retain_count(link.target).map_or(0, |count| count.total);
            if let Some(node) = nodes.get_index_of(&link.target).filter(|&node| explained[node] < count) {
                explained[node] += 1;
                link.strength = Strength::Strong;
                presumed.extend((link.location != Address::NULL).then_some(link.location));
            }
        }
        presumed
    }

    /// `None` for what is not on the heap, and so is never freed.
    pub(super) fn retain_count(&self, object: Address) -> Option<RetainCount> {
        let flags = match self.rt.memory.allocation(object)?.kind {
            AllocationKind::Block => BLOCK_FLAGS,
            AllocationKind::Byref => BYREF_FLAGS,
            AllocationKind::Object => {
                let count = self.rt.retain_count(object.as_object()).ok()?;
                return Some(RetainCount { total: count.total, extra_rc: count.inline, side_table: count.side_table });
            }
            AllocationKind::Bytes | AllocationKind::Runtime => return None,
        };
        let total = (self.rt.memory.peek(object + flags, 4)? & BLOCK_REFCOUNT_MASK) / 2;
        Some(RetainCount { total, extra_rc: None, side_table: 0 })
    }

    /// Like [`Self::thing`], but it knows the holders that are not objects.
    pub(super) fn holder(&self, address: Address) -> Thing {
        let class = match self.rt.memory.allocation(address).map(|allocation| allocation.kind) {
            Some(AllocationKind::Byref) => "__block box",
            Some(AllocationKind::Bytes) => "malloc",
            _ => return self.thing(address),
        };
        Thing { kind: ThingKind::Instance, class: class.into(), ..self.thing(address) }
    }
}

impl Link {
    /// One step of a path: `_friend`, `association badge`.
    pub fn step(&self) -> String {
        match self.via {
            Via::Association => format!("association {}", self.label),
            Via::Capture => format!("captured {}", self.label),
            Via::Static => format!("static {}", self.label),
            _ => self.label.to_string(),
        }
    }

    /// `the ivar _friend of a`, given `a`.
    pub fn described(&self, holder: Option<&Thing>) -> Text {
        let label = &self.label;
        match (self.via, holder.map(Thing::brief)) {
            (Via::Variable, _) => text!("variable {label}"),
            (Via::Static, _) => text!("static variable {label}"),
            (Via::Local, _) => text!("local {label}"),
            (_, None) => Text::of(label),
            (Via::Ivar, Some(holder)) => text!("ivar {label} of {holder}"),
            (Via::Association, Some(holder)) => text!("association {label} on {holder}"),
            (Via::Capture, Some(holder)) => text!("{label}, captured by {holder}"),
            (_, Some(holder)) => text!("{label} in {holder}"),
        }
    }
}
