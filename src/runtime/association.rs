//! Associated objects: one table by object, of tables by key, behind one lock.
//!
//! A new value is retained or copied before the lock is taken and an old one is released after, so a value's
//! `-dealloc` may set associations of its own. Inner tables are kept, and released, in the order of their keys.

use std::collections::hash_map::Entry;

use super::address_map::AddressMap;
use super::inner_table::{Associations, InnerTable};
use super::isa::{HAS_ASSOC, NONPOINTER};
use super::{Claim, Event, Fault, Flow, Host, Id, NIL, Runtime, Topic, Word};

/// `objc_AssociationPolicy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy(pub u32);

impl Policy {
    pub const ASSIGN: Self = Self(0);
    pub const RETAIN_NONATOMIC: Self = Self(1);
    pub const COPY_NONATOMIC: Self = Self(3);
    pub const RETAIN: Self = Self(0o1401);
    pub const COPY: Self = Self(0o1403);
    pub const NAMED: [(Self, &'static str); 5] = [
        (Self::ASSIGN, "OBJC_ASSOCIATION_ASSIGN"),
        (Self::RETAIN_NONATOMIC, "OBJC_ASSOCIATION_RETAIN_NONATOMIC"),
        (Self::COPY_NONATOMIC, "OBJC_ASSOCIATION_COPY_NONATOMIC"),
        (Self::RETAIN, "OBJC_ASSOCIATION_RETAIN"),
        (Self::COPY, "OBJC_ASSOCIATION_COPY"),
    ];

    pub fn name(self) -> Option<&'static str> {
        Self::NAMED.iter().find(|(policy, _)| *policy == self).map(|(_, name)| *name)
    }

    /// Whether the table owns the value, and will release it.
    pub fn owns(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn copies(self) -> bool {
        self.0 & 0xff == 3
    }

    fn retains(self) -> bool {
        self.0 & 0xff == 1
    }

    /// `OBJC_ASSOCIATION_SYSTEM_OBJECT`.
    fn is_system(self) -> bool {
        self.0 & 1 << 16 != 0
    }

    pub fn getter_retains(self) -> bool {
        self.0 & 0x100 != 0
    }

    fn getter_autoreleases(self) -> bool {
        self.0 & 0x200 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Association {
    pub key: Word,
    pub value: Id,
    pub policy: Policy,
}

#[derive(Clone, Default)]
pub(super) struct AssociationsTable {
    by_object: AddressMap<InnerTable>,
}

impl Runtime {
    /// `objc_setAssociatedObject`. A nil value removes the key.
    pub async fn set_association(
        &self,
        host: &mut impl Host,
        object: Id,
        key: Word,
        value: Id,
        policy: Policy,
    ) -> Flow<()> {
        if object == NIL {
            let crash = || Fault::Undefined("a value is associated with nil (EXC_BAD_ACCESS on a Mac)".into()).into();
            return if value == NIL { Ok(()) } else { Err(crash()) };
        }
        self.class_of(object)?;
        self.emit(host, Topic::Associations, || Event::AssociationSet { object, key, value, policy });
        self.remember_association(host.site(), object, key);
        let acquired = self.acquire(host, value, policy).await?;
        let is_removal = if self.profile.release.erases_empty_associations { value } else { acquired }.is_nil();
        match self.store_association(host, object, Association { key, value: acquired, policy }, is_removal) {
            Some(old) => self.let_go(host, old).await,
            None => Ok(()),
        }
    }

    /// Does [`Self::set_association`] up to its release, if the new value takes no message and no trace wants to know.
    /// Gives the object to release.
    #[inline(always)]
    pub fn set_association_quickly(
        &self,
        host: &mut impl Host,
        object: Id,
        key: Word,
        value: Id,
        policy: Policy,
    ) -> Flow<Option<Id>> {
        let needs_message = self.profile.release.associations_send_messages || (policy.copies() && !value.is_nil());
        if object.is_nil() || needs_message || self.is_tracing() {
            return Ok(None);
        }
        self.class_of(object)?;
        if policy.retains() && !self.retain_quickly(value) {
            return Ok(None);
        }
        self.remember_association(host.site(), object, key);
        let old = self.store_association(host, object, Association { key, value, policy }, value.is_nil());
        Ok(Some(old.filter(|old| old.policy.owns()).map_or(NIL, |old| old.value)))
    }

    /// The part of a set that takes the lock. Gives what was replaced or removed.
    #[inline(always)]
    fn store_association(
        &self,
        host: &mut impl Host,
        object: Id,
        new: Association,
        is_removal: bool,
    ) -> Option<Association> {
        self.emit(host, Topic::Associations, || Event::AssociationsLocked);
        let (old, is_first) = {
            let table = &mut *self.associations.lock();
            if is_removal { (self.erase(table, object, new.key), false) } else { self.insert(table, object, new) }
        };
        let is_marked = is_first && self.set_isa_flag(object, HAS_ASSOC);
        if self.is_listening(Topic::Associations) {
            self.tell_unlock(is_marked.then_some(object));
        }
        old
    }

    /// Releases differ in whether the object is marked before the unlock or after.
    #[cold]
    fn tell_unlock(&self, marked: Option<Id>) {
        let mut events = [Some(Event::AssociationsUnlocked), marked.map(|object| Event::HasAssocSet { object })];
        if self.profile.release.marks_associated_under_lock {
            events.reverse();
        }
        events.into_iter().flatten().for_each(|event| self.emit_here(Topic::Associations, || event));
    }

    async fn acquire(&self, host: &mut impl Host, value: Id, policy: Policy) -> Flow<Id> {
        let value = match policy {
            _ if value == NIL => return Ok(NIL),
            _ if policy.copies() => self.send(host, value, self.known().copy, ()).await?,
            _ if policy.retains() => self.retain_value(host, value).await?,
            _ => value,
        };
        self.emit(host, Topic::Associations, || Event::AssociationAcquired { value, policy });
        Ok(value)
    }

    async fn retain_value(&self, host: &mut impl Host, value: Id) -> Flow<Id> {
        if self.profile.release.associations_send_messages {
            self.send(host, value, self.known().retain, ()).await
        } else {
            self.retain(host, value).await
        }
    }

    /// Gives what was replaced, and whether the object's inner table is new.
    #[inline(always)]
    fn insert(&self, table: &mut AssociationsTable, object: Id, new: Association) -> (Option<Association>, bool) {
        let (old, is_first) = match table.by_object.entry(object) {
            Entry::Occupied(inner) => (inner.into_mut().insert(new), false),
            Entry::Vacant(place) => {
                self.emit_here(Topic::Associations, || Event::AssociationTable { object, created: true });
                place.insert(InnerTable::Few(Associations::from_buf([new])));
                (None, true)
            }
        };
        let (key, value) = (new.key, Some(new.value));
        self.emit_here(Topic::Associations, || Event::AssociationStored {
            key,
            old: old.map(|old| old.value),
            new: value,
        });
        (old, is_first)
    }

    fn erase(&self, table: &mut AssociationsTable, object: Id, key: Word) -> Option<Association> {
        let inner = table.by_object.get_mut(&object)?;
        let old = inner.remove(key)?;
        self.emit_here(Topic::Associations, || Event::AssociationStored { key, old: Some(old.value), new: None });
        if inner.is_empty() && self.profile.release.erases_empty_associations {
            table.by_object.remove(&object);
            self.emit_here(Topic::Associations, || Event::AssociationTable { object, created: false });
        }
        Some(old)
    }

    async fn let_go(&self, host: &mut impl Host, Association { key, value, policy }: Association) -> Flow<()> {
        self.emit(host, Topic::Associations, || Event::AssociationReleased { key, value, policy });
        match policy.owns() && value != NIL {
            true if self.profile.release.associations_send_messages => {
                self.send(host, value, self.known().release, ()).await
            }
            true => self.release(host, value).await,
            false => Ok(()),
        }
    }

    /// `objc_getAssociatedObject`. An atomic policy autoreleases the result, which the caller may `claim`.
    pub async fn get_association(&self, host: &mut impl Host, object: Id, key: Word, claim: Claim) -> Flow<Id> {
        let known = self.known();
        let (Association { value, policy, .. }, is_pinned) = self.read_association(host, object, key, true)?;
        if !self.is_counted(value) {
            return Ok(value);
        }
        let sends_messages = self.profile.release.associations_send_messages;
        if policy.getter_retains() && (sends_messages || !is_pinned) {
            self.retain_value(host, value).await?;
            if is_pinned {
                self.root_release(host, value).await?;
            }
        }
        match policy.getter_autoreleases() {
            true if sends_messages => self.send(host, value, known.autorelease, ()).await,
            true => self.autorelease_for(host, value, claim).await,
            false => Ok(value),
        }
    }

    /// Does [`Self::get_association`], unless the policy is atomic or a trace wants to know.
    #[inline(always)]
    pub fn get_association_quickly(&self, host: &mut impl Host, object: Id, key: Word) -> Flow<Option<Id>> {
        if self.is_tracing() {
            return Ok(None);
        }
        let (Association { value, policy, .. }, _) = self.read_association(host, object, key, false)?;
        Ok((!policy.getter_retains() && !policy.getter_autoreleases()).then_some(value))
    }

    /// The part of a get that takes the lock. A missing key reads as nil. Also gives whether the value was pinned.
    ///
    /// The retain that makes a getter atomic happens under the lock, unless it would run the user's code.
    #[inline(always)]
    fn read_association(&self, host: &mut impl Host, object: Id, key: Word, pins: bool) -> Flow<(Association, bool)> {
        self.class_of(object)?;
        let table = self.associations.lock();
        let found = table.by_object.get(&object).and_then(|inner| inner.get(key));
        self.emit(host, Topic::Associations, || Event::AssociationGet {
            object,
            key,
            found: found.map(|found| (found.value, found.policy)),
        });
        let found = found.unwrap_or(Association { key, value: NIL, policy: Policy::ASSIGN });
        let needs_retain = pins && found.policy.getter_retains() && self.is_counted(found.value);
        let is_pinned = needs_retain && self.has_default_rr(found.value, self.known().retain)?;
        if is_pinned {
            self.root_retain(host, found.value)?;
        }
        Ok((found, is_pinned))
    }

    /// `objc_removeAssociatedObjects`, which leaves the system's associations.
    pub async fn remove_associations(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        self.take_out_associations(host, object, false).await
    }

    /// Removes all the associations of an object that is going away, and releases the system's last.
    pub(super) async fn destroy_associations(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        self.take_out_associations(host, object, true).await
    }

    /// Takes away an object's inner table and gives true, if that has one entry and `try_release` releases its value.
    #[inline]
    pub(super) fn release_sole_association(&self, object: Id, try_release: impl FnOnce(Id) -> bool) -> bool {
        let table = &mut *self.associations.lock();
        let Entry::Occupied(inner) = table.by_object.entry(object) else { return true };
        let InnerTable::Few(few) = inner.get() else { return false };
        let &[Association { value, policy, .. }] = few.as_slice() else { return false };
        if policy.owns() && (self.profile.release.associations_send_messages || !try_release(value)) {
            return false;
        }
        inner.remove();
        true
    }

    /// It makes one pass: what a value's `-dealloc` adds meanwhile stays.
    async fn take_out_associations(&self, host: &mut impl Host, object: Id, is_deallocating: bool) -> Flow<()> {
        if object == NIL || !self.may_have_associations(object)? {
            return Ok(());
        }
        let is_system = |it: &Association| self.profile.release.has_system_associations && it.policy.is_system();
        let removed = {
            let table = &mut *self.associations.lock();
            let Some(mut removed) = table.by_object.remove(&object).map(InnerTable::into_entries) else {
                return Ok(());
            };
            if removed.iter().any(is_system) {
                let system: Associations;
                (system, removed) = removed.into_iter().partition(is_system);
                if is_deallocating {
                    removed.extend(system);
                } else {
                    table.by_object.insert(object, InnerTable::Few(system));
                }
            }
            removed
        };
        self.emit(host, Topic::Associations, || Event::AssociationsRemoved { count: removed.len() });
        for association in removed {
            self.pause(host).await?;
            self.let_go(host, association).await?;
        }
        Ok(())
    }

    /// What `has_assoc` says, or true where there is no such bit.
    fn may_have_associations(&self, object: Id) -> Flow<bool> {
        Ok(self.is_tagged(object) || self.isa_of(object, None)? & (NONPOINTER | HAS_ASSOC) != NONPOINTER)
    }

    /// Reads one association, and sends nothing.
    pub fn peek_association(&self, object: Id, key: Word) -> Option<Association> {
        self.associations.lock().by_object.get(&object)?.get(key)
    }

    /// One object's, by key. `None` if it has no inner table, which is not the same as an empty one.
    pub fn associations_of(&self, object: Id) -> Option<Vec<Association>> {
        self.associations.lock().by_object.get(&object).map(InnerTable::to_vec)
    }

    pub fn association(&self, object: Id, key: Word) -> Option<Association> {
        self.associations.lock().by_object.get(&object)?.get(key)
    }

    pub fn association_owner_count(&self) -> usize {
        self.associations.lock().by_object.len()
    }

    /// The whole table, by the owners' addresses.
    pub fn associations(&self) -> Vec<(Id, Vec<Association>)> {
        let mut all: Vec<_> =
            self.associations.lock().by_object.iter().map(|(&object, inner)| (object, inner.to_vec())).collect();
        all.sort_by_key(|(object, _)| *object);
        all
    }
}
