//! Says where two unequal collections first differ. It sends messages, so it must run only in a replay.

use super::is_kind_of;
use crate::library::foundation::{array, dictionary, set};
use crate::runtime::{Flow, Id, NIL};
use crate::vm::Machine;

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
pub async fn between(machine: &mut Machine<'_>, left: Id, right: Id, show: Show<'_>) -> Flow<Option<String>> {
    Search { show, path: Vec::new() }.collections(machine, left, right).await
}

impl Search<'_> {
    async fn collections(&mut self, machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<Option<String>> {
        let both = |class| is_kind_of(machine, left, class) && is_kind_of(machine, right, class);
        match ["NSArray", "NSDictionary", "NSSet"].map(both) {
            _ if self.path.len() >= MAX_DEPTH => Ok(None),
            [true, ..] => self.arrays(machine, left, right).await,
            [_, true, _] => self.dictionaries(machine, left, right).await,
            [.., true] => self.sets(machine, left, right).await,
            _ => Ok(None),
        }
    }

    async fn arrays(&mut self, machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<Option<String>> {
        let (left, right) = (array::elements(machine, left).await?, array::elements(machine, right).await?);
        for index in 0..left.len().max(right.len()) {
            let [left, right] = [&left, &right].map(|elements| elements.get(index).copied().unwrap_or(NIL));
            if !are_equal(machine, left, right).await? {
                return self.members(machine, index.to_string(), left, right).await.map(Some);
            }
        }
        Ok(None)
    }

    async fn dictionaries(&mut self, machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<Option<String>> {
        for (key, _) in [dictionary::entries(machine, left).await?, dictionary::entries(machine, right).await?].concat()
        {
            let left = machine.send(left, "objectForKey:", key).await?;
            let right = machine.send(right, "objectForKey:", key).await?;
            if !are_equal(machine, left, right).await? {
                let key = (self.show)(machine, key);
                return self.members(machine, key, left, right).await.map(Some);
            }
        }
        Ok(None)
    }

    async fn sets(&self, machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<Option<String>> {
        for (side, own, other) in [("left", left, right), ("right", right, left)] {
            for member in set::elements(machine, own).await? {
                if machine.send(other, "member:", member).await? == NIL {
                    return Ok(Some(
                        self.sentence(&format!("only the {side} set has {}", (self.show)(machine, member))),
                    ));
                }
            }
        }
        Ok(None)
    }

    /// Describes two unequal members. Nil stands for one that is missing.
    async fn members(&mut self, machine: &mut Machine<'_>, subscript: String, left: Id, right: Id) -> Flow<String> {
        self.path.push(format!("[{subscript}]"));
        if let Some(deeper) = Box::pin(self.collections(machine, left, right)).await? {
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

async fn are_equal(machine: &mut Machine<'_>, left: Id, right: Id) -> Flow<bool> {
    Ok(left == right || (!right.is_nil() && machine.send_for::<bool>(left, "isEqual:", right).await?))
}
