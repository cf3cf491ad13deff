//! Retain cycles, and objects that no root leads to.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::heap::Heap;
use super::references::{Link, Strength, Via};
use super::{Cut, Cycle, Inspector, Leak, Leaks, Reference, Thing, Unreachable, Verdict, counted};
use crate::runtime::{Address, AllocationKind, Id};
use crate::text::{Text, text};

/// How many cycles are drawn without `--all`.
const CYCLES: usize = 5;
/// How many objects are searched to see whether one new association has closed a cycle.
const NEARBY: usize = 64;
const LEFT_BY_AN_EXCEPTION: &str =
    "without ARC, release it. With ARC, an exception may have left the frame that held it: see -fobjc-arc-exceptions";
/// What a reference back to an owner is usually called.
const BACK_REFERENCES: [&str; 7] = ["delegate", "parent", "owner", "prev", "target", "source", "controller"];

fn way_round(cycle: &Cycle) -> String {
    let way: String = cycle.edges.items.iter().map(|edge| format!(" → {}", edge.label)).collect();
    let start = cycle.edges.items.first().map(|edge| edge.from.to_string()).unwrap_or_default();
    format!("{start}{way} is a retain cycle")
}

impl Inspector<'_, '_> {
    pub fn leaks(&self) -> Leaks {
        let heap = self.heap();
        let components = heap.graph.components();
        let mut cyclic = FxHashSet::default();
        let mut first_owner = vec![None; heap.nodes.len()];
        for (edge, &(from, to)) in heap.graph.ends.iter().enumerate() {
            first_owner[to].get_or_insert(edge);
            cyclic.extend((components[from] == components[to]).then_some(components[from]));
        }
        let objects: Vec<_> = (0..heap.nodes.len()).filter(|&node| self.is_object(&heap, node)).collect();
        let leaked: Vec<_> = objects.iter().copied().filter(|&node| !heap.is_reachable(node)).collect();
        let unreachable =
            self.cut(leaked.iter().filter(|&&node| !cyclic.contains(&components[node])), |&node| Unreachable {
                object: self.leak(&heap, node),
                reason: match first_owner[node] {
                    Some(edge) => self.describe_link(&heap, heap.graph.ends[edge].0, &heap.owning[edge]),
                    None => {
                        let (reason, places) = self.unexplained(heap.nodes[node].as_object());
                        let made = self.made_at(heap.nodes[node]);
                        places
                            .first()
                            .filter(|&place| Some(place) != made.as_ref())
                            .map_or(reason.clone(), |place| text!("{reason} at {place}"))
                    }
                },
                made_at: self.made_at(heap.nodes[node]),
            });
        let (cycles, other_fixes) = self.cycles(&heap, &components);
        Leaks { live_count: objects.len(), leaked_count: leaked.len(), cycles, other_fixes, unreachable }
    }

    /// The leaks at or after `start`, in the order of their addresses, and how large the whole heap is.
    pub fn leaks_since(&self, start: Address) -> (Vec<Leak>, usize) {
        let heap = self.heap();
        let mut is_accounted: Vec<_> = (0..heap.nodes.len()).map(|node| heap.is_reachable(node)).collect();
        let new = (0..heap.nodes.len()).filter(|&node| !is_accounted[node] && heap.nodes[node] >= start);
        let new: Vec<_> = new.filter(|&node| self.is_object(&heap, node)).collect();
        if new.is_empty() {
            return (Vec::new(), heap.nodes.len());
        }
        let components = heap.graph.components();
        let outside_owners = heap.graph.ends.iter().filter(|(from, to)| components[*from] != components[*to]);
        let owned: FxHashSet<_> = outside_owners.map(|(_, to)| components[*to]).collect();
        let cuts = heap.graph.cuts(&components, |edge| self.fitness_to_weaken(&heap.owning[edge]));
        let cuts: FxHashMap<_, _> = cuts.iter().map(|&edge| (components[heap.graph.ends[edge].0], edge)).collect();
        // The locals of a thread that is in the middle of a call own objects too, and are no part of the graph.
        let has_unseen_owners = self.machine.parked_threads().iter().any(|thread| !thread.backtrace.is_empty());
        let mut leaks = Vec::new();
        for node in new.into_iter().filter(|&node| !owned.contains(&components[node])) {
            let cut = cuts.get(&components[node]);
            if is_accounted[node] || (has_unseen_owners && cut.is_none()) {
                continue;
            }
            let (object, count) = (heap.nodes[node], self.account_for(&heap, node, &mut is_accounted));
            let cycle = cut.map(|&cut| self.cycle(&heap, heap.graph.cycle_with(cut, &components, |_| false), cut));
            let kept = || format!("{} is kept by {}", self.leak(&heap, node), self.unexplained(object.as_object()).0);
            let cause = cycle.as_ref().map_or_else(kept, way_round);
            let made_at = self.rt.memory.allocation(object).map(|it| it.site).unwrap_or_default();
            let hint = || self.rt.manual_retains(object.as_object()).is_empty().then(|| LEFT_BY_AN_EXCEPTION.into());
            let fix = cycle.map(|cycle| cycle.fix.to_string()).or_else(hint);
            leaks.push(Leak { object, made_at, count, cause, fix });
        }
        (leaks, heap.nodes.len())
    }

    /// Marks all that `node` leads to, and counts the objects among those that were not marked yet.
    fn account_for(&self, heap: &Heap, node: usize, is_accounted: &mut [bool]) -> usize {
        let (mut waiting, mut count) = (vec![node], 0);
        while let Some(node) = waiting.pop() {
            if !std::mem::replace(&mut is_accounted[node], true) {
                count += usize::from(self.is_object(heap, node));
                waiting.extend(heap.graph.edges(node).map(|edge| heap.graph.ends[edge].1));
            }
        }
        count
    }

    fn is_object(&self, heap: &Heap, node: usize) -> bool {
        let allocation = self.rt.memory.allocation(heap.nodes[node]);
        allocation.is_some_and(|it| matches!(it.kind, AllocationKind::Object | AllocationKind::Block))
    }

    /// One cycle for each reference that must go, and then the fixes that only the undrawn cycles need.
    fn cycles(&self, heap: &Heap, components: &[usize]) -> (Cut<Cycle>, Vec<Text>) {
        let mut cuts = heap.graph.cuts(components, |edge| self.fitness_to_weaken(&heap.owning[edge]));
        cuts.sort_by_key(|&edge| heap.is_reachable(heap.graph.ends[edge].0));
        let all: FxHashSet<_> = cuts.iter().copied().collect();
        let cycles = Cut::of(&cuts, if self.shows_all() { usize::MAX } else { CYCLES }, |&weakest| {
            let own = heap.graph.cycle_with(weakest, components, |edge| all.contains(&edge));
            let edges = if own.is_empty() { heap.graph.cycle_with(weakest, components, |_| false) } else { own };
            self.cycle(heap, edges, weakest)
        });
        // Many instances of one class need the same fix, which is said once.
        let mut said = FxHashSet::default();
        let fixes = cuts.iter().map(|&edge| self.placed_fix(heap, edge)).enumerate();
        let others = fixes.filter(|(index, fix)| said.insert(fix.clone()) && *index >= cycles.items.len());
        let others = others.map(|(_, fix)| fix).collect();
        (cycles, others)
    }

    /// With no drawing, a fix inside a block must say which block.
    fn placed_fix(&self, heap: &Heap, edge: usize) -> Text {
        let (holder, link) = (heap.nodes[heap.graph.ends[edge].0], &heap.owning[edge]);
        let place = matches!(link.via, Via::Capture | Via::Contents).then(|| self.made_at(holder)).flatten();
        place.map(|place| text!("at {place}, ")).unwrap_or_default() + &self.fix(holder, link)
    }

    /// Whether `leaks` has anything to list.
    pub fn has_leaks(&self) -> Verdict {
        let Leaks { live_count: live, leaked_count: leaked, cycles, unreachable, .. } = self.leaks();
        let cycle = cycles.items.first().map(|cycle| format!("{}: {}", way_round(cycle), cycle.fix));
        let first =
            cycle.or_else(|| unreachable.items.first().map(|it| format!("{} is kept by {}", it.object, it.reason)));
        let tally = format!("{leaked} of {} leaked", counted(live, "live object"));
        Verdict { holds: first.is_some(), fact: first.map_or(tally.clone(), |first| format!("{tally}; {first}")) }
    }

    /// Named only by a variable that owns it: any other name would suggest that it did.
    fn leak(&self, heap: &Heap, node: usize) -> Thing {
        let first = heap.reached_by[node].map(|edge| &heap.owning[edge]).filter(|link| link.via == Via::Variable);
        Thing { variable: first.map(|link| link.label.to_string()), ..self.holder(heap.nodes[node]) }
    }

    /// Drawn from its oldest object.
    fn cycle(&self, heap: &Heap, mut edges: Vec<usize>, weakest: usize) -> Cycle {
        let reference = |&edge: &usize| {
            let (from, to) = heap.graph.ends[edge];
            Reference { from: self.leak(heap, from), label: heap.owning[edge].step(), to: self.leak(heap, to) }
        };
        let holder = |edge: usize| heap.graph.ends[edge].0;
        let oldest = (0..edges.len()).min_by_key(|&index| holder(edges[index])).unwrap_or(0);
        edges.rotate_left(oldest);
        Cycle {
            edges: self.cut(&edges, reference),
            object_count: edges.iter().filter(|&&edge| self.is_object(heap, holder(edge))).count(),
            root: heap.way_to_root(holder(weakest)).last().map(|edge| heap.owning[edge].step()),
            weakest: reference(&weakest),
            fix: self.fix(heap.nodes[holder(weakest)], &heap.owning[weakest]),
        }
    }

    fn fix(&self, holder: Address, link: &Link) -> Text {
        let (label, class) = (&link.label, self.holder(holder).class);
        match link.via {
            Via::Capture if !label.starts_with("__block") => {
                let name: String = label.chars().filter(|&c| c.is_alphanumeric() || c == '_').collect();
                let (initial, rest) = name.split_at(name.ceil_char_boundary(1));
                Text::from_markdown(&format!(
                    "capture a weak copy instead: `__weak typeof({label}) weak{}{rest} = {label};`",
                    initial.to_uppercase()
                ))
            }
            Via::Capture | Via::Contents => "make the __block variable __weak, or set it to nil when done".into(),
            Via::Association => text!("hold the association {label} weakly, through a box with a __weak ivar"),
            Via::Ivar if !self.is_system(self.isa_link(holder)) => text!("make the ivar {label} of {class} weak"),
            Via::Ivar if self.has_library_ancestor(self.isa_link(holder), "NSTimer") => {
                "invalidate the timer somewhere other than -dealloc, or give it a weak proxy for a target".into()
            }
            Via::Ivar => text!("{class} retains its {label}: give it a weak proxy, or clear that when done"),
            _ => text!("{class} retains {label}: take it out when done, or use a weak NSHashTable or NSMapTable"),
        }
    }

    /// The steps by which `value` owns `owner`, if it does so through only a few objects.
    pub fn way_back(&self, value: Id, owner: Id) -> Option<Vec<String>> {
        self.retain_count(owner.into())?;
        let mut ways = FxHashMap::from_iter([(value, Vec::new())]);
        let mut queue = VecDeque::from([value]);
        while let Some(holder) = queue.pop_front().filter(|_| !ways.contains_key(&owner)) {
            for link in self.links(holder.into()).into_iter().filter(|link| link.strength == Strength::Strong) {
                if (ways.len() < NEARBY || link.target == owner.into()) && !ways.contains_key(&link.target.as_object())
                {
                    ways.insert(link.target.as_object(), [ways[&holder].clone(), vec![link.step()]].concat());
                    queue.push_back(link.target.as_object());
                }
            }
        }
        ways.remove(&owner)
    }

    /// Below [`super::cuts::FITNESS_LEVELS`].
    fn fitness_to_weaken(&self, link: &Link) -> usize {
        let label = link.label.to_lowercase();
        match link.via {
            Via::Capture if !label.starts_with("__block") => 5,
            Via::Contents => 4,
            // A collection or a block that is held weakly would be freed at once.
            _ if self.is_system(self.isa_link(link.target)) => 0,
            Via::Ivar if BACK_REFERENCES.iter().any(|name| label.contains(name)) => 3,
            Via::Ivar | Via::Association => 2,
            _ => 1,
        }
    }
}
