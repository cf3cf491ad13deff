//! The isa, ownership and association graphs, of one object or of the whole session.

use std::collections::VecDeque;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::heap::{Heap, ROOT};
use super::references::{Link, Strength, Via};
use super::{Cut, Edge, EdgeKind, Graph, Inspector, Node, NodeKind, Thing, ThingKind};
use crate::runtime::block_abi::BLOCK_INVOKE;
use crate::runtime::{Address, Class, Id, Imp, NIL};

/// How many of the variables that point at one object are named on its box.
const NAMES: usize = 3;
/// How many other instances are drawn beside the one in focus.
const RELATIVES: usize = 3;

/// A graph in the making. A node past the limit is only counted, and its edges are left out.
struct Drawing {
    graph: Graph,
    nodes: FxHashMap<Address, Option<usize>>,
    limit: usize,
}

impl Drawing {
    fn new(title: String, limit: usize) -> Self {
        Self { graph: Graph { title, ..Graph::default() }, nodes: FxHashMap::default(), limit }
    }

    fn add(&mut self, node: impl FnOnce() -> Node) -> Option<usize> {
        if self.graph.nodes.len() >= self.limit {
            self.graph.omitted += 1;
            return None;
        }
        self.graph.nodes.push(node());
        Some(self.graph.nodes.len() - 1)
    }

    fn add_once(&mut self, address: Address, node: impl FnOnce() -> Node) -> Option<usize> {
        let index = self.nodes.get(&address).copied().unwrap_or_else(|| self.add(node));
        self.nodes.insert(address, index);
        index
    }

    fn find(&self, address: Address) -> Option<usize> {
        self.nodes.get(&address).copied().flatten()
    }

    fn join(&mut self, from: Option<usize>, to: Option<usize>, kind: EdgeKind, label: impl Into<String>) {
        self.graph.edges.extend(from.zip(to).map(|(from, to)| Edge { from, to, kind, label: label.into() }));
    }
}

fn node(thing: &Thing) -> Node {
    let (class, address) = (thing.class_label(), thing.address);
    let (kind, detail) = match thing.kind {
        ThingKind::Class => (NodeKind::Class, "class".into()),
        ThingKind::Metaclass => (NodeKind::Metaclass, "metaclass".into()),
        ThingKind::Freed | ThingKind::Invalid => (NodeKind::Freed, format!("freed {address}")),
        _ if let Some(literal) = thing.literal() => {
            return Node { address: Some(address), ..Node::new(NodeKind::Instance, literal, class) };
        }
        _ => (NodeKind::Instance, thing.summary.clone().unwrap_or_else(|| address.to_string())),
    };
    Node { address: Some(address), ..Node::new(kind, class, detail) }
}

/// Titled by its variable, if it has one.
fn named_node(thing: &Thing) -> Node {
    match &thing.variable {
        Some(variable) => Node { title: variable.clone(), detail: thing.class_label(), ..node(thing) },
        None => node(thing),
    }
}

impl Inspector<'_, '_> {
    /// With no subject: the user's classes, and the objects that variables hold.
    pub fn isa_graph(&self, subject: Option<Id>) -> Graph {
        let objects = subject.map_or_else(|| self.named_objects(), |subject| vec![subject]);
        let own: Vec<_> =
            objects.iter().filter_map(|&object| self.rt.nonmeta_class(self.class_for(object)?).ok()).collect();
        let classes: Vec<_> = match subject {
            Some(_) => own.iter().flat_map(|&class| self.ancestry(class)).rev().collect(),
            None => self.class_tree(&own).into_iter().map(|(_, class)| class).collect(),
        };
        self.draw_isa(subject, &classes, objects)
    }

    /// The subject's classes, with some other variables that are instances of those.
    pub(super) fn isa_family_graph(&self, subject: Id) -> Graph {
        let own = self.class_for(subject).and_then(|class| self.rt.nonmeta_class(class).ok());
        let classes: Vec<_> = own.into_iter().flat_map(|class| self.ancestry(class)).rev().collect();
        let is_relative = |&object: &Id| object != subject && classes.contains(&self.isa_link(object));
        let mut objects: Vec<_> = self.named_objects().into_iter().filter(is_relative).take(RELATIVES).collect();
        objects.insert(objects.partition_point(|&object| object < subject), subject);
        self.draw_isa(Some(subject), &classes, objects)
    }

    fn draw_isa(&self, subject: Option<Id>, classes: &[Class], objects: Vec<Id>) -> Graph {
        let mut drawing = Drawing::new(self.title("isa and superclass", subject), self.limit.saturating_mul(2));
        let sides: IndexSet<_> = classes.iter().flat_map(|&class| [class, self.isa_link(class)]).collect();
        for &side in sides.iter().filter(|&&side| self.rt.is_class(side)) {
            let is_root = self.rt.nonmeta_class(side).is_ok_and(|class| self.superclass_link(class).is_nil());
            let node = node(&self.thing(side));
            drawing.add_once(side.into(), || Node {
                detail: if is_root { format!("root {}", node.detail) } else { node.detail },
                ..node
            });
        }
        for &side in &sides {
            drawing.join(
                drawing.find(side.into()),
                drawing.find(self.superclass_link(side).into()),
                EdgeKind::Superclass,
                "superclass",
            );
            drawing.join(drawing.find(side.into()), drawing.find(self.isa_link(side).into()), EdgeKind::Isa, "isa");
        }
        for object in
            objects.into_iter().filter(|&object| !self.rt.is_class(object) && self.rt.peek_class(object).is_some())
        {
            let instance = drawing.add(|| Node { detail: "instance".into(), ..named_node(&self.thing(object)) });
            drawing.join(instance, drawing.find(self.isa_link(object).into()), EdgeKind::Isa, "isa");
        }
        drawing.graph
    }

    /// With a subject: what leads to it and what it leads to. With none: all but what only the library keeps.
    pub fn owners_graph(&self, subject: Option<Id>) -> Graph {
        let heap = self.heap();
        self.draw_owners(&heap, &self.nodes_to_draw(&heap, subject), subject)
    }

    /// What `subject` leads to, drawn without a search of the heap. Every other object counts as left out.
    pub(super) fn nearby_owners_graph(&self, subject: Option<Id>) -> Graph {
        let heap = self.heap_near(subject);
        let graph = self.draw_owners(&heap, &(ROOT + 1..heap.nodes.len()).collect(), subject);
        let drawn =
            heap.nodes.iter().filter_map(|&node| self.rt.memory.allocation(node)).filter(|it| it.kind.is_object());
        Graph { omitted: self.rt.memory.live_object_count() - drawn.count(), ..graph }
    }

    fn draw_owners(&self, heap: &Heap, shown: &IndexSet<usize>, subject: Option<Id>) -> Graph {
        let components = heap.graph.components();
        let mut drawing = Drawing::new(self.title("Ownership", subject), self.limit);
        let variables = variables_by_target(heap);
        for &index in shown {
            drawing.add_once(heap.nodes[index], || self.owned_node(heap, index, variables.get(&heap.nodes[index])));
        }
        drawing.limit = self.limit.saturating_mul(2);
        let owning = heap
            .graph
            .ends
            .iter()
            .zip(&heap.owning)
            .map(|(&(from, to), link)| (from, link, components[from] == components[to]));
        let mut frames = FxHashMap::default();
        for (from, link, in_cycle) in owning.chain(heap.others.iter().map(|(from, link)| (*from, link, false))) {
            let is_drawn = drawing.find(link.target).is_some();
            let is_leaf = || !heap.nodes.contains(&link.target) && self.thing(link.target).kind != ThingKind::Invalid;
            let source = match from {
                ROOT if is_drawn && let Some((_, function)) = local_and_function(link) => {
                    let frame = || Node::new(NodeKind::Root, function, "call in progress");
                    *frames.entry(function).or_insert_with(|| drawing.add(frame))
                }
                ROOT if is_drawn && link.via != Via::Variable => drawing.add(|| root_node(link)),
                _ if drawing.find(heap.nodes[from]).is_some() && (is_drawn || is_leaf()) => {
                    drawing.find(heap.nodes[from])
                }
                _ => continue,
            };
            let target = drawing.add_once(link.target, || node(&self.thing(link.target)));
            let kind = match link.strength {
                Strength::Strong if in_cycle => EdgeKind::Cycle,
                Strength::Strong => EdgeKind::Strong,
                Strength::Weak => EdgeKind::Weak,
                Strength::Manual | Strength::Unretained => EdgeKind::Unretained,
            };
            let local = local_and_function(link).map_or("", |(local, _)| local);
            let label = if from == ROOT { local.into() } else { link.step() };
            drawing.join(source, target, kind, (label + link.strength.mark()).trim_start());
        }
        drawing.graph
    }

    /// Titled by the variables that point at it, which need no boxes of their own.
    fn owned_node(&self, heap: &Heap, index: usize, variables: Option<&Vec<&Link>>) -> Node {
        let thing = self.holder(heap.nodes[index]);
        let mut node = node(&thing);
        node.retain_count = self.retain_count(heap.nodes[index]).map(|count| count.total);
        if let Some(variables) = variables {
            let names = Cut::of(variables, NAMES, |link| format!("{}{}", link.label, link.strength.mark()));
            let is_held = variables.iter().any(|link| link.strength == Strength::Strong);
            node = Node {
                kind: if is_held { NodeKind::Root } else { node.kind },
                title: names.to_string(),
                detail: thing.class_label(),
                ..node
            };
        }
        if let Some(place) = self.block_literal(heap.nodes[index].as_object()) {
            node.detail = format!("block at {place}");
        }
        if heap.is_reachable(index) {
            node
        } else {
            Node { kind: NodeKind::Leaked, detail: format!("leaked: {}", node.detail), ..node }
        }
    }

    /// The file and the line at which a block was written.
    fn block_literal(&self, object: Id) -> Option<String> {
        self.rt.peek_class(object).filter(|&class| self.is_block(class))?;
        let invoke = self.machine.function_at(Imp(self.word(object + BLOCK_INVOKE)?))?;
        let spans = invoke.origins.iter().map(|origin| origin.0).filter(|span| span.start > 0);
        let place = self.place(spans.min_by_key(|span| span.start)?)?;
        Some(format!("{}:{}", place.file.rsplit(['/', '\\']).next()?, place.line))
    }

    /// Nearest first, so that a cut graph keeps what matters most.
    fn nodes_to_draw(&self, heap: &Heap, subject: Option<Id>) -> IndexSet<usize> {
        let owned = |node: usize| heap.graph.edges(node).map(|edge| heap.graph.ends[edge].1).collect();
        let mut owners = vec![Vec::new(); heap.nodes.len()];
        heap.graph.ends.iter().for_each(|&(from, to)| owners[to].push(from));
        let owning = |node: usize| owners[node].clone();
        if let Some(subject) = subject {
            let start = heap.nodes.get_index_of(&Address::from(subject));
            return spread(start.into_iter(), &owning).into_iter().chain(spread(start.into_iter(), &owned)).collect();
        }
        let is_users =
            |&edge: &usize| matches!(heap.owning[edge].via, Via::Variable | Via::Static | Via::Local | Via::Pool);
        let held = heap.graph.edges(ROOT).filter(is_users).map(|edge| heap.graph.ends[edge].1);
        let is_wanted = |&node: &usize| !heap.is_reachable(node) || !self.is_system(self.isa_link(heap.nodes[node]));
        let wanted = spread(held.chain((1..heap.nodes.len()).filter(is_wanted)), &owned);
        spread(wanted.into_iter(), &owning)
    }

    /// With a subject: its associations, and theirs in turn.
    pub fn associations_graph(&self, subject: Option<Id>) -> Graph {
        let mut drawing = Drawing::new(self.title("Associations", subject), self.limit);
        let mut owners: VecDeque<_> = subject
            .map_or_else(|| self.rt.associations().into_iter().map(|(owner, _)| owner).collect(), |it| [it].into());
        let mut seen: FxHashSet<_> = owners.iter().copied().collect();
        while let Some(owner) = owners.pop_front() {
            let from = drawing.add_once(owner.into(), || named_node(&self.thing(owner)));
            for association in
                self.rt.associations_of(owner).iter().flatten().filter(|association| association.value != NIL)
            {
                let to = drawing.add_once(association.value.into(), || named_node(&self.thing(association.value)));
                let kind = if association.policy.owns() { EdgeKind::Strong } else { EdgeKind::Unretained };
                let policy = super::tables::policy_name(association.policy);
                drawing.join(
                    from,
                    to,
                    kind,
                    format!("{}: {}", self.key_name(association.key), policy.trim_start_matches("OBJC_ASSOCIATION_")),
                );
                owners.extend(seen.insert(association.value).then_some(association.value));
            }
        }
        drawing.graph
    }

    fn title(&self, what: &str, subject: Option<Id>) -> String {
        subject.map_or(what.into(), |subject| format!("{what} of {}", self.thing(subject).brief()))
    }
}

/// The owners first.
fn variables_by_target(heap: &Heap) -> FxHashMap<Address, Vec<&Link>> {
    let mut variables = FxHashMap::<_, Vec<_>>::default();
    let links = heap.owning.iter().chain(heap.others.iter().map(|(_, link)| link));
    links
        .filter(|link| link.via == Via::Variable)
        .for_each(|link| variables.entry(link.target).or_default().push(link));
    variables
}

/// A local's label is `NAME of FUNCTION`. The locals of one function are the fields of one box.
fn local_and_function(link: &Link) -> Option<(&str, &str)> {
    link.label.split_once(" of ").filter(|_| link.via == Via::Local)
}

fn root_node(link: &Link) -> Node {
    let detail = if link.via == Via::Static { "static variable" } else { "" };
    Node::new(NodeKind::Root, &*link.label, detail)
}

/// `starts`, and all that `next` leads to from them, breadth first. The root is left out.
fn spread(starts: impl Iterator<Item = usize>, next: &dyn Fn(usize) -> Vec<usize>) -> IndexSet<usize> {
    let (mut found, mut visited): (IndexSet<_>, _) = (starts.filter(|&node| node != ROOT).collect(), 0);
    while let Some(&node) = found.get_index(visited) {
        found.extend(next(node).into_iter().filter(|&node| node != ROOT));
        visited += 1;
    }
    found
}
