//! Says where two unequal collections first differ. It sends messages, so it must run only in a replay.

use super::is_kind_of;
use crate::interp::Machine;
use crate::library::foundation::{array, dictionary, set};
use crate::runtime::{Flow, Id, NIL};

/// A collection may contain itself.
const MAX_DEPTH: usize = 16;

/// How the search shows an object: as a literal, if it has one.
type Show<'s> = &'s dyn Fn(&Machine<'_>, Id) -> String;

struct Search<'s> {
    show: Show<'s>,
    /// The subscripts that lead to the pair in hand.
    path: Vec<String>,
}

/// `None` unless both are collections of one kind.
pub fn between(machine: &mut Machine<'_>, left: Id, right: Id, show: Show<'_>) -> Flow<Option<String>> {
    Search { show, path: Vec::new() }.collections(machine, left, right)
}

impl Search<'_> {
    fn collections(&mut self, machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<Option<String>> {
        let both = |class| is_kind_of(machine, left, class) && is_kind_of(machine, right, class);
        match ["NSArray", "NSDictionary", "NSSet"].map(both) {
            _ if self.path.len() >= MAX_DEPTH => Ok(None),
            [true, ..] => self.arrays(machine, left, right),
            [_, true, _] => self.dictionaries(machine, left, right),
            [.., true] => self.sets(machine, left, right),
            _ => Ok(None),
        }
    }

    fn arrays(&mut self, machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<Option<String>> {
        let (left, right) = (array::elements(machine, left)?, array::elements(machine, right)?);
        for index in 0..left.len().max(right.len()) {
            let [left, right] = [&left, &right].map(|elements| elements.get(index).copied().unwrap_or(NIL));
            if !are_equal(machine, left, right)? {
                return self.members(machine, index.to_string(), left, right).map(Some);
            }
        }
        Ok(None)
    }

    fn dictionaries(&mut self, machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<Option<String>> {
        for (key, _) in [dictionary::entries(machine, left)?, dictionary::entries(machine, right)?].concat() {
            let left = machine.send(left, "objectForKey:", &[key])?;
            let right = machine.send(right, "objectForKey:", &[key])?;
            if !are_equal(machine, left, right)? {
                let key = (self.show)(machine, key);
                return self.members(machine, key, left, right).map(Some);
            }
        }
        Ok(None)
    }

    fn sets(&self, machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<Option<String>> {
        for (side, own, other) in [("left", left, right), ("right", right, left)] {
            for member in set::elements(machine, own)? {
                if machine.send(other, "member:", &[member])? == NIL {
                    return Ok(Some(
                        self.sentence(&format!("only the {side} set has {}", (self.show)(machine, member))),
                    ));
                }
            }
        }
        Ok(None)
    }

    /// Describes two unequal members. Nil stands for one that is missing.
    fn members(&mut self, machine: &mut Machine<'_>, subscript: String, left: Id, right: Id) -> Flow<String> {
        self.path.push(format!("[{subscript}]"));
        if let Some(deeper) = self.collections(machine, left, right)? {
            return Ok(deeper);
        }
        let [left, right] = [left, right].map(|it| if it == NIL { "nothing".into() } else { (self.show)(machine, it) });
        Ok(self.sentence(&format!("the left has {left}, and the right has {right}")))
    }

    fn sentence(&self, difference: &str) -> String {
        let place = if self.path.is_empty() { String::new() } else { format!(" at {}", self.path.concat()) };
        format!("they differ{place}: {difference}")
    }
}

fn are_equal(machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<bool> {
    Ok(left == right || (left != NIL && right != NIL && machine.send(left, "isEqual:", &[right])? as u8 != 0))
}
