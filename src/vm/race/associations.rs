//! Associations among threads. Setters are always safe from each other, but a nonatomic getter hands out a value that
//! it has not retained, which a setter may release.
//!
//! So the table's lock counts as an edge only from a set to a later get: it does not protect what a getter does next.

use super::Action;
use super::shadow::{Location, WHOLE_WORD};
use crate::runtime::{Association, Flow, Id, Policy, Word};
use crate::vm::Machine;
use crate::vm::order::Meeting;

impl Machine<'_> {
    pub(in crate::vm) fn check_association_get(&mut self, owner: Id, key: Word) -> Flow<()> {
        if self.owned_association(owner, key).is_some_and(|it| !it.policy.getter_retains()) {
            self.check(Location::Association(owner, key), WHOLE_WORD, Action::Read, false, self.site())?;
        }
        self.acquire_from(Meeting::AssociationGet, owner);
        Ok(())
    }

    pub(in crate::vm) async fn set_shared_association(
        &mut self,
        owner: Id,
        key: Word,
        value: Id,
        policy: Policy,
    ) -> Flow<()> {
        self.check_association_set(owner, key, value)?;
        self.release_to(Meeting::AssociationGet, owner);
        self.rt.set_association(self, owner, key, value, policy).await?;
        // A copy is made during the set, and is published with it.
        self.release_to(Meeting::AssociationGet, owner);
        Ok(())
    }

    /// `objc_removeAssociatedObjects` sets every key to nil.
    pub fn check_associations_removal(&mut self, owner: Id) -> Flow<()> {
        let mut all = self.rt.associations_of(owner).into_iter().flatten();
        all.try_for_each(|it| self.check_association_set(owner, it.key, Id::default()))
    }

    /// Only a set that lets go of the old value can hurt a reader.
    fn check_association_set(&mut self, owner: Id, key: Word, value: Id) -> Flow<()> {
        if self.owned_association(owner, key).is_none_or(|old| old.value == value) {
            return Ok(());
        }
        self.check(Location::Association(owner, key), WHOLE_WORD, Action::Replace, true, self.site())
    }

    /// The association under this key, if the table's release could free its value.
    fn owned_association(&self, owner: Id, key: Word) -> Option<Association> {
        self.rt.peek_association(owner, key).filter(|it| it.policy.owns() && self.is_mortal(it.value))
    }
}
