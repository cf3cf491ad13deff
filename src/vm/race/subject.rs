//! Names the place of a race, while the memory around it is still alive.

use super::shadow::Location;
use crate::runtime::{Address, AllocationKind, Id, RaceSubject, Region, Sel, Word};
use crate::vm::Machine;

impl Machine<'_> {
    /// `bytes` are those of the word that both accesses touch.
    pub(super) fn subject_at(&self, location: Location, bytes: u8) -> RaceSubject {
        match location {
            Location::Word(word) => self.subject_in_memory(word + bytes.trailing_zeros().into()),
            Location::Contents(collection) => RaceSubject::Named(self.name_collection(collection)),
            Location::Association(owner, key) => {
                RaceSubject::Named(format!("{} of {}", self.name_association(key), self.name_class_of(owner)))
            }
        }
    }

    fn subject_in_memory(&self, address: Address) -> RaceSubject {
        if let Some((name, _)) = self.variable_at(address) {
            return RaceSubject::Named(format!("the variable `{name}`"));
        }
        let allocation = self.rt.memory.allocation_containing(address);
        RaceSubject::Named(match allocation.map(|it| (it.kind, it.address)) {
            Some((AllocationKind::Byref, _)) => return RaceSubject::BlockVariable,
            Some((AllocationKind::Object, start)) => self.name_ivar(start.as_object(), address - start),
            Some((AllocationKind::Bytes, _)) => "memory from malloc".into(),
            None if Region::of(address) == Region::Stack => return RaceSubject::Local,
            _ => "shared memory".into(),
        })
    }

    fn name_ivar(&self, object: Id, offset: u64) -> String {
        let ancestry = self.rt.peek_class(object).and_then(|class| self.rt.ancestry(class).ok());
        let found = ancestry.into_iter().flatten().find_map(|class| {
            let mut ivars = self.rt.ivars(class).ok()?.into_iter();
            let ivar = ivars.find(|it| offset.checked_sub(it.offset).is_some_and(|inside| inside < it.size))?;
            Some(format!("the ivar `{}` of {}", ivar.name, self.rt.class_name(class)))
        });
        found.unwrap_or_else(|| format!("an instance of {}", self.name_class_of(object)))
    }

    /// By its public class, and by what holds it: a variable, or else an ivar.
    fn name_collection(&self, collection: Id) -> String {
        let ancestry = self.rt.peek_class(collection).and_then(|class| self.rt.ancestry(class).ok());
        let mut names = ancestry.into_iter().flatten().map(|class| self.rt.class_name(class));
        let class = names.find(|name| !name.starts_with('_') && !name.contains("Concrete")).unwrap_or_default();
        let variable = self.variables_holding(collection.0, usize::MAX).into_iter().min_by_key(|it| it.address);
        match variable.map(|it| format!("the variable `{}`", it.name)).or_else(|| self.ivar_holding(collection)) {
            Some(holder) => format!("the {class} in {holder}"),
            None => format!("an {class}"),
        }
    }

    fn ivar_holding(&self, held: Id) -> Option<String> {
        let memory = &self.rt.memory;
        memory.allocations().filter(|it| it.kind == AllocationKind::Object).find_map(|object| {
            let mut offsets = (8..object.size).step_by(8);
            let offset = offsets.find(|offset| memory.peek_as(object.address + *offset) == Some(held))?;
            Some(self.name_ivar(object.address.as_object(), offset))
        })
    }

    fn name_association(&self, key: Word) -> String {
        match self.variable_at(Address(key)) {
            Some((name, _)) => format!("the association `&{name}`"),
            None if Region::of(Address(key)) == Region::Selectors => {
                format!("the association `{}`", self.rt.selector_name(Sel(key)))
            }
            None => "an association".into(),
        }
    }

    fn name_class_of(&self, object: Id) -> String {
        self.rt.peek_class(object).map_or_else(|| "an object".into(), |class| self.rt.class_name(class))
    }
}
