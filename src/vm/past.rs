//! Vector clocks that stay cheap with a strand for each of many thousand blocks.
//!
//! Such clocks differ from one another in a few entries. So a clock is a tree that shares its unchanged parts, and a
//! join skips the parts that both sides share, and those that an earlier join has compared already.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

const BITS_PER_LEVEL: u32 = 4;
const WIDTH: usize = 1 << BITS_PER_LEVEL;
const BRANCH_LEVELS: u32 = u32::BITS / BITS_PER_LEVEL - 1;

/// One step of one strand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Epoch {
    pub strand: u32,
    pub time: u32,
}

/// A vector clock: everything that happened before some step.
#[derive(Clone, Default)]
pub struct Past(Option<Rc<Node>>);

#[derive(Clone)]
struct Node {
    parts: Parts,
    /// The last node that a join found this one to include. A node moves when it is changed, so this never goes stale.
    covered: RefCell<Weak<Node>>,
}

#[derive(Clone)]
enum Parts {
    Branch([Past; WIDTH]),
    Leaf([u32; WIDTH]),
}

impl Past {
    pub fn includes(&self, epoch: Epoch) -> bool {
        let (mut past, mut level) = (self, BRANCH_LEVELS);
        loop {
            match past.0.as_ref().map(|node| &node.parts) {
                None => return false,
                Some(Parts::Leaf(times)) => return times[digit(epoch.strand, 0)] >= epoch.time,
                Some(Parts::Branch(children)) => (past, level) = (&children[digit(epoch.strand, level)], level - 1),
            }
        }
    }

    /// Adds all that `other` includes.
    pub fn join(&mut self, other: &Self) {
        *self = self.joined(other);
    }

    pub(super) fn add(&mut self, epoch: Epoch) {
        self.insert(epoch, BRANCH_LEVELS);
    }

    /// Gives one of the two, and not a copy, wherever that includes the other.
    pub(super) fn joined(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (None, _) => other.clone(),
            (Some(own), Some(others)) if !Rc::ptr_eq(own, others) => Self(Some(join_nodes(own, others))),
            _ => self.clone(),
        }
    }

    fn is_same_tree(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(own), Some(others)) => Rc::ptr_eq(own, others),
            (own, others) => own.is_none() && others.is_none(),
        }
    }

    fn insert(&mut self, epoch: Epoch, level: u32) {
        let empty = || Node::new(if level == 0 { Parts::Leaf([0; WIDTH]) } else { Parts::Branch(Default::default()) });
        match &mut Rc::make_mut(self.0.get_or_insert_with(empty)).parts {
            Parts::Leaf(times) => times[digit(epoch.strand, 0)] = epoch.time.max(times[digit(epoch.strand, 0)]),
            Parts::Branch(children) => children[digit(epoch.strand, level)].insert(epoch, level - 1),
        }
    }
}

fn join_nodes(own: &Rc<Node>, others: &Rc<Node>) -> Rc<Node> {
    let either_way = [(others, own), (own, others)];
    if let Some((greater, _)) = either_way.iter().find(|(greater, lesser)| greater.is_known_to_cover(lesser)) {
        return Rc::clone(greater);
    }
    let parts = own.parts.joined(&others.parts);
    let (joined, lesser) = match either_way.iter().find(|(greater, _)| greater.parts.is_same(&parts)) {
        Some(&(greater, lesser)) => (Rc::clone(greater), lesser),
        None => (Node::new(parts), others),
    };
    joined.covered.replace(Rc::downgrade(lesser));
    joined
}

impl Node {
    fn new(parts: Parts) -> Rc<Self> {
        Rc::new(Self { parts, covered: RefCell::default() })
    }

    fn is_known_to_cover(&self, other: &Rc<Self>) -> bool {
        self.covered.borrow().as_ptr() == Rc::as_ptr(other)
    }
}

impl Parts {
    /// Both are at one level, and so of one kind.
    fn joined(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Leaf(own), Self::Leaf(others)) => Self::Leaf(std::array::from_fn(|at| own[at].max(others[at]))),
            (Self::Branch(own), Self::Branch(others)) => {
                Self::Branch(std::array::from_fn(|at| own[at].joined(&others[at])))
            }
            _ => self.clone(),
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Leaf(own), Self::Leaf(others)) => own == others,
            (Self::Branch(own), Self::Branch(others)) => own.iter().zip(others).all(|(a, b)| a.is_same_tree(b)),
            _ => false,
        }
    }
}

fn digit(strand: u32, level: u32) -> usize {
    (strand >> (level * BITS_PER_LEVEL)) as usize % WIDTH
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trees_agree_with_plain_vectors() {
        const STRANDS: [u32; 8] = [0, 1, 15, 16, 255, 256, 70_000, u32::MAX];
        let mut seed = 1_u64;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as usize % bound
        };
        let mut clocks = vec![(Past::default(), [0_u32; STRANDS.len()]); 5];
        for time in 1..2_000 {
            let (chosen, other, at) = (below(5), below(5), below(STRANDS.len()));
            if below(2) == 0 {
                clocks[chosen].0.add(Epoch { strand: STRANDS[at], time });
                clocks[chosen].1[at] = time;
            } else {
                let (tree, times) = clocks[other].clone();
                clocks[chosen].0.join(&tree);
                clocks[chosen].1 = std::array::from_fn(|at| times[at].max(clocks[chosen].1[at]));
            }
            let (tree, times) = &clocks[chosen];
            for (strand, &time) in STRANDS.into_iter().zip(times) {
                assert!(time == 0 || tree.includes(Epoch { strand, time }));
                assert!(!tree.includes(Epoch { strand, time: time + 1 }));
            }
        }
    }
}
