//! Why an object is alive, and what it would take to free it.

use rustc_hash::FxHashSet;

use super::heap::{Heap, ROOT};
use super::references::{Link, Strength, Via};
use super::{Cut, Inspector, Owner, Owners, Place, ThingKind, counted};
use crate::library::key_value;
use crate::runtime::{Address, Id};
use crate::syntax::ast::Ownership;
use crate::text::{Meaning, Text, text};

/// How many steps of a path from a root are shown, counted from its end.
const PATH_STEPS: usize = 8;

/// What `dealloc` finds, before it changes anything.
pub struct DeallocPlan {
    /// The session's variables that own it under ARC.
    pub variables: Vec<(String, Address)>,
    /// It has one count besides, which is the session's to release by hand.
    pub release_by_hand: bool,
    /// Whatever else owns it.
    pub others: Cut<Owner>,
}

impl Inspector<'_, '_> {
    pub fn owners(&self, object: Id) -> Owners {
        let (heap, count) = (self.heap(), self.retain_count(object.into()));
        let edges = self.owning_edges(&heap, object);
        let mut notes = Vec::from_iter(self.why_never_freed(object));
        let is_dying = self.machine.peek_thread_locals().dying_objects().contains(&object);
        notes.extend(is_dying.then(|| "it is being deallocated".into()));
        if count.is_some_and(|count| count.total < edges.len() as u64) {
            notes.push(text!(
                "{} hold it, more than its count: it has been over-released",
                counted(edges.len(), "strong reference")
            ));
        }
        if count.is_some()
            && heap
                .nodes
                .get_index_of(&crate::runtime::Address::from(object))
                .is_some_and(|node| !heap.is_reachable(node))
        {
            notes.push(Text::from_markdown("no root leads to it, so it has leaked; `leaks` says how"));
        }
        let unexplained = count.map_or(0, |count| count.total.saturating_sub(edges.len() as u64));
        let owners = self.owner_rows(&heap, &edges, object, unexplained);
        if owners.items.iter().any(|owner| owner.presumed) {
            let retains = self.cut(self.manual_retains(object), |place| place);
            let lines =
                if retains.total() > 0 { text!(". It was retained by hand at {retains}") } else { Text::default() };
            notes.push(text!("a presumed owner is a plain pointer that the count has room for{lines}"));
        }
        Owners {
            object: self.thing(object),
            retain_count: count,
            owners,
            non_owners: self.non_owners(&heap, object),
            notes,
        }
    }

    fn non_owners(&self, heap: &Heap, object: Id) -> Cut<Text> {
        let links: Vec<_> = heap.others.iter().filter(|(_, link)| link.target == object.into()).collect();
        let known: FxHashSet<_> = links.iter().map(|(_, link)| link.location).collect();
        let entries = self.rt.weak_entry(object).into_iter();
        let weak = entries.flat_map(|entry| entry.referrers).filter(|location| !known.contains(location));
        let observed = key_value::observances(self.machine).into_iter().filter(|it| it.observer == object);
        let all = (links.iter().map(|(from, link)| self.describe_link(heap, *from, link) + link.strength.mark()))
            .chain(weak.map(|location| self.location_name(location) + Strength::Weak.mark()))
            .chain(observed.map(|it| text!("KVO of {} on {} (not retained)", it.path, self.thing(it.object).brief())));
        self.cut(all, |text| text)
    }

    /// `None` for a live object on the heap.
    pub fn why_never_freed(&self, object: Id) -> Option<Text> {
        let thing = self.thing(object);
        Some(match thing.kind {
            ThingKind::Instance if self.retain_count(object.into()).is_some() => return None,
            ThingKind::Instance => text!("{} is not on the heap, so no release frees it", thing.brief()),
            ThingKind::Tagged => text!("{} is a tagged pointer, which has no memory to free", thing.brief()),
            ThingKind::Class | ThingKind::Metaclass => text!("{thing} is a class, which no release frees"),
            ThingKind::Nil | ThingKind::Freed | ThingKind::Invalid => self.why_no_class(object),
        })
    }

    /// `by_hand` if the session is not under ARC.
    pub fn dealloc_plan(&self, object: Id, by_hand: bool) -> DeallocPlan {
        if let Some(variables) = self.only_owning_variables(object) {
            return DeallocPlan { variables, release_by_hand: false, others: Cut::default() };
        }
        let heap = self.heap();
        let is_arc = |link: &Link| {
            self.globals()
                .iter()
                .any(|it| it.is_arc && (link.location - it.address) < it.ty.size() && it.ty.has_strong())
        };
        let edges = self.owning_edges(&heap, object);
        let (variables, others): (Vec<_>, Vec<_>) =
            edges.into_iter().partition(|&edge| heap.owning[edge].via == Via::Variable);
        let (automatic, manual): (Vec<_>, Vec<_>) = variables.into_iter().partition(|&edge| is_arc(&heap.owning[edge]));
        let count = self.retain_count(object.into()).map_or(0, |count| count.total);
        let left = count.saturating_sub((automatic.len() + others.len()) as u64);
        let release_by_hand = left > 0 && (!manual.is_empty() || by_hand);
        DeallocPlan {
            variables: automatic
                .iter()
                .map(|&edge| (heap.owning[edge].label.to_string(), heap.owning[edge].location))
                .collect(),
            release_by_hand,
            others: self.owner_rows(&heap, &others, object, left - u64::from(release_by_hand)),
        }
    }

    /// The variables that own it under ARC, if they have its whole count. The heap need not be searched for others then.
    fn only_owning_variables(&self, object: Id) -> Option<Vec<(String, Address)>> {
        let count = self.retain_count(object.into()).filter(|_| !self.rt.has_unmatched_release())?.total;
        let mut owners = self.variables_holding(object, usize::MAX);
        owners.retain(|it| it.is_arc && it.ty.arc_ownership() == Ownership::Strong);
        let is_whole = count > 0 && owners.len() as u64 == count && owners.iter().all(|it| it.heap_box.is_none());
        is_whole.then(|| owners.iter().map(|it| (it.name.to_string(), it.address)).collect())
    }

    fn owning_edges(&self, heap: &Heap, object: Id) -> Vec<usize> {
        let node = heap
            .nodes
            .get_index_of(&crate::runtime::Address::from(object))
            .filter(|_| self.retain_count(object.into()).is_some());
        node.map(|node| heap.owners_of(node).filter(|edge| heap.owning[*edge].via != Via::Teardown).collect())
            .unwrap_or_default()
    }

    fn owner_rows(&self, heap: &Heap, edges: &[usize], object: Id, unexplained: u64) -> Cut<Owner> {
        let is_same = |&a: &usize, &b: &usize| heap.owning[a].via == Via::Pool && heap.owning[b].via == Via::Pool;
        let mut owners = self.cut(edges.chunk_by(is_same), |edges| Owner {
            retains: edges.len() as u64,
            holder: self.describe_link(heap, heap.graph.ends[edges[0]].0, &heap.owning[edges[0]]),
            presumed: heap.presumed.contains(&heap.owning[edges[0]].location),
            path: path(heap, edges[0]),
            places: Vec::new(),
        });
        owners.items.extend((unexplained > 0).then(|| {
            let (holder, places) = self.unexplained(object);
            Owner { retains: unexplained, holder, presumed: false, path: Vec::new(), places }
        }));
        owners
    }

    /// What to make of the retains that no reference accounts for, and the lines to look at.
    pub(super) fn unexplained(&self, object: Id) -> (Text, Vec<Place>) {
        let retains = self.manual_retains(object);
        if self.rt.retain_count(object).is_ok_and(|count| count.deallocating) {
            (text!("a -dealloc that never reached {}", Meaning::Method.tag("-[NSObject dealloc]")), Vec::new())
        } else if retains.is_empty() && self.machine.is_stopped() {
            (
                "a call in progress, or a count that was never released".into(),
                self.made_at(object).into_iter().collect(),
            )
        } else if retains.is_empty() {
            ("a count that was never released".into(), self.made_at(object).into_iter().collect())
        } else {
            ("a retain by hand".into(), retains)
        }
    }

    fn manual_retains(&self, object: Id) -> Vec<Place> {
        let mut places: Vec<_> =
            self.rt.manual_retains(object).into_iter().filter_map(|site| self.place(site)).collect();
        places.dedup();
        places
    }

    pub(super) fn describe_link(&self, heap: &Heap, from: usize, link: &Link) -> Text {
        link.described((from != ROOT).then(|| self.holder(heap.nodes[from])).as_ref())
    }
}

/// From a root to the end of `edge`.
fn path(heap: &Heap, edge: usize) -> Vec<String> {
    let from = heap.graph.ends[edge].0;
    if !heap.is_reachable(from) {
        return Vec::new();
    }
    let edges: Vec<_> = std::iter::once(edge).chain(heap.way_to_root(from)).collect();
    let step = |&edge: &usize| heap.owning[edge].step();
    match edges.split_last() {
        Some((root, rest)) if rest.len() > PATH_STEPS + 1 => {
            let skipped = format!("({} more)", rest.len() - PATH_STEPS);
            [step(root), skipped].into_iter().chain(rest[..PATH_STEPS].iter().rev().map(step)).collect()
        }
        _ => edges.iter().rev().map(step).collect(),
    }
}
