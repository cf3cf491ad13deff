//! Associated objects: one table by object, of tables by key, behind one lock.
//!
//! A new value is retained or copied before the lock is taken and an old one is released after, so a value's
//! `-dealloc` may set associations of its own. Inner tables are kept, and released, in the order of their keys.

use smallvec::SmallVec;

use super::address_map::AddressMap;
use super::isa::{HAS_ASSOC, NONPOINTER};
use super::{Claim, Event, Fault, Flow, Host, Id, NIL, Runtime, Topic, Word};

/// The heap limit is checked against the tables' size whenever their entries come to a multiple of this.
const CHECK_EVERY: u64 = 1 << 16;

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

    fn getter_retains(self) -> bool {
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

type InnerTable = SmallVec<[Association; 1]>;

#[derive(Default)]
pub(super) struct AssociationsTable {
    by_object: AddressMap<InnerTable>,
    entry_count: u64,
}

impl Runtime {
    /// `objc_setAssociatedObject`. A nil value removes the key.
    pub fn set_association(&self, host: &mut impl Host, object: Id, key: Word, value: Id, policy: Policy) -> Flow<()> {
        if object == NIL {
            let crash = || Fault::Undefined("a value is associated with nil (EXC_BAD_ACCESS on a Mac)".into()).into();
            return if value == NIL { Ok(()) } else { Err(crash()) };
        }
        self.class_of(object)?;
        self.emit(host, Topic::Associations, || Event::AssociationSet { object, key, value, policy });
        self.remember_association(host.thread().site, object, key);
        let acquired = self.acquire(host, value, policy)?;
        let deciding = if self.profile.release.erases_empty_associations { value } else { acquired };
        self.emit(host, Topic::Associations, || Event::AssociationsLocked);
        let (old, is_first, count) = {
            let table = &mut *self.associations.lock();
            let (old, is_first) = match deciding {
                NIL => (self.erase(table, object, key), false),
                _ => self.insert(table, object, Association { key, value: acquired, policy }),
            };
            (old, is_first, table.entry_count)
        };
        let is_marked = is_first && self.set_isa_flag(object, HAS_ASSOC);
        if self.is_listening(Topic::Associations) {
            self.tell_unlock(is_marked.then_some(object));
        }
        if count > 0 && count.is_multiple_of(CHECK_EVERY) {
            self.memory.afford(count * size_of::<(Id, InnerTable)>() as u64)?;
        }
        old.map_or(Ok(()), |old| self.let_go(host, old))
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

    fn acquire(&self, host: &mut impl Host, value: Id, policy: Policy) -> Flow<Id> {
        let value = match policy {
            _ if value == NIL => return Ok(NIL),
            _ if policy.copies() => self.send(host, value, self.known().copy, &[])?,
            _ if policy.retains() => self.retain_value(host, value)?,
            _ => value,
        };
        self.emit(host, Topic::Associations, || Event::AssociationAcquired { value, policy });
        Ok(value)
    }

    fn retain_value(&self, host: &mut impl Host, value: Id) -> Flow<Id> {
        if self.profile.release.associations_send_messages {
            self.send(host, value, self.known().retain, &[])
        } else {
            self.retain(host, value)
        }
    }

    /// Gives what was replaced, and whether the object's inner table is new.
    fn insert(&self, table: &mut AssociationsTable, object: Id, new: Association) -> (Option<Association>, bool) {
        let mut is_first = false;
        let inner = table.by_object.entry(object).or_insert_with(|| {
            is_first = true;
            self.emit_here(Topic::Associations, || Event::AssociationTable { object, created: true });
            InnerTable::new()
        });
        let old = match inner.binary_search_by_key(&new.key, |entry| entry.key) {
            Ok(index) => Some(std::mem::replace(&mut inner[index], new)),
            Err(index) => {
                inner.insert(index, new);
                table.entry_count += 1;
                None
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
        let old = inner.remove(inner.binary_search_by_key(&key, |entry| entry.key).ok()?);
        table.entry_count -= 1;
        self.emit_here(Topic::Associations, || Event::AssociationStored { key, old: Some(old.value), new: None });
        if inner.is_empty() && self.profile.release.erases_empty_associations {
            table.by_object.remove(&object);
            self.emit_here(Topic::Associations, || Event::AssociationTable { object, created: false });
        }
        Some(old)
    }

    fn let_go(&self, host: &mut impl Host, Association { key, value, policy }: Association) -> Flow<()> {
        self.emit(host, Topic::Associations, || Event::AssociationReleased { key, value, policy });
        match policy.owns() && value != NIL {
            true if self.profile.release.associations_send_messages => {
                self.send(host, value, self.known().release, &[]).map(drop)
            }
            true => self.release(host, value),
            false => Ok(()),
        }
    }

    /// `objc_getAssociatedObject`. An atomic policy autoreleases the result, which the caller may `claim`.
    pub fn get_association(&self, host: &mut impl Host, object: Id, key: Word, claim: Claim) -> Flow<Id> {
        self.class_of(object)?;
        let known = self.known();
        let table = self.associations.lock();
        let inner = table.by_object.get(&object).map_or(&[][..], |inner| inner);
        let found = inner
            .binary_search_by_key(&key, |entry| entry.key)
            .ok()
            .map(|index| (inner[index].value, inner[index].policy));
        self.emit(host, Topic::Associations, || Event::AssociationGet { object, key, found });
        let Some((value, policy)) = found.filter(|(value, _)| self.is_counted(*value)) else {
            return Ok(found.map_or(NIL, |(value, _)| value));
        };
        // The retain that makes the getter atomic happens under the lock, unless it would run the user's code.
        let is_pinned = policy.getter_retains() && self.has_default_rr(value, known.retain)?;
        if is_pinned {
            self.root_retain(host, value)?;
        }
        drop(table);
        let sends_messages = self.profile.release.associations_send_messages;
        if policy.getter_retains() && (sends_messages || !is_pinned) {
            self.retain_value(host, value)?;
            if is_pinned {
                self.root_release(host, value)?;
            }
        }
        match policy.getter_autoreleases() {
            true if sends_messages => self.send(host, value, known.autorelease, &[]),
            true => self.autorelease_for(host, value, claim),
            false => Ok(value),
        }
    }

    /// `objc_removeAssociatedObjects`, which leaves the system's associations.
    pub fn remove_associations(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        self.take_out_associations(host, object, false)
    }

    /// Removes all the associations of an object that is going away, and releases the system's last.
    pub(super) fn destroy_associations(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        self.take_out_associations(host, object, true)
    }

    /// It makes one pass: what a value's `-dealloc` adds meanwhile stays.
    fn take_out_associations(&self, host: &mut impl Host, object: Id, is_deallocating: bool) -> Flow<()> {
        if object == NIL || !self.may_have_associations(object)? {
            return Ok(());
        }
        let is_system = |it: &Association| self.profile.release.has_system_associations && it.policy.is_system();
        let removed = {
            let table = &mut *self.associations.lock();
            let Some(inner) = table.by_object.remove(&object) else { return Ok(()) };
            let (system, mut removed): (InnerTable, InnerTable) = inner.into_iter().partition(is_system);
            if is_deallocating {
                removed.extend(system);
            } else if !system.is_empty() {
                table.by_object.insert(object, system);
            }
            table.entry_count -= removed.len() as u64;
            removed
        };
        self.emit(host, Topic::Associations, || Event::AssociationsRemoved { count: removed.len() });
        removed.into_iter().try_for_each(|association| self.let_go(host, association))
    }

    /// What `has_assoc` says, or true where there is no such bit.
    fn may_have_associations(&self, object: Id) -> Flow<bool> {
        Ok(self.is_tagged(object) || self.isa_of(object, None)? & (NONPOINTER | HAS_ASSOC) != NONPOINTER)
    }

    /// One object's, by key. `None` if it has no inner table, which is not the same as an empty one.
    pub fn associations_of(&self, object: Id) -> Option<Vec<Association>> {
        self.associations.lock().by_object.get(&object).map(|inner| inner.to_vec())
    }

    /// The whole table, by the owners' addresses.
    pub fn associations(&self) -> Vec<(Id, Vec<Association>)> {
        let mut all: Vec<_> =
            self.associations.lock().by_object.iter().map(|(&object, inner)| (object, inner.to_vec())).collect();
        all.sort_by_key(|(object, _)| *object);
        all
    }
}
